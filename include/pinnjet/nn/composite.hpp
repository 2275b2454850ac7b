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
  auto sensors() const requires detail::HasSensors<Net> { return net_.sensors(); }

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

namespace detail {

/// Several networks on the same coordinates. Their parameters are named "net0.…", "net1.…".
template <class Derived, class First, class... Others>
class Ensemble : public NetworkBase<Derived, typename First::Scalar, typename First::BackendType> {
  static_assert((std::same_as<typename Others::Scalar, typename First::Scalar> && ...) &&
                    (std::same_as<typename Others::BackendType, typename First::BackendType> &&
                     ...),
                "networks that are combined must have one precision and one backend");

 public:
  int inputs() const { return std::get<0>(parts_).inputs(); }

  std::vector<SlopeRecovery> slope_recovery() const {
    std::vector<SlopeRecovery> all;
    for_each_part([&](const auto& part, Index offset) { add_recoveries(part, offset, all); });
    return all;
  }

 protected:
  Ensemble(const char* kind, const First& first, const Others&... others)
      : kind_(kind), parts_(first, others...) {
    int k = 0;
    for_each_part([&](const auto& part, Index /*offset*/) {
      require(part.inputs() == inputs(), kind, ": network ", k, " takes ", part.inputs(),
              " coordinates but network 0 takes ", inputs(),
              "; to ignore some, use Inputs(domain).only({...})");
      this->parameters().append(text("net", k++, "."), part.parameters());
    });
  }

  std::string names() const {
    std::string all;
    for_each_part([&](const auto& part, Index /*offset*/) {
      all += (all.empty() ? "" : "; ") + part.name();
    });
    return all;
  }

  template <class G>
  std::vector<Node> build_parts(G& graph, Node coordinates) const {
    std::vector<Node> results;
    for_each_part([&](const auto& part, Index offset) {
      results.push_back(graph.include(part, offset, coordinates));
    });
    return results;
  }

  template <class Visit>
  void for_each_part(Visit visit) const {
    Index offset = 0;
    std::apply(
        [&](const auto&... part) {
          ((visit(part, offset), offset += part.parameters().size()), ...);
        },
        parts_);
  }

  std::vector<double> factors_;  // of the parts, if they are summed

 private:
  friend Architecture architecture_of(const Derived& net) {
    const Ensemble& whole = net;
    Architecture all{whole.kind_, whole.factors_};
    whole.for_each_part(
        [&](const auto& part, Index /*offset*/) { all.parts.push_back(architecture_of(part)); });
    return all;
  }

  const char* kind_;
  std::tuple<First, Others...> parts_;
};

}  // namespace detail

/// Several networks side by side: the outputs of the first, then those of the next. Their
/// parameters are named "net0.…", "net1.…". `Inputs::only` gives each its own coordinates.
template <Network First, Network... Others>
class Joint : public detail::Ensemble<Joint<First, Others...>, First, Others...> {
 public:
  explicit Joint(const First& first, const Others&... others)
      : Joint::Ensemble("Joint", first, others...) {}

  int outputs() const {
    int total = 0;
    this->for_each_part([&](const auto& part, Index /*offset*/) { total += part.outputs(); });
    return total;
  }

  std::string name() const { return "joint(" + this->names() + ")"; }

  template <PartialSet P>
  Node build(Graph<typename First::Scalar, typename First::BackendType, P>& graph,
             Node coordinates) const {
    return graph.concatenate(this->build_parts(graph, coordinates));
  }
};

/// The sum of several networks, each times a fixed factor: a fine and a coarse one, or one alone in
/// the units of the solution. Their parameters are named as in a `Joint`.
template <Network First, Network... Others>
class Superposition : public detail::Ensemble<Superposition<First, Others...>, First, Others...> {
 public:
  Superposition(std::vector<double> factors, const First& first, const Others&... others)
      : Superposition::Ensemble("Superposition", first, others...), outputs_(first.outputs()) {
    factors_ = std::move(factors);
    detail::require(factors_.size() == 1 + sizeof...(Others), "Superposition: there are ",
                    factors_.size(), " factors for ", 1 + sizeof...(Others), " networks");
    for (const double factor : factors_) detail::require_finite("Superposition: a factor", factor);
    detail::require(((others.outputs() == outputs_) && ...),
                    "Superposition: every network must have ", outputs_,
                    " outputs, as the first has");
  }

  int outputs() const { return outputs_; }

  std::string name() const {
    std::string factors;
    for (const double factor : factors_)
      factors += detail::text(factors.empty() ? "" : ", ", factor);
    return "sum(" + this->names() + "; times " + factors + ")";
  }

  template <PartialSet P>
  Node build(Graph<typename First::Scalar, typename First::BackendType, P>& graph,
             Node coordinates) const {
    const std::vector<Node> parts = this->build_parts(graph, coordinates);
    Node sum = graph.scale(parts[0], factors_[0]);
    for (std::size_t k = 1; k < parts.size(); ++k) sum = graph.add(sum, parts[k], factors_[k]);
    return sum;
  }

 private:
  using detail::Ensemble<Superposition, First, Others...>::factors_;
  int outputs_;
};

}  // namespace pinnjet
