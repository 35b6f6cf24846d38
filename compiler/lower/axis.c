// The map of a range that has knots or an infinite end, over a draft's columns.
//
// Of K phases, number k runs from the reference place k / K to (k + 1) / K. What is linear in the
// reference coordinate on each is called its even coordinate here: the variable itself or, in an
// infinite range, the share u of runtime/mesh/axis.h.
#include "lower/draft.h"
#include "symbolic/sharp.h"

#include <math.h>

// A limit at a place that is computed is read this share to its side, beyond the place's rounding.
static const double AXIS_NUDGE = 0x1p-49;

static double bend_place(const Axis *axis, int k) { return (double)k / axis->phase_count; }

static ExprId even_coordinate(Lowering *l, ExprId value) {
  return axis_is_infinite(&l->axis) ? tail_share(l->g, &l->axis.tail, value) : value;
}

// ---- Declaring

static Tail declare_tail(Lowering *l) {
  const Problem *source = l->source;
  const Variable *range = source->variables;
  Tail tail = {
      .infinite = {is_infinite_end(l->g, range->lower), is_infinite_end(l->g, range->upper)}};
  if (!tail.infinite[0] && !tail.infinite[1]) return tail;
  tail.length = expr_var(l->g, "tail");
  tail.reach = expr_var(l->g, "reach");
  if (!tail.infinite[0] || !tail.infinite[1])
    tail.centre = tail.infinite[0] ? range->upper : range->lower;
  else if (source->knot_count)
    tail.centre = expr_div(
        l->g, expr_add(l->g, source->knots[0].value, source->knots[source->knot_count - 1].value),
        expr_const(l->g, 2));
  return tail;
}

static double constant(const Lowering *l, ExprId id) {
  return expr_evaluate(l->g, id, 0, NULL, NULL);
}

static void declare_knots(Lowering *l) {
  Axis *axis = &l->axis;
  PinnKnot *knots = PINN_NEW(l->arena, PinnKnot, l->source->knot_count);
  for (int k = 0, phase = 0; k < l->source->knot_count; k++) {
    const Knot *knot = &l->source->knots[k];
    phase += knot->bends;
    knots[k] = (PinnKnot){bend_place(axis, phase), NAN, knot->name};
    id_map_put(l->arena, &axis->knots, knot->value, k + 1);
    if (knot->bends) continue;
    double from = constant(l, axis->bends[phase]), to = constant(l, axis->bends[phase + 1]);
    knots[k].at = constant(l, knot->value);
    knots[k].place += (knots[k].at - from) / (axis->phase_count * (to - from));
  }
  l->plan->problem.knots = knots;
  l->plan->problem.knot_count = l->source->knot_count;
}

void axis_declare(Lowering *l) {
  const Problem *source = l->source;
  Axis *axis = &l->axis;
  if (source->variable_count != 1) return;
  axis->tail = declare_tail(l);
  if (!source->knot_count && !axis_is_infinite(axis)) return;
  int count = 0;
  PINN_PUSH(l->arena, axis->bends, count, source->variables->lower);
  for (int k = 0; k < source->knot_count; k++)
    if (source->knots[k].bends) PINN_PUSH(l->arena, axis->bends, count, source->knots[k].value);
  axis->phase_count = PINN_PUSH(l->arena, axis->bends, count, source->variables->upper);
  axis->evens = PINN_NEW(l->arena, ExprId, count);
  for (int k = 0; k < count; k++) {
    bool end = axis_is_infinite(axis) && (k == 0 || k == axis->phase_count);
    axis->evens[k] = end ? expr_const(l->g, k > 0) : even_coordinate(l, axis->bends[k]);
  }
  declare_knots(l);
  for (int side = 0; side < 2; side++) l->plan->problem.infinite[side] = axis->tail.infinite[side];
}

double axis_fixed_place(const Lowering *l, ExprId place) {
  const Axis *axis = &l->axis;
  if (!axis->phase_count) return NAN;
  uint32_t knot = id_map_get(&axis->knots, place);
  if (knot) return l->plan->problem.knots[knot - 1].place;
  return place == axis->bends[0] ? 0 : place == axis->bends[axis->phase_count] ? 1 : NAN;
}

// ---- From the reference coordinate

// The slope of the even coordinate on a phase.
static ExprId phase_slope(Lowering *l, Draft *d, int k) {
  ExprId length = draft_translate(l, d, expr_sub(l->g, l->axis.evens[k + 1], l->axis.evens[k]));
  return expr_mul(l->g, expr_const(l->g, l->axis.phase_count), length);
}

