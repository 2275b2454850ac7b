// Writes weights and a checkpoint of format 2 and boxes of versions 3 and 4, or checks that they
// still open.
//
//   stored write FOLDER
//   stored check FOLDER SCRATCH
#include <pinnjet/adaptive.hpp>
#include <pinnjet/io/export.hpp>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

namespace pj = pinnjet;
namespace fs = std::filesystem;

const pj::Box square({-1.0, -1.0}, {1.0, 1.0});
const pj::Ball core({0.0, 0.0}, 0.6);
const pj::Points spots = pj::grid(pj::Box({-0.9, -0.9}, {0.9, 0.9}), 25).points();
const auto exact = [](pj::Point at) {
  return at[0] * (1 - 0.5 / std::max((at[0] * at[0] + at[1] * at[1]) / 0.36, 1.0));
};

struct Conductor {
  using Needs = pj::Gradient<2>;
  double k;
  auto flux(auto, auto u) const { return std::array{-k * pj::d<0>(u), -k * pj::d<1>(u)}; }
};

template <class... Callbacks>
pj::AdaptiveSolution solve(Callbacks... callbacks) {
  pj::Problem problem(pj::conservation_law("shell", square - core, Conductor{1}),
                      pj::conservation_law("core", core, Conductor{3}),
                      pj::dirichlet("wall", pj::grid(square.boundary(), 32), exact));
  return pj::solve_adaptive(problem, {.tolerance = 1e-5, .seconds = 1e4}, callbacks...);
}

struct Warming {
  using Needs = pj::Gradient<1>;
  double k;
  auto flux(auto, auto u) const { return std::array{-k * pj::d<0>(u)}; }
  auto storage(auto, auto u) const { return k * k * k * pj::value(u); }
};

const auto cooled = [](pj::Point at) {
  return std::exp(-at[1]) * (at[0] < 0 ? std::sin(at[0]) : std::sin(2 * at[0]) / 4);
};

/// Two layers through time.
template <class... Callbacks>
pj::AdaptiveSolution march(Callbacks... callbacks) {
  pj::Problem problem(
      pj::conservation_law("left", pj::Box({-1.0, -1.0}, {0.0, 1.0}), Warming{1}),
      pj::conservation_law("right", pj::Box({0.0, -1.0}, {1.0, 1.0}), Warming{2}),
      pj::dirichlet("known", pj::grid(square.lower(1) | square.faces(0), 32), cooled));
  return pj::solve_adaptive(problem, {.tolerance = 1e-7, .seconds = 1e4}, callbacks...);
}

pj::Mlp<> train(int steps, const fs::path& file, bool resume) {
  pj::Mlp<> net({2, 4, 1}, {}, {.seed = 1});
  pj::Problem problem(pj::dirichlet("fit", pj::sobol(square, 32), exact));
  pj::Adam adam;
  pj::train(net, problem, adam, {.steps = steps},
            pj::io::Checkpoint{.path = file, .resume = resume});
  return net;
}

void store(const fs::path& file, const pj::Matrix& values) {
  pj::State expected;
  for (const auto& [key, table] : {std::pair{"points", spots.coordinates}, {"values", values}})
    expected.tensors[key] = {{table.cols(), table.rows()},
                             std::vector(table.data(), table.data() + table.size())};
  pj::io::write_safetensors(file, expected);
}

double distance(const pj::Matrix& found, const fs::path& file) {
  const auto values =
      std::get<std::vector<double>>(pj::io::read_safetensors(file).tensors.at("values").values);
  return pj::relative_l2(found, pj::Matrix(pj::Vector::Map(values.data(), spots.size())));
}

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const fs::path folder = arguments[2];
  if (std::string(arguments[1]) == "write") {
    const auto one_pass = [](pj::Training& training) {
      if (training.step() > 0) training.stop();
    };
    const auto field =
        solve(one_pass, pj::io::Checkpoint{.path = folder / "run.safetensors"}).field;
    pj::io::save(folder / "field.safetensors", field);
    pj::io::export_plain(folder / "boxes.plain", field);
    store(folder / "boxes.expected", field.predict(spots));
    const auto two_passes = [](pj::Training& training) {
      if (training.step() > 1) training.stop();
    };
    const auto history =
        march(two_passes, pj::io::Checkpoint{.path = folder / "march.safetensors"}).field;
    pj::io::export_plain(folder / "history.plain", history);
    store(folder / "history.expected", history.predict(spots));
    const pj::Mlp<> later = train(20, folder / "train.safetensors", false);
    pj::io::save(folder / "weights.safetensors", later);
    store(folder / "weights.expected", later.predict(spots));
    fs::remove(folder / "train.safetensors");
    train(10, folder / "train.safetensors", false);
    return 0;
  }
  double worst = 0;
  for (const auto& [name, values] : {std::pair{"run", "boxes"},
                                     {"field", "boxes"},
                                     {"march", "history"},
                                     {"weights", "weights"}}) {
    const pj::io::Model model = pj::io::read_model(folder / (name + std::string(".safetensors")));
    worst = std::max(worst,
                     distance(model.predict(spots), folder / (values + std::string(".expected"))));
  }
  const fs::path scratch = arguments[3];
  fs::create_directories(scratch);
  for (const char* name : {"run.safetensors", "march.safetensors", "train.safetensors"})
    fs::copy_file(folder / name, scratch / name, fs::copy_options::overwrite_existing);
  const double drift = distance(train(20, scratch / "train.safetensors", true).predict(spots),
                                folder / "weights.expected");
  const auto field =
      solve(pj::io::Checkpoint{.path = scratch / "run.safetensors", .resume = true}).field;
  const auto history =
      march(pj::io::Checkpoint{.path = scratch / "march.safetensors", .resume = true}).field;
  const double error = pj::relative_l2(field.predict(spots), pj::field(exact).evaluate(spots)) +
                       pj::relative_l2(history.predict(spots), pj::field(cooled).evaluate(spots));
  std::printf(
      "The stored values come back within %.0e, and the resumed runs are %.0e and %.0e off.\n",
      worst, drift, error);
  return worst < 1e-11 && drift < 1e-6 && error < 2e-5 ? 0 : 1;
}
