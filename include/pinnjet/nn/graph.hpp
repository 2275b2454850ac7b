// The means by which a network says what it computes. Its `build` calls the members of a Graph,
// and gets jets, adjoints and both backends from them.
#pragma once

#include <pinnjet/nn/engine/engine.hpp>
#include <pinnjet/nn/engine/input_operations.hpp>
#include <pinnjet/nn/engine/jet_operations.hpp>
#include <pinnjet/nn/engine/linear_operations.hpp>
#include <pinnjet/nn/engine/transform_operation.hpp>
#include <pinnjet/nn/parameters.hpp>

#include <vector>

namespace pinnjet {

/// A vector of jets at each point: the input, or the result of a member of Graph.
struct Node {
  int id = -1;
  int width = 0;
};

/// The parameters of z ↦ W z + b.
struct Linear {
  ParameterBlock weight, bias;
};

namespace detail {

/// What a graph keeps that does not depend on the partials. It is built twice: first to count the
/// readers of each node, so that the second time all but the last can be given copies.
template <class T, class B>
class Wiring {
 public:
  explicit Wiring(Engine<T, B>& host) : engine(host) {}

  Engine<T, B>& engine;
  Program<T, B> program;
  Index base = 0;  // where the parameters of the network being built start

  void start_second_pass() {
    for (const int count : readers_) {
      require(count > 0, "the network's build() makes a node that nothing reads");
    }
    counting_ = false;
    program = {};
    slots_.clear();
  }

  Node publish(const Slot& slot) {
    slots_.push_back(slot);
    if (counting_) readers_.push_back(0);
    return {static_cast<int>(slots_.size()) - 1, static_cast<int>(slot.rows)};
  }

  /// The node's rows, for one reader alone.
  Slot take(const Node& node) {
    require(node.id >= 0 && node.id < std::ssize(slots_), "this node is not from this graph");
    const Slot slot = slots_[node.id];
    readers_[node.id] += counting_ ? 1 : -1;
    if (counting_ || readers_[node.id] == 0) return slot;
    const Slot copy = program.allocate(slot.rows, slot.trained);
    program.template emit<Fork<T, B>>(slot, copy);
    return copy;
  }

 private:
  std::vector<Slot> slots_;
  std::vector<int> readers_;
  bool counting_ = true;
};

}  // namespace detail

template <std::floating_point T, Backend B, PartialSet P>
class Graph {
  using Slot = detail::Slot;

 public:
  explicit Graph(detail::Wiring<T, B>& wiring) : wiring_(wiring), program_(wiring.program) {}

  /// The features of the coordinates.
  Node embed(const Inputs& inputs, Node coordinates) {
    if (inputs.size() == 0) return coordinates;
    detail::require(inputs.dimension() == coordinates.width, "the inputs are made from ",
                    inputs.dimension(), " coordinates but there are ", coordinates.width);
    const Slot in = wiring_.take(coordinates);
    detail::require(!in.trained, "Graph::embed takes coordinates, not the result of a layer");
    const Slot out = program_.allocate(inputs.size(), false);
    emit<detail::Embed<T, B, P>>(detail::to_backend(wiring_.engine.backend, inputs.features()), in,
                                 out);
    return wiring_.publish(out);
  }

  /// W z + b, with W preconditioned. A layer may be used more than once.
  template <Preconditioner Pre = NoPreconditioner>
  Node dense(const Linear& layer, Node z, Pre /*policy*/ = {}) {
    const ParameterBlock& w = layer.weight;
    detail::require(w.columns() == z.width && w.rows() == layer.bias.size(), "'", w.name, "' is ",
                    w.rows(), " x ", w.columns(), " but its input has width ", z.width,
                    " and its bias ", layer.bias.size());
    const Index offset = wiring_.base + w.offset;
    const Slot in = wiring_.take(z);
    const Slot out = program_.allocate(w.rows(), true);
    const auto& weights = wiring_.engine.bank.template add<Pre>(offset, w.rows(), w.columns());
    const Index bias = wiring_.base + layer.bias.offset;
    if constexpr (detail::is_tangent<P>) {
      wiring_.engine.tangents->template emit_dense<Pre>(program_, in, out, weights, offset, bias);
    } else {
      emit<detail::Dense<T, B>>(in, out, weights, offset, bias);
    }
    return wiring_.publish(out);
  }

