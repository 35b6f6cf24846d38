// The Jacobian's rows are formed a tile of points at a time, and multiplied out.
//
// Where the points lie in layers, along the last input of their one cell, a unit is f(layer)
// g(rest). The products are then taken among the few g alone, layer by layer, and only those sums
// meet the f. In three variables that is a tenth of the work.
#include "colloc/normal.h"

#include "base/field_tuning.h"
#include "linalg/dense.h"
#include "linalg/vector.h"
#include "net/legendre.h"

#include <math.h>
#include <string.h>

enum {
  NORMAL_DEPTH = 112,              // Points at a time,
  NORMAL_ROWS = NORMAL_DEPTH + 16, // and with their moments.
  NORMAL_ORDERS = 8,               // Of derivatives, from 0.
};

// ---- The unknowns

static int normal_group(const PinnNormalPatch *own, int cell) {
  int group = 0;
  while (group < own->count && own->cells[group] != cell) group++;
  return group;
}

// In a layer the unknowns are [slot][order][unit of the layer], and then the params.
static int normal_layer_start(const PinnNormalPatch *own, int slot) {
  return own->before[slot] * own->layer->units;
}

static size_t normal_layer_width(const PinnSystem *s, const PinnNormalPatch *own) {
  return normal_layer_start(own, s->field->cells[*own->cells].slots) + own->starts[own->count] -
         own->starts[1];
}

static void normal_try_layers(const PinnSystem *s, PinnNormalPatch *own, double products) {
  const PinnProblem *problem = s->field->problem;
  const PinnBlock *block = pinn_patch_block(s, own->index);
  const PinnNetworkCell *cell = &s->field->cells[*own->cells];
  size_t layers = s->patches.patches[own->index].layers, width = own->starts[own->count];
  PinnNormalPatch trial = *own;
  trial.layer = pinn_basis(&s->model->bases, cell->basis->inputs - 1, cell->basis->terms);
  trial.orders = PINN_NEW(s->arena, unsigned, cell->slots);
  trial.before = PINN_NEW(s->arena, int, cell->slots + 1);
  for (const PinnInput *input = block->inputs; input < block->inputs + block->input_count;
       input++) {
    if (input->kind != PINN_INPUT_JET) continue;
    const PinnStream *stream =
        &problem->jet_sets[block->probes[input->source].jet_set].streams[input->stream];
    trial.orders[problem->outputs[input->item].slot] |=
        1U << stream->order[trial.layer->inputs] | stream->summed;
  }
  for (int slot = 0; slot < cell->slots; slot++)
    trial.before[slot + 1] = trial.before[slot] + __builtin_popcount(trial.orders[slot]);
  double depth = (double)layers * trial.before[cell->slots] / cell->slots;
  size_t narrow = normal_layer_width(s, &trial);
  trial.work = PINN_COST_OF_LAYERS *
               (products * (double)(narrow * narrow) + depth * (double)(width * width)) / 2;
  trial.room += 3 * NORMAL_ROWS * narrow + layers * (narrow * narrow + width + PINN_PAD +
                                                     (size_t)NORMAL_ORDERS * PINN_MAX_CELL_TERMS);
  if (trial.work < own->work) *own = trial;
}

PinnNormalPatch pinn_normal_patch(const PinnSystem *s, int patch) {
  const PinnBlock *block = pinn_patch_block(s, patch);
  const PinnPatch *points = &s->patches.patches[patch];
  PinnNormalPatch own = {.index = patch};
  double products = pinn_relation_count(block) + (s->tables[patch].curvatures != NULL);
  if (products == 0) return own;
  own.cells = PINN_NEW(s->arena, int, block->probe_count + 1);
  own.starts = PINN_NEW(s->arena, int, block->probe_count + 2);
  int cells = 0;
  for (int params = 0; params < 2; params++)
    for (const PinnInput *input = block->inputs; input < block->inputs + block->input_count;
         input++) {
      if (input->kind != (params ? PINN_INPUT_PARAM : PINN_INPUT_JET)) continue;
      int cell = params ? -1 : points->cells[input->source];
      if (normal_group(&own, cell) < own.count) continue;
      own.cells[own.count] = cell;
      own.starts[own.count + 1] = own.starts[own.count] + pinn_normal_width(s->field, cell);
      own.count++;
      cells += !params;
    }
  size_t width = own.starts[own.count];
  own.blocks = PINN_NEW(s->arena, size_t, (size_t)own.count * own.count);
  own.work = products * points->count * (double)(width * width) / 2;
  own.room = 3 * NORMAL_ROWS * width;
  if (cells == 1 && points->layers) normal_try_layers(s, &own, products * points->count);
  return own;
}

