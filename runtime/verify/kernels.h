// An integral that the survey cannot follow has fixed nodes, in the richer problem too. So those
// are compared with adaptive quadrature, at some places.
#ifndef PINN_KERNELS_H
#define PINN_KERNELS_H

#include "colloc/engine.h"

// Returns the first of the points at which they differ, or -1. `fixed` has the rows of the
// problem's `kernels_block` there, as pinn_block_values lays them out.
int pinn_find_narrow_kernel(PinnArena *scratch, PinnEngine *engine, int count, const double *points,
                            const double *fixed, double tolerance);

// Why such a field is unsolved.
#define PINN_NARROW_KERNEL_REASON                                                                  \
  "an integral's kernel has a peak or a jump that its nodes miss; narrow the integral's limits "   \
  "to where the kernel matters, or take it along a variable of the domain"

#endif
