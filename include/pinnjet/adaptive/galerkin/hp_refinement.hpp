// Which elements to refine, and whether by degree or by size.
//
// The square of the L2 error is the residual tested with the adjoint solution z. By Galerkin's
// orthogonality only what the modes miss of u and of z counts, so an element's part is about the
// product of the energies in their last two degrees. Where those fall fast the degree is raised.
// Where they do not, the tile is cut, and near the singular end if their signs point to one.
#pragma once

#include <pinnjet/adaptive/galerkin/assembly.hpp>

#include <algorithm>
#include <numeric>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

struct HpIndicator {
  double lesser = 0;      // its part of the squared error with two degrees fewer
  Place parts{};          // of what is left of that with all of them, by axis
  Place decay{};          // the factor on the coefficients over two degrees
  Place lean{};           // from −1 to 1: the end of each axis at which the last modes add up
  Place lengths{};        // its widths, in units in which the diffusion is the same along all axes
  double quadrature = 0;  // what the element's doubt may do to that squared error

  bool is_doubtful = false;  // its quadrature, or a pin, errs by more than its modes

  double error() const { return parts[0] + parts[1] + parts[2]; }
};

/// `u` and `z` are the element's parts of those vectors.
inline HpIndicator indicator_of(const Element& element, const double* u, const double* z,
                                std::span<const Stiffness> stiffness) {
  constexpr double radians = 3;  // that a mode turns through over its element, for each degree
  const ModeSet& set = *element.set;
  const Index n = std::ssize(stiffness);
  HpIndicator own;
  Place diffusion{}, lasts{}, befores{}, products{}, lowers{}, uppers{};
  for (Index j = 0; j < n; ++j) {
    Place last{}, before{}, product{}, lower{}, upper{};
    double last_z = 0, whole = 0, all_z = z[j] * z[j];
    for (Index m = 1; m < set.size(); ++m) {
      const Orders& mode = set.modes[m];
      double weight = stiffness[j].reaction, length = 0;
      Place shares{};
      for (int a = 0; a < max_dimension; ++a) {
        if (mode[a] == 0) continue;
        const double rate = radians * mode[a] / element.frame.width(a);
        weight += rate * (stiffness[j].drift[a] + rate * stiffness[j].diffusion[a]);
        length += shares[a] = std::pow(1.0 * mode[a] / set.degrees[a], 2);
      }
      const double c = u[m * n + j], energy = weight * c * c;
      whole += weight * energy;
      all_z += z[m * n + j] * z[m * n + j];
      if (m < set.lesser) {
        if (total_of(mode) > 1 && !set.has(mode, 2 * threshold::fewer_modes))
          before = moved(before, energy / length, shares);
        continue;
      }
      last = moved(last, energy / length, shares);
      last_z += weight * z[m * n + j] * z[m * n + j];
      for (int a = 0; a < max_dimension; ++a) {
        if (2 * shares[a] < length) continue;
        const double below = u[set.below[m][a] * n + j];
        product[a] += c * below;
        lower[a] += below * below;
        upper[a] += c * c;
      }
    }
    own.quadrature += element.doubt * element.volume * std::sqrt(whole * all_z) / radians;
    diffusion = moved(diffusion,
                      1 / (tiny + *std::max_element(stiffness[j].diffusion.begin(),
                                                    stiffness[j].diffusion.end())),
                      stiffness[j].diffusion);
    const double last_u = last[0] + last[1] + last[2];
    if (!(last_u > 0)) continue;
    const double factor = element.volume * std::sqrt(last_z / last_u);
    own.lesser += factor * last_u;
    lasts = moved(lasts, factor, last);
    befores = moved(befores, factor, before);
    for (int a = 0; a < max_dimension; ++a) {
      const double scale = factor * last[a] / (upper[a] + tiny);
      products[a] += scale * product[a];
      lowers[a] += scale * lower[a];
      uppers[a] += scale * upper[a];
    }
  }
  for (int a = 0; a < max_dimension; ++a) {
    own.lengths[a] = element.frame.width(a) / std::sqrt(diffusion[a] + tiny);
    if (!(lasts[a] > 0)) continue;
    own.decay[a] = std::clamp(std::sqrt(lasts[a] / (befores[a] + tiny)),
                              threshold::least_contraction, threshold::most_contraction);
    // The L2 error falls faster than the energy, by the ratio of the degrees.
    own.parts[a] =
        lasts[a] * std::pow(own.decay[a] * (set.degrees[a] - 1) / (set.degrees[a] + 1), 2);
    own.lean[a] = products[a] / (std::sqrt(lowers[a]) * std::sqrt(uppers[a]) + tiny);
  }
  return own;
}

