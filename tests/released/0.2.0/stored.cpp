// Writes the boxes and the plain exports of version 1, when built against release 0.2.0, or checks
// that they still open.
//
//   stored write FOLDER
//   stored check FOLDER SCRATCH
#include <pinnjet/adaptive.hpp>
#include <pinnjet/io/export.hpp>

#include <cstdio>
#include <filesystem>
#include <string>
#include <vector>

namespace pj = pinnjet;
namespace fs = std::filesystem;

const pj::Box domain({0.0, 0.0}, {1.0, 1.0});
const pj::Points spots = pj::grid(pj::Box({0.1, 0.1}, {0.9, 0.9}), 25).points();

double exact(pj::Point at) { return std::exp(-1.6 * at[1]) * std::sin(4 * at[0]); }

template <class... Callbacks>
pj::AdaptiveSolution solve(Callbacks... callbacks) {
  const auto heat = pj::equation<pj::Partials<pj::D<1>, pj::D<0, 0>>>(
      [](auto, auto u) { return pj::d<1>(u) - 0.1 * pj::d<0, 0>(u); });
  const auto known = [](pj::Point at) { return exact(at); };
  pj::Problem problem(
      pj::interior("heat", pj::sobol(domain, 64), heat),
      pj::dirichlet("edges", pj::grid(domain.lower(1) | domain.faces(0), 32), known));
  return pj::solve_adaptive(problem, {.tolerance = 1e-10, .seconds = 1e4}, callbacks...);
}

pj::Matrix values_in(const fs::path& file) {
  const auto values =
      std::get<std::vector<double>>(pj::io::read_safetensors(file).tensors.at("values").values);
  return Eigen::Map<const pj::Vector>(values.data(), spots.size());
}

template <class Function>
void store(const fs::path& folder, const std::string& name, const Function& function) {
  pj::io::export_plain(folder / (name + ".plain"), function);
  pj::State expected;
  for (const auto& [key, table] :
       {std::pair{"points", spots.coordinates}, {"values", function.predict(spots)}})
    expected.tensors[key] = {{table.cols(), table.rows()},
                             std::vector(table.data(), table.data() + table.size())};
  pj::io::write_safetensors(folder / (name + ".expected"), expected);
}

int main(int count, char** arguments) {
  if (count < 3) return 2;
  const fs::path folder = arguments[2];
  if (std::string(arguments[1]) == "write") {
    const auto one_pass = [](pj::Training& training) {
      if (training.step() > 0) training.stop();
    };
    const auto [field, report] =
        solve(one_pass, pj::io::Checkpoint{.path = folder / "run.safetensors"});
    pj::io::save(folder / "field.safetensors", field);
    store(folder, "boxes", field);
    store(folder, "layers", pj::Mlp<>({2, 4, 1}, {}, {.inputs = pj::Inputs(domain), .seed = 1}));
    return 0;
  }
  const pj::Matrix stored = values_in(folder / "boxes.expected");
  double worst = 0;
  for (const char* name : {"run.safetensors", "field.safetensors"})
    worst =
        std::max(worst, pj::relative_l2(pj::io::read_model(folder / name).predict(spots), stored));

  const fs::path copy = fs::path(arguments[3]) / "run.safetensors";
  fs::create_directories(copy.parent_path());
  fs::copy_file(folder / "run.safetensors", copy, fs::copy_options::overwrite_existing);
  const auto [field, report] = solve(pj::io::Checkpoint{.path = copy, .resume = true});
  const double error = pj::relative_l2(
      field.predict(spots), pj::field([](pj::Point at) { return exact(at); }).evaluate(spots));
  std::printf("The stored values come back within %.0e, and the resumed run is %.0e off.\n", worst,
              error);
  return worst < 1e-13 && error < 1e-10 && report.reason == pj::Stop::loss_reached ? 0 : 1;
}
