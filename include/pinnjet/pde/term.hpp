// A term of the loss: a name, a sampler, a residual and a weight.
#pragma once

#include <pinnjet/geometry/product.hpp>
#include <pinnjet/pde/field.hpp>
#include <pinnjet/pde/residual.hpp>
#include <pinnjet/pde/table/directions.hpp>
#include <pinnjet/pde/table/nodes.hpp>
#include <pinnjet/pde/unknown.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet {

/// What a term's numbers mean. See conservation.hpp for all but the first.
enum class Form {
  residual,       ///< each should vanish
  steady_law,     ///< for each output, the flux along each axis and then the source
  transient_law,  ///< the same, where the flux along the last axis is the storage
  wall_flux       ///< for each output, the flux that leaves through a wall
};

namespace detail {

/// All of a term that does not depend on the type of its residual.
struct TermSpec {
  using Source = std::function<Matrix(const Points&)>;

  std::string name;
  Sampler sampler;
  Reduction reduction = Reduction::squares;
  double integral = 0;  // its required value
  Form form = Form::residual;
  double weight = 1;
  std::vector<double> equation_weights{};
  Source point_weights{};
  Source target{};  // its columns come before all other data
  std::vector<Source> data{};
  std::vector<int> outputs{};
  std::vector<Unknown> unknowns{};
  std::vector<double> partner{};  // the shift from each point to the second of its pair
  Index batch = 0;
  Index redraw_every = 0;
  bool is_observed = false;       // its residuals are errors of measurement
  bool has_varying_data = false;  // whether the target or a column may differ between points
  Matrix noise{};                 // a row for each point, and one column or one for each residual
  std::optional<Integration> integration{};  // inside its residual
  std::optional<DirectionSpec> directions{};

  bool integrates() const {
    return reduction == Reduction::energy || reduction == Reduction::integral;
  }

  /// For fixed directions, the product of two estimates has no least value.
  void require_exact() const {
    if (!directions) return;
    fail(who(), " has random directions, so it takes only train with a stochastic optimiser, such ",
         "as Adam or Soap; or use FullLaplacian");
  }

  std::string who() const { return "term '" + name + "'"; }
};

PINNJET_ONCE std::shared_ptr<const TermSpec> share(TermSpec&& spec) {
  require(!spec.name.empty(), "a term needs a name");
  return std::make_shared<const TermSpec>(std::move(spec));
}

}  // namespace detail

/// Made by `interior`, `dirichlet` and the like. Each member returns a changed copy.
template <Residual R, int Unknowns = 0, int Members = 1>
class [[nodiscard]] Term {
 public:
  using ResidualType = R;
  static constexpr int unknowns = Unknowns;
  static constexpr int members = Members;

  Term(detail::TermSpec&& spec, const R& residual)
      : spec_(detail::share(std::move(spec))), residual_(residual) {}

  const detail::TermSpec& spec() const& { return *spec_; }
  detail::TermSpec spec() const&& { return *spec_; }
  const R& residual() const& { return residual_; }
  R residual() const&& { return residual_; }

  /// The factor on this term in the loss.
  Term weighted(double weight) const {
    detail::require_non_negative(spec_->who() + ": weight", weight);
    return with(&detail::TermSpec::weight, weight);
  }

  /// A factor on each equation's square.
  Term with_equation_weights(const std::vector<double>& weights) const {
    for (const double w : weights) detail::require_non_negative(spec_->who() + ": a weight", w);
    return with(&detail::TermSpec::equation_weights, weights);
  }

  /// A factor on each point's squares.
  template <PointFunction F>
  requires(detail::width_of<F> == 1) Term with_point_weights(const F& weight)
  const { return with(&detail::TermSpec::point_weights, field(weight).evaluate); }

  /// More columns for `at.data`, worked out on the host at each draw.
  template <PointFunction F>
  Term with_data(const F& function) const {
    detail::TermSpec spec = *spec_;
    spec.data.push_back(field(function).evaluate);
    spec.has_varying_data = spec.has_varying_data || !detail::Numbers<F>;
    return {std::move(spec), residual_};
  }

  /// The network's outputs that the residual receives, in this order.
  Term on_outputs(const std::vector<int>& outputs) const {
    detail::require(std::ssize(outputs) == detail::outputs_of<R> / Members, spec_->who(), " reads ",
                    detail::outputs_of<R> / Members, " outputs but on_outputs names ",
                    outputs.size());
    return with(&detail::TermSpec::outputs, outputs);
  }

