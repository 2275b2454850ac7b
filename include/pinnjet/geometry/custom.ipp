// The definitions for custom.hpp.
//
// A patch must have a constant Jacobian. So a face's density of area is expanded in Chebyshev
// polynomials, and its parameters are drawn one after the other by inverting that density's
// marginal and conditional distributions.
#pragma once

#include <pinnjet/geometry/custom.hpp>
#include <pinnjet/geometry/mesh/tessellation.hpp>

#include <algorithm>
#include <array>
#include <cmath>

namespace pinnjet::detail::geo {

class EvenFace {
 public:
  using Triple = std::array<double, 3>;

  EvenFace(Face face, int dimension, int number)
      : face_(std::move(face)),
        dimension_(dimension),
        rows_(dimension == 2 ? 512 : 64),
        columns_(dimension == 2 ? 1 : 64),
        series_(rows_ * columns_),
        marginal_(rows_) {
    each_node([&](int i, int j, const double* s, double /*weight*/) {
      series_[i * columns_ + j] = length(area_vector(s));
    });
    for (int i = 0; i < rows_; ++i) to_series(&series_[i * columns_], columns_, 1);
    for (int j = 0; j < columns_; ++j) to_series(&series_[j], rows_, columns_);
    double tail = 0;
    for (int i = 0; i < rows_; ++i) {
      for (int j = 0; j < columns_; ++j) {
        const double term = series_[i * columns_ + j];
        marginal_[i] += mean_of_term(j) * term;
        if (8 * i > 7 * rows_ || 8 * j > 7 * columns_) tail = std::max(tail, std::abs(term));
      }
      area_ += mean_of_term(i) * marginal_[i];
    }
    require(is_finite(area_) && area_ > 0, "make_shape: face ", number, " has the measure ", area_,
            "; it must be positive and finite");
    require(tail < 1e-3 * area_, "make_shape: face ", number,
            " is not smooth enough; cut it into several, at any corners");
  }

  double area() const { return area_; }

  Triple point(const double* s) const {
    Triple x{};
    const auto size = static_cast<std::size_t>(dimension_);
    face_({s, size - 1}, {x.data(), size});
    return x;
  }

  /// A normal whose length is the density of area.
  Triple area_vector(const double* s) const {
    const Triple a = tangent(s, 0), b = dimension_ == 2 ? Triple{0, 0, 1} : tangent(s, 1);
    return cross(a, b);
  }

  /// Calls take(i, j, parameters, weight) at the nodes of Fejér's first rule.
  void each_node(const std::function<void(int, int, const double*, double)>& take) const {
    const auto weight = [](int i, int count) {
      double sum = 1;
      for (int k = 2; k < count; k += 2) sum += 2 * mean_of_term(k) * std::cos(k * angle(i, count));
      return sum / count;
    };
    for (int i = 0; i < rows_; ++i) {
      const double outer = weight(i, rows_);
      for (int j = 0; j < columns_; ++j) {
        const double s[] = {(1 + std::cos(angle(i, rows_))) / 2,
                            (1 + std::cos(angle(j, columns_))) / 2};
        take(i, j, s, outer * weight(j, columns_));
      }
    }
  }

  /// Evenly spread `u` give evenly spread points.
  void place(const double* u, double* x, double* normal, double sign) const {
    double s[] = {quantile(marginal_, u[0]), 0};
    if (dimension_ == 3) {
      const double t = 2 * inside(s[0]) - 1;
      std::vector<double> conditional(columns_);
      double now = 1, before = t;
      for (int i = 0; i < rows_; ++i, before = std::exchange(now, 2 * t * now - before)) {
        for (int j = 0; j < columns_; ++j) conditional[j] += now * series_[i * columns_ + j];
      }
      s[1] = quantile(conditional, u[1]);
    }
    std::copy_n(point(s).begin(), dimension_, x);
    Triple n = area_vector(s);
    if (length(n) < 1e-7 * area_) {  // a pole
      const double near[] = {inside(s[0]), inside(s[1])};
      n = area_vector(near);
    }
    for (int a = 0; a < dimension_; ++a) normal[a] = sign * n[a] / length(n);
  }

  static double length(const Triple& v) { return std::hypot(v[0], v[1], v[2]); }

 private:
  static double inside(double s) { return std::clamp(s, 1e-6, 1 - 1e-6); }
  static double angle(int i, int count) { return pi<> * (i + 0.5) / count; }
  static double mean_of_term(int k) { return k % 2 == 0 ? 1.0 / (1 - k * k) : 0; }

  /// From values at the nodes to the coefficients of Σ c_k T_k(2s − 1), in place.
  static void to_series(double* values, int count, Index stride) {
    std::vector<double> terms(count);
    for (int k = 0; k < count; ++k) {
      for (int i = 0; i < count; ++i)
        terms[k] += values[i * stride] * std::cos(k * angle(i, count));
    }
    for (int k = 0; k < count; ++k) values[k * stride] = (k == 0 ? 1 : 2) * terms[k] / count;
  }