/// Corners of the domain and of its materials lie on the sides of the first tiles, or in cut ones.
inline bool may_be_singular(const Tile& tile, int axis, double lean, bool is_cut) {
  const std::uint64_t path = tile.path[axis];
  return is_cut || path == 1 || (lean != 0 && std::has_single_bit(lean < 0 ? path : path + 1));
}

class HpRefinement {
 public:
  /// `errors` are the elements' parts of the squared error, from `indicators` and whatever else.
  HpRefinement(const ElementMesh& mesh, const std::vector<HpIndicator>& indicators,
               const Numbers& errors, int highest = max_modes)
      : highest_(highest),
        mesh_(mesh),
        structure_(mesh.formulation.structure),
        indicators_(indicators),
        errors_(errors) {}

  /// The tiles, with the worst refined until the others have this share of the error left.
  std::vector<HpTile> refined(double left) const {
    Numbers sorted = errors_;
    std::sort(sorted.begin(), sorted.end());
    const double allowed = left * std::accumulate(sorted.begin(), sorted.end(), 0.0);
    std::size_t kept = 0;
    for (double sum = 0; kept + 1 < sorted.size() && (sum += sorted[kept]) < allowed;) ++kept;
    const double aim = allowed / static_cast<double>(sorted.size() - kept);
    std::vector<HpTile> tiles;
    for (int k = 0; k < std::ssize(mesh_.tiles); ++k) {
      const auto first = errors_.begin() + mesh_.firsts[k],
                 end = errors_.begin() + mesh_.firsts[k + 1];
      const auto worst = std::max_element(first, end);
      // Equal elements of a symmetric mesh differ by rounding.
      if (first == end || *worst < (1 - 1e-3) * sorted[kept] || *worst == 0) {
        tiles.push_back(mesh_.tiles[k]);
      } else {
        refine(mesh_.tiles[k], static_cast<int>(worst - errors_.begin()), *worst / aim, tiles);
      }
    }
    return tiles;
  }

 private:
  using Cuts =
      std::array<double, max_dimension>;  // 0 for none, 1 for halves, and ±2 towards an end

  bool can_cut(const Tile& tile, int axis) const {
    constexpr double narrowest = 200;  // margins
    return tile.can_halve(axis) &&
           tile.bounds.width(axis) > narrowest * mesh_.formulation.surfaces.margins[axis];
  }

