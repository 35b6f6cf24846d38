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
    if (e.op != OP_CALL) continue;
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

// Pointwise equalities are conditions. A stretch of given values, such as a delay's history, may
// stand for any number of them, so then nothing is said.
static void warn_of_few_conditions(Checker *c) {
  const Problem *p = c->problem;
  ExprId *equations = PINN_NEW(c->arena, ExprId, p->relation_count);
  int equation_count = 0;
  int conditions = 0;
  Span span = NO_SPAN;
  for (int i = 0; i < p->relation_count; i++) {
    const Relation *relation = &p->relations[i];
    if (relation->inequality) continue;
    if (!(check_holds(c, relation->residual) & HOLDS_VARIABLES)) {
      conditions++;
      continue;
    }
    ExprList nodes = check_nodes(c, relation->residual);
    bool differential = false;
    for (int j = 0; j < nodes.count; j++) {
      Expr e = expr_get(c->graph, nodes.ids[j]);
      differential = differential || (e.op == OP_CALL && call_order(&e) > 0);
    }
    if (!differential && relation->where != EXPR_ONE) return;
    if (differential && !span.source) span = relation->span;
    equations[equation_count++] = relation->residual;
  }
  Usage usage = usage_of(c, equation_count, equations);
  int order = 0;
  for (int i = 0; i < p->output_count; i++) order += usage.orders[i] > 0 ? usage.orders[i] : 0;
  if (conditions >= order) return;
  Diag *diag = diag_warning(c->diags, span,
                            "the equations have order %d but %d condition%s, so "
                            "many functions may solve them",
                            order, conditions, plural(conditions));
  diag_help(diag, "add initial or boundary conditions, or a goal");
}

// An equality must vanish identically: sampling would take a narrow pulse for zero.
static bool zero_satisfies(Checker *c, const Relation *relation) {
  ExprList calls = check_nodes(c, relation->residual);
  int count = 0;
  for (int i = 0; i < calls.count; i++)
    if (expr_get(c->graph, calls.ids[i]).op == OP_CALL) calls.ids[count++] = calls.ids[i];
  const ExprId *zeros = PINN_NEW(c->arena, ExprId, count);
  ExprId residual = check_substitute(c, relation->residual, count, calls.ids, zeros);
  if (!relation->inequality) return residual == EXPR_ZERO;
  ExprId met = expr_binary(c->graph, OP_LESS_EQUAL, residual, EXPR_ZERO);
  ExprId broken = expr_select(c->graph, met, EXPR_ZERO, relation->where);
  Region region = domain_region(c);
  Point point;
  return !find_point(c, &region, broken, SEARCH_POINTS, &point);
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

// Catches `outputs x, y in [0, 1]`. A control beside a state, which is usual, passes.
static void warn_of_shared_bounds(Checker *c, const Usage *usage) {
  const AstFile *file = c->top.module->file;
  for (int i = 1; i < file->count; i++) {
    const Item *item = &file->items[i];
    const Item *before = &file->items[i - 1];
    if (item->kind != ITEM_OUTPUT || before->kind != ITEM_OUTPUT || !item->after_comma ||
        !item->range || before->range || !is_differentiated(c, usage, item) ||
        !is_differentiated(c, usage, before))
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
  warn_of_few_conditions(c);
  warn_of_zero(c);
}
