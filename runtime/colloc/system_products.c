// A system's gradient, and products with its matrix. Each job takes a vector to multiply by, or
// NULL for the gradient.
#include "colloc/system.h"

#include "linalg/dense.h"

#include <math.h>
#include <string.h>

static void system_add_product(int count, const double *restrict a, const double *restrict b,
                               double *restrict to) {
  for (int k = 0; k < count; k += PINN_PAD)
    for (int lane = k; lane < k + PINN_PAD; lane++) to[lane] += a[lane] * b[lane];
}

// Writes the changes of the inputs and of the rows along v.
static void system_push(const PinnSystem *s, PinnWorkspace *space, int i, const double *v) {
  const PinnBlock *block = pinn_patch_block(s, i);
  size_t padded = s->patches.patches[i].padded;
  pinn_patch_read(s, space, i, v, s->tangents, space->tangents);
  memset(space->rows, 0, block->row_count * padded * sizeof(double));
  for (int e = 0; e < block->slope_count; e++)
    system_add_product((int)padded, pinn_patch_result(s, i, block->row_count + e),
                       space->tangents + block->slopes[e].second * padded,
                       space->rows + block->slopes[e].first * padded);
}

static void system_push_integrand(PinnSystem *s, PinnWorkspace *space, int thread, int i,
                                  const void *v) {
  (void)thread;
  system_push(s, space, i, v);
  pinn_patch_integrate(&s->patches.patches[i], space->rows, space->sum + s->merit.n);
}

// Writes the merit's derivative along a row, or for a product how that changes with the row.
static void system_seed_row(const PinnSystem *s, int i, int r, bool product, double *seeds) {
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnPatchTable *table = &s->tables[i];
  const double *values = pinn_patch_result(s, i, r), weight = table->weights[r];
  const double *shifts = table->shifts ? table->shifts + (size_t)r * patch->padded : NULL;
  PinnRowKind kind = pinn_patch_block(s, i)->rows[r].kind;
  for (int k = 0; k < patch->padded; k++)
    if (kind == PINN_ROW_INTEGRAND) {
      seeds[k] = patch->measures[k] * s->adjoints[patch->owners[k]];
    } else if (kind == PINN_ROW_OBJECTIVE) {
      seeds[k] = product ? 0 : s->sigma * weight * patch->measures[k];
    } else {
      double moved = weight * values[k] + (shifts ? shifts[k] : 0);
      bool slack = kind == PINN_ROW_NEGATIVE && moved <= 0;
      seeds[k] = slack ? 0 : product ? weight * seeds[k] : moved;
    }
  if (kind == PINN_ROW_ZERO) pinn_patch_project(s, i, seeds, seeds);
  for (int k = 0; pinn_is_relation(kind) && k < patch->padded; k++)
    seeds[k] *= weight * patch->shares[k];
}

static void system_curve(const PinnSystem *s, PinnWorkspace *space, int i) {
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnPatchTable *table = &s->tables[i];
  size_t padded = s->patches.patches[i].padded, width = block->first_input + block->input_count;
  double **columns = space->columns;
  for (size_t c = 0; c < width; c++) *columns++ = table->columns + c * padded;
  for (int r = 0; r < block->row_count; r++) *columns++ = space->rows + r * padded;
  for (int c = 0; c < block->curvature_count; c++) columns[c] = table->curvatures + c * padded;
  pinn_kernel_run(block->curve, padded, (const void *const *)space->columns,
                  (void *const *)columns);
  for (size_t k = 0; k < block->curvature_count * padded; k++)
    if (!isfinite(table->curvatures[k])) table->curvatures[k] = 0;
}

// From the rows' seeds to the inputs'.
static void system_pull(const PinnSystem *s, PinnWorkspace *space, int i) {
  const PinnBlock *block = pinn_patch_block(s, i);
  size_t padded = s->patches.patches[i].padded;
  memset(space->seeds, 0, block->input_count * padded * sizeof(double));
  for (int e = 0; e < block->slope_count; e++)
    system_add_product((int)padded, pinn_patch_result(s, i, block->row_count + e),
                       space->rows + block->slopes[e].first * padded,
                       space->seeds + block->slopes[e].second * padded);
}

