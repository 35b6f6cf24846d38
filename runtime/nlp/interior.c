// A primal-dual interior point method with a filter line search (Wächter and Biegler, 2006).
//
// Each inequality has a slack s > 0. With q the weights and y the multipliers' densities, it solves
//
//   minimise phi = f - mu sum q log s   subject to   c + s = 0
//
// for a falling barrier mu, and measures the violation by theta = sum q |c + s|.
#include "nlp/optimiser.h"

#include "base/random.h"
#include "base/tuning.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
  double theta, phi;
} InteriorPoint;

typedef struct {
  const PinnOptimiser *optimiser;
  PinnNlp *nlp;
  PinnIterate *iterate;
  double *slacks;    // [m], 0 for an equality.
  double *residuals; // [m]: c + s, as the step is to remove it.
  double *dual;      // [n]: the Lagrangian's gradient.
  double *diagonal;
  double *step, *slack_step; // The first has the unknowns' part, then the multipliers'.
  double *trial, *trial_slacks;
  double *trial_residuals; // c + s, with the slacks as the step gives them.
  InteriorPoint at, tried;
  double pull; // y . (c + s), which with phi makes the Lagrangian.
  double max_theta, min_theta;
  int filter_count;
  InteriorPoint *filter;
  double floor;          // Of the damping.
  double min_damping;    // It rises while the line search cuts the steps short.
  bool singular;         // The Jacobian is, so that the multipliers' step needs damping too.
  bool has_inequalities; // Other than simple bounds.
  int damped_steps;      // That followed a damped one.
} Interior;

// Inequalities are relaxed a little, since a condition may hold an output on its bound.
static double interior_constraint(const PinnNlp *nlp, int i) {
  return nlp->constraints[i] - (nlp->kinds[i] == PINN_INEQUALITY ? PINN_RELAXATION : 0);
}

// A slack that is less than its inequality's room takes all of that, which lowers both measures.
static InteriorPoint interior_measure(const Interior *ip, double *slacks) {
  const PinnNlp *nlp = ip->nlp;
  InteriorPoint point = {0, nlp->objective};
  for (int i = 0; i < nlp->m; i++) {
    double c = interior_constraint(nlp, i);
    if (pinn_has_slack(nlp, i)) {
      if (slacks[i] < -c) slacks[i] = -c;
      point.phi -= ip->iterate->barrier * nlp->weights[i] * log(slacks[i]);
    }
    point.theta += (nlp->weights[i] < 1 ? nlp->weights[i] : 1) * fabs(c + slacks[i]);
  }
  if (point.theta < PINN_NEGLIGIBLE) point.theta = 0; // Rounding must not pass for progress.
  return point;
}

static void interior_linearise(Interior *ip) {
  PinnNlp *nlp = ip->nlp;
  nlp->differentiate(nlp);
  if (nlp->defined) nlp->complete(nlp, 1, ip->iterate->lambda);
  memcpy(ip->dual, nlp->gradient, nlp->n * sizeof *ip->dual);
  pinn_blocks_multiply_transposed(&nlp->jacobian, ip->iterate->lambda, ip->dual);
  for (int i = 0; i < nlp->m; i++) ip->residuals[i] = interior_constraint(nlp, i) + ip->slacks[i];
  ip->pull = pinn_dot(nlp->m, ip->iterate->lambda, ip->residuals);
}

static bool interior_factor(Interior *ip, double h, double damping) {
  const PinnNlp *nlp = ip->nlp;
  double dual =
      fmax(PINN_MIN_DUAL_DAMPING, ip->singular * PINN_DUAL_DAMPING * fmin(ip->at.theta, 1));
  for (int j = 0; j < nlp->n; j++) ip->diagonal[j] = damping * nlp->metric[j];
  for (int i = 0; i < nlp->m - nlp->defined; i++)
    ip->diagonal[nlp->n + i] =
        pinn_has_slack(nlp, i) ? -ip->slacks[i] / ip->iterate->lambda[i] : -dual / nlp->weights[i];
  return pinn_kkt_factor(ip->optimiser->kkt, nlp, h, ip->diagonal);
}

