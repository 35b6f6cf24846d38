// A step p minimises |r + J p|^2 + damping |D p|^2, by QR. On a linear scale D has the longest that
// each column has been (More, 1978). On a logarithmic one it is |r| / |x|, so that a param which
// has little effect as yet cannot leap onto a plateau.
#include "fit/marquardt.h"

#include "base/fit_tuning.h"
#include "base/tuning.h"
#include "linalg/dense.h"
#include "linalg/qr.h"

#include <math.h>
#include <string.h>

typedef struct {
  const PinnLeastSquares *problem;
  PinnMarquardt settings;
  size_t n;
  double *x, *trial, *step, *metric, *gradient;
  double *lengths; // Of the columns at x.
  bool *held;      // Pressed against a bound.
  const double *r; // The triangle at x.
  double sum, damping;
  PinnQr qr;
} Marquardt;

static bool marquardt_is_logarithmic(const Marquardt *m, size_t j) {
  return m->settings.logarithmic && m->x[j] != 0;
}

static void marquardt_scale(Marquardt *m) {
  for (size_t j = 0, n = m->n; j < n; j++) {
    double square = 0, slope = 0;
    for (size_t i = 0; i <= j; i++) {
      square += m->r[i * (n + 1) + j] * m->r[i * (n + 1) + j];
      slope += m->r[i * (n + 1) + j] * m->r[i * (n + 1) + n];
    }
    const PinnParam *param = &m->problem->params[j];
    m->held[j] = slope > 0 ? m->x[j] <= param->lower : m->x[j] >= param->upper;
    m->lengths[j] = sqrt(square);
    m->metric[j] = marquardt_is_logarithmic(m, j) ? sqrt(m->sum) / fabs(m->x[j])
                                                  : fmax(m->metric[j], m->lengths[j]);
  }
}

// Gauss and Newton's steps overshoot where the residuals add much to J^T J. What that leaves of
// the gradient's change over the last step gives a symmetric update of rank one.
static void marquardt_learn(Marquardt *m) {
  const double *step = m->step;
  size_t n = m->n;
  double *secant = m->settings.secant, *rest = m->trial, own = 0;
  for (size_t j = 0; j < n; j++) rest[j] = -m->gradient[j], m->gradient[j] = 0;
  for (size_t i = 0; i < n; i++) {
    const double *row = m->r + i * (n + 1);
    double change = pinn_dot(n - i, row + i, step + i);
    pinn_axpy(n - i, row[n], row + i, m->gradient + i);
    pinn_axpy(n - i, row[n] - change, row + i, rest + i);
    own += change * change;
  }
  double extra = pinn_dot(n, rest, step), known = pow(pinn_dot(n, secant, step), 2);
  if (!(fabs(extra - known) > PINN_SECANT_MISS * (own + known))) return;
  bool adds = extra > PINN_SECANT_MISS * own && own < PINN_SECANT_GAIN * m->sum;
  for (size_t j = 0; j < n; j++) secant[j] = adds ? rest[j] / sqrt(extra) : 0;
}

// Finds the step, and returns the gain that it predicts. That is 0 if rounding in J could explain
// it, as along a ridge, where the step has any length.
static double marquardt_solve(Marquardt *m, double damping) {
  size_t n = m->n;
  pinn_qr_clear(&m->qr);
  for (size_t i = 0; i < n; i++)
    for (size_t j = i; j <= n; j++)
      if (j == n || !m->held[j]) m->qr.r[i * (n + 1) + j] = m->r[i * (n + 1) + j];
  for (size_t i = 0; i < n; i++)
    pinn_qr_rows(&m->qr, 1)[i * PINN_QR_STRIDE] = sqrt(damping) * m->metric[i];
  if (m->settings.secant) {
    double *row = pinn_qr_rows(&m->qr, 1);
    for (size_t j = 0; j < n; j++) row[j * PINN_QR_STRIDE] = m->held[j] ? 0 : m->settings.secant[j];
  }
  const double *r = pinn_qr_triangle(&m->qr);
  double gain = 0, square = 0;
  for (size_t i = n; i-- > 0;) {
    const double *row = r + i * (n + 1);
    m->step[i] =
        row[i] == 0 ? 0 : -(row[n] + pinn_dot(n - i - 1, row + i + 1, m->step + i + 1)) / row[i];
    gain += row[n] * row[n] + damping * pow(m->metric[i] * m->step[i], 2);
    square += pow(m->lengths[i] * m->step[i], 2);
  }
  return gain <= PINN_JACOBIAN_ROUNDING * sqrt(m->sum * square) ? 0 : gain;
}

