// From text to a syntax tree. Each function returns NULL if it added an error to `diags`.
#ifndef SYNTAX_PARSE_H
#define SYNTAX_PARSE_H

#include "syntax/ast.h"
#include "syntax/diag.h"

enum { SOURCE_MAX_BYTES = 1 << 20 };

// Reads a file of at most SOURCE_MAX_BYTES. A failure is reported at `blame`, which may be NO_SPAN.
Source *source_read(PinnArena *arena, Diags *diags, const char *path, Span blame);
Source *source_read_up_to(PinnArena *arena, Diags *diags, const char *path, Span blame,
                          size_t limit);

// Reports every syntax error in the source, which must outlive the tree.
AstFile *parse_file(PinnArena *arena, Diags *diags, const Source *source);

// Parses a source that is one expression, such as the value of a `--set`.
Ast *parse_expression(PinnArena *arena, Diags *diags, const Source *source);

#endif
