// Each node has a slot. Those of constants and of what is NaN are filled once.
#include "symbolic/tape.h"

#include "pinn.h"
#include "symbolic/graph.h"

#include <math.h>

typedef struct {
  Op op;
  int result;
  int operands[TAPE_MAX_OPERANDS];
  const TapeCall *call; // OP_CALL
} Instruction;

struct Tape {
  ExprList nodes;
  int count, leaf_count, root_count;
  PinnPair *leaves; // (slot, leaf)
  Instruction *instructions;
  int *roots;
  double *slots, *results;
};

static void add_node(Tape *tape, PinnArena *arena, int at, const Expr *e, TapeLinker linker) {
  Instruction instruction = {.op = e->op, .result = at};
  tape->slots[at] = e->op == OP_CONST ? e->value : NAN;
  if (e->op == OP_CALL && linker.link) {
    TapeCall call = linker.link(linker.context, e);
    if (!call.function) return;
    instruction.call = pinn_duplicate(arena, &call, 1, sizeof call);
  } else if (e->op < OP_SELECT) {
    return;
  }
  for (int i = 0; i < e->operand_count && i < TAPE_MAX_OPERANDS; i++)
    instruction.operands[i] = expr_list_find(tape->nodes, e->operands[i]);
  double power = e->op == OP_POW ? tape->slots[instruction.operands[1]] : 0;
  if (power == 2 || power == 3) { // Far quicker than libm's.
    int base = instruction.operands[1] = instruction.operands[0];
    instruction.op = OP_MUL;
    if (power == 3) {
      tape->instructions[tape->count++] = instruction;
      instruction = (Instruction){OP_MUL, at, {at, base}, NULL};
    }
  }
  tape->instructions[tape->count++] = instruction;
}

Tape *tape_compile(ExprGraph *g, PinnArena *arena, ExprList leaves, ExprList roots,
                   TapeLinker linker) {
  ExprList nodes = expr_reachable_above(g, arena, roots.count, roots.ids, leaves.count, leaves.ids);
  Tape *tape = PINN_NEW(arena, Tape, 1);
  *tape = (Tape){
      .nodes = nodes,
      .root_count = roots.count,
      .instructions = pinn_reserve(arena, 2 * (size_t)nodes.count, sizeof(Instruction)),
      .leaves = PINN_NEW(arena, PinnPair, nodes.count < leaves.count ? nodes.count : leaves.count),
      .roots = PINN_NEW(arena, int, roots.count),
      .slots = PINN_NEW(arena, double, nodes.count),
      .results = PINN_NEW(arena, double, roots.count)};
  int *sources = PINN_NEW(arena, int, nodes.count); // Each node's leaf, plus 1.
  for (int i = 0; i < leaves.count; i++) {
    int at = expr_list_find(nodes, leaves.ids[i]);
    if (at >= 0) sources[at] = i + 1;
  }
  for (int at = 0; at < nodes.count; at++) {
    Expr e = expr_get(g, nodes.ids[at]);
    if (sources[at])
      tape->leaves[tape->leaf_count++] = (PinnPair){at, sources[at] - 1};
    else
      add_node(tape, arena, at, &e, linker);
  }
  for (int r = 0; r < roots.count; r++) tape->roots[r] = expr_list_find(nodes, roots.ids[r]);
  return tape;
}

static double make_call(const Instruction *in, const double *slots) {
  double operands[TAPE_MAX_OPERANDS];
  for (int i = 0; i < TAPE_MAX_OPERANDS; i++) operands[i] = slots[in->operands[i]];
  return in->call->function(in->call->data, operands);
}

const double *tape_run(Tape *tape, const double *leaves) {
  double *slots = tape->slots;
  for (int i = 0; i < tape->leaf_count; i++)
    slots[tape->leaves[i].first] = leaves[tape->leaves[i].second];
  for (const Instruction *in = tape->instructions, *end = in + tape->count; in < end; in++) {
    double a = slots[in->operands[0]], b = slots[in->operands[1]], *result = &slots[in->result];
    switch (in->op) {
    case OP_CALL: *result = make_call(in, slots); break;
    case OP_ADD: *result = a + b; break;
    case OP_SUB: *result = a - b; break;
    case OP_MUL: *result = a * b; break;
    case OP_NEG: *result = -a; break;
    case OP_DIV: *result = a / b; break;
    default: *result = op_apply(in->op, (double[]){a, b, slots[in->operands[2]]});
    }
  }
  for (int r = 0; r < tape->root_count; r++) tape->results[r] = slots[tape->roots[r]];
  return tape->results;
}

ExprList tape_nodes(const Tape *tape) { return tape->nodes; }
const double *tape_values(const Tape *tape) { return tape->slots; }

double expr_evaluate(ExprGraph *g, ExprId root, int count, const ExprId *vars,
                     const double *values) {
  double value = NAN;
  if (expr_is_const(g, root, &value)) return value;
  PinnArena scratch = graph_scratch(g);
  ExprList leaves = {(ExprId *)vars, count};
  value =
      *tape_run(tape_compile(g, &scratch, leaves, (ExprList){&root, 1}, (TapeLinker){0}), values);
  pinn_arena_free(&scratch);
  return value;
}
