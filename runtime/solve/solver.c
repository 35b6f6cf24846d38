// The solver's attempts, and its decisions on their certificates.
#include "solve/solver.h"

#include "base/random.h"
#include "base/tuning.h"
#include "colloc/costates.h"
#include "colloc/phases.h"
#include "colloc/square.h"
#include "verify/indicator.h"

#include <limits.h>

static bool solver_has_steps(const PinnSolver *solver, PinnStage stage) {
  const long *left = solver->run->call->steps_left;
  const PinnSettings *settings = &solver->problem->settings;
  const int limits[] = {settings->adam.steps, settings->lbfgs.steps, settings->newton.steps};
  return pinn_runs_stage(settings, stage) &&
         (!limits[stage] || solver->run->steps[stage] < limits[stage]) && (!left || *left) &&
         solver->kkt.cost < solver->max_cost && pinn_run_may_continue(solver->run);
}

static bool solver_allows(void *context, PinnStage stage) {
  PinnSolver *solver = context;
  return solver_has_steps(solver, stage) && pinn_take_step(solver->run->call->steps_left);
}

bool pinn_allows_first_order(void *solver, PinnStage stage) {
  return stage != PINN_NEWTON && solver_allows(solver, stage);
}

static bool solver_allows_check(void *context, PinnStage stage) {
  PinnSolver *solver = context;
  if (solver->now.march && solver->problem->cells && pinn_run_checkpoint_is_due(solver->run))
    pinn_solver_checkpoint(solver);
  return stage == PINN_NEWTON && solver->kkt.cost < solver->max_cost &&
         pinn_run_may_continue(solver->run) && pinn_take_step(solver->run->call->steps_left);
}

void pinn_solver_count_step(PinnSolver *solver, PinnStage stage, double loss) {
  double now = pinn_now();
  solver->run->seconds[stage] += now - solver->clock;
  solver->clock = now;
  pinn_run_step(solver->run, stage, loss, false);
}

static void solver_stepped(void *context, PinnStage stage, const PinnNlp *nlp) {
  PinnSolver *solver = context;
  PinnRun *run = solver->run;
  const PinnDiscrete *d = (const PinnDiscrete *)nlp;
  pinn_run_visit(run, d->cells.params);
  pinn_solver_count_step(solver, stage, pinn_discrete_terms(d, run->terms));
  if (!d->scope.window && solver->problem->cells && pinn_run_checkpoint_is_due(run))
    pinn_solver_checkpoint(solver);
}

void pinn_solver_checkpoint(PinnSolver *solver) {
  PinnRun *run = solver->run;
  PinnArena mark = *run->scratch;
  jmp_buf *escape = pinn_watchdog_swap(run->scratch->watchdog, NULL);
  bool settled = solver->best.ending == PINN_CERTIFIED && !solver->now.march;
  PinnAttempt attempt = settled ? solver->best : solver->now;
  attempt.ending = PINN_NO_ATTEMPT;
  attempt.residuals = NULL;
  PinnResult result = pinn_solver_result(run->scratch, solver, &attempt);
  result.status = PINN_INTERRUPTED;
  result.replay = (PinnReplay){.drift = NAN, .allowed = NAN};
  run->call->host->checkpoint(run->call->host->context, &result);
  pinn_watchdog_swap(run->scratch->watchdog, escape);
  pinn_arena_rewind(run->scratch, mark);
  run->checkpoint_time = pinn_now();
}

// Adam explores, which pays where outputs are free to choose. There L-BFGS is as quick as Newton's
// method. A problem with one answer is done sooner by Newton's steps, which need no gradients.
PinnDescent pinn_solver_descent(const PinnSolver *solver, bool first) {
  const PinnSettings *settings = &solver->problem->settings;
  bool free = !solver->model.traits.isolated && !solver->model.traits.has_goal;
  PinnDescent descent = {
      .tolerance = PINN_STEP_SHARE * solver->tolerance,
      .max_factors = PINN_MAX_FACTORS,
      .adam_rate = settings->adam.rate > 0 ? settings->adam.rate : PINN_ADAM_RATE,
      .history = settings->lbfgs.history ? settings->lbfgs.history : PINN_LBFGS_HISTORY};
  if (first && (free || settings->adam.named))
    descent.adam_steps = settings->adam.steps ? settings->adam.steps : PINN_ADAM_STEPS;
  if (free || settings->lbfgs.named)
    descent.lbfgs_rounds = pinn_runs_stage(settings, PINN_NEWTON) ? PINN_LBFGS_ROUNDS : INT_MAX;
  return descent;
}

