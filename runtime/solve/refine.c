// The constrained method over the whole axis.
//
// One number, the gap, says how accurate the solution is asked to be, and falls level by level. At
// each level Newton's method minimises the loss, the multipliers take their next values, and the
// segments that are too coarse for that gap are split. The relations come first, alone, so that the
// objective starts from a path that nearly obeys them.
#include "newton/basis.h"
#include "solve/goal.h"
#include "solve/mesh.h"
#include "solve/stages.h"

#include <math.h>

enum {
  REFINE_MOST_SEGMENTS = 600,
  REFINE_MOST_ROUNDS = 200,
  REFINE_NEWTON_STEPS = 60,
  REFINE_APPROACH_STEPS = 8
};

static const double REFINE_MOST_PENALTY = 1e14;
static const double REFINE_SHORTEST = 1e-12;
static const double REFINE_DIVERGED = 1e8; // Times an unknown's size.
static const double REFINE_RESCALE = 100; // The most that the domain's length changes on one scale.
// Movable jumps are rounded off over this many gaps.
static const double REFINE_WIDTH = 10, REFINE_MOST_WIDTH = 0.05;
// Narrower corners than this slow Newton's method too much, so a goal with any is no more accurate.
static const double REFINE_SWITCH_TOLERANCE = 2e-4;
static const double REFINE_MOST_ERROR = 1e-3; // That an ill-conditioned problem's bound may allow.
// Singular values that the segments may overstate, and that Newton's matrix cannot hold.
static const double REFINE_WEAK = 1e-3, REFINE_SINGULAR = 1e-8;
static const double REFINE_FAST = 30;         // A rate above which an equation may have layers.
static const double REFINE_LEAST_GOAL = 1e-4; // Of its scale.
// A degenerate problem may not let its goal reach the tolerance. It must come within this factor.
static const double REFINE_GOAL_ALLOWANCE = 20;

