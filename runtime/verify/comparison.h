// The error of a field on cells, from its solutions with two sets of terms on the same boxes.
//
// The richer one is the answer. With d their difference and q the ratio of their residuals, its
// error is about d q / (1 - q), since further terms would each gain as much. A residual that does
// not fall is no part of that series, and counts times the gain of the weakest mode. The square
// of that product is how far least squares holds the mode back, if it leaves a like residual.
#ifndef PINN_COMPARISON_H
#define PINN_COMPARISON_H

#include "colloc/system.h"

typedef struct {
  double at[PINN_MAX_VARIABLES]; // Reference coordinates, or NaN.
} PinnPlace;

// What one solve shows, once its system is gone.
typedef struct {
  const PinnField *field;
  const double *reaches;         // [cell], from pinn_corner_reaches.
  const double *sizes, *spreads; // The units and spreads of PinnSystem.
  const double *losses;          // [cell], less their rounding.
  const PinnMoments *moments;
  double slack; // How far its optimiser may have been from the end, as a step measures.
  double goal;
  // Of the weakest mode: its size over that of its residuals, its largest unknown, and where that
  // is. The gain is 0 if it was not sought, and NaN if it was not found.
  double gain;
  int weakest;
  PinnPlace weak_place;
  const double *changes; // In a certificate, [cell]: how far it has moved, over the sizes.
} PinnFieldSolution;

// One unknown, over the windows so far.
typedef struct {
  PinnMoments answer; // Its share is of the domain.
  double low, high;
  double squares; // The integral of d^2.
  double local;   // The largest d on a cell.
  double stuck;   // The largest error that a residual or rounding may cause.
  PinnPlace place;
  PinnCellErrors cells; // Each one's d.
} PinnUnknownSums;

typedef struct {
  PinnArena *arena;
  const PinnProblem *problem;
  PinnUnknownSums *unknowns; // The outputs, then the params.
  double losses[2];          // The coarser's, then the richer's.
  double gain;               // The largest.
} PinnComparison;

PinnComparison pinn_comparison_new(PinnArena *arena, const PinnProblem *problem);

// How much a cell counts in an error: less than 1 right beside a corner.
double pinn_corner_weight(double reach);

// The same for a largest value, which may grow as a power toward a corner.
double pinn_peak_weight(double reach);

// A cell's centre; the place in it at which a slot of the weights `x` is largest; and a point of a
// patch.
PinnPlace pinn_cell_place(const PinnField *field, int cell);
PinnPlace pinn_peak_place(const PinnField *field, const double *x, int cell, int slot);
PinnPlace pinn_point_place(const PinnBlock *block, const PinnPatch *patch, int k);

// Adds a solution's values alone.
void pinn_comparison_add_values(PinnComparison *sums, const PinnFieldSolution *solution);

// Adds one window. `difference` has the moments of d, as [cell][output].
void pinn_comparison_add(PinnComparison *sums, const PinnFieldSolution *coarse,
                         const PinnFieldSolution *rich, const PinnMoments *difference);

typedef struct {
  double *errors; // [unknown]: the root mean square, in its own units.
  // [unknown]: that over how much an output varies or over a param's value; or if it is more, a
  // tenth of its largest on a cell over its range.
  double *shares;
  double ratio;          // q / (1 - q), within limits.
  PinnCellErrors *cells; // [unknown]
} PinnFieldErrors;

// An unknown that is constant to within its error is measured against a part of its `nominal` size.
PinnFieldErrors pinn_comparison_errors(PinnArena *arena, const PinnComparison *sums,
                                       const double *nominal, bool controlled);

#endif
