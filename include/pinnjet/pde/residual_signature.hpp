// How a saved run knows its equations again.
//
// A file cannot hold a residual's code, but it can hold what that code makes of the saved answer.
// If the answer has the same residuals in the program that resumes it, then all that was known of
// it still holds. Unlike fixed jets, the answer meets a nonlinear term in the range where it acts.
//
// The residuals at a term's points are added, with random factors, into a few sums. Those change by
// about the norm of any change of the residuals, even at a single point.
#pragma once

#include <pinnjet/pde/term_set.hpp>

#include <cmath>
#include <span>
#include <string>
#include <vector>

namespace pinnjet::detail {

/// Of one term. Each equation has its sums, and then how far rounding may move them.
class ResidualSignature {
 public:
  PINNJET_ONCE ResidualSignature(const TermSet::Residuals& residuals, int term, const Matrix& table)
      : numbers_(sums_of(residuals(term, table, nullptr))) {
    std::vector<double> leeway(numbers_.size() / row);
    Random random(1);
    for (int draw = 0; draw < draws; ++draw) {
      const std::vector<double> moved = sums_of(residuals(term, table, &random));
      for (std::size_t e = 0; e < leeway.size(); ++e) leeway[e] += distance(moved, e);
    }
    const std::vector<double> zeros(numbers_.size());
    for (std::size_t e = 0; e < leeway.size(); ++e)
      numbers_[e * row + sums] = leeway[e] / draws + immaterial * distance(zeros, e);
  }

  PINNJET_ONCE void save(State& state, const std::string& name) const {
    state.tensors[name] = {shape(), numbers_};
  }

  PINNJET_ONCE bool matches(const State& state, const std::string& name) const {
    const auto tensor = state.tensors.find(name);
    if (tensor == state.tensors.end() || tensor->second.shape != shape()) return false;
    ResidualSignature saved = *this;
    StateVisitor::loading_from(state).array(name, std::span(saved.numbers_), shape());
    return matches(saved);
  }

  PINNJET_ONCE bool matches(const ResidualSignature& other) const {
    for (std::size_t e = 0; e < numbers_.size() / row; ++e) {
      const double leeway = numbers_[e * row + sums] + other.numbers_[e * row + sums];
      if (distance(other.numbers_, e) > leeway) return false;
    }
    return true;
  }

 private:
  static constexpr Index sums = 15, row = sums + 1;
  /// One draw of the rounding may come out small by chance.
  static constexpr int draws = 2;
  /// No report would show a change of the residuals by this share of themselves.
  static constexpr double immaterial = 1e-6;

  std::vector<Index> shape() const { return {std::ssize(numbers_) / row, row}; }

  /// A residual that is not finite counts as zero.
  PINNJET_ONCE static std::vector<double> sums_of(const Matrix& r) {
    std::vector<double> all(r.cols() * row);
    Random random(0);
    for (Index i = 0; i < r.rows(); ++i) {
      const double factor = random.uniform(0.5, 1.5) * (random.bits() % 2 == 0 ? 1 : -1);
      for (Index e = 0; e < r.cols(); ++e)
        all[e * row + i % sums] += is_finite(r(i, e)) ? factor * r(i, e) : 0;
    }
    return all;
  }

  double distance(const std::vector<double>& other, std::size_t equation) const {
    double norm = 0;
    for (std::size_t i = equation * row; i < equation * row + sums; ++i)
      norm = std::hypot(norm, numbers_[i] - other[i]);
    return norm;
  }

  std::vector<double> numbers_;
};

/// The signatures of all terms of a run.
///
/// A callback may change a coefficient on purpose, and a resumed program then starts with another
/// one than it saved with. So the residuals of the run's first parameters are kept too. A term in
/// which those have changed is also known again by what they were.
class ResidualSignatures {
 public:
  explicit ResidualSignatures(TermSet& loss) : loss_(loss) {}

  /// Before any callback.
  PINNJET_ONCE void begin() {
    first_residuals_ = loss_.frozen_residuals();
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      first_tables_.push_back(table_of(k));
      first_.emplace_back(first_residuals_, k, first_tables_[k]);
    }
  }

  PINNJET_ONCE void save(State& state) const {
    const TermSet::Residuals residuals = loss_.frozen_residuals();
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      ResidualSignature(residuals, k, table_of(k)).save(state, name(k));
      if (!first_[k].matches(ResidualSignature(first_residuals_, k, first_tables_[k])))
        first_[k].save(state, first_name(k));
    }
  }

  /// Earlier releases saved none.
  static bool are_in(const State& state) {
    const auto first = state.tensors.lower_bound(prefix);
    return first != state.tensors.end() && first->first.starts_with(prefix);
  }

  /// After the loss has taken the parameters and the points of `state`.
  PINNJET_ONCE void require_same(const State& state) const {
    const TermSet::Residuals residuals = loss_.frozen_residuals();
    for (int k = 0; k < loss_.sampled_terms(); ++k) {
      require(ResidualSignature(residuals, k, table_of(k)).matches(state, name(k)) ||
                  first_[k].matches(state, first_name(k)),
              loss_.points(k).spec().who(),
              " was saved with another equation: the saved answer has other residuals here. Give "
              "the changed problem a file of its own; starting_from or io::load starts it from the "
              "saved answer");
    }
  }

 private:
  /// A larger term is thinned evenly, so that a checkpoint stays cheap beside its small batches.
  static constexpr Index most_points = 1 << 14;
  static constexpr const char* prefix = "residuals.";

  Matrix table_of(int k) const { return loss_.points(k).thinned_table(most_points); }
  std::string name(int k) const { return prefix + loss_.terms()[k].name; }
  std::string first_name(int k) const { return "first_" + name(k); }

  TermSet& loss_;
  TermSet::Residuals first_residuals_;
  std::vector<Matrix> first_tables_;
  std::vector<ResidualSignature> first_;
};

}  // namespace pinnjet::detail
