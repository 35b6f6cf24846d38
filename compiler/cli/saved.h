// Reads model.safetensors back. io/model.h writes it.
#ifndef CLI_SAVED_H
#define CLI_SAVED_H

#include "pinn.h"
#include "syntax/source.h"

typedef struct {
  const char *error; // What follows the file's name in a message, or NULL.
  int source_count, override_count;
  PinnText *sources, *overrides;
  const char *layout;
  const char *status; // Of the run that wrote it.
  int network_count, param_count, output_count;
  PinnState state;
} Saved;

// Takes any bytes. Without an error, the state is whole and consistent in itself.
Saved saved_read(PinnArena *arena, const Source *file);

// Says whether the state is one of `problem`, which was compiled from the saved sources.
bool saved_fits(PinnArena *arena, const Saved *saved, const PinnProblem *problem);

#endif
