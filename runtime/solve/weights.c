// The networks' shapes and first weights.
#include "sample/sample.h"
#include "solve/start.h"

#include <math.h>

// With the constant, the default layer gives an output 16 weights: whole vectors on every machine.
enum { WEIGHTS_DEFAULT_WIDTH = 15, WEIGHTS_PLAIN_WIDTH = 32, WEIGHTS_PLAIN_DEPTH = 3 };

// The highest frequency of a first sine layer of the default width. Higher ones leave the units
// less dependent, and lower ones reproduce polynomials more exactly, which each derivative needs
// more.
static double weights_top_frequency(const PinnProblem *problem) {
  int order = 1;
  for (int o = 0; o < problem->output_count; o++)
    if (problem->outputs[o].order > order) order = problem->outputs[o].order;
  return 5.5 / pow(1.2, order - 1);
}

static PinnShape weights_shape(const PinnProblem *problem, int network, bool plain) {
  const PinnSettings *settings = &problem->settings;
  PinnShape shape = {.inputs = __builtin_popcount(problem->networks[network].variables),
                     .outputs = problem->networks[network].output_count,
                     .depth = settings->depth};
  if (!shape.depth) shape.depth = plain ? WEIGHTS_PLAIN_DEPTH : 1;
  for (int i = 0; i < shape.depth; i++) {
    shape.widths[i] = plain ? WEIGHTS_PLAIN_WIDTH : WEIGHTS_DEFAULT_WIDTH;
    if (settings->depth) shape.widths[i] = settings->widths[i];
  }
  return shape;
}

// Sines get rising frequencies and alternate between odd and even; the first is all but a line.
// Other units get their bends spread over the segment.
static void weights_first_layer(const PinnProblem *problem, int width, uint64_t key,
                                double *weights) {
  PinnActivation activation = problem->settings.activation;
  for (int u = 0; u < width; u++) {
    double jitter = pinn_uniform(key, u) - 0.5;
    if (activation == PINN_SIN) {
      double top =
          weights_top_frequency(problem) * fmin(fmax(width, 8), 40) / WEIGHTS_DEFAULT_WIDTH;
      weights[u] = u ? top * (u + 1 + 0.2 * jitter) / width : 0.01;
      weights[width + u] = u % 2 * M_PI / 2;
    } else {
      weights[u] = (activation == PINN_TANH ? 1 : 2) * fmin(0.04 * width, 2) * (1 + jitter);
      weights[width + u] = -weights[u] * 2.4 * ((u + 0.5) / width - 0.5);
    }
  }
}

static void weights_network(const PinnProblem *problem, const PinnShape *shape, uint64_t key,
                            bool plain, double *weights) {
  for (int layer = 0, in = shape->inputs; layer < shape->depth + plain; layer++) {
    int out = layer < shape->depth ? shape->widths[layer] : shape->outputs;
    uint64_t own = pinn_key(key, layer);
    for (int i = 0; i < out * (in + !plain); i++)
      weights[i] = sqrt(2.0 / (in + out)) * pinn_normal(own, i);
    if (!layer && !plain) weights_first_layer(problem, out, own, weights);
    weights += (size_t)out * (in + 1);
    in = out;
  }
}

PinnState pinn_initial_state(PinnArena *arena, const PinnProblem *problem, uint64_t key,
                             bool plain) {
  PinnState state = {.segment_count = 1, .breaks = (double[]){0, 1}};
  state.shapes = PINN_NEW(arena, PinnShape, problem->network_count);
  for (int n = 0; n < problem->network_count; n++)
    state.shapes[n] = weights_shape(problem, n, plain);
  state.weights = PINN_NEW(arena, double, pinn_network_offset(&state, problem->network_count));
  for (int n = 0; n < problem->network_count; n++)
    weights_network(problem, &state.shapes[n], pinn_key(key, n), plain,
                    pinn_weights(problem, &state, 0, n));
  state.params = PINN_NEW(arena, double, problem->param_count);
  for (int i = 0; i < problem->param_count; i++) state.params[i] = problem->params[i].start;
  state.around = PINN_NEW(arena, double, problem->output_count);
  state.scale = PINN_NEW(arena, double, problem->output_count);
  for (int o = 0; o < problem->output_count; o++) state.scale[o] = 1;
  return pinn_state_copy(arena, problem, &state);
}
