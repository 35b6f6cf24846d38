#include "replay/path.h"

#include "base/pool.h"
#include "colloc/phases.h"
#include "geometry/sample.h"
#include "replay/jumps.h"

#include <math.h>
#include <string.h>

// An integral at each place costs the square of the number of panels.
enum { MAX_INTEGRAL_PANELS = 128, INTEGRAL_NODES = 16, CHECK_NODES = 13 };
enum { LEGS_PER_PANEL = 5, MIN_LEGS = 40 };
enum { WORK_BETWEEN_ASKS = 100000 }; // About a millisecond.

// What `solved` promises at the default tolerance, and what a looser one may make of that.
static const double PROMISE = 1e-3, PROMISE_PER_TOLERANCE = 100;
// An output that hardly varies is measured against this share of its magnitude or scale.
static const double MIN_VARIATION = 1e-3;
// And against this share of the largest component's variation, in an array.
static const double MIN_COMPONENT = 1e-6;
// Of series, as a share of each column's range.
static const double SERIES_ACCURACY = 1e-8;
// An infinite range is replayed for so many lengths of its tail.
static const double TAIL_LENGTHS = 10;
static const double SAME_PLACE = 1e-11, GRACE_SECONDS = 0.5;

bool path_must_halt(const Path *path, long work) {
  Patience *p = path->patience;
  p->work += work;
  if (p->halt || p->work < WORK_BETWEEN_ASKS) return p->halt;
  p->work = 0;
  if (p->limits.cancelled && p->limits.cancelled(p->limits.context))
    p->halt = "the run was interrupted";
  else if (p->limits.deadline > 0 && pinn_now() > p->limits.deadline + GRACE_SECONDS)
    p->halt = "the time limit was reached";
  return p->halt;
}

ExprId path_bind(const Path *path, ExprId root) {
  return id_map_substitute(path->arena, path->g, &path->values, root);
}

double path_constant(const Path *path, ExprId root) {
  return expr_evaluate(path->g, path_bind(path, root), 0, NULL, NULL);
}

// The path's variables were made one after another, so their ids count as the columns do.
ExprGradient path_gradient(const Path *path, ExprId bound) {
  ExprList read = expr_reachable(path->g, path->arena, 1, &bound);
  ExprId first = path->vars.ids[0];
  int count = 0;
  for (int i = 0; i < read.count; i++)
    if (read.ids[i] >= first && read.ids[i] < first + path->column_count)
      read.ids[count++] = read.ids[i];
  ExprGradient gradient = expr_gradient(path->g, path->arena, bound, (ExprList){read.ids, count});
  for (int i = 0; i < gradient.count; i++)
    gradient.items[i].along = (int)(read.ids[gradient.items[i].along] - first);
  return gradient;
}

void path_read_place(const Path *path, double place, double *point) {
  point[path->column_count] = place;
  if (!path->integrals) return;
  const Panel *panel = series_find(path->integrals, place);
  for (int i = 0; i < path->integrals->column_count; i++)
    point[path->column_count + 1 + i] = panel_value(panel, i, place);
}

// ---- The equations

static void find_values(Path *path) {
  const Problem *problem = path->problem;
  for (int i = 0; i < problem->param_count; i++)
    id_map_put(path->arena, &path->values, problem->params[i].var,
               expr_const(path->g, path->result->state.params[i]) + 1);
  for (int i = 0; i < problem->const_count; i++)
    id_map_put(path->arena, &path->values, problem->consts[i].var,
               expr_const(path->g, path->plan->problem.consts[i].value) + 1);
}

static void find_equations(Path *path) {
  for (int i = 0; i < path->problem->relation_count; i++) {
    const Relation *r = &path->problem->relations[i];
    if (r->inequality || pinn_is_objective(r->term.kind) ||
        !expr_depends(path->g, r->residual, path->var))
      continue;
    Equation equation = {.residual = path_bind(path, r->residual)};
    equation.where = path_bind(path, r->where);
    PINN_PUSH(path->arena, path->equations, path->equation_count, equation);
  }
}

