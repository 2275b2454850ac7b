// The weights' changes in the tangent pass, and the preconditioners' part in the Hessian.
#pragma once

#include <pinnjet/nn/engine/tangent_operations.hpp>

#include <algorithm>
#include <map>

namespace pinnjet::detail {

/// A preconditioner w ↦ w/δ along a direction v, on the host. Each pointer is to one matrix.
template <class P>
struct LineTangent {
  const double *weights, *direction;
  Index rows, columns;

  /// Calls work(w, v, offset, δ, δ̇) for each line that is divided.
  template <class T, class Work>
  void for_each_line(Work work) const {
    const LineMap<P, T> map{nullptr, nullptr, rows, columns};
    for (Index i = 0; i < map.count(); ++i) {
      const WeightLine<const double> w = map.line(weights, i);
      const WeightLine<const double> v = map.line(direction, i);
      const double divisor = P::divisor(w);
      if (map.vanishes(divisor)) continue;
      double change = 0;
      for (Index j = 0; j < w.size; ++j) change += P::slope(w, j, divisor) * v[j];
      work(w, v, w.data - weights, divisor, change);
    }
  }

  /// The change of w/δ.
  template <class T>
  void push(double* out) const {
    for_each_line<T>([&](auto w, auto v, Index first, double divisor, double change) {
      for (Index j = 0; j < w.size; ++j) {
        out[first + j * w.step] = (v[j] - w[j] * change / divisor) / divisor;
      }
    });
  }

  /// From the gradient g in w/δ and its change, to the change of (g − a ∂δ/∂w)/δ with a = g·w/δ.
  template <class T>
  void pull(const double* gradient, double* changed) const {
    for_each_line<T>([&](auto w, auto v, Index first, double divisor, double change) {
      const WeightLine<const double> g{gradient + first, w.size, w.step, w.index};
      const WeightLine<double> dg{changed + first, w.size, w.step, w.index};
      const double a = line_dot(g, w) / divisor;
      const double da = (line_dot(dg, w) + line_dot(g, v) - a * change) / divisor;
      for (Index j = 0; j < w.size; ++j) {
        const double slope = P::slope(w, j, divisor);
        const double bend = P::slope_change(w[j], v[j], divisor, change);
        dg[j] = (dg[j] - da * slope - a * bend - (g[j] - a * slope) * change / divisor) / divisor;
      }
    });
  }
};

template <class T, class B>
class TangentBank {
 public:
  template <Preconditioner P>
  void emit_dense(Program<T, B>& program, Slot in, Slot out,
                  const typename B::template Weights<T>& weights, Index offset, Index bias) {
    const Slot spare = program.allocate(std::max(in.rows, out.rows), false);
    program.template emit<TangentDense<T, B>>(
        in, out, spare, weights, changes_.template add<NoPreconditioner>(offset, out.rows, in.rows),
        offset, bias);
    if constexpr (requires { P::slope_change(0.0, 0.0, 1.0, 0.0); }) {
      divided_[offset] = {out.rows, in.rows, &map<P>};
    } else {
      require(std::is_same_v<P, NoPreconditioner>,
              "the Hessian needs a preconditioner with slope_change(w, dw, divisor, ddivisor)");
    }
  }

  /// The direction in the weights as used.
  Vector push(const Vector& point, const Vector& direction) const {
    Vector result = direction;
    for (const auto& [offset, layer] : divided_) {
      layer.map(&point[offset], &direction[offset], layer.rows, layer.columns, nullptr,
                &result[offset]);
    }
    return result;
  }

  /// Turns the gradient's change from the weights as used to the weights as stored.
  void pull(const Vector& point, const Vector& direction, const Vector& gradient,
            Vector& change) const {
    for (const auto& [offset, layer] : divided_) {
      layer.map(&point[offset], &direction[offset], layer.rows, layer.columns, &gradient[offset],
                &change[offset]);
    }
  }

  void prepare(B& backend, const T* direction) { changes_.prepare(backend, direction); }

 private:
  struct Divided {
    Index rows, columns;
    void (*map)(const double*, const double*, Index, Index, const double*, double*);
  };

  template <class P>
  static void map(const double* weights, const double* direction, Index rows, Index columns,
                  const double* gradient, double* out) {
    const LineTangent<P> lines{weights, direction, rows, columns};
    gradient == nullptr ? lines.template push<T>(out) : lines.template pull<T>(gradient, out);
  }

  WeightBank<T, B> changes_;
  std::map<Index, Divided> divided_;
};

}  // namespace pinnjet::detail
