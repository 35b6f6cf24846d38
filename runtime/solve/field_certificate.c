// What is asked of a trained field: whether its problem is well posed, and how far more terms move
// it.
#include "solve/field_solver.h"

#include "base/field_tuning.h"
#include "base/random.h"
#include "solve/goal.h"
#include "verify/ill_posed.h"
#include "verify/kernels.h"

#include <float.h>

// ---- The weakest mode

double pinn_field_mode_size(PinnFieldRound *round, double *mode, PinnFieldSolution *largest) {
  PinnSystem *s = round->system;
  const PinnField *field = s->field;
  const PinnMoments *m = pinn_field_centre(s->arena, round, mode);
  int outputs = field->problem->output_count;
  double sum = 0, most = -1;
  int peak = 0;
  for (int i = 0; i < field->cell_count * outputs; i++) {
    const PinnOutput *output = &field->problem->outputs[i % outputs];
    if (!largest && !output->order) continue;
    double square =
        m[i].share * (m[i].mean * m[i].mean + m[i].variance) / s->sizes[i] / s->sizes[i];
    sum += square;
    if (square > most) most = square, peak = i;
  }
  if (!largest) return sum;
  largest->weakest = peak % outputs;
  largest->weak_place =
      pinn_peak_place(field, mode, peak / outputs, field->problem->outputs[peak % outputs].slot);
  return sum;
}

// Each unit has its own number, whatever others its cell has.
static void certificate_noise(const PinnFieldRound *round, double *x) {
  const PinnField *field = round->system->field;
  const double *metric = round->system->merit.metric;
  for (int c = 0; c < field->cell_count; c++) {
    const PinnBasis *basis = field->cells[c].basis;
    for (int i = 0; i < field->cells[c].slots * basis->units; i++) {
      uint64_t unit =
          (uint64_t)(i / basis->units) << 32 | pinn_unit_key(basis->degrees[i % basis->units]);
      *x++ = (pinn_uniform(c, unit) - 0.5) / sqrt(*metric++);
    }
  }
  for (int i = 0; i < field->problem->param_count; i++)
    *x++ = !round->system->model->frozen / sqrt(*metric++);
}

// Inverse iteration from noise, and the Rayleigh quotient. A large gain may be that of many modes
// which the factor has lost to rounding, and then takes more directions.
double pinn_field_probe(PinnFieldRound *round) {
  PinnSystem *s = round->system;
  const PinnField *field = s->field;
  if (!s->model->traits.isolated && !s->model->frozen) return 1;
  double *mode = PINN_NEW(s->arena, double, 2 * field->size), *other = mode + field->size,
         energy = 0, gain = 0;
  bool unknown = false;
  certificate_noise(round, mode);
  round->krylov.damping = 0;
  if (!s->normal) pinn_krylov_factor(&round->krylov);
  for (int i = 0; i < 2 + (gain > PINN_DAMPED_GAIN); i++) {
    pinn_system_mass(s, mode, other);
    double length = sqrt(pinn_dot(field->size, mode, other));
    for (size_t j = 0; j < field->size; j++) other[j] /= length;
    double forcing = s->merit.approximate ? PINN_SEARCH_FORCING : i < 2 ? PINN_PROBE_FORCING : 0;
    energy = pinn_krylov_solve(&round->krylov, other, forcing, mode);
    unknown |= round->krylov.failed;
    gain = sqrt(energy);
  }
  double size = pinn_field_mode_size(round, mode, &round->solution), at[2] = {0, 0};
  for (int i = 0; i < field->problem->param_count; i++) {
    double square =
        s->merit.metric[field->weight_count + i] * pow(mode[field->weight_count + i], 2);
    if (square > size) round->solution.weakest = field->problem->output_count + i;
    size += square;
  }
  round->solution.gain = unknown ? NAN : fmin(sqrt(size / energy), INFINITY);
  // Training cannot see a mode that its factor has lost, so the step along it may be untaken.
  if (round->spare_terms && round->outcome == PINN_CONVERGED && energy > 0) {
    s->merit.linearise(&s->merit, other);
    round->solution.slack +=
        fabs(pinn_dot(field->size, mode, other)) / energy * s->merit.measure(&s->merit, mode);
  }
  // A pressure's weak mode is no growth. No polynomial has a zero near all the last three times.
  bool weak = round->window &&
              !(sqrt(pinn_field_mode_size(round, mode, NULL) / energy) <= PINN_GROWTH_GAIN);
  static const double times[] = {1, 0, -0.35, -0.65};
  for (int i = 0; weak && i < 4; i++) {
    pinn_field_freeze(field, mode, times[i], other);
    at[!i] = fmax(at[!i], pinn_field_mode_size(round, other, NULL));
  }
  round->solver->run->cost += s->cost;
  s->cost = 0;
  return weak ? sqrt(at[1] / at[0]) : 1;
}

