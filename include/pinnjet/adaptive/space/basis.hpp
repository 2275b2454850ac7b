// The functions that every box is made of.
//
// Take one shallow Gaussian network on [−1, 1]. The spectrum of its Gram matrix falls so fast that
// only the leading eigenfunctions, its modes, rise above rounding; those are orthonormal, and so as
// well conditioned as a basis can be. A box holds products of modes over its axes.
//
// Summing the neurons would lose the digits that whitening gains. So each neuron is expanded in
// Legendre polynomials, from its derivatives at 0, and the modes are kept as such series.
#pragma once

#include <pinnjet/adaptive/algebra/vectors.hpp>
#include <pinnjet/core/gauss.hpp>
#include <pinnjet/core/random.hpp>
#include <pinnjet/nn/activations.hpp>

#include <array>
#include <memory>
#include <span>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline constexpr int max_dimension = 3;
inline constexpr int max_modes = 16;
inline constexpr int series_length = 26;  // Legendre terms that hold a mode to rounding

/// How often a partial derivative is taken along each axis.
using Orders = std::array<int, max_dimension>;

inline int total_of(const Orders& orders) { return orders[0] + orders[1] + orders[2]; }

/// One number for each mode along an axis.
struct alignas(64) Line {
  double at[max_modes];

  PINNJET_INLINE void add(double factor, const Line& other) {
    PINNJET_UNROLL
    for (Index i = 0; i < max_modes; i += lanes) {
      store(at + i, multiply_add(Lanes(factor), load<Lanes>(other.at + i), load<Lanes>(at + i)));
    }
  }
};

/// For each Legendre polynomial, scaled to a mean square of 1, its coefficient in each mode.
using Modes = std::array<Line, series_length>;

/// In ξ pₖ = aₖ₊₁ pₖ₊₁ + aₖ pₖ₋₁, for those polynomials.
inline double recurrence(int k) { return k == 0 ? 0 : k / std::sqrt(4.0 * k * k - 1); }

/// How far the hidden weights reach, so that rounding hides all but `count` modes. The k-th
/// singular value is about (reach / 2)ᵏ / √k! of the first.
inline double reach_for(int count) {
  constexpr double rounding = 1e-17;
  return 2 * std::exp((std::log(rounding) + std::lgamma(count + 1.0) / 2) / count);
}

/// Row k holds the coefficient of pₖ in each neuron. The rows shrink fast, and each is exact to its
/// own size.
PINNJET_COLD inline std::vector<Numbers> neuron_series(int count) {
  constexpr int neurons = 60;  // several for each mode, so that the draw hardly matters
  const double reach = reach_for(count);
  std::vector<Numbers> series(series_length, Numbers(neurons));
  Random random;
  for (int j = 0; j < neurons; ++j) {
    const double weight = random.uniform(0, reach);
    const double centre = random.uniform(-1, 1);
    const auto phi = derivatives<series_length - 1>(Gaussian{.s = 1}, -weight * centre);
    Numbers term(series_length + 1);  // (weight · ξ)ⁿ / n!, as a series
    term[0] = 1;
    for (int n = 0; n < series_length; ++n) {
      Numbers next(series_length + 1);
      for (int k = 0; k <= n; ++k) {
        series[k][j] += phi[n] * term[k];
        next[k + 1] += recurrence(k + 1) * term[k] * weight / (n + 1);
        if (k > 0) next[k - 1] += recurrence(k) * term[k] * weight / (n + 1);
      }
      term.swap(next);
    }
  }
  return series;
}

