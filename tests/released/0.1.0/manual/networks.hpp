#pragma once

#include <pinnjet/pinnjet.hpp>

#include <array>
#include <string>
#include <vector>

namespace manual::networks {

struct Leaning {
  std::array<double, 1> initial() const { return {0.5}; }
  void validate() const {}
  std::string name() const { return "leaning"; }
  PINNJET_HD auto operator()(const auto& z, const auto* parameters) const {
    return parameters[0] * z + tanh(z);
  }
};

struct Exponential {
  template <int N, pj::Number V>
  pj::Derivatives<V, N> derivatives(V z) const {
    using std::exp;
    pj::Derivatives<V, N> all;
    for (int k = 0; k <= N; ++k) all[k] = exp(z);
    return all;
  }
};

/// Each row over its first entry.
struct Leading {
  static constexpr pj::Lines lines = pj::Lines::rows;
  static constexpr pj::Division division = pj::Division::differentiated;
  template <class T>
  static double divisor(const pj::WeightLine<const T>& w) {
    return w[0];
  }
  template <class T>
  static double slope(const pj::WeightLine<const T>& /*w*/, pj::Index j, double /*divisor*/) {
    return j == 0 ? 1 : 0;
  }
  static double slope_change(double, double, double, double) { return 0; }
};

static_assert(pj::Activation<Leaning> && pj::Preconditioner<Leading> && pj::Network<pj::Mlp<>>);

struct Vanishing {
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return at[x] * (1 - at[x]) * u;
  }
};

/// An architecture of one's own, with every member of `Graph`.
class Own : public pj::NetworkBase<Own, double, pj::Cpu> {
 public:
  Own() {
    pj::Random random(1);
    layer_ = pj::add_linear(parameters(), "0", {2, 4}, pj::FanInUniform{}, random);
    offset_ = parameters().size();
    pj::add_linear(parameters(), "inner", {2, 1}, pj::FanInUniform{}, random);
  }
  int inputs() const { return 2; }
  int outputs() const { return 1; }
  std::string name() const { return "own"; }

  template <pj::PartialSet P>
  pj::Node build(pj::Graph<double, pj::Cpu, P>& graph, pj::Node coordinates) const {
    const pj::Node z = graph.dense(layer_, graph.embed(pj::Inputs(square), coordinates), Leading{});
    const std::vector<pj::Node> halves = graph.split(graph.activate(pj::Tanh{}, z), 2);
    const pj::Node mixed = graph.add(graph.multiply(halves[0], halves[1]), halves[0], -1);
    const pj::Node inner = graph.include(inner_, offset_, coordinates);
    const pj::Node all = graph.concatenate({graph.scale(mixed, 2), inner});
    const pj::Node u = graph.add(graph.select(all, {0}), graph.select(all, {2}));
    return graph.template transform<1>(Vanishing{}, coordinates, u);
  }

 private:
  pj::Linear layer_;
  pj::Index offset_ = 0;
  pj::Mlp<> inner_{{2, 1}};
};

inline void activations() {
  EXPECT(near(pj::derivatives<2>(pj::Gaussian{.s = 0.5}, 0.0)[2], -4) && pj::Gaussian{}.s == 0.2);
  EXPECT(near(pj::derivatives<1>(pj::Tanh{}, 0.0)[1], 1));
  EXPECT(near(pj::derivatives<1>(pj::Sigmoid{}, 0.0)[1], 0.25));
  EXPECT(near(pj::derivatives<1>(pj::Swish{}, 0.0)[1], 0.5));
  EXPECT(near(pj::derivatives<1>(pj::Sine{.frequency = 3}, 0.0)[1], 3));
  EXPECT(pj::derivatives<1>(pj::Relu{}, 0.0)[1] == 0);
  EXPECT(pj::derivatives<1>(pj::LeakyRelu{.slope = 0.5}, -1.0)[1] == 0.5);
  EXPECT(pj::derivatives<1>(pj::ReluPower<3>{}, 2.0)[1] == 12);

  const pj::AdaptiveSlope<pj::Tanh> slope{.inner = {}, .n = 5, .recovery = 1};
  pj::Mlp<double, pj::AdaptiveSlope<pj::Tanh>> adaptive({2, 2, 1}, slope);
  auto problem = heat();
  EXPECT(pj::Objective(adaptive, problem).terms().back().name == "slope_recovery");
  const pj::Superposition own({1, 100}, pj::Mlp<double, Leaning>({2, 2, 1}),
                              pj::Mlp<double, Exponential>({2, 2, 1}));
  EXPECT(own.name().find("leaning") != own.name().npos &&
         own.name().find("custom") != own.name().npos);
  EXPECT(pj::check_gradient(own, problem).error < 1e-7);
}

