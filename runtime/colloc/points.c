#include "colloc/points.h"

#include "colloc/cloud.h"
#include "colloc/field_values.h"
#include "geometry/sample.h"

#include <math.h>
#include <string.h>

int pinn_panel_nodes(const PinnState *state) {
  int units = pinn_is_legendre(state->shapes) ? 0 : pinn_feature_count(state->shapes) + 1;
  return (int)fmin(fmax(24, 1.5 * units), PINN_MAX_NODES);
}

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
  return (PinnPanels){count - 1, nodes, breaks, NULL};
}

PinnRule pinn_panel_rule(const PinnState *state, PinnPanels panels) {
  return (PinnRule){.domain = panels,
                    .integrals = panels,
                    .nested = panels,
                    .first_seam = 1,
                    .end_seam = state->segment_count};
}

PinnBatch pinn_batch_new(PinnArena *arena, const PinnBlock *block, int count) {
  PinnBatch batch = {.count = count, .end = count, .coordinate_count = block->coordinate_count};
  batch.coordinates = PINN_NEW(arena, double, (size_t)count * block->coordinate_count);
  batch.values = PINN_NEW(arena, double, (size_t)count * block->row_count);
  batch.weights = PINN_NEW(arena, double, count);
  for (int k = 0; k < count; k++) batch.weights[k] = 1;
  return batch;
}

void pinn_batch_copy(PinnBatch *to, int at, const PinnBatch *from, int count, const int *indices) {
  for (int k = 0; k < count; k++) {
    int i = indices ? indices[k] : k;
    for (size_t c = 0; c < (size_t)to->coordinate_count; c++)
      to->coordinates[c * to->count + at + k] = from->coordinates[c * from->count + i];
    to->weights[at + k] = from->weights[i];
  }
}

static PinnBatch points_on_panels(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                                  const PinnRule *rule) {
  int nodes = rule->domain.nodes * (rule->surplus + 1);
  PinnBatch batch = pinn_batch_new(arena, block, rule->domain.count * nodes);
  double *drawn = PINN_NEW(arena, double, nodes);
  const double *gauss = rule->sampling ? NULL : pinn_engine_gauss(engine, nodes);
  for (int p = 0, k = 0; p < rule->domain.count; p++) {
    if (!gauss) pinn_sample(rule->sampling, pinn_key(rule->key, p), 1, nodes, drawn);
    double start = rule->domain.breaks[p], length = rule->domain.breaks[p + 1] - start;
    for (int i = 0; i < nodes; i++, k++) {
      batch.coordinates[k] = start + length * (gauss ? gauss[i] : drawn[i]);
      batch.weights[k] = length * (gauss ? gauss[nodes + i] : 1.0 / nodes);
    }
  }
  return batch;
}

PinnBatch pinn_domain_batch(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                            const PinnRule *rule) {
  PinnBatch batch = (engine->problem->variable_count > 1 ? pinn_cloud_batch : points_on_panels)(
      arena, engine, block, rule);
  if (!rule->shuffle) return batch;
  int *order = PINN_NEW(arena, int, batch.count);
  pinn_shuffle(rule->shuffle, batch.count, order);
  PinnBatch shuffled = pinn_batch_new(arena, block, batch.count);
  pinn_batch_copy(&shuffled, 0, &batch, batch.count, order);
  return shuffled;
}

static PinnBatch points_seams(PinnArena *arena, const PinnState *state, const PinnBlock *block,
                              const PinnRule *rule) {
  int count = rule->end_seam > rule->first_seam ? rule->end_seam - rule->first_seam : 0;
  PinnBatch batch = pinn_batch_new(arena, block, count);
  for (int k = 0; k < count; k++) batch.coordinates[k] = state->breaks[rule->first_seam + k];
  return batch;
}

