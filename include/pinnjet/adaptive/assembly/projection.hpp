// Rough data as the polynomial nearest to them on a cell.
//
// The values at a cell's nodes say little of a source that jumps or peaks between them: its
// strength comes out wrong, and so does the solution far from it. So the residual at frozen jets is
// integrated over the leaves of the data's partition, and what its projection differs by at the
// nodes is added to the rows. The same is done for its slopes in the outputs' values.
#pragma once

#include <pinnjet/adaptive/assembly/rows.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Projection {
 public:
  /// For rows on a whole grid. The jets are frozen at their means for the weights `x`.
  Projection(const Rows& rows, const Numbers& x, const Structure& structure, Index first_unknown)
      : rows_(rows),
        term_(*rows.term),
        grid_(*rows.grid),
        inputs_(rows.mean_inputs(x)),
        unknowns_(term_.unknowns_at(structure.maps, x.data() + first_unknown)) {}

  /// Whether the nodes of the rows are too few for their data.
  static bool is_needed(const Rows& rows, const Features& features) {
    constexpr double resolved = 0.25;  // nodes resolve the leaves that take this much of their span
    if (!rows.grid || rows.size() < rows.grid->size() || rows.term->partitions.empty())
      return false;
    const Bounds& piece = rows.grid->bounds;
    bool is_narrow = false;
    int leaves = 0;
    for (const Partition& partition : rows.term->partitions) {
      partition.overlapping(piece, [&](const Partition::Node& leaf, const Bounds& /*part*/) {
        ++leaves;
        for (int a = 0; a < max_dimension; ++a)
          is_narrow = is_narrow || leaf.bounds.width(a) < resolved * piece.width(a);
      });
    }
    for (int a = 0; a < max_dimension && leaves > 1; ++a)
      is_narrow = is_narrow || !features.between(a, piece.lower[a], piece.upper[a]).empty();
    return is_narrow;
  }

  /// The user's functions of a point run here, so it is for the caller's thread alone.
  Rows::Correction correction(const Workers& workers) {
    sums_.assign(columns() * grid_.size(), 0);
    const Numbers at_nodes = evaluate(rows_.points);
    for (Index c = 0; c < columns(); ++c) origins_.push_back(at_nodes[c * grid_.size()]);
    for (const Partition& partition : term_.partitions) {
      bool is_covered = false;
      partition.overlapping(grid_.bounds, [&](const Partition::Node& leaf, const Bounds& part) {
        is_covered = true;
        add_nodes(part, leaf.degrees);
        if (std::ssize(points_) < points_at_once) return;
        if (workers.is_late()) throw OutOfTime{};
        integrate();
      });
      if (is_covered) break;
    }
    integrate();
    for (Index i = 0; i < std::ssize(sums_); ++i) {
      sums_[i] -= at_nodes[i] - origins_[i / grid_.size()];
      if (!is_finite(sums_[i])) return {};
    }
    Numbers values;
    for (int slot = 0; slot < term_.slots; ++slot)
      values.push_back(inputs_[slot * term_.components.size()]);
    return {std::move(values), std::move(sums_)};
  }

 private:
  static constexpr int degree_in_space = 12;     // of the data at most, since its cube is the cost
  static constexpr Index points_at_once = 4096;  // between two looks at the clock

  /// For each axis, a row for each node of a leaf's rule: its share in each node of the cell.
  using Shares = std::array<Numbers, max_dimension>;

  /// Of each equation, its value and then its slope in each slot's value.
  Index columns() const { return Index{term_.count} * (1 + term_.slots); }

  /// The rule is for the data times a mode, whose degree on a small part is in effect lower. It
  /// differs with the cell's own rule, so that its error shows in the distance between two fits.
  void add_nodes(const Bounds& part, const Orders& degrees) {
    const Quadrature& own = *grid_.rule;
    std::array<Numbers, max_dimension> places;
    Shares& shares = shares_.emplace_back();
    for (int a = 0; a < max_dimension; ++a) {
      if (grid_.count(a) == 1) {
        places[a] = {part.lower[a]};
        shares[a] = {1};
        continue;
      }
      const double ratio = part.width(a) / grid_.bounds.width(a);
      const int of_modes =
          std::min(own.size(), 3 + static_cast<int>(3 * own.size() * std::sqrt(ratio)));
      const int of_data = grid_.dimension == 3 ? std::min(degrees[a], degree_in_space) : degrees[a];
      const Quadrature& rule = walk_rule((of_modes + of_data) / 2 + 1 + own.size() % 2);
      shares[a].resize(rule.size() * own.size());
      for (int q = 0; q < rule.size(); ++q) {
        const double x = places[a].emplace_back(part.at(a, rule.nodes[q]));
        lagrange(grid_.bounds.xi(a, x), ratio * rule.weights[q], &shares[a][q * own.size()]);
      }
    }
    for (const double x : places[0]) {
      for (const double y : places[1]) {
        for (const double z : places[2]) points_.push_back({x, y, z});
      }
    }
  }

  /// Each node's Lagrange polynomial at `xi`, over that node's weight and times `factor`. By
  /// Christoffel and Darboux, that is Σ pₖ(xi) pₖ(node).
  void lagrange(double xi, double factor, double* out) const {
    const Quadrature& own = *grid_.rule;
    double before = 0, p = factor;
    for (int k = 0; k < own.size(); ++k) {
      add_multiple(p, own.analysis[k].data(), out, own.size());
      before = std::exchange(p, (xi * p - recurrence(k) * before) / recurrence(k + 1));
    }
    for (int i = 0; i < own.size(); ++i) out[i] /= own.weights[i];
  }

  Numbers evaluate(const std::vector<Place>& points) const {
    const Index count = std::ssize(points);
    const std::vector<Place> normals(term_.rows.normals > 0 ? count : 0,
                                     rows_.normals.empty() ? Place{} : rows_.normals[0]);
    const Matrix table = term_.tabulate(
        {matrix_of(points, grid_.dimension), matrix_of(normals, term_.rows.normals)});
    Numbers inputs, all;
    for (const double input : inputs_) inputs.insert(inputs.end(), count, input);
    const auto [residuals, slopes, record, batch] =
        term_.linearised(table, term_.rows, inputs, unknowns_);
    for (int e = 0; e < term_.count; ++e) {
      all.insert(all.end(), residuals.begin() + e * count, residuals.begin() + (e + 1) * count);
      for (int slot = 0; slot < term_.slots; ++slot) {
        const auto first =
            slopes.begin() + (e * term_.seeds() + slot * std::ssize(term_.components)) * count;
        all.insert(all.end(), first, first + count);
      }
    }
    return all;
  }

  /// Adds the leaves in hand, less a constant that would only bring rounding.
  void integrate() {
    const Numbers values = points_.empty() ? Numbers() : evaluate(points_);
    const double* next = values.data();
    Numbers own, turned;
    for (Index c = 0; c < columns(); ++c) {
      for (const Shares& shares : shares_) {
        Index count = 1;
        for (int a = 0; a < max_dimension; ++a) count *= std::ssize(shares[a]) / grid_.count(a);
        own.assign(next, next + count);
        next += count;
        bool is_zero = true;
        for (double& value : own) is_zero = (value -= origins_[c]) == 0 && is_zero;
        if (is_zero) continue;
        for (int a = 0; a < max_dimension; ++a) {  // the slowest axis becomes the fastest
          const Index to = grid_.count(a), from = std::ssize(shares[a]) / to,
                      rest = std::ssize(own) / from;
          turned.assign(rest * to, 0);
          for (Index q = 0; q < from; ++q) {
            for (Index r = 0; r < rest; ++r)
              add_multiple(own[q * rest + r], &shares[a][q * to], &turned[r * to], to);
          }
          own.swap(turned);
        }
        add_multiple(1, own.data(), &sums_[c * grid_.size()], grid_.size());
      }
    }
    points_.clear();
    shares_.clear();
  }

  const Rows& rows_;
  const LocatedTerm& term_;
  const Grid& grid_;
  Numbers inputs_;
  std::vector<Pair<double>> unknowns_;
  Numbers origins_, sums_;
  std::vector<Place> points_;  // of the leaves in hand
  std::vector<Shares> shares_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
