// Decides which rows a problem has, and which of them share a block.
#include "lower/draft.h"
#include "lower/implied.h"

#include <math.h>
#include <string.h>

// Rows with the same points share a block. Those of one point must also read the same places, so
// that conditions at two ends do not tie the first segment to the last in Newton's matrix.
typedef struct {
  PinnSetKind set;
  unsigned variables;
  int solid;
  const RowVariable *rows;
  PinnRowList listed;
  ExprId filter;
  uint64_t places;
  ExprList jumps; // As in Relation.
  Draft *draft;
  bool closed; // A field's inequalities, which have points of their own, up to the boundary.
} Group;

typedef struct {
  Lowering *l;
  int count;
  Group *groups;
} Groups;

static unsigned all_variables(const Lowering *l) { return (1U << l->source->variable_count) - 1; }

// A filter of the places that `root` reads. A collision costs only speed.
static uint64_t place_filter(const Lowering *l, ExprId root) {
  ExprList nodes = expr_reachable(l->g, l->arena, 1, &root);
  uint64_t filter = 0;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(l->g, nodes.ids[i]);
    for (int k = 0; e.op == OP_CALL && k < e.operand_count; k++)
      filter |= (uint64_t)1 << (e.operands[k] % 61);
  }
  return filter;
}

static Draft *value_draft(Lowering *l, unsigned variables, bool trained) {
  return draft_new(l, variables ? PINN_SET_DOMAIN : PINN_SET_ONE, variables, trained);
}

static bool has_same_jumps(ExprList a, ExprList b) {
  return a.count == b.count && (!a.count || !memcmp(a.ids, b.ids, a.count * sizeof *a.ids));
}

static Draft *group_draft(Groups *groups, Group key) {
  Lowering *l = groups->l;
  for (const Group *g = groups->groups; g && g < groups->groups + groups->count; g++)
    if (g->set == key.set && g->variables == key.variables && g->solid == key.solid &&
        g->rows == key.rows && g->listed.rows == key.listed.rows && g->filter == key.filter &&
        g->places == key.places && g->closed == key.closed && has_same_jumps(g->jumps, key.jumps))
      return g->draft;
  key.draft =
      key.rows ? draft_over_rows(l, key.rows, true) : draft_new(l, key.set, key.variables, true);
  key.draft->solid = key.solid;
  key.draft->listed = key.listed;
  key.draft->filter = draft_translate(l, key.draft, key.filter);
  double *places = PINN_NEW(l->arena, double, key.draft->place_count = key.jumps.count);
  for (int k = 0; k < key.jumps.count; k++) places[k] = axis_fixed_place(l, key.jumps.ids[k]);
  key.draft->places = places;
  PINN_PUSH(l->arena, groups->groups, groups->count, key);
  return key.draft;
}

// Adds the row `value` for the points of `r`.
static void add_row(Groups *groups, const Relation *r, PinnRowKind kind, int term, ExprId value) {
  Lowering *l = groups->l;
  ExprId masked = expr_select(l->g, r->where, value, EXPR_ZERO);
  Group key = {.variables = free_variables(l, masked),
               .solid = -1,
               .rows = free_rows(l, masked),
               .filter = EXPR_ONE,
               .jumps = {r->jumps, r->jump_count}};
  key.set = key.rows ? PINN_SET_ROWS : key.variables ? PINN_SET_DOMAIN : PINN_SET_ONE;
  if (r->on_boundary) {
    key.set = PINN_SET_BOUNDARY;
    key.solid = r->solid;
    key.variables |= pinn_spatial_variables(&l->plan->problem);
  }
  for (int k = 0; key.rows && key.variables && k < key.rows->count; k++) {
    Relation one = *r;
    ExprId row = expr_const(l->g, k);
    one.where = expr_substitute(l->g, r->where, 1, &key.rows->var, &row);
    add_row(groups, &one, kind, term, expr_substitute(l->g, value, 1, &key.rows->var, &row));
  }
  if ((key.rows && key.variables) || r->where == EXPR_ZERO) return;
  if (key.rows && !r->jump_count) key.listed = r->listed;
  key.closed = r->inequality && key.variables && l->source->variable_count > 1;
  if (key.set == PINN_SET_ONE) key.places = place_filter(l, value);
  // Panels along one variable keep all their points, and so must a set that params may move.
  bool filters = key.rows || (key.variables && l->source->variable_count > 1);
  if (filters && !depends_on_param(l, r->where)) key.filter = r->where;
  Draft *d = group_draft(groups, key);
  ExprId where = key.filter == EXPR_ONE ? switch_where(l, d, r->where) : EXPR_ONE;
  draft_add_row(l, d, kind, term,
                expr_select(l->g, where, draft_translate(l, d, value), EXPR_ZERO));
}

