// Where training starts: the networks' first weights, the starting function, and the scales.
#ifndef PINN_START_H
#define PINN_START_H

#include "solve/run.h"

// A state of one segment whose outputs are 0, with a scale of 1. With `plain`, all layers have
// Glorot's normal weights and no biases, as in the literature on the penalty method.
PinnState pinn_initial_state(PinnArena *arena, const PinnProblem *problem, uint64_t key,
                             bool plain);

// Gives the run its engine, the starting function on segments that respect the problem's
// landmarks, and its scales. That function is the guess, or else joins the conditions by lines.
// `params` replaces their starting values, unless it is NULL.
void pinn_start_run(PinnRun *run, const double *params);

// Adds smooth random functions to the outputs, and moves the params, by `amount` of their sizes.
void pinn_perturb(PinnRun *run, uint64_t key, double amount);

// Completes `run->sizes`, of which 0 means unknown, and sets the run's scales and rate.
void pinn_choose_scales(PinnRun *run);

// Returns the size of the largest term of each equation at the batches' points, limited to between
// `least` and `most` times its scale. Other rows get their scale.
PinnRowTable pinn_term_sizes(PinnRun *run, PinnBatch *batches, double least, double most);

#endif
