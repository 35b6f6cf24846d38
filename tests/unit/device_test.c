// A device against the CPU: values, gradients, Newton's matrix and the optimisers' steps.
//
// The device is that in $PINN_TEST_DEVICE, or else OpenCL's. An argument picks tests by a pattern.
#include "colloc/gradient.h"
#include "colloc/streamed.h"
#include "device/state.h"
#include "nlp/optim.h"
#include "planned.h"

// PoCL and its compiler keep memory to the end.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
__attribute__((visibility("default"))) const char *__lsan_default_suppressions(void);
const char *__lsan_default_suppressions(void) {
  return "leak:libpocl\nleak:libLLVM\nleak:libclang\n";
}

static Device *opened;

static int finish_with_device(void **state) {
  device_close(opened);
  opened = NULL;
  return planned_finish(state);
}

#define ON_DEVICE(name) cmocka_unit_test_setup_teardown(name, planned_start, finish_with_device)

// PoCL compiles three times sooner if it does not optimise, which only large networks repay.
static PinnFailure try_to_open(Planned *p) {
  setenv("POCL_EXTRA_BUILD_FLAGS", p->weight_count > 1000 ? "" : "-cl-opt-disable", 1);
  const char *name = getenv("PINN_TEST_DEVICE");
  device_close(opened);
  return device_open(p->arena, name ? name : "opencl", 0, p->plan, &opened);
}

static PinnDevice *open_for(Planned *p) {
  PinnFailure failure = try_to_open(p);
  if (failure.status) fail_msg("%s", failure.message);
  return device_for_training(opened);
}

// A failure of the device would otherwise abort with no message.
static void escape_to_failure(Planned *p, void (*body)(Planned *)) {
  jmp_buf escape;
  p->arena->escape = &escape;
  if (setjmp(escape)) fail_msg("%s", device_failure(opened));
  body(p);
  p->arena->escape = NULL;
}

static size_t unknown_count(const Planned *p) { return p->weight_count + p->problem->param_count; }

static size_t entry_count(const Planned *p, int b) {
  return (size_t)p->batches[b].count * p->problem->blocks[b].row_count;
}

static double *numbers(const Planned *p, size_t count) { return PINN_NEW(p->arena, double, count); }

static double *state_vector(const Planned *p) {
  double *x = memcpy(numbers(p, unknown_count(p)), p->state.weights, p->weight_count * sizeof *x);
  for (int i = 0; i < p->problem->param_count; i++) x[p->weight_count + i] = p->state.params[i];
  return x;
}

static double *upload(PinnDevice *device, size_t n, const double *x) {
  double *vector = device->vector(device, n);
  device->write(device, n, x, vector);
  return vector;
}

static double *download(const Planned *p, PinnDevice *device, size_t n, const double *vector) {
  double *x = numbers(p, n);
  device->read(device, n, vector, x);
  return x;
}

// ---- Comparisons

static void assert_values(Planned *p, PinnDevice *device, const char *text) {
  device->begin(device, p->engine, NULL);
  pinn_forward(p->engine, p->batches);
  PinnPointTable want = pinn_point_table(p->arena, p->problem, p->batches);
  for (int b = 0; b < p->problem->block_count; b++)
    for (size_t i = 0; i < entry_count(p, b); i++) {
      want[b][i] = p->batches[b].values[i];
      p->batches[b].values[i] = NAN;
    }
  pinn_forward_on(device, p->engine, p->batches);
  for (int b = 0; b < p->problem->block_count; b++)
    if (entry_count(p, b))
      assert_vectors(entry_count(p, b), p->batches[b].values, want[b], 1e-12, text);
}

// The second call must give the same bits as the first.
static void assert_gradient(Planned *p, PinnDevice *device, PinnPrecision precision,
                            const char *text) {
  size_t n = unknown_count(p), count = p->problem->term_count;
  PinnEngine *engine = pinn_engine_new(p->arena, p->problem, &p->state, precision, NULL);
  double *want = numbers(p, n), *want_terms = numbers(p, count), *terms = numbers(p, count);
  double loss =
      pinn_gradient(pinn_gradient_new(p->arena, engine), &p->loss, p->batches, want, want_terms);
  double tolerance = precision == PINN_SINGLE ? 2e-5 : 1e-12, *got[2];
  device->begin(device, engine, NULL);
  device->set_points(device, p->batches, &p->loss);
  double *x = upload(device, n, state_vector(p)), *gradient = device->vector(device, n);
  for (int call = 0; call < 2; call++) {
    assert_within(device->gradient(device, x, gradient, terms), loss, tolerance);
    assert_vectors(count, terms, want_terms, tolerance, text);
    assert_vectors(n, got[call] = download(p, device, n, gradient), want, tolerance, text);
  }
  assert_memory_equal(got[0], got[1], n * sizeof(double));
}

