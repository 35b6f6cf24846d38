// Tables and guesses from a host's memory. Each becomes the text of a file, and lines of the
// problem that name it, so that it is checked and saved like any other.
#include "check/check.h"
#include "library/program.h"
#include "syntax/parse.h"

#include <ctype.h>
#include <string.h>

#define GUESS_TABLE "guess_table"

typedef struct {
  Entry *entry;
  const AstFile *file;
  PinnBuffer added;    // Lines for the end of the text.
  const char **values; // [item]: what replaces its value, or NULL.
  int file_count;
  PinnText *files;
} Inputs;

// `others` are the marks that it may hold beside those of a name.
static bool is_name(const char *text, const char *others) {
  for (const char *c = text; *c; c++)
    if (isascii(*c) && !isalnum(*c) && *c != '_' && !strchr(others, *c)) return false;
  return *text && !isdigit((unsigned char)*text);
}

static bool is_whole(const PinnTable *table) {
  return table->column_count > 0 && texts_are_given(table->column_count, table->names) &&
         table->columns && table->row_count;
}

static const char *table_text(PinnArena *arena, const PinnTable *table) {
  PinnBuffer csv = {.arena = arena};
  for (int k = 0; k < table->column_count; k++) {
    pinn_put(&csv, k ? ",\"" : "\"");
    for (const char *c = table->names[k]; *c; c++) pinn_putf(&csv, *c == '"' ? "\"%c" : "%c", *c);
    pinn_put(&csv, "\"");
  }
  for (size_t row = 0; row < table->row_count; row++)
    for (int k = 0; k < table->column_count; k++) {
      pinn_put(&csv, k ? "," : "\n");
      pinn_put_reading(&csv, table->columns[k][row]);
    }
  pinn_put(&csv, "\n");
  return csv.bytes;
}

static PinnCode add_table(Inputs *in, const char *name, const PinnTable *table) {
  PinnArena *arena = in->entry->arena;
  if (!name || !is_name(name, ""))
    return entry_refuse(in->entry, "a table needs a name that a problem could use");
  if (!is_whole(table))
    return entry_refuse(in->entry, "the table `%s` needs a row, and a column of numbers", name);
  const char *path = NULL;
  for (const Item *item = in->file->items; item < in->file->items + in->file->count; item++)
    if (item->kind == ITEM_DATA && !strcmp(item->name.text, name)) path = item->path.text;
  if (!path) {
    path = pinn_format(arena, "<%s>", name);
    pinn_putf(&in->added, "\ndata %s = \"%s\"", name, path);
  }
  const char *text = table_text(arena, table);
  if (strlen(text) > CHECK_MAX_TABLE_BYTES)
    return entry_refuse(in->entry,
                        "the table `%s` would take more than the limit of %d MiB as text", name,
                        CHECK_MAX_TABLE_BYTES >> 20);
  PINN_PUSH(arena, in->files, in->file_count, (PinnText){path, text});
  return PINN_OK;
}

static bool is_variable(const AstFile *file, const char *name) {
  for (const Item *item = file->items; item < file->items + file->count; item++) {
    if (item->kind != ITEM_DOMAIN) continue;
    if (item->name.text && !strcmp(item->name.text, name)) return true;
    for (int i = 0; i < item->name_count; i++)
      if (!strcmp(item->names[i].text, name)) return true;
  }
  return false;
}

// A guess that the text has for the same output gives way.
static void add_guess(Inputs *in, const char *output, const char *value) {
  for (int i = 0; i < in->file->count; i++) {
    const Item *item = &in->file->items[i];
    if (item->kind != ITEM_GUESS) continue;
    const Ast *bare = item->target->kind == AST_CALL ? item->target->children[0] : item->target;
    if (strcmp(span_text(in->entry->arena, bare->span), output) != 0) continue;
    in->values[i] = value;
    return;
  }
  pinn_putf(&in->added, "\nguess %s = %s", output, value);
}

static PinnCode add_guesses(Inputs *in, const PinnTable *table) {
  PinnArena *arena = in->entry->arena;
  PinnCode code = add_table(in, GUESS_TABLE, table);
  if (code) return code;
  PinnBuffer knots = {.arena = arena}, places = {.arena = arena};
  for (int k = 0; k < table->column_count; k++) {
    const char *name = table->names[k];
    if (!is_name(name, "[]")) return entry_refuse(in->entry, "`%s` cannot be an output", name);
    if (!is_variable(in->file, name)) continue;
    pinn_putf(&knots, "%s" GUESS_TABLE ".\"%s\"", knots.length ? ", " : "", name);
    pinn_putf(&places, "%s%s", places.length ? ", " : "", name);
  }
  if (!knots.length)
    return entry_refuse(in->entry, "the guess has no column for a domain variable");
  bool grid = strchr(places.bytes, ',');
  for (int k = 0; k < table->column_count; k++)
    if (!is_variable(in->file, table->names[k]))
      add_guess(in, table->names[k],
                pinn_format(arena,
                            grid ? "interp([%s], " GUESS_TABLE ".\"%s\", [%s])"
                                 : "interp(%s, " GUESS_TABLE ".\"%s\", %s)",
                            knots.bytes, table->names[k], places.bytes));
  return PINN_OK;
}

static const char *rewritten(const Inputs *in) {
  const char *text = in->file->source->text;
  PinnBuffer out = {.arena = in->entry->arena};
  size_t done = 0;
  for (int i = 0; i < in->file->count; i++) {
    if (!in->values[i]) continue;
    Span span = in->file->items[i].value->span;
    pinn_put_bytes(&out, text + done, span.begin - done);
    pinn_put(&out, in->values[i]);
    done = span.end;
  }
  pinn_putf(&out, "%s%s", text + done, in->added.length ? in->added.bytes : "");
  return out.bytes;
}

PinnCode inputs_attach(Entry *entry, CheckRequest *request, int count, const PinnTable *tables,
                       const PinnTable *guess) {
  PinnArena *arena = entry->arena;
  Diags diags = {.arena = arena};
  const Source *source = request->text ? source_from_text(arena, request->path, request->text)
                                       : source_read(arena, &diags, request->path, NO_SPAN);
  Inputs in = {entry, source ? parse_file(arena, &diags, source) : NULL, .added.arena = arena};
  if (!in.file) return entry_refuse(entry, "%s", diags_format(&diags));
  in.values = PINN_NEW(arena, const char *, in.file->count);
  PinnCode code = guess ? add_guesses(&in, guess) : PINN_OK;
  for (int i = 0; i < count && !code; i++) code = add_table(&in, tables[i].name, &tables[i]);
  request->text = rewritten(&in);
  request->file_count = in.file_count;
  request->files = in.files;
  return code;
}
