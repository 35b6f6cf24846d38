// What each `fit` was given, beside what the solution makes of it.
#include "report/page.h"

#include "colloc/evaluate.h"
#include "colloc/points.h"
#include "fit/misfit.h"

enum { MAX_ROWS = 1000, PLANE_POINTS = 101 * 101, FEW_ROWS = 200, POINTS = 500 };

// Evenly spaced rows, or points of a line, as the block's coordinate.
static Samples choose_rows(const Page *page, const FitView *fit) {
  const PinnBlock *view = &page->problem->blocks[*fit->block];
  int rows = pinn_listed_count(view);
  Samples s = {.count = !rows ? POINTS : rows < MAX_ROWS ? rows : MAX_ROWS};
  s.along = PINN_NEW(page->arena, double, s.count);
  for (int k = 0; k < s.count; k++) {
    // An even stride could keep to one of several sensors that take turns.
    double jitter = fmod(k * k * M_SQRT2, 1);
    int listed = rows > MAX_ROWS ? (int)((k + jitter) * rows / s.count) : k;
    s.along[k] = rows ? pinn_listed_row(view, listed) : k / (POINTS - 1.0);
  }
  return s;
}

typedef struct {
  Page *page;
  PinnEngine *engine;
  PinnEngine *moved; // On a copy of the state of the bands, or NULL.
} Plotter;

// Half the 95% band of a block's row, or NULL. The samples are in the domain if they have `points`.
static const double *band_widths(const Plotter *p, int block, int row, Samples s) {
  const double step = 1e-6;
  if (!p->moved) return NULL;
  PinnArena *arena = p->page->arena;
  const PinnTangents *bands = &p->page->result->statistics->bands;
  double *widths = PINN_NEW(arena, double, s.count);
  const double *centre = NULL;
  for (int j = -1; j < bands->count; j++) {
    PinnArena mark = *arena;
    pinn_move_state(p->page->problem, bands, j < 0 ? 0 : j, j < 0 ? 0 : step, p->moved->state);
    pinn_engine_load_all(p->moved);
    const double *values =
        s.points ? pinn_evaluate(arena, p->page->problem, p->moved->state, block, s.count, s.points)
                 : pinn_block_values(arena, p->moved, block, s.count, s.along);
    values += (size_t)row * s.count;
    if (j < 0) centre = values;
    for (int k = 0; k < s.count; k++) widths[k] += pow((values[k] - centre[k]) / step, 2);
    if (j >= 0) pinn_arena_rewind(arena, mark);
  }
  for (int k = 0; k < s.count; k++) widths[k] = sqrt(widths[k]);
  return widths;
}

// An area round a curve, or a bar through each of some dots.
static void add_band(PinnArena *arena, Chart *chart, Curve fit, const double *widths) {
  if (!widths) return;
  bool bars = fit.mark == MARK_DOTS;
  double *x = NULL, *y = NULL;
  int count = 0, ys = 0;
  for (int i = 0; i < (bars ? 3 : 2) * fit.count; i++) {
    int k = bars ? i / 3 : i < fit.count ? i : 2 * fit.count - 1 - i;
    double side = bars ? (double[]){1, -1, NAN}[i % 3] : i < fit.count ? 1 : -1;
    if (!bars && !(is_plottable(fit.x[k]) && is_plottable(fabs(fit.y[k]) + widths[k]))) continue;
    PINN_PUSH(arena, x, count, fit.x[k]);
    PINN_PUSH(arena, y, ys, fit.y[k] + side * widths[k]);
  }
  chart_add(arena, chart,
            (Curve){"95% band", bars ? MARK_BAND : MARK_AREA, fit.colour, count, x, y});
}

// Along the domain, or else over the places of the rows.
static Samples choose_places(const Page *page, const FitView *fit, int count,
                             const double *places) {
  if (fit->variable >= 0) {
    Slice line = slice_new(page, 1U << fit->variable);
    Samples s = slice_samples(&line, POINTS);
    return (Samples){.count = s.count, .along = s.along};
  }
  Range range = RANGE_EMPTY;
  for (int k = 0; k < count; k++) range_add(&range, places[k]);
  Samples s = {.count = POINTS, .along = PINN_NEW(page->arena, double, POINTS)};
  for (int k = 0; k < POINTS; k++) s.along[k] = range_at(range, k / (POINTS - 1.0));
  return s;
}

static void add_model(const Plotter *p, Chart *chart, const FitView *fit, Samples rows,
                      Curve model) {
  PinnArena *arena = p->page->arena;
  const double *widths = NULL;
  if (fit->curve) {
    Samples s = choose_places(p->page, fit, model.count, model.x);
    model = (Curve){
        model.label, MARK_LINE, model.colour,
        s.count,     s.along,   pinn_block_values(arena, p->engine, *fit->curve, s.count, s.along)};
    widths = band_widths(p, *fit->curve, 0, s);
  } else {
    widths = band_widths(p, *fit->block, PINN_VIEW_MODEL, rows);
  }
  add_band(arena, chart, model, widths);
  chart_add(arena, chart, model);
}

