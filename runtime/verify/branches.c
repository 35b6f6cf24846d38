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

// Puts a block's points in the engine's tile, where the caller may change the jets.
static PinnTile *branches_load(const PinnDiscrete *d, int b) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  const PinnBlockTable *table = &d->tables[b];
  PinnTile *tile = d->model->engine->tiles;
  tile->count = table->count;
  for (int c = 0; c < block->first_input + block->input_count; c++)
    memcpy(tile->columns[c], table->columns + c * table->stride,
           pinn_padded(tile->count) * sizeof(double));
  return tile;
}

static bool branches_has_equations(const PinnModel *model, int b) {
  for (int r = 0; r < model->problem->blocks[b].row_count; r++)
    if (model->traits.solves[b][r] >= 0) return true;
  return false;
}

// ---- Jumps between roots

// [node]: the largest residual there, over the size of its terms, if the highest derivatives move a
// `share` of the way to those of the node `offset` further on.
static double *branches_misses(PinnArena *scratch, const PinnDiscrete *d, int b, int offset,
                               double share) {
  const PinnProblem *problem = d->model->problem;
  const PinnBlock *block = &problem->blocks[b];
  PinnTile *tile = branches_load(d, b);
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    if (input->kind != PINN_INPUT_JET || !pinn_is_highest(problem, input)) continue;
    const double *jets = branches_input(d, b, j);
    for (int k = offset < 0 ? -offset : 0; k < tile->count && k + offset < tile->count; k++)
      tile->columns[block->first_input + j][k] += share * (jets[k + offset] - jets[k]);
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
// and miss on the way to the next one's. That is not so at a switch, which changes the equations,
// nor where the function passes smoothly through a double root, as sin t does in y'^2 + y^2 = 1.
static double branches_find_jump(PinnArena *scratch, const PinnDiscrete *d, int b,
                                 double tolerance) {
  const double *between = branches_misses(scratch, d, b, 1, PINN_ROOT_JUMP_SHARE),
               *before = branches_misses(scratch, d, b, -1, 1),
               *next = branches_misses(scratch, d, b, 1, 1),
               *after = branches_misses(scratch, d, b, 2, 1);
  const int *cells = d->tables[b].cells;
  for (int k = 1; k + 2 < d->tables[b].count; k++) {
    int cell = cells[k + 1];
    if (cell != cells[k] && ((d->cells.events && d->cells.events[cell]) ||
                             pinn_is_knot(d->model->problem, d->cells.space.mesh.breaks[0][cell])))
      continue;
    double drift = fmax(before[k], fmax(next[k], after[k]));
    if (between[k] > fmax(tolerance, PINN_ROOT_JUMP_MARGIN * drift))
      return d->batches[b].coordinates[k];
  }
  return NAN;
}

double pinn_find_root_jump(PinnArena *scratch, const PinnModel *model,
                           const PinnCandidate *candidate, double tolerance) {
  const PinnProblem *problem = model->problem;
  const PinnCells *cells = &candidate->cells;
  int count = cells->space.mesh.intervals[0];
  // A switch, as in abs(y'), has no curvature. A march starts each window on the last one's side.
  bool switches =
      candidate->origin < 0 && problem->survey.switch_count > problem->survey.fixed_count;
  double place = NAN;
  for (int b = 0; b < problem->block_count; b++) {
    if (!branches_has_equations(model, b) ||
        (!switches && pinn_is_quasilinear(problem, &problem->blocks[b])))
      continue;
    for (int c = 0; c < count && isnan(place); c++) {
      PinnArena mark = *scratch;
      const PinnDiscrete *d = branches_evaluate(scratch, model, cells, c, c + 1 + (c + 1 < count));
      if (d) place = branches_find_jump(scratch, d, b, tolerance);
      pinn_arena_rewind(scratch, mark);
    }
  }
  return place;
}

// ---- Forks

// [node]: how fast an output's own equation would drive one of its derivatives on, if that were
// moved by `move`. It is the change in the highest derivative, over the move.
static double *branches_rates(PinnArena *scratch, const PinnDiscrete *d, int b, int input,
                              double move) {
  const PinnProblem *problem = d->model->problem;
  const PinnBlock *block = &problem->blocks[b];
  int output = block->inputs[input].item;
  PinnTile *tile = branches_load(d, b);
  for (int k = 0; k < tile->count; k++) tile->columns[block->first_input + input][k] += move;
  pinn_tile_finish(d->model->engine, tile, block);
  double *rates = PINN_NEW(scratch, double, tile->count);
  for (int s = 0; s < block->slope_count; s++) {
    int r = block->slopes[s].first;
    const PinnInput *along = &block->inputs[block->slopes[s].second];
    if (d->model->traits.solves[b][r] != output || along->kind != PINN_INPUT_JET ||
        along->item != output || !pinn_is_highest(problem, along))
      continue;
    for (int k = 0; k < tile->count; k++)
      rates[k] = (pinn_block_row(d, b, r)[k] - tile->results[r][k]) /
                 (pinn_block_row(d, b, block->row_count + s)[k] * move);
  }
  return rates;
}

// Under a power p of the distance, the rate grows as that distance to the power p - 1. A smooth
// equation has p >= 1, and a switch has p = 0. A side on which the equation is not a number has no
// solution.
static bool branches_repels(PinnArena *scratch, const PinnModel *model,
                            const PinnCandidate *candidate, int cell, int b, int input) {
  const PinnProblem *problem = model->problem;
  const PinnInput *jet = &problem->blocks[b].inputs[input];
  const PinnDiscrete *d = branches_evaluate(scratch, model, &candidate->cells, cell, cell + 1);
  double size = fmax(fabs(*pinn_cell_weights(&candidate->cells, cell, jet->item)),
                     candidate->scaling.sizes[(size_t)cell * problem->output_count + jet->item]);
  bool reversed = cell < candidate->origin && (problem->outputs[jet->item].order - jet->stream) % 2;
  for (int side = -1; d && side <= 1; side += 2) {
    double move = side * PINN_FORK_MOVE * size;
    const double *near = branches_rates(scratch, d, b, input, move),
                 *far = branches_rates(scratch, d, b, input, PINN_FORK_REACH * move);
    for (int k = 0; k < d->tables[b].count; k++) {
      double growth = near[k] / far[k];
      if ((reversed ? -near[k] : near[k]) > 1 && growth > PINN_FORK_MARGIN &&
          growth < PINN_FORK_REACH / PINN_FORK_MARGIN)
        return true;
    }
  }
  return false;
}

static bool branches_rests(const PinnCells *cells, int cell, int output) {
  if (cell < 0 || cell >= cells->space.mesh.intervals[0]) return false;
  const double *weights = pinn_cell_weights(cells, cell, output);
  return fabs(weights[1]) + fabs(weights[2]) <= PINN_FORK_MOVE * fabs(weights[0]);
}

// Each try evaluates all the equations, so a rest is tried only on its first cell and its last.
PinnFork pinn_find_fork(PinnArena *scratch, const PinnModel *model,
                        const PinnCandidate *candidate) {
  const PinnProblem *problem = model->problem;
  const PinnCells *cells = &candidate->cells;
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    int count = branches_has_equations(model, b) ? block->curvature_count : 0;
    for (const PinnPair *pair = block->curvatures; pair < block->curvatures + count; pair++) {
      if (pair->first != pair->second || pinn_is_highest(problem, &block->inputs[pair->first]))
        continue;
      int o = block->inputs[pair->first].item;
      for (int c = 0; c < cells->space.mesh.intervals[0]; c++) {
        if (!branches_rests(cells, c, o) ||
            (branches_rests(cells, c - 1, o) && branches_rests(cells, c + 1, o)))
          continue;
        PinnArena mark = *scratch;
        bool repels = branches_repels(scratch, model, candidate, c, b, pair->first);
        pinn_arena_rewind(scratch, mark);
        if (repels) return (PinnFork){o, cells->space.mesh.breaks[0][c + (c < candidate->origin)]};
      }
    }
  }
  return (PinnFork){-1, NAN};
}
