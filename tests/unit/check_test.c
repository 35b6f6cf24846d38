// What accepted files in one variable mean.
#include "checked.h"

#include <sys/stat.h>

#define HEAD "domain t in [0, 2]\noutputs y\n"
#define DECAY HEAD "equations y' = -y\nconstraints y(0) = 1\n"

// The value where the only variable is `t`.
static double at(const Problem *p, ExprId id, double t) { return at_point(p, id, AT(t)); }

// A relation that holds at one place has a value even where t is NaN.
static double residual(const Problem *p, int index, double t) {
  return residual_at(p, index, AT(t));
}

// The value of the expression at t = 0.5, in the scope of the file.
static double query(Run *run, const char *file, const char *expression) {
  return query_at(run, file, expression, AT(0.5));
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
  return standard_at(run, DECAY, expression, AT(0.5));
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

static void test_standard_mechanics(void **state) {
  Run *run = *state;
  assert_near(standard(run, "kinetic_energy(2, 3) + spring_energy(4, 5)"), 59);
  assert_near(standard(run, "spring_force(4, t) + spring_energy(4, t)'"), 0);
  assert_near(standard(run, "viscous_force(3, -2) + drag_force(1.2, 2, 0.5, -10)"), 66);
  assert_near(standard(run, "friction_force(7, 1, 1e-3)"), -7);
  assert_near(standard(run, "natural_frequency(2, 18) + damping_ratio(2, 12, 18)"), 4);
  assert_near(standard(run, "shear_modulus(5, 0.25) * lame_lambda(5, 0.25)"), 4);
}

static void test_standard_orbits(void **state) {
  Run *run = *state;
  // A sidereal year is 365.2569 days by Gauss's constant, and a stationary orbit takes 86164 s.
  assert_near(standard(run, "floor(1e3 * orbital_period(sun_mu, astronomical_unit) / day)"),
              365256);
  assert_near(standard(run, "floor(orbital_period(earth_mu, 42164.17e3))"), 86164);
  assert_near(standard(run, "floor(escape_speed(earth_mu, earth_radius) / 100)"), 111);
  assert_near(standard(run, "floor(sun_mu / jupiter_mu) + floor(astronomical_unit / sun_radius)"),
              1047 + 215);
  assert_near(standard(run, "gravity2(250, 3, 4)[2] + gravity3(27, 1, 2, 2)[3]"), -10);
  assert_near(standard(run, "semi_major_axis(3, 2, orbital_speed(3, 2, 7))"), 7);
  assert_near(standard(run, "orbital_energy(3, 2, circular_speed(3, 2))"), -0.75);
  assert_near(standard(run, "eccentricity(3, 1, 0, orbital_speed(3, 1, 4))"), 0.75);
  assert_near(standard(run, "eccentricity(1, 2, 0.6, 0.8)"), 1); // The speed of escape.
  assert_near(standard(run, "hohmann_time(1, 1, 7)"), 8 * M_PI);
  assert_near(standard(run, "hohmann_delta_v(1, 4, 1)"), sqrt(1.6) - 1 + 0.5 - sqrt(0.1));
  assert_near(standard(run, "rocket_delta_v(3, 2 * e, 2)"), 3);
}

static void test_standard_circuits(void **state) {
  Run *run = *state;
  const double y = exp(0.5);
  assert_near(standard(run, "series_rlc(2, 3, 5, y)"), 26 * y);
  assert_near(
      standard(run, "resistor_voltage(2, y) + inductor_voltage(3, capacitor_current(5, y))"),
      17 * y);
  assert_near(standard(run, "inductor_energy(2, 3) + capacitor_energy(4, 5)"), 59);
  assert_near(standard(run, "parallel(3, 6) + divider(12, 1, 3)"), 11);
  assert_near(standard(run, "resonant_frequency(2, 8) + series_damping(1, 2, 8)"), 1.25);
  assert_near(standard(run, "sine_source(3, 0.5, t)"), 3);
  assert_near(standard(run, "thermal_voltage(300)"), 0.025851999786);
  assert_near(standard(run, "diode_current(2 * thermal_voltage(280), 5, 2, 280)"), 5 * (M_E - 1));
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
      TEST(test_standard_mechanics),
      TEST(test_standard_orbits),
      TEST(test_standard_circuits),
      TEST(test_limits_of_depth),
      TEST(test_a_large_system_is_within_the_limits),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
