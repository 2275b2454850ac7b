// The discrete problem together with a Cholesky factor of its normal equations JᵀJ.
#pragma once

#include <pinnjet/adaptive/algebra/conjugate_gradients.hpp>
#include <pinnjet/adaptive/algebra/frontal.hpp>
#include <pinnjet/adaptive/assembly/discretisation.hpp>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class System : public Discretisation {
 public:
  System(const Structure& structure, const PiecewiseField& field, std::vector<Group> all,
         const Workers& workers, double strictness, bool is_iterative)
      : Discretisation(structure, field, std::move(all), workers, strictness),
        is_iterative(is_iterative),
        frontal_(field.tree, link_blocks()) {}

  /// Whether the factor joins cells only by the low modes of their faces, as in FETI-DP. It is then
  /// a mere preconditioner, but in 3D it costs little more than the cells' own factors.
  bool is_iterative;

  /// What `prepare` and `factor` will allocate.
  double bytes() const {
    constexpr int vectors = 8;            // of rows that a fit holds at once
    constexpr double of_couplings = 2.4;  // two sides, with their padding
    double numbers = 0;
    for (const Rows& rows : groups)
      numbers += static_cast<double>(rows.count() * (rows.term->seeds() + vectors));
    for (const FaceCoupling& coupling : couplings_)
      numbers += of_couplings * static_cast<double>(coupling.count() * field.basis->size);
    return sizeof(double) * numbers + frontal_.bytes();
  }

  void factor() {
    const auto booking = workers.book(Activity::factorisation);
    integral_slopes_.clear();
    for (const Integral& integral : integrals_) {
      Numbers unit(size());
      unit[integral.row] = 1;
      integral_slopes_.push_back(transposed(unit));
    }
    std::vector<Dense> scratch(workers.count());
    frontal_.factor(workers, [&](int worker, int cell, const Frontal::AddRows& add) {
      for (const Member& member : members_[cell]) add_rows(cell, member, scratch[worker], add);
    });
  }

  /// (JᵀJ)⁻¹ v, for the Jacobian that was last factored.
  Numbers precondition(Numbers v) {
    frontal_.solve(workers, v);
    return v;
  }

  /// The same for the present Jacobian, by conjugate gradients. They also find the soft directions,
  /// which rounding hides from the factor.
  Numbers solve(Numbers load) {
    constexpr int most_iterations = 20;
    ConjugateGradients method(*this, std::move(load));
    for (int iteration = 0; iteration < most_iterations; ++iteration, method.turn()) {
      const double gained = method.advance() * method.energy;
      if (!is_finite(gained) || gained < threshold::inner_reduction * method.decrease) break;
    }
    return std::move(method.solution);
  }

 private:
  /// The rows of a block that its cells share through links; see frontal.hpp.
  Index linked_rows(Index block) const {
    const Index j = block - std::ssize(groups);
    if (j < 0) return groups[block].term->is_integral() ? 0 : groups[block].count_with_moments();
    if (j >= std::ssize(couplings_)) return 1;
    return is_iterative ? couplings_[j].coarse_count() : couplings_[j].count();
  }

  Pattern link_blocks() {
    Pattern pattern{field.starts, std::ssize(structure.maps), {}};
    for (Index block = 0; block < std::ssize(chains_); ++block) {
      first_links_.push_back(static_cast<int>(pattern.links.size()));
      const std::vector<int>& chain = chains_[block];
      for (std::size_t side = 1; side < chain.size() && linked_rows(block) > 0; ++side)
        pattern.links.push_back({chain[side - 1], chain[side], linked_rows(block)});
    }
    return pattern;
  }

  /// Those to the cell before it in the block, and to the one after.
  std::array<int, 2> links_of(const Member& member) const {
    const int after = first_links_[member.block] + member.side;
    return {member.side > 0 ? after - 1 : -1,
            member.side + 1 < std::ssize(chains_[member.block]) ? after : -1};
  }

  /// Writes out one cell's part of a block.
  void add_rows(int cell, const Member& member, Dense& dense, const Frontal::AddRows& add) const {
    const double factor = std::sqrt(chains_[member.block].size());
    const bool with_unknowns = member.side == 0 && !holds_unknowns;
    const Index unknowns = std::ssize(structure.maps), j = member.block - std::ssize(groups);
    if (j >= std::ssize(couplings_)) {
      const Numbers& slopes = integral_slopes_[j - std::ssize(couplings_)];
      const Index own = field.starts[cell + 1] - field.starts[cell];
      dense.reset(1, own + unknowns);
      add_multiple(factor, &slopes[field.starts[cell]], dense[0], own);
      add_multiple(factor, slopes.data() + field.starts.back(), dense[0] + own, unknowns);
      add({dense.part(0, 0, 1, own), 0, with_unknowns ? dense[0] + own : nullptr,
           links_of(member)});
    } else if (j >= 0) {
      const FaceCoupling& coupling = couplings_[j];
      const Index linked = linked_rows(member.block);
      dense.reset(coupling.count(), field.basis->size);
      for (Index i = 0; i < coupling.count(); ++i) {
        add_multiple((i < linked ? factor : 1) * coupling.factor,
                     coupling.rows(member.side).at(i, 0), dense[i], dense.columns());
      }
      const Index first = field.cells[cell].offsets[coupling.output] - field.starts[cell];
      add({dense.part(0, 0, linked, dense.columns()), first, nullptr, links_of(member)});
      if (linked < dense.rows())
        add({dense.part(linked, 0, dense.rows() - linked, dense.columns()), first});
    } else if (const Rows& rows = groups[member.block]; !rows.term->is_integral()) {
      for (int e = 0; e < rows.term->count; ++e) add_rows(cell, member, rows, e, dense, add);
    }
  }

  void add_rows(int cell, const Member& member, const Rows& rows, int e, Dense& dense,
                const Frontal::AddRows& add) const {
    const double factor = std::sqrt(chains_[member.block].size());
    const bool with_unknowns = member.side == 0 && !holds_unknowns && !rows.term->unknowns.empty();
    const Index unknowns = with_unknowns ? std::ssize(structure.maps) : 0;
    const Index moments = std::ssize(rows.moments);
    const auto [begin, end] = rows.reach(cell, e);
    Dense left(moments, rows.size()), sums(moments, end - begin);
    for (Index k = 0; k < moments; ++k) std::copy_n(rows.moments[k].data(), rows.size(), left[k]);
    Numbers more_sums(moments * unknowns);
    for (Index first = 0; first < rows.size(); first += gram_depth) {
      const Index count = std::min(gram_depth, rows.size() - first);
      dense.reshape(count, end - begin + max_modes);
      const Block<double> block = dense.part(0, 0, count, end - begin);
      rows.write(cell, e, first, factor, block);
      const Numbers more =
          rows.unknown_columns(e, first, with_unknowns ? count : 0, factor, unknowns);
      add({block, begin, with_unknowns ? more.data() : nullptr, links_of(member),
           e * rows.size() + first});
      if (moments == 0) continue;
      multiply<double>({left[0] + first, left.stride(), dense[0], dense.stride(), sums[0],
                        sums.stride(), count, true},
                       moments, end - begin);
      for (Index i = 0; with_unknowns && i < moments * count; ++i) {
        add_multiple(left[i / count][first + i % count], &more[i % count * unknowns],
                     &more_sums[i / count * unknowns], unknowns);
      }
    }
    if (moments == 0) return;
    add({sums.part(0, 0, moments, end - begin), begin, with_unknowns ? more_sums.data() : nullptr,
         links_of(member), rows.count() + e * moments});
  }

  std::vector<int> first_links_;  // of each block
  Frontal frontal_;
  std::vector<Numbers> integral_slopes_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
