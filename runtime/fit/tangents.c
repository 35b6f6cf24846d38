#include "fit/tangents.h"

#include "base/fit_tuning.h"
#include "base/random.h"
#include "base/tuning.h"
#include "fit/modes.h"
#include "fit/pushes.h"
#include "net/legendre.h"

#include <string.h>

// The params and the unknown functions are stiff beside the other weights, and the relations beside
// those. So a push on one moves it wholly unless the relations forbid that.
static void tangents_factor(const PinnOptimiser *optimiser, PinnDiscrete *d, const double *lambda) {
  PinnNlp *nlp = &d->nlp;
  const PinnElement *e = d->cells.space.element;
  double *diagonal = PINN_NEW(optimiser->scratch, double, nlp->n + nlp->m);
  nlp->differentiate(nlp);
  for (int j = 0; j < nlp->n; j++)
    diagonal[j] =
        j >= d->first_param && j < d->first_junction ? 1 : PINN_TANGENT_DAMPING * nlp->metric[j];
  for (int c = 0, j = 0; c < d->scope.end * e->outputs; c++)
    for (int u = 0; u < e->used[c % e->outputs]; u++, j++)
      if (d->model->traits.functions[c % e->outputs]) diagonal[j] = 1;
  for (int i = 0; i < nlp->m - nlp->defined; i++) {
    bool active = nlp->kinds[i] == PINN_INEQUALITY && lambda &&
                  -nlp->constraints[i] * nlp->weights[i] < PINN_ACTIVE_RATIO * lambda[i];
    diagonal[nlp->n + i] =
        nlp->kinds[i] == PINN_EQUALITY || active ? -PINN_TANGENT_DAMPING : -PINN_FROZEN;
  }
  pinn_kkt_factor(optimiser->kkt, nlp, 0, diagonal);
}

// Projects noise on the null space, less the `count` steps before it. Says whether any is left.
static bool tangents_find_free(const PinnOptimiser *optimiser, const PinnDiscrete *d, int count,
                               double *const *earlier, double *step) {
  const PinnNlp *nlp = &d->nlp;
  for (int j = 0; j < d->first_param; j++)
    step[j] = PINN_TANGENT_DAMPING * sqrt(nlp->metric[j]) * pinn_normal(count, j);
  pinn_kkt_solve(optimiser->kkt, step, 1);
  for (int k = 0; k < count; k++)
    pinn_axpy(nlp->n,
              -pinn_dot(nlp->n, step, earlier[k]) / pinn_dot(nlp->n, earlier[k], earlier[k]),
              earlier[k], step);
  double size = pinn_step_size(nlp, step);
  for (int j = 0; j < nlp->n; j++) step[j] /= size;
  return size > PINN_FREE_SHARE && size < INFINITY;
}

static void tangents_write(const PinnDiscrete *d, const double *step, double *change) {
  const PinnElement *e = d->cells.space.element;
  int j = 0;
  for (int c = 0; c < d->scope.end * e->outputs; c++, change += e->units)
    for (int u = 0; u < e->used[c % e->outputs]; u++, j++) change[u] = step[j] * d->nlp.scales[j];
  for (; j < d->first_junction; j++) *change++ = step[j] * d->nlp.scales[j];
  for (int i = 0; i < d->scope.junction_count; i++, j++)
    change[d->scope.junctions[i].at] = step[j] * d->nlp.scales[j];
}

// Pushes a function toward a mode of its own size.
static void tangents_push_mode(const PinnDiscrete *d, const PinnFitMode *mode, double *step) {
  const PinnElement *e = d->cells.space.element;
  for (int c = 0; c < d->scope.end; c++) {
    const double *ends = d->cells.space.mesh.breaks[0] + c;
    double values[PINN_MAX_TERMS];
    for (int i = 0; i < e->units; i++) {
      double place = ends[0] + (ends[1] - ends[0]) * e->samples[i];
      values[i] = pinn_fit_mode_value(mode, &(const double *){&place}, 0);
    }
    int first = pinn_cell_unknown(d, c, mode->output);
    double size = d->nlp.scales[pinn_cell_unknown(d, 0, mode->output)];
    for (size_t u = 0; u < (size_t)e->used[mode->output]; u++)
      step[first + u] = pinn_dot(e->units, e->projection + u * e->units, values) * size /
                        d->nlp.scales[first + u];
  }
}

static double *tangents_goal_curvature(PinnArena *arena, PinnDiscrete *d, size_t count,
                                       double *const *steps) {
  PinnNlp *nlp = &d->nlp;
  double *multipliers = PINN_NEW(arena, double, nlp->m), *product = PINN_NEW(arena, double, nlp->n);
  double *curvature = PINN_NEW(arena, double, count *count);
  nlp->complete(nlp, 1, multipliers);
  nlp->curve(nlp, 1, multipliers);
  for (size_t i = 0; i < count; i++) {
    pinn_blocks_multiply_symmetric(&nlp->hessian, steps[i],
                                   memset(product, 0, nlp->n * sizeof *product));
    for (size_t j = 0; j < count; j++)
      curvature[i * count + j] = pinn_dot(nlp->n, product, steps[j]) / d->goal_unit;
  }
  return curvature;
}

PinnLinearFit pinn_cell_tangents(const PinnOptimiser *optimiser, PinnDiscrete *d,
                                 const double *lambda) {
  const PinnProblem *problem = d->model->problem;
  PinnArena *scratch = optimiser->scratch;
  PinnFitMode *modes = NULL;
  int params = problem->param_count, count = params,
      pushes = params + pinn_fit_modes(scratch, problem, &d->model->traits, &modes);
  tangents_factor(optimiser, d, lambda);
  int most = pushes + (int)fmax(params + d->model->traits.spare + problem->term_count, 0);
  double **steps = PINN_NEW(scratch, double *, most);
  for (; count < most; count++) {
    double *step = steps[count] = PINN_NEW(scratch, double, (size_t)d->nlp.n + d->nlp.m);
    if (count < pushes) {
      tangents_push_mode(d, &modes[count - params], step);
      pinn_kkt_solve(optimiser->kkt, step, 1);
    } else if (!tangents_find_free(optimiser, d, count - pushes, steps + pushes, step)) {
      break;
    }
  }
  pinn_model_show(d->model, &d->cells);
  PinnTangents tangents = {*d->model->engine->state, count, NULL};
  size_t size = pinn_tangent_size(problem, &tangents.state);
  tangents.changes = PINN_NEW(scratch, double, count *size);
  for (int i = params; i < count; i++) tangents_write(d, steps[i], tangents.changes + i * size);
  PinnPushes *pushed = pinn_pushes_new(scratch, d, optimiser->kkt);
  double *step = PINN_NEW(scratch, double, d->nlp.n);
  for (int k = 0; k < params; k++) {
    int i = pinn_next_push(pushed, step);
    tangents_write(d, step, tangents.changes + i * size);
    if (modes) steps[i] = pinn_duplicate(scratch, step, d->nlp.n, sizeof *step);
  }
  return (PinnLinearFit){tangents, d->nlp.scales + d->first_param, PINN_CELL_PRECISION,
                         modes ? tangents_goal_curvature(scratch, d, count, steps) : NULL};
}
