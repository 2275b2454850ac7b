// Quadrature on what each shape takes of a box, on the surfaces within it, and on its faces.
//
// In space a box is a stack of plane sections, as in Saye's method. The integral over a section is
// smooth in its place, except where that passes a corner or leaves a circle. Corners that two
// surfaces make with each other are not sought, so the caller checks the divergence theorem.
#pragma once

#include <pinnjet/adaptive/cutting/section.hpp>

#include <algorithm>
#include <map>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// Rules by the shapes on either side, the greater first. The normals point from that to the other.
using Interfaces = std::map<std::pair<int, int>, Rule>;

struct CutRules {
  std::map<int, Rule> volumes;  // by shape
  Interfaces interfaces;
};

/// The axes, from the one along which the surfaces run most nearly to the one that they face.
inline Orders axes_for(const Crossing& crossing, const Bounds& box, Place& facing) {
  facing = {};
  const auto note = [&](const Place& normal) {
    const double length = std::sqrt(geo::inner(normal, normal)) + tiny;
    for (int a = 0; a < max_dimension; ++a)
      facing[a] = std::max(facing[a], std::abs(normal[a]) / length);
  };
  for (const Flat& flat : crossing.flats) note(flat.normal);
  for (const Round& round : crossing.rounds) note(round.normal_at(box.centre()));
  Orders axes{2, 0, 1};
  std::stable_sort(axes.begin(), axes.end(), [&](int a, int b) { return facing[a] < facing[b]; });
  return axes;
}

/// The places along an axis at which the sections of a box change.
struct Stations {
  Numbers ends;
  Numbers roots;  // near which they go as a square root

  Stations(const Surfaces& surfaces, const Crossing& crossing, const Bounds& box, int axis) {
    for (const Round& round : crossing.rounds) {
      if (round.axes[axis]) add(round, box, axis);
    }
    add_corners(surfaces, crossing, box, axis);
    std::erase_if(ends, [&](double x) { return x <= box.lower[axis] || x >= box.upper[axis]; });
    ends.insert(ends.end(), {box.lower[axis], box.upper[axis]});
    std::sort(ends.begin(), ends.end());
    const auto same = [&](double a, double b) { return b - a <= box.slack(axis); };
    ends.erase(std::unique(ends.begin(), ends.end(), same), ends.end());
    // Among very many facets each corner is slight, and a few stations serve.
    constexpr std::size_t most = 6;
    const std::size_t count = ends.size() - 1;
    for (std::size_t k = 1; k <= most && count > most; ++k) ends[k] = ends[k * count / most];
    ends.resize(std::min(count, most) + 1);
  }

 private:
  /// Along each other axis, a point may be on either face or level with the centre.
  void add(const Round& round, const Bounds& box, int axis) {
    for (int choice = 0; choice < 3 * 3; ++choice) {
      double square = round.radius * round.radius;
      bool is_within = true, is_tangent = false;
      for (int k = 1, rest = choice; k < max_dimension; ++k, rest /= 3) {
        const int a = (axis + k) % max_dimension;
        if (!round.axes[a]) continue;
        const double x = std::array{box.lower[a], box.upper[a], round.centre[a]}[rest % 3];
        square -= std::pow(x - round.centre[a], 2);
        is_within = is_within && x >= box.lower[a] && x <= box.upper[a];
        is_tangent = is_tangent || rest % 3 == 2;
      }
      for (const double side : {-1, 1}) {
        if (square <= 0) break;
        if (is_within) ends.push_back(round.centre[axis] + side * std::sqrt(square));
        if (is_tangent) roots.push_back(round.centre[axis] + side * std::sqrt(square));
      }
    }
  }

