// Looks at the problem as a whole: unknowns that nothing determines, and warnings of a problem that
// is probably not the one that was meant.
#include "check/checker.h"

// How some expressions use the unknowns.
typedef struct {
  int *orders;  // Of each output: its highest derivative, or -1 where it is not used.
  bool *params; // Whether each is used.
} Usage;

static Usage usage_of(Checker *c, int count, const ExprId *roots) {
  const Problem *p = c->problem;
  Usage usage = {.orders = PINN_NEW(c->arena, int, p->output_count),
                 .params = PINN_NEW(c->arena, bool, p->param_count)};
  for (int i = 0; i < p->output_count; i++) usage.orders[i] = -1;
  ExprList nodes = expr_reachable(c->graph, c->arena, count, roots);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(c->graph, nodes.ids[i]);
    for (int k = 0; e.op == OP_VAR && k < p->param_count; k++)
      usage.params[k] |= p->params[k].var == nodes.ids[i];
    if (!is_output_call(c, &e)) continue;
    if (call_order(&e) > usage.orders[e.index]) usage.orders[e.index] = call_order(&e);
  }
  return usage;
}

static Usage whole_usage(Checker *c) {
  const Problem *p = c->problem;
  ExprId *roots = PINN_NEW(c->arena, ExprId, 2 * (size_t)(p->relation_count + p->variable_count));
  int count = 0;
  for (int i = 0; i < p->relation_count; i++) {
    roots[count++] = p->relations[i].residual;
    roots[count++] = p->relations[i].where;
  }
  for (int i = 0; i < p->variable_count; i++) {
    roots[count++] = p->variables[i].lower;
    roots[count++] = p->variables[i].upper;
  }
  return usage_of(c, count, roots);
}

static void reject_unused(Checker *c, const char *kind, const char *name, Span span) {
  Diag *diag = check_error(c, span, "nothing uses the %s `%s`", kind, name);
  diag_help(diag, "put it in an equation, a constraint or a goal, or remove it");
}

static void check_all_used(Checker *c, const Usage *usage) {
  const Problem *p = c->problem;
  Span reported = NO_SPAN; // One message for a whole array.
  for (int i = 0; i < p->output_count; i++) {
    if (usage->orders[i] >= 0 || span_contains(reported, p->outputs[i].span)) continue;
    reported = p->outputs[i].span;
    reject_unused(c, "output", p->outputs[i].name, reported);
  }
  for (int i = 0; i < p->param_count; i++)
    if (!usage->params[i]) reject_unused(c, "param", p->params[i].declared.name, p->params[i].span);
}

// ---- Warnings

// The order along `variable` of each output in `root`, where that is above what `orders` has.
// Returns false if nothing in it is differentiated.
static bool raise_orders(Checker *c, ExprId root, int variable, int *orders) {
  ExprList nodes = check_nodes(c, root);
  bool differential = false;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(c->graph, nodes.ids[i]);
    if (!is_output_call(c, &e)) continue;
    unsigned variables = c->problem->outputs[e.index].variables;
    differential = differential || call_order(&e) > 0;
    if (!has_bit(variables, variable)) continue;
    int order = e.order[__builtin_popcount(variables & ((1U << variable) - 1))];
    if (order > orders[e.index]) orders[e.index] = order;
  }
  return differential;
}

// Each output needs its own conditions in time. In space a system may need fewer than the sum.
static int system_order(const Problem *p, const int *orders, int variable) {
  bool adds = p->variable_count == 1 || variable == p->time;
  int order = 0;
  for (int i = 0; i < p->output_count; i++)
    if (adds || orders[i] > order) order = orders[i] + (adds ? order : 0);
  return order;
}

// An equality that fixes the variable is one condition, and one on the boundary is two. A stretch
// of given values, such as a delay's history or a table, may stand for any number, so then nothing
// is said. Returns whether it warned.
static bool warn_of_few_conditions(Checker *c, int variable) {
  const Problem *p = c->problem;
  int *orders = PINN_NEW(c->arena, int, p->output_count);
  int conditions = 0;
  Span span = NO_SPAN;
  for (int i = 0; i < p->relation_count; i++) {
    const Relation *relation = &p->relations[i];
    unsigned holdings = check_holds(c, relation->residual);
    if (relation->inequality) continue;
    if (holdings & HOLDS_ROW) return false;
    if (relation->on_boundary && variable != p->time) {
      conditions += 2;
    } else if (!has_bit(holdings, variable)) {
      conditions++;
    } else if (raise_orders(c, relation->residual, variable, orders)) {
      if (!span.source) span = relation->span;
    } else if (has_bit(check_holds(c, relation->where), variable) && !relation->on_boundary) {
      return false;
    }
  }
  int order = system_order(p, orders, variable);
  if (conditions >= order) return false;
  const char *along = p->variable_count > 1
                          ? pinn_format(c->arena, " along `%s`", p->variables[variable].name)
                          : "";
  Diag *diag = diag_warning(c->diags, span,
                            "the equations have order %d%s but %d condition%s, so "
                            "many functions may solve them",
                            order, along, conditions, plural(conditions));
  diag_help(diag, "add initial or boundary conditions, or a goal");
  return true;
}

