// A goal whose params decide the field. Each trial of them solves the relations alone on the
// round's cells, so the goal cannot bend the field, and the cells' residuals cannot choose the
// params.
#include "solve/field_solver.h"

#include "base/field_tuning.h"
#include "base/fit_tuning.h"
#include "fit/marquardt.h"
#include "fit/statistics.h"
#include "nlp/trust.h"
#include "solve/goal.h"

#include <string.h>

static bool descent_reads_output(const PinnBlock *block, int row) {
  for (const PinnPair *slope = block->slopes; slope < block->slopes + block->slope_count; slope++)
    if (slope->first == row && block->inputs[slope->second].kind == PINN_INPUT_JET) return true;
  return false;
}

static bool descent_suits_row(const PinnProblem *problem, const PinnBlock *block, int row) {
  if (block->rows[row].term < 0) return true;
  const PinnTerm *term = &problem->terms[block->rows[row].term];
  if (term->kind == PINN_FIT) return term->view >= 0 && !problem->blocks[term->view].variables;
  if (term->kind >= PINN_REACH) return !pinn_has_fit(problem);
  if (block->rows[row].kind == PINN_ROW_ZERO) return descent_reads_output(block, row);
  return pinn_has_fit(problem) || (term->kind == PINN_BOUND && !descent_reads_output(block, row));
}

bool pinn_field_may_descend(const PinnProblem *problem) {
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    for (int r = 0; b->trained && r < b->row_count; r++)
      if (!descent_suits_row(problem, b, r)) return false;
  return pinn_has_fit(problem) || problem->param_count <= PINN_MAX_TRUST_PARAMS;
}

// Evaluates the system, with the params' columns of its Jacobian at 0 if they are `frozen`.
static void descent_evaluate_system(PinnSystem *s, bool frozen) {
  s->model->frozen = frozen;
  s->merit.evaluate(&s->merit, s->field->x);
  s->model->frozen = true;
}

// With A the Gauss-Newton matrix, the weights w follow a param p by A_ww dw = -A_wp dp.
PinnLinearFit pinn_field_tangents(PinnArena *arena, PinnFieldRound *round, double precision) {
  PinnSystem *s = round->system;
  const PinnProblem *problem = s->field->problem;
  PinnTangents tangents = {pinn_field_state(arena, s->field), problem->param_count, NULL};
  size_t size = pinn_tangent_size(problem, &tangents.state), first = s->field->weight_count;
  const double *sizes = round->solver->sizes + problem->output_count;
  double *push = PINN_NEW(arena, double, s->merit.n);
  tangents.changes = PINN_NEW(arena, double, tangents.count *size);
  descent_evaluate_system(s, false);
  for (int i = 0; i < tangents.count; i++) {
    push[first + i] = -sizes[i];
    s->merit.multiply(&s->merit, push, tangents.changes + i * size);
    push[first + i] = 0;
  }
  descent_evaluate_system(s, true);
  round->krylov.damping = 0;
  for (int i = 0; i < tangents.count; i++) {
    double *change = tangents.changes + i * size;
    pinn_krylov_solve(&round->krylov, memcpy(push, change, first * sizeof *push), precision,
                      change);
    change[first + i] = sizes[i];
  }
  return (PinnLinearFit){tangents, sizes, PINN_FIELD_PRECISION, NULL};
}

typedef struct {
  PinnFieldRound *round;
  double tolerance;
  double level;        // An indicator that the cells could keep.
  PinnOutcome outcome; // Of the last trial,
  double indicator;    // and its largest indicator.
  // The last point that was moved to, and what is known there once `fit` has tangents.
  PinnArena *arena, empty;
  double *x;
  PinnLinearFit fit;
  PinnMisfit misfit;
  double left; // The measure of the step that remains.
  bool moved;  // The last trial was elsewhere.
  bool over, outgrown;
} FieldDescent;

