// The operator network of Lu and others (2021), u[f](x) = Σₖ tₖ(x) bₖ(f), and with a branch for
// each of several functions the MIONet of Jin, Meng and Lu (2022).
#pragma once

#include <pinnjet/factored/input_functions.hpp>
#include <pinnjet/factored/network.hpp>
#include <pinnjet/nn/mlp.hpp>

#include <string>
#include <vector>

namespace pinnjet {

/// As a network, it takes the trunk's coordinates and then each function's values at its sensors.
template <Network Trunk = Mlp<>, Network Branch = Trunk>
class DeepOnet : public detail::SumOfProducts<DeepOnet<Trunk, Branch>, Trunk, Branch> {
 public:
  DeepOnet(const Trunk& trunk, const Branch& branch, const Sensors& sensors, int outputs = 1)
      : DeepOnet(trunk, std::vector{branch}, std::vector{sensors}, outputs) {}

  PINNJET_COLD DeepOnet(const Trunk& trunk, const std::vector<Branch>& branches,
                        std::vector<Sensors> sensors, int outputs = 1)
      : DeepOnet::SumOfProducts("DeepOnet", trunk, branches, outputs),
        sensors_(std::move(sensors)) {
    detail::require(sensors_.size() == branches.size(), "DeepOnet: there are ", branches.size(),
                    " branches but ", sensors_.size(), " sets of sensors");
    for (std::size_t k = 0; k < branches.size(); ++k) {
      detail::require(branches[k].inputs() == sensors_[k].size(), "DeepOnet: branch ", k, " takes ",
                      branches[k].inputs(), " values but has ", sensors_[k].size(), " sensors");
    }
  }

  const std::vector<Sensors>& sensors() const& { return sensors_; }
  std::vector<Sensors> sensors() const&& { return sensors_; }

  std::string name() const {
    std::string all = "deep_onet(" + this->names();
    for (const Sensors& own : sensors_) all += "; " + detail::fingerprint_of(own);
    return all + ")";
  }

  /// The solution at `where` for new functions, one for each branch, as points × outputs.
  template <detail::Locations Where, InputFunction... Functions>
  Matrix operator()(const Where& where, const Functions&... functions) const {
    return this->predict(
        detail::with_functions(where, this->sites()[0].dimension, sensors_, functions...));
  }

 private:
  friend detail::Architecture architecture_of(const DeepOnet& net) {
    detail::Architecture all = net.architecture();
    for (const Sensors& own : net.sensors_) all.parts.push_back(detail::architecture_of(own));
    return all;
  }

  std::vector<Sensors> sensors_;
};

}  // namespace pinnjet
