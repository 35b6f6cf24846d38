// Initial-value problems, one cell at a time.
//
// Trained all at once over a long horizon, a network can leave the true solution for another and
// pay only a small residual. Trained window by window it cannot, and the cost is linear in the
// horizon. Each output is followed relative to its own present size, since a small value may grow
// again. A window ends at each knot and each event, and the next takes the jump in place of a seam.
#include "solve/solver.h"

#include "base/tuning.h"
#include "colloc/phases.h"
#include "colloc/square.h"
#include "net/legendre.h"
#include "verify/events.h"

#include <float.h>
#include <string.h>

// What the windows so far have shown of one output.
typedef struct {
  double low, high;
  double envelope; // Its magnitude, or what is remembered of a larger one.
  bool born;       // It has risen clear of 0, where a high power of t has no relative accuracy.
} WindowTrack;

typedef struct {
  PinnSolver *solver;
  // Room for `capacity` cells, of which those from `low` up to `high` are in use. They grow at both
  // ends from the break `origin`.
  int capacity, low, high, origin;
  double *breaks, *weights, *sizes;
  uint64_t *events; // Or NULL. [break]
  PinnEventHistory history;
  int direction;
  bool resumes, quasilinear;
  const PinnElement *element;
  PinnSquare *square;          // Or NULL.
  WindowTrack *tracks, *trial; // [output]: before the present window, and with it.
  double *now;                 // [output]: the sizes for the present window.
  double *seen;  // [output]: its largest in any window that was solved, accurate or not.
  double length; // That the next window should have.
  double ideal;  // That the last should have had, or 0 if a feature cut it short.
  double trend;  // Its ratio to the one before.
  int thin;      // Windows in a row that had the least width.
  int failures;  // Of Newton's method alone, on the present window.
} Windows;

static PinnCells windows_cells(const Windows *w) {
  size_t stride = (size_t)w->element->outputs * w->element->units;
  return (PinnCells){{pinn_line_mesh(w->high - w->low, w->breaks + w->low), w->element},
                     w->weights + w->low * stride,
                     w->solver->start.params,
                     w->events ? w->events + w->low : NULL};
}

// `size` is the bytes that each cell has, and with `extra` the last break has as many.
static void *windows_moved(PinnArena *arena, const Windows *w, const void *items, size_t size,
                           int capacity, int low, int extra) {
  // Pages cost nothing until they are touched.
  char *moved = (extra ? pinn_allocate : pinn_reserve)(arena, capacity + extra, size);
  if (items)
    memcpy(moved + low * size, (const char *)items + w->low * size,
           (w->high - w->low + extra) * size);
  return moved;
}

// Adds a cell at the march's front, and returns it, as counted among those in use.
static int windows_push(Windows *w) {
  PinnArena *arena = w->solver->run->arena;
  int count = w->high - w->low;
  if (w->direction > 0 ? w->high == w->capacity : w->low == 0) {
    int capacity = 3 * count + 16, low = w->direction > 0 ? 0 : capacity - count;
    size_t size = w->element->outputs * sizeof(double);
    w->breaks = windows_moved(arena, w, w->breaks, sizeof(double), capacity, low, 1);
    w->weights = windows_moved(arena, w, w->weights, size * w->element->units, capacity, low, 0);
    w->sizes = windows_moved(arena, w, w->sizes, size, capacity, low, 0);
    if (w->solver->problem->event_count)
      w->events = windows_moved(arena, w, w->events, sizeof(uint64_t), capacity, low, 1);
    w->origin += low - w->low;
    w->capacity = capacity, w->low = low, w->high = low + count;
  }
  w->direction > 0 ? w->high++ : w->low--;
  return w->direction > 0 ? count : 0;
}

static double *windows_front(const Windows *w) {
  return &w->breaks[w->direction > 0 ? w->high : w->low];
}

