#include "solve/local.h"

#include "newton/basis.h"
#include "solve/start.h"

#include <math.h>

// A row fails if it misses by so many tolerances over this share of the domain, which is more than
// corners take.
static const double LOCAL_ALLOWANCE = 30, LOCAL_SHARE = 0.06;

typedef struct {
  double share, log_terms; // Integrals over the points that fail.
  double miss, place;
} LocalRow;

// How far an input may be expected to move. A condition may ask for an integral or a param of 0, so
// there its value says nothing.
static double local_reach(const PinnBlock *block, const double *sizes, int j, double value) {
  const PinnInput *input = &block->inputs[j];
  if (input->kind != PINN_INPUT_JET) return block->set == PINN_SET_ONE ? INFINITY : fabs(value);
  return sizes[input->item] + (input->stream ? fabs(value) : 0);
}

// Each output's spread. One that is nearly constant has none of its own, so a share of its level
// and of its first size is added.
static double *local_sizes(PinnRun *run, double share) {
  const PinnProblem *problem = run->problem;
  PinnRule rule = pinn_constrained_rule(run, 0, run->state.segment_count);
  PinnBatch points = pinn_domain_batch(run->scratch, run->engine,
                                       &problem->blocks[problem->outputs_block], &rule),
            *batch = &points;
  double *sizes = PINN_NEW(run->scratch, double, problem->output_count);
  const double *values = pinn_block_values(run->scratch, run->engine, problem->outputs_block,
                                           batch->count, batch->coordinates);
  for (int o = 0; o < problem->output_count; o++, values += batch->count) {
    double mean = 0;
    for (int k = 0; k < batch->count; k++) mean += batch->weights[k] * values[k];
    sizes[o] = share * (run->sizes[o] + fabs(mean));
    for (int k = 0; k < batch->count; k++) sizes[o] += batch->weights[k] * fabs(values[k] - mean);
  }
  return sizes;
}

static LocalRow *local_rows(PinnRun *run, PinnBatch *batches, int b, const double *sizes) {
  const PinnBlock *block = &run->problem->blocks[b];
  const PinnBatch *batch = &batches[b];
  LocalRow *rows = PINN_NEW(run->scratch, LocalRow, block->row_count);
  double *terms = PINN_NEW(run->scratch, double, block->row_count);
  PinnTile *tile = run->engine->tiles;
  for (int begin = 0; begin < batch->count; begin += tile->count) {
    pinn_tile_run(run->engine, tile, batches, b, begin, batch->count);
    for (int k = 0; k < tile->count; k++) {
      for (int r = 0; r < block->row_count; r++) terms[r] = 0;
      for (int s = 0; s < block->slope_count; s++) {
        int j = block->slopes[s].second;
        terms[block->slopes[s].first] +=
            fabs(tile->results[block->row_count + s][k]) *
            local_reach(block, sizes, j, tile->columns[block->first_input + j][k]);
      }
      for (int r = 0; r < block->row_count; r++) {
        double miss = pinn_miss(block->rows[r].kind, tile->results[r][k], terms[r]);
        if (!(terms[r] > 0 && miss > LOCAL_ALLOWANCE * run->call->tolerance)) continue;
        rows[r].share += batch->weights[begin + k];
        rows[r].log_terms += batch->weights[begin + k] * log(terms[r]);
        if (miss > rows[r].miss)
          rows[r].miss = miss,
          rows[r].place = block->variables ? batch->coordinates[begin + k] : NAN;
      }
    }
  }
  return rows;
}

PinnLocalCheck pinn_check_locally(PinnRun *run) {
  const PinnProblem *problem = run->problem;
  PinnLocalCheck check = {.term = -1, .scales = pinn_row_table(run->arena, problem, 0)};
  if (problem->variable_count > 1) return check;
  PinnArena mark = *run->scratch;
  PinnRule rule =
      pinn_fresh_rule(run->scratch, run->engine, pinn_landmarks(run->scratch, run->engine), 0,
                      run->state.segment_count, 1.0 / 8);
  PinnBatch *batches = pinn_training_batches(run->scratch, run->engine, &rule);
  pinn_forward(run->engine, batches);
  // A goal leaves larger residuals.
  const double *sizes = local_sizes(run, pinn_has_objective(problem) ? 1 : 1e-3);
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    bool checked = (block->set == PINN_SET_DOMAIN || block->set == PINN_SET_ONE) && block->trained;
    const LocalRow *rows = checked ? local_rows(run, batches, b, sizes) : NULL;
    for (int r = 0; r < block->row_count; r++) {
      check.scales[b][r] = run->scales[b][r];
      if (!checked || block->rows[r].term < 0 || rows[r].share <= LOCAL_SHARE) continue;
      check.scales[b][r] = fmin(run->scales[b][r], exp(rows[r].log_terms / rows[r].share));
      if (rows[r].miss <= check.miss) continue;
      check.term = block->rows[r].term;
      check.miss = rows[r].miss;
      check.place = pinn_axis_value(run->scratch, run->engine, rows[r].place);
    }
  }
  pinn_arena_rewind(run->scratch, mark);
  return check;
}

void pinn_lower_scales(PinnRun *run) {
  const PinnProblem *problem = run->problem;
  PinnArena mark = *run->scratch;
  PinnRowTable before = pinn_check_locally(run).scales;
  int outputs = problem->output_count, unknowns = outputs + problem->param_count;
  double *sizes = pinn_duplicate(run->arena, run->sizes, unknowns, sizeof *sizes);
  const double *own = local_sizes(run, 1e-3);
  for (int o = 0; o < outputs; o++) sizes[o] = fmin(sizes[o], own[o]);
  for (int u = outputs; u < unknowns; u++)
    sizes[u] = fmin(sizes[u], fabs(run->state.params[u - outputs]) + 1e-3 * run->sizes[u]);
  run->sizes = sizes;
  pinn_choose_scales(run);
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++)
      run->scales[b][r] = fmin(run->scales[b][r], before[b][r]);
  pinn_arena_rewind(run->scratch, mark);
}
