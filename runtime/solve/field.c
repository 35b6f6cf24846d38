// The constrained method with one deep network over the whole domain.
//
// A few small networks race, and the best goes on. When its error stops falling, it grows. Accuracy
// gets dearer as it goes, so once the tolerance is met, training stops at a fixed effort.
#include "sample/sample.h"
#include "solve/goal.h"
#include "solve/rounds.h"
#include "solve/stages.h"

#include <math.h>

enum {
  FIELD_ADAM_STEPS = 100,
  FIELD_LBFGS_STEPS = 50,
  FIELD_RACE_ROUNDS = 16,
  FIELD_IDLE_ROUNDS = 7, // Without halving the error, before the network grows.
  FIELD_MOST_WEIGHTS = 4000,
  FIELD_MOST_ATTEMPTS = 3,
};

static const double FIELD_GROWTH = 1.33;
static const double FIELD_HOPELESS =
    0.1; // Above this error, one growth that fails is enough to give up.
static const double FIELD_EASY = 2e-4; // An error that ends the race.
// A network with no equations to obey can always come a little closer to the data, and soon only to
// its noise. It is stationary when three rounds change its misfit by less than this share.
static const double FIELD_PLAIN_FIT_CHANGE = 0.02;
// The error to aim for, over the tolerance, which is on the largest residual.
static const double FIELD_AIM = 1e-3;
// In multiplications, at the default tolerance and for each variable after the first: the effort on
// a solved problem, and on any.
static const double FIELD_EFFORT = 1e12, FIELD_MOST_EFFORT = 8e12;

typedef struct {
  PinnState state;
  PinnGoalCheck goal;
  double score; // Its error, and more if it is not solved.
  bool solved;
} FieldBest;

// A plain fit may grow while it has several rows for each weight.
static bool field_may_grow(const PinnRun *run) {
  double most = FIELD_MOST_WEIGHTS, rows = 0;
  for (int b = 0; b < run->problem->block_count; b++)
    rows += run->problem->blocks[b].trained * run->problem->blocks[b].table_rows;
  if (pinn_only_fits(run->problem) && rows > 0) most = fmin(most, rows / 2);
  return !run->problem->settings.depth &&
         (double)pinn_run_weight_count(run) * pow(FIELD_GROWTH, 2) <= most;
}

static void field_grow(PinnRounds *rounds) {
  PinnRun *run = rounds->run;
  PinnDesign design = {run->state.shapes->depth, 0, run->frequency};
  for (int n = 0; n < run->problem->network_count; n++) {
    const PinnShape *shape = &run->state.shapes[n];
    double width = 0;
    for (int i = 0; i < shape->depth; i++)
      width =
          fmax(width, shape->widths[i] * (shape->inputs < run->problem->variable_count ? 2 : 1));
    design.width =
        (int)fmax(design.width, ceil(pow(FIELD_GROWTH, design.depth > 1 ? 1 : 2) * width));
  }
  PinnState wide = pinn_widened_state(run->scratch, run->problem, &run->state,
                                      pinn_key(run->key, rounds->count), design);
  pinn_run_use(run, &wide);
  pinn_rounds_redraw(rounds);
}

// Keeps the state if it is the best so far. With an objective, a later state is the better one.
static void field_consider(PinnRounds *rounds, FieldBest *best) {
  PinnRun *run = rounds->run;
  double tolerance = run->call->tolerance;
  if (rounds->optimises) {
    double allowed =
        pinn_only_fits(run->problem) ? fmax(FIELD_PLAIN_FIT_CHANGE, tolerance) : tolerance;
    run->goal.state = rounds->goal_error <= allowed ? PINN_GOAL_STATIONARY : PINN_GOAL_MOVING;
  }
  bool solved = rounds->miss <= tolerance && run->goal.state != PINN_GOAL_MOVING;
  double score =
      rounds->error +
      (rounds->optimises && !pinn_only_fits(run->problem) ? fmin(rounds->goal_error, 1) : 0);
  if (best->state.segment_count && (solved != best->solved ? !solved : !(score < best->score)))
    return;
  *best =
      (FieldBest){pinn_state_copy(run->arena, run->problem, &run->state), run->goal, score, solved};
}

static double field_effort(const PinnRun *run) {
  return fmax(run->problem->variable_count - 1, 1) *
         sqrt(fmax(pinn_default_tolerance(run->problem) / run->call->tolerance, 1));
}

