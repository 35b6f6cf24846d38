// Finds where a function of one variable may meet a place at which its equations are not Lipschitz:
// the zero of a root's argument, of a divisor, or of a jump's gap.
#ifndef PINN_TANGENCIES_H
#define PINN_TANGENCIES_H

#include "verify/certificate.h"

typedef struct {
  double place;
  int cell;     // That follows it, away from the start.
  bool departs; // The function begins there, and leaves at once.
} PinnTangency;

typedef struct {
  int count;
  PinnTangency *tangencies;
} PinnTangencies;

// How far a derivative along the reference coordinate may be off at a place of a cell, going by
// the `better` function and by rounding.
double pinn_jet_error(const PinnCandidate *candidate, const PinnCells *better, int cell, int output,
                      int order, double place);

// Returns the places at which such an argument is within its error of 0, rising, with a few for
// each rest. One that it crosses at a steady rate is left out, since no solution can stay there.
PinnTangencies pinn_find_tangencies(PinnArena *arena, const PinnModel *model,
                                    const PinnCandidate *candidate, const PinnCells *better);

#endif
