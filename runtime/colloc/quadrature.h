// Adaptive quadrature, for the integrals of `eval` and `expect`. Training never saw those, so the
// cells need not resolve them.
#ifndef PINN_QUADRATURE_H
#define PINN_QUADRATURE_H

#include "colloc/points.h"

// As pinn_block_values. An integral is NaN if it does not converge. A field's integrals have rules
// that follow its cells instead, but for those of the `kernels_block`.
double *pinn_query_values(PinnArena *arena, PinnEngine *engine, int block, int count,
                          const double *coordinates);

#endif