static void draw_tables(Planned *p, PinnPointTable stiffness, PinnPointTable factors) {
  for (int b = 0; b < p->problem->block_count; b++)
    for (size_t i = 0; i < entry_count(p, b); i++) {
      PinnRow row = p->problem->blocks[b].rows[i / p->batches[b].count];
      double weight = p->batches[b].weights[i % p->batches[b].count];
      if (row.term >= 0) factors[b][i] = weight * draw(p, -1, 2);
      if (pinn_is_relation(row.kind)) stiffness[b][i] = weight * draw(p, 0.1, 1);
    }
}

static void assert_same_matrix(Planned *p, PinnDamped want, const char *text) {
  size_t n = want.size;
  double *got = numbers(p, n * n);
  device_read(opened, device_memory(opened, BUFFER_MATRIX), 0, n * n, got);
  for (size_t i = 0; i < n; i++)
    for (size_t j = 0; j < i; j++) got[i * n + j] = want.entries[i * n + j] = 0;
  assert_vectors(n * n, got, want.entries, 1e-12, text);
}

static void assert_newton(Planned *p, PinnDevice *device, const char *text) {
  int count = p->problem->output_count + p->problem->param_count;
  double *sizes = numbers(p, count), *want = numbers(p, unknown_count(p)),
         *got = numbers(p, unknown_count(p));
  for (int i = 0; i < count; i++) sizes[i] = draw(p, 0.5, 2);
  PinnTangent tangent = pinn_unknowns_new(p->arena, p->engine, sizes).tangent;
  PinnPointTable stiffness = pinn_point_table(p->arena, p->problem, p->batches);
  PinnPointTable factors = pinn_point_table(p->arena, p->problem, p->batches);
  draw_tables(p, stiffness, factors);
  device->begin(device, p->engine, NULL);
  device->set_points(device, p->batches, NULL);
  pinn_gradient_of_rows(pinn_gradient_new(p->arena, p->engine), factors, p->batches, want);
  device->gradient_of_rows(device, factors, got);
  assert_vectors(unknown_count(p), got, want, 1e-12, text);

  double cost = 0, want_cost = 0, damping = 1;
  device->matrix(device, &tangent, stiffness, factors, &cost);
  PinnDamped matrix = pinn_streamed_matrix(p->arena, &tangent, p->batches, stiffness, factors,
                                           &(PinnJacobianCache){0}, &want_cost);
  assert_within(cost, want_cost, 1e-14);
  assert_same_matrix(p, matrix, text);
  assert_false(device->factor(device, -1e12));
  while (!pinn_damped_factor(&matrix, NULL, damping / 2)) damping *= 4;
  assert_true(pinn_damped_factor(&matrix, NULL, damping) && device->factor(device, damping));
  want = draw_vector(p, matrix.size);
  device->solve(device, memcpy(got, want, matrix.size * sizeof *got));
  pinn_damped_solve(&matrix, want);
  assert_vectors(matrix.size, got, want, 1e-8, text);
}

static void assert_all(Planned *p, PinnDevice *device, const char *text) {
  assert_values(p, device, text);
  assert_gradient(p, device, PINN_DOUBLE, text);
  assert_newton(p, device, text);
}

// ---- Problems

// Gives the problem other layers, which end with a 0.
static void reshape(Planned *p, const int *widths) {
  for (PinnShape *s = p->state.shapes; s < p->state.shapes + p->problem->network_count; s++)
    for (s->depth = 0; widths[s->depth]; s->depth++) s->widths[s->depth] = widths[s->depth];
  p->weight_count = pinn_network_offset(&p->state, p->problem->network_count);
  p->state.weights = numbers(p, p->weight_count);
  for (size_t i = 0; i < p->weight_count; i++) p->state.weights[i] = draw(p, -0.4, 0.4);
  p->engine = pinn_engine_new(p->arena, p->problem, &p->state, PINN_DOUBLE, p->pool);
}

