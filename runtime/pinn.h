// The runtime's interface: a compiled problem goes in, a trained and checked solution comes out.
//
// The JIT fills a PinnProblem in memory, and the emitter writes the same one as C. The compiler
// fixes expressions, jet sets and blocks. The runtime chooses scales, points, multipliers, widths
// and segments, so none of those is a literal in a kernel.
//
// Every domain variable is mapped to a reference coordinate in [0, 1], and all places and
// derivatives here are in reference coordinates unless a comment says otherwise.
#ifndef PINN_H
#define PINN_H

#include "base/arena.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PINN_VERSION "0.2.0"

enum {
  PINN_MAX_VARIABLES = 8,
  PINN_MAX_LAYERS = 16,     // Hidden ones.
  PINN_MAX_EVENTS = 64,     // Conditions of `when`.
  PINN_MAX_CELL_INPUTS = 4, // Of a field on cells,
  PINN_MAX_CELL_TERMS = 32, // and the polynomials along each.
  PINN_MAX_JOINTS = 32,     // Shapes between materials.
  PINN_PAD = 16,            // A kernel's count is a multiple of this.
};

// As fmin and fmax, which are calls to libm, except that NaN is passed over only as `b`.
static inline double pinn_min(double a, double b) { return b < a ? b : a; }
static inline double pinn_max(double a, double b) { return b > a ? b : a; }

// ---- Kernels and networks

typedef enum { PINN_DOUBLE, PINN_SINGLE, PINN_PRECISION_COUNT } PinnPrecision;

// Computes element i of each `out` column from element i of each `in` column, for i < count.
// Columns are aligned to 64 bytes. An output may be the same column as an input, since all of an
// element's inputs are read before any output is written. An unused input may be NULL.
typedef const struct PinnKernel PinnKernel;
struct PinnKernel {
  void (*run)(PinnKernel *self, size_t count, const void *const *in, void *const *out);
};

static inline void pinn_kernel_run(PinnKernel *kernel, size_t count, const void *const *in,
                                   void *const *out) {
  kernel->run(kernel, count, in, out);
}

typedef enum {
  PINN_TANH,
  PINN_SIN,
  PINN_GELU,
  PINN_SWISH,
  PINN_SIGMOID,
  PINN_RELU, // This and the next are only for known networks.
  PINN_SOFTPLUS,
} PinnActivation;

// One derivative that is carried through a network: `order[i]` times along its input i. A `summed`
// stream is the sum of the pure derivatives that `order` lists, each times its weight, as a
// Laplacian is.
typedef struct {
  uint8_t order[PINN_MAX_VARIABLES];
  bool summed;
  double weights[PINN_MAX_VARIABLES];
} PinnStream;

// The streams of a jet, and the activation's rule for them. Stream 0 is the value, and with each
// stream come all those of lower order. With S streams and K kept columns, a = activation(z):
//   forward  in: z[S]                               out: a[S], kept[K]
//   reverse  in: z[S], a[S], kept[K], a_adjoint[S]  out: z_adjoint[S]
// A kernel that the problem's settings never need is NULL. With no reverse kernel, a gradient
// reaches only the output layer.
typedef struct {
  int stream_count, kept_count;
  const PinnStream *streams;
  PinnKernel *forward[PINN_PRECISION_COUNT], *reverse[PINN_PRECISION_COUNT];
} PinnJetSet;

// A multilayer perceptron. Its weights are, layer by layer, a row-major matrix [out][in] and then
// a bias [out]. The last layer has no activation.
//
// With a `depth` of 0 the hidden units are fixed instead: they are the products of one Legendre
// polynomial in each input, of degrees below widths[0], with the last input's degree varying
// fastest. The weights are then a matrix [output][unit].
typedef struct {
  int inputs, outputs, depth;
  int widths[PINN_MAX_LAYERS];
} PinnShape;

static inline bool pinn_is_legendre(const PinnShape *shape) { return shape->depth == 0; }

typedef struct {
  double lower[PINN_MAX_CELL_INPUTS], upper[PINN_MAX_CELL_INPUTS];
} PinnBox;

typedef struct {
  uint8_t along[PINN_MAX_CELL_INPUTS];
} PinnTerms;

