// Networks against plain loops over jets, and their gradients against finite differences.
#include <vector>

#include "support/backend.hpp"

namespace networks {

using namespace equations;
using J = pj::Jet<double, Burgers::Needs>;
using Jets = std::vector<J>;

const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});

Jets layer(const pj::Parameters<double>& all, const std::string& name, const Jets& in, bool last) {
  Jets out;
  for (int i = 0; i < all[name + ".weight"].rows(); ++i) {
    J z = all[name + ".bias"](i);
    for (int j = 0; j < std::ssize(in); ++j) z += all[name + ".weight"](i, j) * in[j];
    out.push_back(last ? z : tanh(z));
  }
  return out;
}

/// Every component of the first output against `plain(x, t)`.
template <class Net, class Plain>
void check_values(const Net& net, Plain plain) {
  const pj::Matrix at = pj::uniform(domain, 37).points().coordinates;
  const auto u = net.template predict<Burgers::Needs>(at);
  for (pj::Index i = 0; i < at.rows(); ++i) {
    const J expected = plain(J::variable(at(i, x), x), J::variable(at(i, t), t));
    for (int c = 0; c < J::size; ++c) {
      REQUIRE_THAT(u(i).component(c), WithinAbs(expected.component(c), 1e-12));
    }
  }
}

TEST_CASE("the modified MLP gates each hidden layer") {
  const pj::ModifiedMlp<double, pj::Tanh, pj::NoPreconditioner, TestBackend> net({2, 9, 9, 1});
  check_values(net, [&](const J& a, const J& b) {
    Jets h{a, b};
    const Jets u = layer(net.parameters(), "u", h, false);
    const Jets v = layer(net.parameters(), "v", h, false);
    for (const char* name : {"0", "1"}) {
      h = layer(net.parameters(), name, h, false);
      for (int i = 0; i < 9; ++i) h[i] = (1 - h[i]) * u[i] + h[i] * v[i];
    }
    return layer(net.parameters(), "2", h, true)[0];
  });
  CHECK(pj::check_gradient(net, burgers()).error < 1e-7);
}

struct Walls {
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return at[t] * (1 - at[x] * at[x]) * u * u - sin(pj::pi<> * at[x]);
  }
};

TEST_CASE("an embedding and an output transform keep derivatives in the original coordinates") {
  const auto net = pj::constrained(
      TestMlp<>({3, 6, 1}, {}, {.inputs = pj::Inputs(domain).periodic(x, 2.0)}), Walls{});
  check_values(net, [&](const J& a, const J& b) {
    const Jets in{cos(pj::pi<> * a), sin(pj::pi<> * a), 2 * b - 1};
    const J u = layer(net.parameters(), "1", layer(net.parameters(), "0", in, false), true)[0];
    return Walls{}(Jets{a, b}, u);
  });
  CHECK(pj::check_gradient(net, burgers()).error < 1e-7);
}

/// u_t = (k u_x)_x, with k(x) a second output.
struct Conduction {
  using Needs = Burgers::Needs;
  static constexpr int outputs = 2;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& out) const {
    const auto& u = out[0];
    const auto& k = out[1];
    return pj::d<t>(u) - pj::value(k) * pj::d<x, x>(u) - pj::d<x>(k) * pj::d<x>(u);
  }
};

struct Mix {
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return std::array{u[0] * u[1] + at[t], 2 * u[1] - u[0]};
  }
};

