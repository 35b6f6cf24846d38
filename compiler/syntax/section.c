// The sections of a file.
#include "syntax/grammar.h"
#include "syntax/nearest.h"

static const Section sections[] = {
    {"const", TK_CONST, ITEM_CONST, "const g = 9.8"},
    {"param", TK_PARAM, ITEM_PARAM, "param k = 2 in [0, 10]"},
    {"let", TK_LET, ITEM_LET, "let f(x) = 1 + x^2"},
    {"domain", TK_DOMAIN, ITEM_DOMAIN, "domain t in [0, 1]"},
    {"outputs", TK_OUTPUT, ITEM_OUTPUT, "outputs x, u in [-1, 1]"},
    {"guess", TK_GUESS, ITEM_GUESS, "guess x = 1 - t"},
    {"data", TK_FILE, ITEM_DATA, "data obs = \"obs.csv\""},
    {"model", TK_FILE, ITEM_MODEL, "model drag = \"drag.out\""},
    {"use", TK_USE, ITEM_USE, "use calculus, \"mine.pinn\""},
    {"equations", TK_RELATION, ITEM_EQUATION, "equations y' = -k * y"},
    {"constraints", TK_RELATION, ITEM_CONSTRAINT, "constraints y(0) = 1, y <= 2"},
    {"goal", TK_GOAL, ITEM_MINIMIZE, "goal minimize integral(u^2)"},
    {"network", TK_NETWORK, ITEM_NETWORK, "network layers = [64, 64]"},
    {"train", TK_TRAIN, ITEM_TRAIN, "train points = 1000, adam(steps = 5000)"},
    {"expect", TK_EXPECT, ITEM_EXPECT, "expect y(1) = 2 within 1e-6"},
};
enum { SECTION_COUNT = sizeof sections / sizeof *sections };

const Section *section_named(const Token *word) {
  for (int i = 0; i < SECTION_COUNT; i++)
    if (token_is_word(word, sections[i].word)) return &sections[i];
  return NULL;
}

const char *section_nearest(const Token *word) {
  if (word->kind != TK_NAME) return NULL;
  Nearest nearest = {.wanted = word->text};
  for (int i = 0; i < SECTION_COUNT; i++) nearest_offer(&nearest, sections[i].word);
  return nearest.best;
}

bool section_surely_begins(const Token *word) {
  if (!section_named(word)) return false;
  switch (word[1].kind) {
  case TK_NAME: return token_keyword(&word[1]) == TK_NAME;
  case TK_NEWLINE: return word[2].kind == TK_LBRACE;
  case TK_LBRACE:
  case TK_NUMBER:
  case TK_STRING: return true;
  default: return false;
  }
}
