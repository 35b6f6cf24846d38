// One compilation, which a program shares with its copies and solutions. It lasts until the last
// lets go.
#ifndef LIBRARY_COMPILED_H
#define LIBRARY_COMPILED_H

#include "backend/jit.h"
#include "check/check.h"
#include "library/entry.h"
#include "lower/live.h"

#include <stdatomic.h>

typedef enum {
  USE_EVALUATION,
  USE_TRAINING,
  USE_SENSITIVITIES, // The kernels read the consts that are one number.
  USE_CONTROL,       // They read all that they can, and none waits to be compiled.
} CompiledUse;

typedef struct {
  atomic_int holders;
  // A solve is under way, whose replay adds to the graph; or memory ran out in one. Any other must
  // then compile again.
  atomic_bool claimed;
  PinnArena arena;        // Its escape is that of the last call, so set it before the graph grows.
  const Problem *problem; // Only the solve that has claimed it touches its graph.
  const Plan *plan;       // Never changes.
  CompiledUse use;
  const PinnTrainer *trainer; // For control.
  Jit *jit;
  double seconds;
} Compiled;

// Copies what it keeps of `request`, and leaves the diagnostics in the entry's message. It sets
// `*compiled` before anything can fail, so release that after a failure too.
PinnCode compiled_new(Entry *entry, const CheckRequest *request, CompiledUse use,
                      Compiled **compiled);

Compiled *compiled_hold(Compiled *compiled);
void compiled_release(Compiled *compiled);

#endif