// Starts a window from its neighbour's end, or from the solver's start at the origin. With
// `curved`, an output goes on along its Taylor series where that converges quickly, and is
// otherwise level. Where the equations may have several roots it always does, to stay on the same.
static void windows_extrapolate(const Windows *w, const PinnCells *cells, int cell, bool curved) {
  const PinnCells *from = cells;
  int source = cell - w->direction, count = w->element->units;
  const double *ends = cells->space.mesh.breaks[0] + cell;
  double x = w->direction, units[3 * PINN_MAX_TERMS];
  if (w->high - w->low == 1) {
    from = &w->solver->start;
    source = pinn_locate(&from->space.mesh, &w->solver->origin, 1, false);
  }
  const double *old = from->space.mesh.breaks[0] + source;
  if (from != cells) x = 2 * (w->solver->origin - old[0]) / (old[1] - old[0]) - 1;
  pinn_legendre(count, 2, x, units);
  double ratio =
      curved && (from == cells || !w->quasilinear) ? (ends[1] - ends[0]) / (old[1] - old[0]) : 0;
  if (!w->quasilinear && from == cells)
    ratio *= pow(
        pinn_knot_stretch(w->solver->run->scratch, w->solver->model.engine, ends[w->direction < 0]),
        w->direction);
  for (int o = 0; o < w->element->outputs; o++) {
    const double *known = pinn_cell_weights(from, source, o);
    double *weights = memset(pinn_cell_weights(cells, cell, o), 0, count * sizeof(double));
    // With s = x + direction, this is value + a s + b s^2.
    double a = ratio * pinn_dot(count, known, units + count),
           b = ratio * ratio / 2 * pinn_dot(count, known, units + 2 * (size_t)count);
    if (w->quasilinear && !(fabs(b) < PINN_TAYLOR_RATIO * fabs(a))) a = b = 0;
    weights[0] = pinn_dot(count, known, units) + a * w->direction + b * 4 / 3;
    weights[1] = a + 2 * b * w->direction;
    weights[2] = b * 2 / 3;
  }
}

// Follows the outputs over one more cell, and gives each the smaller of its magnitude and its
// range.
static void windows_track(Windows *w, const PinnCells *cells, int cell) {
  const double *ends = cells->space.mesh.breaks[0] + cell;
  double elapsed = fabs(ends[w->direction > 0] - w->solver->origin);
  double memory = pow(1 - fmin((ends[1] - ends[0]) / elapsed, 1), PINN_MAX_DECAY);
  for (int o = 0; o < w->element->outputs; o++) {
    WindowTrack *track = &w->trial[o], old = w->tracks[o];
    double low = INFINITY, high = -INFINITY;
    pinn_cell_range(cells, cell, o, &low, &high);
    *track = (WindowTrack){pinn_min(old.low, low), pinn_max(old.high, high),
                           pinn_max(pinn_max(-low, high), memory * old.envelope), old.born};
    w->now[o] = pinn_min(track->envelope, track->high - track->low);
  }
}

// The same for a solved window. A size is also at least what rounding leaves of it, and for an
// output that is not yet born, a share of how far the others drive it.
static void windows_measure(Windows *w, const PinnDiscrete *d, const double *noise) {
  PinnSolver *solver = w->solver;
  int outputs = w->element->outputs, unborn = 0;
  windows_track(w, &d->cells, d->scope.first);
  double *drives = PINN_NEW(solver->run->scratch, double, outputs);
  for (int o = 0; o < outputs; o++) {
    drives[o] =
        w->trial[o].born || w->trial[o].low > 0 || w->trial[o].high < 0 ? w->trial[o].envelope : 0;
    unborn += !w->trial[o].born;
  }
  if (unborn)
    pinn_balance(solver->run->scratch, d, fabs(*windows_front(w) - solver->origin), drives, NULL);
  for (int o = 0; o < outputs; o++) {
    double floor = solver->effort.depth *
                   pinn_max(PINN_UNBORN_SHARE * drives[o], PINN_MIN_SIZE_SHARE * w->seen[o]);
    if (w->trial[o].envelope > floor) w->trial[o].born = true;
    if (!w->trial[o].born) w->now[o] = floor;
    double rounding = pinn_max(DBL_EPSILON * w->trial[o].envelope, noise ? noise[o] : 0);
    w->now[o] = pinn_max(pinn_max(PINN_MIN_SIZE, w->now[o]),
                         PINN_NOISE_MARGIN * rounding / solver->effort.threshold);
  }
}

