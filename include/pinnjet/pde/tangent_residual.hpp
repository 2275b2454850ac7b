// A residual in the tangent pass: as in residual.hpp, with a change beside every number.
#pragma once

#include <pinnjet/nn/engine/tangent_operations.hpp>
#include <pinnjet/pde/residual.hpp>

#include <array>

namespace pinnjet::detail {

struct TangentScalars {
  bool squares;
  Dual<double> share;  // the slope of the loss in the term's sum
};

template <class T, class R, int Unknowns>
struct TangentResidualKernel {
  using Plain = ResidualKernel<T, R, Unknowns>;
  using P = typename Plain::P;
  static constexpr int seeds = Plain::seeds;
  static constexpr int equations = Plain::equations;
  using S = Dual<Dual<T>, seeds + Unknowns>;

  R residual;
  TileRows rows;
  const TangentScalars* scalars;
  const double* equation_weights;
  std::array<UnknownMap, Unknowns + 1> maps;

  Block<const T> tile{};
  Block<T> network{}, residuals{}, unknown_adjoints{};
  const T* parameters = nullptr;
  Index changes = 0;
  double* record = nullptr;

  PINNJET_INLINE static S as_number(const Jet<S, P>& jet) { return value(jet); }
  template <class V>
  PINNJET_INLINE static S as_number(const V& number) {
    return S(number);
  }

  /// Into the first component of a row, and into that of its changes.
  PINNJET_INLINE static void put(const Block<T>& block, Index row, Index column,
                                 const Dual<T>& number) {
    *half(block, 0).at(row, column) = number.component(0);
    *half(block, 1).at(row, column) = number.component(1);
  }

  PINNJET_HD void operator()(Index point) const {
    std::array<Jet<S, P>, Plain::outputs> u;
    for (int j = 0; j < Plain::outputs; ++j) {
      u[j] = widened_both<S, P>(network, j, point);
      for (int c = 0; c < P::size; ++c) u[j].component(c).component(1 + j * P::size + c) = 1;
    }
    S unknowns[Unknowns + 1];
    for (int k = 0; k < Unknowns; ++k) {
      const Index at = maps[k].offset;
      const Pair<Dual<T>> mapped = maps[k](changing(parameters[at], parameters[changes + at]));
      unknowns[k] = mapped.first;
      unknowns[k].component(1 + seeds + k) = mapped.second;
    }
    const auto result =
        residual(Context<T, S, Unknowns>(tile, point, rows, unknowns, record), one_or_many(u));

    const Dual<double> share = scalars->share * *tile.at(rows.weight(), point);
    S adjoint;
    for (int e = 0; e < equations; ++e) {
      const S r = as_number(item(result, e));
      put(residuals, e, point, value(r));
      Dual<T> pull = changing(T(share.component(0)), T(share.component(1))) * equation_weights[e];
      if (scalars->squares) pull *= 2 * value(r);
      adjoint += r * pull;
    }
    for (int i = 0; i < seeds; ++i) {
      put(network, i / P::size, i % P::size * network.points + point, adjoint.component(1 + i));
    }
    for (int k = 0; k < Unknowns; ++k)
      put(unknown_adjoints, k, point, adjoint.component(1 + seeds + k));
  }
};

template <class T, class B, class R, int Unknowns>
class TangentLinearise final : public Operation<T, B> {
  using Kernel = TangentResidualKernel<T, R, Unknowns>;

 public:
  TangentLinearise(const Kernel& kernel, Slot network, Slot residuals, Slot unknowns)
      : kernel_(kernel), network_(network), residuals_(residuals), unknowns_(unknowns) {}

  void forward(const Frame<T, B>& f) const override {
    f.backend.for_each(f.workspace.points,
                       Kernel{kernel_.residual, kernel_.rows, kernel_.scalars,
                              kernel_.equation_weights, kernel_.maps, f.tile, f[network_],
                              f[residuals_], f[unknowns_], f.parameters, f.changes, f.record});
  }

  void adjoint(const Frame<T, B>& f) const override {
    for (int k = 0; k < Unknowns; ++k) {
      f.add_row_sums(half(f[unknowns_], 1).slice(k, 1).values(),
                     f.changes + kernel_.maps[k].offset);
    }
  }

 private:
  Kernel kernel_;
  Slot network_, residuals_, unknowns_;
};

}  // namespace pinnjet::detail
