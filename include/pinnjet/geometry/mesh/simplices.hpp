// Segments, triangles and tetrahedra, and any number of them as one patch.
#pragma once

#include <pinnjet/geometry/region.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <memory>
#include <utility>
#include <vector>

namespace pinnjet::detail::geo {

/// A place in space. In the plane, z is 0.
using Xyz = std::array<double, 3>;

/// The numbers of a simplex's nodes, followed by `no_node`.
using Simplex = std::array<int, 4>;
inline constexpr int no_node = -1;

inline Xyz difference(const Xyz& a, const Xyz& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}
inline double inner(const Xyz& a, const Xyz& b) { return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]; }
inline Xyz cross(const Xyz& a, const Xyz& b) {
  return {a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]};
}

/// Cells, which have one corner more than the dimension, or facets, which have as many.
struct Simplices {
  int dimension = 0, corners = 0;
  std::shared_ptr<const std::vector<Xyz>> nodes;
  std::vector<Simplex> list;

  bool are_facets() const { return corners == dimension; }
  const Xyz& corner(const Simplex& s, int k) const { return (*nodes)[s[k]]; }

  /// The normal of the facet on the first corners, times its measure. It points to the right of a
  /// segment, and to the side from which a triangle runs anticlockwise.
  Xyz area_vector(const Simplex& s) const {
    const Xyz a = difference(corner(s, 1), corner(s, 0));
    if (dimension == 2) return {a[1], 0 - a[0], 0};
    const Xyz twice = cross(a, difference(corner(s, 2), corner(s, 0)));
    return {twice[0] / 2, twice[1] / 2, twice[2] / 2};
  }

  /// The volume of the cone from `apex` to that facet: positive if the normal points away.
  double cone(const Simplex& s, const Xyz& apex) const {
    return inner(area_vector(s), difference(corner(s, 0), apex)) / dimension;
  }

  double measure(const Simplex& s) const {
    if (!are_facets()) return std::abs(cone(s, corner(s, dimension)));
    const Xyz area = area_vector(s);
    return std::sqrt(inner(area, area));
  }

  /// Maps the unit cube evenly onto a simplex: the part within a fraction t of the way from a
  /// corner to the opposite side has tᵏ of the measure, in k dimensions.
  void place(const Simplex& s, const double* u, double* x, double* normal) const {
    std::copy_n(corner(s, 0).begin(), dimension, x);
    double t = 1;
    for (int i = 1; i < corners; ++i, ++u) {
      t *= corners - i == 1 ? *u : corners - i == 2 ? std::sqrt(*u) : std::cbrt(*u);
      for (int j = 0; j < dimension; ++j) {
        x[j] = std::fma(t, corner(s, i)[j] - corner(s, i - 1)[j], x[j]);
      }
    }
    if (!are_facets()) return;
    const Xyz area = area_vector(s);
    for (int j = 0; j < dimension; ++j) normal[j] = area[j] / std::sqrt(inner(area, area));
  }
};

/// Facets that share no nodes: every two in turn are a segment, or in space every three a triangle.
inline Simplices loose_facets(int dimension, std::vector<Xyz> nodes) {
  std::vector<Simplex> list;
  for (int k = 0; k < std::ssize(nodes); k += dimension)
    list.push_back({k, k + 1, dimension == 3 ? k + 2 : no_node, no_node});
  return {dimension, dimension, std::make_shared<const std::vector<Xyz>>(std::move(nodes)),
          std::move(list)};
}

/// Gives each simplex a stretch of the interval from 0 to 1, in proportion to its measure.
class Shares {
 public:
  explicit Shares(const Simplices& simplices) {
    for (const Simplex& s : simplices.list) ends_.push_back(total_ += simplices.measure(s));
    for (double& end : ends_) end = total_ > 0 ? end / total_ : 0;
  }

  double total() const { return total_; }
  double start(std::size_t k) const { return k == 0 ? 0 : ends_[k - 1]; }

  /// The simplex whose stretch holds `u`, and how far along it that is.
  std::pair<std::size_t, double> find(double u) const {
    u = std::min(u, std::nextafter(ends_.back(), 0.0));
    const auto k =
        static_cast<std::size_t>(std::upper_bound(ends_.begin(), ends_.end(), u) - ends_.begin());
    return {k, (u - start(k)) / (ends_[k] - start(k))};
  }

 private:
  double total_ = 0;
  std::vector<double> ends_;
};

/// The first parameter chooses a simplex, and what is left of it serves within that one.
inline Patch simplex_patch(Simplices simplices) {
  const auto all = std::make_shared<const Simplices>(std::move(simplices));
  const auto shares = std::make_shared<const Shares>(*all);
  const int parameters = all->corners - 1;
  Patch patch(parameters, shares->total(), [all, shares](const double* u, double* x, double* n) {
    const auto [k, along] = shares->find(u[0]);
    Xyz within{along};
    std::copy(u + 1, u + all->corners - 1, within.begin() + 1);
    all->place(all->list[k], within.data(), x, n);
    return true;
  });
  patch.pieces = [all, shares, parameters] {
    std::vector<SmoothPiece> pieces;
    for (std::size_t k = 0; k < all->list.size(); ++k) {
      if (shares->start(k + 1) == shares->start(k)) continue;
      const Patch one(parameters, all->measure(all->list[k]),
                      [all, k](const double* u, double* x, double* normal) {
                        all->place(all->list[k], u, x, normal);
                        return true;
                      });
      pieces.push_back(
          {one, std::vector<double>(parameters, 0), std::vector<double>(parameters, 1)});
      pieces.back().lower[0] = shares->start(k);
      pieces.back().upper[0] = shares->start(k + 1);
    }
    return pieces;
  };
  return patch;
}

}  // namespace pinnjet::detail::geo
