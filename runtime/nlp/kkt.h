// The factor of a nonlinear program's KKT matrix, [h H + D, J^T; J, -E], with D and E diagonal.
//
// An inequality whose E is not small is condensed: its row j adds j^T j / E to H, and its
// multiplier follows from the step. Most are far from active, and would be nearly half the matrix's
// rows.
#ifndef PINN_KKT_H
#define PINN_KKT_H

#include "colloc/nlp.h"

typedef struct PinnKktPlan PinnKktPlan;

// Start one as `{.arena = arena, .pool = pool}`. The arena is its own, and starts empty. The
// analysis is kept for as long as the pattern stays the same, even for another program, and no
// condensed inequality has become active.
typedef struct {
  PinnArena *arena;
  PinnPool *pool;
  PinnArena empty; // A mark.
  int n, m;
  PinnKktPlan *plan;
  double *diagonal; // As it was last given.
  int trusted;      // So many more solves go without refinement, since the last needed none.
  double cost;      // Of all its work so far, in multiplications.
} PinnKkt;

// Factors with the program's present Jacobian and, unless h is 0, Hessian. `diagonal` is D, then
// -E. Says whether the inertia is that of a minimum: n positive eigenvalues and m negative ones.
bool pinn_kkt_factor(PinnKkt *kkt, const PinnNlp *nlp, double h, const double *diagonal);

// Solves in place, with up to `refinements` steps of iterative refinement.
void pinn_kkt_solve(PinnKkt *kkt, double *x, int refinements);

// The same for several vectors at once, with one step of refinement if their sum needs it.
void pinn_kkt_solve_many(PinnKkt *kkt, PinnArena *scratch, int count, double *const *x);

#endif
