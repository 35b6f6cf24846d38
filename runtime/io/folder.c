#include "io/folder.h"

#include "io/model.h"
#include "io/result.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

// A killed run may leave files with this prefix behind. They do not make the folder a stranger's.
#define FOLDER_DRAFT ".pinnc-draft-"

static PinnFailure folder_failure(PinnArena *arena, const char *action, const char *path) {
  const char *cause = strerror(errno);
  return (PinnFailure){PINN_EXIT_SYSTEM,
                       pinn_format(arena, "cannot %s `%s`: %s", action, path, cause)};
}

static PinnFailure folder_refusal(PinnArena *arena, const char *path, const char *why) {
  return (PinnFailure){PINN_EXIT_WRONG_INPUT,
                       pinn_format(arena, "`%s` %s; name another folder with -o", path, why)};
}

static bool folder_create(PinnArena *arena, const char *path) {
  char *partial = pinn_format(arena, "%s/", path);
  for (char *slash = strchr(partial + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = '\0';
    if (mkdir(partial, 0777) && errno != EEXIST) return false;
    *slash = '/';
  }
  return true;
}

static bool folder_file_is_marked(const PinnFolder *folder, const char *name, const char *mark) {
  int file = openat(folder->descriptor, name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return false;
  char start[128];
  ssize_t count = read(file, start, sizeof start);
  close(file);
  return count > 0 && memmem(start, count, mark, strlen(mark));
}

static bool folder_is_result(const PinnFolder *folder) {
  return folder_file_is_marked(folder, PINN_RESULT_FILE, "\"" PINN_RESULT_FORMAT "\"") ||
         folder_file_is_marked(folder, PINN_MODEL_FILE, "\"" PINN_MODEL_FORMAT "\"");
}

static bool folder_is_empty(const PinnFolder *folder) {
  DIR *listing = opendir(folder->path);
  if (!listing) return false;
  bool empty = true;
  for (const struct dirent *entry; empty && (entry = readdir(listing));)
    empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
            !strncmp(entry->d_name, FOLDER_DRAFT, strlen(FOLDER_DRAFT));
  closedir(listing);
  return empty;
}

// Leaves the cause of a failure in errno.
static bool folder_write_draft(const PinnFolder *folder, const char *name, const char *bytes,
                               size_t count) {
  unlinkat(folder->descriptor, name, 0);
  int file = openat(folder->descriptor, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (file < 0) return false;
  for (size_t done = 0; done < count;) {
    ssize_t written = write(file, bytes + done, count - done);
    if (written < 0) {
      int cause = errno;
      close(file);
      errno = cause;
      return false;
    }
    done += written;
  }
  return !close(file);
}

static PinnFailure folder_vet(PinnArena *arena, const PinnFolder *folder) {
  // Other errors mean a file system with no locks, which is no reason to refuse.
  if (flock(folder->descriptor, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK)
    return folder_refusal(arena, folder->path, "is in use by another run");
  if (!folder_is_result(folder) && !folder_is_empty(folder))
    return folder_refusal(arena, folder->path, "is not empty, and is not a result of pinnc");
  PinnFailure failure = {0};
  if (!folder_write_draft(folder, FOLDER_DRAFT, "\n", 1))
    failure = folder_failure(arena, "write into", folder->path);
  unlinkat(folder->descriptor, FOLDER_DRAFT, 0);
  return failure;
}

PinnFailure pinn_folder_claim(PinnArena *arena, const char *path, PinnFolder *folder) {
  *folder = (PinnFolder){path, -1};
  if (folder_create(arena, path))
    folder->descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (folder->descriptor < 0)
    return errno == ENOTDIR ? folder_refusal(arena, path, "is a file, or lies inside one")
                            : folder_failure(arena, "create the folder", path);
  PinnFailure failure = folder_vet(arena, folder);
  if (failure.status) pinn_folder_release(folder);
  return failure;
}

void pinn_folder_release(PinnFolder *folder) {
  close(folder->descriptor);
  folder->descriptor = -1;
}

PinnFailure pinn_folder_write(PinnArena *arena, const PinnFolder *folder, int count,
                              const PinnFile *files) {
  const char **drafts = PINN_NEW(arena, const char *, count);
  const char **paths = PINN_NEW(arena, const char *, count);
  for (int i = 0; i < count; i++) {
    drafts[i] = pinn_format(arena, FOLDER_DRAFT "%s", files[i].name);
    paths[i] = pinn_format(arena, "%s/%s", folder->path, files[i].name);
  }
  PinnFailure failure = {0};
  for (int i = 0; i < count && !failure.status; i++)
    if (!folder_write_draft(folder, drafts[i], files[i].content.bytes, files[i].content.length))
      failure = folder_failure(arena, "write", paths[i]);
  for (int i = 0; i < count && !failure.status; i++)
    if (renameat(folder->descriptor, drafts[i], folder->descriptor, files[i].name))
      failure = folder_failure(arena, "replace", paths[i]);
  for (int i = 0; i < count && failure.status; i++) unlinkat(folder->descriptor, drafts[i], 0);
  return failure;
}
