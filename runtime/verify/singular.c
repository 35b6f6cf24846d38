// At a distance x from a singular point, the linearised equations have modes x^a, where a is a root
// of their indicial polynomial. With the coefficients frozen at a small x, a mode that is
// exponential has a very large root. A mode is free there if it vanishes with every derivative that
// is read, and each of the others costs one constant of integration. What is left after the
// conditions elsewhere is a lower bound on the family's dimension: a mode in doubt is never free.
#include "verify/singular.h"

#include "base/tuning.h"
#include "linalg/determinant.h"
#include "linalg/vector.h"

#include <float.h>

typedef struct {
  PinnArena *arena;
  const PinnModel *model;
  const PinnProblem *problem;
  const PinnCells *cells[2]; // The function, and the richer one.
  int b, order;              // The equations' block, and the sum of the outputs' orders.
  const PinnBlock *block;
  int *equations; // [row]: its number among the equations, or -1.
} SingularSearch;

// One side of a singular point.
typedef struct {
  double place;
  int direction;
  bool far; // It is an infinite end.
} SingularSide;

static const PinnInput *singular_jet(const PinnBlock *block, int slope) {
  const PinnInput *input = &block->inputs[block->slopes[slope].second];
  return input->kind == PINN_INPUT_JET ? input : NULL;
}

// The equation that a slope along a jet belongs to, or -1.
static int singular_equation(const SingularSearch *search, int slope) {
  return singular_jet(search->block, slope) ? search->equations[search->block->slopes[slope].first]
                                            : -1;
}

static double singular_slope(const SingularSearch *search, const PinnDiscrete *d, int s, int k) {
  return pinn_block_row(d, search->b, search->block->row_count + s)[k];
}

// The determinant of the slopes along the highest derivatives at point k, with each equation over
// the size of all its slopes, and with derivatives per `length`. It is 0 at a singular point.
// Unless `output` is NULL, it writes the one whose highest derivative has the least share.
static double singular_regularity(const SingularSearch *search, const PinnDiscrete *d, int k,
                                  double length, int *output) {
  PinnArena mark = *search->arena;
  PinnMonomial *terms = PINN_NEW(search->arena, PinnMonomial, search->block->slope_count);
  double sizes[PINN_MAX_SINGULAR_OUTPUTS] = {0}, shares[PINN_MAX_SINGULAR_OUTPUTS] = {0};
  int count = 0, outputs = search->problem->output_count;
  for (int s = 0; s < search->block->slope_count; s++) {
    int row = singular_equation(search, s);
    if (row < 0) continue;
    const PinnInput *input = singular_jet(search->block, s);
    double slope = singular_slope(search, d, s, k);
    for (int i = 0; i < input->stream; i++) slope /= length;
    sizes[row] += fabs(slope);
    if (pinn_is_highest(search->problem, input))
      terms[count++] = (PinnMonomial){row, input->item, .factor = slope};
  }
  for (PinnMonomial *t = terms; t < terms + count; t++)
    shares[t->column] += fabs(__real__ t->factor /= sizes[t->row]);
  for (int o = 0; output && o < outputs; o++)
    if (!o || shares[o] < shares[*output]) *output = o;
  double regularity =
      fabs(__real__ * pinn_determinant(search->arena, outputs, count, terms).values);
  pinn_arena_rewind(search->arena, mark);
  return isfinite(regularity) ? regularity : 0;
}

// ---- The modes beside a point

static double singular_distance(SingularSide side, int step) {
  return (side.far ? PINN_SINGULAR_FAR : PINN_SINGULAR_NEAR) * (step ? PINN_SINGULAR_STEP : 1);
}

static PinnDiscrete *singular_beside(const SingularSearch *search, const PinnCells *cells,
                                     SingularSide side, double distance) {
  double place = side.place + side.direction * distance;
  return pinn_discrete_at(search->arena, search->model, cells, 1, &place, false);
}

// Says whether the regularity falls all the way to the place, as it does not for t + 1e-13.
static bool singular_is_point(const SingularSearch *search, SingularSide side, int *output) {
  double last = INFINITY;
  for (int step = 1; step >= -1; step--) {
    const PinnDiscrete *d =
        singular_beside(search, *search->cells, side, step < 0 ? 0 : singular_distance(side, step));
    double regularity = singular_regularity(search, d, 0, 1, step ? NULL : output);
    if (!(regularity < PINN_SINGULAR_FALL * last)) return false;
    last = regularity;
  }
  return true;
}

