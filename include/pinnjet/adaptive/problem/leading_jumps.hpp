// Jumps in the leading coefficient of a strong form.
//
// Such a form makes the gradient continuous across the jump. Someone who writes k Δu for each of
// two materials mostly means the flux to be, and only a conservation law can say that.
#pragma once

#include <pinnjet/adaptive/problem/structure.hpp>
#include <pinnjet/pde/scan/frozen_residual.hpp>

#include <algorithm>
#include <optional>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class LeadingJumps {
 public:
  LeadingJumps(const Structure& structure, const RoughSolution& state)
      : structure_(structure), state_(state) {}

  /// Throws if the coefficient jumps where one term's shape meets another's.
  PINNJET_COLD void refuse_between_terms() const {
    const auto is_strong = [](const LocatedTerm& term) {
      return term.is_equation() && !term.is_law();
    };
    if (std::count_if(structure_.terms.begin(), structure_.terms.end(), is_strong) < 2) return;
    for (const LocatedTerm& term : structure_.terms) {
      const Index tried = 1 + 256 / (1 + std::ssize(term.outline));  // on each patch
      Random random;
      for (const QuadraturePatch& patch : term.outline) {
        for (Index k = 0; is_strong(term) && k < (patch.parameters() == 0 ? 1 : tried); ++k) {
          const QuadraturePatch::Spot spot = patch.at({random.uniform(), random.uniform()});
          const std::optional<Jump> jump = spot.real ? jump_at(spot.x, spot.normal) : std::nullopt;
          if (!jump || jump->sides[0].term == jump->sides[1].term) continue;
          fail(words_for(*jump), ". A strong form does not say which flux is continuous there. ",
               remedy,
               ". If instead the gradient is continuous, divide each equation by its coefficient");
        }
      }
    }
  }

  /// Of a jump that the scan has found within one term. In a wave equation it is mostly meant.
  PINNJET_COLD std::string warning() const {
    constexpr std::size_t tried = 64;  // along each axis
    if (structure_.time >= 0 && structure_.order(structure_.time) > 1) return "";
    for (int a = 0; a < structure_.dimension; ++a) {
      const std::span<const Break> breaks =
          structure_.features.between(a, structure_.bounds.lower[a], structure_.bounds.upper[a]);
      Place normal{};
      normal[a] = 1;
      for (std::size_t k = 0; k < breaks.size(); k += 1 + breaks.size() / tried) {
        if (const auto jump =
                breaks[k].is_jump ? jump_at(breaks[k].extent.centre(), normal) : std::nullopt)
          return text("the answer may be wrong: ", words_for(*jump),
                      ", and this answer has a continuous gradient there, not a continuous flux. ",
                      remedy);
      }
    }
    return "";
  }

 private:
  static constexpr const char* remedy =
      "To conserve it, write conservation_law(name, shape, law), where law.flux(at, u) returns an "
      "array such as {-k * d<x>(u), -k * d<y>(u)}";

  /// The highest derivative of an output along a normal, on one side.
  struct Leading {
    int order = 0;
    double coefficient = 0;
    const LocatedTerm* term = nullptr;
  };

  struct Jump {
    Place x;
    std::array<Leading, 2> sides;
  };

  std::string words_for(const Jump& jump) const {
    const auto [a, b] = jump.sides;
    return text("at ", place_text(jump.x, structure_.dimension),
                " the leading coefficient jumps from ", a.coefficient, " in ", a.term->spec.who(),
                " to ", b.coefficient, a.term == b.term ? "" : " in " + b.term->spec.who());
  }

  PINNJET_COLD std::optional<Jump> jump_at(const Place& x, const Place& normal) const {
    constexpr double aside = 1e-10, slight = 1e-4;  // of the domain, and of a coefficient
    if (structure_.time >= 0 && std::abs(normal[structure_.time]) == 1) return {};
    std::array<Place, 2> places{x, x};
    for (int k = 0; k < 2 * structure_.dimension; ++k)
      places[k % 2][k / 2] +=
          (k % 2 == 0 ? -1 : 1) * normal[k / 2] *
          (aside * structure_.bounds.width(k / 2) + structure_.bounds.slack(k / 2));
    for (int j = 0; j < structure_.outputs; ++j) {
      if (!structure_.holds(j, places[0]) || !structure_.holds(j, places[1])) continue;
      const Leading a = leading(j, places[0], normal), b = leading(j, places[1], normal);
      if (a.order > 1 && a.order == b.order && std::abs(a.coefficient / b.coefficient - 1) > slight)
        return Jump{x, {a, b}};
    }
    return {};
  }

  PINNJET_COLD Leading leading(int output, const Place& x, const Place& normal) const {
    Leading most;
    for (const LocatedTerm& term : structure_.terms) {
      if (!term.is_equation() || term.is_law() || !term.reads(output) || !term.holds(x)) continue;
      Numbers inputs;
      for (int i = 0; i < term.inputs(); ++i) {
        const int j = term.outputs[term.slot_of(i)];
        inputs.push_back(state_.sizes[j] / 2 + (term.component_of(i) == 0 ? state_.levels[j] : 0));
      }
      std::vector<Pair<double>> unknowns;
      for (const Unknown& unknown : term.spec.unknowns) unknowns.push_back({unknown.value, 1});
      const Matrix table = term.tabulate(Points(matrix_of({x}, structure_.dimension)));
      const Numbers slopes = term.linearised(table, term.rows, inputs, unknowns).slopes;
      for (int e = 0; e < term.count; ++e) {
        std::array<double, max_order + 1> sums{};
        for (int i = 0; i < term.inputs(); ++i) {
          for (const Derivative& summand : term.derivatives[term.component_of(i)]) {
            double own = term.outputs[term.slot_of(i)] == output ? slopes[e * term.seeds() + i] : 0;
            for (int a = 0; a < max_dimension; ++a) own *= std::pow(normal[a], summand.orders[a]);
            sums[total_of(summand.orders)] += own;
          }
        }
        for (int order = 0; order <= max_order; ++order) {
          if (sums[order] != 0 &&
              std::pair(order, std::abs(sums[order])) > std::pair(most.order, most.coefficient))
            most = {order, std::abs(sums[order]), &term};
        }
      }
    }
    return most;
  }

  const Structure& structure_;
  RoughSolution state_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
