#include "solve/hp.h"

#include "base/field_tuning.h"
#include "geometry/materials.h"
#include "mesh/mesh.h"

#include <math.h>

typedef struct {
  PinnArena *arena;
  const PinnFieldModel *model;
  int network, inputs;
  int time; // The input that is not cut, or -1.
  PinnRemesh out;
} Mesher;

static Mesher hp_begin(PinnArena *arena, const PinnFieldModel *model) {
  PinnFieldMesh *meshes = PINN_NEW(arena, PinnFieldMesh, model->problem->network_count);
  return (Mesher){.arena = arena, .model = model, .out = {meshes, false, 1, -1}};
}

static void hp_enter(Mesher *m, int network, bool window) {
  const PinnProblem *problem = m->model->problem;
  m->network = network;
  m->inputs = pinn_network_inputs(problem, network);
  m->time = window ? pinn_variable_rank(problem->networks[network].variables, problem->time) : -1;
}

static void hp_keep(Mesher *m, PinnFieldCell cell) {
  PinnFieldMesh *mesh = &m->out.meshes[m->network];
  PINN_PUSH(m->arena, mesh->cells, mesh->count, cell);
}

static bool hp_can_halve(const Mesher *m, const PinnFieldCell *cell, int v) {
  return pinn_box_width(&cell->box, v) >
         (cell->clipped || m->model->clippers ? PINN_MIN_SHAPE_WIDTH : 0) +
             4 * pinn_min_width(cell->box.upper[v]);
}

// Makes a cell its part on one side of `place`, or of its middle if that is NaN. Says whether any
// of that lies in the domain.
static bool hp_take_part(const Mesher *m, PinnFieldCell *cell, int v, double place, int side) {
  cell->raised = 0;
  cell->paths[v] = isnan(place) ? cell->paths[v] << 1 | side : 1;
  *(side ? &cell->box.lower[v] : &cell->box.upper[v]) =
      isnan(place) ? pinn_box_centre(&cell->box, v) : place;
  return !cell->clipped || pinn_clip_cell(m->arena, m->model, m->network, cell);
}

// A control follows a derivative of its state, and so has no use for its own highest terms.
static int hp_idle_terms(const PinnFieldModel *model, int inputs) {
  bool controls = model->traits.has_goal && model->traits.equations &&
                  model->traits.equations < model->problem->output_count;
  return controls && inputs == model->problem->variable_count ? 2 : 0;
}

// The fewest terms along an input with which a cell's highest say something of its error.
static int hp_least_terms(const Mesher *m, int v) {
  int least = PINN_MIN_TERMS;
  for (int o = 0; o < m->model->problem->output_count; o++)
    if (m->model->problem->outputs[o].network == m->network)
      least = (int)fmax(least, m->model->orders[o].along[v] + 2);
  return least + hp_idle_terms(m->model, m->inputs);
}

static int hp_most_terms(const Mesher *m, int v) {
  static const int most[] = {PINN_MAX_FIELD_TERMS};
  if (m->model->traits.has_goal && m->model->traits.has_inequalities)
    return hp_least_terms(m, v) + 2; // For kinks.
  return (int)fmin(most[m->inputs - 1] + hp_least_terms(m, v) - PINN_MIN_TERMS,
                   PINN_MAX_CELL_TERMS - PINN_MAX_PROBE_TERMS - PINN_RICHER_TERMS);
}

static int hp_first_terms(const Mesher *m, int v) {
  static const int first[] = {PINN_FIRST_TERMS};
  return (int)fmin(first[m->inputs - 1] + hp_least_terms(m, v) - PINN_MIN_TERMS,
                   hp_most_terms(m, v));
}

// ---- The first cells, and cuts

// Returns the input along which a flat joint crosses the box, or -1.
static int hp_find_joint(const Mesher *m, const PinnBox *box, double *place) {
  const PinnProblem *problem = m->model->problem;
  for (int i = 0; i < problem->plane_count; i++) {
    const PinnPlane *plane = &problem->planes[i];
    int v = pinn_variable_rank(problem->networks[m->network].variables, plane->variable);
    if (!plane->joint || v < 0 || !(plane->place > box->lower[v] + PINN_PLACE_ROUNDING) ||
        !(plane->place < box->upper[v] - PINN_PLACE_ROUNDING))
      continue;
    *place = plane->place;
    return v;
  }
  return -1;
}

