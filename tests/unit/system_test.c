// A field's collocated system: its gradient and products against differences, and its factor
// against its products.
#include "colloc/normal.h"
#include "planned.h"
#include "solve/hp.h"

#include <string.h>

typedef struct {
  const char *text;
  bool exact;    // Its matrix is the merit's Hessian: the relations are linear, or there is a goal.
  bool integral; // The factor may leave out what its integrals add.
} FieldSpecimen;

static const FieldSpecimen FIELD_SPECIMENS[] = {
    // Clipped cells, and each kind of boundary condition.
    {"domain (x, y) in rect(0, 0, 2, 1) - disk(1, 0.5, 0.3)\noutputs u\n"
     "equations laplacian(u) + x * diff(u, y) = y\nconstraints {\nu = x on boundary where y = 0\n"
     "dn(u) + 2 * u = 1 on boundary where y > 0\n}",
     true, false},
    // Periodicity, a param, an output of fewer variables, and two of unequal order.
    {"param a = 0.7\ndomain x in [0, 2], t in [0, 1]\noutputs u, v, k(t)\n"
     "equations u' = diff(u, x, 2) + v + k, v' = a - diff(u, x), k' = u(1.3, t)\n"
     "constraints u(0, t) = u(2, t), diff(u, x)(0, t) = diff(u, x)(2, t), u(x, 0) = x\n"
     "constraints v(x, 0) = 0, k(0) = 1, k(1) = a",
     true, false},
    {"domain (x, y, z) in ball(0, 0, 0, 1)\noutputs u\nequations laplacian(u) = z\n"
     "constraints u = x on boundary",
     true, false},
    {"domain x in [0, 1], y in [0, 1]\noutputs u\n"
     "equations laplacian(u) = integral(x * u) + integral(u, y)\nconstraints u = 1 on boundary",
     true, false},
    // Materials, with a flat joint and a curved one, and an integral over the boundary.
    {"param q\ndomain (x, y) in disk(0, 0, 2)\noutputs u\n"
     "equations div(if(inside(disk(0, 0, 1)), 5, if(y < 0.5, 1, 2)) * grad(u)) = q\n"
     "constraints { u = x on boundary; integral(dn(u) on boundary where x > 0) = q }",
     true, false},
    {"param k = 1.3\ndomain x in [0, 1], y in [0, 2]\noutputs u\n"
     "equations div((2 + sin(u)) * grad(u)) = k * exp(u)\n"
     "constraints { dn(u) = u^3 on boundary; u(0.3, 0.4) = k^2 }",
     false, false},
    // Goals: with a bound that holds in part of the domain, with a fit, and of integrals.
    {"domain x in [0, 1], y in [0, 1]\noutputs u, f in [-0.1, 0.1]\n"
     "equations laplacian(u) = f * u + u^3\nconstraints u = 1 on boundary\n"
     "goal minimize integral(cosh(u) + f^2)",
     true, false},
    {"data obs = \"obs.csv\"\nparam k = 0.6\ndomain x in [0, 1], t in [0, 1]\noutputs u\n"
     "equations u' = k * diff(u, x, 2)\nconstraints { u(x, 0) = x; u = x on boundary }\n"
     "goal fit u(obs.x, obs.t) = obs.y",
     true, false},
    {"domain x in [0, 1], y in [0, 1]\noutputs u\nconstraints u = x on boundary\n"
     "goal minimize integral(diff(u, x)^2 + diff(u, y)^2) / integral(1 + u^2)",
     true, true},
};

enum { FIELD_SPECIMEN_COUNT = sizeof FIELD_SPECIMENS / sizeof *FIELD_SPECIMENS };

// The model has an arena of its own, since it allocates while others are to be rewound.
static PinnFieldModel *specimen_model(Planned *p, PinnArena *own, const char *text, int threads) {
  planned_release(p);
  const Plan *plan = lower_problem(p->arena, accepted(&p->run, text), LOWER_TO_TRAIN);
  const char *error = NULL;
  p->jit = jit_compile(p->arena, &plan->kernels, JIT_WHEN_IT_PAYS, &error);
  assert_non_null(p->jit);
  p->problem = &plan->problem;
  p->pool = pinn_pool_start(p->arena, threads);
  p->state = pinn_initial_state(p->arena, p->problem, 1, (PinnDesign){1, 1, 1});
  p->engine = pinn_engine_new(p->arena, p->problem, &p->state, PINN_DOUBLE, p->pool);
  return pinn_field_model(own, p->engine);
}

// Halves the first cell along each of two inputs in turn, so that some cells have two neighbours on
// one side. They have few terms, and not all as many.
static PinnField *uneven_field(Planned *p, PinnFieldModel *model, int terms) {
  PinnFieldMesh *meshes = pinn_first_meshes(p->arena, model);
  for (int input = 0; input < 2; input++) {
    PinnField *field = pinn_field_new(p->arena, p->problem, &model->bases, meshes, p->state.params);
    PinnCut *cuts = PINN_NEW(p->arena, PinnCut, field->cell_count);
    for (int c = 0; c < field->cell_count; c++)
      cuts[c] = (PinnCut){.input = c ? -1 : input, .place = NAN};
    meshes = pinn_apply_cuts(p->arena, model, field, cuts, false).meshes;
  }
  for (int n = 0; n < p->problem->network_count; n++)
    for (int c = 0; c < meshes[n].count; c++)
      for (int v = 0; v < pinn_network_inputs(p->problem, n); v++)
        meshes[n].cells[c].terms.along[v] = terms + (c + v) % 2;
  return pinn_field_new(p->arena, p->problem, &model->bases, meshes, p->state.params);
}

