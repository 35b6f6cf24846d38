// Chooses the points of each block.
#ifndef PINN_POINTS_H
#define PINN_POINTS_H

#include "colloc/engine.h"
#include "plan/traits.h"

#include <math.h>

// Intervals along the axis, each with the same number of points.
typedef struct {
  int count, nodes;
  const double *breaks; // count + 1 of them.
  const double *rule;   // For an integral: nodes on [0, 1], then weights. NULL for Gauss's.
} PinnPanels;

typedef struct {
  // In one variable.
  PinnPanels domain;        // For relations. It may cover a part of the axis.
  PinnPanels integrals;     // For an integral that is one number.
  PinnPanels nested;        // For an integral at each point of another block.
  int first_seam, end_seam; // Among the state's breaks.
  // In several.
  int points;      // For a relation or an integral over the whole domain.
  int surplus;     // Relations get this many times as many again.
  int extra_nodes; // Beyond the least that an integral gets.
  bool crowded;    // Points are denser near the faces.
  bool graded;     // More points, of no weight, lie ever closer to the faces.
  int spot_count;
  const double *spots; // [spot][variable]: where the data may hide a narrow feature.
  // In both. By default, points are Gauss's in one variable and Sobol's in several.
  PinnSampling sampling;
  uint64_t key;
  uint64_t shuffle; // If not 0, the key of the points' order.
} PinnRule;

// The place of a rule's `node`. It stays inside the panel despite rounding.
static inline double pinn_panel_place(double start, double end, double node) {
  const double margin = 0x1p-50;
  return pinn_min(end - margin * end,
                  pinn_max(start + margin * start, start + (end - start) * node));
}

// A batch with room for `count` points, all in use and of weight 1.
PinnBatch pinn_batch_new(PinnArena *arena, const PinnBlock *block, int count);

// Copies `count` points of `from`, those in `indices` or else the first, to `to` from `at` on.
void pinn_batch_copy(PinnBatch *to, int at, const PinnBatch *from, int count, const int *indices);

// Gives points to the integrals that block `b` reads, and so on down.
void pinn_add_nodes(PinnArena *arena, PinnEngine *engine, const PinnRule *rule, PinnBatch *batches,
                    int b);

// The nodes of a panel, for a perceptron in one variable.
int pinn_panel_nodes(const PinnState *state);

// The state's segments, each cut into at least `parts` panels of at most `longest`.
PinnPanels pinn_panels(PinnArena *arena, const PinnState *state, int parts, double longest,
                       int nodes);

// The most coordinates that integrals add to a point of another block.
int pinn_deepest_nest(const PinnProblem *problem);

// Panels for the integrals at each point. A deep nest, which costs a power of them, has fewer.
PinnPanels pinn_nested_panels(PinnArena *arena, const PinnEngine *engine, int nodes);

// The same panels for relations and integrals, and all the seams.
PinnRule pinn_panel_rule(const PinnState *state, PinnPanels panels);

// The points of a sampled block. In one variable they come panel by panel, unless shuffled.
PinnBatch pinn_domain_batch(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                            const PinnRule *rule);

// Returns a batch for each block, with points for the trained ones.
PinnBatch *pinn_training_batches(PinnArena *arena, PinnEngine *engine, const PinnRule *rule);

// The same, with the rows' values as a `strict` engine gives them. The nodes of integrals may be
// gone, to bound the memory.
PinnBatch *pinn_strict_batches(PinnArena *arena, PinnEngine *engine, const PinnRule *rule);

// Computes the rows of an untrained block, as [row][point], at reference coordinates
// [coordinate][count]. Its integrals are accurate if they vary no faster than the solution.
double *pinn_block_values(PinnArena *arena, PinnEngine *engine, int block, int count,
                          const double *coordinates);

bool pinn_has_integrals(const PinnBlock *block); // Says whether it reads any sum.

// Returns the limits of each owner's integral along the axis, as [2][owner].
double *pinn_integral_limits(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                             const PinnBatch *owners);

// It may be infinite.
double pinn_axis_length(PinnArena *scratch, PinnEngine *engine);

// Puts points begin .. end - 1 of a block in use, with the nodes of their integrals.
void pinn_batch_select(const PinnProblem *problem, PinnBatch *batches, int block, int begin,
                       int end);

#endif
