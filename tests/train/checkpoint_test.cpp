#include <pinnjet/io/checkpoint.hpp>

#include <unistd.h>

#include <csignal>
#include <filesystem>

#include "support/backend.hpp"

namespace checkpoint {

namespace fs = std::filesystem;
using namespace equations;
using Net = TestMlp<pj::Gaussian, pj::RowEquilibrated>;

struct Folder {
  fs::path path = fs::temp_directory_path() / ("pinnjet-checkpoint-" + std::to_string(getpid()));
  Folder() { fs::create_directories(path); }
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path, ignored);
  }
};

/// Burgers with an unknown viscosity.
struct Inverse {
  using Needs = Burgers::Needs;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<t>(u) + pj::value(u) * pj::d<x>(u) - at.unknown() * pj::d<x, x>(u);
  }
};

struct Ending {
  pj::Report report;
  pj::Vector weights;
  double nu;
};

/// The run of which version-1.safetensors holds the first 8 steps.
Ending run(const pj::io::Checkpoint& checkpoint, pj::Index steps, pj::Index interrupt = -1,
           int width = 3) {
  const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});
  Net net({2, width, 3, 1}, {0.4});
  pj::Problem problem(
      pj::interior("pde", pj::uniform(domain, 12), Inverse{})
          .learning(pj::Unknown{.name = "nu", .value = 0.1, .lower = 0}),
      pj::dirichlet("start", pj::uniform(domain.lower(t), 6), [](pj::Point at) { return at[x]; }));
  const pj::Report report = pj::train(
      net, problem, pj::then(pj::Adam{}, 4, pj::Lbfgs{3}), {.steps = steps, .quiet = true},
      [interrupt](pj::Training& training) {
        if (training.step() == interrupt) std::raise(SIGINT);
      },
      checkpoint);
  return {report, weights_of(net), problem.unknown("nu")};
}

TEST_CASE("Ctrl-C saves, and the resumed run ends on the same bits") {
  const Folder folder;
  const fs::path file = folder.path / "run.safetensors";
  const Ending whole = run({file}, 14);
  for (const pj::Index step : {2, 9}) {
    const Ending cut = run({file}, 14, step);
    CHECK(cut.report.reason == pj::Stop::requested);
    CHECK(cut.report.steps < 14);
    const Ending resumed = run({.path = file, .resume = true}, 14);
    CHECK((resumed.weights == whole.weights && resumed.nu == whole.nu));
  }
}

pj::Vector numbers(const pj::Tensor& tensor) {
  const auto& values = std::get<std::vector<double>>(tensor.values);
  return pj::Vector::Map(values.data(), std::ssize(values));
}

TEST_CASE("a checkpoint of format 1 goes on where it was") {
  const Folder folder;
  const fs::path file = folder.path / "run.safetensors";
  fs::copy_file(PINNJET_SOURCE_DIR "/tests/train/version-1.safetensors", file);
  const pj::State saved = pj::io::read_safetensors(file);
  CHECK(run({.path = file, .resume = true}, 8).report.seconds > 0);
  // All of it was read, and written back. What each build works out afresh may round otherwise.
  pj::State again = pj::io::read_safetensors(file);
  for (const char* name : {"terms.pde.signature", "terms.start.signature", "unknowns.nu.value"}) {
    INFO(name);
    CHECK(distance(numbers(again.tensors.at(name)), numbers(saved.tensors.at(name))) < 1e-14);
    again.tensors.at(name).values = saved.tensors.at(name).values;
  }
  CHECK(std::exchange(again.texts.at("pinnjet_format"), "1") == "2");
  for (const char* added : {"inputs", "code"}) CHECK(again.texts.erase(added) == 1);
  std::erase_if(again.texts,
                [](const auto& entry) { return entry.first.starts_with("architecture."); });
  CHECK(again == saved);
  CHECK(distance(run({.path = file, .resume = true}, 11).weights, run({file}, 11).weights) < 1e-8);
}

TEST_CASE("a file that does not fit is refused and kept") {
  const Folder folder;
  const fs::path file = folder.path / "run.safetensors";
  run({file}, 2);
  pj::State state = pj::io::read_safetensors(file);
  CHECK_THROWS_WITH(run({.path = file, .resume = true}, 4, -1, 5),
                    says("run.safetensors") && says("2-3-3-1") && says("2-5-3-1"));
  CHECK(pj::io::read_safetensors(file) == state);
  CHECK_THROWS_AS(run({folder.path / "none" / "run.safetensors"}, 1), pj::FileError);

  state.texts["pinnjet_format"] = "3";
  pj::io::write_safetensors(file, state);
  CHECK_THROWS_WITH(run({.path = file, .resume = true}, 4), says("its format is 3"));
}

TEST_CASE("a checkpoint of another problem is refused") {
  const Folder folder;
  const auto resume = [&](double end, double target, double weight, double scale, bool freeze) {
    TestMlp<> net({1, 2, 1});
    net.parameters().freeze("0", freeze);
    pj::Problem problem(pj::dirichlet("fit", pj::uniform(pj::Box({0.0}, {end}), 8), target)
                            .weighted(weight)
                            .learning(pj::Unknown{.name = "k", .scale = scale}));
    pj::train(net, problem, pj::Adam{}, {.steps = 2, .quiet = true},
              pj::io::Checkpoint{.path = folder.path / "run.safetensors", .resume = true});
  };
  resume(1, 1, 1, 1, false);
  CHECK_NOTHROW(resume(1, 1 + 1e-9, 1, 1, false));
  CHECK_THROWS_WITH(resume(2, 1, 1, 1, false), says("term 'fit' was saved with other"));
  CHECK_THROWS_WITH(resume(1, 2, 1, 1, false), says("term 'fit' was saved with other"));
  CHECK_THROWS_WITH(resume(1, 1, 2, 1, false), says("term 'fit' was saved with other"));
  CHECK_THROWS_WITH(resume(1, 1, 1, 2, false), says("unknowns.k.map"));
  CHECK_THROWS_WITH(resume(1, 1, 1, 1, true), says("'frozen' was saved as none"));
}

