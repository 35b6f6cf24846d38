// A field on all its cells at once.
#include "solve/field_solver.h"

#include "base/field_tuning.h"
#include "verify/instability.h"

typedef struct {
  PinnFieldSolver *solver;
  const PinnField *field;
  const PinnField *start, *held; // At first, and before its params moved.
  double first_viscosity;        // Of the present continuation, or 1.
  int viscous_rounds;
  double strictness;                // The cells' threshold over the error that is aimed for.
  double worst;                     // The last round's indicator.
  double marked_worst, marked_cost; // Those of the last round that made headway.
  double ahead;                     // What another round and a certificate will cost.
  double share;                     // The last certificate's.
  double sigma;                     // The last round's.
  bool probed;                      // For a family.
  int rescales, stalls, conflicts;
} Steady;

// The aim is at least the share of the tolerance that is spent of the budget.
static double steady_target(const Steady *st) {
  const PinnFieldModel *model = st->solver->model;
  double cost = st->solver->run->cost + st->ahead, spent = cost / PINN_FIELD_BUDGET;
  if (model->traits.has_goal && !model->inverse) spent *= PINN_FIELD_GOAL_LOOSENESS;
  return fmax(pinn_field_target(st->solver, cost),
              st->solver->run->call->tolerance * fmin(spent, PINN_LOOSEST_AIM));
}

static bool steady_end(Steady *st, PinnFieldAttempt *attempt, PinnFieldEnding ending) {
  attempt->ending = ending;
  attempt->state = pinn_field_state(st->solver->run->arena, st->field);
  pinn_field_consider(st->solver, attempt);
  return true;
}

static void steady_use(Steady *st, const PinnField *field) {
  st->solver->field = st->field = field;
}

// Cuts cells at jumps and toward narrow features. Says whether each feature can then be seen.
static bool steady_survey(Steady *st, const PinnState *from, bool first,
                          PinnFieldAttempt *attempt) {
  PinnFieldSolver *solver = st->solver;
  PinnArena *arena = solver->run->arena, *scratch = solver->run->scratch, mark = *scratch;
  const PinnField *field = st->field;
  for (;;) {
    const PinnCut *cuts = pinn_find_cuts(scratch, solver->model, field, false);
    PinnRemesh remesh = pinn_apply_cuts(scratch, solver->model, field, cuts, false);
    bool fits = pinn_field_fits(solver, remesh.meshes, PINN_RICHER_TERMS) &&
                field->cell_count < st->field->cell_count + PINN_MAX_SURVEY_CELLS;
    for (int c = 0; c < field->cell_count; c++)
      for (int v = 0; cuts[c].input >= 0 && v < field->cells[c].basis->inputs; v++)
        attempt->place.at[v] = cuts[c].spot[v];
    if (remesh.stuck >= 0 || !fits) return false;
    if (!remesh.changed) break;
    field = pinn_field_remesh(scratch, solver, field, remesh.meshes);
  }
  if (field != st->field)
    steady_use(st, first ? pinn_field_start(arena, solver, field->meshes, from)
                         : pinn_field_copy(arena, field, 0));
  pinn_arena_rewind(scratch, mark);
  return true;
}

static bool steady_refine(Steady *st, const PinnFieldSolution *solution, const double *errors,
                          double threshold) {
  PinnFieldSolver *solver = st->solver;
  PinnRefinement how = {solution, errors, fmax(threshold, PINN_FIELD_MARK_SHARE * st->worst),
                        threshold, .window = false};
  PinnArena *scratch = solver->run->scratch;
  PinnRemesh remesh = pinn_refine_field(scratch, solver->model, how);
  solver->best.costly = !pinn_field_fits(solver, remesh.meshes, PINN_RICHER_TERMS);
  if (!remesh.changed || solver->best.costly) return false;
  // A control would be spent on making a narrow cell agree with what a wide one cannot resolve.
  for (bool more = solver->model->controlled; more;) {
    const PinnField *field =
        pinn_field_new(scratch, solver->problem, st->field->bases, remesh.meshes, NULL);
    PinnRemesh next =
        pinn_apply_cuts(scratch, solver->model, field, pinn_balance_cuts(scratch, field), false);
    more = next.changed && pinn_field_fits(solver, next.meshes, PINN_RICHER_TERMS);
    if (more) remesh = next;
  }
  steady_use(st, pinn_field_remesh(solver->run->arena, solver, st->field, remesh.meshes));
  return true;
}

