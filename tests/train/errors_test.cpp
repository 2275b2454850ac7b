// Bad input is refused with its cause.
#include "support/backend.hpp"

namespace errors {

using namespace equations;
const pj::Box square({0.0, 0.0}, {1.0, 1.0});

template <class Term>
void evaluate(const Term& term, const std::vector<int>& widths = {2, 3, 1}) {
  TestMlp<> net(widths);
  pj::Problem problem(term);
  pj::Objective(net, problem).loss();
}

TEST_CASE("bad networks") {
  CHECK_THROWS_WITH(TestMlp<>({2}), says("at least two widths"));
  CHECK_THROWS_WITH(TestMlp<>({2, 0, 1}), says("width is 0"));
  CHECK_THROWS_WITH(TestMlp<pj::Gaussian>({2, 3, 1}, {-1}), says("s is -1"));
  CHECK_THROWS_WITH(TestMlp<pj::Gaussian>({2, 3, 1}, {NAN}), says("s is nan"));
  CHECK_THROWS_WITH(TestMlp<>({2, 3, 1}, {}, {.inputs = pj::Inputs(2).periodic(x, 1)}),
                    says("the inputs make 3 features"));
  CHECK_THROWS_WITH(pj::Inputs(2).only({2}), says("axis 2"));
  CHECK_THROWS_WITH(pj::ModifiedMlp<>({2, 3, 4, 1}), says("3 and 4 differ"));
  CHECK_THROWS_WITH(pj::Joint(TestMlp<>({2, 1}), TestMlp<>({1, 1})), says("network 1 takes 1"));

  TestMlp<> net({2, 3, 1});
  const pj::Vector before = weights_of(net);
  CHECK_THROWS_WITH(net.parameters().freeze("2"), says("0.weight, 0.bias, 1.weight"));
  CHECK_THROWS_WITH(net.parameters().assign(TestMlp<>({2, 3, 2}, {}, {.seed = 4}).parameters()),
                    says("shape [2, 3] but has shape [1, 3]"));
  CHECK(weights_of(net) == before);
  CHECK_THROWS_WITH(net.predict(pj::Matrix(0, 2)), says("no points"));
  CHECK_THROWS_WITH(net.predict(pj::Matrix::Ones(4, 3)),
                    says("3 coordinates but the network takes 2"));
  CHECK_THROWS_WITH(net.predict(pj::Matrix::Constant(1, 2, NAN)), says("coordinate 0 of point 0"));
}

TEST_CASE("bad terms") {
  const pj::Sampler inside = pj::uniform(square, 5);
  const auto zero = pj::dirichlet("zero", inside, 0.0);
  CHECK_THROWS_WITH(pj::dirichlet("a", pj::Matrix(0, 2), 0.0), says("at least one point"));
  CHECK_THROWS_WITH(pj::observations("seen", pj::Matrix::Ones(3, 2), pj::Matrix::Ones(4, 1)),
                    says("term 'seen'") && says("4 rows"));
  CHECK_THROWS_WITH(pj::observations("seen", pj::Matrix::Ones(3, 2), pj::Matrix::Ones(3, 2)),
                    says("observations<2>"));
  CHECK_THROWS_WITH(pj::Problem(zero, zero), says("two terms called 'zero'"));
  CHECK_THROWS_WITH(zero.weighted(-1), says("weight is -1"));
  CHECK_THROWS_WITH(zero.batched(6), says("batch size is 6"));
  CHECK_THROWS_WITH(pj::dirichlet("a", pj::grid(square, 4), 0.0).resampled(2), says("same points"));
  CHECK_THROWS_WITH(pj::Problem(zero.learning(pj::Unknown{.name = "k", .value = 0, .lower = 0})),
                    says("above its lower bound"));
  CHECK_THROWS_WITH(pj::Problem(zero).unknown("k"), says("the problem has none"));

  CHECK_THROWS_WITH(evaluate(zero, {3, 3, 1}), says("'zero': the points have 2 coordinates"));
  CHECK_THROWS_WITH(evaluate(zero, {2, 3, 2}), says("on_outputs"));
  CHECK_THROWS_WITH(evaluate(zero.on_outputs({2}), {2, 3, 2}), says("no output 2"));
  CHECK_THROWS_WITH(evaluate(zero.with_equation_weights({1, 2})), says("1 equations but 2"));
  CHECK_THROWS_WITH(evaluate(zero.with_point_weights(-1.0)), says("must not be negative"));
  CHECK_THROWS_WITH(evaluate(pj::dirichlet("a", inside, NAN)), says("'a': target 0 of point 0"));
  CHECK_THROWS_WITH(evaluate(pj::neumann("a", inside, 0.0)), says("sample a boundary"));
  CHECK_THROWS_WITH(evaluate(pj::interior("a", pj::Matrix::Ones(2, 1), Burgers{}), {1, 3, 1}),
                    says("along axis 1"));
}

TEST_CASE("bad settings") {
  TestMlp<> net({2, 3, 1});
  const pj::Vector before = weights_of(net);
  auto problem = burgers();
  CHECK_THROWS_WITH(pj::train(net, problem, pj::Adam{.rate = 0}), says("rate is 0"));
  CHECK_THROWS_WITH(pj::train(net, problem, pj::Adam{.beta2 = 1}), says("beta2 is 1"));
  CHECK_THROWS_WITH(pj::train(net, problem, pj::Lbfgs{.history = 0}), says("history is 0"));
  CHECK_THROWS_WITH(pj::train(net, problem, pj::Adam{}, {.steps = -1}), says("steps is -1"));
  CHECK_THROWS_WITH(pj::train(net, problem, pj::Adam{}, {.compute = {.threads = -2}}),
                    says("threads is -2"));
  CHECK_THROWS_WITH(
      pj::train(net, problem, pj::Adam{}, {.quiet = true}, pj::AdaptiveResampling{"pdf"}),
      says("the problem has pde, edge"));
  const auto mass = pj::energy("mass", pj::uniform(square, 9), Burgers{});
  CHECK_THROWS_WITH(pj::train(net, problem.with(mass), pj::Adam{}, {.quiet = true},
                              pj::AdaptiveResampling{"mass"}),
                    says("evenly spread"));
  CHECK(weights_of(net) == before);

  pj::Objective objective(net, problem);
  net.parameters().freeze("0");
  CHECK_THROWS_WITH(objective.loss(), says("changed while it was in use"));
  net = TestMlp<>({2, 30, 1});
  CHECK_THROWS_WITH(objective.loss(), says("changed while it was in use"));
}

/// Uses one layer twice: u = W tanh(W x + b) + b.
template <class Second>
class Twice : public pj::NetworkBase<Twice<Second>, double, pj::Cpu> {
 public:
  static int inputs() { return 2; }
  static int outputs() { return 2; }
  static std::string name() { return "twice"; }

  template <pj::PartialSet P>
  pj::Node build(pj::Graph<double, pj::Cpu, P>& graph, pj::Node at) const {
    return graph.dense(layer_, graph.activate(pj::Tanh{}, graph.dense(layer_, at)), Second{});
  }

 private:
  pj::Random random_;
  pj::Linear layer_ = pj::add_linear(this->parameters(), "0", {2, 2}, pj::FanInUniform{}, random_);
};

TEST_CASE("a layer may be shared, but not under two preconditioners") {
  pj::Problem problem(pj::interior("pde", pj::uniform(square, 9), Burgers{}).on_outputs({1}));
  CHECK(pj::check_gradient(Twice<pj::NoPreconditioner>(), problem).error < 1e-7);
  CHECK_THROWS_WITH(Twice<pj::Jacobi>().predict(pj::Matrix::Ones(1, 2)),
                    says("two different preconditioners"));
}

}  // namespace errors
