// A system's tables, and how its work is shared among threads.
#include "colloc/system.h"

#include "base/field_tuning.h"
#include "base/watchdog.h"
#include "linalg/dense.h"

#include <math.h>
#include <string.h>

// ---- Threads

typedef struct {
  PinnSystem *s;
  int begin, end;
  PinnItemJob *job, *seam_job;
  const void *context;
} SystemRun;

static void system_job(void *context, int thread, int thread_count) {
  const SystemRun *run = context;
  PinnSystem *s = run->s;
  const double *before = s->work_before, all = before[run->end] - before[run->begin];
  for (int i = run->begin; i < run->end; i++)
    if ((int)(((before[i] + before[i + 1]) / 2 - before[run->begin]) / all * thread_count) ==
        thread)
      run->job(s, &s->spaces[thread], thread, i, run->context);
  long seams = run->seam_job ? s->seams.count : 0;
  for (long i = seams * thread / thread_count; i < seams * (thread + 1) / thread_count; i++)
    run->seam_job(s, &s->spaces[thread], thread, (int)i, run->context);
}

void pinn_system_run(PinnSystem *s, int begin, int end, PinnItemJob *job, PinnItemJob *seam_job,
                     const void *context) {
  double work = s->work_before[end] - s->work_before[begin];
  pinn_poll(s->arena, work);
  s->cost += work;
  pinn_pool_run(s->pool, system_job, &(SystemRun){s, begin, end, job, seam_job, context});
}

PinnCellPass pinn_probe_pass(const PinnSystem *s, const PinnWorkspace *space, int patch, int p,
                             double *inputs, int at, const bool *chosen) {
  const PinnProblem *problem = s->field->problem;
  const PinnPatch *own = &s->patches.patches[patch];
  const PinnBlock *block = &problem->blocks[own->block];
  const PinnNetworkCell *cell = &s->field->cells[own->cells[p]];
  const PinnStream *streams = problem->jet_sets[block->probes[p].jet_set].streams;
  PinnCellPass pass = {
      cell->basis, &cell->cell->box, own->count - at, (const double **)space->columns,
      0,           space->jets,      own->grids[p]};
  for (int v = 0; v < cell->basis->inputs; v++)
    space->columns[v] =
        s->tables[patch].columns + (size_t)(block->probes[p].column + v) * own->padded + at;
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    if (input->kind == PINN_INPUT_JET && input->source == p && (!chosen || chosen[j]))
      space->jets[pass.jet_count++] =
          (PinnCellJet){problem->outputs[input->item].slot, &streams[input->stream],
                        inputs + (size_t)j * own->padded + at};
  }
  return pass;
}

// ---- The whole

void pinn_system_shift(PinnSystem *system, double share) {
  PinnSystem *s = system;
  for (int i = 0; i < s->patches.count; i++) {
    const PinnPatchTable *table = &s->tables[i];
    for (int r = 0, at = 0; r < pinn_patch_block(s, i)->row_count; r++) {
      bool inequality = pinn_patch_block(s, i)->rows[r].kind == PINN_ROW_NEGATIVE;
      for (int k = 0; k < s->patches.patches[i].padded; k++, at++) {
        double moved = share * (table->shifts[at] + table->weights[r] * table->results[at]);
        table->shifts[at] = inequality ? fmax(moved, 0) / PINN_STIFFENING : moved;
      }
      if (inequality) table->weights[r] *= PINN_STIFFENING;
    }
  }
  for (int i = 0; i < s->seams.count; i++) {
    const PinnSeamTable *table = &s->seam_tables[i];
    for (int k = 0; k < s->seams.seams[i].rows * s->seams.seams[i].modes; k++)
      table->shifts[k] = share * (table->shifts[k] + table->jumps[k]);
  }
  s->sigma *= share;
}

void pinn_system_forget_multipliers(PinnSystem *system) {
  for (int i = 0; i < system->patches.count; i++)
    memset(system->tables[i].estimates, 0,
           sizeof(double) * pinn_patch_block(system, i)->row_count *
               system->patches.patches[i].padded);
}

