#include "verify/audit.h"

#include "base/tuning.h"
#include "colloc/evaluate.h"
#include "colloc/quadrature.h"
#include "verify/corners.h"
#include "verify/spots.h"

#include <math.h>
#include <string.h>

// Gauss rules of other orders than training's.
static PinnRule audit_line_rule(PinnArena *arena, PinnEngine *engine) {
  int nodes = pinn_panel_nodes(engine->state);
  double longest = 1.0 / 32;
  // Between two points, a table could hide a row.
  for (int k = 0; k < engine->problem->known_count; k++)
    if (engine->problem->knowns[k].kind == PINN_KNOWN_SPLINE)
      longest = fmin(longest, 8.0 / engine->problem->knowns[k].break_count);
  PinnRule rule = pinn_panel_rule(
      engine->state, pinn_panels(arena, engine->state, 2, longest, (2 * nodes / 3) | 1));
  rule.nested = pinn_nested_panels(arena, engine, nodes - 3);
  return rule;
}

double pinn_scaled_violation(PinnRowKind kind, double value, double scale) {
  if (isnan(value)) return INFINITY;
  if (kind == PINN_ROW_NEGATIVE) return fmax(value, 0) / scale;
  return kind == PINN_ROW_ZERO || isinf(value) ? fabs(value) / scale : 0;
}

// The rule of the last word. Its key is none that training derives from a seed.
static PinnRule audit_rule(PinnArena *arena, PinnEngine *engine) {
  if (engine->problem->variable_count == 1) return audit_line_rule(arena, engine);
  PinnRule rule = {
      .points = PINN_AUDIT_POINTS, .extra_nodes = 5, .crowded = true, .graded = true, .key = 1};
  if (pinn_is_fourier(engine->problem, engine->state))
    rule.points = (int)fmin(PINN_AUDIT_MIN_POINTS +
                                PINN_AUDIT_POINTS_PER_FEATURE * engine->state->shapes->widths[0],
                            PINN_AUDIT_POINTS);
  pinn_find_spots(arena, engine, &rule);
  return rule;
}

static void audit_place(const PinnBlock *block, const PinnBatch *batch, int k,
                        PinnResidual *residual) {
  for (size_t v = 0, c = 0; v < PINN_MAX_VARIABLES; v++)
    residual->at[v] = block->variables >> v & 1 ? batch->coordinates[c++ * batch->count + k] : NAN;
  residual->row = block->set == PINN_SET_ROWS ? (int)batch->coordinates[k] + 1 : 0;
}

typedef struct {
  PinnArena *arena;
  PinnEngine *engine;
  const PinnBlock *block;
  const PinnBatch *batch;
  double tolerance;
} AuditBlock;

// Returns the worst violation of a row that is not beside a corner of the
// problem's own, if that is far over the tolerance, and moves the residual's place there. Else 0.
static double audit_unexcused(const AuditBlock *ab, int r, double scale, PinnResidual *residual) {
  PinnArena mark = *ab->arena;
  const PinnCorners *corners =
      ab->engine->problem->variable_count > 1 ? pinn_corners_new(ab->arena, ab->engine) : NULL;
  double worst = 0;
  for (int k = 0; k < ab->batch->count; k++) {
    double violation = pinn_scaled_violation(
        ab->block->rows[r].kind, ab->batch->values[(size_t)r * ab->batch->count + k], scale);
    if (violation <= fmax(worst, PINN_AUDIT_FAR_WORSE * ab->tolerance) ||
        (corners && pinn_is_beside_corner(corners, ab->block, ab->batch, k)))
      continue;
    worst = violation;
    audit_place(ab->block, ab->batch, k, residual);
  }
  pinn_arena_rewind(ab->arena, mark);
  return worst;
}

