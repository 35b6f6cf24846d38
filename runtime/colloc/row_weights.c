// A row's weight is one over the change that the unknowns' sizes would make in it, if each
// derivative multiplied by the rate at which its cell's units vary.
#include "colloc/system.h"

#include "base/field_tuning.h"

#include <math.h>
#include <string.h>

double pinn_cell_rate(const PinnNetworkCell *cell, int v, int spare_terms) {
  return PINN_RATE_OF_TERM * (cell->basis->terms.along[v] - spare_terms) /
         pinn_box_width(&cell->cell->box, v);
}

double pinn_stream_rate(const PinnNetworkCell *cell, const PinnStream *stream, int spare_terms) {
  double factor = !stream->summed;
  for (int v = 0; v < cell->basis->inputs; v++) {
    double power = 1, rate = pinn_cell_rate(cell, v, spare_terms);
    for (int k = 0; k < stream->order[v]; k++) power *= rate;
    factor = stream->summed ? factor + fabs(stream->weights[v]) * power : factor * power;
  }
  return factor;
}

double *pinn_entry_sizes(PinnArena *arena, const PinnSystem *s, int i, int spare_terms) {
  const PinnProblem *problem = s->field->problem;
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  double *entries = PINN_NEW(arena, double, block->slope_count), share = 0;
  for (int k = 0; k < patch->count; k++) share += patch->shares[k];
  for (int e = 0; e < block->slope_count; e++) {
    const double *slopes = pinn_patch_result(s, i, block->row_count + e);
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    double sum = 0;
    for (int k = 0; k < patch->count; k++) sum += patch->shares[k] * fabs(slopes[k]);
    entries[e] = sum / share;
    if (input->kind == PINN_INPUT_JET)
      entries[e] *= pinn_stream_rate(
          &s->field->cells[patch->cells[input->source]],
          &problem->jet_sets[block->probes[input->source].jet_set].streams[input->stream],
          spare_terms);
  }
  return entries;
}

// Lowers `least` [cell][output] to the size at which an output balances the others in an equation.
static void weigh_balance(const PinnSystem *s, int i, const double *entries, PinnWeighing how,
                          double *least) {
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  for (int begin = 0, end = 0; begin < block->slope_count; begin = end) {
    while (end < block->slope_count && block->slopes[end].first == block->slopes[begin].first)
      end++;
    if (block->rows[block->slopes[begin].first].kind != PINN_ROW_ZERO) continue;
    for (int e = begin; e < end; e++) {
      const PinnInput *input = &block->inputs[block->slopes[e].second];
      if (input->kind != PINN_INPUT_JET || !patch->spans[input->source]) continue;
      double own = 0, others = 0;
      for (int f = begin; f < end; f++) {
        const PinnInput *other = &block->inputs[block->slopes[f].second];
        if (other->kind != PINN_INPUT_JET ||
            (other->item != input->item && s->model->follows[other->item]))
          continue;
        *(other->item == input->item ? &own : &others) +=
            entries[f] * (other->item == input->item       ? 1
                          : s->model->follows[input->item] ? how.sizes[other->item]
                                                           : how.drives[other->item]);
      }
      double *size =
          &least[patch->cells[input->source] * s->field->problem->output_count + input->item];
      if (own > 0) *size = fmin(*size, others / own);
    }
  }
}

// An equation is measured by the outputs that it decides, which are those whose highest derivative
// it has, if there are any.
static bool weigh_decides(const PinnSystem *s, const PinnBlock *block, int row, int output) {
  bool any = false, own = false;
  for (const PinnPair *slope = block->slopes; slope < block->slopes + block->slope_count; slope++) {
    const PinnInput *input = &block->inputs[slope->second];
    if (slope->first != row || input->kind != PINN_INPUT_JET || s->model->follows[input->item])
      continue;
    bool highest =
        pinn_jet_order(s->field->problem, block, input) >= pinn_leading_order(s->model, input);
    any |= highest;
    own |= highest && input->item == output;
  }
  return own || !any || !pinn_covers_domain(s->field->problem, block) ||
         block->rows[row].kind != PINN_ROW_ZERO;
}