// Says whether a short window has only one solution: the conditions are linear, as the equations
// are in their highest derivatives.
static bool windows_is_quasilinear(const PinnProblem *problem) {
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    if (b->trained &&
        (pinn_covers_domain(problem, b) ? !pinn_is_quasilinear(problem, b) : b->curvature_count))
      return false;
  return true;
}

// Says whether it also starts near that, since no output is algebraic.
static bool windows_is_explicit(const Windows *w) {
  for (int o = 0; o < w->element->outputs; o++)
    if (!w->solver->problem->outputs[o].order) return false;
  return w->quasilinear;
}

// Starts the front window's weights, and its sizes.
static void windows_guess(Windows *w, const PinnCells *cells, int cell, bool jumps, bool curved) {
  PinnSolver *solver = w->solver;
  windows_extrapolate(w, cells, cell, curved && !(jumps && w->quasilinear));
  const double *last = w->high - w->low == 1 ? solver->start_sizes
                                             : w->sizes + (size_t)(w->low + cell - w->direction) *
                                                              w->element->outputs;
  memcpy(w->now, last, w->element->outputs * sizeof *last);
  // What was 0 may jump to any size.
  for (int o = 0; jumps && o < w->element->outputs; o++)
    w->now[o] = fmax(w->now[o], fmax(w->seen[o], solver->start_sizes[o]));
}

static double windows_tolerance(const Windows *w) {
  return PINN_STEP_SHARE * w->solver->effort.threshold;
}

// The error of a window that has been measured, and is `distance` from its solution.
static PinnIndicator windows_indicate(Windows *w, const PinnDiscrete *d, double distance,
                                      bool converged) {
  const double *ends = d->cells.space.mesh.breaks[0] + d->scope.first;
  for (int o = 0; o < w->element->outputs && distance <= windows_tolerance(w); o++)
    w->seen[o] = fmax(w->seen[o], w->trial[o].envelope);
  PinnIndicator indicator =
      *pinn_indicate(w->solver->run->scratch, d,
                     (PinnScaling){w->now, NULL, ends[1] - ends[0], false}, w->solver->integrals);
  indicator.error = fmax(indicator.error, converged ? distance : distance * PINN_NOISE_MARGIN);
  return indicator;
}

// [output]: the most by which rounding may have moved a weight.
static const double *windows_noise(const Windows *w, const PinnDiscrete *d) {
  const double *step = pinn_probe(&w->solver->trainer, d, PINN_PROBE_ROUNDING);
  double *noise = PINN_NEW(w->solver->run->scratch, double, w->element->outputs);
  for (int o = 0, j = 0; o < w->element->outputs; o++)
    for (int k = 0; k < w->element->used[o]; k++, j++)
      noise[o] = fmax(noise[o], fabs(step[j]) * d->nlp.scales[j]);
  return noise;
}

static PinnIndicator windows_least_squares(Windows *w, PinnCells *cells, int cell, bool curved) {
  PinnSolver *solver = w->solver;
  PinnArena *scratch = solver->run->scratch;
  const double *ends = cells->space.mesh.breaks[0] + cell;
  bool first = w->high - w->low == 1;
  bool jumps = (cells->events && cells->events[cell]) ||
               pinn_is_knot(solver->problem, ends[w->direction < 0]);
  windows_guess(w, cells, cell, jumps, curved);
  PinnDiscrete *d =
      pinn_discrete_new(scratch, &solver->model, cells,
                        pinn_window_scope(&cells->space.mesh, w->origin - w->low, cell));
  PinnScaling scaling = {w->now, NULL, ends[1] - ends[0], false};
  bool finite = d->nlp.evaluate(&d->nlp, d->x), converged = false;
  if (!finite && curved) return windows_least_squares(w, cells, cell, false);
  pinn_rescale(scratch, d, &scaling);
  PinnDescent descent = pinn_solver_descent(solver, first && !solver->run->steps[PINN_ADAM]);
  descent.tolerance = windows_tolerance(w);
  // An algebraic output may start far from its value.
  if (windows_is_explicit(w) || !(first || jumps)) descent.max_factors = PINN_MAX_WINDOW_FACTORS;
  double violation = INFINITY;
  for (int pass = 0; finite && pass < (first || jumps ? PINN_MAX_RESCALES : 2);
       pass++, descent.adam_steps = 0) {
    double cost = solver->kkt.cost;
    PinnOutcome outcome =
        pinn_minimise_merit(&solver->trainer, &d->nlp, &(PinnIterate){.x = d->x}, descent);
    // Equations that outnumber the outputs agree only as far as the cell resolves them.
    converged = outcome == PINN_CONVERGED ||
                (outcome == PINN_STALLED && solver->model.traits.equations > w->element->outputs);
    double before = pinn_violation(&d->nlp);
    windows_measure(w, d, solver->kkt.cost > cost ? windows_noise(w, d) : NULL);
    pinn_rescale(scratch, d, &scaling);
    violation = pinn_violation(&d->nlp);
    if (violation <= descent.tolerance || violation < PINN_STALE_SCALE * before) break;
  }
  solver->now.violation = pinn_worst_violation(d);
  if (!finite) return (PinnIndicator){INFINITY, NAN, 0, -1, -1, false};
  return windows_indicate(w, d, violation, converged);
}