// Newton's step on the perturbed KKT conditions, with the slacks eliminated by
// ds = mu q / lambda - s - (s / lambda) dlambda.
static void interior_solve(Interior *ip) {
  const PinnNlp *nlp = ip->nlp;
  const double *lambda = ip->iterate->lambda;
  double *multipliers = ip->step + nlp->n;
  for (int j = 0; j < nlp->n; j++) ip->step[j] = -ip->dual[j];
  for (int i = 0; i < nlp->m; i++) {
    ip->slack_step[i] = pinn_has_slack(nlp, i)
                            ? ip->iterate->barrier * nlp->weights[i] / lambda[i] - ip->slacks[i]
                            : 0;
    multipliers[i] = -ip->residuals[i] - ip->slack_step[i];
  }
  // Far from the constraints, the step's own error hides its rounding.
  pinn_kkt_solve(ip->optimiser->kkt, ip->step,
                 ip->at.theta < PINN_MIN_THETA ? PINN_MAX_REFINEMENTS : 0);
  for (int i = 0; i < nlp->m; i++)
    if (pinn_has_slack(nlp, i)) ip->slack_step[i] -= ip->slacks[i] / lambda[i] * multipliers[i];
}

// The longest share of a step, up to 1, that leaves each positive number a share of itself.
static double interior_to_boundary(const Interior *ip, const double *values, const double *step) {
  double alpha = 1, tau = fmax(PINN_TO_BOUNDARY, 1 - fmax(ip->iterate->barrier, 1e-4));
  for (int i = 0; i < ip->nlp->m; i++)
    if (pinn_has_slack(ip->nlp, i) && alpha * step[i] < -tau * values[i])
      alpha = -tau * values[i] / step[i];
  return alpha;
}

// Phi's derivative along the step.
static double interior_slope(const Interior *ip) {
  const PinnNlp *nlp = ip->nlp;
  double slope = pinn_dot(nlp->n, nlp->gradient, ip->step);
  for (int i = 0; i < nlp->m; i++)
    if (pinn_has_slack(nlp, i))
      slope -= ip->iterate->barrier * nlp->weights[i] * ip->slack_step[i] / ip->slacks[i];
  return slope;
}

static InteriorPoint interior_try(Interior *ip, double alpha) {
  PinnNlp *nlp = ip->nlp;
  for (int j = 0; j < nlp->n; j++)
    ip->trial[j] = pinn_moved(nlp, ip->iterate->x, j, alpha * ip->step[j]);
  if (!nlp->evaluate(nlp, ip->trial)) return (InteriorPoint){INFINITY, INFINITY};
  for (int i = 0; i < nlp->m; i++) {
    ip->trial_slacks[i] = ip->slacks[i] + alpha * ip->slack_step[i];
    ip->trial_residuals[i] = interior_constraint(nlp, i) + ip->trial_slacks[i];
  }
  return ip->tried = interior_measure(ip, ip->trial_slacks);
}

// Says whether the least dual damping has taken up a part of the violation, which no step removes.
static bool interior_is_singular(const Interior *ip) {
  const PinnNlp *nlp = ip->nlp;
  double left = 0;
  for (int i = 0; i < nlp->m; i++)
    if (nlp->kinds[i] == PINN_EQUALITY)
      left += PINN_MIN_DUAL_DAMPING * fabs(ip->step[nlp->n + i]) / fmax(nlp->weights[i], 1);
  return ip->at.theta * PINN_DUAL_DAMPING > PINN_MIN_DUAL_DAMPING &&
         left > PINN_SINGULAR_SHARE * ip->at.theta;
}

// Says whether the constraints stay nearly linear as far as the step can go.
static bool interior_is_linear(Interior *ip) {
  double alpha = interior_to_boundary(ip, ip->slacks, ip->slack_step);
  InteriorPoint point = interior_try(ip, alpha);
  ip->nlp->evaluate(ip->nlp, ip->iterate->x);
  return point.theta <= (1 - alpha / 2) * ip->at.theta + PINN_NEARLY_LINEAR;
}

// The damping to try after one that gave the wrong inertia. `last` is that of the step before. With
// none, the curvature may be only noise, unless the constraints are far from holding.
static double interior_next_damping(const Interior *ip, double damping, double last) {
  if (last > PINN_MIN_CONVEXITY)
    return fmax(damping < last / 3 ? last / 3 : 4 * damping, PINN_MIN_CONVEXITY);
  double least = ip->at.theta > PINN_FAR_THETA   ? PINN_FAR_CONVEXITY
                 : damping >= PINN_MIN_CONVEXITY ? PINN_NOISE_CONVEXITY
                                                 : PINN_MIN_CONVEXITY;
  return fmax(damping < last / 3 ? last / 3 : 100 * damping, least);
}

