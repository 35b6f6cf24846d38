// A = (L + D) D^-1 (D + U), row by row. A block of L or U that no elimination has touched stays
// diagonal if it was, which spares most products of whole blocks.
#include "linalg/lu.h"

#include "base/isa.h"
#include "base/watchdog.h"
#include "linalg/ordering.h"
#include "linalg/unroll.h"

#include <math.h>
#include <string.h>

// A pivot below this share of its row's largest entry is exchanged for that.
static const double LU_PIVOT_SHARE = 0.01;

typedef struct {
  int column;
  bool dense;
  PinnColumn *values; // Its columns, or else its diagonal.
} LuBlock;

typedef struct {
  int node, term_count;
  PinnLuTerm *terms;
  int pivot, count; // Its blocks are in the order of elimination.
  LuBlock *blocks;
  size_t size; // Of their values, which follow each other, in columns.
  double cost;
} LuRow;

struct PinnLu {
  PinnArena *arena;
  int count, side;
  LuRow *rows;       // In the order of elimination.
  int *position;     // [node]: among those.
  LuBlock **present; // [node]: its block in the row at hand.
  double factor_cost, solve_cost;
  PinnColumn identity[PINN_LU_SIDE];
};

// ---- Analysis

static PinnAdjacency lu_graph(PinnArena *arena, int count, int term_count,
                              const PinnLuTerm *terms) {
  int *last = PINN_NEW(arena, int, count), *earlier = PINN_NEW(arena, int, 2 * (size_t)term_count);
  for (int end = 0; end < 2 * term_count; end++) { // Lists each node's ends of terms, plus 1.
    int *head = &last[end % 2 ? terms[end / 2].row : terms[end / 2].column];
    earlier[end] = *head;
    *head = end + 1;
  }
  int *weights = PINN_NEW(arena, int, count), *starts = PINN_NEW(arena, int, count + 1);
  int *neighbours = PINN_NEW(arena, int, 2 * (size_t)term_count);
  int *seen = PINN_NEW(arena, int, count);
  for (int v = 0, size = 0; v < count; starts[++v] = size) {
    weights[v] = 1;
    seen[v] = v + 1;
    for (int end = last[v] - 1; end >= 0; end = earlier[end] - 1) {
      int other = terms[end / 2].row + terms[end / 2].column - v;
      if (seen[other] != v + 1) neighbours[size++] = other;
      seen[other] = v + 1;
    }
  }
  return (PinnAdjacency){count, weights, starts, neighbours};
}

static void lu_order(PinnLu *lu, int term_count, const PinnLuTerm *terms) {
  PinnArena mark = *lu->arena;
  PinnAdjacency graph = lu_graph(lu->arena, lu->count, term_count, terms);
  PinnOrdering order = pinn_order(lu->arena, &graph);
  int *next = PINN_NEW(lu->arena, int, order.count + 1);
  for (int s = 0; s < order.count; s++) next[s + 1] = next[s] + order.supernodes[s].pivots;
  for (int v = 0; v < lu->count; v++)
    lu->rows[lu->position[v] = next[order.supernode_of[v]]++].node = v;
  pinn_arena_rewind(lu->arena, mark);
}

// The pattern of one row as it fills in: a rising list of positions, which `count` ends and begins.
typedef struct {
  int *next;
  bool *dense;
  int size;
} LuPattern;

// Adds a position that comes after the member `from`.
static void lu_insert(LuPattern *pattern, int from, int position, bool dense) {
  while (pattern->next[from] < position) from = pattern->next[from];
  if (pattern->next[from] > position) {
    pattern->next[position] = pattern->next[from];
    pattern->next[from] = position;
    pattern->dense[position] = false;
    pattern->size++;
  }
  pattern->dense[position] |= dense;
}

static void lu_find_row(PinnLu *lu, int i, LuPattern *pattern) {
  LuRow *row = &lu->rows[i];
  int end = lu->count;
  double side = lu->side, square = side * side;
  pattern->next[end] = end;
  pattern->size = 0;
  lu_insert(pattern, end, i, true);
  for (const PinnLuTerm *t = row->terms; t < row->terms + row->term_count; t++)
    lu_insert(pattern, end, lu->position[t->column], t->matrix);
  row->cost = side * square;
  for (int k = pattern->next[end]; k < i; k = pattern->next[k]) {
    const LuRow *above = &lu->rows[k];
    row->cost += pattern->dense[k] ? side * square : square;
    for (int j = above->pivot + 1, from = k; j < above->count; j++) {
      int position = lu->position[above->blocks[j].column];
      lu_insert(pattern, from, position, true);
      from = position;
      row->cost += above->blocks[j].dense ? side * square : square;
    }
  }
  row->blocks = PINN_NEW(lu->arena, LuBlock, pattern->size);
  for (int k = pattern->next[end]; k < end; k = pattern->next[k]) {
    if (k == i) row->pivot = row->count;
    row->blocks[row->count++] = (LuBlock){lu->rows[k].node, pattern->dense[k], NULL};
    row->size += pattern->dense[k] ? lu->side : 1;
  }
  PinnColumn *values = pinn_reserve(lu->arena, row->size, sizeof *values);
  for (LuBlock *b = row->blocks; b < row->blocks + row->count; values += b++->dense ? lu->side : 1)
    b->values = values;
  lu->factor_cost += row->cost;
  lu->solve_cost += side * (double)row->size + square;
}

