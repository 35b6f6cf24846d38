// Shares the compilation of a set among a few threads, since it is most of a run's start-up.
// A kernel's code does not depend on how the set is shared.
#include "backend/llvm.h"
#include "base/pool.h"
#include "kernel/program.h"

enum { MAX_THREADS = 4 }; // Each sets up a code generator of its own, so more would gain little.

// Roughly the time to compile a kernel, as a number of instructions that are not optimised.
static long compile_cost(const Kernel *kernel) {
  long cost = 0;
  for (int i = 0; !kernel->twin && i < kernel->part_count; i++) cost += 20 + kernel->parts[i].count;
  return kernel->hot ? 3 * cost : cost;
}

// Lines up the cold kernels and then the hot, and cuts the line into runs of equal cost. Thread t
// has batches[2 t] and, for the hot ones, batches[2 t + 1].
static void share_out(PinnArena *arena, const KernelSet *set, int threads, Batch *batches) {
  long total = 0, before = 0;
  for (int i = 0; i < set->count; i++) total += compile_cost(set->kernels[i]);
  for (int hot = 0; hot < 2; hot++) {
    for (int i = 0; i < set->count; i++) {
      Kernel *kernel = set->kernels[i];
      if (kernel->twin || kernel->hot != hot) continue;
      long cost = compile_cost(kernel), thread = (before + cost / 2) * threads / (total + 1);
      Batch *batch = &batches[2 * thread + hot];
      batch->hot = hot;
      PINN_PUSH(arena, batch->kernels, batch->count, kernel);
      before += cost;
    }
  }
}

static void compile_share(void *context, int thread, int thread_count) {
  (void)thread_count;
  Batch *batches = context;
  for (int i = 2 * thread; i < 2 * thread + 2; i++)
    if (batches[i].count) llvm_compile(&batches[i]);
}

static PinnPool *start_pool(PinnArena *arena) {
  PinnPool *pool = pinn_pool_start(arena, 0);
  if (pinn_pool_size(pool) <= MAX_THREADS) return pool;
  pinn_pool_stop(pool);
  return pinn_pool_start(arena, MAX_THREADS);
}

Jit *jit_compile(PinnArena *arena, const KernelSet *set, const char **error) {
  Batch batches[2 * MAX_THREADS] = {0};
  PinnPool *pool = start_pool(arena);
  share_out(arena, set, pinn_pool_size(pool), batches);
  llvm_start();
  pinn_pool_run(pool, compile_share, batches);
  pinn_pool_stop(pool);
  return llvm_link(arena, set, 2 * MAX_THREADS, batches, error);
}