static void add_relation(Groups *groups, const Relation *r) {
  Lowering *l = groups->l;
  PinnRowKind kind = r->inequality ? PINN_ROW_NEGATIVE : PINN_ROW_ZERO;
  ExprId value = r->residual;
  if (pinn_is_objective(r->term.kind) && !l->source->regression) kind = PINN_ROW_OBJECTIVE;
  if (r->term.kind == PINN_MAXIMIZE) value = expr_unary(l->g, OP_NEG, value);
  if (r->term.kind == PINN_FIT && !l->source->regression) value = expr_mul(l->g, value, value);
  int term = PINN_PUSH(l->arena, l->terms, l->plan->problem.term_count, r->term);
  add_row(groups, r, kind, term, value);
}

static void add_bounds(Groups *groups, const char *name, Span span, ExprId value, double lower,
                       double upper, const ExprId shifts[2]) {
  Lowering *l = groups->l;
  PinnTerm term = {.kind = PINN_BOUND, .line = span_line(span), .weight = 1};
  for (int side = 0; side < 2; side++) {
    double bound = side ? upper : lower;
    if (!isfinite(bound)) continue;
    term.label = pinn_format(l->arena, "%s %s %g", name, side ? "<=" : ">=", bound);
    ExprId limit = expr_add(l->g, expr_const(l->g, bound), shifts[side]);
    ExprId excess = side ? expr_sub(l->g, value, limit) : expr_sub(l->g, limit, value);
    add_relation(
        groups,
        &(Relation){.term = term, .inequality = true, .residual = excess, .where = EXPR_ONE});
  }
}

static ExprId output_call(const Lowering *l, int output) {
  ExprId operands[PINN_MAX_VARIABLES];
  int count = 0;
  for (int i = 0; i < l->source->variable_count; i++)
    if (l->source->outputs[output].variables >> i & 1)
      operands[count++] = l->source->variables[i].var;
  bool slack = output >= l->plan->problem.output_count;
  return expr_call(l->g, output + slack * l->slack_shift, count, operands, NULL);
}

static void add_trained_rows(Lowering *l) {
  const Problem *source = l->source;
  Groups groups = {.l = l};
  l->rounds_switches = source->param_count > 0 && !l->source->regression;
  for (int i = 0; i < source->relation_count && !l->source->regression; i++)
    l->rounds_switches |= pinn_is_objective(source->relations[i].term.kind);
  for (int i = 0; i < source->relation_count; i++) add_relation(&groups, &source->relations[i]);
  for (int o = 0; o < source->output_count; o++) {
    const Output *output = &source->outputs[o];
    if (!l->outputs[o].squash)
      add_bounds(&groups, output->name, output->span, output_call(l, o), output->lower,
                 output->upper, output->shifts);
  }
  for (int i = 0; i < source->param_count; i++) {
    const Param *p = &source->params[i];
    add_bounds(&groups, p->declared.name, p->span, p->var, p->declared.lower, p->declared.upper,
               p->shifts);
  }
  events_add(l);
  l->plan->problem.terms = l->terms;
  for (int v = 0; !l->plan->problem.field && v < source->variable_count; v++) seams_add(l, v);
}

// ---- Declarations

