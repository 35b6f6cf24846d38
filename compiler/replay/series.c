#include "replay/series.h"

#include "linalg/vector.h"
#include "net/legendre.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { MAX_HALVINGS = 14, SPARE_PANELS = 4096, PANELS_PER_CUT = 32 };
enum { LANES = 8 }; // Of the widest vector. A converted panel has as many places for its range.

// A tail below this share of the range, which halving does not shrink, is rounding noise.
static const double NOISE = 1e-6;

typedef struct {
  double begin, end;
  double tail; // Of the panel that it is half of.
} Pending;

typedef struct {
  PinnArena *arena;
  Series *series;
  const double *least_range;
  double accuracy;
  double nodes[SERIES_TERMS];                   // Rising.
  double transform[SERIES_TERMS][SERIES_TERMS]; // [node][term]
} Fitter;

static double *node_places(const Fitter *f, int count, const Pending *pending) {
  double *places = PINN_NEW(f->arena, double, (size_t)count *SERIES_TERMS);
  for (int p = 0; p < count; p++)
    for (int k = 0; k < SERIES_TERMS; k++)
      places[p * SERIES_TERMS + k] =
          pending[p].begin + (pending[p].end - pending[p].begin) * (1 + f->nodes[k]) / 2;
  return places;
}

static bool widen_ranges(Series *series, size_t count, const double *values) {
  for (int c = 0; c < series->column_count; c++)
    for (size_t k = 0; k < count; k++) {
      double value = values[c * count + k];
      if (!isfinite(value)) return false;
      if (value < series->least[c]) series->least[c] = value;
      if (value > series->most[c]) series->most[c] = value;
    }
  return true;
}

// c[m][n] = a[m][k] b[k][n], where n is a multiple of LANES.
static void multiply(int m, int n, int k, const double *a, size_t a_stride, const double *b,
                     double *c) {
  pinn_vector_ops(PINN_DOUBLE)
      ->multiply(&(PinnProduct){m, n, k, a, a_stride, 1, b, n, c, n, false, NULL, 0});
}

// Leaves out the last terms of each series, while they are negligible.
static void truncate_panel(PinnArena *arena, const Series *series, Panel *panel, double accuracy) {
  int *terms = pinn_reserve(arena, series->column_count, sizeof *terms);
  for (int c = 0; c < series->column_count; c++) {
    const double *a = panel_series(panel, c);
    double range = series->most[c] - series->least[c], level = fabs(a[0]);
    double negligible = 0.01 * accuracy * (range < level ? range : level);
    int count = panel->stride;
    while (count > 1 && fabs(a[count - 1]) <= negligible) count--;
    terms[c] = count;
  }
  panel->terms = terms;
}

// Fills the panel's series, and returns the largest of their last terms, over each one's range.
static double fit_panel(const Fitter *f, Panel *panel, const double *values, size_t stride) {
  const Series *series = f->series;
  double *all = pinn_reserve(f->arena, (size_t)series->column_count * SERIES_TERMS, sizeof *all);
  multiply(series->column_count, SERIES_TERMS, SERIES_TERMS, values, stride, *f->transform, all);
  panel->stride = SERIES_TERMS;
  panel->coefficients = all;
  truncate_panel(f->arena, series, panel, f->accuracy);
  double tail = 0;
  for (int c = 0; c < series->column_count; c++) {
    const double *last = panel_series(panel, c) + SERIES_TERMS - 3;
    tail = fmax(tail, fmax(fmax(fabs(last[0]), fabs(last[1])), fabs(last[2])) /
                          fmax(series->most[c] - series->least[c], f->least_range[c]));
  }
  return tail;
}

static Series *series_new(PinnArena *arena, int column_count) {
  Series *series = PINN_NEW(arena, Series, 1);
  *series = (Series){.column_count = column_count,
                     .least = PINN_NEW(arena, double, column_count),
                     .most = PINN_NEW(arena, double, column_count)};
  for (int c = 0; c < column_count; c++) series->most[c] = -(series->least[c] = INFINITY);
  return series;
}

// The cosines of j times a node's angle follow Chebyshev's recurrence.
static void find_transform(Fitter *f) {
  for (int k = 0; k < SERIES_TERMS; k++) {
    double x = f->nodes[k] = cos(M_PI * (SERIES_TERMS - k - 0.5) / SERIES_TERMS);
    double before = x, now = 1;
    for (int j = 0; j < SERIES_TERMS; j++) {
      f->transform[k][j] = now * ((j ? 2.0 : 1.0) / SERIES_TERMS);
      double next = 2 * x * now - before;
      before = now;
      now = next;
    }
  }
}

static int compare_panels(const void *a, const void *b) {
  double first = ((const Panel *)a)->begin, second = ((const Panel *)b)->begin;
  return (first > second) - (first < second);
}

