// Maps from a network's value into an output's bounds.
//
// A smooth map has zero slope at its bounds, which can make a path infeasible. The default method
// therefore keeps bounds as inequalities, and a map is used only where the user names one, or where
// a fixed penalty would trade a control's bound away.
#include "lower/draft.h"

#include <math.h>

bool squash_is_needed(const Lowering *l, int output) {
  const PinnOutput *o = &l->outputs[output];
  if (!isfinite(o->lower) || !isfinite(o->upper)) return false;
  return l->source->squash != SQUASH_DEFAULT ||
         (l->source->settings.method == PINN_PENALTY && o->order == 0);
}

// Each map is middle + radius * outer(stretch * raw), since sigmoid(z) = (1 + tanh(z / 2)) / 2.
// The default is a sine, which attains the bounds.
typedef struct {
  ExprId middle, radius, stretch;
  Op outer, inverse;
} SquashMap;

static SquashMap squash_map(const Lowering *l, int output) {
  const PinnOutput *o = &l->outputs[output];
  bool sine = l->source->squash == SQUASH_DEFAULT;
  SquashMap map = {.outer = sine ? OP_SIN : OP_TANH, .inverse = sine ? OP_ASIN : OP_ATANH};
  map.middle = expr_const(l->g, (o->lower + o->upper) / 2);
  map.radius = expr_const(l->g, (o->upper - o->lower) / 2);
  map.stretch = expr_const(l->g, l->source->squash == SQUASH_SIGMOID ? 0.5 : 1);
  return map;
}

ExprId squash_apply(const Lowering *l, int output, ExprId raw) {
  SquashMap map = squash_map(l, output);
  ExprId unit = expr_unary(l->g, map.outer, expr_mul(l->g, map.stretch, raw));
  return expr_add(l->g, map.middle, expr_mul(l->g, map.radius, unit));
}

ExprId squash_invert(const Lowering *l, int output, ExprId value) {
  const double inside = 0.98; // A start on the bound would have no slope to leave it by.
  SquashMap map = squash_map(l, output);
  ExprId unit = expr_div(l->g, expr_sub(l->g, value, map.middle), map.radius);
  unit = expr_binary(l->g, OP_MIN, unit, expr_const(l->g, inside));
  unit = expr_binary(l->g, OP_MAX, unit, expr_const(l->g, -inside));
  return expr_div(l->g, expr_unary(l->g, map.inverse, unit), map.stretch);
}
