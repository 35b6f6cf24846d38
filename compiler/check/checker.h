// What the checker's files share. Nothing outside compiler/check includes this.
//
// A mistake is reported once, where it is seen, and its value is poison from then on. Whatever
// meets poison says nothing more.
#ifndef CHECK_CHECKER_H
#define CHECK_CHECKER_H

#include "check/check.h"
#include "syntax/ast.h"

enum {
  CHECK_MAX_NODES = 500000,  // In the expression graph.
  CHECK_MAX_STEPS = 6000000, // Of expanding and sampling, each about one node's worth.
  CHECK_MAX_NESTING = 1000,  // Of expressions, counted through the definitions that they use.
  CHECK_MAX_USE_DEPTH = 16,
  CHECK_MAX_MODULES = 100,
  CHECK_MAX_ARGUMENTS = 32, // Of a `let` function.
  CHECK_MAX_OUTPUTS = 1000,
  CHECK_MAX_PARAMS = 1000,
  CHECK_MAX_RELATIONS = 10000,
  CHECK_MAX_ORDER = 6,
  CHECK_MAX_INTEGRALS = 4, // One inside another.
};

typedef enum { VALUE_NUMBER, VALUE_LIST, VALUE_SHAPE } ValueKind;

typedef struct Value Value;
struct Value {
  ValueKind kind;
  ExprId expr;
  // The domain variables that its text leaves free. `A * sin(t)` keeps t here even when A is 0, so
  // what may be written does not depend on the values of the consts.
  unsigned variables;
  int count; // A list's items, or a shape's dimensions.
  const Value *items;
  const char *shape; // The name of a shape's first primitive.
};

typedef struct Module Module;
typedef enum { UNSEEN, ACTIVE, DONE } Progress;

typedef struct Symbol Symbol;
struct Symbol {
  Name name;
  const Item *item; // NULL for a name that was reported as unknown.
  const Ast *definition;
  Module *home; // Where the definition's names are looked up.
  Progress resolved;
  bool broken, has_value, overridden;
  int index; // Of a variable, a param, or an output's first component.
  Value value;
  Symbol *next; // In its bucket.
};

typedef struct {
  unsigned bucket_count;
  Symbol **buckets;
} SymbolTable;

struct Module {
  const char *key; // Its path from the main file's folder, or <name> for a standard one.
  const AstFile *file;
  bool standard, loading;
  SymbolTable table;
  int symbol_count, import_count;
  Symbol **symbols; // In the file's order.
  Module **imports;
};

// The arguments, indices and bound variables in force, innermost first. The last has no name.
typedef struct Scope Scope;
struct Scope {
  Module *module;
  const char *name;
  Value value;
  const Scope *outer;
};

// What an expression holds, beside one bit for each domain variable that is free in it.
enum {
  HOLDS_VARIABLES = (1 << PINN_MAX_VARIABLES) - 1,
  HOLDS_OUTPUT = 1 << PINN_MAX_VARIABLES,
  HOLDS_PARAM = HOLDS_OUTPUT << 1,
  HOLDS_INTEGRAL = HOLDS_OUTPUT << 2,
  HOLDS_NORMAL = HOLDS_OUTPUT << 3,
  HOLDS_LOCAL = HOLDS_OUTPUT << 4, // A bound variable, or a stand-in for an argument.
  HOLDS_UNKNOWN = HOLDS_OUTPUT | HOLDS_PARAM,
};

typedef enum {
  UNBUILT_SHAPES,
  UNBUILT_VARIABLES,
  UNBUILT_DATA,
  UNBUILT_INTERP,
  UNBUILT_MODEL,
  UNBUILT_COUNT,
} Unbuilt;

typedef struct {
  ExprId place;
  Span span;
} WrittenPlace;

typedef struct {
  PinnArena *arena;
  Diags *diags;
  const CheckRequest *request;
  Problem *problem;
  ExprGraph *graph;
  int earlier_errors;
  Span unbuilt[UNBUILT_COUNT]; // The first use of each.

  int module_count;
  Module **modules; // The main file is the first.
  Scope top;        // The main file's.

  ExprId normals[PINN_MAX_VARIABLES]; // Stand for the normal until `on boundary` gives it.
  ExprId *param_vars, *param_starts;
  bool measurable;      // The domain's ends are known at the params' starts, so it can be sampled.
  ExprId nowhere[1021]; // A cache of conditions that hold at no point of the domain.
  unsigned *holdings;
  uint32_t holding_count;
  Span counted; // The last span whose line was asked for.
  int counted_line;

  // The state of the expansion in progress.
  long steps;
  int nesting;
  bool exhausted;     // A limit is passed, and everything is poison.
  bool in_branch;     // Under an `if` that may never take this branch.
  bool goal_visible;  // `goal` is a name.
  unsigned mentioned; // Accumulates Value.variables.
  Span item_span, call_span, normal_span;
  int place_count;
  WrittenPlace *places; // Those of the current item, for diagnostics.
} Checker;

