// The replay must agree with right solutions of every kind, and disagree with wrong ones. A wrong
// one is made by offering one problem's solution to another problem. Where the solver could not be
// trusted to find a right one, it is written from its formula.
#include "backend/jit.h"
#include "check/check.h"
#include "geometry/sample.h"
#include "net/legendre.h"
#include "replay/pilot.h"
#include "replay/replay.h"
#include "replay/series.h"

#include <math.h>
#include <setjmp.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

typedef struct {
  PinnArena arena;
  Jit *jit;
  ReplaySubject subject;
  PinnResult result;
  PinnLimits limits;
} Run;

#define UNIT "domain t in [0, 1]\n"
#define RAMP(rate)                                                                                 \
  UNIT "outputs x, y\nequations x' = 1, y' = x + " rate "\nconstraints x(0) = 0, y(0) = 0"
#define GROWTH(rate)                                                                               \
  UNIT "outputs y\nequations y'' = 2500 * y" rate "\nconstraints y(0) = 1, y(1) = 1"
#define STEER(force)                                                                               \
  UNIT "outputs x, u\nequations x'' = " force "\ngoal minimize integral(u^2)\n"                    \
       "constraints x(0) = 0, x'(0) = 0, x(1) = 1, x'(1) = 0"
#define LORENZ(end)                                                                                \
  "domain t in [0, " end "]\noutputs x, y, z\nconstraints x(0) = 1, y(0) = 1, z(0) = 1\n"          \
  "equations x' = 10 * (y - x), y' = x * (28 - z) - y, z' = x * y - 8 / 3 * z"

static int start(void **state) {
  *state = calloc(1, sizeof(Run));
  return !*state;
}

static int finish(void **state) {
  Run *run = *state;
  if (run->jit) jit_free(run->jit);
  pinn_arena_free(&run->arena);
  free(run);
  return 0;
}

static const Problem *check(Run *run, const char *text) {
  Diags diags = {.arena = &run->arena};
  CheckRequest request = {.source_count = 1};
  request.sources = pinn_duplicate(&run->arena, &(PinnText){"a.pinn", text}, 1, sizeof(PinnText));
  const Problem *problem = check_problem(&run->arena, &diags, &request);
  if (!problem) fail_msg("%s", diags_format(&diags));
  return problem;
}

// With no replay at all, the solver would look for amplified errors by itself.
static PinnReplay put_off(void *context, PinnArena *arena, const PinnResult *result) {
  (void)context, (void)arena, (void)result;
  return (PinnReplay){.done = true, .agrees = true};
}

static const PinnProblem *compile(Run *run, const char *text) {
  const Problem *problem = check(run, text);
  const Plan *plan = lower_problem(&run->arena, problem, LOWER_TO_TRAIN);
  const char *error = NULL;
  if (run->jit) jit_free(run->jit);
  run->jit = jit_compile(&run->arena, &plan->kernels, JIT_WHEN_IT_PAYS, &error);
  assert_non_null(run->jit);
  run->subject = (ReplaySubject){problem, plan};
  return &plan->problem;
}

static void solve(Run *run, const char *text) {
  run->result = pinn_solve(&run->arena, compile(run, text), &(PinnOptions){.threads = 1},
                           &(PinnHost){.replay = put_off});
  if (run->result.status != PINN_SOLVED) fail_msg("%s\n%s", text, run->result.reason);
}

// Takes the projection of `formula` on equal cells for the solution. The domain is [0, 1].
static void assume(Run *run, const char *text, int cells, double (*formula)(int output, double t)) {
  enum { TERMS = 16 };
  PinnArena *arena = &run->arena;
  int outputs = compile(run, text)->output_count;
  PinnState state = {.segment_count = cells,
                     .breaks = PINN_NEW(arena, double, cells + 1),
                     .shapes = PINN_NEW(arena, PinnShape, 1),
                     .weights = PINN_NEW(arena, double, (size_t)cells *outputs *TERMS),
                     .around = PINN_NEW(arena, double, outputs),
                     .scale = PINN_NEW(arena, double, outputs)};
  *state.shapes = (PinnShape){1, outputs, 0, {TERMS}};
  double nodes[TERMS], weights[TERMS], p[TERMS], *series = state.weights;
  pinn_gauss(TERMS, nodes, weights);
  for (int cell = 0; cell < cells; cell++)
    for (int o = 0; o < outputs; o++, series += TERMS) {
      state.breaks[cell + 1] = (cell + 1.0) / cells;
      state.scale[o] = 1;
      for (int j = 0; j < TERMS; j++) {
        double value = formula(o, (cell + nodes[j]) / cells);
        pinn_legendre(TERMS, 0, 2 * nodes[j] - 1, p);
        for (int k = 0; k < TERMS; k++) series[k] += (2 * k + 1) * weights[j] * p[k] * value;
      }
    }
  run->result = (PinnResult){.tolerance = 1e-6, .state = state};
}

