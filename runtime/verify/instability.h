// Modes that grow in time, and are too fine in space for their cell. Both fields of a certificate
// would drop such a mode's seed, and agree.
#ifndef PINN_INSTABILITY_H
#define PINN_INSTABILITY_H

#include "colloc/system.h"
#include "verify/landmarks.h"

// Returns [cell]: a halving of each cell that has one, by the symbol of an evaluated system. That
// is a band of waves, as in Turing's instability, or a layer that a Robin condition feeds.
PinnCut *pinn_instability_cuts(PinnArena *arena, const PinnSystem *system);

#endif
