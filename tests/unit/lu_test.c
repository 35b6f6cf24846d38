// The block-sparse LU factor: its solves against a plain product with the terms.
#include "base/random.h"
#include "each_isa.h"
#include "linalg/lu.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

typedef struct {
  PinnArena arena;
  uint64_t key, draws;
  int count, side, term_count;
  PinnLuTerm *terms;
} Matrix;

static double draw(Matrix *m) { return 2 * pinn_uniform(m->key, m->draws++) - 1; }

static PinnColumn *draw_columns(Matrix *m, int count, double size) {
  PinnColumn *columns = PINN_NEW(&m->arena, PinnColumn, count);
  for (int j = 0; j < count; j++)
    for (int i = 0; i < m->side; i++) columns[j].at[i] = size * draw(m);
  return columns;
}

static void add_term(Matrix *m, int row, int column, double size, const PinnColumn *matrix) {
  PinnLuTerm term = {row, column, draw_columns(m, 1, size), matrix};
  PINN_PUSH(&m->arena, m->terms, m->term_count, term);
}

// Its large entries are off the block's own diagonal, so that each pivot must be sought.
static void add_pivot(Matrix *m, int row) {
  PinnColumn *matrix = draw_columns(m, m->side, 1e-4), *ones = PINN_NEW(&m->arena, PinnColumn, 1);
  for (int j = 0; j < m->side; j++) matrix[j].at[(j + row) % m->side] = ones->at[j] = 2;
  PINN_PUSH(&m->arena, m->terms, m->term_count, (PinnLuTerm){row, row, ones, matrix});
}

static PinnLu *analyse(Matrix *m) {
  return pinn_lu_analyse(&m->arena, m->count, m->side, m->term_count, m->terms);
}

// A pivot may be a hundredth of its row, and two such in a block cost four digits.
static void check_solve(Matrix *m, PinnLu *lu) {
  assert_true(pinn_lu_factor(lu));
  const PinnColumn *x = draw_columns(m, m->count, 1);
  PinnColumn *b = PINN_NEW(&m->arena, PinnColumn, m->count);
  for (const PinnLuTerm *t = m->terms; t < m->terms + m->term_count; t++)
    for (int i = 0; i < m->side; i++)
      for (int j = 0; j < m->side; j++)
        b[t->row].at[i] +=
            t->factors->at[i] * (t->matrix ? t->matrix[j].at[i] : i == j) * x[t->column].at[j];
  pinn_lu_solve(lu, b);
  for (int k = 0; k < m->count; k++)
    for (int i = 0; i < PINN_COLUMN; i++) assert_true(fabs(b[k].at[i] - x[k].at[i]) < 1e-9);
}

static void test_random_patterns_are_solved(void **state) {
  (void)state;
  for (int trial = 0; trial < 4 * PINN_COLUMN; trial++) {
    Matrix m = {.key = trial, .count = 1 + trial % 11, .side = 1 + trial % PINN_COLUMN};
    for (int row = 0; row < m.count; row++) {
      add_pivot(&m, row);
      for (int k = 0; k < 3; k++)
        add_term(&m, row, (int)((draw(&m) + 1) / 2 * m.count), 0.5,
                 draw(&m) > 0.3 ? draw_columns(&m, m.side, 1.0 / m.side) : NULL);
    }
    PinnLu *lu = analyse(&m);
    check_solve(&m, lu);
    ((PinnColumn *)m.terms->factors)->at[0] *= 2; // It reads the terms again.
    check_solve(&m, lu);
    pinn_arena_free(&m.arena);
  }
}

// With each node tied to the first, that one must be eliminated last.
static void test_a_star_costs_the_same_for_each_node(void **state) {
  (void)state;
  Matrix m = {.count = 300, .side = 14};
  for (int row = 0; row < m.count; row++) {
    add_pivot(&m, row);
    add_term(&m, row, 0, 0.05, NULL);
    add_term(&m, 0, row, 0.05, NULL);
  }
  PinnLu *lu = analyse(&m);
  assert_true(pinn_lu_factor_cost(lu) < 1.2 * m.count * pow(m.side, 3));
  check_solve(&m, lu);
  pinn_arena_free(&m.arena);
}

static void test_a_singular_block_has_no_factor(void **state) {
  (void)state;
  Matrix m = {.count = 2, .side = 5};
  add_pivot(&m, 0);
  add_term(&m, 1, 1, 1, NULL);
  PinnLu *lu = analyse(&m);
  assert_true(pinn_lu_factor(lu));
  ((PinnColumn *)m.terms[1].factors)->at[3] = 0;
  assert_false(pinn_lu_factor(lu));
  pinn_arena_free(&m.arena);
}

static int run_group(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_random_patterns_are_solved),
      cmocka_unit_test(test_a_star_costs_the_same_for_each_node),
      cmocka_unit_test(test_a_singular_block_has_no_factor),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return run_on_each_isa(run_group); }
