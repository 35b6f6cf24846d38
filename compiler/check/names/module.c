// Reads the main file and, through `use`, each module that it needs, once.
//
// A module is known by its path from the main file's folder. That is also its name among the
// problem's sources, so a saved solution finds the same texts wherever it is moved.
#include "check/names/names.h"
#include "check/standard.h"
#include "model/model.h"
#include "solid/stl.h"
#include "syntax/file.h"
#include "syntax/parse.h"

#include <string.h>

enum {
  MAX_USE_DEPTH = 16,
  MAX_MODULES = 100,
  MAX_FILES = 32, // Tables, models and solids.
};

typedef struct Modules {
  int count, file_count;
  Module **items; // The main file is the first.
  Scope top;
} Modules;

static char *path_beside(PinnArena *arena, const char *neighbour, const char *path) {
  int folder = path[0] == '/' ? 0 : (int)(pinn_file_name(neighbour) - neighbour);
  return pinn_format(arena, "%.*s%s", folder, neighbour, path);
}

// Drops `.` and `folder/..` from the path, by its text alone.
static const char *path_simplify(PinnArena *arena, char *path) {
  char *result = PINN_NEW(arena, char, strlen(path) + 2);
  char *end = path[0] == '/' ? stpcpy(result, "/") : result;
  char *fixed = end; // What stands before this cannot be dropped.
  char *rest = NULL;
  for (char *part = strtok_r(path, "/", &rest); part; part = strtok_r(NULL, "/", &rest)) {
    bool up = strcmp(part, "..") == 0;
    if (up && end > fixed) {
      for (end--; end > fixed && end[-1] != '/';) end--;
    } else if (strcmp(part, ".") != 0) {
      end = stpcpy(stpcpy(end, part), "/");
      if (up) fixed = end;
    }
  }
  if (end > result) end[-1] = '\0';
  return result;
}

static const char *text_named(const PinnText *texts, int count, const char *name) {
  for (int i = 0; i < count; i++)
    if (strcmp(texts[i].name, name) == 0) return texts[i].text;
  return NULL;
}

static const Source *standard_source(Checker *c, Name name, const char *key) {
  Nearest nearest = {.wanted = name.text};
  const char *all = NULL;
  for (const PinnText *module = standard_modules; module->name; module++) {
    if (strcmp(module->name, name.text) == 0) return source_from_text(c->arena, key, module->text);
    nearest_offer(&nearest, module->name);
    all = pinn_format(c->arena, "%s%s`%s`", all ? all : "", all ? ", " : "", module->name);
  }
  Diag *diag = check_error(c, name.span, "there is no standard module `%s`", name.text);
  if (nearest.best)
    diag_help(diag, "the nearest name is `%s`", nearest.best);
  else
    diag_help(diag, "the modules are %s; for a file, write `use \"%s.pinn\"`", all, name.text);
  return NULL;
}

static const Source *saved_source(Checker *c, const char *key, Span span) {
  const char *text = text_named(c->request->sources + 1, c->request->source_count - 1, key);
  if (text) return source_from_text(c->arena, key, text);
  check_error(c, span, "the saved solution does not hold `%s`", key);
  return NULL;
}

static const Source *used_source(Checker *c, const Module *user, const Item *use, const char *key) {
  if (c->request->source_count) return saved_source(c, key, use->span);
  if (!use->path.text) return standard_source(c, use->name, key);
  const char *path = path_beside(c->arena, user->file->source->path, use->path.text);
  return source_read(c->arena, c->diags, path, use->path.span);
}

// Its `file` is NULL if it could not be read or parsed.
static Module *module_new(Checker *c, const char *key, const char *saved_as, const Source *source) {
  Module *module = PINN_NEW(c->arena, Module, 1);
  module->key = key;
  PINN_PUSH(c->arena, c->modules->items, c->modules->count, module);
  if (!source) return module;
  Problem *p = c->problem;
  PINN_PUSH(c->arena, p->sources, p->source_count, (PinnText){saved_as, source->text});
  module->file = parse_file(c->arena, c->diags, source);
  return module;
}

static bool module_link(Checker *c, Module *module, int depth);

