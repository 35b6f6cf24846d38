// Where the solver starts: the guess, or else lines through the values that conditions and data
// give.
#include "solve/solver.h"

#include "base/random.h"
#include "base/tuning.h"
#include "colloc/costates.h"
#include "colloc/phases.h"
#include "solve/anchors.h"
#include "verify/features.h"

#include <string.h>

enum { INITIAL_MODES = 8 };

typedef struct {
  PinnSolver *solver;
  PinnAnchors anchors;
  int attempt; // As for pinn_start_level.
} Initial;

PinnMesh pinn_even_mesh(PinnArena *arena, const PinnProblem *problem, int count) {
  double *breaks = NULL;
  int size = 0;
  for (double low = 0, high; low < 1; low = high) {
    high = pinn_next_stop(problem, low, 1);
    double parts = fmax(round(count * (high - low)), 1);
    for (int i = 0; i < parts; i++) PINN_PUSH(arena, breaks, size, low + (high - low) * i / parts);
  }
  PINN_PUSH(arena, breaks, size, 1);
  return pinn_line_mesh(size - 1, breaks);
}

// Under a goal, a start on a bound would leave the barrier no room.
static double initial_inside(const PinnSolver *solver, int o, double value) {
  const PinnOutput *output = &solver->problem->outputs[o];
  if (output->squash) return value;
  double room = solver->model.traits.has_goal
                    ? PINN_MARGIN * fmin(solver->start_sizes[o], output->upper - output->lower)
                    : 0;
  return fmin(fmax(value, output->lower + room), output->upper - room);
}

void pinn_fill_slacks(const PinnSolver *solver, const PinnCells *cells) {
  const PinnProblem *problem = solver->problem;
  const PinnElement *e = cells->space.element;
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  pinn_model_show(&solver->model, cells);
  for (int c = 0; problem->slack_count && c < cells->space.mesh.intervals[0]; c++) {
    const double *ends = cells->space.mesh.breaks[0] + c;
    double *places = PINN_NEW(scratch, double, e->units);
    for (int i = 0; i < e->units; i++)
      places[i] = pinn_panel_place(ends[0], ends[1], e->samples[i]);
    const double *corners =
        pinn_block_values(scratch, solver->model.engine, problem->slack_block, e->units, places);
    for (int o = e->outputs - problem->slack_count; o < e->outputs; o++, corners += e->units) {
      memset(pinn_cell_weights(cells, c, o), 0, e->units * sizeof(double));
      pinn_cell_project(cells, c, o, corners);
    }
    pinn_arena_rewind(scratch, mark);
  }
}

static void initial_fill(const Initial *in, const PinnCells *cells) {
  PinnSolver *solver = in->solver;
  const PinnProblem *problem = solver->problem;
  const PinnElement *e = cells->space.element;
  PinnArena *scratch = solver->run->scratch;
  pinn_model_show(&solver->model, cells);
  PinnAxis axis = pinn_engine_axis(scratch, solver->model.engine);
  for (int c = 0; c < cells->space.mesh.intervals[0]; c++) {
    PinnArena mark = *scratch;
    const double *ends = cells->space.mesh.breaks[0] + c;
    double *places = PINN_NEW(scratch, double, e->units),
           *values = PINN_NEW(scratch, double, e->units);
    for (int i = 0; i < e->units; i++)
      places[i] = pinn_panel_place(ends[0], ends[1], e->samples[i]);
    const double *guesses = problem->guess_block < 0
                                ? NULL
                                : pinn_block_values(scratch, solver->model.engine,
                                                    problem->guess_block, e->units, places);
    memset(pinn_cell_weights(cells, c, 0), 0, (size_t)e->outputs * e->units * sizeof(double));
    for (int o = 0; o < e->outputs; o++) {
      double level = pinn_start_level(&problem->outputs[o], solver->start_sizes[o], in->attempt);
      for (int i = 0; i < e->units; i++) {
        double value = guesses ? guesses[o * e->units + i] : NAN;
        if (!isfinite(value))
          value = pinn_anchor_line(
              &in->anchors, o, problem->knot_count ? pinn_axis_share(&axis, places[i]) : places[i]);
        values[i] = initial_inside(solver, o, isnan(value) ? level : value);
      }
      pinn_cell_project(cells, c, o, values);
    }
    pinn_arena_rewind(scratch, mark);
  }
  pinn_fill_slacks(solver, cells);
}

