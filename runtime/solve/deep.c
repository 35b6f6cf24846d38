#include "solve/deep.h"

#include "base/tuning.h"
#include "geometry/sample.h"
#include "solve/goal.h"
#include "solve/stages.h"

#include <math.h>

void pinn_deep_begin(PinnRun *run, const PinnState *start, PinnDesign design, uint64_t key,
                     bool descends) {
  PinnState state = *start, fresh = pinn_initial_state(run->scratch, run->problem, key, design);
  state.shapes = fresh.shapes;
  state.weights = fresh.weights;
  run->frequency = design.frequency;
  pinn_run_use(run, &state);
  pinn_fit_guess(run);
  pinn_descend(run, descends ? PINN_DEEP_ADAM_STEPS : 0, descends ? PINN_DEEP_LBFGS_STEPS : 0);
}

PinnDeep pinn_deep_new(PinnRun *run) {
  return (PinnDeep){.rounds = pinn_rounds_new(run),
                    .least = INFINITY,
                    .last_halved = INFINITY,
                    .before_growth = INFINITY};
}

static void deep_round(PinnDeep *deep) {
  PinnRounds *rounds = &deep->rounds;
  pinn_round(rounds);
  deep->least = fmin(deep->least, rounds->residual);
  if (rounds->residual < 0.5 * deep->last_halved)
    deep->last_halved = rounds->residual, deep->idle = 0;
  deep->idle++;
}

// Depth suits fronts, and frequency oscillations.
PinnDeep pinn_deep_race(PinnRun *run, const PinnState *start, int attempt) {
  const PinnProblem *problem = run->problem;
  PinnDesign first = pinn_first_design(problem);
  int shallow =
      2 * first.width * (first.width + 1) / (problem->variable_count + problem->output_count + 1);
  const PinnDesign designs[] = {{first.depth + 1, first.width * 5 / 6, first.frequency},
                                first,
                                {first.depth - 1, first.width * 7 / 5, 2.5 * first.frequency},
                                {1, shallow, 1.5 * first.frequency}};
  const int count = sizeof designs / sizeof *designs;
  bool alone = problem->settings.depth || pinn_only_fits(problem);
  PinnState best = {0};
  double least = INFINITY, frequency = 0;
  for (int i = 0; i < count; i++) {
    PinnDesign design = designs[alone ? 1 : i];
    design.width += design.width * attempt / 2;
    pinn_deep_begin(run, start, design, pinn_key(run->key, count * attempt + i),
                    alone || attempt || i);
    PinnDeep deep = pinn_deep_new(run);
    if (alone) return deep;
    while (deep.rounds.count < PINN_DEEP_RACE_ROUNDS && deep.least > PINN_DEEP_HEADWAY &&
           pinn_run_has_newton_steps(run))
      deep_round(&deep);
    if (deep.least <= PINN_DEEP_HEADWAY) return deep;
    if (!i || deep.least < least) {
      best = run->state;
      least = deep.least;
      frequency = design.frequency;
    }
    if (!pinn_run_has_newton_steps(run)) break;
  }
  pinn_run_use(run, &best);
  run->frequency = frequency;
  return pinn_deep_new(run);
}

// A plain fit may grow while it has several rows for each weight.
static bool deep_may_grow(const PinnRun *run) {
  double most = PINN_FIELD_MAX_WEIGHTS, rows = 0;
  for (int b = 0; b < run->problem->block_count; b++)
    rows += run->problem->blocks[b].trained * pinn_listed_count(&run->problem->blocks[b]);
  if (pinn_only_fits(run->problem) && rows > 0) most = fmin(most, rows / 2);
  return !run->problem->settings.depth &&
         (double)pinn_run_weight_count(run) * pow(PINN_DEEP_GROWTH, 2) <= most;
}

static void deep_grow(PinnRounds *rounds) {
  PinnRun *run = rounds->run;
  PinnDesign design = {run->state.shapes->depth, 0, run->frequency};
  for (int n = 0; n < run->problem->network_count; n++) {
    const PinnShape *shape = &run->state.shapes[n];
    double width = 0;
    for (int i = 0; i < shape->depth; i++)
      width =
          fmax(width, shape->widths[i] * (shape->inputs < run->problem->variable_count ? 2 : 1));
    design.width =
        (int)fmax(design.width, ceil(pow(PINN_DEEP_GROWTH, design.depth > 1 ? 1 : 2) * width));
  }
  PinnState wide = pinn_widened_state(run->scratch, run->problem, &run->state,
                                      pinn_key(run->key, rounds->count), design);
  pinn_run_use(run, &wide);
  pinn_rounds_add_points(rounds);
}

bool pinn_deep_train(PinnDeep *deep, PinnBest *best, double pause) {
  PinnRounds *rounds = &deep->rounds;
  PinnRun *run = rounds->run;
  while (deep->futile < 2 && pinn_run_has_newton_steps(run)) {
    if (pinn_effort_spent(run) > pause) return true;
    deep_round(deep);
    pinn_best_consider(best, rounds);
    double spent = pinn_effort_spent(run);
    if (pinn_best_is_enough(best, run) || spent > (best->solved ? 1 : PINN_DEEP_MAX_EFFORT)) break;
    if (best->solved && pinn_only_fits(run->problem) && rounds->count > PINN_DEEP_RACE_ROUNDS &&
        !deep_may_grow(run))
      break;
    // A wider network needs many rounds to pay, so it is too late for one near the end.
    bool may_grow = deep_may_grow(run) && !(best->solved && spent > 0.6);
    if (deep->idle <= PINN_DEEP_IDLE_ROUNDS * (may_grow ? 1 : 2)) continue;
    bool pays = deep->least < 0.5 * deep->before_growth || rounds->optimises;
    if (best->solved && spent > PINN_DEEP_COSTLY && !pays) break;
    bool gained = deep->least < 0.7 * deep->before_growth;
    deep->futile = gained ? 0 : deep->futile + 1 + (deep->least > PINN_DEEP_HOPELESS);
    deep->before_growth = deep->last_halved = deep->least;
    deep->idle = 0;
    if (may_grow && deep->futile < 2) deep_grow(rounds);
  }
  return false;
}
