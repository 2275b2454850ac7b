// Under -ffast-math NaN is still noticed, and the SIMD functions' range reductions still work.
#include <pinnjet/backend/cpu/cpu.hpp>
#include <pinnjet/nn/activations.hpp>

#include <cmath>
#include <cstdlib>

namespace pj = pinnjet;

template <class T>
bool accurate(double z) {
  const auto first_lane = [z](const auto& activation) {
    T lanes[pj::Cpu::granule<T>];
    pj::detail::store(lanes, pj::derivatives<0>(activation, pj::detail::Pack<T>(T(z)))[0]);
    return double{lanes[0]};
  };
  const double tolerance = sizeof(T) == 4 ? 1e-6 : 1e-14;
  return std::abs(first_lane(pj::Gaussian{1}) - std::exp(-z * z / 2)) < tolerance &&
         std::abs(first_lane(pj::Tanh{}) - std::tanh(z)) < tolerance &&
         std::abs(first_lane(pj::Sine{8}) - std::sin(8 * z)) < tolerance;
}

int main() {
  bool passed = true;
  for (int i = -40; i <= 40; ++i)
    passed = passed && accurate<float>(i / 8.0) && accurate<double>(i / 8.0);
  for (const char* number : {"nan", "inf", "-inf"}) {
    passed = passed && !pj::detail::is_finite(2 * std::strtod(number, nullptr));
  }
  return passed ? 0 : 1;
}
