// Reads a whole file, which may hold any bytes.
#ifndef MODEL_FILE_H
#define MODEL_FILE_H

#include "io/folder.h"

typedef struct {
  PinnFailure failure;
  PinnBuffer content;
} FileBytes;

// A NULL path is standard input.
FileBytes file_bytes(PinnArena *arena, const char *path);

#endif