// Of one finite value for each phase, that of the phase of `reference`. It is a sum with weights of
// 0 and 1, whose second derivatives are far shorter than those of nested choices.
static ExprId by_phase(Lowering *l, ExprId reference, bool before, int count,
                       const ExprId *values) {
  ExprId sum = EXPR_ZERO, earlier = EXPR_ZERO;
  for (int k = 0; k < count; k++) {
    ExprId end = expr_const(l->g, bend_place(&l->axis, k + 1));
    ExprId until = k + 1 < count
                       ? expr_binary(l->g, before ? OP_LESS_EQUAL : OP_LESS, reference, end)
                       : EXPR_ONE;
    sum = expr_add(l->g, sum, expr_mul(l->g, expr_sub(l->g, until, earlier), values[k]));
    earlier = until;
  }
  return sum;
}

ExprId axis_slope(Lowering *l, Draft *d, ExprId reference, bool before) {
  int count = l->axis.phase_count;
  ExprId slopes[count];
  for (int k = 0; k < count; k++) slopes[k] = phase_slope(l, d, k);
  return by_phase(l, reference, before, count, slopes);
}

ExprId axis_even(Lowering *l, Draft *d, ExprId reference) {
  int count = l->axis.phase_count;
  ExprId values[count];
  for (int k = 0; k < count; k++) {
    ExprId offset = expr_sub(l->g, reference, expr_const(l->g, bend_place(&l->axis, k)));
    ExprId start = draft_translate(l, d, l->axis.evens[k]);
    values[k] = expr_add(l->g, start, expr_mul(l->g, phase_slope(l, d, k), offset));
  }
  if (reference == EXPR_ONE) return draft_translate(l, d, l->axis.evens[count]);
  return by_phase(l, reference, false, count, values);
}

Tail axis_tail(Lowering *l, Draft *d) {
  Tail tail = l->axis.tail;
  tail.centre = draft_translate(l, d, tail.centre);
  tail.length = draft_translate(l, d, tail.length);
  tail.reach = draft_translate(l, d, tail.reach);
  return tail;
}

ExprId axis_value(Lowering *l, Draft *d, ExprId reference) {
  ExprId even = axis_even(l, d, reference);
  if (!axis_is_infinite(&l->axis)) return even;
  Tail tail = axis_tail(l, d);
  return tail_value(l->g, &tail, even);
}

ExprId axis_rate(Lowering *l, Draft *d, ExprId reference) {
  ExprId slope = axis_slope(l, d, reference, false);
  if (!axis_is_infinite(&l->axis)) return slope;
  Tail tail = axis_tail(l, d);
  return expr_mul(l->g, slope, tail_rate(l->g, &tail, axis_even(l, d, reference)));
}

// ---- To it

// The reference coordinate of a place that needs no inverse of the map, or else EXPR_POISON.
static ExprId given_reference(Lowering *l, const Draft *d, ExprId place) {
  const Binding *binding = draft_binding(d, place);
  if (binding) return binding->reference;
  double fixed = axis_fixed_place(l, place);
  return isnan(fixed) ? EXPR_POISON : expr_const(l->g, fixed);
}

ExprId axis_nudge(Lowering *l, ExprId reference, int side) {
  return expr_mul(l->g, expr_const(l->g, 1 + side * AXIS_NUDGE), reference);
}

ExprId axis_reference(Lowering *l, Draft *d, ExprId place) {
  ExprGraph *g = l->g;
  int side = expr_side(g, &place), last = l->axis.phase_count - 1;
  ExprId reference = given_reference(l, d, place);
  if (reference != EXPR_POISON) return reference;
  ExprId value = draft_translate(l, d, place),
         even = draft_translate(l, d, even_coordinate(l, place));
  for (int k = last; k >= 0; k--) {
    ExprId offset = expr_sub(g, even, draft_translate(l, d, l->axis.evens[k]));
    ExprId own = expr_add(g, expr_const(g, bend_place(&l->axis, k)),
                          expr_div(g, offset, phase_slope(l, d, k)));
    if (k == last) {
      reference = own;
      continue;
    }
    ExprId end = draft_translate(l, d, l->axis.bends[k + 1]);
    if (side)
      reference = expr_select(g, expr_binary(g, OP_EQUAL, value, end),
                              expr_const(g, bend_place(&l->axis, k + 1)), reference);
    reference = expr_select(g, expr_binary(g, OP_LESS, value, end), own, reference);
  }
  return axis_nudge(l, reference, side);
}

ExprId axis_compare(Lowering *l, const Draft *d, const Expr *e) {
  if (!axis_compares_knot(l, e)) return EXPR_POISON;
  ExprId left = given_reference(l, d, e->operands[0]);
  return expr_binary(l->g, e->op, left, given_reference(l, d, e->operands[1]));
}

bool axis_compares_knot(const Lowering *l, const Expr *e) {
  return op_is_comparison(e->op) &&
         (id_map_get(&l->axis.knots, e->operands[0]) || id_map_get(&l->axis.knots, e->operands[1]));
}
