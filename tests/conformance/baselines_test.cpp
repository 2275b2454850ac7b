// The baselines and the interfaces that they are written on. baselines_reference.py writes the
// reference.
#include <nlohmann/json.hpp>
#include <pinnjet/baselines.hpp>

#include <fstream>
#include <string>
#include <vector>

#include "support/backend.hpp"
#include "support/extensions.hpp"

namespace baselines {

using namespace equations;
using namespace extensions;

const nlohmann::json& reference(const std::string& name) {
  static const auto all = nlohmann::json::parse(
      std::ifstream(PINNJET_SOURCE_DIR "/tests/conformance/baselines-reference.json"));
  return all.at(name);
}

pj::Vector numbers(const std::string& name) {
  const auto values = reference(name).get<std::vector<double>>();
  return pj::Vector::Map(values.data(), std::ssize(values));
}

pj::Points points(const std::string& name) {
  const nlohmann::json& rows = reference(name);
  pj::Matrix at(rows.size(), 2);
  for (int i = 0; i < at.rows(); ++i) {
    for (int j = 0; j < 2; ++j) at(i, j) = rows[i][j];
  }
  return {at};
}

double profile(pj::Point at) { return -std::sin(pj::pi<> * at[x]); }

auto fixed_problem() {
  return pj::Problem(pj::interior("pde", points("inside"), Burgers{}),
                     pj::dirichlet("edge", points("edge"), profile));
}

template <class Net>
Net starting_at(const std::string& name, Net net) {
  const pj::Vector start = numbers(name);
  REQUIRE(start.size() == net.parameters().size());
  std::copy_n(start.data(), start.size(), net.parameters().values().begin());
  return net;
}

template <class T, class Method, class... Callbacks>
pj::Vector after_ten_steps(const Method& method, Callbacks... callbacks) {
  auto net = starting_at("start", TestMlp<pj::Tanh, pj::NoPreconditioner, T>({2, 3, 3, 2, 1}));
  net.parameters().freeze("1.bias");
  pj::train(net, fixed_problem(), method, {.steps = 10, .quiet = true}, callbacks...);
  return weights_of(net);
}

TEMPLATE_TEST_CASE("ten steps of AdamW, Muon and SOAP are those of PyTorch", "", double, float) {
  const auto error = [](const auto& method, const char* name) {
    return distance(after_ten_steps<TestType>(method), numbers(name));
  };
  const double tolerance = sizeof(TestType) == 4 ? 1e-3 : 1e-11;
  CHECK(error(pj::AdamW{.rate = 0.02, .weight_decay = 0.3}, "adamw") < tolerance);
  CHECK(error(pj::Muon{.rate = 0.02, .narrowest = 2, .weight_decay = 0.3}, "muon") < tolerance);
  // SOAP's first rotated gradient is diagonal, and a small epsilon would magnify its rounding.
  pj::Soap soap{
      .rate = 0.02, .beta1 = 0.9, .beta2 = 0.95, .epsilon = 1e-3, .every = 3, .weight_decay = 0.3};
  CHECK(error(soap, "soap") < tolerance);
  soap.widest = 2;
  CHECK(error(soap, "one_sided_soap") < tolerance);
}

TEST_CASE("ten steps with residual-based attention are those of PyTorch") {
  const pj::ResidualAttention attention{.decay = 0.9, .rate = 0.2, .initial = 0.5};
  CHECK(distance(after_ten_steps<double>(pj::Adam{0.02}, pj::weigh_points("pde", attention)),
                 numbers("attention")) < 1e-11);
}

TEST_CASE("the manual's optimiser is PyTorch's RMSprop") {
  CHECK(distance(after_ten_steps<double>(RmsProp{0.02}), numbers("rmsprop")) < 1e-11);
}

TEST_CASE("PirateNet's least-squares start and ten steps are those of PyTorch") {
  auto net =
      starting_at("pirate_start", pj::PirateNet<double, pj::Tanh, pj::RowEquilibrated, TestBackend>(
                                      2, 1, {}, {.width = 4, .blocks = 2}));
  const pj::Points inside = points("inside");
  pj::Matrix targets(inside.size(), 1);
  for (pj::Index i = 0; i < inside.size(); ++i) targets(i) = profile(pj::Point(inside, i));
  net.fit_last_layer(inside, targets, 0);
  CHECK(distance(weights_of(net), numbers("pirate_fitted")) < 1e-10);
  pj::train(net, fixed_problem(), pj::Adam{0.02}, {.steps = 10, .quiet = true});
  CHECK(distance(weights_of(net), numbers("piratenet")) < 1e-10);
  CHECK_THROWS_WITH(net.fit_last_layer(inside, pj::Matrix(3, 1)), says("the targets are 3 x 1"));
}

TEST_CASE("a factorised PirateNet starts as a sum of waves, with the weights of a plain one") {
  using Net = pj::PirateNet<double, pj::Tanh, pj::NoPreconditioner, TestBackend>;
  const Net net(2, 1, {}, {.width = 6}), plain(2, 1, {}, {.width = 6, .factorized = false});
  const auto& p = net.parameters();
  const pj::Matrix z = points("inside").coordinates;
  const pj::Matrix angle = z.lazyProduct(p["fourier.weight"].transpose());
  pj::Matrix waves(z.rows(), 6);
  waves << angle.array().cos(), angle.array().sin();
  CHECK(distance(net.predict(z), waves.lazyProduct(p["last.weight"].transpose())) < 1e-14);
  CHECK(distance(p["u.scale"].col(0).asDiagonal() * p["u.weight"], plain.parameters()["u.weight"]) <
        1e-15);
  CHECK(p["u.scale"].minCoeff() > 1.5);
  CHECK_THROWS_WITH(Net(2, 1, {}, {.width = 5}), says("PirateNet: width is 5"));
}

TEST_CASE("ten steps of matrix-free Gauss-Newton are those of a dense solve in PyTorch") {
  const pj::MatrixFreeGaussNewton method{.rate = 0.5, .damping = 1, .iterations = 60};
  CHECK(distance(after_ten_steps<double>(method), numbers("gauss_newton")) < 1e-9);
}

TEST_CASE("the manual's layer has its true gradient, and trains its scalars") {
  GatedResidual<double, TestBackend> net(2, 4);
  pj::train(net, fixed_problem(), pj::Adam{0.02}, {.steps = 10, .quiet = true});
  CHECK(std::abs(net.parameters()["b.alpha"](0)) > 0.01);
  CHECK(pj::check_gradient(net, fixed_problem()).error < 1e-7);
}

TEST_CASE("AdamW follows a schedule as Adam does") {
  const pj::Schedule schedule = pj::cosine_decay(6, 0.1).after_warmup(3);
  CHECK(distance(after_ten_steps<double>(pj::AdamW{.weight_decay = 0, .schedule = schedule}),
                 after_ten_steps<double>(pj::Adam{.schedule = schedule})) < 1e-14);
}

TEST_CASE("a callback's factor on the rate acts as a schedule does") {
  struct Halving {
    void prepare(pj::Training& training) const {
      training.set_rate_factor(std::pow(0.5, training.step()));
    }
  };
  const pj::Schedule halving = pj::exponential_decay(1, 0.5);
  const pj::Vector expected = after_ten_steps<double>(pj::Adam{.schedule = halving});
  CHECK(distance(after_ten_steps<double>(pj::Adam{}, Halving{}), expected) < 1e-14);
  CHECK(distance(after_ten_steps<double>(pj::AdamW{.weight_decay = 0}, Halving{}), expected) <
        1e-14);
  CHECK_THROWS_WITH(after_ten_steps<double>(pj::Lbfgs{}, Halving{}), says("has no learning rate"));
}

TEST_CASE("the baselines and the manual's extensions resume bit for bit") {
  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  const auto method = pj::then(
      pj::then(pj::Soap{.every = 2}, 7, pj::Muon{.narrowest = 4}), 11,
      pj::then(pj::then(pj::AdamW{}, 3, RmsProp{}), 6, pj::MatrixFreeGaussNewton{.iterations = 3}));
  const auto run = [&](pj::Index steps, pj::State& state, bool resume) {
    TestMlp<> net({2, 6, 5, 1}, {}, {.seed = resume ? 9U : 1U});
    const pj::Report report =
        pj::train(net,
                  pj::Problem(pj::interior("pde", pj::uniform(domain, 30), Burgers{}).resampled(5),
                              pj::dirichlet("edge", pj::uniform(domain.lower(t), 20), profile)),
                  method, {.steps = steps, .validate = false, .quiet = true},
                  pj::weigh_points("pde", pj::ResidualAttention{.rate = 0.1}),
                  pj::weigh_points("edge", AboveAverage{}, 2), Keep{state, resume});
    CHECK_THAT(report.description,
               says("SOAP, then Muon, then AdamW, then RMSProp, then matrix-free"));
    return weights_of(net);
  };
  pj::State state;
  const pj::Vector whole = run(24, state, false);
  CHECK(state.tensors.count("callbacks.edge.average") == 1);
  for (const pj::Index pause : {1, 4, 5, 9, 13, 16, 18, 21}) {
    INFO(pause);
    CHECK(run(pause, state, false) != whole);
    CHECK(run(24, state, true) == whole);
  }
}

struct Sign {
  PINNJET_HD double operator()(double v) const { return v < 0 ? -1 : 1; }
};

TEST_CASE("arrays in the backend multiply and combine as Eigen's do") {
  using Array = pj::BackendArray<double, TestBackend>;
  TestBackend backend(pj::Compute{.threads = 3});
  pj::Random random(1);
  const auto drawn = [&](pj::Index rows, pj::Index columns) {
    Array array(backend, rows, columns);
    std::vector<double> entries(array.size());
    for (double& entry : entries) entry = random.normal();
    array.upload(entries);
    return array;
  };
  const auto on_host = [](const Array& array) -> pj::Matrix {
    return pj::Matrix::Map(array.download().data(), array.columns(), array.rows()).transpose();
  };
  for (const auto& [m, k, n] : {std::array{1, 1, 1}, {3, 17, 2}, {20, 1, 33}, {53, 270, 41}}) {
    INFO(m << " x " << k << " x " << n);
    const Array a = drawn(m, k), at = drawn(k, m), b = drawn(k, n), bt = drawn(n, k);
    Array rows = drawn(m + 1, n), c = Array::view(backend, rows.data(), m, n);
    const pj::Matrix beyond = on_host(rows).row(m);
    c.set_product(a, b);
    CHECK(distance(on_host(c), on_host(a).lazyProduct(on_host(b))) < 1e-14);
    c.set_product(at.transposed(), bt.transposed());
    CHECK(distance(on_host(c), on_host(bt).lazyProduct(on_host(at)).transpose()) < 1e-14);
    c = 1 - 2 / sqrt(abs(c) * c.map(Sign{}) * -c / -(c * c) * 4);
    CHECK(std::abs(c.sum()) < 1e-12);
    CHECK(on_host(rows).row(m) == beyond);
  }
  Array square = drawn(3, 3), other = drawn(3, 2);
  CHECK_THROWS_WITH(square = other, says("3 x 3 and 3 x 2 differ"));
  CHECK_THROWS_WITH(square.set_product(other, other), says("3 x 2 times 3 x 2 does not give"));
  CHECK_THROWS_WITH(other.set_product(square, other), says("shares memory"));
}

}  // namespace baselines
