#include "solve/run.h"

#include "base/tuning.h"
#include "solve/verdict.h"

#include <math.h>
#include <string.h>

enum { RUN_HISTORY_ROWS = 1024, RUN_SURVEY_POINTS = 400 };

void pinn_run_begin(PinnRun *run) {
  run->terms = PINN_NEW(run->arena, double, run->problem->term_count);
  run->history = PINN_NEW(run->arena, PinnProgress, RUN_HISTORY_ROWS);
  run->history_stride = 1;
  run->checkpoint_time = pinn_now();
  run->goal = (PinnGoalCheck){.error = NAN};
}

void pinn_run_use(PinnRun *run, const PinnState *state) {
  run->state = pinn_state_copy(run->arena, run->problem, state);
  run->engine = pinn_engine_new(run->arena, run->problem, &run->state, PINN_DOUBLE, run->pool);
}

bool pinn_run_any(const PinnRun *run, bool flag) {
  double count = flag;
  pinn_pool_sum(run->pool, &count, 1);
  return count > 0;
}

bool pinn_run_may_continue(PinnRun *run) {
  PinnCall *call = run->call;
  if (run->on_caller_thread && call->host->cancelled && call->host->cancelled(call->host->context))
    call->cancelled = true;
  if (!pinn_run_any(run,
                    call->cancelled || (!isinf(call->deadline) && pinn_now() >= call->deadline)))
    return true;
  if (pinn_run_any(run, call->cancelled)) call->cancelled = true;
  return false;
}

void pinn_run_visit(PinnRun *run, const double *params) {
  PinnBasin *basin = run->call->basin;
  for (int i = 0; basin && i < run->problem->param_count; i++)
    if (!(fabs(params[i] - basin->centre[i]) <= basin->radii[i])) return;
  if (basin) basin->reached = true, run->call->deadline = 0;
}

void pinn_run_allow_headway(PinnRun *run) {
  if (isinf(run->call->deadline) || run->call->cancelled) return;
  run->call->deadline = fmax(run->call->deadline, pinn_now() + PINN_GRACE_SECONDS);
  pinn_watchdog_renew(run->arena->watchdog);
}

static bool run_must_stop(void *run) { return !pinn_run_may_continue(run); }

PinnWatchdog *pinn_run_watchdog(PinnRun *run) {
  if (pinn_pool_ranks(run->pool).count > 1) return NULL;
  PinnWatchdog *watchdog = PINN_NEW(run->arena, PinnWatchdog, 1);
  *watchdog = (PinnWatchdog){.stops = run_must_stop, .context = run};
  return watchdog;
}

// Keeps evenly spaced steps, and the latest. When the rows run out, every second one goes.
static void run_record(PinnRun *run, PinnProgress progress) {
  PinnProgress *rows = run->history;
  if (run->history_count && (rows[run->history_count - 1].step - 1) % run->history_stride)
    run->history_count--;
  if (run->history_count == RUN_HISTORY_ROWS) {
    run->history_count /= 2;
    run->history_stride *= 2;
    for (size_t i = 1; i < RUN_HISTORY_ROWS / 2; i++) {
      PinnProgress spare = rows[i];
      rows[i] = rows[2 * i];
      rows[2 * i] = spare;
    }
  }
  PinnProgress *row = &rows[run->history_count++];
  size_t count = run->problem->term_count;
  double *terms = row->terms ? (double *)row->terms : PINN_NEW(run->arena, double, count);
  *row = progress;
  row->terms = memcpy(terms, progress.terms, count * sizeof *terms);
}

bool pinn_run_checkpoint_is_due(const PinnRun *run) {
  return run->call->checkpoints && run->on_caller_thread &&
         pinn_run_any(run,
                      pinn_now() - run->checkpoint_time >= run->call->host->checkpoint_seconds);
}

