// What accepted files mean. Each output is given a closed form, so that every relation has a number
// for its value, and that is compared with one worked out by hand.
#include "check/check.h"
#include "check/standard.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cmocka.h>

typedef struct {
  PinnArena arena;
  Diags diags;
  CheckRequest request;
  Problem *problem;
} Run;

#define HEAD "domain t in [0, 2]\noutputs y\n"
#define DECAY HEAD "equations y' = -y\nconstraints y(0) = 1\n"
#define assert_near(actual, expected) assert_near_at(actual, expected, __LINE__)

static void assert_near_at(double actual, double expected, int line) {
  if (!(fabs(actual - expected) <= 1e-7 * fabs(expected) + (expected == 0) * 1e-12))
    fail_msg("line %d: %.17g, where %.17g was expected", line, actual, expected);
}

static int start(void **state) {
  Run *run = calloc(1, sizeof *run);
  *state = run;
  return !run;
}

static int finish(void **state) {
  Run *run = *state;
  pinn_arena_free(&run->arena);
  free(run);
  return 0;
}

static Problem *check_request(Run *run) {
  run->diags = (Diags){.arena = &run->arena};
  run->problem = check_problem(&run->arena, &run->diags, &run->request);
  return run->problem;
}

static Problem *check_source(Run *run, const char *text) {
  run->request.source_count = 1;
  run->request.sources =
      pinn_duplicate(&run->arena, &(PinnText){"a.pinn", text}, 1, sizeof(PinnText));
  return check_request(run);
}

static Problem *accepted(Run *run, const char *text) {
  if (!check_source(run, text)) fail_msg("%s", diags_format(&run->diags));
  return run->problem;
}

static void assert_refused(Run *run, const char *text, const char *words) {
  assert_null(check_source(run, text));
  const char *report = diags_format(&run->diags);
  if (!strstr(report, words)) fail_msg("no \"%s\" in: %s", words, report);
}

// ---- An evaluator in which output k is exp((k + 1) t), and each param is at its start

typedef struct {
  int count;
  ExprId vars[16];
  double values[16];
} Bindings;

static double value_of(const Problem *p, ExprId id, Bindings bindings);

static double simpson(const Problem *p, const Expr *integral, Bindings bindings) {
  enum { CELLS = 400 };
  double lower = value_of(p, integral->operands[2], bindings);
  double step = (value_of(p, integral->operands[3], bindings) - lower) / CELLS;
  int slot = bindings.count++;
  bindings.vars[slot] = integral->operands[1];
  double sum = 0;
  for (int i = 0; i <= CELLS; i++) {
    bindings.values[slot] = lower + i * step;
    sum +=
        (i == 0 || i == CELLS ? 1 : 2 + 2 * (i % 2)) * value_of(p, integral->operands[0], bindings);
  }
  return sum * step / 3;
}

static double value_of(const Problem *p, ExprId id, Bindings bindings) {
  Expr e = expr_get(p->graph, id);
  if (e.op == OP_INTEGRAL) return simpson(p, &e, bindings);
  if (e.op == OP_CALL)
    return pow(e.index + 1, e.order[0]) * exp((e.index + 1) * value_of(p, e.operands[0], bindings));
  if (!e.operand_count)
    return expr_evaluate(p->graph, id, bindings.count, bindings.vars, bindings.values);
  for (int i = 0; i < e.operand_count; i++)
    e.operands[i] = expr_const(p->graph, value_of(p, e.operands[i], bindings));
  return expr_evaluate(p->graph, expr_rebuild(p->graph, &e), 0, NULL, NULL);
}

static double at(const Problem *p, ExprId id, double t) {
  Bindings bindings = {1, {p->variables[0].var}, {t}};
  for (int i = 0; i < p->param_count; i++) {
    bindings.vars[bindings.count] = p->params[i].var;
    bindings.values[bindings.count++] = p->params[i].declared.start;
  }
  return value_of(p, id, bindings);
}

// A relation that holds at one place has a value even where t is NaN.
static double residual(const Problem *p, int index, double t) {
  assert_in_range(index, 0, p->relation_count - 1);
  return at(p, p->relations[index].residual, t);
}

// The value of the expression at t = 0.5, in the scope of the file.
static double query(Run *run, const char *file, const char *expression) {
  run->request.query_count = 1;
  run->request.queries = &expression;
  const Problem *p = accepted(run, file);
  run->request.query_count = 0;
  run->request.queries = NULL;
  assert_string_equal(p->queries[0].text, expression);
  return at(p, p->queries[0].value, 0.5);
}

// ---- Expressions

