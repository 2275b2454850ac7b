// What one march across the span is given, and what it gives back. sweep.hpp does the marching.
#pragma once

#include <pinnjet/adaptive/evolution/data_scan.hpp>
#include <pinnjet/adaptive/stepping/recorder.hpp>

#include <optional>
#include <vector>

namespace pinnjet::detail::inline PINNJET_ISA::boxes {

/// What stays the same through a call.
struct Course {
  Evolution& evolution;
  const DataScan& scan;
  Workers& workers;
  double memory;
  WallFinder walls, inner;
};

struct SweepPlan {
  double tolerance;
  double loosest;  // that the clock may make it
  double end;      // when it should be over, on the workers' clock
  double fewest_slabs;
  std::vector<HpTile> tiles;
  const History* before;  // the last sweep's, which tells where the work lies; or null
  Numbers sizes;          // as for `Units`
  bool follows_troughs;
  /// The unknowns' θ, and then any nearby ones. Those get the same meshes and slabs, so that their
  /// differences from the first are smooth, and give its sensitivities.
  std::vector<Numbers> thetas;
};

/// The answer of a sweep, its error, and how it ended.
struct Swept {
  std::vector<History> histories{};  // for each θ
  Matrix probes{};
  Numbers shares{};  // of the probes
  Numbers sizes{}, naturals{};
  double local = 0;  // the slabs' own errors, as a root mean square over the span
  double lost = 0;   // of what a constraint should conserve, in units of the outputs that it binds
  std::vector<HpTile> first_tiles{};
  std::vector<int> floating{};
  const LocatedTerm* term = nullptr;  // with the largest error
  Bounds place{};
  double reach = 1;  // the share of the span that it has crossed
  bool is_whole = true;
  std::optional<double> stuck_at{};
  const LocatedTerm* not_finite = nullptr;
};

}  // namespace pinnjet::detail::inline PINNJET_ISA::boxes
