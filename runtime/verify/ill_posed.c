#include "verify/ill_posed.h"

#include "base/field_tuning.h"
#include "verify/bare_ends.h"

#include <math.h>

// A question to the symbol of a patch of equations, about a side of its cell.
typedef struct {
  PinnArena *scratch;
  const PinnSystem *system;
  const PinnCellConditions *counts;
  double share;
  int patch, cell, v, side;
  const PinnConditions *given; // NULL asks for a wave along v.
  int output;                  // Of the last answer that was yes.
} PosedQuestion;

// ---- Asking

// At point k of columns of Jacobian entries.
static bool posed_ask(PosedQuestion *q, const double *slopes, size_t padded, int k) {
  PinnArena mark = *q->scratch;
  const PinnSymbol *symbol = pinn_symbol(q->scratch, q->system, q->patch, slopes + k, padded);
  int output = q->given ? pinn_unsettled_output(q->scratch, symbol, q->v, q->side, q->given)
                        : pinn_waving_output(q->scratch, symbol, q->v);
  pinn_arena_rewind(q->scratch, mark);
  if (output >= 0) q->output = output;
  return output >= 0;
}

// Returns Jacobian entries at point k, as [entry][padded]. In elements 2j and 2j + 1, input j is
// moved either way by its error.
static const double *posed_vary(const PosedQuestion *q, int k, size_t padded) {
  const PinnSystem *s = q->system;
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, q->patch);
  const PinnPatch *patch = &s->patches.patches[q->patch];
  size_t width = block->first_input + block->input_count,
         count = width + block->row_count + block->slope_count;
  double *table = PINN_NEW(q->scratch, double, count *padded);
  double **columns = PINN_NEW(q->scratch, double *, count);
  for (size_t c = 0; c < count; c++) columns[c] = table + c * padded;
  for (size_t j = 0; j < width * padded; j++)
    table[j] = s->tables[q->patch].columns[j / padded * patch->padded + k];
  for (size_t j = 0; j < (size_t)block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    if (input->kind != PINN_INPUT_JET) continue;
    int c = patch->cells[input->source];
    const PinnJetSet *jets = &problem->jet_sets[block->probes[input->source].jet_set];
    double error = q->share * s->sizes[c * problem->output_count + input->item] *
                   pinn_stream_rate(&s->field->cells[c], &jets->streams[input->stream], 0);
    columns[block->first_input + j][2 * j] -= error;
    columns[block->first_input + j][2 * j + 1] += error;
  }
  pinn_kernel_run(block->evaluate, padded, (const void *const *)columns,
                  (void *const *)columns + width);
  return columns[width + block->row_count];
}

// A diffusivity that is 0 within its error may have either sign.
static bool posed_ask_surely(PosedQuestion *q, int k) {
  const PinnBlock *block = pinn_patch_block(q->system, q->patch);
  if (!posed_ask(q, pinn_patch_result(q->system, q->patch, block->row_count),
                 q->system->patches.patches[q->patch].padded, k))
    return false;
  size_t padded = pinn_padded(2 * block->input_count);
  const double *varied = posed_vary(q, k, padded);
  for (int j = 0; j < 2 * block->input_count; j++)
    if (!posed_ask(q, varied, padded, j)) return false;
  return true;
}

// Asks wherever a Jacobian entry is least or greatest. Returns a point at which the answer is as
// `wanted`, or -1.
static int posed_find_point(PosedQuestion *q, bool wanted) {
  const PinnBlock *block = pinn_patch_block(q->system, q->patch);
  int count = q->system->patches.patches[q->patch].count;
  bool *asked = PINN_NEW(q->scratch, bool, count);
  for (int e = 0; e < 2 * block->slope_count; e++) {
    const double *slopes = pinn_patch_result(q->system, q->patch, block->row_count + e / 2);
    int best = 0;
    for (int k = 1; k < count; k++)
      if (e % 2 ? slopes[k] > slopes[best] : slopes[k] < slopes[best]) best = k;
    if (!asked[best] && posed_ask_surely(q, best) == wanted) return best;
    asked[best] = true;
  }
  return -1;
}

// ---- Sides in space

// Says whether a Jacobian entry neither has a pole in a patch, nor if it `leads` a zero.
static bool posed_is_regular(const PinnSystem *s, int i, int e, bool leads) {
  const PinnPatch *patch = &s->patches.patches[i];
  const double *slopes = pinn_patch_result(s, i, pinn_patch_block(s, i)->row_count + e);
  double least = INFINITY, most = 0, sum = 0, share = 0;
  for (int k = 0; k < patch->count; k++) {
    least = fmin(least, fabs(slopes[k])), most = fmax(most, fabs(slopes[k]));
    sum += patch->shares[k] * fabs(slopes[k]), share += patch->shares[k];
  }
  return leads ? most < PINN_REGULAR_RATIO * least : most <= PINN_REGULAR_RATIO * sum / share;
}

// Says whether the derivatives along an input have regular coefficients. A singular side may need
// no condition.
static bool posed_is_regular_along(const PinnSystem *s, int i, int v) {
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, i);
  for (int e = 0; e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    if (input->kind != PINN_INPUT_JET ||
        input->item != s->model->traits.solves[s->patches.patches[i].block][block->slopes[e].first])
      continue;
    int order =
        problem->jet_sets[block->probes[input->source].jet_set].streams[input->stream].order[v];
    if (order && !posed_is_regular(s, i, e, order == s->model->orders[input->item].along[v]))
      return false;
  }
  return true;
}

