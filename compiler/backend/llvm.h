// The steps of jit_compile that need LLVM.
#ifndef BACKEND_LLVM_H
#define BACKEND_LLVM_H

#include "backend/jit.h"

// Kernels that become one object file.
typedef struct {
  bool hot;
  int count;
  Kernel **kernels;
  struct LLVMOpaqueMemoryBuffer *object;
  char *error;
} Batch;

void llvm_start(void);

// Sets the batch's object or its error. Different batches may be compiled at the same time.
void llvm_compile(Batch *batch);

// Takes each batch's object and error, and then does as jit_compile promises.
Jit *llvm_link(PinnArena *arena, const KernelSet *set, int batch_count, Batch *batches,
               const char **error);

#endif
