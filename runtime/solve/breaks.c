// Breaks that follow the edges of the controls, and the switches that the unknowns move.
#include "solve/loop.h"

#include "base/tuning.h"

#include <string.h>

// An edge that is found again has not been mended by its break, unless its scale has halved since.
// For a jump that is its cell's width, and for a corner its distance from a break.
static bool breaks_is_new(PinnLoop *loop, int earlier, const PinnEdge *edge) {
  const double *ends = pinn_loop_breaks(loop) + edge->cell;
  double width = ends[1] - ends[0];
  double scale = edge->jumps ? width : fmin(edge->place - ends[0], ends[1] - edge->place);
  double reach = edge->jumps ? PINN_JUMP_REACH * scale : 2 * scale;
  if (scale < PINN_AT_BREAK * width) return false;
  for (const PinnTriedEdge *tried = loop->tried; tried < loop->tried + earlier; tried++)
    if (tried->output == edge->output && fabs(tried->place - edge->place) < reach &&
        2 * scale > tried->scale)
      return false;
  PINN_PUSH(loop->solver->run->arena, loop->tried, loop->tried_count,
            (PinnTriedEdge){edge->output, edge->place, scale});
  return true;
}

// Says whether a break is only a division of a smooth arc, or a part of the same jump as `edge`.
static bool breaks_is_plain(const PinnLoop *loop, const PinnRound *round, int at,
                            const PinnEdge *edge) {
  for (int o = 0; o < loop->solver->problem->output_count && !round->fixed[at]; o++) {
    double jump = pinn_clean_jump(&loop->solver->model, &loop->candidate->cells,
                                  loop->candidate->scaling, at, o);
    if (jump != 0 && !(o == edge->output && jump * (edge->levels[1] - edge->levels[0]) > 0))
      return false;
  }
  return !round->fixed[at];
}

// Gives an edge a break, in place of the nearer end of its cell if that is close and may go.
// Controls that share an edge share its break.
static void breaks_add(PinnLoop *loop, const PinnRound *round, PinnEdge *edge, PinnMeshPlan *plan) {
  PinnRun *run = loop->solver->run;
  const double *breaks = pinn_loop_breaks(loop);
  int c = edge->cell, near = c + (2 * edge->place > breaks[c] + breaks[c + 1]);
  int other = near > c ? near : c - 1;
  double width = breaks[c + 1] - breaks[c], distance = fabs(edge->place - breaks[near]);
  for (int i = 0; i < plan->count; i++)
    if (fabs(plan->cuts[i] - edge->place) <
        (edge->jumps ? PINN_SAME_JUMP : PINN_SAME_CORNER) * width)
      edge->place = plan->cuts[i];
  PINN_PUSH(run->scratch, plan->cuts, plan->count, edge->place);
  if (edge->jumps) PINN_PUSH(run->arena, loop->new_junctions, loop->new_count, edge->place);
  plan->served[c] = true;
  if (pinn_is_step(edge)) plan->served[c - 1] = plan->served[c + 1] = true;
  if (breaks_is_plain(loop, round, near, edge) &&
      distance < (edge->jumps ? PINN_JUMP_REACH * width
                              : fmin(PINN_CORNER_REACH * width, breaks[other + 1] - breaks[other])))
    plan->dropped[near] = plan->served[other] = true;
}

PinnEdges pinn_break_at_edges(PinnLoop *loop, const PinnRound *round, const bool *marked,
                              PinnMeshPlan *plan) {
  if (!round->edged) return (PinnEdges){0};
  PinnEdges found = pinn_find_edges(loop->solver->run->scratch, &loop->solver->model,
                                    &loop->candidate->cells, loop->candidate->scaling, marked);
  int kept = 0, earlier = loop->tried_count;
  for (PinnEdge *edge = found.edges; edge < found.edges + found.count; edge++) {
    if (!round->edged[edge->cell] || !breaks_is_new(loop, earlier, edge)) continue;
    breaks_add(loop, round, edge, plan);
    found.edges[kept++] = *edge;
  }
  found.count = kept;
  return found;
}

void pinn_sharpen(const PinnCells *cells, const PinnMesh *old, const PinnEdge *step) {
  const double *breaks = cells->space.mesh.breaks[0], *ends = old->breaks[0] + step->cell;
  for (int c = pinn_locate(&cells->space.mesh, ends, 1, false); breaks[c] < ends[1]; c++) {
    if (step->returns && breaks[c] < step->place) continue;
    double *weights = pinn_cell_weights(cells, c, step->output);
    for (int k = 0; k < cells->space.element->used[step->output]; k++)
      weights[k] = k ? 0 : step->levels[breaks[c] >= step->place];
  }
}

// The far end of a squeezed cell goes if it stood still. Between two junctions, the arc may only be
// short, and is left to shrink further.
bool pinn_make_way(PinnLoop *loop, const PinnRound *round) {
  const double *breaks = pinn_loop_breaks(loop), *before = round->before;
  PinnMeshPlan plan = pinn_mesh_plan(loop);
  bool any = false;
  for (int c = 0; c < pinn_loop_cell_count(loop); c++) {
    double width = breaks[c + 1] - breaks[c];
    if (width > PINN_SQUEEZED * (before[c + 1] - before[c])) continue;
    bool vanishes = width < PINN_VANISHED_WIDTH;
    int far = c + (fabs(breaks[c] - before[c]) > fabs(breaks[c + 1] - before[c + 1]));
    if (round->fixed[far] && vanishes) far = 2 * c + 1 - far;
    plan.dropped[far] |= (vanishes || breaks[far] == before[far]) && !round->fixed[far];
    any = true;
  }
  if (any) pinn_remesh(loop, &plan);
  return any;
}

// ---- Exact switches

bool pinn_follow_switches(PinnLoop *loop, const int8_t *sides) {
  PinnSolver *solver = loop->solver;
  PinnCells *cells = &loop->candidate->cells;
  if (!loop->candidate->exact) return false;
  PinnTies ties = pinn_find_ties(solver->run->scratch, &solver->model, cells);
  size_t count = (size_t)pinn_loop_cell_count(loop) * solver->problem->survey.switch_count;
  if (ties.loose_count)
    pinn_remesh(loop, &(PinnMeshPlan){.count = ties.loose_count, .cuts = ties.loose});
  return ties.loose_count || (sides && memcmp(sides, ties.sides, count) != 0);
}

bool pinn_tie_switches(PinnLoop *loop, double width) {
  PinnSolver *solver = loop->solver;
  if (loop->candidate->exact || loop->tie_trials >= PINN_TIE_TRIALS ||
      !pinn_runs_stage(&solver->problem->settings, PINN_NEWTON) ||
      !pinn_can_tie(solver->run->scratch, &solver->model, &loop->candidate->cells, width))
    return false;
  loop->tie_trials++;
  loop->crossings = 0;
  loop->smoothed = *loop->candidate;
  loop->candidate->exact = true;
  pinn_remesh(loop, &(PinnMeshPlan){0});
  pinn_follow_switches(loop, NULL);
  return true;
}

bool pinn_untie_switches(PinnLoop *loop) {
  if (!loop->candidate->exact) return false;
  *loop->candidate = loop->smoothed;
  loop->barrier = loop->candidate->multipliers ? PINN_WARM_BARRIER : PINN_FIRST_BARRIER;
  loop->first = !loop->candidate->multipliers;
  loop->solver->model.engine->width *= loop->first ? 1 : PINN_NARROWING;
  if (!loop->solver->model.traits.smooths) loop->tie_trials = PINN_TIE_TRIALS; // None would differ.
  loop->new_count = 0;
  return true;
}
