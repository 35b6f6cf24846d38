// Every threshold of the solver, with its reason: first on cells, and then on fields. Quantities
// are scaled, so that outputs, relations and the goal all vary by about 1. pinn-method(7) has the
// formulas.
#ifndef PINN_TUNING_H
#define PINN_TUNING_H

// ---- The verdict

#define PINN_PROMISE 1e-3       // The error of `solved`, at the default tolerance.
#define PINN_LOOSE_PROMISE 10   // Under a looser tolerance, it is this many times that, if more.
#define PINN_LOCAL_LOOSENESS 10 // No cell's largest error is worse than this times the promise.
#define PINN_JUMP_WIDTH 1e-9    // A narrower cell lies right beside a jump, and counts in the mean.

// A goal feels only the square of an error, so under one training aims at these times the
// tolerance.
#define PINN_GOAL_LOOSENESS 30     // For a state or a param.
#define PINN_CONTROL_LOOSENESS 300 // For a control, whose jumps cost much.
// But at no more than this share of the promise, since the error is only an estimate.
#define PINN_GOAL_PROMISE_SHARE 0.75
#define PINN_CONTROL_AIM 1e-3    // Of the promise: the most that controls take for their tolerance.
#define PINN_CHATTER_REACH 0.05  // From a jump, to which others may pile up.
#define PINN_JUNCTION_WIDTH 1e-2 // In a narrower cell it may jump, and counts in the mean.

// What varies by less than this share of its nominal size counts as 0, and of its level as
// constant.
#define PINN_ZERO_SHARE 1e-6
#define PINN_LEVEL_SHARE 1e-9
// The same under a goal, where the barrier moves it by about so much.
#define PINN_GOAL_ZERO_SHARE 1e-3
#define PINN_GOAL_LEVEL_SHARE 1e-5

#define PINN_NOISE_MARGIN 100  // One random probe of rounding may be this far too small.
#define PINN_OPEN_PROBE 100    // A null vector's share of a random step is seldom below 1 / this.
#define PINN_OPEN_SIZE 1e-2    // A probe that moves an unknown this far has found it open.
#define PINN_IDLE_GAIN 1e3     // Of an output, on its limit. One that decides it has a gain near 1.
#define PINN_KERNEL_ERROR 1e-4 // Of an integral at each point: a tenth of the promise.
#define PINN_FLAT_CURVATURE 1e-3  // Directions of less curvature are searched for descent.
#define PINN_MIN_DESCENT_MOVE 0.1 // By moves each way, halved down to this.

// Between two roots, equations miss by this many times more than with any neighbour's root. Through
// a double root they miss by less.
#define PINN_ROOT_JUMP_MARGIN 2
#define PINN_ROOT_JUMP_SHARE 0.382 // Of the way from one to the other. A third may lie half way.
// Where roots meet, an equation's slope is sought down to this share of its change between two
// nodes.
#define PINN_FOLD_SLOPE 1e-6
enum { PINN_FOLD_STEPS = 12 };
#define PINN_FOLD_ROUNDING 1e-13 // Of its terms. A smaller residual there says nothing.
#define PINN_FOLD_AGREEMENT                                                                        \
  1e-2 // A residual that richer cells change by less is the equation's own.

// Singular points are sought from so many places, in systems whose minors are few enough.
enum { PINN_SINGULAR_SAMPLES = 64, PINN_MAX_SINGULAR_OUTPUTS = 8 };
#define PINN_SINGULAR_ZOOM_FALL 0.9 // A measure that keeps more of itself has stopped falling.
// Modes are read this near to one, where rounding leaves a place four digits; or to an infinite
// end, well short of where that is read; and again at so many times the distance.
#define PINN_SINGULAR_NEAR 1e-12
#define PINN_SINGULAR_FAR 1e-8
#define PINN_SINGULAR_STEP 100
#define PINN_SINGULAR_FALL 0.02      // Over that step. A simple zero falls to 0.01.
#define PINN_INDICIAL_ROUNDING 1e-14 // Of the terms of a coefficient.
#define PINN_EXPONENT_MARGIN 1e-2  // Of an exponent's size, or of 1: what freezing may move it by.
#define PINN_EXPONENTIAL_POWER 1e3 // A mode with a higher exponent is taken for an exponential.

// Another solution may be as far off as so many times the richer one is, and so much of the size.
#define PINN_TANGENCY_MARGIN 10
#define PINN_TANGENCY_ROUNDING 1e-12
#define PINN_TRANSVERSAL_SLOPE 0.5 // Of that further off. A crossing that is slower may be tangent.
#define PINN_MIN_REST 1e-4         // Of the domain. A tangent function is as near for less long.
#define PINN_REST_SPACING 0.03     // Between the places of a rest that are tried.

// The differences from such solutions are followed from so near a tangency, on steps that grow so.
#define PINN_FIRST_VARIATION 1e-14
#define PINN_VARIATION_RATIO 1.25
// Where they seem to part, the steps are refined twice, and the last must keep this share of the
// gain. One that is the steps' own error falls at least as their root.
enum { PINN_VARIATION_LEVELS = 3, PINN_VARIATION_REFINEMENT = 4 };
#define PINN_FINE_GAIN 0.7
#define PINN_OVERSHOOT 0.01            // Of a difference, by which one step may take it past 0.
enum { PINN_MAX_VARIATION_STEPS = 4 }; // Of Newton's method, on each.
#define PINN_MAX_FORK_POWER 12         // Of time. Faster growth is exponential.
#define PINN_FORK_REACH 1e4            // The large start, over the small.
// Under a power p of the distance, the small one's gain leads by at least that to the power p.
#define PINN_FORK_LEAD 1.5
#define PINN_ROOT_SHARE 0.65 // Of that power. With less, something else has pushed it off.

// The richer problem has more nodes, a lower barrier and narrower switches, so that most of each
// error shows in the difference.
enum { PINN_RICH_NODES = 2 };
#define PINN_RICH_BARRIER 0.2
#define PINN_RICH_FIRST_BARRIER 1e-8 // Its nodes break an inequality only by the tolerance.
#define PINN_RICH_WIDTH 0.5
// The longest step at which it stops, whatever the tolerance. Under a discount or some damping, a
// short step may be far from the minimum.
#define PINN_MAX_RICH_STEP 1e-5

