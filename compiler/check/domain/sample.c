// Searches the domain for a point where a condition holds, with the params at their starts.
//
// A grid alone would miss a narrow window. Along a single variable the search therefore also stops
// wherever a comparison in the condition changes sides or comes nearest to it, and between stops.
// In several, it tries an even spread of points, and walks downhill from the one that came nearest.
#include "check/domain/sample.h"
#include "check/core/formula.h"
#include "check/core/numbers.h"
#include "mesh/mesh.h"
#include "symbolic/sharp.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double value_at_point(Checker *c, ExprId expr, const Point *point) {
  return formula_value(formula_new(c, at_start(c, expr), point->count, point->vars), point->values);
}

Space domain_space(Checker *c, ExprId expr) {
  Space space = {.count = c->problem->variable_count};
  for (int i = 0; i < space.count; i++) {
    const Variable *v = &c->problem->variables[i];
    space.axes[i] = (Axis){.name = v->name, .var = v->var, .lower = at_start(c, v->lower)};
    space.axes[i].upper = at_start(c, v->upper);
  }
  const Data *data = data_of(c, expr, 0);
  if (data) space.axes[space.count++] = (Axis){.name = data->name, .var = data->row, .rows = data};
  return space;
}

typedef struct {
  Checker *checker;
  const Space *space;
  SearchKind kind;
  Point *point;
  ExprId condition;
  Formula *formula;
  Formula *ends[SPACE_MAX_AXES][2];
  unsigned ranged; // The axes that matter and run between their ends.
  bool on_surface, over_rows;
  int dimensions; // Of the unit cube that stands for the axes that matter, but for rows.
  double strides[SPACE_MAX_AXES];
  int stop_count;
  double *stops;
} Search;

// Loops over rows have paid in advance.
static double evaluate(Search *s, Formula *formula) {
  if (!s->over_rows && !check_spend(s->checker, 1 + formula_size(formula) / 16)) return 0;
  return formula_value(formula, s->point->values);
}

static Formula *compile(Search *s, ExprId expr) {
  return formula_new(s->checker, expr, s->point->count, s->point->vars);
}

// ---- One axis

static double value_with(Search *s, Formula *formula, int axis, double x) {
  s->point->values[axis] = x;
  return evaluate(s, formula);
}

// Adds a stop, by bisection, in each gap between stops over which `function` changes sign.
static void stop_at_roots(Search *s, ExprId function, int axis) {
  Checker *c = s->checker;
  int count = s->stop_count;
  if (!count || expr_is_const(c->graph, function, NULL) || c->exhausted) return;
  Formula *formula = compile(s, function);
  bool left = value_with(s, formula, axis, s->stops[0]) < 0;
  for (int i = 1; i < count; i++) {
    double low = s->stops[i - 1];
    double high = s->stops[i];
    if ((value_with(s, formula, axis, high) < 0) == left) continue;
    for (int step = 0; step < 50; step++) {
      double middle = low + (high - low) / 2;
      *((value_with(s, formula, axis, middle) < 0) == left ? &low : &high) = middle;
    }
    PINN_PUSH(c->arena, s->stops, s->stop_count, high);
    left = !left;
  }
  if (s->stop_count > count) qsort(s->stops, s->stop_count, sizeof *s->stops, pinn_compare_places);
}

static void stop_at_switches(Search *s, int axis) {
  ExprGraph *g = s->checker->graph;
  ExprList nodes = check_nodes(s->checker, s->condition);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(g, nodes.ids[i]);
    if (!op_is_inequality(e.op)) continue;
    ExprId gap = expr_sub(g, e.operands[0], e.operands[1]);
    stop_at_roots(s, expr_diff(g, gap, s->point->vars[axis]), axis);
    stop_at_roots(s, gap, axis);
  }
}

static bool holds_with(Search *s, int axis, double x) {
  return value_with(s, s->formula, axis, x) != 0;
}

// An infinite range has no scale, so its stops lie at each power of 2 from its finite end, or from
// 0.
static void stop_along(Search *s, double lower, double upper, int cells) {
  enum { MAX_EXPONENT = 100 };
  PinnArena *arena = s->checker->arena;
  for (int i = 0; isfinite(upper - lower) && i <= cells; i++)
    PINN_PUSH(arena, s->stops, s->stop_count,
              i == cells ? upper : lower + (upper - lower) * i / cells);
  double centre = isfinite(lower) ? lower : isfinite(upper) ? upper : 0;
  for (int i = -2 * MAX_EXPONENT; !isfinite(upper - lower) && i <= 2 * MAX_EXPONENT; i++) {
    double stop = centre + ldexp((i > 0) - (i < 0), abs(i) - MAX_EXPONENT);
    if (stop >= lower && stop <= upper) PINN_PUSH(arena, s->stops, s->stop_count, stop);
  }
}

