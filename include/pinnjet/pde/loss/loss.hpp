// The loss of a network on a problem as an optimiser sees it, in a backend's memory. It joins the
// terms' points and weights, the parameters, the evaluator and the sum over ranks.
#pragma once

#include <pinnjet/pde/loss/evaluator.hpp>
#include <pinnjet/pde/loss/flat_parameters.hpp>
#include <pinnjet/pde/loss/loss_base.hpp>
#include <pinnjet/pde/loss/rank_sum.hpp>

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

namespace pinnjet::detail {

template <std::floating_point T, Backend B>
class Jacobian;

template <std::floating_point T, Backend B>
class Loss final : public LossBase {
 public:
  using Scalar = T;
  using BackendType = B;

  /// `edit` may change each term's settings.
  template <Network Net, class... Terms>
  PINNJET_COLD Loss(Net& net, Problem<Terms...>& problem, std::uint64_t seed,
                    const Compute& compute, const Edit& edit = {})
      : Loss(net.parameters(), unknowns_of(problem), sizeof...(Terms), slope_recovery_of(net),
             compute) {
    name_ = net.name();
    architecture_ = architecture_of(net);
    inputs_ = net.inputs();
    const auto add = [&](const auto& term) {
      evaluator_.template add<false>(net, term, open(term.spec(), seed, edit), *unknowns_,
                                     sum_.ranks());
    };
    std::apply([&](const Terms&... term) { (add(term), ...); }, problem.terms());
    close();
  }

  /// Of any number of terms of one kind, on fixed points.
  template <Network Net, class R>
  PINNJET_COLD Loss(Net& net, const std::vector<Term<R>>& terms, UnknownSet& unknowns,
                    const Compute& compute)
      : Loss(net.parameters(), unknowns, std::ssize(terms), {}, compute) {
    for (const Term<R>& term : terms) {
      evaluator_.template add<false>(net, term, open(term.spec(), 0, {}), unknowns, sum_.ranks());
    }
    close();
  }

  // What an optimiser uses; see optim/optimizer.hpp.
  B& backend() { return evaluator_.backend; }
  Index size() const { return flat_.size(); }
  T* point() { return flat_.data(); }
  const double* loss() const { return losses_.data(); }
  std::vector<ParameterBlock> blocks() const { return flat_.blocks(); }
  bool has_exact_gradient() const { return evaluator_.bank.exact(); }
  bool needs_host() const { return sum_.ranks().size > 1; }
  void evaluate(const T* x, T* gradient) { evaluate(x, gradient, -1, losses_.data()); }

  /// Its columns are the parameters that are not frozen. It is defined in jacobian.hpp.
  template <class J = Jacobian<T, B>>
  J linearization() {
    return J(*this, {}, true);
  }

  /// Rescales the stored weights of policies that act after a step.
  void project(T* x) {
    for (const auto& entry : evaluator_.bank.entries()) {
      if (entry.project == nullptr || is_frozen(flat_.blocks(), entry.offset)) continue;
      entry.project(backend(), entry.weights, x + entry.offset, x + entry.offset, 1);
    }
  }

  PINNJET_COLD std::string description() const override {
    const int ranks = sum_.ranks().size;
    return text(evaluator_.backend.description(), sizeof(T) == 4 ? ", float, " : ", double, ",
                ranks, ranks == 1 ? " rank, " : " ranks, ", size(), " parameters");
  }
  const char* advice() const override { return B::advice(); }
  Index steps_in_flight() const override { return needs_host() ? 1 : B::steps_in_flight; }
  const Program& program(int term) const { return evaluator_.terms[term].program; }

  void publish() override { flat_.publish(*unknowns_); }
  bool absorb() override { return flat_.absorb(*unknowns_); }
  double checksum() const override { return flat_.checksum(); }
  void refresh() override { evaluate(point(), nullptr); }

  double collect() override {
    backend().download(host_losses_.data(), losses_.data(), std::ssize(host_losses_));
    for (std::size_t k = 0; k < terms_.size(); ++k) terms_[k].loss = host_losses_[1 + k];
    if (!is_finite(host_losses_[0])) report_bad_reads();
    return host_losses_[0];
  }

  /// A single term's pass leaves the losses of the last whole one as they are.
  void write_gradient(int term, Vector& gradient) {
    if (term < 0) {
      replay_(backend(), !needs_host(), [this] { evaluate(point(), spare_.data()); });
    } else {
      evaluate(point(), spare_.data(), term, spare_losses());
    }
    backend().download(staged_.data(), spare_.data(), size());
    gradient.resize(size());
    std::copy(staged_.begin(), staged_.end(), gradient.data());
  }

  Vector gradient_of(int term) override {
    Vector gradient;
    write_gradient(term, gradient);
    return gradient;
  }

  Matrix residuals(int term, const Matrix& table) override {
    return residuals_at(point(), term, table);
  }

  PINNJET_COLD Matrix residuals_at(const T* x, int term, const Matrix& table) {
    deadline.check();
    Evaluator<T, B>& e = evaluator_;
    e.bank.prepare(backend(), x);
    backend().zero(e.records.data(), e.records.size());
    std::vector<Matrix> result =
        e.tabulate(program(term), table, e.terms[term].tiles.per_tile, x,
                   e.records.data() + Index{term} * record_size, e.record_stride);
    e.sum_records(e.records.data(), backend().workers());
    report_bad_reads();
    return std::move(result[0]);
  }

  PINNJET_COLD Residuals frozen_residuals() override {
    return [this, kept = to_host(backend(), point(), size())](int term, const Matrix& table,
                                                              Random* random) {
      std::vector<T> x = kept;
      if (random != nullptr) jitter(std::span(x), *random);
      return residuals_at(to_backend(backend(), x).data(), term, table);
    };
  }

