// Exact products of the loss's Hessian with a vector, by the tangent pass.
#pragma once

#include <pinnjet/nn/engine/tangent_bank.hpp>
#include <pinnjet/pde/objective.hpp>
#include <pinnjet/pde/tangent_residual.hpp>

#include <cmath>
#include <utility>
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
        engine_(options.compute),
        network_(net.parameters()),
        recoveries_(slope_recovery_of(net)),
        scalars_(sizeof...(Terms)) {
    objective_.loss();  // reports what is wrong with the problem
    engine_.tangents = &tangents_;
    std::apply(
        [&](const Terms&... term) {
          (add_term(net, term, unknowns_of(problem), options.seed), ...);
        },
        problem.terms());
    require(engine_.bank.exact(),
            "the Hessian needs the loss's true gradient, which a detached or rescaled "
            "preconditioner does not give; use RowEquilibrated");
  }
  Curvature(const Curvature&) = delete;
  Curvature& operator=(const Curvature&) = delete;

  Index size() const { return objective_.size(); }
  Objective<T, B>& objective() { return objective_; }

  /// Frozen parameters have zero rows and columns.
  Vector times(Vector direction) {
    require(direction.size() == size(), "the Hessian has ", size(), " columns but the vector has ",
            direction.size(), " entries");
    clear_frozen(direction);
    const Vector point = objective_.parameters();
    const Vector used = tangents_.push(point, direction);
    std::vector<T> host(point.begin(), point.end());
    host.insert(host.end(), used.begin(), used.end());
    backend().upload(both_.data(), host.data(), 2 * size());
    engine_.bank.prepare(backend(), both_.data());
    tangents_.prepare(backend(), both_.data() + size());

    for (Index k = 0; k < std::ssize(terms_); ++k) send_scalars(k);
    backend().on_workers([&](int worker) {
      T* const gradient = gradients_.data() + worker * stride_;
      backend().zero(gradient, stride_);
      for (const Compiled& term : terms_) {
        for (Index tile = worker; tile < term.tiles.count(); tile += backend().workers()) {
          term.program.run(frame(worker, term, tile, gradient));
        }
      }
    });

    host = to_host(backend(), gradients_.data(), gradients_.size());
    Vector gradient = Vector::Zero(size());
    Vector product = Vector::Zero(size());
    for (int worker = 0; worker < backend().workers(); ++worker) {
      for (Index i = 0; i < size(); ++i) {
        gradient[i] += host[worker * stride_ + i];
        product[i] += host[worker * stride_ + size() + i];
      }
    }
    tangents_.pull(point, direction, gradient, product);
    for (const SlopeRecovery& recovery : recoveries_)
      add_recovery(recovery, point, direction, product);
    clear_frozen(product);
    return product;
  }

 private:
  struct Compiled {
    Program<T, B> program;
    Buffer<B, double> equation_weights;
    TermScalars scalars;
    int weight_row;
    PointTiles<T, B> tiles{};
  };

  B& backend() { return engine_.backend; }

  template <class Net, class R, int Unknowns, int Members>
  PINNJET_COLD void add_term(const Net& net, const Term<R, Unknowns, Members>& term,
                             const UnknownSet& unknowns, std::uint64_t seed) {
    using Kernel = TangentResidualKernel<T, R, Unknowns>;
    const TermSpec& spec = term.spec();
    TermPoints points(spec, seed, sizeof(T) == 4);
    const TileRows rows = points.rows();
    const Index count = points.active_size();
    std::vector<double> weights = spec.equation_weights;
    weights.resize(Kernel::equations, 1);
    Compiled compiled{compile<Tangent<typename Kernel::P>>(
                          net, engine_, {rows.dimension, Members, rows.normals > 0, spec.outputs}),
                      to_backend(backend(), weights),
                      {spec.reduction, spec.weight, points.scale(count), spec.integral},
                      rows.weight()};
    Kernel kernel{term.residual(),
                  rows,
                  scalars_.data() + terms_.size(),
                  compiled.equation_weights.data(),
                  {}};
    for (int k = 0; k < Unknowns; ++k) {
      kernel.maps[k] = {spec.unknowns[k],
                        network_.size() + unknowns.position(spec.unknowns[k].name)};
    }
    Program<T, B>& program = compiled.program;
    const Slot outputs = std::exchange(program.output, program.allocate(Kernel::equations, false));
    program.template emit<TangentLinearise<T, B, R, Unknowns>>(kernel, outputs, program.output,
                                                               program.allocate(Unknowns, false));
    compiled.tiles = {backend(), count, rows.weight() + 1, engine_.reserve(program, count)};
    compiled.tiles.fill(backend(), points.active_table(), 0, rows.weight());
    terms_.push_back(std::move(compiled));
  }

  Frame<T, B> frame(int worker, const Compiled& term, Index tile, T* gradient) {
    Frame<T, B> f = engine_.frame(worker, term.program, term.tiles.fetch(backend(), tile),
                                  both_.data(), gradient);
    f.record = records_.data() + Index{worker} * record_size;
    f.changes = size();
    return f;
  }

  /// An integral's pull depends on its value, and so changes with it.
  void send_scalars(Index k) {
    const Compiled& term = terms_[k];
    const TermScalars& plain = term.scalars;
    Dual<double> pull = 1;
    if (plain.reduction == Reduction::integral) {
      backend().zero(sums_.data(), 2);
      for (Index tile = 0; tile < term.tiles.count(); ++tile) {
        const Frame<T, B> f = frame(0, term, tile, nullptr);
        term.program.run(f);
        for (const int which : {0, 1}) {
          backend().add_sum(
              term.tiles.size(tile),
              PointLoss<T>{half(f[term.program.output], which), f.tile.at(term.weight_row, 0),
                           term.equation_weights.data(), false},
              sums_.data() + which);
        }
      }
      const std::vector<double> sums = to_host(backend(), sums_.data(), 2);
      pull = 2 * (plain.scale * changing(sums[0], sums[1]) - plain.integral);
    }
    const TangentScalars scalars{plain.reduction == Reduction::squares,
                                 plain.weight * plain.scale * pull};
    backend().upload(scalars_.data() + k, &scalars, 1);
  }

  /// The change of the slopes that `RecoverSlopes` gives.
  static void add_recovery(const SlopeRecovery& recovery, const Vector& point,
                           const Vector& direction, Vector& product) {
    Dual<double> sum = 0;
    for (const Index i : recovery.offsets) sum += exp(changing(point[i], direction[i]));
    const double factor = -recovery.weight * static_cast<double>(recovery.offsets.size());
    for (const Index i : recovery.offsets) {
      product[i] += d<0>(factor * exp(changing(point[i], direction[i])) / (sum * sum));
    }
  }

  void clear_frozen(Vector& flat) const {
    for (const ParameterBlock& block : network_.blocks()) {
      if (block.frozen) std::fill_n(&flat[block.offset], block.size(), 0.0);
    }
  }

  Objective<T, B> objective_;
  Engine<T, B> engine_;
  TangentBank<T, B> tangents_;
  const Parameters<T>& network_;
  std::vector<SlopeRecovery> recoveries_;
  std::vector<Compiled> terms_;
  Buffer<B, TangentScalars> scalars_;
  Index stride_ = round_up(2 * size(), 16) + 32;
  Buffer<B, T> both_{2 * size()}, gradients_{backend().workers() * stride_};
  Buffer<B, double> records_{Index{backend().workers()} * record_size}, sums_{2};
};

template <Network Net, LossTerm... Terms>
Curvature(Net&, Problem<Terms...>&, const ObjectiveOptions& = {})
    -> Curvature<typename Net::Scalar, typename Net::BackendType>;

}  // namespace pinnjet::detail
