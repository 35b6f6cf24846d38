// The constrained method: attempts from ever wilder starts, until one is solved.
#include "newton/basis.h"
#include "sample/sample.h"
#include "solve/stages.h"
#include "solve/start.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { RESTARTS_MOST = 24 };

// No attempt starts after this many multiplications.
static const double RESTARTS_BUDGET = 2e10;

typedef struct {
  PinnState state;
  PinnGoalCheck goal;
  double miss; // Over the tolerance.
} RestartsBest;

// Keeps the run's state if it is the best so far, and says whether it is solved.
static bool restarts_consider(PinnRun *run, RestartsBest *best) {
  PinnArena mark = *run->scratch;
  double miss = pinn_audit(run->scratch, run->engine, run->scales, run->call->tolerance).worst /
                run->call->tolerance;
  pinn_arena_rewind(run->scratch, mark);
  bool settled = !pinn_has_objective(run->problem) || run->goal.state == PINN_GOAL_STATIONARY;
  // A goal that runs away says more about the problem than a residual does.
  if (run->goal.state >= PINN_GOAL_DIVERGES) miss = fmin(miss, 1);
  if (getenv("TRACE"))
    fprintf(stderr, "attempt: miss %.1e goal state %d cost %.1e\n", miss, run->goal.state,
            run->cost);
  if (!best->state.segment_count || miss < best->miss || (settled && miss <= 1))
    *best = (RestartsBest){pinn_state_copy(run->arena, run->problem, &run->state), run->goal, miss};
  return settled && miss <= 1;
}

// Splits the longest segment until there are enough for a first look, and for the user's `points`.
static void restarts_first_segments(PinnRun *run, int count) {
  const PinnState *state = &run->state;
  int wanted = run->problem->settings.points / pinn_basis_nodes(run->problem, state);
  for (;;) {
    int longest = 0;
    for (int s = 1; s < state->segment_count; s++)
      if (state->breaks[s + 1] - state->breaks[s] >
          state->breaks[longest + 1] - state->breaks[longest])
        longest = s;
    double length = state->breaks[longest + 1] - state->breaks[longest];
    if (length * count < 1.01 && state->segment_count >= fmin(wanted, 256)) return;
    pinn_segment_split(run->scratch, run->engine, longest, state->breaks[longest] + length / 2);
  }
}

static bool restarts_attempt(PinnRun *run, const PinnState *start, int attempt,
                             RestartsBest *best) {
  static const double amounts[] = {0.3, 1, 3}, penalties[] = {1e2, 1e4};
  pinn_run_restore(run, start);
  restarts_first_segments(run, attempt ? 4 : 2);
  // Even the first start is moved a little, since it is often a saddle by symmetry.
  pinn_perturb(run, pinn_key(run->key, attempt), attempt ? amounts[(attempt - 1) % 3] : 0.01);
  pinn_refine(run, penalties[attempt % 2]);
  return restarts_consider(run, best);
}

void pinn_train_constrained(PinnRun *run, int variety) {
  const PinnSettings *settings = &run->problem->settings;
  if (settings->depth || settings->adam.named || settings->lbfgs.named) pinn_descend(run);
  if (!pinn_runs_stage(settings, PINN_NEWTON)) return;
  double started = pinn_now();
  PinnState start = pinn_state_copy(run->arena, run->problem, &run->state);
  RestartsBest best = {0};
  pinn_march(run);
  bool solved = run->steps[PINN_NEWTON] && restarts_consider(run, &best);
  for (int attempt = 0, runaways = 0; !solved && attempt < RESTARTS_MOST && runaways < 3;
       attempt++) {
    if (run->cost > RESTARTS_BUDGET || !pinn_run_has_newton_steps(run)) break;
    solved = restarts_attempt(run, &start, variety + attempt, &best);
    runaways += run->goal.state >= PINN_GOAL_DIVERGES;
  }
  if (best.state.segment_count) {
    pinn_run_restore(run, &best.state);
    run->goal = best.goal;
  }
  run->seconds[PINN_NEWTON] += pinn_now() - started;
}
