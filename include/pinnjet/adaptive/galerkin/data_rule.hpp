// Quadrature on a whole box or face that also resolves the jumps and narrow features of the terms'
// data.
#pragma once

#include <pinnjet/adaptive/cutting/rule.hpp>
#include <pinnjet/adaptive/galerkin/formulation.hpp>

#include <cmath>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// On a box or a face: one product rule, or one on each leaf where the terms' data are rough.
inline Rule data_rule(const Bounds& box, const Orders& counts, const Features& features,
                      const std::vector<const LocatedTerm*>& terms) {
  constexpr double resolved = 0.1;   // nodes resolve a smooth leaf with this share of their span
  constexpr double rounding = 1e-9;  // a partition of another wall covers nothing of this one
  std::vector<Bounds> leaves{box};
  for (const LocatedTerm* term : terms) {
    for (const Partition& partition : term->partitions) {
      std::vector<Bounds> finer;
      bool is_narrow = false;
      for (const Bounds& leaf : leaves) {
        partition.overlapping(leaf, [&](const Partition::Node& node, const Bounds& part) {
          finer.push_back(part);
          for (int a = 0; a < max_dimension; ++a)
            is_narrow =
                is_narrow || node.has_jump || node.bounds.width(a) < resolved * box.width(a);
        });
      }
      double covered = 0;
      for (const Bounds& part : finer) covered += part.share_of(box);
      for (int a = 0; a < max_dimension; ++a)
        is_narrow = is_narrow || !features.between(a, box.lower[a], box.upper[a]).empty();
      if (is_narrow && std::abs(covered - 1) < rounding) leaves.swap(finer);
    }
  }
  Rule rule;
  for (const Bounds& leaf : leaves) {
    Orders own = counts;
    for (int a = 0; a < max_dimension && leaves.size() > 1; ++a)
      own[a] = box.width(a) > 0 ? 1 + nodes_for_share(counts[a], leaf.width(a) / box.width(a)) : 1;
    add_product_rule(leaf, own, rule);
  }
  return rule;
}

inline bool has_jump(const Bounds& box, const std::vector<const LocatedTerm*>& terms) {
  bool found = false;
  for (const LocatedTerm* term : terms) {
    for (const Partition& partition : term->partitions)
      partition.overlapping(box, [&](const Partition::Node& node, const Bounds& /*part*/) {
        found = found || node.has_jump;
      });
  }
  return found;
}

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
