// Solutions can part only where the equations are not Lipschitz. From each such tangency, others
// are started a small and a large distance away. Wherever the flow is Lipschitz both distances grow
// alike. At a fork the small one gains on the large.
#include "verify/forks.h"

#include "base/tuning.h"
#include "verify/tangencies.h"
#include "verify/variation.h"

// Each pattern of signs has a lane for the small start, and the next for the large.
enum { FORK_PATTERNS = PINN_COLUMN / 2 };

typedef struct {
  PinnVariation *variation;
  int count;          // Of differences.
  PinnColumn *start;  // [difference]: 0 for one that is not moved.
  PinnColumn *gains;  // [difference]: the largest so far, over the start.
  PinnColumn *times;  // [difference]: until which that was below 2.
  PinnColumn *onsets; // [difference]: as the small start passed 2, its rise over the large's.
  double reach[FORK_PATTERNS]; // How far each was followed.
} ForkTrial;

// Any two of eight neighbouring differences take all four pairs of signs.
static double forks_sign(int difference, int pattern) {
  return (pattern + (pattern > 1 && difference >> (pattern / 2 - 1) & 1)) % 2 ? -1 : 1;
}

// Notes the gains of one pattern, and returns the most by which one of the large start's has grown.
static double forks_note(const ForkTrial *t, int pattern, double time) {
  const PinnColumn *now = pinn_variation_differences(t->variation);
  double growth = 1;
  for (int j = 0, small = 2 * pattern; j < t->count; j++) {
    if (t->start[j].at[small] == 0) continue;
    double *gains = t->gains[j].at, before[] = {gains[small], gains[small + 1]};
    for (int lane = small; lane <= small + 1; lane++) {
      gains[lane] = pinn_max(gains[lane], now[j].at[lane] / t->start[j].at[lane]);
      if (gains[lane] < 2) t->times[j].at[lane] = time;
    }
    if (before[0] < 2) t->onsets[j].at[small] = (gains[small] - 1) / (gains[small + 1] - 1);
    if (before[1] > 1) growth = pinn_max(growth, gains[small + 1] / before[1]);
  }
  return growth;
}

// Follows each pattern as far as its `reach`, or until two steps in a row multiply a gain by over
// `limit`.
static void forks_follow(PinnArena *arena, ForkTrial *t, double limit) {
  t->gains = PINN_NEW(arena, PinnColumn, t->count);
  t->times = PINN_NEW(arena, PinnColumn, t->count);
  t->onsets = PINN_NEW(arena, PinnColumn, t->count);
  for (int j = 0; j < t->count; j++)
    for (int lane = 0; lane < PINN_COLUMN; lane++)
      t->gains[j].at[lane] = 1, t->times[j].at[lane] = PINN_FIRST_VARIATION;
  pinn_variation_start(t->variation, t->start);
  int fast[FORK_PATTERNS] = {0};
  for (bool open = true; open;) {
    double time = pinn_variation_step(t->variation);
    open = false;
    for (int p = 0; time > 0 && p < FORK_PATTERNS; p++) {
      if (time > t->reach[p]) continue;
      open = true;
      fast[p] = forks_note(t, p, time) > limit ? fast[p] + 1 : 0;
      if (fast[p] == 2) t->reach[p] = time;
    }
  }
}

// The small start's gain over the large one's.
static double forks_lead(const ForkTrial *t, int j, int small) {
  return t->gains[j].at[small] / t->gains[j].at[small + 1];
}

// Moves no more the differences that do not lead, or that gain far less than on `coarser` steps, if
// that is not NULL. Returns how many are left, or -1 if some are and some have gone.
static int forks_drop(const ForkTrial *t, const PinnColumn *coarser) {
  int dropped = 0, left = 0;
  for (int j = 0; j < t->count; j++)
    for (int small = 0; small < PINN_COLUMN; small += 2) {
      double *start = t->start[j].at + small;
      if (*start == 0) continue;
      bool stays = forks_lead(t, j, small) > PINN_FORK_LEAD &&
                   (!coarser || t->gains[j].at[small] > PINN_FINE_GAIN * coarser[j].at[small]);
      if (!stays) start[0] = start[1] = 0;
      ++*(stays ? &left : &dropped);
    }
  return left && dropped ? -1 : left;
}

// Two kinds of loop lead and are no fork. One acts only after a delay, and doubles both starts at
// once. In the other the function begins at its tangency and is pushed off, as it is under
// y' = t + sqrt(y). Where a root of power p alone drives it off, the lead reaches the starts' ratio
// to the power p, and the onset is that ratio to the power 1 - p.
static bool forks_parts(const ForkTrial *t, int j, int small, bool departs) {
  if (!(t->times[j].at[small + 1] > PINN_FORK_LEAD * t->times[j].at[small])) return false;
  double onset = INFINITY; // On a side where the root has no value, the large start stays still.
  for (int lane = 0; lane < PINN_COLUMN; lane += 2)
    if (t->start[j].at[lane] != 0) onset = pinn_min(onset, t->onsets[j].at[lane]);
  return !departs ||
         PINN_FORK_LEAD * forks_lead(t, j, small) > pow(PINN_FORK_REACH / onset, PINN_ROOT_SHARE);
}

