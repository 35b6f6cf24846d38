#include "newton/jacobian.h"

#include "newton/basis.h"
#include "newton/rows.h"

#include <string.h>

// A basis at a probe's points. Outputs with one basis share it.
typedef struct {
  int probe, stream;
  const double *basis;
  double *values;
} JacobianCombined;

typedef struct {
  PinnArena *arena;
  const PinnUnknowns *unknowns;
  PinnEngine *engine;
  PinnPieces *sums; // [block]: an integral's, with one point for each owner.
  double *work;
  // The tile in hand.
  const PinnBlock *block;
  PinnTile *tile;
  int begin, combined_count;
  JacobianCombined *combined;
} JacobianBuilder;

// Finds a slot's piece, or adds one of `points` zeros.
static double *jacobian_piece(JacobianBuilder *jb, PinnPieces *pieces, int slot, int points) {
  for (int i = pieces->count - 1; i >= 0; i--)
    if (pieces->pieces[i].slot == slot) return pieces->pieces[i].at;
  double *at = PINN_NEW(jb->arena, double, (size_t)points * jb->unknowns->slots[slot].size);
  PINN_PUSH(jb->arena, pieces->pieces, pieces->count, (PinnPiece){slot, at});
  return at;
}

static const PinnPass *jacobian_pass(const JacobianBuilder *jb, int probe) {
  return pinn_tile_pass(jb->engine, jb->tile, probe, jb->block->probes[probe].jet_set);
}

static const double *jacobian_combined(JacobianBuilder *jb, const PinnInput *input,
                                       const PinnSlot *slot) {
  for (int i = 0; i < jb->combined_count; i++) {
    const JacobianCombined *known = &jb->combined[i];
    if (known->probe == input->source && known->stream == input->stream &&
        known->basis == slot->basis)
      return known->values;
  }
  double *values = PINN_NEW(jb->arena, double, (size_t)jb->tile->count * slot->size);
  pinn_basis_apply(jacobian_pass(jb, input->source), slot->size - 1, slot->basis, input->stream,
                   jb->tile->count, jb->work, values);
  jb->combined[jb->combined_count++] =
      (JacobianCombined){input->source, input->stream, slot->basis, values};
  return values;
}

// Adds the derivative of input j, times a coefficient for each point.
static void jacobian_add_input(JacobianBuilder *jb, PinnPieces *pieces, int j,
                               const double *coefficients) {
  const PinnUnknowns *unknowns = jb->unknowns;
  const PinnInput *input = &jb->block->inputs[j];
  int count = jb->tile->count;
  if (input->kind == PINN_INPUT_PARAM) {
    double *at = jacobian_piece(jb, pieces, pinn_param_slot(unknowns), count) + input->source;
    for (int k = 0; k < count; k++, at += jb->engine->problem->param_count)
      *at += coefficients[k] * pinn_param_unit(unknowns, input->source);
  } else if (input->kind == PINN_INPUT_JET) {
    int slot = pinn_output_slot(unknowns, jb->tile->segments[input->source], input->item);
    if (slot < 0) return;
    const double *from = jacobian_combined(jb, input, &unknowns->slots[slot]);
    double factor = jb->tile->factors[j] * pinn_output_unit(unknowns, input->item);
    pinn_add_scaled_rows(count, unknowns->slots[slot].size, factor, coefficients, from,
                         jacobian_piece(jb, pieces, slot, count));
  } else {
    const PinnPieces *sum = &jb->sums[input->source];
    for (int i = 0; i < sum->count; i++) {
      size_t size = unknowns->slots[sum->pieces[i].slot].size;
      double *at = jacobian_piece(jb, pieces, sum->pieces[i].slot, count);
      for (int k = 0; k < count; k++)
        pinn_axpy(size, coefficients[k],
                  sum->pieces[i].at +
                      pinn_sum_owner(jb->engine->problem, input, jb->begin + k) * size,
                  at + k * size);
    }
  }
}

static void jacobian_add_rows(JacobianBuilder *jb, PinnPatch *patch) {
  const PinnBlock *block = jb->block;
  patch->rows = PINN_NEW(jb->arena, PinnPieces, block->row_count);
  for (int s = 0; s < block->slope_count; s++) {
    PinnPieces *row = &patch->rows[block->slopes[s].first];
    jacobian_add_input(jb, row, block->slopes[s].second, jb->tile->results[block->row_count + s]);
  }
}