  /// The points at which three planes meet, be they of flats or of the box.
  void add_corners(const Surfaces& surfaces, const Crossing& crossing, const Bounds& box,
                   int axis) {
    constexpr double lattice = 1e8, parallel = 1e-12;  // points within one step of it are the same
    std::map<Place, std::vector<Place>> planes;
    for (const Flat& flat : crossing.flats) {
      for (const Place& x : flat.corners) {
        Place key{};
        std::size_t faces = 0;
        for (int a = 0; a < max_dimension; ++a) {
          key[a] = std::round(lattice * box.xi(a, x[a]));
          faces +=
              std::min(x[a] - box.lower[a], box.upper[a] - x[a]) <= surfaces.margins[a] ? 1 : 0;
        }
        std::vector<Place>& known = planes[key];
        const auto is_same = [&](const Place& n) {
          return std::abs(geo::inner(n, flat.normal)) > 1 - parallel;
        };
        if (std::none_of(known.begin(), known.end(), is_same)) known.push_back(flat.normal);
        if (known.size() + faces >= 3) ends.push_back(x[axis]);
      }
    }
  }
};

inline void add_to(Interfaces& all, int behind, int ahead, const Place& x, double weight,
                   const Place& normal) {
  all[{std::max(behind, ahead), std::min(behind, ahead)}].add(
      x, weight, moved({}, behind > ahead ? 1 : -1, normal));
}

inline CutRules cut_rules(const Surfaces& surfaces, const Crossing& crossing, const Bounds& box,
                          const Fineness& fineness) {
  CutRules rules;
  Place facing;
  const Orders axes = axes_for(crossing, box, facing);
  const int across = axes[0];
  const auto add_section = [&](double level, double thickness) {
    Bounds rectangle = box;
    rectangle.lower[across] = rectangle.upper[across] = level;
    Section section(surfaces, crossing, rectangle, across, axes[1]);
    section.trace(fineness,
                  [&](int behind, int ahead, const Place& x, double length, const Place& n) {
                    add_to(rules.interfaces, behind, ahead, x,
                           length * thickness / std::hypot(n[axes[1]], n[axes[2]]), n);
                  });
    section.cover(fineness, thickness, [&](const Place& x) {
      const int shape = surfaces.shape_at(x);
      return shape == Surfaces::outside ? nullptr : &rules.volumes[shape];
    });
  };
  if (surfaces.dimension < max_dimension) return add_section(0, 1), rules;
  const Stations stations(surfaces, crossing, box, across);
  // A surface that faces the axis sweeps through the sections that much faster.
  const double pace = 1 / std::max(std::sqrt(std::abs(1 - std::pow(facing[across], 2))), tiny);
  const double width = *std::min_element(fineness.widths.begin(), fineness.widths.end());
  for (std::size_t k = 1; k < stations.ends.size(); ++k) {
    const double from = stations.ends[k - 1], to = stations.ends[k];
    const double share =
        (to - from) * std::max(1 / fineness.widths[across], facing[across] * pace / width);
    for_each_node(from, to, nodes_for_share(fineness.count, share), stations.roots, add_section);
  }
  return rules;
}

/// The rules on a face across `axis`, by the shapes below it and above it. They have no normals.
inline Interfaces face_rules(const Surfaces& surfaces, const Bounds& face, int axis,
                             const Fineness& fineness) {
  Place normal{}, facing;
  normal[axis] = 1;
  const Crossing crossing = surfaces.crossing(face.grown(surfaces.beside({}, normal, 1)));
  const bool is_line = surfaces.dimension < max_dimension;
  const Orders axes = axes_for(crossing, face, facing);
  const int other = axes[0] == axis ? axes[1] : axes[0];
  Interfaces rules;
  const Section section(surfaces, crossing, face, is_line ? 2 : axis, is_line ? axis : other);
  section.cover(fineness, 1, [&](const Place& x) {
    const std::pair sides{surfaces.shape_at(surfaces.beside(x, normal, -1)),
                          surfaces.shape_at(surfaces.beside(x, normal, 1))};
    return std::max(sides.first, sides.second) == Surfaces::outside ? nullptr : &rules[sides];
  });
  return rules;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
