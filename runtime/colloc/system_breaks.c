// The exact line search of a semismooth Newton method. Along a step the merit's model is piecewise
// quadratic, with a break wherever an inequality starts or ceases to count.
#include "colloc/system.h"

#include <float.h>
#include <math.h>

typedef struct {
  double share, curvature; // Where it lies, and by how much the model's curvature changes there.
} SystemBreak;

typedef struct {
  PinnSystem *system;
  int count;
  SystemBreak *breaks;
} SystemBreaks;

static void system_add_breaks(void *context, int i, double *changes) {
  SystemBreaks *all = context;
  PinnSystem *s = all->system;
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnPatchTable *table = &s->tables[i];
  for (int r = 0; r < pinn_patch_block(s, i)->row_count; r++)
    for (int k = 0; pinn_patch_block(s, i)->rows[r].kind == PINN_ROW_NEGATIVE && k < patch->count;
         k++) {
      size_t at = (size_t)r * patch->padded + k;
      double value = table->weights[r] * table->results[at] + table->shifts[at],
             change = table->weights[r] * changes[at];
      if ((value > 0) == (value + change > 0)) continue;
      SystemBreak found = {-value / change, patch->shares[k] * change * fabs(change)};
      PINN_PUSH(s->arena, all->breaks, all->count, found);
    }
}

double pinn_system_best_share(PinnMerit *merit, const double *step, double slope) {
  SystemBreaks all = {.system = (PinnSystem *)merit};
  PinnArena mark = *all.system->arena;
  pinn_system_visit_changes(all.system, step, system_add_breaks, &all);
  double low = 0, high = 1;
  for (int k = 0; all.count && k < DBL_MANT_DIG; k++) {
    double share = (low + high) / 2, derivative = slope * (1 - share);
    for (const SystemBreak *b = all.breaks; b < all.breaks + all.count; b++)
      derivative += b->curvature * fmax(share - b->share, 0);
    *(derivative < 0 ? &low : &high) = share;
  }
  pinn_arena_rewind(all.system->arena, mark);
  return high;
}
