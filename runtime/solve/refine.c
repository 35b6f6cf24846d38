// The constrained method over the whole axis.
//
// One number, the gap, says how accurate the solution is asked to be, and falls level by level. At
// each level Newton's method minimises the loss, the multipliers take their next values, and the
// segments that are too coarse for that gap are split. The relations come first, alone, so that the
// objective starts from a path that nearly obeys them.
#include "newton/basis.h"
#include "solve/mesh.h"
#include "solve/stages.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { REFINE_MOST_SEGMENTS = 600, REFINE_MOST_ROUNDS = 120, REFINE_NEWTON_STEPS = 60 };

static const double REFINE_MOST_PENALTY = 1e12;
static const double REFINE_SHORTEST = 1e-12;
// An unknown this many times its size has diverged, and a domain this share of its first length has
// collapsed.
static const double REFINE_DIVERGED = 1e8, REFINE_COLLAPSED = 1e-6;

typedef struct {
  PinnRun *run;
  PinnLoss loss;
  PinnBatch *batches;
  double *sizes; // Of the unknowns as they are now.
  double gap, aim, damping;
  double first_length;
  int rounds;
  PinnNewtonOutcome newton;
  PinnMeshErrors errors;
} Refiner;

static double refine_domain_length(PinnRun *run) {
  return pinn_axis_value(run->scratch, run->engine, 1) -
         pinn_axis_value(run->scratch, run->engine, 0);
}

// Updates the sizes. Returns false, with the run's goal check set, if the solution is running away.
static bool refine_resize(Refiner *rf) {
  PinnRun *run = rf->run;
  const PinnProblem *problem = run->problem;
  double places[PINN_MAX_NODES];
  double *values = PINN_NEW(run->scratch, double, (size_t)problem->output_count *PINN_MAX_NODES);
  for (int o = 0; o < problem->output_count; o++) rf->sizes[o] = run->sizes[o];
  for (int s = 0; s < run->state.segment_count; s++) {
    int nodes = pinn_segment_nodes(run->engine, s, places);
    pinn_segment_values(run->engine, s, 0, nodes, places, values);
    for (int i = 0; i < problem->output_count * nodes; i++)
      rf->sizes[i / nodes] =
          fmax(rf->sizes[i / nodes], fabs(values[i] - run->state.around[i / nodes]) / 2);
  }
  for (int i = 0, u = problem->output_count; i < problem->param_count; i++, u++)
    rf->sizes[u] = fmax(0.1 * run->sizes[u], fabs(run->state.params[i]));
  if (refine_domain_length(run) < REFINE_COLLAPSED * rf->first_length) {
    run->goal.state = PINN_GOAL_COLLAPSES;
    return false;
  }
  for (int u = 0; u < problem->output_count + problem->param_count; u++) {
    if (rf->sizes[u] <= REFINE_DIVERGED * run->sizes[u] || !pinn_has_objective(problem)) continue;
    run->goal.state = PINN_GOAL_DIVERGES;
    run->goal.unknown = u < problem->output_count ? problem->outputs[u].name
                                                  : problem->params[u - problem->output_count].name;
    return false;
  }
  return true;
}

// Minimises the loss as it stands, and measures the result. Returns false to give up.
static bool refine_round(Refiner *rf, bool curved, double gain, double share) {
  PinnRun *run = rf->run;
  if (rf->rounds++ >= REFINE_MOST_ROUNDS || !pinn_run_has_newton_steps(run)) return false;
  PinnNewton newton = {
      .freedom = {0, run->state.segment_count, false, rf->sizes, fmax(8, run->rate)},
      .curved = curved,
      .gain = gain,
      .share = share,
      .most_steps = REFINE_NEWTON_STEPS,
      .damping = rf->damping};
  rf->newton = pinn_run_newton(run, &rf->loss, rf->batches, newton);
  rf->damping = fmin(rf->newton.damping, 1);
  if (curved) pinn_multipliers_update(run->problem, &rf->loss, rf->batches);
  if (!refine_resize(rf)) return false;
  rf->errors = pinn_mesh_errors(run, &rf->loss, rf->batches, rf->sizes);
  if (getenv("TRACE")) {
    double coarse = 0, tail = 0;
    for (int s = 0; s < run->state.segment_count; s++)
      coarse = fmax(coarse, rf->errors.segments[s].coarse),
      tail = fmax(tail, rf->errors.segments[s].tail);
    fprintf(stderr,
            "%c gap %.0e rho %.0e segs %3d steps %2d end %d damp %.0e viol %.1e coarse %.1e miss "
            "%.1e tail %.1e exch %.1e goal %.12g p %g\n",
            curved ? 'O' : 'F', rf->gap, rf->loss.penalty, run->state.segment_count,
            rf->newton.steps, rf->newton.end, rf->newton.damping, rf->errors.violation, coarse,
            rf->errors.miss, tail, rf->errors.exchange,
            run->problem->goal_block < 0
                ? 0
                : *pinn_block_values(run->scratch, run->engine, run->problem->goal_block, 1, NULL),
            run->problem->param_count ? run->state.params[0] : 0);
  }
  return isfinite(rf->errors.violation);
}

