// An element is what one material takes of one tile, with polynomials of a degree for each axis.
//
// Its modes are products of Legendre polynomials on a close box around it. Where the boundary cuts
// that box, they are made orthonormal again on what is left.
#pragma once

#include <pinnjet/adaptive/cutting/rule.hpp>
#include <pinnjet/adaptive/galerkin/linearisation.hpp>
#include <pinnjet/adaptive/space/history.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// The modes m with Σ mₐ / degreeₐ ≤ 1. Those for two degrees fewer come first, in order of degree.
struct ModeSet {
  Orders degrees;
  std::vector<Orders> modes;
  Index lesser = 0;                                     // how many those are
  std::vector<std::array<Index, max_dimension>> below;  // the mode of one degree less, or −1

  PINNJET_COLD explicit ModeSet(const Orders& own) : degrees(own) {
    modes = modes_within(degrees);
    const auto rank = [&](const Orders& m) {
      return std::pair(!has(m, threshold::fewer_modes), total_of(m));
    };
    std::stable_sort(modes.begin(), modes.end(),
                     [&](const Orders& a, const Orders& b) { return rank(a) < rank(b); });
    for (const Orders& m : modes) {
      lesser += has(m, threshold::fewer_modes) ? 1 : 0;
      below.emplace_back();
      for (int a = 0; a < max_dimension; ++a) {
        Orders lower = m;
        below.back()[a] =
            --lower[a] < 0 ? -1 : std::find(modes.begin(), modes.end(), lower) - modes.begin();
      }
    }
  }

  Index size() const { return std::ssize(modes); }

  /// Whether the set for so many degrees fewer has a mode.
  bool has(Orders m, int fewer) const { return is_within(m, degrees, fewer); }
};

struct Element {
  int tile, material;
  Bounds frame;
  Rule rule{};
  bool is_cut = false;
  const ModeSet* set = nullptr;
  double volume = 0;
  Dense transform{};  // of a cut one: row i holds mode i in the products, or zeros if it is dropped
  int first_dropped = max_modes;  // the least degree of such a mode
  double trace = 0;               // the most that ∮ v² / `steepness` can be, over ∫ v²
  double doubt = 0;  // how far off its quadrature may be, as a share of what crosses its surface
  bool is_bridge = false;                    // between the two sides of a gap
  bool has_jump = false;                     // in its data
  std::vector<Matrix> tables{};              // for each of the material's terms
  std::vector<std::pair<int, int>> faces{};  // each with this element's side of it

  // In a march.
  bool is_live = false;              // its terms are nonlinear or change with time
  std::vector<Place> dissipation{};  // the penalty on each output's jumps across each axis, if
                                     // first derivatives couple the outputs

  /// About what a polynomial's square on a face can be, against that within.
  double steepness(const Place& normal) const {
    double sum = 0;
    for (int a = 0; a < max_dimension; ++a) {
      const double own = normal[a] * (set->degrees[a] + 1);
      sum += own == 0 ? 0 : own * own / frame.width(a);
    }
    return sum;
  }

  /// One output's coefficients of the products, from the element's part of a vector.
  Numbers products(const double* x, int output, int outputs) const {
    Numbers own(set->size()), plain(own.size());
    for (Index m = 0; m < set->size(); ++m) own[m] = x[m * outputs + output];
    if (!is_cut) return own;
    add_transposed_product(1.0, transform.part(0, 0, set->size(), set->size()), own.data(),
                           plain.data());
    return plain;
  }
};

/// C += A Bᵀ, where the rows of A and B run over `depth` points. C's rows have room for whole
/// packs.
inline void add_inner_products(const Dense& a, const Dense& b, Index depth, double* c, Index stride,
                               Dense& scratch) {
  scratch.reshape(depth, b.rows());
  transpose<double>(b.part(0, 0, b.rows(), depth), scratch[0], scratch.stride());
  multiply<double>({a[0], a.stride(), scratch[0], scratch.stride(), c, stride, depth, true},
                   a.rows(), b.rows());
}

/// An element's modes at a few points, a row for each mode. Each table is made when it is first
/// read.
class ModeTables {
 public:
  /// The most points, so that the tables stay in cache.
  static constexpr Index batch = 96;

  /// With up to `batch` of a rule's points, from `first` on.
  void reset(const Element& element, const Rule& rule, Index first) {
    element_ = &element;
    count = std::min(batch, rule.size() - first);
    padded = round_up(count, grain);
    points_ = &rule.points[first];
    weights.assign(padded, 0);
    std::copy_n(&rule.weights[first], count, weights.begin());
    has_line_ = {};
    has_product_ = has_mode_ = {};
  }

  Index count = 0, padded = 0;
  Numbers weights;  // with zeros after them

  /// A partial derivative of the products.
  const Dense& products(int partial) {
    Dense& table = products_[partial];
    if (std::exchange(has_product_[partial], true)) return table;
    const Orders& orders = partials[partial];
    const Dense &x = line(0, orders[0]), &y = line(1, orders[1]), &z = line(2, orders[2]);
    table.reshape(element_->set->size(), padded);
    for (Index m = 0; m < table.rows(); ++m) {
      const Orders& mode = element_->set->modes[m];
      const double *a = x[mode[0]], *b = y[mode[1]], *c = z[mode[2]];
      double* const row = table[m];
      for (Index p = 0; p < padded; p += lanes)
        store(row + p, load<Lanes>(a + p) * load<Lanes>(b + p) * load<Lanes>(c + p));
    }
    return table;
  }