// The cells of a network in a field: boxes of its inputs' reference coordinates, which cover the
// domain. Only those of different materials overlap. Each has the Legendre units that net/basis.h
// gives for its terms. The weights are [cell][output][unit].
typedef struct {
  int count;
  const PinnBox *boxes;
  const PinnTerms *terms;
  const uint32_t
      *materials; // Or NULL. One bit for each of the region's joints that it lies within.
  size_t weight_count;
  const struct PinnPiecewise *index; // Or NULL. See pinn_indexed_cells.
} PinnCellList;

// Outputs that depend on the same variables share a network.
typedef struct {
  unsigned variables; // One bit a domain variable.
  int output_count;
  int jet_set; // The one with the most streams.
} PinnNetwork;

// ---- Shapes and known functions

typedef enum {
  PINN_SOLID_BOX,     // A rectangle too. Numbers: the lower corner, then the upper.
  PINN_SOLID_BALL,    // A disk too. Numbers: the centre, then the radius.
  PINN_SOLID_POLYGON, // Numbers: x and y of each vertex, in either direction.
  PINN_SOLID_UNION,
  PINN_SOLID_DIFFERENCE,
  PINN_SOLID_INTERSECTION,
  // A closed surface. Numbers: the count of vertices; x, y and z of each; and then three vertices
  // for each facet, counted from 0. Facets that are near each other in the list are so in space.
  PINN_SOLID_FACETS,
} PinnSolidKind;

typedef struct PinnFacets PinnFacets;

typedef struct {
  PinnSolidKind kind;
  int left, right; // Earlier solids, for a combination.
  int number_count;
  const double *numbers;
  // What geometry/facets.h makes of those numbers. All that reads them needs it.
  const PinnFacets *facets;
} PinnSolid;

// A shape in the user's units, over two or three neighbouring domain variables. The ends of those
// variables are its bounding box.
typedef struct {
  int first_variable, dimensions; // No dimensions where the domain is a product of intervals.
  int solid_count, root;          // Solids after the root are those of `of` and `inside`.
  const PinnSolid *solids;
  int joint_count;
  const int *joints; // The solids across whose boundaries the equations change.
} PinnRegion;

typedef enum {
  PINN_KNOWN_COLUMN,  // Of a row number, from 0: numbers[row].
  PINN_KNOWN_SPLINE,  // Of up to four arguments, in the user's units. See net/known.h.
  PINN_KNOWN_INSIDE,  // Of the region's variables, in the user's units: 1 in it or on it, else 0.
  PINN_KNOWN_SURFACE, // Marks an integral over the region's boundary, and is never read.
  PINN_KNOWN_NETWORK, // A trained one, of reference coordinates, in segments as in PinnState.
  PINN_KNOWN_DUAL,    // Of the share of the domain: the sum of the state's duals of the same name.
} PinnKnownKind;

// A function that training reads and does not change.
typedef struct {
  PinnKnownKind kind;
  const char *name;
  int inputs, outputs;
  int solid;       // The one of the region's that is tested or marked, if that is not 0.
  int break_count; // A spline's knots, or a network's breaks.
  const double *breaks;
  size_t number_count; // A column's cells, a spline's values and slopes, or a network's weights.
  const double *numbers;
  PinnShape shape; // A network's. A spline has only `widths`, which count each input's knots.
  // For a network.
  PinnActivation activation;
  int axis;           // The input that `breaks` divide, or -1.
  PinnCellList cells; // Or none, unless it is a field on cells.
  bool bounded;       // It has no value outside [0, 1].
  // Nor outside this, if it has dimensions. Its variables count among the inputs, and `box` has the
  // lower and the upper end of each.
  PinnRegion region;
  const double *box;
} PinnKnown;

// ---- The problem

// How the kernels map a network's value into an output's bounds.
typedef enum {
  PINN_SQUASH_NONE,
  PINN_SQUASH_SINE,
  PINN_SQUASH_TANH,
  PINN_SQUASH_SIGMOID
} PinnSquash;

typedef struct {
  const char *name;
  int network, slot;
  int order;            // Its highest derivative along the segmented variable.
  uint8_t growth[2];    // The power of the variable as which it grows toward each infinite end.
  bool slack;           // As in PinnProblem. It reads as NaN in a result.
  double lower, upper;  // May be infinite.
  double around, scale; // NaN where the runtime chooses.
  PinnSquash squash;
} PinnOutput;