  /// φ(z) for each entry. A trainable φ finds its parameters in `trained`.
  template <Activation A>
  Node activate(const A& activation, Node z, const ParameterBlock& trained = {}) {
    constexpr int count = detail::parameter_count<A>;
    detail::require(count == 0 || (!trained.shape.empty() && trained.size() == count),
                    "Graph::activate: this activation needs a block of ", count, " parameters");
    const Slot in = wiring_.take(z);
    const Slot out = program_.allocate(in.rows, in.trained || count > 0);
    emit<detail::Activate<T, B, P, A>>(activation, in, out,
                                       program_.allocate(count * in.rows, false),
                                       wiring_.base + trained.offset);
    return wiring_.publish(out);
  }

  /// a + factor · b.
  Node add(Node a, Node b, double factor = 1) {
    require_same_width("add", a, b);
    Slot sum = wiring_.take(a);
    const Slot other = wiring_.take(b);
    emit<detail::Sum<T, B>>(sum, other, static_cast<T>(factor));
    sum.trained = sum.trained || other.trained;
    return wiring_.publish(sum);
  }

  /// factor · z.
  Node scale(Node z, double factor) {
    const Slot slot = wiring_.take(z);
    if (factor != 1) emit<detail::Scale<T, B>>(slot, static_cast<T>(factor));
    return wiring_.publish(slot);
  }

  /// The product, entry by entry.
  Node multiply(Node a, Node b) {
    require_same_width("multiply", a, b);
    const Slot first = wiring_.take(a);
    const Slot second = wiring_.take(b);
    const Slot out = program_.allocate(a.width, first.trained || second.trained);
    emit<detail::Multiply<T, B, P>>(first, second, out);
    return wiring_.publish(out);
  }

  /// The entries of all the nodes, one node after another.
  Node concatenate(const std::vector<Node>& nodes) {
    detail::require(!nodes.empty(), "Graph::concatenate: there are no nodes");
    if (nodes.size() == 1) return nodes[0];
    Index width = 0;
    for (const Node& node : nodes) width += node.width;
    Slot out = program_.allocate(width, false);
    Index row = out.first;
    for (const Node& node : nodes) {
      const Slot in = wiring_.take(node);
      emit<detail::Place<T, B>>(in, Slot{row, in.rows});
      out.trained = out.trained || in.trained;
      row += in.rows;
    }
    return wiring_.publish(out);
  }

  /// The entries cut into `parts` nodes of equal width. It moves nothing.
  std::vector<Node> split(Node z, int parts) {
    detail::require(parts >= 1 && z.width % parts == 0, "Graph::split: a width of ", z.width,
                    " cannot be cut into ", parts, " equal parts");
    const Slot whole = wiring_.take(z);
    const Index rows = whole.rows / parts;
    std::vector<Node> nodes;
    for (int k = 0; k < parts; ++k) {
      nodes.push_back(wiring_.publish({whole.first + k * rows, rows, whole.trained}));
    }
    return nodes;
  }

  /// Some of the entries, in the given order.
  Node select(Node z, const std::vector<int>& entries) {
    detail::require(!entries.empty(), "Graph::select: no entry is named");
    for (const int entry : entries) {
      detail::require(entry >= 0 && entry < z.width, "there is no output ", entry, " among ",
                      z.width);
    }
    const Slot in = wiring_.take(z);
    const Slot out = program_.allocate(std::ssize(entries), in.trained);
    emit<detail::Gather<T, B>>(wiring_.engine.backend, in, out, entries);
    return wiring_.publish(out);
  }

