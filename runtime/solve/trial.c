// What the parts of a fit's search share: runs of their own, and the verdict on a descent.
#include "solve/fit.h"

#include "base/tuning.h"

#include <math.h>
#include <string.h>

PinnTrial *pinn_trial_begin(PinnArena *arena, PinnRun *parent, const PinnProblem *problem,
                            double budget) {
  PinnTrial *trial = PINN_NEW(arena, PinnTrial, 1);
  trial->parent = parent;
  trial->host = *parent->call->host;
  trial->host.progress = NULL;
  trial->host.trace = NULL;
  trial->call = (PinnCall){.problem = problem,
                           .host = &trial->host,
                           .tolerance = parent->call->tolerance,
                           .sensitivities = parent->call->sensitivities,
                           .deadline = parent->call->deadline,
                           .cancelled = parent->call->cancelled};
  trial->run = (PinnRun){.call = &trial->call,
                         .problem = problem,
                         .arena = arena,
                         .scratch = parent->scratch,
                         .spare = parent->spare,
                         .pool = parent->pool,
                         .device = parent->device,
                         .on_caller_thread = parent->on_caller_thread,
                         .seed = parent->seed,
                         .key = parent->key,
                         .budget = budget};
  trial->marks[0] = *parent->scratch;
  memcpy(trial->marks + 1, parent->spare, PINN_SPARE_ARENAS * sizeof *trial->marks);
  pinn_run_begin(&trial->run);
  return trial;
}

void pinn_trial_end(PinnTrial *trial) {
  PinnRun *parent = trial->parent;
  pinn_arena_rewind(parent->scratch, trial->marks[0]);
  for (int i = 0; i < PINN_SPARE_ARENAS; i++)
    if (parent->spare + i != trial->run.arena)
      pinn_arena_rewind(parent->spare + i, trial->marks[i + 1]);
  parent->cost += trial->run.cost;
  if (trial->call.cancelled) parent->call->cancelled = true;
}

bool pinn_fit_step(PinnRun *run, const double *params, const double *terms) {
  pinn_run_visit(run, params);
  double goal = 0;
  for (int t = 0; t < run->problem->term_count; t++) goal += run->terms[t] = terms[t];
  return pinn_run_step(run, PINN_NEWTON, goal, false) && pinn_run_has_newton_steps(run) &&
         !(run->budget > 0 && run->cost > run->budget);
}

static const char *trial_reason(PinnRun *run, const PinnResult *result) {
  const PinnStatistics *statistics = result->statistics;
  for (int t = 0; t < run->problem->term_count; t++) {
    const PinnResidual *left = &result->residuals[t];
    if (isinf(left->max))
      return pinn_format(run->arena,
                         "`%s` (line %d) is not a number%s; start the params where each function's "
                         "argument is in its range",
                         run->problem->terms[t].label, run->problem->terms[t].line,
                         left->row ? pinn_format(run->arena, " in row %d", left->row) : "");
  }
  double promise = pinn_promise(run->problem, run->call->tolerance);
  if (statistics && statistics->step <= promise / PINN_LOCAL_LOOSENESS &&
      statistics->gain <= promise / PINN_LOCAL_LOOSENESS * result->goal + statistics->resolution)
    return NULL;
  return "the fit is not stationary; start the params nearer to the answer, or bound them";
}

void pinn_fit_conclude(PinnRun *run, PinnResult *result, const PinnMisfit *misfit) {
  const PinnProblem *problem = run->problem;
  for (int t = 0; t < problem->term_count; t++)
    if (problem->terms[t].kind == PINN_FIT) result->residuals[t] = misfit->residuals[t];
  PinnEngine *engine = pinn_engine_new(run->arena, problem, &result->state, PINN_DOUBLE, NULL);
  result->goal = *pinn_block_values(run->arena, engine, problem->goal_block, 1, NULL);
  result->goal_error = result->statistics ? result->statistics->gain : NAN;
  result->expectations = pinn_check_expects(run->arena, engine);
  pinn_run_conclude(run, result, trial_reason(run, result));
}
