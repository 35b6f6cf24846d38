// An integral becomes a sum over a draft of its own: along one variable, over a table's rows, or
// over the whole region at once.
#include "lower/draft.h"

// Or NULL.
static const RowVariable *counted_rows(const Lowering *l, ExprId var) {
  for (int i = 0; i < l->source->row_variable_count; i++)
    if (l->source->row_variables[i].var == var) return &l->source->row_variables[i];
  return NULL;
}

// If `root` is a nest of integrals around the region's test or its boundary's mark, and the
// outermost is along one of the test's variables, returns the nest without those, and writes them
// to `test`. Else EXPR_POISON.
static ExprId region_integrand(Lowering *l, ExprId root, Expr *test) {
  Expr nest[PINN_MAX_VARIABLES], e = expr_get(l->g, root);
  int depth = 0, found = 0;
  for (; e.op == OP_INTEGRAL && depth < PINN_MAX_VARIABLES; e = expr_get(l->g, e.operands[0]))
    nest[depth++] = e;
  if (e.op != OP_SELECT || e.operands[2] != EXPR_ZERO) return EXPR_POISON;
  Expr condition = expr_get(l->g, e.operands[0]);
  if (condition.op != OP_LESS) return EXPR_POISON;
  *test = expr_get(l->g, condition.operands[1]);
  const KnownFunction *function = test->op == OP_CALL ? call_known(l->source, test) : NULL;
  const PinnKnown *known = function ? &l->source->knowns[function->known] : NULL;
  if (!known ||
      (known->kind != PINN_KNOWN_SURFACE && (known->kind != PINN_KNOWN_INSIDE || known->solid)))
    return EXPR_POISON;
  ExprId integrand = e.operands[1];
  while (depth--) {
    bool tested = false;
    for (int i = 0; i < test->operand_count; i++)
      tested |= test->operands[i] == nest[depth].operands[1];
    found += tested;
    if (tested) continue;
    if (!depth) return EXPR_POISON;
    nest[depth].operands[0] = integrand;
    integrand = expr_rebuild(l->g, &nest[depth]);
  }
  return found == test->operand_count ? integrand : EXPR_POISON;
}

// Beyond its finite end an infinite range has no map, so a variable that may go there keeps its
// own.
static bool follows_axis(Lowering *l, const Expr *integral) {
  if (!l->axis.phase_count) return false;
  if (!axis_is_infinite(&l->axis) || is_infinite_end(l->g, integral->operands[2]) ||
      is_infinite_end(l->g, integral->operands[3]))
    return true;
  ExprList nodes = expr_reachable(l->g, l->arena, 1, integral->operands);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    if (e.op == OP_CALL && !call_known(l->source, &e) && e.operands[0] == integral->operands[1])
      return true;
  }
  return false;
}

// In a field, the integrals that `integrand` begins with join the draft, so that its nodes can
// follow the cells. Returns what is left, times the lengths of their ranges.
static ExprId bind_nest(Lowering *l, Draft *d, ExprId integrand) {
  Expr e = expr_get(l->g, integrand), test;
  int inherited = d->parent ? d->parent->binding_count : 0;
  bool joins = e.op == OP_INTEGRAL && l->source->variable_count > 1 && !d->adaptive &&
               !d->table_rows && !counted_rows(l, e.operands[1]) &&
               d->binding_count - inherited < PINN_MAX_CELL_INPUTS &&
               region_integrand(l, integrand, &test) == EXPR_POISON;
  if (!joins) return integrand;
  draft_bind(l, d, e.operands[1], e.operands[2], e.operands[3]);
  return expr_mul(l->g, bind_nest(l, d, e.operands[0]),
                  expr_sub(l->g, e.operands[3], e.operands[2]));
}

// On a boundary, the normal follows the draft's own coordinates, and replaces the mark's calls.
static ExprId bind_normal(Lowering *l, Draft *d, Expr mark, ExprId integrand) {
  const PinnKnown *known = &l->source->knowns[call_known(l->source, &mark)->known];
  if (known->kind != PINN_KNOWN_SURFACE) return integrand;
  d->set = PINN_SET_SURFACE;
  d->solid = known->solid ? known->solid : -1;
  integrand = expr_substitute(l->g, integrand, 1, &(ExprId){expr_rebuild(l->g, &mark)},
                              &(ExprId){EXPR_ONE});
  int own = d->binding_count - (d->parent ? d->parent->binding_count : 0);
  for (int i = 0; i < own; i++) {
    ExprId normal = expr_var(l->g, "normal");
    draft_bind(l, d, normal, EXPR_ZERO, EXPR_ONE);
    if (i >= mark.operand_count) continue;
    mark.index++;
    integrand = expr_substitute(l->g, integrand, 1, &(ExprId){expr_rebuild(l->g, &mark)}, &normal);
  }
  return integrand;
}

