// The definitions for ball.hpp.
#pragma once

#include <pinnjet/geometry/ball.hpp>

#include <cmath>

namespace pinnjet {
namespace detail::geo {

inline int direction_parameters(int d) { return d <= 3 ? d - 1 : d + d % 2; }

PINNJET_API void direction(int d, const double* u, double* n) {
  if (d <= 3) {  // on a sphere the height is uniform, as Archimedes found
    const double height = d == 3 ? 2 * u[1] - 1 : 0;
    const double ring = std::sqrt(1 - height * height);
    n[0] = ring * std::cos(2 * pi<> * u[0]);
    n[1] = ring * std::sin(2 * pi<> * u[0]);
    if (d == 3) n[2] = height;
    return;
  }
  // Independent normal variates, here in Box–Muller pairs, favour no direction.
  double length = 0;
  for (int j = 0; j < d; ++j) {
    const double* pair = u + j - j % 2;
    const double radius = std::sqrt(-std::log(std::clamp(pair[0], 0x1p-54, 1 - 0x1p-53)));
    n[j] = radius * (j % 2 == 0 ? std::cos(2 * pi<> * pair[1]) : std::sin(2 * pi<> * pair[1]));
    length += n[j] * n[j];
  }
  length = std::sqrt(length);
  for (int j = 0; j < d; ++j) n[j] /= length;
}

inline double ball_volume(int d, double radius) {
  double volume = d % 2 == 0 ? 1 : 2 * radius;  // V(d) = V(d − 2) · 2π r² / d
  for (int k = 2 + d % 2; k <= d; k += 2) volume *= 2 * pi<> * radius * radius / k;
  return volume;
}

PINNJET_API Patch shell_patch(const std::vector<double>& center, double inner, double radius) {
  const int d = static_cast<int>(center.size());
  const double hollow = std::pow(inner / radius, d);
  return {1 + direction_parameters(d), ball_volume(d, radius) * (1 - hollow),
          [=](const double* u, double* x, double*) {
            const double r = radius * std::pow(between(hollow, 1, u[0]), 1.0 / d);
            direction(d, u + 1, x);
            for (int j = 0; j < d; ++j) x[j] = std::fma(r, x[j], center[j]);
            return true;
          }};
}

PINNJET_API Solid ball(const std::vector<double>& center, double radius) {
  require(!center.empty(), "Ball: the center has no coordinates; it needs at least 1");
  require_positive("Ball: radius", radius);
  const int d = static_cast<int>(center.size());
  std::vector<double> min, max;
  for (const double c : center) {
    require_finite("Ball: a coordinate of the center", c);
    min.push_back(c - radius);
    max.push_back(c + radius);
  }
  if (d == 1) return box(min, max);

  const double volume = ball_volume(d, radius);
  Solid solid(min, max);
  solid.center = center;
  solid.radius = radius;
  solid.csg = ball_csg(center, radius);
  solid.contains = [=](const double* x) {
    double sum = 0;
    for (int j = 0; j < d; ++j) sum += (x[j] - center[j]) * (x[j] - center[j]);
    return sum <= radius * radius;
  };
  solid.inside.patches.push_back(shell_patch(center, 0, radius));
  solid.surface.patches.emplace_back(direction_parameters(d), volume * d / radius,
                                     [=](const double* u, double* x, double* n) {
                                       direction(d, u, n);
                                       for (int j = 0; j < d; ++j)
                                         x[j] = std::fma(radius, n[j], center[j]);
                                       return true;
                                     });
  if (d > 3 && !is_representable(volume)) {
    for (Patch* patch : {&solid.inside.patches[0], &solid.surface.patches[0]}) {
      patch->extent = 1;
      patch->counted = true;
    }
  }
  return solid;
}

}  // namespace detail::geo

PINNJET_API Ball::Ball(const std::vector<double>& center, double radius)
    : Shape(detail::geo::ball(center, radius)) {}

}  // namespace pinnjet
