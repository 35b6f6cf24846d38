// Columns of numbers from a CSV file, as people and spreadsheets save one.
//
// Cells are separated by commas, tabs or semicolons, and may be quoted. The header is the row that
// names the wanted columns, whatever titles or `#` lines stand above it. A name matches a whole
// cell, or else the part before a unit, or else the letters and digits of those in either case: so
// `time (s)` is `time`, and also `time_s`. Other columns and blank rows are ignored.
// Nothing is guessed: a wanted cell that is empty, no number, or could be two numbers is an error.
#ifndef CHECK_TABLE_H
#define CHECK_TABLE_H

#include "syntax/source.h"

#include <stddef.h>

typedef struct {
  const char *error; // "PATH:LINE: what is wrong", or NULL.
  size_t row_count;  // At least 1.
  double *values;    // [row][name]
  int digits;        // The most significant digits that a number was written with.
  int *lines;        // On which each row begins.
  // Where the error is that different cells match a name equally well: the name, and one of them.
  int ambiguous;
  const char *candidate;
} Table;

// Reads the columns called `names`, of which there is at least one. A name between double
// quotes matches only a whole cell.
Table table_read(PinnArena *arena, const Source *file, int name_count, const char *const *names);

#endif
