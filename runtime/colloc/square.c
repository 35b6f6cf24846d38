// The unknowns are the outputs' nodal values, as in nodal.h. An equation's slope along an output's
// derivative adds to one block of the Jacobian, which is diagonal if those are the nodal values.
#include "colloc/square.h"

#include "base/isa.h"
#include "base/random.h"
#include "base/tuning.h"
#include "colloc/nodal.h"
#include "linalg/unroll.h"
#include "net/legendre.h"

#include <float.h>
#include <string.h>

enum { SQUARE_RANDOMS = 3 * PINN_LU_SIDE };
_Static_assert((int)PINN_PAD == PINN_LU_SIDE, "a kernel takes one column of nodes");

typedef long long SquareBits __attribute__((vector_size(sizeof(PinnHalfColumn)), may_alias));
typedef double SquareLoose
    __attribute__((vector_size(sizeof(PinnHalfColumn)), aligned(8), may_alias));
#define SQUARE_ABS(half) ((PinnHalfColumn)((SquareBits)(half)&INT64_MAX))

typedef struct {
  const PinnNodalBasis *basis;
  int row;                // Its equation.
  int first_slope, end;   // That one's, among the square's.
  double *taylor, *given; // [k < order]: along x in this window; from the conditions.
  // Of the nodal values:
  double scale;          // What a step is measured against.
  double step, before;   // The largest entries of the last two steps.
  double distance, blur; // From the solution; how far rounding moves them.
  double square;         // The mean of its equation's scaled residual.
} SquareOutput;

typedef struct {
  int output, order;
  const PinnColumn *values;
} SquareSlope;

struct PinnSquare {
  const PinnModel *model;
  const PinnBlock *block;
  PinnDiscrete *d;
  int b, count, slope_count;
  bool conditioned; // The conditions have given a start.
  PinnNodes nodes;
  SquareOutput *outputs;
  SquareSlope *slopes;
  PinnColumn *factors;                // [slope]: along x, where the factor was made.
  PinnColumn *values, *steps, *moves; // [output]. The last are by rounding.
  double *noise, *rates;              // [output]; [k]: (2 / width)^k.
  double **columns, **results;
  PinnColumn weights;
  double randoms[SQUARE_RANDOMS];
  PinnLu *lu;
  bool evaluated; // At the present values.
  double residual, cost;
};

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

static void square_finish_tile(const PinnSquare *s, PinnTile *tile, const PinnBlock *block) {
  for (int p = 0; p < block->probe_count; p++)
    if (block->probes[p].late) pinn_tile_read_known(s->model->engine, tile, block, p);
  pinn_kernel_run(block->evaluate, PINN_PAD, (const void *const *)tile->columns,
                  (void *const *)tile->results);
}

// Where the start keeps the derivative that an input is, or NULL.
static double *square_given(const PinnSquare *s, const PinnInput *input) {
  if (input->kind != PINN_INPUT_JET) return NULL;
  const SquareOutput *output = &s->outputs[input->item];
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
  square_finish_tile(s, tile, block);
}

// One of Newton's steps must meet each equality, and each must be for another derivative. Returns
// how many those are, or -1.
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
  return met;
}

static bool square_find_start(const PinnSquare *s) {
  const PinnProblem *problem = s->model->problem;
  int open = 0;
  for (const SquareOutput *output = s->outputs; output < s->outputs + s->count; output++)
    for (int k = 0; k < output->basis->order; k++, open++) output->given[k] = NAN;
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++) {
    if (!b->trained || b->set != PINN_SET_ONE || b->place_count) continue;
    int met = square_meet_conditions(s, b);
    if (met < 0) return false;
    open -= met;
  }
  return !open;
}

