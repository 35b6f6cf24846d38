// From the attempts on a field's cells to its result and its reason.
#include "solve/field_solver.h"

#include "base/field_tuning.h"
#include "colloc/evaluate.h"
#include "solve/verdict.h"
#include "verify/kernels.h"

#include <string.h>

PinnFieldAttempt pinn_field_attempt(PinnFieldSolver *solver) {
  PinnArena *arena = solver->run->arena;
  PinnFieldAttempt attempt = {.sums = pinn_comparison_new(arena, solver->problem),
                              .share = INFINITY,
                              .residuals =
                                  PINN_NEW(arena, PinnResidual, solver->problem->term_count),
                              .unknown = -1,
                              .term = -1,
                              .broken = -1,
                              .goal = NAN,
                              .goal_error = NAN};
  attempt.place = attempt.sums.unknowns->place;
  for (int t = 0; t < solver->problem->term_count; t++) {
    attempt.residuals[t] = (PinnResidual){.max = NAN, .rms = NAN, .scale = NAN};
    memcpy(attempt.residuals[t].at, attempt.place.at, sizeof attempt.place.at);
  }
  return attempt;
}

bool pinn_field_is_solved(const PinnFieldSolver *solver, const PinnFieldAttempt *attempt) {
  return attempt->ending == PINN_FIELD_CERTIFIED && attempt->share <= solver->promise &&
         attempt->broken < 0;
}

// A param that the data does not determine is promised nothing.
void pinn_field_consider(PinnFieldSolver *solver, PinnFieldAttempt *attempt) {
  const PinnProblem *problem = solver->problem;
  int count = problem->output_count + problem->param_count;
  if (attempt->ending == PINN_FIELD_CERTIFIED) {
    double *nominal = PINN_NEW(solver->run->arena, double, count);
    for (int u = 0; u < count; u++)
      nominal[u] = solver->nominal[u] > 0 ? solver->nominal[u] : solver->run->sizes[u];
    attempt->errors = pinn_comparison_errors(solver->run->arena, &attempt->sums, nominal,
                                             solver->model->controlled);
    attempt->share = -1;
    for (int u = 0; u < count; u++) {
      bool open = u >= problem->output_count &&
                  pinn_is_undetermined(attempt->statistics, u - problem->output_count);
      if (!open && attempt->errors.shares[u] > attempt->share)
        attempt->share = attempt->errors.shares[attempt->unknown = u];
    }
  }
  const PinnFieldAttempt *best = &solver->best;
  bool cut_short = attempt->ending == PINN_FIELD_UNFINISHED ||
                   attempt->ending == PINN_FIELD_TOO_LARGE ||
                   attempt->ending == PINN_FIELD_UNPROBED || attempt->ending == PINN_FIELD_DEAD_END;
  // Finer cells may be a little worse for rounding. If they are far worse, they have seen more.
  bool worse = best->share < attempt->share / PINN_HEADWAY &&
               attempt->share <= fmax(solver->promise, PINN_PROMISE);
  bool keeps = attempt->ending == PINN_FIELD_CERTIFIED
                   ? pinn_field_is_solved(solver, best) && worse
                   : cut_short && best->ending == PINN_FIELD_CERTIFIED;
  if (!keeps) solver->best = *attempt;
}

// ---- Residuals

