// The history z_j = h^j y^(j) / j!, for j up to the order q, is predicted by Pascal's triangle and
// corrected by l_j e, where e = h f - z_1. The step and the order are kept for q + 1 steps, so that
// the coefficients of even steps serve (Gear, 1971).
#include "replay/multistep.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { MAX_ADAMS_ORDER = 12, MAX_BDF_ORDER = 5, ROWS = MAX_ADAMS_ORDER + 2 };
enum { MAX_ITERATIONS = 3, MAX_FAILURES = 12 };
enum { FAILURES_TO_RESTART = 3 }; // In one step, after which the history is of no use.
enum { STEPS_PER_JACOBIAN = 20 };
enum { STIFF_STEPS = 3 }; // In a row, in which the system seems stiff.

// It seems so if the longest step spans so many e-folds of its fastest mode, and no longer at so
// few.
static const double STIFF_E_FOLDS = 10, EASY_E_FOLDS = 3;
// Steps are this much shorter than their estimates allow, at the order below, the same and above.
static const double SAFETY[] = {1.3, 1.2, 1.4};
static const double MIN_GROWTH = 1.1, MAX_GROWTH = 10;
// A step is cut by the first where its iteration fails. Where its error is too large it is cut by
// at least the second, after two failures by the third, and never by more than the last.
static const double DIVERGED_CUT = 0.25, FIRST_CUT = 0.9, LATER_CUT = 0.2, MAX_CUT = 0.1;
// The estimate of the iteration's contraction starts at the first for a new factor, falls in one
// step to no less than the second times itself, and counts for the third times as much.
static const double FRESH_CONTRACTION = 0.5, CONTRACTION_MEMORY = 0.2, CONTRACTION_SAFETY = 1.5;
enum { STEPS_TO_RECONSIDER = 3 };       // After the step and the order were left as they are.
static const double STALE_FACTOR = 0.3; // The change in gamma for which the matrix is made again.

#define UNROLLED _Pragma("GCC unroll 12")

typedef double Pair __attribute__((vector_size(16), may_alias)); // Of neighbouring states.

// Of one order. The error of a step is error[1] |e|. At the order below it would have been
// error[0] |z_q|, and at the one above error[2] times the change in e.
typedef struct {
  double l[ROWS], error[3];
  double settled; // What the iteration may leave of e.
} Formula;

struct Multistep {
  System *system;
  int size, pairs;
  Formula formulas[2][ROWS]; // [stiff][order]
  bool stiff;
  int order, waits; // Steps until the order may change.
  int stiff_steps;  // In a row, that seemed so.
  double fastest;   // The rate that last seemed stiff.
  double share;     // Of one state, in a mean.
  double place, h;
  Pair *z;                   // [pair][ROWS]
  Pair *weights, *y, *rates; // Of the error's norm; the corrected state; f there.
  Pair *e, *last, *change;   // This step's correction, the last step's, and a change in one.
  double gamma;              // Of the factor of I - gamma J, or 0 if a new one is due.
  int age;                   // Of that, in steps.
  double contraction;        // Of the corrector's iteration.
};

// ---- Coefficients

// Multiplies a polynomial of that degree by x + shift.
static void multiply_by_root(double *p, int degree, double shift) {
  for (int k = degree + 1; k >= 0; k--) p[k] = (k ? p[k - 1] : 0) + shift * p[k];
}

// The integral from -1 to 0 of x^power times it.
static double integral_to_zero(const double *p, int degree, int power) {
  double sum = 0;
  for (int k = 0; k <= degree; k++) sum += ((k + power) % 2 ? -p[k] : p[k]) / (k + power + 1);
  return sum;
}

