// Least squares takes a solution that the cells cannot resolve for no solution. A family may then
// look like one solution, on richer cells too, and a goal has nothing to choose from. So the cells
// must also resolve the solution that is nearest to an arbitrary smooth change z. With J the
// equalities' Jacobian and M the mass matrix, that is the proximal step
//
//   (J^T J + mu M) w = mu M z.
//
// Where the relations leave nothing free, w is small and its multipliers J w are a smooth adjoint.
// Where they hold a family back, the multipliers are rough, and cells are refined there.
#include "solve/field_solver.h"

#include "base/field_tuning.h"
#include "base/fit_tuning.h"
#include "verify/bare_ends.h"

#include <string.h>

const PinnField *pinn_field_open_ends(PinnFieldSolver *solver, const PinnSystem *system,
                                      PinnWindow window) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  const PinnField *field = system->field;
  while (system) {
    PinnRemesh remesh =
        pinn_apply_cuts(scratch, solver->model, field, pinn_bare_end_cuts(scratch, system), false);
    if (!remesh.changed || !pinn_field_fits(solver, remesh.meshes, PINN_RICHER_TERMS)) break;
    field = pinn_field_remesh(solver->run->arena, solver, field, remesh.meshes);
    pinn_arena_rewind(scratch, mark);
    system = pinn_field_round(solver, field, window, PINN_RICHER_TERMS)->system;
  }
  pinn_arena_rewind(scratch, mark);
  return field;
}

typedef struct {
  const PinnFieldSolver *solver;
  const double *sizes; // [output]
} FamilyChange;

// Functions that the goal chooses stay as they are, and pressures follow.
static void family_sample(const void *context, const PinnNetworkCell *cell, int count,
                          const double *const *places, double *values) {
  const FamilyChange *change = context;
  for (int k = 0; k < count; k++) {
    double place[PINN_MAX_CELL_INPUTS] = {0};
    for (int v = 0; v < cell->basis->inputs; v++) place[v] = places[v][k];
    for (int slot = 0; slot < cell->slots; slot++) {
      int o = cell->outputs[slot];
      values[slot * PINN_TILE + k] = !change->solver->model->follows[o] * change->sizes[o] *
                                     (1 + pinn_field_wave(change->solver, o, place) / 2);
    }
  }
}

// The equalities alone, linearised, and weighed as in an inverse problem. Its metric is M.
static PinnFieldRound *family_round(PinnFieldSolver *solver, const PinnField *field) {
  PinnFieldModel *model = solver->model, before = *model;
  model->inverse = true, model->frozen = false;
  PinnFieldRound *round = pinn_field_round(solver, field, PINN_WHOLE_RANGE, 0);
  model->inverse = before.inverse, model->frozen = before.frozen;
  PinnSystem *s = round->system;
  if (!s) return NULL;
  s->sigma = 0;
  s->merit.convex = true;
  for (int i = 0; i < s->patches.count; i++)
    for (int r = 0; r < pinn_patch_block(s, i)->row_count; r++)
      if (pinn_patch_block(s, i)->rows[r].kind == PINN_ROW_NEGATIVE) s->tables[i].weights[r] = 0;
  for (const PinnNetworkCell *c = field->cells; c < field->cells + field->cell_count; c++)
    for (int v = 0; v < c->basis->inputs; v++)
      for (int i = 0; i < c->slots * c->basis->units; i++)
        s->merit.metric[c->first + i] *= pinn_box_width(&c->cell->box, v);
  return round;
}

// Replaces z by w, and returns its measure. The params move only if they are `loose`.
static double family_step(PinnFieldRound *round, double mu, bool loose, double *z) {
  PinnSystem *s = round->system;
  const PinnField *field = s->field;
  double *mass = s->merit.metric, *force = PINN_NEW(s->arena, double, field->size);
  s->merit.metric = pinn_field_held_metric(s, PINN_FIELD_STIFFENING);
  for (size_t j = 0, first = field->weight_count; j < field->size; j++) {
    force[j] = mu * mass[j] * z[j];
    if (loose && j >= first) s->merit.metric[j] = mass[j];
  }
  if (round->krylov.damping != mu) round->krylov.factored = -1;
  round->krylov.damping = mu;
  pinn_krylov_solve(&round->krylov, force, PINN_FORCING * PINN_FORCING, z);
  s->merit.metric = mass;
  round->solver->run->cost += s->cost;
  s->cost = 0;
  return s->merit.measure(&s->merit, z);
}

