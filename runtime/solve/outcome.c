// An attempt as a result: its state, its residuals, and the reason why it is not solved.
#include "solve/solver.h"

#include "base/tuning.h"
#include "colloc/phases.h"
#include "verify/arcs.h"
#include "verify/edges.h"
#include "verify/sensitivity.h"
#include "verify/ties.h"

#include <string.h>

bool pinn_is_solved(const PinnSolver *solver, const PinnAttempt *attempt) {
  return attempt->ending == PINN_CERTIFIED && attempt->certificate.finding == PINN_CHECKED &&
         attempt->certificate.error <= solver->promise &&
         attempt->broken.size <= PINN_LOCAL_LOOSENESS * solver->tolerance &&
         (attempt->candidate.origin >= 0 || attempt->unresolved.size <= solver->promise);
}

// An output's level is taken out only where it never comes near 0, so that small values keep their
// digits.
PinnState pinn_cells_state(PinnArena *arena, const PinnSolver *solver, const PinnCells *cells) {
  const PinnProblem *problem = solver->problem;
  const PinnElement *e = cells->space.element;
  size_t count = cells->space.mesh.intervals[0], outputs = e->outputs - problem->slack_count;
  PinnState state = {
      .segment_count = (int)count,
      .breaks = pinn_duplicate(arena, cells->space.mesh.breaks[0], count + 1, sizeof(double)),
      .shapes = pinn_duplicate(arena, &e->shape, 1, sizeof e->shape),
      .weights = PINN_NEW(arena, double, count *outputs * e->units),
      .params = pinn_duplicate(arena, cells->params, problem->param_count, sizeof(double)),
      .around = PINN_NEW(arena, double, outputs),
      .scale = PINN_NEW(arena, double, outputs),
      .tail = solver->model.engine->state->tail};
  state.shapes->outputs = (int)outputs;
  if (cells->events) state.events = pinn_duplicate(arena, cells->events, count, sizeof(uint64_t));
  for (size_t o = 0; o < outputs; o++) {
    double low = INFINITY, high = -INFINITY;
    for (size_t c = 0; c < count; c++) pinn_cell_range(cells, (int)c, (int)o, &low, &high);
    double size =
        high - low > PINN_LEVEL_SHARE * fmax(-low, high) ? high - low : solver->start_sizes[o];
    state.around[o] = fmax(low, -high) > high - low ? (low + high) / 2 : 0;
    state.scale[o] = isfinite(size) ? exp2(round(log2(size))) : 1;
    for (size_t c = 0; c < count; c++) {
      double *weights = state.weights + (c * outputs + o) * e->units;
      memcpy(weights, pinn_cell_weights(cells, (int)c, (int)o), e->units * sizeof *weights);
      weights[0] -= state.around[o];
      for (int k = 0; k < e->units; k++) weights[k] /= state.scale[o];
    }
  }
  return state;
}

// ---- Reasons

static const char OUTCOME_FIT_ADVICE[] = "start the params nearer to the answer, or bound them";

typedef struct {
  PinnArena *arena;
  const PinnSolver *solver;
  const PinnAttempt *attempt;
  PinnAxis axis;
} Outcome;

static const char *outcome_place(const Outcome *out, const char *word, double place) {
  if (isnan(place)) return "";
  return pinn_format(out->arena, " %s %s = %.6g", word, out->solver->problem->variables[0],
                     pinn_axis_at(&out->axis, place));
}

static const char *outcome_name(const Outcome *out, int unknown) {
  const PinnProblem *problem = out->solver->problem;
  if (unknown < 0) return "goal";
  return unknown < problem->output_count ? problem->outputs[unknown].name
                                         : problem->params[unknown - problem->output_count].name;
}

static const char *outcome_term(const Outcome *out, int t) {
  if (t < 0) return "the goal or an integral";
  const PinnTerm *term = &out->solver->problem->terms[t];
  return pinn_format(out->arena, "`%s` (line %d)", term->label, term->line);
}

static bool outcome_is_limited(const PinnSettings *settings) {
  return settings->newton.steps || (!pinn_runs_stage(settings, PINN_NEWTON) &&
                                    (settings->lbfgs.steps || !settings->lbfgs.named));
}

static const char *outcome_advice(const Outcome *out, const char *otherwise) {
  if (outcome_is_limited(&out->solver->problem->settings))
    return "name no stages in `train`, so that training runs until it converges";
  return out->solver->tolerance < 1e-12 ? "that is near what rounding allows: loosen `tolerance`"
                                        : otherwise;
}

