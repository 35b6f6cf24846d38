// Tables: their columns as known functions of the row.
//
// Only the columns that the file names are parsed, so the others may hold anything. They are read
// together, which takes one pass and tells the header from a title best.
#include "check/data/table.h"
#include "check/core/formula.h"
#include "check/names/names.h"

#include <string.h>

enum { MAX_TABLE_LINES = 10000000 };

static Column *find_column(Checker *c, Data *data, const Ast *member) {
  for (int i = 0; i < data->column_count; i++) {
    Column *column = &data->columns[i];
    if (column->exact == member->quoted && strcmp(column->name, member->name.text) == 0)
      return column;
  }
  if (data->column_count == CHECK_MAX_KNOWNS) check_exhaust(c, "columns", CHECK_MAX_KNOWNS);
  if (c->exhausted) return NULL;
  Column column = {.name = member->name.text, .exact = member->quoted, .span = member->span};
  int index = PINN_PUSH(c->arena, data->columns, data->column_count, column);
  return &data->columns[index];
}

static void gather_columns(Checker *c, Data *data, const Ast *ast) {
  if (!ast) return;
  const Ast *owner = ast->kind == AST_MEMBER ? ast->children[0] : NULL;
  if (owner && owner->kind == AST_NAME && strcmp(owner->name.text, data->name) == 0)
    find_column(c, data, ast);
  for (int i = 0; i < ast->count; i++) gather_columns(c, data, ast->children[i]);
}

static void gather_from_file(Checker *c, Data *data) {
  const AstFile *file = c->top->module->file;
  for (const Item *item = file->items; item < file->items + file->count; item++) {
    bool hidden = false;
    for (int i = 0; i < item->name_count; i++)
      hidden |= strcmp(item->names[i].text, data->name) == 0;
    const Ast *parts[] = {item->value, item->range, item->clauses.where, item->clauses.when,
                          item->clauses.weight};
    for (size_t i = 0; i < sizeof parts / sizeof *parts && !hidden; i++)
      gather_columns(c, data, parts[i]);
  }
}

// No result rests on a gap, so it takes a number that keeps NaN out of all that follows.
static void keep_column(Checker *c, Data *data, const Table *table, int index) {
  Column *column = &data->columns[index];
  size_t stride = data->column_count, sound = index;
  while (isnan(table->values[sound])) sound += stride;
  double *cells = pinn_reserve(c->arena, table->row_count, sizeof *cells);
  for (size_t row = 0, at = index; row < table->row_count; row++, at += stride)
    cells[row] = table->values[isnan(table->values[at]) ? sound : at];
  for (size_t i = 0; i < table->gap_count; i++) {
    PlacedGap own = table->gaps[i];
    if (own.cell % stride != (size_t)index) continue;
    if (!column->gaps) column->gaps = PINN_NEW(c->arena, TableGap, table->row_count);
    column->gaps[own.cell / stride] =
        (TableGap){pinn_format(c->arena, "%s", own.gap.complaint), own.gap.missing};
    data->gap_count++;
  }
  column->cells = cells;
  column->place = pinn_format(c->arena, "%s", table->columns[index]);
}

// Copies what is new out of the scratch arena that `table` is in.
static void keep_columns(Checker *c, Data *data, const Table *table) {
  size_t rows = table->row_count;
  data->row_count = (int)rows;
  if (!data->lines) data->lines = pinn_duplicate(c->arena, table->lines, rows, sizeof(int));
  for (int i = 0; i < data->column_count; i++)
    if (!data->columns[i].cells) keep_column(c, data, table, i);
}

static const char *column_spelling(PinnArena *arena, const Column *column) {
  return column->exact ? pinn_format(arena, "\"%s\"", column->name) : column->name;
}

// Reads every column that has been named. A failure is reported at `span`.
static void read_columns(Checker *c, Data *data, Span span) {
  PinnArena scratch = {.escape = c->arena->escape};
  const char **names = PINN_NEW(&scratch, const char *, data->column_count);
  for (int i = 0; i < data->column_count; i++)
    names[i] = column_spelling(&scratch, &data->columns[i]);
  Table table = table_read_with_gaps(&scratch, data->source, data->column_count, names);
  data->broken = true;
  if (table.candidate) {
    const Column *ambiguous = &data->columns[table.ambiguous];
    Diag *diag = check_error(c, ambiguous->span, "more than one column of `%s` could be `%s`",
                             data->source->path, ambiguous->name);
    diag_help(diag, "write its whole header in quotes, as in `%s.\"%s\"`", data->name,
              table.candidate);
  } else if (table.error) {
    check_error(c, span, "%s", table.error);
  } else if (data->lines && table.row_count != (size_t)data->row_count) {
    check_error(c, span, "`%s` seems to have two headers", data->source->path);
  } else {
    for (int i = 0; i < table.warning_count && !data->lines; i++)
      diag_warning(c->diags, span, "%s", table.warnings[i]);
    keep_columns(c, data, &table);
    data->broken = false;
  }
  pinn_arena_free(&scratch);
}

