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
  double sigma = 1;           ///< of the Fourier features that suit the problem
  pj::Inputs standardized{};  ///< for Fourier features
  bool tiled = false;         ///< starts from `tile_first_layer`
};

/// Spreads the first layer's units evenly along the first input, each as wide as its neighbours are
/// far, but for a ninth of them that stay broad. The layer then resolves any wave a few units long.
template <pj::Network Net>
Net tile_first_layer(Net net, std::uint64_t seed) {
  using T = typename Net::Scalar;
  auto weights = net.parameters()["0.weight"];
  auto biases = net.parameters()["0.bias"];
  const pj::Index narrow = weights.rows() * 8 / 9;
  const double spacing = 2.2 / static_cast<double>(narrow);
  pj::Random random(seed, 1);
  for (pj::Index i = 0; i < weights.rows(); ++i) {
    const double slope = (random.uniform() < 0.5 ? 0.7 : -0.7) / spacing;
    const double centre = -1.1 + spacing * (static_cast<double>(i) + random.uniform(0.3, 0.7));
    for (pj::Index j = 0; j < weights.cols(); ++j)
      weights(i, j) = T(random.normal() * (i < narrow ? 0.01 : 1.5));
    if (i < narrow) weights(i, 0) = T(slope);
    biases(i) = T(i < narrow ? -slope * centre : random.normal());
  }
  return net;
}

template <std::floating_point T, pj::Preconditioner Pre = pj::NoPreconditioner, pj::Activation A>
auto perceptron(const Architecture& a, const A& activation) {
  const pj::Mlp<T, A, Pre, Backend> net(a.widths, activation, a.options);
  return a.tiled ? tile_first_layer(net, a.options.seed) : net;
}

/// The activations that the paper on equilibrated PINNs compares.
struct FourActivations {
  static std::vector<std::string> names() { return {"tanh", "gaussian", "sine", "wavelet"}; }

  /// Calls `use` with a new network.
  template <std::floating_point T, class Use>
  static auto with(const std::string& name, const Architecture& a, Use use) {
    if (name == "gaussian") return use(perceptron<T>(a, pj::Gaussian{a.s}));
    if (name == "sine") return use(perceptron<T>(a, pj::Sine{a.frequency}));
    if (name == "wavelet") return use(perceptron<T>(a, pj::Wavelet{}));
    return use(perceptron<T>(a, pj::Tanh{}));
  }
};

/// All of that paper's perceptrons.
struct PaperModels {
  static std::vector<std::string> names() {
    return {"gaussian", "equilibrated", "tanh", "sine", "wavelet", "laaf"};
  }

  template <std::floating_point T, class Use>
  static auto with(const std::string& name, const Architecture& a, Use use) {
    const pj::Gaussian gaussian{a.s};
    if (name == "equilibrated") return use(perceptron<T, pj::RowEquilibrated>(a, gaussian));
    if (name == "laaf") return use(perceptron<T>(a, pj::AdaptiveSlope<pj::Gaussian>{gaussian}));
    return FourActivations::with<T>(name, a, use);
  }
};

/// Those, the other architectures that the paper compares, and two other readings of equilibration.
struct AllModels {
  static std::vector<std::string> compared() {
    return {"gaussian", "equilibrated", "laaf", "tanh", "rff", "rff_tuned", "pinnsformer"};
  }
  static std::vector<std::string> names() {
    std::vector<std::string> all = compared();
    all.insert(all.end(), {"sine", "wavelet", "detached", "rescaled"});
    return all;
  }

  template <std::floating_point T, class Use>
  static auto with(const std::string& name, const Architecture& a, Use use) {
    if (name == "pinnsformer") {
      return use(pj::Pinnsformer<T, Backend>(a.widths.front(), a.widths.back(),
                                             {.feed_forward_width = a.widths[1],
                                              .output_width = a.widths[1],
                                              .seed = a.options.seed}));
    }
    if (name == "detached") return use(perceptron<T, pj::RowDetached>(a, pj::Gaussian{a.s}));
    if (name == "rescaled") return use(perceptron<T, pj::RowRescaled>(a, pj::Gaussian{a.s}));
    if (!name.starts_with("rff")) return PaperModels::with<T>(name, a, use);
    return use(pj::FourierMlp<T, pj::Tanh, pj::NoPreconditioner, Backend>(
        a.widths, {},
        {.sigma = {name == "rff" ? 1 : a.sigma},
         .inputs = a.standardized,
         .seed = a.options.seed}));
  }
};

/// A PINNsformer averages a term over its tokens; other networks have none.
template <pj::Network Net, pj::LossTerm Term>
auto on_all_tokens(const Net& net, const Term& term) {
  if constexpr (pj::TokenNetwork<Net>) {
    return pj::over_tokens(net, term);
  } else {
    return term;
  }
}

/// First-layer weights and biases from U(±bound), and the rest as Xavier's.
struct SteepStart {
  double bound;

  double operator()(const pj::WeightSite& site, pj::Random& random) const {
    return site.first_layer ? random.uniform(-bound, bound) : pj::XavierNormal{}(site, random);
  }
};

/// For the examples that compare nothing.
struct TanhOnly {
  static std::vector<std::string> names() { return {"tanh"}; }

  template <std::floating_point T, class Use>
  static auto with(const std::string& /*name*/, const Architecture& a, Use use) {
    return use(perceptron<T>(a, pj::Tanh{}));
  }
};

}  // namespace examples