// There the regularity stops falling, if derivatives are per the distance.
static bool singular_is_first_kind(const SingularSearch *search, SingularSide side) {
  double values[2];
  for (int step = 0; step < 2; step++) {
    double x = singular_distance(side, step);
    values[step] =
        singular_regularity(search, singular_beside(search, *search->cells, side, x), 0, x, NULL);
  }
  return values[0] > PINN_SINGULAR_ZOOM_FALL * values[1];
}

// Evaluates the slopes again, with a small multiple of x^power added to each output.
static void singular_add_mode(const SingularSearch *search, const PinnDiscrete *d, double x,
                              double power) {
  const PinnBlock *block = search->block;
  const PinnBlockTable *table = &d->tables[search->b];
  PinnTile *tile = pinn_discrete_load(d, search->b);
  for (int j = 0; j < block->input_count; j++) {
    if (block->inputs[j].kind != PINN_INPUT_JET) continue;
    double change = 0;
    pinn_output_range(&d->cells, block->inputs[j].item, &change);
    change = PINN_PROMISE * (change > 0 ? change : 1) * pow(fabs(x), power);
    for (int i = 0; i < block->inputs[j].stream; i++) change *= (power - i) / x;
    *tile->columns[block->first_input + j] += change;
  }
  pinn_tile_finish(search->model->engine, tile, block);
  for (int r = 0; r < block->row_count + block->slope_count; r++)
    table->results[r * table->stride] = *tile->results[r];
}

// Returns as many roots as the order, or NULL if some are in doubt. `x` is the place of `d` less
// the singular point's.
static PinnRoot *singular_exponents(const SingularSearch *search, const PinnDiscrete *d, double x) {
  PinnArena *arena = search->arena;
  PinnMonomial *terms = NULL;
  int count = 0, degree = search->order;
  for (int s = 0; s < search->block->slope_count; s++) {
    int row = singular_equation(search, s);
    if (row < 0) continue;
    const PinnInput *input = singular_jet(search->block, s);
    // The slope times a (a - 1) ... (a - stream + 1) / x^stream.
    double *factors = PINN_NEW(arena, double, input->stream + 1);
    *factors = singular_slope(search, d, s, 0);
    if (!isfinite(*factors)) return NULL;
    for (int i = 0; i < input->stream; i++)
      for (int j = i + 1; j >= 0; j--) factors[j] = ((j ? factors[j - 1] : 0) - i * factors[j]) / x;
    for (int j = 0; j <= input->stream; j++)
      PINN_PUSH(arena, terms, count, (PinnMonomial){row, input->item, j, 0, factors[j]});
  }
  PinnBivariate p = pinn_determinant(arena, search->problem->output_count, count, terms);
  for (int j = 0; j <= degree; j++) p.sizes[j] *= PINN_INDICIAL_ROUNDING;
  PinnRoot *roots = pinn_polynomial_roots(arena, &degree, p.values, p.sizes);
  return degree == search->order ? roots : NULL;
}

typedef struct {
  int vanishing; // With exponents above the least that was asked for.
  bool level;    // One more has the exponent 0.
  double lowest; // Of the former's exponents.
} SingularModes;

// Keeps only what also holds at the place of `d`.
static void singular_confirm(const SingularSearch *search, const PinnDiscrete *d, double x,
                             double least, SingularModes *modes) {
  int vanishing = 0;
  bool level = false;
  const PinnRoot *roots = singular_exponents(search, d, x);
  for (int i = 0; roots && i < search->order; i++) {
    double a = __real__ roots[i].centre, size = pinn_modulus(roots[i].centre);
    level |= size < PINN_EXPONENT_MARGIN;
    if (!(a - roots[i].radius > least + PINN_EXPONENT_MARGIN * fmax(size, 1))) continue;
    vanishing++;
    modes->lowest = fmin(modes->lowest, a);
  }
  modes->vanishing = pinn_least(modes->vanishing, vanishing);
  modes->level &= level;
}

