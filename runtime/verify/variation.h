// Follows the difference between a solution in one variable and 16 others that start beside it.
//
// These are the variational equations without linearisation, for places where the equations have no
// derivative. Euler's method takes them over steps that grow geometrically, so that it sees every
// scale of time alike.
#ifndef PINN_VARIATION_H
#define PINN_VARIATION_H

#include "colloc/discrete.h"
#include "linalg/column.h"

typedef struct PinnVariation PinnVariation;

// For a march from `place` toward `end`, whose steps grow by `ratio`. Returns NULL if the problem
// does not have an equation for each output's highest derivative.
PinnVariation *pinn_variation_new(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                                  double place, double end, double ratio);

// The differences have a column for each output's derivatives up to its order, in turn, along the
// reference coordinate. This is the first of an output; one more output gives their count.
int pinn_variation_first(const PinnVariation *v, int output);

// Starts from these differences. That of an algebraic output is added to all its values that a
// delay or an integral reads. Those of other highest derivatives must be 0.
void pinn_variation_start(PinnVariation *v, const PinnColumn *differences);

// Takes a step, and returns how far the march has come, or 0 if it can go no further.
double pinn_variation_step(PinnVariation *v);

const PinnColumn *pinn_variation_differences(const PinnVariation *v);

#endif