double pinn_system_goal_unit(const PinnSystem *system) {
  for (int i = 0; i < system->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(system, i);
    for (int r = 0; r < block->row_count; r++)
      if (block->rows[r].kind == PINN_ROW_OBJECTIVE)
        return system->tables[i].weights[r] /
               system->field->problem->terms[block->rows[r].term].weight;
  }
  return 1;
}

double pinn_system_terms(const PinnSystem *system, double *terms) {
  double total = 0;
  memset(terms, 0, system->field->problem->term_count * sizeof *terms);
  for (int i = 0; i < system->seams.count; i++) total += system->seam_tables[i].loss;
  for (int i = 0; i < system->patches.count; i++)
    for (int r = 0; r < pinn_patch_block(system, i)->row_count; r++) {
      int term = pinn_patch_block(system, i)->rows[r].term;
      if (term < 0) continue;
      terms[term] += system->tables[i].losses[r];
      total += system->tables[i].losses[r];
    }
  return total;
}

int pinn_row_cells(const PinnSystem *s, int patch, int row, int *cells) {
  const PinnBlock *block = pinn_patch_block(s, patch);
  int count = 0, most = 0;
  for (const PinnPair *slope = block->slopes; slope < block->slopes + block->slope_count; slope++) {
    const PinnInput *input = &block->inputs[slope->second];
    if (slope->first != row || input->kind != PINN_INPUT_JET) continue;
    int cell = s->patches.patches[patch].cells[input->source],
        inputs = s->field->cells[cell].basis->inputs;
    if (inputs > most) most = inputs, count = 0;
    bool known = inputs < most || count == PINN_MAX_ROW_CELLS;
    for (int i = 0; i < count; i++) known |= cells[i] == cell;
    if (!known) cells[count++] = cell;
  }
  return count;
}

double *pinn_cell_losses(PinnArena *arena, const PinnSystem *system, bool weighted) {
  double *losses = PINN_NEW(arena, double, system->field->cell_count);
  for (int i = 0; i < system->patches.count; i++) {
    const PinnBlock *block = pinn_patch_block(system, i);
    const PinnPatchTable *table = &system->tables[i];
    for (int r = 0, cells[PINN_MAX_ROW_CELLS]; r < block->row_count; r++) {
      int count = pinn_is_relation(block->rows[r].kind) ? pinn_row_cells(system, i, r, cells) : 0;
      for (int c = 0; c < count; c++)
        losses[cells[c]] += (table->losses[r] + (weighted ? table->drifts[r] : 0)) / count;
    }
  }
  for (int i = 0; i < system->seams.count; i++) {
    const PinnSeamSide *sides = system->seams.seams[i].sides;
    for (int side = 0; side < 2; side++)
      losses[sides[sides[side].index < 0 ? 1 : side].index] +=
          (system->seam_tables[i].loss + (weighted ? system->seam_tables[i].drift : 0)) / 2;
  }
  for (int c = 0; c < system->field->cell_count; c++) losses[c] /= pow(system->cell_weights[c], 2);
  return losses;
}

static double *system_ones(PinnArena *arena, size_t count) {
  double *ones = pinn_reserve(arena, count, sizeof *ones);
  for (size_t i = 0; i < count; i++) ones[i] = 1;
  return ones;
}

// The most that a workspace must hold.
typedef struct {
  size_t inputs, rows, work, jets, columns;
} SystemRoom;

static void system_widen(size_t *room, size_t needed) { *room = needed > *room ? needed : *room; }

