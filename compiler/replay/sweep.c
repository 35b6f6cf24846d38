// An integration that leaves the solution proves nothing by itself, since the system may amplify
// the integrator's errors, or errors of the solution's that are within the promise. So:
//
// - From an exact start, a pilot run that stays calm is enough. Otherwise CVODE integrates, and
// again
//   more accurately. If two of them leave the
//   solution together, they are the truth.
// - From the solution's own state, a twin that starts a little apart measures the gain G. A
//   solution within e of a true one cannot drift by more than (1 + G) e. If it has not, the
//   integration takes up the solution's state again.
#include "replay/sweep.h"

#include "replay/initial.h"
#include "replay/integrator.h"
#include "replay/jumps.h"
#include "replay/pilot.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { PILOT = -1, RUNG_COUNT = 3 };
enum { TWIN_STOPS = 4, MAX_SAMPLES = 50000, MIN_SLOTS = 50, MAX_SLOTS = 1000 };

// The promise is on the root mean square. At one place the error may be this many times more.
static const double PEAK = 10;
// Two integrations are together if they differ by less than this share of their drift.
static const double TOGETHER = 0.1;
// A drift below this share of the promise is calm.
static const double CALM = 0.1;
// The twin's distance, as a share of each state's size.
static const double KICK = 1e-8;

// The later rungs resolve a state however small it becomes, since it may grow again.
static const Accuracy RUNGS[RUNG_COUNT] = {
    {1e-8, 1, 1e-6, 800}, {1e-11, 1e-4, 1e-60, 2500}, {1e-14, 1e-4, 1e-60, 5000}};
static const Accuracy TWIN_ACCURACY = {1e-12, 0, 1, 4000};

typedef struct {
  System *system;
  const Path *path;
  Integrator *integrator;
  Pilot *pilot;                 // Or NULL. It takes the integrator's place, and must stay calm.
  int first, last;              // Stops.
  int count, *values, *columns; // The states that are outputs' values: their positions and columns.
  double *state, *other, *own;
  double *squares;       // [value]: the integral of its drift's square, over the domain's length.
  double *drifts;        // [stop - first]: the largest of any output.
  int stride;            // Stops that share a slot.
  ReplaySample *samples; // [slot][value]. An unused slot has a place of NaN.
  Finding finding;
} Sweeper;

// How far an integration came.
typedef struct {
  Finding finding; // It has not yet been decided what FINDING_DIFFERS proves.
  int stop, calm;  // The last stop that it reached, and the last up to which it was calm.
} Reach;

static int slot_count(const Sweeper *w) { return (w->last - w->first) / w->stride + 1; }

static void forget(Sweeper *w) {
  memset(w->drifts, 0, (w->last - w->first + 1) * sizeof *w->drifts);
  for (size_t slot = 0; slot < (size_t)slot_count(w); slot++)
    w->samples[slot * w->count].place = NAN;
}

static double largest_drift(const Sweeper *w) {
  double most = 0;
  for (int k = 0; k <= w->last - w->first; k++) most = fmax(most, w->drifts[k]);
  return most;
}

// The leg that leaves a stop towards the legs' end `side`.
static const Leg *leg_from(const Sweeper *w, int stop, int side) {
  return &w->path->legs[stop - !side];
}

static int next_stop(int stop, int side) { return stop + (side ? 1 : -1); }

static void read_state(const Sweeper *w, const Leg *leg, int side, double *state) {
  panel_values(leg->panel, w->system->state_count, w->system->states, leg->ends[side], state);
}

// Goes along a leg, and unless it is the integration's first, across any jump before it.
static bool advance(Sweeper *w, Jumper *jumper, const Leg *leg, int side, double *state) {
  bool jumps = jumper->legs++ && jumper_cross(jumper, leg, side, state);
  if (w->pilot) {
    if (jumps) pilot_forget(w->pilot);
    return pilot_advance(w->pilot, leg, state);
  }
  if (jumps) integrator_forget(w->integrator);
  return integrator_advance(w->integrator, leg, side, state);
}

