// Decides which outputs are solved for, by matching equations to highest derivatives.
#include "replay/system.h"

#include <math.h>
#include <string.h>
#include <sundials/sundials_types.h>

enum { MAX_ORDER = 6 };

typedef struct {
  const Path *path;
  int count;
  Equation *equations;
  bool *derived, *visited;
  ExprList *nodes; // [equation]
  int *tops;       // [output]: the column of its highest derivative here, or -1.
  int *matches;    // [equation]: its output, or -1.
} Matcher;

static ExprList nodes_of(const Path *path, ExprId root) {
  return expr_reachable_above(path->g, path->arena, 1, &root, path->leaves.count, path->leaves.ids);
}

static bool reads(const Matcher *m, int equation, int column) {
  return column >= 0 && expr_list_find(m->nodes[equation], m->path->leaves.ids[column]) >= 0;
}

// `root` with a variable for each leaf, so that it can be differentiated along them.
static ExprId over_variables(const Path *path, ExprList vars, ExprId root) {
  return expr_substitute(path->g, root, vars.count, path->leaves.ids, vars.ids);
}

static ExprList leaf_variables(const Path *path) {
  ExprList vars = {PINN_NEW(path->arena, ExprId, path->leaves.count), path->leaves.count};
  for (int i = 0; i < vars.count; i++) vars.ids[i] = expr_var(path->g, "leaf");
  return vars;
}

static bool augment(Matcher *m, int output) {
  for (int taken = 0; taken < 2; taken++)
    for (int e = 0; e < m->count; e++) {
      if (m->visited[e] || (m->matches[e] >= 0) != taken || !reads(m, e, m->tops[output])) continue;
      m->visited[e] = true;
      if (taken && !augment(m, m->matches[e])) continue;
      m->matches[e] = output;
      return true;
    }
  return false;
}

// Where there is a choice, an output is solved for if it is differentiated more often, else if it
// has a constant coefficient and so is never singular, else if it is unbounded.
static int preference(const Matcher *m, ExprList vars, int output) {
  const Path *path = m->path;
  int top = m->tops[output];
  if (top < 0) return -1;
  bool plain = false;
  for (int e = 0; e < m->count && !plain; e++) {
    if (!reads(m, e, top)) continue;
    ExprId residual = over_variables(path, vars, m->equations[e].residual);
    plain = expr_is_const(path->g, expr_diff(path->g, residual, vars.ids[top]), NULL);
  }
  const Output *declared = &path->problem->outputs[output];
  return 4 * (top - path->first_column[output]) + 2 * plain +
         (isinf(declared->lower) && isinf(declared->upper));
}

// Returns how many outputs are left over.
static int match(Matcher *m, const int *preferences) {
  int left = 0;
  for (int e = 0; e < m->count; e++) m->matches[e] = -1;
  for (int rank = 4 * MAX_ORDER + 3; rank >= 0; rank--)
    for (int o = 0; o < m->path->problem->output_count; o++) {
      if (preferences[o] != rank) continue;
      memset(m->visited, 0, m->count * sizeof *m->visited);
      left += !augment(m, o);
    }
  return left;
}

static bool reads_a_top(const Matcher *m, int equation) {
  for (int o = 0; o < m->path->problem->output_count; o++)
    if (reads(m, equation, m->tops[o])) return true;
  return false;
}

// A constraint on the states alone is differentiated until it reaches a highest derivative.
static void differentiate_constraints(Matcher *m) {
  for (int e = 0; e < m->count; e++)
    for (int k = 0; k < MAX_ORDER && !reads_a_top(m, e); k++) {
      m->equations[e].residual = expr_diff(m->path->g, m->equations[e].residual, m->path->var);
      m->nodes[e] = nodes_of(m->path, m->equations[e].residual);
      m->derived[e] = true;
    }
}

static Matcher matcher_new(const Path *path, const bool *active) {
  PinnArena *arena = path->arena;
  int most = path->equation_count;
  Matcher m = {.path = path,
               .equations = PINN_NEW(arena, Equation, most),
               .derived = PINN_NEW(arena, bool, most),
               .visited = PINN_NEW(arena, bool, most),
               .nodes = PINN_NEW(arena, ExprList, most),
               .tops = PINN_NEW(arena, int, path->problem->output_count),
               .matches = PINN_NEW(arena, int, most)};
  for (int e = 0; e < most; e++) {
    if (!active[e]) continue;
    m.equations[m.count] = path->equations[e];
    m.nodes[m.count++] = nodes_of(path, path->equations[e].residual);
  }
  for (int o = 0; o < path->problem->output_count; o++) {
    m.tops[o] = -1;
    for (int c = path->first_column[o]; c < path->first_column[o + 1]; c++)
      for (int e = 0; e < m.count; e++)
        if (reads(&m, e, c)) m.tops[o] = c;
  }
  return m;
}

