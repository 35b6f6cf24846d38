// The solution under test only plans the accuracy of each step, so that one loose run is enough.
// The steps themselves never read it.
#include "replay/pilot.h"

#include "replay/multistep.h"

#include <math.h>

enum { MAX_LEG_STEPS = 300 };

// A step's error is this share of the aim, and less where the way is longer than so many panels.
static const double STEP_SHARE = 1e-2, PLAIN_PANELS = 100;
// Times a slow phase's length and a later rate: by how much its errors may grow.
static const double SHIFT_GAIN = 3;
static const double MIN_RELATIVE = 1e-13;
// A state's error is relative to its magnitude plus a floor, as in StepLimits. The floor is this
// share of its magnitude over the panel, so that it may pass through 0.
static const double LOCAL_SHARE = 0.1;
// The floor also allows an absolute error of this share of the state's size. In a dip, from which
// it grows again, that shrinks with it, though not below the second share.
static const double ABSOLUTE = 1e-14, LEAST_FLOOR = 1e-60;

struct Pilot {
  System *system;
  Multistep *method;
  int side; // 1 for a run upward, and 0 for one downward. It indexes a leg's ends.
  double *relatives, *floors; // [panel]; [panel][state]: as in StepLimits.
  const Leg *own, *last;      // The path's leg at hand, and the last before a landmark.
  Leg wide;                   // One that spans all those, which the system is shown.
  bool running;
  double plain;   // A step's relative error, where no fast phase follows.
  double reached; // By the last step.
};

// An error in a slow phase shifts all that follows in time, and a fast phase turns that into a
// larger drift. So a panel's error is lower by the largest product, from there on, of a length and
// a later rate.
static void plan_accuracy(Pilot *pilot, const double *magnitudes, double aim) {
  const System *s = pilot->system;
  const Series *series = s->path->solution;
  double fastest = 0, gain = 1;
  pilot->plain = STEP_SHARE * aim * fmin(1, PLAIN_PANELS / series->panel_count);
  for (int k = 0; k < series->panel_count; k++) {
    size_t p = pilot->side ? series->panel_count - 1 - k : k;
    const Panel *panel = &series->panels[p];
    double length = panel->end - panel->begin, change = 0;
    gain = fmax(gain, SHIFT_GAIN * length * fastest);
    pilot->relatives[p] = fmax(pilot->plain / gain, MIN_RELATIVE);
    for (int i = 0; i < s->state_count; i++) {
      int c = s->states[i];
      double own =
          (magnitudes[p * s->state_count + i] - fabs(*panel_series(panel, c))) / s->path->sizes[c];
      if (own > change && !column_order(s->path, c)) change = own;
    }
    fastest = fmax(fastest, change / length);
  }
}

// A dip is a state's magnitude over the lesser of its largest ones before and after.
static void plan_floors(Pilot *pilot, const double *magnitudes, int i) {
  const System *s = pilot->system;
  int count = s->path->solution->panel_count, peak = 0;
  size_t step = s->state_count;
  double size = s->path->sizes[s->states[i]];
  for (int p = 1; p < count; p++)
    if (magnitudes[p * step + i] > magnitudes[peak * step + i]) peak = p;
  double largest = 0;
  for (int k = 0; k < count; k++) { // From each end toward the peak.
    int p = k < peak ? k : count - 1 - (k - peak);
    double magnitude = magnitudes[p * step + i];
    if (magnitude > largest || k == peak) largest = magnitude;
    double dip = magnitude < largest ? magnitude / largest : 1;
    pilot->floors[p * step + i] =
        LOCAL_SHARE * magnitude + (dip * ABSOLUTE / pilot->plain + LEAST_FLOOR) * size;
  }
}

Pilot *pilot_new(System *system, int side, double aim) {
  const Path *path = system->path;
  size_t panels = path->solution->panel_count;
  Pilot *pilot = PINN_NEW(path->arena, Pilot, 1);
  *pilot = (Pilot){system,
                   multistep_new(system),
                   side,
                   pinn_reserve(path->arena, panels, sizeof(double)),
                   pinn_reserve(path->arena, panels * system->state_count, sizeof(double)),
                   .own = path->legs + (side ? 0 : path->leg_count - 1)};
  double *magnitudes = pinn_reserve(path->arena, panels * system->state_count, sizeof(double));
  for (size_t p = 0, k = 0; p < panels; p++)
    for (int i = 0; i < system->state_count; i++)
      magnitudes[k++] = panel_magnitude(&path->solution->panels[p], system->states[i]);
  plan_accuracy(pilot, magnitudes, aim);
  for (int i = 0; i < system->state_count; i++) plan_floors(pilot, magnitudes, i);
  return pilot;
}

void pilot_forget(Pilot *pilot) { pilot->running = false; }

// Steps may cross the solution's breaks, since there is no control to jump there.
static bool start(Pilot *pilot, double place, const double *state, StepLimits *limits) {
  const Path *path = pilot->system->path;
  const Leg *end = path->legs + (pilot->side ? path->leg_count - 1 : 0);
  for (pilot->last = pilot->own; pilot->last != end && !pilot->last->sharp[pilot->side];)
    pilot->last += pilot->side ? 1 : -1;
  pilot->wide.span[!pilot->side] = pilot->own->span[!pilot->side];
  limits->stop = pilot->wide.span[pilot->side] = pilot->last->ends[pilot->side];
  pilot->reached = place;
  return pilot->running = multistep_start(pilot->method, place, state, limits);
}

bool pilot_advance(Pilot *pilot, const Leg *leg, double *state) {
  System *s = pilot->system;
  int side = pilot->side, ahead = side ? 1 : -1;
  double to = leg->ends[side];
  while (pilot->own->ends[side] != to) pilot->own += ahead;
  size_t p = leg->panel - s->path->solution->panels;
  StepLimits limits = {pilot->relatives[p], pilot->floors + p * s->state_count,
                       pilot->own->ends[1] - pilot->own->ends[0], NAN};
  pilot->wide.panel = leg->panel;
  s->leg = &pilot->wide;
  if ((!pilot->running || leg->sharp[!side]) && !start(pilot, leg->ends[!side], state, &limits))
    return false;
  // A step may pass the leg's end, but not the next one's.
  limits.stop = pilot->own[pilot->own == pilot->last ? 0 : ahead].ends[side];
  for (int steps = 0; (to - pilot->reached) * ahead > 0; steps++)
    if (steps > MAX_LEG_STEPS || path_must_halt(s->path, 20 + 10L * s->state_count) ||
        !multistep_step(pilot->method, &limits, &pilot->reached))
      return false;
  multistep_read(pilot->method, to, state);
  return true;
}
