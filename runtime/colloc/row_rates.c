// What the Jacobian's entries say of an equation's own behaviour on each cell: how thin its layers
// are, how fast it grows, and how fast it smooths.
#include "colloc/system.h"

#include "base/field_tuning.h"

#include <math.h>

// Raises `best` [cell][output] to the shares of a patch's highest derivatives.
static void rates_lead(const PinnSystem *s, int i, const double *entries, PinnCellShares *best) {
  const PinnProblem *problem = s->field->problem;
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  for (int e = 0; e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    int r = block->slopes[e].first;
    if (input->kind != PINN_INPUT_JET || !patch->spans[input->source] ||
        block->rows[r].kind != PINN_ROW_ZERO)
      continue;
    double all = 0;
    for (const PinnPair *f = block->slopes; f < block->slopes + block->slope_count; f++)
      if (f->first == r && block->inputs[f->second].kind == PINN_INPUT_JET &&
          block->inputs[f->second].item == input->item)
        all += entries[f - block->slopes];
    int c = patch->cells[input->source];
    const PinnNetworkCell *cell = &s->field->cells[c];
    const PinnStream *stream =
        &problem->jet_sets[block->probes[input->source].jet_set].streams[input->stream];
    for (int v = 0; v < cell->basis->inputs; v++) {
      if (!stream->order[v] || stream->order[v] < s->model->orders[input->item].along[v]) continue;
      double part = stream->summed ? fabs(stream->weights[v]) *
                                         pow(pinn_cell_rate(cell, v, 0), stream->order[v]) /
                                         pinn_stream_rate(cell, stream, 0)
                                   : 1;
      double *share = &best[c * problem->output_count + input->item].along[v];
      *share = fmax(*share, part * entries[e] / all);
    }
  }
}

PinnCellShares *pinn_leading_shares(PinnArena *arena, const PinnSystem *system) {
  int outputs = system->field->problem->output_count, count = system->field->cell_count;
  PinnCellShares *least = PINN_NEW(arena, PinnCellShares, count),
                 *best = PINN_NEW(arena, PinnCellShares, (size_t)count * outputs);
  for (int i = 0; i < system->patches.count; i++)
    if (pinn_patch_block(system, i)->set == PINN_SET_DOMAIN)
      rates_lead(system, i, pinn_entry_sizes(arena, system, i, 0), best);
  for (int c = 0; c < count; c++)
    for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++) {
      least[c].along[v] = 1;
      for (int o = 0; o < outputs; o++)
        if (best[c * outputs + o].along[v] > 0 && !system->model->follows[o])
          least[c].along[v] = fmin(least[c].along[v], best[c * outputs + o].along[v]);
    }
  return least;
}

// The Jacobian entry of a row along an output's derivative in time alone, or -1.
static int rates_find_entry(const PinnProblem *problem, const PinnBlock *block, int row, int output,
                            int order) {
  int time = pinn_variable_rank(problem->networks[problem->outputs[output].network].variables,
                                problem->time);
  for (int e = 0; e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    if (block->slopes[e].first == row && input->kind == PINN_INPUT_JET && input->item == output &&
        pinn_jet_order(problem, block, input) == order &&
        problem->jet_sets[block->probes[input->source].jet_set]
                .streams[input->stream]
                .order[time] == order)
      return block->row_count + e;
  }
  return -1;
}

// How much the controls can change a row at a point.
static double rates_authority(const PinnSystem *s, int i, int r, int k) {
  const PinnBlock *block = pinn_patch_block(s, i);
  double sum = 0;
  for (int e = 0; s->model->traits.has_goal && e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    if (block->slopes[e].first == r && input->kind == PINN_INPUT_JET &&
        s->model->follows[input->item])
      sum += fabs(pinn_patch_result(s, i, block->row_count + e)[k]) *
             s->units[s->patches.patches[i].cells[input->source] * s->field->problem->output_count +
                      input->item];
  }
  return sum;
}