// Equations that are left over only repeat or restrict the others, and are left out.
static void assign_columns(System *s, const Matcher *m) {
  const Path *path = s->path;
  bool *known = PINN_NEW(path->arena, bool, path->column_count);
  s->equations = PINN_NEW(path->arena, Equation, m->count);
  s->derived = PINN_NEW(path->arena, bool, m->count);
  for (int e = 0; e < m->count; e++) {
    int output = m->matches[e];
    if (output < 0) continue;
    s->equations[s->count] = m->equations[e];
    s->derived[s->count] = m->derived[e];
    PINN_PUSH(path->arena, s->solved, s->count, m->tops[output]);
    for (int c = path->first_column[output]; c <= m->tops[output]; c++) {
      known[c] = true;
      if (c < m->tops[output]) PINN_PUSH(path->arena, s->states, s->state_count, c);
    }
  }
  for (int c = 0; c < path->column_count; c++)
    for (int e = 0; e < m->count && !known[c]; e++) {
      known[c] = m->matches[e] >= 0 && reads(m, e, c);
      if (known[c]) PINN_PUSH(path->arena, s->controls, s->control_count, c);
    }
}

static void classify(System *s, ExprList vars, ExprList roots) {
  ExprGraph *g = s->path->g;
  ExprList tests = {0}, nodes = expr_reachable(g, s->path->arena, roots.count, roots.ids);
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(g, nodes.ids[i]);
    Op op = e.op;
    s->remembers |= op == OP_CALL && !path_known(s->path, e.index);
    if (op == OP_LESS || op == OP_LESS_EQUAL || op == OP_EQUAL || op == OP_SIGN || op == OP_FLOOR)
      PINN_PUSH(s->path->arena, tests.ids, tests.count, nodes.ids[i]);
  }
  for (int i = s->count; i < roots.count; i++)
    PINN_PUSH(s->path->arena, tests.ids, tests.count, roots.ids[i]);
  nodes = expr_reachable(g, s->path->arena, tests.count, tests.ids);
  s->linear = true;
  for (int e = 0; e < s->count; e++) s->linear &= expr_list_find(nodes, vars.ids[s->solved[e]]) < 0;
}

static void compile(System *s, ExprList vars) {
  const Path *path = s->path;
  ExprList roots = {PINN_NEW(path->arena, ExprId, (size_t)s->count * (s->count + 1)), s->count};
  for (int e = 0; e < s->count; e++)
    roots.ids[e] = over_variables(path, vars, s->equations[e].residual);
  s->diagonal = true;
  for (int e = 0; e < s->count; e++)
    for (int j = 0; j < s->count; j++) {
      ExprId slope = expr_diff(path->g, roots.ids[e], vars.ids[s->solved[j]]);
      if (slope == EXPR_ZERO && j != e) continue;
      roots.ids[roots.count++] = slope;
      PINN_PUSH(path->arena, s->slopes, s->slope_count, (PinnPair){e, j});
      s->diagonal &= j == e;
    }
  s->remembers = path->integrals;
  classify(s, vars, roots);
  s->tape = tape_new(path, vars, roots.count, roots.ids);
  s->point = PINN_NEW(path->arena, double, vars.count);
  s->step = PINN_NEW(path->arena, double, s->count);
  s->pivots = PINN_NEW(path->arena, sunindextype, s->count);
  s->matrix = PINN_NEW(path->arena, double, (size_t)s->count * s->count);
  s->columns = PINN_NEW(path->arena, double *, s->count);
  for (int j = 0; j < s->count; j++) s->columns[j] = s->matrix + (size_t)j * s->count;
}

const char *system_build(System *system, const Path *path, const bool *active) {
  *system = (System){.path = path};
  Matcher m = matcher_new(path, active);
  ExprList vars = leaf_variables(path);
  int *preferences = PINN_NEW(path->arena, int, path->problem->output_count), used = 0;
  for (int o = 0; o < path->problem->output_count; o++) {
    preferences[o] = preference(&m, vars, o);
    used += preferences[o] >= 0;
  }
  if (match(&m, preferences) && m.count >= used) {
    differentiate_constraints(&m);
    if (match(&m, preferences))
      return "the equations cannot be solved for their highest derivatives";
  }
  assign_columns(system, &m);
  if (!system->state_count) return "there is no differential equation";
  if (system->state_count > MAX_STATES || system->count > MAX_STATES)
    return pinn_format(path->arena, "there are more than %d states or equations", MAX_STATES);
  compile(system, vars);
  return NULL;
}
