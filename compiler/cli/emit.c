// `pinnc emit`: a problem as one C file that trains it or as its solver for a control loop, or a
// solution as C that evaluates it.
#include "backend/c_solution.h"
#include "backend/c_solver.h"
#include "backend/c_trainer.h"
#include "cli/loaded.h"
#include "cli/output.h"
#include "geometry/boxes.h"
#include "plan/traits.h"
#include "space/state.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { OPTION_SINGLE = OPTION_OWN, OPTION_SOLVER };

// Beyond these, relative to an output's size, rounding is worth a warning.
static const double DOUBLE_ERROR = 1e-12, SINGLE_ERROR = 1e-4;

// ---- A trainer

static PinnExit emit_trainer(const PinnCommand *call, const CheckRequest *request,
                             const char *path) {
  if (!path || !*path)
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "`emit` needs `-o trainer.c`, or `-o -` for standard output");
  const Problem *problem = request_check(call, request);
  if (!problem) return PINN_EXIT_WRONG_INPUT;
  PinnBuffer text = c_trainer_write(call->arena, problem);
  if (strcmp(path, "-") != 0) return output_write(call, 1, &(PinnFile){path, text});
  fwrite(text.bytes, 1, text.length, stdout);
  return PINN_EXIT_OK;
}

// ---- A source and its header

// NAME of NAME.c, if an #include can name its header. Or NULL.
static const char *stem_of(PinnArena *arena, const char *path) {
  const char *name = pinn_file_name(path);
  size_t length = strlen(name);
  if (length < 3 || strcmp(name + length - 2, ".c") != 0 || strpbrk(name, "\"\\?\n\r")) return NULL;
  return pinn_format(arena, "%.*s", (int)length - 2, name);
}

static PinnExit refuse_name(const PinnCommand *call, const char *form) {
  return pinn_fail(
      call, PINN_EXIT_WRONG_INPUT,
      "`%s` needs `-o NAME.c`, and writes NAME.h beside it; NAME can hold no `\"`, `\\` "
      "or `?`",
      form);
}

static const char *header_of(PinnArena *arena, const char *path) {
  return pinn_format(arena, "%.*sh", (int)strlen(path) - 1, path);
}

// ---- A solver

static PinnExit write_solver(const PinnCommand *call, const CSolverRequest *request,
                             const char *path) {
  CSolver solver = c_solver_write(call->arena, request);
  const PinnFile files[] = {{path, solver.source}, {header_of(call->arena, path), solver.header}};
  PinnExit status = output_write(call, 2, files);
  if (!status)
    printf("wrote %s and %s: %s_solve, in a workspace of %zu KiB\n", path, files[1].name,
           solver.prefix, request->trial.workspace >> 10);
  return status;
}

static PinnExit emit_solver(const PinnCommand *call, const CheckRequest *checked,
                            const char *path) {
  CSolverRequest request = {.stem = path ? stem_of(call->arena, path) : NULL};
  if (!path || !request.stem) return refuse_name(call, "emit --solver");
  const Problem *problem = request_check(call, checked);
  if (!problem) return PINN_EXIT_WRONG_INPUT;
  LivePlan live = live_lower_all(call->arena, problem, true);
  if (!pinn_is_line(&live.plan->problem))
    return pinn_fail(
        call, PINN_EXIT_WRONG_INPUT,
        "`--solver` is for a problem in one variable, with no `layers`, `activation` or "
        "`method`; emit a trainer instead");
  request.plan = live.plan;
  request.trainer = live_trainer(call->arena, live);
  Jit *jit = plan_compile(call, live.plan, JIT_WHEN_IT_PAYS);
  if (!jit) return PINN_EXIT_SYSTEM;
  request.trial = c_solver_try(call->arena, request.trainer);
  jit_free(jit);
  if (request.trial.workspace) return write_solver(call, &request, path);
  return pinn_fail(
      call, PINN_EXIT_UNSOLVED,
      "a solver starts from the problem's answer, and none was found\nhelp: `run` says "
      "why; give `--set` consts for which it is solved");
}

// ---- A solution

static bool all_within(size_t count, const double *values, double largest) {
  for (size_t i = 0; i < count; i++)
    if (!(fabs(values[i]) <= largest)) return false;
  return true;
}

// The least width of a field's cell, as a share of its variable's range. It is 1 if there are none.
static double narrowest_cell(const Saved *saved) {
  const PinnCellList *cells = saved->state.cells;
  double width = 1;
  for (int n = 0; cells && n < saved->network_count; n++)
    for (int c = 0; c < cells[n].count; c++)
      for (int i = 0; i < saved->state.shapes[n].inputs; i++)
        width = fmin(width, pinn_box_width(&cells[n].boxes[c], i));
  return width;
}

