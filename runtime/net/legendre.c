#include "net/legendre.h"

#include "base/isa.h"
#include "linalg/column.h"
#include "linalg/dense.h"
#include "linalg/vector.h"

#include <string.h>

enum { LEGENDRE_MAX_ORDER = 16 };

size_t pinn_legendre_units(const PinnShape *shape) {
  size_t units = 1;
  for (int i = 0; i < shape->inputs; i++) units *= shape->widths[0];
  return units;
}

// Bonnet's recurrence, and P'(k+1) = P'(k-1) + (2k + 1) P(k) for each further derivative.
void pinn_legendre(int terms, int order, double x, double *values) {
  double before = 0, now = 1;
  for (int k = 0; k < terms; k++) {
    values[k] = now;
    double next = x * now + (x * now - before) * (k / (k + 1.0));
    before = now;
    now = next;
  }
  for (int m = 0; m < order; m++, values += terms) {
    double *higher = values + terms;
    higher[0] = 0;
    for (int k = 0; k + 1 < terms; k++)
      higher[k + 1] = (k ? higher[k - 1] : 0) + (2 * k + 1) * values[k];
  }
}

// Adds `factor` times the tensor product of the derivatives of these orders.
static void legendre_add_product(const PinnShape *shape, const uint8_t *orders, const double *point,
                                 size_t stride, const double *stretch, double factor,
                                 double *units) {
  double product[PINN_MAX_UNITS], line[(LEGENDRE_MAX_ORDER + 1) * PINN_MAX_TERMS];
  size_t terms = shape->widths[0], count = 1;
  product[0] = factor;
  for (int i = 0; i < shape->inputs; i++, count *= terms) {
    pinn_legendre((int)terms, orders[i], point[i * stride], line);
    double chain = 1;
    for (int m = 0; m < orders[i]; m++) chain *= stretch[i];
    for (size_t u = count; u-- > 0;)
      for (size_t k = terms; k-- > 0;)
        product[u * terms + k] = product[u] * chain * line[orders[i] * terms + k];
  }
  // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): the loop wrote `count` of them.
  for (size_t u = 0; u < count; u++) units[u] += product[u];
}

void pinn_legendre_stream(const PinnShape *shape, const PinnStream *stream, const double *point,
                          size_t stride, const double *stretch, double *units) {
  memset(units, 0, pinn_legendre_units(shape) * sizeof *units);
  if (!stream->summed) legendre_add_product(shape, stream->order, point, stride, stretch, 1, units);
  for (int i = 0; stream->summed && i < shape->inputs; i++) {
    uint8_t orders[PINN_MAX_VARIABLES] = {0};
    orders[i] = stream->order[i];
    if (orders[i])
      legendre_add_product(shape, orders, point, stride, stretch, stream->weights[i], units);
  }
}

// ---- Jets at a tile of points

// What pinn_legendre_stretched_jets is given.
typedef struct {
  const PinnShape *shape;
  const double *weights;
  const PinnJetSet *set;
  const double *stretch;
  int count;
  const double *inputs;
  double *jets;
} LegendreTile;

static void legendre_point_by_point(const LegendreTile *t) {
  size_t units = pinn_legendre_units(t->shape), streams = t->set->stream_count;
  double values[PINN_MAX_UNITS];
  for (int k = 0; k < t->count; k++)
    for (size_t s = 0; s < streams; s++) {
      pinn_legendre_stream(t->shape, &t->set->streams[s], t->inputs + k, PINN_TILE, t->stretch,
                           values);
      for (size_t o = 0; o < (size_t)t->shape->outputs; o++)
        t->jets[(o * streams + s) * PINN_TILE + k] =
            pinn_dot(units, t->weights + o * units, values);
    }
}

enum { LEGENDRE_LANES = 8 }; // To which a table's rows are aligned.