// ---- Cells

// High degrees pay on smooth functions. A factor costs the cube of a cell's unknowns, and junctions
// want many small cells.
enum { PINN_NODES = 12, PINN_MANY_OUTPUTS = 6, PINN_MANY_OUTPUTS_NODES = 8 };
enum { PINN_WINDOW_NODES = 10 }; // The least. Each window has costs that do not depend on them.
#define PINN_GOAL_NODES 7
// On a singular arc, a control's two highest degrees would have only the quadrature's error for
// their curvature, and would chatter.
#define PINN_AFFINE_DEFICIT 2
// Most steps are taken on the first cells. A bang-bang control needs more to show its switches. Far
// more are for switches that the unknowns move, and for functions that no goal or only data
// decides.
enum { PINN_FIRST_CELLS = 4, PINN_FIRST_BANG_CELLS = 5, PINN_FIRST_FINE_CELLS = 10 };
enum { PINN_NODES_PER_PARAM = 4 }; // Coarser cells could not tell the params apart.
#define PINN_GUESS_ERROR 3e-2      // First cells are halved until they follow a guess so closely,
enum { PINN_GUESS_HALVINGS = 4 };  // or this often, since it may jump.
#define PINN_MAX_WEIGHTS 3e7 // Of a march. A solve of all cells at once takes a hundredth as many.
#define PINN_GRADING 4       // The ratio of neighbours' widths, toward a layer or a singularity.
#define PINN_MAX_PARTS 4     // Into which a cell is split at once.
#define PINN_MARK_SHARE 1e-3 // Errors this far below the worst may be only its pollution.
#define PINN_TIGHT_MARK_SHARE 0.1 // The same under a goal, or where all are below the threshold.

// ---- Edges and junctions

// Only beside an inequality with less room does a control have edges.
#define PINN_NEARLY_ACTIVE 0.01
#define PINN_MIN_JUMP 0.1         // Of a control's size. Less may be the ringing of another's jump,
#define PINN_MIN_BOUND_JUMP 0.002 // unless it starts or ends on a bound,
#define PINN_ON_BOUND 0.05        // to within this share of itself.
#define PINN_JUMP_CONTRAST 5      // A jump at a break is this many times the tails beside it.
#define PINN_STEP_TAIL 0.05       // Of a polynomial's range. A step's tail is more,
#define PINN_STEP_RISE 0.3        // and so is the difference of its levels.
#define PINN_PULSE_FOOT 0.2       // Both ends of a pulse are this near its level.
#define PINN_STEP_MARGIN 0.01     // Of its cell. A step is placed no nearer to an end.
#define PINN_MIN_CORNER 1e-3      // Of a control's size, over the stencil.
#define PINN_CORNER_CONTRAST 1.5  // By which a corner exceeds what the sides' curvatures explain,
#define PINN_CORNER_BEND 0.3 // of which the larger counts for this, since one side may be a bound.
#define PINN_JUMP_OVER_CORNER 20 // A steep ramp is likelier than a jump, which needs more contrast.

// As shares of the edge's cell: how near a break moves to it, and how near two controls' are one.
#define PINN_JUMP_REACH 0.25
#define PINN_CORNER_REACH 0.1
#define PINN_SAME_JUMP 0.1
#define PINN_SAME_CORNER 0.01
#define PINN_AT_BREAK 0.003 // A corner this near a break is on it.

#define PINN_JUNCTION_ROOM 0.1   // In one solve, a cell keeps this share of its width,
#define PINN_SQUEEZED 0.12       // and below this it has held a junction back.
#define PINN_VANISHED_WIDTH 1e-5 // A squeezed arc that is shorter goes.
// The weight of that inequality. Its barrier keeps an untied junction from following the cells'
// error.
#define PINN_JUNCTION_STIFFNESS 1000
// Its damping over the weights'. A junction and the control beside it can stand in for each other,
// which bends the Hessian down, and damping that holds the junction leaves the rest to converge.
#define PINN_JUNCTION_METRIC 30
#define PINN_DIFFERENCE_STEP 1e-4 // Of a cell, along the place. The error is its square.
#define PINN_ARC_GAP 30 // Times the slack of an active node. With less, a node does not end an arc.
#define PINN_ARC_SLACK 100 // Times an arc's least slack. With more, a state has not yet reached it.
#define PINN_UNSEEN_ERROR 1e3 // Times the indicators, in the certificate, shows an arc they missed.

// ---- Indicators

// The indicators aim at a third of what the verdict allows under a goal.
#define PINN_CONTROL_TAIL_LOOSENESS (PINN_CONTROL_LOOSENESS / 3.0)
#define PINN_GOAL_TAIL_LOOSENESS (PINN_GOAL_LOOSENESS / 3.0)
// Times the gain at a contact. The root of that is the error, which the promise must cover.
#define PINN_CONTACT_WEIGHT 10
#define PINN_TAIL_DECAY 0.3 // The last weight but one stands for the last, which symmetry may zero.
#define PINN_SLOW_DECAY 0.25   // Over two degrees. Slower than this, a singularity is near.
#define PINN_DEFECT_SHARE 0.05 // A residual at one point lasts for about this share of its cell.
#define PINN_END_GAP 1e-9      // A cell's ends are sampled this far inside, clear of a jump there.
#define PINN_SLOPE_GAP 1e-6    // And again here, for their slope.
#define PINN_END_GROWTH 100 // Between those, of a function with a zero within ten times the first.
#define PINN_AT_END 1e-3    // An error within this share of an end lies against it,
#define PINN_END_ERROR 1e-2 // if it is this large. A polynomial's residual always peaks there.
#define PINN_SURVEY_DENSITY 512  // Samples over the domain, for the zeros of smooth functions.
#define PINN_FLAT 1e-14          // A relative change below this is rounding, and no extremum.
#define PINN_FEATURE_CHANGE 0.01 // A centre is found once its function changes less than this.
#define PINN_ECHO_SHARE 0.125  // Of a cell. A narrower one that it reads may lie between its nodes.
#define PINN_MAX_E_FOLDS 4     // The growth that one cell follows to the tolerance.
enum { PINN_SPARE_NODES = 6 }; // A window follows as well one e-fold for each node beyond these.
#define PINN_GROWTH_WIDTH (1.0 / 128) // Coupling may tame a mode, so cells need be no narrower.
#define PINN_GROWTH_ERROR 1e-3
#define PINN_GAP_ERROR 1e-3 // What a stretch with no equation counts for.

