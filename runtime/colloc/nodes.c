// The nodes of integrals and of sums over rows.
#include "colloc/points.h"

#include "colloc/parts.h"
#include "geometry/region.h"
#include "plan/traits.h"

#include <math.h>
#include <string.h>

enum { NODES_LEAST_NESTED = 12, NODES_MOST_ACROSS = 256 };

// One owner's nodes: the block's own coordinates as [coordinate][node], and weights.
typedef struct {
  int count;
  double *coordinates, *weights;
} NodesRule;

// Gauss's rule on the parts into which `panels` cut the range from `lower` to `upper`, as fractions
// of that range. It only counts them if `rule` has no room.
static void nodes_on_panels(PinnEngine *engine, const PinnPanels *panels, double lower,
                            double upper, NodesRule *rule) {
  const double *gauss = panels->rule ? panels->rule : pinn_engine_gauss(engine, panels->nodes);
  rule->count = 0;
  double start = 0;
  for (int i = 0; i <= panels->count + 1; i++) {
    double end =
        i > panels->count
            ? 1
            : (panels->breaks[upper > lower ? i : panels->count - i] - lower) / (upper - lower);
    if (i <= panels->count && !(end > start + 1e-14 && end < 1 - 1e-14)) continue;
    for (int k = 0; rule->weights && k < panels->nodes; k++) {
      rule->coordinates[rule->count + k] = pinn_panel_place(start, end, gauss[k]);
      rule->weights[rule->count + k] = (end - start) * gauss[panels->nodes + k];
    }
    rule->count += panels->nodes;
    start = end;
  }
}

double *pinn_integral_limits(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                             const PinnBatch *owners) {
  double *limits = PINN_NEW(arena, double, 2 * (size_t)owners->count);
  PinnTile *tile = engine->tiles;
  for (int begin = 0; begin < owners->count; begin += tile->count) {
    pinn_tile_start(engine, tile, block, owners, begin, owners->count);
    if (block->limits)
      pinn_kernel_run(block->limits, pinn_padded(tile->count), (const void *const *)tile->columns,
                      (void *const *)tile->results);
    for (int side = 0; side < 2; side++)
      for (int k = 0; k < tile->count; k++)
        limits[side * owners->count + begin + k] = block->limits ? tile->results[side][k] : side;
  }
  return limits;
}

// The coordinates that block `b` adds to its parent's, but for a normal.
static int nodes_own(const PinnProblem *problem, int b) {
  int parent = problem->blocks[b].parent;
  return (problem->blocks[b].coordinate_count -
          (parent < 0 ? 0 : problem->blocks[parent].coordinate_count)) /
         (1 + pinn_has_normal(&problem->blocks[b]));
}

// Those, and the most that the integrals in it add.
static int nodes_depth(const PinnProblem *problem, int b) {
  int deepest = 0;
  for (int child = 0; child < b; child++)
    if (problem->blocks[child].parent == b)
      deepest = (int)fmax(deepest, nodes_depth(problem, child));
  return deepest + nodes_own(problem, b);
}

int pinn_deepest_nest(const PinnProblem *problem) {
  int deepest = 0;
  for (int b = 0; b < problem->block_count; b++)
    if (problem->blocks[b].parent >= 0) deepest = (int)fmax(deepest, nodes_depth(problem, b));
  return deepest;
}

PinnPanels pinn_nested_panels(PinnArena *arena, const PinnEngine *engine, int nodes) {
  double longest = pinn_deepest_nest(engine->problem) < 3 ? 0.25 : 1;
  return pinn_panels(arena, engine->state, 1, longest, nodes);
}

// With several variables, a nest of integrals shares the rule's points evenly among its levels.
static int nodes_across(const PinnProblem *problem, const PinnRule *rule, int b, int owners) {
  int parent = problem->blocks[b].parent, depth = nodes_depth(problem, b);
  bool inner = parent >= 0 && problem->blocks[parent].rows->kind == PINN_ROW_INTEGRAND;
  double least = inner || depth > 2 ? 4 : NODES_LEAST_NESTED;
  return (int)fmin(fmax(ceil(pow((double)rule->points / fmax(owners, 1), 1.0 / depth)),
                        least + rule->extra_nodes),
                   NODES_MOST_ACROSS);
}

// Each node of `rule`, which has `own` coordinates, with each node of `line`.
static NodesRule nodes_product(PinnArena *arena, NodesRule rule, size_t own, NodesRule line) {
  size_t count = (size_t)rule.count * line.count;
  if (count > INT32_MAX) pinn_arena_fail(arena);
  NodesRule product = {(int)count, PINN_NEW(arena, double, (own + 1) * count),
                       PINN_NEW(arena, double, count)};
  for (size_t k = 0; k < count; k++) {
    for (size_t c = 0; c < own; c++)
      product.coordinates[c * count + k] = rule.coordinates[c * rule.count + k / line.count];
    product.coordinates[own * count + k] = line.coordinates[k % line.count];
    product.weights[k] = rule.weights[k / line.count] * line.weights[k % line.count];
  }
  return product;
}

