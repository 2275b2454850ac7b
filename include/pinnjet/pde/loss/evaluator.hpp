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
  program.forward = with_fused_biases(program);
}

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
    PointTiles<T, B> tiles;
  };

  std::vector<Compiled> terms;
  Buffer<B, TermScalars> scalars;
  Buffer<B, double> records;  // each worker's, of which the first gets their sum
  Index record_stride;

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
    using Code = ResidualKernel<T, R, Unknowns, Q>;
    const TermSpec& spec = points.spec();
    const TileRows& rows = points.rows();
    Program program;
    try {
      require(!spec.outputs.empty() || net.outputs() * Members == Code::outputs, "it reads ",
              Code::outputs / Members, " of the network's ", net.outputs(),
              " outputs; say which with on_outputs({...}), or set the residual's `outputs`");
      program = record<Q>(net, *this, {rows.dimension, Members, rows.normals > 0, spec.outputs});
      if constexpr (combinations < Q >> 0) {
        const std::vector<double> mixing = mixing_of<Q>(term.residual());
        program.mixing =
            mixings_.emplace_back(to_backend(backend, std::vector<T>(mixing.begin(), mixing.end())))
                .data();
      }
    } catch (const InvalidArgument& error) {
      fail(spec.who(), ": ", error.what());
    }
    Code code{term.residual(), rows, {}};
    std::vector<Index> offsets(Unknowns);
    for (int k = 0; k < Unknowns; ++k) {
      offsets[k] = net.parameters().size() + unknowns.position(spec.unknowns[k].name);
      code.maps[k] = {spec.unknowns[k], offsets[k]};
    }
    append_residual(program, new KernelOn<T, B, Code>(code), Code::equations, offsets);
    program.push.reset(new KernelOn<T, B, SlopeKernel<T, Slopes, Op::push>>({}));
    program.pull.reset(new KernelOn<T, B, SlopeKernel<T, Slopes, Op::pull>>({}));
    if constexpr (can_collapse<Q>) {
      program.collapsed_pull.reset(
          new KernelOn<T, B, SlopeKernel<T, Slopes, Op::collapsed_pull>>({}));
    }
    program.differentiate(net.parameters().blocks());
    keep(std::move(program), points, ranks);
    if constexpr (!Dual && requires { typename Net::Lowering; }) {
      terms.back().program.whole = Net::Lowering::template lower<Q, Code>(*this);
    }
  }

  [[gnu::noinline]] Index gradient_size() const { return size_; }

  void send_points(int k, TermPoints& points) {
    terms[k].tiles.fill(backend, points.active_table(), terms[k].first, points.rows().weight());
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
    for_each_tile(gradient, chosen, [&](int worker, const PointRun& at, T* share) {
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

  PINNJET_COLD void keep(Program&& program, TermPoints& points, const Ranks& ranks) {
    const TermSpec& spec = points.spec();
    const int equations = program.output.rows;
    std::vector<double> weights = spec.equation_weights;
    require(weights.empty() || std::ssize(weights) == equations, spec.who(), " has ", equations,
            " equations but ", weights.size(), " equation weights");
    weights.resize(equations, 1);
    const Index first = points.active_size() * ranks.rank / ranks.size;
    const Index count = points.active_size() * (ranks.rank + 1) / ranks.size - first;
    PointTiles<T, B> tiles(backend, count, points.rows().weight() + 1,
                           this->reserve(program, count, copies_));
    terms.push_back({std::move(program), to_backend(backend, weights), first, std::move(tiles)});
    send_points(static_cast<int>(terms.size()) - 1, points);
  }

  Index copies_, size_;
  Index rounds_ = Parts::most_rounds(share_stride() * Index{sizeof(T)});
  Buffer<B, double> part_records_;
  Buffer<B, T> shares_;
  std::vector<Buffer<B, T>> mixings_;
};

}  // namespace pinnjet::detail
