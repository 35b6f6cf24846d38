#include "verify/certificate.h"

#include "base/random.h"
#include "base/tuning.h"
#include "colloc/square.h"
#include "fit/tangents.h"
#include "verify/branches.h"
#include "verify/edges.h"
#include "verify/events.h"
#include "verify/forks.h"
#include "verify/indicator.h"
#include "verify/kernels.h"
#include "verify/singular.h"
#include "verify/tails.h"
#include "verify/ties.h"

#include <string.h>

typedef struct {
  PinnArena *arena;
  const PinnOptimiser *optimiser;
  const PinnModel *model;
  const PinnCandidate *candidate;
  double tolerance;
  double *noise; // [output, then param]: the most that rounding has moved each.
  PinnCertificate out;
  double goal_size;
  double shift, shifted; // The most by which an event has moved, and where that is.
  const bool *placed;    // [break], under a goal: a control that jumps there is in the right place.
} Certifier;

double pinn_warm_barrier(const PinnModel *model, double last) {
  return model->traits.has_inequalities ? fmax(PINN_WARM_BARRIER, last) : last;
}

PinnScope pinn_window_scope(const PinnMesh *mesh, int origin, int cell) {
  bool first = cell == origin || (cell + 1 == origin && origin == mesh->intervals[0]);
  return (PinnScope){.first = cell,
                     .end = cell + 1,
                     .seam = first ? 0 : cell + (cell < origin),
                     .window = true,
                     .conditions = first};
}

double *pinn_probe(const PinnOptimiser *optimiser, const PinnDiscrete *d, PinnProbeKind kind) {
  const PinnNlp *nlp = &d->nlp;
  double *step = PINN_NEW(optimiser->scratch, double, nlp->n + nlp->m);
  pinn_rounding(optimiser->scratch, nlp, d->x, step + nlp->n);
  for (int i = nlp->n; i < nlp->n + nlp->m; i++) step[i] *= pinn_uniform(d->scope.first, i) - 0.5;
  for (int i = 0; kind != PINN_PROBE_ROUNDING && i < nlp->m; i++)
    if (nlp->kinds[i] == PINN_EQUALITY) step[nlp->n + i] -= nlp->constraints[i];
  // A polynomial that is 0 at all the nodes has only the highest units. It is the space's freedom,
  // and not the problem's.
  for (int j = 0, unit = 0; kind == PINN_PROBE_OPEN && j < nlp->n - nlp->defined; j++) {
    unit = nlp->groups[j] == j ? 0 : unit + 1;
    if (unit < d->cells.space.element->nodes / 2)
      step[j] = PINN_OPEN_PROBE * (pinn_uniform(d->scope.first, j) - 0.5) *
                optimiser->kkt->diagonal[j] / sqrt(nlp->metric[j]);
  }
  pinn_kkt_solve(optimiser->kkt, step, 0);
  return step;
}

// Params beyond those that the conditions fix are meant to be free if one moves an end, as the time
// of a flight does, or if an inequality asks for any that will do.
static bool certificate_wants_one_answer(const PinnModel *model) {
  const PinnProblem *problem = model->problem;
  bool open = model->traits.moves_ends;
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    for (const PinnRow *row = b->rows; b->trained && row < b->rows + b->row_count; row++)
      open |= row->kind == PINN_ROW_NEGATIVE && problem->terms[row->term].kind != PINN_BOUND;
  return model->traits.isolated &&
         !(open && problem->param_count && problem->param_count + model->traits.spare > 0);
}

// Adds a probe to the unknowns, so that later windows carry it on, unless it shows that they are
// open.
static void certificate_add_probe(Certifier *ct, PinnDiscrete *d) {
  const PinnElement *e = d->cells.space.element;
  const double *step =
      pinn_probe(ct->optimiser, d,
                 certificate_wants_one_answer(ct->model) ? PINN_PROBE_OPEN : PINN_PROBE_RESIDUAL);
  const double *breaks = d->cells.space.mesh.breaks[0];
  double largest = 0;
  for (int c = d->scope.first; c <= d->scope.end; c++) {
    bool params = c == d->scope.end;
    for (int u = 0; u < (params ? ct->model->problem->param_count : e->outputs); u++) {
      int j = params ? d->first_param + u : pinn_cell_unknown(d, c, u),
          unknown = params ? e->outputs + u : u;
      double size = 0;
      for (int k = 0; k < (params ? 1 : e->used[u]); k++)
        size += fabs(step[j + k]) * d->nlp.scales[j + k];
      ct->noise[unknown] = fmax(ct->noise[unknown], size);
      if (size <= largest * d->nlp.scales[j]) continue;
      largest = size / d->nlp.scales[j];
      ct->out.unknown = unknown;
      ct->out.place = params ? NAN : (breaks[c] + breaks[c + 1]) / 2;
    }
  }
  if (!(largest < PINN_OPEN_SIZE)) {
    ct->out.finding = PINN_OPEN;
    return;
  }
  for (int j = 0; j < d->nlp.n; j++) d->x[j] += step[j] * d->nlp.scales[j];
  d->nlp.evaluate(&d->nlp, d->x);
}

