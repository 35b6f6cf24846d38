// The constrained method: attempts from ever wilder starts, until one is solved.
#include "newton/basis.h"
#include "sample/sample.h"
#include "solve/goal.h"
#include "solve/local.h"
#include "solve/stages.h"
#include "solve/start.h"

#include <math.h>

enum { RESTARTS_MOST = 24, RESTARTS_MOST_RESCALES = 5, RESTARTS_WARM_SEGMENTS = 8 };
enum { RESTARTS_MOST_TIGHTENINGS = 12 };

// No attempt starts after this many multiplications.
static const double RESTARTS_BUDGET = 2e10;

// A state, with the scales that it is judged by.
typedef struct {
  PinnState state;
  PinnRowTable scales;
  double *sizes, rate;
  PinnGoalCheck goal;
  double miss; // Over the tolerance.
} RestartsBest;

static RestartsBest restarts_save(PinnRun *run, double miss) {
  return (RestartsBest){pinn_state_copy(run->arena, run->problem, &run->state),
                        run->scales,
                        run->sizes,
                        run->rate,
                        run->goal,
                        miss};
}

static void restarts_restore(PinnRun *run, const RestartsBest *saved) {
  pinn_run_restore(run, &saved->state);
  run->scales = saved->scales;
  run->sizes = saved->sizes;
  run->rate = saved->rate;
  run->goal = saved->goal;
}

