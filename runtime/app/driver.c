// One run, from the claim on its folder to its exit status.
#include "app/driver.h"

#include "app/keep.h"
#include "app/model.h"
#include "app/signals.h"
#include "base/pool.h"
#include "base/watchdog.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { DRIVER_CHECKPOINT_SECONDS = 30 };

// ---- Saving

const char *pinn_default_folder(PinnArena *arena, const char *path, const char *ending) {
  const char *name = pinn_file_name(path), *dot = strrchr(name, '.');
  size_t length = dot && dot != name ? (size_t)(dot - name) : strlen(name);
  return pinn_format(arena, "%.*s%s", (int)length, name, ending);
}

const char *pinn_run_folder(PinnArena *arena, const PinnRunFlags *run, const char *path) {
  return run->folder ? run->folder : pinn_default_folder(arena, path, ".out");
}

static const char *driver_list_files(PinnArena *arena, const char *folder, int count,
                                     const PinnFile *files) {
  PinnBuffer list = {.arena = arena};
  pinn_putf(&list, "%s%s{", folder, folder[strlen(folder) - 1] == '/' ? "" : "/");
  for (int i = count - 1; i >= 0; i--) pinn_putf(&list, "%s%s", files[i].name, i ? "," : "}");
  return list.bytes;
}

static PinnExit driver_status(const PinnProblem *problem, const PinnResult *result) {
  if (result->status == PINN_INTERRUPTED) return PINN_EXIT_INTERRUPTED;
  for (int i = 0; i < problem->expect_count; i++)
    if (!result->expectations[i].met) return PINN_EXIT_UNSOLVED;
  return result->status == PINN_SOLVED ? PINN_EXIT_OK : PINN_EXIT_UNSOLVED;
}

typedef struct {
  const PinnCommand *call;
  const PinnProblem *problem;
  const PinnRunFlags *run;
  const PinnFolder *folder;
  PinnLimits limits;
  double next_line;
  bool live, shown; // A live line is rewritten in place.
  bool warned;      // Of a checkpoint that failed.
} Driver;

typedef struct {
  PinnFailure failure;
  PinnResult result; // With all that a resumed run had behind it.
  PinnTiming timing;
  PinnBuffer json;
  const char *written;
} DriverSaved;

static PinnResult driver_whole_run(PinnArena *arena, const PinnRunFlags *run, PinnResult result) {
  if (run->no_replay) result.replay.note = run->no_replay;
  for (int s = 0; s < PINN_STAGE_COUNT; s++) result.seconds[s] += run->earlier.seconds[s];
  int before = run->earlier.history_count;
  if (!before) return result;
  PinnProgress *rows = PINN_NEW(arena, PinnProgress, before + result.history_count);
  memcpy(rows, run->earlier.history, before * sizeof *rows);
  for (int i = 0; i < result.history_count; i++) rows[before + i] = result.history[i];
  result.history = rows;
  result.history_count += before;
  return result;
}

static bool driver_must_stop(void *context) {
  const Driver *driver = context;
  return pinn_caught_signal() ||
         (driver->limits.deadline > 0 && pinn_now() > driver->limits.deadline);
}

static PinnBuffer driver_report(PinnArena *arena, const Driver *driver, const PinnResult *result) {
  if (!driver->run->report) return (PinnBuffer){0};
  arena->watchdog = PINN_NEW(arena, PinnWatchdog, 1);
  *arena->watchdog = (PinnWatchdog){.stops = driver_must_stop, .context = (void *)driver};
  PinnBuffer page = driver->run->report(driver->run->replay_context, arena, result);
  arena->watchdog = NULL;
  return page;
}

static DriverSaved driver_save(PinnArena *arena, const Driver *driver, const PinnResult *latest) {
  const PinnProblem *problem = driver->problem;
  const PinnRunFlags *run = driver->run;
  DriverSaved saved = {.result = driver_whole_run(arena, run, *latest)};
  const PinnResult *result = &saved.result;
  PinnBuffer page = driver_report(arena, driver, result);
  PinnResultFiles files = pinn_result_files(arena, problem, result, page);
  saved.timing = (PinnTiming){run->compile_seconds,
                              run->earlier.total_seconds + pinn_now() - driver->call->started,
                              pinn_backend_name(run->backend)};
  saved.json = *files.json = pinn_result_json(arena, problem, result, saved.timing);
  PinnFolder folder = *driver->folder;
  folder.durable = saved.timing.total >= PINN_DURABLE_SECONDS;
  saved.failure =
      pinn_keep_write(arena, &folder, files.count, files.items, !driver_status(problem, result));
  saved.written = saved.failure.status
                      ? "nothing"
                      : driver_list_files(arena, folder.path, files.count, files.items);
  return saved;
}

// ---- The solver's host

static bool driver_cancelled(void *context) {
  (void)context;
  return pinn_caught_signal();
}

static void driver_progress(void *context, const PinnProgress *progress) {
  Driver *driver = context;
  double elapsed = pinn_now() - driver->call->started;
  if (elapsed < driver->next_line) return;
  // Plain lines thin out as the run goes on, so that a long one does not flood a log.
  driver->next_line = driver->live ? elapsed + 0.1 : 1.1 * elapsed + 2;
  driver->shown = true;
  fprintf(stderr, "%s%-6s  step %-7ld  loss %.3e  %.1f s%s", driver->live ? "\r" : "",
          pinn_stage_name(progress->stage), progress->step, progress->loss, elapsed,
          driver->live ? "\033[K" : "\n");
}

