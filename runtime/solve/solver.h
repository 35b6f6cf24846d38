// The solver on cells: one loop that solves, certifies, and then accepts, rescales, refines,
// tightens or starts again.
#ifndef PINN_SOLVER_H
#define PINN_SOLVER_H

#include "solve/run.h"
#include "verify/certificate.h"
#include "verify/residuals.h"

// How hard the present attempt is trying. Each tightening lowers them all.
typedef struct {
  double threshold; // For the cells' indicators.
  double depth;     // The share of its range down to which an output is followed relatively.
  double barrier;
  double width; // To which smoothed switches are narrowed.
} PinnEffort;

// Why an attempt is no answer, from the least informative to the most.
typedef enum {
  PINN_NO_ATTEMPT,
  PINN_NO_VALUE,       // A relation is not a number.
  PINN_INFEASIBLE,     // The relations do not hold.
  PINN_NOT_STATIONARY, // They do, but the goal still moves.
  PINN_DEAD_END,       // A march could not go on.
  PINN_NO_MARCH,       // There are events, and the problem does not run from its start.
  PINN_PILED_UP,       // An event happens ever more often.
  PINN_COLLAPSED,      // The domain shrinks to nothing.
  PINN_UNBOUNDED,      // The goal falls as an unknown grows.
  PINN_CERTIFIED,      // Its certificate has the rest.
} PinnEnding;

// One march at one effort, and how far its checks have come.
typedef struct {
  // As they were at its start.
  PinnEffort effort;
  double error;
  int tightenings, stalls;
  int cells; // 0 until it has reached the ends.
  PinnSecondMarch second;
  PinnResidualSums residuals;
} PinnMarch;

typedef struct {
  PinnEnding ending;
  PinnCandidate candidate;
  PinnCertificate certificate;
  PinnViolation violation;
  int stalls;                    // Tightenings in a row that did not halve the error.
  PinnViolation unresolved;      // The largest indicator that is left.
  const PinnResidual *residuals; // At fresh points, once it is certified.
  PinnViolation broken;          // The worst of those that is an inequality's, or is not a number.
  int unknown;                   // That grows, or that a march cannot follow; or the event. Or -1.
  PinnMarch *march;              // Or NULL.
} PinnAttempt;

typedef struct {
  PinnRun *run;
  const PinnProblem *problem;
  PinnModel model;
  PinnKkt kkt;
  PinnOptimiser trainer, checker; // Only the first counts its steps.
  double tolerance, promise;
  const PinnElement *element;
  PinnCells start;
  double *start_sizes; // [output, then param]
  double departure;    // The one place of all the conditions, from which the problem runs, or NaN.
  double origin;       // The same, or NaN if it is solved all at once.
  double rate;         // How fast the equations let an output vary, at the start.
  bool observed;       // Each output has values of its own at more places than two ends.
  double *integrals;   // For pinn_indicate.
  const PinnMultipliers *from_multipliers; // Or NULL. Those that go with `from`.
  double max_cost;                         // At which the optimisers stop.
  PinnEffort effort;
  PinnAttempt now, best;
  PinnDiscrete *training; // Or NULL. The problem whose solve is moving the candidate.
  // Or NULL. It only looks for the solution nearest to these, and never starts again.
  const PinnCells *checks;
  double clock; // When the last step ended.
} PinnSolver;

// It allocates from the run's arenas, and lasts as long as they do. It starts with the params and
// the tail of `from`, unless that is NULL.
PinnSolver *pinn_solver_new(PinnRun *run, const PinnState *from);

// Solves, from another solution if `from` is not NULL. A `variety` other than 0 is the
// `amount` of the first start, as in pinn_first_cells.
void pinn_solver_run(PinnSolver *solver, const PinnCells *from, bool resumes, double variety);

// The whole of a run on cells, as PinnOptions describes `from`.
PinnResult pinn_solve_on_cells(PinnRun *run, const PinnState *from, double variety);

PinnResult pinn_start_on_cells(PinnRun *run); // As pinn_start.

// ---- loop.c

typedef enum {
  PINN_FIRST_START,
  PINN_VISCOUS_START,
  PINN_TRUNCATED_START,
  PINN_RANDOM_START,
  PINN_WARM_START
} PinnStartKind;

// Says whether the problem may have layers that continuation in viscosity widens.
bool pinn_has_layers(const PinnSolver *solver);

// Runs rounds on all the cells at once, from the present candidate, until the attempt has an
// ending.
void pinn_solve_at_once(PinnSolver *solver, PinnStartKind kind);

// ---- solver.c, for the others

void pinn_trace(const PinnSolver *solver, const char *action, const char *why);

