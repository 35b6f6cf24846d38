// An evolution, one window of time after another. A window is one layer of cells.
//
// Two chains of windows go side by side, each from its own past. The coarser chooses the cells, and
// the richer is the answer. So their difference carries whatever the equations amplify.
#include "solve/march.h"

#include "base/field_tuning.h"
#include "mesh/mesh.h"
#include "verify/instability.h"

#include <string.h>

typedef PinnFieldMarch March;

static int march_time(const PinnProblem *problem, int network) {
  return __builtin_popcount(problem->networks[network].variables & ((1U << problem->time) - 1));
}

static void march_set_times(const PinnProblem *problem, PinnFieldMesh *meshes, double from,
                            double to) {
  for (int n = 0; n < problem->network_count; n++)
    for (int c = 0; c < meshes[n].count; c++) {
      meshes[n].cells[c].box.lower[march_time(problem, n)] = from;
      meshes[n].cells[c].box.upper[march_time(problem, n)] = to;
    }
}

static PinnFieldMesh *march_copy_meshes(PinnArena *arena, const PinnProblem *problem,
                                        const PinnFieldMesh *meshes) {
  PinnFieldMesh *copy = pinn_duplicate(arena, meshes, problem->network_count, sizeof *meshes);
  for (int n = 0; n < problem->network_count; n++)
    copy[n].cells = pinn_duplicate(arena, copy[n].cells, copy[n].count, sizeof(PinnFieldCell));
  return copy;
}

// The windows side by side. After the last, the field keeps its values.
PinnState pinn_march_state(PinnArena *arena, const PinnFieldMarch *m) {
  const PinnProblem *problem = m->solver->problem;
  PinnFieldMesh *meshes = PINN_NEW(arena, PinnFieldMesh, problem->network_count);
  PinnField *rest = NULL;
  if (m->from < 1) {
    PinnFieldMesh *last =
        march_copy_meshes(arena, problem, m->count ? m->windows[m->count - 1]->meshes : m->meshes);
    march_set_times(problem, last, m->from, 1);
    rest = m->count ? pinn_field_remesh(arena, m->solver, m->windows[m->count - 1], last)
                    : pinn_field_start(arena, m->solver, last, NULL);
  }
  int count = m->count + (rest != NULL);
  for (int n = 0; n < problem->network_count; n++)
    for (int w = 0; w < count; w++) {
      const PinnFieldMesh *own = &(w < m->count ? m->windows[w] : rest)->meshes[n];
      for (int c = 0; c < own->count; c++)
        PINN_PUSH(arena, meshes[n].cells, meshes[n].count, own->cells[c]);
    }
  PinnField *whole = pinn_field_new(arena, problem, &m->solver->model->bases, meshes, NULL);
  double *to = whole->x;
  for (int n = 0; n < problem->network_count; n++)
    for (int w = 0; w < count; w++) {
      const PinnField *own = w < m->count ? m->windows[w] : rest;
      memcpy(to, pinn_field_weights(own, own->first_cells[n], 0),
             own->lists[n].weight_count * sizeof *to);
      to += own->lists[n].weight_count;
    }
  return pinn_field_state(arena, whole);
}

// What the whole march will cost at its present pace.
static double march_projected_cost(const March *m) {
  double windows = fmin((1 - m->from) / fmax(m->pace, m->length), PINN_FORESEEN_WINDOWS + m->count);
  return m->solver->run->cost + m->window_cost * windows;
}

static double march_threshold(const March *m) {
  return m->strictness * pinn_field_target(m->solver, march_projected_cost(m));
}

// Says whether the cells have narrowed to a front that is no corner's.
static bool march_is_steep(const March *m) {
  for (int n = 0; n < m->solver->problem->network_count; n++)
    for (int c = 0; c < m->meshes[n].count; c++)
      for (int v = 0; v < pinn_network_inputs(m->solver->problem, n); v++)
        if (v != march_time(m->solver->problem, n) &&
            pinn_box_width(&m->meshes[n].cells[c].box, v) < PINN_STEEP_WIDTH)
          return true;
  return false;
}

// ---- One window

typedef struct {
  PinnWindow window;
  PinnField *field;
  PinnFieldSolution solution;
  const double *errors;
} MarchTrial;

