// The terms of a loss as programs, and the passes of one process over their points.
//
// `add` records a term, and there the types of the network and the residual end.
#pragma once

#include <pinnjet/nn/network.hpp>
#include <pinnjet/pde/loss/loss_kernels.hpp>
#include <pinnjet/pde/parts.hpp>
#include <pinnjet/pde/problem.hpp>
#include <pinnjet/pde/term_points.hpp>

#include <algorithm>
#include <atomic>
#include <functional>
#include <memory>
#include <vector>

namespace pinnjet::detail {

/// Ends a network's plan with a residual, whose slopes follow it as `ResidualKernel` says.
PINNJET_ONCE void append_residual(Program& program, Kernel* kernel, int equations,
                                  const std::vector<Index>& unknowns) {
  Recorder recorder(program);
  const Slot u = program.output;
  const int slopes = equations * (u.rows + static_cast<int>(unknowns.size()));
  const Slot out = recorder.call("residual", kernel, u, {}, equations, slopes);
  program.output = out.values();
  for (int e = 0; e < equations; ++e) {
    recorder.by_input(Op::contract, program.output.slice(e, 1), u,
                      out.slice(equations + e * u.rows, u.rows), false);
  }
  int row = equations * u.rows;
  for (const Index offset : unknowns) {
    recorder.by_parameter(program.output, program.output.slice(row += equations, equations),
                          offset);
  }
}

/// Turns the outputs at a point and at its nodes into the former, followed by `count` integrals.
/// `integrand(node)` makes the kernel for a node's part in those.
PINNJET_ONCE void append_integrals(Program& program, int nodes, int count,
                                   const std::function<Kernel*(int)>& integrand,
                                   const std::vector<Index>& unknowns) {
  const Slot all = program.output;
  const int each = all.rows / (1 + nodes);
  const Slot joined = program.allocate(each + count), sums = joined.slice(each, count);
  program.steps.push_back({Op::blend, joined.slice(0, each), all.slice(0, each)});
  program.steps.push_back({.op = Op::blend, .out = sums, .factor = 0});
  for (int node = 0; node < nodes; ++node) {
    program.output = all.slice((1 + node) * each, each);
    append_residual(program, integrand(node), count, unknowns);
    program.steps.push_back({Op::blend, sums.values(), program.output, {}, true});
  }
  program.output = joined;
}

/// The residual that ends a term's plan.
template <class R>
auto last_of(const R& residual) {
  if constexpr (requires {
                  typename R::Outer;
                  typename R::Inner;
                  residual.equation;
                }) {
    return typename R::Outer{residual.equation};
  } else {
    return residual;
  }
}

/// Terms that a network takes through a pass of its own, in place of their tiles.
template <class T>
struct OwnPass {
  virtual ~OwnPass() = default;
  virtual void send_points(int term, const TermPoints& points) = 0;

  /// Adds to the first worker's records, and to the gradient if there is one.
  virtual void sweep(const T* x, T* gradient, const std::function<bool(int)>& chosen) = 0;
};

/// Some of a rank's points of one term, within one tile.
struct PointRun {
  int term;
  Index first, count;
};

template <std::floating_point T, Backend B>
class Evaluator : public Engine<T, B> {
 public:
  using Engine<T, B>::backend;

  struct Compiled {
    Program program;
    Buffer<B, double> equation_weights;
    Index first;  // of this rank's share of the points
    Index count;
    PointTiles<T, B> tiles;  // of none, while it is in `own_pass` alone
    bool has_own_pass;
  };

  std::vector<Compiled> terms;
  Buffer<B, TermScalars> scalars;
  Buffer<B, double> records;  // each worker's, of which the first gets their sum
  Index record_stride;
  std::unique_ptr<OwnPass<T>> own_pass;

  /// For `count` terms, of which the last may have no points, and a gradient of that size. With 2
  /// `copies`, each number has its change beside it.
  PINNJET_COLD Evaluator(const Compute& compute, Index count, Index size, Index copies = 1)
      : Engine<T, B>(compute),
        record_stride(round_up(count * record_size, 16)),
        copies_(copies),
        size_(copies * size) {
    const int workers = backend.workers();
    scalars = Buffer<B, TermScalars>(count);
    records = Buffer<B, double>(workers * record_stride);
    if (workers == 1) return;
    part_records_ = Buffer<B, double>(rounds_ * workers * record_stride);
    shares_ = Buffer<B, T>(rounds_ * workers * share_stride());
  }

