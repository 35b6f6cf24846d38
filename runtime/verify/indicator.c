#include "verify/indicator.h"

#include "base/tuning.h"
#include "net/legendre.h"
#include "verify/edges.h"
#include "verify/features.h"

#include <stdlib.h>

typedef struct {
  PinnArena *arena;
  const PinnModel *model;
  const PinnCells *cells;
  PinnScope scope;
  PinnScaling scaling;
  PinnFeatures *features;    // [free cell]
  PinnIndicator *indicators; // [free cell]
  const PinnDiscrete *d;     // That was solved, or NULL for the defects alone.
} Indication;

static const double *indicator_ends(const Indication *in, int c) {
  return in->cells->space.mesh.breaks[0] + in->scope.first + c;
}

static double indicator_width(const Indication *in, int c) {
  return indicator_ends(in, c)[1] - indicator_ends(in, c)[0];
}

static void indicator_raise(const Indication *in, int c, PinnIndicator candidate) {
  if (isnan(candidate.error)) candidate.error = INFINITY;
  if (candidate.error > in->indicators[c].error) in->indicators[c] = candidate;
}

// What an error in a control on cell c counts for: its share of the root mean square or, in a
// cell so narrow that it may hold a jump, of the integral.
static double indicator_control_weight(const Indication *in, int c) {
  double width = indicator_width(in, c);
  return sqrt(width) * fmin(width / PINN_JUNCTION_WIDTH, 1) / PINN_CONTROL_TAIL_LOOSENESS;
}

// Where the highest weights fall slowly and keep their sign, or alternate, a singularity lies at
// the upper end or at the lower.
static int indicator_side(const double *last) {
  if (fabs(last[0]) < PINN_SLOW_DECAY * fabs(last[-2])) return 0;
  int side = last[0] * last[-1] > 0 ? 1 : -1;
  return last[-1] * last[-2] * side > 0 && last[-2] * last[-3] * side > 0 ? side : 0;
}

// An error in a derivative that the seams join is carried on, and so counts by that one's own size.
static void indicator_tails(const Indication *in, int c) {
  const PinnElement *e = in->cells->space.element;
  const double *sizes = in->scaling.sizes + (size_t)c * e->outputs;
  double stretch = pinn_stretch(in->d, in->scope.first + c, sizes, 1);
  for (int o = 0; o < e->outputs; o++) {
    // With no goal, any such control is as right as another.
    if (in->model->traits.affine[o] && !in->model->traits.has_goal) continue;
    const double *last = pinn_cell_weights(in->cells, in->scope.first + c, o) + e->used[o] - 1;
    double tail = fmax(fabs(last[0]), PINN_TAIL_DECAY * fabs(last[-1])) / sizes[o];
    for (int k = 1; k < in->model->problem->outputs[o].order; k++) tail /= stretch;
    if (pinn_is_control(in->model, o))
      tail *= indicator_control_weight(in, c);
    else if (in->model->traits.has_goal)
      tail /= PINN_GOAL_TAIL_LOOSENESS;
    indicator_raise(in, c, (PinnIndicator){tail, NAN, indicator_side(last), o, -1, false});
  }
}

// A control that jumps at a break that was not free may belong to jump anywhere between the nodes
// on either side.
static void indicator_jumps(const Indication *in, int c) {
  for (int i = 0; i < in->d->scope.junction_count; i++)
    if (in->d->scope.junctions[i].at == c) return;
  int output = -1;
  double place = *indicator_ends(in, c),
         jump = pinn_control_jump(in->model, in->cells, in->scaling, c, &output);
  jump *= sqrt(in->cells->space.element->rule[0] / 2) * indicator_control_weight(in, c);
  if (jump > in->indicators[c].error && !pinn_is_switch(in->arena, in->model->engine, place))
    indicator_raise(in, c, (PinnIndicator){jump, NAN, -1, output, -1, false});
}

// ---- Between the nodes

