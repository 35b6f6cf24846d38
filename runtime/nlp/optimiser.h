// What the optimisers of a nonlinear program share. They know nothing of what it stands for.
#ifndef PINN_OPTIMISER_H
#define PINN_OPTIMISER_H

#include "nlp/kkt.h"
#include "pinn.h"

#include <math.h>

typedef enum {
  PINN_CONVERGED,
  PINN_STALLED,    // No step lowers the violation, or the merit function.
  PINN_EXHAUSTED,  // It made as many factorisations as it was allowed.
  PINN_STOPPED,    // By the monitor.
  PINN_NOT_FINITE, // At the start.
  PINN_OUTGROWN,   // The unknowns have moved far beyond their scales.
  PINN_SADDLE,     // Stationary, but the Hessian is indefinite along the constraints.
} PinnOutcome;

typedef struct {
  double *x;
  double *lambda; // Or NULL, where there are no estimates yet.
  double barrier, penalty, damping;
} PinnIterate;

typedef struct {
  PinnArena *scratch; // Nothing here rewinds it.
  PinnKkt *kkt;
  void *context;
  bool (*allows)(void *context, PinnStage stage); // Asked before each step.
  // Or NULL. Told after each, with the program evaluated at the new point.
  void (*stepped)(void *context, PinnStage stage, const PinnNlp *nlp);
} PinnOptimiser;

// Each optimiser takes the program evaluated at the iterate, and leaves it so.

// ---- Descent on the merit function sigma f + 1/2 sum of weights * r^2, where r is c + shift, or
// for an inequality the positive part of that. All three stages work through a factor of the damped
// Gauss-Newton matrix.

typedef struct {
  double sigma;
  const double *shifts; // [m], or NULL for all 0.
  double tolerance;     // On the largest entry of a step.
  double enough;        // Or 0. It stops, as converged, once the merit is below this.
  int max_factors;
  int adam_steps;
  double adam_rate; // The share of the first Gauss-Newton step that one of Adam's covers.
  int lbfgs_rounds; // The factors that serve L-BFGS. Newton's method has the rest.
  int history;
} PinnDescent;

PinnOutcome pinn_minimise_merit(const PinnOptimiser *optimiser, PinnNlp *nlp, PinnIterate *iterate,
                                PinnDescent descent);

// Shifts that ask for some room inside each inequality.
const double *pinn_margins(PinnArena *arena, const PinnNlp *nlp);

// Looks for a point that meets the constraints, with some room in the inequalities if there is any.
PinnOutcome pinn_satisfy(const PinnOptimiser *optimiser, PinnNlp *nlp, PinnIterate *iterate,
                         PinnDescent descent);

// Minimises the objective by the method of multipliers, with that descent in each round.
PinnOutcome pinn_augmented_lagrangian(const PinnOptimiser *optimiser, PinnNlp *nlp,
                                      PinnIterate *iterate, PinnDescent descent);

// ---- A primal-dual interior point method with a filter line search, from the iterate's barrier.

typedef struct {
  double barrier;   // The last.
  double tolerance; // On the largest entry of a step.
  int max_steps;
  bool rough; // The answer is only a guide, so flat directions need not be followed.
} PinnInterior;

PinnOutcome pinn_interior_point(const PinnOptimiser *optimiser, PinnNlp *nlp, PinnIterate *iterate,
                                PinnInterior settings);

// From near a minimum, with estimates of the multipliers, this takes fewer steps. It has no line
// search and no damping, so unless it converges the iterate may be anywhere.
PinnOutcome pinn_smoothing_newton(const PinnOptimiser *optimiser, PinnNlp *nlp,
                                  PinnIterate *iterate, PinnInterior settings);

// Both give such a constraint a slack s > 0, and its multiplier a density y > 0.
static inline bool pinn_has_slack(const PinnNlp *nlp, int i) {
  return nlp->kinds[i] == PINN_INEQUALITY || nlp->kinds[i] == PINN_SIMPLE_BOUND;
}

// The s for which y - s = v and y s = mu.
static inline double pinn_centred_slack(double v, double mu) {
  double larger = (fabs(v) + sqrt(v * v + 4 * mu)) / 2;
  return v < 0 ? larger : mu / larger;
}

// ---- Measures

// Unknown j after a step, within its bounds.
static inline double pinn_moved(const PinnNlp *nlp, const double *x, int j, double step) {
  double moved = x[j] + nlp->scales[j] * step;
  return moved < nlp->lower[j] ? nlp->lower[j] : moved > nlp->upper[j] ? nlp->upper[j] : moved;
}

double pinn_violation(const PinnNlp *nlp); // The largest.

// The largest entry of a step, apart from the defined unknowns. NaN counts as infinite.
double pinn_step_size(const PinnNlp *nlp, const double *step);

// The same, with the entries whose metric is below 1 counted for less.
double pinn_step_reach(const PinnNlp *nlp, const double *step);

// Writes the rounding in each constraint, eps |J| |x|.
void pinn_rounding(PinnArena *scratch, const PinnNlp *nlp, const double *x, double *rounding);

// Factors the damped Gauss-Newton matrix of the equalities alone, [a M, J^T; J, -a / weights] with
// a^2 the damping. Unlike J^T J, it keeps the condition of J.
void pinn_factor_equalities(const PinnOptimiser *optimiser, const PinnNlp *nlp, double damping);

#endif
