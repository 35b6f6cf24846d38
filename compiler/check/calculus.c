// Derivatives, integrals and finite sums, and the ways of writing them that would mislead.
#include "check/checker.h"

#include <limits.h>

// ---- Derivatives

// Says for each of `nodes` whether `var` is below it.
static const bool *dependents(Checker *c, ExprList nodes, ExprId var) {
  bool *depends = PINN_NEW(c->arena, bool, nodes.count);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(c->graph, nodes.ids[i]);
    depends[i] = nodes.ids[i] == var;
    for (int j = 0; j < e.operand_count && !depends[i]; j++)
      depends[i] = depends[node_position(nodes, e.operands[j])];
  }
  return depends;
}

static void reject_jump(Checker *c, Op op, ExprId var, bool from_corner, Span span) {
  const char *name = expr_var_name(c->graph, var);
  const char *cause = op == OP_SELECT ? "an `if` that switches"
                      : op == OP_SIGN ? "a `sign` that jumps"
                                      : "a `floor` that jumps";
  if (from_corner) cause = "the slope of `abs`, `min` or `max`, which jumps";
  Diag *diag = check_error(c, span, "this differentiates %s along `%s`, so the jump would be lost",
                           cause, name);
  diag_help(diag, "make the flux an output, as in `q = k * u'` and `q' = 0`, or smooth the jump");
}

// `again` says that `expr` is itself the derivative of something that passed this test.
static bool can_differentiate(Checker *c, ExprId expr, ExprId var, bool again, Span span) {
  ExprList nodes = check_nodes(c, expr);
  const bool *depends = dependents(c, nodes, var);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(c->graph, nodes.ids[i]);
    bool steps = e.op == OP_SIGN || e.op == OP_FLOOR || e.op == OP_SELECT;
    if (steps && depends[node_position(nodes, e.operands[0])]) {
      reject_jump(c, e.op, var, again, span);
      return false;
    }
    if (e.op == OP_CALL && depends[i] && call_order(&e) >= CHECK_MAX_ORDER) {
      check_error(c, span, "this differentiates `%s` past the highest order, which is %d",
                  c->problem->outputs[e.index].name, CHECK_MAX_ORDER);
      return false;
    }
  }
  return check_spend(c, 8L * nodes.count);
}

ExprId differentiate(Checker *c, ExprId expr, ExprId var, int order, Span span) {
  if (order > CHECK_MAX_ORDER) {
    Diag *diag = check_error(c, span, "this derivative has order %d, and the highest is %d", order,
                             CHECK_MAX_ORDER);
    diag_help(diag, "make a lower derivative an output of its own");
    return EXPR_POISON;
  }
  for (int i = 0; i < order; i++) {
    if (!can_differentiate(c, expr, var, i > 0, span)) return EXPR_POISON;
    expr = expr_diff(c->graph, expr, var);
  }
  return expr;
}

static bool varies_along(Checker *c, Value value, ExprId var) {
  int variable = check_variable_of(c, var);
  if (variable >= 0) return has_bit(value.variables | check_holds(c, value.expr), variable);
  return expr_is_const(c->graph, value.expr, NULL) || expr_depends(c->graph, value.expr, var);
}

// Reports the derivative `whole`, of an `operand` that lacks the variable.
static ExprId reject_constant_derivative(Checker *c, const Ast *whole, const Ast *operand,
                                         ExprId var) {
  const char *name = expr_var_name(c->graph, var);
  Diag *diag = check_error(c, whole->span, "`%s` does not depend on `%s`, so this is always 0",
                           check_text(c, operand), name);
  if (operand->kind != AST_CALL || operand->count < 2) return EXPR_POISON;
  const char *callee = check_text(c, operand->children[0]);
  Ast arguments = {
      .span = span_join(operand->children[1]->span, operand->children[operand->count - 1]->span)};
  const char *derivative = whole->kind == AST_PRIME
                               ? pinn_format(c->arena, "%s%.*s", callee, whole->order, "''''''")
                               : pinn_format(c->arena, "diff(%s, %s)", callee, name);
  diag_help(diag, "differentiate first, then give the place: `%s(%s)`", derivative,
            check_text(c, &arguments));
  return EXPR_POISON;
}

// Expands what is to be differentiated.
static Value expand_operand(Checker *c, const Scope *scope, const Ast *ast) {
  Value value = expand_apart(c, scope, ast);
  c->mentioned |= value.variables;
  return (Value){.expr = as_number(c, value, ast), .variables = value.variables};
}

