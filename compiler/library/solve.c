// Solving a program, as `pinnc run` does.
#include "device/device.h"
#include "library/hosting.h"
#include "library/program.h"
#include "library/solution.h"
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
  Hosting hosting; // First, since it is the context of all the runtime's callbacks.
  PinnProgram *program;
  PinnSolution **out, *solution;
  Compiled *recompiled, *claimed;
  Device *device;
  PinnLimits limits;
  bool began;
} Solving;

static PinnReplay on_replay(void *context, PinnArena *arena, const PinnResult *result) {
  const Solving *s = context;
  const PinnRunFlags *hooks = &s->solution->hooks;
  return hooks->replay(hooks->replay_context, arena, result, s->limits);
}

static void train(Solving *s, const PinnOptions *options) {
  PinnSolution *solution = s->solution;
  const Compiled *compiled = solution->compiled;
  PinnHost host = hosting_host(&s->hosting);
  host.replay = on_replay;
  double started = pinn_now();
  report_attach(&solution->arena, &solution->hooks, compiled->problem, compiled->plan);
  s->limits = pinn_limits(options, &host);
  solution->result = pinn_solve(&solution->arena, solution->problem, options, &host);
  solution_finish(solution, compiled->seconds, pinn_now() - started);
  if (s->device)
    solution->timing.backend = pinn_format(&solution->arena, "%s", device_description(s->device));
}

static PinnCode claim(Entry *entry, Solving *s, CompiledUse use) {
  Compiled *compiled = s->program->compiled;
  if (compiled->use != use || atomic_exchange(&compiled->claimed, true)) {
    CheckRequest request = check_request_of(compiled->problem);
    PinnCode code = compiled_new(entry, &request, use, &s->recompiled);
    if (code) return code;
    entry->message = NULL;
    s->recompiled->claimed = true;
    program_replace(s->program, s->recompiled);
  }
  s->claimed = s->program->compiled;
  return PINN_OK;
}

static PinnCode solve(Entry *entry, void *context) {
  Solving *s = context;
  PinnProgram *program = s->program;
  const PinnSolveOptions *given = s->hosting.options;
  if (!program || !s->out)
    return entry_refuse(entry, "pinn_program_solve needs a program, and a place for the solution");
  if (program->solving) return entry_refuse(entry, "the program is being solved");
  CompiledUse use = given->sensitivities ? USE_SENSITIVITIES : USE_TRAINING;
  PinnCode code = hosting_check(entry, given);
  if (!code) code = claim(entry, s, use);
  PinnOptions options;
  if (!code)
    code = hosting_options(entry, entry->arena, given, &program->compiled->plan->problem, &options);
  if (!code)
    code = entry_outcome(
        entry, device_open(entry->arena, given->device, 0, program->compiled->plan, &s->device));
  if (code) return code;
  options.device = device_for_training(s->device);
  s->hosting.entry = entry;
  s->solution = solution_new(entry);
  s->solution->compiled = compiled_hold(program->compiled);
  s->solution->problem = &program->compiled->plan->problem;
  program->compiled->arena.escape = entry->arena->escape;
  s->began = program->solving = true;
  train(s, &options);
  return PINN_OK;
}

PinnCode pinn_program_solve(PinnProgram *program, const PinnSolveOptions *options,
                            PinnSolution **solution, char **message) {
  PinnSolveOptions whole = hosting_whole(options);
  Solving s = {{.options = &whole}, program, .out = solution};
  PinnCode code = entry_run(solve, &s, message);
  if (s.began) program->solving = false;
  if (s.claimed && !(s.began && code)) s.claimed->claimed = false;
  if (s.began && device_failure(s.device)) { // It left as a lack of memory does.
    if (!device_is_out_of_memory(s.device)) code = PINN_SYSTEM_FAILURE;
    if (message) free(*message), *message = strdup(device_failure(s.device));
  }
  device_close(s.device);
  compiled_release(s.recompiled);
  return solution_hand_over(code, s.solution, solution);
}
