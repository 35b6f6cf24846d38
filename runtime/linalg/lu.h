// The LU factor of an unsymmetric matrix of small square blocks, most of them 0 or diagonal.
//
// Pivots are sought only within the blocks on the diagonal, whose inverses are kept. So it may be
// inaccurate where the matrix is not singular, and is for iterations that check their residual.
#ifndef PINN_LU_H
#define PINN_LU_H

#include "base/arena.h"

#include <stdbool.h>

enum { PINN_LU_SIDE = 16 }; // The most rows that a block may have.

// A column of a block, or a block's part of a vector.
typedef double PinnHalfColumn __attribute__((vector_size(4 * PINN_LU_SIDE), may_alias));
typedef union {
  _Alignas(64) double at[PINN_LU_SIDE];
  PinnHalfColumn half[2];
} PinnColumn;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares `h`.
#define PINN_EACH_HALF(h) _Pragma("GCC unroll 2") for (int h = 0; h < 2; h++)

// Adds `factor` times the matrix of `count` columns times x to y.
static inline __attribute__((always_inline)) void pinn_add_columns(int count, double factor,
                                                                   const PinnColumn *matrix,
                                                                   const double *x, PinnColumn *y) {
  PinnHalfColumn even[2] = {{0}}, odd[2] = {{0}};
  int j = count - 1;
  for (; j > 0; j -= 2) PINN_EACH_HALF(h) {
      even[h] += x[j] * matrix[j].half[h];
      odd[h] += x[j - 1] * matrix[j - 1].half[h];
    }
  if (!j) PINN_EACH_HALF(h) even[h] += x[0] * matrix->half[h];
  PINN_EACH_HALF(h) y->half[h] += factor * (even[h] + odd[h]);
}

// The matrix is a sum of these. Each adds diag(factors) times `matrix` to one block.
typedef struct {
  int row, column;
  const PinnColumn *factors; // Finite.
  const PinnColumn *matrix;  // Its columns, with 0 beyond the side. NULL for the identity.
} PinnLuTerm;

typedef struct PinnLu PinnLu;

// Orders `count` rows of blocks with `side` rows each, and finds the factor's pattern. The terms'
// numbers are read where they lie, at each factorisation.
PinnLu *pinn_lu_analyse(PinnArena *arena, int count, int side, int term_count,
                        const PinnLuTerm *terms);

// The multiplications of a factorisation, and of a solve.
double pinn_lu_factor_cost(const PinnLu *lu);
double pinn_lu_solve_cost(const PinnLu *lu);

// Returns false if a pivot is 0 or not finite. It polls the arena's watchdog.
bool pinn_lu_factor(PinnLu *lu);

// Replaces x by the matrix's inverse times x. Entries beyond the side must be finite, and become 0.
void pinn_lu_solve(const PinnLu *lu, PinnColumn *x);

#endif
