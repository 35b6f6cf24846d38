#include "solve/verdict.h"

#include "base/tuning.h"
#include "solve/accuracy.h"
#include "solve/goal.h"
#include "solve/rounds.h"
#include "solve/stages.h"
#include "verify/kernels.h"

#include <math.h>

static double verdict_goal(PinnRun *run) {
  int block = run->problem->goal_block;
  return block < 0 ? NAN : *pinn_block_values(run->scratch, run->engine, block, 1, NULL);
}

// First-order stages cannot tell a minimum from a slow descent, nor can a network that is too
// narrow to hold a better function. So the default method goes on from a copy of their result, and
// the goal is stationary if that hardly moves it.
static void verdict_check_goal(PinnRun *run, double goal) {
  PinnProblem problem = *run->problem;
  problem.settings =
      (PinnSettings){.activation = problem.settings.activation, .newton.named = true};
  PinnRun check = *run;
  check.problem = &problem;
  check.on_caller_thread = false;
  check.device = NULL;
  check.cost = 0;
  pinn_run_begin(&check);
  pinn_start_run(&check, run->state.params);
  pinn_continue_field(&check, &run->state);
  double better = verdict_goal(&check);
  run->goal = check.goal;
  run->goal.error += fabs(better - goal);
  if (check.goal.state == PINN_GOAL_STATIONARY &&
      !(fabs(better - goal) <= run->call->tolerance * fabs(better) + check.goal.error))
    run->goal.state = PINN_GOAL_MOVING;
}

// A plain fit has no estimate of its error, and is stationary when training stops moving it. That
// is no proof on a device, which may have stalled. So the CPU takes one more round, on a copy.
static bool verdict_confirms_fit(const PinnRun *run, double goal) {
  PinnRun check = *run;
  check.on_caller_thread = false;
  check.device = NULL;
  check.cost = 0;
  check.steps[PINN_NEWTON] = 0;
  pinn_run_begin(&check);
  pinn_run_use(&check, &run->state);
  PinnRounds rounds = pinn_rounds_new(&check);
  pinn_round(&rounds);
  double size = fmax(goal, PINN_ROUNDS_EXACT_FIT * pinn_objective_scale(run));
  return pinn_run_may_continue(&check) &&
         goal - verdict_goal(&check) <=
             fmax(PINN_BEST_PLAIN_FIT_CHANGE, run->call->tolerance) * size;
}

static bool verdict_uses_defaults(const PinnSettings *settings) {
  return settings->method == PINN_CONSTRAINED && !settings->depth &&
         pinn_runs_stage(settings, PINN_NEWTON) && !settings->newton.steps;
}

static const char *verdict_advice(const PinnRun *run, const PinnTerm *term, double violation) {
  const PinnSettings *settings = &run->problem->settings;
  if (settings->method == PINN_PENALTY)
    return "a weighted sum leaves residuals: use the default method, or a looser `tolerance`";
  if (!pinn_runs_stage(settings, PINN_NEWTON) || settings->newton.steps)
    return "name no stages in `train`, so that training runs until it converges";
  if (settings->depth)
    return "remove `layers`, so that the network can grow, or loosen `tolerance`";
  if (violation < 1e-3 * pinn_default_tolerance(run->problem))
    return "that is near what rounding allows: loosen `tolerance`";
  if (term->kind == PINN_REACH)
    return "it may be out of reach: allow more time or wider bounds, or give a `guess`";
  return "check that the relations agree and that the solution stays finite, or give a `guess` or "
         "a `scale`";
}

static const char *verdict_violation(PinnRun *run, const PinnAudit *audit) {
  const PinnProblem *problem = run->problem;
  const PinnTerm *term = &problem->terms[audit->worst_term];
  const PinnResidual *residual = &audit->residuals[audit->worst_term];
  const char *place = residual->row ? pinn_format(run->arena, " in row %d", residual->row) : "";
  for (int v = 0; v < problem->variable_count; v++)
    if (!isnan(residual->at[v]))
      place = pinn_format(run->arena, "%s%s %s = %.6g", place, *place ? "," : " at",
                          problem->variables[v], residual->at[v]);
  if (isinf(audit->worst))
    return pinn_format(
        run->arena,
        "`%s` (line %d) is not a number%s; keep each function's argument in its range "
        "and each place in the domain, with bounds or a `guess`",
        term->label, term->line, place);
  return pinn_format(run->arena, "`%s` (line %d) misses by %.1e%s, and the tolerance is %g; %s",
                     term->label, term->line, audit->worst, place, run->call->tolerance,
                     verdict_advice(run, term, audit->worst));
}

// Returns NULL if the run is solved.
static const char *verdict_reason(PinnRun *run, const PinnAudit *audit, double goal) {
  bool holds = audit->worst <= run->call->tolerance;
  bool optimises = pinn_has_objective(run->problem);
  bool narrow = run->goal.state == PINN_GOAL_STATIONARY && run->problem->settings.depth &&
                !pinn_only_fits(run->problem);
  if (holds && optimises && (run->goal.state == PINN_GOAL_UNCHECKED || narrow))
    verdict_check_goal(run, goal);
  else if (holds && run->device && run->goal.state == PINN_GOAL_STATIONARY &&
           pinn_only_fits(run->problem) && !verdict_confirms_fit(run, goal))
    run->goal.state = PINN_GOAL_MOVING;
  if (!holds) return verdict_violation(run, audit);
  if (!optimises || run->goal.state == PINN_GOAL_STATIONARY)
    return pinn_field_objection(run, run->field_error);
  if (!verdict_uses_defaults(&run->problem->settings))
    return "the relations hold, but the goal is not stationary; remove the `network` and `train` "
           "sections, so that training runs until it converges";
  if (pinn_has_fit(run->problem) && run->problem->param_count)
    return "the relations hold, but the fit is not stationary; start the params nearer to the "
           "answer, or bound them";
  return "the relations hold, but the goal is not stationary; it may have no best value: bound the "
         "controls, give a `guess`, or loosen `tolerance`";
}

