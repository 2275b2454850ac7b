// What `solve_adaptive` finds: a function that predicts as a network does.
#pragma once

#include <pinnjet/adaptive/derivatives.hpp>
#include <pinnjet/nn/mlp.hpp>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail::inline PINNJET_ISA::boxes {

struct Slabs;
using Fallback = Mlp<double, Tanh>;

/// Beyond its boxes a field is a polynomial that soon grows huge, so such points are refused.
std::vector<Matrix> predict(const Slabs& slabs, const LocationTable& at,
                            const std::vector<Partial>& components, const Compute& compute);

void save_slabs(const StateVisitor& visitor, const Slabs& slabs);

}  // namespace detail::inline PINNJET_ISA::boxes

inline namespace PINNJET_ISA {

/// A solution on boxes, or one network where boxes did not suit the problem. It never changes, and
/// copying it is cheap.
class AdaptiveField {
 public:
  explicit AdaptiveField(detail::boxes::Slabs slabs);
  explicit AdaptiveField(std::shared_ptr<const detail::boxes::Fallback> network);

  int inputs() const;
  int outputs() const;

  /// The outputs, one row per point.
  template <detail::Locations Where>
  Matrix predict(const Where& where, const Compute& compute = {}) const {
    if (network_) return network_->predict(where, compute);
    return std::move(
        detail::boxes::predict(*slabs_, detail::location_table(where, false), {{}}, compute)[0]);
  }

  /// The outputs with derivatives: `d<x>(field.predict<Partials<D<x>>>(points))`.
  template <PartialSet P, detail::Locations Where>
  Prediction<P> predict(const Where& where, const Compute& compute = {}) const {
    if (network_) return network_->predict<P>(where, compute);
    return Prediction<P>(
        detail::boxes::predict(*slabs_, detail::location_table(where, detail::axis_use<P>.normal),
                               detail::components_of<P>(), compute));
  }

  /// A row for each box: its lower corner, and then its upper one. A network has no rows.
  Matrix boxes() const;

 private:
  friend const detail::boxes::Slabs* slabs_of(const AdaptiveField& field) {
    return field.slabs_.get();
  }
  friend const detail::boxes::Fallback* network_of(const AdaptiveField& field) {
    return field.network_.get();
  }

  std::shared_ptr<const detail::boxes::Slabs> slabs_;
  std::shared_ptr<const detail::boxes::Fallback> network_;
};

}  // namespace PINNJET_ISA

/// What a field predicts, as a target or a coefficient of another problem.
template <int Outputs = 1>
Field<Outputs> values_of(const AdaptiveField& field) {
  detail::require(field.outputs() == Outputs, "values_of: the field has ", field.outputs(),
                  " outputs; write values_of<", field.outputs(), ">(...)");
  return {[field](const Points& points) { return field.predict(points); }};
}

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED_CPU)
#include <pinnjet/adaptive/field.ipp>
#endif
