// The scales of a discrete problem. All follow from the sizes of the unknowns and from the Jacobian
// at the present point, as ratios of like to like, so that other units give the same problem.
#ifndef PINN_SCALING_H
#define PINN_SCALING_H

#include "colloc/discrete.h"

typedef struct {
  const double *sizes;  // [free cell][output]: how much each is expected to vary. Positive.
  const double *params; // The same for the params.
  double span;          // The outputs are taken to vary at least over this share of the domain.
  // Scales each equation so that its residual is the error that it causes within its own cell.
  bool local;
} PinnScaling;

// A cell's width over the distance in which its outputs change by their `sizes`, from its share of
// `span` up to 1. Sizes of 0 are passed over.
double pinn_stretch(const PinnDiscrete *d, int cell, const double *sizes, double span);

// Scales a discrete problem that has just been evaluated. A row is divided by its value plus
// the change that each input's size would make.
void pinn_rescale(PinnArena *scratch, PinnDiscrete *d, const PinnScaling *scaling);

// The same, but leaves the goal's scale as it is.
void pinn_rescale_relations(PinnArena *scratch, PinnDiscrete *d, const PinnScaling *scaling);

// After pinn_rescale, where the goal and the multipliers of an output on a cell are far below the
// others', as under a discount, lowers its barrier and its damping to match.
void pinn_rescale_discounts(PinnArena *scratch, PinnDiscrete *d, const double *lambda);

// `sizes` has one for each output, then each param, or 0 if it is unknown. Replaces each 0, where
// it can, by the size at which the unknown balances the other terms of the equalities that read it.
// Unless it is NULL, `nominal` gets the least such size for every unknown, or 0.
void pinn_balance(PinnArena *scratch, const PinnDiscrete *d, double span, double *sizes,
                  double *nominal);

// Raises each state's size on each cell, though not above `sizes`, to a share of how far the others
// drive it there. One that is small only because large terms cancel is not small relative to
// itself.
void pinn_raise_driven(const PinnDiscrete *d, const double *sizes, double *local);

// The equations as linear ones with frozen coefficients, each in its own output alone.

// A bound on the roots of their characteristic polynomials, at one end of the free cells.
double pinn_characteristic_rate(const PinnDiscrete *d, int side);

// Sets entry c of `grows` if, on free cell c, an output of at most `order` has a mode that grows by
// more than `e_folds`.
void pinn_find_growth(const PinnDiscrete *d, int order, double e_folds, bool *grows);

#endif