static PinnDiscrete *certificate_discretise(const Certifier *ct, const PinnCells *cells,
                                            PinnScope scope) {
  PinnArena *scratch = ct->optimiser->scratch;
  PinnDiscrete *d = pinn_discrete_new(scratch, ct->model, cells, scope);
  if (!d->nlp.evaluate(&d->nlp, d->x)) return NULL;
  PinnScaling scaling = ct->candidate->scaling;
  scaling.sizes += (size_t)scope.first * ct->model->problem->output_count;
  if (scope.window)
    scaling.span =
        cells->space.mesh.breaks[0][scope.end] - cells->space.mesh.breaks[0][scope.first];
  pinn_rescale(scratch, d, &scaling);
  return d;
}

static void certificate_satisfy(Certifier *ct, const PinnCells *cells, PinnScope scope) {
  const PinnOptimiser *optimiser = ct->optimiser;
  PinnDiscrete *d = certificate_discretise(ct, cells, scope);
  ct->out.finding = PINN_UNCHECKED;
  if (!d) return;
  PinnIterate iterate = {.x = d->x};
  PinnDescent descent = {.tolerance = PINN_STEP_SHARE * ct->tolerance,
                         .max_factors =
                             scope.window ? PINN_MAX_RICH_WINDOW_FACTORS : PINN_MAX_FACTORS};
  double cost = optimiser->kkt->cost;
  PinnOutcome outcome = pinn_minimise_merit(optimiser, &d->nlp, &iterate, descent);
  if (outcome == PINN_STOPPED || !(pinn_violation(&d->nlp) <= ct->tolerance)) return;
  if (!scope.window || outcome != PINN_CONVERGED || cost == optimiser->kkt->cost) {
    d->nlp.differentiate(&d->nlp);
    pinn_factor_equalities(optimiser, &d->nlp, PINN_MIN_DAMPING);
  }
  ct->out.finding = PINN_CHECKED;
  int open = !scope.window && certificate_wants_one_answer(ct->model)
                 ? pinn_find_idle_limit(optimiser, d)
                 : -1;
  if (open < 0) {
    certificate_add_probe(ct, d);
  } else {
    ct->out.finding = PINN_OPEN;
    ct->out.unknown = open;
  }
}

// The sum of the sizes of the weights of the difference, which bounds it, and its mean square.
static double certificate_difference(const Certifier *ct, int cell, int output, double *square) {
  const PinnCells *coarse = &ct->candidate->cells, *fine = &ct->out.better;
  const double *a = pinn_cell_weights(coarse, cell, output),
               *b = pinn_cell_weights(fine, cell, output);
  double bound = *square = 0;
  for (int k = 0; k < fine->space.element->used[output]; k++) {
    double change = b[k] - (k < coarse->space.element->used[output] ? a[k] : 0);
    bound += fabs(change);
    *square += change * change / (2 * k + 1);
  }
  return bound;
}

// How an output of the richer solution varies.
typedef struct {
  double mean, deviation, range;
} CertificateSpread;

static CertificateSpread certificate_spread(const PinnCells *cells, int output) {
  const double *breaks = cells->space.mesh.breaks[0];
  double mean = 0, square = 0, low = INFINITY, high = -INFINITY;
  for (int c = 0; c < cells->space.mesh.intervals[0]; c++) {
    mean += (breaks[c + 1] - breaks[c]) * *pinn_cell_weights(cells, c, output);
    pinn_cell_range(cells, c, output, &low, &high);
  }
  for (int c = 0; c < cells->space.mesh.intervals[0] && high > low; c++)
    for (int k = 0; k < cells->space.element->used[output]; k++) {
      double weight = (pinn_cell_weights(cells, c, output)[k] - (k ? 0 : mean)) / (high - low);
      square += (breaks[c + 1] - breaks[c]) * weight * weight / (2 * k + 1);
    }
  return (CertificateSpread){mean, sqrt(square) * (high - low), high - low};
}

