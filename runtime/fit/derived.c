#include "fit/derived.h"

#include "base/fit_tuning.h"
#include "base/random.h"
#include "net/net.h"

#include <math.h>

const PinnProblem *pinn_restart_params(PinnArena *arena, const PinnProblem *problem,
                                       const double *starts) {
  PinnProblem *copy = pinn_duplicate(arena, problem, 1, sizeof *copy);
  PinnParam *params = pinn_duplicate(arena, problem->params, problem->param_count, sizeof *params);
  for (int i = 0; i < problem->param_count; i++) params[i].start = starts[i];
  copy->params = params;
  return copy;
}

// ---- Holding params

// A kernel without some of its columns. Those of its inputs are 0.
typedef struct {
  struct PinnKernel base;
  PinnKernel *whole;
  int counts[2];   // Of the whole's inputs, and of its outputs.
  int *columns[2]; // Which of those that are left each is, or -1.
} DerivedKernel;

static void derived_run(PinnKernel *self, size_t count, const void *const *in, void *const *out) {
  const DerivedKernel *kernel = (const DerivedKernel *)self;
  static _Alignas(64) const double zeros[PINN_TILE];
  _Alignas(64) double unused[PINN_TILE];
  const void *inputs[kernel->counts[0] + 1];
  void *outputs[kernel->counts[1]];
  for (size_t begin = 0; begin < count; begin += PINN_TILE) {
    for (int c = 0; c < kernel->counts[0]; c++) {
      const double *column = kernel->columns[0][c] < 0 ? NULL : in[kernel->columns[0][c]];
      inputs[c] = column ? column + begin : zeros;
    }
    for (int c = 0; c < kernel->counts[1]; c++)
      outputs[c] =
          kernel->columns[1][c] < 0 ? unused : (double *)out[kernel->columns[1][c]] + begin;
    pinn_kernel_run(kernel->whole, count - begin < PINN_TILE ? count - begin : PINN_TILE, inputs,
                    outputs);
  }
}

static DerivedKernel *derived_kernel(PinnArena *arena, PinnKernel *whole, int inputs, int outputs) {
  DerivedKernel kernel = {{derived_run},
                          whole,
                          {inputs, outputs},
                          {PINN_NEW(arena, int, inputs), PINN_NEW(arena, int, outputs)}};
  for (int c = 0; c < inputs; c++) kernel.columns[0][c] = c;
  return pinn_duplicate(arena, &kernel, 1, sizeof kernel);
}

// The bound of a param that is held goes too. On it, a barrier would have no room.
static bool derived_keeps_row(const PinnProblem *whole, const PinnBlock *block, int r, bool fits) {
  int term = block->rows[r].term;
  if (term < 0 || whole->terms[term].kind != PINN_BOUND)
    return fits || term < 0 || whole->terms[term].kind != PINN_FIT;
  for (int s = 0; s < block->slope_count; s++)
    if (block->slopes[s].first == r && pinn_is_unknown(block->inputs[block->slopes[s].second].kind))
      return true;
  return false;
}

// Takes out the derivatives along the inputs that are now consts, and the rows that go.
static void derived_prune(PinnArena *arena, const PinnProblem *whole, PinnBlock *block, bool fits) {
  const PinnBlock old = *block;
  int width = old.first_input + old.input_count;
  DerivedKernel *evaluate =
      derived_kernel(arena, old.evaluate, width, old.row_count + old.slope_count);
  DerivedKernel *curve =
      derived_kernel(arena, old.curve, width + old.row_count, old.curvature_count);
  PinnRow *rows = PINN_NEW(arena, PinnRow, old.row_count);
  PinnPair *slopes = NULL, *curvatures = NULL;
  block->row_count = block->slope_count = block->curvature_count = 0;
  for (int r = 0; r < old.row_count; r++) {
    bool keeps = derived_keeps_row(whole, &old, r, fits);
    curve->columns[0][width + r] = keeps ? width + block->row_count : -1;
    evaluate->columns[1][r] = keeps ? block->row_count : -1;
    if (keeps) rows[block->row_count++] = old.rows[r];
  }
  for (int s = 0; s < old.slope_count; s++) {
    PinnPair pair = {evaluate->columns[1][old.slopes[s].first], old.slopes[s].second};
    evaluate->columns[1][old.row_count + s] =
        pair.first >= 0 && pinn_is_unknown(old.inputs[pair.second].kind)
            ? block->row_count + PINN_PUSH(arena, slopes, block->slope_count, pair)
            : -1;
  }
  for (int c = 0; c < old.curvature_count; c++) {
    PinnPair pair = old.curvatures[c];
    curve->columns[1][c] = pinn_is_unknown(old.inputs[pair.first].kind) &&
                                   pinn_is_unknown(old.inputs[pair.second].kind)
                               ? PINN_PUSH(arena, curvatures, block->curvature_count, pair)
                               : -1;
  }
  if (!block->row_count) rows[block->row_count++] = (PinnRow){PINN_ROW_VALUE, -1};
  block->trained = rows->kind != PINN_ROW_VALUE;
  block->rows = rows;
  block->slopes = slopes;
  block->curvatures = curvatures;
  block->evaluate = &evaluate->base;
  block->curve = block->curvature_count ? &curve->base : NULL;
}

