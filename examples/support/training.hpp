// Trains each model that the command line asks for, from each seed, and records the runs.
#pragma once

#include <pinnjet/io/checkpoint.hpp>
#include <pinnjet/pinnjet.hpp>

#include <algorithm>
#include <cstdio>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "models.hpp"
#include "protocol.hpp"
#include "study.hpp"
#include "support.hpp"

namespace examples {

/// Where a solution is judged.
struct TestSet {
  pj::Matrix points;
  pj::Matrix values;  ///< of the first outputs; empty if the solution is not known

  template <pj::Network Net>
  pj::Matrix predict(const Net& net, const pj::Compute& compute) const {
    return net.predict(points, compute);
  }

  /// Adds an example's own figures to the lists of a run's history.
  void watch(Json& /*lists*/, const auto& /*net*/, const pj::Training& /*training*/) const {}

  /// Adds an example's own figures to the record of a run.
  void annotate(Json& /*record*/, const pj::Matrix& /*prediction*/, const auto& /*problem*/) const {
  }

  double error(const pj::Matrix& prediction) const {
    if (values.size() == 0) return NAN;
    return pj::relative_l2(prediction.leftCols(values.cols()), values);
  }

  pj::Matrix prediction_of(const Run& run) const {
    return pj::Matrix::Map(run.prediction.data(), points.rows(),
                           std::ssize(run.prediction) / points.rows());
  }
};

/// Records the terms and the error along a run, in a file that a resumed run reads.
struct History {
  Json& lists;
  std::string path;
  long period;  ///< 0 if the length of the run is not known: the gaps then grow with the step
  std::function<double(const pj::Training&)> error;  ///< may add to the lists
  bool resumed;
  pj::Index last = -1;

  bool due(pj::Index step) const {
    return last < 0 || (period > 0 ? step % period == 0 : step > last + last / 16);
  }

  void operator()(pj::Training& training) {
    if (!pj::ranks().is_root() || training.step() == last) return;
    if (last < 0 && resumed) lists = read_history(path, training.step() - 1);
    last = training.step();
    lists["step"].push_back(last);
    lists["seconds"].push_back(training.seconds());
    for (const pj::TermLoss& term : training.terms()) {
      if (term.name != "slope_recovery") lists[term.name].push_back(term.loss);
    }
    if (const double value = error(training); !std::isnan(value)) lists["rel_l2"].push_back(value);
    write_file(path, lists.dump());
  }

  void finish(pj::Training& training, const pj::Report& /*report*/) { (*this)(training); }
};

/// Slope recovery is listed among the terms but left out of the loss, as in the paper.
inline Json describe(const Run& run, const pj::Report& report, double error) {
  double loss = 0;
  Json terms = Json::object();
  for (const pj::TermLoss& term : report.terms) {
    terms[term.name] = {{"loss", term.loss}, {"fresh", term.fresh}, {"weight", term.weight}};
    if (term.name != "slope_recovery") loss += term.weight * term.loss;
  }
  return {{"model", run.model},
          {"seed", run.seed},
          {"rel_l2", error},
          {"loss", loss},
          {"steps", report.steps},
          {"seconds", report.seconds},
          {"ms_per_step", report.ms_per_step},
          {"terms", terms},
          {"stopped", report.message},
          {"ran_on", report.description}};
}

template <class Method, pj::Network Net, class Problem, std::derived_from<TestSet> Test>
void train_one(Run& run, Net net, Problem problem, const Protocol& protocol, const Test& test,
               const TrainingOptions& options) {
  const std::string stem = options.out + "/" + run.model + "-" + std::to_string(run.seed);
  const pj::Compute compute{.threads = options.threads};
  const pj::Report report = pj::train(
      net, problem, Method{protocol},
      {.steps = protocol.epochs, .seconds = protocol.seconds, .seed = run.seed, .compute = compute},
      Resampling{protocol}, Decay{protocol}, pj::Progress{},
      History{run.history, stem + "-history.json",
              protocol.seconds ? 0 : std::max(protocol.epochs / 100, 1L),
              [&](const pj::Training& training) {
                test.watch(run.history, net, training);
                return test.error(test.predict(net, compute));
              },
              options.resume},
      pj::io::Checkpoint{.path = stem + ".safetensors",
                         .every = protocol.steps_between_checkpoints(),
                         .resume = options.resume});
  if (report.reason == pj::Stop::requested) {
    throw pj::Error(report.message + "; add --resume to go on");
  }
  const pj::Matrix prediction = test.predict(net, compute);
  run.prediction.assign(prediction.data(), prediction.data() + prediction.size());
  run.record = describe(run, report, test.error(prediction));
  test.annotate(run.record, prediction, problem);
}

/// `make_problem(seed, net)` gives the problem. Only rank 0 gets a study back.
template <class Models, class Method = Recipe, std::derived_from<TestSet> Test,
          std::copy_constructible MakeProblem>
std::optional<Study> train_all(const TrainingOptions& options, Protocol protocol, const Test& test,
                               MakeProblem make_problem) {
  protocol.follow(options);

  const bool root = pj::ranks().is_root();
  std::optional<Results> results;
  if (root) {
    Json settings = options.settings();
    settings["models"] = protocol.models;
    settings["epochs"] = protocol.epochs;
    settings["seconds"] = protocol.seconds;
    settings["optimizer"] = protocol.optimizer;
    settings["precision"] = protocol.precision;
    settings["seeds"] = protocol.seeds;
    settings["widths"] = protocol.architecture.widths;
    settings["ranks"] = pj::ranks().size;
    results.emplace(options.out, settings);
    if (options.resume) {
      results->resume(
          {"protocol", "epochs", "seconds", "optimizer", "precision", "s", "init", "own"});
    } else {  // what a later --resume finds must be from this study
      set_checkpoints_aside(options.out, Models::names());
      results->set("runs", Json::list());
    }
  }

  Study study;
  for (const std::string& model : protocol.models) {
    for (int k = 0; k < protocol.seeds; ++k) {
      Run run;
      run.model = model;
      run.seed = protocol.architecture.options.seed = options.seed + k;
      if (root) std::printf("\n%s, seed %s\n", model.c_str(), std::to_string(run.seed).c_str());
      const auto use = [&](const auto& net) {
        train_one<Method>(run, net, make_problem(run.seed, net), protocol, test, options);
      };
      if (protocol.precision == "float") {
        Models::template with<float>(model, protocol.architecture, use);
      } else {
        Models::template with<double>(model, protocol.architecture, use);
      }
      if (!root) continue;
      if (const Json* earlier = results->find_run({{"model", model}, {"seed", run.seed}})) {
        run.record = *earlier;
      } else {
        results->add_run(run.record);
      }
      study.add(std::move(run));
    }
  }
  if (!root) return {};
  std::printf("\nresults: %s\n", results->path().c_str());
  return study;
}

}  // namespace examples
