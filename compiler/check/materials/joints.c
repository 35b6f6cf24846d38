// Fields of several materials. Their joints are the planes and the solids' boundaries at which an
// equation steps. Across one, with n its normal, an equation
//
//   sum of a dF / dv + lower terms = 0      gives      [sum of a F n_v] = 0,
//
// which takes the place of the continuity of the highest derivative that F reads. Each derivative
// below an output's highest is otherwise continuous along n.
#include "check/core/numbers.h"
#include "check/domain/domain.h"
#include "check/domain/steps.h"
#include "check/materials/materials.h"
#include "geometry/materials.h"

typedef struct {
  Checker *c;
  unsigned spatial;
  int *orders[PINN_MAX_VARIABLES], *highest; // [output]: along each spatial variable, and any.
  int count;
  Divergence *items; // One for each equality over all the variables.
  int joint_count, joints[PINN_MAX_JOINTS];
  ExprId sides[2][PINN_MAX_VARIABLES]; // The places just behind a joint, and just beyond.
  // [output]: its last continuous derivative gives way to a flux.
  bool *freed;
  JointConditions *conditions;
} Materials;

// ---- The joints

static bool add_joint(Materials *m, int solid) {
  for (int j = 0; j < m->joint_count; j++)
    if (m->joints[j] == solid) return true;
  if (m->joint_count == PINN_MAX_JOINTS) return false;
  m->joints[m->joint_count++] = solid;
  return true;
}

static bool follow_step(Materials *m, const Flux *flux, ExprId step) {
  Checker *c = m->c;
  if (moving_variables(c) || check_holds(c, step) & (HOLDS_PARAM | (HOLDS_VARIABLES & ~m->spatial)))
    return reject_form(c, flux, "at a place that moves");
  int variable = step_variable(c, step);
  if (variable >= 0) return step_add_planes(c, step, variable, true) || reject_many_places(c, flux);
  int solid = step_solid(c, step, &(bool){true});
  if (solid < 0)
    return reject_form(c, flux,
                       "on a surface that is not made of lines, circles, boxes and spheres");
  return add_joint(m, solid) ||
         reject_form(c, flux,
                     pinn_format(c->arena, "on over %d shapes; join those of one material with `+`",
                                 PINN_MAX_JOINTS));
}

static bool follow_flux(Materials *m, const Flux *flux) {
  ExprList steps = steps_in(m->c, flux->flux);
  for (int i = 0; i < steps.count; i++)
    if (has_bit(check_holds(m->c, steps.ids[i]), flux->along) &&
        !follow_step(m, flux, steps.ids[i]))
      return false;
  return true;
}

// Cells could not follow any other curved step either. They find the flat ones for themselves.
static void follow_shapes(Materials *m, const Relation *r) {
  ExprList steps = steps_in(m->c, joined(m->c, r->residual, r->where));
  for (int i = 0; !moving_variables(m->c) && i < steps.count; i++) {
    int solid = step_solid(m->c, steps.ids[i], &(bool){true});
    if (solid >= 0) add_joint(m, solid);
  }
}

// ---- Which derivatives jump

// Says whether a call is differentiated along space, to its output's highest order.
static bool is_highest(const Materials *m, const Expr *e) {
  if (!is_read_here(m->c, e) || m->spatial & ~m->c->problem->outputs[e->index].variables)
    return false;
  int order = 0;
  for (unsigned rest = m->spatial; rest; rest &= rest - 1)
    order += call_order_along(m->c, e, __builtin_ctz(rest));
  return order && order >= m->highest[e->index];
}

static void mark_highest(const Materials *m, ExprId root, bool *marks) {
  ExprList nodes = check_nodes(m->c, root);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(m->c->graph, nodes.ids[i]);
    if (is_highest(m, &e)) marks[e.index] = true;
  }
}

// An output of the first order, such as a pressure, may jump if only divergences differentiate it.
static bool find_freed(Materials *m) {
  Checker *c = m->c;
  int outputs = c->problem->output_count, divergences = 0, everywhere = 0, least = 0, most = 0;
  bool *freed = m->freed = PINN_NEW(c->arena, bool, 3 * (size_t)outputs), *beside = freed + outputs,
       *elsewhere = beside + outputs;
  const Flux *any = NULL;
  for (const Divergence *d = m->items; d < m->items + m->count; d++) {
    mark_highest(m, d->rest, d->count ? beside : elsewhere);
    for (int i = 0; i < d->count; i++) mark_highest(m, (any = d->fluxes[i])->derivative, freed);
    divergences += d->count > 0;
    everywhere += d->count && d->relation.where == EXPR_ONE;
  }
  for (int o = 0; any && o < outputs; o++) {
    if (m->highest[o] == 1) freed[o] = (freed[o] || beside[o]) && !elsewhere[o];
    least += freed[o] && m->highest[o] > 1;
    most += freed[o];
    if (freed[o] && elsewhere[o])
      return reject_form(
          c, any,
          pinn_format(c->arena,
                      "so a derivative of `%s` jumps, and is differentiated elsewhere too",
                      c->problem->outputs[o].name));
  }
  return !any || (divergences >= least && everywhere <= most) ||
         reject_form(c, any, "and the fluxes are not as many as the derivatives that jump");
}