// Keeps the richer weights in the candidate's second march, and takes those that it has. It keeps
// no record of its events, so one that has any begins again.
static PinnSecondMarch *certificate_resume(Certifier *ct) {
  PinnCells *cells = &ct->out.better;
  PinnSecondMarch *second = ct->candidate->second;
  size_t size = pinn_cell_weights(cells, cells->space.mesh.intervals[0], 0) - cells->weights;
  if (!second) second = PINN_NEW(ct->optimiser->scratch, PinnSecondMarch, 1);
  if (second->size != size || ct->candidate->cells.events)
    *second = (PinnSecondMarch){0, size, cells->weights};
  cells->weights = second->weights;
  return second;
}

// Says whether Newton's method alone solves a window, and finds no output open. It then adds the
// probe of rounding. Otherwise it leaves the weights alone.
static bool certificate_newton(Certifier *ct, PinnSquare *square, const PinnCells *cells,
                               PinnScope scope) {
  const PinnOptimiser *optimiser = ct->optimiser;
  if (!square || !pinn_square_enter(square, cells, scope, true)) return false;
  const double *sizes =
      ct->candidate->scaling.sizes + (size_t)scope.first * ct->model->problem->output_count;
  PinnSquareOutcome outcome = PINN_SQUARE_SLOW;
  for (int k = 0;
       k < PINN_MAX_SQUARE_FACTORS && outcome != PINN_SQUARE_SOLVED &&
       outcome != PINN_SQUARE_STALLED && optimiser->allows(optimiser->context, PINN_NEWTON);
       k++)
    outcome =
        pinn_square_descend(square, sizes, PINN_STEP_SHARE * ct->tolerance, &optimiser->kkt->cost);
  if (outcome != PINN_SQUARE_SOLVED || !pinn_square_add_noise(square)) return false;
  pinn_square_write_weights(square);
  return true;
}

// Solves one window, and again for as long as its event moves.
static void certificate_window(Certifier *ct, PinnSquare *square, PinnFollower *follower,
                               const PinnCells *cells, int cell) {
  PinnArena *scratch = ct->optimiser->scratch, mark = *scratch;
  PinnFollowing following = PINN_EVENT_MOVED;
  while (following == PINN_EVENT_MOVED && ct->out.finding == PINN_CHECKED) {
    PinnScope scope = pinn_window_scope(&cells->space.mesh, ct->candidate->origin, cell);
    if (!certificate_newton(ct, square, cells, scope)) certificate_satisfy(ct, cells, scope);
    if (ct->out.finding == PINN_CHECKED)
      following = pinn_follow_cell(scratch, ct->model, follower, cells, cell,
                                   PINN_EVENT_SHARE * PINN_THRESHOLD_SHARE * ct->tolerance);
    pinn_arena_rewind(scratch, mark);
  }
  if (following == PINN_EVENTS_DIFFER) ct->out.finding = PINN_GRAZING;
}

