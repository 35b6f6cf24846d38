// Gauss and Radau rules, by Newton's method on the roots of Legendre polynomials.
#include "geometry/sample.h"

#include <math.h>
#include <stdbool.h>

// From the first guess below, the error squares at each iteration and is at rounding after four.
enum { GAUSS_ITERATIONS = 5 };

enum { GAUSS_LANES = 8 }; // Roots that are sought side by side, since each is one long chain.

typedef struct {
  double x[GAUSS_LANES], value[GAUSS_LANES], previous[GAUSS_LANES]; // P_n(x) and P_(n-1)(x).
} GaussRoots;

// Bonnet's recurrence.
static void gauss_evaluate(int n, GaussRoots *r) {
  for (int i = 0; i < GAUSS_LANES; i++) r->previous[i] = 1, r->value[i] = r->x[i];
  for (int k = 2; k <= n; k++) {
    double ratio = (k - 1.0) / k;
    for (int i = 0; i < GAUSS_LANES; i++) {
      double product = r->x[i] * r->value[i], next = product + (product - r->previous[i]) * ratio;
      r->previous[i] = r->value[i];
      r->value[i] = next;
    }
  }
}

// The roots of P_n, or with `radau` those of P_n - P_(n-1), from the one of number `first` on.
// Their derivatives are n (P_(n-1) - x P_n) / (1 - x^2) and n (P_n + P_(n-1)) / (1 + x).
static GaussRoots gauss_roots(int n, bool radau, int first) {
  GaussRoots r;
  for (int i = 0; i < GAUSS_LANES; i++) {
    int root = first + i < n ? first + i : first;
    r.x[i] = cos(M_PI * (radau ? (root + 0.25) / n : (root + 0.75) / (n + 0.5)));
  }
  gauss_evaluate(n, &r);
  for (int iteration = 0; iteration < GAUSS_ITERATIONS; iteration++) {
    for (int i = 0; i < GAUSS_LANES; i++) {
      double x = r.x[i], value = r.value[i], previous = r.previous[i];
      r.x[i] -= radau ? (value - previous) * (1 + x) / (n * (value + previous))
                      : value * (1 - x) * (1 + x) / (n * (previous - x * value));
    }
    gauss_evaluate(n, &r);
  }
  return r;
}

void pinn_gauss(int n, double *nodes, double *weights) {
  for (int first = 0; 2 * first < n; first += GAUSS_LANES) {
    GaussRoots r = gauss_roots(n, false, first);
    for (int i = first; i < first + GAUSS_LANES && 2 * i < n; i++) {
      double x = r.x[i - first], slope = n * (r.previous[i - first] - x * r.value[i - first]);
      nodes[i] = (1 - x) / 2;
      nodes[n - 1 - i] = (1 + x) / 2;
      weights[i] = weights[n - 1 - i] = (1 - x) * (1 + x) / (slope * slope);
    }
  }
}

// The other nodes have the weights (1 + x) / (n P_(n-1))^2.
void pinn_radau(int n, double *nodes, double *weights) {
  nodes[n - 1] = 1;
  weights[n - 1] = 1.0 / (n * n);
  for (int first = 1; first < n; first += GAUSS_LANES) {
    GaussRoots r = gauss_roots(n, true, first);
    for (int i = first; i < first + GAUSS_LANES && i < n; i++) {
      double x = r.x[i - first], below = r.previous[i - first];
      nodes[n - 1 - i] = (1 + x) / 2;
      weights[n - 1 - i] = (1 + x) / (2 * n * n * below * below);
    }
  }
}
