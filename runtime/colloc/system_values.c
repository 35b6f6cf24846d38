// A system's residuals and merit.
#include "colloc/system.h"

#include "base/field_tuning.h"
#include "geometry/materials.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

void pinn_patch_read(const PinnSystem *s, const PinnWorkspace *space, int i, const double *x,
                     const double *sums, double *inputs) {
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  for (int p = 0; p < block->probe_count; p++) {
    if (patch->cells[p] < 0) continue;
    PinnCellPass pass = pinn_probe_pass(s, space, i, p, inputs, 0, NULL);
    pass.count = patch->padded;
    pinn_cell_forward(&pass, x + s->field->cells[patch->cells[p]].first);
  }
  for (int j = 0; j < block->input_count; j++, inputs += patch->padded) {
    const PinnInput *input = &block->inputs[j];
    for (int k = 0; input->kind == PINN_INPUT_SUM && k < patch->padded; k++)
      inputs[k] = sums[patch->sums[j][k]];
    for (int k = 0; input->kind == PINN_INPUT_PARAM && k < patch->padded; k++)
      inputs[k] = x[s->field->weight_count + input->source];
  }
}

// A place just beyond a joint has chosen its cell, and is read on the joint itself. Otherwise the
// conditions from its two sides would disagree by that offset, which a weak mode amplifies.
static void system_return_to_joint(const PinnProblem *problem, const PinnBlock *block,
                                   const PinnTile *tile) {
  for (const PinnProbe *probe = block->probes; probe < block->probes + block->probe_count; probe++)
    for (int v = 0; !probe->known && v < problem->variable_count; v++) {
      int input = pinn_variable_rank(problem->networks[probe->network].variables, v),
          c = pinn_variable_rank(block->variables, v);
      for (int k = 0; input >= 0 && c >= 0 && k < tile->count; k++) {
        double *place = &tile->columns[probe->column + input][k];
        if (fabs(*place - tile->columns[c][k]) < PINN_ON_JOINT) *place = tile->columns[c][k];
      }
    }
}

// Beside a corner an output may overshoot the range of a table, and so is not held to that.
static bool system_is_strict(const PinnSystem *s, int i) {
  const int *cells = s->patches.patches[i].cells;
  bool strict = s->strict;
  for (int p = 0; strict && p < pinn_patch_block(s, i)->probe_count; p++)
    strict = cells[p] < 0 || s->importance[cells[p]] >= PINN_CORNER_RADIUS;
  return strict;
}

// Fills the columns that come before the jets, or else those that come after.
static void system_fill_tiles(const PinnSystem *s, const PinnWorkspace *space, int thread, int i,
                              bool late) {
  PinnEngine own = *s->model->engine, *engine = &own;
  own.strict |= system_is_strict(s, i);
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  PinnBatch batch = {.count = patch->padded,
                     .coordinate_count = block->coordinate_count,
                     .coordinates = patch->coordinates};
  PinnTile tile = engine->tiles[thread];
  tile.columns = space->columns;
  for (int begin = 0; begin < patch->padded; begin += PINN_TILE) {
    for (size_t c = 0; c < (size_t)block->first_input + block->input_count; c++)
      tile.columns[c] = s->tables[i].columns + c * patch->padded + begin;
    tile.count = (int)fmin(patch->padded - begin, PINN_TILE);
    if (!late) pinn_tile_start(engine, &tile, block, &batch, begin, patch->padded);
    if (!late) pinn_tile_locate(engine, &tile, block);
    if (!late && block->solid == PINN_JOINTS) system_return_to_joint(engine->problem, block, &tile);
    for (int p = 0; !late && s->strict && p < block->probe_count; p++)
      pinn_tile_void_strays(engine, &tile, &block->probes[p]);
    for (int p = 0; late && p < block->probe_count; p++)
      if (block->probes[p].late) pinn_tile_read_known(engine, &tile, block, p);
  }
}