  /// The numbers behind `at.unknown(0)`, `at.unknown(1)`, …
  template <std::same_as<Unknown>... More>
  Term<R, 1 + sizeof...(More), Members> learning(const Unknown& first, const More&... more) const {
    static_assert(Unknowns == 0, "name all of a term's unknowns in one call of learning()");
    detail::TermSpec spec = *spec_;
    spec.unknowns = {first, more...};
    return {std::move(spec), residual_};
  }

  /// Each step uses the next `size` points of a shuffled order.
  Term batched(Index size) const {
    detail::require(size >= 1 && size <= spec_->sampler.size(), spec_->who(),
                    ": the batch size is ", size, "; it must be from 1 to the number of points, ",
                    spec_->sampler.size());
    return with(&detail::TermSpec::batch, size);
  }

  /// Draws new points every that many steps.
  Term resampled(Index every) const {
    detail::require_at_least(spec_->who() + ": the resampling period", every, 1);
    detail::require(spec_->sampler.is_random(), spec_->who(),
                    " cannot be resampled: its sampler always gives the same points");
    return with(&detail::TermSpec::redraw_every, every);
  }

  /// The standard deviation of the readings' errors. `solve` and `solve_adaptive` then hold the
  /// equations, and fit these readings no closer than that. It makes any term on given points one
  /// of observations. `train` ignores it, and goes by the weights alone.
  Term noise(double sigma) const {
    return noise(Matrix::Constant(spec_->sampler.size(), 1, sigma));
  }

  /// One for each reading: a row for each point, with one column or one for each residual.
  Term noise(const Matrix& sigmas) const {
    constexpr int residuals = detail::ResidualKernel<double, R, Unknowns>::equations;
    detail::require(!spec_->sampler.has_region(), spec_->who(),
                    " has no readings to give the noise of; use observations, or given points");
    detail::require(sigmas.rows() == spec_->sampler.size() &&
                        (sigmas.cols() == 1 || sigmas.cols() == residuals),
                    spec_->who(), ": the noise is ", sigmas.rows(), " x ", sigmas.cols(),
                    " but the readings are ", spec_->sampler.size(), " x ", residuals);
    for (Index i = 0; i < sigmas.size(); ++i)
      detail::require_positive(spec_->who() + ": the noise", sigmas(i));
    return with(&detail::TermSpec::noise, sigmas).with(&detail::TermSpec::is_observed, true);
  }

  Term noise(const std::vector<double>& sigmas) const {
    return noise(Matrix(Eigen::Map<const Vector>(sigmas.data(), std::ssize(sigmas))));
  }

 private:
  template <class Value>
  Term with(Value detail::TermSpec::*member, std::type_identity_t<Value> value) const {
    detail::TermSpec spec = *spec_;
    spec.*member = std::move(value);
    return {std::move(spec), residual_};
  }

  std::shared_ptr<const detail::TermSpec> spec_;
  R residual_;
};

/// The mean over the points of the squared residual: a PDE, or a condition of your own.
template <Residual R>
Term<R> interior(const std::string& name, const Sampler& points, const R& residual) {
  return {{name, points}, residual};
}

/// The same as `interior`, under a name that suits a boundary.
template <Residual R>
Term<R> condition(const std::string& name, const Sampler& points, const R& residual) {
  return interior(name, points, residual);
}

/// The integral of `density` over the region, not squared, as in the Deep Ritz method. For fixed
/// points, which have no region, it is the mean.
template <Residual R>
Term<R> energy(const std::string& name, const Sampler& points, const R& density) {
  return {{name, points, detail::Reduction::energy}, density};
}

/// (∫ density − value)².
template <Residual R>
Term<R> integral_condition(const std::string& name, const Sampler& points, const R& density,
                           double value) {
  detail::require_finite("term '" + name + "': the integral's value", value);
  return {{name, points, detail::Reduction::integral, value}, density};
}

/// A residual of two points: each drawn one, and that plus `shift`. It receives the outputs at the
/// first and then those at the second, so its `outputs` is twice the network's.
template <Residual R>
requires(detail::outputs_of<R> % 2 ==
         0) Term<R, 0, 2> paired(const std::string& name, const Sampler& points,
                                 const std::vector<double>& shift, const R& residual) {
  detail::TermSpec spec{name, points};
  detail::require(std::ssize(shift) == points.dimension(), spec.who(), ": the shift has ",
                  shift.size(), " entries but the points have ", points.dimension(),
                  " coordinates");
  spec.partner = shift;
  return {std::move(spec), residual};
}

}  // namespace pinnjet
