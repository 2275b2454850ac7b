// Galerkin's method as the outer loop sees it: whether it takes a problem, and when it hands one
// over to least squares.
#pragma once

#include <pinnjet/adaptive/galerkin/method.hpp>
#include <pinnjet/adaptive/problem/switches.hpp>
#include <pinnjet/optim/optimizer.hpp>

#include <optional>
#include <string>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class GalerkinPasses {
 public:
  /// `doubt` gets any warning that holds whatever the estimate is.
  GalerkinPasses(const Setting& setting, SwitchSearch& switches, std::string& doubt)
      : setting_(setting), switches_(switches), doubt_(doubt) {}

  /// Whether that is why `open` left the problem to least squares.
  bool has_short_waves = false;

  /// Least squares keeps what has no corners, being on a line, and what it marches through. It is
  /// also the quicker where data jump along a curve, since it projects them once for each cell.
  PINNJET_COLD void open(SolverState& state, const RoughSolution& rough, double tolerance,
                         const Earlier& earlier) {
    constexpr std::size_t most_leaves = 500;
    const Structure& structure = setting_.structure;
    std::size_t leaves = 0;
    for (const LocatedTerm& term : structure.terms) {
      for (const Partition& partition : term.partitions) {
        for (const Partition::Node& node : partition.nodes)
          leaves += node.is_leaf() && node.has_jump ? 1 : 0;
      }
    }
    if (!structure.has_laws() &&
        (structure.dimension == 1 || structure.time >= 0 || leaves > most_leaves))
      return;
    fresh_ = state;
    try {
      method_.emplace(setting_, rough, tolerance, earlier);
    } catch (const Unsuitable& refusal) {
      has_short_waves = refusal.has_short_waves;
      give_up(refusal, state);
    }
  }

  bool continues(const SolverState& state) const {
    return method_ && (state.passes == 0 || !state.plan.empty() || setting_.structure.has_laws());
  }

  bool is_out_of_time() const { return method_ && method_->is_out_of_time; }

  /// One pass. Returns false if it has given up, and left the state as it first was.
  bool step(SolverState& state, const RoughSolution& rough, double deadline) {
    Workers& workers = setting_.workers;
    const double began = workers.elapsed();
    const SolverState before = state;
    workers.deadline = deadline;
    try {
      method_->pass(state);
      if (switches_.finds_more(state.slabs, rough)) heed_switches(state);
    } catch (const OutOfTime&) {
      method_->is_out_of_time = !interrupted();
    } catch (const OutOfMemory&) {
      workers.deadline = infinity;
      ++state.passes;
      throw;
    } catch (const Unsuitable& refusal) {
      give_up(refusal, state);
    }
    workers.deadline = infinity;
    if (!method_) return false;
    if (interrupted()) return state = before, true;  // a resumed run makes this pass again
    state.seconds = workers.elapsed() - began;
    ++state.passes;
    return true;
  }

 private:
  PINNJET_COLD void give_up(const Unsuitable& refusal, SolverState& state) {
    require(!setting_.structure.has_laws(),
            "a problem with a conservation law or a flux condition cannot be solved, since ",
            refusal.reason);
    method_.reset();
    state = fresh_;
  }

  /// Least squares puts sides of boxes where an output passes a switch. This method only goes on as
  /// for a nonlinear problem.
  PINNJET_COLD void heed_switches(SolverState& state) {
    if (!setting_.structure.has_laws()) throw Unsuitable{"a residual switches with the solution"};
    state.is_confirmed = false;
    state.error = std::max(state.error, threshold::far_off);
    if (const Switch* band = switches_.narrow_band()) doubt_ = narrow_band_warning(*band);
  }

  const Setting& setting_;
  SwitchSearch& switches_;
  std::string& doubt_;
  std::optional<Galerkin> method_;
  SolverState fresh_;  // for least squares to start from
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