// ---- Scaling

#define PINN_MEAN_SHARE 0.1      // Of a row's mean change on its cell, added to that at each point.
#define PINN_MAX_VALUE_SHARE 1e3 // A residual raises its own scale by at most this factor.
#define PINN_CONDITION_WEIGHT 100 // Linear conditions can be met exactly, so holding them is free.
// More barrier would push params along a valley that the data leaves flat.
#define PINN_FIT_BOUND_WEIGHT 1e-4
#define PINN_NOMINAL_SHARE 1e-2 // An unknown's size is at least this share of its nominal one.
#define PINN_DRIVEN_SHARE 0.3   // On each cell, it is at least this share of its drive.
#define PINN_STALE_SCALE 30     // A scale that is off by this factor is measured again.
// Over its size, an unknown has at least this share of its linear effect.
#define PINN_LINEAR_SHARE 0.25
#define PINN_UNMOVED 1e-10       // Of its size. An unknown that varies less has not been moved.
#define PINN_NEGLIGIBLE 1e-13    // A relative change below this may be rounding.
#define PINN_DISCOUNT_ONSET 1e-3 // A cell's share of the goal below which its barrier follows it.
#define PINN_MIN_DISCOUNT 1e-20
#define PINN_MIN_LENGTH_RATIO 0.3 // To which one step may shrink the domain.

// ---- Windows

// An output is as good as 0 until it reaches this share of its drive, or of what a longer window
// showed: t^1.5 never resolves.
#define PINN_UNBORN_SHARE 1e-6
#define PINN_MIN_SIZE_SHARE 1e-9
#define PINN_MAX_DECAY 1000   // E-folds of decay, for each of elapsed time, that are followed.
#define PINN_MIN_SIZE 1e-140  // Its square does not underflow.
#define PINN_TAYLOR_RATIO 0.3 // Of the second term to the first, over half a window.
#define PINN_MAX_WINDOW_GROWTH 6
#define PINN_WARY_WINDOW_GROWTH 1.5 // After one that Newton's method failed on.
#define PINN_MIN_WINDOW_SHRINK 0.125
// Of the lengths that two windows in a row should have had. The next goes on by their ratio, within
// these. Too long a window is lost, so growth that has not lasted counts only by its root.
#define PINN_MIN_WINDOW_TREND 0.3
#define PINN_MAX_WINDOW_TREND 4
#define PINN_LAYER_NODES 3                 // For each e-fold of the fastest mode, in a first cell.
enum { PINN_MAX_WINDOW_FACTORS = 3 };      // A shorter window is cheaper than more.
enum { PINN_MAX_RICH_WINDOW_FACTORS = 6 }; // The certificate cannot shorten one.
enum { PINN_MAX_THIN_WINDOWS = 20 };       // In a row, at the least width.
// A march crawls if so many windows advance it by less than this.
enum { PINN_CRAWL_WINDOWS = 1000 };
#define PINN_CRAWL_LENGTH 1e-3

// Square windows. With the certificate's two more nodes they fill a kernel's vectors.
enum { PINN_SQUARE_NODES = 14 };
enum { PINN_MAX_SQUARE_FACTORS = 5 }; // They cost less than those of least squares.
enum { PINN_STEPS_PER_FACTOR = 6 };   // That cost about as much as a new one.
#define PINN_FAR_CONTRACTION 0.2   // Of steps on one factor. Beyond it they converge only linearly.
enum { PINN_SQUARE_FAILURES = 6 }; // On one window, after which least squares has its turn.
#define PINN_UNSOLVED_ERROR 1e-2   // What a failure counts for, in shortening the window.
#define PINN_MAX_BLUR 1e-5         // A longer step is not put down to rounding,
#define PINN_BLUR_MARGIN 10        // nor one that is so many times a probe of it.
#define PINN_MAX_RESIDUAL_RATIO 1e4 // To the step. A derivative's is 200 times its value's.
// Where rounding of the outputs' sizes moves them by less, none is open. It is 1e-5 of what least
// squares would call so.
#define PINN_REGULAR_SIZE 1e-7

// ---- The integrals of `eval` and `expect`

// Of the integral. Gauss's rule is exact to twice the degree, so the error is far less.
#define PINN_QUADRATURE_ERROR 1e-8
#define PINN_FAR_QUADRATURE_ERROR 1e-4 // For the last panel toward an infinite end.
#define PINN_MIN_PANEL 0x1p-40         // Rounding moves the nodes of a narrower one.
// A mark with a zero in a panel is so many times less at some node than at another.
#define PINN_MARK_RATIO 10
#define PINN_MARK_FLOOR 3 // Added to an exponent's size. The nodes see a pulse of 10 times as much.
#define PINN_ROWS_PER_PANEL 4          // Of a spline, any of which may be a spike.
enum { PINN_MAX_ADDED_PANELS = 8192 }; // An integrand that is only rounding is never resolved.

// ---- Phases, events and infinite ranges

// Of the range. The barrier leaves about so much of a phase that has shrunk away.
#define PINN_VANISHED 1e-5
// Of its width. A window is stretched so far to reach an event, so that none is left a sliver.
#define PINN_EVENT_REACH 0.05
#define PINN_EVENT_SHARE 1e-3    // Of the threshold: how near to a window's end its event must be,
#define PINN_EVENT_ROUNDINGS 256 // unless that is below the least width over this.
enum { PINN_MAX_EVENT_MOVES = 4 }; // Each gains as many digits as the window has.
#define PINN_EVENT_NOISE 1e-11 // Of its function's peak. A condition false by less may be rounding.
#define PINN_MIN_BOUNCE 1e-6   // Of its speed. A crossing that returns slower has only stopped.
#define PINN_PILE_UP 1e-9      // An event that comes again within this share of the range piles up.
#define PINN_FAR_SHARE 1e-9    // The last three decades of a tail, over which it must have settled.
// The tail's length is sought among powers of 2, at first in strides, between these exponents.
enum { PINN_TAIL_STRIDE = 4, PINN_MAX_TAIL_EXPONENT = 100 };
#define PINN_TAIL_ONSET 0.5 // Of its highest derivative, by which an equation's balance then moves.
// The map stretches that length by up to 25 where the balance is taken, and an output takes a few
// such lengths to settle. So the tail is longer by this power of 2.
enum { PINN_TAIL_MARGIN = 4 };
#define PINN_TRUNCATED_REACH 0.75  // Of an infinite range that is cut short: three tails' lengths.
#define PINN_TRUNCATED_EDGE 0.25   // Its outputs have settled if, over this share at a far end,
#define PINN_TRUNCATED_CHANGE 0.01 // each changes by less than this share of its range.
// Its tail starts so many halvings short, where the equations are nearly linear, and may double so
// often.
enum { PINN_FIRST_HALVINGS = 7, PINN_MAX_DOUBLINGS = 20 };
#define PINN_TAIL_FLAT 1e-3 // A smaller move shows no length.
#define PINN_TAIL_INNER 0.3 // The balance is taken within this of the middle of the range.

