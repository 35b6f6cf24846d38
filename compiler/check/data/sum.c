// Sums over a table's rows.
#include "check/data/table.h"

// A sum of the table alone is a known number, which may be a const or an end of the domain.
static ExprId known_sum(Checker *c, const Data *data, ExprId expr) {
  const double *values = data_values(c, data, expr);
  long double sum = 0;
  for (int row = 0; values && row < data->row_count; row++) sum += values[row];
  return values ? expr_const(c->graph, (double)sum) : EXPR_POISON;
}

ExprId data_sum(Checker *c, Data *data, ExprId expr, bool mean, PinnRowList listed) {
  if (expr == EXPR_POISON || data->broken || !avoids_gaps(c, expr)) return EXPR_POISON;
  if (!data->row_count) {
    check_error(c, c->item_span, "no column of `%s` is used, so its rows are not known",
                data->name);
    return EXPR_POISON;
  }
  ExprId count = expr_const(c->graph, data->row_count);
  ExprId sum = EXPR_POISON;
  if (!(check_holds(c, expr) & HOLDS_ROW)) {
    sum = expr_mul(c->graph, count, expr);
  } else if (!(check_holds(c, expr) & ~(HOLDS_ROW | HOLDS_KNOWN)) && !data_of(c, expr, 1)) {
    sum = known_sum(c, data, expr);
  } else {
    ExprId var = data_new_row_variable(c, data, HOLDS_LOCAL, listed);
    ExprId term = check_substitute(c, expr, 1, &data->row, &var);
    sum = expr_integral(c->graph, term, var, EXPR_ZERO, count);
  }
  return mean ? expr_div(c->graph, sum, count) : sum;
}
