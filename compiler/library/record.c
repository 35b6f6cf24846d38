// A solution as the files and the texts that `pinnc run` would give for it.
#include "app/model.h"
#include "library/solution.h"
#include "report/report.h"

#include <stdlib.h>
#include <string.h>

static const char *const_text(PinnArena *arena, const PinnConst *items, int count) {
  bool list = strchr(items->name, '[');
  PinnBuffer text = {.arena = arena};
  for (int k = 0; k < count; k++) {
    pinn_put(&text, k ? ", " : list ? "[" : "");
    pinn_put_short_number(&text, items[k].value);
  }
  pinn_put(&text, list ? "]" : "");
  return text.bytes;
}

const PinnProblem *solution_recorded(PinnArena *arena, const PinnSolution *solution) {
  const PinnProblem *compiled = &solution->compiled->plan->problem;
  if (solution->problem == compiled) return compiled;
  PinnProblem *p = pinn_duplicate(arena, solution->problem, 1, sizeof *p);
  PinnText *overrides = PINN_NEW(arena, PinnText, p->override_count + p->const_count);
  for (int i = 0; i < p->override_count; i++) overrides[i] = p->overrides[i];
  p->overrides = overrides;
  for (int first = 0, count; first < p->const_count; first += count) {
    const PinnConst *items = p->consts + first;
    const char *name = pinn_format(arena, "%.*s", (int)strcspn(items->name, "["), items->name);
    count = pinn_trainer_find_const(p, name, &first);
    bool changed = false;
    for (int k = 0; k < count; k++) changed |= items[k].value != compiled->consts[first + k].value;
    if (!changed) continue;
    int at = 0;
    while (at < p->override_count && strcmp(overrides[at].name, name) != 0) at++;
    overrides[at] = (PinnText){name, const_text(arena, items, count)};
    p->override_count += at == p->override_count;
  }
  return p;
}

static PinnBuffer loaded_file(const PinnSolution *solution, const char *name) {
  for (int i = 0; i < solution->files.count; i++)
    if (!strcmp(solution->files.items[i].name, name)) return solution->files.items[i].content;
  return (PinnBuffer){0};
}

PinnBuffer solution_model(PinnArena *arena, const PinnSolution *solution) {
  if (solution->loaded) return loaded_file(solution, PINN_MODEL_FILE);
  return pinn_model_file(arena, solution_recorded(arena, solution), &solution->result,
                         solution->ends);
}

static const char *json_of(PinnArena *arena, const PinnSolution *solution) {
  if (solution->json || solution->loaded) return solution->json;
  return pinn_result_json(arena, solution_recorded(arena, solution), &solution->result,
                          solution->timing)
      .bytes;
}

static PinnBuffer page_of(PinnArena *arena, const PinnSolution *solution) {
  if (solution->loaded) return loaded_file(solution, "report.html");
  PinnRunFlags hooks = solution->hooks;
  Plan plan = *solution->compiled->plan;
  plan.problem = *solution_recorded(arena, solution);
  if (!hooks.report) report_attach(arena, &hooks, solution->compiled->problem, &plan);
  return hooks.report(hooks.replay_context, arena, &solution->result);
}

PinnResultFiles solution_files(PinnArena *arena, const PinnSolution *solution) {
  if (solution->loaded) return solution->files;
  PinnResultFiles files = pinn_result_files(arena, solution_recorded(arena, solution),
                                            &solution->result, page_of(arena, solution));
  *files.json = (PinnBuffer){.arena = arena};
  pinn_put(files.json, json_of(arena, solution));
  return files;
}

typedef struct {
  const PinnSolution *solution;
  PinnReportKind kind;
  char **text;
} Reporting;

static PinnCode report(Entry *entry, void *context) {
  const Reporting *r = context;
  const PinnSolution *solution = r->solution;
  PinnArena *arena = entry->arena;
  if (!solution || !r->text || (unsigned)r->kind > PINN_REPORT_JSON)
    return entry_refuse(entry,
                        "pinn_solution_report needs a solution, a kind, and a place for the text");
  const char *text = NULL;
  if (r->kind == PINN_REPORT_JSON)
    text = json_of(arena, solution);
  else if (r->kind == PINN_REPORT_PAGE)
    text = page_of(arena, solution).bytes;
  else if (!solution->loaded)
    text = pinn_summary(arena, solution_recorded(arena, solution), &solution->result,
                        solution->timing, NULL)
               .bytes;
  if (!text) return entry_refuse(entry, "that was not saved with the solution");
  *r->text = strcpy(entry_new(entry, strlen(text) + 1), text); // NOLINT: it has the room.
  return PINN_OK;
}

PinnCode pinn_solution_report(const PinnSolution *solution, PinnReportKind kind, char **text,
                              char **message) {
  if (text) *text = NULL;
  return entry_run(report, &(Reporting){solution, kind, text}, message);
}

// A trained solution writes it only when it is asked for, which any thread may do.
const char *pinn_solution_json(const PinnSolution *solution) {
  if (solution->json || solution->loaded) return solution->json;
  char *text = NULL, *none = NULL;
  if (!solution->late_json) pinn_solution_report(solution, PINN_REPORT_JSON, &text, NULL);
  if (!atomic_compare_exchange_strong(&((PinnSolution *)solution)->late_json, &none, text))
    free(text);
  return solution->late_json;
}
