// What the coefficients of an eigenvalue problem say of its levels before anything is solved: a
// value below them all, and which cells are too wide for the waves below a level.
//
// At each node the equation is read as Schrödinger's, E = potential + kinetic energy. The potential
// is what multiplies the derivative that the unknown multiplies, mostly the value itself. The
// higher derivatives give the kinetic energy of a cell's typical mode.
#pragma once

#include <pinnjet/adaptive/eigenvalues/pencil.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Wells {
 public:
  /// Reads the coefficients near `level`.
  PINNJET_COLD Wells(const Pencil& pencil, double level)
      : field_(*pencil.fit.field), level_(level), layers_(field_.size()) {
    System& system = pencil.system();
    const UnknownMap& map = system.structure.maps[0];
    const Numbers here = pencil.at(field_.weights, level);
    Numbers there = here;
    there.back() += map.kind == UnknownMap::free ? 1 + std::abs(here.back()) : -1;
    step_ = map(there.back()).first - level;
    system.linearise(there);
    std::vector<Numbers> stepped;
    for (const Rows& rows : system.groups) {
      for (int e = 0; e < rows.term->count; ++e)
        stepped.emplace_back(rows.slopes(e, 0),
                             rows.slopes(e, 0) + rows.term->inputs() * rows.size());
    }
    system.linearise(here);
    auto next = stepped.begin();
    for (const Rows& rows : system.groups) {
      for (int e = 0; e < rows.term->count; ++e, ++next) {
        if (rows.term->is_equation()) read_equation(rows, e, *next);
        if (!rows.term->is_equation() && !rows.term->is_integral()) read_condition(rows, e);
      }
    }
  }

  /// Whether shorter waves have ever lower levels, so that none is the lowest.
  bool is_bottomless() const { return is_bottomless_; }

  /// The kinetic energy of a wave as wide as the domain, and so about the least gap between levels.
  double unit() const { return unit_ < infinity ? unit_ : std::abs(step_); }

  double floor() const {
    double least = profiles_.empty() ? 0 : infinity;
    for (const Profile& profile : profiles_) {
      const bool has_layer = layers_[profile.rows->cells[0]].is_bound;
      for (const Node& node : profile.nodes) {
        const double kinetic = node.kinetic[0] + node.kinetic[1] + node.kinetic[2];
        least = std::min(least,
                         node.potential - shortest * (node.softening + (has_layer ? kinetic : 0)));
      }
    }
    return least - unit();
  }

  /// For each cell the axes along which it cannot hold every mode between two levels. With
  /// `grossly`, those along which it may lose one altogether.
  std::vector<Axes> too_wide(double lowest, double highest, bool grossly) const {
    const double slack = grossly ? shortest / deepest : 1;
    double rim = -infinity;
    for (const Profile& profile : profiles_) {
      for (const Node& node : profile.nodes) rim = std::max(rim, node.potential);
    }
    // What the lowest level has above the whole potential, it owes to a narrow side of the domain.
    const double top = highest - std::max(lowest - rim, 0.0);
    std::vector<Axes> marks;
    for (const Layer& layer : layers_) marks.push_back(layer.too_thin);
    for (const Profile& profile : profiles_) {
      const Rows& rows = *profile.rows;
      const auto is_below = [&](const Node& node) { return node.potential < top; };
      if (std::none_of(profile.nodes.begin(), profile.nodes.end(), is_below)) continue;
      for (int a = 0; a < field_.dimension(); ++a) {
        Numbers depths(rows.grid->size());
        for (const Node& node : profile.nodes) {
          if (node.kinetic[a] > 0) depths[node.position] = (top - node.potential) / node.kinetic[a];
        }
        const bool is_whole = std::ssize(profile.nodes) == rows.grid->size();
        const double rough = is_whole ? roughness(*rows.grid, depths, field_.basis->count)[a] : 0;
        if (*std::max_element(depths.begin(), depths.end()) > slack * deepest ||
            std::sqrt(rough) > slack * slack * roughest)
          marks[rows.cells[0]][a] = true;
      }
    }
    return marks;
  }

 private:
  // In kinetic energies of a cell's typical mode:
  static constexpr double deepest = 3;      // the most that its modes hold to three digits,
  static constexpr double shortest = 8;     // more than they hold at all,
  static constexpr double roughest = 0.01;  // and a change of the potential that binds nothing.

  struct Node {
    int position;  // in its grid
    double potential = 0;
    Place kinetic{};
    double softening = 0;  // by derivatives of middling order, as a load does to a beam
  };

  struct Profile {
    const Rows* rows;
    std::vector<Node> nodes{};
  };

  /// A condition such as ∂u/∂n = κu binds a mode to its wall, in a layer of width 1/κ.
  struct Layer {
    bool is_bound = false;
    Axes too_thin{};
  };

  void read_equation(const Rows& rows, int e, const Numbers& stepped) {
    const LocatedTerm& term = *rows.term;
    const auto order = [&](int input) { return total_of(term.orders_of(input)); };
    Profile profile{&rows};
    for (Index p = 0; p < rows.size(); ++p) {
      const auto weight = [&](int input) {
        return (rows.slopes(e, input)[p] - stepped[input * rows.size() + p]) / step_;
      };
      int lead = 0;  // the highest derivative that the unknown multiplies
      const auto rank = [&](int input) {
        return std::pair(weight(input) != 0 ? order(input) : -1, std::abs(weight(input)));
      };
      for (int input = 1; input < term.inputs(); ++input)
        lead = rank(input) > rank(lead) ? input : lead;
      if (weight(lead) == 0 || !is_finite(weight(lead))) continue;
      const Bounds& frame = field_.cells[rows.cells[0]].frame;
      const Orders& base = term.orders_of(lead);
      int highest = order(lead);
      for (int input = 0; input < term.inputs(); ++input) {
        if (rows.slopes(e, input)[p] != 0) highest = std::max(highest, order(input));
      }
      Node node{rows.grid->kept[p], level_ + rows.slopes(e, lead)[p] / weight(lead)};
      double widest = 0;
      bool falls = false;
      for (int input = 0; input < term.inputs(); ++input) {
        const double ratio = rows.slopes(e, input)[p] / weight(lead);
        const int above = order(input) - order(lead);
        const bool is_own = term.slot_of(input) == term.slot_of(lead);
        if (input == lead || ratio == 0 || (is_own && above == 0)) continue;
        for (const Derivative& derivative : term.derivatives[term.component_of(input)]) {
          const Orders& orders = derivative.orders;
          const double size = std::abs(ratio) * gain(frame, orders) / gain(frame, base);
          if (above <= 0) {
            node.potential -= size;  // Gershgorin's bound
          } else if (order(input) < highest) {
            node.softening += above % 2 == 0 || !is_own ? size : 0;  // an odd one only skews
          } else {
            const auto axis = std::max_element(orders.begin(), orders.end());
            node.kinetic[axis - orders.begin()] += size;
            widest += std::abs(ratio) * gain(field_.bounds(), orders) / gain(field_.bounds(), base);
            // On exp(ikx), two more derivatives make a factor of −k².
            falls = falls || (is_own && *axis == highest && above % 2 == 0 &&
                              (above % 4 == 0) == (ratio < 0));
          }
        }
      }
      is_bottomless_ = is_bottomless_ || falls;
      if (falls) continue;
      if (widest > 0) unit_ = std::min(unit_, widest);
      profile.nodes.push_back(node);
    }
    if (!profile.nodes.empty()) profiles_.push_back(std::move(profile));
  }

  void read_condition(const Rows& rows, int e) {
    const LocatedTerm& term = *rows.term;
    for (Index p = 0; p < rows.size(); ++p) {
      const Place normal = rows.normals.empty() ? Place{1, 1, 1} : rows.normals[p];
      double value = 0, outwards = 0, values = 0, derivatives = 0;
      for (int input = 0; input < term.inputs(); ++input) {
        const double slope = rows.slopes(e, input)[p];
        const Bounds& frame = field_.cells[rows.cells[term.slot_of(input)]].frame;
        for (const Derivative& derivative : term.derivatives[term.component_of(input)]) {
          double factor = slope, across = 1;
          for (const int axis : derivative.normals) factor *= normal[axis];
          for (int a = 0; a < max_dimension; ++a)
            across *= std::pow(normal[a], derivative.orders[a]);
          const bool is_value = total_of(derivative.orders) == 0;
          (is_value ? value : outwards) += factor * across;
          (is_value ? values : derivatives) += std::abs(factor) * gain(frame, derivative.orders);
        }
      }
      const bool is_plain = term.slots == 1 && !rows.normals.empty();
      if (values == 0 || derivatives == 0 || (is_plain && value * outwards > 0)) continue;
      for (const int cell : rows.chain) {
        layers_[cell].is_bound = true;
        for (int a = 0; a < field_.dimension(); ++a) {
          if (normal[a] != 0 && values > std::sqrt(deepest) * derivatives)
            layers_[cell].too_thin[a] = true;
        }
      }
    }
  }

  const PiecewiseField& field_;
  double level_, step_ = 0, unit_ = infinity;
  bool is_bottomless_ = false;
  std::vector<Profile> profiles_;
  std::vector<Layer> layers_;  // for each cell
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
