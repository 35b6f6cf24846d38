// Turns `on boundary` and `where` into the pieces of the domain on which a relation holds.
//
// Points are never drawn from a part that has no length, so each such part becomes a place: the
// ends under `on boundary`, each `t = c`, and an end that a condition such as `t <= 0` only
// touches.
#include "check/checker.h"

#include <math.h>

ExprId piece_apply(Checker *c, const Piece *piece, ExprId expr) {
  ExprId from[2 * PINN_MAX_VARIABLES];
  ExprId to[2 * PINN_MAX_VARIABLES];
  int count = 0;
  for (int i = 0; i < c->problem->variable_count; i++) {
    if (piece->places[i] == c->problem->variables[i].var) continue;
    from[count] = c->problem->variables[i].var;
    to[count++] = piece->places[i];
    from[count] = c->normals[i];
    to[count++] = piece->normals[i];
  }
  return count ? check_substitute(c, expr, count, from, to) : expr;
}

const char *piece_text(Checker *c, const Piece *piece) {
  const char *text = "";
  for (int i = 0; i < c->problem->variable_count; i++) {
    const Variable *variable = &c->problem->variables[i];
    if (piece->places[i] != variable->var)
      text = pinn_format(c->arena, "%s%s%s = %s", text, *text ? " and " : "", variable->name,
                         check_format(c, piece->places[i]));
  }
  return text;
}

// Decides each comparison between the ends of a variable, even where they are params.
static ExprId compare_ends(Checker *c, const Variable *variable, ExprId condition) {
  const ExprId ends[2] = {variable->lower, variable->upper};
  const Op ops[3] = {OP_LESS, OP_LESS_EQUAL, OP_EQUAL};
  ExprId from[12];
  ExprId to[12];
  int count = 0;
  for (int i = 0; i < 12; i++) {
    int a = i & 1;
    int b = (i >> 1) & 1;
    const bool truths[3] = {a < b, a <= b, a == b};
    from[count] = expr_binary(c->graph, ops[i / 4], ends[a], ends[b]);
    to[count] = truths[i / 4] ? EXPR_ONE : EXPR_ZERO;
    if (!expr_is_const(c->graph, from[count], NULL)) count++;
  }
  return check_substitute(c, condition, count, from, to);
}

static Piece fix_variable(Checker *c, Piece piece, int variable, ExprId place) {
  piece.places[variable] = place;
  piece.where = piece_apply(c, &piece, piece.where);
  piece.where = compare_ends(c, &c->problem->variables[variable], piece.where);
  return piece;
}

static void keep_piece(Checker *c, Extent *extent, Piece piece) {
  if (piece.where == EXPR_POISON)
    extent->poisoned = true;
  else if (piece.where != EXPR_ZERO)
    PINN_PUSH(c->arena, extent->pieces, extent->count, piece);
}

static bool touches_end(Checker *c, ExprId where, const Variable *variable, bool upper) {
  double end = value_at_start(c, upper ? variable->upper : variable->lower);
  double other = value_at_start(c, upper ? variable->lower : variable->upper);
  double inside = end + 1e-12 * (other - end);
  if (inside == end) inside = nextafter(end, other);
  where = at_start(c, where);
  return expr_evaluate(c->graph, where, 1, &variable->var, &end) > 0 &&
         expr_evaluate(c->graph, where, 1, &variable->var, &inside) == 0;
}

// Adds a piece whose condition selects no slice. `interior` is that condition away from slices.
static void add_intervals(Checker *c, Extent *extent, Piece piece, ExprId interior, Span span) {
  unsigned variables = check_holds(c, interior) & HOLDS_VARIABLES;
  if (interior == EXPR_ZERO) return;
  if (!c->measurable || __builtin_popcount(variables) != 1) {
    keep_piece(c, extent, piece);
    return;
  }
  int index = __builtin_ctz(variables);
  const Variable *variable = &c->problem->variables[index];
  int before = extent->count;
  for (int upper = 0; upper < 2; upper++)
    if (touches_end(c, interior, variable, upper))
      keep_piece(c, extent,
                 fix_variable(c, piece, index, upper ? variable->upper : variable->lower));
  Region region = domain_region(c);
  Point point;
  bool found = find_point(c, &region, interior, SEARCH_INTERVALS, &point);
  bool moves = (check_holds(c, interior) & HOLDS_PARAM) || depends_on_params(c, variable);
  if (!found && moves && extent->count == before && !c->exhausted)
    diag_warning(c->diags, span, "this holds nowhere while the params have their starting values");
  if (found || moves) keep_piece(c, extent, piece);
}

