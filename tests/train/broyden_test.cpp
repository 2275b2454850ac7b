// The dense quasi-Newton methods against their definitions (Al-Baali, 1998). The library updates
// the inverse Hessian; this updates the Hessian itself, which takes other formulas.
#include <algorithm>
#include <vector>

#include "support/backend.hpp"

namespace broyden {

using namespace equations;

/// B ← τ (B − Bs sᵀB/(s·Bs) + θ (s·Bs) w wᵀ) + y yᵀ/(s·y), with w = y/(s·y) − Bs/(s·Bs).
struct Member {
  double tau = 1, theta = 0;
};

/// Of b = s·Bs/(s·y), h = y·B⁻¹y/(s·y), and the number of parameters.
using Choice = Member (*)(double b, double h, double n);

Member plain(double /*b*/, double /*h*/, double /*n*/) { return {}; }

Member scaled(double b, double /*h*/, double /*n*/) { return {.tau = std::min(1.0, 1 / b)}; }

Member scaled_broyden(double b, double h, double n) {
  const double a = b * h - 1;
  const double rho = std::min(1.0, h * (1 - std::sqrt(a / (1 + a))));
  const double theta = std::clamp((1 - b) / b, (rho - 1) / a, 1 / rho);
  const double sigma = 1 + a * theta;
  const double shrink = std::min(1.0, 1 / b);
  const double spread = std::pow(sigma, -1 / (n - 1));
  return {std::min(shrink * spread, theta > 0 ? shrink / theta : sigma), theta};
}

/// B⁻¹v for a positive definite B, by Gauss–Jordan elimination.
pj::Vector solved(pj::Matrix b, pj::Vector v) {
  for (pj::Index k = 0; k < v.size(); ++k) {
    for (pj::Index i = 0; i < v.size(); ++i) {
      const double factor = i == k ? 0 : b(i, k) / b(k, k);
      b.row(i) -= factor * b.row(k);
      v[i] -= factor * v[k];
    }
  }
  return v.cwiseQuotient(b.diagonal());
}

/// The largest distance between the direction of one of the optimiser's steps and that of −B⁻¹g.
template <class Optimizer>
double deviation(const Optimizer& optimizer, Choice choose, std::uint64_t seed) {
  TestMlp<> net({1, 3, 1}, {}, {.seed = seed});
  auto problem = poisson();
  std::vector<pj::Vector> points;
  pj::train(net, problem, optimizer, {.steps = 15, .validate = false, .quiet = true},
            [&](pj::Training& /*training*/) { points.push_back(weights_of(net)); });
  REQUIRE(points.size() == 16);
  pj::Objective objective(net, problem);
  std::vector<pj::Vector> gradients(points.size());
  for (std::size_t k = 0; k < points.size(); ++k) {
    objective.set_parameters(points[k]);
    objective.loss_and_gradient(gradients[k]);
  }

  const pj::Index n = objective.size();
  pj::Matrix b = pj::Matrix::Identity(n, n);
  double largest = 0;
  for (std::size_t k = 0; k + 1 < points.size(); ++k) {
    const pj::Vector s = points[k + 1] - points[k];
    const pj::Vector y = gradients[k + 1] - gradients[k];
    const double gap = (s.normalized() + solved(b, gradients[k]).normalized()).norm();
    if (std::isnan(gap)) return gap;
    largest = std::max(largest, gap);
    const pj::Vector bs = b.lazyProduct(s);
    const double sy = s.dot(y);
    const double sbs = s.dot(bs);
    const auto [tau, theta] = choose(sbs / sy, y.dot(solved(b, y)) / sy, static_cast<double>(n));
    const pj::Vector w = y / sy - bs / sbs;
    for (pj::Index j = 0; j < n; ++j) {
      b.col(j) = tau * (b.col(j) - bs[j] / sbs * bs + theta * sbs * w[j] * w) + y[j] / sy * y;
    }
  }
  return largest;
}

TEST_CASE("each dense quasi-Newton method steps as its own member of Broyden's family") {
  const std::uint64_t seed = GENERATE(0, 1, 2, 3);
  CHECK(deviation(pj::Bfgs{}, plain, seed) < 1e-7);
  CHECK(deviation(pj::SelfScaledBfgs{}, scaled, seed) < 1e-7);
  CHECK(deviation(pj::SelfScaledBroyden{}, scaled_broyden, seed) < 1e-7);
  // These runs tell the three apart.
  CHECK(deviation(pj::SelfScaledBfgs{}, plain, seed) > 1e-3);
  CHECK(deviation(pj::SelfScaledBroyden{}, scaled, seed) > 1e-3);
}

}  // namespace broyden
