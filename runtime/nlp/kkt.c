#include "nlp/kkt.h"

#include "base/isa.h"
#include "base/tuning.h"
#include "linalg/unroll.h"

#include <math.h>
#include <string.h>

// Two blocks of the same condensed rows, and where their product goes among the values.
typedef struct {
  const PinnSparseBlock *left, *right;
  size_t at;
} KktPair;

struct PinnKktPlan {
  // The pattern that it is for: the Jacobian's blocks, and then the Hessian's.
  int jacobian_count, hessian_count;
  PinnSparseBlock *pattern;
  int *groups;

  int size;    // Of the matrix that is factored.
  int *places; // [m]: of each multiplier in that, or -1 if it is condensed.
  int pair_count;
  KktPair *pairs;
  // These share their values: the Jacobian's, the Hessian's, and those that only condensing adds.
  PinnBlockMatrix matrix, condensed; // The first has no diagonal. The second is a part of J.
  double *diagonal;                  // [size]
  double *inverses;                  // [m]: 1 / E if it is condensed.
  double *work;
  PinnSparse *sparse;
};

static bool kkt_same(const PinnSparseBlock *a, const PinnSparseBlock *b, int count) {
  return !count || !memcmp(a, b, count * sizeof *a);
}

static bool kkt_has_pattern(const PinnKkt *kkt, const PinnNlp *nlp, int hessian_count) {
  const PinnKktPlan *plan = kkt->plan;
  return plan && kkt->n == nlp->n && kkt->m == nlp->m &&
         plan->jacobian_count == nlp->jacobian.count && plan->hessian_count == hessian_count &&
         !memcmp(plan->groups, nlp->groups, (size_t)(nlp->n + nlp->m) * sizeof(int)) &&
         kkt_same(plan->pattern, nlp->jacobian.blocks, plan->jacobian_count) &&
         kkt_same(plan->pattern + plan->jacobian_count, nlp->hessian.blocks, hessian_count);
}

static bool kkt_may_condense(const PinnKkt *kkt, const double *diagonal) {
  bool may = true;
  for (int i = 0; i < kkt->m; i++)
    may &= kkt->plan->places[i] >= 0 || -diagonal[kkt->n + i] >= PINN_MIN_CONDENSED;
  return may;
}

// ---- Analysis

// Numbers the multipliers that stay. Rows go only a block at a time, and if they read few unknowns.
// Returns [m]: the last block that starts at each row, and in `earlier` the one before each block.
static int *kkt_place_rows(PinnKkt *kkt, const PinnNlp *nlp, const double *diagonal, int *earlier) {
  PinnKktPlan *plan = kkt->plan;
  int *last = pinn_reserve(kkt->arena, nlp->m, sizeof *last);
  int *widths = PINN_NEW(kkt->arena, int, nlp->m);
  bool *stays = PINN_NEW(kkt->arena, bool, nlp->m);
  memset(last, -1, nlp->m * sizeof *last);
  const PinnSparseBlock *end = plan->pattern + plan->jacobian_count;
  for (const PinnSparseBlock *b = plan->pattern; b < end; b++) {
    earlier[b - plan->pattern] = last[b->row];
    last[b->row] = (int)(b - plan->pattern);
    for (int i = b->row; i < b->row + b->rows; i++) widths[i] += b->columns;
  }
  for (int i = 0; i < nlp->m; i++)
    stays[i] = nlp->kinds[i] == PINN_EQUALITY || nlp->kinds[i] == PINN_DEFINITION ||
               widths[i] > PINN_MAX_CONDENSED_WIDTH ||
               !(-diagonal[nlp->n + i] >= PINN_SAFE_CONDENSED);
  for (const PinnSparseBlock *b = plan->pattern; b < end; b++) {
    bool any = false;
    for (int i = b->row; i < b->row + b->rows; i++) any |= stays[i];
    memset(stays + b->row, any, b->rows);
  }
  plan->size = nlp->n;
  plan->places = pinn_reserve(kkt->arena, nlp->m, sizeof(int));
  for (int i = 0; i < nlp->m; i++) plan->places[i] = stays[i] ? plan->size++ : -1;
  return last;
}

