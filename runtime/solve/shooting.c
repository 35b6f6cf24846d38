// A fit along the model's own trajectories. Each trial of the params solves the forward problem on
// cells, so the relations always hold, and the data is only read.
#include "solve/fit.h"

#include "base/fit_tuning.h"
#include "fit/marquardt.h"
#include "fit/tangents.h"
#include "solve/solver.h"

bool pinn_can_shoot(PinnArena *scratch, const PinnProblem *problem) {
  if (!problem->cells || !problem->output_count) return false;
  for (int t = 0; t < problem->term_count; t++)
    if (problem->terms[t].kind >= PINN_REACH && problem->terms[t].kind != PINN_FIT) return false;
  PinnTraits traits = pinn_traits(scratch, problem);
  return traits.equations == problem->output_count && !traits.spare && !traits.smooths &&
         !problem->slack_count;
}

typedef struct {
  PinnRun *run;
  PinnHolding *forward;
  PinnModel model; // The relations alone, with their params.
  double tolerance;
  PinnCells near; // The last solution that was moved to, or without weights.
  // The last trial, which lives in an arena of its own.
  PinnArena *arena, empty;
  PinnSolver *solver;
  double *params;
  PinnLinearFit fit;
  PinnMisfit misfit;
  bool moved; // It has been linearised before.
} Shooter;

static double shooting_evaluate(void *context, const double *x) {
  Shooter *sh = context;
  const PinnProblem *problem = sh->run->problem;
  pinn_arena_rewind(sh->arena, sh->empty);
  sh->params = pinn_duplicate(sh->arena, x, problem->param_count, sizeof *x);
  pinn_holding_set(sh->arena, sh->forward, x);
  PinnTrial *trial = pinn_trial_begin(sh->arena, sh->run, &sh->forward->problem,
                                      fmax(sh->run->budget / PINN_SEARCH_COSTS, PINN_FORWARD_COST));
  trial->call.tolerance = sh->tolerance;
  PinnSolver *solver = sh->solver = pinn_solver_new(&trial->run, NULL);
  pinn_solver_run(solver, sh->near.weights && isnan(solver->origin) ? &sh->near : NULL, false, 0);
  pinn_trial_end(trial);
  if (!pinn_is_solved(solver, &solver->best)) return INFINITY;
  pinn_model_show(&solver->model, &solver->best.candidate.cells);
  PinnState state = *solver->model.engine->state;
  state.params = sh->params;
  sh->misfit = pinn_misfit(sh->arena, problem, &(PinnTangents){state, 0, NULL});
  return sh->misfit.goal;
}

// Finds the tangents and the misfit along them, and says whether the params alone have any.
static bool shooting_differentiate(Shooter *sh) {
  const PinnProblem *problem = sh->run->problem;
  const PinnCandidate *candidate = &sh->solver->best.candidate;
  PinnCells cells = candidate->cells;
  cells.params = sh->params;
  sh->model.engine->state->tail = sh->solver->model.engine->state->tail;
  PinnDiscrete *d = pinn_discrete_new(sh->arena, &sh->model, &cells, pinn_whole_scope(&cells));
  d->nlp.evaluate(&d->nlp, d->x);
  double *sizes = PINN_NEW(sh->arena, double, problem->param_count);
  for (int i = 0; i < problem->param_count; i++)
    sizes[i] = fabs(sh->params[i] != 0              ? sh->params[i]
                    : problem->params[i].start != 0 ? problem->params[i].start
                                                    : 1);
  pinn_rescale(sh->arena, d, &(PinnScaling){candidate->scaling.sizes, sizes, 1, false});
  PinnArena mark = *sh->run->spare;
  PinnKkt kkt = {.arena = sh->run->spare, .pool = sh->run->pool};
  sh->fit = pinn_cell_tangents(&(PinnOptimiser){.scratch = sh->arena, .kkt = &kkt}, d, NULL);
  pinn_arena_rewind(sh->run->spare, mark);
  sh->run->cost += kkt.cost;
  sh->misfit = pinn_misfit(sh->arena, problem, &sh->fit.tangents);
  return sh->fit.tangents.count == problem->param_count;
}

