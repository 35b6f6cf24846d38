// One solve of the discrete problem, by the optimisers that the problem and its settings call for.
#include "solve/loop.h"

#include "base/tuning.h"
#include "verify/between.h"

// An output that has no data first takes the course that the params' starts give it.
static void train_approach_outputs(PinnLoop *loop, PinnDiscrete *d, PinnDescent descent) {
  PinnNlp *nlp = &d->nlp;
  double *lower = nlp->lower, *upper = nlp->upper;
  nlp->lower = pinn_duplicate(d->arena, lower, nlp->n, sizeof *lower);
  nlp->upper = pinn_duplicate(d->arena, upper, nlp->n, sizeof *upper);
  for (int j = d->first_param; j < nlp->n - nlp->defined; j++)
    nlp->lower[j] = nlp->upper[j] = d->x[j];
  descent.max_factors = PINN_APPROACH_FACTORS;
  PinnIterate iterate = {.x = d->x, .damping = PINN_CAUTIOUS_DAMPING};
  pinn_minimise_merit(&loop->solver->trainer, nlp, &iterate, descent);
  nlp->lower = lower;
  nlp->upper = upper;
}

// Far from the relations their multipliers mean nothing, and a goal could run away. So a descent
// first comes near them by the least change, as it must again if finer cells reveal a layer. At its
// start a fit follows its data meanwhile, and its params then move toward what the data's own
// slopes ask, and not through the trajectories of poor ones.
static void train_approach(PinnLoop *loop, PinnDiscrete *d) {
  PinnSolver *solver = loop->solver;
  PinnDescent descent = pinn_solver_descent(solver, false);
  descent.shifts = loop->first ? pinn_margins(solver->run->scratch, &d->nlp) : NULL;
  descent.tolerance = PINN_FIRST_ROUND_TOLERANCE;
  descent.enough = PINN_APPROACHED;
  descent.max_factors = PINN_APPROACH_FACTORS;
  PinnIterate iterate = {.x = d->x, .damping = PINN_CAUTIOUS_DAMPING};
  bool follows = loop->first && solver->model.traits.has_fit;
  if (follows && solver->observed) {
    descent.sigma = PINN_DATA_WEIGHT;
  } else if (follows) {
    train_approach_outputs(loop, d, descent);
    iterate.damping = descent.sigma = PINN_HIDDEN_DATA_WEIGHT;
    descent.max_factors = PINN_MAX_FACTORS;
  }
  pinn_minimise_merit(&solver->trainer, &d->nlp, &iterate, descent);
}

static PinnOutcome train_minimise(PinnLoop *loop, PinnDiscrete *d) {
  PinnSolver *solver = loop->solver;
  const PinnSettings *settings = &solver->problem->settings;
  PinnIterate iterate = {.x = d->x,
                         .barrier = loop->barrier,
                         .penalty = fmax(loop->penalty / 100, PINN_FIRST_PENALTY)};
  if (loop->candidate->multipliers) {
    iterate.lambda =
        pinn_multipliers_restore(solver->run->scratch, d, loop->candidate->multipliers);
    if (loop->converged) pinn_rescale_discounts(solver->run->scratch, d, iterate.lambda);
  }
  bool newton = pinn_runs_stage(settings, PINN_NEWTON);
  double last = loop->rough ? PINN_ROUGH_BARRIER : solver->effort.barrier;
  PinnOutcome outcome = PINN_STOPPED;
  if (!newton || (loop->first && (settings->adam.named || settings->lbfgs.named))) {
    PinnOptimiser first_order = solver->trainer;
    first_order.allows = pinn_allows_first_order;
    outcome = pinn_augmented_lagrangian(&first_order, &d->nlp, &iterate,
                                        pinn_solver_descent(solver, loop->first));
  }
  if (newton) {
    PinnInterior interior = {last, loop->rough ? PINN_ROUGH_STEP : solver->tolerance,
                             loop->converged && !loop->candidate->exact ? PINN_MAX_WARM_STEPS
                                                                        : PINN_MAX_INTERIOR_STEPS,
                             loop->rough};
    outcome = pinn_interior_point(&solver->trainer, &d->nlp, &iterate, interior);
  }
  loop->converged = outcome == PINN_CONVERGED || outcome == PINN_SADDLE; // The certificate tells.
  loop->penalty = iterate.penalty;
  loop->barrier = loop->converged ? pinn_warm_barrier(&solver->model, last)
                                  : fmax(iterate.barrier, PINN_WARM_BARRIER);
  loop->candidate->barrier = solver->effort.barrier;
  bool useful = loop->converged || outcome == PINN_OUTGROWN || !newton;
  loop->candidate->multipliers = useful && iterate.lambda
                                     ? pinn_multipliers_save(solver->run->arena, d, iterate.lambda)
                                     : NULL;
  if (!useful) loop->barrier = fmax(loop->barrier, PINN_RESTART_BARRIER);
  return outcome;
}