static PinnReplay replay(Run *run) {
  return replay_solution(&run->subject, &run->arena, &run->result, run->limits, &(ReplayTrace){0});
}

static void assert_agreement(Run *run, const char *text) {
  PinnReplay r = replay(run);
  if (!r.done || !r.agrees) fail_msg("%s\n%s", text, r.note);
  assert_null(r.note);
  if (!(r.drift < 1e-3)) fail_msg("%s\ndrift %g", text, r.drift);
}

static void expect_agreement(Run *run, const char *text) {
  solve(run, text);
  assert_agreement(run, text);
}

static PinnReplay expect_disagreement(Run *run, const char *words) {
  PinnReplay r = replay(run);
  assert_true(r.done);
  assert_false(r.agrees);
  assert_true(r.drift > r.allowed);
  if (!strstr(r.note, words)) fail_msg("no \"%s\" in: %s", words, r.note);
  return r;
}

// Offers the last solution to another problem with the same outputs and relations.
static PinnReplay expect_refusal_by(Run *run, const char *text, const char *words) {
  run->subject.problem = check(run, text);
  return expect_disagreement(run, words);
}

static void expect_skip(Run *run, const char *words) {
  PinnReplay r = replay(run);
  assert_false(r.done || r.agrees);
  if (!strstr(r.note, words)) fail_msg("no \"%s\" in: %s", words, r.note);
}

static void test_initial_value_problems_agree(void **state) {
  static const char *const texts[] = {
      "domain t in [-3, 4]\noutputs y\nequations y'' = -y\nconstraints y(1) = 1, y'(1) = 0",
      "domain t in [0, 10]\noutputs y\nequations y' = -1e6 * (y - cos(t))\nconstraints y(0) = 0",
      "domain t in [0, 3]\noutputs y\nequations y'' + 2 / t * y' + y^5 = 0\n"
      "constraints y(0) = 1, y'(0) = 0",
      UNIT "outputs y\nequations y' + y'^3 = y\nconstraints y(0) = 2",
      UNIT "outputs y\nequations diff(y, t, 6) = -y\nconstraints y(0) = 0, y'(0) = 1, y''(0) = 0\n"
           "constraints diff(y, t, 3)(0) = -1, diff(y, t, 4)(0) = 0, diff(y, t, 5)(0) = 1",
      UNIT "outputs x, y\nequations 2 * x' + cos(x) * y' = y, x' + 3 * y' = -x\n"
           "constraints x(0) = 1, y(0) = 1",
      LORENZ("12"),
  };
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) expect_agreement(*state, texts[i]);
}

// The largest drift of a pilot run alone, whose failure CVODE would hide.
static double pilot_drift(Run *run, const char *text, int side) {
  solve(run, text);
  Patience patience = {0};
  Path path = {&run->arena, run->subject.problem, run->subject.plan, &run->result,
               .patience = &patience};
  System system;
  assert_null(path_build(&path));
  assert_null(system_build(&system, &path, (bool[]){true, true, true}));
  Pilot *pilot = pilot_new(&system, side, 1e-4);
  double state[3], own[3], drift = 0;
  for (int i = 0; i < path.leg_count; i++) {
    const Leg *leg = &path.legs[side ? i : path.leg_count - 1 - i];
    if (!i) panel_values(leg->panel, system.state_count, system.states, leg->ends[!side], state);
    assert_true(pilot_advance(pilot, leg, state));
    panel_values(leg->panel, system.state_count, system.states, leg->ends[side], own);
    drift = fmax(drift, fabs(state[0] - own[0]) / path.sizes[0]);
  }
  return drift;
}