// With p = (x + 1) ... (x + q - 1), Adams's l is the integral of p from -1, and that of BDF is
// (x + q) p, each scaled to l_1 = 1. A step's error is C_q h^(q+1) y^(q+1), or C_q q! l_q e.
static void find_formulas(Formula *formulas, bool stiff) {
  double p[ROWS + 1] = {1}, factorial = 1, constants[ROWS + 1] = {0}, tops[ROWS] = {0};
  int most = stiff ? MAX_BDF_ORDER : MAX_ADAMS_ORDER;
  for (int q = 1; q <= most; q++) {
    double *l = formulas[q].l;
    formulas[q].error[0] = constants[q - 1] * (factorial *= q);
    l[0] = integral_to_zero(p, q - 1, 0) / p[0];
    for (int k = 1; k <= q; k++) l[k] = p[k - 1] / (k * p[0]);
    constants[q] = fabs(integral_to_zero(p, q - 1, 1)) / factorial;
    multiply_by_root(p, q - 1, q);
    for (int k = 0; stiff && k <= q; k++) l[k] = p[k] / p[1];
    if (stiff) constants[q] = l[0] / (q + 1);
    tops[q] = factorial * l[q];
    formulas[q].error[1] = constants[q] * tops[q];
    formulas[q].settled = 0.5 / (q + 2) / formulas[q].error[1];
    formulas[q - 1].error[2] = constants[q] * tops[q - 1];
  }
}

Multistep *multistep_new(System *system) {
  PinnArena *arena = system->path->arena;
  Multistep *m = PINN_NEW(arena, Multistep, 1);
  m->system = system;
  m->size = system->state_count;
  m->pairs = (m->size + 1) / 2;
  m->share = 1.0 / m->size;
  m->z = PINN_NEW(arena, Pair, (size_t)m->pairs * ROWS);
  Pair **vectors[] = {&m->weights, &m->y, &m->rates, &m->e, &m->last, &m->change};
  for (size_t v = 0; v < sizeof vectors / sizeof *vectors; v++)
    *vectors[v] = PINN_NEW(arena, Pair, m->pairs);
  for (int stiff = 0; stiff < 2; stiff++) find_formulas(m->formulas[stiff], stiff);
  return m;
}

// ---- The history

static Pair *history(const Multistep *m, int pair) { return m->z + (size_t)pair * ROWS; }

// The root mean square of the weighted vector whose pairs are `stride` apart.
static double norm(const Multistep *m, const Pair *x, size_t stride) {
  Pair sum = {0};
  for (int i = 0; i < m->pairs; i++) {
    Pair weighted = x[i * stride] * m->weights[i];
    sum += weighted * weighted;
  }
  return sqrt((sum[0] + sum[1]) * m->share);
}

static void weigh(Multistep *m, const StepLimits *limits) {
  double *weights = (double *)m->weights;
  for (int i = 0; i < m->size; i++)
    weights[i] = 1 / (limits->relative * (fabs(history(m, i / 2)[0][i % 2]) + limits->floors[i]));
}

static inline __attribute__((always_inline)) void predict_at_order(Multistep *m, int order) {
  for (int i = 0; i < m->pairs; i++) {
    Pair *z = history(m, i);
    UNROLLED for (int k = 0; k < order; k++) {
      UNROLLED for (int j = order - 1; j >= k; j--) z[j] += z[j + 1];
    }
  }
}

// With the order a constant, the triangle stays in registers.
static void predict(Multistep *m) {
  UNROLLED for (int order = 1; order <= MAX_ADAMS_ORDER; order++) {
    if (order == m->order) predict_at_order(m, order);
  }
}

static void retract(Multistep *m) {
  for (int i = 0; i < m->pairs; i++)
    for (int k = 0; k < m->order; k++)
      for (int j = m->order - 1; j >= k; j--) history(m, i)[j] -= history(m, i)[j + 1];
}

static void rescale(Multistep *m, double ratio) {
  m->h *= ratio;
  m->waits = m->order + 1;
  double power = 1;
  for (int j = 1; j <= m->order; j++) {
    power *= ratio;
    for (int i = 0; i < m->pairs; i++) history(m, i)[j] *= power;
  }
}

