// The options that every training example takes.
#pragma once

#include "command_line.hpp"
#include "json.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace examples {

/// What one example offers.
struct TrainingChoices {
  std::string name{};  ///< the default output folder is results/NAME
  std::vector<std::string> models{};
  std::vector<std::string> protocols{"quick", "paper", "best"};  ///< the first is the default
  std::string reference{};  ///< the help for --reference; without it there is no such option
  std::vector<std::string> optimizers{"adam", "lbfgs", "bfgs", "ssbfgs", "ssbroyden", "lm"};
};

struct TrainingOptions {
  std::vector<std::string> models;  ///< empty unless --model is given: the protocol decides
  std::string protocol;
  std::optional<long> epochs;
  std::optional<double> seconds;
  std::optional<std::string> optimizer;
  std::optional<double> s;  ///< of the Gaussian
  std::optional<std::string> init;
  std::uint64_t seed = 0;  ///< the runs use seed, seed + 1, …, seed + seeds − 1
  std::optional<int> seeds;
  int threads = 0;      ///< 0 unless --threads is given
  std::string backend;  ///< "cuda" exactly when nvcc compiled this program, otherwise "cpu"
  std::optional<std::string> precision;  ///< "float" or "double"
  std::string reference;                 ///< an existing file, or empty
  Json own = Json::object();             ///< the example's own choices, which --resume must repeat
  bool resume = false;
  std::string out;  ///< exists and is writable

  /// These options, as the `settings` of results.json.
  Json settings() const;
};

#if defined(__CUDACC__)
constexpr const char* compiled_backend = "cuda";
#else
constexpr const char* compiled_backend = "cpu";
#endif

/// Adds the training options to those already declared on `line`, parses it, and checks the paths.
///
/// An example is built once for each backend, as NAME and NAME-cuda. When --backend names the
/// other, that program replaces this process, so call this before starting MPI.
TrainingOptions parse_training_options(CommandLine& line, const TrainingChoices& choices,
                                       const std::string& backend = compiled_backend);

}  // namespace examples