  /// The s below which lies `share` of a density, by Newton's method within a bracket.
  /// With t = 2s − 1, the integral of T_k is T_(k+1) / 2(k + 1) − T_(k−1) / 2(k − 1).
  static double quantile(const std::vector<double>& series, double share) {
    if (share <= 0 || share >= 1) return share > 0 ? 1 : 0;
    const auto mass_and_density = [&](double t) {
      double mass = series[0] * t + series[1] * t * t / 2, density = series[0] + series[1] * t;
      double before = t, now = 2 * t * t - 1;
      for (int k = 2; k < std::ssize(series); ++k) {
        const double next = 2 * t * now - before;
        mass += series[k] * (next / (k + 1) - before / (k - 1)) / 2;
        density += series[k] * now;
        before = std::exchange(now, next);
      }
      return std::pair(mass, density);
    };
    const double goal = between(mass_and_density(-1).first, mass_and_density(1).first, share);
    double lower = -1, upper = 1, t = 2 * share - 1;
    for (int step = 0; step < 60; ++step) {
      const auto [mass, density] = mass_and_density(t);
      (mass < goal ? lower : upper) = t;
      const double newton = density > 0 ? t - (mass - goal) / density : 2;
      const bool bracketed = newton >= lower && newton <= upper;
      if (bracketed && std::abs(newton - t) < 1e-12) return (1 + newton) / 2;
      t = bracketed ? newton : (lower + upper) / 2;
    }
    return (1 + t) / 2;
  }

  /// The slope of the quartic through five close points, which all lie within the face.
  Triple tangent(const double* s, int axis) const {
    constexpr double step = 0x1p-13;
    const double first = std::clamp(s[axis] - 2 * step, 0.0, 1 - 4 * step);
    const double at = (s[axis] - first) / step;
    double moved[] = {s[0], s[1]};
    Triple slope{};
    for (int k = 0; k < 5; ++k) {
      double value = 1, weight = 0;  // Lagrange's polynomial, and its derivative
      for (int m = 0; m < 5; ++m) {
        if (m == k) continue;
        weight = (weight * (at - m) + value) / (k - m);
        value *= (at - m) / (k - m);
      }
      moved[axis] = first + k * step;
      const Triple x = point(moved);
      for (int a = 0; a < 3; ++a) slope[a] += weight * x[a] / step;
    }
    return slope;
  }

  Face face_;
  int dimension_, rows_, columns_;
  std::vector<double> series_, marginal_;
  double area_ = 0;
};

/// 1 if the face's area vectors point out of the solid, and −1 if they point in.
inline double outward_sign(const EvenFace& face, int number, const Solid& solid) {
  const int d = solid.inside.dimension;
  double out = 0, in = 0;
  face.each_node([&](int /*i*/, int /*j*/, const double* s, double weight) {
    const EvenFace::Triple x = face.point(s), n = face.area_vector(s);
    const double density = EvenFace::length(n);
    EvenFace::Triple ahead{}, behind{};
    for (int a = 0; a < d; ++a) {
      const double slack = 1e-6 * (solid.max[a] - solid.min[a]);
      require(x[a] >= solid.min[a] - slack && x[a] <= solid.max[a] + slack, "make_shape: face ",
              number, " reaches ", x[a], " along axis ", a, ", but the bounds run from ",
              solid.min[a], " to ", solid.max[a]);
      ahead[a] = x[a] + (density > 0 ? slack * n[a] / density : 0);
      behind[a] = 2 * x[a] - ahead[a];
    }
    const bool holds_ahead = solid.contains(ahead.data());
    if (holds_ahead != solid.contains(behind.data())) (holds_ahead ? in : out) += weight * density;
  });
  require(std::max(out, in) > 0.99 * face.area(), "make_shape: face ", number,
          " is not on the surface: contains() must hold on one side of it, and fail on the other");
  return out > in ? 1 : -1;
}

PINNJET_COLD PINNJET_API Solid custom(const Box& bounds,
                                      std::function<bool(std::span<const double>)> contains,
                                      std::vector<Face> faces) {
  const int d = bounds.dimension();
  require(d == 2 || d == 3, "make_shape: the dimension is ", d,
          "; it must be 2 or 3, and product() adds further axes");
  Solid solid(solid_of(bounds).min, solid_of(bounds).max);
  solid.contains = [bounds, contains = std::move(contains), d](const double* x) {
    return solid_of(bounds).contains(x) && contains({x, static_cast<std::size_t>(d)});
  };
  // By the divergence theorem a closed surface has ∮ n = 0, and ∮ x·n is d times the volume.
  EvenFace::Triple gap{};
  double volume = 0;
  std::vector<FaceMap> maps;
  for (int number = 0; number < std::ssize(faces); ++number) {
    const auto face = std::make_shared<const EvenFace>(std::move(faces[number]), d, number);
    const double sign = outward_sign(*face, number, solid);
    maps.emplace_back([face](const double* s) { return face->point(s); });
    face->each_node([&](int /*i*/, int /*j*/, const double* s, double weight) {
      const EvenFace::Triple x = face->point(s), n = face->area_vector(s);
      for (int a = 0; a < d; ++a) {
        gap[a] += sign * weight * n[a];
        volume += sign * weight * n[a] * (x[a] - (solid.min[a] + solid.max[a]) / 2) / d;
      }
    });
    solid.surface.patches.emplace_back(d - 1, face->area(),
                                       [face, sign](const double* u, double* x, double* normal) {
                                         face->place(u, x, normal, sign);
                                         return true;
                                       });
  }
  require(EvenFace::length(gap) < 1e-3 * solid.surface.total(),
          "make_shape: the faces do not close; they must cover the whole surface once");
  Patch inside =
      box_patch(solid.min, solid.max)
          .cut([holds = solid.contains](const double*, double* x, double*) { return holds(x); });
  const double found = surveyed({d, false, {inside}}).total();
  require(std::abs(found - volume) < 0.01 * found + 1e-4 * inside.extent && volume > 0,
          "make_shape: the faces enclose a measure of ", volume, " but contains() holds on about ",
          found, "; they must cover the whole surface once");
  inside.kept = std::min(volume / inside.extent, 1.0);
  solid.inside.patches.push_back(std::move(inside));
  solid.csg = tessellated(maps, d);
  return solid;
}

}  // namespace pinnjet::detail::geo
