// Finds the header cell that a column's name stands for: `time (s)` is `time`, and also `time_s`.
#include "check/checker.h"

#include <csv.h>
#include <ctype.h>
#include <string.h>
#include <strings.h>

enum { SEARCHED_LINES = 1000 };

// How well a name matches a cell, from the best.
typedef enum { EXACT, BEFORE_UNIT, SIMILAR, SIMILAR_BEFORE_UNIT, UNLIKE } Likeness;

typedef struct {
  PinnArena *arena;
  int count;
  const char **cells;
} Row;

// The next letter or digit, in lower case, or 0 at the end. What is not ASCII counts as a letter.
static int next_letter(const char **text, const char *end) {
  while (*text < end) {
    unsigned char byte = *(*text)++;
    if (byte >= 0x80 || isalnum(byte)) return tolower(byte);
  }
  return 0;
}

static bool has_same_letters(const char *name, const char *cell, size_t length) {
  const char *name_end = name + strlen(name);
  const char *cell_end = cell + length;
  for (int count = 0;; count++) {
    int letter = next_letter(&name, name_end);
    if (letter != next_letter(&cell, cell_end)) return false;
    if (!letter) return count > 0;
  }
}

// A unit is in brackets, or follows a slash with a space before it. `dx/dt` is not `dx`.
static size_t length_before_unit(const char *cell) {
  size_t length = strcspn(cell, "([");
  const char *slash = strstr(cell, " /");
  if (slash && (size_t)(slash - cell) < length) length = slash - cell;
  while (length && cell[length - 1] == ' ') length--;
  return length;
}

static Likeness likeness(const Column *column, const char *cell) {
  const char *name = column->name;
  if (strcmp(name, cell) == 0) return EXACT;
  if (column->exact) return UNLIKE;
  size_t length = length_before_unit(cell);
  if (length == strlen(name) && strncmp(name, cell, length) == 0) return BEFORE_UNIT;
  if (has_same_letters(name, cell, strlen(cell))) return SIMILAR;
  return has_same_letters(name, cell, length) ? SIMILAR_BEFORE_UNIT : UNLIKE;
}

// Where a file reads both `t` and `T`, the cell `T (K)` is only the second.
static bool is_taken(const Data *data, const Column *column, const char *cell) {
  for (const Column *other = data->columns; other < data->columns + data->column_count; other++)
    if (strcasecmp(other->name, column->name) == 0 && likeness(other, cell) <= BEFORE_UNIT)
      return true;
  return false;
}

// The cell that the column matches best, or NULL. `ties` counts different ones that do as well.
static const char *best_cell(const Data *data, const Column *column, const Row *row, int *ties) {
  const char *best = NULL;
  Likeness least = UNLIKE;
  *ties = 0;
  for (int i = 0; i < row->count; i++) {
    Likeness own = likeness(column, row->cells[i]);
    if (own == UNLIKE || own > least || (own >= SIMILAR && is_taken(data, column, row->cells[i])))
      continue;
    *ties = own == least ? *ties + (strcmp(best, row->cells[i]) != 0) : 0;
    least = own;
    best = row->cells[i];
  }
  return best;
}

static void add_cell(void *bytes, size_t length, void *context) {
  Row *row = context;
  const char *cell = pinn_format(row->arena, "%.*s", (int)length, length ? (char *)bytes : "");
  if (!row->count) cell += strspn(cell, "# ");
  PINN_PUSH(row->arena, row->cells, row->count, cell);
}

static Row split_line(PinnArena *arena, const char *line, size_t length, char separator) {
  Row row = {.arena = arena};
  struct csv_parser parser;
  csv_init(&parser, 0);
  csv_set_delim(&parser, separator);
  csv_parse(&parser, line, length, add_cell, NULL, &row);
  csv_fini(&parser, add_cell, NULL, &row);
  csv_free(&parser);
  return row;
}

static int count_matches(const Data *data, const Row *row) {
  int count = 0;
  int ties = 0;
  for (int i = 0; i < data->column_count; i++)
    count += best_cell(data, &data->columns[i], row, &ties) != NULL;
  return count;
}

// The line that names the most columns. Of those, a title or a comment has the fewest cells.
static Row find_header(PinnArena *arena, const Data *data) {
  const char *line = data->source->text;
  if (strncmp(line, "\xEF\xBB\xBF", 3) == 0) line += 3;
  Row best = {0};
  int most = 0;
  for (int n = 0; n < SEARCHED_LINES && *line; n++) {
    size_t length = strcspn(line, "\r\n");
    bool numbers = strspn(line, "0123456789+-.,; \teE") >= length && strchr("+-.0123456789", *line);
    for (const char *separator = ";\t,"; *separator && !numbers; separator++) {
      Row row = split_line(arena, line, length, *separator);
      int count = count_matches(data, &row);
      if (count < most || (count == most && row.count < best.count)) continue;
      most = count;
      best = row;
    }
    if (most == data->column_count && best.count > 1 && *line != '#') break;
    line += length;
    line += strspn(line, "\r\n");
  }
  return best;
}

const Column *header_spell(PinnArena *arena, const Data *data, const char **names) {
  Row header = find_header(arena, data);
  for (int i = 0; i < data->column_count; i++) {
    int ties = 0;
    const char *cell = best_cell(data, &data->columns[i], &header, &ties);
    names[i] = cell ? cell : data->columns[i].name;
    if (ties) return &data->columns[i];
  }
  return NULL;
}
