// The conservation laws that the tests of Galerkin's method share.
#pragma once

#include <array>

#include "adaptive/problems.hpp"

namespace adaptive {

template <int N>
auto gradient_of(const auto& u) {
  if constexpr (N == 1) return std::array{d<0>(u)};
  if constexpr (N == 2) return std::array{d<0>(u), d<1>(u)};
  if constexpr (N == 3) return std::array{d<0>(u), d<1>(u), d<2>(u)};
}

template <int N>
struct Conductor {
  using Needs = pj::Gradient<N>;
  double k = 1, power = 0;
  auto flux(const auto& /*at*/, const auto& u) const {
    auto all = gradient_of<N>(u);
    for (auto& entry : all) entry = -k * entry;
    return all;
  }
  double source(const auto& /*at*/, const auto& /*u*/) const { return power; }
};

template <int N>
struct Warming : Conductor<N> {
  double capacity = 1;
  auto storage(const auto& /*at*/, const auto& u) const { return capacity * value(u); }
};

/// Young's modulus is 1 and Poisson's ratio 0.3. In the plane it is plane stress.
template <int N>
struct Elastic {
  using Needs = pj::Gradient<N>;
  static constexpr int outputs = N;
  static constexpr double mu = 1 / 2.6, lambda = N == 2 ? 0.3 / 0.91 : 0.3 / 0.52;
  auto flux(const auto& /*at*/, const auto& u) const {
    std::array<decltype(gradient_of<N>(u[0])), N> slopes, all;
    for (int i = 0; i < N; ++i) slopes[i] = gradient_of<N>(u[i]);
    auto dilation = slopes[0][0];
    for (int i = 1; i < N; ++i) dilation += slopes[i][i];
    for (int i = 0; i < N; ++i) {
      for (int j = 0; j < N; ++j)
        all[i][j] = -mu * (slopes[i][j] + slopes[j][i]) - (i == j ? lambda : 0.0) * dilation;
    }
    return all;
  }
};

/// Convection, and radiation too.
struct Air {
  double film = 20, ambient = 25, emission = 0;
  auto operator()(const auto& /*at*/, const auto& u) const {
    const auto square = value(u) * value(u);
    return film * (value(u) - ambient) + emission * square * square;
  }
};

struct Itself {
  auto operator()(const auto& /*at*/, const auto& u) const { return value(u); }
};

inline pj::Sampler on(const pj::Boundary& wall) { return pj::sobol(wall, 64); }

inline double value_at(const pj::AdaptiveField& field, const std::vector<double>& place,
                       int output = 0) {
  return field.predict(pj::Matrix(Eigen::RowVectorXd::Map(place.data(), std::ssize(place))))(
      output);
}

/// No warning, an error within `bound`, and an estimate of at least a tenth of it.
inline void check_answer(const pj::AdaptiveSolution& solution, double error, double bound) {
  CHECK(doubts(solution.report).empty());
  CHECK(error <= bound);
  CHECK(error <= 10 * solution.report.error);
}

}  // namespace adaptive