static NodesRule nodes_line(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                            int across) {
  int rows = pinn_listed_count(block);
  NodesRule line = {rows, PINN_NEW(arena, double, across + PINN_MAX_NODES),
                    PINN_NEW(arena, double, across + PINN_MAX_NODES)};
  for (int k = 0; k < rows; k++)
    line.coordinates[k] = pinn_listed_row(block, k), line.weights[k] = 1;
  if (rows) return line;
  int parts = (across + PINN_MAX_NODES - 1) / PINN_MAX_NODES;
  PinnPanels panels = pinn_panels(arena, engine->state, parts, 1, (across + parts - 1) / parts);
  nodes_on_panels(engine, &panels, 0, 1, &line);
  return line;
}

// Its coordinates end with the normal.
static NodesRule nodes_surface(PinnArena *arena, PinnEngine *engine, int b, int across) {
  PinnPart part = {
      nodes_own(engine->problem, b), 0,
      .extent = {.boundary = true, .solid = engine->problem->blocks[b].solid, .integrates = true}};
  for (int c = 0; c < part.dimensions; c++)
    part.upper[c] = 1, part.nodes[c] = (int)fmin(across, PINN_MAX_NODES);
  PinnPartRule rule = pinn_part_rule(arena, engine, pinn_clippers_new(arena, engine), &part);
  for (size_t c = 1; rule.count && c < 2 * (size_t)part.dimensions; c++)
    memmove(rule.coordinates + c * rule.count, rule.coordinates + c * pinn_padded(rule.count),
            rule.count * sizeof(double));
  return (NodesRule){rule.count, rule.coordinates,
                     rule.count ? rule.weights : PINN_NEW(arena, double, 1)};
}

// The rule that all owners share, or none where each has its own.
static NodesRule nodes_shared(PinnArena *arena, PinnEngine *engine, const PinnRule *rule, int b,
                              int owners) {
  const PinnProblem *problem = engine->problem;
  int rows = pinn_listed_count(&problem->blocks[b]),
      across = rows ? rows : nodes_across(problem, rule, b, owners), own = 1;
  if (!rows && problem->variable_count <= 1) return (NodesRule){0};
  if (problem->blocks[b].set == PINN_SET_SURFACE) return nodes_surface(arena, engine, b, across);
  NodesRule line = nodes_line(arena, engine, &problem->blocks[b], across), shared = line;
  if (problem->blocks[b].set == PINN_SET_REGION) {
    PinnCubature cubature = pinn_region_cubature(arena, &problem->region, across);
    own = problem->region.dimensions;
    for (int i = 0; i < own * cubature.count; i++)
      cubature.points[i] = (cubature.points[i] - engine->region_lower[i / cubature.count]) /
                           engine->region_length[i / cubature.count];
    shared = (NodesRule){cubature.count, cubature.points, cubature.weights};
  }
  for (; own < nodes_own(problem, b); own++) shared = nodes_product(arena, shared, own, line);
  return shared;
}

static PinnBatch nodes_batch(PinnArena *arena, PinnEngine *engine, const PinnRule *rule, int b,
                             const PinnBatch *owners) {
  const PinnBlock *block = &engine->problem->blocks[b];
  const PinnPanels *panels = block->parent < 0 ? &rule->integrals : &rule->nested;
  const double *limits = pinn_integral_limits(arena, engine, block, owners);
  NodesRule nodes = nodes_shared(arena, engine, rule, b, owners->count);
  bool shared = nodes.weights;
  size_t count = 0, inherited = owners->coordinate_count;
  for (int o = 0; o < owners->count; o++) {
    if (!shared) nodes_on_panels(engine, panels, limits[o], limits[owners->count + o], &nodes);
    count += nodes.count;
  }
  if (count > INT32_MAX) pinn_arena_fail(arena);
  PinnBatch batch = pinn_batch_new(arena, block, (int)count);
  batch.owner_count = owners->count;
  batch.limits = limits;
  batch.owners = PINN_NEW(arena, int, count);
  batch.sums = PINN_NEW(arena, double, owners->count);
  batch.sum_seeds = PINN_NEW(arena, double, owners->count);
  for (size_t o = 0, k = 0; o < (size_t)owners->count; o++) {
    if (!shared) {
      nodes = (NodesRule){0, batch.coordinates + inherited * count + k, batch.weights + k};
      nodes_on_panels(engine, panels, limits[o], limits[owners->count + o], &nodes);
    }
    for (int i = 0; i < nodes.count; i++, k++) {
      for (size_t c = 0; c < (size_t)block->coordinate_count; c++)
        batch.coordinates[c * count + k] =
            c < inherited ? owners->coordinates[c * owners->count + o]
                          : nodes.coordinates[(c - inherited) * nodes.count + i];
      batch.weights[k] = nodes.weights[i];
      batch.owners[k] = (int)o;
    }
  }
  return batch;
}

void pinn_add_nodes(PinnArena *arena, PinnEngine *engine, const PinnRule *rule, PinnBatch *batches,
                    int b) {
  const PinnBlock *blocks = engine->problem->blocks;
  for (int j = 0; j < blocks[b].input_count; j++) {
    int summed = blocks[b].inputs[j].source;
    if (blocks[b].inputs[j].kind != PINN_INPUT_SUM || batches[summed].sums) continue;
    const PinnBatch one = {.count = 1};
    batches[summed] =
        nodes_batch(arena, engine, rule, summed, blocks[summed].parent >= 0 ? &batches[b] : &one);
    pinn_add_nodes(arena, engine, rule, batches, summed);
  }
}
