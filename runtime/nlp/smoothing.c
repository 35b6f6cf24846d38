// A smoothing Newton method for the KKT conditions, with full steps.
//
// Each inequality has one free number v, whose parts are its multiplier's density y and its slack:
//
//   y = b(v),   s = b(-v),   b(v) = (v + sqrt(v^2 + 4 mu)) / 2,   so that y s = mu.
//
// The matrix is that of the interior point method, but no boundary cuts a step short, so any number
// of inequalities can become active in one. As mu falls it is the primal-dual active set method.
#include "nlp/optimiser.h"

#include "base/control_tuning.h"
#include "base/tuning.h"

#include <math.h>
#include <string.h>

typedef struct {
  const PinnOptimiser *optimiser;
  PinnNlp *nlp;
  PinnIterate *iterate;
  double *v, *slacks; // [m], 0 for an equality.
  double *step;       // The unknowns' part, then the multipliers'.
  double *diagonal;   // Of the last factor.
} Smoothing;

static void smoothing_split(Smoothing *sm) {
  const PinnNlp *nlp = sm->nlp;
  double mu = sm->iterate->barrier;
  for (int i = 0; i < nlp->m; i++) {
    if (!pinn_has_slack(nlp, i)) continue;
    sm->slacks[i] = pinn_centred_slack(sm->v[i], mu);
    sm->iterate->lambda[i] = nlp->weights[i] * mu / sm->slacks[i];
  }
}

static bool smoothing_factor(Smoothing *sm) {
  PinnNlp *nlp = sm->nlp;
  const double *lambda = sm->iterate->lambda;
  nlp->curve(nlp, 1, lambda);
  for (int j = 0; j < nlp->n; j++) sm->diagonal[j] = PINN_MIN_CONVEXITY * nlp->metric[j];
  for (int i = 0; i < nlp->m - nlp->defined; i++)
    sm->diagonal[nlp->n + i] = pinn_has_slack(nlp, i) ? -sm->slacks[i] / lambda[i]
                                                      : -PINN_MIN_DUAL_DAMPING / nlp->weights[i];
  return pinn_kkt_factor(sm->optimiser->kkt, nlp, 1, sm->diagonal);
}

// Finds the step with the last factor, and returns its size.
static double smoothing_solve(Smoothing *sm) {
  const PinnNlp *nlp = sm->nlp;
  memcpy(sm->step, nlp->gradient, nlp->n * sizeof *sm->step);
  pinn_blocks_multiply_transposed(&nlp->jacobian, sm->iterate->lambda, sm->step);
  for (int j = 0; j < nlp->n; j++) sm->step[j] = -sm->step[j];
  for (int i = 0; i < nlp->m; i++) sm->step[nlp->n + i] = -nlp->constraints[i] - sm->slacks[i];
  pinn_kkt_solve(sm->optimiser->kkt, sm->step, 0);
  return pinn_step_size(nlp, sm->step);
}

// The change of v, which is dy - ds.
static double smoothing_change(const Smoothing *sm, int i) {
  const PinnNlp *nlp = sm->nlp;
  return sm->step[nlp->n + i] * (1 / nlp->weights[i] - sm->diagonal[nlp->n + i]);
}

// The most by which the step's linear model misses a slack or a density, where v changes sign.
static double smoothing_overshoot(const Smoothing *sm) {
  double largest = 0;
  for (int i = 0; i < sm->nlp->m; i++) {
    double next = pinn_has_slack(sm->nlp, i) ? sm->v[i] + smoothing_change(sm, i) : 0;
    if (next * sm->v[i] < 0 && fabs(next) > largest) largest = fabs(next);
  }
  return largest;
}

static bool smoothing_move(Smoothing *sm) {
  PinnNlp *nlp = sm->nlp;
  double *x = sm->iterate->x;
  for (int j = 0; j < nlp->n; j++) x[j] = pinn_moved(nlp, x, j, sm->step[j]);
  for (int i = 0; i < nlp->m; i++) {
    if (pinn_has_slack(nlp, i))
      sm->v[i] += smoothing_change(sm, i);
    else
      sm->iterate->lambda[i] += sm->step[nlp->n + i];
  }
  smoothing_split(sm);
  return nlp->evaluate(nlp, x);
}

PinnOutcome pinn_smoothing_newton(const PinnOptimiser *optimiser, PinnNlp *nlp,
                                  PinnIterate *iterate, PinnInterior settings) {
  PinnArena *scratch = optimiser->scratch;
  size_t n = nlp->n, m = nlp->m;
  Smoothing sm = {optimiser,
                  nlp,
                  iterate,
                  .v = PINN_NEW(scratch, double, m),
                  .slacks = PINN_NEW(scratch, double, m),
                  .step = PINN_NEW(scratch, double, n + m),
                  .diagonal = PINN_NEW(scratch, double, n + m)};
  for (int i = 0; i < nlp->m; i++)
    if (pinn_has_slack(nlp, i))
      sm.v[i] = iterate->lambda[i] / nlp->weights[i] + nlp->constraints[i];
  iterate->barrier = settings.barrier;
  smoothing_split(&sm);
  bool settled = false; // The last step left the active set alone, so its factor still serves.
  for (int steps = 0;; steps++) {
    nlp->differentiate(nlp);
    if (nlp->defined) nlp->complete(nlp, 1, iterate->lambda);
    double size = settled ? smoothing_solve(&sm) : INFINITY;
    if (size > settings.tolerance) {
      if (steps >= settings.max_steps) return PINN_EXHAUSTED;
      if (!optimiser->allows(optimiser->context, PINN_NEWTON)) return PINN_STOPPED;
      if (!smoothing_factor(&sm)) return PINN_SADDLE;
      size = smoothing_solve(&sm);
    }
    double over = smoothing_overshoot(&sm);
    settled = over <= PINN_OVERSHOOT_SHARE * settings.tolerance;
    if (!settled && size > PINN_MAX_SMOOTHING_STEP) return PINN_STALLED;
    if (!smoothing_move(&sm)) return PINN_STALLED;
    if (settled && size <= settings.tolerance) return PINN_CONVERGED;
  }
}
