#include "lower/draft.h"

#include <math.h>
#include <string.h>

static Draft *draft_allocate(Lowering *l, Draft draft) {
  draft.index = -1;
  Draft *d = pinn_duplicate(l->arena, &draft, 1, sizeof draft);
  PINN_PUSH(l->arena, l->drafts, l->draft_count, d);
  return d;
}

// Binds `var` to a new coordinate that runs from 0 at `lower` to 1 at `upper`.
static void bind(Lowering *l, Draft *d, ExprId var, ExprId lower, ExprId upper, int covers) {
  ExprId coordinate = expr_var(l->g, pinn_format(l->arena, "%s*", expr_var_name(l->g, var)));
  ExprId start = draft_translate(l, d, lower);
  ExprId length = expr_sub(l->g, draft_translate(l, d, upper), start);
  ExprId value = expr_add(l->g, start, expr_mul(l->g, length, coordinate));
  PINN_PUSH(l->arena, d->bindings, d->binding_count, (Binding){var, coordinate, value, covers});
}

Draft *draft_new(Lowering *l, PinnSetKind set, unsigned variables, bool trained) {
  Draft *d = draft_allocate(
      l, (Draft){.set = set, .variables = variables, .trained = trained, .clamps = !trained});
  for (int i = 0; i < l->source->variable_count; i++) {
    const Variable *v = &l->source->variables[i];
    if (variables >> i & 1) bind(l, d, v->var, v->lower, v->upper, i);
  }
  return d;
}

void draft_add_row(Lowering *l, Draft *d, PinnRowKind kind, int term, ExprId value) {
  int count = d->row_count;
  PINN_PUSH(l->arena, d->values, count, value);
  PINN_PUSH(l->arena, d->rows, d->row_count, (PinnRow){kind, term});
}

static const Binding *find_binding(const Draft *d, ExprId var) {
  for (int i = 0; i < d->binding_count; i++)
    if (d->bindings[i].var == var) return &d->bindings[i];
  return NULL;
}

static bool depends_on_param(Lowering *l, ExprId id) {
  for (int i = 0; i < l->source->param_count; i++)
    if (expr_depends(l->g, id, l->source->params[i].var)) return true;
  return false;
}

// ---- Calls of outputs

static ExprId variable_length(Lowering *l, Draft *d, int variable) {
  const Variable *v = &l->source->variables[variable];
  return draft_translate(l, d, expr_sub(l->g, v->upper, v->lower));
}

// The reference coordinate along `variable` of the user's expression `place`.
static ExprId reference_place(Lowering *l, Draft *d, int variable, ExprId place) {
  const Variable *v = &l->source->variables[variable];
  const Binding *binding = find_binding(d, place);
  if (binding && binding->covers == variable) return binding->coordinate;
  if (place == v->lower) return EXPR_ZERO;
  if (place == v->upper) return EXPR_ONE;
  ExprId offset = draft_translate(l, d, expr_sub(l->g, place, v->lower));
  return expr_div(l->g, offset, variable_length(l, d, variable));
}

static int network_inputs(const Lowering *l, int output) {
  return __builtin_popcount(l->source->outputs[output].variables);
}

static int find_probe(Lowering *l, Draft *d, int output, const ExprId *place) {
  int inputs = network_inputs(l, output), network = l->outputs[output].network;
  size_t bytes = (size_t)inputs * sizeof *place;
  for (int i = 0; i < d->probe_count; i++) {
    const DraftProbe *p = &d->probes[i];
    if (p->network == network && p->before == d->before && !memcmp(p->place, place, bytes))
      return i;
  }
  DraftProbe probe = {.network = network, .before = d->before, .own = inputs == d->binding_count};
  for (int i = 0; i < inputs && probe.own; i++) probe.own = place[i] == d->bindings[i].coordinate;
  for (int i = 0; i < inputs; i++) {
    probe.place[i] = place[i];
    probe.column[i] = probe.own ? place[i] : expr_var(l->g, "place");
  }
  return PINN_PUSH(l->arena, d->probes, d->probe_count, probe);
}

static const char *jet_name(Lowering *l, const Draft *d, const DraftInput *jet) {
  const DraftProbe *probe = &d->probes[jet->input.source];
  const char *name = l->outputs[jet->input.item].name, *place = "";
  for (int i = 0; i < network_inputs(l, jet->input.item); i++) {
    name = pinn_format(l->arena, "%s%s%.*s", name, i ? "," : "", jet->order[i], "''''''''");
    place = pinn_format(l->arena, "%s%s%s", place, i ? ", " : "",
                        expr_format(l->g, l->arena, probe->place[i]));
  }
  if (probe->own && !probe->before) return name;
  return pinn_format(l->arena, "%s(%s%s)", name, place, probe->before ? "-" : "");
}

