// A network that is a list of steps, and so can be any that a file describes.
#pragma once

#include <pinnjet/io/model/stored_activation.hpp>
#include <pinnjet/nn/pinnsformer.hpp>
#include <pinnjet/nn/sensors.hpp>
#include <pinnjet/nn/sum_of_products.hpp>

#include <memory>
#include <string>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA {

class StoredNetwork;

/// One call to a member of `Graph`. Step 0 stands for the coordinates.
struct StoredStep {
  enum Kind {
    coordinates,
    embed,
    dense,
    activate,
    scale,
    add,
    multiply,
    concatenate,
    include,
    factor_of_product,
    sum_of_products
  };
  Kind kind = coordinates;
  std::vector<int> from{};  // earlier steps
  Index width = 0;
  double factor = 1;
  std::vector<Feature> features{};
  Linear layer{};  // of a part or a factor, the weight is all of the part's parameters
  StoredActivation activation{};
  std::shared_ptr<const Pinnsformer<>> part{};
  std::shared_ptr<const StoredNetwork> stored{};
};

/// In double, and with any preconditioner folded in.
class StoredNetwork : public NetworkBase<StoredNetwork, double, Cpu> {
 public:
  std::vector<StoredStep> steps;
  std::string description;
  bool is_rounded = false;  // whether the file may have lost digits that matter
  std::vector<Sensors> own_sensors;

  const std::vector<Sensors>& sensors() const { return own_sensors; }
  int inputs() const { return static_cast<int>(steps.front().width); }
  int outputs() const { return static_cast<int>(steps.back().width); }
  std::string name() const { return description; }

  template <PartialSet P>
  Node build(Graph<double, Cpu, P>& graph, Node coordinates) const {
    std::vector<Node> nodes{coordinates};
    for (auto step = steps.begin() + 1; step != steps.end(); ++step) {
      std::vector<Node> in;
      for (const int earlier : step->from) in.push_back(nodes[earlier]);
      nodes.push_back(take(*step, graph, in));
    }
    return nodes.back();
  }

 private:
  template <PartialSet P>
  Node take(const StoredStep& step, Graph<double, Cpu, P>& graph,
            const std::vector<Node>& in) const {
    switch (step.kind) {
      case StoredStep::embed:
        return graph.embed(inputs_from(inputs(), step.features), in[0]);
      case StoredStep::dense:
        return graph.dense(step.layer, in[0]);
      case StoredStep::activate:
        return graph.activate(step.activation, in[0]);
      case StoredStep::scale:
        return graph.scale(in[0], step.factor);
      case StoredStep::add:
        return graph.add(in[0], in[1], step.factor);
      case StoredStep::multiply:
        return graph.multiply(in[0], in[1]);
      case StoredStep::include:
        return graph.include(*step.part, step.layer.weight.offset, in[0]);
      case StoredStep::factor_of_product:
        return graph.include(*step.stored, step.layer.weight.offset, in[0]);
      case StoredStep::sum_of_products:
        return sum_over_rank(graph, in[0], static_cast<int>(step.width));
      default:
        return graph.concatenate(in);
    }
  }
};

}  // namespace pinnjet::detail::inline PINNJET_ISA
