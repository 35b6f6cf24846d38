#include "verify/instability.h"

#include "base/field_tuning.h"
#include "verify/symbol.h"

#include <math.h>

// The wave number that a cell resolves along an input, with room to spare.
static double instability_resolved(const PinnNetworkCell *cell, int v) {
  return cell->basis->terms.along[v] / pinn_box_width(&cell->cell->box, v);
}

// ---- Bands

// The greatest growth within an octave of k, by trisection in log k.
static double instability_peak(PinnArena *scratch, const PinnBivariate *d, double k) {
  enum { STEPS = 12 };
  double peak = -INFINITY, width = 2;
  for (int step = 0; step < STEPS; step++) {
    double third = cbrt(width),
           below = pinn_dispersion_growth(scratch, d, k / third, PINN_SYMBOL_ROUNDING),
           above = pinn_dispersion_growth(scratch, d, k * third, PINN_SYMBOL_ROUNDING);
    peak = fmax(peak, fmax(below, above));
    k *= above > below ? third : 1 / third;
    width = third * third;
  }
  return peak;
}

// How much faster than at k, and than 0, the fastest band of shorter waves grows. A growth that
// does not fall again is no band: it is either the same at k, or ill posed.
static double instability_band(PinnArena *scratch, const PinnBivariate *d, double k) {
  double rates[PINN_BAND_OCTAVES], most = 0;
  for (int j = 0; j < PINN_BAND_OCTAVES; j++)
    rates[j] = pinn_dispersion_growth(scratch, d, ldexp(k, j), PINN_SYMBOL_ROUNDING);
  double last = rates[PINN_BAND_OCTAVES - 1], seen = fmax(fmax(rates[0], last), 0);
  for (int j = 1; j + 1 < PINN_BAND_OCTAVES; j++)
    if (rates[j] >= rates[j - 1] && rates[j] > fmax(rates[j + 1], last + 1))
      most = fmax(most, instability_peak(scratch, d, ldexp(k, j)) - seen);
  return most;
}

// ---- Layers

typedef struct {
  double gradient[PINN_MAX_CELL_INPUTS];
  double excess; // Of its steepest part, along input v, over what the cell resolves.
  int v;
} InstabilityLayer;

// The outward normal at a point of a condition, as a gradient in reference coordinates. It is 0
// away from the boundary.
static void instability_normal(const PinnSystem *s, int i, int p, int k, double *normal) {
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnPatch *patch = &s->patches.patches[i];
  for (int v = 0; v < problem->variable_count; v++) {
    int own = pinn_variable_rank(block->variables, v), along = v - problem->region.first_variable;
    double place = s->tables[i].columns[(size_t)(block->probes[p].column + v) * patch->padded + k];
    normal[v] = v == problem->time ? 0 : (place == 1) - (place == 0);
    if (block->set == PINN_SET_BOUNDARY && own >= 0 && along >= 0 &&
        along < problem->region.dimensions)
      normal[v] =
          patch->coordinates[(size_t)(block->coordinate_count / 2 + own) * patch->padded + k] *
          s->model->engine->region_length[along];
  }
}

// A row a u + b . grad u holds for u = exp(-a n . x / (b . n)). That is a layer if it falls inward.
// Entry e is a.
static void instability_add_layer(const PinnSystem *s, int i, int e, int k,
                                  InstabilityLayer *layer) {
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnInput *value = &block->inputs[block->slopes[e].second];
  const PinnJetSet *jets = &s->field->problem->jet_sets[block->probes[value->source].jet_set];
  const PinnNetworkCell *cell = &s->field->cells[s->patches.patches[i].cells[value->source]];
  double normal[PINN_MAX_CELL_INPUTS] = {0}, flux = 0;
  instability_normal(s, i, value->source, k, normal);
  for (int f = 0; f < block->slope_count; f++) {
    const PinnInput *input = &block->inputs[block->slopes[f].second];
    if (block->slopes[f].first != block->slopes[e].first || input->kind != PINN_INPUT_JET ||
        input->item != value->item || input->source != value->source ||
        pinn_jet_order(s->field->problem, block, input) != 1)
      continue;
    for (int v = 0; v < cell->basis->inputs; v++)
      flux += jets->streams[input->stream].order[v] * normal[v] *
              pinn_patch_result(s, i, block->row_count + f)[k];
  }
  double rate = flux == 0 ? 0 : -pinn_patch_result(s, i, block->row_count + e)[k] / flux;
  for (int v = 0; v < cell->basis->inputs; v++) {
    double excess = rate * fabs(normal[v]) / instability_resolved(cell, v);
    if (!(excess > layer->excess)) continue;
    layer->excess = excess, layer->v = v;
    for (int w = 0; w < cell->basis->inputs; w++) layer->gradient[w] = rate * normal[w];
  }
}

