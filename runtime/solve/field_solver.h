// The solver for a field on cells. Each round trains, and then refines, or certifies by training
// again with more terms. An evolution goes through the same rounds one window of time after
// another.
#ifndef PINN_FIELD_SOLVER_H
#define PINN_FIELD_SOLVER_H

#include "fit/statistics.h"
#include "nlp/krylov.h"
#include "solve/hp.h"
#include "solve/run.h"

// Why a field is no answer.
typedef enum {
  PINN_FIELD_CERTIFIED,     // Its errors have the rest.
  PINN_FIELD_UNFINISHED,    // It was stopped.
  PINN_FIELD_NO_VALUE,      // A relation is not a number.
  PINN_FIELD_TOO_LARGE,     // Its points would not fit in memory.
  PINN_FIELD_UNSEEN,        // A feature is narrower than any cells that it can afford.
  PINN_FIELD_NARROW_KERNEL, // So is one of an integral over a variable of its own.
  PINN_FIELD_UNBOUNDED,     // The goal falls without limit.
  PINN_FIELD_AT_SADDLE,
  PINN_FIELD_LEFT_OPEN, // The weakest mode's gain grows with the terms.
  PINN_FIELD_UNPROBED,  // Finding that mode, or a family, would take too much memory or time.
  PINN_FIELD_BACKWARD,  // Ever shorter waves grow ever faster.
  PINN_FIELD_BOTH_ENDS, // A wave is given at both ends of the time.
  PINN_FIELD_REGROWS,   // An output that is lost in its error should grow again.
  PINN_FIELD_DRIFTED,   // The two chains of a march have parted.
  PINN_FIELD_DEAD_END,  // A march could not go on.
} PinnFieldEnding;

typedef struct {
  PinnFieldEnding ending;
  PinnState state;
  PinnComparison sums;
  PinnFieldErrors errors;  // NULL arrays if there is no estimate.
  double share;            // The worst of those.
  PinnResidual *residuals; // With places in reference coordinates.
  int broken;              // A term that does not hold between the nodes, or -1.
  double span;
  int unknown, term; // That the ending is about, or -1.
  PinnPlace place;
  double worst; // The largest indicator, which they are about unless the ending is.
  bool steep;   // A march ended at a front that keeps narrowing.
  bool costly;  // It ran out of arithmetic in a march, or of memory.
  const bool *centred;
  double goal, goal_error;
  PinnStatistics *statistics; // Or NULL.
} PinnFieldAttempt;

typedef struct PinnFieldMarch PinnFieldMarch;

typedef struct {
  PinnRun *run;
  const PinnProblem *problem;
  PinnFieldModel *model;
  double *ranges;                        // [unknown]: half of it, as last measured.
  double *sizes, *least_sizes, *nominal; // [unknown]
  double promise;
  double sigma;           // The objective's weight.
  bool descends;          // The params are frozen in the system, and a descent moves them.
  double *secant;         // [param]: as in PinnMarquardt, from one round to the next.
  double variety;         // The share of their sizes by which the outputs' start is moved.
  const PinnField *field; // The present one, or NULL.
  PinnFieldMarch *march;  // Likewise.
  PinnFieldAttempt best;
  double clock;
} PinnFieldSolver;

// Says whether a field is trained on cells. Otherwise it gets a deep network.
bool pinn_suits_cells(PinnArena *scratch, const PinnProblem *problem);

// The whole of such a run, as PinnOptions describes `from`.
PinnResult pinn_solve_field(PinnRun *run, const PinnState *from, double variety);

// ---- field_solver.c, for the others

void pinn_field_trace(const PinnFieldSolver *solver, const char *action, const PinnField *field,
                      const char *format, ...) __attribute__((format(printf, 4, 5)));

// The error to aim for, which rises from far below the tolerance as the `cost` does.
double pinn_field_target(const PinnFieldSolver *solver, double cost);
double pinn_field_budget(const PinnFieldSolver *solver);

void pinn_field_reset_sizes(PinnFieldSolver *solver);

// Says whether the system on these meshes, with `more` terms, would fit in memory.
bool pinn_field_fits(PinnFieldSolver *solver, const PinnFieldMesh *meshes, int more);

// A random wave of size 1, with under a period along each coordinate of `place`.
double pinn_field_wave(const PinnFieldSolver *solver, int output, const double *place);

// The projection of the run's starting function, or of `from` unless that is NULL.
PinnField *pinn_field_start(PinnArena *arena, PinnFieldSolver *solver, const PinnFieldMesh *meshes,
                            const PinnState *from);

// The projection of a field on other meshes.
PinnField *pinn_field_remesh(PinnArena *arena, PinnFieldSolver *solver, const PinnField *field,
                             const PinnFieldMesh *meshes);

// ---- field_round.c

// One system and its optimiser, which live in the run's scratch.
typedef struct {
  PinnFieldSolver *solver;
  PinnSystem *system; // NULL if it is too large.
  PinnKrylov krylov;
  PinnOutcome outcome;
  int spare_terms;
  double gain;  // Or 0. That of a coarser field, by which a short step can be told from its energy.
  double rough; // Or 0. An indicator above this will lead to finer cells.
  bool window;
  PinnFieldSolution solution;
  double *errors, worst; // The cells' indicators, and the largest.
  double *unshifted;     // Or NULL. The unknowns before the first shifts.
  int worst_cell;
  bool conflicts; // Its residuals are mostly low moments, which relations that agree do not leave.
  bool stale;     // The sizes that it trained with were far off.
} PinnFieldRound;

typedef struct {
  const PinnField *past; // Or NULL.
  double from, to;
  bool window;
  bool doubtful; // Nothing like it has yet been shown to be well posed.
} PinnWindow;