static const double *shooting_linearise(void *context) {
  Shooter *sh = context;
  PinnRun *run = sh->run;
  if ((sh->moved && !pinn_fit_step(run, sh->params, sh->misfit.terms)) ||
      !shooting_differentiate(sh))
    return NULL;
  sh->moved = true;
  const PinnCells *cells = &sh->solver->best.candidate.cells;
  if (isnan(sh->solver->origin)) {
    PinnSpace space = {pinn_mesh_cut(run->arena, &cells->space.mesh, 0, 0, NULL),
                       pinn_element(run->arena, sh->solver->problem, &sh->solver->model.traits,
                                    cells->space.element->kind, cells->space.element->nodes)};
    sh->near = pinn_transfer(run->arena, sh->solver->problem, cells, space);
  }
  size_t n = run->problem->param_count;
  double *r = pinn_duplicate(run->scratch, sh->misfit.triangle, (n + 1) * (n + 1), sizeof *r);
  for (size_t i = 0; i < n; i++)
    for (size_t j = i; j < n; j++) r[i * (n + 1) + j] /= sh->fit.sizes[j];
  return r;
}

// The last solve is tighter, so the step that is then left takes in the error of the others.
static PinnResult shooting_result(Shooter *sh, const double *x) {
  PinnRun *run = sh->run;
  sh->empty = *(sh->arena = run->arena);
  sh->tolerance =
      fmax(PINN_SHOOTING_TIGHTENING * run->call->tolerance, PINN_MIN_SHOOTING_TOLERANCE);
  if (shooting_evaluate(sh, x) == INFINITY)
    return (PinnResult){.status = PINN_UNSOLVED, .goal = INFINITY};
  PinnResult forward = pinn_solver_result(run->arena, sh->solver, &sh->solver->best);
  PinnResult result = pinn_run_result(run);
  result.state = forward.state;
  result.state.params = sh->params;
  result.errors = forward.errors;
  result.residuals = forward.residuals;
  if (shooting_differentiate(sh))
    result.statistics =
        pinn_misfit_statistics(run->arena, run->scratch, run->problem, sh->fit, &sh->misfit);
  PinnMisfit left = pinn_strict_misfit(run->scratch, run->problem, &result.state);
  pinn_fit_conclude(run, &result, &left);
  return result;
}

PinnResult pinn_shoot(PinnRun *run, PinnDescentStart start) {
  const PinnProblem *problem = run->problem;
  PinnArena *scratch = run->scratch, mark = *scratch, *trials = run->spare + 1, empty = *trials;
  int n = problem->param_count;
  bool *none = PINN_NEW(scratch, bool, n), *all = PINN_NEW(scratch, bool, n);
  for (int i = 0; i < n; i++) all[i] = true;
  trials->watchdog = run->arena->watchdog;
  Shooter sh = {run,
                pinn_hold_params(scratch, problem, all, false),
                pinn_model(scratch, &pinn_hold_params(scratch, problem, none, false)->problem),
                fmax(PINN_SEARCH_TOLERANCE, run->call->tolerance),
                .arena = trials,
                .empty = empty};
  PinnLeastSquares squares = {n, problem->params, &sh, shooting_evaluate, shooting_linearise};
  double *x = pinn_duplicate(scratch, start.start, n, sizeof *x), goal = 0;
  if (start.rough)
    goal = pinn_marquardt(scratch, &squares,
                          (PinnMarquardt){true, PINN_SEARCH_GAIN, 0, PINN_SEARCH_STEPS, NULL}, x);
  PinnResult result = {.status = PINN_UNSOLVED, .goal = goal};
  if (!start.rough || goal < start.rival) {
    sh.tolerance = run->call->tolerance;
    sh.moved = false;
    PinnMarquardt fine = {false, PINN_SHOOTING_GAIN, PINN_SHOOTING_TIGHTENING * sh.tolerance,
                          PINN_SHOOTING_STEPS, NULL};
    pinn_marquardt(scratch, &squares, fine, x);
    result = shooting_result(&sh, x);
  }
  pinn_arena_rewind(trials, empty);
  pinn_arena_rewind(scratch, mark);
  return result;
}
