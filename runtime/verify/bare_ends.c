#include "verify/bare_ends.h"

#include "base/field_tuning.h"
#include "geometry/materials.h"

#include <limits.h>
#include <math.h>

typedef struct {
  int rows[PINN_MAX_CELL_INPUTS][2];      // The conditions on each side of its box,
  double joined[PINN_MAX_CELL_INPUTS][2]; // and the share of that side that seams cover.
  int boundary_rows;                      // Those `on boundary`, anywhere in it.
  bool within;                            // It has others, that lie at no end of the domain.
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
  bool within = rows && block->set != PINN_SET_BOUNDARY;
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
      within &= !touches || end != side;
    }
  own->within |= within;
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

// ---- Where the count decides

// Says whether a Jacobian entry neither has a pole in a patch, nor if it `leads` a zero.
static bool bare_is_regular(const PinnSystem *s, int i, int e, bool leads) {
  const PinnPatch *patch = &s->patches.patches[i];
  const double *slopes = pinn_patch_result(s, i, pinn_patch_block(s, i)->row_count + e);
  double least = INFINITY, most = 0, sum = 0, share = 0;
  for (int k = 0; k < patch->count; k++) {
    least = fmin(least, fabs(slopes[k])), most = fmax(most, fabs(slopes[k]));
    sum += patch->shares[k] * fabs(slopes[k]), share += patch->shares[k];
  }
  return leads ? most < PINN_REGULAR_RATIO * least : most <= PINN_REGULAR_RATIO * sum / share;
}

// The conditions that a row of a patch surely needs at each end of an input: half the order of the
// output that it decides, if its derivatives along that have regular coefficients.
static int bare_needs(const PinnSystem *s, int i, int r, int v) {
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, i);
  int o = s->model->traits.solves[s->patches.patches[i].block][r], needs = 0;
  for (int e = 0; o >= 0 && e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    if (block->slopes[e].first != r || input->kind != PINN_INPUT_JET || input->item != o) continue;
    int order =
        problem->jet_sets[block->probes[input->source].jet_set].streams[input->stream].order[v];
    bool leads = order == s->model->orders[o].along[v];
    if (order && !bare_is_regular(s, i, e, leads)) return 0;
    if (leads) needs = order / 2;
  }
  return needs;
}

// Says whether some conditions could stand in for those that a side lacks, as where a wave starts.
static bool bare_has_surplus(const PinnSystem *s, const BareCell *counts) {
  const PinnProblem *problem = s->field->problem;
  bool surplus = false;
  for (int c = 0; c < s->field->cell_count; c++) {
    const PinnNetworkCell *cell = &s->field->cells[c];
    int time = pinn_variable_rank(problem->networks[cell->network].variables, problem->time);
    surplus |= counts[c].within;
    for (int k = 0; k < 2 * cell->basis->inputs; k++)
      surplus |=
          k / 2 != time && counts[c].rows[k / 2][k % 2] > bare_half_orders(s, cell, k / 2, true);
  }
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    surplus |= b->trained && b->set >= PINN_SET_REGION && b->variables;
  return surplus;
}

static int bare_patch_needs(const PinnSystem *s, int i, int v) {
  int needs = 0;
  for (int r = 0; r < pinn_patch_block(s, i)->row_count; r++) needs += bare_needs(s, i, r, v);
  return needs;
}

// Says whether the shape's boundary in a clipped cell lacks conditions for a patch of equations.
static bool bare_is_curve(const PinnSystem *s, int i, int c, const BareCell *own) {
  const PinnProblem *problem = s->field->problem;
  const PinnNetworkCell *cell = &s->field->cells[c];
  int shape = pinn_shape_rank(problem, problem->networks[cell->network].variables);
  bool lacks = cell->cell->clipped && !own->within;
  for (int v = shape; lacks && v < shape + problem->region.dimensions; v++)
    lacks = own->boundary_rows < bare_half_orders(s, cell, v, false) &&
            own->boundary_rows < bare_patch_needs(s, i, v);
  return lacks;
}

// The same for a side in space of a whole cell, to which it moves the `place`.
static bool bare_find_side(const PinnSystem *s, int i, int c, const BareCell *own,
                           PinnPlace *place) {
  const PinnNetworkCell *cell = &s->field->cells[c];
  for (int k = 0; !cell->cell->clipped && k < 2 * cell->basis->inputs; k++) {
    int v = k / 2, side = k % 2;
    if (v == s->field->problem->time || !bare_is_side(s, c, own, v, side) ||
        own->rows[v][side] >= bare_patch_needs(s, i, v))
      continue;
    place->at[v] = (side ? cell->cell->box.upper : cell->cell->box.lower)[v];
    return true;
  }
  return false;
}

int pinn_find_bare_output(PinnArena *scratch, const PinnSystem *system, PinnPlace *place) {
  const PinnField *field = system->field;
  const BareCell *counts = bare_count(scratch, system);
  bool surplus = bare_has_surplus(system, counts);
  for (int i = 0; i < system->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(system, i);
    for (int p = 0; pinn_covers_domain(field->problem, block) && p < block->probe_count; p++) {
      int c = system->patches.patches[i].cells[p];
      if (c < 0 || block->probes[p].locate ||
          field->cells[c].basis->inputs < block->coordinate_count)
        continue;
      PinnPlace found = pinn_cell_place(field, c);
      if (!bare_is_curve(system, i, c, &counts[c]) &&
          (surplus || !bare_find_side(system, i, c, &counts[c], &found)))
        continue;
      *place = found;
      return *field->cells[c].outputs;
    }
  }
  return -1;
}