// The second chain of windows carries its difference from the first all the way.
static void certificate_march(Certifier *ct, double hopeless) {
  const PinnProblem *problem = ct->model->problem;
  const PinnCandidate *candidate = ct->candidate;
  PinnArena *scratch = ct->optimiser->scratch;
  PinnSecondMarch *second = certificate_resume(ct);
  PinnCells cells = ct->out.better;
  int count = cells.space.mesh.intervals[0], origin = candidate->origin;
  double *ranges = PINN_NEW(scratch, double, problem->output_count), mean = 0;
  PinnSquare *square = NULL;
  for (int o = 0; o < problem->output_count; o++)
    ranges[o] = certificate_spread(&candidate->cells, o).range;
  PinnFollower follower = pinn_follower_new(scratch, &candidate->cells, &cells);
  for (int first = second->windows, i = first; i < count && ct->out.finding == PINN_CHECKED; i++) {
    int cell = origin + i < count ? origin + i : count - 1 - i;
    if (i == first && i) pinn_cell_transfer(&candidate->cells, &ct->out.better, cell);
    bool turns = cell < origin && cells.space.element->kind != PINN_MIRRORED_NODES;
    if (turns)
      cells.space.element = pinn_element(scratch, problem, &ct->model->traits, PINN_MIRRORED_NODES,
                                         cells.space.element->nodes);
    if (i == first || turns) square = pinn_square_new(scratch, ct->model, cells.space.element);
    certificate_window(ct, square, &follower, &cells, cell);
    for (int o = 0; o < problem->output_count && ct->out.finding == PINN_CHECKED; o++) {
      double size =
          fmax(ranges[o], candidate->scaling.sizes[(size_t)cell * problem->output_count + o]);
      if (problem->outputs[o].order &&
          certificate_difference(ct, cell, o, &mean) > hopeless * size) {
        ct->out.finding = PINN_DIVERGED;
        ct->out.unknown = o;
      }
    }
    if (ct->out.finding != PINN_CHECKED && ct->out.finding != PINN_OPEN)
      ct->out.place = cells.space.mesh.breaks[0][cell];
    second->windows += ct->out.finding == PINN_CHECKED;
  }
  pinn_follower_finish(scratch, &follower, &cells);
  ct->shift = follower.shift;
  ct->shifted = follower.place;
}

static PinnOutcome certificate_optimise(const Certifier *ct, PinnDiscrete *d,
                                        PinnIterate *iterate) {
  PinnInterior settings = {ct->candidate->barrier * PINN_RICH_BARRIER,
                           fmin(ct->tolerance, PINN_MAX_RICH_STEP), PINN_MAX_INTERIOR_STEPS, false};
  return pinn_interior_point(ct->optimiser, &d->nlp, iterate, settings);
}

// The scope of the richer problem, whose junctions move on a copy of the breaks. Writes the
// candidate's goal.
static PinnScope certificate_scope(Certifier *ct) {
  PinnArena *scratch = ct->optimiser->scratch;
  const PinnCandidate *candidate = ct->candidate;
  PinnScope scope = pinn_tied_scope(scratch, ct->model, &candidate->cells, candidate->exact);
  if (!ct->model->traits.has_goal && !scope.junction_count) return scope;
  PinnDiscrete *own = pinn_discrete_new(scratch, ct->model, &candidate->cells, scope);
  own->nlp.evaluate(&own->nlp, own->x);
  if (ct->model->traits.has_goal) ct->out.goal = own->nlp.objective;
  pinn_rescale_relations(scratch, own, &candidate->scaling);
  ct->out.better.space.mesh = pinn_mesh_cut(ct->arena, &ct->out.better.space.mesh, 0, 0, NULL);
  return pinn_junction_scope(scratch, own, candidate->scaling, 0, NULL);
}

// Unless it finds that there is no minimum, it leaves the problem evaluated where it was.
static void certificate_seek_descent(Certifier *ct, PinnDiscrete *d, PinnIterate iterate,
                                     PinnOutcome outcome) {
  const PinnCandidate *candidate = ct->candidate;
  double goal = d->nlp.objective, least = ct->tolerance + PINN_NEGLIGIBLE * fabs(goal);
  double *x = pinn_duplicate(ct->optimiser->scratch, d->x, d->nlp.n, sizeof *x);
  if (!pinn_find_descent(ct->optimiser, d, &iterate, fmax(candidate->shrinkage, 1), least)) return;
  // So long a move needs other scales, and is left to the solver.
  ct->out.finding = PINN_NOT_MINIMUM;
  if (d->nlp.objective < goal - least &&
      pinn_violation(&d->nlp) < ct->tolerance * candidate->shrinkage)
    return;
  ct->out.finding = outcome == PINN_SADDLE ? PINN_NOT_MINIMUM : PINN_CHECKED;
  iterate.barrier = PINN_WARM_BARRIER;
  outcome = certificate_optimise(ct, d, &iterate);
  if (outcome == PINN_STOPPED) ct->out.finding = PINN_UNCHECKED;
  if (d->nlp.objective < goal - least &&
      (outcome == PINN_OUTGROWN || pinn_violation(&d->nlp) < ct->tolerance))
    ct->out.finding = PINN_NOT_MINIMUM;
  else
    d->nlp.evaluate(&d->nlp, x);
}