static const char *outcome_violation(const Outcome *out, PinnViolation violation) {
  const char *term = outcome_term(out, violation.term);
  const char *place = violation.row ? pinn_format(out->arena, " in row %d", violation.row)
                                    : outcome_place(out, "at", violation.place);
  if (!isfinite(violation.size))
    return pinn_format(out->arena,
                       "%s is not a number%s; keep each function's argument in its range and each "
                       "place in the domain, with bounds or a `guess`",
                       term, place);
  bool reach =
      violation.term >= 0 && out->solver->problem->terms[violation.term].kind == PINN_REACH;
  return pinn_format(
      out->arena, "%s misses by %.1e%s, and the tolerance is %g; %s", term, violation.size, place,
      out->solver->tolerance,
      outcome_advice(
          out, reach ? "it may be out of reach: allow more time or wider bounds, or give a `guess`"
                     : "check that the relations agree and that the solution stays finite, or give "
                       "a `guess`"));
}

// The output that has grown most over the last stretch before `place`, if any has grown greatly.
static int outcome_growing(const Outcome *out, double place) {
  const PinnCells *cells = &out->attempt->candidate.cells;
  double origin = out->solver->origin, earlier = place + PINN_AT_END * (origin - place),
         most = PINN_STALE_SCALE;
  int last = pinn_locate(&cells->space.mesh, &place, 1, place > origin), growing = -1;
  int before = pinn_locate(&cells->space.mesh, &earlier, 1, place > origin);
  for (int o = 0; o < out->solver->problem->output_count; o++) {
    double low = INFINITY, high = -INFINITY;
    for (int c = before; c >= 0 && c<cells->space.mesh.intervals[0]; c += place> origin ? -1 : 1)
      pinn_cell_range(cells, c, o, &low, &high);
    double ratio = fabs(*pinn_cell_weights(cells, last, o)) / fmax(-low, high);
    if (ratio > most) most = ratio, growing = o;
  }
  return growing;
}

static const char *outcome_dead_end(const Outcome *out) {
  PinnViolation violation = out->attempt->violation;
  const char *place = outcome_place(out, "past", violation.place);
  if (!pinn_run_may_continue(out->solver->run))
    return pinn_format(out->arena, "training had not come%s", place);
  bool stuck = fabs(violation.place - out->solver->origin) <= PINN_JUMP_WIDTH;
  if (!isfinite(violation.size) || (stuck && violation.size > out->solver->tolerance))
    return outcome_violation(out, violation);
  int growing = outcome_growing(out, violation.place);
  const char *term = violation.term < 0 ? "the equations" : outcome_term(out, violation.term);
  if (growing >= 0)
    return pinn_format(
        out->arena,
        "%s cannot be followed%s, where `%s` grows without limit; end the domain before it", term,
        place, outcome_name(out, growing));
  return pinn_format(out->arena, "%s cannot be followed to the tolerance%s; %s", term, place,
                     outcome_advice(out, "the solution may turn singular there, or switch without "
                                         "end: end the domain before it, or smooth the switch"));
}

