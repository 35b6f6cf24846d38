// Every threshold of the solver for a field on cells, with its reason. It shares those of the
// verdict and of line searches with tuning.h. Costs are in multiplications.
#ifndef PINN_FIELD_TUNING_H
#define PINN_FIELD_TUNING_H

#include "base/tuning.h"

// ---- Aims and budgets

// Training aims for this share of the tolerance while that is cheap. The aim then rises with the
// square of the cost, up to the second share.
#define PINN_TIGHT_AIM 1e-3
#define PINN_LOOSE_AIM 0.05
#define PINN_LOOSEST_AIM 0.8  // Of all cells at once, where the last digit may take gigabytes.
#define PINN_CHEAP_FIELD 1e10 // About a quarter of a second.
#define PINN_FIELD_GOAL_LOOSENESS 10 // A goal feels only the square of an output's error.
#define PINN_TIGHT_PROMISE 100       // Under a tight tolerance, `solved` allows this many times it.
#define PINN_FIELD_BUDGET 1.2e12     // About half a minute on two cores.
#define PINN_COST_OF_CERTIFICATE 6   // In rounds, of which one more may come first.
#define PINN_MAX_FIELD_ENTRIES 6e7   // Of the cells' own matrices. The whole is then about 4 GB.
#define PINN_MAX_FACTOR_ENTRIES 3e8  // Likewise.
#define PINN_ENTRIES_OF_CELL 4000    // What a cell's points and seams count for.
#define PINN_MAX_FIELD_POINTS 2e7    // Their tables are then about as large.
#define PINN_COST_OF_COLUMN 20       // For each point of a pass,
#define PINN_COST_OF_UNIT 3          // and for each unit of a jet there.
#define PINN_COST_OF_LAYERS 3 // Their small products are so many times slower than a large one.
#define PINN_SHARED_PASS 1e6  // Repays waking the pool.

// ---- Points and weights

// Of a reference coordinate that has been through the user's units.
#define PINN_PLACE_ROUNDING 1e-13
#define PINN_MIN_OVERLAP 1e-6 // Two boxes that share less of the smaller only touch.
#define PINN_UNGUIDED_NODES 4 // More of them, along a coordinate that follows no cell.
// An integral that is only evaluated has so many more nodes in a part, and at least so many parts
// along a line, or half as many for each further coordinate.
#define PINN_EVALUATED_NODES 6
#define PINN_EVALUATED_PARTS 16
// The parts are halved, up to so often, while two rules differ by more of its magnitude.
#define PINN_EVALUATED_GAP 1e-4
#define PINN_MAX_EVALUATED_HALVINGS 6
#define PINN_MAX_EVALUATED_POINTS 1e6 // At a time.
#define PINN_FACE_RIDGE 1e-16         // Keeps the Gram matrix of a sliver of a face definite.
#define PINN_RATE_OF_TERM 0.5 // A derivative multiplies by this, times the terms over the width.
// The low moments of a residual weigh this much more. They alone act far from their cell.
#define PINN_MOMENT_WEIGHT 30
#define PINN_DEPENDENT_TEST 1e-6 // A test polynomial with less of itself left says nothing new.
#define PINN_RULING_SHARE 0.3    // Of an equation. Terms with so much carry a jump across a cell.
#define PINN_MIN_SEAM_SHARE 1e-4 // Below it, the cell's polynomials could not show the layer.
// An output is at least this share of the size to which the others drive it.
#define PINN_FIELD_DRIVEN_SHARE 0.3
#define PINN_MIN_FIELD_SIZE_SHARE 1e-9 // Of its first, to which an output's size may fall.
#define PINN_STALE_WEIGHTS 10     // Rows whose weights have moved so far apart are trained again,
#define PINN_MAX_FIELD_RESCALES 6 // up to so often.
#define PINN_SAME_WEIGHTS 1.5     // Weights that have moved less leave the factor fit for use.
#define PINN_GAIN_MARGIN 3       // A richer field may have so many times the gain of a coarser one.
#define PINN_MIN_PIVOT 2e-15     // Of a diagonal entry, which its rounding could cancel.
#define PINN_CLIPPED_RIDGE 3e-14 // The same, where it must stand well above that,
#define PINN_RIDGE_DEGREE 3 // from this degree on. A weak mode of the whole field has lower ones.

