// The layout of a discrete problem, and its values.
#include "colloc/discrete.h"

#include "base/isa.h"
#include "base/tuning.h"
#include "colloc/junctions.h"
#include "colloc/phases.h"
#include "linalg/column.h"
#include "linalg/dense.h"
#include "linalg/vector.h"
#include "net/legendre.h"

#include <string.h>

PinnModel pinn_model(PinnArena *arena, const PinnProblem *problem) {
  size_t outputs = problem->output_count;
  PinnState *state = PINN_NEW(arena, PinnState, 1);
  *state = (PinnState){.segment_count = 1,
                       .breaks = pinn_duplicate(arena, (double[]){0, 1}, 2, sizeof(double)),
                       .shapes = PINN_NEW(arena, PinnShape, 1),
                       .weights = PINN_NEW(arena, double, outputs),
                       .params = PINN_NEW(arena, double, problem->param_count),
                       .around = PINN_NEW(arena, double, outputs),
                       .scale = PINN_NEW(arena, double, outputs)};
  *state->shapes = (PinnShape){problem->variable_count, problem->output_count, 0, {1}};
  for (size_t o = 0; o < outputs; o++) state->scale[o] = 1;
  return (PinnModel){problem, pinn_traits(arena, problem),
                     pinn_engine_new(arena, problem, state, PINN_DOUBLE, NULL), 1};
}

void pinn_model_show(const PinnModel *model, const PinnCells *cells) {
  PinnState *state = model->engine->state;
  state->segment_count = cells->space.mesh.intervals[model->problem->axis];
  state->breaks = (double *)cells->space.mesh.breaks[model->problem->axis];
  *state->shapes = cells->space.element->shape;
  state->weights = cells->weights;
  state->params = cells->params;
}

double pinn_phase_ratio(const PinnDiscrete *d, int cell) {
  const PinnProblem *problem = d->model->problem;
  if (!problem->knot_count || d->scope.window) return 1;
  int count = pinn_phase_count(problem);
  double lengths[count], whole = d->model->engine->state->tail;
  pinn_model_show(d->model, &d->cells);
  pinn_phase_lengths(d->arena, d->model->engine, lengths);
  for (int k = 0; k < count; k++) whole += isinf(lengths[k]) ? 0 : lengths[k];
  const double *ends = d->cells.space.mesh.breaks[0] + cell;
  return fmin(fabs(count * lengths[(int)(count * (ends[0] + ends[1]) / 2)] / whole), 1);
}

double pinn_model_length(PinnArena *scratch, const PinnModel *model, const PinnCells *cells) {
  pinn_model_show(model, cells);
  return pinn_axis_length(scratch, model->engine);
}

// ---- Values

enum { DISCRETE_RUN = 8 };
typedef double DiscreteRun __attribute__((vector_size(8 * DISCRETE_RUN), aligned(8), may_alias));

static int discrete_streams(const PinnDiscrete *d, int b, int p) {
  const PinnProblem *problem = d->model->problem;
  return problem->jet_sets[problem->blocks[b].probes[p].jet_set].stream_count;
}

static void discrete_fill_rows(const PinnDiscrete *d, int b, int p, int begin, int count) {
  const PinnProbeTable *table = &d->tables[b].probes[p];
  size_t width = (size_t)discrete_streams(d, b, p) * d->cells.space.element->units;
  pinn_vector_ops(PINN_DOUBLE)
      ->transpose(&(PinnRows){(int)width, count, table->units + begin, d->tables[b].stride,
                              table->rows + begin * width, width});
}

void pinn_discrete_transpose(PinnDiscrete *d) {
  for (int b = 0; b < d->model->problem->block_count; b++)
    for (int p = 0; d->tables[b].count && p < d->model->problem->blocks[b].probe_count; p++) {
      PinnProbeTable *table = &d->tables[b].probes[p];
      if (table->rows || !table->units) continue;
      size_t width = (size_t)discrete_streams(d, b, p) * d->cells.space.element->units;
      table->rows = pinn_reserve(d->arena, d->tables[b].count * width, sizeof(double));
      discrete_fill_rows(d, b, p, 0, d->tables[b].count);
    }
}