TEST_CASE("joint networks keep their own inputs, and share one gradient") {
  const TestMlp<pj::AdaptiveSlope<pj::Gaussian>> u({2, 5, 4, 1}, {{0.4}});
  const TestMlp<> k({1, 3, 1}, {}, {.inputs = pj::Inputs(2).only({x})});
  const pj::Joint both(k, u);
  const pj::Sampler at = pj::uniform(domain, 33);
  CHECK(distance(both.predict(at).col(1), u.predict(at)) < 1e-15);
  CHECK(pj::d<t>(both.predict<Burgers::Needs>(at)).col(0).norm() == 0);

  pj::Problem problem(pj::interior("pde", at, Conduction{}).on_outputs({1, 0}),
                      pj::dirichlet("k", at, 2.0).on_outputs({0}));
  CHECK(pj::check_gradient(both, problem).error < 1e-7);  // with slope recovery
  CHECK(pj::check_gradient(pj::constrained<2>(both, Mix{}), problem).error < 1e-7);

  const pj::Superposition sum({-3, 0.5}, k, u);
  CHECK(distance(sum.predict(at), 0.5 * u.predict(at) - 3 * k.predict(at)) < 1e-14);
  CHECK(pj::check_gradient(sum, pj::Problem(pj::dirichlet("k", at, 2.0))).error < 1e-7);
  CHECK_THROWS_WITH(pj::Superposition({1, 1}, k, both), says("must have 1 outputs"));
  CHECK_THROWS_WITH(pj::Superposition({1}, k, u), says("1 factors for 2 networks"));

  auto trained = both;
  pj::Objective objective(trained, problem);
  objective.loss();
  CHECK(objective.terms().back().name == "slope_recovery");
  CHECK_THAT(objective.terms().back().loss, WithinRel(std::exp(-0.1), 1e-14));
}

/// A user's own trainable activation.
struct Snake {
  static std::array<double, 1> initial() { return {0.7}; }
  PINNJET_HD auto operator()(const auto& z, const auto* a) const {
    return z + pow(sin(a[0] * z), 2) + log1p(exp(z));
  }
};

TEST_CASE("an activation written as a plain function gets its derivatives") {
  CHECK(pj::check_gradient(TestMlp<Snake>({2, 5, 5, 1}), burgers()).error < 1e-7);
}

TEST_CASE("float agrees with double at widths that fill no register evenly") {
  auto problem = burgers(101);
  TestMlp<pj::Gaussian, pj::RowEquilibrated> twice({2, 50, 17, 3, 20, 1}, {0.4});
  TestMlp<pj::Gaussian, pj::RowEquilibrated, float> single({2, 50, 17, 3, 20, 1}, {0.4});
  single.parameters().assign(twice.parameters());
  pj::Vector expected;
  pj::Vector found;
  const double loss = pj::Objective(twice, problem).loss_and_gradient(expected);
  CHECK_THAT(pj::Objective(single, problem).loss_and_gradient(found), WithinRel(loss, 1e-5));
  CHECK(distance(found, expected) < 1e-4);
  CHECK(pj::check_gradient(twice, problem, 3).error < 1e-7);
}

TEST_CASE("a zero row or diagonal gives no NaN, and folding keeps the function") {
  auto problem = burgers();
  const auto check = [&](auto net) {
    net.parameters()["1.weight"].row(1).setZero();
    pj::Vector gradient;
    CHECK(std::isfinite(pj::Objective(net, problem).loss_and_gradient(gradient) + gradient.sum()));
    TestMlp<pj::Gaussian> plain(net.widths(), net.activation());
    plain.parameters() = net.folded();
    const pj::Sampler at = pj::uniform(domain, 9);
    CHECK(distance(plain.predict(at), net.predict(at)) < 1e-14);
  };
  check(TestMlp<pj::Gaussian, pj::RowEquilibrated>({2, 4, 6, 1}, {0.4}));
  check(TestMlp<pj::Gaussian, pj::Jacobi>({2, 4, 6, 1}, {0.4}));
}

TEST_CASE("rescaled rows have norm one after every step") {
  TestMlp<pj::Gaussian, pj::RowRescaled> net({2, 4, 6, 1}, {0.4});
  const pj::Vector before = weights_of(net);
  pj::train(net, burgers(), pj::Adam{.rate = 0.1}, {.steps = 3, .quiet = true});
  CHECK(distance(weights_of(net), before) > 0.01);
  for (int i = 0; i < 6; ++i) {
    CHECK_THAT(net.parameters()["1.weight"].row(i).norm(), WithinRel(1, 1e-14));
  }
  CHECK_THROWS_WITH(pj::train(net, burgers(), pj::Lbfgs{}), says("true gradient"));
}

}  // namespace networks
