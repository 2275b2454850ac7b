// Exact products of the loss's Hessian with a vector: the change of the gradient along it.
#pragma once

#include <pinnjet/pde/objective.hpp>

#include <vector>

namespace pinnjet::detail {

/// Each call reads the network's and the problem's present parameters. Both must outlive it. Under
/// MPI every rank must make one, and then works out the whole product alone.
template <std::floating_point T, Backend B>
class Curvature {
 public:
  template <Network Net, LossTerm... Terms>
  PINNJET_COLD Curvature(Net& net, Problem<Terms...>& problem, const ObjectiveOptions& options = {})
      : objective_(net, problem, options),
        evaluator_(options.compute, sizeof...(Terms), size(), 2),
        network_(net.parameters()),
        recoveries_(slope_recovery_of(net)) {
    objective_.loss();  // reports what is wrong with the problem
    const auto add = [&](const auto& term) {
      TermPoints points(term.spec(), options.seed, sizeof(T) == 4);
      evaluator_.template add<true>(net, term, points, unknowns_of(problem), {});
      scalars_.push_back(points.scalars());
      Program& program = evaluator_.terms.back().program;
      program.forward = program.steps;
      for (Steps* steps : {&program.forward, &program.seed, &program.back}) {
        *steps = with_changes(program, *steps, size(), true);
      }
      program.shorter.clear();
    };
    std::apply([&](const Terms&... term) { (add(term), ...); }, problem.terms());
    require(evaluator_.bank.exact(),
            "the Hessian needs the loss's true gradient, which a detached or rescaled "
            "preconditioner does not give; use RowEquilibrated");
  }

  Index size() const { return objective_.size(); }
  Objective<T, B>& objective() { return objective_; }

  /// Frozen parameters have zero rows and columns.
  Vector times(Vector direction) {
    require(direction.size() == size(), "the Hessian has ", size(), " columns but the vector has ",
            direction.size(), " entries");
    clear_frozen(direction);
    B& backend = evaluator_.backend;
    const Vector point = objective_.parameters();
    std::vector<T> host(point.begin(), point.end());
    host.insert(host.end(), direction.begin(), direction.end());
    backend.upload(both_.data(), host.data(), 2 * size());
    evaluator_.bank.prepare(backend, both_.data());
    evaluator_.bank.prepare_changes(backend, both_.data(), both_.data() + size());
    const std::vector<double> pulls = pull_changes();
    const auto work = [&](int worker, const PointRun& at, T* share) {
      const Frame<T> f = evaluator_.forward(worker, at, both_.data(), share);
      backend.for_each(f.tile.points, SeedLoss<T>{evaluator_.point_loss(at.term, f), f.entry_change,
                                                  pulls[at.term]});
      evaluator_.run_back(evaluator_.terms[at.term].program, f);
    };
    evaluator_.for_each_tile(
        gradients_.data(), [](int /*term*/) { return true; }, work);

    backend.download(host.data(), gradients_.data(), 2 * size());
    const std::vector<double> gradient(host.begin(), host.begin() + size());
    Vector product(size());
    std::copy(host.begin() + size(), host.end(), product.data());
    for (const auto& entry : evaluator_.bank.entries()) {
      if (entry.pull_change == nullptr) continue;
      const Index at = entry.offset;
      entry.pull_change(&point[at], &direction[at], &gradient[at], &product[at], entry.weights.rows,
                        entry.weights.columns);
    }
    for (const SlopeRecovery& term : recoveries_) add_recovery(term, point, direction, product);
    clear_frozen(product);
    return product;
  }

 private:
  /// Also sends the terms' scalars, with the integrals' pulls themselves.
  std::vector<double> pull_changes() {
    B& backend = evaluator_.backend;
    std::vector<double> changes(scalars_.size());
    backend.upload(evaluator_.scalars.data(), scalars_.data(), std::ssize(scalars_));
    for (int k = 0; k < std::ssize(scalars_); ++k) {
      if (scalars_[k].reduction != Reduction::integral) continue;
      const PointTiles<T, B>& tiles = evaluator_.terms[k].tiles;
      backend.zero(sums_.data(), 2);
      for (Index first = 0; first < tiles.points; first += tiles.per_tile) {
        const Frame<T> f =
            evaluator_.forward(0, {k, first, tiles.run_from(first)}, both_.data(), nullptr);
        PointLoss<T> loss = evaluator_.point_loss(k, f);
        backend.add_sum(tiles.run_from(first), loss, sums_.data());
        loss.residuals.data += f.entry_change;
        backend.add_sum(tiles.run_from(first), loss, sums_.data() + 1);
      }
      const std::vector<double> sums = to_host(backend, sums_.data(), 2);
      scalars_[k].pull = 2 * (scalars_[k].scale * sums[0] - scalars_[k].integral);
      changes[k] = 2 * scalars_[k].scale * sums[1];
    }
    backend.upload(evaluator_.scalars.data(), scalars_.data(), std::ssize(scalars_));
    return changes;
  }

  /// The change of the slopes that `RecoverSlopes` gives.
  static void add_recovery(const SlopeRecovery& recovery, const Vector& point,
                           const Vector& direction, Vector& product) {
    const auto power = [&](Index i) {
      return exp(point[i] + Dual<double>::variable(0) * direction[i]);
    };
    Dual<double> sum = 0;
    for (const Index i : recovery.offsets) sum += power(i);
    const double factor = -recovery.weight * static_cast<double>(recovery.offsets.size());
    for (const Index i : recovery.offsets) product[i] += d<0>(factor * power(i) / (sum * sum));
  }

  void clear_frozen(Vector& flat) const {
    for (const ParameterBlock& block : network_.blocks()) {
      if (block.frozen) std::fill_n(&flat[block.offset], block.size(), 0.0);
    }
  }

  Objective<T, B> objective_;
  Evaluator<T, B> evaluator_;
  const Parameters<T>& network_;
  std::vector<SlopeRecovery> recoveries_;
  std::vector<TermScalars> scalars_;
  Buffer<B, T> both_{2 * size()}, gradients_{2 * size()};
  Buffer<B, double> sums_{2};
};

template <Network Net, LossTerm... Terms>
Curvature(Net&, Problem<Terms...>&, const ObjectiveOptions& = {})
    -> Curvature<typename Net::Scalar, typename Net::BackendType>;

}  // namespace pinnjet::detail
