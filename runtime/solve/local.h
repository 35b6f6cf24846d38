// Checks a solution in one variable against the size that its equations' terms have at each point.
//
// A row's scale is one number, measured at the start. A steep nonlinearity, a poor guess or a
// coefficient that spans decades can make it so large that any function meets the tolerance.
#ifndef PINN_LOCAL_H
#define PINN_LOCAL_H

#include "solve/run.h"

typedef struct {
  int term;            // A relation that fails, or -1.
  double miss, place;  // Its worst, over its terms there. A condition has NaN for a place.
  PinnRowTable scales; // The run's, lowered for each row that fails. They last as long as the run.
} PinnLocalCheck;

PinnLocalCheck pinn_check_locally(PinnRun *run);

// Measures the sizes and scales again at the present state, and keeps whichever are lower.
void pinn_lower_scales(PinnRun *run);

#endif
