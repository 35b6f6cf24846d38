#include "base/arena.h"

#include <stdint.h>
#include <string.h>

#include <cmocka.h>

enum { PIECES = 200 };

// From nothing to more than a chunk.
static size_t piece_size(int i) { return (size_t)i * 7919 % (i % 10 ? 300 : 200000); }

static void assert_filled(const unsigned char *bytes, size_t size, int value) {
  size_t same = 0;
  while (same < size && bytes[same] == value) same++;
  assert_int_equal(same, size);
}

static void fill_pieces(PinnArena *arena, unsigned char **pieces) {
  for (int i = 0; i < PIECES; i++) {
    pieces[i] = pinn_allocate(arena, piece_size(i), 1);
    assert_int_equal((uintptr_t)pieces[i] % (piece_size(i) < 64 ? 16 : 64), 0);
    assert_filled(pieces[i], piece_size(i), 0);
    memset(pieces[i], i + 1, piece_size(i));
  }
}

static void assert_pieces(unsigned char *const *pieces) {
  for (int i = 0; i < PIECES; i++) assert_filled(pieces[i], piece_size(i), i + 1);
}

static void rewinding_keeps_the_old_and_clears_what_it_reuses(void **state) {
  (void)state;
  PinnArena arena = {0};
  unsigned char *kept[PIECES], *dropped[PIECES];
  fill_pieces(&arena, kept);
  PinnArena mark = arena;
  for (int round = 0; round < 3; round++) {
    fill_pieces(&arena, dropped);
    assert_pieces(dropped);
    pinn_arena_rewind(&arena, mark);
    assert_ptr_equal(arena.chunk, mark.chunk);
    assert_int_equal(arena.used, mark.used);
  }
  assert_pieces(kept);
  pinn_arena_free(&arena);
  assert_true(!arena.chunk && !arena.spare);
}

static void adopted_memory_outlives_its_first_arena(void **state) {
  (void)state;
  PinnArena arena = {0}, other = {0};
  unsigned char *own[PIECES], *adopted[PIECES], *later[PIECES];
  fill_pieces(&arena, own);
  fill_pieces(&other, adopted);
  pinn_arena_adopt(&arena, &other);
  assert_null(other.chunk);
  pinn_arena_adopt(&arena, &other);
  fill_pieces(&arena, later);
  assert_pieces(own);
  assert_pieces(adopted);
  pinn_arena_free(&arena);
}

static void arrays_and_texts_grow(void **state) {
  (void)state;
  PinnArena arena = {0};
  int *squares = NULL, count = 0;
  const char *text = "";
  for (int i = 0; i < 1000; i++) {
    assert_int_equal(PINN_PUSH(&arena, squares, count, i * i), i);
    text = pinn_format(&arena, "%s%03d", text, i);
  }
  const int *copy = pinn_duplicate(&arena, squares, count, sizeof *squares);
  for (int i = 0; i < count; i++) assert_int_equal(copy[i], i * i);
  assert_int_equal(strlen(text), 3000);
  assert_string_equal(text + 2994, "998999");
  assert_non_null(pinn_duplicate(&arena, NULL, 0, 1));
  pinn_arena_free(&arena);
}

static void a_size_that_overflows_takes_the_escape(void **state) {
  (void)state;
#ifdef __SANITIZE_ADDRESS__
  skip(); // The sanitizer ends the program at a request that cannot be met.
#endif
  jmp_buf escape;
  PinnArena arena = {.escape = &escape};
  if (setjmp(escape)) return;
  pinn_allocate(&arena, SIZE_MAX / 8 + 2, 8);
  fail_msg("the size wrapped round");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(rewinding_keeps_the_old_and_clears_what_it_reuses),
      cmocka_unit_test(adopted_memory_outlives_its_first_arena),
      cmocka_unit_test(arrays_and_texts_grow),
      cmocka_unit_test(a_size_that_overflows_takes_the_escape),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
