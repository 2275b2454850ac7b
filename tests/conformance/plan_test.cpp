// The passes over a plan. Differences of the loss check what they derive, and the listing shows
// that they leave out what they should.
#include <pinnjet/nn/paired_product.hpp>
#include <pinnjet/pde/loss/curvature.hpp>

#include "support/backend.hpp"

namespace plans {

using namespace equations;

int count(const std::string& listing, const std::string& step) {
  int found = 0;
  for (auto at = listing.find("\n" + step); at != std::string::npos; ++found) {
    at = listing.find("\n" + step, at + 1);
  }
  return found;
}

/// A layer with a factor on each neuron, and then one with a trained share of a skip.
struct Gated : pj::NetworkBase<Gated, double, TestBackend> {
  explicit Gated(int outputs = 1) : last(parameters().add("last", {outputs, 5})) {
    pj::Random random(4);
    for (double& value : parameters().values()) value = random.uniform(-1, 1);
  }

  int inputs() const { return 2; }
  int outputs() const { return static_cast<int>(last.rows()); }
  std::string name() const { return "gated"; }

  template <pj::PartialSet P>
  pj::Node build(pj::Graph<double, TestBackend, P>& graph, pj::Node at) const {
    const pj::Node z = graph.shift(graph.scale(graph.dense(first, at), gains), bias);
    const pj::Node h = graph.activate(pj::Tanh{}, z);
    const pj::Node bent = graph.activate(pj::Tanh{}, graph.dense(second, h));
    return graph.dense(last, graph.add(h, graph.scale(bent, share)));
  }

  pj::ParameterBlock first = parameters().add("first", {5, 2});
  pj::ParameterBlock gains = parameters().add("gains", {5});
  pj::ParameterBlock bias = parameters().add("bias", {5});
  pj::ParameterBlock second = parameters().add("second", {5, 5});
  pj::ParameterBlock share = parameters().add("share", {1});
  pj::ParameterBlock last;
};

/// A paired product of width 4. Some rows of it, and of its factors, are in several triples and
/// some in none.
template <pj::PartialSet P>
pj::Node paired_at_random(pj::Graph<double, TestBackend, P>& graph, pj::Node a, pj::Node b,
                          pj::Random& random) {
  const auto row = [&](int width) { return static_cast<int>(random.below(width)); };
  std::vector<pj::detail::Triple> triples(7);
  for (auto& triple : triples) triple = {row(4), row(a.width), row(b.width)};
  return pj::detail::PairedProduct::of(graph, a, b, 4, triples);
}

/// Random steps, each on any of the nodes so far, all of width 4. Some blocks are frozen.
struct Tangle : pj::NetworkBase<Tangle, double, TestBackend> {
  explicit Tangle(std::uint64_t chosen) : seed(chosen) {
    pj::Random random(seed);
    for (double& value : parameters().values()) value = random.uniform(-0.7, 0.7);
    for (const pj::ParameterBlock& block : {first, square, each, one, bias}) {
      parameters().freeze(block.name, random.below(3) == 0);
    }
  }

  static int inputs() { return 2; }
  static int outputs() { return 1; }
  static std::string name() { return "tangle"; }

  template <pj::PartialSet P>
  pj::Node build(pj::Graph<double, TestBackend, P>& graph, pj::Node at) const {
    pj::Random random(seed, 1);
    std::vector nodes{graph.dense(first, at), graph.concatenate({at, at})};
    pj::Node sum = graph.add(nodes[0], nodes[1]);
    for (int step = 0; step < 8; ++step) {
      const pj::Node a = nodes[random.below(std::ssize(nodes))], b = nodes.back();
      const auto kind = random.below(11);
      const auto halves = kind == 0 ? graph.split(b, 2) : std::vector<pj::Node>();
      nodes.push_back(kind == 0   ? graph.concatenate({halves[1], halves[0]})
                      : kind == 1 ? graph.dense(square, b)
                      : kind == 2 ? graph.activate(pj::Tanh{}, graph.shift(b, bias))
                      : kind == 3 ? graph.multiply(a, b)
                      : kind == 4 ? graph.add(a, b, -0.5)
                      : kind == 5 ? graph.scale(b, random.below(2) == 0 ? each : one)
                      : kind == 6 ? graph.select(graph.concatenate({a, b}), {7, 1, 1, 4})
                      : kind == 7 ? graph.scale(b, 0.3)
                      : kind == 8 ? paired_at_random(graph, a, b, random)
                      : kind == 9 ? paired_at_random(graph, b, graph.concatenate({a, b}), random)
                                  : graph.shift(b, bias));
    }
    sum = graph.add(sum, nodes.back());
    return graph.dense(last, graph.activate(pj::Tanh{}, sum));
  }

