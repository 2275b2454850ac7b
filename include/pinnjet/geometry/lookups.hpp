// How a solver learns which tables a function consults, however that function wraps them.
#pragma once

#include <pinnjet/core/config.hpp>

#include <memory>
#include <vector>

namespace pinnjet::detail::geo {

struct TableNodes {
  std::vector<std::vector<double>> ticks;  // the values that each coordinate takes, in order
  bool is_grid = true;
  /// The coordinates of the nodes that a scan could miss, one after another, the most prominent
  /// first.
  std::vector<double> peaks;
};

struct Lookup {
  std::shared_ptr<const TableNodes> table;
  std::vector<double> x;  // in the table's own coordinates
};

/// While this points somewhere, each lookup on this thread is appended there.
inline thread_local std::vector<Lookup>* lookups = nullptr;

}  // namespace pinnjet::detail::geo