// Lists the blocks of the matrix and of the condensed rows, and the pairs of those.
static void kkt_place_blocks(PinnKkt *kkt, const PinnNlp *nlp, const double *diagonal) {
  PinnArena *arena = kkt->arena;
  PinnKktPlan *plan = kkt->plan;
  int *earlier = pinn_reserve(arena, plan->jacobian_count, sizeof *earlier);
  const int *last = kkt_place_rows(kkt, nlp, diagonal, earlier);
  const PinnSparseBlock *hessian = plan->pattern + plan->jacobian_count;
  size_t first = nlp->jacobian.size;
  PinnBlockMatrix upper = {.arena = arena};
  for (const PinnSparseBlock *b = hessian; b < hessian + plan->hessian_count; b++)
    pinn_blocks_place(&upper, b->row, b->column, b->rows, b->columns);
  for (const PinnSparseBlock *a = plan->pattern; a < hessian; a++)
    for (int k = plan->places[a->row] < 0 ? last[a->row] : -1; k >= 0; k = earlier[k]) {
      const PinnSparseBlock *b = &plan->pattern[k];
      if (a->column > b->column) continue;
      size_t at = pinn_blocks_place(&upper, a->column, b->column, a->columns, b->columns);
      PINN_PUSH(arena, plan->pairs, plan->pair_count, (KktPair){a, b, first + at});
    }
  PinnBlockMatrix *matrix = &plan->matrix, *condensed = &plan->condensed;
  matrix->blocks = pinn_reserve(arena, plan->jacobian_count + upper.count, sizeof *hessian);
  condensed->blocks = pinn_reserve(arena, plan->jacobian_count, sizeof *hessian);
  for (const PinnSparseBlock *b = plan->pattern; b < hessian; b++) {
    if (plan->places[b->row] < 0) {
      condensed->blocks[condensed->count++] = *b;
      continue;
    }
    matrix->blocks[matrix->count] = *b;
    matrix->blocks[matrix->count++].row = plan->places[b->row];
  }
  for (int k = 0; k < upper.count; k++) {
    matrix->blocks[matrix->count] = upper.blocks[k];
    matrix->blocks[matrix->count++].at += first;
  }
  matrix->size = first + upper.size;
  matrix->values = condensed->values = pinn_reserve(arena, matrix->size, sizeof(double));
}

// A group of multipliers alone is named by the first that stays.
static const int *kkt_groups(const PinnKkt *kkt) {
  const PinnKktPlan *plan = kkt->plan;
  int *groups = pinn_duplicate(kkt->arena, plan->groups, plan->size, sizeof *groups);
  int *names = PINN_NEW(kkt->arena, int, kkt->m);
  for (int i = 0; i < kkt->m; i++) {
    int group = plan->groups[kkt->n + i], place = plan->places[i];
    if (place < 0) continue;
    if (group >= kkt->n && !names[group - kkt->n]) names[group - kkt->n] = place + 1;
    groups[place] = group < kkt->n ? group : names[group - kkt->n] - 1;
  }
  return groups;
}

static void kkt_analyse(PinnKkt *kkt, const PinnNlp *nlp, int hessian_count,
                        const double *diagonal) {
  PinnArena *arena = kkt->arena;
  size_t size = (size_t)nlp->n + nlp->m, count = nlp->jacobian.count;
  if (kkt->plan) pinn_arena_rewind(arena, kkt->empty);
  kkt->empty = *arena;
  kkt->n = nlp->n;
  kkt->m = nlp->m;
  kkt->trusted = 0;
  PinnKktPlan *plan = kkt->plan = PINN_NEW(arena, PinnKktPlan, 1);
  plan->hessian_count = hessian_count;
  plan->pattern = pinn_reserve(arena, count + hessian_count, sizeof *plan->pattern);
  for (size_t k = 0; k < count + hessian_count; k++)
    plan->pattern[k] = k < count ? nlp->jacobian.blocks[k] : nlp->hessian.blocks[k - count];
  plan->jacobian_count = (int)count;
  plan->groups = pinn_duplicate(arena, nlp->groups, size, sizeof(int));
  kkt_place_blocks(kkt, nlp, diagonal);
  kkt->diagonal = pinn_reserve(arena, size, sizeof(double));
  plan->diagonal = pinn_reserve(arena, plan->size, sizeof(double));
  plan->inverses = PINN_NEW(arena, double, nlp->m);
  plan->work = pinn_reserve(arena, 2 * (size_t)plan->size + nlp->m, sizeof(double));
  plan->sparse = pinn_sparse_analyse(arena, plan->size, kkt_groups(kkt), plan->matrix.count,
                                     plan->matrix.blocks);
  // A march's windows share an analysis, and one that is resumed must give the same bits.
  if (hessian_count) pinn_sparse_expect_similar(plan->sparse);
}

