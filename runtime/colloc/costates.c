// A density is known by its masses at the nodes. Its Legendre weights are their moments, which at
// Radau's nodes is interpolation.
#include "colloc/costates.h"

#include "linalg/dense.h"
#include "net/legendre.h"

#include <float.h>
#include <math.h>

// A place's cell, and the units there.
typedef struct {
  double place;
  int cell;
  PinnAxisRate rate;
  double width; // Of the cell as the user measures it, at that rate.
  double *units;
} CostatePoint;

typedef struct {
  PinnArena *arena;
  const PinnDiscrete *d;
  const PinnProblem *problem;
  const PinnAxis *axis;
  int cells, units;
  const CostatePoint *nodes; // [cell][node]
  double sigma;
  const double *lambda;
  PinnDual *duals, **costates, *hamiltonian; // The second is by output, and then by order.
} Costates;

int pinn_dual_count(const PinnProblem *problem) {
  int count = problem->term_count + 1;
  for (int o = 0; o < problem->output_count; o++) count += problem->outputs[o].order;
  return count;
}

static void costates_locate(const PinnDiscrete *d, const PinnAxis *axis, int units, double place,
                            CostatePoint *at) {
  at->place = place;
  at->cell = pinn_locate(&d->cells.space.mesh, &place, 1, false);
  const double *ends = d->cells.space.mesh.breaks[0] + at->cell;
  at->rate = pinn_axis_rate(axis, place);
  at->width = at->rate.slope * (ends[1] - ends[0]);
  pinn_legendre(units, 0, 2 * (place - ends[0]) / (ends[1] - ends[0]) - 1, at->units);
}

// Point k of a block, at `place`. It is nearly always node k, and is otherwise found in `room`.
static const CostatePoint *costates_point(const Costates *c, int k, double place,
                                          CostatePoint *room) {
  if (k < c->cells * c->units && fabs(c->nodes[k].place - place) <= DBL_EPSILON * place)
    return &c->nodes[k];
  costates_locate(c->d, c->axis, c->units, place, room);
  return room;
}

static PinnDual costates_new(PinnArena *arena, int rows, int units) {
  return (PinnDual){NULL, rows, units + 1, PINN_NEW(arena, double, (size_t)rows *(units + 1))};
}

static double *costates_weights(const PinnDual *dual, int row) {
  return dual->values + (size_t)row * dual->columns + 1;
}

static double costates_value(const PinnDual *dual, const CostatePoint *at) {
  double sum = 0;
  for (int n = 0; n + 1 < dual->columns; n++)
    sum += costates_weights(dual, at->cell)[n] * at->units[n];
  return sum;
}

static void costates_add_mass(PinnDual *dual, const CostatePoint *at, double mass) {
  double *weights = costates_weights(dual, at->cell);
  if (mass == 0 || !isfinite(mass)) return;
  double density = mass / at->width;
  for (int n = 0; n + 1 < dual->columns; n++) weights[n] += (2 * n + 1) * at->units[n] * density;
}

// The shape of the dual of a block's relations.
static PinnPair costates_shape(const PinnDiscrete *d, int b) {
  int rows = d->model->problem->blocks[b].table_rows;
  return d->tables[b].cells
             ? (PinnPair){d->cells.space.mesh.intervals[0], d->cells.space.element->nodes}
             : (PinnPair){rows ? rows : 1, 1};
}

// The row of that dual for point k of a block that does not range over the domain.
static int costates_row(const PinnDiscrete *d, int b, int k) {
  return d->model->problem->blocks[b].table_rows ? (int)d->batches[b].coordinates[k] : 0;
}

static bool costates_is_relation(const PinnDiscrete *d, int b, int r) {
  const PinnProblem *problem = d->model->problem;
  return pinn_has_multipliers(d, b, r) && problem->blocks[b].set != PINN_SET_SEAMS;
}

