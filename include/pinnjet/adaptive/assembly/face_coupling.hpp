// The rows that join two cells. Across their face, an output and each of its derivatives below the
// equations' order must not jump.
#pragma once

#include <pinnjet/adaptive/assembly/rows.hpp>

#include <array>
#include <map>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// On a whole face a row is one mode of a jump. On one that the boundary cuts, it is one node.
class FaceCoupling {
 public:
  FaceCoupling(const Structure& structure, const PiecewiseField& field, std::array<int, 2> cells,
               int axis, int output, double strictness)
      : cells(cells),
        output(output),
        axis_(axis),
        order_(structure.orders[output][axis]),
        strictness_(strictness) {
    for (int a = 0; a < structure.dimension; ++a)
      has_shear_ = has_shear_ || (a != axis && std::min(order_, structure.orders[output][a]) > 3);
    const Basis& basis = *field.basis;
    const Cell &a = field.cells[cells[0]], &b = field.cells[cells[1]];
    const double plane = (a.tile.bounds & b.tile.bounds).lower[axis];
    face_ = {a.frame & b.frame, &basis.plain, basis.dimension};
    if (face_.bounds.is_empty() || shared_face(a.frame, b.frame, basis.dimension) != axis) return;
    if (!a.is_cut() && !b.is_cut()) {
      whole_ = true;
      for (const Strand& strand : basis.face_strands) {
        for (int i = 0; i < strand.length; ++i) {
          Orders index{};
          index[axis == 0 ? 1 : 0] = basis.dimension == 3 ? strand.index[0] : 0;
          if (basis.dimension > 1)
            index[basis.dimension - (axis == basis.dimension - 1 ? 2 : 1)] = i;
          indices_.push_back(index);
        }
      }
      std::stable_sort(indices_.begin(), indices_.end(),
                       [](const Orders& p, const Orders& q) { return total_of(p) < total_of(q); });
      return;
    }
    constexpr double inset = 1e-7;  // of a cell: from the face to a point clearly on one side of it
    if (basis.dimension == 2) face_.rule = &basis.fine;
    face_.for_each([&](int position, Place x, double weight) {
      for (const Bounds* frame : {&a.frame, &b.frame}) {
        x[axis] = plane + inset * (frame->middle(axis) - plane);
        if (!structure.holds(output, x)) return;
      }
      indices_.push_back(face_.index(position));
      points_.push_back(x);
      measures_.push_back(weight);
    });
  }

  std::array<int, 2> cells;
  int output;
  double factor = 1;  // the weight in the sum of squares, over the output's size

  /// A cache of one side's rows, whose key is all that they depend on.
  using Known = std::map<Numbers, std::shared_ptr<Dense>>;

  Index count() const { return order_ * std::ssize(indices_); }

  /// How many of its first rows a coarse factor takes: on a whole face, the modes of low degree.
  Index coarse_count() const {
    constexpr int low_degree = 2;
    if (!whole_) return count();
    const auto is_low = [](const Orders& index) { return total_of(index) <= low_degree; };
    return order_ * std::count_if(indices_.begin(), indices_.end(), is_low);
  }

  /// In the output's coefficients in one of the cells, before `factor`.
  Block<double> rows(int side) const {
    return rows_[side]->part(0, 0, count(), rows_[side]->columns() - max_modes);
  }

  /// Whole faces lie in their cells in only a few ways. Sharing their rows keeps those in cache.
  void share_rows(const PiecewiseField& field, Known& known) {
    for (int side = 0; side < 2; ++side) {
      const Bounds& frame = field.cells[cells[side]].frame;
      Numbers key{1.0 * side, 1.0 * axis_, 1.0 * order_, has_shear_ ? 1.0 : 0.0,
                  thinner_tile(field).width(axis_) / frame.width(axis_)};
      for (int k = 0; k < face_.dimension; ++k) {
        key.push_back(frame.xi(k, face_.bounds.lower[k]));
        key.push_back(frame.xi(k, face_.bounds.upper[k]));
      }
      rows_[side].reset();
      std::shared_ptr<Dense>& first = whole_ ? known[key] : rows_[side];
      makes_[side] = first == nullptr;
      if (makes_[side]) first = std::make_shared<Dense>();
      rows_[side] = first;
    }
  }

  /// After `share_rows`, makes those that no coupling before it does, on any thread.
  void prepare(const PiecewiseField& field) {
    const Basis& basis = *field.basis;
    const Bounds& thinner = thinner_tile(field);
    const int last = basis.dimension - 1;
    for (int side = 0; side < 2; ++side) {
      if (!makes_[side]) continue;
      const Bounds& frame = field.cells[cells[side]].frame;
      Dense& own = *rows_[side];
      std::array<std::vector<Line>, max_dimension> along;
      for (int k = 0; k <= last; ++k) {
        if (k != axis_) along[k] = tested(basis, frame, k);
      }
      const auto across = table_along(basis, frame, face_, axis_, std::max(order_ - 1, 0));
      own.reshape(count(), basis.size + max_modes);
      Lines lines;
      for (int n = 0; n < order_; ++n) {
        Orders orders{};
        orders[axis_] = n;
        const double scale =
            (side == 0 ? 1 : -1) * std::pow(2 / frame.width(axis_), n) / gain(thinner, orders);
        along[axis_] = {across->row(n, 0)};
        for (const Orders& index : indices_) {
          basis.clear(lines);
          for (std::size_t r = 0; r < basis.strands.size(); ++r) {
            double product = scale * (whole_ ? weight_of(n, total_of(index)) : 1);
            for (int k = 0; k < last; ++k)
              product *= along[k][index[k]].at[basis.strands[r].index[k]];
            lines[r].add(product, along[last][index[last]]);
          }
          basis.pack(lines, own[row_of(n, &index - indices_.data())]);
        }
      }
    }
    if (!whole_) emphasise();
  }

