#include "verify/features.h"

#include "base/control_tuning.h"
#include "base/tuning.h"
#include "mesh/mesh.h"

#include <stdlib.h>
#include <string.h>

// An interval in which one of the survey's rows has a zero, or an extremum.
typedef struct {
  int row;
  double sign; // For a zero, the row's on the left. For an extremum, 1 at a maximum and else -1.
  bool zero;
  double low, high;
  double secant; // Where a line has the zero, as a share of the interval; or 0 if that is no guide.
} FeatureBracket;

typedef struct {
  PinnArena *arena;
  PinnEngine *engine;
  int count;
  FeatureBracket *brackets;
  PinnFeatures found;
  double *noise; // [row]: what rounding makes of it, beside its largest value in the cell.
  // [row]: by how much an inequality may be broken and be no feature; else NaN. Each feature costs
  // an evaluation of them all. Under a goal one that is nearly active is always a feature.
  double *allowances;
  double places[PINN_PAD], *samples; // The last that were taken in a bracket.
} FeatureSearch;

static bool features_is_switch(const PinnSurvey *survey, int row) {
  return row < survey->data_count + survey->switch_count;
}

static bool features_is_centre(const PinnSurvey *survey, int row) {
  return !features_is_switch(survey, row) &&
         row < survey->data_count + survey->switch_count + survey->centre_count;
}

// Even samples, and one more beside each end, which gives the slope there.
static double *features_samples(const FeatureSearch *search, double low, double high, int *count) {
  const PinnProblem *problem = search->engine->problem;
  double density = PINN_SURVEY_DENSITY;
  for (int k = 0; k < problem->known_count; k++)
    if (problem->knowns[k].kind == PINN_KNOWN_SPLINE)
      density = fmax(density, 4.0 * problem->knowns[k].break_count);
  int parts = PINN_PAD - 3 + PINN_PAD * (int)((high - low) * density / PINN_PAD);
  double *places = PINN_NEW(search->arena, double, *count = parts + 3);
  for (int k = 0; k < *count; k++) {
    double share = pinn_min(pinn_max((k - 1.0) / parts, k ? PINN_SLOPE_GAP : PINN_END_GAP),
                            1 - (k + 1 < *count ? PINN_SLOPE_GAP : PINN_END_GAP));
    places[k] = pinn_panel_place(low, high, share);
  }
  return places;
}

static void features_add(FeatureSearch *search, FeatureBracket bracket) {
  PINN_PUSH(search->arena, search->brackets, search->count, bracket);
}

static void features_scan_zeros(FeatureSearch *search, int row, int count, const double *places,
                                const double *g) {
  for (int k = 1; k < count; k++)
    if ((g[k - 1] > 0 && g[k] <= 0) || (g[k - 1] <= 0 && g[k] > 0))
      features_add(search, (FeatureBracket){row, g[k - 1] > 0 ? 1 : -1, true, places[k - 1],
                                            places[k], g[k - 1] / (g[k - 1] - g[k])});
}

static void features_scan(FeatureSearch *search, int row, int count, const double *places,
                          const double *g) {
  features_scan_zeros(search, row, count, places, g);
  for (int k = 1; k + 1 < count; k++) {
    double before = g[k] - g[k - 1], after = g[k] - g[k + 1];
    if (before != 0 && before * after >= 0 && fabs(before + after) > PINN_FLAT * fabs(g[k]))
      features_add(search, (FeatureBracket){row, before > 0 ? 1 : -1, false, places[k - 1],
                                            places[k + 1], 0});
  }
}

// Samples crowd toward the secant's zero, for as long as that narrows more than even ones would.
static void features_spread(const FeatureBracket *bracket, double *places) {
  static const double gaps[PINN_PAD / 2] = {1, 0.2, 0.03, 3e-3, 2e-4, 1e-5, 1e-7, 1e-10};
  double width = bracket->high - bracket->low, centre = bracket->secant;
  for (int k = 0; k < PINN_PAD; k++) {
    double share = !(centre > 0 && centre < 1) ? k / (PINN_PAD - 1.0)
                   : k < PINN_PAD / 2          ? centre * (1 - gaps[k])
                                               : centre + (1 - centre) * gaps[PINN_PAD - 1 - k];
    places[k] = bracket->low + width * share;
  }
}

// Narrows a bracket by samples in it, and says whether it is narrow enough: to rounding
// for the zero of a switch or a pole, and else to where neither an exponential nor a quotient of
// the row would change.
static bool features_narrow(const PinnSurvey *survey, FeatureBracket *bracket, const double *places,
                            const double *g, double *place) {
  int at = bracket->zero;
  if (bracket->zero) {
    while (at < PINN_PAD - 1 && (g[at] > 0) == (bracket->sign > 0)) at++;
  } else {
    for (int k = 1; k < PINN_PAD; k++)
      if (bracket->sign * g[k] > bracket->sign * g[at]) at = k;
  }
  int left = at ? at - 1 : 0, right = bracket->zero || at == PINN_PAD - 1 ? at : at + 1;
  bool guided = (places[right] - places[left]) * (PINN_PAD - 2) < bracket->high - bracket->low;
  bracket->secant = bracket->zero && guided ? g[left] / (g[left] - g[right]) : 0;
  bracket->low = places[left];
  bracket->high = places[right];
  *place = places[at];
  if (bracket->high - bracket->low <= pinn_min_width(*place) / 512) return true;
  if (bracket->zero && !features_is_centre(survey, bracket->row)) return false;
  double change = fmax(fabs(g[at] - g[left]), fabs(g[at] - g[right]));
  return !(change > PINN_FEATURE_CHANGE * (bracket->zero ? 1 : fmin(fabs(g[at]), 1)));
}

