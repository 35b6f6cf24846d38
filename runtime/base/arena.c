#include "base/arena.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct PinnChunk {
  PinnChunk *previous;
  size_t size;
  _Alignas(64) char bytes[];
};

#ifdef __SANITIZE_ADDRESS__
enum { ARENA_CHUNK_BYTES = 0 }; // A chunk for each allocation, so that overruns are seen.
#else
enum { ARENA_CHUNK_BYTES = 1 << 16 };
#endif

static const size_t ARENA_HUGE_PAGE = PINN_HUGE_PAGE;
static const size_t ARENA_WORKSPACE_CHUNK = 1 << 13; // Small, since each arena wastes part of one.

void pinn_arena_fail(PinnArena *arena) {
  if (arena->escape) longjmp(*arena->escape, 1);
  abort();
}

static PinnChunk *arena_new_chunk(PinnArena *arena, size_t room) {
  size_t bytes = sizeof(PinnChunk) + room;
  PinnChunk *chunk =
      arena->workspace ? pinn_fixed_heap_take(arena->workspace, bytes) : pinn_heap_take(bytes);
  if (!chunk) pinn_arena_fail(arena);
  chunk->size = room;
  return chunk;
}

static PinnChunk *arena_take_chunk(PinnArena *arena, size_t bytes) {
  if (arena->workspace)
    return arena_new_chunk(arena, bytes > ARENA_WORKSPACE_CHUNK ? bytes : ARENA_WORKSPACE_CHUNK);
  PinnChunk **best = NULL;
  for (PinnChunk **link = &arena->spare; ARENA_CHUNK_BYTES > 0 && *link;
       link = &(*link)->previous) {
    if ((*link)->size >= bytes && (!best || (*link)->size < (*best)->size)) best = link;
    if (best && (*best)->size <= 2 * ARENA_HUGE_PAGE) break;
  }
  if (best) {
    PinnChunk *chunk = *best;
    *best = chunk->previous;
    return chunk;
  }
  // Those of the usual size will serve again. Any other has been outgrown.
  for (PinnChunk **link = &arena->spare, *chunk; (chunk = *link);)
    if (ARENA_CHUNK_BYTES > 0 && chunk->size == 2 * ARENA_HUGE_PAGE) {
      link = &chunk->previous;
    } else {
      *link = chunk->previous;
      pinn_heap_give(chunk, sizeof(PinnChunk) + chunk->size);
    }
  // Chunks grow with the arena, so that a busy one soon has huge pages.
  size_t room = ARENA_CHUNK_BYTES > 0 && arena->chunk ? 2 * arena->chunk->size : ARENA_CHUNK_BYTES;
  if (room > ARENA_HUGE_PAGE / 2) room = 2 * ARENA_HUGE_PAGE;
  // Pages cost nothing until they are touched, and the next request is often a little larger.
  if (room < bytes)
    room = ARENA_CHUNK_BYTES > 0 && bytes < 64 * ARENA_HUGE_PAGE ? bytes / 2 * 3 : bytes;
  return arena_new_chunk(arena, room);
}

void *pinn_reserve(PinnArena *arena, size_t count, size_t size) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, size, &bytes) || bytes > SIZE_MAX / 2) bytes = SIZE_MAX / 2;
  size_t alignment = bytes >= 64 ? 64 : 16;
  size_t start = (arena->used + alignment - 1) & ~(alignment - 1);
  if (!arena->chunk || start + bytes > arena->chunk->size) {
    PinnChunk *chunk = arena_take_chunk(arena, bytes);
    chunk->previous = arena->chunk;
    arena->chunk = chunk;
    start = 0;
  }
  arena->used = start + bytes;
  return arena->chunk->bytes + start;
}

void *pinn_allocate(PinnArena *arena, size_t count, size_t size) {
  void *bytes = pinn_reserve(arena, count, size);
  return memset(bytes, 0, count * size);
}

void *pinn_duplicate(PinnArena *arena, const void *items, size_t count, size_t size) {
  void *copy = pinn_reserve(arena, count, size);
  return count ? memcpy(copy, items, count * size) : copy;
}

char *pinn_vformat(PinnArena *arena, const char *format, va_list arguments) {
  char brief[128]; // Most texts fit, and are formatted only once.
  va_list again;
  va_copy(again, arguments);
  size_t size = (size_t)vsnprintf(brief, sizeof brief, format, again) + 1;
  va_end(again);
  if (size <= sizeof brief) return pinn_duplicate(arena, brief, size, 1);
  char *text = pinn_allocate(arena, size, 1);
  vsnprintf(text, size, format, arguments);
  return text;
}

char *pinn_format(PinnArena *arena, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = pinn_vformat(arena, format, arguments);
  va_end(arguments);
  return text;
}

void pinn_arena_rewind(PinnArena *arena, PinnArena mark) {
  while (arena->chunk != mark.chunk) {
    PinnChunk *previous = arena->chunk->previous;
    if (arena->workspace) {
      pinn_fixed_heap_give(arena->workspace, arena->chunk, sizeof(PinnChunk) + arena->chunk->size);
    } else {
      arena->chunk->previous = arena->spare;
      arena->spare = arena->chunk;
    }
    arena->chunk = previous;
  }
  arena->used = mark.used;
}

void pinn_arena_free(PinnArena *arena) {
  pinn_arena_rewind(arena, (PinnArena){0});
  while (arena->spare) {
    PinnChunk *previous = arena->spare->previous;
    pinn_heap_give(arena->spare, sizeof(PinnChunk) + arena->spare->size);
    arena->spare = previous;
  }
}

void pinn_arena_lend(PinnArena *arena, PinnArena *other, int share) {
  PinnChunk **link = &arena->spare, **end = &other->spare;
  while (*end) end = &(*end)->previous;
  for (int i = 1; *link; i++) {
    PinnChunk *chunk = *link;
    if (i % share) {
      link = &chunk->previous;
      continue;
    }
    *link = chunk->previous;
    *end = chunk;
    *(end = &chunk->previous) = NULL;
  }
}

void pinn_arena_adopt(PinnArena *arena, PinnArena *other) {
  if (other->chunk) {
    PinnChunk *oldest = other->chunk;
    while (oldest->previous) oldest = oldest->previous;
    oldest->previous = arena->chunk;
    arena->chunk = other->chunk;
    arena->used = other->used;
    other->chunk = NULL;
  }
  pinn_arena_free(other);
}

void *pinn_grow(PinnArena *arena, const void *items, size_t count, size_t size) {
  if (count & (count - 1)) return (void *)items; // The capacity is the next power of two.
  void *larger = pinn_allocate(arena, count ? 2 * count : 1, size);
  return count ? memcpy(larger, items, count * size) : larger;
}