// Says whether the gain goes on growing as more terms are added, and leaves `rich` with the last
// mode. If it is `suspect`, they are added once though it seems settled.
static bool certificate_is_open(PinnFieldSolver *solver, double coarse, PinnFieldSolution *rich,
                                PinnWindow window, bool suspect) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  const PinnField *field = rich->field;
  double before = coarse;
  for (int more = PINN_PROBE_TERMS; more <= PINN_MAX_PROBE_TERMS && rich->gain < PINN_ROUNDING_GAIN;
       more += PINN_PROBE_TERMS, suspect = false) {
    if (!suspect && !(rich->gain > PINN_GAIN_GROWTH * before)) break;
    const PinnField *richer = pinn_field_copy(scratch, field, more);
    PinnFieldRound *round = pinn_field_fits(solver, richer->meshes, 0)
                                ? pinn_field_round(solver, richer, window, more + PINN_RICHER_TERMS)
                                : NULL;
    if (!round || !round->system) break;
    if (!window.window) pinn_field_find_floating(round);
    pinn_field_probe(round);
    before = rich->gain;
    *rich = round->solution;
    pinn_arena_rewind(scratch, mark);
  }
  pinn_arena_rewind(scratch, mark);
  return !(rich->gain < PINN_ROUNDING_GAIN) ||
         (rich->gain > PINN_GAIN_GROWTH * before && rich->gain > PINN_OPEN_GROWTH * coarse);
}

bool pinn_field_has_open_mode(PinnFieldSolver *solver, const PinnField *field, PinnWindow window,
                              PinnFieldSolution *mode) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  PinnFieldRound *round = pinn_field_round(solver, field, window, PINN_RICHER_TERMS);
  if (round->system && !window.window) pinn_field_find_floating(round);
  if (round->system) pinn_field_probe(round);
  *mode = round->solution;
  pinn_arena_rewind(scratch, mark);
  return certificate_is_open(solver, mode->gain, mode, window, true);
}

// Returns an output that could leave its value at any time, as u' = sqrt(u) can leave 0; or -1.
// Just above that value it grows at no bounded rate.
static int certificate_find_branch(const PinnFieldRound *round) {
  PinnSystem *s = round->system;
  bool steep = false;
  for (int i = 0; i < s->patches.count; i++) steep |= s->tables[i].steep;
  if (!steep) return -1;
  const PinnField *above = pinn_field_copy(s->arena, s->field, 0);
  for (int c = 0; c < above->cell_count; c++)
    for (int slot = 0; slot < above->cells[c].slots; slot++)
      *pinn_field_weights(above, c, slot) += sqrt(PINN_DEEPEST);
  s->merit.evaluate(&s->merit, above->x);
  int found = -1;
  for (int o = 0; o < above->problem->output_count; o++) {
    const PinnGrowthRate *rates = pinn_growth_rates(s->arena, s, o, 1);
    for (int c = 0; c < above->cell_count; c++)
      if (rates[c].most * DBL_EPSILON > 1) found = o;
  }
  s->merit.evaluate(&s->merit, s->field->x);
  return found;
}

// The largest that an output is, over its size, on the cells that share a time with cell c.
static double certificate_level(const PinnFieldRound *round, int output, int c, int time) {
  const PinnField *field = round->system->field;
  const PinnBox *own = &field->cells[c].cell->box;
  int network = field->cells[c].network;
  double level = 0;
  for (int k = field->first_cells[network]; k < field->first_cells[network + 1]; k++) {
    const PinnBox *box = &field->cells[k].cell->box;
    const PinnMoments *m = &round->solution.moments[k * field->problem->output_count + output];
    if (box->lower[time] < own->upper[time] && box->upper[time] > own->lower[time])
      level = fmax(level, fabs(m->mean) + sqrt(m->variance));
  }
  return level / round->solver->sizes[output];
}