static PinnFeature features_describe(const PinnProblem *problem, const FeatureBracket *bracket,
                                     double place) {
  const PinnSurvey *survey = &problem->survey;
  bool gap = features_is_switch(survey, bracket->row);
  bool moves = bracket->row >= survey->data_count + survey->fixed_count;
  return (PinnFeature){place, bracket->zero && gap, moves, bracket->row,
                       bracket->zero == gap ? pinn_tie_block(problem, bracket->row) : -1};
}

// Of features that coincide, the one of the highest rank stands for all.
static int features_rank(const PinnFeature *f) {
  return 4 * f->switches + 2 * (f->switches && !f->moves) + (f->tie >= 0);
}

// Says whether a row's samples both rise and fall, and are no more than its rounding.
static bool features_is_noise(const double *g, double noise) {
  bool rises = false, falls = false;
  for (int k = 0; k < PINN_PAD; k++) {
    if (!(fabs(g[k]) <= noise)) return false;
    rises |= k && g[k] > g[k - 1];
    falls |= k && g[k] < g[k - 1];
  }
  return rises && falls;
}

// Says whether even samples show that an inequality holds between them too, but for an `allowance`.
// Its peak is a parabola's, whose error is less than the third differences.
static bool features_holds(const double *g, double allowance) {
  int top = 1;
  double error = 0;
  for (int k = 2; k + 1 < PINN_PAD; k++) {
    if (g[k] > g[top]) top = k;
    error = pinn_max(fabs(g[k + 1] - 3 * (g[k] - g[k - 1]) - g[k - 2]), error);
  }
  double slope = (g[top + 1] - g[top - 1]) / 2, bend = 2 * g[top] - g[top - 1] - g[top + 1];
  double rise = bend > fabs(slope) ? slope * slope / (2 * bend) : fabs(slope) + fabs(bend);
  return g[top] + rise + error <= allowance;
}

// The survey's rows at PINN_PAD places, until the next call.
static const double *features_sample(FeatureSearch *search, const double *places) {
  const PinnProblem *problem = search->engine->problem;
  size_t size = (size_t)problem->blocks[problem->survey.block].row_count * PINN_PAD;
  bool same = search->samples;
  for (int k = 0; k < PINN_PAD; k++) same &= places[k] == search->places[k];
  if (same) return search->samples;
  if (!search->samples) search->samples = pinn_reserve(search->arena, size, sizeof(double));
  memcpy(search->places, places, sizeof search->places);
  PinnArena mark = *search->arena;
  memcpy(search->samples,
         pinn_block_values(search->arena, search->engine, problem->survey.block, PINN_PAD, places),
         size * sizeof(double));
  pinn_arena_rewind(search->arena, mark);
  return search->samples;
}

static int features_compare(const void *left, const void *right) {
  const FeatureBracket *a = left, *b = right;
  if (a->low != b->low) return a->low < b->low ? -1 : 1;
  if (a->high != b->high) return a->high < b->high ? -1 : 1;
  return a->row != b->row ? a->row - b->row : a->zero - b->zero;
}

// Narrows all the brackets once, and moves those that are done to the list. Each evaluation gives
// every row, so brackets with the same samples share one, as those of a long sum's terms do.
static void features_step(FeatureSearch *search) {
  const PinnSurvey *survey = &search->engine->problem->survey;
  int count = search->count, kept = 0;
  qsort(search->brackets, count, sizeof *search->brackets, features_compare);
  for (int i = 0; i < count; i++) {
    FeatureBracket bracket = search->brackets[i];
    double places[PINN_PAD], place = 0;
    features_spread(&bracket, places);
    const double *g = features_sample(search, places) + (size_t)bracket.row * PINN_PAD;
    if (!bracket.zero && features_holds(g, search->allowances[bracket.row])) continue;
    bool done = features_narrow(survey, &bracket, places, g, &place);
    bool noise = features_is_noise(g, search->noise[bracket.row]);
    // Beside an extremum, two switches may be closer than the first samples were.
    if (!noise && !bracket.zero && features_is_switch(survey, bracket.row) &&
        (g[0] > 0) == (g[PINN_PAD - 1] > 0))
      features_scan_zeros(search, bracket.row, PINN_PAD, places, g);
    if (done || noise)
      PINN_PUSH(search->arena, search->found.features, search->found.count,
                features_describe(search->engine->problem, &bracket, place));
    else
      search->brackets[kept++] = bracket;
  }
  memmove(search->brackets + kept, search->brackets + count,
          (search->count - count) * sizeof *search->brackets);
  search->count -= count - kept;
}

