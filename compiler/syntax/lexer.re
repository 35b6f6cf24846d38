// Text to tokens. re2c matches signs and numbers; utf8proc decides what is a letter or a blank.
//
// The text is first checked to be UTF-8 with no NUL, so the NUL after it is a safe sentinel.
#include "syntax/token.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

typedef struct {
  PinnArena *arena;
  const Source *source;
  const uint8_t *start, *cursor; // The token so far.
} Lexer;

static Token token(const Lexer *l, int kind) {
  const uint8_t *text = (const uint8_t *)l->source->text;
  return (Token){.kind = kind,
                 .span = {l->source, (uint32_t)(l->start - text), (uint32_t)(l->cursor - text)}};
}

static Token valued(const Lexer *l, int kind, double value) {
  Token result = token(l, kind);
  result.value = value;
  return result;
}

static Token worded(const Lexer *l, int kind, const char *text) {
  Token result = token(l, kind);
  result.text = text;
  return result;
}

static Token invalid(const Lexer *l, const char *problem, const char *help) {
  Token result = token(l, TK_INVALID);
  result.flaw = (Flaw){problem, help};
  return result;
}

// A sign that means something elsewhere.
static Token foreign(const Lexer *l, const char *help) {
  Token sign = token(l, TK_INVALID);
  const char *quoted = token_quote(l->arena, &sign);
  return invalid(l, pinn_format(l->arena, "%s is not part of the language", quoted), help);
}

static char *copy(const Lexer *l, int trim) {
  size_t length = l->cursor - l->start - 2 * trim;
  return memcpy(PINN_NEW(l->arena, char, length + 1), l->start + trim, length);
}

static Token number(const Lexer *l) {
  errno = 0;
  double value = strtod(copy(l, 0), NULL);
  if (isinf(value))
    return invalid(l, "this number is too large",
                   "the largest is about 1.8e308; a bound may be `inf`");
  if (value == 0 && errno == ERANGE)
    return invalid(l, "this number is too small to tell from 0", "the smallest is about 5e-324");
  return valued(l, TK_NUMBER, value);
}

static Token superscript(const Lexer *l) {
  double value = 0, sign = 1;
  for (const uint8_t *at = l->start; at < l->cursor;) {
    int32_t c = 0;
    at += utf8proc_iterate(at, -1, &c);
    if (c == u'⁻')
      sign = -1;
    else // Unicode keeps three of the digits apart from the others.
      value = 10 * value + (c == u'¹' ? 1 : c == u'²' ? 2 : c == u'³' ? 3 : c - u'⁰');
  }
  if (isinf(value)) return invalid(l, "this power is too large", "the largest is about 1.8e308");
  return valued(l, TK_SUPERSCRIPT, sign * value);
}

static bool begins_name(int32_t c) {
  utf8proc_category_t category = utf8proc_category(c);
  return c == '_' || (category >= UTF8PROC_CATEGORY_LU && category <= UTF8PROC_CATEGORY_LO);
}

static bool continues_name(int32_t c) {
  utf8proc_category_t category = utf8proc_category(c);
  return begins_name(c) || category == UTF8PROC_CATEGORY_MN || category == UTF8PROC_CATEGORY_MC ||
         category == UTF8PROC_CATEGORY_ND || (c >= u'₀' && c <= u'₋');
}

// Keyboards give the micro sign, and most else the Greek letter. NFKC would also join x₁ and x1.
static int32_t micro_to_mu(int32_t c, void *unused) {
  (void)unused;
  return c == 0xB5 ? u'μ' : c;
}

static const char *compose(const Lexer *l) {
  utf8proc_option_t options = UTF8PROC_STABLE | UTF8PROC_COMPOSE;
  utf8proc_ssize_t size = l->cursor - l->start, ascii = 0;
  while (ascii < size && l->start[ascii] < 0x80) ascii++;
  if (ascii == size) return copy(l, 0);
  utf8proc_ssize_t count = utf8proc_decompose(l->start, size, NULL, 0, options);
  int32_t *buffer = PINN_NEW(l->arena, int32_t, (size_t)count + 1);
  utf8proc_decompose_custom(l->start, size, buffer, count, options, micro_to_mu, NULL);
  utf8proc_reencode(buffer, count, options);
  return (const char *)buffer;
}

