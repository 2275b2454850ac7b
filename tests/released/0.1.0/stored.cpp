// What release 0.1.0 stored opens whole: a checkpoint of each optimiser and of `solve` goes on to
// the same losses, and the weights of each architecture give the same predictions.
//
//   stored check FOLDER SCRATCH   compares; the checkpoints are resumed from copies in SCRATCH
//   stored write FOLDER           how the release made FOLDER
#include <pinnjet/io.hpp>
#include <pinnjet/pinnjet.hpp>

#include <cmath>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <functional>
#include <iomanip>
#include <string>
#include <vector>

namespace {

namespace fs = std::filesystem;
namespace pj = pinnjet;
using Numbers = std::vector<double>;
enum { x, t };

bool writing = false;
fs::path folder, scratch;
int failures = 0;

void fail(const std::string& name, const std::string& why) {
  std::printf("FAILED %s: %s\n", name.c_str(), why.c_str());
  ++failures;
}

/// Writes NAME.txt, or compares each number with that in it.
void settle(const std::string& name, const Numbers& found, double tolerance) {
  const fs::path path = folder / (name + ".txt");
  if (writing) {
    std::ofstream out(path);
    for (const double number : found) out << std::setprecision(17) << number << '\n';
    return;
  }
  Numbers expected;
  std::ifstream in(path);
  for (double number = 0; in >> number;) expected.push_back(number);
  if (expected.empty() || expected.size() != found.size()) {
    return fail(name, std::to_string(found.size()) + " numbers, but the release gave " +
                          std::to_string(expected.size()));
  }
  double worst = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    const double difference = std::abs(found[i] / expected[i] - 1);
    if (!(difference <= tolerance)) {
      std::printf("number %zu is %.17g, not %.17g\n", i, found[i], expected[i]);
      return fail(name, "it differs from the release");
    }
    worst = std::max(worst, difference);
  }
  std::printf("%-24s within %.0e\n", name.c_str(), worst);
}

/// Notes the loss after each step, and ends the run at step `last`.
struct Losses {
  pj::Index last = 0;
  Numbers all{};
  void operator()(pj::Training& training) {
    all.push_back(training.loss());
    if (training.step() == last) training.stop();
  }
};

/// Trains with these two callbacks, and returns the unknown.
using Run = std::function<double(Losses&, const pj::io::Checkpoint&)>;

pj::io::Checkpoint copy_to_resume(const std::string& name) {
  const fs::path copy = scratch / (name + ".safetensors");
  fs::copy_file(folder / copy.filename(), copy, fs::copy_options::overwrite_existing);
  fs::permissions(copy, fs::perms::owner_write, fs::perm_options::add);
  return {.path = copy, .resume = true};
}

/// The checkpoint is from step `saved`. The numbers are the next six losses, and the unknown. A run
/// that ignored the file would give more of them.
void checkpoint(const std::string& name, pj::Index saved, const Run& run,
                double tolerance = 1e-6) try {
  if (writing) {
    Losses first{saved};
    run(first, {.path = folder / (name + ".safetensors")});
  }
  Losses next{saved + 6};
  const double unknown = run(next, copy_to_resume(name));
  next.all.push_back(unknown);
  settle(name, next.all, tolerance);
} catch (const pj::Error& error) {
  fail(name, error.what());
}

struct Burgers {
  using Needs = pj::Partials<pj::D<t>, pj::D<x, x>>;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<t>(u) + pj::value(u) * pj::d<x>(u) - at.unknown() * pj::d<x, x>(u);
  }
};

const pj::Box domain({-1.0, 0.0}, {1.0, 1.0});

/// With `restless`, points and weights change both before the checkpoint and after it.
template <class T = double, class Optimizer>
Run burgers(Optimizer optimizer, bool restless = false) {
  return [=](Losses& losses, const pj::io::Checkpoint& file) {
    pj::Mlp<T> net({2, 4, 3, 1}, {}, {.inputs = pj::Inputs(domain), .seed = 1});
    net.parameters().freeze("1.bias");
    const auto start = pj::dirichlet("start", pj::sobol(domain.lower(t), 12),
                                     [](pj::Point at) { return -std::sin(pj::pi<> * at[x]); });
    pj::Problem problem(pj::interior("pde", pj::latin_hypercube(domain, 24), Burgers{})
                            .learning(pj::Unknown{.name = "nu", .value = 0.1, .lower = 0}),
                        restless ? start.batched(5).resampled(4) : start,
                        pj::dirichlet("walls", pj::uniform(domain.faces(x), 8), 0.0).weighted(2));
    const pj::TrainOptions options{.seed = 2, .validate = false, .quiet = true};
    if (restless) {
      pj::train(net, problem, optimizer, options, pj::AdaptiveResampling{"pde", 5},
                pj::CausalWeighting{.term = "pde", .axis = t, .slabs = 4, .every = 3},
                pj::GradientAnnealing{.every = 4}, losses, file);
    } else {
      pj::train(net, problem, optimizer, options, losses, file);
    }
    return problem.unknown("nu");
  };
}