// Gives the trial its range and a start: the last trial's function, or else the past's.
static void march_begin_trial(March *m, MarchTrial *trial, bool exact) {
  PinnFieldSolver *solver = m->solver;
  double left = 1 - m->from;
  if (!exact && m->length < left && left < 2 * m->length) m->length = left / 2;
  bool ends = m->length >= left * (1 - PINN_PLACE_ROUNDING);
  if (ends) m->length = left;
  trial->window = (PinnWindow){m->pasts[0], m->from, ends ? 1 : m->from + m->length, true, false};
  march_set_times(solver->problem, m->meshes, m->from, trial->window.to);
  const PinnField *source = trial->field ? trial->field : m->pasts[0];
  trial->field = source ? pinn_field_remesh(m->now, solver, source, m->meshes)
                        : pinn_field_start(m->now, solver, m->meshes, NULL);
}

// Says whether the cells or the window have to change for a jump or a narrow feature.
static bool march_survey(March *m, const MarchTrial *trial) {
  PinnFieldSolver *solver = m->solver;
  if (solver->problem->survey.block < 0) return false;
  const PinnCut *cuts = pinn_find_cuts(m->now, solver->model, trial->field, m->from > 0);
  PinnRemesh remesh = pinn_apply_cuts(m->now, solver->model, trial->field, cuts, true);
  if (remesh.stuck >= 0 || trial->field->cell_count > PINN_MAX_SURVEY_CELLS) {
    m->attempt.ending = PINN_FIELD_UNSEEN;
    for (int c = 0; c < trial->field->cell_count; c++)
      for (int v = 0; cuts[c].input >= 0 && v < solver->problem->variable_count; v++)
        m->attempt.place.at[v] = cuts[c].spot[v];
  }
  m->meshes = remesh.meshes;
  m->length *= remesh.shorten;
  return remesh.changed || m->attempt.ending != PINN_FIELD_CERTIFIED;
}

// A sudden start leaves a layer that no window resolves, but what diffusion soon smooths adds
// little to the mean square. So once the march is costly, a window may add as much as one at the
// usual pace, as far as the limit on local errors allows.
static void march_discount(const March *m, PinnFieldRound *round) {
  const PinnDecay *decays = pinn_decay_rates(round->system->arena, round->system);
  double least = pow(PINN_CHEAP_FIELD / march_projected_cost(m), 2);
  round->worst = 0;
  for (int c = 0; c < round->solution.field->cell_count; c++) {
    double life = pinn_cell_tail_life(m->solver->model, &round->solution, c, decays[c].along);
    double reach = round->solution.reaches[c],
           local = PINN_LOCAL_SHARE * pinn_peak_weight(reach) / reach;
    round->errors[c] *=
        fmin(fmax(sqrt(fmax(life, m->length) / m->allowance), fmax(least, local)), 1);
    if (round->errors[c] > round->worst) round->worst = round->errors[round->worst_cell = c];
  }
}

// An output that leaves a state of rest has no size of its own yet, and takes that of the longest
// trial.
static void march_foresee_sizes(March *m, const PinnFieldRound *round) {
  PinnFieldSolver *solver = m->solver;
  for (int o = 0; m->depth > PINN_DEEPEST && o < solver->problem->output_count; o++) {
    const PinnGrowthRate *rates = pinn_growth_rates(round->system->arena, round->system, o, 1);
    bool amplified = false;
    for (int c = 0; c < round->solution.field->cell_count; c++)
      amplified |= rates[c].most * m->length > 1;
    if (!amplified) solver->least_sizes[o] = m->foreseen[o] = solver->sizes[o];
  }
  m->horizon = fmax(m->horizon, m->from + m->length);
}

// Halves the cells that are too wide or too long for a growing mode, and says whether there were
// any. The trial then starts again from the past, which may hold that mode's seed.
static bool march_follow_instability(March *m, MarchTrial *trial, const PinnSystem *system) {
  PinnFieldSolver *solver = m->solver;
  PinnRemesh remesh = pinn_apply_cuts(m->now, solver->model, trial->field,
                                      pinn_instability_cuts(m->now, system), true);
  if (!remesh.changed) return false;
  m->attempt.costly = !pinn_field_fits(solver, remesh.meshes, PINN_RICHER_TERMS);
  if (m->attempt.costly) m->attempt.ending = PINN_FIELD_DEAD_END;
  m->meshes = remesh.meshes;
  m->length *= remesh.shorten;
  trial->field = NULL;
  return true;
}

