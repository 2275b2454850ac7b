// The runs of a training example, and what is made of them: results.json, a table and curves.
// Nothing here depends on the library, so it is compiled once.
#pragma once

#include "figure.hpp"
#include "json.hpp"
#include "results.hpp"

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace examples {

/// One model trained from one seed.
struct Run {
  std::string model;
  std::uint64_t seed = 0;
  Json record;                     ///< its entry in results.json
  Json history = Json::object();   ///< lists along training: "step", "seconds", "rel_l2", each term
  std::vector<double> prediction;  ///< at the test points, one output after another

  double number(const std::string& key) const { return record.at(key).number(); }
};

/// A row of a table in the paper. Its test error is the squared relative one.
struct PaperRow {
  std::string model;
  double train, test, seconds;
};

class Study {
 public:
  void add(Run run) { runs_.push_back(std::move(run)); }

  /// For each model, the run with the median error; of two middle ones, the worse.
  std::vector<const Run*> typical() const;

  /// The median over a model's runs of a number in their records.
  double median(const std::string& model, const std::string& key) const;

  /// Medians over the seeds, beside the paper's figures if there are any.
  void print(const std::string& title, const std::vector<PaperRow>& paper = {}) const;

  /// Each term's loss, and the error, along the typical runs.
  void draw_curves(const std::string& title, const std::string& directory) const;

 private:
  std::vector<const Run*> of(const std::string& model) const;

  std::vector<Run> runs_;
};

/// Adds ".old" to the names of the files MODEL-SEED.safetensors in `directory`.
void set_checkpoints_aside(const std::string& directory, const std::vector<std::string>& models);

/// The part of a saved history up to and including `step`; empty if there is no such file.
Json read_history(const std::string& path, long step);

}  // namespace examples