// Outputs that nothing places start at 0, where a logarithm or a quotient may have no value.
static PinnDiscrete *initial_fill_finite(Initial *in, const PinnCells *cells) {
  PinnDiscrete *d = NULL;
  for (int attempt = 0; attempt < PINN_START_SHIFTS; attempt++) {
    in->attempt = attempt;
    initial_fill(in, cells);
    d = pinn_discrete_new(in->solver->run->scratch, &in->solver->model, cells,
                          pinn_whole_scope(cells));
    if (d->nlp.evaluate(&d->nlp, d->x)) break;
  }
  return d;
}

// The sizes that the file, the guess and the conditions show, or 0.
static void initial_given_sizes(const Initial *in) {
  PinnSolver *solver = in->solver;
  const PinnProblem *problem = solver->problem;
  PinnArena *scratch = solver->run->scratch;
  double places[PINN_TILE];
  for (int k = 0; k < PINN_TILE; k++) places[k] = (k + 0.5) / PINN_TILE;
  int count = problem->guess_block < 0 ? 0 : PINN_TILE;
  const double *guesses =
      count ? pinn_block_values(scratch, solver->model.engine, problem->guess_block, count, places)
            : places;
  for (int o = 0; o < problem->output_count; o++)
    solver->start_sizes[o] =
        pinn_anchor_size(&in->anchors, &problem->outputs[o], o, count, guesses, 0);
  for (int i = 0; i < problem->param_count; i++)
    solver->start_sizes[problem->output_count + i] =
        pinn_param_size(scratch, solver->model.engine, i);
}

static double initial_half_width(const PinnProblem *problem, int u) {
  if (u < problem->output_count) return (problem->outputs[u].upper - problem->outputs[u].lower) / 2;
  return (problem->params[u - problem->output_count].upper -
          problem->params[u - problem->output_count].lower) /
         2;
}

// The sum of the changes in the constraints from `before`, when unknown u is moved by `step`.
static double initial_response(PinnDiscrete *d, const double *before, int u, double step) {
  PinnArena mark = *d->arena;
  int outputs = d->model->problem->output_count;
  double *x = pinn_duplicate(d->arena, d->x, d->nlp.n, sizeof *x), sum = 0;
  if (u >= outputs) x[d->first_param + u - outputs] += step;
  for (int c = 0; u < outputs && c < d->scope.end; c++) x[pinn_cell_unknown(d, c, u)] += step;
  bool finite = d->nlp.evaluate(&d->nlp, x);
  for (int i = 0; i < d->nlp.m; i++)
    if (d->nlp.kinds[i] == PINN_EQUALITY) sum += fabs(d->nlp.constraints[i] - before[i]);
  pinn_arena_rewind(d->arena, mark);
  return finite ? sum : NAN;
}

// The balance is linear, and would turn an angle many times round to make up a large residual.
static double initial_linear_range(PinnDiscrete *d, int u, double size) {
  if (!d->nlp.evaluate(&d->nlp, d->x)) return size;
  double *before = pinn_duplicate(d->arena, d->nlp.constraints, d->nlp.m, sizeof *before);
  double slope = initial_response(d, before, u, PINN_SLOPE_GAP * size) / (PINN_SLOPE_GAP * size);
  for (double least = PINN_SLOPE_GAP * size;
       size > least && initial_response(d, before, u, size) < PINN_LINEAR_SHARE * slope * size;)
    size /= 2;
  d->nlp.evaluate(&d->nlp, d->x);
  return size;
}

// Says whether the kernels of a fit show that each row is linear in a param, as in a coefficient.
static bool initial_is_linear(const PinnSolver *solver, int param) {
  const PinnProblem *problem = solver->problem;
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    for (const PinnPair *pair = b->curvatures; pair < b->curvatures + b->curvature_count; pair++)
      if (pair->first == pair->second && b->inputs[pair->first].kind == PINN_INPUT_PARAM &&
          b->inputs[pair->first].source == param)
        return false;
  return solver->model.traits.has_fit;
}

