#include "nlp/krylov.h"

#include "base/field_tuning.h"
#include "base/random.h"
#include "base/watchdog.h"

#include <float.h>
#include <math.h>
#include <string.h>

static double krylov_length(const PinnMerit *merit, const double *v) {
  double sum = 0;
  for (size_t j = 0; j < merit->n; j++) sum += merit->metric[j] * v[j] * v[j];
  return sum;
}

// Raises the damping until the matrix is definite. Rounding alone can spoil a sum of squares.
void pinn_krylov_factor(PinnKrylov *k) {
  k->indefinite = false;
  while (!k->merit->factor(k->merit, k->damping) && !k->merit->convex &&
         k->damping < PINN_MAX_DAMPING) {
    k->damping = fmax(PINN_KRYLOV_DAMPING_RISE * k->damping, PINN_KRYLOV_MIN_DAMPING);
    k->indefinite = true;
  }
  k->factored = k->damping;
  k->fresh = true;
}

// Each direction is made conjugate to all the earlier ones, since rounding soon undoes the short
// recurrence where a few eigenvalues lie far from the rest. Says whether they converged.
static bool krylov_iterate(PinnKrylov *k, const double *b, double forcing, double negligible,
                           int most, double *d, double *energy) {
  PinnMerit *merit = k->merit;
  size_t n = merit->n;
  PinnArena mark = *k->scratch;
  double *rest = pinn_duplicate(k->scratch, b, n, sizeof *b), *directions[most], curvatures[most];
  memset(d, 0, n * sizeof *d);
  *energy = 0;
  bool done = false;
  int i = 0;
  for (; i < most && !done; i++) {
    double *p = directions[i] = pinn_reserve(k->scratch, 2 * n, sizeof *p), *product = p + n;
    merit->precondition(merit, memcpy(p, rest, n * sizeof *p));
    for (int j = 0; j < i; j++)
      pinn_axpy(n, -pinn_dot(n, directions[j] + n, p) / curvatures[j], directions[j], p);
    merit->multiply(merit, p, product);
    for (size_t j = 0; k->damping > 0 && j < n; j++)
      product[j] += k->damping * merit->metric[j] * p[j];
    curvatures[i] = pinn_dot(n, p, product);
    done = k->fresh;
    if (!(curvatures[i] > 0)) break;
    double alpha = pinn_dot(n, p, rest) / curvatures[i], gain = alpha * alpha * curvatures[i];
    pinn_axpy(n, alpha, p, d);
    pinn_axpy(n, -alpha, product, rest);
    *energy += gain;
    done = gain <= fmax(forcing * forcing * *energy, negligible) ||
           (i == 0 && k->fresh && !merit->approximate && fabs(alpha - 1) < forcing * forcing);
  }
  pinn_arena_rewind(k->scratch, mark);
  if (k->fresh) k->directions = i;
  return done;
}

static double krylov_solve(PinnKrylov *k, const double *b, double forcing, double negligible,
                           double *d) {
  double energy = 0;
  bool usable = k->factored >= 0 && k->damping <= PINN_KRYLOV_DAMPING_RISE * k->factored;
  if (usable && !k->fresh &&
      krylov_iterate(k, b, forcing, negligible, PINN_STALE_DIRECTIONS + 2 * (k->directions - 1), d,
                     &energy))
    return energy;
  if (!usable || !k->fresh || k->factored != k->damping) pinn_krylov_factor(k);
  if (k->merit->approximate) {
    k->failed = !krylov_iterate(k, b, forcing, negligible, k->merit->directions, d, &energy);
    if (!k->failed || !k->merit->make_exact(k->merit)) return energy;
    pinn_krylov_factor(k);
  }
  k->failed = false;
  krylov_iterate(k, b, forcing, negligible, PINN_MAX_DIRECTIONS, d, &energy);
  return energy;
}

double pinn_krylov_solve(PinnKrylov *krylov, const double *b, double forcing, double *d) {
  return krylov_solve(krylov, b, forcing, 0, d);
}

// ---- Steps

