#include "study.hpp"

#include "files.hpp"
#include "table.hpp"

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <limits>

namespace examples {
namespace {

/// A run that failed has no error, and counts as the worst.
double rank_of(double value) {
  return std::isnan(value) ? std::numeric_limits<double>::infinity() : value;
}

Values numbers(const Json& list) {
  Values values;
  for (const Json& item : list.items()) values.push_back(item.number());
  return values;
}

}  // namespace

std::vector<const Run*> Study::of(const std::string& model) const {
  std::vector<const Run*> found;
  for (const Run& run : runs_) {
    if (run.model == model) found.push_back(&run);
  }
  return found;
}

std::vector<const Run*> Study::typical() const {
  std::vector<const Run*> chosen;
  for (const Run& run : runs_) {
    std::vector<const Run*> same = of(run.model);
    if (same.front() != &run) continue;
    std::sort(same.begin(), same.end(), [](const Run* a, const Run* b) {
      return rank_of(a->number("rel_l2")) < rank_of(b->number("rel_l2"));
    });
    chosen.push_back(same[same.size() / 2]);
  }
  return chosen;
}

double Study::median(const std::string& model, const std::string& key) const {
  std::vector<double> values;
  for (const Run* run : of(model)) values.push_back(rank_of(run->number(key)));
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

void Study::print(const std::string& title, const std::vector<PaperRow>& paper) const {
  std::vector<std::string> headings{"model",   "seeds", "loss", "rel_l2",
                                    "squared", "least", "most", "seconds"};
  if (!paper.empty()) headings.insert(headings.end(), {"paper: loss", "squared", "GPU seconds"});
  Table table(title, headings);
  for (const Run* run : typical()) {
    const double error = median(run->model, "rel_l2");
    Values squares;
    for (const Run* same : of(run->model))
      squares.push_back(std::pow(rank_of(same->number("rel_l2")), 2));
    const auto [least, most] = std::minmax_element(squares.begin(), squares.end());
    std::vector<Table::Cell> cells{run->model,
                                   of(run->model).size(),
                                   median(run->model, "loss"),
                                   error,
                                   error * error,
                                   *least,
                                   *most,
                                   fixed(median(run->model, "seconds"), 1)};
    for (const PaperRow& row : paper) {
      if (row.model != run->model) continue;
      cells.insert(cells.end(),
                   {scientific(row.train, 2), scientific(row.test, 2), fixed(row.seconds, 0)});
    }
    cells.resize(headings.size(), "-");
    table.add_row(cells);
  }
  table.print();
}

void Study::draw_curves(const std::string& title, const std::string& directory) const {
  const std::vector<const Run*> runs = typical();
  const std::vector<std::string>& keys = runs.front()->history.keys();
  Figure figure("curves", {.title = title, .columns = keys.size() == 6 ? 2 : 0});
  for (const std::string& key : keys) {
    if (key == "step" || key == "seconds") continue;
    const std::string label = key == "rel_l2" ? "relative L2 error" : key + " loss";
    Panel& panel = figure.panel({.x = {"step"}, .y = {.label = label, .log = true}});
    for (const Run* run : runs) {
      panel.line(run->model, numbers(run->history.at("step")), numbers(run->history.at(key)));
    }
  }
  figure.save(directory);
}

void set_checkpoints_aside(const std::string& directory, const std::vector<std::string>& models) {
  for (const auto& entry : std::filesystem::directory_iterator(directory)) {
    const std::string stem = entry.path().stem().string();
    for (const std::string& model : models) {
      const auto seed = model.size() + 1;
      if (entry.path().extension() == ".safetensors" && stem.starts_with(model + "-") &&
          stem.size() > seed && stem.find_first_not_of("0123456789", seed) == std::string::npos) {
        std::filesystem::rename(entry.path(), entry.path().string() + ".old");
      }
    }
  }
}

Json read_history(const std::string& path, long step) {
  Json kept = Json::object();
  if (!std::filesystem::exists(path)) return kept;
  const Json saved = Json::parse(read_file(path));
  const std::vector<Json>& steps = saved.at("step").items();
  for (std::size_t i = 0; i < steps.size() && steps[i].integer() <= step; ++i) {
    for (const std::string& key : saved.keys()) kept[key].push_back(saved.at(key).items().at(i));
  }
  return kept;
}

}  // namespace examples
