// Decides which outputs are solved for, by matching equations to highest derivatives.
#include "replay/system.h"
#include "symbolic/sharp.h"

#include <math.h>

enum { MAX_DIFFERENTIATIONS = 6 };

typedef struct {
  Equation equation;
  ExprGradient gradient;
  int output; // That it is matched to, or -1.
  int visit;  // The last search that reached it.
} Row;

typedef struct {
  int top;              // The column of its highest derivative here, or -1.
  int preference;       // Those with more are matched first.
  int row_count, *rows; // That read the top.
} Unknown;

typedef struct {
  const Path *path;
  int count, visit, most_preference;
  Row *rows;
  Unknown *unknowns; // [output]
} Matcher;

static bool is_top(const Matcher *m, int column) {
  return m->unknowns[m->path->outputs[column]].top == column;
}

static Matcher matcher_new(const Path *path, const bool *active) {
  Matcher m = {.path = path,
               .rows = PINN_NEW(path->arena, Row, path->equation_count),
               .unknowns = PINN_NEW(path->arena, Unknown, path->problem->output_count)};
  for (int o = 0; o < path->problem->output_count; o++) m.unknowns[o].top = -1;
  for (int e = 0; e < path->equation_count; e++) {
    if (!active[e]) continue;
    ExprGradient gradient = path_gradient(path, path->equations[e].bound);
    m.rows[m.count++] = (Row){.equation = path->equations[e], .gradient = gradient};
    for (const ExprSlope *s = gradient.items; s < gradient.items + gradient.count; s++) {
      Unknown *unknown = &m.unknowns[path->outputs[s->along]];
      if (s->along > unknown->top) unknown->top = s->along;
    }
  }
  return m;
}

// Where there is a choice, an output is solved for if it is differentiated more often, else if it
// has a constant coefficient and so is never singular, else if it is unbounded.
static void link_rows(Matcher *m) {
  const Path *path = m->path;
  for (int o = 0; o < path->problem->output_count; o++)
    m->unknowns[o] = (Unknown){.top = m->unknowns[o].top, .preference = -1};
  for (int e = 0; e < m->count; e++)
    for (int i = 0; i < m->rows[e].gradient.count; i++) {
      ExprSlope slope = m->rows[e].gradient.items[i];
      if (!is_top(m, slope.along)) continue;
      const Output *declared = &path->problem->outputs[path->outputs[slope.along]];
      Unknown *unknown = &m->unknowns[path->outputs[slope.along]];
      PINN_PUSH(path->arena, unknown->rows, unknown->row_count, e);
      int preference = 4 * column_order(path, slope.along) +
                       2 * expr_is_const(path->g, slope.value, NULL) +
                       (isinf(declared->lower) && isinf(declared->upper));
      if (preference > unknown->preference) unknown->preference = preference;
      if (preference > m->most_preference) m->most_preference = preference;
    }
}

static bool augment(Matcher *m, int output) {
  const Unknown *unknown = &m->unknowns[output];
  for (int taken = 0; taken < 2; taken++)
    for (int i = 0; i < unknown->row_count; i++) {
      Row *row = &m->rows[unknown->rows[i]];
      if (row->visit == m->visit || (row->output >= 0) != taken) continue;
      row->visit = m->visit;
      if (taken && !augment(m, row->output)) continue;
      row->output = output;
      return true;
    }
  return false;
}

// Says whether it left over both an output and an equation.
static bool match_fails(Matcher *m) {
  int used = 0, matched = 0;
  link_rows(m);
  for (int e = 0; e < m->count; e++) m->rows[e].output = -1;
  for (int preference = m->most_preference; preference >= 0; preference--)
    for (int o = 0; o < m->path->problem->output_count; o++) {
      if (m->unknowns[o].preference != preference) continue;
      m->visit++;
      used++;
      matched += augment(m, o);
    }
  return matched < used && m->count >= used;
}

static bool reads_a_top(const Matcher *m, const Row *row) {
  for (int i = 0; i < row->gradient.count; i++)
    if (is_top(m, row->gradient.items[i].along)) return true;
  return false;
}

// A constraint on the states alone is differentiated until it reaches a highest derivative.
static void differentiate_constraints(Matcher *m) {
  const Path *path = m->path;
  for (Row *row = m->rows; row < m->rows + m->count; row++)
    for (int k = 0; k < MAX_DIFFERENTIATIONS && !reads_a_top(m, row); k++) {
      Equation *e = &row->equation;
      e->residual = expr_diff(path->g, e->residual, path->var);
      e->bound = id_map_substitute(path->arena, path->g, &path->binding, e->residual);
      row->gradient = path_gradient(path, e->bound);
    }
}

// ---- The system

