// Gives each value a register, which is reused after the value's last use.
#include "backend/steps.h"

enum {
  MIN_STRIP = 8,
  MAX_STRIP = 64,
  REGISTER_ROOM = 32768, // Bytes that stay in the first cache.
};

// The first registers are the kernel's slots. A part's own come after, and the first of those takes
// what nothing reads. This goes backwards, so a value takes a register at its last use and gives it
// up where it is made. Returns how many there are in all.
static uint32_t assign_registers(KernelPart part, uint32_t slot_count, PinnStep *steps) {
  uint32_t spare[KERNEL_MAX_PART], spare_count = 0, used = slot_count + 1;
  for (int i = part.count - 1; i >= 0; i--) {
    const Instruction *it = &part.instructions[i];
    PinnStep *step = &steps[i];
    if (step->to) spare[spare_count++] = step->to;
    *step = (PinnStep){it->op, step->to ? step->to : slot_count, {0}, it->index, it->bits};
    for (int k = 0; k < opcode_arity(it->op); k++) {
      uint32_t *home = &steps[it->operands[k]].to;
      if (!*home) *home = spare_count ? spare[--spare_count] : used++;
      step->from[k] = *home;
    }
    if (it->op == DO_SAVE) step->to = it->index;
    if (it->op == DO_RESTORE) step->from[0] = it->index;
    if (it->op == DO_SAVE || it->op == DO_RESTORE) step->index = 0;
  }
  return used;
}

// Returns the place of a lane function in the code's own list.
static int list_function(PinnArena *arena, PinnInterpreted *code, LaneFunction function) {
  LaneFunction *list = (LaneFunction *)code->functions;
  size_t at = 0;
  while (at < code->function_count && list[at].name != function.name) at++;
  if (at == code->function_count) PINN_PUSH(arena, list, code->function_count, function);
  code->functions = list;
  return (int)at;
}

size_t steps_count(const Kernel *kernel) {
  size_t count = 0;
  for (int p = 0; p < kernel->part_count; p++) count += kernel->parts[p].count;
  return count;
}

PinnInterpreted steps_translate(PinnArena *arena, const Kernel *kernel) {
  PinnInterpreted code = {{pinn_interpret}, .step_count = steps_count(kernel), .strip = MAX_STRIP};
  PinnStep *steps = PINN_NEW(arena, PinnStep, code.step_count), *step = steps;
  for (int p = 0; p < kernel->part_count; step += kernel->parts[p++].count) {
    uint32_t used = assign_registers(kernel->parts[p], kernel->slot_count, step);
    if (used > code.register_count) code.register_count = used;
  }
  // A slot is written once and seldom read, so it need not stay in the first cache.
  size_t busy = code.register_count - kernel->slot_count;
  while (code.strip > MIN_STRIP &&
         (code.strip * sizeof(double) * busy > REGISTER_ROOM ||
          code.strip * sizeof(double) * code.register_count > PINN_MAX_STACKED_BYTES))
    code.strip /= 2;
  for (step = steps; step < steps + code.step_count; step++) {
    step->to *= code.strip * sizeof(double);
    for (int k = 0; k < 4; k++) step->from[k] *= code.strip * sizeof(double);
    if (step->op == DO_CALL || step->op == DO_PATCH)
      step->index = list_function(arena, &code, lane_function(step->index));
  }
  code.steps = steps;
  return code;
}
