// With w the width of a probe's cell, a jet z of order n is w^-n times what the weights make it, so
// along a junction e
//
//   z_e = -n z a_e,   z_ef = n (n + 1) z a_e a_f,   where a_e = w_e / w.
//
// A node's place s and its quadrature weight are linear in e. Kernels have no derivatives along s,
// so those are central differences, with the jets held.
#include "colloc/junctions.h"

#include "base/tuning.h"
#include "colloc/assemble.h"

#include <string.h>

typedef struct {
  int k;
  int cell;             // In which it lies, or -1 if it does not move.
  double share, weight; // Its place in that, and its weight over that one's width.
  double step;          // Of the differences along its coordinate.
} JunctionPoint;

typedef struct {
  int count;
  JunctionPoint *points;
  double origin,
      length;         // Its place is origin + length * coordinate. The length is 0 if it has none.
  double *shifted[2]; // The results a step before and after, laid out as the table's.
} JunctionBlock;

struct PinnJunctions {
  int *unknowns;  // [break], or -1.
  double *breaks; // As they were at first.
  JunctionBlock *blocks;
};

// How a point changes along one junction.
typedef struct {
  int unknown;
  double coordinate, weight; // The second is relative.
} JunctionRate;

// A sum over a table, and an integral at each point of another block, have no nodes of the cells.
static JunctionBlock junctions_block(const PinnDiscrete *d, int b) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  const double *limits = d->batches[b].limits;
  if (block->coordinate_count != 1 || block->table_rows || block->set == PINN_SET_ROWS)
    return (JunctionBlock){0};
  return (JunctionBlock){.origin = limits ? limits[0] : 0,
                         .length = limits ? limits[1] - limits[0] : 1};
}

static void junctions_pin(const PinnMesh *mesh, double place, bool *pinned) {
  int cell = pinn_locate(mesh, &place, 1, false);
  const double *ends = mesh->breaks[0] + cell;
  if (fabs(place - ends[1]) > pinn_min_width(1)) pinned[cell] = true;
  if (fabs(place - ends[0]) > pinn_min_width(1)) pinned[cell + 1] = true;
}

bool *pinn_pinned_breaks(PinnArena *arena, const PinnDiscrete *d) {
  const PinnProblem *problem = d->model->problem;
  const PinnMesh *mesh = &d->cells.space.mesh;
  bool *pinned = PINN_NEW(arena, bool, mesh->intervals[0] + 1);
  pinned[0] = pinned[mesh->intervals[0]] = true;
  for (int i = 0; i < problem->knot_count; i++)
    junctions_pin(mesh, problem->knots[i].place, pinned);
  for (int b = 0; b < problem->block_count; b++) {
    if (!d->tables[b].count) continue;
    JunctionBlock jb = junctions_block(d, b);
    junctions_pin(mesh, jb.origin, pinned);
    junctions_pin(mesh, jb.origin + jb.length, pinned);
    for (int p = 0; p < problem->blocks[b].probe_count; p++)
      for (int k = 0; d->tables[b].probes[p].places && k < d->tables[b].count; k++) {
        double place = d->tables[b].probes[p].places[k];
        if (jb.length == 0 ||
            fabs(place - jb.origin - jb.length * d->batches[b].coordinates[k]) > pinn_min_width(1))
          junctions_pin(mesh, place, pinned);
      }
  }
  return pinned;
}

static bool junctions_moves(const PinnDiscrete *d, int cell) {
  return d->junctions->unknowns[cell] >= 0 || d->junctions->unknowns[cell + 1] >= 0;
}

