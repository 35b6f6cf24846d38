// A square window's layout, its start from the conditions or the last window, and what it reports.
// square_descent.c solves it.
#include "colloc/square_system.h"

#include "base/random.h"

#include <float.h>
#include <string.h>

// ---- Setting up

// Says whether a block reads the outputs only as jets, and if it `covers` the domain, at its own
// place.
static bool square_is_local(const PinnBlock *block, bool covers) {
  for (int j = 0; j < block->input_count; j++)
    if (block->inputs[j].kind == PINN_INPUT_SUM || block->inputs[j].kind == PINN_INPUT_PARAM)
      return false;
  for (int p = 0; covers && p < block->probe_count; p++)
    if (!block->probes[p].known && block->probes[p].locate) return false;
  return true;
}

// The block that has all the equations, each matched with an output of its own. Or -1.
static int square_find_block(const PinnModel *model) {
  const PinnProblem *problem = model->problem;
  if (model->traits.equations != problem->output_count) return -1;
  for (int o = 0; o < problem->output_count; o++)
    if (model->traits.affine[o] || model->traits.joins[o] != problem->outputs[o].order) return -1;
  for (int b = 0; b < problem->block_count; b++) {
    int matched = 0;
    for (int r = 0; r < problem->blocks[b].row_count; r++)
      matched += model->traits.solves[b][r] >= 0;
    if (matched == problem->output_count)
      return square_is_local(&problem->blocks[b], true) ? b : -1;
  }
  return -1;
}

bool pinn_is_square(const PinnModel *model) { return square_find_block(model) >= 0; }

// Fills the columns that follow from the points alone.
static void square_start_tile(const PinnSquare *s, PinnTile *tile, const PinnBlock *block,
                              const PinnBatch *points, int count) {
  pinn_tile_start(s->model->engine, tile, block, points, 0, count);
  for (int p = 0; p < block->probe_count; p++)
    if (!block->probes[p].known)
      pinn_tile_place(tile, &block->probes[p]);
    else if (!block->probes[p].late)
      pinn_tile_read_known(s->model->engine, tile, block, p);
}

// Where the start keeps the derivative that an input is, or NULL.
static double *square_given(const PinnSquare *s, const PinnInput *input) {
  if (input->kind != PINN_INPUT_JET) return NULL;
  const PinnSquareOutput *output = &s->outputs[input->item];
  return input->stream < output->basis->order ? &output->given[input->stream] : NULL;
}

// Evaluates a block of conditions, with 0 for each derivative that is not given yet.
static void square_try_conditions(const PinnSquare *s, const PinnBlock *block) {
  PinnTile *tile = s->model->engine->tiles;
  square_start_tile(s, tile, block, &(PinnBatch){0}, 1);
  for (int j = 0; j < block->input_count; j++) {
    const double *given = square_given(s, &block->inputs[j]);
    for (int k = 0; block->inputs[j].kind == PINN_INPUT_JET && k < PINN_PAD; k++)
      tile->columns[block->first_input + j][k] = given && !isnan(*given) ? *given : 0;
  }
  pinn_tile_finish(s->model->engine, tile, block);
}

// Solves each equality of a block for the one derivative that it reads, by a step of Newton's from
// 0. A second pass checks that the step was exact. Returns how many are given so, or -1 if one
// reads more, is not linear, or gives a derivative that another has.
static int square_meet_conditions(const PinnSquare *s, const PinnBlock *block) {
  double *const *results = s->model->engine->tiles->results;
  if (!square_is_local(block, false)) return -1;
  int met = 0;
  for (int again = 0; again < 2; again++) {
    square_try_conditions(s, block);
    for (int r = 0, first = 0, end = 0; r < block->row_count; r++, first = end) {
      while (end < block->slope_count && block->slopes[end].first == r) end++;
      if (block->rows[r].kind != PINN_ROW_ZERO) continue;
      double *given =
          end == first + 1 ? square_given(s, &block->inputs[block->slopes[first].second]) : NULL;
      if (!given) return -1;
      double step = 0 - *results[r] / *results[block->row_count + first];
      if (again ? !(fabs(step) <= 4 * DBL_EPSILON * fabs(*given)) : !isnan(*given)) return -1;
      if (!again) *given = step;
      met += again;
    }
  }
  // One that has no slope, as under `floor`, may have been read as 0.
  for (int j = 0; met && j < block->input_count; j++) {
    const double *given = square_given(s, &block->inputs[j]);
    if (block->inputs[j].kind == PINN_INPUT_JET && (!given || isnan(*given))) return -1;
  }
  return met;
}