// The constraints are stiff, so a good step may raise the merit by leaving their curved valley. A
// few whole steps are therefore taken on trust (the watchdog of Chamberlain and others, 1982). If
// they do not end below where they began, the first is searched along instead.
typedef struct {
  PinnKrylov *krylov;
  double *x, *gradient, *step;
  double value;
  int trusted;            // Steps since the anchor.
  int wary;               // So many more must each lower the merit.
  double *anchor, *first; // And the step from it.
  double anchor_value, slope, stiffness, size, damping;
} KrylovSearch;

static double krylov_try(KrylovSearch *s, const double *from, double alpha, const double *step) {
  PinnMerit *merit = s->krylov->merit;
  for (size_t j = 0; j < merit->n; j++) s->x[j] = from[j] + alpha * step[j];
  return s->value = merit->evaluate(merit, s->x);
}

static bool krylov_suffices(const KrylovSearch *s, double alpha) {
  return s->value <= s->anchor_value + PINN_ARMIJO * alpha * s->slope +
                         PINN_MERIT_ROUNDING * fabs(s->anchor_value);
}

// Backtracks by parabolas from a share of the anchor's step. Returns the one that passes, or 0.
static double krylov_line_search(KrylovSearch *s, double alpha) {
  double least = PINN_MIN_DESCENT_STEP * alpha;
  if (s->trusted || !s->krylov->merit->convex) krylov_try(s, s->anchor, alpha, s->first);
  while (alpha > 0 && !krylov_suffices(s, alpha)) {
    alpha *= fmin(
        fmax(-s->slope * alpha / (2 * (s->value - s->anchor_value - s->slope * alpha)), 0.2), 0.5);
    krylov_try(s, s->anchor, alpha *= alpha > least, s->first);
  }
  return alpha;
}

// After a short step the damping rises to where the next would be about that long. That is
// tenfold at most, unless the next would still be longer than the sizes, as under a linear goal.
static void krylov_update_damping(PinnKrylov *k, double alpha, double stiffness, double size) {
  double least = fmin(PINN_SHORT_STEP / 10, 1 / size);
  if (alpha < PINN_SHORT_STEP)
    k->damping = fmax(4 * k->damping, stiffness * PINN_SHORT_STEP / fmax(alpha, least));
  else if (alpha == 1)
    k->damping /= k->indefinite ? 2 : PINN_KRYLOV_DAMPING_RISE;
  if (k->damping < PINN_KRYLOV_MIN_DAMPING ||
      (!k->indefinite && k->damping < PINN_SLIGHT_DAMPING * stiffness))
    k->damping = 0;
}

// Moves along the step, or back along the anchor's, and says whether it has moved.
static bool krylov_move(KrylovSearch *s, double slope, double stiffness, double size) {
  PinnKrylov *k = s->krylov;
  size_t bytes = k->merit->n * sizeof *s->x;
  if (!s->trusted) {
    memcpy(s->anchor, s->x, bytes);
    memcpy(s->first, s->step, bytes);
    s->anchor_value = s->value, s->slope = slope, s->stiffness = stiffness, s->size = size;
    s->damping = k->damping;
  }
  bool shrinks = size <= s->size;
  if (shrinks) krylov_try(s, s->x, 1, s->step);
  bool passes = shrinks && krylov_suffices(s, 1);
  if (!passes && shrinks && s->value < INFINITY && size < PINN_MAX_FIELD_GROWTH && !s->wary &&
      s->trusted < PINN_TRUSTED_STEPS)
    return ++s->trusted;
  double best = 1;
  if (!passes && !k->merit->convex) {
    krylov_try(s, s->anchor, 0, s->first);
    best = k->merit->best_share(k->merit, s->first, s->slope);
  }
  double alpha = passes ? 1 : krylov_line_search(s, best);
  s->wary = !passes && s->trusted ? PINN_WARY_STEPS : s->wary - (s->wary > 0);
  // The multipliers, the damping and the factor are those of steps that were not taken.
  if (!passes && !k->merit->convex) {
    k->damping = s->damping;
    k->merit->predict(k->merit, memset(s->step, 0, bytes));
    k->factored = -1;
  }
  s->trusted = 0;
  k->searches += !passes;
  krylov_update_damping(k, alpha / best, s->stiffness, best * s->size);
  return alpha > 0;
}

