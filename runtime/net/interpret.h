// Runs a kernel in double precision with no code generated. It gives the same bits as the JIT's
// code, but for which NaN it is, so either may serve any call.
//
// Each step is a vector loop over a strip of elements, so finding the next costs little. A value
// lives in a register, which is one strip long.
#ifndef PINN_INTERPRET_H
#define PINN_INTERPRET_H

#include "base/isa.h"
#include "net/opcode.h"
#include "pinn.h"

// An instruction whose result and operands are at these offsets, in bytes, among the registers.
// Slots are registers too, so DO_SAVE and DO_RESTORE only copy.
typedef struct {
  Opcode op;
  uint32_t to, from[4];
  int index;
  uint64_t bits;
} PinnStep;

// Start one with `.base = {pinn_interpret}`, and it is a PinnKernel.
typedef struct {
  struct PinnKernel base;
  size_t step_count, function_count;
  size_t strip, register_count; // A strip has a multiple of 8 elements.
  const PinnStep *steps;
  const LaneFunction *functions; // By a step's index.
} PinnInterpreted;

enum { PINN_MAX_STACKED_BYTES = 1 << 18 }; // Of registers.

// Any number of threads may call it at once. More registers come from the heap, and if that
// fails it aborts, since a kernel has no arena to escape through.
void pinn_interpret(PinnKernel *self, size_t count, const void *const *in, void *const *out);

// Says whether the fused operations round once on this machine.
static inline bool pinn_fuses(void) { return !PINN_X86 || pinn_isa() != PINN_ISA_PORTABLE; }

#endif