static bool search_only_axis(Search *s, int axis) {
  double from = evaluate(s, s->ends[axis][0]);
  double to = evaluate(s, s->ends[axis][1]);
  if (isnan(to - from)) return false;
  bool finite = isfinite(to - from);
  // A shape's edge gives no slope to follow, so it needs a finer grid.
  stop_along(s, fmin(from, to), fmax(from, to),
             check_holds(s->checker, s->condition) & HOLDS_KNOWN ? 512 : 64);
  if (!s->stop_count) return false;
  stop_at_switches(s, axis);
  double lower = s->stops[0], upper = s->stops[s->stop_count - 1];
  // The stops come last: one at a root would meet the condition by too little to show in a message.
  bool points = s->kind == SEARCH_POINTS;
  if (points && (holds_with(s, axis, lower) || holds_with(s, axis, upper))) return true;
  for (int i = 1; i < s->stop_count; i++) {
    double gap = s->stops[i] - s->stops[i - 1];
    if (gap > 1e-11 * (finite ? upper - lower : fabs(s->stops[i])) &&
        holds_with(s, axis, s->stops[i] - gap / 2))
      return true;
  }
  for (int i = 0; i < s->stop_count && points; i++)
    if (holds_with(s, axis, s->stops[i])) return true;
  return false;
}

// ---- Several axes

// Moves the point to where `unit` stands for. False if that is nowhere.
static bool move_to(Search *s, const double *unit) {
  double *values = s->point->values;
  if (s->on_surface) {
    const PinnRegion *region = &s->checker->problem->region;
    if (!pinn_surface_point(s->space->surface, unit, values + region->first_variable,
                            values + s->space->count))
      return false;
    unit += region->dimensions - 1;
  }
  for (int i = 0; i < s->space->count; i++) {
    if (!has_bit(s->ranged, i)) continue;
    double from = formula_value(s->ends[i][0], values);
    double to = formula_value(s->ends[i][1], values);
    if (!isfinite(to - from)) return false;
    values[i] = *unit == 1 ? to : from + (to - from) * *unit;
    unit++;
  }
  return true;
}

// Negative where the condition holds, and otherwise how far it is from holding.
static double shortfall_at(Search *s, const double *unit) {
  if (!move_to(s, unit)) return INFINITY;
  return evaluate(s, s->formula) != 0 ? -1 : formula_shortfall(s->formula);
}

static double within_cube(const Search *s, double unit) {
  double margin = s->kind == SEARCH_POINTS ? 0 : 1e-7;
  return fmin(fmax(unit, margin), 1 - margin);
}

// A compass search: step along each axis while that helps, then halve the step.
static bool walk_downhill(Search *s, double *unit, double least) {
  double step = 0.1;
  for (int sweep = 0; sweep < 200 && step > 1e-6; sweep++) {
    double before = least;
    for (int move = 0; move < 2 * s->dimensions; move++) {
      double *coordinate = &unit[move / 2];
      double old = *coordinate;
      *coordinate = within_cube(s, old + (move % 2 ? step : -step));
      double shortfall = shortfall_at(s, unit);
      if (shortfall < 0) return true;
      if (shortfall < least)
        least = shortfall;
      else
        *coordinate = old;
    }
    if (least == before) step /= 2;
  }
  return false;
}

static bool search_corners(Search *s) {
  double unit[SPACE_MAX_AXES] = {0};
  for (unsigned corner = 0; corner < 1U << s->dimensions && corner < 256; corner++) {
    for (int i = 0; i < s->dimensions; i++) unit[i] = has_bit(corner, i);
    if (shortfall_at(s, unit) < 0) return true;
  }
  return false;
}

static int sample_count(const Search *s) {
  if (s->over_rows) return s->kind == SEARCH_POINTS ? 4 : 32;
  if (s->kind == SEARCH_DRAWN) return 1 << 17; // Training draws up to 16 times as many.
  return s->dimensions > 1 || s->on_surface ? 4096 : 1024;
}

static bool search_cube(Search *s) {
  bool points = s->kind == SEARCH_POINTS;
  if (points && !s->on_surface && search_corners(s)) return true;
  double unit[SPACE_MAX_AXES] = {0};
  double nearest[SPACE_MAX_AXES] = {0};
  double least = INFINITY;
  for (int n = 1; n <= sample_count(s); n++) {
    for (int i = 0; i < s->dimensions; i++) {
      unit[i] = n * s->strides[i] - floor(n * s->strides[i]);
      if (points) unit[i] = within_cube(s, 1.2 * unit[i] - 0.1); // Some fall on the faces.
    }
    double shortfall = shortfall_at(s, unit);
    if (shortfall < 0) return true;
    if (!(shortfall < least)) continue;
    least = shortfall;
    memcpy(nearest, unit, sizeof unit);
  }
  return s->kind < SEARCH_PATCHES && !s->over_rows && isfinite(least) &&
         walk_downhill(s, nearest, least);
}