static void test_expressions(void **state) {
  Run *run = *state;
  const char *file = DECAY "const A = [[1, 2], [3, 4]], k = 2 * w, w = 1.5, e = 7\n"
                           "let r = y^2 + t, V(s) = s^3, slope(a, b) = diff(a * b^2, b)\n"
                           "let dot(a, b) = sum(a[i] * b[i], i, 1, 2), jump(f) = f(2) - f(0)\n";
  const double y = exp(0.5);
  const struct {
    const char *text;
    double value;
  } cases[] = {
      {"-t^2 + 2^3^2 + (-2)^3", -0.25 + 512 - 8},
      {"k + e + A[2][1] + dot(A[1], A[2])", 3 + 7 + 3 + 11},
      {"min(3, t, 1) + max(t, 2) + atan2(1, 1) + hypot(3, 4)", 7.5 + M_PI / 4},
      {"if(0 < t <= 0.5 and not t > 1, 1, 2) + if(t = 1 or t >= 2, 10, 20)", 21},
      {"y'^2 + (y^2)'", 3 * y * y},
      {"diff(t * y, t, 6)", 6.5 * y},
      {"diff(r, t, t) + laplacian(t^3)", 4 * y * y + 3},
      {"r(1) + r'(t = 0) + diff(r, t)(t + 0.5 * sin(pi * t))", 3 * exp(2) + 5},
      {"y(t^2 / 2)'", 0.5 * exp(0.125)},
      {"V'(y) + V''(2) + abs'(0) + sin'(0)", 3 * y * y + 13},
      {"V(y)'", 3 * y * y * y},
      {"slope(t, y) + slope(3, 4)", y + 24},
      {"jump(r)", exp(4) + 1},
      {"sum(sum(i * j, j, 1, i), i, 1, 3) + sum(y, i, 1, 0)", 25},
      {"integral(y) + integral(t, t)", exp(2) + 1},
      {"mean(y) + mean(s, s, 1, 3)", (exp(2) - 1) / 2 + 2},
      {"integral(y(s) * t, s, 0, t)", (y - 1) / 2},
      {"integral(y, t, 0, t)'", y},
      {"integral(t - mean(t) * y)", 3 - exp(2)},
  };
  for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
    double value = query(run, file, cases[i].text);
    if (!(fabs(value - cases[i].value) <= 1e-9 * fabs(cases[i].value)))
      fail_msg("%s is %.17g, not %.17g", cases[i].text, value, cases[i].value);
  }
}

// ---- Declarations

static void test_unknowns(void **state) {
  const Problem *p = accepted(*state, "outputs u in [-1, inf] around 2 scale 0.5, q[n] in [0, 1]\n"
                                      "equations u' = k + b + sum(q[i], i, 1, n)\n"
                                      "const n = 2\nparam T = 3, k = 2 in [0, 10], b in [4, 6]\n"
                                      "domain time s in [-T, 2 * T]\n"
                                      "guess q[i] = i * s / T for i in 1..n\ngoal minimize T\n");
  assert_int_equal(p->time, 0);
  assert_near(at(p, p->variables[0].lower, NAN), -3);
  assert_near(at(p, p->variables[0].upper, NAN), 6);
  assert_int_equal(p->param_count, 3);
  assert_true(p->params[0].declared.lower == -INFINITY && p->params[1].declared.upper == 10);
  assert_near(p->params[2].declared.start, 5);
  assert_int_equal(p->output_count, 3);
  const Output *u = &p->outputs[0];
  const Output *q = &p->outputs[2];
  assert_true(u->lower == -1 && u->upper == INFINITY && u->around == 2 && u->scale == 0.5);
  assert_false(u->has_guess);
  assert_string_equal(q->name, "q[2]");
  assert_true(q->upper == 1 && isnan(q->around) && isnan(q->scale) && q->has_guess);
  assert_near(at(p, q->guess, 6), 4);
  assert_near(residual(p, 0, 1), M_E - 7 - exp(2) - exp(3));
}

