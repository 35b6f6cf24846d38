#include "verify/branches.h"

#include "base/tuning.h"
#include "colloc/phases.h"

#include <string.h>

// The equations at the nodes of one or two cells. NULL if they are not finite.
static PinnDiscrete *branches_evaluate(PinnArena *scratch, const PinnModel *model,
                                       const PinnCells *cells, int first, int end) {
  PinnDiscrete *d = pinn_discrete_new(scratch, model, cells,
                                      (PinnScope){.first = first, .end = end, .window = true});
  return d->nlp.evaluate(&d->nlp, d->x) ? d : NULL;
}

static double *branches_input(const PinnDiscrete *d, int b, int input) {
  return d->tables[b].columns +
         (d->model->problem->blocks[b].first_input + input) * d->tables[b].stride;
}

// [node]: the largest residual there, over the size of its terms, if the highest derivatives move a
// `share` of the way to those of the node `offset` further on.
static double *branches_misses(PinnArena *scratch, const PinnDiscrete *d, int b, int offset,
                               double share) {
  const PinnProblem *problem = d->model->problem;
  const PinnBlock *block = &problem->blocks[b];
  const int *cells = d->tables[b].cells;
  const double *ends = d->cells.space.mesh.breaks[0] + d->scope.first;
  double stretch =
      d->scope.end - d->scope.first > 1 ? pinn_knot_stretch(scratch, d->model->engine, ends[1]) : 1;
  PinnTile *tile = pinn_discrete_load(d, b);
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    if (input->kind != PINN_INPUT_JET || !pinn_is_highest(problem, input)) continue;
    const double *jets = branches_input(d, b, j);
    for (int k = offset < 0 ? -offset : 0; k < tile->count && k + offset < tile->count; k++) {
      double other =
          jets[k + offset] * pow(stretch, (cells[k] - cells[k + offset]) * input->stream);
      tile->columns[block->first_input + j][k] += share * (other - jets[k]);
    }
  }
  pinn_tile_finish(d->model->engine, tile, block);
  double *misses = PINN_NEW(scratch, double, tile->count);
  for (int r = 0, first = 0, end = 0; r < block->row_count; r++, first = end) {
    while (end < block->slope_count && block->slopes[end].first == r) end++;
    for (int k = 0; d->model->traits.solves[b][r] >= 0 && k < tile->count; k++) {
      double size = 0;
      for (int s = first; s < end; s++)
        size += fabs(pinn_block_row(d, b, block->row_count + s)[k] *
                     branches_input(d, b, block->slopes[s].second)[k]);
      if (size > 0) misses[k] = fmax(misses[k], fabs(tile->results[r][k]) / size);
    }
  }
  return misses;
}

// At a jump, a node's equations nearly hold with the highest derivatives of each of its neighbours,
// and miss on the way to the next one's. That is not so where a switch or a jump changes the
// equations by more, nor where the function passes smoothly through a double root, as sin t does in
// y'^2 + y^2 = 1.
static double branches_find_jump(PinnArena *scratch, const PinnDiscrete *d, int b,
                                 double tolerance) {
  const double *between = branches_misses(scratch, d, b, 1, PINN_ROOT_JUMP_SHARE),
               *before = branches_misses(scratch, d, b, -1, 1),
               *next = branches_misses(scratch, d, b, 1, 1),
               *after = branches_misses(scratch, d, b, 2, 1);
  for (int k = 1; k + 2 < d->tables[b].count; k++) {
    double drift = fmax(before[k], fmax(next[k], after[k]));
    if (between[k] > fmax(tolerance, PINN_ROOT_JUMP_MARGIN * drift))
      return d->batches[b].coordinates[k];
  }
  return NAN;
}

// ---- Roots that come near each other

// The size of row r's slopes along the highest derivatives, at point k.
static double branches_steepness(const PinnDiscrete *d, int b, int r, int k) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  double sum = 0;
  for (int s = 0; s < block->slope_count; s++) {
    const PinnInput *input = &block->inputs[block->slopes[s].second];
    if (block->slopes[s].first == r && input->kind == PINN_INPUT_JET &&
        pinn_is_highest(d->model->problem, input))
      sum += fabs(pinn_block_row(d, b, block->row_count + s)[k]);
  }
  return sum;
}