// ---- The outer loop

#define PINN_STEP_SHARE 1e-3    // Optimisers stop at steps of this share of the tolerance.
#define PINN_BARRIER_SHARE 1e-3 // The last barrier, which bounds the goal's bias, is this share.
#define PINN_FIT_BARRIER_SHARE 1e-8 // A fit's goal is far below its scale.
#define PINN_ROUGH_BARRIER 1e-6     // The last barrier, while the cells are being chosen.
#define PINN_ROUGH_STEP 1e-2        // The last step, likewise.
#define PINN_NEARLY_CHOSEN 100 // Times the threshold. From such indicators, one refinement may do.
#define PINN_WARM_BARRIER_SHARE 1e-3 // After that, this share is the first barrier on new cells.
#define PINN_MIN_BARRIER 1e-14       // Slacks any smaller would be rounding.
// The indicators' share. A goal's error is squared, and takes all.
#define PINN_THRESHOLD_SHARE 0.03
// A scaled residual is at most 1, so a narrow feature that is wholly missed shows as only 5e-3.
#define PINN_MAX_THRESHOLD 1e-3

// Before a goal is minimised, the merit of the relations falls to this, within so many factors.
// Going further by the least change would undo a guess.
#define PINN_APPROACHED 3e-3
enum { PINN_APPROACH_FACTORS = 15 };
// A fit's weight in that merit. Outputs that are all observed can follow their data, and the params
// the slopes of those. A hidden output has only the equations to go by.
#define PINN_DATA_WEIGHT 100
#define PINN_HIDDEN_DATA_WEIGHT 0.1

// Switches are smoothed over a width that narrows.
#define PINN_FIRST_WIDTH 0.05
#define PINN_NARROWING 0.2       // The last solution then lies within Newton's reach.
#define PINN_WIDTH_LOOSENESS 100 // The last width, over the tolerance. Most errors are its square.
#define PINN_SWITCH_CELL 2 // The widths in a cell at a switch. Its quadrature is then good to 1e-7.
enum { PINN_TIE_TRIALS = 3 }; // Then the switches stay smoothed.
// Of the domain. A gap that is within its width for more is resting.
#define PINN_RESTING_SHARE 0.25
enum { PINN_MAX_SWITCHES = 32 }; // More are the noise of an output that rests on its switch.

// Continuation begins once so many cells all seem coarse, and are so many times too wide for a
// layer.
#define PINN_POLLUTED_CELLS 50
#define PINN_CONTINUATION_RATIO 2    // Of the viscosity, so that a layer moves by about its width.
#define PINN_CONTINUATION_ERROR 1e-4 // To which each stage is resolved.

#define PINN_TIGHTENING 0.03      // Of the threshold and the barrier, when the error is too large.
#define PINN_DEEPENING 1e-4       // Of how far down small values are followed, likewise.
#define PINN_MIN_GOAL_DEPTH 1e-12 // A goal that is smaller still, beside its scale, may be 0.
#define PINN_COLLAPSE 1e-12       // A domain this far below its first length has shrunk to nothing.
enum { PINN_MAX_ROUNDS = 120, PINN_MAX_TIGHTENINGS = 8, PINN_MAX_RESCALES = 6 };
enum { PINN_PATIENCE = 3 }; // Rounds in a row that fail to halve a violation, or an error.
enum { PINN_MAX_ATTEMPTS = 24 };
#define PINN_ATTEMPT_BUDGET 4e9 // Multiplications, after which no third attempt starts,
#define PINN_ROUND_BUDGET 4e11  // and no round. They are counted, so that runs repeat.
// Under a goal, an attempt may cost these times its first round, and these times all that led to
// its first certificate, unless that is less than an attempt's budget.
#define PINN_ROUNDS_OF_COST 300
#define PINN_CERTIFICATES_OF_COST 10
// Times the cost of a goal that is solved, for coming nearer to the tolerance.
#define PINN_POLISH_COST 2.5
#define PINN_COST_OF_ENTRY 20 // What assembling or applying a matrix's entry counts for.

// The random functions that an ensemble's pairs add to the start, beside each unknown's size.
#define PINN_MEMBER_AMOUNTS 1, 2, 0.5

// A perceptron is checked by solving on cells from it. Once that has moved an unknown by this share
// of its size the verdict is plain, and only the error is wanted, for at most so many
// multiplications.
#define PINN_PLAIN_DISTANCE 0.1
#define PINN_PLAIN_BUDGET 1e8

// ---- Stopping

// After a signal or the time limit, training, measuring and the report may each go on for so long.
#define PINN_GRACE_SECONDS 0.2
#define PINN_POLL_WORK 1e5     // Multiplications, beside which reading the clock is free.
#define PINN_POLL_SECONDS 0.01 // Between questions to the host, whose answers may be slow.

// ---- Descent on a merit function

