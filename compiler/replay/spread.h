// Bounds how far bounded disturbances can move a linearised system, in time linear in the steps.
//
// The error is a sum of disturbances d_j, each carried on by a transition matrix F_j. For any
// weights w_j, Cauchy and Schwarz give (c . error)^2 <= (sum w_j) c' P c, where P is the sum of
// F_j d_j d_j' F_j' / w_j. Only P and the sum of the weights need be kept.
#ifndef REPLAY_SPREAD_H
#define REPLAY_SPREAD_H

#include "base/arena.h"

// Matrices are row-major, and n by n.
typedef struct {
  int n;
  double weight;
  double *gramian;
  double *transition, *source; // Over the last step: F, and what it added to P.
  double *work[3];
} Spread;

Spread spread_new(PinnArena *arena, int n);
void spread_clear(Spread *spread);

// Takes a step of error' = A error + the sum of `count` disturbances, the rows of `pushes`, each
// times anything in [-1, 1]. Time is in units of the step, which is `share` of the domain.
void spread_step(Spread *spread, const double *a, int count, const double *pushes, double share);

// Forgets all but the last step.
void spread_keep_last(Spread *spread, int count, double share);

// Adds a disturbance of at most `size` in each component, or of at most the vector `push`.
void spread_add_box(Spread *spread, const double *size, double weight);
void spread_add(Spread *spread, const double *push, double weight);
void spread_scale(Spread *spread, double factor);

double spread_component(const Spread *spread, int i);
double spread_along(const Spread *spread, const double *direction);

#endif
