// What to do after each round: rescale, refine, certify or give up.
#include "solve/loop.h"

#include "base/tuning.h"

// Says whether a continuation has yet to reach the user's own equations and range.
static bool loop_is_easier(const PinnLoop *loop) {
  return loop->solver->model.viscosity > 1 || loop->solver->model.engine->truncated;
}

static bool loop_end(PinnLoop *loop, PinnEnding ending, const char *why) {
  loop->solver->now.ending = loop_is_easier(loop) ? PINN_NO_ATTEMPT : ending;
  pinn_trace(loop->solver, "give up", why);
  pinn_solver_consider(loop->solver);
  return true;
}

// Of the worst error. One that is less may be only its pollution.
static double loop_mark_share(const PinnLoop *loop) {
  return loop->solver->model.traits.has_goal ? PINN_TIGHT_MARK_SHARE : PINN_MARK_SHARE;
}

// Says whether one more refinement may be the last.
static bool loop_is_nearly_chosen(const PinnLoop *loop, const PinnRound *round) {
  return round->worst <= PINN_NEARLY_CHOSEN * loop->solver->effort.threshold;
}

// A coarse mesh may leave a problem without a solution, and so may an error in a small value that
// grows again. So a failed solve is refined and deepened too, for as long as that helps.
static bool loop_after_failure(PinnLoop *loop, const PinnRound *round) {
  PinnSolver *solver = loop->solver;
  double violation = solver->now.violation.size;
  loop->failures = violation < loop->least_violation / 2 && violation > solver->tolerance
                       ? 0
                       : loop->failures + 1;
  loop->least_violation = fmin(loop->least_violation, violation);
  bool coarse =
      round->worst > fmax(solver->effort.threshold, loop_mark_share(loop) * fmin(violation, 1));
  // A goal that stalls where the relations hold may be held by a pole, beside a value too small for
  // the cells to follow.
  coarse |= solver->model.traits.has_goal && round->outcome == PINN_STALLED &&
            violation <= solver->tolerance;
  // Another random start is cheaper than finer cells.
  if (loop->start == PINN_RANDOM_START && violation > PINN_PROMISE) loop->failures = PINN_PATIENCE;
  if (loop->failures < PINN_PATIENCE && (coarse || round->outcome == PINN_EXHAUSTED)) {
    solver->effort.depth *= PINN_DEEPENING;
    pinn_trace(solver, coarse ? "refine" : "go on", "the solve did not converge");
    if (!coarse || pinn_refine_cells(loop, round, PINN_TIGHT_MARK_SHARE * round->worst))
      return false;
  }
  if (violation > solver->tolerance)
    return loop_end(loop, PINN_INFEASIBLE, "the relations do not hold");
  return loop_end(loop, PINN_NOT_STATIONARY, "the goal is not stationary");
}

// On cells far wider than the equations' layers, the error of one that is missed does not die away,
// and says nothing of where it is.
static bool loop_is_polluted(const PinnLoop *loop, const PinnRound *round, double threshold) {
  int count = pinn_loop_cell_count(loop), marked = 0;
  for (int c = 0; c < count; c++) marked += round->indicators[c].error > threshold;
  return pinn_has_layers(loop->solver) && marked > PINN_POLLUTED_CELLS && 2 * marked > count &&
         loop->solver->rate > PINN_POLLUTED_CELLS * count;
}

// In a cell of the least width, only an inequality may not jump.
static void loop_note_unresolved(const PinnLoop *loop, const PinnIndicator *indicators) {
  PinnViolation *worst = &loop->solver->now.unresolved;
  *worst = (PinnViolation){0, -1, 0, NAN};
  for (int c = 0; c < pinn_loop_cell_count(loop); c++)
    if (indicators[c].error > worst->size &&
        (indicators[c].inequality || pinn_loop_can_split(loop, c)))
      *worst =
          (PinnViolation){indicators[c].error, indicators[c].term, 0, pinn_loop_breaks(loop)[c]};
}

// Takes the next step of whichever continuation is under way, and says whether there was one.
static bool loop_continue(PinnLoop *loop, const PinnRound *round, bool last) {
  PinnSolver *solver = loop->solver;
  double *width = &solver->model.engine->width;
  if (solver->model.viscosity > 1) {
    pinn_trace(solver, "continue",
               pinn_format(solver->run->scratch, "the viscosity is %.1e", solver->model.viscosity));
    solver->model.viscosity = last ? 1 : fmax(solver->model.viscosity / PINN_CONTINUATION_RATIO, 1);
  } else if (solver->model.engine->truncated) {
    pinn_lengthen_tail(solver, last || ++loop->doublings > PINN_MAX_DOUBLINGS);
  } else if (!last && round->smoothed && pinn_tie_switches(loop, *width)) {
    pinn_trace(solver, "tie", "the switches are given breaks");
  } else if (!last && round->smoothed && *width > solver->effort.width) {
    pinn_trace(solver, "narrow",
               pinn_format(solver->run->scratch, "switches are smoothed over %.1e", *width));
    *width *= PINN_NARROWING;
  } else if (loop->rough) {
    pinn_trace(solver, "go on", "the cells will do for a lower barrier");
    loop->rough = false;
  } else {
    return false;
  }
  return true;
}

