// The outer loop of the adaptive solver.
//
// A pass solves the whole problem to a tolerance on the residuals, all at once or by marching, and
// estimates its error. The next pass has a tighter tolerance, chosen from that estimate and the
// time left, and so also tests it. The best answer so far is always kept whole.
#pragma once

#include <pinnjet/adaptive/control/last_check.hpp>
#include <pinnjet/adaptive/control/march.hpp>
#include <pinnjet/adaptive/control/solver_state.hpp>
#include <pinnjet/adaptive/control/steady.hpp>
#include <pinnjet/adaptive/eigenvalues/spectrum.hpp>
#include <pinnjet/adaptive/fit/earlier.hpp>
#include <pinnjet/adaptive/problem/feature_search.hpp>
#include <pinnjet/optim/optimizer.hpp>

#include <optional>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

struct Request {
  double tolerance, seconds, memory;
  bool may_continue;
  Earlier earlier{};
};

class Passes {
 public:
  PINNJET_COLD Passes(Structure& structure, Workers& workers, const Request& request,
                      const Numbers& thetas)
      : setting_{structure, workers, {}, {}, {}, request.memory},
        request_(request),
        switches_(structure, workers) {
    const int d = structure.dimension;
    const int count = threshold::modes[d - 1];
    const int nodes = threshold::nodes[d - 1];
    const Modes modes = gaussian_modes(count);
    setting_.basis = std::make_shared<const Basis>(modes, d, count, nodes);
    setting_.lesser = std::make_shared<const Basis>(modes, d, count - 2, nodes - 1);
    PiecewiseField first =
        lay(structure, setting_.basis, first_tiles(structure, structure.bounds), thetas);
    setting_.start = find_start(structure, first, workers);
    workers.deadline = limit();
    FeatureSearch(structure, rough_solution(), workers, request.tolerance).run();
    workers.deadline = infinity;
    if (const auto tiles = first_tiles(structure, structure.bounds);
        structure.time < 0 && std::ssize(tiles) > first.size()) {
      first = lay(structure, setting_.basis, tiles, thetas);
      set_constant(first, workers, setting_.start.constants);
    }
    const auto is_integral = [](const LocatedTerm& term) { return term.is_integral(); };
    if (!structure.is_linear &&
        std::any_of(structure.terms.begin(), structure.terms.end(), is_integral)) {
      add_bump(first, workers, setting_.start);
    }
    state = {
        {{std::make_shared<const PiecewiseField>(std::move(first))}, std::max(structure.time, 0)},
        setting_.start.scales,
        Numbers(structure.outputs + thetas.size())};
    state.exponent = threshold::cost_exponents[d - 1];
    state.inferred = {{.sizes = setting_.start.scales, .noise = Numbers(structure.equations())},
                      {.covariance = Numbers(thetas.size() * thetas.size())}};
  }

  /// Of an eigenvalue problem, roughly, within half of the time.
  LowestModes lowest(int count) const {
    return Spectrum(setting_, guess(), request_.tolerance, limit() / 2).lowest(count);
  }

  SolverState state;

  /// Why there is no need or no room for another pass; `Stop::running` if there is.
  Outcome outcome() const {
    const SolverState& s = state;
    if (s.passes == 0) return {};
    if (s.not_finite >= 0 && s.error == infinity && s.stuck_at == infinity)
      return {Stop::stalled, "a residual is not finite"};
    if (s.is_confirmed && s.whole_error() <= request_.tolerance) {
      return {Stop::loss_reached, text("the estimated error, ", short_text(s.whole_error()),
                                       ", is within the tolerance")};
    }
    if (s.is_confirmed && s.noise_error > 0.9 * request_.tolerance && s.error <= goal() &&
        !s.has_free()) {
      return {Stop::converged, "the answer is as accurate as the readings' noise allows"};
    }
    const auto outputs = s.is_free.begin() + setting_.structure.outputs;
    const bool all_free = std::find(s.is_free.begin(), outputs, 0) == outputs;
    if (s.has_free() && s.passes > 1 && (s.misfit < 1e-7 || s.noise_error > 0) &&
        (all_free || s.error <= goal())) {
      return {Stop::stalled, "the solution is not unique"};
    }
    if (s.bytes_refused > 0) return {Stop::stalled, "more boxes would not fit in memory"};
    if (s.contradictory) return {Stop::stalled, "more boxes do not lower the residual"};
    if (s.passes > 1 &&
        (s.tolerance <= least_tolerance ||
         (s.idle > 1 && s.error < std::max(threshold::rounding_error, 3 * s.noise_error)) ||
         s.idle > threshold::idle_passes)) {
      return {Stop::stalled, "more boxes do not lower the estimate"};
    }
    if (is_time_up()) return {Stop::seconds, "the time is up"};
    return {};
  }

