#include "colloc/scaling.h"

#include "base/tuning.h"
#include "colloc/assemble.h"
#include "colloc/junctions.h"

#include <string.h>

static double scaling_width(const PinnMesh *mesh, int cell) {
  return mesh->breaks[0][cell + 1] - mesh->breaks[0][cell];
}

// The k-th derivative of P_k is (2k - 1)!!, and the higher units count as if theirs were too.
double pinn_stretch(const PinnDiscrete *d, int cell, const double *sizes, double span) {
  const PinnCells *cells = &d->cells;
  const PinnModel *model = d->model;
  double stretch = scaling_width(&cells->space.mesh, cell) * pinn_phase_ratio(d, cell) / span;
  for (int o = 0; o < model->problem->output_count && stretch < 1; o++) {
    const double *weights = pinn_cell_weights(cells, cell, o);
    double rest = 0, factor = 1;
    for (int k = 1; k < cells->space.element->used[o]; k++) rest += fabs(weights[k]);
    for (int k = 1; k <= model->problem->outputs[o].order && sizes[o] > 0; k++) {
      factor *= 2 * k - 1;
      double share = pinn_max(0, rest) * factor / sizes[o];
      stretch = pinn_max(stretch, k == 1 ? share : k == 2 ? sqrt(share) : pow(share, 1.0 / k));
      rest -= fabs(weights[k]);
    }
  }
  return fmin(stretch, 1);
}

static double scaling_power(double base, int exponent) {
  double power = 1;
  while (exponent-- > 0) power *= base;
  return power;
}

typedef struct {
  PinnDiscrete *d;
  const PinnScaling *scaling;
  double *stretches, *rates, *ratios; // [free cell]. The last are of their phases.
} Rescaler;

// A unit's weight is scaled by what the output's size and rate make of its derivative of that
// order.
static void scaling_columns(const Rescaler *rs) {
  PinnDiscrete *d = rs->d;
  const PinnProblem *problem = d->model->problem;
  const PinnElement *e = d->cells.space.element;
  for (int c = 0, j = 0; c < d->scope.end - d->scope.first; c++)
    for (int o = 0; o < e->outputs; o++) {
      int order = problem->outputs[o].order;
      double scale = rs->scaling->sizes[c * e->outputs + o];
      for (int u = 0; u < e->used[o]; u++, j++) {
        d->nlp.scales[j] = scale;
        d->nlp.metric[j] = rs->stretches[c] * scaling_power(1 + u, 1 + (order < 2 ? order : 2));
        if (u < order) scale *= rs->stretches[c];
      }
    }
  for (int i = 0; i < problem->param_count; i++) {
    d->nlp.scales[d->first_param + i] = rs->scaling->params[i];
    d->nlp.metric[d->first_param + i] = 1;
  }
}

// A row that reads a short phase feels a knot move by that phase's length, and not by its own size.
static double scaling_least_ratio(const Rescaler *rs, int b, int k) {
  const PinnDiscrete *d = rs->d;
  double least = 1;
  for (int p = 0; !d->batches[b].sums && p < d->model->problem->blocks[b].probe_count; p++) {
    const int *cells = d->tables[b].probes[p].cells;
    if (cells && cells[k] >= d->scope.first && cells[k] < d->scope.end)
      least = fmin(least, rs->ratios[cells[k] - d->scope.first]);
  }
  return least;
}

// changes += size |pinn_finite(slopes)|, two at a time.
static void scaling_add_sizes(int count, double size, const double *slopes, double *changes) {
  typedef double Pair __attribute__((vector_size(16), aligned(8), may_alias));
  typedef int64_t Bits __attribute__((vector_size(16)));
  for (; count > 1; count -= 2, slopes += 2, changes += 2) {
    Pair own = (Pair)((Bits) * (const Pair *)slopes & INT64_MAX);
    *(Pair *)changes += (Pair)((Bits)own & (Bits)(own < INFINITY)) * size;
  }
  if (count) *changes += fabs(pinn_finite(*slopes)) * size;
}

