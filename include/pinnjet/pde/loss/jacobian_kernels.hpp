// The small kernels between a tile's residuals and the entries of a least-squares problem.
#pragma once

#include <pinnjet/pde/loss/loss_kernels.hpp>

#include <cmath>

namespace pinnjet::detail {

/// A tile's residuals, and the factors that make them entries. Those of equation e start e · span
/// after the first.
template <class T>
struct EntryMap : PointLoss<T> {
  Index span, present;
  bool weighted;

  PINNJET_HD double factor(Index equation, Index point) const {
    return weighted ? std::sqrt(this->share(equation, point)) : point < present ? 1 : 0;
  }
};

template <class T>
struct WeighResiduals {
  EntryMap<T> map;
  double* entries;

  PINNJET_HD void operator()(Index point) const {
    for (Index e = 0; e < map.residuals.rows; ++e) {
      entries[e * map.span + point] = map.factor(e, point) * *map.residuals.at(e, point);
    }
  }
};

/// The adjoints of the residuals, from those of the entries; without any, 1 for one equation's.
template <class T>
struct SeedAdjoints {
  EntryMap<T> map;
  const double* adjoints;
  Index equation;

  PINNJET_HD void operator()(Index point) const {
    for (Index e = 0; e < map.residuals.rows; ++e) {
      const double unit = e == equation ? 1 : 0;
      const double adjoint = adjoints == nullptr ? unit : adjoints[e * map.span + point];
      *map.residuals.at(e, point) = static_cast<T>(map.factor(e, point) * adjoint);
    }
  }
};

/// A copy in double; zeros if there is no source.
template <class T>
struct Widen {
  Block<T> from;
  Block<double> to;

  template <class V>
  PINNJET_INLINE void run(Index row, Index column) const {
    double lanes[sizeof(V) / 8] = {};
    if (from.data != nullptr) {
      PINNJET_UNROLL
      for (Index i = 0; i < Index{sizeof(V) / 8}; ++i) lanes[i] = *from.at(row, column + i);
    }
    store(to.at(row, column), load<V>(&lanes[0]));
  }
};

struct MultiplyBy {
  double factor;
  double* values;

  PINNJET_HD void operator()(Index i) const { values[i] *= factor; }
};

}  // namespace pinnjet::detail
