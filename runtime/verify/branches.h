// Finds where a function meets its equations by jumping between their roots. A richer solve does
// not see that, since it stays beside the function.
#ifndef PINN_BRANCHES_H
#define PINN_BRANCHES_H

#include "verify/certificate.h"

// Equations that are not linear in their highest derivatives may have several roots for those.
// Returns a place where the function jumps from one to another, or NaN. The equations must miss by
// more than `tolerance` between the two, unless those nearly meet there. `better` is the richer
// solution.
double pinn_find_root_jump(PinnArena *scratch, const PinnModel *model,
                           const PinnCandidate *candidate, const PinnCells *better,
                           double tolerance);

#endif
