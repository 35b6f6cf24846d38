#include "linalg/qr.h"

#include "linalg/vector.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum { QR_BLOCK = 16 }; // Reflections that reach the later columns together, as matrix products.

PinnQr pinn_qr_new(PinnArena *arena, int columns) {
  return (PinnQr){columns, 0, PINN_NEW(arena, double, (size_t)columns *columns),
                  pinn_reserve(arena, (size_t)columns * PINN_QR_STRIDE, sizeof(double)),
                  pinn_reserve(arena, (size_t)columns * 2 * QR_BLOCK, sizeof(double))};
}

void pinn_qr_clear(PinnQr *qr) {
  qr->waiting = 0;
  memset(qr->r, 0, (size_t)qr->columns * qr->columns * sizeof *qr->r);
}

// I + factor u u^T, where u is `first` in row j of R and then column j of the panel.
typedef struct {
  double first, factor;
} QrReflection;

// Clears column j of the panel, and reflects the columns before `end`.
static QrReflection qr_reflect(const PinnQr *qr, int j, int end) {
  const PinnVectorOps *ops = pinn_vector_ops(PINN_DOUBLE);
  double *row = qr->r + (size_t)j * qr->columns + j, *v = qr->panel + (size_t)j * PINN_QR_STRIDE;
  double below = ops->dot(qr->waiting, v, v), *w = qr->work;
  if (below < DBL_MIN / DBL_EPSILON) return (QrReflection){0};
  double beta = -copysign(sqrt(*row * *row + below), *row), first = *row - beta;
  int rest = end - j - 1;
  for (int k = 0; k < rest; k++) w[k] = first * row[k + 1];
  ops->dots(&(PinnRows){rest, qr->waiting, v + PINN_QR_STRIDE, PINN_QR_STRIDE, w, 0}, v);
  for (int k = 0; k < rest; k++) row[k + 1] += first * (w[k] /= beta * first);
  ops->accumulate(&(PinnRows){rest, qr->waiting, v, 0, v + PINN_QR_STRIDE, PINN_QR_STRIDE}, w);
  *row = beta;
  return (QrReflection){first, 1 / (beta * first)};
}

// A block of reflections is I + U T^T U^T, with T upper triangular (Schreiber and Van Loan, 1989).
static void qr_reflect_rest(const PinnQr *qr, int begin, const QrReflection *block) {
  const PinnVectorOps *ops = pinn_vector_ops(PINN_DOUBLE);
  size_t n = qr->columns;
  int rows = qr->waiting, rest = qr->columns - begin - QR_BLOCK;
  double *v = qr->panel + (size_t)begin * PINN_QR_STRIDE, *r = qr->r + begin * n + begin + QR_BLOCK;
  double *later = v + (size_t)QR_BLOCK * PINN_QR_STRIDE, *w = qr->work, *y = w + n * QR_BLOCK;
  double across[PINN_QR_ROWS][QR_BLOCK], gram[QR_BLOCK][QR_BLOCK], t[QR_BLOCK][QR_BLOCK] = {0};
  ops->transpose(&(PinnRows){QR_BLOCK, rows, v, PINN_QR_STRIDE, across, QR_BLOCK});
  ops->multiply(&(PinnProduct){QR_BLOCK, QR_BLOCK, rows, v, PINN_QR_STRIDE, 1, across, QR_BLOCK,
                               gram, QR_BLOCK, .add = false});
  for (int j = 0; j < QR_BLOCK; j++) {
    for (int i = 0; i < j; i++) t[i][j] = block[j].factor * ops->dot(j, t[i], gram[j]);
    t[j][j] = block[j].factor;
    for (size_t k = 0; k < (size_t)rest; k++) w[k * QR_BLOCK + j] = block[j].first * r[j * n + k];
  }
  ops->multiply(&(PinnProduct){rest, QR_BLOCK, rows, later, PINN_QR_STRIDE, 1, across, QR_BLOCK, w,
                               QR_BLOCK, .add = true});
  ops->multiply(&(PinnProduct){rest, QR_BLOCK, QR_BLOCK, w, QR_BLOCK, 1, t, QR_BLOCK, y, QR_BLOCK,
                               .add = false});
  ops->multiply(&(PinnProduct){rest, rows, QR_BLOCK, y, QR_BLOCK, 1, v, PINN_QR_STRIDE, later,
                               PINN_QR_STRIDE, .add = true});
  for (size_t j = 0; j < QR_BLOCK; j++)
    for (size_t k = 0; k < (size_t)rest; k++) r[j * n + k] += block[j].first * y[k * QR_BLOCK + j];
}

double *pinn_qr_triangle(PinnQr *qr) {
  for (int begin = 0; qr->waiting && begin < qr->columns; begin += QR_BLOCK) {
    QrReflection block[QR_BLOCK];
    int end = pinn_least(begin + QR_BLOCK, qr->columns);
    bool any = false;
    for (int j = begin; j < end; j++) any |= (block[j - begin] = qr_reflect(qr, j, end)).first != 0;
    if (any && end < qr->columns) qr_reflect_rest(qr, begin, block);
  }
  qr->waiting = 0;
  return qr->r;
}

double *pinn_qr_rows(PinnQr *qr, int count) {
  if (qr->waiting + count > PINN_QR_ROWS) pinn_qr_triangle(qr);
  if (!qr->waiting) memset(qr->panel, 0, (size_t)qr->columns * PINN_QR_STRIDE * sizeof *qr->panel);
  qr->waiting += count;
  return qr->panel + qr->waiting - count;
}

PinnQrPart pinn_qr_part(PinnArena *arena, PinnQr *whole, int rows, int count, const int *columns) {
  if (rows <= count || 2 * count > whole->columns)
    return (PinnQrPart){whole, whole, columns, columns};
  PinnQr own = pinn_qr_new(arena, count);
  int *places = PINN_NEW(arena, int, count);
  for (int j = 0; j < count; j++) places[j] = j;
  return (PinnQrPart){whole, pinn_duplicate(arena, &own, 1, sizeof own), places, columns};
}

void pinn_qr_join(PinnQrPart part) {
  if (part.qr == part.whole) return;
  const double *r = pinn_qr_triangle(part.qr);
  for (int i = 0, count = part.qr->columns; i < count; i++, r += count) {
    double *row = pinn_qr_rows(part.whole, 1);
    for (int j = i; j < count; j++) row[(size_t)part.columns[j] * PINN_QR_STRIDE] = r[j];
  }
}
