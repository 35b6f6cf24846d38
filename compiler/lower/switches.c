// Jumps and corners that the unknowns can move, rounded off over a width that the runtime chooses.
//
// A derivative taken branch by branch misses what moving a jump gains, and would call any place for
// it stationary. Training therefore rounds each off and narrows it step by step. With a width of 0,
// as the verdict has it, the expression is exactly the user's. Where the runtime has tied a break
// to a switch, it holds each cell to one side instead.
#include "lower/draft.h"
#include "symbolic/sharp.h"

// Beyond this many widths from its switch a step is whole, and the other branch is not evaluated.
static const double SWITCH_REACH = 18;

// A width or a side, which the runtime sets.
static ExprId setting_input(Lowering *l, Draft *d, PinnInputKind kind, int source) {
  for (int j = 0; j < d->input_count; j++)
    if (d->inputs[j].input.kind == kind && d->inputs[j].input.source == source)
      return d->inputs[j].var;
  ExprId var = expr_var(l->g, kind == PINN_INPUT_WIDTH ? "width" : "side");
  return draft_add_input(l, d, (DraftInput){.var = var, .input = {kind, source, 0, 0}});
}

// What changes sign at a switch that has two sides, or EXPR_POISON.
static ExprId switch_gap(Lowering *l, const Expr *e) {
  return e->op == OP_EQUAL || e->op == OP_FLOOR ? EXPR_POISON : sharp_gap(l->g, e);
}

// A draft's `sides` has 2 k + 1 for the gap of the survey's switch k, and one more for its
// negative.
void switch_note(Lowering *l, Draft *d, const Expr *written, const Expr *e) {
  const PinnSurvey *survey = &l->plan->problem.survey;
  if (!d->trained || d->binding_count != 1 || survey->fixed_count == survey->switch_count ||
      !l->plan->problem.cells)
    return;
  ExprId gap = switch_gap(l, written);
  if (gap == EXPR_POISON) return;
  gap = expr_substitute(l->g, gap, 1, &d->bindings->var, &l->source->variables->var);
  for (int k = survey->fixed_count; k < survey->switch_count; k++) {
    if (l->survey.ids[survey->data_count + k] != gap) continue;
    id_map_put(l->arena, &d->sides, switch_gap(l, e), 2 * k + 1);
    if (op_is_inequality(e->op))
      id_map_put(l->arena, &d->sides, expr_sub(l->g, e->operands[1], e->operands[0]), 2 * k + 2);
  }
}

// `factor` times the sign to which `gap` is held, or `rounded` if it is not held.
static ExprId held_sign(Lowering *l, Draft *d, ExprId gap, ExprId factor, ExprId rounded) {
  ExprGraph *g = l->g;
  int code = (int)id_map_get(&d->sides, gap) - 1;
  if (code < 0) return rounded;
  ExprId side = setting_input(l, d, PINN_INPUT_SIDE, code / 2);
  return expr_select(g, expr_binary(g, OP_LESS, EXPR_ZERO, expr_mul(g, side, side)),
                     expr_mul(g, factor, code % 2 ? expr_unary(g, OP_NEG, side) : side), rounded);
}

static bool moves(Lowering *l, const Draft *d, ExprId gap) {
  return draft_reads(l, d, gap) & DRAFT_UNKNOWNS;
}

static bool places_knot(const Lowering *l, ExprId var) {
  for (int k = 0; l->axis.phase_count > 1 && k <= l->axis.phase_count; k++)
    if (expr_depends(l->g, l->axis.bends[k], var)) return true;
  return false;
}