typedef struct {
  const char *name;
  double start, lower, upper;
} PinnParam;

// A const that the kernels read as a column, so that a copy of the problem may give it another
// value.
typedef struct {
  const char *name;
  double value;
} PinnConst;

typedef enum {
  PINN_EQUATION,
  PINN_CONSTRAINT,
  PINN_BOUND, // Of an output or a param.
  PINN_SEAM,  // Continuity between segments.
  PINN_REACH,
  PINN_FIT,
  PINN_MINIMIZE,
  PINN_MAXIMIZE,
} PinnTermKind;

static inline bool pinn_is_objective(PinnTermKind kind) { return kind >= PINN_FIT; }

// One relation or goal, after `for` has expanded, as it is reported.
typedef struct {
  PinnTermKind kind;
  const char *label; // The user's, or else its text.
  int line;
  double weight;
  int missing; // The rows that a fit leaves out for a missing value.
  int view;    // A fit's block with the rows below, or -1.
} PinnTerm;

// Where the fit does not apply the residual is 0, and the others are NaN.
enum { PINN_VIEW_RESIDUAL, PINN_VIEW_PLACE, PINN_VIEW_DATA, PINN_VIEW_MODEL, PINN_VIEW_ROWS };

typedef enum {
  PINN_ROW_ZERO,      // Must be 0.
  PINN_ROW_NEGATIVE,  // Must be at most 0.
  PINN_ROW_OBJECTIVE, // To be least, times its term's weight. `maximize` is already negated.
  // A block's first row, summed with its weights for later blocks. For a query in one variable it
  // is followed by marks: values that come near 0 wherever it may have a narrow feature.
  PINN_ROW_INTEGRAND,
  PINN_ROW_VALUE, // Only evaluated.
} PinnRowKind;

typedef struct {
  PinnRowKind kind;
  int term; // -1 for an integrand or a value.
} PinnRow;

typedef enum {
  PINN_SET_ONE,      // A single point, with no coordinates.
  PINN_SET_DOMAIN,   // Points over the domain variables in `variables`.
  PINN_SET_SEAMS,    // The breaks between segments.
  PINN_SET_BOUNDARY, // Like the domain's, on its spatial boundary, or on the part on `solid`'s.
  PINN_SET_ROWS,     // One coordinate, which counts the `table_rows` rows of a table from 0.
  PINN_SET_REGION,  // Like the last, but its first coordinates are the region's, and its nodes too.
  PINN_SET_SURFACE, // Likewise for its boundary, or the part on `solid`'s, with a normal.
  PINN_SET_NODES,   // For each point of block `parent`, quadrature nodes of one more coordinate, or
                    // in a field several.
} PinnSetKind;

// A boundary with this `solid` is that of each material, where it meets another. So each joint is
// taken from both sides.
enum { PINN_JOINTS = -2 };

// A network's jet at one place for each point. The place is in the block's columns from `column`
// on, one for each input of the network. `locate` fills them from earlier columns; where it is
// NULL they are the block's own coordinates.
typedef struct {
  int network, jet_set, column;
  bool known; // `network` is a known function, and not a trained network.
  bool late;  // The place of a known function reads jets or sums.
  PinnKernel *locate;
  bool before; // On a break, take the segment that ends there and not the one that starts.
  // One bit for each input whose place reads a param or a const. The compiler has shown the others
  // to lie in the domain.
  uint8_t moves;
} PinnProbe;

typedef enum {
  PINN_INPUT_PARAM,
  PINN_INPUT_JET,
  PINN_INPUT_SUM,
  PINN_INPUT_KNOWN,
  PINN_INPUT_CONST,
  // The width over which movable jumps are rounded off, times the size of unknown `source`, unless
  // that is -1. Unknowns count the outputs, then the params.
  PINN_INPUT_WIDTH,
  // 1 or -1 where the gap of the survey's switch `source` is held to that sign, and else 0.
  PINN_INPUT_SIDE,
  PINN_INPUT_TAIL, // The state's; or for a source of 1, the share of the range that is reached.
} PinnInputKind;

