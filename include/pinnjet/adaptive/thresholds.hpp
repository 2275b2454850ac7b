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
/// The same for short waves in the plane. Their error in phase adds up over the wavelengths, and
/// falls faster with the modes than with the cells.
inline constexpr int wave_modes = 16, wave_nodes = 18;

/// The second fit of the error estimate has so many fewer, since a symmetric function has only
/// every other mode.
inline constexpr int fewer_modes = 2;
/// Fresh points at which a term is checked. They take about as long as a first pass.
inline constexpr int volume_probes = 6000, surface_probes = 2000;
/// A mesh with fewer weights than this does not repay waking the threads.
inline constexpr int parallel_weights = 400;
/// A typical mode turns through so many radians over its cell.
inline constexpr double typical_radians = 6;

// The passes.

/// On the first pass's error indicators. It is cheap, and its answer mostly has the right shape.
inline constexpr double first_tolerance = 1e-3;
/// A relative change below this is lost in a double.
inline constexpr double last_digit = 2e-15;

/// Above this relative error an answer is not yet of the right shape, and its estimate does not
/// fall with the tolerance.
inline constexpr double far_off = 0.1;
/// Below this one, the last pass is a good first guess for the next.
inline constexpr double near_enough = 0.05;
/// A pass aims this far below the goal, so that one more is seldom needed. The goal itself is no
/// lower than this share of what the readings' noise leaves.
inline constexpr double margin = 0.3;
/// The mildest factor on the tolerance from one pass to the next. Passes that are closer would not
/// test each other's estimates.
inline constexpr double least_tightening = 0.1;
/// The factor while the answer is far off.
inline constexpr double blind_tightening = 1e-2;
/// The sharpest, by the dimension, so that a pass that overruns has a useful one before it. A
/// prior's weight must follow the cells, in smaller steps.
inline constexpr std::array most_tightening = {1e-4, 1e-4, 1e-3};
inline constexpr double most_tightening_with_priors = 0.05;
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

/// Kept free for the report, beside what its evaluations take.
inline constexpr double closing_seconds = 0.02;

// Refinement.

/// Legendre coefficients beyond this share of the modes are a residual's rough part.
inline constexpr double smooth_modes = 0.6;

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
/// One that gains less than this has not yet reached the scale of a feature.
inline constexpr double least_gain = 1.2;
/// Halvings at once towards a singularity, whose place is known only to a node's spacing.
inline constexpr int most_levels = 3;
/// Fits of one mesh, each with the outputs' sizes that the last one found.
inline constexpr int rescalings = 4;
/// Of an output's first scale, so that squares of its rows do not overflow.
inline constexpr double least_scale = 1e-110;
/// An output's scale is at least this share of the size at which it matters to the equations.
inline constexpr double least_natural_size = 1e-2;

// Galerkin's method.

/// Along each axis of an element. With two fewer it must still bend, for the error estimate.
inline constexpr int least_degree = 4;
/// Of the first elements if they are few, and if they are many.
inline constexpr std::array first_degrees = {10, 8, 5};
inline constexpr int first_degree_of_many = 5;
/// As many as a saved cell has room for.
inline constexpr std::array most_degrees = {15, 15, 11};
/// Beyond these, rounding spoils the modes of a cut element.
inline constexpr std::array most_cut_degrees = {15, 9, 7};
/// Degrees that are added at once, since the decay is only known so far ahead.
inline constexpr std::array most_raises = {4, 4, 2};
/// Below this degree the decay of the coefficients says little.
inline constexpr int telling_degree = 6;
/// Coefficients that fall by more than this over two degrees are those of a smooth function. Where
/// a corner may be, they must fall by the second factor.
inline constexpr double smooth_decay = 0.6, smooth_decay_at_corner = 0.35;
/// A correlation of neighbouring coefficients above this shows a singularity at one end.
inline constexpr double leaning = 0.6;
/// The share of a tile that is then cut off there, which is Babuška and Guo's best.
inline constexpr double grading = 0.17;
/// About what each such cut gains in the squared error, and the most that are made at once.
inline constexpr double level_gain = 6, most_gradings = 4;
/// An axis whose part of an element's error is less than the largest over this is left alone.
inline constexpr double hp_anisotropy = 30;
/// An element is thin beyond this ratio of its sides. Along an edge in space it is meant to be, up
/// to the second ratio.
inline constexpr double thin_element = 4, edge_element = 100;
/// At a corner, a side shorter than this share of the longest is not cut.
inline constexpr double short_side = 0.4;
/// A mesh aims this far below the goal.
inline constexpr double hp_margin = 0.35;
/// The elements' parts go as the error where it spreads from a corner, and otherwise as its square.
inline constexpr double hp_power = 1.5;
/// The elements that are left alone have at least this share of the error, since the indicators of
/// the others rest on their coarse neighbours.
inline constexpr std::array least_left = {2e-3, 2e-3, 5e-3};
/// The factor on the extrapolated distance between the solutions of two degrees, or of two sweeps.
inline constexpr double hp_safety = 1.5;
/// The penalty is this many times what makes the form coercive for constant coefficients.
inline constexpr double penalty_safety = 1.5;
/// A band of an output's values, of less than this share of their range, may fall between nodes.
inline constexpr double narrow_band = 0.01;
/// A pivot below this share of its diagonal entry, on the first mesh, is that of a singular matrix.
inline constexpr double singular_pivot = 2e-13;

