// The correlations of a fit's params, and their profiles.
#include "report/page.h"

#include "app/result.h"

enum { MAX_CORRELATED = 16, STRONGEST_PAIRS = 16 };

// The stronger it is, the deeper its red or blue.
static void put_correlation(Page *page, double r) {
  if (isnan(r))
    pinn_put(&page->html, "<td>");
  else
    pinn_putf(&page->html, "<td style=\"padding:.15em .6em;background:#%s%02x\">%.3f",
              r < 0 ? "2166ac" : "d6604d", (unsigned)(160 * r * r), r);
}

static void put_matrix(Page *page, size_t count, const double *correlations) {
  const PinnParam *params = page->problem->params;
  pinn_put(&page->html, "<table><thead><tr><th>");
  for (size_t k = 0; k + 1 < count; k++)
    markup_put(&page->html, "<th><code>%s</code>", params[k].name);
  pinn_put(&page->html, "<tbody>");
  for (size_t i = 1; i < count; i++) {
    markup_put(&page->html, "\n<tr><th><code>%s</code>", params[i].name);
    for (size_t k = 0; k < i; k++) put_correlation(page, correlations[i * count + k]);
  }
  pinn_put(&page->html, "</table>\n");
}

static void put_strongest(Page *page, size_t count, const double *correlations) {
  double *left = pinn_duplicate(page->arena, correlations, count * count, sizeof *left);
  pinn_put(&page->html, "<p>These are the strongest, and result.json has the rest.</p><table>");
  for (int n = 0; n < STRONGEST_PAIRS; n++) {
    size_t best = 0;
    double strongest = 0;
    for (size_t i = 0; i < count; i++)
      for (size_t at = i * count + i + 1; at < (i + 1) * count; at++)
        if (fabs(left[at]) > strongest) strongest = fabs(left[best = at]);
    if (!best) break;
    markup_put(&page->html, "\n<tr><td><code>%s</code><td><code>%s</code>",
               page->problem->params[best / count].name, page->problem->params[best % count].name);
    put_correlation(page, left[best]);
    left[best] = 0;
  }
  pinn_put(&page->html, "</table>\n");
}

void put_correlations(Page *page) {
  const PinnStatistics *s = page->result->statistics;
  size_t count = page->problem->param_count, known = 0;
  for (size_t i = 0; s && i < count; i++) known += !isnan(s->correlations[i * count + i]);
  if (known < 2) return;
  pinn_put(&page->html, "<h2>Correlations</h2>\n");
  (count <= MAX_CORRELATED ? put_matrix : put_strongest)(page, count, s->correlations);
}

static void put_profile(Page *page, const char *name, const PinnEstimate *estimate) {
  PinnArena *arena = page->arena;
  const PinnStatistics *s = page->result->statistics;
  int count = estimate->point_count;
  double *x = PINN_NEW(arena, double, count), *y = PINN_NEW(arena, double, count);
  for (int k = 0; k < count; k++) {
    x[k] = estimate->points[k].value;
    y[k] = sqrt(fmax(estimate->points[k].goal - page->result->goal, 0)) / s->deviation;
  }
  Chart chart = {.title = pinn_format(arena, "Profile of %s", name),
                 .x_name = name,
                 .y_name = "√(rise in the goal) / s",
                 .rule_count = 2,
                 .rules = estimate->interval};
  chart_add(arena, &chart, (Curve){NULL, MARK_LINE, colour_distinct(0), count, x, y});
  chart_add(arena, &chart, (Curve){NULL, MARK_DOTS, colour_distinct(0), count, x, y});
  chart_add(arena, &chart, (Curve){"95%", MARK_LEVEL, COLOUR_INK, 1, NULL, &s->quantile});
  page_figure(page, &chart, pinn_interval_text(arena, estimate));
}

void put_param_profiles(Page *page) {
  const PinnStatistics *s = page->result->statistics;
  for (int i = 0; s && i < page->problem->param_count && s->estimates[i].point_count; i++)
    put_profile(page, page->problem->params[i].name, &s->estimates[i]);
}
