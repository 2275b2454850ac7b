#include "figure.hpp"

#include "files.hpp"
#include "panel_script.hpp"
#include "process.hpp"

#include <pinnjet/core/checks.hpp>

#include <algorithm>
#include <cstdio>
#include <iostream>

namespace examples {

using pinnjet::checks::require;
using pinnjet::checks::text;

Panel& Panel::line(std::string label, Values x, Values y, const Style& style) {
  return add({Kind::line, std::move(label), std::move(x), std::move(y), style});
}

Panel& Panel::scatter(std::string label, Values x, Values y, const Style& style) {
  return add({Kind::scatter, std::move(label), std::move(x), std::move(y), style});
}

Panel& Panel::horizontal(std::string label, double y, std::optional<int> colour) {
  series_.push_back({Kind::horizontal, std::move(label), {}, {y}, {.colour = colour}});
  return *this;
}

Panel& Panel::vertical(std::string label, double x, std::optional<int> colour) {
  series_.push_back({Kind::vertical, std::move(label), {x}, {}, {.colour = colour}});
  return *this;
}

Panel& Panel::heat_map(Values x, Values y, Values value, HeatMapOptions options) {
  require(x.size() == value.size() && y.size() == value.size(), "a heat map has ", x.size(), " x, ",
          y.size(), " y and ", value.size(), " values; each point must have all three");
  require(!options_.x.log && !options_.y.log, "a heat map's axes must be linear");
  heat_map_ = HeatMap{std::move(x), std::move(y), std::move(value), std::move(options)};
  return *this;
}

Panel& Panel::add(Series series) {
  require(series.x.size() == series.y.size(), "the series '", series.label, "' has ",
          series.x.size(), " x but ", series.y.size(), " y");
  series_.push_back(std::move(series));
  return *this;
}

Figure::Figure(std::string name, FigureOptions options)
    : name_(std::move(name)), options_(std::move(options)) {
  const auto forbidden = [](unsigned char c) { return c == '/' || c < ' '; };
  require(!name_.empty() && std::none_of(name_.begin(), name_.end(), forbidden),
          "a figure's name is '", name_, "'; it must be a file name, with no control characters");
}

Panel& Figure::panel(PanelOptions options) { return panels_.emplace_back(std::move(options)); }

bool Figure::save(const std::string& directory) const {
  require(!panels_.empty(), "the figure '", name_, "' has no panels");
  prepare_directory(directory);

  const int count = static_cast<int>(panels_.size());
  const int columns = options_.columns > 0 ? options_.columns : count == 4 ? 2 : std::min(count, 3);
  const int rows = (count + columns - 1) / columns;
  const int width = std::max(900, 400 * columns);
  const int row_height = options_.row_height > 0 ? options_.row_height : columns == 1 ? 480 : 340;
  const int height = rows * row_height + (options_.title.empty() ? 0 : 34);
  const double across = 1.0 / columns;
  const double down = 1.0 * row_height / height;

  std::vector<PanelScript> scripts(panels_.begin(), panels_.end());
  int tables = 0;
  for (const PanelScript& script : scripts) tables += script.table_count();
  int saved = 0;
  const auto save_table = [&](const std::string& csv) {
    std::string file = tables == 1 ? name_ + ".csv" : text(name_, "-", ++saved, ".csv");
    write_file(path_in(directory, file), csv);
    return file;
  };

  std::string script =
      text("# Run gnuplot on this file, in this folder, to draw the picture.\n",
           "set encoding utf8\n", "set terminal pngcairo size ", width, ",", height,
           " font \"sans,10\"\n", "set output ", gnuplot_file(name_ + ".png"), "\nset multiplot\n");
  for (int i = 0; i < count; ++i) {
    const int rows_below = rows - 1 - i / columns;
    script += text("\nreset\nset origin ", across * (i % columns), ",", down * rows_below,
                   "\nset size ", across, ",", down, "\n");
    if (i == 0 && !options_.title.empty()) {
      script += text("set label ", gnuplot_string(options_.title), " at screen 0.5, screen ",
                     1 - 19.0 / height, " center font \"sans Bold,12\" noenhanced\n");
    }
    script += scripts[i].write(save_table);
  }
  write_file(path_in(directory, name_ + ".gp"), script + "\nunset multiplot\n");

  const std::string picture = path_in(directory, name_ + ".png");
  std::remove(picture.c_str());  // an earlier run's picture must not pass for this one's
  const std::optional<int> status = run_process({"gnuplot", "./" + name_ + ".gp"}, directory);
  if (status == 0) {
    std::cout << "Drew " << picture << "\n" << std::flush;
    return true;
  }
  std::remove(picture.c_str());
  std::cerr << "Did not draw " << picture << ": gnuplot "
            << (status ? "failed" : "is not installed") << ". Its data and script are saved.\n";
  return false;
}

}  // namespace examples