typedef struct {
  PinnRun *run;
  PinnLoss loss;
  PinnBatch *batches;
  double *sizes; // Of the unknowns as they are now.
  double gap, aim, damping;
  double first_length;
  double rescaled;          // The factor by which the objective has been strengthened, or 0.
  int rounds, inequalities; // Each of those leaves the barrier's worth of the objective, so one
                            // more than there are.
  bool just_split, graded, thorough;
  PinnNewtonOutcome newton;
  PinnMeshErrors errors;
  // The state that met the relations with the least error in its goal, over the goal's tolerance.
  PinnState best;
  double best_excess, best_error;
  double previous_objective; // On the last segments that were settled.
} Refiner;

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
  if (fabs(log(pinn_run_length(run) / rf->first_length)) > log(REFINE_RESCALE)) {
    run->goal.state = PINN_GOAL_RESCALED;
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

// Says whether jumps are still rounded off more widely than the verdict would allow.
static bool refine_is_rounded(const Refiner *rf) {
  return pinn_has_switches(rf->run->problem) &&
         rf->run->engine->width > 0.05 * rf->run->call->tolerance;
}

static PinnFreedom refine_freedom(const Refiner *rf) {
  return (PinnFreedom){
      0,         rf->run->state.segment_count, false,
      rf->sizes, fmax(8, rf->run->rate),       !pinn_has_objective(rf->run->problem)};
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
  rf->just_split = true;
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

// A jump that has just narrowed may fall between the points, where training would exploit it. Those
// that only params move are at landmarks, and the others show in the residuals.
static void refine_for_width(Refiner *rf) {
  PinnRun *run = rf->run;
  PinnLandmarks landmarks = pinn_landmarks(run->scratch, run->engine);
  for (bool split = true; split;) {
    const double *breaks = run->state.breaks;
    double *scores = PINN_NEW(run->scratch, double, run->state.segment_count);
    for (int s = 0; s < run->state.segment_count; s++)
      for (int i = 0; i < landmarks.count; i++) {
        double distance =
            fmax(fmax(breaks[s] - landmarks.places[i], landmarks.places[i] - breaks[s + 1]),
                 run->engine->width);
        if (breaks[s + 1] - breaks[s] > 6 * distance) scores[s] = 2;
      }
    split = refine_split(rf, scores);
  }
  for (int i = 0; i < 6; i++) {
    pinn_forward(rf->run->engine, rf->batches);
    rf->errors = pinn_mesh_errors(rf->run, &rf->loss, rf->batches, rf->sizes);
    if (!refine_coarse(rf, fmax(rf->gap, 1e-4), true)) return;
  }
}

// Minimises the loss as it stands, and measures the result. Returns false to give up.
static bool refine_round(Refiner *rf, bool curved, double gain, double share, int steps) {
  PinnRun *run = rf->run;
  if (rf->rounds++ >= REFINE_MOST_ROUNDS || !pinn_run_has_newton_steps(run)) return false;
  PinnNewton newton = {
      .curved = curved, .gain = gain, .share = share, .most_steps = steps, .damping = rf->damping};
  newton.thorough = rf->thorough;
  double width = run->engine->width;
  run->engine->width =
      fmin(fmax(REFINE_WIDTH * rf->gap, 0.02 * run->call->tolerance), REFINE_MOST_WIDTH);
  run->engine->sizes = rf->sizes;
  bool narrows = run->engine->width != width && pinn_has_switches(run->problem);
  if (narrows) refine_for_width(rf);
  newton.freedom = refine_freedom(rf);
  if (curved && rf->just_split && rf->inequalities > 1 && rf->gap < 1e-3) {
    // New points may lie far beyond an inequality, and a sharp barrier would take them back slowly.
    PinnLoss eased = rf->loss;
    PinnNewton loose = newton;
    loose.gain = eased.barrier *= 10;
    pinn_run_newton(run, &eased, rf->batches, loose);
  }
  rf->just_split = false;
  rf->newton = pinn_run_newton(run, &rf->loss, rf->batches, newton);
  rf->damping = fmin(rf->newton.damping, 1);
  if (curved) pinn_multipliers_update(run->problem, &rf->loss, rf->batches);
  if (!refine_resize(rf)) return false;
  rf->errors = pinn_mesh_errors(run, &rf->loss, rf->batches, rf->sizes);
  return isfinite(rf->errors.violation);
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
  if (coarse < 0.02 * rf->errors.miss && tail < 1e-3) return false;
  for (int s = 0; s < count; s++)
    scores[s] = errors[s].miss > allowed
                    ? fmax(errors[s].coarse / coarse * 4, errors[s].tail / tail * 4)
                    : 0;
  for (int s = 0; s < count; s++) scores[s] = fmax(scores[s], errors[s].tail == tail ? 4 : 0);
  return refine_split(rf, scores);
}

// A layer far thinner than its segment leaves no trace but a smooth residual. Layers lie at the
// ends of the domain, so those get one chance to show one.
static bool refine_grade_ends(Refiner *rf) {
  PinnRun *run = rf->run;
  if (rf->graded) return false;
  const PinnState *state = &run->state;
  // The higher the order, the more rounding there is on a short segment.
  double order = fmax(pinn_highest_order(run->problem), 2);
  double shortest = run->rate > REFINE_FAST ? 2 / run->rate : pow(1e-5, 1.0 / (order - 1));
  while (state->breaks[1] > shortest)
    pinn_segment_split(run->scratch, run->engine, 0, state->breaks[1] / 6);
  for (double length; (length = 1 - state->breaks[state->segment_count - 1]) > shortest;)
    pinn_segment_split(run->scratch, run->engine, state->segment_count - 1, 1 - length / 6);
  rf->batches = pinn_mesh_batches(run);
  return rf->graded = true;
}

static bool refine_squares(Refiner *rf, int steps) {
  rf->loss.barrier = rf->inequalities > 1 ? 0.1 * rf->gap * rf->gap : 0;
  return refine_round(rf, false, 1e-3 * rf->gap * rf->gap, 1e-3, steps);
}

// Lowers the sum of squares until the misses are within the aim, or stop falling.
static void refine_feasible(Refiner *rf) {
  double best = INFINITY;
  for (int idle = 0; idle < 12 && refine_squares(rf, REFINE_NEWTON_STEPS); idle++) {
    double miss = rf->errors.miss, enough = fmax(rf->gap, rf->aim);
    if (miss < 0.5 * best) best = miss, idle = 0;
    bool rounding = idle >= 2 && miss < 0.3 * rf->run->call->tolerance;
    if (refine_is_rounded(rf) && miss <= enough)
      best = INFINITY;
    else if (miss <= rf->aim || rounding)
      return;
    if (rf->newton.end == PINN_NEWTON_UNFINISHED) continue;
    if (miss > enough && refine_feasible_split(rf, enough)) continue;
    if (miss > 10 * enough && refine_grade_ends(rf)) continue;
    if (miss > 1e3 * rf->gap) return;
    rf->gap = refine_is_rounded(rf) ? 0.25 * rf->gap
                                    : fmin(0.1 * rf->gap, fmax(0.1 * miss, 0.1 * rf->aim));
  }
}

static PinnConditioning refine_conditioning(Refiner *rf) {
  PinnConditioning conditioning;
  PinnLoss loss = rf->loss;
  loss.barrier = 0;
  PinnNewton none = {.freedom = refine_freedom(rf), .conditioning = &conditioning};
  pinn_newton(rf->run->scratch, rf->run->engine, &loss, rf->batches, &none);
  return conditioning;
}

// A weak direction may be weaker still than the segments can show, so they are halved while that
// makes it much weaker.
static double refine_error_bound(Refiner *rf) {
  PinnConditioning now = refine_conditioning(rf);
  for (double before = REFINE_WEAK; now.weakest < before && now.error_bound < 1;) {
    double *scores = PINN_NEW(rf->run->scratch, double, rf->run->state.segment_count);
    for (int s = 0; s < rf->run->state.segment_count; s++) scores[s] = 2;
    if (!refine_split(rf, scores)) break;
    refine_feasible(rf);
    before = 0.2 * now.weakest;
    now = refine_conditioning(rf);
  }
  return now.weakest < REFINE_SINGULAR ? INFINITY : now.error_bound;
}

// Where the conditions should leave one solution, small residuals must also pin it down. If they do
// not, they are made as small as rounding allows before the run is given up.
static void refine_check_conditioning(Refiner *rf) {
  PinnRun *run = rf->run;
  // A rival solution may have a layer where this one has none, and the segments must be able to
  // show it.
  if (rf->errors.miss <= run->call->tolerance && run->rate > REFINE_FAST && refine_grade_ends(rf))
    refine_feasible(rf);
  if (rf->errors.miss > run->call->tolerance || refine_error_bound(rf) <= 10 * run->call->tolerance)
    return;
  rf->aim *= 1e-4;
  rf->gap = rf->aim;
  refine_feasible(rf);
  if (!(refine_error_bound(rf) <= fmax(REFINE_MOST_ERROR, 10 * run->call->tolerance)))
    run->goal.state = PINN_GOAL_UNDETERMINED;
}

// ---- With the objective

static double refine_objective(Refiner *rf) {
  return pinn_objective(rf->run, &rf->loss, rf->batches);
}

// What counts as no change in the scaled objective. A goal whose best value is 0 has no relative
// error, hence the floor.
static double refine_goal_tolerance(Refiner *rf) {
  double tolerance = fmax(rf->run->call->tolerance,
                          pinn_has_switches(rf->run->problem) ? REFINE_SWITCH_TOLERANCE : 0);
  return tolerance * fmin(fmax(fabs(refine_objective(rf)), REFINE_LEAST_GOAL), 1);
}

// An estimate, in the scaled objective, of what the violations, the barrier and the last step
// leave.
static double refine_training_error(const Refiner *rf) {
  double rounding = pinn_has_switches(rf->run->problem) ? 0.2 * rf->run->engine->width : 0;
  return rf->errors.exchange + rf->newton.promise + rounding;
}

// How much a finer segment might gain: the relations can hold on one too coarse for the best
// control.
static double refine_detail(const Refiner *rf, int segment) {
  const double *breaks = rf->run->state.breaks + segment;
  return (breaks[1] - breaks[0]) * pow(rf->errors.segments[segment].tail, 2);
}

// Says whether the relations hold as the user wrote them, with no jump rounded off.
static bool refine_holds(Refiner *rf) {
  PinnRun *run = rf->run;
  double width = run->engine->width, enough = 0.8 * run->call->tolerance;
  if (pinn_has_switches(run->problem) ? width > refine_goal_tolerance(rf)
                                      : rf->errors.miss > enough)
    return false;
  run->engine->width = 0;
  bool holds =
      pinn_audit(run->scratch, run->engine, run->scales, enough, run->corner_weight).worst <=
      enough;
  run->engine->width = width;
  return holds;
}

// Keeps the state if it is the best so far, and returns its goal's error over the tolerance. The
// first good state only makes the rounds thorough, since until then its promise is damped.
static double refine_consider(Refiner *rf) {
  PinnRun *run = rf->run;
  if (!refine_holds(rf)) return INFINITY;
  double detail = 0;
  for (int s = 0; s < run->state.segment_count; s++) detail += refine_detail(rf, s);
  double error =
      refine_training_error(rf) + fmin(detail, fabs(refine_objective(rf) - rf->previous_objective));
  double excess = error / refine_goal_tolerance(rf);
  if (!rf->thorough && !pinn_has_switches(run->problem)) {
    rf->thorough = excess <= REFINE_GOAL_ALLOWANCE;
    return INFINITY;
  }
  if (excess < rf->best_excess) {
    rf->best = pinn_state_copy(run->scratch, run->problem, &run->state);
    rf->best_excess = excess;
    rf->best_error = error;
    pinn_find_variances(run, &rf->loss, rf->batches, refine_freedom(rf));
  }
  return excess;
}

// Splits the segments with detail, so that the objective's next move measures what they cost it.
static bool refine_for_goal(Refiner *rf) {
  double *scores = PINN_NEW(rf->run->scratch, double, rf->run->state.segment_count);
  double tolerance = refine_goal_tolerance(rf);
  for (int s = 0; s < rf->run->state.segment_count; s++)
    scores[s] = refine_detail(rf, s) / (1e-3 * tolerance);
  rf->previous_objective = refine_objective(rf);
  return refine_split(rf, scores);
}

// An objective far below its scale is too weak against the penalty, and its tolerance too loose.
static bool refine_rescale_objective(Refiner *rf) {
  PinnRun *run = rf->run;
  const PinnProblem *problem = run->problem;
  double objective = fabs(refine_objective(rf));
  if (objective > REFINE_LEAST_GOAL ||
      objective < 3 * (refine_training_error(rf) + rf->gap * (rf->inequalities - 1)) ||
      rf->rescaled > 1e9)
    return false;
  double factor = fmin(1e-2 / objective, 1e4);
  rf->rescaled = fmax(rf->rescaled, 1) * factor;
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++)
      if (problem->blocks[b].rows[r].kind == PINN_ROW_OBJECTIVE) rf->loss.scales[b][r] /= factor;
  rf->batches = pinn_mesh_batches(run);
  rf->gap = 1e-3;
  return true;
}

// Goes down the levels until the goal is within its tolerance, or makes no more progress.
static void refine_levels(Refiner *rf) {
  double previous = INFINITY;
  bool raised = false;
  for (int stuck = 0; stuck < 4;) {
    rf->loss.barrier = rf->gap;
    // A misfit may end any number of decades below its scale, and the params must still settle.
    double gain = 0.1 * rf->gap;
    if (rf->thorough && pinn_has_fit(rf->run->problem))
      gain = fmin(gain, 1e-7 * refine_objective(rf) + 1e-22);
    if (!refine_round(rf, true, gain, 0, REFINE_NEWTON_STEPS)) return;
    if (rf->newton.end == PINN_NEWTON_UNFINISHED) continue;
    if (isinf(rf->best_excess) && !pinn_has_fit(rf->run->problem) && refine_rescale_objective(rf))
      continue;
    double excess = refine_consider(rf), tolerance = refine_goal_tolerance(rf),
           last_gap = 0.05 * tolerance / rf->inequalities;
    if (excess <= (pinn_has_switches(rf->run->problem) ? 1 : 0.3)) return;
    if (isinf(excess) && refine_is_rounded(rf))
      last_gap = fmin(last_gap, 0.002 * rf->run->call->tolerance);
    bool last = rf->gap <= 1.5 * last_gap;
    double enough = last ? rf->aim : fmax(rf->aim, rf->gap);
    stuck += rf->newton.end == PINN_NEWTON_STUCK ||
             (rf->best_excess < REFINE_GOAL_ALLOWANCE && excess > 3 * rf->best_excess &&
              rf->loss.penalty > 1e9);
    double lag = fmax(rf->errors.violation / enough,
                      rf->errors.exchange / (2 * rf->inequalities * fmax(rf->gap, last_gap)));
    if (refine_coarse(rf, fmax(enough, rf->errors.violation), last)) continue;
    if (last && lag <= 1 && isfinite(excess) && !refine_for_goal(rf)) return;
    if (lag > 1 && lag * rf->gap > 0.1 * previous) {
      // A violation that a larger penalty did not lower at all comes from the segments.
      bool rigid = lag * rf->gap > 0.8 * previous && raised;
      raised = !rigid || !refine_coarse(rf, rf->errors.violation, true);
      if (rf->loss.penalty >= REFINE_MOST_PENALTY)
        stuck++;
      else if (raised)
        rf->loss.penalty *= 10;
    }
    previous = lag * rf->gap;
    if (lag < 10)
      rf->gap = fmax(rf->gap * (refine_is_rounded(rf)   ? 0.25
                                : rf->newton.steps <= 3 ? 0.02
                                                        : 0.1),
                     fmin(last_gap, rf->gap));
  }
}

static void refine_approach(Refiner *rf) {
  const PinnProblem *problem = rf->run->problem;
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++)
      if (problem->blocks[b].rows[r].kind == PINN_ROW_OBJECTIVE) rf->loss.scales[b][r] = INFINITY;
  refine_round(rf, false, 1e-4, 0.05, REFINE_APPROACH_STEPS);
}

