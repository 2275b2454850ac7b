// The GPU's activation kernels at the batch of the Burgers step, and that step under Adam.
#include "activation_case.hpp"
#include "training_case.hpp"

namespace {

namespace pj = pinnjet;

void adam_step(benchmark::State& state) { bench::adam_step<pj::Cuda>(state); }

bool register_all() {
  try {
    pj::detail::gpu::select_device(-1);
  } catch (const pj::DeviceError& error) {
    std::fprintf(stderr, "Skipped: %s\n", error.what());
    return false;
  }
  bench::register_activations<pj::Cuda, float, 2>("cuda", 10'016);
  bench::register_activations<pj::Cuda, double, 2>("cuda", 10'016);
  benchmark::RegisterBenchmark("adam_step", adam_step)
      ->UseManualTime()
      ->Unit(benchmark::kMillisecond)
      ->Iterations(3);
  return true;
}

const bool registered = register_all();

}  // namespace
