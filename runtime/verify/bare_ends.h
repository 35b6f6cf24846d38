// Where a field's cells have fewer conditions than the order of its equations asks for.
//
// The solutions that this leaves open may lie in a layer that is too thin for any terms of the
// cell. A count is no proof, since a singular end needs no condition, and others may stand in.
#ifndef PINN_BARE_ENDS_H
#define PINN_BARE_ENDS_H

#include "colloc/system.h"
#include "verify/landmarks.h"

// Returns [cell]: a cut toward such a side, where the layer would be thin. The system has been
// evaluated. A window that starts after 0 has its past in place of initial conditions.
PinnCut *pinn_bare_end_cuts(PinnArena *arena, const PinnSystem *system);

// A clipped cell with such a boundary, which no cut could follow, or -1.
int pinn_bare_clipped_cell(PinnArena *scratch, const PinnSystem *system);

#endif
