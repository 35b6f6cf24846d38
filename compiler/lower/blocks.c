// Finished drafts become the plan's blocks: their order, jet sets, derivatives and kernels.
#include "lower/draft.h"

#include <string.h>

typedef struct {
  int network;
  uint8_t order[PINN_MAX_VARIABLES]; // Its streams are all the orders up to these.
  bool trained;
} JetBox;

typedef struct {
  Lowering *l;
  int box_count;
  JetBox *boxes;
  PinnBlock *blocks;
} Finisher;

static void place_in_order(Plan *plan, Draft *d) {
  if (d->index >= 0) return;
  for (int i = 0; i < d->input_count; i++)
    if (d->inputs[i].summed) place_in_order(plan, d->inputs[i].summed);
  d->index = plan->problem.block_count++;
}

// ---- Jet sets

static int box_stream(const JetBox *box, const uint8_t *order) {
  int stream = 0;
  for (int i = PINN_MAX_VARIABLES - 1; i >= 0; i--)
    stream = stream * (box->order[i] + 1) + order[i];
  return stream;
}

static int find_box(Finisher *f, int network, const uint8_t *order, bool trained) {
  JetBox box = {.network = network};
  memcpy(box.order, order, sizeof box.order);
  int i = 0;
  while (i < f->box_count && (f->boxes[i].network != network ||
                              memcmp(f->boxes[i].order, order, sizeof box.order) != 0))
    i++;
  if (i == f->box_count) PINN_PUSH(f->l->arena, f->boxes, f->box_count, box);
  f->boxes[i].trained |= trained;
  return i;
}

// Jet set n is the widest that network n needs.
static void add_widest_boxes(Finisher *f, LowerPurpose purpose) {
  Lowering *l = f->l;
  for (int network = 0; network < l->plan->problem.network_count; network++) {
    uint8_t order[PINN_MAX_VARIABLES] = {0};
    for (int i = 0; i < l->draft_count; i++)
      for (int p = 0; p < l->drafts[i]->probe_count; p++) {
        const DraftProbe *probe = &l->drafts[i]->probes[p];
        for (int k = 0; k < PINN_MAX_VARIABLES && probe->network == network; k++)
          if (probe->order[k] > order[k]) order[k] = probe->order[k];
      }
    l->networks[network].jet_set = find_box(f, network, order, purpose == LOWER_TO_TRAIN);
  }
}

// Compiling a narrower jet set pays only where it serves many points of each training step.
static int probe_jet_set(Finisher *f, const Draft *d, const DraftProbe *probe) {
  if (d->trained && (d->set == PINN_SET_DOMAIN || d->parent))
    return find_box(f, probe->network, probe->order, true);
  return f->l->networks[probe->network].jet_set;
}

static void finish_jet_sets(Finisher *f) {
  Lowering *l = f->l;
  PinnProblem *problem = &l->plan->problem;
  PinnJetSet *sets = PINN_NEW(l->arena, PinnJetSet, f->box_count);
  for (int i = 0; i < f->box_count; i++) {
    const JetBox *box = &f->boxes[i];
    int count = box_stream(box, box->order) + 1;
    PinnStream *streams = PINN_NEW(l->arena, PinnStream, count);
    for (int s = 0; s < count; s++)
      for (int k = 0, rest = s; k < PINN_MAX_VARIABLES; rest /= box->order[k++] + 1)
        streams[s].order[k] = (uint8_t)(rest % (box->order[k] + 1));
    sets[i] = (PinnJetSet){.stream_count = count, .streams = streams};
    const PinnSettings *settings = &problem->settings;
    JetUses uses = {.forward[PINN_DOUBLE] = true};
    if (box->trained) {
      uses.forward[settings->precision] = uses.reverse[settings->precision] = true;
      uses.reverse[PINN_DOUBLE] |= pinn_runs_stage(settings, PINN_NEWTON);
    }
    kernel_add_jet_rules(l->arena, &l->plan->kernels, pinn_format(l->arena, "jets%d", i),
                         settings->activation, uses, &sets[i]);
  }
  problem->jet_sets = sets;
  problem->jet_set_count = f->box_count;
}

// ---- Kernels

