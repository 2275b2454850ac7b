// The pass of a product network over all its terms that lie on products of sets.
//
// It has three rounds: the factors forward, the contractions' tiles, and the factors back. Each
// worker has the same jobs at every step, so a factor's rows are still in its cache when the
// adjoints return, and a thread count fixes the bits.
#pragma once

#include <pinnjet/factored/contraction.hpp>

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

namespace pinnjet::detail::factored {

/// total += the rows of `parts`, in order.
template <class T>
struct AddRows {
  Block<T> parts;
  T* total;

  template <class V>
  PINNJET_INLINE void run(Index /*row*/, Index i) const {
    for (Index row = 0; row < parts.rows; ++row) give(total + i, load<V>(parts.at(row, i)), true);
  }

  PINNJET_HD void operator()(Index i) const { run<T>(0, i); }
};

template <class T, class B>
class Pass final : public OwnPass<T> {
 public:
  explicit Pass(Evaluator<T, B>& evaluator) : evaluator_(evaluator) {}

  /// Takes the evaluator's next term, whose `plain` program carries Q, if its sets suit `net`.
  template <PartialSet Q, class Net, class Code>
  PINNJET_COLD static bool take(Evaluator<T, B>& evaluator, const Net& net,
                                const TermPoints& points, Code code, const Program& plain,
                                const std::vector<Index>& unknowns, const Ranks& ranks) {
    if (points.sets().empty()) return false;
    Layout layout(net.sites(), points.product(), ranks);
    if (!layout.shares()) return false;
    const std::vector<T> mixing = to_host(evaluator.backend, static_cast<const T*>(plain.mixing),
                                          Index{combinations<Q>} * Q::size);
    const std::vector<Partial> partials(Q::components.items, Q::components.items + Q::size);
    layout.differentiate({partials, plain, {mixing.begin(), mixing.end()}}, points.product(),
                         points.product().boundary_set(points.sets()));
    if (!evaluator.own_pass) evaluator.own_pass = std::make_unique<Pass>(evaluator);
    if (layout.left.points == 0) return true;  // other ranks have them all

    const RankColumns columns{net.outputs(), net.rank(),
                              round_up(net.rank(), B::template granule<T>)};
    std::vector<Factor<T, B>> factors;
    net.for_each_factor([&](const auto& part, Index /*offset*/) {
      const FactorSite& site = layout.factors[factors.size()];
      Program program = program_of<Q>(part, site, evaluator);
      program.mixing = plain.mixing;
      factors.emplace_back(evaluator, std::move(program), site, layout.blocks[site.block].count,
                           columns, net.parameters().blocks());
    });

    points.product_table(points.product().plain_dimension(), code.rows);
    Program residual;
    residual.components = plain.components;
    residual.lower = plain.components;  // nothing is collapsed
    residual.mixing = plain.mixing;
    residual.output = residual.given = residual.allocate(Code::outputs);
    append_residual(residual, new KernelOn<T, B, Code>(code), Code::equations, unknowns);
    residual.differentiate({});

    Pass& pass = static_cast<Pass&>(*evaluator.own_pass);
    pass.terms_.push_back(std::make_unique<Contraction<T, B>>(
        evaluator, static_cast<int>(evaluator.terms.size()), std::move(layout), std::move(factors),
        std::move(residual), columns, points.spec(), code.rows));
    pass.deal();
    return true;
  }

  void send_points(int term, const TermPoints& points) override {
    for (const auto& own : terms_) {
      if (own->term == term) own->send_points(points);
    }
  }

  void sweep(const T* x, T* gradient, const std::function<bool(int)>& chosen) override {
    if (terms_.empty()) return;
    B& backend = evaluator_.backend;
    const Index size = evaluator_.gradient_size(), stride = evaluator_.record_stride;
    const auto share_of = [&](int worker) {
      return worker == 0 || gradient == nullptr ? gradient : shares_.at(worker - 1, 0);
    };
    for_each_factor_tile(chosen, [&](int worker, const FactorTile& job) {
      terms_[job.term]->factors[job.factor].forward(worker, job.tile, x, gradient != nullptr);
    });
    backend.on_workers([&](int worker) {
      double* const records = records_.data() + worker * stride;
      backend.zero(records, stride);
      if (share_of(worker) != gradient) backend.zero(share_of(worker), size);
      for (TileRun& job : jobs_[worker].runs) {
        Contraction<T, B>& term = *terms_[job.term];
        if (!chosen(term.term)) continue;
        term.run(worker, job.first, job.end, job.room, x, share_of(worker),
                 records + Index{term.term} * record_size);
      }
    });
    backend.for_each(stride,
                     AddRows<double>{{records_.data(), backend.workers(), stride, 1, stride},
                                     evaluator_.records.data()});
    if (gradient == nullptr) return;
    for_each_factor_tile(chosen, [&](int worker, const FactorTile& job) {
      terms_[job.term]->factors[job.factor].back(worker, job.tile, x, job.adjoints,
                                                 share_of(worker));
    });
    if (shares_.rows > 0) backend.for_each_pack(shares_.slice(0, 1), AddRows<T>{shares_, gradient});
  }

