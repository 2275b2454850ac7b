// Each activation kernel on a tile, by precision and jet order, beside the same kernel run one
// number at a time through <cmath>, and on SLEEF's functions. An item is one neuron at one point.
#include "activation_case.hpp"

#if defined(BENCH_WITH_SLEEF) && PINNJET_SIMD_BYTES >= 32
#define BENCH_RACES_SLEEF
#include "sleef_activations.hpp"
#endif

namespace {

namespace pj = pinnjet;

struct Scalar : pj::Cpu {
  using Cpu::Cpu;

  template <class T, class Kernel>
  static void for_each_pack(const pj::detail::Block<T>& shape, const Kernel kernel) {
    for (pj::Index row = 0; row < shape.rows; ++row) {
      for (pj::Index i = 0; i < shape.columns(); ++i) kernel.template run<T>(row, i);
    }
  }
};

constexpr pj::Index points = 32;

template <class T, int... Orders>
bool register_all() {
  (bench::register_activations<pj::Cpu, T, Orders>("simd", points), ...);
  (bench::register_activations<Scalar, T, Orders>("cmath", points), ...);
#ifdef BENCH_RACES_SLEEF
  const auto race = [](const char* name, auto activation) {
    (bench::register_forward<pj::Cpu, T, Orders>(name, "sleef", points, activation), ...);
  };
  race("gaussian", bench::sleef::Gaussian{});
  race("tanh", bench::sleef::Tanh{});
  race("sine", bench::sleef::Sine{10});
#endif
  return true;
}

const bool registered = register_all<float, 0, 1, 2, 3>() && register_all<double, 0, 1, 2, 3>();

}  // namespace