// Returns false if the equations call a known function other than a spline.
static bool find_leaves(Path *path) {
  ExprList *leaves = &path->leaves;
  int outputs = path->problem->output_count;
  path->first_column = PINN_NEW(path->arena, int, outputs + 1);
  for (int o = 0; o < outputs; o++) {
    int highest = path->plan->problem.outputs[o].order;
    for (uint8_t order[PINN_MAX_VARIABLES] = {0}; *order <= highest; ++*order) {
      PINN_PUSH(path->arena, leaves->ids, leaves->count,
                expr_call(path->g, o, 1, &path->var, order));
      PINN_PUSH(path->arena, path->outputs, path->column_count, o);
    }
    path->first_column[o + 1] = path->column_count;
  }
  PINN_PUSH(path->arena, leaves->ids, leaves->count, path->var);
  ExprId *roots = PINN_NEW(path->arena, ExprId, path->equation_count);
  for (int e = 0; e < path->equation_count; e++) roots[e] = path->equations[e].residual;
  ExprList nodes = expr_reachable(path->g, path->arena, path->equation_count, roots);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(path->g, nodes.ids[i]);
    if (e.op == OP_INTEGRAL) PINN_PUSH(path->arena, leaves->ids, leaves->count, nodes.ids[i]);
    const PinnKnown *known = e.op == OP_CALL ? path_known(path, e.index) : NULL;
    if (known && known->kind != PINN_KNOWN_SPLINE) return false;
  }
  return true;
}

static void bind_equations(Path *path) {
  for (int i = 0; i < path->leaves.count; i++) {
    ExprId var = expr_var(path->g, "leaf");
    PINN_PUSH(path->arena, path->vars.ids, path->vars.count, var);
    id_map_put(path->arena, &path->binding, path->leaves.ids[i], var + 1);
  }
  for (Equation *e = path->equations; e < path->equations + path->equation_count; e++)
    e->bound = id_map_substitute(path->arena, path->g, &path->binding, e->residual);
}

// ---- The solution

static const double *sample_solution(void *context, int count, const double *places) {
  const Path *path = context;
  if (path_must_halt(path, (long)count * path->column_count)) return NULL;
  return pinn_evaluate(path->arena, &path->plan->problem, &path->result->state,
                       path->plan->derivatives_block, count, places);
}

// The ends of the segments that have some length in what is replayed.
typedef struct {
  const Path *path;
  Places cuts;
  int *segments; // [panel]
} Breaks;

static Breaks find_breaks(const Path *path) {
  const PinnState *state = &path->result->state;
  Breaks b = {path,
              {0, PINN_NEW(path->arena, double, state->segment_count + 1)},
              PINN_NEW(path->arena, int, state->segment_count)};
  for (int s = 0; s <= state->segment_count; s++) {
    double at = fmin(fmax(pinn_axis_at(&path->axis, state->breaks[s]), path->begin), path->end);
    if (s && !(at > b.cuts.at[b.cuts.count - 1])) continue;
    if (s) b.segments[b.cuts.count - 1] = s - 1;
    b.cuts.at[b.cuts.count++] = at;
  }
  return b;
}

// Says whether each output is just its network, and that a polynomial of the variable.
static bool is_polynomial(const Path *path) {
  const PinnProblem *problem = &path->plan->problem;
  for (const PinnOutput *o = problem->outputs; o < problem->outputs + problem->output_count; o++)
    if (o->squash || isfinite(o->lower) || isfinite(o->upper)) return false;
  return pinn_is_legendre(path->result->state.shapes) && !pinn_axis_is_infinite(&path->axis);
}

// A derivative's weight k is (2k + 1) times the sum of the weights k + 1, k + 3 and so on.
static void read_cell(void *context, int panel, double *weights) {
  const Breaks *b = context;
  const Path *path = b->path;
  const PinnState *state = &path->result->state;
  int terms = state->shapes->widths[0];
  const double *own = state->weights + (size_t)b->segments[panel] * state->shapes->outputs * terms;
  double stretch = 2 / (b->cuts.at[panel + 1] - b->cuts.at[panel]);
  for (int o = 0; o < path->problem->output_count; o++, own += terms, weights += terms) {
    double scale = state->scale[o];
    for (int k = 0; k < terms; k++) weights[k] = scale * own[k];
    weights[0] += state->around[o];
    for (int c = path->first_column[o] + 1; c < path->first_column[o + 1]; c++, weights += terms) {
      double sum = 0, other = 0;
      for (int k = terms - 1; k >= 0; k--) {
        weights[terms + k] = (2 * k + 1) * stretch * sum;
        double next = other + weights[k];
        other = sum;
        sum = next;
      }
    }
  }
}

// A difference that the solver's own estimate of the error covers does not contradict it.
static double least_variation(const Path *path, int output, double scale) {
  int column = path->first_column[output];
  double magnitude = fmax(fabs(path->solution->least[column]), fabs(path->solution->most[column]));
  double error = path->result->errors ? path->result->errors[output] : 0;
  return fmax(MIN_VARIATION * fmax(scale, magnitude), error / path->promise);
}