// The equations may change their type within the cell, so they must lack conditions all over it.
static bool posed_lacks(PosedQuestion *q) {
  return posed_is_regular_along(q->system, q->patch, q->v) && posed_find_point(q, false) < 0;
}

// The same for the shape's boundary in a clipped cell, whichever way it faces.
static bool posed_has_bare_curve(PosedQuestion *q) {
  const PinnRegion *region = &q->system->field->problem->region;
  bool lacks = q->counts[q->cell].bounded && !q->counts[q->cell].within;
  q->given = &q->counts[q->cell].boundary;
  for (int k = 0; lacks && k < 2 * region->dimensions; k++) {
    q->v = region->first_variable + k / 2, q->side = k % 2;
    lacks = posed_lacks(q);
  }
  return lacks;
}

// It moves the `place` to that side. At the last time, see posed_find_backward.
static bool posed_has_bare_side(PosedQuestion *q, PinnPlace *place) {
  const PinnProblem *problem = q->system->field->problem;
  const PinnFieldCell *cell = q->system->field->cells[q->cell].cell;
  for (int k = 0; k < 2 * problem->variable_count; k++) {
    q->v = k / 2, q->side = k % 2, q->given = &q->counts[q->cell].sides[q->v][q->side];
    if (pinn_is_clipped_along(q->system->field, q->cell, q->v) ||
        (q->v == problem->time && q->side) ||
        !pinn_is_outer_side(q->system, q->counts, q->cell, q->v, q->side) || !posed_lacks(q))
      continue;
    place->at[q->v] = (q->side ? cell->box.upper : cell->box.lower)[q->v];
    return true;
  }
  return false;
}

// ---- Time

// Returns a point from which modes grow ever faster toward the last time, or a window's; or -1.
static int posed_find_backward(PosedQuestion *q) {
  q->v = q->system->field->problem->time, q->side = 1;
  if (q->v < 0 || q->counts[q->cell].joined[q->v][1] > 0) return -1;
  q->given = &q->counts[q->cell].sides[q->v][1];
  return posed_find_point(q, true);
}

// Says whether each variable has conditions at both ends, and nothing could start a wave: more on a
// side than half the orders, others within the domain, or a past.
static bool posed_is_two_ended(const PinnSystem *s, const PinnCellConditions *counts) {
  unsigned ends[2] = {0, 0};
  for (int i = 0; i < s->seams.count; i++)
    if (s->seams.seams[i].past) return false;
  for (int c = 0; c < s->field->cell_count; c++) {
    int inputs = s->field->cells[c].basis->inputs;
    for (int k = 0; inputs == s->field->problem->variable_count && k < 2 * inputs; k++) {
      int rows = counts[c].sides[k / 2][k % 2].rows;
      if (counts[c].within || rows > pinn_half_orders(s, c, k / 2, true)) return false;
      ends[k % 2] |= (rows > 0) << k / 2;
    }
  }
  return __builtin_popcount(ends[0] & ends[1]) == s->field->problem->variable_count;
}

// ---- The whole

// Says whether anything may be given by its integrals, in place of its values on a side.
static bool posed_has_integrals(const PinnProblem *problem) {
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    if (b->trained && b->set >= PINN_SET_REGION && b->variables) return true;
  return false;
}

PinnIllPosed pinn_find_ill_posed(PinnArena *scratch, const PinnSystem *system, double share) {
  const PinnProblem *problem = system->field->problem;
  PosedQuestion q = {scratch, system, pinn_count_conditions(scratch, system), .share = share};
  bool integrals = posed_has_integrals(problem);
  // A bit for each variable along which every cell so far has a wave.
  unsigned waves =
      !integrals && posed_is_two_ended(system, q.counts) ? (1U << problem->variable_count) - 1 : 0;
  PinnIllPosed found = {.kind = PINN_WELL_POSED};
  PinnArena mark = *scratch;
  for (q.patch = 0; q.patch < system->patches.count; q.patch++) {
    pinn_arena_rewind(scratch, mark);
    if ((q.cell = pinn_symbol_cell(system, q.patch)) < 0) continue;
    PinnPlace place = pinn_cell_place(system->field, q.cell);
    int k = posed_find_backward(&q);
    if (k >= 0)
      return (PinnIllPosed){PINN_BACKWARD, q.output,
                            pinn_point_place(pinn_patch_block(system, q.patch),
                                             &system->patches.patches[q.patch], k)};
    if (posed_has_bare_curve(&q) || (!integrals && posed_has_bare_side(&q, &place)))
      return (PinnIllPosed){PINN_BARE_SIDE, q.output, place};
    for (q.v = 0, q.given = NULL; q.v < problem->variable_count; q.v++)
      if (waves >> q.v & 1 && posed_find_point(&q, false) >= 0) waves &= ~(1U << q.v);
    found = (PinnIllPosed){waves ? PINN_BOTH_ENDS : PINN_WELL_POSED, q.output, place};
  }
  return found;
}
