// A term's region as images of unit cubes, which a scan can cover evenly.
#pragma once

#include <pinnjet/geometry/sampler.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

namespace pinnjet::detail::scan {

inline constexpr int most_axes = 4;

/// A point of a chart's unit cube, or of space. Axes that are not there hold 0.
using Tuple = std::array<double, most_axes>;

/// A smooth piece of a boundary, or the box around a volume less what is outside it.
class Chart {
 public:
  PINNJET_COLD Chart(geo::Patch patch, int dimension, bool is_squared = false)
      : is_squared(is_squared), patch_(std::move(patch)), dimension_(dimension) {
    Tuple ones{1, 1, 1, 1}, zeros{}, ignored{};
    (*patch_.map)(zeros.data(), lower_.data(), normal_.data());
    (*patch_.map)(ones.data(), upper_.data(), ignored.data());
  }

  /// The patch's first parameter is the square of the chart's. A triangle's map goes as its root,
  /// which a scan would take for a feature.
  bool is_squared;

  int parameters() const { return patch_.parameters; }
  int dimension() const { return dimension_; }
  const geo::Patch& patch() const { return patch_; }

  /// Sets the point at `u` and its normal, and returns whether it belongs to the region.
  bool place(Tuple u, Tuple& x, Tuple& normal) const {
    normal = {};
    if (is_squared) u[0] *= u[0];
    return (*patch_.map)(u.data(), x.data(), normal.data());
  }

  Tuple at(const Tuple& u) const {
    Tuple x{}, normal{};
    place(u, x, normal);
    return x;
  }

  /// The same for the points whose parameters are the rows of `u`.
  void place(const Matrix& u, Points& points, std::vector<char>& inside) const {
    const Index count = u.rows(), normals = points.normals.cols();
    inside.assign(count, 1);
    for (int a = 0, k = 0; patch_.is_box && a < dimension_; ++a) {
      double* const x = &points.coordinates(0, a);
      const double lower = lower_[a], upper = upper_[a];
      const double* const along = &u(0, lower < upper ? k++ : 0);
      for (Index i = 0; i < count; ++i) x[i] = geo::between(lower, upper, along[i]);
      if (lower == upper) std::fill_n(x, count, lower);
      if (normals > 0) std::fill_n(&points.normals(0, a), count, normal_[a]);
    }
    for (Index first = 0; !patch_.is_box && first < count; first += stretch) {
      const Index end = std::min(first + stretch, count);
      if (parameters() == 1 && place_straight(u, first, end, points, inside)) continue;
      for (Index i = first; i < end; ++i) {
        Tuple own{}, x{}, normal{};
        for (int k = 0; k < parameters(); ++k) own[k] = u(i, k);
        inside[i] = static_cast<char>(place(own, x, normal));
        for (int a = 0; a < dimension_; ++a) points.coordinates(i, a) = x[a];
        for (int a = 0; a < normals; ++a) points.normals(i, a) = normal[a];
      }
    }
  }

  /// Its length, area or volume, roughly, where the domain's `widths` count as 1.
  PINNJET_COLD double share(const Tuple& widths) const {
    constexpr int chords = 8;
    double product = 1;
    for (int k = 0; k < parameters(); ++k) {
      double length = 0;
      for (int i = 0; i < chords; ++i) {
        Tuple from{0.5, 0.5, 0.5, 0.5}, to = from;
        from[k] = 1.0 * i / chords;
        to[k] = (i + 1.0) / chords;
        const Tuple x = at(from), y = at(to);
        double squares = 0;
        for (int a = 0; a < dimension_; ++a) squares += std::pow((y[a] - x[a]) / widths[a], 2);
        length += std::sqrt(squares);
      }
      product *= length;
    }
    return product;
  }

 private:
  static constexpr Index stretch = 64;

  /// A cut edge is slow to map. Where some close points of it are on a straight line that is kept
  /// whole, or cut away whole, three of them tell the rest.
  bool place_straight(const Matrix& u, Index first, Index end, Points& points,
                      std::vector<char>& inside) const {
    constexpr double close = 1e-3, rounding = 1e-15;
    const auto [least, most] = std::minmax_element(&u(first), &u(first) + (end - first));
    const double length = *most - *least;
    if (!(length > 0 && length < close)) return false;
    std::array<Tuple, 3> x{}, normal{};
    int kept = 0;
    for (int i = 0; i < 3; ++i) kept += place({*least + i * length / 2}, x[i], normal[i]) ? 1 : 0;
    bool is_straight = kept == 3 && normal[0] == normal[1] && normal[1] == normal[2];
    for (int a = 0; a < dimension_; ++a) {
      is_straight = is_straight && std::abs(x[0][a] - 2 * x[1][a] + x[2][a]) <=
                                       rounding * (std::abs(lower_[a]) + std::abs(upper_[a]));
    }
    if (kept > 0 && !is_straight) return false;
    std::fill(inside.begin() + first, inside.begin() + end, static_cast<char>(kept > 0));
    for (int a = 0; a < dimension_; ++a) {
      const double slope = (x[2][a] - x[0][a]) / length;
      for (Index i = first; i < end; ++i)
        points.coordinates(i, a) = x[0][a] + (u(i) - *least) * slope;
      if (points.normals.cols() > 0)
        std::fill_n(&points.normals(first, a), end - first, normal[0][a]);
    }
    return true;
  }

  geo::Patch patch_;
  int dimension_;
  Tuple lower_{}, upper_{}, normal_{};  // of a box or its face
};

/// None for given points, for the ends of an interval, or beyond four dimensions.
PINNJET_COLD inline std::vector<Chart> charts_of(const Sampler& sampler) {
  const geo::Region& region = region_of(sampler);
  std::vector<Chart> charts;
  if (!sampler.has_region() || region.dimension > most_axes ||
      !region.all([](const geo::Patch& patch) { return !patch.is_cloud && patch.parameters > 0; }))
    return charts;
  if (region.is_boundary || (region.patches.size() == 1 && region.patches[0].is_box)) {
    for (const geo::Patch& patch : region.patches) {
      for (const geo::Patch& piece : geo::smooth_pieces(patch))
        charts.emplace_back(piece, region.dimension, patch.pieces && piece.parameters == 2);
    }
    return charts;
  }
  const auto map = [outline = region.outline](const double* u, double* x, double* /*normal*/) {
    for (std::size_t a = 0; a < outline->min.size(); ++a)
      x[a] = geo::between(outline->min[a], outline->max[a], u[a]);
    return outline->contains(x);
  };
  charts.emplace_back(geo::Patch(region.dimension, 1, map), region.dimension);
  return charts;
}

}  // namespace pinnjet::detail::scan
