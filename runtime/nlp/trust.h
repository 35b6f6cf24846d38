// Newton's method in a trust region, for a smooth function of a few params within bounds. The
// Hessian is taken by differences of the gradient.
#ifndef PINN_TRUST_H
#define PINN_TRUST_H

#include "pinn.h"

typedef struct {
  int count;
  const PinnParam *params; // For their bounds.
  const double *sizes;     // Steps and derivatives are in these units.
  void *context;
  double (*evaluate)(void *context, const double *x); // Infinite where there is no value.
  bool (*move)(void *context); // To the point last evaluated. Returns false to stop.
  void (*differentiate)(void *context, double *gradient); // Likewise there.
  double noise;                                           // By which a value may be off.
} PinnSmoothFunction;

// Returns the largest part of the Newton step that is left at `x`, or infinity if no minimum is
// near there. It stops when that is within the tolerance.
double pinn_trust_minimise(PinnArena *scratch, const PinnSmoothFunction *f, double tolerance,
                           double *x);

#endif
