#include "replay/integrator.h"

#include "replay/vector.h"

#include <cvode/cvode.h>
#include <math.h>
#include <string.h>
#include <sunmatrix/sunmatrix_dense.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

_Static_assert(sizeof(sunrealtype) == sizeof(double), "SUNDIALS must be built for double");

enum {
  // The system is stiff once Adams's methods take this many steps in a leg, or their iteration
  // fails this often between restarts and in more than one step of STEPS_PER_FAILURE.
  ADAMS_STEPS = 200,
  ADAMS_FAILURES = 6,
  STEPS_PER_FAILURE = 20,
  // All the steps, for each panel and beyond those. It keeps a replay's cost near its solve's.
  PANEL_STEPS = 2000,
  SPARE_STEPS = 50000,
};

struct Integrator {
  System *system;
  Accuracy accuracy;
  bool stiff, running;
  double reached; // The place of the last step.
  long steps_left;
  const Panel *panel; // That the floors are for.
  double *floors;
  SUNContext context;
  N_Vector state;
  SUNNonlinearSolver iteration;
  SUNMatrix matrix; // Unused: the system keeps its own.
  SUNLinearSolver solver;
  void *methods[2]; // [stiff]
};

// ---- What CVODE calls. A positive status asks it for a shorter step.

static int rates(double place, N_Vector state, N_Vector out, void *context) {
  return !system_rates(((Integrator *)context)->system, place, NV_DATA_S(state), NV_DATA_S(out));
}

static int weigh(N_Vector state, N_Vector weights, void *context) {
  const Integrator *in = context;
  const double *y = NV_DATA_S(state);
  double *w = NV_DATA_S(weights);
  for (int i = 0; i < in->system->state_count; i++)
    w[i] = 1 / (in->accuracy.relative * (fabs(y[i]) + in->floors[i]));
  return 0;
}

static int factor(double place, N_Vector state, N_Vector rate, SUNMatrix matrix, int reuse,
                  int *renewed, double gamma, void *context, N_Vector a, N_Vector b, N_Vector c) {
  (void)rate, (void)matrix, (void)a, (void)b, (void)c;
  System *system = ((Integrator *)context)->system;
  *renewed = !reuse;
  if (!reuse && !system_linearise(system, place, NV_DATA_S(state))) return 1;
  return !system_factor(system, gamma);
}

static int solve(SUNLinearSolver solver, SUNMatrix matrix, N_Vector x, N_Vector b, double within) {
  (void)matrix, (void)within;
  N_VScale(1, b, x);
  return system_solve(solver->content, NV_DATA_S(x)) ? 0 : SUNLS_PACKAGE_FAIL_REC;
}

static SUNLinearSolver_Type solver_type(SUNLinearSolver solver) {
  (void)solver;
  return SUNLINEARSOLVER_DIRECT;
}

// ---- Setting up

// Failures are returned. SUNDIALS would also print them, and is told not to in its version's way.
#if SUNDIALS_VERSION_MAJOR >= 7
static bool silence(Integrator *in, void *cvode) {
  return !SUNContext_ClearErrHandlers(in->context) && !CVodeSetMaxHnilWarns(cvode, -1);
}
#else
#define SUN_COMM_NULL NULL
static bool silence(Integrator *in, void *cvode) {
  (void)in;
  return !CVodeSetErrFile(cvode, NULL);
}
#endif

static bool set_up_method(Integrator *in, void *cvode) {
  if (!silence(in, cvode) || CVodeInit(cvode, rates, in->reached, in->state) ||
      CVodeSetUserData(cvode, in) || CVodeWFtolerances(cvode, weigh) ||
      CVodeSetMaxErrTestFails(cvode, 20))
    return false;
  if (!in->stiff) return !CVodeSetNonlinearSolver(cvode, in->iteration);
  return !CVodeSetLinearSolver(cvode, in->solver, in->matrix) && !CVodeSetLinSysFn(cvode, factor);
}

// Setting up fails only for want of memory, which must not pass for a fault of the solution.
static void start_method(Integrator *in) {
  void *cvode = in->methods[in->stiff];
  in->running = true;
  if (cvode && !CVodeReInit(cvode, in->reached, in->state)) return;
  if (!cvode)
    cvode = in->methods[in->stiff] = CVodeCreate(in->stiff ? CV_BDF : CV_ADAMS, in->context);
  if (!cvode || !set_up_method(in, cvode)) pinn_arena_fail(in->system->path->arena);
}

static bool open_integrator(Integrator *in) {
  if (SUNContext_Create(SUN_COMM_NULL, &in->context)) return false;
  in->state = vector_new(in->system->state_count, in->context);
  in->matrix = SUNDenseMatrix(1, 1, in->context);
  in->solver = SUNLinSolNewEmpty(in->context);
  if (!in->state || !in->matrix || !in->solver) return false;
  in->solver->content = in->system;
  in->solver->ops->gettype = solver_type;
  in->solver->ops->solve = solve;
  in->iteration = SUNNonlinSol_FixedPoint(in->state, 0, in->context);
  return in->iteration;
}

