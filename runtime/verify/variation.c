#include "verify/variation.h"

#include "base/tuning.h"
#include "colloc/assemble.h"
#include "linalg/lu.h"

#include <string.h>

_Static_assert((int)PINN_PAD == PINN_COLUMN, "a kernel takes one column of differences");

struct PinnVariation {
  PinnDiscrete *d; // The solution at the steps' ends, rising.
  const PinnProblem *problem;
  int b, direction;
  int count, step;     // Of those ends, and the present one, counted along the march.
  double place, ratio; // End k lies PINN_FIRST_VARIATION times ratio^k from the place.
  int *first;          // [output]
  int *outputs;        // [row]: whose highest derivative an equation may decide, or -1.
  int *rows;           // [output]: the one that does at the present step.
  const PinnColumn *start;
  PinnColumn *now, *history; // [difference]; [step][difference], or NULL if nothing reads it.
  PinnColumn *slopes,
      *newton; // [slope], and then a stand-in for each output that has none; [output].
  PinnLu *lu;
};

static double variation_distance(const PinnVariation *v, int step) {
  return PINN_FIRST_VARIATION * pow(v->ratio, step);
}

// The step's point in the equations' block.
static int variation_point(const PinnVariation *v) {
  return v->direction > 0 ? v->step : v->count - 1 - v->step;
}

static bool variation_is_own(const PinnBlock *block, const PinnInput *input) {
  return input->kind == PINN_INPUT_JET && block->parent < 0 && !block->probes[input->source].locate;
}

static const PinnInput *variation_highest(const PinnVariation *v, int slope) {
  const PinnBlock *block = &v->problem->blocks[v->b];
  const PinnInput *input = &block->inputs[block->slopes[slope].second];
  return variation_is_own(block, input) && pinn_is_highest(v->problem, input) ? input : NULL;
}

// ---- Setting up

// Equations that hold under `where` take turns, and only one of those is matched with its output.
static void variation_match(PinnArena *arena, PinnVariation *v) {
  const PinnBlock *block = &v->problem->blocks[v->b];
  int outputs = v->problem->output_count, count = 0;
  v->outputs =
      pinn_duplicate(arena, v->d->model->traits.solves[v->b], block->row_count, sizeof(int));
  v->slopes = PINN_NEW(arena, PinnColumn, block->slope_count + outputs);
  PinnLuTerm *terms = PINN_NEW(arena, PinnLuTerm, block->slope_count + outputs);
  for (int s = 0; s < block->slope_count; s++) {
    const PinnInput *input = variation_highest(v, s);
    int r = block->slopes[s].first;
    if (!input || block->rows[r].kind != PINN_ROW_ZERO) continue;
    if (v->outputs[r] < 0) v->outputs[r] = input->item;
    terms[count++] = (PinnLuTerm){v->outputs[r], input->item, &v->slopes[s], NULL};
  }
  for (int o = 0; o < outputs; o++)
    terms[count++] = (PinnLuTerm){o, o, &v->slopes[block->slope_count + o], NULL};
  v->lu = pinn_lu_analyse(arena, outputs, PINN_COLUMN, count, terms);
}

static bool variation_has_memory(const PinnBlock *block) {
  for (const PinnInput *input = block->inputs; input < block->inputs + block->input_count; input++)
    if (input->kind == PINN_INPUT_SUM ||
        (input->kind == PINN_INPUT_JET && !variation_is_own(block, input)))
      return true;
  return false;
}

