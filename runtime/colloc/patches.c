#include "colloc/patches.h"

#include "base/field_tuning.h"
#include "base/random.h"
#include "colloc/places.h"
#include "colloc/points.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

// In one that has no layers, so that threads can share a large cell.
enum { PATCHES_MAX_POINTS = 2048 };

typedef struct {
  PinnArena *arena;
  const PinnFieldModel *model;
  const PinnField *field;
  PinnLayout layout;
  int *stages; // [block]: -1 until it is laid out.
  int *lone;   // [block]: its sum, for an integral that is one number.
  double points, most;
  PinnPatches all;
} Patcher;

// Points of a rule that read the same cells.
typedef struct {
  const PinnPartRule *rule;
  int begin, end, owner;
  const double *fixed; // The owner's coordinates.
  double measure, share;
  int probe_count, *cells;
  int order;
} PatchRun;

// One block's points in the making.
typedef struct {
  Patcher *patcher;
  const PinnBlock *block;
  int first, own; // Its own coordinates, without the normal.
  int owner;
  const double *fixed;
  const PinnProbeMap *maps;
  bool *spans;
  bool *filters; // [probe]: the part is not clipped to its cell's material, so its points must be.
  int *cells;    // [probe], of the part in hand.
  int run_count;
  PatchRun *runs;
} BlockPoints;

// ---- From a rule to runs

static void patches_fill_tile(const BlockPoints *bp, const PinnPartRule *rule, int begin,
                              PinnTile *tile) {
  const PinnBlock *block = bp->block;
  const PinnEngine *engine = bp->patcher->model->engine;
  pinn_tile_start(engine, tile, block, &(PinnBatch){0}, begin, rule->count);
  size_t stride = pinn_padded(rule->count), padded = pinn_padded(tile->count);
  for (int c = 0; c < block->coordinate_count; c++)
    for (size_t k = 0; k < padded; k++)
      tile->columns[c][k] = bp->fixed && c < bp->first
                                ? bp->fixed[c]
                                : rule->coordinates[(c - bp->first) * stride + begin + k];
  pinn_tile_locate(engine, tile, block);
  if (block->filter)
    pinn_kernel_run(block->filter, padded, (const void *const *)tile->columns,
                    (void *const *)tile->results);
}

static int patches_find_cell(const Patcher *patcher, const PinnProbe *probe, const PinnTile *tile,
                             int k) {
  const PinnPiecewise *net = &patcher->field->nets[probe->network];
  PinnMaterialChoice choice = pinn_engine_materials(patcher->model->engine, probe->network);
  double point[PINN_MAX_CELL_INPUTS];
  for (int i = 0; i < net->tree.dimensions; i++) point[i] = tile->columns[probe->column + i][k];
  return patcher->field->first_cells[probe->network] + pinn_find_cell(net, &choice, point);
}

// Finds the cells of the probes that have no map, and says whether the point is in the others'.
static bool patches_locate(const BlockPoints *bp, const PinnTile *tile, int k) {
  const PinnNetworkCell *cells = bp->patcher->field->cells;
  for (int p = 0; p < bp->block->probe_count; p++) {
    if (bp->block->probes[p].known || (bp->maps[p].affine && !bp->filters[p])) continue;
    int cell = patches_find_cell(bp->patcher, &bp->block->probes[p], tile, k);
    if (!bp->maps[p].affine) bp->cells[p] = cell;
    if (cells[cell].cell->material != cells[bp->cells[p]].cell->material) return false;
  }
  return true;
}

