// Source text, and places in it.
#ifndef SYNTAX_SOURCE_H
#define SYNTAX_SOURCE_H

#include "base/arena.h"

#include <stdint.h>

typedef struct {
  const char *path; // As diagnostics print it.
  const char *text; // Ends with a NUL that `length` does not count.
  uint32_t length;
} Source;

// The bytes from `begin` up to `end`.
typedef struct {
  const Source *source;
  uint32_t begin, end;
} Span;

// The line, from 1, on which the span begins.
int span_line(Span span);

// The whole of that line, without its end or a byte-order mark.
Span span_whole_line(Span span);

// Wraps NUL-terminated text. Neither string is copied.
Source *source_from_text(PinnArena *arena, const char *path, const char *text);

// From the beginning of `first` to the end of `last`.
Span span_join(Span first, Span last);

// The span's text on one line: comments are dropped, and each run of blanks becomes one space.
char *span_text(PinnArena *arena, Span span);

#endif
