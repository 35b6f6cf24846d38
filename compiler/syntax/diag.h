// Diagnostics: collected while compiling, and printed by the command line.
//
// Messages are lowercase and have no full stop. A Span whose `source` is NULL, such as NO_SPAN,
// marks one that belongs to no place in a file; it prints as `pinnc: error: ...`.
#ifndef SYNTAX_DIAG_H
#define SYNTAX_DIAG_H

#include "syntax/source.h"

#include <stdbool.h>
#include <stdio.h>

#define NO_SPAN ((Span){0})
#define DIAG_FORMAT(position) __attribute__((format(printf, position, (position) + 1)))

enum { DIAG_MAX_SHOWN = 50 }; // Of each kind. Further ones are only counted.

typedef struct Diag Diag;

// Start one as `{.arena = arena}`.
typedef struct {
  PinnArena *arena;
  int error_count, warning_count;
  int count;
  Diag **items;
  bool truncated;
} Diags;

// Neither returns NULL. A repeat of a message at the same place is counted but not shown again, so
// a mistake in a `let` or under a `for` appears once, and `error_count` rises with every call.
Diag *diag_error(Diags *diags, Span span, const char *format, ...) DIAG_FORMAT(3);
Diag *diag_warning(Diags *diags, Span span, const char *format, ...) DIAG_FORMAT(3);

// Adds a related place, or a remedy. They print in the order of the calls.
void diag_note(Diag *diag, Span span, const char *format, ...) DIAG_FORMAT(3);
void diag_help(Diag *diag, const char *format, ...) DIAG_FORMAT(2);

// All of them, in the order of their places in each file; "" if there are none.
char *diags_format(const Diags *diags);
void diags_print(const Diags *diags, FILE *stream);

#endif
