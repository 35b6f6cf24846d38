#include "solve/start.h"

#include "newton/basis.h"
#include "sample/sample.h"

#include <math.h>
#include <string.h>

enum { START_MODES = 8 };

// A start needs no accuracy, and is better without the large weights that accuracy takes.
static const double START_FIT_FLOOR = 1e-7;

// A condition that gives one value of an output, or of a derivative of it.
typedef struct {
  int output, order;
  double place, value;
} StartAnchor;

typedef struct {
  PinnRun *run;
  int anchor_count;
  StartAnchor *anchors;
  double *levels; // [output]: its value where it has neither guess nor anchor.
} StartPlan;

// Solves row r of the tile for its one jet, and keeps the answer if the row is linear in that.
static void start_add_anchor(StartPlan *plan, const PinnBlock *block, PinnTile *tile, int r) {
  int slope = -1;
  for (int s = 0; s < block->slope_count; s++) {
    if (block->slopes[s].first != r ||
        block->inputs[block->slopes[s].second].kind == PINN_INPUT_PARAM)
      continue;
    if (slope >= 0 || block->inputs[block->slopes[s].second].kind == PINN_INPUT_SUM) return;
    slope = s;
  }
  if (slope < 0) return;
  const PinnInput *input = &block->inputs[block->slopes[slope].second];
  double before = tile->results[r][0], value = -before / tile->results[block->row_count + slope][0];
  tile->columns[block->first_input + block->slopes[slope].second][0] = value;
  block->evaluate(PINN_PAD, (const void *const *)tile->columns, (void *const *)tile->results);
  if (!isfinite(value) || !(fabs(tile->results[r][0]) <= 1e-9 * fabs(before))) return;
  double place = tile->columns[block->probes[input->source].column][0];
  PINN_PUSH(plan->run->scratch, plan->anchors, plan->anchor_count,
            (StartAnchor){input->item, input->stream, place, value});
}

static PinnBatch *start_batches(PinnRun *run) {
  PinnRule rule = pinn_constrained_rule(run, 0, run->state.segment_count);
  PinnBatch *batches = pinn_training_batches(run->scratch, run->engine, &rule);
  pinn_forward(run->engine, batches);
  return batches;
}

// The outputs must be 0.
static void start_find_anchors(StartPlan *plan) {
  PinnEngine *engine = plan->run->engine;
  PinnBatch *batches = start_batches(plan->run);
  for (int b = 0; b < engine->problem->block_count; b++) {
    const PinnBlock *block = &engine->problem->blocks[b];
    for (int r = 0; block->set == PINN_SET_ONE && r < block->row_count; r++) {
      if (block->rows[r].kind != PINN_ROW_ZERO) continue;
      pinn_tile_run(engine, engine->tiles, batches, b, 0, 1);
      start_add_anchor(plan, block, engine->tiles, r);
    }
  }
}

// The line between the output's nearest anchors on each side, or NaN if it has none.
static double start_line(const StartPlan *plan, int output, double place) {
  const StartAnchor *below = NULL, *above = NULL;
  for (const StartAnchor *a = plan->anchors; a < plan->anchors + plan->anchor_count; a++) {
    if (a->output != output || a->order) continue;
    if (a->place <= place && (!below || a->place > below->place)) below = a;
    if (a->place > place && (!above || a->place < above->place)) above = a;
  }
  if (!below && !above) return NAN;
  if (!below || !above) return (below ? below : above)->value;
  return below->value +
         (above->value - below->value) * (place - below->place) / (above->place - below->place);
}

// The starting function on a segment, as [output][node]. Where it is only a level, that is NaN.
static double *start_values(const StartPlan *plan, int segment, int *nodes) {
  PinnRun *run = plan->run;
  double places[PINN_MAX_NODES];
  *nodes = pinn_segment_nodes(run->engine, segment, places);
  int guess = run->problem->guess_block, outputs = run->problem->output_count;
  double *values = guess < 0 ? PINN_NEW(run->scratch, double, (size_t)outputs **nodes)
                             : pinn_block_values(run->scratch, run->engine, guess, *nodes, places);
  for (int o = 0; o < outputs; o++)
    for (int k = 0; k < *nodes; k++)
      if (guess < 0 || !isfinite(values[o * *nodes + k]))
        values[o * *nodes + k] = start_line(plan, o, places[k]);
  return values;
}

static void start_fit(const StartPlan *plan) {
  PinnRun *run = plan->run;
  for (int s = 0, nodes; s < run->state.segment_count; s++) {
    double *values = start_values(plan, s, &nodes);
    for (int i = 0; i < run->problem->output_count * nodes; i++)
      if (isnan(values[i])) values[i] = plan->levels[i / nodes];
    pinn_segment_fit(run->scratch, run->engine, s, values, START_FIT_FLOOR);
  }
}

// The size that the guess or the conditions show: mostly the spread, since an offset such as 293 K
// says little about how much an output varies.
static double start_size(const StartPlan *plan, int output, const double *values, int nodes) {
  double low = INFINITY, high = -INFINITY, steepest = 0;
  for (int k = 0; k < nodes; k++) {
    low = fmin(low, values[output * nodes + k]);
    high = fmax(high, values[output * nodes + k]);
  }
  for (const StartAnchor *a = plan->anchors; a < plan->anchors + plan->anchor_count; a++)
    if (a->output == output && a->order) steepest = fmax(steepest, fabs(a->value));
  double largest = low > high ? 0 : fmax(fabs(low), fabs(high));
  double size = high - low > 1e-9 * largest ? fmax(high - low, 0.1 * largest) : largest;
  return size > 0 ? size : steepest;
}

