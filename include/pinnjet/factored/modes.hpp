// The modes of one side of a product at some of its points: Khatri–Rao products of its factors'
// rows. And the transpose, from the modes' adjoints to the factors'.
#pragma once

#include <pinnjet/factored/factor.hpp>

#include <span>
#include <vector>

namespace pinnjet::detail::factored {

/// A `Side` in the backend's memory.
template <class T>
struct ModeTable {
  const FactorRows<T>* factors;
  const int* own_points;  // by point, then by factor
  const int* starts;      // of each mode's summands
  const int* components;  // by summand, then by factor
  const T* coefficients;
  int count, modes;  // of factors, and of modes

  /// A summand without the factor `skipped`.
  template <class V>
  PINNJET_INLINE V product(int summand, Index point, Index column, int skipped = -1) const {
    V all = coefficients[summand];
    for (int f = 0; f < count; ++f) {
      if (f == skipped) continue;
      all *= load<V>(factors[f].at(components[summand * count + f], own_points[point * count + f]) +
                     column);
    }
    return all;
  }
};

/// The side's points from `first` to `end`, and a block with `room` rows for each mode.
template <class T>
struct Chunk {
  Index first, end, room;
  Block<T> rows;
};

/// Rows past the end repeat the last point, at which the residual is known to be defined.
template <class T>
struct BuildModes {
  ModeTable<T> table;
  Chunk<T> chunk;

  template <class V>
  PINNJET_INLINE void run(Index row, Index column) const {
    const Index point = chunk.first + row < chunk.end ? chunk.first + row : chunk.end - 1;
    for (int mode = 0; mode < table.modes; ++mode) {
      V sum = T(0);
      for (int s = table.starts[mode]; s < table.starts[mode + 1]; ++s)
        sum += table.template product<V>(s, point, column);
      store(chunk.rows.at(mode * chunk.room + row, column), sum);
    }
  }
};

/// For one point of one factor, gathers from all the side's points that have it.
template <class T>
struct PullModes {
  ModeTable<T> table;
  Chunk<T> chunk;
  FactorRows<T> adjoints;
  int factor;
  Index stride, period;  // of the factor's points among the side's
  Index first_own, first_period;

  template <class V>
  PINNJET_INLINE void run(Index row, Index column) const {
    const Index own = first_own + row;
    for (Index start = first_period + own * stride; start < chunk.end; start += period) {
      const Index end = start + stride < chunk.end ? start + stride : chunk.end;
      for (Index point = start < chunk.first ? chunk.first : start; point < end; ++point) {
        for (int mode = 0; mode < table.modes; ++mode) {
          const V pull = load<V>(chunk.rows.at(mode * chunk.room + point - chunk.first, column));
          for (int s = table.starts[mode]; s < table.starts[mode + 1]; ++s) {
            give(adjoints.at(table.components[s * table.count + factor], own) + column,
                 V(pull * table.template product<V>(s, point, column, factor)), true);
          }
        }
      }
    }
  }
};

template <class T, class B>
class Modes {
 public:
  /// `factors` are all of the product's.
  PINNJET_COLD Modes(B& backend, const Side& side, std::span<const Factor<T, B>> factors)
      : backend_(backend), side_(side), factors_(factors.subspan(side.first_factor, side.factors)) {
    std::vector<FactorRows<T>> rows;
    for (const Factor<T, B>& factor : factors_) rows.push_back(factor.values());
    std::vector<int> own, starts{0}, components;
    std::vector<T> coefficients;
    for (Index point = 0; point < side.points; ++point) {
      for (int f = 0; f < side.factors; ++f)
        own.push_back(static_cast<int>(point / side.strides[f] % factors_[f].points()));
    }
    for (const Mode& mode : side.modes) {
      for (const Summand& summand : mode) {
        coefficients.push_back(static_cast<T>(summand.coefficient));
        components.insert(components.end(), summand.components.begin(), summand.components.end());
      }
      starts.push_back(static_cast<int>(coefficients.size()));
    }
    rows_ = to_backend(backend, rows);
    own_ = to_backend(backend, own);
    starts_ = to_backend(backend, starts);
    components_ = to_backend(backend, components);
    coefficients_ = to_backend(backend, coefficients);
  }

  int count() const { return static_cast<int>(side_.modes.size()); }

  void build(const Chunk<T>& chunk) const {
    backend_.for_each_pack(chunk.rows.slice(0, chunk.room), BuildModes<T>{table(), chunk});
  }

  /// Adds to `adjoints`, which has an entry for each factor of the product.
  void pull(const Chunk<T>& chunk, const std::vector<Buffer<B, T>>& adjoints) const {
    for (int f = 0; f < side_.factors; ++f) {
      const Index stride = side_.strides[f], period = stride * factors_[f].points();
      const Index first_period = chunk.first / period * period;
      const bool wraps = chunk.end > first_period + period;
      const Index first = wraps ? 0 : (chunk.first - first_period) / stride;
      const Index end = wraps ? factors_[f].points() : ceil_div(chunk.end - first_period, stride);
      const FactorRows<T> to = factors_[f].rows_in(adjoints[side_.first_factor + f].data());
      backend_.for_each_pack(
          chunk.rows.slice(0, end - first),
          PullModes<T>{table(), chunk, to, f, stride, period, first, first_period});
    }
  }

 private:
  ModeTable<T> table() const {
    return {rows_.data(),         own_.data(),   starts_.data(), components_.data(),
            coefficients_.data(), side_.factors, count()};
  }

  B& backend_;
  const Side& side_;
  std::span<const Factor<T, B>> factors_;
  Buffer<B, FactorRows<T>> rows_;
  Buffer<B, int> own_, starts_, components_;
  Buffer<B, T> coefficients_;
};

}  // namespace pinnjet::detail::factored