// A smooth map has zero slope at its bounds, which can make a path infeasible. So bounds stay
// inequalities unless the user names a map, or a fixed penalty would trade a control's bound away.
static PinnSquash choose_squash(const Lowering *l, const PinnOutput *output) {
  if (!isfinite(output->lower) || !isfinite(output->upper)) return PINN_SQUASH_NONE;
  if (l->source->squash != SQUASH_DEFAULT)
    return l->source->squash == SQUASH_TANH ? PINN_SQUASH_TANH : PINN_SQUASH_SIGMOID;
  bool control = l->source->settings.method == PINN_PENALTY && output->order == 0;
  return control ? PINN_SQUASH_SINE : PINN_SQUASH_NONE;
}

static void declare_outputs(Lowering *l) {
  PinnProblem *problem = &l->plan->problem;
  l->outputs = PINN_NEW(l->arena, PinnOutput, l->source->output_count);
  l->networks = NULL;
  problem->network_count = 0;
  for (int o = 0; o < l->source->output_count; o++) {
    const Output *output = &l->source->outputs[o];
    int n = 0;
    while (n < problem->network_count && l->networks[n].variables != output->variables) n++;
    if (n == problem->network_count)
      PINN_PUSH(l->arena, l->networks, problem->network_count,
                (PinnNetwork){.variables = output->variables});
    l->outputs[o] = (PinnOutput){.name = output->name,
                                 .network = n,
                                 .slot = l->networks[n].output_count++,
                                 .growth = {output->growth[0], output->growth[1]},
                                 .slack = o >= problem->output_count,
                                 .lower = output->lower,
                                 .upper = output->upper,
                                 .around = output->around,
                                 .scale = output->scale};
  }
  const int *orders = problem_orders(l->arena, l->source, problem->axis);
  for (int o = 0; o < l->source->output_count; o++) {
    l->outputs[o].order = orders[o];
    l->outputs[o].squash = choose_squash(l, &l->outputs[o]);
  }
  problem->outputs = l->outputs;
  problem->networks = l->networks;
  for (int n = 0; n < problem->network_count; n++) l->networks[n].output_count -= l->slacks.count;
}

static PinnProblem declare_problem(PinnArena *arena, const Problem *source) {
  const char **names = PINN_NEW(arena, const char *, source->variable_count);
  for (int i = 0; i < source->variable_count; i++) names[i] = source->variables[i].name;
  PinnParam *params = PINN_NEW(arena, PinnParam, source->param_count);
  for (int i = 0; i < source->param_count; i++) params[i] = source->params[i].declared;
  PinnConst *consts = PINN_NEW(arena, PinnConst, source->const_count);
  for (int i = 0; i < source->const_count; i++) consts[i] = source->consts[i].declared;
  return (PinnProblem){.variable_count = source->variable_count,
                       .output_count = source->output_count,
                       .param_count = source->param_count,
                       .source_count = source->source_count,
                       .override_count = source->override_count,
                       .variables = names,
                       .params = params,
                       .sources = source->sources,
                       .overrides = source->overrides,
                       .axis = source->time < 0 ? 0 : source->time,
                       .time = source->time,
                       .design = source->design,
                       .root_time = source->root_time,
                       .const_count = source->const_count,
                       .consts = consts,
                       .pinned_count = source->pinned_count,
                       .pinned = source->pinned,
                       .region = source->region,
                       .plane_count = source->plane_count,
                       .planes = source->planes,
                       .known_count = source->known_count,
                       .knowns = source->knowns,
                       .settings = source->settings};
}

// Sines suit the shallow networks of segments. A deep network follows a front better with tanh.
static void choose_method(Plan *whole, const Problem *source, LowerPurpose purpose) {
  PinnProblem *plan = &whole->problem;
  bool only_fits = true;
  for (int i = 0; i < source->relation_count; i++)
    only_fits &= source->relations[i].term.kind == PINN_FIT;
  plan->field = source->variable_count > 1 || only_fits;
  bool shallow = !plan->field && !plan->settings.depth && plan->settings.method == PINN_CONSTRAINED;
  plan->named_activation = source->has_activation;
  if (!source->has_activation) plan->settings.activation = shallow ? PINN_SIN : PINN_TANH;
  plan->cells = shallow && !source->has_activation;
  whole->kernels.doubtful = shallow || !source->variable_count;
  if (purpose != LOWER_TO_TRAIN_ON_CELLS && source->variable_count) return;
  plan->cells = true;
  plan->field = false;
}

