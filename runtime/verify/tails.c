#include "verify/tails.h"

#include "base/random.h"
#include "base/tuning.h"

static bool tails_is_far(const PinnProblem *problem, double place) {
  return (problem->infinite[0] && place < PINN_FAR_SHARE) ||
         (problem->infinite[1] && place > 1 - PINN_FAR_SHARE);
}

// Only the cells that lie far out count. Without any, the tail is a polynomial's, and has a limit.
static double tails_output(const PinnProblem *problem, const PinnCells *cells, int o, int side) {
  const double *breaks = cells->space.mesh.breaks[0];
  int count = cells->space.mesh.intervals[0];
  double low = INFINITY, high = -INFINITY, magnitude = 0;
  for (int c = side ? count - 1 : 0; tails_is_far(problem, breaks[c + !side]); c += side ? -1 : 1)
    pinn_cell_range(cells, c, o, &low, &high);
  double range = pinn_output_range(cells, o, &magnitude);
  return high > low ? (high - low) / fmax(range, PINN_LEVEL_SHARE * magnitude) : 0;
}

// Says whether a block is an integral that is one number, and runs to that end.
static bool tails_reaches(const PinnDiscrete *d, int b, int side) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  return d->batches[b].sums && block->limits && block->parent < 0 &&
         d->batches[b].limits[side] == side;
}

// The share of an integral that comes from nodes far out.
static double tails_integral(const PinnDiscrete *d, int b, int side) {
  const PinnBatch *batch = &d->batches[b];
  const double *values = pinn_block_row(d, b, 0);
  double whole = 0, far = 0;
  for (int k = 0; k < batch->count; k++) {
    double part = fabs(batch->weights[k] * values[k]), at = batch->coordinates[k];
    whole += part;
    if ((side ? 1 - at : at) < PINN_FAR_SHARE) far += part;
  }
  return far > 0 ? far / whole : 0;
}

static void tails_raise(PinnUnsettled *worst, PinnUnsettled other) {
  if (other.change > worst->change) *worst = other;
}

PinnUnsettled pinn_find_unsettled(PinnArena *scratch, const PinnModel *model,
                                  const PinnCells *cells) {
  const PinnProblem *problem = model->problem;
  PinnUnsettled worst = {0, -1, NAN};
  for (int side = 0; side < 2; side++) {
    if (!problem->infinite[side]) continue;
    for (int o = 0; o < problem->output_count; o++)
      tails_raise(&worst, (PinnUnsettled){tails_output(problem, cells, o, side), o, side});
    PinnArena mark = *scratch;
    PinnDiscrete *d = pinn_discrete_new(scratch, model, cells, pinn_whole_scope(cells));
    d->nlp.evaluate(&d->nlp, d->x);
    for (int b = 0; b < problem->block_count; b++)
      if (tails_reaches(d, b, side))
        tails_raise(&worst, (PinnUnsettled){tails_integral(d, b, side), -1, side});
    pinn_arena_rewind(scratch, mark);
  }
  return worst;
}

// ---- Limits that decide nothing

// Writes the scaled change in each condition of a block, if what it reads far out moved by its
// output's magnitude.
static void tails_move_limits(const PinnDiscrete *d, int b, double *changes) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  for (const PinnPair *s = block->slopes; s < block->slopes + block->slope_count; s++) {
    const PinnInput *input = &block->inputs[s->second];
    int i = d->tables[b].first[s->first];
    if (input->kind != PINN_INPUT_JET || i < 0 || d->nlp.kinds[i] != PINN_EQUALITY ||
        !tails_is_far(d->model->problem, *d->tables[b].probes[input->source].places))
      continue;
    double magnitude = 0;
    pinn_output_range(&d->cells, input->item, &magnitude);
    changes[i] =
        magnitude / d->nlp.scales[pinn_input_unknown(d, b, input, 0)] * (1 + pinn_uniform(0, i));
  }
}

int pinn_find_idle_limit(const PinnOptimiser *optimiser, const PinnDiscrete *d) {
  const PinnProblem *problem = d->model->problem;
  if (!pinn_is_infinite(problem)) return -1;
  // Nonlinear ones may have tails that decay as a power, and are meant to take the fastest.
  for (int b = 0; b < problem->block_count; b++)
    if (pinn_has_equations(problem, &d->model->traits, b) && problem->blocks[b].curvature_count)
      return -1;
  double *step = PINN_NEW(optimiser->scratch, double, d->nlp.n + d->nlp.m);
  for (int b = 0; b < problem->block_count; b++)
    if (d->tables[b].count && problem->blocks[b].set == PINN_SET_ONE)
      tails_move_limits(d, b, step + d->nlp.n);
  pinn_kkt_solve(optimiser->kkt, step, 0);
  for (int o = 0; o < problem->output_count; o++) {
    double magnitude = 0;
    pinn_output_range(&d->cells, o, &magnitude);
    for (int c = problem->infinite[0]; c < d->scope.end - problem->infinite[1]; c++) {
      int j = pinn_cell_unknown(d, c, o);
      if (fabs(step[j]) * d->nlp.scales[j] > PINN_IDLE_GAIN * fmax(magnitude, d->nlp.scales[j]))
        return o;
    }
  }
  return -1;
}

// ---- Discounts

// The integrals' terms at the node that is nearest to one end, with the cell there moved.
static double *tails_far_terms(PinnArena *scratch, PinnDiscrete *d, const double *sizes, int side,
                               double move) {
  const PinnProblem *problem = d->model->problem;
  double *x = pinn_duplicate(scratch, d->x, d->nlp.n, sizeof *x);
  for (int o = 0, cell = side ? d->scope.end - 1 : 0; o < problem->output_count; o++)
    for (int k = 0; k <= problem->outputs[o].order; k++)
      x[pinn_cell_unknown(d, cell, o) + k] +=
          move * sizes[(size_t)cell * problem->output_count + o];
  d->nlp.evaluate(&d->nlp, x);
  double *terms = PINN_NEW(scratch, double, problem->block_count);
  for (int b = 0; b < problem->block_count; b++) {
    int k = side ? d->batches[b].count - 1 : 0;
    if (tails_reaches(d, b, side)) terms[b] = d->batches[b].weights[k] * pinn_block_row(d, b, 0)[k];
  }
  return terms;
}

double pinn_find_discount(PinnArena *scratch, const PinnModel *model, const PinnCells *cells,
                          const double *sizes) {
  const PinnProblem *problem = model->problem;
  for (int side = 0; side < 2; side++) {
    if (!problem->infinite[side] || !model->traits.has_goal ||
        model->traits.equations >= problem->output_count)
      continue;
    PinnCells copy = pinn_transfer(scratch, problem, cells, cells->space);
    PinnDiscrete *d = pinn_discrete_new(scratch, model, &copy, pinn_whole_scope(&copy));
    const double *up = tails_far_terms(scratch, d, sizes, side, 1);
    const double *down = tails_far_terms(scratch, d, sizes, side, -1);
    const double *here = tails_far_terms(scratch, d, sizes, side, 0);
    bool any = false, felt = false;
    for (int b = 0; b < problem->block_count; b++) {
      if (!tails_reaches(d, b, side)) continue;
      any = true;
      felt |= fmax(fabs(up[b] - here[b]), fabs(down[b] - here[b])) >
              PINN_NEGLIGIBLE * fabs(*d->batches[b].sums);
    }
    if (any && !felt) return side;
  }
  return NAN;
}
