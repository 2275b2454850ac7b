// The checks on settings, for an optimiser, a layer or a weighting of your own. Each throws
// `InvalidArgument`, with the setting's name, its value and what is allowed. `fail` throws at once,
// and `text` joins its arguments as a message does.
#pragma once

#include <pinnjet/core/error.hpp>

namespace pinnjet::checks {

using detail::fail, detail::text, detail::is_finite, detail::require, detail::require_at_least,
    detail::require_finite, detail::require_non_negative, detail::require_positive;

inline void require_fraction(std::string_view name, double value) {
  require(value >= 0 && value < 1, name, " is ", value, "; it must be in [0, 1)");
}

inline void require_exact_gradient(bool exact, const char* optimizer) {
  require(exact, optimizer,
          " needs the loss's true gradient, which a detached or rescaled preconditioner does not "
          "give; use RowEquilibrated, or Adam");
}

}  // namespace pinnjet::checks