// The square of how much `gap` changes when everything in it changes by its width. Beside an output
// the knots are left out: each derivative reads them all, and its kernels would grow as their cube.
static ExprId squared_width(Lowering *l, Draft *d, ExprId gap) {
  ExprId sum = EXPR_ZERO;
  bool reads_output = draft_reads(l, d, gap) & 1U << PINN_INPUT_JET;
  for (int j = -d->binding_count, count = d->input_count; j < count; j++) {
    ExprId var = j < 0 ? d->bindings[-j - 1].coordinate : d->inputs[j].var;
    PinnInput input = j < 0 ? (PinnInput){.kind = PINN_INPUT_SUM} : d->inputs[j].input;
    if (reads_output && input.kind == PINN_INPUT_PARAM && places_knot(l, var)) continue;
    ExprId slope = pinn_is_unknown(input.kind) ? expr_diff(l->g, gap, var) : EXPR_ZERO;
    if (slope == EXPR_ZERO) continue;
    int unknown = input.kind == PINN_INPUT_JET     ? input.item
                  : input.kind == PINN_INPUT_PARAM ? l->source->output_count + input.source
                                                   : -1;
    ExprId change = expr_mul(l->g, slope, setting_input(l, d, PINN_INPUT_WIDTH, unknown));
    if (j >= 0 && input.kind == PINN_INPUT_SUM) change = expr_mul(l->g, change, var);
    sum = expr_add(l->g, sum, expr_mul(l->g, change, change));
  }
  return sum;
}

// `rounded` where `gap` is within reach of 0, and else `exact`. The reach is empty at a width of 0.
static ExprId near_switch(Lowering *l, ExprId gap, ExprId squared, ExprId rounded, ExprId exact) {
  ExprId reach = expr_mul(l->g, expr_const(l->g, SWITCH_REACH * SWITCH_REACH), squared);
  return expr_select(l->g, expr_binary(l->g, OP_LESS, expr_mul(l->g, gap, gap), reach), rounded,
                     exact);
}

// From -1 to 1 as `gap` turns positive.
static ExprId rounded_sign(Lowering *l, Draft *d, ExprId gap, ExprId exact) {
  ExprId squared = squared_width(l, d, gap);
  ExprId steps = expr_div(l->g, gap, expr_unary(l->g, OP_SQRT, squared));
  return held_sign(l, d, gap, EXPR_ONE,
                   near_switch(l, gap, squared, expr_unary(l->g, OP_TANH, steps), exact));
}

static ExprId rounded_step(Lowering *l, Draft *d, ExprId gap, ExprId exact) {
  ExprGraph *g = l->g;
  ExprId sign =
      rounded_sign(l, d, gap, expr_sub(g, expr_mul(g, expr_const(g, 2), exact), EXPR_ONE));
  return expr_mul(g, expr_const(g, 0.5), expr_add(g, EXPR_ONE, sign));
}

// It stays convex, and keeps some curvature far from the corner, as Newton's method needs.
static ExprId rounded_abs(Lowering *l, Draft *d, ExprId gap) {
  ExprGraph *g = l->g;
  ExprId squared = squared_width(l, d, gap);
  ExprId rounded = expr_unary(g, OP_SQRT, expr_add(g, expr_mul(g, gap, gap), squared));
  return held_sign(l, d, gap, gap,
                   expr_select(g, expr_binary(g, OP_LESS, EXPR_ZERO, squared), rounded,
                               expr_unary(g, OP_ABS, gap)));
}

// Says whether a branch takes a root, a logarithm or a quotient of one side of the comparison, or
// of their gap. The `if` then guards it, and the branch has no value across the switch.
static bool is_guard(Lowering *l, const Expr *choice, const Expr *comparison) {
  ExprId a = comparison->operands[0], b = comparison->operands[1];
  const ExprId guarded[] = {a, b, expr_sub(l->g, a, b), expr_sub(l->g, b, a)};
  ExprList nodes = expr_reachable(l->g, l->arena, 2, choice->operands + 1);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    if (e.op != OP_SQRT && e.op != OP_LOG && e.op != OP_LOG10 && e.op != OP_DIV && e.op != OP_POW)
      continue;
    double power = 0.5;
    if (e.op == OP_POW && expr_is_const(l->g, e.operands[1], &power) && power > 0 &&
        power == (long)power)
      continue;
    for (int k = 0; k < 4; k++)
      if (e.operands[e.op == OP_DIV] == guarded[k]) return true;
  }
  return false;
}

