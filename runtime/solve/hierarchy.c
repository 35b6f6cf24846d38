#include "solve/hierarchy.h"

#include "base/control_tuning.h"
#include "base/tuning.h"
#include "solve/solver.h"
#include "verify/between.h"
#include "verify/features.h"
#include "verify/indicator.h"

#include <string.h>

static const int HIERARCHY_CELLS[] = {PINN_LEVEL_CELLS};
enum { HIERARCHY_LEVELS = sizeof HIERARCHY_CELLS / sizeof *HIERARCHY_CELLS };

// A discrete problem with its own factor.
typedef struct {
  PinnDiscrete *d;
  PinnArena factor;
  PinnKkt kkt;
  double barrier; // Of its last solve.
  double *lambda; // Likewise, in the scratch arena.
  int scaled;     // As the hierarchy's `rescales` was then.
  double *norms;  // Of its rows, as they were then.
} HierarchyStage;

typedef struct {
  PinnArena arena;
  HierarchyStage coarse, rich;
  PinnDiscrete *between; // The relations on the rich cells, between their nodes.
} HierarchyLevel;

struct PinnHierarchy {
  PinnArena *arena;
  PinnArena scratch, spare;
  PinnArena recent[2]; // For this solve and the last, in turn.
  PinnHost host;
  PinnCall call;
  PinnRun run;
  PinnSolver *solver; // For its model, its sizes and its verdict.
  const PinnElement *elements[2];
  HierarchyLevel levels[HIERARCHY_LEVELS];
  int level;                        // At which the next solve begins.
  double gain;                      // The error on the level below, over that on this one.
  double *sizes, *nominal, *ranges; // [output, then param]. The last are as they were measured.
  double *cell_sizes;               // [cell][output], on the finest mesh.
  int rescales;
  const PinnMultipliers *multipliers; // Or NULL. The latest.
  bool far;                    // The interior point method ran out of steps, and is to go on.
  PinnCertificate certificate; // The latest, in the scratch arena.
  long steps, *steps_left;
};

bool pinn_suits_hierarchy(PinnArena *scratch, const PinnProblem *problem) {
  if (!pinn_is_line(problem)) return false;
  PinnArena mark = *scratch;
  PinnTraits traits = pinn_traits(scratch, problem);
  pinn_arena_rewind(scratch, mark);
  return traits.has_goal && !traits.has_fit && !traits.smooths && !problem->survey.switch_count &&
         !problem->slack_count && !problem->event_count && !pinn_is_infinite(problem) &&
         pinn_runs_stage(&problem->settings, PINN_NEWTON);
}

PinnHierarchy *pinn_hierarchy_new(PinnArena *arena, const PinnProblem *problem) {
  PinnHierarchy *h = PINN_NEW(arena, PinnHierarchy, 1);
  h->arena = arena;
  h->scratch = h->spare = h->recent[0] = h->recent[1] = pinn_arena_like(arena);
  h->call = (PinnCall){.problem = problem,
                       .host = &h->host,
                       .tolerance = pinn_tolerance(problem),
                       .deadline = INFINITY};
  h->run = (PinnRun){.call = &h->call,
                     .problem = problem,
                     .arena = arena,
                     .scratch = &h->scratch,
                     .spare = &h->spare};
  return h;
}

static void hierarchy_free_levels(PinnHierarchy *h) {
  for (HierarchyLevel *level = h->levels; level < h->levels + HIERARCHY_LEVELS; level++) {
    pinn_arena_free(&level->coarse.factor);
    pinn_arena_free(&level->rich.factor);
    pinn_arena_free(&level->arena);
    *level = (HierarchyLevel){0};
  }
}

// A workspace may not hold all the levels, nor those beside the adaptive solver.
static void hierarchy_make_room(PinnHierarchy *h) {
  const PinnFixedHeap *workspace = h->arena->workspace;
  if (workspace && workspace->used > workspace->size / PINN_KEPT_LEVELS_PART)
    hierarchy_free_levels(h);
}

void pinn_hierarchy_free(PinnHierarchy *h) {
  if (!h) return;
  PinnArena *arenas[] = {&h->scratch, &h->spare, &h->recent[0], &h->recent[1]};
  for (size_t i = 0; i < sizeof arenas / sizeof(PinnArena *); i++) pinn_arena_free(arenas[i]);
  hierarchy_free_levels(h);
}

