// Adams's methods and BDF, of variable order and step, in Nordsieck's form.
//
// This is for the first look at an initial-value problem, where CVODE's own work on each step would
// cost more than the solve that it checks. It gives up where CVODE would try harder.
#ifndef REPLAY_MULTISTEP_H
#define REPLAY_MULTISTEP_H

#include "replay/system.h"

typedef struct Multistep Multistep;

// Each step's error is within `relative` times the sum of a state's magnitude and its floor.
typedef struct {
  double relative;
  const double *floors;
  double longest; // Of a step.
  double stop;    // That none passes.
} StepLimits;

Multistep *multistep_new(System *system);

// Begins at a state, with Adams's methods unless the system has proved stiff before. Returns false
// if it has no rates.
bool multistep_start(Multistep *m, double place, const double *state, const StepLimits *limits);

// Takes one step toward the stop, and writes where that ends. Returns false if it cannot.
bool multistep_step(Multistep *m, const StepLimits *limits, double *place);

// The state at a place within the last step.
void multistep_read(const Multistep *m, double place, double *state);

#endif
