// Access to the inside of a perceptron, and a network compiled once for several evaluations.
#pragma once

#include <pinnjet/nn/mlp.hpp>

#include <string_view>
#include <vector>

namespace pinnjet::detail {

/// A perceptron that ends after `count` hidden layers; with none, at the features of its inputs.
template <class T, class A, class Pre, class B>
class FirstLayers : public Mlp<T, A, Pre, B> {
 public:
  FirstLayers(const Mlp<T, A, Pre, B>& net, int count) : Mlp<T, A, Pre, B>(net), count_(count) {}

  int outputs() const { return this->widths()[count_]; }

  /// Whether the first layer sees the coordinates as they are.
  bool has_plain_inputs() const {
    Probe probe;
    this->features(probe, Node{});
    return probe.plain;
  }

  template <PartialSet P>
  Node build(Graph<T, B, P>& graph, Node coordinates) const {
    Node h = this->features(graph, coordinates);
    for (int k = 0; k < count_; ++k) h = this->layer(graph, k, h);
    return h;
  }

 private:
  struct Probe {
    bool plain = true;
    Node embed(const Inputs& inputs, Node coordinates) {
      plain = inputs.size() == 0;
      return coordinates;
    }
  };

  int count_;
};

template <class Net, Locations Where>
Matrix checked_coordinates(std::string_view who, const Net& net, const Where& where) {
  Matrix points = location_table(where, false).table;
  require(points.rows() > 0, who, ": there are no points");
  require(points.cols() == net.inputs(), who, ": the points have ", points.cols(),
          " coordinates but the network takes ", net.inputs());
  require_representable<typename Net::Scalar>(points, text(who, ": coordinate"));
  return points;
}

template <class T, class B, PartialSet P>
class CompiledNetwork {
 public:
  template <class Net>
  CompiledNetwork(const Net& net, const Compute& compute)
      : engine_(compute),
        program_(record<P>(net, engine_, {net.inputs(), 1, axis_use<P>.normal})),
        parameters_(upload_parameters(engine_.backend, net.parameters())) {
    engine_.bank.prepare(engine_.backend, parameters_.data());
  }

  /// Each component, as points × outputs. `table` has the coordinates, then any normals.
  std::vector<Matrix> operator()(const Matrix& table) {
    return engine_.tabulate(program_, table, engine_.reserve(program_, table.rows()),
                            parameters_.data());
  }

 private:
  Engine<T, B> engine_;
  Program program_;
  Buffer<B, T> parameters_;
};

}  // namespace pinnjet::detail
