// Fourier networks and the PINNsformer. architectures_reference.py writes the autograd reference.
#include <nlohmann/json.hpp>
#include <pinnjet/io/checkpoint.hpp>

#include <algorithm>
#include <fstream>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "support/backend.hpp"

namespace architectures {

using namespace equations;
using Json = nlohmann::json;
using Former = pj::Pinnsformer<double, TestBackend>;
template <class Pre = pj::NoPreconditioner>
using Fourier = pj::FourierMlp<double, pj::Tanh, Pre, TestBackend>;

const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});

/// Reads both coordinates and two data columns, all of which differ between tokens.
struct Forced {
  using Needs = Burgers::Needs;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return pj::d<t>(u) + pj::value(u) * pj::d<x>(u) - at[x] * at[t] * pj::d<x, x>(u) -
           at.data(0) * at.data(1);
  }
};

pj::Matrix matrix(const Json& rows) {
  pj::Matrix result(rows.size(), rows[0].size());
  for (int i = 0; i < result.rows(); ++i) {
    for (int j = 0; j < result.cols(); ++j) result(i, j) = rows[i][j];
  }
  return result;
}

/// A fixture's named blocks, in the order of the network's flat vector.
pj::Vector flat(const Json& blocks, const pj::Parameters<double>& layout) {
  REQUIRE(blocks.size() == layout.blocks().size());
  pj::Vector result(layout.size());
  for (const pj::ParameterBlock& block : layout.blocks()) {
    const Json& values = blocks.at(block.name);
    REQUIRE(std::ssize(values) == block.size());
    for (pj::Index k = 0; k < block.size(); ++k) result[block.offset + k] = values[k];
  }
  return result;
}

template <class Net>
void check_against_autograd(const std::string& name, Net net) {
  INFO(name);
  std::ifstream file(PINNJET_SOURCE_DIR "/tests/conformance/architectures-reference.json");
  const Json c = Json::parse(file).at(name);
  const pj::Vector weights = flat(c["parameters"], net.parameters());
  std::copy_n(weights.data(), weights.size(), net.parameters().values().begin());

  const pj::Matrix points = matrix(c["points"]);
  const pj::Matrix jet = matrix(c["jet"]);
  const auto u = net.template predict<Forced::Needs>(points);
  CHECK(distance(net.predict(points), jet.col(0)) < 1e-12);
  CHECK(distance(pj::d<x>(u), jet.col(1)) < 1e-12);
  CHECK(distance(pj::d<t>(u), jet.col(2)) < 1e-12);
  CHECK(distance(pj::d<x, x>(u), jet.col(3)) < 1e-12);

  const auto averaged = [&](const auto& term) {
    if constexpr (pj::TokenNetwork<Net>) {
      return pj::over_tokens<3>(net, term);
    } else {
      return term;
    }
  };
  const auto forcing = [](pj::Point at) {
    return std::array{std::sin(3 * at[x] + at[t]), at[x] - 2 * at[t]};
  };
  pj::Problem problem(
      averaged(pj::interior("pde", points, Forced{}).with_data(forcing)),
      averaged(pj::dirichlet("wall", points, [](pj::Point at) { return at[x] * (1 + at[t]); })),
      pj::dirichlet("start", points, 0.5));
  pj::Objective objective(net, problem);
  pj::Vector gradient;
  CHECK_THAT(objective.loss_and_gradient(gradient), WithinRel(c["loss"].get<double>(), 1e-12));
  CHECK(distance(objective.residuals("pde"), matrix(c["residuals"])) < 1e-12);
  CHECK(distance(gradient, flat(c["gradient"], net.parameters())) < 1e-12);
}

TEST_CASE("the three Fourier networks match autograd") {
  pj::FourierOptions options{.frequencies = 2, .inputs = pj::Inputs::standardized(domain)};
  check_against_autograd("plain", Fourier<>({2, 4, 3, 1}, {}, options));
  options.sigma = {1, 2, 3};
  check_against_autograd("multi_scale", Fourier<>({2, 4, 3, 1}, {}, options));
  options.sigma = {1, 2};
  options.time_sigma = {1, 2, 3};
  check_against_autograd("spatio_temporal",
                         Fourier<pj::RowEquilibrated>({2, 4, 3, 1}, {}, options));
}

