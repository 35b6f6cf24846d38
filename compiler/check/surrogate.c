// Models: saved solutions and perceptrons, called as functions.
#include "check/checker.h"

#include <string.h>

static bool has_activation(Checker *c, const Item *item, Model *model) {
  Name activation = item->activation;
  if (!model->perceptron && activation.text) {
    check_error(c, activation.span, "a saved solution records its own activation; remove this one");
    return false;
  }
  if (!model->perceptron || (activation.text && model_set_activation(model, activation.text)))
    return true;
  Diag *diag =
      activation.text
          ? check_error(c, activation.span, "`%s` is not an activation of a model", activation.text)
          : check_error(c, item->span, "`%s` holds only weights, and not their activation",
                        item->path.text);
  diag_help(diag, "end the line with `activation NAME`, which is one of %s", MODEL_ACTIVATIONS);
  return false;
}

Value surrogate_declare(Checker *c, const Item *item) {
  const Source *source = module_attach(c, item);
  if (!source) return number_value(EXPR_POISON);
  Model model = model_load(c->arena, item->name.text, source->text);
  if (model.error) check_error(c, item->path.span, "`%s` %s", item->path.text, model.error);
  if (model.error || !has_activation(c, item, &model)) return number_value(EXPR_POISON);
  if (!model.perceptron && !model.solved)
    diag_warning(c->diags, item->path.span, "the run that saved `%s` did not solve its problem",
                 item->path.text);
  Surrogate *surrogate = PINN_NEW(c->arena, Surrogate, 1);
  *surrogate = (Surrogate){.name = item->name.text,
                           .model = model,
                           .first_known = c->problem->known_count,
                           .functions = PINN_NEW(c->arena, int, model.output_count)};
  for (int i = 0; i < model.known_count; i++) check_add_known(c, model.knowns[i]);
  return (Value){.kind = VALUE_MODEL, .surrogate = surrogate};
}

// ---- Naming outputs

// Neighbouring outputs of a model. They are a list if `listed`, even where there is one.
typedef struct {
  int first, count;
  bool listed;
} Selection;

// The output called `name`, or the components of that array.
static Selection outputs_named(const Model *model, const char *name) {
  Selection selection = {0};
  size_t length = strlen(name);
  for (int i = 0; i < model->output_count; i++) {
    const char *own = model->outputs[i].declared.name;
    if (strncmp(own, name, length) != 0 || (own[length] && own[length] != '[')) continue;
    if (!selection.count++) selection.first = i;
    selection.listed = own[length] == '[';
  }
  return selection;
}

static void reject_member(Checker *c, const Surrogate *surrogate, Name name) {
  enum { SHOWN = 8 };
  const Model *model = &surrogate->model;
  const char *all = "";
  for (int i = 0; i < model->output_count && i < SHOWN; i++)
    all = pinn_format(c->arena, "%s%s`%s`", all, i ? ", " : "", model->outputs[i].declared.name);
  Diag *diag = check_error(c, name.span, "`%s` has no output `%s`", surrogate->name, name.text);
  diag_help(diag, "it has %s%s", all, model->output_count > SHOWN ? ", ..." : "");
}

static const char *variable_list(Checker *c, const Model *model, unsigned variables) {
  const char *all = "";
  for (int i = 0; i < model->variable_count; i++)
    if (has_bit(variables, i))
      all = pinn_format(c->arena, "%s%s%s", all, *all ? ", " : "", model->variables[i].name);
  return all;
}

ExprId surrogate_member(Checker *c, const Surrogate *surrogate, const Ast *member) {
  const Model *model = &surrogate->model;
  for (int i = 0; i < model->param_count; i++)
    if (strcmp(model->params[i].name, member->name.text) == 0)
      return expr_const(c->graph, model->params[i].start);
  Selection selection = outputs_named(model, member->name.text);
  if (!selection.count) {
    reject_member(c, surrogate, member->name);
    return EXPR_POISON;
  }
  const char *text = check_text(c, member);
  Diag *diag = check_error(c, member->span, "`%s` is a function, and needs its arguments", text);
  diag_help(diag, "write `%s(%s)`", text,
            variable_list(c, model, model->outputs[selection.first].variables));
  return EXPR_POISON;
}

Surrogate *surrogate_called(Checker *c, const Scope *scope, const Ast *callee) {
  if (callee->kind == AST_PRIME) callee = callee->children[0];
  if (callee->kind == AST_INDEX && callee->children[0]->kind == AST_MEMBER)
    callee = callee->children[0];
  if (callee->kind == AST_MEMBER) callee = callee->children[0];
  Value value = named_value(c, scope, callee);
  return value.kind == VALUE_MODEL ? value.surrogate : NULL;
}

