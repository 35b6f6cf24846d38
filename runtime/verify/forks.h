// Finds where the solution of an initial-value problem is not unique. A richer solve does not see
// that, since it stays beside the function.
#ifndef PINN_FORKS_H
#define PINN_FORKS_H

#include "verify/certificate.h"

// Returns the first place at which another solution may part from the candidate, as any may from
// the rest of y' = sqrt(y) at 0, or where that of y' = -sqrt(abs(y)) passes through 0. `better` is
// the richer solution.
PinnParting pinn_find_fork(PinnArena *scratch, const PinnModel *model,
                           const PinnCandidate *candidate, const PinnCells *better);

#endif
