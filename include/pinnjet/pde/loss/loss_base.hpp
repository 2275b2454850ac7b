// A network's loss as the training loop sees it, whatever its precision and backend.
#pragma once

#include <pinnjet/core/deadline.hpp>
#include <pinnjet/pde/term_set.hpp>

namespace pinnjet::detail {

class LossBase : public TermSet {
 public:
  /// Changes a term's settings.
  using Edit = std::function<void(TermSpec&)>;

  virtual std::string description() const = 0;
  virtual const char* advice() const = 0;
  virtual Index steps_in_flight() const = 0;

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

  /// The network's parameters and the unknowns, as `publish` left them.
  virtual void visit_parameters(const StateVisitor& visitor) = 0;

  /// Publishes to another problem's unknowns, which are declared alike.
  void share_unknowns(UnknownSet& unknowns) { unknowns_ = &unknowns; }

  PINNJET_ONCE void set_weight(int term, double weight) {
    assign_weight(term, weight);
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

  PINNJET_ONCE void visit(const StateVisitor& visitor) {
    visit_parameters(visitor);
    visit_terms(visitor);
    for (int k = 0; visitor.loading() && k < std::ssize(terms_); ++k) {
      send_weight(k);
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
};

}  // namespace pinnjet::detail