// ---- Rows that are only evaluated

static void add_value(Lowering *l, Draft *d, ExprId value) {
  draft_add_row(l, d, PINN_ROW_VALUE, -1, draft_translate(l, d, value));
}

static Draft *ends_draft(Lowering *l) {
  Draft *d = value_draft(l, 0, false);
  for (int i = 0; i < 2 * l->source->variable_count; i++) {
    const Variable *v = &l->source->variables[i / 2];
    if (pinn_has_moving_end(&l->plan->problem, i / 2))
      add_value(l, d, l->source->end_outputs[i] ? EXPR_ZERO : v->moving_ends[i % 2]);
    else
      add_value(l, d, i % 2 ? v->upper : v->lower);
  }
  for (int side = 0; !l->source->variable_count && side < 2; side++)
    add_value(l, d, expr_const(l->g, side));
  for (int k = 1; k < l->axis.phase_count; k++) add_value(l, d, l->axis.bends[k]);
  return d;
}

static Draft *outputs_draft(Lowering *l) {
  Draft *d = value_draft(l, all_variables(l), false);
  for (int o = 0; o < l->plan->problem.output_count; o++) add_value(l, d, output_call(l, o));
  for (int i = 0; !l->source->output_count && i < l->source->param_count; i++)
    add_value(l, d, l->source->params[i].var);
  return d;
}

static Draft *slacks_draft(Lowering *l) {
  Draft *d = l->slacks.count ? value_draft(l, all_variables(l), false) : NULL;
  for (int i = 0; i < l->slacks.count; i++) add_value(l, d, l->slacks.ids[i]);
  return d;
}

static Draft *derivatives_draft(Lowering *l) {
  if (l->source->variable_count != 1) return NULL;
  Draft *d = value_draft(l, all_variables(l), false);
  for (int o = 0; o < l->plan->problem.output_count; o++)
    for (uint8_t order[PINN_MAX_VARIABLES] = {0}; *order <= l->outputs[o].order; ++*order)
      add_value(l, d, expr_call(l->g, o, 1, &l->source->variables->var, order));
  return d;
}

static Draft *query_draft(Lowering *l) {
  Draft *d = l->source->query_count ? value_draft(l, all_variables(l), false) : NULL;
  if (d) d->adaptive = l->source->variable_count < 2;
  for (int i = 0; i < l->source->query_count; i++) add_value(l, d, l->source->queries[i].value);
  return d;
}

static Draft *guess_draft(Lowering *l) {
  bool any = false;
  for (int o = 0; o < l->source->output_count; o++) any |= l->source->outputs[o].has_guess;
  if (!any) return NULL;
  Draft *d = value_draft(l, all_variables(l), false);
  for (int o = 0; o < l->source->output_count; o++) {
    const Output *output = &l->source->outputs[o];
    ExprId guess = !output->has_guess     ? expr_const(l->g, NAN)
                   : l->outputs[o].squash ? squash_invert(l->g, &l->outputs[o], output->guess)
                                          : output->guess;
    ExprId growth = EXPR_ONE;
    if (axis_is_infinite(&l->axis)) {
      Tail tail = axis_tail(l, d);
      tail_factors(l->g, &tail, output->growth, 0, axis_even(l, d, d->bindings->coordinate),
                   &growth);
    }
    draft_add_row(l, d, PINN_ROW_VALUE, -1, expr_div(l->g, draft_translate(l, d, guess), growth));
  }
  return d;
}

static Draft *goal_draft(Lowering *l) {
  if (!l->source->has_goal) return NULL;
  Draft *d = value_draft(l, 0, false);
  d->clamps = false; // A clamp would add an error of its own to the goal's.
  add_value(l, d, l->source->goal);
  return d;
}

// The root mean square over rows of `value`.
static ExprId norm_over_rows(Lowering *l, const RowVariable *rows, ExprId value) {
  ExprId sum = expr_integral(l->g, expr_mul(l->g, value, value), rows->var, EXPR_ZERO,
                             expr_const(l->g, rows->count));
  return expr_unary(l->g, OP_SQRT, expr_div(l->g, sum, expr_const(l->g, rows->count)));
}

