// A panel is halved while the two highest Legendre weights of its integrand are large beside the
// integral of the integrand's size, or while one of its marks comes near enough to 0 for a narrow
// feature to lie between the nodes. An integral at each point of another is taken point by point.
#include "colloc/quadrature.h"

#include "base/tuning.h"
#include "linalg/dense.h"
#include "net/legendre.h"

#include <string.h>

enum { QUADRATURE_NODES = 20 };

typedef struct {
  PinnArena *arena;
  PinnEngine *engine;
  double **numbers; // [block]: an integral that is one number, once it is known. Else NULL.
  double highest[2][QUADRATURE_NODES]; // A panel's highest weights, from the values at its nodes.
} Quadrature;

typedef struct {
  double from, to; // In the integral's own coordinate.
  double value, size, error;
  bool hides; // A feature may lie between its nodes.
} QuadraturePanel;

// One integral, at one point of the block that reads it.
typedef struct {
  Quadrature *q;
  int block;
  const double *point; // That one's coordinates.
  const double *limits;
  double *nearest; // [mark]: its least size so far.
  int count;
  QuadraturePanel *panels;
} QuadratureIntegral;

// Those of a block's integrand, and then of each integral at its points.
static int quadrature_mark_count(const PinnProblem *problem, int b) {
  int count = problem->blocks[b].row_count - 1;
  for (int child = 0; child < b; child++)
    if (problem->blocks[child].parent == b) count += quadrature_mark_count(problem, child);
  return count;
}

static double quadrature_integrate(Quadrature *q, int b, const double *point, double *nearest);

// Writes an integral at each point of a batch, and the least of its marks there as [mark][point].
static void quadrature_at_points(Quadrature *q, int b, const PinnBatch *points, double *sums,
                                 double *marks) {
  size_t count = points->count, mark_count = quadrature_mark_count(q->engine->problem, b);
  double *point = PINN_NEW(q->arena, double, points->coordinate_count + mark_count);
  double *nearest = point + points->coordinate_count;
  for (size_t k = 0; k < count; k++) {
    for (size_t c = 0; c < (size_t)points->coordinate_count; c++)
      point[c] = points->coordinates[c * count + k];
    sums[k] = quadrature_integrate(q, b, point, nearest);
    // Rounding decides how near the nodes come to a zero, which is then no feature of the outer
    // one.
    for (size_t m = 0; m < mark_count; m++)
      marks[m * count + k] = fmax(nearest[m], PINN_MARK_FLOOR);
  }
}

// Returns a block's rows, and then the marks of the integrals at its points, as [row][point].
static double *quadrature_evaluate(Quadrature *q, int b, int count, const double *coordinates) {
  const PinnProblem *problem = q->engine->problem;
  const PinnBlock *block = &problem->blocks[b];
  double *values =
      PINN_NEW(q->arena, double, (size_t)count *(1 + quadrature_mark_count(problem, b)));
  PinnArena mark = *q->arena;
  PinnBatch *batches = PINN_NEW(q->arena, PinnBatch, b + 1);
  batches[b] = (PinnBatch){.count = count,
                           .end = count,
                           .coordinate_count = block->coordinate_count,
                           .coordinates = (double *)coordinates,
                           .values = values};
  double *marks = values + (size_t)count * block->row_count;
  for (int child = 0; child < b; child++) {
    batches[child].sums = q->numbers[child];
    if (problem->blocks[child].parent != b) continue;
    batches[child].sums = PINN_NEW(q->arena, double, count);
    quadrature_at_points(q, child, &batches[b], batches[child].sums, marks);
    marks += (size_t)count * quadrature_mark_count(problem, child);
  }
  pinn_forward_block(q->engine, batches, b);
  pinn_arena_rewind(q->arena, mark);
  return values;
}

// Evaluates an integral's block where its own coordinate is each of `places`, and notes its marks.
static const double *quadrature_sample(const QuadratureIntegral *in, size_t count,
                                       const double *places) {
  const PinnProblem *problem = in->q->engine->problem;
  size_t inherited = problem->blocks[in->block].coordinate_count - 1;
  double *coordinates = pinn_reserve(in->q->arena, (inherited + 1) * count, sizeof(double));
  for (size_t c = 0; c <= inherited; c++)
    for (size_t k = 0; k < count; k++)
      coordinates[c * count + k] = c < inherited ? in->point[c] : places[k];
  const double *values = quadrature_evaluate(in->q, in->block, (int)count, coordinates);
  for (size_t m = 0, marks = quadrature_mark_count(problem, in->block); m < marks; m++)
    for (size_t k = 0; k < count; k++)
      in->nearest[m] = pinn_min(in->nearest[m], fabs(values[(m + 1) * count + k]));
  return values;
}

