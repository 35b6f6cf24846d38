#include "verify/comparison.h"

#include "base/field_tuning.h"

#include <float.h>
#include <math.h>

PinnComparison pinn_comparison_new(PinnArena *arena, const PinnProblem *problem) {
  int count = problem->output_count + problem->param_count;
  PinnComparison sums = {arena, problem, PINN_NEW(arena, PinnUnknownSums, count), {0, 0}, 0};
  for (int u = 0; u < count; u++) {
    sums.unknowns[u].low = INFINITY, sums.unknowns[u].high = -INFINITY;
    for (int v = 0; v < PINN_MAX_VARIABLES; v++) sums.unknowns[u].place.at[v] = NAN;
  }
  return sums;
}

double pinn_corner_weight(double reach) { return fmin(reach / PINN_CORNER_RADIUS, 1); }

double pinn_peak_weight(double reach) { return pow(pinn_corner_weight(reach), 3); }

PinnPlace pinn_cell_place(const PinnField *field, int cell) {
  PinnPlace place;
  for (int v = 0; v < PINN_MAX_VARIABLES; v++) {
    int input =
        pinn_variable_rank(field->problem->networks[field->cells[cell].network].variables, v);
    place.at[v] = input < 0 ? NAN : pinn_box_centre(&field->cells[cell].cell->box, input);
  }
  return place;
}

PinnPlace pinn_peak_place(const PinnField *field, const double *x, int c, int slot) {
  enum { SIDE = 5, MOST = SIDE * SIDE * SIDE * SIDE + PINN_PAD };
  const PinnNetworkCell *cell = &field->cells[c];
  const PinnBox *box = &cell->cell->box;
  double places[PINN_MAX_CELL_INPUTS][MOST] = {{0}}, values[MOST];
  int count = (int)pow(SIDE, cell->basis->inputs), best = 0;
  for (int k = 0; k < count; k++)
    for (int v = 0, rest = k; v < cell->basis->inputs; v++, rest /= SIDE)
      places[v][k] = box->lower[v] + pinn_box_width(box, v) * (rest % SIDE) / (SIDE - 1);
  PinnCellJet jet = {slot, &(PinnStream){.summed = false}, values};
  pinn_cell_forward(&(PinnCellPass){cell->basis, box, count,
                                    (const double *[]){places[0], places[1], places[2], places[3]},
                                    1, &jet, NULL},
                    x + cell->first);
  for (int k = 1; k < count; k++) best = fabs(values[k]) > fabs(values[best]) ? k : best;
  PinnPlace place = pinn_cell_place(field, c);
  for (int v = 0, input = 0; !cell->cell->clipped && v < PINN_MAX_VARIABLES; v++)
    if (!isnan(place.at[v])) place.at[v] = places[input++][best];
  return place;
}

PinnPlace pinn_point_place(const PinnBlock *block, const PinnPatch *patch, int k) {
  PinnPlace place;
  for (int v = 0; v < PINN_MAX_VARIABLES; v++) {
    int c = pinn_is_sampled(block) ? pinn_variable_rank(block->variables, v) : -1;
    place.at[v] = c < 0 ? NAN : patch->coordinates[c * patch->padded + k];
  }
  return place;
}

// A cell's part of the domain, as far as it counts.
static double comparison_volume(const PinnFieldSolution *solution, int c, const PinnMoments *m) {
  const PinnNetworkCell *cell = &solution->field->cells[c];
  double volume = m->share * pow(pinn_corner_weight(solution->reaches[c]), 2);
  for (int v = 0; v < cell->basis->inputs; v++) volume *= pinn_box_width(&cell->cell->box, v);
  return volume;
}

void pinn_comparison_add_values(PinnComparison *sums, const PinnFieldSolution *solution) {
  const PinnField *field = solution->field;
  int outputs = sums->problem->output_count;
  for (int pass = 0; pass < 2; pass++)
    for (int i = 0; i < field->cell_count * outputs; i++) {
      PinnUnknownSums *own = &sums->unknowns[i % outputs];
      PinnMoments m = solution->moments[i];
      m.share = comparison_volume(solution, i / outputs, &m);
      if (!pass) own->answer = pinn_pool_moments(own->answer, m);
      if (!pass || !(m.share > 0)) continue;
      double weight = pinn_peak_weight(solution->reaches[i / outputs]);
      double middle = own->answer.mean + weight * (m.mean - own->answer.mean);
      own->low = fmin(own->low, middle - weight * sqrt(3 * m.variance));
      own->high = fmax(own->high, middle + weight * sqrt(3 * m.variance));
    }
  for (int i = 0; i < sums->problem->param_count; i++)
    sums->unknowns[outputs + i].answer = (PinnMoments){1, field->x[field->weight_count + i], 0};
}