PinnLu *pinn_lu_analyse(PinnArena *arena, int count, int side, int term_count,
                        const PinnLuTerm *terms) {
  PinnLu *lu = PINN_NEW(arena, PinnLu, 1);
  lu->arena = arena;
  lu->count = count;
  lu->side = side;
  lu->rows = PINN_NEW(arena, LuRow, count);
  lu->position = PINN_NEW(arena, int, count);
  lu->present = PINN_NEW(arena, LuBlock *, count);
  for (int j = 0; j < side; j++) lu->identity[j].at[j] = 1;
  lu_order(lu, term_count, terms);
  for (const PinnLuTerm *t = terms; t < terms + term_count; t++) {
    LuRow *row = &lu->rows[lu->position[t->row]];
    PINN_PUSH(arena, row->terms, row->term_count, *t);
  }
  LuPattern pattern = {PINN_NEW(arena, int, count + 1), PINN_NEW(arena, bool, count), 0};
  for (int i = 0; i < count; i++) lu_find_row(lu, i, &pattern);
  return lu;
}

double pinn_lu_factor_cost(const PinnLu *lu) { return lu->factor_cost; }
double pinn_lu_solve_cost(const PinnLu *lu) { return lu->solve_cost; }

// ---- The factor

// c += diag(factors) a.
PINN_INLINE void lu_add_scaled(int side, const PinnColumn *factors, const PinnColumn *a,
                               PinnColumn *c) {
  const PinnHalfColumn f[] = {factors->half[0], factors->half[1]};
  for (int j = 0; j < side; j++) PINN_EACH_HALF(h) c[j].half[h] += f[h] * a[j].half[h];
}

// c += sign a b. Four columns of c share each load of a.
PINN_INLINE void lu_add_product(int side, double sign, const PinnColumn *a, const PinnColumn *b,
                                PinnColumn *c) {
  int j = 0;
  for (; j + 4 <= side; j += 4) {
    PinnHalfColumn sums[4][2];
    PINN_UNROLL for (int q = 0; q < 4; q++) PINN_EACH_HALF(h) sums[q][h] = sign * c[j + q].half[h];
    for (int k = 0; k < side; k++) {
      PINN_UNROLL for (int q = 0; q < 4; q++) PINN_EACH_HALF(h) sums[q][h] +=
          b[j + q].at[k] * a[k].half[h];
    }
    PINN_UNROLL for (int q = 0; q < 4; q++) PINN_EACH_HALF(h) c[j + q].half[h] = sign * sums[q][h];
  }
  for (; j < side; j++) pinn_add_columns(side, sign, a, b[j].at, &c[j]);
}

// The column from k on in which row k has its pivot.
PINN_INLINE int lu_choose_pivot(int side, const PinnColumn *a, int k) {
  int best = k;
  double largest = fabs(a[k].at[k]) / LU_PIVOT_SHARE;
  for (int j = k + 1; j < side; j++)
    if (__builtin_expect_with_probability(fabs(a[j].at[k]) > largest, 0, 0.999))
      largest = fabs(a[best = j].at[k]);
  return best;
}

// Gauss and Jordan's elimination in place, by columns.
PINN_INLINE bool lu_invert(const PinnLu *lu, PinnColumn *a) {
  int side = lu->side, swaps[PINN_LU_SIDE] = {0};
  double check = 0;
  for (int k = 0; k < side; k++) {
    int from = swaps[k] = lu_choose_pivot(side, a, k);
    double pivot = a[from].at[k], inverse = 1 / pivot;
    check += 0 * pivot + 0 * inverse;
    PinnHalfColumn column[2], keep[2];
    PINN_EACH_HALF(h) {
      keep[h] = 1 - lu->identity[k].half[h];
      column[h] = (a[from].half[h] * keep[h] + lu->identity[k].half[h]) * inverse;
    }
    if (from != k) a[from] = a[k];
    for (int j = 0; j < side; j++) {
      double factor = a[j].at[k];
      PINN_EACH_HALF(h) a[j].half[h] = a[j].half[h] * keep[h] - factor * column[h];
    }
    PINN_EACH_HALF(h) a[k].half[h] = column[h];
  }
  for (int k = side - 1; k >= 0; k--)
    for (int j = 0; swaps[k] != k && j < side; j++) {
      double entry = a[j].at[k];
      a[j].at[k] = a[j].at[swaps[k]];
      a[j].at[swaps[k]] = entry;
    }
  return check == 0;
}