// The modes that vanish with `derivatives` of their derivatives. Only exponential ones count in a
// system whose point is not of the first kind, since its outputs have different powers; and in
// nonlinear equations at an infinite end, which are meant to take the fastest tail. A mode that
// changes nonlinear equations, as t^0.5 does beside the solution t^2 of y' = t + sqrt(y), is none.
static SingularModes singular_modes(const SingularSearch *search, SingularSide side,
                                    int derivatives) {
  bool nonlinear = search->block->curvature_count;
  bool powers = !(side.far && nonlinear) &&
                (search->problem->output_count == 1 || singular_is_first_kind(search, side));
  double least = powers ? derivatives : PINN_EXPONENTIAL_POWER;
  SingularModes modes = {search->order, powers, INFINITY};
  for (int i = 0; i < (nonlinear ? 4 : 2); i++) {
    double x = side.direction * singular_distance(side, i % 2);
    const PinnDiscrete *d = singular_beside(search, search->cells[i / 2], side, fabs(x));
    singular_confirm(search, d, x, least, &modes);
    if (!nonlinear || !modes.vanishing) continue;
    singular_add_mode(search, d, x, modes.lowest);
    singular_confirm(search, d, x, least, &modes);
  }
  return modes;
}

// ---- Counting

typedef struct {
  int freedom;
  PinnParting last; // A point that has vanishing modes.
} SingularCount;

// The equalities that read the outputs at one end and nowhere else.
typedef struct {
  int count;
  unsigned felt; // One bit for each output that some relation reads: far out, whose limit it does.
  int derivatives; // The highest that any reads at a finite end.
} SingularConditions;

static SingularConditions singular_conditions(const SingularSearch *search, SingularSide side) {
  const PinnDiscrete *d =
      pinn_discrete_at(search->arena, search->model, *search->cells, 1, &(double){0.5}, true);
  SingularConditions all = {0};
  for (int b = 0; b < search->problem->block_count; b++) {
    const PinnBlock *block = &search->problem->blocks[b];
    for (int r = 0; block->set == PINN_SET_ONE && d->tables[b].count && r < block->row_count; r++) {
      bool here = false, elsewhere = false;
      for (int s = 0; block->rows[r].kind == PINN_ROW_ZERO && s < block->slope_count; s++) {
        const PinnInput *input = &block->inputs[block->slopes[s].second];
        if (block->slopes[s].first != r) continue;
        if (input->kind != PINN_INPUT_JET ||
            fabs(*d->tables[b].probes[input->source].places - side.place) > DBL_EPSILON) {
          elsewhere = true;
          continue;
        }
        here = true;
        if (!side.far || !input->stream) all.felt |= 1U << input->item;
        if (!side.far && input->stream > all.derivatives) all.derivatives = input->stream;
      }
      all.count += here && !elsewhere;
    }
  }
  return all;
}

// How many outputs the equations read only by their derivatives, apart from those in `felt`.
static int singular_free_levels(const SingularSearch *search, unsigned felt) {
  for (int s = 0; s < search->block->slope_count; s++)
    if (singular_equation(search, s) >= 0 && !singular_jet(search->block, s)->stream)
      felt |= 1U << singular_jet(search->block, s)->item;
  return search->problem->output_count - __builtin_popcount(felt);
}

// At a singular end the modes that are not free take the place of its conditions.
static void singular_count_end(const SingularSearch *search, int end, SingularCount *count) {
  SingularSide side = {end, end ? -1 : 1, search->problem->infinite[end]};
  int output = 0;
  if (!singular_is_point(search, side, &output) && !side.far) return;
  SingularConditions conditions = singular_conditions(search, side);
  SingularModes modes = singular_modes(search, side, conditions.derivatives);
  int levels = singular_free_levels(search, conditions.felt);
  if (!levels) levels = modes.level && !conditions.felt;
  count->freedom += conditions.count + modes.vanishing + levels - search->order;
  if (modes.vanishing) count->last = (PinnParting){output, end};
}

// Inside the domain each side has its own constants. The equations hold at the point too, so a mode
// must vanish there with its highest derivative, or be one that both sides share.
static void singular_count_point(const SingularSearch *search, double place, SingularCount *count) {
  SingularModes modes[2];
  int output = 0;
  for (int i = 0; i < 2; i++) {
    SingularSide side = {place, i ? -1 : 1, false};
    if (!singular_is_point(search, side, &output)) return;
    modes[i] = singular_modes(search, side, pinn_highest_order(search->problem));
  }
  int vanishing = modes[0].vanishing + modes[1].vanishing;
  count->freedom += vanishing + (modes[0].level && modes[1].level) - search->order;
  if (vanishing) count->last = (PinnParting){output, place};
}

// ---- Finding the points

// Writes `count` places, each in the middle of an equal part of a range, and the regularity there.
static void singular_scan(const SingularSearch *search, double low, double high, int count,
                          double *places, double *values) {
  PinnArena mark = *search->arena;
  for (int k = 0; k < count; k++) places[k] = low + (high - low) * (k + 0.5) / count;
  const PinnDiscrete *d =
      pinn_discrete_at(search->arena, search->model, *search->cells, count, places, false);
  for (int k = 0; k < count; k++) values[k] = singular_regularity(search, d, k, 1, NULL);
  pinn_arena_rewind(search->arena, mark);
}

