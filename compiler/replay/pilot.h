// A first integration, which is no more accurate than it must be to follow a right solution well
// within the promise. It proves nothing unless it does.
#ifndef REPLAY_PILOT_H
#define REPLAY_PILOT_H

#include "replay/system.h"

typedef struct Pilot Pilot;

// For integrating toward the legs' end `side`, with a drift well below `aim`.
Pilot *pilot_new(System *system, int side, double aim);

// As integrator_forget and integrator_advance. Legs come in order.
void pilot_forget(Pilot *pilot);
bool pilot_advance(Pilot *pilot, const Leg *leg, double *state);

#endif
