// Columns of 16 numbers, worked on by the vectors of one instruction set at a time.
#ifndef PINN_COLUMN_H
#define PINN_COLUMN_H

#include "linalg/unroll.h"

#include <stdint.h>

enum { PINN_COLUMN = 16 };

typedef struct {
  _Alignas(64) double at[PINN_COLUMN];
} PinnColumn;

// Of the portable set, AVX2 and AVX-512. A wider vector than the set's own would be kept in memory.
enum { PINN_PORTABLE_LANES = 2, PINN_AVX2_LANES = 4, PINN_AVX512_LANES = 8 };

#define PINN_VECTORS_OF(lanes, first, end, ...)                                                    \
  _Pragma("GCC unroll 2") for (int part = (first); part < (end); part += (lanes)) {                \
    typedef double Part __attribute__((vector_size(8 * (lanes)), aligned(8), may_alias));          \
    typedef int64_t PartBits __attribute__((vector_size(8 * (lanes)), unused));                    \
    __VA_ARGS__;                                                                                   \
  }

// Runs the statements for each vector of type `Part`, whose first number is `part`. `lanes` is one
// of those above, and a constant once its function is inlined.
#define PINN_EACH_VECTOR(lanes, first, end, ...)                                                   \
  do {                                                                                             \
    if ((lanes) == PINN_AVX512_LANES) {                                                            \
      PINN_VECTORS_OF(8, first, end, __VA_ARGS__)                                                  \
    } else if ((lanes) == PINN_AVX2_LANES) {                                                       \
      PINN_VECTORS_OF(4, first, end, __VA_ARGS__)                                                  \
    } else {                                                                                       \
      PINN_VECTORS_OF(2, first, end, __VA_ARGS__)                                                  \
    }                                                                                              \
  } while (0)

// The same over a column, which PINN_PART reads or writes.
#define PINN_EACH_PART(lanes, ...) PINN_EACH_VECTOR(lanes, 0, PINN_COLUMN, __VA_ARGS__)
#define PINN_PART(column) (*(Part *)((column).at + part))
#define PINN_PART_ABS(value) ((Part)((PartBits)(value)&INT64_MAX))

// y += factor * matrix * x, for a matrix of `count` columns.
PINN_INLINE void pinn_add_columns(int lanes, int count, double factor, const PinnColumn *matrix,
                                  const double *x, PinnColumn *y) {
  PINN_EACH_PART(lanes, {
    Part even = {0}, odd = {0};
    int j = count - 1;
    for (; j > 0; j -= 2) {
      even += x[j] * PINN_PART(matrix[j]);
      odd += x[j - 1] * PINN_PART(matrix[j - 1]);
    }
    if (!j) even += x[0] * PINN_PART(*matrix);
    PINN_PART(*y) += factor * (even + odd);
  });
}

#endif