static void refine_optimal(Refiner *rf) {
  PinnRun *run = rf->run;
  run->goal.state = PINN_GOAL_MOVING;
  rf->best_excess = INFINITY;
  rf->previous_objective = NAN;
  refine_levels(rf);
  if (run->goal.state != PINN_GOAL_MOVING || isinf(rf->best_excess)) return;
  pinn_run_restore(run, &rf->best);
  run->goal.error = rf->best_error * pinn_objective_scale(run) / fmax(rf->rescaled, 1);
  if (rf->best_excess <= REFINE_GOAL_ALLOWANCE) run->goal.state = PINN_GOAL_STATIONARY;
}

void pinn_refine(PinnRun *run, double penalty) {
  const PinnProblem *problem = run->problem;
  PinnArena mark = *run->scratch;
  Refiner rf = {.run = run, .loss = pinn_constrained_loss(run), .gap = 1e-2, .damping = 1e-2};
  rf.sizes = PINN_NEW(run->scratch, double, problem->output_count + problem->param_count);
  rf.first_length = pinn_run_length(run);
  rf.batches = pinn_mesh_batches(run);
  // With no freedom left, accuracy is cheap, and errors may be amplified.
  bool determined = pinn_count_rows(problem, PINN_ROW_ZERO) >= problem->output_count;
  rf.aim = run->call->tolerance * (determined && !pinn_has_objective(problem) ? 1e-3 : 0.1);
  run->goal = (PinnGoalCheck){.error = NAN};
  rf.inequalities = 1;
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++)
      rf.inequalities += problem->blocks[b].rows[r].kind == PINN_ROW_NEGATIVE;
  refine_resize(&rf);
  if (pinn_has_objective(problem)) {
    // Under a fit it is the data that the start obeys, and the params that must come to it.
    bool fits = pinn_has_fit(problem);
    if (!fits) refine_approach(&rf);
    rf.loss = pinn_constrained_loss(run);
    rf.loss.penalty = fits ? penalty / 100 : penalty;
    rf.batches = pinn_mesh_batches(run);
    rf.damping = 1e-2;
    if (run->goal.state == PINN_GOAL_UNCHECKED) refine_optimal(&rf);
  } else {
    refine_feasible(&rf);
    if (determined && pinn_spare_constants(problem) + problem->param_count <= 0)
      refine_check_conditioning(&rf);
  }
  run->engine->width = 0;
  pinn_arena_rewind(run->scratch, mark);
}
