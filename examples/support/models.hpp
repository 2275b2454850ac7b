// The models that the training examples compare, by name.
#pragma once

#include <pinnjet/pinnjet.hpp>

#include <string>
#include <vector>

namespace examples {

namespace pj = pinnjet;

#if defined(__CUDACC__)
using Backend = pj::Cuda;
#else
using Backend = pj::Cpu;
#endif

struct Architecture {
  std::vector<int> widths{};
  double s = 0.2;         ///< of the Gaussian
  double frequency = 10;  ///< of the sine
  pj::NetworkOptions options{};
};

/// The models of the paper on equilibrated PINNs.
struct PaperModels {
  static std::vector<std::string> names() {
    return {"gaussian", "equilibrated", "tanh", "sine", "wavelet", "laaf"};
  }

  /// Calls `use` with a new network.
  template <std::floating_point T, class Use>
  static auto with(const std::string& name, const Architecture& a, Use use) {
    const auto plain = [&]<class A>(const A& activation) {
      return use(pj::Mlp<T, A, pj::NoPreconditioner, Backend>(a.widths, activation, a.options));
    };
    const pj::Gaussian gaussian{a.s};
    if (name == "gaussian") return plain(gaussian);
    if (name == "tanh") return plain(pj::Tanh{});
    if (name == "sine") return plain(pj::Sine{a.frequency});
    if (name == "wavelet") return plain(pj::Wavelet{});
    if (name == "laaf") return plain(pj::AdaptiveSlope<pj::Gaussian>{gaussian});
    return use(
        pj::Mlp<T, pj::Gaussian, pj::RowEquilibrated, Backend>(a.widths, gaussian, a.options));
  }
};

/// For the examples that compare nothing.
struct TanhOnly {
  static std::vector<std::string> names() { return {"tanh"}; }

  template <std::floating_point T, class Use>
  static auto with(const std::string& /*name*/, const Architecture& a, Use use) {
    return use(pj::Mlp<T, pj::Tanh, pj::NoPreconditioner, Backend>(a.widths, {}, a.options));
  }
};

}  // namespace examples