static const char *outcome_certificate(const Outcome *out) {
  const PinnCertificate *c = &out->attempt->certificate;
  const char *name = outcome_name(out, c->unknown), *place = outcome_place(out, "near", c->place);
  PinnViolation unresolved = out->attempt->unresolved;
  if (c->finding == PINN_UNCHECKED && !pinn_run_may_continue(out->solver->run))
    return "the relations hold at their points, but the error had not been measured";
  if (out->attempt->broken.size > fmax(c->error, PINN_LOCAL_LOOSENESS * out->solver->tolerance) ||
      isinf(out->attempt->broken.size))
    return outcome_violation(out, out->attempt->broken);
  if (unresolved.size > out->solver->promise && c->finding != PINN_OPEN &&
      c->finding < PINN_NO_LIMIT)
    return pinn_format(out->arena, "no cells resolve %s%s; %s",
                       unresolved.term < 0 ? "the solution" : outcome_term(out, unresolved.term),
                       outcome_place(out, "near", unresolved.place),
                       outcome_advice(out, "the solution may be singular there, or have to jump"));
  switch (c->finding) {
  case PINN_UNCHECKED:
    return pinn_format(
        out->arena,
        "the relations hold at their points, but the error could not be measured: on finer cells "
        "they have no solution nearby%s; %s",
        place, outcome_advice(out, "check that the problem is well posed, or give a `guess`"));
  case PINN_DIVERGED:
    return pinn_format(
        out->arena,
        "the equations amplify small errors until `%s` is lost%s; end the domain before that", name,
        place);
  case PINN_OPEN:
    return pinn_format(out->arena,
                       "the relations leave `%s` open%s: other functions meet them too, or so "
                       "nearly that rounding cannot tell which is the solution; add a condition or "
                       "an equation that does, or move away from resonance",
                       name, place);
  case PINN_NOT_MINIMUM:
    return "the relations hold, but the goal is at a saddle and no minimum; give a `guess` nearer "
           "to the answer, or bound the controls";
  case PINN_GRAZING:
    return pinn_format(
        out->arena,
        "small errors decide whether an event happens%s; end the domain before that, "
        "or move the condition away from where the solution only touches it",
        place);
  case PINN_NO_LIMIT:
    return pinn_format(out->arena,
                       "%s has no limit%s, or nears it too slowly; check the conditions there, or "
                       "for what grows, state the limit of its slope",
                       c->unknown < 0 ? "an integral" : pinn_format(out->arena, "`%s`", name),
                       outcome_place(out, "at", c->place));
  case PINN_DISCOUNTED:
    return pinn_format(out->arena,
                       "the goal is discounted to nothing%s, so it does not decide the outputs "
                       "there; end the range where the discount is about 1e-6, or state the "
                       "costates' equations in place of the goal",
                       outcome_place(out, "toward", c->place));
  case PINN_ROOT_JUMP:
    return pinn_format(out->arena,
                       "the equations have several roots, and the function jumps from one to "
                       "another%s; give a `guess` near the one that is meant, or solve the "
                       "equations for their highest derivatives",
                       place);
  case PINN_NARROW_KERNEL:
    return pinn_format(
        out->arena,
        "an integral's kernel has a peak or a jump that its nodes miss%s; narrow the "
        "integral's limits to where the kernel matters, or give a fading memory an "
        "output of its own",
        place);
  case PINN_FORK:
    return pinn_format(
        out->arena,
        "the solution is not unique: another may part from it%s, where the slope of an "
        "equation along `%s` is infinite; end the domain before that, start a little off that "
        "value, or guard the root, as in `sqrt(max(y, 0))`",
        place, name);
  case PINN_FAMILY:
    return pinn_format(out->arena,
                       "the relations leave `%s` open%s, where the equations are singular: a mode "
                       "that vanishes there can be added, and no condition settles how much; add a "
                       "condition at another place",
                       name, place);
  case PINN_CHECKED: break;
  }
  if (pinn_is_slack(out->solver->problem, c->unknown))
    return pinn_format(out->arena,
                       "the goal does not press %s onto it, as when fuel is worth dumping; use "
                       "`smooth_abs`, or an output for that rate",
                       name);
  const PinnTraits *traits = &out->solver->model.traits;
  const char *advice =
      "the equations amplify small errors: shorten the domain, or loosen `tolerance`";
  if (traits->has_goal)
    advice = "the goal hardly decides it: add a small cost on it, or loosen `tolerance`";
  if (traits->has_fit && out->solver->problem->param_count) advice = OUTCOME_FIT_ADVICE;
  return pinn_format(
      out->arena,
      "the error of `%s` is about %.1e of its size%s, and refining did not bring it within %g; %s",
      name, c->error, place, out->solver->promise, outcome_advice(out, advice));
}

static const char *outcome_reason(const Outcome *out) {
  const PinnAttempt *attempt = out->attempt;
  switch (attempt->ending) {
  case PINN_NO_ATTEMPT: return "training had not finished";
  case PINN_NO_VALUE:
  case PINN_INFEASIBLE: return outcome_violation(out, attempt->violation);
  case PINN_NOT_STATIONARY:
    if (out->solver->model.traits.has_fit && out->solver->problem->param_count)
      return pinn_format(out->arena, "the relations hold, but the fit is not stationary; %s",
                         outcome_advice(out, OUTCOME_FIT_ADVICE));
    return pinn_format(out->arena, "the relations hold, but the goal is not stationary; %s",
                       outcome_advice(out, "it may have no best value: bound the controls, give a "
                                           "`guess`, or loosen `tolerance`"));
  case PINN_DEAD_END: return outcome_dead_end(out);
  case PINN_NO_MARCH:
    return "events are found only by going forward from the initial values; give each output an "
           "equation that reads no later place, and let L-BFGS or Newton's method run";
  case PINN_PILED_UP:
    return pinn_format(out->arena,
                       "the events of `when %s` pile up%s, and come ever faster; end the domain "
                       "before that, or let the last one stop the motion",
                       out->solver->problem->events[attempt->unknown],
                       outcome_place(out, "at", attempt->violation.place));
  case PINN_COLLAPSED:
    return pinn_format(out->arena,
                       "the range of `%s` shrinks to nothing; bound the controls or the param that "
                       "ends it, or start that nearer to the answer",
                       out->solver->problem->variables[0]);
  case PINN_UNBOUNDED:
    return pinn_format(out->arena,
                       "the goal has no best value: `%s` grows without limit; bound it, or add its "
                       "cost to the goal",
                       outcome_name(out, attempt->unknown));
  case PINN_CERTIFIED: break;
  }
  return pinn_is_solved(out->solver, attempt) ? NULL : outcome_certificate(out);
}