// Adds the points that pass the filter.
static void patches_add_rule(BlockPoints *bp, PinnPartRule whole, double measure, double share) {
  const PinnBlock *block = bp->block;
  PinnArena *arena = bp->patcher->arena;
  size_t size = block->probe_count * sizeof(int);
  PatchRun run = {pinn_duplicate(arena, &whole, 1, sizeof whole),
                  0,
                  whole.count,
                  bp->owner,
                  bp->fixed,
                  measure,
                  share,
                  block->probe_count,
                  NULL,
                  0};
  bool plain = !block->filter;
  for (int p = 0; p < block->probe_count; p++)
    plain &= block->probes[p].known || (bp->maps[p].affine && !bp->filters[p]);
  bp->patcher->points += whole.count;
  PinnTile *tile = bp->patcher->model->engine->tiles;
  for (int k = 0; k < (plain ? !!whole.count : whole.count); k++) {
    if (!plain && k % PINN_TILE == 0) patches_fill_tile(bp, run.rule, k, tile);
    if (block->filter && tile->results[0][k % PINN_TILE] == 0) continue;
    if (!plain && !patches_locate(bp, tile, k % PINN_TILE)) continue;
    PatchRun *last = run.cells ? &bp->runs[bp->run_count - 1] : NULL;
    if (last && last->end == k && !memcmp(last->cells, bp->cells, size)) {
      last->end++;
      continue;
    }
    if (!plain) run.begin = k, run.end = k + 1;
    run.cells = pinn_duplicate(arena, bp->cells, block->probe_count + 1, sizeof(int));
    run.order = bp->run_count;
    PINN_PUSH(arena, bp->runs, bp->run_count, run);
  }
}

// ---- Parts

static PinnPartRule patches_rule(const BlockPoints *bp, const PinnPart *part) {
  const PinnFieldModel *model = bp->patcher->model;
  return pinn_part_rule(bp->patcher->arena, model->engine, model->clippers, part);
}

static void patches_add_face(BlockPoints *bp, PinnPart part, int c, int side, double measure,
                             double share) {
  measure /= part.upper[c] - part.lower[c];
  part.lower[c] = part.upper[c] = side ? part.upper[c] : part.lower[c];
  part.extent.boundary = false;
  PinnPartRule rule = patches_rule(bp, &part);
  size_t stride = pinn_padded(rule.count), size = stride * part.dimensions;
  double *both = PINN_NEW(bp->patcher->arena, double, 2 * size);
  if (size) rule.coordinates = memcpy(both, rule.coordinates, size * sizeof *both);
  for (size_t k = 0; k < stride; k++) both[size + c * stride + k] = 2 * side - 1;
  patches_add_rule(bp, rule, measure, share);
}

// Those of the part that lie on a flat joint, or else at an end of a spatial variable outside the
// shape.
static void patches_add_faces(BlockPoints *bp, const PinnPart *part, double measure, double share) {
  const PinnProblem *problem = bp->patcher->model->problem;
  unsigned shape = ((1U << problem->region.dimensions) - 1) << problem->region.first_variable;
  for (int v = 0; bp->block->solid < 0 && v < problem->variable_count; v++)
    for (int side = 0, c = pinn_variable_rank(bp->block->variables, v); c >= 0 && side < 2;
         side++) {
      double place = (side ? part->upper : part->lower)[c];
      if (bp->block->solid == PINN_JOINTS
              ? pinn_is_flat_joint(problem, v, place)
              : place == side && (pinn_spatial_variables(problem) & ~shape) >> v & 1)
        patches_add_face(bp, *part, c, side, measure, share);
    }
}

