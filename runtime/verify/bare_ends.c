#include "verify/bare_ends.h"

#include "base/field_tuning.h"
#include "geometry/materials.h"

#include <math.h>

// The orders across input v that a stream reads, as bits. A boundary that faces any way has a v of
// -1, and there the derivatives along it stand for the lower orders.
static unsigned bare_orders(const PinnStream *stream, int v) {
  if (v >= 0) return 1U << stream->order[v] | stream->summed;
  int order = 0;
  for (int w = 0; w < PINN_MAX_CELL_INPUTS; w++) order += stream->order[w];
  return (2U << order) - 1;
}

// Adds the equalities that read a probe, as they are at the points that are `chosen`.
static void bare_add_rows(PinnArena *arena, const PinnSystem *s, int i, int p, int v,
                          const bool *chosen, PinnConditions *to) {
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, i);
  if (!to->orders) to->orders = PINN_NEW(arena, unsigned, problem->output_count);
  for (int e = 0, last = -1; e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    int r = block->slopes[e].first;
    if (block->rows[r].kind != PINN_ROW_ZERO || input->kind != PINN_INPUT_JET || input->source != p)
      continue;
    if (r != last) to->rows++, last = r;
    bool reads = !chosen;
    for (int k = 0; !reads && k < s->patches.patches[i].count; k++)
      reads = chosen[k] && pinn_patch_result(s, i, block->row_count + e)[k] != 0;
    if (reads)
      to->orders[input->item] |=
          bare_orders(&problem->jet_sets[block->probes[p].jet_set].streams[input->stream], v);
  }
}

static void bare_add_probe(PinnArena *arena, const PinnSystem *s, int i, int p,
                           PinnCellConditions *own) {
  const PinnProblem *problem = s->field->problem;
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnNetworkCell *cell = &s->field->cells[patch->cells[p]];
  const PinnBox *box = &cell->cell->box;
  PinnConditions anywhere = {0};
  bare_add_rows(arena, s, i, p, -1, NULL, &anywhere);
  if (!anywhere.rows) return;
  bool within = block->set != PINN_SET_BOUNDARY, *touches = PINN_NEW(arena, bool, patch->count);
  if (!within) bare_add_rows(arena, s, i, p, -1, NULL, &own->boundary);
  if (problem->time < 0 || block->variables >> problem->time & 1)
    for (int k = 0; k < patch->count; k++) own->covered += patch->shares[k];
  for (int v = 0; v < cell->basis->inputs; v++)
    for (int side = 0; side < 2; side++) {
      const double *places =
          s->tables[i].columns + (size_t)(block->probes[p].column + v) * patch->padded;
      double end = (side ? box->upper : box->lower)[v];
      bool any = false;
      for (int k = 0; k < patch->count; k++)
        any |= touches[k] =
            fabs(places[k] - end) < PINN_MIN_OVERLAP * pinn_box_width(box, v) + PINN_BESIDE;
      if (any) bare_add_rows(arena, s, i, p, v, touches, &own->sides[v][side]);
      within &= !any || end != side;
    }
  own->within |= within;
}

// The sum of the shares that a condition on all the shape's boundary in a cell would have.
static double bare_boundary_share(PinnArena *scratch, const PinnSystem *s, int c) {
  const PinnProblem *problem = s->field->problem;
  const PinnFieldCell *cell = s->field->cells[c].cell;
  int shape = pinn_shape_rank(problem, problem->networks[s->field->cells[c].network].variables),
      nodes[PINN_MAX_CELL_INPUTS];
  for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++) nodes[v] = cell->terms.along[v] + 1;
  PinnExtent whole = {.confined = true, .material = cell->material, .boundary = true, .solid = -1};
  PinnArena mark = *scratch;
  PinnClip clip =
      pinn_clip_boundary(scratch, pinn_extent_clipper(s->model->clippers, whole),
                         cell->box.lower + shape, cell->box.upper + shape, nodes + shape);
  double sum = 0;
  for (int k = 0; k < clip.count; k++) sum += clip.nodes[k].weight;
  pinn_arena_rewind(scratch, mark);
  return sum;
}

