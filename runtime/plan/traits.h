// What follows from a problem's structure alone.
#ifndef PINN_TRAITS_H
#define PINN_TRAITS_H

#include "pinn.h"

typedef struct {
  bool has_goal, has_fit;
  bool has_inequalities; // At more than one point.
  bool smooths;          // Some switch that the unknowns move is smoothed, over the engine's width.
  bool has_ties;         // A break may be tied to a switch or a narrow feature.
  bool timed_ties; // Some switch that may be tied reads no output, so that even a start places it.
  bool moves_ends; // A param decides the domain's length.
  bool isolated;   // Nothing is meant to be free: no goal, and an equation for each output.
  int equations;   // Equalities that hold all over the domain.
  int spare;  // In one variable, the constants of integration and the values that knots free, less
              // the conditions at points.
  int *joins; // [output]: how many of its derivatives, from order 0, the seams join.
  bool *affine;    // [output]: it is a control that no equation determines and, under a goal, that
                   // enters linearly.
  int **solves;    // [block][row]: the output that an equation is matched with, or -1.
  bool *functions; // [output]: no equation decides it, so it is a control or an unknown function.
  int function_count;
} PinnTraits;

// Says whether an input is anything but a derivative below its output's order.
static inline bool pinn_is_highest(const PinnProblem *problem, const PinnInput *input) {
  return input->kind != PINN_INPUT_JET || input->stream >= problem->outputs[input->item].order;
}

// Says whether a block is linear in those inputs.
bool pinn_is_quasilinear(const PinnProblem *problem, const PinnBlock *block);

PinnTraits pinn_traits(PinnArena *arena, const PinnProblem *problem);

// Says whether some equation of a block is matched with an output.
static inline bool pinn_has_equations(const PinnProblem *problem, const PinnTraits *traits, int b) {
  for (int r = 0; r < problem->blocks[b].row_count; r++)
    if (traits->solves[b][r] >= 0) return true;
  return false;
}

// Says whether it has a fit, and params or unknown functions for its statistics to be about.
static inline bool pinn_has_estimates(const PinnProblem *problem, const PinnTraits *traits) {
  return traits->has_fit && (problem->param_count || traits->function_count);
}

int pinn_highest_order(const PinnProblem *problem); // Of any output's derivatives.

// Says whether it is solved on cells in one variable.
static inline bool pinn_is_line(const PinnProblem *problem) {
  return problem->variable_count == 1 && !problem->field && problem->cells;
}

// Says whether the file of a field has any setting that only a perceptron has.
bool pinn_asks_for_perceptron(const PinnProblem *problem);

// Says whether the runtime chooses the block's points, and they stand for a continuum.
static inline bool pinn_is_sampled(const PinnBlock *block) {
  return block->set == PINN_SET_DOMAIN || block->set == PINN_SET_BOUNDARY;
}

// Says whether the second half of the block's own coordinates is a normal.
static inline bool pinn_has_normal(const PinnBlock *block) {
  return block->set == PINN_SET_BOUNDARY || block->set == PINN_SET_SURFACE;
}

// Says whether two materials meet at a place along a variable.
static inline bool pinn_is_flat_joint(const PinnProblem *problem, int variable, double place) {
  for (int i = 0; i < problem->plane_count; i++)
    if (problem->planes[i].joint && problem->planes[i].variable == variable &&
        __builtin_fabs(problem->planes[i].place - place) < 1e-12)
      return true;
  return false;
}

static inline bool pinn_covers_domain(const PinnProblem *problem, const PinnBlock *block) {
  return block->set == PINN_SET_DOMAIN &&
         __builtin_popcount(block->variables) == problem->variable_count;
}

// The first knot that is not below `place`, or else their count.
int pinn_next_knot(const PinnProblem *problem, double place);

// Says whether the break at `place` is one that no mesh may move or remove.
static inline bool pinn_is_knot(const PinnProblem *problem, double place) {
  int k = pinn_next_knot(problem, place);
  return k < problem->knot_count && problem->knots[k].place == place;
}

// An unknown is an output of the solver's problem, or then a param.
static inline bool pinn_is_slack(const PinnProblem *problem, int unknown) {
  return unknown >= 0 && unknown < problem->output_count && problem->outputs[unknown].slack;
}

bool pinn_row_reads_slack(const PinnProblem *problem, const PinnBlock *block, int row);

// The block that ties a break to a row of the survey, or -1.
static inline int pinn_tie_block(const PinnProblem *problem, int row) {
  for (int b = 0; b < problem->block_count; b++)
    if (problem->blocks[b].tie == row + 1) return b;
  return -1;
}

static inline bool pinn_is_infinite(const PinnProblem *problem) {
  return problem->infinite[0] || problem->infinite[1];
}

static inline bool pinn_grows(const PinnOutput *output) {
  return output->growth[0] || output->growth[1];
}

// The first knot or end beyond `place`, upward for a `direction` of 1 and downward for -1.
double pinn_next_stop(const PinnProblem *problem, double place, int direction);

// The order of the derivative that a jet input is.
int pinn_jet_order(const PinnProblem *problem, const PinnBlock *block, const PinnInput *input);

#endif