static void test_overrides(void **state) {
  Run *run = *state;
  const char *file = HEAD "const a = 1, b = 2 * a, L = [1]\nparam k = 1 in [0, 9]\nlet r = y\n"
                          "equations y = b * k * L[1]\n";
  run->request.overrides = (PinnText[]){{"a", "pi / 2"}, {"L", "[5, 6]"}, {"k", "2 * b"}};
  run->request.override_count = 3;
  const Problem *p = accepted(run, file);
  assert_near(residual(p, 0, 0), 1 - 10 * M_PI * M_PI);
  assert_int_equal(p->override_count, 3);
  assert_string_equal(p->overrides[1].text, "[5, 6]");
  const struct {
    PinnText override;
    const char *words;
  } mistakes[] = {
      {{"LL", "1"}, "the nearest name is `L`"}, {{"r", "1"}, "`r` is a `let`"},
      {{"k", "10"}, "outside its bounds"},      {{"a", "b"}, "in terms of itself"},
      {{"a", "t"}, "cannot depend on"},         {{"a", "1 +"}, "--set a:1:"},
  };
  run->request.override_count = 1;
  for (size_t i = 0; i < sizeof mistakes / sizeof *mistakes; i++) {
    run->request.overrides = &mistakes[i].override;
    assert_refused(run, file, mistakes[i].words);
    assert_int_equal(run->diags.count, 1);
  }
  run->request.overrides = (PinnText[]){{"a", "1"}, {"a", "2"}};
  run->request.override_count = 2;
  assert_refused(run, file, "twice");
}

static void test_settings(void **state) {
  const Problem *p = accepted(*state, DECAY);
  assert_true(!p->has_activation && p->squash == SQUASH_DEFAULT && !p->settings.adam.named);
  assert_true(p->settings.method == PINN_CONSTRAINED && p->settings.precision == PINN_DOUBLE);
  p = accepted(*state,
               DECAY "const n = 8\n"
                     "network layers = [n, 2 * n], activation = gelu, squash = sigmoid\n"
                     "train {\nmethod = penalty; points = 1e3; sampling = hammersley\n"
                     "resample = 7; precision = single; tolerance = 1e-4\n"
                     "adam(steps = 5, rate = 0.02, batch = 32, decay = 0.5, decay_every = 3)\n"
                     "lbfgs(history = 9); newton(steps = 4)\n}\n");
  const PinnSettings *s = &p->settings;
  assert_true(s->depth == 2 && s->widths[0] == 8 && s->widths[1] == 16);
  assert_true(p->has_activation && s->activation == PINN_GELU && p->squash == SQUASH_SIGMOID);
  assert_true(s->method == PINN_PENALTY && s->points == 1000 && s->sampling == PINN_HAMMERSLEY);
  assert_true(s->resample == 7 && s->precision == PINN_SINGLE && s->tolerance == 1e-4);
  assert_true(s->adam.named && s->adam.steps == 5 && s->adam.rate == 0.02 && s->adam.batch == 32);
  assert_true(s->adam.decay == 0.5 && s->adam.decay_every == 3);
  assert_true(s->lbfgs.named && s->lbfgs.steps == 0 && s->lbfgs.history == 9);
  assert_true(s->newton.named && s->newton.steps == 4);
}

// ---- Relations

static void test_chains_and_labels(void **state) {
  const Problem *p = accepted(*state, HEAD "equations y' = -y weight 3\n"
                                           "constraints 5 >= y >= t\n"
                                           "constraints pin: y(k) <= k for k in 1..2 weight k\n");
  assert_int_equal(p->relation_count, 5);
  const Relation *r = p->relations;
  assert_true(r[0].term.kind == PINN_EQUATION && r[0].term.weight == 3 && !r[0].inequality);
  assert_string_equal(r[0].term.label, "y' = -y");
  assert_true(r[1].term.kind == PINN_CONSTRAINT && r[1].term.line == 4 && r[1].inequality);
  assert_near(residual(p, 1, 1), M_E - 5);
  assert_near(residual(p, 2, 1), 1 - M_E);
  assert_string_equal(r[4].term.label, "pin[2]");
  assert_true(r[4].term.weight == 2 && r[4].where == EXPR_ONE);
  assert_near(residual(p, 4, NAN), exp(2) - 2);
}

static void test_boundary(void **state) {
  const Problem *p = accepted(*state, "param L = 2\ndomain x in [0, L]\noutputs u\nconstraints {\n"
                                      "dn(u) + 3 * normal(x) = x on boundary\n"
                                      "u = 1 on boundary where x > 0\n"
                                      "u = 2 on boundary where x = L\n}\n");
  assert_int_equal(p->time, -1);
  assert_int_equal(p->relation_count, 4);
  assert_near(residual(p, 0, NAN), -4);
  assert_near(residual(p, 1, NAN), exp(2) + 1);
  assert_near(residual(p, 2, NAN), exp(2) - 1);
  assert_near(residual(p, 3, NAN), exp(2) - 2);
  for (int i = 0; i < 4; i++) assert_int_equal(p->relations[i].where, EXPR_ONE);
  assert_int_equal(p->boundary_count, 3);
  assert_string_equal(p->boundaries[0].faces, "x = 0, x = L");
  assert_string_equal(p->boundaries[1].faces, "x = L");
}

