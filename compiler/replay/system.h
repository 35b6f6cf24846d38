// The equations as an explicit system of first order.
//
// Each equation is matched to an output, and solved for that output's highest derivative. The
// lower derivatives of those outputs are the states. Every other output is read from the solution.
#ifndef REPLAY_SYSTEM_H
#define REPLAY_SYSTEM_H

#include "replay/path.h"

enum { MAX_STATES = 64 };

typedef struct {
  const Path *path;
  int count, state_count, control_count;
  Equation *equations;
  int *solved;    // [equation]: the column that it is solved for.
  int *states;    // Columns. The rate of each is the next column.
  int *controls;  // Columns.
  bool *derived;  // [equation]: it is a derivative of what was written, so no tolerance bounds it.
  bool remembers; // It reads the solution at other places.
  bool linear, diagonal;
  int slope_count;
  PinnPair *slopes;   // (equation, equation whose column it is along), unless always 0.
  Tape *tape;         // The residuals, then the slopes.
  const Panel *panel; // Where the solution is read.
  double *point, *matrix, **columns, *step;
  void *pivots;
} System;

// Builds the system of the equations that are `active`, or else returns why there is none.
const char *system_build(System *system, const Path *path, const bool *active);

// Solves the equations, within the system's panel, and leaves the columns in its point. `rates` may
// be NULL. Returns false if they have no solution near the path's.
bool system_rates(System *system, double place, const double *state, double *rates);

// Writes how each solved column responds to each state, [equation][state], and to each residual,
// [equation][equation]. States are in units of their size.
bool system_linearise(System *system, double place, const double *state, double *by_state,
                      double *by_residual);

// The solution's own state, within the system's panel.
void system_read_state(const System *system, double place, double *state);

#endif