  /// One pass over the domain.
  void step() {
    SolverState& s = state;
    Workers& workers = setting_.workers;
    const double began = workers.elapsed();
    const double tolerance =
        s.passes == 0 ? s.tolerance
                      : std::max(wanted(), std::min(affordable(), threshold::gain * s.tolerance));
    workers.deadline = limit();
    setting_.strictness = s.strictness;
    std::optional<Pass> pass;
    double projected = 0;
    try {
      pass = run(tolerance, began + threshold::planned_time * (limit() - began));
    } catch (const OutOfTime&) {
    } catch (const Overreach& slow) {
      projected = slow.seconds;
    } catch (const OutOfMemory& refusal) {
      require(s.passes > 0, "solve_adaptive would need ", std::ceil(refusal.bytes / 1e6),
              " MB for its first boxes, but may use ", std::floor(request_.memory / 1e6),
              " MB; use fewer outputs, or solve");
      s.bytes_refused = refusal.bytes;
    }
    if (pass && switches_.finds_more(pass->slabs, rough_solution())) {
      pass->is_estimated = pass->is_hurried = false;
      s.error = infinity;
    }
    workers.deadline = infinity;
    if (interrupted()) return;  // a resumed run makes this pass again, to the same bits
    const double seconds = std::max(workers.elapsed() - began, projected);
    const double exponent = std::log(seconds / s.seconds) / std::log(s.tolerance / tolerance);
    if (projected > 0) {
      s.exponent = std::max(exponent, 1.2 * s.exponent);
      return;
    }
    if (s.passes > 0 && s.seconds > 0.02 && tolerance < s.tolerance / 3)
      s.exponent = std::clamp(exponent, 0.08, 1.0);
    s.seconds = seconds;
    s.tolerance = tolerance;
    if (pass) weigh(*pass);
    if (pass) fit_seconds_ = pass->fit_seconds;
    if (leaks()) s.strictness = setting_.structure.is_linear ? 100 : 10;
    ++s.passes;
  }

  /// Raises the estimate to what the residuals show. No answer is reported without this.
  void check() {
    SolverState& s = state;
    if (std::exchange(checked_, s.slabs.all[0]) == s.slabs.all[0] || s.error == infinity) return;
    const LastCheck found(setting_.structure, s.slabs, setting_.workers, setting_.start, s.sizes);
    if (found.error() <= s.error) return;
    s.error = s.own_error = found.error();
    s.term = found.term != nullptr ? position(found.term->spec.name) : -1;
    s.place = found.place;
  }

  /// Keeps that many seconds free at the end of the call.
  void reserve(double seconds) { reserved_ = std::min(seconds, request_.seconds / 4); }

 private:
  static constexpr double least_tolerance = 2e-15;

  double limit() const { return threshold::usable_time * request_.seconds - reserved_; }

  RoughSolution rough_solution() const {
    const Bounds& bounds = setting_.structure.bounds;
    return {setting_.start.constants,
            setting_.start.scales,
            {bounds.width(0), bounds.width(1), bounds.width(2)}};
  }

  /// Cells need not be much more exact than the noise lets the answer be.
  double goal() const {
    return std::max(request_.tolerance, threshold::margin * state.noise_floor);
  }

  /// Beside a singular corner, a fit gives up some flux to be rid of roughness, and its error is
  /// then far above its residual. Stricter moments stop that. They would hide a solution that is
  /// not unique, and make a nonlinear problem's valley too narrow to follow.
  bool leaks() const {
    const Structure& structure = setting_.structure;
    const SolverState& s = state;
    return structure.is_affine && structure.time < 0 && structure.order(0) == 2 &&
           structure.order(1) == 2 && !structure.has_priors() && !structure.is_eigenproblem &&
           !s.has_free() && s.error < infinity &&
           s.error > std::max(threshold::leak_ratio * s.tolerance, 1e-4);
  }

