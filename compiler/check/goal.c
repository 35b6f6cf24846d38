// What is measured on a solution: the goal's value, each `expect`, and the queries of `eval`.
#include "check/checker.h"
#include "syntax/parse.h"

static bool is_goal(const Relation *relation) { return relation->term.kind >= PINN_REACH; }

// The mean of the squared residual over the part of the domain where the relation holds.
static ExprId mean_square(Checker *c, const Relation *relation) {
  ExprGraph *g = c->graph;
  ExprId square = expr_mul(g, relation->residual, relation->residual);
  ExprId counted = expr_select(g, relation->where, square, EXPR_ZERO);
  ExprId mean = integrate_domain(c, counted, check_holds(c, counted) & HOLDS_VARIABLES, true);
  unsigned variables = check_holds(c, relation->where) & HOLDS_VARIABLES;
  if (!variables) return mean;
  ExprId share = expr_select(g, relation->where, EXPR_ONE, EXPR_ZERO);
  return expr_div(g, mean, integrate_domain(c, share, variables, true));
}

void combine_goals(Checker *c) {
  Problem *p = c->problem;
  int count = 0;
  bool all_maximize = true;
  for (int i = 0; i < p->relation_count; i++) {
    if (!is_goal(&p->relations[i])) continue;
    count++;
    all_maximize = all_maximize && p->relations[i].term.kind == PINN_MAXIMIZE;
  }
  p->goal = p->has_goal && !count ? EXPR_POISON : EXPR_ZERO;
  for (int i = 0; i < p->relation_count; i++) {
    const Relation *relation = &p->relations[i];
    if (!is_goal(relation)) continue;
    PinnTermKind kind = relation->term.kind;
    bool squared = kind == PINN_REACH || kind == PINN_FIT;
    ExprId value = squared ? mean_square(c, relation) : relation->residual;
    double weight = count > 1 ? relation->term.weight : 1;
    if (kind == PINN_MAXIMIZE && !all_maximize) weight = -weight;
    p->goal = expr_add(c->graph, p->goal, expr_mul(c->graph, expr_const(c->graph, weight), value));
  }
}

static ExprId expand_measure(Checker *c, const Ast *ast) {
  ExprId value = expand_number(c, &c->top, ast);
  bool sound = value != EXPR_POISON && lacks_normal(c, value) && check_places(c, value, EXPR_ONE);
  return sound ? value : EXPR_POISON;
}

void check_expectation(Checker *c, const Item *item) {
  const double default_tolerance = 1e-6;
  Expectation expectation = {.text = span_text(c->arena, item->value->span),
                             .span = item->span,
                             .tolerance = default_tolerance,
                             .absolute = item->absolute};
  expectation.left = expand_measure(c, item->value->children[0]);
  expectation.right = expand_measure(c, item->value->children[1]);
  if (item->tolerance)
    expectation.tolerance = expand_positive(c, &c->top, item->tolerance, "a tolerance");
  ExprId difference = expr_sub(c->graph, expectation.left, expectation.right);
  if (difference == EXPR_POISON) return;
  if (!(check_holds(c, difference) & HOLDS_UNKNOWN)) {
    check_error(c, item->value->span, "this `expect` has no unknown, so it tests nothing");
  } else if (expectation.right == EXPR_ZERO && !item->absolute) {
    Diag *diag = check_error(c, item->value->children[1]->span,
                             "an error cannot be measured relative to zero");
    diag_help(diag, "write `within %g absolute`", expectation.tolerance);
  }
  Problem *p = c->problem;
  if (p->expectation_count == CHECK_MAX_RELATIONS)
    check_exhaust(c, "items of `expect`", CHECK_MAX_RELATIONS);
  PINN_PUSH(c->arena, p->expectations, p->expectation_count, expectation);
}

void check_query(Checker *c, const char *text) {
  const Source *source = source_from_text(c->arena, "<expression>", text);
  const Ast *ast = parse_expression(c->arena, c->diags, source);
  if (!ast) return;
  check_begin_item(c, ast->span);
  Query query = {text, expand_measure(c, ast)};
  PINN_PUSH(c->arena, c->problem->queries, c->problem->query_count, query);
}