double pinn_first_threshold(const PinnSolver *solver); // For the cells' indicators.

// Certifies the present candidate, and says whether the attempt is over. If not, the effort has
// risen.
bool pinn_solver_certify(PinnSolver *solver, int *tightenings);

// Certifies a candidate that has not been trained, and keeps it if it is accurate.
bool pinn_solver_keeps(PinnSolver *solver);

// Keeps the present attempt if it is the best.
void pinn_solver_consider(PinnSolver *solver);

// The stages of a descent, as the settings name them. Adam runs only at the `first`.
PinnDescent pinn_solver_descent(const PinnSolver *solver, bool first);

// The trainer's `allows`, without Newton's method.
bool pinn_allows_first_order(void *solver, PinnStage stage);

// Records a step of the trainer, whose terms of the loss are in the run's.
void pinn_solver_count_step(PinnSolver *solver, PinnStage stage, double loss);

void pinn_solver_checkpoint(PinnSolver *solver);

// ---- initial.c

// About `count` cells, which are even between one knot and the next.
PinnMesh pinn_even_mesh(PinnArena *arena, const PinnProblem *problem, int count);

// Sets the start, its sizes and the origin.
void pinn_solver_start(PinnSolver *solver, const double *params);

// A march's start is on even cells. This gives it those for solving all at once.
void pinn_grade_start(PinnSolver *solver);

// Sets the sizes alone, and returns the problem at the start. That lives in the run's scratch.
PinnDiscrete *pinn_first_function(PinnSolver *solver, const double *params);

// The start, on a mesh for solving all at once, plus smooth random functions of `amount` of its
// sizes.
PinnCells pinn_first_cells(PinnSolver *solver, uint64_t key, double amount);

// Sets each slack to the corner that it stands for.
void pinn_fill_slacks(const PinnSolver *solver, const PinnCells *cells);

// ---- tail.c

// Gives the engine's state the length scale of an infinite range.
void pinn_choose_tail(PinnSolver *solver, const double *params);

// How an output nears its limit may depend on the limit of another, which no start knows. Says
// whether the range is therefore best cut short at first, and then lengthened.
bool pinn_wants_truncation(const PinnSolver *solver);

// Doubles a range that is cut short, and so stretches the present candidate. Once that has settled
// toward the far ends, or if this is the `last` time, it restores the whole range instead.
void pinn_lengthen_tail(PinnSolver *solver, bool last);

// ---- sizes.c

// Measures the candidate's scaling and nominal sizes on an evaluated problem. `sizes` is as in
// pinn_balance, and is updated; an unknown that shows no size keeps its old one.
void pinn_measure_sizes(PinnSolver *solver, const PinnDiscrete *d, double *sizes);

// An unknown whose answer is 0 ends near it, by an amount that says nothing of its size. This makes
// those 0 that are below the steps' tolerance, if the relations then hold as well as before.
void pinn_flush_zeros(PinnSolver *solver, PinnDiscrete *d, const double *sizes);

// On a cell, a state's size follows its magnitude down to the effort's depth. `d` is the problem
// evaluated on the cells, or NULL at the first depth.
PinnScaling pinn_local_sizes(const PinnSolver *solver, const PinnCells *cells,
                             const PinnDiscrete *d, const double *sizes);

// ---- windows.c

// Solves one cell at a time from the origin, after the cells of `from` if that is not NULL. The
// attempt ends as PINN_CERTIFIED if it reaches the ends, though it has no certificate yet.
void pinn_solve_by_windows(PinnSolver *solver, const PinnCells *from, bool resumes);

// ---- bookmark.c

// Each gives the present attempt a march: a new one, or the bookmark's if that is sound.
PinnMarch *pinn_march_begin(PinnSolver *solver, int tightenings);
PinnMarch *pinn_bookmark_read(PinnSolver *solver, PinnBookmark bookmark);

PinnBookmark pinn_bookmark_write(PinnArena *arena, const PinnProblem *problem, PinnMarch *march);

// ---- outcome.c

// `so_far` may be NULL.
PinnResidual *pinn_fresh_residuals(PinnArena *arena, const PinnSolver *solver,
                                   const PinnCandidate *candidate, PinnResidualSums *so_far);
PinnState pinn_cells_state(PinnArena *arena, const PinnSolver *solver, const PinnCells *cells);
double *pinn_output_errors(PinnArena *arena, const PinnProblem *problem,
                           const PinnCertificate *certificate); // As in PinnResult.
bool pinn_is_solved(const PinnSolver *solver, const PinnAttempt *attempt);
PinnResult pinn_solver_result(PinnArena *arena, PinnSolver *solver, const PinnAttempt *attempt);

#endif
