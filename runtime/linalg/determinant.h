// The determinant of a small matrix of polynomials in two variables.
#ifndef PINN_DETERMINANT_H
#define PINN_DETERMINANT_H

#include "linalg/roots.h"

// Adds `factor` x^i y^j to an entry.
typedef struct {
  int row, column, i, j;
  PinnComplex factor;
} PinnMonomial;

// The coefficient of x^i y^j is at [i * width + j]. Its `size` is what it would be if nothing
// cancelled.
typedef struct {
  int height, width;
  PinnComplex *values;
  double *sizes;
} PinnBivariate;

// The terms are in the order of their rows. The cost doubles with each row.
PinnBivariate pinn_determinant(PinnArena *arena, int rows, int count, const PinnMonomial *terms);

#endif