PinnGrowthRate *pinn_growth_rates(PinnArena *arena, const PinnSystem *system, int output,
                                  double share) {
  const PinnProblem *problem = system->field->problem;
  PinnGrowthRate *rates = PINN_NEW(arena, PinnGrowthRate, system->field->cell_count);
  if (pinn_variable_rank(problem->networks[problem->outputs[output].network].variables,
                         problem->time) < 0)
    return rates;
  for (int i = 0; i < system->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(system, i);
    const PinnPatch *patch = &system->patches.patches[i];
    for (int r = 0; block->set == PINN_SET_DOMAIN && r < block->row_count; r++) {
      int value = rates_find_entry(problem, block, r, output, 0),
          slope = rates_find_entry(problem, block, r, output, 1);
      if (value < 0 || slope < 0 || block->rows[r].kind != PINN_ROW_ZERO) continue;
      int own = patch->cells[block->inputs[block->slopes[slope - block->row_count].second].source];
      double size = share * system->units[own * problem->output_count + output];
      for (int k = 0; k < patch->count; k++) {
        double growth = pinn_patch_result(system, i, value)[k],
               rate = -growth / pinn_patch_result(system, i, slope)[k];
        if (!isfinite(rate) || rates_authority(system, i, r, k) > fabs(growth) * size) rate = 0;
        rates[own].most = fmax(rates[own].most, rate);
        rates[own].mean += (rate - rates[own].mean) / ++rates[own].points;
      }
    }
  }
  return rates;
}

// Adds a row's mean damping of an output to `decay`. `slope` is its entry for the output's rate.
static void rates_damping(const PinnSystem *s, int i, int slope, PinnDecay *decay) {
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnPatch *patch = &s->patches.patches[i];
  PinnPair own = block->slopes[slope - block->row_count];
  for (int e = 0; e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    if (block->slopes[e].first != own.first || input->kind != PINN_INPUT_JET ||
        input->item != block->inputs[own.second].item)
      continue;
    int order = pinn_jet_order(problem, block, input);
    if (!order || order % 2) continue;
    const PinnNetworkCell *cell = &s->field->cells[patch->cells[input->source]];
    const PinnStream *stream =
        &problem->jet_sets[block->probes[input->source].jet_set].streams[input->stream];
    double mean = 0;
    for (int k = 0; k < patch->count; k++)
      mean += pinn_patch_result(s, i, block->row_count + e)[k] / pinn_patch_result(s, i, slope)[k] /
              patch->count;
    for (int v = 0; isfinite(mean) && v < cell->basis->inputs; v++)
      if (stream->order[v] == order)
        decay->along[v] += (order % 4 ? -mean : mean) * (stream->summed ? stream->weights[v] : 1) *
                           pow(pinn_cell_rate(cell, v, 0) / PINN_RATE_OF_TERM, order);
  }
}

PinnDecay *pinn_decay_rates(PinnArena *arena, const PinnSystem *system) {
  const PinnField *field = system->field;
  const PinnProblem *problem = field->problem;
  PinnDecay *rates = PINN_NEW(arena, PinnDecay, field->cell_count);
  bool *seen = PINN_NEW(arena, bool, field->cell_count);
  for (int i = 0; i < system->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(system, i);
    for (int r = 0; block->set == PINN_SET_DOMAIN && r < block->row_count; r++)
      for (int o = 0; block->rows[r].kind == PINN_ROW_ZERO && o < problem->output_count; o++) {
        int order = problem->outputs[o].order,
            slope = order ? rates_find_entry(problem, block, r, o, order) : -1;
        if (slope < 0) continue;
        const PinnInput *input = &block->inputs[block->slopes[slope - block->row_count].second];
        int c = system->patches.patches[i].cells[input->source];
        PinnDecay own = {{0}};
        if (order == 1) rates_damping(system, i, slope, &own);
        for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++)
          rates[c].along[v] = fmax(fmin(own.along[v], seen[c] ? rates[c].along[v] : INFINITY), 0);
        seen[c] = true;
      }
  }
  return rates;
}

// Says whether an output's value and its derivative in entry f have the signs of Helmholtz's.
static bool rates_oscillates(const PinnSystem *s, int i, int f) {
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnInput *input = &block->inputs[block->slopes[f].second];
  int order = input->kind == PINN_INPUT_JET ? pinn_jet_order(problem, block, input) : 0;
  if (!order || order % 2) return false;
  for (int e = 0; e < block->slope_count; e++) {
    const PinnInput *value = &block->inputs[block->slopes[e].second];
    if (block->slopes[e].first != block->slopes[f].first || value->kind != PINN_INPUT_JET ||
        value->item != input->item || pinn_jet_order(problem, block, value))
      continue;
    double product =
        pinn_dot(s->patches.patches[i].count, pinn_patch_result(s, i, block->row_count + e),
                 pinn_patch_result(s, i, block->row_count + f));
    if ((order % 4 ? product : -product) > 0) return true;
  }
  return false;
}

bool pinn_may_resonate(const PinnSystem *system) {
  for (int i = 0; i < system->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(system, i);
    for (int f = 0; block->set == PINN_SET_DOMAIN && !block->curve && f < block->slope_count; f++)
      if (rates_oscillates(system, i, f)) return true;
  }
  return false;
}
