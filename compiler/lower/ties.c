// The seams that tie a break to a switch, or to a narrow feature of an inequality.
#include "lower/draft.h"

// Says whether a function is as continuous as the states are, and sets `moves` if it reads one.
static bool is_steady(Lowering *l, ExprId function, bool *moves) {
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &function);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    if (e.op == OP_INTEGRAL) return false;
    if (e.op != OP_CALL || call_known(l->source, &e)) continue;
    if (e.order[0] >= l->outputs[call_output(l, &e)].order) return false;
    *moves = true;
  }
  return true;
}

static bool is_held(const Lowering *l, int gap) {
  for (int i = 0; i < l->draft_count; i++)
    for (int j = 0; j < l->drafts[i]->input_count; j++)
      if (l->drafts[i]->inputs[j].input.kind == PINN_INPUT_SIDE &&
          l->drafts[i]->inputs[j].input.source == gap)
        return true;
  return false;
}

// A narrow part of an inequality, which the states move, could otherwise slip between the nodes.
static bool is_within_inequality(Lowering *l, ExprId function) {
  for (const Relation *r = l->source->relations;
       r < l->source->relations + l->source->relation_count; r++)
    if (r->inequality && r->residual != function &&
        expr_list_find(expr_reachable(l->g, l->arena, 1, &r->residual), function) >= 0)
      return true;
  return false;
}

void ties_add(Lowering *l) {
  PinnProblem *problem = &l->plan->problem;
  int term = 0, first = problem->survey.data_count, end = first + problem->survey.switch_count;
  while (term < problem->term_count && l->terms[term].kind != PINN_SEAM) term++;
  if (!problem->cells || !l->rounds_switches || problem->variable_count > 1 ||
      term == problem->term_count)
    return;
  for (int row = first; row < l->survey.count; row++) {
    ExprId function = l->survey.ids[row];
    bool moves = false;
    if (!is_steady(l, function, &moves) ||
        !(row < end ? is_held(l, row - first) : moves && is_within_inequality(l, function)))
      continue;
    Draft *d = draft_new(l, PINN_SET_SEAMS, 1, true);
    d->before = true;
    d->tie = row + 1;
    draft_add_row(
        l, d, PINN_ROW_ZERO, term,
        draft_translate(
            l, d, row < end ? function : expr_diff(l->g, function, l->source->variables->var)));
  }
}