// Brings the table of a probe up to date on a tile, from the first point that has moved to the
// last.
static void discrete_locate(const PinnDiscrete *d, int b, int p, int begin, int count,
                            const double *places) {
  const PinnProbeTable *table = &d->tables[b].probes[p];
  const PinnMesh *mesh = &d->cells.space.mesh;
  const double *breaks = mesh->breaks[0];
  double *old = table->places + begin;
  int first = 0, end = count, *cells = table->cells + begin;
  while (first < end && old[first] == places[first]) first++;
  if (first == end) return;
  while (old[end - 1] == places[end - 1]) end--;
  first -= first % DISCRETE_RUN;
  end = pinn_round_up(end, DISCRETE_RUN);
  _Alignas(64) double x[PINN_TILE], stretch[PINN_TILE];
  for (int k = first, cell = 0; k < end; k++) {
    double place = places[k < count ? k : first];
    if (!(place > breaks[cell] && place < breaks[cell + 1]))
      cell = pinn_locate(mesh, &place, 1, d->model->problem->blocks[b].probes[p].before);
    double width = breaks[cell + 1] - breaks[cell];
    stretch[k] = 2 / width;
    x[k] = 2 * (place - breaks[cell]) / width - 1;
    if (d->model->engine->strict && !pinn_is_within(place)) x[k] = NAN;
    if (k < count) cells[k] = cell, old[k] = place;
  }
  uint8_t *runs = table->runs + begin;
  for (int k = count - 1, run = 0; k >= 0; k--)
    runs[k] = run = run && cells[k] == cells[k + 1] ? pinn_least(run + 1, DISCRETE_RUN) : 1;
  pinn_legendre_tabulate(&(PinnLegendreTable){
      d->cells.space.element->units, discrete_streams(d, b, p), end - first, x + first,
      stretch + first, table->units + begin + first, d->tables[b].stride});
  if (table->rows) discrete_fill_rows(d, b, p, begin + first, pinn_least(end, count) - first);
}

// A jet at a tile of points. What a run writes past its end, the next overwrites.
typedef struct {
  const double *weights, *units;
  const int *cells;
  const uint8_t *runs;
  size_t cell_stride, stride;
  int used, count;
  double *column;
} DiscreteJets;

PINN_INLINE void discrete_jets(int lanes, const DiscreteJets *jets) {
  const DiscreteJets j = *jets;
  for (int k = 0; k < j.count; k += j.runs[k]) {
    const double *weights = j.weights + j.cells[k] * j.cell_stride;
    PINN_EACH_VECTOR(lanes, 0, DISCRETE_RUN, {
      Part sum = {0};
      for (size_t u = j.used; u-- > 0;)
        sum += weights[u] * *(const Part *)(j.units + u * j.stride + k + part);
      *(Part *)(j.column + k + part) = sum;
    });
  }
}

static void discrete_portable(const DiscreteJets *jets) {
  discrete_jets(PINN_PORTABLE_LANES, jets);
}
PINN_TARGET_AVX2 static void discrete_avx2(const DiscreteJets *jets) {
  discrete_jets(PINN_AVX2_LANES, jets);
}
PINN_TARGET_AVX512 static void discrete_avx512(const DiscreteJets *jets) {
  discrete_jets(PINN_AVX512_LANES, jets);
}

static void discrete_read_input(const PinnDiscrete *d, int b, const PinnInput *input, int begin,
                                int count, double *column) {
  const PinnProblem *problem = d->model->problem;
  if (input->kind == PINN_INPUT_SUM) {
    for (int k = 0; k < count; k++)
      column[k] = d->batches[input->source].sums[pinn_sum_owner(problem, input, begin + k)];
  } else {
    const PinnElement *e = d->cells.space.element;
    const PinnProbeTable *table = &d->tables[b].probes[input->source];
    size_t stride = d->tables[b].stride;
    const double *units = table->units + (size_t)input->stream * e->units * stride + begin;
    DiscreteJets jets = {pinn_cell_weights(&d->cells, 0, input->item),
                         units,
                         table->cells + begin,
                         table->runs + begin,
                         (size_t)e->outputs * e->units,
                         stride,
                         e->used[input->item],
                         count,
                         column};
    PINN_PICK(discrete_portable, discrete_avx2, discrete_avx512)(&jets);
  }
  for (size_t k = count; k < pinn_padded(count); k++) column[k] = column[0];
}

