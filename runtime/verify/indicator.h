// Local error indicators in one variable: how badly each cell resolves the function on it, and
// where to cut it. They guide refinement. The certificate measures the error itself.
#ifndef PINN_INDICATOR_H
#define PINN_INDICATOR_H

#include "colloc/scaling.h"

typedef struct {
  double error;    // Relative to the outputs' sizes, and to be compared with the tolerance.
  double place;    // A switch or a narrow feature at which to cut, or NaN.
  int side;        // -1 or 1 if the error lies against that end of the cell. Else 0.
  int output;      // Whose highest units are the cause, or -1.
  int term;        // Whose residual between the nodes is the cause, or -1.
  bool inequality; // That term is one.
} PinnIndicator;

// Returns one for each free cell of an evaluated problem. `integrals` has a number for each
// integrand of the survey, which is raised to the integral of its size.
PinnIndicator *pinn_indicate(PinnArena *arena, const PinnDiscrete *d, PinnScaling scaling,
                             double *integrals);

// Under a goal, an output that is never differentiated is a control: it may jump where the problem
// does not, and is judged in the mean.
static inline bool pinn_is_control(const PinnModel *model, int output) {
  return model->traits.has_goal && !model->problem->outputs[output].order;
}

// Says whether a goal, and no equation, decides some output.
static inline bool pinn_has_optimal_controls(const PinnModel *model) {
  return model->traits.has_goal && model->traits.equations < model->problem->output_count;
}

// Says whether a relation along the domain inherits the jumps of a control, with no integration to
// smooth them.
bool pinn_row_may_jump(const PinnModel *model, const PinnBlock *block, int r);

// Evaluates the relations of `scope` between the nodes, at the ends of the cells and at their
// features, each scaled by its own terms there.
PinnDiscrete *pinn_defects(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                           PinnScope scope, PinnScaling scaling);

#endif
