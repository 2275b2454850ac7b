// What `solve_adaptive` finds: a function that predicts as a network does.
#pragma once

#include <pinnjet/adaptive/space/derivatives.hpp>
#include <pinnjet/nn/mlp.hpp>
#include <pinnjet/solve/options.hpp>

#include <memory>
#include <optional>
#include <utility>
#include <vector>

namespace pinnjet {
namespace detail {

struct Domain;

/// Puts NaN in each matrix of points × outputs, where an output is not defined.
void blank_outside(const Domain& domain, const Matrix& points, std::vector<Matrix>& components);

/// Points in the holes of a domain, one a row; none if it is null.
Matrix gaps_in(const Domain* domain);

/// What a network predicts within a domain, or everywhere if that is null.
template <class Net, Locations Where>
Matrix predict_within(const Domain* domain, const Net& net, const Where& where,
                      const Compute& compute) {
  if (domain == nullptr) return net.predict(where, compute);
  const Matrix points = location_table(where, false).table;
  std::vector<Matrix> values{net.predict(points, compute)};
  blank_outside(*domain, points, values);
  return std::move(values[0]);
}

template <PartialSet P, class Net, Locations Where>
Prediction<P> predict_within(const Domain* domain, const Net& net, const Where& where,
                             const Compute& compute) {
  Prediction<P> u = net.template predict<P>(where, compute);
  if (domain == nullptr) return u;
  std::vector<Matrix> components(P::size);
  for (int c = 0; c < P::size; ++c)
    components[c] = u.map([c](const Jet<double, P>& jet) { return jet.component(c); });
  blank_outside(*domain, location_table(where, false).table, components);
  return Prediction<P>(std::move(components));
}

}  // namespace detail

namespace detail::inline PINNJET_ISA::boxes {

struct Slabs;
using Fallback = Mlp<double, Tanh>;

/// Refuses points beyond the boxes' bounds. Within them, a null domain lets every point in.
std::vector<Matrix> predict(const Slabs& slabs, const Domain* domain, const LocationTable& at,
                            const std::vector<Partial>& components, const Compute& compute);

/// The axis along which they were marched, or else the last.
int time_of(const Slabs& slabs);

/// The second solution of the error estimate, if the boxes have kept it.
std::shared_ptr<const Slabs> second_of(const Slabs& slabs);

/// Moves points with normals just behind them, if the gradient may jump between the boxes.
void move_behind(const Slabs& slabs, Points& points);

/// Saves the boxes, if there are any, and the domain.
void save_parts(const StateVisitor& file, const Slabs* slabs, const Domain* domain);

}  // namespace detail::inline PINNJET_ISA::boxes

inline namespace PINNJET_ISA {

/// A solution on boxes, or one network where boxes did not suit the problem. An output is NaN
/// outside the shapes on which its equations hold. It never changes, and copying it is cheap.
class AdaptiveField {
 public:
  explicit AdaptiveField(detail::boxes::Slabs slabs,
                         std::shared_ptr<const detail::Domain> domain = {});
  explicit AdaptiveField(std::shared_ptr<const detail::boxes::Fallback> network,
                         std::shared_ptr<const detail::Domain> domain = {});

  int inputs() const;
  int outputs() const;

  /// The outputs, one row per point.
  template <detail::Locations Where>
  Matrix predict(const Where& where, const Compute& compute = {}) const {
    if (network_) return detail::predict_within(domain_.get(), *network_, where, compute);
    return std::move(detail::boxes::predict(
        *slabs_, domain_.get(), detail::location_table(where, false), {{}}, compute)[0]);
  }

  /// The outputs with derivatives: `d<x>(field.predict<Partials<D<x>>>(points))`.
  template <PartialSet P, detail::Locations Where>
  Prediction<P> predict(const Where& where, const Compute& compute = {}) const {
    if (network_) return detail::predict_within<P>(domain_.get(), *network_, where, compute);
    return Prediction<P>(detail::boxes::predict(
        *slabs_, domain_.get(), detail::location_table(where, detail::axis_use<P>.normal),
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
  friend const detail::Domain* domain_of(const AdaptiveField& field) { return field.domain_.get(); }
  friend int time_of(const AdaptiveField& field) {
    return field.slabs_ ? detail::boxes::time_of(*field.slabs_) : field.inputs() - 1;
  }
  friend Matrix gaps_of(const AdaptiveField& field) { return detail::gaps_in(field.domain_.get()); }

  /// The solution that the error estimate compared this one with, if that is known.
  friend std::optional<AdaptiveField> second_of(AdaptiveField field) {
    if (field.slabs_) field.slabs_ = detail::boxes::second_of(*field.slabs_);
    return field.slabs_ ? std::optional(std::move(field)) : std::nullopt;
  }
  friend void move_behind(const AdaptiveField& field, Points& points) {
    if (field.slabs_) detail::boxes::move_behind(*field.slabs_, points);
  }
  /// The same function, continued into its holes.
  friend AdaptiveField without_domain(AdaptiveField field) {
    field.domain_ = nullptr;
    return field;
  }

  std::shared_ptr<const detail::boxes::Slabs> slabs_;
  std::shared_ptr<const detail::boxes::Fallback> network_;
  std::shared_ptr<const detail::Domain> domain_;  // null if it is unknown
};

}  // namespace PINNJET_ISA

namespace detail::inline PINNJET_ISA::boxes {

AdaptiveField fallback_field(Fallback network, const std::vector<Equations>& terms,
                             std::uint64_t seed);

/// Those outputs, or all if none is named. It refuses a point at which one is not defined.
std::function<Matrix(const Points&)> data_from(const AdaptiveField& field,
                                               std::vector<int> outputs);

}  // namespace detail::inline PINNJET_ISA::boxes

/// What a field predicts, as a target or a coefficient of another problem.
template <int Outputs = 1>
Field<Outputs> values_of(const AdaptiveField& field) {
  detail::require(field.outputs() == Outputs, "values_of: the field has ", field.outputs(),
                  " outputs; write values_of<", field.outputs(), ">(...)");
  return {detail::boxes::data_from(field, {})};
}

/// The same for some outputs, such as that of one material: `values_of(field, {1})`.
template <int Outputs>
Field<Outputs> values_of(const AdaptiveField& field, const int (&outputs)[Outputs]) {
  return {detail::boxes::data_from(field, {outputs, outputs + Outputs})};
}

/// A start must have values wherever the next problem asks, and its domain may be larger.
inline StartingPoint starting_from(const AdaptiveField& field) {
  return starting_from<AdaptiveField>(without_domain(field));
}

}  // namespace pinnjet

#if !defined(PINNJET_COMPILED_CPU)
#include <pinnjet/adaptive/field.ipp>
#endif
