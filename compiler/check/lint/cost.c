// Refuses a problem that is small as written, and would be too large once it is lowered.
//
// Lowering differentiates each relation twice along every unknown value that it reads, repeats a
// relation that ranges over both rows and the domain, and carries each derivative that is read,
// with all of lower order, through the network. This estimates each of those in one pass.
#include "check/data/table.h"
#include "check/lint/lint.h"

#include <math.h>
#include <string.h>

enum {
  COST_MAX_WORK = 50000000, // Nodes that differentiation visits.
  COST_MAX_CODE = 400000,
  COST_MAX_PLACES = 2000,
  COST_MAX_STREAMS = 300,
  COST_OF_FUNCTION = 20, // Such as `sin`, in operations.
  COST_OF_SLOPE = 3,
};

typedef struct {
  ExprId at[PINN_MAX_VARIABLES];
} Place;

typedef struct {
  Checker *checker;
  double work, code, places;
  bool *compiled; // By id.
  int place_count, stream_count;
  Place *known_places;
  uint8_t streams[COST_MAX_STREAMS + 1][PINN_MAX_VARIABLES];
} Cost;

static void add_stream(Cost *cost, const uint8_t *order) {
  for (int s = 0; s < cost->stream_count; s++)
    if (memcmp(cost->streams[s], order, PINN_MAX_VARIABLES) == 0) return;
  if (cost->stream_count > COST_MAX_STREAMS) return;
  memcpy(cost->streams[cost->stream_count++], order, PINN_MAX_VARIABLES);
  for (int i = 0; i < PINN_MAX_VARIABLES; i++) {
    if (!order[i]) continue;
    uint8_t lower[PINN_MAX_VARIABLES];
    memcpy(lower, order, sizeof lower);
    lower[i]--;
    add_stream(cost, lower);
  }
}

static bool is_new_place(Cost *cost, const Expr *call) {
  Place place;
  memcpy(place.at, call->operands, sizeof place);
  for (int i = 0; i < cost->place_count; i++)
    if (memcmp(&cost->known_places[i], &place, sizeof place) == 0) return false;
  PINN_PUSH(cost->checker->arena, cost->known_places, cost->place_count, place);
  return true;
}

// Counts the nodes that nothing before has, each `copies` times.
static void add_code(Cost *cost, ExprList nodes, double copies, bool ranges) {
  Checker *c = cost->checker;
  for (int i = 0; i < nodes.count; i++) {
    if (cost->compiled[nodes.ids[i]]) continue;
    cost->compiled[nodes.ids[i]] = true;
    Expr e = expr_get(c->graph, nodes.ids[i]);
    double times = check_holds(c, nodes.ids[i]) & HOLDS_ROW ? copies : 1;
    cost->code += times * (op_function_name(e.op) ? COST_OF_FUNCTION : e.op != OP_CONST);
    if (!is_output_call(c, &e)) continue;
    add_stream(cost, e.order);
    if (ranges && cost->places <= COST_MAX_PLACES && is_new_place(cost, &e)) cost->places += times;
  }
}

// The most first and second derivatives of the last of `nodes`, or of its square, that are not 0.
static double count_slopes(Checker *c, ExprList nodes, bool squared) {
  double *below = PINN_NEW(c->arena, double, nodes.count); // Unknown values, at most.
  double unknowns = 0;
  double pairs = 0;
  for (int i = 0; i < nodes.count; i++) {
    Expr e = expr_get(c->graph, nodes.ids[i]);
    unsigned holdings = check_holds(c, nodes.ids[i]);
    if (!(holdings & HOLDS_UNKNOWN)) continue;
    double operands[PINN_MAX_VARIABLES] = {0};
    for (int j = 0; j < e.operand_count; j++)
      below[i] += operands[j] = below[expr_list_find(nodes, e.operands[j])];
    bool own = is_output_call(c, &e) || e.op == OP_INTEGRAL || e.op == OP_VAR;
    unknowns += own;
    below[i] = e.op == OP_INTEGRAL ? 1 : fmin(below[i] + own, unknowns);
    if (e.op == OP_MUL)
      pairs += operands[0] * operands[1];
    else if (!own && e.op != OP_ADD && e.op != OP_SUB && e.op != OP_NEG &&
             (e.op != OP_DIV || operands[1] > 0))
      pairs += below[i] * (below[i] + 1) / 2;
  }
  if (c->problem->regression) return unknowns;
  if (squared) pairs += below[nodes.count - 1] * below[nodes.count - 1] / 2;
  return unknowns + fmin(pairs, unknowns * (unknowns + 1) / 2);
}

static void add_relation(Cost *cost, const Relation *relation) {
  Checker *c = cost->checker;
  ExprId root = joined(c, relation->residual, relation->where);
  bool ranges = (check_holds(c, root) & HOLDS_VARIABLES) || relation->on_boundary;
  const Data *data = ranges ? data_of(c, root, 0) : NULL;
  double copies = data ? data->row_count : 1;
  ExprList nodes = check_nodes(c, relation->residual);
  if (!nodes.count) return;
  double slopes = count_slopes(c, nodes, relation->term.kind == PINN_FIT);
  cost->work += copies * slopes * nodes.count;
  cost->code += copies * slopes * COST_OF_SLOPE;
  add_code(cost, nodes, copies, ranges);
  add_code(cost, check_nodes(c, relation->where), copies, ranges);
}

static void refuse_excess(const Cost *cost) {
  Checker *c = cost->checker;
  if (cost->places > COST_MAX_PLACES)
    check_exhaust(c, "places, counting each row, in relations that range over the domain",
                  COST_MAX_PLACES);
  else if (cost->stream_count > COST_MAX_STREAMS)
    check_exhaust(c, "kinds of derivative, counting all of lower order", COST_MAX_STREAMS);
  else if (cost->code > COST_MAX_CODE)
    check_exhaust(c, "operations to compile, counting derivatives", COST_MAX_CODE);
  else if (cost->work > COST_MAX_WORK)
    check_exhaust(c, "steps to differentiate the relations along their unknowns", COST_MAX_WORK);
}

void check_cost(Checker *c) {
  const Problem *p = c->problem;
  Cost *cost = PINN_NEW(c->arena, Cost, 1);
  cost->checker = c;
  cost->compiled = PINN_NEW(c->arena, bool, expr_count(c->graph));
  for (int i = 0; i < p->relation_count && !c->exhausted; i++) {
    check_begin_item(c, p->relations[i].span);
    add_relation(cost, &p->relations[i]);
    refuse_excess(cost);
  }
  for (int i = 0; i < p->expectation_count && !c->exhausted; i++) {
    check_begin_item(c, p->expectations[i].span);
    add_code(cost, check_nodes(c, p->expectations[i].left), 1, false);
    add_code(cost, check_nodes(c, p->expectations[i].right), 1, false);
    refuse_excess(cost);
  }
}