// The first knot or event beyond a tangency, or the end.
static double forks_horizon(const PinnProblem *problem, const PinnCells *cells,
                            PinnTangency tangency, int direction) {
  const PinnMesh *mesh = &cells->space.mesh;
  double stop = pinn_next_stop(problem, tangency.place, direction);
  for (int c = tangency.cell + 1; cells->events && c < mesh->intervals[0]; c++)
    if (cells->events[c]) return fmin(stop, mesh->breaks[0][c]);
  return stop;
}

// A start is as large as the error at the tangency. It is also clear of the rounding of an output's
// largest value, so that the first steps resolve its growth.
static void forks_choose_start(PinnArena *arena, ForkTrial *t, const PinnProblem *problem,
                               const PinnCandidate *candidate, const PinnCells *better,
                               PinnTangency tangency) {
  t->count = pinn_variation_first(t->variation, problem->output_count);
  t->start = PINN_NEW(arena, PinnColumn, t->count);
  for (int o = 0, moved = 0; o < problem->output_count; o++) {
    double magnitude = 0;
    pinn_output_range(&candidate->cells, o, &magnitude);
    for (int k = 0; k == 0 || k < problem->outputs[o].order; k++, moved++) {
      double error = fmax(pinn_jet_error(candidate, better, tangency.cell, o, k, tangency.place),
                          PINN_TANGENCY_ROUNDING * (magnitude > 0 ? magnitude : 1));
      for (int lane = 0; lane < PINN_COLUMN; lane++)
        t->start[pinn_variation_first(t->variation, o) + k].at[lane] =
            forks_sign(moved, lane / 2) * error * (lane % 2 ? PINN_FORK_REACH : 1);
    }
  }
}

// Returns an output that may part from the candidate at a tangency, or -1.
//
// A difference may lead only because another drives it through a root, as in z' = sqrt(y), or
// because Euler's steps swing ever wider about a steep well. So differences are dropped until all
// that are left keep each other growing, on finer steps too. The first steps also find how far
// Euler's method is stable.
static int forks_try(PinnArena *arena, const PinnModel *model, const PinnCandidate *candidate,
                     const PinnCells *better, PinnTangency tangency) {
  const PinnCells *cells = &candidate->cells;
  int direction = tangency.place < candidate->start ? -1 : 1;
  double end = forks_horizon(model->problem, cells, tangency, direction);
  PinnVariation *variations[PINN_VARIATION_LEVELS] = {0};
  ForkTrial t = {0};
  for (int level = 0; level < PINN_VARIATION_LEVELS;) {
    double ratio = 1 + (PINN_VARIATION_RATIO - 1) / pow(PINN_VARIATION_REFINEMENT, level);
    if (!variations[level])
      variations[level] = pinn_variation_new(arena, model, cells, tangency.place, end, ratio);
    if (!(t.variation = variations[level])) return -1;
    if (!t.start) forks_choose_start(arena, &t, model->problem, candidate, better, tangency);
    for (int p = 0; !level && p < FORK_PATTERNS; p++) t.reach[p] = INFINITY;
    const PinnColumn *coarser = level + 1 == PINN_VARIATION_LEVELS ? t.gains : NULL;
    forks_follow(arena, &t, level ? INFINITY : pow(ratio, PINN_MAX_FORK_POWER));
    int left = forks_drop(&t, coarser);
    if (!left) return -1;
    level = left < 0 ? 0 : level + 1;
  }
  for (int j = 0, o = 0; j < t.count; o += ++j == pinn_variation_first(t.variation, o + 1))
    for (int small = 0; small < PINN_COLUMN; small += 2)
      if (t.start[j].at[small] != 0 && forks_parts(&t, j, small, tangency.departs)) return o;
  return -1;
}

PinnParting pinn_find_fork(PinnArena *scratch, const PinnModel *model,
                           const PinnCandidate *candidate, const PinnCells *better) {
  PinnEngine engine = *model->engine;
  PinnModel exact = *model;
  engine.width = 0;
  exact.engine = &engine;
  PinnTangencies found = pinn_find_tangencies(scratch, &exact, candidate, better);
  for (const PinnTangency *c = found.tangencies; c < found.tangencies + found.count; c++) {
    PinnArena mark = *scratch;
    int output = forks_try(scratch, &exact, candidate, better, *c);
    pinn_arena_rewind(scratch, mark);
    if (output >= 0) return (PinnParting){output, c->place};
  }
  return (PinnParting){-1, NAN};
}
