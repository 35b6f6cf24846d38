// The KKT factor against the matrix that it stands for, whichever inequalities it condenses.
#include "base/random.h"
#include "nlp/kkt.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>

// Each cell has two groups of unknowns, and three bands of rows: an equation, an inequality that
// reads both groups, and a bound on the first. All but the bound read one param too.
enum { CELLS = 5, WIDTH = 9, ROWS = 7, N = 2 * WIDTH * CELLS + 1, M = 3 * ROWS * CELLS };

typedef struct {
  PinnArena arena, own;
  PinnNlp nlp;
  PinnKkt kkt;
  double diagonal[N + M];
  int draws;
} Program;

static double draw(Program *p) { return pinn_uniform(1, p->draws++) - 0.5; }

static void fill(Program *p, PinnBlockMatrix *matrix, int row, int column, int rows, int columns) {
  double *entries = pinn_blocks_at(matrix, row, column, rows, columns);
  for (int i = 0; i < rows * columns; i++) entries[i] = draw(p);
}

static void build(Program *p) {
  PinnNlp *nlp = &p->nlp;
  *nlp = (PinnNlp){.n = N, .m = M, .jacobian.arena = &p->arena, .hessian.arena = &p->arena};
  nlp->kinds = PINN_NEW(&p->arena, PinnConstraintKind, M);
  nlp->groups = PINN_NEW(&p->arena, int, N + M);
  p->kkt.arena = &p->own;
  for (int j = 0; j < N; j++) nlp->groups[j] = j - j % WIDTH, p->diagonal[j] = 3;
  for (int i = 0; i < M; i++) {
    int band = i / ROWS % 3, first = i / ROWS / 3 * 2 * WIDTH;
    nlp->kinds[i] = band ? PINN_INEQUALITY : PINN_EQUALITY;
    nlp->groups[N + i] = band ? N + i - i % ROWS : first;
    p->diagonal[N + i] = band ? -1 - draw(p) : -1e-12;
    if (i % ROWS) continue;
    fill(p, &nlp->jacobian, i, first, ROWS, WIDTH);
    if (band == 2) continue;
    fill(p, &nlp->jacobian, i, first + WIDTH, ROWS, WIDTH);
    fill(p, &nlp->jacobian, i, N - 1, ROWS, 1);
    if (band) fill(p, &nlp->hessian, first, first + WIDTH, WIDTH, WIDTH);
  }
}

static void assert_solution(const Program *p, double h, const double *right, const double *x) {
  double product[N + M] = {0};
  pinn_blocks_multiply_symmetric(&p->nlp.hessian, x, product);
  for (int j = 0; j < N; j++) product[j] *= h;
  pinn_blocks_multiply_transposed(&p->nlp.jacobian, x + N, product);
  pinn_blocks_multiply(&p->nlp.jacobian, x, product + N);
  for (int i = 0; i < N + M; i++)
    assert_true(fabs(product[i] + p->diagonal[i] * x[i] - right[i]) < 1e-10);
}

static void assert_solves(Program *p, double h) {
  assert_true(pinn_kkt_factor(&p->kkt, &p->nlp, h, p->diagonal));
  double rights[3][N + M], x[3][N + M];
  for (int k = 0; k < 3; k++)
    for (int i = 0; i < N + M; i++) x[k][i] = rights[k][i] = draw(p);
  pinn_kkt_solve(&p->kkt, x[0], 0);
  pinn_kkt_solve_many(&p->kkt, &p->arena, 2, (double *[]){x[1], x[2]});
  for (int k = 0; k < 3; k++) assert_solution(p, h, rights[k], x[k]);
}

static void test_inequalities_may_become_active_and_inactive_again(void **state) {
  (void)state;
  Program p = {0};
  build(&p);
  assert_solves(&p, 0);
  assert_solves(&p, 0.5);
  for (int i = ROWS + 2; i < M; i += 4 * ROWS + 1) {
    double before = p.diagonal[N + i];
    p.diagonal[N + i] = -1e-13;
    assert_solves(&p, 1);
    if (i % 2) p.diagonal[N + i] = before;
  }
  pinn_arena_free(&p.arena);
  pinn_arena_free(&p.own);
}

static void test_the_inertia_shows_a_saddle(void **state) {
  (void)state;
  Program p = {0};
  build(&p);
  assert_true(pinn_kkt_factor(&p.kkt, &p.nlp, 1, p.diagonal));
  assert_false(pinn_kkt_factor(&p.kkt, &p.nlp, 100, p.diagonal));
  pinn_arena_free(&p.arena);
  pinn_arena_free(&p.own);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_inequalities_may_become_active_and_inactive_again),
      cmocka_unit_test(test_the_inertia_shows_a_saddle),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
