// Hands the result of an ensemble's member from the rank that trained it to the others.
#ifndef PINN_BROADCAST_H
#define PINN_BROADCAST_H

#include "pinn.h"

// Every rank calls this, and gets an exact copy of what `owner` passed, before its replay.
PinnResult pinn_broadcast_result(PinnArena *arena, const PinnProblem *problem, const PinnHost *host,
                                 int owner, const PinnResult *result);

#endif
