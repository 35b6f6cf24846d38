// Finds the smooth functions whose zeros and extrema mark where the problem may jump or hide a
// narrow feature, and the integrands that have such. A pulse can slip between any number of points,
// but the argument of its exponential cannot. They may read the outputs.
#include "base/tuning.h"
#include "lower/draft.h"
#include "symbolic/sharp.h"

#include <math.h>
#include <string.h>

enum { SURVEY_DATA, SURVEY_SWITCH, SURVEY_CENTRE, SURVEY_POLE, SURVEY_KINDS };

typedef struct {
  Lowering *l;
  ExprList found[SURVEY_KINDS];
  IdMap kinds; // Of each of those: a bit for each list that has it.
  // By id: EXPR_ZERO for a number, the one variable of a function of it, or else EXPR_POISON.
  ExprId *argument;
  bool steep; // As in PinnSurvey.
} Surveyor;

static bool varies(const Lowering *l, ExprId function) {
  for (int i = 0; i < l->source->variable_count; i++)
    if (expr_depends(l->g, function, l->source->variables[i].var)) return true;
  return false;
}

static bool has_found(const Surveyor *s, int kind, ExprId function) {
  return id_map_get(&s->kinds, function) >> kind & 1;
}

static void add_function(Surveyor *s, int kind, ExprId function, ExprId var) {
  const Problem *source = s->l->source;
  ExprId axis = source->variables[s->l->plan->problem.axis].var;
  if (source->variable_count == 1 && var != axis)
    function = expr_substitute(s->l->g, function, 1, &var, &axis);
  if (has_found(s, kind, function) || !varies(s->l, function)) return;
  PINN_PUSH(s->l->arena, s->found[kind].ids, s->found[kind].count, function);
  id_map_put(s->l->arena, &s->kinds, function, id_map_get(&s->kinds, function) | 1U << kind);
}

// A high power f^n is a pulse where |f| is near 1, and there it is exp(n (f^2 - 1) / 2).
static ExprId power_exponent(ExprGraph *g, const Expr *e) {
  enum { SEEN_DEGREE = 32 }; // A cell's nodes see the pulse of a lower one.
  ExprId excess = expr_sub(g, e->operands[1], expr_const(g, SEEN_DEGREE));
  ExprId half = expr_div(g, expr_binary(g, OP_MAX, excess, EXPR_ZERO), expr_const(g, 2));
  return expr_mul(g, half, expr_sub(g, expr_mul(g, e->operands[0], e->operands[0]), EXPR_ONE));
}

static bool reads_outputs(const Lowering *l, ExprId function) {
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &function);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    if (e.op == OP_CALL && !call_known(l->source, &e)) return true;
  }
  return false;
}

// Says whether the node has any.
static bool add_landmarks(Surveyor *s, ExprId id, const Expr *e, ExprId var) {
  static const int kinds[] = {[SHARP_SWITCH] = SURVEY_SWITCH,
                              [SHARP_CENTRE] = SURVEY_CENTRE,
                              [SHARP_BRANCH] = SURVEY_POLE,
                              [SHARP_POLE] = SURVEY_POLE};
  // Every mesh has a break at a knot.
  if (axis_compares_knot(s->l, e) && (e->operands[0] == var || e->operands[1] == var)) return false;
  if (e->op == OP_CALL && call_known(s->l->source, e)) {
    add_function(s, SURVEY_CENTRE, id, var); // One row of a table may be a spike.
    return true;
  }
  // In several variables, a radius or an angle is sharp only at its apex.
  bool apex = s->l->source->variable_count > 1 && (e->op == OP_HYPOT || e->op == OP_ATAN2);
  Sharp sharps[SHARP_MAX_ARGUMENTS];
  int count = sharp_arguments(s->l->g, e, sharps);
  for (int i = 0; i < count; i++) {
    if (!apex || sharps[i].kind == SHARP_BRANCH)
      add_function(s, kinds[sharps[i].kind], sharps[i].argument, var);
    if (!s->steep && (op_is_step(e->op) || kinds[sharps[i].kind] == SURVEY_POLE))
      s->steep = reads_outputs(s->l, sharps[i].argument);
  }
  if (e->op == OP_POW && !varies(s->l, e->operands[1]))
    add_function(s, SURVEY_CENTRE, power_exponent(s->l->g, e), var);
  return count;
}

static bool is_row_variable(const Lowering *l, ExprId var) {
  for (int i = 0; i < l->source->row_variable_count; i++)
    if (l->source->row_variables[i].var == var) return true;
  return false;
}

