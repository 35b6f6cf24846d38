#include "fit/misfit.h"

#include "base/fit_tuning.h"
#include "colloc/cloud.h"
#include "linalg/dense.h"
#include "linalg/qr.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

size_t pinn_tangent_size(const PinnProblem *problem, const PinnState *state) {
  return state->segment_count * (pinn_network_offset(state, problem->network_count) + 1) +
         problem->param_count + 1;
}

void pinn_move_state(const PinnProblem *problem, const PinnTangents *tangents, int j, double step,
                     PinnState *to) {
  const PinnState *from = &tangents->state;
  size_t weights = from->segment_count * pinn_network_offset(from, problem->network_count);
  const double *change = tangents->changes + j * pinn_tangent_size(problem, from);
  for (size_t w = 0; w < weights; w++) to->weights[w] = from->weights[w] + step * *change++;
  for (int i = 0; i < problem->param_count; i++) to->params[i] = from->params[i] + step * *change++;
  for (int s = 0; s <= from->segment_count; s++) to->breaks[s] = from->breaks[s] + step * *change++;
}

// Some points of one view.
typedef struct {
  int term;
  PinnBatch points;
  const double *values; // [row][point], at the state itself.
} MisfitPiece;

// Sums over the points of one term, before its weight.
typedef struct {
  double measure, squares;                // Of the residuals.
  double sizes;                           // The squares of the data.
  double first, data, data_squares, gaps; // Of the data less its first, and of its gaps.
} MisfitSums;

typedef struct {
  PinnArena *arena;
  const PinnProblem *problem;
  const PinnTangents *tangents;
  PinnEngine *engine;
  double *steps; // [tangent]
  PinnQr qr;
  PinnMisfit out;
  MisfitSums *sums;       // [term]
  double products, pairs; // Of neighbouring residuals, each over its term's root mean square.
  int piece_count, count; // The pieces that are waiting, and their points.
  MisfitPiece *pieces;
  int column_count, *columns; // The tangents that may change those, and then the residuals' own.
} Misfit;

// Or NULL.
static const PinnBlock *misfit_view(const Misfit *m, int t) {
  const PinnTerm *term = &m->problem->terms[t];
  return term->kind == PINN_FIT && term->view >= 0 ? &m->problem->blocks[term->view] : NULL;
}

static const double *misfit_values(const Misfit *m, const MisfitPiece *piece) {
  return pinn_block_values(m->arena, m->engine, m->problem->terms[piece->term].view,
                           piece->points.count, piece->points.coordinates);
}

static double misfit_weight(const Misfit *m, const MisfitPiece *piece, int k) {
  return piece->points.weights[k] * m->problem->terms[piece->term].weight;
}

static void misfit_move(const Misfit *m, int j, double step) {
  pinn_move_state(m->problem, m->tangents, j, step, m->engine->state);
  pinn_engine_load_all(m->engine);
}

// Says whether tangent j may change a view. With many experiments, few do.
static bool misfit_reaches(const Misfit *m, int j, const PinnBlock *block) {
  const PinnState *state = &m->tangents->state;
  if (m->problem->field || !m->problem->cells) return true;
  size_t units = state->shapes->widths[0], cell = pinn_network_offset(state, 1);
  const double *change = m->tangents->changes + j * pinn_tangent_size(m->problem, state);
  const double *params = change + state->segment_count * cell,
               *breaks = params + m->problem->param_count;
  bool reaches = pinn_dot(state->segment_count, breaks, breaks) != 0;
  for (const PinnInput *in = block->inputs; !reaches && in < block->inputs + block->input_count;
       in++) {
    reaches =
        in->kind == PINN_INPUT_SUM || (in->kind == PINN_INPUT_PARAM && params[in->source] != 0);
    for (int s = 0; in->kind == PINN_INPUT_JET && !reaches && s < state->segment_count; s++) {
      const double *own = change + s * cell + in->item * units;
      reaches = pinn_dot(units, own, own) != 0;
    }
  }
  return reaches;
}

// Writes the waiting residuals after a step, less those before it.
static void misfit_changes(const Misfit *m, int j, double step, double *changes) {
  misfit_move(m, j, step);
  for (const MisfitPiece *piece = m->pieces; piece < m->pieces + m->piece_count; piece++) {
    PinnArena mark = *m->arena;
    const double *values = misfit_values(m, piece);
    for (int k = 0; k < piece->points.count; k++) *changes++ = values[k] - piece->values[k];
    pinn_arena_rewind(m->arena, mark);
  }
}