// Says whether the conditions give each derivative below its output's order, and nothing else.
static bool square_find_start(const PinnSquare *s) {
  const PinnProblem *problem = s->model->problem;
  int open = 0;
  for (const PinnSquareOutput *output = s->outputs; output < s->outputs + s->count; output++)
    for (int k = 0; k < output->basis->order; k++, open++) output->given[k] = NAN;
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++) {
    if (!b->trained || b->set == PINN_SET_SEAMS || b->place_count || pinn_covers_domain(problem, b))
      continue;
    int met = b->set == PINN_SET_ONE ? square_meet_conditions(s, b) : -1;
    if (met < 0) return false;
    open -= met;
  }
  return !open;
}

static void square_add_outputs(PinnArena *arena, PinnSquare *s, int highest) {
  PinnNodalBasis *bases = PINN_NEW(arena, PinnNodalBasis, highest + 1);
  s->outputs = PINN_NEW(arena, PinnSquareOutput, s->count);
  for (int o = 0; o < s->count; o++) {
    int order = s->model->problem->outputs[o].order;
    if (!bases[order].weights) bases[order] = pinn_nodal_basis(arena, &s->nodes, order);
    double *taylor = PINN_NEW(arena, double, 2 * (size_t)order);
    s->outputs[o] = (PinnSquareOutput){&bases[order], .taylor = taylor, .given = taylor + order};
  }
}

// The discrete problem keeps only the equations' table, into which the kernel writes.
static void square_add_tables(PinnArena *arena, PinnSquare *s, const PinnElement *element) {
  static const double whole[] = {0, 1};
  const PinnBlock *block = s->block;
  PinnCells cells = pinn_cells_new(arena, s->model->problem,
                                   (PinnSpace){pinn_line_mesh(1, whole), element}, NULL);
  s->d = pinn_discrete_new(arena, s->model, &cells, (PinnScope){.end = 1, .window = true});
  for (int b = 0; b < s->model->problem->block_count; b++)
    if (b != s->b) s->d->tables[b] = (PinnBlockTable){0};
  const PinnBlockTable *table = &s->d->tables[s->b];
  size_t width = block->first_input + block->input_count;
  size_t height = block->row_count + block->slope_count;
  s->columns = PINN_NEW(arena, double *, width);
  s->results = PINN_NEW(arena, double *, height);
  for (size_t c = 0; c < width; c++) s->columns[c] = table->columns + c * table->stride;
  for (size_t r = 0; r < height; r++) s->results[r] = table->results + r * table->stride;
}

static void square_add_jacobian(PinnArena *arena, PinnSquare *s) {
  const PinnBlock *block = s->block;
  PinnLuTerm *terms = PINN_NEW(arena, PinnLuTerm, block->slope_count);
  s->slopes = PINN_NEW(arena, PinnSquareSlope, block->slope_count);
  s->factors = pinn_reserve(arena, block->slope_count, sizeof *s->factors);
  for (int k = 0; k < block->slope_count; k++) {
    const PinnInput *input = &block->inputs[block->slopes[k].second];
    int row = block->slopes[k].first, o = s->model->traits.solves[s->b][row], at = s->slope_count;
    if (o < 0) continue;
    s->slopes[at] = (PinnSquareSlope){input->item, input->stream,
                                      (const PinnColumn *)s->results[block->row_count + k]};
    terms[at] = (PinnLuTerm){o, input->item, &s->factors[at],
                             s->outputs[input->item].basis->derivatives[input->stream]};
    if (!s->outputs[o].end) s->outputs[o].first_slope = at;
    s->outputs[o].end = ++s->slope_count;
    s->outputs[o].row = row;
  }
  s->lu = pinn_lu_analyse(arena, s->count, s->nodes.nodes, s->slope_count, terms);
}