// Returns [cell]: its thinnest.
static InstabilityLayer *instability_layers(PinnArena *arena, const PinnSystem *s) {
  const PinnProblem *problem = s->field->problem;
  InstabilityLayer *layers = PINN_NEW(arena, InstabilityLayer, s->field->cell_count);
  for (int i = 0; i < s->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(s, i);
    const PinnPatch *patch = &s->patches.patches[i];
    for (int e = 0; pinn_is_sampled(block) && e < block->slope_count; e++) {
      const PinnInput *input = &block->inputs[block->slopes[e].second];
      if (input->kind != PINN_INPUT_JET || patch->spans[input->source] ||
          block->rows[block->slopes[e].first].kind != PINN_ROW_ZERO ||
          pinn_jet_order(problem, block, input))
        continue;
      int c = patch->cells[input->source];
      for (int k = 0;
           s->field->cells[c].basis->inputs == problem->variable_count && k < patch->count; k++)
        instability_add_layer(s, i, e, k, &layers[c]);
    }
  }
  return layers;
}

// ---- Both

// Frozen coefficients may differ from those at the wall, so a growth that is the small difference
// of large terms does not count.
static double instability_layer_growth(PinnArena *scratch, const PinnSymbol *symbol, int time,
                                       const InstabilityLayer *layer) {
  PinnComplex gradient[PINN_MAX_CELL_INPUTS];
  for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++) gradient[v] = layer->gradient[v];
  const PinnBivariate *d =
      layer->excess > PINN_THIN_LAYER ? pinn_dispersion(scratch, symbol, time, gradient) : NULL;
  return d ? pinn_dispersion_growth(scratch, d, 1, PINN_WALL_ERROR) : 0;
}

// Returns the input along which a cell hides a growing mode, or -1.
static int instability_find(PinnArena *scratch, const PinnSymbol *symbol, int time,
                            const PinnNetworkCell *cell, const InstabilityLayer *layer) {
  double least = PINN_HIDDEN_FOLDS / (1 - cell->cell->box.lower[time]),
         growth = instability_layer_growth(scratch, symbol, time, layer);
  if (growth > least && layer->excess > 1) return layer->v;
  if (growth * pinn_box_width(&cell->cell->box, time) > PINN_HIDDEN_FOLDS) return time;
  PinnComplex gradient[PINN_MAX_CELL_INPUTS] = {0};
  for (int v = 0; v < cell->basis->inputs; v++) {
    for (int w = 0; w < cell->basis->inputs; w++) gradient[w] = pinn_complex(0, w == v);
    const PinnBivariate *d = v == time ? NULL : pinn_dispersion(scratch, symbol, time, gradient);
    if (d && instability_band(scratch, d, instability_resolved(cell, v)) > least) return v;
  }
  return -1;
}

PinnCut *pinn_instability_cuts(PinnArena *arena, const PinnSystem *system) {
  const PinnField *field = system->field;
  int time = field->problem->time;
  PinnCut *cuts = PINN_NEW(arena, PinnCut, field->cell_count);
  for (int c = 0; c < field->cell_count; c++) cuts[c] = (PinnCut){-1, NAN, {0}};
  if (time < 0) return cuts;
  const InstabilityLayer *layers = instability_layers(arena, system);
  PinnArena mark = *arena;
  for (int i = 0; i < system->patches.count; i++) {
    int c = pinn_symbol_cell(system, i);
    if (c < 0 || cuts[c].input >= 0) continue;
    const PinnPatch *patch = &system->patches.patches[i];
    const double *entries = pinn_patch_result(system, i, pinn_patch_block(system, i)->row_count);
    const PinnSymbol *symbol =
        pinn_symbol(arena, system, i, entries + patch->count / 2, patch->padded);
    cuts[c].input = instability_find(arena, symbol, time, &field->cells[c], &layers[c]);
    pinn_arena_rewind(arena, mark);
  }
  return cuts;
}
