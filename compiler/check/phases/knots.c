// The knots of a range: those that it lists, and the known places at which something jumps.
#include "check/core/live.h"
#include "check/core/numbers.h"
#include "check/expand/expand.h"
#include "check/phases/phases.h"

#include <stdlib.h>

// A phase keeps this share of its first length, since the equations are divided by its length.
static const double MIN_PHASE = 1e-12;

// ---- Those that are listed

static ExprId expand_end(Checker *c, const Ast *ast, bool inner) {
  if (!inner && is_infinity(c->top, ast) && c->problem->variable_count == 1)
    return expr_const(c->graph, ast->kind == AST_NEGATE ? -INFINITY : INFINITY);
  ExprId end = expand_number(c, c->top, ast);
  if (c->problem->variable_count > 1 && holds_output(c, end)) return end; // For moving_declare.
  return check_only(c, end, HOLDS_PARAM, ast->span, inner ? "a knot" : "an end of the domain");
}

static bool may_list_knots(Checker *c, const Ast *range) {
  if (range->count > CHECK_MAX_PHASES + 1) check_exhaust(c, "phases", CHECK_MAX_PHASES);
  if (range->count == 2 || c->problem->variable_count == 1) return !c->exhausted;
  Diag *diag = check_error(c, range->span, "a range has knots only in a problem of one variable");
  diag_help(diag, "write `[LOWER, UPPER]`; decimals take a point, as in `0.5`");
  return false;
}

void knots_declare(Checker *c, Variable *variable, const Ast *range) {
  Problem *p = c->problem;
  ExprId lower = expand_end(c, range->children[0], false);
  bool sound = may_list_knots(c, range);
  for (int i = 1; sound && i + 1 < range->count; i++) {
    Knot knot = {expand_end(c, range->children[i], true), check_text(c, range->children[i]), true};
    PINN_PUSH(c->arena, p->knots, p->knot_count, knot);
  }
  variable->upper = expand_end(c, range->children[range->count - 1], false);
  variable->lower = sound ? lower : EXPR_POISON;
  c->range = range;
}

// The value at the end of phase k - 1.
static ExprId bound_of(const Problem *p, int k) {
  return k == 0              ? p->variables->lower
         : k > p->knot_count ? p->variables->upper
                             : p->knots[k - 1].value;
}

void knots_check_order(Checker *c, const Variable *variable) {
  const Problem *p = c->problem;
  for (int k = 0; p->knot_count && k <= p->knot_count; k++) {
    ExprId ends[] = {bound_of(p, k), bound_of(p, k + 1)};
    Ast *const *written = c->range->children + k;
    double from = value_at_start(c, ends[0]), to = value_at_start(c, ends[1]);
    live_guard(c, expr_binary(c->graph, OP_LESS, ends[0], ends[1]),
               pinn_format(c->arena, "the phase of `%s` from %s to %s is empty", variable->name,
                           check_text(c, written[0]), check_text(c, written[1])));
    if (from < to) continue;
    c->measurable = false;
    if (at_start(c, ends[0]) == EXPR_POISON || at_start(c, ends[1]) == EXPR_POISON) return;
    Diag *diag = check_error(c, span_join(written[0]->span, written[1]->span),
                             "this phase is empty: it runs from %g to %g", from, to);
    if ((check_holds(c, ends[0]) | check_holds(c, ends[1])) & HOLDS_PARAM)
      diag_help(diag, "that is at the params' starting values; start them in their order");
    else
      diag_help(diag, "knots rise from one end to the other; decimals take a point, as in `0.5`");
    return;
  }
}

// ---- Those that are added