// ---- The factor

PINN_INLINE void kkt_condense(const PinnKktPlan *plan) {
  double *values = plan->matrix.values;
  for (const KktPair *pair = plan->pairs; pair < plan->pairs + plan->pair_count; pair++) {
    const PinnSparseBlock *a = pair->left, *b = pair->right;
    pinn_add_outer(a->rows, plan->inverses + a->row,
                   (PinnFactorRows){a->columns, values + a->at, a->columns, NULL},
                   (PinnFactorRows){b->columns, values + b->at, b->columns, NULL},
                   values + pair->at);
  }
}

static void kkt_portable(const PinnKktPlan *plan) { kkt_condense(plan); }
PINN_TARGET_AVX2 static void kkt_avx2(const PinnKktPlan *plan) { kkt_condense(plan); }
PINN_TARGET_AVX512 static void kkt_avx512(const PinnKktPlan *plan) { kkt_condense(plan); }

static void kkt_fill(PinnKkt *kkt, const PinnNlp *nlp, double h, const double *diagonal) {
  const PinnKktPlan *plan = kkt->plan;
  size_t first = nlp->jacobian.size, second = h != 0 ? nlp->hessian.size : 0;
  double *upper = plan->matrix.values + first;
  if (first) memcpy(plan->matrix.values, nlp->jacobian.values, first * sizeof(double));
  if (second) memcpy(upper, nlp->hessian.values, second * sizeof(double));
  for (size_t i = 0; h != 1 && i < second; i++) upper[i] *= h;
  memset(upper + second, 0, (plan->matrix.size - first - second) * sizeof *upper);
  memcpy(kkt->diagonal, diagonal, (size_t)(nlp->n + nlp->m) * sizeof *diagonal);
  memcpy(plan->diagonal, diagonal, nlp->n * sizeof *diagonal);
  for (int i = 0; i < nlp->m; i++)
    if (plan->places[i] < 0)
      plan->inverses[i] = -1 / diagonal[nlp->n + i];
    else
      plan->diagonal[plan->places[i]] = diagonal[nlp->n + i];
  PINN_PICK(kkt_portable, kkt_avx2, kkt_avx512)(plan);
}

bool pinn_kkt_factor(PinnKkt *kkt, const PinnNlp *nlp, double h, const double *diagonal) {
  int hessian_count = h != 0 ? nlp->hessian.count : 0;
  if (!kkt_has_pattern(kkt, nlp, hessian_count) || !kkt_may_condense(kkt, diagonal))
    kkt_analyse(kkt, nlp, hessian_count, diagonal);
  kkt_fill(kkt, nlp, h, diagonal);
  const PinnKktPlan *plan = kkt->plan;
  PinnInertia inertia =
      pinn_sparse_factor(plan->sparse, kkt->pool, plan->matrix.values, plan->diagonal);
  kkt->cost += pinn_sparse_cost(plan->sparse) + PINN_COST_OF_ENTRY * (double)plan->matrix.size;
  return inertia.positive == nlp->n && inertia.negative == plan->size - nlp->n;
}

// ---- Solves

static double kkt_largest(int count, const double *x) {
  double largest = 0;
  for (int i = 0; i < count; i++) largest = fabs(x[i]) > largest ? fabs(x[i]) : largest;
  return largest;
}