// `d` is the richer problem, solved with that barrier.
static void certificate_measure_goal(Certifier *ct, const PinnDiscrete *d, double barrier) {
  double gap = 0;
  for (int i = 0; i < d->first_width; i++)
    if (d->nlp.kinds[i] == PINN_INEQUALITY) gap += barrier * d->nlp.weights[i];
  ct->out.goal_error = fabs(d->nlp.objective / d->goal_unit - ct->out.goal) + gap / d->goal_unit;
  ct->goal_size = fmax(fabs(ct->out.goal), PINN_GOAL_ZERO_SHARE / d->goal_unit);
}

// The solve has placed each junction, and the problem each fixed break.
static void certificate_note_placed(Certifier *ct, const PinnDiscrete *d) {
  bool *placed = pinn_fixed_breaks(ct->optimiser->scratch, d);
  for (int i = 0; i < d->scope.junction_count; i++) placed[d->scope.junctions[i].at] = true;
  ct->placed = placed;
}

static void certificate_minimum(Certifier *ct) {
  PinnArena *scratch = ct->optimiser->scratch;
  const PinnCandidate *candidate = ct->candidate;
  PinnDiscrete *d = certificate_discretise(ct, &ct->out.better, certificate_scope(ct));
  ct->out.finding = PINN_UNCHECKED;
  if (!d) return;
  PinnIterate iterate = {.x = d->x, .barrier = pinn_warm_barrier(ct->model, candidate->barrier)};
  if (candidate->multipliers) {
    iterate.lambda = pinn_multipliers_restore(scratch, d, candidate->multipliers);
    iterate.barrier = fmin(iterate.barrier, fmax(PINN_RICH_FIRST_BARRIER, candidate->barrier));
  }
  pinn_rescale_discounts(scratch, d,
                         iterate.lambda ? iterate.lambda : PINN_NEW(scratch, double, d->nlp.m));
  PinnOutcome outcome = certificate_optimise(ct, d, &iterate);
  if (outcome != PINN_CONVERGED && outcome != PINN_SADDLE) return;
  ct->out.finding = outcome == PINN_SADDLE ? PINN_NOT_MINIMUM : PINN_CHECKED;
  certificate_measure_goal(ct, d, iterate.barrier);
  certificate_note_placed(ct, d);
  ct->out.multipliers = pinn_rich_multipliers(ct->arena, ct->optimiser, d, iterate.lambda);
  const double *lambda = pinn_duplicate(scratch, iterate.lambda, d->nlp.m, sizeof *lambda);
  certificate_seek_descent(ct, d, iterate, outcome);
  const PinnProblem *problem = ct->model->problem;
  if (ct->out.finding == PINN_CHECKED && pinn_has_estimates(problem, &ct->model->traits))
    ct->out.statistics = pinn_fit_statistics(ct->arena, scratch, problem,
                                             pinn_cell_tangents(ct->optimiser, d, lambda));
}

// Where the richer space leaves a share q of an error, the difference is only 1 - q of it. Beside a
// control's edge or an inequality's contact, errors fall no faster than the gap between a cell's
// end and its nearest node, which is the inverse square of their number.
static double certificate_shown_share(const Certifier *ct) {
  if (!pinn_has_optimal_controls(ct->model)) return 1;
  double ratio =
      (double)ct->candidate->cells.space.element->nodes / ct->out.better.space.element->nodes;
  return 1 - ratio * ratio;
}

static void certificate_raise(Certifier *ct, double error, double allowance, int unknown,
                              double place) {
  if (isnan(error)) error = INFINITY;
  if (ct->model->traits.has_goal) allowance = fmax(allowance, PINN_GOAL_LOOSENESS);
  ct->out.training_error = fmax(ct->out.training_error, error / allowance);
  error /= certificate_shown_share(ct);
  if (error < ct->out.error) return;
  ct->out.error = error;
  ct->out.unknown = unknown;
  ct->out.place = place;
}

// An unknown that is nearly 0, or nearly constant, is judged beside what it does to the relations.
static double certificate_floor(const Certifier *ct, int unknown) {
  double nominal = ct->candidate->nominal[unknown];
  return ct->model->traits.has_goal ? PINN_GOAL_ZERO_SHARE * nominal : PINN_ZERO_SHARE * nominal;
}

// The parts of one output's error.
typedef struct {
  double square; // The mean square over the domain.
  double smooth; // The part of that from cells where the output cannot jump.
  double mean;   // The mean size, from the others.
  double running,
      swing; // The integral so far over a run of narrow cells beside jumps, and its largest size.
  double largest, place;
} CertificateError;