// ---- Measures

double *pinn_output_errors(PinnArena *arena, const PinnProblem *problem,
                           const PinnCertificate *certificate) {
  double *errors =
      pinn_duplicate(arena, certificate->errors, problem->output_count, sizeof *errors);
  for (int o = 0; o < problem->output_count; o++)
    if (problem->outputs[o].squash)
      errors[o] *= (problem->outputs[o].upper - problem->outputs[o].lower) / 2;
  return errors;
}

// The verdict is on the user's own relations, so no switch is smoothed. Each output counts by its
// whole range.
PinnResidual *pinn_fresh_residuals(PinnArena *arena, const PinnSolver *solver,
                                   const PinnCandidate *candidate, PinnResidualSums *so_far) {
  PinnResidualSums none = {0, pinn_even_residuals(arena, solver->problem, 0)};
  size_t outputs = solver->problem->output_count, count = candidate->cells.space.mesh.intervals[0];
  double *sizes = pinn_duplicate(arena, candidate->scaling.sizes, count * outputs, sizeof *sizes);
  for (size_t o = 0; o < outputs; o++) {
    double magnitude = 0, range = pinn_output_range(&candidate->cells, (int)o, &magnitude);
    for (size_t c = 0; c < count; c++) sizes[c * outputs + o] = fmax(sizes[c * outputs + o], range);
  }
  PinnScope conditions = pinn_whole_scope(&candidate->cells);
  if (candidate->origin >= 0) {
    conditions.first = candidate->origin - (candidate->origin == (int)count);
    conditions.end = conditions.first + 1;
  }
  PinnEngine exact = *solver->model.engine;
  PinnModel model = solver->model;
  exact.width = 0;
  exact.strict = true;
  model.engine = &exact;
  model.viscosity = 1;
  return pinn_cell_residuals(arena, &model, &candidate->cells,
                             (PinnScaling){sizes, candidate->scaling.params, 1, true}, conditions,
                             so_far ? so_far : &none);
}

static bool outcome_may_continue(void *run) { return pinn_run_may_continue(run); }

// A solution that was kept as it came has had no solve on its own space, so this makes one.
static const PinnMultipliers *outcome_own_multipliers(const Outcome *out, PinnArena *arena,
                                                      const PinnRichMultipliers *rich) {
  const PinnSolver *solver = out->solver;
  const PinnCandidate *candidate = &out->attempt->candidate;
  if (!rich || candidate->multipliers != solver->from_multipliers) return candidate->multipliers;
  PinnEngine engine = rich->engine;
  PinnModel model = solver->model;
  model.engine = &engine;
  PinnCells cells =
      pinn_transfer(arena, solver->problem, &candidate->cells, candidate->cells.space);
  cells.space.mesh = pinn_mesh_cut(arena, &cells.space.mesh, 0, 0, NULL);
  PinnDiscrete *d = NULL;
  for (int pass = 0; pass < 2; pass++) { // The first finds the junctions.
    d = pinn_discrete_new(arena, &model, &cells,
                          pass ? pinn_junction_scope(arena, d, candidate->scaling, 0, NULL)
                               : pinn_tied_scope(arena, &model, &cells, candidate->exact));
    if (!d->nlp.evaluate(&d->nlp, d->x)) return NULL;
    pinn_rescale(arena, d, &candidate->scaling);
  }
  PinnOptimiser checker = solver->checker;
  checker.scratch = arena;
  PinnIterate iterate = {.x = d->x,
                         .lambda = pinn_multipliers_restore(arena, d, rich->values),
                         .barrier = pinn_warm_barrier(&model, candidate->barrier)};
  pinn_rescale_discounts(arena, d, iterate.lambda);
  pinn_interior_point(
      &checker, &d->nlp, &iterate,
      (PinnInterior){candidate->barrier, solver->tolerance, PINN_MAX_INTERIOR_STEPS, false});
  return pinn_multipliers_save(arena, d, iterate.lambda);
}

