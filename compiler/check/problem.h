// A checked problem: what the file means, as expressions in the user's own units.
//
// Consts, lets, finite sums and `for` are expanded. What remains free in an expression are domain
// variables, params, and calls of outputs; each integral has a bound variable of its own. Output k
// is the graph's function k, and its operands are its variables, in the domain's order.
#ifndef CHECK_PROBLEM_H
#define CHECK_PROBLEM_H

#include "symbolic/expr.h"
#include "syntax/source.h"

#include <math.h>

typedef struct {
  const char *name;
  ExprId var;
  ExprId lower,
      upper; // May depend on params, except in a shape. In one variable, either may be infinite.
  ExprId normal; // A variable: this component of the boundary's outward unit normal.
  // Where an end is an output, these are the ends as written. The variable then stands for its
  // share of the way between them, and runs from 0 to 1.
  ExprId moving_ends[2];
} Variable;

static inline bool is_infinite_end(const ExprGraph *g, ExprId end) {
  double value = 0;
  return expr_is_const(g, end, &value) && isinf(value);
}

typedef struct {
  PinnParam declared;
  const char *whole; // The name in the file, such as "k" for "k[2]".
  Span span;
  ExprId var;
  ExprId shifts[2]; // What the live consts add to each bound. It is 0 at their present values.
} Param;

// A const that stays a variable of the graph, and so can change without compiling again.
typedef struct {
  PinnConst declared;
  ExprId var;
  bool fixed; // It may move only by a little, for a derivative.
} LiveConst;

// A condition on the live consts and the params' starts, without which the problem as it was
// compiled is wrong.
typedef struct {
  ExprId condition;
  const char *failure; // Such as "the domain of `t`, [0, T], is empty".
} Guard;

// An array has one for each component, named like "q[2]", and a complex output two, like "u_re".
// So has a param.
typedef struct {
  const char *name;
  Span span;
  unsigned variables;   // One bit a domain variable.
  double lower, upper;  // May be infinite.
  ExprId shifts[2];     // As in Param.
  double around, scale; // NaN where not given.
  uint8_t growth[2];    // As in PinnOutput.
  bool has_guess;
  ExprId guess; // Of domain variables and params.
} Output;

// `residual` = 0, or <= 0, for all values of the domain variables that are free in it or in
// `where`. `A <= B <= C` makes two. `where t = c` and, with one spatial variable, `on boundary` are
// already put in as places. Goals are here too: `minimize` and `maximize` have their expression, as
// written, for a residual.
typedef struct {
  PinnTerm term; // Its label is the user's, with "[k]" under `for`, or else the relation's text.
  Span span;
  bool inequality;
  ExprId residual;
  ExprId where;       // A condition on domain variables, params, normals and rows, or EXPR_ONE.
  PinnRowList listed; // It fails in the table's other rows, which can thus be passed over.
  // With several spatial variables. The relation then ranges over them all, and may read their
  // normals. `solid` is that of `on boundary of`, or -1, or PINN_JOINTS.
  bool on_boundary;
  int solid;
  ExprId weight_shift; // What the live consts add to the term's weight, as for a bound.
  // For an equality that reads outputs only at a knot, and some just after it: the knot's
  // value, or one for each row, with EXPR_POISON for those that `where` leaves out.
  int jump_count;
  ExprId *jumps;
} Relation;

// In one variable, a place that the range lists or at which something jumps.
typedef struct {
  ExprId value;     // Of params and live consts.
  const char *name; // As the range lists it, or NULL.
  bool bends;       // A phase ends here. Otherwise it is a number, in a phase whose ends are too.
} Knot;

// A derivative of an output, below its highest, that is not continuous everywhere.
typedef struct {
  int output, order;
  int knot_count;
  int *knots;      // Rising.
  uint64_t events; // One bit each.
} Release;