static bool loop_certify(PinnLoop *loop, const PinnRound *round, bool last) {
  PinnSolver *solver = loop->solver;
  loop_note_unresolved(loop, round->indicators);
  if (last) loop->tightenings = PINN_MAX_TIGHTENINGS;
  if (pinn_solver_certify(solver, &loop->tightenings)) return true;
  if (round->smoothed && solver->model.engine->width > solver->effort.width) {
    solver->model.engine->width *= PINN_NARROWING;
    pinn_remesh(loop, &(PinnMeshPlan){0}); // The best candidate keeps the old weights.
    return false;
  }
  return !pinn_follow_certificate(loop, round) &&
         !pinn_refine_cells(loop, round,
                            fmax(PINN_TIGHT_MARK_SHARE * round->worst, PINN_NEGLIGIBLE));
}

// The barrier need be no lower than the cells' error, and new nodes break an inequality by about
// that.
static void loop_match_barrier(PinnLoop *loop, double worst) {
  if (!loop->rough)
    loop->barrier =
        fmax(loop->solver->effort.barrier, fmin(loop->barrier, PINN_WARM_BARRIER_SHARE * worst));
}

static bool loop_after_solution(PinnLoop *loop, const PinnRound *round, bool last) {
  PinnSolver *solver = loop->solver;
  double width = round->smoothed ? solver->model.engine->width : 0;
  loop->failures = 0;
  loop->least_violation = INFINITY;
  if (!solver->model.traits.smooths) pinn_tie_switches(loop, 0); // Narrow features need not wait.
  if (pinn_follow_switches(loop, round->sides)) {
    bool slides = (last || ++loop->crossings > PINN_PATIENCE) && pinn_untie_switches(loop);
    pinn_trace(solver, slides ? "untie" : "refine", "a switch lies within a cell");
    return false;
  }
  if (!last && pinn_make_way(loop, round)) {
    pinn_trace(solver, "refine", "a junction has crossed a cell");
    return false;
  }
  if (!last && pinn_cover_switches(loop)) {
    pinn_trace(solver, "refine", "a switch has moved");
    return false;
  }
  loop_match_barrier(loop, round->worst);
  // Cells need resolve no more than the smoothing leaves right.
  double threshold =
      fmax(solver->effort.threshold, width > solver->effort.width ? PINN_MARK_SHARE * width : 0);
  if (loop_is_easier(loop)) threshold = fmax(threshold, PINN_CONTINUATION_ERROR);
  if (loop->start == PINN_FIRST_START && loop_is_polluted(loop, round, threshold))
    return loop_end(loop, PINN_NO_ATTEMPT, "a layer's error has spread over the cells");
  if (!last && round->worst > threshold) {
    pinn_trace(solver, "refine",
               pinn_format(solver->run->scratch, "an indicator is %.1e", round->worst));
    if (pinn_refine_cells(loop, round, fmax(threshold, loop_mark_share(loop) * round->worst))) {
      loop->rough &= !loop_is_nearly_chosen(loop, round);
      return false;
    }
  }
  return !loop_continue(loop, round, last) && loop_certify(loop, round, last);
}

// Runs one round, and says whether the attempt is over.
static bool loop_round(PinnLoop *loop, bool last) {
  PinnSolver *solver = loop->solver;
  PinnArena *scratch = solver->run->scratch;
  pinn_follow_switches(loop, NULL);
  pinn_cover_switches(loop);
  PinnRound round = pinn_train_round(loop);
  if (round.outcome == PINN_NOT_FINITE)
    return loop_end(loop, PINN_NO_VALUE, "a relation is not a number");
  bool holds = solver->now.violation.size <= solver->tolerance || (loop->converged && loop->rough);
  if (round.outcome == PINN_STOPPED && (!holds || loop_is_easier(loop)))
    return loop_end(loop, PINN_INFEASIBLE, "no steps are left");
  if (round.outcome == PINN_STOPPED) return loop_certify(loop, &round, true);
  if (solver->model.traits.moves_ends &&
      pinn_model_length(scratch, &solver->model, &loop->candidate->cells) <
          PINN_COLLAPSE * loop->first_length)
    return loop_end(loop, PINN_COLLAPSED, "the domain has collapsed");
  loop->growths = round.outcome == PINN_OUTGROWN ? loop->growths + 1 : 0;
  // What keeps growing must not hide the places at which it has not.
  if (loop->growths > 1) solver->effort.depth *= PINN_DEEPENING;
  // A round on new cells measures the scales too.
  bool coarse = loop->converged && holds && !loop_is_nearly_chosen(loop, &round);
  if (round.stale && !coarse && !last && loop->rescales++ < PINN_MAX_RESCALES) {
    pinn_trace(solver, "rescale", "the scales are out of date");
    return false;
  }
  // On cells that do not resolve it, a function can grow by their error alone.
  if (loop->growths > PINN_PATIENCE &&
      fmax(solver->now.violation.size, round.worst) < PINN_PROMISE) {
    solver->now.unknown = round.grown;
    return loop_end(loop, PINN_UNBOUNDED, "an unknown keeps growing");
  }
  if (!round.stale || loop->converged) loop->rescales = 0;
  if (holds && (loop->converged || !solver->model.traits.has_goal))
    return loop_after_solution(loop, &round, last);
  if (pinn_untie_switches(loop)) {
    pinn_trace(solver, "untie", "the solve did not converge");
    return false;
  }
  if (last) loop->failures = PINN_PATIENCE, loop->least_violation = 0;
  return loop_after_failure(loop, &round);
}