static void close_integrator(Integrator *in) {
  CVodeFree(&in->methods[0]);
  CVodeFree(&in->methods[1]);
  SUNNonlinSolFree(in->iteration);
  SUNLinSolFreeEmpty(in->solver);
  SUNMatDestroy(in->matrix);
  N_VDestroy(in->state);
  SUNContext_Free(&in->context);
}

// Returns false if memory ran out.
static bool attempt(Integrator *in, void (*body)(Integrator *, void *), void *context) {
  jmp_buf escape;
  in->system->path->arena->escape = &escape;
  if (setjmp(escape)) return false;
  body(in, context);
  return true;
}

void integrator_with(System *system, void (*body)(Integrator *, void *), void *context) {
  PinnArena *arena = system->path->arena;
  Integrator *in = PINN_NEW(arena, Integrator, 1);
  in->system = system;
  in->floors = PINN_NEW(arena, double, system->state_count);
  in->steps_left = SPARE_STEPS + (long)PANEL_STEPS * system->path->solution->panel_count;
  jmp_buf *outer = arena->escape;
  bool whole = attempt(in, body, context);
  arena->escape = outer;
  if (in->context) close_integrator(in);
  if (!whole) pinn_arena_fail(arena);
}

// ---- Stepping

void integrator_forget(Integrator *in) { in->running = false; }

void integrator_restart(Integrator *in, Accuracy accuracy) {
  if (!in->context && !open_integrator(in)) pinn_arena_fail(in->system->path->arena);
  in->accuracy = accuracy;
  in->running = false;
  in->panel = NULL;
}

static void enter_panel(Integrator *in, const Panel *panel) {
  const System *s = in->system;
  in->panel = panel;
  for (int i = 0; i < s->state_count; i++)
    in->floors[i] = fmax(in->accuracy.local * panel_magnitude(panel, s->states[i]),
                         in->accuracy.least * s->path->sizes[s->states[i]]);
  if (s->control_count) in->running = false; // A control may jump at a break.
}

// A step may pass the leg's end, but not if that would skip a whole leg.
static bool take_step(Integrator *in, const Leg *leg, int side) {
  if (!in->running) start_method(in);
  void *cvode = in->methods[in->stiff];
  double step = 0;
  CVodeGetCurrentStep(cvode, &step);
  bool long_step = step == 0 || fabs(step) > leg->ends[1] - leg->ends[0];
  return !CVodeSetStopTime(cvode, long_step ? leg->ends[side] : leg->span[side]) &&
         CVode(cvode, leg->ends[side], in->state, &in->reached, CV_ONE_STEP) >= 0;
}

static bool iteration_fails_often(void *cvode) {
  long failures = 0, steps = 0;
  CVodeGetNumNonlinSolvConvFails(cvode, &failures);
  CVodeGetNumSteps(cvode, &steps);
  return failures >= ADAMS_FAILURES && failures * STEPS_PER_FAILURE > steps;
}

// Says whether the steps have come as far as `place`, or too near it for CVODE to go on.
static bool has_reached(const Integrator *in, double place, int side) {
  return (side ? place - in->reached : in->reached - place) <= 1e-13 * fabs(place);
}

bool integrator_advance(Integrator *in, const Leg *leg, int side, double *state) {
  System *s = in->system;
  size_t bytes = s->state_count * sizeof *state;
  double to = leg->ends[side];
  s->leg = leg;
  if (leg->panel != in->panel) enter_panel(in, leg->panel);
  if (leg->sharp[!side]) in->running = false;
  if (!in->running) {
    memcpy(NV_DATA_S(in->state), state, bytes);
    in->reached = leg->ends[!side];
  }
  for (int steps = 0; !has_reached(in, to, side); steps++) {
    if (in->steps_left-- <= 0) s->path->patience->halt = "the equations take too many steps";
    if (steps > in->accuracy.leg_steps || path_must_halt(s->path, 100 + 10L * s->state_count))
      return false;
    bool stepped = take_step(in, leg, side);
    if (!stepped && in->stiff) return false;
    if (in->stiff || (stepped && has_reached(in, to, side))) continue;
    in->stiff = !stepped || steps >= ADAMS_STEPS || iteration_fails_often(in->methods[0]);
    in->running = !in->stiff;
  }
  double last = side ? fmin(to, in->reached) : fmax(to, in->reached);
  if (in->running && CVodeGetDky(in->methods[in->stiff], last, 0, in->state)) return false;
  memcpy(state, NV_DATA_S(in->state), bytes);
  return true;
}
