// The roots of a polynomial whose coefficients are complex and inexact.
#ifndef PINN_ROOTS_H
#define PINN_ROOTS_H

#include "pinn.h"

// <complex.h> would take the name I from a program that includes emitted C.
typedef _Complex double PinnComplex;

static inline PinnComplex pinn_complex(double re, double im) { return __builtin_complex(re, im); }
static inline double pinn_modulus(PinnComplex z) { return __builtin_hypot(__real__ z, __imag__ z); }

// C's own product calls the compiler's library, which an emitted solver does without.
static inline PinnComplex pinn_times(PinnComplex a, PinnComplex b) {
  return pinn_complex(__real__ a * __real__ b - __imag__ a * __imag__ b,
                      __real__ a * __imag__ b + __imag__ a * __real__ b);
}

typedef struct {
  PinnComplex centre;
  double radius;
} PinnRoot;

// Returns `degree` disks that hold the roots of the sum of a[i] z^i, where each a[i] may be off by
// errors[i], which are above rounding. Disks that overlap hold as many roots as they are. It
// first lowers the degree past coefficients that may be 0.
PinnRoot *pinn_polynomial_roots(PinnArena *arena, int *degree, const PinnComplex *a,
                                const double *errors);

#endif
