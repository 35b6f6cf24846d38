// A list of instructions in which each appears once.
#include "kernel/builder.h"

#include <string.h>

_Static_assert(sizeof(Instruction) == 32, "instructions are compared as bytes, without padding");

uint64_t real_to_bits(PinnPrecision precision, double value) {
  union {
    double real;
    uint64_t bits;
  } wide = {value};
  union {
    float real;
    uint32_t bits;
  } narrow = {(float)value};
  return precision == PINN_DOUBLE ? wide.bits : narrow.bits;
}

double real_from_bits(PinnPrecision precision, uint64_t bits) {
  union {
    uint64_t bits;
    double real;
  } wide = {bits};
  union {
    uint32_t bits;
    float real;
  } narrow = {(uint32_t)bits};
  return precision == PINN_DOUBLE ? wide.real : narrow.real;
}

static Value *find_bucket(const Builder *b, const Instruction *instruction) {
  uint64_t words[4], hash = 0;
  memcpy(words, instruction, sizeof words);
  for (int i = 0; i < 4; i++) {
    hash = (hash ^ words[i]) * 0x9e3779b97f4a7c15U;
    hash ^= hash >> 32;
  }
  size_t mask = b->bucket_count - 1, at = hash & mask;
  while (b->buckets[at] && memcmp(&b->instructions[b->buckets[at] - 1], words, sizeof words) != 0)
    at = (at + 1) & mask;
  return &b->buckets[at];
}

Value build(Builder *b, Instruction instruction) {
  if (2 * (size_t)b->count >= b->bucket_count) {
    b->bucket_count = b->bucket_count ? 2 * b->bucket_count : 256;
    b->buckets = PINN_NEW(b->scratch, Value, b->bucket_count);
    for (Value v = 0; v < b->count; v++) *find_bucket(b, &b->instructions[v]) = v + 1;
  }
  Value *bucket = find_bucket(b, &instruction);
  if (!*bucket) *bucket = PINN_PUSH(b->scratch, b->instructions, b->count, instruction) + 1;
  return *bucket - 1;
}

Value build_bits(Builder *b, uint64_t bits) {
  return build(b, (Instruction){.op = DO_CONST, .bits = bits});
}

Value build_const(Builder *b, double value) {
  return build_bits(b, real_to_bits(b->precision, value));
}

Value build_abs(Builder *b, Value x) {
  return BUILD(b, DO_AND, x, build_bits(b, real_to_bits(b->precision, -0.0) - 1));
}

Value build_copysign(Builder *b, Value magnitude, Value sign) {
  return BUILD(b, DO_OR, magnitude, BUILD(b, DO_AND, sign, build_const(b, -0.0)));
}
