// A window as a square system, which Newton's method solves through an LU factor.
//
// Most initial-value problems have one equation for each output, which reads the outputs only at
// its own place. The seams or the conditions then fix the derivatives below each output's order at
// the window's start, and what is left has one unknown for each equation at each node. All the
// windows of a march share that system's tables and its pattern. It has no damping and no line
// search, so what it does not solve is for least squares.
#ifndef PINN_SQUARE_H
#define PINN_SQUARE_H

#include "colloc/discrete.h"

typedef struct PinnSquare PinnSquare;

bool pinn_is_square(const PinnModel *model); // Says whether the problem is of that kind.

// For windows of an element with Radau's nodes, or their mirror image. Returns NULL if the problem
// is not square.
PinnSquare *pinn_square_new(PinnArena *arena, const PinnModel *model, const PinnElement *element);

// Takes up the window of `scope`, from its present weights. Returns false if it starts with a jump,
// or with conditions that do not each give one derivative. If `shaken`, that start is moved at
// random by as much as its rounding.
bool pinn_square_enter(PinnSquare *square, const PinnCells *cells, PinnScope scope, bool shaken);

typedef enum {
  PINN_SQUARE_SOLVED,
  // Another factor is wanted. The steps shrank,
  PINN_SQUARE_SLOW,
  PINN_SQUARE_FAR,     // or did so little that the solution is out of Newton's reach as yet,
  PINN_SQUARE_STRAYED, // or did not.
  // No other would help: there is no step, or it leads to no number, or short steps do not shrink.
  PINN_SQUARE_STALLED,
} PinnSquareOutcome;

// Factors the Jacobian, and steps with it for as long as that pays. It is solved once no output is
// further from the solution than `tolerance` times its size, or than rounding. Adds its
// multiplications to `cost`.
PinnSquareOutcome pinn_square_descend(PinnSquare *square, const double *sizes, double tolerance,
                                      double *cost);

// ---- After a descent that has taken a step

void pinn_square_write_weights(PinnSquare *square); // To the window's cell.

// The furthest that an output may be from the solution, over its size.
double pinn_square_distance(const PinnSquare *square, const double *sizes);

// [output]: the most by which rounding may have moved a weight. All 0 until it is near a solution.
const double *pinn_square_noise(const PinnSquare *square);

// Adds that move to the solution. Returns false instead if the equations are so near singular that
// the outputs may be open.
bool pinn_square_add_noise(PinnSquare *square);

// As pinn_discrete_terms.
double pinn_square_terms(const PinnSquare *square, double *terms);

int pinn_square_worst_term(const PinnSquare *square); // The equation with the largest part of that.

// The window's cells, points and results, for indicators. Its program is not to be used.
const PinnDiscrete *pinn_square_discrete(const PinnSquare *square);

#endif
