// What a term's rows depend on, as far as trials at many points, times and states show. A part of
// the weak form that is linear and does not change with time is assembled once for each mesh.
#pragma once

#include <pinnjet/adaptive/evolution/slicer.hpp>

#include <algorithm>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Dependence {
 public:
  /// `source` makes the term's tables, from points of space and time.
  Dependence(const Equations& term, const TermPoints& source)
      : source(&source),
        inputs_(term.inputs()),
        is_read_(Index{term.count} * inputs_),
        varies_(is_read_),
        moves_(term.count, static_cast<char>(static_cast<bool>(term.spec.point_weights))) {}

  const TermPoints* source;
  bool is_polynomial = true;
  bool is_homogeneous = true;  // zero where the solution is

  bool reads(int row, int input) const { return is_read_[row * inputs_ + input] != 0; }
  bool reads(int input) const {
    for (std::size_t row = 0; row < moves_.size(); ++row) {
      if (reads(static_cast<int>(row), input)) return true;
    }
    return false;
  }
  /// Whether that slope changes with the solution or with time.
  bool varies(int row, int input) const { return varies_[row * inputs_ + input] != 0; }
  bool has_constant_slopes() const {
    return is_polynomial && std::count(varies_.begin(), varies_.end(), 1) == 0;
  }
  /// Whether a row changes with time, for a solution that does not.
  bool moves(int row) const { return moves_[row] != 0; }
  bool moves() const { return std::count(moves_.begin(), moves_.end(), 1) > 0; }

  /// Adds what some points of space and time show, beside the same places at other times.
  PINNJET_COLD void watch(const LocatedTerm& term, Points points, const Slicer* slicer) {
    Random random(1);
    const Index count = points.size();
    const Matrix table = source->table_for(points);
    for (Index i = 0; slicer != nullptr && i < count; ++i)
      points.coordinates(i, slicer->axis) = slicer->time_at(random.uniform());
    const Matrix later = source->table_for(points);
    std::vector<Pair<double>> unknowns;
    for (const Unknown& unknown : term.spec.unknowns)
      unknowns.push_back({unknown.value != 0 ? unknown.value : unknown.scale, 1});
    Numbers inputs(inputs_ * count), first;
    for (const double size : {1.0, -1.0, 1e3, 0.0}) {
      for (double& input : inputs) input = size * random.uniform(size < 0 ? -1 : 0.1, 1);
      const Linearised own = term.linearised(table, term.rows, inputs, unknowns),
                       other = term.linearised(later, term.rows, inputs, unknowns);
      require_good_reads(term, own.record.data());
      if (first.empty()) first = own.slopes;
      for (int row = 0; row < term.count; ++row) {
        if (differ(own.residuals, other.residuals, row * count, count)) moves_[row] = 1;
        for (int input = 0; input < inputs_; ++input) {
          const Index begin = (row * term.seeds() + input) * count;
          if (differ(own.slopes, first, begin, count) ||
              differ(own.slopes, other.slopes, begin, count))
            varies_[row * inputs_ + input] = 1;
          if (std::any_of(&own.slopes[begin], &own.slopes[begin] + count,
                          [](double slope) { return is_finite(slope) && slope != 0; }))
            is_read_[row * inputs_ + input] = 1;
        }
      }
      if (size == 0) is_homogeneous = is_homogeneous && dot(own.residuals, own.residuals) == 0;
      is_polynomial = is_polynomial && term.evaluate(own.batch).is_polynomial;
    }
  }

 private:
  static bool differ(const Numbers& a, const Numbers& b, Index first, Index count) {
    for (Index i = first; i < first + count; ++i) {
      if (a[i] != b[i] && (is_finite(a[i]) || is_finite(b[i]))) return true;
    }
    return false;
  }

  int inputs_;
  std::vector<char> is_read_, varies_, moves_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
