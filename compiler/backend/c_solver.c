#include "backend/c_solver.h"

#include "app/embedded.h"
#include "backend/c_export.h"
#include "backend/c_runtime.h"
#include "backend/c_trainer.h"
#include "space/state.h"

#include <limits.h>
#include <string.h>

enum {
  TRIAL_BYTES = 1 << 30, // Pages cost nothing until they are touched.
  WORKSPACE_UNIT = 1 << 16,
  ADAPTIVE_MARGIN = 2, // Other consts may need more cells than these.
};

static size_t rounded_peak(const PinnEmbedded *e, size_t margin) {
  return (e->heap.begin - (const char *)e + margin * e->heap.peak + WORKSPACE_UNIT) /
         WORKSPACE_UNIT * WORKSPACE_UNIT;
}

// The first solve is the adaptive solver's alone, since it has a limit on steps. The second is as
// the emitted solver's first will be.
CSolverTrial c_solver_try(PinnArena *arena, const PinnTrainer *trainer) {
  CSolverTrial trial = {0};
  void *room = pinn_reserve(arena, TRIAL_BYTES, 1);
  PinnEmbedded *e = pinn_embedded_new(room, TRIAL_BYTES, trainer, &trial.answer);
  if (pinn_embedded_solve(e, 0, LONG_MAX) != PINN_EMBEDDED_SOLVED) return trial;
  trial.answer = pinn_state_copy(arena, trainer->problem, &e->solver.last);
  trial.workspace = rounded_peak(e, ADAPTIVE_MARGIN);
  e = pinn_embedded_new(room, TRIAL_BYTES, trainer, &trial.answer);
  pinn_embedded_solve(e, 0, 0);
  trial.least_workspace = rounded_peak(e, 1);
  if (trial.workspace < trial.least_workspace) trial.workspace = trial.least_workspace;
  return trial;
}

// ---- The functions

static const struct {
  const char *comment, *type, *name, *parameters, *body;
} FUNCTIONS[] = {
    {"Makes a solver in the workspace, which must then stay where it is. There is nothing to "
     "free.\n"
     "// It starts with the answer for the consts as they were emitted. NULL if there is far too "
     "little room.",
     "@_solver *", "init", "void *workspace, size_t size",
     "return (@_solver *)pinn_embedded_new(workspace, size, &trainer_whole, &first_answer);"},
    {"Sets a const for all later solves. Returns 0, or 1 if there is no such index.", "int ", "set",
     "@_solver *solver, int index, double value",
     "if (index < 0 || index + 1 >= (int)(sizeof settables / sizeof *settables)) return 1;\n"
     "  ((PinnEmbedded *)solver)->wanted[settables[index]].value = value;\n  return 0;"},
    {"Solves from the last answer, moved on by `shift` along the domain's variable, in at most "
     "`steps`\n// of the optimiser, or with 0 in as many as it takes. Returns one of the verdicts.",
     "int ", "solve", "@_solver *solver, double shift, int steps",
     "return pinn_embedded_solve((PinnEmbedded *)solver, shift, steps);"},
    {"Writes the outputs of the last answer or attempt, at a place that is held between the "
     "domain's\n// ends.",
     "void ", "eval", "@_solver *solver, double place, double *outputs",
     "pinn_embedded_evaluate((PinnEmbedded *)solver, place, outputs);"},
    {"Its params, which last until the next solve.", "const double *", "params",
     "const @_solver *solver", "return ((const PinnEmbedded *)solver)->solver.last.params;"},
    {"The last solve's estimate of each output's root-mean-square error, or NaN.", "const double *",
     "errors", "const @_solver *solver", "return ((const PinnEmbedded *)solver)->errors;"},
    {"The last solve's goal, or NaN.", "double ", "goal", "const @_solver *solver",
     "return ((const PinnEmbedded *)solver)->goal;"},
};
enum { FUNCTION_COUNT = sizeof FUNCTIONS / sizeof *FUNCTIONS };

// The table's texts are formats.
static void put_table_text(Export *e, const char *text) { export_put(e, text, ""); }

static void write_signature(Export *e, int f) {
  put_table_text(e, pinn_format(e->arena, "%s@_%s(%s)", FUNCTIONS[f].type, FUNCTIONS[f].name,
                                FUNCTIONS[f].parameters));
}

static bool is_settable(const PinnTrainer *trainer, int index) {
  const char *name = trainer->problem->consts[index].name;
  for (int i = 0; i < trainer->fixed_count; i++) {
    size_t length = strlen(trainer->fixed[i].name);
    if (strcspn(name, "[") == length && !strncmp(name, trainer->fixed[i].name, length))
      return false;
  }
  return true;
}

// ---- The header

static void write_names(Export *e, const PinnTrainer *trainer) {
  const PinnProblem *p = e->problem;
  const char **names =
      PINN_NEW(e->arena, const char *, p->const_count + p->output_count + p->param_count);
  int count = 0;
  for (int i = 0; i < p->const_count; i++)
    if (is_settable(trainer, i)) names[count++] = p->consts[i].name;
  export_identifiers(e->arena, count, names);
  export_put(e, "\n// The consts that can be set. A list's items are neighbours.\n");
  export_indices(e, "CONST", count, names);
  for (int o = 0; o < p->output_count; o++) names[o] = p->outputs[o].name;
  export_identifiers(e->arena, p->output_count, names);
  export_put(e, "\n// Indices into the outputs and the errors.\n");
  export_indices(e, "OUTPUT", p->output_count, names);
  for (int i = 0; i < p->param_count; i++) names[i] = p->params[i].name;
  export_identifiers(e->arena, p->param_count, names);
  export_put(e, "\n// Indices into the params.\n");
  export_indices(e, "PARAM", p->param_count, names);
}

