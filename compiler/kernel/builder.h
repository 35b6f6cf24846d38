// Builds a kernel's instructions. What the files of this folder share.
#ifndef KERNEL_BUILDER_H
#define KERNEL_BUILDER_H

#include "kernel/program.h"

typedef int Value; // The position of the instruction that computes it.

// Equal instructions are built once. The order of building does not show in the finished kernel.
typedef struct {
  PinnArena *scratch;
  PinnPrecision precision;
  int count;
  Instruction *instructions;
  size_t bucket_count;
  Value *buckets; // Open addressing. Holds a value plus one, or 0.
} Builder;

Value build(Builder *b, Instruction instruction);
Value build_const(Builder *b, double value);
Value build_bits(Builder *b, uint64_t bits);
Value build_abs(Builder *b, Value x);
Value build_copysign(Builder *b, Value magnitude, Value sign); // `magnitude` is not negative.

#define BUILD(b, opcode, ...) build(b, (Instruction){.op = (opcode), .operands = {__VA_ARGS__}})

// The errors are in elementary.c.
Value build_exp(Builder *b, Value x);
Value build_log(Builder *b, Value x);
Value build_sin(Builder *b, Value x);
Value build_cos(Builder *b, Value x);
Value build_tanh(Builder *b, Value x);
Value build_erf(Builder *b, Value x);
Value build_floor(Builder *b, Value x);

// Fills in the parts of `kernel`, from `arena`, so that they store `outputs`. With `fuse`, a
// product that only one sum uses is not rounded.
void schedule_kernel(PinnArena *arena, Builder *b, int output_count, const Value *outputs,
                     bool fuse, Kernel *kernel);

// kernel_add, which does not fuse: sqrt(0.01 - x^2) would then be NaN at x = 0.1.
void kernel_add_fusing(PinnArena *arena, KernelSet *set, ExprGraph *g, const KernelSpec *spec,
                       bool fuse, PinnKernel **slot);

#endif
