// The result's files, against printf and against Jansson's reading of them.
#include "app/driver.h"
#include "app/json.h"
#include "app/model.h"
#include "model/saved.h"
#include "net/net.h"

#include <jansson.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

static int start(void **state) {
  *state = test_calloc(1, sizeof(PinnArena));
  return 0;
}

static int stop(void **state) {
  pinn_arena_free(*state);
  test_free(*state);
  return 0;
}

// ---- Numbers and text

static void check_number(PinnBuffer *buffer, double value) {
  char expected[32];
  snprintf(expected, sizeof expected, "%.17g", value);
  buffer->length = 0;
  pinn_put_number(buffer, value);
  assert_string_equal(buffer->bytes, expected);
  buffer->length = 0;
  pinn_put_reading(buffer, value);
  assert_true(isnan(value) || strtod(buffer->bytes, NULL) == value);
  if (!(fabs(value) > 1e-8 && fabs(value) < 1e14)) return;
  snprintf(expected, sizeof expected, "%.15g", value);
  buffer->length = 0;
  pinn_put_reading(buffer, strtod(expected, NULL));
  assert_string_equal(buffer->bytes, expected);
}

static void test_numbers_match_printf(void **state) {
  PinnBuffer buffer = {.arena = *state};
  unsigned short seed[3] = {1};
  for (int i = 0; i < 200000; i++) {
    int exponent = (int)(nrand48(seed) % 130) - 65;
    double fine = 1 + erand48(seed) + erand48(seed) * 0x1p-40;
    check_number(&buffer, ldexp(i % 2 ? fine : -fine, exponent));
    // Short significands end in 5, which makes ties.
    check_number(&buffer, ldexp((double)(nrand48(seed) >> i % 31), exponent));
  }
  for (int power = -20; power <= 20; power++) {
    double ten = strtod(pinn_format(*state, "1e%d", power), NULL);
    check_number(&buffer, nextafter(ten, 0));
    check_number(&buffer, ten);
    check_number(&buffer, nextafter(ten, INFINITY));
  }
  const double special[] = {0, -0.0, INFINITY, -INFINITY, NAN, 0x1p-1074, 0x1.fffffffffffffp1023};
  for (size_t i = 0; i < sizeof special / sizeof *special; i++) check_number(&buffer, special[i]);
}

static void check_string(PinnArena *arena, const char *text, const char *expected) {
  PinnJson json = {.text.arena = arena};
  pinn_json_string(&json, NULL, text);
  json_t *read = json_loads(json.text.bytes, JSON_DECODE_ANY, NULL);
  assert_non_null(read);
  assert_string_equal(json_string_value(read), expected);
  json_decref(read);
}

static void test_text_stays_text(void **state) {
  const char *text = "\"a\\b\"\r\n\t\x01 φ ω₀ 𝑥 </script> */";
  check_string(*state, text, text);
  check_string(*state, "a\xE9z", "a\uFFFDz");
  check_string(*state, "\xED\xA0\x80", "\uFFFD\uFFFD\uFFFD");
  check_string(*state, "\xC0\x80 \xE2\x82", "\uFFFD\uFFFD \uFFFD\uFFFD");
}

// ---- A result with two variables, two networks and two segments

static const PinnProblem PROBLEM = {
    .variable_count = 2,
    .network_count = 2,
    .output_count = 3,
    .param_count = 1,
    .term_count = 3,
    .expect_count = 1,
    .source_count = 2,
    .override_count = 1,
    .variables = (const char *const[]){"x", "t"},
    .networks = (const PinnNetwork[]){{3, 2, 0}, {1, 1, 0}},
    .outputs =
        (const PinnOutput[]){{.name = "u"}, {.name = "κ", .network = 1}, {.name = "v", .slot = 1}},
    .params = (const PinnParam[]){{.name = "T"}},
    .terms = (const PinnTerm[]){{PINN_EQUATION, "-u = f(1, \"2\")", 3, .weight = 1},
                                {PINN_MINIMIZE, "T", 4, .weight = 1},
                                {PINN_SEAM, "continuity", 2, .weight = 1}},
    .expects = (const PinnExpect[]){{"T = 2 within 1e-3", 9, 0, 1e-3, false}},
    .sources = (const PinnText[]){{"a.pinn", "use \"b.pinn\"\r\n"}, {"b.pinn", "# \\ φ"}},
    .overrides = (const PinnText[]){{"g", "1.62"}},
    .axis = 1};

enum { WEIGHT_COUNT = 2 * ((2 * 3 + 3) + (3 * 4 + 4) + (4 * 2 + 2) + (1 * 2 + 2) + (2 * 1 + 1)) };

