#include "space/space.h"

#include "base/tuning.h"
#include "geometry/sample.h"
#include "net/legendre.h"

#include <math.h>
#include <string.h>

// Radau's last node stays this share of the cell inside it, on the near side of a jump at the
// break.
static const double SPACE_END_GAP = 1e-11;

static const double *space_rule(PinnArena *arena, PinnNodeKind kind, int n) {
  double *rule = PINN_NEW(arena, double, 2 * (size_t)n), plain[2 * PINN_MAX_TERMS];
  (kind == PINN_GAUSS_NODES ? pinn_gauss : pinn_radau)(n, plain, plain + n);
  plain[n - 1] = fmin(plain[n - 1], 1 - SPACE_END_GAP);
  for (int i = 0; i < n; i++) {
    int from = kind == PINN_MIRRORED_NODES ? n - 1 - i : i;
    rule[i] = kind == PINN_MIRRORED_NODES ? 1 - plain[from] : plain[from];
    rule[n + i] = plain[n + from];
  }
  return rule;
}

// Weight k is (2k + 1) times the mean of P_k times the function.
static void space_add_projection(PinnArena *arena, PinnElement *e) {
  size_t n = e->units;
  double *rule = PINN_NEW(arena, double, 2 * n), *matrix = PINN_NEW(arena, double, n *n);
  pinn_gauss(e->units, rule, rule + n);
  for (size_t i = 0; i < n; i++) {
    double units[PINN_MAX_TERMS];
    pinn_legendre(e->units, 0, 2 * rule[i] - 1, units);
    for (size_t k = 0; k < n; k++)
      matrix[k * n + i] = (2.0 * (double)k + 1) * rule[n + i] * units[k];
  }
  e->samples = rule;
  e->projection = matrix;
}

// With no goal, a control of half the degree cannot stray far past its bounds between the nodes.
static int space_terms(const PinnTraits *traits, int output, int nodes) {
  if (!traits->affine[output]) return nodes + traits->joins[output];
  return traits->has_goal ? nodes - PINN_AFFINE_DEFICIT : nodes / 2;
}

const PinnElement *pinn_element(PinnArena *arena, const PinnProblem *problem,
                                const PinnTraits *traits, PinnNodeKind kind, int nodes) {
  int outputs = problem->output_count, terms = nodes, *used = PINN_NEW(arena, int, outputs);
  for (int o = 0; o < outputs; o++)
    if (nodes + traits->joins[o] > terms) terms = nodes + traits->joins[o];
  PinnElement *e = PINN_NEW(arena, PinnElement, 1);
  *e = (PinnElement){.outputs = outputs,
                     .kind = kind,
                     .nodes = nodes,
                     .rule = space_rule(arena, kind, nodes),
                     .shape = {1, outputs, 0, {terms}},
                     .units = terms,
                     .used = used};
  for (int o = 0; o < outputs; o++) e->unknowns += used[o] = space_terms(traits, o, nodes);
  space_add_projection(arena, e);
  return e;
}

PinnCells pinn_cells_new(PinnArena *arena, const PinnProblem *problem, PinnSpace space,
                         const double *params) {
  size_t count = (size_t)pinn_cell_count(&space.mesh) * problem->output_count;
  return (PinnCells){space, PINN_NEW(arena, double, count *space.element->units),
                     pinn_duplicate(arena, params, problem->param_count, sizeof *params), NULL};
}

static double space_sum(int first, int end, const double *weights, const double *units) {
  double sum = 0;
  for (int k = end; k-- > first;) sum += weights[k] * units[k];
  return sum;
}

double pinn_cell_value(const PinnCells *cells, int cell, int output, int order, double x) {
  size_t terms = cells->space.element->units;
  double units[(order + 1) * terms];
  pinn_legendre((int)terms, order, x, units);
  return space_sum(0, (int)terms, pinn_cell_weights(cells, cell, output), units + order * terms);
}

void pinn_cell_range(const PinnCells *cells, int cell, int output, double *low, double *high) {
  const double *weights = pinn_cell_weights(cells, cell, output);
  int count = cells->space.element->used[output];
  double even = 0, odd = 0, middle = 0, at_zero = 1;
  for (int k = 0; k < count; k += 2) {
    even += weights[k];
    odd += k + 1 < count ? weights[k + 1] : 0;
    middle += at_zero * weights[k];
    at_zero *= -(k + 1.0) / (k + 2);
  }
  *low = pinn_min(pinn_min(pinn_min(*low, even - fabs(odd)), middle), weights[0]);
  *high = pinn_max(pinn_max(pinn_max(*high, even + fabs(odd)), middle), weights[0]);
}

double pinn_output_range(const PinnCells *cells, int output, double *magnitude) {
  double low = INFINITY, high = -INFINITY;
  for (int c = 0; c < cells->space.mesh.intervals[0]; c++)
    pinn_cell_range(cells, c, output, &low, &high);
  *magnitude = fmax(-low, high);
  return high - low;
}

