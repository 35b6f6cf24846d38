// Products and the Cholesky factor, blocked for the caches over the register tile of vector.h.
//
// Threads take blocks from a shared counter. The blocks are disjoint and their arithmetic does not
// depend on who takes them, so neither does the result.
#include "dense/dense.h"

#include "dense/vector.h"

#include <math.h>
#include <stdatomic.h>
#include <string.h>

enum {
  DENSE_DEPTH = 128,          // A panel of b this deep stays in the first-level cache,
  DENSE_HEIGHT = 384,         // and a block of a this high in the second.
  DENSE_SKEW = 8,             // Added to a stride to spread its rows over the cache's sets.
  DENSE_GRAIN = 96,           // A multiple of every register tile's height and width.
  DENSE_BLOCK = 128,          // The most rows that Cholesky eliminates at a time.
  DENSE_SHARED_WORK = 400000, // Multiply-adds that repay waking the pool.
};

static double *dense_at(PinnMatrix a, int row, int column) {
  return a.at + row * a.stride + column;
}

static PinnMatrix dense_from(PinnMatrix a, int row, int column) {
  return (PinnMatrix){dense_at(a, row, column), a.stride};
}

double pinn_dot(size_t n, const double *x, const double *y) {
  return pinn_vector_ops(PINN_DOUBLE)->dot(n, x, y);
}

void pinn_axpy(size_t n, double alpha, const double *x, double *y) {
  const size_t most = (size_t)1 << 30;
  for (size_t i = 0; i < n; i += most) {
    PinnRows row = {1, (int)(n - i < most ? n - i : most), x + i, 0, y + i, 0};
    pinn_vector_ops(PINN_DOUBLE)->accumulate(&row, &alpha);
  }
}

// Copies `scale` times a block into rows of ops->panel, with zeros after its columns up to
// `padded`.
static void dense_pack(const PinnVectorOps *ops, int rows, int columns, int padded, double scale,
                       PinnMatrix from, double *panel) {
  if (columns < padded) memset(panel, 0, sizeof *panel * rows * ops->panel);
  ops->pack(&(PinnRows){rows, columns, from.at, from.stride, panel, ops->panel}, scale);
}

// ---- Products

typedef struct {
  const PinnVectorOps *ops;
  int m, n, k;
  double alpha;
  PinnMatrix a, b, c;
  bool upper;
  int height, width; // Of a block of c.
  atomic_int next;
} DenseGram;

// Adds to the block of c at (top, left) the terms from `first` on, for which `p` has the rows of a.
static void dense_gram_panels(const DenseGram *g, PinnProduct p, int top, int left, int first) {
  _Alignas(64) double panel[DENSE_DEPTH * PINN_MAX_PANEL];
  const PinnVectorOps *ops = g->ops;
  int height = pinn_least(g->height, g->m - top), right = pinn_least(left + g->width, g->n);
  p.b = panel;
  p.b_stride = ops->panel;
  for (int j = g->upper && top > left ? top : left; j < right; j += ops->panel) {
    p.n = pinn_least(ops->panel, right - j);
    p.m = g->upper ? pinn_least(height, j + p.n - top) : height;
    p.c = dense_at(g->c, top, j);
    dense_pack(ops, p.k, p.n, pinn_round_up(p.n, ops->lanes), g->alpha, dense_from(g->b, first, j),
               panel);
    ops->multiply(&p);
  }
}

// Out of line, so that small products do not pay for probing its large frame.
__attribute__((noinline)) static void dense_gram_packed(const DenseGram *g, PinnProduct p, int top,
                                                        int left, int first) {
  _Alignas(64) double block[DENSE_HEIGHT * (DENSE_DEPTH + DENSE_SKEW)];
  int height = pinn_least(g->height, g->m - top);
  size_t stride = DENSE_DEPTH + DENSE_SKEW;
  g->ops->transpose(&(PinnRows){p.k, height, p.a, p.a_step, block, stride});
  p.a = block;
  p.a_stride = stride;
  p.a_step = 1;
  dense_gram_panels(g, p, top, left, first);
}

static void dense_gram_block(const DenseGram *g, int top, int left) {
  if (g->upper && left + g->width <= top) return;
  int parts = (g->k + DENSE_DEPTH - 1) / DENSE_DEPTH, depth = (g->k + parts - 1) / parts;
  for (int first = 0; first < g->k; first += depth) {
    PinnProduct p = {.k = pinn_least(depth, g->k - first),
                     .a = dense_at(g->a, first, top),
                     .a_stride = 1,
                     .a_step = g->a.stride,
                     .c_stride = g->c.stride,
                     .add = true};
    (g->n > DENSE_GRAIN ? dense_gram_packed : dense_gram_panels)(g, p, top, left, first);
  }
}

static void dense_gram_job(void *context, int thread, int thread_count) {
  (void)thread, (void)thread_count;
  DenseGram *g = context;
  int across = (g->n + g->width - 1) / g->width, down = (g->m + g->height - 1) / g->height;
  for (int i; (i = atomic_fetch_add(&g->next, 1)) < across * down;)
    dense_gram_block(g, i / across * g->height, i % across * g->width);
}

