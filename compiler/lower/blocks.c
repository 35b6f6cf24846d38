// Finished drafts become the plan's blocks: their order, columns, derivatives and kernels.
#include "lower/draft.h"

#include <stdlib.h>

static void place_in_order(Plan *plan, Draft *d) {
  if (d->index >= 0) return;
  for (int i = 0; i < d->input_count; i++)
    if (d->inputs[i].summed) place_in_order(plan, d->inputs[i].summed);
  d->index = plan->problem.block_count++;
}

static void add_kernel(Lowering *l, const Draft *d, const char *role, ExprList in, ExprList out,
                       PinnKernel **slot) {
  KernelSpec spec = {.name = pinn_format(l->arena, "block%d_%s", d->index, role),
                     .hot = d->trained && d->set != PINN_SET_ONE && d->set != PINN_SET_SEAMS,
                     .input_count = in.count,
                     .inputs = in.ids,
                     .output_count = out.count,
                     .outputs = out.ids};
  kernel_add(l->arena, &l->plan->kernels, l->g, &spec, slot);
}

static ExprList copy_list(PinnArena *arena, int count, const ExprId *ids) {
  ExprList list = {0};
  for (int i = 0; i < count; i++) PINN_PUSH(arena, list.ids, list.count, ids[i]);
  return list;
}

static int compare_inputs(const void *a, const void *b) {
  return *(const int *)a - *(const int *)b;
}

// Appends to `values` each derivative of `root` along an input, from the input `first` on, that is
// not 0, and to `pairs` its (owner, input).
static void add_derivatives(Lowering *l, const Draft *d, ExprId root, int owner, int first,
                            ExprList *values, PinnPair **pairs, int *pair_count) {
  PinnArena scratch = {.escape = l->arena->escape};
  ExprList nodes = expr_reachable(l->g, &scratch, 1, &root);
  int *read = PINN_NEW(&scratch, int, nodes.count); // The inputs among them.
  ExprList vars = {nodes.ids, 0};
  for (int i = 0; i < nodes.count; i++) {
    int j = (int)id_map_get(&d->positions, nodes.ids[i]) - 1;
    if (j >= first && pinn_is_unknown(d->inputs[j].input.kind)) read[vars.count++] = j;
  }
  qsort(read, vars.count, sizeof *read, compare_inputs);
  for (int k = 0; k < vars.count; k++) vars.ids[k] = d->inputs[read[k]].var;
  ExprGradient gradient = expr_gradient(l->g, &scratch, root, vars);
  for (int k = 0; k < gradient.count; k++) {
    PINN_PUSH(l->arena, values->ids, values->count, gradient.items[k].value);
    PINN_PUSH(l->arena, *pairs, *pair_count, (PinnPair){owner, read[gradient.items[k].along]});
  }
  pinn_arena_free(&scratch);
}

static void add_curve_kernel(Lowering *l, const Draft *d, PinnBlock *block, ExprList columns,
                             const ExprId *slopes) {
  ExprList in = copy_list(l->arena, columns.count, columns.ids), out = {0};
  for (int r = 0; r < d->row_count; r++) {
    ExprId factor = expr_var(l->g, "factor");
    PINN_PUSH(l->arena, in.ids, in.count, factor);
  }
  ExprId *gradient = PINN_NEW(l->arena, ExprId, d->input_count);
  for (int s = 0; in.ids && s < block->slope_count; s++) {
    PinnPair at = block->slopes[s];
    ExprId part = expr_mul(l->g, in.ids[columns.count + at.first], slopes[s]);
    gradient[at.second] = expr_add(l->g, gradient[at.second], part);
  }
  PinnPair *pairs = NULL;
  for (int j = 0; j < d->input_count; j++)
    add_derivatives(l, d, gradient[j], j, j, &out, &pairs, &block->curvature_count);
  block->curvatures = pairs;
  if (out.count) add_kernel(l, d, "curve", in, out, &block->curve);
}

static void add_row_kernels(Lowering *l, const Draft *d, PinnBlock *block, ExprList columns) {
  ExprList out = copy_list(l->arena, d->row_count, d->values);
  PinnPair *pairs = NULL;
  for (int r = 0; d->trained && r < d->row_count; r++)
    add_derivatives(l, d, d->values[r], r, 0, &out, &pairs, &block->slope_count);
  block->slopes = pairs;
  add_kernel(l, d, "rows", columns, out, &block->evaluate);
  const PinnProblem *problem = &l->plan->problem;
  if (d->trained && !l->source->regression &&
      (pinn_runs_stage(&problem->settings, PINN_NEWTON) || pinn_has_objective(problem)))
    add_curve_kernel(l, d, block, columns, out.ids + d->row_count);
}