// The first knot that does not start below `value`.
static int knot_from(Checker *c, double value) {
  int low = 0, high = c->problem->knot_count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (value_at_start(c, c->problem->knots[middle].value) < value)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

// Two consts that are equal stand for one knot only while neither can be set.
int knot_at(Checker *c, ExprId place) {
  const Problem *p = c->problem;
  double value = value_at_start(c, place);
  int k = knot_from(c, value);
  if (k == p->knot_count || p->knots[k].value == place) return k < p->knot_count ? k : -1;
  ExprId gap = expr_sub(c->graph, p->knots[k].value, place);
  return !(check_holds(c, gap) & HOLDS_PARAM) && value_at_start(c, gap) == 0 &&
                 live_pin(c, gap, "a knot") == EXPR_ZERO
             ? k
             : -1;
}

const char *knot_text(Checker *c, int knot) {
  const Knot *k = &c->problem->knots[knot];
  return k->name ? k->name : check_format(c, k->value);
}

typedef struct {
  double start;
  Knot knot;
} Ranked;

static int compare_ranked(const void *a, const void *b) {
  const Ranked *x = a, *y = b;
  if (x->start != y->start) return x->start < y->start ? -1 : 1;
  return (x->knot.value > y->knot.value) - (x->knot.value < y->knot.value);
}

static bool are_apart(Checker *c, const Ranked *a, const Ranked *b, Span span) {
  if (b->start - a->start > CHECK_SAME_PLACE * fmax(fabs(a->start), fabs(b->start))) return true;
  Diag *diag = check_error(c, span, "the knots at %.17g and %.17g are too close to tell apart",
                           a->start, b->start);
  bool moves = (check_holds(c, a->knot.value) | check_holds(c, b->knot.value)) & HOLDS_PARAM;
  diag_help(diag, moves ? "that is at the params' starting values; start them elsewhere"
                        : "if they are one place, name it with a const");
  return false;
}

bool knots_add(Checker *c, int count, const ExprId *places, Span span) {
  Problem *p = c->problem;
  Ranked *all = PINN_NEW(c->arena, Ranked, p->knot_count + count);
  int total = 0;
  for (int i = 0; i < count; i++)
    if (places[i] != EXPR_POISON && knot_at(c, places[i]) < 0)
      all[total++] = (Ranked){value_at_start(c, places[i]), {.value = places[i]}};
  if (!total || !check_spend(c, p->knot_count)) return !c->exhausted;
  for (int k = 0; k < p->knot_count; k++)
    all[total++] = (Ranked){value_at_start(c, p->knots[k].value), p->knots[k]};
  qsort(all, total, sizeof *all, compare_ranked);
  p->knots = PINN_NEW(c->arena, Knot, total);
  p->knot_count = 0;
  for (int i = 0; i < total; i++) {
    if (i && all[i].knot.value == all[i - 1].knot.value) continue;
    if (i && !are_apart(c, &all[i - 1], &all[i], span)) return false;
    p->knots[p->knot_count++] = all[i].knot;
  }
  if (p->knot_count > CHECK_MAX_JUMPS) check_exhaust(c, "places of jumps", CHECK_MAX_JUMPS);
  return !c->exhausted;
}

// ---- Phases

static const char *bound_text(Checker *c, int k) {
  return k == 0 || k > c->problem->knot_count ? check_format(c, bound_of(c->problem, k))
                                              : knot_text(c, k - 1);
}

static void keep_in_order(Checker *c, int from, int to) {
  Problem *p = c->problem;
  ExprId ends[] = {bound_of(p, from), bound_of(p, to)};
  ExprId excess = expr_sub(c->graph, ends[0], ends[1]);
  if (is_infinite_end(c->graph, ends[0]) || is_infinite_end(c->graph, ends[1])) return;
  const char *label = pinn_format(c->arena, "%s <= %s", bound_text(c, from), bound_text(c, to));
  if (!(check_holds(c, excess) & HOLDS_PARAM)) {
    live_guard(c, expr_binary(c->graph, OP_LESS, ends[0], ends[1]),
               pinn_format(c->arena, "the jumps were compiled for %s", label));
    return;
  }
  double least = -MIN_PHASE * value_at_start(c, excess);
  Relation order = {.term = {PINN_CONSTRAINT, label, check_line(c, c->range->span), .weight = 1},
                    .span = c->range->span,
                    .inequality = true,
                    .residual = expr_add(c->graph, excess, expr_const(c->graph, least)),
                    .where = EXPR_ONE,
                    .solid = -1};
  PINN_PUSH(c->arena, p->relations, p->relation_count, order);
}

// Of the jumps within one listed phase, the first and the last end phases of their own. The others
// then lie at fixed reference places, however many they are.
void knots_finish(Checker *c) {
  Problem *p = c->problem;
  int phases = 1;
  for (int k = 0; k < p->knot_count; k++) {
    Knot *knot = &p->knots[k];
    knot->bends = knot->name || has_infinite_end(c) || k == 0 || k + 1 == p->knot_count ||
                  knot[-1].name || knot[1].name;
    phases += knot->bends;
    for (int near = -1; near <= 1 && !knot->bends; near++)
      live_pin(c, knot[near].value, "the place of a jump");
  }
  check_begin_item(c, c->range->span);
  if (phases > CHECK_MAX_PHASES) check_exhaust(c, "phases", CHECK_MAX_PHASES);
  for (int from = 0, to = 1; p->knot_count && to <= p->knot_count + 1; to++) {
    if (to <= p->knot_count && !p->knots[to - 1].bends) continue;
    keep_in_order(c, from, to);
    from = to;
  }
}