static void ending_add_row(const PinnSystem *s, int i, int r, PinnFieldAttempt *attempt,
                           double promise) {
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnPatch *patch = &s->patches.patches[i];
  int term = block->rows[r].term, cells[PINN_MAX_ROW_CELLS];
  PinnTermKind kind = s->field->problem->terms[term].kind;
  PinnResidual *residual = &attempt->residuals[term];
  double scale = kind == PINN_FIT ? 1 : 1 / s->tables[i].weights[r],
         weight = pinn_row_cells(s, i, r, cells) ? pinn_corner_weight(s->importance[*cells]) : 1;
  double span =
      pinn_variable_rank(block->variables, s->field->problem->time) < 0 ? 1 : attempt->span;
  if (isnan(residual->max)) *residual = (PinnResidual){.max = -1};
  double squares = residual->rms * residual->rms;
  for (int k = 0; k < patch->count; k++) {
    double value = pinn_patch_result(s, i, r)[k];
    double size =
        kind == PINN_FIT ? sqrt(value) : pinn_scaled_violation(block->rows[r].kind, value, scale);
    squares +=
        span * size * size * patch->measures[k] / (block->table_rows ? block->table_rows : 1);
    // A solution is clipped to an output's bounds, and an error in a kink counts in its mean.
    if (!isfinite(size) ||
        (block->rows[r].kind == PINN_ROW_NEGATIVE &&
         size * weight >
             (kind == PINN_BOUND && s->model->traits.has_goal ? PINN_LOCAL_LOOSENESS : 1) *
                 promise))
      attempt->broken = term;
    if (size <= residual->max) continue;
    *residual =
        (PinnResidual){.max = size,
                       .scale = scale,
                       .integrated = weight < 1,
                       .row = block->set == PINN_SET_ROWS ? (int)patch->coordinates[k] + 1 : 0};
    memcpy(residual->at, pinn_point_place(block, patch, k).at, sizeof residual->at);
  }
  residual->rms = sqrt(squares);
}

void pinn_field_residuals(PinnFieldSolver *solver, const PinnFieldSolution *solution,
                          PinnWindow window, PinnFieldAttempt *attempt) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  const PinnField *field = solution->field;
  PinnSystem *s =
      pinn_system_new(scratch, solver->model, field, NULL,
                      (PinnLayout){1, window.from, window.to, -1, .point_count = 0}, false);
  attempt->span = window.to - window.from;
  if (s) {
    s->importance = solution->reaches;
    s->strict = true;
    s->merit.evaluate(&s->merit, field->x);
    pinn_system_weigh(scratch, s, (PinnWeighing){solver->sizes, solver->ranges, PINN_RICHER_TERMS},
                      NULL);
    solver->run->cost += s->cost;
  }
  for (int i = 0; s && i < s->patches.count; i++)
    for (int r = 0; r < pinn_patch_block(s, i)->row_count; r++) {
      int term = pinn_patch_block(s, i)->rows[r].term;
      if (term >= 0 && solver->problem->terms[term].kind <= PINN_FIT)
        ending_add_row(s, i, r, attempt, solver->promise);
    }
  pinn_arena_rewind(scratch, mark);
}

// ---- Reasons

typedef struct {
  PinnArena *arena;
  const PinnFieldSolver *solver;
  const PinnFieldAttempt *attempt;
  PinnEngine *engine;
} FieldOutcome;

// As in "x = 1, t = 0.5", after `before` if there is any.
static const char *ending_where(const FieldOutcome *out, const char *before, const double *at) {
  const char *text = "";
  double *place = pinn_duplicate(out->arena, at, out->solver->problem->variable_count, sizeof *at);
  pinn_user_place(out->arena, out->engine, place);
  for (size_t v = 0; v < (size_t)out->solver->problem->variable_count; v++)
    if (!isnan(at[v]))
      text = pinn_format(out->arena, "%s%s%s = %.4g", text, *text ? ", " : before,
                         out->solver->problem->variables[v], place[v]);
  return text;
}

static const char *ending_relation(const FieldOutcome *out, int term) {
  if (term < 0) return "a relation";
  const PinnTerm *own = &out->solver->problem->terms[term];
  return pinn_format(out->arena, "`%s` (line %d)", own->label, own->line);
}

static const char *ending_unknown(const FieldOutcome *out) {
  const PinnProblem *problem = out->solver->problem;
  int u = out->attempt->unknown;
  return u < problem->output_count ? problem->outputs[u].name
                                   : problem->params[u - problem->output_count].name;
}

static const char *ending_missing(const FieldOutcome *out, int term) {
  const PinnResidual *residual = &out->attempt->residuals[term];
  return pinn_format(out->arena, "%s misses by %.1e%s", ending_relation(out, term), residual->max,
                     ending_where(out, " at ", residual->at));
}

static const char *ending_no_value(const FieldOutcome *out, int term, const double *at) {
  return pinn_format(out->arena,
                     "%s is not a number%s; keep each function's argument in its range and each "
                     "place in the domain, with bounds or a `guess`",
                     ending_relation(out, term), ending_where(out, " at ", at));
}

