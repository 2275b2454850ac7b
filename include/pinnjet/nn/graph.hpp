// The means by which a network says what it computes. Its `build` calls the members of a Graph,
// and gets jets, adjoints and both backends from them.
#pragma once

#include <pinnjet/nn/engine/engine.hpp>
#include <pinnjet/nn/engine/first_layer.hpp>
#include <pinnjet/nn/engine/jet_kernels.hpp>
#include <pinnjet/nn/engine/recorder.hpp>

#include <algorithm>
#include <map>
#include <vector>

namespace pinnjet {

namespace detail {

struct PairedProduct;

}  // namespace detail

/// The parameters of z ↦ W z + b.
struct Linear {
  ParameterBlock weight, bias;
};

template <std::floating_point T, Backend B, PartialSet P>
class Graph {
  using Op = detail::Op;
  using Slot = detail::Slot;
  using Seeds = detail::Seeds<detail::PlainOf<P>>;
  template <class K>
  using Kernel = detail::KernelOn<T, B, K>;

 public:
  Graph(detail::Recorder& recorder, detail::Engine<T, B>& engine)
      : to_(recorder), engine_(engine) {}

  /// For the library: the coordinates as jets. Where there are many, they are left unmade for as
  /// long as their readers can do without.
  PINNJET_COLD Node coordinates(const Seeds& seeds, int dimension) {
    const auto make = [this, seeds, dimension] {
      return to_.call("coordinates",
                      new Kernel<detail::SeedKernel<T, detail::WithoutChanges<P>>>({seeds}), {}, {},
                      dimension);
    };
    if (!detail::leaves_unmade<P> || seeds.directions.dense > 0 || seeds.first_axis > 0)
      return to_.publish(make(), false);
    const Node node = to_.promise(dimension, make);
    unmade_[node.id] = {seeds};
    return node;
  }

  /// The features of the coordinates.
  PINNJET_COLD Node embed(const Inputs& inputs, Node coordinates) {
    if (inputs.size() == 0) return coordinates;
    detail::require(inputs.dimension() == coordinates.width, "the inputs are made from ",
                    inputs.dimension(), " coordinates but there are ", coordinates.width);
    const detail::Feature* const features =
        engine_.features.emplace_back(detail::to_backend(engine_.backend, inputs.features()))
            .data();
    const auto make = [this, coordinates, features, count = inputs.size()] {
      const Slot in = take_coordinates("embed", coordinates);
      auto* kernel = new Kernel<detail::FeatureKernel<T, detail::WithoutChanges<P>>>({features});
      return to_.call("features", kernel, in, {}, count);
    };
    if (!is_unmade_and_unscaled(coordinates) || !inputs.only_scales())
      return to_.publish(make(), false);
    to_.pass_over(coordinates);
    const Node node = to_.promise(coordinates.width, make);
    unmade_[node.id] = {unmade_[coordinates.id].seeds, inputs.features(), features};
    return node;
  }

  /// W z + b, with W preconditioned. A layer may be used more than once.
  template <Preconditioner Pre = NoPreconditioner>
  PINNJET_COLD Node dense(const Linear& layer, Node z, Pre policy = {}) {
    const ParameterBlock& w = layer.weight;
    detail::require(w.columns() == z.width && w.rows() == layer.bias.size(), "'", w.name, "' is ",
                    w.rows(), " x ", w.columns(), " but its input has width ", z.width,
                    " and its bias ", layer.bias.size());
    return shift(dense(w, z, policy), layer.bias);
  }

  /// W z alone.
  template <Preconditioner Pre = NoPreconditioner>
  PINNJET_COLD Node dense(const ParameterBlock& weight, Node z, Pre /*policy*/ = {}) {
    detail::require(!weight.shape.empty() && weight.columns() == z.width, "Graph::dense: '",
                    weight.name,
                    "' must be a matrix with as many columns as its input has entries, ", z.width);
    const Index offset = to_.base + weight.offset;
    const int matrix =
        engine_.bank.template add<Pre, detail::is_tangent<P>>(offset, weight.rows(), z.width);
    to_.plan.largest = std::max(to_.plan.largest, weight.size());
    if constexpr (detail::leaves_unmade<P>) {
      if (unmade_.contains(z.id)) return first_layer(matrix, offset, z);
    }
    const Slot in = to_.take(z);
    const Slot out = to_.plan.allocate(static_cast<int>(weight.rows()));
    return to_.publish(to_.emit({Op::product, out, in, {}, false, matrix, offset}), true);
  }

  /// z + b, for a block with a number for each entry.
  PINNJET_COLD Node shift(Node z, const ParameterBlock& b) {
    detail::require(!b.shape.empty() && b.size() == z.width, "Graph::shift: '", b.name,
                    "' must have a number for each of the ", z.width, " entries");
    const Slot slot = to_.take(z);
    to_.emit({Op::shift, slot.values(), {}, {}, true, 0, to_.base + b.offset});
    return to_.publish(slot, true);
  }