// Adds to each point's `changes` how far entry s moves its row when its input changes by its size.
static void scaling_add_changes(const Rescaler *rs, int b, int s, double *changes) {
  const PinnDiscrete *d = rs->d;
  const PinnProblem *problem = d->model->problem;
  const PinnBlock *block = &problem->blocks[b];
  const PinnInput *input = &block->inputs[block->slopes[s].second];
  const double *slopes = pinn_block_row(d, b, block->row_count + s);
  int order = input->kind == PINN_INPUT_JET ? pinn_jet_order(problem, block, input) : 0;
  bool local = rs->scaling->local && block->rows[block->slopes[s].first].kind == PINN_ROW_ZERO;
  bool moves = input->kind == PINN_INPUT_PARAM && problem->knot_count;
  const PinnProbeTable *probe =
      input->kind == PINN_INPUT_JET ? &d->tables[b].probes[input->source] : NULL;
  bool highest = order && local && order == problem->outputs[input->item].order;
  for (int k = 0, end = 0, count = d->tables[b].count; k < count; k = end) {
    end = probe ? k + probe->runs[k] : input->kind == PINN_INPUT_PARAM ? count : k + 1;
    while (probe && end < count && probe->cells[end] == probe->cells[k]) end += probe->runs[end];
    int j = pinn_input_unknown(d, b, input, k), c = probe ? probe->cells[k] - d->scope.first : 0;
    if (j < 0) continue;
    double size = d->nlp.scales[j] * scaling_power(rs->rates[c], order);
    if (highest) size *= 2 / rs->stretches[c];
    if (!moves) scaling_add_sizes(end - k, size, slopes + k, changes + k);
    for (; moves && k < end; k++)
      changes[k] += fabs(pinn_finite(slopes[k])) * size * scaling_least_ratio(rs, b, k);
  }
}

static void scaling_set_unit(PinnDiscrete *d, int i, double scale) {
  d->units[i] = scale > 1e-300 && scale < INFINITY ? 1 / scale : 1;
}

static void scaling_integral(PinnDiscrete *d, int b, const double *changes) {
  const PinnBatch *batch = &d->batches[b];
  double *scales = d->nlp.scales + d->tables[b].first[0] - d->nlp.m + d->nlp.n;
  memset(scales, 0, batch->owner_count * sizeof *scales);
  for (int k = 0; k < batch->count; k++)
    scales[batch->owners[k]] += batch->weights[k] * (changes[k] + fabs(pinn_block_row(d, b, 0)[k]));
  for (int o = 0; o < batch->owner_count; o++) {
    scaling_set_unit(d, d->tables[b].first[0] + o, scales[o]);
    scales[o] = 1 / d->units[d->tables[b].first[0] + o];
  }
}

// Along the domain a share of the cell's mean is added, since a Jacobian may vanish at a point.
static void scaling_relation(const Rescaler *rs, int b, int r, const double *changes) {
  PinnDiscrete *d = rs->d;
  const PinnBlock *block = &d->model->problem->blocks[b];
  const PinnBlockTable *table = &d->tables[b];
  bool exact = !table->cells && !block->curvature_count && block->rows[r].kind == PINN_ROW_ZERO;
  bool inequality = block->rows[r].kind == PINN_ROW_NEGATIVE;
  bool limited = d->scope.window || rs->scaling->local;
  // A barrier whose density changed from cell to cell would put a jump in the slack at each break.
  bool barred = inequality && d->model->traits.has_goal;
  const double *values = pinn_block_row(d, b, r), *measures = d->batches[b].weights;
  for (int begin = 0, end = 0; begin < table->count; begin = end) {
    double sum = 0, measure = 0;
    do {
      sum += changes[end];
      measure += measures[end++];
    } while (table->cells && end < table->count && table->cells[end] == table->cells[begin]);
    double mean = PINN_MEAN_SHARE * sum / (end - begin);
    double density =
        barred || !table->cells ? 1 : rs->stretches[table->cells[begin] - d->scope.first] / measure;
    for (int k = begin, i = table->first[r] + k; k < end; k++, i++) {
      double change = changes[k] + mean, value = values[k], size = fabs(value);
      if (limited && change > 0 && !(inequality && value < 0))
        size = pinn_min(PINN_MAX_VALUE_SHARE * change, size);
      scaling_set_unit(d, i, change + size);
      if (table->cells) d->nlp.weights[i] = measures[k] * density;
      d->nlp.constraints[i] = value * d->units[i];
    }
  }
  bool bound = d->model->traits.has_fit && table->count &&
               d->nlp.kinds[table->first[r]] == PINN_SIMPLE_BOUND;
  for (int k = 0; (exact || bound) && k < table->count; k++)
    d->nlp.weights[table->first[r] + k] = exact ? PINN_CONDITION_WEIGHT : PINN_FIT_BOUND_WEIGHT;
}

