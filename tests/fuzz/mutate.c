// Changes whole words and brackets, since most changes of bytes end at a syntax error.
#include "targets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define PICK(seed, list) (list)[rand_r(seed) % (sizeof(list) / sizeof *(list))]

typedef struct {
  size_t begin, end;
} Phrase;

// `@` is the phrase that is replaced, and `$` any other.
static const char *const ANYWHERE[] = {"$",   "$",   "$",     "",       "@,@",  "@,$",       "[@]",
                                       "[]",  "0",   "1",     "2",      "-1",   "0.5",       "7",
                                       "300", "1e9", "1e308", "1e-320", "null", "2147483648"};
static const char *const IN_SOURCE[] = {"diff(@, $)",
                                        "diff(@, $, 3)",
                                        "@'",
                                        "@($)",
                                        "@($ = $)",
                                        "@[$]",
                                        "@.$",
                                        "dn(@)",
                                        "laplacian(@)",
                                        "integral(@)",
                                        "mean(@)",
                                        "integral(@, $)",
                                        "integral(@(s), s, $, $)",
                                        "sum(@, $)",
                                        "sum(@, k, 1, $)",
                                        "if($ < $, @, $)",
                                        "interp([0, 1, 9], [1, 0, 2], @)",
                                        "max(@, $)",
                                        "abs(@)",
                                        "floor(@)",
                                        "log(@)",
                                        "(@ + $)",
                                        "(@ - $)",
                                        "(@ * $)",
                                        "(@ / $)",
                                        "(@ ^ $)",
                                        "(@ & $)",
                                        "inf",
                                        "@ where $ = $",
                                        "@ where $ > $",
                                        "@ on boundary",
                                        "@ for k in 1..$",
                                        "@ weight $",
                                        "@ in [$, $]"};

static bool is_word(char c) { return isalnum((unsigned char)c) || c == '_'; }

static size_t past_brackets(const char *text, size_t at) {
  for (int depth = 0; text[at]; at++) {
    depth += (strchr("([{", text[at]) != NULL) - (strchr(")]}", text[at]) != NULL);
    if (!depth) return at + 1;
  }
  return at;
}

// A word or a number, or brackets with all that they hold, or a call. It may be empty.
static Phrase pick_phrase(const char *text, size_t size, unsigned *seed) {
  size_t at = rand_r(seed) % (size + 1);
  while (text[at] && !is_word(text[at]) && !strchr("([{", text[at])) at++;
  Phrase p = {at, at};
  while (p.begin && is_word(text[p.begin - 1])) p.begin--;
  while (is_word(text[p.end])) p.end++;
  if (text[p.end] && strchr("([{", text[p.end]) && (p.begin == p.end || rand_r(seed) % 2))
    p.end = past_brackets(text, p.end);
  return p;
}

PinnBuffer fuzz_mutate(PinnArena *arena, const char *text, bool source, unsigned seed) {
  size_t size = strlen(text);
  const char *form = source && rand_r(&seed) % 2 ? PICK(&seed, IN_SOURCE) : PICK(&seed, ANYWHERE);
  Phrase old = pick_phrase(text, size, &seed);
  PinnBuffer out = {.arena = arena};
  pinn_put_bytes(&out, text, old.begin);
  for (const char *c = form; *c; c++) {
    Phrase p = *c == '$' ? pick_phrase(text, size, &seed) : old;
    if (*c == '$' || *c == '@')
      pinn_put_bytes(&out, text + p.begin, p.end - p.begin);
    else
      pinn_put_bytes(&out, c, 1);
  }
  pinn_put(&out, text + old.end + (!*form && text[old.end] == ','));
  return out;
}
