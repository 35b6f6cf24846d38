#include "solve/field_solver.h"

#include "base/field_tuning.h"
#include "base/random.h"
#include "colloc/places.h"
#include "solve/goal.h"
#include "solve/start.h"

#include <stdarg.h>

// An output's highest derivative along its input v, in the integrals that differ from point to
// point or else in the other blocks.
static int field_order(const PinnProblem *problem, int output, int v, bool integrals) {
  int order = 0;
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++) {
    if (!b->trained ||
        integrals != (b->set >= PINN_SET_REGION && b->variables && b->set != PINN_SET_SURFACE))
      continue;
    for (const PinnInput *input = b->inputs; input < b->inputs + b->input_count; input++)
      if (input->kind == PINN_INPUT_JET && input->item == output)
        order = (int)fmax(
            order,
            problem->jet_sets[b->probes[input->source].jet_set].streams[input->stream].order[v]);
  }
  return order;
}

// Cells have more weights than the relations alone can decide, so an output that is free to choose
// needs a goal to minimise. Nor can they follow a jump that the unknowns move. Their factor leaves
// out integrals, so none may hold an equation's highest derivative.
bool pinn_suits_cells(PinnArena *scratch, const PinnProblem *problem) {
  if (problem->variable_count == 1 || problem->variable_count > PINN_MAX_CELL_INPUTS ||
      pinn_asks_for_perceptron(problem))
    return false;
  for (int o = 0; o < problem->output_count; o++)
    for (int v = 0; v < problem->variable_count; v++)
      if (field_order(problem, o, v, true) > field_order(problem, o, v, false)) return false;
  bool minimises = false;
  for (int t = 0; t < problem->term_count; t++) minimises |= problem->terms[t].kind > PINN_FIT;
  PinnArena mark = *scratch;
  PinnTraits traits = pinn_traits(scratch, problem);
  pinn_arena_rewind(scratch, mark);
  return !traits.smooths && (minimises || traits.isolated ||
                             (traits.has_fit && traits.equations >= problem->output_count));
}

void pinn_field_trace(const PinnFieldSolver *solver, const char *action, const PinnField *field,
                      const char *format, ...) {
  PinnRun *run = solver->run;
  const PinnHost *host = run->call->host;
  if (!run->on_caller_thread || !host->trace) return;
  PinnArena mark = *run->spare;
  va_list arguments;
  va_start(arguments, format);
  const char *why = pinn_vformat(run->spare, format, arguments);
  va_end(arguments);
  host->trace(host->context,
              pinn_format(run->spare, "%s: %s; %d cells, %zu weights", action, why,
                          field ? field->cell_count : 0, field ? field->weight_count : 0));
  pinn_arena_rewind(run->spare, mark);
}

double pinn_field_target(const PinnFieldSolver *solver, double cost) {
  double tolerance = solver->run->call->tolerance, usual = pinn_default_tolerance(solver->problem);
  double tight = fmin(tolerance, PINN_TIGHT_AIM * fmax(tolerance, usual));
  if (solver->model->traits.has_goal) tight *= PINN_FIELD_GOAL_LOOSENESS;
  return fmin(tight * fmax(pow(cost / PINN_CHEAP_FIELD, 2), 1),
              fmax(tight, PINN_LOOSE_AIM * tolerance));
}

double pinn_field_budget(const PinnFieldSolver *solver) {
  if (solver->run->budget > 0 && solver->run->budget < PINN_FIELD_BUDGET)
    return solver->run->budget;
  return PINN_FIELD_BUDGET *
         (solver->run->call->tolerance < pinn_default_tolerance(solver->problem) ? 3 : 1);
}

bool pinn_field_fits(PinnFieldSolver *solver, const PinnFieldMesh *meshes, int more) {
  double entries = 0;
  for (int n = 0; n < solver->problem->network_count; n++)
    for (int c = 0; c < meshes[n].count; c++) {
      PinnTerms terms = meshes[n].cells[c].terms;
      for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++) terms.along[v] += more;
      int units =
          pinn_basis(&solver->model->bases, pinn_network_inputs(solver->problem, n), terms)->units;
      entries +=
          pow((double)units * solver->problem->networks[n].output_count, 2) + PINN_ENTRIES_OF_CELL;
    }
  return entries < PINN_MAX_FIELD_ENTRIES;
}

// ---- Starts

typedef struct {
  PinnFieldSolver *solver;
  PinnEngine *engine;
  int block; // Whose rows are the outputs, or -1.
} FieldStart;

double pinn_field_wave(const PinnFieldSolver *solver, int output, const double *place) {
  uint64_t key = pinn_key(solver->run->key, output);
  double phase = pinn_uniform(key, 0);
  for (int v = 0; v < solver->problem->variable_count; v++)
    phase += (2 * pinn_uniform(key, v + 1) - 1) * place[v];
  return sin(2 * M_PI * phase);
}

