// The equations as an explicit system of first order.
//
// Each equation is matched to an output, and solved for that output's highest derivative, its top.
// The lower derivatives of those outputs are the states. Every other output is a control, and is
// read from the solution.
#ifndef REPLAY_SYSTEM_H
#define REPLAY_SYSTEM_H

#include "replay/linear.h"
#include "replay/path.h"

typedef struct {
  const Path *path;
  int count, state_count, control_count;
  int *tops;        // [equation]: the column that it is solved for.
  int *states;      // Columns, rising within an output. The rate of each is the next column.
  int *owners;      // [state]: the equation that is solved for its output.
  int *controls;    // Columns.
  bool remembers;   // It reads the solution at other places.
  bool chained;     // Some output has more than one state.
  bool linear;      // In the tops.
  bool constant;    // So are the derivatives along the tops.
  double *inverses; // Or NULL. Where those are only along each one's own top: -1 over each.
  // The residuals' derivatives that are not always 0: first those along tops, then along states.
  int top_slope_count, slope_count;
  PinnPair *slopes; // (equation, the equation that is solved for the column's output)
  int *along;       // [slope]: the column.
  Tape *tape;       // The residuals, then unless it has `inverses` the slopes along tops.
  Tape *jacobian;   // All the slopes.
  // For system.c.
  const Leg *leg; // Where the solution is read.
  Linear *mass, *iteration;
  bool factored;
  double gamma;
  double *point, *step, *shifts, *slope_values, *entries;
} System;

// Builds the system of the equations that are `active`, or else returns why it cannot. The system
// may have no states, and is then of no use.
const char *system_build(System *system, const Path *path, const bool *active);

// Solves the equations at a place in the span of the system's leg. Returns false if they have no
// solution near the path's.
bool system_rates(System *system, double place, const double *state, double *rates);

// Finds the Jacobian J of the rates along the states.
bool system_linearise(System *system, double place, const double *state);

// Factors I - gamma J, and replaces x by its inverse times x.
bool system_factor(System *system, double gamma);
bool system_solve(System *system, double *x);

#endif
