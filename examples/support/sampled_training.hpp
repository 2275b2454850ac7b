// What the examples share that draw new points all along: their models and their optimisers.
#pragma once

#include <pinnjet/optim/soap.hpp>

#include <string>
#include <vector>

#include "beyond_boxes.hpp"
#include "training.hpp"

namespace examples {

/// Perceptrons of three kinds in the precision `T`, which `Assemble` makes a network of.
template <std::floating_point T, class Assemble>
struct Assembled {
  static std::vector<std::string> names() { return {"tanh", "gaussian", "equilibrated"}; }

  template <std::floating_point Asked, class Use>
  static void with(const std::string& name, const Architecture& a, Use use) {
    if constexpr (std::same_as<Asked, T>) {
      const pj::Gaussian gaussian{a.s};
      if (name == "tanh") return use(make<pj::NoPreconditioner>(a, pj::Tanh{}));
      if (name == "gaussian") return use(make<pj::NoPreconditioner>(a, gaussian));
      use(make<pj::RowEquilibrated>(a, gaussian));
    } else {
      throw pj::InvalidArgument(std::string("this example trains in ") +
                                (sizeof(T) == 4 ? "float" : "double") + " alone");
    }
  }

 private:
  template <pj::Preconditioner Pre, pj::Activation A>
  static auto make(const Architecture& a, const A& activation) {
    return Assemble::template of<pj::Mlp<T, A, Pre, Backend>>(a, activation);
  }
};

/// Adam, SOAP at Adam's rate, or Levenberg–Marquardt.
struct SampledRecipe {
  const Protocol& protocol;

  static std::vector<std::string> names() { return {"adam", "soap", "lm"}; }

  auto start(auto& loss) const {
    if (protocol.optimizer == "lm") return pj::LevenbergMarquardt{}.start(loss);
    if (protocol.optimizer == "adam") return protocol.adam.start(loss);
    return pj::Soap{.rate = protocol.adam.rate,
                    .beta1 = 0.95,
                    .beta2 = 0.99,
                    .epsilon = 1e-12,
                    .every = 20,
                    .widest = 256}
        .start(loss);
  }
};

}  // namespace examples
