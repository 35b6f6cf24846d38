// Blocks under construction. A draft restates the user's expressions over its own columns: domain
// variables become reference coordinates, calls of outputs become jets at probes, and integrals
// become sums over further drafts.
#ifndef LOWER_DRAFT_H
#define LOWER_DRAFT_H

#include "lower/lower.h"
#include "symbolic/squash.h"

typedef struct Draft Draft;

// A variable of the user's, which one of a draft's coordinates stands for.
typedef struct {
  ExprId var, coordinate;
  ExprId value; // Of the variable, as an expression of the draft's columns.
  int covers;   // The domain variable whose reference coordinate this is, or -1.
} Binding;

typedef struct {
  int network;
  bool before, own; // `own`: the place is the draft's coordinates.
  ExprId place[PINN_MAX_VARIABLES];
  ExprId column[PINN_MAX_VARIABLES]; // The place as a column, and so fixed under differentiation.
  uint8_t order[PINN_MAX_VARIABLES]; // The highest that is read along each input.
} DraftProbe;

typedef struct {
  ExprId var;
  PinnInput input;
  uint8_t order[PINN_MAX_VARIABLES]; // A jet's.
  Draft *summed;                     // A sum's.
} DraftInput;

struct Draft {
  PinnSetKind set;
  unsigned variables;
  Draft *parent;
  bool trained;
  bool clamps;  // Outputs are held within their bounds, as the user sees them.
  bool before;  // New probes take the segment before a break.
  bool aligned; // `limits` are valid.
  ExprId limits[2];
  ExprId integral; // The user's node, for a draft that is summed.
  int index;       // In the plan, once it is placed there; else -1.
  int binding_count, probe_count, input_count, row_count;
  Binding *bindings;
  DraftProbe *probes;
  DraftInput *inputs;
  PinnRow *rows;
  ExprId *values;
  ExprId *memo; // By the user's id: the translation plus 1, or 0.
  uint32_t memo_count;
};

typedef struct {
  PinnArena *arena;
  const Problem *source;
  ExprGraph *g;
  Plan *plan;
  PinnOutput *outputs;
  PinnNetwork *networks;
  PinnTerm *terms;
  int draft_count;
  Draft **drafts;
} Lowering;

Draft *draft_new(Lowering *l, PinnSetKind set, unsigned variables, bool trained);

// Restates one of the user's expressions over the draft's columns.
ExprId draft_translate(Lowering *l, Draft *d, ExprId root);

// The derivative of `output`, before any squashing, of this order along each reference coordinate,
// at the draft's own coordinates.
ExprId draft_jet(Lowering *l, Draft *d, int output, const uint8_t *order);

void draft_add_row(Lowering *l, Draft *d, PinnRowKind kind, int term, ExprId value);

// Adds the survey's rows to a new draft, or returns NULL if the problem has no data to survey.
Draft *survey_draft(Lowering *l, PinnSurvey *survey);

// Gives each draft its index, and fills the plan's blocks, jet sets and kernels.
void blocks_finish(Lowering *l, LowerPurpose purpose);

#endif
