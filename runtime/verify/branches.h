// Two ways in which a function meets its equations and is still not their solution. A richer solve
// sees neither, since it stays beside the function.
#ifndef PINN_BRANCHES_H
#define PINN_BRANCHES_H

#include "verify/certificate.h"

// Equations that are not linear in their highest derivatives may have several roots for those.
// Returns a place where the function jumps from one to another, or NaN. The equations must miss by
// more than `tolerance` between the two.
double pinn_find_root_jump(PinnArena *scratch, const PinnModel *model,
                           const PinnCandidate *candidate, double tolerance);

typedef struct {
  int output; // Or -1.
  double place;
} PinnFork;

// For a march. Finds an output at rest where its equation repels it as a fractional power of the
// distance, as y' = sqrt(y - 1) does at 1. Another solution may leave there at any time.
PinnFork pinn_find_fork(PinnArena *scratch, const PinnModel *model, const PinnCandidate *candidate);

#endif