void pinn_gram(PinnPool *pool, int m, int n, int k, double alpha, PinnMatrix a, PinnMatrix b,
               PinnMatrix c, bool upper) {
  if (m <= 0 || n <= 0 || k <= 0) return;
  DenseGram g = {pinn_vector_ops(PINN_DOUBLE), m, n, k, alpha, a, b, c, upper, DENSE_HEIGHT, n, 0};
  int threads = (double)m * n * k < DENSE_SHARED_WORK * (upper ? 2 : 1) ? 1 : pinn_pool_size(pool);
  if (threads == 1) {
    for (int top = 0; top < m; top += g.height) dense_gram_block(&g, top, 0);
    return;
  }
  // Several blocks a thread even out the triangle, and a processor that is slow or shared.
  int blocks = 4 * threads;
  int share = (m + blocks - 1) / blocks;
  g.height = pinn_least(DENSE_HEIGHT,
                        pinn_round_up(share, share > DENSE_GRAIN ? DENSE_GRAIN : DENSE_GRAIN / 2));
  int across = blocks / ((m + g.height - 1) / g.height);
  if (across > 1) g.width = pinn_round_up((n + across - 1) / across, DENSE_GRAIN);
  pinn_pool_run(pool, dense_gram_job, &g);
}

// ---- Cholesky

enum { DENSE_GROUP = 6 }; // Rows that one register tile updates before they are substituted.

// A band of rows that starts on the diagonal, and has had all the rows above it eliminated.
typedef struct {
  const PinnVectorOps *ops;
  int rows, columns;
  PinnMatrix a;
  atomic_int next;                 // The first column that no thread has taken.
  double reciprocals[DENSE_BLOCK]; // Of the diagonal of R.
  double factors[DENSE_BLOCK][DENSE_BLOCK + DENSE_SKEW]; // -R^T, below its diagonal.
} DenseBand;

// Finds row i's pivot and its factors from row `first` on. `column` is its column of the panel.
static bool dense_pivot(DenseBand *band, int i, int first, const double *column) {
  size_t stride = band->ops->panel;
  double square = column[i * stride];
  for (int q = first; q < i; q++) {
    band->factors[i][q] = -column[q * stride];
    square -= column[q * stride] * column[q * stride];
  }
  band->reciprocals[i] = 1 / sqrt(square);
  return square > 0 && square < INFINITY;
}

// Solves one panel of columns from `left` on, given all the band's diagonal to the left of it.
static bool dense_solve_panel(DenseBand *band, int left) {
  _Alignas(64) double panel[DENSE_BLOCK * PINN_MAX_PANEL];
  const PinnVectorOps *ops = band->ops;
  size_t stride = ops->panel;
  int width = pinn_least(ops->panel, band->columns - left),
      rows = pinn_least(band->rows, left + width);
  PinnMatrix a = dense_from(band->a, 0, left);
  dense_pack(ops, rows, width, ops->panel, 1, a, panel);
  PinnProduct update = {.n = pinn_round_up(width, ops->lanes),
                        .a_stride = DENSE_BLOCK + DENSE_SKEW,
                        .a_step = 1,
                        .b = panel,
                        .b_stride = stride,
                        .c_stride = stride,
                        .add = true};
  for (int first = 0; first < rows; first += DENSE_GROUP) {
    int last = pinn_least(first + DENSE_GROUP, rows);
    for (int i = first > left ? first : left; i < last; i++)
      for (int q = 0; q < first; q++) band->factors[i][q] = -panel[q * stride + i - left];
    update.m = last - first;
    update.k = first;
    update.a = band->factors[first];
    update.c = panel + first * stride;
    if (first > 0) ops->multiply(&update);
    for (int i = first; i < last; i++) {
      if (i >= left && !dense_pivot(band, i, first, panel + i - left)) return false;
      ops->substitute(panel + i * stride, i - first, &band->factors[i][first],
                      band->reciprocals[i]);
    }
  }
  ops->pack(&(PinnRows){rows, width, panel, stride, a.at, a.stride}, 1);
  return true;
}

static void dense_band_job(void *context, int thread, int thread_count) {
  (void)thread, (void)thread_count;
  DenseBand *band = context;
  for (int left; (left = atomic_fetch_add(&band->next, DENSE_GRAIN)) < band->columns;)
    for (int j = left; j < left + DENSE_GRAIN && j < band->columns; j += band->ops->panel)
      dense_solve_panel(band, j);
}

static bool dense_solve_band(PinnPool *pool, int rows, int columns, PinnMatrix a) {
  DenseBand band; // Its factors are too many to clear.
  memset(band.reciprocals, 0, sizeof band.reciprocals);
  band.ops = pinn_vector_ops(PINN_DOUBLE);
  band.rows = rows;
  band.columns = columns;
  band.a = a;
  int left = 0;
  for (; left < rows; left += band.ops->panel)
    if (!dense_solve_panel(&band, left)) return false;
  atomic_init(&band.next, left);
  bool shared = (double)rows * rows * (columns - left) >= 2 * DENSE_SHARED_WORK;
  if (left < columns) pinn_pool_run(shared ? pool : NULL, dense_band_job, &band);
  return true;
}

bool pinn_cholesky(PinnPool *pool, int n, int columns, PinnMatrix a) {
  for (int top = 0; top < n;) {
    int rows = pinn_least(DENSE_BLOCK, n - top), next = top + rows;
    if (!dense_solve_band(pool, rows, columns - top, dense_from(a, top, top))) return false;
    if (next == n) break;
    PinnMatrix solved = dense_from(a, top, next);
    pinn_gram(pool, n - next, columns - next, rows, -1, solved, solved, dense_from(a, next, next),
              true);
    top = next;
  }
  return true;
}