// Improves the solution x for `right`, and says whether it was accurate already.
static bool kkt_refine(const PinnKkt *kkt, const double *right, double *x, int refinements) {
  const PinnKktPlan *plan = kkt->plan;
  int size = plan->size;
  double *change = plan->work + size;
  bool accurate = false;
  for (double last = kkt_largest(kkt->n, x); refinements-- > 0;) {
    for (int i = 0; i < size; i++) change[i] = plan->diagonal[i] * x[i] - right[i];
    pinn_blocks_multiply_symmetric(&plan->matrix, x, change);
    pinn_sparse_solve(plan->sparse, change);
    double moved = kkt_largest(kkt->n, change);
    if (!(moved < last)) break;
    for (int i = 0; i < size; i++) x[i] -= change[i];
    accurate |= moved < PINN_TRUSTED_SOLVE * last;
    if (moved < PINN_REFINED * kkt_largest(kkt->n, x)) break;
    last = moved;
  }
  return accurate;
}

// With r a condensed row's right-hand side, j^T r / E joins the unknowns', and `rest` keeps r / E.
static void kkt_condense_right(const PinnKkt *kkt, double *x, double *rest) {
  const PinnKktPlan *plan = kkt->plan;
  if (plan->size == kkt->n + kkt->m) return;
  const double *y = x + kkt->n;
  for (int i = 0; i < kkt->m; i++) {
    rest[i] = y[i] * plan->inverses[i];
    if (plan->places[i] >= 0) x[plan->places[i]] = y[i];
  }
  pinn_blocks_multiply_transposed(&plan->condensed, rest, x);
}

// A condensed row's multiplier is (j x - r) / E.
static void kkt_expand_solution(const PinnKkt *kkt, double *x, const double *rest) {
  const PinnKktPlan *plan = kkt->plan;
  if (plan->size == kkt->n + kkt->m) return;
  double *y = x + kkt->n;
  for (int i = kkt->m - 1; i >= 0; i--) y[i] = plan->places[i] < 0 ? 0 : x[plan->places[i]];
  pinn_blocks_multiply(&plan->condensed, x, y);
  for (int i = 0; i < kkt->m; i++)
    if (plan->places[i] < 0) y[i] = y[i] * plan->inverses[i] - rest[i];
}

void pinn_kkt_solve(PinnKkt *kkt, double *x, int refinements) {
  const PinnKktPlan *plan = kkt->plan;
  double *right = plan->work, *rest = plan->work + 2 * (size_t)plan->size;
  kkt_condense_right(kkt, x, rest);
  if (refinements) memcpy(right, x, plan->size * sizeof *x);
  pinn_sparse_solve(plan->sparse, x);
  kkt->cost += PINN_COST_OF_ENTRY * (double)plan->matrix.size;
  if (refinements && kkt->trusted-- <= 0 && kkt_refine(kkt, right, x, refinements))
    kkt->trusted = PINN_TRUSTED_SOLVES;
  kkt_expand_solution(kkt, x, rest);
}

// Errors add as the solutions do, so one residual tests them all. Each is first scaled to 1.
void pinn_kkt_solve_many(PinnKkt *kkt, PinnArena *scratch, int count, double *const *x) {
  const PinnKktPlan *plan = kkt->plan;
  PinnArena mark = *scratch;
  size_t size = plan->size, m = kkt->m;
  double *rights = pinn_reserve(scratch, count * size, sizeof *rights);
  double *rests = pinn_reserve(scratch, count * m, sizeof *rests);
  for (int k = 0; k < count; k++) {
    kkt_condense_right(kkt, x[k], rests + k * m);
    memcpy(rights + k * size, x[k], size * sizeof *rights);
  }
  pinn_sparse_solve_many(plan->sparse, scratch, count, x);
  kkt->cost += PINN_COST_OF_ENTRY * (double)plan->matrix.size * count;
  double *right = PINN_NEW(scratch, double, size), *sum = PINN_NEW(scratch, double, size);
  for (int k = 0; k < count; k++) {
    double factor = 1 / kkt_largest(kkt->n, x[k]);
    pinn_axpy(size, factor, rights + k * size, right);
    pinn_axpy(size, factor, x[k], sum);
  }
  bool accurate = count > 1 && kkt_refine(kkt, right, sum, 1);
  for (int k = 0; k < count; k++) {
    if (!accurate) kkt_refine(kkt, rights + k * size, x[k], 1);
    kkt_expand_solution(kkt, x[k], rests + k * m);
  }
  pinn_arena_rewind(scratch, mark);
}