PinnCellConditions *pinn_count_conditions(PinnArena *arena, const PinnSystem *system) {
  const PinnSystem *s = system;
  PinnCellConditions *all = PINN_NEW(arena, PinnCellConditions, s->field->cell_count);
  for (int i = 0; i < s->patches.count; i++)
    for (int p = 0; p < pinn_patch_block(s, i)->probe_count; p++) {
      const PinnPatch *patch = &s->patches.patches[i];
      if (patch->cells[p] < 0 || patch->spans[p]) continue;
      // A condition at a point does not stand for a side.
      if (pinn_is_sampled(pinn_patch_block(s, i)) ||
          s->field->cells[patch->cells[p]].basis->inputs == 1)
        bare_add_probe(arena, s, i, p, &all[patch->cells[p]]);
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
  for (int c = 0; c < s->field->cell_count; c++) {
    if (!s->field->cells[c].cell->clipped) continue;
    double share = bare_boundary_share(arena, s, c);
    all[c].bounded = share > 0;
    if (all[c].covered < PINN_COVERED_SHARE * share) all[c].boundary = (PinnConditions){0};
  }
  return all;
}

bool pinn_is_clipped_along(const PinnField *field, int cell, int v) {
  const PinnProblem *problem = field->problem;
  int along = v - pinn_shape_rank(problem, problem->networks[field->cells[cell].network].variables);
  return field->cells[cell].cell->clipped && along >= 0 && along < problem->region.dimensions;
}

int pinn_half_orders(const PinnSystem *system, int cell, int v, bool up) {
  const PinnNetworkCell *own = &system->field->cells[cell];
  int sum = 0;
  for (const int *o = own->outputs; o < own->outputs + own->slots; o++)
    sum += system->model->follows[*o] ? 0 : (system->model->orders[*o].along[v] + up) / 2;
  return sum;
}

// The shape covers the rest of a clipped cell's sides.
bool pinn_is_outer_side(const PinnSystem *system, const PinnCellConditions *counts, int cell, int v,
                        int side) {
  const PinnFieldCell *own = system->field->cells[cell].cell;
  return own->clipped ? (side ? own->box.upper : own->box.lower)[v] == side
                      : counts[cell].joined[v][side] < 1 - PINN_MIN_OVERLAP;
}

static bool bare_is_side(const PinnSystem *s, const PinnCellConditions *counts, int c, int v,
                         int side) {
  const PinnProblem *problem = s->field->problem;
  int wanted = pinn_half_orders(s, c, v, true);
  if (v ==
      pinn_variable_rank(problem->networks[s->field->cells[c].network].variables, problem->time))
    wanted = side ? 0 : wanted + pinn_half_orders(s, c, v, false);
  if (pinn_is_clipped_along(s->field, c, v) &&
      (!counts[c].bounded || counts[c].boundary.rows >= wanted))
    return false;
  return counts[c].sides[v][side].rows < wanted && pinn_is_outer_side(s, counts, c, v, side);
}

PinnCut *pinn_bare_end_cuts(PinnArena *arena, const PinnSystem *system) {
  const PinnCellConditions *counts = pinn_count_conditions(arena, system);
  const PinnCellShares *shares = NULL;
  PinnCut *cuts = PINN_NEW(arena, PinnCut, system->field->cell_count);
  for (int c = 0; c < system->field->cell_count; c++) {
    const PinnNetworkCell *cell = &system->field->cells[c];
    cuts[c].input = -1;
    for (int k = 0; k < 2 * cell->basis->inputs; k++) {
      int v = k / 2, side = k % 2;
      double width = pinn_box_width(&cell->cell->box, v);
      if (width < PINN_THINNEST_LAYER || !bare_is_side(system, counts, c, v, side)) continue;
      if (!shares) shares = pinn_leading_shares(arena, system);
      if (shares[c].along[v] > PINN_THIN_LAYER) continue;
      cuts[c].input = v;
      cuts[c].place =
          cell->cell->box.lower[v] + width * (side ? 1 - PINN_LAYER_RATIO : PINN_LAYER_RATIO);
    }
  }
  return cuts;
}