  /// The same of the orthonormal modes.
  const Dense& modes(int partial) {
    const Dense &plain = products(partial), &transform = element_->transform;
    Dense& table = modes_[partial];
    if (!element_->is_cut) return plain;
    if (std::exchange(has_mode_[partial], true)) return table;
    table.reshape(plain.rows(), padded);
    for (Index m = 0; m < plain.rows(); m += grain) {  // the transform is triangular
      const Index end = std::min(m + grain, plain.rows());
      multiply<double>({transform[m], transform.stride(), plain[0], plain.stride(), table[m],
                        table.stride(), end, false},
                       end - m, padded);
    }
    return table;
  }

 private:
  /// A derivative of the Legendre polynomials along one axis, by the recurrence of basis.hpp.
  const Dense& line(int axis, int order) {
    Dense& own = lines_[axis][order];
    if (std::exchange(has_line_[axis][order], true)) return own;
    const Bounds& frame = element_->frame;
    const int degree = element_->set->degrees[axis];
    own.reset(degree + 1, padded);
    std::fill_n(own[0], padded, order == 0 ? 1.0 : 0.0);
    if (degree == 0) return own;
    const Dense& lower = order > 0 ? line(axis, order - 1) : own;
    const double stretch = 2 / frame.width(axis);
    alignas(64) double xi[batch] = {};
    for (Index p = 0; p < count; ++p) xi[p] = (points_[p][axis] - frame.lower[axis]) * stretch - 1;
    for (int k = 0; k < degree; ++k) {
      const double back = recurrence(k), on = 1 / recurrence(k + 1);
      for (Index p = 0; p < padded; p += lanes) {
        const Lanes sum = load<Lanes>(xi + p) * load<Lanes>(own[k] + p) +
                          order * stretch * load<Lanes>(lower[k] + p) -
                          back * load<Lanes>(own[std::max(k - 1, 0)] + p);
        store(own[k + 1] + p, sum * on);
      }
    }
    return own;
  }

  const Element* element_ = nullptr;
  const Place* points_ = nullptr;
  std::array<std::array<Dense, 3>, max_dimension> lines_;
  std::array<Dense, all_partials> products_, modes_;
  std::array<std::array<bool, 3>, max_dimension> has_line_{};
  std::array<bool, all_partials> has_product_{}, has_mode_{};
};

/// Adds Σ weight · factor(point) · v vᵀ over a rule, for the element's modes as they now are.
inline void add_moments(const Element& element, const Rule& rule, ModeTables& tables,
                        const std::function<double(Index)>& factor, const Dense& sum) {
  Dense weighted, scratch;
  for (Index first = 0; first < rule.size(); first += ModeTables::batch) {
    tables.reset(element, rule, first);
    const Dense& values = tables.modes(0);
    for (Index p = 0; p < tables.count; ++p) tables.weights[p] *= factor(first + p);
    weighted.reset(values.rows(), tables.padded);
    for (Index m = 0; m < values.rows(); ++m)
      add_products(tables.weights.data(), values[m], weighted[m], tables.padded);
    add_inner_products(values, weighted, tables.padded, sum[0], sum.stride(), scratch);
  }
}

/// Makes a cut element's modes orthonormal, by Cholesky's factor of their Gram matrix. That squares
/// their condition, so the first factor is shifted, and a second follows where the shift has
/// mattered. A product that the earlier ones all but repeat there is dropped.
inline void orthonormalise(Element& element, ModeTables& tables) {
  constexpr double shift = 1e-13, harmless = 1e-2, repeated = 1e-6;
  const Index n = element.set->size(), padded = round_up(n, grain);
  element.is_cut = false;
  for (const bool is_first : {true, false}) {
    const Dense gram(padded, padded);
    add_moments(
        element, element.rule, tables, [&](Index) { return 1 / element.volume; }, gram);
    for (Index m = 0; m < n && is_first; ++m) gram[m][m] += shift * (1 + gram[m][m]);
    Numbers inverses(padded);
    eliminate(gram, padded, Numbers(padded, is_first ? 0 : repeated).data(), inverses.data(), {});
    Dense next(n, n);
    double largest = 0;
    for (Index m = 0; m < n; ++m) {
      is_first ? void(next[m][m] = inverses[m])
               : add_multiple(inverses[m], element.transform[m], next[m], m + 1);
      for (Index k = 0; k < m; ++k)
        add_multiple(-gram[k][m] * inverses[m], next[k], next[m], k + 1);
      largest = std::max(largest, dot(next[m], next[m], n));
      if (inverses[m] == 0)
        element.first_dropped = std::min(element.first_dropped, total_of(element.set->modes[m]));
    }
    element.transform = std::move(next);
    element.is_cut = true;
    if (shift * largest < harmless) return;
  }
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
