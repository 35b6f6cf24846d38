// The search for a fit's optimum.
#include "solve/fit.h"

#include "base/fit_tuning.h"
#include "base/random.h"
#include "base/tuning.h"
#include "solve/field_solver.h"

typedef struct {
  PinnFitter fitter;
  const PinnProblem *problem; // The run's, or a sample of it.
  PinnResult best;
  bool feasible;  // Its relations hold, so that its goal is one that can be had.
  int agreements; // Further starts that have found it again.
} FitSearch;

typedef enum {
  FIT_NO_DOUBT,
  FIT_SOME_DOUBT,
  FIT_GRAVE_DOUBT,
  FIT_INSIGNIFICANT,
  FIT_FAILED
} FitDoubt;

static void fit_trace(PinnRun *run, const char *action, const char *why, double goal) {
  const PinnHost *host = run->call->host;
  if (host->trace && run->on_caller_thread)
    host->trace(host->context, pinn_format(run->arena, "%s: %s; goal %.8g", action, why, goal));
}

// A poor minimum shows itself by a plateau, merged rates, a bound, or residuals that are no noise.
static FitDoubt fit_doubt(const PinnProblem *problem, const PinnResult *result) {
  const PinnStatistics *s = result->statistics;
  if (result->status != PINN_SOLVED) return FIT_FAILED;
  if (!s || s->unexplained < PINN_EXACT_SHARE) return FIT_NO_DOUBT;
  bool doubts = s->serial * sqrt(s->rows) > PINN_SUSPECT_SERIAL;
  if (doubts && s->unexplained > PINN_SUSPECT_SHARE) return FIT_FAILED;
  double ratio = (1 / s->unexplained - 1) * s->freedom / problem->param_count; // Fisher's F.
  if (s->unexplained > PINN_SUSPECT_SHARE && ratio < PINN_SIGNIFICANT) return FIT_INSIGNIFICANT;
  if (pinn_is_suspect(s)) return FIT_GRAVE_DOUBT;
  for (int i = 0; i < problem->param_count; i++) doubts |= s->estimates[i].kind != PINN_DETERMINED;
  return doubts ? FIT_SOME_DOUBT : FIT_NO_DOUBT;
}

// The param's logarithm is drawn about its start or, in every other round of the spreads, about its
// best value so far. A draw beyond its bounds is brought back within them.
static double fit_draw(const FitSearch *search, int i, int number) {
  static const double spreads[] = {PINN_START_SPREADS};
  const int count = sizeof spreads / sizeof *spreads;
  const PinnParam *param = &search->problem->params[i];
  uint64_t key = pinn_key(pinn_key(search->fitter.run->key, number), i);
  double best = search->best.state.params[i], centre = param->start;
  bool sound = search->feasible && best != 0 && isfinite(best) && search->best.statistics &&
               search->best.statistics->estimates[i].kind == PINN_DETERMINED;
  if (sound && (centre == 0 || number / count % 2)) centre = best;
  if (centre == 0) centre = param->upper > 0 ? 1 : -1;
  double value = centre * exp(spreads[number % count] * pinn_normal(key, 0));
  if (param->lower < 0 && param->upper > 0 && pinn_uniform(key, 2) < PINN_SIGN_FLIPS)
    value = -value;
  if (value > param->lower && value < param->upper) return value;
  double share = pinn_uniform(key, 3), width = param->upper - param->lower;
  if (isfinite(width)) return param->lower + share * width;
  return 2 * (value <= param->lower ? param->lower : param->upper) - value;
}

static void fit_add_steps(PinnRun *run, const PinnRun *trial) {
  for (int s = 0; s < PINN_STAGE_COUNT; s++) {
    run->steps[s] += trial->steps[s];
    run->seconds[s] += trial->seconds[s];
  }
}

static PinnResult fit_solve(const PinnFitter *fitter, const PinnProblem *problem,
                            const PinnState *from) {
  PinnTrial *trial = pinn_trial_begin(fitter->run->arena, fitter->run, problem, fitter->budget);
  trial->call.tolerance = fmax(trial->call.tolerance, fitter->tolerance);
  trial->call.basin = fitter->basin;
  PinnResult result = fitter->solve(&trial->run, from, 0);
  pinn_trial_end(trial);
  fit_add_steps(fitter->run, &trial->run);
  return result;
}

