// The two sides of each `fit`, and of each equality over a table. Training sees only the square of
// their difference.
#include "lower/draft.h"

#include <math.h>

enum { MAX_FIT_VIEWS = 16 }; // So many are plotted.

static bool has_unknown(const Lowering *l, ExprId root) {
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &root);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    if (e.op == OP_CALL && !call_known(l->source, &e)) return true;
  }
  for (int i = 0; i < l->source->param_count; i++)
    if (expr_list_find(nodes, l->source->params[i].var) >= 0) return true;
  return false;
}

// Takes a row's weight off the residual, and splits what is left. Failing that, the data are 0.
static void split(const Lowering *l, ExprId residual, ExprId *model, ExprId *data) {
  Expr e = expr_get(l->g, residual);
  *model = residual;
  *data = EXPR_ZERO;
  if (e.op != OP_MUL && e.op != OP_SUB && e.op != OP_ADD) return;
  bool first = has_unknown(l, e.operands[0]);
  ExprId unknown = e.operands[!first], known = e.operands[first];
  if (has_unknown(l, known)) return;
  if (e.op == OP_MUL) {
    split(l, unknown, model, data);
    return;
  }
  *model = unknown;
  *data = e.op == OP_SUB ? known : expr_unary(l->g, OP_NEG, known);
}

// Where along a domain variable, time by choice, the model reads an output as `var` changes.
// Failing that, the first column that it reads.
static ExprId find_place(const Lowering *l, ExprId model, ExprId var, FitView *view) {
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &model);
  ExprId place = expr_add(l->g, var, EXPR_ONE); // Rows count from 1.
  for (int i = 0; i < nodes.count && view->variable < 0; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    if (e.op != OP_CALL) continue;
    const KnownFunction *known = call_known(l->source, &e);
    if (known && !view->along && e.operands[0] == var) {
      view->along = l->source->knowns[known->known].name;
      place = nodes.ids[i];
    }
    bool plain = nodes.ids[i] == model;
    for (int v = 0, k = 0; !known && v < l->source->variable_count; v++) {
      if (!(l->source->outputs[e.index].variables >> v & 1)) continue;
      plain &= !e.order[k];
      ExprId operand = e.operands[k++];
      if (!expr_depends(l->g, operand, var) || (view->variable >= 0 && v != l->source->time))
        continue;
      view->along = l->source->variables[view->variable = v].name;
      place = operand;
      expr_side(l->g, &place);
    }
    if (plain && view->variable >= 0) view->name = l->source->outputs[e.index].name;
  }
  return place;
}

// The model between the rows, if it reads no other column than the place.
static const int *add_curve(Lowering *l, const RowVariable *rows, ExprId place, ExprId model) {
  RowVariable along = {.var = expr_var(l->g, "place")};
  model = expr_substitute(l->g, model, 1, &place, &along.var);
  if (expr_depends(l->g, model, rows->var)) return NULL;
  Draft *d = draft_over_rows(l, &along, false);
  draft_add_row(l, d, PINN_ROW_VALUE, -1, draft_translate(l, d, model));
  return &d->index;
}

static Draft *add_view(Lowering *l, int term) {
  const Relation *r = &l->source->relations[term];
  ExprId residual = expr_select(l->g, r->where, r->residual, EXPR_ZERO);
  const RowVariable *rows = free_rows(l, residual);
  unsigned variables = free_variables(l, residual);
  bool fit = r->term.kind == PINN_FIT,
       plotted = l->plan->fit_count < MAX_FIT_VIEWS && (rows || __builtin_popcount(variables) == 1);
  if ((rows && variables) || !(fit || (rows && plotted))) return NULL;

  Draft *d = rows ? draft_over_rows(l, rows, false)
                  : draft_new(l, variables ? PINN_SET_DOMAIN : PINN_SET_ONE, variables, false);
  d->clamps = false;
  if (rows) d->listed = r->listed;
  if (rows && !depends_on_param(l, r->where)) d->filter = draft_translate(l, d, r->where);
  FitView view = {.term = term, .block = &d->index, .variable = -1};
  ExprId values[PINN_VIEW_ROWS] = {residual};
  split(l, r->residual, &values[PINN_VIEW_MODEL], &values[PINN_VIEW_DATA]);
  if (rows) {
    values[PINN_VIEW_PLACE] = find_place(l, values[PINN_VIEW_MODEL], rows->var, &view);
    if (plotted) view.curve = add_curve(l, rows, values[PINN_VIEW_PLACE], values[PINN_VIEW_MODEL]);
  } else if (variables) {
    const Variable *variable = &l->source->variables[view.variable = __builtin_ctz(variables)];
    values[PINN_VIEW_PLACE] = variable->var;
    view.along = variable->name;
  }
  for (int i = 0; i < PINN_VIEW_ROWS; i++) {
    ExprId value = i ? expr_select(l->g, r->where, values[i], expr_const(l->g, NAN)) : residual;
    draft_add_row(l, d, PINN_ROW_VALUE, -1, draft_translate(l, d, value));
  }
  if (plotted) PINN_PUSH(l->arena, l->plan->fits, l->plan->fit_count, view);
  return d;
}

Draft **fit_views_add(Lowering *l) {
  Draft **views = PINN_NEW(l->arena, Draft *, l->plan->problem.term_count);
  for (int i = 0; i < l->source->relation_count; i++) {
    const Relation *r = &l->source->relations[i];
    bool equality =
        !pinn_is_objective(r->term.kind) && !r->inequality && !r->on_boundary && !r->jumps;
    if (r->term.kind == PINN_FIT || (equality && l->source->row_variable_count))
      views[i] = add_view(l, i);
  }
  return views;
}