// Gauss–Newton.

/// A steady fit gives up after so many factorisations.
inline constexpr int steady_factors = 20;
/// A slab gives up sooner, since a shorter one is easier.
inline constexpr int slab_factors = 8;
/// After a relative move below this, a new factor would be no better than the old.
inline constexpr double same_jacobian = 1e-5;
/// After one above this, the old factor is not tried.
inline constexpr double stale_factor = 0.1;
/// Between the two it gets so many iterations, beyond which a new one is cheaper.
inline constexpr int stale_iterations = 4;
/// A first step of conjugate gradients within this of full length needs no second.
inline constexpr double exact_factor = 0.02;
/// Conjugate gradients stop at this share of their first energy, since the next step starts from
/// the true residual.
inline constexpr double inner_reduction = 1e-3;
/// A step below this that has stopped shrinking is rounding.
inline constexpr double rounding_step = 1e-7;
/// The most lengths of a step that the line search tries.
inline constexpr int halvings = 12;

// The march.

/// A slab's length aims at this share of the tolerance, so that few are rejected.
inline constexpr double slab_margin = 0.2;
/// The largest factor on the length from one slab to the next.
inline constexpr double most_lengthening = 3.0;
/// The factor on the length of a slab whose fit does not converge.
inline constexpr double failure_shrink = 0.3;
/// After so many such failures, a slab is shorter than rounding.
inline constexpr int most_failures = 40;
/// A whole residual this many times the tolerance, with no rough part, is a false minimum or a
/// missed initial value.
inline constexpr double smooth_residual = 30;
/// At this relative distance the two fits no longer follow the same solution.
inline constexpr double parted = 0.1;
/// If the solution then grows by this, the growth may be the error's own.
inline constexpr double runaway = 1e3;

// The method of lines. Arrays are for one, two and three dimensions of space.

/// On the slabs' errors in the first sweep, which is there to have a whole answer soon.
inline constexpr double first_sweep = 2e-2;
/// The sharpest factor on the tolerance from one sweep to the next.
inline constexpr std::array sharpest_sweep = {1e-3, 1e-2, 0.1};
/// Until it is measured, a sweep's time is taken to grow as one over its tolerance to this power.
inline constexpr std::array sweep_exponents = {0.2, 0.5, 0.6};
/// The highest degree in space is this, and one more for each digit.
inline constexpr std::array degrees_at_one = {7.0, 3.0, 2.5};
/// The run ends after more sweeps than this without progress.
inline constexpr int idle_sweeps = 2;
/// Two sweeps at a greater relative distance may be unrelated.
inline constexpr double saturated = 0.3;
/// An error counts by its element's share of the domain to this power. The L2 norm has one half,
/// and a re-entrant corner pollutes the rest about as if it were a third.
inline constexpr double element_power = 0.4;
/// Elements are made coarser until they have this share of an equal part of the squared error.
inline constexpr double coarsened_share = 0.2;
/// The relative change of an unknown whose effect gives a sensitivity.
inline constexpr double sensitivity_step = 1e-5;

// Readings.

/// Random signs for the degrees of freedom, and draws for the outputs' noise. Each is a solve.
inline constexpr int freedom_probes = 8, noise_draws = 16;
/// Misfits below this may be the rounding of a table.
inline constexpr double slight_misfit = 1e-4;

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