// ---- checker.c: reports, limits, and what expressions hold

// As diag_error, with a note of the `let` call that led there.
Diag *check_error(Checker *c, Span span, const char *format, ...) DIAG_FORMAT(3);
bool check_failed(const Checker *c);
// Records a construct that is not built yet, and gives poison.
ExprId check_unbuilt(Checker *c, Unbuilt what, Span span);
// Reports those, unless there is a real mistake to mend first.
void check_report_unbuilt(Checker *c);
void check_begin_item(Checker *c, Span span);

// These are false once a limit is passed. Each true check_descend is undone by `c->nesting--`.
bool check_spend(Checker *c, long steps);
bool check_descend(Checker *c);
// Reports a limit that is passed, and stops all further expansion.
void check_exhaust(Checker *c, const char *what, long limit);

ExprId check_new_variable(Checker *c, const char *name, unsigned holdings);
unsigned check_holds(Checker *c, ExprId expr);
// Names one of the `holdings` that `expr` has, such as "the output `y`".
const char *check_describe(Checker *c, ExprId expr, unsigned holdings);
// Gives `expr`, or reports that `what` holds something that is not `allowed` and gives poison.
ExprId check_only(Checker *c, ExprId expr, unsigned allowed, Span span, const char *what);
// As expr_reachable and expr_substitute, at the cost of steps.
ExprList check_nodes(Checker *c, ExprId root);
ExprId check_substitute(Checker *c, ExprId root, int count, const ExprId *from, const ExprId *to);
int call_order(const Expr *call); // Summed over its operands.
int node_position(ExprList nodes, ExprId id);
int check_variable_of(const Checker *c, ExprId expr); // The domain variable that it is, or -1.
int check_variable_named(const Checker *c, const char *name);
unsigned check_spatial_variables(const Checker *c);
const char *check_text(Checker *c, const Ast *ast); // Cut short if it is long.
const char *check_format(Checker *c, ExprId expr);
int check_line(Checker *c, Span span); // As span_line, but quick for spans near each other.
bool span_contains(Span outer, Span inner);

static inline const char *plural(long count) { return count == 1 ? "" : "s"; }
static inline bool has_bit(unsigned mask, int bit) { return (mask >> bit) & 1U; }
static inline Value number_value(ExprId expr) { return (Value){.expr = expr}; }
static inline bool is_poison(Value v) { return v.kind == VALUE_NUMBER && v.expr == EXPR_POISON; }

static inline bool symbol_is(const Symbol *symbol, ItemKind kind) {
  return symbol && symbol->item && symbol->item->kind == kind;
}

static inline bool symbol_is_function(const Symbol *symbol) {
  return symbol && symbol_is(symbol, ITEM_LET) && symbol->item->name_count > 0;
}

// ---- module.c and names.c

// Loads the main file and all that it uses. False if there is nothing sound to go on with.
bool modules_load(Checker *c);
// The standard module that declares `name`, or NULL.
const char *standard_module_declaring(Checker *c, const char *name);

SymbolTable symbols_new(PinnArena *arena, int expected);
Symbol *symbols_find(const SymbolTable *table, const char *name);
Symbol *symbols_add(PinnArena *arena, SymbolTable *table, Name name);

void names_declare(Checker *c, Module *module, bool is_main);
void names_import(Checker *c, Module *module, Module *used, Span span);
void names_override(Checker *c, PinnText override);
const Scope *local_find(const Scope *scope, const char *name);
Symbol *symbol_find(const Module *module, const char *name);
// Says whether `ast` is the name `builtin`, and nothing hides it.
bool is_builtin(const Scope *scope, const Ast *ast, const char *builtin);
void report_unknown(Checker *c, const Scope *scope, Name name);
// Checks names, and that no definition leads back to itself, without expanding anything.
void resolve_names(Checker *c, const Scope *scope, const Ast *ast);
bool resolve_symbol(Checker *c, Symbol *symbol); // False if it cannot be expanded.
// The scope in which `name` is an index or a bound variable.
Scope scope_bind(Checker *c, const Scope *outer, Name name, ExprId value);

// ---- expand.c: from syntax to expressions