// Keeps the run's state if it is the best so far, and says whether it is solved.
static bool restarts_consider(PinnRun *run, RestartsBest *best) {
  PinnArena mark = *run->scratch;
  double miss =
      pinn_audit(run->scratch, run->engine, run->scales, run->call->tolerance, run->corner_weight)
          .worst /
      run->call->tolerance;
  pinn_arena_rewind(run->scratch, mark);
  bool settled = run->goal.state ==
                 (pinn_has_objective(run->problem) ? PINN_GOAL_STATIONARY : PINN_GOAL_UNCHECKED);
  // A goal that runs away says more about the problem than a residual does.
  if (run->goal.state >= PINN_GOAL_DIVERGES) miss = fmin(miss, 1);
  if (!best->state.segment_count || miss < best->miss || (settled && miss <= 1))
    *best = restarts_save(run, miss);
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

static void restarts_refine(PinnRun *run, int attempt) {
  static const double amounts[] = {0.3, 1, 3}, penalties[] = {1e2, 1e4};
  // On coarse segments a free control would take whatever shape hides their error, and keep it.
  const PinnProblem *problem = run->problem;
  bool free_controls = !pinn_has_objective(problem) &&
                       pinn_count_rows(problem, PINN_ROW_ZERO) < problem->output_count;
  restarts_first_segments(run, free_controls ? 16 : attempt ? 4 : 2);
  // Even the first start is moved a little, since it is often a saddle by symmetry.
  pinn_perturb(run, pinn_key(run->key, attempt), attempt ? amounts[(attempt - 1) % 3] : 0.01);
  pinn_refine(run, penalties[attempt % 2]);
}

// A free end may lie far from its start, so the scales follow it. One that never settles has
// collapsed or diverged.
static void restarts_attempt(PinnRun *run, int attempt) {
  double length = pinn_run_length(run);
  restarts_refine(run, attempt);
  for (int i = 0; i < RESTARTS_MOST_RESCALES && run->goal.state == PINN_GOAL_RESCALED; i++) {
    pinn_start_run(run, run->state.params);
    restarts_refine(run, attempt % 2);
  }
  if (run->goal.state != PINN_GOAL_RESCALED) return;
  run->goal.state = pinn_run_length(run) < length ? PINN_GOAL_COLLAPSES : PINN_GOAL_DIVERGES;
  run->goal.unknown = run->problem->variables[run->problem->axis];
}

// Fits a few even segments to another solution, so that a chain of warm starts does not gather the
// segments of them all.
void pinn_continue_segments(PinnRun *run, const PinnState *from) {
  PinnArena mark = *run->scratch;
  PinnState theirs = *from;
  PinnEngine *engine = pinn_engine_new(run->scratch, run->problem, &theirs, PINN_DOUBLE, NULL);
  restarts_first_segments(run, from->segment_count < RESTARTS_WARM_SEGMENTS
                                   ? from->segment_count + 1
                                   : RESTARTS_WARM_SEGMENTS);
  size_t outputs = run->problem->output_count;
  double places[PINN_MAX_NODES],
      *values = PINN_NEW(run->scratch, double, outputs *(PINN_MAX_NODES + 1));
  for (int s = 0; s < run->state.segment_count; s++) {
    size_t nodes = pinn_segment_nodes(run->engine, s, places);
    for (size_t k = 0; k < nodes; k++) {
      double *point = values + outputs * nodes;
      pinn_segment_values(engine, pinn_find_segment(from, places[k], false), 0, 1, &places[k],
                          point);
      for (size_t o = 0; o < outputs; o++) values[o * nodes + k] = point[o];
    }
    pinn_segment_fit(run->scratch, run->engine, s, values, PINN_START_FLOOR);
  }
  pinn_arena_rewind(run->scratch, mark);
  pinn_refine(run, 1e3);
}

// While the state holds only because some rows' scales are too large, trains on under lower ones.
// The result is still judged by the first scales.
static void restarts_tighten(PinnRun *run, const RestartsBest *start, bool marched) {
  PinnLocalCheck local = pinn_check_locally(run);
  if (local.term < 0) return;
  RestartsBest first = restarts_save(run, 0);
  for (int i = 1; local.term >= 0 && i <= RESTARTS_MOST_TIGHTENINGS; i++) {
    if (!pinn_run_has_newton_steps(run) || run->cost > RESTARTS_BUDGET) break;
    if (marched && i <= 2) {
      restarts_restore(run, start);
      if (!pinn_march(run, pow(1e-6, i))) restarts_restore(run, &first);
    } else {
      pinn_lower_scales(run);
      pinn_refine(run, 1e3);
    }
    local = pinn_check_locally(run);
  }
  run->scales = first.scales;
  run->dead_end = NAN;
  if (!restarts_consider(run, &(RestartsBest){0})) restarts_restore(run, &first);
}

// A goal far below its scale is known only to a share of that scale. Wide bounds or a poor start
// inflate it, so training goes on while the state itself gives a much lower one.
static void restarts_sharpen(PinnRun *run) {
  PinnRowTable scales = run->scales;
  for (int i = 0; i < RESTARTS_MOST_RESCALES; i++) {
    double goal = *pinn_block_values(run->scratch, run->engine, run->problem->goal_block, 1, NULL);
    double scale = pinn_objective_scale(run);
    if (run->goal.error <= 20 * run->call->tolerance * fabs(goal)) break;
    RestartsBest before = restarts_save(run, 0);
    pinn_lower_scales(run);
    bool lower = pinn_objective_scale(run) < 0.01 * scale;
    if (lower) pinn_refine(run, 1e3);
    if (lower && restarts_consider(run, &(RestartsBest){0})) continue;
    restarts_restore(run, &before);
    break;
  }
  run->scales = scales;
}

void pinn_train_segments(PinnRun *run, const PinnState *from, int variety) {
  const PinnSettings *settings = &run->problem->settings;
  if (from && !pinn_runs_stage(settings, PINN_NEWTON)) pinn_run_use(run, from);
  // On the default segments these stages save no Newton steps, and they can lose a guess.
  if ((settings->depth && run->problem->guess_block < 0) || settings->adam.named ||
      settings->lbfgs.named)
    pinn_descend(run, 20, 20);
  if (!pinn_runs_stage(settings, PINN_NEWTON)) return;
  double started = pinn_now();
  RestartsBest start = restarts_save(run, INFINITY), best = {0};
  bool marched = pinn_march(run, 1) || !isnan(run->dead_end);
  bool solved = marched && restarts_consider(run, &best);
  if (from && !marched) {
    pinn_continue_segments(run, from);
    solved = restarts_consider(run, &best);
  }
  if (!isnan(run->dead_end)) best.miss = 1; // The part up to there is right.
  for (int attempt = 0, runaways = 0;
       !solved && attempt < (marched ? 2 : RESTARTS_MOST) && runaways < 3; attempt++) {
    if (run->cost > RESTARTS_BUDGET || !pinn_run_has_newton_steps(run)) break;
    restarts_restore(run, &start);
    restarts_attempt(run, variety + attempt);
    solved = restarts_consider(run, &best);
    runaways += run->goal.state >= PINN_GOAL_UNDETERMINED;
  }
  if (best.state.segment_count) restarts_restore(run, &best);
  if (solved) restarts_tighten(run, &start, marched);
  if (solved && pinn_has_objective(run->problem)) restarts_sharpen(run);
  run->seconds[PINN_NEWTON] += pinn_now() - started;
}
