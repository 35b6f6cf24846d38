// Blocks under construction. A draft restates the user's expressions over its own columns: domain
// variables become reference coordinates, calls become jets at probes, and integrals become sums
// over further drafts.
#ifndef LOWER_DRAFT_H
#define LOWER_DRAFT_H

#include "lower/id_map.h"
#include "lower/lower.h"
#include "symbolic/squash.h"
#include "symbolic/tail.h"

typedef struct Draft Draft;

// A variable of the user's, which runs from `lower` to `upper` as one of a draft's coordinates runs
// from 0 to 1.
typedef struct {
  ExprId var, lower, upper;
  ExprId coordinate, value; // Over the draft's columns.
  ExprId reference;         // Likewise, where it follows the map of the axis. Else EXPR_POISON.
} Binding;

typedef struct {
  int network, inputs;
  bool known, late, before;
  bool own; // The place is the draft's first coordinates.
  ExprId place[PINN_MAX_VARIABLES];
  ExprId column[PINN_MAX_VARIABLES]; // The place as a column, and so fixed under differentiation.
} DraftProbe;

typedef struct {
  ExprId var;
  PinnInput input;
  PinnStream stream; // A jet's.
  Draft *summed;     // A sum's.
  uint32_t earlier;  // The position, plus 1, of the jet before it with the same key in `jets`.
} DraftInput;

struct Draft {
  PinnSetKind set;
  unsigned variables;
  int solid, across, table_rows, tie;
  PinnRowList listed;
  Draft *parent;
  bool trained;
  bool clamps;   // Outputs are held within their bounds, as the user sees them.
  bool adaptive; // Its integrals are taken one variable at a time, by colloc/quadrature.c.
  bool before;   // Outputs are read on the segment before a break.
  bool aligned;  // `limits` are valid.
  ExprId limits[2];
  ExprId filter;   // EXPR_ONE for none.
  int place_count; // These four are as in PinnBlock.
  const double *places;
  uint64_t when, unless;
  ExprId integral; // The user's node, for a draft that is summed.
  int index;       // In the plan, once it is placed there; else -1.
  int binding_count, probe_count, input_count, row_count;
  Binding *bindings;
  DraftProbe *probes;
  DraftInput *inputs;
  PinnRow *rows;
  ExprId *values;
  IdMap memo;      // By the user's id: the translation plus 1.
  IdMap positions; // Of the inputs' variables, plus 1.
  IdMap sides;     // By a translated gap: its switch, as switches.c encodes it.
  IdMap jets;      // By a hash of the probe and the item: the last such jet's position, plus 1.
};

// A range with knots or an infinite end. Any other has no phases here.
typedef struct {
  int phase_count;
  ExprId *bends, *evens; // The user's value at each end of a phase, and the even coordinate there.
  IdMap knots;           // By a knot's value: its number, plus 1.
  Tail tail;
} Axis;

static inline bool axis_is_infinite(const Axis *axis) {
  return axis->tail.infinite[0] || axis->tail.infinite[1];
}

typedef struct {
  PinnArena *arena;
  const Problem *source;
  ExprGraph *g;
  Plan *plan;
  PinnOutput *outputs;
  PinnNetwork *networks;
  PinnTerm *terms;
  Axis axis;
  bool rounds_switches; // There is an objective or a param to choose.
  ExprList survey;      // The functions of its rows.
  ExprList slacks;      // The corners that the last outputs stand for.
  int slack_shift;      // A slack's function in the graph, less its number as an output.
  int draft_count;
  Draft **drafts;
} Lowering;

// ---- draft.c

// A draft with a coordinate for each of `variables`, and on a boundary one more for its normal.
Draft *draft_new(Lowering *l, PinnSetKind set, unsigned variables, bool trained);
Draft *draft_over_rows(Lowering *l, const RowVariable *rows, bool trained);
void draft_bind(Lowering *l, Draft *d, ExprId var, ExprId lower, ExprId upper);
// The same for a variable that follows the map of the axis, if that has phases.
void draft_bind_along(Lowering *l, Draft *d, ExprId var, ExprId lower, ExprId upper);
const Binding *draft_binding(const Draft *d, ExprId var); // Or NULL.

// The domain variables that are free in one of the user's expressions, one bit each.
unsigned free_variables(const Lowering *l, ExprId id);

const RowVariable *free_rows(const Lowering *l, ExprId id); // Likewise, or NULL.
bool depends_on_param(const Lowering *l, ExprId id);

// Restates one of the user's expressions over the draft's columns.
ExprId draft_translate(Lowering *l, Draft *d, ExprId root);