// A component of an array, such as a mass that a wave has not reached, may be no more than noise.
static void floor_components(Path *path) {
  const Output *outputs = path->problem->outputs;
  for (int first = 0, end; first < path->problem->output_count; first = end) {
    size_t stem = strcspn(outputs[first].name, "[") + 1;
    double largest = 0;
    for (end = first; end < path->problem->output_count &&
                      !strncmp(outputs[end].name, outputs[first].name, stem);
         end++)
      largest = fmax(largest, path->sizes[path->first_column[end]]);
    for (int c = path->first_column[first]; c < path->first_column[end]; c++)
      path->sizes[c] =
          fmax(path->sizes[c],
               MIN_COMPONENT * largest / pow(path->end - path->begin, column_order(path, c)));
  }
}

static bool fit_solution(Path *path) {
  double *sizes = path->sizes = PINN_NEW(path->arena, double, path->column_count);
  for (int c = 0; c < path->column_count; c++) {
    int o = path->outputs[c];
    const PinnOutput *output = &path->plan->problem.outputs[o];
    sizes[c] = fmin(fabs(path->result->state.scale[o]), output->upper - output->lower) /
               pow(path->end - path->begin, column_order(path, c));
  }
  Breaks breaks = find_breaks(path);
  const Series *series = path->solution =
      is_polynomial(path)
          ? series_convert(path->arena, read_cell, &breaks, path->column_count, breaks.cuts,
                           path->result->state.shapes->widths[0], SERIES_ACCURACY)
          : series_fit(path->arena, sample_solution, path, path->column_count, breaks.cuts, sizes,
                       SERIES_ACCURACY);
  for (int c = 0; series && c < path->column_count; c++) {
    double least = column_order(path, c) ? sizes[c - 1] / (path->end - path->begin)
                                         : least_variation(path, path->outputs[c], sizes[c]);
    sizes[c] = fmax(least, series->most[c] - series->least[c]);
  }
  floor_components(path);
  return series;
}

// ---- Legs

typedef struct {
  double place;
  bool sharp, pole;
} Edge;

static void add_span(Path *path, const Panel *panel, Edge from, Edge to) {
  double length = to.place - from.place;
  double most =
      fmin((panel->end - panel->begin) / LEGS_PER_PANEL, (path->end - path->begin) / MIN_LEGS);
  int count = (int)ceil(fmin(0.999 * length / most, MIN_LEGS));
  Panel span = {.begin = from.place, .end = to.place};
  for (int k = 0; k < count; k++) {
    Leg leg = {
        .ends = {panel_place(&span, (double)k / count), panel_place(&span, (k + 1.0) / count)},
        .span = {from.place, to.place},
        .panel = panel,
        .sharp = {from.sharp && !k, to.sharp && k + 1 == count},
        .singular = (from.pole && !k) || (to.pole && k + 1 == count)};
    PINN_PUSH(path->arena, path->legs, path->leg_count, leg);
  }
}

// Takes up the landmarks, from `*next` on, that are as good as at `place`.
static Edge edge_at(const Path *path, double place, int *next) {
  Edge edge = {.place = place};
  double last = place + SAME_PLACE * (path->end - path->begin);
  for (; *next < path->landmark_count && path->landmarks[*next].place <= last; ++*next) {
    edge.sharp = true;
    edge.pole |= path->landmarks[*next].pole;
  }
  return edge;
}

static void find_legs(Path *path) {
  int next = 0;
  Edge from = edge_at(path, path->begin, &next);
  for (int p = 0; p < path->solution->panel_count && !path_must_halt(path, sizeof(Leg)); p++) {
    const Panel *panel = &path->solution->panels[p];
    double last = panel->end - SAME_PLACE * (path->end - path->begin);
    while (from.place < panel->end) {
      bool inner = next < path->landmark_count && path->landmarks[next].place < last;
      Edge to = edge_at(path, inner ? path->landmarks[next].place : panel->end, &next);
      add_span(path, panel, from, to);
      from = to;
    }
  }
}

// ---- Integrals

// A Gauss rule on [0, 1].
typedef struct {
  int count;
  double nodes[INTEGRAL_NODES], weights[INTEGRAL_NODES];
} Rule;

typedef struct {
  const Path *path;
  Places cuts; // The ends of the spans.
  Rule rule, check;
} Tabulator;

