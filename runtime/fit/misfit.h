// What a state leaves of a problem's fits, and how that changes along some tangents. It reads the
// fits' views, so it serves every kind of network.
#ifndef PINN_MISFIT_H
#define PINN_MISFIT_H

#include "pinn.h"

// Residuals are times the roots of their weights.
typedef struct {
  int rows;                   // Of tables, or lone values.
  double squares;             // Of those rows. Infinite if one is not a number.
  double goal;                // With the fits over the domain, which count as no rows.
  double serial, unexplained; // As in PinnStatistics.
  double rounding;            // The length of the error that it leaves in the residuals.
  PinnResidual *residuals;    // [term]. Those of other terms than fits are 0.
  double *terms;              // [term]: its part of the goal.
  double *triangle;           // With tangents, R of [J r], where J has a column for each.
} PinnMisfit;

// The numbers in one change of a state.
size_t pinn_tangent_size(const PinnProblem *problem, const PinnState *state);

// Sets `to`, which is a copy of the tangents' state, to that plus `step` times change j.
void pinn_move_state(const PinnProblem *problem, const PinnTangents *tangents, int j, double step,
                     PinnState *to);

// J is found by central differences, a few rows at a time.
PinnMisfit pinn_misfit(PinnArena *arena, const PinnProblem *problem, const PinnTangents *tangents);

// With no tangents, and for the verdict: a place beyond the domain or a table gives NaN.
PinnMisfit pinn_strict_misfit(PinnArena *arena, const PinnProblem *problem, const PinnState *state);

#endif