typedef struct {
  PinnSystem *system;
  double *squares; // [cell]
} FamilyRoughness;

// Adds the squares of a patch's multipliers, beyond half the degree of their cell.
static void family_add_roughness(void *context, int i, double *rows) {
  const FamilyRoughness *rough = context;
  PinnSystem *s = rough->system;
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnPatch *patch = &s->patches.patches[i];
  size_t padded = patch->padded;
  PinnArena mark = *s->arena;
  PinnTests tests = {0};
  for (int r = 0, cells[PINN_MAX_ROW_CELLS]; pinn_is_sampled(block) && r < block->row_count; r++) {
    if (block->rows[r].kind != PINN_ROW_ZERO || !pinn_row_cells(s, i, r, cells)) continue;
    const PinnBasis *basis = s->field->cells[*cells].basis;
    int terms = PINN_MAX_CELL_TERMS;
    for (int v = 0; v < basis->inputs; v++) terms = (int)fmin(terms, basis->terms.along[v]);
    if (!tests.values) tests = pinn_patch_tests(s->arena, s, i, terms / 2);
    double *rest = rows + r * padded;
    for (const double *t = tests.values; t < tests.values + 2 * padded * tests.count;
         t += 2 * padded)
      pinn_axpy(padded, -pinn_dot(padded, t + padded, rest), t, rest);
    for (int k = 0; k < patch->count; k++)
      rough->squares[*cells] += patch->shares[k] * pow(s->tables[i].weights[r] * rest[k], 2);
  }
  pinn_arena_rewind(s->arena, mark);
}

// Returns finer cells where the rough multipliers of w are above the threshold.
static PinnRemesh family_refine(PinnFieldRound *round, const PinnField *w, double threshold) {
  PinnSystem *s = round->system;
  double *errors = PINN_NEW(s->arena, double, w->cell_count), worst = 0;
  pinn_system_visit_changes(s, w->x, family_add_roughness, &(FamilyRoughness){s, errors});
  for (int c = 0; c < w->cell_count; c++) worst = fmax(worst, errors[c] = sqrt(errors[c]));
  pinn_field_trace(round->solver, "probe", w, "for other solutions, an indicator is %.1e", worst);
  if (!(worst > threshold)) return (PinnRemesh){0};
  PinnFieldSolution solution = {
      .field = w, .sizes = s->units, .spreads = s->spreads, .reaches = s->importance};
  return pinn_refine_field(s->arena, s->model,
                           (PinnRefinement){&solution, errors,
                                            fmax(threshold, PINN_FIELD_MARK_SHARE * worst),
                                            threshold, .keeps_terms = true});
}

// The step toward a smooth change of each output, and of the params if they are `loose`. Returns
// its measure.
static double family_first_step(PinnFieldRound *round, bool loose, const PinnField *w) {
  const PinnFieldSolver *solver = round->solver;
  size_t outputs = solver->problem->output_count;
  for (int c = 0; c < w->cell_count; c++)
    pinn_field_project(round->system->arena, w, c, family_sample,
                       &(FamilyChange){solver, round->system->units + c * outputs});
  memcpy(w->x + w->weight_count, solver->sizes + outputs,
         solver->problem->param_count * sizeof *w->x);
  return family_step(round, PINN_FAMILY_DAMPING, loose, w->x);
}

// An unknown that the cells hold at a constant loses its size. This says whether any has, and gives
// those their first, in a solver that then shares no sizes with another.
static bool family_restore_sizes(PinnArena *arena, PinnFieldSolver *solver) {
  int count = solver->problem->output_count + solver->problem->param_count;
  bool any = false;
  solver->sizes = pinn_duplicate(arena, solver->sizes, count, sizeof(double));
  solver->ranges = pinn_duplicate(arena, solver->ranges, count, sizeof(double));
  for (int u = 0; u < count; u++) {
    if (solver->ranges[u] >= PINN_ZERO_SHARE * solver->run->sizes[u]) continue;
    solver->ranges[u] = solver->sizes[u] = solver->run->sizes[u];
    any = true;
  }
  return any;
}