static inline bool pinn_is_unknown(PinnInputKind kind) { return kind <= PINN_INPUT_SUM; }

// A column other than a coordinate or a place.
typedef struct {
  PinnInputKind kind;
  int source; // The param; the probe; the block that is summed.
  int item;   // A jet's output.
  int stream;
} PinnInput;

typedef struct {
  int first, second;
} PinnPair;

// Some rows of a table, counted from 0 and rising. With no `rows` it stands for them all.
typedef struct {
  int count;
  const int *rows;
} PinnRowList;

// Rows that are evaluated together over one set of points. The kernels are in double precision,
// and read these columns: the coordinates (a parent's first), then the places of the probes, then,
// from `first_input`, the inputs. The stages of a tile are therefore a map and a net for each
// probe, and one last map. A block comes after those that it sums.
typedef struct {
  PinnSetKind set;
  unsigned variables; // For an integral, those of its parent's coordinates that it depends on.
  int parent;
  int solid;          // For a boundary, or -1.
  int across;         // For seams: the variable whose breaks they lie on.
  int table_rows;     // Where the block's own coordinate counts rows; else 0.
  PinnRowList listed; // Outside these it has no points, or an integrand of 0.
  // Or NULL. out: 1 at the points that the block is for, else 0. It reads only the coordinates and
  // the known functions of them.
  PinnKernel *filter;
  bool trained;
  int coordinate_count, first_input;
  int probe_count, input_count, row_count, slope_count, curvature_count;
  const PinnProbe *probes;
  const PinnInput *inputs;
  const PinnRow *rows;
  const PinnPair *slopes;     // (row, input) of each first derivative that is not always 0, by row.
  const PinnPair *curvatures; // (input, input), first <= second, of each second derivative.
  PinnKernel *evaluate;       // out: the rows, then the slopes.
  PinnKernel *curve; // in: the columns, then a factor for each row; out: that sum's curvatures.
  // For PINN_SET_NODES, or NULL. out: where along the axis the block's own coordinate is 0 and 1,
  // so that its nodes can respect the breaks. It reads only the parent's coordinates and params.
  PinnKernel *limits;
  // Seams leave out the breaks at these places, which rise. Any other block that has them states
  // jumps: its point k reads the outputs just after the knot at places[k], and at no other place.
  // A row that its filter leaves out has NaN.
  int place_count;
  const double *places;
  // One bit an event. Seams with `when` hold only where that happens, and none holds where one of
  // `unless` does.
  uint64_t when, unless;
  // Or 0. These seams hold only at a break that is tied to the survey's row `tie - 1`. Their one
  // row is 0 where that has its zero, if it is a switch, and else its extremum.
  int tie;
} PinnBlock;

static inline int pinn_listed_count(const PinnBlock *block) {
  return block->listed.rows ? block->listed.count : block->table_rows;
}

static inline int pinn_listed_row(const PinnBlock *block, int k) {
  return block->listed.rows ? block->listed.rows[k] : k;
}

// Block `block` has the two rows A and B of `A = B within tolerance`.
typedef struct {
  const char *text;
  int line, block;
  double tolerance;
  bool absolute;
} PinnExpect;

// Smooth functions of the domain's variables, which may read the unknowns, and show where the
// problem jumps or varies fast. Block `block` has these rows, in order; it is -1 if there is none.
typedef struct {
  int block;
  int data_count;      // The integrands that may do so.
  int switch_count;    // Where one of these changes sign, the problem has a jump or a corner.
  int fixed_count;     // So many of those, the first, read no unknown.
  int centre_count;    // Where one of these is 0 or has an extremum, it may have a narrow feature.
  int limit_count;     // So many of those, the last, are only inequalities.
  int pole_count;      // Likewise, and where one of these is 0 it is singular.
  bool steep;          // The unknowns move a pole or a jump, where no Lipschitz bound holds.
  const bool *initial; // [row]: only relations that do not range over time have it.
} PinnSurvey;

// A break along the axis that every mesh keeps: a phase ends there, or the problem states a jump.
// Any output that the seams do not join there may jump, and so may each derivative along the
// reference coordinate, since each phase has its own length.
typedef struct {
  double place;
  double at;        // As the user measures it, or NaN if that is the next row of the ends' block.
  const char *name; // As the range lists it, or NULL.
} PinnKnot;