static void hp_follow_shape(Mesher *m, PinnFieldCell cell) {
  const PinnProblem *problem = m->model->problem;
  int shape = pinn_shape_rank(problem, problem->networks[m->network].variables);
  double place = NAN;
  int along = hp_find_joint(m, &cell.box, &place);
  if (along < 0 && cell.clipped) {
    along = pinn_clip_cut(m->arena, pinn_cell_clipper(m->model, &cell), cell.box.lower + shape,
                          cell.box.upper + shape, &place);
    along = along >= 0 && hp_can_halve(m, &cell, shape + along) ? shape + along : -1;
  }
  if (along < 0) {
    hp_keep(m, cell);
    return;
  }
  for (int side = 0; side < 2; side++) {
    PinnFieldCell part = cell;
    if (hp_take_part(m, &part, along, place, side)) hp_follow_shape(m, part);
  }
}

// Each begins as the box around it.
static void hp_follow_materials(Mesher *m, PinnFieldCell cell) {
  const PinnEngine *engine = m->model->engine;
  const PinnProblem *problem = engine->problem;
  int shape = pinn_shape_rank(problem, problem->networks[m->network].variables);
  PinnMaterial *materials = NULL;
  for (int k = 0, count = pinn_materials(m->arena, &problem->region, &materials); k < count; k++) {
    cell.material = materials[k].bits;
    for (int i = 0; i < 2 * problem->region.dimensions; i++) {
      double end = (i % 2 ? materials[k].upper : materials[k].lower)[i / 2];
      end = (end - engine->region_lower[i / 2]) / engine->region_length[i / 2];
      (i % 2 ? cell.box.upper : cell.box.lower)[shape + i / 2] =
          fabs(end - i % 2) < PINN_PLACE_ROUNDING ? i % 2 : end;
    }
    if (pinn_clip_cell(m->arena, m->model, m->network, &cell)) hp_follow_shape(m, cell);
  }
}

PinnFieldMesh *pinn_first_meshes(PinnArena *arena, const PinnFieldModel *model) {
  Mesher m = hp_begin(arena, model);
  for (int n = 0; n < model->problem->network_count; n++) {
    hp_enter(&m, n, false);
    PinnFieldCell cell = {PINN_UNIT_BOX, {{0}}, false, 0, {1, 1, 1, 1}, 0};
    for (int v = 0; v < m.inputs; v++) cell.terms.along[v] = hp_first_terms(&m, v);
    pinn_clip_cell(arena, model, n, &cell);
    (pinn_has_materials(model->problem, n) ? hp_follow_materials : hp_follow_shape)(&m, cell);
  }
  return m.out.meshes;
}

PinnRemesh pinn_apply_cuts(PinnArena *arena, const PinnFieldModel *model, const PinnField *field,
                           const PinnCut *cuts, bool window) {
  Mesher m = hp_begin(arena, model);
  for (int c = 0; c < field->cell_count; c++) {
    const PinnFieldCell *cell = field->cells[c].cell;
    int v = cuts[c].input;
    hp_enter(&m, field->cells[c].network, window);
    if (v >= 0 && isnan(cuts[c].place) && !hp_can_halve(&m, cell, v)) m.out.stuck = c, v = -1;
    m.out.changed |= v >= 0;
    if (v >= 0 && v == m.time)
      m.out.shorten =
          fmin(m.out.shorten, isnan(cuts[c].place) ? 0.5
                                                   : (cuts[c].place - cell->box.lower[v]) /
                                                         pinn_box_width(&cell->box, v));
    if (v < 0 || v == m.time) hp_keep(&m, *cell);
    for (int side = 0; v >= 0 && v != m.time && side < 2; side++) {
      PinnFieldCell part = *cell;
      if (hp_take_part(&m, &part, v, cuts[c].place, side)) hp_keep(&m, part);
    }
  }
  return m.out;
}

typedef struct {
  const PinnBox *own, *others;
  int inputs;
  double ratio;
  PinnCut cut;
} HpBalance;