static double start_level(const PinnOutput *output, double size) {
  if (!isnan(output->around) && !output->squash) return output->around;
  if (output->squash) return 0;
  bool below = isfinite(output->lower), above = isfinite(output->upper);
  double margin = fmin(size, output->upper - output->lower) / 2;
  if (below && above && (output->lower >= 0 || output->upper <= 0))
    return (output->lower + output->upper) / 2;
  return fmin(fmax(0, output->lower + margin), output->upper - margin);
}

static bool start_is_finite(PinnRun *run) {
  PinnArena mark = *run->scratch;
  PinnLoss loss = {pinn_row_table(run->scratch, run->problem, 1), NULL, 1, 0};
  loss.weights = loss.scales;
  bool finite = isfinite(pinn_loss_value(run->problem, &loss, start_batches(run), NULL));
  pinn_arena_rewind(run->scratch, mark);
  return finite;
}

// Outputs that nothing pins start at 0, where a logarithm or a quotient may have no value.
static void start_fit_finite(StartPlan *plan, double *shift) {
  static const double shifts[] = {0, 1, -1, 0.1, 10, 1000, 0};
  const PinnProblem *problem = plan->run->problem;
  for (size_t i = 0; i < sizeof shifts / sizeof *shifts; i++) {
    *shift = shifts[i];
    for (int o = 0; o < problem->output_count; o++) {
      plan->levels[o] = start_level(&problem->outputs[o], plan->run->sizes[o]);
      if (plan->levels[o] == 0) plan->levels[o] = *shift;
    }
    start_fit(plan);
    if (start_is_finite(plan->run)) return;
  }
}

static void start_known_sizes(StartPlan *plan) {
  PinnRun *run = plan->run;
  const PinnProblem *problem = run->problem;
  int nodes;
  const double *values = start_values(plan, 0, &nodes);
  run->sizes = PINN_NEW(run->arena, double, problem->output_count + problem->param_count);
  for (int o = 0; o < problem->output_count; o++) {
    const PinnOutput *output = &problem->outputs[o];
    run->sizes[o] = isnan(output->scale) ? start_size(plan, o, values, nodes) : output->scale;
    if (output->squash) run->sizes[o] = 1;
  }
  for (int i = 0; i < problem->param_count; i++)
    run->sizes[problem->output_count + i] = fabs(run->state.params[i]);
}

void pinn_start_run(PinnRun *run, const double *params) {
  const PinnProblem *problem = run->problem;
  PinnArena mark = *run->scratch;
  run->state = pinn_initial_state(run->arena, problem, run->key, false);
  if (params) memcpy(run->state.params, params, problem->param_count * sizeof *params);
  run->engine = pinn_engine_new(run->arena, problem, &run->state, PINN_DOUBLE, run->pool);
  StartPlan plan = {.run = run, .levels = PINN_NEW(run->scratch, double, problem->output_count)};
  start_find_anchors(&plan);
  start_known_sizes(&plan);

  PinnLandmarks landmarks = pinn_landmarks(run->scratch, run->engine);
  for (int i = 0; i < landmarks.count; i++)
    pinn_state_split(run->arena, problem, &run->state, i, landmarks.places[i]);
  double shift;
  start_fit_finite(&plan, &shift);
  pinn_choose_scales(run);
  for (int o = 0; o < problem->output_count; o++) {
    double line = start_line(&plan, o, 0.5), around = problem->outputs[o].around;
    if (isnan(around) || problem->outputs[o].squash)
      around = isnan(line) ? start_level(&problem->outputs[o], run->sizes[o]) : line;
    run->state.around[o] = around + 0.0; // Not -0.
    run->state.scale[o] = run->sizes[o];
  }
  start_fit_finite(&plan, &shift);
  pinn_arena_rewind(run->scratch, mark);
}

// A random sum of waves, the longer ones the larger. A state's are 0 at both ends, where its
// conditions usually are.
static double start_wave(uint64_t key, bool is_state, double place) {
  double sum = 0;
  for (int m = 0; m < START_MODES; m++)
    sum += pinn_normal(key, m) / (m + 1) *
           (is_state ? sin((m + 1) * M_PI * place) / (m + 1) : cos(m * M_PI * place));
  return sum;
}

void pinn_perturb(PinnRun *run, uint64_t key, double amount) {
  const PinnProblem *problem = run->problem;
  PinnArena mark = *run->scratch;
  double places[PINN_MAX_NODES];
  double *values = PINN_NEW(run->scratch, double, (size_t)problem->output_count *PINN_MAX_NODES);
  for (int s = 0; s < run->state.segment_count; s++) {
    int nodes = pinn_segment_nodes(run->engine, s, places);
    pinn_segment_values(run->engine, s, 0, nodes, places, values);
    for (int o = 0; o < problem->output_count; o++)
      for (int k = 0; k < nodes; k++)
        values[o * nodes + k] +=
            amount * run->sizes[o] *
            start_wave(pinn_key(key, o), problem->outputs[o].order > 0, places[k]);
    pinn_segment_fit(run->scratch, run->engine, s, values, START_FIT_FLOOR);
  }
  for (int i = 0; i < problem->param_count; i++) {
    const PinnParam *param = &problem->params[i];
    double *value = &run->state.params[i], shift = amount * pinn_normal(key, i);
    *value = *value != 0 ? *value * exp(shift) : shift * run->sizes[problem->output_count + i];
    *value = fmin(fmax(*value, param->lower), param->upper);
  }
  pinn_arena_rewind(run->scratch, mark);
}
