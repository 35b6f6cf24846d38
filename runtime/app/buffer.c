#include "app/buffer.h"

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Lengthens the buffer by `count` bytes, and returns the first of them.
static char *buffer_extend(PinnBuffer *buffer, size_t count) {
  size_t start = buffer->length;
  if (start + count >= buffer->capacity) {
    buffer->capacity = 2 * (start + count) + 64;
    char *larger = pinn_reserve(buffer->arena, buffer->capacity, 1);
    buffer->bytes = start ? memcpy(larger, buffer->bytes, start) : larger;
  }
  buffer->length += count;
  buffer->bytes[buffer->length] = '\0';
  return buffer->bytes + start;
}

void pinn_put_bytes(PinnBuffer *buffer, const void *bytes, size_t count) {
  char *room = buffer_extend(buffer, count);
  if (count) memcpy(room, bytes, count);
}

void pinn_put(PinnBuffer *buffer, const char *text) { pinn_put_bytes(buffer, text, strlen(text)); }

// Most texts fit in the room that is left, and are formatted only once.
void pinn_putf(PinnBuffer *buffer, const char *format, ...) {
  char *end = buffer_extend(buffer, 0);
  size_t room = buffer->capacity - buffer->length;
  va_list arguments;
  va_start(arguments, format);
  size_t count = (size_t)vsnprintf(end, room, format, arguments);
  va_end(arguments);
  end = buffer_extend(buffer, count);
  if (count < room) return;
  va_start(arguments, format);
  vsnprintf(end, count + 1, format, arguments);
  va_end(arguments);
}

#ifdef __SIZEOF_INT128__
// Returns size * 10^power, rounded to the nearest integer, ties to even. A significand times 5^31
// fits in 128 bits, so the result is exact for a power from 2 to 31 and a product near 10^17.
static uint64_t buffer_scale(double size, int power) {
  int exponent = 0;
  __uint128_t product = (uint64_t)(frexp(size, &exponent) * 0x1p53);
  for (uint64_t factor = 5, left = power; left; left /= 2, factor *= factor)
    if (left & 1) product *= factor;
  int shift = 53 - exponent - power;
  if (shift <= 0) return (uint64_t)(product << -shift);
  __uint128_t below_half = ((__uint128_t)1 << (shift - 1)) - 1;
  return (uint64_t)((product + below_half + (product >> shift & 1)) >> shift);
}

// Writes the 17 digits of `size`, and returns the power of ten that the first one stands for.
static int buffer_digits(double size, char digits[17]) {
  int exponent = (int)floor(ilogb(size) * M_LN2 / M_LN10); // Right, or one too low.
  uint64_t scaled = buffer_scale(size, 16 - exponent);
  if (scaled >= UINT64_C(100000000000000000)) scaled = buffer_scale(size, 16 - ++exponent);
  uint32_t high = scaled / 100000000, low = scaled % 100000000; // Two short chains of divisions.
  for (int i = 8; i >= 1; i--, high /= 10, low /= 10) {
    digits[i] = (char)('0' + high % 10);
    digits[i + 8] = (char)('0' + low % 10);
  }
  digits[0] = (char)('0' + high);
  return exponent;
}
#else
static int buffer_digits(double size, char digits[17]) {
  char text[32]; // D.DDDDDDDDDDDDDDDDe+XX
  snprintf(text, sizeof text, "%.16e", size);
  digits[0] = text[0];
  memcpy(digits + 1, text + 2, 16);
  return (int)strtol(text + 19, NULL, 10);
}
#endif

// As `%g` spells a value from 1e-14 to 1e15 that has these digits.
static void buffer_put_digits(PinnBuffer *buffer, double value, const char *digits, int count,
                              int exponent) {
  while (digits[count - 1] == '0') count--;
  int whole = exponent < -4 ? 1 : exponent + 1; // The digits before the point.
  if (value < 0) pinn_put(buffer, "-");
  if (whole <= 0) {
    pinn_put_bytes(buffer, "0.000", 2 - whole);
    pinn_put_bytes(buffer, digits, count);
    return;
  }
  pinn_put_bytes(buffer, digits, whole);
  if (count > whole) {
    pinn_put(buffer, ".");
    pinn_put_bytes(buffer, digits + whole, count - whole);
  }
  const char power[] = {'e', '-', (char)('0' - exponent / 10), (char)('0' - exponent % 10)};
  if (exponent < -4) pinn_put_bytes(buffer, power, sizeof power);
}

void pinn_put_number(PinnBuffer *buffer, double value) {
  double size = fabs(value);
  char digits[17];
  if (size >= 1e-14 && size < 1e15)
    buffer_put_digits(buffer, value, digits, 17, buffer_digits(size, digits));
  else
    pinn_putf(buffer, "%.17g", isnan(value) ? size : value);
}

// Writes a value that 15 digits give back, or mostly so, and says whether it did. A whole number of
// 15 digits and a power of ten up to 1e22 are exact, so their quotient is what their decimal reads
// back as.
static bool buffer_put_brief(PinnBuffer *buffer, double value) {
  double size = fabs(value), power = 1;
  int exponent = 14;
  for (; size * power < 1e14 && power < 1e22; power *= 10) exponent--;
  double whole = rint(size * power);
  if (!(whole >= 1e14 && whole < 1e15 && whole / power == size)) return false;
  char digits[17];
  buffer_digits(whole, digits);
  buffer_put_digits(buffer, value, digits, 15, exponent);
  return true;
}

void pinn_put_reading(PinnBuffer *buffer, double value) {
  if (!buffer_put_brief(buffer, value)) pinn_put_number(buffer, value);
}

char *pinn_short_number(char text[PINN_SHORT_NUMBER_BYTES], double value) {
  for (int digits = 15; digits <= 17; digits++) {
    snprintf(text, PINN_SHORT_NUMBER_BYTES, "%.*g", digits, value);
    if (strtod(text, NULL) == value) break;
  }
  return text;
}

void pinn_put_short_number(PinnBuffer *buffer, double value) {
  char text[PINN_SHORT_NUMBER_BYTES];
  if (!buffer_put_brief(buffer, value)) pinn_put(buffer, pinn_short_number(text, value));
}

void pinn_put_cell(PinnBuffer *buffer, const char *text) {
  const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
  pinn_put(buffer, quote);
  if (strspn(text + strspn(text, " \t\r\n"), "=+-@")) pinn_put(buffer, "'");
  for (; *text; text++) {
    if (*text == '"') pinn_put(buffer, "\"");
    pinn_put_bytes(buffer, text, 1);
  }
  pinn_put(buffer, quote);
}