// Trains a trial, and says whether it will do. If not, it plans the next.
static bool march_try(March *m, MarchTrial *trial) {
  PinnFieldSolver *solver = m->solver;
  double threshold = march_threshold(m);
  PinnFieldRound *round = pinn_field_round(solver, trial->field, trial->window, 0);
  if (!round->system) return m->attempt.ending = PINN_FIELD_TOO_LARGE, false;
  if (march_follow_instability(m, trial, round->system)) return false;
  round->rough = threshold;
  pinn_field_train(m->now, round, PINN_ROUGH_STEP_SHARE * threshold);
  if (round->errors) march_discount(m, round);
  pinn_field_blame(round, &m->attempt);
  if (round->outcome == PINN_STOPPED) m->attempt.ending = PINN_FIELD_UNFINISHED;
  if (round->outcome == PINN_NOT_FINITE && !trial->solution.field)
    m->attempt.ending = PINN_FIELD_NO_VALUE;
  trial->solution = round->solution;
  trial->errors = round->errors;
  if (round->outcome == PINN_NOT_FINITE || round->solution.slack > fmax(round->worst, threshold)) {
    m->length *= PINN_FAILED_WINDOW;
    trial->field = NULL;
    return false;
  }
  if (round->worst > threshold) {
    double mark = fmax(PINN_WINDOW_MARK * threshold, PINN_FIELD_MARK_SHARE * round->worst);
    PinnRemesh remesh = pinn_refine_field(
        m->now, solver->model,
        (PinnRefinement){&round->solution, round->errors, mark, threshold, .window = true});
    m->attempt.costly = !pinn_field_fits(solver, remesh.meshes, PINN_RICHER_TERMS);
    if (!remesh.changed || m->attempt.costly) m->attempt.ending = PINN_FIELD_DEAD_END;
    if (remesh.shorten < 1) march_foresee_sizes(m, round);
    m->meshes = remesh.meshes;
    m->length *= remesh.shorten;
    return false;
  }
  if (round->stale) return false;
  // A mode that grows too fast for the window's terms is cheaper to drop than to follow.
  bool grows = pinn_field_probe(round) > PINN_WINDOW_GROWTH;
  trial->solution = round->solution;
  for (int o = 0;
       m->depth > PINN_DEEPEST && !march_is_steep(m) && o < solver->problem->output_count; o++) {
    if (!(solver->ranges[o] < PINN_LOST_SIZE * threshold * fmax(m->largest[o], solver->sizes[o])))
      continue;
    const PinnGrowthRate *rates = pinn_growth_rates(m->now, round->system, o, 1);
    for (int c = 0; c < trial->field->cell_count; c++)
      m->deepen |= grows || rates[c].most * m->length > PINN_WINDOW_FOLDS;
  }
  if (grows) m->length /= 2;
  return !grows;
}

static bool march_find_window(March *m, MarchTrial *trial) {
  PinnArena *scratch = m->solver->run->scratch, mark = *scratch;
  bool exact = false;
  for (int tries = 0; m->attempt.ending == PINN_FIELD_CERTIFIED && !m->deepen;) {
    m->attempt.costly = m->solver->run->cost > pinn_field_budget(m->solver);
    if (tries > PINN_MAX_WINDOW_TRIALS || m->length < 4 * pinn_min_width(m->from) ||
        m->attempt.costly) {
      m->attempt.ending = exact ? PINN_FIELD_UNSEEN : PINN_FIELD_DEAD_END;
      break;
    }
    march_begin_trial(m, trial, exact);
    if ((exact = march_survey(m, trial))) continue;
    double cost = m->solver->run->cost;
    bool good = march_try(m, trial);
    // The windows so far say nothing of those after a sudden change.
    if (m->length < PINN_SHORTEST_WINDOW * m->pace) m->pace = 0;
    if (m->pace == 0) m->window_cost = PINN_COST_OF_CERTIFICATE * (m->solver->run->cost - cost);
    pinn_arena_rewind(scratch, mark);
    if (good && !(exact = march_survey(m, trial))) return true;
    tries++;
  }
  return false;
}