// Under a goal the survey is evaluated at every step, which an integral would make too costly.
static ExprId integral_argument(const Surveyor *s, ExprId integral) {
  Lowering *l = s->l;
  if (l->source->variable_count != 1 || l->source->has_goal) return EXPR_POISON;
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &integral);
  ExprId argument = EXPR_ZERO;
  for (const ExprId *id = nodes.ids; id < nodes.ids + nodes.count; id++) {
    if (expr_get(l->g, *id).op != OP_VAR || s->argument[*id] == EXPR_ZERO ||
        !expr_depends(l->g, integral, *id))
      continue;
    if (*id != l->source->variables->var) return EXPR_POISON;
    argument = *id;
  }
  return argument;
}

static ExprId node_argument(const Surveyor *s, ExprId id, const Expr *e) {
  if (e->op == OP_INTEGRAL) return integral_argument(s, id);
  if (e->op == OP_CALL && s->l->source->variable_count > 1 && call_known(s->l->source, e))
    return EXPR_POISON;
  if (e->op == OP_VAR) {
    for (int i = 0; i < s->l->source->param_count; i++)
      if (s->l->source->params[i].var == id) return EXPR_ZERO;
    for (int i = 0; i < s->l->source->const_count; i++)
      if (s->l->source->consts[i].var == id) return EXPR_ZERO;
    if (is_row_variable(s->l, id)) return EXPR_POISON;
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

// Says whether a field's integral is along one of its variables, and so has that name.
static bool runs_along(Lowering *l, const Expr *integral, int v) {
  return !strcmp(l->source->variables[v].name, expr_format(l->g, l->arena, integral->operands[1]));
}

// Adds to the roots each integrand along a domain variable, as a function of that variable. One
// that already reads that variable, as a kernel of memory does, keeps its own beside it.
static void add_integrands(Lowering *l, ExprList *roots) {
  for (int i = 0; i < roots->count; i++) {
    ExprList nodes = expr_reachable(l->g, l->arena, 1, &roots->ids[i]);
    for (int n = 0; n < nodes.count; n++) {
      Expr e = expr_get(l->g, nodes.ids[n]);
      for (int v = 0; e.op == OP_INTEGRAL && v < l->source->variable_count; v++) {
        const Variable *along = &l->source->variables[v];
        bool line = l->source->variable_count == 1;
        if (line ? is_row_variable(l, e.operands[1]) : !runs_along(l, &e, v)) continue;
        ExprId integrand = e.operands[0];
        if (!line || !expr_depends(l->g, integrand, along->var))
          integrand = expr_substitute(l->g, integrand, 1, &e.operands[1], &along->var);
        bool known = false;
        for (int k = 0; k < roots->count; k++) known |= roots->ids[k] == integrand;
        if (!known) PINN_PUSH(l->arena, roots->ids, roots->count, integrand);
      }
    }
  }
}

// With `has_data`, the largest functions under the roots that have a landmark are data.
static void survey_roots(Surveyor *s, int count, const ExprId *roots, bool has_data) {
  Lowering *l = s->l;
  s->argument = PINN_NEW(l->arena, ExprId, expr_count(l->g));
  bool *marked = PINN_NEW(l->arena, bool, expr_count(l->g));
  ExprList nodes = expr_reachable(l->g, l->arena, count, roots);
  for (int i = 0; i < nodes.count; i++) {
    ExprId id = nodes.ids[i];
    Expr e = expr_get(l->g, id);
    ExprId argument = s->argument[id] = node_argument(s, id, &e);
    if (is_function(argument)) marked[id] = add_landmarks(s, id, &e, argument);
    for (int k = 0; k < e.operand_count; k++) {
      ExprId operand = e.operands[k];
      marked[id] |= marked[operand];
      if (has_data && argument == EXPR_POISON && e.op != OP_CALL && marked[operand] &&
          is_function(s->argument[operand]))
        add_function(s, SURVEY_DATA, operand, s->argument[operand]);
    }
  }
  for (int i = 0; has_data && i < count; i++)
    if (marked[roots[i]] && is_function(s->argument[roots[i]]))
      add_function(s, SURVEY_DATA, roots[i], s->argument[roots[i]]);
}

// On a boundary each comparison has an allowance for rounding, which is no jump of its own.
static ExprId exact_where(Lowering *l, const Relation *r) {
  if (!r->on_boundary) return r->where;
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &r->where);
  ExprId gaps = EXPR_ZERO;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    double slack = 0;
    if (!op_is_inequality(e.op)) continue;
    ExprId gap = expr_sub(l->g, e.operands[0], e.operands[1]);
    bool spatial = free_variables(l, gap) & pinn_spatial_variables(&l->plan->problem);
    if (spatial && expr_is_const(l->g, e.operands[1], &slack)) gap = e.operands[0];
    gaps = expr_add(l->g, gaps, expr_unary(l->g, OP_ABS, gap));
  }
  return gaps;
}