// Solves the square system that has been entered, and measures it.
static PinnSquareOutcome windows_newton(Windows *w) {
  PinnSolver *solver = w->solver;
  double tolerance = windows_tolerance(w);
  PinnSquareOutcome outcome = PINN_SQUARE_SLOW;
  for (int k = 0; k < PINN_MAX_SQUARE_FACTORS && solver->trainer.allows(solver, PINN_NEWTON); k++) {
    outcome = pinn_square_descend(w->square, w->now, tolerance, &solver->kkt.cost);
    if (outcome >= PINN_SQUARE_STALLED) break;
    pinn_solver_count_step(solver, PINN_NEWTON, pinn_square_terms(w->square, solver->run->terms));
    // Outputs that start from 0 may take turns to move. An algebraic one may be off to another
    // root.
    if (outcome == PINN_SQUARE_STRAYED ? !w->quasilinear : outcome == PINN_SQUARE_FAR && k) break;
    if (outcome != PINN_SQUARE_SOLVED) continue;
    pinn_square_write_weights(w->square);
    double before = pinn_square_distance(w->square, w->now);
    windows_measure(w, pinn_square_discrete(w->square), pinn_square_noise(w->square));
    double distance = pinn_square_distance(w->square, w->now);
    solver->now.violation = (PinnViolation){distance, pinn_square_worst_term(w->square), 0, NAN};
    if (distance <= tolerance || distance < PINN_STALE_SCALE * before) break;
    outcome = PINN_SQUARE_SLOW;
  }
  return outcome;
}

// Solves the front window, and returns its error. Where Newton's method alone does not converge, a
// shorter window is the likeliest cure, unless it is `thin` or an output may start far off.
static PinnIndicator windows_solve(Windows *w, int cell, bool thin) {
  PinnCells cells = windows_cells(w);
  PinnScope scope = pinn_window_scope(&cells.space.mesh, w->origin - w->low, cell);
  if (w->square) windows_guess(w, &cells, cell, false, true);
  if (w->square && pinn_square_enter(w->square, &cells, scope, false)) {
    PinnSquareOutcome outcome = windows_newton(w);
    if (outcome == PINN_SQUARE_SOLVED)
      return windows_indicate(w, pinn_square_discrete(w->square), w->solver->now.violation.size,
                              true);
    if (outcome < PINN_SQUARE_STALLED && !thin && w->quasilinear &&
        w->failures < PINN_SQUARE_FAILURES)
      return (PinnIndicator){w->failures++ ? INFINITY : PINN_UNSOLVED_ERROR, NAN, 0, -1, -1, false};
  }
  return windows_least_squares(w, &cells, cell, true);
}

static void windows_accept(Windows *w, int cell) {
  size_t outputs = w->element->outputs;
  memcpy(w->sizes + (w->low + cell) * outputs, w->now, outputs * sizeof *w->now);
  memcpy(w->tracks, w->trial, outputs * sizeof *w->trial);
}

// Looks for an event in the front window, which is accurate. `history` gets what that would leave.
static PinnOccurrence windows_find_event(const Windows *w, int cell, bool extends,
                                         PinnEventHistory *history) {
  PinnSolver *solver = w->solver;
  PinnCells cells = windows_cells(w);
  *history = w->history;
  return pinn_find_event(solver->run->scratch, &solver->model, &cells, cell,
                         PINN_EVENT_SHARE * solver->effort.threshold, extends, history);
}