// An equality must vanish identically: sampling would take a narrow pulse for zero.
static bool zero_satisfies(Checker *c, const Relation *relation) {
  ExprList calls = check_nodes(c, relation->residual);
  int count = 0;
  for (int i = 0; i < calls.count; i++) {
    Expr e = expr_get(c->graph, calls.ids[i]);
    if (is_output_call(c, &e)) calls.ids[count++] = calls.ids[i];
  }
  const ExprId *zeros = PINN_NEW(c->arena, ExprId, count);
  ExprId residual = check_substitute(c, relation->residual, count, calls.ids, zeros);
  if (!relation->inequality) return residual == EXPR_ZERO;
  ExprId met = expr_binary(c->graph, OP_LESS_EQUAL, residual, EXPR_ZERO);
  ExprId broken = expr_select(c->graph, met, EXPR_ZERO, relation->where);
  Space space = domain_space(c, broken);
  Point point;
  return !find_point(c, &space, broken, SEARCH_POINTS, &point);
}

static void warn_of_zero(Checker *c) {
  const Problem *p = c->problem;
  for (int i = 0; i < p->output_count; i++)
    if (p->outputs[i].lower > 0 || p->outputs[i].upper < 0) return;
  for (int i = 0; i < p->relation_count; i++)
    if (!zero_satisfies(c, &p->relations[i])) return;
  Diag *diag = diag_warning(c->diags, p->outputs[0].span,
                            "zero satisfies every relation, and is the likely answer");
  diag_help(diag, "for another, add a condition that zero breaks, such as `integral(%s^2) = 1`",
            p->outputs[0].name);
}

static bool is_differentiated(Checker *c, const Usage *usage, const Item *item) {
  const Symbol *symbol = symbol_find(c->top.module, item->name.text);
  int count = item->size ? symbol->value.count : 1;
  for (int i = 0; i < count; i++)
    if (usage->orders[symbol->index + i] > 0) return true;
  return false;
}

// Says whether a condition such as `u(0) = 0` puts the output outside the bounds of `other`.
static bool is_set_outside(Checker *c, int output, const Output *other) {
  const Problem *p = c->problem;
  for (int k = 0; k < p->relation_count; k++) {
    const Relation *r = &p->relations[k];
    if (r->inequality || (check_holds(c, r->residual) & ~HOLDS_OUTPUT)) continue;
    ExprList nodes = check_nodes(c, r->residual);
    for (int i = 0; i < nodes.count; i++) {
      ExprId call = nodes.ids[i];
      Expr e = expr_get(c->graph, call);
      if (e.op != OP_CALL || e.index != output || call_order(&e) > 0) continue;
      ExprId rest = check_substitute(c, r->residual, 1, &call, &(ExprId){EXPR_ZERO});
      double offset = 0;
      if (expr_is_const(c->graph, rest, &offset) && expr_add(c->graph, call, rest) == r->residual &&
          (-offset < other->lower || -offset > other->upper))
        return true;
    }
  }
  return false;
}

// Catches `outputs x, y in [0, 1]`. A control beside a state, which is usual, passes, and so does a
// first output that plainly cannot share the bounds.
static void warn_of_shared_bounds(Checker *c, const Usage *usage) {
  const AstFile *file = c->top.module->file;
  for (int i = 1; i < file->count; i++) {
    const Item *item = &file->items[i];
    const Item *before = &file->items[i - 1];
    if (item->kind != ITEM_OUTPUT || before->kind != ITEM_OUTPUT || !item->after_comma ||
        !item->range || before->range || !is_differentiated(c, usage, item) ||
        !is_differentiated(c, usage, before))
      continue;
    const Module *module = c->top.module;
    if (is_set_outside(c, symbol_find(module, before->name.text)->index,
                       &c->problem->outputs[symbol_find(module, item->name.text)->index]))
      continue;
    Diag *diag = diag_warning(c->diags, item->range->span, "only `%s` is bounded, not `%s`",
                              item->name.text, before->name.text);
    diag_help(diag, "give `%s` bounds too, or a line of its own", before->name.text);
  }
}

void audit_problem(Checker *c) {
  Usage usage = whole_usage(c);
  check_all_used(c, &usage);
  if (check_failed(c)) return;
  warn_of_shared_bounds(c, &usage);
  if (c->problem->has_goal) return;
  for (int i = 0; i < c->problem->variable_count; i++)
    if (warn_of_few_conditions(c, i)) break;
  warn_of_zero(c);
}