bool pinn_run_step(PinnRun *run, PinnStage stage, double loss, bool checkpoints) {
  run->steps[stage]++;
  PinnProgress progress = {stage, 0, loss, run->terms};
  for (int s = 0; s < PINN_STAGE_COUNT; s++) progress.step += run->steps[s];
  run_record(run, progress);
  const PinnHost *host = run->call->host;
  if (run->on_caller_thread && host->progress) host->progress(host->context, &progress);
  if (checkpoints) pinn_checkpoint(run);
  return pinn_run_may_continue(run);
}

PinnResult pinn_run_result(const PinnRun *run) {
  PinnResult result = {.tolerance = run->call->tolerance,
                       .goal = NAN,
                       .goal_error = NAN,
                       .seed = run->seed,
                       .history_count = run->history_count,
                       .history = run->history};
  memcpy(result.steps, run->steps, sizeof run->steps);
  memcpy(result.seconds, run->seconds, sizeof run->seconds);
  return result;
}

void pinn_run_conclude(PinnRun *run, PinnResult *result, const char *reason) {
  result->status = !reason ? PINN_SOLVED : run->call->cancelled ? PINN_INTERRUPTED : PINN_UNSOLVED;
  result->reason = reason ? reason : "";
  if (reason && !pinn_run_may_continue(run))
    result->reason = pinn_format(run->arena, "%s: %s",
                                 run->call->cancelled ? "interrupted" : "out of time", reason);
}

bool pinn_run_has_newton_steps(PinnRun *run) {
  int most = run->problem->settings.newton.steps;
  return (!most || run->steps[PINN_NEWTON] < most) && pinn_run_may_continue(run);
}

// Reports the plain sum of squares, which, unlike a Lagrangian, says how far there is to go.
static bool run_newton_stepped(void *context, const PinnLoss *loss, const PinnBatch *batches,
                               double cost) {
  PinnRun *run = context;
  PinnArena mark = *run->scratch;
  PinnBatch *plain =
      pinn_duplicate(run->scratch, batches, run->problem->block_count, sizeof *plain);
  for (int b = 0; b < run->problem->block_count; b++) plain[b].multipliers = NULL;
  run->cost += cost;
  PinnLoss squares = {loss->scales, loss->weights, 2, 0};
  if (run->problem->settings.method == PINN_CONSTRAINED)
    squares.weights = pinn_row_table(run->scratch, run->problem, 1);
  double total = pinn_loss_value(run->problem, &squares, plain, run->terms);
  pinn_arena_rewind(run->scratch, mark);
  return pinn_run_step(run, PINN_NEWTON, total, pinn_run_checkpoint_is_due(run)) &&
         pinn_run_has_newton_steps(run);
}

PinnNewtonOutcome pinn_run_newton(PinnRun *run, const PinnLoss *loss, PinnBatch *batches,
                                  PinnNewton settings) {
  settings.stepped = run_newton_stepped;
  settings.context = run;
  settings.device = run->device;
  if (!pinn_run_has_newton_steps(run)) settings.max_steps = 0;
  return pinn_newton(run->scratch, run->engine, loss, batches, &settings);
}

PinnLoss pinn_constrained_loss(PinnRun *run) {
  PinnRowTable scales = pinn_row_table_copy(run->scratch, run->problem, run->scales);
  return (PinnLoss){scales, pinn_row_table(run->scratch, run->problem, 1), .penalty = 1};
}

PinnRule pinn_constrained_rule(PinnRun *run) {
  const PinnState *state = &run->state;
  PinnPanels panels = {state->segment_count, pinn_panel_nodes(state), state->breaks, NULL};
  PinnRule rule = pinn_panel_rule(state, panels);
  rule.points = RUN_SURVEY_POINTS;
  return rule;
}

double pinn_promise(const PinnProblem *problem, double tolerance) {
  double standard = pinn_default_tolerance(problem);
  return tolerance > standard ? fmax(PINN_PROMISE, PINN_LOOSE_PROMISE * tolerance)
                              : PINN_PROMISE * tolerance / standard;
}
