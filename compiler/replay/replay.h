// Checks a solution in one variable by integrating its equations again.
//
// It disagrees only where it has shown an error beyond what `solved` promises, and agrees only
// where it has followed the whole solution. Anything else is not done, with the reason.
#ifndef REPLAY_REPLAY_H
#define REPLAY_REPLAY_H

#include "app/driver.h"
#include "lower/lower.h"

// `plan` was lowered from `problem` for training, and is compiled.
typedef struct {
  const Problem *problem;
  const Plan *plan;
} ReplaySubject;

// An output as the integrator found it. The drift is a share of the output's variation.
typedef struct {
  int output;
  double place, value, drift;
} ReplaySample;

// Enough of the places at which an output was compared to plot it, in no order.
typedef struct {
  int count;
  ReplaySample *samples;
} ReplayTrace;

// Adds nodes to the problem's graph, and samples to `trace`, from `arena`. The state and the plan's
// kernels give it only the outputs and their derivatives; it evaluates the equations itself. It
// gives up when `limits` cancel it, or half a second after their deadline.
PinnReplay replay_solution(const ReplaySubject *subject, PinnArena *arena, const PinnResult *result,
                           PinnLimits limits, ReplayTrace *trace);

#endif
