// Searches the domain for a point where a condition holds, with the params at their starts.
//
// A grid alone would miss a narrow window. Along a single variable the search therefore also stops
// wherever a comparison in the condition changes sides or comes nearest to it, and between stops.
#include "check/checker.h"

#include <math.h>
#include <stdlib.h>

ExprId at_start(Checker *c, ExprId expr) {
  if (!(check_holds(c, expr) & HOLDS_PARAM)) return expr;
  return check_substitute(c, expr, c->problem->param_count, c->param_vars, c->param_starts);
}

double value_at_start(Checker *c, ExprId expr) {
  return expr_evaluate(c->graph, at_start(c, expr), 0, NULL, NULL);
}

bool depends_on_params(Checker *c, const Variable *range) {
  return (check_holds(c, range->lower) | check_holds(c, range->upper)) & HOLDS_PARAM;
}

Region domain_region(Checker *c) {
  Region region = {.count = c->problem->variable_count};
  for (int i = 0; i < region.count; i++) {
    region.axes[i] = c->problem->variables[i];
    region.axes[i].lower = at_start(c, region.axes[i].lower);
    region.axes[i].upper = at_start(c, region.axes[i].upper);
  }
  return region;
}

typedef struct {
  Checker *checker;
  const Region *region;
  ExprId condition;
  ExprList nodes;    // The condition's.
  int function_size; // The nodes of the function whose roots are sought.
  SearchKind kind;
  Point *point;
  int stop_count;
  double *stops;
} Search;

// At the point as far as it is set: up to and including `axis`.
static double evaluate(Search *s, ExprId expr, int axis) {
  int size = expr == s->condition ? s->nodes.count : s->function_size;
  if (!check_spend(s->checker, 1 + size / 4)) return 0;
  return expr_evaluate(s->checker->graph, expr, axis + 1, s->point->vars, s->point->values);
}

static bool is_negative_at(Search *s, ExprId function, int axis, double x) {
  s->point->values[axis] = x;
  return evaluate(s, function, axis) < 0;
}

static int compare_doubles(const void *a, const void *b) {
  double x = *(const double *)a;
  double y = *(const double *)b;
  return (x > y) - (x < y);
}

// Adds a stop, by bisection, in each gap between stops over which `function` changes sign.
static void stop_at_roots(Search *s, ExprId function, int axis) {
  Checker *c = s->checker;
  int count = s->stop_count;
  if (expr_is_const(c->graph, function, NULL) || c->exhausted) return;
  s->function_size = check_nodes(c, function).count;
  bool left = is_negative_at(s, function, axis, s->stops[0]);
  for (int i = 1; i < count; i++) {
    double low = s->stops[i - 1];
    double high = s->stops[i];
    if (is_negative_at(s, function, axis, high) == left) continue;
    for (int step = 0; step < 50; step++) {
      double middle = low + (high - low) / 2;
      *(is_negative_at(s, function, axis, middle) == left ? &low : &high) = middle;
    }
    PINN_PUSH(c->arena, s->stops, s->stop_count, high);
    left = !left;
  }
  if (s->stop_count > count) qsort(s->stops, s->stop_count, sizeof *s->stops, compare_doubles);
}

static void stop_at_switches(Search *s, int axis) {
  ExprGraph *g = s->checker->graph;
  for (int i = 0; i < s->nodes.count; i++) {
    Expr e = expr_get(g, s->nodes.ids[i]);
    if (e.op != OP_LESS && e.op != OP_LESS_EQUAL) continue;
    ExprId gap = expr_sub(g, e.operands[0], e.operands[1]);
    stop_at_roots(s, expr_diff(g, gap, s->point->vars[axis]), axis);
    stop_at_roots(s, gap, axis);
  }
}

static bool search_from(Search *s, int axis);

static bool holds_with(Search *s, int axis, double x) {
  s->point->values[axis] = x;
  return search_from(s, axis + 1);
}

static bool search_only_axis(Search *s, int axis, double lower, double upper) {
  enum { CELLS = 64 };
  for (int i = 0; i <= CELLS; i++)
    PINN_PUSH(s->checker->arena, s->stops, s->stop_count,
              i == CELLS ? upper : lower + (upper - lower) * i / CELLS);
  stop_at_switches(s, axis);
  // The stops come last: one at a root would meet the condition by too little to show in a message.
  bool points = s->kind == SEARCH_POINTS;
  if (points && (holds_with(s, axis, lower) || holds_with(s, axis, upper))) return true;
  for (int i = 1; i < s->stop_count; i++) {
    double gap = s->stops[i] - s->stops[i - 1];
    if (gap > 1e-13 * (upper - lower) && holds_with(s, axis, s->stops[i] - gap / 2)) return true;
  }
  for (int i = 0; i < s->stop_count && points; i++)
    if (holds_with(s, axis, s->stops[i])) return true;
  return false;
}

static bool search_from(Search *s, int axis) {
  if (axis == s->region->count) return evaluate(s, s->condition, axis - 1) != 0;
  if (!has_bit(s->point->matters, axis)) return holds_with(s, axis, 0);
  double from = evaluate(s, s->region->axes[axis].lower, axis - 1);
  double to = evaluate(s, s->region->axes[axis].upper, axis - 1);
  if (!isfinite(to - from) || s->checker->exhausted) return false;
  int axes = __builtin_popcount(s->point->matters);
  if (axes == 1) return search_only_axis(s, axis, fmin(from, to), fmax(from, to));
  int cells = axes == 2 ? 32 : axes == 3 ? 10 : axes == 4 ? 4 : 1;
  for (int i = 0; i <= cells; i++)
    if (holds_with(s, axis, i == cells ? to : from + (to - from) * i / cells)) return true;
  return false;
}

// The axes that the condition depends on, itself or through the range of a later one.
static unsigned axes_that_matter(ExprGraph *g, const Region *region, ExprId condition) {
  unsigned matters = 0;
  for (int i = region->count - 1; i >= 0; i--) {
    ExprId var = region->axes[i].var;
    bool needed = expr_depends(g, condition, var);
    for (int j = i + 1; j < region->count && !needed; j++)
      needed = has_bit(matters, j) && (expr_depends(g, region->axes[j].lower, var) ||
                                       expr_depends(g, region->axes[j].upper, var));
    if (needed) matters |= 1U << i;
  }
  return matters;
}

bool find_point(Checker *c, const Region *region, ExprId condition, SearchKind kind, Point *found) {
  condition = at_start(c, condition);
  *found = (Point){.matters = axes_that_matter(c->graph, region, condition)};
  for (int i = 0; i < region->count; i++) found->vars[i] = region->axes[i].var;
  Search search = {.checker = c,
                   .region = region,
                   .condition = condition,
                   .nodes = check_nodes(c, condition),
                   .kind = kind,
                   .point = found};
  return search_from(&search, 0);
}