static JunctionBlock junctions_find_points(const PinnDiscrete *d, int b) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  const PinnMesh *mesh = &d->cells.space.mesh;
  JunctionBlock jb = junctions_block(d, b);
  for (int k = 0; k < d->tables[b].count; k++) {
    JunctionPoint point = {k, -1, 0, 0, 0};
    double place = jb.length == 0 ? 0 : jb.origin + jb.length * d->batches[b].coordinates[k];
    int cell = pinn_locate(mesh, &place, 1, false);
    const double *ends = mesh->breaks[0] + cell;
    if (jb.length != 0 && junctions_moves(d, cell)) {
      point.cell = cell;
      point.share = (place - ends[0]) / (ends[1] - ends[0]);
      point.weight =
          block->set == PINN_SET_SEAMS ? 0 : d->batches[b].weights[k] / (ends[1] - ends[0]);
    }
    PINN_PUSH(d->arena, jb.points, jb.count, point);
  }
  size_t size = d->tables[b].stride * (block->row_count + block->slope_count);
  for (int side = 0; side < 2 && jb.length != 0; side++)
    jb.shifted[side] = pinn_reserve(d->arena, size, sizeof(double));
  return jb;
}

int pinn_junctions_new(PinnDiscrete *d) {
  const PinnMesh *mesh = &d->cells.space.mesh;
  int cells = mesh->intervals[0], moving = 0;
  PinnJunctions *all = d->junctions = PINN_NEW(d->arena, PinnJunctions, 1);
  all->breaks = pinn_duplicate(d->arena, mesh->breaks[0], cells + 1, sizeof(double));
  all->unknowns = PINN_NEW(d->arena, int, cells + 1);
  memset(all->unknowns, -1, (cells + 1) * sizeof(int));
  for (int i = 0; i < d->scope.junction_count; i++)
    all->unknowns[d->scope.junctions[i].at] = d->first_junction + i;
  all->blocks = PINN_NEW(d->arena, JunctionBlock, d->model->problem->block_count);
  for (int b = 0; b < d->model->problem->block_count; b++)
    if (d->tables[b].count) all->blocks[b] = junctions_find_points(d, b);
  for (int c = 0; c < cells; c++) moving += junctions_moves(d, c);
  return moving;
}

static double junctions_width(const double *breaks, int cell) {
  return breaks[cell + 1] - breaks[cell];
}

bool pinn_junctions_move(PinnDiscrete *d, const double *places) {
  const PinnProblem *problem = d->model->problem;
  double *breaks = (double *)d->cells.space.mesh.breaks[0];
  for (int i = 0; i < d->scope.junction_count; i++) breaks[d->scope.junctions[i].at] = places[i];
  for (int c = 0, i = d->first_width; c < d->scope.end; c++) {
    if (!junctions_moves(d, c)) continue;
    if (!(junctions_width(breaks, c) > pinn_min_width(1))) return false;
    d->nlp.constraints[i] =
        d->units[i] * (PINN_JUNCTION_ROOM * junctions_width(d->junctions->breaks, c) -
                       junctions_width(breaks, c));
    i++;
  }
  for (int b = 0; b < problem->block_count; b++) {
    const JunctionBlock *jb = &d->junctions->blocks[b];
    for (const JunctionPoint *point = jb->points; point < jb->points + jb->count; point++) {
      for (int p = 0; p < problem->blocks[b].probe_count; p++) {
        const PinnProbeTable *table = &d->tables[b].probes[p];
        if (table->places && junctions_moves(d, table->cells[point->k]))
          table->places[point->k] = NAN;
      }
      if (point->cell < 0) continue;
      const double *ends = breaks + point->cell;
      double place =
          point->weight == 0 ? ends[0] : pinn_panel_place(ends[0], ends[1], point->share);
      d->batches[b].coordinates[point->k] = (place - jb->origin) / jb->length;
      if (point->weight != 0) d->batches[b].weights[point->k] = point->weight * (ends[1] - ends[0]);
    }
  }
  return true;
}