static void discrete_thicken(const PinnDiscrete *d, const PinnInput *input, int count,
                             double *column) {
  bool highest = input->kind == PINN_INPUT_JET && input->stream > 1 &&
                 input->stream == d->model->problem->outputs[input->item].order;
  for (int k = 0; highest && k < count; k++) column[k] *= d->model->viscosity;
}

// Inside an integral, a point's coordinate runs between the limits.
static void discrete_read_sides(const PinnDiscrete *d, int b, int gap, int begin, int count,
                                double *column) {
  const double *limits = d->batches[b].limits;
  for (int k = 0; k < count; k++) {
    double place = d->batches[b].coordinates[begin + k];
    if (limits) place = limits[0] + (limits[1] - limits[0]) * place;
    size_t cell = pinn_locate(&d->cells.space.mesh, &place, 1, false);
    column[k] = d->scope.sides[cell * d->model->problem->survey.switch_count + gap];
  }
}

// Evaluates a block at one tile of its points, from `begin` on.
static void discrete_run_tile(const PinnDiscrete *d, int b, int begin) {
  const PinnEngine *engine = d->model->engine;
  const PinnBlock *block = &engine->problem->blocks[b];
  const PinnBlockTable *table = &d->tables[b];
  size_t width = block->first_input + block->input_count;
  size_t height = block->row_count + block->slope_count;
  double *columns[width + 1], *results[height];
  for (size_t c = 0; c < width; c++) columns[c] = table->columns + c * table->stride + begin;
  for (size_t r = 0; r < height; r++) results[r] = table->results + r * table->stride + begin;
  PinnTile tile = *engine->tiles;
  tile.columns = columns;
  pinn_tile_start(engine, &tile, block, &d->batches[b], begin, table->count);
  for (int p = 0; p < block->probe_count; p++) {
    const PinnProbe *probe = &block->probes[p];
    if (probe->known && !probe->late) pinn_tile_read_known(engine, &tile, block, p);
    if (probe->known) continue;
    pinn_tile_place(&tile, probe);
    if (engine->strict) pinn_tile_void_strays(engine, &tile, probe);
    discrete_locate(d, b, p, begin, tile.count, columns[probe->column]);
  }
  for (int j = 0; j < block->input_count; j++)
    if (block->inputs[j].kind == PINN_INPUT_JET || block->inputs[j].kind == PINN_INPUT_SUM)
      discrete_read_input(d, b, &block->inputs[j], begin, tile.count,
                          columns[block->first_input + j]);
    else if (block->inputs[j].kind == PINN_INPUT_SIDE && d->scope.sides && !block->table_rows)
      discrete_read_sides(d, b, block->inputs[j].source, begin, tile.count,
                          columns[block->first_input + j]);
  for (int p = 0; p < block->probe_count; p++)
    if (block->probes[p].late) pinn_tile_read_known(engine, &tile, block, p);
  bool viscous = d->model->viscosity != 1 && table->cells;
  for (int j = 0; viscous && j < block->input_count; j++)
    discrete_thicken(d, &block->inputs[j], tile.count, columns[block->first_input + j]);
  pinn_kernel_run(block->evaluate, pinn_padded(tile.count), (const void *const *)columns,
                  (void *const *)results);
  for (int s = 0; viscous && s < block->slope_count; s++)
    discrete_thicken(d, &block->inputs[block->slopes[s].second], tile.count,
                     results[block->row_count + s]);
}