static void test_where(void **state) {
  const Problem *p = accepted(*state, HEAD "constraints {\ny = t where t = 1 or 0.5 = t\n"
                                           "y = 3 where t <= 0\n"
                                           "y = 4 where t = 0 or t > 1\n}\n");
  assert_int_equal(p->relation_count, 5);
  assert_near(residual(p, 0, NAN), M_E - 1);
  assert_near(residual(p, 1, NAN), exp(0.5) - 0.5);
  assert_near(residual(p, 2, NAN), -2);
  assert_near(residual(p, 3, NAN), -3);
  for (int i = 0; i < 4; i++) assert_int_equal(p->relations[i].where, EXPR_ONE);
  assert_true(at(p, p->relations[4].where, 0.9) == 0 && at(p, p->relations[4].where, 1.1) == 1);
}

static void test_goals(void **state) {
  Run *run = *state;
  assert_false(accepted(run, DECAY)->has_goal);
  assert_near(query(run, DECAY "goal maximize y(1) weight 5\n", "goal"), M_E);
  assert_int_equal(run->problem->relations[2].term.kind, PINN_MAXIMIZE);
  assert_near(residual(run->problem, 2, NAN), M_E);
  assert_near(query(run, DECAY "goal reach y(0) = 4\n", "goal"), 9);
  assert_near(query(run, DECAY "goal fit y = y + t - 1 / y + exp(-t) \n", "goal"), 4.0 / 3);
  assert_near(query(run, DECAY "goal { maximize y(1) weight 2; maximize y(0) }\n", "goal"),
              2 * M_E + 1);
  assert_near(query(run, DECAY "goal { maximize y(1) weight 2; minimize y(0) }\n", "goal"),
              1 - 2 * M_E);
}

static void test_expectations(void **state) {
  const Problem *p = accepted(*state, DECAY "goal minimize y(2)\nexpect {\ngoal = 6 within 1e-4\n"
                                            "y - t = 0 within 1e-3 absolute\n}\n");
  const Expectation *e = p->expectations;
  assert_int_equal(p->expectation_count, 2);
  assert_true(e[0].left == p->goal && e[0].tolerance == 1e-4 && !e[0].absolute);
  assert_near(at(p, e[0].right, NAN), 6);
  assert_true(e[1].absolute && e[1].right == EXPR_ZERO);
  assert_near(at(p, e[1].left, 1), M_E - 1);
}

// ---- Modules

static char *write_file(Run *run, const char *folder, const char *name, const char *text) {
  char *path = pinn_format(&run->arena, "%s/%s", folder, name);
  FILE *file = fopen(path, "w");
  assert_non_null(file);
  fputs(text, file);
  assert_int_equal(fclose(file), 0);
  return path;
}

static void test_sources_stand_in_for_files(void **state) {
  Run *run = *state;
  char *folder = pinn_format(&run->arena, "%s/pinnc-check-XXXXXX", P_tmpdir);
  assert_non_null(mkdtemp(folder));
  char *inner = pinn_format(&run->arena, "%s/lib", folder);
  assert_int_equal(mkdir(inner, 0700), 0);
  // Each file has its own `e` and its own "k.pinn".
  const char *paths[] = {
      write_file(run, folder, "main.pinn",
                 "use \"lib/f.pinn\", \"k.pinn\"\nconst e = 100\n" HEAD "equations y = f(k) + e\n"),
      write_file(run, folder, "k.pinn", "use constants\nconst k = minute\n"),
      write_file(run, inner, "f.pinn", "use \"./k.pinn\"\nlet f(s) = k * s + e\n"),
      write_file(run, inner, "k.pinn", "const k = 2\n"),
      inner,
      folder,
  };
  run->request.path = paths[0];
  const Problem *read = check_request(run);
  for (int i = 0; i < 6; i++) assert_int_equal(remove(paths[i]), 0);
  assert_non_null(read);
  assert_int_equal(read->source_count, 5);
  assert_string_equal(read->sources[2].name, "lib/k.pinn");
  run->request = (CheckRequest){.source_count = 5, .sources = read->sources};
  const Problem *saved = check_request(run);
  assert_non_null(saved);
  assert_near(residual(read, 0, 0), 1 - 220 - M_E);
  assert_near(residual(saved, 0, 0), 1 - 220 - M_E);
}

