// Turns expressions into a kernel's instructions, with the meaning that expr_evaluate gives them.
#include "kernel/builder.h"

#include <assert.h>
#include <math.h>
#include <string.h>

enum {
  MAX_EXPANDED_POWER = 32, // Repeated squaring loses about one rounding for each unit of exponent.
  MAX_HOT_PARTS = 8,       // Optimising more takes longer than most runs do.
};

LaneFunction lane_function(int index) {
  static const LaneFunction functions[OP_COUNT] = {
      [OP_POW] = {"pow", NULL, pow},       [OP_ATAN2] = {"atan2", NULL, atan2},
      [OP_HYPOT] = {"hypot", NULL, hypot}, [OP_SIN] = {"sin", sin, NULL},
      [OP_COS] = {"cos", cos, NULL},       [OP_TAN] = {"tan", tan, NULL},
      [OP_ASIN] = {"asin", asin, NULL},    [OP_ACOS] = {"acos", acos, NULL},
      [OP_ATAN] = {"atan", atan, NULL},    [OP_SINH] = {"sinh", sinh, NULL},
      [OP_COSH] = {"cosh", cosh, NULL},    [OP_ASINH] = {"asinh", asinh, NULL},
      [OP_ACOSH] = {"acosh", acosh, NULL}, [OP_ATANH] = {"atanh", atanh, NULL},
      [OP_LOG10] = {"log10", log10, NULL}, [OP_CBRT] = {"cbrt", cbrt, NULL},
      [OP_ERFC] = {"erfc", erfc, NULL},    [OP_SOFTPLUS] = {"log1p", log1p, NULL},
  };
  assert(functions[index].name);
  return functions[index];
}

// The index of a lane function is the operator that needs it.
static Value call(Builder *b, Op op, Value x, Value y) {
  return build(b, (Instruction){.op = DO_CALL, .index = (int)op, .operands = {x, y}});
}

static Value unless_nan(Builder *b, Value x, Value result) {
  return BUILD(b, DO_IF_EQUAL, x, x, result, x);
}

static Value call_binary(Builder *b, Op op, Value x, Value y) {
  return unless_nan(b, x, unless_nan(b, y, call(b, op, x, y)));
}

// `yes` or `no` by how x compares with y, or NaN if they have no order.
static Value compare(Builder *b, Op op, Value x, Value y, Value yes, Value no) {
  Value unordered = build_const(b, NAN);
  if (op == OP_LESS_EQUAL) return compare(b, OP_LESS, y, x, no, yes);
  if (op == OP_LESS)
    return BUILD(b, DO_IF_LESS, x, y, yes, BUILD(b, DO_IF_LESS_EQUAL, y, x, no, unordered));
  return BUILD(b, DO_IF_EQUAL, x, y, yes, unless_nan(b, x, unless_nan(b, y, no)));
}

static Value whole_power(Builder *b, Value x, int n) {
  if (n == 1) return x;
  Value half = whole_power(b, x, n / 2), square = BUILD(b, DO_MUL, half, half);
  return n % 2 ? BUILD(b, DO_MUL, square, x) : square;
}

static Value power(Builder *b, Value x, Value y) {
  Instruction exponent = b->instructions[y];
  double n = exponent.op == DO_CONST ? real_from_bits(b->precision, exponent.bits) : NAN;
  if (n == 0 || 2 * n != floor(2 * n) || fabs(n) > MAX_EXPANDED_POWER)
    return call_binary(b, OP_POW, x, y);
  int whole = (int)fabs(n);
  if (whole != fabs(n)) x = BUILD(b, DO_ADD, x, build_const(b, 0)); // Turns -0 into 0, as pow does.
  Value one = build_const(b, 1), base = n < 0 ? BUILD(b, DO_DIV, one, x) : x;
  if (whole == fabs(n)) return whole_power(b, base, whole);
  Value root = BUILD(b, DO_SQRT, x);
  if (n < 0) root = BUILD(b, DO_DIV, one, root);
  return whole ? BUILD(b, DO_MUL, whole_power(b, base, whole), root) : root;
}

static Value lower_binary(Builder *b, Op op, Value x, Value y) {
  static const Opcode arithmetic[] = {
      [OP_ADD] = DO_ADD, [OP_SUB] = DO_SUB, [OP_MUL] = DO_MUL, [OP_DIV] = DO_DIV};
  if (op <= OP_DIV) return BUILD(b, arithmetic[op], x, y);
  Value zero = build_const(b, 0), one = build_const(b, 1);
  switch (op) {
  case OP_POW: return power(b, x, y);
  case OP_MIN: return unless_nan(b, x, BUILD(b, DO_MIN, x, y));
  case OP_MAX: return unless_nan(b, x, BUILD(b, DO_MAX, x, y));
  case OP_LESS:
  case OP_LESS_EQUAL:
  case OP_EQUAL: return compare(b, op, x, y, one, zero);
  case OP_AND:
    return BUILD(b, DO_IF_EQUAL, y, zero, zero,
                 compare(b, OP_EQUAL, x, zero, zero, unless_nan(b, y, one)));
  case OP_OR:
    return BUILD(b, DO_IF_LESS, zero, build_abs(b, y), one,
                 compare(b, OP_EQUAL, x, zero, unless_nan(b, y, zero), one));
  default: return call_binary(b, op, x, y);
  }
}