static const char *ending_inaccurate(const FieldOutcome *out) {
  const PinnFieldAttempt *a = out->attempt;
  const PinnUnknownSums *own = &a->sums.unknowns[a->unknown];
  if (a->broken >= 0 && isinf(a->residuals[a->broken].max))
    return ending_no_value(out, a->broken, a->residuals[a->broken].at);
  int term = a->broken >= 0 ? a->broken : a->term;
  bool contradicts = a->sums.losses[1] > PINN_STUCK_RATIO * PINN_STUCK_RATIO * a->sums.losses[0] &&
                     own->stuck + a->worst * out->solver->sizes[a->unknown] >
                         PINN_CONTRADICTION * out->solver->promise * out->solver->sizes[a->unknown];
  if (term >= 0 && (a->broken >= 0 || (contradicts && !a->costly)))
    return pinn_format(out->arena,
                       "%s, and more terms do not help; check that the relations agree and that "
                       "the solution stays finite, or give a `guess`",
                       ending_missing(out, term));
  const char *cause =
      a->costly ? "finer cells would not fit in memory; use a symmetry, drop a variable, or loosen "
                  "`tolerance`"
      : a->sums.gain * a->worst > out->solver->promise && a->sums.gain > PINN_LARGE_GAIN
          ? pinn_format(out->arena,
                        "the relations amplify their residuals %.0e times; shorten the domain, "
                        "move away from resonance, or drop a variable that hardly matters",
                        a->sums.gain)
      : a->share < PINN_PROMISE
          ? "finer cells would cost too much, or rounding allows no more; loosen `tolerance`"
          : "finer cells do not resolve it at a bearable cost; smooth what is sharp there, or "
            "loosen `tolerance`";
  return pinn_format(out->arena, "`%s` may be off by %.1e of its %s%s: %s", ending_unknown(out),
                     a->share,
                     a->unknown < out->solver->problem->output_count ? "variation" : "value",
                     ending_where(out, ", most of all near ", own->place.at), cause);
}

static const char *ending_reason(const FieldOutcome *out) {
  const PinnFieldAttempt *a = out->attempt;
  const char *place = ending_where(out, " near ", a->place.at);
  switch (a->ending) {
  case PINN_FIELD_CERTIFIED:
    return pinn_field_is_solved(out->solver, a) ? NULL : ending_inaccurate(out);
  case PINN_FIELD_UNFINISHED:
    return out->solver->problem->settings.newton.steps &&
                   !pinn_run_has_newton_steps(out->solver->run)
               ? "training had not finished; name no stages in `train`, so that it runs until it "
                 "converges"
               : "training had not finished";
  case PINN_FIELD_NO_VALUE: return ending_no_value(out, a->term, a->place.at);
  case PINN_FIELD_TOO_LARGE:
    return "its integrals need more nodes than fit in memory; write an integral at each point as "
           "an output of its own";
  case PINN_FIELD_UNSEEN:
    return pinn_format(out->arena,
                       "the problem has a feature%s that is too narrow for any cells that it can "
                       "afford; widen it, or state it as a condition",
                       place);
  case PINN_FIELD_NARROW_KERNEL: return PINN_NARROW_KERNEL_REASON;
  case PINN_FIELD_UNBOUNDED:
    return "the goal has no best value: it improves as the outputs grow without limit; bound them";
  case PINN_FIELD_AT_SADDLE:
    return "the goal is at a saddle, and a small change improves it; give a `guess` to one side, "
           "or bound the outputs if the goal has no best value";
  case PINN_FIELD_LEFT_OPEN:
    return pinn_format(
        out->arena,
        "the relations leave `%s` open%s: either other solutions differ there, or they amplify a "
        "residual beyond measure; add a condition, move away from resonance, or shorten the domain",
        ending_unknown(out), ending_where(out, ", most of all near ", a->place.at));
  case PINN_FIELD_UNPROBED:
    return "the relations determine the outputs so weakly that showing the solution to be the only "
           "one would take too much memory or time; check that every part of the boundary has a "
           "condition, "
           "or loosen `tolerance`";
  case PINN_FIELD_BACKWARD:
    return pinn_format(
        out->arena,
        "the equations are ill posed%s: they amplify ever shorter waves ever faster, "
        "as diffusion does backward; check the signs of the highest derivatives",
        place);
  case PINN_FIELD_BOTH_ENDS:
    return pinn_format(out->arena,
                       "the problem is ill posed: `%s` obeys a wave equation and is given at both "
                       "ends of every variable, which leaves standing waves open; give its value "
                       "and its rate at one end",
                       ending_unknown(out));
  case PINN_FIELD_REGROWS:
    return pinn_format(out->arena,
                       "`%s` is smaller than its error%s, where its equation would amplify it; "
                       "solve for its logarithm, or shorten the time",
                       ending_unknown(out), place);
  case PINN_FIELD_DRIFTED:
    return pinn_format(
        out->arena,
        "the equations amplify errors so much that two solutions part%s; shorten the time", place);
  case PINN_FIELD_DEAD_END: break;
  }
  if (a->steep)
    return pinn_format(out->arena,
                       "the solution has a shock, a jump or a spike%s that no cells resolve; add "
                       "viscosity, and check that it stays finite",
                       place);
  if (a->costly)
    return pinn_format(out->arena,
                       "following the solution beyond a place%s would cost too much; loosen "
                       "`tolerance`, or shorten the time",
                       place);
  return pinn_format(
      out->arena,
      "the solution cannot be followed beyond a place%s, where %s fails on ever shorter windows; "
      "check that the relations agree and that the solution stays finite",
      place, ending_relation(out, a->term));
}