static double integrate(const Tabulator *t, const Rule *rule, Tape *integrand, double place,
                        const double *limits) {
  double from = fmin(limits[0], limits[1]), to = fmax(limits[0], limits[1]), sum = 0;
  for (int next = count_below(t->cuts.count, t->cuts.at, from); from < to;) {
    double end = next < t->cuts.count ? fmin(t->cuts.at[next], to) : to;
    if (place > from && place < end) // A kernel may have a corner on the diagonal.
      end = place;
    else
      next++;
    for (int k = 0; end > from && k < rule->count; k++)
      sum += (end - from) * rule->weights[k] *
             *tape_run(integrand, (double[]){place, from + (end - from) * rule->nodes[k]});
    from = end;
  }
  return limits[0] > limits[1] ? -sum : sum;
}

// Returns false where a second rule does not confirm the integral.
static bool sample_integral(const Tabulator *t, ExprId id, int count, const double *places,
                            double *values) {
  const Path *path = t->path;
  Expr e = expr_get(path->g, id);
  ExprId vars[] = {path->var, e.operands[1]};
  Tape *integrand = path_tape(path, (ExprList){vars, 2}, 1, e.operands);
  Tape *limits = path_tape(path, (ExprList){vars, 1}, 2, e.operands + 2);
  bool varies = expr_depends(path->g, id, path->var);
  double size = 0, error = 0;
  for (int k = 0; k < count; k++) {
    values[k] = values[0];
    if (k && !varies) continue;
    if (path_must_halt(path, 10L * INTEGRAL_NODES * t->cuts.count)) return false;
    const double *ends = tape_run(limits, &places[k]);
    values[k] = integrate(t, &t->rule, integrand, places[k], ends);
    size = fmax(size, fabs(values[k]));
    if (k % 5) continue;
    error = fmax(error, fabs(values[k] - integrate(t, &t->check, integrand, places[k], ends)));
  }
  return error <= 10 * SERIES_ACCURACY * size;
}

static const double *sample_integrals(void *context, int count, const double *places) {
  const Tabulator *t = context;
  const Path *path = t->path;
  int first = path->column_count + 1;
  double *values = PINN_NEW(path->arena, double, (size_t)count *(path->leaves.count - first));
  for (int i = first; i < path->leaves.count; i++)
    if (!sample_integral(t, path->leaves.ids[i], count, places,
                         values + (size_t)(i - first) * count))
      return NULL;
  return values;
}

static bool fit_integrals(Path *path) {
  int count = path->leaves.count - path->column_count - 1;
  if (!count) return true;
  Tabulator t = {path, .rule.count = INTEGRAL_NODES, .check.count = CHECK_NODES};
  for (int stop = 0; stop <= path->leg_count; stop++)
    if (stop == path->leg_count || path->legs[stop].ends[0] == path->legs[stop].span[0])
      PINN_PUSH(path->arena, t.cuts.at, t.cuts.count, stop_place(path, stop));
  if (t.cuts.count > MAX_INTEGRAL_PANELS) return false;
  pinn_gauss(t.rule.count, t.rule.nodes, t.rule.weights);
  pinn_gauss(t.check.count, t.check.nodes, t.check.weights);
  path->integrals = series_fit(path->arena, sample_integrals, &t, count, t.cuts,
                               PINN_NEW(path->arena, double, count), SERIES_ACCURACY);
  return path->integrals;
}

const char *path_build(Path *path) {
  path->g = path->problem->graph;
  path->var = path->problem->variables->var;
  find_values(path);
  PinnAxis axis = path->axis =
      pinn_state_axis(path->arena, &path->plan->problem, &path->result->state);
  double centre = pinn_axis_centre(&axis), reach = TAIL_LENGTHS * axis.tail;
  path->begin = isinf(axis.values[0]) ? centre - reach : axis.values[0];
  path->end = isinf(axis.values[axis.count]) ? centre + reach : axis.values[axis.count];
  path->promise = fmax(PROMISE, PROMISE_PER_TOLERANCE * path->result->tolerance);
  if (!(path->end > path->begin)) return "the domain is empty";
  find_equations(path);
  if (!path->equation_count) return "there is no differential equation";
  if (!find_leaves(path)) return "the equations read a model or the rows of a table";
  bind_equations(path);
  if (!fit_solution(path)) return "the solution is too rough to follow";
  path_find_landmarks(path);
  find_legs(path);
  if (path->patience->halt) return path->patience->halt;
  jumps_find(path);
  if (!fit_integrals(path)) return "an integral in the equations is too rough or long to tabulate";
  return NULL;
}
