// Newton's method on a square window. Each function takes the lanes of its instruction set.
#include "colloc/square_system.h"

#include "base/isa.h"
#include "base/tuning.h"
#include "net/legendre.h"

#include <float.h>
#include <string.h>

// The largest size of an entry. Sizes are ordered as their bits are, with NaN last.
PINN_INLINE double square_largest(const PinnColumn *column) {
  typedef int64_t Bits __attribute__((may_alias));
  const Bits *bits = (const Bits *)column->at;
  int64_t most = 0;
  for (int k = 0; k < PINN_COLUMN; k++)
    most = (bits[k] & INT64_MAX) > most ? bits[k] & INT64_MAX : most;
  double largest;
  memcpy(&largest, &most, sizeof largest);
  return largest;
}

PINN_INLINE void square_add(int lanes, double factor, const PinnColumn *x, PinnColumn *y) {
  PINN_EACH_PART(lanes, PINN_PART(*y) += factor * PINN_PART(*x));
}

PINN_INLINE void square_multiply(int lanes, const PinnSquare *s, const PinnColumn *matrix,
                                 const PinnColumn *x, PinnColumn *y) {
  PINN_EACH_PART(lanes, PINN_PART(*y) = (Part){0});
  pinn_add_columns(lanes, s->nodes.nodes, 1, matrix, x->at, y);
}

// ---- Values and slopes

// Derivative k of an output at the nodes, along the reference coordinate. The spare lanes repeat
// the last node, as the places do.
PINN_INLINE void square_jet(int lanes, const PinnSquare *s, int o, int k, PinnColumn *jet) {
  const PinnSquareOutput *output = &s->outputs[o];
  const PinnColumn *matrix = output->basis->derivatives[k], *own = matrix ? jet : &s->values[o];
  if (matrix) square_multiply(lanes, s, matrix, &s->values[o], jet);
  int order = output->basis->order;
  PINN_EACH_PART(lanes, {
    Part sum = PINN_PART(*own);
    for (int i = order - 1; i >= k; i--)
      sum += output->taylor[i] * PINN_PART(s->nodes.powers[i - k]);
    PINN_PART(*jet) = sum * s->rates[k];
  });
  double last = jet->at[s->nodes.nodes - 1];
  if (s->nodes.nodes < PINN_COLUMN)
    PINN_EACH_PART(lanes, PINN_PART(*jet) += last * (1 - PINN_PART(s->nodes.ones)));
}

PINN_INLINE const PinnColumn *square_residuals(const PinnSquare *s, int o) {
  return (const PinnColumn *)s->results[s->outputs[o].row];
}

// Writes each equation's residual, negated, as its output's step. Says whether all are finite.
PINN_INLINE bool square_evaluate(int lanes, PinnSquare *s) {
  const PinnBlock *block = s->block;
  if (!s->evaluated) {
    for (int j = 0; j < block->input_count; j++)
      if (block->inputs[j].kind == PINN_INPUT_JET)
        square_jet(lanes, s, block->inputs[j].item, block->inputs[j].stream,
                   (PinnColumn *)s->columns[block->first_input + j]);
    PinnTile tile = *s->model->engine->tiles;
    tile.count = s->nodes.nodes, tile.columns = s->columns, tile.results = s->results;
    pinn_tile_finish(s->model->engine, &tile, block);
  }
  s->evaluated = true;
  PinnColumn check; // 0 times a number is 0, and times anything else NaN.
  PINN_EACH_PART(lanes, {
    Part sum = {0};
    for (int o = 0; o < s->count; o++)
      sum += 0 * (PINN_PART(s->steps[o]) = -PINN_PART(*square_residuals(s, o)));
    PINN_PART(check) = sum;
  });
  return square_largest(&check) == 0;
}

// As in pinn_finite, a slope that is not finite counts as 0. Its exponent has all bits set.
PINN_INLINE bool square_factor(int lanes, PinnSquare *s) {
  for (int k = 0; k < s->slope_count; k++)
    PINN_EACH_PART(lanes, {
      Part slope = PINN_PART(*s->slopes[k].values) * s->rates[s->slopes[k].order];
      PartBits finite = ((PartBits)PINN_PART_ABS(slope) - (INT64_C(0x7ff) << 52)) >> 63;
      PINN_PART(s->factors[k]) = (Part)((PartBits)slope & finite);
    });
  s->cost += pinn_lu_factor_cost(s->lu);
  return pinn_lu_factor(s->lu);
}