  /// φ(z) for each entry. A trainable φ finds its parameters in `trained`.
  template <Activation A>
  PINNJET_COLD Node activate(const A& activation, Node z, const ParameterBlock& trained = {}) {
    constexpr int count = detail::parameter_count<A>;
    detail::require(count == 0 || (!trained.shape.empty() && trained.size() == count),
                    "Graph::activate: this activation needs a block of ", count, " parameters");
    return to_.activate(new Kernel<detail::ActivationKernel<T, P, A>>({activation}), z, count,
                        trained.offset);
  }

  /// a + factor · b.
  Node add(Node a, Node b, double factor = 1) {
    require_same_width("add", a, b);
    const Slot sum = to_.take(a);
    to_.emit({.op = Op::blend, .out = sum, .in = to_.take(b), .add = true, .factor = factor});
    return to_.publish(sum, to_.is_from_layer(a) || to_.is_from_layer(b));
  }

  /// factor · z.
  Node scale(Node z, double factor) {
    const Slot slot = to_.take(z);
    if (factor != 1) to_.emit({.op = Op::blend, .out = slot, .in = slot, .factor = factor});
    return to_.publish(slot, to_.is_from_layer(z));
  }

  /// The same with trainable factors: a block of one number, or of one for each entry.
  Node scale(Node z, const ParameterBlock& factors) {
    detail::require(!factors.shape.empty() && (factors.size() == 1 || factors.size() == z.width),
                    "Graph::scale: '", factors.name,
                    "' must have one number, or one for each of the ", z.width, " entries");
    const Slot in = to_.take(z);
    return to_.publish(to_.emit({Op::scale,
                                 to_.plan.allocate(z.width),
                                 in,
                                 {},
                                 false,
                                 0,
                                 to_.base + factors.offset,
                                 factors.size() == 1 ? 0 : 1}),
                       true);
  }

  /// The product, entry by entry.
  Node multiply(Node a, Node b) {
    require_same_width("multiply", a, b);
    const Slot first = to_.take(a);
    const Slot second = to_.take(b);
    const Slot out =
        to_.call("multiply", new Kernel<detail::ProductKernel<T, P>>({}), first, second, a.width);
    to_.by_input(Op::push, out, first, first, false);
    to_.by_input(Op::push, out, second, second, true);
    return to_.publish(out, to_.is_from_layer(a) || to_.is_from_layer(b));
  }

  /// The entries of all the nodes, one node after another.
  Node concatenate(const std::vector<Node>& nodes) { return to_.concatenate(nodes); }

  /// The entries cut into `parts` nodes of equal width. It moves nothing.
  std::vector<Node> split(Node z, int parts) {
    detail::require(parts >= 1 && z.width % parts == 0, "Graph::split: a width of ", z.width,
                    " cannot be cut into ", parts, " equal parts");
    const Slot whole = to_.take(z);
    const int rows = whole.rows / parts;
    std::vector<Node> nodes;
    for (int k = 0; k < parts; ++k) {
      nodes.push_back(to_.publish(whole.slice(k * rows, rows), to_.is_from_layer(z)));
    }
    return nodes;
  }

  /// Some of the entries, in the given order.
  Node select(Node z, const std::vector<int>& entries) { return to_.select(z, entries); }

  /// function(at, u), where at[axis] and the `Outputs` entries of u are jets.
  template <int Outputs, class Function>
  Node transform(const Function& function, Node coordinates, Node u) {
    detail::require(u.width == Outputs, "the transform takes ", Outputs,
                    " outputs but the network has ", u.width, "; write constrained<", u.width,
                    ">(...)");
    const bool unmade = is_unmade_and_unscaled(coordinates);
    if (unmade) to_.pass_over(coordinates);
    const Slot at = unmade ? Slot{} : take_coordinates("transform", coordinates);
    const Slot in = to_.take(u);
    auto* kernel = new Kernel<detail::TransformKernel<T, P, Outputs, Function>>(
        {function, unmade ? unmade_[coordinates.id].seeds : Seeds{}, coordinates.width,
         detail::axis_use<detail::PlainOf<P>>.highest + 1});
    const Slot out = to_.call("transform", kernel, in, at, Outputs, Outputs * Outputs);
    for (int i = 0; i < Outputs * Outputs; ++i) {
      to_.by_input(Op::push, out.slice(i % Outputs, 1), in.slice(i / Outputs, 1),
                   out.slice(Outputs + i, 1), i >= Outputs);
    }
    return to_.publish(out, to_.is_from_layer(u));
  }

  /// Builds another network, whose parameters start at `offset` among this one's.
  template <class Net>
  Node include(const Net& net, Index offset, Node coordinates) {
    to_.base += offset;
    const Node out = net.build(*this, coordinates);
    to_.base -= offset;
    return out;
  }

 private:
  friend struct detail::PairedProduct;