void pinn_discrete_shifted(const PinnDiscrete *d, int b, const double *steps, int sign,
                           double *results) {
  const PinnEngine *engine = d->model->engine;
  const PinnBlock *block = &engine->problem->blocks[b];
  const PinnBlockTable *table = &d->tables[b];
  PinnTile *tile = engine->tiles;
  double *out[block->row_count + block->slope_count];
  for (int begin = 0; begin < table->count; begin += PINN_TILE) {
    tile->count = (int)fmin(PINN_TILE, table->count - begin);
    if (pinn_dot(tile->count, steps + begin, steps + begin) == 0) continue;
    for (int c = 0; c < block->first_input + block->input_count; c++)
      memcpy(tile->columns[c], table->columns + c * table->stride + begin,
             pinn_padded(tile->count) * sizeof(double));
    for (int k = 0; k < tile->count; k++) tile->columns[0][k] += sign * steps[begin + k];
    for (int p = 0; p < block->probe_count; p++)
      if (block->probes[p].known)
        pinn_tile_read_known(engine, tile, block, p);
      else
        pinn_tile_place(tile, &block->probes[p]);
    for (int r = 0; r < block->row_count + block->slope_count; r++)
      out[r] = results + r * table->stride + begin;
    pinn_kernel_run(block->evaluate, pinn_padded(tile->count), (const void *const *)tile->columns,
                    (void *const *)out);
  }
}

static double discrete_row_objective(const PinnDiscrete *d, int b, int r) {
  const PinnProblem *problem = d->model->problem;
  const double *values = pinn_block_row(d, b, r);
  double sum = 0;
  for (int k = 0; k < d->tables[b].count; k++) sum += d->batches[b].weights[k] * values[k];
  return sum * problem->terms[problem->blocks[b].rows[r].term].weight * d->goal_unit;
}

// Adds a block's rows to the objective, the constraints and the integrals. Returns 0, or NaN if any
// is not finite.
static double discrete_collect(PinnDiscrete *d, int b, double *x) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  PinnBatch *batch = &d->batches[b];
  PinnNlp *nlp = &d->nlp;
  double check = 0;
  for (int r = 0; r < block->row_count; r++) {
    const double *values = pinn_block_row(d, b, r);
    int first = d->tables[b].first[r];
    if (block->rows[r].kind == PINN_ROW_OBJECTIVE) {
      nlp->objective += discrete_row_objective(d, b, r);
    } else if (batch->sums) {
      batch->values = (double *)values;
      pinn_sum_block(batch);
      memcpy(x + first - nlp->m + nlp->n, batch->sums, batch->owner_count * sizeof *x);
    } else if (first >= 0) {
      for (int k = 0; k < batch->count; k++)
        check += 0 * (nlp->constraints[first + k] = values[k] * d->units[first + k]);
    }
  }
  return check + 0 * nlp->objective;
}

// Copies the free cells' weights and the params from x, or to it.
static void discrete_copy(const PinnDiscrete *d, double *x, bool to_x) {
  const PinnElement *e = d->cells.space.element;
  for (int cell = d->scope.first; cell < d->scope.end; cell++)
    for (int o = 0; o < e->outputs; x += e->used[o++]) {
      double *weights = pinn_cell_weights(&d->cells, cell, o);
      memcpy(to_x ? x : weights, to_x ? weights : x, e->used[o] * sizeof *x);
    }
  for (int i = 0; i < d->model->problem->param_count; i++)
    *(to_x ? &x[i] : &d->cells.params[i]) = to_x ? d->cells.params[i] : x[i];
}

static size_t discrete_length_count(const PinnDiscrete *d) {
  return d->model->traits.moves_ends ? pinn_phase_count(d->model->problem) : 0;
}

// Writes under a goal the survey's poles at the nodes, and then the phases' lengths, unless
// `guards` is NULL. Returns how many those are.
static size_t discrete_guards(const PinnDiscrete *d, double *guards) {
  const PinnProblem *problem = d->model->problem;
  const PinnBatch *batch = d->batches;
  while (batch < d->batches + problem->block_count && !d->tables[batch - d->batches].cells) batch++;
  bool poles = d->model->traits.has_goal && !d->scope.place_count &&
               batch < d->batches + problem->block_count;
  size_t count = poles ? (size_t)problem->survey.pole_count * batch->count : 0;
  if (guards && count) {
    PinnArena mark = *d->arena;
    size_t first = problem->blocks[problem->survey.block].row_count - problem->survey.pole_count;
    memcpy(guards,
           pinn_block_values(d->arena, d->model->engine, problem->survey.block, batch->count,
                             batch->coordinates) +
               first * batch->count,
           count * sizeof *guards);
    pinn_arena_rewind(d->arena, mark);
  }
  if (guards && d->model->traits.moves_ends)
    pinn_phase_lengths(d->arena, d->model->engine, guards + count);
  return count + discrete_length_count(d);
}

