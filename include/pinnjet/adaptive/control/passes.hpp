// The outer loop of the adaptive solver.
//
// A pass solves the whole problem to a tolerance on the residuals, all at once or by marching, and
// estimates its error. The next pass has a tighter tolerance, chosen from that estimate and the
// time left, and so also tests it. The best answer so far is always kept whole.
#pragma once

#include <pinnjet/adaptive/control/galerkin_passes.hpp>
#include <pinnjet/adaptive/control/last_check.hpp>
#include <pinnjet/adaptive/control/march.hpp>
#include <pinnjet/adaptive/control/method.hpp>
#include <pinnjet/adaptive/control/steady.hpp>
#include <pinnjet/adaptive/eigenvalues/spectrum.hpp>
#include <pinnjet/adaptive/problem/feature_search.hpp>
#include <pinnjet/adaptive/problem/leading_jumps.hpp>

#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Passes final : public Method {
 public:
  /// Makes the modes and the first guess, and scans the data.
  PINNJET_COLD Passes(Structure& structure, Workers& workers, const Request& request,
                      const Numbers& thetas)
      : Method(request),
        setting_{structure, workers, {}, {}, {}, request.memory},
        switches_(structure, workers),
        galerkin_(setting_, switches_, doubt) {
    const int d = structure.dimension;
    use_modes(threshold::modes[d - 1], threshold::nodes[d - 1]);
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
    const LeadingJumps jumps(structure, rough_solution());
    jumps.refuse_between_terms();
    doubt = jumps.warning();
    galerkin_.open(state, rough_solution(), request.tolerance, request_.earlier);
    if (galerkin_.has_short_waves && d == 2) {
      use_modes(threshold::wave_modes, threshold::wave_nodes);
      const PiecewiseField& flat = *state.slabs.all[0];
      state.slabs.all[0] = std::make_shared<const PiecewiseField>(
          retiled(setting_, flat, flat.tiles(), flat.thetas()));
    }
  }

  /// Of an eigenvalue problem, roughly, within half of the time.
  LowestModes lowest(int count) const {
    return Spectrum(setting_, guess(), request_.tolerance, limit() / 2).lowest(count);
  }

  const Structure& structure() const override { return setting_.structure; }
  int time() const override { return setting_.structure.time; }

  /// An answer from a checkpoint goes on by the method that made it.
  bool is_galerkin() const override { return galerkin_.continues(state); }

  Outcome outcome() const override {
    const SolverState& s = state;
    if (s.passes == 0) return {};
    if (s.not_finite >= 0 && s.error == infinity && s.stuck_at == infinity)
      return {Stop::stalled, "a residual is not finite"};
    if (const auto reached = success()) return *reached;
    const auto outputs = s.is_free.begin() + setting_.structure.outputs;
    const bool all_free = std::find(s.is_free.begin(), outputs, 0) == outputs;
    if (s.has_free() && s.passes > 1 &&
        (s.misfit < threshold::rounding_step || s.noise_error > 0) &&
        (all_free || s.error <= goal())) {
      return {Stop::stalled, "the solution is not unique"};
    }
    if (is_galerkin() && s.has_free()) return {Stop::stalled, "the solution is not unique"};
    if (is_galerkin() && (s.idle > threshold::idle_passes || s.not_finite >= 0))
      return {Stop::stalled, "more boxes do not lower the estimate"};
    if (s.bytes_refused > 0) return {Stop::stalled, "more boxes would not fit in memory"};
    if (s.contradictory) return {Stop::stalled, "more boxes do not lower the residual"};
    if (s.passes > 1 && !is_galerkin() &&
        (s.tolerance <= least_tolerance ||
         (s.idle > 1 &&
          s.error < std::max(threshold::rounding_error, s.noise_error / threshold::margin)) ||
         s.idle > threshold::idle_passes)) {
      return {Stop::stalled, "more boxes do not lower the estimate"};
    }
    if (is_time_up() || galerkin_.is_out_of_time()) return {Stop::seconds, "the time is up"};
    return {};
  }

  void step() override {
    if (is_galerkin() && step_by_galerkin()) return;
    SolverState& s = state;
    Workers& workers = setting_.workers;
    const double began = workers.elapsed();
    const double tolerance =
        s.passes == 0 ? s.tolerance
                      : std::max(wanted(), std::min(affordable(), threshold::gain * s.tolerance));
    workers.deadline = limit();
    setting_.strictness = s.strictness;
    std::optional<Pass> pass;
    try {
      pass = run(tolerance, began + threshold::planned_time * (limit() - began));
    } catch (const OutOfTime&) {
    } catch (const OutOfMemory& refusal) {
      note(refusal, s.passes > 0);
    }
    setting_.structure.read_past_from(&s.slabs);
    if (pass && switches_.finds_more(pass->slabs, rough_solution())) {
      pass->is_estimated = pass->is_hurried = false;
      s.error = infinity;
    }
    workers.deadline = infinity;
    if (interrupted()) return;  // a resumed run makes this pass again, to the same bits
    const double seconds = workers.elapsed() - began;
    const double exponent = std::log(seconds / s.seconds) / std::log(s.tolerance / tolerance);
    if (s.passes > 0 && s.seconds > measurable_seconds && tolerance < measurable_step * s.tolerance)
      s.exponent = std::clamp(exponent, threshold::cost_exponents[0], 1.0);
    s.seconds = seconds;
    s.tolerance = tolerance;
    if (pass) weigh(*pass);
    if (leaks())
      s.strictness = setting_.structure.is_linear ? linear_strictness : nonlinear_strictness;
    ++s.passes;
  }

  void check() override {
    SolverState& s = state;
    if (is_galerkin()) return;  // whose residuals at points say little of its error
    if (std::exchange(checked_, s.slabs.all[0]) == s.slabs.all[0] || s.error == infinity) return;
    setting_.structure.read_past_from(&s.slabs);
    const LastCheck found(setting_.structure, s.slabs, setting_.workers, setting_.start, s.sizes);
    if (found.error() <= s.error) return;
    s.error = s.own_error = found.error();
    s.term = found.term != nullptr ? setting_.structure.position(found.term->spec.name) : -1;
    s.place = found.place;
  }

 private:
  static constexpr double least_tolerance = threshold::last_digit;
  // Passes that are quicker, or closer in their tolerances, do not show how the cost grows.
  static constexpr double measurable_seconds = 0.02, measurable_step = 1 / 3.0;
  // See `leaks`. Gauss–Newton could not follow a nonlinear problem with stricter moments.
  static constexpr double linear_strictness = 100, nonlinear_strictness = 10, least_leak = 1e-4;

  PINNJET_COLD void use_modes(int count, int nodes) {
    const int d = setting_.structure.dimension;
    const Modes modes = gaussian_modes(count);
    setting_.basis = std::make_shared<const Basis>(modes, d, count, nodes);
    setting_.lesser =
        std::make_shared<const Basis>(modes, d, count - threshold::fewer_modes, nodes - 1);
  }

  /// Returns false if it has handed the problem over to least squares.
  bool step_by_galerkin() {
    try {
      return galerkin_.step(state, rough_solution(), limit());
    } catch (const OutOfMemory& refusal) {
      note(refusal, !state.plan.empty());
      return true;
    }
  }

  RoughSolution rough_solution() const {
    const Bounds& bounds = setting_.structure.bounds;
    return {setting_.start.constants,
            setting_.start.scales,
            {bounds.width(0), bounds.width(1), bounds.width(2)}};
  }

  /// Beside a singular corner that Galerkin's method cannot take, a fit gives up some flux to be
  /// rid of roughness, and its error is then far above its residual. Stricter moments stop that.
  /// They would hide a solution that is not unique, and make a nonlinear problem's valley too
  /// narrow to follow.
  bool leaks() const {
    const Structure& structure = setting_.structure;
    const SolverState& s = state;
    return structure.is_affine && structure.time < 0 && structure.order(0) == 2 &&
           structure.order(1) == 2 && !structure.has_priors() && !structure.is_eigenproblem &&
           !s.has_free() && s.error < infinity &&
           s.error > std::max(threshold::leak_ratio * s.tolerance, least_leak) && is_graded();
  }

  /// Whether the cells have shrunk towards a singularity. Without one, it is a resonance that makes
  /// the error large, and stricter moments would only cost the factor its digits.
  bool is_graded() const {
    constexpr double singular_levels = 4;  // halvings along each axis, between two cells
    const Structure& structure = setting_.structure;
    double least = infinity, most = 0;
    for (const Cell& cell : state.slabs.all[0]->cells) {
      const double share = cell.tile.bounds.share_of(structure.bounds);
      least = std::min(least, share);
      most = std::max(most, share);
    }
    return std::log2(most / least) >= singular_levels * structure.dimension;
  }

  /// Of the eigenvalue.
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

  /// The tolerance that should meet the goal. The error falls about in proportion to it, but only
  /// once the answer is of the right shape.
  double wanted() const {
    const SolverState& s = state;
    const Structure& structure = setting_.structure;
    const double leap = structure.has_priors()
                            ? threshold::most_tightening_with_priors
                            : threshold::most_tightening[structure.dimension - 1];
    const double factor =
        std::clamp(s.error > threshold::far_off ? threshold::blind_tightening
                                                : threshold::margin * goal() / s.error,
                   leap, threshold::least_tightening);
    return std::max(s.tolerance * factor, least_tolerance);
  }

  /// The least tolerance at which a pass would still end in time.
  double affordable() const {
    const SolverState& s = state;
    const double left = nearly * (limit() - setting_.workers.elapsed());
    // A steady pass goes on from the last, and stops by itself.
    if (setting_.structure.time < 0) return 0;
    return left > 0 ? s.tolerance * std::pow(s.seconds / left, 1 / s.exponent) : infinity;
  }

  /// A forecast of a pass's time is rough, so one is tried while more than a little is left.
  bool is_time_up() const {
    constexpr double little = 0.07;  // of the seconds
    const double left = limit() - setting_.workers.elapsed();
    return left <= 0 || (left < little * request_.seconds && left < 2 * state.seconds);
  }

  /// A pass of least squares: over the whole domain at once, or a march.
  Pass run(double tolerance, double end) const {
    const SolverState& s = state;
    if (setting_.structure.time < 0) {
      SteadyPass pass(setting_, tolerance, end, s.inferred.regularisation);
      return pass.run(s.passes == 0 ? first_guess(end) : *s.slabs.all[0], s.passes == 0,
                      request_.may_continue);
    }
    // In space, a solution that starts from rest has no size of its own to be resolved to.
    constexpr double of_known_size = 0.1, of_guessed_size = 1e-3;
    Numbers floors(s.sizes.size());
    for (std::size_t j = 0; j < floors.size() && setting_.structure.dimension > 1; ++j) {
      if (!setting_.structure.drifts(static_cast<int>(j)))
        floors[j] = (s.passes > 0 ? of_known_size : of_guessed_size) * s.sizes[j];
    }
    return March(setting_, tolerance, end, s.passes > 0 ? &s.slabs : nullptr,
                 s.error < threshold::near_enough)
        .run(floors);
  }

  /// The relative distance between the best answer and another, at the equations' probes.
  double distance(const Pass& pass) const {
    const Structure& structure = setting_.structure;
    constexpr Index count = 2000;
    Norms norms(structure.outputs);
    for (const LocatedTerm& term : structure.terms) {
      if (!term.is_equation()) continue;
      const std::vector<Place> points = term.last_probes(count);
      const Matrix a = state.slabs.at(points), b = pass.slabs.at(points);
      for (const int j : term.outputs) {
        for (Index i = 0; i < a.rows() && !pass.estimate.is_free[j]; ++i)
          norms.squares[j] += std::pow(a(i, j) - b(i, j), 2);
        norms.volumes[j] += static_cast<double>(a.rows());
      }
    }
    Numbers sizes;
    for (int j = 0; j < structure.outputs; ++j)
      sizes.push_back(std::max(pass.estimate.reference(j), tiny));
    return norms.relative_to(sizes);
  }

  /// Keeps the better of a pass and the best answer so far. Their distance also tests the older
  /// estimate, and if that proves too low, the new one is raised by the same factor.
  void weigh(const Pass& pass) {
    SolverState& s = state;
    const double own = pass.is_estimated ? pass.estimate.error() : infinity;
    const double gap = s.passes > 0 && own < infinity ? distance(pass) : infinity;
    const double understated = gap < infinity ? (gap - own) / s.own_error : 0;
    double error = own * std::clamp(understated, 1.0, threshold::most_understatement);
    // Two fits may agree on grown rounding by chance. Only a lower misfit explains a lower error.
    if (pass.estimate.has_grown && gap < infinity)
      error = std::max(error, gap * std::min(pass.estimate.misfit() / (s.misfit + tiny), 1.0));
    s.bytes_refused = pass.bytes_refused;
    if (pass.is_estimated) {
      const double misfit = pass.estimate.misfit();
      s.contradictory = s.passes > 1 && misfit > threshold::gain * s.misfit &&
                        misfit > threshold::rounding_error &&
                        pass.estimate.roughest < threshold::smooth_misfit * misfit;
      s.misfit = misfit;
      // An answer that is smooth by luck is no reason to ask for rounding next.
      const double least = std::min(
          s.tolerance, std::max(request_.tolerance, threshold::blind_tightening * s.tolerance));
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
    if (pass.inferred && pass.is_estimated) {
      Numbers references = pass.estimate.unknown_references;
      for (int j = setting_.structure.outputs; j-- > 0;)
        references.insert(references.begin(), pass.estimate.reference(j));
      take_noise(*pass.inferred, references);
    }
    s.term = setting_.structure.position(pass.estimate.term);
    s.place = pass.estimate.place;
    s.not_finite =
        pass.not_finite != nullptr ? setting_.structure.position(pass.not_finite->spec.name) : -1;
    s.stuck_at = pass.stuck_at.value_or(infinity);
  }

  Setting setting_;

  SwitchSearch switches_;
  GalerkinPasses galerkin_;

  std::shared_ptr<const PiecewiseField>
      checked_;  // the first slab of the last answer to be checked
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
