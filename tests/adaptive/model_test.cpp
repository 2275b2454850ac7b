// Files that leave the program. These tests are here because a field is slow to compile.
#include <pinnjet/factored.hpp>
#include <pinnjet/io/export.hpp>

#include <sys/wait.h>

#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

#include "io/files.hpp"
#include "laws.hpp"

namespace models {

using namespace adaptive;
using io_tests::Scratch;
using pj::Matrix;
namespace fs = std::filesystem;

const fs::path source = PINNJET_SOURCE_DIR, released = source / "tests/released/0.1.0/stored";
const fs::path format_1 = source / "tests/adaptive/network-format-1.safetensors";
const pj::Box odd({-0.3, 0.1}, {1.4, 2 / 3.0});
const pj::Ball disc({0.0, 0.0}, 1);
const Matrix spots = pj::sobol(odd, 40).points().coordinates;
const Matrix on_disc = pj::sobol(disc, 60).points().coordinates;

template <pj::Network Net>
Net drawn(Net net) {
  pj::Random random(4);
  for (auto& parameter : net.parameters().values()) parameter = random.uniform(-1, 1);
  return net;
}

template <class A, class Pre = pj::NoPreconditioner>
pj::Mlp<double, A, Pre> mlp(const A& activation) {
  return drawn(pj::Mlp<double, A, Pre>({2, 4, 5, 3, 2}, activation, {.inputs = pj::Inputs(odd)}));
}

// Six digits would hold none of these settings.
const auto gaussian = mlp<pj::Gaussian, pj::RowEquilibrated>({2 / 3.0});
const auto sine = mlp<pj::AdaptiveSlope<pj::Sine>, pj::ColumnEquilibrated>({{pi<>}, 4 / 3.0});
const auto leaky = mlp<pj::LeakyRelu, pj::Jacobi>({1 / 7.0});
const auto wavelet = mlp<pj::Wavelet, pj::RowDetached>({});
const auto sigmoid = mlp<pj::Sigmoid, pj::RowRescaled>({});
const auto swish = mlp(pj::Swish{});
const auto cubic = mlp(pj::ReluPower<3>{});
const auto plain = mlp(pj::Tanh{});

const pj::Sensors sensors = pj::grid(pj::Box({-0.3}, {1.4}), 4);
const auto separable = drawn(pj::Separable<>(odd, {1, 3, 6}, {}, {.outputs = 2}));
const auto onet = drawn(pj::DeepOnet(pj::Mlp<>({2, 4, 3}, {}, {.inputs = pj::Inputs(odd)}),
                                     pj::Mlp<>({4, 5, 3}), sensors));
const pj::Sampler with_sources = pj::product(spots, pj::gaussian_field(sensors, 2));

/// The largest relative difference of any output's value or derivative.
double gap(const pj::Prediction<Second>& a, const pj::Prediction<Second>& b) {
  double worst = 0;
  for (int c = 0; c < Second::size; ++c) {
    const auto read = [c](const auto& jet) { return jet.component(c); };
    const Matrix found = a.map(read), expected = b.map(read);
    REQUIRE(found.cols() == expected.cols());
    REQUIRE(found.allFinite());
    for (int j = 0; j < found.cols(); ++j) {
      worst = std::max(worst, (found - expected).col(j).norm() / (expected.col(j).norm() + 1e-3));
    }
  }
  return worst;
}

void edit(const fs::path& from, const fs::path& to, const std::function<void(pj::State&)>& change) {
  pj::State state = pj::io::read_safetensors(from);
  change(state);
  pj::io::write_safetensors(to, state);
}

auto poisson() { return planar(disc, laplace, constant(-1e4), disc.boundary(), constant(300)); }

/// Several boxes: steady on a disc, or marched.
pj::AdaptiveField field(bool marches, const fs::path& checkpoint) {
  auto problem =
      planar(marches ? pj::Shape(square) : pj::Shape(disc),
             {.xx = -0.05, .yy = marches ? 0 : -0.05, .y = marches ? 1.0 : 0.0, .transport = 1},
             constant(0), marches ? square.lower(t) | square.faces(x) : disc.boundary(),
             [](Point at) { return std::sin(2 * pi<> * at[x]) / 4; });
  return pj::solve_adaptive(problem, within(1e-4), pj::io::Checkpoint{.path = checkpoint}).field;
}

TEST_CASE("a saved network of any built-in kind opens as the same function") {
  const Scratch scratch;
  const pj::Inputs periodic = pj::Inputs(odd).periodic(x, 1 / 3.0, 2);
  const pj::FourierOptions scales{{1, 2}, {3, 1 / 3.0}, -1, 3, pj::Inputs(odd)};
  const pj::PinnsformerOptions former{3, 1 / 30.0, x, 4, 2, 3, 5, pj::Inputs(odd)};
  const auto net = drawn(pj::Joint(
      pj::Superposition({1 / 3.0, -pi<>}, gaussian, sine), leaky, wavelet, sigmoid, swish, cubic,
      pj::ModifiedMlp<double, pj::Tanh, pj::RowEquilibrated>({5, 3, 3, 1}, {}, {periodic}),
      pj::FourierMlp<double, pj::Tanh, pj::RowEquilibrated>({2, 3, 4, 1}, {}, scales),
      pj::Pinnsformer<>(2, 2, former)));
  pj::io::save(scratch / "net", net);
  // The second file holds the same network, as commit b9db5ff saved it.
  for (const fs::path& file : {scratch / "net", format_1}) {
    const pj::io::Model model = pj::io::read_model(file);
    CHECK(model.name() == net.name());
    CHECK(model.inputs() == 2);
    CHECK(model.outputs() == net.outputs());
    CHECK(model.warnings().empty());
    CHECK(gap(model.predict<Second>(spots), net.predict<Second>(spots)) < 1e-12);
  }

  // No feature shows that there is a second coordinate.
  const pj::Mlp<> along_x({1, 3, 1}, {}, {.inputs = pj::Inputs(odd).only({x})});
  pj::io::save(scratch / "net", along_x);
  const Matrix u = pj::io::read_model(scratch / "net").predict(spots);
  CHECK(pj::relative_l2(u, along_x.predict(spots)) < 1e-14);
}

TEST_CASE("the files of release 0.1.0 open, and say if their settings are rounded") {
  const std::string name =
      GENERATE("mlp", "modified_mlp", "fourier_mlp", "pinnsformer", "superposition");
  const pj::io::Model model = pj::io::read_model(released / (name + ".safetensors"));
  Matrix expected(3, 1);
  std::ifstream(released / (name + ".txt")) >> expected(0) >> expected(1) >> expected(2);
  const Matrix u = model.predict(Matrix{{-0.5, 0.1}, {0.2, 0.6}, {0.9, 0.3}});
  CHECK(pj::relative_l2(u, expected) < 1e-10);
  CHECK(model.warnings().empty() == (name == "modified_mlp" || name == "fourier_mlp"));
}

TEST_CASE("digits that an old file lost are not lost in silence") {
  const Scratch scratch;
  const fs::path file = scratch / "net";
  const auto save_as_released = [&](const auto& net) {
    pj::io::save(file, net);
    CHECK(pj::io::read_model(file).warnings().empty());
    edit(file, file, [](pj::State& state) {
      state.texts = {{"pinnjet_format", "1"}, {"network", state.texts.at("network")}};
    });
    CHECK(pj::io::read_model(file).warnings().size() == 1);
  };
  save_as_released(pj::Mlp<>({1, 3, 1}, {}, {pj::Inputs(pj::Box({1e9}, {1e9 + 3}))}));
  save_as_released(pj::Superposition({1 / 3.0}, plain));
  pj::Mlp<> net = plain;
  CHECK_THROWS_WITH(pj::io::load(file, net), says("was saved as sum("));
}

TEST_CASE("a checkpoint of solve in release 0.1.0 opens, and loads into a plain Mlp") {
  const fs::path file = released / "solve.safetensors";
  const Matrix at{{0.1}, {0.7}, {1.9}};
  pj::Mlp<> inner({1, 14, 14, 1}), net({1, 14, 14, 1});
  const pj::State state = pj::io::read_safetensors(file);
  inner.parameters().visit(pj::StateVisitor::loading_from(state).within("network.net0"));
  const Matrix expected = 1000 * inner.predict(Matrix(at.array() - 1));
  pj::io::load(file, net);
  CHECK(pj::relative_l2(net.predict(at), expected) < 1e-13);
  const pj::io::Model model = pj::io::read_model(file);
  CHECK(pj::relative_l2(model.predict(at), expected) < 1e-13);
  CHECK(model.warnings().empty());
}

TEST_CASE("what solve found opens, and loads into an Mlp with any scales on its inputs") {
  const Scratch scratch;
  const auto stop = [](pj::Training& training) {
    if (training.step() == 2) training.stop();
  };
  const auto found = pj::solve(poisson(), within(0), stop, pj::io::Checkpoint{scratch / "run"});
  pj::io::save(scratch / "saved", found.network);
  const auto expected = found.network.predict<Second>(on_disc);
  for (const fs::path& file : {scratch / "run", scratch / "saved"}) {
    CHECK(gap(pj::io::read_model(file).predict<Second>(on_disc), expected) < 1e-10);
    for (const pj::Inputs& inputs : {pj::Inputs(), pj::Inputs(odd), pj::Inputs(odd).only({y, x})}) {
      pj::Mlp<> net(found.network.widths(), {}, {.inputs = inputs});
      pj::io::load(file, net);
      CHECK(gap(net.predict<Second>(on_disc), expected) < 1e-10);
    }
    pj::Mlp<> narrow({2, 3, 1}),
        periodic(found.network.widths(), {}, {pj::Inputs(1).periodic(x, 1)});
    const Matrix before = periodic.predict(Matrix{{0.3}});
    CHECK_THROWS_WITH(pj::io::load(file, narrow), says("but is mlp 2-3-1"));
    CHECK_THROWS_WITH(pj::io::load(file, periodic), says("no rescaling"));
    CHECK(periodic.predict(Matrix{{0.3}}) == before);
  }
}

TEST_CASE("a checkpoint holds every digit of its network's scales") {
  const Scratch scratch;
  auto problem = poisson();
  pj::Mlp<> net({2, 3, 1}, {}, {.inputs = pj::Inputs(odd)});
  pj::train(net, problem, pj::Adam{}, {.steps = 1}, pj::io::Checkpoint{scratch / "run"});
  pj::io::save(scratch / "saved", net);
  const pj::State run = pj::io::read_safetensors(scratch / "run");
  for (const auto& [key, words] : pj::io::read_safetensors(scratch / "saved").texts) {
    CHECK(run.texts.at(key) == words);
  }
  const Matrix u = pj::io::read_model(scratch / "run").predict(spots);
  CHECK(pj::relative_l2(u, net.predict(spots)) < 1e-14);
}

TEST_CASE("a conversion keeps the activation, the preconditioner and the period") {
  const Scratch scratch;
  using Net = pj::Mlp<double, pj::Gaussian, pj::RowEquilibrated>;
  const auto make = [](double s, const pj::Inputs& inputs, double period) {
    return Net({3, 4, 4, 1}, {s}, {inputs.periodic(x, period)});
  };
  const Net saved = drawn(make(2 / 3.0, pj::Inputs(odd), 3));
  pj::io::save(scratch / "net", saved);
  Net same = make(2 / 3.0, pj::Inputs(2), 3), wider = make(1, pj::Inputs(2), 3),
      longer = make(2 / 3.0, pj::Inputs(2), 4);
  pj::io::load(scratch / "net", same);
  CHECK(gap(same.predict<Second>(spots), saved.predict<Second>(spots)) < 1e-13);
  CHECK_THROWS_WITH(pj::io::load(scratch / "net", wider), says("gaussian(s=1)"));
  CHECK_THROWS_WITH(pj::io::load(scratch / "net", longer), says("no rescaling"));
  pj::io::save(scratch / "net", pj::Superposition({1, 1}, saved, saved));
  CHECK_THROWS_WITH(pj::io::load(scratch / "net", same), says("was saved as sum("));
}

TEST_CASE("a field opens from its checkpoint and from save, bit for bit") {
  const Scratch scratch;
  const pj::AdaptiveField found = field(GENERATE(false, true), scratch / "run");
  const Matrix at = pj::sobol(pj::Box({0, 0}, {0.7, 0.7}), 50).points().coordinates;
  pj::io::save(scratch / "saved", found);
  for (const fs::path& file : {scratch / "run", scratch / "saved"}) {
    const pj::io::Model model = pj::io::read_model(file);
    CHECK(model.name() == "boxes");
    const Matrix corner{{0.9, 0.9}};
    CHECK(model.predict(corner).allFinite() == found.predict(corner).allFinite());
    CHECK(gap(model.predict<Second>(at), found.predict<Second>(at)) == 0);
  }
  edit(scratch / "saved", scratch / "later", [](pj::State& s) { s.texts["boxes.format"] = "5"; });
  CHECK_THROWS_WITH(pj::io::read_model(scratch / "later"), says("'boxes.format' was saved as 5"));

  pj::io::save(scratch / "saved", pj::AdaptiveField(std::make_shared<const pj::Mlp<>>(plain)));
  CHECK(pj::relative_l2(pj::io::read_model(scratch / "saved").predict(at), plain.predict(at)) <
        1e-14);
}

TEST_CASE("a saved answer of −Δu = 1 on the disc is (1 − r²)/4") {
  const Scratch scratch;
  const fs::path file = scratch / "answer.safetensors";
  auto problem = planar(disc, laplace, constant(-1), disc.boundary(), constant(0));
  pj::io::save(file, pj::solve_adaptive(problem, within(1e-6)).field);
  const Matrix& points = on_disc;

  const pj::io::Model model = pj::io::read_model(file);
  const pj::Matrix u = model.predict(points);
  const pj::Matrix slope = pj::d<x>(model.predict<pj::Partials<pj::D<x>>>(points));

  CHECK(pj::relative_l2(u, Matrix((1 - points.rowwise().squaredNorm().array()) / 4)) < 1e-6);
  CHECK(pj::relative_l2(slope, Matrix(-points.col(x) / 2)) < 1e-5);
}

/// It inherits the name "tanh".
struct Impostor : pj::Tanh {};

TEST_CASE("a network with the user's code is to be loaded into, and some have no plain export") {
  const Scratch scratch;
  pj::Mlp<double, Impostor> own({2, 3, 1});
  pj::io::save(scratch / "own", own);
  for (const fs::path& file : {scratch / "own", released / "joint.safetensors"}) {
    CHECK_THROWS_WITH(pj::io::read_model(file), says(file.string()) && says("given to io::load"));
  }
  CHECK_NOTHROW(pj::io::load(scratch / "own", own));
  CHECK_THROWS_AS(pj::io::export_plain(scratch / "out", own), pj::InvalidArgument);
  CHECK_THROWS_WITH(pj::io::export_plain(scratch / "out", pj::Joint(plain, plain)),
                    says("this architecture is no chain"));
  const pj::Mlp<> periodic({2, 3, 1}, {}, {pj::Inputs(1).periodic(x, 1)});
  CHECK_THROWS_WITH(pj::io::export_plain(scratch / "out", periodic), says("periodic inputs"));
  CHECK(scratch.entries() == 1);
}

TEST_CASE("a cut file is refused, and a damaged one is refused or usable") {
  const Scratch scratch;
  field(true, scratch / "run");
  pj::io::save(scratch / "field", *field_of(pj::io::read_model(scratch / "run")));
  pj::io::save(scratch / "net", pj::Superposition({1, 2}, gaussian, sine));
  pj::io::save(scratch / "former", pj::Pinnsformer<>(2, 1, {3, 0.1, x, 4, 2, 3, 5}));
  pj::Random random(1);
  const auto below = [&](std::size_t n) { return std::size_t(random.uniform(0, double(n))); };
  for (const fs::path& file :
       {scratch / "field", scratch / "net", scratch / "former",
        released / "fourier_mlp.safetensors", released / "modified_mlp.safetensors"}) {
    const std::string bytes = io_tests::contents_of(file);
    const std::size_t front = std::min<std::size_t>(bytes.size(), 4096);  // a field's cells too
    int refused = 0;
    for (int trial = 0; trial < 150; ++trial) {
      const fs::path cut = scratch.holding("cut", bytes.substr(0, below(bytes.size())));
      CHECK_THROWS_AS(pj::io::read_model(cut), pj::FileError);
      std::string damaged = bytes;
      damaged[below(trial % 2 == 0 ? 400 : front)] = "0129-e,;( \x7f\xff"[below(12)];
      try {
        const pj::io::Model model = pj::io::read_model(scratch.holding("damaged", damaged));
        CHECK(model.predict(Matrix(Matrix::Zero(1, model.inputs()))).cols() == model.outputs());
      } catch (const pj::FileError&) {
        ++refused;
      }
    }
    CHECK(refused > 30);
  }
  edit(format_1, scratch / "other", [](pj::State& s) { s.texts["settings"][2] = '9'; });
  CHECK_THROWS_WITH(pj::io::read_model(scratch / "other"), says("'settings' have 0.9666"));
}

/// Boxes side by side with random weights. The first lacks output 1.
pj::AdaptiveField random_field(int dimension, const pj::AdaptiveField& like) {
  namespace boxes = pj::detail::boxes;
  std::vector<boxes::Tile> tiles(2);
  for (int k = 0; k < 2; ++k) {
    tiles[k].bounds = {{0.5 * k, 0, 0},
                       {0.5 * k + 0.5, dimension > 1 ? 1.0 : 0, dimension > 2 ? 1.0 : 0}};
  }
  const boxes::Modes& modes = slabs_of(like)->all[0]->basis->modes;
  boxes::PiecewiseField slab{std::make_shared<const boxes::Basis>(modes, dimension, 6, 8),
                             boxes::Tree(tiles, dimension)};
  for (int k = 0; k < 2; ++k) slab.cells.push_back({tiles[k], tiles[k].bounds, {0, k - 1}});
  slab.allot({});
  pj::Random random(2);
  for (double& weight : slab.weights) weight = random.uniform(-1, 1);
  return pj::AdaptiveField(boxes::Slabs{{std::make_shared<const boxes::PiecewiseField>(slab)}});
}

TEST_CASE("sums of products are saved and opened, with their sensors") {
  const Scratch scratch;
  pj::io::save(scratch / "separable", separable);
  CHECK(pj::relative_l2(pj::io::read_model(scratch / "separable").predict(spots),
                        separable.predict(spots)) < 1e-14);

  pj::io::save(scratch / "operator", onet);
  const pj::io::Model model = pj::io::read_model(scratch / "operator");
  const auto f = [](pj::Point at) { return std::sin(at[0]); };
  CHECK(pj::relative_l2(model(spots, f), onet(spots, f)) < 1e-14);
  CHECK(pj::relative_l2(model.predict(with_sources), onet.predict(with_sources)) < 1e-14);

  const pj::Sensors moved(Matrix{{-0.3}, {0.2}, {0.9}, {1.4}});
  CHECK_THROWS_WITH(model.predict(pj::product(spots, pj::gaussian_field(moved, 1))),
                    says("has sensor 1 at (0.2)"));
  pj::DeepOnet other(pj::Mlp<>({2, 4, 3}, {}, {.inputs = pj::Inputs(odd)}), pj::Mlp<>({4, 5, 3}),
                     moved);
  CHECK_THROWS_WITH(pj::io::load(scratch / "operator", other),
                    says("4 sensors from (-0.3) to (1.4)"));
}

struct Renewal {
  auto integrand(const auto& /*at*/, double /*s*/, const auto& u) const { return u; }
  auto operator()(const auto& /*at*/, const auto& u, const auto& integral) const {
    return u - integral - 1;
  }
};

TEST_CASE("boxes hand an integral equation over to a network", "[long]") {
  const pj::Integration past{.axis = 0, .from = 0.0, .to = [](pj::Point at) { return at[0]; }};
  const auto [found, report] =
      pj::solve_adaptive(pj::Problem(pj::integral_equation(
                             "renewal", pj::sobol(pj::Box({0.0}, {1.0}), 64), Renewal{}, past)),
                         within(1e-6));
  CHECK_THAT(report.description, says("term 'renewal' has an integral inside it"));
  CHECK_THAT(found.predict(Matrix{{0.5}})(0), WithinRel(std::exp(0.5), 1e-5));
}

/// Exports many functions, for recipes.py to compare with their predictions.
void run_recipes(const std::string& package) {
  const Scratch scratch;
  int count = 0;
  const auto add = [&](const auto& function, const Matrix& at) {
    const std::string name = std::to_string(count++);
    pj::io::export_plain(scratch / (name + ".plain"), function);
    pj::State expected;
    for (const auto& [key, table] : {std::pair{"points", at}, {"values", function.predict(at)}}) {
      expected.tensors[key] = {{table.cols(), table.rows()},
                               std::vector(table.data(), table.data() + table.size())};
    }
    pj::io::write_safetensors(scratch / (name + ".expected"), expected);
  };
  std::apply([&](const auto&... net) { (add(net, spots), ...); },
             std::tie(plain, gaussian, sine, leaky, wavelet, sigmoid, swish, cubic, separable));
  add(onet, with_sources.points().coordinates);
  add(pj::io::read_model(released / "solve.safetensors"), Matrix{{0.1}, {0.7}, {1.9}});
  add(field(false, scratch / "run"), on_disc);
  const pj::Shape notched = ((pj::Polygon({{0, 0}, {1, 0}, {1, 0.5}, {0.5, 1}, {0, 1}}) & square) |
                             pj::Ball({0.8, 0.5}, 0.2)) -
                            pj::Box({0, 0}, {0.25, 0.25});
  add(pj::solve_adaptive(planar(notched, laplace, constant(0), notched.boundary(), constant(3)),
                         within(1e-2))
          .field,
      pj::grid(square, 9 * 9).points().coordinates);
  const pj::Ball core({0.4, 0.55}, 0.3);
  const pj::AdaptiveField cored =
      pj::solve_adaptive(planar(square - core, laplace, constant(0), square.boundary(), constant(3))
                             .with(pj::interior("core", pj::sobol(core, 256), Operator{laplace})
                                       .with_data(constant(50))),
                         within(1e-2))
          .field;
  REQUIRE_FALSE(slabs_of(cored)->all[0]->layers.empty());
  add(cored, pj::sobol(square, 64).points().coordinates);
  const pj::AdaptiveField marched = field(true, scratch / "run");
  REQUIRE(slabs_of(marched)->all.size() > 1);
  // This grid has points on the faces between boxes.
  add(pj::io::read_model(scratch / "run"), pj::grid(square, 17 * 17).points().coordinates);
  const pj::Box span({0}, {1});
  const auto warmed = [&](const char* name, const pj::Shape& part, double power) {
    return pj::conservation_law(name, pj::product(part, span), Warming<2>{{1, power}});
  };
  const pj::Shape column = pj::product(square, span);
  add(pj::solve_adaptive(
          pj::Problem(warmed("shell", square - core, 0), warmed("core", core, 1),
                      pj::dirichlet("start", on(pj::product(square, span.lower(0))), 0.0)),
          within(0.1))
          .field,
      pj::sobol(column, 64).points().coordinates);
  add(random_field(1, marched), Matrix{{0.0}, {0.45}, {0.5}, {0.8}});
  add(random_field(3, marched), Matrix{{0.45, 0.2, 0.9}, {0.5, 0.6, 0.1}, {0.8, 1.0, 0.3}});

  for (const std::string name : {"0.2.0/stored/boxes", "0.2.0/stored/layers", "0.3.0/stored/boxes",
                                 "0.3.0/stored/history"}) {
    for (const std::string kind : {".plain", ".expected"})
      fs::copy(source / "tests/released" / (name + kind), scratch / (std::to_string(count) + kind));
    ++count;
  }

  const std::string command = "\"${PYTHON:-python3}\" '" +
                              (source / "tests/adaptive/recipes.py").string() + "' '" +
                              (scratch / "").string() + "' " + std::to_string(count) + " ";
  const int status = std::system((command + package).c_str());
  REQUIRE(WIFEXITED(status));
  if (WEXITSTATUS(status) == 77 || WEXITSTATUS(status) == 127) {
    WARN("Skipped: Python lacks " << package << "; set PYTHON to one that has it");
  } else {
    CHECK(status == 0);
  }
}

TEST_CASE("the manual's NumPy gives what predict does", "[python][numpy]") { run_recipes("numpy"); }

TEST_CASE("the manual's PyTorch gives what predict does", "[python][torch]") {
  run_recipes("torch");
}

}  // namespace models