// Returns the root mean square, over the cells, of the residuals that the further terms left alone.
static double comparison_add_losses(PinnComparison *sums, const PinnFieldSolution *coarse,
                                    const PinnFieldSolution *rich) {
  double stuck = 0, all[2] = {0, 0};
  for (int c = 0; c < rich->field->cell_count; c++) {
    double reach = rich->reaches[c], weight = pow(reach, PINN_CORNER_LOSS_POWER);
    all[0] += weight * coarse->losses[c];
    all[1] += weight * rich->losses[c];
    if (rich->losses[c] > PINN_STUCK_RATIO * PINN_STUCK_RATIO * coarse->losses[c])
      stuck += pow(reach, 4) * rich->losses[c];
  }
  for (int i = 0; i < 2; i++) sums->losses[i] += all[i];
  return sqrt(stuck / rich->field->cell_count);
}

void pinn_comparison_add(PinnComparison *sums, const PinnFieldSolution *coarse,
                         const PinnFieldSolution *rich, const PinnMoments *difference) {
  const PinnField *field = rich->field;
  int outputs = sums->problem->output_count;
  pinn_comparison_add_values(sums, rich);
  double left = comparison_add_losses(sums, coarse, rich);
  double stuck =
      left * fmax(fmin(rich->gain, field->cell_count), 1) + pow(left * rich->gain, 2) + rich->slack;
  sums->gain = fmax(sums->gain, rich->gain);
  for (int i = 0; i < field->cell_count * outputs; i++) {
    PinnUnknownSums *own = &sums->unknowns[i % outputs];
    const PinnMoments *d = &difference[i];
    if (!(d->share > 0)) continue;
    double square = d->mean * d->mean + d->variance;
    double local = sqrt(d->share * square) * pinn_peak_weight(rich->reaches[i / outputs]);
    PINN_PUSH(sums->arena, own->cells.items, own->cells.count,
              (PinnCellError){field->cells[i / outputs].cell->box, sqrt(square)});
    own->squares += square * comparison_volume(rich, i / outputs, d);
    if (!(local < own->local)) own->local = local, own->place = pinn_cell_place(field, i / outputs);
  }
  for (int o = 0; o < outputs; o++) {
    PinnUnknownSums *own = &sums->unknowns[o];
    double rounding =
        DBL_EPSILON * (fabs(own->answer.mean) + sqrt(own->answer.variance) * fmax(rich->gain, 1));
    double least = INFINITY;
    for (int i = o; i < field->cell_count * outputs; i += outputs)
      if (difference[i].share > 0) least = fmin(least, rich->sizes[i]);
    if (least < INFINITY) own->stuck = fmax(own->stuck, stuck * least + rounding);
  }
  for (int i = 0; i < sums->problem->param_count; i++) {
    double value = field->x[field->weight_count + i];
    sums->unknowns[outputs + i].squares =
        pow(value - coarse->field->x[coarse->field->weight_count + i], 2);
    sums->unknowns[outputs + i].stuck = rich->slack * fabs(value);
  }
}

PinnFieldErrors pinn_comparison_errors(PinnArena *arena, const PinnComparison *sums,
                                       const double *nominal, bool controlled) {
  int outputs = sums->problem->output_count, count = outputs + sums->problem->param_count;
  double q = sums->losses[0] > 0 ? sqrt(sums->losses[1] / sums->losses[0]) : 0.5;
  // Residuals say little of a goal's error, and nothing where controls take them up.
  if (pinn_has_objective(sums->problem)) q = controlled ? 0.5 : fmax(q, 0.5);
  PinnFieldErrors e = {
      PINN_NEW(arena, double, count), PINN_NEW(arena, double, count),
      fmin(fmax(q / (1 - fmin(q, 0.9)), PINN_MIN_ERROR_RATIO), PINN_MAX_ERROR_RATIO),
      PINN_NEW(arena, PinnCellErrors, count)};
  for (int u = 0; u < count; u++) {
    const PinnUnknownSums *own = &sums->unknowns[u];
    double difference = own->answer.share > 0 ? sqrt(own->squares / own->answer.share) : 0;
    e.errors[u] = e.ratio * difference + own->stuck;
    e.cells[u] = own->cells;
    e.cells[u].items =
        pinn_duplicate(arena, own->cells.items, own->cells.count, sizeof *own->cells.items);
    for (int c = 0; c < own->cells.count; c++)
      e.cells[u].items[c].error = e.ratio * own->cells.items[c].error + own->stuck;
    double size = u < outputs ? sqrt(own->answer.variance) : fabs(own->answer.mean);
    double level = fmax(nominal[u], fabs(own->answer.mean));
    if (size <= PINN_CONSTANT_ERRORS * fmax(difference * fmax(e.ratio, 1),
                                            fmin(own->stuck, PINN_CONSTANT_NOISE * level)))
      size = fmax(size, PINN_CONSTANT_SHARE * level);
    double local =
        e.ratio * own->local / PINN_LOCAL_LOOSENESS / fmax(size, (own->high - own->low) / 2);
    e.shares[u] = e.errors[u] == 0 ? 0 : fmax(e.errors[u] / size, local);
    if (isnan(e.errors[u])) e.shares[u] = INFINITY;
  }
  return e;
}
