#include "app/replace.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define REPLACE_OLD PINN_DRAFT "/old"
#define REPLACE_CURRENT PINN_DRAFT "/current"
#define REPLACE_LINK PINN_DRAFT "/link"

typedef struct {
  char text[320];
} ReplacePath;

static ReplacePath replace_path(const char *part, const char *name) {
  ReplacePath path;
  snprintf(path.text, sizeof path.text, "%s/%s", part, name);
  return path;
}

static bool replace_close(int file, bool sound) {
  int cause = errno;
  if (close(file)) return false;
  errno = cause;
  return sound;
}

bool pinn_write_new(const PinnFolder *folder, const char *name, const PinnBuffer *content) {
  int file = openat(folder->descriptor, name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                    0666 & ~folder->withheld);
  if (file < 0) return false;
  for (size_t done = 0; done < content->length;) {
    ssize_t written = write(file, content->bytes + done, content->length - done);
    if (written < 0) return replace_close(file, false);
    done += written;
  }
  return replace_close(file, !folder->durable || !fsync(file) || errno == EINVAL);
}

// Some file systems cannot flush a folder, which is no reason to lose a result.
static void replace_flush(const PinnFolder *folder, const char *part) {
  if (!folder->durable) return;
  int descriptor = openat(folder->descriptor, part, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor < 0) return;
  fsync(descriptor);
  close(descriptor);
}

static DIR *replace_list(int parent, const char *name) {
  int descriptor = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
  DIR *listing = descriptor < 0 ? NULL : fdopendir(descriptor);
  if (descriptor >= 0 && !listing) close(descriptor);
  return listing;
}

// Follows no link.
static void replace_remove(int parent, const char *name) {
  if (!unlinkat(parent, name, 0) || errno == ENOENT) return;
  DIR *listing = replace_list(parent, name);
  if (!listing) return;
  for (const struct dirent *entry; (entry = readdir(listing));)
    if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
      replace_remove(dirfd(listing), entry->d_name);
  closedir(listing);
  unlinkat(parent, name, AT_REMOVEDIR);
}

// If `name` is one of the links, makes it the file that it shows, or nothing if it shows none.
static bool replace_settle_name(int folder, const char *name) {
  ReplacePath through = replace_path(REPLACE_CURRENT, name), target = {{0}};
  if (readlinkat(folder, name, target.text, sizeof target.text - 1) < 0 ||
      strcmp(target.text, through.text) != 0)
    return true;
  return !renameat(folder, through.text, folder, name) ||
         (errno == ENOENT && !unlinkat(folder, name, 0));
}

void pinn_replace_settle(const PinnFolder *folder) {
  if (faccessat(folder->descriptor, PINN_DRAFT, F_OK, 0)) return;
  DIR *listing = replace_list(folder->descriptor, ".");
  if (!listing) return;
  bool settled = true;
  for (const struct dirent *entry; (entry = readdir(listing));)
    settled &= replace_settle_name(folder->descriptor, entry->d_name);
  closedir(listing);
  replace_flush(folder, ".");
  if (settled) replace_remove(folder->descriptor, PINN_DRAFT);
}

static int replace_draft(const PinnFolder *folder, int count, const PinnFile *files) {
  int at = folder->descriptor;
  if (mkdirat(at, PINN_DRAFT, 0777)) return 0;
  for (int i = 0; i < count; i++) {
    struct stat info;
    if (!fstatat(at, files[i].name, &info, 0) && S_ISDIR(info.st_mode)) {
      errno = EISDIR;
      return i;
    }
    if (files[i].content.bytes &&
        !pinn_write_new(folder, replace_path(PINN_DRAFT, files[i].name).text, &files[i].content))
      return i;
  }
  return -1;
}

static bool replace_point(int folder, const char *name, const char *target) {
  return !symlinkat(target, folder, REPLACE_LINK) && !renameat(folder, REPLACE_LINK, folder, name);
}

static bool replace_link_old(const PinnFolder *folder, int count, const PinnFile *files) {
  int at = folder->descriptor;
  bool any = false; // Removing a folder waits for the disk, so a first result makes none here.
  for (int i = 0; i < count; i++) any |= pinn_folder_holds(folder, files[i].name);
  if (any && mkdirat(at, REPLACE_OLD, 0777)) return false;
  for (int i = 0; any && i < count; i++)
    if (linkat(at, files[i].name, at, replace_path(REPLACE_OLD, files[i].name).text,
               AT_SYMLINK_FOLLOW) &&
        errno != ENOENT)
      return false;
  return !symlinkat("old", at, REPLACE_CURRENT);
}

static int replace_at_once(const PinnFolder *folder, int count, const PinnFile *files) {
  const char *const parts[] = {REPLACE_OLD, PINN_DRAFT, "."};
  for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) replace_flush(folder, parts[i]);
  for (int i = 0; i < count; i++)
    if (!replace_point(folder->descriptor, files[i].name,
                       replace_path(REPLACE_CURRENT, files[i].name).text))
      return i;
  replace_flush(folder, ".");
  if (!replace_point(folder->descriptor, REPLACE_CURRENT, ".")) return count - 1;
  replace_flush(folder, PINN_DRAFT);
  return -1;
}

// Where there are no links, the last file vouches for the others: it is absent while they change.
static int replace_in_turn(const PinnFolder *folder, int count, const PinnFile *files) {
  int at = folder->descriptor;
  if (unlinkat(at, files[count - 1].name, 0) && errno != ENOENT) return count - 1;
  for (int i = 0; i < count; i++) {
    const char *name = files[i].name;
    if (files[i].content.bytes ? renameat(at, replace_path(PINN_DRAFT, name).text, at, name)
                               : unlinkat(at, name, 0) && errno != ENOENT)
      return i;
  }
  return -1;
}

int pinn_replace(const PinnFolder *folder, int count, const PinnFile *files) {
  pinn_replace_settle(folder);
  int failed = replace_draft(folder, count, files);
  if (failed < 0) {
    if (replace_link_old(folder, count, files))
      failed = replace_at_once(folder, count, files);
    else if (errno == EPERM || errno == EOPNOTSUPP || errno == ENOSYS || errno == EXDEV)
      failed = replace_in_turn(folder, count, files);
    else
      failed = 0;
  }
  int cause = errno;
  pinn_replace_settle(folder);
  errno = cause;
  return failed;
}