// A junction that crosses a cell changes a control by its size there.
void pinn_junctions_scale(PinnDiscrete *d, const double *stretches) {
  const double *breaks = d->junctions->breaks;
  for (int i = 0; i < d->scope.junction_count; i++) {
    int at = d->scope.junctions[i].at;
    d->nlp.scales[d->first_junction + i] =
        fmin(junctions_width(breaks, at - 1), junctions_width(breaks, at));
    d->nlp.metric[d->first_junction + i] =
        PINN_JUNCTION_METRIC * fmin(stretches[at - 1], stretches[at]);
  }
  for (int c = 0, i = d->first_width; c < d->scope.end; c++) {
    if (!junctions_moves(d, c)) continue;
    d->nlp.constraints[i] /= d->units[i] * junctions_width(breaks, c);
    d->units[i] = 1 / junctions_width(breaks, c);
    bool tied = true;
    for (const int *end = d->junctions->unknowns + c; end < d->junctions->unknowns + c + 2; end++)
      tied &= *end < 0 || d->scope.junctions[*end - d->first_junction].tie >= 0;
    d->nlp.weights[i++] = (tied ? 1 : PINN_JUNCTION_STIFFNESS) * junctions_width(breaks, c);
  }
}

// ---- Derivatives

// The derivative of a cell's width along a junction, over that width.
static double junctions_stretch(const PinnDiscrete *d, int cell, int unknown) {
  const int *ends = d->junctions->unknowns + cell;
  return ((ends[1] == unknown) - (ends[0] == unknown)) /
         junctions_width(d->cells.space.mesh.breaks[0], cell);
}

// The junctions that move a point or the cells that it reads.
static int junctions_rates(const PinnDiscrete *d, int b, const JunctionPoint *point,
                           JunctionRate *rates) {
  int count = 0;
  for (int p = -1; p < d->model->problem->blocks[b].probe_count; p++) {
    const int *cells = p < 0 ? NULL : d->tables[b].probes[p].cells;
    int cell = p < 0 ? point->cell : cells ? cells[point->k] : -1;
    for (int side = 0; side < 2 && cell >= 0; side++) {
      JunctionRate rate = {d->junctions->unknowns[cell + side], 0, 0};
      int known = 0;
      while (known < count && rates[known].unknown != rate.unknown) known++;
      if (rate.unknown < 0 || known < count) continue;
      if (p < 0) {
        rate.coordinate = (side ? point->share : 1 - point->share) / d->junctions->blocks[b].length;
        rate.weight = point->weight == 0 ? 0 : junctions_stretch(d, cell, rate.unknown);
      }
      rates[count++] = rate;
    }
  }
  return count;
}

// n a_e for input j, whose own derivative along the junction is minus this times itself.
static double junctions_shrink(const PinnDiscrete *d, int b, int j, int k, int unknown) {
  const PinnInput *input = &d->model->problem->blocks[b].inputs[j];
  if (input->kind != PINN_INPUT_JET || !input->stream) return 0;
  return input->stream * junctions_stretch(d, d->tables[b].probes[input->source].cells[k], unknown);
}

static double junctions_input(const PinnDiscrete *d, int b, int j, int k) {
  return d->tables[b]
      .columns[(d->model->problem->blocks[b].first_input + j) * d->tables[b].stride + k];
}

// The step stays inside the cell at an end that does not move, where the problem may jump.
static void junctions_shift(PinnDiscrete *d, int b) {
  JunctionBlock *jb = &d->junctions->blocks[b];
  PinnArena mark = *d->arena;
  double *steps = PINN_NEW(d->arena, double, d->tables[b].count);
  for (JunctionPoint *point = jb->points; point < jb->points + jb->count; point++) {
    if (point->cell < 0) continue;
    const int *ends = d->junctions->unknowns + point->cell;
    double share = (ends[0] >= 0) * (1 - point->share) + (ends[1] >= 0) * point->share;
    steps[point->k] = point->step =
        share < PINN_SLOPE_GAP ? 0
                               : PINN_DIFFERENCE_STEP * share / jb->length *
                                     junctions_width(d->cells.space.mesh.breaks[0], point->cell);
  }
  for (int side = 0; side < 2; side++)
    pinn_discrete_shifted(d, b, steps, 2 * side - 1, jb->shifted[side]);
  pinn_arena_rewind(d->arena, mark);
}

