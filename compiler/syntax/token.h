// Tokens. Private to the syntax stage.
#ifndef SYNTAX_TOKEN_H
#define SYNTAX_TOKEN_H

#include "syntax/diag.h"
#include "syntax/parser.h" // The TK_ codes, which Lemon generates.

enum { TK_END };

// Text that is no token, or belongs to another language.
typedef struct {
  const char *problem, *help;
} Flaw;

typedef struct Token Token;
struct Token {
  int kind;
  Span span;
  const char *text; // A word in composed form, or a string's content. Otherwise NULL.
  double value;     // A number's or a superscript's value, or a count of primes.
  Flaw flaw;        // TK_INVALID
  Token *enclosing; // The innermost open bracket, once its item is scanned.
};

// Splits a source into tokens, between a first TK_NEWLINE and a last TK_END, and returns the one
// after the first. So every token but the last has two neighbours. Blank lines and comments leave
// one TK_NEWLINE. Words are TK_NAME, but for `if` and `not`. A mistake becomes a TK_INVALID, unless
// the source is no UTF-8 text: then it reports that, and returns NULL.
Token *lex(PinnArena *arena, Diags *diags, const Source *source);

// The code of a word that is a keyword after an operand, such as `where`. Otherwise TK_NAME.
int token_keyword(const Token *token);
const char *token_nearest_keyword(const Token *token);

bool token_is_word(const Token *token, const char *word);
bool token_ends_operand(const Token *token);
bool token_is_comparison(const Token *token);
bool token_is_binary(const Token *token);
bool tokens_touch(const Token *first, const Token *second);

// Its text, in backquotes, cut short if it is long.
const char *token_quote(PinnArena *arena, const Token *token);

#endif