// ---- The result

PinnState pinn_field_so_far(PinnArena *arena, PinnFieldSolver *solver) {
  if (solver->march) return pinn_march_state(arena, solver->march);
  return pinn_field_state(
      arena, solver->field
                 ? solver->field
                 : pinn_field_start(arena, solver,
                                    pinn_first_meshes(solver->run->scratch, solver->model), NULL));
}

PinnResult pinn_field_result(PinnArena *arena, PinnFieldSolver *solver,
                             const PinnFieldAttempt *attempt) {
  const PinnProblem *problem = solver->problem;
  PinnRun run = *solver->run;
  run.arena = arena;
  run.state = attempt->state;
  for (int i = 0; run.state.params && i < problem->param_count; i++)
    run.state.params[i] =
        fmin(fmax(run.state.params[i], problem->params[i].lower), problem->params[i].upper);
  run.engine = pinn_engine_new(arena, problem, &run.state, PINN_DOUBLE, run.pool);
  FieldOutcome out = {arena, solver, attempt, run.engine};
  PinnResult result = pinn_run_result(&run);
  result.state = run.state;
  result.errors = attempt->errors.errors;
  result.cell_errors = attempt->errors.cells;
  result.centred = attempt->centred;
  result.goal = problem->goal_block < 0 || !isnan(attempt->goal)
                    ? attempt->goal
                    : *pinn_block_values(arena, run.engine, problem->goal_block, 1, NULL);
  result.goal_error = attempt->goal_error;
  result.statistics = attempt->statistics;
  result.expectations = pinn_check_expects(arena, run.engine);
  result.residuals =
      pinn_duplicate(arena, attempt->residuals, problem->term_count, sizeof(PinnResidual));
  for (int t = 0; t < problem->term_count; t++)
    pinn_user_place(arena, run.engine, result.residuals[t].at);
  pinn_run_conclude(&run, &result, ending_reason(&out));
  return result;
}

void pinn_field_checkpoint(PinnFieldSolver *solver) {
  PinnRun *run = solver->run;
  PinnArena *arena = run->spare + 4, mark = *arena;
  jmp_buf *escape = pinn_watchdog_swap(run->scratch->watchdog, NULL);
  PinnFieldAttempt attempt = solver->best;
  if (!attempt.errors.errors || solver->march)
    attempt = pinn_field_attempt(solver), attempt.state = pinn_field_so_far(arena, solver);
  attempt.ending = PINN_FIELD_UNFINISHED;
  PinnResult result = pinn_field_result(arena, solver, &attempt);
  result.status = PINN_INTERRUPTED;
  result.bookmark = pinn_march_bookmark(arena, solver);
  result.replay = (PinnReplay){.drift = NAN, .allowed = NAN};
  run->call->host->checkpoint(run->call->host->context, &result);
  pinn_watchdog_swap(run->scratch->watchdog, escape);
  pinn_arena_rewind(arena, mark);
  run->checkpoint_time = pinn_now();
}
