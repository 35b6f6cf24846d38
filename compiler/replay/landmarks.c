// Finds where, along the solution, an integrator must stop so as not to step over something. A
// pulse may be too narrow for any sampling, but the argument that makes it is smooth: the pulse is
// where that crosses zero or turns close to it. The argument may depend on the outputs.
#include "replay/path.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 16, SEARCH_STEPS = 44 };

typedef struct {
  Path *path;
  ExprList arguments;
  bool *switches; // [argument]: the equations jump at its zero, and it depends on the outputs.
  Tape *tape;
  double *point;
} Watcher;

static bool has_outputs(const Path *path, ExprId root) {
  ExprList nodes = expr_reachable(path->g, path->arena, 1, &root);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(path->g, nodes.ids[i]);
    if (e.op == OP_CALL && !path_known(path, e.index)) return true;
  }
  return false;
}

// The argument near whose zero the node may change fast, or EXPR_ZERO.
static ExprId sharp_argument(ExprGraph *g, const Expr *e) {
  ExprId a = e->operands[0], b = e->operands[1];
  double power;
  switch (e->op) {
  case OP_LESS:
  case OP_LESS_EQUAL:
  case OP_MIN:
  case OP_MAX: return expr_sub(g, a, b);
  case OP_FLOOR: return expr_unary(g, OP_SIN, expr_mul(g, expr_const(g, M_PI), a));
  case OP_DIV: return b;
  case OP_POW: return !expr_is_const(g, b, &power) ? b : power < 1 ? a : EXPR_ZERO;
  case OP_ABS:
  case OP_SIGN:
  case OP_EXP:
  case OP_SQRT:
  case OP_ATAN:
  case OP_TANH:
  case OP_COSH:
  case OP_ERF:
  case OP_ERFC:
  case OP_SIGMOID: return a;
  default: return EXPR_ZERO;
  }
}

static void watch(Watcher *w, ExprId argument, bool jumps) {
  if (expr_is_const(w->path->g, argument, NULL)) return;
  int count = w->arguments.count;
  PINN_PUSH(w->path->arena, w->switches, count, jumps && has_outputs(w->path, argument));
  PINN_PUSH(w->path->arena, w->arguments.ids, w->arguments.count, argument);
}

// An equation is singular where the coefficient of a highest derivative is zero.
static void add_coefficients(Watcher *w, ExprId residual) {
  const Path *path = w->path;
  ExprList nodes = expr_reachable(path->g, path->arena, 1, &residual);
  ExprId var = expr_var(path->g, "highest");
  for (int o = 0; o < path->problem->output_count; o++) {
    ExprId highest = path->leaves.ids[path->first_column[o + 1] - 1];
    if (expr_list_find(nodes, highest) < 0) continue;
    ExprId slope = expr_diff(path->g, expr_substitute(path->g, residual, 1, &highest, &var), var);
    watch(w, expr_substitute(path->g, slope, 1, &var, &highest), false);
  }
}

static void find_arguments(Watcher *w) {
  const Path *path = w->path;
  ExprList roots = {0};
  for (int e = 0; e < path->equation_count; e++) {
    PINN_PUSH(path->arena, roots.ids, roots.count, path->equations[e].residual);
    PINN_PUSH(path->arena, roots.ids, roots.count, path->equations[e].where);
    add_coefficients(w, path->equations[e].residual);
  }
  ExprList nodes = expr_reachable_above(path->g, path->arena, roots.count, roots.ids,
                                        path->leaves.count, path->leaves.ids);

  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(path->g, nodes.ids[i]);

    bool jumps = e.op == OP_LESS || e.op == OP_LESS_EQUAL || e.op == OP_SIGN || e.op == OP_FLOOR;
    watch(w, sharp_argument(path->g, &e), jumps);
  }
}

static const double *arguments_at(const Watcher *w, double place) {
  path_read(w->path, series_find(w->path->solution, place), place, w->point);
  return tape_run(w->tape, w->point);
}

static void add_crossing(const Watcher *w, int i, double low, double high) {
  Path *path = w->path;
  bool negative = arguments_at(w, low)[i] < 0;
  for (int step = 0; step < SEARCH_STEPS; step++) {
    double middle = (low + high) / 2;
    *((arguments_at(w, middle)[i] < 0) == negative ? &low : &high) = middle;
  }
  PINN_PUSH(path->arena, path->landmarks.at, path->landmarks.count, high);
  if (w->switches[i]) PINN_PUSH(path->arena, path->switches.at, path->switches.count, high);
}

// Looks between two places, where the argument has the sign of `edge`, for its closest approach.
static void add_approach(const Watcher *w, int i, double begin, double end, double edge) {
  Path *path = w->path;
  double low = begin, high = end;
  for (int step = 0; step < SEARCH_STEPS; step++) {
    double left = low + 0.45 * (high - low), right = high - 0.45 * (high - low);
    double at_left = arguments_at(w, left)[i] / edge;
    if (at_left < arguments_at(w, right)[i] / edge)
      high = right;
    else
      low = left;
  }
  double share = arguments_at(w, low)[i] / edge;
  if (share < 0.1) PINN_PUSH(path->arena, path->landmarks.at, path->landmarks.count, low);
  if (share >= 0) return;
  add_crossing(w, i, begin, low);
  add_crossing(w, i, low, end);
}

static void scan(const Watcher *w, int i, int count, const double *places, const double *values) {
  for (int k = 0; k < count; k++) {
    int left = k ? k - 1 : k, right = k + 1 < count ? k + 1 : k;
    double before = values[left], here = values[k], after = values[right];
    if (!isfinite(before + here + after)) continue;
    double edge = fabs(before) > fabs(after) ? before : after;
    bool least = fabs(here) <= fabs(before) && fabs(here) <= fabs(after);
    if ((here < 0) != (after < 0))
      add_crossing(w, i, places[k], places[right]);
    else if (least && (here < 0) == (before < 0) && fabs(here) < 0.7 * fabs(edge))
      add_approach(w, i, places[left], places[right], edge);
  }
}

static int compare_places(const void *a, const void *b) {
  double first = *(const double *)a, second = *(const double *)b;
  return (first > second) - (first < second);
}

static void places_sort(Places *places) {
  if (places->count) qsort(places->at, places->count, sizeof *places->at, compare_places);
}

void path_find_landmarks(Path *path) {
  Watcher w = {.path = path, .point = PINN_NEW(path->arena, double, path->leaves.count)};
  find_arguments(&w);
  if (!w.arguments.count) return;
  w.tape = tape_new(path, path->leaves, w.arguments.count, w.arguments.ids);
  size_t count = (size_t)path->solution->panel_count * SAMPLES + 1;
  double *places = PINN_NEW(path->arena, double, count);
  double *values = PINN_NEW(path->arena, double, count *w.arguments.count);
  for (size_t k = 0; k < count; k++) {
    const Panel *panel = &path->solution->panels[k / SAMPLES];
    places[k] = k + 1 < count ? panel_place(panel, (double)(k % SAMPLES) / SAMPLES) : path->end;
    const double *arguments = arguments_at(&w, places[k]);
    for (int i = 0; i < w.arguments.count; i++) values[i * count + k] = arguments[i];
  }
  for (int i = 0; i < w.arguments.count; i++) scan(&w, i, (int)count, places, values + i * count);
  places_sort(&path->landmarks);
  places_sort(&path->switches);
}
