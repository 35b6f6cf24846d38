// The goal's value, as it is reported.
#include "check/domain/domain.h"
#include "check/sections/sections.h"

#include <math.h>

static bool is_goal(const Relation *relation) { return relation->term.kind >= PINN_REACH; }

bool weigh_rows(Checker *c, Relation *relation, ExprId weight, Span span) {
  ExprGraph *g = c->graph;
  const Data *data = data_of(c, weight, 0);
  if (!has_one_table(c, weight, span)) return false;
  if (data_of(c, relation->residual, 0) != data) {
    check_error(c, span, "this weight reads the rows of `%s`, and the goal does not", data->name);
    return false;
  }
  Piece whole = piece_whole(c);
  whole.where = relation->where;
  if (!avoids_gaps(c, expr_select(g, whole.where, weight, EXPR_ZERO)) ||
      !check_places(c, weight, &whole))
    return false;
  ExprId positive = expr_binary(g, OP_LESS, EXPR_ZERO, weight);
  ExprId finite = expr_binary(g, OP_LESS, weight, expr_const(g, INFINITY));
  ExprId wrong = check_and(c, relation->where, check_not(c, check_and(c, positive, finite)));
  Space space = domain_space(c, wrong);
  Point point;
  if (c->measurable && find_point(c, &space, wrong, SEARCH_POINTS, &point)) {
    double value = value_at_point(c, weight, &point);
    Diag *diag = check_error(c, span, "a weight must be positive and finite, and this is %g %s",
                             isnan(value) ? NAN : value,
                             data_row_text(c, data, value_at_point(c, data->row, &point)));
    diag_help(diag, "mend the row, or leave it out with `where`");
    return false;
  }
  relation->residual = expr_mul(g, expr_unary(g, OP_SQRT, weight), relation->residual);
  return true;
}

// The mean of the squared residual over the part of the domain where the relation holds.
static ExprId mean_square(Checker *c, const Relation *relation) {
  ExprGraph *g = c->graph;
  ExprId square = expr_mul(g, relation->residual, relation->residual);
  ExprId counted = expr_select(g, relation->where, square, EXPR_ZERO);
  unsigned variables = check_holds(c, counted) & HOLDS_VARIABLES;
  ExprId mean = integrate_domain(c, counted, variables, true);
  if (!(check_holds(c, relation->where) & HOLDS_VARIABLES)) return mean;
  if (!(variables & check_shape_variables(c))) variables &= check_holds(c, relation->where);
  ExprId share = expr_select(g, relation->where, EXPR_ONE, EXPR_ZERO);
  return expr_div(g, mean, integrate_domain(c, share, variables, true));
}

// A goal's part of the reported value. The weight of a `lone` one only matters over rows.
static ExprId goal_value(Checker *c, const Relation *relation, bool lone) {
  PinnTermKind kind = relation->term.kind;
  bool squared = kind == PINN_REACH || kind == PINN_FIT;
  ExprId value = squared ? mean_square(c, relation) : relation->residual;
  Data *data = data_of(c, value, 0);
  if (data) value = data_sum(c, data, value, false, relation->listed);
  return expr_mul(c->graph, expr_const(c->graph, lone && !data ? 1 : relation->term.weight), value);
}

// A term's weight is a number, so the live consts in it act through the residual.
static void follow_weight(Checker *c, Relation *relation) {
  ExprGraph *g = c->graph;
  if (relation->weight_shift == EXPR_ZERO || !pinn_is_objective(relation->term.kind)) return;
  ExprId ratio = expr_add(
      g, EXPR_ONE, expr_div(g, relation->weight_shift, expr_const(g, relation->term.weight)));
  if (relation->term.kind == PINN_FIT) ratio = expr_unary(g, OP_SQRT, ratio);
  relation->residual = expr_mul(g, ratio, relation->residual);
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
    Relation *relation = &p->relations[i];
    if (!is_goal(relation)) continue;
    if (count > 1 || data_of(c, relation->residual, 0)) follow_weight(c, relation);
    bool negated = relation->term.kind == PINN_MAXIMIZE && !all_maximize;
    p->goal =
        (negated ? expr_sub : expr_add)(c->graph, p->goal, goal_value(c, relation, count == 1));
  }
}