static PinnSystem *specimen_system(Planned *p, PinnArena *own, const char *text, int threads,
                                   int terms) {
  PinnFieldModel *model = specimen_model(p, own, text, threads);
  PinnField *field = uneven_field(p, model, terms);
  for (size_t j = 0; j < field->weight_count; j++) field->x[j] = draw(p, -0.1, 0.1);
  PinnSystem *s = pinn_system_new(p->arena, model, field, NULL,
                                  (PinnLayout){0, 0, 1, -1, .point_count = 0}, true);
  assert_non_null(s);
  assert_true(s->seams.count > 0);
  int count = p->problem->output_count + p->problem->param_count;
  double *sizes = PINN_NEW(p->arena, double, count);
  for (int u = 0; u < count; u++) sizes[u] = draw(p, 0.5, 2);
  s->importance = pinn_corner_reaches(p->arena, model, field);
  s->sigma = model->traits.has_goal ? 3 : 0;
  s->merit.evaluate(&s->merit, field->x);
  pinn_system_weigh(p->arena, s, (PinnWeighing){.sizes = sizes, .drives = sizes}, NULL);
  s->merit.evaluate(&s->merit, field->x);
  if (model->traits.has_goal) pinn_system_shift(s, 1);
  return s;
}

// Evaluates and linearises at x + step v, with the multipliers of that point.
static double merit_along(Planned *p, PinnSystem *s, double step, const double *v,
                          double *gradient) {
  PinnMerit *merit = &s->merit;
  double *x = PINN_NEW(p->arena, double, merit->n);
  for (size_t j = 0; j < merit->n; j++) x[j] = s->field->x[j] + step * v[j];
  double value = merit->evaluate(merit, x);
  if (merit->predict) merit->predict(merit, PINN_NEW(p->arena, double, merit->n));
  merit->linearise(merit, gradient);
  return value;
}

static void test_gradient_and_products(void **state) {
  Planned *p = *state;
  const double h = 1e-7;
  PinnArena own = {0};
  add_specimen_files(p);
  for (int i = 0; i < FIELD_SPECIMEN_COUNT; i++) {
    const char *text = FIELD_SPECIMENS[i].text;
    PinnSystem *s = specimen_system(p, &own, text, 1 + i % 2, 4);
    size_t n = s->merit.n;
    double *v = draw_vector(p, n), *w = draw_vector(p, n);
    double *ahead = PINN_NEW(p->arena, double, 4 * n), *behind = ahead + n;
    double *gradient = behind + n, *product = gradient + n;
    double slope = (merit_along(p, s, h, v, ahead) - merit_along(p, s, -h, v, behind)) / (2 * h);
    merit_along(p, s, 0, v, gradient);
    assert_vectors(1, (double[]){pinn_dot(n, gradient, v)}, &slope, 1e-6, text);

    s->merit.multiply(&s->merit, v, product);
    for (size_t j = 0; j < n; j++) ahead[j] = (ahead[j] - behind[j]) / (2 * h);
    if (FIELD_SPECIMENS[i].exact) assert_vectors(n, product, ahead, 1e-6, text);
    double across = pinn_dot(n, w, product);
    s->merit.multiply(&s->merit, w, product);
    assert_vectors(1, (double[]){pinn_dot(n, v, product)}, &across, 1e-9, text);
  }
  pinn_arena_free(&own);
}

// The damping is raised until the matrix is definite, as the optimiser raises it.
static void check_factor(Planned *p, PinnSystem *s, const char *text) {
  PinnMerit *merit = &s->merit;
  double *v = draw_vector(p, merit->n), *product = PINN_NEW(p->arena, double, merit->n);
  merit_along(p, s, 0, v, product);
  double damping = 0.1;
  while (!merit->factor(merit, damping)) {
    assert_true(!merit->convex && damping < 1e9);
    damping *= 10;
  }
  merit->multiply(merit, v, product);
  for (size_t j = 0; j < merit->n; j++) product[j] += damping * merit->metric[j] * v[j];
  merit->precondition(merit, product);
  assert_vectors(merit->n, product, v, 1e-6, text);
}

static void test_factor_inverts_the_damped_matrix(void **state) {
  Planned *p = *state;
  PinnArena own = {0};
  add_specimen_files(p);
  for (int i = 0; i < FIELD_SPECIMEN_COUNT; i++) {
    const char *text = FIELD_SPECIMENS[i].text;
    if (!FIELD_SPECIMENS[i].integral)
      check_factor(p, specimen_system(p, &own, text, 2 - i % 2, 4), text);
  }
  pinn_arena_free(&own);
}

static void test_factor_of_points_in_layers(void **state) {
  static const char *const texts[] = {
      "param a = 0.7, b = 2\ndomain (x, y, z) in [0, 1]\noutputs u, v\n"
      "equations laplacian(u) = a * v * diff(u, z) + b^2, diff(v, x, z) = b * u + a\n"
      "constraints u = x on boundary\ngoal minimize integral(u^2 * v^2) + a^2",
      "domain (x, y) in disk(0, 0, 1), t in [0, 1]\noutputs u\n"
      "equations u' = laplacian(u) + u^2\nconstraints { dn(u) = u on boundary; u(t = 0) = x }"};
  Planned *p = *state;
  PinnArena own = {0};
  for (int i = 0; i < 2; i++) {
    PinnSystem *s = specimen_system(p, &own, texts[i], 1 + i, 9);
    s->model->needs_exact_factor = true;
    int layered = 0;
    for (int k = 0; k < s->patches.count; k++) layered += pinn_normal_patch(s, k).layer != NULL;
    assert_true(layered >= s->field->cell_count);
    check_factor(p, s, texts[i]);
  }
  pinn_arena_free(&own);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      PLANNED(test_gradient_and_products),
      PLANNED(test_factor_inverts_the_damped_matrix),
      PLANNED(test_factor_of_points_in_layers),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