// The equation reads each order, and the conditions read jet sets of their own.
static void activations(Planned *p) {
  static const char *const names[] = {"tanh", "sin", "gelu", "swish", "sigmoid"};
  for (size_t a = 0; a < sizeof names / sizeof *names; a++)
    for (PinnPrecision precision = 0; precision < PINN_PRECISION_COUNT; precision++) {
      const char *text = pinn_format(
          p->arena,
          "domain t in [0, 2]\noutputs y\n"
          "equations y + y' + y'' + y''' + diff(y, t, 4) + diff(y, t, 5) + diff(y, t, 6) = sin(t)\n"
          "constraints y(0) = 1\nnetwork activation = %s\ntrain precision = %s, adam",
          names[a], precision == PINN_SINGLE ? "single" : "double");
      plan_loss(p, text, 1, 1);
      assert_gradient(p, open_for(p), precision, text);
    }
}

static void constructs(Planned *p) {
  add_specimen_files(p);
  for (int i = 0; i < SPECIMEN_COUNT; i++) {
    const char *text = pinn_format(p->arena, "%s\ntrain method = penalty", SPECIMENS[i].text);
    plan_loss(p, text, 1, 1);
    if (strstr(text, "f(y)"))
      assert_non_null(strstr(try_to_open(p).message, "at a place that depends on an output"));
    else
      assert_all(p, open_for(p), text);
  }
}

// Only the output layers move.
static void features(Planned *p) {
  const char *text =
      "param k = 1\ndomain a in [0, 1], b in [0, 1], c in [0, 1], d in [0, 1], e in [0, 2]\n"
      "outputs u, v(a, b)\nequations laplacian(u) = k * u * v, v^2 = a";
  plan_loss(p, text, 1, 1);
  p->state.sines = true;
  assert_true(pinn_is_fourier(p->problem, &p->state));
  reshape(p, (int[]){37, 0});
  assert_all(p, open_for(p), text);
}

// It has two networks, each kind of row and of sum, a param, and a spline of time.
static const char MIXTURE[] =
    "param k = 0.7 in [0.69, 0.71]\ndomain x in [0, 1], t in [0, 2]\noutputs u, v, w(t)\n"
    "let f(s) = interp([0, 1, 2], [3, 1, 2], s)\n"
    "equations u' = k * diff(u, x, 2) + f(t) * v, w' = integral(u * v, x)\n"
    "constraints u(x, 0) <= atan2(x, 2), v(0, 0) = 1\ngoal minimize integral(v^2)^2 + k\n"
    "train method = penalty";

static void sizes(Planned *p) {
  static const int widths[][5] = {{23, 21}, {1}, {3, 18}, {17, 4, 9, 2}};
  plan_loss(p, MIXTURE, 1, 1);
  reshape(p, widths[0]);
  PinnDevice *device = open_for(p);
  for (size_t i = 0; i < sizeof widths / sizeof *widths; i++) {
    reshape(p, widths[i]);
    opened->driver->units = 1 + 3 * (int)i; // For other tiles.
    assert_all(p, device, MIXTURE);
  }
  int b = 0;
  while (!p->batches[b].count || p->problem->blocks[b].set != PINN_SET_DOMAIN) b++;
  for (int end = 2; end <= p->batches[b].count; end *= 3) {
    pinn_batch_select(p->problem, p->batches, b, 1, end);
    p->loss.barrier = 0;
    assert_gradient(p, device, PINN_DOUBLE, MIXTURE);
  }
}

// Groups are as on a GPU, with barriers, and work in global memory.
static void threads(Planned *p) {
  plan_loss(p, MIXTURE, 1, 1);
  PinnDevice *device = open_for(p);
  if (opened->driver->threads == 1) opened->driver->threads = 64;
  opened->driver->local_bytes = 0;
  reshape(p, (int[]){6, 7, 0});
  assert_all(p, device, MIXTURE);
}

// ---- Optimisers

typedef struct {
  Planned *p;
  PinnDevice *device;
  PinnGradient *work;
} Objective;