// Least squares would rather drop a mode that grows from a lost value than leave its residual, and
// so would more terms. A march follows such a value, but all the cells at once cannot.
static bool certificate_regrows(const PinnFieldRound *round, double noise,
                                PinnFieldAttempt *attempt) {
  const PinnField *field = round->system->field;
  const PinnProblem *problem = field->problem;
  for (int o = 0; problem->time >= 0 && o < problem->output_count; o++) {
    int network = problem->outputs[o].network,
        time = pinn_variable_rank(problem->networks[network].variables, problem->time);
    const PinnGrowthRate *rates =
        pinn_growth_rates(round->system->arena, round->system, o, round->solver->promise);
    for (int c = field->first_cells[network]; time >= 0 && c < field->first_cells[network + 1];
         c++) {
      double folds = rates[c].most * (1 - field->cells[c].cell->box.lower[time]);
      if (folds < PINN_SEEN_FOLDS) continue;
      double level = certificate_level(round, o, c, time);
      if (level > noise || fmax(level, round->worst) * exp(folds) < round->solver->promise)
        continue;
      attempt->unknown = o;
      attempt->place = pinn_cell_place(field, c);
      return true;
    }
  }
  return false;
}

// By how many factors of e an equation could amplify, beyond the reach of any control.
static double certificate_folds(const PinnFieldRound *round, PinnFieldSolution *weak) {
  const PinnSystem *s = round->system;
  const PinnProblem *problem = s->field->problem;
  double folds = 0;
  for (int o = 0; problem->time >= 0 && o < problem->output_count; o++) {
    const PinnGrowthRate *rates = pinn_growth_rates(s->arena, s, o, round->solver->promise);
    for (int c = 0; c < s->field->cell_count; c++) {
      if (!(rates[c].mean > folds)) continue;
      folds = rates[c].mean;
      weak->weakest = o;
      weak->weak_place = pinn_cell_place(s->field, c);
    }
  }
  return folds;
}

// The gain of the relations alone, with the params held and no goal, or infinity if it does not
// settle. The terms that suit the solution may be far too few for the mode.
static double certificate_amplification(PinnFieldSolver *solver, const PinnField *field,
                                        PinnFieldSolution *weak) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  double sigma = solver->sigma, before = 0;
  solver->sigma = 0, solver->model->frozen = true;
  for (int more = PINN_PROBE_TERMS; more <= PINN_MAX_PROBE_TERMS; more += PINN_PROBE_TERMS) {
    before = weak->gain;
    weak->gain = INFINITY;
    if (!pinn_field_fits(solver, field->meshes, more)) break;
    PinnFieldRound *round = pinn_field_round(solver, pinn_field_copy(scratch, field, more),
                                             PINN_WHOLE_RANGE, more + PINN_RICHER_TERMS);
    if (!round->system) break;
    pinn_field_find_floating(round);
    pinn_field_probe(round);
    *weak = round->solution;
    pinn_arena_rewind(scratch, mark);
  }
  pinn_arena_rewind(scratch, mark);
  solver->sigma = sigma, solver->model->frozen = solver->descends;
  return weak->gain < PINN_GAIN_GROWTH * before ? weak->gain : INFINITY;
}

// A condition at a point that settles a param or a constant is met with no force. One that is spare
// and contradicts the rest pulls up a spike, which finer cells only narrow. Its multiplier times
// the square of the gain bounds that.
static double certificate_spike(const PinnFieldRound *round) {
  const PinnSystem *s = round->system;
  double most = 0;
  for (int i = 0; i < s->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(s, i);
    bool at_point = block->set == PINN_SET_ONE && !s->patches.patches[i].sums;
    for (int r = 0, cells[PINN_MAX_ROW_CELLS]; at_point && r < block->row_count; r++)
      if (block->rows[r].kind == PINN_ROW_ZERO && pinn_row_cells(s, i, r, cells) &&
          s->field->cells[*cells].basis->inputs > 1)
        most = fmax(most, s->tables[i].losses[r]);
  }
  return sqrt(most) * pow(PINN_MOMENT_WEIGHT * round->solution.gain, 2);
}

static void certificate_ask_symbol(const PinnFieldRound *round, PinnFieldAttempt *attempt) {
  static const PinnFieldEnding endings[] = {[PINN_BARE_SIDE] = PINN_FIELD_LEFT_OPEN,
                                            [PINN_BACKWARD] = PINN_FIELD_BACKWARD,
                                            [PINN_BOTH_ENDS] = PINN_FIELD_BOTH_ENDS};
  PinnIllPosed found =
      pinn_find_ill_posed(round->system->arena, round->system, round->solver->promise);
  if (found.kind == PINN_WELL_POSED) return;
  attempt->ending = endings[found.kind];
  attempt->unknown = found.output, attempt->place = found.place;
}

