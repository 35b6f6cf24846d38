// Points in several variables, on boundaries, and at the rows of tables.
#ifndef PINN_CLOUD_H
#define PINN_CLOUD_H

#include "colloc/points.h"

// The points of a block over the domain or its boundary that pass its filter. Their weights add up
// to 1. There may be none.
PinnBatch pinn_cloud_batch(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                           const PinnRule *rule);

// The listed rows that pass the block's filter, grouped so that a tile seldom spans two segments.
// Within a group they keep the table's order, since a long table is read slowly in any other.
PinnBatch pinn_some_rows_batch(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                               int begin, int count);

static inline PinnBatch pinn_rows_batch(PinnArena *arena, PinnEngine *engine,
                                        const PinnBlock *block) {
  return pinn_some_rows_batch(arena, engine, block, 0, pinn_listed_count(block));
}

// Says whether reference coordinates of all the variables are inside the domain's shape, if any.
bool pinn_cloud_contains(const PinnEngine *engine, const double *point);

#endif
