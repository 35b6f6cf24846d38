// The standard library: the files of stdlib/, which the build turns into this table.
#ifndef CHECK_STANDARD_H
#define CHECK_STANDARD_H

#include "pinn.h"

// Each module's name and text, ending with a NULL name.
extern const PinnText standard_modules[];

#endif
