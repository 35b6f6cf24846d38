#include "nlp/trust.h"

#include "base/field_tuning.h"
#include "linalg/damped.h"

#include <float.h>
#include <math.h>
#include <string.h>

typedef struct {
  const PinnSmoothFunction *f;
  size_t n;
  double *x, value;
  double *gradient, *step, *trial, *work;
  PinnDamped hessian;
  double radius;
} Trust;

static double trust_norm(size_t n, const double *v) {
  double most = 0;
  for (size_t i = 0; i < n; i++) most = isnan(v[i]) ? INFINITY : fmax(most, fabs(v[i]));
  return most;
}

// Takes the gradient and the Hessian, without the params that the gradient presses on a bound.
static bool trust_model(Trust *t) {
  const PinnSmoothFunction *f = t->f;
  size_t n = t->n;
  double *h = memset(t->hessian.entries, 0, n * n * sizeof *h), *g = t->gradient;
  bool held[n];
  f->differentiate(f->context, g);
  for (size_t i = 0; i < n; i++)
    held[i] = g[i] > 0 ? t->x[i] <= f->params[i].lower : g[i] < 0 && t->x[i] >= f->params[i].upper;
  for (size_t i = 0; i < n; i++) {
    h[i * n + i] = held[i];
    if (held[i]) continue;
    double change = PINN_TRUST_DIFFERENCE;
    if (t->x[i] + change * f->sizes[i] > f->params[i].upper) change = -change;
    memcpy(t->trial, t->x, n * sizeof *t->x);
    t->trial[i] += change * f->sizes[i];
    if (f->evaluate(f->context, t->trial) == INFINITY) return false;
    f->differentiate(f->context, t->work);
    for (size_t j = 0; j < n; j++) h[j * n + i] = held[j] ? 0 : (t->work[j] - g[j]) / change;
  }
  // Of two estimates of an entry, that from the flatter param's gradient has the less noise.
  for (size_t i = 0; i < n; i++)
    for (size_t j = i + 1; j < n; j++)
      if (fabs(h[j * n + j]) < fabs(h[i * n + i])) h[i * n + j] = h[j * n + i];
  for (size_t i = 0; i < n; i++) g[i] *= !held[i];
  return trust_norm(n * n, h) + trust_norm(n, g) < sqrt(DBL_MAX);
}

// Solves (H + damping I) step = -g. Returns its length, or infinity if that is not definite.
static double trust_solve(Trust *t, double damping) {
  if (!pinn_damped_factor(&t->hessian, NULL, damping)) return INFINITY;
  for (size_t i = 0; i < t->n; i++) t->step[i] = -t->gradient[i];
  pinn_damped_solve(&t->hessian, t->step);
  return trust_norm(t->n, t->step);
}

// A step within the radius. If it has to be damped and is still short, H is indefinite. It then
// also goes to one `side` along the lowest mode, which inverse iteration finds.
static void trust_step(Trust *t, double side) {
  size_t n = t->n;
  double damping = sqrt(DBL_MIN), length = 0;
  bool definite = trust_solve(t, damping) < INFINITY;
  while ((length = trust_solve(t, damping)) > t->radius) damping *= 2;
  if (definite || length > t->radius / 2) return;
  for (size_t i = 0; i < n; i++) t->work[i] = cos((double)i);
  for (int k = 0; k < PINN_PATIENCE; k++) {
    pinn_damped_solve(&t->hessian, t->work);
    length = trust_norm(n, t->work);
    for (size_t i = 0; i < n; i++) t->work[i] /= length;
  }
  pinn_axpy(n, side * t->radius / 2, t->work, t->step);
}

// Shrinks the radius until a step lowers the value, and says whether one has.
static bool trust_advance(Trust *t, double tolerance) {
  const PinnSmoothFunction *f = t->f;
  for (int side = 1; t->radius > tolerance; side = -side) {
    trust_step(t, side);
    for (size_t i = 0; i < t->n; i++)
      t->trial[i] =
          fmin(fmax(t->x[i] + t->step[i] * f->sizes[i], f->params[i].lower), f->params[i].upper);
    double length = trust_norm(t->n, t->step);
    double value =
        memcmp(t->trial, t->x, t->n * sizeof *t->x) ? f->evaluate(f->context, t->trial) : INFINITY;
    bool lowers = value <= t->value + f->noise;
    t->radius = lowers ? fmax(t->radius, PINN_TRUST_GROWTH * length) : length / PINN_TRUST_GROWTH;
    if (!lowers) continue;
    memcpy(t->x, t->trial, t->n * sizeof *t->x);
    t->value = value;
    return true;
  }
  return false;
}

double pinn_trust_minimise(PinnArena *scratch, const PinnSmoothFunction *f, double tolerance,
                           double *x) {
  size_t n = f->count;
  double *room = PINN_NEW(scratch, double, 4 * n), left = INFINITY;
  Trust t = {f,
             n,
             x,
             f->evaluate(f->context, x),
             room,
             room + n,
             room + 2 * n,
             room + 3 * n,
             pinn_damped_new(scratch, n),
             PINN_FIRST_TRUST};
  for (int steps = 0; t.value < INFINITY; steps++) {
    if (!f->move(f->context) || !trust_model(&t)) return INFINITY;
    left = trust_solve(&t, sqrt(DBL_MIN));
    if (left <= tolerance || steps == PINN_MAX_FIELD_STEPS || !trust_advance(&t, tolerance)) break;
  }
  return left;
}