static PinnBatch *points_batches(PinnArena *arena, PinnEngine *engine, const PinnRule *rule,
                                 bool with_nodes) {
  const PinnProblem *problem = engine->problem;
  PinnBatch *batches = PINN_NEW(arena, PinnBatch, problem->block_count);
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    if (!block->trained || block->solid == PINN_JOINTS) continue; // One network has no joints.
    switch (block->set) {
    case PINN_SET_ONE: batches[b] = pinn_batch_new(arena, block, 1); break;
    case PINN_SET_ROWS: batches[b] = pinn_rows_batch(arena, engine, block); break;
    case PINN_SET_BOUNDARY:
    case PINN_SET_DOMAIN: batches[b] = pinn_domain_batch(arena, engine, block, rule); break;
    case PINN_SET_SEAMS: batches[b] = points_seams(arena, engine->state, block, rule); break;
    case PINN_SET_REGION:
    case PINN_SET_SURFACE:
    case PINN_SET_NODES: continue;
    }
    if (with_nodes) pinn_add_nodes(arena, engine, rule, batches, b);
  }
  return batches;
}

PinnBatch *pinn_training_batches(PinnArena *arena, PinnEngine *engine, const PinnRule *rule) {
  return points_batches(arena, engine, rule, true);
}

bool pinn_has_integrals(const PinnBlock *block) {
  for (int j = 0; j < block->input_count; j++)
    if (block->inputs[j].kind == PINN_INPUT_SUM) return true;
  return false;
}

static void points_evaluate(PinnArena *arena, PinnEngine *engine, const PinnRule *rule, int b,
                            int count, const double *coordinates, double *values) {
  const PinnBlock *block = &engine->problem->blocks[b];
  // Points at a time, to bound the memory.
  int most = (int)fmin(1 << 15, PINN_TILE + (1 << 20) / (block->row_count + 1.0));
  if (rule->nested.count) most = pinn_deepest_nest(engine->problem) < 2 ? 256 : PINN_PAD;
  for (int begin = 0; begin < count; begin += most) {
    PinnArena mark = *arena;
    PinnBatch *batches = PINN_NEW(arena, PinnBatch, engine->problem->block_count);
    int size = count - begin < most ? count - begin : most;
    batches[b] = pinn_batch_new(arena, block, size);
    for (size_t c = 0; coordinates && c < (size_t)block->coordinate_count; c++)
      memcpy(batches[b].coordinates + c * size, coordinates + c * count + begin,
             size * sizeof(double));
    pinn_add_nodes(arena, engine, rule, batches, b);
    pinn_forward(engine, batches);
    for (size_t r = 0; r < (size_t)block->row_count; r++)
      memcpy(values + r * count + begin, batches[b].values + r * size, size * sizeof(double));
    pinn_arena_rewind(arena, mark);
  }
}

PinnBatch *pinn_strict_batches(PinnArena *arena, PinnEngine *engine, const PinnRule *rule) {
  const PinnProblem *problem = engine->problem;
  bool in_parts = problem->variable_count == 1 && pinn_deepest_nest(problem) > 1;
  PinnBatch *batches = points_batches(arena, engine, rule, !in_parts);
  engine->strict = true;
  if (!in_parts) pinn_forward(engine, batches);
  for (int b = 0; in_parts && b < problem->block_count; b++)
    points_evaluate(arena, engine, rule, b, batches[b].count, batches[b].coordinates,
                    batches[b].values);
  engine->strict = false;
  return batches;
}

double *pinn_block_values(PinnArena *arena, PinnEngine *engine, int b, int count,
                          const double *coordinates) {
  const PinnBlock *block = &engine->problem->blocks[b];
  double *values = PINN_NEW(arena, double, (size_t)count * block->row_count);
  if (count && engine->pieces && pinn_has_integrals(block)) {
    pinn_field_values(arena, engine, b, count, coordinates, values);
    return values;
  }
  PinnArena start = *arena;
  PinnRule rule = {.points = 40000, .extra_nodes = 20};
  if (pinn_has_integrals(block)) {
    rule.integrals = pinn_panels(arena, engine->state, 2, 1.0 / 32, 20);
    rule.nested = pinn_nested_panels(arena, engine, 24);
    if (b == engine->problem->kernels_block) rule.integrals = rule.nested; // Near to training's.
  }
  points_evaluate(arena, engine, &rule, b, count, coordinates, values);
  pinn_arena_rewind(arena, start);
  return values;
}

double pinn_axis_length(PinnArena *scratch, PinnEngine *engine) {
  PinnArena mark = *scratch;
  const double *ends = pinn_block_values(scratch, engine, engine->problem->ends_block, 1, NULL) +
                       2 * (size_t)engine->problem->axis;
  double length = ends[1] - ends[0];
  pinn_arena_rewind(scratch, mark);
  return length;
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