void pinn_trace(const PinnSolver *solver, const char *action, const char *why) {
  const PinnRun *run = solver->run;
  const PinnHost *host = run->call->host;
  if (!host->trace || !run->on_caller_thread) return;
  int cells = solver->now.candidate.cells.space.mesh.intervals[0];
  host->trace(
      host->context,
      pinn_format(run->scratch, "%s: %s; violation %.1e; %d cells, %d weights, %ld steps", action,
                  why, solver->now.violation.size, cells, cells * solver->element->unknowns,
                  run->steps[PINN_ADAM] + run->steps[PINN_LBFGS] + run->steps[PINN_NEWTON]));
}

// Among solved attempts, and those that are not, less is better.
static double solver_rank(const PinnSolver *solver, const PinnAttempt *attempt) {
  if (attempt->ending != PINN_CERTIFIED) return attempt->violation.size;
  const PinnCertificate *certificate = &attempt->certificate;
  if (certificate->finding != PINN_CHECKED)
    return certificate->finding == PINN_OPEN ? 1e100 : 1e200;
  return pinn_is_solved(solver, attempt) ? -1 / (certificate->training_error + 1e-100)
                                         : certificate->error;
}

void pinn_solver_consider(PinnSolver *solver) {
  const PinnAttempt *now = &solver->now, *best = &solver->best;
  // A stationary point that is no minimum says less than what lies beyond it.
  bool beaten = best->ending == PINN_CERTIFIED && best->certificate.finding == PINN_NOT_MINIMUM &&
                now->ending >= PINN_COLLAPSED;
  // A fork or a family is the problem's own, though a looser march may have stepped over it.
  beaten |= now->ending == PINN_CERTIFIED && now->certificate.finding >= PINN_FORK;
  if (!best->candidate.cells.weights || beaten || now->ending > best->ending ||
      (now->ending == best->ending && solver_rank(solver, now) <= solver_rank(solver, best)))
    solver->best = *now;
}

// The goal must be right relative to itself, unless it keeps falling toward 0.
static bool solver_is_accurate(const PinnSolver *solver, int tightenings) {
  const PinnCertificate *c = &solver->now.certificate;
  if (solver->model.traits.has_goal && c->error > PINN_GOAL_PROMISE_SHARE * solver->promise)
    return false;
  return pinn_is_solved(solver, &solver->now) && c->training_error <= solver->tolerance &&
         (!(c->goal_error > solver->tolerance * fabs(c->goal)) || tightenings >= 2);
}

// Windows leave the inequalities out, and no solve sees a value that is missing between its points.
// A control's bounds are judged with its error.
static void solver_check(PinnSolver *solver, double hopeless) {
  const PinnProblem *problem = solver->problem;
  PinnAttempt *now = &solver->now;
  now->ending = PINN_CERTIFIED;
  now->certificate = pinn_certify(solver->run->arena, &solver->checker, &solver->model,
                                  &now->candidate, solver->tolerance, hopeless);
  now->broken.size = 0;
  now->residuals = NULL;
  // A place that has left the domain leaves its param open, and only the residuals show why.
  if (now->certificate.finding != PINN_CHECKED && now->certificate.finding != PINN_OPEN) return;
  PinnArena mark = *solver->run->scratch;
  now->residuals =
      pinn_duplicate(solver->run->arena,
                     pinn_fresh_residuals(solver->run->scratch, solver, &now->candidate,
                                          now->march ? &now->march->residuals : NULL),
                     problem->term_count, sizeof(PinnResidual));
  pinn_arena_rewind(solver->run->scratch, mark);
  for (int b = 0; b < problem->block_count; b++)
    for (const PinnRow *row = problem->blocks[b].rows;
         row < problem->blocks[b].rows + problem->blocks[b].row_count; row++) {
      const PinnResidual *r = row->term < 0 ? NULL : &now->residuals[row->term];
      if (r && r->max > now->broken.size &&
          (isinf(r->max) || (row->kind == PINN_ROW_NEGATIVE && !r->integrated)))
        now->broken = (PinnViolation){r->max, row->term, r->row, r->at[0]};
    }
}