// ---- More terms

static double certificate_goal(PinnFieldSolver *solver, const PinnField *field) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  PinnSystem *s =
      pinn_system_new(scratch, solver->model, field, NULL,
                      (PinnLayout){1, 0, 1, solver->problem->goal_block, .point_count = 0}, false);
  if (s) s->merit.evaluate(&s->merit, field->x);
  double goal = s ? *pinn_patch_result(s, s->patches.count - 1, 0) : NAN;
  pinn_arena_rewind(scratch, mark);
  return goal;
}

// Says whether the integrals' nodes miss a kernel, at points spread over the cells' own.
static bool certificate_misses_kernel(PinnFieldSolver *solver, const PinnField *field,
                                      PinnWindow window) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  int b = solver->problem->kernels_block, own = 0;
  const PinnBlock *block = &solver->problem->blocks[b];
  PinnSystem *s =
      pinn_system_new(scratch, solver->model, field, NULL,
                      (PinnLayout){0, window.from, window.to, b, .point_count = 0}, false);
  if (!s) return pinn_arena_rewind(scratch, mark), true;
  s->merit.evaluate(&s->merit, field->x);
  for (int i = 0; i < s->patches.count; i++) own += s->patches.patches[i].block == b;
  double *points = PINN_NEW(scratch, double, (size_t)PINN_PAD * block->coordinate_count),
         *fixed = PINN_NEW(scratch, double, (size_t)PINN_PAD * block->row_count);
  for (int j = 0; j < PINN_PAD; j++) {
    int i = s->patches.count - 1 - j * own / PINN_PAD; // They are in the last stage.
    const PinnPatch *patch = &s->patches.patches[i];
    int k = (int)(pinn_uniform(b, j) * patch->count);
    for (int c = 0; c < block->coordinate_count; c++)
      points[c * PINN_PAD + j] = patch->coordinates[c * patch->padded + k];
    for (int r = 0; r < block->row_count; r++)
      fixed[r * PINN_PAD + j] = pinn_patch_result(s, i, r)[k];
  }
  pinn_field_show(solver->model, field);
  bool misses = pinn_find_narrow_kernel(scratch, solver->model->engine, PINN_PAD, points, fixed,
                                        solver->promise) >= 0;
  pinn_arena_rewind(scratch, mark);
  return misses;
}

static double *certificate_cell_changes(PinnArena *arena, const PinnFieldSolution *rich,
                                        const PinnMoments *moments) {
  int outputs = rich->field->problem->output_count;
  double *changes = PINN_NEW(arena, double, rich->field->cell_count);
  for (int i = 0; i < rich->field->cell_count * outputs; i++) {
    const PinnMoments *m = &moments[i];
    changes[i / outputs] =
        fmax(changes[i / outputs], sqrt(m->share * (m->mean * m->mean + m->variance)) /
                                       rich->sizes[i] * rich->reaches[i / outputs]);
  }
  return changes;
}

