#include "verify/edges.h"

#include "base/tuning.h"
#include "colloc/junctions.h"
#include "net/legendre.h"
#include "verify/features.h"
#include "verify/indicator.h"

enum { EDGES_SAMPLES = 32 };

double pinn_break_jump(const PinnCells *cells, int at, int output) {
  return fabs(pinn_cell_value(cells, at, output, 0, -1) -
              pinn_cell_value(cells, at - 1, output, 0, 1));
}

double pinn_control_jump(const PinnModel *model, const PinnCells *cells, PinnScaling scaling,
                         int at, int *output) {
  int outputs = model->problem->output_count;
  double largest = 0;
  *output = -1;
  for (int o = 0; o < outputs; o++) {
    if (!pinn_is_control(model, o)) continue;
    double jump = pinn_break_jump(cells, at, o) / scaling.sizes[(size_t)at * outputs + o];
    if (jump > largest) largest = jump, *output = o;
  }
  return largest;
}

// Over the control's size. Ringing may pass for a small jump, but does not rest on a bound.
static double edges_least_jump(const PinnModel *model, int o, const double *levels) {
  const PinnOutput *output = &model->problem->outputs[o];
  double room =
      fmin(fmin(levels[0], levels[1]) - output->lower, output->upper - fmax(levels[0], levels[1]));
  return model->traits.affine[o] && room < PINN_ON_BOUND * fabs(levels[1] - levels[0])
             ? PINN_MIN_BOUND_JUMP
             : PINN_MIN_JUMP;
}

double pinn_clean_jump(const PinnModel *model, const PinnCells *cells, PinnScaling scaling, int at,
                       int o) {
  if (!pinn_is_control(model, o)) return 0;
  double levels[] = {pinn_cell_value(cells, at - 1, o, 0, 1), pinn_cell_value(cells, at, o, 0, -1)},
         jump = levels[1] - levels[0];
  double least =
      edges_least_jump(model, o, levels) *
          scaling.sizes[(size_t)at * cells->space.element->outputs + o] +
      PINN_JUMP_CONTRAST * (pinn_cell_tail(cells, at - 1, o) + pinn_cell_tail(cells, at, o));
  return fabs(jump) > least ? jump : 0;
}

bool pinn_is_switch(PinnArena *arena, PinnEngine *engine, double place) {
  if (pinn_is_knot(engine->problem, place)) return true;
  double reach = 4 * pinn_min_width(place);
  PinnFeatures near = pinn_features(arena, engine, place - reach, place + reach);
  for (int i = 0; i < near.count; i++)
    if (near.features[i].switches && !near.features[i].moves) return true;
  return false;
}

bool *pinn_fixed_breaks(PinnArena *arena, const PinnDiscrete *d) {
  const PinnMesh *mesh = &d->cells.space.mesh;
  bool *fixed = pinn_pinned_breaks(arena, d);
  pinn_model_show(d->model, &d->cells);
  for (int i = 1; i < mesh->intervals[0] && d->model->problem->survey.switch_count; i++)
    fixed[i] = fixed[i] || pinn_is_switch(arena, d->model->engine, mesh->breaks[0][i]);
  return fixed;
}

bool *pinn_edged_cells(PinnArena *arena, const PinnDiscrete *d) {
  bool *edged = PINN_NEW(arena, bool, d->scope.end + 2) + 1;
  for (int c = 0; c < d->scope.end; c++) edged[c] = d->model->traits.smooths;
  for (int b = 0; b < d->model->problem->block_count; b++) {
    const PinnBlockTable *table = &d->tables[b];
    for (int r = 0; table->cells && r < d->model->problem->blocks[b].row_count; r++)
      for (int k = 0, i = table->first[r]; i >= 0 && k < table->count; k++, i++)
        if (d->nlp.kinds[i] == PINN_INEQUALITY && d->nlp.constraints[i] > -PINN_NEARLY_ACTIVE)
          edged[table->cells[k] - 1] = edged[table->cells[k]] = edged[table->cells[k] + 1] = true;
  }
  return edged;
}

PinnScope pinn_junction_scope(PinnArena *arena, const PinnDiscrete *d, PinnScaling scaling,
                              int count, const double *places) {
  PinnScope scope = d->scope;
  scope.junction_count = 0;
  PinnJunction *junctions = NULL;
  const bool *fixed = NULL, *edged = pinn_edged_cells(arena, d);
  for (int at = 1, next = 0; at < scope.end; at++) {
    bool wanted = next < d->scope.junction_count && d->scope.junctions[next].at == at;
    PinnJunction junction = {at, wanted ? d->scope.junctions[next++].tie : -1};
    for (int o = 0; o < d->model->problem->output_count; o++)
      wanted |= edged[at] && pinn_clean_jump(d->model, &d->cells, scaling, at, o) != 0;
    for (int i = 0; i < count; i++) wanted |= places[i] == d->cells.space.mesh.breaks[0][at];
    if (wanted && !fixed) fixed = pinn_fixed_breaks(arena, d);
    if (wanted && !fixed[at]) PINN_PUSH(arena, junctions, scope.junction_count, junction);
  }
  scope.junctions = junctions;
  return scope;
}