// Says whether a control jumps near a cell.
static bool certificate_is_near_jump(const Certifier *ct, int cell, int o) {
  const PinnCells *cells = &ct->candidate->cells;
  const double *breaks = cells->space.mesh.breaks[0];
  for (int at =
           pinn_locate(&cells->space.mesh, &(double){breaks[cell] - PINN_CHATTER_REACH}, 1, false) +
           1;
       at < cells->space.mesh.intervals[0] && breaks[at] < breaks[cell + 1] + PINN_CHATTER_REACH;
       at++)
    if (pinn_clean_jump(ct->model, cells, ct->candidate->scaling, at, o) != 0) return true;
  return false;
}

// An edge that lies between a break and the next node escapes both spaces alike, and shows only as
// a jump at the break. Returns what it may add to the mean square of the difference on that cell.
static double certificate_hidden_square(const Certifier *ct, int c, int o) {
  if (!ct->placed || ct->placed[c]) return 0;
  double jump = certificate_shown_share(ct) * pinn_break_jump(&ct->out.better, c, o);
  return ct->out.better.space.element->rule[0] * jump * jump;
}

// Jumps may pile up without end, as when a control chatters. So beside them its error counts by its
// integral, which is what the states feel, and only loosely by its size.
static void certificate_add_cell(Certifier *ct, int c, int o, CertificateError *error) {
  const PinnCells *own = &ct->candidate->cells, *better = &ct->out.better;
  const double *ends = better->space.mesh.breaks[0] + c;
  double square = 0, bound = certificate_difference(ct, c, o, &square), width = ends[1] - ends[0];
  bool control = pinn_is_control(ct->model, o), narrow = control && width < PINN_JUNCTION_WIDTH;
  bool beside = narrow && certificate_is_near_jump(ct, c, o);
  double moved = fabs(ends[0] - own->space.mesh.breaks[0][c]);
  double jump = moved > 0 ? pinn_break_jump(&ct->out.better, c, o) : 0;
  if (control) square += certificate_hidden_square(ct, c, o);
  error->square += width * square + moved * jump * jump;
  error->smooth += narrow ? 0 : width * square;
  error->mean +=
      moved * jump + (narrow ? width * sqrt(square) / (beside ? PINN_LOCAL_LOOSENESS : 1) : 0);
  error->running = beside ? error->running + width * (*pinn_cell_weights(better, c, o) -
                                                      *pinn_cell_weights(own, c, o))
                          : 0;
  error->swing = fmax(error->swing, fabs(error->running));
  if (narrow || width < PINN_JUMP_WIDTH) bound *= width;
  if (bound > error->largest) error->largest = bound, error->place = ends[0] + width / 2;
  double size = ct->candidate->scaling.sizes[(size_t)c * own->space.element->outputs + o];
  if (control) ct->out.cell_errors[c] = fmax(ct->out.cell_errors[c], width * sqrt(square) / size);
}

static void certificate_judge_output(Certifier *ct, int o) {
  CertificateSpread spread = certificate_spread(&ct->out.better, o);
  double floor = fmax(certificate_floor(ct, o), PINN_LEVEL_SHARE * fabs(spread.mean));
  CertificateError parts = {.place = NAN};
  for (int c = 0; c < ct->out.better.space.mesh.intervals[0]; c++)
    certificate_add_cell(ct, c, o, &parts);
  ct->out.errors[o] = sqrt(parts.square) / certificate_shown_share(ct);
  if (parts.largest == 0) return;
  // It may be constant, as far as can be told.
  if (ct->model->traits.has_goal && spread.deviation < PINN_LOCAL_LOOSENESS * ct->out.errors[o])
    floor = fmax(floor, PINN_NOMINAL_SHARE * fabs(spread.mean));
  double error =
      fmax((sqrt(parts.smooth) + parts.mean + parts.swing) / fmax(spread.deviation, floor),
           parts.largest / (PINN_LOCAL_LOOSENESS * fmax(spread.range, floor)));
  certificate_raise(ct, error, pinn_is_control(ct->model, o) ? PINN_CONTROL_LOOSENESS : 1, o,
                    parts.place);
}

