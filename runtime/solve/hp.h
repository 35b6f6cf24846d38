// Chooses a field's cells and their terms: hp-adaptivity.
#ifndef PINN_HP_H
#define PINN_HP_H

#include "verify/comparison.h"
#include "verify/landmarks.h"

// Each of these returns a mesh for each network.

// One box, cut where the shape asks for it.
PinnFieldMesh *pinn_first_meshes(PinnArena *arena, const PinnFieldModel *model);

// What is to become of a field's cells. In a window they are never cut along time. It is shortened
// instead, to a share of its length.
typedef struct {
  PinnFieldMesh *meshes;
  bool changed;
  double shorten;
  int stuck; // A cell that is too narrow to be cut as it should, or -1.
} PinnRemesh;

PinnRemesh pinn_apply_cuts(PinnArena *arena, const PinnFieldModel *model, const PinnField *field,
                           const PinnCut *cuts, bool window);

// Returns [cell]: a halving of each one that shares a face with a far narrower cell.
PinnCut *pinn_balance_cuts(PinnArena *arena, const PinnField *field);

typedef struct {
  const PinnFieldSolution *solution;
  const double *errors; // [cell]: its indicator.
  double mark;          // Cells with a larger one are refined.
  double threshold;     // Terms that are far below it are dropped.
  bool window;
  bool keeps_terms; // None are dropped, since another function needs them.
} PinnRefinement;

// Along each input in which a marked cell's highest weights are large, it gets more terms if they
// fall fast, and is otherwise halved, several times over toward an end at which it is rough.
PinnRemesh pinn_refine_field(PinnArena *arena, const PinnFieldModel *model, PinnRefinement how);

// For the next window, also joins two halves wherever one cell would do. `shorten` may be above 1.
PinnRemesh pinn_plan_window(PinnArena *arena, const PinnFieldModel *model, PinnRefinement how);

// Halves each cell that is larger than the one of `state` at its centre, and gives the others that
// one's terms, less `spare_terms`.
PinnRemesh pinn_imitate_cells(PinnArena *arena, const PinnFieldModel *model, const PinnField *field,
                              const PinnPiecewise *nets, int spare_terms);

// The largest of a cell's highest weights, over the sizes.
double pinn_cell_tail_size(const PinnFieldModel *model, const PinnField *field, int cell,
                           const double *sizes);

// How long those weights last, if they decay at these `rates` along each input but the time.
double pinn_cell_tail_life(const PinnFieldModel *model, const PinnFieldSolution *solution, int cell,
                           const double *rates);

#endif