#define PINN_WHOLE_RANGE ((PinnWindow){NULL, 0, 1, false, true})

// Sets up the system of a field, of whose terms `spare_terms` are those of a certificate.
PinnFieldRound *pinn_field_round(PinnFieldSolver *solver, const PinnField *field, PinnWindow window,
                                 int spare_terms);

// Trains the field until a step is within `tolerance`, and measures it into `arena`. Unless it has
// spare terms, that updates the solver's sizes.
void pinn_field_train(PinnArena *arena, PinnFieldRound *round, double tolerance);

// The largest of the cells' residuals, each times its reach.
double pinn_field_worst_residual(const PinnFieldRound *round);

// Finds the outputs to which a constant can be added with no change in the merit.
void pinn_field_find_floating(PinnFieldRound *round);

// Makes the mean of each output that floats 0, in `x`.
PinnMoments *pinn_field_centre(PinnArena *arena, const PinnFieldRound *round, double *x);

// The worst relation of the round's cell with the largest indicator, or one that is not a number.
void pinn_field_blame(const PinnFieldRound *round, PinnFieldAttempt *attempt);

// ---- field_descent.c

// Says whether each equality reads an output, and the goal is only fits to rows, or else has no fit
// and few params. A descent keeps those within their bounds. That of a fit ignores any other
// inequality, and another goal may have none.
bool pinn_field_may_descend(const PinnProblem *problem);

// How a frozen system's solution changes with each param.
PinnLinearFit pinn_field_tangents(PinnArena *arena, PinnFieldRound *round, double precision);

// Optimises the params of a frozen system, and sets the slack. It is exhausted once the cells no
// longer resolve the solution.
PinnOutcome pinn_field_descend(PinnFieldRound *round, double tolerance);

// ---- field_statistics.c

// Those of a trained fit. It spoils the round's factor and multipliers.
PinnStatistics *pinn_field_statistics(PinnArena *arena, PinnFieldRound *round);

// ---- field_family.c

typedef struct {
  const PinnField *field; // The same function, on cells that resolve the solutions near it,
  bool resolved;          // unless those would cost too much.
  // The first cells or sizes hid other solutions, with the same params and unknown functions.
  bool open;
  PinnFieldSolution mode; // Then only its `weakest` and `weak_place` are set.
} PinnFamily;

// The same function, on cells that are graded toward each side that lacks conditions, as far as a
// layer there would need. That is `system`'s own field if there is none. It is in the run's arena.
const PinnField *pinn_field_open_ends(PinnFieldSolver *solver, const PinnSystem *system,
                                      PinnWindow window);

// The params move too, unless a solve `descends` in them.
// Under a goal, it gives back their first sizes to the unknowns that the cells may have held.
// Otherwise it keeps the cells, and looks only where there is a time, a constant output, a spare
// param or a wave.
PinnFamily pinn_field_find_family(PinnFieldSolver *solver, const PinnSystem *system, bool descends);

// ---- field_locking.c

// A copy of a system's metric, with that of the params and unknown functions so many times larger.
double *pinn_field_held_metric(const PinnSystem *system, double times);

// The measure of a step that would lower the goal of a round that has `unshifted`, if the states
// followed the other unknowns. It spoils the round's system.
double pinn_field_locked_step(PinnFieldRound *round);

// ---- field_certificate.c

// The sum over the cells of a mode's mean squares over the sizes. It also finds where it is
// `largest`, or without that counts only the outputs that have a derivative in time.
double pinn_field_mode_size(PinnFieldRound *round, double *mode, PinnFieldSolution *largest);

// Seeks the weakest mode, and returns how many times larger it is at a window's end than halfway,
// or 1 if the window resolves it.
double pinn_field_probe(PinnFieldRound *round);

// Says whether the weakest mode on these cells gains without end as terms are added, and writes
// where it lies.
bool pinn_field_has_open_mode(PinnFieldSolver *solver, const PinnField *field, PinnWindow window,
                              PinnFieldSolution *mode);

// Trains a richer copy of a trained field, and adds the two to the attempt. It sets the ending if
// that goes wrong. The scratch must hold no other system.
PinnFieldSolution pinn_field_certify(PinnArena *arena, PinnFieldSolver *solver,
                                     const PinnFieldSolution *coarse, PinnWindow window,
                                     double tolerance, PinnFieldAttempt *attempt);

// ---- steady.c and march.c: each leaves its best attempt in the solver.

void pinn_solve_steady(PinnFieldSolver *solver, const PinnState *from);
void pinn_march_field(PinnFieldSolver *solver, const PinnState *from);

PinnState pinn_march_state(PinnArena *arena, const PinnFieldMarch *march);

// What a march needs to go on from its last window, in another run.
PinnBookmark pinn_march_bookmark(PinnArena *arena, const PinnFieldSolver *solver);

// ---- field_outcome.c

PinnFieldAttempt pinn_field_attempt(PinnFieldSolver *solver);

bool pinn_field_is_solved(const PinnFieldSolver *solver, const PinnFieldAttempt *attempt);

// Works out an attempt's errors, and keeps it if it is the best.
void pinn_field_consider(PinnFieldSolver *solver, PinnFieldAttempt *attempt);

// Raises an attempt's residuals to those of a field at points that it was not trained on.
void pinn_field_residuals(PinnFieldSolver *solver, const PinnFieldSolution *solution,
                          PinnWindow window, PinnFieldAttempt *attempt);

PinnResult pinn_field_result(PinnArena *arena, PinnFieldSolver *solver,
                             const PinnFieldAttempt *attempt);

PinnState pinn_field_so_far(PinnArena *arena, PinnFieldSolver *solver);
void pinn_field_checkpoint(PinnFieldSolver *solver);

#endif
