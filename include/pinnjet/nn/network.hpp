// The network concept, and what every network gets from it: prediction and folded weights.
#pragma once

#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/geometry/product.hpp>
#include <pinnjet/nn/architecture.hpp>
#include <pinnjet/nn/graph.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

template <class N>
concept Network = std::floating_point<typename N::Scalar> && Backend<typename N::BackendType> &&
    requires(N& net, const N& fixed,
             Graph<typename N::Scalar, typename N::BackendType, Partials<>>& graph) {
  { fixed.inputs() } -> std::same_as<int>;
  { fixed.outputs() } -> std::same_as<int>;
  { fixed.name() } -> std::same_as<std::string>;
  { fixed.build(graph, Node{}) } -> std::same_as<Node>;
  { net.parameters() } -> std::same_as<Parameters<typename N::Scalar>&>;
};

/// A network's outputs and their derivatives. Each is a matrix of points × outputs.
template <PartialSet P>
class Prediction {
 public:
  explicit Prediction(std::vector<Matrix> components) : components_(std::move(components)) {}

  /// The jet of one output at one point.
  Jet<double, P> operator()(Index point, int output = 0) const {
    const Matrix& values = components_[0];
    detail::require(point >= 0 && point < values.rows() && output >= 0 && output < values.cols(),
                    "there is no output ", output, " at point ", point, " in a prediction of ",
                    values.rows(), " x ", values.cols());
    Jet<double, P> jet;
    for (int c = 0; c < P::size; ++c) jet.component(c) = components_[c](point, output);
    return jet;
  }

  /// The matrix of the component that `read` takes from a jet.
  template <std::invocable<Jet<double, P>> Read>
  Matrix map(Read read) const {
    Matrix result(components_[0].rows(), components_[0].cols());
    for (int j = 0; j < result.cols(); ++j) {
      for (Index i = 0; i < result.rows(); ++i) result(i, j) = read((*this)(i, j));
    }
    return result;
  }

 private:
  std::vector<Matrix> components_;
};

template <class P>
Matrix value(const Prediction<P>& u) {
  return u.map([](const Jet<double, P>& jet) { return value(jet); });
}

template <int... Axes, class P>
Matrix d(const Prediction<P>& u) {
  return u.map([](const Jet<double, P>& jet) { return d<Axes...>(jet); });
}

template <int... Axes, class P>
Matrix laplacian(const Prediction<P>& u) {
  return u.map([](const Jet<double, P>& jet) { return laplacian<Axes...>(jet); });
}

namespace detail {

/// The slopes of an adaptive activation in all layers, and the weight of their term in the loss.
struct SlopeRecovery {
  std::vector<Index> offsets;
  double weight = 0;
};

template <class Net>
std::vector<SlopeRecovery> slope_recovery_of(const Net& net) {
  if constexpr (requires { net.slope_recovery(); }) {
    return net.slope_recovery();
  } else {
    return {};
  }
}

/// Those of a part whose parameters start at `offset`.
template <class Net>
void add_recoveries(const Net& part, Index offset, std::vector<SlopeRecovery>& all) {
  for (SlopeRecovery term : slope_recovery_of(part)) {
    for (Index& slope : term.offsets) slope += offset;
    all.push_back(term);
  }
}

template <class Net>
concept HasSensors = requires(const Net& net) {
  { net.sensors() } -> std::convertible_to<std::vector<Sensors>>;
};

/// An operator network refuses functions that were read at other sensors than its own.
template <class Net, class Where>
void require_own_sensors(const Net& net, const Where& where) {
  if constexpr (HasSensors<Net> && std::same_as<Where, Sampler>) {
    if (const auto& sets = plan_of(where).product) sets->require_sensors(net.sensors());
  }
}

/// A matrix with one row per point, a `Points`, or a `Sampler`.
template <class W>
concept Locations = std::convertible_to<W, Matrix> || requires(const W& where) {
  where.coordinates;
} || requires(const W& where) {
  where.points().coordinates;
};

/// Coordinates, followed by the normals if those are wanted and known.
struct LocationTable {
  Matrix table;
  int dimension = 0;
};

/// Puts the columns of `more` after those of `table`.
inline void append_columns(Matrix& table, const Matrix& more) {
  if (more.size() == 0) return;
  Matrix joined(more.rows(), table.cols() + more.cols());
  std::copy_n(more.data(), more.size(), std::copy_n(table.data(), table.size(), joined.data()));
  table.swap(joined);
}

template <class T>
void require_representable(const Matrix& table, std::string_view what) {
  const double* const end = table.data() + table.size();
  const double* const bad =
      std::find_if(table.data(), end, [](double x) { return !is_finite(static_cast<T>(x)); });
  if (bad == end) return;
  fail(what, " ", (bad - table.data()) / table.rows(), " of point ",
       (bad - table.data()) % table.rows(), " is ", *bad, "; it must be finite in ",
       sizeof(T) == 4 ? "float" : "double");
}

template <Locations W>
LocationTable location_table(const W& where, bool with_normals) {
  if constexpr (requires { where.points(); }) {
    return location_table(where.points(), with_normals);
  } else if constexpr (requires { where.coordinates; }) {
    LocationTable result{where.coordinates, where.dimension()};
    if (with_normals) append_columns(result.table, where.normals);
    return result;
  } else {
    return {where, static_cast<int>(where.cols())};
  }
}

template <class B, class T>
Buffer<B, T> upload_parameters(B& backend, const Parameters<T>& parameters) {
  Buffer<B, T> buffer(parameters.size());
  backend.upload(buffer.data(), parameters.values().data(), parameters.size());
  return buffer;
}

}  // namespace detail