// Where the balance says nothing, the bounds do, and failing those one unknown after another is 1.
static void initial_other_sizes(PinnSolver *solver, PinnDiscrete *d) {
  const PinnProblem *problem = solver->problem;
  int count = problem->output_count + problem->param_count;
  double *sizes = solver->start_sizes;
  double *given = pinn_duplicate(solver->run->scratch, sizes, count, sizeof *sizes);
  pinn_balance(solver->run->scratch, d, 1, sizes, NULL);
  for (int u = 0; u < count; u++) {
    double half = initial_half_width(problem, u);
    bool curved = u >= problem->output_count
                      ? !initial_is_linear(solver, u - problem->output_count)
                      : !problem->outputs[u].order && !solver->model.traits.affine[u];
    if (given[u] == 0 && sizes[u] > 0 && curved) sizes[u] = initial_linear_range(d, u, sizes[u]);
    if (given[u] == 0 && isfinite(half))
      sizes[u] = sizes[u] > 0 ? fmin(half, PINN_STALE_SCALE * sizes[u]) : half;
  }
  for (int u = 0, guesses = 0; u < count; u++) {
    if (sizes[u] == 0 && guesses++ < PINN_PATIENCE)
      pinn_balance(solver->run->scratch, d, 1, sizes, NULL);
    if (sizes[u] == 0) sizes[u] = 1;
  }
}

// Says whether a block along the domain reads the outputs only at its own place or, with `delays`,
// before it.
static bool initial_is_causal(const PinnDiscrete *d, int b, bool delays) {
  const PinnBlock *block = &d->model->problem->blocks[b];
  for (int p = 0; p < block->probe_count; p++) {
    const double *places = d->tables[b].probes[p].places;
    for (int k = 0; places && k < d->tables[b].count; k++) {
      double ahead = places[k] - d->batches[b].coordinates[k];
      if (!(ahead <= PINN_END_GAP && (delays || ahead >= -PINN_END_GAP))) return false;
    }
  }
  return true;
}

// The one place of all the conditions, or NaN if the problem does not run from one.
static double initial_origin(const PinnDiscrete *d) {
  const PinnProblem *problem = d->model->problem;
  if (!d->model->traits.isolated) return NAN;
  double origin = NAN;
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    // A march takes a jump only upward.
    if (block->when || block->place_count) {
      if (origin > pinn_min_width(1)) return NAN;
      origin = 0;
      continue;
    }
    if (block->trained &&
        (block->set == PINN_SET_ROWS || (block->set == PINN_SET_NODES && block->parent < 0)))
      return NAN;
    for (int p = 0; block->trained && block->set == PINN_SET_ONE && p < block->probe_count; p++) {
      const double *place = d->tables[b].probes[p].places;
      if (place && fabs(*place - origin) > pinn_min_width(1)) return NAN;
      if (place) origin = *place;
    }
  }
  if (origin == 0 ? problem->infinite[0] : origin == 1 && problem->infinite[1]) return NAN;
  origin = !(origin > pinn_min_width(1)) ? 0 : origin < 1 - pinn_min_width(1) ? origin : 1;
  for (int b = 0; b < problem->block_count; b++)
    if (d->tables[b].count && problem->blocks[b].set != PINN_SET_ONE &&
        !pinn_states_jumps(&problem->blocks[b]) && !initial_is_causal(d, b, origin == 0))
      return NAN;
  return origin;
}

// Toward an infinite end the map makes every equation seem stiff.
static double initial_rate(const PinnDiscrete *d, int side) {
  return d->model->problem->infinite[side] ? 0 : pinn_characteristic_rate(d, side);
}

// Cuts at the switches, and under a goal at the conditions. Grades toward an end at which the
// equations allow a layer.
static PinnMesh initial_graded_mesh(PinnSolver *solver, const PinnDiscrete *d) {
  PinnArena *scratch = solver->run->scratch;
  const PinnMesh *mesh = &d->cells.space.mesh;
  double *cuts = NULL;
  int count = 0;
  for (int c = 0; c < mesh->intervals[0]; c++) {
    PinnFeatures found =
        pinn_features(scratch, solver->model.engine, mesh->breaks[0][c], mesh->breaks[0][c + 1]);
    for (int i = 0; i < found.count; i++)
      if (found.features[i].switches) PINN_PUSH(scratch, cuts, count, found.features[i].place);
  }
  for (int side = 0; side < 2; side++) {
    double width =
        fmax(solver->element->nodes / (PINN_LAYER_NODES * initial_rate(d, side)), PINN_JUMP_WIDTH);
    const double *ends = mesh->breaks[0] + (side ? mesh->intervals[0] - 1 : 0);
    for (; width < (ends[1] - ends[0]) / PINN_GRADING; width *= PINN_GRADING)
      PINN_PUSH(scratch, cuts, count, side ? 1 - width : width);
  }
  PinnMesh base = solver->model.traits.has_goal ? pinn_costate_mesh(scratch, d, false) : *mesh;
  return pinn_mesh_cut(solver->run->arena, &base, 0, count, cuts);
}

