// One call of `solve_adaptive`. It is a `Process` of the loop in train/loop.hpp, which calls the
// callbacks and makes the report. Each step is one pass of a `Method`.
#pragma once

#include <pinnjet/adaptive/control/answer_terms.hpp>
#include <pinnjet/adaptive/control/from_root.hpp>
#include <pinnjet/adaptive/control/passes.hpp>
#include <pinnjet/adaptive/control/verdict.hpp>
#include <pinnjet/adaptive/field.hpp>
#include <pinnjet/adaptive/problem/delays.hpp>
#include <pinnjet/adaptive/space/storage.hpp>
#include <pinnjet/adaptive/stepping/method_of_lines.hpp>
#include <pinnjet/solve/condition_review.hpp>
#include <pinnjet/train/loop.hpp>

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class Run final : public Process {
 public:
  /// Chooses a method, but solves nothing.
  PINNJET_COLD Run(std::vector<Equations> equations, UnknownSet& unknowns,
                   const SolveOptions& options)
      : options_(options),
        workers_(options.compute),
        unknowns_(unknowns),
        terms_(std::move(equations), unknowns, options, workers_) {
    workers_.on_march = [this](double now, double share) {
      if (on_progress)
        on_progress(text("marched to ", now, ", ", std::lround(100 * share), "% of the span"));
    };
    if (!begins_by_lines()) find_structure();
  }

  /// Why boxes do not suit the problem; empty if they do.
  const std::string& obstacle() const { return structure_.obstacle; }
  double seconds() const { return workers_.elapsed(); }
  const Slabs& slabs() const { return method_->state.slabs; }
  AdaptiveField field() const {
    return AdaptiveField(slabs(), std::make_shared<const Domain>(domain()));
  }

  PINNJET_COLD Report solve(std::vector<Hook> hooks) {
    for (const Hook& hook : hooks) {
      if (hook.prepare != nullptr) refuse("changes points or weights before a step");
    }
    if (!method_) begin();
    hooks.insert(hooks.begin(), own_hook_for(*this));
    const TrainOptions budget{.steps = unlimited,
                              .seed = options_.seed,
                              .compute = options_.compute,
                              .quiet = options_.quiet};
    return run_steps(*this, budget, hooks);
  }

  /// The lowest modes of an eigenvalue problem, roughly.
  PINNJET_COLD LowestModes lowest(int count) {
    require(obstacle().empty(), "lowest_levels needs boxes, but ", obstacle());
    require(structure_.is_eigenproblem,
            "lowest_levels needs one unknown, equations and conditions that are linear in the "
            "solution and zero where it is, "
            "and an integral condition whose value is not zero");
    try {
      return Passes(structure_, workers_, request(), unknowns_.thetas).lowest(count);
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

  /// The run is its own first callback. It ends the loop, but only after the user's callbacks have
  /// seen the last pass.

  void start(Training& training) {
    charge(training, workers_.elapsed());
    attach(training, {[this](Report& report) { return judge(report); }});
  }

  void operator()(Training& training) const {
    if (outcome_.reason != Stop::running) conclude(training, outcome_.reason, outcome_.message);
  }

  /// Under MPI rank 0 makes the pass, since ranks' clocks would lead them apart.
  void step() override {
    const Index before = state().passes;
    if (ranks().is_root() && method_->outcome().reason == Stop::running) make_pass();
    if (ranks().is_root() && method_->outcome().reason != Stop::running) method_->check();
    if (ranks().is_root()) outcome_ = method_->outcome();
    if (ranks().size > 1) broadcast();
    undone_ = state().passes == before ? 1 : 0;
    loss_.reset();
  }

  Outcome poll() override { return {Stop::running, "", std::exchange(undone_, 0)}; }

  TermSet& terms() override { return terms_; }
  Controls controls(const char* wants) override { refuse(wants); }

  std::string description() const override {
    return text(method_->is_galerkin() ? "galerkin on adaptive boxes" : method, "; ",
                workers_.cpu().description()) +
           (method_->time() >= 0 ? text("; marching along axis ", method_->time()) : "");
  }
  std::string status() const override {
    return text(slabs().boxes(), " boxes  ", slabs().unknowns(), " unknowns  estimated error ",
                short_text(error()));
  }
  double error() const override { return method_->state.whole_error(); }
  const char* advice() const override { return Cpu::advice(); }
  void publish() override {
    const std::span<const double> thetas = slabs().thetas();
    unknowns_.thetas.assign(thetas.begin(), thetas.end());
  }

  bool absorb() override {
    const std::span<const double> thetas = slabs().thetas();
    if (!std::equal(thetas.begin(), thetas.end(), unknowns_.thetas.begin()))
      refuse("sets an unknown");
    return false;
  }

  double vote(double wish) override {
    if (ranks().size > 1) transport.sum(std::span(&wish, 1));
    return wish;
  }

  double loss(bool /*afresh*/) override {
    if (loss_) return *loss_;
    const double began = workers_.elapsed();
    loss_ = terms_.evaluate();
    // The loop evaluates the terms after the last pass too, and then on twice as many fresh points.
    method_->reserve(3 * (workers_.elapsed() - began) + threshold::closing_seconds);
    return *loss_;
  }

  /// The saved boxes are then no more than a first guess.
  PINNJET_COLD void forget_estimate() override {
    Slabs saved = slabs();
    saved.history ? void(begins_by_lines()) : begin();
    state().slabs = std::move(saved);
  }

  void visit(const StateVisitor& visitor) override {
    visit_answer(visitor);
    terms_.visit_terms(visitor);
    visitor.expect("optimizer", method);
    state().visit(visitor.within("optimizer"));
  }

 private:
  static constexpr const char* method = "gauss-newton on adaptive boxes";

  PINNJET_COLD void visit_answer(const StateVisitor& visitor) {
    visitor.expect("network", "boxes");
    std::string names;
    for (const Unknown& unknown : unknowns_.declared)
      names += (names.empty() ? "" : ", ") + unknown.name;
    // An answer from a checkpoint goes on by the method that made it.
    if (visitor.loading() &&
        (slabs().history
             ? !visitor.has("boxes.format", "4")
             : structure_.past != nullptr && !visitor.has("problem", problem_text(names, true)))) {
      options_.adaptive.marching = visitor.has("problem", problem_text(names, true));
      hand_over();
    }
    const Slabs before = slabs();
    visitor.expect("problem", problem_text(names, method_->time() >= 0));
    visit_slabs(visitor.within("boxes"), state().slabs);
    if (!visitor.loading()) return save_domain(visitor, domain());
    require(slabs().inputs() == before.inputs() && slabs().outputs() == before.outputs() &&
                slabs().thetas().size() == before.thetas().size() &&
                !slabs().history == !before.history,
            "the saved boxes are of another problem");
    publish();
    loss_.reset();
  }

  std::string problem_text(const std::string& unknowns, bool is_marched) const {
    return text(slabs().inputs(), " inputs, ", slabs().outputs(), " outputs, unknowns (", unknowns,
                ")", is_marched ? ", marched" : "");
  }

  Request request() const {
    const std::size_t memory = options_.adaptive.memory;
    return {options_.tolerance, options_.seconds,
            memory > 0 ? static_cast<double>(memory) : memory_limit(),
            options_.adaptive.continuation};
  }

  bool has_term(Form form) const {
    return std::any_of(terms_.equations.begin(), terms_.equations.end(),
                       [form](const Equations& term) { return term.spec.form == form; });
  }

  /// Whether the method of lines has taken the problem. Only that takes a law with a storage.
  PINNJET_COLD bool begins_by_lines() {
    const bool has_storage = has_term(Form::transient_law);
    const bool has_another =
        !has_storage && terms_.equations[0].spec.sampler.dimension() <= max_dimension;
    method_.reset();
    if (options_.adaptive.marching || has_storage)
      evolution_ = evolution_of(terms_.equations, terms_.all_points(), unknowns_, not_marched_);
    try {
      if (evolution_ && !(has_another && suits_least_squares(*evolution_)))
        method_ = std::make_unique<MethodOfLines>(*evolution_, workers_, request(),
                                                  unknowns_.thetas, has_another);
    } catch (const Unsuitable& refusal) {
      not_marched_ = refusal.reason;
    }
    require(method_ || !has_storage, "a conservation law with a storage cannot be marched, since ",
            not_marched_);
    if (method_) terms_.answer = &state().slabs;
    return method_ != nullptr;
  }

  /// On a line its slabs are cheap. They follow troughs and switches, and need no mesh to be
  /// rebuilt.
  static bool suits_least_squares(const Evolution& evolution) {
    const std::vector<Material::Source>& sources = evolution.formulation->materials[0].sources;
    return evolution.space.dimension == 1 && evolution.space.maps.empty() &&
           std::all_of(sources.begin(), sources.end(),
                       [](const Material::Source& source) { return source.in_time > 0; });
  }

  PINNJET_COLD void find_structure() {
    const auto is_paired = [](const Equations& term) {
      return term.is_paired() && region_of(term.spec.sampler).outline;
    };
    std::optional<Structure> delayed;
    if (options_.adaptive.marching &&
        std::any_of(terms_.equations.begin(), terms_.equations.end(), is_paired))
      delayed =
          delays_.emplace(terms_.equations, terms_.all_points(), workers_).structure(unknowns_);
    structure_ = delayed ? std::move(*delayed)
                         : structure_of(terms_.equations, terms_.all_points(), unknowns_,
                                        options_.adaptive.marching);
    if (structure_.dimension == max_dimension + 1 && !not_marched_.empty())
      structure_.obstacle += ", and cannot be marched, since " + not_marched_;
    for (const Equations& term : terms_.equations) {
      require(term.spec.form == Form::residual || structure_.obstacle.empty(), term.spec.who(),
              " states a flux, and so needs boxes, but ", structure_.obstacle);
    }
  }

  /// By the passes that fit the whole domain, or slabs of space and time.
  PINNJET_COLD void begin() {
    structure_.read_past_from(nullptr);
    Request own = request();
    own.earlier = earlier();
    method_ = std::make_unique<Passes>(structure_, workers_, own, unknowns_.thetas);
    terms_.answer = &state().slabs;
  }

  PINNJET_COLD void hand_over() {
    find_structure();
    require(obstacle().empty(), "boxes do not suit this problem, since ", obstacle());
    begin();
  }

  void make_pass() {
    try {
      method_->step();
    } catch (const Unsuitable&) {
      hand_over();
      method_->step();
    }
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
    return {[this, &start, old](const std::vector<Place>& points) {
      Matrix at = matrix_of(points, start.inputs);
      if (old == nullptr) return start.predict(at);
      const auto [lower, upper] = corners_of(*old);
      for (Index k = 0; k < at.size(); ++k)
        at(k) = std::clamp(at(k), lower[k / at.rows()], upper[k / at.rows()]);
      return values_at(*old, at);
    }};
  }

  PINNJET_COLD Domain domain() const {
    std::vector<std::vector<const geo::Outline*>> outlines(slabs().outputs());
    for (const Equations& term : terms_.equations) {
      const Index position = method_->structure().position(term.spec.name);
      if (position < 0 || !method_->structure().terms[position].is_equation()) continue;
      // A delay may have moved a term's region; the method of lines has only its section.
      const TermSpec& spec =
          slabs().history ? term.spec : method_->structure().terms[position].spec;
      for (int slot = 0; slot < term.slots; ++slot)
        outlines[term.output(slot)].push_back(region_of(spec.sampler).outline.get());
    }
    return domain_on(outlines, slabs().inputs());
  }

  Matrix values_at(const Slabs& answer, const Matrix& points) const {
    return std::move(components_at(answer, points, Matrix(), {{}}, workers_)[0]);
  }

  SolverState& state() { return method_->state; }

  [[noreturn]] static void refuse(const char* what) {
    fail("solve_adaptive cannot run a callback that ", what,
         ": it has no network's optimiser, and chooses its own points and weights; leave the "
         "callback out, or use solve or train");
  }

  /// Sets the report's error, and returns its warning.
  std::string judge(Report& report) {
    method_->check();
    report.error = error();
    report_inference(method_->structure(), method_->state, unknowns_, report);
    const auto predict = [this](const Matrix& at) { return values_at(slabs(), at); };
    std::string warning =
        review_conditions(terms_.equations, terms_, predict, report,
                          verdict(*method_, unknowns_, options_.tolerance, report.reason),
                          slabs().history != nullptr);
    if (warning.empty()) warning = method_->doubt;
    const auto booked = workers_.booked();
    for (std::size_t k = 0; k < booked.size(); ++k)
      report.phases.push_back({activity_names[k], booked[k]});
    report.seconds = workers_.elapsed();
    return warning;
  }

  PINNJET_COLD void broadcast() {
    const bool by_lines = count_from_root(slabs().history ? 1 : 0) == 1;
    if (slabs().history && !by_lines) hand_over();
    State shared;
    const auto visit_all = [&](const StateVisitor& visitor) {
      visit_slabs(visitor.within("boxes"), state().slabs);
      state().visit(visitor);
      visitor.scalar("reason", outcome_.reason);
    };
    if (ranks().is_root()) visit_all(StateVisitor::saving_to(shared));
    from_root(shared);
    from_root(outcome_.message);
    from_root(method_->doubt);
    if (!ranks().is_root()) visit_all(StateVisitor::loading_from(shared));
  }

  SolveOptions options_;
  Workers workers_;
  UnknownSet& unknowns_;
  AnswerTerms terms_;
  std::optional<Delays> delays_;
  Structure structure_;  // unless the method is that of lines
  std::unique_ptr<Evolution> evolution_;
  std::string not_marched_;  // why not
  std::shared_ptr<const PiecewiseField> mode_;
  std::unique_ptr<Method> method_;
  Outcome outcome_;
  Index undone_ = 0;  // 1 if the last step made no pass, so that the loop does not count it
  std::optional<double> loss_;  // of the present answer
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
