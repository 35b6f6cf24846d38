// The folder that a run writes into.
#ifndef PINN_FOLDER_H
#define PINN_FOLDER_H

#include "io/buffer.h"

#define PINN_RESULT_FILE "result.json"

typedef enum {
  PINN_EXIT_OK = 0,
  PINN_EXIT_UNSOLVED = 1,
  PINN_EXIT_WRONG_INPUT = 2,
  PINN_EXIT_SYSTEM = 3,
  PINN_EXIT_INTERRUPTED = 130,
} PinnExit;

// All zeros for success.
typedef struct {
  PinnExit status;
  const char *message;
} PinnFailure;

typedef struct {
  const char *path;
  int descriptor;
} PinnFolder;

typedef struct {
  const char *name;
  PinnBuffer content;
} PinnFile;

// Creates the folder and its parents if need be. It must be empty or already a result, writable,
// and not claimed by another run. After success, release it.
PinnFailure pinn_folder_claim(PinnArena *arena, const char *path, PinnFolder *folder);
void pinn_folder_release(PinnFolder *folder);

// Writes all the files under temporary names, then renames them in order. A failure to write
// therefore leaves the folder as it was.
PinnFailure pinn_folder_write(PinnArena *arena, const PinnFolder *folder, int count,
                              const PinnFile *files);

#endif
