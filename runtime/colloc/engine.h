// Runs a problem's blocks on a state, one tile of points at a time.
#ifndef PINN_ENGINE_H
#define PINN_ENGINE_H

#include "net/known.h"
#include "net/net.h"
#include "net/piecewise.h"
#include "space/state.h"

enum { PINN_MAX_NODES = 64 }; // In one Gauss panel.

// One block's points, and what was last computed at them.
typedef struct {
  int count, coordinate_count;
  int begin, end;      // Those in use.
  double *coordinates; // [coordinate][count]
  double *weights;     // For an integral or a mean over the domain; 1 for a lone point or a seam.
  double *values;      // [row][count]
  double *multipliers; // [row][count], or NULL for all 0.
  double *estimates;   // Likewise: the multipliers that the last Newton step predicted.
  // For an integrand. The owners are the parent's points, or else there is one.
  int owner_count;
  int *owners;
  const double *limits;     // [2][owner]: where along the axis its own coordinate is 0 and 1.
  double *sums, *sum_seeds; // [owner]: the integral, and a loss's derivative along it.
} PinnBatch;

// One thread's workspace. Each column has PINN_TILE numbers.
typedef struct {
  _Alignas(64) int count;
  double **columns;             // As PinnBlock lays them out, then spare ones, one for each row.
  double **results;             // The rows, then the slopes.
  int *segments;                // [probe]
  PinnPass **passes;            // [probe][jet set]
  PinnKnownPass **known_passes; // [jet set]
  double *factors;              // [input]: a jet's value over the network's.
  double *net_inputs, *jets;
} PinnTile;

// Something added to the outputs without training it in, to see how the rows respond.
typedef struct {
  const double *amplitudes; // [output]
  // The shape is exp(growth * s) * cos(frequency * s + phase), where s is the sum of the reference
  // coordinates.
  double growth, frequency, phase;
} PinnNudge;

typedef struct PinnKnownBasis PinnKnownBasis;

typedef struct {
  PinnArena *arena;
  const PinnProblem *problem;
  PinnState *state;
  PinnPrecision precision;
  PinnPool *pool;
  bool strict; // A place outside the domain gives NaN, and is not extrapolated.
  const PinnNudge *nudge;
  double width;        // As for PINN_INPUT_WIDTH. It is 0 but while training.
  const double *sizes; // Of the unknowns, where it is not.
  bool truncated;      // An infinite range is cut short, which is only while training.
  double region_lower[3], region_length[3]; // The shape's bounding box.
  int tile_points; // At most PINN_TILE, and fewer where a wide layer would leave the cache.
  int net_count;
  PinnNet **nets;              // [segment][network]
  const PinnPiecewise *pieces; // [network], if the state has a field's cells.
  PinnTile *tiles;             // [thread]
  double *gauss;               // The rule of each number of nodes in turn,
  uint64_t has_gauss;          // and a bit for each that has been asked for.
  PinnKnownBasis *bases;       // Those that have been asked for.
} PinnEngine;

// The engine reads `state` where it is, and its weights at each pinn_engine_load. In single
// precision it runs only the trained blocks.
PinnEngine *pinn_engine_new(PinnArena *arena, const PinnProblem *problem, PinnState *state,
                            PinnPrecision precision, PinnPool *pool);
void pinn_engine_load(PinnEngine *engine, int first_segment, int end_segment);
void pinn_engine_load_all(PinnEngine *engine);
PinnNet *pinn_engine_net(const PinnEngine *engine, int segment, int network);
PinnPass *pinn_tile_pass(const PinnEngine *engine, const PinnTile *tile, int probe, int jet_set);

// Reads each point of a network in its own material.
PinnMaterialChoice pinn_engine_materials(const PinnEngine *engine, int network);

// Gauss's rule on [0, 1]: the nodes, then the weights.
const double *pinn_engine_gauss(PinnEngine *engine, int nodes);

// Rounds a count of points up to what a kernel takes.
static inline size_t pinn_padded(int count) {
  return (size_t)(count + PINN_PAD - 1) / PINN_PAD * PINN_PAD;
}

// Fills the tile's columns of coordinates, from point `begin` of `points`, and of params and
// consts.
void pinn_tile_start(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block,
                     const PinnBatch *points, int begin, int end);

// Rounding may put a place a little outside the domain.
static inline bool pinn_is_within(double place) { return place >= -1e-9 && place <= 1 + 1e-9; }

// After pinn_tile_start, these fill the columns of one probe: its place, and a known function's
// jets too.
void pinn_tile_place(PinnTile *tile, const PinnProbe *probe);
void pinn_tile_read_known(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block, int p);

// Runs a block's kernel on a tile whose jets are in place.
void pinn_tile_finish(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block);

// After pinn_tile_start, finds each probe's place and segment, and evaluates the known functions
// that need no jets. It ends the tile where a probe enters another segment.
void pinn_tile_locate(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block);

// Once a probe has its places, makes each NaN that a param or a const has moved out of the domain.
void pinn_tile_void_strays(const PinnEngine *engine, PinnTile *tile, const PinnProbe *probe);

// Evaluates `block` at its points from `begin` on, stores the rows in its batch, and returns how
// many it took: it stops at `end`, at a full tile, and where a probe enters another segment. The
// sums that it reads must be up to date.
int pinn_tile_run(const PinnEngine *engine, PinnTile *tile, PinnBatch *batches, int block,
                  int begin, int end);

// After that, fills the tile's jets with the seeds of probe `p` for a sum of the block's inputs,
// each times its `coefficients` [input][PINN_TILE].
void pinn_tile_seed(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block, int p,
                    const double *coefficients);

// Computes the values and sums of every block that has points.
void pinn_forward(PinnEngine *engine, PinnBatch *batches);

// Computes one block's, given those that it sums.
void pinn_forward_block(PinnEngine *engine, PinnBatch *batches, int block);
void pinn_sum_block(PinnBatch *batch);

// The part of a batch's points in use that one thread takes.
void pinn_share(const PinnBatch *batch, int thread, int thread_count, int *begin, int *end);

// The owner whose sum `point` of a block reads through `input`.
static inline int pinn_sum_owner(const PinnProblem *problem, const PinnInput *input, int point) {
  return problem->blocks[input->source].parent < 0 ? 0 : point;
}

#endif