  /// Coordinates that no step has made yet, with the features that scale them, if any do.
  struct Unmade {
    Seeds seeds;
    std::vector<detail::Feature> features{};
    const detail::Feature* on_backend = nullptr;
  };

  bool is_unmade_and_unscaled(const Node& node) const {
    return detail::leaves_unmade<P> && unmade_.contains(node.id) &&
           unmade_.at(node.id).features.empty();
  }

  Node first_layer(int matrix, Index offset, const Node& x) requires detail::leaves_unmade<P> {
    using Layer = detail::FirstLayer<T, B>;
    const auto& layout = detail::row_layout<P>;
    const auto& [seeds, features, on_backend] = unmade_.at(x.id);
    std::vector<detail::Column<T>> firsts;
    for (int c = 1; c < P::size && P::components.items[c].order == 1; ++c) {
      const int axis = P::components.items[c].axes[0];
      const bool is_scaled = axis < std::ssize(features);
      firsts.push_back({layout.places[c], axis, T(is_scaled ? features[axis].scale : 1)});
    }
    const typename Layer::Shape shape{
        matrix,
        seeds.coordinates,
        P::size,
        {.known = engine_.columns.emplace_back(detail::to_backend(engine_.backend, firsts)).data(),
         .exact = static_cast<int>(firsts.size()) - seeds.directions.count,
         .directions = seeds.directions,
         .features = on_backend,
         .dimension = x.width,
         .lower = layout.lower}};
    to_.pass_over(x);
    const auto& bank = engine_.bank;
    const Slot out =
        to_.call("first layer", new Layer(Layer::forward, bank, shape), {}, {},
                 static_cast<int>(bank[matrix].rows), Layer::spare_rows(x.width, P::size));
    to_.by_matrix(out, to_.keep("first layer's outer", new Layer(Layer::outer, bank, shape)),
                  offset);
    to_.keep("first layer's change", new Layer(Layer::change, bank, shape));
    return to_.publish(out, true);
  }

  Slot take_coordinates(const char* what, const Node& node) {
    const Slot slot = to_.take(node);
    detail::require(!to_.is_from_layer(node), "Graph::", what,
                    " takes coordinates, not the result of a layer");
    return slot;
  }

  static void require_same_width(const char* what, const Node& a, const Node& b) {
    detail::require(a.width == b.width, "Graph::", what, ": the widths are ", a.width, " and ",
                    b.width, "; they must be equal");
  }

  detail::Recorder& to_;
  detail::Engine<T, B>& engine_;
  std::map<int, Unmade> unmade_;  // by node
};

namespace detail {

/// Which rows of a tile a program reads, and which outputs it gives.
struct Ports {
  int dimension = 0;
  int members = 1;  // the network runs on this many sets of coordinates, one after another
  bool has_normals = false;
  std::vector<int> outputs{};  // empty for all
  DirectionRows directions{};
  int first_axis = -1;  // of a factor's coordinates, among those of its product

  PINNJET_ONCE void require_fit(int inputs, AxisUse use, int random_directions) const {
    if (first_axis >= 0) return;
    require(directions.count == random_directions,
            "a RandomLaplacian has its directions only in a term that stochastic(...) has made");
    require(dimension == inputs, "the points have ", dimension,
            " coordinates but the network takes ", inputs);
    require(use.highest < dimension, "a derivative is along axis ", use.highest,
            " but the points have only ", dimension, " coordinates");
    require(has_normals || !use.normal,
            "a derivative is along the normal but the points have none; sample a boundary");
  }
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

/// The plan of a network's outputs, and its forward sweep.
template <PartialSet P, class Net, class T, class B>
PINNJET_COLD Program record(const Net& net, Engine<T, B>& engine, const Ports& ports) {
  using Plain = PlainOf<P>;
  ports.require_fit(net.inputs(), axis_use<Plain>, random_directions<Plain>);
  Program program;
  program.places.assign(row_layout<Plain>.places, row_layout<Plain>.places + P::size);
  program.lower = row_layout<Plain>.lower;
  program.components = stored_size<P>;
  Recorder recorder(program);
  Graph<T, B, P> graph(recorder, engine);
  for (int pass = 0; pass < 2; ++pass) {
    if (pass == 1) recorder.start_second_pass();
    std::vector<Node> results(ports.members);
    for (int member = 0; member < ports.members; ++member) {
      const Node coordinates =
          graph.coordinates({member * ports.dimension, ports.members * ports.dimension,
                             std::max(ports.first_axis, 0), ports.directions},
                            ports.dimension);
      const Node out = build_outputs(net, graph, coordinates, ports.outputs);
      results[member] = ports.outputs.empty() ? out : graph.select(out, ports.outputs);
    }
    program.output = recorder.take(recorder.concatenate(results));
  }
  program.forward = with_fused_biases(program);
  return program;
}

}  // namespace detail
}  // namespace pinnjet
