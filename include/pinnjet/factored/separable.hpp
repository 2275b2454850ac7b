// The separable network of Cho and others (2023): u(x, y, …) = Σₖ aₖ(x) bₖ(y) ⋯
#pragma once

#include <pinnjet/factored/network.hpp>
#include <pinnjet/nn/mlp.hpp>

#include <string>
#include <vector>

namespace pinnjet {

struct SeparableOptions {
  int outputs = 1;
  /// Without biases a factor of tanh would be odd.
  Initializer init = XavierNormal{.bias = 0.1};
  std::uint64_t seed = 0;  ///< of the initial weights
};

/// Train it on a `product` of samplers. Its factors' last width is the rank times the outputs.
template <Network Net = Mlp<>>
class Separable : public detail::SumOfProducts<Separable<Net>, Net, Net> {
 public:
  /// Each factor takes the next coordinates, and may take several.
  explicit Separable(const std::vector<Net>& factors, int outputs = 1)
      : Separable::SumOfProducts("Separable", first_of(factors),
                                 {factors.begin() + (factors.empty() ? 0 : 1), factors.end()},
                                 outputs) {}

  /// A perceptron for each axis of a box, which it scales to [−1, 1]. The widths start with 1.
  template <detail::HasBounds Box, class Factor = Net>
  Separable(const Box& box, const std::vector<int>& widths,
            const decltype(std::declval<Factor>().activation())& activation = {},
            const SeparableOptions& options = {})
      : Separable(for_each_axis(Inputs(box), widths, activation, options), options.outputs) {}

  std::string name() const { return "separable(" + this->names() + ")"; }

 private:
  friend detail::Architecture architecture_of(const Separable& net) { return net.architecture(); }

  static const Net& first_of(const std::vector<Net>& factors) {
    detail::require(!factors.empty(), "Separable needs at least two factors");
    return factors[0];
  }

  template <Activation A>
  static std::vector<Net> for_each_axis(const Inputs& all, const std::vector<int>& widths,
                                        const A& activation, const SeparableOptions& options) {
    std::vector<Net> factors;
    Random seeds(options.seed);
    for (detail::Feature feature : all.features()) {
      feature.axis = 0;
      factors.push_back(Net(widths, activation,
                            {.inputs = detail::inputs_from(1, {feature}),
                             .init = options.init,
                             .seed = seeds.bits()}));
    }
    return factors;
  }
};

}  // namespace pinnjet
