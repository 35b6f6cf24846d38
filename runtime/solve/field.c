// The constrained method with one deep network over the whole domain.
//
// Rounds of Newton steps on all the weights alternate with a look at fresh points. Without an
// objective, some training points then move to where the relations miss; with one, they stay, and
// their multipliers are updated. When the misses stop falling, the network grows.
#include "sample/sample.h"
#include "solve/adapt.h"
#include "solve/goal.h"
#include "solve/stages.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static double kf(const char *name, double value) {
  return getenv(name) ? atof(getenv(name)) : value;
}

enum { FIELD_ROUND_STEPS = 12, FIELD_SURPLUS = 3, FIELD_MOST_WEIGHTS = 3000, FIELD_MEMORY = 3 };

typedef struct {
  PinnRun *run;
  PinnDesign design;
  bool optimises;
  PinnLoss loss;
  PinnRule rule;
  PinnArena points[2]; // The present batches are in the first.
  PinnBatch *batches;
  double damping;
  int round;
  // At fresh points.
  double error; // The root mean square of the worst relation.
  double miss;  // As the verdict judges it.
  double goal_error, objectives[FIELD_MEMORY];
} Field;

static size_t field_weight_count(const PinnRun *run) {
  return pinn_network_offset(&run->state, run->problem->network_count);
}

static void field_use(PinnRun *run, PinnState state) {
  run->state = state;
  run->engine = pinn_engine_new(run->arena, run->problem, &run->state, PINN_DOUBLE, run->pool);
}

static void field_swap(Field *f, PinnBatch *batches) {
  pinn_multipliers_new(&f->points[1], f->run->problem, batches);
  f->batches = batches;
  PinnArena old = f->points[0];
  f->points[0] = f->points[1];
  f->points[1] = old;
  pinn_arena_rewind(&f->points[1], (PinnArena){0});
}

// Enough points that the network cannot meet the relations at them alone.
static void field_draw(Field *f) {
  PinnRun *run = f->run;
  const PinnSettings *settings = &run->problem->settings;
  double rows = fmax(pinn_count_rows(run->problem, PINN_ROW_ZERO), 1);
  f->rule.points = settings->points
                       ? settings->points
                       : (int)(kf("PTS", 3) * (double)field_weight_count(run) / sqrt(rows));
  f->rule.key = pinn_key(run->key, f->round);
  PinnRule rule = f->rule;
  rule.spot_count = 0;
  PinnBatch *batches = pinn_training_batches(&f->points[1], run->engine, &rule);
  for (int b = 0; b < run->problem->block_count && !f->optimises; b++)
    for (int k = 0; pinn_is_sampled(&run->problem->blocks[b]) && k < batches[b].count; k++)
      batches[b].weights[k] = 1.0 / batches[b].count;
  field_swap(f, batches);
}

static PinnFreedom field_freedom(const Field *f) {
  return (PinnFreedom){0, 1, true, f->run->sizes, 0};
}

static void field_look(Field *f) {
  PinnRun *run = f->run;
  PinnArena mark = *run->scratch;
  PinnRule rule = f->rule;
  rule.key = pinn_key(pinn_key(run->key, f->round), 1);
  rule.surplus = run->problem->variable_count > 1 ? (int)kf("SURPLUS", FIELD_SURPLUS) : 0;
  PinnRule other = rule;
  other.extra_nodes = 3;
  PinnBatch *fresh = pinn_training_batches(run->scratch, run->engine, &other);
  pinn_forward(run->engine, fresh);
  PinnAudit audit =
      pinn_audit_batches(run->scratch, run->engine, fresh, 1, run->scales, run->call->tolerance);
  f->miss = audit.worst;
  f->error = 0;
  for (int t = 0; t < run->problem->term_count; t++)
    if (!pinn_is_objective(run->problem->terms[t].kind))
      f->error = fmax(f->error, audit.residuals[t].rms);
  if (getenv("TRACE")) {
    fprintf(stderr,
            "%5.2fs cost %.2f n %4zu pts %5d steps %4ld damp %.0e loss %.1e miss %.1e obj %.9g rms",
            pinn_now() - run->call->deadline + kf("LIM", 1), run->cost / 1e11,
            field_weight_count(run), f->rule.points, run->steps[PINN_NEWTON], f->damping,
            sqrt(run->history[run->history_count - 1].loss), f->miss,
            pinn_objective(run, &f->loss, f->batches));
    for (int t = 0; t < run->problem->term_count && t < 6; t++)
      fprintf(stderr, " %.1e", audit.residuals[t].rms);
    fprintf(stderr, " p %g\n", run->problem->param_count ? run->state.params[0] : 0);
  }
  if (!f->optimises)
    field_swap(f, pinn_adapt(&f->points[1], run->engine, &rule, run->scales, f->batches, fresh,
                             kf("KEEP", 0.7)));
  pinn_arena_rewind(run->scratch, mark);
}