// Damps the Hessian until the inertia is a minimum's, and then for as long as that shortens a step
// which is too long.
static bool interior_find_step(Interior *ip) {
  double last = ip->iterate->damping, *damping = &ip->iterate->damping, reach = INFINITY;
  ip->nlp->curve(ip->nlp, 1, ip->iterate->lambda);
  ip->singular = false;
  bool far = last > PINN_NOISY_CURVATURE && ++ip->damped_steps % PINN_UNDAMPED_TRIALS;
  for (*damping = fmax(ip->min_damping, far ? last / 3 : 0); *damping < PINN_MAX_DAMPING;) {
    if (interior_factor(ip, 1, *damping)) {
      interior_solve(ip);
      if (!ip->singular && (ip->singular = interior_is_singular(ip))) continue;
      double before = reach;
      reach = pinn_step_reach(ip->nlp, ip->step);
      if (reach <= PINN_MAX_STEP || (reach > before * PINN_CONTRACTION && *damping >= 1) ||
          interior_is_linear(ip))
        return true;
      *damping =
          fmax(*damping * 10,
               last > ip->floor ? last / 3 : ip->floor / PINN_MIN_CONVEXITY * PINN_FIRST_CONVEXITY);
    } else {
      *damping = interior_next_damping(ip, *damping, last);
    }
  }
  return false;
}

static bool interior_improves(InteriorPoint point, InteriorPoint on) {
  return point.theta < (1 - PINN_FILTER_MARGIN) * on.theta ||
         point.phi <=
             on.phi - PINN_FILTER_MARGIN * on.theta + 16 * DBL_EPSILON * (1 + fabs(on.phi));
}

// Along a curved valley a good step raises both measures, which is the Maratos effect. It still
// lowers the Lagrangian (Ulbrich, 2004), so near feasibility Armijo's test on that is enough.
static bool interior_lowers_lagrangian(const Interior *ip, InteriorPoint point, double alpha,
                                       double slope) {
  if (ip->at.theta > ip->min_theta || point.theta > PINN_MIN_FUNNEL || !(slope < ip->pull))
    return false;
  double pull = 0;
  for (int i = 0; i < ip->nlp->m; i++)
    pull += ip->iterate->lambda[i] * (interior_constraint(ip->nlp, i) + ip->trial_slacks[i]);
  return point.phi + pull <=
         ip->at.phi + ip->pull + PINN_LAGRANGIAN_ARMIJO * alpha * (slope - ip->pull);
}

// Near feasibility a step that promises more descent than violation must pass Armijo's test. Any
// other must lower one measure, and its start joins the filter. One that lowers the violation also
// narrows the funnel, max_theta, or the goal could run away time after time.
static bool interior_accepts(Interior *ip, InteriorPoint point, double alpha, double slope) {
  if (!(point.theta <= fmax(ip->max_theta, ip->at.theta))) return false;
  if (interior_lowers_lagrangian(ip, point, alpha, slope)) return true;
  for (int i = 0; i < ip->filter_count; i++)
    if (!interior_improves(point, ip->filter[i])) return false;
  if (ip->at.theta <= ip->min_theta && slope < 0 &&
      alpha * pow(-slope, PINN_SWITCH_PHI) > pow(ip->at.theta, PINN_SWITCH_THETA))
    return point.phi <=
           ip->at.phi + PINN_ARMIJO * alpha * slope + 16 * DBL_EPSILON * (1 + fabs(ip->at.phi));
  if (!interior_improves(point, ip->at)) return false;
  if (point.theta < ip->at.theta)
    ip->max_theta = fmax(fmax(PINN_FUNNEL_RATIO * ip->max_theta, ip->at.theta), PINN_MIN_FUNNEL);
  PINN_PUSH(ip->optimiser->scratch, ip->filter, ip->filter_count, ip->at);
  return true;
}