#define PINN_ARMIJO 1e-4
#define PINN_MIN_DAMPING 1e-28 // Singular values below its root are rounding.
#define PINN_MAX_DAMPING 1e12
#define PINN_FROZEN 1e30           // A diagonal entry that takes its unknown out of a solve.
#define PINN_SHORT_STEP 0.2        // A line search that ends below this raises the damping,
#define PINN_MIN_DESCENT_STEP 1e-3 // and gives up below this.
// A gain ratio this near 1 shows a linear problem, which needs no damping.
#define PINN_EXACT_GAIN 1e-4
#define PINN_CONTRACTION 0.7 // Corrections go on while each is this much smaller.
enum { PINN_MAX_CORRECTIONS = 8 };
#define PINN_MAX_ROUNDING 1e-12 // Below this violation, a failed line search has met rounding.
#define PINN_STATIONARY 1e-7    // A predicted reduction below this share of the merit is none.
enum { PINN_MAX_FACTORS = 100, PINN_STALL_ROUNDS = 12 };
#define PINN_STALL_RATIO 0.9 // So many rounds must lower the merit by this much.
enum { PINN_MIN_LBFGS_ROUND = 3, PINN_MAX_LBFGS_ROUND = 25, PINN_LBFGS_HISTORY = 20 };
enum { PINN_LBFGS_ROUNDS = 60 };     // By default, before Newton's method takes over.
#define PINN_SLOW_LBFGS 0.5          // A step that leaves more of the merit asks for a new factor.
#define PINN_MIN_CURVATURE_GAIN 1e-8 // A pair must flatten the slope by this share of it.
enum { PINN_ADAM_STEPS = 20 };
#define PINN_ADAM_RATE 0.05
#define PINN_CAUTIOUS_DAMPING 1e-4 // For Adam, which has no line search, and to keep near a guess.
#define PINN_ADAM_BETA_1 0.9       // Kingma and Ba's.
#define PINN_ADAM_BETA_2 0.999
#define PINN_MARGIN 0.01         // Inside the inequalities, at which a feasible point is sought,
#define PINN_MARGIN_ENOUGH 1e-10 // until the merit is this.
// An inequality is condensed while its E is above the first, so that rounding adds little to H. An
// analysis condenses only those above the second, since an active one's falls with the barrier.
#define PINN_MIN_CONDENSED 1e-5
#define PINN_SAFE_CONDENSED 1e-2
enum { PINN_MAX_CONDENSED_WIDTH = 48 }; // A row that reads more unknowns would add many entries.
enum { PINN_MAX_REFINEMENTS = 3 };
#define PINN_TRUSTED_SOLVE 1e-9   // After a solve that was so accurate,
enum { PINN_TRUSTED_SOLVES = 3 }; // so many are not refined.
#define PINN_REFINED 1e-6         // A solve needs no more refinement than this.

// The method of multipliers (Nocedal and Wright, section 17.4).
#define PINN_FIRST_PENALTY 100
#define PINN_MAX_PENALTY 1e12
#define PINN_MULTIPLIER_PROGRESS 0.25 // With less, the penalty rises.
#define PINN_FIRST_ROUND_TOLERANCE 1e-3
#define PINN_FIRST_CURVATURE 0.1 // What L-BFGS first assumes along the constraints.
enum { PINN_MAX_MULTIPLIER_ROUNDS = 40 };

// ---- The interior point method. Most are Wächter and Biegler's, whose symbols are given.

#define PINN_FIRST_BARRIER 0.1      // mu_0
#define PINN_WARM_BARRIER 1e-6      // From a solution on another mesh.
#define PINN_VIOLATION_BARRIER 3e-3 // Times theta there, if that is more.
#define PINN_RESTART_BARRIER 1e-4   // After a solve that failed.
#define PINN_RESTORED_BARRIER 1e-2  // The most after a restoration.
#define PINN_BARRIER_ERROR 10       // kappa_epsilon
#define PINN_BARRIER_KAPPA 0.2      // kappa_mu
#define PINN_BARRIER_THETA 1.3      // theta_mu
#define PINN_TO_BOUNDARY 0.99       // tau_min
#define PINN_MAX_OFF_CENTRE 1e10    // kappa_Sigma
#define PINN_BOUND_PUSH 10          // Times mu^1.5, this is kappa_1.
#define PINN_RELAXATION 1e-11
#define PINN_MAX_FIRST_MULTIPLIER 1e3 // lambda_max
#define PINN_MIN_DUAL_DAMPING 1e-12   // delta_c
// Times theta, it bounds the multipliers' step where the Jacobian is singular.
#define PINN_DUAL_DAMPING 1e-5
#define PINN_MIN_CONVEXITY 1e-12    // delta_w, always: the answer need not be unique.
#define PINN_NOISE_CONVEXITY 1e-8   // delta_w, when the inertia is first wrong.
#define PINN_FAR_CONVEXITY 1e-4     // The same,
#define PINN_FAR_THETA 1e-3         // if theta is over this.
enum { PINN_UNDAMPED_TRIALS = 3 };  // While it stays wrong, one step in so many tries without.
#define PINN_FIRST_CONVEXITY 1e-6   // delta_w, after a short step.
#define PINN_NOISY_CURVATURE 1e-6   // A negative curvature below this is no saddle.
#define PINN_MAX_THETA 3            // theta_max
#define PINN_FUNNEL_RATIO 0.9       // By which that falls with each step that lowers theta,
#define PINN_MIN_FUNNEL 0.01        // down to this.
#define PINN_MIN_THETA 1e-4         // theta_min
#define PINN_FILTER_MARGIN 1e-5     // gamma_theta and gamma_phi
#define PINN_SWITCH_PHI 2.3         // s_phi
#define PINN_SWITCH_THETA 1.1       // s_theta
#define PINN_MIN_INTERIOR_STEP 1e-5 // Below this share of the longest, restoration begins,
#define PINN_RESTORED 1e-3          // and goes on until this share of the squares is left.
#define PINN_NEARLY_FEASIBLE 1e-7
#define PINN_TINY_CHANGE 1e-11    // In theta or phi. Rounding may be as large.
#define PINN_MIN_CONTRACTION 0.01 // Two steps cannot show that later ones shrink faster.
#define PINN_NOISY_STEP 0.1       // Rounding, or the least damping, may keep steps as long as this.
#define PINN_LAGRANGIAN_ARMIJO 0.1 // It passes over the filter, so the descent must be real.
#define PINN_DAMPED_SHARE 1e-2     // Of a random step, which only the damping resists.
enum { PINN_MAX_UNDAMPED_STEPS = 12 };
// Of the violation, which a step leaves where the Jacobian is singular.
#define PINN_SINGULAR_SHARE 1e-3
#define PINN_SADDLE_STEP 1e-6 // The loosest tolerance by which a damped step counts as stationary.
#define PINN_SADDLE_LOOSENESS 10 // Over the tolerance, for the gradient at a saddle.
#define PINN_FLAT_SHARE 1e-10 // Of the objective. A step that predicts less is along a flat valley.
#define PINN_MAX_STEP 3       // Longer steps are damped,
#define PINN_NEARLY_LINEAR 0.1 // unless they add less than this to theta.
#define PINN_MAX_GROWTH 50     // After moving so far, the scales are measured again.
enum { PINN_MAX_INTERIOR_STEPS = 200, PINN_MAX_RESTORATIONS = 5 };
enum {
  PINN_MAX_WARM_STEPS = 60
}; // From a solution. Beyond that, other cells help more than steps.