TEST_CASE("Fourier features follow the seed and sigma, are not trained, and are saved") {
  const auto make = [](std::uint64_t seed, double sigma = 30) {
    return Fourier<>({2, 3, 1}, {}, {.sigma = {0.5, sigma}, .frequencies = 400, .seed = seed});
  };
  const auto features = [](const Fourier<>& net, const char* block = "fourier.1.weight") {
    return pj::Matrix(net.parameters()[block]);
  };
  Fourier<> net = make(1);
  const pj::Matrix drawn = features(net);
  CHECK_THAT(drawn.norm() / std::sqrt(800), WithinRel(30, 0.1));
  CHECK_THAT(features(net, "fourier.0.weight").norm() / std::sqrt(800), WithinRel(0.5, 0.1));
  CHECK(distance(features(make(1)), drawn) == 0);

  pj::train(net, burgers(9), pj::Adam{.rate = 0.01}, {.steps = 2, .quiet = true});
  CHECK(distance(weights_of(net), weights_of(make(1))) > 0);
  CHECK(distance(features(net), drawn) == 0);
  CHECK(features(net, "fourier.1.bias").norm() == 0);

  const io_tests::Scratch scratch;
  pj::io::save(scratch / "net.safetensors", net);
  Fourier<> other = make(2);
  CHECK(distance(features(other), drawn) > 0.5);
  pj::io::load(scratch / "net.safetensors", other);
  const pj::Sampler at = pj::uniform(domain, 5);
  CHECK(distance(other.predict(at), net.predict(at)) == 0);
  other = make(1, 10);
  CHECK_THROWS_WITH(pj::io::load(scratch / "net.safetensors", other), says("sigma 0.5 30"));
}

TEST_CASE("Fourier features on any time axis and periodic inputs can be unfrozen") {
  Fourier<> net({3, 4, 1}, {},
                {.time_sigma = {1},
                 .time_axis = 0,
                 .frequencies = 3,
                 .inputs = pj::Inputs(2).periodic(1, 1.0)});
  CHECK(net.parameters().block("fourier.0.weight").columns() == 2);
  CHECK(net.parameters().block("fourier.time.0.weight").columns() == 1);
  net.parameters().freeze("fourier", false);
  CHECK(pj::check_gradient(net, burgers(9), 3).error < 1e-7);
}

TEST_CASE("bad Fourier options are named") {
  const auto make = [](const pj::FourierOptions& options, int inputs = 2) {
    return Fourier<>({inputs, 4, 1}, {}, options);
  };
  CHECK_THROWS_WITH(Fourier<>({2, 1}), says("at least one hidden layer"));
  CHECK_THROWS_WITH(make({.sigma = {}}), says("sigma is empty"));
  CHECK_THROWS_WITH(make({.sigma = {1, -2}}), says("a sigma is -2"));
  CHECK_THROWS_WITH(make({.time_sigma = {0.0}}), says("a time_sigma is 0"));
  CHECK_THROWS_WITH(make({.time_axis = 1}), says("time_sigma is empty"));
  CHECK_THROWS_WITH(make({.time_sigma = {1}, .time_axis = 2}), says("time_axis is 2"));
  CHECK_THROWS_WITH(make({.time_sigma = {1}}, 1), says("a coordinate besides time"));
  CHECK_THROWS_WITH(make({.frequencies = 0}), says("frequencies is 0"));
  CHECK_THROWS_WITH(make({.inputs = pj::Inputs(3)}), says("the first width is 2"));
}

pj::PinnsformerOptions small(int axis = -1, int embedding = 6, int heads = 2) {
  return {.tokens = 3,
          .step = 0.1,
          .axis = axis,
          .embedding = embedding,
          .heads = heads,
          .feed_forward_width = 3,
          .output_width = 5};
}

TEST_CASE("the PINNsformer and its token averages match autograd") {
  check_against_autograd("pinnsformer", Former(2, 1, small()));
  check_against_autograd("pinnsformer_along_x", Former(2, 1, small(x, 3, 1)));
}

TEST_CASE("the default PINNsformer has the original's size and starting values") {
  const Former net(2, 1);
  CHECK(net.parameters().size() == 453'561);
  CHECK(net.parameters()["head.1.bias"](7) == 0.01);
  CHECK(net.parameters()["decoder.activation"](1) == 1);
  CHECK_THAT(net.parameters()["head.1.weight"].maxCoeff(), WithinRel(std::sqrt(6.0 / 1024), 1e-3));
}

TEST_CASE("attention takes no more steps for wider tokens") {
  const auto steps = [](int embedding) {
    Former net(2, 1, small(t, embedding));
    pj::Problem problem(pj::dirichlet("level", pj::grid(domain, 4), 2.0));
    const std::string listing = pj::Objective(net, problem).plan("level");
    return std::count(listing.begin(), listing.end(), '\n');
  };
  CHECK(steps(32) == steps(4));
}

TEST_CASE("attention in float survives scores far beyond the range of exp") {
  Former twice(2, 1, small());
  twice.parameters()["encoder.attention.query.weight"] *= 1e3;
  pj::Pinnsformer<float, TestBackend> single(2, 1, small());
  single.parameters().assign(twice.parameters());
  const pj::Sampler at = pj::uniform(domain, 20);
  CHECK(distance(single.predict(at), twice.predict(at)) < 1e-3);
}

TEST_CASE("a PINNsformer trains, and its checkpoint fits only the same tokens") {
  Former net(2, 1, small());
  pj::Problem problem(pj::over_tokens<3>(net, pj::dirichlet("level", pj::grid(domain, 4), 2.0)));
  const double before = pj::Objective(net, problem).loss();
  pj::train(net, problem, pj::Adam{.rate = 0.01}, {.steps = 10, .quiet = true});
  CHECK(pj::Objective(net, problem).loss() < before / 2);

  const io_tests::Scratch scratch;
  pj::io::save(scratch / "net.safetensors", net);
  Former other(2, 1, small());
  pj::io::load(scratch / "net.safetensors", other);
  CHECK(distance(weights_of(other), weights_of(net)) == 0);
  other = Former(2, 1, small(x));
  CHECK_THROWS_WITH(pj::io::load(scratch / "net.safetensors", other), says("apart along x1"));
}

struct Heat {
  using Needs = Burgers::Needs;
  double stray = 0;
  PINNJET_HD static auto highest_terms(const auto& u) { return pj::d<t>(u) - pj::d<x, x>(u); }
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return highest_terms(u) - at[t] + stray * pj::d<t>(u);
  }
};