/// The Gram matrix's eigenfunctions are the left singular vectors of the series. Jacobi's rotations
/// find them without squaring the condition, and leave such graded rows in their order.
PINNJET_COLD inline Modes gaussian_modes(int count) {
  constexpr int sweeps = 4;  // the rows are so graded that they converge at once
  std::vector<Numbers> rows = neuron_series(count);
  std::vector<Numbers> vectors(series_length, Numbers(series_length));
  for (int k = 0; k < series_length; ++k) vectors[k][k] = 1;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (int p = 0; p < series_length; ++p) {
      for (int q = p + 1; q < series_length; ++q) {
        const double gap = dot(rows[p], rows[p]) - dot(rows[q], rows[q]);
        const double angle = std::atan2(2 * dot(rows[p], rows[q]), gap) / 2;
        const double c = std::cos(angle), s = std::sin(angle);
        for (std::vector<Numbers>* both : {&rows, &vectors}) {
          Numbers &a = (*both)[p], &b = (*both)[q];
          for (std::size_t j = 0; j < a.size(); ++j) {
            b[j] = c * b[j] - s * std::exchange(a[j], c * a[j] + s * b[j]);
          }
        }
      }
    }
  }
  Modes modes{};
  for (int i = 0; i < count; ++i) {
    const double sign = vectors[i][i] < 0 ? -1 : 1;
    for (int k = 0; k < series_length; ++k) modes[k].at[i] = sign * vectors[i][k];
  }
  return modes;
}

/// Gauss's rule for a mean over [−1, 1].
struct Quadrature {
  Numbers nodes, weights;
  std::vector<Numbers> analysis;  // row k gives the coefficient of pₖ from values at the nodes

  PINNJET_COLD explicit Quadrature(int count) : analysis(count, Numbers(count)) {
    const GaussRule rule = gauss_rule(count);
    Vector p(count);
    for (int i = 0; i < count; ++i) {
      nodes.push_back(rule.nodes[i]);
      weights.push_back(rule.weights[i] / 2);
      legendre(nodes[i], p);
      for (int k = 0; k < count; ++k) analysis[k][i] = weights[i] * p[k] * std::sqrt(2.0 * k + 1);
    }
  }

  int size() const { return static_cast<int>(nodes.size()); }
};

/// The modes and their derivatives at some places along one axis.
class Table {
 public:
  /// `with_columns` also keeps the transpose, which the last axis of a grid needs.
  Table(const Modes& modes, std::span<const double> xi, int order, bool with_columns)
      : size_(std::ssize(xi)),
        chunks_(ceil_div(size_, max_modes)),
        rows_((order + 1) * size_),
        columns_(with_columns ? (order + 1) * chunks_ * max_modes : 0) {
    for (Index first = 0; first < size_; first += max_modes) {
      tabulate(modes, xi.subspan(first, std::min<Index>(max_modes, size_ - first)), first, order);
    }
    for (int n = 0; with_columns && n <= order; ++n) {
      for (Index p = 0; p < size_; ++p) {
        Line* const chunk = &columns_[(n * chunks_ + p / max_modes) * max_modes];
        for (int i = 0; i < max_modes; ++i) chunk[i].at[p % max_modes] = row(n, p).at[i];
      }
    }
  }

  Index size() const { return size_; }
  const Line& row(int order, Index place) const { return rows_[order * size_ + place]; }

  /// For each mode, its values at the `max_modes` places from `first` on.
  const Line* columns(int order, Index first) const {
    return &columns_[order * chunks_ * max_modes + first];
  }

 private:
  // aₖ₊₁ p⁽ⁿ⁾ₖ₊₁ = ξ p⁽ⁿ⁾ₖ + n p⁽ⁿ⁻¹⁾ₖ − aₖ p⁽ⁿ⁾ₖ₋₁, at several places at once.
  void tabulate(const Modes& modes, std::span<const double> xi, Index first, int order) {
    static const auto a = [] {
      std::array<double, series_length> all{};
      for (int k = 0; k < series_length; ++k) all[k] = recurrence(k);
      return all;
    }();
    Line at{};
    std::copy(xi.begin(), xi.end(), at.at);
    Modes both[2] = {};
    for (int n = 0; n <= order; ++n) {
      Modes &p = both[n % 2], &lower = both[1 - n % 2];
      std::fill_n(p[0].at, max_modes, n == 0 ? 1.0 : 0.0);
      for (int k = 0; k + 1 < series_length; ++k) {
        Line sum{}, next{};
        add_products(at.at, p[k].at, sum.at, max_modes);
        sum.add(n, lower[k]);
        sum.add(-a[k], p[std::max(k - 1, 0)]);
        next.add(1 / a[k + 1], sum);
        p[k + 1] = next;
      }
      for (Index i = 0; i < std::ssize(xi); ++i) {
        Line sum{};
        for (int k = series_length; k-- > n;) sum.add(p[k].at[i], modes[k]);
        rows_[n * size_ + first + i] = sum;
      }
    }
  }