PinnSquare *pinn_square_new(PinnArena *arena, const PinnModel *model, const PinnElement *element) {
  int b = square_find_block(model), highest = pinn_highest_order(model->problem);
  if (b < 0 || element->nodes > PINN_COLUMN) return NULL;
  PinnSquare *s = PINN_NEW(arena, PinnSquare, 1);
  s->model = model;
  s->block = &model->problem->blocks[s->b = b];
  s->count = element->outputs;
  s->nodes = pinn_nodes(arena, element, highest);
  s->values = PINN_NEW(arena, PinnColumn, 3 * (size_t)s->count);
  s->steps = s->values + s->count;
  s->moves = s->steps + s->count;
  s->noise = PINN_NEW(arena, double, s->count);
  s->rates = PINN_NEW(arena, double, highest + 1);
  memcpy(s->weights.at, element->rule + element->nodes, element->nodes * sizeof(double));
  for (int i = 0; i < PINN_SQUARE_RANDOMS; i++)
    s->randoms[i] = DBL_EPSILON * (pinn_uniform(0, i) - 0.5);
  square_add_outputs(arena, s, highest);
  square_add_tables(arena, s, element);
  square_add_jacobian(arena, s);
  s->conditioned = square_find_start(s);
  return s;
}

// ---- Windows

// Takes each Taylor polynomial from the conditions, or from the end of the last window.
static void square_join(PinnSquare *s, bool shaken) {
  const PinnCells *cells = &s->d->cells;
  int cell = s->d->scope.first, last = s->d->scope.conditions ? cell : cell + (int)s->nodes.start;
  const double *breaks = cells->space.mesh.breaks[0];
  double ratio = (breaks[cell + 1] - breaks[cell]) / (breaks[last + 1] - breaks[last]);
  for (int o = 0; o < s->count; o++) {
    PinnSquareOutput *output = &s->outputs[o];
    int order = output->basis->order;
    double stretch = 1;
    for (int k = 0; k < order; k++, stretch *= ratio) {
      output->taylor[k] =
          last == cell ? output->given[k] / s->rates[k]
                       : stretch * pinn_end_value(&s->nodes, true, k, k, s->nodes.nodes + order,
                                                  pinn_cell_weights(cells, last, o));
      if (shaken)
        output->taylor[k] += 2 * pinn_square_randoms(s, o)[k % PINN_PAD] * output->taylor[k];
    }
    s->noise[o] = output->step = 0;
  }
}

bool pinn_square_enter(PinnSquare *s, const PinnCells *cells, PinnScope scope, bool shaken) {
  const double *ends = cells->space.mesh.breaks[0] + scope.first;
  if ((scope.conditions && !s->conditioned) || (cells->events && cells->events[scope.first]) ||
      pinn_is_knot(s->model->problem, ends[s->nodes.start > 0]))
    return false;
  PinnDiscrete *d = s->d;
  d->cells = *cells;
  d->scope = scope;
  for (int j = 0; j < s->nodes.nodes; j++) {
    d->tables[s->b].cells[j] = scope.first;
    d->batches[s->b].coordinates[j] =
        pinn_panel_place(ends[0], ends[1], cells->space.element->rule[j]);
  }
  s->rates[0] = 1;
  for (int k = 1; k <= s->nodes.terms - s->nodes.nodes; k++)
    s->rates[k] = s->rates[k - 1] * 2 / (ends[1] - ends[0]);
  PinnTile tile = *s->model->engine->tiles;
  tile.columns = s->columns;
  square_start_tile(s, &tile, s->block, &d->batches[s->b], s->nodes.nodes);
  square_join(s, shaken);
  pinn_square_read_weights(s);
  s->evaluated = false;
  return true;
}

double pinn_square_distance(const PinnSquare *s, const double *sizes) {
  double largest = 0;
  for (int o = 0; o < s->count; o++) largest = pinn_max(largest, s->outputs[o].distance / sizes[o]);
  return largest;
}

const double *pinn_square_noise(const PinnSquare *s) { return s->noise; }

double pinn_square_terms(const PinnSquare *s, double *terms) {
  double total = 0;
  memset(terms, 0, s->model->problem->term_count * sizeof *terms);
  for (const PinnSquareOutput *output = s->outputs; output < s->outputs + s->count; output++) {
    terms[s->block->rows[output->row].term] += output->loss;
    total += output->loss;
  }
  return total;
}

int pinn_square_worst_term(const PinnSquare *s) {
  const PinnSquareOutput *worst = s->outputs;
  for (const PinnSquareOutput *output = worst; output < s->outputs + s->count; output++)
    if (output->loss > worst->loss) worst = output;
  return s->block->rows[worst->row].term;
}

const PinnDiscrete *pinn_square_discrete(const PinnSquare *s) { return s->d; }