// Halves the start's cells that cannot follow the guess, and says whether there were any.
static bool initial_follow_guess(const Initial *in) {
  PinnSolver *solver = in->solver;
  PinnCells *cells = &solver->start;
  const double *breaks = cells->space.mesh.breaks[0];
  double *cuts = NULL;
  int count = 0;
  for (int c = 0; c < cells->space.mesh.intervals[0]; c++)
    for (int o = 0; o < solver->problem->output_count; o++)
      if (pinn_cell_tail(cells, c, o) > PINN_GUESS_ERROR * solver->start_sizes[o])
        PINN_PUSH(solver->run->scratch, cuts, count, (breaks[c] + breaks[c + 1]) / 2);
  if (!count) return false;
  PinnSpace space = {pinn_mesh_cut(solver->run->arena, &cells->space.mesh, 0, count, cuts),
                     solver->element};
  *cells = pinn_cells_new(solver->run->arena, solver->problem, space, cells->params);
  initial_fill(in, cells);
  return true;
}

// A slack is as large as its corner is when the outputs vary by their sizes.
static void initial_slack_sizes(PinnSolver *solver) {
  const PinnProblem *problem = solver->problem;
  if (!problem->slack_count) return;
  PinnCells varied = pinn_first_cells(solver, 0, 1);
  for (int o = 0; o < problem->output_count; o++) {
    double magnitude = 0;
    pinn_output_range(&varied, o, &magnitude);
    if (pinn_is_slack(problem, o) && magnitude > 0 && isfinite(magnitude))
      solver->start_sizes[o] = magnitude;
  }
}

static int initial_cell_count(const PinnSolver *solver) {
  const PinnTraits *traits = &solver->model.traits;
  int outputs = solver->problem->output_count;
  if (traits->isolated || (traits->has_fit && traits->equations == outputs))
    return PINN_FIRST_CELLS;
  if (!traits->has_goal || traits->smooths) return PINN_FIRST_FINE_CELLS;
  if (!traits->has_inequalities) return PINN_FIRST_CELLS;
  if (traits->has_fit) return PINN_FIRST_FINE_CELLS;
  for (int o = 0; o < outputs; o++)
    if (traits->affine[o]) return PINN_FIRST_BANG_CELLS;
  return PINN_FIRST_CELLS;
}

// Sets the start's sizes, and returns the problem at the start, on even cells.
static PinnDiscrete *initial_begin(Initial *in, const double *params) {
  PinnSolver *solver = in->solver;
  const PinnProblem *problem = solver->problem;
  PinnArena *arena = solver->run->arena, *scratch = solver->run->scratch;
  int count = initial_cell_count(solver);
  count = (int)fmax(count, ceil((double)problem->settings.points / solver->element->nodes));
  double told =
      (double)PINN_NODES_PER_PARAM * problem->param_count / fmax(problem->output_count, 1);
  count = (int)fmax(count, told / solver->element->nodes);
  PinnCells cells = pinn_cells_new(
      arena, problem, (PinnSpace){pinn_even_mesh(arena, problem, count), solver->element}, params);
  solver->start_sizes = PINN_NEW(arena, double, problem->output_count + problem->param_count);
  PinnBatch *batches = pinn_cell_batches(scratch, &solver->model, &cells, pinn_whole_scope(&cells));
  in->anchors = pinn_find_anchors(scratch, solver->model.engine, batches);
  initial_given_sizes(in);
  initial_other_sizes(solver, initial_fill_finite(in, &cells));
  return initial_fill_finite(in, &cells);
}

PinnDiscrete *pinn_first_function(PinnSolver *solver, const double *params) {
  return initial_begin(&(Initial){.solver = solver}, params);
}