Series *series_fit(PinnArena *arena, SeriesSampler *sample, void *context, int column_count,
                   Places cuts, const double *least_range, double accuracy) {
  Series *series = series_new(arena, column_count);
  Fitter f = {.arena = arena, .series = series, .least_range = least_range, .accuracy = accuracy};
  find_transform(&f);
  Pending *pending = NULL;
  int count = 0;
  for (int i = 1; i < cuts.count; i++)
    PINN_PUSH(arena, pending, count, (Pending){cuts.at[i - 1], cuts.at[i], INFINITY});
  for (int depth = 0; count; depth++) {
    if (series->panel_count + count > SPARE_PANELS + PANELS_PER_CUT * cuts.count) return NULL;
    size_t stride = (size_t)count * SERIES_TERMS;
    const double *values = sample(context, (int)stride, node_places(&f, count, pending));
    if (!values || !widen_ranges(series, stride, values)) return NULL;
    Pending *halves = NULL;
    int half_count = 0;
    for (int p = 0; p < count; p++) {
      Panel panel = {.begin = pending[p].begin, .end = pending[p].end};
      double tail = fit_panel(&f, &panel, values + (size_t)p * SERIES_TERMS, stride);
      double middle = panel_place(&panel, 0.5);
      bool noise = tail < NOISE && tail > 0.7 * pending[p].tail;
      // Rounding moves the places of a very short panel by this share of it.
      double blur = DBL_EPSILON * (fabs(middle) + middle - cuts.at[0]) / (panel.end - panel.begin);
      if (tail <= fmax(accuracy, SERIES_TERMS * blur) || noise || depth == MAX_HALVINGS) {
        PINN_PUSH(arena, series->panels, series->panel_count, panel);
        continue;
      }
      PINN_PUSH(arena, halves, half_count, (Pending){panel.begin, middle, tail});
      PINN_PUSH(arena, halves, half_count, (Pending){middle, panel.end, tail});
    }
    pending = halves;
    count = half_count;
  }
  if (!series->panels) return NULL;
  qsort(series->panels, series->panel_count, sizeof *series->panels, compare_panels);
  return series;
}

// Returns [n][stride]: the series of each P_n, which is the sum over k <= n of a_k a_(n-k)
// T_|n-2k|, with a_k = (2k - 1)!! / (2k)!!.
static const double *legendre_series(PinnArena *arena, int terms, size_t stride) {
  double *matrix = PINN_NEW(arena, double, terms *stride), a[PINN_MAX_TERMS] = {1};
  for (int n = 0; n < terms; n++) {
    if (n) a[n] = a[n - 1] * (2 * n - 1) / (2 * n);
    for (int k = 0; k <= n; k++) matrix[n * stride + abs(n - 2 * k)] += a[k] * a[n - k];
  }
  return matrix;
}

Series *series_convert(PinnArena *arena, SeriesReader *read, void *context, int column_count,
                       Places cuts, int terms, double accuracy) {
  Series *series = series_new(arena, column_count);
  size_t columns = column_count, stride = (size_t)(terms + LANES - 1) / LANES * LANES;
  const double *matrix = legendre_series(arena, terms, stride);
  _Alignas(64) double x[LANES], units[PINN_MAX_TERMS * LANES];
  for (int k = 0; k < LANES; k++) x[k] = 2.0 * k / (LANES - 1) - 1;
  pinn_legendre_tabulate(&(PinnLegendreTable){terms, 1, LANES, x, x, units, LANES});
  double *weights = PINN_NEW(arena, double, columns *terms);
  double *values = PINN_NEW(arena, double, columns *LANES);
  series->panels = PINN_NEW(arena, Panel, series->panel_count = cuts.count - 1);
  for (int p = 0; p < series->panel_count; p++) {
    double *all = pinn_reserve(arena, columns * stride, sizeof *all);
    read(context, p, weights);
    multiply(column_count, (int)stride, terms, weights, terms, matrix, all);
    multiply(column_count, LANES, terms, weights, terms, units, values);
    if (!widen_ranges(series, LANES, values)) return NULL;
    series->panels[p] = (Panel){cuts.at[p], cuts.at[p + 1], (int)stride, all, NULL};
  }
  for (int p = 0; p < series->panel_count; p++)
    truncate_panel(arena, series, &series->panels[p], accuracy);
  return series;
}

int count_below(int count, const double *places, double place) {
  int low = 0, high = count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (places[middle] < place)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

const Panel *series_find(const Series *series, double place) {
  int low = 0, high = series->panel_count - 1;
  while (low < high) {
    int middle = (low + high) / 2;
    if (place < series->panels[middle].end)
      high = middle;
    else
      low = middle + 1;
  }
  return &series->panels[low];
}

void panel_values(const Panel *panel, int count, const int *columns, double place, double *values) {
  double x = 2 * (place - panel->begin) / (panel->end - panel->begin) - 1;
  for (int i = 0; i < count; i++) {
    int column = columns ? columns[i] : i;
    const double *a = panel_series(panel, column);
    double b1 = 0, b2 = 0;
    for (int j = panel->terms[column] - 1; j > 0; j--) { // Clenshaw's recurrence.
      double b0 = (a[j] - b2) + 2 * x * b1;
      b2 = b1;
      b1 = b0;
    }
    values[i] = a[0] + x * b1 - b2;
  }
}

double panel_value(const Panel *panel, int column, double place) {
  double value;
  panel_values(panel, 1, &column, place, &value);
  return value;
}

double panel_magnitude(const Panel *panel, int column) {
  const double *a = panel_series(panel, column);
  double sum = 0;
  for (int j = 0; j < panel->terms[column]; j++) sum += fabs(a[j]);
  return sum;
}
