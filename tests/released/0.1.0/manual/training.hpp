#pragma once

#include <pinnjet/pinnjet.hpp>

#include <memory>
#include <string>
#include <type_traits>

namespace manual::training {

static_assert(pj::Backend<pj::Cpu> && pj::Optimizer<pj::Adam, pj::Mlp<>>);
static_assert(std::is_base_of_v<pinnjet::Error, pj::InvalidArgument> &&
              std::is_base_of_v<pinnjet::Error, pj::FileError> &&
              std::is_base_of_v<pinnjet::Error, pj::DeviceError>);

/// Whether three steps lower the loss.
template <class Optimizer>
bool descends(const Optimizer& optimizer) {
  pj::Mlp<> net({2, 3, 1});
  auto problem = heat();
  const double before = pj::Objective(net, problem).loss();
  const pj::Report report =
      pj::train(net, problem, optimizer, {.steps = 3, .validate = false, .quiet = true});
  return report.reason == pj::Stop::steps && report.steps == 3 && report.loss < before;
}

inline void optimizers() {
  const std::size_t memory = 1 << 26;
  EXPECT(descends(
      pj::GradientDescent{.rate = 1e-2, .momentum = 0.5, .schedule = pj::step_decay(2, 0.5)}));
  EXPECT(descends(pj::GradientDescent{1e-2, 0.5, pj::exponential_decay(2, 0.5)}));
  EXPECT(descends(pj::Adam{
      .rate = 1e-2, .beta1 = 0.8, .beta2 = 0.9, .epsilon = 1e-7, .schedule = pj::cosine_decay(9)}));
  EXPECT(descends(pj::Adam{1e-2, 0.8, 0.9, 1e-7, pj::cosine_decay(9, 0.1).after_warmup(2)}));
  EXPECT(descends(pj::Lbfgs{.history = 2,
                            .tolerance = 0,
                            .search = {.decrease = 1e-3, .curvature = 0.5, .evaluations = 9}}));
  EXPECT(descends(pj::Lbfgs{2, 0, {1e-3, 0.5, 9}}));
  EXPECT(descends(pj::Bfgs{.tolerance = 0, .search = {}, .memory = memory}));
  EXPECT(descends(pj::SelfScaledBfgs{.tolerance = 0, .search = {}, .memory = memory}));
  EXPECT(descends(pj::SelfScaledBroyden{.tolerance = 0, .search = {}, .memory = memory}));
  EXPECT(descends(pj::LevenbergMarquardt{.damping = 0.1,
                                         .geodesic = false,
                                         .tolerance = 0,
                                         .space = pj::Space::parameters,
                                         .memory = memory}));
  EXPECT(descends(pj::LevenbergMarquardt{0.1, true, 0, pj::Space::residuals, memory}));
  EXPECT(descends(pj::then(pj::Adam{}, 1, pj::Lbfgs{})));
}

inline void reports() {
  pj::Mlp<> net({2, 3, 1});
  const pj::TrainOptions options{.steps = pj::unlimited,
                                 .seconds = 1e6,
                                 .target_loss = 1e9,
                                 .seed = 1,
                                 .compute = {.threads = 1},
                                 .validate = true,
                                 .quiet = true};
  const pj::Report report = pj::train(net, heat(), pj::Adam{}, options, pj::Progress{});
  EXPECT(report.reason == pj::Stop::loss_reached && !report.message.empty() && report.seconds >= 0);
  EXPECT(report.ms_per_step >= 0 && report.warnings.empty() && !report.description.empty());
  const auto& term = report.terms[0];
  EXPECT(term.name == "pde" && term.loss > 0 && term.weight == 1 && term.squared &&
         *term.fresh > 0);

  const pj::TrainOptions brief{pj::unlimited, 1e-9, {}, 1, {1}, false, true};
  EXPECT(pj::train(net, heat(), pj::Adam{}, brief).reason == pj::Stop::seconds);
  EXPECT(pj::train(net, heat(), pj::Lbfgs{.tolerance = 1e9}, brief).reason == pj::Stop::converged);
  static_assert(pj::Stop::stalled != pj::Stop::non_finite);
  EXPECT(pj::ranks().is_root() && std::string(pinnjet::version).find('.') != std::string::npos);
}

/// Has every member that a callback may have, and uses all of `Training`.
struct Steering {
  std::string calls;

