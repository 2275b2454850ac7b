#include <pinnjet/io/checkpoint.hpp>

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "problems.hpp"

namespace run {

using namespace adaptive;
namespace fs = std::filesystem;

struct File {
  fs::path path = fs::temp_directory_path() / ("pinnjet-boxes-" + std::to_string(getpid()));
  ~File() {
    std::error_code ignored;
    fs::remove(path, ignored);
  }
};

/// Burgers' equation, or a steady one on a disc.
auto problem(bool marches, const Formula& source = constant(0), double viscosity = 0.05) {
  const pj::Ball disc({0.5, 0.5}, 0.5);
  return planar(
      marches ? pj::Shape(square) : pj::Shape(disc),
      {.xx = -viscosity, .yy = marches ? 0 : -viscosity, .y = marches ? 1.0 : 0.0, .transport = 1},
      source, marches ? square.lower(t) | square.faces(x) : disc.boundary(),
      [](Point at) { return std::sin(2 * pi<> * at[x]) / 2; });
}

const pj::Sampler probes = pj::sobol(pj::Ball({0.5, 0.5}, 0.5), 200);

/// Stops after `last` passes, and keeps each estimate.
struct Watch {
  pj::Index last = -1;
  std::vector<double> estimates{};
  void operator()(pj::Training& training) {
    estimates.push_back(training.error());
    if (training.step() == last) training.stop();
  }
};

TEST_CASE("a run gives the same bits on any threads, and when it is stopped and resumed") {
  const bool marches = GENERATE(true, false);
  const File file;
  pj::SolveOptions options = within(1e-9);
  const auto solve = [&](Watch& watch, bool resume) {
    return pj::solve_adaptive(problem(marches), options, watch,
                              pj::io::Checkpoint{.path = file.path, .resume = resume});
  };
  Watch all, first{.last = 1}, rest, none;
  options.compute.threads = 1;
  const auto whole = solve(all, false);
  REQUIRE(whole.report.steps >= 2);
  CHECK(std::ssize(all.estimates) == whole.report.steps + 1);
  CHECK(all.estimates.back() == whole.report.error);
  CHECK(whole.report.terms[1].loss < 1e-14);

  options.compute.threads = 3;
  const auto early = solve(first, false);
  CHECK(early.report.reason == pj::Stop::requested);
  CHECK(early.report.error == all.estimates[1]);
  const auto resumed = solve(rest, true);
  CHECK(std::ssize(rest.estimates) == whole.report.steps - 1);
  CHECK(resumed.report.error == whole.report.error);
  CHECK(resumed.field.predict(probes) == whole.field.predict(probes));

  const auto again = solve(none, true);
  CHECK(again.report.steps == whole.report.steps);
  CHECK(again.report.reason == pj::Stop::loss_reached);
  CHECK(again.field.predict(probes) == whole.field.predict(probes));

  CHECK_THROWS_AS(pj::solve_adaptive(problem(!marches), options, none,
                                     pj::io::Checkpoint{.path = file.path, .resume = true}),
                  pj::FileError);
}

TEST_CASE("a resumed run never reports on the boxes of another equation") {
  const bool marches = GENERATE(true, false);
  const File file;
  const auto solve = [&](double viscosity) {
    return pj::solve_adaptive(problem(marches, constant(0), viscosity), within(1e-5),
                              pj::io::Checkpoint{.path = file.path, .resume = true});
  };
  CHECK(solve(0.2).report.reason == pj::Stop::loss_reached);
  CHECK_NOTHROW(solve(0.2 * (1 + 1e-13)));
  CHECK_THROWS_WITH(solve(0.2 * (1 + 1e-5)), says("was saved with another equation"));

  pj::State old = pj::io::read_safetensors(file.path);
  CHECK(std::erase_if(old.tensors,
                      [](const auto& entry) { return entry.first.starts_with("residuals."); }) > 0);
  pj::io::write_safetensors(file.path, old);
  const auto afresh = pj::solve_adaptive(problem(marches, constant(0), 0.3), within(1e-5));
  CHECK(pj::relative_l2(solve(0.3).field.predict(probes), afresh.field.predict(probes)) < 1e-4);
}

TEST_CASE("a run that is interrupted within a pass resumes to the same bits") {
  const bool marches = GENERATE(true, false);
  const File file;
  std::atomic<long> calls = 0;
  long fatal = 0;
  const auto solve = [&](bool resume) {
    calls = -1;
    const Formula source = [&](Point /*at*/) {
      if (calls >= 0 && ++calls == fatal) std::raise(SIGTERM);
      return 0.0;
    };
    const auto count_from_here = [&](pj::Training& training) {  // past the scan of the source
      if (training.step() == 0) calls = 0;
    };
    return pj::solve_adaptive(problem(marches, source), within(1e-8), count_from_here,
                              pj::io::Checkpoint{.path = file.path, .resume = resume});
  };
  const auto whole = solve(false);
  fatal = calls.exchange(0) / 2;
  const auto cut = solve(false);
  CHECK(pj::interrupted());
  pj::clear_interrupt();
  CHECK(cut.report.reason == pj::Stop::requested);
  CHECK(cut.report.steps < whole.report.steps);
  fatal = 0;
  CHECK(solve(true).field.predict(probes) == whole.field.predict(probes));
}

TEST_CASE("progress shows the boxes, the unknowns and the estimate") {
  std::FILE* const out = std::tmpfile();
  const auto found = pj::solve_adaptive(problem(true), within(1e-4), pj::Progress{.out = out});
  std::string text(4096, '\0');
  std::rewind(out);
  text.resize(std::fread(text.data(), 1, text.size(), out));
  std::fclose(out);
  CHECK_THAT(text, says("pass 2  " + std::to_string(found.field.boxes().rows()) + " boxes  "));
  CHECK_THAT(text, says(" unknowns  estimated error "));
  CHECK_THAT(text, says("is within the tolerance"));
}

TEST_CASE("callbacks that need a network's optimiser are refused") {
  CHECK_THROWS_WITH(pj::solve_adaptive(problem(true), within(1e-4), pj::AdaptiveResampling{"pde"}),
                    says("no network's optimiser"));
  const std::function<void(pj::Training&)> edit = GENERATE(
      as<std::function<void(pj::Training&)>>{}, [](pj::Training& run) { run.set_weight("pde", 2); },
      [](pj::Training& run) { run.gradient("pde"); },
      [](pj::Training& run) { run.set_points("pde", run.points("pde")); });
  CHECK_THROWS_WITH(pj::solve_adaptive(problem(true), within(1e-4), edit),
                    says("no network's optimiser"));
}

}  // namespace run