// Takes in a window that has been certified, and plans the next.
static void march_advance(March *m, const MarchTrial *trial, const PinnField *rich, double cost) {
  PinnFieldSolver *solver = m->solver;
  PinnArena *answer = solver->run->spare + 3;
  const PinnField *kept = pinn_field_copy(answer, rich, 0);
  m->windows = pinn_grow(answer, m->windows, m->count, sizeof(void *));
  m->windows[m->count++] = kept;
  m->pasts[0] = trial->field;
  m->pasts[1] = kept;
  m->from = trial->window.to;
  m->window_cost += (cost - m->window_cost) / fmin(m->count, PINN_PACE_WINDOWS);
  m->allowance = (m->allowance + m->length) / 2;
  m->pace += (m->length - m->pace) / fmin(m->count, PINN_PACE_WINDOWS);
  for (int o = 0; o < solver->problem->output_count; o++) {
    const PinnUnknownSums *own = &m->attempt.sums.unknowns[o];
    m->largest[o] = fmax(m->largest[o], (own->high - own->low) / 2);
    if (own->high - own->low > m->foreseen[o] || m->from >= m->horizon) m->foreseen[o] = 0;
    solver->least_sizes[o] = fmax(m->depth * m->largest[o], m->foreseen[o]);
  }
  double threshold = march_threshold(m);
  PinnRemesh next =
      pinn_plan_window(m->now, solver->model,
                       (PinnRefinement){&trial->solution, trial->errors,
                                        PINN_WINDOW_MARK * threshold, threshold, .window = true});
  m->meshes = next.meshes;
  m->length *= next.shorten;
  PinnArena *old = m->before;
  m->pause = NULL;
  pinn_arena_rewind(old, m->marks[old - solver->run->spare - 1]);
  m->before = m->now;
  m->now = old;
}

// Says whether to go on.
static bool march_step(March *m) {
  PinnFieldSolver *solver = m->solver;
  PinnRun *run = solver->run;
  double cost = run->cost;
  MarchTrial trial = {0};
  if (!march_find_window(m, &trial)) return false;
  PinnWindow window = {m->pasts[1], trial.window.from, trial.window.to, true,
                       !(m->count & (m->count - 1)) || trial.window.to == 1};
  PinnFieldSolution rich =
      pinn_field_certify(m->now, solver, &trial.solution, window,
                         PINN_FINE_STEP_SHARE * march_threshold(m), &m->attempt);
  if (m->attempt.ending != PINN_FIELD_CERTIFIED) return false;
  pinn_field_residuals(solver, &rich, window, &m->attempt);
  pinn_field_trace(solver, "window", rich.field, "to %.6g of the time, gain %.1e from %.1e",
                   window.to, rich.gain, trial.solution.gain);
  march_advance(m, &trial, rich.field, run->cost - cost);
  bool crawls = m->window_cost * (1 - m->from) > pinn_field_budget(solver) * m->length &&
                m->length < PINN_CRAWL_GROWTH * m->pace;
  m->crawls = crawls ? m->crawls + 1 : 0;
  if (m->crawls > PINN_MAX_CRAWLS && m->from < 1) m->attempt.ending = PINN_FIELD_DEAD_END;
  return m->attempt.ending == PINN_FIELD_CERTIFIED;
}

// ---- The whole

// The error so far, over the outputs' sizes.
static double march_drift(const March *m) {
  double drift = 0;
  for (int o = 0; o < m->solver->problem->output_count; o++)
    drift =
        fmax(drift, m->attempt.sums.unknowns[o].local / fmax(m->largest[o], m->solver->nominal[o]));
  return drift;
}

// The error that is not worth another march, which would bring the run to this `cost`. A dear one
// may leave the tolerance itself, if the two chains are that close.
static double march_target(const March *m, double cost) {
  const PinnFieldSolver *solver = m->solver;
  double target = PINN_MARCH_LOOSENESS * pinn_field_target(solver, cost);
  double dear = fmin(target * pow(cost / PINN_DEAR_MARCH, 2),
                     solver->run->call->tolerance * fmin(m->attempt.errors.ratio, 1));
  return fmin(fmax(target, dear), solver->promise);
}

