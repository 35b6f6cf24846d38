// The points of a field's blocks, in patches: those of one patch read the same cells.
//
// A block's coordinates are cut at the preimages of the cells that its probes read, and each part
// gets a Gauss rule with more nodes than those cells have terms.
#ifndef PINN_PATCHES_H
#define PINN_PATCHES_H

#include "colloc/field_model.h"

typedef struct {
  int block, count, padded;
  int *cells;        // [probe], or -1 for a known function.
  const bool *spans; // [probe]: the points stand for the volume of its cell.
  // Or 0. The points lie in so many like layers, each at one place along every probe's last input.
  int layers;
  const int **grids;   // [probe]: as `nodes` in PinnCellPass.
  double *coordinates; // [coordinate][padded]. The padding repeats the first point.
  // [padded], with 0 in the padding. A point's weight in an integral, an objective or a mean over
  // its block, and its share of its own cell.
  double *measures, *shares;
  int *owners; // For an integrand: the sum to which each point adds.
  int **sums;  // [input]: for a sum, the one that each point reads.
} PinnPatch;

typedef struct {
  int count;
  PinnPatch *patches;       // By stage: each reads only the sums of earlier stages.
  int stage_count, *stages; // Where each begins. One more ends the last.
  int sum_count;
  bool too_many; // It gave up, for want of memory.
} PinnPatches;

typedef struct {
  int extra_nodes; // Beyond the usual.
  double from, to; // The field's range in time. Only from 0 does it take the initial conditions.
  int only;        // A block to lay out in place of the trained ones, or -1.
  // Or 0. That block's points, as [coordinate][point]. Each then has its number, from 1, for a
  // share, and integrals have nodes enough for an integrand that the cells know nothing of.
  int point_count;
  const double *points;
  int halvings; // Of those integrals' parts.
} PinnLayout;

PinnPatches pinn_patches(PinnArena *arena, const PinnFieldModel *model, const PinnField *field,
                         PinnLayout layout);

#endif
