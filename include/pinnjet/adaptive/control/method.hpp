// What a run needs of a method: passes over the whole problem, each of which leaves the best answer
// so far in the state, and a reason to stop.
#pragma once

#include <pinnjet/adaptive/control/solver_state.hpp>
#include <pinnjet/adaptive/fit/earlier.hpp>
#include <pinnjet/optim/optimizer.hpp>

#include <optional>
#include <string>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// What the user asked for.
struct Request {
  double tolerance, seconds, memory;
  bool may_continue;
  Earlier earlier{};
};

class Method {
 public:
  explicit Method(Request request) : request_(std::move(request)) {}
  Method(const Method&) = delete;
  Method& operator=(const Method&) = delete;
  virtual ~Method() = default;

  SolverState state;
  std::string doubt;  // a warning that holds whatever the estimate is

  /// That of the state's terms and places.
  virtual const Structure& structure() const = 0;
  /// The axis along which it marches, or −1.
  virtual int time() const = 0;
  virtual bool is_galerkin() const = 0;

  virtual void step() = 0;
  /// Why there is no need or no room for another pass; `Stop::running` if there is.
  virtual Outcome outcome() const = 0;
  /// Raises the estimate to what a last look shows. No answer is reported without this.
  virtual void check() {}

  /// Keeps that many seconds free at the end of the call.
  void reserve(double seconds) { reserved_ = std::min(seconds, most_reserved * request_.seconds); }

 protected:
  /// Of a tolerance or a time, whose last tenth is within its estimate's error.
  static constexpr double nearly = 0.9;

  double limit() const { return threshold::usable_time * request_.seconds - reserved_; }

  /// An answer need not be much more exact than the noise lets it be.
  double goal() const {
    return std::max(request_.tolerance, threshold::margin * state.noise_floor);
  }

  std::optional<Outcome> success() const {
    const SolverState& s = state;
    if (s.is_confirmed && s.whole_error() <= request_.tolerance)
      return Outcome{Stop::loss_reached, text("the estimated error, ", short_text(s.whole_error()),
                                              ", is within the tolerance")};
    if (s.is_confirmed && s.noise_error > nearly * request_.tolerance && s.error <= goal() &&
        !s.has_free())
      return Outcome{Stop::converged, "the answer is as accurate as the readings' noise allows"};
    return {};
  }

  void note(const OutOfMemory& refusal, bool has_answer) {
    require(has_answer, "solve_adaptive would need ", std::ceil(refusal.bytes / 1e6),
            " MB for its first boxes, but may use ", std::floor(request_.memory / 1e6),
            " MB; use fewer outputs, or solve");
    state.bytes_refused = refusal.bytes;
  }

  /// The relative errors that the readings' noise leaves. `references` are those of each output and
  /// then of each unknown.
  void take_noise(const Inferred& inferred, const Numbers& references) {
    SolverState& s = state;
    s.inferred = inferred;
    Numbers errors = inferred.posterior.outputs;
    const std::size_t unknowns = references.size() - errors.size();
    for (std::size_t k = 0; k < unknowns; ++k)
      errors.push_back(std::sqrt(inferred.posterior.covariance[k * (unknowns + 1)]));
    s.noise_floor = 1;
    for (std::size_t j = 0; j < errors.size(); ++j) {
      errors[j] = s.is_free[j] == 0 && errors[j] > 0 ? errors[j] / references[j] : 0;
      if (s.is_free[j] == 0) s.noise_floor = std::min(s.noise_floor, errors[j]);
    }
    s.noisiest = std::max_element(errors.begin(), errors.end()) - errors.begin();
    s.noise_error = errors[s.noisiest];
    if (s.inferred.regularisation.is_open) s.noise_floor = 2 * s.noise_error;
  }

  Request request_;

 private:
  static constexpr double most_reserved = 0.25;  // of the seconds, for the report

  double reserved_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
