// A = (L + D) D^-1 (D + U), row by row. A block of L or U that no elimination has touched stays
// diagonal if it was, which spares most products of whole blocks.
#include "linalg/lu.h"

#include "base/isa.h"
#include "base/watchdog.h"
#include "linalg/ordering.h"

#include <math.h>
#include <string.h>

// A pivot is exchanged for its row's largest entry, if that is so many times larger.
static const double LU_MAX_MULTIPLIER = 100;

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
  PinnColumn identity[PINN_COLUMN];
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

// c += sign a b. Four columns of c share each load of a.
PINN_INLINE void lu_add_product(int lanes, int side, double sign, const PinnColumn *a,
                                const PinnColumn *b, PinnColumn *c) {
  int j = 0;
  for (; j + 4 <= side; j += 4)
    PINN_EACH_PART(lanes, {
      Part first = {0}, second = {0}, third = {0}, fourth = {0};
      for (int k = 0; k < side; k++) {
        Part own = PINN_PART(a[k]);
        first += b[j].at[k] * own, second += b[j + 1].at[k] * own;
        third += b[j + 2].at[k] * own, fourth += b[j + 3].at[k] * own;
      }
      PINN_PART(c[j]) += sign * first, PINN_PART(c[j + 1]) += sign * second;
      PINN_PART(c[j + 2]) += sign * third, PINN_PART(c[j + 3]) += sign * fourth;
    });
  for (; j < side; j++) pinn_add_columns(lanes, side, sign, a, b[j].at, &c[j]);
}

// c += diag(factors) a.
PINN_INLINE void lu_add_scaled(int lanes, int side, const PinnColumn *factors, const PinnColumn *a,
                               PinnColumn *c) {
  PINN_EACH_PART(lanes, {
    Part factor = PINN_PART(*factors);
    for (int j = 0; j < side; j++) PINN_PART(c[j]) += factor * PINN_PART(a[j]);
  });
}

// The column from k on in which row k has its pivot. It is nearly always k, and a branch lets the
// elimination start before that is known.
PINN_INLINE int lu_choose_pivot(int side, const PinnColumn *a, int k) {
  double limit = LU_MAX_MULTIPLIER * fabs(a[k].at[k]);
  int best = k + 1;
  while (best < side && !(fabs(a[best].at[k]) > limit)) best++;
  if (best == side) return k;
  for (int j = best + 1; j < side; j++)
    if (fabs(a[j].at[k]) > fabs(a[best].at[k])) best = j;
  return best;
}

// Clears row k of the other columns by column k, and puts the inverse's entries in its place.
PINN_INLINE void lu_clear_row(int lanes, const PinnLu *lu, int k, double inverse, PinnColumn *a) {
  int side = lu->side;
  PINN_EACH_PART(lanes, {
    if (part / lanes == k / lanes) continue; // The others read that row.
    Part column = PINN_PART(a[k]) * inverse;
    PINN_UNROLL for (int j = 0; j < side; j++) PINN_PART(a[j]) -= a[j].at[k] * column;
    PINN_PART(a[k]) = column;
  });
  PINN_EACH_VECTOR(lanes, k / lanes * lanes, k + 1, {
    Part unit = PINN_PART(lu->identity[k]), keep = 1 - unit;
    Part column = (PINN_PART(a[k]) * keep + unit) * inverse;
    PINN_UNROLL for (int j = 0; j < side; j++) PINN_PART(a[j]) =
        PINN_PART(a[j]) * keep - a[j].at[k] * column;
    PINN_PART(a[k]) = column;
  });
}