static PinnResult fit_descend(const PinnFitter *fitter, const PinnProblem *problem,
                              PinnDescentStart start) {
  PinnTrial *trial = pinn_trial_begin(fitter->run->arena, fitter->run, problem, fitter->budget);
  trial->call.basin = fitter->basin;
  double began = pinn_now();
  PinnResult result = fitter->descend(&trial->run, start);
  trial->run.seconds[PINN_NEWTON] = pinn_now() - began;
  pinn_trial_end(trial);
  fit_add_steps(fitter->run, &trial->run);
  return result;
}

PinnResult pinn_refit(const PinnFitter *fitter, const PinnState *near, const bool *held,
                      const double *params) {
  PinnArena *arena = fitter->run->arena;
  PinnHolding *holding = pinn_hold_params(arena, fitter->run->problem, held, true);
  PinnState from = *near;
  from.params = pinn_holding_set(arena, holding, params);
  from.dual_count = 0;
  PinnResult result = {.status = PINN_UNSOLVED};
  if (!fitter->direct) result = fit_solve(fitter, &holding->problem, &from);
  if (result.status != PINN_SOLVED && fitter->descend)
    result = fit_descend(fitter, &holding->problem, (PinnDescentStart){.start = from.params});
  if (result.status == PINN_SOLVED)
    result.state.params = pinn_holding_params(arena, holding, result.state.params);
  result.statistics = NULL;
  fit_trace(fitter->run, "measure", "a fit with params held",
            result.status == PINN_SOLVED ? result.goal : NAN);
  return result;
}

// Says whether a result shows that its goal can be had. An unsolved one may have met its residuals
// by huge rates, so it is believed only where no descent can check it.
static bool fit_is_feasible(const FitSearch *search, const PinnResult *result, bool descended) {
  const PinnProblem *problem = search->problem;
  bool holds =
      result->residuals && isfinite(result->goal) && (descended || !search->fitter.descend);
  for (int t = 0; holds && t < problem->term_count; t++)
    holds =
        pinn_is_objective(problem->terms[t].kind) || result->residuals[t].max <= result->tolerance;
  return holds || result->status == PINN_SOLVED;
}

// Says whether a result is the best so far, and keeps it if so.
static bool fit_consider(FitSearch *search, const PinnResult *result, bool feasible) {
  const PinnResult *best = &search->best;
  double noise = search->feasible && best->statistics ? best->statistics->resolution : 0;
  if (result->statistics) noise = fmin(noise, result->statistics->resolution);
  double lead = best->goal - result->goal, margin = PINN_SAME_GOAL * fabs(best->goal) + noise;
  bool same = search->feasible && fabs(lead) <= PINN_NEAR_GOAL * fabs(best->goal) + noise;
  search->agreements += same;
  bool finishes = result->status == PINN_SOLVED && best->status != PINN_SOLVED;
  if (!feasible || (search->feasible && !(lead > (finishes ? -margin : margin)))) return false;
  if (!same) search->agreements = 0;
  search->best = *result;
  return search->feasible = true;
}

// Solving all at once from a descent's answer certifies it afresh, and gives the costates.
static void fit_confirm(FitSearch *search) {
  if (!search->problem->output_count || !search->best.statistics ||
      search->best.statistics->null_count)
    return;
  PinnResult result = fit_solve(&search->fitter, search->problem, &search->best.state);
  if (result.status == PINN_SOLVED && result.goal <= (1 + PINN_SAME_GOAL) * search->best.goal)
    search->best = result;
}

// Only where the params decide the outputs does their place tell one minimum from another.
static PinnBasin *fit_basin(const FitSearch *search) {
  const PinnResult *best = &search->best;
  PinnArena *arena = search->fitter.run->arena;
  if (!search->fitter.descend || best->status != PINN_SOLVED || !best->statistics) return NULL;
  double *radii = PINN_NEW(arena, double, search->problem->param_count);
  for (int i = 0; i < search->problem->param_count; i++) {
    const PinnEstimate *estimate = &best->statistics->estimates[i];
    if (estimate->kind != PINN_DETERMINED) return NULL;
    radii[i] = fmin(estimate->error, PINN_BASIN_SHARE * fabs(best->state.params[i]));
  }
  return pinn_duplicate(arena, &(PinnBasin){best->state.params, radii, false}, 1,
                        sizeof(PinnBasin));
}

