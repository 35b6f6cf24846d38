// Where a control jumps or has a corner, which no cell should straddle.
#ifndef PINN_EDGES_H
#define PINN_EDGES_H

#include "colloc/scaling.h"

// The size of an output's jump at a break, in its own units.
double pinn_break_jump(const PinnCells *cells, int at, int output);

// The largest jump of a control at a break, relative to its size. It names the output, or -1.
double pinn_control_jump(const PinnModel *model, const PinnCells *cells, PinnScaling scaling,
                         int at, int *output);

// An output's jump at a break, or 0 unless it is a control and jumps by far more than it rings on
// either side.
double pinn_clean_jump(const PinnModel *model, const PinnCells *cells, PinnScaling scaling, int at,
                       int output);

// Says whether a switch that no unknown moves lies at a place of the engine's state.
bool pinn_is_switch(PinnArena *arena, PinnEngine *engine, double place);

// Returns, for each break of an evaluated problem, whether anything in the problem holds it there.
bool *pinn_fixed_breaks(PinnArena *arena, const PinnDiscrete *d);

// Returns, for each cell of a scaled problem, whether a control may have an edge there: an
// inequality is active on it or beside it, or the unknowns move a switch.
bool *pinn_edged_cells(PinnArena *arena, const PinnDiscrete *d);

// The scope of a scaled problem, with a junction at each break that is not fixed, if a control
// jumps there, or it is among the `places`, or is a junction already.
PinnScope pinn_junction_scope(PinnArena *arena, const PinnDiscrete *d, PinnScaling scaling,
                              int count, const double *places);

typedef struct {
  int output, cell;
  double place;
  bool jumps;       // Else it is a corner.
  double size;      // Of the change that it makes over the cell, relative to the control's size.
  double levels[2]; // Before and after the jump of a control that enters linearly. Else NaN.
  bool returns;     // It ends a pulse, which the edge before it begins.
} PinnEdge;

static inline bool pinn_is_step(const PinnEdge *edge) { return !isnan(*edge->levels); }

typedef struct {
  int count;
  PinnEdge *edges;
} PinnEdges;

// The edges of the controls within the cells that are `marked`.
PinnEdges pinn_find_edges(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                          PinnScaling scaling, const bool *marked);

#endif
