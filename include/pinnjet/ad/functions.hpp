// The functions of <cmath> on jets. Each gives only its derivatives; `compose` is the chain rule.
//
// Singular points:
//  1. An infinite slope times a zero derivative is zero. So sqrt, cbrt, pow and log at 0, asin and
//     acos at ±1, and acosh at 1 have zero derivatives along axes on which the argument does not
//     depend, and infinite ones along the others.
//  2. pow with a whole exponent n ≥ 0 is a polynomial: finite everywhere, and 0⁰ = 1.
//  3. pow(0, g) with a jet g > 0 does not vary with g. A negative base allows only a constant g.
//  4. abs at 0 has zero derivatives, as do hypot and atan2 at the origin.
//  5. min and max return their first argument at a tie.
//  6. floor, ceil, round and trunc have zero derivatives, at their jumps too.
#pragma once

#include <pinnjet/ad/jet.hpp>
#include <pinnjet/ad/series.hpp>

namespace pinnjet {
namespace detail {

template <Rule How = Rule::plain, class T, class P>
PINNJET_INLINE Jet<T, P> apply(const Derivatives<T, P::order>& f, const Jet<T, P>& z) {
  return compose<P::order, How>(f.values, z);
}

/// f(z) from its value and a formula for f′, whose own derivatives come from a jet.
template <Rule How = Rule::plain, class T, class P, class Slope>
PINNJET_INLINE Jet<T, P> integrate(const T& at_value, Slope slope, const Jet<T, P>& z) {
  Derivatives<T, P::order> f{{at_value}};
  if constexpr (P::order > 0) {
    const auto series = slope(Jet<T, Univariate<P::order - 1>>::variable(value(z)));
    PINNJET_UNROLL
    for (int k = 1; k <= P::order; ++k) f[k] = series.component(k - 1);
  }
  return apply<How>(f, z);
}

/// exp(rate · z), or that plus a constant: f⁽ᵏ⁾ = rateᵏ · growth.
template <class T, class P>
PINNJET_INLINE Jet<T, P> exponential(const T& at_value, T growth, double rate, const Jet<T, P>& z) {
  Derivatives<T, P::order> f{{at_value}};
  PINNJET_UNROLL
  for (int k = 1; k <= P::order; ++k) f[k] = growth *= ScalarOf<T>(rate);
  return apply(f, z);
}

/// f(z) where f′ = first and f⁽ᵏ⁺¹⁾ = (p − k) f⁽ᵏ⁾ / x: the power xᵖ, or for p = 0 a logarithm.
template <class T, class P>
PINNJET_INLINE Jet<T, P> power_law(const T& at_value, T first, double p, const T& x,
                                   const Jet<T, P>& z) {
  Derivatives<T, P::order> f{{at_value}};
  PINNJET_UNROLL
  for (int k = 1; k <= P::order; ++k) {
    f[k] = first;
    first = ScalarOf<T>(p - k) * first / x;
  }
  return apply<Rule::guarded>(f, z);  // case 1
}

}  // namespace detail

template <class T, class P>
PINNJET_INLINE Jet<T, P> exp(const Jet<T, P>& z) {
  const T e = exp(value(z));
  return detail::exponential(e, e, 1, z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> expm1(const Jet<T, P>& z) {
  return detail::exponential(expm1(value(z)), exp(value(z)), 1, z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> exp2(const Jet<T, P>& z) {
  const T e = exp2(value(z));
  return detail::exponential(e, e, std::numbers::ln2, z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> log(const Jet<T, P>& z) {
  return detail::power_law(log(value(z)), 1 / value(z), 0, value(z), z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> log1p(const Jet<T, P>& z) {
  return detail::power_law(log1p(value(z)), 1 / (1 + value(z)), 0, 1 + value(z), z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> log2(const Jet<T, P>& z) {
  const auto scale = detail::ScalarOf<T>(std::numbers::log2e);
  return detail::power_law(log2(value(z)), scale / value(z), 0, value(z), z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> log10(const Jet<T, P>& z) {
  const auto scale = detail::ScalarOf<T>(std::numbers::log10e);
  return detail::power_law(log10(value(z)), scale / value(z), 0, value(z), z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> sqrt(const Jet<T, P>& z) {
  const T root = sqrt(value(z));
  return detail::power_law(root, 1 / (2 * root), 0.5, value(z), z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> cbrt(const Jet<T, P>& z) {
  const T root = cbrt(value(z));
  return detail::power_law(root, 1 / (3 * root * root), 1.0 / 3, value(z), z);
}

/// (zᵖ)⁽ᵏ⁾ = p (p − 1) … (p − k + 1) zᵖ⁻ᵏ.
template <class T, class P, class S>
requires std::is_arithmetic_v<S> PINNJET_INLINE Jet<T, P> pow(const Jet<T, P>& z, S exponent) {
  using Scalar = detail::ScalarOf<T>;
  if constexpr (std::is_integral_v<S>) {  // case 2
    const auto n = static_cast<long long>(exponent);
    return n < 0 ? 1 / detail::integer_power(z, -n) : detail::integer_power(z, n);
  } else {
    const auto p = static_cast<Scalar>(exponent);
    Derivatives<T, P::order> f{};
    Scalar falling = 1;
    for (int k = 0; k <= P::order && falling != 0; ++k) {  // case 2 ends the series early
      f[k] = falling * pow(value(z), p - Scalar(k));
      falling *= p - Scalar(k);
    }
    return detail::apply<detail::Rule::guarded>(f, z);  // case 1
  }
}

/// zᵍ = zᵖ · exp((g − p) log z), with p the value of g.
template <std::floating_point T, class P>
PINNJET_INLINE Jet<T, P> pow(const Jet<T, P>& z, const Jet<T, P>& g) {
  const Jet<T, P> fixed = pow(z, value(g));
  if (z == 0 && g > 0) return fixed;  // case 3
  return detail::guarded_product(fixed, exp(detail::guarded_product(log(z), g - value(g))));
}

template <class T, class P>
requires(!std::floating_point<T>) PINNJET_INLINE Jet<T, P> pow(const Jet<T, P>& z,
                                                               const Jet<T, P>& g) {
  return select(z == 0, Jet<T, P>(pow(value(z), value(g))),  // case 3
                exp(g * log(z)));
}

template <class S, class T, class P>
requires std::is_arithmetic_v<S> PINNJET_INLINE Jet<T, P> pow(S base, const Jet<T, P>& g) {
  return pow(Jet<T, P>(base), g);
}

#define PINNJET_HARMONIC(name, slope, ratio)                                           \
  template <class T, class P>                                                          \
  PINNJET_INLINE Jet<T, P> name(const Jet<T, P>& z) {                                  \
    const T x = value(z);                                                              \
    return detail::apply(detail::harmonic_series<P::order>(name(x), slope, ratio), z); \
  }
PINNJET_HARMONIC(sin, cos(x), -1)
PINNJET_HARMONIC(cos, -sin(x), -1)
PINNJET_HARMONIC(sinh, cosh(x), 1)
PINNJET_HARMONIC(cosh, sinh(x), 1)
#undef PINNJET_HARMONIC

template <class T, class P>
PINNJET_INLINE Jet<T, P> tan(const Jet<T, P>& z) {
  const T t = tan(value(z));
  return detail::apply(detail::tangent_series<P::order>(t, 1 + t * t, 2), z);
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> tanh(const Jet<T, P>& z) {
  return detail::apply(detail::tanh_series<P::order>(value(z)), z);
}

// Each of these is known by its slope at x. Case 1 applies.
#define PINNJET_INTEGRAL(name, slope)                            \
  template <class T, class P>                                    \
  PINNJET_INLINE Jet<T, P> name(const Jet<T, P>& z) {            \
    return detail::integrate<detail::Rule::guarded>(             \
        name(value(z)), [](const auto& x) { return slope; }, z); \
  }
PINNJET_INTEGRAL(asin, pow((1 - x) * (1 + x), -0.5))
PINNJET_INTEGRAL(acos, -pow((1 - x) * (1 + x), -0.5))
PINNJET_INTEGRAL(atan, 1 / (1 + x * x))
PINNJET_INTEGRAL(asinh, pow(1 + x * x, -0.5))
PINNJET_INTEGRAL(acosh, pow((x - 1) * (x + 1), -0.5))
PINNJET_INTEGRAL(atanh, 1 / ((1 - x) * (1 + x)))
PINNJET_INTEGRAL(erf, 2 * std::numbers::inv_sqrtpi * exp(-x * x))
PINNJET_INTEGRAL(erfc, -2 * std::numbers::inv_sqrtpi * exp(-x * x))
#undef PINNJET_INTEGRAL

#define PINNJET_STEP(name)                            \
  template <class T, class P>                         \
  PINNJET_INLINE Jet<T, P> name(const Jet<T, P>& z) { \
    return name(value(z)); /* case 6 */               \
  }
PINNJET_STEP(floor)
PINNJET_STEP(ceil)
PINNJET_STEP(round)
PINNJET_STEP(trunc)
#undef PINNJET_STEP

template <class T, class P>
PINNJET_INLINE Jet<T, P> abs(const Jet<T, P>& z) {
  return select(z == 0, 0, select(z < 0, -z, z));  // case 4
}

template <class T, class P>
PINNJET_INLINE Jet<T, P> fabs(const Jet<T, P>& z) {
  return abs(z);
}

// A function of two jets also takes a constant for either.
#define PINNJET_BINARY(name)                                             \
  template <class T, class P>                                            \
  PINNJET_INLINE Jet<T, P> name(const Jet<T, P>& a, const Jet<T, P>& b); \
  template <class T, class P, detail::ConstantFor<T> S>                  \
  PINNJET_INLINE Jet<T, P> name(const Jet<T, P>& a, S b) {               \
    return name(a, Jet<T, P>(b));                                        \
  }                                                                      \
  template <class T, class P, detail::ConstantFor<T> S>                  \
  PINNJET_INLINE Jet<T, P> name(S a, const Jet<T, P>& b) {               \
    return name(Jet<T, P>(a), b);                                        \
  }                                                                      \
  template <class T, class P>                                            \
  PINNJET_INLINE Jet<T, P> name(const Jet<T, P>& a, const Jet<T, P>& b)

PINNJET_BINARY(min) { return select(b < a, b, a); }  // case 5
PINNJET_BINARY(max) { return select(b > a, b, a); }
PINNJET_BINARY(fmin) { return select(a != a, b, min(a, b)); }  // as <cmath>: a NaN loses
PINNJET_BINARY(fmax) { return select(a != a, b, max(a, b)); }

/// Dividing by the length first keeps the squares from overflowing.
PINNJET_BINARY(hypot) {
  const T length = hypot(value(a), value(b));
  const Jet<T, P> u = a / length;
  const Jet<T, P> v = b / length;
  Jet<T, P> result = select(length == 0, 0, length * sqrt(u * u + v * v));  // case 4
  result.component(0) = length;
  return result;
}

/// The angle of the point (b, a), plus the small angle that it turns from there.
PINNJET_BINARY(atan2) {
  const T length = hypot(value(a), value(b));
  const T sine = value(a) / length;
  const T cosine = value(b) / length;
  const Jet<T, P> turn = atan((cosine * a - sine * b) / (cosine * b + sine * a));
  Jet<T, P> result = select(length == 0, 0, turn);  // case 4
  result.component(0) = atan2(value(a), value(b));
  return result;
}
#undef PINNJET_BINARY

/// Whether every component is finite.
template <class T, class P>
PINNJET_HD bool isfinite(const Jet<T, P>& z) {
  using std::isfinite;
  for (int i = 0; i < P::size; ++i) {
    if (!isfinite(z.component(i))) return false;
  }
  return true;
}

/// Whether any component is NaN.
template <class T, class P>
PINNJET_HD bool isnan(const Jet<T, P>& z) {
  using std::isnan;
  for (int i = 0; i < P::size; ++i) {
    if (isnan(z.component(i))) return true;
  }
  return false;
}

}  // namespace pinnjet