static ExprId reject_ambiguous_prime(Checker *c, const Ast *prime) {
  const Problem *p = c->problem;
  const char *names = pinn_format(c->arena, "`%s`", p->variables[0].name);
  for (int i = 1; i < p->variable_count; i++)
    names = pinn_format(c->arena, "%s%s`%s`", names, i + 1 < p->variable_count ? ", " : " and ",
                        p->variables[i].name);
  Diag *diag = check_error(c, prime->span, "a prime is ambiguous with %s and no `t`", names);
  diag_help(diag, "use `diff`, as in `diff(%s, %s, %d)`", check_text(c, prime->children[0]),
            p->variables[0].name, prime->order);
  return EXPR_POISON;
}

ExprId expand_prime(Checker *c, const Scope *scope, const Ast *prime) {
  const Problem *p = c->problem;
  Value value = expand_operand(c, scope, prime->children[0]);
  if (is_poison(value)) return EXPR_POISON;
  if (p->variable_count > 1 && p->time < 0) return reject_ambiguous_prime(c, prime);
  ExprId var = p->variables[p->time < 0 ? 0 : p->time].var;
  if (!varies_along(c, value, var))
    return reject_constant_derivative(c, prime, prime->children[0], var);
  return differentiate(c, value.expr, var, prime->order, prime->span);
}

static bool is_differentiation_variable(Checker *c, ExprId expr) {
  return expr_get(c->graph, expr).op == OP_VAR &&
         (check_holds(c, expr) & (HOLDS_VARIABLES | HOLDS_LOCAL));
}

static ExprId reject_variable(Checker *c, const Ast *ast) {
  Diag *diag = check_error(c, ast->span, "`%s` is not a domain variable", check_text(c, ast));
  diag_help(diag, "the domain has `%s`%s", c->problem->variables[0].name,
            c->problem->variable_count > 1 ? ", among others" : "");
  return EXPR_POISON;
}

// After the operand come variables, each of which may be followed by its order.
static ExprId diff_along_arguments(Checker *c, const Scope *scope, const Ast *call) {
  Value operand = expand_operand(c, scope, call->children[1]);
  ExprId result = operand.expr;
  for (int i = 2; i < call->count; i++) {
    ExprId var = expand_number(c, scope, call->children[i]);
    if (var == EXPR_POISON) return EXPR_POISON;
    if (!is_differentiation_variable(c, var)) return reject_variable(c, call->children[i]);
    int order = 1;
    ExprId next = i + 1 < call->count ? expand_number(c, scope, call->children[i + 1]) : var;
    double number = 0;
    if (expr_is_const(c->graph, next, &number) &&
        !as_whole(c, number, call->children[++i]->span, "the order of a derivative", 0,
                  CHECK_MAX_ORDER, &order))
      return EXPR_POISON;
    if (result == EXPR_POISON || next == EXPR_POISON) return EXPR_POISON;
    if (!varies_along(c, operand, var))
      return reject_constant_derivative(c, call, call->children[1], var);
    result = differentiate(c, result, var, order, call->span);
  }
  return result;
}

Value expand_diff(Checker *c, const Scope *scope, const Ast *call) {
  if (!has_arguments(c, call, 2, INT_MAX)) return number_value(EXPR_POISON);
  const Ast *along = call->children[2];
  const Scope *local = along->kind == AST_NAME ? local_find(scope, along->name.text) : NULL;
  if (!local || local->value.kind != VALUE_NUMBER ||
      is_differentiation_variable(c, local->value.expr))
    return number_value(diff_along_arguments(c, scope, call));
  // Along a `let` function's argument, whatever was passed: differentiate along a stand-in.
  ExprId var = check_new_variable(c, local->name, HOLDS_LOCAL);
  Scope inner = {scope->module, local->name, number_value(var), scope};
  ExprId derivative = diff_along_arguments(c, &inner, call);
  c->mentioned |= local->value.variables;
  return number_value(check_substitute(c, derivative, 1, &var, &local->value.expr));
}