// For the trace.
static const char *solver_describe(PinnArena *arena, const PinnCertificate *c) {
  static const char *const findings[] = {"",
                                         "the richer problem was not solved",
                                         "the richer windows diverge",
                                         "an unknown is open",
                                         "it is no minimum",
                                         "the richer windows have other events",
                                         "a tail has no limit",
                                         "the goal does not feel a tail",
                                         "it jumps between roots",
                                         "an integral's nodes miss a part of it",
                                         "another solution may part from it",
                                         "a singular point leaves a mode free"};
  return c->finding ? findings[c->finding]
                    : pinn_format(arena, "the error is %.1e (%d at %g, goal %.1e)", c->error,
                                  c->unknown, c->place, c->goal_error / c->goal);
}

// Raises the effort, to aim at a quarter of the tolerance from an error of `error`.
static void solver_tighten(PinnSolver *solver, double error) {
  double share = fmin(fmax(solver->tolerance / error / 4, PINN_TIGHTENING), 0.25);
  solver->effort.threshold = fmax(solver->effort.threshold * share, PINN_NEGLIGIBLE);
  solver->effort.barrier = fmax(solver->effort.barrier * PINN_TIGHTENING, PINN_MIN_BARRIER);
  solver->effort.width *= share;
  solver->effort.depth *= PINN_DEEPENING;
}

bool pinn_solver_certify(PinnSolver *solver, int *tightenings) {
  PinnAttempt *now = &solver->now;
  PinnCertificate *c = &now->certificate;
  double before = c->training_error;
  solver_check(solver, 1);
  pinn_solver_consider(solver);
  const char *why = solver_describe(solver->run->scratch, c);
  if (solver_is_accurate(solver, *tightenings)) {
    solver->best = *now;
    pinn_trace(solver, "accept", why);
    return true;
  }
  if (solver->model.traits.has_goal && pinn_is_solved(solver, &solver->best))
    solver->max_cost =
        fmin(solver->max_cost, fmax(PINN_POLISH_COST * solver->kkt.cost, PINN_ATTEMPT_BUDGET / 10));
  now->stalls = *tightenings && !(c->training_error < before / 2) ? now->stalls + 1 : 0;
  bool enough = pinn_is_solved(solver, &solver->best) && c->training_error > solver->tolerance &&
                (now->stalls || (*tightenings && solver->model.traits.has_goal));
  bool over = c->finding == PINN_NOT_MINIMUM || c->finding >= PINN_NO_LIMIT ||
              now->broken.size > solver->promise || enough || now->stalls >= PINN_PATIENCE ||
              ++*tightenings > PINN_MAX_TIGHTENINGS || !pinn_run_may_continue(solver->run);
  pinn_trace(solver,
             !over                                   ? "tighten"
             : pinn_is_solved(solver, &solver->best) ? "accept the best"
                                                     : "give up",
             why);
  solver_tighten(solver, c->training_error);
  return over;
}

double pinn_first_threshold(const PinnSolver *solver) {
  double threshold = solver->tolerance * (solver->model.traits.has_goal ? 1 : PINN_THRESHOLD_SHARE);
  if (solver->problem->survey.block >= 0) threshold = fmin(threshold, PINN_MAX_THRESHOLD);
  return fmax(threshold, PINN_NEGLIGIBLE);
}

// A control's error is far more than the indicators and the barrier. So where the promise is only
// ten times the tolerance, the effort keeps to the share of it that it has by default.
static double solver_aim(const PinnSolver *solver) {
  if (!pinn_has_optimal_controls(&solver->model)) return solver->tolerance;
  return fmin(solver->tolerance, PINN_CONTROL_AIM * solver->promise);
}

static void solver_begin(PinnSolver *solver, PinnCells cells, const char *why) {
  double share = solver->model.traits.has_fit ? PINN_FIT_BARRIER_SHARE : PINN_BARRIER_SHARE;
  double aim = solver_aim(solver);
  solver->effort = (PinnEffort){fmax(fmin(pinn_first_threshold(solver), aim), PINN_NEGLIGIBLE), 1,
                                fmax(share * aim, PINN_MIN_BARRIER), PINN_WIDTH_LOOSENESS * aim};
  solver->now = (PinnAttempt){.candidate = {.cells = cells,
                                            .nominal = solver->start_sizes,
                                            .origin = -1,
                                            .start = solver->departure},
                              .violation = {NAN, -1, 0, NAN},
                              .unknown = -1};
  solver->now.candidate.scaling = pinn_local_sizes(solver, &cells, NULL, solver->start_sizes);
  pinn_trace(solver, "start", why);
}