static Token word(Lexer *l) {
  enum { LONGEST = 255 };
  for (;;) {
    int32_t c = 0;
    utf8proc_ssize_t size = utf8proc_iterate(l->cursor, -1, &c);
    if (!continues_name(c)) break;
    l->cursor += size;
  }
  if (l->cursor - l->start > LONGEST)
    return invalid(l, "this name is too long", "a name has at most 255 bytes");
  const char *text = compose(l);
  if (!strcmp(text, "if")) return worded(l, TK_IF, text);
  if (!strcmp(text, "not")) return worded(l, TK_NOT, text);
  return worded(l, TK_NAME, strcmp(text, "π") ? text : "pi");
}

static Token next_token(Lexer *l) {
  const uint8_t *marker = NULL;
  for (;;) {
    l->start = l->cursor;
    /*!re2c
    re2c:yyfill:enable = 0;
    re2c:sentinel = 0;
    re2c:define:YYCTYPE = uint8_t;
    re2c:define:YYCURSOR = l->cursor;
    re2c:define:YYMARKER = marker;

    digits = [0-9]+;
    number = (digits ("." [0-9]*)? | "." digits) ([eE] [+-]? digits)?;
    rest = [^\r\n\x00]*;
    newline = "\r\n" | [\r\n];
    quoted = [^"\x00-\x1f]*;

    [\t\v\f\u200b\u2060\ufeff] | "#" rest { continue; }
    [\x00]  { l->cursor--; return token(l, TK_END); }
    newline { return token(l, TK_NEWLINE); }

    number        { return number(l); }
    digits / ".." { return number(l); }
    "⁻"? [⁰¹²³⁴-⁹]+ { return superscript(l); }
    ["] quoted ["] { return worded(l, TK_STRING, copy(l, 1)); }
    "∞" { return worded(l, TK_NAME, "inf"); }
    ['′’] { return valued(l, TK_PRIME, 1); }
    "″"   { return valued(l, TK_PRIME, 2); }
    "‴"   { return valued(l, TK_PRIME, 3); }

    "+"         { return token(l, TK_PLUS); }
    [-−–]       { return token(l, TK_MINUS); }
    [*·×⋅∗]     { return token(l, TK_TIMES); }
    [/÷]        { return token(l, TK_DIVIDE); }
    "^" | "**"  { return token(l, TK_POWER); }
    "&"         { return token(l, TK_AMPERSAND); }
    "=" | "=="  { return token(l, TK_EQUAL); }
    "<"         { return token(l, TK_LESS); }
    ">"         { return token(l, TK_GREATER); }
    "<=" | [≤⩽] { return token(l, TK_LESS_EQUAL); }
    ">=" | [≥⩾] { return token(l, TK_GREATER_EQUAL); }
    "("  { return token(l, TK_LPAREN); }
    ")"  { return token(l, TK_RPAREN); }
    "["  { return token(l, TK_LBRACKET); }
    "]"  { return token(l, TK_RBRACKET); }
    "{"  { return token(l, TK_LBRACE); }
    "}"  { return token(l, TK_RBRACE); }
    ","  { return token(l, TK_COMMA); }
    ";"  { return token(l, TK_SEMICOLON); }
    ":"  { return token(l, TK_COLON); }
    "."  { return token(l, TK_DOT); }
    ".." { return token(l, TK_DOTS); }

    // Habits from other languages.
    ["] quoted {
      return invalid(l, "this `\"` is never closed",
                     "end the path with `\"`; a second derivative is two primes, `''`");
    }
    "%" rest {
      if (l->start > (const uint8_t *)l->source->text && l->start[-1] >= '0' && l->start[-1] <= '9')
        return invalid(l, "`%` is not part of the language",
                       "write 1% as `0.01`; a remainder is `a - b * floor(a / b)`");
      return invalid(l, "`%` is not part of the language",
                     "a comment begins with `#`; a remainder is `a - b * floor(a / b)`");
    }
    "//" rest {
      return invalid(l, "`//` is not part of the language",
                     "a comment begins with `#`; a whole quotient is `floor(a / b)`");
    }
    // An unclosed one takes the rest, lest each `/*` search to the end again.
    "/*" ([^*\x00] | "*"+ [^*/\x00])* "*"* "/"? | ["]{3} [^"\x00]* ["]{3} {
      return invalid(l, "there are no block comments", "begin each line of a comment with `#`");
    }
    ("..." | "\\") [ \t]* newline {
      return invalid(l, "no sign is needed to continue a line",
                     "remove it, and break the line after an operator or inside `( )`");
    }
    "\\frac" { return foreign(l, "write `(a) / (b)`, and `diff(u, x)` for a derivative"); }
    "\\cdot" | "\\times" { return foreign(l, "write `*`"); }
    "\\" "d"? "dot" | "\\partial" | [∂∇] {
      return foreign(l, "write a derivative as `y'`, `diff(u, x)` or `laplacian(u)`");
    }
    "\\le" "q"? | "\\ge" "q"? | "=<" | "=>" { return foreign(l, "write `<=` or `>=`"); }
    "\\int" | "∫" { return foreign(l, "write `integral(EXPR)`"); }
    "\\sum" | "∑" { return foreign(l, "write `sum(EXPR, k, 1, N)`"); }
    "\\sqrt" | "√" { return foreign(l, "write `sqrt(x)`"); }
    "\\left" | "\\right" | "$" { return foreign(l, "leave out LaTeX's markup"); }
    "\\" [a-zA-Z]+ { return foreign(l, "write names with no backslash: `omega`, `sin(x)`"); }
    ".*" | "./" | ".^" { return foreign(l, "drop the dot: every operator works point by point"); }
    "&&" | "||" | [∧∨] { return foreign(l, "join conditions with `and` or `or`"); }
    "!=" | "~=" | "<>" | "≠" { return foreign(l, "in a condition, write `not a = b`"); }
    "!"  { return foreign(l, "write `not` to negate a condition; a comment begins with `#`"); }
    ":=" | [~≈≡] | [+*/-] "=" { return foreign(l, "write `=`"); }
    "@" { return foreign(l, "write a matrix product with `sum`, and a function with `let`"); }
    "->" | [→↦] | "@(" { return foreign(l, "define a function as `let f(x) = EXPR`"); }
    "|"  { return foreign(l, "write `abs(x)` for a magnitude, and `or` between conditions"); }
    "?"  { return foreign(l, "write `if(CONDITION, a, b)`"); }
    "∈"  { return foreign(l, "write `in`"); }
    "°"  { return foreign(l, "angles are in radians: multiply by `pi / 180`"); }
    [“”] {
      return foreign(l, "put a path between plain quotes, `\"`; a second derivative is `''`");
    }
    [`´‘] { return foreign(l, "write a prime as `'`"); }

    [^] {
      int32_t c = 0;
      utf8proc_iterate(l->start, -1, &c);
      if (utf8proc_category(c) == UTF8PROC_CATEGORY_ZS) continue;
      if (begins_name(c)) return word(l);
      const char *problem =
          pinn_format(l->arena, "the character U+%04X has no meaning here", (unsigned)c);
      return invalid(l, problem, "remove it, or put it in a comment, after `#`");
    }
    * { abort(); } // The encoding is checked.
    */
  }
}

static bool check_encoding(Diags *diags, const Source *source) {
  for (uint32_t at = 0; at < source->length;) {
    int32_t c = 0;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)source->text + at, source->length - at, &c);
    if (size < 0 || c == 0) {
      Diag *d = diag_error(diags, (Span){source, at, at + 1}, "this is not UTF-8 text");
      diag_help(d, "save the file as plain text, in the encoding UTF-8");
      return false;
    }
    at += (uint32_t)size;
  }
  return true;
}

Token *lex(PinnArena *arena, Diags *diags, const Source *source) {
  if (!check_encoding(diags, source)) return NULL;
  const uint8_t *text = (const uint8_t *)source->text;
  Lexer lexer = {arena, source, text, text};
  Token *tokens = NULL;
  size_t count = 0;
  PINN_PUSH(arena, tokens, count, token(&lexer, TK_NEWLINE));
  while (tokens[count - 1].kind != TK_END) {
    Token next = next_token(&lexer);
    if (next.kind != TK_NEWLINE || tokens[count - 1].kind != TK_NEWLINE)
      PINN_PUSH(arena, tokens, count, next);
  }
  return tokens + 1;
}