// A place along one variable of a field at which an integrand jumps, or two materials meet.
typedef struct {
  int variable;
  bool joint;
  double place;
} PinnPlane;

typedef enum { PINN_CONSTRAINED, PINN_PENALTY } PinnMethod;

typedef enum {
  PINN_SAMPLING_DEFAULT,
  PINN_GRID,
  PINN_RANDOM,
  PINN_SOBOL,
  PINN_HAMMERSLEY,
  PINN_ADAPTIVE,
} PinnSampling;

// The `network` and `train` sections. A zero leaves the choice to the runtime.
typedef struct {
  int depth, widths[PINN_MAX_LAYERS];
  PinnActivation activation;
  PinnMethod method;
  PinnPrecision precision;
  PinnSampling sampling;
  int points, resample;
  double tolerance;
  // If any stage is named, only the named ones run. With `batch`, one of Adam's `steps` is an
  // epoch, in which each point is used once, and so are those of `decay_every` and `resample`.
  struct {
    bool named;
    int steps, batch, decay_every;
    double rate, decay;
  } adam;
  struct {
    bool named;
    int steps, history;
  } lbfgs;
  struct {
    bool named;
    int steps;
  } newton;
} PinnSettings;

typedef struct {
  const char *name, *text;
} PinnText;

// An override is named either after a const or a param, or after its own option.
static inline bool pinn_is_option(PinnText override) { return override.name[0] == '-'; }

typedef struct {
  int variable_count, network_count, output_count, param_count;
  int term_count, jet_set_count, block_count, expect_count, source_count, override_count;
  const char *const *variables;
  const PinnNetwork *networks;
  const PinnOutput *outputs;
  const PinnParam *params;
  const PinnTerm *terms;
  const PinnJetSet *jet_sets;
  // Or NULL. The same sets with only the sine's forward rule, for a field that may try Fourier
  // features.
  const PinnJetSet *fourier_sets;
  const PinnBlock *blocks;
  const PinnExpect *expects;
  const PinnText *sources;   // The file, then each file that it uses, by the name it uses.
  const PinnText *overrides; // Each `--set NAME=VALUE`, and any `--train` and `--tolerance`.
  int axis;                  // The variable along which the solution is segmented.
  // With no domain there are no outputs, the ends are 0 and 1, and the params stand for the
  // outputs.
  int ends_block;    // Rows: the lower and upper end of each variable, then some knots.
  int outputs_block; // Rows: each output, within its bounds.
  int guess_block;   // Rows: the guess of each output before squashing, or NaN. Or -1.
  int query_block;   // Rows: what `pinnc eval` was asked. Or -1.
  int goal_block;    // Row: the goal as written. Or -1.
  // So many more outputs follow the user's, for the solver on cells alone. Each is a slack that the
  // goal presses onto a corner such as abs(u), and the block has those corners as rows.
  int slack_count, slack_block;
  // One deep network covers the whole domain. Otherwise shallow ones cover segments of the axis.
  bool field;
  bool cells; // The answer is a network of Legendre units on each cell, and no perceptron.
  bool named_activation;
  int time;        // The variable that is time, or -1.
  unsigned design; // One bit for each variable that is neither space nor time.
  // Of each variable's lower and upper end in turn: the output that it is, plus 1, or else 0. The
  // ends' block has 0 there. Such an output has only variables whose own ends are fixed.
  uint16_t end_outputs[2 * PINN_MAX_VARIABLES];
  bool root_time; // With those: time's reference coordinate is the root of its share of the range.
  PinnRegion region;
  int plane_count;
  const PinnPlane *planes;
  int const_count, known_count;
  const PinnConst *consts;
  int pinned_count;
  const PinnText *pinned; // The consts of one number that could not be among those, and why.
  const PinnKnown *knowns;
  int knot_count;
  const PinnKnot *knots; // Rising, and strictly between 0 and 1.
  bool infinite[2];      // The axis has no lower end, or no upper.
  int event_count;
  int events_block; // Rows: for each, a function that is negative until it is due, and its slope.
  const char *const *events; // Each one's condition, as written.
  PinnSurvey survey;
  // Or -1. Rows: each integral whose narrow features the survey cannot show, and then that of its
  // integrand's size.
  int kernels_block;
  PinnSettings settings;
} PinnProblem;

