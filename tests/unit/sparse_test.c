// The sparse factor: solves against the blocks themselves, and inertia against Jacobi's method.
#include "base/random.h"
#include "base/watchdog.h"
#include "each_isa.h"
#include "linalg/sparse.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
  PinnArena arena;
  uint64_t key, draws;
  int size, block_count;
  size_t value_count;
  int *groups;
  PinnSparseBlock *blocks;
  double *values, *diagonal;
  PinnSparse *factor;
} System;

static System new_system(uint64_t seed, int size) {
  System s = {.key = pinn_key(seed, 0), .size = size};
  s.groups = PINN_NEW(&s.arena, int, size);
  s.diagonal = PINN_NEW(&s.arena, double, size);
  return s;
}

static double draw(System *s) { return 2 * pinn_uniform(s->key, s->draws++) - 1; }
static int draw_below(System *s, int limit) { return (int)((draw(s) + 1) / 2 * limit); }

// Adds a block of random entries up to `scale`, and returns them.
static double *add_block(System *s, int row, int column, int rows, int columns, double scale) {
  size_t at = s->value_count;
  PINN_PUSH(&s->arena, s->blocks, s->block_count,
            (PinnSparseBlock){row, column, rows, columns, at});
  for (int i = 0; i < rows; i++)
    for (int j = 0; j < columns; j++) {
      double value = row == column && j < i ? s->values[at + j * columns + i] : scale * draw(s);
      PINN_PUSH(&s->arena, s->values, s->value_count, value);
    }
  return s->values + at;
}

static PinnInertia factor(System *s, PinnPool *pool) {
  if (!s->factor)
    s->factor = pinn_sparse_analyse(&s->arena, s->size, s->groups, s->block_count, s->blocks);
  return pinn_sparse_factor(s->factor, pool, s->values, s->diagonal);
}

static double *multiply(System *s, const double *x) {
  double *y = PINN_NEW(&s->arena, double, s->size);
  for (int i = 0; i < s->size; i++) y[i] = s->diagonal[i] * x[i];
  for (int k = 0; k < s->block_count; k++) {
    PinnSparseBlock b = s->blocks[k];
    const double *value = s->values + b.at;
    for (int i = b.row; i < b.row + b.rows; i++)
      for (int j = b.column; j < b.column + b.columns; j++, value++) {
        y[i] += *value * x[j];
        if (b.row != b.column) y[j] += *value * x[i];
      }
  }
  return y;
}

static double *random_vector(System *s) {
  double *x = PINN_NEW(&s->arena, double, s->size);
  for (int i = 0; i < s->size; i++) x[i] = pinn_normal(1, i);
  return x;
}

static double *solve(System *s, const double *b) {
  double *x = pinn_duplicate(&s->arena, b, s->size, sizeof *x);
  pinn_sparse_solve(s->factor, x);
  return x;
}

// |A x - b| / |x|, which is the backward error where the entries are about 1.
static double backward_error(System *s, const double *b, const double *x) {
  double *y = multiply(s, x);
  double residual = 0, norm = 1e-300;
  for (int i = 0; i < s->size; i++) {
    residual += (y[i] - b[i]) * (y[i] - b[i]);
    norm += x[i] * x[i];
  }
  return sqrt(residual / norm);
}

// Rounding, times the growth that a few pivots near the threshold allow.
static void check_solve(System *s) {
  double *b[] = {multiply(s, random_vector(s)), multiply(s, random_vector(s))}, *x[2];
  for (int k = 0; k < 2; k++) x[k] = pinn_duplicate(&s->arena, b[k], s->size, sizeof **x);
  pinn_sparse_solve_many(s->factor, &s->arena, 2, x);
  double error = backward_error(s, b[0], solve(s, b[0])) + backward_error(s, b[0], x[0]) +
                 backward_error(s, b[1], x[1]);
  if (!(error < 1e-11)) fail_msg("size %d has a backward error of %g", s->size, error);
}

static void check_inertia(PinnInertia found, int positive, int negative, int zero) {
  assert_int_equal(found.positive, positive);
  assert_int_equal(found.negative, negative);
  assert_int_equal(found.zero, zero);
}

// Jacobi's rotation that clears a[p][q].
static void rotate(double **a, int n, int p, int q) {
  double angle = atan(2 * a[p][q] / (a[q][q] - a[p][p])) / 2, c = cos(angle), s = sin(angle);
  for (int k = 0; k < n; k++) {
    double x = a[p][k], y = a[q][k];
    a[p][k] = c * x - s * y, a[q][k] = s * x + c * y;
  }
  for (int k = 0; k < n; k++) {
    double x = a[k][p], y = a[k][q];
    a[k][p] = c * x - s * y, a[k][q] = s * x + c * y;
  }
}