// ---- Costates, multipliers and sensitivities

#define PINN_DUAL_PROMISE 1e-3    // One whose estimated error is a larger share of it is withheld.
#define PINN_DUAL_ZERO_SHARE 1e-3 // One below this share of its scale is judged beside that.
#define PINN_ACTIVE_RATIO 1e-6    // An inequality is active where slack / multiplier is below this.
#define PINN_OPEN_MULTIPLIER 10   // Scaled multipliers this large are tried for uniqueness.
enum { PINN_OPEN_PASSES = 8 };    // Beside a switch of a control, each pass leaves up to a tenth.
enum { PINN_MAX_COSTATE_JUMPS = 1000 }; // A fit with more readings keeps its cells.
#define PINN_COSTATE_TOLERANCE 1e-8 // Sensitivities need this to be within 1e-5 across junctions.
#define PINN_MAX_CONST_SIZE 1e20    // A const of 0 that does nothing up to this is unused.
#define PINN_FIRST_DIFFERENCE 1e-3  // A const first moves by this share of itself, then by tenths,
enum { PINN_MAX_DIFFERENCES = 9 };  // up to so many times,
#define PINN_DIFFERENCE_ERROR 1e-5  // until two differences agree to this. The later is far better.

// ---- Fields: which networks are tried, and for how long

// solve/field.c
enum { PINN_FIELD_MAX_ATTEMPTS = 3 };
// After this share of the effort, a deep network must be this far ahead of the features, and below
// this residual, or they go on.
#define PINN_FIELD_TRIAL 0.12
#define PINN_FIELD_LEAD 3.0
#define PINN_FIELD_SLOW 1e-3
// Features that stop this near the aim are not worth a deep network.
#define PINN_FIELD_NEAR 3.0
// The effort up to which another attempt is made, and the same where the best score is far off.
#define PINN_FIELD_RETRY 0.5
#define PINN_FIELD_FAR_RETRY 0.15
#define PINN_FIELD_FAR 0.3

// solve/best.c
// A network with no equations to obey can always come a little closer to the data, and soon only to
// its noise. It is stationary when three rounds change its misfit by less than this share.
#define PINN_BEST_PLAIN_FIT_CHANGE 0.02
// What the goal's error counts for. A misfit is small, so it shows the outputs' error magnified.
#define PINN_BEST_GOAL_SHARE 0.2
#define PINN_BEST_FIT_SHARE 0.01
// What an output's error counts for under an objective, which feels only its square.
#define PINN_BEST_CONTROL_SHARE 0.02
// An estimate serves until training has cost this many times as much again. Residuals do not
// forecast a control's error at all.
#define PINN_BEST_ESTIMATE_LIFE 8.0
// The first and the last aim, over the tolerance, which is on the largest residual.
#define PINN_BEST_FIRST_AIM 1e-3
#define PINN_BEST_LAST_AIM 5e-3
#define PINN_BEST_MEASURED_AIM 3e-3 // An estimate this near is not worth another.
// In multiplications, at the default tolerance and for each variable after the first.
#define PINN_BEST_EFFORT 1e12
#define PINN_BEST_EASING 0.2 // The share of that effort over which the aim eases.

// solve/fourier.c
enum {
  PINN_FOURIER_CHEAP_WEIGHTS = 350, // For each variable after the first. Fewer are always doubled.
  PINN_FOURIER_MANY_WEIGHTS = 1000, // More gain something even on what they do not resolve.
  PINN_FOURIER_CALM_ROUNDS = 3,     // At one size and penalty, to measure the goal's error.
  PINN_FOURIER_EXTRA_ROUNDS = 3, // At one size, for steps toward an optimum that have not settled.
};
// Of the weights, at one time. Less gains too little for a new matrix.
#define PINN_FOURIER_MIN_GROWTH 1.3
#define PINN_FOURIER_MAX_GROWTH 2.0
#define PINN_FOURIER_SPEEDUP 1.2 // Of the gain in digits, from one doubling to the next.
#define PINN_FOURIER_HOPE 30.0   // How far above the aim a forecast may end.
// The share of the effort that a first try may spend, for each variable after the first, and how
// many times as much on a size that should be the last.
#define PINN_FOURIER_TRIAL 0.04
#define PINN_FOURIER_LAST_TRIAL 2.0
#define PINN_FOURIER_MAX_EFFORT 0.6 // The rest is left to a deep network.
#define PINN_FOURIER_MARGIN 0.4     // In digits, by which growth tries to pass the aim.
#define PINN_FOURIER_NUDGE 0.3      // Of the finest detail that the band resolves.
// The penalty rises by the first factor for as long as the residual falls by the second.
#define PINN_FOURIER_STIFFENING 10.0
#define PINN_FOURIER_RESPONSE 3.0

// solve/band.c
// Units for each polynomial of the band's total degree.
#define PINN_BAND_SURPLUS 1.5
// For each input. Well below this degree, slow features stand in for polynomials. Well above it,
// the top frequency is in proportion to the degree.
#define PINN_BAND_KNEE 9.0
#define PINN_BAND_MAX_DEGREE 1e4