// Trains until the aim is met, the effort is spent, or growth no longer helps.
static void field_train(PinnRounds *rounds, FieldBest *best) {
  PinnRun *run = rounds->run;
  double aim = FIELD_AIM * run->call->tolerance, mark = INFINITY, before_growth = INFINITY,
         least = INFINITY;
  for (int idle = 0, futile = 0; futile < 2 && pinn_run_has_newton_steps(run);) {
    pinn_round(rounds);
    field_consider(rounds, best);
    if (best->solved && best->score <= aim) return;
    if (best->solved && pinn_only_fits(run->problem) && rounds->count > FIELD_RACE_ROUNDS &&
        !field_may_grow(run))
      return;
    if (run->cost > (best->solved ? FIELD_EFFORT : FIELD_MOST_EFFORT) * field_effort(run)) return;
    least = fmin(least, rounds->error);
    if (rounds->error < 0.5 * mark) mark = rounds->error, idle = 0;
    // A wider network needs many rounds to pay, so it is too late for one near the end.
    bool may_grow = field_may_grow(run) &&
                    !(best->solved && run->cost > 0.6 * FIELD_EFFORT * field_effort(run));
    if (++idle <= FIELD_IDLE_ROUNDS * (may_grow ? 1 : 3)) continue;
    futile = least < 0.7 * before_growth ? 0 : futile + 1 + (least > FIELD_HOPELESS);
    before_growth = mark = least;
    idle = 0;
    if (may_grow && futile < 2) field_grow(rounds);
  }
}

static void field_finish(PinnRounds *rounds, const FieldBest *best) {
  PinnRun *run = rounds->run;
  if (!best->state.segment_count) return;
  pinn_run_use(run, &best->state);
  run->goal = best->goal;
  pinn_find_variances(run, &rounds->loss, rounds->batches,
                      (PinnFreedom){.end_segment = 1, .hidden = true, .sizes = run->sizes});
}

void pinn_continue_field(PinnRun *run, const PinnState *from) {
  PinnArena mark = *run->scratch;
  pinn_run_use(run, from);
  run->frequency = pinn_first_design(run->problem).frequency;
  PinnRounds rounds = pinn_rounds_new(run);
  FieldBest best = {0};
  field_train(&rounds, &best);
  field_finish(&rounds, &best);
  pinn_arena_rewind(run->scratch, mark);
}

// Gives the run a new network of `design`, with the start's levels, guesses and params.
static void field_begin(PinnRun *run, const PinnState *start, PinnDesign design, uint64_t key) {
  PinnState state = *start, fresh = pinn_initial_state(run->scratch, run->problem, key, design);
  state.shapes = fresh.shapes;
  state.weights = fresh.weights;
  run->frequency = design.frequency;
  pinn_run_use(run, &state);
  pinn_fit_guess(run);
  pinn_descend(run, FIELD_ADAM_STEPS, FIELD_LBFGS_STEPS);
}

// Leaves the run with the network that got furthest. Depth suits fronts, and frequency waves.
static void field_race(PinnRun *run, const PinnState *start, int attempt) {
  PinnDesign first = pinn_first_design(run->problem);
  int shallow = 2 * first.width * (first.width + 1) /
                (run->problem->variable_count + run->problem->output_count + 1);
  const PinnDesign designs[] = {first,
                                {first.depth + 1, first.width * 5 / 6, first.frequency},
                                {first.depth - 1, first.width * 7 / 5, 2.5 * first.frequency},
                                {1, shallow, 1.5 * first.frequency}};
  const int count = sizeof designs / sizeof *designs;
  PinnState best = {0};
  double least = INFINITY, frequency = 0;
  for (int i = 0; i < count && least > FIELD_EASY && (!i || pinn_run_has_newton_steps(run)); i++) {
    PinnDesign design = designs[i];
    design.width += design.width * attempt / 2;
    field_begin(run, start, design, pinn_key(run->key, count * attempt + i));
    if (run->problem->settings.depth || pinn_only_fits(run->problem) ||
        !pinn_runs_stage(&run->problem->settings, PINN_NEWTON))
      return;
    PinnRounds rounds = pinn_rounds_new(run);
    double error = INFINITY;
    for (int round = 0; round < FIELD_RACE_ROUNDS && pinn_run_has_newton_steps(run); round++) {
      pinn_round(&rounds);
      error = fmin(error, rounds.error);
    }
    if (i && !(error < least)) continue;
    best = pinn_state_copy(run->scratch, run->problem, &run->state);
    least = error;
    frequency = design.frequency;
  }
  pinn_run_use(run, &best);
  run->frequency = frequency;
}

void pinn_train_field(PinnRun *run, const PinnState *from) {
  PinnArena mark = *run->scratch;
  PinnState start = pinn_state_copy(run->scratch, run->problem, &run->state);
  FieldBest best = {0};
  PinnRounds rounds = {0};
  for (int attempt = -(from && from->segment_count == 1);
       attempt < FIELD_MOST_ATTEMPTS && !best.solved; attempt++) {
    run->frequency = pinn_first_design(run->problem).frequency;
    if (attempt < 0)
      pinn_run_use(run, from);
    else
      field_race(run, &start, attempt);
    if (!pinn_runs_stage(&run->problem->settings, PINN_NEWTON)) {
      if (attempt < 0) pinn_descend(run, 0, 0);
      break;
    }
    rounds = pinn_rounds_new(run);
    field_train(&rounds, &best);
    if (!pinn_run_has_newton_steps(run) || run->cost > FIELD_EFFORT * field_effort(run) / 2) break;
  }
  if (rounds.run) field_finish(&rounds, &best);
  pinn_arena_rewind(run->scratch, mark);
}
