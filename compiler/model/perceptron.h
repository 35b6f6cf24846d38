// The state of a PyTorch module whose layers are all nn.Linear, one after another.
#ifndef MODEL_PERCEPTRON_H
#define MODEL_PERCEPTRON_H

#include "model/tensors.h"
#include "pinn.h"

// Fills all of `known` but its name and activation. Returns what follows the file's name in a
// message, or NULL.
const char *perceptron_read(PinnArena *arena, const TensorFile *file, PinnKnown *known);

#endif
