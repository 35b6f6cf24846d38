#include "lower/live.h"

#include "lower/implied.h"

#include <assert.h>

CheckRequest live_request(const Problem *problem) {
  return (CheckRequest){.path = problem->sources[0].name,
                        .source_count = problem->source_count,
                        .sources = problem->sources,
                        .override_count = problem->override_count,
                        .overrides = problem->overrides};
}

bool live_alike(const Plan *a, const Plan *b) {
  const PinnProblem *p = &a->problem, *q = &b->problem;
  if (p->term_count != q->term_count || p->output_count != q->output_count ||
      p->expect_count != q->expect_count || p->field != q->field)
    return false;
  for (int i = 0; i < p->term_count; i++)
    if (p->terms[i].kind != q->terms[i].kind || p->terms[i].line != q->terms[i].line) return false;
  for (int i = 0; i < p->output_count; i++)
    if (p->outputs[i].order != q->outputs[i].order || p->outputs[i].squash != q->outputs[i].squash)
      return false;
  return true;
}

// Gives no plan if these consts cannot all be live.
static LivePlan try_live(PinnArena *arena, const CheckRequest *request, const Plan *like) {
  LivePlan live = {check_problem(arena, &(Diags){.arena = arena}, request), NULL};
  if (live.problem) live.plan = lower_problem(arena, live.problem, LOWER_TO_TRAIN);
  return live.plan && live_alike(live.plan, like) ? live : (LivePlan){0};
}

// Takes the names one by one, and leaves out those that spoil the plan.
static LivePlan try_each(PinnArena *arena, CheckRequest request, const Plan *like) {
  const char *const *names = request.live;
  int count = request.live_count, spoiler_count = 0;
  const char **kept = PINN_NEW(arena, const char *, count + 1);
  const char **spoilers = PINN_NEW(arena, const char *, count);
  kept[0] = ""; // Asks for guards, even if no const is live.
  request.live = kept;
  request.live_count = 1;
  for (int i = 0; i < count; i++) {
    kept[request.live_count++] = names[i];
    PinnArena mark = *arena;
    if (!try_live(arena, &request, like).plan)
      spoilers[spoiler_count++] = kept[--request.live_count];
    pinn_arena_rewind(arena, mark);
  }
  LivePlan live = try_live(arena, &request, like);
  request.live_count = 0; // The guards alone can take a problem past a limit of size.
  if (!live.plan) live = try_live(arena, &request, like);
  assert(live.problem && "it is then the problem that was given");
  for (int i = 0; i < spoiler_count; i++)
    PINN_PUSH(arena, live.problem->fixed, live.problem->fixed_count,
              (PinnText){spoilers[i], "the form of the problem rests on its value"});
  return live;
}

LivePlan live_lower(PinnArena *arena, const Problem *problem, const Plan *plan, int count,
                    const char *const *names) {
  CheckRequest request = live_request(problem);
  request.live_count = count;
  request.live = names;
  LivePlan live = try_live(arena, &request, plan);
  if (!live.plan) live = try_each(arena, request, plan);
  if (problem->variable_count == 1) {
    const Problem *implied = implied_relations(arena, live.problem);
    live.problem->guards = implied->guards;
    live.problem->guard_count = implied->guard_count;
  }
  return live;
}