// ---- Within a cell

static double edges_clip(const PinnOutput *output, double value) {
  return output->squash ? value : fmin(fmax(value, output->lower), output->upper);
}

// A polynomial that stands for a step has weights that fall slowly. The step that is nearest in the
// mean square says which way it goes. Its levels are those of the neighbours' trends, unless the
// control jumps back toward one, and its place keeps the cell's mean.
static PinnEdge edges_step(const PinnModel *model, const PinnCells *cells, PinnScaling scaling,
                           int cell, int o) {
  const PinnOutput *output = &model->problem->outputs[o];
  const double *ends = cells->space.mesh.breaks[0] + cell;
  double sums[EDGES_SAMPLES + 1] = {0}, best = 0, low = INFINITY, high = -INFINITY, share = 0,
                              rise = 0;
  for (int k = 0; k < EDGES_SAMPLES; k++) {
    double value =
        edges_clip(output, pinn_cell_value(cells, cell, o, 0, (2 * k + 1.0) / EDGES_SAMPLES - 1));
    sums[k + 1] = sums[k] + value;
    low = fmin(low, value), high = fmax(high, value);
  }
  PinnEdge edge = {o,
                   cell,
                   NAN,
                   true,
                   (high - low) / scaling.sizes[(size_t)cell * model->problem->output_count + o],
                   {0, 0},
                   false};
  if (edge.size < PINN_MIN_BOUND_JUMP ||
      pinn_cell_tail(cells, cell, o) < PINN_STEP_TAIL * (high - low))
    return (PinnEdge){0};
  for (int k = 1; k < EDGES_SAMPLES; k++) {
    double step = (sums[EDGES_SAMPLES] - sums[k]) / (EDGES_SAMPLES - k) - sums[k] / k;
    double explained = step * step * k * (EDGES_SAMPLES - k);
    if (explained > best) best = explained, rise = step, share = (double)k / EDGES_SAMPLES;
  }
  for (int side = 0, sign = -1; side < 2; side++, sign = 1) {
    double *level = &edge.levels[side];
    *level = sign * rise > 0 ? high : low;
    if (cell + sign < 0 || cell + sign >= cells->space.mesh.intervals[0] ||
        pinn_clean_jump(model, cells, scaling, cell + side, o) * rise < 0)
      continue;
    const double *weights = pinn_cell_weights(cells, cell + sign, o);
    *level = edges_clip(output, weights[0] - sign * weights[1]);
  }
  if (edge.size < edges_least_jump(model, o, edge.levels) ||
      fabs(edge.levels[1] - edge.levels[0]) < PINN_STEP_RISE * (high - low))
    return (PinnEdge){0};
  double matched =
      (*pinn_cell_weights(cells, cell, o) - edge.levels[1]) / (edge.levels[0] - edge.levels[1]);
  if (fabs(matched - 0.5) < 0.5 - PINN_STEP_MARGIN && (edge.levels[1] - edge.levels[0]) * rise > 0)
    share = matched;
  edge.place = ends[0] + (ends[1] - ends[0]) * share;
  return edge;
}

// A control that leaves a level and comes back to it within a cell stands for two steps, which keep
// its mean and its first moment. Adds them if so, and says whether it has.
static bool edges_add_pulse(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                            int cell, int o, double size, PinnEdges *found) {
  const PinnElement *e = cells->space.element;
  double low = INFINITY, high = -INFINITY, first = 0, last = 0;
  for (int k = 0; k < e->nodes; k++) {
    last = edges_clip(&model->problem->outputs[o],
                      pinn_cell_value(cells, cell, o, 0, 2 * e->rule[k] - 1));
    if (!k) first = last;
    low = fmin(low, last), high = fmax(high, last);
  }
  bool rises = first < (low + high) / 2;
  double range = high - low, levels[] = {rises ? low : high, rises ? high : low};
  if (range < PINN_MIN_JUMP * size || pinn_cell_tail(cells, cell, o) < PINN_STEP_TAIL * range ||
      fmax(fabs(first - *levels), fabs(last - *levels)) > PINN_PULSE_FOOT * range)
    return false;
  const double *weights = pinn_cell_weights(cells, cell, o);
  double area = weights[0] - *levels, reach = area / (levels[1] - levels[0]) / 2;
  double centre = 0.5 + weights[1] / (6 * area);
  if (!(reach > 0 && fabs(centre - 0.5) + reach < 0.5 - PINN_STEP_MARGIN)) return false;
  const double *ends = cells->space.mesh.breaks[0] + cell;
  for (int back = 0; back < 2; back++) {
    double place = pinn_panel_place(ends[0], ends[1], back ? centre + reach : centre - reach);
    PINN_PUSH(arena, found->edges, found->count,
              (PinnEdge){o, cell, place, true, range / size, {levels[back], levels[!back]}, back});
  }
  return true;
}

