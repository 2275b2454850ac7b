#include "training_options.hpp"

#include "files.hpp"
#include "process.hpp"

#include <pinnjet/core/checks.hpp>

#include <algorithm>

namespace examples {
namespace {

using pinnjet::checks::require;

[[noreturn]] void switch_backend(const std::string& backend, std::vector<std::string> arguments) {
  const std::string suffix = "-cuda";
  std::string sibling = own_path(arguments[0]);
  if (backend == "cuda") {
    sibling += suffix;
    require(file_exists(sibling), "--backend cuda needs '", sibling,
            "', which was not built; CMake builds it where it finds the CUDA Toolkit's nvcc");
  } else {
    require(sibling.ends_with(suffix), "--backend is cpu, but '", sibling, "' was built for cuda");
    sibling.resize(sibling.size() - suffix.size());
  }
  arguments[0] = sibling;
  replace_process(arguments);
}

}  // namespace

Json TrainingOptions::settings() const {
  return {{"models", models},       {"protocol", protocol},
          {"epochs", epochs},       {"seed", seed},
          {"seeds", seeds},         {"threads", threads},
          {"backend", backend},     {"precision", precision},
          {"reference", reference}, {"seconds", seconds},
          {"optimizer", optimizer}, {"s", s},
          {"init", init},           {"own", own}};
}

TrainingOptions parse_training_options(CommandLine& line, const TrainingChoices& choices,
                                       const std::string& backend) {
  TrainingOptions options;
  options.protocol = choices.protocols.at(0);
  options.backend = backend;
  options.out = "results/" + choices.name;
  std::optional<int> threads;

  line.option("--model", options.models, "A model to train; repeatable").choices(choices.models);
  line.option("--protocol", options.protocol, "The recipe and budget").choices(choices.protocols);
  line.option("--epochs", options.epochs, "Steps, instead of the protocol's").at_least(1);
  line.option("--seconds", options.seconds, "The most training time of each run").positive();
  line.option("--optimizer", options.optimizer, "What follows the protocol's steps of Adam")
      .choices(choices.optimizers);
  line.option("--s", options.s, "The Gaussian's width, instead of the protocol's").positive();
  line.option("--init", options.init, "A perceptron's first weights, instead of the protocol's")
      .choices({"fan-in", "xavier", "he"});
  line.option("--seed", options.seed, "The first seed");
  line.option("--seeds", options.seeds, "How many seeds to run").at_least(1);
  line.option("--threads", threads, "CPU threads [all cores]").between(1, 4096);
  line.option("--backend", options.backend, "Where to train").choices({"cpu", "cuda"});
  line.option("--precision", options.precision, "Instead of the protocol's")
      .choices({"float", "double"});
  if (!choices.reference.empty()) line.option("--reference", options.reference, choices.reference);
  line.flag("--resume", options.resume, "Continue from what the output folder holds");
  line.option("--out", options.out, "The output folder");
  line.parse();

  if (options.backend != backend) switch_backend(options.backend, line.arguments());
  for (const std::string& model : options.models) {
    require(std::count(options.models.begin(), options.models.end(), model) == 1, "--model ", model,
            " is given twice; use --seeds for several runs of a model");
  }
  require(options.reference.empty() || file_exists(options.reference), "--reference is '",
          options.reference, "', which is not a file");
  prepare_directory(options.out);
  options.threads = threads.value_or(0);
  return options;
}

}  // namespace examples
