// What square.c lays out, and square_descent.c works on.
//
// The unknowns are the outputs' nodal values, as in nodal.h. An equation's slope along an output's
// derivative adds to one block of the Jacobian, which is diagonal if those are the nodal values.
#ifndef PINN_SQUARE_SYSTEM_H
#define PINN_SQUARE_SYSTEM_H

#include "colloc/nodal.h"
#include "colloc/square.h"
#include "linalg/lu.h"

enum { PINN_SQUARE_RANDOMS = 3 * PINN_COLUMN };
_Static_assert((int)PINN_PAD == PINN_COLUMN, "a kernel takes one column of nodes");

typedef struct {
  const PinnNodalBasis *basis;
  int row;                // Its equation.
  int first_slope, end;   // That one's, among the square's.
  double loss;            // That one's mean square, scaled.
  double *taylor, *given; // [k < order]: along x in this window; from the conditions.
  // Of the nodal values:
  double scale;          // What a step is measured against.
  double step;           // The largest entry of the last.
  double distance, blur; // From the solution; how far rounding moves them.
} PinnSquareOutput;

typedef struct {
  int output, order;
  const PinnColumn *values;
} PinnSquareSlope;

struct PinnSquare {
  const PinnModel *model;
  const PinnBlock *block;
  PinnDiscrete *d;
  int b, count, slope_count; // The equations' block; of the outputs; of their slopes.
  bool conditioned;          // The conditions have given a start.
  PinnNodes nodes;
  PinnSquareOutput *outputs;
  PinnSquareSlope *slopes;
  PinnColumn *factors;                // [slope]: along x, where the factor was made.
  PinnColumn *values, *steps, *moves; // [output]. The last are by rounding.
  double *noise, *rates;              // [output]; [k]: (2 / width)^k.
  double **columns, **results;        // The kernel's, in the discrete problem's table.
  PinnColumn weights;                 // Of the nodes' rule.
  double randoms[PINN_SQUARE_RANDOMS];
  PinnLu *lu;
  bool regular;   // Some factor has been far from singular.
  bool evaluated; // At the present values.
  double cost;    // Multiplications that are yet to be reported.
};

// A column of random numbers up to half the machine's epsilon, for an output in this window.
static inline const double *pinn_square_randoms(const PinnSquare *s, int o) {
  return s->randoms +
         (7 * (size_t)s->d->scope.first + 13 * (size_t)o) % (PINN_SQUARE_RANDOMS - PINN_COLUMN);
}

// Takes the nodal values from the window's weights.
void pinn_square_read_weights(PinnSquare *s);

#endif