// Narrows a range about the least regularity, for as long as that beside it keeps falling from
// `bound`. Returns its zero, or NaN.
static double singular_zoom(const SingularSearch *search, double low, double high, double bound) {
  while (high - low > PINN_EXPONENT_MARGIN * PINN_SINGULAR_NEAR / 2) {
    double places[PINN_PAD], values[PINN_PAD];
    singular_scan(search, low, high, PINN_PAD, places, values);
    int least = 1;
    for (int k = 2; k < PINN_PAD - 1; k++)
      if (values[k] < values[least]) least = k;
    double beside = fmax(values[least - 1], values[least + 1]);
    if (!(beside < PINN_SINGULAR_ZOOM_FALL * bound)) return NAN;
    low = places[least - 1], high = places[least + 1], bound = beside;
  }
  return (low + high) / 2;
}

// Tries each sample that is a clear minimum.
static void singular_count_inside(const SingularSearch *search, SingularCount *count) {
  enum { LAST = PINN_SINGULAR_SAMPLES - 1 };
  double places[LAST + 1], values[LAST + 1];
  singular_scan(search, 0, 1, LAST + 1, places, values);
  for (int k = 0; k <= LAST; k++) {
    double before = values[k ? k - 1 : 1], after = values[k < LAST ? k + 1 : k - 1];
    double beside = fmax(before, after);
    if (!(values[k] < before && values[k] <= after && values[k] < PINN_SINGULAR_ZOOM_FALL * beside))
      continue;
    double place =
        singular_zoom(search, k ? places[k - 1] : 0, k < LAST ? places[k + 1] : 1, beside);
    if (!isnan(place)) singular_count_point(search, place, count);
  }
}

// Says whether the equations have no divisor, and constant slopes along their highest derivatives.
static bool singular_is_plain(const SingularSearch *search) {
  if (search->problem->survey.pole_count || pinn_is_infinite(search->problem)) return false;
  const double *places = pinn_engine_gauss(search->model->engine, PINN_PAD);
  const PinnDiscrete *d =
      pinn_discrete_at(search->arena, search->model, *search->cells, PINN_PAD, places, false);
  for (int s = 0; s < search->block->slope_count; s++) {
    if (singular_equation(search, s) < 0 ||
        !pinn_is_highest(search->problem, singular_jet(search->block, s)))
      continue;
    for (int k = 1; k < PINN_PAD; k++)
      if (singular_slope(search, d, s, k) != singular_slope(search, d, s, 0)) return false;
  }
  return true;
}

// Numbers the equations. Says whether there is one for each output, and they read no other place.
static bool singular_number_equations(SingularSearch *search) {
  const PinnBlock *block = search->block;
  int equations = 0;
  search->equations = PINN_NEW(search->arena, int, block->row_count);
  for (int r = 0; r < block->row_count; r++)
    search->equations[r] = search->model->traits.solves[search->b][r] >= 0 ? equations++ : -1;
  for (const PinnInput *input = block->inputs; input < block->inputs + block->input_count; input++)
    if (input->kind == PINN_INPUT_SUM ||
        (input->kind == PINN_INPUT_JET && block->probes[input->source].locate))
      return false;
  return equations == search->problem->output_count && equations == search->model->traits.equations;
}

PinnParting pinn_find_free_mode(PinnArena *scratch, const PinnModel *model, const PinnCells *cells,
                                const PinnCells *better) {
  const PinnProblem *problem = model->problem;
  const PinnParting none = {-1, NAN};
  int b = 0, order = 0;
  while (b < problem->block_count && !pinn_has_equations(problem, &model->traits, b)) b++;
  for (int o = 0; o < problem->output_count; o++) order += problem->outputs[o].order;
  SingularSearch search = {scratch, model, problem, {cells, better}, b, order, problem->blocks + b,
                           NULL};
  if (b == problem->block_count || !order || problem->event_count ||
      problem->output_count > PINN_MAX_SINGULAR_OUTPUTS || !singular_number_equations(&search) ||
      singular_is_plain(&search))
    return none;
  // Params are held, since a singular point may settle one that no condition is left for.
  SingularCount count = {model->traits.spare, none};
  for (int end = 0; end < 2; end++) singular_count_end(&search, end, &count);
  singular_count_inside(&search, &count);
  return count.freedom > 0 ? count.last : none;
}
