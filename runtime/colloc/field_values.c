#include "colloc/field_values.h"

#include "base/field_tuning.h"
#include "colloc/system.h"

#include <math.h>
#include <string.h>

typedef struct {
  PinnArena *scratch;
  PinnFieldModel *model;
  const PinnField *field;
  int block;
  size_t count;
  const double *coordinates;
  double *values;
} FieldValues;

// The integrals that a block reads itself, in the order of its points, as [input][point].
typedef struct {
  double *sums, *sizes; // The second are those of the integrands' magnitudes.
  double nodes;
} ValuesIntegrals;

// Writes the values at some points, and says whether their nodes were few enough.
static bool values_try(const FieldValues *job, size_t begin, PinnLayout layout,
                       ValuesIntegrals *read) {
  const PinnBlock *block = &job->field->problem->blocks[job->block];
  PinnArena mark = *job->scratch;
  PinnSystem *s = pinn_system_new(job->scratch, job->model, job->field, NULL, layout, false);
  if (s) s->merit.evaluate(&s->merit, job->field->x);
  double *sizes = s ? PINN_NEW(job->scratch, double, s->patches.sum_count) : NULL;
  read->nodes = 0;
  for (int i = 0; s && i < s->patches.count; i++) {
    const PinnPatch *patch = &s->patches.patches[i];
    read->nodes += patch->count;
    for (int k = 0; patch->owners && k < patch->count; k++)
      sizes[patch->owners[k]] += fabs(patch->measures[k] * pinn_patch_result(s, i, 0)[k]);
    for (int k = 0; patch->block == job->block && k < patch->count; k++) {
      size_t point = (size_t)patch->shares[k] - 1;
      for (int r = 0; r < block->row_count; r++)
        job->values[r * job->count + begin + point] = pinn_patch_result(s, i, r)[k];
      for (size_t j = 0; patch->sums && j < (size_t)block->input_count; j++) {
        if (!patch->sums[j]) continue;
        read->sums[j * layout.point_count + point] = s->sums[patch->sums[j][k]];
        read->sizes[j * layout.point_count + point] = sizes[patch->sums[j][k]];
      }
    }
  }
  pinn_arena_rewind(job->scratch, mark);
  return s;
}

// The largest difference between two rules at a point, over the integrands' magnitudes.
static double values_gap(const FieldValues *job, const ValuesIntegrals *two, size_t count,
                         size_t point) {
  double gap = 0;
  for (size_t at = point; at < count * job->field->problem->blocks[job->block].input_count;
       at += count)
    gap = fmax(gap,
               fabs(two[0].sums[at] - two[1].sums[at]) / fmax(two[0].sizes[at], two[1].sizes[at]));
  return gap;
}

// Halves the range of points until its nodes are few enough, and the integrals' parts until two
// rules agree. The cells need not resolve an integrand that training never saw.
static void values_take(const FieldValues *job, size_t begin, size_t count) {
  const PinnBlock *block = &job->field->problem->blocks[job->block];
  PinnArena mark = *job->scratch;
  size_t size = count * block->input_count;
  double *points = PINN_NEW(job->scratch, double, count * block->coordinate_count);
  for (size_t c = 0; c < (size_t)block->coordinate_count; c++)
    memcpy(points + c * count, job->coordinates + c * job->count + begin, count * sizeof *points);
  ValuesIntegrals two[2];
  for (int k = 0; k < 2; k++)
    two[k] = (ValuesIntegrals){PINN_NEW(job->scratch, double, size),
                               PINN_NEW(job->scratch, double, size), 0};
  PinnLayout layout = {PINN_EVALUATED_NODES / 2, 0, 1, job->block, (int)count, points, 0};
  bool fits = values_try(job, begin, layout, &two[0]), more = fits && two[0].nodes > (double)count;
  layout.extra_nodes = PINN_EVALUATED_NODES;
  for (; more && (fits = values_try(job, begin, layout, &two[!(layout.halvings % 2)]));
       layout.halvings++) {
    double gap = 0;
    for (size_t k = 0; k < count; k++) gap = fmax(gap, values_gap(job, two, count, k));
    more = gap > PINN_EVALUATED_GAP && layout.halvings < PINN_MAX_EVALUATED_HALVINGS &&
           (count > 1 || fmax(two[0].nodes, two[1].nodes) < PINN_MAX_EVALUATED_POINTS / 2);
  }
  for (size_t k = 0; k < count; k++) {
    bool fails = !fits || values_gap(job, two, count, k) > PINN_PROMISE;
    for (int r = 0; fails && r < block->row_count; r++)
      job->values[r * job->count + begin + k] = NAN;
  }
  pinn_arena_rewind(job->scratch, mark);
  if (fits || count == 1) return;
  values_take(job, begin, count / 2);
  values_take(job, begin + count / 2, count - count / 2);
}

// The model goes on allocating while the scratch is rewound, so it has an arena of its own.
void pinn_field_values(PinnArena *scratch, const PinnEngine *engine, int block, int count,
                       const double *coordinates, double *values) {
  const PinnProblem *problem = engine->problem;
  PinnArena own = {.escape = scratch->escape};
  PinnState state = *engine->state;
  PinnFieldModel *model =
      pinn_field_model(&own, pinn_engine_new(&own, problem, &state, PINN_DOUBLE, NULL));
  const PinnField *field = pinn_field_of_state(&own, problem, &model->bases, engine->state);
  for (size_t i = 0; i < (size_t)count * problem->blocks[block].row_count; i++) values[i] = NAN;
  values_take(&(FieldValues){scratch, model, field, block, count, coordinates, values}, 0, count);
  pinn_arena_free(&own);
}