// Adds one row to its term's residual, and returns its violation as it is judged. What a fit leaves
// is reported in its own units, and is no violation.
static double audit_row(const AuditBlock *ab, int r, bool fits, double scale,
                        PinnResidual *residual) {
  const PinnBatch *batch = ab->batch;
  const double *values = batch->values + (size_t)r * batch->count;
  double square = 0, measure = 0, worst = 0;
  double worst_within = 0, integral_over = 0, measure_over = 0; // The tolerance.
  for (int k = 0; k < batch->count; k++) {
    double violation = fits ? pinn_scaled_violation(PINN_ROW_ZERO, sqrt(values[k]), 1)
                            : pinn_scaled_violation(ab->block->rows[r].kind, values[k], scale);
    if (violation > residual->max) audit_place(ab->block, batch, k, residual);
    residual->max = fmax(residual->max, violation);
    worst = fmax(worst, violation);
    square += batch->weights[k] * violation * violation;
    measure += batch->weights[k];
    if (violation <= ab->tolerance) {
      worst_within = fmax(worst_within, violation);
      continue;
    }
    integral_over += batch->weights[k] * violation;
    measure_over += batch->weights[k];
  }
  residual->scale = fits ? 1 : scale;
  if (measure > 0) residual->rms = fmax(residual->rms, sqrt(square / measure));
  if (fits) return isinf(worst) ? worst : 0;
  double judged = integral_over / PINN_AUDIT_SMALL_INTEGRAL;
  if (worst <= ab->tolerance || measure_over > PINN_AUDIT_SMALL_PART || !(judged <= ab->tolerance))
    return worst;
  double unexcused = audit_unexcused(ab, r, scale, residual);
  if (unexcused > 0) return unexcused;
  residual->integrated = true;
  return fmax(worst_within, judged);
}

PinnAudit pinn_audit_batches(PinnArena *arena, PinnEngine *engine, const PinnBatch *batches,
                             PinnRowTable scales, double tolerance) {
  const PinnProblem *problem = engine->problem;
  PinnAudit audit = {.residuals = PINN_NEW(arena, PinnResidual, problem->term_count),
                     .worst_term = -1};
  for (int i = 0; i < problem->term_count * PINN_MAX_VARIABLES; i++)
    audit.residuals[i / PINN_MAX_VARIABLES].at[i % PINN_MAX_VARIABLES] = NAN;
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    AuditBlock ab = {arena, engine, block, &batches[b], tolerance};
    for (int r = 0; r < block->row_count; r++) {
      int term = block->rows[r].term;
      if (term < 0) continue;
      double violation = audit_row(&ab, r, problem->terms[term].kind == PINN_FIT, scales[b][r],
                                   &audit.residuals[term]);
      if (pinn_is_sampled(block) && !batches[b].count)
        violation = INFINITY; // No point of it was found.
      if (audit.worst_term >= 0 && violation <= audit.worst) continue;
      audit.worst = violation;
      audit.worst_term = term;
    }
  }
  for (int t = 0; t < problem->term_count; t++)
    pinn_user_place(arena, engine, audit.residuals[t].at);
  return audit;
}

PinnAudit pinn_audit(PinnArena *arena, PinnEngine *engine, PinnRowTable scales, double tolerance) {
  size_t terms = engine->problem->term_count;
  PinnResidual *residuals = PINN_NEW(arena, PinnResidual, terms);
  PinnArena mark = *arena;
  PinnRule rule = audit_rule(arena, engine);
  PinnBatch *batches = pinn_strict_batches(arena, engine, &rule);
  PinnAudit audit = pinn_audit_batches(arena, engine, batches, scales, tolerance);
  audit.residuals = memcpy(residuals, audit.residuals, terms * sizeof *residuals);
  pinn_arena_rewind(arena, mark);
  return audit;
}

static double audit_expect(PinnArena *arena, PinnEngine *engine, const PinnExpect *expect) {
  PinnBatch points = {.count = 1, .weights = (double[]){1}};
  if (engine->problem->blocks[expect->block].set == PINN_SET_DOMAIN) {
    PinnRule rule = audit_rule(arena, engine);
    points = pinn_domain_batch(arena, engine, &engine->problem->blocks[expect->block], &rule);
  }
  const double *left =
      pinn_query_values(arena, engine, expect->block, points.count, points.coordinates);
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
