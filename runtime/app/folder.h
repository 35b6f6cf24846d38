// The folder that a run writes into.
#ifndef PINN_FOLDER_H
#define PINN_FOLDER_H

#include "app/buffer.h"

#include <stdbool.h>
#include <string.h>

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

// What follows the last slash.
static inline const char *pinn_file_name(const char *path) {
  const char *slash = strrchr(path, '/');
  return slash ? slash + 1 : path;
}

// A shorter run is cheap to repeat, and does not wait for the disk.
enum { PINN_DURABLE_SECONDS = 2 };

typedef struct {
  const char *path;
  int descriptor;
  bool durable;      // Writes reach the disk before they count, and so outlast a power cut.
  unsigned withheld; // Permissions that new files lack, beside the umask's.
} PinnFolder;

typedef struct {
  const char *name;
  PinnBuffer content; // With NULL bytes, there is no such file.
} PinnFile;

// Creates the folder and its parents if need be. It must be empty or already a result, writable,
// and not claimed by another run. After success, release it.
PinnFailure pinn_folder_claim(PinnArena *arena, const char *path, PinnFolder *folder);
void pinn_folder_release(PinnFolder *folder);

// The same for a folder of another kind. `refusal` follows the path of one that is not of it.
typedef bool PinnFolderTest(const PinnFolder *folder);
PinnFailure pinn_folder_claim_if(PinnArena *arena, const char *path, PinnFolderTest *is_own,
                                 const char *refusal, PinnFolder *folder);

// Says whether there is anything of that name, even a broken link.
bool pinn_folder_holds(const PinnFolder *folder, const char *name);

// Says whether the file has `mark` near its start.
bool pinn_folder_has_mark(const PinnFolder *folder, const char *name, const char *mark);

// An absent file is no failure, and gives NULL bytes.
PinnFailure pinn_folder_read(PinnArena *arena, const PinnFolder *folder, const char *name,
                             PinnBuffer *content);

// Replaces all the files at one instant, so that a failure or a kill leaves the old or the new.
PinnFailure pinn_folder_write(PinnArena *arena, const PinnFolder *folder, int count,
                              const PinnFile *files);

#endif
