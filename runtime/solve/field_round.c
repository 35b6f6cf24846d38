// One round on a field's cells: training, and what is measured after it.
#include "solve/field_solver.h"

#include "base/field_tuning.h"
#include "base/random.h"

#include <float.h>
#include <string.h>

double pinn_field_worst_residual(const PinnFieldRound *round) {
  PinnArena *spare = round->solver->run->spare, mark = *spare;
  const double *losses = pinn_cell_losses(spare, round->system, false),
               *reaches = round->system->importance;
  double worst = 0;
  for (int c = 0; c < round->system->field->cell_count; c++)
    worst = fmax(worst, losses[c] * reaches[c] * reaches[c]);
  pinn_arena_rewind(spare, mark);
  return sqrt(worst);
}

// Cells that will have to be refined need be trained no further than their own residual.
static void round_relax(PinnFieldRound *round) {
  double worst = pinn_field_worst_residual(round);
  round->krylov.enough = worst > round->rough ? PINN_ROUGH_GAIN * worst * worst : 0;
}

static bool round_stepped(void *context) {
  PinnFieldRound *round = context;
  PinnFieldSolver *solver = round->solver;
  PinnRun *run = solver->run;
  double now = pinn_now();
  run->seconds[PINN_NEWTON] += now - solver->clock;
  solver->clock = now;
  pinn_run_step(run, PINN_NEWTON, pinn_system_terms(round->system, run->terms), false);
  if (round->rough > 0) round_relax(round);
  if (!round->window && pinn_run_checkpoint_is_due(run)) pinn_field_checkpoint(solver);
  return pinn_run_has_newton_steps(run);
}

static double round_evaluate(const PinnFieldRound *round) {
  return round->system->merit.evaluate(&round->system->merit, round->system->field->x);
}

static void round_weigh(PinnFieldRound *round) {
  PinnFieldSolver *solver = round->solver;
  pinn_system_weigh(solver->run->spare, round->system,
                    (PinnWeighing){solver->sizes, solver->ranges, round->spare_terms},
                    round->spare_terms ? NULL : solver->nominal);
  round_evaluate(round);
}

PinnFieldRound *pinn_field_round(PinnFieldSolver *solver, const PinnField *field, PinnWindow window,
                                 int spare_terms) {
  PinnArena *scratch = solver->run->scratch;
  PinnFieldRound *round = PINN_NEW(scratch, PinnFieldRound, 1);
  *round = (PinnFieldRound){.solver = solver,
                            .outcome = PINN_NOT_FINITE,
                            .spare_terms = spare_terms,
                            .window = window.window,
                            .solution = {.field = field, .goal = NAN}};
  round->system =
      pinn_system_new(scratch, solver->model, field, window.past,
                      (PinnLayout){0, window.from, window.to, -1, .point_count = 0}, true);
  if (!round->system) return round;
  round->system->importance = pinn_corner_reaches(scratch, solver->model, field);
  round->system->sigma = solver->sigma;
  round->system->near_optimum = spare_terms > 0;
  round->krylov =
      (PinnKrylov){&round->system->merit, solver->run->spare, round, round_stepped, .factored = -1};
  round_evaluate(round);
  round_weigh(round);
  return round;
}

// ---- Training

void pinn_field_find_floating(PinnFieldRound *round) {
  PinnSystem *s = round->system;
  const PinnField *field = s->field;
  PinnArena *spare = round->solver->run->spare, mark = *spare;
  bool *floats = PINN_NEW(s->arena, bool, field->problem->output_count), any = false;
  double *v = PINN_NEW(spare, double, 3 * field->size), *product = v + field->size,
         *gradient = product + field->size;
  s->merit.linearise(&s->merit, gradient);
  for (int o = 0; o < field->problem->output_count; o++) {
    const PinnOutput *output = &field->problem->outputs[o];
    memset(v, 0, field->size * sizeof *v);
    for (int c = field->first_cells[output->network]; c < field->first_cells[output->network + 1];
         c++)
      v[pinn_field_weights(field, c, output->slot) - field->x] = round->solver->sizes[o];
    s->merit.multiply(&s->merit, v, product);
    any |= floats[o] = !isfinite(output->lower) && !isfinite(output->upper) &&
                       fabs(pinn_dot(field->size, v, product)) < PINN_FLOATING_ENERGY &&
                       fabs(pinn_dot(field->size, v, gradient)) < sqrt(PINN_FLOATING_ENERGY);
  }
  bool same = s->pinned ? !memcmp(s->pinned, floats, field->problem->output_count) : !any;
  if (!same) round->krylov.factored = -1;
  s->pinned = any ? floats : NULL;
  pinn_arena_rewind(spare, mark);
}

