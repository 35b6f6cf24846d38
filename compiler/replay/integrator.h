// Integrates a system with CVODE: by Adams's methods, and by BDF once it proves stiff.
#ifndef REPLAY_INTEGRATOR_H
#define REPLAY_INTEGRATOR_H

#include "replay/system.h"

typedef struct Integrator Integrator;

// Each step's error is within `accuracy` of the state's value plus `floor` times its size. Returns
// NULL if SUNDIALS has no memory. Nothing may take an arena's escape until integrator_free.
Integrator *integrator_new(System *system, double accuracy, double floor);
void integrator_free(Integrator *integrator);

// Forgets the past steps, as it must where the state or the equations jump.
void integrator_restart(Integrator *integrator);
void integrator_expect_stiffness(Integrator *integrator);

// Moves `state` between two places in the system's panel, and returns the number of steps, or -1
// if it fails, after which it restarts.
long integrator_advance(Integrator *integrator, double from, double to, double *state);

#endif