// The next length, after a window that could have been `factor` times as long. Gustafsson's
// predictive control follows the trend of those ideal lengths, as a pole nears or a transient
// fades.
static double windows_predict(Windows *w, double length, double factor, bool cut) {
  double ideal = length * fmin(factor, PINN_MAX_WINDOW_GROWTH);
  double trend = w->ideal > 0 && !cut ? ideal / w->ideal : 1;
  trend = fmin(fmax(trend, PINN_MIN_WINDOW_TREND), PINN_MAX_WINDOW_TREND);
  double lasting = fmin(trend, fmax(sqrt(trend), w->trend));
  w->ideal = cut ? 0 : ideal;
  w->trend = trend;
  return fmin(ideal * lasting,
              length * (w->failures ? PINN_WARY_WINDOW_GROWTH : PINN_MAX_WINDOW_GROWTH));
}

// Adds one window, shortened until it is accurate and has no event inside. Returns false if none
// is, and then leaves a last cell that is to be replaced.
static bool windows_advance(Windows *w) {
  PinnSolver *solver = w->solver;
  PinnArena *scratch = solver->run->scratch;
  double edge = w->high > w->low ? *windows_front(w) : solver->origin;
  double end = pinn_next_stop(solver->problem, edge, w->direction);
  int moves = 0;           // Of the front, to an event.
  double error = INFINITY; // Of the last try.
  int cell = windows_push(w);
  w->failures = 0;
  w->breaks[w->low + cell + (w->direction < 0)] = edge;
  double room = fabs(end - edge), threshold = solver->effort.threshold,
         least = 2 * pinn_min_width(edge);
  double parts = ceil(room / w->length - 0.1),
         front = parts > 1 ? edge + w->direction * room / parts : end;
  for (bool cut = false, extends = true;
       solver->trainer.allows(solver, PINN_NEWTON) || solver->trainer.allows(solver, PINN_LBFGS);) {
    *windows_front(w) = front;
    double length = fabs(front - edge);
    bool thin = length <= 1.5 * least;
    PinnArena mark = *scratch;
    PinnIndicator indicator = windows_solve(w, cell, thin);
    pinn_arena_rewind(scratch, mark);
    solver->now.unknown = indicator.output;
    double factor = pow(0.3 * threshold / indicator.error, 1.0 / w->element->nodes);
    if (indicator.error <= threshold || (thin && solver->now.violation.size <= threshold)) {
      PinnEventHistory history;
      PinnOccurrence found = windows_find_event(w, cell, extends, &history);
      if (found.piled >= 0) {
        solver->now.ending = PINN_PILED_UP;
        solver->now.unknown = found.piled;
        return false;
      }
      if (!found.settled && moves++ < PINN_MAX_EVENT_MOVES) {
        front = found.place;
        cut = true;
        continue;
      }
      w->history = history;
      if (w->events) w->events[w->high] = found.events;
      if (indicator.error > fmax(threshold, solver->now.unresolved.size))
        solver->now.unresolved =
            (PinnViolation){indicator.error, solver->now.violation.term, 0, edge};
      w->thin = thin ? w->thin + 1 : 0;
      w->length = fmax(windows_predict(w, length, thin ? INFINITY : factor, cut || thin),
                       cut || front == end ? w->length : 0);
      windows_accept(w, cell);
      return w->thin <= PINN_MAX_THIN_WINDOWS;
    }
    if (thin) break;
    extends &= !moves;
    moves = 0;
    double reach = fabs(indicator.place - edge);
    // A feature that was cut at may be found just short of the front again, and be no cause.
    bool futile = cut && reach > (1 - PINN_AT_END) * length && !(indicator.error < error / 2);
    error = indicator.error;
    cut = reach >= least && reach < length && !futile;
    if (indicator.side == -w->direction && indicator.term >= 0) factor = 0;
    // So may one right beside the edge.
    if (!cut || reach < PINN_AT_END * length)
      w->length = fmax(length * fmin(fmax(factor, PINN_MIN_WINDOW_SHRINK), 0.7), least);
    front = cut ? indicator.place : edge + w->direction * w->length;
  }
  return false;
}

