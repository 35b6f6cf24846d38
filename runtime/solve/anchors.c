#include "solve/anchors.h"

#include "colloc/phases.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { ANCHORS_MAX_POINTS = 1000 }; // A longer table is sampled.

typedef struct {
  PinnArena *arena;
  int count;
  PinnAnchor *list;
} AnchorList;

// Returns, for each equality or fit, its Jacobian entry along its one jet, or -1 if it reads other
// unknowns than that and params. Of two that read the same jet, the first has it.
static int *anchors_lone_entries(PinnArena *arena, const PinnProblem *problem,
                                 const PinnBlock *block) {
  int *entries = PINN_NEW(arena, int, block->row_count);
  bool *taken = PINN_NEW(arena, bool, block->input_count);
  for (int r = 0, s = 0; r < block->row_count; r++) {
    const PinnRow *row = &block->rows[r];
    bool pins = row->kind == PINN_ROW_ZERO ||
                (row->term >= 0 && problem->terms[row->term].kind == PINN_FIT);
    entries[r] = -1;
    for (; s < block->slope_count && block->slopes[s].first == r; s++) {
      PinnInputKind kind = block->inputs[block->slopes[s].second].kind;
      pins &= kind == PINN_INPUT_PARAM || (kind == PINN_INPUT_JET && entries[r] < 0);
      if (kind == PINN_INPUT_JET) entries[r] = s;
    }
    if (!pins || entries[r] < 0 || taken[block->slopes[entries[r]].second]) entries[r] = -1;
    if (entries[r] >= 0) taken[block->slopes[entries[r]].second] = true;
  }
  return entries;
}

// Solves each such row of the tile for its jet, by a Newton step that is exact for a linear
// relation or for the square of one, and keeps the points at which it was.
static void anchors_add_tile(AnchorList *found, const PinnBlock *block, PinnTile *tile,
                             const int *entries, double *before) {
  for (int r = 0; r < block->row_count; r++) {
    if (entries[r] < 0) continue;
    double *values = tile->columns[block->first_input + block->slopes[entries[r]].second];
    int power = block->rows[r].kind == PINN_ROW_ZERO ? 1 : 2;
    for (int k = 0; k < tile->count; k++) {
      double value = before[r * PINN_TILE + k] = tile->results[r][k];
      double slope = tile->results[block->row_count + entries[r]][k];
      values[k] = value == 0 && (power == 2 || slope != 0) ? 0 : -power * value / slope;
    }
  }
  pinn_kernel_run(block->evaluate, pinn_padded(tile->count), (const void *const *)tile->columns,
                  (void *const *)tile->results);
  for (int r = 0; r < block->row_count; r++) {
    if (entries[r] < 0) continue;
    int j = block->slopes[entries[r]].second;
    const PinnInput *input = &block->inputs[j];
    const double *places = tile->columns[block->probes[input->source].column];
    const double *values = tile->columns[block->first_input + j];
    for (int k = 0; k < tile->count; k++)
      if (isfinite(values[k]) &&
          fabs(tile->results[r][k]) <= 1e-9 * fabs(before[r * PINN_TILE + k]))
        PINN_PUSH(found->arena, found->list, found->count,
                  (PinnAnchor){places[k], values[k], input->item, input->stream});
  }
}

static void anchors_by_shares(const AnchorList *found, PinnAxis axis) {
  for (int i = 0; i < found->count; i++) {
    PinnAnchor *a = &found->list[i];
    a->value /= pow(pinn_share_rate(&axis, a->place), a->order);
    a->place = pinn_axis_share(&axis, a->place);
  }
}

static int anchors_compare(const void *left, const void *right) {
  const PinnAnchor *a = left, *b = right;
  if (a->output != b->output) return a->output - b->output;
  if (a->order != b->order) return a->order - b->order;
  if (a->place != b->place) return a->place < b->place ? -1 : 1;
  return (a->value > b->value) - (a->value < b->value);
}