// Eigenvalues that rounding could turn are counted as 0.
static PinnInertia dense_inertia(System *s) {
  int n = s->size;
  double **a = PINN_NEW(&s->arena, double *, n), *unit = PINN_NEW(&s->arena, double, n);
  for (int i = 0; i < n; i++) unit[i] = 1, a[i] = multiply(s, unit), unit[i] = 0;
  for (bool turned = true; turned;) {
    turned = false;
    for (int p = 0; p < n; p++)
      for (int q = p + 1; q < n; q++)
        if (fabs(a[p][q]) > 1e-11) rotate(a, n, p, q), turned = true;
  }
  PinnInertia inertia = {0};
  for (int i = 0; i < n; i++)
    ++*(a[i][i] > 1e-8 ? &inertia.positive : a[i][i] < -1e-8 ? &inertia.negative : &inertia.zero);
  return inertia;
}

// Groups of scattered runs, with blocks over parts of runs, on either side, some of them 0.
static System ragged_system(int seed, int run_count, int longest) {
  int starts[run_count + 1];
  starts[0] = 0;
  for (int r = 0; r < run_count; r++)
    starts[r + 1] = starts[r] + 1 + (int)(pinn_uniform(pinn_key(seed, 1), r) * longest);
  System s = new_system(seed, starts[run_count]);
  for (int r = 0; r < run_count; r++) {
    int group = draw_below(&s, s.size), kind = draw_below(&s, 4);
    for (int i = starts[r]; i < starts[r + 1]; i++) {
      s.groups[i] = group;
      s.diagonal[i] = kind == 0 ? 0 : draw(&s) * (kind == 1 ? 1e-4 : 1);
    }
  }
  for (int k = 0; k < 2 * run_count; k++) {
    int r = draw_below(&s, run_count), c = (r + draw_below(&s, 5)) % run_count;
    if (draw(&s) > 0) c = r, r = (r + draw_below(&s, 5)) % run_count;
    int row = starts[r] + draw_below(&s, 2), column = r == c ? row : starts[c];
    add_block(&s, row, column, starts[r + 1] - row, starts[c + 1] - column, k % 7 ? 1 : 0);
  }
  return s;
}

static void test_ragged_matrices_match_their_eigenvalues(void **state) {
  for (int seed = 0; seed < 150; seed++) {
    System s = ragged_system(seed, 1 + seed % 16, 1 + seed % 11);
    PinnInertia found = factor(&s, *state), wanted = dense_inertia(&s);
    assert_int_equal(found.positive + found.negative + found.zero, s.size);
    assert_in_range(found.positive, wanted.positive, wanted.positive + wanted.zero);
    assert_in_range(found.negative, wanted.negative, wanted.negative + wanted.zero);
    check_solve(&s);
    pinn_arena_free(&s.arena);
  }
}

static void test_large_ragged_matrices_are_solved(void **state) {
  for (int seed = 0; seed < 24; seed++) {
    System s = ragged_system(seed, seed % 2 ? 300 : 12, seed % 2 ? seed : 8 * seed + 1);
    factor(&s, *state);
    check_solve(&s);
    pinn_arena_free(&s.arena);
  }
}

enum { UNITS = 11, NODES = UNITS - 1 };

// [d J^T; J -d] for u' = C u on a chain of cells, with each output coupled to those within `reach`.
// J is square, and each seam or initial condition is a group of one. `coupling` is C's size.
static System collocation(int cells, int outputs, int reach, double coupling, double d) {
  int count = cells * outputs, half = count * UNITS;
  System s = new_system(7, 2 * half);
  for (int i = 0; i < half; i++) s.diagonal[i] = d, s.diagonal[half + i] = -d;
  for (int g = 0; g < count; g++) {
    int row = half + g * NODES, seam = half + count * NODES + g, output = g % outputs;
    for (int i = 0; i < UNITS; i++) s.groups[g * UNITS + i] = g;
    for (int i = 0; i < NODES; i++) s.groups[row + i] = g;
    s.groups[seam] = count + g;
    for (int o = output < reach ? 0 : output - reach; o <= output + reach && o < outputs; o++) {
      double *block = add_block(&s, row, (g - output + o) * UNITS, NODES, UNITS, 0);
      double c = coupling * draw(&s);
      for (int i = 0; i < NODES; i++)
        for (int j = 0; j < UNITS; j++) {
          double angle = M_PI * (i + 0.5) / NODES; // Chebyshev units and nodes.
          block[i * UNITS + j] = -c * cos(j * angle) / UNITS;
          if (o == output) block[i * UNITS + j] += j * sin(j * angle) / sin(angle) / UNITS;
        }
    }
    double *start = add_block(&s, seam, g * UNITS, 1, UNITS, 0);
    for (int j = 0; j < UNITS; j++) start[j] = j % 2 ? -1 : 1;
    if (g < outputs) continue;
    double *end = add_block(&s, seam, (g - outputs) * UNITS, 1, UNITS, 0);
    for (int j = 0; j < UNITS; j++) end[j] = -1;
  }
  return s;
}