// Gauss and Jordan's elimination in place, by columns.
PINN_INLINE bool lu_invert(int lanes, const PinnLu *lu, PinnColumn *a) {
  int side = lu->side, swaps[PINN_COLUMN] = {0};
  double check = 0;
  for (int k = 0; k < side; k++) {
    int from = swaps[k] = lu_choose_pivot(side, a, k);
    if (from != k) {
      PinnColumn own = a[k];
      a[k] = a[from];
      a[from] = own;
    }
    double pivot = a[k].at[k], inverse = 1 / pivot;
    check += 0 * pivot + 0 * inverse;
    lu_clear_row(lanes, lu, k, inverse, a);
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
PINN_INLINE void lu_eliminate(int lanes, const PinnLu *lu, const LuBlock *lower) {
  const LuRow *above = &lu->rows[lu->position[lower->column]];
  const LuBlock *pivot = above->blocks + above->pivot, *end = above->blocks + above->count;
  if (pivot + 1 == end) return;
  int side = lu->side;
  PinnColumn left[PINN_COLUMN];
  PINN_EACH_PART(lanes, for (int j = 0; j < PINN_COLUMN; j++) PINN_PART(left[j]) = (Part){0});
  if (lower->dense)
    lu_add_product(lanes, side, 1, lower->values, pivot->values, left);
  else
    lu_add_scaled(lanes, side, lower->values, pivot->values, left);
  for (const LuBlock *upper = pivot + 1; upper < end; upper++) {
    PinnColumn *to = lu->present[upper->column]->values;
    const double *diagonal = upper->values->at;
    if (upper->dense)
      lu_add_product(lanes, side, -1, left, upper->values, to);
    else
      for (int j = 0; j < side; j++)
        PINN_EACH_PART(lanes, PINN_PART(to[j]) -= diagonal[j] * PINN_PART(left[j]));
  }
}

PINN_INLINE bool lu_factor_rows(int lanes, PinnLu *lu) {
  for (const LuRow *row = lu->rows; row < lu->rows + lu->count; row++) {
    memset(row->blocks->values, 0, row->size * sizeof(PinnColumn));
    for (LuBlock *b = row->blocks; b < row->blocks + row->count; b++) lu->present[b->column] = b;
    for (const PinnLuTerm *t = row->terms; t < row->terms + row->term_count; t++) {
      const LuBlock *b = lu->present[t->column];
      if (b->dense)
        lu_add_scaled(lanes, lu->side, t->factors, t->matrix ? t->matrix : lu->identity, b->values);
      else
        PINN_EACH_PART(lanes, PINN_PART(*b->values) += PINN_PART(*t->factors));
    }
    for (int k = 0; k < row->pivot; k++) lu_eliminate(lanes, lu, &row->blocks[k]);
    if (!lu_invert(lanes, lu, row->blocks[row->pivot].values)) return false;
    pinn_poll(lu->arena, row->cost);
  }
  return true;
}

static bool lu_factor_portable(PinnLu *lu) { return lu_factor_rows(PINN_PORTABLE_LANES, lu); }
PINN_TARGET_AVX2 static bool lu_factor_avx2(PinnLu *lu) {
  return lu_factor_rows(PINN_AVX2_LANES, lu);
}
PINN_TARGET_AVX512 static bool lu_factor_avx512(PinnLu *lu) {
  return lu_factor_rows(PINN_AVX512_LANES, lu);
}

bool pinn_lu_factor(PinnLu *lu) {
  return PINN_PICK(lu_factor_portable, lu_factor_avx2, lu_factor_avx512)(lu);
}

// ---- Solves

// Subtracts from `sum` each block from `b` up to `end`, times its part of x.
PINN_INLINE void lu_subtract_blocks(int lanes, int side, const LuBlock *b, const LuBlock *end,
                                    const PinnColumn *x, PinnColumn *sum) {
  for (; b < end; b++)
    if (b->dense)
      pinn_add_columns(lanes, side, -1, b->values, x[b->column].at, sum);
    else
      PINN_EACH_PART(lanes, PINN_PART(*sum) -= PINN_PART(*b->values) * PINN_PART(x[b->column]));
}

PINN_INLINE void lu_substitute(int lanes, const PinnLu *lu, PinnColumn *x) {
  PinnColumn sum;
  for (const LuRow *row = lu->rows; row < lu->rows + lu->count; row++) {
    const LuBlock *pivot = row->blocks + row->pivot;
    PINN_EACH_PART(lanes, PINN_PART(sum) = PINN_PART(x[row->node]),
                   PINN_PART(x[row->node]) = (Part){0});
    lu_subtract_blocks(lanes, lu->side, row->blocks, pivot, x, &sum);
    pinn_add_columns(lanes, lu->side, 1, pivot->values, sum.at, &x[row->node]);
  }
  for (const LuRow *row = lu->rows + lu->count; row-- > lu->rows;) {
    const LuBlock *pivot = row->blocks + row->pivot, *end = row->blocks + row->count;
    if (pivot + 1 == end) continue;
    PINN_EACH_PART(lanes, PINN_PART(sum) = (Part){0});
    lu_subtract_blocks(lanes, lu->side, pivot + 1, end, x, &sum);
    pinn_add_columns(lanes, lu->side, 1, pivot->values, sum.at, &x[row->node]);
  }
}

static void lu_solve_portable(const PinnLu *lu, PinnColumn *x) {
  lu_substitute(PINN_PORTABLE_LANES, lu, x);
}
PINN_TARGET_AVX2 static void lu_solve_avx2(const PinnLu *lu, PinnColumn *x) {
  lu_substitute(PINN_AVX2_LANES, lu, x);
}
PINN_TARGET_AVX512 static void lu_solve_avx512(const PinnLu *lu, PinnColumn *x) {
  lu_substitute(PINN_AVX512_LANES, lu, x);
}

void pinn_lu_solve(const PinnLu *lu, PinnColumn *x) {
  PINN_PICK(lu_solve_portable, lu_solve_avx2, lu_solve_avx512)(lu, x);
}
