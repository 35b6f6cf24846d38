// Where a field's cells have fewer conditions than the order of its equations asks for.
//
// The solutions that this leaves open may lie in a layer that is too thin for any terms of the
// cell. A count is no proof, since a singular end needs no condition, and others may stand in.
#ifndef PINN_BARE_ENDS_H
#define PINN_BARE_ENDS_H

#include "verify/comparison.h"
#include "verify/landmarks.h"

// Returns [cell]: a cut toward such a side, where the layer would be thin. The system has been
// evaluated. A window that starts after 0 has its past in place of initial conditions.
PinnCut *pinn_bare_end_cuts(PinnArena *arena, const PinnSystem *system);

// Returns an output of a cell on whose boundary the count does decide, and writes where; or -1. The
// equations are regular there, and either the cell is clipped or no condition elsewhere is spare.
int pinn_find_bare_output(PinnArena *scratch, const PinnSystem *system, PinnPlace *place);

#endif
