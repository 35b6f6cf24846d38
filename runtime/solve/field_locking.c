// Where a fit is solved all at once, the multipliers end by removing every residual that they can.
// So they may hold its params and unknown functions at those whose field the cells resolve best,
// and hold them there for richer cells too. This tests the goal's slope with that hold taken away.
#include "solve/field_solver.h"

#include "base/field_tuning.h"
#include "base/fit_tuning.h"

#include <string.h>

// Says whether a row is one of those that decide the states.
static bool locking_decides(const PinnBlock *block, int row, const bool *functions) {
  bool reads = false;
  for (const PinnPair *e = block->slopes; e < block->slopes + block->slope_count; e++)
    reads |= e->first == row && block->inputs[e->second].kind == PINN_INPUT_JET &&
             !functions[block->inputs[e->second].item];
  return reads && pinn_is_sampled(block) && block->rows[row].kind == PINN_ROW_ZERO;
}

// Leaves their weights only to the relations that decide the states, or else only to the others.
// `saved` has those of the patches and then the seams.
static void locking_choose(PinnSystem *s, double *const *saved, bool deciding) {
  const bool *functions = s->model->traits.functions;
  for (int i = 0; i < s->patches.count; i++, saved++) {
    const PinnBlock *block = pinn_patch_block(s, i);
    for (int r = 0; r < block->row_count; r++)
      if (pinn_is_relation(block->rows[r].kind))
        s->tables[i].weights[r] =
            locking_decides(block, r, functions) == deciding ? (*saved)[r] : 0;
  }
  for (int i = 0; i < s->seams.count; i++, saved++) {
    const PinnSeam *seam = &s->seams.seams[i];
    const PinnNetworkCell *cell = seam->sides[1].cell;
    for (int slot = 0, r = 0; slot < cell->slots; slot++)
      for (int end = r + pinn_seam_orders(s->model, seam, slot); r < end; r++)
        s->seam_tables[i].weights[r] = functions[cell->outputs[slot]] != deciding ? (*saved)[r] : 0;
  }
  s->merit.evaluate(&s->merit, s->field->x);
}

// Returns the weights, and leaves no curvature until the next gradient.
static double **locking_flatten(PinnSystem *s) {
  double **saved = PINN_NEW(s->arena, double *, s->patches.count + s->seams.count);
  for (int i = 0; i < s->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(s, i);
    const PinnPatchTable *table = &s->tables[i];
    size_t bytes = s->patches.patches[i].padded * sizeof(double);
    saved[i] = pinn_duplicate(s->arena, table->weights, block->row_count, sizeof(double));
    if (table->curvatures) memset(table->curvatures, 0, block->curvature_count * bytes);
  }
  for (int i = 0; i < s->seams.count; i++)
    saved[s->patches.count + i] =
        pinn_duplicate(s->arena, s->seam_tables[i].weights, s->seams.seams[i].rows, sizeof(double));
  return saved;
}

double *pinn_field_held_metric(const PinnSystem *system, double times) {
  const PinnField *field = system->field;
  double *held = pinn_duplicate(system->arena, system->merit.metric, field->size, sizeof *held);
  for (const PinnNetworkCell *c = field->cells; c < field->cells + field->cell_count; c++)
    for (int i = 0; i < c->slots * c->basis->units; i++)
      if (system->model->traits.functions[c->outputs[i / c->basis->units]])
        held[c->first + i] *= times;
  for (size_t j = field->weight_count; j < field->size; j++) held[j] *= times;
  return held;
}

// Changes the states' part of a step to what the rest of it causes.
static void locking_follow(PinnFieldRound *round, double *step) {
  PinnSystem *s = round->system;
  const PinnField *field = s->field;
  double *metric = s->merit.metric, *work = PINN_NEW(s->arena, double, 2 * field->size);
  s->merit.metric = pinn_field_held_metric(s, PINN_HELD_STIFFENING);
  for (size_t j = 0; j < field->size; j++) step[j] *= s->merit.metric[j] > metric[j];
  s->merit.convex = true;
  s->merit.multiply(&s->merit, step, work);
  round->krylov.damping = PINN_KRYLOV_MIN_DAMPING;
  round->krylov.factored = -1;
  pinn_krylov_solve(&round->krylov, work, PINN_FIELD_PRECISION * PINN_FIELD_PRECISION,
                    work + field->size);
  pinn_axpy(field->size, -1, work + field->size, step);
  s->merit.metric = metric;
  s->merit.convex = false;
}

// The line is that along which the multipliers have moved the answer.
double pinn_field_locked_step(PinnFieldRound *round) {
  PinnSystem *s = round->system;
  if (!s->field->problem->param_count && !s->model->traits.function_count) return 0;
  size_t n = s->merit.n;
  double *const *saved = locking_flatten(s);
  double *step = round->unshifted, *product = PINN_NEW(s->arena, double, n);
  pinn_axpy(n, -1, s->field->x, step);
  locking_choose(s, saved, true);
  locking_follow(round, step);
  locking_choose(s, saved, false);
  s->merit.linearise(&s->merit, product);
  double slope = pinn_dot(n, step, product);
  s->merit.multiply(&s->merit, step, product);
  round->solver->run->cost += s->cost;
  s->cost = 0;
  return slope == 0 ? 0
                    : fabs(slope / pinn_dot(n, step, product)) * s->merit.measure(&s->merit, step);
}