// Takes over another solution's cells on this side of the origin, for as long as they end at this
// problem's knots and events. The last of one that was cut
// short only fills the domain.
static void windows_adopt(Windows *w, const PinnCells *from) {
  const double *breaks = from->space.mesh.breaks[0];
  int count = from->space.mesh.intervals[0];
  int source = pinn_locate(&from->space.mesh, &w->solver->origin, 1, w->direction < 0);
  if (breaks[source + (w->direction < 0)] != w->solver->origin) return;
  for (int o = 0; o < w->element->outputs; o++) pinn_output_range(from, o, &w->seen[o]);
  for (int last = w->resumes * w->direction; source + last >= 0 && source + last < count;
       source += w->direction) {
    if (pinn_next_stop(w->solver->problem, breaks[source], 1) < breaks[source + 1]) return;
    int cell = windows_push(w);
    memcpy(w->breaks + w->low + cell, breaks + source, 2 * sizeof *breaks);
    PinnCells cells = windows_cells(w);
    pinn_cell_transfer(from, &cells, cell);
    PinnEventHistory history;
    PinnOccurrence found = windows_find_event(w, cell, true, &history);
    if (fabs(found.place - breaks[source + 1]) >
        w->solver->tolerance * (breaks[source + 1] - breaks[source])) {
      w->high--;
      return;
    }
    w->history = history;
    if (w->events) w->events[w->high] = found.events;
    windows_track(w, &cells, cell);
    for (int o = 0; o < w->element->outputs; o++) {
      w->trial[o].born = w->now[o] > PINN_MIN_SIZE_SHARE * w->seen[o] || w->tracks[o].born;
      if (!w->trial[o].born) w->now[o] = PINN_MIN_SIZE_SHARE * w->seen[o];
      w->now[o] = fmax(w->now[o], fmax(PINN_LEVEL_SHARE * w->trial[o].envelope, PINN_MIN_SIZE));
    }
    windows_accept(w, cell);
    w->length = breaks[source + 1] - breaks[source];
  }
}

// Makes the march so far the solver's candidate. Its front cell then holds the outputs level as far
// as the domain's end.
static void windows_level_off(Windows *w) {
  *windows_front(w) = w->direction > 0;
  PinnCells cells = windows_cells(w);
  int cell = w->direction > 0 ? w->high - w->low - 1 : 0;
  if (w->events) w->events[w->low + cell] = 0;
  windows_extrapolate(w, &cells, cell, false);
  memcpy(w->now, w->solver->start_sizes, w->element->outputs * sizeof *w->now);
  windows_accept(w, cell);
}

static void windows_publish(const Windows *w) {
  PinnCandidate *candidate = &w->solver->now.candidate;
  candidate->cells = windows_cells(w);
  candidate->cells.space.element = w->solver->element;
  candidate->scaling =
      (PinnScaling){w->sizes + (size_t)w->low * w->element->outputs, NULL, 1, false};
  candidate->origin = w->origin - w->low;
}

// A copy of the march, level beyond its fronts.
static void windows_checkpoint(const Windows *w) {
  Windows copy = *w;
  PinnArena *arena = w->solver->run->arena, *scratch = w->solver->run->scratch, mark = *scratch;
  w->solver->run->arena = scratch;
  copy.capacity = copy.high; // Full, so that it moves.
  for (copy.direction = 1; copy.direction >= -1; copy.direction -= 2) {
    if (copy.direction > 0 || *windows_front(&copy) > 0) windows_push(&copy);
    if (copy.breaks[copy.high - 1] == 1 && copy.direction > 0)
      copy.high--;
    else if (copy.direction > 0 || copy.low < 0 || copy.breaks[copy.low] != 0)
      windows_level_off(&copy);
  }
  windows_publish(&copy);
  w->solver->run->arena = arena;
  pinn_solver_checkpoint(w->solver);
  pinn_arena_rewind(scratch, mark);
}