// Leaves a saddle along a direction in which the merit curves down.
static bool round_leave_saddle(PinnFieldRound *round, uint64_t key) {
  const PinnField *field = round->system->field;
  double *d = PINN_NEW(round->system->arena, double, field->size);
  if (!pinn_krylov_descent(&round->krylov, key, d)) return false;
  pinn_axpy(field->size,
            PINN_SADDLE_ESCAPE / round->system->merit.measure(&round->system->merit, d), d,
            field->x);
  round->krylov.fresh = false;
  return true;
}

// Data bends the relations toward it. The first shifts take back that share of the misfit, and each
// round leaves about that share of the last one's error. Another goal has no zero to take a share
// from, so there it is the least of its own change and the unknowns'. Returns what should multiply
// sigma.
static double round_stiffen(PinnFieldRound *round, double unshifted, double change) {
  PinnFieldSolver *solver = round->solver;
  double bent = solver->model->traits.has_fit
                    ? fabs(sqrt(fabs(round->system->objective / unshifted)) - 1)
                    : fmin(change, fabs(round->system->objective - unshifted)),
         share = fmax(PINN_BENT_SHARE / bent,
                      PINN_MIN_FIT_SIGMA * pinn_field_target(solver, 0) / solver->sigma);
  if (!(bent > 0 && share < 0.5)) return 1;
  solver->sigma *= share;
  round->krylov.factored = -1;
  return share;
}

static bool round_has_curved_relations(const PinnProblem *problem) {
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    if (b->curve && pinn_relation_count(b)) return true;
  return false;
}

// The method of multipliers. It ends when the unknowns settle, or only drift by what the cells
// leave of the relations.
static PinnOutcome round_minimise(PinnFieldRound *round, double tolerance) {
  PinnSystem *s = round->system;
  const PinnField *field = s->field;
  double *before = PINN_NEW(s->arena, double, field->size), last = INFINITY, first = 0;
  for (int k = 0, saddles = 0; k < PINN_MAX_MULTIPLIER_ROUNDS; k++) {
    memcpy(before, field->x, field->size * sizeof *before);
    PinnOutcome outcome =
        pinn_krylov_minimise(&round->krylov, field->x, tolerance, PINN_MAX_FIELD_STEPS);
    if (outcome == PINN_SADDLE && saddles++ < PINN_PATIENCE &&
        round_leave_saddle(round, pinn_key(round->solver->run->key, k)))
      continue;
    if (outcome == PINN_SADDLE && saddles <= PINN_PATIENCE) outcome = PINN_CONVERGED;
    pinn_axpy(field->size, -1, field->x, before);
    double change = s->merit.measure(&s->merit, before);
    round->solution.slack = change + (outcome == PINN_CONVERGED ? 0 : round->krylov.undamped);
    if (outcome == PINN_STOPPED || outcome == PINN_NOT_FINITE || outcome == PINN_SADDLE)
      return outcome;
    if (!(change < PINN_MAX_FIELD_GROWTH)) return PINN_OUTGROWN;
    if (round->rough > 0) return outcome; // The penalty alone shows where cells are needed.
    if (k && (change <= tolerance || (k > 1 && change > PINN_DRIFT_RATIO * last))) return outcome;
    if (!k) first = s->objective;
    if (!round->unshifted)
      round->unshifted = pinn_duplicate(s->arena, field->x, field->size, sizeof *field->x);
    double share = k == 1 && s->model->inverse ? round_stiffen(round, first, change) : 1;
    pinn_system_shift(s, share);
    // An older factor would hide a saddle that only the multipliers make.
    if (!k && round_has_curved_relations(s->field->problem)) round->krylov.factored = -1;
    last = share < 1 ? INFINITY : change;
  }
  return PINN_EXHAUSTED;
}

