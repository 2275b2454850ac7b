// Thirteen small networks against PyTorch's autograd in float64.
#include <string>

#include "support/autograd_reference.hpp"

namespace autograd {

using reference::Json, reference::matrix;
using reference::x, reference::y, reference::t;

Json find_case(const std::string& pde, const std::string& activation, const std::string& policy) {
  for (const Json& c : reference::cases()) {
    if (c["pde"] == pde && c["activation"] == activation && c["preconditioner"] == policy) return c;
  }
  throw std::runtime_error("no reference for " + pde + ", " + activation + ", " + policy);
}

pj::Matrix block_of(const pj::Vector& flat, const pj::ParameterBlock& block) {
  pj::Matrix result(block.rows(), block.columns());
  for (pj::Index k = 0; k < block.size(); ++k) {
    result(k / block.columns(), k % block.columns()) = flat[block.offset + k];
  }
  return result;
}

struct PoissonCase {
  static constexpr const char* name = "poisson";
  using All = pj::Partials<pj::D<0, 0, 0, 0>>;
  static auto problem(const Json& c) { return reference::poisson(c); }
};

struct BurgersCase {
  static constexpr const char* name = "burgers";
  using All = pj::Partials<pj::D<0, 0, 0, 0>, pj::D<0, 0, 0, 1>, pj::D<0, 0, 1, 1>,
                           pj::D<0, 1, 1, 1>, pj::D<1, 1, 1, 1>>;
  static auto problem(const Json& c) { return reference::burgers(c); }
};

struct FlowCase {
  static constexpr const char* name = "navier_stokes";
  using All =
      pj::Partials<pj::D<x, x, x>, pj::D<x, x, y>, pj::D<x, x, t>, pj::D<x, y, y>, pj::D<x, y, t>,
                   pj::D<x, t, t>, pj::D<y, y, y>, pj::D<y, y, t>, pj::D<y, t, t>, pj::D<t, t, t>>;
  static auto problem(const Json& c) { return reference::navier_stokes(c); }
};

template <class P>
void check_derivatives(const pj::Prediction<P>& u, const Json& c) {
  REQUIRE(c["derivatives"].size() == P::size);
  const std::string letters = c["inputs"];
  for (int k = 0; k < P::size; ++k) {
    const pj::detail::Partial partial = P::components.items[k];
    std::string name = k == 0 ? "value" : "";
    for (int i = 0; i < partial.order; ++i) name += letters[partial.axes[i]];
    INFO(name);
    const pj::Matrix found = u.map([k](const auto& jet) { return jet.component(k); });
    CHECK(distance(found.transpose(), matrix(c["derivatives"][name])) < 1e-10);
  }
}

void check_loss(pj::Objective<double, TestBackend>& objective,
                std::vector<pj::ParameterBlock> blocks, const Json& c) {
  pj::Vector gradient;
  CHECK_THAT(objective.loss_and_gradient(gradient), WithinRel(c["loss"].get<double>(), 1e-10));
  CHECK(distance(objective.residuals("pde"), matrix(c["residuals"])) < 1e-10);
  if (c["gradient"].contains("lambda")) blocks.push_back({"lambda", {2}, gradient.size() - 2});
  REQUIRE(blocks.size() == c["gradient"].size());
  for (const pj::ParameterBlock& block : blocks) {
    INFO(block.name);
    CHECK(distance(block_of(gradient, block), matrix(c["gradient"][block.name])) < 1e-10);
  }
}

struct Losses {
  pj::Vector after = pj::Vector(10);
  void operator()(pj::Training& training) {
    if (training.step() > 0) after[training.step() - 1] = training.loss();
  }
};

template <class Case, class Pre = pj::NoPreconditioner, class A>
void check(const A& activation) {
  const Json c = find_case(Case::name, activation.name(), Pre::name());
  INFO(Case::name << ", " << activation.name() << ", " << Pre::name());
  TestMlp<A, Pre> net(c["widths"].get<std::vector<int>>(), activation);
  for (const pj::ParameterBlock& block : net.parameters().blocks()) {
    net.parameters()[block.name] = matrix(c["parameters"][block.name]);
  }
  check_derivatives(net.template predict<typename Case::All>(matrix(c["interior_points"])), c);

  auto problem = Case::problem(c);
  pj::Objective objective(net, problem);
  check_loss(objective, net.parameters().blocks(), c);

  Losses losses;
  pj::train(net, problem, pj::Adam{.rate = 1e-2}, {.steps = 10, .quiet = true}, losses);
  CHECK(distance(losses.after, matrix(c["adam_losses"])) < 1e-7);
}

TEST_CASE("derivatives, residuals, losses, gradients and Adam steps match autograd") {
  const pj::Gaussian gaussian{0.4};
  check<BurgersCase>(pj::Tanh{});
  check<BurgersCase>(gaussian);
  check<BurgersCase>(pj::Sine{2});
  check<BurgersCase>(pj::Wavelet{});
  check<BurgersCase>(pj::AdaptiveSlope<pj::Gaussian>{.inner = gaussian, .recovery = 0});
  check<BurgersCase, pj::RowEquilibrated>(gaussian);
  check<BurgersCase, pj::RowDetached>(gaussian);
  check<BurgersCase, pj::ColumnEquilibrated>(gaussian);
  check<PoissonCase>(gaussian);
  check<PoissonCase, pj::RowEquilibrated>(gaussian);
  check<PoissonCase, pj::Jacobi>(gaussian);
  check<FlowCase>(pj::Tanh{});
  check<FlowCase, pj::RowEquilibrated>(gaussian);
}

}  // namespace autograd