static double interior_trial_error(const Interior *ip) {
  double sum = 0;
  for (int i = 0; i < ip->nlp->m; i++)
    sum += fmin(ip->nlp->weights[i], 1) * fabs(ip->trial_residuals[i]);
  return sum;
}

// Second-order corrections, after the first trial has raised the violation. Returns the share of
// the corrected step that is accepted, or 0.
static double interior_correct(Interior *ip, double alpha, double slope) {
  const PinnNlp *nlp = ip->nlp;
  double share = alpha;
  for (int k = 0; k < PINN_MAX_CORRECTIONS / 2; k++) {
    for (int i = 0; i < nlp->m; i++)
      ip->residuals[i] = share * ip->residuals[i] + ip->trial_residuals[i];
    interior_solve(ip);
    share = interior_to_boundary(ip, ip->slacks, ip->slack_step);
    double before = interior_trial_error(ip);
    InteriorPoint point = interior_try(ip, share);
    if (interior_accepts(ip, point, alpha, slope)) return share;
    if (point.theta == INFINITY || !(interior_trial_error(ip) < PINN_CONTRACTION * before)) break;
  }
  return 0;
}

// `share` is that of the longest step which the line search has accepted.
static void interior_adapt_damping(Interior *ip, double share) {
  if (share < PINN_SHORT_STEP)
    ip->min_damping = fmax(10 * ip->iterate->damping, PINN_FIRST_CONVEXITY);
  else if (share == 1)
    ip->min_damping = fmax(ip->min_damping / 10, ip->floor);
}

// Returns the share of the step that is accepted, with the program evaluated there, or 0.
static double interior_line_search(Interior *ip, double *saved) {
  size_t n = ip->nlp->n, m = ip->nlp->m;
  double longest = interior_to_boundary(ip, ip->slacks, ip->slack_step), slope = interior_slope(ip);
  // Rounding would decide the tests on so small a change.
  bool tiny = ip->at.theta + fabs(slope) < PINN_TINY_CHANGE;
  for (double alpha = longest; alpha > PINN_MIN_INTERIOR_STEP * longest; alpha /= 2) {
    InteriorPoint point = interior_try(ip, alpha);
    if ((tiny && point.theta < PINN_TINY_CHANGE && point.phi < ip->at.phi + PINN_TINY_CHANGE) ||
        interior_accepts(ip, point, alpha, slope)) {
      interior_adapt_damping(ip, alpha / longest);
      return alpha;
    }
    if (alpha < longest || point.theta == INFINITY || interior_trial_error(ip) < ip->at.theta)
      continue;
    memcpy(saved, ip->step, (n + 2 * m) * sizeof *saved);
    double share = interior_correct(ip, alpha, slope);
    if (share > 0) {
      interior_adapt_damping(ip, 1);
      return share;
    }
    memcpy(ip->step, saved, (n + 2 * m) * sizeof *saved);
  }
  ip->nlp->evaluate(ip->nlp, ip->iterate->x);
  return 0;
}

// Moves to the point last tried. The inequalities' multipliers take a step of their own length.
static void interior_move(Interior *ip, double alpha) {
  const PinnNlp *nlp = ip->nlp;
  double *lambda = ip->iterate->lambda, *change = ip->step + nlp->n;
  double dual_alpha = interior_to_boundary(ip, lambda, change);
  memcpy(ip->iterate->x, ip->trial, nlp->n * sizeof *ip->trial);
  memcpy(ip->slacks, ip->trial_slacks, nlp->m * sizeof *ip->slacks);
  ip->at = ip->tried;
  for (int i = 0; i < nlp->m; i++) {
    bool slack = pinn_has_slack(nlp, i);
    lambda[i] += (slack ? dual_alpha : alpha) * change[i];
    if (!slack) continue;
    double centre = ip->iterate->barrier * nlp->weights[i] / ip->slacks[i];
    if (!(lambda[i] * PINN_MAX_OFF_CENTRE > centre)) lambda[i] = centre / PINN_MAX_OFF_CENTRE;
    if (lambda[i] > centre * PINN_MAX_OFF_CENTRE) lambda[i] = centre * PINN_MAX_OFF_CENTRE;
  }
}

