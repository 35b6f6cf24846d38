// The table of nodes, in which each structure appears once.
#include "symbolic/graph.h"

#include <assert.h>
#include <math.h>

enum { FIRST_CAPACITY = 256 };

_Static_assert(sizeof(Node) == 16, "nodes are compared as bytes, without padding");

static uint64_t mix(uint64_t hash, uint64_t word) {
  hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
  return hash ^ (hash >> 32);
}

static void grow(ExprGraph *g) {
  size_t capacity = g->capacity ? 2 * (size_t)g->capacity : FIRST_CAPACITY, mask = 2 * capacity - 1;
  Node *nodes = pinn_reserve(g->arena, capacity, sizeof *nodes);
  Bucket *buckets = PINN_NEW(g->arena, Bucket, 2 * capacity);
  g->pending = PINN_NEW(g->arena, uint64_t, capacity / 64);
  g->pending_words = PINN_NEW(g->arena, uint64_t, capacity / 64 / 64 + 1);
  g->visited = pinn_reserve(g->arena, capacity + 1, sizeof *g->visited);
  if (g->count) memcpy(nodes, g->nodes, g->count * sizeof *nodes);
  for (size_t i = 0; i < 2 * (size_t)g->capacity; i++) {
    if (!g->buckets[i].successor) continue;
    size_t at = g->buckets[i].hash & mask;
    while (buckets[at].successor) at = (at + 1) & mask;
    buckets[at] = g->buckets[i];
  }
  g->nodes = nodes;
  g->buckets = buckets;
  g->capacity = (uint32_t)capacity;
}

static bool is_same_wide(const ExprGraph *g, const Node *node, const Expr *e) {
  const Expr *own = node->op == e->op ? &g->wide[node->operands[0]] : NULL;
  return own && own->operand_count == e->operand_count && own->index == e->index &&
         !memcmp(own->operands, e->operands, sizeof e->operands) &&
         !memcmp(own->order, e->order, sizeof e->order);
}

// `wide` is NULL unless the node is.
static inline ExprId intern(ExprGraph *g, uint32_t hash, Node node, const Expr *wide) {
  if (g->count == g->capacity) grow(g);
  size_t mask = 2 * (size_t)g->capacity - 1, at = hash & mask;
  for (; g->buckets[at].successor; at = (at + 1) & mask) {
    ExprId id = g->buckets[at].successor - 1;
    if (g->buckets[at].hash == hash &&
        (wide ? is_same_wide(g, &g->nodes[id], wide) : !memcmp(&g->nodes[id], &node, sizeof node)))
      return id;
  }
  if (wide) node.operands[0] = PINN_PUSH(g->arena, g->wide, g->wide_count, *wide);
  g->nodes[g->count] = node;
  g->buckets[at] = (Bucket){g->count + 1, hash};
  return g->count++;
}

ExprId graph_intern_node(ExprGraph *g, Node node) {
  uint64_t words[2];
  memcpy(words, &node, sizeof words);
  return intern(g, (uint32_t)mix(mix(1, words[0]), words[1]), node, NULL);
}

ExprId graph_intern(ExprGraph *g, const Expr *e) {
  Node node = {.op = e->op, .operand_count = e->operand_count};
  if (op_is_wide(e->op)) {
    uint64_t hash = mix(e->op, (uint64_t)e->index << 8);
    for (int i = 0; i < e->operand_count; i++)
      hash = mix(hash, (uint64_t)e->operands[i] << 8 | e->order[i]);
    return intern(g, (uint32_t)hash, node, e);
  }
  memcpy(node.operands, e->operands, sizeof node.operands);
  if (e->op == OP_CONST) memcpy(node.operands, &e->value, sizeof e->value);
  if (e->op == OP_VAR) node.operands[0] = e->index;
  return graph_intern_node(g, node);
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
  const Node *node = &g->nodes[id];
  if (op_is_wide(node->op)) return g->wide[node->operands[0]];
  if (node->op == OP_CONST) return (Expr){.op = OP_CONST, .value = node_value(node)};
  if (node->op == OP_VAR) return (Expr){.op = OP_VAR, .index = (int)node->operands[0]};
  return (Expr){.op = node->op,
                .operand_count = node->operand_count,
                .operands = {node->operands[0], node->operands[1], node->operands[2]}};
}

ExprId expr_const(ExprGraph *g, double value) {
  // There is one zero and one NaN, whatever their signs.
  if (value == 0) value = 0;
  if (isnan(value)) value = NAN;
  Node node = {.op = OP_CONST};
  memcpy(node.operands, &value, sizeof value);
  return graph_intern_node(g, node);
}

bool expr_is_const(const ExprGraph *g, ExprId id, double *value) {
  const Node *node = &g->nodes[id];
  if (node->op == OP_CONST && value) *value = node_value(node);
  return node->op == OP_CONST;
}

ExprId expr_var(ExprGraph *g, const char *name) {
  int index = PINN_PUSH(g->arena, g->var_names, g->var_count, name);
  return graph_intern(g, &(Expr){.op = OP_VAR, .index = index});
}

const char *expr_var_name(const ExprGraph *g, ExprId var) {
  assert(g->nodes[var].op == OP_VAR);
  return g->var_names[g->nodes[var].operands[0]];
}

int expr_function(ExprGraph *g, const char *name) {
  return PINN_PUSH(g->arena, g->function_names, g->function_count, name);
}

const char *graph_function_name(const ExprGraph *g, int function) {
  assert(function < g->function_count);
  return g->function_names[function];
}
