#include "plan/points.h"

#include "sample/sample.h"

#include <math.h>
#include <string.h>

PinnPanels pinn_panels(PinnArena *arena, const PinnState *state, int parts, double longest,
                       int nodes) {
  double *breaks = NULL;
  int count = 0;
  for (int s = 0; s < state->segment_count; s++) {
    double length = state->breaks[s + 1] - state->breaks[s];
    int pieces = (int)fmax(parts, ceil(length / longest - 1e-9));
    for (int i = 0; i < pieces; i++)
      PINN_PUSH(arena, breaks, count, state->breaks[s] + length * i / pieces);
  }
  PINN_PUSH(arena, breaks, count, state->breaks[state->segment_count]);
  return (PinnPanels){count - 1, nodes, breaks};
}

PinnRule pinn_panel_rule(const PinnState *state, PinnPanels panels) {
  return (PinnRule){panels, panels, panels, .first_seam = 1, .end_seam = state->segment_count};
}

static PinnBatch points_batch(PinnArena *arena, const PinnBlock *block, int count) {
  PinnBatch batch = {.count = count, .end = count, .coordinate_count = block->coordinate_count};
  batch.coordinates = PINN_NEW(arena, double, (size_t)count * block->coordinate_count);
  batch.values = PINN_NEW(arena, double, (size_t)count * block->row_count);
  batch.weights = PINN_NEW(arena, double, count);
  for (int k = 0; k < count; k++) batch.weights[k] = 1;
  return batch;
}

PinnBatch pinn_domain_batch(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                            const PinnRule *rule) {
  int nodes = rule->domain.nodes;
  PinnBatch batch = points_batch(arena, block, rule->domain.count * nodes);
  int *order = PINN_NEW(arena, int, batch.count);
  for (int k = 0; k < batch.count; k++) order[k] = k;
  if (rule->shuffle) pinn_shuffle(rule->shuffle, batch.count, order);
  double *drawn = PINN_NEW(arena, double, nodes);
  const double *gauss = rule->sampling ? NULL : pinn_engine_gauss(engine, nodes);
  for (int p = 0; p < rule->domain.count; p++) {
    if (!gauss) pinn_sample(rule->sampling, pinn_key(rule->key, p), 1, nodes, drawn);
    double start = rule->domain.breaks[p], length = rule->domain.breaks[p + 1] - start;
    for (int i = 0; i < nodes; i++) {
      int k = order[p * nodes + i];
      batch.coordinates[k] = start + length * (gauss ? gauss[i] : drawn[i]);
      if (rule->places) batch.coordinates[k] = rule->places[p * nodes + i];
      batch.weights[k] = length * (gauss ? gauss[nodes + i] : 1.0 / nodes);
    }
  }
  return batch;
}

static PinnBatch points_seams(PinnArena *arena, const PinnState *state, const PinnBlock *block,
                              const PinnRule *rule) {
  int count = rule->end_seam > rule->first_seam ? rule->end_seam - rule->first_seam : 0;
  PinnBatch batch = points_batch(arena, block, count);
  for (int k = 0; k < count; k++) batch.coordinates[k] = state->breaks[rule->first_seam + k];
  return batch;
}

// ---- Integrals

// Writes where `panels` cut the range from `lower` to `upper`, as rising fractions of it from 0
// to 1, and returns the number of parts.
static int points_cut(const PinnPanels *panels, double lower, double upper, double *cuts) {
  int count = 0;
  cuts[0] = 0;
  for (int i = 0; i <= panels->count; i++) {
    double place = panels->breaks[upper > lower ? i : panels->count - i];
    double fraction = (place - lower) / (upper - lower);
    if (fraction > cuts[count] + 1e-14 && fraction < 1 - 1e-14) cuts[++count] = fraction;
  }
  cuts[++count] = 1;
  return count;
}

// Returns the limits of each owner's integral along the axis, as [2][owner].
static double *points_limits(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                             const PinnBatch *owners) {
  double *limits = PINN_NEW(arena, double, 2 * (size_t)owners->count);
  PinnTile *tile = engine->tiles;
  for (int begin = 0; begin < owners->count; begin += tile->count) {
    pinn_tile_start(engine, tile, block, owners, begin, owners->count);
    if (block->limits)
      block->limits(pinn_padded(tile->count), (const void *const *)tile->columns,
                    (void *const *)tile->results);
    for (int side = 0; side < 2; side++)
      for (int k = 0; k < tile->count; k++)
        limits[side * owners->count + begin + k] = block->limits ? tile->results[side][k] : side;
  }
  return limits;
}

