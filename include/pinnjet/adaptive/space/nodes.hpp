// Points in one box, and the linear maps between its coefficients and derivatives at those points.
// The basis is a product, so each map goes one axis at a time, and no matrix of it is stored.
#pragma once

#include <pinnjet/adaptive/space/tiling.hpp>

#include <memory>
#include <span>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A product of Gauss's nodes over a box or a face, less those that fall outside a region.
struct Grid {
  Bounds bounds;
  const Quadrature* rule = nullptr;
  int dimension = 0;
  std::vector<int> kept{};  // positions, with the last axis fastest

  int count(int axis) const { return bounds.width(axis) > 0 ? rule->size() : 1; }
  int size() const { return count(0) * count(1) * count(2); }

  Orders index(int position) const {
    Orders result{};
    for (int a = dimension; a-- > 0; position /= count(a)) result[a] = position % count(a);
    return result;
  }

  /// Calls `visit(position, x, weight)` at every node. The weights sum to 1.
  template <std::invocable<int, const Place&, double> Visit>
  void for_each(Visit visit) const {
    const auto weight = [&](int axis, int i) { return count(axis) > 1 ? rule->weights[i] : 1; };
    for (int i = 0, position = 0; i < count(0); ++i) {
      for (int j = 0; j < count(1); ++j) {
        for (int k = 0; k < count(2); ++k) {
          const Numbers& xi = rule->nodes;
          visit(position++, Place{bounds.at(0, xi[i]), bounds.at(1, xi[j]), bounds.at(2, xi[k])},
                weight(0, i) * weight(1, j) * weight(2, k));
        }
      }
    }
  }
};

/// The modes of `frame` along one axis of a grid.
inline std::shared_ptr<const Table> table_along(const Basis& basis, const Bounds& frame,
                                                const Grid& grid, int axis, int order) {
  const double first = frame.xi(axis, grid.bounds.lower[axis]);
  const double last = frame.xi(axis, grid.bounds.upper[axis]);
  if (first == -1 && last == 1 && grid.rule == &basis.plain) return basis.at_nodes;
  Numbers xi(grid.count(axis));
  for (std::size_t i = 0; i < xi.size(); ++i) {
    xi[i] = first + (grid.rule->nodes[i] + 1) * (last - first) / 2;
  }
  return std::make_shared<const Table>(basis.modes, xi, order, axis == basis.dimension - 1);
}

class Nodes {
 public:
  Nodes() = default;

  /// For derivatives up to `orders` of a box's functions, whose own coordinates span `frame`.
  Nodes(const Basis& basis, const Bounds& frame, const Grid& grid, const Orders& orders)
      : basis_(&basis), frame_(frame), kept_(grid.kept), size_(std::ssize(kept_)) {
    for (int a = 0; a < basis.dimension; ++a) {
      tables_[a] = table_along(basis, frame, grid, a, orders[a]);
    }
    inner_ = grid.count(last());
    outer_ = grid.size() / inner_;
  }

  Nodes(const Basis& basis, const Bounds& frame, std::span<const Place> points,
        const Orders& orders)
      : basis_(&basis), frame_(frame), size_(std::ssize(points)), outer_(size_) {
    Numbers xi(size_);
    for (int a = 0; a < basis.dimension; ++a) {
      for (Index p = 0; p < size_; ++p) xi[p] = frame.xi(a, points[p][a]);
      tables_[a] = std::make_shared<const Table>(basis.modes, xi, orders[a], false);
    }
  }

  Index size() const { return size_; }

  /// Writes a derivative at every point.
  void evaluate(const Lines& lines, const Orders& orders, double* values) const {
    const Table& table = *tables_[last()];
    const double scale = stretch(orders);
    Line factors[std::tuple_size_v<Lines> / max_modes];
    for (Index o = 0, p = 0; o < outer_; ++o) {
      const double* const factor = outer_factors(o, orders, scale, factors);
      Line sum{};
      for (std::size_t r = 0; r < basis_->strands.size(); ++r) sum.add(factor[r], lines[r]);
      if (kept_.empty()) values[o] = dot(sum.at, table.row(orders[last()], o).at, max_modes);
      for (Index first = 0; first < inner_; first += max_modes) {
        const Line* const columns = table.columns(orders[last()], first);
        Line result{};
        for (int i = 0; i < basis_->count; ++i) result.add(sum.at[i], columns[i]);
        const Index start = o * inner_ + first;
        const Index end = std::min(start + max_modes, (o + 1) * inner_);
        for (; p < size_ && kept_[p] < end; ++p) values[p] = result.at[kept_[p] - start];
      }
    }
  }

  /// The transpose of `evaluate`, added to `lines`.
  void add_transposed(const double* values, const Orders& orders, Lines& lines) const {
    const Table& table = *tables_[last()];
    const double scale = stretch(orders);
    Line factors[std::tuple_size_v<Lines> / max_modes];
    for (Index o = 0, p = 0; o < outer_; ++o) {
      Line sum{};
      if (kept_.empty()) sum.add(values[o], table.row(orders[last()], o));
      for (; p < std::ssize(kept_) && kept_[p] < (o + 1) * inner_; ++p) {
        sum.add(values[p], table.row(orders[last()], kept_[p] - o * inner_));
      }
      const double* const factor = outer_factors(o, orders, scale, factors);
      for (std::size_t r = 0; r < basis_->strands.size(); ++r) lines[r].add(factor[r], sum);
    }
  }

  /// Adds `weight` times the row of `evaluate` for one point.
  void add_row(Index point, double weight, const Orders& orders, Lines& lines) const {
    const Index o = kept_.empty() ? point : kept_[point] / static_cast<int>(inner_);
    const Line row =
        tables_[last()]->row(orders[last()], kept_.empty() ? point : kept_[point] - o * inner_);
    Line factors[std::tuple_size_v<Lines> / max_modes];
    const double* const factor = outer_factors(o, orders, weight, factors);
    for (std::size_t r = 0; r < basis_->strands.size(); ++r) lines[r].add(factor[r], row);
  }

  /// Turns a derivative in the box's own coordinates into one in the problem's. `add_row` leaves
  /// this factor to its caller.
  double stretch(const Orders& orders) const {
    double product = 1;
    for (int a = 0; a <= last(); ++a) {
      for (int n = 0; n < orders[a]; ++n) product *= 2 / frame_.width(a);
    }
    return product;
  }

 private:
  int last() const { return basis_->dimension - 1; }

  /// For each strand, `scale` times its modes along all axes but the last.
  const double* outer_factors(Index o, const Orders& orders, double scale, Line* room) const {
    auto* const factors = reinterpret_cast<double*>(room);
    if (last() == 0) {
      factors[0] = scale;
    } else if (last() == 1) {
      room[0] = {};
      room[0].add(scale, tables_[0]->row(orders[0], o));
    } else {
      const Index across = tables_[1]->size();
      const Line& first = tables_[0]->row(orders[0], kept_.empty() ? o : o / across);
      const Line& second = tables_[1]->row(orders[1], kept_.empty() ? o : o % across);
      for (std::size_t r = 0; r < basis_->strands.size(); ++r) {
        const auto [i, j] = basis_->strands[r].index;
        factors[r] = scale * first.at[i] * second.at[j];
      }
    }
    return factors;
  }

  const Basis* basis_ = nullptr;
  Bounds frame_;
  std::array<std::shared_ptr<const Table>, max_dimension> tables_;
  std::vector<int> kept_;  // empty for scattered points
  Index size_ = 0;
  Index outer_ = 0;  // places along all axes but the last
  Index inner_ = 0;  // of a grid, places along the last
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