/// The base of a network: `Derived` adds `inputs`, `outputs`, `name` and `build`.
template <class Derived, std::floating_point T, Backend B>
class NetworkBase {
 public:
  using Scalar = T;
  using BackendType = B;

  Parameters<T>& parameters() & { return parameters_; }
  const Parameters<T>& parameters() const& { return parameters_; }
  Parameters<T> parameters() const&& { return parameters_; }

  /// The outputs, one row per point.
  template <detail::Locations Where>
  Matrix predict(const Where& where, const Compute& compute = {}) const {
    detail::require_own_sensors(self(), where);
    return std::move(evaluate<Partials<>>(detail::location_table(where, false), compute)[0]);
  }

  /// The outputs with derivatives: `d<x>(net.predict<Partials<D<x>>>(points))`.
  template <PartialSet P, detail::Locations Where>
  Prediction<P> predict(const Where& where, const Compute& compute = {}) const {
    detail::require_own_sensors(self(), where);
    return Prediction<P>(
        evaluate<P>(detail::location_table(where, detail::axis_use<P>.normal), compute));
  }

  /// Parameters with which the same network without a preconditioner computes the same function.
  Parameters<T> folded() const {
    detail::Engine<T, B> engine({});
    detail::record<Partials<>>(self(), engine, {self().inputs()});
    const auto stored = detail::upload_parameters(engine.backend, parameters_);
    engine.bank.prepare(engine.backend, stored.data());
    Parameters<T> result = parameters_;
    for (const auto& entry : engine.bank.entries()) {
      engine.backend.download(&result.values()[entry.offset], entry.effective.data(),
                              entry.effective.size());
    }
    return result;
  }

 private:
  const Derived& self() const { return static_cast<const Derived&>(*this); }

  template <class P>
  std::vector<Matrix> evaluate(const detail::LocationTable& at, const Compute& compute) const {
    detail::require(at.table.rows() > 0, "predict: there are no points");
    detail::require_representable<T>(at.table, "predict: coordinate");
    detail::print_threads_warning(compute.threads);
    detail::Engine<T, B> engine(compute);
    const auto program =
        detail::record<P>(self(), engine, {at.dimension, 1, at.table.cols() > at.dimension});
    const auto stored = detail::upload_parameters(engine.backend, parameters_);
    engine.bank.prepare(engine.backend, stored.data());
    return engine.tabulate(program, at.table, engine.reserve(program, at.table.rows()),
                           stored.data());
  }

  Parameters<T> parameters_;
};

}  // namespace pinnjet