// Where a `where` leaves a row out, it reads no unknown, and its multiplier means nothing.
static void costates_add_multipliers(Costates *c, int b) {
  const PinnDiscrete *d = c->d;
  const PinnBlock *block = &c->problem->blocks[b];
  const PinnBlockTable *table = &d->tables[b];
  bool *reads = PINN_NEW(c->arena, bool, (size_t)block->row_count * table->count);
  for (int s = 0; s < block->slope_count; s++)
    for (int k = 0; k < table->count; k++)
      reads[(size_t)block->slopes[s].first * table->count + k] |=
          pinn_block_row(d, b, block->row_count + s)[k] != 0;
  PinnPair shape = costates_shape(d, b);
  CostatePoint room = {.units = (double[PINN_MAX_TERMS]){0}};
  for (int k = 0; k < table->count; k++) {
    const CostatePoint *at =
        table->cells ? costates_point(c, k, d->batches[b].coordinates[k], &room) : NULL;
    for (int r = 0; r < block->row_count; r++) {
      if (!costates_is_relation(d, b, r)) continue;
      PinnDual *dual = &c->duals[block->rows[r].term];
      if (!dual->rows) *dual = costates_new(c->arena, shape.first, shape.second);
      double mass = reads[(size_t)r * table->count + k] ? c->lambda[table->first[r] + k] : 0;
      if (at)
        costates_add_mass(dual, at, mass);
      else
        *costates_weights(dual, costates_row(d, b, k)) += mass;
    }
  }
}

// A control may have fewer weights than there are nodes. The multiplier of an inequality on it then
// has only as many that mean anything.
static void costates_truncate(const Costates *c, int b) {
  const PinnBlock *block = &c->problem->blocks[b];
  for (const PinnPair *s = block->slopes; s < block->slopes + block->slope_count; s++) {
    const PinnInput *input = &block->inputs[s->second];
    if (input->kind != PINN_INPUT_JET || block->rows[s->first].kind != PINN_ROW_NEGATIVE) continue;
    const PinnDual *dual = &c->duals[block->rows[s->first].term];
    for (int cell = 0; cell < dual->rows; cell++)
      for (int n = c->d->cells.space.element->used[input->item]; n < c->units; n++)
        costates_weights(dual, cell)[n] = 0;
  }
}

// Says whether a block's points stand for a stretch of the domain.
static bool costates_is_continuum(const PinnBlock *block) {
  return (block->set == PINN_SET_DOMAIN || block->set == PINN_SET_NODES) && !block->table_rows;
}

// Adds -dl/dx^(k+1) to each p_k, for what one probe reads. A jet at a fixed place adds no density:
// it makes the costates jump.
static void costates_add_slopes(Costates *c, int b, int p) {
  const PinnDiscrete *d = c->d;
  const PinnBlock *block = &c->problem->blocks[b];
  const double *places = d->tables[b].probes[p].places;
  int count = d->tables[b].count;
  if (!places || places[0] == places[count - 1]) return;
  CostatePoint room = {.units = (double[PINN_MAX_TERMS]){0}};
  for (int k = 0; k < count; k++) {
    const CostatePoint *at = costates_point(c, k, places[k], &room);
    for (int s = 0; s < block->slope_count; s++) {
      const PinnInput *input = &block->inputs[block->slopes[s].second];
      if (input->kind != PINN_INPUT_JET || input->source != p || !input->stream ||
          input->stream > c->problem->outputs[input->item].order)
        continue;
      double mass = -pinn_block_row(d, b, block->row_count + s)[k] *
                    pinn_row_factor(d, b, block->slopes[s].first, k, c->sigma, c->lambda);
      if (input->stream == 2)
        costates_add_mass(c->costates[input->item], at, mass * at->rate.slope * at->rate.bend);
      for (int j = 0; j < input->stream; j++) mass *= at->rate.slope;
      costates_add_mass(&c->costates[input->item][input->stream - 1], at, mass);
    }
  }
}