// Adds a part whose nodes are set, on each side of each solid that the probes from `p` on test.
static void patches_add_sides(BlockPoints *bp, PinnPart part, int p, double measure, double share) {
  const PinnProblem *problem = bp->patcher->model->problem;
  const PinnBlock *block = bp->block;
  int count = 0;
  while (count < PINN_MAX_SIDES && part.extent.sides[count]) count++;
  for (; part.extent.integrates && part.shape >= 0 && count < PINN_MAX_SIDES &&
         p < block->probe_count;
       p++) {
    const PinnKnown *known =
        block->probes[p].known ? &problem->knowns[block->probes[p].network] : NULL;
    if (!known || !known->solid) continue;
    for (int side = -1; side < 2; side += 2) {
      part.extent.sides[count] = side * known->solid;
      patches_add_sides(bp, part, p + 1, measure, share);
    }
    return;
  }
  if (block->set == PINN_SET_BOUNDARY) patches_add_faces(bp, &part, measure, share);
  if (part.extent.boundary && part.shape < 0) return;
  for (int i = 0;
       block->set >= PINN_SET_REGION && part.shape >= 0 && i < problem->region.dimensions; i++)
    if (part.extent.boundary)
      measure /= part.upper[i] - part.lower[i];
    else
      measure *= bp->patcher->model->engine->region_length[i];
  if (block->set == PINN_SET_BOUNDARY) measure /= part.upper[part.shape] - part.lower[part.shape];
  patches_add_rule(bp, patches_rule(bp, &part), measure, share);
}

// Returns a place at which an integral's part is to be cut along a coordinate, or NaN. A nest of
// integrals takes the variables in any order, so each is cut at the planes of all.
static double patches_find_cut(const BlockPoints *bp, const PinnPart *part, int c) {
  const PinnProblem *problem = bp->patcher->model->problem;
  double lower = part->lower[c], upper = part->upper[c];
  for (const PinnPlane *plane = problem->planes;
       plane && plane < problem->planes + problem->plane_count; plane++)
    if (!plane->joint && plane->place > lower + PINN_PLACE_ROUNDING &&
        plane->place < upper - PINN_PLACE_ROUNDING)
      return plane->place;
  bool wide = bp->patcher->layout.point_count &&
              (upper - lower) * (PINN_EVALUATED_PARTS << bp->patcher->layout.halvings) >
                  pow(2, part->dimensions - 1) * (1 + PINN_MIN_OVERLAP);
  return wide && (!bp->first || bp->patcher->layout.halvings) ? (lower + upper) / 2 : NAN;
}

// `extents` are those of the first cell that each coordinate reads, or 0 if it reads none. Such a
// coordinate is cut evenly.
static void patches_add_part(BlockPoints *bp, PinnPart part, const double *extents) {
  const Patcher *patcher = bp->patcher;
  const PinnField *field = patcher->field;
  double measure = 1, share = 1,
         usual = 1 / pow(field->cell_count, 1.0 / field->problem->variable_count);
  for (int c = 0; c < part.dimensions; c++) {
    double lower = part.lower[c], width = part.upper[c] - lower;
    double cut = part.extent.integrates ? patches_find_cut(bp, &part, c) : NAN;
    for (int side = 0; !isnan(cut) && side < 2; side++) {
      PinnPart half = part;
      (side ? half.lower : half.upper)[c] = cut;
      patches_add_part(bp, half, extents);
    }
    if (!isnan(cut)) return;
    measure *= width;
    share *= extents[c] > 0 ? fmin(width / extents[c], 1) : 1;
    if (part.nodes[c]) continue;
    int parts = (int)ceil(width / usual);
    part.nodes[c] = field->cells->basis->terms.along[0] + PINN_UNGUIDED_NODES;
    for (int i = 0; i < parts; i++) {
      part.lower[c] = lower + width * i / parts;
      part.upper[c] = lower + width * (i + 1) / parts;
      patches_add_part(bp, part, extents);
    }
    return;
  }
  for (int c = 0; c < part.dimensions; c++) {
    // On a part of its cell, a polynomial varies as one of lower degree does.
    double covered = (part.upper[c] - part.lower[c]) / (extents[c] > 0 ? extents[c] : usual);
    if (patcher->layout.point_count)
      part.nodes[c] = (int)ceil(part.nodes[c] * sqrt(fmin(covered, 1)));
    part.nodes[c] += patcher->layout.extra_nodes + 1 + part.extent.integrates * part.nodes[c] / 4;
  }
  patches_add_sides(bp, part, 0, measure, share);
}

typedef struct {
  BlockPoints *bp;
  int probe;
  PinnPart part;
  double extents[PINN_MAX_VARIABLES];
} PartSearch;

