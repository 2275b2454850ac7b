// One panel of a figure, as CSV tables and the gnuplot commands that draw them.
#pragma once

#include "figure.hpp"
#include "raster.hpp"

#include <functional>
#include <string>
#include <vector>

namespace examples {

/// A string literal that gnuplot reads as `text`, with no command or macro substituted in it.
std::string gnuplot_string(const std::string& text);
/// The same for a file in the script's folder.
std::string gnuplot_file(const std::string& name);

class PanelScript {
 public:
  /// Saves a CSV table and returns its file's name.
  using SaveTable = std::function<std::string(const std::string&)>;

  explicit PanelScript(const Panel& panel);

  int table_count() const;

  /// Saves the tables and returns the commands.
  std::string write(const SaveTable& save) const;

  /// The visible part of an axis.
  struct Range {
    double min = 0, max = 1;
    bool log = false;
  };

 private:
  bool has_curves() const;
  Legend free_corner() const;
  std::string frame() const;
  void add_heat_map(const SaveTable& save, std::string& setup,
                    std::vector<std::string>& plots) const;
  void add_series(const SaveTable& save, std::string& setup, std::vector<std::string>& plots) const;

  const Panel* panel_;
  Raster raster_;
  Range x_, y_;
};

}  // namespace examples