// Solves the relations at these params, starting along the tangents.
static double descent_evaluate(void *context, const double *params) {
  FieldDescent *d = context;
  PinnFieldRound *round = d->round;
  const PinnField *field = round->system->field;
  const PinnProblem *problem = field->problem;
  const PinnTangents *tangents = &d->fit.tangents;
  size_t first = field->weight_count, bytes = problem->param_count * sizeof *params;
  if (d->outcome == PINN_STOPPED) return INFINITY;
  memcpy(field->x, d->x, field->size * sizeof *d->x);
  d->moved = !tangents->count || memcmp(params, d->x + first, bytes) != 0;
  if (!d->moved) return d->misfit.goal;
  for (int i = 0; i < tangents->count; i++)
    pinn_axpy(first, (params[i] - d->x[first + i]) / d->fit.sizes[i],
              tangents->changes + i * pinn_tangent_size(problem, &tangents->state), field->x);
  memcpy(field->x + first, params, bytes);
  round->krylov.fresh = false;
  round->krylov.damping = 0;
  d->outcome = pinn_krylov_minimise(&round->krylov, field->x, d->tolerance,
                                    tangents->count ? PINN_MAX_WINDOW_STEPS : PINN_MAX_FIELD_STEPS);
  if (d->outcome != PINN_CONVERGED && d->outcome != PINN_STALLED) return INFINITY;
  d->indicator = pinn_field_worst_residual(round);
  if (!tangents->count) d->level = fmax(d->level, d->indicator);
  if (d->indicator > PINN_LOST_DESCENT * d->level) return INFINITY;
  if (!round->system->model->traits.has_fit) return round->system->objective;
  PinnArena mark = *d->arena;
  double goal =
      pinn_misfit(d->arena, problem, &(PinnTangents){pinn_field_state(d->arena, field), 0, NULL})
          .goal;
  pinn_arena_rewind(d->arena, mark);
  return goal;
}

// Moves to the last trial and takes its tangents, unless the cells no longer resolve it.
static bool descent_move(void *context) {
  FieldDescent *d = context;
  const PinnField *field = d->round->system->field;
  memcpy(d->x, field->x, field->size * sizeof *d->x);
  d->over = d->outgrown = d->indicator > PINN_HEADWAY * d->level;
  if (d->over) return false;
  pinn_arena_rewind(d->arena, d->empty);
  d->fit = pinn_field_tangents(d->arena, d->round, fmin(d->tolerance, PINN_FIELD_PRECISION));
  d->misfit.goal = d->round->system->objective;
  d->over = d->round->system->cost > pinn_field_budget(d->round->solver);
  return true;
}

// ---- Fits

// Bounds the step that remains, and says whether the data determines every param.
static bool descent_measure(FieldDescent *d) {
  PinnSystem *s = d->round->system;
  const PinnProblem *problem = s->field->problem;
  PinnArena mark = *d->arena;
  PinnLinearFit fit = d->fit;
  size_t size = pinn_tangent_size(problem, &fit.tangents.state);
  fit.tangents.changes =
      pinn_duplicate(d->arena, fit.tangents.changes, fit.tangents.count * size, sizeof(double));
  const PinnStatistics *statistics =
      pinn_misfit_statistics(d->arena, d->arena, problem, fit, &d->misfit);
  d->left = statistics ? 0 : INFINITY;
  for (int i = 0; statistics && i < problem->param_count; i++) {
    if (statistics->estimates[i].kind != PINN_DETERMINED) continue;
    double unit = fmax(fabs(fit.tangents.state.params[i]), statistics->estimates[i].error);
    d->left = fmax(d->left, statistics->step * fmax(unit / fit.sizes[i], 1) *
                                s->merit.measure(&s->merit, d->fit.tangents.changes + i * size));
  }
  bool determined = statistics && !statistics->null_count;
  pinn_arena_rewind(d->arena, mark);
  return determined;
}

static const double *descent_linearise(void *context) {
  FieldDescent *d = context;
  const PinnField *field = d->round->system->field;
  if (d->moved) {
    if (!descent_move(d)) return NULL;
    d->misfit = pinn_misfit(d->arena, field->problem, &d->fit.tangents);
    d->over |= descent_measure(d) && d->left <= d->tolerance;
  }
  size_t n = field->problem->param_count;
  double *r = pinn_duplicate(d->arena, d->misfit.triangle, (n + 1) * (n + 1), sizeof *r);
  for (size_t i = 0; i < n; i++)
    for (size_t j = i; j < n; j++) r[i * (n + 1) + j] /= d->fit.sizes[j];
  return d->over ? NULL : r;
}

// Far from the optimum the params first move by factors, and then freely. That is done twice,
// since its first steps may serve only to learn the curvature.
static void descent_fit(FieldDescent *d, double tolerance, double *params) {
  const PinnFieldRound *round = d->round;
  const PinnProblem *problem = round->solver->problem;
  PinnLeastSquares squares = {problem->param_count, problem->params, d, descent_evaluate,
                              descent_linearise};
  PinnMarquardt stages[] = {{true, PINN_SEARCH_GAIN, 0, PINN_SEARCH_STEPS, NULL},
                            {false, d->tolerance * d->tolerance * PINN_FIELD_PRECISION, tolerance,
                             PINN_SHOOTING_STEPS, round->solver->secant}};
  for (int k = round->spare_terms > 0; k < 3 && !d->over; k++)
    d->over |= pinn_marquardt(round->system->arena, &squares, stages[k > 0], params) == INFINITY;
}