// Binds the draft's own coordinates, and returns what is summed with the runtime's weights, over
// the draft's columns.
static ExprId bind_integral(Lowering *l, Draft *d) {
  Expr e = expr_get(l->g, d->integral), test;
  ExprId integrand = region_integrand(l, d->integral, &test);
  if (integrand != EXPR_POISON) {
    d->set = PINN_SET_REGION;
    for (int i = 0; i < test.operand_count; i++) {
      const Variable *v = &l->source->variables[l->source->region.first_variable + i];
      draft_bind(l, d, test.operands[i], v->lower, v->upper);
    }
    return draft_translate(l, d, bind_normal(l, d, test, bind_nest(l, d, integrand)));
  }
  const RowVariable *rows = counted_rows(l, e.operands[1]);
  if (rows) d->table_rows = rows->count, d->listed = rows->listed;
  ExprId lower = e.operands[2], upper = d->table_rows ? EXPR_ONE : e.operands[3];
  bool along = !d->table_rows && follows_axis(l, &e);
  if (l->source->variable_count == 1 && !d->table_rows && (along || !l->axis.phase_count)) {
    d->limits[0] = draft_reference(l, d, 0, lower);
    d->limits[1] = draft_reference(l, d, 0, upper);
    d->aligned = !((draft_reads(l, d, d->limits[0]) | draft_reads(l, d, d->limits[1])) &
                   ~(1U << PINN_INPUT_PARAM | 1U << PINN_INPUT_CONST | 1U << PINN_INPUT_TAIL));
  }
  (along ? draft_bind_along : draft_bind)(l, d, e.operands[1], lower, upper);
  if (!along)
    return draft_translate(
        l, d, expr_mul(l->g, bind_nest(l, d, e.operands[0]), expr_sub(l->g, upper, lower)));
  ExprId rate = axis_rate(l, d, draft_binding(d, e.operands[1])->reference);
  rate = expr_mul(l->g, rate, expr_sub(l->g, d->limits[1], d->limits[0]));
  return expr_mul(l->g, draft_translate(l, d, e.operands[0]), rate);
}

// `parent` is NULL for an integral that is one number.
static Draft *integrand_draft(Lowering *l, const Draft *user, Draft *parent, ExprId integral) {
  for (int i = 0; i < l->draft_count; i++) {
    Draft *d = l->drafts[i];
    if (d->integral == integral && d->parent == parent && d->trained == user->trained &&
        d->clamps == user->clamps && d->adaptive == user->adaptive)
      return d;
  }
  Draft *d = draft_new(l, PINN_SET_NODES, 0, user->trained);
  d->parent = parent;
  d->clamps = user->clamps;
  d->adaptive = user->adaptive;
  d->integral = integral;
  for (int i = 0; parent && i < parent->binding_count; i++) {
    const Binding *b = &parent->bindings[i];
    (b->reference == EXPR_POISON ? draft_bind : draft_bind_along)(l, d, b->var, b->lower, b->upper);
    d->variables |= (unsigned)expr_depends(l->g, integral, b->var) << i;
  }
  for (int i = d->binding_count; i-- > 0;) // A variable's value depends on its limits too.
    for (int j = 0; d->variables >> i & 1 && j < i; j++)
      if (expr_depends(l->g, d->bindings[i].value, d->bindings[j].coordinate))
        d->variables |= 1U << j;
  draft_add_row(l, d, PINN_ROW_INTEGRAND, -1, bind_integral(l, d));
  if (d->adaptive) survey_integral(l, d);
  return d;
}

ExprId integral_translate(Lowering *l, Draft *d, ExprId integral) {
  Draft *parent = NULL;
  for (int i = 0; i < d->binding_count; i++)
    if (expr_depends(l->g, integral, d->bindings[i].var)) parent = d;
  DraftInput sum = {.input.kind = PINN_INPUT_SUM};
  sum.summed = integrand_draft(l, d, parent, integral);
  sum.var = expr_var(l->g, expr_format(l->g, l->arena, integral));
  return draft_add_input(l, d, sum);
}