static void scaling_rows(PinnArena *scratch, const Rescaler *rs, int b) {
  PinnDiscrete *d = rs->d;
  const PinnBlock *block = &d->model->problem->blocks[b];
  double *changes = pinn_reserve(scratch, d->tables[b].count, sizeof *changes);
  for (int r = 0, s = 0; r < block->row_count; r++) {
    bool counts = d->tables[b].first[r] >= 0;
    memset(changes, 0, d->tables[b].count * sizeof *changes);
    for (; s < block->slope_count && block->slopes[s].first == r; s++)
      if (counts) scaling_add_changes(rs, b, s, changes);
    if (d->batches[b].sums)
      scaling_integral(d, b, changes);
    else if (counts)
      scaling_relation(rs, b, r, changes);
  }
}

// Returns how far the goal moves, to second order, when each output changes by its size on each
// free cell. One more entry is for the params.
static double *scaling_goal_changes(PinnArena *scratch, PinnDiscrete *d) {
  PinnNlp *nlp = &d->nlp;
  const PinnElement *e = d->cells.space.element;
  int cells = d->scope.end - d->scope.first;
  double *changes = PINN_NEW(scratch, double, (size_t)cells * e->outputs + 1);
  const double *change = pinn_assemble_goal(scratch, d);
  double *curvatures = PINN_NEW(scratch, double, nlp->n);
  for (int n = 0; n < nlp->hessian.count; n++) {
    PinnSparseBlock block = nlp->hessian.blocks[n];
    for (size_t i = 0; block.row == block.column && i < (size_t)block.rows; i++)
      curvatures[block.row + i] = fabs(nlp->hessian.values[block.at + i * (block.rows + 1)]);
  }
  for (int c = 0; c < cells; c++)
    for (int o = 0; o < e->outputs; o++) {
      const PinnOutput *output = &d->model->problem->outputs[o];
      int j = pinn_cell_unknown(d, d->scope.first + c, o);
      // A root or a logarithm is curved without limit near its bound, and not for far.
      double low = INFINITY, high = -INFINITY;
      pinn_cell_range(&d->cells, d->scope.first + c, o, &low, &high);
      double room =
          output->squash
              ? 1
              : fmin(fmax(fmin(low - output->lower, output->upper - high), 0) / nlp->scales[j], 1);
      for (int u = 0; u <= output->order; u++)
        changes[c * e->outputs + o] +=
            fabs(change[j + u]) + (u ? 1 : room * room) * curvatures[j + u];
    }
  for (int j = d->first_param; j < nlp->n; j++)
    if (j < d->first_junction || j >= nlp->n - nlp->defined)
      changes[(size_t)cells * e->outputs] += fabs(change[j]) + curvatures[j];
  return changes;
}

void pinn_rescale_relations(PinnArena *scratch, PinnDiscrete *d, const PinnScaling *scaling) {
  const PinnProblem *problem = d->model->problem;
  int cells = d->scope.end - d->scope.first;
  Rescaler rs = {d, scaling, PINN_NEW(scratch, double, cells), PINN_NEW(scratch, double, cells),
                 PINN_NEW(scratch, double, cells)};
  for (int c = 0; c < cells; c++) {
    rs.stretches[c] = pinn_stretch(
        d, d->scope.first + c, scaling->sizes + (size_t)c * problem->output_count, scaling->span);
    rs.ratios[c] = pinn_phase_ratio(d, d->scope.first + c);
    rs.rates[c] = 2 * rs.stretches[c] / scaling_width(&d->cells.space.mesh, d->scope.first + c);
  }
  scaling_columns(&rs);
  if (d->junctions) pinn_junctions_scale(d, rs.stretches);
  for (int b = 0; b < problem->block_count; b++)
    if (d->tables[b].first) scaling_rows(scratch, &rs, b);
}

