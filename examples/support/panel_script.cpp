#include "panel_script.hpp"

#include <pinnjet/core/checks.hpp>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <limits>

namespace examples {
namespace {

using pinnjet::checks::text;
using Range = PanelScript::Range;

// Okabe and Ito's colours, which stay apart under colour blindness, with a darker yellow.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7",
                             "#e69f00", "#56b4e9", "#999933", "#000000"};
constexpr std::array markers{7, 5, 9, 13, 11, 6, 4, 8};
constexpr const char* viridis =
    "0 '#440154', 1 '#46327e', 2 '#365c8d', 3 '#277f8e', 4 '#1fa187', 5 '#4ac16d', "
    "6 '#a0da39', 7 '#fde725'";
constexpr const char* blue_white_red =
    "0 '#2166ac', 1 '#67a9cf', 2 '#d1e5f0', 3 '#f7f7f7', 4 '#fddbc7', 5 '#ef8a62', 6 '#b2182b'";

/// The shortest text that reads back as the same double.
std::string exact(double value) {
  if (!std::isfinite(value)) return std::isnan(value) ? "NaN" : value > 0 ? "Inf" : "-Inf";
  std::array<char, 32> buffer{};
  return {buffer.data(), std::to_chars(buffer.data(), buffer.data() + buffer.size(), value).ptr};
}

/// A number in a command. gnuplot would read a long run of digits as an overflowing integer.
std::string real(double value) {
  const std::string digits = exact(value);
  return digits.find_first_of(".e") == std::string::npos ? digits + ".0" : digits;
}

/// Columns under a one-line header. A short column ends in empty cells.
class Csv {
 public:
  /// Returns the column's number, from 1.
  std::size_t add(const std::string& heading, const Values& values) {
    // A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
    header_ += columns_.empty() ? "\"" : ",\"";
    if (heading.find_first_of("=+-@") == 0) header_ += '\'';
    for (const char c : heading) {
      if (c == '"') header_ += '"';
      header_ += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
    header_ += '"';
    columns_.push_back(values);
    return columns_.size();
  }

  std::string text() const {
    std::size_t rows = 0;
    for (const Values& column : columns_) rows = std::max(rows, column.size());
    std::string result = header_ + "\n";
    for (std::size_t i = 0; i < rows; ++i) {
      for (const Values& column : columns_) {
        if (i < column.size()) result += exact(column[i]);
        result += &column == &columns_.back() ? '\n' : ',';
      }
    }
    return result;
  }

 private:
  std::string header_;
  std::vector<Values> columns_;
};

std::string or_else(const std::string& label, const char* fallback) {
  return label.empty() ? fallback : label;
}

bool can_show(double value, bool log) { return std::isfinite(value) && (!log || value > 0); }

Values column(const std::vector<Sample>& samples, double Sample::*member) {
  Values values;
  for (const Sample& sample : samples) values.push_back(sample.*member);
  return values;
}

/// Covers `values`, with a `margin` at each free end as a fraction of the span. Never empty.
Range cover(const Values& values, const Axis& axis, double margin) {
  const auto scaled = [&](double v) { return axis.log ? std::log10(v) : v; };
  const auto unscaled = [&](double v) { return axis.log ? std::pow(10.0, v) : v; };
  for (const auto& end : {axis.min, axis.max}) {
    pinnjet::checks::require(!end || can_show(*end, axis.log), "the axis '", axis.label,
                             "' cannot end at ", end.value_or(0));
  }
  double low = std::numeric_limits<double>::infinity();
  double high = -low;
  for (const double value : values) {
    if (!can_show(value, axis.log)) continue;
    low = std::min(low, scaled(value));
    high = std::max(high, scaled(value));
  }
  if (low > high) low = high = 0;
  if (axis.min) low = scaled(*axis.min);
  if (axis.max) high = scaled(*axis.max);
  double room = margin * (high - low);
  if (high - low <= 1e-12 * std::abs(high)) {
    low = high = axis.min ? low : high;
    room = axis.log || low == 0 ? 1 : 0.1 * std::abs(low);
  }
  return {axis.min.value_or(unscaled(low - room)), axis.max.value_or(unscaled(high + room)),
          axis.log};
}

/// Sets up the axis that gnuplot calls `name`, with ticks few enough not to touch.
std::string axis_commands(const char* name, const std::string& label, const Range& range) {
  std::string commands = text("set ", name, "label ", gnuplot_string(label), " noenhanced\n");
  const double decades = range.log ? std::log10(range.max / range.min) : 0;
  if (range.log) commands += text("set logscale ", name, "\n");
  if (decades >= 1.5) {
    commands += text("set format ", name, " '10^{%T}'\nset ", name, "tics ",
                     real(std::pow(10.0, std::floor(std::log10(range.min)))),
                     ", ",  // or gnuplot starts anywhere
                     real(std::pow(10.0, std::ceil(decades / 8))), "\n");
    if (decades > 8) commands += text("unset m", name, "tics\n");
  } else {
    const double least = std::abs(range.max - range.min) / 6.5;
    const double unit = std::pow(10.0, std::floor(std::log10(least)));
    const double step = unit * (least <= 2 * unit ? 2 : least <= 5 * unit ? 5 : 10);
    std::string ticks;
    for (double i = std::ceil(std::min(range.min, range.max) / step - 1e-9), count = 0; count < 8;
         ++i, ++count) {
      if (can_show(i * step, range.log)) ticks += (ticks.empty() ? "" : ", ") + real(i * step + 0);
    }
    commands += text("set format ", name, " '%g'\nset ", name, "tics (", ticks, ")\n");
  }
  return commands + text("set ", name, "range [", real(range.min), ":", real(range.max), "]\n");
}

/// Where `value` lies in `range`, from 0 to 1.
double fraction(const Range& range, double value) {
  return range.log ? std::log(value / range.min) / std::log(range.max / range.min)
                   : (value - range.min) / (range.max - range.min);
}

}  // namespace

std::string gnuplot_string(const std::string& text) {
  std::string literal = "\"";
  for (const char c : text) {
    switch (c) {
      case '"':
        literal += "\\\"";
        break;
      case '\\':
        literal += "\\134";
        break;
      case '`':
        literal += "\\140";
        break;
      case '@':
        literal += "\\100";
        break;
      case '\n':
        literal += "\\n";
        break;
      default:
        literal += static_cast<unsigned char>(c) < ' ' ? ' ' : c;
    }
  }
  return literal + '"';
}

// Without the "./", a name that starts with < or | would be run as a command.
std::string gnuplot_file(const std::string& name) { return gnuplot_string("./" + name); }

PanelScript::PanelScript(const Panel& panel) : panel_(&panel) {
  Values x, y;
  bool has_markers = false;
  if (const auto& map = panel.heat_map_) {
    std::vector<Sample> samples(map->x.size());
    for (std::size_t i = 0; i < samples.size(); ++i) {
      samples[i] = {map->x[i], map->y[i], map->value[i]};
    }
    raster_ = rasterise(std::move(samples), map->options.inside);
    x = map->x;
    y = map->y;
  }
  for (const Panel::Series& series : panel.series_) {
    x.insert(x.end(), series.x.begin(), series.x.end());
    y.insert(y.end(), series.y.begin(), series.y.end());
    has_markers = has_markers || series.kind != Panel::Kind::line || series.style.markers;
  }
  x_ = cover(x, panel.options_.x, panel.heat_map_ || !has_markers ? 0 : 0.03);
  y_ = cover(y, panel.options_.y, panel.heat_map_ ? 0 : 0.05);
}

bool PanelScript::has_curves() const {
  return std::any_of(panel_->series_.begin(), panel_->series_.end(),
                     [](const auto& series) { return !series.x.empty() && !series.y.empty(); });
}

int PanelScript::table_count() const {
  return (has_curves() ? 1 : 0) + (panel_->heat_map_ ? 1 : 0) + (raster_.interpolated ? 1 : 0);
}

Legend PanelScript::free_corner() const {
  // The legend's size as a fraction of a small panel, roughly.
  double width = 0, height = 0.04;
  for (const Panel::Series& series : panel_->series_) {
    if (series.label.empty()) continue;
    width = std::max(width, 0.16 + 0.02 * static_cast<double>(series.label.size()));
    height += 0.055;
  }
  std::array<bool, 4> taken{};  // in the order of Legend
  const auto occupy = [&](double x, double y) {
    if (!(x >= 0 && x <= 1 && y >= 0 && y <= 1)) return;
    for (std::size_t corner = 0; corner < taken.size(); ++corner) {
      taken[corner] |= (corner % 2 == 0 ? 1 - x : x) < width && (corner < 2 ? 1 - y : y) < height;
    }
  };
  for (const Panel::Series& series : panel_->series_) {
    for (std::size_t i = 0; i < std::min(series.x.size(), series.y.size()); ++i) {
      const std::size_t from = series.kind == Panel::Kind::line && i > 0 ? i - 1 : i;
      for (const double t : {0.2, 0.4, 0.6, 0.8, 1.0}) {
        occupy(std::lerp(fraction(x_, series.x[from]), fraction(x_, series.x[i]), t),
               std::lerp(fraction(y_, series.y[from]), fraction(y_, series.y[i]), t));
      }
    }
  }
  return static_cast<Legend>(std::find(taken.begin(), taken.end(), false) - taken.begin());
}

std::string PanelScript::frame() const {
  constexpr std::array places{"top right", "top left", "bottom right", "bottom left", "below"};
  const PanelOptions& options = panel_->options_;
  std::string commands = "set datafile separator comma\nset border lc '#606060'\n";
  commands += "set tics out nomirror scale 0.6,0.3 textcolor '#202020'\n";
  commands += text("set title ", gnuplot_string(options.title), " noenhanced offset 0,-0.5\n");
  commands += axis_commands("x", options.x.label, x_) + axis_commands("y", options.y.label, y_);
  if (!panel_->heat_map_) commands += "set grid back lt 1 lc '#e6e6e6'\nset rmargin 3.5\n";
  if (options.equal_scales) commands += "set size ratio -1\n";
  const Legend legend = options.legend.value_or(free_corner());
  if (legend == Legend::none) return commands + "unset key\n";
  return commands + text("set key ", places.at(static_cast<std::size_t>(legend)),
                         " Left reverse samplen 2 font ',9' noenhanced",
                         legend == Legend::below ? "\n" : " opaque\n");
}

void PanelScript::add_heat_map(const SaveTable& save, std::string& setup,
                               std::vector<std::string>& plots) const {
  const Panel::HeatMap& map = *panel_->heat_map_;
  const HeatMapOptions& options = map.options;
  const auto save_points = [&](const Values& x, const Values& y, const Values& value) {
    Csv csv;
    csv.add(or_else(panel_->options_.x.label, "x"), x);
    csv.add(or_else(panel_->options_.y.label, "y"), y);
    csv.add(or_else(options.label, "value"), value);
    return save(csv.text());
  };
  if (raster_.interpolated) {
    setup += text("# The pixels are interpolated from ",
                  gnuplot_file(save_points(map.x, map.y, map.value)), ".\n");
  }
  const std::vector<Sample>& pixels = raster_.pixels;
  const std::string file = save_points(column(pixels, &Sample::x), column(pixels, &Sample::y),
                                       column(pixels, &Sample::value));

  Values shown = map.value;
  if (options.diverging) {
    for (const double value : map.value) shown.push_back(-value);
  }
  const Range range = cover(shown, {options.label, options.log, options.min, options.max}, 0);
  setup += axis_commands("cb", options.label, range);
  setup += text("set palette defined (", options.diverging ? blue_white_red : viridis, ")\n");
  // An exact zero has no logarithm, and gets the lowest colour.
  const std::string value = options.log ? text("($3 <= 0 ? ", real(range.min), " : $3)") : "($3)";
  plots.push_back(text(gnuplot_file(file), " skip 1 using 1:2:", value, " with image notitle"));
}

void PanelScript::add_series(const SaveTable& save, std::string& setup,
                             std::vector<std::string>& plots) const {
  using Kind = Panel::Kind;
  Csv csv;
  const Values* last_x = nullptr;
  std::size_t x_column = 0;
  std::size_t next_colour = 0;
  for (const auto& [kind, label, x, y, style] : panel_->series_) {
    const bool rule = kind == Kind::horizontal || kind == Kind::vertical;
    const std::size_t colour = style.colour ? *style.colour : rule ? 0 : next_colour++;
    const std::string pen =
        text(" lc '", rule && !style.colour ? "#606060" : colours[colour % colours.size()], "' lw ",
             (rule ? 1.2 : 1.8) * style.size, rule || style.dashed ? " dt (8,6)" : "");
    const std::string title = " title " + gnuplot_string(label);
    if (rule) {
      const bool level = kind == Kind::horizontal;
      const double at = level ? fraction(y_, y[0]) : fraction(x_, x[0]);
      if (!(at >= 0 && at <= 1)) continue;
      setup += level ? text("set arrow from graph 0,", at, " to graph 1,", at)
                     : text("set arrow from graph ", at, ",0 to graph ", at, ",1");
      setup += " nohead front" + pen + "\n";
      if (!label.empty()) plots.push_back(text("keyentry with lines", pen, title));
      continue;
    }
    if (x.empty()) continue;
    if (last_x == nullptr || *last_x != x) {
      x_column = csv.add(or_else(panel_->options_.x.label, "x"), x);
      last_x = &x;
    }
    const std::size_t y_column =
        csv.add(label.empty() ? or_else(panel_->options_.y.label, "y") : label, y);
    const std::string marker = text(" pt ", markers[colour % markers.size()], " ps ",
                                    (x.size() > 200 ? 0.35 : 0.8) * style.size);
    const std::string look = kind == Kind::scatter ? "points" + marker
                             : style.markers       ? "linespoints" + marker
                                                   : "lines";
    plots.push_back(text("data skip 1 using ", x_column, ":", y_column, " with ", look,
                         kind == Kind::scatter ? pen.substr(0, pen.find(" lw")) : pen, title));
  }
  if (has_curves()) setup += text("data = ", gnuplot_file(save(csv.text())), "\n");
}

std::string PanelScript::write(const SaveTable& save) const {
  std::string commands = frame();
  std::vector<std::string> plots;
  if (panel_->heat_map_) add_heat_map(save, commands, plots);
  add_series(save, commands, plots);
  commands += "plot NaN notitle";  // gnuplot needs something to plot, even in an empty panel
  for (const std::string& plot : plots) commands += ", \\\n  " + plot;
  return commands + "\n";
}

}  // namespace examples
