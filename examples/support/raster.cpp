#include "raster.hpp"

#include <pinnjet/core/checks.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

namespace examples {
namespace {

using pinnjet::checks::require;

constexpr double blank = std::numeric_limits<double>::quiet_NaN();

/// `count` evenly spaced positions.
struct Ruler {
  double first, last;
  std::size_t count;

  double step() const { return (last - first) / static_cast<double>(count - 1); }
  double at(std::size_t i) const { return first + step() * static_cast<double>(i); }
  std::size_t nearest(double position) const { return std::lround((position - first) / step()); }
};

/// The samples' extent along one axis, and whether they all lie on evenly spaced lines across it.
std::pair<Ruler, bool> measure(const std::vector<Sample>& samples, double Sample::*axis) {
  std::vector<double> positions;
  positions.reserve(samples.size());
  for (const Sample& sample : samples) positions.push_back(sample.*axis);
  std::sort(positions.begin(), positions.end());
  const double span = positions.back() - positions.front();
  require(span > 0, "a heat map's points all lie on one line; they must cover an area");
  const auto same = [&](double a, double b) { return b - a < 1e-5 * span; };
  positions.erase(std::unique(positions.begin(), positions.end(), same), positions.end());

  const Ruler ruler{positions.front(), positions.back(), positions.size()};
  bool even = true;
  for (std::size_t i = 0; i < ruler.count; ++i) {
    even = even && std::abs(positions[i] - ruler.at(i)) < 0.05 * ruler.step();
  }
  return {ruler, even};
}

std::vector<Sample> blank_grid(const Ruler& x, const Ruler& y) {
  std::vector<Sample> pixels;
  for (std::size_t j = 0; j < y.count; ++j) {
    for (std::size_t i = 0; i < x.count; ++i) pixels.push_back({x.at(i), y.at(j), blank});
  }
  return pixels;
}

/// Moving least squares over the nearest samples, with the bounding box scaled to a unit square.
class Interpolant {
 public:
  Interpolant(std::vector<Sample> samples, const Ruler& x, const Ruler& y)
      : samples_(std::move(samples)), width_(x.last - x.first), height_(y.last - y.first) {
    std::sort(samples_.begin(), samples_.end(), [](auto& a, auto& b) { return a.x < b.x; });
    for (const Sample& s : samples_) reach_.push_back(neighbours(s.x, s.y).back().distance2);
  }

  double operator()(double x, double y, bool known_inside) const {
    const std::vector<Neighbour> near = neighbours(x, y);
    const bool close = near.front().distance2 <= 0.6 * reach_[near.front().index];
    return known_inside || (close && surround(near)) ? fit(near) : blank;
  }

 private:
  struct Neighbour {
    double dx, dy, distance2;
    std::size_t index;
  };

  /// The 16 nearest, in order, by sweeping outwards in x until no nearer one can follow.
  std::vector<Neighbour> neighbours(double x, double y) const {
    constexpr std::size_t wanted = 16;
    std::vector<Neighbour> near;
    const auto visit = [&](std::size_t i) {
      const double dx = (samples_[i].x - x) / width_;
      const double dy = (samples_[i].y - y) / height_;
      const double distance2 = dx * dx + dy * dy;
      if (near.size() == wanted) {
        if (distance2 >= near.back().distance2) return dx * dx < near.back().distance2;
        near.pop_back();
      }
      const auto nearer = [&](const Neighbour& n) { return n.distance2 <= distance2; };
      near.insert(std::partition_point(near.begin(), near.end(), nearer), {dx, dy, distance2, i});
      return true;
    };
    const auto on_left = [&](const Sample& sample) { return sample.x < x; };
    auto right = static_cast<std::size_t>(
        std::partition_point(samples_.begin(), samples_.end(), on_left) - samples_.begin());
    for (std::size_t left = right; left > 0 || right < samples_.size();) {
      if (left > 0 && !visit(--left)) left = 0;
      if (right < samples_.size() && !visit(right++)) right = samples_.size();
    }
    return near;
  }

  /// Whether the point is in its neighbours' convex hull: no half-plane through it holds them all.
  static bool surround(const std::vector<Neighbour>& near) {
    return std::none_of(near.begin(), near.end(), [&](const Neighbour& edge) {
      return std::all_of(near.begin(), near.end(), [&](const Neighbour& n) {
        return &n == &edge || edge.dx * n.dy - edge.dy * n.dx > 0;
      });
    });
  }

  /// A weighted plane through the neighbours, kept within their values. The weights (R/d − 1)²
  /// of Franke and Little make it continuous, and exact at the samples.
  double fit(const std::vector<Neighbour>& near) const {
    const double radius = 1.001 * std::sqrt(near.back().distance2);
    double w = 0, x = 0, y = 0, v = 0, xx = 0, xy = 0, yy = 0, xv = 0, yv = 0;
    double least = samples_[near[0].index].value, most = least;
    if (near[0].distance2 <= 1e-8 * radius * radius) return least;
    for (const auto& [dx, dy, distance2, index] : near) {
      const double value = samples_[index].value;
      const double weight = std::pow(radius / std::sqrt(distance2) - 1, 2);
      w += weight, x += weight * dx, y += weight * dy, v += weight * value;
      xx += weight * dx * dx, xy += weight * dx * dy, yy += weight * dy * dy;
      xv += weight * dx * value, yv += weight * dy * value;
      least = std::min(least, value), most = std::max(most, value);
    }
    // Moments about the weighted mean; the ridge settles neighbours that lie on one line.
    const double ridge = 1e-4 * (xx + yy);
    xx += ridge - x * x / w, yy += ridge - y * y / w, xy -= x * y / w;
    xv -= x * v / w, yv -= y * v / w;
    const double determinant = xx * yy - xy * xy;
    const double slope_x = (yy * xv - xy * yv) / determinant;
    const double slope_y = (xx * yv - xy * xv) / determinant;
    return std::clamp((v - slope_x * x - slope_y * y) / w, least, most);
  }

  std::vector<Sample> samples_;  ///< sorted by x
  std::vector<double> reach_;    ///< each sample's squared distance to its last neighbour
  double width_, height_;
};

}  // namespace

Raster rasterise(std::vector<Sample> samples, const std::function<bool(double, double)>& inside) {
  require(!samples.empty(), "a heat map has no points");
  for (const Sample& s : samples) {
    require(std::isfinite(s.x) && std::isfinite(s.y), "a heat map has the point (", s.x, ", ", s.y,
            "); its coordinates must be finite");
  }
  auto [x, even_x] = measure(samples, &Sample::x);
  auto [y, even_y] = measure(samples, &Sample::y);

  if (even_x && even_y && x.count * y.count <= 4 * samples.size()) {
    std::vector<Sample> pixels = blank_grid(x, y);
    for (const Sample& s : samples) {
      if (inside && !inside(s.x, s.y)) continue;
      pixels[y.nearest(s.y) * x.count + x.nearest(s.x)].value = s.value;
    }
    return {std::move(pixels), false};
  }

  const Interpolant interpolant(std::move(samples), x, y);
  const auto centres = [](const Ruler& extent) {
    constexpr std::size_t resolution = 240;
    const double half = (extent.last - extent.first) / (2 * resolution);
    return Ruler{extent.first + half, extent.last - half, resolution};
  };
  std::vector<Sample> pixels = blank_grid(centres(x), centres(y));
  for (Sample& p : pixels) {
    if (!inside || inside(p.x, p.y)) p.value = interpolant(p.x, p.y, inside != nullptr);
  }
  return {std::move(pixels), true};
}

}  // namespace examples
