#include "library/entry.h"

#include "pinn.h"

#include <stdlib.h>
#include <string.h>

const char *pinn_version(void) { return PINN_VERSION; }

void pinn_message_free(char *message) { free(message); }

void entry_resume(Entry *entry) {
  entry->host_locale = uselocale(entry->locale);
  fegetenv(&entry->host_arithmetic);
  fesetenv(FE_DFL_ENV);
}

void entry_suspend(Entry *entry) {
  fesetenv(&entry->host_arithmetic);
  uselocale(entry->host_locale);
}

// Apart from entry_run, since a jump leaves the changed locals of its target undefined.
static PinnCode run_guarded(Entry *entry, EntryBody *body, void *context) {
  if (setjmp(*entry->arena->escape)) return PINN_OUT_OF_MEMORY;
  return body(entry, context);
}

PinnCode entry_run(EntryBody *body, void *context, char **message) {
  jmp_buf escape;
  PinnArena arena = {.escape = &escape};
  Entry entry = {.arena = &arena, .locale = newlocale(LC_ALL_MASK, "C", NULL)};
  PinnCode code = PINN_OUT_OF_MEMORY;
  if (entry.locale) {
    entry_resume(&entry);
    code = run_guarded(&entry, body, context);
    entry_suspend(&entry);
    freelocale(entry.locale);
  }
  const char *text = code == PINN_OUT_OF_MEMORY ? "out of memory" : entry.message;
  if (message) *message = text && *text ? strdup(text) : NULL;
  pinn_arena_free(&arena);
  return code;
}

PinnCode entry_refuse(Entry *entry, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  entry->message = pinn_vformat(entry->arena, format, arguments);
  va_end(arguments);
  return PINN_WRONG_INPUT;
}

PinnCode entry_outcome(Entry *entry, PinnFailure failure) {
  if (!failure.status) return PINN_OK;
  entry->message = failure.message;
  return failure.status == PINN_EXIT_WRONG_INPUT ? PINN_WRONG_INPUT : PINN_SYSTEM_FAILURE;
}

void *entry_new(Entry *entry, size_t size) {
  void *memory = calloc(1, size);
  if (!memory) pinn_arena_fail(entry->arena);
  return memory;
}

bool texts_are_given(int count, const char *const *texts) {
  for (int i = 0; i < count; i++)
    if (!texts || !texts[i]) return false;
  return count >= 0;
}