// ---- Tiles

// Some points of a patch, on one thread.
typedef struct {
  const PinnSystem *s;
  const PinnNormalPatch *own;
  PinnPool *pool;
  PinnWorkspace *space;
  double *room;
  size_t width;   // The unknowns of the patch, or of a layer.
  double *values; // The blocks of the first, or the one matrix of the second.
  bool layered;
  int at, count;
  bool *chosen; // [input]: it has a column among the workspace's seeds.
} NormalTile;

// A matrix [point][unknown], of which only these columns are written.
typedef struct {
  int begin, end;
  PinnMatrix matrix;
} NormalRows;

// The range of the unknowns that an input reads.
static NormalRows normal_range(const NormalTile *t, int j) {
  const PinnField *field = t->s->field;
  const PinnInput *input = &pinn_patch_block(t->s, t->own->index)->inputs[j];
  if (input->kind == PINN_INPUT_PARAM) {
    int at = (int)t->width - field->problem->param_count + input->source;
    return (NormalRows){at, at + 1, {NULL, 0}};
  }
  int slot = field->problem->outputs[input->item].slot;
  if (t->layered)
    return (NormalRows){
        normal_layer_start(t->own, slot), normal_layer_start(t->own, slot + 1), {NULL, 0}};
  int cell = t->s->patches.patches[t->own->index].cells[input->source];
  int units = field->cells[cell].basis->units;
  int begin = t->own->starts[normal_group(t->own, cell)] + slot * units;
  return (NormalRows){begin, begin + units, {NULL, 0}};
}

// As pinn_cell_rows, for the unknowns of a layer. A summed stream has a part across the layers.
static void normal_layer_rows(const NormalTile *t, PinnCellPass pass, size_t stride) {
  static const PinnStream value = {0};
  PinnCellJet jets[2 * pass.jet_count];
  int count = 0, last = t->own->layer->inputs;
  for (const PinnCellJet *jet = pass.jets; jet < pass.jets + pass.jet_count; jet++) {
    unsigned order = jet->stream->order[last], orders = t->own->orders[jet->output];
    int first = t->own->before[jet->output];
    int across = first + __builtin_popcount(orders & ((1U << order) - 1));
    jets[count++] = (PinnCellJet){jet->stream->summed ? first : across, jet->stream, jet->column};
    if (!jet->stream->summed || !order) continue;
    double *column = t->space->tangents + (jet->column - t->space->seeds);
    for (int k = 0; k < pass.count; k++) column[k] = jet->stream->weights[last] * jet->column[k];
    jets[count++] = (PinnCellJet){across, &value, column};
  }
  pass.basis = t->own->layer;
  pass.jet_count = count;
  pass.jets = jets;
  pinn_cell_rows(&pass, t->room, stride);
}

