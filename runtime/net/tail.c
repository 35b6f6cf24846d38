// The layers' products, for widths that need not be a whole number of vectors.
//
// Padding 50 columns to 64 would waste over a fifth of the work. So the columns past the last whole
// vector, the tail, are computed transposed, with the vectors along another dimension.
#include "net/pass.h"

enum { TAIL_ROWS = 32 }; // Rows that stay in the first-level cache for all of a tail's columns.

// Completes `p`, whose n is its whole vectors. A product with the identity transposes the tail.
static void tail_place(const PinnPass *pass, const PinnProduct *p, int tail) {
  int lanes = pass->ops->lanes;
  pass->ops->multiply(&(PinnProduct){.m = p->m,
                                     .n = lanes,
                                     .k = tail,
                                     .a = pass->tail,
                                     .a_stride = 1,
                                     .a_step = pass->tail_stride,
                                     .b = pass->identity,
                                     .b_stride = lanes,
                                     .c = pass_at(pass, p->c, p->n),
                                     .c_stride = p->c_stride,
                                     .add = p->add,
                                     .bias = p->bias ? pass_at(pass, p->bias, p->n) : NULL,
                                     .biased = p->biased});
}

void pinn_multiply_weights(const PinnPass *pass, PinnProduct *p, const char *transposed) {
  const PinnVectorOps *ops = pass->ops;
  int tail = p->n & (ops->lanes - 1);
  // A vector costs k multiply-adds a row, and a column of the tail k / lanes and about 4 more.
  if (!transposed || tail * (p->k + 4 * ops->lanes) >= p->k * ops->lanes) tail = 0;
  p->n = pass_padded(pass, p->n - tail);
  ops->multiply(p);
  if (tail == 0) return;
  for (int first = 0; first < p->m; first += TAIL_ROWS) {
    PinnRows rows = {pinn_least(TAIL_ROWS, p->m - first),
                     p->k,
                     pass_at(pass, p->a, first * p->a_stride),
                     p->a_stride,
                     NULL,
                     0};
    for (int j = 0; j < tail; j++) {
      rows.to = pass_at(pass, pass->tail, j * pass->tail_stride + first);
      ops->project(&rows, pass_at(pass, transposed, (p->n + j) * p->a_stride));
    }
  }
  tail_place(pass, p, tail);
}

void pinn_multiply_adjoint(const PinnPass *pass, PinnProduct *p) {
  const PinnVectorOps *ops = pass->ops;
  int tail = p->n & (ops->lanes - 1), padded = pass_padded(pass, p->m);
  // The costs are in multiply-adds. The last layer's adjoint has no rows for vectors to run along.
  double column = (double)p->k * padded / ops->lanes + 2.0 * p->m, vector = (double)p->k * p->m;
  if (p->a_stride != 1 || tail * column >= 0.75 * vector) tail = 0;
  p->n = pass_padded(pass, p->n - tail);
  ops->multiply(p);
  if (tail == 0) return;
  ops->multiply(&(PinnProduct){.m = tail,
                               .n = padded,
                               .k = p->k,
                               .a = pass_at(pass, p->b, p->n),
                               .a_stride = 1,
                               .a_step = p->b_stride,
                               .b = p->a,
                               .b_stride = p->a_step,
                               .c = pass->tail,
                               .c_stride = pass->tail_stride});
  tail_place(pass, p, tail);
}