// The derivative along the variable: P_n' is the sum of (2k + 1) P_k over k = n - 1, n - 3, ...
static double costates_rate(const PinnDual *dual, const CostatePoint *at) {
  double sum = 0, slopes[2] = {0};
  for (int n = 1; n + 1 < dual->columns; n++) {
    slopes[n % 2] += (2 * n - 1) * at->units[n - 1];
    sum += costates_weights(dual, at->cell)[n] * slopes[n % 2];
  }
  return 2 * sum / at->width;
}

// The weight of node k in an integral along the variable.
static double costates_node_weight(const Costates *c, int k) {
  return c->d->cells.space.element->rule[c->units + k % c->units] * c->nodes[k].width;
}

static void costates_subtract_rate(const Costates *c, const PinnDual *higher, PinnDual *lower) {
  for (int k = 0; k < c->cells * c->units; k++)
    costates_add_mass(lower, &c->nodes[k],
                      -costates_node_weight(c, k) * costates_rate(higher, &c->nodes[k]));
}

// The relations are 0 or have no multiplier, so l is the outermost integrands and the objectives.
static void costates_add_integrands(Costates *c, int b) {
  const PinnBlock *block = &c->problem->blocks[b];
  const PinnBatch *batch = &c->d->batches[b];
  CostatePoint room = {.units = (double[PINN_MAX_TERMS]){0}};
  for (int r = 0; block->parent < 0 && r < block->row_count; r++)
    for (int k = 0; !pinn_has_multipliers(c->d, b, r) && k < batch->count; k++) {
      double place = batch->coordinates[k];
      if (batch->limits) place = batch->limits[0] + place * (batch->limits[1] - batch->limits[0]);
      costates_add_mass(c->hamiltonian, costates_point(c, k, place, &room),
                        pinn_block_row(c->d, b, r)[k] *
                            pinn_row_factor(c->d, b, r, k, c->sigma, c->lambda));
    }
}

static void costates_add_rates(Costates *c) {
  const PinnCells *cells = &c->d->cells;
  const PinnElement *e = cells->space.element;
  int highest = pinn_highest_order(c->problem);
  double units[highest + 1][e->units];
  for (int i = 0; i < c->units; i++) {
    pinn_legendre(e->units, highest, 2 * e->rule[i] - 1, *units);
    for (int cell = 0; cell < c->cells; cell++) {
      const CostatePoint *at = &c->nodes[cell * c->units + i];
      double sum = 0, weight = costates_node_weight(c, cell * c->units + i);
      for (int o = 0; o < c->problem->output_count; o++) {
        double rate = 0, stretch = 1;
        for (int k = 0; k < c->problem->outputs[o].order; k++) {
          double bent = k == 1 ? rate * at->rate.bend / at->rate.slope : 0;
          stretch *= 2 / at->width;
          rate = stretch * pinn_dot(e->units, pinn_cell_weights(cells, cell, o), units[k + 1]);
          sum += costates_value(&c->costates[o][k], at) * (rate - bent);
        }
      }
      costates_add_mass(c->hamiltonian, at, sum * weight);
    }
  }
}

static const CostatePoint *costates_nodes(PinnArena *arena, const PinnSpace *space,
                                          const PinnAxis *axis) {
  int units = space->element->nodes;
  CostatePoint *nodes =
      pinn_reserve(arena, (size_t)space->mesh.intervals[0] * units, sizeof *nodes);
  for (int i = 0; i < units; i++) {
    CostatePoint at = {.units = pinn_reserve(arena, units, sizeof(double))};
    pinn_legendre(units, 0, 2 * space->element->rule[i] - 1, at.units);
    for (; at.cell < space->mesh.intervals[0]; at.cell++) {
      const double *ends = space->mesh.breaks[0] + at.cell;
      at.place = pinn_panel_place(ends[0], ends[1], space->element->rule[i]);
      at.rate = pinn_axis_rate(axis, at.place);
      at.width = at.rate.slope * (ends[1] - ends[0]);
      nodes[at.cell * units + i] = at;
    }
  }
  return nodes;
}

