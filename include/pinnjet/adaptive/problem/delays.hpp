// Equations with a delay, which pair each time with an earlier one. A march already knows the
// earlier values, so they become data of a term at the later time alone. That is the method of
// steps.
#pragma once

#include <pinnjet/adaptive/problem/structure.hpp>
#include <pinnjet/adaptive/space/components.hpp>

#include <algorithm>
#include <memory>
#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Delays {
 public:
  Delays(const Delays&) = delete;
  Delays& operator=(const Delays&) = delete;

  /// `own` are the terms' points, and must outlive this.
  PINNJET_COLD Delays(const std::vector<Equations>& all, const std::vector<TermPoints>& own,
                      const Workers& workers)
      : workers_(workers) {
    for (std::size_t k = 0; k < all.size(); ++k) {
      const std::optional<int> axis = retarded_axis(all[k], own[k]);
      if (axis && time_.value_or(*axis) == *axis) {
        time_ = axis;
        lags_.push_back(std::abs(all[k].spec.partner[*axis]));
        equations_.push_back(at_later_time(all[k], own[k]));
        points_.emplace_back(equations_.back().spec, 0, false);
      } else {
        equations_.push_back(all[k]);
        points_.push_back(own[k]);
      }
    }
  }

  /// Empty unless the problem has delays, and can be marched with them.
  PINNJET_COLD std::optional<Structure> structure(const UnknownSet& unknowns) {
    constexpr double most_steps = 1e5;
    if (!time_) return {};
    Structure found = structure_of(equations_, points_, unknowns, true, true);
    const int time = *time_;
    if (!found.obstacle.empty() || found.time != time || found.start != found.bounds.lower[time])
      return {};
    for (const LocatedTerm& term : found.terms) {
      const auto lag = std::find(names_.begin(), names_.end(), term.spec.name);
      if (lag == names_.end()) continue;
      const double own = lags_[lag - names_.begin()];
      if (term.bounds.lower[time] - own < found.start - found.bounds.slack(time) ||
          found.bounds.width(time) > most_steps * own)
        return {};
      // A kink where the equation begins comes back after each delay, and no slab may be longer
      // than that.
      for (int n = 1; term.bounds.lower[time] + (n + nearness) * own < term.bounds.upper[time]; ++n)
        found.stops.push_back(term.bounds.lower[time] + n * own);
    }
    found.past = &past_;
    return found;
  }

 private:
  static constexpr double nearness = 1e-9;  // of a delay, to the end

  /// The axis along which an equation pairs points, if its highest derivative along that is the
  /// later point's.
  PINNJET_COLD static std::optional<int> retarded_axis(const Equations& term,
                                                       const TermPoints& own) {
    const Numbers& shift = term.spec.partner;
    const geo::Region& region = region_of(term.spec.sampler);
    if (std::count(shift.begin(), shift.end(), 0.0) + 1 != std::ssize(shift) || !region.outline ||
        !term.spec.unknowns.empty())
      return {};
    const int axis = static_cast<int>(
        std::find_if(shift.begin(), shift.end(), [](double x) { return x != 0; }) - shift.begin());
    const int later = shift[axis] > 0 ? 1 : 0;
    if (later == 1 && (region.patches.size() > 1 || !region.patches[0].is_box)) return {};
    const Matrix table = own.thinned_table(1);
    Random random;
    Numbers inputs(term.inputs());
    for (double& input : inputs) input = random.uniform(0.1, 1);
    const Numbers slopes = term.linearised(table, own.rows(), inputs, {}).slopes;
    std::array<Index, 2> orders{};
    for (int k = 0; k < term.count * term.inputs(); ++k) {
      const Partial& partial = term.components[term.component_of(k % term.inputs())];
      Index& order = orders[term.member(term.slot_of(k % term.inputs()))];
      if (slopes[k] != 0)
        order = std::max<Index>(
            order,
            partial.is_sum() ? 0 : std::count(partial.axes, partial.axes + partial.order, axis));
    }
    return orders[later] > 0 && orders[later] >= orders[1 - later] ? std::optional(axis)
                                                                   : std::nullopt;
  }

  /// Its data are the paired term's whole table, and then the earlier point's inputs.
  PINNJET_COLD Equations at_later_time(const Equations& term, const TermPoints& own) {
    const int time = time_.value_or(0), later = term.spec.partner[time] > 0 ? 1 : 0,
              half = term.inputs() / 2;
    const double lag = lags_.back();
    const TileRows rows = own.rows();
    names_.push_back(term.spec.name);
    Equations moved = term;
    moved.slots /= 2;
    moved.spec.partner.clear();
    moved.spec.target = moved.spec.point_weights = nullptr;
    if (later == 1) {
      geo::Outline outline = *region_of(term.spec.sampler).outline;
      for (Numbers* corner : {&outline.min, &outline.max}) (*corner)[time] += lag;
      moved.spec.sampler = uniform(Box(outline.min, outline.max), term.spec.sampler.size());
    }
    moved.spec.data = {[=, this, &term, &own](const Points& at) {
      Matrix earlier = at.coordinates;
      for (Index i = 0; i < at.size(); ++i) earlier(i, time) -= lag;
      Matrix table = own.table_for(Points(later == 1 ? earlier : at.coordinates));
      const bool is_known = past_ != nullptr && !past_->all.empty();
      const Values jets =
          is_known ? components_at(*past_, earlier, Matrix(), term.components, workers_) : Values();
      for (int input = 0; input < half; ++input) {
        const int c = term.component_of(input);
        append_columns(table, is_known ? Matrix(jets[c].col(term.output(term.slot_of(input))))
                                       : Matrix(Matrix::Constant(at.size(), 1, c == 0 ? 1 : 0)));
      }
      return table;
    }};
    const auto paired = [=](const Batch& batch, Numbers& inputs) {
      const Index count = batch.table.points, first = batch.rows.first_data();
      inputs.resize(2 * half * count);
      std::copy_n(batch.inputs, half * count, &inputs[later * half * count]);
      for (int input = 0; input < half; ++input)
        std::copy_n(batch.table.at(first + rows.weight() + 1 + input, 0), count,
                    &inputs[((1 - later) * half + input) * count]);
      return Batch{batch.table.slice(first, rows.weight() + 1),
                   rows,
                   inputs.data(),
                   nullptr,
                   batch.residuals,
                   nullptr,
                   batch.record};
    };
    moved.evaluate = [paired, &term](const Batch& batch) {
      Numbers inputs;
      return term.evaluate(paired(batch, inputs));
    };
    moved.call = [=, &term](const Batch& batch) {
      const Index count = batch.table.points;
      Numbers inputs, slopes(Index{term.count} * term.inputs() * count);
      Batch whole = paired(batch, inputs);
      whole.slopes = slopes.data();
      term.call(whole);
      for (Index e = 0; e < term.count; ++e)
        std::copy_n(&slopes[(2 * e + later) * half * count], half * count,
                    batch.slopes + e * half * count);
    };
    return moved;
  }

  const Workers& workers_;
  std::vector<Equations> equations_;
  std::vector<TermPoints> points_;
  std::optional<int> time_;
  std::vector<std::string> names_;  // of the terms with a delay
  Numbers lags_;                    // and their delays
  const Slabs* past_ = nullptr;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
