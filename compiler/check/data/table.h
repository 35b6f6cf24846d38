// What `data` declares. A column is a known function of a variable that counts the table's rows.
//
// A cell that is no number is a *gap*. It is a mistake only if it reaches a result.
#ifndef CHECK_DATA_TABLE_H
#define CHECK_DATA_TABLE_H

#include "check/core/value.h"
#include "table/table.h"

typedef struct {
  const char *name; // As the file writes it.
  bool exact;       // It was in quotes.
  Span span;
  const double *cells; // NULL until it is read. A gap has the number of another row.
  TableGap *gaps;      // Of each row. NULL if there is none.
  const char *place;   // In the file, for messages.
  ExprId value;        // EXPR_ZERO until it is used.
} Column;

// An expression of a table's rows that picks from lists of one length. Where it is no index of
// those, its column has a gap.
typedef struct {
  ExprId written;
  int count;
  bool picks_unknown;
  Column column;
  PinnRowList *lists; // [value]: the rows that have it.
} RowIndex;

typedef struct Data {
  const char *name;
  const Source *source;
  ExprId row; // Free in whatever reads a column.
  int row_count, column_count, gap_count;
  const int *lines; // On which each row begins.
  Column *columns;
  int index_count;
  RowIndex *indices;
  bool broken;
} Data;

typedef struct Tables {
  int count;
  Data **items;
  const Data **by_row_variable; // One for each of the problem's.
} Tables;

// ---- table.c

Value data_declare(Checker *c, const Item *item);
ExprId data_column(Checker *c, Data *data, const Ast *member);
// The table whose rows `expr` leaves free, or NULL. `skip` passes over so many of them.
Data *data_of(Checker *c, ExprId expr, int skip);
// Reports an expression that leaves the rows of two tables free.
bool has_one_table(Checker *c, ExprId expr, Span span);
// A known function of the table's row.
ExprId data_function(Checker *c, Data *data, const char *name, const double *cells);
ExprId data_new_row_variable(Checker *c, const Data *data, unsigned holdings, PinnRowList listed);
// The value in each row of what depends on nothing else. NULL past a limit.
double *data_values(Checker *c, const Data *data, ExprId expr);
const char *data_row_text(Checker *c, const Data *data, double row); // "on line 3 of `obs.csv`"

// ---- gaps.c

// Reports a gap in the table that reaches the value of `expr` in some row.
bool avoids_gaps(Checker *c, ExprId expr);
// Narrows a fit's `where` to the rows in which no cell that it reads is missing, with a warning.
void skip_missing_rows(Checker *c, Relation *fit);
// For each row, a column whose gap reaches the value of `expr`, or NULL. NULL past a limit.
const Column **gaps_reached(Checker *c, const Data *data, ExprId expr);

// ---- sum.c

// The sum of `expr` over the rows, or with `mean` the mean. It is 0 outside those `listed`.
ExprId data_sum(Checker *c, Data *data, ExprId expr, bool mean, PinnRowList listed);

// ---- index.c

// The AST_INDEX `ast` of a list, whose `subscript` reads a table's rows.
Value index_by_rows(Checker *c, Value list, ExprId subscript, const Ast *ast);
// Adds a relation to the problem, as one for each value of such an index of unknowns.
void index_add_relation(Checker *c, Relation relation);

#endif
