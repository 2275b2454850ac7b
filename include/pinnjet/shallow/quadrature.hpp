// Gauss–Legendre rules on [−1, 1], the domain of every one-dimensional function in this module.
#pragma once

#include <pinnjet/core/gauss.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <string_view>
#include <vector>

namespace pinnjet::shallow {

/// A real function on [−1, 1], such as a target.
using Function = std::function<double(double)>;

namespace detail {

using namespace pinnjet::detail;

inline void require_entries(std::string_view name, const Vector& values) {
  require(values.size() > 0, name, " is empty; it needs at least one entry");
  for (Index i = 0; i < values.size(); ++i) {
    require(is_finite(values[i]), name, "[", i, "] is ", values[i], "; it must be finite");
  }
}

inline void require_within_domain(std::string_view name, const Vector& values) {
  require_entries(name, values);
  for (Index i = 0; i < values.size(); ++i) {
    require(std::abs(values[i]) <= 1, name, "[", i, "] is ", values[i], "; it must be in [-1, 1]");
  }
}

inline void require_same_size(std::string_view name, Index size, std::string_view other,
                              Index other_size) {
  require(size == other_size, name, " has ", size, " entries but ", other, " has ", other_size,
          "; they must match");
}

/// f(x), which must be finite.
inline double finite_value(const Function& f, double x) {
  require(static_cast<bool>(f), "the target is an empty function");
  const double value = f(x);
  require(is_finite(value), "the target is ", value, " at x = ", x, "; it must be finite");
  return value;
}

inline constexpr Index cell_points = 12;

inline const GaussRule& cell_rule() {
  static const GaussRule rule = gauss_rule(cell_points);
  return rule;
}

/// The ascending ends of a partition's cells.
using Mesh = std::vector<double>;

/// `cells` equal cells of [−1, 1], cut again at each of `cuts` that lies inside.
inline Mesh make_mesh(Index cells, const Mesh& cuts = {}) {
  Mesh mesh;
  for (Index i = 0; i <= cells; ++i) {
    mesh.push_back(static_cast<double>(2 * i - cells) / static_cast<double>(cells));
  }
  for (const double cut : cuts) {
    if (std::abs(cut) < 1) mesh.push_back(cut);
  }
  std::sort(mesh.begin(), mesh.end());
  mesh.erase(std::unique(mesh.begin(), mesh.end()), mesh.end());
  return mesh;
}

/// A copy of `base` in every cell.
inline GaussRule composite_rule(const Mesh& mesh, const GaussRule& base = cell_rule()) {
  const Index points = base.nodes.size();
  const Index cells = std::ssize(mesh) - 1;
  GaussRule rule{Vector(cells * points), Vector(cells * points)};
  for (Index cell = 0; cell < cells; ++cell) {
    const double half = (mesh[cell + 1] - mesh[cell]) / 2;
    for (Index j = 0; j < points; ++j) {
      rule.nodes[cell * points + j] = mesh[cell] + half * (1 + base.nodes[j]);
      rule.weights[cell * points + j] = half * base.weights[j];
    }
  }
  return rule;
}

/// Bisects cells until the cell rule integrates each component of `values`, and its square, to
/// rounding error. It then also integrates the product of any two components.
inline Mesh refine(const Mesh& mesh, const std::function<Vector(double)>& values) {
  constexpr Index most_cells = 100'000;
  double scale = 0;  // the largest magnitude so far
  const auto moments = [&](const Mesh& cells) {
    const GaussRule rule = composite_rule(cells);
    Matrix sums;
    for (Index j = 0; j < rule.nodes.size(); ++j) {
      const Vector value = values(rule.nodes[j]);
      if (j == 0) sums.setZero(value.size(), 2);
      for (Index i = 0; i < value.size(); ++i) {
        scale = std::max(scale, std::abs(value[i]));
        sums(i, 0) += rule.weights[j] * value[i];
        sums(i, 1) += rule.weights[j] * value[i] * value[i];
      }
    }
    return sums;
  };
  moments(make_mesh(16));  // a first scale, so that a Gaussian's far tail is not resolved in vain

  Mesh done{mesh.front()};
  Mesh ahead(mesh.rbegin(), mesh.rend() - 1);
  while (!ahead.empty()) {
    const double left = done.back();
    const double right = ahead.back();
    const double middle = (left + right) / 2;
    const Matrix change = (moments({left, right}) - moments({left, middle, right})).cwiseAbs();
    const double tolerance = 1e-15 * scale;
    if (right - left < 1e-14 ||
        (change.col(0).maxCoeff() <= tolerance && change.col(1).maxCoeff() <= tolerance * scale)) {
      done.push_back(right);
      ahead.pop_back();
    } else {
      ahead.push_back(middle);
    }
    require(std::ssize(done) < std::ssize(mesh) + most_cells, "a function is too rough or noisy ",
            "to integrate with ", most_cells, " cells (near x = ", left,
            "); give a piecewise smooth one in double precision, or fit samples of it");
  }
  return done;
}

inline Mesh resolve(const Function& f, const Mesh& mesh = make_mesh(16)) {
  return refine(mesh, [&](double x) -> Vector { return Vector::Constant(1, finite_value(f, x)); });
}

inline Vector sample(const Function& f, const Vector& x) {
  Vector values(x.size());
  for (Index j = 0; j < x.size(); ++j) values[j] = finite_value(f, x[j]);
  return values;
}

}  // namespace detail

/// ∫ f over [−1, 1], to rounding error where f is piecewise smooth.
inline double integrate(const Function& f) {
  const detail::GaussRule rule = detail::composite_rule(detail::resolve(f));
  return rule.weights.dot(detail::sample(f, rule.nodes));
}

}  // namespace pinnjet::shallow
