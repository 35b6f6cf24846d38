// A regression: its residuals and their exact Jacobian come from the kernels, a tile at a time.
#include "solve/fit.h"

#include "base/fit_tuning.h"
#include "base/tuning.h"
#include "colloc/assemble.h"
#include "fit/marquardt.h"
#include "linalg/qr.h"

#include <string.h>

typedef struct {
  PinnRun *run;
  PinnEngine *engine;
  PinnBatch *batches;
  PinnQr qr;
  double *terms;
  bool moved; // It has been linearised before.
} Regressor;

// Adds the rows that a tile has left in the engine. `ranks` [input] count the block's params.
static void regression_add_rows(const Regressor *rg, const PinnBlock *block, int r, PinnQrPart part,
                                const int *ranks) {
  const PinnTile *tile = rg->engine->tiles;
  double root = sqrt(rg->run->problem->terms[block->rows[r].term].weight);
  double *rows = pinn_qr_rows(part.qr, tile->count);
  for (int s = 0; s < block->slope_count; s++) {
    double *column = rows + (size_t)part.places[ranks[block->slopes[s].second]] * PINN_QR_STRIDE;
    for (int k = 0; block->slopes[s].first == r && k < tile->count; k++)
      column[k] = root * pinn_finite(tile->results[block->row_count + s][k]);
  }
  for (int k = 0; k < tile->count; k++)
    rows[(size_t)(part.qr->columns - 1) * PINN_QR_STRIDE + k] = root * tile->results[r][k];
}

static void regression_add_block(Regressor *rg, int b, bool linearises) {
  const PinnProblem *problem = rg->run->problem;
  const PinnBlock *block = &problem->blocks[b];
  PinnArena *scratch = rg->run->scratch, mark = *scratch;
  PinnTile *tile = rg->engine->tiles;
  int end = rg->batches[b].count, count = 0, *ranks = PINN_NEW(scratch, int, block->input_count),
      *columns = PINN_NEW(scratch, int, block->input_count + 1);
  for (int j = 0; j < block->input_count; j++)
    if (block->inputs[j].kind == PINN_INPUT_PARAM)
      columns[ranks[j] = count++] = block->inputs[j].source;
  columns[count++] = problem->param_count;
  PinnQrPart part = pinn_qr_part(scratch, &rg->qr, linearises * end, count, columns);
  for (int begin = 0; begin < end; begin += tile->count) {
    pinn_tile_run(rg->engine, tile, rg->batches, b, begin, end);
    for (int r = 0; r < block->row_count; r++) {
      int term = block->rows[r].term;
      if (block->rows[r].kind != PINN_ROW_ZERO) continue;
      rg->terms[term] +=
          problem->terms[term].weight * pinn_dot(tile->count, tile->results[r], tile->results[r]);
      if (linearises) regression_add_rows(rg, block, r, part, ranks);
    }
  }
  pinn_qr_join(part);
  double entries = (double)pinn_padded(end) * (block->slope_count + PINN_PAD);
  rg->run->cost += PINN_COST_OF_ENTRY * entries + linearises * pow(part.qr->columns, 2) * end;
  pinn_arena_rewind(scratch, mark);
}

static double regression_pass(Regressor *rg, bool linearises) {
  const PinnProblem *problem = rg->run->problem;
  double sum = 0;
  memset(rg->terms, 0, problem->term_count * sizeof *rg->terms);
  for (int b = 0; b < problem->block_count; b++)
    if (rg->batches[b].count) regression_add_block(rg, b, linearises);
  rg->run->cost += linearises * pow(rg->qr.columns, 3);
  for (int t = 0; t < problem->term_count; t++) sum += rg->terms[t];
  return isfinite(sum) ? sum : INFINITY;
}

static double regression_evaluate(void *context, const double *x) {
  Regressor *rg = context;
  memmove(rg->engine->state->params, x, rg->run->problem->param_count * sizeof *x);
  return regression_pass(rg, false);
}

static double *regression_triangle(Regressor *rg) {
  pinn_qr_clear(&rg->qr);
  regression_pass(rg, true);
  return pinn_qr_triangle(&rg->qr);
}

static const double *regression_linearise(void *context) {
  Regressor *rg = context;
  if (rg->moved && !pinn_fit_step(rg->run, rg->engine->state->params, rg->terms)) return NULL;
  rg->moved = true;
  return regression_triangle(rg);
}

static PinnState regression_state(PinnArena *arena, const PinnProblem *problem,
                                  const double *params) {
  double *none = PINN_NEW(arena, double, 1);
  return (PinnState){.segment_count = 1,
                     .breaks = pinn_duplicate(arena, (double[]){0, 1}, 2, sizeof(double)),
                     .shapes = PINN_NEW(arena, PinnShape, 1),
                     .weights = none,
                     .params = pinn_duplicate(arena, params, problem->param_count, sizeof *params),
                     .around = none,
                     .scale = none};
}

