// The parts of the page that are words and numbers: the verdict, its tables, and the problem's
// text.
#include "report/page.h"

#include "app/folder.h"
#include "app/result.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_ROWS = 500, OPEN_ROWS = 16, MAX_TEXT = 100000 };

// A cell, whose text is escaped.
static void __attribute__((format(printf, 2, 3))) cell(Page *page, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  markup_put(&page->html, "<td>%s", pinn_vformat(page->arena, format, arguments));
  va_end(arguments);
}

static void fact(Page *page, const char *name) { markup_put(&page->html, "\n<tr><th>%s", name); }

static void code_row(Page *page, const char *text) {
  markup_put(&page->html, "\n<tr><td><code>%s</code>", text);
}

// A long table starts folded. Returns how many of its rows to write.
static int table_begin(Page *page, int count, const char *things, const char *headings) {
  if (count > OPEN_ROWS) pinn_putf(&page->html, "<details><summary>%d %s</summary>", count, things);
  pinn_putf(&page->html, "<table><thead><tr>%s<tbody>", headings);
  return count < MAX_ROWS ? count : MAX_ROWS;
}

static void table_end(Page *page, int count) {
  pinn_put(&page->html, "</table>\n");
  if (count > MAX_ROWS) pinn_put(&page->html, "<p>result.json has the rest.</p>");
  if (count > OPEN_ROWS) pinn_put(&page->html, "</details>\n");
}

static const char *with_error(const Page *page, double value, double error) {
  return isfinite(error) ? pinn_format(page->arena, "%.10g ± %.1e", value, error)
                         : pinn_format(page->arena, "%.10g", value);
}

static const char *size_text(const Page *page, double size) {
  if (!isfinite(size)) return "not finite";
  return size == 0 ? "0" : pinn_format(page->arena, "%.1e", size);
}

static void put_heading(Page *page) {
  const char *name = pinn_file_name(page->problem->sources[0].name);
  const char *status = pinn_status_name(page->result->status);
  markup_put(&page->html, "<title>%s: %s</title>\n<h1>%s <mark class=\"%s\">%s</mark></h1>\n", name,
             status, name, status, status);
  if (page->result->reason && *page->result->reason)
    markup_put(&page->html, "<p>%s</p>\n<p>The plots show the best attempt, not a solution.</p>\n",
               page->result->reason);
}

static void put_facts(Page *page) {
  const PinnProblem *problem = page->problem;
  const PinnResult *result = page->result;
  pinn_put(&page->html, "<table>");
  if (problem->goal_block >= 0) {
    fact(page, "goal");
    cell(page, "%s", with_error(page, result->goal, result->goal_error));
  }
  for (int i = 0; i < problem->override_count; i++) {
    fact(page, i ? "" : "set");
    cell(page, "%s = %s", problem->overrides[i].name, problem->overrides[i].text);
  }
  int worst = pinn_worst_error(problem, result);
  if (worst >= 0) {
    fact(page, "worst error");
    cell(page, "about %.1e rms, in %s", result->errors[worst], problem->outputs[worst].name);
  }
  if (result->statistics && result->statistics->freedom > 0) {
    fact(page, "fit");
    cell(page, "%d rows and %d degrees of freedom, with a standard deviation of %.4g",
         result->statistics->rows, result->statistics->freedom, result->statistics->deviation);
  }
  if (pinn_missing_rows(problem)) {
    fact(page, "rows with a missing value");
    cell(page, "%d", pinn_missing_rows(problem));
  }
  fact(page, "tolerance");
  cell(page, "%g", result->tolerance);
  if (result->replay.done || result->replay.note) fact(page, "replay");
  if (result->replay.done)
    cell(page, "%s, with a drift of %.1e (%.1e allowed)",
         result->replay.agrees ? "agrees" : "disagrees", result->replay.drift,
         result->replay.allowed);
  else if (result->replay.note)
    cell(page, "not done: %s", result->replay.note);
  if (result->ensemble.members) {
    fact(page, "ensemble");
    cell(page, "%d of %d solved", result->ensemble.solved, result->ensemble.members);
  }
  fact(page, "seed");
  cell(page, "%" PRIu64, result->seed);
  pinn_put(&page->html, "</table>\n");
}

