// Problems that are ill posed by the symbol of their equations, whatever the cells can show.
#ifndef PINN_ILL_POSED_H
#define PINN_ILL_POSED_H

#include "verify/comparison.h"

typedef enum {
  PINN_WELL_POSED, // As far as the symbol shows.
  PINN_BARE_SIDE,  // A side has fewer conditions than there are modes in a layer on it.
  PINN_BACKWARD,   // That side is the last time.
  PINN_BOTH_ENDS,  // A wave equation has conditions at both ends of every variable.
} PinnIllness;

typedef struct {
  PinnIllness kind;
  int output;
  PinnPlace place;
} PinnIllPosed;

// The system has been evaluated, and nothing is meant to be free. What it finds would hold too if
// the outputs were off by a `share` of their sizes.
PinnIllPosed pinn_find_ill_posed(PinnArena *scratch, const PinnSystem *system, double share);

#endif