double pinn_patch_project(const PinnSystem *s, int i, const double *column, double *to) {
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnPatchTable *table = &s->tables[i];
  double weight = PINN_MOMENT_WEIGHT * PINN_MOMENT_WEIGHT - 1, moments[PINN_MAX_TESTS], squares = 0;
  size_t padded = patch->padded;
  for (int j = 0; j < table->tests.count; j++) {
    moments[j] = pinn_dot(padded, table->tests.values + (2 * j + 1) * padded, column);
    squares += weight * moments[j] * moments[j];
  }
  for (int j = 0; to && j < table->tests.count; j++)
    pinn_axpy(padded, weight * moments[j], table->tests.values + 2 * j * padded, to);
  return squares;
}

static void system_add_up(const PinnSystem *s, const PinnWorkspace *space, int i) {
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  PinnPatchTable *table = &s->tables[i];
  table->merit = 0;
  for (int r = 0; r < block->row_count; r++) {
    const double *values = pinn_patch_result(s, i, r);
    const double *shifts = table->shifts ? table->shifts + (size_t)r * patch->padded : NULL;
    double loss = 0, shifted = 0, least = block->rows[r].kind == PINN_ROW_NEGATIVE ? 0 : -INFINITY;
    if (!pinn_is_relation(block->rows[r].kind)) {
      table->losses[r] = table->weights[r] * pinn_dot(patch->count, patch->measures, values);
      table->merit += (block->rows[r].kind == PINN_ROW_OBJECTIVE ? s->sigma : 0) * table->losses[r];
      continue;
    }
    for (int k = 0; k < patch->count; k++) {
      double plain = table->weights[r] * values[k], moved = plain + (shifts ? shifts[k] : 0);
      loss += plain < least ? 0 : patch->shares[k] * plain * plain;
      shifted += moved < least ? 0 : patch->shares[k] * moved * moved;
    }
    if (block->rows[r].kind == PINN_ROW_ZERO) {
      for (int k = 0; shifts && k < patch->padded; k++)
        space->rows[k] = table->weights[r] * values[k] + shifts[k];
      double drift = pinn_patch_project(s, i, values, NULL) * table->weights[r] * table->weights[r];
      table->drifts[r] = drift;
      shifted += shifts ? pinn_patch_project(s, i, space->rows, NULL) : drift;
    }
    table->losses[r] = loss;
    table->merit += shifted / 2;
  }
}

// Multiplies a column by the viscosity, if input j is a highest derivative in an equation.
static void system_thicken(const PinnSystem *s, int i, int j, double *column) {
  const PinnBlock *block = pinn_patch_block(s, i);
  int order = pinn_leading_order(s->model, &block->inputs[j]);
  if (order < 2 || !pinn_covers_domain(s->field->problem, block) ||
      pinn_jet_order(s->field->problem, block, &block->inputs[j]) < order)
    return;
  for (int k = 0; k < s->patches.patches[i].padded; k++) column[k] *= s->model->viscosity;
}

static void system_evaluate_patch(PinnSystem *s, PinnWorkspace *space, int thread, int i,
                                  const void *x) {
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnPatchTable *table = &s->tables[i];
  size_t padded = s->patches.patches[i].padded, width = block->first_input + block->input_count;
  size_t height = block->row_count + block->slope_count;
  system_fill_tiles(s, space, thread, i, false);
  pinn_patch_read(s, space, i, x, s->sums, table->columns + block->first_input * padded);
  system_fill_tiles(s, space, thread, i, true);
  for (size_t c = 0; c < width + height; c++) space->columns[c] = table->columns + c * padded;
  bool viscous = s->model->viscosity != 1;
  for (int j = 0; viscous && j < block->input_count; j++)
    system_thicken(s, i, j, space->columns[block->first_input + j]);
  pinn_kernel_run(block->evaluate, padded, (const void *const *)space->columns,
                  (void *const *)space->columns + width);
  for (int e = 0; viscous && e < block->slope_count; e++)
    system_thicken(s, i, block->slopes[e].second, pinn_patch_result(s, i, block->row_count + e));
  // A derivative that is not finite, as a root's is at 0, says nothing of which way to go.
  double *slopes = pinn_patch_result(s, i, block->row_count);
  size_t count = block->slope_count * padded;
  s->tables[i].steep = !isfinite(pinn_dot(count, slopes, slopes));
  if (table->steep)
    for (size_t k = 0; k < count; k++) slopes[k] = isfinite(slopes[k]) ? slopes[k] : 0;
  for (int e = 0; s->model->frozen && e < block->slope_count; e++)
    if (block->inputs[block->slopes[e].second].kind == PINN_INPUT_PARAM)
      memset(slopes + e * padded, 0, padded * sizeof *slopes);
  system_add_up(s, space, i);
}