static void patches_divide(PartSearch search);

// Narrows the part to a cell's preimage. The outermost cells reach on for ever, and of two that
// touch a constant place the nearest is taken.
static void patches_visit(void *context, int box) {
  PartSearch s = *(const PartSearch *)context;
  const PinnField *field = s.bp->patcher->field;
  int network = s.bp->block->probes[s.probe].network;
  const PinnFieldCell *cell = &field->meshes[network].cells[box];
  const PinnInputMap *maps = s.bp->maps[s.probe].inputs;
  int inputs = field->nets[network].tree.dimensions, constants = 0;
  if (field->nets[network].materials && !s.bp->filters[s.probe]) {
    if (s.part.extent.confined && s.part.extent.material != cell->material) return;
    s.part.extent.confined = true;
    s.part.extent.material = cell->material;
  }
  for (int i = 0; i < inputs; i++) {
    int c = maps[i].along;
    constants += c < 0;
    if (c < 0) continue;
    double a =
        (cell->box.lower[i] > 0 ? cell->box.lower[i] - maps[i].offset : -INFINITY) / maps[i].slope;
    double b =
        (cell->box.upper[i] < 1 ? cell->box.upper[i] - maps[i].offset : INFINITY) / maps[i].slope;
    double width = s.part.upper[c] - s.part.lower[c];
    double extent = pinn_box_width(&cell->box, i) / fabs(maps[i].slope);
    s.part.lower[c] = fmax(s.part.lower[c], fmin(a, b));
    s.part.upper[c] = fmin(s.part.upper[c], fmax(a, b));
    if (!(s.part.upper[c] - s.part.lower[c] > PINN_MIN_OVERLAP * fmin(width, extent))) return;
    if (s.extents[c] == 0 || extent < s.extents[c]) s.extents[c] = extent;
    if (cell->terms.along[i] > s.part.nodes[c]) s.part.nodes[c] = cell->terms.along[i];
  }
  double point[PINN_MAX_CELL_INPUTS];
  for (int i = 0; constants && i < inputs; i++) {
    int c = maps[i].along;
    point[i] =
        maps[i].offset + (c < 0 ? 0 : maps[i].slope * (s.part.lower[c] + s.part.upper[c]) / 2);
  }
  if (constants && pinn_material_cell(&field->nets[network], cell->material, point) != box) return;
  s.bp->cells[s.probe++] = field->first_cells[network] + box;
  patches_divide(s);
}

static void patches_divide(PartSearch s) {
  const PinnBlock *block = s.bp->block;
  if (s.bp->patcher->points > s.bp->patcher->most) return;
  while (s.probe < block->probe_count && !s.bp->maps[s.probe].affine) s.probe++;
  if (s.probe == block->probe_count) {
    patches_add_part(s.bp, s.part, s.extents);
    return;
  }
  int network = block->probes[s.probe].network;
  const PinnPiecewise *net = &s.bp->patcher->field->nets[network];
  const PinnBoxTree *tree = &net->tree;
  PinnMaterialChoice choice = pinn_engine_materials(s.bp->patcher->model->engine, network);
  PinnBox image = {{0}, {0}};
  bool point = true;
  for (int i = 0; i < tree->dimensions; i++) {
    const PinnInputMap *map = &s.bp->maps[s.probe].inputs[i];
    double a = map->offset + (map->along < 0 ? 0 : map->slope * s.part.lower[map->along]);
    double b = map->offset + (map->along < 0 ? 0 : map->slope * s.part.upper[map->along]);
    image.lower[i] = fmin(fmax(fmin(a, b) - PINN_PLACE_ROUNDING, 0), 1);
    image.upper[i] = fmin(fmax(fmax(a, b) + PINN_PLACE_ROUNDING, 0), 1);
    point &= map->along < 0;
  }
  if (point)
    patches_visit(&s, pinn_find_cell(net, &choice, image.upper));
  else
    pinn_visit_boxes(tree, &image, patches_visit, &s);
}

