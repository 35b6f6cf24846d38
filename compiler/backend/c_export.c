// Names, numbers, maps and templates in an exported solution.
#include "backend/c_export.h"

#include "app/folder.h"
#include "app/result.h"
#include "backend/c_trainer.h"

#include <ctype.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

enum { LINE_WIDTH = 100, NUMBER_BYTES = PINN_SHORT_NUMBER_BYTES + 3 };

void export_put(Export *e, const char *format, ...) {
  PinnBuffer expanded = {.arena = e->arena};
  for (const char *s = format; *s; s++) {
    if (*s == '@') {
      pinn_put(&expanded, e->prefix);
    } else if (*s == '$') {
      pinn_put(&expanded, e->single ? "f" : "");
    } else if (!strncmp(s, "REAL", 4)) {
      pinn_put(&expanded, e->single ? "float" : "double");
      s += 3;
    } else {
      pinn_put_bytes(&expanded, s, 1);
    }
  }
  va_list arguments;
  va_start(arguments, format);
  pinn_put(e->out, pinn_vformat(e->arena, expanded.bytes, arguments));
  va_end(arguments);
}

double export_epsilon(const Export *e) { return e->single ? FLT_EPSILON : DBL_EPSILON; }

static void spell_number(const Export *e, double value, char text[NUMBER_BYTES]) {
  if (isinf(value)) { // INFINITY is a float, and draws warnings as a double.
    snprintf(text, NUMBER_BYTES, "%sHUGE_VAL%s", value < 0 ? "-" : "", e->single ? "F" : "");
    return;
  }
  char digits[PINN_SHORT_NUMBER_BYTES];
  if (e->single)
    snprintf(digits, sizeof digits, "%.9g", (double)(float)value);
  else
    pinn_short_number(digits, value);
  snprintf(text, NUMBER_BYTES, "%s%s%s", digits, strpbrk(digits, ".e") ? "" : ".0",
           e->single ? "f" : "");
}

const char *export_number(const Export *e, double value) {
  char text[NUMBER_BYTES];
  spell_number(e, value, text);
  return pinn_format(e->arena, "%s", text);
}

void export_numbers(Export *e, size_t count, const double *values) {
  size_t column = 0;
  for (size_t i = 0; i < count; i++) {
    char number[NUMBER_BYTES];
    spell_number(e, values[i], number);
    size_t width = strlen(number) + 2;
    bool breaks = !column || column + width > LINE_WIDTH;
    pinn_putf(e->out, "%s %s,", !breaks ? "" : column ? "\n   " : "   ", number);
    column = (breaks ? 3 : column) + width;
  }
  pinn_put(e->out, "\n");
}

// In double precision a place is a share of the variable's range, as in `eval`, so that both round
// alike and agree on the side of a break. In single, that share would blur a short segment, so a
// place is the variable itself, unless its range is infinite.
InputMap export_input_map(const Export *e, size_t v, double from, double to) {
  if (!e->single || pinn_axis_is_infinite(&e->axis)) return (InputMap){from, 2 / (to - from), -1};
  double length = e->ends[2 * v + 1] - e->ends[2 * v];
  double start = e->ends[2 * v] + from * length, stretch = 2 / ((to - from) * length);
  float first = (float)start;
  // The least that `eval`, with its own rounding, puts on this side of the break.
  if ((first - e->ends[2 * v]) / length < from) first = nextafterf(first, INFINITY);
  return (InputMap){first, stretch, (first - start) * stretch - 1};
}

void export_map(Export *e, InputMap map) {
  export_put(e, "    {%s, %s, %s},\n", export_number(e, map.start), export_number(e, map.stretch),
             export_number(e, map.offset));
}

static void put_letter(PinnBuffer *text, utf8proc_int32_t letter) {
  static const char *const greek[] = {
      "alpha", "beta",   "gamma",   "delta", "epsilon", "zeta",    "eta",  "theta", "iota",
      "kappa", "lambda", "mu",      "nu",    "xi",      "omicron", "pi",   "rho",   "sigma",
      "sigma", "tau",    "upsilon", "phi",   "chi",     "psi",     "omega"};
  utf8proc_int32_t small = utf8proc_tolower(letter);
  if (letter < 0x80) {
    if (letter != ']') pinn_putf(text, "%c", isalnum(letter) ? letter : '_');
  } else if (small >= 0x3B1 && small <= 0x3C9) {
    const char *name = greek[small - 0x3B1];
    pinn_putf(text, "%c%s", small == letter ? *name : toupper(*name), name + 1);
  } else if (utf8proc_category(letter) != UTF8PROC_CATEGORY_MN) {
    pinn_putf(text, "u%04x", (unsigned)letter);
  }
}

// Decomposing turns a subscript into its digit, and parts a letter from its accent.
const char *export_identifier(PinnArena *arena, const char *name) {
  const utf8proc_uint8_t *bytes = (const utf8proc_uint8_t *)name;
  utf8proc_option_t options = UTF8PROC_NULLTERM | UTF8PROC_DECOMPOSE | UTF8PROC_COMPAT;
  utf8proc_ssize_t count = utf8proc_decompose(bytes, 0, NULL, 0, options);
  if (count <= 0) return "unnamed";
  utf8proc_int32_t *letters = PINN_NEW(arena, utf8proc_int32_t, count);
  utf8proc_decompose(bytes, 0, letters, count, options);
  PinnBuffer text = {.arena = arena};
  pinn_put(&text, "");
  for (utf8proc_ssize_t i = 0; i < count; i++) put_letter(&text, letters[i]);
  return text.bytes;
}

static bool is_taken(int count, const char **names, int own, const char *name) {
  for (int i = 0; i < count; i++)
    if (i != own && !strcmp(names[i], name)) return true;
  return false;
}

// A name that is already an identifier keeps its spelling.
void export_identifiers(PinnArena *arena, int count, const char **names) {
  for (int i = 0; i < count; i++) {
    const char *name = export_identifier(arena, names[i]);
    while (is_taken(count, names, i, name)) name = pinn_format(arena, "%s_", name);
    names[i] = name;
  }
}

const char *export_prefix(PinnArena *arena, const char *stem) {
  const char *prefix = export_identifier(arena, stem);
  return isalpha((unsigned char)*prefix) ? prefix : pinn_format(arena, "solution_%s", prefix);
}

// A backslash or a trigraph could join the next line to a comment.
static const char *comment_text(PinnArena *arena, const char *text) {
  char *safe = pinn_format(arena, "%s", text);
  for (char *s = safe; *s; s++)
    if (*s == '\\' || *s == '?' || !isprint((unsigned char)*s)) *s = '_';
  return safe;
}

void export_opening(Export *e, const char *before, const char *after) {
  const char *name = pinn_file_name(e->problem->sources[0].name);
  const char *origin = pinn_format(e->arena, "%s%s, %s", before, name, after);
  export_put(e, C_TRAINER_MARK " " PINN_VERSION " from %s.\n", comment_text(e->arena, origin));
  for (int i = 0; i < e->problem->override_count; i++) {
    PinnText override = e->problem->overrides[i];
    if (!pinn_is_option(override)) override.name = export_identifier(e->arena, override.name);
    export_put(e, "//   %s\n", comment_text(e->arena, pinn_override_text(e->arena, override)));
  }
  export_put(e, "// This file is yours to use, with no conditions.\n");
}

void export_indices(Export *e, const char *kind, int count, const char **names) {
  export_put(e, "enum {\n");
  for (int i = 0; i < count; i++) export_put(e, "  @_%s_%s,\n", kind, names[i]);
  export_put(e, "  @_%sS\n};\n", kind);
}