static void put_residuals_along(Page *page, Chart chart, Curve left, const char *note) {
  chart.y_name = "data − fit";
  chart_add(page->arena, &chart, left);
  chart_add(page->arena, &chart, (Curve){NULL, MARK_LEVEL, COLOUR_INK, 1, NULL, (double[]){0}});
  page_figure(page, &chart, note);
}

static void put_fit(const Plotter *p, const FitView *fit) {
  Page *page = p->page;
  PinnArena *arena = page->arena;
  const char *label = page->problem->terms[fit->term].label;
  int rows = pinn_listed_count(&page->problem->blocks[*fit->block]);
  Samples s = choose_rows(page, fit);
  size_t count = s.count;
  const double *values = pinn_block_values(arena, p->engine, *fit->block, s.count, s.along);
  const double *x = values + PINN_VIEW_PLACE * count, *data = values + PINN_VIEW_DATA * count,
               *model = values + PINN_VIEW_MODEL * count;
  const char *note =
      rows > s.count ? pinn_format(arena, "(%d of the %d rows)", s.count, rows) : NULL;
  Mark mark = !rows ? MARK_DASHED : rows <= FEW_ROWS ? MARK_RINGS : MARK_DOTS;
  Mark dots = rows ? MARK_DOTS : MARK_LINE;

  Chart along = {.x_name = fit->along ? fit->along : "row", .counts = !fit->along}, both = along;
  both.title = pinn_format(arena, "Fit of %s", label);
  both.y_name = fit->name ? fit->name : "value";
  chart_add(arena, &both, (Curve){"data", mark, colour_distinct(1), s.count, x, data});
  add_model(p, &both, fit, s, (Curve){"fit", dots, colour_distinct(0), s.count, x, model});
  page_figure(page, &both, note);

  double *left = PINN_NEW(arena, double, count);
  for (size_t k = 0; k < count; k++) left[k] = data[k] - model[k];
  along.title = pinn_format(arena, "What is left of %s", label);
  put_residuals_along(page, along, (Curve){NULL, dots, colour_distinct(1), s.count, x, left}, note);
  if (!rows) return;
  Chart against = {.title = pinn_format(arena, "Residuals against the fit of %s", label),
                   .x_name = "fit"};
  put_residuals_along(page, against, (Curve){NULL, dots, colour_distinct(1), s.count, model, left},
                      note);
}

// An unknown function with its band, or a map of half that band.
static void put_function(const Plotter *p, int output) {
  Page *page = p->page;
  const char *name = page->problem->outputs[output].name;
  int block = page->problem->outputs_block;
  Slice slice = slice_new(page, page_variables(page, output));
  Samples s = slice_samples(&slice, slice.y < 0 ? POINTS : PLANE_POINTS);
  const double *widths = band_widths(p, block, output, s);
  if (slice.y >= 0) {
    HeatMap map = slice_map(&slice, name, s, widths);
    Chart chart =
        slice_chart(&slice, pinn_format(page->arena, "Half the 95%% band of %s", name), &map);
    page_figure(page, &chart, NULL);
    return;
  }
  Chart chart = {.title = pinn_format(page->arena, "Estimate of %s", name),
                 .x_name = page->problem->variables[slice.x],
                 .y_name = name};
  double *values = page_values(page, block, s) + (size_t)output * s.count;
  slice_mask(s, values);
  Curve curve = {"fit", MARK_LINE, colour_distinct(0), s.count, s.along, values};
  add_band(page->arena, &chart, curve, widths);
  chart_add(page->arena, &chart, curve);
  page_figure(page, &chart, NULL);
}

static PinnEngine *engine_on(const Page *page, const PinnState *state) {
  PinnState copy = pinn_state_copy(page->arena, page->problem, state);
  PinnEngine *engine =
      pinn_engine_new(page->arena, page->problem,
                      pinn_duplicate(page->arena, &copy, 1, sizeof copy), PINN_DOUBLE, NULL);
  engine->strict = true;
  return engine;
}

void put_fits(Page *page) {
  if (!page->plan->fit_count) return;
  const PinnStatistics *s = page->result->statistics;
  Plotter p = {page, engine_on(page, &page->result->state),
               s && s->bands.count ? engine_on(page, &s->bands.state) : NULL};
  const bool *functions = pinn_traits(page->arena, page->problem).functions;
  for (int o = 0; p.moved && o < page->problem->output_count; o++)
    if (functions[o] && page_has_room(page)) put_function(&p, o);
  for (int i = 0; i < page->plan->fit_count; i++) put_fit(&p, &page->plan->fits[i]);
}
