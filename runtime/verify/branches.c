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

// Inputs of one block that are tried on one cell. Each try evaluates all the equations, so those
// that do not enter each other's own equations share one (Curtis, Powell and Reid, 1974).
typedef struct {
  const PinnDiscrete *d;
  int b;
  double *sizes; // [input]: that of one in the present group, and else 0.
} BranchGroup;

// [output][node]: how far its own equation would move its highest derivative, if each of the group
// moved by a `share` of its size.
static double *branches_drives(PinnArena *scratch, BranchGroup group, double share) {
  const PinnDiscrete *d = group.d;
  const PinnProblem *problem = d->model->problem;
  int b = group.b;
  const PinnBlock *block = &problem->blocks[b];
  PinnTile *tile = branches_load(d, b);
  for (int j = 0; j < block->input_count; j++)
    for (int k = 0; k < tile->count; k++)
      tile->columns[block->first_input + j][k] += share * group.sizes[j];
  pinn_tile_finish(d->model->engine, tile, block);
  double *drives = PINN_NEW(scratch, double, (size_t)problem->output_count * tile->count);
  for (int s = 0; s < block->slope_count; s++) {
    int r = block->slopes[s].first;
    const PinnInput *along = &block->inputs[block->slopes[s].second];
    if (along->kind != PINN_INPUT_JET || d->model->traits.solves[b][r] != along->item ||
        !pinn_is_highest(problem, along))
      continue;
    for (int k = 0; k < tile->count; k++)
      drives[along->item * tile->count + k] = (pinn_block_row(d, b, r)[k] - tile->results[r][k]) /
                                              pinn_block_row(d, b, block->row_count + s)[k];
  }
  return drives;
}

// Returns an output that is driven on from its rest, or -1. Under a power p of the distance, the
// drive over the move grows as that distance to the power p - 1. A smooth equation has p >= 1, and
// a switch has p = 0. A side on which the equation is not a number has no solution.
static int branches_repelled(PinnArena *scratch, BranchGroup group, bool backward) {
  const PinnProblem *problem = group.d->model->problem;
  const PinnBlock *block = &problem->blocks[group.b];
  int count = group.d->tables[group.b].count;
  for (int side = -1; side <= 1; side += 2) {
    double share = side * PINN_FORK_MOVE;
    const double *near = branches_drives(scratch, group, share),
                 *far = branches_drives(scratch, group, PINN_FORK_REACH * share);
    for (int j = 0; j < block->input_count; j++) {
      if (group.sizes[j] == 0) continue;
      const PinnInput *jet = &block->inputs[j];
      bool reversed = backward && (problem->outputs[jet->item].order - jet->stream) % 2;
      for (int k = jet->item * count; k < (jet->item + 1) * count; k++) {
        double rate = near[k] / (share * group.sizes[j]),
               growth = PINN_FORK_REACH * near[k] / far[k];
        if ((reversed ? -rate : rate) > 1 && growth > PINN_FORK_MARGIN &&
            growth < PINN_FORK_REACH / PINN_FORK_MARGIN)
          return jet->item;
      }
    }
  }
  return -1;
}

// Moves the next group from `waiting` [input] to its sizes. Returns false if none is left.
static bool branches_next_group(PinnArena *scratch, BranchGroup group, double *waiting) {
  const PinnBlock *block = &group.d->model->problem->blocks[group.b];
  const int *solves = group.d->model->traits.solves[group.b];
  int *chosen = PINN_NEW(scratch, int, group.d->model->problem->output_count); // An input, plus 1.
  for (int j = 0; j < block->input_count; j++)
    if (waiting[j] != 0) chosen[block->inputs[j].item] = j + 1;
  for (const PinnPair *s = block->slopes; s < block->slopes + block->slope_count; s++) {
    int own = solves[s->first], other = block->inputs[s->second].item;
    if (own >= 0 && chosen[own] && waiting[s->second] != 0 && other != own &&
        chosen[other] == s->second + 1)
      chosen[own] = 0;
  }
  bool any = false;
  for (int j = 0; j < block->input_count; j++) {
    bool taken = waiting[j] != 0 && chosen[block->inputs[j].item] == j + 1;
    group.sizes[j] = taken ? waiting[j] : 0;
    waiting[j] -= group.sizes[j];
    any |= taken;
  }
  return any;
}

static bool branches_rests(const PinnCells *cells, int cell, int output) {
  if (cell < 0 || cell >= cells->space.mesh.intervals[0]) return false;
  const double *weights = pinn_cell_weights(cells, cell, output);
  return fabs(weights[1]) + fabs(weights[2]) <= PINN_FORK_MOVE * fabs(weights[0]);
}

// [input]: the size of each that curves a block's rows, and whose output's rest begins or ends on
// the cell. NULL if there is none.
static double *branches_suspects(PinnArena *scratch, const PinnProblem *problem,
                                 const PinnCandidate *candidate, int b, int c) {
  const PinnBlock *block = &problem->blocks[b];
  const PinnCells *cells = &candidate->cells;
  double *sizes = NULL;
  for (int i = 0; i < block->curvature_count; i++) {
    PinnPair pair = block->curvatures[i];
    const PinnInput *jet = &block->inputs[pair.first];
    if (pair.first != pair.second || pinn_is_highest(problem, jet)) continue;
    int o = jet->item;
    if (!branches_rests(cells, c, o) ||
        (branches_rests(cells, c - 1, o) && branches_rests(cells, c + 1, o)))
      continue;
    if (!sizes) sizes = PINN_NEW(scratch, double, block->input_count);
    sizes[pair.first] = fmax(fabs(*pinn_cell_weights(cells, c, o)),
                             candidate->scaling.sizes[(size_t)c * problem->output_count + o]);
  }
  return sizes;
}

static int branches_find_fork(PinnArena *scratch, const PinnModel *model,
                              const PinnCandidate *candidate, int b, int c) {
  double *waiting = branches_suspects(scratch, model->problem, candidate, b, c);
  if (!waiting) return -1;
  BranchGroup group = {branches_evaluate(scratch, model, &candidate->cells, c, c + 1), b,
                       PINN_NEW(scratch, double, model->problem->blocks[b].input_count)};
  int output = -1;
  for (PinnArena mark = *scratch;
       group.d && output < 0 && branches_next_group(scratch, group, waiting);
       pinn_arena_rewind(scratch, mark))
    output = branches_repelled(scratch, group, c < candidate->origin);
  return output;
}

PinnFork pinn_find_fork(PinnArena *scratch, const PinnModel *model,
                        const PinnCandidate *candidate) {
  const PinnMesh *mesh = &candidate->cells.space.mesh;
  for (int b = 0; b < model->problem->block_count; b++) {
    int count = branches_has_equations(model, b) ? mesh->intervals[0] : 0;
    for (int c = 0; c < count; c++) {
      PinnArena mark = *scratch;
      int output = branches_find_fork(scratch, model, candidate, b, c);
      pinn_arena_rewind(scratch, mark);
      if (output >= 0) return (PinnFork){output, mesh->breaks[0][c + (c < candidate->origin)]};
    }
  }
  return (PinnFork){-1, NAN};
}