// Leaves room for the products and reciprocals that the code forms.
static bool fits_precision(const Loaded *loaded, bool single) {
  const Saved *saved = &loaded->saved;
  const PinnState *state = &saved->state;
  double largest = single ? 1e30 : DBL_MAX;
  size_t weights = state->segment_count * pinn_network_offset(state, saved->network_count);
  bool fits = all_within(weights, state->weights, largest) &&
              all_within(saved->param_count, state->params, largest) &&
              all_within(saved->output_count, state->around, largest) &&
              all_within(saved->output_count, state->scale, largest);
  for (int o = 0; o < saved->output_count; o++) fits = fits && 1 / fabs(state->scale[o]) <= largest;
  if (pinn_axis_is_infinite(&saved->axis))
    return fits &&
           all_within(3, (double[]){pinn_axis_centre(&saved->axis), state->tail, 1 / state->tail},
                      largest);
  fits = fits && all_within(2 * (size_t)saved->variable_count, saved->ends, largest);
  double share = narrowest_cell(saved);
  for (size_t v = 0; v < (size_t)saved->variable_count; v++)
    fits = fits && 1 / (share * (saved->ends[2 * v + 1] - saved->ends[2 * v])) <= largest &&
           saved->ends[2 * v] < saved->ends[2 * v + 1];
  return fits;
}

static PinnExit write_solution(const PinnCommand *call, const Loaded *loaded,
                               CSolutionRequest request, const char *path) {
  if (!loaded->problem->output_count)
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "the solution has only params, which `pinnc eval` prints");
  if (!fits_precision(loaded, request.single))
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT, "the solution has numbers %s",
                     request.single ? "beyond the range of single precision"
                                    : "that are not finite");
  const char *header = header_of(call->arena, path);
  request.problem = loaded->problem;
  request.state = &loaded->saved.state;
  request.status = loaded->saved.status;
  CSolution solution = c_solution_write(call->arena, &request);
  const PinnFile files[] = {{path, solution.source}, {header, solution.header}};
  PinnExit status = output_write(call, 2, files);
  if (status) return status;
  printf("wrote %s and %s: %s_eval, within about %.0e of `eval`, relative to each output's size\n",
         path, header, solution.prefix, solution.error);
  if (!(solution.error <= (request.single ? SINGLE_ERROR : DOUBLE_ERROR)))
    fprintf(
        stderr, "%s: warning: this solution has large terms that cancel, which costs digits%s\n",
        call->program, request.single ? "; consider leaving out `--single`" : ", in `eval` too");
  return PINN_EXIT_OK;
}

static PinnExit emit_solution(const PinnCommand *call, const char *folder, const char *path,
                              bool single) {
  CSolutionRequest request = {.stem = path ? stem_of(call->arena, path) : NULL, .single = single};
  if (!path || !request.stem) return refuse_name(call, "emit DIR");
  Loaded loaded;
  PinnExit status = loaded_open(call, folder, 0, NULL, &loaded);
  if (status) return status;
  status = write_solution(call, &loaded, request, path);
  jit_free(loaded.jit);
  return status;
}

static bool is_solution(PinnArena *arena, const char *path) {
  const char *extension = strrchr(path, '.');
  return saved_path(arena, path) != path || (extension && !strcmp(extension, ".safetensors"));
}

PinnExit command_emit(const PinnCommand *call) {
  static const struct option options[] = {REQUEST_OPTIONS,
                                          {"output", required_argument, NULL, 'o'},
                                          {"single", no_argument, NULL, OPTION_SINGLE},
                                          {"solver", no_argument, NULL, OPTION_SOLVER},
                                          {0}};
  CheckRequest request = {0};
  const char *path = NULL;
  bool single = false, solver = false;
  for (int code; (code = pinn_next_option(call, options)) != -1;) {
    if (code == 'o')
      path = optarg;
    else if (code == OPTION_SINGLE)
      single = true;
    else if (code == OPTION_SOLVER)
      solver = true;
    else if (!request_option(call, code, &request))
      return PINN_EXIT_WRONG_INPUT;
  }
  if (!request_file(call, &request)) return PINN_EXIT_WRONG_INPUT;
  bool solution = is_solution(call->arena, request.path);
  if (solution && request.override_count)
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT, "`%s` cannot change a solution that is trained",
                     pinn_is_option(*request.overrides) ? request.overrides->name : "--set");
  if (!solution && single)
    return pinn_fail(
        call, PINN_EXIT_WRONG_INPUT,
        "`--single` is for a result folder; a trainer takes `train precision = single`");
  if (solution && solver)
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "`--solver` is for a problem, not for its result");
  if (solution) return emit_solution(call, request.path, path, single);
  return (solver ? emit_solver : emit_trainer)(call, &request, path);
}
