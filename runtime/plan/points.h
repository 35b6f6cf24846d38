// Chooses the points of each block.
#ifndef PINN_POINTS_H
#define PINN_POINTS_H

#include "plan/engine.h"

// Intervals along the axis, each with the same number of points.
typedef struct {
  int count, nodes;
  const double *breaks; // count + 1 of them.
} PinnPanels;

typedef struct {
  PinnPanels domain;    // For relations. It may cover a part of the axis.
  PinnPanels integrals; // For an integral that is one number.
  PinnPanels nested;    // For an integral at each point of another block.
  // For `domain`, whose points are Gauss's by default.
  PinnSampling sampling;
  uint64_t key;
  const double *places;     // If not NULL, the points that `sampling` has led to.
  uint64_t shuffle;         // If not 0, the key of their order.
  int first_seam, end_seam; // Among the state's breaks.
} PinnRule;

// The state's segments, each cut into at least `parts` panels of at most `longest`.
PinnPanels pinn_panels(PinnArena *arena, const PinnState *state, int parts, double longest,
                       int nodes);

// The same panels for relations and integrals, and all the seams.
PinnRule pinn_panel_rule(const PinnState *state, PinnPanels panels);

// The points of one block over PINN_SET_DOMAIN, panel by panel unless they are shuffled.
PinnBatch pinn_domain_batch(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                            const PinnRule *rule);

// Returns a batch for each block, with points for the trained ones.
PinnBatch *pinn_training_batches(PinnArena *arena, PinnEngine *engine, const PinnRule *rule);

// Computes the rows of an untrained block, as [row][point], at reference coordinates
// [coordinate][count]. Its integrals are accurate for any solution.
double *pinn_block_values(PinnArena *arena, PinnEngine *engine, int block, int count,
                          const double *coordinates);

// The user's value of the axis at a reference coordinate.
double pinn_axis_value(PinnArena *arena, PinnEngine *engine, double place);

// Puts points begin .. end - 1 of a block in use, with the nodes of their integrals.
void pinn_batch_select(const PinnProblem *problem, PinnBatch *batches, int block, int begin,
                       int end);

#endif