// Adds the waiting rows to the triangle. Beside a bound only one side may have a value.
static void misfit_differentiate(Misfit *m) {
  size_t count = m->count, q = m->column_count - 1;
  double *columns = pinn_reserve(m->arena, (q + 2) * count, sizeof *columns);
  double *last = columns + q * count, *roots = last + count;
  for (size_t c = 0; c < q; c++) {
    int j = m->columns[c];
    double *ahead = columns + c * count;
    misfit_changes(m, j, m->steps[j], ahead);
    misfit_changes(m, j, -m->steps[j], last);
    for (size_t k = 0; k < count; k++) {
      double change = !isfinite(last[k])    ? ahead[k]
                      : !isfinite(ahead[k]) ? -last[k]
                                            : (ahead[k] - last[k]) / 2;
      ahead[k] = isfinite(change) ? change / m->steps[j] : 0;
    }
  }
  misfit_move(m, 0, 0);
  for (size_t p = 0, at = 0; p < (size_t)m->piece_count; p++)
    for (int k = 0; k < m->pieces[p].points.count; k++, at++) {
      last[at] = m->pieces[p].values[k];
      roots[at] = sqrt(misfit_weight(m, &m->pieces[p], k));
    }
  PinnQrPart part = pinn_qr_part(m->arena, &m->qr, m->count, m->column_count, m->columns);
  for (size_t begin = 0; begin < count; begin += PINN_QR_ROWS) {
    size_t size = count - begin < PINN_QR_ROWS ? count - begin : PINN_QR_ROWS;
    double *rows = pinn_qr_rows(part.qr, (int)size);
    for (size_t c = 0; c <= q; c++)
      for (size_t k = 0, first = (size_t)part.places[c] * PINN_QR_STRIDE; k < size; k++)
        rows[first + k] = roots[begin + k] * columns[c * count + begin + k];
  }
  pinn_qr_join(part);
}

typedef struct {
  double place, row, residual;
} MisfitReading;

static int misfit_compare(const void *left, const void *right) {
  const MisfitReading *a = left, *b = right;
  if (a->place != b->place) return a->place < b->place ? -1 : 1;
  return (a->row > b->row) - (a->row < b->row);
}

static void misfit_add_neighbours(Misfit *m, const MisfitPiece *piece) {
  const double *places = piece->values + (size_t)PINN_VIEW_PLACE * piece->points.count;
  MisfitReading *readings = PINN_NEW(m->arena, MisfitReading, piece->points.count);
  int count = 0;
  for (int k = 0; k < piece->points.count; k++)
    if (!isnan(places[k]))
      readings[count++] =
          (MisfitReading){places[k], piece->points.coordinates[k], piece->values[k]};
  qsort(readings, count, sizeof *readings, misfit_compare);
  double products = 0, squares = 0;
  for (int k = 0; k < count; k++) {
    squares += readings[k].residual * readings[k].residual;
    products += k ? readings[k].residual * readings[k - 1].residual : 0;
  }
  if (!(squares > 0)) return;
  m->products += count * products / squares;
  m->pairs += count;
}

static void misfit_add_piece(Misfit *m, int t, PinnBatch points) {
  const PinnBlock *block = misfit_view(m, t);
  MisfitPiece piece = {t, points, NULL};
  piece.values = misfit_values(m, &piece);
  MisfitSums *sums = &m->sums[t];
  PinnResidual *worst = &m->out.residuals[t];
  if (block->table_rows && sums->measure == 0) misfit_add_neighbours(m, &piece);
  for (size_t k = 0, count = points.count; k < count; k++) {
    const double *view = piece.values + k, weight = points.weights[k];
    if (*view == 0 && isnan(view[PINN_VIEW_PLACE * count])) continue;
    double size = isnan(*view) ? INFINITY : fabs(*view), data = view[PINN_VIEW_DATA * count];
    if (sums->measure == 0) sums->first = data;
    sums->measure += weight;
    sums->squares += weight * size * size;
    sums->sizes += weight * data * data;
    sums->data += weight * (data - sums->first);
    sums->data_squares += weight * (data - sums->first) * (data - sums->first);
    sums->gaps += weight * pow(data - view[PINN_VIEW_MODEL * count], 2);
    if (size <= worst->max) continue;
    worst->max = size;
    worst->row = block->table_rows ? (int)points.coordinates[k] + 1 : 0;
  }
  PINN_PUSH(m->arena, m->pieces, m->piece_count, piece);
  m->count += points.count;
}

static void misfit_flush(Misfit *m, PinnArena mark) {
  if (m->tangents->count && m->count) misfit_differentiate(m);
  pinn_arena_rewind(m->arena, mark);
  m->pieces = NULL;
  m->piece_count = m->count = 0;
}

// Only pieces that the same tangents reach wait together.
static void misfit_choose_columns(Misfit *m, const PinnBlock *view, PinnArena mark) {
  int count = 0, columns[m->tangents->count + 1];
  for (int j = 0; j <= m->tangents->count; j++)
    if (j == m->tangents->count || misfit_reaches(m, j, view)) columns[count++] = j;
  if (count != m->column_count || memcmp(columns, m->columns, count * sizeof *columns) != 0)
    misfit_flush(m, mark);
  memcpy(m->columns, columns, count * sizeof *columns);
  m->column_count = count;
}