/// u′ = c u + s on (0.50, 0.52), plus a reaction that is nil far below u = 300.
struct Reactor {
  using Needs = pj::Partials<pj::D<x>>;
  const double* c;
  double s = 0, heat = 1e12;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<x>(u) - *c * pj::value(u) - (at[x] > 0.5 && at[x] < 0.52 ? s : 0) -
           heat * exp(-8750 / pj::value(u));
  }
};

template <class... Callbacks>
pj::Report react(const Reactor& reactor, const fs::path& file, pj::Index steps,
                 Callbacks... callbacks) {
  TestMlp<> net({1, 2, 1});
  net.parameters()["1.bias"] << 300;
  return pj::train(net, pj::Problem(pj::interior("ode", pj::grid(pj::Box({0}, {1}), 100), reactor)),
                   pj::Adam{}, {.steps = steps, .quiet = true}, callbacks...,
                   pj::io::Checkpoint{.path = file, .resume = true});
}

TEST_CASE("a checkpoint of another equation is refused") {
  const Folder folder;
  const fs::path file = folder.path / "run.safetensors";
  const double c = 1e-3, rounded = c * (1 + 1e-13), other = 1.0001 * c;
  react({&c}, file, 3);
  const pj::State saved = pj::io::read_safetensors(file);
  for (const Reactor& changed : {Reactor{&other}, Reactor{&c, 1e-3}, Reactor{&c, 0, 1.001e12}})
    CHECK_THROWS_WITH(react(changed, file, 3), says("term 'ode' was saved with another equation"));
  CHECK(pj::io::read_safetensors(file) == saved);
  CHECK(react({&rounded}, file, 3).warnings.empty());

  // A file that does not record its equations says so for as long as no step is taken.
  pj::State old = saved;
  REQUIRE(old.tensors.erase("residuals.ode") == 1);
  pj::io::write_safetensors(file, old);
  for (int run = 0; run < 2; ++run)
    CHECK_THAT(react({&other}, file, 3).warnings.at(0), says("does not record its equations"));
  CHECK(react({&other}, file, 4).warnings.empty());
  CHECK_THROWS_AS(react({&c}, file, 4), pj::FileError);
}

TEST_CASE("a run whose callback changes a coefficient resumes, unless the equation is another") {
  struct Ramp {
    double* c;
    void prepare(pj::Training& training) const { *c = static_cast<double>(training.step()); }
  };
  const Folder folder;
  const auto ramp = [&](const char* file, pj::Index steps, double s = 0) {
    double c = 0;
    return react({&c, s}, folder.path / file, steps, Ramp{&c}).steps;
  };
  ramp("cut", 3);
  CHECK_THROWS_WITH(ramp("cut", 5, 1), says("another equation"));
  CHECK(ramp("cut", 5) == 5);
  CHECK(ramp("cut", 1) == 5);
}

TEST_CASE("checkpoints give the signals back, and survive a target that cannot be validated") {
  const Folder folder;
  const auto before = std::signal(SIGINT, SIG_IGN);
  TestMlp<> net({1, 2, 1});
  const pj::Field<> table{[](const pj::Points& /*at*/) { return pj::Matrix::Ones(4, 1); }};
  const pj::Report report =
      pj::train(net, pj::Problem(pj::dirichlet("fit", pj::grid(pj::Box({0}, {1}), 4), table)),
                pj::Adam{}, {.steps = 2, .quiet = true}, pj::io::Checkpoint{folder.path / "a"},
                pj::io::Checkpoint{folder.path / "b"});
  CHECK(std::signal(SIGINT, before) == SIG_IGN);
  CHECK(fs::exists(folder.path / "b"));
  REQUIRE(report.warnings.size() == 1);
  CHECK_THAT(report.warnings[0], says("could not be checked"));
}

TEST_CASE("weights load in another precision, and export as a plain network") {
  const Folder folder;
  const fs::path file = folder.path / "net.safetensors";
  const Net net({2, 4, 3, 1}, {0.4}, {.seed = 8});
  const pj::Matrix at = pj::Matrix::Constant(1, 2, 0.3);
  pj::io::save(file, net);
  TestMlp<pj::Gaussian, pj::RowEquilibrated, float> single({2, 4, 3, 1}, {0.4});
  pj::io::load(file, single);
  CHECK(distance(single.predict(at), net.predict(at)) < 1e-5);
  Net other({2, 4, 3, 1}, {0.5});
  CHECK_THROWS_WITH(pj::io::load(file, other), says("s=0.4") && says("s=0.5"));

  pj::io::export_weights(file, net);
  const pj::State exported = pj::io::read_safetensors(file);
  CHECK(exported.tensors.at("1.weight").shape == std::vector<pj::Index>{3, 4});
  TestMlp<pj::Gaussian> plain({2, 4, 3, 1}, {0.4});
  plain.parameters().visit(pj::StateVisitor::loading_from(exported));
  CHECK(distance(plain.predict(at), net.predict(at)) < 1e-14);
}

}  // namespace checkpoint
