// What a Graph keeps that depends on no type: the plan so far, and who reads which node.
#pragma once

#include <pinnjet/nn/engine/plan.hpp>
#include <pinnjet/nn/parameters.hpp>

#include <functional>
#include <vector>

namespace pinnjet {

/// A vector of jets at each point: the input, or the result of a member of Graph.
struct Node {
  int id = -1;
  int width = 0;
};

namespace detail {

/// A network is built twice: first to count the readers of each node, so that the second time all
/// but the last can be given copies.
class Recorder {
 public:
  explicit Recorder(Plan& empty) : plan(empty) {}

  Plan& plan;
  Index base = 0;  // where the parameters of the network being built start

  PINNJET_ONCE void start_second_pass() {
    for (Entry& node : nodes_) {
      require(node.readers > 0, "the network's build() makes a node that nothing reads");
    }
    counting_ = false;
    published_ = plan.rows = plan.widest = 0;
    plan.steps.clear();
    plan.calls.clear();
  }

  PINNJET_ONCE Node publish(const Slot& slot, bool from_layer) {
    if (counting_) nodes_.emplace_back();
    require(published_ < std::ssize(nodes_), "the network's build() differs from call to call");
    nodes_[published_].slot = slot;
    nodes_[published_].from_layer = from_layer;
    return {published_++, slot.rows};
  }

  /// A node of that width whose rows `make` fills anew for each reader that takes them.
  PINNJET_ONCE Node promise(int width, std::function<Slot()> make) {
    const Node node = publish({0, width, 0}, false);
    nodes_[node.id].make = std::move(make);
    return node;
  }

  /// Counts a reader that needs none of a promised node's rows.
  void pass_over(const Node& node) { nodes_[node.id].readers += counting_ ? 1 : -1; }

  bool is_from_layer(const Node& node) const { return nodes_[node.id].from_layer; }

  /// The node's rows, for one reader alone.
  PINNJET_ONCE Slot take(const Node& node) {
    require(node.id >= 0 && node.id < published_, "this node is not from this graph");
    Entry& entry = nodes_[node.id];
    entry.readers += counting_ ? 1 : -1;
    if (entry.make) return entry.make();
    if (counting_ || entry.readers == 0) return entry.slot;
    return emit({Op::blend, plan.allocate(entry.slot.rows), entry.slot});
  }

  PINNJET_ONCE Slot emit(const Step& step) {
    plan.steps.push_back(step);
    return step.out;
  }

  /// Takes over `kernel`, and returns its place among the plan's.
  PINNJET_ONCE int keep(const char* name, Kernel* kernel) {
    plan.calls.push_back({name, std::unique_ptr<Kernel>(kernel)});
    return static_cast<int>(plan.calls.size()) - 1;
  }

  /// Keeps `kernel` and calls it. Its result has that many rows, and `stored` more follow for its
  /// slopes.
  PINNJET_ONCE Slot call(const char* name, Kernel* kernel, Slot in, Slot other, int rows,
                         int stored = 0) {
    const int table = keep(name, kernel);
    return emit({Op::call, plan.allocate(rows + stored).slice(0, rows), in, other, false, table});
  }

  /// The last call's result changes by the product of `slope` and the change of `in`.
  PINNJET_ONCE void by_input(Op product, Slot out, Slot in, Slot slope, bool add, int table = 0) {
    plan.calls.back().slopes.push_back({product, out, in, slope, add, table});
  }

  /// The last call's result changes with a matrix, whose gradient the kernel at `table` finds.
  PINNJET_ONCE void by_matrix(Slot out, int table, Index parameter) {
    plan.calls[plan.steps.back().table].slopes.push_back(
        {Op::first_outer, out, {}, {}, false, table, parameter});
  }

  /// And by `slope` times the change of one parameter.
  PINNJET_ONCE void by_parameter(Slot out, Slot slope, Index parameter) {
    plan.calls.back().slopes.push_back({Op::scale, out, slope, {}, true, 0, parameter, 0});
  }

  /// `in` holds the jet φ′(z) after the call, and the jets ∂φ/∂θ_j (z) follow the result.
  PINNJET_ONCE Node activate(Kernel* kernel, const Node& z, int count, Index offset) {
    std::unique_ptr<Kernel> held(kernel);
    const Slot in = take(z);
    const Slot out = call("activation", held.release(), in, {}, in.rows, count * in.rows);
    plan.calls.back().takes_bias = true;
    if (count > 0) plan.steps.back().parameter = base + offset;
    by_input(Op::push, out, in, in, false);
    for (int j = 0; j < count; ++j) {
      by_parameter(out, out.slice((j + 1) * in.rows, in.rows), base + offset + j);
    }
    return publish(out, is_from_layer(z) || count > 0);
  }

  PINNJET_ONCE Node concatenate(const std::vector<Node>& nodes) {
    require(!nodes.empty(), "Graph::concatenate: there are no nodes");
    if (nodes.size() == 1) return nodes[0];
    int width = 0;
    for (const Node& node : nodes) width += node.width;
    const Slot out = plan.allocate(width);
    bool from_layer = false;
    int row = 0;
    for (const Node& node : nodes) {
      row += emit({Op::blend, out.slice(row, node.width), take(node)}).rows;
      from_layer = from_layer || is_from_layer(node);
    }
    return publish(out, from_layer);
  }

  PINNJET_ONCE Node select(const Node& z, const std::vector<int>& entries) {
    require(!entries.empty(), "Graph::select: no entry is named");
    const Slot in = take(z), out = plan.allocate(static_cast<int>(entries.size()));
    for (int i = 0; i < out.rows; ++i) {
      require(entries[i] >= 0 && entries[i] < z.width, "there is no output ", entries[i], " among ",
              z.width);
      emit({Op::blend, out.slice(i, 1), in.slice(entries[i], 1)});
    }
    emit({.op = Op::blend, .in = in, .factor = 0});  // its transpose starts all adjoints at 0
    return publish(out, is_from_layer(z));
  }

 private:
  struct Entry {
    Slot slot{};
    int readers = 0;
    bool from_layer = false;
    std::function<Slot()> make{};
  };

  std::vector<Entry> nodes_;
  int published_ = 0;
  bool counting_ = true;
};

}  // namespace detail
}  // namespace pinnjet