// A goal may fall without limit beyond a pole, or on a phase of negative length. So a step may not
// cross the one, nor go most of the way to the other.
static bool discrete_is_guarded(PinnDiscrete *d) {
  size_t count = discrete_guards(d, d->guards);
  for (size_t i = 0; i < count; i++)
    if (d->guards[i] / d->guards[count + i] <
        (i + discrete_length_count(d) >= count ? PINN_MIN_LENGTH_RATIO : 0))
      return false;
  return true;
}

static void discrete_differentiate(PinnNlp *nlp) {
  PinnDiscrete *d = (PinnDiscrete *)nlp;
  size_t count = discrete_guards(d, NULL);
  memcpy(d->guards + count, d->guards, count * sizeof *d->guards);
  pinn_assemble_jacobian(nlp);
}

static bool discrete_evaluate(PinnNlp *nlp, double *x) {
  PinnDiscrete *d = (PinnDiscrete *)nlp;
  discrete_copy(d, x, false);
  if (d->junctions && !pinn_junctions_move(d, x + d->first_junction)) return false;
  pinn_model_show(d->model, &d->cells);
  double check = nlp->objective = 0;
  for (int b = 0; b < d->model->problem->block_count; b++) {
    for (int begin = 0; begin < d->tables[b].count; begin += PINN_TILE)
      discrete_run_tile(d, b, begin);
    if (d->tables[b].first) check += discrete_collect(d, b, x);
  }
  return discrete_is_guarded(d) && check == 0;
}

bool pinn_discrete_restart(PinnDiscrete *d) {
  size_t count = discrete_guards(d, NULL);
  for (size_t i = 0; i < count; i++) d->guards[count + i] = NAN;
  discrete_copy(d, d->x, true);
  return discrete_evaluate(&d->nlp, d->x);
}

double pinn_discrete_terms(const PinnDiscrete *d, double *terms) {
  const PinnProblem *problem = d->model->problem;
  double total = 0;
  memset(terms, 0, problem->term_count * sizeof *terms);
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; d->tables[b].count && r < problem->blocks[b].row_count; r++) {
      const PinnRow *row = &problem->blocks[b].rows[r];
      if (row->term < 0) continue;
      double part = row->kind == PINN_ROW_OBJECTIVE ? discrete_row_objective(d, b, r) : 0;
      for (int k = 0, i = d->tables[b].first[r]; i >= 0 && k < d->tables[b].count; k++, i++) {
        double c = d->nlp.constraints[i];
        if (c > 0 || row->kind == PINN_ROW_ZERO) part += d->nlp.weights[i] * c * c;
      }
      terms[row->term] += part;
      total += part;
    }
  return total;
}

// ---- Layout

static double *discrete_filled(PinnArena *arena, size_t count, double value) {
  double *numbers = pinn_reserve(arena, count, sizeof *numbers);
  for (size_t i = 0; i < count; i++) numbers[i] = value;
  return numbers;
}