static void hp_compare_widths(void *context, int box) {
  HpBalance *b = context;
  const PinnBox *other = &b->others[box];
  for (int v = 0; v < b->inputs; v++) {
    double ratio = pinn_box_width(b->own, v) / pinn_box_width(other, v);
    bool along = other->lower[v] < b->own->upper[v] && other->upper[v] > b->own->lower[v];
    if (along && ratio > b->ratio) b->ratio = ratio, b->cut.input = v;
  }
}

PinnCut *pinn_balance_cuts(PinnArena *arena, const PinnField *field) {
  PinnCut *cuts = PINN_NEW(arena, PinnCut, field->cell_count);
  for (int c = 0; c < field->cell_count; c++) {
    const PinnNetworkCell *cell = &field->cells[c];
    const PinnBoxTree *tree = &field->nets[cell->network].tree;
    HpBalance b = {
        &cell->cell->box, tree->boxes, cell->basis->inputs, PINN_BALANCED_RATIO, {-1, NAN, {0}}};
    pinn_visit_boxes(tree, b.own, hp_compare_widths, &b);
    cuts[c] = b.cut;
  }
  return cuts;
}

// ---- Refinement

// How a cell's weights end along one input.
typedef struct {
  double tail;   // The larger of the two highest parts, of which symmetry may zero one.
  double before; // The same for the two below.
  double lean;
} HpEnd;

static HpEnd hp_end(const PinnFieldModel *model, const PinnField *field, int c, int v,
                    const double *sizes) {
  PinnSpectrum spectrum = pinn_field_spectrum(field, c, v, sizes);
  const double *last = spectrum.parts + field->cells[c].basis->terms.along[v] - 1 -
                       hp_idle_terms(model, field->cells[c].basis->inputs);
  return (HpEnd){fmax(last[0], last[-1]), fmax(last[-2], last[-3]), spectrum.lean};
}

double pinn_cell_tail_size(const PinnFieldModel *model, const PinnField *field, int cell,
                           const double *sizes) {
  double tail = 0;
  for (int v = 0; v < field->cells[cell].basis->inputs; v++)
    tail = fmax(tail, hp_end(model, field, cell, v, sizes).tail);
  return tail;
}

double pinn_cell_tail_life(const PinnFieldModel *model, const PinnFieldSolution *solution, int cell,
                           const double *rates) {
  const PinnField *field = solution->field;
  const PinnProblem *problem = field->problem;
  const double *sizes = solution->spreads + (size_t)cell * problem->output_count;
  int time =
      pinn_variable_rank(problem->networks[field->cells[cell].network].variables, problem->time);
  double sum = 0, squares = 0;
  for (int v = 0; v < field->cells[cell].basis->inputs; v++) {
    if (v == time) continue;
    double square = pow(hp_end(model, field, cell, v, sizes).tail, 2);
    sum += square / fmax(rates[v], 1);
    squares += square;
  }
  return squares > 0 ? sum / squares : 1;
}

typedef struct {
  int levels[PINN_MAX_CELL_INPUTS]; // Of halving.
  int sides[PINN_MAX_CELL_INPUTS];  // Toward which they go.
} HpSplit;

// Halves along the inputs from v on that have levels left. The part that is on all their sides,
// which is `leading` so far, goes on to the next level.
static void hp_split(Mesher *m, PinnFieldCell cell, HpSplit split, int v, bool leading) {
  while (v < m->inputs && !(split.levels[v] > 0 && hp_can_halve(m, &cell, v)))
    split.levels[v++] = 0;
  if (v == m->inputs) {
    int left = 0;
    for (v = 0; v < m->inputs; v++) left += split.levels[v];
    if (leading && left)
      hp_split(m, cell, split, 0, true);
    else
      hp_keep(m, cell);
    return;
  }
  split.levels[v]--;
  m->out.changed = true;
  for (int side = 0; side < 2; side++) {
    PinnFieldCell part = cell;
    if (hp_take_part(m, &part, v, NAN, side))
      hp_split(m, part, split, v + 1, leading && (side == split.sides[v] || !split.levels[v]));
  }
}

// The share of a window at which the highest weights in time would be `target`.
static double hp_time_factor(HpEnd end, int terms, double excess) {
  if (end.tail > PINN_ROUGH_DECAY * end.before && excess > 1)
    return fmax(1 / excess, PINN_SHORTEST_WINDOW);
  return fmin(fmax(pow(excess, -1.0 / (terms - 1)), PINN_SHORTEST_WINDOW), PINN_LONGEST_WINDOW);
}