static double collocation_cost(PinnPool *pool, int cells, int outputs, double coupling, double d) {
  System s = collocation(cells, outputs, 1, coupling, d);
  check_inertia(factor(&s, pool), s.size / 2, s.size / 2, 0);
  check_solve(&s);
  double cost = pinn_sparse_cost(s.factor);
  pinn_arena_free(&s.arena);
  return cost;
}

// Delays that piled up towards the root would make the cost cubic.
static void test_square_jacobians_cost_the_same_for_each_group(void **state) {
  for (int variant = 0; variant < 4; variant++) {
    double coupling = variant % 2 ? 30 : 0.3, d = variant / 2 ? 1e-18 : 0;
    assert_true(collocation_cost(*state, 1, 200, coupling, d) <
                6 * collocation_cost(*state, 1, 50, coupling, d));
    assert_true(collocation_cost(*state, 100, 3, coupling, d) <
                6 * collocation_cost(*state, 25, 3, coupling, d));
  }
}

// Cells of `units` unknowns, each coupled to its four neighbours, with a definite matrix.
static System grid(int side, int units) {
  System s = new_system(3, side * side * units);
  for (int i = 0; i < s.size; i++) s.groups[i] = i / units, s.diagonal[i] = 1;
  for (int c = 0; c < side * side; c++) {
    if (c % side) add_block(&s, c * units, (c - 1) * units, units, units, 0.2 / units);
    if (c >= side) add_block(&s, c * units, (c - side) * units, units, units, 0.2 / units);
  }
  return s;
}

static void test_a_grid_costs_a_fifth_of_row_order(void **state) {
  enum { SIDE = 64, WEIGHT = 4, BAND = SIDE * WEIGHT };
  System s = grid(SIDE, WEIGHT);
  check_inertia(factor(&s, *state), s.size, 0, 0);
  check_solve(&s);
  assert_true(pinn_sparse_cost(s.factor) < 0.2 * s.size * BAND * BAND / 2);
  pinn_arena_free(&s.arena);
}

static void test_zero_pivots_solve_as_if_infinite(void **state) {
  System s = new_system(1, 4);
  s.groups[2] = s.groups[3] = 3;
  s.diagonal[3] = -4;
  add_block(&s, 0, 2, 2, 2, 0);
  double *ones = add_block(&s, 0, 0, 2, 2, 0);
  for (int i = 0; i < 4; i++) ones[i] = 1;
  check_inertia(factor(&s, *state), 1, 1, 2);
  double *x = solve(&s, (double[]){3, 3, 5, 8});
  assert_true(x[0] + x[1] == 3 && x[0] * x[1] == 0 && x[2] == 0 && x[3] == -2);
  pinn_arena_free(&s.arena);
}

static void test_an_empty_matrix(void **state) {
  System s = new_system(1, 0);
  check_inertia(factor(&s, *state), 0, 0, 0);
  pinn_sparse_solve(s.factor, NULL);
  pinn_arena_free(&s.arena);
}

static void test_entries_that_are_not_finite_leave_no_trace(void **state) {
  System s = collocation(2, 2, 1, 1, 0);
  for (size_t i = 0; i < s.value_count + s.size; i += 5) {
    double *entry = i < s.value_count ? &s.values[i] : &s.diagonal[i - s.value_count],
           kept = *entry;
    *entry = (double[]){NAN, INFINITY, -INFINITY}[i % 3];
    check_inertia(factor(&s, *state), 0, 0, 0);
    *entry = kept;
  }
  check_inertia(factor(&s, *state), s.size / 2, s.size / 2, 0);
  check_solve(&s);
  pinn_arena_free(&s.arena);
}