// Moves each state by up to `share` of its size, unevenly, and towards the middle of its range.
static void kick(const Sweeper *w, double share, double *state) {
  const Series *series = w->path->solution;
  for (int i = 0; i < w->system->state_count; i++) {
    int c = w->system->states[i];
    double amount = share * w->path->sizes[c] * (1 - fmod(i * M_SQRT2, 1) / 2);
    state[i] += state[i] > (series->least[c] + series->most[c]) / 2 ? -amount : amount;
  }
}

// The largest difference between two states' values.
static double distance(const Sweeper *w, const double *a, const double *b) {
  double most = 0;
  for (int k = 0; k < w->count; k++)
    most = fmax(most, fabs(a[w->values[k]] - b[w->values[k]]) / w->path->sizes[w->columns[k]]);
  return most;
}

// Compares the state with the solution at the stop where `leg` ends, and records it.
static Finding compare(Sweeper *w, const Leg *leg, int side, bool by_mean) {
  const Path *path = w->path;
  int stop = (int)(leg - path->legs) + side;
  double share = by_mean * (leg->ends[1] - leg->ends[0]) / (path->end - path->begin);
  double promise = (w->pilot ? CALM : 1) * path->promise;
  Finding f = {FINDING_AGREES, 0, PEAK * promise, leg->ends[side], 0};
  ReplaySample *samples = w->samples + (size_t)((stop - w->first) / w->stride) * w->count;
  int worst = 0, steady = -1;
  read_state(w, leg, side, w->own);
  for (int k = 0; k < w->count; k++) {
    double value = w->state[w->values[k]];
    double drift = fabs(value - w->own[w->values[k]]) / path->sizes[w->columns[k]];
    samples[k] = (ReplaySample){path->outputs[w->columns[k]], f.place, value, drift};
    w->squares[k] += share * drift * drift;
    if (!(drift <= samples[worst].drift)) worst = k;
    if (w->squares[k] > promise * promise && drift > promise) steady = k;
  }
  f.drift = w->drifts[stop - w->first] = samples[worst].drift;
  if (f.drift <= f.allowed && steady < 0) return f;
  if (f.drift <= f.allowed) worst = steady, f.allowed = promise;
  return (Finding){FINDING_DIFFERS, samples[worst].drift, f.allowed, f.place,
                   samples[worst].output};
}

// After a comparison. Derivatives count too, since a missed impulse shows in them first.
static bool is_calm(const Sweeper *w) {
  for (int i = 0; i < w->system->state_count; i++) {
    double size = w->path->sizes[w->system->states[i]];
    if (!(fabs(w->state[i] - w->own[i]) < CALM * w->path->promise * size)) return false;
  }
  return true;
}

// Integrates the state along `leg`, which may be only a part of the path's own, and on from there.
// It ends before a singular leg, at the part's end, or where it leaves the solution.
static Reach follow(Sweeper *w, int stop, const Leg *leg, int side, bool by_mean) {
  Reach r = {.finding.kind = FINDING_AGREES, .stop = stop, .calm = stop};
  memset(w->squares, 0, w->count * sizeof *w->squares);
  Jumper jumper = {.system = w->system};
  for (; r.finding.kind == FINDING_AGREES && r.stop != (side ? w->last : w->first); leg = NULL) {
    const Leg *own = leg_from(w, r.stop, side);
    if (own->singular) break;
    if (!advance(w, &jumper, leg ? leg : own, side, w->state)) {
      r.finding = (Finding){.kind = FINDING_FAILED, .place = own->ends[!side]};
      break;
    }
    r.finding = compare(w, own, side, by_mean);
    if (r.calm == r.stop && is_calm(w)) r.calm = next_stop(r.stop, side);
    r.stop = next_stop(r.stop, side);
  }
  return r;
}

// ---- From an exact start

static void begin_rung(Sweeper *w, int side, int rung) {
  if (rung == PILOT) {
    w->pilot = pilot_new(w->system, side, CALM * w->path->promise);
    return;
  }
  // Several solutions may leave a start, as for y' = sqrt(y) from 0. A nudge finds the others.
  if (rung) kick(w, RUNGS[rung].relative * RUNGS[rung].least, w->state);
  Accuracy accuracy = RUNGS[rung];
  if (!rung) // Errors add up over a long way.
    accuracy.relative *= fmin(1, fmax(1000.0 / w->path->solution->panel_count, 1e-2));
  integrator_restart(w->integrator, accuracy);
}

