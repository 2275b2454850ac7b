// Unknown coefficients of an inverse problem.
#pragma once

#include <pinnjet/ad/scalar.hpp>
#include <pinnjet/core/error.hpp>

#include <cmath>
#include <optional>
#include <string>

namespace pinnjet {

/// A number that is trained along with the network. Terms that use the same name share it.
struct Unknown {
  std::string name{};
  double value = 0;               ///< the first guess, strictly within the bounds
  std::optional<double> lower{};  ///< it never goes below this
  std::optional<double> upper{};  ///< nor above this
  double scale = 1;               ///< its expected size, if it has no bound

  bool operator==(const Unknown&) const = default;
};

namespace detail {

/// The optimiser moves a free number θ. The unknown is scale·θ, a bound ± exp θ, or between two
/// bounds a sigmoid of θ: so bounds hold under every optimiser.
struct UnknownMap {
  enum Kind { free, one_sided, two_sided };
  Kind kind = free;
  double origin = 0;
  double extent = 1;
  Index offset = 0;  // of θ in the flat vector

  UnknownMap() = default;
  UnknownMap(const Unknown& u, Index position) : extent(u.scale), offset(position) {
    if (u.lower && u.upper) {
      kind = two_sided, origin = *u.lower, extent = *u.upper - *u.lower;
    } else if (u.lower || u.upper) {
      kind = one_sided, origin = u.lower ? *u.lower : *u.upper, extent = u.lower ? 1 : -1;
    }
  }

  /// The unknown, and its derivative in θ.
  template <class T>
  PINNJET_HD Pair<T> operator()(T theta) const {
    using std::exp;
    T shape = theta;
    T slope = 1;
    if (kind == one_sided) shape = slope = exp(theta);
    if (kind == two_sided) {
      shape = 1 / (1 + exp(-theta));
      slope = shape * (1 - shape);
    }
    return {T(origin) + T(extent) * shape, T(extent) * slope};
  }

  double theta_of(double value) const {
    const double shape = (value - origin) / extent;
    if (kind == free) return shape;
    return std::log(kind == one_sided ? shape : shape / (1 - shape));
  }
};

PINNJET_ONCE void validate_unknown(const Unknown& u) {
  require(!u.name.empty(), "an Unknown needs a name");
  const std::string who = "unknown '" + u.name + "'";
  require_finite(who + ": value", u.value);
  require_positive(who + ": scale", u.scale);
  if (u.lower) require_finite(who + ": lower", *u.lower);
  if (u.upper) require_finite(who + ": upper", *u.upper);
  require(!u.lower || u.value > *u.lower, who, " is ", u.value,
          "; it must be above its lower bound, ", u.lower.value_or(0));
  require(!u.upper || u.value < *u.upper, who, " is ", u.value,
          "; it must be below its upper bound, ", u.upper.value_or(0));
}

}  // namespace detail
}  // namespace pinnjet