static void jacobian_keep_for_curvature(JacobianBuilder *jb, PinnPatch *patch) {
  const PinnBlock *block = jb->block;
  int columns = block->first_input + block->input_count + block->row_count;
  size_t padded = pinn_padded(patch->count);
  patch->columns = PINN_NEW(jb->arena, double *, columns + block->slope_count);
  double *numbers = PINN_NEW(jb->arena, double, (columns + block->slope_count) * padded);
  for (int c = 0; c < columns + block->slope_count; c++)
    patch->columns[c] = memcpy(numbers + c * padded,
                               c < columns ? jb->tile->columns[c]
                                           : jb->tile->results[block->row_count + c - columns],
                               padded * sizeof *numbers);
  double ones[PINN_TILE] = {0};
  for (int k = 0; k < jb->tile->count; k++) ones[k] = 1;
  patch->inputs = PINN_NEW(jb->arena, PinnPieces, block->input_count);
  for (int c = 0; c < 2 * block->curvature_count; c++) {
    int j = c % 2 ? block->curvatures[c / 2].second : block->curvatures[c / 2].first;
    if (patch->inputs[j].count) continue;
    jacobian_add_input(jb, &patch->inputs[j], j, ones);
  }
}

// Moves an integrand's derivatives into those of its integral.
static void jacobian_integrate(JacobianBuilder *jb, PinnPatch *patch, const PinnBatch *batch) {
  for (int i = 0; i < patch->rows->count; i++) {
    const PinnPiece *piece = &patch->rows->pieces[i];
    size_t size = jb->unknowns->slots[piece->slot].size;
    double *sum = jacobian_piece(jb, &jb->sums[patch->block], piece->slot, batch->owner_count);
    for (int k = 0; k < patch->count; k++)
      pinn_axpy(size, batch->weights[patch->begin + k], piece->at + k * size,
                sum + batch->owners[patch->begin + k] * size);
  }
  patch->rows->count = 0;
}

static JacobianBuilder jacobian_builder(PinnArena *arena, const PinnUnknowns *unknowns) {
  PinnEngine *engine = unknowns->engine;
  const PinnProblem *problem = engine->problem;
  size_t inputs = 0, units = 0;
  for (int b = 0; b < problem->block_count; b++)
    if ((size_t)problem->blocks[b].input_count > inputs) inputs = problem->blocks[b].input_count;
  for (int n = 0; n < problem->network_count; n++)
    units += pinn_feature_count(&engine->state->shapes[n]) + 1;
  JacobianBuilder jb = {
      .arena = arena, .unknowns = unknowns, .engine = engine, .tile = engine->tiles};
  jb.sums = PINN_NEW(arena, PinnPieces, problem->block_count);
  jb.combined = PINN_NEW(arena, JacobianCombined, inputs);
  jb.work = PINN_NEW(arena, double, units *PINN_TILE);
  return jb;
}

PinnJacobian pinn_jacobian(PinnArena *arena, const PinnUnknowns *unknowns, PinnBatch *batches,
                           bool curved) {
  PinnJacobian jacobian = {.unknowns = unknowns, .batches = batches, .curved = curved};
  JacobianBuilder jb = jacobian_builder(arena, unknowns);
  for (int b = 0; b < jb.engine->problem->block_count; b++) {
    PinnBatch *batch = &batches[b];
    jb.block = &jb.engine->problem->blocks[b];
    for (jb.begin = batch->begin; jb.begin < batch->end; jb.begin += jb.tile->count) {
      PinnPatch patch = {.block = b, .begin = jb.begin};
      patch.count = pinn_tile_run(jb.engine, jb.tile, batches, b, jb.begin, batch->end);
      jb.combined_count = 0;
      jacobian_add_rows(&jb, &patch);
      if (curved) jacobian_keep_for_curvature(&jb, &patch);
      if (batch->sums) jacobian_integrate(&jb, &patch, batch);
      PINN_PUSH(arena, jacobian.patches, jacobian.patch_count, patch);
    }
    pinn_sum_block(batch);
  }
  return jacobian;
}

// With `transposed`, adds J^T table to `vector`; without, sets table = J vector.
static void jacobian_multiply(const PinnJacobian *jacobian, PinnPointTable table, double *vector,
                              bool transposed) {
  for (int i = 0; i < jacobian->patch_count; i++) {
    const PinnPatch *patch = &jacobian->patches[i];
    for (int r = 0; r < jacobian->unknowns->engine->problem->blocks[patch->block].row_count; r++) {
      double *row =
          table[patch->block] + (size_t)r * jacobian->batches[patch->block].count + patch->begin;
      if (!transposed) memset(row, 0, patch->count * sizeof *row);
      for (int p = 0; p < patch->rows[r].count; p++) {
        const PinnPiece *piece = &patch->rows[r].pieces[p];
        const PinnSlot *slot = &jacobian->unknowns->slots[piece->slot];
        if (transposed)
          pinn_add_rows(patch->count, slot->size, row, piece->at, vector + slot->start);
        else
          pinn_add_dots(patch->count, slot->size, piece->at, vector + slot->start, row);
      }
    }
  }
}

void pinn_jacobian_times(const PinnJacobian *jacobian, const double *step, PinnPointTable changes) {
  jacobian_multiply(jacobian, changes, (double *)step, false);
}

void pinn_jacobian_transposed(const PinnJacobian *jacobian, PinnPointTable factors, double *sum) {
  memset(sum, 0, jacobian->unknowns->count * sizeof *sum);
  jacobian_multiply(jacobian, factors, sum, true);
}