// No indicator has seen the windows of another solution, and a narrow feature may slip between the
// nodes of both marches. The fresh residuals are taken at each feature.
static bool solver_may_miss_feature(const PinnSolver *solver) {
  bool misses = false;
  for (int t = 0; solver->now.residuals && t < solver->problem->term_count; t++)
    misses |= solver->now.residuals[t].max > solver->tolerance;
  return misses && solver->now.candidate.origin >= 0 && solver->problem->survey.block >= 0;
}

bool pinn_solver_keeps(PinnSolver *solver) {
  solver_check(solver, PINN_LOCAL_LOOSENESS * solver->tolerance);
  if (!pinn_is_solved(solver, &solver->now) ||
      solver->now.certificate.training_error > solver->tolerance || solver_may_miss_feature(solver))
    return false;
  pinn_solver_consider(solver);
  pinn_trace(solver, "accept", "it is this problem's too");
  return true;
}

// Another solution is no better a start for a window than the last window is, but it may be the
// answer.
static bool solver_keeps_march(PinnSolver *solver, const PinnCells *from) {
  solver_begin(solver, solver->start, "from another solution");
  pinn_solve_by_windows(solver, from, false);
  return solver->now.ending == PINN_CERTIFIED && pinn_solver_keeps(solver);
}

static void solver_march(PinnSolver *solver, const PinnCells *from) {
  solver_begin(solver, solver->start, "by windows");
  PinnMarch *march = pinn_bookmark_read(solver, solver->run->call->bookmark);
  for (int tightenings = march->tightenings;; from = NULL) {
    pinn_solve_by_windows(solver, from, !march->cells);
    int cells = solver->now.candidate.cells.space.mesh.intervals[0];
    if (march->cells && march->cells != cells) march = pinn_march_begin(solver, tightenings);
    if (solver->now.ending != PINN_CERTIFIED) break;
    march->cells = cells;
    if (pinn_solver_certify(solver, &tightenings)) return;
    march = pinn_march_begin(solver, tightenings);
  }
  pinn_trace(solver, "give up", "no window is accurate");
  pinn_solver_consider(solver);
}

bool pinn_has_layers(const PinnSolver *solver) {
  return solver->model.traits.isolated && solver->rate > PINN_FIRST_CELLS &&
         pinn_highest_order(solver->problem) > 1;
}

// Another start may find a feasible point or a minimum. It cannot make an answer better
// conditioned.
static bool solver_is_done(const PinnSolver *solver, int attempts, int verdicts) {
  return solver->checks || solver->run->budget > 0 || pinn_is_solved(solver, &solver->best) ||
         verdicts >= 2 || solver->best.certificate.finding >= PINN_NARROW_KERNEL ||
         ((attempts > 1 || solver->best.ending == PINN_CERTIFIED) &&
          solver->kkt.cost > PINN_ATTEMPT_BUDGET) ||
         !(solver_has_steps(solver, PINN_LBFGS) || solver_has_steps(solver, PINN_NEWTON));
}

static const double *solver_stated_params(const PinnSolver *solver) {
  double *starts = PINN_NEW(solver->run->arena, double, solver->problem->param_count);
  for (int i = 0; i < solver->problem->param_count; i++)
    starts[i] = solver->problem->params[i].start;
  return starts;
}

static void solver_attempt(PinnSolver *solver, PinnCells cells, PinnStartKind kind,
                           const char *why) {
  solver_begin(solver, cells, why);
  if (kind == PINN_WARM_START) solver->now.candidate.multipliers = solver->from_multipliers;
  pinn_solve_at_once(solver, kind);
  for (int k = 0; k < PINN_PATIENCE && solver->now.ending == PINN_CERTIFIED &&
                  solver->now.certificate.finding == PINN_NOT_MINIMUM;
       k++) {
    const PinnCells *better = &solver->now.certificate.better;
    PinnSpace space = {better->space.mesh, solver->element};
    solver_begin(solver, pinn_transfer(solver->run->arena, solver->problem, better, space),
                 "from a lower goal");
    pinn_solve_at_once(solver, PINN_WARM_START);
  }
}

// Unless it reaches the whole range, it leaves the tail as it was.
static void solver_truncate(PinnSolver *solver) {
  PinnEngine *engine = solver->model.engine;
  double tail = engine->state->tail;
  engine->state->tail = ldexp(tail, -PINN_FIRST_HALVINGS);
  solver_attempt(solver, pinn_first_cells(solver, 0, 0), PINN_TRUNCATED_START, "on a finite range");
  if (engine->truncated) engine->state->tail = tail;
  engine->truncated = false;
}