// The mean distance of each slack from its corner, at the nodes.
static void certificate_judge_slacks(Certifier *ct) {
  const PinnProblem *problem = ct->model->problem;
  const PinnCells *cells = &ct->out.better;
  const PinnElement *e = cells->space.element;
  PinnArena *scratch = ct->optimiser->scratch;
  double *gaps = PINN_NEW(scratch, double, problem->slack_count),
         *places = PINN_NEW(scratch, double, e->nodes);
  int first = problem->output_count - problem->slack_count;
  pinn_model_show(ct->model, cells);
  for (int c = 0; problem->slack_count && c < cells->space.mesh.intervals[0]; c++) {
    const double *ends = cells->space.mesh.breaks[0] + c;
    for (int k = 0; k < e->nodes; k++) places[k] = pinn_panel_place(ends[0], ends[1], e->rule[k]);
    PinnArena mark = *scratch;
    const double *corner =
        pinn_block_values(scratch, ct->model->engine, problem->slack_block, e->nodes, places);
    for (int o = first; o < problem->output_count; o++)
      for (int k = 0; k < e->nodes; k++)
        gaps[o - first] += (ends[1] - ends[0]) * e->rule[e->nodes + k] *
                           fabs(pinn_cell_value(cells, c, o, 0, 2 * e->rule[k] - 1) - *corner++) /
                           ct->candidate->scaling.sizes[(size_t)c * e->outputs + o];
    pinn_arena_rewind(scratch, mark);
  }
  for (int i = 0; i < problem->slack_count; i++) certificate_raise(ct, gaps[i], 1, first + i, NAN);
}

// A param that rounding cannot tell from 0, or that a goal leaves there, has no relative error.
static void certificate_judge_param(Certifier *ct, int i) {
  int unknown = ct->model->problem->output_count + i;
  double value = ct->out.better.params[i], change = fabs(value - ct->candidate->cells.params[i]);
  double floor =
      ct->model->traits.has_goal ? PINN_GOAL_ZERO_SHARE * ct->candidate->scaling.params[i] : 0;
  if (fabs(value) + change <= PINN_NOISE_MARGIN * ct->noise[unknown]) return;
  if (change == 0 || pinn_is_undetermined(ct->out.statistics, i)) return;
  if (ct->out.statistics) floor = fmax(floor, ct->out.statistics->estimates[i].error);
  certificate_raise(ct, change / fmax(fabs(value), floor), 1, unknown, NAN);
}

static void certificate_judge(Certifier *ct) {
  const PinnProblem *problem = ct->model->problem;
  for (int o = 0; o < problem->output_count - problem->slack_count; o++)
    certificate_judge_output(ct, o);
  certificate_judge_slacks(ct);
  for (int i = 0; i < problem->param_count; i++) certificate_judge_param(ct, i);
  if (ct->model->traits.has_goal)
    certificate_raise(ct, ct->out.goal_error / ct->goal_size, 1, -1, NAN);
}

PinnCertificate pinn_compare_minima(const PinnOptimiser *optimiser, const PinnCandidate *candidate,
                                    const PinnDiscrete *own, const PinnDiscrete *rich) {
  const PinnProblem *problem = rich->model->problem;
  PinnArena *scratch = optimiser->scratch;
  Certifier ct = {.optimiser = optimiser,
                  .model = rich->model,
                  .candidate = candidate,
                  .noise = PINN_NEW(scratch, double, problem->output_count + problem->param_count),
                  .out = {.place = NAN,
                          .errors = PINN_NEW(scratch, double, problem->output_count),
                          .cell_errors = PINN_NEW(scratch, double, rich->scope.end),
                          .goal = own->nlp.objective / own->goal_unit,
                          .better = rich->cells}};
  certificate_measure_goal(&ct, rich, candidate->barrier);
  certificate_note_placed(&ct, rich);
  certificate_judge(&ct);
  return ct.out;
}

static void certificate_tails(Certifier *ct) {
  PinnArena *scratch = ct->optimiser->scratch;
  const PinnCandidate *candidate = ct->candidate;
  PinnUnsettled tail = pinn_find_unsettled(scratch, ct->model, &candidate->cells);
  double end = pinn_find_discount(scratch, ct->model, &candidate->cells, candidate->scaling.sizes);
  if (!isnan(end)) {
    ct->out.finding = PINN_DISCOUNTED;
    ct->out.place = end;
  } else if (tail.change > fmax(PINN_PROMISE, ct->tolerance)) {
    ct->out.finding = PINN_NO_LIMIT;
    ct->out.unknown = tail.output;
    ct->out.place = tail.place;
  }
}