// Subtracts from the row at hand its block `lower`, times D^-1 U of that block's column.
PINN_INLINE void lu_eliminate(const PinnLu *lu, const LuBlock *lower) {
  const LuRow *above = &lu->rows[lu->position[lower->column]];
  const LuBlock *pivot = above->blocks + above->pivot, *end = above->blocks + above->count;
  if (pivot + 1 == end) return;
  int side = lu->side;
  PinnColumn left[PINN_LU_SIDE];
  for (int j = 0; j < side; j++) {
    if (lower->dense)
      PINN_EACH_HALF(h) left[j].half[h] = (PinnHalfColumn){0};
    else
      PINN_EACH_HALF(h) left[j].half[h] = lower->values->half[h] * pivot->values[j].half[h];
  }
  if (lower->dense) lu_add_product(side, 1, lower->values, pivot->values, left);
  for (const LuBlock *upper = pivot + 1; upper < end; upper++) {
    PinnColumn *to = lu->present[upper->column]->values;
    if (upper->dense) lu_add_product(side, -1, left, upper->values, to);
    for (int j = 0; !upper->dense && j < side; j++)
      PINN_EACH_HALF(h) to[j].half[h] -= upper->values->at[j] * left[j].half[h];
  }
}

PINN_INLINE bool lu_factor_rows(PinnLu *lu) {
  for (const LuRow *row = lu->rows; row < lu->rows + lu->count; row++) {
    memset(row->blocks->values, 0, row->size * sizeof(PinnColumn));
    for (LuBlock *b = row->blocks; b < row->blocks + row->count; b++) lu->present[b->column] = b;
    for (const PinnLuTerm *t = row->terms; t < row->terms + row->term_count; t++) {
      const LuBlock *b = lu->present[t->column];
      if (b->dense)
        lu_add_scaled(lu->side, t->factors, t->matrix ? t->matrix : lu->identity, b->values);
      else
        PINN_EACH_HALF(h) b->values->half[h] += t->factors->half[h];
    }
    for (int k = 0; k < row->pivot; k++) lu_eliminate(lu, &row->blocks[k]);
    if (!lu_invert(lu, row->blocks[row->pivot].values)) return false;
    pinn_poll(lu->arena, row->cost);
  }
  return true;
}

static bool lu_factor_portable(PinnLu *lu) { return lu_factor_rows(lu); }
PINN_TARGET_AVX2 static bool lu_factor_avx2(PinnLu *lu) { return lu_factor_rows(lu); }
PINN_TARGET_AVX512 static bool lu_factor_avx512(PinnLu *lu) { return lu_factor_rows(lu); }

bool pinn_lu_factor(PinnLu *lu) {
  return PINN_PICK(lu_factor_portable, lu_factor_avx2, lu_factor_avx512)(lu);
}

// ---- Solves

// Subtracts from `sum` each block from `b` up to `end`, times its part of x.
PINN_INLINE void lu_subtract_blocks(int side, const LuBlock *b, const LuBlock *end,
                                    const PinnColumn *x, PinnColumn *sum) {
  for (; b < end; b++)
    if (b->dense)
      pinn_add_columns(side, -1, b->values, x[b->column].at, sum);
    else
      PINN_EACH_HALF(h) sum->half[h] -= b->values->half[h] * x[b->column].half[h];
}

PINN_INLINE void lu_substitute(const PinnLu *lu, PinnColumn *x) {
  for (const LuRow *row = lu->rows; row < lu->rows + lu->count; row++) {
    PinnColumn sum;
    PINN_EACH_HALF(h)
    sum.half[h] = x[row->node].half[h],
    x[row->node].half[h] = (PinnHalfColumn){0};
    lu_subtract_blocks(lu->side, row->blocks, row->blocks + row->pivot, x, &sum);
    pinn_add_columns(lu->side, 1, row->blocks[row->pivot].values, sum.at, &x[row->node]);
  }
  for (const LuRow *row = lu->rows + lu->count; row-- > lu->rows;) {
    if (row->pivot + 1 == row->count) continue;
    PinnColumn sum;
    PINN_EACH_HALF(h) sum.half[h] = (PinnHalfColumn){0};
    lu_subtract_blocks(lu->side, row->blocks + row->pivot + 1, row->blocks + row->count, x, &sum);
    pinn_add_columns(lu->side, 1, row->blocks[row->pivot].values, sum.at, &x[row->node]);
  }
}

static void lu_solve_portable(const PinnLu *lu, PinnColumn *x) { lu_substitute(lu, x); }
PINN_TARGET_AVX2 static void lu_solve_avx2(const PinnLu *lu, PinnColumn *x) {
  lu_substitute(lu, x);
}
PINN_TARGET_AVX512 static void lu_solve_avx512(const PinnLu *lu, PinnColumn *x) {
  lu_substitute(lu, x);
}

void pinn_lu_solve(const PinnLu *lu, PinnColumn *x) {
  PINN_PICK(lu_solve_portable, lu_solve_avx2, lu_solve_avx512)(lu, x);
}