PINN_INLINE void square_solve(PinnSquare *s, PinnColumn *x) {
  s->cost += PINN_COST_OF_ENTRY * pinn_lu_solve_cost(s->lu);
  pinn_lu_solve(s->lu, x);
}

// ---- Measures

// What each derivative is taken to change by: its output's scale, or its own size at each node.
typedef enum { SQUARE_BY_SCALE, SQUARE_BY_SIZE } SquareMove;

// How far output o's equation then moves.
PINN_INLINE void square_change(int lanes, const PinnSquare *s, int o, SquareMove move,
                               PinnColumn *change) {
  bool own = move == SQUARE_BY_SIZE;
  PINN_EACH_PART(lanes, PINN_PART(*change) = (Part){0});
  for (int k = s->outputs[o].first_slope; k < s->outputs[o].end; k++) {
    const PinnSquareSlope *slope = &s->slopes[k];
    const PinnSquareOutput *other = &s->outputs[slope->output];
    double level = other->scale;
    if (own) level = slope->order < other->basis->order ? fabs(other->taylor[slope->order]) : 0;
    PINN_EACH_PART(lanes, {
      Part size = level + (Part){0};
      if (own) size += PINN_PART_ABS(PINN_PART(s->values[slope->output]));
      PINN_PART(*change) += size * PINN_PART_ABS(PINN_PART(s->factors[k]));
    });
  }
}

// Solves for random residuals of the size of that change's rounding.
PINN_INLINE void square_probe(int lanes, PinnSquare *s, SquareMove move, PinnColumn *moves) {
  for (int o = 0; o < s->count; o++) {
    const double *randoms = pinn_square_randoms(s, o);
    square_change(lanes, s, o, move, &moves[o]);
    PINN_EACH_PART(lanes, PINN_PART(moves[o]) *= *(const Part *)(randoms + part));
  }
  square_solve(s, moves);
}

// Directions that the equations hardly resist show in a probe of the outputs' scales, which this
// leaves in place of the steps.
PINN_INLINE bool square_is_regular(int lanes, PinnSquare *s) {
  square_probe(lanes, s, SQUARE_BY_SCALE, s->steps);
  for (int o = 0; o < s->count; o++)
    if (!(square_largest(&s->steps[o]) < PINN_REGULAR_SIZE * s->outputs[o].scale)) return false;
  return true;
}

PINN_INLINE void square_measure_noise(int lanes, PinnSquare *s) {
  square_probe(lanes, s, SQUARE_BY_SIZE, s->moves);
  for (int o = 0; o < s->count; o++) {
    s->noise[o] = s->outputs[o].blur = square_largest(&s->moves[o]);
    if (!pinn_nodal_derivative(s->outputs[o].basis->order)) continue;
    PinnColumn weights;
    square_multiply(lanes, s, s->outputs[o].basis->weights, &s->moves[o], &weights);
    s->noise[o] = square_largest(&weights);
  }
}

// Returns the largest residual. Each is divided by its change, as in pinn_rescale.
PINN_INLINE double square_measure_residuals(int lanes, PinnSquare *s) {
  double largest = 0;
  for (int o = 0; o < s->count; o++) {
    PinnColumn scaled, squares;
    square_change(lanes, s, o, SQUARE_BY_SCALE, &scaled);
    PINN_EACH_PART(lanes, {
      Part value = PINN_PART(*square_residuals(s, o));
      PINN_PART(scaled) = value /= PINN_PART(scaled) + PINN_PART_ABS(value) + DBL_MIN;
      PINN_PART(squares) = PINN_PART(s->weights) * value * value;
    });
    largest = pinn_max(largest, square_largest(&scaled));
    double sums[2] = {0, 0};
    for (int k = 0; k < PINN_COLUMN; k += 2) sums[0] += squares.at[k], sums[1] += squares.at[k + 1];
    s->outputs[o].loss = sums[0] + sums[1];
  }
  return largest;
}