// Says whether a cell touches a known corner, and is not smooth toward it. Its weights fall faster
// than a singularity's would, since it has no unit of high degree in every input at once.
static bool hp_is_singular(const Mesher *m, const PinnFieldCell *cell, const HpEnd *ends,
                           double top, double reach) {
  double width = 0;
  bool slow = false;
  for (int v = 0; v < m->inputs; v++) {
    width = fmax(width, pinn_box_width(&cell->box, v));
    slow |= ends[v].tail >= PINN_DIRECTION_SHARE * top && fabs(ends[v].lean) > PINN_GRADED_LEAN &&
            ends[v].tail > PINN_SMOOTH_DECAY * ends[v].before;
  }
  return slow && m->time < 0 && !cell->clipped && width < PINN_CORNER_WIDTH &&
         reach <= pow(width + PINN_PLACE_ROUNDING, PINN_CORNER_POWER);
}

static void hp_refine_cell(Mesher *m, PinnRefinement how, int c, const HpEnd *ends,
                           const PinnFieldCell *old) {
  double error = how.errors[c], excess = error / fmin(how.threshold, how.mark);
  PinnFieldCell cell = *old;
  HpSplit split = {{0}, {0}};
  double top = 0;
  bool able = false;
  // The weights of a clipped cell also describe what lies outside, and so say little of smoothness.
  bool rough =
      cell.clipped && m->time < 0 && cell.raised > 0 && error > PINN_RAISED_RATIO * cell.raised;
  // An error that is far above the weights in time has come from space, and only stirs them.
  bool timely =
      m->time < 0 || ends[m->time].tail > PINN_DIRECTION_SHARE * error / how.solution->reaches[c];
  for (int v = 0; v < m->inputs; v++)
    if (timely || v != m->time) top = fmax(top, ends[v].tail);
  bool singular = hp_is_singular(m, &cell, ends, top, how.solution->reaches[c]);
  for (int v = 0; v < m->inputs; v++) {
    if (v == m->time && !timely) continue;
    bool cornered = singular && fabs(ends[v].lean) > PINN_GRADED_LEAN;
    if (ends[v].tail <
        PINN_DIRECTION_SHARE * top * (cell.clipped || cornered ? PINN_DIRECTION_SHARE : 1))
      continue;
    double decay = ends[v].tail / ends[v].before,
           own = top > 0 ? excess * ends[v].tail / top : excess;
    int room = hp_most_terms(m, v) - cell.terms.along[v];
    if (v == m->time) {
      m->out.shorten = fmin(m->out.shorten,
                            hp_time_factor(ends[v], cell.terms.along[v], own / PINN_WINDOW_MARGIN));
      able = true;
    } else if (cornered) {
      split.levels[v] = (int)fmin(1 + log2(excess) / PINN_CORNER_POWER, PINN_CORNER_LEVELS);
      split.sides[v] = ends[v].lean > 0;
      cell.terms.along[v] =
          (int)fmin(cell.terms.along[v], hp_least_terms(m, v) + PINN_CORNER_TERMS);
      able |= hp_can_halve(m, &cell, v);
    } else if (!(decay > PINN_SMOOTH_DECAY) && room >= 2 && !rough) {
      cell.raised = error;
      cell.terms.along[v] += own * decay > 1 && room >= 4 && decay < PINN_SMOOTH_DECAY / 2 ? 4 : 2;
      able = m->out.changed = true;
    } else {
      bool graded =
          decay > PINN_ROUGH_DECAY && fabs(ends[v].lean) > PINN_GRADED_LEAN && !cell.clipped;
      split.levels[v] = graded ? (int)fmin(fmax(log2(own), 1), PINN_GRADED_LEVELS) : 1;
      if (rough) cell.terms.along[v] = (int)fmax(cell.terms.along[v] - 2, hp_least_terms(m, v));
      if (cell.clipped && m->time >= 0 && room < 2) cell.terms.along[v] -= 4;
      split.sides[v] = ends[v].lean > 0;
      able |= hp_can_halve(m, &cell, v);
    }
  }
  if (!able) m->out.stuck = c;
  hp_split(m, cell, split, 0, true);
}

