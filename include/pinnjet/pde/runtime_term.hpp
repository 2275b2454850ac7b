// Terms whose equations are known only at run time, as from a file or from another language.
//
// A compiled `Term` differentiates its residual itself. Here the caller gives the residuals and
// their slopes for a block of points at a time, as a cost function does in Ceres.
#pragma once

#include <pinnjet/pde/equations.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace pinnjet {

/// A block of points. Each matrix has a row for each point, and its columns are contiguous.
struct ResidualBlock {
  using View = Eigen::Map<const Matrix, 0, Eigen::OuterStride<>>;

  View coordinates;
  View normals;  ///< with no columns inside a region
  View data;     ///< the columns that the sampler's points carry, and those of `RuntimeTerm::data`
  View inputs;   ///< for each output in turn, its value and then each of the term's derivatives
  std::span<const double> unknowns;

  Eigen::Map<Matrix> residuals;  ///< to be set: a column for each equation
  /// To be set where it is not zero: for each equation in turn, its slope in each input and then in
  /// each unknown.
  Eigen::Map<Matrix> slopes;
};

struct RuntimeTerm {
  std::string name;
  Sampler points;
  /// It is called from several threads at once, unless `compute.threads` is 1.
  std::function<void(ResidualBlock&)> residual;
  /// The axes of each derivative that it reads: {{1}, {0, 0}} for u_t and u_xx, or {{normal}}.
  std::vector<std::vector<int>> derivatives{};
  std::vector<int> outputs{0};  ///< that it reads
  int equations = 1;
  std::function<Matrix(const Points&)> data{};  ///< is called on one thread
  std::vector<Unknown> unknowns{};
  /// As in `paired`: the inputs at each point are followed by those at the point plus this.
  std::vector<double> shift{};
  std::optional<double> integral{};  ///< as in `integral_condition`
  bool is_observed = false;          ///< its residuals are errors of measurement
  Matrix noise{};                    ///< of those, as in `Term::noise`, if it is known
  Form form = Form::residual;
};

namespace detail::inline PINNJET_ISA {

PINNJET_COLD inline TermSpec spec_of(const RuntimeTerm& term) {
  TermSpec spec{term.name, term.points};
  const std::string who = spec.who();
  require(!term.name.empty(), "a term needs a name");
  require(static_cast<bool>(term.residual), who, " has no residual");
  require(!term.outputs.empty(), who, " reads no output");
  require_at_least(who + ": equations", term.equations, 1);
  require(term.shift.empty() || std::ssize(term.shift) == term.points.dimension(), who,
          ": the shift has ", term.shift.size(), " entries but the points have ",
          term.points.dimension(), " coordinates");
  require(term.noise.size() == 0 ||
              (term.noise.rows() == term.points.size() && !term.points.has_region() &&
               (term.noise.cols() == 1 || term.noise.cols() == term.equations)),
          who, ": the noise is ", term.noise.rows(), " x ", term.noise.cols(),
          "; it needs given points, a row for each, and one column or one for each equation");
  for (Index i = 0; i < term.noise.size(); ++i)
    require_positive(who + ": the noise", term.noise(i));
  if (term.integral) {
    require_finite(who + ": the integral's value", *term.integral);
    spec.reduction = Reduction::integral;
    spec.integral = *term.integral;
  }
  if (term.data) spec.data = {term.data};
  spec.has_varying_data = static_cast<bool>(term.data);
  spec.outputs = term.outputs;
  spec.unknowns = term.unknowns;
  spec.partner = term.shift;
  spec.is_observed = term.is_observed || term.noise.size() > 0;
  spec.noise = term.noise;
  spec.form = term.form;
  return spec;
}

/// Nothing is known of what its residual reads, so it counts as reading everything.
PINNJET_COLD inline Equations equations_of(const RuntimeTerm& term) {
  Equations erased{spec_of(term),
                   static_cast<int>(term.outputs.size()) * (term.shift.empty() ? 1 : 2),
                   term.equations,
                   {Partial{}},
                   {}};
  for (const std::vector<int>& axes : term.derivatives) {
    require(!axes.empty() && std::ssize(axes) <= max_order, erased.spec.who(),
            ": a derivative has ", axes.size(), " axes; it must have 1 to ", max_order);
    Partial& partial = erased.components.emplace_back();
    for (const int axis : axes) {
      require(axis == normal || (axis >= 0 && axis < term.points.dimension()), erased.spec.who(),
              ": a derivative is along axis ", axis, " but the points have ",
              term.points.dimension(), " coordinates");
      partial = partial.with(axis);
    }
  }
  erased.call = [residual = term.residual, count = Index{term.equations},
                 inputs = Index{erased.inputs()},
                 seeds = Index{erased.seeds()}](const Batch& batch) {
    const Index points = batch.table.points;
    const auto columns = [&](int first, int number) {
      return ResidualBlock::View(batch.table.at(first, 0), points, number,
                                 Eigen::OuterStride<>(batch.table.stride));
    };
    std::vector<double> unknowns(seeds - inputs);
    for (std::size_t k = 0; k < unknowns.size(); ++k) unknowns[k] = batch.unknowns[k].first;
    std::fill_n(batch.residuals, points * count, NAN);
    std::fill_n(batch.slopes, points * count * seeds, 0.0);
    ResidualBlock block{columns(0, batch.rows.dimension),
                        columns(batch.rows.first_normal(), batch.rows.normals),
                        columns(batch.rows.first_data(), batch.rows.data),
                        {batch.inputs, points, inputs, Eigen::OuterStride<>(points)},
                        unknowns,
                        {batch.residuals, points, count},
                        {batch.slopes, points, count * seeds}};
    residual(block);
    // The solver moves θ, of which each unknown is a function.
    for (Index column = 0; column < count * seeds; ++column) {
      const Index k = column % seeds - inputs;
      for (Index p = 0; k >= 0 && p < points; ++p)
        block.slopes(p, column) *= batch.unknowns[k].second;
    }
  };
  erased.evaluate = [call = erased.call,
                     size = Index{term.equations} * erased.seeds()](Batch batch) {
    std::vector<double> unused(size * batch.table.points);
    batch.slopes = unused.data();
    call(batch);
    return Reads{.position = true, .normal = true, .data = true, .is_polynomial = false};
  };
  return erased;
}

struct RuntimeProblem {
  std::vector<Equations> equations;
  UnknownSet unknowns;

  PINNJET_COLD explicit RuntimeProblem(const std::vector<RuntimeTerm>& terms) {
    require(!terms.empty(), "a problem needs at least one term");
    for (const RuntimeTerm& term : terms) {
      for (const Equations& other : equations)
        require(other.spec.name != term.name, "there are two terms called '", term.name, "'");
      equations.push_back(equations_of(term));
      for (const Unknown& unknown : term.unknowns) unknowns.add(unknown);
    }
  }
};

}  // namespace detail::inline PINNJET_ISA
}  // namespace pinnjet