// All of a result but its verdict.
static PinnResult verdict_measure(PinnRun *run, PinnAudit *audit, bool estimates) {
  const PinnProblem *problem = run->problem;
  PinnState *state = &run->state;
  for (int i = 0; i < problem->param_count; i++)
    state->params[i] =
        fmin(fmax(state->params[i], problem->params[i].lower), problem->params[i].upper);
  *audit = pinn_audit(run->arena, run->engine, run->scales, run->call->tolerance);
  PinnResult result = pinn_run_result(run);
  result.state = *state;
  result.residuals = audit->residuals;
  // Nothing is linear over a residual that is as large as its scale.
  bool holds = audit->worst <= run->call->tolerance;
  estimates &= holds || audit->residuals[audit->worst_term].rms < 1;
  if (estimates && !run->field_error) run->field_error = pinn_measure_field(run, holds);
  if (estimates && run->field_error) {
    result.errors = run->field_error->errors;
    result.centred = run->field_error->floats;
  }
  result.goal = verdict_goal(run);
  result.expectations = pinn_check_expects(run->arena, run->engine);
  return result;
}

PinnResult pinn_measure(PinnRun *run) {
  PinnAudit audit;
  PinnResult result = verdict_measure(run, &audit, false);
  result.reason = audit.worst <= run->call->tolerance ? NULL : verdict_violation(run, &audit);
  return result;
}

static bool verdict_has_fluxes(const PinnProblem *problem) {
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    for (int r = 0; b->solid == PINN_JOINTS && r < b->row_count; r++)
      if (problem->terms[b->rows[r].term].kind != PINN_SEAM) return true;
  return false;
}

static bool verdict_misses_kernel(PinnRun *run) {
  int b = run->problem->kernels_block;
  if (b < 0) return false;
  PinnBatch batch = pinn_domain_batch(run->arena, run->engine, &run->problem->blocks[b],
                                      &(PinnRule){.points = PINN_PAD});
  const double *fixed =
      pinn_block_values(run->arena, run->engine, b, batch.count, batch.coordinates);
  return pinn_find_narrow_kernel(run->arena, run->engine, batch.count, batch.coordinates, fixed,
                                 run->call->tolerance) >= 0;
}

PinnResult pinn_judge(PinnRun *run) {
  PinnAudit audit;
  PinnResult result = verdict_measure(run, &audit, true);
  const char *reason = verdict_has_fluxes(run->problem)
                           ? "one smooth network cannot follow a flux across materials; name no "
                             "network and no points, so that the field is trained on cells"
                           : verdict_reason(run, &audit, result.goal);
  if (!reason && run->problem->field && verdict_misses_kernel(run))
    reason = PINN_NARROW_KERNEL_REASON;
  pinn_run_conclude(run, &result, reason);
  result.goal_error = run->goal.error;
  result.statistics = run->goal.statistics;
  return result;
}

void pinn_checkpoint(PinnRun *run) {
  PinnArena mark = *run->scratch;
  PinnRun copy = *run;
  copy.arena = run->scratch;
  copy.goal = (PinnGoalCheck){.state = PINN_GOAL_MOVING, .error = NAN};
  copy.state = pinn_state_copy(copy.arena, run->problem, &run->state);
  copy.engine = pinn_engine_new(copy.arena, run->problem, &copy.state, PINN_DOUBLE, run->pool);
  PinnResult result = verdict_measure(&copy, &(PinnAudit){0}, false);
  result.status = PINN_INTERRUPTED;
  result.reason = "training had not finished";
  result.replay = (PinnReplay){.drift = NAN, .allowed = NAN};
  run->call->host->checkpoint(run->call->host->context, &result);
  pinn_arena_rewind(run->scratch, mark);
  run->checkpoint_time = pinn_now();
}

void pinn_judge_replay(PinnArena *arena, const PinnProblem *problem, const PinnHost *host,
                       PinnResult *result) {
  result->replay = (PinnReplay){.drift = NAN, .allowed = NAN};
  if (result->status != PINN_SOLVED) {
    if (host->replay) result->replay.note = "the run is not solved";
    return;
  }
  if (host->replay) result->replay = host->replay(host->context, arena, result);
  if (host->replay && !problem->field && !result->replay.done && host->cancelled &&
      host->cancelled(host->context)) {
    result->status = PINN_INTERRUPTED;
    result->reason = "interrupted: the error is small enough, but the replay had not finished";
    return;
  }
  result->bookmark = (PinnBookmark){0};
  if (!result->replay.done || result->replay.agrees) return;
  result->status = PINN_UNSOLVED;
  result->reason = result->replay.note;
}
