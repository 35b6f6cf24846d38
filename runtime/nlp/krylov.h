// Newton's method for a merit function whose Hessian is costly to factor and cheap to multiply by.
//
// With A the Gauss-Newton matrix and D a diagonal metric, a step solves (A + damping D) d = -g by
// conjugate directions. The last factor is their preconditioner, so it may be old, or leave out a
// few couplings. It is renewed when they converge slowly, and an approximate one is made exact.
#ifndef PINN_KRYLOV_H
#define PINN_KRYLOV_H

#include "colloc/merit.h"
#include "nlp/optimiser.h"

typedef struct {
  PinnMerit *merit;
  PinnArena *scratch; // It must not be the one that the merit allocates from.
  void *context;
  bool (*stepped)(void *context); // Told after each step. Returns false to stop.
  double damping;
  double factored; // The damping of the factor, or -1 if there is none that will do.
  double enough;   // It also stops, as converged, at a step that promises less than this.
  double last;     // The measure of the last step.
  double undamped; // The same of the last that had no damping, or infinity.
  int directions;  // That a solve took while the factor was fresh.
  int searches;    // So many steps have had to be shortened.
  bool fresh;      // The factor is of the present point, or the matrix has not changed since.
  bool failed;     // The last solve did not converge, on an approximate factor.
  bool indefinite; // A was not positive definite there.
} PinnKrylov;

// Minimises from x until a step measures at most `tolerance`. It leaves the merit evaluated at x.
PinnOutcome pinn_krylov_minimise(PinnKrylov *krylov, double *x, double tolerance, int max_steps);

// Factors at the present point. The others do so when they need to.
void pinn_krylov_factor(PinnKrylov *k);

// Solves (A + damping D) d = b, until a direction adds less than `forcing` of d in the matrix's
// norm. Returns the square of d in that norm.
double pinn_krylov_solve(PinnKrylov *krylov, const double *b, double forcing, double *d);

// At a saddle, writes a direction along which the merit curves down, and says whether it found one.
bool pinn_krylov_descent(PinnKrylov *krylov, uint64_t key, double *d);

#endif
