// What accepted files in several variables mean.
#include "checked.h"

#define PLANE "domain x in [0, 1], y in [0, 0.5]\noutputs u\n"
#define PLATE "let hole = disk(0, 0, 0.5)\ndomain (x, y) in rect(-1, -1, 1, 1) - hole\noutputs u\n"

static bool selects(const Problem *p, int index, Where where) {
  return at_point(p, p->relations[index].where, where) == 1;
}

static void test_derivatives_and_places(void **state) {
  Run *run = *state;
  const char *file = "domain x in [0, 1], y in [0, 1], t in [0, 1]\noutputs u, k(y)\n"
                     "equations u' = k * laplacian(u)\n";
  const double u = exp(0.1 + 0.4 + 0.9);
  const struct {
    const char *text;
    double value;
  } cases[] = {
      {"u' + laplacian(u)", 8 * u},
      {"diff(u, x, y, 2, t)", 12 * u},
      {"u(1, y, 0) + u(t = 0) + u(t = 1, x = 0)", exp(1.4) + exp(0.5) + exp(3.4)},
      {"u(x = y, y = x)", exp(0.2 + 0.2 + 0.9)},
      {"k + k(1) + k(y = 0) + diff(k, y)(0.5)", exp(0.4) + exp(2) + 1 + 2 * M_E},
      {"diff(k * u, y)", 4 * exp(0.4) * u},
      {"integral(x * y * t) + mean(x^2, x)", 0.125 + 1.0 / 3},
      {"integral(x * y * t, x, y) + integral(x * y^2 * t, [t, y])", 0.075 + 0.1 / 6},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_near(query_at(run, file, cases[i].text, AT(0.1, 0.2, 0.3)), cases[i].value);
  assert_int_equal(run->problem->time, 2);
  assert_int_equal(run->problem->outputs[1].variables, 2);
}

static void test_eight_variables(void **state) {
  const char *file = "domain (a, b, c, d, f, g, h) in [0, 1], t in [0, 1]\noutputs u\n"
                     "equations u' = laplacian(u)\n"
                     "constraints u = 0 on boundary\nconstraints integral(u^2) = 1\n";
  const Problem *p = accepted(*state, file);
  assert_near(residual_at(p, 0, AT(0)), 8 - 140);
  ExprList nodes = expr_reachable(p->graph, &((Run *)*state)->arena, 1, &p->relations[2].residual);
  ExprId nest = nodes.ids[nodes.count - 2]; // The last is the difference.
  for (int i = 7; i >= 0; i--) {
    Expr e = expr_get(p->graph, nest);
    assert_int_equal(e.op, OP_INTEGRAL);
    assert_true(e.operands[2] == p->variables[i].lower && e.operands[3] == p->variables[i].upper);
    nest = e.operands[0];
  }
  assert_refused(*state, "domain (a, b, c, d, f, g, h, i, j) in [0, 1]\noutputs u\n", "limit is 8");
}

static void test_faces_of_intervals(void **state) {
  const Problem *p =
      accepted(*state, PLANE "constraints {\ndn(u) = normal(y) on boundary\n"
                             "dn(u) = normal(y) on boundary where x = 0 or y = 1 / 2\n"
                             "u = 1 on boundary where x < 1\n"
                             "u = 1 on boundary where not y = 0\n"
                             "u = 1 on boundary where x = 1 and y = 0\n"
                             "u = 1 on boundary where x = 0 and y > 0.2\n}\n");
  const Relation *r = p->relations;
  assert_int_equal(p->relation_count, 7);
  assert_true(r[0].on_boundary && r[0].solid == -1 && r[0].where == EXPR_ONE);
  assert_near(residual_at(p, 0, (Where){.variables = {1, 0}, .normals = {0.6, 0.8}}),
              2.2 * M_E - 0.8);
  assert_true(!r[1].on_boundary && !r[2].on_boundary && r[1].where == EXPR_ONE);
  assert_near(residual_at(p, 1, AT(NAN, 0.25)), -exp(0.5));
  assert_near(residual_at(p, 2, AT(0.5, NAN)), 2 * exp(1.5) - 1);
  assert_true(r[3].on_boundary && selects(p, 3, AT(0.999, 0)) &&
              !selects(p, 3, AT(1 - 1e-15, 0.2)));
  assert_true(r[4].on_boundary && selects(p, 4, AT(0, 1e-4)) && !selects(p, 4, AT(0.3, 1e-17)));
  assert_near(residual_at(p, 5, AT(NAN, NAN)), M_E - 1);
  assert_true(selects(p, 6, AT(NAN, 0.3)) && !selects(p, 6, AT(NAN, 0.1)));
  const char *faces[] = {"x = 0, x = 1, y = 0, y = 0.5", "x = 0, y = 0.5",  "x = 0, y = 0, y = 0.5",
                         "x = 0, x = 1, y = 0.5",        "x = 1 and y = 0", "part of x = 0"};
  assert_int_equal(p->boundary_count, 6);
  for (int i = 0; i < 6; i++) assert_string_equal(p->boundaries[i].faces, faces[i]);
}

static void test_time_is_no_boundary(void **state) {
  const Problem *p = accepted(*state, "param L = 2\ndomain x in [0, L], t in [0, 1]\noutputs u\n"
                                      "constraints dn(u) = 0 on boundary\n");
  assert_int_equal(p->relation_count, 2);
  assert_near(residual_at(p, 0, AT(NAN, 1)), -exp(2));
  assert_near(residual_at(p, 1, AT(NAN, 1)), exp(4));
  p = accepted(*state, "domain (x, y) in disk(0, 0, 1), t in [0, 1]\noutputs u\n"
                       "constraints u = 1 on boundary where t <= 0 and y > 0\n"
                       "constraints u = 1 where t <= 0 and y > 0\n");
  assert_int_equal(p->relation_count, 2);
  assert_true(p->relations[0].on_boundary && !p->relations[1].on_boundary);
  for (int i = 0; i < 2; i++) assert_near(residual_at(p, i, AT(0, 1, NAN)), exp(2) - 1);
  assert_string_equal(p->boundaries[0].faces, "part of the boundary of disk(0, 0, 1) and t = 0");
}

static void test_region(void **state) {
  const Problem *p =
      accepted(*state, "domain z in [0, 1], (x, y) in rect(2, 1, 0, 0) + disk(2, 0, 1)\n"
                       "outputs u\nconstraints {\nu = 0 on boundary of disk(2, 0, 1)\n"
                       "dn(u) = 0 on boundary where z = 1\nu = 1 on boundary\n}\n");
  const PinnRegion *region = &p->region;
  assert_true(region->first_variable == 1 && region->dimensions == 2 && region->root == 2);
  assert_true(region->solids[2].kind == PINN_SOLID_UNION && region->solids[0].numbers[2] == 2);
  assert_near(at_point(p, p->variables[1].upper, AT(0)), 3);
  assert_near(at_point(p, p->variables[2].lower, AT(0)), -1);
  assert_true(p->relations[0].on_boundary && p->relations[0].solid == 3);
  assert_true(!p->relations[1].on_boundary && p->relations[1].where == EXPR_ONE);
  assert_near(residual_at(p, 1, AT(NAN, 1, 0.5)), exp(4.5));
  assert_string_equal(p->boundaries[2].faces,
                      "z = 0, z = 1, x = 0, y = 0, y = 1, the boundary of disk(2, 0, 1)");
  p = accepted(*state, "domain (x, y, z) in box(0, 0, 0, 1, 2, 3)\noutputs u\nconstraints u = 1\n");
  assert_int_equal(p->region.dimensions, 0);
  assert_near(at_point(p, p->variables[2].upper, AT(0)), 3);
}

static void test_conditions_in_a_shape(void **state) {
  const Problem *p = accepted(*state, PLATE "constraints {\nu = 1 where y = 0.25\n"
                                            "u = 1 on boundary where x = 1\n"
                                            "u = 1 on boundary where x^2 + y^2 = 0.25\n"
                                            "u = 1 where x = 0.75 and y = 0\n}\n");
  assert_near(residual_at(p, 0, AT(1, NAN)), exp(1.5) - 1);
  assert_true(selects(p, 0, AT(0.5, NAN)) && !selects(p, 0, AT(0.4, NAN)));
  assert_true(p->relations[1].on_boundary && selects(p, 1, AT(1 - 1e-15, 0)));
  assert_false(selects(p, 1, AT(0.9999, 1)));
  assert_true(selects(p, 2, AT(0.5 * cos(1), 0.5 * sin(1))) && !selects(p, 2, AT(1, 0)));
  assert_int_equal(p->relations[3].where, EXPR_ONE);
  assert_string_equal(p->boundaries[0].faces, "x = 1");
  assert_string_equal(p->boundaries[1].faces, "the boundary of disk(0, 0, 0.5)");
}

// Simpson's rule crosses the edge of the hole, so it is only good to about 1%.
static void test_integrals_in_a_shape(void **state) {
  Run *run = *state;
  const char *file = PLATE "outputs k(x)\nequations u = k\n";
  assert_within(query_at(run, file, "integral(1)", AT(0)), 4 - M_PI / 4, 0.01);
  assert_within(query_at(run, file, "mean(x^2)", AT(0)), (4.0 / 3 - M_PI / 64) / (4 - M_PI / 4),
                0.01);
  assert_within(query_at(run, file, "integral(y, x)", AT(NAN, 0.3)), 0.3 * 1.2, 0.02);
  assert_near(query_at(run, file, "mean(y, x)", AT(NAN, 0.3)), 0.3);
  assert_near(query_at(run, file, "integral(k, x)", AT(NAN, NAN)), sinh(2));
}

// Each is an identity of vector calculus, or a field whose derivatives are known.
static void test_standard_vectors(void **state) {
  const char *file = "domain a in [1, 2], b in [1, 2], c in [1, 2]\noutputs u\nequations u = 1\n"
                     "let F = [u * c, sin(a * b * c), b * c^2 / a]\n";
  const double a = 1.1, b = 1.3, c = 1.7;
  const struct {
    const char *text;
    double value;
  } cases[] = {
      {"dot3(cross3([1, 2, 3], [4, 5, 6]), [1, 10, 100]) + length2([3, 4]) + length3([1, 2, 2])",
       -235},
      {"div3([a^2, a * b, 1], a, b, c) + curl2([-b, a], a, b)", 3 * a + 2},
      {"dot3(curl3([c, 2 * a, 3 * b], a, b, c), [1, 10, 100])", 213},
      {"advect2([1, 10], a * b, a, b) + advect3([0, 0, 2], c^2, a, b, c)", b + 10 * a + 4 * c},
      {"1 + div3(curl3(F, a, b, c), a, b, c)", 1},
      {"polar_laplacian(a^3 * cos(3 * b) + a^2, a, b)", 4},
      {"polar_curl([0, a], a, b) + polar_curl(polar_grad(u, a, b), a, b)", 2},
      {"polar_div([a, 0], a, b)", 2},
      {"spherical_laplacian(a^2 * sin(b)^2 * cos(2 * c) + cos(b) / a^2 + a^2, a, b, c)", 6},
      {"spherical_curl([0, 0, a * sin(b)], a, b, c)[1]", 2 * cos(b)},
      {"1 + length3(spherical_curl(spherical_grad(u, a, b, c), a, b, c))", 1},
      {"1 + spherical_div(spherical_curl(F, a, b, c), a, b, c)", 1},
      // With Lame's constants both 2: the stress is 2 tr(strain) + 4 strain.
      {"dot3(plane_strain(strain2(a + 2 * b, 3 * b, a, b), 5, 0.25), [1, 10, 100])",
       12 + 200 + 400},
      {"dot3(plane_stress([1, -0.25, 0], 5, 0.25), [1, 10, 100])", 5},
      {"dot2(stress_force([a^2, b^2, a * b], a, b), [1, 10])", 3 * a + 30 * b},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
    assert_near(standard_at(*state, file, cases[i].text, AT(a, b, c)), cases[i].value);
  const Problem *p = accepted(*state, "use mechanics\n" PLANE
                                      "constraints u = traction([2, 3, 5], x, y)[2] on boundary\n");
  assert_near(residual_at(p, 0, (Where){.normals = {0.6, 0.8}}), 1 - 5.4);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(test_derivatives_and_places),
      TEST(test_eight_variables),
      TEST(test_faces_of_intervals),
      TEST(test_time_is_no_boundary),
      TEST(test_region),
      TEST(test_conditions_in_a_shape),
      TEST(test_integrals_in_a_shape),
      TEST(test_standard_vectors),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
