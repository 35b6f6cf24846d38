// The symbol of a field's equations, with their coefficients frozen at a point.
//
// A mode exp(lambda x + i k xi . y) runs along one input x, and waves along the others. It solves
// the linearised equations where their determinant is 0. If Re lambda falls without limit as k
// grows, then the mode lives in an ever thinner layer on the lower side of x, and only a condition
// there can settle it. Otherwise the problem is ill posed in Hadamard's sense, however slowly the
// modes that cells can hold may grow.
#ifndef PINN_SYMBOL_H
#define PINN_SYMBOL_H

#include "colloc/system.h"
#include "linalg/determinant.h"

typedef struct PinnSymbol PinnSymbol;

// That of a patch of equations, from the Jacobian's `entries` at one point, `stride` apart. It is
// empty, and says nothing, unless they are one for each output and read derivatives only at their
// own place.
const PinnSymbol *pinn_symbol(PinnArena *arena, const PinnSystem *system, int patch,
                              const double *entries, size_t stride);

// The cell of a patch of equations over the whole domain, which may have a symbol; or -1.
int pinn_symbol_cell(const PinnSystem *system, int patch);

// The equalities on a side.
typedef struct {
  int rows;
  unsigned *orders; // Or NULL. [output]: a bit for each order across the side that they read.
} PinnConditions;

// Returns an output that has more such modes on a `side` of input v than the conditions there can
// settle, or -1. It counts only those of which the principal part leaves no doubt.
int pinn_unsettled_output(PinnArena *arena, const PinnSymbol *symbol, int v, int side,
                          const PinnConditions *given);

// Returns an output whose own equation has two modes with an imaginary lambda for every xi, as a
// wave's has along the time; or -1.
int pinn_waving_output(PinnArena *arena, const PinnSymbol *symbol, int v);

// The determinant for modes exp(s t + k gradient . x), as a polynomial in s and k. It is NULL where
// the symbol is empty or too large.
const PinnBivariate *pinn_dispersion(PinnArena *arena, const PinnSymbol *symbol, int time,
                                     const PinnComplex *gradient);

// The most that the real part of some root s surely is, at one k, if each term of the determinant
// may be off by this relative `error`.
double pinn_dispersion_growth(PinnArena *scratch, const PinnBivariate *dispersion, double k,
                              double error);

#endif
