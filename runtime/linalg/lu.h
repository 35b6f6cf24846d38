// The LU factor of an unsymmetric matrix of small square blocks, most of them 0 or diagonal.
//
// Pivots are sought only within the blocks on the diagonal, whose inverses are kept. So it may be
// inaccurate where the matrix is not singular, and is for iterations that check their residual.
#ifndef PINN_LU_H
#define PINN_LU_H

#include "base/arena.h"
#include "linalg/column.h"

#include <stdbool.h>

// The matrix is a sum of these. Each adds diag(factors) times `matrix` to one block.
typedef struct {
  int row, column;
  const PinnColumn *factors; // Finite.
  const PinnColumn *matrix;  // Its columns, with 0 beyond the side. NULL for the identity.
} PinnLuTerm;

typedef struct PinnLu PinnLu;

// Orders `count` rows of blocks with `side` rows each, at most PINN_COLUMN, and finds the factor's
// pattern. The terms' numbers are read where they lie, at each factorisation.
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
