// The loss of a network on a problem, and its gradient, in a backend's memory.
//
// The constructor turns each term into a program, and there the types of the network and the
// residuals end. All else here is compiled once per precision and backend.
#pragma once

#include <pinnjet/core/ranks.hpp>
#include <pinnjet/nn/network.hpp>
#include <pinnjet/pde/loss_base.hpp>
#include <pinnjet/pde/loss_kernels.hpp>

#include <algorithm>
#include <bit>
#include <cstring>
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
                    const Compute& compute, void (*edit)(TermSpec&) = nullptr)
      : engine_(compute), network_(net.parameters()), architecture_(net.name()) {
    unknowns_ = &unknowns_of(problem);
    settings_ = settings_of(net);
    const std::vector<SlopeRecovery> recoveries = slope_recovery_of(net);
    scalars_ = Buffer<B, TermScalars>(sizeof...(Terms) + recoveries.size());
    std::apply([&](const Terms&... term) { (add_term(net, term, seed, edit), ...); },
               problem.terms());
    allocate(recoveries);
  }

  /// Of any number of terms of one kind, on fixed points.
  template <Network Net, class R>
  PINNJET_COLD Loss(Net& net, const std::vector<Term<R>>& terms, UnknownSet& unknowns,
                    const Compute& compute)
      : engine_(compute), network_(net.parameters()), architecture_(net.name()) {
    unknowns_ = &unknowns;
    scalars_ = Buffer<B, TermScalars>(std::ssize(terms));
    for (const Term<R>& term : terms) add_term(net, term, 0, nullptr);
    allocate({});
  }

  // What an optimiser uses; see `Differentiable`.
  B& backend() { return engine_.backend; }
  Index size() const { return network_.size() + std::ssize(unknowns_->thetas); }
  T* point() { return point_.data(); }
  const double* loss() const { return losses_.data(); }
  bool has_exact_gradient() const { return engine_.bank.exact(); }
  bool needs_host() const { return ranks_.size > 1; }
  void evaluate(const T* x, T* gradient) { evaluate(x, gradient, -1, losses_.data()); }

  /// The network's blocks, then one for each unknown.
  std::vector<ParameterBlock> blocks() const {
    std::vector<ParameterBlock> all = network_.blocks();
    Index offset = network_.size();
    for (const Unknown& unknown : unknowns_->declared) all.push_back({unknown.name, {1}, offset++});
    return all;
  }

  void project(T* x) {
    engine_.bank.project(backend(), x, [this](Index offset) {
      return std::any_of(frozen_.begin(), frozen_.end(),
                         [&](const auto& range) { return range.first == offset; });
    });
  }

  PINNJET_COLD std::string description() const override {
    return text(engine_.backend.description(), sizeof(T) == 4 ? ", float, " : ", double, ",
                ranks_.size, ranks_.size == 1 ? " rank, " : " ranks, ", size(), " parameters");
  }
  const char* advice() const override { return B::advice(); }
  Index steps_in_flight() const override { return needs_host() ? 1 : B::steps_in_flight; }

  void publish() override {
    require_same_layout();
    backend().download(host_.data(), point(), size());
    std::copy_n(host_.begin(), network_.size(), network_.values().begin());
    std::copy(host_.begin() + network_.size(), host_.end(), unknowns_->thetas.begin());
  }

  bool absorb() override {
    require_same_layout();
    const std::size_t bytes = network_.size() * sizeof(T);
    bool edited = std::memcmp(host_.data(), network_.values().data(), bytes) != 0;
    if (edited) std::memcpy(host_.data(), network_.values().data(), bytes);
    auto kept = host_.begin() + network_.size();
    for (const double theta : unknowns_->thetas) {
      edited = std::exchange(*kept++, T(theta)) != T(theta) || edited;
    }
    if (edited) backend().upload(point(), host_.data(), size());
    return edited;
  }

  double checksum() const override {
    std::uint32_t hash = 0;
    for (const std::byte byte : std::as_bytes(std::span(host_))) {
      hash = (hash * 257 + static_cast<std::uint32_t>(byte)) % 65521;
    }
    return hash;
  }

  void refresh() override { evaluate(point(), nullptr); }

  double collect() override {
    backend().download(host_losses_.data(), losses_.data(), std::ssize(host_losses_));
    for (std::size_t k = 0; k < terms_.size(); ++k) terms_[k].loss = host_losses_[1 + k];
    if (!is_finite(host_losses_[0])) report_bad_reads();
    return host_losses_[0];
  }

  Vector gradient_of(int term) override {
    Vector gradient;
    write_gradient(term, gradient);
    return gradient;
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

  Matrix residuals(int term, const Matrix& table) override {
    return residuals_at(point(), term, table);
  }

  PINNJET_COLD Matrix residuals_at(const T* x, int term, const Matrix& table) {
    engine_.bank.prepare(backend(), x);
    const Compiled& compiled = compiled_[term];
    backend().zero(records_.data(), records_.size());
    std::vector<Matrix> result =
        engine_.tabulate(compiled.program, table, compiled.per_tile, x, 1,
                         records_.data() + Index{term} * record_size, record_stride_);
    sum_workers(nullptr);
    report_bad_reads();
    return std::move(result[0]);
  }

  PINNJET_COLD double size_on(int term, const Points& at) override {
    constexpr double growth = 1e-3;
    backend().download(staged_.data(), point(), size());
    for (T& parameter : staged_) parameter *= T(1 + growth);
    const Buffer<B, T> grown = to_backend(backend(), staged_);
    const Matrix table = points_[term].table_for(at);
    const Matrix change = residuals_at(grown.data(), term, table) - residuals(term, table);
    return point_losses(term, table, change).mean() / (growth * growth);
  }

  PINNJET_COLD void visit_parameters(const StateVisitor& visitor) override {
    visitor.expect("network", architecture_);
    settings_.visit(visitor);
    network_.visit(visitor.within("network"));
    std::string frozen;
    for (const ParameterBlock& block : network_.blocks()) {
      if (block.frozen) frozen += (frozen.empty() ? "" : ", ") + block.name;
    }
    visitor.expect("frozen", frozen.empty() ? "none" : frozen);
    for (std::size_t k = 0; k < unknowns_->thetas.size(); ++k) {
      const StateVisitor unknown = visitor.within("unknowns." + unknowns_->declared[k].name);
      const UnknownMap map(unknowns_->declared[k], 0);
      constexpr const char* shapes[] = {"theta", "exp(theta)", "sigmoid(theta)"};
      unknown.expect("map", text(map.origin, " + ", map.extent, " * ", shapes[map.kind]));
      unknown.scalar("theta", unknowns_->thetas[k]);
      double value = unknowns_->value(static_cast<Index>(k));  // for readers of the file
      unknown.scalar("value", value);
    }
  }

 private:
  friend class Jacobian<T, B>;

  struct Compiled {
    Program<T, B> program;
    Buffer<B, double> equation_weights;
    Index per_tile = 0;
    Index first = 0;  // this rank's share of the points
    Index count = 0;
    PointTiles<T, B> tiles{};
  };

  template <class Net, class R, int Unknowns, int Members>
  PINNJET_COLD void add_term(const Net& net, const Term<R, Unknowns, Members>& term,
                             std::uint64_t seed, void (*edit)(TermSpec&)) {
    using Kernel = ResidualKernel<T, R, Unknowns>;
    TermSpec spec = term.spec();
    if (edit != nullptr) edit(spec);
    const TileRows rows = open_term(spec, seed, Kernel::equations);
    Compiled& compiled = compiled_.back();
    Program<T, B>& program = compiled.program;
    try {
      require(!spec.outputs.empty() || net.outputs() * Members == Kernel::outputs, "it reads ",
              Kernel::outputs / Members, " of the network's ", net.outputs(),
              " outputs; say which with on_outputs({...}), or set the residual's `outputs`");
      program = compile<typename Kernel::P>(
          net, engine_, {rows.dimension, Members, rows.normals > 0, spec.outputs});
    } catch (const InvalidArgument& error) {
      fail(spec.who(), ": ", error.what());
    }
    Kernel kernel{term.residual(),
                  rows,
                  scalars_.data() + compiled_.size() - 1,
                  compiled.equation_weights.data(),
                  {}};
    for (int k = 0; k < Unknowns; ++k) {
      const Unknown& unknown = spec.unknowns[k];
      kernel.maps[k] = {unknown, network_.size() + unknowns_->position(unknown.name)};
    }
    const Slot outputs = std::exchange(program.output, program.allocate(Kernel::equations, false));
    program.template emit<Linearise<T, B, R, Unknowns>>(kernel, outputs, program.output,
                                                        program.allocate(Unknowns, false));
  }

  PINNJET_COLD TileRows open_term(const TermSpec& spec, std::uint64_t seed, int equations) {
    std::vector<double> weights = spec.equation_weights;
    require(weights.empty() || std::ssize(weights) == equations, spec.who(), " has ", equations,
            " equations but ", weights.size(), " equation weights");
    weights.resize(equations, 1);
    terms_.push_back({spec.name, 0, spec.weight, spec.reduction == Reduction::squares});
    points_.emplace_back(spec, seed, sizeof(T) == 4);
    compiled_.push_back({{}, to_backend(backend(), weights)});
    has_integrals_ = has_integrals_ || spec.reduction == Reduction::integral;
    return points_.back().rows();
  }

  PINNJET_COLD void allocate(const std::vector<SlopeRecovery>& recoveries) {
    for (int k = 0; k < sampled_terms(); ++k) {
      Compiled& term = compiled_[k];
      const Index all = points_[k].active_size();
      term.first = all * ranks_.rank / ranks_.size;
      term.count = all * (ranks_.rank + 1) / ranks_.size - term.first;
      term.per_tile = engine_.reserve(term.program, term.count);
      term.tiles = {backend(), term.count, points_[k].rows().weight() + 1, term.per_tile};
      send_points(k);
    }
    for (const SlopeRecovery& recovery : recoveries) {
      const std::string suffix = slopes_.empty() ? "" : text("_", slopes_.size());
      terms_.push_back({"slope_recovery" + suffix, 0, recovery.weight, false});
      slopes_.push_back(to_backend(backend(), recovery.offsets));
    }
    const Index terms = std::ssize(terms_);
    for (int k = 0; k < terms; ++k) send_weight(k);
    for (const ParameterBlock& block : network_.blocks()) {
      if (block.frozen) frozen_.emplace_back(block.offset, block.size());
    }
    const int workers = backend().workers();
    record_stride_ = round_up(terms * record_size, 16);
    gradient_stride_ = round_up(size(), 16) + 32;
    records_ = Buffer<B, double>(workers * record_stride_);
    gradients_ = Buffer<B, T>(workers > 1 ? workers * gradient_stride_ : 0);
    losses_ = Buffer<B, double>(2 * (1 + terms));
    point_ = Buffer<B, T>(size());
    spare_ = Buffer<B, T>(size());
    host_.resize(size());
    staged_.resize(size());
    host_losses_.resize(1 + terms);
    if (needs_host()) message_.resize(record_stride_ + 2 + size());
    absorb();
  }

  void require_same_layout() const {
    auto range = frozen_.begin();
    bool same = size() == std::ssize(host_);
    for (const ParameterBlock& block : network_.blocks()) {
      if (block.frozen) same = same && range != frozen_.end() && (range++)->first == block.offset;
    }
    require(same && range == frozen_.end(),
            "the network's shape or its frozen blocks changed while it was in use; change them "
            "before calling train or making an Objective");
  }

  void send_weight(int term) override {
    TermScalars scalars{Reduction::energy, terms_[term].weight};
    if (term < sampled_terms()) {
      const TermPoints& points = points_[term];
      scalars.reduction = points.spec().reduction;
      scalars.scale = points.scale(points.active_size());
      scalars.integral = points.spec().integral;
    }
    backend().upload(scalars_.data() + term, &scalars, 1);
  }

  void send_points(int term) override {
    Compiled& compiled = compiled_[term];
    compiled.tiles.fill(backend(), points_[term].active_table(), compiled.first,
                        points_[term].rows().weight());
  }

  void evaluate(const T* x, T* gradient, int only, double* losses) {
    const Settle settle{records_.data(), scalars_.data(), std::ssize(terms_), losses};
    const auto wanted = [only](int k) { return only < 0 || k == only; };
    engine_.bank.prepare(backend(), x);
    if (has_integrals_ && gradient != nullptr) {  // their slopes depend on their values
      sweep(x, nullptr,
            [&](int k) { return wanted(k) && points_[k].spec().reduction == Reduction::integral; });
      backend().for_each(1, settle);
    }
    sweep(x, gradient, wanted);
    // Every rank adds these after the sum over ranks, so they count once.
    for (int k = sampled_terms(); k < std::ssize(terms_); ++k) {
      const Buffer<B, Index>& slopes = slopes_[k - sampled_terms()];
      backend().for_each(
          1, RecoverSlopes<T>{slopes.data(), slopes.size(), x, wanted(k) ? gradient : nullptr,
                              scalars_.data() + k, records_.data() + Index{k} * record_size});
    }
    backend().for_each(1, settle);
    if (gradient != nullptr) finish_gradient(x, gradient);
  }

  /// What follows the reverse sweep, for that many gradients side by side in the rows of a matrix.
  void finish_gradient(const T* x, T* gradient, Index copies = 1) {
    engine_.bank.pull_back(backend(), x, gradient, copies);
    for (const auto& [offset, count] : frozen_) {
      backend().zero(gradient + offset * copies, count * copies);
    }
  }

  double* spare_losses() { return losses_.data() + host_losses_.size(); }

  /// Where a worker adds its part of `gradient`.
  T* share_of(int worker, T* gradient) {
    if (gradient == nullptr || backend().workers() == 1) return gradient;
    return gradients_.data() + worker * gradient_stride_;
  }

  /// Runs the chosen terms' tiles, and sums the records and gradients of all workers and ranks.
  template <std::predicate<int> Chosen>
  void sweep(const T* x, T* gradient, Chosen chosen) {
    const int workers = backend().workers();
    backend().on_workers([&](int worker) {
      double* const records = records_.data() + worker * record_stride_;
      T* const own = share_of(worker, gradient);
      backend().zero(records, record_stride_);
      if (own != nullptr) backend().zero(own, size());
      Index turn = 0;
      for (int k = 0; k < sampled_terms(); ++k) {
        for (Index tile = 0; chosen(k) && tile < compiled_[k].tiles.count(); ++tile) {
          if (turn++ % workers == worker) run_tile(worker, k, tile, x, own, records);
        }
      }
    });
    if (workers > 1) sum_workers(gradient);
    if (needs_host()) sum_ranks(x, gradient);
  }

  void run_tile(int worker, int k, Index tile, const T* x, T* gradient, double* records) {
    const Compiled& term = compiled_[k];
    Frame<T, B> f =
        engine_.frame(worker, term.program, term.tiles.fetch(backend(), tile), x, gradient);
    f.record = records + Index{k} * record_size;
    term.program.run(f);
    backend().add_sum(term.tiles.size(tile),
                      PointLoss<T>{f[term.program.output], f.tile.at(points_[k].rows().weight(), 0),
                                   term.equation_weights.data(), terms_[k].squared},
                      f.record + record_sum);
  }

  void sum_workers(T* gradient) {
    const int workers = backend().workers();
    backend().for_each(record_stride_, SumRows<double>{{records_.data(), workers, record_stride_, 1,
                                                        record_stride_},
                                                       records_.data()});
    if (gradient == nullptr) return;
    const Index share = round_up(ceil_div(size(), workers), 16);
    backend().on_workers([&](int worker) {
      const Index first = std::min(worker * share, size());
      const Block<T> parts{gradients_.data() + first, workers, std::min(share, size() - first), 1,
                           gradient_stride_};
      backend().for_each_pack(parts.slice(0, 1), SumRows<T>{parts, gradient + first});
    });
  }

  /// 32 bits that depend on every bit of the parameters.
  double fingerprint(const T* x) {
    backend().download(staged_.data(), x, size());
    std::uint64_t hash = 0;
    std::uint64_t factor = 0x9e3779b97f4a7c15;
    for (const double value : staged_) {
      const auto bits = std::bit_cast<std::uint64_t>(value);
      hash += (bits ^ bits >> 32) * factor;
      factor += 0x7f4a7c159e3779ba;
    }
    return static_cast<double>(hash >> 32);
  }

  /// One all-reduce carries the records, the vote, the parameters' fingerprint and the gradient.
  void sum_ranks(const T* x, T* gradient) {
    require(ranks().size == ranks_.size && ranks().rank == ranks_.rank,
            "the communicator changed while a loss was in use; call use_communicator before train, "
            "or before making an Objective");
    const Index count = gradient == nullptr ? 0 : size();
    double* const values = message_.data() + record_stride_ + 2;
    const double mark = compare_ranks ? fingerprint(x) : 0;
    backend().download(message_.data(), records_.data(), record_stride_);
    message_[record_stride_] = vote;
    message_[record_stride_ + 1] = mark;
    backend().download(staged_.data(), gradient, count);
    std::copy_n(staged_.begin(), count, values);
    transport.sum(std::span(message_.data(), values + count));
    require(message_[record_stride_ + 1] == mark * ranks_.size,
            "the ranks' weights have drifted apart; let callbacks make the same changes on every "
            "rank, and run one build on one kind of processor");
    std::transform(values, values + count, staged_.begin(), [](double v) { return T(v); });
    backend().upload(gradient, staged_.data(), count);
    votes = message_[record_stride_];
    backend().upload(records_.data(), message_.data(), record_stride_);
  }

  PINNJET_COLD void report_bad_reads() {
    const std::vector<double> records = to_host(backend(), records_.data(), record_stride_);
    for (int k = 0; k < sampled_terms(); ++k) {
      const double* record = &records[Index{k} * record_size];
      const TileRows& rows = points_[k].rows();
      const std::string who = points_[k].spec().who();
      require(record[bad_coordinate] == 0, who, " reads at[axis] beyond the points' ",
              rows.dimension, " coordinates");
      require(record[bad_normal] == 0, who, " reads at.normal(axis) but the points have ",
              rows.normals, " normal components; only points of a boundary have any");
      require(record[bad_data] == 0, who, " reads at.data(column) beyond its ", rows.data,
              " columns; add them with with_data(...)");
      require(record[bad_unknown] == 0, who, " reads at.unknown(k) beyond its ",
              points_[k].spec().unknowns.size(), " unknowns; name them with learning(...)");
    }
  }

  Ranks ranks_ = ranks();
  Engine<T, B> engine_;
  Parameters<T>& network_;
  std::string architecture_;
  Settings settings_;
  std::vector<Compiled> compiled_;
  std::vector<Buffer<B, Index>> slopes_;
  std::vector<std::pair<Index, Index>> frozen_;
  bool has_integrals_ = false;

  typename B::Replay replay_;
  Buffer<B, TermScalars> scalars_;
  Buffer<B, T> point_, spare_, gradients_;
  Buffer<B, double> records_, losses_;
  Index record_stride_ = 0;
  Index gradient_stride_ = 0;

  std::vector<T> host_;  // the parameters as the network and the problem last had them
  std::vector<T> staged_;
  std::vector<double> host_losses_, message_;
};

}  // namespace pinnjet::detail