PinnMoments *pinn_field_centre(PinnArena *arena, const PinnFieldRound *round, double *x) {
  PinnSystem *s = round->system;
  const PinnField *field = s->field;
  int outputs = field->problem->output_count;
  PinnMoments *moments = pinn_system_moments(arena, s, x);
  if (!s->pinned) return moments;
  PinnFieldSolution plain = {.field = field, .reaches = s->importance, .moments = moments};
  PinnComparison sums = pinn_comparison_new(arena, field->problem);
  pinn_comparison_add_values(&sums, &plain);
  for (int c = 0; c < field->cell_count; c++)
    for (int slot = 0; slot < field->cells[c].slots; slot++) {
      int o = field->cells[c].outputs[slot];
      double mean = s->pinned[o] ? sums.unknowns[o].answer.mean : 0;
      x[pinn_field_weights(field, c, slot) - field->x] -= mean;
      moments[c * outputs + o].mean -= mean;
    }
  return moments;
}

// An output's size is half its range, and a param's its value. Returns by how much the weights
// have moved, one against another.
static double round_rescale(PinnFieldRound *round) {
  PinnFieldSolver *solver = round->solver;
  PinnSystem *s = round->system;
  PinnArena *spare = solver->run->spare, mark = *spare;
  PinnComparison sums = pinn_comparison_new(spare, solver->problem);
  pinn_comparison_add_values(&sums, &round->solution);
  for (int u = 0; u < solver->problem->output_count + solver->problem->param_count; u++) {
    const PinnUnknownSums *own = &sums.unknowns[u];
    double size =
        u < solver->problem->output_count ? (own->high - own->low) / 2 : fabs(own->answer.mean);
    bool chosen = u < solver->problem->output_count && solver->model->traits.functions[u];
    solver->ranges[u] =
        fmax(size, (chosen ? PINN_CONSTANT_SHARE : PINN_LEVEL_SHARE) * fabs(own->answer.mean));
    solver->sizes[u] = fmax(solver->ranges[u], solver->least_sizes[u]);
  }
  double **before = PINN_NEW(spare, double *, s->patches.count), low = INFINITY, high = 0;
  for (int i = 0; i < s->patches.count; i++)
    before[i] = pinn_duplicate(spare, s->tables[i].weights, pinn_patch_block(s, i)->row_count,
                               sizeof(double));
  round_weigh(round);
  for (int i = 0; i < s->patches.count; i++)
    for (int r = 0; r < pinn_patch_block(s, i)->row_count; r++) {
      if (pinn_patch_block(s, i)->rows[r].kind != PINN_ROW_ZERO) continue;
      low = fmin(low, s->tables[i].weights[r] / before[i][r]);
      high = fmax(high, s->tables[i].weights[r] / before[i][r]);
    }
  pinn_arena_rewind(spare, mark);
  round->krylov.fresh &= high < PINN_SAME_WEIGHTS * low;
  return high / low;
}

static double round_least_width(const PinnNetworkCell *cell) {
  double least = 1;
  for (int v = 0; v < cell->basis->inputs; v++)
    least = fmin(least, pinn_box_width(&cell->cell->box, v));
  return least;
}