  Index size_, chunks_;
  std::vector<Line> rows_, columns_;
};

/// A run of a box's basis functions that differ only in their mode along the last axis.
struct Strand {
  std::array<int, max_dimension - 1> index;
  int length;
  Index offset;
};

/// The products of fewer than `count` modes that a box keeps. One that is rough along several axes
/// at once matters little to a smooth function, and is left out.
PINNJET_COLD inline std::vector<Strand> strands_of(int dimension, int count) {
  constexpr double norm = 1.3;  // 1 would keep modes by total degree, and 2 by their wavelength
  const auto cost = [&](int i) { return std::pow(i / (count - 0.5), norm); };
  std::vector<Strand> strands;
  Index offset = 0;
  for (int i = 0; i < (dimension > 1 ? count : 1); ++i) {
    for (int j = 0; j < (dimension > 2 ? count : 1); ++j) {
      int length = 0;
      while (cost(i) + cost(j) + cost(length) < 1) ++length;
      if (length > 0) strands.push_back({{i, j}, length, offset});
      offset += length;
    }
  }
  return strands;
}

/// The coefficients of one output in one box, a line for each strand.
using Lines = std::array<Line, 128>;

class Basis {
 public:
  /// The leading `count` modes, collocated at `nodes` places along each axis.
  PINNJET_COLD Basis(const Modes& modes, int dimension, int count, int nodes)
      : modes(modes),
        dimension(dimension),
        count(count),
        strands(strands_of(dimension, count)),
        face_strands(strands_of(dimension - 1, dimension > 1 ? count : 1)),
        size(round_up(strands.back().offset + strands.back().length, grain)),
        plain(nodes),
        fine(3 * nodes / 2),
        at_nodes(std::make_shared<const Table>(modes, plain.nodes, max_order, true)) {}

  Modes modes;
  int dimension, count;
  std::vector<Strand> strands, face_strands;
  Index size;              // of one output's coefficients, with zeros up to a whole grain
  Quadrature plain, fine;  // the second is for boxes that a boundary cuts
  std::shared_ptr<const Table> at_nodes;

  /// As those of Galerkin's method are. A Gaussian mode has a small part in the next even
  /// polynomial.
  bool is_legendre() const { return modes[2].at[0] == 0; }

  void clear(Lines& lines) const { std::fill_n(lines.begin(), strands.size(), Line{}); }

  void unpack(const double* coefficients, Lines& lines) const {
    clear(lines);
    for (std::size_t r = 0; r < strands.size(); ++r) {
      std::copy_n(coefficients + strands[r].offset, strands[r].length, lines[r].at);
    }
  }

  /// Overwrites up to `max_modes` numbers after the coefficients too.
  void pack(const Lines& lines, double* coefficients) const {
    for (std::size_t r = 0; r < strands.size(); ++r) {
      std::memcpy(coefficients + strands[r].offset, lines[r].at, sizeof(Line));
    }
    std::memset(coefficients + strands.back().offset + strands.back().length, 0,
                grain * sizeof(double));
  }

  void add_packed(const Lines& lines, double* coefficients) const {
    for (std::size_t r = 0; r < strands.size(); ++r) {
      add_multiple(1, lines[r].at, coefficients + strands[r].offset, strands[r].length);
    }
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
