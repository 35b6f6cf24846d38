#include "base/memory.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>

// A few freed blocks are kept for each power of 2, from the least, and each holds its own size. The
// C library would return them to the system, and a small solve would spend a third of its time
// faulting them in again. Each of a solve's many arenas starts with small ones, so more of those
// are kept.
enum { HEAP_LEAST_KEPT = 1 << 16, HEAP_CLASSES = 7, HEAP_KEPT = 4 };
enum { HEAP_SMALL_CLASSES = 3, HEAP_SMALL_KEPT = 16 };
static size_t *_Atomic heap_kept[HEAP_CLASSES][HEAP_SMALL_KEPT];

typedef struct {
  int count;
  size_t *_Atomic *blocks;
} HeapClass;

static HeapClass heap_class(size_t bytes) {
#ifndef __SANITIZE_ADDRESS__
  for (int k = 0; k < HEAP_CLASSES; k++)
    if (bytes / HEAP_LEAST_KEPT >> k == 1)
      return (HeapClass){k < HEAP_SMALL_CLASSES ? HEAP_SMALL_KEPT : HEAP_KEPT, heap_kept[k]};
#endif
  (void)bytes, (void)heap_kept;
  return (HeapClass){0};
}

void *pinn_heap_take(size_t bytes) {
  HeapClass kept = heap_class(bytes);
  for (int k = 0; k < kept.count; k++) {
    size_t *block = atomic_exchange(&kept.blocks[k], NULL);
    if (block && *block >= bytes) return block;
    free(block);
  }
  void *memory = NULL;
  bool huge = bytes >= 2 * (size_t)PINN_HUGE_PAGE;
  if (posix_memalign(&memory, huge ? PINN_HUGE_PAGE : 64, bytes)) return NULL;
#ifdef MADV_HUGEPAGE
  if (huge) madvise(memory, bytes, MADV_HUGEPAGE); // Small ones fault, and overflow the TLB.
#endif
  return memory;
}

void pinn_heap_give(void *memory, size_t bytes) {
  HeapClass kept = heap_class(bytes);
  size_t *block = memory;
  *block = bytes;
  for (int k = 0; block && k < kept.count; k++) block = atomic_exchange(&kept.blocks[k], block);
  free(block);
}
