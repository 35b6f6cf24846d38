// Walks down from some roots. No walk allocates until it has ended, and each leaves no node
// pending.
#include "symbolic/graph.h"

static inline void push(ExprGraph *g, ExprId id) {
  g->pending[id / 64] |= (uint64_t)1 << id % 64;
  g->pending_words[id / 64 / 64] |= (uint64_t)1 << id / 64 % 64;
}

static inline unsigned highest_bit(uint64_t word) { return 63 - __builtin_clzll(word); }

// Replaces `*id`, above which none is pending, by the highest that is. False if there is none.
static inline bool pop(ExprGraph *g, ExprId *id) {
  size_t word = *id / 64;
  while (!g->pending[word]) {
    size_t group = word / 64;
    g->pending_words[group] &= ~((uint64_t)1 << word % 64);
    while (!g->pending_words[group])
      if (!group--) return false;
    word = 64 * group + highest_bit(g->pending_words[group]);
  }
  *id = (ExprId)(64 * word + highest_bit(g->pending[word]));
  g->pending[word] ^= (uint64_t)1 << *id % 64;
  return true;
}

// Marks a node as pending, and lists it unless it was so already. Returns the new count.
static inline int visit(ExprGraph *g, ExprId id, int found) {
  bool fresh = !(g->pending[id / 64] >> id % 64 & 1);
  g->visited[found] = id;
  push(g, id);
  return found + fresh;
}

// Breadth first, since no step of that waits for the last. The bits then give the order.
ExprList expr_reachable_above(ExprGraph *g, PinnArena *arena, int count, const ExprId *roots,
                              int stop_count, const ExprId *stops) {
  ExprId highest = 0;
  int found = 0;
  for (int i = 0; i < count; i++) {
    found = visit(g, roots[i], found);
    if (roots[i] > highest) highest = roots[i];
  }
  for (int i = 0; i < stop_count; i++) g->nodes[stops[i]].stop = true;
  for (int at = 0; at < found; at++) {
    const Node *node = &g->nodes[g->visited[at]];
    const ExprId *operands = node_operands(g, node);
    for (int i = node->stop ? 0 : node->operand_count; i-- > 0;)
      found = visit(g, operands[i], found);
  }
  for (int i = 0; i < stop_count; i++) g->nodes[stops[i]].stop = false;
  ExprId *next = g->visited;
  for (size_t group = 0; group <= highest / 64 / 64; g->pending_words[group++] = 0)
    for (uint64_t words = g->pending_words[group]; words; words &= words - 1) {
      size_t word = 64 * group + __builtin_ctzll(words);
      for (uint64_t bits = g->pending[word]; bits; bits &= bits - 1)
        *next++ = (ExprId)(64 * word + __builtin_ctzll(bits));
      g->pending[word] = 0;
    }
  return (ExprList){pinn_duplicate(arena, g->visited, found, sizeof *g->visited), found};
}

ExprList expr_reachable(ExprGraph *g, PinnArena *arena, int count, const ExprId *roots) {
  return expr_reachable_above(g, arena, count, roots, 0, NULL);
}

// Operands have smaller ids than their users, so taking the highest pending node visits each once.
bool expr_depends(ExprGraph *g, ExprId root, ExprId var) {
  if (root <= var) return root == var;
  ExprId id = root;
  for (push(g, root); pop(g, &id);) {
    const Node *node = &g->nodes[id];
    const ExprId *operands = node_operands(g, node);
    int first = node->op == OP_INTEGRAL && operands[1] == var ? 2 : 0;
    for (int i = first; i < node->operand_count; i++)
      if (operands[i] >= var) push(g, operands[i]);
  }
  return id == var;
}

int expr_list_find(ExprList list, ExprId id) {
  int at = 0;
  for (int left = list.count; left > 1; left -= left / 2)
    at += list.ids[at + left / 2] <= id ? left / 2 : 0;
  return list.count && list.ids[at] == id ? at : -1;
}
