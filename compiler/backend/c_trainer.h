// A plan as one C file that trains it: the runtime's sources, the kernels, the problem, and main.
#ifndef BACKEND_C_TRAINER_H
#define BACKEND_C_TRAINER_H

#include "lower/lower.h"

#include <stdio.h>

// Every emitted file begins so.
#define C_TRAINER_MARK "// Emitted by pinnc"

// The same plan gives the same bytes. The caller checks `out` for errors.
void c_trainer_write(PinnArena *arena, FILE *out, const Plan *plan);

// Writes `static const PinnProblem NAME = {...};`, which refers to the kernels by their names.
void c_trainer_write_problem(FILE *out, const Plan *plan, const char *name);

// Each file under runtime/, by its path there, up to one with no name. The build generates it.
extern const PinnText C_TRAINER_RUNTIME[];

#endif