PinnFieldSolution pinn_field_certify(PinnArena *arena, PinnFieldSolver *solver,
                                     const PinnFieldSolution *coarse, PinnWindow window,
                                     double tolerance, PinnFieldAttempt *attempt) {
  PinnArena *scratch = solver->run->scratch, mark = *scratch;
  PinnField *field = pinn_field_copy(arena, coarse->field, PINN_RICHER_TERMS);
  if (solver->model->inverse) solver->sigma /= PINN_RICHER_FIT;
  PinnFieldRound *round = pinn_field_round(solver, field, window, PINN_RICHER_TERMS);
  round->gain = coarse->gain;
  double gain = INFINITY; // Of a growing mode, if it is measured.
  PinnFieldSolution weak = {.weak_place = attempt->place};
  if (round->system) pinn_field_train(arena, round, tolerance);
  if (!round->system || round->outcome == PINN_NOT_FINITE) {
    attempt->ending = round->system ? PINN_FIELD_NO_VALUE : PINN_FIELD_TOO_LARGE;
  } else {
    pinn_field_probe(round);
    if (solver->model->traits.isolated) round->solution.slack += certificate_spike(round);
    // Both fields may drop the same growing mode, for a residual below their own. Controls leave
    // the relations open, so there only a bound is had.
    double folds = window.window ? 0 : certificate_folds(round, &weak);
    if (folds > PINN_SEEN_FOLDS) {
      gain = solver->model->traits.equations < solver->problem->output_count
                 ? exp(folds)
                 : certificate_amplification(solver, field, &weak);
      round->solution.slack += fmax(round->worst, DBL_EPSILON) * gain;
      if (gain > PINN_ROUNDING_GAIN) attempt->ending = PINN_FIELD_LEFT_OPEN;
    }
    if (pinn_has_estimates(solver->problem, &solver->model->traits))
      attempt->statistics = pinn_field_statistics(solver->run->arena, round);
    if (round->worst >= attempt->worst) pinn_field_blame(round, attempt);
    if (solver->model->inverse && round->unshifted && round->outcome != PINN_STOPPED &&
        !(attempt->statistics && attempt->statistics->null_count))
      round->solution.slack += pinn_field_locked_step(round);
    PinnField *difference = pinn_field_copy(scratch, field, 0);
    pinn_field_add(difference, -1, coarse->field);
    const PinnMoments *changes = pinn_field_centre(scratch, round, difference->x);
    pinn_comparison_add(&attempt->sums, coarse, &round->solution, changes);
    round->solution.changes = certificate_cell_changes(arena, &round->solution, changes);
    if (isnan(round->solution.gain)) attempt->ending = PINN_FIELD_UNPROBED;
    if (round->outcome == PINN_SADDLE) attempt->ending = PINN_FIELD_AT_SADDLE;
    if (round->outcome == PINN_OUTGROWN) attempt->ending = PINN_FIELD_UNBOUNDED;
    if (round->outcome == PINN_STOPPED)
      round->solution.slack = INFINITY, attempt->ending = PINN_FIELD_UNFINISHED;
    if (round->system->pinned)
      attempt->centred = pinn_duplicate(solver->run->arena, round->system->pinned,
                                        solver->problem->output_count, sizeof(bool));
  }
  if (round->system && round->outcome == PINN_NOT_FINITE) pinn_field_blame(round, attempt);
  attempt->worst = fmax(attempt->worst, round->worst);
  if (attempt->ending == PINN_FIELD_LEFT_OPEN)
    attempt->unknown = weak.weakest, attempt->place = weak.weak_place;
  if (attempt->ending == PINN_FIELD_CERTIFIED && !window.window && gain > PINN_SURE_GAIN &&
      certificate_regrows(round, PINN_LOST_SIZE * tolerance / PINN_FINE_STEP_SHARE, attempt))
    attempt->ending = PINN_FIELD_REGROWS;
  PinnFieldSolution rich = round->solution;
  bool alone = attempt->ending == PINN_FIELD_CERTIFIED && solver->model->traits.isolated;
  if (alone) certificate_ask_symbol(round, attempt);
  int branch =
      alone && attempt->ending == PINN_FIELD_CERTIFIED ? certificate_find_branch(round) : -1;
  if (branch >= 0) attempt->ending = PINN_FIELD_LEFT_OPEN, attempt->unknown = branch;
  bool doubtful = alone && attempt->ending == PINN_FIELD_CERTIFIED && window.doubtful;
  const PinnField *graded = doubtful ? pinn_field_open_ends(solver, round->system, window) : field;
  pinn_arena_rewind(scratch, mark);
  PinnFieldSolution mode = rich;
  if (attempt->ending == PINN_FIELD_CERTIFIED &&
      (certificate_is_open(solver, coarse->gain, &mode, window,
                           doubtful && field->weight_count < PINN_CHEAP_PROBE) ||
       (graded != field && pinn_field_has_open_mode(solver, graded, window, &mode)))) {
    attempt->ending = PINN_FIELD_LEFT_OPEN;
    attempt->unknown = mode.weakest, attempt->place = mode.weak_place;
  }
  if (attempt->ending == PINN_FIELD_CERTIFIED && solver->problem->kernels_block >= 0 &&
      certificate_misses_kernel(solver, field, window))
    attempt->ending = PINN_FIELD_NARROW_KERNEL;
  if (attempt->ending != PINN_FIELD_CERTIFIED || solver->problem->goal_block < 0) return rich;
  attempt->goal = certificate_goal(solver, field);
  attempt->goal_error = fabs(attempt->goal - certificate_goal(solver, coarse->field));
  return rich;
}
