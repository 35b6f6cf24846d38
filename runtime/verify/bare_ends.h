// The conditions on each side of a field's cells.
//
// The solutions that too few leave open may lie in a layer that is too thin for any terms of the
// cell. A count is no proof, since a singular end needs no condition, and others may stand in.
#ifndef PINN_BARE_ENDS_H
#define PINN_BARE_ENDS_H

#include "verify/comparison.h"
#include "verify/landmarks.h"
#include "verify/symbol.h"

typedef struct {
  PinnConditions sides[PINN_MAX_CELL_INPUTS][2]; // Of its box,
  double joined[PINN_MAX_CELL_INPUTS][2];        // and the share of each that seams cover.
  // Those `on boundary`, anywhere in it. A clipped cell has none if they leave much of that bare.
  PinnConditions boundary;
  double covered; // The sum of the shares of its conditions' points, but for those at one time.
  bool bounded;   // The shape's boundary clips it, and not only a joint.
  bool within;    // It has conditions that lie at no end of the domain.
} PinnCellConditions;

// Returns [cell]. The system has been evaluated. A window that starts after 0 has seams with its
// past in place of initial conditions.
PinnCellConditions *pinn_count_conditions(PinnArena *arena, const PinnSystem *system);

// Says whether a cell is clipped, and input v is one of the shape's.
bool pinn_is_clipped_along(const PinnField *field, int cell, int v);

// Half of the orders along an input, rounded `up` or down, for a cell's outputs but a pressure.
int pinn_half_orders(const PinnSystem *system, int cell, int v, bool up);

// Says whether some of a side of a cell's box is an end of the domain.
bool pinn_is_outer_side(const PinnSystem *system, const PinnCellConditions *counts, int cell, int v,
                        int side);

// Returns [cell]: a cut toward a side that has fewer conditions than half the orders, or than the
// whole at the first time, where the layer would be thin.
PinnCut *pinn_bare_end_cuts(PinnArena *arena, const PinnSystem *system);

#endif
