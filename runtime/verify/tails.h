// An infinite end is read far out. That is the limit only if the solution has settled there.
#ifndef PINN_TAILS_H
#define PINN_TAILS_H

#include "colloc/discrete.h"
#include "nlp/optimiser.h"

typedef struct {
  double change; // The largest over the last decades, as a share of the whole variation. Or 0.
  int output;    // That has it, or -1 for an integral.
  double place;  // The end.
} PinnUnsettled;

PinnUnsettled pinn_find_unsettled(PinnArena *scratch, const PinnModel *model,
                                  const PinnCells *cells);

// A limit that every solution has decides nothing, as where all the modes decay. On cells it then
// acts through what is left of a mode far out, and the least change in it moves the whole solution.
// Returns an output that moves so, or -1. It needs the factor of a descent that has just ended.
int pinn_find_idle_limit(const PinnOptimiser *optimiser, const PinnDiscrete *d);

// Under a goal, returns an infinite end near which no integral feels the outputs, so that nothing
// decides those that are free there. Or NaN. `sizes` is [cell][output].
double pinn_find_discount(PinnArena *scratch, const PinnModel *model, const PinnCells *cells,
                          const double *sizes);

#endif
