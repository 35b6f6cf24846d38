// A field collocated on its cells, in the sense of least squares. With r the relations at their
// points and the jumps on the seams, each times its weight, the merit is
//
//   sigma f + 1/2 sum of share * (r + shift)^2,
//
// where an inequality counts only while that sum is positive. A weight makes r the error that it
// would cause within its own cell, so every cell counts alike, however small.
//
// The part of each r that is constant or linear over its patch weighs more. Only that part acts far
// away, so plain least squares would spread a rough cell's residual over the whole domain.
#ifndef PINN_SYSTEM_H
#define PINN_SYSTEM_H

#include "colloc/merit.h"
#include "colloc/patches.h"
#include "colloc/seams.h"

enum { PINN_MAX_TESTS = PINN_MAX_CELL_INPUTS + 1, PINN_MAX_ROW_CELLS = 8 };

// Polynomials on a patch's points, orthonormal in their shares.
typedef struct {
  int count;
  double *values; // [test][2][point]: each, and each times the shares.
} PinnTests;

// What was last computed at a patch's points. Each column has `padded` numbers.
typedef struct {
  double *columns;                         // As PinnBlock lays them out.
  double *results;                         // The rows, then their Jacobian entries.
  double *curvatures, *shifts, *estimates; // Or NULL, without an objective.
  double *weights;                         // [row]
  double *losses; // [row]: the sum of share * r^2, or its part of the objective.
  double *drifts; // [row]: what its low moments add to that.
  double merit;
  bool steep;      // Some Jacobian entry was not finite, and stands as 0.
  PinnTests tests; // Of the low moments.
} PinnPatchTable;

typedef struct {
  double *jumps, *shifts; // [row][mode], times the weights.
  double *weights;        // [row]
  double loss, drift, merit;
} PinnSeamTable;

// One thread's room.
typedef struct {
  double *tangents, *seeds; // [input][point]
  double *rows;             // [row][point]
  double *work;
  double *sum; // Its part of a result, over the unknowns and then the integrals.
  PinnCellJet *jets;
  double **columns;
} PinnWorkspace;

typedef struct PinnNormal PinnNormal;

typedef struct {
  PinnMerit merit;
  PinnArena *arena;
  PinnFieldModel *model;
  const PinnField *field;
  bool trains;
  PinnPool *pool;
  PinnPatches patches;
  PinnSeams seams;
  PinnPatchTable *tables;
  PinnSeamTable *seam_tables;
  PinnWorkspace *spaces;              // [thread]
  double *work_before;                // [patch]: that of those before it, in multiplications.
  double *sums, *adjoints, *tangents; // [integral]
  double sigma, objective;
  bool near_optimum; // It starts from a solution on fewer terms.
  double *sizes;     // [cell][output], by which the weights are set.
  double *units;   // The same, by which errors are measured. A control's is its own, however it is
                   // weighed.
  double *spreads; // The units, times the share that the slopes have.
  // [cell][input]: the wave number at which the derivatives along it are PINN_SMOOTH_SHARE of an
  // equation.
  double (*smooth_rates)[PINN_MAX_CELL_INPUTS];
  double *cell_weights; // [cell]: multiplies those of its equalities and seams.
  bool strict; // As in PinnEngine. `importance` is then each cell's distance from a corner.
  const double *importance; // [cell]: a step's measure is its largest over the sizes, times this.
  const bool *pinned; // Or NULL. [output]: any constant may be added, which the factor forbids.
  PinnNormal *normal;
  const double *ridge; // Or NULL. What the last factor added to the matrix's diagonal, for good.
  double cost;         // Of all its work so far, in multiplications.
} PinnSystem;

// It allocates from `arena` for as long as it is in use. Its weights are 1 until it is weighed.
// Unless it `trains` it has only points. Returns NULL if those would be too many.
PinnSystem *pinn_system_new(PinnArena *arena, PinnFieldModel *model, const PinnField *field,
                            const PinnField *past, PinnLayout layout, bool trains);

// Adds each relation's r to its shift, as the method of multipliers does, and stiffens the
// inequalities. It multiplies sigma by `share`, and keeps the multipliers.
void pinn_system_shift(PinnSystem *system, double share);

