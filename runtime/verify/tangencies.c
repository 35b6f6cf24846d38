#include "verify/tangencies.h"

#include "base/random.h"
#include "base/tuning.h"
#include "verify/features.h"

#include <stdlib.h>

typedef struct {
  PinnArena *arena;
  const PinnModel *model;
  const PinnCandidate *candidate;
  PinnCells shifted; // The function, moved by its error.
  // The equations are not linear in their highest derivatives and integrals, and so may have roots
  // that the survey does not show, as y'^2 = y has. Any level output may then rest on one.
  bool implicit;
  PinnTangencies found;
  double last; // The latest place of the present rest that is in the list, or NaN.
} TangencySearch;

static double tangencies_rounding(const PinnCandidate *candidate, int cell, int output) {
  size_t outputs = candidate->cells.space.element->outputs;
  return PINN_TANGENCY_ROUNDING * fmax(fabs(*pinn_cell_weights(&candidate->cells, cell, output)),
                                       candidate->scaling.sizes[cell * outputs + output]);
}

double pinn_jet_error(const PinnCandidate *candidate, const PinnCells *better, int cell, int output,
                      int order, double place) {
  const double *ends = candidate->cells.space.mesh.breaks[0] + cell;
  double rate = 2 / (ends[1] - ends[0]), x = (place - ends[0]) * rate - 1;
  double change = pinn_cell_value(better, cell, output, order, x) -
                  pinn_cell_value(&candidate->cells, cell, output, order, x);
  return pow(rate, order) *
         (PINN_TANGENCY_MARGIN * fabs(change) + tangencies_rounding(candidate, cell, output));
}

// Each output gets another share of its rounding, so that their differences move too.
static PinnCells tangencies_shift(PinnArena *arena, const PinnProblem *problem,
                                  const PinnCandidate *candidate, const PinnCells *better) {
  PinnSpace space = {candidate->cells.space.mesh, better->space.element};
  PinnCells shifted = pinn_transfer(arena, problem, &candidate->cells, space);
  for (int o = 0; o < problem->output_count; o++)
    for (int c = 0; c < space.mesh.intervals[0]; c++) {
      double *weights = pinn_cell_weights(&shifted, c, o);
      for (int k = 0; k < space.element->used[o]; k++)
        weights[k] += PINN_TANGENCY_MARGIN * (pinn_cell_weights(better, c, o)[k] - weights[k]);
      for (int k = 0; k == 0 || k < problem->outputs[o].order; k++)
        weights[k] +=
            ldexp(tangencies_rounding(candidate, c, o), -2 * k) * (1 + pinn_uniform(o, k));
    }
  return shifted;
}

// The survey's rows at some places, as [row][place].
typedef struct {
  int count;
  const double *places, *values, *shifted;
} TangencySamples;

static TangencySamples tangencies_sample(const TangencySearch *search, int count,
                                         const double *places) {
  const PinnModel *model = search->model;
  int block = model->problem->survey.block;
  pinn_model_show(model, &search->shifted);
  const double *shifted = pinn_block_values(search->arena, model->engine, block, count, places);
  pinn_model_show(model, &search->candidate->cells);
  return (TangencySamples){count, places,
                           pinn_block_values(search->arena, model->engine, block, count, places),
                           shifted};
}

// The next row that is a pole, or a switch that the unknowns move; or -1. Start from -1. A corner
// is Lipschitz, but stands for a root that it shields, as in sqrt(max(y, 0)).
static int tangencies_next_row(const PinnSurvey *survey, int row) {
  int centres = survey->data_count + survey->switch_count, poles = centres + survey->centre_count;
  row = row < 0 ? survey->data_count + survey->fixed_count : row + 1;
  if (row == centres) row = poles;
  return row < poles + survey->pole_count ? row : -1;
}

static bool tangencies_is_near(const TangencySamples *s, int row, int k) {
  size_t at = (size_t)row * s->count + k;
  return fabs(s->values[at]) < fabs(s->shifted[at] - s->values[at]);
}

static bool tangencies_any_is_near(const PinnSurvey *survey, const TangencySamples *s, int k) {
  for (int row = -1; (row = tangencies_next_row(survey, row)) >= 0;)
    if (tangencies_is_near(s, row, k)) return true;
  return false;
}

// Says whether a row is nowhere beyond its error, so that its zeros and extrema mean nothing.
static bool tangencies_is_noise(const TangencySamples *s, int row) {
  double size = 0, error = 0;
  for (int at = row * s->count; at < (row + 1) * s->count; at++) {
    size = pinn_max(size, fabs(s->values[at]));
    error = pinn_max(error, fabs(s->shifted[at] - s->values[at]));
  }
  return size < error;
}

// Says whether the samples leave room for a zero between them.
static bool tangencies_may_touch(const PinnSurvey *survey, const TangencySamples *s) {
  for (int row = -1; (row = tangencies_next_row(survey, row)) >= 0;) {
    double low = INFINITY, high = -INFINITY, error = 0;
    for (int at = row * s->count; at < (row + 1) * s->count; at++) {
      low = pinn_min(low, s->values[at]), high = pinn_max(high, s->values[at]);
      error = pinn_max(error, fabs(s->shifted[at] - s->values[at]));
    }
    if (error > 0 && fmax(low, -high) < high - low + error) return true;
  }
  return false;
}

