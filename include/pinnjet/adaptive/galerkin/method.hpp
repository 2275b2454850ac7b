// The adaptive loop of Galerkin's method: solve, estimate, mark and refine.
#pragma once

#include <pinnjet/adaptive/control/solver_state.hpp>
#include <pinnjet/adaptive/fit/earlier.hpp>
#include <pinnjet/adaptive/galerkin/conversion.hpp>
#include <pinnjet/adaptive/galerkin/first_tiles.hpp>
#include <pinnjet/adaptive/galerkin/hp_estimate.hpp>
#include <pinnjet/adaptive/galerkin/mesh_checks.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Galerkin {
 public:
  /// It throws `Unsuitable`, as `pass` may.
  PINNJET_COLD Galerkin(const Setting& setting, const RoughSolution& state, double goal,
                        const Earlier& earlier)
      : setting_(setting),
        structure_(setting.structure),
        goal_(std::max(goal, threshold::last_digit)),
        earlier_(earlier),
        formulation_(structure_, state),
        walls_(formulation_.finder(formulation_.conditions)),
        inner_(formulation_.finder(formulation_.inner_conditions)) {}

  /// No finer mesh could be solved in the time that is left.
  bool is_out_of_time = false;

  /// Refines until the estimate has fallen a hundredfold, or to the goal. After each mesh the state
  /// holds the best answer so far.
  void pass(SolverState& state) {
    const double aim =
        std::max(goal_, state.passes == 0 ? threshold::first_tolerance
                                          : threshold::blind_tightening * state.error);
    const bool is_first = state.plan.empty();
    last_.answer = is_first ? Slabs{} : state.slabs;
    last_.estimate.error = state.error;
    std::vector<HpTile> tiles =
        is_first ? first_tiles() : tiles_of(state.plan, structure_.bounds, structure_.dimension);
    for (bool is_start = is_first;; is_start = false) {
      solve(tiles, state, is_start);
      if (state.not_finite >= 0) return;
      tiles = next_tiles();
      state.plan = plan_of(tiles);
      if (state.is_confirmed && state.error <= aim) return void(is_out_of_time = false);
      if (is_out_of_time || state.has_free() || state.idle > threshold::idle_passes) return;
    }
  }

 private:
  /// What is kept of the last mesh.
  struct Solved {
    HpEstimate estimate;
    double seconds = 0, work = 0;
    Slabs answer;
  };

  static double work_of(const std::vector<HpTile>& tiles) {
    double sum = 0;
    for (const HpTile& own : tiles)
      sum += std::pow((own.degrees[0] + 2) * (own.degrees[1] + 2) * (own.degrees[2] + 2), 2.5);
    return sum;
  }

  std::vector<HpTile> first_tiles() const {
    const int d = structure_.dimension;
    const std::vector<Tile> plain = FirstTiles(formulation_).tiles;
    constexpr std::size_t few = 16;
    const int degree =
        plain.size() <= few ? threshold::first_degrees[d - 1] : threshold::first_degree_of_many;
    std::vector<HpTile> tiles;
    for (const Tile& tile : plain)
      tiles.push_back({tile, {degree, d > 1 ? degree : 0, d > 2 ? degree : 0}});
    return tiles;
  }

  /// Where time is short, fewer elements are refined.
  std::vector<HpTile> next_tiles() {
    constexpr double steepest_cost = 1.25, most_left = 0.5;
    const auto booking = setting_.workers.book(Activity::refinement);
    const double seconds =
        threshold::planned_time * (setting_.workers.deadline - setting_.workers.elapsed());
    const HpRefinement refinement(*mesh_, last_.estimate.indicators, last_.estimate.errors);
    double left = std::clamp(
        std::pow(threshold::hp_margin * goal_ / last_.estimate.error, threshold::hp_power),
        threshold::least_left[structure_.dimension - 1], most_left);
    for (;; left = std::min(2 * left, most_left)) {
      std::vector<HpTile> tiles = refinement.refined(left);
      const bool fits =
          last_.seconds * std::pow(work_of(tiles) / last_.work, steepest_cost) < seconds;
      is_out_of_time = !fits && left == most_left && last_.seconds > seconds;
      if (fits || left == most_left) return tiles;
    }
  }

  Numbers first_guess(const SolverState& state, const ElementMesh& mesh) const {
    const Slabs& known = last_.answer.all.empty() ? state.slabs : last_.answer;

    if (structure_.is_linear) return Numbers(mesh.layout.size());
    if (last_.answer.all.empty() && earlier_.values) return projected(mesh, earlier_.values);
    return projected(mesh, [&](const std::vector<Place>& points) {
      return known.at(points, Orders{}, &setting_.workers);
    });
  }

  void solve(const std::vector<HpTile>& tiles, SolverState& state, bool is_first) {
    constexpr double of_error = 0.03;  // what the equations' solution may add to the error
    const double began = setting_.workers.elapsed();
    mesh_.reset();
    {
      const auto booking = setting_.workers.book(Activity::assembly);
      mesh_ = std::make_unique<ElementMesh>(formulation_, tiles, walls_, inner_, setting_.workers);
    }
    if (is_first) require_covered(*mesh_);
    if (is_first) require_joined(*mesh_);
    Numbers x = first_guess(state, *mesh_);
    Newton newton(setting_, *mesh_, x);

    const double expected =
        std::max(goal_, of_error * std::min(last_.estimate.error, threshold::far_off));
    bool converged = newton.run(of_error * expected);
    if (is_first && !converged && !structure_.is_linear && structure_.has_laws())
      converged = retry(newton, x, state, of_error * expected);
    if (!structure_.has_laws()) require_sound(*mesh_, newton, converged, is_first);
    if (newton.assembly.not_finite != nullptr || !is_finite(dot(x, x))) {
      const LocatedTerm* term = newton.assembly.not_finite;
      state.not_finite = structure_.position(
          (term != nullptr ? term : formulation_.materials[0].terms[0])->spec.name);
      return;
    }
    const Slabs before = last_.answer;
    const double error_before = last_.estimate.error;
    last_.estimate = HpEstimate(*mesh_, newton, x, goal_, of_error * expected);
    if (!converged) last_.estimate.error = infinity;
    last_.answer = {
        {std::make_shared<const PiecewiseField>(field_of(*mesh_, x, last_.estimate.lesser))}};
    if (is_first && converged && newton.least_pivot < threshold::singular_pivot)
      std::fill(state.is_free.begin(), state.is_free.end(), 1);
    weigh(state, before, error_before);
    last_.seconds = setting_.workers.elapsed() - began;
    last_.work = work_of(tiles);
  }

  /// A flux such as |∇u| ∇u has no slope at a constant, so this starts from a bump. A step that is
  /// far larger than that shows that it was too low.
  PINNJET_COLD bool retry(Newton& newton, Numbers& x, const SolverState& state,
                          double enough) const {
    constexpr int tries = 8;
    constexpr double root = 0.25;  // of that ratio, which suits fluxes up to the seventh power
    PiecewiseField bumpy = *state.slabs.all[0];
    Start start = setting_.start;
    for (int round = 0; round < tries; ++round) {
      add_bump(bumpy, setting_.workers, start);
      x = projected(*mesh_,
                    [&](const std::vector<Place>& points) { return values_at(bumpy, points); });
      if (newton.run(enough)) return true;
      for (int j = 0; j < structure_.outputs; ++j) {
        const double ratio = newton.first_step[j] / start.scales[j];
        if (is_finite(ratio) && ratio > 0) start.scales[j] *= std::pow(ratio, root);
      }
    }
    return false;
  }

  /// The distance from the last answer tests that one's estimate. If it proves too low, the new
  /// estimate is raised by the same factor.
  void weigh(SolverState& state, const Slabs& before, double error_before) {
    double error = last_.estimate.error;
    bool is_confirmed = false;
    if (!before.all.empty() && error < infinity) {
      const double gap = distance(before), understated = (gap - error) / error_before;
      is_confirmed = gap <= goal_ || understated < threshold::confirming_understatement;
      error *= std::clamp(understated, 1.0, threshold::most_understatement);
      if (state.slabs.all[0] == before.all[0]) state.error = std::max(state.error, gap - error);
    }
    const bool is_far = error > threshold::alarm && error < infinity;
    state.idle = error < threshold::gain * state.error || is_far ? 0 : state.idle + 1;
    if (error > std::max(state.error, state.is_confirmed ? 0 : goal_) && !is_far) return;
    state.slabs = last_.answer;
    state.error = state.own_error = last_.estimate.error = error;
    state.is_confirmed = is_confirmed;
    state.misfit = 0;
    const Element& worst = mesh_->elements[std::max_element(last_.estimate.errors.begin(),
                                                            last_.estimate.errors.end()) -
                                           last_.estimate.errors.begin()];
    state.term = structure_.position(formulation_.materials[worst.material].terms[0]->spec.name);
    state.place = worst.frame;
  }

  /// At the equations' probes. Each stands for no more than its cell, as in `LastCheck`.
  double distance(const Slabs& before) const {
    constexpr Index count = 400;
    const auto booking = setting_.workers.book(Activity::estimate);
    Numbers volumes(formulation_.materials.size());
    for (const Element& element : mesh_->elements) volumes[element.material] += element.volume;
    Norms norms(structure_.outputs);
    for (std::size_t m = 0; m < volumes.size(); ++m) {
      const std::vector<Place> points =
          formulation_.materials[m].terms[0]->last_probes(count / std::ssize(volumes) + 1);
      const Matrix a = before.at(points), b = last_.answer.at(points);
      for (Index k = 0; k < a.size(); ++k) {
        norms.squares[k / a.rows()] += volumes[m] * std::pow(a(k) - b(k), 2);
        norms.volumes[k / a.rows()] += volumes[m];
      }
    }
    return norms.relative_to(last_.estimate.units);
  }

  const Setting& setting_;
  const Structure& structure_;
  double goal_;
  const Earlier& earlier_;
  Formulation formulation_;
  WallFinder walls_, inner_;
  std::unique_ptr<ElementMesh> mesh_;
  Solved last_;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