// What `net`, `drag.cd` or `drag.q[2]` selects. None after a report.
static Selection select_outputs(Checker *c, const Scope *scope, const Surrogate *surrogate,
                                const Ast *callee) {
  const Model *model = &surrogate->model;
  if (callee->kind == AST_NAME) {
    if (model->perceptron || model->output_count == 1)
      return (Selection){0, model->output_count, model->output_count > 1};
    Diag *diag = check_error(c, callee->span, "`%s` has several outputs", surrogate->name);
    diag_help(diag, "name one, as in `%s.%s(...)`", surrogate->name,
              model->outputs[0].declared.name);
    return (Selection){0};
  }
  Name name = (callee->kind == AST_INDEX ? callee->children[0] : callee)->name;
  Selection selection = outputs_named(model, name.text);
  if (!selection.count) reject_member(c, surrogate, name);
  if (!selection.count || callee->kind != AST_INDEX) return selection;
  Value list = {.kind = selection.listed ? VALUE_LIST : VALUE_NUMBER, .count = selection.count};
  int index = expand_subscript(c, scope, callee, list);
  return (Selection){selection.first + index, index >= 0, false};
}

// ---- Calling

// Which of `variables` is called `name`, counted among them. Or -1.
static int slot_named(const Model *model, unsigned variables, const char *name) {
  for (int slot = 0; variables; slot++, variables &= variables - 1)
    if (strcmp(model->variables[__builtin_ctz(variables)].name, name) == 0) return slot;
  return -1;
}

// The slot that argument `position` fills, or -1 after a report.
static int argument_slot(Checker *c, const Model *model, unsigned variables, const Ast *call,
                         int position) {
  const Ast *argument = call->children[position];
  bool named = argument->kind == AST_NAMED;
  if (named != (call->children[1]->kind == AST_NAMED)) {
    check_error(c, argument->span, "give all of the arguments by name, or all of them in order");
    return -1;
  }
  bool has_name = named || (argument->kind == AST_NAME && !model->perceptron);
  int slot = has_name ? slot_named(model, variables, argument->name.text) : -1;
  if (named ? slot >= 0 : slot < 0 || slot == position - 1) return named ? slot : position - 1;
  Diag *diag = check_error(c, argument->span,
                           named ? "the model has no variable `%s`"
                                 : "`%s` is in the slot of another variable of the model",
                           argument->name.text);
  diag_help(diag, "its order is `%s`%s", variable_list(c, model, variables),
            named ? "" : "; to swap on purpose, give the arguments by name");
  return -1;
}

static bool expand_arguments(Checker *c, const Scope *scope, const Model *model, unsigned variables,
                             const Ast *call, ExprId *arguments) {
  int count = __builtin_popcount(variables);
  if (!has_arguments(c, call, count, count)) return false;
  unsigned given = 0;
  for (int i = 1; i <= count; i++) {
    const Ast *argument = call->children[i];
    int slot = argument_slot(c, model, variables, call, i);
    if (slot < 0) return false;
    if (has_bit(given, slot)) {
      check_error(c, argument->span, "`%s` is given twice", argument->name.text);
      return false;
    }
    given |= 1U << slot;
    arguments[slot] =
        expand_number(c, scope, argument->kind == AST_NAMED ? argument->children[0] : argument);
    if (arguments[slot] == EXPR_POISON) return false;
  }
  return true;
}

static ExprId output_at(Checker *c, Surrogate *surrogate, int output, const ExprId *arguments) {
  const PinnOutput *declared = &surrogate->model.outputs[output].declared;
  int *function = &surrogate->functions[output];
  if (!*function) {
    Origin origin = {.name = pinn_format(c->arena, "%s.%s", surrogate->name, declared->name),
                     .surrogate = surrogate,
                     .output = output};
    *function =
        check_add_function(c, surrogate->first_known + declared->network, declared->slot, origin);
  }
  if (!*function) return EXPR_POISON;
  return model_output(c->graph, &surrogate->model, output, *function, arguments);
}

// As for a `let` function, a prime is the derivative along the only argument.
static ExprId slope_at(Checker *c, Surrogate *surrogate, int output, ExprId argument,
                       const Ast *prime) {
  ExprId var = check_new_variable(c, "x", HOLDS_LOCAL);
  ExprId slope =
      differentiate(c, output_at(c, surrogate, output, &var), var, prime->order, prime->span);
  return check_substitute(c, slope, 1, &var, &argument);
}

Value surrogate_call(Checker *c, const Scope *scope, const Ast *call, Surrogate *surrogate) {
  const Model *model = &surrogate->model;
  const Ast *prime = call->children[0]->kind == AST_PRIME ? call->children[0] : NULL;
  const Ast *callee = (prime ? prime : call)->children[0];
  Selection selection = select_outputs(c, scope, surrogate, callee);
  if (!selection.count) return number_value(EXPR_POISON);
  unsigned variables = model->outputs[selection.first].variables;
  ExprId arguments[PINN_MAX_VARIABLES] = {0};
  if (!expand_arguments(c, scope, model, variables, call, arguments))
    return number_value(EXPR_POISON);
  if (prime && call->count > 2) return number_value(reject_prime(c, prime, call->count - 1));
  Value *items = PINN_NEW(c->arena, Value, selection.count);
  for (int i = 0; i < selection.count && check_spend(c, 8); i++) {
    int output = selection.first + i;
    items[i] = number_value(prime ? slope_at(c, surrogate, output, arguments[0], prime)
                                  : output_at(c, surrogate, output, arguments));
  }
  if (!selection.listed) return items[0];
  return (Value){.kind = VALUE_LIST, .count = selection.count, .items = items};
}