// A cell's indicator is its residual, less the rounding. Where residuals do not decide an output,
// as under a goal, its highest weights count too. Elsewhere a residual far above those comes from
// other cells. A control's error stays in its cell, and counts as in a sheet of such cells.
static void round_indicate(PinnArena *arena, PinnFieldRound *round) {
  const PinnFieldSolver *solver = round->solver;
  const PinnField *field = round->system->field;
  int outputs = field->problem->output_count;
  double *losses = pinn_cell_losses(arena, round->system, true);
  round->solution.losses = losses;
  round->errors = pinn_cell_losses(arena, round->system, false);
  double all[2] = {0, 0};
  for (int c = 0; c < field->cell_count; c++) all[0] += losses[c], all[1] += round->errors[c];
  round->conflicts = solver->model->traits.isolated && round->outcome == PINN_CONVERGED &&
                     all[0] > PINN_CONFLICT * all[1];
  round->worst = round->worst_cell = 0;
  for (int c = 0; c < field->cell_count; c++) {
    double magnitude = 0;
    for (int i = c * outputs; i < (c + 1) * outputs; i++)
      magnitude = fmax(magnitude, (fabs(round->solution.moments[i].mean) +
                                   sqrt(round->solution.moments[i].variance)) /
                                      round->system->spreads[i]);
    double noise = PINN_FIELD_NOISE * DBL_EPSILON * fmax(magnitude, 1),
           error = fmax(sqrt(round->errors[c]) - noise, 0);
    losses[c] = pow(fmax(sqrt(losses[c]) - PINN_MOMENT_WEIGHT * noise, error), 2);
    if (!field->cells[c].cell->clipped &&
        ((solver->model->traits.has_goal && !solver->descends) ||
         field->cells[c].basis->inputs < field->problem->variable_count))
      error = fmax(error,
                   PINN_TAIL_SHARE * pinn_cell_tail_size(solver->model, field, c, solver->sizes));
    else if (!field->cells[c].cell->clipped)
      error = fmin(error, PINN_RESIDUAL_OF_TAIL *
                              pinn_cell_tail_size(solver->model, field, c,
                                                  round->system->spreads + (size_t)c * outputs));
    if (solver->model->controlled)
      error *= sqrt(round_least_width(&field->cells[c]) / PINN_KINK_WIDTH);
    round->errors[c] = error * round->solution.reaches[c];
    if (round->errors[c] > round->worst) round->worst = round->errors[round->worst_cell = c];
  }
}

void pinn_field_train(PinnArena *arena, PinnFieldRound *round, double tolerance) {
  PinnSystem *s = round->system;
  PinnFieldSolver *solver = round->solver;
  const PinnField *field = s->field;
  PinnFieldSolution *solution = &round->solution;
  solution->reaches = pinn_duplicate(arena, s->importance, field->cell_count, sizeof(double));
  if (round_evaluate(round) == INFINITY) return;
  round->krylov.enough = round->gain > 0 ? pow(tolerance / PINN_GAIN_MARGIN / round->gain, 2) : 0;
  if (!round->window) pinn_field_find_floating(round);
  if (!pinn_run_has_newton_steps(solver->run))
    round->outcome = PINN_STOPPED;
  else if (solver->descends)
    round->outcome = pinn_field_descend(round, tolerance);
  else if (s->sigma > 0)
    round->outcome = round_minimise(round, tolerance);
  else
    round->outcome =
        pinn_krylov_minimise(&round->krylov, field->x, tolerance,
                             round->window ? PINN_MAX_WINDOW_STEPS : PINN_MAX_FIELD_STEPS);
  if (s->sigma == 0 && !solver->descends)
    solution->slack = round->outcome == PINN_CONVERGED ? 0 : round->krylov.last;
  if (s->pinned) pinn_field_find_floating(round);
  solution->moments = pinn_field_centre(arena, round, field->x);
  round->stale = !round->spare_terms && round_rescale(round) > PINN_STALE_WEIGHTS;
  size_t count = (size_t)field->cell_count * field->problem->output_count;
  solution->sizes = pinn_duplicate(arena, s->units, count, sizeof(double));
  solution->spreads = pinn_duplicate(arena, s->spreads, count, sizeof(double));
  round_indicate(arena, round);
  solver->run->cost += s->cost;
  s->cost = 0;
}

void pinn_field_blame(const PinnFieldRound *round, PinnFieldAttempt *attempt) {
  const PinnSystem *s = round->system;
  double worst = -1;
  attempt->place = pinn_cell_place(s->field, round->worst_cell);
  for (int i = 0; i < s->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(s, i);
    const PinnPatch *patch = &s->patches.patches[i];
    for (int r = 0, cells[PINN_MAX_ROW_CELLS]; r < block->row_count; r++) {
      bool reads = false;
      for (int c = pinn_row_cells(s, i, r, cells); c-- > 0;) reads |= cells[c] == round->worst_cell;
      double loss =
          isfinite(s->tables[i].losses[r])
              ? reads && pinn_is_relation(block->rows[r].kind) ? s->tables[i].losses[r] : -1
              : INFINITY;
      if (block->rows[r].term < 0 || !(loss > worst)) continue;
      worst = loss;
      attempt->term = block->rows[r].term;
      for (int k = patch->count; isinf(loss) && k-- > 0;)
        if (!isfinite(pinn_patch_result(s, i, r)[k]))
          attempt->place = pinn_point_place(block, patch, k);
    }
  }
}