// `numbers` [param] are among the consts for one that is held, and else among the params.
static void derived_hold_inputs(PinnArena *arena, const PinnHolding *holding, const int *numbers,
                                PinnBlock *block) {
  PinnInput *inputs = pinn_duplicate(arena, block->inputs, block->input_count, sizeof *inputs);
  int outputs = holding->whole->output_count + holding->whole->slack_count;
  for (PinnInput *input = inputs; input < inputs + block->input_count; input++)
    if (input->kind == PINN_INPUT_PARAM) {
      if (holding->held[input->source]) input->kind = PINN_INPUT_CONST;
      input->source = numbers[input->source];
    } else if (input->kind == PINN_INPUT_WIDTH && input->source >= outputs) {
      int param = input->source - outputs;
      input->source = holding->held[param] ? -1 : outputs + numbers[param];
    }
  block->inputs = inputs;
}

PinnHolding *pinn_hold_params(PinnArena *arena, const PinnProblem *problem, const bool *held,
                              bool fits) {
  PinnHolding *holding = PINN_NEW(arena, PinnHolding, 1);
  *holding = (PinnHolding){problem, *problem, held,
                           PINN_NEW(arena, PinnConst, problem->const_count + problem->param_count)};
  PinnProblem *left = &holding->problem;
  PinnParam *params = PINN_NEW(arena, PinnParam, problem->param_count);
  int *numbers = PINN_NEW(arena, int, problem->param_count);
  left->param_count = left->expect_count = 0;
  for (int i = 0; i < problem->const_count; i++) holding->consts[i] = problem->consts[i];
  for (int i = 0; i < problem->param_count; i++)
    if (held[i])
      holding->consts[numbers[i] = left->const_count++].name = problem->params[i].name;
    else
      params[numbers[i] = left->param_count++] = problem->params[i];
  PinnBlock *blocks = pinn_duplicate(arena, problem->blocks, problem->block_count, sizeof *blocks);
  for (PinnBlock *block = blocks; block < blocks + problem->block_count; block++) {
    derived_hold_inputs(arena, holding, numbers, block);
    if (block->trained) derived_prune(arena, problem, block, fits);
  }
  PinnTerm *terms = pinn_duplicate(arena, problem->terms, problem->term_count, sizeof *terms);
  for (int t = 0; !fits && t < problem->term_count; t++)
    if (terms[t].kind == PINN_FIT) terms[t].kind = PINN_CONSTRAINT;
  if (!fits) left->goal_block = -1;
  left->consts = holding->consts;
  left->params = params;
  left->blocks = blocks;
  left->terms = terms;
  return holding;
}

double *pinn_holding_set(PinnArena *arena, PinnHolding *holding, const double *params) {
  double *left = PINN_NEW(arena, double, holding->problem.param_count), *next = left;
  PinnConst *held = holding->consts + holding->whole->const_count;
  for (int i = 0; i < holding->whole->param_count; i++)
    *(holding->held[i] ? &held++->value : next++) = params[i];
  return left;
}

double *pinn_holding_params(PinnArena *arena, const PinnHolding *holding, const double *left) {
  double *params = PINN_NEW(arena, double, holding->whole->param_count);
  const PinnConst *held = holding->consts + holding->whole->const_count;
  for (int i = 0; i < holding->whole->param_count; i++)
    params[i] = holding->held[i] ? held++->value : *left++;
  return params;
}

// ---- Sampling tables

static bool derived_is_long(const PinnProblem *problem, int rows) {
  bool fitted = false;
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    for (int r = 0; b->trained && b->table_rows == rows && r < b->row_count; r++) {
      if (b->rows[r].term < 0 || problem->terms[b->rows[r].term].kind != PINN_FIT) return false;
      fitted = true;
    }
  return fitted && rows > PINN_LONG_TABLE;
}

// One row at random from each of equal stretches, since sensors may take turns.
static PinnRowList derived_sample(PinnArena *arena, const PinnBlock *block, double share) {
  int all = pinn_listed_count(block), count = (int)fmax(share * all, PINN_MIN_SAMPLE_ROWS);
  if (count >= all) return block->listed;
  int *rows = PINN_NEW(arena, int, count);
  for (int k = 0; k < count; k++)
    rows[k] = pinn_listed_row(block, (int)((k + pinn_uniform(0, k)) * all / count));
  return (PinnRowList){count, rows};
}

const PinnProblem *pinn_sample_tables(PinnArena *arena, const PinnProblem *problem) {
  PinnProblem *sample = pinn_duplicate(arena, problem, 1, sizeof *sample);
  PinnBlock *blocks = pinn_duplicate(arena, problem->blocks, problem->block_count, sizeof *blocks);
  bool any = false, is_long = false;
  for (int b = 0, rows = 0; b < problem->block_count; b++) {
    if (!blocks[b].table_rows) continue;
    if (blocks[b].table_rows != rows)
      is_long = derived_is_long(problem, rows = blocks[b].table_rows);
    if (is_long)
      blocks[b].listed = derived_sample(arena, &blocks[b], (double)PINN_SAMPLE_ROWS / rows);
    any |= is_long;
  }
  sample->blocks = blocks;
  sample->expect_count = 0;
  return any ? sample : NULL;
}
