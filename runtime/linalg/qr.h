// The triangle R of A = Q R, by Householder's reflections, for rows of A that come a few at a time.
// Memory does not grow with the rows, and unlike A^T A it keeps the condition of A.
#ifndef PINN_QR_H
#define PINN_QR_H

#include "base/arena.h"

enum { PINN_QR_ROWS = 128, PINN_QR_STRIDE = PINN_QR_ROWS + 8 };

typedef struct {
  int columns, waiting;
  double *r;     // [columns][columns]
  double *panel; // [column][PINN_QR_STRIDE]: the rows that are waiting.
  double *work;
} PinnQr;

PinnQr pinn_qr_new(PinnArena *arena, int columns);
void pinn_qr_clear(PinnQr *qr);

// Adds up to PINN_QR_ROWS rows of zeros, for the caller to fill before the next call. Entry (k, j)
// is at j * PINN_QR_STRIDE + k.
double *pinn_qr_rows(PinnQr *qr, int count);

// Returns R for the rows so far. It is 0 below its diagonal.
double *pinn_qr_triangle(PinnQr *qr);

// Rows that are 0 outside some columns. If they are many and narrow they get a triangle of their
// own, whose rows alone then cost the full width.
typedef struct {
  PinnQr *whole, *qr; // The rows go to the second,
  const int *places;  // which has their columns at these.
  const int *columns; // The whole's.
} PinnQrPart;

PinnQrPart pinn_qr_part(PinnArena *arena, PinnQr *whole, int rows, int count, const int *columns);
void pinn_qr_join(PinnQrPart part);

#endif
