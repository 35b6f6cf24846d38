// Square windows against closed forms. Least squares would hide any failure of theirs from a run.
#include "celled.h"
#include "each_isa.h"

#include "colloc/square.h"
#include "verify/certificate.h"

#define UNIT "domain t in [0, 1]\n"

enum { CELLS = 3 };
static const double BREAKS[CELLS + 1] = {0, 0.27, 0.62, 1}, SIZES[] = {1, 1, 1};

// Returns the first outcome that is not a solution, if any. The march starts at 0, or `downward`
// at 1.
static PinnSquareOutcome march(Planned *p, const char *text, int nodes, bool downward,
                               PinnCells *cells) {
  const PinnModel *model = cell_model(p, text);
  *cells = zero_cells(p, model, pinn_line_mesh(CELLS, BREAKS),
                      downward ? PINN_MIRRORED_NODES : PINN_RADAU_NODES, nodes);
  PinnSquare *square = pinn_square_new(p->arena, model, cells->space.element);
  assert_non_null(square);
  for (int i = 0; i < CELLS; i++) {
    PinnScope scope =
        pinn_window_scope(&cells->space.mesh, downward * CELLS, downward ? CELLS - 1 - i : i);
    assert_true(pinn_square_enter(square, cells, scope, false));
    PinnSquareOutcome outcome = PINN_SQUARE_SLOW;
    double cost = 0;
    for (int k = 0; k < 5 && outcome != PINN_SQUARE_SOLVED && outcome != PINN_SQUARE_STALLED; k++)
      outcome = pinn_square_descend(square, SIZES, 1e-13, &cost);
    if (outcome != PINN_SQUARE_SOLVED) return outcome;
    assert_true(pinn_square_add_noise(square));
    pinn_square_write_weights(square);
  }
  return PINN_SQUARE_SOLVED;
}

// In each, the first output is sin(3 t).
static void test_each_order_is_solved_both_ways(void **state) {
  static const char *const equations[] = {
      "outputs y\nequations y' = 3 * cos(3 * t) + y^2 - sin(3 * t)^2\nconstraints y(a) = s",
      "outputs y\nequations y'' + 9 * y + y' * y = 1.5 * sin(6 * t)\n"
      "constraints y(a) = s, 2 * y'(a) = 6 * c",
      "outputs y\nequations diff(y, t, 4) = 81 * y\n"
      "constraints y(a) = s, y'(a) = 3 * c, y''(a) = -9 * s, y'''(a) = -27 * c",
      "outputs y, x, z\nequations y = z - x^2, x'' = -9 * x, z' + x' = 3 * x - 3 * y - 6 * x * y\n"
      "constraints x(a) = c, x'(a) = -3 * s, z(a) = s + c^2",
  };
  for (size_t i = 0; i < 4 * sizeof equations / sizeof *equations; i++) {
    Planned *p = *state;
    const char *text =
        pinn_format(p->arena, "const a = %zu, s = sin(3 * a), c = cos(3 * a)\n" UNIT "%s", i % 2,
                    equations[i / 4]);
    PinnCells cells;
    if (march(p, text, i % 4 < 2 ? 14 : 16, i % 2, &cells) != PINN_SQUARE_SOLVED)
      fail_msg("%s", text);
    for (int c = 0; c < CELLS; c++) {
      double t = BREAKS[c] + 0.6 * (BREAKS[c + 1] - BREAKS[c]);
      double error = pinn_cell_value(&cells, c, 0, 0, 0.2) - sin(3 * t);
      if (!(fabs(error) < 1e-11)) fail_msg("%s\noff by %g at %g", text, error, t);
    }
  }
}

static void test_equations_that_repeat_each_other_stall(void **state) {
#define PAIR(a)                                                                                    \
  UNIT "outputs x, y\nequations 0.1 * x' + " a " * y' = 0.1, x' + 3 * y' = 1\n"                    \
       "constraints x(0) = 1, y(0) = 2"
  PinnCells cells;
  assert_int_equal(march(*state, PAIR("0.3"), 14, false, &cells), PINN_SQUARE_STALLED);
  assert_int_equal(march(*state, PAIR("0.31"), 14, false, &cells), PINN_SQUARE_SOLVED);
}

static void test_other_problems_are_not_square(void **state) {
  static const char *const texts[] = {
      UNIT "outputs y\nequations y' = -y(t / 2)\nconstraints y(0) = 1",
      UNIT "outputs y\nequations y' = integral(y(s), s, 0, t)\nconstraints y(0) = 1",
      UNIT "outputs y, u\nequations y' = u\nconstraints y(0) = 1",
      UNIT "outputs y\nequations y' = -y, y'' = y\nconstraints y(0) = 1",
  };
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
    assert_false(pinn_is_square(cell_model(*state, texts[i])));
}

// The last has a slope only along y, and still needs z.
static void test_only_conditions_that_each_give_a_derivative_are_taken(void **state) {
  static const char *const conditions[] = {"2 * y(0) = 1", "y(0)^3 = 8", "y(0) + abs(y(0)) / 2 = 3",
                                           "y(0) = z(0)", "y(0) = floor(z(0))"};
  Planned *p = *state;
  for (size_t i = 0; i < sizeof conditions / sizeof *conditions; i++) {
    const PinnModel *model = cell_model(
        p, pinn_format(p->arena, UNIT "outputs y, z\nequations y' = y, z = 2.5 + t\nconstraints %s",
                       conditions[i]));
    PinnCells cells = zero_cells(p, model, pinn_line_mesh(CELLS, BREAKS), PINN_RADAU_NODES, 14);
    assert_int_equal(pinn_square_enter(pinn_square_new(p->arena, model, cells.space.element),
                                       &cells, pinn_window_scope(&cells.space.mesh, 0, 0), false),
                     !i);
  }
}

static int run_group(void) {
  const struct CMUnitTest tests[] = {
      PLANNED(test_each_order_is_solved_both_ways),
      PLANNED(test_equations_that_repeat_each_other_stall),
      PLANNED(test_other_problems_are_not_square),
      PLANNED(test_only_conditions_that_each_give_a_derivative_are_taken),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}

int main(void) { return run_on_each_isa(run_group); }