// A param whose answer is 0 shows no size, so that of its start counts too.
static PinnStatistics *regression_statistics(Regressor *rg, PinnMisfit misfit) {
  const PinnProblem *problem = rg->run->problem;
  PinnArena *scratch = rg->run->scratch;
  const PinnState *state = rg->engine->state;
  size_t n = problem->param_count, size = pinn_tangent_size(problem, state);
  double *sizes = PINN_NEW(scratch, double, n), *changes = PINN_NEW(scratch, double, n *size);
  misfit.triangle = regression_triangle(rg);
  for (size_t j = 0; j < n; j++) {
    double start = fabs(problem->params[j].start);
    changes[j * size + j] = sizes[j] = fmax(fabs(state->params[j]), start > 0 ? start : 1);
    for (size_t i = 0; i <= j; i++) misfit.triangle[i * (n + 1) + j] *= sizes[j];
  }
  PinnLinearFit fit = {{*state, (int)n, changes}, sizes, PINN_REGRESSION_PRECISION, NULL};
  return pinn_misfit_statistics(rg->run->arena, scratch, problem, fit, &misfit);
}

// The params are optimal, so they may be held. A corner shows as a second difference that does not
// fall with the square of the step.
static PinnSensitivity regression_sensitivity(Regressor *rg, double *value) {
  double held = *value, goal = regression_pass(rg, false), ends[2][2];
  double step = PINN_TANGENT_STEP * (held != 0 ? fabs(held) : 1);
  for (int k = 0; k < 4; k++) {
    *value = held + (k % 2 ? step : -step) * (k < 2 ? 1 : 2);
    ends[k / 2][k % 2] = regression_pass(rg, false);
  }
  *value = held;
  double near = (ends[0][1] - ends[0][0]) / (2 * step),
         far = (ends[1][1] - ends[1][0]) / (4 * step);
  double corner = fabs(4 * (ends[0][1] + ends[0][0]) - (ends[1][1] + ends[1][0]) - 6 * goal) / step;
  bool smooth = corner <= PINN_DUAL_PROMISE * fmax(fabs(near), goal * PINN_TANGENT_STEP / step);
  return (PinnSensitivity){smooth ? PINN_DIFFERENTIABLE : PINN_NOT_SMOOTH, near, fabs(far - near)};
}

PinnResult pinn_solve_regression(PinnRun *run, PinnDescentStart start) {
  PinnArena *scratch = run->scratch, mark = *scratch;
  PinnProblem problem = *run->problem;
  PinnConst *consts = pinn_duplicate(scratch, problem.consts, problem.const_count, sizeof *consts);
  problem.consts = consts;
  PinnState state = regression_state(run->arena, &problem, start.start);
  Regressor rg = {run,
                  pinn_engine_new(scratch, &problem, &state, PINN_DOUBLE, NULL),
                  NULL,
                  pinn_qr_new(scratch, problem.param_count + 1),
                  PINN_NEW(scratch, double, problem.term_count),
                  false};
  rg.batches = pinn_training_batches(scratch, rg.engine, &(PinnRule){0});
  PinnLeastSquares squares = {problem.param_count, problem.params, &rg, regression_evaluate,
                              regression_linearise};
  double *x = pinn_duplicate(scratch, start.start, problem.param_count, sizeof *x), goal = 0;
  PinnMarquardt rough = {true, PINN_SEARCH_GAIN, PINN_REGRESSION_NOISE, PINN_REGRESSION_STEPS / 10,
                         NULL};
  if (start.rough) goal = pinn_marquardt(scratch, &squares, rough, x);
  PinnResult result = {.status = PINN_UNSOLVED, .goal = goal};
  if (!start.rough || goal < start.rival) {
    PinnMarquardt fine = {false, PINN_REGRESSION_GAIN, PINN_REGRESSION_NOISE, PINN_REGRESSION_STEPS,
                          NULL};
    rg.moved = false;
    pinn_marquardt(scratch, &squares, fine, x);
    memcpy(state.params, x, problem.param_count * sizeof *x);
    PinnMisfit misfit = pinn_strict_misfit(scratch, &problem, &state);
    result = pinn_run_result(run);
    result.state = state;
    result.residuals =
        pinn_duplicate(run->arena, misfit.residuals, problem.term_count, sizeof(PinnResidual));
    result.statistics = misfit.goal < INFINITY ? regression_statistics(&rg, misfit) : NULL;
    pinn_fit_conclude(run, &result, &misfit);
  }
  if (run->call->sensitivities && result.status == PINN_SOLVED)
    result.sensitivities = PINN_NEW(run->arena, PinnSensitivity, problem.const_count);
  for (int i = 0; result.sensitivities && i < problem.const_count; i++)
    result.sensitivities[i] = regression_sensitivity(&rg, &consts[i].value);
  pinn_arena_rewind(scratch, mark);
  return result;
}