static void certificate_kernels(Certifier *ct) {
  PinnEngine *engine = ct->model->engine;
  PinnArena *scratch = ct->optimiser->scratch;
  const double *places = pinn_engine_gauss(engine, PINN_PAD);
  pinn_model_show(ct->model, &ct->candidate->cells);
  const double *fixed =
      pinn_block_values(scratch, engine, engine->problem->kernels_block, PINN_PAD, places);
  int k = pinn_find_narrow_kernel(scratch, engine, PINN_PAD, places, fixed, ct->tolerance);
  if (k < 0) return;
  ct->out.finding = PINN_NARROW_KERNEL;
  ct->out.place = k ? places[k] : NAN; // One that is a number differs at all of them.
}

static void certificate_branches(Certifier *ct) {
  PinnArena *scratch = ct->optimiser->scratch;
  const PinnCandidate *candidate = ct->candidate;
  double jump = pinn_find_root_jump(scratch, ct->model, candidate, &ct->out.better, ct->tolerance);
  if (!isnan(jump)) {
    ct->out.finding = PINN_ROOT_JUMP;
    ct->out.place = jump;
  } else if (!isnan(candidate->start)) {
    PinnParting fork = pinn_find_fork(scratch, ct->model, candidate, &ct->out.better);
    if (fork.output < 0) return;
    ct->out.finding = PINN_FORK;
    ct->out.unknown = fork.output;
    ct->out.place = fork.place;
  }
}

static void certificate_family(Certifier *ct) {
  PinnParting mode = pinn_find_free_mode(ct->optimiser->scratch, ct->model, &ct->candidate->cells,
                                         &ct->out.better);
  if (mode.output < 0) return;
  ct->out.finding = PINN_FAMILY;
  ct->out.unknown = mode.output;
  ct->out.place = mode.place;
}

PinnCertificate pinn_certify(PinnArena *arena, const PinnOptimiser *optimiser,
                             const PinnModel *model, const PinnCandidate *candidate,
                             double tolerance, double hopeless) {
  const PinnProblem *problem = model->problem;
  const PinnElement *e = candidate->cells.space.element;
  PinnSpace space = {
      candidate->cells.space.mesh,
      pinn_element(arena, problem, &model->traits, e->kind, e->nodes + PINN_RICH_NODES)};
  PinnArena mark = *optimiser->scratch;
  Certifier ct = {
      .arena = arena,
      .optimiser = optimiser,
      .model = model,
      .candidate = candidate,
      .tolerance = tolerance,
      .noise = PINN_NEW(optimiser->scratch, double, problem->output_count + problem->param_count),
      .out = {.place = NAN, .goal = NAN, .goal_error = NAN},
      .shifted = NAN};
  ct.out.better = pinn_transfer(arena, problem, &candidate->cells, space);
  ct.out.errors = PINN_NEW(arena, double, problem->output_count);
  ct.out.cell_errors = PINN_NEW(arena, double, space.mesh.intervals[0]);
  double width = model->engine->width;
  model->engine->width *= PINN_RICH_WIDTH;
  if (model->traits.has_goal)
    certificate_minimum(&ct);
  else if (candidate->origin >= 0)
    certificate_march(&ct, hopeless);
  else
    certificate_satisfy(&ct, &ct.out.better, certificate_scope(&ct));
  model->engine->width = width;
  certificate_tails(&ct);
  if (ct.out.finding == PINN_CHECKED && problem->kernels_block >= 0) certificate_kernels(&ct);
  if (ct.out.finding == PINN_CHECKED && model->traits.isolated) certificate_branches(&ct);
  if (ct.out.finding == PINN_CHECKED && certificate_wants_one_answer(model))
    certificate_family(&ct);
  if (ct.out.finding == PINN_CHECKED) {
    // What jumps there is off by up to its range, for so long.
    if (ct.shift > 0) certificate_raise(&ct, ct.shift, 1, 0, ct.shifted);
    certificate_judge(&ct);
  } else {
    ct.out.error = ct.out.training_error = INFINITY;
    for (int o = 0; o < problem->output_count; o++) ct.out.errors[o] = NAN;
  }
  pinn_arena_rewind(optimiser->scratch, mark);
  return ct.out;
}