// Makes the last of the tests orthonormal to the others, by Gram and Schmidt, and counts it. One
// that they nearly give is left out.
static bool system_keep_test(const PinnPatch *patch, PinnTests *tests) {
  size_t padded = patch->padded;
  double *test = tests->values + 2 * padded * tests->count, *weighted = test + padded,
         squares[2] = {0, 0};
  for (int pass = 0; pass < 2; pass++) {
    for (const double *other = tests->values; pass && other < test; other += 2 * padded)
      pinn_axpy(padded, -pinn_dot(padded, other + padded, test), other, test);
    for (size_t k = 0; k < padded; k++) weighted[k] = patch->shares[k] * test[k];
    squares[pass] = pinn_dot(padded, test, weighted);
  }
  if (!(squares[1] > PINN_DEPENDENT_TEST * squares[0])) return false;
  double factor = 1 / sqrt(squares[1]);
  for (size_t k = 0; k < 2 * padded; k++) test[k] *= factor;
  return ++tests->count;
}

// Each is an earlier one times a coordinate, as in Arnoldi's method.
PinnTests pinn_patch_tests(PinnArena *arena, const PinnSystem *s, int i, int degree) {
  const PinnPatch *patch = &s->patches.patches[i];
  size_t padded = patch->padded;
  int coordinates = __builtin_popcount(pinn_patch_block(s, i)->variables), most = 1;
  for (int c = 1; c <= coordinates; c++) most = most * (degree + c) / c;
  PinnTests tests = {0, pinn_reserve(arena, 2 * padded * most, sizeof(double))};
  int degrees[most], lasts[most]; // Of each, and its last coordinate.
  for (size_t k = 0; k < padded; k++) tests.values[k] = 1;
  degrees[0] = lasts[0] = 0;
  system_keep_test(patch, &tests);
  for (int j = 0; j < tests.count; j++)
    for (int c = lasts[j]; degrees[j] < degree && c < coordinates; c++) {
      const double *x = patch->coordinates + c * padded, *earlier = tests.values + 2 * padded * j;
      for (size_t k = 0; k < padded; k++)
        tests.values[2 * padded * tests.count + k] = earlier[k] * (x[k] - x[0]);
      degrees[tests.count] = degrees[j] + 1, lasts[tests.count] = c;
      system_keep_test(patch, &tests);
    }
  return tests;
}

static void system_add_table(PinnSystem *s, int i, SystemRoom *room) {
  const PinnBlock *block = pinn_patch_block(s, i);
  const PinnPatch *patch = &s->patches.patches[i];
  PinnPatchTable *table = &s->tables[i];
  size_t padded = patch->padded, width = block->first_input + block->input_count;
  size_t all = width + block->row_count + block->slope_count;
  table->columns = PINN_NEW(s->arena, double, all *padded);
  table->results = table->columns + width * padded;
  table->weights = system_ones(s->arena, block->row_count);
  table->losses = PINN_NEW(s->arena, double, 2 * block->row_count);
  table->drifts = table->losses + block->row_count;
  if (s->trains && (block->set == PINN_SET_ONE || pinn_is_sampled(block)))
    table->tests = pinn_patch_tests(s->arena, s, i, 1);
  if (s->model->traits.has_goal) {
    table->shifts = PINN_NEW(s->arena, double, block->row_count *padded);
    table->estimates = PINN_NEW(s->arena, double, block->row_count *padded);
  }
  if (table->shifts && block->curve)
    table->curvatures = PINN_NEW(s->arena, double, block->curvature_count *padded);
  double work = (double)all * PINN_COST_OF_COLUMN;
  for (const PinnInput *input = block->inputs; input < block->inputs + block->input_count; input++)
    if (input->kind == PINN_INPUT_JET) {
      const PinnBasis *basis = s->field->cells[patch->cells[input->source]].basis;
      work +=
          PINN_COST_OF_UNIT *
          (patch->grids[input->source] ? 2 * basis->inputs * basis->terms.along[0] : basis->units);
    }
  s->work_before[i + 1] = s->work_before[i] + work * (double)padded;
  system_widen(&room->inputs, (block->input_count + 1) * padded);
  system_widen(&room->rows, block->row_count * padded);
  system_widen(&room->jets, block->input_count);
  system_widen(&room->columns, all + block->curvature_count);
}