// The relations with one `when`. They read the outputs at the domain variable, and at its limits.
typedef struct {
  const char *text;
  Span span;
  ExprId condition;
  ExprId gap; // Continuous where the condition's sides are, and negative where it is false.
  int relation_count;
  Relation *relations;
} Event;

// What one relation frees, for `pinnc check` to list.
typedef struct {
  Span span;
  const char *text; // Such as "t1 frees x', y'".
} Freedom;

typedef struct {
  const char *text;
  Span span;
  int line;
  ExprId left, right;
  double tolerance;
  bool absolute;
} Expectation;

// A list or a complex value makes one for each real number, named like "w[2]" or "u_re".
typedef struct {
  const char *text;
  ExprId value;
  Span span;
  const char *suffix; // Which part of its expression it is, as part_suffixes gives it.
  bool varies;        // Along some domain variable.
} Query;

// A table's column is a known function of a variable that counts its rows. A relation in which that
// is free holds for every row. `sum(EXPR, obs)` is an integral from 0 to `count` along a bound
// variable of its own, which is listed here too.
typedef struct {
  ExprId var;
  int count;
  const char *table;
  PinnRowList listed; // A sum's term is 0 in the other rows.
} RowVariable;

// The graph's function `function` is output `slot` of known function `known`.
typedef struct {
  int function, known, slot;
} KnownFunction;

// What one `on boundary` covers, for `pinnc check` to list.
typedef struct {
  Span span;
  const char *faces; // Such as "x = 0, x = L".
} Boundary;

typedef enum { SQUASH_DEFAULT, SQUASH_TANH, SQUASH_SIGMOID } Squash;

typedef struct {
  ExprGraph *graph;
  int variable_count, param_count, output_count, relation_count, expectation_count;
  int query_count, source_count, override_count, boundary_count;
  Variable *variables;
  Param *params;
  Output *outputs;
  int slack_count; // So many of those, the last, were added by lowering, and are other functions.
  Relation *relations;
  Expectation *expectations;
  Query *queries;
  Boundary *boundaries;
  int knot_count, release_count, event_count, freedom_count;
  Knot *knots; // Rising.
  Release *releases;
  Event *events;
  Freedom *freedoms;
  int const_count;
  LiveConst *consts;
  int settable_count, fixed_count, guard_count;
  PinnConst *settables; // The consts in use that are numbers, live or not. Items are like "GM[2]".
  PinnText *fixed;      // Why each const that was asked to be live cannot be set. It may be live.
  int pinned_count;
  PinnText *pinned; // Those of them that are one number and are not live.
  Guard *guards;
  int row_variable_count, known_count, known_function_count;
  RowVariable *row_variables;
  PinnKnown *knowns;
  KnownFunction *known_functions;
  // An integral over it is a nest of integrals over its variables' whole ranges, whose innermost
  // integrand is select(0.5 < inside(the bound variables), EXPR, 0). The same test is part of
  // `where` on a slice, which leaves only some of its variables free.
  PinnRegion region;
  int plane_count;
  PinnPlane *planes;
  PinnText *sources, *overrides; // As in PinnProblem.
  int time;                      // The variable that is time, or -1.
  unsigned design;               // These three are as in PinnProblem.
  uint16_t end_outputs[2 * PINN_MAX_VARIABLES];
  bool root_time;
  // The value that is reported, and that `goal` means in `expect`. For one `minimize` or `maximize`
  // it is the expression as written, for a `fit` over rows the weighted sum of (A - B)^2, and for
  // any other lone `reach` or `fit` the mean of that. Several add up, each times its weight, and
  // negated for `maximize` unless all are.
  bool regression; // As in pinn_is_regression.
  bool has_goal;
  ExprId goal;
  Squash squash;
  bool has_activation; // Otherwise lowering chooses settings.activation.
  PinnSettings settings;
} Problem;

// Returns each output's highest derivative along a variable. Only those at places that range over
// it count: y'(0) asks for no continuity.
int *problem_orders(PinnArena *arena, const Problem *problem, int variable);

#endif
