#include "replay/sweep.h"

#include "replay/integrator.h"
#include "replay/spread.h"

#include <math.h>
#include <string.h>

enum { MAX_HALVINGS = 24, MAX_SPLITS = 128 }; // Of one leg.

// The allowance rests on a linearisation that is frozen over each leg, hence this margin.
static const double MARGIN = 3;
// A jump in the equations multiplies an error by the ratio of the speeds on its two sides.
static const double SWITCH_GAIN = 5;
// Allowances beyond which a comparison says little, and nothing.
static const double WEAK = 1e-2, EMPTY = 0.3;
// A leg over which errors decay by this exponent is stiff.
static const double STIFF_DECAY = 12;
// The solver confines a corner to segments shorter than this share of the domain.
static const double CORNER_SHARE = 1e-2;

typedef struct {
  System *system;
  const Path *path;
  Comparison *comparison;
  Integrator *integrator;
  Spread spread;
  bool fresh;     // Nothing has been integrated since the state was the solution's.
  int splits;     // That this leg may still have.
  bool in_corner; // The allowance for the corner that it is in has been added.
  double *state, *own, *slacks, *box;
  double *by_state, *by_residual, *growth, *pushes;
} Sweeper;

bool leg_next(const Path *path, Leg *leg, double end) {
  double from = leg->to;
  if (from == end) return false;
  bool forward = end > from, first = !leg->panel || leg->last;
  const Panel *panel = first ? series_find(path->solution, from) : leg->panel;
  if (!forward && from <= panel->begin) panel--;
  double stop = forward ? fmin(panel->end, end) : fmax(panel->begin, end);
  double legs = round(CHECKS_PER_PANEL * fabs(stop - from) / (panel->end - panel->begin));
  double to = legs > 1 ? from + (stop - from) / legs : stop;
  if (to == from) to = stop;
  *leg = (Leg){panel, from, to, first, to == stop};
  return true;
}

bool leg_is_fresh(const System *system, const Leg *leg) {
  return leg->first && (system->control_count || system->path->landmarks.count);
}

static double state_size(const Sweeper *w, int i) { return w->path->sizes[w->system->states[i]]; }

static double leg_share(const Sweeper *w, const Leg *leg) {
  return fabs(leg->to - leg->from) / (w->path->end - w->path->begin);
}

static void restart(Sweeper *w, double place) {
  system_read_state(w->system, place, w->state);
  integrator_restart(w->integrator);
  w->in_corner = false;
  w->comparison->restarted = true;
}

// ---- What the tolerance permits

// A differentiated constraint is allowed the residual that the solution has.
static void find_slacks(Sweeper *w) {
  System *s = w->system;
  bool any = false;
  for (int e = 0; e < s->count; e++) {
    w->slacks[e] = s->derived[e] ? 0 : s->equations[e].slack;
    any |= s->derived[e];
  }
  for (int k = 0; any && k <= SERIES_TERMS; k++) {
    path_read(w->path, s->panel, panel_place(s->panel, (double)k / SERIES_TERMS), s->point);
    const double *residuals = tape_run(s->tape, s->point);
    for (int e = 0; e < s->count; e++)
      if (s->derived[e]) w->slacks[e] = fmax(w->slacks[e], fabs(residuals[e]));
  }
}

// Allows for the state's difference from `other`, as a condition or a seam within the tolerance
// leaves. An output's own value is allowed no more than that tolerance.
static void allow_offset(Sweeper *w, double place, const double *other, double weight) {
  const System *s = w->system;
  system_read_state(s, place, w->own);
  for (int i = 0; i < s->state_count; i++) {
    w->box[i] = fabs(w->own[i] - other[i]) / state_size(w, i);
    if (column_is_value(w->path, s->states[i]))
      w->box[i] = fmin(w->box[i], fmax(100 * w->path->result->tolerance, 1e-4));
  }
  spread_add_box(&w->spread, w->box, weight);
}

static void enter_panel(Sweeper *w, const Leg *leg) {
  System *s = w->system;
  double before[MAX_STATES];
  bool seam = s->panel;
  if (seam) system_read_state(s, leg->from, before);
  s->panel = leg->panel;
  if (seam) allow_offset(w, leg->from, before, 1.0 / w->path->solution->panel_count);
  find_slacks(w);
}

