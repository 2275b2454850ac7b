// A network, for one set of partials, as a fixed list of operations on the rows of one workspace.
//
// Each operation is the only reader of its inputs. That lets the reverse sweep run in place: an
// operation finds the adjoint of its output where it wrote the output, and leaves the adjoints of
// its inputs where it read them.
#pragma once

#include <pinnjet/backend/backend.hpp>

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

  Block<T> operator[](const Slot& slot) const { return workspace.slice(slot.first, slot.rows); }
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