static void fit_try(FitSearch *search, const double *start, bool descends) {
  PinnFitter fitter = search->fitter;
  PinnRun *run = fitter.run;
  PinnArena mark = *run->arena;
  fitter.basin = fit_basin(search);
  double rival = !search->feasible                    ? INFINITY
                 : search->best.status == PINN_SOLVED ? (1 - PINN_SAME_GOAL) * search->best.goal
                                                      : (1 + PINN_NEAR_GOAL) * search->best.goal;
  PinnResult result =
      descends ? fit_descend(&fitter, search->problem, (PinnDescentStart){start, true, rival})
               : fit_solve(&fitter, pinn_restart_params(run->arena, search->problem, start), NULL);
  if (fitter.basin && fitter.basin->reached) result = search->best;
  bool feasible = fit_is_feasible(search, &result, descends);
  if (!descends && !feasible) result.goal = NAN;
  bool better = fit_consider(search, &result, feasible);
  fit_trace(run, better ? "keep" : "drop",
            descends ? "a descent from another start" : "a solve from another start", result.goal);
  if (!better) pinn_arena_rewind(run->arena, mark);
  if (better && descends) fit_confirm(search);
}

static bool fit_has_searched(const FitSearch *search, double first) {
  static const double agreements[] = {0, PINN_AGREEMENTS}, costs[] = {0, PINN_MIN_SEARCH_COSTS},
                      attempts[] = {0, PINN_SEARCH_ATTEMPTS};
  FitDoubt doubt = fit_doubt(search->problem, &search->best);
  double cost = search->fitter.run->cost, spent = cost - first;
  bool agreed = search->agreements >= agreements[doubt];
  if (search->problem->field)
    return doubt < FIT_FAILED || agreed || spent > PINN_SCOUT_COSTS * PINN_SCOUT_COST;
  return (agreed && spent >= costs[doubt]) ||
         cost >= fmax(PINN_MAX_SEARCH_COST, (1 + attempts[doubt]) * first);
}

// A descent goes first from the file's own start, and then from where a solve has failed.
static void fit_search(FitSearch *search) {
  PinnFitter *fitter = &search->fitter;
  PinnRun *run = fitter->run;
  const PinnProblem *problem = search->problem;
  double first = run->cost;
  double *start = PINN_NEW(run->arena, double, problem->param_count);
  for (int k = fitter->descend ? -2 : 0; k < PINN_MAX_FIT_STARTS && pinn_run_may_continue(run);
       k++) {
    if (fit_has_searched(search, first)) return;
    if (k == -1 && search->best.status == PINN_SOLVED) continue;
    for (int i = 0; i < problem->param_count; i++)
      start[i] = k >= 0    ? fit_draw(search, i, k)
                 : k == -1 ? search->best.state.params[i]
                           : problem->params[i].start;
    fit_try(search, start, fitter->descend && (k < 0 || !problem->output_count || k % 3 == 2));
  }
}

// One network takes too long to train twice, and a file that limits the steps means it.
static bool fit_may_search(PinnRun *run) {
  const PinnProblem *problem = run->problem;
  return (problem->cells || pinn_suits_cells(run->scratch, problem)) &&
         pinn_runs_stage(&problem->settings, PINN_NEWTON) && !problem->settings.newton.steps;
}

// A member of an ensemble starts at its own params.
static PinnResult fit_first_descent(FitSearch *search, const PinnState *from, double variety) {
  PinnRun *run = search->fitter.run;
  const PinnProblem *problem = search->problem;
  double *start = PINN_NEW(run->arena, double, problem->param_count);
  search->best.state.params = start;
  for (int i = 0; i < problem->param_count; i++) {
    const PinnParam *param = &problem->params[i];
    start[i] = variety != 0 ? fit_draw(search, i, variety > 0)
               : from       ? fmin(fmax(from->params[i], param->lower), param->upper)
                            : param->start;
  }
  return fit_descend(&search->fitter, problem, (PinnDescentStart){.start = start});
}

// The optimum of a sample is near that of all the rows. If there is none, the solver has them all.
static PinnResult fit_all_rows(const FitSearch *search, const PinnState *from) {
  PinnFitter fitter = search->fitter;
  fitter.budget = 0;
  PinnResult result = {0};
  if (search->feasible || !search->problem->output_count)
    result = fit_descend(&fitter, fitter.run->problem,
                         (PinnDescentStart){.start = search->best.state.params});
  fit_trace(fitter.run, "go on", "with all the rows", result.goal);
  return result.residuals ? result : fitter.solve(fitter.run, from, 0);
}