// A delay or another place may read cells that are far narrower than the one that reads them, whose
// nodes would then miss what they resolve. Adds a feature where it reads the middle of each,
// between the point k of a block and the next, or as far as an end of their cell.
static void indicator_add_echoes(const Indication *in, int b, int probe, int k) {
  const PinnBlockTable *table = &in->d->tables[b];
  const PinnMesh *mesh = &in->cells->space.mesh;
  const double *at = in->d->batches[b].coordinates + k, *reads = table->probes[probe].places + k;
  int c = table->cells[k] - in->scope.first;
  double slope = (reads[1] - reads[0]) / (at[1] - at[0]);
  double from = k && table->cells[k - 1] == table->cells[k] ? at[0] : indicator_ends(in, c)[0];
  double to = k + 2 < table->count && table->cells[k + 2] == table->cells[k]
                  ? at[1]
                  : indicator_ends(in, c)[1];
  double ends[] = {reads[0] + slope * (from - at[0]), reads[0] + slope * (to - at[0])};
  for (int source = pinn_locate(mesh, &ends[slope < 0], 1, false);
       source < mesh->intervals[0] && mesh->breaks[0][source] < ends[slope >= 0]; source++) {
    const double *breaks = mesh->breaks[0] + source;
    double place = at[0] + ((breaks[0] + breaks[1]) / 2 - reads[0]) / slope;
    if (breaks[1] - breaks[0] < PINN_ECHO_SHARE * fabs(slope) * indicator_width(in, c) &&
        place >= from && place < to)
      PINN_PUSH(in->arena, in->features[c].features, in->features[c].count,
                (PinnFeature){place, false, false, -1, -1});
  }
}

// Says whether any relation reads another place.
static bool indicator_find_echoes(const Indication *in) {
  bool any = false;
  for (int b = 0; b < in->model->problem->block_count; b++) {
    const PinnBlock *block = &in->model->problem->blocks[b];
    const PinnBlockTable *table = &in->d->tables[b];
    for (int p = 0; table->cells && p < block->probe_count; p++) {
      if (block->probes[p].known || !block->probes[p].locate) continue;
      any = true;
      for (int k = 0; k + 1 < table->count; k++)
        if (table->cells[k] == table->cells[k + 1]) indicator_add_echoes(in, b, p, k);
    }
  }
  for (int c = 0; any && c < in->scope.end - in->scope.first; c++)
    if (in->features[c].count)
      qsort(in->features[c].features, in->features[c].count, sizeof(PinnFeature),
            pinn_compare_places);
  return any;
}

static void indicator_find_features(Indication *in) {
  int cells = in->scope.end - in->scope.first;
  in->features = PINN_NEW(in->arena, PinnFeatures, cells);
  pinn_model_show(in->model, in->cells);
  for (int c = 0; c < cells; c++)
    in->features[c] = pinn_features(in->arena, in->model->engine, indicator_ends(in, c)[0],
                                    indicator_ends(in, c)[1]);
}

// How far to each side of a switch it is sampled, as a share of the cell: less than half way to the
// next feature, and right beside one that is fixed, since what it starts may be brief.
static double indicator_switch_gap(const Indication *in, int c, int i) {
  const PinnFeature *features = in->features[c].features;
  double gap = features[i].moves ? INFINITY : pinn_min_width(features[i].place);
  for (int j = i ? i - 1 : 1; j <= i + 1 && j < in->features[c].count; j += 2)
    gap = fmin(gap, fabs(features[j].place - features[i].place) / 2);
  return fmin(gap / indicator_width(in, c), PINN_END_GAP);
}