static void field_update_goal(Field *f) {
  PinnRun *run = f->run;
  pinn_multipliers_update(run->problem, &f->loss, f->batches);
  double objective = pinn_objective(run, &f->loss, f->batches), spread = 0;
  for (int i = 0; i < FIELD_MEMORY; i++) spread = fmax(spread, fabs(objective - f->objectives[i]));
  f->objectives[f->round % FIELD_MEMORY] = objective;
  f->goal_error = (spread + pinn_exchange(run->problem, &f->loss, f->batches)) /
                  fmin(fmax(fabs(objective), 1e-6), 1);
  run->goal.error =
      f->goal_error * fmin(fmax(fabs(objective), 1e-6), 1) * pinn_objective_scale(run);
  f->loss.penalty = fmin(f->loss.penalty * kf("RHOUP", 2), kf("RHOMAX", 1e4));
}

static void field_round(Field *f) {
  PinnRun *run = f->run;
  PinnNewton newton = {.freedom = field_freedom(f),
                       .curved = f->optimises,
                       .most_steps = (int)kf("STEPS", FIELD_ROUND_STEPS),
                       .damping = f->damping};
  f->damping = pinn_run_newton(run, &f->loss, f->batches, newton).damping;
  f->round++;
  if (f->optimises) field_update_goal(f);
  field_look(f);
  f->loss.barrier = fmin(f->loss.barrier / 2, f->loss.penalty * f->error * f->error + 1e-20);
}

static bool field_grow(Field *f) {
  PinnRun *run = f->run;
  if (!f->design.width || run->problem->settings.depth ||
      field_weight_count(run) * 1.5 > FIELD_MOST_WEIGHTS)
    return false;
  f->design.width = (int)ceil(f->design.width * kf("GROW", 1.33));
  field_use(run, pinn_widened_state(run->arena, run->problem, &run->state,
                                    pinn_key(run->key, f->round), f->design));
  field_draw(f);
  return true;
}

static Field field_new(PinnRun *run, PinnDesign design) {
  const PinnProblem *problem = run->problem;
  Field f = {
      .run = run, .design = design, .optimises = pinn_has_objective(problem), .damping = 1e-2};
  f.points[0].escape = f.points[1].escape = run->arena->escape;
  f.loss = pinn_constrained_loss(run);
  f.loss.penalty = f.optimises ? kf("RHO", 10) : 1;
  f.loss.barrier = 1e-4;
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++)
      if (!pinn_covers_domain(problem, &problem->blocks[b]))
        f.loss.weights[b][r] = pinn_is_sampled(&problem->blocks[b]) ? kf("BCW", 100) : 1;
  f.rule = pinn_constrained_rule(run, 0, 1);
  f.rule.crowded = true;
  f.rule.sampling =
      problem->settings.sampling == PINN_ADAPTIVE ? PINN_SOBOL : problem->settings.sampling;
  pinn_find_spots(run->scratch, run->engine, &f.rule);
  for (int i = 0; i < FIELD_MEMORY; i++) f.objectives[i] = INFINITY;
  field_draw(&f);
  return f;
}

static void field_free(Field *f) {
  pinn_arena_free(&f->points[0]);
  pinn_arena_free(&f->points[1]);
}

void pinn_refine_field(PinnRun *run, PinnDesign design) {
  PinnArena mark = *run->scratch;
  Field f = field_new(run, design);
  double best = INFINITY, aim = kf("AIM", 1e-3) * run->call->tolerance;
  for (int idle = 0; pinn_run_has_newton_steps(run);) {
    field_round(&f);
    if (run->cost > kf("BUDGET", 1e4) * 1e11) break;
    if (f.error <= aim && f.miss <= run->call->tolerance && f.goal_error <= 10 * aim) break;
    if (f.error < kf("GAIN", 0.5) * best)
      best = f.error, idle = 0;
    else if (++idle >= kf("IDLE", 3)) {
      if (!field_grow(&f) && idle > 20) break;
      if (field_weight_count(run) * 1.5 <= FIELD_MOST_WEIGHTS) idle = 0, best = f.error;
    }
  }
  if (f.optimises) {
    run->goal.state =
        f.goal_error <= run->call->tolerance ? PINN_GOAL_STATIONARY : PINN_GOAL_MOVING;
    pinn_find_variances(run, &f.loss, f.batches, field_freedom(&f));
  }
  field_free(&f);
  pinn_arena_rewind(run->scratch, mark);
}

void pinn_train_field(PinnRun *run, int variety) {
  (void)variety;
  pinn_descend(run, (int)kf("ADAM", 0), (int)kf("LBFGS", 0));
  if (!pinn_runs_stage(&run->problem->settings, PINN_NEWTON)) return;
  double started = pinn_now();
  pinn_refine_field(run, pinn_first_design(run->problem));
  run->seconds[PINN_NEWTON] += pinn_now() - started;
}
