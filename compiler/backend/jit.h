// Kernels to vector code for this machine, through LLVM.
#ifndef BACKEND_JIT_H
#define BACKEND_JIT_H

#include "kernel/kernel.h"

typedef struct Jit Jit;

// Compiles the set and fills its slots, which are valid until jit_free. On failure it returns NULL
// and puts LLVM's message in `*error`. The code is for pinn_isa(). Up to four threads work on it.
Jit *jit_compile(PinnArena *arena, const KernelSet *set, const char **error);
void jit_free(Jit *jit);

// The set as LLVM's textual IR.
char *jit_format(PinnArena *arena, const KernelSet *set);

#endif
