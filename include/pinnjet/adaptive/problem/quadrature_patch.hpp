// A patch of a region as the boxes meet it: its bounds, whether it lies along the axes, and a walk
// that covers it with points as densely as the boxes that it passes through.
#pragma once

#include <pinnjet/adaptive/problem/features.hpp>
#include <pinnjet/geometry/cuts.hpp>

#include <functional>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

inline constexpr int most_walk_nodes = 20;

inline const Quadrature& walk_rule(int count) {
  static const std::vector<Quadrature> rules = [] {
    std::vector<Quadrature> all;
    for (int n = 1; n <= most_walk_nodes; ++n) all.emplace_back(n);
    return all;
  }();
  return rules[std::clamp(count, 1, most_walk_nodes) - 1];
}

class QuadraturePatch {
 public:
  struct Spot {
    Place x{}, normal{};
    bool real = false;  // not cut away
  };

  PINNJET_COLD QuadraturePatch(const geo::Patch& source, int dimension, bool is_facet)
      : source_(source), dimension_(dimension), origin_(at({}).x) {
    for (int k = 0; k < parameters(); ++k) {
      Place u{};
      u[k] = 1;
      steps_[k] = moved(at(u).x, -1, origin_);
      const auto moving = [](double step) { return step != 0; };
      axes_[k] = static_cast<int>(std::find_if(steps_[k].begin(), steps_[k].end(), moving) -
                                  steps_[k].begin());
      aligned_ = aligned_ && std::count_if(steps_[k].begin(), steps_[k].end(), moving) == 1;
    }
    // Some hundred points find its bounds. The facets of a mesh are many, and flat.
    const int side = is_facet ? 3 : std::array{9, 65, 17, 9}[parameters()];
    std::vector<std::pair<Place, Place>> pairs;
    lattice(unit_cube(), side, [&](const Place& u) {
      const Spot spot = at(u);
      bounds_.include(spot.x);
      for (int a = 0; a < dimension; ++a) facing_[a] = facing_[a] || spot.normal[a] != 0;
      pairs.emplace_back(u, spot.x);
    });
    for (auto [u, x] : pairs) {
      for (int k = 0; k < parameters(); ++k) x = moved(x, -u[k], steps_[k]);
      for (int a = 0; a < dimension; ++a) {
        aligned_ = aligned_ && std::abs(x[a] - origin_[a]) <= 4 * bounds_.slack(a);
      }
    }
  }

  Spot at(const Place& u) const {
    Spot spot;
    spot.real = (*source_.map)(u.data(), spot.x.data(), spot.normal.data());
    return spot;
  }

  const geo::Patch& source() const { return source_; }
  int parameters() const { return source_.parameters; }
  bool is_whole() const { return source_.is_box; }

  /// Whether it is a box or a face of one, before any cut.
  bool is_aligned() const { return aligned_; }

  /// Exact if it is aligned, and otherwise those of a lattice on it.
  const Bounds& bounds() const { return bounds_; }

  /// Whether its normal anywhere has a part along `axis`.
  bool faces(int axis) const { return facing_[axis]; }

  /// The point of an aligned patch at `x`.
  Spot find(const Place& x) const {
    Place u{};
    for (int k = 0; k < parameters(); ++k) {
      u[k] = std::clamp((x[axes_[k]] - origin_[axes_[k]]) / steps_[k][axes_[k]], 0.0, 1.0);
    }
    return at(u);
  }

  /// Of an aligned patch, where a cut ends it along a line across an axis: pairs of the axis and
  /// the coordinate.
  PINNJET_COLD std::vector<std::pair<int, double>> edges() const {
    constexpr int lines = 16, steps = 256;
    constexpr double off_centre = 0.37;  // so that no line runs along an edge by chance
    std::vector<std::pair<int, double>> found;
    for (int k = 0; aligned_ && !is_whole() && k < parameters(); ++k) {
      Numbers seen;
      for (int line = 0; line < (parameters() == 1 ? 1 : lines); ++line) {
        Place u;
        u.fill((line + off_centre) / lines);
        for (const double end :
             geo::cuts_along([&](double s) { return u[k] = s, at(u).real; }, steps)) {
          u[k] = end;
          const double x = at(u).x[axes_[k]];
          const auto same = [&](double y) {
            return std::abs(x - y) <= 4 * bounds_.slack(axes_[k]);
          };
          // A round hole ends at one place on at most two lines.
          if (std::count_if(seen.begin(), seen.end(), same) == (parameters() == 1 ? 0 : 2)) {
            found.emplace_back(axes_[k], x);
          }
          seen.push_back(x);
        }
      }
    }
    return found;
  }

  struct Walk {
    /// The least widths of the boxes that touch some bounds; none if no box does.
    std::function<std::optional<Place>(const Bounds&)> widths;
    double density;  // points across a box
    int sharpening;  // how often a piece that a cut crosses is halved further
    std::function<void(const Spot&, double measure)> visit;
  };