// A polynomial's error falls by a digit or so for each degree.
static int hierarchy_nodes(double tolerance) {
  return (int)fmin(fmax(PINN_LEVEL_NODES - log10(tolerance) + 0.5, PINN_MIN_LEVEL_NODES),
                   PINN_NODES);
}

static size_t hierarchy_max_cells(const PinnProblem *problem) {
  return 2 * (size_t)(HIERARCHY_CELLS[HIERARCHY_LEVELS - 1] + problem->knot_count + 1);
}

static void hierarchy_begin(PinnHierarchy *h) {
  const PinnProblem *problem = h->call.problem;
  PinnSolver *solver = h->solver = pinn_solver_new(&h->run, NULL);
  int count = problem->output_count + problem->param_count;
  solver->effort.depth = 1;
  for (int i = 0; i < 2; i++)
    h->elements[i] = pinn_element(h->arena, problem, &solver->model.traits, PINN_RADAU_NODES,
                                  hierarchy_nodes(solver->tolerance) + i * PINN_RICH_NODES);
  h->sizes = pinn_duplicate(h->arena, solver->start_sizes, count, sizeof *h->sizes);
  h->nominal = PINN_NEW(h->arena, double, count);
  h->ranges = PINN_NEW(h->arena, double, count);
  h->cell_sizes = PINN_NEW(h->arena, double, hierarchy_max_cells(problem) * count);
}

static HierarchyLevel *hierarchy_level(PinnHierarchy *h, const double *params) {
  HierarchyLevel *level = &h->levels[h->level];
  const PinnProblem *problem = h->call.problem;
  if (level->rich.d) return level;
  hierarchy_make_room(h);
  level->arena = pinn_arena_like(h->arena);
  PinnMesh mesh = pinn_even_mesh(&level->arena, problem, HIERARCHY_CELLS[h->level]);
  HierarchyStage *stages[] = {&level->coarse, &level->rich};
  for (int i = 0; i < 2; i++) {
    PinnCells cells =
        pinn_cells_new(&level->arena, problem, (PinnSpace){mesh, h->elements[i]}, params);
    stages[i]->factor = pinn_arena_like(h->arena);
    stages[i]->kkt.arena = &stages[i]->factor;
    stages[i]->d =
        pinn_discrete_new(&level->arena, &h->solver->model, &cells, pinn_whole_scope(&cells));
    stages[i]->norms = PINN_NEW(&level->arena, double, stages[i]->d->nlp.m);
  }
  return level;
}

// ---- Scales

static PinnScaling hierarchy_scaling(const PinnHierarchy *h) {
  return (PinnScaling){h->cell_sizes, h->sizes + h->call.problem->output_count, 1, false};
}

static double hierarchy_range(const PinnHierarchy *h, const PinnCells *cells, int output) {
  double magnitude = 0;
  return fmax(pinn_output_range(cells, output, &magnitude),
              PINN_NOMINAL_SHARE * h->nominal[output]);
}

// How large each scaled row and its changes are. Consts can alter that without moving the solution.
static double *hierarchy_norms(PinnArena *scratch, const PinnNlp *nlp) {
  double *ones = pinn_reserve(scratch, nlp->n + nlp->m, sizeof *ones), *norms = ones + nlp->n;
  for (int j = 0; j < nlp->n; j++) ones[j] = 1;
  for (int i = 0; i < nlp->m; i++) norms[i] = fabs(nlp->constraints[i]) + PINN_MIN_ROW_NORM;
  pinn_blocks_multiply_sizes(&nlp->jacobian, ones, norms);
  return norms;
}

// A row that has shrunk could be broken unnoticed.
static bool hierarchy_is_stale(PinnHierarchy *h, const HierarchyStage *stage) {
  const PinnDiscrete *d = stage->d;
  for (int o = 0; o < h->call.problem->output_count; o++) {
    double ratio = hierarchy_range(h, &d->cells, o) / h->ranges[o];
    if (fmax(ratio, 1 / ratio) > PINN_LEVEL_STALE_SCALE) return true;
  }
  const double *norms = hierarchy_norms(&h->scratch, &d->nlp);
  for (int i = 0; i < d->nlp.m; i++)
    if (stage->norms[i] > PINN_LEVEL_STALE_SCALE * norms[i]) return true;
  return false;
}