  /// function(at, u), where at[axis] and the `Outputs` entries of u are jets.
  template <int Outputs, class Function>
  Node transform(const Function& function, Node coordinates, Node u) {
    detail::require(u.width == Outputs, "the transform takes ", Outputs,
                    " outputs but the network has ", u.width, "; write constrained<", u.width,
                    ">(...)");
    const Slot at = wiring_.take(coordinates);
    detail::require(!at.trained, "Graph::transform takes coordinates, not the result of a layer");
    const Slot outputs = wiring_.take(u);
    emit<detail::Transform<T, B, P, Outputs, Function>>(
        function, at, outputs, program_.allocate(Index{Outputs} * Outputs, false));
    return wiring_.publish(outputs);
  }

  /// Builds another network, whose parameters start at `offset` among this one's.
  template <class Net>
  Node include(const Net& net, Index offset, Node coordinates) {
    wiring_.base += offset;
    const Node out = net.build(*this, coordinates);
    wiring_.base -= offset;
    return out;
  }

 private:
  template <class Op, class... Arguments>
  void emit(Arguments&&... arguments) {
    program_.template emit<Op>(std::forward<Arguments>(arguments)...);
  }

  static void require_same_width(const char* what, const Node& a, const Node& b) {
    detail::require(a.width == b.width, "Graph::", what, ": the widths are ", a.width, " and ",
                    b.width, "; they must be equal");
  }

  detail::Wiring<T, B>& wiring_;
  detail::Program<T, B>& program_;
};

namespace detail {

/// Which rows of a tile a program reads, and which outputs it gives.
struct Ports {
  int dimension = 0;
  int members = 1;  // the network runs on this many sets of coordinates, one after another
  bool has_normals = false;
  std::vector<int> outputs{};  // empty for all

  int normal_row() const { return members * dimension; }
};

/// A network with tokens has the outputs of its later ones after its own, built only if `wanted`.
template <class Net, class T, class B, PartialSet P>
Node build_outputs(const Net& net, Graph<T, B, P>& graph, Node coordinates,
                   const std::vector<int>& wanted) {
  if constexpr (requires { net.build_tokens(graph, coordinates); }) {
    for (const int output : wanted) {
      if (output >= net.outputs()) return net.build_tokens(graph, coordinates);
    }
  }
  const Node out = net.build(graph, coordinates);
  require(out.width == net.outputs(), "the network's build() gives ", out.width,
          " outputs but its outputs() says ", net.outputs());
  return out;
}

template <PartialSet P, class Net, class T, class B>
PINNJET_COLD Program<T, B> compile(const Net& net, Engine<T, B>& engine, const Ports& ports) {
  require(ports.dimension == net.inputs(), "the points have ", ports.dimension,
          " coordinates but the network takes ", net.inputs());
  require(axis_use<P>.highest < ports.dimension, "a derivative is along axis ", axis_use<P>.highest,
          " but the points have only ", ports.dimension, " coordinates");
  require(ports.has_normals || !axis_use<P>.normal,
          "a derivative is along the normal but the points have none; sample a boundary");
  Wiring<T, B> wiring(engine);
  for (int pass = 0; pass < 2; ++pass) {
    if (pass == 1) wiring.start_second_pass();
    Graph<T, B, P> graph(wiring);
    std::vector<Node> results;
    for (int member = 0; member < ports.members; ++member) {
      const Slot seeds = wiring.program.allocate(ports.dimension, false);
      wiring.program.template emit<Seed<T, B, P>>(member * ports.dimension, ports.normal_row(),
                                                  seeds);
      const Node out = build_outputs(net, graph, wiring.publish(seeds), ports.outputs);
      results.push_back(ports.outputs.empty() ? out : graph.select(out, ports.outputs));
    }
    wiring.program.output = wiring.take(graph.concatenate(results));
  }
  wiring.program.components = is_tangent<P> ? 2 * P::size : P::size;
  return std::move(wiring.program);
}

}  // namespace detail
}  // namespace pinnjet
