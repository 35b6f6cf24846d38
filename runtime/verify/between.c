#include "verify/between.h"

#include "base/control_tuning.h"
#include "base/tuning.h"
#include "verify/indicator.h"

typedef struct {
  double height, place, width; // The last is that of the part above 0.
} BetweenPeak;

// An inequality along the domain that does not jump with the controls. Start one as `{0, -1}`.
typedef struct {
  int b, r;
} BetweenRow;

// Moves on to the next, and says whether there is one.
static bool between_next(const PinnDiscrete *d, BetweenRow *row) {
  const PinnProblem *problem = d->model->problem;
  for (; row->b < problem->block_count; *row = (BetweenRow){row->b + 1, -1}) {
    const PinnBlock *block = &problem->blocks[row->b];
    while (d->tables[row->b].cells && ++row->r < block->row_count) {
      if (block->rows[row->r].kind == PINN_ROW_NEGATIVE && d->tables[row->b].first[row->r] >= 0 &&
          !pinn_row_may_jump(d->model, block, row->r))
        return true;
    }
  }
  return false;
}

// A row at point k or, where that is above its neighbours, the top of the parabola through the
// three. So a small obstacle between the points is seen.
static BetweenPeak between_peak(const PinnDiscrete *d, int b, int r, int k) {
  const double *g = pinn_block_row(d, b, r) + k, *s = d->batches[b].coordinates + k;
  if (!k || k + 1 == d->tables[b].count || !(g[0] > g[-1] && g[0] >= g[1]) ||
      d->tables[b].cells[k - 1] != d->tables[b].cells[k + 1])
    return (BetweenPeak){*g, *s, 0};
  double before = (g[0] - g[-1]) / (s[0] - s[-1]), after = (g[1] - g[0]) / (s[1] - s[0]);
  double bend = (after - before) / (s[1] - s[-1]), slope = before + bend * (s[0] - s[-1]);
  double offset = -slope / (2 * bend), height = *g + slope * offset / 2;
  return (BetweenPeak){height, *s + offset, 2 * sqrt(fmax(-height / bend, 0))};
}

static bool between_is_felt(const PinnDiscrete *solved, int b, int r, BetweenPeak peak) {
  const PinnBatch *nodes = &solved->batches[b];
  const double *g = pinn_block_row(solved, b, r) +
                    pinn_find_interval(nodes->count - 1, nodes->coordinates, peak.place, false);
  return fmax(g[0], g[1]) > -PINN_FELT_SHARE * peak.height;
}

PinnBreach pinn_find_breach(PinnArena *scratch, const PinnDiscrete *solved, PinnDiscrete *between,
                            PinnScaling scaling) {
  if (!pinn_discrete_restart(between)) return (PinnBreach){INFINITY, 0};
  PinnBreach breach = {0};
  bool scaled = false; // The scales depend on the consts, and are seldom needed.
  scaling.local = true;
  for (BetweenRow row = {0, -1}; between_next(between, &row);) {
    const PinnBlockTable *table = &between->tables[row.b];
    for (int k = 0; k < table->count; k++) {
      BetweenPeak peak = between_peak(between, row.b, row.r, k);
      if (!(peak.height > 0)) continue;
      if (!scaled) pinn_rescale(scratch, between, &scaling);
      scaled = true;
      breach.size = fmax(breach.size, peak.height * between->units[table->first[row.r] + k]);
      if (!between_is_felt(solved, row.b, row.r, peak))
        breach.unfelt = fmax(breach.unfelt, peak.width);
    }
  }
  return breach;
}

bool pinn_has_contacts(const PinnDiscrete *solved) {
  for (BetweenRow row = {0, -1}; between_next(solved, &row);) {
    const PinnBlockTable *table = &solved->tables[row.b];
    for (int k = 0; k < table->count; k++)
      if (solved->nlp.constraints[table->first[row.r] + k] > -PINN_NEARLY_ACTIVE) return true;
  }
  return false;
}

const PinnContact *pinn_find_contacts(PinnArena *arena, const PinnDiscrete *solved,
                                      const double *lambda, const PinnDiscrete *between) {
  PinnContact *contacts = PINN_NEW(arena, PinnContact, solved->scope.end);
  double goal = fmin(fmax(fabs(solved->nlp.objective), PINN_GOAL_ZERO_SHARE), 1);
  for (BetweenRow row = {0, -1}; between_next(between, &row);) {
    const PinnBatch *nodes = &solved->batches[row.b];
    const PinnBlockTable *table = &between->tables[row.b];
    for (int k = 0; k < table->count; k++) {
      BetweenPeak peak = between_peak(between, row.b, row.r, k);
      if (!(peak.height > 0)) continue;
      int i = solved->tables[row.b].first[row.r] +
              pinn_find_interval(nodes->count - 1, nodes->coordinates, peak.place, false);
      double force = lambda[i] * solved->units[i] + lambda[i + 1] * solved->units[i + 1];
      PinnContact here = {force * peak.height / goal, peak.place};
      if (here.gain > contacts[table->cells[k]].gain) contacts[table->cells[k]] = here;
    }
  }
  return contacts;
}