static PinnOutcome train_optimise(PinnLoop *loop, PinnDiscrete *d) {
  PinnSolver *solver = loop->solver;
  if (solver->model.traits.has_goal) return train_minimise(loop, d);
  if (loop->first && solver->problem->param_count && solver->problem->guess_block < 0)
    train_approach_outputs(loop, d, pinn_solver_descent(solver, false));
  PinnIterate iterate = {.x = d->x};
  PinnOutcome outcome =
      pinn_satisfy(&solver->trainer, &d->nlp, &iterate, pinn_solver_descent(solver, loop->first));
  pinn_flush_zeros(solver, d, loop->sizes);
  return outcome;
}

void pinn_loop_rescale(PinnLoop *loop, PinnDiscrete *d) {
  pinn_measure_sizes(loop->solver, d, loop->sizes);
  pinn_rescale(loop->solver->run->scratch, d, &loop->candidate->scaling);
}

// A goal that is far below its scale reads a state where that is small, and must still be right
// relative to itself. A fit's is small by nature.
static void train_follow_goal(PinnSolver *solver, double goal) {
  if (!solver->model.traits.has_fit && goal < PINN_DEEPENING && solver->effort.depth == 1)
    solver->effort.depth = fmax(goal, PINN_MIN_GOAL_DEPTH);
}

// The same problem, with its controls' junctions free.
static PinnDiscrete *train_free_junctions(PinnLoop *loop, PinnDiscrete *d) {
  PinnRun *run = loop->solver->run;
  PinnCells *cells = &loop->candidate->cells;
  PinnScope scope = pinn_junction_scope(run->scratch, d, loop->candidate->scaling, loop->new_count,
                                        loop->new_junctions);
  loop->new_count = 0;
  if (scope.junction_count == d->scope.junction_count) return d;
  loop->rough = false;
  loop->barrier = fmin(loop->barrier, PINN_WARM_BARRIER);
  d = pinn_discrete_new(run->scratch, d->model, cells, scope);
  d->nlp.evaluate(&d->nlp, d->x);
  pinn_rescale(run->scratch, d, &loop->candidate->scaling);
  return d;
}

// Says whether an evaluated problem has other values with a width of 0.
static bool train_is_smoothed(PinnArena *scratch, PinnDiscrete *d) {
  PinnNlp *nlp = &d->nlp;
  double width = d->model->engine->width, objective = nlp->objective;
  if (width == 0) return false;
  const double *rows = pinn_duplicate(scratch, nlp->constraints, nlp->m, sizeof *rows);
  d->model->engine->width = 0;
  bool same = nlp->evaluate(nlp, d->x) && fabs(nlp->objective - objective) < PINN_NEGLIGIBLE;
  for (int i = 0; i < nlp->m; i++) same &= fabs(nlp->constraints[i] - rows[i]) < PINN_NEGLIGIBLE;
  d->model->engine->width = width;
  nlp->evaluate(nlp, d->x);
  return !same;
}

// A cell is cut at its contact, or graded toward one at its end, unless a narrow feature asks for
// another place.
static void train_indicate_contacts(const PinnLoop *loop, const PinnDiscrete *d,
                                    PinnIndicator *indicators) {
  PinnArena *scratch = loop->solver->run->scratch;
  const PinnCandidate *candidate = loop->candidate;
  if (!loop->converged || !candidate->multipliers || !pinn_has_contacts(d)) return;
  PinnScope scope = {.end = d->scope.end, .sides = d->scope.sides};
  const PinnDiscrete *between =
      pinn_defects(scratch, d->model, &d->cells, scope, candidate->scaling);
  const double *lambda = pinn_multipliers_restore(scratch, d, candidate->multipliers);
  const PinnContact *contacts = pinn_find_contacts(scratch, d, lambda, between);
  for (int c = 0; c < d->scope.end; c++) {
    double error = PINN_CONTACT_WEIGHT * contacts[c].gain;
    if (error <= indicators[c].error) continue;
    const double *ends = pinn_loop_breaks(loop) + c;
    double share = (contacts[c].place - ends[0]) / (ends[1] - ends[0]);
    int side = share < PINN_AT_END ? -1 : share > 1 - PINN_AT_END;
    if (isnan(indicators[c].place))
      indicators[c] = (PinnIndicator){error, side ? NAN : contacts[c].place, side, -1, -1, false};
    indicators[c].error = error;
  }
}