// The derivatives, at each point, of the sum of the chosen inputs times their seeds. It clears the
// choice.
static NormalRows normal_rows(const NormalTile *t, int which) {
  const PinnNormalPatch *own = t->own;
  const PinnPatch *patch = &t->s->patches.patches[own->index];
  const PinnBlock *block = pinn_patch_block(t->s, own->index);
  size_t width = t->width, stride = pinn_padded(t->count);
  NormalRows rows = {(int)width, 0, {t->room + (1 + which) * NORMAL_ROWS * width, width}};
  for (int j = 0; j < block->input_count; j++) {
    NormalRows range = t->chosen[j] ? normal_range(t, j) : rows;
    rows.begin = pinn_least(rows.begin, range.begin);
    rows.end = range.end > rows.end ? range.end : rows.end;
  }
  if (rows.end <= rows.begin) return rows;
  memset(t->room + rows.begin * stride, 0, (rows.end - rows.begin) * stride * sizeof(double));
  for (int p = 0; p < block->probe_count; p++) {
    if (patch->cells[p] < 0) continue;
    PinnCellPass pass =
        pinn_probe_pass(t->s, t->space, own->index, p, t->space->seeds, t->at, t->chosen);
    pass.count = t->count;
    if (pass.jet_count && t->layered)
      normal_layer_rows(t, pass, stride);
    else if (pass.jet_count)
      pinn_cell_rows(&pass, t->room + own->starts[normal_group(own, patch->cells[p])] * stride,
                     stride);
  }
  for (int j = 0; j < block->input_count; t->chosen[j++] = false)
    if (t->chosen[j] && block->inputs[j].kind == PINN_INPUT_PARAM)
      memcpy(t->room + normal_range(t, j).begin * stride,
             t->space->seeds + (size_t)j * patch->padded + t->at, t->count * sizeof(double));
  pinn_vector_ops(PINN_DOUBLE)
      ->transpose(&(PinnRows){rows.end - rows.begin, t->count, t->room + rows.begin * stride,
                              stride, rows.matrix.at + rows.begin, width});
  return rows;
}

// Returns an input's column of seeds at the tile, or NULL for an integral, which is left out.
static double *normal_choose(const NormalTile *t, int j) {
  if (pinn_patch_block(t->s, t->own->index)->inputs[j].kind == PINN_INPUT_SUM) return NULL;
  t->chosen[j] = true;
  return t->space->seeds + (size_t)j * t->s->patches.patches[t->own->index].padded + t->at;
}

static PinnMatrix normal_block(const PinnNormalPatch *own, double *values, int g, int h) {
  return (PinnMatrix){values + own->blocks[g * own->count + h],
                      own->starts[h + 1] - own->starts[h]};
}

// Adds a^T b to the upper blocks.
static void normal_add(const NormalTile *t, NormalRows a, NormalRows b) {
  PinnNormalPatch layer = {
      .count = 1, .starts = (int[]){0, (int)t->width}, .blocks = (size_t[]){0}};
  const PinnNormalPatch *own = t->layered ? &layer : t->own;
  for (int g = 0; g < own->count; g++)
    for (int h = g; h < own->count; h++) {
      int top = (int)fmax(a.begin, own->starts[g]), left = (int)fmax(b.begin, own->starts[h]);
      int bottom = pinn_least(a.end, own->starts[g + 1]),
          right = pinn_least(b.end, own->starts[h + 1]);
      if (top < bottom && left < right && top < right)
        pinn_gram(t->pool, bottom - top, right - left, t->count, 1,
                  pinn_matrix_from(a.matrix, 0, top), pinn_matrix_from(b.matrix, 0, left),
                  pinn_matrix_from(normal_block(own, t->values, g, h), top - own->starts[g],
                                   left - own->starts[h]),
                  top == left);
    }
}

static int normal_test_count(const NormalTile *t, int r) {
  bool equality = pinn_patch_block(t->s, t->own->index)->rows[r].kind == PINN_ROW_ZERO;
  return equality ? t->s->tables[t->own->index].tests.count : 0;
}