void optimizers() {
  const pj::Adam adam{.rate = 1e-2, .schedule = pj::cosine_decay(30).after_warmup(2)};
  checkpoint("gradient_descent", 7,
             burgers(pj::GradientDescent{0.02, 0.8, pj::exponential_decay(10, 0.5)}));
  checkpoint("adam", 7, burgers(adam));
  checkpoint("adam_callbacks", 7, burgers(adam, true));
  checkpoint("adam_float", 7, burgers<float>(adam), 1e-4);  // rounding alone reaches 1e-6
  checkpoint("lbfgs", 7, burgers(pj::Lbfgs{.history = 3}));
  checkpoint("bfgs", 7, burgers(pj::Bfgs{}));
  checkpoint("self_scaled_bfgs", 7, burgers(pj::SelfScaledBfgs{}));
  checkpoint("self_scaled_broyden", 7, burgers(pj::SelfScaledBroyden{}));
  checkpoint("levenberg_marquardt", 3, burgers(pj::LevenbergMarquardt{}));
  checkpoint("then_first", 3, burgers(pj::then(adam, 5, pj::Lbfgs{})));
  checkpoint("then_second", 8, burgers(pj::then(adam, 5, pj::Lbfgs{})));
}

struct Spring {
  using Needs = pj::Partials<pj::D<x, x>>;
  auto operator()(const auto& at, const auto& u) const {
    return pj::d<x, x>(u) + at.unknown() * pj::value(u);
  }
};

/// u″ + k u = 0, with readings of u = 1000 sin 2x. So k is 4, and `solve` scales its network.
double spring(Losses& losses, const pj::io::Checkpoint& file) {
  const pj::Box line({0.0}, {2.0});
  pj::Problem problem(pj::interior("pde", pj::uniform(line, 32), Spring{})
                          .learning(pj::Unknown{.name = "k", .value = 3}),
                      pj::dirichlet("readings", pj::grid(line, 8),
                                    [](pj::Point at) { return 1000 * std::sin(2 * at[x]); }));
  const pj::Solution solution =
      pj::solve(problem, {.tolerance = 0, .seconds = 1e6, .quiet = true}, losses, file);
  if (solution.report.steps != losses.last) fail("solve", solution.report.message);
  return problem.unknown("k");
}

void solving() try {
  checkpoint("solve", 2, spring);
  // At step 25 `solve` weighs the terms afresh. How it does may change, but not the answer.
  Losses further{60};
  const double k = spring(further, copy_to_resume("solve"));
  if (!(std::abs(k - 4) < 1e-3)) fail("solve, further", "k is " + std::to_string(k));
} catch (const pj::Error& error) {
  fail("solve, further", error.what());
}

/// The file has other weights than `net` starts with. The numbers are its outputs at three points.
template <class Net>
void weights(const std::string& name, Net net) try {
  const fs::path file = folder / (name + ".safetensors");
  if (writing) {
    pj::Random random(3);
    for (auto& value : net.parameters().values()) value = random.uniform(-1, 1);
    pj::io::save(file, net);
  } else {
    pj::io::load(file, net);
  }
  const pj::Matrix u = net.predict(pj::Matrix{{-0.5, 0.1}, {0.2, 0.6}, {0.9, 0.3}});
  settle(name, Numbers(u.data(), u.data() + u.size()), 1e-10);
} catch (const pj::Error& error) {
  fail(name, error.what());
}

struct Pinned {
  auto operator()(const auto& at, const auto& u) const { return at[t] * u; }
};

void architectures() {
  const pj::Mlp<double, pj::Gaussian, pj::RowEquilibrated> equilibrated({2, 3, 3, 1}, {0.7});
  const pj::Mlp<double, pj::AdaptiveSlope<pj::Sine>> periodic(
      {3, 3, 1}, {}, {.inputs = pj::Inputs(domain).periodic(x, 2)});
  weights("mlp", equilibrated);
  weights("modified_mlp", pj::ModifiedMlp<double, pj::Wavelet>({2, 3, 3, 1}));
  weights("fourier_mlp",
          pj::FourierMlp<>({2, 3, 1}, {}, {.sigma = {1, 5}, .time_sigma = {2}, .frequencies = 2}));
  weights("pinnsformer",
          pj::Pinnsformer<>(2, 1, {.embedding = 4, .feed_forward_width = 3, .output_width = 3}));
  weights("joint", pj::Joint(equilibrated, pj::constrained(periodic, Pinned{})));
  weights("superposition", pj::Superposition({1, 0.25}, equilibrated, periodic));
}

}  // namespace

int main(int count, char** words) {
  const std::string verb = count > 1 ? words[1] : "";
  writing = verb == "write" && count == 3;
  if (!writing && !(verb == "check" && count == 4)) {
    std::puts("Usage: stored check FOLDER SCRATCH, or stored write FOLDER");
    return 2;
  }
  folder = words[2];
  scratch = writing ? fs::temp_directory_path() : words[3];
  fs::create_directories(scratch);
  optimizers();
  solving();
  architectures();
  return failures == 0 ? 0 : 1;
}