void pinn_rescale(PinnArena *scratch, PinnDiscrete *d, const PinnScaling *scaling) {
  pinn_rescale_relations(scratch, d, scaling);
  if (!d->model->traits.has_goal || !d->scope.conditions) return;
  int count = (d->scope.end - d->scope.first) * d->model->problem->output_count;
  d->nlp.objective /= d->goal_unit;
  d->goal_unit = 1;
  const double *changes = scaling_goal_changes(scratch, d);
  double sum = 0;
  for (int i = 0; i <= count; i++) sum += changes[i];
  sum = fmax(sum, (sum > 0 ? PINN_NEGLIGIBLE : 1) * fabs(d->nlp.objective));
  d->goal_unit = sum > 1e-300 && sum < INFINITY ? 1 / sum : 1;
  d->nlp.objective *= d->goal_unit;
}

// Returns [free cell][output]: the goal's density along it, plus the multipliers' forces on it. An
// output that is not in the goal takes the largest of its cell.
static double *scaling_densities(PinnArena *scratch, PinnDiscrete *d, const double *lambda) {
  const PinnNlp *nlp = &d->nlp;
  int cells = d->scope.end - d->scope.first, outputs = d->model->problem->output_count;
  double *densities = scaling_goal_changes(scratch, d), *forces = PINN_NEW(scratch, double, nlp->n);
  nlp->differentiate(&d->nlp);
  for (int n = 0; n < nlp->jacobian.count; n++) {
    PinnSparseBlock block = nlp->jacobian.blocks[n];
    for (size_t i = 0;
         block.rows > 1 && nlp->kinds[block.row] == PINN_EQUALITY && i < (size_t)block.rows; i++)
      forces[block.column] +=
          fabs(lambda[block.row + i] * nlp->jacobian.values[block.at + i * block.columns]);
  }
  for (int c = 0; c < cells; c++) {
    double *own = densities + (size_t)c * outputs, largest = 0;
    bool any = false;
    for (int o = 0; o < outputs; o++) {
      int j = pinn_cell_unknown(d, d->scope.first + c, o);
      double density = (own[o] + forces[j]) / nlp->metric[j];
      largest = fmax(largest, density);
      any |= own[o] > 0;
      if (own[o] > 0) own[o] = density;
    }
    for (int o = 0; o < outputs; o++)
      if (own[o] == 0) own[o] = any ? largest : 1;
  }
  return densities;
}

void pinn_rescale_discounts(PinnArena *scratch, PinnDiscrete *d, const double *lambda) {
  PinnNlp *nlp = &d->nlp;
  const PinnElement *e = d->cells.space.element;
  const double *densities = scaling_densities(scratch, d, lambda);
  double *factors = PINN_NEW(scratch, double, nlp->n), *rows = PINN_NEW(scratch, double, nlp->m);
  for (int i = 0, j = 0; j < d->first_param; i++)
    for (int u = 0; u < e->used[i % e->outputs]; u++, j++)
      nlp->metric[j] *= factors[j] =
          fmin(fmax(densities[i] / PINN_DISCOUNT_ONSET, PINN_MIN_DISCOUNT), 1);
  for (int n = 0; n < nlp->jacobian.count; n++) {
    PinnSparseBlock block = nlp->jacobian.blocks[n];
    for (int i = block.row; i < block.row + block.rows; i++)
      rows[i] = fmax(rows[i], factors[block.column]);
  }
  for (int i = 0; i < nlp->m; i++)
    if (nlp->kinds[i] == PINN_INEQUALITY && rows[i] > 0) nlp->weights[i] *= rows[i];
}