// Lowers `most` [cell][output] to the size at which an output would rule another's equation.
static void weigh_influence(const PinnSystem *s, int i, const double *entries, PinnWeighing how,
                            double *most) {
  const PinnBlock *block = pinn_patch_block(s, i);
  for (int e = 0; e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    int r = block->slopes[e].first;
    if (input->kind != PINN_INPUT_JET || how.drives[input->item] >= how.sizes[input->item] ||
        weigh_decides(s, block, r, input->item))
      continue;
    double ruled = 0;
    for (int f = 0; f < block->slope_count; f++) {
      const PinnInput *other = &block->inputs[block->slopes[f].second];
      if (block->slopes[f].first == r && other->kind == PINN_INPUT_JET &&
          weigh_decides(s, block, r, other->item))
        ruled += entries[f] * how.sizes[other->item];
    }
    double *size =
        &most[s->patches.patches[i].cells[input->source] * s->field->problem->output_count +
              input->item];
    *size = fmin(*size, fmax(ruled / entries[e], how.drives[input->item]));
  }
}

static double weigh_scale(const PinnSystem *s, const PinnPatch *patch, int row) {
  return s->model->scales ? s->model->scales[patch->block][row] : 1;
}

// The weight at which a scaled row is so many `times` as stiff as the objective on the same patch.
static double weigh_stiffness(const PinnSystem *s, const PinnPatch *patch, double times) {
  return sqrt(times * s->sigma * patch->measures[0] / patch->shares[0]);
}

static void weigh_patch(const PinnSystem *s, int i, const double *entries, PinnWeighing how) {
  const PinnProblem *problem = s->field->problem;
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  double *weights = memset(s->tables[i].weights, 0, block->row_count * sizeof *weights);
  for (int e = 0; e < block->slope_count; e++) {
    int j = block->slopes[e].second;
    const PinnInput *input = &block->inputs[j];
    if (input->kind == PINN_INPUT_JET && !s->model->follows[input->item] &&
        !weigh_decides(s, block, block->slopes[e].first, input->item))
      continue;
    bool bound = block->rows[block->slopes[e].first].kind == PINN_ROW_NEGATIVE;
    double size =
        input->kind == PINN_INPUT_JET
            ? bound ? how.sizes[input->item]
                    : s->sizes[patch->cells[input->source] * problem->output_count + input->item]
        : input->kind == PINN_INPUT_PARAM ? how.sizes[problem->output_count + input->source]
                                          : fabs(s->sums[patch->sums[j][0]]);
    weights[block->slopes[e].first] = hypot(weights[block->slopes[e].first], entries[e] * size);
  }
  for (int r = 0; r < block->row_count; r++) {
    double scale = weigh_scale(s, patch, r);
    if (block->rows[r].kind == PINN_ROW_OBJECTIVE)
      weights[r] = problem->terms[block->rows[r].term].weight / scale;
    else if (!pinn_is_relation(block->rows[r].kind))
      weights[r] = 1;
    else // One that the outputs hardly move, as an integral that is 0, keeps its first scale.
      weights[r] =
          1 /
          (weights[r] > (patch->sums ? scale : 0) && isfinite(1 / weights[r]) ? weights[r] : scale);
    if (block->rows[r].kind == PINN_ROW_NEGATIVE && s->trains && s->model->traits.has_goal)
      weights[r] *= weigh_stiffness(s, patch, PINN_FIRST_STIFFNESS);
  }
}

// Raises each cell's weight until its equations are stiffer than the objective. In a small cell
// they would be far softer, and their multipliers would hardly converge. A corner of an inverse
// problem is meant to give way.
static void weigh_stiffen(const PinnSystem *s, int i) {
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  for (int r = 0, cells[PINN_MAX_ROW_CELLS]; r < block->row_count; r++) {
    if (block->rows[r].kind != PINN_ROW_ZERO || !pinn_row_cells(s, i, r, cells)) continue;
    double wanted = weigh_stiffness(s, patch, PINN_EQUATION_STIFFNESS) / weigh_scale(s, patch, r);
    if (s->model->inverse) wanted *= s->importance[*cells];
    s->cell_weights[*cells] = fmax(s->cell_weights[*cells], wanted / s->tables[i].weights[r]);
  }
}