static void patches_add_rows(BlockPoints *bp) {
  PinnPartRule rule = {.count = pinn_listed_count(bp->block)};
  rule.coordinates = PINN_NEW(bp->patcher->arena, double, pinn_padded(rule.count));
  rule.weights = PINN_NEW(bp->patcher->arena, double, rule.count);
  for (int k = 0; k < rule.count; k++)
    rule.coordinates[k] = pinn_listed_row(bp->block, k), rule.weights[k] = 1;
  patches_add_rule(bp, rule, 1, 1);
}

static void patches_add_points(BlockPoints *bp) {
  PinnLayout layout = bp->patcher->layout;
  size_t stride = pinn_padded(layout.point_count);
  PinnPartRule rule = {.count = layout.point_count};
  rule.coordinates = PINN_NEW(bp->patcher->arena, double, stride * bp->own);
  rule.weights = PINN_NEW(bp->patcher->arena, double, rule.count);
  for (size_t i = 0; i < stride * bp->own; i++)
    rule.coordinates[i] = layout.points[i / stride * rule.count + i % stride % rule.count];
  for (int k = 0; k < rule.count; k++) rule.weights[k] = k + 1;
  bp->maps = PINN_NEW(bp->patcher->arena, PinnProbeMap, bp->block->probe_count);
  patches_add_rule(bp, rule, 1, 1);
}

// Says whether a probe reads at the part's own place in the shape.
static bool patches_keeps_shape(const BlockPoints *bp, int p, int shape) {
  const PinnProblem *problem = bp->patcher->field->problem;
  int first = pinn_shape_rank(problem, problem->networks[bp->block->probes[p].network].variables);
  const PinnInputMap *maps = bp->maps[p].inputs + first;
  for (int i = 0; shape >= 0 && i < problem->region.dimensions; i++)
    if (maps[i].along != shape + i || maps[i].offset != 0 || maps[i].slope != 1) return false;
  return shape >= 0;
}

static void patches_add_owner(BlockPoints *bp) {
  const PinnBlock *block = bp->block;
  const PinnField *field = bp->patcher->field;
  bp->maps =
      pinn_probe_maps(bp->patcher->arena, bp->patcher->model, block, bp->first, bp->own, bp->fixed);
  if (block->table_rows) {
    patches_add_rows(bp);
    return;
  }
  for (int p = 0; p < block->probe_count; p++) {
    unsigned along = 0;
    int inputs =
        bp->maps[p].affine ? pinn_network_inputs(field->problem, block->probes[p].network) : -1;
    for (int i = 0; i < inputs; i++) along |= 1U << (bp->maps[p].inputs[i].along + 1);
    bp->spans[p] = !pinn_has_normal(block) && __builtin_popcount(along >> 1) == inputs;
  }
  bool sampled = pinn_is_sampled(block);
  int shape = sampled ? pinn_shape_rank(field->problem, block->variables) : -1;
  if (block->set == PINN_SET_REGION || block->set == PINN_SET_SURFACE) shape = 0;
  for (int p = 0; p < block->probe_count; p++)
    bp->filters[p] = bp->maps[p].affine && field->nets[block->probes[p].network].materials &&
                     !patches_keeps_shape(bp, p, shape);
  PartSearch search = {bp, .part = {bp->own, .shape = shape}};
  search.part.extent = (PinnExtent){.boundary = pinn_has_normal(block),
                                    .solid = block->solid,
                                    .integrates = block->set >= PINN_SET_REGION,
                                    .closed = sampled};
  for (int r = 0; r < block->row_count; r++)
    search.part.extent.closed &= block->rows[r].kind == PINN_ROW_NEGATIVE;
  for (int c = 0; c < bp->own; c++) search.part.upper[c] = 1;
  int time = sampled ? pinn_variable_rank(block->variables, field->problem->time) : -1;
  if (time >= 0) {
    search.part.lower[time] = bp->patcher->layout.from;
    search.part.upper[time] = bp->patcher->layout.to;
  }
  patches_divide(search);
}