static void test_a_pilot_follows_right_solutions(void **state) {
  static const char *const texts[] = {
      "domain t in [0, 30]\noutputs y\nequations y'' = -abs(y) * y\n"
      "constraints y(0) = 1, y'(0) = 0",
      // It falls by twenty decades, and grows again.
      UNIT "outputs y\nequations y' = -150 * cos(pi * t) * y\nconstraints y(0) = 1",
      "domain t in [0, 1e9]\noutputs a, b, c\nconstraints a(0) = 1, b(0) = 0, c(0) = 0\n"
      "equations a' = 1e4 * b * c - a / 25, a' + b' = -3e7 * b^2, c' = 3e7 * b^2",
      // Slow, stiff phases and fast ones take turns.
      "domain t in [0, 200]\noutputs y\nequations y'' = 100 * (1 - y^2) * y' - y\n"
      "constraints y(0) = 2, y'(0) = 0",
  };
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
    if (!(pilot_drift(*state, texts[i], 1) < 1e-3)) fail_msg("%s", texts[i]);
  assert_true(pilot_drift(*state, texts[0], 0) < 1e-3);
}

static void test_algebraic_equations_agree(void **state) {
  expect_agreement(*state, UNIT "outputs v, i\nequations v' = i, i + i^3 + v = sin(5 * t)\n"
                                "constraints v(0) = 0");
  expect_agreement(*state, UNIT "outputs x, y, pull\n"
                                "equations x'' = -pull * x, y'' = -pull * y - 9.81, x^2 + y^2 = 1\n"
                                "constraints x(0) = 1, y(0) = 0, x'(0) = 0, y'(0) = 0");
}

static void test_jumps_and_memory_agree(void **state) {
  static const char *const texts[] = {
      UNIT "outputs y\nequations y' = if(t < 0.3, 1, -y)\nconstraints y(0) = 0",
      UNIT "outputs y\nequations y' = 1 where t < 0.7\nequations y' = -y where t >= 0.7\n"
           "constraints y(0) = 0",
      UNIT "outputs y\nequations y' = exp(-((t - 0.3137) / 1e-4)^2) / 1e-4\nconstraints y(0) = 0",
      "domain t in [0, 2]\noutputs y\nequations y'' = -sign(y)\nconstraints y(0) = 1, y'(0) = 0",
      "domain t in [0, 3]\noutputs y\nequations y' = -if(t < 1, 1, y(t - 1))\nconstraints y(0) = 1",
      UNIT "outputs y\nequations y' + y = integral(exp(s - t) * y(s), s, 0, t)\n"
           "constraints y(0) = 1",
  };
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) expect_agreement(*state, texts[i]);
}

static void test_controls_and_unstable_problems_agree(void **state) {
  static const char *const texts[] = {
      STEER("u"),
      GROWTH(""),
      "domain t in [0, 10]\noutputs p, u\nequations p'' = 20 * sin(p) + u\n"
      "constraints p(0) = 0.3, p'(0) = 0\ngoal minimize integral(p^2 + u^2)",
      "param T = 2 in [0.1, inf]\ndomain t in [0, T]\noutputs x, v, u in [-1, 1]\n"
      "equations x' = v, v' = u\nconstraints x(0) = 1, v(0) = 1, x(T) = 0, v(T) = 0\n"
      "goal minimize T",
      "param T = 1\ndomain t in [0, T]\noutputs x in [0, 1], y in [0, 1]\n"
      "equations x'^2 + y'^2 = 1 / (1 + y)^2\n"
      "constraints x(0) = 0, y(0) = 0, x(T) = 1, y(T) = 1\ngoal minimize T",
  };
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) expect_agreement(*state, texts[i]);
}

static void test_singular_points_raise_no_alarm(void **state) {
  static const char *const texts[] = {
      "domain t in [-1, 1]\noutputs y\nequations (1 - t^2) * y'' - 2 * t * y' + 6 * y = 0\n"
      "constraints y(0) = -0.5, y'(0) = 0",
      "domain t in [0, 5]\noutputs y\nequations t^2 * y'' + t * y' + (t^2 - 1) * y = 0\n"
      "constraints y(0) = 0, y'(0) = 0.5",
      "domain t in [1e-7, 1]\noutputs y\nequations y' = y / t\nconstraints y(1e-7) + y(1) = 1",
      "domain t in [-1, 1.3]\noutputs y\nequations t * y' = y\nconstraints y(-1) = -1",
      UNIT "outputs y\nequations y' = 1 / (2 * sqrt(t + 1e-9))\nconstraints y(0) = 0",
  };
  for (size_t i = 0; i < sizeof texts / sizeof *texts; i++) expect_agreement(*state, texts[i]);
}

