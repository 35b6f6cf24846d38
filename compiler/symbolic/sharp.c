#include "symbolic/sharp.h"

#include <math.h>

enum { MAX_SMOOTH_DEGREE = 8 }; // A higher power can be as narrow as an exponential.

ExprId sharp_gap(ExprGraph *g, const Expr *e) {
  ExprId a = e->operands[0];
  if (op_is_comparison(e->op) || e->op == OP_MIN || e->op == OP_MAX)
    return expr_sub(g, a, e->operands[1]);
  if (e->op == OP_FLOOR) return expr_unary(g, OP_SIN, expr_mul(g, expr_const(g, M_PI), a));
  return e->op == OP_ABS || e->op == OP_SIGN ? a : EXPR_POISON;
}

static int power_arguments(const ExprGraph *g, ExprId base, ExprId exponent, Sharp *sharps) {
  double n = NAN;
  expr_is_const(g, exponent, &n);
  if (n >= 0 && n <= MAX_SMOOTH_DEGREE && n == floor(n)) return 0;
  sharps[0] = (Sharp){base, n < 0 ? SHARP_POLE : SHARP_BRANCH};
  sharps[1] = (Sharp){exponent, SHARP_CENTRE};
  return 2;
}

int sharp_arguments(ExprGraph *g, const Expr *e, Sharp sharps[SHARP_MAX_ARGUMENTS]) {
  ExprId a = e->operands[0], b = e->operands[1];
  switch (e->op) {
  case OP_LESS:
  case OP_LESS_EQUAL:
  case OP_MIN:
  case OP_MAX:
  case OP_ABS:
  case OP_SIGN:
  case OP_FLOOR: sharps[0] = (Sharp){sharp_gap(g, e), SHARP_SWITCH}; return 1;
  case OP_DIV: sharps[0] = (Sharp){b, SHARP_POLE}; return 1;
  case OP_POW: return power_arguments(g, a, b, sharps);
  case OP_ATAN2:
  case OP_HYPOT:
    sharps[0] = (Sharp){a, SHARP_CENTRE};
    sharps[1] = (Sharp){b, SHARP_CENTRE};
    sharps[2] = (Sharp){expr_binary(g, OP_HYPOT, a, b), SHARP_BRANCH};
    return 3;
  case OP_LOG:
  case OP_LOG10:
  case OP_SQRT:
  case OP_CBRT: sharps[0] = (Sharp){a, SHARP_BRANCH}; return 1;
  case OP_TAN: sharps[0] = (Sharp){expr_unary(g, OP_COS, a), SHARP_POLE}; return 1;
  case OP_ATANH:
  case OP_ASIN:
  case OP_ACOS:
  case OP_ACOSH:
    sharps[0] = (Sharp){expr_sub(g, EXPR_ONE, expr_mul(g, a, a)), SHARP_BRANCH};
    return 1;
  case OP_EXP:
  case OP_ATAN:
  case OP_TANH:
  case OP_COSH:
  case OP_ASINH:
  case OP_ERF:
  case OP_ERFC:
  case OP_SIGMOID:
  case OP_SOFTPLUS: sharps[0] = (Sharp){a, SHARP_CENTRE}; return 1;
  default: return 0;
  }
}