// A chain of cells of one group each, with `rows` equations and `singles` rows that are groups of
// their own, and a seam to the cell before. The last `params` unknowns are in every equation.
static System chain(int cells, int rows, int singles, int params, double d, double e) {
  int each = UNITS + rows + singles + 1;
  System s = new_system(5, cells * each + params);
  for (int i = 0; i < s.size; i++) {
    s.groups[i] = i < cells * each && i % each < UNITS + rows ? i / each * each : i;
    s.diagonal[i] = i >= cells * each || i % each < UNITS ? d : -e;
  }
  for (int start = 0; start < cells * each; start += each) {
    add_block(&s, start + UNITS, start, rows, UNITS, 1);
    for (int i = UNITS + rows; i < each; i++) add_block(&s, start + i, start, 1, UNITS, 1);
    if (start) add_block(&s, start + each - 1, start - each, 1, UNITS, 1);
    for (int i = s.size - params; i < s.size; i++) add_block(&s, start + UNITS, i, rows, 1, 1);
  }
  return s;
}

// The matrix is quasi-definite, so its inertia is that of its diagonal.
static double chain_cost(PinnPool *pool, int cells, int rows, int singles, int params, double d,
                         double e) {
  System s = chain(cells, rows, singles, params, d, e);
  check_inertia(factor(&s, pool), cells * UNITS + params, cells * (rows + singles + 1), 0);
  check_solve(&s);
  double cost = pinn_sparse_cost(s.factor);
  pinn_arena_free(&s.arena);
  return cost;
}

static void test_tall_and_wide_jacobians_cost_the_same_for_each_cell(void **state) {
  for (int rows = 4; rows <= 16; rows += 4)
    for (int params = 0; params <= 3; params += 3)
      assert_true(chain_cost(*state, 240, rows, 0, params, 1e-9, 1e-9) <
                  5 * chain_cost(*state, 60, rows, 0, params, 1e-9, 1e-9));
}

static void test_many_rows_on_a_cell_cost_the_same_each(void **state) {
  assert_true(chain_cost(*state, 10, 10, 200, 0, 1e-9, 1) <
              5 * chain_cost(*state, 10, 10, 50, 0, 1e-9, 1));
}

// Scaling by powers of 10 is a congruence. Without equilibration it would delay most pivots.
static void test_badly_scaled_rows_cost_no_more(void **state) {
  System s = collocation(1, 60, 1, 1, 0);
  factor(&s, *state);
  double cost = pinn_sparse_cost(s.factor), *scales = PINN_NEW(&s.arena, double, s.size);
  for (int i = 0; i < s.size; i++) scales[i] = i < s.size / 2 ? 1 : pow(10, 12 * draw(&s));
  double *wanted = random_vector(&s), *b = multiply(&s, wanted);
  for (const PinnSparseBlock *k = s.blocks; k < s.blocks + s.block_count; k++)
    for (int i = 0; i < k->rows * k->columns; i++)
      s.values[k->at + i] *= scales[k->row + i / k->columns];
  check_inertia(factor(&s, *state), s.size / 2, s.size / 2, 0);
  assert_true(pinn_sparse_cost(s.factor) < 1.5 * cost);
  for (int i = 0; i < s.size; i++) b[i] *= scales[i];
  double *x = solve(&s, b);
  for (int i = 0; i < s.size; i++) assert_true(fabs(x[i] * scales[i] - wanted[i]) < 1e-9);
  pinn_arena_free(&s.arena);
}

// The first has many subtrees and delays, and the second has fronts that threads share.
static void test_threads_change_no_bit_and_repeats_allocate_nothing(void **state) {
  System systems[] = {collocation(6, 60, 1, 1, 1e-16), grid(5, 130)};
  for (System *s = systems; s < systems + 2; s++) {
    PinnPool *two = pinn_pool_start(&s->arena, 2), *pools[] = {two, *state, NULL, two};
    factor(s, NULL);
    check_solve(s);
    double *b = random_vector(s), *alone = solve(s, b);
    for (int i = 0; i < 4; i++) {
      factor(s, pools[i]);
      PinnArena before = s->arena;
      factor(s, pools[i]);
      assert_true(s->arena.chunk == before.chunk && s->arena.used == before.used);
      assert_memory_equal(solve(s, b), alone, s->size * sizeof *b);
      double *shared = pinn_duplicate(&s->arena, b, s->size, sizeof *b);
      pinn_sparse_solve_shared(s->factor, pools[i], shared);
      pinn_axpy(s->size, -1, alone, shared);
      assert_true(pinn_dot(s->size, shared, shared) < 1e-20 * pinn_dot(s->size, alone, alone));
    }
    pinn_pool_stop(two);
    pinn_arena_free(&s->arena);
  }
}