static double objective(void *context, const double *x, double *gradient) {
  const Objective *o = context;
  Planned *p = o->p;
  double *terms = numbers(p, p->problem->term_count);
  if (o->device) return o->device->gradient(o->device, x, gradient, terms);
  memcpy(p->state.weights, x, p->weight_count * sizeof *x);
  *p->state.params = x[p->weight_count];
  return pinn_gradient(o->work, &p->loss, p->batches, gradient, terms);
}

static void assert_adam(Planned *p, Objective cpu, PinnDevice *device) {
  enum { STEPS = 6 };
  const PinnParam *k = p->problem->params;
  size_t n = unknown_count(p), count = p->problem->term_count;
  double *x = state_vector(p), *gradient = numbers(p, n), *own = upload(device, n, x);
  double *log = device->vector(device, STEPS * count), want[STEPS], got[STEPS] = {0};
  PinnAdam *adam = pinn_adam_new(p->arena, NULL, NULL, n),
           *other = pinn_adam_new(p->arena, NULL, device, n);
  for (int step = 0; step < STEPS; step++) {
    want[step] = objective(&cpu, x, gradient);
    pinn_adam_step(adam, 0.01, gradient, x);
    x[n - 1] = fmin(fmax(x[n - 1], k->lower), k->upper);
    pinn_adam_queue(other, 0.01, own, log, step);
  }
  assert_true(x[n - 1] == k->lower || x[n - 1] == k->upper);
  assert_vectors(n, download(p, device, n, own), x, 1e-6, "Adam");
  log = download(p, device, STEPS * count, log);
  for (size_t i = 0; i < STEPS * count; i++) got[i / count] += log[i];
  assert_vectors(STEPS, got, want, 1e-6, "Adam's losses");
}

static void assert_lbfgs(Planned *p, Objective cpu, PinnDevice *device, int history) {
  size_t n = unknown_count(p);
  double *x = state_vector(p), *own = upload(device, n, x), want = 0, got = 0;
  PinnLbfgs *lbfgs = pinn_lbfgs_new(p->arena, NULL, NULL, n, history, objective, &cpu);
  Objective remote = {p, .device = device};
  PinnLbfgs *other = pinn_lbfgs_new(p->arena, NULL, device, n, history, objective, &remote);
  assert_within(pinn_lbfgs_restart(other, own), pinn_lbfgs_restart(lbfgs, x), 1e-12);
  for (int step = 0; step < 6; step++)
    assert_true(pinn_lbfgs_step(lbfgs, x, &want) && pinn_lbfgs_step(other, own, &got));
  assert_within(got, want, 1e-6);
  assert_vectors(n, download(p, device, n, own), x, 1e-6, history ? "L-BFGS" : "Broyden");
}

static void optimisers(Planned *p) {
  plan_loss(p, MIXTURE, 1, 1);
  PinnDevice *device = open_for(p);
  device->begin(device, p->engine, NULL);
  device->set_points(device, p->batches, &p->loss);
  Objective cpu = {p, .work = pinn_gradient_new(p->arena, p->engine)};
  assert_adam(p, cpu, device);
  assert_lbfgs(p, cpu, device, 3);
  assert_lbfgs(p, cpu, device, 0);
}

static void each_activation_order_and_precision(void **state) {
  escape_to_failure(*state, activations);
}
static void each_construct(void **state) { escape_to_failure(*state, constructs); }
static void fourier_features(void **state) { escape_to_failure(*state, features); }
static void mixture_at_ragged_sizes(void **state) { escape_to_failure(*state, sizes); }
static void mixture_in_global_memory(void **state) { escape_to_failure(*state, threads); }
static void mixture_under_each_optimiser(void **state) { escape_to_failure(*state, optimisers); }

int main(int argc, char **argv) {
  const struct CMUnitTest tests[] = {
      ON_DEVICE(each_activation_order_and_precision),
      ON_DEVICE(each_construct),
      ON_DEVICE(fourier_features),
      ON_DEVICE(mixture_at_ragged_sizes),
      ON_DEVICE(mixture_in_global_memory),
      ON_DEVICE(mixture_under_each_optimiser),
  };
  // PoCL would spend most of the time optimising these many programs. tests/device has it do that.
  setenv("POCL_EXTRA_BUILD_FLAGS", "-cl-opt-disable", false);
  if (argc > 1) cmocka_set_test_filter(argv[1]);
  return cmocka_run_group_tests(tests, NULL, NULL);
}