static Value lower_unary(Builder *b, Op op, Value x) {
  Value zero = build_const(b, 0), one = build_const(b, 1);
  switch (op) {
  case OP_NOT: return compare(b, OP_EQUAL, x, zero, one, zero);
  case OP_NEG: return BUILD(b, DO_NEG, x);
  case OP_BEFORE:
  case OP_AFTER: return x;
  case OP_SIN: return build_sin(b, x);
  case OP_COS: return build_cos(b, x);
  case OP_TANH: return build_tanh(b, x);
  case OP_EXP: return build_exp(b, x);
  case OP_LOG: return build_log(b, x);
  case OP_ERF: return build_erf(b, x);
  case OP_FLOOR: return build_floor(b, x);
  case OP_SQRT: return BUILD(b, DO_SQRT, x);
  case OP_ABS: return build_abs(b, x);
  case OP_SIGN: return BUILD(b, DO_IF_LESS, zero, build_abs(b, x), build_copysign(b, one, x), x);
  case OP_SIGMOID:
    return BUILD(b, DO_DIV, one, BUILD(b, DO_ADD, one, build_exp(b, BUILD(b, DO_NEG, x))));
  case OP_SOFTPLUS: {
    Value small = build_exp(b, BUILD(b, DO_NEG, build_abs(b, x)));
    return BUILD(b, DO_ADD, BUILD(b, DO_MAX, zero, x), call(b, op, small, small));
  }
  default: return call(b, op, x, x);
  }
}

static Value lower_node(Builder *b, const Expr *e, const Value *x) {
  if (e->op == OP_CONST) return build_const(b, e->value);
  assert(e->op >= OP_SELECT && "a variable, call or integral is not among the kernel's inputs");
  if (e->op == OP_SELECT) return compare(b, OP_EQUAL, x[0], build_const(b, 0), x[2], x[1]);
  return e->operand_count == 2 ? lower_binary(b, e->op, x[0], x[1]) : lower_unary(b, e->op, x[0]);
}

static Value *lower_outputs(Builder *b, ExprGraph *g, const KernelSpec *spec) {
  ExprList list = expr_reachable_above(g, b->scratch, spec->output_count, spec->outputs,
                                       spec->input_count, spec->inputs);
  Value *values = PINN_NEW(b->scratch, Value, list.count);
  bool *loaded = PINN_NEW(b->scratch, bool, list.count);
  for (int i = 0; i < spec->input_count; i++) {
    int at = expr_list_find(list, spec->inputs[i]);
    // A constant among the inputs holds a place: the same constant elsewhere is not that column.
    if (at < 0 || loaded[at] || expr_is_const(g, spec->inputs[i], NULL)) continue;
    values[at] = build(b, (Instruction){.op = DO_LOAD, .index = i});
    loaded[at] = true;
  }
  for (int at = 0; at < list.count; at++) {
    if (loaded[at]) continue;
    Expr e = expr_get(g, list.ids[at]);
    Value operands[PINN_MAX_VARIABLES] = {0};
    for (int i = 0; i < e.operand_count; i++)
      operands[i] = values[expr_list_find(list, e.operands[i])];
    values[at] = lower_node(b, &e, operands);
  }
  Value *outputs = PINN_NEW(b->scratch, Value, spec->output_count);
  for (int i = 0; i < spec->output_count; i++)
    outputs[i] = values[expr_list_find(list, spec->outputs[i])];
  return outputs;
}

static bool same_code(const Kernel *a, const Kernel *b) {
  if (a->precision != b->precision || a->part_count != b->part_count) return false;
  for (int i = 0; i < a->part_count; i++) {
    KernelPart left = a->parts[i], right = b->parts[i];
    size_t bytes = left.count * sizeof(Instruction);
    if (left.count != right.count) return false;
    if (bytes && memcmp(left.instructions, right.instructions, bytes) != 0) return false;
  }
  return true;
}

static void find_twin(PinnArena *arena, KernelSet *set, Kernel *kernel) {
  enum { CHAINS = 4093 };
  if (!set->originals) set->originals = PINN_NEW(arena, Kernel *, CHAINS);
  uint64_t hash = 0;
  for (int i = 0; i < kernel->parts->count; i++) {
    const Instruction *instruction = &kernel->parts->instructions[i];
    hash = 31 * hash + instruction->bits + instruction->op + 37 * (uint64_t)instruction->index;
  }
  Kernel **original = &set->originals[hash % CHAINS];
  while (*original && !same_code(*original, kernel)) original = &(*original)->next;
  kernel->twin = *original;
  if (!*original) *original = kernel;
  (*original)->hot |= kernel->hot;
  (*original)->urgent |= kernel->urgent;
}

void kernel_add_fusing(PinnArena *arena, KernelSet *set, ExprGraph *g, const KernelSpec *spec,
                       bool fuse, PinnKernel **slot) {
  PinnArena scratch = {.escape = arena->escape};
  Builder b = {.scratch = &scratch, .precision = spec->precision};
  Kernel *kernel = PINN_NEW(arena, Kernel, 1);
  kernel->name = pinn_duplicate(arena, spec->name, strlen(spec->name) + 1, 1);
  kernel->precision = spec->precision;
  schedule_kernel(arena, &b, spec->output_count, lower_outputs(&b, g, spec), fuse, kernel);
  pinn_arena_free(&scratch);

  kernel->hot = spec->hot && kernel->part_count <= MAX_HOT_PARTS;
  kernel->urgent = kernel->hot && !set->doubtful;
  find_twin(arena, set, kernel);
  int slot_count = set->count;
  PINN_PUSH(arena, set->slots, slot_count, slot);
  kernel->position = PINN_PUSH(arena, set->kernels, set->count, kernel);
}

void kernel_add(PinnArena *arena, KernelSet *set, ExprGraph *g, const KernelSpec *spec,
                PinnKernel **slot) {
  kernel_add_fusing(arena, set, g, spec, false, slot);
}

const char *kernel_name(const Kernel *kernel) {
  return (kernel->twin ? kernel->twin : kernel)->name;
}
