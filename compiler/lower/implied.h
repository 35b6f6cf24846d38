// Relations that follow from the user's, and that training needs to be told.
//
// Where the equations are degenerate, a small residual no longer means a small error. Each relation
// added here is a consequence of the others, so it changes no solution, and it restores that link.
#ifndef LOWER_IMPLIED_H
#define LOWER_IMPLIED_H

#include "check/problem.h"

// Returns a copy of a problem in one variable, with the implied relations after its own.
Problem *implied_relations(PinnArena *arena, const Problem *problem);

#endif
