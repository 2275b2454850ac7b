// Terms whose Laplacian is estimated along a few random directions, for very many dimensions.
//
// The square of an estimate is biased by its variance. So each point has two independent sets of
// directions, and its loss is the product of the two residuals. The mean of that is the square of
// the true residual, and the mean of its gradient the true gradient.
#pragma once

#include <pinnjet/pde/term.hpp>

#include <array>
#include <string>
#include <utility>

namespace pinnjet {
namespace detail {

template <class P, class More>
struct WithRequest;
template <class... Requests, class More>
struct WithRequest<Partials<Requests...>, More> {
  using Type = Partials<Requests..., More>;
};

/// The directions of the second estimate.
template <int K>
struct SecondLaplacian : LaplacianOver<first_random_axis + K, K> {
  static constexpr int directions = K;
};

/// The `at` of one of the two estimates.
template <class At, int K>
struct EstimateContext : At {
  int first;  // of its directions

  PINNJET_INLINE int column(int k) const {
    return static_cast<int>(this->extra(DirectionRows{0, 2 * K}.column(first + k)));
  }
  PINNJET_INLINE auto stretch(int k) const {
    return this->extra(DirectionRows{0, 2 * K}.stretch(first + k));
  }
};

template <class R>
struct ProductOfEstimates {
  using Own = typename NeedsOf<R>::Type;
  static constexpr int count = random_directions<Own>;
  using Needs = typename WithRequest<Own, SecondLaplacian<count>>::Type;
  static constexpr int outputs = outputs_of<R>;

  R residual;

  template <class At, class U>
  PINNJET_HD auto operator()(const At& at, const U& u) const {
    const auto first = estimate<0>(at, u), second = estimate<1>(at, u);
    require_linear(at, u, first);
    std::array<decltype(value(item(u, 0))), count_of<std::remove_const_t<decltype(first)>>> all;
    PINNJET_UNROLL
    for (std::size_t e = 0; e < all.size(); ++e) all[e] = first[e] * second[e];
    return all;
  }

 private:
  /// Where the network's jet has component c of an estimate's.
  template <int Which>
  static constexpr int source(int c) {
    const Partial& own = Own::components.items[c];
    if (Which == 1 && own.sums(first_random_axis)) return position<Needs, SecondLaplacian<count>>;
    const bool moves =
        Which == 1 && own.order == 1 && own.axes[0] >= first_random_axis && own.axes[0] != normal;
    return Needs::components.find(own) + (moves ? count : 0);
  }

  template <int Which, class S, int... C>
  PINNJET_INLINE static Jet<S, Own> part(const Jet<S, Needs>& u, std::integer_sequence<int, C...>) {
    const int sources[] = {std::integral_constant<int, source<Which>(C)>::value...};
    Jet<S, Own> jet;
    PINNJET_UNROLL
    for (int c = 0; c < Own::size; ++c) jet.component(c) = u.component(sources[c]);
    return jet;
  }

  /// With each Laplacian h replaced by h + bend · (1 + |h|).
  template <int Which, class At, class U>
  PINNJET_INLINE auto estimate(const At& at, const U& u, double bend = 0) const {
    using S = decltype(value(item(u, 0)));
    std::array<Jet<S, Own>, outputs> own;
    PINNJET_UNROLL
    for (int j = 0; j < outputs; ++j) {
      own[j] = part<Which>(item(u, j), UpTo<Own::size>{});
      auto& h = own[j].component(position<Own, RandomLaplacian<count>>).component(0);
      if (bend != 0) h += ScalarOf<S>(bend) * (1 + abs(h));
    }
    const auto result = residual(EstimateContext<At, count>{at, Which * count}, one_or_many(own));
    std::array<S, count_of<std::remove_const_t<decltype(result)>>> numbers;
    PINNJET_UNROLL
    for (std::size_t e = 0; e < numbers.size(); ++e)
      numbers[e] = number_of<S, Own>(item(result, static_cast<int>(e)));
    return numbers;
  }

  /// An estimate is unbiased only in a residual whose slope in it does not depend on it.
  template <class At, class U, class S, std::size_t Equations>
  PINNJET_INLINE void require_linear(const At& at, const U& u,
                                     const std::array<S, Equations>& first) const {
    if constexpr (S::size > outputs * Needs::size && !is_jet<typename S::Value>) {
      constexpr float rounding = 1e-4F;
      const auto moved = estimate<0>(at, u, 1);
      PINNJET_UNROLL
      for (int i = 0; i < outputs * static_cast<int>(Equations); ++i) {
        const int seed = 1 + i % outputs * Needs::size + position<Needs, RandomLaplacian<count>>;
        const auto a = first[i / outputs].component(seed), b = moved[i / outputs].component(seed);
        if (abs(a - b) > rounding * (abs(a) + abs(b))) at.mark(bad_estimate);
      }
    }
  }
};

}  // namespace detail

/// A term whose residual needs a `RandomLaplacian`, and is linear in what it estimates. Its
/// directions are new at each step, so it takes Adam, SOAP or another stochastic optimiser.
template <Residual R>
requires(detail::random_directions<typename detail::NeedsOf<R>::Type> >
         0) auto stochastic(const std::string& name, const Sampler& points, const R& residual,
                            const Diffusion& sigma = {}) {
  using Product = detail::ProductOfEstimates<R>;
  using Own = typename Product::Own;
  static_assert(detail::axis_use<Own>.highest < detail::first_random_axis,
                "beside a RandomLaplacian, derivatives may be along axes 0 to 94 only");
  detail::TermSpec spec{name, points, detail::Reduction::estimates};
  const int first = sigma.first_axis.value_or(0);
  detail::require(first >= 0 && first < points.dimension(), spec.who(), ": first_axis is ", first,
                  " but the points have ", points.dimension(), " coordinates");
  detail::require(sigma.column || sigma.first_axis || detail::axis_use<Own>.highest < 0, spec.who(),
                  " needs other derivatives too, so say which axes its Laplacian covers: "
                  "{.first_axis = 1} leaves out a time that comes first, and 0 none");
  detail::require(
      sigma.column ? sigma.columns >= 1 && !sigma.scale && !sigma.first_axis : sigma.columns == 0,
      spec.who(), ": give the diffusion either first_axis and scale, or column and ",
      "the number of columns");
  spec.directions = {sigma, Product::count};
  return Term<Product>(std::move(spec), {residual});
}

/// An unbiased estimate of |σᵀ∇u|², which by default is |∇u|².
template <class S, PartialSet P>
requires(detail::random_directions<P> > 0) PINNJET_INLINE S squared_gradient(const Jet<S, P>& u) {
  constexpr int first = detail::position<P, D<detail::first_random_axis>>;
  S sum = 0;
  PINNJET_UNROLL
  for (int k = 0; k < detail::random_directions<P>; ++k)
    sum += u.component(first + k) * u.component(first + k);
  return sum;
}

/// An unbiased estimate of Σ b(i) (σᵀ∇u)ᵢ, which by default is b·∇u. `b` takes an int.
template <class At, int K, class S, PartialSet P, std::invocable<int> Velocity>
PINNJET_INLINE S drift(const detail::EstimateContext<At, K>& at, const Jet<S, P>& u,
                       const Velocity& b) {
  constexpr int first = detail::position<P, D<detail::first_random_axis>>;
  S sum = 0;
  PINNJET_UNROLL
  for (int k = 0; k < K; ++k) sum += u.component(first + k) * at.stretch(k) * b(at.column(k));
  return sum;
}

}  // namespace pinnjet
