// Evaluates a system: Newton's method on the highest derivatives, from the solution's own, so that
// an equation with several roots stays on the solution's branch.
#include "replay/system.h"

#include <math.h>
#include <string.h>
#include <sundials/sundials_dense.h>

enum { MAX_NEWTON_STEPS = 12 };

static const double NUDGE = 1e-7;

static bool factor(System *s, const double *slopes) {
  if (s->diagonal) {
    for (int e = 0; e < s->count; e++) s->matrix[e] = slopes[e];
    return true;
  }
  memset(s->matrix, 0, sizeof *s->matrix * s->count * s->count);
  for (int i = 0; i < s->slope_count; i++)
    s->columns[s->slopes[i].second][s->slopes[i].first] = slopes[i];
  return !SUNDlsMat_denseGETRF(s->columns, s->count, s->count, s->pivots);
}

// Replaces the system's step by the inverse of the slopes times it.
static bool solve(System *s) {
  if (!s->diagonal) SUNDlsMat_denseGETRS(s->columns, s->count, s->pivots, s->step);
  for (int e = 0; e < s->count; e++) {
    if (s->diagonal) s->step[e] /= s->matrix[e];
    if (!isfinite(s->step[e])) return false;
  }
  return true;
}

static bool find_highest(System *s) {
  for (int step = 0; step < MAX_NEWTON_STEPS; step++) {
    const double *values = tape_run(s->tape, s->point);
    for (int e = 0; e < s->count; e++) s->step[e] = values[e];
    if (!factor(s, values + s->count) || !solve(s)) return false;
    bool settled = true;
    for (int e = 0; e < s->count; e++) {
      s->point[s->solved[e]] -= s->step[e];
      settled &= fabs(s->step[e]) <= s->path->accuracy * s->path->sizes[s->solved[e]];
    }
    if (settled || s->linear) return true;
  }
  return false;
}

bool system_rates(System *s, double place, const double *state, double *rates) {
  // The equations may jump at a panel's end, so they are evaluated just inside it.
  const Panel *panel = s->panel;
  double margin = 1e-12 * (panel->end - panel->begin) + 4e-16 * fabs(place);
  if (place < panel->begin + margin) place = panel->begin + margin;
  if (place > panel->end - margin) place = panel->end - margin;
  path_read_place(s->path, place, s->point);
  for (int i = 0; i < s->control_count; i++)
    s->point[s->controls[i]] = panel_value(panel, s->controls[i], place);
  for (int i = 0; i < s->state_count; i++) s->point[s->states[i]] = state[i];
  for (int e = 0; e < s->count; e++)
    s->point[s->solved[e]] = s->linear ? 0 : panel_value(panel, s->solved[e], place);
  if (!find_highest(s)) return false;
  for (int i = 0; rates && i < s->state_count; i++) rates[i] = s->point[s->states[i] + 1];
  return true;
}

// The smaller of two one-sided differences of the residuals, since a jump or the edge of a
// function's range may lie on one side.
static void differentiate(System *s, int column, const double *base, double *slopes) {
  double value = s->point[column], size = s->path->sizes[column];
  double nudge = NUDGE * fmax(fmin(size, fabs(value)), 1e-2 * size) + 1e-13 * fabs(value);
  for (int side = 1; side >= -1; side -= 2) {
    s->point[column] = value + side * nudge;
    const double *moved = tape_run(s->tape, s->point);
    for (int e = 0; e < s->count; e++) {
      double slope = (moved[e] - base[e]) / (s->point[column] - value) * size;
      if (side > 0 || isnan(slopes[e]) || fabs(slope) < fabs(slopes[e])) slopes[e] = slope;
    }
  }
  s->point[column] = value;
}

bool system_linearise(System *s, double place, const double *state, double *by_state,
                      double *by_residual) {
  if (!system_rates(s, place, state, NULL)) return false;
  double base[MAX_STATES];
  memcpy(base, tape_run(s->tape, s->point), s->count * sizeof *base);
  for (int j = 0; j < s->state_count; j++) {
    differentiate(s, s->states[j], base, s->step);
    if (!solve(s)) return false;
    for (int e = 0; e < s->count; e++) by_state[e * s->state_count + j] = -s->step[e];
  }
  for (int j = 0; j < s->count; j++) {
    for (int e = 0; e < s->count; e++) s->step[e] = e == j;
    if (!solve(s)) return false;
    for (int e = 0; e < s->count; e++) by_residual[e * s->count + j] = s->step[e];
  }
  return true;
}

void system_read_state(const System *s, double place, double *state) {
  for (int i = 0; i < s->state_count; i++) state[i] = panel_value(s->panel, s->states[i], place);
}
