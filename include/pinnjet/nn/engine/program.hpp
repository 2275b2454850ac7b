// A network, for one set of partials, as a fixed list of operations on the rows of one workspace.
//
// Each operation is the only reader of its inputs. That lets the reverse sweep run in place: an
// operation finds the adjoint of its output where it wrote the output, and leaves the adjoints of
// its inputs where it read them.
#pragma once

#include <pinnjet/nn/engine/point_gradients.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail {

/// Some consecutive rows of the workspace.
struct Slot {
  Index first = 0;
  Index rows = 0;
  bool trained = false;  // whether it depends on a parameter, and so has an adjoint
};

/// What an operation sees while one worker handles one tile.
template <class T, class B>
struct Frame {
  B& backend;
  Block<T> workspace;
  Block<const T> tile;  // coordinates, then whatever else is known at each point
  const T* parameters;
  T* gradient;  // null in a pass without a reverse sweep
  T* scratch;
  double* record = nullptr;  // where a residual reports
  bool seeded = false;       // the residuals' adjoints are given, in the residuals' place
  Block<T> per_point{};      // if set, parameters × points, and the gradient is not summed
  Index changes = 0;  // in the tangent pass: from a parameter, or its gradient, to its change

  Block<T> operator[](const Slot& slot) const { return workspace.slice(slot.first, slot.rows); }

  // The three ways to add to the gradient, from the parameter at `offset` on.
  void add_row_sums(const Block<T>& block, Index offset) const {
    if (per_point.data == nullptr) return backend.add_row_sums(block, gradient + offset);
    backend.for_each_pack(block, AddEntries<T>{block, per_point.slice(offset, block.rows)});
  }
  void add_outer(const Block<T>& out, const Block<T>& in, Index offset) const {
    if (per_point.data == nullptr) return backend.add_outer(out, in, gradient + offset, scratch);
    backend.for_each_pack(out.values(),
                          AddPointOuter<T>{out, in, per_point.slice(offset, out.rows * in.rows)});
  }
  void add_dot(const Block<T>& a, const Block<T>& b, Index offset) const {
    if (per_point.data == nullptr) return backend.add_dot(a, b, gradient + offset);
    const Block<T> row = per_point.slice(offset, 1);
    backend.for_each_pack(row, AddPointDot<T>{a, b, row});
  }
};

template <class T, class B>
struct Operation {
  virtual ~Operation() = default;
  virtual void forward(const Frame<T, B>& frame) const = 0;
  virtual void adjoint(const Frame<T, B>& /*frame*/) const {}
};

template <class T, class B>
struct Program {
  std::vector<std::unique_ptr<Operation<T, B>>> operations;
  Index rows = 0;
  Index widest = 0;
  Index components = 1;
  Slot output;

  Slot allocate(Index count, bool trained) {
    widest = count > widest ? count : widest;
    rows += count;
    return {rows - count, count, trained};
  }

  template <class Op, class... Arguments>
  void emit(Arguments&&... arguments) {
    operations.emplace_back(new Op(std::forward<Arguments>(arguments)...));
  }

  /// Forward, and back again if the frame has a gradient.
  void run(const Frame<T, B>& frame) const {
    for (const auto& operation : operations) operation->forward(frame);
    if (frame.gradient == nullptr) return;
    for (auto i = operations.size(); i-- > 0;) operations[i]->adjoint(frame);
  }
};

}  // namespace pinnjet::detail
