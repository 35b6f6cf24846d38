// An output on a window, by its values at the nodes.
//
// An output of order m is its Taylor polynomial of degree m - 1 at the window's start, plus a part
// that has no such polynomial. The nodal values are those of that part's derivative of order m - 1,
// or for an algebraic output its own. Derivatives are along x, from -1 to 1 across the window.
#ifndef PINN_NODAL_H
#define PINN_NODAL_H

#include "linalg/column.h"
#include "space/space.h"

// What all orders share. Entries beyond the nodes are 0.
typedef struct {
  int nodes, terms;
  double start;         // -1 or 1.
  PinnColumn *units;    // [derivative][term]: the Legendre polynomials at the nodes.
  PinnColumn *powers;   // [k]: (x - start)^k / k!
  double *ends[2];      // [derivative][term]: the polynomials at the start, and at the other end.
  PinnColumn *lagrange; // [node]: the weights of the polynomial that is 1 there, and 0 at the rest.
  PinnColumn ones;
} PinnNodes;

PinnNodes pinn_nodes(PinnArena *arena, const PinnElement *element, int highest_order);

typedef struct {
  int order;
  PinnColumn *weights;      // [node]: from nodal values to the weights from `order` on.
  PinnColumn **derivatives; // [k <= order][node]: likewise to the nodes. NULL for the identity.
} PinnNodalBasis;

PinnNodalBasis pinn_nodal_basis(PinnArena *arena, const PinnNodes *nodes, int order);

static inline int pinn_nodal_derivative(int order) { return order ? order - 1 : 0; }

// Derivative k of the units from `first` up to `count` times their weights, at the start or else at
// the other end.
static inline double pinn_end_value(const PinnNodes *nodes, bool far, int k, int first, int count,
                                    const double *weights) {
  const double *units = nodes->ends[far] + (size_t)k * nodes->terms;
  double sums[2] = {0, 0};
  for (; count > first + 1; count -= 2)
    for (int i = 0; i < 2; i++) sums[i] += weights[count - 2 + i] * units[count - 2 + i];
  return sums[0] + sums[1] + (count > first ? weights[first] * units[first] : 0);
}

// Sets the weights below `order`, so that the derivatives at the start are `taylor`.
void pinn_match_start(const PinnNodes *nodes, int order, const double *taylor, double *weights);

#endif
