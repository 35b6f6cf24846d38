// The LDL^T factor of a symmetric, perhaps indefinite, matrix of dense blocks, most of them 0.
#ifndef PINN_SPARSE_H
#define PINN_SPARSE_H

#include "linalg/dense.h"

// A dense, row-major part of a matrix, whose entries start at `at` among the matrix's values.
typedef struct {
  int row, column, rows, columns;
  size_t at;
} PinnSparseBlock;

typedef struct {
  int positive, negative, zero; // Eigenvalues.
} PinnInertia;

typedef struct PinnSparse PinnSparse;

// Orders the unknowns and finds the pattern of the factor, once for any number of factorisations.
//
// Unknown i belongs to groups[i], which is below `size`. Those of one group, which need not be
// neighbours, are eliminated together where stability allows. A block's rows lie in one group, and
// so do its columns. A block with row == column is square and symmetric. Any other lies wholly on
// one side of the diagonal, either side, and stands for its mirror image too. Blocks may repeat or
// overlap, and then add up.
//
// Nothing that is passed need outlive the call. Factoring may allocate more from `arena`, so that
// must not be rewound while the result is in use.
PinnSparse *pinn_sparse_analyse(PinnArena *arena, int size, const int *groups, int block_count,
                                const PinnSparseBlock *blocks);

// The multiplications that a factorisation will take if it delays no pivot, or their worth in time.
double pinn_sparse_work(const PinnSparse *matrix);

// About how many numbers it will then hold at once.
double pinn_sparse_entries(const PinnSparse *matrix);

// Says that a factor is of use only if the matrix is positive definite, or nearly so. It then needs
// neither scaling nor a search for pivots.
void pinn_sparse_expect_definite(PinnSparse *matrix);

// Says that each matrix will be like the last, so that its scaling may start from that one's.
void pinn_sparse_expect_similar(PinnSparse *matrix);

// Factors the sum of the blocks and of `diagonal`. An entry that is not finite gives an inertia of
// all zeros. A pivot that is exactly 0 is counted, and solves as if it were infinite. No bit
// of the result depends on the pool, or unless it expects them to be similar, on earlier calls. It
// polls the arena's watchdog.
PinnInertia pinn_sparse_factor(PinnSparse *matrix, PinnPool *pool, const double *values,
                               const double *diagonal);

// Replaces x by the factored matrix's inverse times x, or by NaN if there is no factor. Threads may
// solve with one factor at once.
void pinn_sparse_solve(const PinnSparse *matrix, double *x);

// The same for several vectors at once, which is quicker if the fronts are wide.
void pinn_sparse_solve_many(const PinnSparse *matrix, PinnArena *scratch, int count,
                            double *const *x);

// One solve, by the threads of the pool that factored it. Only one such call may run at a time, and
// its rounding depends on their number.
void pinn_sparse_solve_shared(PinnSparse *matrix, PinnPool *pool, double *x);

// The multiplications that the last factorisation took.
double pinn_sparse_cost(const PinnSparse *matrix);

#endif