static void hierarchy_measure(PinnHierarchy *h, const PinnDiscrete *d) {
  const PinnProblem *problem = h->call.problem;
  size_t outputs = problem->output_count;
  pinn_measure_sizes(h->solver, d, h->sizes);
  memcpy(h->nominal, h->solver->now.candidate.nominal,
         (outputs + problem->param_count) * sizeof *h->nominal);
  for (int o = 0; o < problem->output_count; o++) h->ranges[o] = hierarchy_range(h, &d->cells, o);
  for (size_t c = 0; c < hierarchy_max_cells(problem); c++)
    memcpy(h->cell_sizes + c * outputs, h->sizes, outputs * sizeof *h->sizes);
  h->rescales++;
}

// ---- One discrete problem

static bool hierarchy_allows(void *context, PinnStage stage) {
  PinnHierarchy *h = context;
  bool allows = stage == PINN_NEWTON && pinn_take_step(h->steps_left);
  h->steps += allows;
  return allows;
}

// Puts a function into the problem, and says whether that has values there.
static bool hierarchy_load(PinnHierarchy *h, HierarchyStage *stage, const PinnCells *start) {
  PinnDiscrete *d = stage->d;
  for (int c = 0; c < d->scope.end; c++) pinn_cell_transfer(start, &d->cells, c);
  memcpy(d->cells.params, start->params, h->call.problem->param_count * sizeof(double));
  if (!pinn_discrete_restart(d)) return false;
  if (!h->rescales) hierarchy_measure(h, d);
  if (stage->scaled == h->rescales) return true;
  PinnScaling scaling = hierarchy_scaling(h);
  pinn_rescale(&h->scratch, d, &scaling);
  d->nlp.differentiate(&d->nlp);
  memcpy(stage->norms, hierarchy_norms(&h->scratch, &d->nlp), d->nlp.m * sizeof *stage->norms);
  stage->scaled = h->rescales;
  return true;
}

// The barrier biases the goal by about itself, and a regulator's goal falls far below its scale.
static double hierarchy_barrier(const PinnHierarchy *h, const PinnDiscrete *d) {
  double goal = fmax(fabs(d->nlp.objective), PINN_GOAL_LEVEL_SHARE);
  double share = fmin(PINN_LEVEL_BARRIER_SHARE * goal, PINN_BARRIER_SHARE);
  if (d->cells.space.element == h->elements[1]) share *= PINN_RICH_BARRIER;
  return fmax(share * h->solver->tolerance, PINN_MIN_BARRIER);
}

// The smoothing method is the quicker from near the answer. The interior point method is the one
// that converges from afar.
static PinnOutcome hierarchy_minimise(PinnHierarchy *h, HierarchyStage *stage,
                                      const PinnCells *start) {
  PinnDiscrete *d = stage->d;
  PinnOptimiser optimiser = {&h->scratch, &stage->kkt, h, hierarchy_allows, NULL};
  PinnIterate iterate = {.x = d->x};
  PinnOutcome outcome = PINN_STALLED;
  for (int global = !h->multipliers || h->far; global < 2; global++) {
    if (!hierarchy_load(h, stage, start)) return PINN_NOT_FINITE;
    if (h->multipliers) iterate.lambda = pinn_multipliers_restore(&h->scratch, d, h->multipliers);
    iterate.barrier = PINN_LEVEL_FIRST_BARRIER;
    stage->barrier = hierarchy_barrier(h, d);
    PinnInterior settings = {stage->barrier, h->solver->tolerance,
                             global ? PINN_MAX_WARM_STEPS : PINN_MAX_SMOOTHING_STEPS, true};
    outcome = (global ? pinn_interior_point : pinn_smoothing_newton)(&optimiser, &d->nlp, &iterate,
                                                                     settings);
    h->far = global && outcome == PINN_STOPPED;
    if (outcome == PINN_CONVERGED || outcome == PINN_STOPPED) break;
  }
  stage->lambda = iterate.lambda;
  if (outcome == PINN_CONVERGED || outcome == PINN_STOPPED || outcome == PINN_OUTGROWN)
    h->multipliers = pinn_multipliers_save(h->run.arena, d, iterate.lambda);
  return outcome;
}

// Measures the sizes again where the solution is far from them, and solves again if it outgrew
// them.
static PinnOutcome hierarchy_minimise_scaled(PinnHierarchy *h, HierarchyStage *stage,
                                             PinnCells start) {
  const PinnCells *cells = &stage->d->cells;
  for (int rescales = 0;; rescales++) {
    PinnOutcome outcome = hierarchy_minimise(h, stage, &start);
    bool again = outcome == PINN_OUTGROWN && rescales < PINN_MAX_RESCALES;
    if (again || (outcome == PINN_CONVERGED && hierarchy_is_stale(h, stage)))
      hierarchy_measure(h, stage->d);
    if (!again) return outcome;
    start = pinn_transfer(&h->scratch, h->call.problem, cells, cells->space);
  }
}