// The first value is taken out of the others, so that a level puts no rounding into the slopes.
void pinn_cell_project(const PinnCells *cells, int cell, int output, const double *values) {
  const PinnElement *e = cells->space.element;
  double *weights = pinn_cell_weights(cells, cell, output), changes[PINN_MAX_TERMS];
  for (int i = 0; i < e->units; i++) changes[i] = values[i] - values[0];
  for (int k = 0; k < e->used[output]; k++)
    weights[k] += space_sum(0, e->units, e->projection + (size_t)k * e->units, changes);
  weights[0] += values[0];
}

void pinn_cell_transfer(const PinnCells *from, const PinnCells *to, int cell) {
  const PinnElement *e = to->space.element, *old = from->space.element;
  const double *ends = to->space.mesh.breaks[0] + cell, *breaks = from->space.mesh.breaks[0];
  int first = pinn_locate(&from->space.mesh, ends, 1, false), sources[PINN_MAX_TERMS] = {0};
  memset(pinn_cell_weights(to, cell, 0), 0, (size_t)e->outputs * e->units * sizeof(double));
  if (breaks[first] == ends[0] && breaks[first + 1] == ends[1]) {
    for (int o = 0; o < e->outputs; o++)
      memcpy(pinn_cell_weights(to, cell, o), pinn_cell_weights(from, first, o),
             (e->used[o] < old->used[o] ? e->used[o] : old->used[o]) * sizeof(double));
    return;
  }
  double units[PINN_MAX_TERMS][PINN_MAX_TERMS], values[PINN_MAX_TERMS] = {0};
  for (int i = 0; i < e->units; i++) {
    double offset = (ends[1] - ends[0]) * e->samples[i], place = ends[0] + offset;
    const double *at = breaks + (sources[i] = pinn_locate(&from->space.mesh, &place, 1, false));
    pinn_legendre(old->units, 0, 2 * (ends[0] - at[0] + offset) / (at[1] - at[0]) - 1, units[i]);
  }
  for (int o = 0; o < e->outputs; o++) {
    double level = *pinn_cell_weights(from, first, o);
    for (int i = 0; i < e->units; i++) {
      const double *weights = pinn_cell_weights(from, sources[i], o);
      values[i] = weights[0] - level + space_sum(1, old->used[o], weights, units[i]);
    }
    pinn_cell_project(to, cell, o, values);
    *pinn_cell_weights(to, cell, o) += level;
  }
}

PinnCells pinn_state_cells(PinnArena *arena, const PinnProblem *problem, const PinnState *state,
                           const PinnElement *like) {
  PinnElement *e = pinn_duplicate(arena, like, 1, sizeof *e);
  int *used = PINN_NEW(arena, int, e->outputs);
  e->shape = *state->shapes;
  e->shape.outputs = e->outputs;
  e->units = e->shape.widths[0];
  e->used = used;
  PinnSpace space = {pinn_line_mesh(state->segment_count, state->breaks), e};
  PinnCells cells = pinn_cells_new(arena, problem, space, state->params);
  for (int o = 0; o < e->outputs; o++) {
    used[o] = e->units;
    for (int c = 0; c < state->segment_count && o < state->shapes->outputs; c++) {
      double *weights = pinn_cell_weights(&cells, c, o);
      const double *saved = state->weights + ((size_t)c * state->shapes->outputs + o) * e->units;
      for (int k = 0; k < e->units; k++) weights[k] = state->scale[o] * saved[k];
      weights[0] += state->around[o];
    }
  }
  return cells;
}

PinnState pinn_state_on_mesh(PinnArena *arena, const PinnProblem *problem, const PinnState *state,
                             const PinnMesh *mesh) {
  int *used = PINN_NEW(arena, int, problem->output_count), units = state->shapes->widths[0];
  for (int o = 0; o < problem->output_count; o++) used[o] = units;
  PinnElement e = {.outputs = problem->output_count, .units = units, .used = used};
  space_add_projection(arena, &e);
  PinnCells from = {{pinn_line_mesh(state->segment_count, state->breaks), &e},
                    state->weights,
                    state->params,
                    NULL};
  PinnState moved = *state;
  moved.segment_count = mesh->intervals[0];
  moved.breaks = (double *)mesh->breaks[0];
  moved.weights = pinn_transfer(arena, problem, &from, (PinnSpace){*mesh, &e}).weights;
  moved.events = NULL;
  moved.dual_count = 0;
  return moved;
}

PinnCells pinn_transfer(PinnArena *arena, const PinnProblem *problem, const PinnCells *from,
                        PinnSpace space) {
  PinnCells to = pinn_cells_new(arena, problem, space, from->params);
  for (int cell = 0; cell < space.mesh.intervals[0]; cell++) pinn_cell_transfer(from, &to, cell);
  return to;
}