// The powers of 1 / x, where x^(d + 1) = x + 1, spread points evenly in d dimensions.
static void choose_strides(Search *s) {
  double x = 2;
  for (int i = 0; i < 40; i++) x = pow(1 + x, 1.0 / (s->dimensions + 1));
  for (int i = 0; i < s->dimensions; i++) s->strides[i] = pow(x, -(i + 1));
}

// ---- Rows, and the whole

static bool search_ranges(Search *s) {
  if (!s->dimensions) return evaluate(s, s->formula) != 0;
  if (s->dimensions > 1 || s->on_surface || s->over_rows || s->kind >= SEARCH_PATCHES)
    return search_cube(s);
  return search_only_axis(s, __builtin_ctz(s->ranged));
}

// Goes through the rows of each table among the axes from `axis` on.
static bool search_rows(Search *s, int axis) {
  const Space *space = s->space;
  while (axis < space->count && !(space->axes[axis].rows && has_bit(s->point->matters, axis)))
    axis++;
  if (axis == space->count) return search_ranges(s);
  for (int row = 0; row < space->axes[axis].rows->row_count; row++) {
    s->point->values[axis] = row;
    if (search_rows(s, axis + 1)) return true;
  }
  return false;
}

// The axes that the condition depends on, itself or through the range of a later one.
static unsigned axes_that_matter(ExprGraph *g, const Space *space, ExprId condition) {
  unsigned matters = 0;
  for (int i = space->count - 1; i >= 0; i--) {
    ExprId var = space->axes[i].var;
    bool needed = expr_depends(g, condition, var);
    for (int j = i + 1; j < space->count && !needed; j++)
      needed = has_bit(matters, j) && (expr_depends(g, space->axes[j].lower, var) ||
                                       expr_depends(g, space->axes[j].upper, var));
    if (needed) matters |= 1U << i;
  }
  return matters;
}

static Point point_of(Checker *c, const Space *space, ExprId condition) {
  const PinnRegion *region = &c->problem->region;
  Point point = {.matters = axes_that_matter(c->graph, space, condition)};
  for (int i = 0; i < space->count; i++) point.vars[point.count++] = space->axes[i].var;
  if (!space->surface) return point;
  point.matters |= check_shape_variables(c);
  for (int i = 0; i < region->dimensions; i++)
    point.vars[point.count++] = c->problem->variables[region->first_variable + i].normal;
  return point;
}

bool find_point(Checker *c, const Space *space, ExprId condition, SearchKind kind, Point *found) {
  condition = at_start(c, condition);
  *found = point_of(c, space, condition);
  if (condition == EXPR_ZERO) return false;
  Search s = {.checker = c, .space = space, .kind = kind, .point = found, .condition = condition};
  s.formula = compile(&s, condition);
  s.on_surface = space->surface;
  s.dimensions = s.on_surface ? c->problem->region.dimensions - 1 : 0;
  double rows = 1;
  for (int i = 0; i < space->count; i++) {
    const Axis *axis = &space->axes[i];
    if (!has_bit(found->matters, i) || (s.on_surface && has_bit(check_shape_variables(c), i)))
      continue;
    if (axis->rows) {
      rows *= axis->rows->row_count;
      s.over_rows = true;
      continue;
    }
    s.ranged |= 1U << i;
    s.dimensions++;
    s.ends[i][0] = compile(&s, axis->lower);
    s.ends[i][1] = compile(&s, axis->upper);
  }
  choose_strides(&s);
  double tries = s.dimensions ? sample_count(&s) + fmin(256, ldexp(1, s.dimensions)) : 1;
  if (s.over_rows && !check_spend_rows(c, rows * tries * formula_size(s.formula))) return false;
  return search_rows(&s, 0);
}

const double *find_stops(Checker *c, int variable, ExprId condition, int *count) {
  Space space = {1, {domain_space(c, condition).axes[variable]}, NULL};
  Point point = point_of(c, &space, condition);
  Search s = {.checker = c, .space = &space, .point = &point, .condition = condition};
  stop_along(&s, value_at_start(c, space.axes->lower), value_at_start(c, space.axes->upper),
             CHECK_STOP_CELLS);
  // Even stops could fall in step with a period.
  for (int i = 1; i + 1 < s.stop_count; i++)
    s.stops[i] += fmod(i * M_SQRT2, 1) * (s.stops[i + 1] - s.stops[i]);
  ExprList nodes = check_nodes(c, condition);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(c->graph, nodes.ids[i]);
    bool curved = op_function_name(e.op) || e.op == OP_DIV;
    if (curved) stop_at_roots(&s, expr_diff(c->graph, e.operands[e.op == OP_DIV], *point.vars), 0);
  }
  stop_at_switches(&s, 0);
  *count = s.stop_count;
  return s.stops;
}
