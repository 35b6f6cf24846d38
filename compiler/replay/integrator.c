#include "replay/integrator.h"

#include <cvode/cvode.h>
#include <math.h>
#include <nvector/nvector_serial.h>
#include <string.h>
#include <sunlinsol/sunlinsol_dense.h>
#include <sunnonlinsol/sunnonlinsol_fixedpoint.h>

_Static_assert(sizeof(sunrealtype) == sizeof(double), "SUNDIALS must be built for double");

// The most steps for one advance, and the most failed advances that are worth trying.
enum { ADAMS_STEPS = 400, BDF_STEPS = 4000, MAX_FAILURES = 24 };

struct Integrator {
  System *system;
  double accuracy;
  bool stiff, running;
  int failures;
  SUNContext context;
  N_Vector state, floors;
  SUNNonlinearSolver iteration;
  SUNMatrix jacobian;
  SUNLinearSolver solver;
  void *methods[2]; // [stiff]
};

// A positive status asks CVODE for a shorter step.
static int rates(double place, N_Vector state, N_Vector out, void *system) {
  return !system_rates(system, place, NV_DATA_S(state), NV_DATA_S(out));
}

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

static bool set_up_method(Integrator *in, void *cvode, double place) {
  if (!silence(in, cvode) || CVodeInit(cvode, rates, place, in->state) ||
      CVodeSVtolerances(cvode, in->accuracy, in->floors) || CVodeSetUserData(cvode, in->system) ||
      CVodeSetMaxNumSteps(cvode, in->stiff ? BDF_STEPS : ADAMS_STEPS) ||
      CVodeSetMaxErrTestFails(cvode, 20))
    return false;
  if (!in->stiff) return !CVodeSetNonlinearSolver(cvode, in->iteration);
  return !CVodeSetLinearSolver(cvode, in->solver, in->jacobian);
}

// Setting up fails only for want of memory, which must not pass for a fault of the solution.
static bool start_method(Integrator *in, double place) {
  void *cvode = in->methods[in->stiff];
  if (cvode) return !CVodeReInit(cvode, place, in->state);
  cvode = in->methods[in->stiff] = CVodeCreate(in->stiff ? CV_BDF : CV_ADAMS, in->context);
  if (cvode && set_up_method(in, cvode, place)) return true;
  integrator_free(in);
  pinn_arena_fail(in->system->path->arena);
}

Integrator *integrator_new(System *system, double accuracy, double floor) {
  Integrator *in = PINN_NEW(system->path->arena, Integrator, 1);
  *in = (Integrator){.system = system, .accuracy = accuracy};
  int n = system->state_count;
  if (SUNContext_Create(SUN_COMM_NULL, &in->context)) return NULL;
  in->state = N_VNew_Serial(n, in->context);
  in->floors = N_VNew_Serial(n, in->context);
  in->jacobian = SUNDenseMatrix(n, n, in->context);
  if (in->state && in->floors && in->jacobian) {
    N_VEnableFusedOps_Serial(in->state, SUNTRUE);
    in->iteration = SUNNonlinSol_FixedPoint(in->state, 0, in->context);
    in->solver = SUNLinSol_Dense(in->state, in->jacobian, in->context);
    for (int i = 0; i < n; i++)
      NV_Ith_S(in->floors, i) = accuracy * floor * system->path->sizes[system->states[i]];
  }
  if (in->iteration && in->solver) return in;
  integrator_free(in);
  return NULL;
}

void integrator_free(Integrator *in) {
  CVodeFree(&in->methods[0]);
  CVodeFree(&in->methods[1]);
  SUNNonlinSolFree(in->iteration);
  SUNLinSolFree(in->solver);
  SUNMatDestroy(in->jacobian);
  N_VDestroy(in->state);
  N_VDestroy(in->floors);
  SUNContext_Free(&in->context);
}

void integrator_restart(Integrator *in) { in->running = false; }

void integrator_expect_stiffness(Integrator *in) {
  in->running &= in->stiff;
  in->stiff = true;
}

static long attempt(Integrator *in, double from, double to, double *state) {
  size_t bytes = in->system->state_count * sizeof *state;
  if (!in->running) {
    memcpy(NV_DATA_S(in->state), state, bytes);
    if (!start_method(in, from)) return -1;
  }
  void *cvode = in->methods[in->stiff];
  const Panel *panel = in->system->panel;
  long before = 0, after = 0;
  double reached;
  CVodeGetNumSteps(cvode, &before);
  in->running = !CVodeSetStopTime(cvode, to > from ? panel->end : panel->begin) &&
                CVode(cvode, to, in->state, &reached, CV_NORMAL) >= 0;
  if (!in->running) return -1;
  CVodeGetNumSteps(cvode, &after);
  memcpy(state, NV_DATA_S(in->state), bytes);
  return after - before;
}

long integrator_advance(Integrator *in, double from, double to, double *state) {
  if (fabs(to - from) <= 1e-13 * fabs(from)) { // Too short for CVODE to tell the places apart.
    in->running = false;
    return 0;
  }
  if (in->failures > MAX_FAILURES) return -1;
  long steps = attempt(in, from, to, state);
  if (steps >= 0) return steps;
  bool was_stiff = in->stiff;
  in->stiff = true;
  if (!was_stiff) steps = attempt(in, from, to, state);
  if (steps >= 0) return steps;
  in->stiff = was_stiff;
  in->failures++;
  return -1;
}