  void walk(const Walk& how) const {
    if (parts_.empty()) walk(how, unit_cube(), how.sharpening);
    for (const Bounds& part : parts_) walk(how, part, how.sharpening);
  }

  /// From now on a walk has points on each leaf of this partition of the parameters.
  void divide(const Partition& partition) {
    partition.touching(unit_cube(),
                       [&](int leaf) { parts_.push_back(partition.nodes[leaf].bounds); });
  }

 private:
  Bounds unit_cube() const {
    Bounds cube{{}, {}};
    std::fill_n(cube.upper.begin(), parameters(), 1.0);
    return cube;
  }

  /// The first parameter runs fastest.
  void lattice(const Bounds& cube, int side, const std::function<void(const Place&)>& visit) const {
    for (int n = 0; n < std::pow(side, parameters()); ++n)
      visit(cube.lattice_point(n, side, parameters()));
  }

  /// Halves a piece of the parameters until its image is within half a box, and then covers it.
  void walk(const Walk& how, const Bounds& cube, int sharpening) const {
    constexpr double open_arc = 0.25, straight = 1e-20, narrowest = 1e-14;
    std::vector<Spot> spots;
    lattice(cube, 3, [&](const Place& u) { spots.push_back(at(u)); });
    Bounds image;
    Place bulge{};
    std::array<Place, max_dimension> lengths{};
    bool mixed = false;
    for (int n = 0; n < std::ssize(spots); ++n) {
      image.include(spots[n].x);
      mixed = mixed || spots[n].real != spots[0].real;
      for (int k = 0, step = 1; k < parameters(); ++k, step *= 3) {
        if (n / step % 3 != 1) continue;
        for (int a = 0; a < dimension_; ++a) {
          const double back = spots[n].x[a] - spots[n - step].x[a];
          const double on = spots[n + step].x[a] - spots[n].x[a];
          lengths[k][a] = std::max(lengths[k][a], std::abs(back) + std::abs(on));
          bulge[a] = std::max(bulge[a], std::abs(on - back));
        }
      }
    }
    const auto widths = how.widths(image.grown(bulge));
    int longest = -1;
    Place spans{};  // in boxes
    for (int k = 0; k < parameters(); ++k) {
      for (int a = 0; widths && a < dimension_; ++a) {
        spans[k] = std::max(spans[k], lengths[k][a] / (*widths)[a]);
      }
      // Three points say nothing of a closed curve.
      if (!aligned_ && cube.width(k) > open_arc &&
          dot(bulge.data(), bulge.data(), 3) >
              straight * dot(lengths[k].data(), lengths[k].data(), 3)) {
        spans[k] = std::max(spans[k], 1.0);
      }
      if (longest < 0 || spans[k] > spans[longest]) longest = k;
    }
    const bool coarse = longest >= 0 && spans[longest] > 0.5 && cube.width(longest) > narrowest;
    if (coarse || (widths && mixed && sharpening > 0)) {
      for (const int side : {0, 1}) {
        walk(how, Tile{cube}.half(longest, side).bounds, sharpening - (coarse ? 0 : 1));
      }
    } else if (widths) {
      cover(how, cube, spans);
    }
  }

  void cover(const Walk& how, const Bounds& cube, const Place& spans) const {
    std::array<const Quadrature*, max_dimension> rules{};
    int all = 1;
    for (int k = 0; k < parameters(); ++k) {
      rules[k] = &walk_rule(static_cast<int>(how.density * spans[k]) + 2);
      all *= rules[k]->size();
    }
    for (int n = 0; n < all; ++n) {
      Place u{};
      double measure = source_.extent;
      for (int k = 0, rest = n; k < parameters(); rest /= rules[k++]->size()) {
        u[k] = cube.at(k, rules[k]->nodes[rest % rules[k]->size()]);
        measure *= cube.width(k) * rules[k]->weights[rest % rules[k]->size()];
      }
      if (const Spot spot = at(u); spot.real) how.visit(spot, measure);
    }
  }

  geo::Patch source_;
  int dimension_;
  Place origin_;
  std::array<Place, max_dimension> steps_{};  // of x, for each parameter from 0 to 1
  std::array<int, max_dimension> axes_{};
  std::array<bool, max_dimension> facing_{};
  bool aligned_ = true;
  Bounds bounds_;
  std::vector<Bounds> parts_;
};

PINNJET_COLD inline std::vector<QuadraturePatch> patches_of(const std::vector<geo::Patch>& sources,
                                                            int dimension) {
  std::vector<QuadraturePatch> patches;
  for (const geo::Patch& source : sources) {
    constexpr std::size_t many = 64;
    const std::vector<geo::Patch> pieces = geo::smooth_pieces(source);
    for (const geo::Patch& piece : pieces)
      patches.emplace_back(piece, dimension, pieces.size() > many);
  }
  return patches;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
