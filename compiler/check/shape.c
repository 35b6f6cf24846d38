// Shapes. Only their arguments and dimensions are checked: a problem that has one is not built yet.
#include "check/checker.h"

#include <string.h>

static const struct {
  const char *name;
  int dimensions, arguments; // A polygon takes any number of corners, from three.
} primitives[] = {{"rect", 2, 4}, {"disk", 2, 3}, {"box", 3, 6}, {"ball", 3, 4}, {"polygon", 2, 0}};

static bool has_corners(Checker *c, const Ast *call) {
  int count = call->count - 1;
  if (count >= 6 && count % 2 == 0) return true;
  check_error(c, call->span, "`polygon` takes two numbers for each of three or more corners");
  return false;
}

Value expand_shape(Checker *c, const Scope *scope, const Ast *call) {
  const char *name = call->children[0]->name.text;
  size_t kind = 0;
  while (kind + 1 < sizeof primitives / sizeof *primitives &&
         strcmp(primitives[kind].name, name) != 0)
    kind++;
  int count = primitives[kind].arguments;
  bool sound = count ? has_arguments(c, call, count, count) : has_corners(c, call);
  for (int i = 1; i < call->count && sound; i++) {
    const Ast *argument = call->children[i];
    ExprId number = expand_number(c, scope, argument);
    sound = check_only(c, number, HOLDS_PARAM, argument->span, "a shape") != EXPR_POISON;
  }
  check_unbuilt(c, UNBUILT_SHAPES, call->span);
  if (!sound) return number_value(EXPR_POISON);
  return (Value){.kind = VALUE_SHAPE, .count = primitives[kind].dimensions, .shape = name};
}

Value shape_join(Checker *c, Value left, AstJoint joint, Value right) {
  bool joins = joint.op == AST_ADD || joint.op == AST_SUBTRACT || joint.op == AST_INTERSECT;
  if (is_poison(left) || is_poison(right)) return number_value(EXPR_POISON);
  if (!joins || left.kind != right.kind)
    check_error(c, joint.span, "a shape is only joined to another, by `+`, `-` or `&`");
  else if (left.count != right.count)
    check_error(c, joint.span, "`%s` has %d dimensions, and `%s` has %d", left.shape, left.count,
                right.shape, right.count);
  else
    return left;
  return number_value(EXPR_POISON);
}