// Splits the segments whose score is above 1 and not far below the highest, since one bad segment
// spoils its neighbours. Says whether there were any.
static bool refine_split(Refiner *rf, const double *scores) {
  const PinnState *state = &rf->run->state;
  double highest = 0;
  bool *marked = PINN_NEW(rf->run->scratch, bool, state->segment_count), any = false;
  for (int s = 0; s < state->segment_count; s++) {
    marked[s] = state->breaks[s + 1] - state->breaks[s] > REFINE_SHORTEST && scores[s] > 1;
    if (marked[s]) highest = fmax(highest, scores[s]);
  }
  for (int s = 0; s < state->segment_count; s++) any |= marked[s] &= scores[s] >= 0.03 * highest;
  if (!any || state->segment_count >= REFINE_MOST_SEGMENTS) return false;
  rf->batches = pinn_mesh_split(rf->run, marked, rf->batches);
  return true;
}

// Splits what is coarser than `allowed`: in the largest miss if `strict`, else in its integral.
static bool refine_coarse(Refiner *rf, double allowed, bool strict) {
  double *scores = PINN_NEW(rf->run->scratch, double, rf->run->state.segment_count);
  for (int s = 0; s < rf->run->state.segment_count; s++) {
    const PinnSegmentError *error = &rf->errors.segments[s];
    scores[s] = (strict ? error->coarse : 10 * error->integral) / allowed;
  }
  return refine_split(rf, scores);
}

// ---- The relations alone

// A least-squares residual spreads far from its cause, such as a layer that the segments miss. The
// outputs' own detail shows the cause.
static bool refine_feasible_split(Refiner *rf, double allowed) {
  int count = rf->run->state.segment_count;
  const PinnSegmentError *errors = rf->errors.segments;
  double coarse = 0, tail = 0, *scores = PINN_NEW(rf->run->scratch, double, count);
  for (int s = 0; s < count; s++) {
    coarse = fmax(coarse, errors[s].coarse);
    tail = fmax(tail, errors[s].tail);
  }
  // What is left of a smooth residual comes from the problem or a local minimum, not the segments.
  if (coarse < 0.02 * rf->errors.miss) return false;
  for (int s = 0; s < count; s++)
    scores[s] = errors[s].miss > allowed
                    ? fmax(errors[s].coarse / coarse * 4, errors[s].tail / tail * 4)
                    : 0;
  for (int s = 0; s < count; s++) scores[s] = fmax(scores[s], errors[s].tail == tail ? 4 : 0);
  return refine_split(rf, scores);
}

// Lowers the sum of squares until the misses are within `aim`, and says whether they are.
static bool refine_feasible(Refiner *rf, double aim) {
  const PinnProblem *problem = rf->run->problem;
  PinnLoss whole = rf->loss;
  rf->loss = pinn_constrained_loss(rf->run);
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++)
      if (problem->blocks[b].rows[r].kind == PINN_ROW_OBJECTIVE) rf->loss.scales[b][r] = INFINITY;
  double best = INFINITY;
  bool met = false;
  rf->gap = 1e-2;
  for (int idle = 0; !met && idle < 12; idle++) {
    rf->loss.barrier = 0.1 * rf->gap * rf->gap;
    if (!refine_round(rf, false, 1e-3 * rf->gap * rf->gap, 1e-3)) break;
    double miss = rf->errors.miss, enough = fmax(rf->gap, aim);
    met = miss <= aim;
    if (miss < 0.5 * best) best = miss, idle = 0;
    if (idle >= 3 && miss < 0.3 * rf->run->call->tolerance) break; // It has met rounding.
    if (met || rf->newton.end == PINN_NEWTON_UNFINISHED) continue;
    if (miss > enough && refine_feasible_split(rf, enough)) continue;
    if (miss > 1e3 * rf->gap) break;
    rf->gap = fmin(0.1 * rf->gap, fmax(0.1 * miss, 0.1 * aim));
  }
  rf->loss = whole;
  return met;
}

// ---- With the objective

static double refine_objective(Refiner *rf) {
  const PinnProblem *problem = rf->run->problem;
  double *terms = PINN_NEW(rf->run->scratch, double, problem->term_count), sum = 0;
  pinn_loss_value(problem, &rf->loss, rf->batches, terms);
  for (int t = 0; t < problem->term_count; t++)
    sum += pinn_is_objective(problem->terms[t].kind) ? terms[t] : 0;
  return sum;
}