TEST_CASE("token averages keep the declared highest terms, and their check") {
  Former net(2, 1, small());
  const auto averaged = [&](double stray) {
    return pj::Problem(
        pj::over_tokens<3>(net, pj::interior("pde", pj::uniform(domain, 5), Heat{stray})));
  };
  auto problem = averaged(0);
  CHECK_THAT(pj::Objective(net, problem).plan("pde"), says("]x3 ") && !says("]x4"));
  CHECK(pj::check_gradient(net, problem, 2).error < 1e-7);
  auto astray = averaged(0.1);
  CHECK_THROWS_WITH(pj::Objective(net, astray).loss(), says("highest partials in another way"));
}

struct Scaled {
  static constexpr int outputs = 2;
  PINNJET_HD auto operator()(const auto& at, const auto& u) const {
    return std::array{at.unknown() * pj::value(u[0]), pj::value(u[1]) - at.normal(x)};
  }
};

TEST_CASE("token averages keep outputs, pairs, normals, unknowns and equation weights") {
  Former net(2, 2, small(t, 2, 1));
  const pj::Points wall = pj::uniform(domain.lower(x), 4).points();
  pj::Problem problem(pj::over_tokens<3>(net, pj::condition("scaled", wall, Scaled{})
                                                  .on_outputs({1, 0})
                                                  .with_equation_weights({2, 5})
                                                  .learning(pj::Unknown{"k", 3.0})),
                      pj::over_tokens<3>(net, pj::periodic<pj::Partials<>, 2>("pair", wall, x, 2)));
  pj::Objective objective(net, problem);

  // Output k of token j is the network's output 2j + k.
  pj::Points opposite = wall;
  opposite.coordinates.col(x).setOnes();
  double expected = 0;
  for (int j = 0; j < 3; ++j) {
    pj::Problem token(
        pj::dirichlet("u", wall, std::array{0.0, 0.0}).on_outputs({2 * j, 2 * j + 1}));
    pj::Objective reader(net, token);
    const pj::Matrix u = reader.residuals("u");
    expected += 2 * (3 * u.col(1)).squaredNorm() + 5 * (u.col(0).array() + 1).square().sum() +
                (u - reader.residuals("u", opposite)).squaredNorm();
  }
  CHECK_THAT(objective.loss(), WithinRel(expected / (3 * 4), 1e-12));
  CHECK(pj::check_gradient(net, problem, 1).error < 1e-7);
}

TEST_CASE("bad PINNsformer options and token averages are named") {
  CHECK_THROWS_WITH(Former(0, 1), says("inputs is 0"));
  CHECK_THROWS_WITH(Former(2, 0), says("outputs is 0"));
  CHECK_THROWS_WITH(Former(2, 1, {.tokens = 0}), says("tokens is 0"));
  CHECK_THROWS_WITH(Former(2, 1, {.step = 0}), says("step is 0"));
  CHECK_THROWS_WITH(Former(2, 1, {.axis = 2}), says("axis is 2"));
  CHECK_THROWS_WITH(Former(2, 1, {.heads = 0}), says("heads is 0"));
  CHECK_THROWS_WITH(Former(2, 1, {.heads = 5}), says("a multiple of heads, 5"));
  CHECK_THROWS_WITH(Former(2, 1, {.output_width = 0}), says("output_width is 0"));
  CHECK_THROWS_WITH(Former(2, 1, {.inputs = pj::Inputs(3)}), says("made from 3"));

  const Former net(2, 1, small());
  const pj::Matrix at = pj::uniform(domain, 4).points().coordinates;
  const auto zero = pj::dirichlet("zero", at, 0.0);
  CHECK_THROWS_WITH(pj::over_tokens(net, zero), says("write over_tokens<3>"));
  CHECK_THROWS_WITH(pj::over_tokens<3>(net, zero.on_outputs({1})), says("no output 1 among 1"));
  CHECK_THROWS_WITH(pj::over_tokens<3>(net, zero.with_equation_weights({1, 2})),
                    says("1 equations but 2"));
  CHECK_THROWS_WITH(pj::over_tokens<3>(Former(2, 2, small()), zero), says("on_outputs"));
  CHECK_THROWS_WITH(pj::over_tokens<3>(Former(1, 1, small()), zero), says("2 coordinates"));
  CHECK_THROWS_WITH(pj::over_tokens<3>(net, pj::observations("seen", at, at.col(0))),
                    says("carry data"));
}

}  // namespace architectures
