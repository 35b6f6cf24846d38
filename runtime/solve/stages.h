// The ways to train a run's state.
#ifndef PINN_STAGES_H
#define PINN_STAGES_H

#include "solve/run.h"

// The whole penalty method, from plain random weights.
void pinn_train_penalty(PinnRun *run);

// The constrained method's stages before Newton's: Adam, then L-BFGS, on every weight.
void pinn_descend(PinnRun *run);

// If the problem runs forward from one place, solves it one segment at a time from there, and says
// whether it got to the ends. Otherwise it returns false and changes nothing.
bool pinn_march(PinnRun *run);

// Solves for all segments at once, and splits those that limit the accuracy. `penalty` is where the
// penalty starts. Sets the run's goal check.
void pinn_refine(PinnRun *run, double penalty);

// The whole constrained method, with restarts. `variety` is 0, or more to start further afield.
void pinn_train_constrained(PinnRun *run, int variety);

#endif
