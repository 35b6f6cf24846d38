// In a good conductor that poor ones surround, an output's slopes are small and yet carry the whole
// flux. If its rows were weighed by the output's size, they would leak enough of that flux to move
// its level. So there a slope is measured by the domain's typical flux, over the conductivity.
#include "colloc/system.h"

#include "base/field_tuning.h"

#include <math.h>

// The stream of a Jacobian entry, if it is a derivative along space. Else NULL.
static const PinnStream *contrast_slope(const PinnProblem *problem, const PinnBlock *block, int e) {
  const PinnInput *input = &block->inputs[block->slopes[e].second];
  if (input->kind != PINN_INPUT_JET) return NULL;
  const PinnProbe *probe = &block->probes[input->source];
  int time = pinn_variable_rank(problem->networks[probe->network].variables, problem->time);
  const PinnStream *stream = &problem->jet_sets[probe->jet_set].streams[input->stream];
  return pinn_jet_order(problem, block, input) > (time < 0 ? 0 : stream->order[time]) ? stream
                                                                                      : NULL;
}

// Raises `most` [cell][output] to the coefficients of a patch's second derivatives along space,
// where those are an output's highest and the equation is its own.
static void contrast_add_patch(const PinnSystem *s, int i, const double *entries, int spare_terms,
                               double *most) {
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnPatch *patch = &s->patches.patches[i];
  for (int e = 0; pinn_covers_domain(problem, block) && e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    const PinnStream *stream = contrast_slope(problem, block, e);
    if (!stream || !patch->spans[input->source] ||
        input->item != s->model->traits.solves[patch->block][block->slopes[e].first] ||
        pinn_leading_order(s->model, input) != 2 || pinn_jet_order(problem, block, input) != 2)
      continue;
    int c = patch->cells[input->source];
    double weight = !stream->summed, *own = &most[c * problem->output_count + input->item];
    for (int v = 0; stream->summed && v < PINN_MAX_CELL_INPUTS; v++)
      if (stream->order[v]) weight = fmax(weight, fabs(stream->weights[v]));
    *own = fmax(*own,
                weight * entries[e] / pinn_stream_rate(&s->field->cells[c], stream, spare_terms));
  }
}

// Those of the field, less what varies only in time.
static const PinnMoments *contrast_moments(PinnArena *arena, PinnSystem *s) {
  const PinnField *field = s->field;
  double *x = pinn_duplicate(arena, field->x, field->size, sizeof *x);
  for (const PinnNetworkCell *c = field->cells; c < field->cells + field->cell_count; c++) {
    int time =
        pinn_variable_rank(field->problem->networks[c->network].variables, field->problem->time);
    for (int i = 0; time >= 0 && i < c->slots * c->basis->units; i++) {
      const uint8_t *k = c->basis->degrees[i % c->basis->units].along;
      if (k[0] + k[1] + k[2] + k[3] == k[time]) x[c->first + i] = 0;
    }
  }
  return pinn_system_moments(arena, s, x);
}

// The root mean square of an output's conductivities `k` times its slopes, over its size. A slope
// is that of a line with the cell's variance.
static double contrast_flux(const PinnSystem *s, int output, const double *k,
                            const PinnMoments *moments) {
  const PinnProblem *problem = s->field->problem;
  double squares = 0, whole = 0;
  for (int c = 0; c < s->field->cell_count; c++) {
    const PinnNetworkCell *cell = &s->field->cells[c];
    int i = c * problem->output_count + output,
        time = pinn_variable_rank(problem->networks[cell->network].variables, problem->time);
    double volume = moments[i].share, widest = 0;
    for (int v = 0; v < cell->basis->inputs; v++) {
      volume *= pinn_box_width(&cell->cell->box, v);
      if (v != time) widest = fmax(widest, pinn_box_width(&cell->cell->box, v));
    }
    whole += volume;
    if (k[i] > 0)
      squares += volume * 12 * moments[i].variance * pow(k[i] / widest / s->sizes[i], 2);
  }
  return sqrt(squares / whole);
}

double *pinn_shrink_slopes(PinnArena *arena, PinnSystem *system, double *const *entries,
                           int spare_terms) {
  PinnSystem *s = system;
  int outputs = s->field->problem->output_count, count = s->field->cell_count * outputs;
  double *shares = PINN_NEW(arena, double, count), *k = PINN_NEW(arena, double, count);
  for (int i = 0; i < count; i++) shares[i] = 1;
  for (int i = 0; i < s->patches.count; i++) contrast_add_patch(s, i, entries[i], spare_terms, k);
  const PinnMoments *moments = NULL;
  for (int o = 0; o < outputs; o++) {
    double least = INFINITY, most = 0;
    for (int i = o; i < count; i += outputs)
      if (k[i] > 0) least = fmin(least, k[i]), most = fmax(most, k[i]);
    if (!(most > PINN_CONTRAST * least)) continue;
    if (!moments) moments = contrast_moments(arena, s);
    double flux = PINN_CONTRAST * fmax(contrast_flux(s, o, k, moments), least);
    for (int i = o; i < count; i += outputs) shares[i] = fmin(flux / k[i], 1);
  }
  for (int i = 0; moments && i < s->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(s, i);
    for (int e = 0; e < block->slope_count; e++) {
      const PinnInput *input = &block->inputs[block->slopes[e].second];
      if (contrast_slope(s->field->problem, block, e))
        entries[i][e] *= shares[s->patches.patches[i].cells[input->source] * outputs + input->item];
    }
  }
  return shares;
}

bool pinn_is_one_material(PinnArena *scratch, const PinnSystem *system) {
  const PinnProblem *problem = system->field->problem;
  const PinnBlock *only = NULL;
  double *least = NULL, *most = NULL;
  for (int i = 0; i < system->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(system, i);
    if (!pinn_covers_domain(problem, block) || !pinn_relation_count(block)) continue;
    if (only && block != only) return false;
    if (!only) {
      least = PINN_NEW(scratch, double, block->slope_count);
      most = PINN_NEW(scratch, double, block->slope_count);
    }
    for (int e = 0; e < block->slope_count; e++) {
      const PinnInput *input = &block->inputs[block->slopes[e].second];
      if (input->kind != PINN_INPUT_JET) continue;
      int order = pinn_leading_order(system->model, input);
      if (order > 1 && pinn_jet_order(problem, block, input) < order) continue;
      double size = fabs(*pinn_patch_result(system, i, block->row_count + e));
      least[e] = only ? fmin(least[e], size) : size, most[e] = fmax(most[e], size);
      if (most[e] > PINN_CONTRAST * least[e]) return false;
    }
    only = block;
  }
  return true;
}
