// Point sets and quadrature rules. Everything is a pure function of its arguments.
#ifndef PINN_SAMPLE_H
#define PINN_SAMPLE_H

#include "base/random.h"
#include "pinn.h"

enum { PINN_SAMPLE_MAX_DIMENSIONS = 9 };

// Writes `count` points of the unit cube as [dimension][count], by PINN_GRID, PINN_RANDOM,
// PINN_SOBOL or PINN_HAMMERSLEY. A grid includes its ends and ignores the key. The other two
// sequences get a random shift that the key selects, so that each key gives new points.
// A grid of any count fills the cube; it is a tensor grid, last axis fastest, for a perfect power.
void pinn_sample(PinnSampling sampling, uint64_t key, int dimensions, int count, double *points);

// Node k of a Gauss rule, stretched so that the outer nodes all but reach the ends.
static inline double pinn_closed_node(const double *nodes, int k) {
  return *nodes < 0.5 ? 0.5 + (nodes[k] - 0.5) * (0.5 - 1e-6) / (0.5 - *nodes) : 0.5;
}

// Writes the n-point Gauss-Legendre rule on [0, 1], with rising nodes.
void pinn_gauss(int n, double *nodes, double *weights);

// The same for Radau's rule, whose last node is 1.
void pinn_radau(int n, double *nodes, double *weights);

#endif
