// Weierstrass's iteration, z_i <- z_i - W_i, with W_i = p(z_i) / (a_n prod (z_i - z_j)). A disk has
// the radius n |W_i| (Braess and Hadeler, 1973), with p's error added to p.
#include "linalg/roots.h"

#include <math.h>

// From the unit circle, a cluster of roots is approached by a constant factor a sweep.
enum { ROOTS_MAX_SWEEPS = 500 };

PinnRoot *pinn_polynomial_roots(PinnArena *arena, int *degree, const PinnComplex *a,
                                const double *errors) {
  while (*degree && pinn_modulus(a[*degree]) <= errors[*degree]) --*degree;
  int n = *degree;
  PinnRoot *roots = PINN_NEW(arena, PinnRoot, n);
  // These share no symmetry with a polynomial's.
  for (int i = 0; i < n; i++)
    roots[i].centre =
        i ? pinn_times(roots[i - 1].centre, pinn_complex(0.4, 0.9)) : pinn_complex(0.6, 0.8);
  bool moved = true;
  for (int sweep = 0; moved; sweep++) {
    moved = false;
    for (int i = 0; i < n; i++) {
      PinnComplex z = roots[i].centre, value = 0, product = a[n];
      double error = 0, modulus = pinn_modulus(z);
      for (int k = n; k >= 0; k--)
        value = pinn_times(value, z) + a[k], error = error * modulus + errors[k];
      for (int j = 0; j < n; j++)
        if (j != i) product = pinn_times(product, z - roots[j].centre);
      double size = pinn_modulus(product);
      roots[i].radius = n * (pinn_modulus(value) + error) / size;
      if (!(pinn_modulus(value) > error) || sweep == ROOTS_MAX_SWEEPS) continue;
      roots[i].centre -=
          pinn_times(value / size, pinn_complex(__real__ product, -__imag__ product) / size);
      moved = true;
    }
  }
  return roots;
}
