// The inside of a PinnPass.
//
// A layer's jets are one matrix [stream][point][neuron], so one product serves all the streams, and
// each stream is one column to the activation's kernels. A stream has `pitch` points: the tile's,
// and as few more as make that column a multiple of PINN_PAD. Those have inputs and seeds of zero.
#ifndef PINN_PASS_H
#define PINN_PASS_H

#include "net/layers.h"

typedef struct {
  size_t stride;
  char *z, *a, *kept; // Before and after the activation, and what its reverse kernel needs.
} PassLayer;

struct PinnPass {
  const PinnVectorOps *ops;
  const PinnJetSet *jets;
  PinnPrecision precision;
  int depth, grain; // `pitch` is a multiple of `grain`.
  int count, pitch, rows;
  PassLayer layers[PINN_MAX_LAYERS];
  unsigned *along; // By stream: a bit for each input whose own jet is 1 in that stream.
  char *inputs;    // [input][PINN_TILE], then a row of ones for the bias.
  char *ends;      // [output][end_stride]: the last layer's values, or their seeds.
  size_t end_stride;
  char *tail; // [lane][tail_stride]: a product's last few columns, transposed.
  size_t tail_stride;
  char *identity; // [lane][lane]
  char *zeros;    // A column.
  char *adjoints[2];
  const void **in; // For the activation's kernels.
  void **out;
};

static inline char *pass_at(const PinnPass *pass, const void *reals, size_t index) {
  return (char *)reals + index * pass->ops->size;
}

// The start of one stream in a matrix of hidden layer l.
static inline char *pass_column(const PinnPass *pass, int l, const char *matrix, int stream) {
  return pass_at(pass, matrix, pass->layers[l].stride * pass->pitch * stream);
}

static inline int pass_padded(const PinnPass *pass, int width) {
  return (width + pass->ops->lanes - 1) & -pass->ops->lanes;
}

// Multiplies by a layer's weights, into padded rows. `transposed` is b^T, with rows as far apart as
// those of a, or NULL if there is none.
void pinn_multiply_weights(const PinnPass *pass, PinnProduct *p, const char *transposed);

// Multiplies a transposed adjoint by a layer's inputs, into padded rows.
void pinn_multiply_adjoint(const PinnPass *pass, PinnProduct *p);

// The adjoint of a layer's z: that of neuron o in row r is at r * stride + o * step.
typedef struct {
  const char *at;
  size_t stride, step;
} PassAdjoint;

// Returns the adjoint of the last layer.
PassAdjoint pinn_pass_seed(PinnPass *pass, const PinnNet *net, const double *seeds);

// Returns the adjoint of layer l - 1 from that of layer l. It lasts until the step after next.
PassAdjoint pinn_pass_step_back(PinnPass *pass, const PinnNet *net, int l, PassAdjoint adjoint);

#endif