// solve/deep.c
enum {
  PINN_DEEP_ADAM_STEPS = 100, // Before Newton's method, as are the next.
  PINN_DEEP_LBFGS_STEPS = 50,
  PINN_DEEP_RACE_ROUNDS = 16, // For each design.
  PINN_DEEP_IDLE_ROUNDS = 11, // Without halving the residual, before the network grows.
};
#define PINN_DEEP_GROWTH 1.33 // Of the width.
// Residuals: one that ends the race, and one above which a single futile growth is enough to give
// up.
#define PINN_DEEP_HEADWAY 0.03
#define PINN_DEEP_HOPELESS 0.1
#define PINN_DEEP_MAX_EFFORT 8.0 // On an unsolved problem, over that on a solved one.
// After this effort, each growth of a solved problem must halve the residual.
#define PINN_DEEP_COSTLY 0.15

// solve/rounds.c
enum {
  // Newton's steps in a round, and the fresh points that are tried for each training point.
  PINN_ROUNDS_STEPS = 4,
  PINN_ROUNDS_FOURIER_STEPS = 10,
  PINN_ROUNDS_SURPLUS = 6,
  PINN_ROUNDS_FOURIER_SURPLUS = 2,
  PINN_ROUNDS_PROBES = 512,         // At which the roughness of the residuals is measured.
  PINN_ROUNDS_DENSE_POINTS = 50000, // So many leave no gaps to move into.
  // Rounds at one penalty, if the objective moves less than the penalty biases it.
  PINN_ROUNDS_OVERDUE = 5,
  PINN_ROUNDS_RESCALE = 4, // Rounds between looks at the answer's size.
  // Up to the first of these weights Newton's method is always soonest. The others bound the
  // memory.
  PINN_ROUNDS_NEWTON_ALONE = 4000,
  PINN_ROUNDS_NEWTON_MAX = 6000,
  PINN_ROUNDS_BROYDEN_MAX = 9000,
  PINN_ROUNDS_PATIENCE = 8, // Rounds before a slower minimiser gets another turn.
};
// Fewer let the network meet the relations at its points alone.
#define PINN_ROUNDS_ROWS_PER_WEIGHT 2.0
#define PINN_ROUNDS_ROWS_PER_FEATURE 2.5
// As in PinnAdaptation.
#define PINN_ROUNDS_KEPT 0.9
#define PINN_ROUNDS_EVENNESS 0.15
#define PINN_ROUNDS_CONDITION_WEIGHT 10.0 // Of a condition along a boundary, beside an equation.
// A fit's misfit ends far below its scale, so its penalty starts lower.
#define PINN_ROUNDS_FIRST_PENALTY 10.0
#define PINN_ROUNDS_FIRST_FIT_PENALTY 0.1
#define PINN_ROUNDS_MAX_PENALTY 1e8
#define PINN_ROUNDS_FIRST_BARRIER 1e-4
#define PINN_ROUNDS_MIN_BARRIER 1e-20
// Until the error is estimated. What Fourier features leave varies too fast to move the outputs
// much.
#define PINN_ROUNDS_FIRST_GAIN 1.5
#define PINN_ROUNDS_FIRST_FOURIER_GAIN 0.1
#define PINN_ROUNDS_SETTLED 0.01   // Of the penalty term, that steps still predict to remove.
#define PINN_ROUNDS_EXACT_FIT 1e-9 // Of its scale: a misfit below which changes count for nothing.
#define PINN_ROUNDS_TURN_COST 3e11 // Multiplications, in a round of a quasi-Newton method.

// solve/offsets.c
enum { PINN_OFFSETS_MAX_RESTARTS = 2, PINN_OFFSETS_POINTS = 1000 };
// An output hardly varies if its spread is under this share of its size, and it varies at all if
// that is over this share of its level, which is what rounding leaves.
#define PINN_OFFSETS_FAINT 1e-2
#define PINN_OFFSETS_NOISE 1e-12

// ---- Fields: the verdict

// solve/accuracy.c
// Beyond this many weights the estimate leaves them out, to keep its matrices under 700 MB.
enum { PINN_ACCURACY_MAX_WEIGHTS = 5000 };
#define PINN_ACCURACY_LARGE_GAIN 100.0 // A well-posed problem's is near 1.

// verify/audit.c
// A relation may be over the tolerance on this share of its range, if its integral there is under
// this share of the tolerance.
#define PINN_AUDIT_SMALL_PART 0.01
#define PINN_AUDIT_SMALL_INTEGRAL 0.1
// No small part of a field may be far worse than the rest, unless it is beside a corner. This is
// far worse, in tolerances. A layer that a network has missed is off by hundreds.
#define PINN_AUDIT_FAR_WORSE 10.0
// With several variables. Fourier features vary no faster than their band, and need fewer.
enum { PINN_AUDIT_POINTS = 30000, PINN_AUDIT_POINTS_PER_FEATURE = 4, PINN_AUDIT_MIN_POINTS = 3000 };

// verify/corners.c
// Along each variable, as a share of its range. Four corners this large are the hundredth of a
// square that the audit may excuse.
#define PINN_CORNERS_REACH 0.05
// A function is 0 somewhere if its least is under this share of its change over that reach.
#define PINN_CORNERS_ZERO 1e-9
enum { PINN_CORNERS_SURFACE_POINTS = 4096 }; // On one solid, so that several are within reach.

// verify/spots.c
enum { PINN_SPOTS_POINTS = 128 };
#define PINN_SPOTS_PRECISION 1e-13
// A search keeps four spacings of its points around the best, and at most this share of its box.
#define PINN_SPOTS_SPACINGS 4.0
#define PINN_SPOTS_MAX_KEPT 0.7
// The estimate of the error integrates on nodes about this far apart, and sees any wider peak.
#define PINN_SPOTS_NARROW (1.0 / 64)

// verify/floating.c
enum { PINN_FLOATING_POINTS = 64, PINN_FLOATING_NODES = 4000 };
// Of a row's scale: what rounding leaves where a constant cancels, as in a periodic condition.
#define PINN_FLOATING_ROUNDING 1e-13

// verify/growth.c
// Degree n follows exp(k t) to about exp(-n^2 / k). This many e-folds make a growing mode stand
// out, even where k peaks at twice its mean.
#define PINN_GROWTH_FOLDS 30.0