// ---- Weights

PINN_INLINE void square_read_weights(int lanes, PinnSquare *s) {
  for (int o = 0; o < s->count; o++) {
    int order = s->outputs[o].basis->order, k = pinn_nodal_derivative(order);
    int count = s->nodes.nodes + order;
    // The units below the order add only a level, whose rounding would stay.
    const double *weights = pinn_cell_weights(&s->d->cells, s->d->scope.first, o);
    double start = order ? pinn_end_value(&s->nodes, false, k, order, count, weights) : 0;
    PINN_EACH_PART(lanes, PINN_PART(s->values[o]) = -start * PINN_PART(s->nodes.ones));
    pinn_add_columns(lanes, s->nodes.nodes, 1, s->nodes.units + (size_t)k * s->nodes.terms + order,
                     weights + order, &s->values[o]);
  }
}

PINN_INLINE void square_write_weights(int lanes, const PinnSquare *s) {
  for (int o = 0; o < s->count; o++) {
    const PinnSquareOutput *output = &s->outputs[o];
    double *weights = pinn_cell_weights(&s->d->cells, s->d->scope.first, o);
    PinnColumn high;
    square_multiply(lanes, s, output->basis->weights, &s->values[o], &high);
    memcpy(weights + output->basis->order, high.at, s->nodes.nodes * sizeof *weights);
    pinn_match_start(&s->nodes, output->basis->order, output->taylor, weights);
  }
}

// ---- Steps

// Takes the step, and returns its size. Writes that of the one before, on the same scales. An error
// in a derivative is carried on, and so counts by that one's own size.
PINN_INLINE double square_step(int lanes, PinnSquare *s, const double *sizes, double *before) {
  double size = *before = 0;
  square_solve(s, s->steps);
  s->evaluated = false;
  for (int o = 0; o < s->count; o++) {
    PinnSquareOutput *output = &s->outputs[o];
    int k = pinn_nodal_derivative(output->basis->order);
    square_add(lanes, 1, &s->steps[o], &s->values[o]);
    double least = k ? pinn_max(sizes[o] / s->rates[k], fabs(output->taylor[k])) : sizes[o];
    output->scale = pinn_max(least, square_largest(&s->values[o]));
    double inverse = 1 / output->scale;
    *before = pinn_max(*before, output->step * inverse);
    output->distance = output->step = square_largest(&s->steps[o]);
    size = isnan(output->step * inverse) ? INFINITY : pinn_max(size, output->step * inverse);
  }
  return size;
}

// Steps that shrink by `rate` leave rate / (1 - rate) of the last. Writes the last one's size.
PINN_INLINE PinnSquareOutcome square_iterate(int lanes, PinnSquare *s, const double *sizes,
                                             double tolerance, double *size) {
  for (int k = 0; square_evaluate(lanes, s); k++) {
    if (!k && !square_factor(lanes, s)) break;
    double before = 0;
    *size = square_step(lanes, s, sizes, &before);
    // Equations that repeat each other do so in every window, and are left to least squares.
    if (*size == INFINITY || (!s->regular && !square_is_regular(lanes, s))) break;
    s->regular = true;
    if (*size <= tolerance) return PINN_SQUARE_SOLVED;
    if (!k) continue;
    double rate = *size / before, left = rate / (1 - rate), reach = *size;
    if (!(rate < PINN_CONTRACTION)) {
      for (int o = 0; o < s->count; o++) square_add(lanes, -1, &s->steps[o], &s->values[o]);
      return PINN_SQUARE_STRAYED;
    }
    if (*size * left <= tolerance) {
      for (int o = 0; o < s->count; o++) s->outputs[o].distance *= left;
      return PINN_SQUARE_SOLVED;
    }
    for (int i = 0; i < PINN_STEPS_PER_FACTOR; i++) reach *= rate;
    if (reach > tolerance || k == PINN_MAX_CORRECTIONS)
      return rate < PINN_FAR_CONTRACTION ? PINN_SQUARE_SLOW : PINN_SQUARE_FAR;
  }
  return PINN_SQUARE_STALLED;
}

