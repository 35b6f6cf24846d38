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

#endif