  double guess() const { return setting_.structure.maps[0](state.slabs.all[0]->thetas()[0]).first; }

  PiecewiseField first_guess(double end) const {
    const PiecewiseField& flat = *state.slabs.all[0];
    if (request_.earlier.mode != nullptr) return *request_.earlier.mode;
    if (request_.earlier.values) return guess_from(setting_, request_.earlier, flat);
    if (!setting_.structure.is_eigenproblem) return flat;
    const std::vector<Mode> near =
        Spectrum(setting_, guess(), request_.tolerance, (setting_.workers.elapsed() + end) / 2)
            .nearest();
    return near.empty() ? flat : *near[0].field;
  }

  /// The error falls about as the tolerance does. Far from an answer that is not to be trusted.
  double wanted() const {
    const SolverState& s = state;
    const Structure& structure = setting_.structure;
    const double leap = structure.has_priors() ? 0.05 : structure.dimension < 3 ? 1e-4 : 1e-3;
    const double factor =
        std::clamp(s.error > threshold::far_off ? threshold::blind_tightening
                                                : threshold::margin * goal() / s.error,
                   leap, threshold::least_tightening);
    return std::max(s.tolerance * factor, least_tolerance);
  }

  /// The least tolerance at which a pass would still end in time.
  double affordable() const {
    const SolverState& s = state;
    const double left = 0.9 * (limit() - setting_.workers.elapsed());
    // A steady pass goes on from the last, and stops by itself.
    if (setting_.structure.time < 0) return 0;
    return left > 0 ? s.tolerance * std::pow(s.seconds / left, 1 / s.exponent) : infinity;
  }

  /// A forecast of a pass's time is rough, so one is tried while more than a little is left.
  bool is_time_up() const {
    constexpr double little = 0.07;
    const double left = limit() - setting_.workers.elapsed();
    return left <= 0 || (left < little * request_.seconds && left < 2 * state.seconds);
  }

  Pass run(double tolerance, double end) const {
    const SolverState& s = state;
    if (setting_.structure.time < 0) {
      SteadyPass pass(setting_, tolerance, end, s.inferred.regularisation, fit_seconds_);
      return pass.run(s.passes == 0 ? first_guess(end) : *s.slabs.all[0], s.passes == 0,
                      request_.may_continue);
    }
    // In space, a solution that starts from rest has no size of its own to be resolved to.
    Numbers floors(s.sizes.size());
    for (std::size_t j = 0; j < floors.size() && setting_.structure.dimension > 1; ++j) {
      if (!setting_.structure.drifts(static_cast<int>(j)))
        floors[j] = (s.passes > 0 ? 0.1 : 1e-3) * s.sizes[j];
    }
    return March(setting_, tolerance, end, s.passes > 0 ? &s.slabs : nullptr,
                 s.error < threshold::near_enough)
        .run(floors);
  }

  /// The relative distance between the best answer and another, at the equations' probes.
  double distance(const Pass& pass) const {
    const Structure& structure = setting_.structure;
    Norms norms(structure.outputs);
    for (const LocatedTerm& term : structure.terms) {
      if (!term.is_equation()) continue;
      std::vector<Place> points;
      for (Index i = 1; i <= 2000; ++i)
        points.push_back(row_of(term.probes.coordinates, term.probes.size() - i));
      const Matrix a = state.slabs.at(points), b = pass.slabs.at(points);
      for (const int j : term.outputs) {
        for (Index i = 0; i < a.rows() && !pass.estimate.is_free[j]; ++i)
          norms.squares[j] += std::pow(a(i, j) - b(i, j), 2);
        norms.volumes[j] += static_cast<double>(a.rows());
      }
    }
    Numbers sizes;
    for (int j = 0; j < structure.outputs; ++j)
      sizes.push_back(std::max(pass.estimate.reference(j), 1e-300));
    return norms.relative_to(sizes);
  }

