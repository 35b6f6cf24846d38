// The phases of a range, and the breaks at which a solution may jump.
#ifndef PINN_PHASES_H
#define PINN_PHASES_H

#include "colloc/engine.h"
#include "mesh/axis.h"
#include "mesh/mesh.h"

// The map of the axis with the engine's params, through the knots and the state's events.
PinnAxis pinn_engine_axis(PinnArena *arena, PinnEngine *engine);
PinnAxis pinn_state_axis(PinnArena *arena, const PinnProblem *problem, const PinnState *state);

// The phases whose lengths the ends' block gives: one more than its knots.
int pinn_phase_count(const PinnProblem *problem);
void pinn_phase_lengths(PinnArena *scratch, PinnEngine *engine, double *lengths);

// The factor by which a continuous slope along the reference coordinate jumps at a break, which is
// 1 unless one phase ends there and another begins.
double pinn_knot_stretch(PinnArena *scratch, PinnEngine *engine, double place);

// The mesh with a break at each knot. Other breaks give way where they are too near to one.
PinnMesh pinn_mesh_with_knots(PinnArena *arena, const PinnProblem *problem, const PinnMesh *mesh);

// Says whether a block of seams holds at the break at `place`, where `events` happen.
bool pinn_seam_holds(const PinnBlock *block, double place, uint64_t events);

// Says whether the seams join an output's value there.
bool pinn_is_joined(const PinnProblem *problem, int output, double place, uint64_t events);

// Says whether the block states jumps, at knots or at events.
static inline bool pinn_states_jumps(const PinnBlock *block) {
  return block->set == PINN_SET_SEAMS ? block->when != 0 : block->place_count > 0;
}

// Says whether some output or derivative that is continuous elsewhere may jump at the knot.
bool pinn_is_jump(const PinnProblem *problem, double place);

#endif