// If `equality` is `x = c`, gives the variable and writes the place. Otherwise -1.
static int sliced_variable(Checker *c, const Expr *equality, ExprId *place) {
  for (int side = 0; side < 2; side++) {
    int variable = check_variable_of(c, equality->operands[side]);
    *place = equality->operands[1 - side];
    if (variable >= 0 && !(check_holds(c, *place) & HOLDS_VARIABLES)) return variable;
  }
  return -1;
}

// Lists the equalities in `where` that involve a domain variable.
static ExprList equalities_in(Checker *c, ExprId where) {
  ExprList nodes = check_nodes(c, where);
  int count = 0;
  for (int i = 0; i < nodes.count; i++) {
    ExprId id = nodes.ids[i];
    if (expr_get(c->graph, id).op == OP_EQUAL && (check_holds(c, id) & HOLDS_VARIABLES))
      nodes.ids[count++] = id;
  }
  return (ExprList){nodes.ids, count};
}

static void add_pieces(Checker *c, Extent *extent, Piece piece, Span span) {
  ExprList equalities = equalities_in(c, piece.where);
  for (int i = 0; i < equalities.count && !c->exhausted; i++) {
    Expr equality = expr_get(c->graph, equalities.ids[i]);
    ExprId place = EXPR_ZERO;
    int variable = sliced_variable(c, &equality, &place);
    if (variable < 0) {
      Diag *diag = check_error(c, span, "`=` in `where` needs a domain variable alone on one side");
      diag_help(diag, "write a place as `%s = ...`, or a range with `<` and `>`",
                c->problem->variables[0].name);
      extent->poisoned = true;
      return;
    }
    Piece slice = piece;
    slice.where = check_substitute(c, piece.where, 1, &equalities.ids[i], &(ExprId){EXPR_ONE});
    add_pieces(c, extent, fix_variable(c, slice, variable, place), span);
  }
  const ExprId *all_false = PINN_NEW(c->arena, ExprId, equalities.count);
  ExprId interior = check_substitute(c, piece.where, equalities.count, equalities.ids, all_false);
  add_intervals(c, extent, piece, interior, span);
}

static void add_faces(Checker *c, Extent *extent, Piece whole, Span span) {
  for (int i = 0; i < c->problem->variable_count; i++) {
    const Variable *variable = &c->problem->variables[i];
    for (int upper = 0; upper < 2 && has_bit(check_spatial_variables(c), i); upper++) {
      Piece face = whole;
      face.normals[i] = expr_const(c->graph, upper ? 1 : -1);
      add_pieces(c, extent, fix_variable(c, face, i, upper ? variable->upper : variable->lower),
                 span);
    }
  }
}

static void check_boundary_shape(Checker *c, const Scope *scope, const Ast *ast) {
  Value shape = expand(c, scope, ast);
  if (shape.kind != VALUE_SHAPE && !is_poison(shape))
    check_error(c, ast->span, "`%s` is not a shape", check_text(c, ast));
}

Extent expand_extent(Checker *c, const Scope *scope, const Clauses *clauses) {
  Extent extent = {0};
  Piece whole = {.where = EXPR_ONE};
  for (int i = 0; i < c->problem->variable_count; i++) {
    whole.places[i] = c->problem->variables[i].var;
    whole.normals[i] = c->normals[i];
  }
  Span span = clauses->where ? clauses->where->span : clauses->span;
  if (clauses->where) {
    unsigned allowed = HOLDS_VARIABLES | HOLDS_PARAM | (clauses->on_boundary ? HOLDS_NORMAL : 0);
    whole.where = check_only(c, expand_number(c, scope, clauses->where), allowed, span, "`where`");
  }
  if (clauses->shape) check_boundary_shape(c, scope, clauses->shape);
  bool unknown_faces = clauses->on_boundary && (!c->measurable || c->problem->variable_count > 1);
  if (whole.where == EXPR_POISON || clauses->shape || unknown_faces)
    extent.poisoned = true;
  else if (clauses->on_boundary)
    add_faces(c, &extent, whole, span);
  else
    add_pieces(c, &extent, whole, span);
  extent.poisoned |= c->exhausted;
  return extent;
}