static void put_params(Page *page) {
  const PinnProblem *problem = page->problem;
  const PinnStatistics *s = page->result->statistics;
  if (!problem->param_count) return;
  bool profiles = s && s->estimates->point_count;
  int rows = table_begin(page, problem->param_count, "params",
                         profiles ? "<th>param<th>value<th>start<th>95% interval, by its profile"
                                  : "<th>param<th>value<th>start");
  for (int i = 0; i < rows; i++) {
    code_row(page, problem->params[i].name);
    cell(page, "%s%s",
         with_error(page, page->result->state.params[i], pinn_standard_error(page->result, i)),
         pinn_estimate_remark(page->result, i));
    cell(page, "%g", problem->params[i].start);
    if (profiles && s->estimates[i].point_count)
      cell(page, "%s", pinn_interval_text(page->arena, &s->estimates[i]));
  }
  table_end(page, problem->param_count);
}

static void put_combinations(Page *page, const PinnStatistics *s) {
  if (!s || !s->combination_count) return;
  int rows = table_begin(page, s->combination_count, "combinations",
                         "<th>the data does determine<th>value");
  for (const PinnCombination *it = s->combinations; it < s->combinations + rows; it++) {
    code_row(page, it->text);
    cell(page, "%s", with_error(page, it->value, it->error));
  }
  table_end(page, s->combination_count);
}

static void put_sensitivities(Page *page) {
  if (!page->result->wants_sensitivities) return;
  PinnDerivatives all = pinn_derivatives(page->arena, page->problem, page->result);
  if (all.lack) markup_put(&page->html, "<p>There are no sensitivities: %s.</p>\n", all.lack);
  if (!all.count) return;
  int rows = table_begin(page, all.count, "sensitivities", "<th>const<th>derivative of the goal");
  for (const PinnDerivative *it = all.items; it < all.items + rows; it++) {
    code_row(page, it->name);
    cell(page, "%s%s", it->lack ? "none: " : "",
         it->lack ? it->lack : with_error(page, it->value, it->error));
  }
  table_end(page, all.count);
}

static void put_arcs(Page *page) {
  int count = page->result->arc_count;
  if (!count) return;
  int rows = table_begin(page, count, "active arcs", "<th>active<th>line<th>from<th>to");
  for (const PinnArc *arc = page->result->arcs; arc < page->result->arcs + rows; arc++) {
    code_row(page, page->problem->terms[arc->term].label);
    cell(page, "%d", page->problem->terms[arc->term].line);
    cell(page, "%s = %.6g", page->problem->variables[0], arc->from);
    cell(page, "%.6g", arc->to);
  }
  table_end(page, count);
}

static void put_phases(Page *page) {
  PinnPhase *phases = NULL;
  int count = pinn_list_phases(page->arena, page->problem, &page->result->state, &phases);
  if (!count) return;
  int rows = table_begin(page, count, "phases", "<th>phase<th>from<th>to<th>length");
  for (int k = 0; k < rows; k++) {
    code_row(page, phases[k].name);
    cell(page, "%.10g", phases[k].from);
    cell(page, "%.10g", phases[k].to);
    cell(page, "%.6g%s", phases[k].to - phases[k].from,
         phases[k].vanished ? ": it shrinks to nothing" : "");
  }
  table_end(page, count);
}

static void put_events(Page *page) {
  const PinnProblem *problem = page->problem;
  if (!problem->event_count) return;
  int rows =
      table_begin(page, problem->event_count, "events", "<th>when<th>times<th>first<th>last");
  for (int e = 0; e < rows; e++) {
    double *places = NULL;
    int count = pinn_list_event(page->arena, problem, &page->result->state, e, &places);
    code_row(page, problem->events[e]);
    cell(page, "%d", count);
    for (int last = 0; count && last < 2; last++) cell(page, "%.10g", places[last ? count - 1 : 0]);
  }
  table_end(page, problem->event_count);
}

