// Laplace's expansion along the rows, through the minor of each set of columns.
#include "linalg/determinant.h"

PinnBivariate pinn_determinant(PinnArena *arena, int rows, int count, const PinnMonomial *terms) {
  int height = 1, width = 1, sets = 1 << rows;
  for (int t = 0; t < count; t++) {
    if (terms[t].i * rows >= height) height = terms[t].i * rows + 1;
    if (terms[t].j * rows >= width) width = terms[t].j * rows + 1;
  }
  size_t area = (size_t)height * width;
  PinnComplex *values = PINN_NEW(arena, PinnComplex, sets * area);
  double *sizes = PINN_NEW(arena, double, sets *area);
  values[0] = sizes[0] = 1;
  for (int t = 0; t < count; t++) {
    PinnMonomial term = terms[t];
    double size = pinn_modulus(term.factor);
    int bit = 1 << term.column;
    for (int set = 0; size > 0 && set < sets; set++) {
      if (set & bit || __builtin_popcount(set) != term.row) continue;
      double sign = __builtin_parity(set >> term.column) ? -1 : 1;
      size_t from = set * area, to = (set | bit) * area + (size_t)term.i * width + term.j;
      for (size_t k = 0; k < area; k++) {
        if (sizes[from + k] == 0) continue;
        values[to + k] += pinn_times(term.factor, values[from + k]) * sign;
        sizes[to + k] += size * sizes[from + k];
      }
    }
  }
  return (PinnBivariate){height, width, values + (sets - 1) * area, sizes + (sets - 1) * area};
}