static void write_header(Export *e, const CSolverRequest *request) {
  export_opening(e, "", "as a solver");
  export_put(
      e,
      "//\n// The functions use no heap, threads, files or globals, and need only libm.\n"
      "#ifndef @_INCLUDED\n#define @_INCLUDED\n\n#include <stddef.h>\n\n"
      "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n"
      "// Bytes, with any alignment: twice what solving from nothing took, and what going on from\n"
      "// that answer did. With more, it keeps more meshes ready.\n"
      "#define @_WORKSPACE %zu\n#define @_LEAST_WORKSPACE %zu\n\n"
      "typedef struct @_solver @_solver;\n\n"
      "enum {\n"
      "  @_SOLVED,       // The error is within what the tolerance promises.\n"
      "  @_UNSOLVED,     // The outputs are those of the best attempt.\n"
      "  @_OUT_OF_STEPS, // They are those of the last iterate, from which the next solve "
      "goes on.\n"
      "  @_OUT_OF_ROOM,  // Likewise, or those of the last answer, moved on.\n"
      "  @_REFUSED       // An argument or a const is wrong, and the last answer stays.\n"
      "};\n",
      request->trial.workspace, request->trial.least_workspace);
  write_names(e, request->trainer);
  for (int f = 0; f < FUNCTION_COUNT; f++) {
    export_put(e, "\n// %s\n", FUNCTIONS[f].comment);
    write_signature(e, f);
    export_put(e, ";\n");
  }
  export_put(e, "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n");
}

// ---- The source

static void write_array(Export *e, const char *field, size_t count, const double *values) {
  if (!count) return;
  export_put(e, "  .%s = (double *)(const double[]){\n", field);
  export_numbers(e, count, values);
  export_put(e, "  },\n");
}

static void write_answer(Export *e, const PinnState *state) {
  size_t cells = state->segment_count, outputs = e->problem->output_count;
  export_put(e,
             "\n// ======== The solver\n\nstatic const PinnState first_answer = {\n"
             "  .segment_count = %zu, .tail = %a,\n"
             "  .shapes = (PinnShape *)(const PinnShape[]){{1, %zu, 0, {%d}}},\n",
             cells, state->tail, outputs, state->shapes->widths[0]);
  write_array(e, "breaks", cells + 1, state->breaks);
  write_array(e, "weights", cells * pinn_network_size(state, 0), state->weights);
  write_array(e, "params", e->problem->param_count, state->params);
  write_array(e, "around", outputs, state->around);
  write_array(e, "scale", outputs, state->scale);
  export_put(e, "};\n");
}

static void write_functions(Export *e, const PinnTrainer *trainer) {
  export_put(e, "\nstatic const int settables[] = {");
  for (int i = 0; i < e->problem->const_count; i++)
    if (is_settable(trainer, i)) export_put(e, "%d, ", i);
  export_put(e, "-1};\ntypedef struct @_solver @_solver;\n");
  for (int f = 0; f < FUNCTION_COUNT; f++) {
    export_put(e, "\n#undef @_%s\n", FUNCTIONS[f].name);
    write_signature(e, f);
    export_put(e, ";\n");
    write_signature(e, f);
    export_put(e, " {\n  ");
    put_table_text(e, FUNCTIONS[f].body);
    export_put(e, "\n}\n");
  }
}

static void write_source(Export *e, const CSolverRequest *request) {
  export_opening(e, "", "as a solver");
  // A solver saves no result, so it need not give away the problem's text and tables.
  request->plan->problem.source_count = 0;
  PinnBuffer *out = e->out, own = c_trainer_own(e->arena, request->plan, request->trainer);
  export_put(e, "//\n// It is C99, with extensions that gcc and clang share. On x86, give "
                "-march=native or the like,\n// since it picks its vector instructions as it is "
                "compiled.\n\n");
  pinn_put(out, C_TRAINER_SETTINGS);
  export_put(e, "#pragma GCC diagnostic ignored \"-Wpedantic\"\n"
                "#ifndef __AVX2__\n#define PINN_PORTABLE\n#endif\n"
                "#include <stdlib.h>\n#define qsort pinn_insertion_sort\n"
                "// The runtime may have a name that the header has.\n");
  for (int f = 0; f < FUNCTION_COUNT; f++)
    export_put(e, "#define @_%s pinn_inner_%s\n", FUNCTIONS[f].name, FUNCTIONS[f].name);
  e->out = &own;
  write_answer(e, &request->trial.answer);
  write_functions(e, request->trainer);
  const char *user = pinn_format(e->arena, "pinn_insertion_sort %s", own.bytes);
  c_runtime_write(out, c_parts_of_solver(e->arena, e->problem), user);
  pinn_put_bytes(out, own.bytes, own.length);
}

CSolver c_solver_write(PinnArena *arena, const CSolverRequest *request) {
  CSolver solver = {{.arena = arena}, {.arena = arena}, export_prefix(arena, request->stem)};
  Export e = {.arena = arena, .problem = &request->plan->problem, .prefix = solver.prefix};
  e.out = &solver.header;
  write_header(&e, request);
  e.out = &solver.source;
  write_source(&e, request);
  return solver;
}
