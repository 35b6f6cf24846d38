// A first integration, which is no more accurate than it must be to follow a right solution well
// within the promise. It proves nothing unless it does.
#ifndef REPLAY_GLANCE_H
#define REPLAY_GLANCE_H

#include "replay/system.h"

typedef struct Glance Glance;

// For integrating toward the legs' end `side`, with a drift well below `aim`.
Glance *glance_new(System *system, int side, double aim);

// As integrator_forget and integrator_advance. Legs come in order.
void glance_forget(Glance *glance);
bool glance_advance(Glance *glance, const Leg *leg, double *state);

#endif