static void system_add_tables(PinnSystem *s) {
  PinnArena *arena = s->arena;
  SystemRoom room = {.columns = PINN_MAX_CELL_INPUTS};
  s->tables = PINN_NEW(arena, PinnPatchTable, s->patches.count);
  s->work_before = PINN_NEW(arena, double, s->patches.count + 1);
  for (int i = 0; i < s->patches.count; i++) system_add_table(s, i, &room);
  s->seam_tables = PINN_NEW(arena, PinnSeamTable, s->seams.count);
  for (int i = 0; i < s->seams.count; i++) {
    size_t count = (size_t)s->seams.seams[i].rows * s->seams.seams[i].modes;
    s->seam_tables[i] =
        (PinnSeamTable){PINN_NEW(arena, double, count),
                        s->model->traits.has_goal ? PINN_NEW(arena, double, count) : NULL,
                        system_ones(arena, s->seams.seams[i].rows),
                        0,
                        0,
                        0};
    system_widen(&room.work, count);
  }
  for (const PinnNetworkCell *cell = s->field->cells; cell < s->field->cells + s->field->cell_count;
       cell++)
    system_widen(&room.work, 8 * (size_t)cell->slots * cell->basis->units);
  if (s->work_before[s->patches.count] > PINN_SHARED_PASS) s->pool = s->model->engine->pool;
  s->spaces = PINN_NEW(arena, PinnWorkspace, pinn_pool_size(s->model->engine->pool));
  for (int t = 0; t < pinn_pool_size(s->model->engine->pool); t++) {
    pinn_reserve(arena, PINN_THREAD_GAP, 1);
    s->spaces[t] = (PinnWorkspace){PINN_NEW(arena, double, room.inputs),
                                   PINN_NEW(arena, double, room.inputs),
                                   PINN_NEW(arena, double, room.rows),
                                   pinn_reserve(arena, room.work, sizeof(double)),
                                   PINN_NEW(arena, double, s->merit.n + s->patches.sum_count),
                                   PINN_NEW(arena, PinnCellJet, room.jets + 1),
                                   PINN_NEW(arena, double *, room.columns)};
  }
}

PinnSystem *pinn_system_new(PinnArena *arena, PinnFieldModel *model, const PinnField *field,
                            const PinnField *past, PinnLayout layout, bool trains) {
  PinnSystem *s = PINN_NEW(arena, PinnSystem, 1);
  *s =
      (PinnSystem){.merit = {field->size, PINN_NEW(arena, double, field->size),
                             !model->traits.has_goal || model->frozen, pinn_system_evaluate,
                             pinn_system_linearise, pinn_system_multiply, pinn_normal_factor,
                             pinn_normal_solve, model->traits.has_goal ? pinn_system_predict : NULL,
                             model->traits.has_goal ? pinn_system_best_share : NULL,
                             pinn_system_measure, .make_exact = pinn_normal_make_exact},
                   .arena = arena,
                   .model = model,
                   .field = field,
                   .trains = trains,
                   .patches = pinn_patches(arena, model, field, layout)};
  if (s->patches.too_many) return NULL;
  if (trains) s->seams = pinn_seams(arena, model, field, past);
  size_t sums = s->patches.sum_count;
  s->sums = PINN_NEW(arena, double, 3 * sums);
  s->adjoints = s->sums + sums;
  s->tangents = s->adjoints + sums;
  s->sizes = system_ones(arena, (size_t)field->cell_count * field->problem->output_count);
  s->spreads = system_ones(arena, (size_t)field->cell_count * field->problem->output_count);
  s->units = model->traits.has_goal
                 ? system_ones(arena, (size_t)field->cell_count * field->problem->output_count)
                 : s->sizes;
  s->cell_weights = system_ones(arena, field->cell_count);
  s->smooth_rates = pinn_allocate(arena, field->cell_count, sizeof *s->smooth_rates);
  system_add_tables(s);
  return s;
}