  PINNJET_COLD double size_on(int term, const Points& at) override {
    constexpr double growth = 1e-3;
    backend().download(staged_.data(), point(), size());
    for (T& parameter : staged_) parameter *= T(1 + growth);
    backend().upload(spare_.data(), staged_.data(), size());
    const Matrix table = points_[term].table_for(at);
    Matrix change = residuals_at(spare_.data(), term, table);
    const Matrix now = residuals(term, table);
    for (Index i = 0; i < now.size(); ++i) change(i) -= now(i);
    double sum = 0;
    for (const double loss : point_losses(term, table, change)) sum += loss;
    return sum / static_cast<double>(table.rows()) / (growth * growth);
  }

  PINNJET_COLD void visit_parameters(const StateVisitor& visitor) override {
    visitor.expect("network", name_);
    architecture_.save(visitor, inputs_);
    flat_.visit(visitor, *unknowns_);
  }

 private:
  friend class Jacobian<T, B>;

  PINNJET_COLD Loss(Parameters<T>& network, UnknownSet& unknowns, Index sampled,
                    std::vector<SlopeRecovery> recoveries, const Compute& compute)
      : evaluator_(compute, sampled + std::ssize(recoveries),
                   network.size() + std::ssize(unknowns.thetas)),
        flat_(backend(), network, unknowns),
        recoveries_(std::move(recoveries)) {
    unknowns_ = &unknowns;
  }

  PINNJET_COLD TermPoints& open(TermSpec spec, std::uint64_t seed, const Edit& edit) {
    require(spec.form == Form::residual, spec.who(),
            " states a flux, which only solve_adaptive "
            "takes. For a network, write the equation and its conditions in strong form");
    if (edit) edit(spec);
    terms_.push_back({spec.name, 0, spec.weight, spec.reduction == Reduction::squares});
    has_integrals_ = has_integrals_ || spec.reduction == Reduction::integral;
    return points_.emplace_back(std::move(spec), seed, sizeof(T) == 4);
  }

  PINNJET_COLD void close() {
    for (const SlopeRecovery& recovery : recoveries_) {
      const std::string suffix = slopes_.empty() ? "" : text("_", slopes_.size());
      terms_.push_back({"slope_recovery" + suffix, 0, recovery.weight, false});
      slopes_.push_back(to_backend(backend(), recovery.offsets));
    }
    for (int k = 0; k < std::ssize(terms_); ++k) send_weight(k);
  }

  void send_weight(int term) override {
    TermScalars scalars{Reduction::energy};
    if (term < sampled_terms()) scalars = points_[term].scalars();
    scalars.weight = terms_[term].weight;
    backend().upload(evaluator_.scalars.data() + term, &scalars, 1);
  }

  void send_points(int term) override { evaluator_.send_points(term, points_[term]); }

  /// Of one term, or with −1 of all.
  void evaluate(const T* x, T* gradient, int only, double* losses) {
    deadline.check();
    double* const records = evaluator_.records.data();
    const Settle settle{records, evaluator_.scalars.data(), std::ssize(terms_), losses};
    evaluator_.bank.prepare(backend(), x);
    if (has_integrals_ && gradient != nullptr) {  // their slopes depend on their values
      sweep(x, nullptr, only, true);
      backend().for_each(1, settle);
    }
    sweep(x, gradient, only, false);
    // Every rank adds these after the sum over ranks, so they count once.
    for (int k = sampled_terms(); k < std::ssize(terms_); ++k) {
      const Buffer<B, Index>& slopes = slopes_[k - sampled_terms()];
      backend().for_each(1, RecoverSlopes<T>{slopes.data(), slopes.size(), x,
                                             only < 0 || k == only ? gradient : nullptr,
                                             settle.scalars + k, records + Index{k} * record_size});
    }
    backend().for_each(1, settle);
    if (gradient != nullptr) finish_gradient(x, gradient);
  }

  /// Each parameter has `copies` entries, one after another.
  void finish_gradient(const T* x, T* gradient, Index copies = 1) {
    evaluator_.bank.pull_back(backend(), x, gradient, copies);
    for (const ParameterBlock& block : flat_.blocks()) {
      if (block.frozen) backend().zero(gradient + block.offset * copies, block.size() * copies);
    }
  }

  void sweep(const T* x, T* gradient, int only, bool integrals) {
    evaluator_.sweep(x, gradient, [&](int k) {
      return (only < 0 || k == only) &&
             (!integrals || points_[k].spec().reduction == Reduction::integral);
    });
    if (!needs_host()) return;
    votes = sum_(std::span(evaluator_.records.data(), evaluator_.record_stride), gradient,
                 compare_ranks ? x : nullptr, vote);
  }

  double* spare_losses() { return losses_.data() + host_losses_.size(); }

  PINNJET_COLD void report_bad_reads() {
    const auto records = to_host(backend(), evaluator_.records.data(), evaluator_.record_stride);
    for (int k = 0; k < sampled_terms(); ++k) points_[k].report(&records[Index{k} * record_size]);
  }

  Evaluator<T, B> evaluator_;
  FlatParameters<T, B> flat_;
  RankSum<T, B> sum_{backend(), size()};
  std::vector<SlopeRecovery> recoveries_;
  std::vector<Buffer<B, Index>> slopes_;
  std::string name_;  // these three are the network's
  Architecture architecture_;
  int inputs_ = 0;
  bool has_integrals_ = false;

  typename B::Replay replay_;
  std::vector<T> staged_ = std::vector<T>(size());
  std::vector<double> host_losses_ = std::vector<double>(1 + evaluator_.scalars.size());
  Buffer<B, T> spare_{size()};
  Buffer<B, double> losses_{2 * std::ssize(host_losses_)};
};

}  // namespace pinnjet::detail