// ---- From runs to patches

static int patches_compare_runs(const void *left, const void *right) {
  const PatchRun *a = left, *b = right;
  for (int p = 0; p < a->probe_count; p++)
    if (a->cells[p] != b->cells[p]) return a->cells[p] - b->cells[p];
  return a->order - b->order;
}

static PinnPatch patches_new(const BlockPoints *bp, int count, int *cells) {
  PinnArena *arena = bp->patcher->arena;
  size_t padded = pinn_padded(count);
  PinnPatch patch = {.block = (int)(bp->block - bp->patcher->field->problem->blocks),
                     .count = count,
                     .padded = (int)padded,
                     .cells = cells,
                     .spans = bp->spans};
  patch.grids = PINN_NEW(arena, const int *, bp->block->probe_count);
  patch.coordinates = pinn_reserve(arena, padded * bp->block->coordinate_count, sizeof(double));
  patch.measures = PINN_NEW(arena, double, 2 * padded);
  patch.shares = patch.measures + padded;
  if (bp->block->set >= PINN_SET_REGION) patch.owners = PINN_NEW(arena, int, padded);
  return patch;
}

// Moves a run's first `count` points to a patch, from `at` on.
static void patches_take(const BlockPoints *bp, PatchRun *run, int count, PinnPatch *patch,
                         int at) {
  size_t stride = pinn_padded(run->rule->count);
  for (int c = 0; c < bp->block->coordinate_count; c++) {
    double *column = patch->coordinates + (size_t)c * patch->padded;
    for (int k = 0; k < count; k++)
      column[at + k] = c < bp->first
                           ? run->fixed[c]
                           : run->rule->coordinates[(c - bp->first) * stride + run->begin + k];
    for (int k = patch->count; at == 0 && k < patch->padded; k++) column[k] = column[0];
  }
  for (int k = 0; k < count; k++) {
    patch->measures[at + k] = run->measure * run->rule->weights[run->begin + k];
    patch->shares[at + k] = run->share * run->rule->weights[run->begin + k];
    if (patch->owners) patch->owners[at + k] = run->owner;
  }
  run->begin += count;
}

// Says whether a run is all of a rule in layers, at whose points each network is read.
static bool patches_has_layers(const BlockPoints *bp, const PatchRun *run) {
  bool plain = !bp->first && bp->own > 1 && run->rule->nodes[bp->own - 1] &&
               run->end - run->begin == run->rule->count;
  for (int p = 0; p < bp->block->probe_count; p++)
    plain &=
        run->cells[p] < 0 || (!bp->block->probes[p].locate &&
                              bp->patcher->field->cells[run->cells[p]].basis->inputs == bp->own);
  return plain;
}

// The nodes of a run, if they are a grid at which the probe reads. Else NULL.
static const int *patches_grid(const BlockPoints *bp, const PatchRun *run, int p) {
  if (run->cells[p] < 0 || bp->block->probes[p].locate || bp->first || !run->rule->whole ||
      run->end - run->begin < run->rule->count)
    return NULL;
  const PinnBasis *basis = bp->patcher->field->cells[run->cells[p]].basis;
  double size = 1;
  for (int v = 0; v < basis->inputs; v++) size *= fmax(run->rule->nodes[v], basis->terms.along[v]);
  bool worthwhile = run->rule->count > 2 * PINN_PAD && size <= PINN_MAX_GRID;
  return basis->inputs == bp->own && worthwhile ? run->rule->nodes : NULL;
}