// Halves the cells that are too long or too wide to show a growing mode, and says whether there
// were any.
static bool steady_follow_growth(Steady *st, const PinnSystem *system) {
  PinnFieldSolver *solver = st->solver;
  const PinnProblem *problem = solver->problem;
  PinnArena *scratch = solver->run->scratch;
  PinnCut *cuts = pinn_instability_cuts(scratch, system);
  for (int o = 0; problem->time >= 0 && o < problem->output_count; o++) {
    const PinnGrowthRate *rates = pinn_growth_rates(scratch, system, o, solver->promise);
    int time =
        pinn_variable_rank(problem->networks[problem->outputs[o].network].variables, problem->time);
    for (int c = 0; time >= 0 && c < st->field->cell_count; c++)
      if (rates[c].mean * pinn_box_width(&st->field->cells[c].cell->box, time) > PINN_SEEN_FOLDS)
        cuts[c].input = time;
  }
  PinnRemesh remesh = pinn_apply_cuts(scratch, solver->model, st->field, cuts, false);
  if (!remesh.changed || !pinn_field_fits(solver, remesh.meshes, PINN_RICHER_TERMS)) return false;
  steady_use(st, pinn_field_remesh(solver->run->arena, solver, st->field, remesh.meshes));
  return true;
}

// Looks for solutions that the cells hide. Under a goal it takes the cells that show them.
static PinnFamily steady_find_family(Steady *st, const PinnSystem *system, bool descends) {
  PinnFieldModel *model = st->solver->model;
  PinnFamily family = pinn_field_find_family(st->solver, system, descends);
  st->probed = true;
  if (family.field != st->field) st->marked_worst = INFINITY;
  steady_use(st, family.field);
  if (family.open && model->controlled) model->controlled = false, model->inverse = true;
  return family;
}

// Says whether the indicators have stopped falling, though the cost has gone on rising.
static bool steady_is_stuck(Steady *st) {
  double cost = st->solver->run->cost;
  if (st->worst < st->marked_worst / PINN_HEADWAY)
    st->marked_worst = st->worst, st->marked_cost = cost;
  return cost > fmax(PINN_COST_OF_HEADWAY * st->marked_cost, PINN_CHEAP_FIELD);
}

// Under a goal neither its residual nor its weights show a clipped cell's error, but the
// certificate does.
static void steady_blame_clipped(const Steady *st, const PinnFieldSolution *rich, double *errors) {
  double most = 0;
  for (int c = 0; c < rich->field->cell_count; c++) most = fmax(most, rich->changes[c]);
  for (int c = 0; c < rich->field->cell_count; c++)
    if (rich->field->cells[c].cell->clipped)
      errors[c] = fmax(errors[c], st->worst * rich->changes[c] / most);
}

// Says whether the attempt is over.
static bool steady_certify(Steady *st, const PinnFieldSolution *coarse, double *errors, bool last) {
  PinnFieldSolver *solver = st->solver;
  PinnRun *run = solver->run;
  double target = steady_target(st);
  PinnFieldAttempt attempt = pinn_field_attempt(solver);
  PinnFieldSolution rich = pinn_field_certify(run->arena, solver, coarse, PINN_WHOLE_RANGE,
                                              PINN_FINE_STEP_SHARE * target, &attempt);
  attempt.state = pinn_field_state(run->arena, rich.field);
  if (rich.moments) pinn_field_residuals(solver, &rich, PINN_WHOLE_RANGE, &attempt);
  pinn_field_consider(solver, &attempt);
  pinn_field_trace(solver, "certify", rich.field, "error %.1e, gain %.1e from %.1e", attempt.share,
                   rich.gain, coarse->gain);
  target = steady_target(st);
  st->stalls = attempt.share < st->share / 2 ? 0 : st->stalls + 1;
  st->share = fmin(st->share, attempt.share);
  if (attempt.ending != PINN_FIELD_CERTIFIED || attempt.share <= target || last ||
      (solver->descends && attempt.broken >= 0 && attempt.share <= solver->promise) ||
      st->stalls > (st->share > solver->promise) ||
      (solver->model->traits.isolated &&
       st->worst * fmax(rich.gain, 1) < PINN_BLIND_SHARE * attempt.share))
    return true;
  double threshold = st->worst * fmin(fmax(PINN_TIGHTENING_MARGIN * target / attempt.share,
                                           PINN_DEEPEST_TIGHTENING),
                                      PINN_TIGHTENING_MARGIN);
  st->strictness = fmin(st->strictness, threshold / target);
  st->marked_cost = run->cost;
  if (solver->sigma > 0) {
    steady_blame_clipped(st, &rich, errors);
    steady_use(st, rich.field); // It may have found a better optimum.
  }
  return !steady_refine(st, coarse, errors, threshold);
}