static void outcome_add_duals(const Outcome *out, PinnArena *scratch, PinnResult *result) {
  const PinnAttempt *attempt = out->attempt;
  PinnRun *run = out->solver->run;
  bool checked = attempt->ending == PINN_CERTIFIED && attempt->certificate.finding == PINN_CHECKED;
  const PinnRichMultipliers *rich = checked ? attempt->certificate.multipliers : NULL;
  const PinnDualProblem *dual =
      pinn_dual_problem(scratch, &out->solver->model, &attempt->candidate.cells,
                        outcome_own_multipliers(out, scratch, rich), &attempt->certificate.better,
                        rich, result->goal, attempt->candidate.exact);
  if (dual) pinn_duals_add(out->arena, scratch, dual, &result->state);
  if (dual && run->call->sensitivities && pinn_is_solved(out->solver, attempt))
    result->sensitivities =
        pinn_sensitivities(out->arena, scratch, dual, outcome_may_continue, run);
}

typedef struct {
  const Outcome *out;
  PinnResult *result;
  PinnArena scratch;
} OutcomeMeasures;

// All that takes a pass over the points.
static void outcome_measure(void *context) {
  OutcomeMeasures *measures = context;
  const Outcome *out = measures->out;
  PinnResult *result = measures->result;
  const PinnProblem *problem = out->solver->problem;
  const PinnCandidate *candidate = &out->attempt->candidate;
  PinnEngine *engine = out->solver->model.engine;
  const PinnResidual *residuals = out->attempt->residuals;
  if (!residuals)
    residuals = pinn_fresh_residuals(&measures->scratch, out->solver, candidate, NULL);
  memcpy(result->residuals, residuals, problem->term_count * sizeof *residuals);
  if (problem->goal_block >= 0)
    result->goal = *pinn_block_values(out->arena, engine, problem->goal_block, 1, NULL);
  const PinnModel *model = &out->solver->model;
  if (model->traits.has_goal && model->traits.has_inequalities &&
      pinn_is_solved(out->solver, out->attempt))
    pinn_find_arcs(out->arena, model, &candidate->cells, candidate->scaling, candidate->barrier,
                   result);
  outcome_add_duals(out, &measures->scratch, result);
  pinn_model_show(model, &candidate->cells);
  PinnState shown = *engine->state;
  shown.dual_count = result->state.dual_count;
  shown.duals = result->state.duals;
  result->expectations = pinn_check_expects(
      out->arena, pinn_engine_new(out->arena, problem, &shown, PINN_DOUBLE, NULL));
}

// Says whether there was time for all the measures. Those that are left out are NaN.
static bool outcome_measure_in_time(const Outcome *out, PinnResult *result) {
  const PinnProblem *problem = out->solver->problem;
  result->residuals = pinn_even_residuals(out->arena, problem, NAN);
  result->expectations = PINN_NEW(out->arena, PinnExpectation, problem->expect_count);
  for (int i = 0; i < problem->expect_count; i++) result->expectations[i].error = NAN;
  PinnWatchdog *watchdog = out->arena->watchdog;
  OutcomeMeasures measures = {out, result, pinn_arena_like(out->arena)};
  measures.scratch.watchdog = watchdog;
  bool measured = pinn_watchdog_run(watchdog, outcome_measure, &measures);
  pinn_arena_free(&measures.scratch);
  return measured;
}

PinnResult pinn_solver_result(PinnArena *arena, PinnSolver *solver, const PinnAttempt *attempt) {
  const PinnProblem *problem = solver->problem;
  PinnEngine *engine = solver->model.engine;
  PinnResult result = pinn_run_result(solver->run);
  pinn_watchdog_renew(arena->watchdog);
  result.state = pinn_cells_state(arena, solver, &attempt->candidate.cells);
  pinn_model_show(&solver->model, &attempt->candidate.cells);
  Outcome out = {arena, solver, attempt, pinn_engine_axis(arena, engine)};
  bool measured = outcome_measure_in_time(&out, &result);
  if (attempt->ending == PINN_CERTIFIED) {
    result.errors = pinn_output_errors(arena, problem, &attempt->certificate);
    result.goal_error = attempt->certificate.goal_error;
    result.statistics = attempt->certificate.statistics;
  }
  const char *reason = outcome_reason(&out);
  if (!reason && !measured) reason = "the error is small enough, but not all was measured";
  pinn_run_conclude(solver->run, &result, reason);
  // One that is solved may yet be interrupted in its replay.
  if (attempt->march &&
      (!reason || attempt->ending == PINN_NO_ATTEMPT || !pinn_run_may_continue(solver->run)))
    result.bookmark = pinn_bookmark_write(arena, problem, attempt->march);
  for (int t = 0; t < problem->term_count; t++)
    result.residuals[t].at[0] = pinn_axis_at(&out.axis, result.residuals[t].at[0]);
  return result;
}