// A residual that no cell could remove, as at a corner, pulls on the whole field. So a cell at a
// distance r from one weighs r^b. That would admit a singularity r^-a for any a below b, and in one
// material a is at least 1/4. In an inverse problem the residual would outweigh the data, and
// choose the params that make it least.
static void weigh_cells(PinnSystem *s, bool uniform) {
  double power = s->sigma > 0 ? s->model->inverse : uniform * PINN_CORNER_RELIEF;
  for (int c = 0; c < s->field->cell_count; c++) s->cell_weights[c] = 1;
  for (int i = 0; s->sigma > 0 && i < s->patches.count; i++)
    if (pinn_covers_domain(s->field->problem, pinn_patch_block(s, i))) weigh_stiffen(s, i);
  for (int c = 0; s->importance && c < s->field->cell_count; c++)
    s->cell_weights[c] *= pow(s->importance[c], power);
  for (int i = 0; i < s->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(s, i);
    for (int r = 0, cells[PINN_MAX_ROW_CELLS]; r < block->row_count; r++)
      if (block->rows[r].kind == PINN_ROW_ZERO && pinn_row_cells(s, i, r, cells))
        s->tables[i].weights[r] *= s->cell_weights[*cells];
  }
}

// [order]: the error that a jump in that derivative leaves in a cell, over what it would if it
// reached across. It is 0 if unknown.
typedef struct {
  double of[PINN_MAX_CELL_TERMS];
} WeighDepth;

// Where derivatives of some order in space are a small share of an equation, a jump dies out within
// the order's root of that share of the cell.
static void weigh_raise_depth(WeighDepth *depth, int order, double share) {
  share = fmin(fmax(share / PINN_RULING_SHARE, PINN_MIN_SEAM_SHARE), 1);
  for (int m = 0; m < order; m++) depth->of[m] = fmax(depth->of[m], pow(share, (m + 0.5) / order));
}

// Lowers each cell's `smooth_rates`, and raises `depths` [cell][output]. A control would meet any
// residual, so there they are left alone.
static void weigh_symbol(const PinnSystem *s, int i, const double *entries, PinnWeighing how,
                         WeighDepth *depths) {
  const PinnProblem *problem = s->field->problem;
  const PinnPatch *patch = &s->patches.patches[i];
  const PinnBlock *block = pinn_patch_block(s, i);
  for (int e = 0; block->set == PINN_SET_DOMAIN && e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    int r = block->slopes[e].first;
    if (input->kind != PINN_INPUT_JET || !patch->spans[input->source] ||
        block->rows[r].kind != PINN_ROW_ZERO)
      continue;
    int c = patch->cells[input->source], total = pinn_jet_order(problem, block, input);
    const PinnNetworkCell *cell = &s->field->cells[c];
    const PinnStream *stream =
        &problem->jet_sets[block->probes[input->source].jet_set].streams[input->stream];
    int own = c * problem->output_count + input->item,
        time = pinn_variable_rank(problem->networks[cell->network].variables, problem->time);
    double share = s->tables[i].weights[r] * s->sizes[own] * entries[e] / s->cell_weights[c],
           size = share / pinn_stream_rate(cell, stream, how.spare_terms);
    if (time >= 0)
      weigh_raise_depth(&depths[own], total - (stream->summed ? 0 : stream->order[time]), share);
    for (int v = 0; total && v < cell->basis->inputs; v++) {
      if (stream->order[v] != total || s->model->follows[input->item]) continue;
      double factor = size * (stream->summed ? fabs(stream->weights[v]) : 1);
      s->smooth_rates[c][v] =
          fmin(s->smooth_rates[c][v], pow(PINN_SMOOTH_SHARE / factor, 1.0 / total));
    }
  }
}