 private:
  struct FactorTile {
    int term, factor;
    Index tile, cost;
    std::vector<T*> adjoints;  // of each worker that has tiles of the term
  };

  struct TileRun {
    int term;
    Index first, end;
    typename Contraction<T, B>::Room room;
  };

  struct Jobs {
    std::vector<FactorTile> factor_tiles;
    std::vector<TileRun> runs;
    Index load = 0;
  };

  template <PartialSet Q, class Net>
  static Program program_of(const Net& net, const FactorSite& site, Engine<T, B>& engine) {
    if constexpr (Q::order > 0) {
      if (site.jets == Jets::whole) return record_factor<Q>(net, site, site.first_axis, engine);
      if (site.jets == Jets::univariate)
        return record_factor<Univariate<Q::order>>(net, site, 0, engine);
    }
    return record_factor<Partials<>>(net, site, 0, engine);
  }

  template <std::invocable<int, FactorTile> Work>
  void for_each_factor_tile(const std::function<bool(int)>& chosen, Work work) {
    evaluator_.backend.on_workers([&](int worker) {
      for (const FactorTile& job : jobs_[worker].factor_tiles) {
        if (chosen(terms_[job.term]->term)) work(worker, job);
      }
    });
  }

  PINNJET_COLD void deal() {
    const int workers = evaluator_.backend.workers();
    jobs_ = std::vector<Jobs>(workers);
    deal_runs();
    deal_factor_tiles();
    const Index size = evaluator_.gradient_size(), stride = round_up(size, 16) + 32;
    share_memory_ = Buffer<B, T>((workers - 1) * stride);
    shares_ = {share_memory_.data(), workers - 1, size, 1, stride};
    records_ = Buffer<B, double>(workers * evaluator_.record_stride);
  }

  /// Each worker gets consecutive tiles, so that few need a room for any one term.
  void deal_runs() {
    Index total = 0, done = 0;
    for (const auto& term : terms_) total += term->tiles() * term->tile_cost();
    for (int k = 0; k < std::ssize(terms_); ++k) {
      const Index cost = terms_[k]->tile_cost();
      for (Index tile = 0; tile < terms_[k]->tiles(); ++tile, done += cost) {
        std::vector<TileRun>& runs = jobs_[(done + cost / 2) * std::ssize(jobs_) / total].runs;
        if (runs.empty() || runs.back().term != k)
          runs.push_back({k, tile, tile, terms_[k]->room()});
        ++runs.back().end;
      }
    }
  }

  /// The longest job goes first, each to the worker that has least.
  void deal_factor_tiles() {
    std::vector<FactorTile> all;
    for (int k = 0; k < std::ssize(terms_); ++k) {
      for (int f = 0; f < std::ssize(terms_[k]->factors); ++f) {
        std::vector<T*> adjoints;
        for (const Jobs& own : jobs_) {
          for (const TileRun& run : own.runs) {
            if (run.term == k) adjoints.push_back(run.room.adjoints[f].data());
          }
        }
        const Factor<T, B>& factor = terms_[k]->factors[f];
        for (Index tile = 0; tile < factor.tiles(); ++tile)
          all.push_back({k, f, tile, factor.cost(tile), adjoints});
      }
    }
    std::stable_sort(all.begin(), all.end(),
                     [](const FactorTile& a, const FactorTile& b) { return a.cost > b.cost; });
    for (const FactorTile& job : all) {
      Jobs& least = *std::min_element(jobs_.begin(), jobs_.end(),
                                      [](const Jobs& a, const Jobs& b) { return a.load < b.load; });
      least.factor_tiles.push_back(job);
      least.load += job.cost;
    }
  }

  Evaluator<T, B>& evaluator_;
  std::vector<std::unique_ptr<Contraction<T, B>>> terms_;
  std::vector<Jobs> jobs_;
  Buffer<B, T> share_memory_;
  Block<T> shares_;  // of the gradient, for all workers but the first
  Buffer<B, double> records_;
};

}  // namespace pinnjet::detail::factored