static PinnOutcome krylov_run(KrylovSearch *s, double tolerance, int max_steps) {
  PinnKrylov *k = s->krylov;
  PinnMerit *merit = k->merit;
  for (int steps = 0; steps < max_steps || s->trusted; steps++) {
    merit->linearise(merit, s->gradient);
    for (size_t j = 0; j < merit->n; j++) s->gradient[j] = -s->gradient[j];
    double slope = -krylov_solve(k, s->gradient, PINN_FORCING, k->enough * PINN_FORCING, s->step);
    double size = merit->measure(merit, s->step), length = krylov_length(merit, s->step);
    bool creeps = steps > 1 && !s->trusted && merit->convex && -slope < PINN_CREEP * s->value &&
                  size > PINN_CREEP_RATIO * k->last;
    bool small = size <= tolerance || (!s->trusted && -slope < k->enough),
         damped = k->damping * length > -slope / 2;
    k->last = size;
    if (k->damping == 0) k->undamped = size;
    if (!s->trusted && (size == INFINITY || (creeps && !small))) return PINN_STALLED;
    if (merit->predict) merit->predict(merit, s->step);
    // The damping and the multipliers may be those of other places, and hide a long, soft step.
    if (small && (k->indefinite || (!merit->convex && k->damping > 0))) {
      merit->linearise(merit, s->gradient);
      k->damping = 0;
      pinn_krylov_factor(k);
      if (k->indefinite) return PINN_SADDLE;
      continue;
    }
    if (slope == 0) return PINN_CONVERGED;
    if (small && !damped) { // So short a step is not counted.
      double most = size <= tolerance ? DBL_MAX : s->value;
      if (krylov_try(s, memcpy(s->anchor, s->x, merit->n * sizeof *s->x), 1, s->step) > most)
        krylov_try(s, s->anchor, 0, s->step);
      return PINN_CONVERGED;
    }
    double predicted = s->value + slope / 2 - k->damping * length / 2;
    bool moved = krylov_move(s, slope, -slope / length, size);
    k->fresh &= merit->convex && fabs(s->value - predicted) < PINN_EXACT_MODEL * -slope;
    if (!moved &&
        (-s->slope <= PINN_MERIT_ROUNDING * fabs(s->value) || k->damping > PINN_MAX_DAMPING))
      return PINN_STALLED;
    if (moved && !k->stepped(k->context)) return PINN_STOPPED;
  }
  return PINN_EXHAUSTED;
}

PinnOutcome pinn_krylov_minimise(PinnKrylov *krylov, double *x, double tolerance, int max_steps) {
  size_t n = krylov->merit->n;
  krylov->undamped = INFINITY;
  PinnArena mark = *krylov->scratch;
  double *room = pinn_reserve(krylov->scratch, 4 * n, sizeof *room);
  KrylovSearch s = {krylov,
                    x,
                    room,
                    room + n,
                    krylov->merit->evaluate(krylov->merit, x),
                    .anchor = room + 2 * n,
                    .first = room + 3 * n};
  PinnOutcome outcome = isfinite(s.value) ? krylov_run(&s, tolerance, max_steps) : PINN_NOT_FINITE;
  pinn_arena_rewind(krylov->scratch, mark);
  return outcome;
}

// Inverse iteration, on a factor whose damping is little more than makes it definite.
bool pinn_krylov_descent(PinnKrylov *krylov, uint64_t key, double *d) {
  PinnMerit *merit = krylov->merit;
  PinnArena mark = *krylov->scratch;
  double *product = pinn_reserve(krylov->scratch, merit->n, sizeof *product);
  for (size_t j = 0; j < merit->n; j++) d[j] = pinn_normal(key, j) / sqrt(merit->metric[j]);
  bool found = false;
  for (int i = 0; i < PINN_MAX_DIRECTIONS && !found; i++) {
    double length = sqrt(krylov_length(merit, d));
    for (size_t j = 0; j < merit->n; j++) d[j] *= merit->metric[j] / length;
    merit->precondition(merit, d);
    merit->multiply(merit, d, product);
    found = pinn_dot(merit->n, d, product) < -PINN_KRYLOV_MIN_DAMPING * krylov_length(merit, d);
  }
  pinn_arena_rewind(krylov->scratch, mark);
  return found;
}
