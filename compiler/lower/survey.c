// Finds the problem's own functions of the axis, such as a forcing term, and the smooth functions
// whose zeros mark where those may jump or hide a narrow feature. A pulse can slip between any
// number of points, but the argument of its exponential cannot.
#include "lower/draft.h"

#include <math.h>

enum { SURVEY_DATA, SURVEY_SWITCH, SURVEY_CENTRE, SURVEY_KINDS };

typedef struct {
  Lowering *l;
  ExprList found[SURVEY_KINDS];
  // By id: EXPR_ZERO for a number, the one variable of a function of it, or else EXPR_POISON.
  ExprId *argument;
} Surveyor;

static bool varies(const Lowering *l, ExprId function) {
  for (int i = 0; i < l->source->variable_count; i++)
    if (expr_depends(l->g, function, l->source->variables[i].var)) return true;
  return false;
}

static void add_function(Surveyor *s, int kind, ExprId function, ExprId var) {
  const Problem *source = s->l->source;
  if (source->variable_count > 1 && kind == SURVEY_DATA) return;
  ExprId axis = source->variables[s->l->plan->problem.axis].var;
  if (source->variable_count == 1) function = expr_substitute(s->l->g, function, 1, &var, &axis);
  if (!varies(s->l, function)) return;
  ExprList *list = &s->found[kind];
  for (int i = 0; i < list->count; i++)
    if (list->ids[i] == function) return;
  PINN_PUSH(s->l->arena, list->ids, list->count, function);
}

// With several variables the runtime looks for the least of each function, so it needs no slopes.
static void add_slope(Surveyor *s, ExprId inner, ExprId var) {
  if (s->l->source->variable_count == 1)
    add_function(s, SURVEY_CENTRE, expr_diff(s->l->g, inner, var), var);
}

// A feature may sit at a zero of `inner` or at an extremum of it.
static void add_centres(Surveyor *s, ExprId inner, ExprId var) {
  add_function(s, SURVEY_CENTRE, inner, var);
  add_slope(s, inner, var);
}

static void add_landmarks(Surveyor *s, const Expr *e, ExprId var) {
  ExprGraph *g = s->l->g;
  ExprId a = e->operands[0], b = e->operands[1];
  switch (e->op) {
  case OP_LESS:
  case OP_LESS_EQUAL:
  case OP_MIN:
  case OP_MAX: {
    ExprId gap = expr_sub(g, a, b);
    add_function(s, SURVEY_SWITCH, gap, var);
    add_slope(s, gap, var); // Between two close zeros.
    break;
  }
  case OP_ABS:
  case OP_SIGN:
    add_function(s, SURVEY_SWITCH, a, var);
    add_slope(s, a, var);
    break;
  case OP_FLOOR:
    add_function(s, SURVEY_SWITCH, expr_unary(g, OP_SIN, expr_mul(g, expr_const(g, M_PI), a)), var);
    break;
  case OP_DIV: add_centres(s, b, var); break;
  case OP_POW:
  case OP_ATAN2:
  case OP_HYPOT:
    add_centres(s, a, var);
    add_centres(s, b, var);
    break;
  case OP_EXP:
  case OP_LOG:
  case OP_LOG10:
  case OP_SQRT:
  case OP_CBRT:
  case OP_ATAN:
  case OP_TANH:
  case OP_COSH:
  case OP_ASINH:
  case OP_ERF:
  case OP_ERFC:
  case OP_SIGMOID:
  case OP_SOFTPLUS: add_centres(s, a, var); break;
  default: break;
  }
}

static ExprId node_argument(const Surveyor *s, ExprId id, const Expr *e) {
  if (e->op == OP_CALL || e->op == OP_INTEGRAL) return EXPR_POISON;
  if (e->op == OP_VAR) {
    for (int i = 0; i < s->l->source->param_count; i++)
      if (s->l->source->params[i].var == id) return EXPR_ZERO;
    for (int i = 0; i < s->l->source->const_count; i++)
      if (s->l->source->consts[i].var == id) return EXPR_ZERO;
    if (s->l->source->variable_count == 1) return id;
    // With several variables they all count as the first, and no other variable counts.
    return varies(s->l, id) ? s->l->source->variables->var : EXPR_POISON;
  }
  ExprId argument = EXPR_ZERO;
  for (int i = 0; i < e->operand_count; i++) {
    ExprId other = s->argument[e->operands[i]];
    if (other != EXPR_ZERO)
      argument = argument == EXPR_ZERO || argument == other ? other : EXPR_POISON;
  }
  return argument;
}

static bool is_function(ExprId argument) { return argument > EXPR_POISON; }

Draft *survey_draft(Lowering *l, PinnSurvey *survey) {
  ExprList roots = {0};
  for (int i = 0; i < l->source->relation_count; i++) {
    PINN_PUSH(l->arena, roots.ids, roots.count, l->source->relations[i].residual);
    PINN_PUSH(l->arena, roots.ids, roots.count, l->source->relations[i].where);
  }
  Surveyor s = {.l = l, .argument = PINN_NEW(l->arena, ExprId, expr_count(l->g))};
  ExprList nodes = expr_reachable(l->g, l->arena, roots.count, roots.ids);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    ExprId argument = s.argument[nodes.ids[i]] = node_argument(&s, nodes.ids[i], &e);
    if (is_function(argument)) add_landmarks(&s, &e, argument);
    for (int k = 0; argument == EXPR_POISON && e.op != OP_CALL && k < e.operand_count; k++)
      if (is_function(s.argument[e.operands[k]]))
        add_function(&s, SURVEY_DATA, e.operands[k], s.argument[e.operands[k]]);
  }
  *survey = (PinnSurvey){.data_count = s.found[SURVEY_DATA].count,
                         .switch_count = s.found[SURVEY_SWITCH].count,
                         .centre_count = s.found[SURVEY_CENTRE].count};
  if (!survey->switch_count && !survey->centre_count) return NULL;
  Draft *d = draft_new(l, PINN_SET_DOMAIN, (1U << l->source->variable_count) - 1, false);
  for (int kind = 0; kind < SURVEY_KINDS; kind++)
    for (int i = 0; i < s.found[kind].count; i++)
      draft_add_row(l, d, PINN_ROW_VALUE, -1, draft_translate(l, d, s.found[kind].ids[i]));
  return d;
}
