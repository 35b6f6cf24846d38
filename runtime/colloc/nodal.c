#include "colloc/nodal.h"

#include "net/legendre.h"

#include <string.h>

// y += factor * matrix * x. These tables are made once, so any instruction set will do.
static void nodal_add(int count, double factor, const PinnColumn *matrix, const double *x,
                      PinnColumn *y) {
  pinn_add_columns(PINN_PORTABLE_LANES, count, factor, matrix, x, y);
}

// Radau's rule gives the inverse X of the units' matrix V, but for the gap that keeps the last node
// inside the cell. One of Newton's steps, to X + X (I - V X), takes that out.
static void nodal_find_lagrange(PinnNodes *nodes, const double *rule) {
  int p = nodes->nodes;
  PinnColumn rough[PINN_COLUMN] = {0};
  for (int j = 0; j < p; j++)
    for (int k = 0; k < p; k++) rough[j].at[k] = (2 * k + 1) * rule[p + j] * nodes->units[k].at[j];
  for (int j = 0; j < p; j++) {
    PinnColumn miss = {0};
    miss.at[j] = 1;
    nodal_add(p, -1, nodes->units, rough[j].at, &miss);
    nodes->lagrange[j] = rough[j];
    nodal_add(p, 1, rough, miss.at, &nodes->lagrange[j]);
  }
}

PinnNodes pinn_nodes(PinnArena *arena, const PinnElement *element, int highest_order) {
  size_t orders = highest_order + 1, size = orders * element->units;
  PinnNodes nodes = {.nodes = element->nodes,
                     .terms = element->units,
                     .start = element->kind == PINN_MIRRORED_NODES ? 1 : -1,
                     .units = PINN_NEW(arena, PinnColumn, size),
                     .powers = PINN_NEW(arena, PinnColumn, orders),
                     .lagrange = PINN_NEW(arena, PinnColumn, element->nodes)};
  PinnColumn x = {0};
  for (int j = 0; j < nodes.nodes; j++) {
    x.at[j] = 2 * element->rule[j] - 1;
    nodes.powers[0].at[j] = nodes.ones.at[j] = 1;
    for (int k = 1; k <= highest_order; k++)
      nodes.powers[k].at[j] = nodes.powers[k - 1].at[j] * (x.at[j] - nodes.start) / k;
  }
  pinn_legendre_tabulate(&(PinnLegendreTable){nodes.terms, (int)orders, PINN_COLUMN, x.at,
                                              nodes.ones.at, nodes.units->at, PINN_COLUMN});
  for (int k = 0; k < nodes.terms; k++)
    for (int j = nodes.nodes; j < PINN_COLUMN; j++) nodes.units[k].at[j] = 0;
  for (int far = 0; far < 2; far++)
    pinn_legendre(nodes.terms, highest_order, far ? -nodes.start : nodes.start,
                  nodes.ends[far] = PINN_NEW(arena, double, size));
  nodal_find_lagrange(&nodes, element->rule);
  return nodes;
}

void pinn_match_start(const PinnNodes *nodes, int order, const double *taylor, double *weights) {
  for (int k = order; k-- > 0;) {
    weights[k] =
        (taylor[k] - pinn_end_value(nodes, false, k, k + 1, nodes->nodes + order, weights)) /
        nodes->ends[0][(size_t)k * nodes->terms + k];
  }
}

// The weights of node j's polynomial. Those below the order are left to pinn_match_start.
//
// For order 1 it is Lagrange's times (x - start) / (x_j - start), and each further order integrates
// it. Both follow from (2k + 1) x P_k = (k + 1) P_(k+1) + k P_(k-1), and from
// (2k + 1) P_k = P'_(k+1) - P'_(k-1).
static void nodal_polynomial(const PinnNodes *nodes, int order, int j, const double *reciprocals,
                             double *weights) {
  memcpy(weights, nodes->lagrange[j].at, nodes->nodes * sizeof *weights);
  double scale = order ? 1 / nodes->powers[1].at[j] : 1;
  for (int m = 1; m <= order; m++) {
    double below = weights[m - 1] * reciprocals[m - 1];
    for (int k = m; k < nodes->nodes + m; k++) {
      double own = weights[k], above = weights[k + 1] * reciprocals[k + 1];
      weights[k] =
          m > 1 ? below - above : scale * (k * below + (k + 1) * above - nodes->start * own);
      below = own * reciprocals[k];
    }
  }
}

PinnNodalBasis pinn_nodal_basis(PinnArena *arena, const PinnNodes *nodes, int order) {
  static const double zeros[PINN_MAX_TERMS];
  int p = nodes->nodes;
  PinnNodalBasis basis = {order, PINN_NEW(arena, PinnColumn, p),
                          PINN_NEW(arena, PinnColumn *, order + 1)};
  for (int k = 0; k <= order; k++)
    if (k != pinn_nodal_derivative(order)) basis.derivatives[k] = PINN_NEW(arena, PinnColumn, p);
  double reciprocals[PINN_MAX_TERMS + 1] = {0};
  for (int k = 0; k <= p + order; k++) reciprocals[k] = 1.0 / (2 * k + 1);
  for (int j = 0; j < p; j++) {
    double weights[PINN_MAX_TERMS + 1] = {0};
    nodal_polynomial(nodes, order, j, reciprocals, weights);
    pinn_match_start(nodes, order, zeros, weights);
    memcpy(basis.weights[j].at, weights + order, p * sizeof *weights);
    for (size_t k = 0; k <= (size_t)order; k++)
      if (basis.derivatives[k])
        nodal_add(p + order, 1, nodes->units + k * nodes->terms, weights, &basis.derivatives[k][j]);
  }
  return basis;
}
