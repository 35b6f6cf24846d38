// The disks around a polynomial's roots, against the roots that it was built from.
#include "base/random.h"
#include "linalg/roots.h"

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { MAX_DEGREE = 8 };

// Checks that some disk holds each root, and returns the largest radius over its centre.
static double check_disks(int degree, const PinnComplex *roots) {
  PinnComplex a[MAX_DEGREE + 1] = {1};
  double errors[MAX_DEGREE + 1] = {1e-14}, widest = 0;
  for (int i = 0; i < degree; i++)
    for (int k = i + 1; k >= 0; k--) {
      a[k] = (k ? a[k - 1] : 0) - roots[i] * a[k];
      errors[k] = (k ? errors[k - 1] : 0) + pinn_modulus(roots[i]) * errors[k];
    }
  PinnArena arena = {0};
  int found = degree;
  const PinnRoot *disks = pinn_polynomial_roots(&arena, &found, a, errors);
  assert_int_equal(found, degree);
  for (int i = 0; i < degree; i++) {
    bool held = false;
    for (int j = 0; j < degree; j++)
      held |= pinn_modulus(roots[i] - disks[j].centre) <= disks[j].radius;
    assert_true(held);
    widest = fmax(widest, disks[i].radius / pinn_modulus(disks[i].centre));
  }
  pinn_arena_free(&arena);
  return widest;
}

static void test_roots_that_are_decades_apart_each_have_their_digits(void **state) {
  (void)state;
  for (uint64_t key = 0; key < 200; key++) {
    PinnComplex roots[MAX_DEGREE];
    int degree = 1 + (int)(key % MAX_DEGREE);
    for (uint64_t i = 0; i < (uint64_t)degree; i++) {
      double size = pow(10, 16 * pinn_uniform(key, 2 * i) - 8),
             angle = 2 * M_PI * pinn_uniform(key, 2 * i + 1);
      roots[i] = pinn_complex(size * cos(angle), size * sin(angle));
    }
    assert_true(check_disks(degree, roots) < 1e-9);
  }
}

static void test_a_multiple_root_has_wider_disks(void **state) {
  (void)state;
  double widest = check_disks(6, (PinnComplex[]){1, 1, 1, -1, -1, -1});
  assert_true(widest > 1e-6 && widest < 1e-2);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_roots_that_are_decades_apart_each_have_their_digits),
      cmocka_unit_test(test_a_multiple_root_has_wider_disks),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
