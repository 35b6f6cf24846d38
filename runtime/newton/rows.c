#include "newton/rows.h"

#include "dense/dense.h"

void pinn_add_scaled_rows(int count, int size, double factor, const double *factors,
                          const double *a, double *b) {
  for (size_t k = 0; k < (size_t)count; k++)
    pinn_axpy(size, factor * factors[k], a + k * size, b + k * size);
}

void pinn_add_rows(int count, int size, const double *x, const double *a, double *y) {
  pinn_gram(NULL, 1, size, count, 1, (PinnMatrix){(double *)x, 1}, (PinnMatrix){(double *)a, size},
            (PinnMatrix){y, size}, false);
}

void pinn_add_dots(int count, int size, const double *a, const double *x, double *y) {
  for (size_t k = 0; k < (size_t)count; k++) y[k] += pinn_dot(size, a + k * size, x);
}