void pinn_solver_start(PinnSolver *solver, const double *params) {
  const PinnProblem *problem = solver->problem;
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  if (pinn_is_infinite(problem) && solver->model.engine->state->tail == 0)
    pinn_choose_tail(solver, params);
  Initial in = {.solver = solver};
  const PinnDiscrete *d = initial_begin(&in, params);
  solver->observed = true;
  for (int o = 0; o < problem->output_count; o++)
    solver->observed &= in.anchors.first[o + 1] - in.anchors.first[o] > 2;
  bool converges = pinn_runs_stage(&problem->settings, PINN_NEWTON) ||
                   pinn_runs_stage(&problem->settings, PINN_LBFGS);
  solver->departure = initial_origin(d);
  solver->origin =
      converges && !problem->param_count && pinn_highest_order(problem) ? solver->departure : NAN;
  solver->rate = fmax(initial_rate(d, 0), initial_rate(d, 1));
  solver->start = d->cells; // A march reads it only at its origin.
  if (isnan(solver->origin)) {
    PinnSpace space = {initial_graded_mesh(solver, d), solver->element};
    solver->start = pinn_cells_new(solver->run->arena, problem, space, params);
    initial_fill(&in, &solver->start);
  }
  for (int k = 0;
       problem->guess_block >= 0 && k < PINN_GUESS_HALVINGS && initial_follow_guess(&in);)
    k++;
  initial_slack_sizes(solver);
  pinn_arena_rewind(scratch, mark);
}

void pinn_grade_start(PinnSolver *solver) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  PinnDiscrete *d =
      pinn_discrete_new(scratch, &solver->model, &solver->start, pinn_whole_scope(&solver->start));
  d->nlp.evaluate(&d->nlp, d->x);
  solver->start = pinn_transfer(solver->run->arena, solver->problem, &solver->start,
                                (PinnSpace){initial_graded_mesh(solver, d), solver->element});
  pinn_arena_rewind(scratch, mark);
}

// A random sum of waves, the longer ones the larger. A state's are 0 at both ends, where its
// conditions usually are.
static double initial_wave(const double *amplitudes, bool is_state, double place) {
  double sum = 0;
  for (int m = 0; m < INITIAL_MODES; m++)
    sum += amplitudes[m] / (m + 1) *
           (is_state ? sin((m + 1) * M_PI * place) / (m + 1) : cos(m * M_PI * place));
  return sum;
}

// Moves the params at random from their starts, and says whether each phase keeps some length.
static bool initial_shift_params(PinnSolver *solver, const PinnCells *cells, uint64_t key,
                                 double amount) {
  const PinnProblem *problem = solver->problem;
  for (int i = 0; i < problem->param_count; i++) {
    double value = solver->start.params[i], shift = amount * pinn_normal(key, i),
           size = solver->start_sizes[problem->output_count + i];
    value += value != 0 ? copysign(size, value) * expm1(shift) : shift * size;
    cells->params[i] = fmin(fmax(value, problem->params[i].lower), problem->params[i].upper);
  }
  int count = pinn_phase_count(problem);
  double lengths[count];
  pinn_model_show(&solver->model, cells);
  pinn_phase_lengths(solver->run->scratch, solver->model.engine, lengths);
  while (count && lengths[count - 1] > 0) count--;
  return !count;
}

PinnCells pinn_first_cells(PinnSolver *solver, uint64_t key, double amount) {
  const PinnProblem *problem = solver->problem;
  const PinnElement *e = solver->element;
  PinnCells cells = pinn_transfer(solver->run->arena, problem, &solver->start, solver->start.space);
  if (amount == 0) return cells;
  for (int o = 0; o < e->outputs; o++) {
    double amplitudes[INITIAL_MODES], changes[e->units];
    for (int m = 0; m < INITIAL_MODES; m++)
      amplitudes[m] = amount * solver->start_sizes[o] * pinn_normal(pinn_key(key, o), m);
    for (int c = 0; c < cells.space.mesh.intervals[0]; c++) {
      const double *ends = cells.space.mesh.breaks[0] + c;
      for (int i = 0; i < e->units; i++) {
        double value = pinn_cell_value(&cells, c, o, 0, 2 * e->samples[i] - 1);
        double wave = initial_wave(amplitudes, problem->outputs[o].order > 0,
                                   ends[0] + (ends[1] - ends[0]) * e->samples[i]);
        changes[i] = initial_inside(solver, o, value + wave) - value;
      }
      pinn_cell_project(&cells, c, o, changes);
    }
  }
  pinn_fill_slacks(solver, &cells);
  while (!initial_shift_params(solver, &cells, key, amount) && amount > PINN_NEGLIGIBLE)
    amount /= 2;
  return cells;
}