static void weigh_seam(const PinnSystem *s, int i, PinnWeighing how, const WeighDepth *depths,
                       const double *slopes) {
  const PinnProblem *problem = s->field->problem;
  const PinnSeam *seam = &s->seams.seams[i];
  const PinnNetworkCell *upper = seam->sides[1].cell;
  double *weights = s->seam_tables[i].weights, rate = 0, own = 0;
  bool in_space = seam->across !=
                  pinn_variable_rank(problem->networks[upper->network].variables, problem->time);
  for (int slot = 0; slot < upper->slots; slot++) {
    double size = 0, slope = !in_space;
    WeighDepth depth = {{0}};
    int orders = pinn_seam_orders(s->model, seam, slot);
    for (const PinnSeamSide *side = seam->sides + (seam->past != NULL); side < seam->sides + 2;
         side++) {
      int at = side->index * problem->output_count + upper->outputs[slot];
      size = fmax(size, s->sizes[at]);
      slope = fmax(slope, slopes[at]);
      rate = fmax(rate, pinn_cell_rate(side->cell, seam->across, how.spare_terms));
      own = fmax(own, s->cell_weights[side->index]);
      for (int m = 0; in_space && m < orders; m++)
        depth.of[m] = fmax(depth.of[m], depths[at].of[m]);
    }
    for (int m = 0; m < orders; m++, size *= rate)
      *weights++ = (depth.of[m] > 0 ? depth.of[m] : 1) * own / size / (m ? slope : 1);
  }
}

void pinn_system_weigh(PinnArena *scratch, PinnSystem *system, PinnWeighing how, double *driven) {
  PinnSystem *s = system;
  const PinnField *field = s->field;
  int outputs = field->problem->output_count;
  PinnArena mark = *scratch;
  double **entries = PINN_NEW(scratch, double *, s->patches.count);
  double *own = PINN_NEW(scratch, double, (size_t)field->cell_count *outputs);
  for (int i = 0; i < field->cell_count * outputs; i++)
    s->sizes[i] = INFINITY, own[i] = how.sizes[i % outputs];
  for (int i = 0; i < s->patches.count; i++) {
    weigh_balance(s, i, entries[i] = pinn_entry_sizes(scratch, s, i, how.spare_terms), how,
                  s->sizes);
    weigh_influence(s, i, entries[i], how, own);
  }
  for (int o = 0; driven && o < outputs; o++) driven[o] = INFINITY;
  for (int i = 0; i < field->cell_count * outputs; i++) {
    if (driven) driven[i % outputs] = fmin(driven[i % outputs], s->sizes[i]);
    double balance = isfinite(s->sizes[i]) ? s->sizes[i] : 0;
    s->sizes[i] = s->model->follows[i % outputs] && balance > 0
                      ? balance
                      : fmax(own[i], PINN_FIELD_DRIVEN_SHARE * balance);
  }
  for (int i = 0; s->units != s->sizes && i < field->cell_count * outputs; i++)
    s->units[i] =
        fmax(how.sizes[i % outputs], PINN_CONSTANT_SHARE * PINN_CONSTANT_SHARE * s->sizes[i]);
  for (int o = 0; driven && o < outputs; o++) driven[o] = isfinite(driven[o]) ? driven[o] : 0;
  bool uniform = pinn_is_one_material(scratch, s);
  const double *slopes = pinn_shrink_slopes(scratch, s, entries, how.spare_terms);
  for (int i = 0; i < field->cell_count * outputs; i++) s->spreads[i] = s->units[i] * slopes[i];
  for (int i = 0; i < s->patches.count; i++) weigh_patch(s, i, entries[i], how);
  weigh_cells(s, uniform);
  for (int c = 0; c < field->cell_count; c++)
    for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++) s->smooth_rates[c][v] = INFINITY;
  WeighDepth *depths = PINN_NEW(scratch, WeighDepth, (size_t)field->cell_count * outputs);
  for (int i = 0; s->seams.count && s->model->traits.equations >= outputs && i < s->patches.count;
       i++)
    weigh_symbol(s, i, entries[i], how, depths);
  for (int i = 0; i < s->seams.count; i++) weigh_seam(s, i, how, depths, slopes);
  double *metric = s->merit.metric;
  for (int c = 0; c < field->cell_count; c++)
    for (int slot = 0; slot < field->cells[c].slots; slot++) {
      double size = s->units[c * outputs + field->cells[c].outputs[slot]];
      for (int u = 0; u < field->cells[c].basis->units; u++)
        *metric++ = field->cells[c].basis->squares[u] / size / size;
    }
  for (int i = 0; i < field->problem->param_count; i++)
    *metric++ = 1 / how.sizes[outputs + i] / how.sizes[outputs + i];
  pinn_arena_rewind(scratch, mark);
}
