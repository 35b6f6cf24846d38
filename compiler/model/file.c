#include "model/file.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

enum { MAX_FILE_BYTES = 1 << 29 };

static FileBytes unreadable(PinnArena *arena, PinnExit status, const char *name, int cause) {
  return (FileBytes){
      .failure = {status, pinn_format(arena, "cannot read `%s`: %s", name, strerror(cause))}};
}

FileBytes file_bytes(PinnArena *arena, const char *path) {
  const char *name = path ? path : "-";
  FILE *stream = path ? fopen(path, "rb") : stdin;
  if (!stream) return unreadable(arena, PINN_EXIT_WRONG_INPUT, name, errno);
  FileBytes file = {.content.arena = arena};
  char block[1 << 16];
  do pinn_put_bytes(&file.content, block, fread(block, 1, sizeof block, stream));
  while (!feof(stream) && !ferror(stream) && file.content.length <= MAX_FILE_BYTES);
  int cause = ferror(stream) ? errno : 0;
  if (path) fclose(stream);
  if (cause)
    return unreadable(arena, cause == EISDIR ? PINN_EXIT_WRONG_INPUT : PINN_EXIT_SYSTEM, name,
                      cause);
  if (file.content.length > MAX_FILE_BYTES)
    file.failure = (PinnFailure){
        PINN_EXIT_WRONG_INPUT,
        pinn_format(arena, "`%s` is larger than the limit of %d MiB", name, MAX_FILE_BYTES >> 20)};
  return file;
}
