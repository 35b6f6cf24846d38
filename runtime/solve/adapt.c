#include "solve/adapt.h"

#include "sample/sample.h"
#include "verify/audit.h"

#include <math.h>
#include <stdlib.h>

typedef struct {
  double ticket;
  int index;
} AdaptDraw;

static int adapt_compare(const void *a, const void *b) {
  const AdaptDraw *left = a, *right = b;
  return left->ticket != right->ticket
             ? (left->ticket > right->ticket) - (left->ticket < right->ticket)
             : left->index - right->index;
}

// Orders the candidates so that any first few are a draw without replacement: each waits an
// exponential time, at a rate that is its probability.
static int *adapt_order(PinnArena *arena, const PinnBlock *block, const PinnBatch *batch,
                        const double *scales, uint64_t key) {
  AdaptDraw *draws = PINN_NEW(arena, AdaptDraw, batch->count);
  double total = 0;
  for (int k = 0; k < batch->count; k++) {
    for (size_t r = 0; r < (size_t)block->row_count; r++)
      draws[k].ticket += fmin(
          pinn_miss(block->rows[r].kind, batch->values[r * batch->count + k], scales[r]), 1e30);
    draws[k].ticket *= sqrt(draws[k].ticket);
    total += draws[k].ticket;
  }
  for (int k = 0; k < batch->count; k++)
    draws[k] = (AdaptDraw){
        -log(pinn_uniform(key, k)) / (1 + draws[k].ticket * batch->count / (total + 1e-300)), k};
  qsort(draws, batch->count, sizeof *draws, adapt_compare);
  int *order = PINN_NEW(arena, int, batch->count);
  for (int k = 0; k < batch->count; k++) order[k] = draws[k].index;
  return order;
}

PinnBatch *pinn_adapt(PinnArena *arena, PinnEngine *engine, const PinnRule *rule,
                      PinnRowTable scales, const PinnBatch *old, const PinnBatch *candidates,
                      double kept) {
  const PinnProblem *problem = engine->problem;
  PinnBatch *batches = PINN_NEW(arena, PinnBatch, problem->block_count);
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    if (!old[b].count || old[b].sums) continue;
    int count = old[b].count, drawn = 0;
    batches[b] = pinn_batch_new(arena, block, count);
    PinnArena mark = *arena;
    int *order = NULL;
    if (pinn_is_sampled(block) && candidates[b].count > count) {
      uint64_t key = pinn_key(rule->key, b);
      drawn = count - (int)(kept * count);
      pinn_batch_copy(&batches[b], 0, &candidates[b], drawn,
                      adapt_order(arena, block, &candidates[b], scales[b], key));
      order = PINN_NEW(arena, int, count);
      pinn_shuffle(pinn_key(key, 1), count, order);
    }
    pinn_batch_copy(&batches[b], drawn, &old[b], count - drawn, order);
    for (int k = 0; order && k < count; k++) batches[b].weights[k] = 1.0 / count;
    pinn_arena_rewind(arena, mark);
    pinn_add_nodes(arena, engine, rule, batches, b);
  }
  return batches;
}
