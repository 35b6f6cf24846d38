#include "verify/kernels.h"

#include "base/tuning.h"
#include "colloc/quadrature.h"

#include <math.h>

int pinn_find_narrow_kernel(PinnArena *scratch, PinnEngine *engine, int count, const double *points,
                            const double *fixed, double tolerance) {
  int b = engine->problem->kernels_block;
  const PinnBlock *block = &engine->problem->blocks[b];
  for (int k = 0; k < count; k++) {
    double point[PINN_MAX_VARIABLES];
    for (int c = 0; c < block->coordinate_count; c++) point[c] = points[c * count + k];
    const double *adaptive = pinn_query_values(scratch, engine, b, 1, point);
    for (int r = 0; r < block->row_count; r += 2) {
      double size = fabs(adaptive[r + 1]);
      for (int j = 0; j < count; j++) size = fmax(size, fabs(fixed[(r + 1) * count + j]));
      if (fabs(adaptive[r] - fixed[r * count + k]) > fmax(PINN_KERNEL_ERROR, tolerance) * size)
        return k;
    }
  }
  return -1;
}