// What lies outside keeps a clipped cell's weights large, so only its residual shows it is `idle`.
// It then keeps its first terms: with fewer it would be stiff enough to pass its error on to its
// neighbours' residuals, and they would be refined in vain.
static PinnFieldCell hp_lower(const Mesher *m, PinnFieldCell cell, const HpEnd *ends,
                              double negligible, bool idle) {
  for (int v = 0; v < m->inputs; v++)
    if (v != m->time && (fmax(ends[v].tail, ends[v].before) < negligible ||
                         (idle && cell.terms.along[v] - 2 >= hp_first_terms(m, v))))
      cell.terms.along[v] = (int)fmax(cell.terms.along[v] - 2, hp_least_terms(m, v));
  return cell;
}

// A pressure swings in time to make up for what the cells miss in space, so its weights say little
// of a window's length.
static void hp_read_ends(Mesher *m, PinnRefinement how, int c, HpEnd *ends) {
  const PinnField *field = how.solution->field;
  int outputs = field->problem->output_count;
  hp_enter(m, field->cells[c].network, how.window);
  PinnArena mark = *m->arena;
  const double *sizes = how.solution->spreads + (size_t)c * outputs;
  double *in_time =
      pinn_duplicate(m->arena, how.solution->sizes + (size_t)c * outputs, outputs, sizeof *sizes);
  for (int o = 0; o < outputs; o++)
    if (m->model->follows[o]) in_time[o] /= PINN_FOLLOWER_SHARE;
  for (int v = 0; v < m->inputs; v++)
    ends[v] = hp_end(m->model, field, c, v, v == m->time ? in_time : sizes);
  pinn_arena_rewind(m->arena, mark);
}

static void hp_adapt_cell(Mesher *m, PinnRefinement how, int c, const HpEnd *ends, bool lowers) {
  const PinnFieldCell *cell = how.solution->field->cells[c].cell;
  double negligible = PINN_DROPPED_SHARE * how.threshold;
  if (how.errors[c] > negligible) negligible *= PINN_DROPPED_SHARE * PINN_DROPPED_SHARE;
  bool idle =
      lowers && cell->clipped && how.window && how.errors[c] < PINN_IDLE_SHARE * how.threshold;
  PinnFieldCell lowered =
      hp_lower(m, *cell, ends, lowers ? negligible / how.solution->reaches[c] : 0, idle);
  if (how.errors[c] > how.mark)
    hp_refine_cell(m, how, c, ends, &lowered);
  else
    hp_keep(m, lowered);
}

PinnRemesh pinn_refine_field(PinnArena *arena, const PinnFieldModel *model, PinnRefinement how) {
  Mesher m = hp_begin(arena, model);
  for (int c = 0; c < how.solution->field->cell_count; c++) {
    HpEnd ends[PINN_MAX_CELL_INPUTS] = {{0, 0, 0}};
    hp_read_ends(&m, how, c, ends);
    hp_adapt_cell(&m, how, c, ends, !how.window && !how.keeps_terms);
  }
  m.out.changed |= m.out.shorten < 1;
  return m.out;
}

// ---- The next window

// The cell that is the upper half of the same box as `c` is the lower, or -1.
static int hp_sibling(const PinnField *field, int c, int v) {
  const PinnNetworkCell *own = &field->cells[c];
  if (own->cell->paths[v] & 1) return -1;
  double point[PINN_MAX_CELL_INPUTS];
  for (int i = 0; i < PINN_MAX_CELL_INPUTS; i++) point[i] = pinn_box_centre(&own->cell->box, i);
  point[v] += pinn_box_width(&own->cell->box, v);
  int other = field->first_cells[own->network] +
              pinn_material_cell(&field->nets[own->network], own->cell->material, point);
  const PinnFieldCell *a = own->cell, *b = field->cells[other].cell;
  bool fits = b->paths[v] == a->paths[v] + 1 && b->box.lower[v] == a->box.upper[v] &&
              a->material == b->material;
  for (int i = 0; i < own->basis->inputs; i++)
    fits &= i == v || (a->box.lower[i] == b->box.lower[i] && a->box.upper[i] == b->box.upper[i]);
  return fits ? other : -1;
}