// Other starts often meet at the same minimum on the first cells, and would fail alike from there.
// So those after the first, and an ensemble's other members, halve the cells if they are few.
static PinnCells solver_finer(PinnSolver *solver, PinnCells cells) {
  const PinnMesh *mesh = &cells.space.mesh;
  PinnArena *arena = solver->run->arena;
  if (mesh->intervals[0] >= PINN_FIRST_FINE_CELLS) return cells;
  double cuts[PINN_FIRST_FINE_CELLS];
  for (int c = 0; c < mesh->intervals[0]; c++)
    cuts[c] = (mesh->breaks[0][c] + mesh->breaks[0][c + 1]) / 2;
  PinnSpace space = {pinn_mesh_cut(arena, mesh, 0, mesh->intervals[0], cuts), cells.space.element};
  return pinn_transfer(arena, solver->problem, &cells, space);
}

static void solver_search(PinnSolver *solver, const PinnCells *from, bool resumes, double variety) {
  static const double amounts[] = {0.1, 1, 0.3, 1, 2, 0.5};
  const PinnTraits *traits = &solver->model.traits;
  solver->best = (PinnAttempt){0};
  solver->max_cost = solver->run->budget > 0 ? solver->run->budget : INFINITY;
  solver->clock = pinn_now();
  int verdicts = 0;
  if (solver->problem->event_count && isnan(solver->origin)) {
    solver_begin(solver, solver->start, "no march can find the events");
    solver->now.ending = PINN_NO_MARCH;
    pinn_solver_consider(solver);
    return;
  }
  if (!isnan(solver->origin)) {
    if (from && !resumes && solver_keeps_march(solver, from)) return;
    solver_march(solver, resumes ? from : NULL);
    // A march that cannot leave its origin may be a singular problem, and one that cannot reach an
    // infinite end may be following rounding. Either is posed as a whole.
    if (solver->now.ending != PINN_DEAD_END || solver->problem->event_count ||
        (fabs(solver->now.violation.place - solver->origin) > PINN_JUMP_WIDTH &&
         !pinn_is_infinite(solver->problem)))
      return;
    solver->element = pinn_element(solver->run->arena, solver->problem, traits, PINN_GAUSS_NODES,
                                   solver->element->nodes);
    solver->start.space.element = solver->element;
    pinn_grade_start(solver);
  } else if (from) {
    PinnSpace space = {pinn_mesh_with_knots(solver->run->arena, solver->problem, &from->space.mesh),
                       solver->element};
    PinnCells cells = pinn_transfer(solver->run->arena, solver->problem, from, space);
    pinn_fill_slacks(solver, &cells);
    solver_attempt(solver, cells, PINN_WARM_START, "from another solution");
    // Its params may be what holds it, as at a stationary point. A fit tries other starts itself.
    if (solver->problem->param_count && !traits->has_fit && !solver_is_done(solver, 0, 0))
      pinn_solver_start(solver, solver_stated_params(solver));
  } else if (variety == 0 && pinn_wants_truncation(solver)) {
    solver_truncate(solver);
  }
  for (int attempt = 0; attempt < PINN_MAX_ATTEMPTS && (!solver->best.candidate.cells.weights ||
                                                        !solver_is_done(solver, attempt, verdicts));
       attempt++) {
    // Outputs that are free to choose start off any symmetry that would hold them.
    int wildness = attempt - (traits->isolated || traits->has_goal);
    double amount = wildness < 0 ? 0 : amounts[wildness % (sizeof amounts / sizeof *amounts)];
    if (!attempt && variety != 0) amount = variety;
    PinnCells cells = pinn_first_cells(solver, pinn_key(solver->run->key, attempt), amount);
    if ((attempt || variety != 0) && traits->has_goal && !traits->has_fit)
      cells = solver_finer(solver, cells);
    solver_attempt(solver, cells, amount != 0 ? PINN_RANDOM_START : PINN_FIRST_START,
                   amount != 0 ? "from a random function" : "from the first function");
    verdicts += solver->now.ending >= PINN_COLLAPSED || !isnan(solver->origin);
    // A layer that starts in the wrong place cannot move on cells that do not resolve it.
    if (amount == 0 && pinn_has_layers(solver) && solver->best.ending <= PINN_INFEASIBLE)
      solver_attempt(solver, pinn_first_cells(solver, 0, 0), PINN_VISCOUS_START, "by continuation");
  }
}