static PinnBlockTable discrete_table(const PinnDiscrete *d, int b) {
  const PinnProblem *problem = d->model->problem;
  const PinnBlock *block = &problem->blocks[b];
  const PinnBatch *batch = &d->batches[b];
  PinnArena *arena = d->arena;
  size_t count = batch->count, stride = pinn_padded(batch->count) + DISCRETE_RUN;
  PinnBlockTable table = {.count = batch->count, .stride = stride};
  table.columns = pinn_reserve(
      arena, stride * (block->first_input + block->input_count + block->row_count), sizeof(double));
  table.results =
      pinn_reserve(arena, stride * (block->row_count + block->slope_count), sizeof(double));
  table.first = PINN_NEW(arena, int, block->row_count);
  table.probes = PINN_NEW(arena, PinnProbeTable, block->probe_count);
  for (int p = 0; p < block->probe_count; p++) {
    if (block->probes[p].known) continue;
    size_t rows = (size_t)discrete_streams(d, b, p) * d->cells.space.element->units;
    double *units = pinn_reserve(arena, rows * stride, sizeof *units);
    // The last run reads past the points that are tabulated, and must meet no denormals.
    for (double *row = units; row < units + rows * stride; row += stride)
      *(DiscreteRun *)(row + pinn_round_up(batch->count, DISCRETE_RUN)) = (DiscreteRun){0};
    table.probes[p] =
        (PinnProbeTable){PINN_NEW(arena, int, count), discrete_filled(arena, count, NAN),
                         pinn_reserve(arena, count, 1), units, NULL};
  }
  if (pinn_covers_domain(problem, block)) table.cells = pinn_reserve(arena, count, sizeof(int));
  const double *breaks = d->cells.space.mesh.breaks[0], *places = batch->coordinates;
  for (int k = 0, cell = 0; table.cells && k < batch->count; table.cells[k++] = cell)
    if (!(places[k] >= breaks[cell] && places[k] < breaks[cell + 1]))
      cell = pinn_locate(&d->cells.space.mesh, places + k, 1, false);
  return table;
}

// Numbers the constraints, with the definitions last.
static void discrete_number_rows(PinnDiscrete *d) {
  const PinnProblem *problem = d->model->problem;
  for (int definitions = 0; definitions < 2; definitions++) {
    d->first_width = d->nlp.m;
    if (definitions && d->scope.junction_count) d->nlp.m += pinn_junctions_new(d);
    for (int b = 0; b < problem->block_count; b++) {
      if (!d->tables[b].first || (d->batches[b].sums != NULL) != definitions) continue;
      for (int r = 0; r < problem->blocks[b].row_count; r++) {
        PinnRowKind kind = problem->blocks[b].rows[r].kind;
        bool counts = kind != PINN_ROW_OBJECTIVE && !(kind == PINN_ROW_NEGATIVE && d->scope.window);
        d->tables[b].first[r] = counts ? d->nlp.m : -1;
        if (counts) d->nlp.m += definitions ? d->batches[b].owner_count : d->batches[b].count;
      }
      d->nlp.defined += d->batches[b].owner_count;
    }
  }
}

// An equation's multipliers on a cell are eliminated with the weights that they determine. A group
// is named by its first member.
static void discrete_describe_row(PinnDiscrete *d, int b, int r) {
  const PinnProblem *problem = d->model->problem;
  const PinnBlockTable *table = &d->tables[b];
  const PinnRow *row = &problem->blocks[b].rows[r];
  PinnNlp *nlp = &d->nlp;
  PinnConstraintKind kind = row->kind == PINN_ROW_ZERO ? PINN_EQUALITY : PINN_INEQUALITY;
  if (problem->terms[row->term].kind == PINN_BOUND && problem->blocks[b].set == PINN_SET_ONE)
    kind = PINN_SIMPLE_BOUND;
  int output = d->model->traits.solves[b][r];
  for (int k = 0, i = table->first[r]; k < table->count; k++, i++) {
    int *group = &nlp->groups[nlp->n + i];
    nlp->kinds[i] = kind;
    if (output >= 0)
      *group = pinn_cell_unknown(d, table->cells[k], output);
    else
      *group = k && table->cells && table->cells[k - 1] == table->cells[k] ? group[-1] : nlp->n + i;
  }
}