// The next Hessian is then not curved by the relations.
void pinn_system_forget_multipliers(PinnSystem *system);

// The objective, over the goal as the user measures it.
double pinn_system_goal_unit(const PinnSystem *system);

// Writes each term's part of the loss, and returns their sum.
double pinn_system_terms(const PinnSystem *system, double *terms);

// Writes the cells that answer for a row of a patch, and returns how many. They are the first few
// that it reads, among those with the most inputs.
int pinn_row_cells(const PinnSystem *s, int patch, int row, int *cells);

// Returns [cell]: the sum of share * r^2 on it, with half of each of its seams'. If `weighted`, the
// low moments count as they do in the merit.
double *pinn_cell_losses(PinnArena *arena, const PinnSystem *system, bool weighted);

// An output over the part of a cell in which some equation or integral reads it.
typedef struct {
  double share; // Of the box. At most 1.
  double mean, variance;
} PinnMoments;

// Those of two parts together.
PinnMoments pinn_pool_moments(PinnMoments a, PinnMoments b);

// Returns them as [cell][output], for the weights `x`.
PinnMoments *pinn_system_moments(PinnArena *arena, PinnSystem *system, const double *x);

// Multiplies by the mass matrix of those parts, over the squares of the sizes. It first takes away
// a pinned output's mean.
void pinn_system_mass(PinnSystem *system, const double *x, double *product);

// ---- For the files that make up a system

static inline const PinnBlock *pinn_patch_block(const PinnSystem *s, int patch) {
  return &s->field->problem->blocks[s->patches.patches[patch].block];
}

static inline double *pinn_patch_result(const PinnSystem *s, int patch, int result) {
  return s->tables[patch].results + (size_t)result * s->patches.patches[patch].padded;
}

// Those up to a total degree.
PinnTests pinn_patch_tests(PinnArena *arena, const PinnSystem *s, int i, int degree);

// A pass over a probe's jets, of which input j has the column `inputs + j * padded`, from `at` on.
// With `chosen` it has only the inputs for which that is true.
PinnCellPass pinn_probe_pass(const PinnSystem *s, const PinnWorkspace *space, int patch, int probe,
                             double *inputs, int at, const bool *chosen);

// The square root of the merit's second derivative along a relation, at a point.
static inline double pinn_row_root(const PinnSystem *s, int patch, int row, int k) {
  const PinnPatchTable *table = &s->tables[patch];
  const PinnPatch *own = &s->patches.patches[patch];
  size_t at = (size_t)row * own->padded + k;
  bool slack =
      pinn_patch_block(s, patch)->rows[row].kind == PINN_ROW_NEGATIVE &&
      table->weights[row] * table->results[at] + (table->shifts ? table->shifts[at] : 0) <= 0;
  return slack ? 0 : table->weights[row] * __builtin_sqrt(own->shares[k]);
}

// Calls `job` for each patch from `begin` to `end`, and for each seam if `seam_job` is not NULL.
// Which thread takes which depends only on how many there are.
typedef void PinnItemJob(PinnSystem *s, PinnWorkspace *space, int thread, int item,
                         const void *context);
void pinn_system_run(PinnSystem *s, int begin, int end, PinnItemJob *job, PinnItemJob *seam_job,
                     const void *context);

// ---- system_values.c

// Fills the columns of the unknown inputs, from the weights and params `x` and the integrals.
void pinn_patch_read(const PinnSystem *s, const PinnWorkspace *space, int i, const double *x,
                     const double *sums, double *inputs);

// Returns the sum of the squares of a column's low moments, times their further weight. Unless it
// is NULL, `to` gets that weight times the column's projection, on top of what it holds.
double pinn_patch_project(const PinnSystem *s, int i, const double *column, double *to);

// Writes the weighted jumps of `x`, less the past's if `whole`.
void pinn_seam_jumps(const PinnSystem *s, int i, const double *x, bool whole, double *jumps);

// Adds an integrand's `values` to the sums.
void pinn_patch_integrate(const PinnPatch *patch, const double *values, double *sums);

