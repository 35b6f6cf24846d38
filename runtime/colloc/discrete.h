// A problem collocated on cells: the nonlinear program whose unknowns are the weights of some
// cells, the params and the integrals, and whose constraints are the relations at their points.
#ifndef PINN_DISCRETE_H
#define PINN_DISCRETE_H

#include "colloc/nlp.h"
#include "colloc/points.h"
#include "space/space.h"

// What all the discrete problems of one solve share. They borrow the engine's tiles and its state.
typedef struct {
  const PinnProblem *problem;
  PinnTraits traits;
  PinnEngine *engine;
  // 1, or more for continuation: the equations see each highest derivative of order 2 or more as
  // this many times larger, which widens their layers. Hessians take no account of it.
  double viscosity;
} PinnModel;

PinnModel pinn_model(PinnArena *arena, const PinnProblem *problem);

// Points the engine at a function of one variable, for pinn_block_values and the like.
void pinn_model_show(const PinnModel *model, const PinnCells *cells);

// A break that is an unknown, as junctions.h describes.
typedef struct {
  int at;  // Among the breaks.
  int tie; // The block that holds there, or -1.
} PinnJunction;

typedef struct PinnJunctions PinnJunctions;

// Which part of a problem is collocated, and where.
typedef struct {
  int first, end;  // The cells whose weights are unknown. The others are constant.
  int seam;        // For a window: the one break at which it is joined to the past, or 0.
  bool window;     // Leaves out the other seams and the inequalities.
  bool conditions; // Takes in the relations at points and at the rows of tables, and the goal.
  // Or 0. Rising places at which to take the relations in place of the nodes.
  // There are then no seams.
  int place_count;
  const double *places;
  int junction_count; // Only for a whole problem.
  const PinnJunction *junctions;
  const int8_t *sides; // Or NULL. [cell][switch], for PINN_INPUT_SIDE.
} PinnScope;

static inline PinnScope pinn_whole_scope(const PinnCells *cells) {
  return (PinnScope){.end = pinn_cell_count(&cells->space.mesh), .conditions = true};
}

// One probe at each point of a block.
typedef struct {
  int *cells;
  double *places; // For which the rest holds.
  uint8_t *runs;  // How many points from each on, up to 8, are in the same cell and tile.
  double *units;  // [stream][unit][point]: derivatives along the reference coordinate.
  double *rows;   // The same as [point][stream][unit], once pinn_discrete_transpose has made it.
} PinnProbeTable;

typedef struct {
  int count;
  size_t stride;      // Of a column, which has room for 8 numbers past its padding.
  double *columns;    // As PinnBlock lays them out, then a factor for each row.
  double *results;    // The rows, then their Jacobian entries.
  double *curvatures; // Allocated when first asked for.
  int *cells;         // [point]: where it lies, for a block over the whole domain. Else NULL.
  PinnProbeTable *probes;
  int *first; // [row]: its constraint at point 0, or -1. For an integrand, at owner 0.
} PinnBlockTable;

typedef struct {
  PinnNlp nlp;
  PinnArena *arena;
  const PinnModel *model;
  PinnCells cells; // Each evaluation writes its unknowns here.
  PinnScope scope;
  PinnBatch *batches;
  PinnBlockTable *tables;
  int *offsets;             // [output]: its first unknown among a cell's.
  int first_param;          // Among the unknowns.
  int first_junction;       // Likewise. They follow the params.
  int first_width;          // Among the constraints: those that keep the junctions apart.
  PinnJunctions *junctions; // Or NULL.
  double *x;                // The unknowns, at first those of `cells`.
  double *units;            // [m]: what each row is multiplied by.
  double goal_unit;
  // What must keep its sign: as last evaluated, then where derivatives were last taken.
  double *guards;
} PinnDiscrete;

// Its scales are all 1 until pinn_rescale sets them. It works on the caller's weights and params,
// and with junctions on the caller's breaks.
PinnDiscrete *pinn_discrete_new(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                                PinnScope scope);

// One that is evaluated at some rising places, and serves only to be read.
PinnDiscrete *pinn_discrete_at(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                               int count, const double *places, bool conditions);

// Puts a block's points, which fit in one, in the engine's tile. The caller may change the jets.
PinnTile *pinn_discrete_load(const PinnDiscrete *d, int b);

// Takes the unknowns from its cells, which the caller has changed, and evaluates it there. It has
// no junctions.
bool pinn_discrete_restart(PinnDiscrete *d);

// The points of each trained block.
PinnBatch *pinn_cell_batches(PinnArena *arena, const PinnModel *model, const PinnCells *cells,
                             PinnScope scope);

// The first unknown of an output on a cell, or -1 if the cell is constant.
static inline int pinn_cell_unknown(const PinnDiscrete *d, int cell, int output) {
  if (cell < d->scope.first || cell >= d->scope.end) return -1;
  return (cell - d->scope.first) * d->cells.space.element->unknowns + d->offsets[output];
}

// The unknown that a param or an integral is, or the first that a jet reads, at point k. Or -1.
static inline int pinn_input_unknown(const PinnDiscrete *d, int b, const PinnInput *input, int k) {
  if (input->kind == PINN_INPUT_PARAM) return d->first_param + input->source;
  if (input->kind == PINN_INPUT_JET)
    return pinn_cell_unknown(d, d->tables[b].probes[input->source].cells[k], input->item);
  return d->tables[input->source].first[0] - d->nlp.m + d->nlp.n +
         pinn_sum_owner(d->model->problem, input, k);
}

// The constraint to which row r adds at point k, or -1.
static inline int pinn_row_constraint(const PinnDiscrete *d, int b, int r, int k) {
  int first = d->tables[b].first[r];
  return first < 0 ? -1 : first + (d->batches[b].owners ? d->batches[b].owners[k] : k);
}

// Row r of a block's results, as last evaluated. Jacobian entry s is row `row_count + s`.
static inline const double *pinn_block_row(const PinnDiscrete *d, int b, int r) {
  return d->tables[b].results + r * d->tables[b].stride;
}

// Writes a block's results as they would be with the same jets, at coordinates that are moved by
// `sign` times `steps`. A tile in which none moves is left out.
void pinn_discrete_shifted(const PinnDiscrete *d, int b, const double *steps, int sign,
                           double *results);

// Gives the probes their `rows`, which only derivatives need.
void pinn_discrete_transpose(PinnDiscrete *d);

// ---- assemble.c: the callbacks of PinnNlp that take derivatives.

void pinn_assemble_jacobian(PinnNlp *nlp);
void pinn_assemble_multipliers(PinnNlp *nlp, double sigma, double *lambda);
void pinn_assemble_hessian(PinnNlp *nlp, double sigma, const double *lambda);

// Takes the derivatives of the goal alone, through the integrals, with the junctions held. Returns
// the gradient. It leaves the Hessian in the program, and spoils the Jacobian there.
double *pinn_assemble_goal(PinnArena *arena, PinnDiscrete *d);

// The Lagrangian's derivative along row r of a block at point k.
double pinn_row_factor(const PinnDiscrete *d, int b, int r, int k, double sigma,
                       const double *lambda);

// The domain's length along the axis, as the user measures it.
// Each phase takes an equal part of the reference coordinate. Returns a cell's share of the user's
// range over its width there, up to 1. A window is measured by itself, and has 1.
double pinn_phase_ratio(const PinnDiscrete *d, int cell);

double pinn_model_length(PinnArena *scratch, const PinnModel *model, const PinnCells *cells);

// Writes each term's part of the loss: its weighted squares of scaled violations, or its objective.
double pinn_discrete_terms(const PinnDiscrete *d, double *terms);

#endif