  /// `excess` is the factor by which the element's error should fall.
  void refine(HpTile own, int element, double excess, std::vector<HpTile>& to) const {
    const int d = structure_.dimension;
    const HpIndicator& indicator = indicators_[element];
    const double most = *std::max_element(indicator.parts.begin(), indicator.parts.end());
    const bool is_doubtful = indicator.is_doubtful;
    const bool is_cut = mesh_.elements[element].is_cut;
    const int highest =
        std::min({(is_cut ? threshold::most_cut_degrees : threshold::most_degrees)[d - 1],
                  mesh_.elements[element].first_dropped - 1, highest_});
    const Orders before = own.degrees;
    Axes suspects{};
    for (int a = 0; a < d; ++a) {
      const double lean = indicator.lean[a];
      suspects[a] =
          indicator.parts[a] > most / threshold::hp_anisotropy &&
          may_be_singular(own.tile, a, std::abs(lean) > threshold::leaning ? lean : 0, is_cut);
    }
    if (std::count(suspects.begin(), suspects.end(), true) < 2)
      suspects = {};  // a corner has two sides
    Cuts cuts{};
    for (int a = 0; a < d; ++a) {
      if (!is_doubtful &&
          indicator.parts[a] < most / std::clamp(excess, 3.0, threshold::hp_anisotropy))
        continue;
      const double decay = indicator.decay[a], lean = indicator.lean[a];
      const bool leans = std::abs(lean) > threshold::leaning;
      const bool is_suspect = suspects[a];
      // At a low degree the decay says little, and only the signs tell of a singularity.
      const bool is_untried =
          own.degrees[a] < threshold::telling_degree && !(leans && is_suspect && !is_cut);
      const bool is_smooth =
          !is_doubtful && (is_untried || decay < (is_suspect ? threshold::smooth_decay_at_corner
                                                             : threshold::smooth_decay));
      int& degree = own.degrees[a];
      if ((is_smooth || !can_cut(own.tile, a)) && degree < highest) {
        const double steps =
            std::ceil(std::log(excess * indicator.parts[a] / most) / -std::log(decay));
        degree = std::min(
            degree +
                (steps > 1 ? std::min(static_cast<int>(steps), threshold::most_raises[d - 1]) : 1),
            highest);
      } else if (can_cut(own.tile, a)) {
        cuts[a] = leans && !is_smooth && !is_doubtful ? std::copysign(2, lean) : 1;
      }
    }
    // Too few modes along a face leave a jump there, which a thin element shows as roughness
    // across.
    for (int k = 0; k < d * d; ++k) {
      const int a = k / d, b = k % d;
      const double thin = d == 3 && may_be_singular(own.tile, a, indicator.lean[a], is_cut)
                              ? threshold::edge_element
                              : threshold::thin_element;
      if (cuts[a] == 0 || cuts[b] != 0 || own.degrees[b] > before[b] ||
          thin * indicator.lengths[a] > indicator.lengths[b])
        continue;
      own.degrees[b] < highest ? void(++own.degrees[b]) : void(cuts[b] = 1);
    }
    const int levels = static_cast<int>(std::clamp(
        std::log(excess) / std::log(threshold::level_gain), 1.0, threshold::most_gradings));
    Place units{};
    for (int a = 0; a < d; ++a) units[a] = indicator.lengths[a] / own.tile.bounds.width(a);
    grade(own, cuts, units, levels, to);
  }

  /// Makes the cuts, and then again on the part at the singular end, `levels` times in all. A
  /// corner is alike in all directions, so a side that is short already waits for the others.
  void grade(HpTile own, Cuts cuts, const Place& units, int levels, std::vector<HpTile>& to) const {
    double longest = 0;
    for (int a = 0; a < max_dimension; ++a)
      longest = std::max(longest, cuts[a] != 0 ? units[a] * own.tile.bounds.width(a) : 0);
    std::vector<HpTile> ends{own};
    for (int a = 0; a < max_dimension; ++a) {
      const Bounds& box = own.tile.bounds;
      if (cuts[a] == 0 || !can_cut(own.tile, a)) continue;
      const double length = units[a] * box.width(a);
      const bool is_graded = cuts[a] != 1, is_alike = length * threshold::edge_element > longest;
      if (is_alike && length < threshold::short_side * longest) continue;
      const double share =
          is_alike ? std::min(threshold::grading * longest / length, 0.5) : threshold::grading;
      const double at =
          is_graded ? box.at(a, cuts[a] / 2 * (1 - 2 * share)) : structure_.features.middle(box, a);
      for (const HpTile& whole : std::exchange(ends, {})) {
        for (const int side : {0, 1}) {
          HpTile part{whole.tile.half(a, side, at), whole.degrees};
          const bool is_near = (side == 1) == (cuts[a] > 0);
          if (is_graded && is_near)
            part.degrees[a] = std::max(part.degrees[a] - 1, threshold::least_degree);
          (is_graded && !is_near ? to : ends).push_back(part);
        }
      }
    }
    const bool goes_on = levels > 1 && ends.size() == 1 && ends[0].tile != own.tile;
    for (double& kind : cuts) kind = kind == 1 ? 0 : kind;
    if (goes_on) return grade(ends[0], cuts, units, levels - 1, to);
    to.insert(to.end(), ends.begin(), ends.end());
  }

  int highest_;  // of the degrees
  const ElementMesh& mesh_;
  const Structure& structure_;
  const std::vector<HpIndicator>& indicators_;
  const Numbers& errors_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