static void misfit_add_views(Misfit *m) {
  PinnRule rule = {.domain = pinn_panels(m->arena, m->engine->state, 1,
                                         (double)PINN_PAD / PINN_FIT_POINTS, PINN_PAD),
                   .points = PINN_FIT_POINTS};
  PinnArena mark = *m->arena;
  for (int t = 0; t < m->problem->term_count; t++) {
    const PinnBlock *block = misfit_view(m, t);
    if (!block) continue;
    misfit_choose_columns(m, block, mark);
    int rows = pinn_listed_count(block),
        most = (int)fmin(PINN_FIT_CHUNK_ROWS, (double)PINN_FIT_CHUNK / m->column_count);
    if (!rows)
      misfit_add_piece(m, t,
                       block->variables ? pinn_domain_batch(m->arena, m->engine, block, &rule)
                                        : pinn_batch_new(m->arena, block, 1));
    for (int begin = 0; begin < rows; begin += most) {
      int count = rows - begin < most ? rows - begin : most;
      misfit_add_piece(m, t, pinn_some_rows_batch(m->arena, m->engine, block, begin, count));
      if (m->count >= most) misfit_flush(m, mark);
    }
  }
  misfit_flush(m, mark);
}

// Each term's share of its data's variation counts by its rows, whatever its units.
static void misfit_total(Misfit *m) {
  double varied = 0;
  for (int t = 0; t < m->problem->term_count; t++) {
    if (!misfit_view(m, t)) continue;
    const MisfitSums *sums = &m->sums[t];
    double weight = m->problem->terms[t].weight, squares = weight * sums->squares;
    m->out.rounding = hypot(m->out.rounding, DBL_EPSILON * sqrt(weight * sums->sizes));
    double variation = sums->data_squares - sums->data * sums->data / sums->measure;
    m->out.residuals[t].rms = sqrt(sums->squares / sums->measure);
    m->out.goal += m->out.terms[t] = squares;
    if (misfit_view(m, t)->variables) continue;
    m->out.rows += (int)sums->measure;
    m->out.squares += squares;
    if (!(variation > 0)) continue;
    m->out.unexplained += sums->measure * sums->gaps / variation;
    varied += sums->measure;
  }
  m->out.unexplained /= varied;
  m->out.serial = m->products / m->pairs;
}

// A step changes the weights by no larger a share than it does a param.
static double misfit_step(const Misfit *m, int j) {
  const PinnState *state = &m->tangents->state;
  size_t count = state->segment_count * pinn_network_offset(state, m->problem->network_count);
  const double *change = m->tangents->changes + j * pinn_tangent_size(m->problem, state);
  double ratio = pinn_dot(count, change, change) / pinn_dot(count, state->weights, state->weights);
  return PINN_TANGENT_STEP / (isfinite(ratio) ? fmax(sqrt(ratio), 1) : 1);
}

static PinnMisfit misfit_measure(PinnArena *arena, const PinnProblem *problem,
                                 const PinnTangents *tangents, bool strict) {
  Misfit m = {arena,
              problem,
              tangents,
              .qr = pinn_qr_new(arena, tangents->count + 1),
              .out.residuals = PINN_NEW(arena, PinnResidual, problem->term_count),
              .out.terms = PINN_NEW(arena, double, problem->term_count)};
  for (int t = 0; t < problem->term_count; t++) {
    m.out.residuals[t].scale = 1;
    for (int v = 0; v < PINN_MAX_VARIABLES; v++) m.out.residuals[t].at[v] = NAN;
  }
  PinnArena mark = *arena;
  PinnState state = pinn_state_copy(arena, problem, &tangents->state);
  m.engine = pinn_engine_new(arena, problem, &state, PINN_DOUBLE, NULL);
  m.engine->strict = strict;
  m.columns = PINN_NEW(arena, int, tangents->count + 1);
  m.sums = PINN_NEW(arena, MisfitSums, problem->term_count);
  m.steps = PINN_NEW(arena, double, tangents->count);
  for (int j = 0; j < tangents->count; j++) m.steps[j] = misfit_step(&m, j);
  misfit_add_views(&m);
  misfit_total(&m);
  m.out.triangle = pinn_qr_triangle(&m.qr);
  pinn_arena_rewind(arena, mark);
  return m.out;
}

PinnMisfit pinn_misfit(PinnArena *arena, const PinnProblem *problem, const PinnTangents *tangents) {
  return misfit_measure(arena, problem, tangents, false);
}

PinnMisfit pinn_strict_misfit(PinnArena *arena, const PinnProblem *problem,
                              const PinnState *state) {
  return misfit_measure(arena, problem, &(PinnTangents){*state, 0, NULL}, true);
}