// A control at the nodes of a cell and of its neighbours, as far as it is continuous.
typedef struct {
  int count;
  double x[3 * PINN_MAX_TERMS], y[3 * PINN_MAX_TERMS];
} EdgeStencil;

static void edges_stencil(const PinnCells *cells, int cell, int o, double size, EdgeStencil *s) {
  const PinnElement *e = cells->space.element;
  const double *breaks = cells->space.mesh.breaks[0];
  s->count = 0;
  for (int c = cell - (cell > 0); c <= cell + 1 && c < cells->space.mesh.intervals[0]; c++) {
    if (c != cell && pinn_break_jump(cells, c + (c < cell), o) > PINN_MIN_JUMP * size) continue;
    for (int k = 0; k < e->nodes; k++) {
      s->x[s->count] = pinn_panel_place(breaks[c], breaks[c + 1], e->rule[k]);
      s->y[s->count++] = pinn_cell_value(cells, c, o, 0, 2 * e->rule[k] - 1);
    }
  }
}

// The parabola through three nodes from `first`, as its value, slope and half curvature at x.
static void edges_parabola(const EdgeStencil *s, int first, double x, double *p) {
  const double *xs = s->x + first, *ys = s->y + first;
  double slope = (ys[1] - ys[0]) / (xs[1] - xs[0]);
  p[2] = ((ys[2] - ys[1]) / (xs[2] - xs[1]) - slope) / (xs[2] - xs[0]);
  p[1] = slope + p[2] * (2 * x - xs[0] - xs[1]);
  p[0] = ys[0] + (x - xs[0]) * (slope + p[2] * (x - xs[1]));
}

// Harten's subcell resolution. The parabolas from either side of the gap after node i cross at a
// corner. Returns how far their difference in slope or in value exceeds what their own curvatures
// explain.
static double edges_in_gap(const EdgeStencil *s, int i, double size, PinnEdge *edge) {
  if (i < 2 || i + 3 >= s->count) return 0;
  double x = (s->x[i] + s->x[i + 1]) / 2, span = s->x[i + 3] - s->x[i - 2], left[3], right[3];
  edges_parabola(s, i - 2, x, left);
  edges_parabola(s, i + 1, x, right);
  double a = right[2] - left[2], b = right[1] - left[1], c = right[0] - left[0];
  double offset = -2 * c / (b + copysign(sqrt(fmax(b * b - 4 * a * c, 0)), b));
  edge->jumps = !(fabs(offset) < (s->x[i + 1] - s->x[i]));
  edge->place = edge->jumps ? x : x + offset;
  edge->size = (edge->jumps ? fabs(c) : fabs(b) * span) / size;
  if (edge->size < (edge->jumps ? PINN_MIN_JUMP : PINN_MIN_CORNER)) return 0;
  double bend =
      fmin(fabs(left[2]), fabs(right[2])) + PINN_CORNER_BEND * fmax(fabs(left[2]), fabs(right[2]));
  return edge->size / (bend * span * span / size + PINN_NEGLIGIBLE) /
         (edge->jumps ? PINN_JUMP_OVER_CORNER : 1);
}

static void edges_add_corners(PinnArena *arena, const PinnCells *cells, int cell, int o,
                              double size, PinnEdges *found) {
  const double *ends = cells->space.mesh.breaks[0] + cell;
  EdgeStencil s;
  edges_stencil(cells, cell, o, size, &s);
  for (int i = 0; i < s.count; i++) {
    PinnEdge edge = {o, cell, NAN, false, 0, {NAN, NAN}, false}, other = edge;
    double contrast = edges_in_gap(&s, i, size, &edge);
    if (contrast > PINN_CORNER_CONTRAST && edge.place >= ends[0] && edge.place < ends[1] &&
        contrast > edges_in_gap(&s, i - 1, size, &other) &&
        contrast >= edges_in_gap(&s, i + 1, size, &other))
      PINN_PUSH(arena, found->edges, found->count, edge);
  }
}

// A step rings in the neighbouring cells too, where it seems smaller.
PinnEdges pinn_find_edges(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                          PinnScaling scaling, const bool *marked) {
  PinnEdges found = {0};
  int count = cells->space.mesh.intervals[0], outputs = model->problem->output_count;
  for (int o = 0; o < outputs; o++) {
    if (!pinn_is_control(model, o)) continue;
    PinnEdge *steps = PINN_NEW(arena, PinnEdge, count + 2) + 1;
    for (int c = 0; c < count; c++) {
      double size = scaling.sizes[(size_t)c * outputs + o];
      if (!marked[c]) continue;
      if (!model->traits.affine[o])
        edges_add_corners(arena, cells, c, o, size, &found);
      else if (!edges_add_pulse(arena, model, cells, c, o, size, &found))
        steps[c] = edges_step(model, cells, scaling, c, o);
    }
    for (int c = 0; c < count; c++)
      if (steps[c].size > steps[c - 1].size && steps[c].size >= steps[c + 1].size)
        PINN_PUSH(arena, found.edges, found.count, steps[c]);
  }
  return found;
}