static inline bool pinn_has_moving_end(const PinnProblem *problem, size_t variable) {
  return problem->end_outputs[2 * variable] || problem->end_outputs[2 * variable + 1];
}

// Those that are neither time nor of design.
static inline unsigned pinn_spatial_variables(const PinnProblem *problem) {
  unsigned time = problem->time < 0 ? 0 : 1U << problem->time;
  return ((1U << problem->variable_count) - 1) & ~time & ~problem->design;
}

// With several variables accuracy is far more costly, and the largest residual is far above the
// error.
static inline double pinn_default_tolerance(const PinnProblem *problem) {
  return problem->variable_count > 1 ? 1e-3 : 1e-6;
}

static inline double pinn_tolerance(const PinnProblem *problem) {
  double given = problem->settings.tolerance;
  return given > 0 ? given : pinn_default_tolerance(problem);
}

static inline bool pinn_has_objective(const PinnProblem *problem) {
  for (int t = 0; t < problem->term_count; t++)
    if (pinn_is_objective(problem->terms[t].kind)) return true;
  return false;
}

// A fit of params alone, with no relation but their bounds. Its trained rows are not squared.
static inline bool pinn_is_regression(const PinnProblem *problem) {
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    if (b->rows->kind == PINN_ROW_ZERO && problem->terms[b->rows->term].kind == PINN_FIT)
      return true;
  return false;
}

// ---- The solution

// A costate, a multiplier or the Hamiltonian, in the problem's own units. It has a row for each
// cell, for each row of a table, or else just one. A row is the estimated error, as a share of the
// dual's size, and then the weights of Legendre polynomials. The error is infinite where the dual
// is not unique, and NaN where it was not estimated.
typedef struct {
  const char *name; // Such as "costate(x')" or "multiplier(ceiling)".
  int rows, columns;
  double *values;
} PinnDual;

// A list of segments along the problem's axis, each with one network for each PinnNetwork. In
// segment s, a network's input along the axis runs from -1 at breaks[s] to 1 at breaks[s + 1], and
// along any other variable from -1 to 1 over the domain. Output k is around[k] + scale[k] times the
// network's value, before any squashing.
typedef struct {
  int segment_count;
  double *breaks;    // segment_count + 1 of them, rising from 0 to 1.
  PinnShape *shapes; // One a network. With none there is one, of depth 0.
  double *weights;   // By segment, then by network.
  // Or NULL. One a network, for a field on cells. There is then one segment, and each shape has a
  // depth of 0 and a width of 1.
  const PinnCellList *cells;
  double *params; // As the user sees them.
  double *around, *scale;
  const uint64_t *events; // Or NULL. [segment]: one bit for each that happens as it begins.
  double tail; // The length scale of the map of an infinite range, as in mesh/axis.h. Else 0.
  bool sines;  // Each network is one layer of them.
  // Under an objective on cells. The first is a column of their breaks, as shares of the domain.
  // Then come the multiplier of each term in turn, the costates, and the Hamiltonian.
  int dual_count;
  PinnDual *duals;
} PinnState;

// Says whether the networks are Fourier features: sines that stay as they were drawn, in place of
// the settings' activation.
static inline bool pinn_is_fourier(const PinnProblem *problem, const PinnState *state) {
  return problem->fourier_sets && state->sines;
}

static inline PinnActivation pinn_activation(const PinnProblem *problem, const PinnState *state) {
  return pinn_is_fourier(problem, state) ? PINN_SIN : problem->settings.activation;
}

typedef enum { PINN_SOLVED, PINN_UNSOLVED, PINN_INTERRUPTED } PinnStatus;
typedef enum { PINN_ADAM, PINN_LBFGS, PINN_NEWTON, PINN_STAGE_COUNT } PinnStage;

static inline bool pinn_runs_stage(const PinnSettings *settings, PinnStage stage) {
  const bool named[] = {settings->adam.named, settings->lbfgs.named, settings->newton.named};
  return named[stage] || !(named[PINN_ADAM] || named[PINN_LBFGS] || named[PINN_NEWTON]);
}