// ---- Other goals

// The objective's gradient is what it adds to the merit's.
static void descent_goal_slopes(PinnSystem *s, bool frozen, double *work, double *slopes) {
  descent_evaluate_system(s, frozen);
  s->merit.linearise(&s->merit, work);
  s->sigma = 1;
  s->merit.linearise(&s->merit, slopes);
  s->sigma = 0;
  pinn_axpy(s->merit.n, -1, work, slopes);
}

// By the adjoint: with A_ww l = f_w, the gradient is f_p - A_pw l.
static void descent_differentiate(void *context, double *gradient) {
  FieldDescent *d = context;
  PinnSystem *s = d->round->system;
  PinnArena mark = *d->arena;
  size_t n = s->merit.n, first = s->field->weight_count;
  double *slopes = PINN_NEW(d->arena, double, 3 * n), *adjoint = slopes + n, *work = adjoint + n;
  descent_goal_slopes(s, true, work, slopes);
  pinn_krylov_solve(&d->round->krylov, slopes, fmin(d->tolerance, PINN_FIELD_PRECISION), adjoint);
  descent_goal_slopes(s, false, work, slopes);
  s->merit.multiply(&s->merit, adjoint, work);
  for (size_t j = first; j < n; j++)
    gradient[j - first] = (slopes[j] - work[j]) * d->fit.sizes[j - first];
  pinn_arena_rewind(d->arena, mark);
}

static bool descent_go_on(void *context) {
  return descent_move(context) && !((FieldDescent *)context)->over;
}

static void descent_optimise(FieldDescent *d, double tolerance, double *params) {
  PinnSystem *s = d->round->system;
  const PinnFieldSolver *solver = d->round->solver;
  const PinnProblem *problem = solver->problem;
  PinnSmoothFunction goal = {problem->param_count,
                             problem->params,
                             solver->sizes + problem->output_count,
                             d,
                             descent_evaluate,
                             descent_go_on,
                             descent_differentiate,
                             d->tolerance};
  double left = pinn_trust_minimise(s->arena, &goal, PINN_FINE_STEP_SHARE * tolerance, params),
         most = 1;
  const PinnTangents *tangents = &d->fit.tangents;
  for (int i = 0; i < tangents->count; i++) {
    size_t size = pinn_tangent_size(problem, &tangents->state);
    most = fmax(most, s->merit.measure(&s->merit, tangents->changes + i * size));
    if (fabs(params[i]) > PINN_MAX_FIELD_GROWTH * solver->run->sizes[problem->output_count + i])
      d->outcome = PINN_OUTGROWN;
  }
  d->left = left * most;
}

// ---- The whole

PinnOutcome pinn_field_descend(PinnFieldRound *round, double tolerance) {
  PinnSystem *s = round->system;
  const PinnField *field = s->field;
  const PinnProblem *problem = field->problem;
  PinnArena *arena = round->solver->run->spare + 1, empty = *arena;
  FieldDescent d = {round,
                    PINN_FINE_STEP_SHARE * tolerance,
                    fmax(PINN_FROZEN_ERROR, tolerance / PINN_ROUGH_STEP_SHARE),
                    PINN_CONVERGED,
                    .arena = arena,
                    .empty = empty,
                    .x = pinn_duplicate(s->arena, field->x, field->size, sizeof(double)),
                    .left = INFINITY};
  double *params = PINN_NEW(s->arena, double, problem->param_count);
  for (int i = 0; i < problem->param_count; i++)
    params[i] = fmin(fmax(d.x[field->weight_count + i], problem->params[i].lower),
                     problem->params[i].upper);
  (s->model->traits.has_fit ? descent_fit : descent_optimise)(&d, tolerance, params);
  if (d.fit.tangents.count) memcpy(field->x, d.x, field->size * sizeof *d.x);
  s->merit.evaluate(&s->merit, field->x);
  round->krylov.fresh &= d.over;
  round->krylov.last = round->solution.slack = d.outgrown ? INFINITY : d.left;
  pinn_arena_rewind(arena, empty);
  if (d.outcome == PINN_STOPPED || d.outcome == PINN_OUTGROWN ||
      (d.outcome == PINN_NOT_FINITE && !d.fit.tangents.count))
    return d.outcome;
  return d.outgrown || d.left == INFINITY ? PINN_EXHAUSTED : PINN_CONVERGED;
}
