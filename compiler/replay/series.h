// Functions of one variable as piecewise Chebyshev series, to be read quickly at any place.
#ifndef REPLAY_SERIES_H
#define REPLAY_SERIES_H

#include "base/arena.h"

#include <stdbool.h>

enum { SERIES_TERMS = 24 };

typedef struct {
  double begin, end;
  int stride;
  const double *coefficients; // [column][stride]
  const int *terms;           // [column]: how many of them matter.
} Panel;

typedef struct {
  int column_count, panel_count;
  Panel *panels;        // Rising, and end to end.
  double *least, *most; // [column]
} Series;

// Returns the functions at `count` places, as [column][place], or NULL to give up.
typedef const double *SeriesSampler(void *context, int count, const double *places);

typedef struct {
  int count;
  double *at;
} Places;

// How many of the rising `places` are less than `place`.
int count_below(int count, const double *places, double place);

// Starts with a panel between each two `cuts`, at which it never samples, and halves those that
// are not within `accuracy` of each column's range. A column whose `least_range` is infinite asks
// for no halving. Returns NULL if a function is not finite or varies too fast.
Series *series_fit(PinnArena *arena, SeriesSampler *sample, void *context, int column_count,
                   Places cuts, const double *least_range, double accuracy);

// Writes the Legendre series of each function on a panel, as [column][term].
typedef void SeriesReader(void *context, int panel, double *weights);

// The same for functions that are polynomials of `terms` terms between the cuts, with no sampling.
// Their ranges are those of a few places in each panel.
Series *series_convert(PinnArena *arena, SeriesReader *read, void *context, int column_count,
                       Places cuts, int terms, double accuracy);

static inline const double *panel_series(const Panel *panel, int column) {
  return panel->coefficients + (size_t)column * panel->stride;
}

// The panel that holds `place`, or the nearest.
const Panel *series_find(const Series *series, double place);
double panel_value(const Panel *panel, int column, double place);

// Writes `count` columns: those listed, or with NULL the first ones.
void panel_values(const Panel *panel, int count, const int *columns, double place, double *values);

// A bound on the column's magnitude in the panel.
double panel_magnitude(const Panel *panel, int column);

static inline double panel_place(const Panel *panel, double fraction) {
  return fraction == 1 ? panel->end : panel->begin + fraction * (panel->end - panel->begin);
}

#endif
