// `pinnc emit`: a problem as one C file that trains it.
#include "backend/c_trainer.h"
#include "cli/commands.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

// A slip such as `-o problem.pinn` must not cost the user a file.
static bool may_replace(const char *path) {
  struct stat info;
  if (stat(path, &info) || !S_ISREG(info.st_mode) || !info.st_size) return true;
  char start[sizeof C_TRAINER_MARK] = "";
  FILE *file = fopen(path, "r");
  if (!file) return false;
  bool emitted = fgets(start, sizeof start, file) && !strcmp(start, C_TRAINER_MARK);
  fclose(file);
  return emitted;
}

static PinnExit write_trainer(const PinnCommand *call, const Plan *plan, const char *path) {
  if (!may_replace(path))
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "`%s` exists and was not emitted by pinnc; remove it, or name another file",
                     path);
  FILE *file = fopen(path, "w");
  if (file) {
    c_trainer_write(call->arena, file, plan);
    bool failed = ferror(file);
    if (!fclose(file) && !failed) return PINN_EXIT_OK;
  }
  pinn_fail(call, PINN_EXIT_SYSTEM, "cannot write `%s`: %s", path, strerror(errno));
  struct stat info;
  if (file && !lstat(path, &info) && S_ISREG(info.st_mode)) unlink(path);
  return PINN_EXIT_SYSTEM;
}

PinnExit command_emit(const PinnCommand *call) {
  static const struct option options[] = {
      SET_OPTION, {"output", required_argument, NULL, 'o'}, {0}};
  CheckRequest request = {0};
  const char *path = NULL;
  for (int code; (code = pinn_next_option(call, options)) != -1;) {
    if (code == 'o')
      path = optarg;
    else if (code != OPTION_SET || !request_set(call, &request))
      return PINN_EXIT_WRONG_INPUT;
  }
  if (!request_file(call, &request)) return PINN_EXIT_WRONG_INPUT;
  struct stat info;
  if (!stat(request.path, &info) && S_ISDIR(info.st_mode))
    return not_built_yet(call, "pinnc emit DIR");
  if (!path)
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "`emit` needs `-o trainer.c`, or `-o -` for standard output");
  const Problem *problem = request_check(call, &request);
  if (!problem) return PINN_EXIT_WRONG_INPUT;
  const Plan *plan = lower_problem(call->arena, problem, LOWER_TO_TRAIN);
  if (strcmp(path, "-") != 0) return write_trainer(call, plan, path);
  c_trainer_write(call->arena, stdout, plan);
  return PINN_EXIT_OK;
}