static PinnReplay driver_replay(void *context, PinnArena *arena, const PinnResult *result) {
  const Driver *driver = context;
  return driver->run->replay(driver->run->replay_context, arena, result, driver->limits);
}

static bool driver_has_terminal(void) {
  const char *terminal = getenv("TERM");
  return isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

static void driver_clear_line(const Driver *driver) {
  if (driver->live && driver->shown) fputs("\r\033[K", stderr);
}

static void driver_trace(void *context, const char *line) {
  driver_clear_line(context);
  fprintf(stderr, "%s\n", line);
}

// Returns why it failed, or NULL.
static const char *driver_try_save(PinnArena *arena, const Driver *driver,
                                   const PinnResult *result) {
  if (setjmp(*arena->escape)) return "out of memory";
  return driver_save(arena, driver, result).failure.message;
}

// Training goes on after a failure, since there may be room by the time that it ends.
static void driver_checkpoint(void *context, const PinnResult *result) {
  Driver *driver = context;
  if (driver->run->rank) return;
  jmp_buf escape;
  PinnArena arena = {.escape = &escape};
  const char *error = driver_try_save(&arena, driver, result);
  if (error && !driver->warned) {
    driver_clear_line(driver);
    fprintf(stderr, "%s: warning: no checkpoint was saved: %s\n", driver->call->program, error);
  }
  driver->warned = error;
  pinn_arena_free(&arena);
}

static PinnResult driver_train(Driver *driver) {
  const PinnRunFlags *run = driver->run;
  driver->live = driver_has_terminal();
  driver->next_line = driver->live ? 0 : 1;
  PinnHost host = {.context = driver,
                   .progress = run->quiet || run->rank ? NULL : driver_progress,
                   .cancelled = driver_cancelled,
                   .trace = run->trace && !run->rank ? driver_trace : NULL,
                   .replay = run->replay ? driver_replay : NULL,
                   .checkpoint = driver_checkpoint,
                   .checkpoint_seconds = run->checkpoint_seconds > 0 ? run->checkpoint_seconds
                                                                     : DRIVER_CHECKPOINT_SECONDS,
                   .rank = run->rank,
                   .ranks = run->ranks,
                   .sum = run->sum};
  PinnOptions options = run->options; // The limit counts from the start of the call.
  if (options.time_limit > 0)
    options.time_limit = fmax(options.time_limit - (pinn_now() - driver->call->started), DBL_MIN);
  driver->limits = pinn_limits(&run->options, &host);
  PinnResult result = pinn_solve(driver->call->arena, driver->problem, &options, &host);
  driver_clear_line(driver);
  return result;
}

// ---- A whole run

static PinnExit driver_finish(const Driver *driver, const PinnResult *result) {
  PinnArena *arena = driver->call->arena;
  DriverSaved saved = driver_save(arena, driver, result);
  if (driver->run->json) {
    fputs(saved.json.bytes, stdout);
  } else if (!driver->run->quiet) {
    fputs(pinn_summary(arena, driver->problem, &saved.result, saved.timing, saved.written).bytes,
          stdout);
    const char *kept = pinn_kept_path(arena, driver->folder);
    if (kept) printf("  %-10sthe last solved result in %s\n", "kept", kept);
  }
  if (saved.failure.status)
    return pinn_fail(driver->call, saved.failure.status, "%s", saved.failure.message);
  return driver_status(driver->problem, result);
}

// The model holds the tables, and is of no use unless it can be read back.
static PinnExit driver_vet_size(const PinnCommand *call, const PinnProblem *problem) {
  size_t bytes = pinn_model_source_bytes(problem);
  if (bytes > (size_t)PINN_MODEL_SOURCE_MIB << 20)
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "the tables and models would take %zu MiB of " PINN_MODEL_FILE
                     ", and the limit is %d MiB\nhelp: remove the columns that are not used",
                     bytes >> 20, PINN_MODEL_SOURCE_MIB);
  if (bytes > PINN_MODEL_PORTABLE_BYTES)
    fprintf(stderr,
            "%s: warning: with tables this large, only pinnc can read " PINN_MODEL_FILE "\n",
            call->program);
  return PINN_EXIT_OK;
}

PinnExit pinn_run_claim(const PinnCommand *call, const PinnProblem *problem,
                        const PinnRunFlags *run, PinnFolder *folder) {
  const char *path = pinn_run_folder(call->arena, run, problem->sources[0].name);
  *folder = (PinnFolder){.path = path, .descriptor = -1};
  pinn_catch_signals();
  if (run->rank) return PINN_EXIT_OK;
  if (driver_vet_size(call, problem)) return PINN_EXIT_WRONG_INPUT;
  PinnFailure failure = pinn_folder_claim(call->arena, path, folder);
  if (!failure.status) failure = pinn_keep_vet(call->arena, folder, run->report);
  return failure.status ? pinn_fail(call, failure.status, "%s", failure.message) : PINN_EXIT_OK;
}

PinnExit pinn_run_in(const PinnCommand *call, const PinnProblem *problem, const PinnRunFlags *run,
                     const PinnFolder *folder) {
  Driver driver = {.call = call, .problem = problem, .run = run, .folder = folder};
  PinnResult result = driver_train(&driver);
  return run->rank ? PINN_EXIT_OK : driver_finish(&driver, &result);
}

PinnExit pinn_run(const PinnCommand *call, const PinnProblem *problem, const PinnRunFlags *run) {
  PinnFolder folder;
  PinnExit status = pinn_run_claim(call, problem, run, &folder);
  if (!status) status = pinn_run_in(call, problem, run, &folder);
  pinn_folder_release(&folder);
  return status;
}