// Sets the trial, within the bounds, and returns its largest logarithmic step.
static double marquardt_place(Marquardt *m) {
  double largest = 0;
  for (size_t j = 0; j < m->n; j++) {
    bool logarithmic = marquardt_is_logarithmic(m, j);
    if (logarithmic) largest = fmax(largest, fabs(m->step[j] / m->x[j]));
    double value = logarithmic ? m->x[j] * exp(m->step[j] / m->x[j]) : m->x[j] + m->step[j];
    m->trial[j] = fmin(fmax(value, m->problem->params[j].lower), m->problem->params[j].upper);
  }
  return largest;
}

// Raises the damping until a step gains, and says whether one did. A gain that rounding would hide
// is taken on trust for as long as it is below the `last`.
static bool marquardt_step(Marquardt *m, double *last) {
  double enough = m->settings.gain * m->sum, rounding = m->settings.noise * m->sum;
  for (double rise = 2, first = m->damping; m->damping < PINN_MAX_DAMPING;) {
    double gain = marquardt_solve(m, m->damping), reach = marquardt_place(m);
    if (reach > PINN_MAX_LOG_STEP) {
      m->damping *= fmin(fmax(reach / PINN_MAX_LOG_STEP, 2), PINN_MARQUARDT_CUT);
      continue;
    }
    if (gain <= fmax(enough, rounding) && m->damping <= first &&
        m->damping > PINN_MARQUARDT_FLOOR) {
      first = m->damping *= PINN_MARQUARDT_DAMPING;
      continue;
    }
    if (!(gain > enough) || (gain < rounding && gain >= *last)) return false;
    double sum = m->problem->evaluate(m->problem->context, m->trial);
    double ratio = gain < rounding && sum < m->sum + rounding ? 1 : (m->sum - sum) / gain;
    if (ratio > PINN_ARMIJO) {
      m->damping *= fmax(1 - pow(2 * ratio - 1, 3), 1.0 / PINN_MARQUARDT_CUT);
      m->damping = fmax(m->damping, PINN_MARQUARDT_FLOOR);
      m->sum = sum;
      *last = gain;
      return true;
    }
    first = 0;
    m->damping *= rise;
    rise *= 2;
  }
  return false;
}

double pinn_marquardt(PinnArena *scratch, const PinnLeastSquares *problem, PinnMarquardt settings,
                      double *x) {
  size_t n = problem->count;
  double *room = PINN_NEW(scratch, double, 5 * n), last = INFINITY;
  Marquardt m = {problem,
                 settings,
                 n,
                 x,
                 room,
                 room + n,
                 room + 2 * n,
                 room + 3 * n,
                 room + 4 * n,
                 PINN_NEW(scratch, bool, n),
                 .damping = PINN_MARQUARDT_DAMPING,
                 .qr = pinn_qr_new(scratch, (int)n + 1)};
  m.sum = problem->evaluate(problem->context, x);
  for (int k = 0; m.sum < INFINITY && (m.r = problem->linearise(problem->context)); k++) {
    marquardt_scale(&m);
    if (settings.secant) marquardt_learn(&m);
    if (k == settings.max_steps || !marquardt_step(&m, &last)) break;
    for (size_t j = 0; j < n; j++) m.step[j] = m.trial[j] - x[j];
    memcpy(x, m.trial, n * sizeof *x);
  }
  return m.sum;
}