// Goes from `place` to one end of the part. It fails at a pole, past which the answer is open.
static Reach follow_exactly(Sweeper *w, double place, const double *start, int side, int rung) {
  int end = side ? w->last : w->first, stop = side ? w->first : w->last;
  while (stop != end &&
         (side ? stop_place(w->path, stop + 1) <= place : stop_place(w->path, stop - 1) >= place))
    stop = next_stop(stop, side);
  if (stop == end) return (Reach){.finding.kind = FINDING_AGREES};
  Leg leg = *leg_from(w, stop, side);
  leg.ends[!side] = place;
  memcpy(w->state, start, w->system->state_count * sizeof *start);
  begin_rung(w, side, rung);
  Reach r = follow(w, stop, &leg, side, true);
  w->pilot = NULL;
  if (r.finding.kind == FINDING_AGREES && r.stop != end) r.stop = -1;
  return r;
}

static Finding judge_exactly(Sweeper *w, double place, const double *start, int side) {
  Finding verdict = {.kind = FINDING_FAILED};
  int left_at = -1;
  for (int rung = PILOT; rung < RUNG_COUNT && !w->path->patience->halt; rung++) {
    Reach r = follow_exactly(w, place, start, side, rung);
    if (r.stop < 0) return (Finding){.kind = FINDING_FAILED};
    if (r.finding.kind == FINDING_AGREES) return r.finding;
    if (r.finding.kind == FINDING_FAILED || rung == PILOT) continue;
    if (r.stop == left_at && distance(w, w->state, w->other) < TOGETHER * r.finding.drift)
      return r.finding;
    verdict = r.finding;
    verdict.kind = FINDING_AMPLIFIED;
    left_at = r.stop;
    memcpy(w->other, w->state, w->system->state_count * sizeof *w->state);
  }
  return verdict;
}

// ---- From the solution's own state

// Takes the solution's state at stop `from`, moved by `share`, to stop `to`.
static bool carry(Sweeper *w, int from, int to, int side, double share, double *state) {
  read_state(w, leg_from(w, from, side), !side, state);
  kick(w, share, state);
  integrator_restart(w->integrator, TWIN_ACCURACY);
  Jumper jumper = {.system = w->system};
  for (int stop = from; stop != to; stop = next_stop(stop, side)) {
    const Leg *leg = leg_from(w, stop, side);
    if (leg->singular || !advance(w, &jumper, leg, side, state)) return false;
  }
  return true;
}

// Inside a narrow pulse the gain is large, so it also looks at the stops just past a landmark.
static bool is_real(Sweeper *w, int from, Reach *r, int side) {
  int to = r->stop;
  for (int k = 0; k < TWIN_STOPS; k++, to = next_stop(to, side)) {
    if (!carry(w, from, to, side, KICK, w->other) || !carry(w, from, to, side, 0, w->state))
      return false;
    const Leg *last = leg_from(w, to, !side);
    Finding f = compare(w, last, side, false);
    double gain = distance(w, w->state, w->other) / KICK;
    if (f.kind == FINDING_DIFFERS && f.drift > (1 + gain) * w->path->promise) {
      r->finding = f;
      return true;
    }
    if (to == (side ? w->last : w->first) || !last->sharp[side]) break;
  }
  return false;
}

// Goes as far as it can from the solution's state at `stop`, and returns where to take that up
// again.
static Reach follow_piece(Sweeper *w, int stop, int side) {
  read_state(w, leg_from(w, stop, side), !side, w->state);
  integrator_restart(w->integrator, RUNGS[0]);
  Reach r = follow(w, stop, NULL, side, false);
  // Amplified errors are calm for most of the way, and then grow fast.
  if (r.calm != stop && 2 * abs(r.calm - stop) >= abs(r.stop - stop))
    return (Reach){.finding.kind = FINDING_AGREES, .stop = r.calm};
  if (r.finding.kind != FINDING_DIFFERS || is_real(w, stop, &r, side)) return r;
  r.finding.kind = FINDING_AMPLIFIED;
  r.stop = next_stop(r.stop, !side);
  return r;
}