// ---- Newton's method

#define PINN_FORCING 0.03             // The error of a step, in its matrix's norm.
#define PINN_STALE_DIRECTIONS 4       // A new factor is cheaper than more of them on an old one.
#define PINN_MAX_DIRECTIONS 24        // Each finds one mode that the factor has lost to rounding.
#define PINN_KRYLOV_MIN_DAMPING 1e-13 // Less is lost in the rounding of the diagonal.
// A factor also preconditions a matrix with so many times its damping.
#define PINN_KRYLOV_DAMPING_RISE 10
#define PINN_SLIGHT_DAMPING 1e-2 // Beside the curvature along a step, it no longer changes that.
// An exact factor that costs more than so many directions gives way to an approximate one, unless
// a solve on that takes as long.
#define PINN_DIRECTIONS_OF_FACTOR 40
// All of those are kept, and so many take as much room as the factor.
#define PINN_MAX_APPROXIMATE_DIRECTIONS 150
// The share of an equation that a mode along a face may take, and still be coupled in that.
// With more, conjugate directions need over a dozen turns.
#define PINN_SMOOTH_SHARE 0.1
// Integrals that the factor takes in, at two solves each. Conjugate directions find any more.
#define PINN_MAX_BORDER 32
#define PINN_EXACT_MODEL 1e-9 // A step whose gain was predicted so well has left the matrix alone.
// Shrinking steps that may raise the merit, which a small weight makes a poor guide.
#define PINN_TRUSTED_STEPS 4
#define PINN_WARY_STEPS 3         // After those have failed.
#define PINN_MERIT_ROUNDING 1e-13 // Of a merit, which is a sum over all the points.
// Where the cells leave a large residual the steps converge only linearly. Once they gain this
// share of the merit, and each is this share of the last, finer cells are the better buy.
#define PINN_CREEP 1e-3
#define PINN_CREEP_RATIO 0.7
#define PINN_ROUGH_GAIN 0.1 // Of the largest indicator's square, below which a step is the last.
// Those that have not converged by then need other cells, or continuation.
#define PINN_MAX_FIELD_STEPS 30
#define PINN_MAX_WINDOW_STEPS 10  // A shorter window is cheaper than more.
#define PINN_ROUGH_STEP_SHARE 0.3 // Of the cells' threshold, at which a step is the last,
#define PINN_FINE_STEP_SHARE 0.1  // and the same for the answer.

// ---- Continuation

#define PINN_MAX_SEARCHES 4 // A solve that shortens more of its steps is too far from a solution.
// Multiplies the highest derivatives, and again each time that fails,
#define PINN_FIRST_VISCOSITY 30
#define PINN_MAX_VISCOSITY 1e4   // up to this.
#define PINN_VISCOSITY_RATIO 2.4 // Of one stage to the next, which then takes about three steps.
#define PINN_FROZEN_ERROR 1e-3   // The indicator at which the params of a fit are released.
#define PINN_VISCOUS_ERROR 1e-2  // An indicator that keeps a stage on its branch.
// A trial of the params with so many times the indicator of their release is refused.
#define PINN_LOST_DESCENT 30

// ---- Goals

// The objective's weight beside the relations' follows the cells' error. With less, the controls
// would be spent on that error.
#define PINN_SIGMA_OF_ERROR 3
#define PINN_MAX_SIGMA 1e-2  // With more, a goal is bought by breaking the relations.
#define PINN_MIN_SIGMA 1e-10 // With less, it is lost in their rounding.
// A fit's is lowered if the data bends the relations by more than this share of the misfit. The
// multipliers would then converge slowly, and the cells be refined toward each reading.
#define PINN_BENT_SHARE 0.01
#define PINN_MIN_FIT_SIGMA 10   // In tight aims. With less, the cells' residuals choose the answer.
#define PINN_FIT_SIGMA_RISE 1.5 // In each round, since coarse cells may have lowered it needlessly.
#define PINN_RICHER_FIT 10 // Divides it in a certificate, which then sees what a fit has bought.
#define PINN_FIRST_STIFFNESS 200      // Of an inequality, beside the objective.
#define PINN_EQUATION_STIFFNESS 10    // The least of an equation, likewise.
#define PINN_STIFFENING 4             // Of its weight, in each round of multipliers.
#define PINN_DRIFT_RATIO 0.8          // Of one round's change to the last.
#define PINN_MAX_MULTIPLIER_ROUNDS 12 // By then the inequalities are as stiff as rounding allows.
#define PINN_SADDLE_ESCAPE 0.3        // Of the sizes.
#define PINN_MAX_FIELD_GROWTH 1e8 // Of the sizes, in one round. The goal then has no best value.

