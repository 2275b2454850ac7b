// A problem's terms with their points, and the residuals that an answer leaves there. The answer
// may be a network or boxes. All of it is on the host, in double.
#pragma once

#include <pinnjet/pde/problem.hpp>
#include <pinnjet/pde/term_points.hpp>

#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pinnjet {

struct TermLoss {
  std::string name;
  double loss = 0;  ///< before its weight
  double weight = 1;
  bool squared = true;  ///< a mean of squares, unlike an energy, an integral or slope recovery
  std::optional<double> fresh{};  ///< in a report: the same on points that were never trained on
  /// In a solver's report on observations: the root mean square of their noise, given or estimated.
  std::optional<double> noise{};
};

namespace detail {

/// Moves each number at random by far more than its rounding, though in its last third of digits.
template <std::floating_point T>
void jitter(std::span<T> numbers, Random& random) {
  const double share = std::pow(std::numeric_limits<T>::epsilon(), 2.0 / 3);
  for (T& number : numbers) number *= static_cast<T>(1 + share * random.uniform(-1, 1));
}

/// Terms with points come first; any after them depend on the parameters alone.
class TermSet {
 public:
  TermSet() = default;
  TermSet(const TermSet&) = delete;
  TermSet& operator=(const TermSet&) = delete;
  virtual ~TermSet() = default;

  /// Points × equations. Each rank works it out alone.
  virtual Matrix residuals(int term, const Matrix& table) = 0;

  /// As `residuals`. With a generator, they are those of parameters that `jitter` has moved.
  using Residuals = std::function<Matrix(int term, const Matrix& table, Random* random)>;

  /// Of the present parameters, whatever becomes of those.
  virtual Residuals frozen_residuals() = 0;

  /// A term's own size, in the units of its loss: the mean square of the rate at which its
  /// residuals change as all parameters grow in proportion. 0 if it is not known.
  virtual double size_on(int /*term*/, const Points& /*at*/) { return 0; }

  const std::vector<TermLoss>& terms() const { return terms_; }
  int sampled_terms() const { return static_cast<int>(points_.size()); }
  const TermPoints& points(int term) const { return points_[term]; }
  const UnknownSet& unknowns() const { return *unknowns_; }

  /// The position of a term, among all or among those with points.
  PINNJET_ONCE int find(const std::string& name, bool sampled = true) const {
    std::string names;
    for (int k = 0; k < (sampled ? sampled_terms() : std::ssize(terms_)); ++k) {
      if (terms_[k].name == name) return k;
      names += (k == 0 ? "" : ", ") + terms_[k].name;
    }
    fail("there is no term '", name, "'; the problem has ", names);
  }

  /// Each point's weighted sum of squared residuals, or of densities.
  Vector point_losses(int term, const Points& at) {
    const Matrix table = points_[term].table_for(at);
    return point_losses(term, table, residuals(term, table));
  }

  Vector point_losses(int term, const Matrix& table, const Matrix& r) const {
    const TermSpec& spec = points_[term].spec();
    Vector losses(r.rows());
    for (Index i = 0; i < r.rows(); ++i) {
      double sum = 0;
      for (Index e = 0; e < r.cols(); ++e) {
        const double weight = spec.equation_weights.empty() ? 1 : spec.equation_weights[e];
        sum += weight * (spec.reduction == Reduction::squares ? r(i, e) * r(i, e) : r(i, e));
      }
      losses[i] = sum * table(i, table.cols() - 1);
    }
    return losses;
  }

  /// The term's loss on other points.
  PINNJET_ONCE double loss_on(int term, const Points& at) {
    const TermSpec& spec = points_[term].spec();
    double mean = 0;
    for (const double loss : point_losses(term, at)) mean += loss;
    mean *= points_[term].scale(at.size());
    return spec.reduction == Reduction::integral ? std::pow(mean - spec.integral, 2) : mean;
  }

  /// Each term's weight and points.
  PINNJET_ONCE void visit_terms(const StateVisitor& visitor) {
    std::string names;
    for (const TermLoss& term : terms_) names += (names.empty() ? "" : ", ") + term.name;
    visitor.expect("terms", names);
    for (int k = 0; k < std::ssize(terms_); ++k) {
      const StateVisitor term = visitor.within("terms." + terms_[k].name);
      double weight = terms_[k].weight;
      term.scalar("weight", weight);
      assign_weight(k, weight);
      if (k < sampled_terms()) points_[k].visit(term);
    }
  }

 protected:
  void assign_weight(int term, double weight) {
    require_non_negative("the weight of term '" + terms_[term].name + "'", weight);
    terms_[term].weight = weight;
  }

  std::vector<TermLoss> terms_;
  std::vector<TermPoints> points_;
  UnknownSet* unknowns_ = nullptr;
};

}  // namespace detail
}  // namespace pinnjet
