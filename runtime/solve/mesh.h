// Judges each segment's accuracy, and splits segments.
#ifndef PINN_MESH_H
#define PINN_MESH_H

#include "solve/run.h"

typedef struct {
  double miss;   // The largest at fresh points, or its integral in a segment as short as a corner.
  double coarse; // The part of that which more training on this segment cannot remove.
  double integral; // Of that part.
  double tail;     // The share of the outputs that lies in the segment's finest detail.
} PinnSegmentError;

typedef struct {
  PinnSegmentError *segments;
  double miss;      // The largest of all, with conditions and seams.
  double violation; // The largest at the training points, apart from what is coarse.
  double exchange;  // What the violations are worth to the objective, over its scale.
} PinnMeshErrors;

// `batches` hold the state's values at the points of pinn_constrained_rule.
PinnMeshErrors pinn_mesh_errors(PinnRun *run, const PinnLoss *loss, const PinnBatch *batches,
                                const double *sizes);

// Splits each marked segment, at a landmark or else in the middle. Returns batches for the new
// segments, with the multipliers of the old.
PinnBatch *pinn_mesh_split(PinnRun *run, const bool *marked, const PinnBatch *batches);

// New batches, with multipliers of 0.
PinnBatch *pinn_mesh_batches(PinnRun *run);

#endif