// A term's residual at points that training never used, unweighted and divided by `scale`. All is
// NaN where a run was stopped before it was measured.
typedef struct {
  double max, rms, scale;
  // Where `max` is, as the user measures it. NaN for each variable that the term does not range
  // over.
  double at[PINN_MAX_VARIABLES];
  int row;         // The table's row there, from 1, or 0.
  bool integrated; // It has a corner or jump at `at`, and was judged by its integral there.
} PinnResidual;

typedef struct {
  double error;
  bool met;
} PinnExpectation;

typedef struct {
  PinnStage stage;
  long step; // Counted over all stages.
  double loss;
  const double *terms; // Each term's part of the loss.
} PinnProgress;

// An independent integration of the equations from the solution's own start, with its controls.
typedef struct {
  bool done;
  const char *note; // Why it was not done or does not agree; else NULL.
  bool agrees;
  double drift;   // The largest difference from the solution, as a share of each output's range.
  double allowed; // The most that it may be.
} PinnReplay;

typedef enum {
  PINN_DIFFERENTIABLE,
  PINN_NOT_SMOOTH, // The relations or the goal have a corner or a jump along the const.
  PINN_NOT_UNIQUE, // It depends on which of many multipliers are taken.
  PINN_UNRESOLVED, // Finer cells give another value, or there was no time to find it.
} PinnDerivativeKind;

// The derivative of the optimal goal along a const.
typedef struct {
  PinnDerivativeKind kind;
  double value, error;
} PinnSensitivity;

// A stretch of the axis on which an inequality is active, as the user measures it.
typedef struct {
  int term;
  double from, to;  // Equal where the solution only touches the bound.
  bool first, last; // It reaches the domain's lower end, or its upper.
} PinnArc;

// Changes of a state, to first order. Each is [weight], [param] and then [break].
typedef struct {
  PinnState state;
  int count;
  double *changes;
} PinnTangents;

typedef enum {
  PINN_DETERMINED,
  PINN_ON_LOWER_BOUND,
  PINN_ON_UPPER_BOUND,
  PINN_UNDETERMINED,
  PINN_RUNS_AWAY, // The fit is best in the limit, as it grows.
} PinnEstimateKind;

typedef struct {
  double value, goal;
} PinnProfilePoint;

// What a fit says of one param.
typedef struct {
  PinnEstimateKind kind;
  double error;    // With the `pivots` held, so that only a determined param's is a standard error.
  int point_count; // 0 without a profile.
  PinnProfilePoint *points; // Rising.
  double interval[2];       // By the profile. An end is NaN if it was not found.
} PinnEstimate;

// A function of undetermined params that the data does determine.
typedef struct {
  const char *text;
  double value, error;
} PinnCombination;

typedef struct {
  int rows, freedom;
  double deviation;   // s, of a row of weight 1. NaN with no freedom.
  double quantile;    // Student's, for 95%.
  double serial;      // The correlation of neighbouring residuals.
  double unexplained; // Their squares, over those of the data about their mean.
  // The most by which a Gauss-Newton step would still move a param, relatively; what it would gain;
  // and the least gain that can be told.
  double step, gain, resolution;
  PinnEstimate *estimates; // [param]
  double *correlations;    // [param][param]. NaN unless both are determined.
  // Each null vector [param] moves its own pivot, and no other, and leaves the fit as it is.
  int null_count, *pivots;
  double *nulls;
  int combination_count;
  PinnCombination *combinations;
  PinnTangents bands; // The root sum of squares of a value's changes is half its 95% band.
} PinnStatistics;

static inline bool pinn_is_undetermined(const PinnStatistics *statistics, int param) {
  return statistics && statistics->estimates[param].kind >= PINN_UNDETERMINED;
}

// Members of an ensemble that were solved and reached the same solution.
typedef struct {
  double goal;
  int count;
  uint64_t seed; // Of the first.
} PinnOptimum;

// An output's estimated root-mean-square error in one cell of a field.
typedef struct {
  PinnBox box;
  double error;
} PinnCellError;

typedef struct {
  int count;
  PinnCellError *items;
} PinnCellErrors;