// Under a barrier far below the violation, the boundary would cut each step short.
static double interior_least_barrier(const PinnNlp *nlp) {
  double theta = 0;
  bool bounded = false;
  for (int i = 0; i < nlp->m; i++) {
    double c = nlp->constraints[i];
    bounded |= pinn_has_slack(nlp, i);
    theta += fmin(nlp->weights[i], 1) * (pinn_has_slack(nlp, i) ? fmax(c, 0) : fabs(c));
  }
  return bounded ? PINN_VIOLATION_BARRIER * fmin(theta, 1) : 0;
}

// Moves the unknowns inside their bounds, by `push` of their scales, and says whether the program
// has values there.
static bool interior_enter_bounds(PinnNlp *nlp, double *x, double push) {
  bool moved = false;
  for (int j = 0; j < nlp->n; j++) {
    if (nlp->lower[j] == -INFINITY && nlp->upper[j] == INFINITY) continue;
    double before = x[j], room = fmin(push * nlp->scales[j], (nlp->upper[j] - nlp->lower[j]) / 4);
    room = fmax(room, 4 * DBL_EPSILON * fabs(x[j]));
    x[j] = fmin(fmax(x[j], nlp->lower[j] + room), nlp->upper[j] - room);
    moved |= x[j] != before;
  }
  return moved ? nlp->evaluate(nlp, x) : isfinite(nlp->objective + pinn_violation(nlp));
}

// Gives the equalities the multipliers of least squares, unless those are large.
static void interior_estimate_multipliers(Interior *ip) {
  const PinnNlp *nlp = ip->nlp;
  interior_linearise(ip);
  memset(ip->residuals, 0, nlp->m * sizeof *ip->residuals);
  interior_factor(ip, 0, 1);
  interior_solve(ip);
  double largest = 0;
  for (int i = 0; i < nlp->m; i++) largest = fmax(largest, fabs(ip->step[nlp->n + i]));
  for (int i = 0; i < nlp->m && largest < PINN_MAX_FIRST_MULTIPLIER; i++)
    if (nlp->kinds[i] == PINN_EQUALITY) ip->iterate->lambda[i] = ip->step[nlp->n + i];
}

// Gives slacks and multipliers that are centred. Where there is an estimate y, they keep y - s as
// y + c has it.
static bool interior_start(Interior *ip, bool estimated) {
  PinnNlp *nlp = ip->nlp;
  double *lambda = ip->iterate->lambda, mu = ip->iterate->barrier;
  double push = PINN_BOUND_PUSH * mu * sqrt(mu);
  if (!interior_enter_bounds(nlp, ip->iterate->x, push)) return false;
  if (estimated) mu = ip->iterate->barrier = fmax(mu, interior_least_barrier(nlp));
  for (int i = 0; i < nlp->m; i++) {
    if (!estimated) lambda[i] = 0;
    if (!pinn_has_slack(nlp, i)) continue;
    double c = interior_constraint(nlp, i);
    ip->slacks[i] = nlp->kinds[i] == PINN_SIMPLE_BOUND ? fmax(-c, 1e-100)
                    : estimated ? pinn_centred_slack(lambda[i] / nlp->weights[i] + c, mu)
                                : fmax(fabs(c), push);
    lambda[i] = nlp->weights[i] * mu / ip->slacks[i];
    ip->slacks[i] = fmax(ip->slacks[i], c); // Or a broken inequality would jam the first steps.
  }
  ip->at = interior_measure(ip, ip->slacks);
  ip->filter_count = 0;
  if (!estimated) interior_estimate_multipliers(ip);
  return true;
}

// The restoration phase lowers the violation alone.
static PinnOutcome interior_restore(Interior *ip) {
  PinnNlp *nlp = ip->nlp;
  double squares = 0;
  for (int i = 0; i < nlp->m; i++)
    if (nlp->kinds[i] == PINN_EQUALITY || nlp->constraints[i] > 0)
      squares += nlp->weights[i] * nlp->constraints[i] * nlp->constraints[i];
  PinnIterate iterate = {.x = ip->iterate->x};
  PinnDescent descent = {.tolerance = PINN_TINY_CHANGE,
                         .enough = PINN_RESTORED * squares,
                         .max_factors = PINN_MAX_FACTORS};
  PinnOutcome outcome = pinn_minimise_merit(ip->optimiser, nlp, &iterate, descent);
  if (outcome == PINN_STOPPED) return outcome;
  if (outcome != PINN_CONVERGED && pinn_violation(nlp) > PINN_NEARLY_FEASIBLE) return PINN_STALLED;
  ip->iterate->barrier = fmax(ip->iterate->barrier, fmin(sqrt(squares), PINN_RESTORED_BARRIER));
  ip->min_damping = fmax(ip->min_damping, PINN_FIRST_CONVEXITY);
  return interior_start(ip, false) ? PINN_CONVERGED : PINN_STALLED;
}

