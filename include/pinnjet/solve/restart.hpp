// How `solve` starts from an earlier answer.
#pragma once

#include <pinnjet/pde/conditions.hpp>
#include <pinnjet/solve/options.hpp>
#include <pinnjet/solve/start.hpp>

#include <algorithm>
#include <any>
#include <cmath>
#include <vector>

namespace pinnjet::detail {

/// One term for each output, that it equals a column of `values`.
PINNJET_COLD inline std::vector<Term<Match<1>>> terms_for(const Matrix& points,
                                                          const Matrix& values) {
  std::vector<Term<Match<1>>> terms;
  terms.reserve(values.cols());
  for (int j = 0; j < values.cols(); ++j) {
    terms.push_back(observations(text("output ", j), points, values.col(j)).on_outputs({j}));
  }
  return terms;
}

template <Backend B>
PINNJET_COLD void imitate(InUnits<B>& net, const Matrix& points, const Matrix& values,
                          const Variations<B>& variations, double seconds) {
  constexpr int steps = 60;  // for about four digits
  UnknownSet none;
  Loss<double, B> loss(net, terms_for(points, values), none, variations.compute);
  loss.deadline = variations.deadline;
  run_aside(loss, LevenbergMarquardt{}, {.steps = steps, .seconds = seconds}, Balance<B>(loss));
}

/// Makes `net` the same function as `start`: exactly if that is a network like it, and otherwise by
/// a fit. Its units come from the values.
template <Backend B>
PINNJET_COLD void start_from(const StartingPoint& start, InUnits<B>& net, const ProblemShape& shape,
                             const Variations<B>& variations, std::uint64_t seed, double seconds) {
  constexpr Index points_of_a_term = 1000;
  require(start.inputs == shape.dimension() && start.outputs == shape.outputs,
          "SolveOptions: the start has ", start.inputs, " inputs and ", start.outputs,
          " outputs, but the problem has ", shape.dimension(), " and ", shape.outputs);
  const auto given = variations.make(net, seed, [](int /*k*/, TermSpec& /*spec*/) {});
  const Matrix points = points_of(*given->loss, points_of_a_term, false);
  const Matrix values = start.predict(points);
  require(values.allFinite(), "SolveOptions: the start is not finite at all the problem's points");

  const auto* const source = std::any_cast<typename InUnits<B>::Plain>(&start.source);
  const bool alike =
      source != nullptr && source->widths() == shape.widths() &&
      std::none_of(source->parameters().blocks().begin(), source->parameters().blocks().end(),
                   [](const ParameterBlock& block) { return block.frozen; });
  if (alike) net = InUnits<B>(*source, !shape.has_energy);
  for (int j = 0; !shape.has_energy && j < net.outputs(); ++j) {
    const auto u = values.col(j).array();
    const double offset = u.minCoeff() * u.maxCoeff() > 0 ? u.mean() : 0;
    const double size = std::sqrt((u - offset).square().mean());
    const double scale = order_of_magnitude(std::max(size, least_variation * std::abs(offset)));
    net.offset(j) = offset;
    net.scale(j) = scale;
    if (alike) net.transform(j, 1 / scale, -offset / scale);
  }
  if (!alike) imitate(net, points, values, variations, seconds);
}

}  // namespace pinnjet::detail