// Keeps only the state, and gives it its rates.
static bool begin_again(Multistep *m) {
  for (int i = 0; i < m->pairs; i++) m->y[i] = history(m, i)[0];
  if (!system_rates(m->system, m->place, (double *)m->y, (double *)m->rates)) return false;
  for (int i = 0; i < m->pairs; i++) history(m, i)[1] = m->h * m->rates[i];
  m->order = 1;
  m->waits = 2;
  return true;
}

// The first step is as long as it could be if the state changed by its size in each e-fold.
bool multistep_start(Multistep *m, double place, const double *state, const StepLimits *limits) {
  for (int i = 0; i < m->size; i++) history(m, i / 2)[0][i % 2] = state[i];
  m->place = place;
  m->h = copysign(limits->longest, limits->stop - place);
  m->gamma = m->stiff_steps = 0;
  m->contraction = 1;
  weigh(m, limits);
  if (!begin_again(m)) return false;
  rescale(m, sqrt(limits->relative) / fmax(limits->relative * norm(m, m->z + 1, ROWS), 1));
  return true;
}

void multistep_read(const Multistep *m, double place, double *state) {
  double x = (place - m->place) / m->h;
  for (int i = 0; i < m->size; i += 2) {
    const Pair *z = history(m, i / 2);
    Pair sum = z[m->order];
    for (int j = m->order - 1; j >= 0; j--) sum = sum * x + z[j];
    state[i] = sum[0];
    if (i + 1 < m->size) state[i + 1] = sum[1];
  }
}

// ---- The corrector

// Fixed-point iteration contracts by h l_0 times the fastest rate.
static void watch_stiffness(Multistep *m, double contraction, double gamma, double longest) {
  m->stiff_steps = contraction * longest > STIFF_E_FOLDS * fabs(gamma) ? m->stiff_steps + 1 : 0;
  if (m->stiff_steps) m->fastest = contraction / fabs(gamma);
}

static bool renew_factor(Multistep *m, double place, double gamma) {
  m->gamma = gamma;
  m->age = 0;
  m->contraction = FRESH_CONTRACTION;
  return system_linearise(m->system, place, (double *)m->y) && system_factor(m->system, gamma);
}

// Finds e, at the predicted history. A factor of another gamma has its steps scaled halfway to
// those of the stiff modes.
static bool correct(Multistep *m, double place, double longest) {
  const Formula *f = &m->formulas[m->stiff][m->order];
  double gamma = m->h * f->l[0], before = 0;
  for (int i = 0; i < m->pairs; i++) m->y[i] = history(m, i)[0], m->e[i] = (Pair){0};
  if (m->stiff &&
      (m->age >= STEPS_PER_JACOBIAN || fabs(gamma - m->gamma) > STALE_FACTOR * fabs(m->gamma)) &&
      !renew_factor(m, place, gamma))
    return false;
  double scale = m->stiff ? 2 * m->gamma / (gamma + m->gamma) : 1;
  for (int k = 0; k < MAX_ITERATIONS; k++) {
    if (!system_rates(m->system, place, (double *)m->y, (double *)m->rates)) return false;
    for (int i = 0; i < m->pairs; i++)
      m->change[i] = scale * (m->h * m->rates[i] - history(m, i)[1] - m->e[i]);
    if (m->stiff && !system_solve(m->system, (double *)m->change)) return false;
    for (int i = 0; i < m->pairs; i++)
      m->y[i] = history(m, i)[0] + f->l[0] * (m->e[i] += m->change[i]);
    double size = norm(m, m->change, 1);
    if (size == 0) return true;
    if (k) {
      double ratio = size / before;
      m->contraction = pinn_max(CONTRACTION_MEMORY * m->contraction, ratio);
      if (!m->stiff) watch_stiffness(m, ratio, gamma, longest);
    }
    double left = pinn_min(1, CONTRACTION_SAFETY * m->contraction);
    if (size * left <= f->settled && (k || m->stiff)) return true;
    if (k && !(size < 2 * before)) return false;
    before = size;
  }
  return false;
}

