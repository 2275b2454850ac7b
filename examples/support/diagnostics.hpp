// What the examples that measure networks share: options, resumable measurements and statistics.
#pragma once

#include <pinnjet/pinnjet.hpp>
#include <pinnjet/shallow/decay.hpp>

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <cstdio>
#include <ctime>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "support.hpp"

namespace examples {

namespace pj = pinnjet;

struct DiagnosticOptions {
  std::string protocol = "quick";
  std::uint64_t seed = 0;
  std::optional<int> seeds;
  pj::Compute compute;
  bool resume = false;
  std::string out;

  bool paper() const { return protocol == "paper"; }
};

/// Adds the common options to those already declared on `line`, and parses it.
inline DiagnosticOptions parse_diagnostic_options(CommandLine& line, const std::string& name) {
  DiagnosticOptions options;
  options.out = "results/" + name;
  line.option("--protocol", options.protocol, "Reduced sizes, or the paper's")
      .choices({"quick", "paper"});
  line.option("--seed", options.seed, "The first seed");
  line.option("--seeds", options.seeds, "How many seeds; the protocol has a default").at_least(1);
  line.option("--threads", options.compute.threads, "CPU threads; 0 is OpenMP's default")
      .at_least(0);
  line.flag("--resume", options.resume, "Keep the measurements that results.json already has");
  line.option("--out", options.out, "Folder for results.json and the figures");
  line.parse();
  Eigen::setNbThreads(options.compute.threads);
  return options;
}

/// Of this process, summed over its threads. Other programs disturb it less than the wall clock.
inline double cpu_seconds() { return static_cast<double>(std::clock()) / CLOCKS_PER_SEC; }

/// The `runs` of results.json, each made at most once.
class Measurements {
 public:
  /// `sizes` are the example's own settings. A resumed study must have the same.
  Measurements(const DiagnosticOptions& options, int default_seeds, const Json& sizes)
      : first_seed_(options.seed),
        seeds_(options.seeds.value_or(default_seeds)),
        results_(options.out, settings(options, sizes)) {
    if (options.resume) results_.resume(sizes.keys());
  }

  /// One run for each seed: the members of `key`, the seed, and what `measure(seed)` returns.
  std::vector<Json> over_seeds(Json key, const std::function<Json(std::uint64_t)>& measure) {
    std::vector<Json> runs;
    for (int k = 0; k < seeds_; ++k) {
      key["seed"] = first_seed_ + k;
      runs.push_back(once(key, [&] { return measure(first_seed_ + k); }));
    }
    return runs;
  }

  Json once(Json key, const std::function<Json()>& measure) {
    if (const Json* earlier = results_.find_run(key)) return *earlier;
    const double start = cpu_seconds();
    const Json found = measure();
    for (const std::string& name : found.keys()) key[name] = found.at(name);
    key["cpu_seconds"] = cpu_seconds() - start;
    results_.add_run(key);
    return key;
  }

  Results& results() { return results_; }

 private:
  Json settings(const DiagnosticOptions& options, Json sizes) const {
    sizes["protocol"] = options.protocol;
    sizes["seed"] = first_seed_;
    sizes["seeds"] = seeds_;
    sizes["threads"] = options.compute.threads;
    return sizes;
  }

  std::uint64_t first_seed_;
  int seeds_;
  Results results_;
};

/// A value that is not a number counts as the largest.
inline double median(Values values) {
  for (double& value : values) value = std::isnan(value) ? INFINITY : value;
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

/// One member of each of the objects.
inline Values column(const std::vector<Json>& objects, const std::string& key) {
  Values values;
  for (const Json& object : objects) values.push_back(object.at(key).number());
  return values;
}

inline double median(const std::vector<Json>& runs, const std::string& key) {
  return median(column(runs, key));
}

/// The γ of the best fit y ∝ x^γ. There is none for a single x, or unless every y is positive.
inline std::optional<double> growth_exponent(const Values& x, const Values& y) {
  pj::Vector log_x(std::ssize(x));
  pj::Vector log_y(std::ssize(x));
  for (pj::Index i = 0; i < log_x.size(); ++i) {
    log_x[i] = std::log(x[i]);
    log_y[i] = std::log(y[i]);
    if (!std::isfinite(log_y[i])) return {};
  }
  if (std::count(x.begin(), x.end(), x.front()) == std::ssize(x)) return {};
  return pj::shallow::fitted_slope(log_x, log_y);
}

inline std::string exponent_text(const std::optional<double>& exponent) {
  return exponent ? fixed(*exponent) : "-";
}

/// The curve ∝ x^γ that starts at `first`.
inline Values power_law(const Values& x, double first, double exponent) {
  Values y;
  for (const double at : x) y.push_back(first * std::pow(at / x.front(), exponent));
  return y;
}

/// Independent standard normal entries, unrelated to the weights of a network with the same seed.
inline pj::Matrix normal_matrix(pj::Index rows, pj::Index columns, std::uint64_t seed) {
  pj::Random random(seed, 1);
  pj::Matrix result(rows, columns);
  for (pj::Index i = 0; i < result.size(); ++i) result(i) = random.normal();
  return result;
}

}  // namespace examples
