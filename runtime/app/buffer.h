// Bytes that grow at the end, and the ways in which numbers and users' text are spelt in them.
#ifndef PINN_BUFFER_H
#define PINN_BUFFER_H

#include "base/arena.h"

#include <stddef.h>

// Start one as `{.arena = arena}`. After any write, a NUL that `length` does not count ends it.
typedef struct {
  PinnArena *arena;
  char *bytes;
  size_t length, capacity;
} PinnBuffer;

void pinn_put_bytes(PinnBuffer *buffer, const void *bytes, size_t count);
void pinn_put(PinnBuffer *buffer, const char *text);
void pinn_putf(PinnBuffer *buffer, const char *format, ...) __attribute__((format(printf, 2, 3)));

// What "%.17g" gives, several times sooner. Every NaN is "nan".
void pinn_put_number(PinnBuffer *buffer, double value);

// The same, but a value that was read from up to 15 digits mostly gets those, as 0.1 does.
void pinn_put_reading(PinnBuffer *buffer, double value);

enum { PINN_SHORT_NUMBER_BYTES = 32 };

// The fewest digits, from 15, that read back as `value`. The first returns `text`.
char *pinn_short_number(char text[PINN_SHORT_NUMBER_BYTES], double value);
void pinn_put_short_number(PinnBuffer *buffer, double value);

// Text as one cell of a CSV file, quoted if need be. A spreadsheet would run `-u'' = f` as a
// formula, so such text has an apostrophe put before it.
void pinn_put_cell(PinnBuffer *buffer, const char *text);

#endif
