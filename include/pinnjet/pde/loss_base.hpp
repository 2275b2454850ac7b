// The loss as the training loop and callbacks see it: terms by name, on the host, in double.
#pragma once

#include <pinnjet/core/deadline.hpp>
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
class LossBase {
 public:
  /// Changes a term's settings.
  using Edit = std::function<void(TermSpec&)>;

  LossBase() = default;
  LossBase(const LossBase&) = delete;
  LossBase& operator=(const LossBase&) = delete;
  virtual ~LossBase() = default;

  virtual std::string description() const = 0;
  virtual const char* advice() const = 0;
  virtual Index steps_in_flight() const = 0;

  /// What a progress line shows in place of the loss; empty for the loss.
  virtual std::string status() const { return ""; }

  /// The estimated relative error, where it is known as the run goes.
  virtual double error() const { return std::numeric_limits<double>::infinity(); }

  /// Throws if no optimiser works on these terms' points and weights, which `what` would change.
  virtual void require_optimizer(const char* /*what*/) const {}

  /// Copies the parameters to the network and the problem.
  virtual void publish() = 0;

  /// Takes them back if they were edited there, and says whether they were.
  virtual bool absorb() = 0;

  /// The parameters as `absorb` left them, as a whole number below 2¹⁶.
  virtual double checksum() const = 0;

  /// Evaluates the loss alone at the current parameters.
  virtual void refresh() = 0;

  /// The total of the last evaluation, and its terms in `terms()`. Waits for the backend.
  virtual double collect() = 0;

  /// The gradient of one weighted term, or with −1 of all. Every rank must call it.
  virtual Vector gradient_of(int term) = 0;

  /// Points × equations. Each rank works it out alone.
  virtual Matrix residuals(int term, const Matrix& table) = 0;

  /// As `residuals`. With a generator, they are those of parameters that `jitter` has moved.
  using Residuals = std::function<Matrix(int term, const Matrix& table, Random* random)>;

  /// Of the present parameters, whatever becomes of those.
  virtual Residuals frozen_residuals() = 0;

  /// Forgets what a saved state has said of its error, which may be that for other equations.
  virtual void forget_estimate() {}

  /// A term's own size, in the units of its loss: the mean square of the rate at which its
  /// residuals change as all parameters grow in proportion. 0 if it is not known.
  virtual double size_on(int /*term*/, const Points& /*at*/) { return 0; }

  /// The network's parameters and the unknowns, as `publish` left them.
  virtual void visit_parameters(const StateVisitor& visitor) = 0;

  const std::vector<TermLoss>& terms() const { return terms_; }
  int sampled_terms() const { return static_cast<int>(points_.size()); }
  const TermPoints& points(int term) const { return points_[term]; }
  const UnknownSet& unknowns() const { return *unknowns_; }

  /// Publishes to another problem's unknowns, which are declared alike.
  void share_unknowns(UnknownSet& unknowns) { unknowns_ = &unknowns; }

  /// The position of a term, among all or among those with points.
  PINNJET_ONCE int find(const std::string& name, bool sampled = true) const {
    std::string names;
    for (int k = 0; k < (sampled ? sampled_terms() : std::ssize(terms_)); ++k) {
      if (terms_[k].name == name) return k;
      names += (k == 0 ? "" : ", ") + terms_[k].name;
    }
    fail("there is no term '", name, "'; the problem has ", names);
  }

  PINNJET_ONCE void set_weight(int term, double weight) {
    require_non_negative("the weight of term '" + terms_[term].name + "'", weight);
    terms_[term].weight = weight;
    send_weight(term);
  }

  PINNJET_ONCE void set_points(int term, const Points& points) {
    points_[term].replace(points);
    send_points(term);
  }

  void set_point_weights(int term, const Vector& factors) {
    points_[term].set_factors(factors);
    send_points(term);
  }

  /// Draws and batches for `step`. Whether any points changed.
  bool advance(Index step) {
    bool changed = false;
    for (int k = 0; k < sampled_terms(); ++k) {
      if (!points_[k].advance(step)) continue;
      send_points(k);
      changed = true;
    }
    return changed;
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

  PINNJET_ONCE void visit(const StateVisitor& visitor) {
    visit_parameters(visitor);
    std::string names;
    for (const TermLoss& term : terms_) names += (names.empty() ? "" : ", ") + term.name;
    visitor.expect("terms", names);
    for (int k = 0; k < std::ssize(terms_); ++k) {
      const StateVisitor term = visitor.within("terms." + terms_[k].name);
      double weight = terms_[k].weight;
      term.scalar("weight", weight);
      if (k < sampled_terms()) points_[k].visit(term);
      if (!visitor.loading()) continue;
      set_weight(k, weight);
      if (k < sampled_terms()) send_points(k);
    }
  }

  /// A rank's wish to stop travels with the next sum over ranks, so that all stop at one step.
  double vote = 0;
  double votes = 0;

  /// Whether each sum over ranks also checks that they have the same parameters, bit for bit.
  bool compare_ranks = false;

  /// The Jacobian measures each unknown's θ in its unit, so 0 holds it. With none they are all 1.
  std::vector<double> units;

  /// Whether Gauss–Newton chooses those units at each step.
  bool adapts_units = false;

  /// It is checked before each pass over the points, and each panel of the Jacobian.
  Deadline deadline;

 protected:
  virtual void send_weight(int term) = 0;
  virtual void send_points(int term) = 0;

  std::vector<TermLoss> terms_;
  std::vector<TermPoints> points_;
  UnknownSet* unknowns_ = nullptr;
};

}  // namespace detail
}  // namespace pinnjet