// The largest that a term of row r is at any point.
static double branches_largest_term(const PinnDiscrete *d, int b, int r) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  double size = 0;
  for (int s = 0; s < block->slope_count; s++)
    for (int k = 0; block->slopes[s].first == r && k < d->tables[b].count; k++)
      size = fmax(size, fabs(pinn_block_row(d, b, block->row_count + s)[k] *
                             branches_input(d, b, block->slopes[s].second)[k]));
  return size;
}

// Slope s changes sign between nodes k and k + 1. If its equation has no slope left there, two
// roots must meet, and the equation must hold. A residual that the richer function has too is the
// gap between them, which the function has stepped across. Returns that place, or NaN.
static double branches_find_gap(PinnArena *scratch, const PinnDiscrete *d, const PinnCells *better,
                                int b, int s, int k) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  int r = block->slopes[s].first, row = block->row_count + s;
  double places[2], slopes[2];
  memcpy(places, d->batches[b].coordinates + k, sizeof places);
  memcpy(slopes, pinn_block_row(d, b, row) + k, sizeof slopes);
  double flat = PINN_FOLD_SLOPE * fabs(slopes[1] - slopes[0]);
  for (int step = 0; step < PINN_FOLD_STEPS; step++) { // False position.
    double place = places[0] + (places[1] - places[0]) * slopes[0] / (slopes[0] - slopes[1]);
    const PinnDiscrete *own = pinn_discrete_at(scratch, d->model, &d->cells, 1, &place, false);
    double slope = *pinn_block_row(own, b, row), miss = *pinn_block_row(own, b, r);
    if (fabs(slope) > flat) {
      int side = slope * slopes[0] < 0;
      places[side] = place, slopes[side] = slope;
      continue;
    }
    if (!(branches_steepness(own, b, r, 0) <= flat &&
          fabs(miss) > PINN_FOLD_ROUNDING * branches_largest_term(d, b, r)))
      break;
    double rich =
        *pinn_block_row(pinn_discrete_at(scratch, d->model, better, 1, &place, false), b, r);
    return fabs(rich - miss) < PINN_FOLD_AGREEMENT * fabs(miss) ? place : NAN;
  }
  return NAN;
}

// Looks after each node of the first cell.
static double branches_find_crossing(PinnArena *scratch, const PinnDiscrete *d,
                                     const PinnCells *better, int b) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  double place = NAN;
  for (int s = 0; s < block->slope_count; s++) {
    const PinnInput *input = &block->inputs[block->slopes[s].second];
    if (input->kind != PINN_INPUT_JET || !pinn_is_highest(d->model->problem, input) ||
        d->model->traits.solves[b][block->slopes[s].first] != input->item)
      continue;
    const double *slopes = pinn_block_row(d, b, block->row_count + s);
    for (int k = 0;
         isnan(place) && k + 1 < d->tables[b].count && d->tables[b].cells[k] == d->scope.first; k++)
      if (slopes[k] * slopes[k + 1] < 0) place = branches_find_gap(scratch, d, better, b, s, k);
  }
  return place;
}

double pinn_find_root_jump(PinnArena *scratch, const PinnModel *model,
                           const PinnCandidate *candidate, const PinnCells *better,
                           double tolerance) {
  const PinnProblem *problem = model->problem;
  const PinnCells *cells = &candidate->cells;
  int count = cells->space.mesh.intervals[0];
  // A switch, as in abs(y'), has no curvature. A march starts each window on the last one's side.
  bool switches =
      candidate->origin < 0 && problem->survey.switch_count > problem->survey.fixed_count;
  double place = NAN;
  for (int b = 0; b < problem->block_count; b++) {
    if (!pinn_has_equations(problem, &model->traits, b) ||
        (!switches && pinn_is_quasilinear(problem, &problem->blocks[b])))
      continue;
    for (int c = 0; c < count && isnan(place); c++) {
      PinnArena mark = *scratch;
      const PinnDiscrete *d = branches_evaluate(scratch, model, cells, c, c + 1 + (c + 1 < count));
      if (d) place = branches_find_jump(scratch, d, b, tolerance);
      if (d && isnan(place)) place = branches_find_crossing(scratch, d, better, b);
      pinn_arena_rewind(scratch, mark);
    }
  }
  return place;
}
