// Many tests rest on check_gradient, so it must find a gradient that is wrong.
#include "support/backend.hpp"

namespace gradient_check {

using namespace equations;

/// φ(z) = z², with its slope too large by `factor`.
struct Square {
  double factor;

  template <int N, pj::Number V>
  pj::Derivatives<V, N> derivatives(const V& z) const {
    pj::Derivatives<V, N> phi;
    for (int k = 0; k <= N; ++k)
      phi[k] = k == 0 ? z * z : k == 1 ? 2 * factor * z : V(k == 2 ? 2 : 0);
    return phi;
  }
};

TEST_CASE("check_gradient finds, places and measures a wrong derivative") {
  const pj::Problem fit(pj::dirichlet("fit", pj::grid(pj::Box({0.0}, {1.0}), 5), 2.0));
  const auto check = [&](double factor) {
    return pj::check_gradient(TestMlp<Square>({1, 3, 1}, {factor}), fit);
  };
  CHECK(check(1).error < 1e-9);
  for (const double factor : {1.0001, 0.5}) {
    const pj::GradientCheck found = check(factor);
    CHECK(found.error > 0.01 * std::abs(factor - 1));
    CHECK(found.parameter.starts_with("0."));  // only the first layer's gradient passes through φ′
    CHECK_THAT(found.computed / found.estimated, WithinRel(factor, 1e-8));
  }
  CHECK(std::isnan(check(NAN).error));
}

/// The residual u − k, with k cut off from the gradient.
struct Detached {
  auto operator()(const auto& at, const auto& u) const {
    return pj::value(u) - pj::value(at.unknown());
  }
};

TEST_CASE("check_gradient reaches the inner layers and the unknowns") {
  const pj::GradientCheck inner =
      pj::check_gradient(TestMlp<pj::Tanh, pj::RowDetached>({1, 3, 3, 1}), poisson());
  CHECK(inner.error > 1e-3);
  CHECK(inner.parameter.starts_with("1.weight["));

  const pj::GradientCheck unknown = pj::check_gradient(
      TestMlp<>({1, 3, 1}),
      pj::Problem(
          pj::interior("k", pj::Matrix::Ones(1, 1), Detached{}).learning(pj::Unknown{"k", 5})));
  CHECK(unknown.error > 0.1);
  CHECK(unknown.parameter == "k[0]");
}

}  // namespace gradient_check
