// The values that conditions and data give the outputs, from which a start is drawn.
#ifndef PINN_ANCHORS_H
#define PINN_ANCHORS_H

#include "colloc/points.h"

typedef struct {
  double place, value; // The place is a share of the range of the output's first variable.
  int output, order;   // Of the derivative that has the value.
} PinnAnchor;

typedef struct {
  PinnAnchor *anchors; // By output, then by order, then by place.
  int *first;          // [output]: its first. One more ends the last output's.
} PinnAnchors;

// The engine's outputs must be 0.
PinnAnchors pinn_find_anchors(PinnArena *arena, PinnEngine *engine, PinnBatch *batches);

// The line between an output's nearest values on each side, or NaN if it has none. Beyond the last
// it follows any slope that is given further out.
double pinn_anchor_line(const PinnAnchors *anchors, int output, double place);

double pinn_anchor_mean(const PinnAnchors *anchors, int output); // Or NaN.

// The size that the file gives, or that its anchors and `guesses` [output][count] show, or 0. That
// is their spread, but at least `share` of their largest: an offset such as 293 K says little about
// how much an output varies.
double pinn_anchor_size(const PinnAnchors *anchors, const PinnOutput *declared, int output,
                        int count, const double *guesses, double share);

// Where an output of this size starts if nothing places it. That is 0 where its bounds allow, and
// at each further `attempt` some other number, in case a relation has no value there.
enum { PINN_START_SHIFTS = 7 };
double pinn_start_level(const PinnOutput *output, double size, int attempt);

// A param's magnitude, but no more than would change a phase's length by the mean of them all.
double pinn_param_size(PinnArena *scratch, PinnEngine *engine, int param);

#endif