// The reference coordinate along `variable` of the user's expression `place`.
ExprId draft_reference(Lowering *l, Draft *d, int variable, ExprId place);

void draft_add_row(Lowering *l, Draft *d, PinnRowKind kind, int term, ExprId value);

// Returns its variable.
ExprId draft_add_input(Lowering *l, Draft *d, DraftInput input);

enum { DRAFT_UNKNOWNS = 1 << PINN_INPUT_PARAM | 1 << PINN_INPUT_JET | 1 << PINN_INPUT_SUM };

// The kinds of input that a translated expression reads, one bit a PinnInputKind.
unsigned draft_reads(Lowering *l, const Draft *d, ExprId value);

// ---- axis.c. A `reference` is over the draft's columns, and a `place` is the user's.

void axis_declare(Lowering *l);

// The reference coordinate of a knot or an end. NaN for any other place.
double axis_fixed_place(const Lowering *l, ExprId place);

// The variable and its derivative along the reference coordinate; and the even coordinate and its.
ExprId axis_value(Lowering *l, Draft *d, ExprId reference);
ExprId axis_rate(Lowering *l, Draft *d, ExprId reference);
ExprId axis_even(Lowering *l, Draft *d, ExprId reference);
ExprId axis_slope(Lowering *l, Draft *d, ExprId reference, bool before);
Tail axis_tail(Lowering *l, Draft *d);

ExprId axis_reference(Lowering *l, Draft *d, ExprId place);
// A coordinate in [0, 1] that was computed, moved past its rounding to the `side` of a limit.
ExprId axis_nudge(Lowering *l, ExprId reference, int side);

// A comparison of the variable with a knot is made in the reference coordinate, where the params do
// not move it. The second gives EXPR_POISON for any other node of the user's.
bool axis_compares_knot(const Lowering *l, const Expr *e);
ExprId axis_compare(Lowering *l, const Draft *d, const Expr *e);

// ---- seams.c

void seams_add(Lowering *l, int across);
void events_add(Lowering *l);
Draft *events_draft(Lowering *l); // For the plan's `events_block`, or NULL.

// ---- calls.c

ExprId call_translate(Lowering *l, Draft *d, const Expr *call);

// A derivative along `variable` of an output of all the variables, before any squashing, at the
// draft's own coordinates. `before` is as in PinnProbe.
ExprId call_own_jet(Lowering *l, Draft *d, int output, int variable, int order, bool before);

const KnownFunction *call_known(const Problem *problem, const Expr *call); // NULL for an output.

// ---- integrals.c

ExprId integral_translate(Lowering *l, Draft *d, ExprId integral);

// ---- switches.c

// As expr_rebuild, for a node whose operands are translated.
ExprId switch_rebuild(Lowering *l, Draft *d, const Expr *e);

// Before that, notes which of the survey's switches the user's node `written` is, if any.
void switch_note(Lowering *l, Draft *d, const Expr *written, const Expr *e);

// Translates a relation's `where`, on the sides to which its switches are held.
ExprId switch_where(Lowering *l, Draft *d, ExprId where);

// ---- slacks.c

// Makes the lowering's source a copy of `source` that has slack outputs, and adds their guards to
// `source`.
void slacks_add(Lowering *l, Problem *source);

// The output that a call reads.
static inline int call_output(const Lowering *l, const Expr *call) {
  return call->index < l->source->output_count - l->slacks.count ? call->index
                                                                 : call->index - l->slack_shift;
}

// ---- survey.c

// Adds the survey's rows to a new draft, or returns NULL if the problem has no data to survey.
Draft *survey_draft(Lowering *l, PinnSurvey *survey);

// Adds the marks of an integral to the draft that sums it.
void survey_integral(Lowering *l, Draft *d);

Draft *kernels_draft(Lowering *l); // For the plan's `kernels_block`, or NULL.

// ---- ties.c

// After the trained rows, adds the seams that tie a break to each of its rows that may need one.
void ties_add(Lowering *l);

// ---- fit_views.c

// Adds the plan's `fits`. Returns each term's view, or NULL for one that has none.
Draft **fit_views_add(Lowering *l);

// ---- jet_sets.c

// Fills the plan's jet sets, with their kernels, and each jet's stream. Returns each probe's jet
// set, as [draft][probe].
int **jet_sets_finish(Lowering *l, LowerPurpose purpose);

// ---- blocks.c

// Gives each draft its index, and fills the plan's blocks and their kernels.
void blocks_finish(Lowering *l, LowerPurpose purpose);

#endif
