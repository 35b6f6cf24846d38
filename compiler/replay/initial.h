// Initial-value problems with no freedom left. Their answer is unique, so what matters is the
// actual error, whether or not residuals within the tolerance could explain it.
#ifndef REPLAY_INITIAL_H
#define REPLAY_INITIAL_H

#include "replay/sweep.h"

// The equalities that hold at one point, with the params' values put in.
typedef struct {
  ExprList residuals;
  double place; // Of them all, or NaN if they have several.
} Conditions;

Conditions conditions_find(const Path *path);

// Returns the state that the conditions fix, or NULL if the answer may not be unique.
const double *initial_state(System *system, const Conditions *conditions);

// Given what sweeps from `start` found, overrules `replay` unless the actual error is small.
void initial_judge(System *system, double place, const double *start, const Comparison *comparison,
                   PinnReplay *replay);

#endif