// Adds the inputs' seeds to the integrals, and if `all` to the unknowns.
static void system_scatter(const PinnSystem *s, PinnWorkspace *space, int i, bool all) {
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  for (int p = 0; p < block->probe_count; p++) {
    if (patch->cells[p] < 0 || !all) continue;
    const PinnNetworkCell *cell = &s->field->cells[patch->cells[p]];
    PinnCellPass pass = pinn_probe_pass(s, space, i, p, space->seeds, 0, NULL);
    pinn_cell_reverse(&pass, cell->slots, space->work, space->sum + cell->first);
  }
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    const double *seeds = space->seeds + (size_t)j * patch->padded;
    for (int k = 0; input->kind == PINN_INPUT_SUM && k < patch->count; k++)
      space->sum[s->merit.n + patch->sums[j][k]] += seeds[k];
    for (int k = 0; all && input->kind == PINN_INPUT_PARAM && k < patch->count; k++)
      space->sum[s->field->weight_count + input->source] += seeds[k];
  }
}

static void system_pull_patch(PinnSystem *s, PinnWorkspace *space, int thread, int i,
                              const void *v) {
  (void)thread;
  const PinnBlock *block = pinn_patch_block(s, i);
  const double *curvatures = s->tables[i].curvatures;
  size_t padded = s->patches.patches[i].padded;
  if (v) system_push(s, space, i, v);
  for (int r = 0; r < block->row_count; r++) system_seed_row(s, i, r, v, space->rows + r * padded);
  system_pull(s, space, i);
  for (int c = 0; curvatures && v && c < block->curvature_count; c++, curvatures += padded) {
    size_t a = block->curvatures[c].first * padded, b = block->curvatures[c].second * padded;
    system_add_product((int)padded, curvatures, space->tangents + a, space->seeds + b);
    if (a != b) system_add_product((int)padded, curvatures, space->tangents + b, space->seeds + a);
  }
  system_scatter(s, space, i, true);
}

static void system_curve_patch(PinnSystem *s, PinnWorkspace *space, int thread, int i,
                               const void *unused) {
  (void)thread, (void)unused;
  const PinnBlock *block = pinn_patch_block(s, i);
  size_t padded = s->patches.patches[i].padded;
  memcpy(space->rows, s->tables[i].estimates, block->row_count * padded * sizeof(double));
  for (int r = 0; r < block->row_count; r++)
    if (!pinn_is_relation(block->rows[r].kind))
      system_seed_row(s, i, r, false, space->rows + r * padded);
  if (s->tables[i].curvatures) system_curve(s, space, i);
  if (!s->patches.patches[i].sums) return;
  system_pull(s, space, i);
  system_scatter(s, space, i, false);
}

static void system_predict_patch(PinnSystem *s, PinnWorkspace *space, int thread, int i,
                                 const void *v) {
  (void)thread;
  const PinnBlock *block = pinn_patch_block(s, i);
  size_t padded = s->patches.patches[i].padded;
  system_push(s, space, i, v);
  for (int r = 0; r < block->row_count; r++) {
    if (!pinn_is_relation(block->rows[r].kind)) continue;
    system_seed_row(s, i, r, true, space->rows + r * padded);
    system_seed_row(s, i, r, false, s->tables[i].estimates + r * padded);
    pinn_axpy(padded, 1, space->rows + r * padded, s->tables[i].estimates + r * padded);
  }
}

static void system_pull_seam(PinnSystem *s, PinnWorkspace *space, int thread, int i,
                             const void *v) {
  (void)thread;
  const PinnSeam *seam = &s->seams.seams[i];
  const PinnSeamTable *table = &s->seam_tables[i];
  if (v) pinn_seam_jumps(s, i, v, false, space->work);
  for (int r = 0, k = 0; r < seam->rows; r++)
    for (int m = 0; m < seam->modes; m++, k++)
      space->work[k] =
          table->weights[r] *
          (v ? space->work[k] : table->jumps[k] + (table->shifts ? table->shifts[k] : 0));
  for (int side = seam->past != NULL; side < 2; side++)
    pinn_seam_reverse(s->model, seam, side, 2 * side - 1, space->work, space->sum);
}