// The error in the barrier problem's optimality conditions, in the objective's units.
static double interior_error(const Interior *ip) {
  const PinnNlp *nlp = ip->nlp;
  double gap = 0, measure = 0;
  for (int i = 0; i < nlp->m; i++)
    if (pinn_has_slack(nlp, i)) {
      gap += fabs(ip->iterate->lambda[i] * ip->slacks[i] - ip->iterate->barrier * nlp->weights[i]);
      measure += nlp->weights[i];
    }
  // A damped step is short although the gradient, which is the damping's force, is not small.
  double length = 0;
  for (int j = 0; j < nlp->n; j++) length += nlp->metric[j] * ip->step[j] * ip->step[j];
  double dual = fabs(interior_slope(ip)) + ip->iterate->damping * sqrt(length);
  return measure > 0 ? fmax(fmax(ip->at.theta, dual), gap / measure) : 0;
}

// The monotone update mu <- min(kappa mu, mu^theta). The factor does not depend on mu.
static void interior_lower_barrier(Interior *ip, double last) {
  double *mu = &ip->iterate->barrier;
  while (*mu > last && interior_error(ip) <= PINN_BARRIER_ERROR * *mu) {
    *mu = fmax(last, fmin(PINN_BARRIER_KAPPA * *mu, pow(*mu, PINN_BARRIER_THETA)));
    ip->at = interior_measure(ip, ip->slacks);
    ip->filter_count = 0;
    interior_solve(ip);
  }
}

static bool interior_has_outgrown(const Interior *ip, const double *start, double *work) {
  for (int j = 0; j < ip->nlp->n; j++)
    work[j] = (ip->iterate->x[j] - start[j]) / ip->nlp->scales[j];
  return pinn_step_reach(ip->nlp, work) > PINN_MAX_GROWTH;
}

// The barrier moves what lies beside a weakly active inequality by its own root, and steps there
// shrink only linearly. So once the constraints hold, shorter steps gain nothing.
static double interior_step_tolerance(const Interior *ip, double tolerance) {
  if (!ip->has_inequalities || ip->iterate->damping > ip->floor ||
      pinn_violation(ip->nlp) > tolerance / 10)
    return tolerance;
  return fmax(tolerance, sqrt(ip->iterate->barrier));
}

// The gradient's rounding alone gives a step of about eps / damping along a direction that is flat.
static bool interior_is_stationary(const Interior *ip, double tolerance, double size, double last) {
  // Near a saddle the damped steps converge only linearly.
  if (ip->iterate->damping > PINN_NOISY_CURVATURE)
    return size * fmax(ip->iterate->damping, 1) <=
           PINN_SADDLE_LOOSENESS * fmin(tolerance, PINN_SADDLE_STEP);
  if (size <= interior_step_tolerance(ip, tolerance)) return true;
  bool noise =
      size > PINN_CONTRACTION * last && size < PINN_NOISY_STEP && ip->floor == PINN_MIN_CONVEXITY;
  return noise && fabs(interior_slope(ip)) < PINN_TINY_CHANGE &&
         ip->at.theta < PINN_NEARLY_FEASIBLE;
}

// The largest change that the step asks of an equality's multiplier, beside that and its scale.
static double interior_multiplier_step(const Interior *ip) {
  const PinnNlp *nlp = ip->nlp;
  double largest = 0;
  for (int i = 0; i < nlp->m; i++)
    if (nlp->kinds[i] == PINN_EQUALITY)
      largest = fmax(largest,
                     fabs(ip->step[nlp->n + i]) / (nlp->weights[i] + fabs(ip->iterate->lambda[i])));
  return largest;
}

