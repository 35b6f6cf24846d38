// The table of nodes, in which each structure appears once, and the walk over it.
#include "symbolic/graph.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
  Expr expr;
  uint64_t visit; // The last walk that reached it.
} Node;

struct ExprGraph {
  PinnArena *arena;
  Node *nodes;
  uint32_t count;
  ExprId *buckets; // Open addressing. Holds an id plus one, or 0.
  size_t bucket_count;
  const char **var_names, **function_names;
  int var_count, function_count;
  uint64_t visit;
};

static uint64_t value_bits(double value) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32);
}

static uint64_t node_hash(const Expr *e) {
  uint64_t hash = mix(mix(mix(1, e->op), value_bits(e->value)), (uint64_t)e->index);
  for (int i = 0; i < e->operand_count; i++)
    hash = mix(hash, (uint64_t)e->operands[i] << 8 | e->order[i]);
  return hash;
}

static bool node_equal(const Expr *a, const Expr *b) {
  return a->op == b->op && a->operand_count == b->operand_count && a->index == b->index &&
         value_bits(a->value) == value_bits(b->value) &&
         !memcmp(a->operands, b->operands, sizeof a->operands) &&
         !memcmp(a->order, b->order, sizeof a->order);
}

static ExprId *find_bucket(const ExprGraph *g, const Expr *e) {
  size_t mask = g->bucket_count - 1, at = node_hash(e) & mask;
  while (g->buckets[at] && !node_equal(&g->nodes[g->buckets[at] - 1].expr, e)) at = (at + 1) & mask;
  return &g->buckets[at];
}

static void grow_buckets(ExprGraph *g) {
  g->bucket_count = g->bucket_count ? 2 * g->bucket_count : 256;
  g->buckets = PINN_NEW(g->arena, ExprId, g->bucket_count);
  for (ExprId id = 0; id < g->count; id++) *find_bucket(g, &g->nodes[id].expr) = id + 1;
}

ExprId graph_intern(ExprGraph *g, const Expr *node) {
  if (2 * (size_t)g->count >= g->bucket_count) grow_buckets(g);
  ExprId *bucket = find_bucket(g, node);
  if (!*bucket) *bucket = PINN_PUSH(g->arena, g->nodes, g->count, (Node){.expr = *node}) + 1;
  return *bucket - 1;
}

ExprGraph *expr_graph_new(PinnArena *arena) {
  ExprGraph *g = PINN_NEW(arena, ExprGraph, 1);
  g->arena = arena;
  expr_const(g, 0);
  expr_const(g, 1);
  graph_intern(g, &(Expr){.op = OP_POISON});
  return g;
}

PinnArena graph_scratch(const ExprGraph *g) { return (PinnArena){.escape = g->arena->escape}; }

uint32_t expr_count(const ExprGraph *g) { return g->count; }

Expr expr_get(const ExprGraph *g, ExprId id) {
  assert(id < g->count);
  return g->nodes[id].expr;
}

ExprId expr_const(ExprGraph *g, double value) {
  // There is one zero and one NaN, whatever their signs.
  if (value == 0) value = 0;
  if (isnan(value)) value = NAN;
  return graph_intern(g, &(Expr){.op = OP_CONST, .value = value});
}

bool expr_is_const(const ExprGraph *g, ExprId id, double *value) {
  const Expr *e = &g->nodes[id].expr;
  if (e->op == OP_CONST && value) *value = e->value;
  return e->op == OP_CONST;
}

ExprId expr_var(ExprGraph *g, const char *name) {
  int index = PINN_PUSH(g->arena, g->var_names, g->var_count, name);
  return graph_intern(g, &(Expr){.op = OP_VAR, .index = index});
}

const char *expr_var_name(const ExprGraph *g, ExprId var) {
  assert(g->nodes[var].expr.op == OP_VAR);
  return g->var_names[g->nodes[var].expr.index];
}

int expr_function(ExprGraph *g, const char *name) {
  return PINN_PUSH(g->arena, g->function_names, g->function_count, name);
}

const char *graph_function_name(const ExprGraph *g, int function) {
  assert(function < g->function_count);
  return g->function_names[function];
}

static int compare_ids(const void *a, const void *b) {
  ExprId left = *(const ExprId *)a, right = *(const ExprId *)b;
  return (left > right) - (left < right);
}

static void visit(ExprGraph *g, PinnArena *arena, ExprList *list, ExprId id) {
  if (g->nodes[id].visit == g->visit) return;
  g->nodes[id].visit = g->visit;
  PINN_PUSH(arena, list->ids, list->count, id);
}

ExprList expr_reachable_above(ExprGraph *g, PinnArena *arena, int count, const ExprId *roots,
                              int stop_count, const ExprId *stops) {
  ExprList list = {0}, ends = {pinn_duplicate(arena, stops, stop_count, sizeof *stops), stop_count};
  qsort(ends.ids, ends.count, sizeof *ends.ids, compare_ids);
  g->visit++;
  for (int i = 0; i < count; i++) visit(g, arena, &list, roots[i]);
  for (int next = 0; next < list.count; next++) {
    if (expr_list_find(ends, list.ids[next]) >= 0) continue;
    const Expr *e = &g->nodes[list.ids[next]].expr;
    for (int i = 0; i < e->operand_count; i++) visit(g, arena, &list, e->operands[i]);
  }
  if (list.count) qsort(list.ids, list.count, sizeof *list.ids, compare_ids);
  return list;
}

ExprList expr_reachable(ExprGraph *g, PinnArena *arena, int count, const ExprId *roots) {
  return expr_reachable_above(g, arena, count, roots, 0, NULL);
}

int expr_list_find(ExprList list, ExprId id) {
  int at = 0;
  for (int left = list.count; left > 1; left -= left / 2)
    at += list.ids[at + left / 2] <= id ? left / 2 : 0;
  return list.count && list.ids[at] == id ? at : -1;
}