// The sum over the spatial variables of the derivative of that order, times the factor if any.
static Value spatial_sum(Checker *c, const Scope *scope, const Ast *call, int order,
                         const ExprId *factors) {
  if (!has_arguments(c, call, 1, 1)) return number_value(EXPR_POISON);
  Value operand = expand_operand(c, scope, call->children[1]);
  unsigned spatial = check_spatial_variables(c);
  const Variable *variables = c->problem->variables;
  if (is_poison(operand)) return operand;
  if (!(operand.variables & spatial))
    return number_value(reject_constant_derivative(c, call, call->children[1],
                                                   variables[__builtin_ctz(spatial)].var));
  ExprId sum = EXPR_ZERO;
  for (int i = 0; i < c->problem->variable_count; i++) {
    if (!has_bit(spatial, i)) continue;
    ExprId term = differentiate(c, operand.expr, variables[i].var, order, call->span);
    sum = expr_add(c->graph, sum, factors ? expr_mul(c->graph, factors[i], term) : term);
  }
  return number_value(sum);
}

Value expand_laplacian(Checker *c, const Scope *scope, const Ast *call) {
  return spatial_sum(c, scope, call, 2, NULL);
}

Value expand_dn(Checker *c, const Scope *scope, const Ast *call) {
  c->normal_span = call->children[0]->span;
  return spatial_sum(c, scope, call, 1, c->normals);
}

// The domain variable that `ast` is, or -1 after a report.
static int expand_domain_variable(Checker *c, const Scope *scope, const Ast *ast) {
  ExprId var = as_number(c, expand_apart(c, scope, ast), ast);
  int variable = check_variable_of(c, var);
  if (variable < 0 && var != EXPR_POISON) reject_variable(c, ast);
  return variable;
}

Value expand_normal(Checker *c, const Scope *scope, const Ast *call) {
  if (!has_arguments(c, call, 1, 1)) return number_value(EXPR_POISON);
  int variable = expand_domain_variable(c, scope, call->children[1]);
  if (variable < 0) return number_value(EXPR_POISON);
  c->normal_span = call->children[0]->span;
  if (has_bit(check_spatial_variables(c), variable)) return number_value(c->normals[variable]);
  check_error(c, call->span, "the normal has no component along time");
  return number_value(EXPR_POISON);
}

// ---- Integrals and sums

static ExprId integrate(Checker *c, ExprId integrand, const Variable *range, bool mean) {
  ExprId total = expr_integral(c->graph, integrand, range->var, range->lower, range->upper);
  return mean ? expr_div(c->graph, total, expr_sub(c->graph, range->upper, range->lower)) : total;
}

// Integrates along a domain variable, which a bound one replaces.
static ExprId integrate_along(Checker *c, ExprId expr, Variable range, bool mean) {
  ExprId outer = range.var;
  range.var = check_new_variable(c, range.name, HOLDS_LOCAL);
  return integrate(c, check_substitute(c, expr, 1, &outer, &range.var), &range, mean);
}

ExprId integrate_domain(Checker *c, ExprId expr, unsigned variables, bool mean) {
  for (int i = 0; i < c->problem->variable_count; i++)
    if (has_bit(variables, i)) expr = integrate_along(c, expr, c->problem->variables[i], mean);
  return expr;
}

// Catches `integral(y, s, 0, t)`, where `y` is y(t) and so a constant of the integration.
static bool follows_bound_variable(Checker *c, const Ast *ast, ExprId integrand, Variable range) {
  if (!(check_holds(c, integrand) & HOLDS_VARIABLES)) return true;
  ExprList nodes = check_nodes(c, integrand);
  const bool *depends = dependents(c, nodes, range.var);
  const char *output = NULL;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(c->graph, nodes.ids[i]);
    if (e.op != OP_CALL) continue;
    if (depends[i]) return true;
    if (check_holds(c, nodes.ids[i]) & HOLDS_VARIABLES) output = c->problem->outputs[e.index].name;
  }
  bool varies = !nodes.count || depends[nodes.count - 1];
  if (varies && !output) return true;
  Diag *diag = varies ? diag_warning(c->diags, ast->span, "`%s` is constant along `%s` here",
                                     output, range.name)
                      : check_error(c, ast->span,
                                    "`%s` does not depend on `%s`, the variable of "
                                    "this integral",
                                    check_text(c, ast), range.name);
  if (output)
    diag_help(diag, "to integrate its values, write `%s(%s)`", output, range.name);
  else
    diag_help(diag, "write it in terms of `%s`", range.name);
  return varies;
}