// verify/linearised.c
enum {
  // Degree 20 in two variables, 10 in three and 5 in five: enough for a mode that grows by exp(15).
  PINN_LINEARISED_POLYNOMIALS = 250,
  PINN_LINEARISED_MAX_POLYNOMIALS = 1500, // Over all the outputs.
  // For one output, and for all of them, since each has a row over every unknown.
  PINN_LINEARISED_PROBES = 512,
  PINN_LINEARISED_MIN_PROBES = 32,
  PINN_LINEARISED_ALL_PROBES = 2048,
  PINN_LINEARISED_FIRST_POINTS = 128, // For the units and the degrees.
  // Candidates for each even point. A perceptron is cheap to evaluate, and may have thin fronts.
  PINN_LINEARISED_SURPLUS = 10,
  PINN_LINEARISED_FOURIER_SURPLUS = 1,
  PINN_LINEARISED_KEY = 2, // None that training derives from a seed, nor the audit's.
};
#define PINN_LINEARISED_ROWS_PER_UNKNOWN 2.5 // Fewer let a change hide between points.
// A derivative counts this many times the value, so that equations and conditions weigh alike on
// functions that turn a few times.
#define PINN_LINEARISED_RATE 4.0

// verify/squares.c
enum {
  PINN_SQUARES_ITERATIONS =
      3, // Of the power method. A gain that matters stands far above the rest.
  PINN_SQUARES_FACTORINGS = 4, // Each allows four times as much for rounding.
};

// verify/optimum.c
// An inequality holds the answer in place where its slack is under this share of its terms.
#define PINN_OPTIMUM_ACTIVE 1e-3
// Curvatures, over the objective's largest: less than the first is a tie, and less than minus the
// second a saddle. Between them lies the noise of the multipliers.
#define PINN_OPTIMUM_TIE 1e-6
#define PINN_OPTIMUM_SADDLE 1e-4

// verify/correction.c
enum { PINN_CORRECTION_SOURCE_DEGREE = 2 };
// Rounding hides any gain beyond a few times 1e7, so a change with a tenth of that counts as open.
#define PINN_CORRECTION_OPEN_GAIN 2e6
// A greater gain than this is measured again at other points, in case its change hides between the
// first.
#define PINN_CORRECTION_ORDINARY_GAIN 30.0
// A change is open too if its gain is large, and this many times that on the coarse space: it has
// no limit in sight, as for the heat equation run backward.
#define PINN_CORRECTION_LARGE_GAIN 5e3
#define PINN_CORRECTION_UNRESOLVED 4.0
// Where something is meant to be free, the relations must be able to answer a smooth source with a
// gain of at most this, leaving at most this share of its square. Corners leave far less.
#define PINN_CORRECTION_FREE_GAIN 1e3
#define PINN_CORRECTION_MAX_UNANSWERED 0.02
// The penalty removes all but a tenth of the residuals that the objective's pull could cause, as
// far as rounding leaves the objective's Hessian visible beside it.
#define PINN_CORRECTION_PULL 10.0
// Of a coefficient, in the reduced space. A smooth change shows that it is held.
#define PINN_REDUCED_POLYNOMIALS 8
#define PINN_CORRECTION_MAX_PENALTY 1e8
// An output that varies by less than this many errors cannot be told from a constant, since the
// estimate may be several times too small.
#define PINN_CORRECTION_CONSTANT 30.0

// ---- Perceptrons

// solve/scales.c
// An unknown's size is where it moves some equation by this share of the equation's other terms.
#define PINN_SCALES_SHARE 0.25
// A size that conditions suggest yields to the equations if they need this much more.
#define PINN_SCALES_OVERRULE 30.0
#define PINN_SCALES_SMALL_NUDGE 0.01
// An answer's terms lower a scale no further, or an answer of 0 would have none.
#define PINN_SCALES_MIN_SHARE 0.01

// solve/guess.c
enum { PINN_GUESS_POINTS = 1024 };
#define PINN_GUESS_RIDGE 1e-4 // Keeps the weights small enough to train on from.

// solve/weights.c
// With the constant, a segment's layer gives an output 16 weights: whole vectors on every machine.
enum { PINN_WEIGHTS_SEGMENT_WIDTH = 15, PINN_WEIGHTS_FIRST_WIDTH_MAX = 24 };

// solve/descent.c
enum {
  PINN_DESCENT_POINTS = 1000,
  PINN_DESCENT_HISTORY = 50,
  PINN_DESCENT_SNAPSHOT_STEPS = 64,    // Between the states that Adam can go back to after a NaN.
  PINN_DESCENT_MULTIPLIER_STEPS = 200, // Of L-BFGS, between updates of the multipliers.
  PINN_DESCENT_SURPLUS = 3, // Candidates that adaptive sampling drops for each that it keeps.
};
// In multiplications of a large product: a gradient for each weight and point, and a dense update
// for each entry, which waits on memory.
#define PINN_DESCENT_PASS_COST 20.0
#define PINN_DESCENT_DENSE_COST 60.0
#define PINN_DESCENT_BURST_SECONDS 0.05 // That a device works between two looks at a signal.

// solve/perceptron.c
enum { PINN_PERCEPTRON_MAX_HALVINGS = 6, PINN_PERCEPTRON_FIRST_CELLS = 16 };
// Hidden units are nearly dependent. This ridge keeps the weights that cancel below its inverse.
#define PINN_PERCEPTRON_RIDGE 1e-9
// Derivatives are less accurate than the values, which are therefore fitted this far below the
// tolerance.
#define PINN_PERCEPTRON_AIM 1e-3

// ---- Facets

#define PINN_FACET_ROUNDING 4e-6   // Of the largest coordinate. Files have six or seven digits.
#define PINN_COPLANAR_COSINE 0.999 // Keeps a tiny feature, within that rounding, out of a plane.
#define PINN_CREASE_ANGLE 0.53 // Just over 30 degrees, the coarsest step of common CAD programs.
#define PINN_UNEVEN_ANGLES 3   // An angle so many times those beside it is a crease.
#define PINN_DEEPEST_SAG 4e-3  // Of the size. Facets farther from a smooth surface are as drawn.
#define PINN_DWARFED_AREA 4    // A plane so many times its neighbour is no facet of the same curve.
#define PINN_EDGE_ON 1e-4      // A smaller part of a normal may be rounding.
#define PINN_MAX_FACET_LEVELS 64 // Along one variable of a box. More only show a rough surface.

#endif
