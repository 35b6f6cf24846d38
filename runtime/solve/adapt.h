// Moves training points to where the relations miss.
#ifndef PINN_ADAPT_H
#define PINN_ADAPT_H

#include "plan/loss.h"
#include "plan/points.h"

// Returns batches as large as `old`, which keep the share `kept` of its sampled points. The rest
// come from `candidates`, which are evaluated, with a probability of |r|^1.5 / mean |r|^1.5 + 1
// (Wu, Zhu, Tan, Kartha and Lu 2023). All the points of a block then weigh the same.
PinnBatch *pinn_adapt(PinnArena *arena, PinnEngine *engine, const PinnRule *rule,
                      PinnRowTable scales, const PinnBatch *old, const PinnBatch *candidates,
                      double kept);

#endif
