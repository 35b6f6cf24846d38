#include "colloc/evaluate.h"

#include "colloc/phases.h"
#include "colloc/quadrature.h"

#include <math.h>
#include <string.h>

enum { EVALUATE_END_POINTS = 1 << 14 }; // Of the grid on which an end's farthest place is sought.

double *pinn_local_ends(PinnArena *arena, PinnEngine *engine, size_t count,
                        const double *coordinates) {
  const PinnProblem *problem = engine->problem;
  size_t rows = 2 * (size_t)problem->variable_count;
  double *ends = PINN_NEW(arena, double, rows *count);
  PinnArena mark = *arena;
  const double *fixed = pinn_block_values(arena, engine, problem->ends_block, 1, NULL),
               *outputs = NULL;
  for (size_t i = 0; i < rows; i++) {
    size_t output = problem->end_outputs[i];
    if (output && !outputs)
      outputs = pinn_block_values(arena, engine, problem->outputs_block, (int)count, coordinates);
    for (size_t k = 0; k < count; k++)
      ends[i * count + k] = output ? outputs[(output - 1) * count + k] : fixed[i];
  }
  pinn_arena_rewind(arena, mark);
  return ends;
}

void pinn_user_place(PinnArena *scratch, PinnEngine *engine, double *place) {
  PinnArena mark = *scratch;
  const double *ends = pinn_local_ends(scratch, engine, 1, place);
  if (engine->problem->root_time) place[engine->problem->time] *= place[engine->problem->time];
  for (size_t v = 0; v < (size_t)engine->problem->variable_count; v++)
    place[v] = ends[2 * v] + place[v] * (ends[2 * v + 1] - ends[2 * v]);
  pinn_arena_rewind(scratch, mark);
}

static PinnEngine *evaluate_engine(PinnArena *arena, const PinnProblem *problem,
                                   const PinnState *state) {
  PinnEngine *engine = pinn_engine_new(
      arena, problem, pinn_duplicate(arena, state, 1, sizeof *state), PINN_DOUBLE, NULL);
  engine->strict = true;
  return engine;
}

// Returns the points' reference coordinates as [variable][point], with 0 where the ends move.
static double *evaluate_fixed_coordinates(PinnArena *arena, PinnEngine *engine, size_t count,
                                          const double *points) {
  const PinnProblem *problem = engine->problem;
  size_t variables = problem->variable_count;
  const double *ends = pinn_block_values(arena, engine, problem->ends_block, 1, NULL);
  double *coordinates = PINN_NEW(arena, double, count *variables);
  PinnAxis axis = pinn_engine_axis(arena, engine);
  for (size_t v = 0; v < variables; v++)
    for (size_t k = 0; !pinn_has_moving_end(problem, v) && k < count; k++) {
      double value = points[k * variables + v];
      coordinates[v * count + k] = (int)v == problem->axis
                                       ? pinn_axis_place(&axis, value)
                                       : (value - ends[2 * v]) / (ends[2 * v + 1] - ends[2 * v]);
    }
  double *time = problem->root_time ? coordinates + problem->time * count : NULL;
  for (size_t k = 0; time && k < count; k++) time[k] = sqrt(fmax(time[k], 0));
  return coordinates;
}

// Returns those of a block's own variables. A point beyond an end that moves is held at it.
static double *evaluate_coordinates(PinnArena *arena, PinnEngine *engine, unsigned variables,
                                    size_t count, const double *points) {
  const PinnProblem *problem = engine->problem;
  double *coordinates = evaluate_fixed_coordinates(arena, engine, count, points), *ends = NULL;
  for (size_t v = 0; v < (size_t)problem->variable_count; v++) {
    if (!pinn_has_moving_end(problem, v)) continue;
    if (!ends) ends = pinn_local_ends(arena, engine, count, coordinates);
    const double *lower = ends + 2 * v * count, *upper = lower + count;
    for (size_t k = 0; k < count; k++)
      coordinates[v * count + k] = fmin(
          fmax((points[k * problem->variable_count + v] - lower[k]) / (upper[k] - lower[k]), 0), 1);
  }
  double *column = coordinates;
  for (; variables; variables &= variables - 1, column += count)
    memmove(column, coordinates + __builtin_ctz(variables) * count, count * sizeof *column);
  return coordinates;
}

double *pinn_evaluate(PinnArena *arena, const PinnProblem *problem, const PinnState *state,
                      int block, size_t count, const double *points) {
  size_t size = count * problem->blocks[block].row_count;
  unsigned variables = problem->blocks[block].variables;
  double *values = PINN_NEW(arena, double, size);
  PinnArena mark = *arena;
  PinnEngine *engine = evaluate_engine(arena, problem, state);
  const double *coordinates =
      variables && points ? evaluate_coordinates(arena, engine, variables, count, points) : NULL;
  memcpy(values, pinn_query_values(arena, engine, block, (int)count, coordinates),
         size * sizeof *values);
  pinn_arena_rewind(arena, mark);
  return values;
}

double *pinn_ends_at(PinnArena *arena, const PinnProblem *problem, const PinnState *state,
                     size_t count, const double *points) {
  PinnEngine *engine = evaluate_engine(arena, problem, state);
  return pinn_local_ends(arena, engine, count,
                         evaluate_fixed_coordinates(arena, engine, count, points));
}

// The least or the greatest value of an output, on a grid of its own variables.
static double evaluate_farthest(PinnArena *scratch, PinnEngine *engine, size_t output, bool most) {
  const PinnProblem *problem = engine->problem;
  unsigned own = problem->networks[problem->outputs[output].network].variables;
  size_t side = (size_t)pow(EVALUATE_END_POINTS, 1.0 / __builtin_popcount(own)) + 1;
  size_t count = (size_t)llround(pow((double)side, __builtin_popcount(own)));
  double *coordinates = PINN_NEW(scratch, double, count * problem->variable_count);
  for (size_t stride = 1; own; own &= own - 1, stride *= side)
    for (size_t k = 0; k < count; k++)
      coordinates[__builtin_ctz(own) * count + k] =
          (double)(k / stride % side) / (double)(side - 1);
  const double *values =
      pinn_block_values(scratch, engine, problem->outputs_block, (int)count, coordinates);
  double farthest = NAN;
  for (size_t k = 0; k < count; k++)
    farthest = (most ? fmax : fmin)(farthest, values[output * count + k]);
  return farthest;
}

const double *pinn_domain_ends(PinnArena *arena, const PinnProblem *problem,
                               const PinnState *state) {
  double *ends = pinn_evaluate(arena, problem, state, problem->ends_block, 1, NULL);
  PinnArena mark = *arena;
  for (int i = 0; i < 2 * problem->variable_count; i++)
    if (problem->end_outputs[i])
      ends[i] = evaluate_farthest(arena, evaluate_engine(arena, problem, state),
                                  problem->end_outputs[i] - 1, i % 2);
  pinn_arena_rewind(arena, mark);
  return ends;
}
