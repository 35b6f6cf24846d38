// Evaluates a system: Newton's method on the highest derivatives, from the solution's own, so that
// an equation with several roots stays on the solution's branch.
#include "replay/system.h"

#include <math.h>
#include <string.h>

enum { MAX_NEWTON_STEPS = 12, STEPS_TO_ROUNDING = 4 };

// A step of this share of a top's value is the last. One that rounding blurs near 0 is measured
// against its size instead.
static const double SETTLED = 1e-7;

static bool find_tops(System *s) {
  for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
    const double *values = tape_run(s->tape, s->point);
    memcpy(s->step, values, s->count * sizeof *values);
    if (!(s->constant && s->factored)) s->factored = linear_factor(s->mass, values + s->count);
    if (!s->factored || !linear_solve(s->mass, s->step)) return false;
    for (int e = 0; e < s->count; e++) s->point[s->tops[e]] -= s->step[e];
    bool settled = true;
    for (int e = 0; !s->linear && e < s->count; e++) {
      double least = step >= STEPS_TO_ROUNDING ? s->path->sizes[s->tops[e]] : 0;
      settled &= fabs(s->step[e]) <= SETTLED * (fabs(s->point[s->tops[e]]) + least);
    }
    if (settled) return true;
  }
  return false;
}

// The same where each equation is its own top times a constant, plus a rest.
static bool divide_tops(System *s) {
  const double *values = tape_run(s->tape, s->point);
  double check = 0;
  for (int e = 0; e < s->count; e++)
    check += 0 * (s->point[s->tops[e]] = s->inverses[e] * values[e]);
  return check == 0;
}

static bool solve_point(System *s, double place, const double *state) {
  // The equations may jump at a span's end, so they are evaluated just inside it.
  const Panel *panel = s->leg->panel;
  const double *span = s->leg->span;
  double margin = 1e-12 * (panel->end - panel->begin) + 4e-16 * fabs(place);
  if (place < span[0] + margin) place = span[0] + margin;
  if (place > span[1] - margin) place = span[1] - margin;
  path_read_place(s->path, place, s->point);
  if (s->control_count) panel_values(panel, s->control_count, s->controls, place, s->step);
  for (int i = 0; i < s->control_count; i++) s->point[s->controls[i]] = s->step[i];
  for (int i = 0; i < s->state_count; i++) s->point[s->states[i]] = state[i];
  if (!s->linear) panel_values(panel, s->count, s->tops, place, s->step);
  for (int e = 0; e < s->count; e++) s->point[s->tops[e]] = s->linear ? 0 : s->step[e];
  return s->inverses ? divide_tops(s) : find_tops(s);
}

bool system_rates(System *s, double place, const double *state, double *rates) {
  if (!solve_point(s, place, state)) return false;
  for (int i = 0; i < s->state_count; i++) rates[i] = s->point[s->states[i] + 1];
  return true;
}

// ---- The implicit method's matrix
//
// In (I - gamma J) x = b, each state's x is its b plus gamma times the next column's x. With w the
// x of an output's last state, the top's is (w - b) / gamma, and that of the state k columns
// before is gamma^k w plus a shift, which follows from b alone. The linearised equations then give
// w, by a matrix with one row for each equation. For an output with no state, b is 0.

bool system_linearise(System *s, double place, const double *state) {
  if (!solve_point(s, place, state)) return false;
  const double *values = tape_run(s->jacobian, s->point);
  for (int k = 0; k < s->slope_count; k++) // An infinite one, as of sqrt at 0, is of no use.
    s->slope_values[k] = isfinite(values[k]) ? values[k] : 0;
  return true;
}

bool system_factor(System *s, double gamma) {
  if (!s->iteration) s->iteration = linear_new(s->path->arena, s->count, s->slope_count, s->slopes);
  s->gamma = gamma;
  for (int k = 0; k < s->slope_count; k++) {
    s->entries[k] = s->slope_values[k];
    for (int c = s->along[k]; c < s->tops[s->slopes[k].second]; c++) s->entries[k] *= gamma;
  }
  return linear_factor(s->iteration, s->entries);
}

static bool is_last_state(const System *s, int i) {
  return s->states[i] + 1 == s->tops[s->owners[i]];
}

bool system_solve(System *s, double *x) {
  const int *states = s->states;
  double *shifts = s->shifts; // Times gamma: what b alone adds to each column's x.
  for (int e = 0; e < s->count; e++) s->step[e] = 0;
  for (int i = s->state_count - 1; i >= 0; i--)
    if (is_last_state(s, i))
      shifts[states[i] + 1] = -x[i], shifts[states[i]] = 0;
    else
      shifts[states[i]] = s->gamma * (x[i] + shifts[states[i] + 1]);
  int count = s->chained ? s->slope_count : s->top_slope_count;
  for (int k = 0; k < count; k++)
    s->step[s->slopes[k].first] -= s->slope_values[k] * shifts[s->along[k]];
  if (!linear_solve(s->iteration, s->step)) return false;
  for (int i = s->state_count - 1; i >= 0; i--)
    x[i] = is_last_state(s, i) ? s->step[s->owners[i]] : x[i] + s->gamma * x[i + 1];
  return true;
}