typedef struct {
  PinnSolver *solver;
  const PinnCells *from;
  bool resumes;
  double variety;
  const double *params;
} SolverCall;

static void solver_call_search(void *context) {
  const SolverCall *call = context;
  solver_search(call->solver, call->from, call->resumes, call->variety);
}

static void solver_call_start(void *context) {
  const SolverCall *call = context;
  pinn_solver_start(call->solver, call->params);
}

// Evaluating first puts the weights back, which a line search may have left at a poor trial.
static void solver_leave_trial(void *context) {
  PinnDiscrete *d = context;
  d->nlp.evaluate(&d->nlp, d->x);
}

// Makes a whole attempt of one that was abandoned.
static void solver_recover(PinnSolver *solver) {
  PinnWatchdog *watchdog = solver->run->scratch->watchdog;
  PinnAttempt *now = &solver->now;
  if (solver->training) pinn_watchdog_run(watchdog, solver_leave_trial, solver->training);
  solver->training = NULL;
  solver->model.engine->width = 0;
  solver->model.engine->truncated = false;
  solver->model.viscosity = 1;
  now->ending = PINN_NO_ATTEMPT;
  now->residuals = NULL;
  if (now->candidate.origin < 0)
    now->candidate.scaling =
        pinn_local_sizes(solver, &now->candidate.cells, NULL, solver->start_sizes);
  pinn_solver_consider(solver);
}

void pinn_solver_run(PinnSolver *solver, const PinnCells *from, bool resumes, double variety) {
  SolverCall call = {solver, from, resumes, variety, NULL};
  if (!pinn_watchdog_run(solver->run->scratch->watchdog, solver_call_search, &call))
    solver_recover(solver);
  solver->run->cost += solver->kkt.cost;
  // The next run goes on with the latest march, and would only find an earlier one wanting again.
  if (solver->now.march && !pinn_is_solved(solver, &solver->best) &&
      !pinn_run_may_continue(solver->run))
    solver->best = solver->now;
}

// Where there was no time to find a start, all is 0 on one cell.
static void solver_start_blank(PinnSolver *solver, const double *params) {
  static const double whole[] = {0, 1};
  const PinnProblem *problem = solver->problem;
  int count = problem->output_count + problem->param_count;
  PinnSpace space = {pinn_line_mesh(1, whole), solver->element};
  solver->start = pinn_cells_new(solver->run->arena, problem, space, params);
  solver->start_sizes = PINN_NEW(solver->run->arena, double, count);
  for (int u = 0; u < count; u++) solver->start_sizes[u] = 1;
  solver->departure = solver->origin = NAN;
}

// The solver counts the slacks among the outputs. Params alone get a variable that nothing reads.
static const PinnProblem *solver_problem(const PinnRun *run) {
  PinnProblem *problem = pinn_duplicate(run->arena, run->problem, 1, sizeof *problem);
  problem->variable_count = 1;
  if (!problem->slack_count) return problem;
  PinnNetwork *network = pinn_duplicate(run->arena, problem->networks, 1, sizeof *network);
  network->output_count = problem->output_count += problem->slack_count;
  problem->networks = network;
  return problem;
}