// Equations that are left over only repeat or restrict the others, and are left out. Returns the
// equation that each column's output is solved from, plus 1, with 0 for a control.
static int *assign_columns(System *s, Matcher *m) {
  const Path *path = s->path;
  int *owners = PINN_NEW(path->arena, int, path->column_count);
  for (int e = 0; e < m->count; e++) {
    int output = m->rows[e].output;
    if (output < 0) continue;
    int top = m->unknowns[output].top;
    m->rows[s->count] = m->rows[e];
    PINN_PUSH(path->arena, s->tops, s->count, top);
    for (int c = path->first_column[output]; c <= top; c++) {
      owners[c] = s->count;
      if (c < top) PINN_PUSH(path->arena, s->states, s->state_count, c);
    }
  }
  return owners;
}

// Appends the slopes along tops, or else those along states.
static void add_slopes(System *s, const Matcher *m, const int *owners, bool tops, ExprList *roots) {
  PinnArena *arena = s->path->arena;
  for (int e = 0; e < s->count; e++)
    for (int i = 0; i < m->rows[e].gradient.count; i++) {
      ExprSlope slope = m->rows[e].gradient.items[i];
      if (!owners[slope.along] || is_top(m, slope.along) != tops) continue;
      int count = s->slope_count;
      PINN_PUSH(arena, s->along, count, slope.along);
      PINN_PUSH(arena, s->slopes, s->slope_count, (PinnPair){e, owners[slope.along] - 1});
      PINN_PUSH(arena, roots->ids, roots->count, slope.value);
    }
}

// `roots` are the residuals and then the slopes along tops.
static void classify(System *s, const int *owners, ExprList roots) {
  const Path *path = s->path;
  ExprList tests = {0}, nodes = expr_reachable(path->g, path->arena, roots.count, roots.ids);
  s->remembers = path->integrals;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(path->g, nodes.ids[i]);
    Op op = e.op;
    s->remembers |= op == OP_CALL && !path_known(path, e.index);
    if (op_is_step(op)) PINN_PUSH(path->arena, tests.ids, tests.count, nodes.ids[i]);
  }
  for (int c = 0; c < path->column_count; c++)
    if (!owners[c] && expr_list_find(nodes, path->vars.ids[c]) >= 0)
      PINN_PUSH(path->arena, s->controls, s->control_count, c);
  s->linear = s->constant = true;
  for (int i = s->count; roots.ids && i < roots.count; i++) {
    PINN_PUSH(path->arena, tests.ids, tests.count, roots.ids[i]);
    s->constant &= expr_is_const(path->g, roots.ids[i], NULL);
  }
  nodes = expr_reachable(path->g, path->arena, tests.count, tests.ids);
  for (int e = 0; e < s->count; e++)
    s->linear &= expr_list_find(nodes, path->vars.ids[s->tops[e]]) < 0;
}

// Each equation has a slope along its own top, so with no more those are all, and in order.
static double *find_inverses(const System *s, const ExprId *slopes) {
  if (!s->linear || !s->constant || s->top_slope_count != s->count) return NULL;
  double *inverses = PINN_NEW(s->path->arena, double, s->count);
  for (int e = 0; e < s->count; e++) inverses[e] = -1 / expr_get(s->path->g, slopes[e]).value;
  return inverses;
}

static void compile(System *s, const Matcher *m, const int *owners) {
  const Path *path = s->path;
  PinnArena *arena = path->arena;
  ExprList roots = {0};
  for (int e = 0; e < s->count; e++)
    PINN_PUSH(arena, roots.ids, roots.count, m->rows[e].equation.bound);
  add_slopes(s, m, owners, true, &roots);
  s->top_slope_count = s->slope_count;
  classify(s, owners, roots);
  s->inverses = find_inverses(s, roots.ids + s->count);
  s->tape = path_tape(path, path->vars, s->inverses ? s->count : roots.count, roots.ids);
  add_slopes(s, m, owners, false, &roots);
  s->jacobian = path_tape(path, path->vars, s->slope_count, roots.ids + s->count);
  s->owners = PINN_NEW(arena, int, s->state_count);
  for (int i = 0; i < s->state_count; i++) {
    s->owners[i] = owners[s->states[i]] - 1;
    s->chained |= column_order(path, s->states[i]) > 0;
  }
  s->mass = linear_new(arena, s->count, s->top_slope_count, s->slopes);
  s->point = PINN_NEW(arena, double, path->vars.count);
  s->step = PINN_NEW(arena, double, path->column_count);
  s->shifts = PINN_NEW(arena, double, path->column_count);
  s->slope_values = PINN_NEW(arena, double, s->slope_count);
  s->entries = PINN_NEW(arena, double, s->slope_count);
}

const char *system_build(System *system, const Path *path, const bool *active) {
  *system = (System){.path = path};
  Matcher m = matcher_new(path, active);
  if (match_fails(&m)) {
    differentiate_constraints(&m);
    if (match_fails(&m)) return "the equations cannot be solved for their highest derivatives";
  }
  const int *owners = assign_columns(system, &m);
  if (system->state_count) compile(system, &m, owners);
  return NULL;
}