// ---- One level

static PinnBreach hierarchy_breach(PinnHierarchy *h, HierarchyLevel *level) {
  PinnDiscrete *rich = level->rich.d;
  if (!level->between)
    level->between = pinn_defects(&level->arena, rich->model, &rich->cells,
                                  (PinnScope){.end = rich->scope.end}, hierarchy_scaling(h));
  PinnEngine *engine = rich->model->engine;
  bool strays = h->call.problem->known_count || h->call.problem->param_count;
  engine->strict = true; // A goal or a condition too may read beyond a table or the domain.
  PinnBreach breach =
      !strays || rich->nlp.evaluate(&rich->nlp, rich->x)
          ? pinn_find_breach(&h->scratch, rich, level->between, hierarchy_scaling(h))
          : (PinnBreach){INFINITY, 0};
  engine->strict = false;
  return breach;
}

// The error that the contacts may cause, once the breach has been measured.
static double hierarchy_contact_error(PinnHierarchy *h, const HierarchyLevel *level) {
  const PinnContact *contacts =
      pinn_find_contacts(&h->scratch, level->rich.d, level->rich.lambda, level->between);
  double gain = 0;
  for (int c = 0; c < level->rich.d->scope.end; c++) gain = fmax(gain, contacts[c].gain);
  return sqrt(PINN_CONTACT_WEIGHT * gain);
}

// The largest indicator, where some feature may be too narrow for both spaces to see.
static double hierarchy_unresolved(PinnHierarchy *h, const PinnDiscrete *d) {
  pinn_model_show(d->model, &d->cells);
  if (pinn_is_gentle(&h->scratch, d->model->engine)) return 0;
  const PinnIndicator *indicators =
      pinn_indicate(&h->scratch, d, hierarchy_scaling(h), h->solver->integrals);
  double largest = 0;
  for (int c = 0; c < d->scope.end; c++) largest = fmax(largest, indicators[c].error);
  return largest;
}

// Judges a level whose two problems are solved. Returns its error as a share of what is allowed.
static double hierarchy_excess(PinnHierarchy *h, HierarchyLevel *level) {
  const PinnSolver *solver = h->solver;
  const PinnDiscrete *coarse = level->coarse.d, *rich = level->rich.d;
  PinnCandidate candidate = {coarse->cells, hierarchy_scaling(h), h->nominal, -1,
                             .barrier = level->rich.barrier};
  PinnCertificate c = h->certificate =
      pinn_compare_minima(&solver->checker, &candidate, coarse, rich);
  double goal = fmax(fabs(c.goal), PINN_GOAL_LEVEL_SHARE / rich->goal_unit);
  double excess = fmax(c.error / solver->promise,
                       fmax(c.training_error, c.goal_error / goal) / solver->tolerance);
  if (excess > 1) return excess;
  PinnBreach breach = hierarchy_breach(h, level);
  excess = fmax(excess, fmax(breach.size, breach.unfelt) / solver->tolerance);
  if (breach.size > 0 && excess <= 1)
    excess = fmax(excess, hierarchy_contact_error(h, level) / solver->promise);
  return fmax(excess, hierarchy_unresolved(h, rich) / pinn_first_threshold(solver));
}

// `certificate` is NULL unless it is solved.
static PinnResult hierarchy_result(const PinnHierarchy *h, PinnArena *arena, const PinnDiscrete *d,
                                   const PinnCertificate *certificate) {
  const PinnProblem *problem = h->call.problem;
  return (PinnResult){.status = certificate ? PINN_SOLVED : PINN_UNSOLVED,
                      .reason = "",
                      .tolerance = h->call.tolerance,
                      .goal = pinn_goal_factor(problem, NAN) * d->nlp.objective / d->goal_unit,
                      .goal_error = certificate ? certificate->goal_error : NAN,
                      .state = pinn_cells_state(arena, h->solver, &d->cells),
                      .errors =
                          certificate ? pinn_output_errors(arena, problem, certificate) : NULL,
                      .residuals = pinn_even_residuals(arena, problem, NAN),
                      .replay = {.drift = NAN, .allowed = NAN}};
}