// Says whether the last step was no more than the tolerance and rounding, which no other step
// betters.
PINN_INLINE bool square_is_at_rounding(const PinnSquare *s, double tolerance) {
  for (const PinnSquareOutput *output = s->outputs; output < s->outputs + s->count; output++)
    if (!(output->step <= tolerance * output->scale + PINN_BLUR_MARGIN * output->blur))
      return false;
  return true;
}

PINN_INLINE PinnSquareOutcome square_descend(int lanes, PinnSquare *s, const double *sizes,
                                             double tolerance) {
  double size = 0;
  PinnSquareOutcome outcome = square_iterate(lanes, s, sizes, tolerance, &size);
  if (outcome == PINN_SQUARE_STALLED) return outcome;
  double residual = square_measure_residuals(lanes, s);
  if (outcome != PINN_SQUARE_SOLVED && size > PINN_MAX_BLUR) return outcome;
  square_measure_noise(lanes, s);
  if (outcome != PINN_SQUARE_SOLVED && !square_is_at_rounding(s, tolerance))
    return outcome == PINN_SQUARE_STRAYED ? PINN_SQUARE_STALLED : outcome;
  // A short step that leaves a large residual comes from a poor factor.
  if (!(residual <= PINN_MAX_RESIDUAL_RATIO * pinn_max(size, tolerance)))
    return PINN_SQUARE_STALLED;
  return PINN_SQUARE_SOLVED;
}

PINN_INLINE bool square_add_noise(int lanes, PinnSquare *s) {
  if (!square_is_regular(lanes, s)) return false;
  for (int o = 0; o < s->count; o++) {
    if (!(s->outputs[o].blur < PINN_MAX_BLUR * s->outputs[o].scale)) return false;
    square_add(lanes, 1, &s->moves[o], &s->values[o]);
  }
  return true;
}

// ---- One version for each instruction set

typedef struct {
  enum { SQUARE_READ, SQUARE_WRITE, SQUARE_DESCEND, SQUARE_ADD_NOISE } kind;
  const double *sizes;
  double tolerance;
} SquareJob;

PINN_INLINE int square_do(int lanes, PinnSquare *s, const SquareJob *job) {
  switch (job->kind) {
  case SQUARE_READ: square_read_weights(lanes, s); break;
  case SQUARE_WRITE: square_write_weights(lanes, s); break;
  case SQUARE_DESCEND: return square_descend(lanes, s, job->sizes, job->tolerance);
  case SQUARE_ADD_NOISE: return square_add_noise(lanes, s);
  }
  return 0;
}

static int square_portable(PinnSquare *s, const SquareJob *job) {
  return square_do(PINN_PORTABLE_LANES, s, job);
}
PINN_TARGET_AVX2 static int square_avx2(PinnSquare *s, const SquareJob *job) {
  return square_do(PINN_AVX2_LANES, s, job);
}
PINN_TARGET_AVX512 static int square_avx512(PinnSquare *s, const SquareJob *job) {
  return square_do(PINN_AVX512_LANES, s, job);
}

static int square_run(PinnSquare *s, SquareJob job) {
  return PINN_PICK(square_portable, square_avx2, square_avx512)(s, &job);
}

void pinn_square_read_weights(PinnSquare *s) { square_run(s, (SquareJob){.kind = SQUARE_READ}); }
void pinn_square_write_weights(PinnSquare *s) { square_run(s, (SquareJob){.kind = SQUARE_WRITE}); }
bool pinn_square_add_noise(PinnSquare *s) {
  return square_run(s, (SquareJob){.kind = SQUARE_ADD_NOISE});
}

PinnSquareOutcome pinn_square_descend(PinnSquare *s, const double *sizes, double tolerance,
                                      double *cost) {
  PinnSquareOutcome outcome = square_run(s, (SquareJob){SQUARE_DESCEND, sizes, tolerance});
  *cost += s->cost;
  s->cost = 0;
  s->evaluated = outcome == PINN_SQUARE_STRAYED; // Its last step was taken back.
  return outcome;
}