PinnVariation *pinn_variation_new(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                                  double place, double end, double ratio) {
  const PinnProblem *problem = model->problem;
  int b = 0, outputs = problem->output_count;
  while (b < problem->block_count && !pinn_has_equations(model->problem, &model->traits, b)) b++;
  if (b == problem->block_count || !(fabs(end - place) > PINN_FIRST_VARIATION)) return NULL;
  PinnVariation *v = PINN_NEW(arena, PinnVariation, 1);
  *v = (PinnVariation){.problem = problem,
                       .b = b,
                       .direction = end > place ? 1 : -1,
                       .count =
                           (int)ceil(log(fabs(end - place) / PINN_FIRST_VARIATION) / log(ratio)),
                       .place = place,
                       .ratio = ratio,
                       .first = PINN_NEW(arena, int, outputs + 1),
                       .rows = PINN_NEW(arena, int, outputs),
                       .newton = PINN_NEW(arena, PinnColumn, outputs)};
  double *places = PINN_NEW(arena, double, v->count);
  for (v->step = 0; v->step < v->count; v->step++)
    places[variation_point(v)] = place + v->direction * variation_distance(v, v->step);
  int cell = pinn_locate(&cells->space.mesh, &place, 1, false);
  v->d = pinn_discrete_new(
      arena, model, cells,
      (PinnScope){cell, cell + 1, .window = true, .place_count = v->count, .places = places});
  v->d->nlp.evaluate(&v->d->nlp, v->d->x);
  for (int o = 0; o < outputs; o++) v->first[o + 1] = v->first[o] + problem->outputs[o].order + 1;
  v->now = PINN_NEW(arena, PinnColumn, v->first[outputs]);
  if (variation_has_memory(&problem->blocks[b]))
    v->history = pinn_reserve(arena, (size_t)v->count * v->first[outputs], sizeof(PinnColumn));
  variation_match(arena, v);
  return v;
}

int pinn_variation_first(const PinnVariation *v, int output) { return v->first[output]; }

const PinnColumn *pinn_variation_differences(const PinnVariation *v) { return v->now; }

void pinn_variation_start(PinnVariation *v, const PinnColumn *differences) {
  v->start = differences;
  v->step = 0;
  memcpy(v->now, differences, v->first[v->problem->output_count] * sizeof *v->now);
}

// ---- The equations

// The differences at the last step before a place, or NULL before the first.
static const PinnColumn *variation_past(const PinnVariation *v, double place) {
  double distance = (place - v->place) * v->direction;
  if (!(distance > 0)) return NULL;
  double step = fmin(log(distance / PINN_FIRST_VARIATION) / log(v->ratio), v->step - 1);
  return step < 0 ? v->start : v->history + (size_t)step * v->first[v->problem->output_count];
}

static const PinnTile *variation_evaluate(const PinnVariation *v, int b, int k);

// What the differences add to the integral that point k of a block reads from block b.
static PinnColumn variation_integral(const PinnVariation *v, int b, int k) {
  const PinnBatch *nodes = &v->d->batches[b];
  PinnColumn sum = {0};
  for (int i = 0; v->problem->blocks[b].parent >= 0 && i < nodes->count; i++) {
    if (nodes->owners[i] != k) continue;
    const double *values = *variation_evaluate(v, b, i)->results;
    for (int lane = 0; lane < PINN_COLUMN; lane++)
      sum.at[lane] += nodes->weights[i] * (values[lane] - pinn_block_row(v->d, b, 0)[i]);
  }
  return sum;
}

// Evaluates point k of a block, with each lane's differences added to what it reads.
static const PinnTile *variation_evaluate(const PinnVariation *v, int b, int k) {
  const PinnBlock *block = &v->problem->blocks[b];
  const PinnBlockTable *table = &v->d->tables[b];
  PinnArena mark = *v->d->arena;
  const PinnColumn **changes = PINN_NEW(v->d->arena, const PinnColumn *, block->input_count);
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    if (input->kind == PINN_INPUT_SUM) {
      PinnColumn sum = variation_integral(v, input->source, k);
      changes[j] = pinn_duplicate(v->d->arena, &sum, 1, sizeof sum);
    } else if (input->kind == PINN_INPUT_JET) {
      const PinnColumn *all = b == v->b && variation_is_own(block, input)
                                  ? v->now
                                  : variation_past(v, table->probes[input->source].places[k]);
      if (all) changes[j] = all + v->first[input->item] + input->stream;
    }
  }
  PinnTile *tile = v->d->model->engine->tiles;
  tile->count = PINN_COLUMN;
  for (int j = -block->first_input; j < block->input_count; j++) {
    size_t c = block->first_input + j;
    for (int lane = 0; lane < PINN_COLUMN; lane++)
      tile->columns[c][lane] =
          table->columns[c * table->stride + k] + (j >= 0 && changes[j] ? changes[j]->at[lane] : 0);
  }
  pinn_arena_rewind(v->d->arena, mark);
  pinn_tile_finish(v->d->model->engine, tile, block);
  return tile;
}