  /// Each pass is a test of the estimate before it. If that was too low, so may this one be.
  void weigh(const Pass& pass) {
    SolverState& s = state;
    const double own = pass.is_estimated ? pass.estimate.error() : infinity;
    const double gap = s.passes > 0 && own < infinity ? distance(pass) : infinity;
    const double understated = gap < infinity ? (gap - own) / s.own_error : 0;
    const double error = own * std::clamp(understated, 1.0, threshold::most_understatement);
    s.bytes_refused = pass.bytes_refused;
    if (pass.is_estimated) {
      const double misfit = pass.estimate.misfit();
      s.contradictory = s.passes > 1 && misfit > threshold::gain * s.misfit &&
                        misfit > threshold::rounding_error &&
                        pass.estimate.roughest < threshold::smooth_misfit * misfit;
      s.misfit = misfit;
      // An answer that is smooth by luck is no reason to ask for rounding next.
      const double least = std::min(s.tolerance, std::max(request_.tolerance, 1e-2 * s.tolerance));
      s.tolerance = std::clamp(pass.estimate.roughest, least, pass.is_hurried ? 1 : s.tolerance);
    }
    if (gap < infinity) s.error = std::max(s.error, gap - error);
    // Far from an answer, the estimate may stand still until the tolerance is much tighter.
    const bool far =
        s.error > threshold::far_off && !pass.is_hurried && (own < infinity || pass.stuck_at);
    // A pass whose tolerance was still far above every residual has not tried more boxes.
    const bool was_slack =
        own < infinity && s.tolerance > std::max(request_.tolerance, pass.estimate.roughest);
    s.idle = error < threshold::gain * s.error || far ? 0 : s.idle + (was_slack ? 0 : 1);
    const bool confirmed =
        gap <= goal() || (gap < infinity && understated < threshold::confirming_understatement);
    // Among answers that are all far off, the finest is the most likely to be near.
    const bool finer = own < infinity && s.error > threshold::far_off && !pass.is_hurried;
    if (s.passes > 0 && !(error <= s.error && own < infinity) && !finer &&
        (s.error < infinity || pass.is_hurried)) {
      s.is_confirmed = s.is_confirmed || confirmed;
      return;
    }
    s.slabs = pass.slabs;
    s.error = error;
    s.own_error = own;
    s.is_confirmed = confirmed;
    for (std::size_t j = 0; j < s.sizes.size() && pass.is_estimated; ++j)
      s.sizes[j] = pass.estimate.variation(static_cast<int>(j));
    std::copy(pass.estimate.is_free.begin(), pass.estimate.is_free.end(), s.is_free.begin());
    if (pass.inferred && pass.is_estimated) take_noise(pass);
    s.term = position(pass.estimate.term);
    s.place = pass.estimate.place;
    s.not_finite = pass.not_finite != nullptr ? position(pass.not_finite->spec.name) : -1;
    s.stuck_at = pass.stuck_at.value_or(infinity);
  }

  void take_noise(const Pass& pass) {
    SolverState& s = state;
    s.inferred = *pass.inferred;
    const Posterior& posterior = s.inferred.posterior;
    Numbers errors;
    for (int j = 0; j < setting_.structure.outputs; ++j)
      errors.push_back(posterior.outputs[j] / pass.estimate.reference(j));
    const Numbers& references = pass.estimate.unknown_references;
    for (std::size_t k = 0; k < references.size(); ++k) {
      errors.push_back(std::sqrt(posterior.covariance[k * (references.size() + 1)]) /
                       references[k]);
    }
    s.noise_floor = 1;
    for (std::size_t j = 0; j < errors.size(); ++j) {
      errors[j] = s.is_free[j] == 0 && errors[j] > 0 ? errors[j] : 0;
      if (s.is_free[j] == 0) s.noise_floor = std::min(s.noise_floor, errors[j]);
    }
    s.noisiest = std::max_element(errors.begin(), errors.end()) - errors.begin();
    s.noise_error = errors[s.noisiest];
    if (s.inferred.regularisation.is_open) s.noise_floor = 2 * s.noise_error;
  }

  Index position(const std::string& name) const {
    const std::vector<LocatedTerm>& terms = setting_.structure.terms;
    const auto found = std::find_if(terms.begin(), terms.end(), [&](const LocatedTerm& term) {
      return term.spec.name == name;
    });
    return found == terms.end() ? -1 : found - terms.begin();
  }

  Setting setting_;
  Request request_;
  SwitchSearch switches_;
  double reserved_ = 0, fit_seconds_ = 0;
  std::shared_ptr<const PiecewiseField>
      checked_;  // the first slab of the last answer to be checked
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