  template <bool Dual, class Net, class R, int Unknowns, int Members>
  PINNJET_COLD void add(Net& net, const Term<R, Unknowns, Members>& term, TermPoints& points,
                        const UnknownSet& unknowns, const Ranks& ranks) {
    using P = typename NeedsOf<R>::Type;
    using Q = std::conditional_t<Dual, Tangent<P>, decltype(carried_for<P>(term.residual()))>;
    using Slopes = WithoutChanges<Q>;
    using Last = decltype(last_of(term.residual()));
    using Code = ResidualKernel<T, Last, Unknowns, Q>;
    const TermSpec& spec = points.spec();
    const TileRows& rows = points.rows();
    Program program;
    try {
      require(!spec.outputs.empty() || net.outputs() * Members == outputs_of<R>, "it reads ",
              outputs_of<R> / Members, " of the network's ", net.outputs(),
              " outputs; say which with on_outputs({...}), or set the residual's `outputs`");
      require_own_sensors(net, spec.sampler);
      Ports ports{rows.dimension, rows.members, rows.normals > 0, spec.outputs};
      if (spec.directions)
        ports.directions = spec.directions->rows(rows.first_extra(), rows.dimension);
      program = record<Q>(net, *this, ports);
      if constexpr (combinations < Q >> 0) {
        const std::vector<double> mixing = mixing_of<Q>(term.residual());
        program.mixing =
            mixings_.emplace_back(to_backend(backend, std::vector<T>(mixing.begin(), mixing.end())))
                .data();
      }
    } catch (const InvalidArgument& error) {
      fail(spec.who(), ": ", error.what());
    }
    Code code{last_of(term.residual()), rows, {}};
    std::vector<Index> offsets(Unknowns);
    for (int k = 0; k < Unknowns; ++k) {
      offsets[k] = net.parameters().size() + unknowns.position(spec.unknowns[k].name);
      code.maps[k] = {spec.unknowns[k], offsets[k]};
    }
    if constexpr (!std::is_same_v<Last, R>) {
      using Inner = ResidualKernel<T, typename R::Inner, Unknowns, Q>;
      const auto integrand = [&](int node) -> Kernel* {
        return new KernelOn<T, B, Inner>({{term.residual().equation, node}, rows, code.maps});
      };
      append_integrals(program, rows.members - 1, Inner::equations, integrand, offsets);
    }
    append_residual(program, new KernelOn<T, B, Code>(code), Code::equations, offsets);
    program.push.reset(new KernelOn<T, B, SlopeKernel<T, Slopes, Op::push>>({}));
    program.pull.reset(new KernelOn<T, B, SlopeKernel<T, Slopes, Op::pull>>({}));
    if constexpr (can_collapse<Q>) {
      program.collapsed_pull.reset(
          new KernelOn<T, B, SlopeKernel<T, Slopes, Op::collapsed_pull>>({}));
    }
    program.differentiate(net.parameters().blocks());
    bool has_own_pass = false;
    if constexpr (!Dual && Members == 1 && std::is_same_v<Last, R> && random_directions<P> == 0 &&
                  requires { typename Net::Pass; }) {
      has_own_pass = Net::Pass::template take<Q>(*this, net, points, code, program, offsets, ranks);
    }
    keep(std::move(program), points, ranks, has_own_pass);
    if constexpr (!Dual && requires { typename Net::Lowering; }) {
      terms.back().program.whole = Net::Lowering::template lower<Q, Code>(*this);
    }
  }

  [[gnu::noinline]] Index gradient_size() const { return size_; }

  void send_points(int k, TermPoints& points) {
    if (terms[k].has_own_pass) own_pass->send_points(k, points);
    if (terms[k].has_own_pass && terms[k].tiles.points == 0) return;
    terms[k].tiles.fill(backend, points.active_table(), terms[k].first, points.rows().weight());
  }

  /// Gives a term its tiles, even if it has a pass of its own. The rows of a Jacobian need them.
  PINNJET_COLD void unfold(int k, TermPoints& points) {
    PointTiles<T, B>& tiles = terms[k].tiles;
    if (tiles.points == terms[k].count) return;
    tiles = PointTiles<T, B>(backend, terms[k].count, tiles.columns, tiles.per_tile);
    send_points(k, points);
  }

  /// With a gradient, the forward sweep stores its slopes.
  Frame<T> frame(int worker, const PointRun& at, const T* x, T* gradient, Index copies = 1) {
    const Compiled& term = terms[at.term];
    Frame<T> f =
        Engine<T, B>::frame(worker, term.program, term.tiles.fetch(backend, at.first, at.count), x,
                            std::max(copies, copies_));
    f.gradient = gradient;
    f.linearise = gradient != nullptr;
    f.record = records.data() + worker * record_stride + Index{at.term} * record_size;
    f.parameter_change = size_ / copies_;
    return f;
  }

  Frame<T> forward(int worker, const PointRun& at, const T* x, T* gradient) {
    const Frame<T> f = frame(worker, at, x, gradient);
    this->run(terms[at.term].program, terms[at.term].program.forward, f);
    return f;
  }