// Gives each output the first of its equations that has a slope at this step, or else its match.
static void variation_choose_rows(const PinnVariation *v, const PinnTile *tile) {
  const PinnBlock *block = &v->problem->blocks[v->b];
  const int *matched = v->d->model->traits.solves[v->b];
  memset(v->rows, -1, v->problem->output_count * sizeof *v->rows);
  for (int r = 0; r < block->row_count; r++)
    if (matched[r] >= 0) v->rows[matched[r]] = r;
  for (int s = block->slope_count - 1; s >= 0; s--) {
    int r = block->slopes[s].first;
    if (v->outputs[r] >= 0 && variation_highest(v, s) && *tile->results[block->row_count + s] != 0)
      v->rows[v->outputs[r]] = r;
  }
}

// Writes Newton's system for the highest derivatives, which keeps each residual at the solution's.
// An equation that is not a number in a lane leaves its output alone. One that has no slope, at
// a double root, is given 1 or -1, and so steps off to each side.
static void variation_linearise(const PinnVariation *v) {
  const PinnBlock *block = &v->problem->blocks[v->b];
  const PinnTile *tile = variation_evaluate(v, v->b, variation_point(v));
  variation_choose_rows(v, tile);
  PinnColumn *ones = v->slopes + block->slope_count;
  for (int o = 0; o < v->problem->output_count; o++) {
    int r = v->rows[o];
    double own = r < 0 ? 0 : pinn_finite(pinn_block_row(v->d, v->b, r)[variation_point(v)]);
    for (int lane = 0; lane < PINN_COLUMN; lane++) {
      v->newton[o].at[lane] = r < 0 ? 0 : pinn_finite(own - tile->results[r][lane]);
      ones[o].at[lane] = lane < PINN_COLUMN / 2 ? 1 : -1;
    }
  }
  for (int s = 0; s < block->slope_count; s++) {
    int r = block->slopes[s].first, o = v->outputs[r];
    for (int lane = 0; o >= 0 && variation_highest(v, s) && lane < PINN_COLUMN; lane++) {
      double slope = v->rows[o] == r ? pinn_finite(tile->results[block->row_count + s][lane]) : 0;
      v->slopes[s].at[lane] = slope;
      if (slope != 0 && variation_highest(v, s)->item == o) ones[o].at[lane] = 0;
    }
  }
}

// Says whether Newton's method has found the differences of the highest derivatives.
static bool variation_solve(const PinnVariation *v) {
  for (int k = 0; k < PINN_MAX_VARIATION_STEPS; k++) {
    variation_linearise(v);
    if (!pinn_lu_factor(v->lu)) return false;
    pinn_lu_solve(v->lu, v->newton);
    bool converged = true;
    for (int o = 0; o < v->problem->output_count; o++)
      for (int lane = 0; lane < PINN_COLUMN; lane++) {
        double step = v->newton[o].at[lane], *highest = &v->now[v->first[o + 1] - 1].at[lane];
        converged &= fabs(step) <= (v->ratio - 1) * fabs(*highest += step);
      }
    if (converged) break;
  }
  return true;
}

// ---- Steps

static void variation_remember(const PinnVariation *v) {
  size_t count = v->first[v->problem->output_count];
  PinnColumn *past = memcpy(v->history + v->step * count, v->now, count * sizeof *past);
  for (int o = 0; o < v->problem->output_count; o++)
    for (int lane = 0; !v->problem->outputs[o].order && lane < PINN_COLUMN; lane++)
      past[v->first[o]].at[lane] += v->start[v->first[o]].at[lane];
}

// A difference stops just past 0 on its way through. Otherwise one that is drawn there would
// chatter.
double pinn_variation_step(PinnVariation *v) {
  if (v->step + 1 == v->count || !variation_solve(v)) return 0;
  if (v->history) variation_remember(v);
  double distance = variation_distance(v, ++v->step);
  double length = v->direction * distance * (1 - 1 / v->ratio);
  for (int o = 0; o < v->problem->output_count; o++)
    for (PinnColumn *e = v->now + v->first[o + 1] - 1; e-- > v->now + v->first[o];)
      for (int lane = 0; lane < PINN_COLUMN; lane++) {
        double next = e->at[lane] + length * e[1].at[lane];
        double most = PINN_OVERSHOOT * fabs(e->at[lane]);
        bool crosses = most > 0 && (next > 0) != (e->at[lane] > 0);
        e->at[lane] = crosses ? fmin(fmax(next, -most), most) : next;
      }
  return distance;
}