// The first or second derivative along the coordinate of a block's result.
static double junctions_along(const PinnDiscrete *d, int b, const JunctionPoint *point, int result,
                              int order) {
  if (point->step == 0) return 0;
  double *const *shifted = d->junctions->blocks[b].shifted;
  size_t at = result * d->tables[b].stride + point->k;
  double before = shifted[0][at] - d->tables[b].results[at],
         after = shifted[1][at] - d->tables[b].results[at];
  return pinn_finite(order == 1 ? (after - before) / (2 * point->step)
                                : (after + before) / (point->step * point->step));
}

static bool junctions_is_summed(const PinnRow *row) {
  return row->kind == PINN_ROW_OBJECTIVE || row->kind == PINN_ROW_INTEGRAND;
}

// A relation's entries go in a block for the run from `begin` to `end`, unless they are all 0.
static void junctions_point_jacobian(PinnDiscrete *d, int b, const JunctionPoint *point, int begin,
                                     int end, JunctionRate rate) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  int k = point->k;
  for (int r = 0, s = 0; r < block->row_count; r++) {
    bool summed = junctions_is_summed(&block->rows[r]);
    double sum = junctions_along(d, b, point, r, 1) * rate.coordinate +
                 (summed ? pinn_block_row(d, b, r)[k] * rate.weight : 0);
    for (; s < block->slope_count && block->slopes[s].first == r; s++)
      sum -= pinn_finite(pinn_block_row(d, b, block->row_count + s)[k]) *
             junctions_shrink(d, b, block->slopes[s].second, k, rate.unknown) *
             junctions_input(d, b, block->slopes[s].second, k);
    sum *= pinn_row_weight(d, b, r, k) * d->nlp.scales[rate.unknown];
    int i = pinn_row_constraint(d, b, r, begin);
    if (block->rows[r].kind == PINN_ROW_OBJECTIVE)
      d->nlp.gradient[rate.unknown] += sum * d->goal_unit;
    else if (i >= 0)
      pinn_blocks_at(&d->nlp.jacobian, i, rate.unknown, summed ? 1 : end - begin,
                     1)[summed ? 0 : k - begin] += sum * d->units[pinn_row_constraint(d, b, r, k)];
  }
}

void pinn_junctions_jacobian(PinnDiscrete *d) {
  for (int b = 0; b < d->model->problem->block_count; b++) {
    const JunctionBlock *jb = &d->junctions->blocks[b];
    if (jb->length != 0) junctions_shift(d, b);
    JunctionRate rates[2 * d->model->problem->blocks[b].probe_count + 2];
    for (int k = 0, begin = 0, end = 0; k < jb->count; k++) {
      if (k == end) end = pinn_points_end(d, b, begin = k);
      for (int e = junctions_rates(d, b, &jb->points[k], rates); e-- > 0;)
        junctions_point_jacobian(d, b, &jb->points[k], begin, end, rates[e]);
    }
  }
  for (int c = 0, i = d->first_width; c < d->scope.end; i += junctions_moves(d, c++))
    for (int side = 0; side < 2; side++) {
      int j = d->junctions->unknowns[c + side];
      if (j >= 0)
        *pinn_blocks_at(&d->nlp.jacobian, i, j, 1, 1) =
            (1 - 2 * side) * d->units[i] * d->nlp.scales[j];
    }
}

// The derivatives of the Lagrangian at one point: along an input or, for the last entry, along the
// coordinate. `turn` is that along the coordinate once more, and `summed` its part from rows that
// have the point's weight.
typedef struct {
  double slope, turn, summed;
} JunctionSlope;