  void start(pj::Training& training) {
    calls += 's';
    training.hold(std::make_shared<int>());
    EXPECT(training.options().steps == 5 && !training.description().empty());
  }
  bool due(pj::Index step) const { return step == 1; }
  void operator()(pj::Training& training) {
    calls += 'o';
    EXPECT(training.step() == 1 && training.seconds() >= 0);
    const pj::Points own = training.points("pde");
    EXPECT(near(training.loss(), training.terms()[0].loss + training.terms()[1].loss));
    EXPECT(near(training.loss_on("pde", own), training.point_losses("pde", own).mean()));
    EXPECT(training.gradient("pde").size() == 14 && training.random("pde").uniform() < 1);
  }
  void prepare(pj::Training& training) {
    calls += 'p';
    const pj::State state = training.save();
    training.set_weight("edge", 2);
    training.restore(state);
    training.set_weight("pde", 3);
    training.set_points("pde", training.fresh_points("pde", 8));
    training.set_point_weights("pde", pj::Vector::Constant(8, 0.5));
    training.stop("enough");
  }
  void finish(pj::Training& /*training*/, const pj::Report& /*report*/) { calls += 'f'; }
};

inline void callbacks() {
  pj::Mlp<> net({2, 3, 1});
  const pj::TrainOptions options{.steps = 5, .validate = false, .quiet = true};
  Steering steering;
  const pj::Report report = pj::train(net, heat(), pj::Adam{}, options, steering);
  EXPECT(steering.calls == "sopf" && report.reason == pj::Stop::requested);
  EXPECT(report.message == "enough" && report.terms[0].weight == 3 && report.terms[1].weight == 1);

  int always = 0, sometimes = 0;
  pj::train(
      net, heat(), pj::Adam{}, options,
      pj::AdaptiveResampling{.term = "pde", .every = 2, .power = 1, .floor = 1, .candidates = 3},
      pj::GradientAnnealing{
          .reference = "pde", .terms = {"edge"}, .every = 2, .memory = 0.5, .limit = 10},
      pj::CausalWeighting{.term = "pde", .axis = t, .epsilon = 1, .slabs = 2, .every = 2},
      [&](pj::Training& /*training*/) { ++always; },
      pj::every(4, [&](pj::Training& training) { sometimes += training.step(); }));
  EXPECT(always == 6 && sometimes == 4);
}

inline void windows() {
  const auto marched =
      pj::march(plane(), t, {0, 0.5, 1}, [](pj::Mlp<>& net, const pj::Window<pj::Mlp<>>& window) {
        EXPECT(window.begin == 0.5 * window.index && window.end == window.begin + 0.5);
        if (window.previous == nullptr) return;
        const auto start =
            pj::dirichlet("start", pj::grid(square, 4), pj::values_of(*window.previous));
        EXPECT(problems::loss(net, start) < 1e-20);
        net.parameters()["0.bias"].setOnes();
      });
  EXPECT(marched.predict(pj::Matrix{{0, 0}, {0, 1}}) == pj::Matrix{{0}, {4}});
}

inline void own_loop() {
  pj::Mlp<> net({2, 3, 1});
  auto problem = heat();
  pj::Objective objective(net, problem, {.seed = 1, .compute = {}});
  pj::Vector gradient;
  const double before = objective.loss_and_gradient(gradient);
  objective.set_parameters(objective.parameters() - 1e-3 * gradient);
  EXPECT(objective.loss() < before && objective.size() == 14 && objective.terms().size() == 2);
  EXPECT(objective.residuals("pde", objective.points("pde")).isApprox(objective.residuals("pde")));
}

inline void solving() {
  const auto stop = [](pj::Training& training) {
    if (training.step() == 2) training.stop();
  };
  const pj::Box line({0.0}, {1.0});
  pj::Problem problem(pj::dirichlet("fit", pj::grid(line, 4), [](pj::Point at) { return at[x]; }));
  const pj::SolveOptions options{
      .tolerance = 0, .seconds = 1e6, .seed = 1, .compute = {}, .quiet = true};
  const auto [net, report] = pj::solve(problem, options, stop);
  static_assert(std::is_same_v<decltype(net), const pj::Mlp<double, pj::Tanh>>);
  const pj::Solution solution = pj::solve<pj::Cpu>(problem, {0, 1e6, 1, {}, true}, stop);
  EXPECT(solution.report.loss == report.loss && solution.network.name() == net.name());
}

inline void run() {
  optimizers();
  reports();
  callbacks();
  windows();
  own_loop();
  solving();
}

}  // namespace manual::training