// Where the fit fails, a param with no effect and no partner is more likely lost than needless.
static bool fit_is_adrift(const PinnProblem *problem, const PinnResult *result) {
  if (fit_doubt(problem, result) != FIT_FAILED || result->statistics->combination_count)
    return false;
  for (int i = 0; i < problem->param_count; i++)
    if (result->statistics->estimates[i].kind == PINN_UNDETERMINED) return true;
  return false;
}

// A ridge or a profile may lead to a better minimum, which must then be explained in its turn.
static PinnResult fit_explain(const PinnFitter *fitter, PinnResult result) {
  PinnRun *run = fitter->run;
  for (int k = 0; result.status == PINN_SOLVED && result.statistics; k++) {
    const PinnState *lower = fit_may_search(run) ? pinn_explore_ridges(fitter, &result) : NULL;
    if (!lower && run->call->profile) lower = pinn_profile(fitter, &result);
    if (!lower) break;
    PinnResult better = fitter->direct ? fit_descend(fitter, run->problem,
                                                     (PinnDescentStart){.start = lower->params})
                                       : fit_solve(fitter, run->problem, lower);
    fit_trace(run, "start", "from a lower point of a profile", better.goal);
    if (k < PINN_PATIENCE && better.status == PINN_SOLVED && better.goal < result.goal)
      result = better;
    else
      pinn_run_conclude(run, &result,
                        "a profile has a lower goal, which the fit does not reach; "
                        "start the params nearer to the answer, or bound them");
  }
  if (result.status == PINN_SOLVED && fit_is_adrift(run->problem, &result))
    pinn_run_conclude(run, &result,
                      "the fit is on a plateau, far from the data; start the params nearer to the "
                      "answer, or bound them");
  return result;
}

static PinnResult fit_find(FitSearch *search, const PinnState *from) {
  PinnFitter *fitter = &search->fitter;
  PinnRun *run = fitter->run;
  bool regression = pinn_is_regression(run->problem);
  run->budget = INFINITY;
  search->best = regression       ? fit_first_descent(search, from, 0)
                 : fitter->direct ? fit_solve(fitter, search->problem, from)
                                  : fitter->solve(run, from, 0);
  run->budget = 0;
  search->feasible = fit_is_feasible(search, &search->best, regression);
  fitter->budget = fmax(PINN_START_COST, PINN_SEARCH_COSTS * run->cost);
  if (!from || search->best.status != PINN_SOLVED) fit_search(search);
  return search->problem == run->problem ? search->best : fit_all_rows(search, from);
}

// A field can afford only rough solves for the search. Returns the best as a start, or NULL.
static const PinnState *fit_scout(FitSearch search) {
  PinnRun *run = search.fitter.run;
  search.fitter.tolerance = PINN_SCOUT_TOLERANCE;
  search.fitter.budget = PINN_SCOUT_COST;
  search.best = fit_solve(&search.fitter, search.problem, NULL);
  search.feasible = search.best.status == PINN_SOLVED;
  fit_search(&search);
  return search.feasible ? pinn_duplicate(run->arena, &search.best.state, 1, sizeof(PinnState))
                         : NULL;
}

PinnResult pinn_solve_fit(PinnRun *run, const PinnState *from, double variety, PinnSolve *solve) {
  const PinnProblem *problem = run->problem;
  bool regression = pinn_is_regression(problem), searches = variety == 0 && fit_may_search(run);
  FitSearch search = {.fitter = {run, solve, .descend = regression ? pinn_solve_regression : NULL},
                      problem};
  PinnFitter *fitter = &search.fitter;
  if (fit_may_search(run) && pinn_can_shoot(run->arena, problem)) fitter->descend = pinn_shoot;
  bool samples = searches && (regression || (fitter->descend && !run->call->sensitivities));
  const PinnProblem *sample = samples ? pinn_sample_tables(run->arena, problem) : NULL;
  if (sample) search.problem = sample;
  fitter->direct = regression || sample;
  PinnResult result = searches && problem->field ? solve(run, from ? from : fit_scout(search), 0)
                      : searches                 ? fit_find(&search, from)
                      : regression               ? fit_first_descent(&search, from, variety)
                                                 : solve(run, from, variety);
  fitter->budget = fmax(PINN_START_COST, fmax(fitter->budget, run->cost));
  result = fit_explain(fitter, result);
  for (int s = 0; s < PINN_STAGE_COUNT; s++) {
    result.steps[s] = run->steps[s];
    result.seconds[s] = run->seconds[s];
  }
  return result;
}