Value expand(Checker *c, const Scope *scope, const Ast *ast);
// Sets the value's `variables`, and leaves it to the caller to add them to `c->mentioned`.
Value expand_apart(Checker *c, const Scope *scope, const Ast *ast);
ExprId as_number(Checker *c, Value value, const Ast *ast);
ExprId expand_number(Checker *c, const Scope *scope, const Ast *ast);
// `what` is the subject of the message, such as "a weight". NaN stands for poison.
double as_constant(Checker *c, ExprId expr, Span span, const char *what);
double expand_constant(Checker *c, const Scope *scope, const Ast *ast, const char *what);
double expand_positive(Checker *c, const Scope *scope, const Ast *ast, const char *what);
bool as_whole(Checker *c, double value, Span span, const char *what, int least, int most, int *out);
bool expand_whole(Checker *c, const Scope *scope, const Ast *ast, const char *what, int least,
                  int most, int *out);
// The ends of a `sum` or a `for`.
bool expand_index_range(Checker *c, const Scope *scope, const Ast *first, const Ast *last,
                        int range[2]);
// Which item of `list` the AST_INDEX `ast` picks, from 0, or -1.
int expand_subscript(Checker *c, const Scope *scope, const Ast *ast, Value list);
Value symbol_value(Checker *c, Symbol *symbol);

// ---- call.c, calculus.c and shape.c. A `call` is an AST_CALL.

typedef Value BuiltinForm(Checker *c, const Scope *scope, const Ast *call);

BuiltinForm expand_call, expand_diff, expand_integral, expand_mean, expand_sum, expand_laplacian,
    expand_dn, expand_normal, expand_shape;
bool is_builtin_function(const char *name);
const char *builtin_name(int number); // Of functions and constants, from 0. NULL past the last.
// Reports a call that has fewer than `least` arguments or more than `most`.
bool has_arguments(Checker *c, const Ast *call, int least, int most);
ExprId expand_prime(Checker *c, const Scope *scope, const Ast *prime);
// The derivative, unless it would lose a jump or pass the highest order.
ExprId differentiate(Checker *c, ExprId expr, ExprId var, int order, Span span);
// The integral over the whole range of each of `variables`, or with `mean` the mean.
ExprId integrate_domain(Checker *c, ExprId expr, unsigned variables, bool mean);
Value shape_join(Checker *c, Value left, AstJoint joint, Value right);

// ---- declare.c

void declare_unknowns(Checker *c);
Value declare_components(Checker *c, Symbol *output);
void declare_guess(Checker *c, const Item *item);

// ---- sample.c and place.c: the domain at the params' starting values

// Variables and their ranges. A range may depend on the variables before it.
typedef struct {
  int count;
  Variable axes[PINN_MAX_VARIABLES + CHECK_MAX_INTEGRALS];
} Region;

typedef struct {
  unsigned matters; // One bit for each axis whose value the condition needs.
  ExprId vars[PINN_MAX_VARIABLES + CHECK_MAX_INTEGRALS];
  double values[PINN_MAX_VARIABLES + CHECK_MAX_INTEGRALS];
} Point;

typedef enum { SEARCH_POINTS, SEARCH_INTERVALS } SearchKind;

ExprId at_start(Checker *c, ExprId expr);
double value_at_start(Checker *c, ExprId expr);
bool depends_on_params(Checker *c, const Variable *range);
Region domain_region(Checker *c);
// Looks for a point where `condition` holds or is NaN. SEARCH_INTERVALS passes over isolated ones.
bool find_point(Checker *c, const Region *region, ExprId condition, SearchKind kind, Point *found);
// Checks that `expr` reads outputs only inside the domain, wherever `where` holds.
bool check_places(Checker *c, ExprId expr, ExprId where);

// ---- extent.c: where a relation holds

// A part of the domain: each variable is free, or fixed at a place.
typedef struct {
  ExprId places[PINN_MAX_VARIABLES], normals[PINN_MAX_VARIABLES];
  ExprId where;
} Piece;

typedef struct {
  int count;
  Piece *pieces;
  bool poisoned;
} Extent;

// The pieces that `on boundary` and `where` select, but for those that are empty.
Extent expand_extent(Checker *c, const Scope *scope, const Clauses *clauses);
ExprId piece_apply(Checker *c, const Piece *piece, ExprId expr);
const char *piece_text(Checker *c, const Piece *piece); // Such as "x = 0". Empty if none is fixed.

// ---- relation.c, goal.c, settings.c and audit.c

// Writes the range of a `for`, or 0..0 where there is none. False after a mistake.
bool expand_for(Checker *c, const Clauses *clauses, int range[2]);
// The scope of one turn of a `for`.
Scope for_scope(Checker *c, const Clauses *clauses, int index);
// Reports a normal that no boundary has given a value.
bool lacks_normal(Checker *c, ExprId expr);
void check_relations(Checker *c);
void combine_goals(Checker *c);
void check_expectation(Checker *c, const Item *item);
void check_query(Checker *c, const char *text);
void check_settings(Checker *c);
// Looks at a problem that is otherwise sound as a whole.
void audit_problem(Checker *c);

#endif