static void test_missed_pulses_disagree(void **state) {
  solve(*state, RAMP("0"));
  expect_refusal_by(*state, RAMP("exp(-((t - 0.3137) / 1e-6)^2) / 1e-6"), "t = 0.3137");
  expect_refusal_by(*state, RAMP("exp(-((x - 0.6211) / 1e-6)^2) / 1e-6"), "t = 0.6211");
  expect_refusal_by(*state, RAMP("if(abs(x - 0.41) < 1e-5, 1e3, 0)"), "`y` differs");
  expect_refusal_by(*state, RAMP("1e-8 / (1e-12 + (x - 0.123)^2)"), "`y` differs");
  solve(*state, STEER("u"));
  expect_refusal_by(*state, STEER("u + exp(-((x - 0.6211) / 1e-6)^2) / 1e-6"), "`x` differs");
}

static double ramp(int output, double t) { return output ? t * t / 2 : t; }

// With a rate that is off by e, the error is e t. Its root mean square is 1.15 e of y's range.
static void test_only_an_error_beyond_the_promise_disagrees(void **state) {
  Run *run = *state;
  assume(run, RAMP("8e-4"), 1, ramp);
  PinnReplay r = replay(run);
  assert_true(r.agrees && fabs(r.drift - 1.6e-3) < 1e-5);
  assume(run, RAMP("1e-3"), 1, ramp);
  expect_disagreement(run, "`y` differs");
  run->result.tolerance = 1e-4;
  assert_true(replay(run).agrees);
}

static void test_amplification_hides_no_fault(void **state) {
  solve(*state, GROWTH(""));
  expect_refusal_by(*state, GROWTH(" + exp(-((t - 0.8) / 1e-5)^2) / 1e-5"), "t = 0.8");
}

static void test_chatter_disagrees(void **state) {
  solve(*state, STEER("u"));
  expect_refusal_by(*state, STEER("u + sin(320 * pi * t)^2"), "`x");
}

static void test_a_control_that_does_not_steer_disagrees(void **state) {
  solve(*state, STEER("u"));
  expect_refusal_by(*state, STEER("1.1 * u"), "`x` differs");
}

static double zero(int output, double t) { return 0 * output * t; }

static void test_collapse_to_zero_disagrees(void **state) {
  assume(*state, UNIT "outputs x\nequations x' = 40 * x * (1 - x)\nconstraints x(0) = 1e-9", 4,
         zero);
  expect_disagreement(*state, "`x` differs");
}

static double sine(int output, double t) { return sin(t + output); }
static double square(int output, double t) { return t * t / 4 + 0 * output; }
static double dip(int output, double t) { return exp(400 * t * (t - 1)) + 0 * output; }

static void test_right_answers_of_touchy_equations_are_not_refused(void **state) {
  Run *run = *state;
  assume(run, UNIT "outputs y\nequations y' = 90 * (y - sin(t)) + cos(t)\nconstraints y(0) = 0", 2,
         sine);
  expect_skip(run, "amplify");
  assume(run,
         UNIT "outputs y\nequations y'' = 1e8 * (y - sin(t)) - sin(t)\n"
              "constraints y(0) = 0, y(1) = sin(1)",
         2, sine);
  PinnReplay r = replay(run);
  assert_true(!r.done || r.agrees);
  assume(run, UNIT "outputs y\nequations y' = sqrt(max(y, 0))\nconstraints y(0) = 0", 2, square);
  assert_agreement(run, "one of several solutions");
  assume(run, UNIT "outputs y\nequations y' = 400 * (2 * t - 1) * y\nconstraints y(0) = 1", 100,
         dip);
  assert_agreement(run, "a fall to 1e-44 and back");
}

enum { MANY = 1000 };

static double heat(int output, double t) {
  double rate = pow(2 * (MANY + 1) * sin(M_PI / 2 / (MANY + 1)), 2) / 10;
  return exp(-rate * t) * sin(M_PI * (output + 1) / (MANY + 1));
}

#define HEAT(rate, source)                                                                         \
  UNIT "const N = 1000\noutputs u[N]\nlet v(k) = if(k < 1 or k > N, 0, u[min(max(k, 1), N)])\n"    \
       "equations " rate " = (N + 1)^2 / 10 * (v(k + 1) - 2 * u[k] + v(k - 1))" source             \
       " for k in 1..N\n"                                                                          \
       "constraints u[k](0) = sin(pi * k / (N + 1)) for k in 1..N"

