// The initial values that one slab of time leaves to the next, as terms like any other.
#pragma once

#include <pinnjet/adaptive/assembly/collocation.hpp>
#include <pinnjet/adaptive/space/transfer.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

class SlabStart {
 public:
  SlabStart() = default;

  /// Each output, and its derivatives in time below its order, at the end `time` of `slab`.
  SlabStart(const Structure& structure, std::shared_ptr<const PiecewiseField> slab, double time)
      : face_(slab->bounds()), axis_(structure.time) {
    face_.lower[axis_] = face_.upper[axis_] = time;
    const TermSpec spec{"the end of the slab before", Matrix(Matrix::Zero(1, structure.dimension))};
    for (int output = 0; output < structure.outputs; ++output) {
      for (Orders orders{}; orders[axis_] < structure.orders[output][axis_]; ++orders[axis_]) {
        LocatedTerm term{
            {spec, 1, 1, {Partial{}}, match}, LocatedTerm::surface, {{{orders}}}, orders, {output}};
        term.rows = {.dimension = structure.dimension, .data = 1};
        term.tabulate = [=](const Points& at) { return table(*slab, output, orders, at); };
        terms_.push_back(std::move(term));
      }
    }
  }

  void cover(Collocation& collocation) const {
    Place along{};
    along[axis_] = 1;
    for (const LocatedTerm& term : terms_) collocation.cover_face(term, face_, along);
  }

 private:
  static void match(const Batch& batch) {
    for (Index p = 0; p < batch.table.points; ++p) {
      batch.residuals[p] = batch.inputs[p] - *batch.table.at(batch.rows.first_data(), p);
      batch.slopes[p] = 1;
    }
  }

  static Matrix table(const PiecewiseField& slab, int output, const Orders& orders,
                      const Points& at) {
    Matrix all = at.coordinates;
    append_columns(all, values_at(slab, places_of(at.coordinates), orders).col(output));
    append_columns(all, Matrix::Ones(at.size(), 1));
    return all;
  }

  std::vector<LocatedTerm> terms_;
  Bounds face_;
  int axis_ = 0;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