// Finds a step on the factor of the `last` one, and says whether what it leaves needs no other.
// Such steps contract by about twice the ratio of the first two.
static bool interior_last_factor_serves(Interior *ip, double tolerance, double last) {
  interior_solve(ip);
  double size = pinn_step_size(ip->nlp, ip->step), limit = interior_step_tolerance(ip, tolerance);
  return size * fmax(2 * size / last, PINN_MIN_CONTRACTION) <= limit / 10 &&
         interior_multiplier_step(ip) <= sqrt(limit);
}

// So short a step is not counted. The multipliers' part of it may still be long, and is taken whole
// so that the Lagrangian is stationary, though an inequality's may then fall just below 0.
static PinnOutcome interior_finish(Interior *ip) {
  double alpha = interior_to_boundary(ip, ip->slacks, ip->slack_step);
  if (!(interior_try(ip, alpha).theta <= ip->at.theta + PINN_TINY_CHANGE)) interior_try(ip, 0);
  memcpy(ip->iterate->x, ip->trial, ip->nlp->n * sizeof *ip->trial);
  for (int i = 0; i < ip->nlp->m; i++) ip->iterate->lambda[i] += ip->step[ip->nlp->n + i];
  return PINN_CONVERGED;
}

static Interior interior_new(const PinnOptimiser *optimiser, PinnNlp *nlp, PinnIterate *iterate,
                             double floor) {
  PinnArena *scratch = optimiser->scratch;
  size_t n = nlp->n, m = nlp->m;
  Interior ip = {optimiser,
                 nlp,
                 iterate,
                 .slacks = PINN_NEW(scratch, double, m),
                 .residuals = PINN_NEW(scratch, double, m),
                 .dual = PINN_NEW(scratch, double, n),
                 .diagonal = PINN_NEW(scratch, double, n + m),
                 .step = PINN_NEW(scratch, double, n + 2 * m),
                 .trial = PINN_NEW(scratch, double, n),
                 .trial_slacks = PINN_NEW(scratch, double, m),
                 .trial_residuals = PINN_NEW(scratch, double, m),
                 .floor = floor,
                 .min_damping = floor};
  ip.slack_step = ip.step + n + m;
  for (size_t i = 0; i < m; i++) ip.has_inequalities |= nlp->kinds[i] == PINN_INEQUALITY;
  return ip;
}

// Of the Lagrangian, less what the barrier explains.
static double interior_predicted_reduction(const Interior *ip) {
  const PinnNlp *nlp = ip->nlp;
  double predicted = -pinn_dot(nlp->n, ip->dual, ip->step);
  for (int i = 0; i < nlp->m; i++)
    if (pinn_has_slack(nlp, i))
      predicted -= PINN_BARRIER_ERROR * ip->iterate->barrier * nlp->weights[i];
  return predicted;
}

// A smaller predicted reduction is that along a flat valley.
static bool interior_is_descent(const PinnNlp *nlp, double predicted) {
  return predicted > PINN_FLAT_SHARE * fabs(nlp->objective);
}

