// A column as an index, as in `S[obs.run]`.
//
// The item is chosen by a balanced tree of comparisons. A relation that so chooses among unknowns
// becomes one for each value, which reads only its own unknowns and its own rows.
#include "check/core/live.h"
#include "check/data/table.h"

static void add_gap(Checker *c, Data *data, Column *column, int row, TableGap gap) {
  if (!column->gaps) column->gaps = PINN_NEW(c->arena, TableGap, data->row_count);
  column->gaps[row] = gap;
  data->gap_count++;
}

static PinnRowList *list_rows(Checker *c, const Data *data, const double *cells, int count) {
  PinnRowList *lists = PINN_NEW(c->arena, PinnRowList, count + 1);
  int **rows = PINN_NEW(c->arena, int *, count + 1);
  for (int row = 0; row < data->row_count; row++) {
    int value = (int)cells[row];
    PINN_PUSH(c->arena, rows[value], lists[value].count, row);
    lists[value].rows = rows[value];
  }
  return lists;
}

// NULL past a limit.
static RowIndex *find_index(Checker *c, Data *data, ExprId written, int count, const Ast *ast) {
  for (int i = 0; i < data->index_count; i++)
    if (data->indices[i].written == written && data->indices[i].count == count)
      return &data->indices[i];
  double *cells = data_values(c, data, written);
  const Column **reached = cells ? gaps_reached(c, data, written) : NULL;
  if (!reached) return NULL;
  Column column = {.name = check_text(c, ast->children[1]), .cells = cells};
  column.place = pinn_format(c->arena, "`%s`", column.name);
  const char *list = check_text(c, ast->children[0]);
  for (int row = 0; row < data->row_count; row++) {
    bool sound = cells[row] >= 1 && cells[row] <= count && cells[row] == floor(cells[row]);
    if (reached[row])
      add_gap(c, data, &column, row, reached[row]->gaps[row]);
    else if (!sound)
      add_gap(c, data, &column, row,
              (TableGap){pinn_format(c->arena,
                                     "%.16g is no index of `%s`, whose indices run from 1 to %d",
                                     cells[row], list, count),
                         false});
    if (!sound) cells[row] = 1;
  }
  column.value = data_function(c, data, "index", cells);
  PINN_PUSH(c->arena, data->indices, data->index_count,
            (RowIndex){written, count, false, column, list_rows(c, data, cells, count)});
  return &data->indices[data->index_count - 1];
}

static ExprId is_at_most(Checker *c, const RowIndex *index, int value) {
  return expr_binary(c->graph, OP_LESS_EQUAL, index->column.value, expr_const(c->graph, value));
}

static Value choose(Checker *c, const RowIndex *index, Operand list, int low, int high) {
  if (low == high) return list.value.items[low - 1];
  int middle = (low + high) / 2;
  Operand left = {choose(c, index, list, low, middle), list.ast};
  Operand right = {choose(c, index, list, middle + 1, high), list.ast};
  return value_select(c, is_at_most(c, index, middle), left, right, list.ast->span);
}

Value index_by_rows(Checker *c, Value list, ExprId subscript, const Ast *ast) {
  Span span = ast->children[1]->span;
  subscript =
      check_only(c, live_pin(c, subscript, "an index"), HOLDS_ROW | HOLDS_KNOWN, span, "an index");
  if (subscript == EXPR_POISON || !has_one_table(c, subscript, span) ||
      !is_numeric(c, list, ast->children[0]))
    return poison_value();
  RowIndex *index = find_index(c, data_of(c, subscript, 0), subscript, list.count, ast);
  if (!index) return poison_value();
  index->picks_unknown |= value_holds(c, list) & HOLDS_UNKNOWN;
  // A list of one has no comparison, and must still be read in each row.
  Value value = choose(c, index, (Operand){list, ast->children[0]}, 1, list.count);
  return list.count > 1 ? value
                        : value_select(c, is_at_most(c, index, 1), (Operand){value, ast},
                                       (Operand){number_value(EXPR_ZERO), ast}, span);
}

// `rows` [value] counts those that the relation keeps, up to and including each value.
static void split(Checker *c, const RowIndex *index, const int *rows, Relation *relation, int low,
                  int high) {
  if (rows[high] == rows[low - 1] || c->exhausted) return;
  Relation part = *relation;
  relation->term.missing = 0; // Only the first counts them.
  if (low == high) {
    part.where =
        check_and(c, part.where,
                  expr_binary(c->graph, OP_EQUAL, index->column.value, expr_const(c->graph, low)));
    part.term.label =
        pinn_format(c->arena, "%s for %s = %d", part.term.label, index->column.name, low);
    if (!part.listed.rows || index->lists[low].count < part.listed.count)
      part.listed = index->lists[low];
    index_add_relation(c, part);
    return;
  }
  int middle = (low + high) / 2;
  ExprId condition = is_at_most(c, index, middle);
  part.residual = check_substitute(c, relation->residual, 1, &condition, &(ExprId){EXPR_ONE});
  split(c, index, rows, &part, low, middle);
  part.residual = check_substitute(c, relation->residual, 1, &condition, &(ExprId){EXPR_ZERO});
  split(c, index, rows, &part, middle + 1, high);
}

static const RowIndex *choosing_index(Checker *c, const Data *data, ExprId residual) {
  ExprList nodes = data && data->index_count ? check_nodes(c, residual) : (ExprList){0};
  for (int i = 0; nodes.count && i < data->index_count; i++) {
    const RowIndex *index = &data->indices[i];
    if (index->picks_unknown && index->count > 1 && expr_list_find(nodes, index->column.value) >= 0)
      return index;
  }
  return NULL;
}

void index_add_relation(Checker *c, Relation relation) {
  Problem *p = c->problem;
  const Data *data = data_of(c, relation.residual, 0);
  const RowIndex *index = choosing_index(c, data, relation.residual);
  if (p->relation_count == CHECK_MAX_RELATIONS) check_exhaust(c, "relations", CHECK_MAX_RELATIONS);
  if (!index) {
    PINN_PUSH(c->arena, p->relations, p->relation_count, relation);
    return;
  }
  bool settled = !(check_holds(c, relation.where) & ~(HOLDS_ROW | HOLDS_KNOWN));
  const double *kept = data_values(c, data, settled ? relation.where : EXPR_ONE);
  int *rows = PINN_NEW(c->arena, int, index->count + 1);
  for (int row = 0; kept && row < data->row_count; row++)
    rows[(int)index->column.cells[row]] += kept[row] != 0;
  for (int value = 1; value <= index->count; value++) rows[value] += rows[value - 1];
  split(c, index, rows, &relation, 1, index->count);
}