inline void options() {
  const auto own = [](const pj::WeightSite& site, pj::Random& random) {
    return site.bias ? 0 : random.normal() / site.fan_in;
  };
  const std::vector<pj::NetworkOptions> all{
      {.inputs = pj::Inputs(square), .init = pj::FanInUniform{}, .seed = 1},
      {pj::Inputs::standardized(square), pj::XavierUniform{.bias = 0.1}, 2},
      {pj::Inputs(2), pj::XavierNormal{.bias = 0.1}},
      {pj::Inputs(square).shifted(t, 0.5), pj::HeUniform{}},
      {pj::Inputs(square).only({x}).periodic(x, 1, 1), pj::HeNormal{}},
      {.init = pj::Siren{.frequency = 3}},
      {.init = own}};
  for (const pj::NetworkOptions& each : all) {
    const pj::Mlp<double, pj::Tanh, pj::NoPreconditioner, pj::Cpu> net({2, 3, 1}, {}, each);
    EXPECT(net.inputs() == 2 && net.outputs() == 1 && net.predict(pj::grid(square, 4)).norm() > 0);
  }
}

inline void predictions() {
  const pj::Matrix corner = pj::Matrix::Ones(1, 2);
  const pj::Mlp<> net = plane();
  EXPECT(net.predict(corner, {.threads = 1})(0, 0) == 5 && net.predict(pj::Points(corner))(0) == 5);
  EXPECT(near(pj::relative_l2(net.predict(corner), pj::Matrix::Constant(1, 1, 4)), 0.25));
  using Needs = pj::Partials<pj::Laplacian<x, t>>;
  const pj::Prediction<Needs> u = net.predict<Needs>(corner);
  EXPECT(pj::value(u)(0) == 5 && pj::d<x>(u)(0) == 2 && pj::laplacian(u)(0) == 0);
  EXPECT(pj::d<t>(u(0, 0)) == 3 && u.map([](const auto& jet) { return pj::d<t>(jet); })(0) == 3);
  EXPECT(pj::constrained<1>(net, Vanishing{}).predict(corner)(0) == 0);
}

/// Whether folding the preconditioner into the weights keeps the function.
template <class Preconditioner>
bool folds() {
  const pj::Mlp<double, pj::Tanh, Preconditioner> net({2, 3, 3, 1});
  pj::Mlp<> plain({2, 3, 3, 1}, {}, {.seed = 5});
  plain.parameters().assign(net.folded());
  return plain.predict(pj::grid(square, 4)).isApprox(net.predict(pj::grid(square, 4)), 1e-10);
}

inline void parameters() {
  EXPECT(folds<pj::RowEquilibrated>() && folds<pj::RowDetached>() && folds<pj::RowRescaled>());
  EXPECT(folds<pj::ColumnEquilibrated>() && folds<pj::Jacobi>() && folds<Leading>());

  pj::ModifiedMlp<double, pj::Wavelet> net({2, 3, 3, 1});
  auto& all = net.parameters();
  all.freeze("0");
  all.freeze("0.bias", false);
  EXPECT(all.block("0.weight").frozen && !all.block("0.bias").frozen);
  EXPECT(all["0.activation"].size() == 2 && all["u.weight"].rows() == 3 &&
         all["v.bias"].size() == 3);
  EXPECT(all.blocks()[0].name == "0.weight" && all.size() == std::ssize(all.values()));
  for (double& value : all.values()) value = 7;
  EXPECT(all["1.weight"](2, 1) == 7);
  EXPECT(pj::Joint(plane(), plane()).parameters()["net1.0.weight"](0, 1) == 3);
}

inline void architectures() {
  EXPECT(pj::check_gradient(Own(), heat()).error < 1e-7);

  pj::FourierMlp<> fourier({2, 3, 1}, {},
                           pj::FourierOptions{.sigma = {2},
                                              .time_sigma = {1, 3},
                                              .time_axis = t,
                                              .frequencies = 2,
                                              .inputs = pj::Inputs(square),
                                              .init = pj::XavierNormal{},
                                              .seed = 1});
  EXPECT(fourier.parameters().block("fourier.time.0.weight").frozen);
  fourier.parameters().freeze("fourier", false);
  EXPECT(!fourier.parameters().block("fourier.0.weight").frozen);
  EXPECT(fourier.predict(pj::grid(square, 4)).rows() == 4);

  EXPECT(pj::Pinnsformer<float>(2, 1).parameters().size() == 453'561);
  const pj::Pinnsformer<double, pj::Cpu> former(2, 1,
                                                pj::PinnsformerOptions{.tokens = 3,
                                                                       .step = 1e-6,
                                                                       .axis = t,
                                                                       .embedding = 2,
                                                                       .heads = 1,
                                                                       .feed_forward_width = 2,
                                                                       .output_width = 2,
                                                                       .inputs = pj::Inputs(square),
                                                                       .init = pj::XavierUniform{},
                                                                       .seed = 1});
  auto all = former.parameters();
  for (const char* prefix : {"embedding", "encoder", "decoder", "head"}) all.freeze(prefix);
  for (const auto& block : all.blocks()) EXPECT(block.frozen);
  const auto term = pj::dirichlet("walls", pj::grid(square.faces(x), 4), 1.0);
  EXPECT(near(problems::loss(former, pj::over_tokens<3>(former, term)),
              problems::loss(former, term), 1e-3));
  EXPECT(throws<pj::InvalidArgument>([&] { return pj::over_tokens(former, term); }));
}

inline void run() {
  activations();
  options();
  predictions();
  parameters();
  architectures();
}

}  // namespace manual::networks
