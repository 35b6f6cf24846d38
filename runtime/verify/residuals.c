#include "verify/residuals.h"

#include "colloc/phases.h"
#include "nlp/optimiser.h"

enum { RESIDUALS_CHUNK = 1 << 14 }; // Cells times outputs at a time, to bound the memory.

// What a fit leaves is in its own units.
static double residuals_size(const PinnDiscrete *d, int b, int r, int k) {
  const PinnProblem *problem = d->model->problem;
  const PinnRow *row = &problem->blocks[b].rows[r];
  double value = pinn_block_row(d, b, r)[k];
  if (isnan(value)) return INFINITY;
  if (row->kind == PINN_ROW_OBJECTIVE)
    return problem->terms[row->term].kind == PINN_FIT || isinf(value) ? sqrt(fabs(value)) : 0;
  int i = d->tables[b].first[r];
  value *= i < 0 ? 0 : d->units[i + k];
  return row->kind == PINN_ROW_ZERO ? fabs(value) : fmax(value, 0);
}

static PinnViolation residuals_violation(const PinnDiscrete *d, int b, int r, int k) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  const double *at = d->batches[b].coordinates;
  return (PinnViolation){residuals_size(d, b, r, k), block->rows[r].term,
                         block->set == PINN_SET_ROWS ? (int)at[k] + 1 : 0,
                         block->variables ? at[k] : NAN};
}

// A seam only passes on what the equations ask, so it is blamed only if they all hold.
PinnViolation pinn_worst_violation(const PinnDiscrete *d) {
  const PinnProblem *problem = d->model->problem;
  PinnViolation worst = {0, -1, 0, NAN};
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++) {
      const PinnRow *row = &problem->blocks[b].rows[r];
      for (int k = 0;
           row->term >= 0 && problem->terms[row->term].kind != PINN_SEAM && k < d->tables[b].count;
           k++) {
        double size = residuals_size(d, b, r, k);
        if (size > worst.size && (row->kind != PINN_ROW_OBJECTIVE || isinf(size)))
          worst = residuals_violation(d, b, r, k);
      }
    }
  worst.size = fmax(worst.size, pinn_violation(&d->nlp));
  return worst;
}

// The share of the domain that point k stands for.
static double residuals_weight(const PinnDiscrete *d, int b, int k) {
  const PinnBlockTable *table = &d->tables[b];
  const double *at = d->batches[b].coordinates;
  if (!table->cells) return 1.0 / table->count;
  return (at[k + (k + 1 < table->count)] - at[k - (k > 0)]) / 2;
}

static void residuals_add_row(const PinnDiscrete *d, int b, int r, bool jumps,
                              PinnResidual *residual) {
  int first = d->tables[b].first[r];
  for (int k = 0; k < d->tables[b].count; k++) {
    double size = residuals_size(d, b, r, k), weight = residuals_weight(d, b, k);
    residual->rms += weight * size * size;
    residual->scale += weight / (first < 0 ? 1 : d->units[first + k]);
    if (!(size > residual->max)) continue;
    PinnViolation violation = residuals_violation(d, b, r, k);
    residual->max = size;
    residual->at[0] = violation.place;
    residual->row = violation.row;
    residual->integrated = jumps;
  }
}

static void residuals_add(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                          PinnScope scope, PinnScaling scaling, PinnResidual *residuals) {
  PinnArena mark = *arena;
  scaling.sizes += (size_t)scope.first * model->problem->output_count;
  const PinnDiscrete *d = pinn_defects(arena, model, cells, scope, scaling);
  for (int b = 0; b < model->problem->block_count; b++) {
    const PinnBlock *block = &model->problem->blocks[b];
    bool along = d->tables[b].cells || pinn_states_jumps(block);
    if (!d->tables[b].count || along == scope.conditions) continue;
    for (int r = 0; r < block->row_count; r++) {
      bool jumps = d->tables[b].cells && pinn_row_may_jump(model, block, r);
      if (block->rows[r].term >= 0)
        residuals_add_row(d, b, r, jumps, &residuals[block->rows[r].term]);
    }
  }
  pinn_arena_rewind(arena, mark);
}

static void residuals_seams(const PinnModel *model, const PinnCells *cells, const double *sizes,
                            PinnResidual *residual) {
  int outputs = model->problem->output_count, count = cells->space.mesh.intervals[0];
  residual->scale = 1;
  for (int c = 1; c < count; c++) {
    double largest = 0, place = cells->space.mesh.breaks[0][c];
    uint64_t events = cells->events ? cells->events[c] : 0;
    bool ordinary = !events && !pinn_is_knot(model->problem, place);
    for (int o = 0; o < outputs; o++) {
      if (!ordinary && !pinn_is_joined(model->problem, o, place, events)) continue;
      const double *before = pinn_cell_weights(cells, c - 1, o),
                   *after = pinn_cell_weights(cells, c, o);
      double jump = 0;
      for (int k = 0; model->traits.joins[o] && k < cells->space.element->used[o]; k++)
        jump += before[k] - (k % 2 ? -after[k] : after[k]);
      largest = fmax(largest, fabs(jump) / sizes[(size_t)c * outputs + o]);
    }
    if (largest > residual->max) residual->at[0] = place;
    residual->max = fmax(residual->max, largest);
    residual->rms += largest * largest / (count - 1);
  }
}

PinnResidual *pinn_even_residuals(PinnArena *arena, const PinnProblem *problem, double size) {
  PinnResidual *residuals = PINN_NEW(arena, PinnResidual, problem->term_count);
  for (int t = 0; t < problem->term_count; t++) {
    residuals[t].max = residuals[t].rms = residuals[t].scale = size;
    for (int v = 0; v < PINN_MAX_VARIABLES; v++) residuals[t].at[v] = NAN;
  }
  return residuals;
}

// An integral at each point has nodes in every cell.
static int residuals_chunk(const PinnProblem *problem, int cells) {
  int chunk = RESIDUALS_CHUNK / 8 / (problem->output_count ? problem->output_count : 1);
  for (int b = 0; b < problem->block_count; b++)
    if (problem->blocks[b].parent >= 0) return 1 + chunk / 8 / cells;
  return 1 + chunk;
}

PinnResidual *pinn_cell_residuals(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                                  PinnScaling scaling, PinnScope conditions,
                                  PinnResidualSums *so_far) {
  const PinnProblem *problem = model->problem;
  int count = cells->space.mesh.intervals[0], chunk = residuals_chunk(problem, count);
  while (so_far->cells < count) {
    PinnScope scope = {.first = so_far->cells, .end = so_far->cells + chunk};
    if (scope.end > count) scope.end = count;
    residuals_add(arena, model, cells, scope, scaling, so_far->sums);
    so_far->cells = scope.end;
  }
  PinnResidual *residuals =
      pinn_duplicate(arena, so_far->sums, problem->term_count, sizeof *residuals);
  residuals_add(arena, model, cells, conditions, scaling, residuals);
  for (int t = 0; t < problem->term_count; t++) {
    if (problem->terms[t].kind == PINN_SEAM)
      residuals_seams(model, cells, scaling.sizes, &residuals[t]);
    residuals[t].rms = sqrt(residuals[t].rms);
    if (problem->terms[t].kind == PINN_FIT || !(residuals[t].scale > 0)) residuals[t].scale = 1;
  }
  return residuals;
}
