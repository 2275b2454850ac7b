// The exact Hessian of a loss in the parameters, known by its products and never stored.
#pragma once

#include <pinnjet/analysis/examined_loss.hpp>
#include <pinnjet/analysis/lanczos.hpp>
#include <pinnjet/pde/loss/curvature.hpp>

#include <memory>
#include <string>
#include <tuple>

namespace pinnjet::detail {

/// The term that a loss evaluates now, with its batch, targets and weights as fixed data.
PINNJET_COLD inline TermSpec present_term(const LossBase& loss, const std::string& name) {
  const int k = loss.find(name);
  TermPoints points = loss.points(k);
  const TileRows rows = points.rows();
  const Matrix table = points.active_table();
  const auto columns = [&](int first, int count) {
    return count == 0 ? Matrix() : Matrix(table.middleCols(first, count));
  };
  const double measure = points.scale(1);  // which fixed points no longer have
  TermSpec spec = points.spec();
  spec.sampler = Points(columns(0, rows.dimension), columns(rows.first_normal(), rows.normals),
                        columns(rows.first_data(), rows.data));
  spec.point_weights = [weights = Matrix(measure * columns(rows.weight(), 1))](const Points&) {
    return weights;
  };
  spec.weight = loss.terms()[k].weight;
  spec.target = nullptr;
  spec.data.clear();
  spec.batch = spec.redraw_every = 0;
  return spec;
}

/// A problem of its own with the loss that a run has reached.
template <Network Net, LossTerm... Terms>
Problem<Terms...> present_problem(Net& net, Problem<Terms...>& problem,
                                  const analysis::LossOptions& options) {
  const ExaminedLossOf<Net> examined(net, problem, options);
  std::size_t k = sizeof...(Terms);
  for (const SlopeRecovery& recovery : slope_recovery_of(net)) {
    const TermLoss& term = examined.loss.terms()[k++];
    require(term.weight == recovery.weight, "Hessian: the run changed the weight of '", term.name,
            "' to ", term.weight, "; only the activation's own, ", recovery.weight,
            ", can be used");
  }
  Problem<Terms...> present = std::apply(
      [&](const Terms&... term) {
        return Problem<Terms...>(
            Terms(present_term(examined.loss, term.spec().name), term.residual())...);
      },
      problem.terms());
  unknowns_of(present).thetas = unknowns_of(problem).thetas;
  return present;
}

}  // namespace pinnjet::detail

namespace pinnjet::analysis {

/// Each call reads the network's and the problem's present parameters; both must outlive it. One
/// made with `LossOptions::training` keeps the points, weights and unknowns of that step.
template <std::floating_point T, Backend B>
class Hessian {
 public:
  template <Network Net, LossTerm... Terms>
  Hessian(Net& net, Problem<Terms...>& problem, const LossOptions& options = {})
      : curvature_(net, options.training ? keep(net, problem, options) : problem,
                   {options.seed,
                    options.training ? options.training->options().compute : options.compute}) {}

  /// The length of the flat vector: the network's parameters, then one number for each unknown.
  Index size() const { return curvature_.size(); }

  /// H v. Frozen parameters have zero rows and columns.
  Vector times(const Vector& direction) {
    detail::require_finite_matrix("Hessian::times: the vector", direction);
    return curvature_.times(direction);
  }

  /// The algebraically largest eigenvalues, with their vectors.
  Eigenpairs leading_eigenpairs(LanczosOptions options = {}) {
    if (std::same_as<T, float> && !options.tolerance) options.tolerance = 1e-4;
    return analysis::leading_eigenpairs(
        size(), [this](const Vector& v) { return curvature_.times(v); }, options);
  }

  /// The loss whose Hessian this is, for `loss_slice`.
  Objective<T, B>& objective() { return curvature_.objective(); }

 private:
  template <class Net, class P>
  P& keep(Net& net, P& problem, const LossOptions& options) {
    const auto present = std::make_shared<P>(detail::present_problem(net, problem, options));
    problem_ = present;
    return *present;
  }

  std::shared_ptr<void> problem_;
  detail::Curvature<T, B> curvature_;
};

template <Network Net, LossTerm... Terms>
Hessian(Net&, Problem<Terms...>&, const LossOptions& = {})
    -> Hessian<typename Net::Scalar, typename Net::BackendType>;

}  // namespace pinnjet::analysis
