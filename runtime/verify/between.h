// The inequalities of a solution on cells, between the nodes at which they were imposed.
#ifndef PINN_BETWEEN_H
#define PINN_BETWEEN_H

#include "colloc/scaling.h"

// A control's bounds are left out, since they are judged with its error.
typedef struct {
  double size;   // The largest violation, scaled. Infinite if some relation has no value.
  double unfelt; // The longest share of the domain on which one is broken with no node active
                 // beside it.
} PinnBreach;

// `solved` is evaluated at its solution. `between` is from pinn_defects, on the same cells, and is
// evaluated and scaled here.
PinnBreach pinn_find_breach(PinnArena *scratch, const PinnDiscrete *solved, PinnDiscrete *between,
                            PinnScaling scaling);

// A path that touches an obstacle gains by cutting it between two nodes, and moves far to do so if
// that is cheap. The gain is the violation times the two multipliers, relative to the goal, and the
// error that it causes is about its root.
typedef struct {
  double gain, place;
} PinnContact;

// Says whether any such inequality is nearly active at a node.
bool pinn_has_contacts(const PinnDiscrete *solved);

// Returns the largest on each cell. `lambda` is that of `solved`, and `between` is evaluated.
const PinnContact *pinn_find_contacts(PinnArena *arena, const PinnDiscrete *solved,
                                      const double *lambda, const PinnDiscrete *between);

#endif
