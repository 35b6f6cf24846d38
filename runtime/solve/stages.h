// The ways to train a run's state.
#ifndef PINN_STAGES_H
#define PINN_STAGES_H

#include "solve/start.h"

// The whole penalty method, from plain random weights.
void pinn_train_penalty(PinnRun *run);

// The constrained method's stages before Newton's: Adam, then L-BFGS, on every weight.
// The steps are those of a stage that the file does not name.
void pinn_descend(PinnRun *run, int adam_steps, int lbfgs_steps);

// If the problem runs forward from one place, solves it one segment at a time from there, and says
// whether it got to the ends. Otherwise it returns false and changes nothing.
bool pinn_march(PinnRun *run);

// Solves for all segments at once, and splits those that limit the accuracy. `penalty` is where the
// penalty starts. Sets the run's goal check.
void pinn_refine(PinnRun *run, double penalty);

// The whole constrained method, with restarts. `variety` is 0, or more to start further afield.
void pinn_train_constrained(PinnRun *run, int variety);

// Trains a field from the run's state, which has this design, or is not to grow if that is 0.
void pinn_refine_field(PinnRun *run, PinnDesign design);

// The same for a field: one network, which grows, with all its weights trained.
void pinn_train_field(PinnRun *run, int variety);

#endif
