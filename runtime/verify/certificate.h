// The error of a function on cells, by solving its problem again on a richer space, from that
// function. The difference is the estimate. It sees whatever the equations amplify, a mode that the
// coarser space hides, and a fit that leans on a residual.
#ifndef PINN_CERTIFICATE_H
#define PINN_CERTIFICATE_H

#include "colloc/multipliers.h"
#include "colloc/scaling.h"
#include "nlp/optimiser.h"
#include "verify/duals.h"

// The richer solution of a march, as far as it has come. Start one as `{0}`.
typedef struct {
  int windows; // That are solved.
  size_t size;
  double *weights;
} PinnSecondMarch;

// A function, and how it was solved for.
typedef struct {
  PinnCells cells;
  PinnScaling scaling;   // For all the cells.
  const double *nominal; // [output, then param]: as pinn_balance gives them, at the function.
  int origin;            // The break from which it was solved window by window, or -1.
  double start; // The one place of all the conditions, from which the problem runs, or NaN.
  double barrier;
  bool exact;                         // Its switches are tied, and not smoothed.
  double shrinkage;                   // The most by which a size has fallen since the start.
  const PinnMultipliers *multipliers; // Or NULL.
  PinnSecondMarch *second;            // Or NULL. Certifying carries it on.
} PinnCandidate;

typedef enum {
  PINN_CHECKED,
  PINN_UNCHECKED,     // The richer problem could not be solved.
  PINN_DIVERGED,      // Its windows left the function's behind.
  PINN_OPEN,          // Other functions meet the relations too, as far as rounding can tell.
  PINN_NOT_MINIMUM,   // The goal falls along some direction.
  PINN_GRAZING,       // Other events happen in the richer windows.
  PINN_NO_LIMIT,      // An output, or else an integral, has not settled at an infinite end.
  PINN_DISCOUNTED,    // The goal does not feel the outputs there.
  PINN_ROOT_JUMP,     // The highest derivatives jump between roots of the equations.
  PINN_NARROW_KERNEL, // The nodes of an integral at each point miss a part of it.
  PINN_FORK,          // Another solution may part from it.
  PINN_FAMILY,        // Modes that vanish at a singular point or an infinite end may be added.
} PinnFinding;

typedef struct {
  PinnFinding finding;
  // The largest error of an output or a param, relative to its variation or its value, and the same
  // with the allowance that controls have in training. Infinite if there is none.
  double error, training_error;
  int unknown;         // Which has it, or is open: an output, then a param, or -1 for the goal.
  double place;        // Where it is worst, or NaN.
  double *errors;      // [output]: root mean squares, in their own units. NaN if unknown.
  double *cell_errors; // [cell]: the largest of a control there, relative, times the cell's width.
  double goal, goal_error;
  PinnStatistics *statistics; // Of a fit with params, or NULL.
  PinnCells better; // The richer solution. If there is no minimum, a function with a lower goal.
  const PinnRichMultipliers *multipliers; // Or NULL. Those of the richer solution.
} PinnCertificate;

// `tolerance` is the error that must be measurable. An error in a window beyond `hopeless` ends the
// check early.
PinnCertificate pinn_certify(PinnArena *arena, const PinnOptimiser *optimiser,
                             const PinnModel *model, const PinnCandidate *candidate,
                             double tolerance, double hopeless);

// The same for a candidate whose own problem and a richer one on its mesh are both at a minimum,
// with its barrier. It lives in the optimiser's scratch.
PinnCertificate pinn_compare_minima(const PinnOptimiser *optimiser, const PinnCandidate *candidate,
                                    const PinnDiscrete *own, const PinnDiscrete *rich);

// The barrier from which to solve on other cells. New points may break an inequality that the old
// met.
double pinn_warm_barrier(const PinnModel *model, double last);

// The window of one cell, in a march from the break `origin`.
PinnScope pinn_window_scope(const PinnMesh *mesh, int origin, int cell);

// Each takes in those before it.
typedef enum {
  PINN_PROBE_ROUNDING, // What rounding may have moved the unknowns by.
  PINN_PROBE_RESIDUAL, // The step that the equalities still ask for.
  PINN_PROBE_OPEN,     // The part of a random step that none of them resists.
} PinnProbeKind;

// Returns a step, with the factor of a descent that has just ended.
double *pinn_probe(const PinnOptimiser *optimiser, const PinnDiscrete *d, PinnProbeKind kind);

// ---- minimum.c: with the factor of an interior point method that has just converged.

// Looks along the flattest directions by moves up to `longest`, for a Lagrangian that is lower by
// `least`, and says whether it has moved the problem's unknowns to one.
bool pinn_find_descent(const PinnOptimiser *optimiser, PinnDiscrete *d, const PinnIterate *iterate,
                       double longest, double least);

// Where other solutions part from the function, and in which output.
typedef struct {
  int output; // Or -1.
  double place;
} PinnParting;

#endif