// Adds the rows' low moments to those of the tiles before, which are [test][unknown].
static void normal_add_moments(const NormalTile *t, NormalRows rows, double *moments) {
  const PinnPatch *patch = &t->s->patches.patches[t->own->index];
  const PinnPatchTable *table = &t->s->tables[t->own->index];
  double tests[NORMAL_DEPTH][PINN_MAX_TESTS];
  for (int k = 0; k < t->count; k++)
    for (int j = 0; j < table->tests.count; j++)
      tests[k][j] = sqrt((PINN_MOMENT_WEIGHT * PINN_MOMENT_WEIGHT - 1) * patch->shares[t->at + k]) *
                    table->tests.values[2 * j * patch->padded + t->at + k];
  pinn_gram(NULL, table->tests.count, rows.end - rows.begin, t->count, 1,
            (PinnMatrix){*tests, PINN_MAX_TESTS}, pinn_matrix_from(rows.matrix, 0, rows.begin),
            (PinnMatrix){moments + rows.begin, rows.matrix.stride}, false);
}

// Adds the squares of the row whose Jacobian entries `slopes` spans, at the points from the tile's
// first to `end`. Returns its moments, which outside a layer have been added as further points.
static const double *normal_add_squares(NormalTile t, PinnPair slopes, int end) {
  const PinnBlock *block = pinn_patch_block(t.s, t.own->index);
  int r = block->slopes[slopes.first].first, tests = normal_test_count(&t, r);
  size_t size = tests * t.width * sizeof(double);
  double *moments = memset(t.room + 2 * NORMAL_ROWS * t.width, 0, size);
  for (int tiles = (end - t.at + NORMAL_DEPTH - 1) / NORMAL_DEPTH; tiles;
       tiles--, t.at += t.count) {
    t.count = pinn_least(end - t.at, (int)pinn_padded((end - t.at + tiles - 1) / tiles));
    double roots[NORMAL_DEPTH], any = 0;
    for (int k = 0; k < t.count; k++)
      any += roots[k] = pinn_row_root(t.s, t.own->index, r, t.at + k);
    for (int e = slopes.first; any > 0 && e < slopes.second; e++) {
      double *seeds = normal_choose(&t, block->slopes[e].second);
      const double *entries = pinn_patch_result(t.s, t.own->index, block->row_count + e) + t.at;
      for (int k = 0; seeds && k < t.count; k++) seeds[k] = roots[k] * entries[k];
    }
    NormalRows rows = normal_rows(&t, 0);
    if (tests && rows.end > rows.begin) normal_add_moments(&t, rows, moments);
    if (tiles == 1 && !t.layered) {
      memcpy(rows.matrix.at + t.count * t.width, moments, size);
      t.count += tests;
    }
    normal_add(&t, rows, rows);
  }
  return moments;
}

// For each input, adds its row times the sum of the others' rows, each times its curvature.
static void normal_add_curvatures(NormalTile t, int end) {
  const PinnBlock *block = pinn_patch_block(t.s, t.own->index);
  const double *curvatures = t.s->tables[t.own->index].curvatures;
  size_t padded = t.s->patches.patches[t.own->index].padded;
  for (; curvatures && t.at < end; t.at += NORMAL_DEPTH)
    for (int j = 0; j < block->input_count; j++) {
      t.count = pinn_least(end - t.at, NORMAL_DEPTH);
      for (size_t c = 0; c < (size_t)block->curvature_count; c++) {
        PinnPair pair = block->curvatures[c];
        double *seeds = pair.first == j || pair.second == j
                            ? normal_choose(&t, pair.first + pair.second - j)
                            : NULL;
        if (seeds) memcpy(seeds, curvatures + c * padded + t.at, t.count * sizeof *seeds);
      }
      NormalRows others = normal_rows(&t, 1);
      double *ones = others.end > others.begin ? normal_choose(&t, j) : NULL;
      for (int k = 0; ones && k < t.count; k++) ones[k] = 1;
      normal_add(&t, normal_rows(&t, 0), others);
    }
}

// Moves on to the Jacobian entries of the next relation, and says whether there is one.
static bool normal_next_row(const PinnBlock *block, PinnPair *slopes) {
  while ((slopes->first = slopes->second) < block->slope_count) {
    int r = block->slopes[slopes->first].first;
    while (slopes->second < block->slope_count && block->slopes[slopes->second].first == r)
      slopes->second++;
    if (pinn_is_relation(block->rows[r].kind)) return true;
  }
  return false;
}