// ---- A few params that decide the field

#define PINN_MAX_TRUST_PARAMS 12   // Each costs a solve in each step.
#define PINN_TRUST_DIFFERENCE 1e-3 // Of a size. A solve's own error is then far below the change.
#define PINN_FIRST_TRUST 0.5       // The radius, in sizes.
#define PINN_TRUST_GROWTH 3        // Of a step, to the next radius.

// ---- Families

#define PINN_FAMILY_DAMPING                                                                        \
  0.1 // The proximal step's mu. One cell's relations are a little stiffer.
// Rough multipliers of that step. A locked corner or layer leaves several times more on one cell.
#define PINN_ROUGH_ADJOINT 2e-3
// The residual of a whole step. Its square is far below the least sigma, so the goal decides.
#define PINN_FAMILY_ERROR 2e-4
#define PINN_FAMILY_STEPS 3     // Each leaves about a tenth of what is no solution.
#define PINN_FAMILY_FILTER 1e-6 // A mu that such a residual passes, and no other.
#define PINN_FAMILY_SHARE 0.03  // Of a change. A step that keeps more of it follows a family.
// Of an output's size, below which that then never falls. It may be a constant that is yet to move.
#define PINN_FAMILY_SIZE 0.1

// A flux may be so many times the typical one, which leaves mildly varying coefficients alone.
#define PINN_CONTRAST 3

// A highest derivative with less of its equation makes a layer that more terms would not show.
#define PINN_THIN_LAYER 0.1
#define PINN_LAYER_RATIO 0.25     // Of the cells that are graded toward one,
#define PINN_THINNEST_LAYER 1e-10 // down to this width.

// ---- The symbol

// A coefficient with a zero or a pole at a cell's side varies by more over its nodes.
#define PINN_REGULAR_RATIO 4
// Conditions with less of the boundary in a cell leave some of it bare. The rest allows for rules
// that are cut differently.
#define PINN_COVERED_SHARE 0.75
// The error of a coefficient in the determinant, over the sizes of its terms.
#define PINN_SYMBOL_ROUNDING 1e-13
// Each output doubles a determinant's cost, so larger ones are left to the probes.
#define PINN_MAX_SYMBOL_SIZE 9
// A mode that is too fine for its cell may grow by so many factors of e, which leave a seed that
// the cell has dropped within the promise.
#define PINN_HIDDEN_FOLDS 3
#define PINN_BAND_OCTAVES 12 // Above what a cell resolves, in which such waves are sought.
#define PINN_WALL_ERROR 0.1  // Of the coefficients in a cell, as those of a layer at its side.

// ---- Landmarks

#define PINN_FEATURE_DEPTH 4        // The argument of exp or tanh changes by this across a feature,
#define PINN_FEATURE_REACH 30       // of which nothing is left where it is beyond this.
#define PINN_SEEN_SHARE 0.15        // Of a cell. The nodes see a feature that reaches so far.
#define PINN_SEARCH_PRECISION 1e-14 // A denominator that still falls there is a true pole.
// A feature that takes more is a curve, which boxes cannot follow.
#define PINN_MAX_SURVEY_CELLS 3000
#define PINN_CORNER_COSINE 0.98 // Faces that are more nearly parallel make no corner.
#define PINN_CORNER_POWER 0.75 // Of the distance from a corner, by which a cell's indicator counts.
#define PINN_CORNER_RELIEF 0.25 // Of that in turn, by which its relations weigh.
// Likewise its loss, in the ratio of two fields' residuals. With 2, as in an indicator, the error
// from a re-entrant corner is understated, and with 1.5 that from a jump in the data is overstated.
#define PINN_CORNER_LOSS_POWER 1.75
#define PINN_CORNER_RADIUS 0.05 // Nearer to one, an error counts in proportion to the distance.