// Fills the growth matrix and the pushes of the leg, from the equations at one place.
static bool linearise(Sweeper *w, const Leg *leg, double place) {
  System *s = w->system;
  int n = s->state_count;
  double length = leg->to - leg->from;
  system_read_state(s, place, w->own);
  if (!system_linearise(s, place, w->own, w->by_state, w->by_residual)) return false;
  memset(w->growth, 0, sizeof(double) * n * n);
  memset(w->pushes, 0, sizeof(double) * n * s->count);
  for (int i = 0; i < n; i++) {
    double unit = length / state_size(w, i);
    int e = 0;
    while (e < s->count && s->solved[e] != s->states[i] + 1) e++;
    if (e == s->count) {
      w->growth[i * n + i + 1] = unit * state_size(w, i + 1);
      continue;
    }
    for (int j = 0; j < n; j++) w->growth[i * n + j] = unit * w->by_state[e * n + j];
    for (int j = 0; j < s->count; j++)
      w->pushes[j * n + i] = unit * w->by_residual[e * s->count + j] * w->slacks[j];
  }
  return true;
}

static double largest(int count, const double *values) {
  double most = 0;
  for (int i = 0; i < count; i++)
    if (fabs(values[i]) > most) most = fabs(values[i]);
  return most;
}

typedef enum { LEG_EVEN, LEG_UNEVEN, LEG_UNSOLVABLE } LegKind;

// Linearises at the leg's middle, and says whether its ends amplify errors much more than that.
static LegKind survey(Sweeper *w, const Leg *leg) {
  int n = w->system->state_count, m = w->system->count;
  const double places[] = {leg->from, leg->to, (leg->from + leg->to) / 2};
  double growth[3], push[3];
  for (int k = 0; k < 3; k++) {
    bool solvable = linearise(w, leg, places[k]);
    growth[k] = solvable ? largest(n * n, w->growth) : INFINITY;
    push[k] = largest(m * n, w->pushes);
  }
  if (isinf(growth[2])) return LEG_UNSOLVABLE;
  bool even =
      fmax(growth[0], growth[1]) <= 2 * growth[2] + 0.5 && fmax(push[0], push[1]) <= 3 * push[2];
  return even ? LEG_EVEN : LEG_UNEVEN;
}

static bool is_stiff(const Sweeper *w) {
  int n = w->system->state_count;
  double trace = 0;
  for (int i = 0; i < n; i++) trace += w->growth[i * n + i];
  return -trace > STIFF_DECAY;
}

// Corners may together take a residual whose integral is the tolerance over the whole domain.
static void allow_corners(Sweeper *w, const Leg *leg) {
  const System *s = w->system;
  bool corner =
      leg->panel->end - leg->panel->begin <= CORNER_SHARE * (w->path->end - w->path->begin);
  for (int e = 0; corner && !w->in_corner && e < s->count; e++) {
    if (!s->equations[e].corners) continue;
    for (int i = 0; i < s->state_count; i++)
      w->box[i] = w->pushes[e * s->state_count + i] / leg_share(w, leg);
    spread_add(&w->spread, w->box, 1);
  }
  w->in_corner = corner;
}

static bool ends_at_switch(const Path *path, const Leg *leg) {
  if (!leg->last) return false;
  double near = 1e-10 * (path->end - path->begin);
  int low = count_below(path->switches.count, path->switches.at, leg->to - near);
  return low < path->switches.count && path->switches.at[low] <= leg->to + near;
}

static bool allowance_exceeds(const Sweeper *w, double limit) {
  for (int i = 0; i < w->system->state_count; i++)
    if (!(MARGIN * spread_component(&w->spread, i) <= limit)) return true;
  return false;
}

// ---- Comparing

static void compare(Sweeper *w, int column, double place, double value, double bound) {
  Comparison *c = w->comparison;
  const Path *path = w->path;
  double drift = fabs(value - panel_value(w->system->panel, column, place)) / path->sizes[column];
  double allowed = MARGIN * bound + 30 * path->accuracy;
  if (drift > allowed && !c->disagrees) {
    c->disagrees = true;
    c->first = (Disagreement){column, place, drift, allowed};
  }
  if (!column_is_value(path, column) || (allowed >= EMPTY && drift <= allowed)) return;
  c->drift = fmax(c->drift, drift);
  c->allowed = fmax(c->allowed, allowed);
  PINN_PUSH(path->arena, path->trace->samples, path->trace->count,
            (ReplaySample){column_output(path, column), place, value, drift, allowed});
}