  /// Calls work(worker, points, share) for the tiles of the chosen terms, and sums the records, and
  /// the shares of `gradient`. Whoever is free takes the next part of the tiles. A part has its own
  /// record and share, so the sums do not depend on who took it.
  template <std::predicate<int> Chosen, std::invocable<int, PointRun, T*> Work>
  void for_each_tile(T* gradient, Chosen chosen, Work work) {
    const int count = static_cast<int>(terms.size());
    const auto cost = [&](int k) { return chosen(k) ? terms[k].program.components : 0; };
    Index total = 0;
    for (int k = 0; k < count; ++k) total += cost(k) * terms[k].tiles.points;
    const Parts parts(total, backend.workers(), rounds_);
    std::atomic<int> next = 0;
    backend.on_workers([&](int worker) {
      double* const record = records.data() + worker * record_stride;
      for (int part = next++; part < parts.count(); part = next++) {
        const bool alone = gradient == nullptr || parts.count() == 1;
        T* const share = alone ? gradient : shares_.data() + part * share_stride();
        backend.zero(record, record_stride);
        if (share != nullptr) backend.zero(share, size_);
        const Index begin = parts.start(part), end = parts.start(part + 1);
        Index done = 0;
        for (int k = 0; k < count; ++k) {
          const PointTiles<T, B>& tiles = terms[k].tiles;
          for (Index first = 0; cost(k) > 0 && first < tiles.points; first += tiles.per_tile) {
            const PointRun at{k, first, tiles.run_from(first)};
            const Index own = cost(k) * at.count;
            if (done + own / 2 >= begin && done + own / 2 < end) work(worker, at, share);
            done += own;
          }
        }
        if (parts.count() > 1) {
          backend.copy(part_records_.data() + part * record_stride, record, record_stride);
        }
      }
    });
    if (parts.count() == 1) return;
    sum_records(part_records_.data(), parts.count());
    if (gradient != nullptr) sum_shares(parts.count(), gradient);
  }

  /// The sums of the chosen terms, and their gradient if there is one.
  template <std::predicate<int> Chosen>
  void sweep(const T* x, T* gradient, Chosen chosen) {
    const auto on_tiles = [&](int k) { return chosen(k) && !terms[k].has_own_pass; };
    for_each_tile(gradient, on_tiles, [&](int worker, const PointRun& at, T* share) {
      const Program& program = terms[at.term].program;
      if (program.whole && share != nullptr) {
        const Frame<T> f = frame(worker, at, x, share);
        return program.whole->launch(&backend, &f);
      }
      const Frame<T> f = forward(worker, at, x, share);
      backend.add_sum(at.count, point_loss(at.term, f), f.record + record_sum);
      if (share == nullptr) return;
      backend.for_each(f.tile.points, SeedLoss<T>{point_loss(at.term, f)});
      this->run_back(program, f);
    });
    if (own_pass) own_pass->sweep(x, gradient, chosen);
  }

  PointLoss<T> point_loss(int k, const Frame<T>& f) const {
    return {f[terms[k].program.output], f.tile.at(f.tile.rows - 1, 0),
            terms[k].equation_weights.data(), scalars.data() + k};
  }

  /// Into the first worker's.
  void sum_records(double* first, int count) {
    const Block<double> all{first, count, record_stride, 1, record_stride};
    backend.for_each(record_stride, SumRows<double>{all, records.data()});
  }

 private:
  Index share_stride() const { return round_up(size_, 16) + 32; }

  void sum_shares(int count, T* gradient) {
    const Index each = round_up(ceil_div(size_, backend.workers()), 16);
    backend.on_workers([&](int worker) {
      const Index first = std::min(worker * each, size_);
      const Block<T> parts{shares_.data() + first, count, std::min(each, size_ - first), 1,
                           share_stride()};
      backend.for_each_pack(parts.slice(0, 1), SumRows<T>{parts, gradient + first});
    });
  }

  PINNJET_COLD void keep(Program&& program, TermPoints& points, const Ranks& ranks,
                         bool has_own_pass) {
    const TermSpec& spec = points.spec();
    const int equations = program.output.rows;
    std::vector<double> weights = spec.equation_weights;
    require(weights.empty() || std::ssize(weights) == equations, spec.who(), " has ", equations,
            " equations but ", weights.size(), " equation weights");
    weights.resize(equations, 1);
    const Index first = points.active_size() * ranks.rank / ranks.size;
    const Index count = points.active_size() * (ranks.rank + 1) / ranks.size - first;
    PointTiles<T, B> tiles(backend, has_own_pass ? 0 : count, points.rows().weight() + 1,
                           this->reserve(program, count, copies_));
    terms.push_back({std::move(program), to_backend(backend, weights), first, count,
                     std::move(tiles), has_own_pass});
    send_points(static_cast<int>(terms.size()) - 1, points);
  }

  Index copies_, size_;
  Index rounds_ = Parts::most_rounds(share_stride() * Index{sizeof(T)});
  Buffer<B, double> part_records_;
  Buffer<B, T> shares_;
  std::vector<Buffer<B, T>> mixings_;
};

}  // namespace pinnjet::detail
