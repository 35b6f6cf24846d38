// The response of a discrete problem to a push on each param. Params that reach different parts of
// it, as those of different experiments do, share one solve (Curtis, Powell and Reid, 1974).
#ifndef PINN_PUSHES_H
#define PINN_PUSHES_H

#include "colloc/discrete.h"
#include "nlp/kkt.h"

typedef struct PinnPushes PinnPushes;

// `kkt` is factored with a stiffness of 1 along each param.
PinnPushes *pinn_pushes_new(PinnArena *arena, const PinnDiscrete *d, PinnKkt *kkt);

// Writes the response [unknown] to one more param, and returns which that is. It is exactly 0 in
// the parts that the param does not reach.
int pinn_next_push(PinnPushes *pushes, double *step);

#endif