ExprId data_new_row_variable(Checker *c, const Data *data, unsigned holdings, PinnRowList listed) {
  Problem *p = c->problem;
  ExprId var = check_new_variable(c, "row", holdings);
  int count = p->row_variable_count;
  PINN_PUSH(c->arena, c->tables->by_row_variable, count, data);
  PINN_PUSH(c->arena, p->row_variables, p->row_variable_count,
            (RowVariable){var, data->row_count, data->name, listed});
  return var;
}

// Counting is much quicker than parsing, so it refuses a table of very many short rows at once.
static bool has_few_lines(Checker *c, const Source *source) {
  size_t feeds = 0;
  size_t returns = 0;
  for (size_t i = 0; i < source->length && feeds <= MAX_TABLE_LINES; i++) {
    feeds += source->text[i] == '\n';
    returns += source->text[i] == '\r';
  }
  if (feeds > MAX_TABLE_LINES || returns > MAX_TABLE_LINES)
    check_exhaust(c, "lines of a table", MAX_TABLE_LINES);
  return !c->exhausted;
}

Value data_declare(Checker *c, const Item *item) {
  Data *data = PINN_NEW(c->arena, Data, 1);
  *data = (Data){.name = item->name.text,
                 .source = module_attach(c, c->top->module, item->path, ATTACH_TABLE)};
  if (!data->source || !has_few_lines(c, data->source)) return number_value(EXPR_POISON);
  gather_from_file(c, data);
  if (data->column_count) read_columns(c, data, item->path.span);
  if (data->broken) return number_value(EXPR_POISON);
  PINN_PUSH(c->arena, c->tables->items, c->tables->count, data);
  return (Value){.kind = VALUE_TABLE, .data = data};
}

ExprId data_function(Checker *c, Data *data, const char *name, const double *cells) {
  if (!data->row) data->row = data_new_row_variable(c, data, HOLDS_ROW, (PinnRowList){0});
  PinnKnown known = {.kind = PINN_KNOWN_COLUMN,
                     .name = pinn_format(c->arena, "%s.%s", data->name, name),
                     .inputs = 1,
                     .outputs = 1,
                     .number_count = data->row_count,
                     .numbers = cells,
                     .axis = -1};
  int function = check_add_function(c, check_add_known(c, known), 0, (Origin){.name = known.name});
  return function >= 0 ? expr_call(c->graph, function, 1, &data->row, NULL) : EXPR_POISON;
}

ExprId data_column(Checker *c, Data *data, const Ast *member) {
  Column *column = find_column(c, data, member);
  if (column && !column->cells && !data->broken) read_columns(c, data, member->span);
  if (!column || data->broken) return EXPR_POISON;
  if (!column->value)
    column->value = data_function(c, data, column_spelling(c->arena, column), column->cells);
  return column->value;
}

Data *data_of(Checker *c, ExprId expr, int skip) {
  for (int i = 0; i < c->tables->count && (check_holds(c, expr) & HOLDS_ROW); i++)
    if (c->tables->items[i]->row && expr_depends(c->graph, expr, c->tables->items[i]->row) &&
        skip-- == 0)
      return c->tables->items[i];
  return NULL;
}

bool has_one_table(Checker *c, ExprId expr, Span span) {
  const Data *second = data_of(c, expr, 1);
  if (!second) return true;
  Diag *diag =
      check_error(c, span, "this reads the rows of both `%s` and `%s`, which do not pair up",
                  data_of(c, expr, 0)->name, second->name);
  diag_help(diag, "put the columns in one file, or read one table through `interp`");
  return false;
}

double *data_values(Checker *c, const Data *data, ExprId expr) {
  Formula *formula = formula_new(c, expr, 1, &data->row);
  if (!check_spend_rows(c, (double)data->row_count * formula_size(formula))) return NULL;
  double *values = PINN_NEW(c->arena, double, data->row_count);
  for (int row = 0; row < data->row_count; row++)
    values[row] = formula_value(formula, &(double){row});
  return values;
}

const char *data_row_text(Checker *c, const Data *data, double row) {
  return pinn_format(c->arena, "on line %d of `%s`", data->lines[(int)row], data->source->path);
}