static void add_kernel(Lowering *l, const Draft *d, const char *role, ExprList in, ExprList out,
                       PinnKernel **slot) {
  KernelSpec spec = {.name = pinn_format(l->arena, "block%d_%s", d->index, role),
                     .hot = d->trained && (d->set == PINN_SET_DOMAIN || d->parent),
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

// Appends to `values` each derivative of `root` along an input, from the input `first` on, that is
// not 0, and to `pairs` its (owner, input).
static void add_derivatives(Lowering *l, const Draft *d, ExprId root, int owner, int first,
                            ExprList *values, PinnPair **pairs, int *pair_count) {
  for (int j = first; j < d->input_count; j++) {
    ExprId slope = expr_diff(l->g, root, d->inputs[j].var);
    if (slope == EXPR_ZERO) continue;
    PINN_PUSH(l->arena, values->ids, values->count, slope);
    PINN_PUSH(l->arena, *pairs, *pair_count, (PinnPair){owner, j});
  }
}

static void add_curve_kernel(Lowering *l, const Draft *d, PinnBlock *block, ExprList columns,
                             const ExprId *slopes) {
  ExprList in = copy_list(l->arena, columns.count, columns.ids), out = {0};
  for (int r = 0; r < d->row_count; r++) {
    ExprId factor = expr_var(l->g, "factor");
    PINN_PUSH(l->arena, in.ids, in.count, factor);
  }
  ExprId *gradient = PINN_NEW(l->arena, ExprId, d->input_count);
  for (int s = 0; s < block->slope_count; s++) {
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
  if (d->trained &&
      (pinn_runs_stage(&problem->settings, PINN_NEWTON) || pinn_has_objective(problem)))
    add_curve_kernel(l, d, block, columns, out.ids + d->row_count);
}

static void finish_block(Finisher *f, Draft *d) {
  Lowering *l = f->l;
  ExprList columns = {0};
  for (int i = 0; i < d->binding_count; i++)
    PINN_PUSH(l->arena, columns.ids, columns.count, d->bindings[i].coordinate);
  PinnProbe *probes = PINN_NEW(l->arena, PinnProbe, d->probe_count);
  for (int p = 0; p < d->probe_count; p++) {
    const DraftProbe *probe = &d->probes[p];
    probes[p] = (PinnProbe){.network = probe->network,
                            .jet_set = probe_jet_set(f, d, probe),
                            .column = probe->own ? 0 : columns.count,
                            .before = probe->before};
    int inputs = probe->own ? 0 : __builtin_popcount(l->networks[probe->network].variables);
    for (int i = 0; i < inputs; i++)
      PINN_PUSH(l->arena, columns.ids, columns.count, probe->column[i]);
  }
  PinnInput *inputs = PINN_NEW(l->arena, PinnInput, d->input_count);
  PinnBlock *block = &f->blocks[d->index];
  *block = (PinnBlock){.set = d->set,
                       .variables = d->variables,
                       .parent = d->parent ? d->parent->index : -1,
                       .trained = d->trained,
                       .coordinate_count = d->binding_count,
                       .first_input = columns.count,
                       .probe_count = d->probe_count,
                       .input_count = d->input_count,
                       .row_count = d->row_count,
                       .probes = probes,
                       .inputs = inputs,
                       .rows = d->rows};
  for (int j = 0; j < d->input_count; j++) {
    const DraftInput *input = &d->inputs[j];
    inputs[j] = input->input;
    if (input->summed) inputs[j].source = input->summed->index;
    if (inputs[j].kind == PINN_INPUT_JET)
      inputs[j].stream = box_stream(&f->boxes[probes[inputs[j].source].jet_set], input->order);
    PINN_PUSH(l->arena, columns.ids, columns.count, input->var);
  }
  for (int p = 0; p < d->probe_count; p++) {
    ExprList place = {d->probes[p].place,
                      __builtin_popcount(l->networks[probes[p].network].variables)};
    if (!d->probes[p].own)
      add_kernel(l, d, pinn_format(l->arena, "place%d", p), columns, place, &probes[p].locate);
  }
  if (d->aligned) add_kernel(l, d, "limits", columns, (ExprList){d->limits, 2}, &block->limits);
  add_row_kernels(l, d, block, columns);
  l->plan->rows[d->index] = d->values;
}

void blocks_finish(Lowering *l, LowerPurpose purpose) {
  Finisher f = {.l = l, .blocks = PINN_NEW(l->arena, PinnBlock, l->draft_count)};
  l->plan->rows = PINN_NEW(l->arena, const ExprId *, l->draft_count);
  l->plan->problem.blocks = f.blocks;
  for (int i = 0; i < l->draft_count; i++) place_in_order(l->plan, l->drafts[i]);
  add_widest_boxes(&f, purpose);
  for (int i = 0; i < l->draft_count; i++) finish_block(&f, l->drafts[i]);
  finish_jet_sets(&f);
}