// ---- Cells, by the number of inputs where there are four

#define PINN_FIRST_TERMS 10, 8, 6, 5        // One cell then settles a smooth problem.
#define PINN_MAX_FIELD_TERMS 16, 14, 14, 10 // Beyond these, halving buys a digit for less.
#define PINN_MIN_TERMS 4                    // A decay is read from four weights.
#define PINN_RICHER_TERMS 2                 // Symmetry may make one more useless.
#define PINN_MIN_SHAPE_WIDTH 1e-10          // The shape's own rounding is 1e-13.
#define PINN_FIELD_NOISE 300                // Rounding errors in a residual.
#define PINN_TAIL_SHARE 0.3                 // The error, of the highest weights that are kept.
// A residual so far above a cell's highest weights is caused elsewhere.
#define PINN_RESIDUAL_OF_TAIL 30
#define PINN_FIELD_MARK_SHARE 0.1 // Of the largest indicator, above which a cell is refined.
#define PINN_DIRECTION_SHARE 0.2  // Of its largest tail, above which an input is.
#define PINN_SMOOTH_DECAY 0.15 // Over two degrees. Where weights fall faster, terms beat halving.
#define PINN_ROUGH_DECAY 0.4   // Where they fall slower, the cell holds a singularity,
#define PINN_GRADED_LEAN 0.3   // at an end if their signs agree so well.
// A clipped cell whose indicator more terms did not cut to this share is halved.
#define PINN_RAISED_RATIO 0.3
#define PINN_GRADED_LEVELS 3 // Halvings toward a singularity in one round.
// A narrower cell at a corner is halved toward it as often as its indicator asks, up to so many
// times, and keeps so many terms beyond the least. More would buy little at a singularity.
#define PINN_CORNER_WIDTH 0.3
#define PINN_CORNER_LEVELS 5
#define PINN_CORNER_TERMS 4
#define PINN_KINK_WIDTH 0.03   // Cells at a control's kink are about so wide when it is first seen.
#define PINN_BALANCED_RATIO 3  // Of neighbours' widths under controls. It allows one halving.
#define PINN_DROPPED_SHARE 0.1 // Of the threshold, below which four terms become two.
#define PINN_IDLE_SHARE 0.03   // The same for the indicator of a clipped cell in a window.
#define PINN_JOINED_SHARE 0.15 // The same for the tail of two cells that become one.

// ---- The certificate

// An indicator, over the error that it leaves once there are more terms.
#define PINN_FIRST_STRICTNESS 10
// A failed certificate is dear, so the next aims below its target,
#define PINN_TIGHTENING_MARGIN 0.3
// but no lower than this share, since the first may be a poor guide.
#define PINN_DEEPEST_TIGHTENING 1e-3
// Indicators that explain less of the error cannot lead to better cells.
#define PINN_BLIND_SHARE 1e-6
#define PINN_MAX_FIELD_ROUNDS 80 // Enough to grade down to rounding.
#define PINN_HEADWAY 3           // An indicator must fall so many times,
#define PINN_COST_OF_HEADWAY 8   // while the cost rises so many.
// A loss with its low moments weighted, over the plain one. The most is 900.
#define PINN_CONFLICT 200
// A weak mode that the cells lock looks the same, until so many rounds have resolved it.
#define PINN_CONFLICT_ROUNDS 3
#define PINN_STUCK_RATIO 0.8    // Of a residual, which further terms have left alone.
#define PINN_CONTRADICTION 1e-2 // Of the promise. A smaller one is not what keeps a run unsolved.
// The error, of the change that more terms made. It is at least this,
#define PINN_MIN_ERROR_RATIO 0.1
#define PINN_MAX_ERROR_RATIO 3   // and at most this. What does not fall is counted apart.
#define PINN_CONSTANT_ERRORS 3   // An unknown that varies by no more of its errors is constant,
#define PINN_CONSTANT_SHARE 0.01 // and is measured against this share of its size.
// Of its size. Residuals that leave more show a contradiction, and do not make it constant.
#define PINN_CONSTANT_NOISE 1e-10
#define PINN_SEEN_FOLDS 10 // Of e. The richer field still shows a mode that grows by so many.
#define PINN_FLOATING_ENERGY 1e-22 // Of a constant the size of its output. Less is rounding.
#define PINN_PROBE_FORCING 0.2     // Inverse iteration needs only the direction.
#define PINN_SEARCH_FORCING 0.01   // Unless the factor may hide the mode that it seeks.
// The gain of a well-posed problem settles as terms are added. That of an open one grows.
#define PINN_LARGE_GAIN 1e3     // A refusal names a larger one as its cause.
#define PINN_GAIN_GROWTH 1.8    // From one set of terms to the next,
#define PINN_OPEN_GROWTH 10     // and from the first to the last.
#define PINN_DAMPED_GAIN 1e4    // The factor no longer resolves a mode with more.
#define PINN_SURE_GAIN 1e7      // A larger one may be far too low, for rounding.
#define PINN_ROUNDING_GAIN 1e11 // Rounding errors alone would then break the promise.
#define PINN_PROBE_TERMS 4      // More terms in each probe,
#define PINN_MAX_PROBE_TERMS 8  // up to so many.
#define PINN_CHEAP_PROBE 1000 // A field with fewer weights is probed though its gain seems settled.