// ---- Panels

static void quadrature_add(QuadratureIntegral *in, double from, double to) {
  if (from < to)
    PINN_PUSH(in->q->arena, in->panels, in->count, (QuadraturePanel){from, to, 0, 0, 0, false});
}

// How far along the axis a place is from an infinite end, or 1.
static double quadrature_gap(const QuadratureIntegral *in, double own) {
  const PinnProblem *problem = in->q->engine->problem;
  double place = in->limits[0] + own * (in->limits[1] - in->limits[0]);
  if (!problem->blocks[in->block].limits) return 1;
  return fmin(problem->infinite[0] ? place : 1, problem->infinite[1] ? 1 - place : 1);
}

// Says whether a panel reaches toward an infinite end.
static bool quadrature_is_last(const QuadratureIntegral *in, const QuadraturePanel *p) {
  double gaps[] = {quadrature_gap(in, p->from), quadrature_gap(in, p->to)};
  return fmin(gaps[0], gaps[1]) < fabs(gaps[0] - gaps[1]) / 2;
}

// Toward an infinite end a mark may rise or fall without limit, and hide nothing.
static bool quadrature_hides(const double *mark, bool last) {
  int least = 0;
  double most = 0;
  for (int k = 0; k < QUADRATURE_NODES; k++) {
    most = pinn_max(most, fabs(mark[k]));
    if (fabs(mark[k]) < fabs(mark[least])) least = k;
  }
  return most > PINN_MARK_RATIO * fabs(mark[least]) &&
         !(last && least % (QUADRATURE_NODES - 1) == 0);
}

// Evaluates the panels from `first` on.
static void quadrature_measure(const QuadratureIntegral *in, int first) {
  enum { N = QUADRATURE_NODES };
  const Quadrature *q = in->q;
  PinnArena mark = *q->arena;
  const double *gauss = pinn_engine_gauss(q->engine, N);
  size_t count = (size_t)(in->count - first) * N,
         marks = quadrature_mark_count(q->engine->problem, in->block);
  double *places = pinn_reserve(q->arena, count, sizeof *places), *place = places;
  for (const QuadraturePanel *p = in->panels + first; p < in->panels + in->count; p++)
    for (int k = 0; k < N; k++) *place++ = pinn_panel_place(p->from, p->to, gauss[k]);
  const double *f = quadrature_sample(in, count, places);
  for (QuadraturePanel *p = in->panels + first; p < in->panels + in->count; p++, f += N) {
    double width = p->to - p->from;
    p->value = width * pinn_dot(N, gauss + N, f);
    for (int k = 0; k < N; k++) p->size += width * gauss[N + k] * fabs(f[k]);
    p->error = width * hypot(pinn_dot(N, q->highest[0], f), pinn_dot(N, q->highest[1], f));
    for (size_t m = 1; m <= marks && !p->hides; m++)
      p->hides = quadrature_hides(f + m * count, quadrature_is_last(in, p));
  }
  pinn_arena_rewind(q->arena, mark);
}

// Halves the panels that need it, and returns the part of the integral that no halving can check.
// Toward an infinite end the map magnifies the solution's own error, so little is asked there.
static double quadrature_refine(QuadratureIntegral *in, double size) {
  double unchecked = 0;
  for (int i = 0, count = in->count; i < count; i++) {
    QuadraturePanel p = in->panels[i];
    double allowed = quadrature_is_last(in, &p) ? PINN_FAR_QUADRATURE_ERROR : PINN_QUADRATURE_ERROR;
    if (fmax(quadrature_gap(in, p.from), quadrature_gap(in, p.to)) < PINN_FAR_SHARE) {
      unchecked += p.size;
    } else if (p.to - p.from < PINN_MIN_PANEL) {
      unchecked += p.error;
    } else if (p.hides || p.error > allowed * size) {
      in->panels[i] = (QuadraturePanel){p.from, p.from, 0, 0, 0, false};
      quadrature_add(in, p.from, (p.from + p.to) / 2);
      quadrature_add(in, (p.from + p.to) / 2, p.to);
    }
  }
  return unchecked;
}