// ---- Their conditions

static ExprId at_side(const Materials *m, ExprId expr, int beyond) {
  Piece whole = piece_whole(m->c);
  return check_substitute(m->c, expr, m->c->problem->variable_count, whole.places,
                          m->sides[beyond]);
}

// Behind the joint only the steps need be moved, since the points are those of the cells there.
static ExprId jump(const Materials *m, ExprId expr) {
  Checker *c = m->c;
  ExprList steps = steps_in(c, expr);
  ExprId *behind = PINN_NEW(c->arena, ExprId, steps.count), beyond = at_side(m, expr, 1);
  for (int i = 0; i < steps.count; i++) behind[i] = at_side(m, steps.ids[i], 0);
  return expr_sub(c->graph, beyond, check_substitute(c, expr, steps.count, steps.ids, behind));
}

static void add_condition(const Materials *m, Relation r, ExprId continuous, ExprId where) {
  Checker *c = m->c;
  if (where == EXPR_ZERO) return;
  r.residual = jump(m, continuous);
  r.where = check_and(c, where, shape_contains(c, m->sides[1] + c->problem->region.first_variable));
  r.on_boundary = true;
  r.solid = PINN_JOINTS;
  PINN_PUSH(c->arena, m->conditions->items, m->conditions->count, r);
}

// a F n_v. The whole equation may have a factor that jumps. Poison if `a` would jump even so.
static ExprId normal_part(const Materials *m, const Divergence *d, ExprId a, ExprId flux, int v) {
  Checker *c = m->c;
  ExprGraph *g = c->graph;
  ExprId common = steps_in(c, *d->factors).count ? *d->factors : EXPR_ONE;
  a = a == common                          ? EXPR_ONE
      : a == expr_unary(g, OP_NEG, common) ? expr_const(g, -1)
                                           : expr_div(g, a, common);
  ExprList steps = steps_in(c, a);
  for (int i = 0; i < steps.count; i++)
    if (has_bit(check_holds(c, steps.ids[i]), v)) return EXPR_POISON;
  if (check_holds(c, a) & HOLDS_FLUX) return EXPR_POISON;
  return expr_mul(g, c->problem->variables[v].normal, expr_mul(g, a, flux));
}

// That of a highest derivative `e`, which is the derivative of a flux along any of its variables
// that its factor does not jump along. The last such is taken.
static ExprId highest_part(const Materials *m, const Divergence *d, ExprId factor, Expr e) {
  Checker *c = m->c;
  ExprId part = EXPR_POISON;
  for (int v = c->problem->variable_count; v-- > 0 && part == EXPR_POISON;) {
    if (!has_bit(m->spatial, v) || !call_order_along(c, &e, v)) continue;
    Expr flux = e;
    flux.order[__builtin_popcount(c->problem->outputs[e.index].variables & ((1U << v) - 1))]--;
    part = normal_part(m, d, factor, expr_rebuild(c->graph, &flux), v);
  }
  return part;
}

// The highest derivatives outside the fluxes count too, each with one taken off.
static ExprId normal_flux(const Materials *m, const Divergence *d) {
  Checker *c = m->c;
  ExprGraph *g = c->graph;
  ExprList nodes = check_nodes(c, d->rest);
  ExprId sum = EXPR_ZERO, var = check_new_variable(c, "highest", HOLDS_FLUX);
  for (int i = 0; i < d->count; i++)
    sum =
        expr_add(g, sum, normal_part(m, d, d->factors[i], d->fluxes[i]->flux, d->fluxes[i]->along));
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(g, nodes.ids[i]);
    if (!is_highest(m, &e) || !m->freed[e.index]) continue;
    ExprId factor = expr_diff(g, check_substitute(c, d->rest, 1, &nodes.ids[i], &var), var);
    sum = expr_add(g, sum, highest_part(m, d, factor, e));
  }
  return sum;
}

// An output is continuous only along the variables that it is differentiated along.
static ExprId normal_derivative(const Materials *m, int output, int order) {
  Checker *c = m->c;
  ExprGraph *g = c->graph;
  ExprId places[PINN_MAX_VARIABLES];
  int count = 0;
  for (unsigned rest = c->problem->outputs[output].variables; rest; rest &= rest - 1)
    places[count++] = c->problem->variables[__builtin_ctz(rest)].var;
  ExprId value = expr_call(g, output, count, places, NULL);
  for (int k = 0; k < order + !order; k++) {
    ExprId sum = EXPR_ZERO;
    for (unsigned rest = m->spatial; rest; rest &= rest - 1) {
      const Variable *v = &c->problem->variables[__builtin_ctz(rest)];
      if (m->orders[__builtin_ctz(rest)][output] <= order) continue;
      ExprId part = order ? expr_diff(g, value, v->var) : expr_mul(g, v->normal, value);
      sum = expr_add(g, sum, expr_mul(g, v->normal, part));
    }
    value = sum;
  }
  return value;
}