static bool declares_name(Checker *c, const Ast *call) {
  if (call->children[2]->kind == AST_NAME) return true;
  const char *form = check_text(c, call->children[0]);
  Diag *diag = check_error(c, call->children[2]->span, "`%s` needs a name here", form);
  diag_help(diag, "write `%s(EXPR, NAME, FROM, TO)`", form);
  return false;
}

static ExprId integral_over_range(Checker *c, const Scope *scope, const Ast *call, bool mean) {
  if (!declares_name(c, call)) return EXPR_POISON;
  const Ast *body = call->children[1];
  Name name = call->children[2]->name;
  Variable range = {.name = name.text};
  range.lower = expand_number(c, scope, call->children[3]);
  range.upper = expand_number(c, scope, call->children[4]);
  Span limits = span_join(call->children[3]->span, call->children[4]->span);
  range.lower = check_only(c, range.lower, ~HOLDS_OUTPUT, limits, "an integral's limit");
  range.upper = check_only(c, range.upper, ~HOLDS_OUTPUT, limits, "an integral's limit");
  const Symbol *symbol =
      local_find(scope, name.text) ? NULL : symbol_find(scope->module, name.text);
  if (symbol_is(symbol, ITEM_DOMAIN) && !symbol->broken) {
    Value integrand = expand_apart(c, scope, body);
    c->mentioned |= integrand.variables & ~symbol->value.variables;
    range.var = symbol->value.expr;
    return integrate_along(c, as_number(c, integrand, body), range, mean);
  }
  range.var = check_new_variable(c, name.text, HOLDS_LOCAL);
  Scope inner = scope_bind(c, scope, name, range.var);
  ExprId integrand = expand_number(c, &inner, body);
  if (!follows_bound_variable(c, body, integrand, range)) return EXPR_POISON;
  return integrate(c, integrand, &range, mean);
}

static ExprId integral_or_mean(Checker *c, const Scope *scope, const Ast *call, bool mean) {
  int count = call->count - 1;
  if (count == 4) return integral_over_range(c, scope, call, mean);
  if (count != 1 && count != 2) {
    const char *form = check_text(c, call->children[0]);
    Diag *diag = check_error(c, call->span, "`%s` takes 1, 2 or 4 arguments, not %d", form, count);
    diag_help(diag, "write `%s(EXPR)` for the whole domain, or `%s(EXPR, s, FROM, TO)`", form,
              form);
    return EXPR_POISON;
  }
  unsigned variables = HOLDS_VARIABLES;
  if (count == 2) {
    int variable = expand_domain_variable(c, scope, call->children[2]);
    if (variable < 0) return EXPR_POISON;
    variables = 1U << variable;
  }
  Value integrand = expand_apart(c, scope, call->children[1]);
  c->mentioned |= integrand.variables & ~variables;
  return integrate_domain(c, as_number(c, integrand, call->children[1]), variables, mean);
}

Value expand_integral(Checker *c, const Scope *scope, const Ast *call) {
  return number_value(integral_or_mean(c, scope, call, false));
}

Value expand_mean(Checker *c, const Scope *scope, const Ast *call) {
  return number_value(integral_or_mean(c, scope, call, true));
}

static bool is_sum_over_rows(const Scope *scope, const Ast *call) {
  return call->count == 3 && call->children[2]->kind == AST_NAME &&
         symbol_is(symbol_find(scope->module, call->children[2]->name.text), ITEM_DATA);
}

Value expand_sum(Checker *c, const Scope *scope, const Ast *call) {
  if (is_sum_over_rows(scope, call)) {
    expand_number(c, scope, call->children[1]);
    return number_value(check_unbuilt(c, UNBUILT_DATA, call->span));
  }
  int range[2];
  if (!has_arguments(c, call, 4, 4) || !declares_name(c, call) ||
      !expand_index_range(c, scope, call->children[3], call->children[4], range))
    return number_value(EXPR_POISON);
  Scope inner = scope_bind(c, scope, call->children[2]->name, EXPR_ZERO);
  if (range[0] > range[1]) resolve_names(c, &inner, call->children[1]);
  ExprId sum = EXPR_ZERO;
  for (int k = range[0]; k <= range[1] && sum != EXPR_POISON; k++) {
    inner.value.expr = expr_const(c->graph, k);
    sum = expr_add(c->graph, sum, expand_number(c, &inner, call->children[1]));
  }
  return number_value(sum);
}