#define COPY(arena, Type, ...)                                                                     \
  ((Type *)pinn_duplicate(arena, (Type[]){__VA_ARGS__}, 1, sizeof((Type[]){__VA_ARGS__})))

static PinnResult make_result(PinnArena *arena) {
  double *weights = PINN_NEW(arena, double, WEIGHT_COUNT);
  for (int i = 0; i < WEIGHT_COUNT; i++) weights[i] = sin(i);
  const double *terms = COPY(arena, double, 0.5, 2, NAN);
  return (PinnResult){.status = PINN_UNSOLVED,
                      .reason = "because",
                      .tolerance = 1e-6,
                      .goal = 0.1 + 0.2,
                      .goal_error = NAN,
                      .state = {2, COPY(arena, double, 0, 1.0 / 3, 1),
                                COPY(arena, PinnShape, {2, 2, 2, {3, 4}}, {1, 1, 1, {2}}), weights,
                                .params = COPY(arena, double, M_PI),
                                COPY(arena, double, 0, 1e300, -1e-300),
                                .scale = COPY(arena, double, 1, 0.1, 1e20)},
                      .errors = COPY(arena, double, 2e-9, 1e-9, NAN),
                      .residuals = COPY(arena, PinnResidual, {1e-3, 1e-4, 2, {NAN, 0.5}, 4, true},
                                        {.at = {0}}, {.at = {NAN, NAN}}),
                      .statistics = COPY(arena, PinnStatistics,
                                         {.rows = 5,
                                          .freedom = 4,
                                          .deviation = 0.5,
                                          .serial = NAN,
                                          .estimates = COPY(arena, PinnEstimate, {.error = 0.01}),
                                          .correlations = COPY(arena, double, 1)}),
                      .expectations = COPY(arena, PinnExpectation, {INFINITY, false}),
                      .replay = {true, NULL, true, 1e-9, 1e-5},
                      .seed = 7,
                      .steps = {1, 2, 3},
                      .history_count = 1,
                      .history = COPY(arena, PinnProgress, {PINN_LBFGS, 12, 2.5, terms}),
                      .ensemble = {4, 3, 2, COPY(arena, PinnOptimum, {1, 2, 7}, {1.5, 1, 9}), 0.5,
                                   COPY(arena, double, 0.25, 0.75, 0)}};
}

static void test_result_json(void **state) {
  PinnResult result = make_result(*state);
  PinnBuffer text = pinn_result_json(*state, &PROBLEM, &result, (PinnTiming){0.25, 2, "llvm"});
  json_t *read = json_loads(text.bytes, JSON_REJECT_DUPLICATES | JSON_DECODE_INT_AS_REAL, NULL);
  json_t *expected = json_loads(
      "{\"format\": \"pinnc-result\", \"version\": \"" PINN_VERSION "\", \"file\": \"a.pinn\","
      "\"overrides\": {\"g\": \"1.62\"}, \"status\": \"unsolved\", \"reason\": \"because\","
      "\"tolerance\": 1e-6, \"goal\": 0.30000000000000004, \"goal_error\": null,"
      "\"errors\": {\"u\": 2e-9, \"κ\": 1e-9, \"v\": null}, \"backend\": \"llvm\","
      "\"params\": {\"T\": 3.141592653589793}, \"param_errors\": {\"T\": 0.01},"
      "\"param_correlations\": [[1]], \"fit\": {\"rows\": 5, \"missing\": 0, \"freedom\": 4,"
      "\"deviation\": 0.5, \"serial_correlation\": null, \"without_error\": {}, \"combinations\": "
      "{}},"
      "\"arcs\": [], \"residuals\": ["
      "{\"label\": \"-u = f(1, \\\"2\\\")\", \"kind\": \"equation\", \"line\": 3, \"max\": 1e-3,"
      "\"rms\": 1e-4, \"scale\": 2, \"at\": {\"t\": 0.5}, \"row\": 4, \"integrated\": true},"
      "{\"label\": \"continuity\", \"kind\": \"seam\", \"line\": 2, \"max\": 0, \"rms\": 0,"
      "\"scale\": 0, \"at\": {}, \"integrated\": false}],"
      "\"expectations\": [{\"text\": \"T = 2 within 1e-3\", \"line\": 9, \"error\": null,"
      "\"tolerance\": 1e-3, \"absolute\": false, \"met\": false}],"
      "\"replay\": {\"done\": true, \"note\": null, \"agrees\": true, \"drift\": 1e-9,"
      "\"allowed\": 1e-5}, \"ensemble\": {\"members\": 4, \"solved\": 3, \"goal_spread\": 0.5,"
      "\"output_spread\": {\"u\": 0.25, \"κ\": 0.75, \"v\": 0}, \"optima\": ["
      "{\"goal\": 1, \"count\": 2, \"seed\": 7}, {\"goal\": 1.5, \"count\": 1, \"seed\": 9}]},"
      "\"seed\": 7, \"steps\": {\"compile\": 0, \"adam\": 1, \"lbfgs\": 2, \"newton\": 3},"
      "\"seconds\": {\"compile\": 0.25, \"adam\": 0, \"lbfgs\": 0, \"newton\": 0, \"total\": 2}}",
      JSON_DECODE_INT_AS_REAL, NULL);
  if (!json_equal(read, expected)) fail_msg("%s", text.bytes);
  json_decref(read);
  json_decref(expected);
}

