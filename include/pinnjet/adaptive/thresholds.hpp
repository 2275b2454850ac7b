// The numbers that steer the passes, the refinement, the march and the estimate, each with its
// reason. Errors and residuals here are relative to the solution. A constant that concerns one
// class alone is named in that class.
#pragma once

#include <array>

namespace pinnjet::detail::threshold {

// The space. Arrays are for one, two and three dimensions.

/// Along each axis of a cell. A cell's factor costs their number to the power of three times the
/// dimension.
inline constexpr std::array modes = {16, 14, 10};
/// Gauss nodes along each axis: enough more than the modes that a residual cannot vanish on them
/// alone.
inline constexpr std::array nodes = {22, 16, 11};

// The passes.

/// Above this relative error an answer is not yet of the right shape, and its estimate does not
/// fall with the tolerance.
inline constexpr double far_off = 0.1;
/// Below this one, the last pass is a good first guess for the next.
inline constexpr double near_enough = 0.05;
/// A pass aims this far below the goal, so that one more is seldom needed. The goal itself is no
/// lower than this share of what the readings' noise leaves.
inline constexpr double margin = 0.3;
/// Of the tolerance from one pass to the next. Passes that are closer would not test each other's
/// estimates.
inline constexpr double least_tightening = 0.1;
/// The same while the answer is far off.
inline constexpr double blind_tightening = 1e-2;
/// An error or a residual must fall to this share for a pass to count as progress.
inline constexpr double gain = 0.7;
/// The run ends after more passes than this without progress.
inline constexpr int idle_passes = 5;
/// Below this an estimate that stands still is put down to rounding.
inline constexpr double rounding_error = 1e-9;
/// A residual whose rough part is less than this share is not the cells' fault: the terms
/// contradict each other.
inline constexpr double smooth_misfit = 1e-3;
/// An estimate is raised by the factor that the last one proved too low by, up to this.
inline constexpr double most_understatement = 30.0;
/// An estimate that proved too low by less than this counts as confirmed.
inline constexpr double confirming_understatement = 10;
/// An error this many times the tolerance on the residuals means that flux is being lost.
inline constexpr double leak_ratio = 50;
/// Until it is measured, a pass's time is taken to grow as one over its tolerance to this power.
inline constexpr std::array cost_exponents = {0.08, 0.16, 0.3};
/// Of the seconds, with the rest for what cannot be interrupted.
inline constexpr double usable_time = 0.99;
/// Of what is left, a pass plans to use this, since it is lost if it overruns.
inline constexpr double planned_time = 0.95;

// Refinement.

/// A residual counts by its cell's share of the domain to this power. The L2 norm has one half,
/// and a little less allows for pollution.
inline constexpr double importance_power = 0.45;
/// Cells are halved down to this share of the tolerance, so that few are left just above it.
inline constexpr double marking = 0.7;
/// But none whose indicator is below this share of the worst, which may be its cause.
inline constexpr double marking_of_worst = 0.01;
/// Near a singularity, a cell with less than this share of a neighbour's indicator only inherits
/// it.
inline constexpr double marking_of_neighbour = 0.25;
/// A cell is halved along each axis whose indicator is this share of its largest.
inline constexpr double anisotropy = 0.3;
/// A halving that lowers the indicator by less than this has met a singularity. A smooth solution
/// gains hundreds.
inline constexpr double singular_gain = 10;
/// An output's scale is at least this share of the size at which it matters to the equations.
inline constexpr double least_natural_size = 1e-2;

// Gauss–Newton.

/// A steady fit gives up after so many factorisations.
inline constexpr int steady_factors = 20;
/// A slab gives up sooner, since a shorter one is easier.
inline constexpr int slab_factors = 8;
/// After a relative move below this, a new factor would be no better than the old.
inline constexpr double same_jacobian = 1e-5;
/// After one above this, the old factor is not tried.
inline constexpr double stale_factor = 0.1;
/// Conjugate gradients stop at this share of their first energy, since the next step starts from
/// the true residual.
inline constexpr double inner_reduction = 1e-3;
/// A step below this that has stopped shrinking is rounding.
inline constexpr double rounding_step = 1e-7;
/// Of a step, in the line search.
inline constexpr int halvings = 12;

// The march.

/// A slab's length aims at this share of the tolerance, so that few are rejected.
inline constexpr double slab_margin = 0.2;
/// From one slab to the next.
inline constexpr double most_lengthening = 3.0;
/// Of a slab whose fit does not converge.
inline constexpr double failure_shrink = 0.3;
/// Of one slab, which by then is shorter than rounding.
inline constexpr int most_failures = 40;
/// A whole residual this many times the tolerance, with no rough part, is a false minimum or a
/// missed initial value.
inline constexpr double smooth_residual = 30;
/// At this relative distance the two fits no longer follow the same solution.
inline constexpr double parted = 0.1;
/// If the solution then grows by this, the growth may be the error's own.
inline constexpr double runaway = 1e3;

// The estimate.

/// The factor on the extrapolated distance between the two fits, and on what they fail to
/// conserve.
inline constexpr double safety = 3;
/// Two more modes are not trusted to shrink the error below this share.
inline constexpr double least_contraction = 0.01;
/// Nor is their gain taken as less than this, where the extrapolation would diverge.
inline constexpr double most_contraction = 0.8;
/// The error is at least this share of the equilibrated residual.
inline constexpr double of_misfit = 0.3;
/// An output or an unknown below this share of its natural size is zero but for rounding.
inline constexpr double zero_output = 1e-8;
/// An output is undetermined if it has this share of a change that no row resists.
inline constexpr double free_share = 1e-2;
/// An estimate above this and above the tolerance earns a warning.
inline constexpr double alarm = 1e-3;

}  // namespace pinnjet::detail::threshold