// Appends a cell's samples, its ends and its features, each switch by both its sides.
static void indicator_add_places(const Indication *in, int c, double **places, int *count) {
  const PinnElement *e = in->cells->space.element;
  const double *ends = indicator_ends(in, c);
  int first = *count;
  PINN_PUSH(in->arena, *places, *count, pinn_panel_place(ends[0], ends[1], PINN_END_GAP));
  for (int i = 0; i <= e->units; i++) {
    double share = i < e->units ? e->samples[i] : 1 - PINN_END_GAP;
    PINN_PUSH(in->arena, *places, *count, pinn_panel_place(ends[0], ends[1], share));
  }
  for (int i = 0; i < in->features[c].count; i++) {
    PinnFeature feature = in->features[c].features[i];
    double share = (feature.place - ends[0]) / (ends[1] - ends[0]);
    double gap = indicator_switch_gap(in, c, i);
    for (int side = feature.switches ? -1 : 0; side <= feature.switches; side += 2)
      PINN_PUSH(in->arena, *places, *count, pinn_panel_place(ends[0], ends[1], share + side * gap));
  }
  if (in->features[c].count)
    qsort(*places + first, *count - first, sizeof **places, pinn_compare_places);
}

static PinnDiscrete *indicator_defects(const Indication *in) {
  double *places = NULL;
  PinnScope scope = in->scope;
  for (int c = 0; c < scope.end - scope.first; c++)
    indicator_add_places(in, c, &places, &scope.place_count);
  scope.places = places;
  PinnDiscrete *d = pinn_discrete_new(in->arena, in->model, in->cells, scope);
  d->nlp.evaluate(&d->nlp, d->x);
  PinnScaling scaling = in->scaling;
  scaling.span = 1;
  scaling.local = true;
  pinn_rescale_relations(in->arena, d, &scaling);
  return d;
}

PinnDiscrete *pinn_defects(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                           PinnScope scope, PinnScaling scaling) {
  Indication in = {arena, model, cells, scope, scaling, NULL, NULL, NULL};
  indicator_find_features(&in);
  return indicator_defects(&in);
}

