// Networks made of other networks. Each takes over its parts' parameters, so train, save and
// predict through the whole.
#pragma once

#include <pinnjet/nn/network.hpp>

#include <string>
#include <tuple>
#include <vector>

namespace pinnjet {

/// A network followed by a function of the coordinates and its outputs.
template <Network Net, int Outputs, class Function>
class Constrained : public NetworkBase<Constrained<Net, Outputs, Function>, typename Net::Scalar,
                                       typename Net::BackendType> {
 public:
  Constrained(const Net& net, const Function& function) : net_(net), function_(function) {
    detail::require(net.outputs() == Outputs, "the transform takes ", Outputs,
                    " outputs but the network has ", net.outputs(), "; write constrained<",
                    net.outputs(), ">(...)");
    this->parameters() = net.parameters();
  }

  int inputs() const { return net_.inputs(); }
  int outputs() const { return Outputs; }
  std::string name() const { return "constrained(" + net_.name() + ")"; }
  auto slope_recovery() const { return detail::slope_recovery_of(net_); }

  template <class T, class B, PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    return graph.template transform<Outputs>(function_, coordinates,
                                             net_.build(graph, coordinates));
  }

 private:
  Net net_;
  Function function_;
};

/// Builds a condition into a network. `function(at, u)` works on jets, and returns as many as u
/// holds: `at[x] * (1 - at[x]) * u` vanishes at both ends of [0, 1] whatever the weights.
template <int Outputs = 1, Network Net, std::copy_constructible Function>
Constrained<Net, Outputs, Function> constrained(const Net& net, const Function& function) {
  return {net, function};
}

/// Several networks side by side: the outputs of the first, then those of the next. Their
/// parameters are named "net0.…", "net1.…". `Inputs::only` gives each its own coordinates.
template <Network First, Network... Others>
class Joint : public NetworkBase<Joint<First, Others...>, typename First::Scalar,
                                 typename First::BackendType> {
  using T = typename First::Scalar;
  using B = typename First::BackendType;
  static_assert((std::same_as<typename Others::Scalar, T> && ...) &&
                    (std::same_as<typename Others::BackendType, B> && ...),
                "the networks of a Joint must have one precision and one backend");

 public:
  explicit Joint(const First& first, const Others&... others) : parts_(first, others...) {
    int k = 0;
    for_each_part([&](const auto& part, Index offset) {
      detail::require(part.inputs() == inputs(), "Joint: network ", k, " takes ", part.inputs(),
                      " coordinates but network 0 takes ", inputs(),
                      "; to ignore some, use Inputs(domain).only({...})");
      const std::string prefix = detail::text("net", k++, ".");
      for (const ParameterBlock& block : part.parameters().blocks()) {
        this->parameters().add(prefix + block.name, block.shape);
        this->parameters().freeze(prefix + block.name, block.frozen);
      }
      const auto values = part.parameters().values();
      std::copy(values.begin(), values.end(), this->parameters().values().begin() + offset);
    });
  }

  int inputs() const { return std::get<0>(parts_).inputs(); }

  int outputs() const {
    int total = 0;
    for_each_part([&](const auto& part, Index /*offset*/) { total += part.outputs(); });
    return total;
  }

  std::string name() const {
    std::string names;
    for_each_part([&](const auto& part, Index /*offset*/) {
      names += (names.empty() ? "" : "; ") + part.name();
    });
    return "joint(" + names + ")";
  }

  std::vector<detail::SlopeRecovery> slope_recovery() const {
    std::vector<detail::SlopeRecovery> all;
    for_each_part([&](const auto& part, Index offset) {
      for (detail::SlopeRecovery term : detail::slope_recovery_of(part)) {
        for (Index& slope : term.offsets) slope += offset;
        all.push_back(term);
      }
    });
    return all;
  }

  template <PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    std::vector<Node> results;
    for_each_part([&](const auto& part, Index offset) {
      results.push_back(graph.include(part, offset, coordinates));
    });
    return graph.concatenate(results);
  }

 private:
  template <class Visit>
  void for_each_part(Visit visit) const {
    Index offset = 0;
    std::apply(
        [&](const auto&... part) {
          ((visit(part, offset), offset += part.parameters().size()), ...);
        },
        parts_);
  }

  std::tuple<First, Others...> parts_;
};

}  // namespace pinnjet