// Measures the sizes again after a solve, and notes whether those that it used were far off.
static void train_review_scales(PinnLoop *loop, PinnDiscrete *d, bool finite, PinnRound *round) {
  PinnSolver *solver = loop->solver;
  PinnArena *scratch = solver->run->scratch;
  int count = solver->problem->output_count + solver->problem->param_count;
  const double *old = pinn_duplicate(scratch, loop->sizes, count, sizeof *old);
  double violation = pinn_violation(&d->nlp), goal_unit = d->goal_unit;
  if (loop->converged) train_follow_goal(solver, fabs(d->nlp.objective));
  if (finite) pinn_loop_rescale(loop, d);
  solver->now.violation = pinn_worst_violation(d);
  double change = fmax(goal_unit / d->goal_unit, d->goal_unit / goal_unit);
  for (int u = 0; u < count; u++) {
    change = fmax(change, fmax(loop->sizes[u] / old[u],
                               solver->model.traits.has_goal ? 0 : old[u] / loop->sizes[u]));
    if (loop->sizes[u] / solver->start_sizes[u] >
        2 * loop->sizes[round->grown] / solver->start_sizes[round->grown])
      round->grown = u;
  }
  bool holds = solver->now.violation.size <= PINN_STEP_SHARE * solver->tolerance;
  if (holds && !solver->model.traits.has_goal) change = 1;
  round->stale = round->outcome == PINN_OUTGROWN || change > PINN_STALE_SCALE ||
                 (!holds && solver->now.violation.size > PINN_STALE_SCALE * violation);
}

// Notes all that refinement needs to know of a solution.
static void train_indicate(PinnLoop *loop, PinnDiscrete *d, PinnRound *round) {
  PinnSolver *solver = loop->solver;
  PinnArena *scratch = solver->run->scratch;
  round->smoothed = train_is_smoothed(scratch, d);
  if (d->junctions ||
      (solver->model.traits.has_goal && pinn_runs_stage(&solver->problem->settings, PINN_NEWTON))) {
    round->fixed = pinn_fixed_breaks(scratch, d);
    round->edged = loop->converged ? pinn_edged_cells(scratch, d) : NULL;
  }
  PinnIndicator *indicators =
      pinn_indicate(scratch, d, loop->candidate->scaling, solver->integrals);
  train_indicate_contacts(loop, d, indicators);
  round->indicators = indicators;
  for (int c = 0; c < pinn_loop_cell_count(loop); c++)
    if (pinn_loop_can_split(loop, c)) round->worst = fmax(round->worst, round->indicators[c].error);
}

PinnRound pinn_train_round(PinnLoop *loop) {
  PinnSolver *solver = loop->solver;
  PinnArena *scratch = solver->run->scratch;
  PinnCandidate *candidate = loop->candidate;
  int count = solver->problem->output_count + solver->problem->param_count;
  // Junctions move on a copy of the breaks.
  const double *before = pinn_loop_breaks(loop);
  candidate->cells.space.mesh =
      pinn_mesh_cut(solver->run->arena, &candidate->cells.space.mesh, 0, 0, NULL);
  PinnScope scope = pinn_tied_scope(scratch, &solver->model, &candidate->cells, candidate->exact);
  if (candidate->exact && !scope.sides)
    candidate->exact = false, loop->tie_trials = PINN_TIE_TRIALS;
  PinnDiscrete *d = pinn_discrete_new(scratch, &solver->model, &candidate->cells, scope);
  bool finite = d->nlp.evaluate(&d->nlp, d->x);
  candidate->scaling = pinn_local_sizes(solver, &candidate->cells, d, loop->sizes);
  pinn_rescale(scratch, d, &candidate->scaling);
  bool settled = solver->model.traits.has_goal &&
                 (loop->converged || loop->start == PINN_WARM_START) &&
                 pinn_runs_stage(&solver->problem->settings, PINN_NEWTON);
  if (finite && settled) d = train_free_junctions(loop, d);
  if (finite && solver->model.traits.has_goal) train_approach(loop, d);
  if (finite && loop->first && solver->model.traits.has_goal) {
    pinn_measure_sizes(solver, d, loop->sizes);
    // The goal has had no say yet.
    for (int u = 0; u < count; u++)
      loop->sizes[u] = fmax(loop->sizes[u], solver->start_sizes[u] / PINN_STALE_SCALE);
    candidate->scaling = pinn_local_sizes(solver, &candidate->cells, d, loop->sizes);
    pinn_rescale(scratch, d, &candidate->scaling);
  }
  PinnRound round = {.outcome = finite ? train_optimise(loop, d) : PINN_NOT_FINITE,
                     .before = before,
                     .sides = d->scope.sides};
  solver->training = NULL;
  loop->first = false;
  solver->now.residuals = NULL;
  train_review_scales(loop, d, finite, &round);
  if (finite) train_indicate(loop, d, &round);
  return round;
}
