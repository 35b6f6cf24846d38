// A panel is halved while the two highest Legendre weights of its integrand are large beside the
// integral of the integrand's size.
#include "colloc/quadrature.h"

#include "base/tuning.h"
#include "linalg/dense.h"
#include "net/legendre.h"

typedef struct {
  double from, to; // In the integral's own coordinate.
  double value, size, error;
} QuadraturePanel;

typedef struct {
  PinnArena *arena;
  PinnEngine *engine;
  double *const *sums;
  int block, nodes;
  const double *limits;
  double highest[2][PINN_MAX_NODES]; // Those weights, from the values at the nodes.
  int count;
  QuadraturePanel *panels;
} Quadrature;

static void quadrature_add(Quadrature *q, double from, double to) {
  if (from < to) PINN_PUSH(q->arena, q->panels, q->count, (QuadraturePanel){from, to, 0, 0, 0});
}

// Evaluates the panels from `first` on.
static void quadrature_measure(const Quadrature *q, int first) {
  PinnArena mark = *q->arena;
  const double *gauss = pinn_engine_gauss(q->engine, q->nodes);
  int count = (q->count - first) * q->nodes;
  double *places = PINN_NEW(q->arena, double, count), *place = places;
  for (const QuadraturePanel *p = q->panels + first; p < q->panels + q->count; p++)
    for (int k = 0; k < q->nodes; k++) *place++ = pinn_panel_place(p->from, p->to, gauss[k]);
  const double *f = pinn_block_values_given(q->arena, q->engine, q->block, count, places, q->sums);
  for (QuadraturePanel *p = q->panels + first; p < q->panels + q->count; p++, f += q->nodes) {
    double width = p->to - p->from;
    p->value = width * pinn_dot(q->nodes, gauss + q->nodes, f);
    for (int k = 0; k < q->nodes; k++) p->size += width * gauss[q->nodes + k] * fabs(f[k]);
    p->error =
        width * hypot(pinn_dot(q->nodes, q->highest[0], f), pinn_dot(q->nodes, q->highest[1], f));
  }
  pinn_arena_rewind(q->arena, mark);
}

// How far along the axis a place is from an infinite end, or 1.
static double quadrature_gap(const Quadrature *q, double own) {
  const bool *infinite = q->engine->problem->infinite;
  double place = q->limits[0] + own * (q->limits[1] - q->limits[0]);
  if (!q->engine->problem->blocks[q->block].limits) return 1;
  return fmin(infinite[0] ? place : 1, infinite[1] ? 1 - place : 1);
}

// Halves the panels that need it, and returns the part of the integral that no halving can check.
// Toward an infinite end the map magnifies the solution's own error, so little is asked there.
static double quadrature_refine(Quadrature *q, double size) {
  double unchecked = 0;
  for (int i = 0, count = q->count; i < count; i++) {
    QuadraturePanel p = q->panels[i];
    double gaps[] = {quadrature_gap(q, p.from), quadrature_gap(q, p.to)};
    bool last = fmin(gaps[0], gaps[1]) < fabs(gaps[0] - gaps[1]) / 2;
    bool resolved = p.error <= (last ? PINN_FAR_QUADRATURE_ERROR : PINN_QUADRATURE_ERROR) * size;
    if (fmax(gaps[0], gaps[1]) < PINN_FAR_SHARE) {
      unchecked += p.size;
    } else if (p.to - p.from < PINN_MIN_PANEL) {
      unchecked += p.error;
    } else if (!resolved) {
      q->panels[i] = (QuadraturePanel){p.from, p.from, 0, 0, 0};
      quadrature_add(q, p.from, (p.from + p.to) / 2);
      quadrature_add(q, (p.from + p.to) / 2, p.to);
    }
  }
  return unchecked;
}

static void quadrature_begin(Quadrature *q) {
  PinnPanels first = pinn_value_panels(q->arena, q->engine->state);
  int n = q->nodes = first.nodes;
  const double *gauss = pinn_engine_gauss(q->engine, n);
  for (int k = 0; k < n; k++) {
    double units[PINN_MAX_NODES];
    pinn_legendre(n, 0, 2 * gauss[k] - 1, units);
    for (int i = 0; i < 2; i++) q->highest[i][k] = 2 * n * gauss[n + k] * units[n - 1 - i];
  }
  q->limits = pinn_integral_limits(q->arena, q->engine, &q->engine->problem->blocks[q->block],
                                   &(PinnBatch){.count = 1});
  double length = q->limits[1] - q->limits[0], from = 0;
  for (int i = 0; i <= first.count; i++) {
    double to = (first.breaks[length > 0 ? i : first.count - i] - q->limits[0]) / length;
    if (!(to > from && to < 1)) continue;
    quadrature_add(q, from, to);
    from = to;
  }
  quadrature_add(q, from, 1);
}

static double quadrature_integrate(Quadrature q) {
  quadrature_begin(&q);
  for (int first = 0, most = q.count + PINN_MAX_ADDED_PANELS;;) {
    quadrature_measure(&q, first);
    double value = 0, size = 0;
    for (int i = 0; i < q.count; i++) value += q.panels[i].value, size += q.panels[i].size;
    first = q.count;
    if (!isfinite(size)) return value;
    double unchecked = quadrature_refine(&q, size);
    if (q.count == first || q.count > most) return unchecked > PINN_PROMISE * size ? NAN : value;
  }
}

// Finds the sums that block `b` reads, and so on down.
static void quadrature_find_sums(PinnArena *arena, PinnEngine *engine, int b, double **sums) {
  const PinnBlock *blocks = engine->problem->blocks;
  for (int j = 0; j < blocks[b].input_count; j++) {
    int summed = blocks[b].inputs[j].source;
    if (blocks[b].inputs[j].kind != PINN_INPUT_SUM || sums[summed]) continue;
    quadrature_find_sums(arena, engine, summed, sums);
    if (blocks[summed].parent >= 0 || blocks[summed].table_rows) continue;
    PinnArena mark = *arena;
    double sum = quadrature_integrate((Quadrature){arena, engine, sums, .block = summed});
    pinn_arena_rewind(arena, mark);
    sums[summed] = pinn_duplicate(arena, &sum, 1, sizeof sum);
  }
}

double *pinn_query_values(PinnArena *arena, PinnEngine *engine, int block, int count,
                          const double *coordinates) {
  double **sums = PINN_NEW(arena, double *, engine->problem->block_count);
  if (engine->problem->variable_count == 1) quadrature_find_sums(arena, engine, block, sums);
  return pinn_block_values_given(arena, engine, block, count, coordinates, sums);
}