// Keeps the two cells as one if the function's projection on that is accurate, and says so.
static bool hp_join(Mesher *m, PinnRefinement how, int c, int other, int v) {
  const PinnField *field = how.solution->field;
  const PinnFieldCell *upper = field->cells[other].cell;
  PinnFieldCell cell = *field->cells[c].cell;
  cell.box.upper[v] = upper->box.upper[v];
  cell.paths[v] >>= 1;
  cell.clipped |= upper->clipped;
  for (int i = 0; i < m->inputs; i++)
    cell.terms.along[i] = (int)fmax(cell.terms.along[i], upper->terms.along[i]);
  cell.terms.along[v] = (int)fmin(cell.terms.along[v] + 4, hp_most_terms(m, v) - 2);
  PinnArena mark = *m->arena;
  PinnFieldMesh *meshes =
      pinn_duplicate(m->arena, field->meshes, field->problem->network_count, sizeof *meshes);
  for (int n = 0; n < field->problem->network_count; n++) meshes[n].count = 1;
  meshes[m->network].cells = &cell;
  PinnField *joined = pinn_field_new(m->arena, field->problem, field->bases, meshes, NULL);
  pinn_field_transfer(m->arena, field, joined);
  HpEnd end = hp_end(m->model, joined, m->network, v,
                     how.solution->spreads + (size_t)c * field->problem->output_count);
  pinn_arena_rewind(m->arena, mark);
  double reach = fmax(how.solution->reaches[c], how.solution->reaches[other]);
  if (!(end.tail * reach < PINN_JOINED_SHARE * how.threshold)) return false;
  hp_keep(m, cell);
  return true;
}

PinnRemesh pinn_plan_window(PinnArena *arena, const PinnFieldModel *model, PinnRefinement how) {
  const PinnField *field = how.solution->field;
  Mesher m = hp_begin(arena, model);
  bool *joined = PINN_NEW(arena, bool, field->cell_count);
  double factor = PINN_LONGEST_WINDOW;
  for (int c = 0; c < field->cell_count; c++) {
    HpEnd ends[PINN_MAX_CELL_INPUTS] = {{0, 0, 0}};
    hp_read_ends(&m, how, c, ends);
    double top = how.errors[c] / how.solution->reaches[c];
    for (int v = 0; v < m.inputs; v++) top = fmax(top, ends[v].tail);
    double share = top > 0 ? ends[m.time].tail / top : 0,
           terms = field->cells[c].basis->terms.along[m.time];
    factor = fmin(
        factor, pow(how.errors[c] * share / how.threshold / PINN_WINDOW_MARGIN, -1 / (terms - 1)));
    for (int v = 0; !joined[c] && how.errors[c] < how.mark && v < m.inputs; v++) {
      int other = v == m.time ? -1 : hp_sibling(field, c, v);
      if (other > c && !joined[other] && how.errors[other] < how.mark)
        joined[c] = joined[other] = hp_join(&m, how, c, other, v);
    }
    if (!joined[c]) hp_adapt_cell(&m, how, c, ends, true);
  }
  m.out.shorten = factor;
  return m.out;
}

PinnRemesh pinn_imitate_cells(PinnArena *arena, const PinnFieldModel *model, const PinnField *field,
                              const PinnPiecewise *nets, int spare_terms) {
  Mesher m = hp_begin(arena, model);
  for (int c = 0; c < field->cell_count; c++) {
    PinnFieldCell cell = *field->cells[c].cell;
    hp_enter(&m, field->cells[c].network, false);
    double centre[PINN_MAX_CELL_INPUTS];
    for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++) centre[v] = pinn_box_centre(&cell.box, v);
    int other = pinn_material_cell(&nets[m.network], cell.material, centre);
    HpSplit split = {{0}, {0}};
    for (int v = 0; v < m.inputs; v++) {
      split.levels[v] = pinn_box_width(&cell.box, v) >
                        1.5 * pinn_box_width(&nets[m.network].tree.boxes[other], v);
      int terms = nets[m.network].bases[other]->terms.along[v] - spare_terms;
      cell.terms.along[v] = (int)fmin(fmax(terms, hp_least_terms(&m, v)), hp_most_terms(&m, v));
    }
    hp_split(&m, cell, split, 0, false);
  }
  return m.out;
}
