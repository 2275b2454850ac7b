// A network, for one set of partials, as plain data: a list of steps on the rows of one workspace.
//
// Each step is the only reader of its inputs. That lets the reverse sweep run in place: a step
// finds the adjoint of its result where it wrote the result, and leaves the adjoints of its inputs
// where it read them.
#pragma once

#include <pinnjet/core/error.hpp>

#include <memory>
#include <string>
#include <vector>

namespace pinnjet::detail {

/// Some consecutive rows of the workspace, and how many of their components count.
struct Slot {
  int first = 0, rows = 0, components = 0;

  Slot slice(int from, int count) const { return {first + from, count, components}; }
  Slot values() const { return {first, rows, 1}; }
};

/// What a step gives to `out`. W is a matrix of weights, p a parameter and ⊛ the product of jets.
enum class Op {
  call,            // whatever a compiled kernel makes of `in` and `other`
  product,         // W in
  transposed,      // Wᵀ in
  shift,           // p, for the value alone
  scale,           // p in
  blend,           // factor · in
  push,            // other ⊛ in
  pull,            // the transpose of (other ⊛) on `in`
  contract,        // Σ other ∘ in, over the components and over in.rows/out.rows rows
  spread,          // `other` times the value of `in`
  outer,           // nothing: W's gradient gets in otherᵀ
  row_sums,        // nothing: p's gradient gets the sums of `in` over the points
  collapse,        // g, from adjoints c_k g of the highest partials; the c_k go to `other`
  fold,            // Σ c_k times the highest partials
  collapsed_pull,  // `pull`, on adjoints that hold g
  paired,          // a `push` that sums over pairs of rows; the next kernels are its two pulls
  first_outer,     // nothing: the `outer` of a `FirstLayer`, by its own kernel; the next gives its
                   // change
};

struct Step {
  Op op = Op::call;
  Slot out{}, in{}, other{};
  bool add = false;      // to `out`, in place of replacing it
  int table = 0;         // which kernel or matrix; the next matrix is its change
  Index parameter = -1;  // where W or p is in the flat vector
  Index per_row = 1;     // 0 if all rows share one p
  Index bias = -1;       // a shift that an activation's kernel has taken over
  double factor = 1;

  bool has_own_kernel() const {
    return op == Op::call || op == Op::paired || op == Op::first_outer;
  }
};

using Steps = std::vector<Step>;

/// Code for one precision, backend and set of partials. The arguments are a B and its `Operands`.
struct Kernel {
  virtual ~Kernel() = default;
  virtual void launch(void* backend, const void* operands) const = 0;
};

struct Call {
  const char* name;
  std::unique_ptr<Kernel> kernel;
  Steps slopes{};  // linear steps from the inputs' changes to the result's, on what it has stored
  bool takes_bias = false;
};

struct Plan {
  Steps steps;
  std::vector<Call> calls;
  std::vector<int> places;  // where in a row each component of a jet is
  int lower = 0;            // how many of those come before the highest partials
  int components = 0, rows = 0, widest = 0;
  Index largest = 0;  // the entries of its largest matrix
  Slot given;         // rows that another plan fills, from parameters of its own
  Slot output;

  Slot allocate(int count) {
    widest = count > widest ? count : widest;
    rows += count;
    return {rows - count, count, components};
  }
};

/// A step to a line, with each slot as [first row:end]x components.
PINNJET_ONCE std::string listing(const Plan& plan, const Steps& steps) {
  constexpr const char* names[] = {"",      "product",  "transposed", "shift",    "scale",
                                   "blend", "push",     "pull",       "contract", "spread",
                                   "outer", "row_sums", "collapse",   "fold",     "collapsed_pull"};
  std::string lines;
  for (const Step& s : steps) {
    lines += s.has_own_kernel() ? plan.calls[s.table].name : names[static_cast<int>(s.op)];
    for (const Slot* slot : {&s.in, &s.other, &s.out}) {
      if (slot->rows == 0) continue;
      const char* arrow = slot != &s.out ? " [" : s.add ? " +> [" : " -> [";
      lines += text(arrow, slot->first, ":", slot->first + slot->rows, "]x", slot->components);
    }
    if (s.parameter >= 0) lines += text(" parameter ", s.parameter);
    if (s.bias >= 0) lines += text(" bias ", s.bias);
    lines += s.factor == 1 ? "\n" : text(" factor ", s.factor, "\n");
  }
  return lines;
}

}  // namespace pinnjet::detail