double pinn_system_evaluate(PinnMerit *merit, const double *x);

// ---- system_products.c

void pinn_system_linearise(PinnMerit *merit, double *gradient);
void pinn_system_multiply(PinnMerit *merit, const double *v, double *product);
void pinn_system_predict(PinnMerit *merit, const double *step);

// Shows each patch that is no integrand the changes of its rows along v, as [row][padded].
typedef void PinnChangeVisitor(void *context, int patch, double *rows);
void pinn_system_visit_changes(PinnSystem *s, const double *v, PinnChangeVisitor *visit,
                               void *context);

// For an integral that the last stage reads. The first writes the matrix's column for it, as if it
// were an unknown, and leaves the part along the integrals in `adjoints`.
void pinn_system_couple_sum(PinnSystem *s, int sum, double *column);
void pinn_system_sum_gradient(PinnSystem *s, int sum, double *gradient);

// ---- system_breaks.c

double pinn_system_best_share(PinnMerit *merit, const double *step, double slope);

// ---- normal.c

bool pinn_normal_factor(PinnMerit *merit, double damping);
bool pinn_normal_make_exact(PinnMerit *merit);
void pinn_normal_solve(PinnMerit *merit, double *v);

// ---- moments.c

double pinn_system_measure(PinnMerit *merit, const double *step);

// ---- row_weights.c

typedef struct {
  const double *sizes;  // Of each output, then each param.
  const double *drives; // The same, as each drives the others.
  int spare_terms;      // So many of each cell's do not count, so that a richer field weighs alike.
} PinnWeighing;

// Sets the sizes, the weights and the metric of a system that has been evaluated. On a cell, an
// output is at least as large as the others drive it there. Unless it is NULL, `driven` gets the
// least such size of each output, or 0.
void pinn_system_weigh(PinnArena *scratch, PinnSystem *system, PinnWeighing how, double *driven);

// By how much a derivative along an input, or a whole stream, multiplies a cell's units.
double pinn_cell_rate(const PinnNetworkCell *cell, int v, int spare_terms);
double pinn_stream_rate(const PinnNetworkCell *cell, const PinnStream *stream, int spare_terms);

// Returns, for each Jacobian entry of a patch, its mean size times its stream's rate.
double *pinn_entry_sizes(PinnArena *arena, const PinnSystem *s, int i, int spare_terms);

// ---- contrast.c

// Returns [cell][output]: the share of the size that an output's slopes have, which is 1 but in a
// good conductor. It multiplies their `entries` [patch], from pinn_entry_sizes, by that.
double *pinn_shrink_slopes(PinnArena *arena, PinnSystem *system, double *const *entries,
                           int spare_terms);

// Says whether the equations are the same everywhere, and their coefficients nearly so. Beside an
// output's second derivatives, its lower terms do not count.
bool pinn_is_one_material(PinnArena *scratch, const PinnSystem *system);

// ---- row_rates.c

// Says whether some linear equation has waves for solutions, as Helmholtz's has.
bool pinn_may_resonate(const PinnSystem *system);

typedef struct {
  double most, mean;
  int points;
} PinnGrowthRate;

// Returns [cell]: how fast an output would grow by its own equation of first order in time, if that
// had no other derivatives. It does not where a control could cancel the growth of a `share` of its
// size.
PinnGrowthRate *pinn_growth_rates(PinnArena *arena, const PinnSystem *system, int output,
                                  double share);

typedef struct {
  double along[PINN_MAX_CELL_INPUTS];
} PinnDecay;

// Returns [cell]: how fast diffusion damps its finest modes along each input, in the output where
// that is slowest. It is 0 for waves.
PinnDecay *pinn_decay_rates(PinnArena *arena, const PinnSystem *system);

typedef struct {
  double along[PINN_MAX_CELL_INPUTS];
} PinnCellShares;

// Returns [cell]: the share that an output's highest derivative along each input has among its
// terms in an equation, for the output in which that is least. It is 1 where there is none.
PinnCellShares *pinn_leading_shares(PinnArena *arena, const PinnSystem *system);

#endif
