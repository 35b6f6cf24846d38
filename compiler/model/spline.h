// The smooth interpolation of a table: a cubic spline with not-a-knot ends, which reproduces any
// cubic. Two rows give a line, and three a parabola.
#ifndef MODEL_SPLINE_H
#define MODEL_SPLINE_H

#include "pinn.h"

typedef enum {
  SPLINE_OK,
  SPLINE_TOO_SHORT, // Fewer than two different values of x.
  SPLINE_AMBIGUOUS, // The two `rows` have the same x and different y.
  SPLINE_OVERFLOW,  // The two `rows` are so close, or so steep, that a slope is not finite.
} SplineStatus;

typedef struct {
  SplineStatus status;
  size_t rows[2];  // From 0.
  PinnKnown known; // Its range is from breaks[0] to breaks[break_count - 1].
} Spline;

// The rows may come in any order, and may repeat. Time is linear where x rises or falls.
Spline spline_fit(PinnArena *arena, const char *name, size_t count, const double *x,
                  const double *y);

#endif