bool pinn_has_duals(const PinnProblem *problem) {
  for (const PinnOutput *o = problem->outputs; o < problem->outputs + problem->output_count; o++)
    if (pinn_grows(o) || (o->order > 2 && pinn_is_infinite(problem))) return false;
  return true;
}

PinnDual *pinn_duals(PinnArena *arena, PinnDiscrete *d, const PinnAxis *axis, double sigma,
                     double *lambda) {
  const PinnProblem *problem = d->model->problem;
  int count = pinn_dual_count(problem);
  Costates c = {.arena = arena,
                .d = d,
                .problem = problem,
                .axis = axis,
                .cells = d->cells.space.mesh.intervals[0],
                .units = d->cells.space.element->nodes,
                .nodes = costates_nodes(arena, &d->cells.space, axis),
                .sigma = sigma,
                .lambda = lambda,
                .duals = PINN_NEW(arena, PinnDual, count),
                .costates = PINN_NEW(arena, PinnDual *, problem->output_count)};
  for (int i = problem->term_count; i < count; i++)
    c.duals[i] = costates_new(arena, c.cells, c.units);
  for (int o = 0, i = problem->term_count; o < problem->output_count;
       i += problem->outputs[o++].order)
    c.costates[o] = &c.duals[i];
  c.hamiltonian = &c.duals[count - 1];
  d->nlp.complete(&d->nlp, sigma, lambda);
  for (int b = 0; b < problem->block_count; b++) {
    if (!d->tables[b].count) continue;
    if (!d->batches[b].sums) costates_add_multipliers(&c, b);
    if (d->tables[b].cells) costates_truncate(&c, b);
    if (!costates_is_continuum(&problem->blocks[b])) continue;
    for (int p = 0; p < problem->blocks[b].probe_count; p++) costates_add_slopes(&c, b, p);
    costates_add_integrands(&c, b);
  }
  for (int o = 0; o < problem->output_count; o++)
    for (int k = problem->outputs[o].order - 2; k >= 0; k--)
      costates_subtract_rate(&c, &c.costates[o][k + 1], &c.costates[o][k]);
  costates_add_rates(&c);
  return c.duals;
}

double *pinn_duals_lambda(PinnArena *arena, const PinnDiscrete *d, const PinnAxis *axis,
                          const PinnDual *duals) {
  const PinnProblem *problem = d->model->problem;
  double *lambda = PINN_NEW(arena, double, d->nlp.m);
  CostatePoint at = {.units = (double[PINN_MAX_TERMS]){0}};
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++) {
      if (!costates_is_relation(d, b, r)) continue;
      const PinnDual *dual = &duals[problem->blocks[b].rows[r].term];
      const PinnBatch *batch = &d->batches[b];
      if (dual->rows != costates_shape(d, b).first) return NULL;
      for (int k = 0; k < batch->count; k++) {
        double *to = &lambda[d->tables[b].first[r] + k];
        if (d->tables[b].cells) {
          costates_locate(d, axis, dual->columns - 1, batch->coordinates[k], &at);
          *to = costates_value(dual, &at) * batch->weights[k] * at.rate.slope;
        } else {
          *to = *costates_weights(dual, costates_row(d, b, k));
        }
        if (!isfinite(*to)) return NULL;
      }
    }
  return lambda;
}

PinnMesh pinn_costate_mesh(PinnArena *arena, const PinnDiscrete *d, bool readings) {
  const PinnProblem *problem = d->model->problem;
  double *cuts = NULL;
  int count = 0;
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlockTable *table = &d->tables[b];
    bool wanted = problem->blocks[b].table_rows ? readings : problem->blocks[b].set == PINN_SET_ONE;
    if (!table->count || !wanted) continue;
    for (int p = 0; p < problem->blocks[b].probe_count; p++)
      for (int k = 0; table->probes[p].places && k < table->count; k++)
        PINN_PUSH(arena, cuts, count, table->probes[p].places[k]);
  }
  return pinn_mesh_cut(arena, &d->cells.space.mesh, 0, count, cuts);
}