// Says whether a row crosses its zero between samples 1 and 2, and leaves it at samples 3 and 4
// about as fast as at the later ones on the same side.
static bool tangencies_is_transversal(const double *g, const double *offsets) {
  if (!(g[1] * g[2] < 0)) return false;
  for (int k = 5; k < PINN_PAD - 1; k++) {
    int near = 3 + (k + 1) % 2;
    if (!(g[near] / offsets[near] * offsets[k] / g[k] > PINN_TRANSVERSAL_SLOPE) &&
        g[k] * g[near] > 0)
      return false;
  }
  return true;
}

// Says whether some row touches its zero at a place, and none crosses steadily that would explain
// it, as y does for abs(y).
static bool tangencies_is_tangent(const TangencySearch *search, double place) {
  static const double offsets[PINN_PAD] = {0,    -1e-13, 1e-13, -1e-9, 1e-9, -1e-8, 1e-8, -1e-7,
                                           1e-7, -1e-6,  1e-6,  -1e-5, 1e-5, -1e-4, 1e-4, 0};
  const PinnSurvey *survey = &search->model->problem->survey;
  double places[PINN_PAD];
  for (int k = 0; k < PINN_PAD; k++) places[k] = pinn_panel_place(0, 1, place + offsets[k]);
  TangencySamples s = tangencies_sample(search, PINN_PAD, places);
  bool crosses = false, touches = false;
  for (int row = -1; (row = tangencies_next_row(survey, row)) >= 0;) {
    const double *g = s.values + (size_t)row * PINN_PAD;
    if (g[0] == s.shifted[(size_t)row * PINN_PAD]) continue;
    if (tangencies_is_transversal(g, offsets))
      crosses = true;
    else if (g[1] * g[2] < 0)
      return true;
    else
      touches |= tangencies_is_near(&s, row, 0);
  }
  return touches && !crosses;
}

static void tangencies_add(TangencySearch *search, double place, int cell, bool departs) {
  PINN_PUSH(search->arena, search->found.tangencies, search->found.count,
            (PinnTangency){place, cell, departs});
}

static bool tangencies_is_level(const PinnCandidate *candidate, int cell) {
  for (int o = 0; o < candidate->cells.space.element->outputs; o++) {
    const double *weights = pinn_cell_weights(&candidate->cells, cell, o);
    if (fabs(weights[1]) + fabs(weights[2]) <= tangencies_rounding(candidate, cell, o)) return true;
  }
  return false;
}

// Says whether the function may come to a cell's first end from anywhere.
static bool tangencies_begins(const TangencySearch *search, int cell, double place) {
  const uint64_t *events = search->candidate->cells.events;
  return place == search->candidate->start || (events && events[cell]) ||
         pinn_is_knot(search->model->problem, place);
}

// Whether a rest repels may change with the variable. So it is listed at intervals, and at each
// feature, which may be a pulse.
static void tangencies_search_cell(TangencySearch *search, int cell) {
  const PinnSurvey *survey = &search->model->problem->survey;
  const double *ends = search->candidate->cells.space.mesh.breaks[0] + cell;
  bool back = ends[1] <= search->candidate->start;
  bool level = search->implicit && tangencies_is_level(search->candidate, cell), near[PINN_PAD];
  double places[PINN_PAD];
  for (int k = 0; k < PINN_PAD; k++)
    places[k] = pinn_panel_place(ends[0], ends[1], k / (PINN_PAD - 1.0));
  TangencySamples s =
      survey->steep ? tangencies_sample(search, PINN_PAD, places) : (TangencySamples){0};
  if (!level && !(s.count && tangencies_may_touch(survey, &s))) {
    search->last = NAN;
    return;
  }
  bool rests = true;
  for (int k = 0; k < PINN_PAD; k++)
    rests &= near[k] = level || tangencies_any_is_near(survey, &s, k);
  rests &= ends[1] - ends[0] > PINN_MIN_REST;
  for (int k = 0, first = back ? PINN_PAD - 1 : 0; k < PINN_PAD; k++) {
    bool begins = k == first && tangencies_begins(search, cell, ends[back]);
    bool due = k != PINN_PAD - 1 - first && !(places[k] - search->last < PINN_REST_SPACING);
    if (!near[k])
      search->last = NAN;
    else if (begins || (due && (level || tangencies_is_tangent(search, places[k]))))
      tangencies_add(search, search->last = places[k], cell, begins && !rests);
  }
  PinnFeatures features = pinn_features(search->arena, search->model->engine, ends[0], ends[1]);
  for (const PinnFeature *f = features.features; f < features.features + features.count; f++)
    if (!tangencies_is_noise(&s, f->row) && (level || tangencies_is_tangent(search, f->place)))
      tangencies_add(search, f->place, cell, false);
}

PinnTangencies pinn_find_tangencies(PinnArena *arena, const PinnModel *model,
                                    const PinnCandidate *candidate, const PinnCells *better) {
  const PinnProblem *problem = model->problem;
  TangencySearch search = {arena, model, candidate, .last = NAN};
  for (int b = 0; b < problem->block_count; b++)
    search.implicit |= pinn_has_equations(problem, &model->traits, b) &&
                       !pinn_is_quasilinear(problem, &problem->blocks[b]);
  if (!search.implicit && !problem->survey.steep) return search.found;
  if (problem->survey.steep) search.shifted = tangencies_shift(arena, problem, candidate, better);
  pinn_model_show(model, &candidate->cells);
  for (int c = 0; c < candidate->cells.space.mesh.intervals[0]; c++)
    tangencies_search_cell(&search, c);
  if (search.found.count)
    qsort(search.found.tangencies, search.found.count, sizeof(PinnTangency), pinn_compare_places);
  return search.found;
}
