// Checks a solution in one variable by integrating its equations with SUNDIALS.
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "lower/lower.h"

// `plan` was lowered from `problem` for training, and is compiled.
typedef struct {
  const Problem *problem;
  const Plan *plan;
} ReplaySubject;

// A PinnHost.replay, whose context is a ReplaySubject. It adds nodes to the problem's graph. The
// plan's kernels give it only the outputs and their derivatives; it evaluates the equations itself.
PinnReplay replay_solution(void *subject, PinnArena *arena, const PinnResult *result);

#endif
