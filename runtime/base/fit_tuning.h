// The thresholds of fits, with their reasons. pinn-method(7) has the formulas.
#ifndef PINN_FIT_TUNING_H
#define PINN_FIT_TUNING_H

// ---- Statistics

// What each solver leaves wrong in a column of the Jacobian, as a share of the longest.
#define PINN_REGRESSION_PRECISION 1e-12
#define PINN_CELL_PRECISION 1e-7
#define PINN_FIELD_PRECISION 1e-4
#define PINN_NETWORK_PRECISION 1e-3

#define PINN_MAX_RELATIVE_ERROR 1e4 // With a larger standard error, a param is undetermined.
#define PINN_NULL_CONTRAST 10       // A null vector's entry is this many times its own error.
#define PINN_NEAR_BOUND 1e-3        // Of its size. A param that is further off is not on a bound.
#define PINN_PRESSED 100            // Times its distance. So far beyond the bound it would go.
#define PINN_TANGENT_STEP 1e-5      // Central differences are then good to 1e-10.
#define PINN_TANGENT_COUPLING 1e-4  // A param that follows a push on another by more is tied to it.
#define PINN_FREE_SHARE 1e-6 // Of noise. A larger part in the null space is a value that is free.
// A tangent's stiffness along the weights, and its relations' softness, where a param's stiffness
// is 1. Singular values below this are rounding.
#define PINN_TANGENT_DAMPING 1e-14
// A param that follows a push on others by less does so only through that stiffness and softness.
#define PINN_TANGENT_LEAK 1e-9
#define PINN_FIELD_STIFFENING 1e10 // In a field, a param's stiffness over a weight's.
#define PINN_HELD_STIFFENING 1e22  // Times the least damping, it is far stiffer than any relation.
#define PINN_NETWORK_PENALTY 1e5   // On one network, the relations' over the goal's.
// Of a column's square. A penalty is a difference of two, and any less of it is their error.
#define PINN_MIN_PENALTY 1e-8
// Along each variable of an unknown function, and in all. A penalty leaves higher ones little room.
enum { PINN_FUNCTION_TERMS = 32, PINN_MAX_FUNCTION_MODES = 64 };
enum { PINN_MAX_BAND_SIZE = 1 << 22 }; // Numbers. A larger fit has no bands.
enum { PINN_FIT_POINTS = 256 };        // For a fit over the domain.
enum { PINN_FIT_CHUNK = 1 << 20 };     // Entries of the Jacobian at a time, and at most
enum { PINN_FIT_CHUNK_ROWS = 8192 };   // this many rows, which then stay in cache.

// ---- Levenberg and Marquardt's method

#define PINN_MARQUARDT_DAMPING 1e-3  // The first, over the squares of the columns.
#define PINN_MARQUARDT_FLOOR 1e-24   // Singular values below its root are rounding.
#define PINN_JACOBIAN_ROUNDING 1e-14 // Of a column, from its kernel and the reflections.
#define PINN_MARQUARDT_CUT 10        // Of the damping, after a step that gains as predicted.
#define PINN_REGRESSION_NOISE 1e-10  // Of the sum, from rounding.
#define PINN_MAX_LOG_STEP 1.5        // A linear model says little of a larger change in a rate.
#define PINN_SECANT_MISS 0.1 // Of the curvature along a step. A model that misses by less is kept.
#define PINN_SECANT_GAIN                                                                           \
  0.01 // Of the sum. A step that moves the residuals more is too long to learn from.
// It stops at a predicted gain of this share. Its root is the step in standard errors, per row.
#define PINN_REGRESSION_GAIN 1e-20
#define PINN_SHOOTING_GAIN 1e-11
#define PINN_SEARCH_GAIN 1e-5 // Enough to tell one minimum from another.
enum { PINN_REGRESSION_STEPS = 2000, PINN_SHOOTING_STEPS = 60, PINN_SEARCH_STEPS = 40 };

// ---- The search

#define PINN_SEARCH_TOLERANCE 1e-3        // Of each solve, while shooting from a start,
#define PINN_SHOOTING_TIGHTENING 0.01     // and at the end this share of the user's.
#define PINN_MIN_SHOOTING_TOLERANCE 1e-11 // Rounding allows no less.
#define PINN_FORWARD_COST 1e8             // A forward solve may always cost so much.
#define PINN_SAME_GOAL 1e-4               // Goals that differ by a smaller share are one minimum.
#define PINN_NEAR_GOAL 1e-2 // A rough descent that ends so near has found the best again.
// So has any start that comes within a standard error of it, and this share, in each param.
#define PINN_BASIN_SHARE 0.1
#define PINN_SIGNIFICANT 4 // With a lower F, a fit explains little more than it would of noise.
// The residuals are suspect if neighbours correlate by so many standard deviations, or if they are
// this share of the data's own variation. Beyond the third they are plainly not noise.
#define PINN_SUSPECT_SERIAL 1.5
#define PINN_SUSPECT_SHARE 0.1
#define PINN_PLAIN_SERIAL 3
#define PINN_EXACT_SHARE 1e-12            // Data that are met so closely have no noise.
#define PINN_START_SPREADS 1, 2.5, 0.5, 5 // Of the logarithm of a further start, in turn.
#define PINN_SIGN_FLIPS 0.2               // The share of those that have the other sign.
// For each degree of doubt, the search ends once so many starts have found the best again and it
// has cost so many multiplications; or at so many first attempts, if that is above the last limit.
#define PINN_AGREEMENTS 2, 6, 12, 12
#define PINN_MIN_SEARCH_COSTS 1e7, 3e7, 1e9, 1e9
#define PINN_SEARCH_ATTEMPTS 0, 1, 1, 4
#define PINN_MAX_SEARCH_COST 2e9
#define PINN_SEARCH_COSTS 4 // One start may cost so many first attempts,
#define PINN_START_COST 2e8 // or this.
// A field is searched at this tolerance, with this budget for one solve, and so many of those.
#define PINN_SCOUT_TOLERANCE 5e-2
#define PINN_SCOUT_COST 2e9
#define PINN_SCOUT_COSTS 20
enum { PINN_MAX_FIT_STARTS = 1000 };
// A longer table is searched on a sample of about so many rows, and at least the last
// number from each experiment, for the params that are its own.
enum { PINN_LONG_TABLE = 20000, PINN_SAMPLE_ROWS = 4000, PINN_MIN_SAMPLE_ROWS = 32 };

// ---- Ridges and profiles

#define PINN_RIDGE_STEP 0.2     // Of a param, to a second point that tests each combination,
#define PINN_RIDGE_MATCH 1e-3   // which must then be the same to this share.
#define PINN_RUNAWAY_GROWTH 1e3 // A param that has grown so much may have started on its plateau.
#define PINN_PLATEAU_STEP 10    // A dip is wider than this factor.
#define PINN_PLATEAU_RIM 2      // The goal may rise by this factor before it falls.
#define PINN_PLATEAU_COST 2e10  // A walk takes no further step after about half a second.
enum { PINN_MAX_RIDGE_TESTS = 8, PINN_PLATEAU_STEPS = 8 };
enum { PINN_PROFILE_POINTS = 3 }; // Between the estimate and each end, if the profile is straight.
enum { PINN_MAX_PROFILE_SOLVES = 32 }; // On each side.
#define PINN_PROFILE_GROWTH 4          // Of the distance, in one step.
#define PINN_PROFILE_ERROR 1e-4        // Of Student's t, at an end.

#endif