// The first panels end at the solution's breaks, and have a few nodes for each row of a spline.
static void quadrature_begin(QuadratureIntegral *in) {
  PinnEngine *engine = in->q->engine;
  const PinnBlock *block = &engine->problem->blocks[in->block];
  PinnBatch owner = {.count = 1,
                     .coordinate_count = block->coordinate_count - 1,
                     .coordinates = (double *)in->point};
  in->limits = pinn_integral_limits(in->q->arena, engine, block, &owner);
  double longest = 1, length = in->limits[1] - in->limits[0], from = 0;
  for (const PinnProbe *p = block->probes; p < block->probes + block->probe_count; p++)
    if (p->known)
      longest = fmin(longest,
                     PINN_ROWS_PER_PANEL / (double)engine->problem->knowns[p->network].break_count);
  PinnPanels first = pinn_panels(in->q->arena, engine->state, 1, longest, QUADRATURE_NODES);
  for (int i = 0; i <= first.count; i++) {
    double to = (first.breaks[length > 0 ? i : first.count - i] - in->limits[0]) / length;
    if (!(to > from && to < 1)) continue;
    quadrature_add(in, from, to);
    from = to;
  }
  quadrature_add(in, from, 1);
}

static double quadrature_over_panels(QuadratureIntegral *in) {
  quadrature_begin(in);
  for (int first = 0, most = in->count + PINN_MAX_ADDED_PANELS;;) {
    quadrature_measure(in, first);
    double value = 0, size = 0;
    for (int i = 0; i < in->count; i++) value += in->panels[i].value, size += in->panels[i].size;
    first = in->count;
    if (!isfinite(size)) return value;
    double unchecked = quadrature_refine(in, size);
    if (in->count == first || in->count > most)
      return unchecked > PINN_PROMISE * size ? NAN : value;
  }
}

static double quadrature_over_rows(const QuadratureIntegral *in) {
  const PinnBlock *block = &in->q->engine->problem->blocks[in->block];
  int count = pinn_listed_count(block);
  double *rows = PINN_NEW(in->q->arena, double, count), sum = 0;
  for (int k = 0; k < count; k++) rows[k] = pinn_listed_row(block, k);
  const double *values = quadrature_sample(in, count, rows);
  for (int k = 0; k < count; k++) sum += values[k];
  return sum;
}

// Writes the least size of each mark to `nearest`.
static double quadrature_integrate(Quadrature *q, int b, const double *point, double *nearest) {
  PinnArena mark = *q->arena;
  QuadratureIntegral in = {q, b, point, .nearest = nearest};
  for (int m = quadrature_mark_count(q->engine->problem, b); m-- > 0;) nearest[m] = INFINITY;
  double sum = q->engine->problem->blocks[b].table_rows ? quadrature_over_rows(&in)
                                                        : quadrature_over_panels(&in);
  pinn_arena_rewind(q->arena, mark);
  return sum;
}

// ---- Queries

// Finds the integrals that are one number, among those that block `b` reads and so on down.
static void quadrature_find_numbers(Quadrature *q, int b) {
  const PinnProblem *problem = q->engine->problem;
  for (int j = 0; j < problem->blocks[b].input_count; j++) {
    int summed = problem->blocks[b].inputs[j].source;
    if (problem->blocks[b].inputs[j].kind != PINN_INPUT_SUM || q->numbers[summed]) continue;
    quadrature_find_numbers(q, summed);
    if (problem->blocks[summed].parent >= 0) continue;
    double *number = PINN_NEW(q->arena, double, 1 + quadrature_mark_count(problem, summed));
    *number = quadrature_integrate(q, summed, NULL, number + 1);
    q->numbers[summed] = number;
  }
}

double *pinn_query_values(PinnArena *arena, PinnEngine *engine, int block, int count,
                          const double *coordinates) {
  const PinnProblem *problem = engine->problem;
  if ((problem->variable_count > 1 && block != problem->kernels_block) ||
      !pinn_has_integrals(&problem->blocks[block]))
    return pinn_block_values(arena, engine, block, count, coordinates);
  Quadrature q = {arena, engine, .numbers = PINN_NEW(arena, double *, problem->block_count)};
  const double *gauss = pinn_engine_gauss(engine, QUADRATURE_NODES);
  for (int k = 0, n = QUADRATURE_NODES; k < n; k++) {
    double units[QUADRATURE_NODES];
    pinn_legendre(n, 0, 2 * gauss[k] - 1, units);
    for (int i = 0; i < 2; i++) q.highest[i][k] = 2 * n * gauss[n + k] * units[n - 1 - i];
  }
  quadrature_find_numbers(&q, block);
  if (!coordinates) coordinates = PINN_NEW(arena, double, count);
  return quadrature_evaluate(&q, block, count, coordinates);
}