PinnAnchors pinn_find_anchors(PinnArena *arena, PinnEngine *engine, PinnBatch *batches) {
  const PinnProblem *problem = engine->problem;
  AnchorList found = {.arena = arena};
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    if (batches[b].sums) pinn_forward_block(engine, batches, b);
    if (batches[b].sums || pinn_covers_domain(problem, block) || block->set == PINN_SET_SEAMS)
      continue;
    const int *entries = anchors_lone_entries(arena, problem, block);
    double *before = pinn_reserve(arena, (size_t)block->row_count * PINN_TILE, sizeof *before);
    int count = batches[b].count,
        stride = count > ANCHORS_MAX_POINTS ? count / ANCHORS_MAX_POINTS : 0;
    for (int begin = 0; begin < count; begin += stride) {
      begin += pinn_tile_run(engine, engine->tiles, batches, b, begin, stride ? begin + 1 : count);
      anchors_add_tile(&found, block, engine->tiles, entries, before);
    }
  }
  if (problem->knot_count) anchors_by_shares(&found, pinn_engine_axis(arena, engine));
  if (found.count) qsort(found.list, found.count, sizeof *found.list, anchors_compare);
  PinnAnchors anchors = {found.list, PINN_NEW(arena, int, problem->output_count + 1)};
  for (int i = 0; i < found.count; i++) anchors.first[found.list[i].output + 1]++;
  for (int o = 0; o < problem->output_count; o++) anchors.first[o + 1] += anchors.first[o];
  return anchors;
}

double pinn_anchor_line(const PinnAnchors *anchors, int output, double place) {
  const PinnAnchor *below = NULL, *above = NULL;
  double slope = 0;
  for (int i = anchors->first[output]; i < anchors->first[output + 1]; i++) {
    const PinnAnchor *a = &anchors->anchors[i], *last = below ? below : above;
    if (!a->order && a->place <= place) below = a;
    if (!a->order && a->place > place && !above) above = a;
    if (a->order == 1 && last && (a->place - last->place) * (place - last->place) > 0)
      slope = a->value;
  }
  if (below && above) slope = (above->value - below->value) / (above->place - below->place);
  if (!below) below = above;
  return below ? below->value + slope * (place - below->place) : NAN;
}

double pinn_anchor_mean(const PinnAnchors *anchors, int output) {
  double sum = 0, count = 0;
  for (int i = anchors->first[output]; i < anchors->first[output + 1]; i++)
    if (!anchors->anchors[i].order) sum += anchors->anchors[i].value, count++;
  return count ? sum / count : NAN;
}

double pinn_anchor_size(const PinnAnchors *anchors, const PinnOutput *declared, int output,
                        int count, const double *guesses, double share) {
  if (declared->squash) return 1;
  if (!isnan(declared->scale)) return declared->scale;
  double low = INFINITY, high = -INFINITY, steepest = 0;
  for (int k = output * count; k < (output + 1) * count; k++)
    low = fmin(low, guesses[k]), high = fmax(high, guesses[k]);
  for (int i = anchors->first[output]; i < anchors->first[output + 1]; i++) {
    const PinnAnchor *a = &anchors->anchors[i];
    if (a->order)
      steepest = fmax(steepest, fabs(a->value));
    else
      low = fmin(low, a->value), high = fmax(high, a->value);
  }
  double origin = isnan(declared->around) ? 0 : declared->around;
  double largest = low > high ? 0 : fmax(fabs(low - origin), fabs(high - origin));
  if (largest < 1e-12 * fabs(origin)) largest = 0;
  double size = high - low > 1e-12 * largest ? fmax(high - low, share * largest) : largest;
  return size > 0 ? size : steepest;
}

static double anchors_level(const PinnOutput *output, double size) {
  if (output->squash) return 0;
  if (!isnan(output->around)) return output->around;
  double width = output->upper - output->lower, margin = fmin(size, width) / 2;
  // Bounds that are far apart only rule things out, and say nothing of where the answer is.
  if (width < 3 * fmin(fabs(output->lower), fabs(output->upper)) &&
      output->lower * output->upper > 0)
    return (output->lower + output->upper) / 2;
  return fmin(fmax(0, output->lower + margin), output->upper - margin);
}

double pinn_start_level(const PinnOutput *output, double size, int attempt) {
  static const double shifts[PINN_START_SHIFTS] = {0, 1, -1, 0.1, 10, 1000, 0};
  double level = anchors_level(output, size);
  return level != 0 ? level : shifts[attempt];
}

double pinn_param_size(PinnArena *scratch, PinnEngine *engine, int param) {
  double *value = &engine->state->params[param];
  const double share = 1e-9, start = *value, length = pinn_axis_length(scratch, engine);
  int count = pinn_phase_count(engine->problem);
  double before[count], after[count], leverage = 0;
  pinn_phase_lengths(scratch, engine, before);
  *value *= 1 + share;
  pinn_phase_lengths(scratch, engine, after);
  *value = start;
  for (int k = 0; k < count; k++)
    leverage = fmax(leverage, fabs(after[k] - before[k]) / (share * length / count));
  return fabs(start) / (leverage > 2 ? leverage : 1);
}
