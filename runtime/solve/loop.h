// An attempt that solves for all the cells at once, round by round.
#ifndef PINN_LOOP_H
#define PINN_LOOP_H

#include "solve/solver.h"
#include "verify/edges.h"
#include "verify/ties.h"

// An edge that has been given a break.
typedef struct {
  int output;
  double place, scale;
} PinnTriedEdge;

typedef struct {
  PinnSolver *solver;
  PinnCandidate *candidate; // The solver's.
  double *sizes;            // [output, then param]
  double barrier, penalty;  // The next solve starts from these.
  bool rough;               // The cells are still being chosen, so it ends at PINN_ROUGH_BARRIER.
  PinnStartKind start;
  bool first;            // Nothing has been solved yet.
  bool converged;        // The multipliers are those of a solution.
  int rescales, growths; // In a row.
  int tightenings;
  int failures;           // In a row, without halving the violation.
  double least_violation; // Among those.
  double first_length;
  int new_count;
  double *new_junctions; // Breaks at which a control is to jump, though it does not yet.
  int doublings;         // Of a range that is cut short.
  int tie_trials;        // So many times, switches have been tied.
  int crossings;         // In this trial, so many solves have left a cell on the wrong side of one.
  PinnCandidate smoothed; // To go back to, or without weights.
  int tried_count;
  PinnTriedEdge *tried;
} PinnLoop;

// What a round's solve leaves, under scales that are measured afresh.
typedef struct {
  PinnOutcome outcome;
  bool stale;    // The scales that it used were far off.
  bool smoothed; // The solution feels the width of some switch.
  int grown;     // The unknown whose size rose most.
  const PinnIndicator *indicators;
  double worst;         // Of those, over the cells that can still be split.
  const double *before; // The breaks, before any junction moved.
  const int8_t *sides;  // To which it held the cells, or NULL.
  const bool *fixed;    // As in edges.h, if Newton's method minimises a goal.
  const bool *edged;    // Likewise, if it has converged. Else NULL.
} PinnRound;

static inline const double *pinn_loop_breaks(const PinnLoop *loop) {
  return loop->candidate->cells.space.mesh.breaks[0];
}
static inline int pinn_loop_cell_count(const PinnLoop *loop) {
  return loop->candidate->cells.space.mesh.intervals[0];
}

static inline bool pinn_loop_can_split(const PinnLoop *loop, int c) {
  const double *ends = pinn_loop_breaks(loop) + c;
  return ends[1] - ends[0] > 4 * pinn_min_width(ends[1]);
}

// ---- train.c

// Solves the discrete problem on the candidate's cells.
PinnRound pinn_train_round(PinnLoop *loop);

// Measures the sizes on an evaluated problem, and scales it by them.
void pinn_loop_rescale(PinnLoop *loop, PinnDiscrete *d);

// ---- refine.c: each replaces the candidate's cells, and keeps its function.

typedef struct {
  int count;
  double *cuts;
  bool *dropped; // [break], or NULL.
  bool *served;  // [cell], and one beyond each end: a new break explains its error.
} PinnMeshPlan;

PinnMeshPlan pinn_mesh_plan(const PinnLoop *loop); // With no changes yet.
void pinn_remesh(PinnLoop *loop, const PinnMeshPlan *plan);

// Splits the cells whose indicators reach `least`, and says whether there is room for that.
bool pinn_refine_cells(PinnLoop *loop, const PinnRound *round, double least);

// The richer space may have found an arc that the indicators could not see. If so, this goes on
// from its solution, splits the cells where the controls changed, and returns true.
bool pinn_follow_certificate(PinnLoop *loop, const PinnRound *round);

// A smoothed switch that falls between the nodes sticks to one of them, wherever the goal would
// have it. So cells are graded toward each, down to its width. Says whether any had to be cut.
bool pinn_cover_switches(PinnLoop *loop);

// ---- breaks.c

// Plans a break at each new edge in the cells that are `marked`, and returns those edges.
PinnEdges pinn_break_at_edges(PinnLoop *loop, const PinnRound *round, const bool *marked,
                              PinnMeshPlan *plan);

// Makes a control a step, across the cell of the `old` mesh that held it.
void pinn_sharpen(const PinnCells *cells, const PinnMesh *old, const PinnEdge *step);

// Begins a trial of exact switches, if pinn_can_tie allows and trials are left, and says whether it
// has.
bool pinn_tie_switches(PinnLoop *loop, double width);

// Gives each exact switch a break, and says whether the round's cells were on other sides than they
// now are.
bool pinn_follow_switches(PinnLoop *loop, const int8_t *sides);

// Goes back to the smoothed solution, if there is one, and says whether there was.
bool pinn_untie_switches(PinnLoop *loop);

// Takes away each break that a junction has run into, and says whether any has yet to settle.
bool pinn_make_way(PinnLoop *loop, const PinnRound *round);

#endif