// A centre's zero may lie between an end of the cell and the sample beside it, where `g` then grows
// about in proportion to the distance. Adds a place so near the end that it is about 1.
static void features_scan_end(FeatureSearch *search, int row, double end, double place, double g,
                              double next) {
  if (!(fabs(g) > 1 && fabs(next) > PINN_END_GROWTH * fabs(g))) return;
  PINN_PUSH(search->arena, search->found.features, search->found.count,
            (PinnFeature){end + (place - end) / fabs(g), false, false, row, -1});
}

static double features_range(int count, const double *g) {
  double low = INFINITY, high = -INFINITY;
  for (int k = 0; k < count; k++) low = pinn_min(low, g[k]), high = pinn_max(high, g[k]);
  return high - low;
}

PinnFeatures pinn_features(PinnArena *arena, PinnEngine *engine, double low, double high) {
  const PinnSurvey *survey = &engine->problem->survey;
  FeatureSearch search = {.arena = arena, .engine = engine};
  if (survey->block < 0) return search.found;
  int count = 0;
  const double *places = features_samples(&search, low, high, &count);
  const double *values = pinn_block_values(arena, engine, survey->block, count, places);
  int rows = engine->problem->blocks[survey->block].row_count;
  search.noise = PINN_NEW(arena, double, rows);
  search.allowances = PINN_NEW(arena, double, rows);
  int end_limit = rows - survey->pole_count, first_limit = end_limit;
  if (survey->limit_count && !pinn_has_objective(engine->problem))
    first_limit -= survey->limit_count;
  for (int row = survey->data_count; row < rows; row++) {
    const double *g = values + (size_t)row * count;
    search.allowances[row] =
        row < first_limit || row >= end_limit
            ? NAN
            : PINN_THRESHOLD_SHARE * pinn_tolerance(engine->problem) * features_range(count, g);
    int before = search.count;
    features_scan(&search, row, count, places, g);
    if (features_is_centre(survey, row) && row < end_limit - survey->limit_count) {
      features_scan_end(&search, row, low, places[0], g[0], g[1]);
      features_scan_end(&search, row, high, places[count - 1], g[count - 1], g[count - 2]);
    }
    // Only the outputs' polynomials leave the same rounding all over the cell.
    bool moves = row >= survey->data_count + survey->fixed_count && features_is_switch(survey, row);
    for (int k = 0; moves && search.count > before && k < count; k++)
      search.noise[row] = pinn_max(search.noise[row], PINN_FLAT * fabs(g[k]));
  }
  while (search.count) features_step(&search);
  if (search.found.count)
    qsort(search.found.features, search.found.count, sizeof(PinnFeature), pinn_compare_places);
  int distinct = 0;
  for (int i = 0; i < search.found.count; i++) {
    PinnFeature feature = search.found.features[i],
                *last = search.found.features + distinct - (distinct > 0);
    if (distinct && feature.place - last->place < pinn_min_width(feature.place)) {
      if (features_rank(&feature) > features_rank(last)) *last = feature;
    } else {
      search.found.features[distinct++] = feature;
    }
  }
  search.found.count = distinct;
  return search.found;
}

static bool features_row_is_gentle(const double *g, bool pole) {
  double low = INFINITY, high = -INFINITY;
  for (int k = 0; k < PINN_PAD; k++) {
    if (isnan(g[k])) return false;
    low = g[k] < low ? g[k] : low;
    high = g[k] > high ? g[k] : high;
  }
  return high - low <= PINN_GENTLE_CHANGE * (pole ? fmax(low, -high) : 1);
}

bool pinn_is_gentle(PinnArena *scratch, PinnEngine *engine) {
  const PinnSurvey *survey = &engine->problem->survey;
  if (survey->block < 0) return true;
  PinnArena mark = *scratch;
  const double *breaks = engine->state->breaks;
  int count = engine->state->segment_count * PINN_PAD;
  double *places = PINN_NEW(scratch, double, count);
  for (int k = 0; k < count; k++)
    places[k] = pinn_panel_place(breaks[k / PINN_PAD], breaks[k / PINN_PAD + 1],
                                 (k % PINN_PAD + 0.5) / PINN_PAD);
  const double *values = pinn_block_values(scratch, engine, survey->block, count, places);
  int rows = engine->problem->blocks[survey->block].row_count;
  bool gentle = !survey->switch_count;
  for (int k = 0; k < engine->problem->known_count; k++)
    gentle &= engine->problem->knowns[k].kind == PINN_KNOWN_COLUMN;
  for (int row = survey->data_count, poles = rows - survey->pole_count; row < rows; row++)
    for (int k = 0; k < count && (row >= poles || row < poles - survey->limit_count); k += PINN_PAD)
      gentle &= features_row_is_gentle(values + (size_t)row * count + k, row >= poles);
  pinn_arena_rewind(scratch, mark);
  return gentle;
}
