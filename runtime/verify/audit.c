#include "verify/audit.h"

#include "newton/basis.h"

#include <math.h>

// Corners are isolated if their panels together are no longer than this.
static const double AUDIT_CORNERS_LENGTH = 0.05;

PinnRule pinn_fresh_rule(PinnArena *arena, PinnEngine *engine, PinnLandmarks landmarks, int first,
                         int end, double longest) {
  const PinnState *state = engine->state;
  int nodes = pinn_basis_nodes(engine->problem, state);
  PinnState window = {.segment_count = end - first, .breaks = state->breaks + first};
  PinnRule rule = {.first_seam = first ? first : 1, .end_seam = end + (end < state->segment_count)};
  rule.domain = rule.integrals = pinn_panels_cut(
      arena, pinn_panels(arena, &window, 2, longest, (2 * nodes / 3) | 1), landmarks);
  rule.nested = pinn_panels_cut(arena, pinn_panels(arena, state, 1, 0.25, nodes - 3), landmarks);
  return rule;
}

double pinn_miss(PinnRowKind kind, double value, double scale) {
  if (isnan(value)) return INFINITY;
  if (kind == PINN_ROW_NEGATIVE) return fmax(value, 0) / scale;
  return kind == PINN_ROW_ZERO || isinf(value) ? fabs(value) / scale : 0;
}

// Adds one row to its term's residual, and returns its miss as it is judged.
static double audit_row(const PinnBlock *block, const PinnBatch *batch, int r, const PinnRule *rule,
                        double scale, double tolerance, PinnResidual *residual) {
  int nodes = block->set == PINN_SET_DOMAIN ? rule->domain.nodes : 1;
  double square = 0, measure = 0, outside_corners = 0, corner_integral = 0, corner_length = 0;
  double row_max = 0;
  for (int first = 0; first < batch->count; first += nodes) {
    double most = 0, integral = 0, length = 0;
    for (int k = first; k < first + nodes; k++) {
      double miss =
          pinn_miss(block->rows[r].kind, batch->values[(size_t)r * batch->count + k], scale);
      if (miss > residual->max && block->coordinate_count) *residual->at = batch->coordinates[k];
      residual->max = fmax(residual->max, miss);
      most = fmax(most, miss);
      integral += batch->weights[k] * miss;
      square += batch->weights[k] * miss * miss;
      length += batch->weights[k];
    }
    measure += length;
    row_max = fmax(row_max, most);
    bool corner = most > tolerance && length <= PINN_CORNER_LENGTH;
    corner_integral += corner ? integral : 0;
    corner_length += corner ? length : 0;
    outside_corners = fmax(outside_corners, corner ? 0 : most);
  }
  residual->scale = scale;
  if (measure > 0) residual->rms = fmax(residual->rms, sqrt(square / measure));
  double judged = fmax(outside_corners, corner_integral);
  if (corner_length == 0 || corner_length > AUDIT_CORNERS_LENGTH || judged > tolerance)
    return row_max;
  residual->integrated = true;
  return judged;
}

PinnAudit pinn_audit(PinnArena *arena, PinnEngine *engine, PinnRowTable scales, double tolerance) {
  const PinnProblem *problem = engine->problem;
  PinnAudit audit = {.residuals = PINN_NEW(arena, PinnResidual, problem->term_count),
                     .worst_term = -1};
  for (int t = 0; t < problem->term_count; t++) audit.residuals[t].at[0] = NAN;
  PinnArena mark = *arena;
  PinnRule rule = pinn_fresh_rule(arena, engine, pinn_landmarks(arena, engine), 0,
                                  engine->state->segment_count, 1.0 / 32);
  PinnBatch *batches = pinn_training_batches(arena, engine, &rule);
  engine->strict = true;
  pinn_forward(engine, batches);
  engine->strict = false;
  for (int b = 0; b < problem->block_count; b++)
    for (int r = 0; r < problem->blocks[b].row_count; r++) {
      int term = problem->blocks[b].rows[r].term;
      if (term < 0) continue;
      double miss = audit_row(&problem->blocks[b], &batches[b], r, &rule, scales[b][r], tolerance,
                              &audit.residuals[term]);
      if (audit.worst_term >= 0 && miss <= audit.worst) continue;
      audit.worst = miss;
      audit.worst_term = term;
    }
  for (int t = 0; t < problem->term_count; t++)
    audit.residuals[t].at[0] = pinn_axis_value(arena, engine, audit.residuals[t].at[0]);
  pinn_arena_rewind(arena, mark);
  return audit;
}

static double audit_expect(PinnArena *arena, PinnEngine *engine, const PinnExpect *expect) {
  PinnBatch points = {.count = 1, .weights = (double[]){1}};
  if (engine->problem->blocks[expect->block].set == PINN_SET_DOMAIN) {
    PinnRule rule = pinn_fresh_rule(arena, engine, pinn_landmarks(arena, engine), 0,
                                    engine->state->segment_count, 1.0 / 64);
    points = pinn_domain_batch(arena, engine, &engine->problem->blocks[expect->block], &rule);
  }
  const double *left =
      pinn_block_values(arena, engine, expect->block, points.count, points.coordinates);
  const double *right = left + points.count;
  double error = 0, size = 0;
  for (int k = 0; k < points.count; k++) {
    error = hypot(error, sqrt(points.weights[k]) * (left[k] - right[k]));
    size = hypot(size, sqrt(points.weights[k]) * right[k]);
  }
  return expect->absolute ? error : error / size;
}

PinnExpectation *pinn_check_expects(PinnArena *arena, PinnEngine *engine) {
  const PinnProblem *problem = engine->problem;
  PinnExpectation *expectations = PINN_NEW(arena, PinnExpectation, problem->expect_count);
  PinnArena mark = *arena;
  engine->strict = true;
  for (int i = 0; i < problem->expect_count; i++) {
    double error = audit_expect(arena, engine, &problem->expects[i]);
    expectations[i] = (PinnExpectation){error, error <= problem->expects[i].tolerance};
    pinn_arena_rewind(arena, mark);
  }
  engine->strict = false;
  return expectations;
}
