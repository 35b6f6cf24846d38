#include "linalg/panel.h"

#include "linalg/vector.h"

#include <string.h>

// Copies the rows of x that a panel reads: those of its pivots in their order, and then the rest.
static double *panel_gather(PinnArena *scratch, const PinnPanel *p, PinnMatrix x) {
  double *y = pinn_reserve(scratch, (p->size - p->first) * x.stride, sizeof *y);
  for (int q = 0; q < p->size - p->first; q++) {
    int column = q < p->count ? p->pivots[q].column : p->first + q;
    memcpy(y + q * x.stride, x.at + p->unknowns[column] * x.stride, x.stride * sizeof *y);
  }
  return y;
}

static double *panel_row(const PinnPanel *p, PinnMatrix x, int column) {
  return x.at + p->unknowns[column] * x.stride;
}

// to[m] += a[m][k] * from[k], where the rows of `to` and `from` are `width` long.
static void panel_multiply(int m, int k, const double *a, size_t a_stride, size_t a_step,
                           const double *from, double *to, size_t width) {
  if (m && k)
    pinn_vector_ops(PINN_DOUBLE)
        ->multiply(&(PinnProduct){m, (int)width, k, a, a_stride, a_step, from, width, to, width,
                                  .add = true});
}

// A push on a param leaves most panels with only zeros to pass on.
static bool panel_is_idle(const PinnPanel *p, PinnMatrix x) {
  for (int q = 0; q < p->count; q++) {
    const double *row = panel_row(p, x, p->pivots[q].column);
    for (size_t i = 0; i < x.stride; i++)
      if (row[i] != 0) return false;
  }
  return true;
}

void pinn_panel_forward(PinnArena *scratch, const PinnPanel *p, PinnMatrix x) {
  if (panel_is_idle(p, x)) return;
  PinnArena mark = *scratch;
  size_t n = x.stride;
  int rest = p->first + p->count;
  double *y = panel_gather(scratch, p, x);
  for (int q = 0; q < p->count; q++)
    panel_multiply(1, q, p->rows + p->pivots[q].column, 1, p->width, y, y + q * n, n);
  panel_multiply(p->size - rest, p->count, p->rows + rest, 1, p->width, y, y + p->count * n, n);
  for (int q = 0; q < p->count; q++) {
    const PinnPivot *d = &p->pivots[q];
    // The two pivots of a 2 by 2 block are neighbours.
    int partner = d->coupled == 0 ? q : q && d[-1].column == d->partner ? q - 1 : q + 1;
    double *to = panel_row(p, x, d->column);
    for (size_t i = 0; i < n; i++)
      to[i] = d->diagonal * y[q * n + i] + d->coupled * y[partner * n + i];
  }
  for (int j = rest; j < p->size; j++)
    memcpy(panel_row(p, x, j), y + (j - p->first) * n, n * sizeof *y);
  pinn_arena_rewind(scratch, mark);
}

void pinn_panel_backward(PinnArena *scratch, const PinnPanel *p, PinnMatrix x) {
  PinnArena mark = *scratch;
  size_t n = x.stride;
  int rest = p->first + p->count;
  double *y = panel_gather(scratch, p, x), *factors = pinn_reserve(scratch, p->count, sizeof *y);
  panel_multiply(p->count, p->size - rest, p->rows + rest, p->width, 1, y + p->count * n, y, n);
  for (int q = p->count - 1; q >= 0; q--) {
    for (int k = q + 1; k < p->count; k++)
      factors[k] = p->rows[(size_t)q * p->width + p->pivots[k].column];
    panel_multiply(1, p->count - q - 1, factors + q + 1, 0, 1, y + (q + 1) * n, y + q * n, n);
    memcpy(panel_row(p, x, p->pivots[q].column), y + q * n, n * sizeof *y);
  }
  pinn_arena_rewind(scratch, mark);
}