static PinnProbe *lay_out_probes(Lowering *l, const Draft *d, const int *jet_sets,
                                 ExprList *columns) {
  PinnProbe *probes = PINN_NEW(l->arena, PinnProbe, d->probe_count);
  for (int p = 0; p < d->probe_count; p++) {
    const DraftProbe *probe = &d->probes[p];
    probes[p] = (PinnProbe){.network = probe->network,
                            .jet_set = jet_sets[p],
                            .column = probe->own ? 0 : columns->count,
                            .known = probe->known,
                            .late = probe->late,
                            .before = probe->before};
    for (int i = 0; !probe->own && i < probe->inputs; i++)
      PINN_PUSH(l->arena, columns->ids, columns->count, probe->column[i]);
  }
  return probes;
}

// Most places read only coordinates. Leaving out the other columns keeps many places from costing
// their square.
static void add_place_kernel(Lowering *l, Draft *d, int p, ExprList columns, PinnProbe *probe) {
  ExprList place = {d->probes[p].place, d->probes[p].inputs};
  unsigned reads = 0;
  for (int i = 0; i < place.count; i++) {
    unsigned own = draft_reads(l, d, place.ids[i]);
    if (own & (1U << PINN_INPUT_PARAM | 1U << PINN_INPUT_CONST)) probe->moves |= 1U << i;
    reads |= own;
  }
  if (!reads) columns.count = d->binding_count;
  add_kernel(l, d, pinn_format(l->arena, "place%d", p), columns, place, &probe->locate);
}

static void finish_block(Lowering *l, Draft *d, const int *jet_sets, PinnBlock *block) {
  ExprList columns = {0};
  for (int i = 0; i < d->binding_count; i++)
    PINN_PUSH(l->arena, columns.ids, columns.count, d->bindings[i].coordinate);
  PinnProbe *probes = lay_out_probes(l, d, jet_sets, &columns);
  PinnInput *inputs = PINN_NEW(l->arena, PinnInput, d->input_count);
  *block = (PinnBlock){.set = d->set,
                       .variables = d->variables,
                       .parent = d->parent ? d->parent->index : -1,
                       .solid = d->solid,
                       .across = d->across,
                       .tie = d->tie,
                       .table_rows = d->table_rows,
                       .listed = d->listed,
                       .trained = d->trained,
                       .coordinate_count = d->binding_count,
                       .first_input = columns.count,
                       .probe_count = d->probe_count,
                       .input_count = d->input_count,
                       .row_count = d->row_count,
                       .probes = probes,
                       .inputs = inputs,
                       .rows = d->rows,
                       .place_count = d->place_count,
                       .places = d->places,
                       .when = d->when,
                       .unless = d->unless};
  for (int j = 0; j < d->input_count; j++) {
    inputs[j] = d->inputs[j].input;
    if (d->inputs[j].summed) inputs[j].source = d->inputs[j].summed->index;
    PINN_PUSH(l->arena, columns.ids, columns.count, d->inputs[j].var);
  }
  for (int p = 0; p < d->probe_count; p++)
    if (!d->probes[p].own) add_place_kernel(l, d, p, columns, &probes[p]);
  if (d->aligned) add_kernel(l, d, "limits", columns, (ExprList){d->limits, 2}, &block->limits);
  if (d->filter != EXPR_ONE)
    add_kernel(l, d, "filter", columns, (ExprList){&d->filter, 1}, &block->filter);
  add_row_kernels(l, d, block, columns);
  l->plan->rows[d->index] = d->values;
}

void blocks_finish(Lowering *l, LowerPurpose purpose) {
  PinnBlock *blocks = PINN_NEW(l->arena, PinnBlock, l->draft_count);
  l->plan->rows = PINN_NEW(l->arena, const ExprId *, l->draft_count);
  l->plan->problem.blocks = blocks;
  for (int i = 0; i < l->draft_count; i++) place_in_order(l->plan, l->drafts[i]);
  int **jet_sets = jet_sets_finish(l, purpose);
  for (int i = 0; i < l->draft_count; i++)
    finish_block(l, l->drafts[i], jet_sets[i], &blocks[l->drafts[i]->index]);
}
