#include "colloc/multipliers.h"

// What turns the multiplier of row r at point k into the problem's own units.
static double multipliers_unit(const PinnDiscrete *d, int b, int r, int k) {
  return d->units[d->tables[b].first[r] + k] / (d->goal_unit * d->batches[b].weights[k]);
}

bool pinn_has_multipliers(const PinnDiscrete *d, int b, int r) {
  return d->tables[b].count && d->tables[b].first[r] >= 0 && !d->batches[b].sums;
}

const PinnMultipliers *pinn_multipliers_save(PinnArena *arena, const PinnDiscrete *d,
                                             const double *lambda) {
  const PinnProblem *problem = d->model->problem;
  PinnMultipliers *all = PINN_NEW(arena, PinnMultipliers, problem->block_count);
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    const PinnBatch *batch = &d->batches[b];
    PinnMultipliers *saved = &all[b];
    for (int r = 0; r < block->row_count; r++) {
      if (!pinn_has_multipliers(d, b, r)) continue;
      if (!saved->values) {
        saved->count = block->table_rows ? block->table_rows : batch->count;
        saved->values = PINN_NEW(arena, double, (size_t)saved->count * block->row_count);
        if (d->tables[b].cells || block->set == PINN_SET_SEAMS)
          saved->places = pinn_duplicate(arena, batch->coordinates, batch->count, sizeof(double));
      }
      for (int k = 0; k < batch->count; k++)
        saved->values[(size_t)r * saved->count +
                      (block->table_rows ? (int)batch->coordinates[k] : k)] =
            lambda[d->tables[b].first[r] + k] * multipliers_unit(d, b, r, k);
    }
  }
  return all;
}

const PinnMultipliers *pinn_multipliers_shifted(PinnArena *arena, const PinnProblem *problem,
                                                const PinnMultipliers *saved, double shift) {
  PinnMultipliers *all = pinn_duplicate(arena, saved, problem->block_count, sizeof *all);
  for (int b = 0; b < problem->block_count; b++) {
    PinnMultipliers *m = &all[b];
    if (m->values)
      m->values = pinn_duplicate(arena, m->values, (size_t)m->count * problem->blocks[b].row_count,
                                 sizeof(double));
    if (m->places) m->places = pinn_duplicate(arena, m->places, m->count, sizeof(double));
    for (int k = 0; m->places && k < m->count; k++) m->places[k] -= shift;
  }
  return all;
}

// A value between two saved points.
typedef struct {
  int lower, upper;
  double share;
} MultiplierBlend;

// For point k of block b. A density jumps at a knot, by as much as the phases differ in length.
static MultiplierBlend multipliers_blend(const PinnDiscrete *d, int b, int k,
                                         const PinnMultipliers *saved) {
  const PinnProblem *problem = d->model->problem;
  const double *places = d->batches[b].coordinates;
  int i = saved->places ? 0 : problem->blocks[b].table_rows ? (int)places[k] : k;
  if (!saved->places || saved->count == 1) return (MultiplierBlend){i, i, 0};
  i = pinn_find_interval(saved->count - 1, saved->places, places[k], false);
  double knot = pinn_next_stop(problem, saved->places[i], 1);
  if (knot < 1 && knot <= saved->places[i + 1]) {
    i += places[k] >= knot;
    return (MultiplierBlend){i, i, 0};
  }
  double share = (places[k] - saved->places[i]) / (saved->places[i + 1] - saved->places[i]);
  return (MultiplierBlend){i, i + 1, pinn_min(pinn_max(share, 0), 1)};
}

double *pinn_multipliers_restore(PinnArena *arena, const PinnDiscrete *d,
                                 const PinnMultipliers *saved) {
  const PinnProblem *problem = d->model->problem;
  double *lambda = PINN_NEW(arena, double, d->nlp.m);
  for (int b = 0; b < problem->block_count; b++)
    for (int k = 0; saved[b].values && k < d->batches[b].count; k++) {
      MultiplierBlend at = multipliers_blend(d, b, k, &saved[b]);
      for (int r = 0; r < problem->blocks[b].row_count; r++) {
        if (!pinn_has_multipliers(d, b, r)) continue;
        const double *values = saved[b].values + (size_t)r * saved[b].count;
        lambda[d->tables[b].first[r] + k] =
            (values[at.lower] + at.share * (values[at.upper] - values[at.lower])) /
            multipliers_unit(d, b, r, k);
      }
    }
  return lambda;
}
