// One run, from the claim on its folder to its exit status.
#include "io/driver.h"

#include "base/pool.h"
#include "io/model.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// ---- Signals

// The second, on the monotonic clock and counted from 1, of the first signal. A handler can reach
// nothing but a global, and may run on any thread.
static atomic_int driver_signalled; // NOLINT(cppcoreguidelines-avoid-non-const-global-variables)

// Tools such as timeout(1) signal twice at once, so only a later signal abandons the run.
static void driver_on_signal(int number) {
  (void)number;
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  int second = (int)now.tv_sec + 1, first = 0;
  if (!atomic_compare_exchange_strong(&driver_signalled, &first, second) && second - first >= 2)
    _exit(PINN_EXIT_INTERRUPTED);
}

static void driver_catch_signals(void) {
  struct sigaction action = {.sa_handler = driver_on_signal, .sa_flags = SA_RESTART};
  sigaction(SIGINT, &action, NULL);
  sigaction(SIGTERM, &action, NULL);
  signal(SIGPIPE, SIG_IGN); // A reader that leaves must not cost the result.
}

// ---- The solver's host

typedef struct {
  const PinnRunFlags *run;
  double started, next_line;
  bool live, shown; // A live line is rewritten in place.
} DriverHost;

static bool driver_cancelled(void *context) {
  (void)context;
  return atomic_load(&driver_signalled);
}

static void driver_progress(void *context, const PinnProgress *progress) {
  DriverHost *host = context;
  double elapsed = pinn_now() - host->started;
  if (elapsed < host->next_line) return;
  // Plain lines thin out as the run goes on, so that a long one does not flood a log.
  host->next_line = host->live ? elapsed + 0.1 : 1.1 * elapsed + 2;
  host->shown = true;
  fprintf(stderr, "%s%-6s  step %-7ld  loss %.3e  %.1f s%s", host->live ? "\r" : "",
          pinn_stage_name(progress->stage), progress->step, progress->loss, elapsed,
          host->live ? "\033[K" : "\n");
}

static PinnReplay driver_replay(void *context, PinnArena *arena, const PinnResult *result) {
  const PinnRunFlags *run = ((DriverHost *)context)->run;
  return run->replay(run->replay_context, arena, result);
}

static bool driver_has_terminal(void) {
  const char *terminal = getenv("TERM");
  return isatty(STDERR_FILENO) && !(terminal && !strcmp(terminal, "dumb"));
}

static PinnResult driver_train(const PinnCommand *call, const PinnProblem *problem,
                               const PinnRunFlags *run) {
  bool live = driver_has_terminal();
  DriverHost state = {run, call->started, .next_line = live ? 0 : 1, .live = live};
  PinnHost host = {.context = &state,
                   .progress = run->quiet ? NULL : driver_progress,
                   .cancelled = driver_cancelled,
                   .replay = run->replay ? driver_replay : NULL};
  PinnResult result = pinn_solve(call->arena, problem, &run->options, &host);
  if (state.live && state.shown) fputs("\r\033[K", stderr);
  if (run->no_replay) result.replay.note = run->no_replay;
  return result;
}

// ---- Saving and reporting

static const char *driver_default_folder(PinnArena *arena, const char *path) {
  const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
  const char *dot = strrchr(name, '.');
  size_t length = dot && dot != name ? (size_t)(dot - name) : strlen(name);
  return pinn_format(arena, "%.*s.out", (int)length, name);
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

static PinnExit driver_finish(const PinnCommand *call, const PinnProblem *problem,
                              const PinnRunFlags *run, const PinnFolder *folder,
                              const PinnResult *result) {
  PinnArena *arena = call->arena;
  const double *ends = pinn_domain_ends(arena, problem, &result->state);
  PinnBuffer model = pinn_model_file(arena, problem, result, ends);
  PinnBuffer history = pinn_history_csv(arena, problem, result);
  PinnBuffer solution = pinn_solution_csv(arena, problem, &result->state);
  PinnTiming timing = {run->compile_seconds, pinn_now() - call->started};
  PinnBuffer json = pinn_result_json(arena, problem, result, timing);
  // The model marks the folder as a result, so it goes first. The verdict vouches for the rest.
  const PinnFile files[] = {{PINN_MODEL_FILE, model},
                            {"history.csv", history},
                            {"solution.csv", solution},
                            {PINN_RESULT_FILE, json}};
  int count = sizeof files / sizeof *files;
  PinnFailure failure = pinn_folder_write(arena, folder, count, files);

  if (run->json) {
    fputs(json.bytes, stdout);
  } else if (!run->quiet) {
    const char *written =
        failure.status ? "nothing" : driver_list_files(arena, folder->path, count, files);
    fputs(pinn_summary(arena, problem, result, timing, written).bytes, stdout);
  }
  if (failure.status) return pinn_fail(call, failure.status, "%s", failure.message);
  return driver_status(problem, result);
}

PinnExit pinn_run(const PinnCommand *call, const PinnProblem *problem, const PinnRunFlags *run) {
  const char *path =
      run->folder ? run->folder : driver_default_folder(call->arena, problem->sources[0].name);
  driver_catch_signals();
  PinnFolder folder;
  PinnFailure failure = pinn_folder_claim(call->arena, path, &folder);
  if (failure.status) return pinn_fail(call, failure.status, "%s", failure.message);
  PinnResult result = driver_train(call, problem, run);
  PinnExit status = driver_finish(call, problem, run, &folder, &result);
  pinn_folder_release(&folder);
  return status;
}

// ---- An emitted trainer

static PinnExit driver_trainer(PinnCommand *call, const void *context) {
  static const struct option options[] = {PINN_RUN_OPTIONS, {"help", no_argument, NULL, 'h'}, {0}};
  const PinnProblem *problem = context;
  PinnRunFlags run = {.no_replay = "an emitted trainer does not replay its solution"};
  for (int code; (code = pinn_next_option(call, options)) != -1;) {
    if (code == 'h') {
      printf("usage: %s [OPTION]...\nTrains the problem of %s.\n\n" PINN_RUN_OPTIONS_HELP,
             call->program, problem->sources[0].name);
      return PINN_EXIT_OK;
    }
    if (!pinn_run_option(call, code, &run)) return PINN_EXIT_WRONG_INPUT;
  }
  if (optind < call->argc)
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "unexpected argument `%s`: the problem is built into this program",
                     call->argv[optind]);
  return pinn_run(call, problem, &run);
}

int pinn_trainer_main(int argc, char **argv, const PinnProblem *problem) {
  return pinn_main(argc ? argv[0] : "trainer", argc, argv, driver_trainer, problem);
}