// An `expect` over a table becomes one of numbers that are as far apart.
static Draft *expect_draft(Lowering *l, const Expectation *e) {
  ExprId left = e->left, right = e->right, gap = expr_sub(l->g, left, right);
  const RowVariable *rows = free_rows(l, left) ? free_rows(l, left) : free_rows(l, right);
  if (rows) {
    right = norm_over_rows(l, rows, right);
    left = expr_add(l->g, right, norm_over_rows(l, rows, gap));
  }
  Draft *d = value_draft(l, free_variables(l, left) | free_variables(l, right), false);
  d->adaptive = l->source->variable_count < 2;
  d->clamps = !l->source->has_goal ||
              expr_list_find(expr_reachable(l->g, l->arena, 2, (ExprId[]){left, right}),
                             l->source->goal) < 0;
  add_value(l, d, left);
  add_value(l, d, right);
  return d;
}

static int block_index(const Draft *d) { return d ? d->index : -1; }

Plan *lower_problem(PinnArena *arena, const Problem *problem, LowerPurpose purpose) {
  Problem *implied = NULL;
  if (problem->variable_count == 1 && problem->settings.method == PINN_CONSTRAINED)
    problem = implied = implied_relations(arena, problem);
  Plan *plan = PINN_NEW(arena, Plan, 1);
  plan->source = problem;
  PinnProblem *p = &plan->problem;
  *p = declare_problem(arena, problem);
  memcpy(p->end_outputs, problem->end_outputs, sizeof p->end_outputs);
  Lowering l = {.arena = arena, .source = problem, .g = problem->graph, .plan = plan};
  axis_declare(&l);
  declare_outputs(&l);
  choose_method(plan, problem, purpose);
  if (implied && p->cells && purpose != LOWER_TO_EVALUATE) slacks_add(&l, implied);
  if (l.slacks.count) declare_outputs(&l);

  Draft *guess = NULL, *goal = NULL, *survey = NULL, *derivatives = NULL, *events = NULL;
  Draft *kernels = NULL, **views = NULL;
  if (purpose != LOWER_TO_EVALUATE) {
    survey = p->variable_count ? survey_draft(&l, &p->survey) : NULL;
    add_trained_rows(&l);
    p->expect_count = problem->expectation_count;
    p->terms = l.terms;
    if (purpose == LOWER_TO_COMPARE) return plan;
    ties_add(&l);
    guess = guess_draft(&l);
    goal = goal_draft(&l);
    derivatives = derivatives_draft(&l);
    events = events_draft(&l);
    kernels = p->cells || p->variable_count > 1 ? kernels_draft(&l) : NULL;
    views = fit_views_add(&l);
  }
  Draft *ends = ends_draft(&l), *outputs = outputs_draft(&l), *query = query_draft(&l),
        *slacks = slacks_draft(&l);
  Draft **expected = PINN_NEW(arena, Draft *, p->expect_count);
  for (int i = 0; i < p->expect_count; i++)
    expected[i] = expect_draft(&l, &l.source->expectations[i]);
  blocks_finish(&l, purpose);
  for (int t = 0; views && t < p->term_count; t++) l.terms[t].view = block_index(views[t]);

  PinnExpect *expects = PINN_NEW(arena, PinnExpect, p->expect_count);
  for (int i = 0; i < p->expect_count; i++) {
    const Expectation *e = &problem->expectations[i];
    expects[i] = (PinnExpect){e->text, e->line, expected[i]->index, e->tolerance, e->absolute};
  }
  p->expects = expects;
  p->ends_block = ends->index;
  p->outputs_block = outputs->index;
  p->query_block = block_index(query);
  p->guess_block = block_index(guess);
  p->slack_count = l.slacks.count;
  p->slack_block = block_index(slacks);
  p->goal_block = block_index(goal);
  p->events_block = block_index(events);
  p->kernels_block = block_index(kernels);
  p->survey.block = block_index(survey);
  plan->derivatives_block = block_index(derivatives);
  return plan;
}