// What a run that is cut short needs to go on, beside its state. Only the same version can read it.
typedef struct {
  size_t count;
  const double *numbers;
} PinnBookmark;

typedef struct {
  PinnStatus status;
  const char *reason; // Empty when solved.
  double tolerance;
  double goal, goal_error; // NaN where there is no goal, or no estimate.
  PinnState state;
  PinnBookmark bookmark; // Empty if the run has finished, or its state is all that it needs.
  // Or NULL. Each output's estimated root-mean-square error, in its own units, or NaN if unknown.
  double *errors;
  PinnCellErrors *cell_errors; // Or NULL. [output]
  const bool *centred; // Or NULL. [output]: any constant could be added, and its mean was made 0.
  PinnStatistics *statistics; // Of a fit with params, or NULL.
  bool wants_sensitivities;
  PinnSensitivity *sensitivities; // [const], or NULL. An item of a list has none.
  PinnResidual *residuals;        // One a term. Unused for `minimize` and `maximize`.
  PinnExpectation *expectations;  // One an `expect`.
  int arc_count;
  PinnArc *arcs; // By term. Only for a minimum in one variable.
  PinnReplay replay;
  uint64_t seed;
  long steps[PINN_STAGE_COUNT];
  double seconds[PINN_STAGE_COUNT];
  int history_count;
  PinnProgress *history;
  struct {
    int members, solved, optimum_count; // All 0 without an ensemble.
    PinnOptimum *optima;                // The best first.
    double goal_spread;                 // Largest minus least, over the solved members.
    double *output_spread;              // The same for each output, at its widest.
  } ensemble;
} PinnResult;

// ---- Running

typedef struct PinnDevice PinnDevice;

typedef struct {
  uint64_t seed;
  int threads;       // 0: one for each processor that the process may use.
  int ensemble;      // 0: one run.
  double time_limit; // In seconds. 0: none.
  bool sensitivities, profile;
  // Or NULL. A solution to go on from, of this problem or a neighbour with the same outputs, params
  // and networks. If that fails, training starts afresh.
  const PinnState *from;
  // With `from`, the steps of each stage that led to it, where the same run goes on; else all 0.
  long steps_done[PINN_STAGE_COUNT];
  PinnBookmark bookmark; // Likewise; else empty.
  // Or NULL. One run on cells in one variable counts it down by each step, those of its checks too.
  long *steps_left;
  PinnDevice *device; // Or NULL. It trains the perceptrons.
} PinnOptions;

// Any callback may be NULL. All are called on the thread that called pinn_solve.
typedef struct {
  void *context;
  void (*progress)(void *context, const PinnProgress *progress);
  bool (*cancelled)(void *context);
  // Gets one line, with no newline, for each decision of the outer loop.
  void (*trace)(void *context, const char *line);
  // Reads the state, residuals and tolerance of `result`. The note lives in `arena`.
  PinnReplay (*replay)(void *context, PinnArena *arena, const PinnResult *result);
  // Gets the best attempt so far, judged and marked PINN_INTERRUPTED, every `checkpoint_seconds`.
  void (*checkpoint)(void *context, const PinnResult *result);
  double checkpoint_seconds;
  // With `ranks` above 1, that many processes make the same call and share its points. `sum`
  // replaces the numbers by their sums over the ranks, the same on each.
  int rank, ranks;
  void (*sum)(void *context, double *numbers, size_t count);
} PinnHost;

// These functions allocate what they return from `arena`, take its escape when memory runs out,
// and neither print nor exit. The same seed, threads and machine give the same numbers.

// Trains and checks. Whatever the status, `state` is the best attempt.
PinnResult pinn_solve(PinnArena *arena, const PinnProblem *problem, const PinnOptions *options,
                      const PinnHost *host);

// Returns what pinn_solve would start from: `state`, and the `scale` of each residual.
PinnResult pinn_start(PinnArena *arena, const PinnProblem *problem);

// Returns the rows of `block` as [row][point]. `points` is [point][variable], as the user measures
// them; a block over PINN_SET_ONE takes NULL and a count of 1.
double *pinn_evaluate(PinnArena *arena, const PinnProblem *problem, const PinnState *state,
                      int block, size_t count, const double *points);

#endif
