// A slack times its multiplier is the barrier, so an inequality is active at a node where its slack
// is below the barrier's root.
#include "verify/arcs.h"

#include "base/tuning.h"
#include "colloc/phases.h"
#include "verify/edges.h"
#include "verify/indicator.h"

// One inequality at the nodes.
typedef struct {
  const PinnDiscrete *d;
  const PinnAxis *axis;
  int count;
  const int *cells;
  const double *places, *values; // The second is in its own units.
  double *slacks;                // Scaled. Infinite where it does not apply.
  bool controlled;   // It reads a control, and so meets its bound at an angle or by a jump.
  const bool *jumps; // [break]: the problem or a control jumps there.
} ArcRow;

// Where an arc ends, beyond its last node k in the direction `sign`.
static double arcs_junction(const ArcRow *row, int k, int sign) {
  const double *breaks = row->d->cells.space.mesh.breaks[0], *x = row->places;
  int next = k + sign, far = next + sign;
  if (next < 0 || next >= row->count) return sign > 0;
  // Radau's last node lies on a break, and may be on either side of a junction there.
  int earlier = sign > 0 ? k : next, at = row->cells[earlier] + 1;
  if (row->cells[earlier + 1] != at && earlier + 2 < row->count && row->cells[earlier + 2] == at)
    earlier++;
  bool beside = row->cells[earlier + 1] == at;
  if (beside && (row->jumps[at] || !row->controlled || isinf(row->slacks[next]))) return breaks[at];
  if (!row->controlled || far < 0 || far >= row->count) return x[k];
  double root =
      x[next] - row->values[next] * (x[far] - x[next]) / (row->values[far] - row->values[next]);
  // A break is the better estimate only within the error of that extrapolation.
  if (beside && !(fabs(root - breaks[at]) > PINN_CORNER_REACH * fabs(root - x[next])))
    return breaks[at];
  return fmin(fmax(root, fmin(x[k], x[next])), fmax(x[k], x[next]));
}

// A state nears its bound with no angle, so its slack is small well before the arc. But its
// multiplier is large at once.
static void arcs_trim(const ArcRow *row, double barrier, int *first, int *last) {
  double least = INFINITY;
  for (int k = *first; k <= *last; k++) least = fmin(least, fmax(row->slacks[k], barrier));
  while (row->slacks[*first] > PINN_ARC_SLACK * least) ++*first;
  while (row->slacks[*last] > PINN_ARC_SLACK * least) --*last;
}

// Collocation may leave a node or two of an arc inactive. A single place at an end of the domain is
// a condition's doing.
static void arcs_add_row(PinnArena *arena, const ArcRow *row, int term, double barrier,
                         PinnResult *result) {
  double active = sqrt(barrier);
  for (int first = 0, end = 0; first < row->count; first = ++end) {
    if (!(row->slacks[first] < active)) continue;
    int last = first;
    for (; end < row->count && row->slacks[end] < PINN_ARC_GAP * active; end++)
      if (row->slacks[end] < active) last = end;
    if (!row->controlled) arcs_trim(row, barrier, &first, &last);
    double from = arcs_junction(row, first, -1), to = arcs_junction(row, last, 1);
    if (!row->controlled && last - first < 2) {
      if (from == 0 || to == 1) continue;
      from = to = row->places[row->slacks[first] < row->slacks[last] ? first : last];
    }
    PINN_PUSH(arena, result->arcs, result->arc_count,
              (PinnArc){term, pinn_axis_at(row->axis, from), pinn_axis_at(row->axis, to), from == 0,
                        to == 1});
  }
}

void pinn_find_arcs(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                    PinnScaling scaling, double barrier, PinnResult *result) {
  const PinnProblem *problem = model->problem;
  PinnDiscrete *d = pinn_discrete_new(arena, model, cells, pinn_whole_scope(cells));
  if (!d->nlp.evaluate(&d->nlp, d->x)) return;
  pinn_rescale_relations(arena, d, &scaling);
  bool *jumps = pinn_fixed_breaks(arena, d);
  PinnAxis axis = pinn_engine_axis(arena, model->engine);
  for (int at = 1; at < d->scope.end; at++)
    for (int o = 0; o < problem->output_count; o++)
      jumps[at] |= pinn_clean_jump(model, cells, scaling, at, o) != 0;
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    const PinnBlockTable *table = &d->tables[b];
    double *slacks = PINN_NEW(arena, double, table->count);
    for (int r = 0; table->cells && r < block->row_count; r++) {
      if (block->rows[r].kind != PINN_ROW_NEGATIVE || pinn_row_reads_slack(problem, block, r))
        continue;
      ArcRow row = {d,
                    &axis,
                    table->count,
                    table->cells,
                    d->batches[b].coordinates,
                    pinn_block_row(d, b, r),
                    slacks,
                    pinn_row_may_jump(model, block, r),
                    jumps};
      for (int k = 0; k < table->count; k++)
        slacks[k] = row.values[k] == 0 && d->units[table->first[r] + k] == 1
                        ? INFINITY
                        : -d->nlp.constraints[table->first[r] + k];
      arcs_add_row(arena, &row, block->rows[r].term, barrier, result);
    }
  }
}