// Surveys only the relations of a field that range over time.
static Surveyor survey_lasting(Lowering *l) {
  Surveyor s = {.l = l};
  ExprList roots = {0};
  if (l->source->variable_count == 1 || l->source->time < 0) return s;
  for (const Relation *r = l->source->relations;
       r < l->source->relations + l->source->relation_count; r++) {
    if (!((free_variables(l, r->residual) | free_variables(l, r->where)) >> l->source->time & 1))
      continue;
    PINN_PUSH(l->arena, roots.ids, roots.count, r->residual);
    PINN_PUSH(l->arena, roots.ids, roots.count, exact_where(l, r));
  }
  add_integrands(l, &roots);
  survey_roots(&s, roots.count, roots.ids, false);
  return s;
}

Draft *survey_draft(Lowering *l, PinnSurvey *survey) {
  ExprList roots = {0};
  for (int i = 0; i < l->source->relation_count; i++) {
    PINN_PUSH(l->arena, roots.ids, roots.count, l->source->relations[i].residual);
    PINN_PUSH(l->arena, roots.ids, roots.count, exact_where(l, &l->source->relations[i]));
  }
  for (int e = 0; e < l->source->event_count; e++)
    PINN_PUSH(l->arena, roots.ids, roots.count, l->source->events[e].condition);
  Surveyor s = {.l = l};
  int written = roots.count;
  survey_roots(&s, written, roots.ids, false);
  const ExprId *argument = s.argument;
  add_integrands(l, &roots);
  if (roots.count > written) survey_roots(&s, roots.count - written, roots.ids + written, true);
  int centres = s.found[SURVEY_CENTRE].count;
  // An inequality is nearest to breaking at an extremum.
  for (int i = 0; l->source->variable_count == 1 && i < l->source->relation_count; i++) {
    const Relation *r = &l->source->relations[i];
    if (r->inequality && is_function(argument[r->residual]))
      add_function(&s, SURVEY_CENTRE, r->residual, argument[r->residual]);
  }
  *survey = (PinnSurvey){.data_count = s.found[SURVEY_DATA].count,
                         .switch_count = s.found[SURVEY_SWITCH].count,
                         .centre_count = s.found[SURVEY_CENTRE].count,
                         .limit_count = s.found[SURVEY_CENTRE].count - centres,
                         .pole_count = s.found[SURVEY_POLE].count,
                         .steep = s.steep};
  if (!survey->switch_count && !survey->centre_count && !survey->pole_count) {
    *survey = (PinnSurvey){0};
    return NULL;
  }
  Draft *d = draft_new(l, PINN_SET_DOMAIN, (1U << l->source->variable_count) - 1, false);
  d->clamps = !l->source->event_count; // An event may wait for an output to cross its bound.
  ExprId *switches = s.found[SURVEY_SWITCH].ids;
  for (int i = 0; i < s.found[SURVEY_SWITCH].count; i++) {
    ExprId gap = switches[i];
    if (draft_reads(l, d, draft_translate(l, d, gap)) & DRAFT_UNKNOWNS) continue;
    switches[i] = switches[survey->fixed_count];
    switches[survey->fixed_count++] = gap;
  }
  Surveyor lasting = survey_lasting(l);
  bool *initial = PINN_NEW(l->arena, bool,
                           survey->data_count + survey->switch_count + survey->centre_count +
                               survey->pole_count);
  survey->initial = initial;
  for (int kind = 0; kind < SURVEY_KINDS; kind++)
    for (int i = 0; i < s.found[kind].count; i++) {
      initial[l->survey.count] =
          l->source->variable_count > 1 && !has_found(&lasting, kind, s.found[kind].ids[i]);
      PINN_PUSH(l->arena, l->survey.ids, l->survey.count, s.found[kind].ids[i]);
      ExprId value = draft_translate(l, d, s.found[kind].ids[i]);
      if (kind == SURVEY_DATA && l->axis.phase_count)
        value = expr_mul(l->g, value, axis_rate(l, d, d->bindings->coordinate));
      draft_add_row(l, d, PINN_ROW_VALUE, -1, value);
    }
  return d;
}

// A mark reads the integral's own variable, and none of an integral inside it, which has its own.
static void add_mark(Lowering *l, Draft *d, ExprList inner, Sharp sharp) {
  if (!expr_depends(l->g, sharp.argument, expr_get(l->g, d->integral).operands[1])) return;
  for (int i = 0; i < inner.count; i++)
    if (expr_depends(l->g, sharp.argument, expr_get(l->g, inner.ids[i]).operands[1])) return;
  ExprId mark = draft_translate(l, d, sharp.argument);
  if (sharp.kind == SHARP_CENTRE)
    mark = expr_add(l->g, expr_unary(l->g, OP_ABS, mark), expr_const(l->g, PINN_MARK_FLOOR));
  for (int r = 1; r < d->row_count; r++)
    if (d->values[r] == mark) return;
  draft_add_row(l, d, PINN_ROW_VALUE, -1, mark);
}

