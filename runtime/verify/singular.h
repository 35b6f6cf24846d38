// Counts the solutions that the singular points of equations in one variable leave free. Cells hold
// only the smoothest of those, so a richer solve does not see the others.
#ifndef PINN_SINGULAR_H
#define PINN_SINGULAR_H

#include "verify/certificate.h"

// Returns a singular point or an infinite end at which modes vanish that no condition settles, as
// t^0.5 does for t y' = y / 2 + t with y(0) = 0. `better` is the richer solution.
PinnParting pinn_find_free_mode(PinnArena *scratch, const PinnModel *model, const PinnCells *cells,
                                const PinnCells *better);

#endif