// Outputs that are solved for and never differentiated. At a corner nothing bounds them.
static void compare_algebraic(Sweeper *w, double place) {
  System *s = w->system;
  bool linearised = false;
  for (int e = 0; e < s->count; e++)
    if (s->equations[e].corners && w->in_corner) return;
  for (int e = 0; e < s->count; e++) {
    int column = s->solved[e];
    if (!column_is_value(w->path, column)) continue;
    if (!linearised && !system_linearise(s, place, w->state, w->by_state, w->by_residual)) return;
    linearised = true;
    double bound = spread_along(&w->spread, w->by_state + (size_t)e * s->state_count);
    for (int j = 0; j < s->count; j++)
      bound += fabs(w->by_residual[e * s->count + j]) * w->slacks[j];
    compare(w, column, place, s->point[column], bound / w->path->sizes[column]);
  }
}

// Returns false if the leg, which has been surveyed, cannot be compared.
static bool follow(Sweeper *w, const Leg *leg) {
  System *s = w->system;
  double share = leg_share(w, leg), tolerance = w->path->result->tolerance;
  if (is_stiff(w)) integrator_expect_stiffness(w->integrator);
  spread_step(&w->spread, w->growth, s->count, w->pushes, share);
  if (!w->fresh && allowance_exceeds(w, fmin(fmax(WEAK, 100 * tolerance), EMPTY))) {
    restart(w, leg->from);
    spread_keep_last(&w->spread, s->count, share);
  }
  if (allowance_exceeds(w, EMPTY)) return false;
  allow_corners(w, leg);
  long steps = integrator_advance(w->integrator, leg->from, leg->to, w->state);
  if (steps < 0) return false;
  for (int i = 0; i < s->state_count; i++)
    w->box[i] =
        (double)(steps + 1) * w->path->accuracy * (1 + fabs(w->state[i]) / state_size(w, i));
  spread_add_box(&w->spread, w->box, 1.0 / CHECKS_PER_PANEL / w->path->solution->panel_count);
  if (ends_at_switch(w->path, leg)) spread_scale(&w->spread, SWITCH_GAIN);
  for (int i = 0; i < s->state_count; i++)
    compare(w, s->states[i], leg->to, w->state[i], spread_component(&w->spread, i));
  if (!leg->last) compare_algebraic(w, leg->to);
  return true;
}

// Halves a leg until one linearisation stands for each part. Only a singular point defeats that.
static void cover(Sweeper *w, const Leg *leg, int depth) {
  LegKind kind = survey(w, leg);
  if (kind == LEG_UNEVEN && depth < MAX_HALVINGS && w->splits-- > 0) {
    Leg first = *leg, second = *leg;
    first.to = second.from = (leg->from + leg->to) / 2;
    first.last = second.first = false;
    cover(w, &first, depth + 1);
    cover(w, &second, depth + 1);
    return;
  }
  double *singular = &w->comparison->singular[leg->to < leg->from];
  if (kind != LEG_EVEN && isnan(*singular)) *singular = leg->from;
  w->fresh = kind != LEG_EVEN || !follow(w, leg);
  if (!w->fresh) {
    w->comparison->compared += fabs(leg->to - leg->from);
    return;
  }
  restart(w, leg->to);
  spread_clear(&w->spread);
  w->comparison->gap = leg->from;
}

static Sweeper sweeper_new(System *system, Comparison *comparison) {
  PinnArena *arena = system->path->arena;
  size_t n = system->state_count, m = system->count;
  return (Sweeper){.system = system,
                   .path = system->path,
                   .comparison = comparison,
                   .spread = spread_new(arena, (int)n),
                   .fresh = true,
                   .state = PINN_NEW(arena, double, n),
                   .own = PINN_NEW(arena, double, n),
                   .slacks = PINN_NEW(arena, double, m),
                   .box = PINN_NEW(arena, double, n),
                   .by_state = PINN_NEW(arena, double, m *n),
                   .by_residual = PINN_NEW(arena, double, m *m),
                   .growth = PINN_NEW(arena, double, n *n),
                   .pushes = PINN_NEW(arena, double, m *n)};
}

void sweep(System *system, double from, double to, const double *start, Comparison *comparison) {
  if (from == to) return;
  Sweeper w = sweeper_new(system, comparison);
  w.integrator = integrator_new(system, w.path->accuracy, 1);
  if (!w.integrator) pinn_arena_fail(w.path->arena);
  system->panel = NULL;
  for (Leg leg = {.to = from}; leg_next(w.path, &leg, to);) {
    if (leg.first) enter_panel(&w, &leg);
    if (leg.from == from) system_read_state(system, from, w.state);
    if (leg.from == from && start) {
      memcpy(w.state, start, system->state_count * sizeof *start);
      allow_offset(&w, from, start, 0.1);
    }
    if (leg_is_fresh(system, &leg)) integrator_restart(w.integrator);
    w.splits = MAX_SPLITS;
    cover(&w, &leg, 0);
  }
  integrator_free(w.integrator);
}
