#include "colloc/phases.h"

#include "colloc/points.h"
#include "plan/traits.h"

#include <math.h>
#include <stdlib.h>

// The same map, with a node at each break at which an event happens.
static PinnAxis phases_add_events(PinnArena *arena, PinnAxis axis, const PinnState *state) {
  double *places = NULL, *values = NULL;
  int count = 0, value_count = 0;
  for (int k = 0, s = 1; k <= axis.count; k++) {
    for (; s < state->segment_count && state->breaks[s] <= axis.places[k]; s++) {
      if (!state->events[s] || state->breaks[s] == axis.places[k]) continue;
      PINN_PUSH(arena, places, count, state->breaks[s]);
      PINN_PUSH(arena, values, value_count, pinn_axis_at(&axis, state->breaks[s]));
    }
    PINN_PUSH(arena, places, count, axis.places[k]);
    PINN_PUSH(arena, values, value_count, axis.values[k]);
  }
  return (PinnAxis){count - 1, places, values, axis.tail};
}

PinnAxis pinn_engine_axis(PinnArena *arena, PinnEngine *engine) {
  const PinnProblem *problem = engine->problem;
  const double *rows = pinn_block_values(arena, engine, problem->ends_block, 1, NULL);
  int count = problem->knot_count + 1;
  double *places = PINN_NEW(arena, double, count + 1), *values = PINN_NEW(arena, double, count + 1);
  values[0] = rows[2 * (size_t)problem->axis];
  values[count] = rows[2 * problem->axis + 1];
  places[count] = 1;
  rows += 2 * (size_t)problem->variable_count;
  for (int k = 0; k < problem->knot_count; k++) {
    places[k + 1] = problem->knots[k].place;
    values[k + 1] = isnan(problem->knots[k].at) ? *rows++ : problem->knots[k].at;
  }
  PinnAxis axis = {count, places, values, engine->state->tail};
  return engine->state->events ? phases_add_events(arena, axis, engine->state) : axis;
}

PinnAxis pinn_state_axis(PinnArena *arena, const PinnProblem *problem, const PinnState *state) {
  PinnArena scratch = pinn_arena_like(arena);
  PinnState own = *state;
  PinnAxis axis =
      pinn_engine_axis(&scratch, pinn_engine_new(&scratch, problem, &own, PINN_DOUBLE, NULL));
  axis.places = pinn_duplicate(arena, axis.places, axis.count + 1, sizeof(double));
  axis.values = pinn_duplicate(arena, axis.values, axis.count + 1, sizeof(double));
  pinn_arena_free(&scratch);
  return axis;
}

int pinn_phase_count(const PinnProblem *problem) {
  return problem->blocks[problem->ends_block].row_count - 2 * problem->variable_count + 1;
}

void pinn_phase_lengths(PinnArena *scratch, PinnEngine *engine, double *lengths) {
  const PinnProblem *problem = engine->problem;
  PinnArena mark = *scratch;
  const double *rows = pinn_block_values(scratch, engine, problem->ends_block, 1, NULL);
  const double *ends = rows + 2 * (size_t)problem->axis,
               *knots = rows + 2 * (size_t)problem->variable_count;
  for (int k = 0, count = pinn_phase_count(problem); k < count; k++)
    lengths[k] = (k + 1 < count ? knots[k] : ends[1]) - (k ? knots[k - 1] : ends[0]);
  pinn_arena_rewind(scratch, mark);
}

double pinn_knot_stretch(PinnArena *scratch, PinnEngine *engine, double place) {
  int count = pinn_phase_count(engine->problem), phase = (int)lround(count * place);
  if (phase < 1 || phase >= count || fabs(place - (double)phase / count) > pinn_min_width(place))
    return 1;
  double lengths[count];
  pinn_phase_lengths(scratch, engine, lengths);
  for (int k = phase - 1; k <= phase; k++)
    if (isinf(lengths[k])) lengths[k] = engine->state->tail;
  return lengths[phase] / lengths[phase - 1];
}

PinnMesh pinn_mesh_with_knots(PinnArena *arena, const PinnProblem *problem, const PinnMesh *mesh) {
  if (!problem->knot_count) return *mesh;
  double *breaks = PINN_NEW(arena, double, problem->knot_count + 2);
  for (int k = 0; k <= problem->knot_count; k++)
    breaks[k + 1] = k < problem->knot_count ? problem->knots[k].place : 1;
  PinnMesh knots = pinn_line_mesh(problem->knot_count + 1, breaks);
  return pinn_mesh_cut(arena, &knots, 0, mesh->intervals[0], mesh->breaks[0]);
}

static bool phases_lists(const PinnBlock *block, double place) {
  return block->place_count &&
         bsearch(&place, block->places, block->place_count, sizeof place, pinn_compare_places);
}

bool pinn_seam_holds(const PinnBlock *block, double place, uint64_t events) {
  if (block->when) return block->when & events;
  return !(block->unless & events) && !phases_lists(block, place);
}

bool pinn_is_joined(const PinnProblem *problem, int output, double place, uint64_t events) {
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++) {
    if (b->set != PINN_SET_SEAMS || b->when || b->tie || !pinn_seam_holds(b, place, events))
      continue;
    // Each row's slopes are those of one output, and a value's row has no other stream.
    for (int s = 0, end = 0; s < b->slope_count; s = end) {
      bool value = true;
      for (; end < b->slope_count && b->slopes[end].first == b->slopes[s].first; end++) {
        const PinnInput *input = &b->inputs[b->slopes[end].second];
        value &= input->kind != PINN_INPUT_JET || (input->item == output && !input->stream);
      }
      if (value) return true;
    }
  }
  return false;
}

bool pinn_is_jump(const PinnProblem *problem, double place) {
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    if (b->set == PINN_SET_SEAMS && phases_lists(b, place)) return true;
  return false;
}
