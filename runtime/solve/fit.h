// A fit with params, around any solver: further starts while its answer is in doubt, and then what
// the data leaves open.
#ifndef PINN_FIT_H
#define PINN_FIT_H

#include "fit/derived.h"
#include "fit/statistics.h"
#include "solve/run.h"

// The whole of a run, as PinnOptions describes `from`.
typedef PinnResult PinnSolve(PinnRun *run, const PinnState *from, double variety);

PinnResult pinn_solve_fit(PinnRun *run, const PinnState *from, double variety, PinnSolve *solve);

// ---- trial.c

// A run on a derived problem, which the host does not hear of. It makes one attempt within its
// budget, and its result is in `arena`.
typedef struct {
  PinnRun run;
  PinnCall call;
  PinnHost host;
  PinnRun *parent;
  PinnArena marks[1 + PINN_SPARE_ARENAS];
} PinnTrial;

PinnTrial *pinn_trial_begin(PinnArena *arena, PinnRun *parent, const PinnProblem *problem,
                            double budget);
void pinn_trial_end(PinnTrial *trial); // The parent takes its cost.

// ---- regression.c and shooting.c: Levenberg and Marquardt's method on the params alone.

typedef struct {
  const double *start;
  // A rough descent on a logarithmic scale comes first. If it ends above `rival`, the result has
  // only its goal.
  bool rough;
  double rival;
} PinnDescentStart;

typedef PinnResult PinnDescend(PinnRun *run, PinnDescentStart start);

PinnResult pinn_solve_regression(PinnRun *run, PinnDescentStart start);

// Says whether the params decide the outputs, so that each trial can be a solve on cells.
bool pinn_can_shoot(PinnArena *scratch, const PinnProblem *problem);
PinnResult pinn_shoot(PinnRun *run, PinnDescentStart start);

// ---- trial.c, for those

// Counts a step to these params and terms of the goal, and says whether another may follow.
bool pinn_fit_step(PinnRun *run, const double *params, const double *terms);

// Completes and judges a result that has its state, the residuals of its relations, and any
// statistics.
void pinn_fit_conclude(PinnRun *run, PinnResult *result, const PinnMisfit *misfit);

// ---- fit.c, for profile.c

typedef struct {
  PinnRun *run;
  PinnSolve *solve;
  PinnDescend *descend; // Or NULL.
  bool direct;          // `descend` is the only solver, or the only one that can afford the rows.
  double budget;        // Of one solve.
  double tolerance;     // Of one solve, if it is above the user's.
  PinnBasin *basin;     // Or NULL.
} PinnFitter;

// Fits again from `near`, with some of `params` held and the others for starts. The result has all
// the params, but no statistics.
PinnResult pinn_refit(const PinnFitter *fitter, const PinnState *near, const bool *held,
                      const double *params);

// ---- profile.c

// Tells the params that run away from those on a ridge, and names what is constant along that.
// It stops at any state with a lower goal, and returns that, or NULL.
const PinnState *pinn_explore_ridges(const PinnFitter *fitter, const PinnResult *result);

// Adds each param's profile. It stops likewise.
const PinnState *pinn_profile(const PinnFitter *fitter, const PinnResult *result);

#endif