static void put_relation(Page *page, const PinnTerm *term, const PinnResidual *residual) {
  code_row(page, term->label);
  cell(page, "%s", pinn_term_kind_name(term->kind));
  cell(page, "%d", term->line);
  bool misses = term->kind != PINN_FIT && !residual->integrated &&
                !(residual->max <= page->result->tolerance);
  markup_put(&page->html, misses ? "<td><mark>%s</mark>" : "<td>%s",
             size_text(page, residual->max));
  cell(page, "%s", size_text(page, residual->rms));
  const char *place = residual->row ? pinn_format(page->arena, "row %d", residual->row) : "";
  for (int v = 0; v < page->problem->variable_count; v++)
    if (!isnan(residual->at[v]))
      place = pinn_format(page->arena, "%s%s%s = %.4g", place, *place ? ", " : "",
                          page->problem->variables[v], residual->at[v]);
  cell(page, "%s%s", place, residual->integrated ? " (a corner, judged by its integral)" : "");
}

static void put_relations(Page *page) {
  const PinnTerm *terms = page->problem->terms;
  int count = 0;
  for (int t = 0; t < page->problem->term_count; t++) count += pinn_term_has_residual(&terms[t]);
  if (!count || isnan(page->result->residuals->scale)) return;
  int rows = table_begin(page, count, "relations",
                         "<th>relation<th>kind<th>line<th>largest residual<th>rms<th>largest at");
  for (int t = 0; rows; t++) {
    if (!pinn_term_has_residual(&terms[t])) continue;
    put_relation(page, &terms[t], &page->result->residuals[t]);
    rows--;
  }
  table_end(page, count);
}

static void put_expectations(Page *page) {
  int count = page->problem->expect_count;
  if (!count) return;
  int rows = table_begin(page, count, "expectations", "<th>expect<th>error<th>within<th>outcome");
  for (int i = 0; i < rows; i++) {
    const PinnExpect *expect = &page->problem->expects[i];
    code_row(page, expect->text);
    cell(page, "%s", size_text(page, page->result->expectations[i].error));
    cell(page, "%g%s", expect->tolerance, expect->absolute ? " absolute" : "");
    pinn_put(&page->html,
             page->result->expectations[i].met ? "<td>met" : "<td><mark>failed</mark>");
  }
  table_end(page, count);
}

static void put_optima(Page *page) {
  int count = page->result->ensemble.optimum_count;
  if (!count) return;
  bool has_goal = page->problem->goal_block >= 0;
  int rows = table_begin(page, count, "distinct solutions",
                         has_goal ? "<th>solution<th>members<th>goal" : "<th>solution<th>members");
  for (int i = 0; i < rows; i++) {
    const PinnOptimum *optimum = &page->result->ensemble.optima[i];
    pinn_putf(&page->html, "\n<tr><td>of seed %" PRIu64 "<td>%d", optimum->seed, optimum->count);
    if (has_goal) cell(page, "%.10g", optimum->goal);
  }
  table_end(page, count);
}

void put_verdict(Page *page) {
  put_heading(page);
  put_facts(page);
  put_params(page);
  put_combinations(page, page->result->statistics);
  put_arcs(page);
  put_sensitivities(page);
  put_phases(page);
  put_events(page);
  put_expectations(page);
  put_optima(page);
  put_relations(page);
}

static void put_text(Page *page, const char *text) {
  const char *line = text;
  pinn_put(&page->html, "<pre>");
  while (*line && line - text < MAX_TEXT) {
    size_t length = strcspn(line, "\n");
    int shown = (int)fmin((double)length - (length && line[length - 1] == '\r'), MAX_TEXT);
    markup_put(&page->html, "<span>%s</span>\n", pinn_format(page->arena, "%.*s", shown, line));
    line += length + (line[length] != '\0');
  }
  pinn_put(&page->html, *line ? "…</pre>\n" : "</pre>\n");
}

// Tables and models are only named: they may be large, and the plots show what matters of them.
void put_sources(Page *page) {
  const PinnText *sources = page->problem->sources;
  pinn_put(&page->html, "<h2>Problem</h2>\n");
  put_text(page, sources[0].text);
  for (int i = 1; i < page->problem->source_count; i++) {
    const char *suffix = strrchr(sources[i].name, '.');
    if (suffix && strcmp(suffix, ".pinn") == 0) {
      markup_put(&page->html, "<details><summary><code>%s</code></summary>", sources[i].name);
      put_text(page, sources[i].text);
      pinn_put(&page->html, "</details>\n");
    } else {
      markup_put(&page->html, "<p>It also reads <code>%s</code>.</p>\n", sources[i].name);
    }
  }
}
