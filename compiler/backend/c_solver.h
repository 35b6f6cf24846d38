// A problem's persistent solver as C with a header, which works in its caller's memory.
#ifndef BACKEND_C_SOLVER_H
#define BACKEND_C_SOLVER_H

#include "lower/live.h"

// What solving the problem shows.
typedef struct {
  PinnState answer;                  // With no segments if it was not solved.
  size_t workspace, least_workspace; // In bytes.
} CSolverTrial;

typedef struct {
  const char *stem; // Of both files' names.
  Plan *plan; // On cells in one variable. Writing spoils its kernels' slots, and drops its sources.
  const PinnTrainer *trainer;
  CSolverTrial trial;
} CSolverRequest;

typedef struct {
  PinnBuffer source, header;
  const char *prefix; // Of the names in the header.
} CSolver;

// It runs the plan's kernels.
CSolverTrial c_solver_try(PinnArena *arena, const PinnTrainer *trainer);

CSolver c_solver_write(PinnArena *arena, const CSolverRequest *request);

#endif