static void march_begin(March *m) {
  PinnFieldSolver *solver = m->solver;
  PinnArena *spare = solver->run->spare;
  for (int i = 0; i < 3; i++) pinn_arena_rewind(spare + 1 + i, m->marks[i]);
  *m = (March){solver,
               m->strictness,
               m->depth,
               m->marches,
               m->last_share,
               0,
               PINN_FIRST_FIELD_WINDOW,
               .now = spare + 1,
               .before = spare + 2,
               .marks = {m->marks[0], m->marks[1], m->marks[2]},
               .allowance = 1,
               .start_cost = solver->run->cost,
               .attempt = pinn_field_attempt(solver)};
  pinn_field_reset_sizes(solver);
  m->meshes = pinn_first_meshes(m->now, solver->model);
  m->foreseen = PINN_NEW(spare + 3, double, solver->problem->output_count);
  m->largest =
      pinn_duplicate(spare + 3, solver->sizes, solver->problem->output_count, sizeof(double));
  for (int o = 0; o < solver->problem->output_count; o++)
    solver->least_sizes[o] = m->depth * m->largest[o];
}

// Goes on to the end, or until there is a reason to stop.
static void march_run(March *m) {
  pinn_march_pause(m);
  while (m->from < 1 && !(m->marches < PINN_MAX_MARCHES && march_drift(m) > PINN_HOPELESS_DRIFT) &&
         march_step(m)) {
    pinn_march_pause(m);
    if (pinn_run_checkpoint_is_due(m->solver->run)) pinn_field_checkpoint(m->solver);
  }
}

// Another solution is no better a start for a window than the last window is.
void pinn_march_field(PinnFieldSolver *solver, const PinnState *from) {
  (void)from;
  PinnRun *run = solver->run;
  March *m = solver->march = PINN_NEW(run->arena, March, 1);
  *m = (March){solver,
               PINN_MARCH_STRICTNESS,
               PINN_FIRST_FIELD_DEPTH,
               1,
               INFINITY,
               .marks = {run->spare[1], run->spare[2], run->spare[3]}};
  march_begin(m);
  if (pinn_march_resume(m))
    pinn_field_trace(solver, "resume", m->pasts[1], "after %d windows", m->count);
  for (;; m->marches++, march_begin(m)) {
    march_run(m);
    if (m->deepen) {
      pinn_field_trace(solver, "tighten", m->count ? m->pasts[1] : NULL,
                       "a small value grows again");
      m->depth = PINN_DEEPEST;
      continue;
    }
    bool drifted = m->from < 1 && m->attempt.ending == PINN_FIELD_CERTIFIED;
    if (drifted) m->attempt.ending = PINN_FIELD_DRIFTED;
    m->attempt.steep = march_is_steep(m);
    if (m->attempt.steep &&
        (m->attempt.ending == PINN_FIELD_LEFT_OPEN || m->attempt.ending == PINN_FIELD_BACKWARD))
      m->attempt.ending = PINN_FIELD_DEAD_END;
    if (m->attempt.ending == PINN_FIELD_DEAD_END || drifted)
      m->attempt.place.at[solver->problem->time] = m->from;
    m->attempt.state = pinn_march_state(run->arena, m);
    pinn_field_consider(solver, &m->attempt);
    if (!drifted && m->attempt.ending != PINN_FIELD_CERTIFIED) return;
    double share = drifted ? 1 : m->attempt.share,
           cost = run->cost + PINN_COST_OF_MARCH * (run->cost - m->start_cost);
    double target = march_target(m, cost);
    pinn_field_trace(solver, "certify", m->pasts[1], "error %.1e after %d windows", share,
                     m->count);
    if (share <= target || m->marches >= PINN_MAX_MARCHES || cost > pinn_field_budget(solver) ||
        (!drifted && share > m->last_share / 2))
      return;
    // The aim rises with the cost, and may undo the tightening.
    double aim = pinn_field_target(solver, cost),
           factor = fmax(target / PINN_MARCH_LOOSENESS / share, PINN_DEEPEST_REMARCH);
    if (share <= solver->promise && factor * aim > pinn_field_target(solver, run->cost) / 2) return;
    m->last_share = share;
    m->strictness = fmax(m->strictness * factor, PINN_MIN_THRESHOLD / aim);
  }
}