void survey_integral(Lowering *l, Draft *d) {
  if (d->table_rows && !(d->parent && d->parent->set == PINN_SET_NODES)) return;
  Expr integral = expr_get(l->g, d->integral);
  ExprList nodes = expr_reachable(l->g, l->arena, 1, integral.operands), inner = {0};
  for (int i = 0; i < nodes.count; i++)
    if (expr_get(l->g, nodes.ids[i]).op == OP_INTEGRAL)
      PINN_PUSH(l->arena, inner.ids, inner.count, nodes.ids[i]);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    Sharp sharps[SHARP_MAX_ARGUMENTS];
    int count = sharp_arguments(l->g, &e, sharps);
    for (int k = 0; k < count; k++) add_mark(l, d, inner, sharps[k]);
    if (count && e.op == OP_POW)
      add_mark(l, d, inner, (Sharp){power_exponent(l->g, &e), SHARP_CENTRE});
  }
}

// The survey follows an integrand only over the domain, and only along its own variable.
static bool is_surveyed(Lowering *l, ExprId outermost, ExprId id) {
  const Problem *source = l->source;
  Expr e = expr_get(l->g, id);
  if (is_row_variable(l, e.operands[1])) return true;
  if (source->variable_count == 1)
    return id == outermost && !varies(l, id) && !free_rows(l, id) &&
           e.operands[2] == source->variables->lower && e.operands[3] == source->variables->upper;
  for (int v = 0; v < source->variable_count; v++)
    if (runs_along(l, &e, v)) return true;
  return false;
}

// Says whether an integral has a sharp operator, and is or holds one that is not surveyed. One over
// a shape or its boundary has a rule of its own.
static bool has_kernel(Lowering *l, ExprId integral) {
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &integral);
  bool sharp = false, unseen = false;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    const KnownFunction *known = e.op == OP_CALL ? call_known(l->source, &e) : NULL;
    if (known && (l->source->knowns[known->known].kind == PINN_KNOWN_INSIDE ||
                  l->source->knowns[known->known].kind == PINN_KNOWN_SURFACE))
      return false;
    for (int v = 0; v < l->source->variable_count; v++)
      if (e.op == OP_VAR && nodes.ids[i] == l->source->variables[v].normal) return false;
    Sharp sharps[SHARP_MAX_ARGUMENTS];
    sharp |= sharp_arguments(l->g, &e, sharps) || known;
    unseen |= e.op == OP_INTEGRAL && !is_surveyed(l, integral, nodes.ids[i]);
  }
  return sharp && unseen;
}

static void add_kernel(Lowering *l, Draft *d, const Relation *r, Expr integral) {
  for (int size = 0; size < 2; size++) {
    if (size) integral.operands[0] = expr_unary(l->g, OP_ABS, integral.operands[0]);
    ExprId value = expr_select(l->g, r->on_boundary ? EXPR_ONE : r->where,
                               expr_rebuild(l->g, &integral), EXPR_ZERO);
    const RowVariable *rows = free_rows(l, value);
    if (rows)
      value = expr_integral(l->g, value, rows->var, EXPR_ZERO, expr_const(l->g, rows->count));
    draft_add_row(l, d, PINN_ROW_VALUE, -1, draft_translate(l, d, value));
  }
}

Draft *kernels_draft(Lowering *l) {
  Draft *d = NULL;
  unsigned variables = (1U << l->source->variable_count) - 1;
  for (const Relation *r = l->source->relations;
       r < l->source->relations + l->source->relation_count; r++) {
    ExprList nodes = expr_reachable(l->g, l->arena, 1, &r->residual), integrals = {0};
    for (int i = 0; i < nodes.count; i++)
      if (expr_get(l->g, nodes.ids[i]).op == OP_INTEGRAL)
        PINN_PUSH(l->arena, integrals.ids, integrals.count, nodes.ids[i]);
    if (!integrals.count) continue;
    ExprList outer =
        expr_reachable_above(l->g, l->arena, 1, &r->residual, integrals.count, integrals.ids);
    for (int i = 0; i < integrals.count; i++) {
      if (expr_list_find(outer, integrals.ids[i]) < 0 || !has_kernel(l, integrals.ids[i])) continue;
      if (!d) d = draft_new(l, variables ? PINN_SET_DOMAIN : PINN_SET_ONE, variables, false);
      d->adaptive = true;
      add_kernel(l, d, r, expr_get(l->g, integrals.ids[i]));
    }
  }
  return d;
}
