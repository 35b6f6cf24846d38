// One training run from one seed: what its stages share.
#ifndef PINN_RUN_H
#define PINN_RUN_H

#include "base/watchdog.h"
#include "nlp/newton.h"
#include "verify/audit.h"
#include "verify/correction.h"

#include <stdatomic.h>

enum { PINN_SPARE_ARENAS = 5 };

// A box of params about a fit's known minimum. A run that enters it would only find that again.
typedef struct {
  const double *centre, *radii;
  bool reached;
} PinnBasin;

// What all the runs of one call share.
typedef struct {
  const PinnProblem *problem;
  const PinnHost *host;
  double tolerance;
  bool checkpoints; // There is one run, and the host wants them.
  bool sensitivities, profile;
  PinnBookmark bookmark;
  double deadline; // By pinn_now, or infinite.
  long *steps_left;
  PinnBasin *basin; // Or NULL.
  atomic_bool cancelled;
} PinnCall;

// Counts a step against a limit, which may be NULL, and says whether there was one left.
static inline bool pinn_take_step(long *steps_left) {
  if (!steps_left) return true;
  return *steps_left > 0 && (--*steps_left, true);
}

// What is known of a minimum's quality, beyond its residuals.
typedef enum {
  PINN_GOAL_UNCHECKED,
  PINN_GOAL_STATIONARY,
  PINN_GOAL_MOVING,
} PinnGoalState;

typedef struct {
  PinnGoalState state;
  double error;               // Of the goal, in its own units.
  PinnStatistics *statistics; // Or NULL.
} PinnGoalCheck;

typedef struct {
  PinnCall *call;
  const PinnProblem *problem;
  PinnArena *arena;   // Lasts as long as the run.
  PinnArena *scratch; // A stage rewinds what it takes.
  PinnArena *spare;   // Several, for things that replace one another.
  PinnPool *pool;
  PinnDevice *device;    // Or NULL.
  bool on_caller_thread; // Only then may it use the host.
  uint64_t seed, key;
  double budget; // Or 0. A fit has other starts to try, so it wants one attempt, within this cost.
  PinnState state;
  PinnEngine *engine; // On `state`, in double precision.
  // From the problem's data alone.
  PinnRowTable scales;
  double *sizes; // Of each output, then each param.
  // So far.
  double frequency; // Of a field's first layer.
  double checkpoint_time;
  PinnGoalCheck goal;
  const PinnFieldError *field_error; // Of `state`, if training has estimated it. Else NULL.
  double cost; // In multiplications, roughly. Effort is budgeted in these, so that runs repeat.
  long steps[PINN_STAGE_COUNT];
  double seconds[PINN_STAGE_COUNT];
  int history_count;
  long history_stride;
  PinnProgress *history;
  double *terms;
} PinnRun;

void pinn_run_begin(PinnRun *run);

// Makes the run's state a copy of `state`, with a new engine.
void pinn_run_use(PinnRun *run, const PinnState *state);

// Says whether it is time for a step that `checkpoints`, for which the run's state must be up to
// date.
bool pinn_run_checkpoint_is_due(const PinnRun *run);

// Counts and reports a step whose loss has the parts `run->terms`. Returns false to stop.
bool pinn_run_step(PinnRun *run, PinnStage stage, double loss, bool checkpoints);
bool pinn_run_may_continue(PinnRun *run);

// Ends the call's time if a step has brought the params into its basin.
void pinn_run_visit(PinnRun *run, const double *params);

// Puts the deadline off, if need be, so that a run which has spent its time on resuming gets on.
void pinn_run_allow_headway(PinnRun *run);

// A watchdog for the run's arenas, or NULL where ranks share the run and must not part ways.
PinnWatchdog *pinn_run_watchdog(PinnRun *run);

// Says whether `flag` is set on any rank that shares the run. Ranks must take the same path, so
// whatever depends on a clock or a signal goes through this.
bool pinn_run_any(const PinnRun *run, bool flag);

// A result with what the run has counted, and nothing else.
PinnResult pinn_run_result(const PinnRun *run);

// Gives a result its status and its reason, which is NULL if it is solved.
void pinn_run_conclude(PinnRun *run, PinnResult *result, const char *reason);

// Runs Newton's method, with the run's bookkeeping and within its limit on steps.
PinnNewtonOutcome pinn_run_newton(PinnRun *run, const PinnLoss *loss, PinnBatch *batches,
                                  PinnNewton settings);
bool pinn_run_has_newton_steps(PinnRun *run);

// The loss of the constrained method, with a penalty and weights of 1.
PinnLoss pinn_constrained_loss(PinnRun *run);

// Its training points in one variable. With several they are few, and serve to choose scales.
PinnRule pinn_constrained_rule(PinnRun *run);

// The error that `solved` allows on cells in one variable, or with none.
double pinn_promise(const PinnProblem *problem, double tolerance);

#endif