// Starts again with more viscosity, if that can help and has not been tried. Says whether it has.
static bool steady_thicken(Steady *st) {
  PinnFieldSolver *solver = st->solver;
  int order = 0;
  for (int o = 0; o < solver->problem->output_count; o++)
    for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++)
      order = (int)fmax(order, solver->model->orders[o].along[v]);
  if (order < 2 || !solver->model->traits.isolated || solver->best.state.cells ||
      solver->model->viscosity != st->first_viscosity || st->first_viscosity >= PINN_MAX_VISCOSITY)
    return false;
  solver->model->viscosity = st->first_viscosity *= PINN_FIRST_VISCOSITY;
  pinn_field_trace(solver, "start", st->field, "the solve did not converge");
  steady_use(st, pinn_field_copy(solver->run->arena, st->start, 0));
  pinn_field_reset_sizes(solver);
  st->rescales = st->viscous_rounds = 0;
  return true;
}

// Under a viscosity the cells need only keep the solution on its branch.
static void steady_continue(Steady *st, const PinnFieldRound *round, bool last) {
  double *viscosity = &st->solver->model->viscosity;
  bool coarse = st->worst > PINN_VISCOUS_ERROR;
  pinn_field_trace(st->solver, "continue", st->field,
                   "the viscosity is %.3g, and an indicator %.1e", *viscosity, st->worst);
  if (coarse) steady_refine(st, &round->solution, round->errors, PINN_VISCOUS_ERROR);
  if (coarse && !last && ++st->viscous_rounds < PINN_PATIENCE) return;
  *viscosity = last || *viscosity < sqrt(PINN_VISCOSITY_RATIO) * PINN_VISCOSITY_RATIO
                   ? 1
                   : *viscosity / PINN_VISCOSITY_RATIO;
  st->viscous_rounds = 0;
  st->marked_worst = INFINITY;
}

// Residuals pull a fit toward the params whose solution the cells resolve best, the more so the
// less its weight. So that does not follow them down, but is as large as the multipliers allow.
static double steady_sigma(const Steady *st, double level) {
  const PinnFieldModel *model = st->solver->model;
  if (!model->traits.has_goal || model->frozen) return 0;
  if (model->inverse) return fmin(PINN_FIT_SIGMA_RISE * st->sigma, PINN_MAX_SIGMA);
  return fmin(fmax(PINN_SIGMA_OF_ERROR * level, PINN_MIN_SIGMA), PINN_MAX_SIGMA);
}

// Lets the params move, by a descent or else all at once with the weights.
static void steady_release(Steady *st, bool descends) {
  st->solver->descends = st->solver->model->frozen = descends;
  st->marked_worst = st->share = INFINITY;
  st->strictness = PINN_FIRST_STRICTNESS;
  st->stalls = 0;
  pinn_field_trace(st->solver, "start", st->field,
                   descends ? "the params decide the field" : "the params move with the field");
}