// ---- Layers

typedef struct {
  NormalTile whole;
  const PinnNetworkCell *cell;
  size_t count, width; // The layers, and the unknowns of each.
  double *lines;       // [order][layer][term]: the polynomials across them.
  double *matrices;    // [layer]
  double *rows;        // Scratch: [layer][padded unknown of the patch]
} NormalLayers;

static double *normal_line(const NormalLayers *l, size_t order, size_t layer) {
  return l->lines + (order * l->count + layer) * PINN_MAX_CELL_TERMS;
}

static void normal_fill_lines(const NormalLayers *l) {
  const NormalTile *t = &l->whole;
  const PinnPatch *patch = &t->s->patches.patches[t->own->index];
  const PinnBox *box = &l->cell->cell->box;
  size_t last = t->own->layer->inputs, terms = l->cell->basis->terms.along[last];
  for (size_t q = 0; q < l->count; q++) {
    double values[NORMAL_ORDERS * PINN_MAX_CELL_TERMS], factor = 1;
    double stretch = 2 / pinn_box_width(box, (int)last),
           place = patch->coordinates[last * patch->padded + q * (patch->count / l->count)];
    pinn_legendre((int)terms, NORMAL_ORDERS - 1, (place - box->lower[last]) * stretch - 1, values);
    for (size_t order = 0; order < NORMAL_ORDERS; order++, factor *= stretch)
      for (size_t k = 0; k < PINN_MAX_CELL_TERMS; k++)
        normal_line(l, order, q)[k] = k < terms ? factor * values[order * terms + k] : 0;
  }
}

// Takes a row over the unknowns of one layer to those of the patch, from a run of a slot on.
static void normal_spread(const NormalLayers *l, size_t layer, const double *from, int slot,
                          int run, double *to) {
  const PinnNormalPatch *own = l->whole.own;
  for (; slot < l->cell->slots; slot++, run = 0) {
    const double *lines[NORMAL_ORDERS];
    int count = 0;
    for (unsigned left = own->orders[slot]; left; left &= left - 1)
      lines[count++] = normal_line(l, __builtin_ctz(left), layer);
    to = pinn_cell_spread(l->cell->basis, run, count, from + normal_layer_start(own, slot), lines,
                          to);
  }
  size_t weights = normal_layer_start(own, slot);
  memcpy(to, from + weights, (l->width - weights) * sizeof *to);
}

static NormalTile normal_layer_tile(const NormalLayers *l, size_t q) {
  NormalTile t = l->whole;
  t.layered = true;
  t.room += 3 * NORMAL_ROWS * t.width;
  t.width = l->width;
  t.values = l->matrices + q * l->width * l->width;
  t.count = t.s->patches.patches[t.own->index].count / (int)l->count;
  t.at = (int)q * t.count;
  return t;
}

// The moments sum over the layers, so they go straight to the patch's matrix.
static void normal_sum_layers(const NormalLayers *l) {
  NormalTile whole = l->whole;
  const PinnBlock *block = pinn_patch_block(whole.s, whole.own->index);
  NormalRows all = {0, (int)whole.width, {whole.room, whole.width}};
  memset(l->matrices, 0, l->count * l->width * l->width * sizeof(double));
  for (PinnPair slopes = {0, 0}; normal_next_row(block, &slopes);) {
    size_t tests = normal_test_count(&whole, block->slopes[slopes.first].first);
    if (whole.count + tests > NORMAL_ROWS) normal_add(&whole, all, all), whole.count = 0;
    double *sums =
        memset(whole.room + whole.count * whole.width, 0, tests * whole.width * sizeof(double));
    for (size_t q = 0; q < l->count; q++) {
      NormalTile t = normal_layer_tile(l, q);
      const double *moments = normal_add_squares(t, slopes, t.at + t.count);
      for (size_t j = 0; j < tests; j++) {
        normal_spread(l, q, moments + j * l->width, 0, 0, l->rows);
        pinn_axpy(whole.width, 1, l->rows, sums + j * whole.width);
      }
    }
    whole.count += (int)tests;
  }
  normal_add(&whole, all, all);
  for (size_t q = 0; q < l->count; q++) {
    NormalTile t = normal_layer_tile(l, q);
    normal_add_curvatures(t, t.at + t.count);
    for (size_t i = 1; i < l->width; i++)
      for (size_t j = 0; j < i; j++) t.values[i * l->width + j] = t.values[j * l->width + i];
  }
}