// The Jacobian's entries are listed row by row.
static int indicator_first_entry(const PinnBlock *block, int r) {
  int low = 0, high = block->slope_count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (block->slopes[middle].first < r)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

bool pinn_row_may_jump(const PinnModel *model, const PinnBlock *block, int r) {
  if (!model->traits.has_goal) return false;
  bool control = false, derivative = false;
  for (int s = indicator_first_entry(block, r);
       s < block->slope_count && block->slopes[s].first == r; s++) {
    const PinnInput *input = &block->inputs[block->slopes[s].second];
    if (input->kind == PINN_INPUT_JET &&
        input->stream >= model->problem->outputs[input->item].order)
      *(input->stream ? &derivative : &control) = true;
  }
  return block->rows[r].kind == PINN_ROW_ZERO ? !derivative : control || derivative;
}

// An indicator for an error that is largest at `place`.
static PinnIndicator indicator_at(const Indication *in, int c, double error, double place,
                                  int term) {
  PinnIndicator indicator = {error, NAN, 0, -1, term, false};
  double share = (place - *indicator_ends(in, c)) / indicator_width(in, c);
  if (fabs(share - 0.5) > 0.5 - PINN_AT_END && error > PINN_END_ERROR)
    indicator.side = share < 0.5 ? -1 : 1;
  for (int i = 0; !indicator.side && i < in->features[c].count; i++)
    if (fabs(in->features[c].features[i].place - place) <=
        PINN_END_GAP * indicator_width(in, c) + pinn_min_width(place))
      indicator.place = in->features[c].features[i].place;
  return indicator;
}

// Where no equation holds for an output, nothing has a residual. A cut at the switches around such
// a gap gives it a cell, which the certificate then finds open.
static void indicator_gaps(const Indication *in, const PinnDiscrete *d, int b) {
  const PinnBlock *block = &in->model->problem->blocks[b];
  for (int k = 0; k < d->tables[b].count; k++) {
    int c = d->tables[b].cells[k] - in->scope.first, holding = 0;
    if (!in->features[c].count) continue;
    for (int s = 0, last = -1; s < block->slope_count; s++)
      if (block->slopes[s].first != last &&
          block->rows[block->slopes[s].first].kind == PINN_ROW_ZERO &&
          pinn_block_row(d, b, block->row_count + s)[k] != 0)
        last = block->slopes[s].first, holding++;
    if (holding >= in->model->problem->output_count) continue;
    PinnIndicator gap = indicator_at(in, c, PINN_GAP_ERROR, d->batches[b].coordinates[k], -1);
    if (!isnan(gap.place)) indicator_raise(in, c, gap);
  }
}

static void indicator_relations(const Indication *in) {
  const PinnDiscrete *d = indicator_defects(in);
  for (int b = 0; b < in->model->problem->block_count; b++) {
    const PinnBlock *block = &in->model->problem->blocks[b];
    const PinnBlockTable *table = &d->tables[b];
    if (table->cells && in->model->traits.isolated && in->model->problem->survey.switch_count &&
        pinn_has_equations(in->model->problem, &in->model->traits, b))
      indicator_gaps(in, d, b);
    for (int r = 0; table->cells && r < block->row_count; r++) {
      bool jumps = pinn_row_may_jump(in->model, block, r);
      for (int k = 0; table->first[r] >= 0 && k < table->count; k++) {
        int c = table->cells[k] - in->scope.first;
        double error = d->nlp.constraints[table->first[r] + k];
        if (block->rows[r].kind == PINN_ROW_ZERO) error = fabs(error) * PINN_DEFECT_SHARE;
        if (!jumps && in->model->traits.has_goal) error /= PINN_GOAL_TAIL_LOOSENESS;
        if (jumps) error *= PINN_DEFECT_SHARE * indicator_control_weight(in, c);
        if (error <= in->indicators[c].error) continue;
        PinnIndicator indicator =
            indicator_at(in, c, error, d->batches[b].coordinates[k], block->rows[r].term);
        indicator.inequality = block->rows[r].kind == PINN_ROW_NEGATIVE;
        indicator_raise(in, c, indicator);
      }
    }
  }
}

// How far the cell's own rule misses an integral: beside a finer rule, and by any value at the
// other `count` places that lies far outside those that the finer rule saw.
static PinnIndicator indicator_quadrature(const Indication *in, int c, const double *g,
                                          const double *places, int count, double *size) {
  const PinnElement *e = in->cells->space.element;
  const double *fine = pinn_engine_gauss(in->model->engine, PINN_PAD),
               *rest = g + e->nodes + PINN_PAD;
  double gap = 0, low = INFINITY, high = -INFINITY, width = indicator_width(in, c);
  for (int k = 0; k < e->nodes; k++) gap += e->rule[e->nodes + k] * g[k];
  for (int k = 0; k < PINN_PAD; k++) {
    double value = g[e->nodes + k];
    gap -= fine[PINN_PAD + k] * value;
    *size += isfinite(value) ? width * fine[PINN_PAD + k] * fabs(value) : 0;
    low = fmin(low, value), high = fmax(high, value);
  }
  // Outside its own limits an integrand need have no value.
  PinnIndicator indicator = {isfinite(gap) ? width * fabs(gap) : 0, NAN, 0, -1, -1, false};
  for (int k = 0; k < count; k++) {
    double error = PINN_DEFECT_SHARE * width * (fmax(rest[k] - high, low - rest[k]) - (high - low));
    if (error > indicator.error && error < INFINITY) {
      indicator = indicator_at(in, c, INFINITY, places[k], -1);
      indicator.error = error;
    }
  }
  return indicator;
}

static void indicator_integrals(const Indication *in, double *integrals) {
  const PinnSurvey *survey = &in->model->problem->survey;
  const PinnElement *e = in->cells->space.element;
  const double *fine = pinn_engine_gauss(in->model->engine, PINN_PAD);
  size_t cells = in->scope.end - in->scope.first, rows = survey->data_count;
  PinnIndicator *all = PINN_NEW(in->arena, PinnIndicator, cells * rows);
  double *sizes = PINN_NEW(in->arena, double, rows);
  for (int c = 0; c < (int)cells; c++) {
    PinnArena mark = *in->arena;
    const double *ends = indicator_ends(in, c);
    double *places = NULL;
    int count = 0, ruled = e->nodes + PINN_PAD;
    for (int k = 0; k < ruled; k++)
      PINN_PUSH(in->arena, places, count,
                pinn_panel_place(ends[0], ends[1], k < e->nodes ? e->rule[k] : fine[k - e->nodes]));
    indicator_add_places(in, c, &places, &count);
    const double *values =
        pinn_block_values(in->arena, in->model->engine, survey->block, count, places);
    for (size_t r = 0; r < rows; r++)
      all[c * rows + r] =
          indicator_quadrature(in, c, values + r * count, places + ruled, count - ruled, &sizes[r]);
    pinn_arena_rewind(in->arena, mark);
  }
  for (size_t r = 0; r < rows; r++) {
    integrals[r] = fmax(integrals[r], sizes[r]);
    for (size_t c = 0; c < cells && all[c * rows + r].error >= 0; c++) {
      if (all[c * rows + r].error > 0)
        all[c * rows + r].error /= fmax(sizes[r], PINN_ZERO_SHARE * integrals[r]);
      indicator_raise(in, (int)c, all[c * rows + r]);
    }
  }
}

// Whatever shows the error, a switch inside the cell is its likeliest cause. A window takes the
// first.
static void indicator_prefer_switch(const Indication *in, int c) {
  const double *ends = indicator_ends(in, c);
  PinnNodeKind kind = in->cells->space.element->kind;
  double target = !in->scope.window ? (ends[0] + ends[1]) / 2 : ends[kind == PINN_MIRRORED_NODES],
         best = NAN;
  for (int i = 0; i < in->features[c].count; i++) {
    PinnFeature feature = in->features[c].features[i];
    double room = fmin(feature.place - ends[0], ends[1] - feature.place);
    if (feature.switches && room > pinn_min_width(feature.place) &&
        !(fabs(best - target) < fabs(feature.place - target)))
      best = feature.place;
  }
  if (!isnan(best)) in->indicators[c].place = best;
}

PinnIndicator *pinn_indicate(PinnArena *arena, const PinnDiscrete *d, PinnScaling scaling,
                             double *integrals) {
  const PinnModel *model = d->model;
  int cells = d->scope.end - d->scope.first;
  PinnIndicator *indicators = PINN_NEW(arena, PinnIndicator, cells);
  PinnArena mark = *arena;
  Indication in = {arena, model, &d->cells, d->scope, scaling, NULL, indicators, d};
  in.scope.junction_count = 0;
  in.scope.conditions = false;
  indicator_find_features(&in);
  bool echoes = indicator_find_echoes(&in);
  bool *grows = PINN_NEW(arena, bool, cells);
  if (d->scope.window)
    pinn_find_growth(d, PINN_MAX_TERMS, d->cells.space.element->nodes - PINN_SPARE_NODES, grows);
  else
    pinn_find_growth(d, 1, PINN_MAX_E_FOLDS, grows);
  for (int c = 0; c < cells; c++) {
    indicators[c] = (PinnIndicator){0, NAN, 0, -1, -1, false};
    indicator_tails(&in, c);
    if (c && model->traits.has_goal) indicator_jumps(&in, c);
  }
  if (echoes || model->problem->survey.block >= 0 ||
      (model->traits.has_inequalities && !d->scope.window))
    indicator_relations(&in);
  if (integrals && model->problem->survey.data_count) indicator_integrals(&in, integrals);
  for (int c = 0; c < cells; c++) {
    indicator_prefer_switch(&in, c);
    // A cell that is too wide for a growing mode can leave it out at no cost.
    if (grows[c] && indicator_width(&in, c) > PINN_GROWTH_WIDTH)
      indicator_raise(&in, c, (PinnIndicator){PINN_GROWTH_ERROR, NAN, 0, -1, -1, false});
  }
  pinn_arena_rewind(arena, mark);
  return indicators;
}
