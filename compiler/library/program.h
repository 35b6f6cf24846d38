// A program, which the host may change between solves.
#ifndef LIBRARY_PROGRAM_H
#define LIBRARY_PROGRAM_H

#include "library/compiled.h"

struct PinnProgram {
  Compiled *compiled;
  bool solving; // A callback must leave it alone.
};

void program_replace(PinnProgram *program, Compiled *compiled);

// ---- inputs.c

// Makes `request` read these tables in place of files, and take its guesses from `guess`, which may
// be NULL. Its text gains the lines that this needs.
PinnCode inputs_attach(Entry *entry, CheckRequest *request, int count, const PinnTable *tables,
                       const PinnTable *guess);

#endif