// The params are held until the cells resolve a solution. They decide it if the relations then
// hold, and have no weak mode. Says whether the run must end, for a family that it cannot resolve.
static bool steady_hold(Steady *st, PinnFieldRound *round, bool last) {
  pinn_field_trace(st->solver, "continue", st->field,
                   "the params are held, and an indicator is %.1e", st->worst);
  if (!last && st->worst > PINN_FROZEN_ERROR && !steady_is_stuck(st) &&
      steady_refine(st, &round->solution, round->errors, PINN_FROZEN_ERROR))
    return false;
  bool suits = st->worst <= PINN_VISCOUS_ERROR && pinn_field_may_descend(st->solver->problem);
  if (suits) pinn_field_probe(round);
  suits &= round->solution.gain < PINN_DAMPED_GAIN;
  PinnFamily family = steady_find_family(st, round->system, suits);
  st->held = pinn_field_copy(st->solver->run->arena, st->field, 0);
  steady_release(st, suits && !family.open);
  return !family.resolved;
}

static bool steady_round(Steady *st, int count) {
  PinnFieldSolver *solver = st->solver;
  PinnRun *run = solver->run;
  PinnArena mark = *run->scratch;
  PinnFieldAttempt attempt = pinn_field_attempt(solver);
  double threshold = st->strictness * steady_target(st), spent = run->cost;
  double level = fmax(threshold, PINN_FIELD_MARK_SHARE * st->worst),
         tolerance = PINN_ROUGH_STEP_SHARE * level;
  solver->sigma = steady_sigma(st, level);
  PinnFieldRound *round = pinn_field_round(solver, st->field, PINN_WHOLE_RANGE, 0);
  if (!round->system) return steady_end(st, &attempt, PINN_FIELD_TOO_LARGE);
  bool exact = solver->sigma > 0 ? !solver->model->controlled : solver->descends;
  round->rough = exact ? 0 : threshold;
  pinn_field_train(run->arena, round, tolerance);
  pinn_field_blame(round, &attempt);
  if (round->outcome == PINN_NOT_FINITE) return steady_end(st, &attempt, PINN_FIELD_NO_VALUE);
  if (round->outcome == PINN_OUTGROWN) return steady_end(st, &attempt, PINN_FIELD_UNBOUNDED);
  if (round->outcome == PINN_STOPPED) return steady_end(st, &attempt, PINN_FIELD_UNFINISHED);
  st->worst = round->worst;
  if (solver->sigma > 0) st->sigma = solver->sigma;
  st->ahead = PINN_COST_OF_CERTIFICATE * (run->cost - spent);
  threshold = st->strictness * steady_target(st);
  bool last = count >= PINN_MAX_FIELD_ROUNDS || run->cost + st->ahead > pinn_field_budget(solver);
  if (!last && round->krylov.searches > PINN_MAX_SEARCHES && steady_thicken(st)) return false;
  if (solver->model->viscosity > 1) return steady_continue(st, round, last), false;
  bool holds = solver->model->frozen && !solver->descends;
  if (holds && last && st->worst > PINN_VISCOUS_ERROR && solver->run->budget > 0)
    return steady_end(st, &attempt, PINN_FIELD_UNFINISHED); // A search has other starts to try.
  if (holds) return steady_hold(st, round, last) && steady_end(st, &attempt, PINN_FIELD_UNPROBED);
  if (solver->descends && round->outcome == PINN_EXHAUSTED) st->marked_worst = INFINITY;
  // A descent that has outgrown only its sizes goes on under new ones.
  bool outgrown = solver->descends && round->outcome == PINN_EXHAUSTED && st->worst <= threshold;
  bool rescales = (round->stale || outgrown) && !last && st->rescales++ < PINN_MAX_FIELD_RESCALES;
  st->conflicts = round->conflicts ? st->conflicts + !rescales : 0;
  bool refines = !rescales && !last && st->worst > threshold &&
                 st->conflicts <= PINN_CONFLICT_ROUNDS && !steady_is_stuck(st);
  pinn_field_trace(solver,
                   rescales  ? "rescale"
                   : refines ? "refine"
                             : "go on",
                   st->field, "an indicator is %.1e", st->worst);
  if (rescales || (refines && steady_refine(st, &round->solution, round->errors, threshold)))
    return false;
  if (!last && steady_follow_growth(st, round->system)) return false;
  const PinnField *before = st->field;
  if (!steady_survey(st, NULL, false, &attempt)) return steady_end(st, &attempt, PINN_FIELD_UNSEEN);
  if (st->field != before) return false;
  if (!st->probed) {
    PinnFamily family = steady_find_family(st, round->system, false);
    if (!family.resolved) return steady_end(st, &attempt, PINN_FIELD_UNPROBED);
    if (solver->model->traits.has_goal && (family.open || st->field != before)) return false;
    attempt.unknown = family.mode.weakest, attempt.place = family.mode.weak_place;
    if (family.open) return steady_end(st, &attempt, PINN_FIELD_LEFT_OPEN);
  }
  round->rough = 0;
  if (solver->model->controlled || round->krylov.last > PINN_ROUGH_STEP_SHARE * threshold)
    pinn_field_train(run->arena, round, PINN_ROUGH_STEP_SHARE * threshold);
  pinn_field_probe(round);
  PinnFieldSolution coarse = round->solution;
  double *errors = round->errors;
  pinn_arena_rewind(run->scratch, mark);
  if (!steady_certify(st, &coarse, errors, last)) return false;
  // The data may decide what the relations leave open, and the params may mend what fails.
  if (!solver->descends || (last && solver->best.broken < 0) ||
      pinn_field_is_solved(solver, &solver->best))
    return true;
  steady_use(st, pinn_field_copy(run->arena, st->held, 0));
  st->probed = false;
  return steady_release(st, false), false;
}

