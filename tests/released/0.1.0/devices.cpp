// The names of release 0.1.0 for MPI and the GPU. This is only compiled, with whichever is there.
#include <pinnjet/pinnjet.hpp>

#if defined(RELEASED_WITH_CUDA)
#include <pinnjet/cuda.hpp>
#endif

#include <cstdio>

namespace pj = pinnjet;

struct Poisson {
  using Needs = pj::Partials<pj::D<0, 0>>;
  PINNJET_HD auto operator()(const auto& /*at*/, const auto& u) const { return pj::d<0, 0>(u) + 1; }
};

int main() try {
  const auto ranks = pj::ranks();
  if (ranks.is_root()) {
    std::printf("%d of %d; %d of %d here\n", ranks.rank, ranks.size, ranks.local_rank,
                ranks.local_size);
  }
  const pj::Box line({0.0}, {1.0});
  pj::Problem problem(pj::interior("pde", pj::uniform(line, 8), Poisson{}),
                      pj::dirichlet("ends", pj::uniform(line.boundary(), 2), 0.0));
  const pj::Compute compute{.threads = 0, .device = -1, .tf32 = false, .memory = 0};
  pj::Mlp<> net({1, 4, 1});
  pj::train(net, problem, pj::Adam{}, {.compute = compute});

#if defined(RELEASED_WITH_CUDA)
  static_assert(pj::Backend<pj::Cuda>);
  pj::Mlp<double, pj::Tanh, pj::NoPreconditioner, pj::Cuda> on_device({1, 4, 1});
  pj::train(on_device, problem, pj::then(pj::Adam{}, 5, pj::Lbfgs{}), {.compute = compute});
  const auto [solved, report] = pj::solve<pj::Cuda>(problem, {.compute = compute});
  std::printf("%g\n", solved.predict(pj::grid(line, 3), compute)(1) + report.loss);
#endif
} catch (const pj::DeviceError& error) {
  std::puts(error.what());
  return 1;
}