// A condition's truth, from 0 to 1.
static ExprId rounded_truth(Lowering *l, Draft *d, const Expr *choice, ExprId condition) {
  ExprGraph *g = l->g;
  Expr e = expr_get(g, condition);
  if (!moves(l, d, condition)) return condition;
  if (op_is_inequality(e.op))
    return is_guard(l, choice, &e)
               ? condition
               : rounded_step(l, d, expr_sub(g, e.operands[1], e.operands[0]), condition);
  if (e.op != OP_NOT && e.op != OP_AND && e.op != OP_OR) return condition;
  ExprId a = rounded_truth(l, d, choice, e.operands[0]);
  if (e.op == OP_NOT) return expr_sub(g, EXPR_ONE, a);
  ExprId b = rounded_truth(l, d, choice, e.operands[1]), both = expr_mul(g, a, b);
  return e.op == OP_AND ? both : expr_sub(g, expr_add(g, a, b), both);
}

static ExprId mostly(Lowering *l, ExprId truth) {
  return expr_binary(l->g, OP_LESS, expr_const(l->g, 0.5), truth);
}

ExprId switch_where(Lowering *l, Draft *d, ExprId where) {
  ExprId condition = draft_translate(l, d, where);
  if (!d->sides.count) return condition;
  Expr choice = {.op = OP_SELECT, .operand_count = 3, .operands = {condition, EXPR_ONE, EXPR_ZERO}};
  ExprId truth = rounded_truth(l, d, &choice, condition);
  return truth == condition ? condition : mostly(l, truth);
}

static ExprId rounded_choice(Lowering *l, Draft *d, const Expr *e, ExprId exact) {
  ExprGraph *g = l->g;
  ExprId truth = rounded_truth(l, d, e, e->operands[0]);
  if (truth == e->operands[0]) return exact;
  ExprId blend =
      expr_add(g, e->operands[2], expr_mul(g, truth, expr_sub(g, e->operands[1], e->operands[2])));
  ExprId between =
      expr_binary(g, OP_LESS, EXPR_ZERO, expr_mul(g, truth, expr_sub(g, EXPR_ONE, truth)));
  return expr_select(g, between, blend,
                     expr_select(g, mostly(l, truth), e->operands[1], e->operands[2]));
}

ExprId switch_rebuild(Lowering *l, Draft *d, const Expr *e) {
  ExprGraph *g = l->g;
  ExprId exact = expr_rebuild(g, e), a = e->operands[0], b = e->operands[1];
  bool switches = e->op == OP_SELECT || e->op == OP_SIGN || e->op == OP_FLOOR || e->op == OP_ABS ||
                  e->op == OP_MIN || e->op == OP_MAX;
  if (!switches || !d->trained || !l->rounds_switches || expr_is_const(g, exact, NULL))
    return exact;
  if (e->op == OP_SELECT) return rounded_choice(l, d, e, exact);
  if (!moves(l, d, exact)) return exact;
  if (e->op == OP_SIGN) return rounded_sign(l, d, a, exact);
  if (e->op == OP_ABS) return rounded_abs(l, d, a);
  if (e->op == OP_FLOOR) {
    ExprId nearest = expr_unary(g, OP_FLOOR, expr_add(g, a, expr_const(g, 0.5))),
           below = expr_sub(g, nearest, EXPR_ONE);
    return expr_add(g, below,
                    rounded_step(l, d, expr_sub(g, a, nearest), expr_sub(g, exact, below)));
  }
  ExprId gap = expr_sub(g, a, b), sum = expr_add(g, a, b), spread = rounded_abs(l, d, gap);
  ExprId rounded = expr_mul(g, expr_const(g, 0.5),
                            e->op == OP_MAX ? expr_add(g, sum, spread) : expr_sub(g, sum, spread));
  return expr_select(g,
                     expr_binary(g, OP_LESS, EXPR_ZERO, setting_input(l, d, PINN_INPUT_WIDTH, -1)),
                     rounded, exact);
}
