// Adaptive quadrature, for the integrals of `eval` and `expect`. Training never saw those, so the
// cells need not resolve them.
#ifndef PINN_QUADRATURE_H
#define PINN_QUADRATURE_H

#include "colloc/points.h"

// As pinn_block_values. In one variable, an integral is NaN if it does not converge.
double *pinn_query_values(PinnArena *arena, PinnEngine *engine, int block, int count,
                          const double *coordinates);

#endif