static ExprId jet_input(Lowering *l, Draft *d, int probe, int output, const uint8_t *order) {
  DraftInput jet = {.input = {.kind = PINN_INPUT_JET, .source = probe, .item = output}};
  memcpy(jet.order, order, sizeof jet.order);
  for (int i = 0; i < d->input_count; i++) {
    const DraftInput *other = &d->inputs[i];
    if (other->input.kind == PINN_INPUT_JET && other->input.source == probe &&
        other->input.item == output && !memcmp(other->order, order, sizeof jet.order))
      return other->var;
  }
  uint8_t *highest = d->probes[probe].order;
  for (int i = 0; i < PINN_MAX_VARIABLES; i++)
    if (order[i] > highest[i]) highest[i] = order[i];
  jet.var = expr_var(l->g, jet_name(l, d, &jet));
  PINN_PUSH(l->arena, d->inputs, d->input_count, jet);
  return jet.var;
}

// A jet at a place that params may move. The runtime treats places as fixed, so the movement enters
// as the Taylor terms of (place - column), which is 0 but has the right derivatives.
static ExprId moving_jet(Lowering *l, Draft *d, int probe, int output, const uint8_t *order) {
  ExprGraph *g = l->g;
  ExprId value = jet_input(l, d, probe, output, order);
  for (int i = 0; d->trained && i < network_inputs(l, output); i++) {
    if (!depends_on_param(l, d->probes[probe].place[i])) continue;
    ExprId shift = expr_sub(g, d->probes[probe].place[i], d->probes[probe].column[i]);
    ExprId power = EXPR_ONE;
    uint8_t higher[PINN_MAX_VARIABLES];
    memcpy(higher, order, sizeof higher);
    for (int k = 1; k <= 2; k++) {
      higher[i]++;
      power = expr_mul(g, power, expr_div(g, shift, expr_const(g, k)));
      value = expr_add(g, value, expr_mul(g, power, jet_input(l, d, probe, output, higher)));
    }
  }
  return value;
}

ExprId draft_jet(Lowering *l, Draft *d, int output, const uint8_t *order) {
  ExprId place[PINN_MAX_VARIABLES] = {0};
  int count = 0;
  for (int i = 0; i < d->binding_count; i++)
    if (l->source->outputs[output].variables >> d->bindings[i].covers & 1)
      place[count++] = d->bindings[i].coordinate;
  return jet_input(l, d, find_probe(l, d, output, place), output, order);
}

// The derivative of a squashed output, by differentiating the map of an opaque function.
static ExprId squashed_jet(Lowering *l, Draft *d, int probe, const Expr *call) {
  ExprId along[PINN_MAX_VARIABLES];
  for (int i = 0; i < call->operand_count; i++) along[i] = expr_var(l->g, "along");
  ExprId raw = expr_call(l->g, call->index, call->operand_count, along, NULL);
  ExprId value = squash_apply(l->g, &l->outputs[call->index], raw);
  for (int i = 0; i < call->operand_count; i++)
    for (int k = 0; k < call->order[i]; k++) value = expr_diff(l->g, value, along[i]);
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &value);
  ExprId *jets = pinn_duplicate(l->arena, nodes.ids, (size_t)nodes.count, sizeof *jets);
  int count = 0;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    if (e.op != OP_CALL) continue;
    nodes.ids[count] = nodes.ids[i];
    jets[count++] = moving_jet(l, d, probe, e.index, e.order);
  }
  return expr_substitute(l->g, value, count, nodes.ids, jets);
}

static ExprId clamp(ExprGraph *g, ExprId value, double lower, double upper) {
  if (isfinite(lower)) value = expr_binary(g, OP_MAX, value, expr_const(g, lower));
  if (isfinite(upper)) value = expr_binary(g, OP_MIN, value, expr_const(g, upper));
  return value;
}

static ExprId translate_call(Lowering *l, Draft *d, const Expr *call) {
  const PinnOutput *output = &l->outputs[call->index];
  ExprId place[PINN_MAX_VARIABLES] = {0}, divisor = EXPR_ONE;
  for (int variable = 0, i = 0; i < call->operand_count; variable++) {
    if (!(l->source->outputs[call->index].variables >> variable & 1)) continue;
    place[i] = reference_place(l, d, variable, call->operands[i]);
    for (int k = 0; k < call->order[i]; k++)
      divisor = expr_mul(l->g, divisor, variable_length(l, d, variable));
    i++;
  }
  int probe = find_probe(l, d, call->index, place);
  if (output->squash) return expr_div(l->g, squashed_jet(l, d, probe, call), divisor);
  ExprId value = moving_jet(l, d, probe, call->index, call->order);
  static const uint8_t no_derivative[PINN_MAX_VARIABLES];
  if (d->clamps && !memcmp(call->order, no_derivative, sizeof no_derivative))
    value = clamp(l->g, value, output->lower, output->upper);
  return expr_div(l->g, value, divisor);
}

// ---- Integrals

static bool has_only_param_inputs(const Draft *d) {
  for (int i = 0; i < d->input_count; i++)
    if (d->inputs[i].input.kind != PINN_INPUT_PARAM) return false;
  return true;
}