typedef struct {
  bool loose;   // The params move.
  bool resized; // The sizes may have hidden a family, on any cells.
  bool any;     // One that the first cells showed counts too.
  double budget;
} FamilySearch;

// Refines until the step is resolved, or the cost passes the budget. A second step, with so little
// damping that only solutions survive it, then shows whether the first cells or sizes hid any.
static PinnFamily family_resolve(PinnFieldSolver *solver, const PinnField *field,
                                 FamilySearch how) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  PinnFamily family = {.field = field};
  double first = 0;
  for (int count = 0; count < PINN_MAX_FIELD_ROUNDS && !family.resolved; count++) {
    pinn_arena_rewind(scratch, mark);
    PinnFieldRound *round = family_round(solver, family.field);
    if (!round) break;
    PinnField *w = pinn_field_copy(scratch, family.field, 0);
    double size = family_first_step(round, how.loose, w);
    PinnRemesh remesh = family_refine(round, w, PINN_ROUGH_ADJOINT);
    // Further steps leave the solutions in w, without the adjoint's own roughness.
    for (int k = 0; !remesh.changed && size > PINN_FAMILY_SHARE && k < PINN_FAMILY_STEPS; k++)
      size = family_step(round, PINN_FAMILY_DAMPING, how.loose, w->x);
    if (!remesh.changed && size > PINN_FAMILY_SHARE)
      remesh = family_refine(round, w, PINN_FAMILY_ERROR / size);
    family.resolved = !remesh.changed;
    bool asked = family.resolved ? size > PINN_FAMILY_SHARE && (count || how.resized || how.any)
                                 : !count && !how.any;
    double left =
        asked ? family_step(round, PINN_FAMILY_FILTER, !solver->model->traits.has_goal, w->x) : 0;
    if (family.resolved) {
      family.open = left > fmax(PINN_FAMILY_SHARE * size, PINN_OPEN_GROWTH * first);
      if (family.open) pinn_field_mode_size(round, w->x, &family.mode);
    } else if (solver->run->cost < how.budget &&
               pinn_field_fits(solver, remesh.meshes, PINN_RICHER_TERMS)) {
      first = fmax(first, left);
      family.field = pinn_field_remesh(solver->run->arena, solver, family.field, remesh.meshes);
    } else
      break;
  }
  pinn_arena_rewind(scratch, mark);
  return family;
}

PinnFamily pinn_field_find_family(PinnFieldSolver *solver, const PinnSystem *system,
                                  bool descends) {
  const PinnField *field = system->field;
  const PinnProblem *problem = solver->problem;
  PinnFieldSolver own = *solver;
  own.sigma = PINN_MAX_SIGMA, own.nominal = NULL;
  bool resized = family_restore_sizes(solver->run->arena, &own),
       goal = solver->model->traits.has_goal,
       spare = !goal && problem->param_count > solver->model->point_conditions;
  // A budget is that of a fit's search for a start.
  if (!solver->model->traits.equations || solver->run->budget > 0 ||
      !(goal || spare || resized || problem->time >= 0 ||
        (!problem->param_count && pinn_may_resonate(system))))
    return (PinnFamily){field, .resolved = true};
  FamilySearch how = {!descends, goal && resized, spare,
                      goal || spare ? pinn_field_budget(solver)
                                    : 2 * solver->run->cost + PINN_CHEAP_FIELD};
  PinnFamily family = family_resolve(
      &own, goal ? pinn_field_open_ends(&own, system, PINN_WHOLE_RANGE) : field, how);
  if (!goal && !family.open && family.resolved && family.field != field)
    family.open = pinn_field_has_open_mode(solver, family.field, PINN_WHOLE_RANGE, &family.mode) &&
                  family.mode.gain > PINN_DAMPED_GAIN;
  if (!goal) return (PinnFamily){field, family.resolved || !spare, family.open, family.mode};
  if (family.open || family.field != field) solver->sizes = own.sizes, solver->ranges = own.ranges;
  for (int o = 0; family.open && o < problem->output_count; o++)
    solver->least_sizes[o] = PINN_FAMILY_SIZE * own.sizes[o];
  return family;
}
