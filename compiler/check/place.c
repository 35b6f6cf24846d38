// Finds outputs that are read outside the domain, where a network would only extrapolate.
//
// Each node gets a guard: the condition, from `where` and from each `if` above it, under which its
// value is used. A place is wrong if some point meets its guard and puts it outside the domain.
#include "check/checker.h"

#include <math.h>

enum { HOLDS_UNSAMPLED = HOLDS_OUTPUT | HOLDS_INTEGRAL };

static Span place_span(const Checker *c, ExprId place) {
  for (int i = 0; i < c->place_count; i++)
    if (c->places[i].place == place && span_contains(c->item_span, c->places[i].span))
      return c->places[i].span;
  return c->item_span;
}

static void reject_outside(Checker *c, const Region *region, const Point *point, const Expr *call,
                           ExprId place, int variable) {
  const Variable *own = &c->problem->variables[variable];
  double lower = value_at_start(c, own->lower);
  double upper = value_at_start(c, own->upper);
  double at =
      expr_evaluate(c->graph, at_start(c, place), region->count, point->vars, point->values);
  int digits = fmax(lower - at, at - upper) < 1e-4 * fabs(at) ? 15 : 6; // Enough to show the gap.
  const char *when = "";
  for (int i = 0; i < region->count; i++)
    if (has_bit(point->matters, i))
      when = pinn_format(c->arena, "%s%s %s = %.*g", when, *when ? " and" : " when",
                         region->axes[i].name, digits, point->values[i]);
  Diag *diag = check_error(c, place_span(c, place),
                           "`%s` is read at %.*g%s, outside the domain [%.*g, %.*g] of `%s`",
                           c->problem->outputs[call->index].name, digits, isnan(at) ? NAN : at,
                           when, digits, lower, digits, upper, own->name);
  if (check_holds(c, place) & HOLDS_VARIABLES)
    diag_help(diag, "exclude that part with `where` or `if`; for a delay, extend the domain and "
                    "give the history with `where`");
  if ((check_holds(c, place) & HOLDS_PARAM) || depends_on_params(c, own))
    diag_help(diag, "that is at the params' starting values; start them so that it is inside");
}

// The condition that `place` is outside the range, by more than rounding, or is not a number.
static ExprId is_outside(Checker *c, ExprId place, const Variable *range) {
  ExprGraph *g = c->graph;
  double lower = value_at_start(c, range->lower);
  double upper = value_at_start(c, range->upper);
  double slack = 1e-10 * (upper - lower) + 1e-14 * fmax(fabs(lower), fabs(upper));
  ExprId above = expr_binary(g, OP_LESS_EQUAL, expr_const(g, lower - slack), place);
  ExprId below = expr_binary(g, OP_LESS_EQUAL, place, expr_const(g, upper + slack));
  return expr_unary(g, OP_NOT, expr_binary(g, OP_AND, above, below));
}

// The equations of a large system read their outputs at the same few places.
static bool is_somewhere(Checker *c, const Region *region, ExprId condition, Point *point) {
  ExprId *known = &c->nowhere[condition % (sizeof c->nowhere / sizeof *c->nowhere)];
  if (*known == condition) return false;
  if (find_point(c, region, condition, SEARCH_POINTS, point)) return true;
  if (region->count == c->problem->variable_count) *known = condition;
  return false;
}

static bool check_call(Checker *c, const Region *region, const Expr *call, ExprId guard) {
  unsigned variables = c->problem->outputs[call->index].variables;
  for (int i = 0; i < call->operand_count; i++, variables &= variables - 1) {
    int variable = __builtin_ctz(variables);
    const Variable *own = &c->problem->variables[variable];
    ExprId place = call->operands[i];
    if (place == own->var || place == own->lower || place == own->upper) continue;
    if (check_holds(c, place) & HOLDS_UNSAMPLED) {
      check_only(c, place, ~HOLDS_UNSAMPLED, place_span(c, place), "a place");
      return false;
    }
    Point point;
    ExprId wrong = expr_binary(c->graph, OP_AND, guard, is_outside(c, place, own));
    if (!is_somewhere(c, region, wrong, &point)) continue;
    reject_outside(c, region, &point, call, place, variable);
    return false;
  }
  return true;
}

static bool check_guarded(Checker *c, const Region *region, ExprId root, ExprId guard);

static bool check_integrand(Checker *c, const Region *region, const Expr *integral, ExprId guard) {
  if (region->count == c->problem->variable_count + CHECK_MAX_INTEGRALS) {
    check_exhaust(c, "integrals, one inside another", CHECK_MAX_INTEGRALS);
    return false;
  }
  Region inner = *region;
  ExprId var = integral->operands[1];
  inner.axes[inner.count++] =
      (Variable){expr_var_name(c->graph, var), var, at_start(c, integral->operands[2]),
                 at_start(c, integral->operands[3])};
  return check_guarded(c, &inner, integral->operands[0], guard);
}

// The guard of operand `i`. A condition on the unknowns could go either way, and excludes nothing.
static ExprId operand_guard(Checker *c, const Expr *e, int i, ExprId guard) {
  if (e->op == OP_INTEGRAL && i < 2) return EXPR_ZERO; // It is checked over its own region.
  if (e->op != OP_SELECT || i == 0 || (check_holds(c, e->operands[0]) & HOLDS_UNSAMPLED))
    return guard;
  ExprId taken = i == 1 ? e->operands[0] : expr_unary(c->graph, OP_NOT, e->operands[0]);
  return guard == EXPR_ONE ? taken : expr_binary(c->graph, OP_AND, guard, taken);
}

static ExprId either(ExprGraph *g, ExprId a, ExprId b) {
  if (a == b || a == EXPR_ONE || b == EXPR_ZERO) return a;
  return a == EXPR_ZERO || b == EXPR_ONE ? b : expr_binary(g, OP_OR, a, b);
}

static bool check_guarded(Checker *c, const Region *region, ExprId root, ExprId guard) {
  ExprList nodes = check_nodes(c, root);
  if (!nodes.count) return false;
  ExprId *guards = PINN_NEW(c->arena, ExprId, nodes.count); // All EXPR_ZERO.
  guards[nodes.count - 1] = guard;
  for (int i = nodes.count - 1; i >= 0; i--) {
    if (guards[i] == EXPR_ZERO) continue;
    Expr e = expr_get(c->graph, nodes.ids[i]);
    if (e.op == OP_CALL && !check_call(c, region, &e, guards[i])) return false;
    if (e.op == OP_INTEGRAL && !check_integrand(c, region, &e, guards[i])) return false;
    for (int j = 0; j < e.operand_count; j++) {
      if (!(check_holds(c, e.operands[j]) & HOLDS_UNSAMPLED)) continue;
      ExprId *operand = &guards[node_position(nodes, e.operands[j])];
      *operand = either(c->graph, *operand, operand_guard(c, &e, j, guards[i]));
    }
  }
  return true;
}

bool check_places(Checker *c, ExprId expr, ExprId where) {
  if (!c->measurable) return true;
  Region region = domain_region(c);
  return check_guarded(c, &region, expr, where);
}