static void patches_collect(BlockPoints *bp) {
  PinnPatches *all = &bp->patcher->all;
  if (bp->run_count) qsort(bp->runs, bp->run_count, sizeof *bp->runs, patches_compare_runs);
  size_t size = bp->block->probe_count * sizeof(int);
  for (PatchRun *run = bp->runs, *end = run; run && run < bp->runs + bp->run_count;) {
    int left = 0;
    for (; end < bp->runs + bp->run_count && !memcmp(end->cells, run->cells, size); end++)
      left += end->end - end->begin;
    bool lone = end == run + 1, layers = lone && patches_has_layers(bp, run);
    while (left) {
      PinnPatch patch = patches_new(
          bp, layers || left < PATCHES_MAX_POINTS ? left : PATCHES_MAX_POINTS, run->cells);
      patch.layers = layers ? run->rule->nodes[bp->own - 1] : 0;
      for (int p = 0; lone && patch.count == left && p < bp->block->probe_count; p++)
        patch.grids[p] = patches_grid(bp, run, p);
      for (int at = 0, count = 0; at < patch.count; at += count, run += run->begin == run->end) {
        count = (int)fmin(run->end - run->begin, patch.count - at);
        patches_take(bp, run, count, &patch, at);
      }
      left -= patch.count;
      PINN_PUSH(bp->patcher->arena, all->patches, all->count, patch);
    }
  }
}

// ---- Integrals

// Points that differ only in coordinates that an integral does not read share its sum.
typedef struct {
  int count;
  double *fixed; // [owner][the parent's coordinates]
  int first;     // Among the sums.
} PatchOwners;

static int patches_lay_out(Patcher *patcher, int b, PatchOwners owners);

static PatchOwners patches_find_owners(Patcher *patcher, int begin, int end, int input) {
  const PinnProblem *problem = patcher->field->problem;
  PinnPatch *patches = patcher->all.patches;
  const PinnBlock *parent = &problem->blocks[patches[begin].block];
  unsigned read = problem->blocks[parent->inputs[input].source].variables;
  size_t size = 1, points = 0, width = parent->coordinate_count;
  for (int i = begin; i < end; i++) points += patches[i].count;
  while (size < 2 * points) size *= 2;
  int *slots = PINN_NEW(patcher->arena, int, size);
  PatchOwners owners = {0, PINN_NEW(patcher->arena, double, (points + 1) * width),
                        patcher->all.sum_count};
  for (PinnPatch *patch = patches + begin; patch < patches + end; patch++)
    for (int k = 0; k < patch->padded; k++) {
      double *key = owners.fixed + owners.count * width;
      uint64_t hash = 0, bits = 0;
      for (size_t c = 0; c < width; c++) {
        key[c] = read >> c & 1 ? patch->coordinates[c * patch->padded + k] : 0;
        memcpy(&bits, &key[c], sizeof bits);
        hash = pinn_key(hash, bits);
      }
      int *slot = &slots[hash % size];
      while (*slot && memcmp(owners.fixed + (*slot - 1) * width, key, width * sizeof *key) != 0)
        slot = &slots[++hash % size];
      if (!*slot) *slot = ++owners.count;
      patch->sums[input][k] = owners.first + *slot - 1;
    }
  return owners;
}

// Lays out the integrals that some patches of one block read, and returns the patches' stage.
static int patches_add_integrals(Patcher *patcher, int begin, int end) {
  const PinnBlock *blocks = patcher->field->problem->blocks;
  const PinnBlock *block = &blocks[patcher->all.patches[begin].block];
  int stage = 0;
  for (int j = 0; j < block->input_count; j++) {
    if (block->inputs[j].kind != PINN_INPUT_SUM) continue;
    int b = block->inputs[j].source;
    bool lone = blocks[b].parent < 0;
    if (lone && patcher->stages[b] < 0) patcher->lone[b] = patcher->all.sum_count;
    for (PinnPatch *patch = patcher->all.patches + begin; patch < patcher->all.patches + end;
         patch++) {
      if (!patch->sums) patch->sums = PINN_NEW(patcher->arena, int *, block->input_count);
      patch->sums[j] = PINN_NEW(patcher->arena, int, patch->padded);
      for (int k = 0; k < patch->padded; k++) patch->sums[j][k] = patcher->lone[b];
    }
    if (patcher->stages[b] < 0)
      patches_lay_out(patcher, b,
                      lone ? (PatchOwners){1, NULL, patcher->lone[b]}
                           : patches_find_owners(patcher, begin, end, j));
    if (patcher->stages[b] >= stage) stage = patcher->stages[b] + 1;
  }
  return stage;
}

