// Integrates along the solution and compares with it.
#ifndef REPLAY_SWEEP_H
#define REPLAY_SWEEP_H

#include "replay/system.h"

enum { CHECKS_PER_PANEL = 10 };

typedef struct {
  int column;
  double place, drift, allowed;
} Disagreement;

// What sweeps have found. Differences are in units of each column's size.
typedef struct {
  double drift, allowed;
  double compared;    // The length of the domain that was compared.
  bool restarted;     // It took up the solution's state again on the way.
  double singular[2]; // [backwards]: where it first met a singular point, or NaN.
  double gap;         // A place that could not be compared.
  bool disagrees;
  Disagreement first;
} Comparison;

// Part of the way from one place to another, within one panel.
typedef struct {
  const Panel *panel;
  double from, to;
  bool first, last; // In its panel.
} Leg;

// Moves `leg`, which starts as `{.to = from}`, towards `end`. Returns false on arrival.
bool leg_next(const Path *path, Leg *leg, double end);

// Says whether an integrator must forget its past at the start of the leg.
bool leg_is_fresh(const System *system, const Leg *leg);

// Goes from `start`, or from the solution's own state if that is NULL. Wherever the system has
// amplified the permitted residuals so far that nothing could disagree, it takes up the solution's
// state again.
void sweep(System *system, double from, double to, const double *start, Comparison *comparison);

#endif
