// Seeded random expressions, and the fixture that the tests of expressions and kernels share.
#ifndef TESTS_EXPRESSIONS_H
#define TESTS_EXPRESSIONS_H

#include "symbolic/expr.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

typedef struct {
  PinnArena arena;
  ExprGraph *g;
  ExprId x, y;
  unsigned short seed[3];
} Bench;

static inline int bench_open(void **state) {
  Bench *b = *state = calloc(1, sizeof(Bench));
  if (!b) return 1;
  b->g = expr_graph_new(&b->arena);
  b->x = expr_var(b->g, "x");
  b->y = expr_var(b->g, "y");
  b->seed[0] = 1;
  return 0;
}

static inline int bench_close(void **state) {
  Bench *b = *state;
  pinn_arena_free(&b->arena);
  free(b);
  return 0;
}

#define BENCH_TEST(name) cmocka_unit_test_setup_teardown(name, bench_open, bench_close)

static inline double uniform(Bench *b, double lower, double upper) {
  return lower + (upper - lower) * erand48(b->seed);
}

static inline double value_at(Bench *b, ExprId e, double x, double y) {
  return expr_evaluate(b->g, e, 2, (ExprId[]){b->x, b->y}, (double[]){x, y});
}

// Equal infinities agree, and so do two NaNs.
static inline bool agree(double got, double wanted, double tolerance) {
  if (!isfinite(got) || !isfinite(wanted)) return got == wanted || (isnan(got) && isnan(wanted));
  return fabs(got - wanted) <= tolerance;
}

// Maps any number smoothly into (middle - 0.6, middle + 0.6).
static inline ExprId near(Bench *b, ExprId e, double middle) {
  ExprId wave = expr_unary(b->g, OP_SIN, e);
  wave = expr_mul(b->g, expr_const(b->g, 0.6), wave);
  return expr_add(b->g, expr_const(b->g, middle), wave);
}

// A smooth function of x and y, of moderate size, that may use any differentiable operator.
static inline ExprId random_smooth(Bench *b, int depth) {
  if (depth == 0) {
    double choice = uniform(b, 0, 1);
    return choice < 0.6 ? b->x : choice < 0.8 ? b->y : expr_const(b->g, uniform(b, -2, 2));
  }
  ExprId left = random_smooth(b, depth - 1);
  bool binary = uniform(b, 0, 1) < 0.6;
  Op op = (Op)(binary ? uniform(b, OP_ADD, OP_HYPOT + 1) : uniform(b, OP_NEG, OP_COUNT));
  if (!binary) {
    if (op == OP_ACOSH || (op >= OP_LOG && op <= OP_SIGN) || op == OP_FLOOR)
      left = near(b, left, 2);
    if (op == OP_FLOOR) op = OP_SIGN;
    if ((op >= OP_TAN && op <= OP_ACOS) || op == OP_ATANH) left = near(b, left, 0);
    return expr_unary(b->g, op, left);
  }
  ExprId right = random_smooth(b, depth - 1);
  if (op >= OP_DIV) right = near(b, right, 2);
  if (op == OP_MIN || op == OP_MAX) left = near(b, left, 0);
  if (op != OP_POW) return expr_binary(b->g, op, left, right);
  if (uniform(b, 0, 1) < 0.6) left = expr_const(b->g, floor(uniform(b, -6, 7)) / 2);
  return expr_binary(b->g, op, right, left);
}

#endif
