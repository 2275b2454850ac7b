// Where two elements meet, or an element meets a wall.
#pragma once

#include <pinnjet/adaptive/galerkin/element.hpp>
#include <pinnjet/adaptive/galerkin/formulation.hpp>

#include <array>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// A piece of surface with the same elements and conditions throughout. Its normals point out of
/// the first element. A wall has no second one.
struct Face {
  std::array<int, 2> elements;
  Rule rule;
  bool is_pin = false;  // a single point, within its element
  std::vector<Applied> conditions{};
  std::vector<Matrix> condition_tables{};
  std::array<std::vector<Matrix>, 2> tables{};  // of each element's terms, just on its side
  Rule wrapped{};        // the rule as the second element sees it, across a period
  bool is_live = false;  // as for an element

  const Rule& rule_of(int side) const { return side == 1 && wrapped.size() > 0 ? wrapped : rule; }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
