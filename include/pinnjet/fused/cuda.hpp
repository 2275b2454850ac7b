// `fused(net)`: a network on the GPU whose terms each take their gradient in one kernel, in place
// of a launch for each step. It has not run on a GPU; see docs/gpu.md.
#pragma once

#include <pinnjet/cuda.hpp>
#include <pinnjet/fused/cuda/sweep.hpp>

#include <algorithm>
#include <memory>
#include <vector>

namespace pinnjet {
namespace detail::gpu {

/// The last term of an evaluator, as steps in the device's memory.
template <class T, class... Kernels>
class FusedTerm final : public Kernel {
  using Sweep = FusedSweep<T, Kernels...>;

 public:
  /// Null if the term calls some other kernel, or its rows do not fit in shared memory.
  PINNJET_COLD static std::unique_ptr<Kernel> of(Evaluator<T, Cuda>& evaluator) {
    auto fused = std::make_unique<FusedTerm>();
    if (!fused->take_steps(evaluator) || !fused->find_room(evaluator)) return nullptr;
    return fused;
  }

  void launch(void* backend, const void* frame) const override {
    const Cuda& device = *static_cast<Cuda*>(backend);
    Sweep sweep = sweep_;
    const Frame<T>& f = sweep.batch = *static_cast<const Frame<T>*>(frame);
    Teams<T, Sweep>::launch(device.stream(), teams_, bytes_, sweep);
    device.for_each(sweep.size + 1, GatherTeams<T>{teams_, sweep.size, sweep.gradients, f.gradient,
                                                   sweep.sums, f.record + record_sum});
  }

 private:
  template <class K>
  bool take_kernel(Cuda& device, const Kernel& kernel, FusedStep<T>& step) {
    ++step.kind;
    const auto* typed = dynamic_cast<const KernelOn<T, Cuda, K>*>(&kernel);
    if (typed == nullptr) return false;
    std::byte* const copy = kernels_.emplace_back(sizeof(K)).data();
    device.upload(copy, reinterpret_cast<const std::byte*>(&typed->kernel), sizeof(K));
    step.details = copy;
    return true;
  }

  bool take_steps(Evaluator<T, Cuda>& evaluator) {
    const Program& program = evaluator.terms.back().program;
    const bool collapses = !program.shorter.empty() && program.shorter[0].in.rows == 1;
    std::vector<FusedStep<T>> steps;
    for (const Steps* part :
         {&program.forward, &program.seed, collapses ? &program.shorter : &program.back}) {
      for (const Step& s : *part) {
        FusedStep<T>& step = steps.emplace_back(FusedStep<T>{s});
        if (s.op == Op::product || s.op == Op::transposed) {
          step.details = evaluator.bank.entries()[s.table / 2].effective.data();
          step.matrix = evaluator.bank.entries()[s.table / 2].offset;
        } else if (s.has_own_kernel() || s.op == Op::pull || s.op == Op::collapsed_pull) {
          if (!(take_kernel<Kernels>(evaluator.backend, program.kernel(s), step) || ...))
            return false;
        }
      }
    }
    steps_ = to_backend(evaluator.backend, steps);
    sweep_.steps = steps_.data();
    sweep_.forward = static_cast<int>(program.forward.size());
    sweep_.all = static_cast<int>(steps.size());
    sweep_.residuals = program.output;
    sweep_.lower = program.lower;
    sweep_.factors = program.factors.first;
    return !program.seed.empty();
  }

  bool find_room(Evaluator<T, Cuda>& evaluator) {
    const auto& term = evaluator.terms.back();
    const cudaDeviceProp device = evaluator.backend.properties();
    for (Index points = 16; points >= 8 && teams_ == 0; points /= 2) {
      const Index stride = term.program.components * points + 4;  // spreads a column over the banks
      sweep_.shape = {nullptr, term.program.rows, points, term.program.components, stride};
      bytes_ = term.program.rows * stride * sizeof(T);
      teams_ = static_cast<int>(
          std::min<Index>(Teams<T, Sweep>::resident(device, bytes_), term.tiles.per_tile / points));
    }
    sweep_.size = evaluator.gradient_size();
    sweep_.gradients = (gradients_ = Cuda::Buffer<T>(teams_ * sweep_.size)).data();
    sweep_.sums = (sums_ = Cuda::Buffer<double>(teams_)).data();
    sweep_.loss.equation_weights = term.equation_weights.data();
    sweep_.loss.scalars = evaluator.scalars.data() + evaluator.terms.size() - 1;
    return teams_ > 0;
  }

  Sweep sweep_{};
  int teams_ = 0;
  std::size_t bytes_ = 0;
  std::vector<Cuda::Buffer<std::byte>> kernels_;
  Cuda::Buffer<FusedStep<T>> steps_;
  Cuda::Buffer<T> gradients_;
  Cuda::Buffer<double> sums_;
};

template <class T, class A, class Pre, template <class, class, class, class> class Family>
class Fused : public Family<T, A, Pre, Cuda> {
 public:
  explicit Fused(const Family<T, A, Pre, Cuda>& net) : Family<T, A, Pre, Cuda>(net) {}

  struct Lowering {
    template <class Q, class Residual>
    static std::unique_ptr<Kernel> lower(Evaluator<T, Cuda>& evaluator) {
      return FusedTerm<T, SeedKernel<T, Q>, FeatureKernel<T, Q>, ActivationKernel<T, Q, A>,
                       ProductKernel<T, Q>, Residual, SlopeKernel<T, Q, Op::pull>,
                       SlopeKernel<T, Q, Op::collapsed_pull>>::of(evaluator);
    }
  };
};

}  // namespace detail::gpu

/// A copy of an `Mlp`, or of any network with its four policies, that uses the fused kernel for
/// each term that fits in shared memory. `Objective::plan` says which do.
template <template <class, class, class, class> class Family, std::floating_point T, Activation A,
          Preconditioner Pre>
requires Network<Family<T, A, Pre, Cuda>>
auto fused(const Family<T, A, Pre, Cuda>& net) {
  return detail::gpu::Fused<T, A, Pre, Family>(net);
}

}  // namespace pinnjet