// The recurrences of pinn_legendre, for a vector of points at a time.
PINN_INLINE void legendre_fill_table(int lanes, PinnLegendreTable t) {
  size_t back = t.terms * t.stride;
  double ratios[PINN_MAX_TERMS];
  for (int k = 0; k < t.terms; k++) ratios[k] = k / (k + 1.0);
  PINN_EACH_VECTOR(lanes, 0, pinn_round_up(t.count, LEGENDRE_LANES), {
    double *to = t.values + part;
    Part x = *(const Part *)(t.x + part), now = x * 0 + 1, before = now; // NaN gives NaN.
    for (int k = 0; k < t.terms; k++, to += t.stride) {
      Part product = x * now, next = product + (product - before) * ratios[k];
      *(Part *)to = before = now;
      now = next;
    }
    for (int order = 1; order < t.orders; order++) {
      Part stretch = *(const Part *)(t.stretch + part);
      before = now = x * 0;
      for (int k = 0; k < t.terms; k++, to += t.stride) {
        Part next = before + *(const Part *)(to - back) * (2.0 * k + 1) * stretch;
        *(Part *)to = before = now;
        now = next;
      }
    }
  });
}

static void legendre_portable(PinnLegendreTable t) { legendre_fill_table(PINN_PORTABLE_LANES, t); }
PINN_TARGET_AVX2 static void legendre_avx2(PinnLegendreTable t) {
  legendre_fill_table(PINN_AVX2_LANES, t);
}
PINN_TARGET_AVX512 static void legendre_avx512(PinnLegendreTable t) {
  legendre_fill_table(PINN_AVX512_LANES, t);
}

void pinn_legendre_tabulate(const PinnLegendreTable *table) {
  PINN_PICK(legendre_portable, legendre_avx2, legendre_avx512)(*table);
}

// In one input, each stream is the product of the weights and a table of the units.
static void legendre_by_table(const LegendreTile *t) {
  int terms = t->shape->widths[0], orders = 1, padded = pinn_round_up(t->count, LEGENDRE_LANES);
  for (int s = 0; s < t->set->stream_count; s++)
    if (t->set->streams[s].order[0] >= orders) orders = t->set->streams[s].order[0] + 1;
  _Alignas(64) double x[PINN_TILE], stretch[PINN_TILE], values[orders * terms * padded];
  for (int k = 0; k < padded; k++) x[k] = k < t->count ? t->inputs[k] : 0, stretch[k] = *t->stretch;
  pinn_legendre_tabulate(&(PinnLegendreTable){terms, orders, padded, x, stretch, values, padded});
  PinnProduct product = {.m = t->shape->outputs,
                         .n = padded,
                         .k = terms,
                         .a = t->weights,
                         .a_stride = terms,
                         .a_step = 1,
                         .b_stride = padded,
                         .c_stride = (size_t)t->set->stream_count * PINN_TILE};
  for (size_t s = 0; s < (size_t)t->set->stream_count; s++) {
    product.b = values + (size_t)t->set->streams[s].order[0] * terms * padded;
    product.c = t->jets + s * PINN_TILE;
    pinn_vector_ops(PINN_DOUBLE)->multiply(&product);
  }
}

void pinn_legendre_stretched_jets(const PinnShape *shape, const double *weights,
                                  const PinnJetSet *set, const double *stretch, int count,
                                  const double *inputs, double *jets) {
  bool plain = shape->inputs == 1 && count;
  for (int s = 0; s < set->stream_count; s++) plain &= !set->streams[s].summed;
  (plain ? legendre_by_table : legendre_point_by_point)(
      &(LegendreTile){shape, weights, set, stretch, count, inputs, jets});
}

void pinn_legendre_jets(const PinnShape *shape, const double *weights, const PinnJetSet *set,
                        int count, const double *inputs, double *jets) {
  static const double ones[PINN_MAX_VARIABLES] = {1, 1, 1, 1, 1, 1, 1, 1};
  pinn_legendre_stretched_jets(shape, weights, set, ones, count, inputs, jets);
}
