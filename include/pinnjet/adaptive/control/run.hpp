// Presents the passes to the training loop, which supplies callbacks, checkpoints and the report.
// One step of that loop is one pass.
#pragma once

#include <pinnjet/adaptive/control/verdict.hpp>
#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/adaptive/space/components.hpp>
#include <pinnjet/adaptive/space/storage.hpp>
#include <pinnjet/solve/condition_review.hpp>
#include <pinnjet/solve/options.hpp>
#include <pinnjet/train/loop.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Run final : public LossBase, public Stepper {
 public:
  PINNJET_COLD Run(std::vector<Equations> equations, UnknownSet& unknowns,
                   const SolveOptions& options)
      : options_(options), workers_(options.compute), equations_(std::move(equations)) {
    unknowns_ = &unknowns;
    for (const Equations& term : equations_) {
      points_.emplace_back(term.spec, options.seed, false);
      terms_.push_back(
          {term.spec.name, 0, term.spec.weight, term.spec.reduction == Reduction::squares});
    }
    structure_ = structure_of(equations_, points_, unknowns, options.adaptive.marching);
  }

  /// Why boxes do not suit the problem; empty if they do.
  const std::string& obstacle() const { return structure_.obstacle; }
  double seconds() const { return workers_.elapsed(); }
  const Slabs& slabs() const { return passes_->state.slabs; }
  AdaptiveField field() const {
    return AdaptiveField(slabs(), std::make_shared<const Domain>(domain()));
  }

  PINNJET_COLD Report solve(std::vector<Hook> hooks) {
    for (const Hook& hook : hooks) {
      if (hook.prepare != nullptr)
        refuse("a callback that changes points or weights before a step");
    }
    begin();
    hooks.insert(hooks.begin(), own_hook_for(*this));
    const TrainOptions budget{.steps = unlimited,
                              .seed = options_.seed,
                              .compute = options_.compute,
                              .quiet = options_.quiet};
    return run_steps(*this, *this, budget, hooks);
  }

  /// The lowest modes of an eigenvalue problem, roughly.
  PINNJET_COLD LowestModes lowest(int count) {
    require(obstacle().empty(), "lowest_levels needs boxes, but ", obstacle());
    require(structure_.is_eigenproblem,
            "lowest_levels needs one unknown, equations and conditions that are linear in the "
            "solution and zero where it is, "
            "and an integral condition whose value is not zero");
    begin();
    try {
      return passes_->lowest(count);
    } catch (const OutOfMemory& refusal) {
      fail("lowest_levels would need ", std::ceil(refusal.bytes / 1e6),
           " MB; allow more with adaptive.memory");
    }
  }

  /// Solves from a mode of the same problem, on all of its cells.
  Report polish(const Mode& mode) {
    mode_ = mode.field;
    return solve({});
  }

  // As the first callback.

  void start(Training& training) {
    charge(training, workers_.elapsed());
    attach(training, {[this](Report& report) { return judge(report); }});
  }

  void operator()(Training& training) const {
    if (outcome_.reason != Stop::running) conclude(training, outcome_.reason, outcome_.message);
  }

  // As the optimiser.

  std::string name() const override { return "gauss-newton on adaptive boxes"; }
  void restart() override {}

  /// Under MPI rank 0 makes the pass, since ranks' clocks would lead them apart.
  void step() override {
    const Index before = state().passes;
    if (ranks().is_root() && passes_->outcome().reason == Stop::running) passes_->step();
    if (ranks().is_root() && passes_->outcome().reason != Stop::running) passes_->check();
    if (ranks().is_root()) outcome_ = passes_->outcome();
    if (ranks().size > 1) broadcast();
    undone_ = state().passes == before ? 1 : 0;
    evaluated_ = false;
  }

  Outcome poll() override { return {Stop::running, "", std::exchange(undone_, 0)}; }
  void visit(const StateVisitor& visitor) override { state().visit(visitor); }

  // As the loss.

  std::string description() const override {
    return workers_.cpu().description() +
           (structure_.time >= 0 ? text("; marching along axis ", structure_.time) : "");
  }
  std::string status() const override {
    return text(slabs().boxes(), " boxes  ", slabs().unknowns(), " unknowns  estimated error ",
                short_text(error()));
  }
  double error() const override { return passes_->state.whole_error(); }
  const char* advice() const override { return Cpu::advice(); }
  Index steps_in_flight() const override { return 1; }
  double checksum() const override { return 0; }
  void refresh() override {}

  void require_optimizer(const char* what) const override { refuse(what); }
  Vector gradient_of(int /*term*/) override { refuse("a callback that takes a gradient"); }

  void publish() override {
    const std::span<const double> thetas = slabs().all[0]->thetas();
    unknowns_->thetas.assign(thetas.begin(), thetas.end());
  }

  bool absorb() override {
    const std::span<const double> thetas = slabs().all[0]->thetas();
    if (!std::equal(thetas.begin(), thetas.end(), unknowns_->thetas.begin()))
      refuse("a callback that sets an unknown");
    return false;
  }

  /// The terms' losses are the user's own, on the user's points. They play no part in the fit.
  double collect() override {
    const double began = workers_.elapsed();
    double total = 0;
    for (int k = 0; k < sampled_terms(); ++k) {
      if (!evaluated_) terms_[k].loss = own_loss(k);
      total += terms_[k].weight * terms_[k].loss;
    }
    // The loop evaluates once more after the last pass, and then on fresh points.
    if (!std::exchange(evaluated_, true)) passes_->reserve(3 * (workers_.elapsed() - began) + 0.02);
    votes = vote;
    if (ranks().size > 1) transport.sum(std::span(&votes, 1));
    return total;
  }

  Matrix residuals(int k, const Matrix& table) override { return residuals_of(slabs(), k, table); }

  PINNJET_COLD Residuals frozen_residuals() override {
    return [this, kept = slabs()](int k, const Matrix& table, Random* random) {
      if (random == nullptr) return residuals_of(kept, k, table);
      Slabs moved = kept;
      for (std::shared_ptr<const PiecewiseField>& slab : moved.all) {
        PiecewiseField copy = *slab;
        jitter(std::span(copy.weights), *random);
        slab = std::make_shared<const PiecewiseField>(std::move(copy));
      }
      return residuals_of(moved, k, table);
    };
  }

  /// The saved boxes are then no more than a first guess.
  PINNJET_COLD void forget_estimate() override {
    Slabs saved = slabs();
    begin();
    state().slabs = std::move(saved);
  }

  Matrix residuals_of(const Slabs& answer, int k, const Matrix& table) {
    const Equations& term = equations_[k];
    Matrix result = Matrix::Zero(table.rows(), term.count);
    const auto named = [&](const LocatedTerm& own) { return own.spec.name == term.spec.name; };
    const auto located = std::find_if(structure_.terms.begin(), structure_.terms.end(), named);
    if (located == structure_.terms.end()) return result;  // it has no weight
    const Index count = table.rows(), d = structure_.dimension;
    const TileRows& rows = located->rows;
    Numbers inputs, slopes(count * term.count * term.seeds());
    for (int member = 0, slot = 0; member < rows.members; ++member) {
      std::vector<Place> points(count);
      for (Index i = 0; i < count * d; ++i)
        points[i % count][i / count] = table(member * d * count + i);
      const Values jets =
          components_at(answer, points, table.middleCols(rows.first_normal(), rows.normals),
                        term.components, &workers_);
      for (; slot < term.slots && located->member(slot) == member; ++slot) {
        for (const Matrix& component : jets) {
          const double* const column = component.col(located->outputs[slot]).data();
          inputs.insert(inputs.end(), column, column + count);
        }
      }
    }
    std::vector<Pair<double>> unknowns;
    for (const Index u : located->unknowns)
      unknowns.push_back(structure_.maps[u](answer.all[0]->thetas()[u]));
    double record[record_size] = {};
    term.call({{table.data(), table.cols(), count, 1, count},
               rows,
               inputs.data(),
               unknowns.data(),
               result.data(),
               slopes.data(),
               record});
    return result;
  }

  void visit_parameters(const StateVisitor& visitor) override {
    visitor.expect("network", "boxes");
    std::string names;
    for (const Unknown& unknown : unknowns_->declared)
      names += (names.empty() ? "" : ", ") + unknown.name;
    visitor.expect("problem", text(structure_.dimension, " inputs, ", structure_.outputs,
                                   " outputs, unknowns (", names, ")",
                                   structure_.time < 0 ? "" : ", marched"));
    visit_slabs(visitor.within("boxes"), state().slabs);
    if (!visitor.loading()) return save_domain(visitor, domain());
    require(slabs().all[0]->dimension() == structure_.dimension &&
                slabs().outputs() == structure_.outputs &&
                slabs().all[0]->thetas().size() == structure_.maps.size(),
            "the saved boxes are of another problem");
    publish();
    evaluated_ = false;
  }

 private:
  void send_weight(int /*term*/) override {}
  void send_points(int /*term*/) override {}

  PINNJET_COLD void begin() {
    const std::size_t memory = options_.adaptive.memory;
    passes_.emplace(structure_, workers_,
                    Request{options_.tolerance, options_.seconds,
                            memory > 0 ? static_cast<double>(memory) : memory_limit(),
                            options_.adaptive.continuation, earlier()},
                    unknowns_->thetas);
  }

  /// Boxes give their nearest values beyond their bounds, so that a sweep may change the domain.
  PINNJET_COLD Earlier earlier() const {
    if (mode_) return {.mode = mode_.get()};
    const StartingPoint& start = options_.start;
    if (!start.predict) return {};
    require(start.inputs == structure_.dimension && start.outputs == structure_.outputs,
            "SolveOptions: start has ", start.inputs, " inputs and ", start.outputs,
            " outputs, but the problem has ", structure_.dimension, " and ", structure_.outputs);
    const auto* const field = std::any_cast<AdaptiveField>(&start.source);
    const Slabs* const old = field != nullptr ? slabs_of(*field) : nullptr;
    return {[&start, old](std::vector<Place> points) {
              if (old == nullptr) return start.predict(matrix_of(points, start.inputs));
              const Bounds bounds = bounds_of(*old);
              for (Place& x : points) {
                for (int a = 0; a < max_dimension; ++a)
                  x[a] = std::clamp(x[a], bounds.lower[a], bounds.upper[a]);
              }
              return old->at(points);
            },
            old};
  }

  PINNJET_COLD Domain domain() const {
    std::vector<std::vector<const geo::Outline*>> outlines(structure_.outputs);
    for (const LocatedTerm& term : structure_.terms) {
      if (!term.is_equation()) continue;
      for (const int j : term.outputs)
        outlines[j].push_back(region_of(term.spec.sampler).outline.get());
    }
    return domain_on(outlines, structure_.dimension);
  }

  SolverState& state() { return passes_->state; }

  [[noreturn]] static void refuse(const char* what) {
    fail("solve_adaptive cannot run ", what,
         ": it has no network's optimiser, and chooses its own points and weights; leave the "
         "callback out, or use solve or train");
  }

  double own_loss(int k) {
    const TermPoints& own = points_[k];
    if (terms_[k].squared) return loss_on(k, own.points());
    const Vector rule = own.spec().sampler.quadrature(), losses = point_losses(k, own.points());
    return std::pow(
        own.scale(rule.size()) * dot(rule.data(), losses.data(), rule.size()) - own.spec().integral,
        2);
  }

  std::string judge(Report& report) {
    passes_->check();
    report.error = error();
    report_inference(structure_, passes_->state, *unknowns_, report);
    const auto predict = [this](const Matrix& at) {
      std::vector<Place> places;
      for (Index i = 0; i < at.rows(); ++i) places.push_back(row_of(at, i));
      return slabs().at(places);
    };
    std::string warning = review_conditions(
        equations_, *this, predict, report,
        verdict(structure_, passes_->state, *unknowns_, options_.tolerance, report.reason));
    const auto booked = workers_.booked();
    for (std::size_t k = 0; k < booked.size(); ++k)
      report.phases.push_back({activity_names[k], booked[k]});
    report.seconds = workers_.elapsed();
    return warning;
  }

  /// A sum in which all ranks but the first give zeros.
  PINNJET_COLD void broadcast() {
    const auto share = [](auto& values) {
      Numbers all(values.begin(), values.end());
      std::array size{ranks().is_root() ? static_cast<double>(all.size()) : 0};
      transport.sum(size);
      if (!ranks().is_root()) all.assign(static_cast<std::size_t>(size[0]), 0);
      transport.sum(all);
      values.assign(all.begin(), all.end());
    };
    State shared;
    const auto visit_all = [&](const StateVisitor& visitor) {
      visit_slabs(visitor.within("boxes"), state().slabs);
      state().visit(visitor);
      visitor.scalar("reason", outcome_.reason);
    };
    visit_all(StateVisitor::saving_to(shared));
    for (auto& [name, tensor] : shared.tensors) {
      share(tensor.shape);
      std::visit(share, tensor.values);
    }
    share(outcome_.message);
    if (!ranks().is_root()) visit_all(StateVisitor::loading_from(shared));
  }

  SolveOptions options_;
  Workers workers_;
  std::vector<Equations> equations_;
  Structure structure_;
  std::shared_ptr<const PiecewiseField> mode_;
  std::optional<Passes> passes_;
  Outcome outcome_;
  Index undone_ = 0;
  bool evaluated_ = false;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