void pinn_seam_jumps(const PinnSystem *s, int i, const double *x, bool whole, double *jumps) {
  const PinnSeam *seam = &s->seams.seams[i];
  size_t count = (size_t)seam->rows * seam->modes;
  for (size_t k = 0; k < count; k++) jumps[k] = seam->past && whole ? -seam->past[k] : 0;
  for (int side = seam->past != NULL; side < 2; side++)
    pinn_seam_trace(s->model, seam, side, 2 * side - 1, x, jumps);
  for (int r = 0; r < seam->rows; r++)
    for (int m = 0; m < seam->modes; m++) *jumps++ *= s->seam_tables[i].weights[r];
}

static void system_evaluate_seam(PinnSystem *s, PinnWorkspace *space, int thread, int i,
                                 const void *x) {
  (void)space, (void)thread;
  PinnSeamTable *table = &s->seam_tables[i];
  size_t count = (size_t)s->seams.seams[i].rows * s->seams.seams[i].modes;
  pinn_seam_jumps(s, i, x, true, table->jumps);
  double all = pinn_dot(count, table->jumps, table->jumps);
  const double *jumps = table->jumps, *boosts = s->seams.seams[i].boosts;
  table->loss = 0;
  for (int r = 0; r < s->seams.seams[i].rows; r++)
    for (int m = 0; m < s->seams.seams[i].modes; m++, jumps++)
      table->loss += *jumps * *jumps / (boosts[m] * boosts[m]);
  table->drift = all - table->loss;
  table->merit = all / 2 + (table->shifts ? pinn_dot(count, table->jumps, table->shifts) : 0);
}

void pinn_patch_integrate(const PinnPatch *patch, const double *values, double *sums) {
  for (int k = 0; k < patch->count; k++) sums[patch->owners[k]] += patch->measures[k] * values[k];
}

double pinn_system_evaluate(PinnMerit *merit, const double *x) {
  PinnSystem *s = (PinnSystem *)merit;
  const int *stages = s->patches.stages;
  pinn_field_show(s->model, s->field);
  s->model->engine->state->params = (double *)x + s->field->weight_count;
  memset(s->sums, 0, s->patches.sum_count * sizeof *s->sums);
  for (int stage = 0; stage < s->patches.stage_count; stage++) {
    bool last = stage + 1 == s->patches.stage_count;
    pinn_system_run(s, stages[stage], stages[stage + 1], system_evaluate_patch,
                    last ? system_evaluate_seam : NULL, x);
    for (int i = stages[stage]; !last && i < stages[stage + 1]; i++)
      pinn_patch_integrate(&s->patches.patches[i], s->tables[i].results, s->sums);
  }
  s->model->engine->state->params = s->field->x + s->field->weight_count;
  double value = s->objective = 0;
  for (int i = 0; i < s->seams.count; i++) value += s->seam_tables[i].merit;
  for (int i = 0; i < s->patches.count; i++) {
    value += s->tables[i].merit;
    for (int r = 0; r < pinn_patch_block(s, i)->row_count; r++)
      if (pinn_patch_block(s, i)->rows[r].kind == PINN_ROW_OBJECTIVE)
        s->objective += s->tables[i].losses[r];
  }
  return isfinite(value) ? value : INFINITY;
}