static double standard(Run *run, const char *expression) {
  PinnText sources[16] = {{"a.pinn", DECAY}};
  int count = 1;
  for (const PinnText *module = standard_modules; module->name; module++) {
    sources[0].text = pinn_format(&run->arena, "use %s\n%s", module->name, sources[0].text);
    sources[count++] = (PinnText){pinn_format(&run->arena, "<%s>", module->name), module->text};
  }
  run->request = (CheckRequest){
      .source_count = count, .sources = sources, .query_count = 1, .queries = &expression};
  const Problem *p = check_request(run);
  run->request = (CheckRequest){0};
  if (!p) fail_msg("%s", diags_format(&run->diags));
  return p ? at(p, p->queries[0].value, 0.5) : NAN;
}

static void test_standard_library(void **state) {
  Run *run = *state;
  assert_near(standard(run, "stefan_boltzmann"), 5.670374419e-8);
  assert_near(standard(run, "gas_constant"), 8.314462618);
  assert_near(standard(run, "faraday"), 96485.33212);
  assert_near(standard(run, "hbar / electron_volt"), 6.582119569e-16);
  assert_near(standard(run, "vacuum_permittivity * vacuum_permeability * speed_of_light^2"), 1);
  assert_near(standard(run, "proton_mass / electron_mass"), 1836.152673);
  assert_near(standard(run, "mile + julian_year / hour + 60 * rpm / degree + knot * hour"),
              1609.344 + 8766 + 360 + 1852);
  assert_near(standard(run, "inner(t, t^2) + norm(t)^2 + rms(t)^2 + variance(t)"), 8 + 1.0 / 3);
  assert_near(standard(run, "antiderivative(y, t, 0)"), exp(0.5) - 1);
  assert_near(standard(run, "arc_length(cosh(t), t)"), sinh(2));
  assert_near(standard(run, "curvature(-sqrt(9 - t^2), t)"), 1.0 / 3);
  assert_near(standard(run, "path_length(3 * cos(t), 3 * sin(t), t)"), 6);
  assert_near(standard(run, "path_curvature(3 * cos(t), 3 * sin(t), t)"), 1.0 / 3);
  assert_near(standard(run, "swept_area(3 * cos(t), 3 * sin(t), t)"), 9);
  assert_near(standard(run, "laplacian_cylindrical(log(t) + t^2, t)"), 4);
  assert_near(standard(run, "laplacian_spherical(1 / t + t^2, t)"), 6);
  assert_near(standard(run, "step(t) + 2 * pulse(t, 0, 0.5) + ramp(-t) + clamp(t, 3, 4)"), 4);
  assert_near(standard(run, "smooth_ramp(t, 0.3)' - smooth_step(t, 0.3)"), 0);
  assert_near(standard(run, "integral(smooth_pulse(t, 0.5, 1.25, 0.02))"), 0.75);
  assert_near(standard(run, "smooth_sign(-t, 1e-3) * smooth_abs(3, 4) + saturate(1e3, 2)"), -3);
  assert_near(standard(run, "integral(gaussian(t, 1, 0.1) * (t - 1)^2)"), 0.01);
}

// ---- Limits

static void test_limits_of_depth(void **state) {
  Run *run = *state;
  const char *chain = DECAY "const a2000 = 1\n";
  for (int i = 1999; i >= 0; i--)
    chain = pinn_format(&run->arena, "const a%d = a%d\n%s", i, i + 1, chain);
  assert_refused(run, chain, "levels of nesting");
  assert_int_equal(run->diags.count, 1);
  PinnText files[40];
  for (int i = 0; i < 40; i++)
    files[i] = (PinnText){pinn_format(&run->arena, "%d.pinn", i),
                          pinn_format(&run->arena, "use \"%d.pinn\"\n", i + 1)};
  run->request = (CheckRequest){.source_count = 40, .sources = files};
  assert_null(check_request(run));
  assert_non_null(strstr(diags_format(&run->diags), "16 levels of `use`"));
}

static void test_a_large_system_is_within_the_limits(void **state) {
  const Problem *p =
      accepted(*state, "const n = 200\ndomain t in [0, 2]\noutputs q[n]\nequations {\n"
                       "q[i]' = sum(sin(q[j](t / 2) - q[i]), j, 1, 50) for i in 1..n\n"
                       "q[i](0) = i for i in 1..n\n}\n");
  assert_int_equal(p->relation_count, 400);
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)
  const struct CMUnitTest tests[] = {
      TEST(test_expressions),
      TEST(test_unknowns),
      TEST(test_overrides),
      TEST(test_settings),
      TEST(test_chains_and_labels),
      TEST(test_boundary),
      TEST(test_where),
      TEST(test_goals),
      TEST(test_expectations),
      TEST(test_sources_stand_in_for_files),
      TEST(test_standard_library),
      TEST(test_limits_of_depth),
      TEST(test_a_large_system_is_within_the_limits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