static bool windows_march(Windows *w, const PinnCells *from) {
  PinnSolver *solver = w->solver;
  jmp_buf *escape = pinn_watchdog_swap(solver->run->arena->watchdog, NULL);
  if (from) windows_adopt(w, from); // All of it, or a resumed run would lose ground.
  pinn_watchdog_swap(solver->run->arena->watchdog, escape);
  if (from && solver->now.march) pinn_run_allow_headway(solver->run);
  double mark = solver->origin;
  for (int count = 1; w->high == w->low || *windows_front(w) != (w->direction > 0); count++) {
    if (!windows_advance(w)) return false;
    if (solver->problem->cells && pinn_run_checkpoint_is_due(solver->run)) windows_checkpoint(w);
    if (count % PINN_CRAWL_WINDOWS) continue;
    double front = *windows_front(w);
    if (fabs(front - mark) < fmin(PINN_CRAWL_LENGTH, fabs(mark - solver->origin)) ||
        (double)(w->high - w->low) * w->element->unknowns > PINN_MAX_WEIGHTS)
      return false;
    mark = front;
  }
  return true;
}

typedef struct {
  Windows *w;
  const PinnCells *from;
  bool arrived;
} WindowsCall;

// Wherever the watchdog ends this, only the last cell is to be replaced.
static void windows_call_march(void *context) {
  WindowsCall *call = context;
  call->arrived = windows_march(call->w, call->from);
}

// An output that never rose clear of 0, or of its rounding, is judged beside the size that it was
// followed to.
static const double *windows_nominal(const Windows *w) {
  size_t outputs = w->element->outputs;
  double *nominal = PINN_NEW(w->solver->run->arena, double, outputs);
  for (size_t o = 0; o < outputs; o++) {
    double size = 0, range = w->tracks[o].high - w->tracks[o].low;
    for (size_t c = w->low; c < (size_t)w->high; c++) size = fmax(size, w->sizes[c * outputs + o]);
    if (!w->tracks[o].born || range < w->solver->effort.threshold * size)
      nominal[o] = size / PINN_ZERO_SHARE;
  }
  return nominal;
}

void pinn_solve_by_windows(PinnSolver *solver, const PinnCells *from, bool resumes) {
  const PinnProblem *problem = solver->problem;
  PinnArena *arena = solver->run->arena, mark = *solver->run->scratch;
  size_t outputs = problem->output_count;
  Windows w = {.solver = solver,
               .resumes = resumes,
               .quasilinear = windows_is_quasilinear(problem),
               .element = solver->element,
               .tracks = PINN_NEW(arena, WindowTrack, outputs),
               .trial = PINN_NEW(arena, WindowTrack, outputs),
               .now = PINN_NEW(arena, double, outputs),
               .seen = PINN_NEW(arena, double, outputs)};
  for (size_t o = 0; o < outputs; o++) w.tracks[o] = (WindowTrack){INFINITY, -INFINITY, 0, false};
  solver->now.ending = PINN_CERTIFIED;
  solver->now.unresolved.size = 0;
  solver->now.residuals = NULL;
  for (w.direction = 1; w.direction >= -1; w.direction -= 2) {
    if (solver->origin == (w.direction > 0)) continue;
    if (w.direction < 0)
      w.element = pinn_element(arena, problem, &solver->model.traits, PINN_MIRRORED_NODES,
                               w.element->nodes);
    w.length = fmin(1.0 / PINN_FIRST_CELLS, w.element->nodes / (PINN_LAYER_NODES * solver->rate));
    w.length = fmax(w.length, 2 * pinn_min_width(solver->origin));
    w.ideal = w.trend = 0;
    if (!problem->settings.adam.named && !problem->settings.lbfgs.named)
      w.square = pinn_square_new(solver->run->scratch, &solver->model, w.element);
    WindowsCall call = {&w, from, false};
    if (solver->now.ending != PINN_CERTIFIED) {
      windows_push(&w);
    } else if (pinn_watchdog_run(arena->watchdog, windows_call_march, &call) && call.arrived) {
      continue;
    } else {
      if (solver->now.ending != PINN_PILED_UP) solver->now.ending = PINN_DEAD_END;
      solver->now.violation.place = windows_front(&w)[-w.direction];
    }
    windows_level_off(&w);
  }
  pinn_arena_rewind(solver->run->scratch, mark);
  windows_publish(&w);
  solver->now.candidate.nominal = windows_nominal(&w);
}
