// A function to minimise, with its Gauss-Newton matrix A seen through products and a factor. The
// unknowns are in their own units, and a step's squared length is the sum of metric * d^2.
#ifndef PINN_MERIT_H
#define PINN_MERIT_H

#include <stdbool.h>
#include <stddef.h>

typedef struct PinnMerit PinnMerit;
struct PinnMerit {
  size_t n;
  double *metric;
  bool convex; // A is a sum of squares.
  // Infinite where a value is not finite. The others work at the point last evaluated.
  double (*evaluate)(PinnMerit *merit, const double *x);
  void (*linearise)(PinnMerit *merit, double *gradient);
  void (*multiply)(PinnMerit *merit, const double *v, double *product);
  bool (*factor)(PinnMerit *merit, double damping); // Says whether that is positive definite.
  void (*precondition)(PinnMerit *merit, double *v);
  // NULL only if it is convex, as is the next.
  // Told of a step before it is taken, so that A may be curved by the multipliers that it
  // predicts. Those at its end would hold the square of the step, times the penalty.
  void (*predict)(PinnMerit *merit, const double *step);
  // The share of a Newton step with this slope that is best, once the inequalities that it
  // crosses are counted.
  double (*best_share)(PinnMerit *merit, const double *step, double slope);
  double (*measure)(PinnMerit *merit, const double *step);
  bool approximate;                     // Even a fresh factor is far from A.
  int directions;                       // So many on that one cost as much as an exact factor.
  bool (*make_exact)(PinnMerit *merit); // Says whether the next factor can be, in place of that.
};

#endif