// Solves both problems of the present level, and unless that fails writes their excess.
static PinnOutcome hierarchy_solve_level(PinnHierarchy *h, PinnCells start, double *excess) {
  HierarchyLevel *level = hierarchy_level(h, start.params);
  PinnOutcome outcome = hierarchy_minimise_scaled(h, &level->coarse, start);
  if (outcome == PINN_CONVERGED)
    outcome = hierarchy_minimise(h, &level->rich, &level->coarse.d->cells);
  *excess = outcome == PINN_CONVERGED ? hierarchy_excess(h, level) : INFINITY;
  return outcome;
}

// The first level above the present one whose cells should bring the error within what is allowed.
static int hierarchy_next_level(const PinnHierarchy *h, double excess) {
  double cells =
      HIERARCHY_CELLS[h->level] * fmin(pow(excess, 1 / PINN_LEVEL_ORDER), PINN_MAX_LEVEL_JUMP);
  int next = h->level + 1;
  while (next + 1 < HIERARCHY_LEVELS && HIERARCHY_CELLS[next] < cells) next++;
  return next;
}

// The next solve begins a level lower if that should do. A climb shows how much worse it is there,
// which is then slowly forgotten. `below` is the excess on the level that was left, or 0.
static void hierarchy_coarsen(PinnHierarchy *h, double excess, double below) {
  h->gain = below > 0 ? fmin(below / excess, PINN_MAX_LEVEL_GAIN) : PINN_GAIN_DECAY * h->gain;
  if (h->level && excess * fmax(h->gain, PINN_MIN_LEVEL_GAIN) < 1) h->level--;
}

static PinnCells hierarchy_cells(PinnHierarchy *h, const PinnState *state) {
  return pinn_state_cells(&h->scratch, h->call.problem, state, *h->elements);
}

static bool hierarchy_climb(PinnHierarchy *h, PinnArena *arena, PinnCells start,
                            PinnResult *result) {
  for (double excess = 0; h->level < HIERARCHY_LEVELS; h->level = hierarchy_next_level(h, excess)) {
    const HierarchyLevel *level = &h->levels[h->level];
    double below = excess;
    PinnOutcome outcome = hierarchy_solve_level(h, start, &excess);
    if (outcome != PINN_CONVERGED && outcome != PINN_STOPPED) continue;
    *result = hierarchy_result(h, arena, outcome == PINN_STOPPED ? level->coarse.d : level->rich.d,
                               excess <= 1 ? &h->certificate : NULL);
    if (excess <= 1) hierarchy_coarsen(h, excess, below);
    if (outcome == PINN_STOPPED || excess <= 1) return true;
    start = hierarchy_cells(h, &result->state);
  }
  h->level = HIERARCHY_LEVELS - 1;
  h->multipliers = NULL;
  hierarchy_make_room(h);
  return false;
}

// Readies the arenas and the multipliers for a solve, and returns its start.
static PinnCells hierarchy_start(PinnHierarchy *h, const PinnState *from, double shift,
                                 long *steps_left) {
  const PinnProblem *problem = h->call.problem;
  if (!h->solver) hierarchy_begin(h);
  h->run.arena = &h->recent[h->run.arena == h->recent];
  pinn_arena_rewind(h->run.arena, (PinnArena){0});
  pinn_arena_rewind(&h->scratch, (PinnArena){0});
  if (h->multipliers)
    h->multipliers = pinn_multipliers_shifted(h->run.arena, problem, h->multipliers, shift);
  h->steps = 0;
  h->steps_left = steps_left;
  return hierarchy_cells(h, from);
}

void pinn_hierarchy_prepare(PinnHierarchy *h, const PinnState *answer) {
  int first = HIERARCHY_LEVELS - 1;
  const PinnMultipliers *multipliers = NULL;
  PinnCells cells = hierarchy_start(h, answer, 0, NULL);
  for (h->level = first; h->level >= 0; h->level--) {
    PinnArena mark = h->scratch;
    double excess = 0;
    if (hierarchy_solve_level(h, cells, &excess) == PINN_CONVERGED)
      hierarchy_breach(h, &h->levels[h->level]);
    if (excess <= 1) first = h->level, multipliers = h->multipliers;
    pinn_arena_rewind(&h->scratch, mark);
  }
  h->level = first;
  h->multipliers = multipliers;
}

bool pinn_hierarchy_solve(PinnHierarchy *h, PinnArena *arena, const PinnState *from, double shift,
                          long *steps_left, PinnResult *result) {
  bool done = hierarchy_climb(h, arena, hierarchy_start(h, from, shift, steps_left), result);
  result->steps[PINN_NEWTON] = h->steps;
  return done;
}
