// Splits a file into sections and items, and finds its footing again after a mistake.
#include "syntax/parse.h"

#include "syntax/grammar.h"

typedef struct {
  PinnArena *arena;
  Diags *diags;
  AstFile *file;
  Token *at;
  int section_count;
  int error_limit; // Past this count nothing more would be shown, so the reading stops.
} Reader;

static bool is_done(const Reader *r) {
  return r->at->kind == TK_END || r->diags->error_count > r->error_limit;
}

static Parser parser_here(const Reader *r, const Section *section) {
  return (Parser){.arena = r->arena, .diags = r->diags, .section = section, .first = r->at};
}

static void complain(const Reader *r, const Token *token, const char *problem, const char *help) {
  Diag *d = diag_error(r->diags, token->span, "%s %s", token_quote(r->arena, token), problem);
  diag_help(d, "%s", help);
}

static void parse_item(Parser *p, bool in_block) {
  scan_item(p, in_block);
  if (!p->failed) grammar_parse(p);
  if (!p->failed) form_check(p);
}

static bool is_separator(const Token *token) {
  return token->kind == TK_NEWLINE || token->kind == TK_COMMA || token->kind == TK_SEMICOLON;
}

static bool begins_item(const Token *token) {
  return !is_separator(token) && token->kind != TK_RBRACE && token->kind != TK_END;
}

static void read_item(Reader *r, const Section *section, bool in_block, bool after_comma) {
  Parser p = parser_here(r, section);
  p.item.section = r->section_count;
  p.item.after_comma = after_comma;
  parse_item(&p, in_block);
  r->at = p.end;
  if (!p.failed) PINN_PUSH(r->arena, r->file->items, r->file->count, p.item);
}

// Returns the `}` that closes `open`, or else TK_END.
static Token *closing_brace(Token *open) {
  int depth = 0;
  for (Token *token = open;; token++) {
    depth += (token->kind == TK_LBRACE) - (token->kind == TK_RBRACE);
    if (depth == 0 || token->kind == TK_END) return token;
  }
}

// Skips what was probably meant as one section, up to a line that begins like another.
static void skip_section(Reader *r) {
  bool balanced = true; // Once it is not, searching again would take quadratic time.
  do {
    if (balanced && r->at->kind == TK_LBRACE) {
      Token *close = closing_brace(r->at);
      balanced = close->kind != TK_END;
      if (balanced) r->at = close;
    }
    r->at++;
  } while (r->at->kind != TK_END && (r->at[-1].kind != TK_NEWLINE || !section_nearest(r->at)));
}

static void skip_nested_section(Reader *r, const Section *outer) {
  Parser p = parser_here(r, outer);
  explain(&p, r->at->span, "move it out of the braces", "`%s` cannot stand inside `%s`",
          r->at->text, outer->word);
  for (; r->at->kind != TK_NEWLINE && r->at->kind != TK_RBRACE; r->at++) {
    if (r->at[1].kind == TK_NEWLINE && r->at[2].kind == TK_LBRACE) r->at += 2;
    if (r->at->kind == TK_LBRACE) r->at = closing_brace(r->at);
  }
}

static void read_block(Reader *r, const Section *section) {
  Token *open = r->at++;
  bool closed = closing_brace(open)->kind != TK_END;
  int errors = r->diags->error_count;
  while (!is_done(r) && r->at->kind != TK_RBRACE) {
    if (r->at->kind == TK_COMMA && r->at[-1].kind == TK_COMMA)
      complain(r, r->at, "has no item before it", "remove it");
    if (is_separator(r->at))
      r->at++;
    else if (!closed && section_named(r->at) && r->at[1].kind != TK_EQUAL)
      break;
    else if (closed && section_surely_begins(r->at))
      skip_nested_section(r, section);
    else
      read_item(r, section, true, r->at[-1].kind == TK_COMMA);
  }
  if (r->at->kind == TK_RBRACE) {
    r->at++;
  } else if (!closed || errors == r->diags->error_count) {
    Diag *d = diag_error(r->diags, open->span, "this `{` is never closed");
    diag_help(d, "add the missing `}`");
  }
}

static void read_line(Reader *r, const Section *section) {
  read_item(r, section, false, false);
  while (!is_done(r) && r->at->kind == TK_COMMA) {
    const Token *comma = r->at++;
    if (r->at->kind == TK_NEWLINE) r->at++;
    if (begins_item(r->at) && !section_surely_begins(r->at))
      read_item(r, section, false, true);
    else
      complain(r, comma, "has no item after it", "remove it");
  }
}

static void read_section(Reader *r) {
  const Token *word = r->at;
  const Section *section = section_named(word);
  if (!section) {
    Parser p = parser_here(r, NULL);
    explain_no_section(&p, word);
    skip_section(r);
    return;
  }
  r->at += word[1].kind == TK_NEWLINE && word[2].kind == TK_LBRACE ? 2 : 1;
  if (r->at->kind == TK_LBRACE) {
    read_block(r, section);
  } else if (begins_item(r->at) && r->at->kind != TK_COLON && r->at->kind != TK_EQUAL) {
    read_line(r, section);
  } else {
    complain(r, word, "must be followed by an item or by `{`",
             pinn_format(r->arena, "write as in `%s`, or put several lines in `%s { }`",
                         section->example, section->word));
    r->at--;
    skip_section(r);
  }
  r->section_count++;
}

AstFile *parse_file(PinnArena *arena, Diags *diags, const Source *source) {
  int errors = diags->error_count;
  Reader r = {.arena = arena,
              .diags = diags,
              .file = PINN_NEW(arena, AstFile, 1),
              .at = lex(arena, diags, source),
              .error_limit = errors + DIAG_MAX_SHOWN};
  if (!r.at) return NULL;
  r.file->source = source;
  while (!is_done(&r)) {
    if (r.at->kind == TK_NEWLINE || r.at->kind == TK_SEMICOLON)
      r.at++;
    else
      read_section(&r);
  }
  return diags->error_count == errors ? r.file : NULL;
}

Ast *parse_expression(PinnArena *arena, Diags *diags, const Source *source) {
  static const Section lone = {"expression", TK_EXPRESSION, ITEM_CONST, "2 * sin(t)"};
  Parser p = {.arena = arena, .diags = diags, .section = &lone, .first = lex(arena, diags, source)};
  if (!p.first) return NULL;
  if (!begins_item(p.first)) {
    explain(&p, p.first->span, "write as in `2 * sin(t)`", "an expression is missing");
    return NULL;
  }
  parse_item(&p, false);
  const Token *rest = p.end + (p.end->kind == TK_NEWLINE);
  if (rest->kind != TK_END)
    explain(&p, rest->span, "give one expression; a list is `[1, 2]`, and a decimal `0.5`",
            "%s follows the end of the expression", token_quote(arena, rest));
  return p.failed ? NULL : p.item.value;
}