PinnSolver *pinn_solver_new(PinnRun *run, const PinnState *from) {
  const PinnProblem *problem = solver_problem(run);
  PinnSolver *solver = PINN_NEW(run->arena, PinnSolver, 1);
  double tolerance = run->call->tolerance;
  *solver =
      (PinnSolver){.run = run,
                   .problem = problem,
                   .model = pinn_model(run->arena, problem),
                   .kkt = {.arena = run->spare, .pool = run->pool},
                   .trainer = {run->scratch, &solver->kkt, solver, solver_allows, solver_stepped},
                   .checker = {run->scratch, &solver->kkt, solver, solver_allows_check, NULL},
                   .tolerance = tolerance,
                   .max_cost = INFINITY,
                   .integrals = PINN_NEW(run->arena, double, problem->survey.data_count)};
  solver->promise = pinn_promise(problem, tolerance);
  const PinnTraits *traits = &solver->model.traits;
  bool junctions = pinn_has_optimal_controls(&solver->model);
  int nodes = junctions                                   ? PINN_GOAL_NODES
              : problem->output_count < PINN_MANY_OUTPUTS ? PINN_NODES
                                                          : PINN_MANY_OUTPUTS_NODES;
  // Radau's last node would lie at an infinite end, where an integral's weight has no limit.
  bool radau = traits->has_goal && !problem->infinite[1];
  solver->element =
      pinn_element(run->arena, problem, traits, radau ? PINN_RADAU_NODES : PINN_GAUSS_NODES, nodes);
  const double *starts = from ? from->params : solver_stated_params(solver);
  if (from && pinn_is_infinite(problem)) solver->model.engine->state->tail = from->tail;
  SolverCall call = {.solver = solver, .params = starts};
  if (!pinn_watchdog_run(run->scratch->watchdog, solver_call_start, &call))
    solver_start_blank(solver, starts);
  if (isnan(solver->origin)) return solver;
  if (nodes < PINN_WINDOW_NODES) nodes = PINN_WINDOW_NODES;
  if (pinn_is_square(&solver->model)) nodes = PINN_SQUARE_NODES;
  solver->element = pinn_element(run->arena, problem, traits, PINN_RADAU_NODES, nodes);
  solver->start = pinn_transfer(run->arena, problem, &solver->start,
                                (PinnSpace){solver->start.space.mesh, solver->element});
  return solver;
}

// The costates jump at each reading of a fit, even where the outputs are smooth. And they are off
// in proportion to the error in a junction's place, which the goal hardly feels. So this solves
// again.
static void solver_resolve_costates(void *context) {
  PinnSolver *solver = context;
  PinnArena *arena = solver->run->arena;
  PinnCandidate best = solver->best.candidate;
  PinnDiscrete *d =
      pinn_discrete_new(arena, &solver->model, &best.cells, pinn_whole_scope(&best.cells));
  d->nlp.evaluate(&d->nlp, d->x);
  PinnSpace space = {pinn_costate_mesh(arena, d, true), best.cells.space.element};
  int added = space.mesh.intervals[0] - best.cells.space.mesh.intervals[0];
  bool tightens = solver->tolerance > PINN_COSTATE_TOLERANCE &&
                  (solver->model.traits.has_inequalities || solver->model.traits.smooths);
  if (added > PINN_MAX_COSTATE_JUMPS || !(added || tightens)) return;
  if (tightens) solver->tolerance = PINN_COSTATE_TOLERANCE;
  solver->from_multipliers = best.multipliers;
  solver->max_cost = INFINITY;
  solver->best = (PinnAttempt){0};
  solver_attempt(solver, pinn_transfer(arena, solver->problem, &best.cells, space), PINN_WARM_START,
                 "again, for the costates");
}

// The best attempt stays as it is unless that one is solved.
static void solver_prefer_costates(PinnSolver *solver) {
  PinnAttempt before = solver->now = solver->best;
  const PinnMultipliers *from = solver->from_multipliers;
  double tolerance = solver->tolerance;
  bool finished =
      pinn_watchdog_run(solver->run->scratch->watchdog, solver_resolve_costates, solver);
  solver->tolerance = tolerance;
  if (finished && pinn_is_solved(solver, &solver->best)) return;
  solver->best = before;
  solver->from_multipliers = from;
  solver->model.engine->width = 0;
}

PinnResult pinn_solve_on_cells(PinnRun *run, const PinnState *from, double variety) {
  PinnSolver *solver = pinn_solver_new(run, from);
  PinnCells cells =
      from ? pinn_state_cells(run->arena, solver->problem, from, solver->element) : solver->start;
  bool resumes = run->call->bookmark.count ||
                 run->steps[PINN_ADAM] + run->steps[PINN_LBFGS] + run->steps[PINN_NEWTON] > 0;
  if (from)
    solver->from_multipliers =
        pinn_duals_multipliers(run->arena, &solver->model, &cells, from, solver->element);
  pinn_solver_run(solver, from ? &cells : NULL, resumes, variety);
  if (run->call->sensitivities && solver->model.traits.has_goal &&
      pinn_is_solved(solver, &solver->best))
    solver_prefer_costates(solver);
  return pinn_solver_result(run->arena, solver, &solver->best);
}

PinnResult pinn_start_on_cells(PinnRun *run) {
  PinnSolver *solver = pinn_solver_new(run, NULL);
  solver_begin(solver, solver->start, "");
  return pinn_solver_result(run->arena, solver, &solver->now);
}