// ---- Windows

#define PINN_FIRST_FIELD_WINDOW 0.125 // Of the range. One that fails is cheap to shorten.
#define PINN_MARCH_STRICTNESS 10      // As PINN_FIRST_STRICTNESS.
#define PINN_WINDOW_MARK 0.7          // Of the threshold. Such a cell would fail the next window.
#define PINN_WINDOW_MARGIN 0.3        // Of the threshold, at which a window's length aims.
#define PINN_SHORTEST_WINDOW 0.05  // Of the last. An extrapolation of the error holds no further,
#define PINN_LONGEST_WINDOW 3      // nor beyond this.
#define PINN_FOLLOWER_SHARE 0.01   // Of a pressure's highest weights in time, that counts.
#define PINN_LOCAL_SHARE 0.015     // Of a layer's residual, that the limit on local errors sees.
#define PINN_FAILED_WINDOW 0.25    // Of one on which Newton's method did not converge.
#define PINN_WINDOW_GROWTH 10      // Of the weakest mode, over half a window.
#define PINN_GROWTH_GAIN 3         // A mode with less gain is one that the window resolves.
#define PINN_WINDOW_FOLDS 3        // Of e, by which a small value may grow in a window.
#define PINN_MAX_WINDOW_TRIALS 60  // Enough to grade down to rounding.
#define PINN_FIRST_FIELD_DEPTH 0.1 // A size follows its output down to this share of its largest,
#define PINN_DEEPEST 1e-200        // or to this once a small value has been seen to grow again.
#define PINN_LOST_SIZE 10          // In thresholds. A smaller value is known to no digit.
#define PINN_PACE_WINDOWS 4        // The memory of the running means.
#define PINN_FORESEEN_WINDOWS 30   // Short first windows say little of how many will follow.
#define PINN_CRAWL_GROWTH 1.2      // Windows that lengthen by less keep their pace,
#define PINN_MAX_CRAWLS 25         // and so many at one that is too slow are a dead end.
#define PINN_STEEP_WIDTH 1e-3 // Of the range. A dead end with narrower cells is blamed on a shock.
#define PINN_HOPELESS_DRIFT 0.1   // Two chains so far apart say nothing more.
#define PINN_MAX_MARCHES 4        // Each is tightened by what the last missed, so more do not help.
#define PINN_COST_OF_MARCH 2      // A tighter one, in those before it.
#define PINN_MARCH_LOOSENESS 3    // Of the aim, within which that is not worth it.
#define PINN_DEAR_MARCH 1e11      // Beyond this cost, that error rises with its square.
#define PINN_DEEPEST_REMARCH 1e-4 // Of the last threshold.
#define PINN_MIN_THRESHOLD 1e-13  // Below it, an indicator is rounding.

#endif
