// A solution in several variables: heat maps, slices through it, and profiles along lines.
#include "report/page.h"

enum { LINE_POINTS = 400, PLANE_POINTS = 129 * 129, MAX_CUTS = 5, MAX_DETAILED = 6 };

// Slices that differ in the value of one variable, with all the outputs on each.
typedef struct {
  int count;
  Slice slices[MAX_CUTS];
  Samples samples[MAX_CUTS];
  double *values[MAX_CUTS];
} Cuts;

// Those of time include its ends. In space the ends are the boundary, where little happens.
static Cuts cut(const Page *page, Slice slice, int across, int count) {
  Cuts cuts = {.count = count};
  for (int i = 0; i < count; i++) {
    if (count > 1)
      slice.at[across] =
          range_at(page->ends[across],
                   across == page->problem->time ? (double)i / (count - 1) : (i + 0.5) / count);
    cuts.slices[i] = slice;
    cuts.samples[i] = slice_samples(&slice, slice.y < 0 ? LINE_POINTS : PLANE_POINTS);
    cuts.values[i] = page_values(page, page->problem->outputs_block, cuts.samples[i]);
  }
  return cuts;
}

static double *cut_values(const Cuts *cuts, int i, int output) {
  return cuts->values[i] + (size_t)output * cuts->samples[i].count;
}

static void put_maps(Page *page, const Cuts *cuts, int output) {
  const char *name = page->problem->outputs[output].name;
  HeatMap maps[MAX_CUTS];
  Range shown = RANGE_EMPTY;
  for (int i = 0; i < cuts->count; i++) {
    maps[i] = slice_map(&cuts->slices[i], name, cuts->samples[i], cut_values(cuts, i, output));
    range_add(&shown, maps[i].shown.low);
    range_add(&shown, maps[i].shown.high);
  }
  for (int i = 0; i < cuts->count; i++) {
    maps[i].shown = shown;
    const Slice *slice = &cuts->slices[i];
    const char *title =
        pinn_format(page->arena, "%s over %s and %s", name, page->problem->variables[slice->x],
                    page->problem->variables[slice->y]);
    Chart chart = slice_chart(slice, title, &maps[i]);
    page_figure(page, &chart, NULL);
  }
}

static void put_profiles(Page *page, const Cuts *cuts, int across, int output) {
  const char *const *variables = page->problem->variables;
  Slice common = cuts->slices[0];
  if (across >= 0) common.variables &= ~(1U << across);
  Chart chart = {.x_name = variables[common.x], .y_name = page->problem->outputs[output].name};
  chart.title =
      pinn_format(page->arena, "%s against %s%s", chart.y_name, chart.x_name, slice_place(&common));
  for (int i = 0; i < cuts->count; i++) {
    Curve curve = {NULL,
                   MARK_LINE,
                   colour_distinct(0),
                   cuts->samples[i].count,
                   cuts->samples[i].along,
                   cut_values(cuts, i, output)};
    slice_mask(&cuts->slices[i], cuts->samples[i], cut_values(cuts, i, output));
    if (across >= 0) {
      curve.label =
          pinn_format(page->arena, "%s = %.4g", variables[across], cuts->slices[i].at[across]);
      curve.colour = colour_ramp(0.85 * i / (cuts->count - 1));
    }
    chart_add(page->arena, &chart, curve);
  }
  page_figure(page, &chart, NULL);
}

// Time if it is one of `variables`, and else the first of them.
static int choose_across(const PinnProblem *problem, unsigned variables) {
  return problem->time >= 0 && variables >> problem->time & 1 ? problem->time
                                                              : __builtin_ctz(variables);
}

// A network's outputs have the same variables, and so the same slices.
static void put_network(Page *page, int network) {
  const PinnProblem *problem = page->problem;
  unsigned variables = problem->networks[network].variables;
  Slice plane = slice_new(page, variables), line = plane;
  bool detailed = problem->output_count <= MAX_DETAILED;
  Cuts maps = {0}, profiles = {0};
  int across = -1;
  if (plane.y < 0) {
    profiles = cut(page, line, across, 1);
  } else {
    unsigned held = variables & ~(1U << plane.x | 1U << plane.y);
    maps = held && detailed ? cut(page, plane, choose_across(problem, held), 3)
                            : cut(page, plane, -1, 1);
    line.x = plane.x == problem->time ? plane.y : plane.x;
    line.y = -1;
    across = choose_across(problem, variables & ~(1U << line.x));
    if (detailed) profiles = cut(page, line, across, MAX_CUTS);
  }
  for (int o = 0; o < problem->output_count; o++) {
    if (problem->outputs[o].network != network || !page_has_room(page)) continue;
    put_maps(page, &maps, o);
    if (profiles.count) put_profiles(page, &profiles, across, o);
  }
}

void put_fields(Page *page) {
  for (int n = 0; n < page->problem->network_count && page_has_room(page); n++)
    put_network(page, n);
}