// Writes the largest reduction that a step has predicted since the last whole one. Steps that are
// cut short, as at a pole, raise the damping until they predict nothing.
static PinnOutcome interior_run(const PinnOptimiser *optimiser, PinnNlp *nlp, PinnIterate *iterate,
                                PinnInterior settings, double floor, double *predicted) {
  PinnArena *scratch = optimiser->scratch;
  size_t n = nlp->n, m = nlp->m;
  bool estimated = iterate->lambda;
  if (!estimated) iterate->lambda = PINN_NEW(scratch, double, m);
  Interior ip = interior_new(optimiser, nlp, iterate, floor);
  double *start = pinn_duplicate(scratch, iterate->x, n, sizeof *start);
  double *work = PINN_NEW(scratch, double, n + 2 * m), last = INFINITY;
  iterate->barrier = fmax(iterate->barrier, settings.barrier);
  iterate->damping = 0;
  if (!interior_start(&ip, estimated)) return PINN_NOT_FINITE;
  ip.max_theta = PINN_MAX_THETA * fmax(1, ip.at.theta);
  ip.min_theta = PINN_MIN_THETA * fmax(1, ip.at.theta);
  bool whole = false; // The last step was.
  for (int steps = 0, restorations = 0;; steps++) {
    interior_linearise(&ip);
    if (whole && iterate->barrier <= settings.barrier && iterate->damping <= PINN_NOISY_CURVATURE &&
        interior_last_factor_serves(&ip, settings.tolerance, last))
      return interior_finish(&ip);
    if (!interior_find_step(&ip)) return PINN_STALLED;
    interior_lower_barrier(&ip, settings.barrier);
    double size = pinn_step_size(nlp, ip.step);
    *predicted = fmax(interior_predicted_reduction(&ip), whole || !steps ? -INFINITY : *predicted);
    if (iterate->barrier <= settings.barrier &&
        interior_is_stationary(&ip, settings.tolerance, size, last)) {
      bool jammed = ip.min_damping > ip.floor && !whole;
      if (jammed && interior_is_descent(nlp, *predicted)) return PINN_STALLED;
      if (iterate->damping <= PINN_NOISY_CURVATURE) return interior_finish(&ip);
      if (ip.min_damping <= ip.floor) return PINN_SADDLE;
      ip.min_damping = ip.floor;
      last = INFINITY;
      if (steps < settings.max_steps) continue;
    }
    last = size;
    if (steps >= settings.max_steps) return PINN_EXHAUSTED;
    if (!optimiser->allows(optimiser->context, PINN_NEWTON)) return PINN_STOPPED;
    double alpha = interior_line_search(&ip, work);
    whole = alpha == 1;
    if (alpha > 0) {
      interior_move(&ip, alpha);
      if (optimiser->stepped) optimiser->stepped(optimiser->context, PINN_NEWTON, nlp);
      if (interior_has_outgrown(&ip, start, work)) return PINN_OUTGROWN;
      continue;
    }
    PinnOutcome outcome =
        ++restorations > PINN_MAX_RESTORATIONS ? PINN_STALLED : interior_restore(&ip);
    if (outcome != PINN_CONVERGED) return outcome;
  }
}

// Says whether some direction has so little curvature that the last factor's damping stiffens it.
static bool interior_is_damped(const PinnOptimiser *optimiser, const PinnNlp *nlp) {
  double *probe = PINN_NEW(optimiser->scratch, double, nlp->n + nlp->m);
  for (int j = 0; j < nlp->n - nlp->defined; j++)
    probe[j] = optimiser->kkt->diagonal[j] * (pinn_uniform(0, j) - 0.5);
  pinn_kkt_solve(optimiser->kkt, probe, 0);
  return pinn_step_size(nlp, probe) > PINN_DAMPED_SHARE;
}

// Along a direction that only the damping holds, the objective may be flat, or may have a part that
// is far smaller than the rest. Without the damping, Newton's method converges on such a part, or
// at least descends, and does not on rounding.
PinnOutcome pinn_interior_point(const PinnOptimiser *optimiser, PinnNlp *nlp, PinnIterate *iterate,
                                PinnInterior settings) {
  double predicted = 0;
  PinnOutcome outcome =
      interior_run(optimiser, nlp, iterate, settings, PINN_MIN_CONVEXITY, &predicted);
  if (outcome != PINN_CONVERGED || settings.rough || !interior_is_damped(optimiser, nlp))
    return outcome;
  PinnIterate undamped = *iterate;
  undamped.x = pinn_duplicate(optimiser->scratch, iterate->x, nlp->n, sizeof(double));
  undamped.lambda = pinn_duplicate(optimiser->scratch, iterate->lambda, nlp->m, sizeof(double));
  settings.max_steps = PINN_MAX_UNDAMPED_STEPS;
  outcome = interior_run(optimiser, nlp, &undamped, settings, PINN_MIN_DAMPING, &predicted);
  bool falls = interior_is_descent(nlp, predicted) && pinn_violation(nlp) < PINN_NEARLY_FEASIBLE;
  if (outcome == PINN_CONVERGED ? undamped.damping < PINN_MIN_CONVEXITY : falls) {
    memcpy(iterate->x, undamped.x, nlp->n * sizeof(double));
    iterate->lambda = undamped.lambda;
    iterate->damping = undamped.damping;
    return outcome;
  }
  if (outcome == PINN_STOPPED) return outcome;
  nlp->evaluate(nlp, iterate->x);
  nlp->differentiate(nlp);
  settings.max_steps = PINN_MAX_INTERIOR_STEPS;
  return interior_run(optimiser, nlp, iterate, settings, PINN_MIN_CONVEXITY, &predicted);
}