  std::uint64_t seed;
  pj::ParameterBlock first = parameters().add("first", {4, 2});
  pj::ParameterBlock square = parameters().add("square", {4, 4});
  pj::ParameterBlock each = parameters().add("each", {4});
  pj::ParameterBlock one = parameters().add("one", {1});
  pj::ParameterBlock bias = parameters().add("bias", {4});
  pj::ParameterBlock last = parameters().add("last", {1, 4});
};

/// Its highest partials are of the first output, of the second, or, late, of both.
struct Branching {
  using Needs = Burgers::Needs;
  static constexpr int outputs = 2;
  double both_after;

  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    const auto first = pj::value(u[1]) * pj::d<x, x>(u[0]) + pj::d<t>(u[0]);
    const auto second = pj::d<x, x>(u[1]) - at[x] * pj::d<t>(u[1]) + pj::d<x>(u[0]);
    return at[t] > both_after ? first + second : at[x] < 0 ? first : second;
  }
};

/// Two equations, which hold four highest partials in two combinations unless one is astray.
struct Mixed {
  using Needs = pj::Partials<pj::D<x, x>, pj::D<x, t>, pj::D<t, t, t>, pj::Laplacian<x, t>>;
  static constexpr int outputs = 2;
  double small = 1e-7;
  int astray = 0;

  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    const auto first = pj::d<x, t>(u[0]) + small * pj::d<t, t, t>(u[0]);
    const auto second = pj::d<x, x>(u[1]) - 3 * pj::d<x, t>(u[1]);
    auto extra = 0 * first;
    if (astray == 1) extra = pj::laplacian(u[0]) * pj::laplacian(u[0]) * pj::laplacian(u[0]);
    if (astray == 2 && at[x] > 0.9) extra = 1e-9 * pj::d<t, t, t>(u[1]);
    return std::array{pj::value(u[1]) * first + pj::d<t, t>(u[0]) + extra,
                      sin(second) + at[t] * first * pj::d<x>(u[1])};
  }
};

struct DeclaredMixed : Mixed {
  auto highest_terms(const auto& u) const {
    return std::array{pj::d<x, t>(u) + small * pj::d<t, t, t>(u),
                      pj::d<x, x>(u) - 3 * pj::d<x, t>(u)};
  }
};

struct DeclaredBurgers : Burgers {
  double scale = 1;
  auto highest_terms(const auto& u) const {
    return scale * (pj::d<t>(u) - 0.01 / pj::pi<> * pj::d<x, x>(u));
  }
};

struct Damp {
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return sin(at[x] * at[t]) * u * u;
  }
};

/// The loss and gradient, and then the weights after a step that uses the Jacobian.
template <pj::Network Net, pj::Residual R>
pj::Vector outcome(Net net, const R& residual) {
  pj::Problem problem(
      pj::interior("pde", pj::uniform(pj::Box({-1.0, 0.0}, {1.0, 1.0}), 90), residual));
  pj::Vector gradient;
  const double loss = pj::Objective(net, problem).loss_and_gradient(gradient);
  pj::train(net, problem, pj::LevenbergMarquardt{.damping = 1},
            {.steps = 1, .validate = false, .quiet = true});
  pj::Vector all(1 + 2 * gradient.size());
  all << loss, gradient, weights_of(net);
  return all;
}

TEST_CASE("declared highest terms shorten the forward sweep and change no result") {
  using Net =
      pj::ModifiedMlp<double, pj::AdaptiveSlope<pj::Tanh>, pj::NoPreconditioner, TestBackend>;
  const auto net = pj::constrained(
      Net({2, 4, 4, 1}, {}, {.inputs = pj::Inputs(pj::Box({-1.0, 0.0}, {1.0, 1.0}))}), Damp{});
  CHECK(distance(outcome(net, DeclaredBurgers{}), outcome(net, Burgers{})) < 1e-12);
  CHECK(distance(outcome(Gated(2), DeclaredMixed{}), outcome(Gated(2), Mixed{})) < 1e-12);
  for (int seed = 0; seed < 6; ++seed) {
    CHECK(distance(outcome(Tangle(seed), DeclaredBurgers{}), outcome(Tangle(seed), Burgers{})) <
          1e-11);
  }

  Gated plain;
  pj::Problem problem(pj::interior("pde", pj::Matrix(pj::Matrix::Ones(1, 2)), DeclaredBurgers{}));
  CHECK_THAT(pj::Objective(plain, problem).plan("pde"), says("]x3 ") && !says("]x4"));
}

TEST_CASE("highest terms that are not the residual's are refused") {
  for (const int astray : {1, 2}) {
    CHECK_THROWS_WITH(outcome(Gated(2), DeclaredMixed{{.astray = astray}}),
                      says("'pde' depends on its highest partials in another way"));
  }
  for (const double scale : {0.0, double{NAN}}) {
    CHECK_THROWS_WITH(outcome(Gated(), DeclaredBurgers{{}, scale}),
                      says("entry 0 of highest_terms(u)"));
  }
}

