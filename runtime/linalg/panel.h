// A panel's part of a solve for several right-hand sides at once, as matrix products. One solve
// reads the whole factor from memory for a multiplication each, and these share that cost.
#ifndef PINN_PANEL_H
#define PINN_PANEL_H

#include "linalg/front.h"

// x <- D^-1 L^-1 x, and x <- L^-T x. x is [unknown][x.stride], a multiple of PINN_FRONT_UNIT.
void pinn_panel_forward(PinnArena *scratch, const PinnPanel *p, PinnMatrix x);
void pinn_panel_backward(PinnArena *scratch, const PinnPanel *p, PinnMatrix x);

#endif