static void test_history(void **state) {
  PinnResult result = make_result(*state);
  assert_string_equal(pinn_history_csv(*state, &PROBLEM, &result).bytes,
                      "step,stage,loss,\"'-u = f(1, \"\"2\"\")\",T,continuity\n"
                      "12,lbfgs,2.5,0.5,2,nan\n");
}

static void test_summary(void **state) {
  PinnResult result = make_result(*state);
  assert_string_equal(
      pinn_summary(*state, &PROBLEM, &result, (PinnTiming){0.25, 2, "llvm"}, "files").bytes,
      "unsolved: because\n"
      "  goal      0.3\n"
      "  params    T = 3.141592654 +/- 1.0e-02\n"
      "  error     about 1.0e-09 rms, at its worst in κ\n"
      "  residual  1.0e-03 at most (tolerance 1e-06), in -u = f(1, \"2\")\n"
      "            over the tolerance at a corner or jump near row 4, t = 0.5, but its integral is "
      "within it: -u = f(1, \"2\")\n"
      "  replay    agrees, with a drift of 1.0e-09 (1.0e-05 allowed)\n"
      "  expect    FAILED  error inf      T = 2 within 1e-3\n"
      "  ensemble  3 of 4 solved, with a spread of 7.5e-01 in κ and 5.0e-01 in the goal\n"
      "            2 found the solution of seed 7, whose goal is 1\n"
      "            1 found the solution of seed 9, whose goal is 1.5\n"
      "  backend   llvm\n"
      "  time      2.00 s, 0.25 of them compiling; steps: 1 adam, 2 lbfgs, 3 newton\n"
      "  wrote     files\n");
}

static void test_summary_explains_a_residual_over_the_tolerance(void **state) {
  PinnResult result = make_result(*state);
  result.status = PINN_SOLVED;
  result.residuals = COPY(*state, PinnResidual, {.max = 1e-3}, {.max = 0}, {.max = 0});
  for (int over = 0; over < 2; over++) {
    result.tolerance = over ? 1e-6 : 1e-2;
    const char *text =
        pinn_summary(*state, &PROBLEM, &result, (PinnTiming){.backend = "c"}, "files").bytes;
    assert_int_equal(strstr(text, "over the tolerance, but") != NULL, over);
  }
}

static void test_summary_of_a_fit(void **state) {
  PinnResult result = make_result(*state);
  PinnProblem problem = PROBLEM;
  problem.term_count = 1;
  problem.terms = &(PinnTerm){PINN_FIT, "u = obs.u", 3, .weight = 1};
  const char *text =
      pinn_summary(*state, &problem, &result, (PinnTiming){.backend = "c"}, "files").bytes;
  assert_non_null(strstr(text, "\n  fit       leaves 2.00e-04 rms, and 2.00e-03 at most at row 4, "
                               "t = 0.5: u = obs.u\n"));
  assert_null(strstr(text, "residual"));
}

static void test_grid(void **state) {
  (void)state;
  const double ends[] = {0.1, 0.3, -1, 1};
  double point[2];
  pinn_grid_point(2, ends, 3, 1, point);
  assert_true(point[0] == 0.1 && point[1] == 0);
  pinn_grid_point(2, ends, 3, 8, point);
  assert_true(point[0] == 0.3 && point[1] == 1);
}

// ---- The model

static PinnBuffer make_model(PinnArena *arena, const PinnResult *result) {
  return pinn_model_file(arena, &PROBLEM, result, (const double[]){0, 1, 0, M_PI});
}

// From an exact copy, so that the sanitizers see a read past the end.
static Saved read_model(PinnArena *arena, const char *bytes, size_t length) {
  TensorFile file = tensors_open(pinn_duplicate(arena, bytes, length, 1), length);
  Saved saved = saved_read(arena, &file);
  tensors_close(&file);
  return saved;
}