// Passes over the legs beside a pole, and one at an end of the domain that cannot be integrated,
// such as a start from rest in an equation of energy.
static Finding judge_in_pieces(Sweeper *w, int side) {
  forget(w);
  for (int stop = side ? w->first : w->last; stop != (side ? w->last : w->first);) {
    const Leg *leg = leg_from(w, stop, side);
    Reach r = leg->singular ? (Reach){.stop = stop} : follow_piece(w, stop, side);
    bool outermost = leg == w->path->legs || leg == w->path->legs + w->path->leg_count - 1;
    bool passed = leg->singular || (outermost && r.finding.kind == FINDING_FAILED);
    if (r.finding.kind == FINDING_DIFFERS || (r.stop == stop && !passed) || w->path->patience->halt)
      return r.finding;
    stop = r.stop == stop ? next_stop(stop, side) : r.stop;
  }
  return (Finding){.kind = FINDING_AGREES};
}

// ---- A part

static bool is_settled(Finding f) { return f.kind == FINDING_AGREES || f.kind == FINDING_DIFFERS; }

static Finding judge(Sweeper *w) {
  double place;
  bool whole = !w->first && w->last == w->path->leg_count;
  const double *start = whole ? initial_state(w->system, &place) : NULL;
  Finding exact = {.kind = FINDING_FAILED};
  forget(w);
  if (start) exact = judge_exactly(w, place, start, 1);
  if (exact.kind == FINDING_AGREES) exact = judge_exactly(w, place, start, 0);
  if (is_settled(exact)) return exact;
  Finding pieces = judge_in_pieces(w, 1);
  if (!is_settled(pieces) && !start) { // A boundary layer is stable in one direction.
    Finding back = judge_in_pieces(w, 0);
    if (is_settled(back)) pieces = back;
  }
  return exact.kind == FINDING_AMPLIFIED && pieces.kind != FINDING_DIFFERS ? exact : pieces;
}

static void sweep_body(Integrator *integrator, void *context) {
  Sweeper *w = context;
  w->integrator = integrator;
  w->finding = judge(w);
}

static Sweeper sweeper_new(System *system, int first, int last) {
  PinnArena *arena = system->path->arena;
  size_t n = system->state_count;
  Sweeper w = {.system = system,
               .path = system->path,
               .first = first,
               .last = last,
               .values = PINN_NEW(arena, int, n),
               .columns = PINN_NEW(arena, int, n),
               .state = PINN_NEW(arena, double, n),
               .other = PINN_NEW(arena, double, n),
               .own = PINN_NEW(arena, double, n),
               .squares = PINN_NEW(arena, double, n),
               .drifts = PINN_NEW(arena, double, last - first + 1)};
  for (int i = 0; i < system->state_count; i++) {
    if (column_order(w.path, system->states[i])) continue;
    w.values[w.count] = i;
    w.columns[w.count++] = system->states[i];
  }
  double slots = fmin(fmax((double)MAX_SAMPLES / w.count, MIN_SLOTS), MAX_SLOTS);
  w.stride = (int)ceil(w.path->leg_count / slots);
  w.samples = PINN_NEW(arena, ReplaySample, (size_t)slot_count(&w) * w.count);
  return w;
}

Finding sweep_part(System *system, int first, int last, ReplayTrace *trace) {
  Sweeper w = sweeper_new(system, first, last);
  integrator_with(system, sweep_body, &w);
  for (size_t i = 0; i < (size_t)slot_count(&w) * w.count; i++)
    if (!isnan(w.samples[i - i % w.count].place))
      PINN_PUSH(w.path->arena, trace->samples, trace->count, w.samples[i]);
  if (w.finding.kind != FINDING_AGREES) return w.finding;
  return (Finding){FINDING_AGREES, largest_drift(&w), PEAK * w.path->promise, NAN, 0};
}
