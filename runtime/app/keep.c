#include "app/keep.h"

#include "app/model.h"
#include "app/result.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { KEEP_FILE_COUNT = 5 };

// Every file that a result may have. Not every run writes a report, so a file of that name may be
// the user's: it is the result's only if it has the mark.
static const struct {
  const char *name, *mark;
} KEEP_FILES[KEEP_FILE_COUNT] = {{PINN_MODEL_FILE, NULL},
                                 {"history.csv", NULL},
                                 {"solution.csv", NULL},
                                 {"report.html", "content=\"pinnc"},
                                 {PINN_RESULT_FILE, NULL}};

PinnResultFiles pinn_result_files(PinnArena *arena, const PinnProblem *problem,
                                  const PinnResult *result, PinnBuffer report) {
  const double *ends = pinn_domain_ends(arena, problem, &result->state);
  const PinnFile files[KEEP_FILE_COUNT] = {
      {PINN_MODEL_FILE, pinn_model_file(arena, problem, result, ends)},
      {"history.csv", pinn_history_csv(arena, problem, result)},
      {"solution.csv", pinn_solution_csv(arena, problem, &result->state)},
      {PINN_RESULT_FILE, {0}},
      {"report.html", report}};
  PinnFile *items = pinn_duplicate(arena, files, KEEP_FILE_COUNT, sizeof *files);
  return (PinnResultFiles){KEEP_FILE_COUNT - !report.bytes, items, &items[3].content};
}

static const char *keep_path(PinnArena *arena, const PinnFolder *folder) {
  bool slash = folder->path[strlen(folder->path) - 1] == '/';
  return pinn_format(arena, "%s%s" PINN_KEPT_FOLDER, folder->path, slash ? "" : "/");
}

const char *pinn_kept_path(PinnArena *arena, const PinnFolder *folder) {
  return faccessat(folder->descriptor, PINN_KEPT_FOLDER "/" PINN_RESULT_FILE, F_OK, 0)
             ? NULL
             : keep_path(arena, folder);
}

// What the user has added beside a kept result may outlast it, and is no obstacle to the next.
static bool keep_has_room(const PinnFolder *kept) {
  bool vacant = true;
  for (int k = 0; k < KEEP_FILE_COUNT; k++) vacant &= !pinn_folder_holds(kept, KEEP_FILES[k].name);
  return vacant || pinn_folder_has_mark(kept, PINN_RESULT_FILE, "\"" PINN_RESULT_FORMAT "\"");
}

static PinnFailure keep_claim(PinnArena *arena, const PinnFolder *folder, PinnFolder *kept) {
  const char *path = keep_path(arena, folder);
  struct stat info;
  if (!fstatat(folder->descriptor, PINN_KEPT_FOLDER, &info, AT_SYMLINK_NOFOLLOW) &&
      S_ISLNK(info.st_mode))
    return (PinnFailure){PINN_EXIT_WRONG_INPUT,
                         pinn_format(arena, "`%s` is a link; name another folder with -o", path)};
  return pinn_folder_claim_if(arena, path, keep_has_room, "holds files that pinnc did not write",
                              kept);
}

static bool keep_owns(const PinnFolder *folder, int file) {
  return !KEEP_FILES[file].mark ||
         pinn_folder_has_mark(folder, KEEP_FILES[file].name, KEEP_FILES[file].mark);
}

PinnFailure pinn_keep_vet(PinnArena *arena, const PinnFolder *folder, bool reports) {
  for (int k = 0; reports && k < KEEP_FILE_COUNT; k++)
    if (pinn_folder_holds(folder, KEEP_FILES[k].name) && !keep_owns(folder, k))
      return (PinnFailure){PINN_EXIT_WRONG_INPUT,
                           pinn_format(arena, "`%s` in `%s` was not written by pinnc; move it",
                                       KEEP_FILES[k].name, folder->path)};
  if (!pinn_folder_holds(folder, PINN_KEPT_FOLDER)) return (PinnFailure){0};
  PinnFolder kept;
  PinnFailure failure = keep_claim(arena, folder, &kept);
  if (!failure.status) pinn_folder_release(&kept);
  return failure;
}

