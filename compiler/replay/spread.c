#include "replay/spread.h"

#include <math.h>
#include <stdbool.h>
#include <string.h>

enum { TAYLOR_TERMS = 4 };

Spread spread_new(PinnArena *arena, int n) {
  size_t size = (size_t)n * n;
  double *all = PINN_NEW(arena, double, 6 * size);
  return (Spread){.n = n,
                  .gramian = all,
                  .transition = all + size,
                  .source = all + 2 * size,
                  .work = {all + 3 * size, all + 4 * size, all + 5 * size}};
}

void spread_clear(Spread *s) {
  s->weight = 0;
  memset(s->gramian, 0, sizeof(double) * s->n * s->n);
}

// out = a b, or a b' if `transposed`.
static void multiply(int n, const double *a, const double *b, bool transposed, double *out) {
  int along = transposed ? 1 : n, across = transposed ? n : 1;
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) {
      double sum = 0;
      for (int k = 0; k < n; k++) sum += a[i * n + k] * b[k * along + j * across];
      out[i * n + j] = sum;
    }
}

// matrix = F matrix F' + source, where `matrix` may be the source.
static void carry(Spread *s, double *matrix) {
  multiply(s->n, s->transition, matrix, false, s->work[0]);
  multiply(s->n, s->work[0], s->transition, true, s->work[1]);
  for (int i = 0; i < s->n * s->n; i++) matrix[i] = s->work[1][i] + s->source[i];
}

static void add_outer(int n, const double *v, double factor, double *matrix) {
  for (int i = 0; i < n; i++)
    for (int j = 0; j < n; j++) matrix[i * n + j] += factor * v[i] * v[j];
}

// The transition over a short `part` of the step, by Horner's rule on the exponential's series.
static void short_transition(Spread *s, const double *a, double part) {
  int n = s->n;
  memcpy(s->work[0], a, sizeof(double) * n * n);
  for (int term = TAYLOR_TERMS; term > 0; term--) {
    for (int i = 0; i < n * n; i++) s->transition[i] = s->work[0][i] * part / term;
    for (int i = 0; i < n; i++) s->transition[i * n + i] += 1;
    if (term > 1) multiply(n, a, s->transition, false, s->work[0]);
  }
}

// Scaling and squaring, which stiffness does not trouble.
void spread_step(Spread *s, const double *a, int count, const double *pushes, double share) {
  int n = s->n, doublings = 1;
  double norm = 0;
  for (int i = 0; i < n; i++) {
    double row = 0;
    for (int j = 0; j < n; j++) row += fabs(a[i * n + j]);
    norm = fmax(norm, row);
  }
  if (norm > 0.5) doublings = ilogb(fmin(norm, 1e30)) + 3;
  double part = ldexp(1, -doublings);
  short_transition(s, a, part);
  memset(s->source, 0, sizeof(double) * n * n);
  for (int e = 0; e < count; e++) add_outer(n, pushes + (size_t)e * n, part / share / 2, s->source);
  carry(s, s->source); // The trapezium rule.
  for (int k = 0; k < doublings; k++) {
    carry(s, s->source);
    multiply(n, s->transition, s->transition, false, s->work[2]);
    memcpy(s->transition, s->work[2], sizeof(double) * n * n);
  }
  carry(s, s->gramian);
  s->weight += count * share;
}

void spread_keep_last(Spread *s, int count, double share) {
  memcpy(s->gramian, s->source, sizeof(double) * s->n * s->n);
  s->weight = count * share;
}

void spread_add_box(Spread *s, const double *size, double weight) {
  for (int i = 0; i < s->n; i++) s->gramian[i * s->n + i] += s->n * size[i] * size[i] / weight;
  s->weight += weight;
}

void spread_add(Spread *s, const double *push, double weight) {
  add_outer(s->n, push, 1 / weight, s->gramian);
  s->weight += weight;
}

void spread_scale(Spread *s, double factor) {
  for (int i = 0; i < s->n * s->n; i++) s->gramian[i] *= factor * factor;
}

double spread_component(const Spread *s, int i) {
  return sqrt(s->weight * fabs(s->gramian[i * s->n + i]));
}

double spread_along(const Spread *s, const double *direction) {
  double sum = 0;
  for (int i = 0; i < s->n; i++)
    for (int j = 0; j < s->n; j++) sum += direction[i] * s->gramian[i * s->n + j] * direction[j];
  return sqrt(s->weight * fabs(sum));
}