static void assert_same_state(const Saved *saved, const PinnState *want) {
  const PinnState *got = &saved->state;
  assert_int_equal(got->segment_count, 2);
  assert_memory_equal(got->breaks, want->breaks, 3 * sizeof(double));
  assert_memory_equal(got->shapes, want->shapes, 2 * sizeof(PinnShape));
  assert_memory_equal(got->weights, want->weights, WEIGHT_COUNT * sizeof(double));
  assert_memory_equal(got->params, want->params, sizeof(double));
  assert_memory_equal(got->around, want->around, 3 * sizeof(double));
  assert_memory_equal(got->scale, want->scale, 3 * sizeof(double));
  assert_int_equal(saved->source_count, 2);
  for (int i = 0; i < 2; i++) assert_string_equal(saved->sources[i].text, PROBLEM.sources[i].text);
  assert_string_equal(saved->overrides[0].text, "1.62");
}

static void test_model_round_trip(void **state) {
  PinnResult result = make_result(*state);
  const PinnShape *shapes = result.state.shapes;
  assert_int_equal(2 * (pinn_weight_count(shapes) + pinn_weight_count(shapes + 1)), WEIGHT_COUNT);
  PinnBuffer file = make_model(*state, &result);
  Saved saved = read_model(*state, file.bytes, file.length);
  assert_null(saved.error);
  assert_same_state(&saved, &result.state);
  assert_true(saved_adapt(*state, &saved, &PROBLEM));
  PinnProblem longer = PROBLEM;
  longer.sources = (const PinnText[]){{"a", "x,\"y\"\t\\\r\n1,2\r\n"}, {"b", ""}};
  PinnProblem empty = longer;
  empty.sources = (const PinnText[]){{"a", ""}, {"b", ""}};
  const double ends[] = {0, 1, 0, 1};
  double grown = (double)pinn_model_file(*state, &longer, &result, ends).length -
                 (double)pinn_model_file(*state, &empty, &result, ends).length;
  assert_true(fabs(grown - (double)pinn_model_source_bytes(&longer)) < 8); // The header is padded.
  PinnProblem other = PROBLEM;
  other.settings.activation = PINN_GELU;
  assert_false(saved_adapt(*state, &saved, &other));
  saved.state.shapes[1].inputs = 2;
  assert_false(saved_adapt(*state, &saved, &PROBLEM));
}

static void test_cells_round_trip(void **state) {
  PinnResult result = make_result(*state);
  result.state.shapes = COPY(*state, PinnShape, {2, 2, 0, {4}}, {1, 1, 0, {8}});
  PinnBuffer bytes = make_model(*state, &result);
  Saved saved = read_model(*state, bytes.bytes, bytes.length);
  assert_null(saved.error);
  assert_memory_equal(saved.state.shapes, result.state.shapes, 2 * sizeof(PinnShape));
  assert_memory_equal(saved.state.weights, result.state.weights, 80 * sizeof(double));
  assert_true(saved_adapt(*state, &saved, &PROBLEM));
  TensorFile file = tensors_open(bytes.bytes, bytes.length);
  Tensor second = tensors_find(&file, "network.1.weight");
  assert_true(second.rows == 2 && second.count == 16);
  assert_memory_equal(second.data + 8 * sizeof(double), result.state.weights + 72,
                      8 * sizeof(double));
  tensors_close(&file);
}

static void test_damaged_model_is_never_misread(void **state) {
  PinnArena *arena = *state;
  PinnResult result = make_result(arena);
  PinnBuffer file = make_model(arena, &result);
  PinnArena mark = *arena;
  for (size_t i = 0; i < file.length; i++) {
    assert_string_equal(read_model(arena, file.bytes, i).error, "is truncated");
    file.bytes[i] ^= 1;
    Saved saved = read_model(arena, file.bytes, file.length);
    if (!saved.error) assert_same_state(&saved, &result.state);
    file.bytes[i] ^= 1;
    pinn_arena_rewind(arena, mark);
  }
}

int main(void) {
#define TEST(name) cmocka_unit_test_setup_teardown(name, start, stop)
  const struct CMUnitTest tests[] = {
      TEST(test_numbers_match_printf),
      TEST(test_text_stays_text),
      TEST(test_result_json),
      TEST(test_history),
      TEST(test_summary),
      TEST(test_summary_of_a_fit),
      TEST(test_summary_explains_a_residual_over_the_tolerance),
      TEST(test_grid),
      TEST(test_model_round_trip),
      TEST(test_cells_round_trip),
      TEST(test_damaged_model_is_never_misread),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