static void square_add_outputs(PinnArena *arena, PinnSquare *s, int highest) {
  PinnNodalBasis *bases = PINN_NEW(arena, PinnNodalBasis, highest + 1);
  s->outputs = PINN_NEW(arena, SquareOutput, s->count);
  for (int o = 0; o < s->count; o++) {
    int order = s->model->problem->outputs[o].order;
    if (!bases[order].weights) bases[order] = pinn_nodal_basis(arena, &s->nodes, order);
    double *taylor = PINN_NEW(arena, double, 2 * (size_t)order);
    s->outputs[o] = (SquareOutput){&bases[order], .taylor = taylor, .given = taylor + order};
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
  s->slopes = PINN_NEW(arena, SquareSlope, block->slope_count);
  s->factors = pinn_reserve(arena, block->slope_count, sizeof *s->factors);
  for (int k = 0; k < block->slope_count; k++) {
    const PinnInput *input = &block->inputs[block->slopes[k].second];
    int row = block->slopes[k].first, o = s->model->traits.solves[s->b][row], at = s->slope_count;
    if (o < 0) continue;
    s->slopes[at] = (SquareSlope){input->item, input->stream,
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
  if (b < 0 || element->nodes > PINN_LU_SIDE) return NULL;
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
  for (int i = 0; i < SQUARE_RANDOMS; i++) s->randoms[i] = DBL_EPSILON * (pinn_uniform(0, i) - 0.5);
  square_add_outputs(arena, s, highest);
  square_add_tables(arena, s, element);
  square_add_jacobian(arena, s);
  s->conditioned = square_find_start(s);
  return s;
}

// ---- Columns

PINN_INLINE double square_max(double a, double b) { return a > b ? a : b; }

// The largest size of an entry. Sizes are ordered as their bits are, with NaN last.
PINN_INLINE double square_largest(const PinnColumn *column) {
  int64_t bits[PINN_LU_SIDE], most = 0;
  memcpy(bits, column, sizeof bits);
  for (int k = 0; k < PINN_LU_SIDE; k++)
    most = (bits[k] & INT64_MAX) > most ? bits[k] & INT64_MAX : most;
  double largest;
  memcpy(&largest, &most, sizeof largest);
  return largest;
}

// Random numbers of up to half the machine's epsilon, for an output in this window.
PINN_INLINE const double *square_randoms(const PinnSquare *s, int o) {
  return s->randoms +
         (7 * (size_t)s->d->scope.first + 13 * (size_t)o) % (SQUARE_RANDOMS - PINN_PAD);
}

// Derivative k of an output at the nodes, along the reference coordinate. Beyond the nodes it has
// the value at the window's start, or 0.
PINN_INLINE void square_jet(const PinnSquare *s, int o, int k, PinnColumn *jet) {
  const SquareOutput *output = &s->outputs[o];
  const PinnColumn *matrix = output->basis->derivatives[k];
  PinnColumn sum;
  PINN_EACH_HALF(h) sum.half[h] = matrix ? (PinnHalfColumn){0} : s->values[o].half[h];
  if (matrix) pinn_add_columns(s->nodes.nodes, 1, matrix, s->values[o].at, &sum);
  for (int i = output->basis->order - 1; i > k; i--)
    PINN_EACH_HALF(h) sum.half[h] += output->taylor[i] * s->nodes.powers[i - k].half[h];
  double level = k < output->basis->order ? output->taylor[k] : 0;
  PINN_EACH_HALF(h) sum.half[h] = (sum.half[h] + level) * s->rates[k];
  // The spare lanes repeat the last node, as the places do.
  PINN_EACH_HALF(h)
  jet->half[h] = sum.half[h] * s->nodes.ones.half[h] +
                 sum.at[s->nodes.nodes - 1] * (1 - s->nodes.ones.half[h]);
}

// Writes each equation's residual, negated, as its output's step. Says whether all are finite.
PINN_INLINE bool square_evaluate(PinnSquare *s) {
  const PinnBlock *block = s->block;
  if (!s->evaluated) {
    for (int j = 0; j < block->input_count; j++)
      if (block->inputs[j].kind == PINN_INPUT_JET)
        square_jet(s, block->inputs[j].item, block->inputs[j].stream,
                   (PinnColumn *)s->columns[block->first_input + j]);
    PinnTile tile = *s->model->engine->tiles;
    tile.count = s->nodes.nodes, tile.columns = s->columns, tile.results = s->results;
    square_finish_tile(s, &tile, block);
  }
  s->evaluated = true;
  PinnColumn check = {0};
  for (int o = 0; o < s->count; o++) PINN_EACH_HALF(h) {
      s->steps[o].half[h] = -((const PinnColumn *)s->results[s->outputs[o].row])->half[h];
      check.half[h] += 0 * s->steps[o].half[h];
    }
  return square_largest(&check) == 0;
}

// As in pinn_finite, a slope that is not finite counts as 0.
PINN_INLINE bool square_factor(PinnSquare *s) {
  for (int k = 0; k < s->slope_count; k++) PINN_EACH_HALF(h) {
      PinnHalfColumn slope = s->slopes[k].values->half[h] * s->rates[s->slopes[k].order];
      SquareBits finite = ((SquareBits)SQUARE_ABS(slope) - (0x7ffLL << 52)) >> 63;
      s->factors[k].half[h] = (PinnHalfColumn)((SquareBits)slope & finite);
    }
  s->cost += pinn_lu_factor_cost(s->lu);
  return pinn_lu_factor(s->lu);
}

PINN_INLINE void square_solve(PinnSquare *s, PinnColumn *x) {
  s->cost += PINN_COST_OF_ENTRY * pinn_lu_solve_cost(s->lu);
  pinn_lu_solve(s->lu, x);
}

// How far output o's equation moves if each output changes by its scale or, with `own`, each
// derivative by its own size.
PINN_INLINE void square_change(const PinnSquare *s, int o, bool own, PinnColumn *change) {
  PinnHalfColumn sum[2] = {{0}};
  for (int k = s->outputs[o].first_slope; k < s->outputs[o].end; k++) {
    const SquareOutput *other = &s->outputs[s->slopes[k].output];
    int order = s->slopes[k].order;
    const PinnColumn *values = &s->values[s->slopes[k].output];
    double level = !own                          ? other->scale
                   : order < other->basis->order ? fabs(other->taylor[order])
                                                 : 0;
    PINN_EACH_HALF(h)
    sum[h] +=
        SQUARE_ABS(s->factors[k].half[h]) * (level + (double)own * SQUARE_ABS(values->half[h]));
  }
  PINN_EACH_HALF(h) change->half[h] = sum[h];
}

// Solves for random residuals of the size of that change's rounding.
PINN_INLINE void square_probe(PinnSquare *s, bool own, PinnColumn *moves) {
  for (int o = 0; o < s->count; o++) {
    square_change(s, o, own, &moves[o]);
    PINN_EACH_HALF(h) moves[o].half[h] *= ((const SquareLoose *)square_randoms(s, o))[h];
  }
  square_solve(s, moves);
}

PINN_INLINE void square_measure_noise(PinnSquare *s) {
  square_probe(s, true, s->moves);
  for (int o = 0; o < s->count; o++) {
    PinnColumn weights = {0};
    s->noise[o] = s->outputs[o].blur = square_largest(&s->moves[o]);
    if (s->outputs[o].basis->order < 2) continue;
    pinn_add_columns(s->nodes.nodes, 1, s->outputs[o].basis->weights, s->moves[o].at, &weights);
    s->noise[o] = square_largest(&weights);
  }
}

// Each residual is divided by its change, as in pinn_rescale.
PINN_INLINE void square_measure_residuals(PinnSquare *s) {
  s->residual = 0;
  for (int o = 0; o < s->count; o++) {
    const PinnColumn *values = (const PinnColumn *)s->results[s->outputs[o].row];
    PinnColumn scaled;
    square_change(s, o, false, &scaled);
    PINN_EACH_HALF(h)
    scaled.half[h] = values->half[h] / (scaled.half[h] + SQUARE_ABS(values->half[h]) + DBL_MIN);
    s->residual = square_max(s->residual, square_largest(&scaled));
    PinnHalfColumn sum = {0};
    PINN_EACH_HALF(h) sum += s->weights.half[h] * scaled.half[h] * scaled.half[h];
    s->outputs[o].square =
        ((sum[0] + sum[1]) + (sum[2] + sum[3])) + ((sum[4] + sum[5]) + (sum[6] + sum[7]));
  }
}

PINN_INLINE void square_write_weights(const PinnSquare *s) {
  for (int o = 0; o < s->count; o++) {
    const SquareOutput *output = &s->outputs[o];
    double *weights = pinn_cell_weights(&s->d->cells, s->d->scope.first, o);
    PinnColumn high = {0};
    pinn_add_columns(s->nodes.nodes, 1, output->basis->weights, s->values[o].at, &high);
    memcpy(weights + output->basis->order, high.at, s->nodes.nodes * sizeof *weights);
    pinn_match_start(&s->nodes, output->basis->order, output->taylor, weights);
  }
}

// ---- Newton's method

// Takes the step, and returns its size. Writes that of the one before, on the same scales. An error
// in a derivative is carried on, and so counts by that one's own size.
PINN_INLINE double square_step(PinnSquare *s, const double *sizes, double *before) {
  double size = *before = 0;
  square_solve(s, s->steps);
  s->evaluated = false;
  for (int o = 0; o < s->count; o++) {
    SquareOutput *output = &s->outputs[o];
    int k = pinn_nodal_derivative(output->basis->order);
    PINN_EACH_HALF(h) s->values[o].half[h] += s->steps[o].half[h];
    double least = k ? square_max(sizes[o] / s->rates[k], fabs(output->taylor[k])) : sizes[o];
    output->scale = square_max(least, square_largest(&s->values[o]));
    output->before = output->step;
    output->distance = output->step = square_largest(&s->steps[o]);
    double inverse = 1 / output->scale, share = output->step * inverse;
    size = isnan(share) ? INFINITY : square_max(size, share);
    *before = square_max(*before, output->before * inverse);
  }
  return size;
}

PINN_INLINE void square_undo(PinnSquare *s) {
  for (int o = 0; o < s->count; o++) PINN_EACH_HALF(h) s->values[o].half[h] -= s->steps[o].half[h];
  s->evaluated = true;
}

// Steps that shrink by `rate` leave rate / (1 - rate) of the last. Writes the last one's size.
PINN_INLINE PinnSquareOutcome square_iterate(PinnSquare *s, const double *sizes, double tolerance,
                                             double *size) {
  for (int k = 0;; k++) {
    double before = 0;
    *size = square_step(s, sizes, &before);
    if (*size == INFINITY) return k ? PINN_SQUARE_NO_VALUE : PINN_SQUARE_SINGULAR;
    if (*size <= tolerance) return PINN_SQUARE_SOLVED;
    double rate = *size / before, left = rate / (1 - rate);
    if (k && !(rate < PINN_CONTRACTION)) {
      square_undo(s);
      return rate < 1 ? PINN_SQUARE_SLOW : PINN_SQUARE_STRAYED;
    }
    if (k && *size * left <= tolerance) {
      for (int o = 0; o < s->count; o++) s->outputs[o].distance *= left;
      return PINN_SQUARE_SOLVED;
    }
    double reach = *size; // After as many more steps as a factor costs.
    for (int i = 0; i < PINN_STEPS_PER_FACTOR; i++) reach *= rate;
    if (k && (reach > tolerance || k == PINN_MAX_CORRECTIONS)) return PINN_SQUARE_SLOW;
    if (!square_evaluate(s)) return PINN_SQUARE_NO_VALUE;
  }
}

PINN_INLINE PinnSquareOutcome square_descend(PinnSquare *s, const double *sizes, double tolerance) {
  if (!square_evaluate(s)) return PINN_SQUARE_NO_VALUE;
  if (!square_factor(s)) return PINN_SQUARE_SINGULAR;
  double size = 0;
  PinnSquareOutcome outcome = square_iterate(s, sizes, tolerance, &size);
  if (outcome >= PINN_SQUARE_NO_VALUE) return outcome;
  square_measure_residuals(s);
  square_write_weights(s);
  if (outcome != PINN_SQUARE_SOLVED && size > PINN_MAX_BLUR) return outcome;
  square_measure_noise(s);
  for (const SquareOutput *output = s->outputs; output < s->outputs + s->count; output++)
    if (outcome != PINN_SQUARE_SOLVED &&
        !(output->step <= tolerance * output->scale + PINN_BLUR_MARGIN * output->blur))
      return outcome;
  // A short step that leaves a large residual comes from a poor factor.
  return s->residual <= PINN_MAX_RESIDUAL_RATIO * square_max(size, tolerance)
             ? PINN_SQUARE_SOLVED
             : PINN_SQUARE_SINGULAR;
}

// ---- Entering and leaving

PINN_INLINE void square_read_weights(PinnSquare *s) {
  for (int o = 0; o < s->count; o++) {
    int order = s->outputs[o].basis->order, k = pinn_nodal_derivative(order);
    const double *weights = pinn_cell_weights(&s->d->cells, s->d->scope.first, o);
    double rest[PINN_MAX_TERMS]; // Without the level, whose rounding would stay.
    int count = s->nodes.nodes + order;
    memcpy(rest, weights, count * sizeof *rest);
    if (order) rest[k] = 0;
    double start = order ? pinn_end_value(&s->nodes, false, k, count, rest) : 0;
    PINN_EACH_HALF(h) s->values[o].half[h] = -start * s->nodes.ones.half[h];
    pinn_add_columns(count, 1, s->nodes.units + (size_t)k * s->nodes.terms, rest, &s->values[o]);
  }
}

// Directions that the equations hardly resist show in a probe of the outputs' scales.
PINN_INLINE bool square_add_noise(PinnSquare *s) {
  square_probe(s, false, s->steps);
  for (int o = 0; o < s->count; o++) {
    if (!(square_largest(&s->steps[o]) < PINN_REGULAR_SIZE * s->outputs[o].scale) ||
        !(s->outputs[o].blur < PINN_MAX_BLUR * s->outputs[o].scale))
      return false;
    PINN_EACH_HALF(h) s->values[o].half[h] += s->moves[o].half[h];
  }
  square_write_weights(s);
  return true;
}

typedef enum { SQUARE_READ, SQUARE_DESCEND, SQUARE_ADD_NOISE } SquareJob;

PINN_INLINE int square_do(PinnSquare *s, SquareJob job, const double *sizes, double tolerance) {
  if (job == SQUARE_DESCEND) return square_descend(s, sizes, tolerance);
  if (job == SQUARE_ADD_NOISE) return square_add_noise(s);
  square_read_weights(s);
  return 0;
}

static int square_portable(PinnSquare *s, SquareJob job, const double *sizes, double tolerance) {
  return square_do(s, job, sizes, tolerance);
}
PINN_TARGET_AVX2 static int square_avx2(PinnSquare *s, SquareJob job, const double *sizes,
                                        double tolerance) {
  return square_do(s, job, sizes, tolerance);
}
PINN_TARGET_AVX512 static int square_avx512(PinnSquare *s, SquareJob job, const double *sizes,
                                            double tolerance) {
  return square_do(s, job, sizes, tolerance);
}
#define SQUARE_DO PINN_PICK(square_portable, square_avx2, square_avx512)

// Takes each Taylor polynomial from the conditions, or from the end of the last window.
static void square_join(PinnSquare *s, bool shaken) {
  const PinnCells *cells = &s->d->cells;
  int cell = s->d->scope.first, last = s->d->scope.conditions ? cell : cell + (int)s->nodes.start;
  const double *breaks = cells->space.mesh.breaks[0];
  double ratio = (breaks[cell + 1] - breaks[cell]) / (breaks[last + 1] - breaks[last]);
  for (int o = 0; o < s->count; o++) {
    SquareOutput *output = &s->outputs[o];
    int order = output->basis->order;
    double stretch = 1;
    for (int k = 0; k < order; k++, stretch *= ratio) {
      output->taylor[k] = last == cell
                              ? output->given[k] / s->rates[k]
                              : stretch * pinn_end_value(&s->nodes, true, k, s->nodes.nodes + order,
                                                         pinn_cell_weights(cells, last, o));
      if (shaken) output->taylor[k] += 2 * square_randoms(s, o)[k % PINN_PAD] * output->taylor[k];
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
  SQUARE_DO(s, SQUARE_READ, NULL, 0);
  s->evaluated = false;
  return true;
}

PinnSquareOutcome pinn_square_descend(PinnSquare *s, const double *sizes, double tolerance,
                                      double *cost) {
  PinnSquareOutcome outcome = SQUARE_DO(s, SQUARE_DESCEND, sizes, tolerance);
  *cost += s->cost;
  s->cost = 0;
  return outcome;
}

double pinn_square_distance(const PinnSquare *s, const double *sizes) {
  double largest = 0;
  for (int o = 0; o < s->count; o++)
    largest = square_max(largest, s->outputs[o].distance / sizes[o]);
  return largest;
}

const double *pinn_square_noise(const PinnSquare *s) { return s->noise; }
bool pinn_square_add_noise(PinnSquare *s) { return SQUARE_DO(s, SQUARE_ADD_NOISE, NULL, 0); }

double pinn_square_terms(const PinnSquare *s, double *terms) {
  double total = 0;
  memset(terms, 0, s->model->problem->term_count * sizeof *terms);
  for (const SquareOutput *output = s->outputs; output < s->outputs + s->count; output++) {
    terms[s->block->rows[output->row].term] += output->square;
    total += output->square;
  }
  return total;
}

const PinnDiscrete *pinn_square_discrete(const PinnSquare *s) { return s->d; }