static void junctions_slopes(const PinnDiscrete *d, int b, const JunctionPoint *point, double sigma,
                             const double *lambda, JunctionSlope *slopes) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  memset(slopes, 0, (block->input_count + 1) * sizeof *slopes);
  for (int r = 0, s = 0; r < block->row_count; r++) {
    double factor = pinn_row_factor(d, b, r, point->k, sigma, lambda);
    bool summed = junctions_is_summed(&block->rows[r]);
    slopes[block->input_count].turn += factor * junctions_along(d, b, point, r, 2);
    slopes[block->input_count].summed += summed * factor * junctions_along(d, b, point, r, 1);
    for (; s < block->slope_count && block->slopes[s].first == r; s++) {
      JunctionSlope *to = &slopes[block->slopes[s].second];
      double slope = factor * pinn_finite(pinn_block_row(d, b, block->row_count + s)[point->k]);
      to->slope += slope;
      to->summed += summed * slope;
      to->turn += factor * junctions_along(d, b, point, block->row_count + s, 1);
    }
  }
}

static void junctions_add_hessian(PinnDiscrete *d, PinnInputRow in, int unknown, double value) {
  bool after = in.first > unknown;
  double *to = pinn_blocks_at(&d->nlp.hessian, after ? unknown : in.first,
                              after ? in.first : unknown, in.count, 1);
  value *= d->nlp.scales[unknown];
  for (int u = 0; u < in.count; u++) to[u] += value * in.units[u] * d->nlp.scales[in.first + u];
}

// Adds the entries between junction e of `rates` and the inputs, and those junctions up to itself.
static void junctions_point_hessian(PinnDiscrete *d, int b, int k, const JunctionSlope *slopes,
                                    const JunctionRate *rates, int e) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  int inputs = block->input_count;
  double shrinks[inputs + 1], changes[inputs + 1], mixed[inputs + 1];
  for (int j = 0; j < inputs; j++) {
    shrinks[j] = junctions_shrink(d, b, j, k, rates[e].unknown);
    changes[j] = shrinks[j] == 0 ? 0 : -shrinks[j] * junctions_input(d, b, j, k);
    mixed[j] = slopes[j].turn * rates[e].coordinate + slopes[j].summed * rates[e].weight -
               slopes[j].slope * shrinks[j];
  }
  for (int c = 0; block->curve && c < block->curvature_count; c++) {
    PinnPair pair = block->curvatures[c];
    double h = pinn_finite(d->tables[b].curvatures[c * d->tables[b].stride + k]);
    mixed[pair.first] += h * changes[pair.second];
    if (pair.first != pair.second) mixed[pair.second] += h * changes[pair.first];
  }
  for (int j = 0; j < inputs; j++)
    if (pinn_is_unknown(block->inputs[j].kind))
      junctions_add_hessian(d, pinn_input_row(d, b, j, k), rates[e].unknown, mixed[j]);
  for (const JunctionRate *f = rates; f <= rates + e; f++) {
    double sum =
        slopes[inputs].turn * rates[e].coordinate * f->coordinate +
        slopes[inputs].summed * (rates[e].coordinate * f->weight + f->coordinate * rates[e].weight);
    for (int j = 0; j < inputs; j++) {
      double shrink = junctions_shrink(d, b, j, k, f->unknown);
      if (shrink != 0)
        sum -= shrink * (mixed[j] * junctions_input(d, b, j, k) +
                         slopes[j].slope * changes[j] / block->inputs[j].stream);
      sum += changes[j] * (slopes[j].turn * f->coordinate + slopes[j].summed * f->weight);
    }
    junctions_add_hessian(d, (PinnInputRow){f->unknown, 1, &(double){1}, 0}, rates[e].unknown, sum);
  }
}

void pinn_junctions_hessian(PinnDiscrete *d, double sigma, const double *lambda) {
  for (int b = 0; b < d->model->problem->block_count; b++) {
    const PinnBlock *block = &d->model->problem->blocks[b];
    const JunctionBlock *jb = &d->junctions->blocks[b];
    JunctionRate rates[2 * block->probe_count + 2];
    JunctionSlope slopes[block->input_count + 1];
    for (const JunctionPoint *point = jb->points; point < jb->points + jb->count; point++) {
      int count = junctions_rates(d, b, point, rates);
      if (count) junctions_slopes(d, b, point, sigma, lambda, slopes);
      for (int e = 0; e < count; e++) junctions_point_hessian(d, b, point->k, slopes, rates, e);
    }
  }
}
