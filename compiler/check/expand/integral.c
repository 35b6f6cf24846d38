// Integrals, means and sums, and the ways of writing them that would mislead.
#include "check/core/arithmetic.h"
#include "check/expand/forms.h"

// Catches `integral(dn(u))`, which reads as a flux but would cover the interior.
static Value without_normal(Checker *c, Value integrand, unsigned variables, const Ast *call) {
  if (!is_numeric(c, integrand, call->children[1])) return poison_value();
  if (!(value_holds(c, integrand) & HOLDS_NORMAL) || !(variables & check_spatial_variables(c)))
    return integrand;
  Diag *diag = check_error(c, call->span, "an integral covers the interior, which has no normal");
  diag_help(diag, "for a flux, write as in `integral(dn(u) on boundary where x = 1)`");
  return poison_value();
}

// Catches `integral(y, s, 0, t)`, where `y` is y(t) and so a constant of the integration.
static bool follows_bound_variable(Checker *c, const Ast *ast, ExprList parts, Variable range) {
  ExprId integrand = parts_joined(c, parts);
  if (!(check_holds(c, integrand) & HOLDS_VARIABLES)) return true;
  ExprList nodes = check_nodes(c, integrand);
  const bool *depends = nodes_depending(c, nodes, range.var);
  const char *output = NULL;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(c->graph, nodes.ids[i]);
    if (!is_output_call(c, &e)) continue;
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
  if (output && c->problem->variable_count > 1)
    diag_help(diag, "to integrate its values, give `%s` as a place, as in `%s(%s = %s)`",
              range.name, output,
              c->problem->variables[c->problem->time < 0 ? 0 : c->problem->time].name, range.name);
  else if (output)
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

static Value integral_over_range(Checker *c, const Scope *scope, const Ast *call, bool mean) {
  if (!declares_name(c, call)) return poison_value();
  const Ast *body = call->children[1];
  Name name = call->children[2]->name;
  Variable range = {.name = name.text};
  range.lower = expand_place(c, scope, call->children[3]);
  range.upper = expand_place(c, scope, call->children[4]);
  Span limits = span_join(call->children[3]->span, call->children[4]->span);
  range.lower = check_only(c, range.lower, ~HOLDS_OUTPUT | moving_allowance(c, range.lower), limits,
                           "an integral's limit");
  range.upper = check_only(c, range.upper, ~HOLDS_OUTPUT | moving_allowance(c, range.upper), limits,
                           "an integral's limit");
  const Symbol *symbol =
      local_find(scope, name.text) ? NULL : symbol_find(scope->module, name.text);
  if (symbol_is(symbol, ITEM_DOMAIN) && !symbol->broken) {
    Value integrand = expand_apart(c, scope, body);
    c->mentioned |= integrand.variables & ~symbol->value.variables;
    range.var = symbol->value.expr;
    integrand = without_normal(c, integrand, symbol->value.variables, call);
    ExprList parts = value_parts(c, integrand, body);
    for (int i = 0; has_part(parts, i); i++)
      parts.ids[i] = integrate_along(c, parts.ids[i], range, mean);
    return value_with_parts(c, integrand, parts);
  }
  range.var = check_new_variable(c, name.text, HOLDS_LOCAL);
  Scope inner = scope_bind(c, scope, name, range.var);
  Value integrand = expand(c, &inner, body);
  ExprList parts = value_parts(c, integrand, body);
  if (!follows_bound_variable(c, body, parts, range)) return poison_value();
  for (int i = 0; i < parts.count; i++) parts.ids[i] = integrate(c, parts.ids[i], &range, mean);
  return value_with_parts(c, integrand, parts);
}

// How many different domain variables follow the integrand.
static int names_variables(Checker *c, const Scope *scope, const Ast *call) {
  unsigned variables = 0;
  for (int i = 2; i < call->count; i++) {
    int variable = check_variable_of(c, named_value(c, scope, call->children[i]).expr);
    if (variable >= 0) variables |= 1U << variable;
  }
  return __builtin_popcount(variables);
}

// Catches `integral(u, x, y, z)`, which would run along `x` from `y` to `z`.
static bool lists_three_variables(Checker *c, const Scope *scope, const Ast *call) {
  if (names_variables(c, scope, call) < 3) return false;
  Span span = span_join(call->children[2]->span, call->children[4]->span);
  Diag *diag = check_error(c, span, "these could be three variables, or one and its limits");
  diag_help(diag, "write `[%s]` for the first, or a new name for the variable of the second",
            span_text(c->arena, span));
  return true;
}

// The domain variables that `count` arguments name, alone or in lists. 0 after a report.
static unsigned listed_variables(Checker *c, const Scope *scope, int count, Ast *const *arguments) {
  unsigned variables = 0;
  for (int i = 0; i < count; i++) {
    const Ast *ast = arguments[i];
    int variable = ast->kind == AST_LIST ? -1 : expand_domain_variable(c, scope, ast);
    unsigned more = variable < 0 ? 0 : 1U << variable;
    if (ast->kind == AST_LIST) more = listed_variables(c, scope, ast->count, ast->children);
    if (more & variables) check_error(c, ast->span, "this variable is listed twice");
    if (!more || (more & variables)) return 0;
    variables |= more;
  }
  return variables;
}

static ExprId sum_part(Checker *c, const Ast *call, ExprId term, Data *data, bool mean) {
  const Data *other = data_of(c, term, 0);
  if (!other || expr_depends(c->graph, term, data->row))
    return data_sum(c, data, term, mean, (PinnRowList){0});
  Diag *diag =
      check_error(c, call->span, "this goes over the rows of `%s`, but reads those of `%s`",
                  data->name, other->name);
  diag_help(diag, "end it with `%s`", other->name);
  return EXPR_POISON;
}

// For `sum(EXPR, obs)` and `mean(EXPR, obs)`.
static Value over_rows(Checker *c, const Scope *scope, const Ast *call, Data *data, bool mean) {
  Value term = expand(c, scope, call->children[1]);
  ExprList parts = value_parts(c, term, call->children[1]);
  for (int i = 0; has_part(parts, i); i++)
    parts.ids[i] = sum_part(c, call, parts.ids[i], data, mean);
  return value_with_parts(c, term, parts);
}

static Value integral_or_mean(Checker *c, const Scope *scope, const Ast *call, bool mean) {
  int count = call->count - 1;
  if (count == 1 && call->children[1]->kind == AST_PART)
    return integrate_part(c, scope, call->children[1], mean);
  if (count == 4)
    return lists_three_variables(c, scope, call) ? poison_value()
                                                 : integral_over_range(c, scope, call, mean);
  bool two_variables = count == 3 && names_variables(c, scope, call) == 2;
  if (count != 1 && count != 2 && !two_variables) {
    const char *form = check_text(c, call->children[0]);
    Diag *diag = check_error(c, call->span, "`%s` takes 1, 2 or 4 arguments, not %d", form, count);
    diag_help(diag, "write `%s(EXPR)` for the whole domain, or `%s(EXPR, s, FROM, TO)`", form,
              form);
    return poison_value();
  }
  Value table = named_value(c, scope, call->children[count]);
  if (mean && count == 2 && table.kind == VALUE_TABLE)
    return over_rows(c, scope, call, table.data, true);
  unsigned variables =
      count == 1 ? HOLDS_VARIABLES : listed_variables(c, scope, count - 1, call->children + 2);
  if (!variables || !check_has_domain(c, call->span, "this")) return poison_value();
  Value integrand = expand_apart(c, scope, call->children[1]);
  c->mentioned |= integrand.variables & ~variables;
  integrand = without_normal(c, integrand, variables, call);
  ExprList parts = value_parts(c, integrand, call->children[1]);
  for (int i = 0; has_part(parts, i); i++)
    parts.ids[i] = integrate_domain(c, parts.ids[i], variables, mean);
  return value_with_parts(c, integrand, parts);
}

Value expand_integral(Checker *c, const Scope *scope, const Ast *call) {
  return integral_or_mean(c, scope, call, false);
}

Value expand_mean(Checker *c, const Scope *scope, const Ast *call) {
  return integral_or_mean(c, scope, call, true);
}

Value expand_sum(Checker *c, const Scope *scope, const Ast *call) {
  if (call->count == 3) {
    Value table = expand_apart(c, scope, call->children[2]);
    if (is_poison(table)) return table;
    if (table.kind == VALUE_TABLE) return over_rows(c, scope, call, table.data, false);
  }
  int range[2];
  if (!has_arguments(c, call, 4, 4) || !declares_name(c, call) ||
      !expand_index_range(c, scope, call->children[3], call->children[4], range))
    return poison_value();
  Scope inner = scope_bind(c, scope, call->children[2]->name, EXPR_ZERO);
  if (range[0] > range[1]) resolve_names(c, &inner, call->children[1]);
  const Ast *body = call->children[1];
  Operand sum = {number_value(EXPR_ZERO), body};
  for (int k = range[0]; k <= range[1] && !is_poison(sum.value); k++) {
    inner.value.expr = expr_const(c->graph, k);
    Operand term = {expand(c, &inner, body), body};
    if (k == range[0])
      sum.value = is_numeric(c, term.value, body) ? term.value : poison_value();
    else
      sum.value = value_operate(c, (AstJoint){AST_ADD, call->span}, sum, term);
  }
  return sum.value;
}