  /// From its rows `r`: the mean jump of the highest derivative that it joins, times the face's
  /// share of the mesh, against a mode that is as wide as that.
  double lost_flux(const PiecewiseField& field, const double* r) const {
    if (!whole_ || order_ < 2) return 0;
    const double steeper = field.bounds().width(axis_) / thinner_tile(field).width(axis_);
    return std::abs(r[row_of(order_ - 1, 0)]) / (1 + emphasis(0, strictness_)) *
           std::pow(steeper, order_ - 1) * face_.bounds.share_of(field.bounds());
  }

 private:
  Index row_of(int derivative, Index test) const {
    return whole_ ? test * order_ + derivative : derivative * std::ssize(indices_) + test;
  }

  /// Of the row for one mode of the jump of the n-th derivative. A plate's shear force has a second
  /// derivative along the face in it, so a slight ripple in the jump of the slope is a large load.
  double weight_of(int n, int degree) const {
    constexpr double first = 10, power = 2.5;  // as that derivative grows with the degree
    const double ripple = has_shear_ && n + 3 == order_ ? first * std::pow(degree, power) : 0;
    return 1 + emphasis(degree, strictness_) + ripple;
  }

  /// A jump is measured in the modes of this. It is a tile and not a frame, since the steep modes
  /// of a sliver would hide a jump that matters to its neighbour.
  const Bounds& thinner_tile(const PiecewiseField& field) const {
    const Bounds &p = field.cells[cells[0]].tile.bounds, &q = field.cells[cells[1]].tile.bounds;
    return p.width(axis_) < q.width(axis_) ? p : q;
  }

  /// Gives the low moments of the jump on a cut face their weight, as in moments.hpp.
  void emphasise() {
    const Index size = std::ssize(points_);
    for (const Numbers& moment : moments_of(points_, measures_, strictness_)) {
      const double length = std::sqrt(dot(moment, moment));
      for (int side = 0; side < 2; ++side) {
        const Dense& own = *rows_[side];
        for (Index first = 0; first < count(); first += size) {
          Numbers sum(own.columns() - max_modes);
          for (Index p = 0; p < size; ++p)
            add_multiple(moment[p] / length, own[first + p], sum.data(), std::ssize(sum));
          for (Index p = 0; p < size; ++p)
            add_multiple(moment[p], sum.data(), own[first + p], std::ssize(sum));
        }
      }
    }
  }

  /// What each test function along an axis of the face makes of a cell's modes.
  std::vector<Line> tested(const Basis& basis, const Bounds& frame, int axis) const {
    const auto table = table_along(basis, frame, face_, axis, 0);
    const Quadrature& rule = *face_.rule;
    std::vector<Line> lines(whole_ ? basis.count : rule.size());
    for (int j = 0; j < std::ssize(lines); ++j) {
      if (!whole_) lines[j].add(std::sqrt(rule.weights[j]), table->row(0, j));
      for (int i = 0; whole_ && i < rule.size(); ++i) {
        lines[j].add(rule.analysis[j][i], table->row(0, i));
      }
    }
    return lines;
  }

  int axis_, order_;
  double strictness_;
  Grid face_;
  bool whole_ = false, has_shear_ = false;
  std::vector<Orders> indices_;  // of each test function, along each axis
  std::vector<Place> points_;    // of a cut face
  Numbers measures_;
  std::array<std::shared_ptr<Dense>, 2> rows_;
  std::array<bool, 2> makes_{};
};

inline std::vector<FaceCoupling> couplings_of(const Structure& structure,
                                              const PiecewiseField& field, double strictness) {
  std::vector<FaceCoupling> couplings;
  for (int k = 0; k < field.size(); ++k) {
    const Cell& cell = field.cells[k];
    field.tree.touching(cell.tile.bounds, [&](int j) {
      const Cell& other = field.cells[j];
      const int axis =
          j > k ? shared_face(cell.tile.bounds, other.tile.bounds, structure.dimension) : -1;
      for (int output = 0; axis >= 0 && output < structure.outputs; ++output) {
        if (!cell.has(output) || !other.has(output)) continue;
        FaceCoupling coupling(structure, field, {k, j}, axis, output, strictness);
        if (coupling.count() > 0) couplings.push_back(std::move(coupling));
      }
    });
  }
  return couplings;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