static Module *module_use(Checker *c, const Module *user, const Item *use, int depth) {
  const char *key = use->path.text
                        ? path_simplify(c->arena, path_beside(c->arena, user->key, use->path.text))
                        : pinn_format(c->arena, "<%s>", use->name.text);
  for (int i = 0; i < c->modules->count; i++) {
    Module *known = c->modules->items[i];
    if (strcmp(known->key, key) != 0) continue;
    if (!known->loading) return known->file ? known : NULL;
    Diag *diag = check_error(c, use->span, "`%s` uses itself, through this line", key);
    diag_help(diag, "move what the files share into one that uses none of them");
    return NULL;
  }
  check_begin_item(c, use->span);
  if (depth > MAX_USE_DEPTH) check_exhaust(c, "levels of `use`", MAX_USE_DEPTH);
  if (c->modules->count > MAX_MODULES) check_exhaust(c, "used files", MAX_MODULES);
  if (c->exhausted) return NULL;
  Module *module = module_new(c, key, key, used_source(c, user, use, key));
  module->standard = !use->path.text;
  return module->file && module_link(c, module, depth) ? module : NULL;
}

static bool module_link(Checker *c, Module *module, int depth) {
  bool whole = true;
  module->loading = true;
  names_declare(c, module, depth == 0);
  for (int i = 0; i < module->file->count && !c->exhausted; i++) {
    const Item *item = &module->file->items[i];
    if (item->kind != ITEM_USE) continue;
    Module *used = module_use(c, module, item, depth + 1);
    if (used) names_import(c, module, used, item->span);
    whole = whole && used;
  }
  module->loading = false;
  return whole;
}

bool modules_load(Checker *c) {
  const CheckRequest *request = c->request;
  const char *path = request->source_count ? request->sources[0].name : request->path;
  const char *text = request->source_count ? request->sources[0].text : request->text;
  const Source *source = text ? source_from_text(c->arena, path, text)
                              : source_read(c->arena, c->diags, path, NO_SPAN);
  c->modules = PINN_NEW(c->arena, Modules, 1);
  Module *module = c->modules->top.module = module_new(c, pinn_file_name(path), path, source);
  c->top = &c->modules->top;
  return module->file && module_link(c, module, 0);
}

static const Source *solid_source(Checker *c, const char *path, Span span) {
  PinnArena scratch = {.escape = c->arena->escape};
  FileBytes file = file_bytes_up_to(&scratch, path, STL_MAX_BYTES);
  StlText stl = file.failure.status ? (StlText){0}
                                    : stl_text(&scratch, file.content.bytes, file.content.length);
  if (file.failure.status) check_error(c, span, "%s", file.failure.message);
  if (stl.error) check_error(c, span, "`%s` %s", path, stl.error);
  const char *text = stl.text ? pinn_duplicate(c->arena, stl.text, strlen(stl.text) + 1, 1) : NULL;
  pinn_arena_free(&scratch);
  return text ? source_from_text(c->arena, path, text) : NULL;
}

static const Source *attached_source(Checker *c, const char *path, Span span, Attachment kind) {
  if (kind == ATTACH_SOLID) return solid_source(c, path, span);
  if (kind == ATTACH_TABLE)
    return source_read_up_to(c->arena, c->diags, path, span, CHECK_MAX_TABLE_BYTES);
  ModelText packed = model_pack(c->arena, path);
  if (!packed.error) return source_from_text(c->arena, path, packed.text);
  check_error(c, span, "%s", packed.error);
  return NULL;
}

const Source *module_attach(Checker *c, const Module *user, Name path, Attachment kind) {
  if (c->modules->file_count++ == MAX_FILES)
    check_exhaust(c, "tables, models and solids", MAX_FILES);
  if (c->exhausted) return NULL;
  const char *key = path_simplify(c->arena, path_beside(c->arena, user->key, path.text));
  const char *given = text_named(c->request->files, c->request->file_count, path.text);
  const Source *source =
      given ? source_from_text(c->arena, key, given)
      : c->request->source_count
          ? saved_source(c, key, path.span)
          : attached_source(c, path_beside(c->arena, user->file->source->path, path.text),
                            path.span, kind);
  Problem *p = c->problem;
  if (source && !text_named(p->sources + 1, p->source_count - 1, key))
    PINN_PUSH(c->arena, p->sources, p->source_count, (PinnText){key, source->text});
  return source;
}

const char *standard_module_declaring(Checker *c, const char *name) {
  for (const PinnText *module = standard_modules; module->name; module++) {
    const Source *source = source_from_text(c->arena, module->name, module->text);
    const AstFile *file = parse_file(c->arena, c->diags, source);
    for (int i = 0; file && i < file->count; i++)
      if (file->items[i].kind != ITEM_USE && strcmp(file->items[i].name.text, name) == 0)
        return module->name;
  }
  return NULL;
}
