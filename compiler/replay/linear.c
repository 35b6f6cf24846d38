#include "replay/linear.h"

#include "linalg/sparse.h"
#include "linalg/vector.h"

#include <math.h>
#include <string.h>

enum { MAX_DENSE = 48, LANES = 8 };

struct Linear {
  int size, count;
  const PinnPair *entries;
  size_t stride;      // Of a dense matrix's columns. Else 0.
  double *numbers;    // The inverse, if it is diagonal or dense; else room for a solve.
  PinnSparse *sparse; // Or NULL. The symmetric [0 A; A' 0], which takes [y; x] to [A x; A' y].
};

static PinnSparse *analyse(PinnArena *arena, int size, int count, const PinnPair *entries) {
  int *groups = PINN_NEW(arena, int, 2 * (size_t)size);
  for (int i = 0; i < size; i++) groups[i] = groups[size + i] = i;
  PinnSparseBlock *blocks = PINN_NEW(arena, PinnSparseBlock, count);
  for (int k = 0; k < count; k++)
    blocks[k] = (PinnSparseBlock){entries[k].first, size + entries[k].second, 1, 1, k};
  return pinn_sparse_analyse(arena, 2 * size, groups, count, blocks);
}

Linear *linear_new(PinnArena *arena, int size, int count, const PinnPair *entries) {
  Linear *l = PINN_NEW(arena, Linear, 1);
  *l = (Linear){.size = size, .count = count, .entries = entries};
  bool diagonal = true;
  for (int k = 0; k < count; k++) diagonal &= entries[k].first == entries[k].second;
  if (!diagonal && size <= MAX_DENSE) l->stride = (size_t)(size + LANES - 1) / LANES * LANES;
  if (!diagonal && size > MAX_DENSE) l->sparse = analyse(arena, size, count, entries);
  l->numbers = PINN_NEW(arena, double, size *(l->stride ? l->stride : 2));
  return l;
}

static void swap_numbers(int count, size_t step, double *a, double *b) {
  for (size_t i = 0; a != b && i < count * step; i += step) {
    double first = a[i];
    a[i] = b[i];
    b[i] = first;
  }
}

// Gauss and Jordan's elimination in place, of whole columns at a time.
static bool invert(const Linear *l) {
  int n = l->size, swaps[MAX_DENSE] = {0};
  size_t stride = l->stride;
  double *a = l->numbers, column[MAX_DENSE] = {0}, factors[MAX_DENSE];
  for (int k = 0; k < n; k++) {
    int best = k;
    for (int j = k + 1; j < n; j++)
      if (fabs(a[j * stride + k]) > fabs(a[best * stride + k])) best = j;
    double *own = a + k * stride;
    swap_numbers(n, 1, own, a + (swaps[k] = best) * stride);
    double inverse = 1 / own[k];
    if (!isfinite(inverse)) return false;
    own[k] = 1;
    for (int i = 0; i < n; i++) column[i] = own[i] * inverse, own[i] = 0;
    for (int j = 0; j < n; j++) factors[j] = j == k ? 1 : -a[j * stride + k], a[j * stride + k] = 0;
    pinn_vector_ops(PINN_DOUBLE)
        ->multiply(&(PinnProduct){n, (int)stride, 1, factors, 1, 1, column, stride, a, stride,
                                  .add = true});
  }
  for (int k = n - 1; k >= 0; k--) swap_numbers(n, stride, a + k, a + swaps[k]);
  return true;
}

bool linear_factor(Linear *l, const double *values) {
  memset(l->numbers, 0, (l->stride ? l->stride : 2) * l->size * sizeof(double));
  if (l->sparse) return !pinn_sparse_factor(l->sparse, NULL, values, l->numbers).zero;
  for (int k = 0; k < l->count; k++)
    l->numbers[l->entries[k].first + l->entries[k].second * l->stride] += values[k];
  for (int i = 0; !l->stride && i < l->size; i++) l->numbers[i] = 1 / l->numbers[i];
  return !l->stride || invert(l);
}

bool linear_solve(const Linear *l, double *x) {
  size_t bytes = l->size * sizeof *x;
  double product[MAX_DENSE], check = 0;
  const double *solution = l->sparse ? l->numbers + l->size : product;
  if (l->sparse) {
    memcpy(l->numbers, x, bytes);
    memset(l->numbers + l->size, 0, bytes);
    pinn_sparse_solve(l->sparse, l->numbers);
  } else if (l->stride) {
    pinn_vector_ops(PINN_DOUBLE)
        ->multiply(&(PinnProduct){1, (int)l->stride, l->size, x, 0, 1, l->numbers, l->stride,
                                  .c = product});
  }
  for (int i = 0; i < l->size; i++)
    check += 0 * (x[i] = l->sparse || l->stride ? solution[i] : x[i] * l->numbers[i]);
  return check == 0;
}