static double refine_objective_scale(const Refiner *rf) {
  const PinnProblem *problem = rf->run->problem;
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++)
      if (problem->blocks[b].rows[r].kind == PINN_ROW_OBJECTIVE) return rf->loss.scales[b][r];
  return 1;
}

// What counts as no change in the scaled objective. A goal whose best value is 0 has no relative
// error, hence the floor.
static double refine_goal_tolerance(Refiner *rf) {
  return rf->run->call->tolerance * fmin(fmax(fabs(refine_objective(rf)), 1e-4), 1);
}

// Goes down the levels from the present gap, and says whether it has settled the last.
static bool refine_levels(Refiner *rf) {
  double previous = INFINITY;
  for (int stuck = 0; stuck < 6;) {
    rf->loss.barrier = rf->gap;
    if (!refine_round(rf, true, 0.1 * rf->gap, 0)) return false;
    if (rf->newton.end == PINN_NEWTON_UNFINISHED) continue;
    double last_gap = 0.02 * refine_goal_tolerance(rf), enough = fmax(rf->aim, rf->gap);
    bool last = rf->gap <= 2 * last_gap;
    if (last) enough = rf->aim;
    stuck += rf->newton.end == PINN_NEWTON_STUCK;
    double lag =
        fmax(rf->errors.violation / enough, rf->errors.exchange / (10 * fmax(rf->gap, last_gap)));
    if (refine_coarse(rf, fmax(enough, 0.3 * rf->errors.violation), last)) continue;
    if (last && lag <= 1 && rf->errors.miss <= 3 * rf->aim)
      return rf->newton.end == PINN_NEWTON_CONVERGED;
    if (lag > 1 && lag * rf->gap > 0.1 * previous) {
      if (rf->loss.penalty >= REFINE_MOST_PENALTY)
        stuck++;
      else
        rf->loss.penalty *= 10;
    }
    previous = lag * rf->gap;
    if (lag < 10)
      rf->gap = fmax(rf->gap * (rf->newton.steps <= 3 ? 0.02 : 0.1), fmin(last_gap, rf->gap));
  }
  return false;
}

// The relations may hold on segments that are too coarse for the best control. So those with detail
// are split until the objective no longer moves, and its last move is the estimate of its error.
static void refine_optimal(Refiner *rf) {
  PinnRun *run = rf->run;
  run->goal.state = PINN_GOAL_MOVING;
  rf->gap = 1e-2;
  for (double previous = NAN; refine_levels(rf);) {
    double objective = refine_objective(rf), tolerance = refine_goal_tolerance(rf), detail = 0;
    double *scores = PINN_NEW(run->scratch, double, run->state.segment_count);
    for (int s = 0; s < run->state.segment_count; s++) {
      double tail = rf->errors.segments[s].tail;
      detail += scores[s] = (run->state.breaks[s + 1] - run->state.breaks[s]) * tail * tail;
      scores[s] /= 1e-3 * tolerance;
    }
    double error = fmin(detail, fabs(objective - previous));
    run->goal.error =
        (error + rf->errors.exchange + rf->newton.promise) * refine_objective_scale(rf);
    if (fabs(objective - previous) <= 0.3 * tolerance || !refine_split(rf, scores)) {
      if (error <= tolerance) run->goal.state = PINN_GOAL_STATIONARY;
      return;
    }
    previous = objective;
  }
}

void pinn_refine(PinnRun *run, double penalty) {
  const PinnProblem *problem = run->problem;
  PinnArena mark = *run->scratch;
  Refiner rf = {.run = run, .loss = pinn_constrained_loss(run), .damping = 1e-2};
  rf.loss.penalty = penalty;
  rf.sizes = PINN_NEW(run->scratch, double, problem->output_count + problem->param_count);
  rf.first_length = refine_domain_length(run);
  rf.batches = pinn_mesh_batches(run);
  // With no freedom left, accuracy is cheap, and errors may be amplified.
  bool determined = pinn_count_rows(problem, PINN_ROW_ZERO) >= problem->output_count;
  rf.aim = run->call->tolerance * (determined && !pinn_has_objective(problem) ? 1e-3 : 0.1);
  run->goal = (PinnGoalCheck){.error = NAN};
  refine_resize(&rf);
  if (pinn_has_objective(problem)) {
    refine_feasible(&rf, 1e-2);
    rf.batches = pinn_mesh_batches(run);
    rf.damping = 1e-2;
    if (run->goal.state == PINN_GOAL_UNCHECKED) refine_optimal(&rf);
  } else {
    refine_feasible(&rf, rf.aim);
  }
  pinn_arena_rewind(run->scratch, mark);
}