TEST_CASE("gradients are right whichever blocks are frozen") {
  for (int mask = 0; mask < 63; ++mask) {
    INFO(mask);
    Gated net;
    for (int k = 0; k < 6; ++k) {
      net.parameters().freeze(net.parameters().blocks()[k].name, (mask >> k & 1) != 0);
    }
    CHECK(pj::check_gradient(net, burgers(9), 2).error < 1e-8);
  }
}

TEST_CASE("the reverse sweep stops where everything before is frozen") {
  Gated net;
  auto problem = burgers();
  const std::string whole = pj::Objective(net, problem).plan("pde");
  CHECK(count(whole, "product") == 3);
  CHECK(count(whole, "outer") == 3);
  CHECK(count(whole, "transposed") == 2);
  for (const char* name : {"first", "gains", "bias"}) net.parameters().freeze(name);
  const std::string pruned = pj::Objective(net, problem).plan("pde");
  CHECK(count(pruned, "outer") == 2);
  CHECK(count(pruned, "transposed") == 1);
}

TEST_CASE("the highest partials share one adjoint") {
  Gated net;
  auto problem = burgers();
  const pj::Objective objective(net, problem);
  const std::string listing = objective.plan("pde");
  const auto line = [&](const char* step) {
    const std::size_t start = listing.find(step);
    return listing.substr(start, listing.find('\n', start) - start);
  };
  CHECK_THAT(line("product"), says("]x4 "));
  CHECK_THAT(line("transposed"), says("]x3 "));
  CHECK_THAT(line("outer"), says("]x3 "));
  CHECK(count(objective.plan("edge"), "collapse") == 0);
}

TEST_CASE("a residual that branches has the right gradient at every point") {
  const pj::Box box({-1.0, 0.0}, {1.0, 1.0});
  for (const double both_after : {2.0, 0.995, -1.0}) {  // at no point, at a few, and at all
    const pj::Problem problem(pj::interior("pde", pj::uniform(box, 600), Branching{both_after}));
    CHECK(pj::check_gradient(Gated(2), problem, 3).error < 1e-8);
  }
}

TEST_CASE("random graphs have the right gradient, Jv and Hessian") {
  const int seed = GENERATE(range(0, 50));
  INFO(seed);
  Tangle net(seed);
  auto problem = burgers(9);
  CHECK(pj::check_gradient(net, problem, 2).error < 1e-7);
  pj::detail::Curvature curvature(net, problem);
  const pj::Vector start = curvature.objective().parameters();
  pj::Vector direction = start.reverse();
  for (const pj::ParameterBlock& block : net.parameters().blocks()) {
    if (block.frozen) direction.segment(block.offset, block.size()).setZero();
  }
  const pj::Vector product = curvature.times(direction);

  pj::detail::Loss<double, TestBackend> loss(net, problem, 0, {});
  pj::detail::Jacobian<double, TestBackend> jacobian(loss);
  const auto v =
      pj::detail::to_backend(loss.backend(), std::vector(direction.begin(), direction.end()));
  const pj::detail::Buffer<TestBackend, double> both(2 * jacobian.entries());
  jacobian.residuals(loss.point(), both.data());
  jacobian.times(loss.point(), v.data(), both.data() + jacobian.entries());
  const std::vector<double> host = pj::detail::to_host(loss.backend(), both.data(), both.size());
  double slope = 0;
  for (pj::Index i = 0; i < jacobian.entries(); ++i)
    slope += 2 * host[i] * host[jacobian.entries() + i];

  pj::Vector ahead, behind;
  curvature.objective().set_parameters(start + 1e-6 * direction);
  const double above = curvature.objective().loss_and_gradient(ahead);
  curvature.objective().set_parameters(start - 1e-6 * direction);
  const double below = curvature.objective().loss_and_gradient(behind);
  CHECK_THAT(slope, WithinAbs((above - below) / 2e-6, 1e-7 * above));
  CHECK(distance(product, (ahead - behind) / 2e-6) < 1e-7);
}

TEST_CASE("an objective redraws as training does") {
  Gated net;
  const pj::Box box({-1.0, 0.0}, {1.0, 1.0});
  pj::Problem problem(pj::interior("pde", pj::uniform(box, 12), Burgers{}).resampled(5));
  pj::Objective walking(net, problem), leaping(net, problem);
  const pj::Matrix first = walking.points("pde").coordinates;
  const double before = walking.loss();
  for (int step = 0; step <= 12; ++step) CHECK(walking.redraw(step) == (step == 5 || step == 10));
  CHECK(distance(walking.points("pde").coordinates, first) > 0.1);
  CHECK(leaping.loss() == before);
  CHECK(leaping.redraw(12));
  CHECK(leaping.loss() == walking.loss());
  CHECK(leaping.loss() != before);
  leaping.redraw(3);
  CHECK(leaping.loss() == before);
  CHECK_THROWS_WITH(leaping.redraw(-1), says("step is -1"));
}

}  // namespace plans