static int patches_lay_out(Patcher *patcher, int b, PatchOwners owners) {
  const PinnBlock *blocks = patcher->field->problem->blocks, *block = &blocks[b];
  BlockPoints bp = {patcher, block,
                    .first = block->parent < 0 ? 0 : blocks[block->parent].coordinate_count};
  bp.own = (block->coordinate_count - bp.first) / (pinn_has_normal(block) ? 2 : 1);
  bp.spans = PINN_NEW(patcher->arena, bool, block->probe_count);
  bp.filters = PINN_NEW(patcher->arena, bool, block->probe_count);
  bp.cells = PINN_NEW(patcher->arena, int, block->probe_count + 1);
  memset(bp.cells, -1, block->probe_count * sizeof *bp.cells);
  if (block->set >= PINN_SET_REGION) patcher->all.sum_count += owners.count;
  for (int i = 0; i < owners.count && patcher->points <= patcher->most; i++) {
    bp.owner = owners.first + i;
    bp.fixed = owners.fixed ? owners.fixed + (size_t)i * bp.first : NULL;
    (b == patcher->layout.only && patcher->layout.point_count ? patches_add_points
                                                              : patches_add_owner)(&bp);
  }
  int begin = patcher->all.count;
  if (patcher->points <= patcher->most) patches_collect(&bp);
  int end = patcher->all.count;
  double total = 0;
  for (int pass = 0; pinn_is_sampled(block) && pass < 2; pass++)
    for (const PinnPatch *patch = patcher->all.patches + begin; patch < patcher->all.patches + end;
         patch++)
      for (int k = 0; k < patch->count; k++)
        if (pass)
          patch->measures[k] /= total;
        else
          total += patch->measures[k];
  return patcher->stages[b] = end > begin ? patches_add_integrals(patcher, begin, end) : 0;
}

PinnPatches pinn_patches(PinnArena *arena, const PinnFieldModel *model, const PinnField *field,
                         PinnLayout layout) {
  const PinnProblem *problem = model->problem;
  Patcher patcher = {arena,
                     model,
                     field,
                     layout,
                     PINN_NEW(arena, int, problem->block_count),
                     .lone = PINN_NEW(arena, int, problem->block_count),
                     .most = layout.point_count > 1 ? PINN_MAX_EVALUATED_POINTS
                                                    : PINN_MAX_FIELD_POINTS};
  memset(patcher.stages, -1, problem->block_count * sizeof(int));
  pinn_field_show(model, field);
  int last = 0;
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    bool past = layout.from > 0 && pinn_variable_rank(block->variables, problem->time) < 0;
    if (layout.only >= 0 ? b == layout.only
                         : block->trained && block->set < PINN_SET_REGION && !past)
      last = (int)fmax(last, patches_lay_out(&patcher, b, (PatchOwners){.count = 1}));
  }
  // What adds to no sum waits for the last stage.
  PinnPatches all = patcher.all;
  all.too_many = patcher.points > patcher.most;
  all.patches = PINN_NEW(arena, PinnPatch, all.count);
  all.stages = PINN_NEW(arena, int, last + 2);
  for (int count = 0; all.stage_count <= last; all.stages[++all.stage_count] = count)
    for (const PinnPatch *patch = patcher.all.patches;
         patch && patch < patcher.all.patches + all.count; patch++)
      if ((patch->owners ? patcher.stages[patch->block] : last) == all.stage_count)
        all.patches[count++] = *patch;
  return all;
}