static void discrete_describe(PinnDiscrete *d) {
  const PinnProblem *problem = d->model->problem;
  const PinnElement *e = d->cells.space.element;
  PinnNlp *nlp = &d->nlp;
  for (int cell = d->scope.first, j = 0; cell < d->scope.end; cell++)
    for (int o = 0; o < e->outputs; o++)
      for (int u = 0; u < e->used[o]; u++, j++) nlp->groups[j] = j - u;
  for (int i = 0; i < problem->param_count; i++) {
    nlp->lower[d->first_param + i] = problem->params[i].lower;
    nlp->upper[d->first_param + i] = problem->params[i].upper;
  }
  for (int j = d->first_param; j < nlp->n; j++) nlp->groups[j] = j;
  for (int i = d->first_width; i < nlp->m - nlp->defined; i++) {
    nlp->kinds[i] = PINN_INEQUALITY;
    nlp->groups[nlp->n + i] = nlp->n + i;
  }
  for (int i = nlp->m - nlp->defined; i < nlp->m; i++) {
    nlp->kinds[i] = PINN_DEFINITION;
    nlp->groups[nlp->n + i] = i - nlp->m + nlp->n;
  }
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; d->tables[b].first && r < problem->blocks[b].row_count; r++)
      if (d->tables[b].first[r] >= 0 && !d->batches[b].sums) discrete_describe_row(d, b, r);
}

PinnDiscrete *pinn_discrete_new(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                                PinnScope scope) {
  const PinnProblem *problem = model->problem;
  const PinnElement *e = cells->space.element;
  PinnDiscrete *d = PINN_NEW(arena, PinnDiscrete, 1);
  *d = (PinnDiscrete){.arena = arena, .model = model, .cells = *cells, .scope = scope};
  d->batches = pinn_cell_batches(arena, model, cells, scope);
  d->tables = PINN_NEW(arena, PinnBlockTable, problem->block_count);
  for (int b = 0; b < problem->block_count; b++)
    if (d->batches[b].count || d->batches[b].sums) d->tables[b] = discrete_table(d, b);
  d->offsets = PINN_NEW(arena, int, e->outputs);
  for (int o = 1; o < e->outputs; o++) d->offsets[o] = d->offsets[o - 1] + e->used[o - 1];
  d->first_param = (scope.end - scope.first) * e->unknowns;
  d->first_junction = d->first_param + problem->param_count;
  d->goal_unit = 1;
  d->guards = discrete_filled(arena, 2 * discrete_guards(d, NULL), NAN);
  discrete_number_rows(d);

  PinnNlp *nlp = &d->nlp;
  size_t m = nlp->m, n = nlp->n = d->first_junction + scope.junction_count + nlp->defined;
  nlp->kinds = PINN_NEW(arena, PinnConstraintKind, m);
  nlp->weights = discrete_filled(arena, m, 1);
  nlp->scales = discrete_filled(arena, n, 1);
  nlp->lower = discrete_filled(arena, n, -INFINITY);
  nlp->upper = discrete_filled(arena, n, INFINITY);
  nlp->metric = PINN_NEW(arena, double, n);
  nlp->groups = PINN_NEW(arena, int, n + m);
  nlp->constraints = PINN_NEW(arena, double, m);
  nlp->gradient = PINN_NEW(arena, double, n);
  nlp->jacobian.arena = nlp->hessian.arena = arena;
  nlp->evaluate = discrete_evaluate;
  nlp->differentiate = discrete_differentiate;
  nlp->complete = pinn_assemble_multipliers;
  nlp->curve = pinn_assemble_hessian;
  d->units = discrete_filled(arena, m, 1);
  d->x = PINN_NEW(arena, double, n);
  discrete_describe(d);
  discrete_copy(d, d->x, true);
  for (int i = 0; i < scope.junction_count; i++)
    d->x[d->first_junction + i] = cells->space.mesh.breaks[0][scope.junctions[i].at];
  return d;
}

PinnDiscrete *pinn_discrete_at(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                               int count, const double *places, bool conditions) {
  PinnScope scope = {.end = 1,
                     .window = true,
                     .conditions = conditions,
                     .place_count = count,
                     .places = pinn_duplicate(arena, places, count, sizeof *places)};
  PinnDiscrete *d = pinn_discrete_new(arena, model, cells, scope);
  d->nlp.evaluate(&d->nlp, d->x);
  return d;
}

PinnTile *pinn_discrete_load(const PinnDiscrete *d, int b) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  const PinnBlockTable *table = &d->tables[b];
  PinnTile *tile = d->model->engine->tiles;
  tile->count = table->count;
  for (int c = 0; c < block->first_input + block->input_count; c++)
    memcpy(tile->columns[c], table->columns + c * table->stride,
           pinn_padded(tile->count) * sizeof(double));
  return tile;
}
