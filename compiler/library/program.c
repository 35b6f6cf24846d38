// Compiling a problem, and overriding its consts.
#include "library/program.h"

#include "syntax/parse.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

void pinn_program_free(PinnProgram *program) {
  if (program) compiled_release(program->compiled);
  free(program);
}

void program_replace(PinnProgram *program, Compiled *compiled) {
  compiled_release(program->compiled);
  program->compiled = compiled_hold(compiled);
}

// ---- Compiling

typedef struct {
  CheckRequest request;
  int table_count;
  const PinnTable *tables, *guess;
  const PinnProgram *original; // Of a copy.
  PinnProgram **out, *program;
} Compilation;

static PinnCode compile(Entry *entry, void *context) {
  Compilation *c = context;
  if (!c->request.path || !c->out || (c->table_count && !c->tables))
    return entry_refuse(entry, "compiling needs a path, any tables, and a place for the program");
  if (c->request.text && strlen(c->request.text) > SOURCE_MAX_BYTES)
    return entry_refuse(entry, "the text is longer than the limit of %d bytes", SOURCE_MAX_BYTES);
  PinnCode code = c->table_count || c->guess
                      ? inputs_attach(entry, &c->request, c->table_count, c->tables, c->guess)
                      : PINN_OK;
  if (code) return code;
  c->program = entry_new(entry, sizeof *c->program);
  return compiled_new(entry, &c->request, USE_TRAINING, &c->program->compiled);
}

static PinnCode share(Entry *entry, void *context) {
  Compilation *c = context;
  if (!c->original || !c->out)
    return entry_refuse(entry, "pinn_program_copy needs a program, and a place for the copy");
  c->program = entry_new(entry, sizeof *c->program);
  *c->program = (PinnProgram){.compiled = compiled_hold(c->original->compiled)};
  return PINN_OK;
}

static PinnCode run_compilation(EntryBody *body, Compilation *c, char **message) {
  PinnCode code = entry_run(body, c, message);
  if (code) pinn_program_free(c->program);
  if (c->out) *c->out = code ? NULL : c->program;
  return code;
}

PinnCode pinn_program_compile_with(const char *path, const char *text, int table_count,
                                   const PinnTable *tables, const PinnTable *guess,
                                   PinnProgram **program, char **message) {
  Compilation c = {{.path = path, .text = text}, table_count, tables, guess, .out = program};
  return run_compilation(compile, &c, message);
}

PinnCode pinn_program_compile(const char *path, const char *text, PinnProgram **program,
                              char **message) {
  return pinn_program_compile_with(path, text, 0, NULL, NULL, program, message);
}

PinnCode pinn_program_copy(const PinnProgram *program, PinnProgram **copy, char **message) {
  return run_compilation(share, &(Compilation){.original = program, .out = copy}, message);
}

// ---- Overriding

typedef struct {
  PinnProgram *program;
  int count;
  const char *const *names, *const *texts;
  const double *values; // In place of the texts.
  Compiled *compiled;
} Overrides;

static bool overrides_name(const Overrides *o, const char *name) {
  for (int i = 0; i < o->count; i++)
    if (!strcmp(o->names[i], name)) return true;
  return false;
}

static const char *number_text(PinnArena *arena, double value) {
  PinnBuffer text = {.arena = arena};
  pinn_put_short_number(&text, value);
  return text.bytes;
}

static PinnCode override(Entry *entry, void *context) {
  Overrides *o = context;
  if (!o->program || !texts_are_given(o->count, o->names) ||
      !(o->values || texts_are_given(o->count, o->texts)))
    return entry_refuse(entry, "overriding needs a program, and a name and a value for each count");
  if (o->program->solving) return entry_refuse(entry, "the program is being solved");
  CheckRequest request = check_request_of(o->program->compiled->problem);
  PinnText *all = PINN_NEW(entry->arena, PinnText, (size_t)request.override_count + o->count);
  int count = 0;
  for (int i = 0; i < request.override_count; i++)
    if (!overrides_name(o, request.overrides[i].name)) all[count++] = request.overrides[i];
  for (int i = 0; i < o->count; i++) {
    if (o->values && !isfinite(o->values[i]))
      return entry_refuse(entry, "the value for `%s` is not finite", o->names[i]);
    const char *text = o->values ? number_text(entry->arena, o->values[i]) : o->texts[i];
    all[count++] = (PinnText){o->names[i], text};
  }
  request.override_count = count;
  request.overrides = all;
  PinnCode code = compiled_new(entry, &request, o->program->compiled->use, &o->compiled);
  if (!code) program_replace(o->program, o->compiled);
  return code;
}

static PinnCode run_override(Overrides *o, char **message) {
  PinnCode code = entry_run(override, o, message);
  compiled_release(o->compiled);
  return code;
}

PinnCode pinn_program_set(PinnProgram *program, int count, const char *const *names,
                          const double *values, char **message) {
  return run_override(&(Overrides){program, count, names, .values = values}, message);
}

PinnCode pinn_program_set_text(PinnProgram *program, int count, const char *const *names,
                               const char *const *texts, char **message) {
  return run_override(&(Overrides){program, count, names, .texts = texts}, message);
}
