// Compares the results of several runs of one problem.
#ifndef PINN_ENSEMBLE_H
#define PINN_ENSEMBLE_H

#include "pinn.h"

// Returns the best result, with the ensemble's summary and all the members' steps and seconds.
PinnResult pinn_ensemble(PinnArena *arena, const PinnProblem *problem, int count,
                         const PinnResult *results);

#endif