// Measures another solution, and says whether it is this problem's too.
static bool loop_keeps(PinnLoop *loop) {
  PinnSolver *solver = loop->solver;
  PinnArena *scratch = solver->run->scratch;
  PinnCells *cells = &loop->candidate->cells;
  double *width = &solver->model.engine->width, first = *width;
  while (*width > solver->effort.width) *width *= PINN_NARROWING;
  PinnScope scope = pinn_tied_scope(scratch, &solver->model, cells, loop->candidate->exact);
  PinnDiscrete *d = pinn_discrete_new(scratch, &solver->model, cells, scope);
  if (d->nlp.evaluate(&d->nlp, d->x)) pinn_loop_rescale(loop, d);
  solver->now.violation = pinn_worst_violation(d);
  loop->candidate->barrier = solver->effort.barrier;
  if (solver->now.violation.size <= PINN_PROMISE) {
    loop_note_unresolved(loop,
                         pinn_indicate(scratch, d, loop->candidate->scaling, solver->integrals));
    if (solver->now.violation.size <= solver->tolerance + *width && pinn_solver_keeps(solver))
      return true;
  }
  *width = first;
  return false;
}

// Under a goal the budget shrinks to a multiple of what the first round has cost, and again at the
// first certificate.
static void loop_run_rounds(PinnLoop *loop) {
  PinnSolver *solver = loop->solver;
  PinnArena start = *solver->run->scratch;
  double spent = solver->kkt.cost, budget = PINN_ROUND_BUDGET, max_cost = solver->max_cost;
  bool over = false;
  for (int round = 1; !over; round++) {
    int tightenings = loop->tightenings;
    over = loop_round(loop, round >= PINN_MAX_ROUNDS || solver->kkt.cost - spent > budget);
    double times = !tightenings && loop->tightenings ? PINN_CERTIFICATES_OF_COST
                   : round == 1                      ? PINN_ROUNDS_OF_COST
                                                     : INFINITY;
    if (solver->model.traits.has_goal) {
      budget = fmin(budget, fmax(times * (solver->kkt.cost - spent), PINN_ATTEMPT_BUDGET));
      solver->max_cost = fmin(solver->max_cost, spent + 2 * budget); // For the last round too.
    }
    pinn_arena_rewind(solver->run->scratch, start);
  }
  solver->max_cost = max_cost;
}

void pinn_solve_at_once(PinnSolver *solver, PinnStartKind kind) {
  bool warm = kind == PINN_WARM_START;
  PinnRun *run = solver->run;
  PinnArena start = *run->scratch;
  int count = solver->problem->output_count + solver->problem->param_count;
  bool rough = solver->model.traits.has_goal && solver->model.traits.has_inequalities &&
               PINN_ROUGH_BARRIER > solver->effort.barrier &&
               pinn_runs_stage(&solver->problem->settings, PINN_NEWTON);
  PinnLoop loop = {.solver = solver,
                   .candidate = &solver->now.candidate,
                   .sizes = pinn_duplicate(run->arena, solver->start_sizes, count, sizeof(double)),
                   .barrier = warm ? PINN_WARM_BARRIER : PINN_FIRST_BARRIER,
                   .rough = rough,
                   .start = kind,
                   .first = !warm,
                   .least_violation = INFINITY,
                   .first_length = pinn_model_length(run->scratch, &solver->model,
                                                     &solver->now.candidate.cells)};
  solver->model.engine->sizes = loop.sizes;
  solver->model.viscosity = kind == PINN_VISCOUS_START ? solver->rate : 1;
  solver->model.engine->truncated = kind == PINN_TRUNCATED_START;
  solver->model.engine->width = !solver->model.traits.smooths ? 0 : PINN_FIRST_WIDTH;
  if (warm || solver->model.traits.timed_ties)
    pinn_tie_switches(&loop, warm ? solver->effort.width : 0);
  bool kept = warm && loop_keeps(&loop);
  pinn_arena_rewind(run->scratch, start);
  if (!kept) loop_run_rounds(&loop);
  solver->model.engine->width = 0;
  solver->model.viscosity = 1;
}