static void test_a_thousand_stiff_states(void **state) {
  assume(*state, HEAT("u[k]'", ""), 2, heat);
  assert_agreement(*state, "heat");
  expect_refusal_by(*state, HEAT("u[k]'", " + if(k = 700, 100, 0)"), "`u[");
  // Finite elements change the rate by 2e-6 of itself.
  assume(*state, HEAT("(v(k - 1) + 4 * u[k] + v(k + 1))' / 6", ""), 2, heat);
  assert_agreement(*state, "heat, with a mass matrix");
}

static bool always(void *context) { return !context; }

static void test_limits_end_it_undone(void **state) {
  Run *run = *state;
  assume(run, UNIT "outputs y\nequations y' = cos(t)\nconstraints y(0) = 0", 5000, sine);
  assert_agreement(run, "no limits");
  run->limits = (PinnLimits){.cancelled = always};
  expect_skip(run, "interrupted");
  run->limits = (PinnLimits){.deadline = 1e-9};
  expect_skip(run, "time limit");
}

static void test_skips_say_why(void **state) {
  Run *run = *state;
  solve(run, UNIT "outputs y\nconstraints y(0) = 0, y(1) = 1\ngoal minimize integral(y'^2)");
  expect_skip(run, "no differential equation");
  solve(run, UNIT "outputs x, y\nequations x' = 1, y' = 1\nconstraints x(0) = 0, y(0) = 0");
  run->subject.problem = check(run, UNIT "outputs x, y\nequations x' + y' = 2, (x' + y')^2 = 4\n"
                                         "constraints x(0) = 0, y(0) = 0");
  expect_skip(run, "singular");
}

// y' = x becomes y' = spline'(x), where the spline is x^2 / 2 until its last piece is changed.
static void test_splines_are_evaluated(void **state) {
  Run *run = *state;
  solve(run, RAMP("0"));
  Problem *problem = pinn_duplicate(&run->arena, run->subject.problem, 1, sizeof *problem);
  ExprGraph *g = problem->graph;
  double numbers[] = {0, 0, 0.08, 0.4, 0.5, 1}, breaks[] = {0, 0.4, 1};
  problem->knowns = &(PinnKnown){.kind = PINN_KNOWN_SPLINE,
                                 .inputs = 1,
                                 .shape.widths = {3},
                                 .breaks = breaks,
                                 .numbers = numbers};
  problem->known_functions = &(KnownFunction){.function = expr_function(g, "spline")};
  problem->known_count = problem->known_function_count = 1;
  uint8_t once[PINN_MAX_VARIABLES] = {1};
  ExprId x = expr_call(g, 0, 1, &problem->variables->var, NULL);
  ExprId slope = expr_call(g, problem->known_functions->function, 1, &x, once);
  problem->relations[1].residual =
      expr_sub(g, expr_call(g, 1, 1, &problem->variables->var, once), slope);
  run->subject.problem = problem;
  assert_true(replay(run).agrees);
  numbers[4] = 0.52;
  expect_disagreement(run, "`y` differs");
}

static const double *sample_wave(void *arena, int count, const double *places) {
  double *values = PINN_NEW(arena, double, count);
  for (int k = 0; k < count; k++) values[k] = sin(200 * places[k]);
  return values;
}

static void test_series_resolves_a_fast_function(void **state) {
  PinnArena *arena = &((Run *)*state)->arena;
  const Series *series =
      series_fit(arena, sample_wave, arena, 1, (Places){2, (double[]){0, 1}}, (double[]){0}, 1e-10);
  for (int k = 0; k <= 1000; k++) {
    double t = k / 1000.0;
    assert_true(fabs(panel_value(series_find(series, t), 0, t) - sin(200 * t)) < 1e-9);
  }
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, start, finish)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(test_initial_value_problems_agree),
      TEST(test_a_pilot_follows_right_solutions),
      TEST(test_algebraic_equations_agree),
      TEST(test_jumps_and_memory_agree),
      TEST(test_controls_and_unstable_problems_agree),
      TEST(test_singular_points_raise_no_alarm),
      TEST(test_missed_pulses_disagree),
      TEST(test_only_an_error_beyond_the_promise_disagrees),
      TEST(test_amplification_hides_no_fault),
      TEST(test_chatter_disagrees),
      TEST(test_a_control_that_does_not_steer_disagrees),
      TEST(test_collapse_to_zero_disagrees),
      TEST(test_right_answers_of_touchy_equations_are_not_refused),
      TEST(test_a_thousand_stiff_states),
      TEST(test_limits_end_it_undone),
      TEST(test_skips_say_why),
      TEST(test_splines_are_evaluated),
      TEST(test_series_resolves_a_fast_function),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
