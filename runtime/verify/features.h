// Finds where, along a function of one variable, the problem may jump, bend or hide a narrow
// feature. A pulse can slip between any number of points, but the argument of its exponential
// cannot.
#ifndef PINN_FEATURES_H
#define PINN_FEATURES_H

#include "colloc/points.h"

typedef struct {
  double place;
  bool switches; // A jump or a corner. Otherwise the centre of a feature, if there is one.
  bool moves;    // For a switch: the unknowns decide its place.
  int row;       // Of the survey.
  int tie;       // The block that can tie a break to it, or -1.
} PinnFeature;

typedef struct {
  int count;
  PinnFeature *features; // Rising.
} PinnFeatures;

// The zeros and the extrema of the survey's functions, inside one cell of the engine's state.
PinnFeatures pinn_features(PinnArena *arena, PinnEngine *engine, double low, double high);

// Says whether no cell of the engine's state can hold a feature that is narrower than itself: there
// is no switch, table or model, and every centre and pole changes little across each. Inequalities
// are left to the caller.
bool pinn_is_gentle(PinnArena *scratch, PinnEngine *engine);

#endif