// `parent` is NULL for an integral that is one number.
static Draft *integrand_draft(Lowering *l, const Draft *user, Draft *parent, ExprId integral) {
  for (int i = 0; i < l->draft_count; i++) {
    Draft *d = l->drafts[i];
    if (d->integral == integral && d->parent == parent && d->trained == user->trained &&
        d->clamps == user->clamps)
      return d;
  }
  Draft *d = draft_allocate(l, (Draft){.set = PINN_SET_NODES,
                                       .parent = parent,
                                       .trained = user->trained,
                                       .clamps = user->clamps,
                                       .integral = integral});
  for (int i = 0; parent && i < parent->binding_count; i++) {
    // The parent's value may read the parent's inputs, so the variable is bound afresh.
    const Draft *owner = parent;
    while (owner->parent && owner->parent->binding_count > i) owner = owner->parent;
    Binding binding = parent->bindings[i];
    if (owner->set == PINN_SET_NODES) {
      Expr outer = expr_get(l->g, owner->integral);
      bind(l, d, binding.var, outer.operands[2], outer.operands[3], binding.covers);
    } else {
      const Variable *v = &l->source->variables[binding.covers];
      bind(l, d, binding.var, v->lower, v->upper, binding.covers);
    }
  }
  Expr e = expr_get(l->g, integral);
  ExprId lower = e.operands[2], upper = e.operands[3];
  int axis = l->plan->problem.axis;
  const Variable *v = &l->source->variables[axis];
  d->limits[0] = reference_place(l, d, axis, lower);
  d->limits[1] = reference_place(l, d, axis, upper);
  d->aligned = has_only_param_inputs(d);
  bind(l, d, e.operands[1], lower, upper, lower == v->lower && upper == v->upper ? axis : -1);
  ExprId scaled = expr_mul(l->g, e.operands[0], expr_sub(l->g, upper, lower));
  draft_add_row(l, d, PINN_ROW_INTEGRAND, -1, draft_translate(l, d, scaled));
  return d;
}

static ExprId translate_integral(Lowering *l, Draft *d, ExprId integral) {
  Draft *parent = NULL;
  for (int i = 0; i < d->binding_count; i++)
    if (expr_depends(l->g, integral, d->bindings[i].var)) parent = d;
  DraftInput sum = {.input.kind = PINN_INPUT_SUM};
  sum.summed = integrand_draft(l, d, parent, integral);
  sum.var = expr_var(l->g, expr_format(l->g, l->arena, integral));
  PINN_PUSH(l->arena, d->inputs, d->input_count, sum);
  return sum.var;
}

// ---- Expressions

static ExprId translate_variable(Lowering *l, Draft *d, ExprId var) {
  const Binding *binding = find_binding(d, var);
  if (binding) return binding->value;
  DraftInput param = {.var = var, .input.kind = PINN_INPUT_PARAM};
  while (l->source->params[param.input.source].var != var) param.input.source++;
  PINN_PUSH(l->arena, d->inputs, d->input_count, param);
  return var;
}

static ExprId translate_node(Lowering *l, Draft *d, ExprId id, Expr e) {
  if (e.op == OP_VAR) return translate_variable(l, d, id);
  if (e.op == OP_CALL) return translate_call(l, d, &e);
  if (e.op == OP_INTEGRAL) return translate_integral(l, d, id);
  if (!e.operand_count) return id;
  for (int i = 0; i < e.operand_count; i++) e.operands[i] = d->memo[e.operands[i]] - 1;
  return expr_rebuild(l->g, &e);
}

ExprId draft_translate(Lowering *l, Draft *d, ExprId root) {
  if (root >= d->memo_count) {
    ExprId *memo = PINN_NEW(l->arena, ExprId, 2 * (size_t)root + 2);
    if (d->memo) memcpy(memo, d->memo, d->memo_count * sizeof *memo);
    d->memo = memo;
    d->memo_count = 2 * root + 2;
  }
  // A long sum is too deep for recursion. Calls and integrals translate their own operands.
  ExprId *stack = NULL;
  int depth = 0, capacity = 0;
  PINN_PUSH(l->arena, stack, capacity, root);
  for (depth = 1; depth > 0;) {
    ExprId id = stack[depth - 1];
    Expr e = expr_get(l->g, id);
    int waiting = e.op == OP_CALL || e.op == OP_INTEGRAL || d->memo[id] ? 0 : e.operand_count;
    while (waiting && d->memo[e.operands[e.operand_count - waiting]]) waiting--;
    if (waiting) {
      if (depth == capacity) PINN_PUSH(l->arena, stack, capacity, root);
      stack[depth++] = e.operands[e.operand_count - waiting];
      continue;
    }
    if (!d->memo[id]) {
      ExprId value = translate_node(l, d, id, e);
      d->memo[id] = value + 1;
    }
    depth--;
  }
  return d->memo[root] - 1;
}