// Adds the rows of one run of a slot's units, which begins at `first`.
static void normal_add_run(const NormalLayers *l, int slot, int run, int first) {
  const PinnNormalPatch *own = l->whole.own;
  size_t stride = l->whole.width + PINN_PAD, row = normal_layer_start(own, slot) + run;
  for (unsigned left = own->orders[slot]; left; left &= left - 1, row += own->layer->units) {
    for (size_t q = 0; q < l->count; q++)
      normal_spread(l, q, l->matrices + (q * l->width + row) * l->width, slot, run,
                    l->rows + q * stride);
    for (int h = 0; h < own->count; h++) {
      PinnMatrix to =
          pinn_matrix_from(normal_block(own, l->whole.values, 0, h), first, h ? 0 : first);
      int begin = h ? own->starts[h] : first;
      pinn_vector_ops(PINN_DOUBLE)
          ->multiply(&(PinnProduct){.m = l->cell->basis->runs[run].length,
                                    .n = own->starts[h + 1] - begin,
                                    .k = (int)l->count,
                                    .a = normal_line(l, __builtin_ctz(left), 0),
                                    .a_stride = 1,
                                    .a_step = PINN_MAX_CELL_TERMS,
                                    .b = l->rows + begin - first,
                                    .b_stride = stride,
                                    .c = to.at,
                                    .c_stride = to.stride,
                                    .add = true});
    }
  }
}

static void normal_add_layers(NormalTile whole) {
  const PinnNormalPatch *own = whole.own;
  NormalLayers l = {whole, &whole.s->field->cells[*own->cells],
                    whole.s->patches.patches[own->index].layers,
                    .width = normal_layer_width(whole.s, own)};
  l.lines = whole.room + 3 * NORMAL_ROWS * (whole.width + l.width);
  l.matrices = normal_line(&l, NORMAL_ORDERS, 0);
  l.rows = l.matrices + l.count * l.width * l.width;
  memset(l.rows, 0, l.count * (whole.width + PINN_PAD) * sizeof *l.rows);
  normal_fill_lines(&l);
  normal_sum_layers(&l);
  for (int slot = 0, first = 0; slot < l.cell->slots; slot++)
    for (int run = 0; run < own->layer->units; first += l.cell->basis->runs[run++].length)
      normal_add_run(&l, slot, run, first);
  size_t params = whole.width - own->starts[1];
  for (size_t q = 1; q <= l.count; q++)
    for (size_t i = 0; i < params; i++)
      pinn_axpy(params, 1, l.matrices + (q * l.width - params + i + 1) * l.width - params,
                normal_block(own, whole.values, 1, 1).at + i * params);
}

void pinn_normal_add_patch(const PinnSystem *s, const PinnNormalPatch *patch, PinnPool *pool,
                           PinnWorkspace *space, double *room, double *values) {
  const PinnBlock *block = pinn_patch_block(s, patch->index);
  bool chosen[block->input_count];
  NormalTile t = {s,
                  patch,
                  pool,
                  space,
                  room,
                  patch->starts[patch->count],
                  values,
                  false,
                  0,
                  0,
                  memset(chosen, 0, sizeof chosen)};
  if (patch->layer) {
    normal_add_layers(t);
    return;
  }
  for (PinnPair slopes = {0, 0}; normal_next_row(block, &slopes);)
    normal_add_squares(t, slopes, s->patches.patches[patch->index].count);
  normal_add_curvatures(t, s->patches.patches[patch->index].count);
}