// Goes as far toward the cells of another solution as these can.
static void steady_imitate(Steady *st, const PinnState *from) {
  PinnFieldSolver *solver = st->solver;
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  const PinnEngine *engine =
      pinn_engine_new(scratch, solver->problem, (PinnState *)from, PINN_DOUBLE, NULL);
  const PinnField *field = st->field;
  for (bool changed = true; changed;) {
    PinnRemesh remesh =
        pinn_imitate_cells(scratch, solver->model, field, engine->pieces, PINN_RICHER_TERMS);
    changed = remesh.changed && pinn_field_fits(solver, remesh.meshes, PINN_RICHER_TERMS);
    if (changed || !remesh.changed)
      field = pinn_field_new(scratch, solver->problem, field->bases, remesh.meshes, from->params);
  }
  steady_use(st, pinn_field_start(solver->run->arena, solver, field->meshes, from));
  pinn_arena_rewind(scratch, mark);
}

// On cells that miss the solution, a goal would choose the params whose solution they do not miss.
// But where a condition at a point fixes no pressure, it may be meant to settle one, such as an
// eigenvalue, and then those params have no solution.
static bool steady_holds_params(const PinnFieldModel *model) {
  const PinnProblem *problem = model->problem;
  int spare = model->point_conditions;
  for (int o = 0; o < problem->output_count; o++) spare -= model->follows[o];
  return problem->param_count && model->traits.has_goal &&
         model->traits.equations >= problem->output_count && (model->traits.has_fit || spare <= 0);
}

void pinn_solve_steady(PinnFieldSolver *solver, const PinnState *from) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  Steady st = {.solver = solver,
               .first_viscosity = 1,
               .strictness = PINN_FIRST_STRICTNESS,
               .worst = 1,
               .sigma = PINN_MAX_SIGMA,
               .marked_worst = INFINITY,
               .share = INFINITY};
  steady_use(&st, pinn_field_start(solver->run->arena, solver,
                                   pinn_first_meshes(scratch, solver->model), from));
  PinnFieldAttempt attempt = pinn_field_attempt(solver);
  bool over =
      !steady_survey(&st, from, true, &attempt) && steady_end(&st, &attempt, PINN_FIELD_UNSEEN);
  if (!over && from && from->cells) steady_imitate(&st, from);
  solver->model->frozen = steady_holds_params(solver->model);
  st.start = pinn_field_copy(solver->run->arena, st.field, 0);
  for (int count = 1; !over; count++) {
    pinn_arena_rewind(scratch, mark);
    over = steady_round(&st, count);
  }
  pinn_arena_rewind(scratch, mark);
}