// Returns the condition that no flux holds, or poison after a report.
static ExprId join_fluxes(const Materials *m) {
  Checker *c = m->c;
  ExprId none = EXPR_ONE;
  for (const Divergence *d = m->items; d < m->items + m->count; d++) {
    if (!d->count) continue;
    Relation r = d->relation;
    ExprId flux = normal_flux(m, d), behind = at_side(m, r.where, 0);
    ExprId across = check_and(c, behind, at_side(m, r.where, 1));
    if (flux == EXPR_POISON) {
      reject_form(c, *d->fluxes, "and another of the equation's highest terms is no divergence");
      return EXPR_POISON;
    }
    r.term.kind = PINN_CONSTRAINT;
    r.term.label = pinn_format(c->arena, "the flux of %s", r.term.label);
    add_condition(m, r, flux, across);
    none = check_and(c, none, check_not(c, across));
  }
  return none;
}

static void join_outputs(const Materials *m, ExprId no_flux) {
  Checker *c = m->c;
  for (int o = 0; o < c->problem->output_count; o++) {
    const Output *output = &c->problem->outputs[o];
    for (int k = 0; !(m->spatial & ~output->variables) && k < m->highest[o]; k++) {
      const char *label =
          pinn_format(c->arena, "continuity of %s%s", k ? "a derivative of " : "", output->name);
      Relation r = {.term = {PINN_SEAM, label, check_line(c, output->span), .weight = 1},
                    .span = output->span};
      add_condition(m, r, normal_derivative(m, o, k),
                    m->freed[o] && k + 1 == m->highest[o] ? no_flux : EXPR_ONE);
    }
  }
}

static void measure_domain(Materials *m) {
  Checker *c = m->c;
  Problem *p = c->problem;
  m->highest = PINN_NEW(c->arena, int, p->output_count);
  for (int v = 0; v < p->variable_count; v++) {
    const Variable *own = &p->variables[v];
    m->sides[0][v] = m->sides[1][v] = own->var;
    if (!has_bit(m->spatial, v)) continue;
    double lower = value_at_start(c, own->lower);
    double step = PINN_BESIDE * (fabs(lower) + value_at_start(c, own->upper) - lower);
    for (int side = 0; side < 2; side++)
      m->sides[side][v] =
          expr_add(c->graph, own->var,
                   expr_mul(c->graph, expr_const(c->graph, side ? step : -step), own->normal));
    m->orders[v] = problem_orders(c->arena, p, v);
    for (int o = 0; o < p->output_count; o++)
      if (m->orders[v][o] > m->highest[o]) m->highest[o] = m->orders[v][o];
  }
}

void materials_find(Checker *c, JointConditions *conditions) {
  Problem *p = c->problem;
  if (p->variable_count < 2 || check_failed(c)) return;
  Materials m = {.c = c, .spatial = check_spatial_variables(c), .conditions = conditions};
  bool fluxes = false;
  for (Relation *r = p->relations; r < p->relations + p->relation_count; r++) {
    if (r->inequality || r->on_boundary || r->term.kind > PINN_CONSTRAINT ||
        ((1U << p->variable_count) - 1) & ~check_holds(c, r->residual))
      continue;
    check_begin_item(c, r->span);
    Divergence d = {.relation = *r, .rest = r->residual};
    if (!take_fluxes(c, r, &d)) return;
    for (int i = 0; i < d.count; i++, fluxes = true)
      if (!follow_flux(&m, d.fluxes[i])) return;
    PINN_PUSH(c->arena, m.items, m.count, d);
  }
  for (int i = 0; i < m.count; i++) follow_shapes(&m, &m.items[i].relation);
  if (!m.joint_count && !fluxes) return;
  p->region.joint_count = m.joint_count;
  p->region.joints = pinn_duplicate(c->arena, m.joints, m.joint_count, sizeof *m.joints);
  measure_domain(&m);
  if (find_freed(&m)) join_outputs(&m, join_fluxes(&m));
}

void materials_finish(Checker *c, JointConditions conditions) {
  Problem *p = c->problem;
  bool sound = p->variable_count > 1;
  for (int i = 0; sound && i < p->relation_count; i++)
    sound =
        lacks_divergence(c, p->relations[i].residual) && lacks_divergence(c, p->relations[i].where);
  for (int i = 0; sound && i < p->expectation_count; i++)
    sound = lacks_divergence(c, p->expectations[i].left) &&
            lacks_divergence(c, p->expectations[i].right);
  for (int i = 0; sound && i < p->query_count; i++)
    sound = lacks_divergence(c, p->queries[i].value);
  for (int i = 0; sound && i < p->output_count; i++)
    sound = lacks_divergence(c, p->outputs[i].guess);
  for (int i = 0; i < conditions.count; i++)
    PINN_PUSH(c->arena, p->relations, p->relation_count, conditions.items[i]);
}