// Where a guess has no value the output starts at its level. A member of an ensemble adds a wave.
static void field_sample_start(const void *context, const PinnNetworkCell *cell, int count,
                               const double *const *places, double *values) {
  const FieldStart *start = context;
  int network = cell->network;
  const PinnFieldSolver *solver = start->solver;
  const PinnProblem *problem = solver->problem;
  PinnArena *spare = solver->run->spare, mark = *spare;
  double points[PINN_MAX_CELL_INPUTS * PINN_TILE] = {0};
  for (int i = 0; i < problem->variable_count * count; i++) {
    int input = pinn_variable_rank(problem->networks[network].variables, i / count);
    points[i] = input < 0 ? 0.5 : places[input][i % count];
  }
  const double *rows = start->block < 0
                           ? NULL
                           : pinn_block_values(spare, start->engine, start->block, count, points);
  for (int o = 0; o < problem->output_count; o++)
    for (int k = 0; problem->outputs[o].network == network && k < count; k++) {
      double value = rows && isfinite(rows[o * count + k]) ? rows[o * count + k]
                                                           : solver->run->state.around[o];
      double place[PINN_MAX_CELL_INPUTS];
      for (int v = 0; v < problem->variable_count; v++) place[v] = points[v * count + k];
      if (solver->variety != 0)
        value += solver->variety * solver->run->sizes[o] * pinn_field_wave(solver, o, place);
      values[problem->outputs[o].slot * PINN_TILE + k] = value;
    }
  pinn_arena_rewind(spare, mark);
}

PinnField *pinn_field_start(PinnArena *arena, PinnFieldSolver *solver, const PinnFieldMesh *meshes,
                            const PinnState *from) {
  const PinnProblem *problem = solver->problem;
  PinnRun *run = solver->run;
  PinnField *field =
      pinn_field_new(arena, problem, &solver->model->bases, meshes, run->state.params);
  PinnArena mark = *run->scratch;
  FieldStart start = {solver, run->engine, from ? problem->outputs_block : problem->guess_block};
  if (from)
    start.engine = pinn_engine_new(run->scratch, problem, (PinnState *)from, PINN_DOUBLE, NULL);
  for (int c = 0; c < field->cell_count; c++)
    pinn_field_project(run->scratch, field, c, field_sample_start, &start);
  pinn_arena_rewind(run->scratch, mark);
  return field;
}

PinnField *pinn_field_remesh(PinnArena *arena, PinnFieldSolver *solver, const PinnField *field,
                             const PinnFieldMesh *meshes) {
  PinnField *other =
      pinn_field_new(arena, solver->problem, field->bases, meshes, field->x + field->weight_count);
  pinn_field_transfer(solver->run->spare, field, other);
  return other;
}

// ---- The run

void pinn_field_reset_sizes(PinnFieldSolver *solver) {
  for (int u = 0; u < solver->problem->output_count + solver->problem->param_count; u++) {
    solver->ranges[u] = solver->sizes[u] = solver->run->sizes[u];
    solver->least_sizes[u] =
        (u < solver->problem->output_count ? PINN_MIN_FIELD_SIZE_SHARE : PINN_CONSTANT_SHARE) *
        solver->sizes[u];
  }
}

static PinnFieldSolver *field_solver_new(PinnRun *run, double variety) {
  const PinnProblem *problem = run->problem;
  int count = problem->output_count + problem->param_count;
  PinnState *shown = pinn_duplicate(run->arena, &run->state, 1, sizeof *shown);
  shown->around = PINN_NEW(run->arena, double, count);
  shown->scale = PINN_NEW(run->arena, double, count);
  for (int o = 0; o < problem->output_count; o++) shown->scale[o] = 1;
  double tolerance = run->call->tolerance;
  PinnFieldSolver solver = {
      .run = run,
      .problem = problem,
      .model = pinn_field_model(
          run->arena, pinn_engine_new(run->arena, problem, shown, PINN_DOUBLE, run->pool)),
      .sizes = PINN_NEW(run->arena, double, count),
      .ranges = PINN_NEW(run->arena, double, count),
      .least_sizes = PINN_NEW(run->arena, double, count),
      .nominal = PINN_NEW(run->arena, double, count),
      .secant = PINN_NEW(run->arena, double, problem->param_count),
      .promise = fmax(tolerance, fmin(PINN_PROMISE, PINN_TIGHT_PROMISE * tolerance)),
      .variety = variety,
      .best = {.ending = PINN_FIELD_UNFINISHED, .share = INFINITY},
      .clock = pinn_now()};
  solver.model->scales = run->scales;
  pinn_field_reset_sizes(&solver);
  return pinn_duplicate(run->arena, &solver, 1, sizeof solver);
}

typedef struct {
  PinnFieldSolver *solver;
  const PinnState *from;
} FieldCall;

static void field_call(void *context) {
  const FieldCall *call = context;
  bool marches = pinn_is_evolution(call->solver->run->scratch, call->solver->model);
  (marches ? pinn_march_field : pinn_solve_steady)(call->solver, call->from);
}

PinnResult pinn_solve_field(PinnRun *run, const PinnState *from, double variety) {
  pinn_start_constant(run, from ? from->params : NULL);
  PinnFieldSolver *solver = field_solver_new(run, variety);
  PinnWatchdog *watchdog = run->scratch->watchdog = pinn_run_watchdog(run);
  if (!pinn_watchdog_run(watchdog, field_call, &(FieldCall){solver, from}) ||
      !solver->best.state.cells) {
    PinnFieldAttempt attempt = pinn_field_attempt(solver);
    attempt.ending = PINN_FIELD_UNFINISHED;
    attempt.state = pinn_field_so_far(run->arena, solver);
    pinn_field_consider(solver, &attempt);
  }
  run->scratch->watchdog = NULL;
  PinnResult result = pinn_field_result(run->arena, solver, &solver->best);
  if (result.status != PINN_SOLVED && !pinn_run_may_continue(run))
    result.bookmark = pinn_march_bookmark(run->arena, solver);
  return result;
}
