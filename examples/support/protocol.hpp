// What a training example does, and the optimiser that its names stand for.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "models.hpp"
#include "training_options.hpp"

namespace examples {

/// What a protocol does unless the command line says otherwise.
struct Protocol {
  std::vector<std::string> models{};
  Architecture architecture{};
  std::string precision = "double";
  int seeds = 1;
  long epochs = pj::unlimited;
  std::optional<double> seconds{};
  pj::Adam adam{};
  double adam_share = 1;           ///< of the epochs, or of 10,000 if they are more or unlimited
  std::string optimizer = "adam";  ///< takes the rest
  bool resampling = false;         ///< moves the points of "pde" to where the residual is large
  bool decays = false;             ///< the rate falls to 0 by the end, as `RateDecay` has it

  void follow(const TrainingOptions& options) {
    if (!options.models.empty()) models = options.models;
    if (options.seconds) seconds = options.seconds;
    epochs = options.epochs.value_or(epochs);
    optimizer = options.optimizer.value_or(optimizer);
    precision = options.precision.value_or(precision);
    seeds = options.seeds.value_or(seeds);
    architecture.s = options.s.value_or(architecture.s);
    if (options.init == "fan-in") architecture.options.init = pj::FanInUniform{};
    if (options.init == "xavier") architecture.options.init = pj::XavierNormal{};
    if (options.init == "he") architecture.options.init = pj::HeNormal{};
  }

  /// One step of Levenberg–Marquardt does the work of some fifty others.
  pj::Index steps_between_draws() const { return optimizer == "lm" ? 10 : 500; }
  pj::Index steps_between_checkpoints() const { return optimizer == "lm" ? 100 : 1000; }
};

/// A protocol's optimisers as one.
struct Recipe {
  const Protocol& protocol;

  auto start(auto& loss) const {
    const auto steps = static_cast<pj::Index>(
        protocol.adam_share * static_cast<double>(std::min(protocol.epochs, 10'000L)));
    const auto after_adam = [&](const auto& second) {
      return steps == 0 ? second.start(loss) : pj::then(protocol.adam, steps, second).start(loss);
    };
    if (protocol.optimizer == "lbfgs") return after_adam(pj::Lbfgs{.history = 100});
    if (protocol.optimizer == "bfgs") return after_adam(pj::Bfgs{});
    if (protocol.optimizer == "ssbfgs") return after_adam(pj::SelfScaledBfgs{});
    if (protocol.optimizer == "ssbroyden") return after_adam(pj::SelfScaledBroyden{});
    if (protocol.optimizer == "lm") return after_adam(pj::LevenbergMarquardt{});
    return protocol.adam.start(loss);
  }
};

/// The protocol's decay, if it has one and its optimiser has a rate.
struct Decay {
  const Protocol& protocol;

  bool due(pj::Index step) const {
    return protocol.decays && protocol.optimizer != "lm" && pj::RateDecay{}.due(step);
  }
  static void prepare(pj::Training& training) { pj::RateDecay{}.prepare(training); }
};

/// The protocol's resampling, if it has any. The error jumps for a few steps after a draw, so there
/// is none in the last twentieth of the time. Ranks have their own clocks, and so draw to the end.
struct Resampling {
  const Protocol& protocol;
  pj::AdaptiveResampling rule{.term = "pde", .every = protocol.steps_between_draws()};

  bool due(pj::Index step) const { return protocol.resampling && rule.due(step); }
  void prepare(pj::Training& training) const {
    const bool late = protocol.seconds && training.seconds() > 0.95 * *protocol.seconds;
    if (!late || pj::ranks().size > 1) rule.prepare(training);
  }
};

}  // namespace examples
