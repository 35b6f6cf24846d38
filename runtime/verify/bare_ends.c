#include "verify/bare_ends.h"

#include "base/field_tuning.h"
#include "geometry/materials.h"

#include <limits.h>
#include <math.h>

typedef struct {
  int rows[PINN_MAX_CELL_INPUTS][2];      // The conditions on each side of its box,
  double joined[PINN_MAX_CELL_INPUTS][2]; // and the share of that side that seams cover.
  int boundary_rows;                      // Those `on boundary`, anywhere in it.
} BareCell;

static int bare_rows_reading(const PinnBlock *block, int probe) {
  int count = 0, last = -1;
  for (const PinnPair *e = block->slopes; e < block->slopes + block->slope_count; e++) {
    const PinnInput *input = &block->inputs[e->second];
    if (e->first != last && block->rows[e->first].kind == PINN_ROW_ZERO &&
        input->kind == PINN_INPUT_JET && input->source == probe)
      count++, last = e->first;
  }
  return count;
}

static void bare_add_probe(const PinnSystem *s, int i, int p, BareCell *own) {
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnNetworkCell *cell = &s->field->cells[patch->cells[p]];
  const PinnBox *box = &cell->cell->box;
  int rows = bare_rows_reading(block, p);
  if (block->set == PINN_SET_BOUNDARY) own->boundary_rows += rows;
  for (int v = 0; v < cell->basis->inputs; v++)
    for (int side = 0; side < 2; side++) {
      const double *places =
          s->tables[i].columns + (size_t)(block->probes[p].column + v) * patch->padded;
      double end = (side ? box->upper : box->lower)[v];
      bool touches = false;
      for (int k = 0; k < patch->count; k++)
        touches |= fabs(places[k] - end) < PINN_MIN_OVERLAP * pinn_box_width(box, v) + PINN_BESIDE;
      own->rows[v][side] += touches * rows;
    }
}

static BareCell *bare_count(PinnArena *arena, const PinnSystem *s) {
  BareCell *all = PINN_NEW(arena, BareCell, s->field->cell_count);
  for (int i = 0; i < s->patches.count; i++)
    for (int p = 0; p < pinn_patch_block(s, i)->probe_count; p++) {
      const PinnPatch *patch = &s->patches.patches[i];
      if (patch->cells[p] < 0 || patch->spans[p]) continue;
      // A condition at a point does not stand for a side.
      if (pinn_is_sampled(pinn_patch_block(s, i)) ||
          s->field->cells[patch->cells[p]].basis->inputs == 1)
        bare_add_probe(s, i, p, &all[patch->cells[p]]);
    }
  for (const PinnSeam *seam = s->seams.seams; seam && seam < s->seams.seams + s->seams.count;
       seam++)
    for (int k = seam->past != NULL; k < 2; k++) {
      const PinnNetworkCell *cell = seam->sides[k].cell;
      double share = 1;
      for (int v = 0; v < cell->basis->inputs; v++)
        if (v != seam->across)
          share *= pinn_box_width(&seam->face, v) / pinn_box_width(&cell->cell->box, v);
      all[seam->sides[k].index].joined[seam->across][!k] += share;
    }
  return all;
}

// Half of the orders along an input, rounded `up` or down, for the outputs but a pressure.
static int bare_half_orders(const PinnSystem *s, const PinnNetworkCell *cell, int v, bool up) {
  int sum = 0;
  for (const int *o = cell->outputs; o < cell->outputs + cell->slots; o++)
    sum += s->model->follows[*o] ? 0 : (s->model->orders[*o].along[v] + up) / 2;
  return sum;
}

static bool bare_is_side(const PinnSystem *s, int c, const BareCell *own, int v, int side) {
  const PinnProblem *problem = s->field->problem;
  const PinnNetworkCell *cell = &s->field->cells[c];
  bool at_end = (side ? cell->cell->box.upper : cell->cell->box.lower)[v] == side;
  int wanted = bare_half_orders(s, cell, v, true);
  if (v == pinn_variable_rank(problem->networks[cell->network].variables, problem->time))
    return !side && at_end && own->rows[v][0] < wanted + bare_half_orders(s, cell, v, false);
  return own->rows[v][side] < wanted &&
         (cell->cell->clipped ? at_end : own->joined[v][side] < 1 - PINN_MIN_OVERLAP);
}

PinnCut *pinn_bare_end_cuts(PinnArena *arena, const PinnSystem *system) {
  const BareCell *counts = bare_count(arena, system);
  const PinnCellShares *shares = NULL;
  PinnCut *cuts = PINN_NEW(arena, PinnCut, system->field->cell_count);
  for (int c = 0; c < system->field->cell_count; c++) {
    const PinnNetworkCell *cell = &system->field->cells[c];
    cuts[c].input = -1;
    for (int k = 0; k < 2 * cell->basis->inputs; k++) {
      int v = k / 2, side = k % 2;
      double width = pinn_box_width(&cell->cell->box, v);
      if (width < PINN_THINNEST_LAYER || !bare_is_side(system, c, &counts[c], v, side)) continue;
      if (!shares) shares = pinn_leading_shares(arena, system);
      if (shares[c].along[v] > PINN_THIN_LAYER) continue;
      cuts[c].input = v;
      cuts[c].place =
          cell->cell->box.lower[v] + width * (side ? 1 - PINN_LAYER_RATIO : PINN_LAYER_RATIO);
    }
  }
  return cuts;
}

int pinn_bare_clipped_cell(PinnArena *scratch, const PinnSystem *system) {
  const PinnProblem *problem = system->field->problem;
  const BareCell *counts = bare_count(scratch, system);
  const PinnCellShares *shares = NULL;
  for (int c = 0; c < system->field->cell_count; c++) {
    const PinnNetworkCell *cell = &system->field->cells[c];
    int shape = pinn_shape_rank(problem, problem->networks[cell->network].variables),
        wanted = INT_MAX;
    if (!cell->cell->clipped) continue;
    for (int v = shape; v < shape + problem->region.dimensions; v++)
      wanted = (int)fmin(wanted, bare_half_orders(system, cell, v, false));
    if (counts[c].boundary_rows >= wanted) continue;
    if (!shares) shares = pinn_leading_shares(scratch, system);
    for (int v = shape; v < shape + problem->region.dimensions; v++)
      if (shares[c].along[v] <= PINN_THIN_LAYER) return c;
  }
  return -1;
}