// ---- Steps

// By how much a step could grow at the order q + change, given its error there.
static double growth(const Multistep *m, int change, double error) {
  return 1 /
         (SAFETY[change + 1] * powf((float)error, 1.0F / (float)(m->order + change + 1)) + 1e-6);
}

static double growth_below(const Multistep *m) {
  if (m->order == 1) return 0;
  return growth(m, -1, m->formulas[m->stiff][m->order].error[0] * norm(m, m->z + m->order, ROWS));
}

static void choose_next(Multistep *m, double error, double longest) {
  const Formula *f = &m->formulas[m->stiff][m->order];
  for (int i = 0; i < m->pairs; i++) m->change[i] = m->e[i] - m->last[i];
  double below = growth_below(m), same = growth(m, 0, error);
  double above = f->error[2] > 0 ? growth(m, 1, f->error[2] * norm(m, m->change, 1)) : 0;
  double best = fmax(same, fmax(below, above));
  double ratio = fmin(fmin(best, MAX_GROWTH), longest / fabs(m->h));
  m->waits = STEPS_TO_RECONSIDER;
  if (ratio < MIN_GROWTH && best == same) return;
  if (best == above) {
    for (int i = 0; i < m->pairs; i++)
      history(m, i)[m->order + 1] = f->l[m->order] / (m->order + 1) * m->e[i];
    m->order++;
  } else if (best == below) {
    m->order--;
  }
  rescale(m, ratio);
}

// Goes on after a step's `failures`. The last had that error, or NaN if it did not converge.
static bool shorten(Multistep *m, double error, int failures) {
  if (isnan(error)) {
    if (!m->stiff || !m->age) rescale(m, DIVERGED_CUT);
    m->gamma = 0;
    return true;
  }
  if (failures >= FAILURES_TO_RESTART) {
    m->h *= MAX_CUT;
    return begin_again(m);
  }
  double below = growth_below(m), same = growth(m, 0, error);
  m->order -= below > same;
  rescale(m, fmax(fmin(fmax(below, same), failures > 1 ? LATER_CUT : FIRST_CUT), MAX_CUT));
  return true;
}

static void accept(Multistep *m, double place, double error, double longest) {
  const double *l = m->formulas[m->stiff][m->order].l;
  for (int i = 0; i < m->pairs; i++)
    for (int j = 0; j <= m->order; j++) history(m, i)[j] += l[j] * m->e[i];
  m->place = place;
  m->age++;
  if (!--m->waits) choose_next(m, error, longest);
  Pair *last = m->last;
  m->last = m->e;
  m->e = last;
}

// Adams's methods get another turn where the steps must be far shorter than when they gave way.
static void choose_method(Multistep *m, double longest) {
  if (m->stiff ? m->fastest * longest > EASY_E_FOLDS : m->stiff_steps < STIFF_STEPS) return;
  m->stiff = !m->stiff;
  m->gamma = m->stiff_steps = 0;
  m->contraction = 1;
  if (m->order > MAX_BDF_ORDER) m->order = MAX_BDF_ORDER;
  m->waits = m->order + 1;
}

bool multistep_step(Multistep *m, const StepLimits *limits, double *place) {
  weigh(m, limits);
  for (int failures = 1; failures <= MAX_FAILURES; failures++) {
    choose_method(m, limits->longest);
    double room = fabs(limits->stop - m->place);
    bool lands = fabs(m->h) * (1 + 1e-6) >= room;
    if (lands) rescale(m, room / fabs(m->h));
    double to = lands ? limits->stop : m->place + m->h;
    if (to == m->place) return false;
    predict(m);
    double error = correct(m, to, limits->longest)
                       ? m->formulas[m->stiff][m->order].error[1] * norm(m, m->e, 1)
                       : NAN;
    if (error <= 1) {
      accept(m, *place = to, error, limits->longest);
      return true;
    }
    retract(m);
    if (!shorten(m, error, failures)) return false;
  }
  return false;
}
