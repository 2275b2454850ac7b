// Figures, each saved as CSV data, a gnuplot script and the PNG that the script draws.
//
//   Figure figure("solution", {.title = "Burgers", .columns = 2});
//   figure.panel({.x = {"t"}, .y = {"x"}}).heat_map(t, x, u, {.label = "u", .diverging = true});
//   figure.panel({.x = {"step"}, .y = {.label = "loss", .log = true}})
//       .line("Adam", steps, losses)
//       .horizontal("paper", 1e-3);
//   figure.save(directory);
//
// All text is drawn as written, with no markup: use Unicode for λ₁ or x².
#pragma once

#include <concepts>
#include <cstddef>
#include <deque>
#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

namespace examples {

/// Numbers copied from a standard container, or from an Eigen vector or expression.
struct Values : std::vector<double> {
  Values() = default;
  Values(std::initializer_list<double> values) : std::vector<double>(values) {}

  template <class Source>
  requires requires(const Source& source) { source.size(); }
  Values(const Source& source) {
    for (decltype(source.size()) i = 0; i < source.size(); ++i) {
      if constexpr (std::invocable<const Source&, decltype(i)>) {
        push_back(static_cast<double>(source(i)));
      } else {
        push_back(static_cast<double>(source[i]));
      }
    }
  }
};

/// An end that is not given follows the data. Values that a log axis cannot show are left out.
struct Axis {
  std::string label{};
  bool log = false;
  std::optional<double> min{};
  std::optional<double> max{};
};

enum class Legend { top_right, top_left, bottom_right, bottom_left, below, none };

struct PanelOptions {
  std::string title{};
  Axis x{};
  Axis y{};
  std::optional<Legend> legend{};  ///< by default a free corner, or else below
  bool equal_scales = false;       ///< circles stay round
};

struct Style {
  std::optional<int> colour{};  ///< 0 to 7, where 7 is black; by default the next one
  bool dashed = false;
  bool markers = false;  ///< marks a line's points
  double size = 1;       ///< scales the line's width and the markers
};

struct HeatMapOptions {
  std::string label{};  ///< of the colour bar
  bool log = false;
  bool diverging = false;  ///< blue, white, red, centred on zero
  std::optional<double> min{};
  std::optional<double> max{};
  /// The domain, for sharp holes between scattered points. By default the points outline it.
  std::function<bool(double, double)> inside{};
};

/// One pair of axes. A series with an empty label is not in the legend.
class Panel {
 public:
  explicit Panel(PanelOptions options) : options_(std::move(options)) {}

  Panel& line(std::string label, Values x, Values y, const Style& style = {});
  Panel& scatter(std::string label, Values x, Values y, const Style& style = {});

  /// Dashed reference lines across the panel, grey unless a colour is given.
  Panel& horizontal(std::string label, double y, std::optional<int> colour = {});
  Panel& vertical(std::string label, double x, std::optional<int> colour = {});

  /// Colours under the series, from one `value` for each point (x, y), in any order. Points of a
  /// regular grid are drawn as they are, with missing or NaN ones blank. Others are interpolated.
  Panel& heat_map(Values x, Values y, Values value, HeatMapOptions options = {});

 private:
  friend class PanelScript;

  enum class Kind { line, scatter, horizontal, vertical };
  struct Series {
    Kind kind;
    std::string label;
    Values x, y;
    Style style;
  };
  struct HeatMap {
    Values x, y, value;
    HeatMapOptions options;
  };

  Panel& add(Series series);

  PanelOptions options_;
  std::vector<Series> series_;
  std::optional<HeatMap> heat_map_;
};

struct FigureOptions {
  std::string title{};
  int columns = 0;     ///< panels in a row; by default up to three
  int row_height = 0;  ///< in pixels; by default it suits the panels' width
};

class Figure {
 public:
  /// `name` is the stem of the figure's files.
  explicit Figure(std::string name, FigureOptions options = {});

  /// Adds a panel after the others. The reference lasts as long as the figure.
  Panel& panel(PanelOptions options = {});

  /// Writes NAME.csv (or NAME-1.csv, NAME-2.csv, …) and NAME.gp, has gnuplot draw NAME.png, and
  /// prints where that is. If gnuplot is missing or fails, says so and returns false.
  bool save(const std::string& directory) const;

 private:
  std::string name_;
  FigureOptions options_;
  std::deque<Panel> panels_;
};

}  // namespace examples