// Writes `files`, and removes those of the earlier result that they do not replace. result.json
// goes last, since it vouches for the rest.
static PinnFailure keep_replace(PinnArena *arena, const PinnFolder *folder, int count,
                                const PinnFile *files) {
  PinnFile *all = PINN_NEW(arena, PinnFile, KEEP_FILE_COUNT + count);
  int total = 0;
  for (int k = 0; k < KEEP_FILE_COUNT; k++) {
    bool stale = keep_owns(folder, k);
    for (int i = 0; i < count; i++) stale &= strcmp(files[i].name, KEEP_FILES[k].name) != 0;
    if (stale) all[total++].name = KEEP_FILES[k].name;
  }
  for (int last = 0; last < 2; last++)
    for (int i = 0; i < count; i++)
      if (last == !strcmp(files[i].name, PINN_RESULT_FILE)) all[total++] = files[i];
  return pinn_folder_write(arena, folder, total, all);
}

// With no files, removes the kept result, and its folder unless the user has put more there.
static PinnFailure keep_set(PinnArena *arena, const PinnFolder *folder, int count,
                            const PinnFile *files) {
  PinnFolder kept;
  PinnFailure failure = keep_claim(arena, folder, &kept);
  if (failure.status) return failure;
  kept.durable = count > 0 && folder->durable;
  kept.withheld = folder->withheld;
  failure = keep_replace(arena, &kept, count, files);
  pinn_folder_release(&kept);
  if (!count) unlinkat(folder->descriptor, PINN_KEPT_FOLDER, AT_REMOVEDIR);
  return failure;
}

// Quotes within JSON's strings are escaped, so users' text cannot pass for these members.
static bool keep_is_worth_keeping(const char *json, bool has_kept) {
  return json && strstr(json, "\n  \"status\": \"solved\"") &&
         !(has_kept && strstr(json, "\"met\": false"));
}

static bool keep_took_long(const char *json) {
  static const char key[] = "\"total\": ";
  const char *seconds = strstr(json, "\n  \"seconds\""),
             *total = seconds ? strstr(seconds, key) : NULL;
  return !total || strtol(total + strlen(key), NULL, 10) >= PINN_DURABLE_SECONDS;
}

static PinnFailure keep_earlier(PinnArena *arena, const PinnFolder *folder) {
  PinnFile files[KEEP_FILE_COUNT];
  PinnBuffer json;
  PinnFailure failure = pinn_folder_read(arena, folder, PINN_RESULT_FILE, &json);
  if (failure.status || !keep_is_worth_keeping(json.bytes, pinn_kept_path(arena, folder)))
    return failure;
  int count = 0;
  for (int k = 0; k < KEEP_FILE_COUNT && !failure.status; k++) {
    if (!keep_owns(folder, k)) continue;
    files[count].name = KEEP_FILES[k].name;
    failure = pinn_folder_read(arena, folder, KEEP_FILES[k].name, &files[count++].content);
  }
  PinnFolder copy = *folder;
  copy.durable |= keep_took_long(json.bytes);
  return failure.status ? failure : keep_set(arena, &copy, count, files);
}

// A result that its owner has made private stays so.
static unsigned keep_withheld(const PinnFolder *folder) {
  unsigned withheld = 0;
  struct stat info;
  for (int k = 0; k < KEEP_FILE_COUNT; k++)
    if (!fstatat(folder->descriptor, KEEP_FILES[k].name, &info, 0) && keep_owns(folder, k))
      withheld |= ~info.st_mode & (S_IRGRP | S_IWGRP | S_IROTH | S_IWOTH);
  return withheld;
}

PinnFailure pinn_keep_write(PinnArena *arena, const PinnFolder *folder, int count,
                            const PinnFile *files, bool succeeded) {
  PinnFolder own = *folder;
  own.withheld = keep_withheld(folder);
  PinnFailure failure = succeeded ? (PinnFailure){0} : keep_earlier(arena, &own);
  if (!failure.status) failure = keep_replace(arena, &own, count, files);
  // If this fails, the worst is that an older solution stays.
  if (!failure.status && succeeded && pinn_folder_holds(folder, PINN_KEPT_FOLDER))
    keep_set(arena, folder, 0, NULL);
  return failure;
}
