// Terms that average a residual over a network's tokens, each at its own shifted point.
//
// The result is an ordinary term with one set of equations for each token. It reads the outputs of
// token 0, then those of token 1, and so on. Each data column becomes one column for each token.
#pragma once

#include <pinnjet/pde/term.hpp>

#include <array>
#include <utility>
#include <vector>

namespace pinnjet {

/// A network that makes tokens of a point, `token_step` apart along `token_axis`.
template <class N>
concept TokenNetwork = Network<N> &&
    requires(const N& net, Graph<typename N::Scalar, typename N::BackendType, Partials<>>& graph) {
  { net.tokens() } -> std::same_as<int>;
  { net.token_axis() } -> std::same_as<int>;
  { net.token_step() } -> std::same_as<double>;
  { net.build_tokens(graph, Node{}) } -> std::same_as<Node>;
};

namespace detail {

/// The `at` of one token.
template <class At, int Tokens>
struct TokenContext {
  const At& point;
  int token;
  int shifted_axis;
  double step;

  PINNJET_INLINE int dimension() const { return point.dimension(); }
  PINNJET_INLINE auto operator[](int axis) const {
    const auto coordinate = point[axis];
    return coordinate + static_cast<decltype(point[axis])>(axis == shifted_axis ? token * step : 0);
  }
  PINNJET_INLINE auto normal(int axis) const { return point.normal(axis); }
  PINNJET_INLINE auto data(int column = 0) const { return point.data(column * Tokens + token); }
  PINNJET_INLINE auto unknown(int k = 0) const { return point.unknown(k); }
};

template <class R, int Tokens, int Members>
struct OverTokens {
  using Needs = typename NeedsOf<R>::Type;
  static constexpr int outputs = Tokens * outputs_of<R>;

  R residual;
  int axis;
  double step;

  template <class U>
  requires requires(const R& own, const U& u) { own.highest_terms(u); }
  PINNJET_HD auto highest_terms(const U& u) const { return residual.highest_terms(u); }

  template <class At, class U>
  PINNJET_HD auto operator()(const At& at, const U& u) const {
    using Result = decltype(of_token(at, u, 0));
    constexpr int equations = count_of<Result>;
    std::array<std::remove_cvref_t<decltype(item(std::declval<Result>(), 0))>,
               std::size_t{Tokens} * equations>
        all;
    PINNJET_UNROLL
    for (int token = 0; token < Tokens; ++token) {
      const Result result = of_token(at, u, token);
      PINNJET_UNROLL
      for (int e = 0; e < equations; ++e) all[token * equations + e] = item(result, e);
    }
    return all;
  }

  /// In a pair of points, all tokens of the first come before those of the second.
  template <class At, class U>
  PINNJET_INLINE auto of_token(const At& at, const U& u, int token) const {
    constexpr int each = outputs_of<R> / Members;
    std::array<std::remove_cvref_t<decltype(item(u, 0))>, outputs_of<R>> own;
    PINNJET_UNROLL
    for (int i = 0; i < outputs_of<R>; ++i) {
      own[i] = item(u, (i / each * Tokens + token) * each + i % each);
    }
    return residual(TokenContext<At, Tokens>{at, token, axis, step}, one_or_many(own));
  }
};

/// `source` at every token: its column c for token j becomes column c · tokens + j.
inline TermSpec::Source at_tokens(const TermSpec::Source& source, int tokens, int axis,
                                  double step) {
  return [=](const Points& points) {
    Points moved = points;
    Matrix all;
    for (int token = 0; token < tokens; ++token) {
      for (Index i = 0; i < points.size(); ++i) {
        moved.coordinates(i, axis) = points.coordinates(i, axis) + token * step;
      }
      const Matrix own = source(moved);
      if (token == 0) all.resize(own.rows(), own.cols() * tokens);
      for (Index c = 0; c < own.cols(); ++c) {
        std::copy_n(own.data() + c * own.rows(), own.rows(),
                    all.data() + (c * tokens + token) * own.rows());
      }
    }
    return all;
  };
}

/// The outputs that a residual of `reads` outputs takes from each token in turn.
inline std::vector<int> token_outputs(const TermSpec& spec, int reads, int outputs, int tokens) {
  require(!spec.outputs.empty() || reads == outputs, spec.who(), ": it reads ", reads,
          " of the network's ", outputs,
          " outputs; say which with on_outputs({...}), or set the residual's `outputs`");
  std::vector<int> all;
  for (int token = 0; token < tokens; ++token) {
    for (int k = 0; k < reads; ++k) {
      const int output = spec.outputs.empty() ? k : spec.outputs[k];
      require(output >= 0 && output < outputs, spec.who(), ": there is no output ", output,
              " among ", outputs);
      all.push_back(token * outputs + output);
    }
  }
  return all;
}

}  // namespace detail

/// The mean of `term` over the tokens of `net`, the network that will be trained. Coordinates,
/// targets and `with_data` columns are those of each token's own point. Give `term` its data,
/// outputs and equation weights before this call.
template <int Tokens = 5, TokenNetwork Net, Residual R, int Unknowns, int Members>
auto over_tokens(const Net& net, const Term<R, Unknowns, Members>& term) {
  constexpr int equations = detail::ResidualKernel<typename Net::Scalar, R, Unknowns>::equations;
  detail::TermSpec spec = term.spec();
  detail::require(net.tokens() == Tokens, spec.who(), ": the network has ", net.tokens(),
                  " tokens; write over_tokens<", net.tokens(), ">(...)");
  detail::require(spec.sampler.dimension() == net.inputs(), spec.who(), ": the points have ",
                  spec.sampler.dimension(), " coordinates but the network takes ", net.inputs());
  detail::require(spec.sampler.points().data.size() == 0, spec.who(),
                  ": its points carry data, which are unknown at the shifted tokens; leave the "
                  "term on token 0, or give the data as a function to with_data(...)");
  spec.outputs =
      detail::token_outputs(spec, detail::outputs_of<R> / Members, net.outputs(), Tokens);

  const int axis = net.token_axis();
  const double step = net.token_step();
  if (spec.target) spec.target = detail::at_tokens(spec.target, Tokens, axis, step);
  for (auto& source : spec.data) source = detail::at_tokens(source, Tokens, axis, step);

  const std::vector<double> own = std::exchange(spec.equation_weights, {});
  detail::require(own.empty() || std::ssize(own) == equations, spec.who(), " has ", equations,
                  " equations but ", own.size(), " equation weights");
  for (int e = 0; e < Tokens * equations; ++e) {
    spec.equation_weights.push_back((own.empty() ? 1 : own[e % equations]) / Tokens);
  }
  return Term<detail::OverTokens<R, Tokens, Members>, Unknowns, Members>(
      std::move(spec), {term.residual(), axis, step});
}

}  // namespace pinnjet