typedef struct {
  System *system;
  PinnPool *pool;
} Endless;

static void factor_for_ever(void *context) {
  const Endless *endless = context;
  while (factor(endless->system, endless->pool).positive > 0) continue;
}

static bool always(void *context) { return context; }

static void test_a_watchdog_abandons_a_factor_and_leaves_no_trace(void **state) {
  System s = grid(5, 130);
  factor(&s, NULL);
  double *b = random_vector(&s), *before = solve(&s, b);
  for (int threaded = 0; threaded < 2; threaded++) {
    PinnWatchdog watchdog = {.stops = always, .context = &s};
    s.arena.watchdog = &watchdog;
    assert_false(
        pinn_watchdog_run(&watchdog, factor_for_ever, &(Endless){&s, threaded ? *state : NULL}));
    factor(&s, *state);
    assert_memory_equal(solve(&s, b), before, s.size * sizeof *b);
  }
  pinn_arena_free(&s.arena);
}

// Multiplies the n by n matrix `a` by a random reflection, and transposes it.
static double *reflect(System *s, const double *a, int n) {
  double *v = PINN_NEW(&s->arena, double, n), *result = PINN_NEW(&s->arena, double, n *n);
  for (int j = 0; j < n; j++) v[j] = draw(s);
  for (int i = 0; i < n; i++) {
    double along = 2 * pinn_dot(n, a + i * n, v) / pinn_dot(n, v, v);
    for (int j = 0; j < n; j++) result[j * n + i] = a[i * n + j] - along * v[j];
  }
  return result;
}

// J's singular values fall from 1 to 1e-12. Squaring that, as 1 by 1 pivots would, leaves no digit.
static void test_an_ill_conditioned_jacobian_keeps_its_digits(void **state) {
  enum { N = 61 };
  System s = new_system(2, 2 * N);
  double *j = PINN_NEW(&s.arena, double, N *N);
  for (int i = 0; i < N; i++) {
    j[i * N + i] = pow(10, -12.0 * i / (N - 1));
    s.diagonal[i] = 1e-16, s.diagonal[N + i] = -1e-20, s.groups[N + i] = 1;
  }
  for (int turn = 0; turn < 20; turn++) j = reflect(&s, j, N);
  memcpy(add_block(&s, N, 0, N, N, 0), j, sizeof *j * N * N);
  check_inertia(factor(&s, *state), N, N, 0);
  double *wanted = random_vector(&s), *x = solve(&s, multiply(&s, wanted));
  for (int i = 0; i < s.size; i++) assert_true(fabs(x[i] - wanted[i]) < 1e-2);
  pinn_arena_free(&s.arena);
}

static int run_group(void) {
  PinnArena arena = {0};
  PinnPool *pool = pinn_pool_start(&arena, 3);
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_prestate(test_ragged_matrices_match_their_eigenvalues, pool),
      cmocka_unit_test_prestate(test_large_ragged_matrices_are_solved, pool),
      cmocka_unit_test_prestate(test_square_jacobians_cost_the_same_for_each_group, pool),
      cmocka_unit_test_prestate(test_a_grid_costs_a_fifth_of_row_order, pool),
      cmocka_unit_test_prestate(test_zero_pivots_solve_as_if_infinite, pool),
      cmocka_unit_test_prestate(test_tall_and_wide_jacobians_cost_the_same_for_each_cell, pool),
      cmocka_unit_test_prestate(test_many_rows_on_a_cell_cost_the_same_each, pool),
      cmocka_unit_test_prestate(test_badly_scaled_rows_cost_no_more, pool),
      cmocka_unit_test_prestate(test_threads_change_no_bit_and_repeats_allocate_nothing, pool),
      cmocka_unit_test_prestate(test_an_ill_conditioned_jacobian_keeps_its_digits, pool),
      cmocka_unit_test_prestate(test_a_watchdog_abandons_a_factor_and_leaves_no_trace, pool),
      cmocka_unit_test_prestate(test_an_empty_matrix, pool),
      cmocka_unit_test_prestate(test_entries_that_are_not_finite_leave_no_trace, pool),
  };
  int failures = cmocka_run_group_tests(tests, NULL, NULL);
  pinn_pool_stop(pool);
  pinn_arena_free(&arena);
  return failures;
}

int main(void) { return run_on_each_isa(run_group); }