// Moves a part of the threads' sums to `to`, on top of what it holds.
static void system_gather(const PinnSystem *s, size_t first, size_t count, double *to) {
  for (int t = 0; count && t < pinn_pool_size(s->pool); t++) {
    pinn_axpy(count, 1, s->spaces[t].sum + first, to);
    memset(s->spaces[t].sum + first, 0, count * sizeof *to);
  }
}

static void system_push_sums(PinnSystem *s, const double *v) {
  const int *stages = s->patches.stages;
  memset(s->adjoints, 0, 2 * (size_t)s->patches.sum_count * sizeof *s->adjoints);
  for (int stage = 0; v && stage + 1 < s->patches.stage_count; stage++) {
    pinn_system_run(s, stages[stage], stages[stage + 1], system_push_integrand, NULL, v);
    system_gather(s, s->merit.n, s->patches.sum_count, s->tangents);
  }
}

void pinn_system_visit_changes(PinnSystem *s, const double *v, PinnChangeVisitor *visit,
                               void *context) {
  system_push_sums(s, v);
  for (int i = s->patches.stages[s->patches.stage_count - 1]; i < s->patches.count; i++) {
    system_push(s, s->spaces, i, v);
    visit(context, i, s->spaces->rows);
  }
}

// Runs a job on each stage from the last, after finding the integrals' changes along v unless that
// is NULL.
static void system_sweep(PinnSystem *s, const double *v, PinnItemJob *job, PinnItemJob *seam_job) {
  const int *stages = s->patches.stages, last = s->patches.stage_count - 1;
  size_t sums = s->patches.sum_count;
  system_push_sums(s, v);
  for (int stage = last; stage >= 0; stage--) {
    pinn_system_run(s, stages[stage], stages[stage + 1], job, stage == last ? seam_job : NULL, v);
    system_gather(s, s->merit.n, sums, s->adjoints);
  }
}

void pinn_system_multiply(PinnMerit *merit, const double *v, double *product) {
  system_sweep((PinnSystem *)merit, v, system_pull_patch, system_pull_seam);
  system_gather((PinnSystem *)merit, 0, merit->n, memset(product, 0, merit->n * sizeof *product));
  const double *ridge = ((PinnSystem *)merit)->ridge;
  for (size_t j = 0; v && ridge && j < merit->n; j++) product[j] += ridge[j] * v[j];
}

void pinn_system_linearise(PinnMerit *merit, double *gradient) {
  if (!merit->convex) system_sweep((PinnSystem *)merit, NULL, system_curve_patch, NULL);
  pinn_system_multiply(merit, NULL, gradient);
}

void pinn_system_predict(PinnMerit *merit, const double *step) {
  system_sweep((PinnSystem *)merit, step, system_predict_patch, NULL);
}

static void system_pull_reader(PinnSystem *s, PinnWorkspace *space, int thread, int i,
                               const void *v) {
  if (s->patches.patches[i].sums) system_pull_patch(s, space, thread, i, v);
}

// Runs the stages from `top` down to `bottom` with no change in the unknowns.
static void system_pull_sums(PinnSystem *s, int top, int bottom, PinnItemJob *job, double *result) {
  memset(result, 0, s->merit.n * sizeof *result);
  for (int stage = top; stage >= bottom; stage--) {
    pinn_system_run(s, s->patches.stages[stage], s->patches.stages[stage + 1], job, NULL, result);
    system_gather(s, s->merit.n, s->patches.sum_count, s->adjoints);
  }
  system_gather(s, 0, s->merit.n, result);
}

void pinn_system_couple_sum(PinnSystem *s, int sum, double *column) {
  int last = s->patches.stage_count - 1;
  memset(s->adjoints, 0, 2 * (size_t)s->patches.sum_count * sizeof *s->adjoints);
  s->tangents[sum] = 1;
  system_pull_sums(s, last, last, system_pull_reader, column);
}

void pinn_system_sum_gradient(PinnSystem *s, int sum, double *gradient) {
  memset(s->adjoints, 0, 2 * (size_t)s->patches.sum_count * sizeof *s->adjoints);
  s->adjoints[sum] = 1;
  system_pull_sums(s, s->patches.stage_count - 2, 0, system_pull_patch, gradient);
}
