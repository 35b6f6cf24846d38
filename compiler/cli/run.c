// `pinnc run`: compiles a problem in memory, and hands it to the runtime's driver.
#include "base/pool.h"
#include "cli/commands.h"
#include "report/report.h"

enum { OPTION_JIT = OPTION_OWN, OPTION_RESUME, OPTION_FROM };

static bool read_options(const PinnCommand *call, CheckRequest *request, PinnRunFlags *run) {
  static const struct option options[] = {PINN_RUN_OPTIONS,
                                          SET_OPTION,
                                          {"jit", no_argument, NULL, OPTION_JIT},
                                          {"resume", no_argument, NULL, OPTION_RESUME},
                                          {"from", required_argument, NULL, OPTION_FROM},
                                          {0}};
  for (int code; (code = pinn_next_option(call, options)) != -1;) {
    if (code == OPTION_JIT) continue;
    if (code == OPTION_RESUME || code == OPTION_FROM) {
      not_built_yet(call, code == OPTION_RESUME ? "--resume" : "--from");
      return false;
    }
    if (!(code == OPTION_SET ? request_set(call, request) : pinn_run_option(call, code, run)))
      return false;
  }
  return request_file(call, request);
}

PinnExit command_run(const PinnCommand *call) {
  CheckRequest request = {0};
  PinnRunFlags run = {0};
  if (!read_options(call, &request, &run)) return PINN_EXIT_WRONG_INPUT;
  const Problem *problem = request_check(call, &request);
  if (!problem) return PINN_EXIT_WRONG_INPUT;
  const Plan *plan = lower_problem(call->arena, problem, LOWER_TO_TRAIN);
  Jit *jit = plan_compile(call, plan);
  if (!jit) return PINN_EXIT_SYSTEM;
  run.compile_seconds = pinn_now() - call->started;
  report_attach(call->arena, &run, problem, plan);
  PinnExit status = pinn_run(call, &plan->problem, &run);
  jit_free(jit);
  return status;
}