static PinnBatch points_nodes(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                              const PinnBatch *owners, const PinnPanels *panels) {
  const double *limits = points_limits(arena, engine, block, owners);
  const double *gauss = pinn_engine_gauss(engine, panels->nodes);
  double *cuts = PINN_NEW(arena, double, panels->count + 3);
  size_t count = 0;
  for (int o = 0; o < owners->count; o++)
    count += (size_t)points_cut(panels, limits[o], limits[owners->count + o], cuts) * panels->nodes;
  if (count > INT32_MAX) pinn_arena_fail(arena);
  PinnBatch batch = points_batch(arena, block, (int)count);
  batch.owner_count = owners->count;
  batch.limits = limits;
  batch.owners = PINN_NEW(arena, int, count);
  batch.sums = PINN_NEW(arena, double, owners->count);
  batch.sum_seeds = PINN_NEW(arena, double, owners->count);
  size_t own = (size_t)owners->coordinate_count, k = 0;
  for (int o = 0; o < owners->count; o++) {
    int parts = points_cut(panels, limits[o], limits[owners->count + o], cuts);
    for (int p = 0; p < parts; p++)
      for (int i = 0; i < panels->nodes; i++, k++) {
        for (size_t c = 0; c < own; c++)
          batch.coordinates[c * count + k] = owners->coordinates[c * owners->count + o];
        batch.coordinates[own * count + k] = cuts[p] + (cuts[p + 1] - cuts[p]) * gauss[i];
        batch.weights[k] = (cuts[p + 1] - cuts[p]) * gauss[panels->nodes + i];
        batch.owners[k] = o;
      }
  }
  return batch;
}

// Gives points to the blocks that `b` sums, and so on down.
static void points_integrals(PinnArena *arena, PinnEngine *engine, const PinnRule *rule,
                             PinnBatch *batches, int b) {
  const PinnBlock *blocks = engine->problem->blocks;
  for (int j = 0; j < blocks[b].input_count; j++) {
    int summed = blocks[b].inputs[j].source;
    if (blocks[b].inputs[j].kind != PINN_INPUT_SUM || batches[summed].sums) continue;
    const PinnBatch one = {.count = 1};
    bool nested = blocks[summed].parent >= 0;
    batches[summed] = points_nodes(arena, engine, &blocks[summed], nested ? &batches[b] : &one,
                                   nested ? &rule->nested : &rule->integrals);
    points_integrals(arena, engine, rule, batches, summed);
  }
}

// ---- Whole problems

PinnBatch *pinn_training_batches(PinnArena *arena, PinnEngine *engine, const PinnRule *rule) {
  const PinnProblem *problem = engine->problem;
  PinnBatch *batches = PINN_NEW(arena, PinnBatch, problem->block_count);
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    if (!block->trained) continue;
    switch (block->set) {
    case PINN_SET_ONE: batches[b] = points_batch(arena, block, 1); break;
    case PINN_SET_DOMAIN: batches[b] = pinn_domain_batch(arena, engine, block, rule); break;
    case PINN_SET_SEAMS: batches[b] = points_seams(arena, engine->state, block, rule); break;
    default: continue;
    }
    points_integrals(arena, engine, rule, batches, b);
  }
  return batches;
}

static bool points_has_integrals(const PinnBlock *block) {
  for (int j = 0; j < block->input_count; j++)
    if (block->inputs[j].kind == PINN_INPUT_SUM) return true;
  return false;
}

double *pinn_block_values(PinnArena *arena, PinnEngine *engine, int b, int count,
                          const double *coordinates) {
  const PinnBlock *block = &engine->problem->blocks[b];
  double *values = PINN_NEW(arena, double, (size_t)count * block->row_count);
  PinnArena start = *arena;
  PinnRule rule = {0};
  if (points_has_integrals(block)) {
    rule.integrals = pinn_panels(arena, engine->state, 2, 1.0 / 32, 20);
    rule.nested = pinn_panels(arena, engine->state, 1, 1.0 / 4, 24);
  }
  int most = rule.nested.count ? 256 : 1 << 15; // Points at a time, to bound the memory.
  for (int begin = 0; begin < count; begin += most) {
    PinnArena mark = *arena;
    PinnBatch *batches = PINN_NEW(arena, PinnBatch, engine->problem->block_count);
    int size = count - begin < most ? count - begin : most;
    batches[b] = points_batch(arena, block, size);
    for (size_t c = 0; c < (size_t)block->coordinate_count; c++)
      memcpy(batches[b].coordinates + c * size, coordinates + c * count + begin,
             size * sizeof(double));
    points_integrals(arena, engine, &rule, batches, b);
    pinn_forward(engine, batches);
    for (size_t r = 0; r < (size_t)block->row_count; r++)
      memcpy(values + r * count + begin, batches[b].values + r * size, size * sizeof(double));
    pinn_arena_rewind(arena, mark);
  }
  pinn_arena_rewind(arena, start);
  return values;
}

double pinn_axis_value(PinnArena *arena, PinnEngine *engine, double place) {
  const double *ends = pinn_block_values(arena, engine, engine->problem->ends_block, 1, NULL) +
                       2 * (size_t)engine->problem->axis;
  return ends[0] + place * (ends[1] - ends[0]);
}

void pinn_batch_select(const PinnProblem *problem, PinnBatch *batches, int b, int begin, int end) {
  batches[b].begin = begin;
  batches[b].end = end;
  for (int child = 0; child < b; child++) {
    if (problem->blocks[child].parent != b) continue;
    const PinnBatch *nodes = &batches[child];
    int first = 0;
    while (first < nodes->count && nodes->owners[first] < begin) first++;
    int last = first;
    while (last < nodes->count && nodes->owners[last] < end) last++;
    pinn_batch_select(problem, batches, child, first, last);
  }
}
