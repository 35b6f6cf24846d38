#include "colloc/cloud.h"

#include "geometry/region.h"
#include "geometry/sample.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
  CLOUD_LEAST_POINTS = 48,
  CLOUD_MOST_DRAWS = 1 << 21, // For a block whose shape or filter rejects nearly all of them.
  CLOUD_SHAPE_SHARE = 4,      // A shape's boundary gets as many points as this many flat faces.
  CLOUD_SPOT_OCTAVES = 36,
  CLOUD_SPOT_POINTS = 6,     // For each octave.
  CLOUD_LAYER_SHARE = 128,   // A face gets one graded point for this many in the domain.
  CLOUD_SEGMENT_PARTS = 256, // For rows that read a second place, which changes segment elsewhere.
};

// A network's error gathers at the faces, so points are this much denser there, of at most 1.
static const double CLOUD_CROWDING = 0.6;

// The other points would see a thicker sheet than this. A feature at a spot may be a sheet across
// the whole domain, as a pulse in time is, so the smaller clusters stand for one. Along a face
// the graded points look for that, and a pole there, as on an axis, would weigh without limit.
static const double CLOUD_THINNEST_SEEN = 1e-3;

// The distances from a face between which a layer could slip past the other points.
static const double CLOUD_THICKEST_LAYER = 1e-2, CLOUD_THINNEST_LAYER = 1e-10;

// A point of a block: its reference coordinates and normal, by variable.
typedef struct {
  double at[PINN_MAX_VARIABLES], normal[PINN_MAX_VARIABLES];
  double weight;
} CloudPoint;

// Where points lie: inside, on the shape's surface, or at one end of one variable.
typedef struct {
  const PinnSurface *surface;
  int variable, side; // -1 for no end.
} CloudFace;

typedef struct {
  PinnArena *arena;
  PinnEngine *engine;
  const PinnBlock *block;
  const PinnRule *rule;
  unsigned shape; // The shape's variables, if the block has them all.
  int count;
  CloudPoint *points;
} Cloud;

static unsigned cloud_shape_variables(const PinnProblem *problem) {
  return ((1U << problem->region.dimensions) - 1) << problem->region.first_variable;
}

bool pinn_cloud_contains(const PinnEngine *engine, const double *point) {
  const PinnRegion *region = &engine->problem->region;
  double at[3];
  for (int i = 0; i < region->dimensions; i++)
    at[i] = engine->region_lower[i] + point[region->first_variable + i] * engine->region_length[i];
  return !region->dimensions || pinn_region_contains(region, at);
}

// Takes the shape's variables from the first of `unit`, and returns how many it used, or -1.
static int cloud_on_surface(const Cloud *cloud, const PinnSurface *surface, const double *unit,
                            CloudPoint *point) {
  const PinnRegion *region = &cloud->engine->problem->region;
  double at[3];
  if (!pinn_surface_point(surface, unit, at, point->normal + region->first_variable)) return -1;
  for (int i = 0; i < region->dimensions; i++)
    point->at[region->first_variable + i] =
        (at[i] - cloud->engine->region_lower[i]) / cloud->engine->region_length[i];
  return region->dimensions - 1;
}

static void cloud_add(Cloud *cloud, CloudFace face, const double *unit) {
  CloudPoint point = {.weight = 1};
  int used = face.surface ? cloud_on_surface(cloud, face.surface, unit, &point) : 0;
  double crowding = cloud->rule->crowded ? CLOUD_CROWDING : 0;
  for (int v = 0; used >= 0 && v < cloud->engine->problem->variable_count; v++) {
    if (!(cloud->block->variables >> v & 1) || (face.surface && cloud->shape >> v & 1)) continue;
    if (v == face.variable) {
      point.at[v] = face.side;
      point.normal[v] = 2 * face.side - 1;
      continue;
    }
    double angle = 2 * M_PI * unit[used];
    point.at[v] = fmin(fmax(unit[used++] - crowding * sin(angle) / (2 * M_PI), 0), 1);
    point.weight *= 1 - crowding * cos(angle);
  }
  if (used >= 0 && (face.surface || !cloud->shape || pinn_cloud_contains(cloud->engine, point.at)))
    PINN_PUSH(cloud->arena, cloud->points, cloud->count, point);
}

static int cloud_dimensions(const PinnBlock *block) {
  return __builtin_popcount(block->variables) - (block->set == PINN_SET_BOUNDARY);
}

static void cloud_draw_face(Cloud *cloud, CloudFace face, uint64_t key, int count) {
  int dimensions = cloud_dimensions(cloud->block);
  if (!dimensions) count = 1;
  double *units = PINN_NEW(cloud->arena, double, (size_t)count *dimensions),
         unit[PINN_MAX_VARIABLES] = {0};
  if (dimensions)
    pinn_sample(cloud->rule->sampling ? cloud->rule->sampling : PINN_SOBOL, key, dimensions, count,
                units);
  for (int k = 0; k < count; k++) {
    for (size_t i = 0; i < (size_t)dimensions; i++) unit[i] = units[i * count + k];
    cloud_add(cloud, face, unit);
  }
}

static void cloud_draw(Cloud *cloud, uint64_t key, int count) {
  const PinnProblem *problem = cloud->engine->problem;
  const PinnBlock *block = cloud->block;
  cloud->count = 0;
  cloud->points = NULL;
  if (block->set != PINN_SET_BOUNDARY) {
    cloud_draw_face(cloud, (CloudFace){NULL, -1, 0}, key, count);
    return;
  }
  unsigned ends = block->solid < 0 ? block->variables & ~cloud->shape : 0;
  ends &= pinn_spatial_variables(problem);
  int share = 1 + count / (2 * __builtin_popcount(ends) + (cloud->shape ? CLOUD_SHAPE_SHARE : 0));
  if (cloud->shape)
    cloud_draw_face(
        cloud, (CloudFace){pinn_surface_new(cloud->arena, &problem->region, block->solid), -1, 0},
        key, CLOUD_SHAPE_SHARE * share);
  for (int face = 0; face < 2 * problem->variable_count; face++)
    if (ends >> face / 2 & 1)
      cloud_draw_face(cloud, (CloudFace){NULL, face / 2, face % 2}, pinn_key(key, face), share);
}

// Adds ever smaller clusters around a spot, each point weighted by the volume that it stands for.
static void cloud_add_spot(Cloud *cloud, const double *spot, uint64_t key, int drawn) {
  bool on_face = false;
  for (int v = 0; v < cloud->engine->problem->variable_count; v++)
    on_face |= spot[v] == 0 || spot[v] == 1;
  for (int k = 0; k < CLOUD_SPOT_OCTAVES * CLOUD_SPOT_POINTS; k++) {
    double side = ldexp(1, -4 - k / CLOUD_SPOT_POINTS);
    double volume =
        side < CLOUD_THINNEST_SEEN && !on_face ? side : pow(side, cloud_dimensions(cloud->block));
    CloudPoint point = {.weight = drawn * volume / (2 * CLOUD_SPOT_POINTS)};
    bool inside = true;
    for (int v = 0; v < cloud->engine->problem->variable_count; v++) {
      point.at[v] =
          spot[v] + side * (pinn_uniform(key, (uint64_t)k * PINN_MAX_VARIABLES + v) - 0.5);
      inside &= !(cloud->block->variables >> v & 1) || fabs(point.at[v] - 0.5) < 0.5;
    }
    if (inside && (!cloud->shape || pinn_cloud_contains(cloud->engine, point.at)))
      PINN_PUSH(cloud->arena, cloud->points, cloud->count, point);
  }
}

// Adds points whose distances from a face are evenly spread in their logarithm.
static void cloud_add_layer(Cloud *cloud, CloudFace face, uint64_t key, int count) {
  const PinnProblem *problem = cloud->engine->problem;
  for (int k = 0; k < count; k++) {
    double unit[PINN_MAX_VARIABLES];
    for (int i = 0; i < PINN_MAX_VARIABLES; i++) unit[i] = pinn_uniform(pinn_key(key, k), i);
    int before = cloud->count;
    cloud_add(cloud, face, unit);
    if (cloud->count == before) continue;
    CloudPoint *point = &cloud->points[before];
    double depth =
        CLOUD_THICKEST_LAYER * pow(CLOUD_THINNEST_LAYER / CLOUD_THICKEST_LAYER, (k + 0.5) / count);
    for (int v = 0; v < problem->variable_count; v++) point->at[v] -= depth * point->normal[v];
    point->weight = 0;
    if (cloud->shape && !pinn_cloud_contains(cloud->engine, point->at)) cloud->count--;
  }
}

static void cloud_add_layers(Cloud *cloud, uint64_t key, int count) {
  const PinnProblem *problem = cloud->engine->problem;
  if (cloud->shape)
    cloud_add_layer(cloud, (CloudFace){pinn_surface_new(cloud->arena, &problem->region, -1), -1, 0},
                    key, CLOUD_SHAPE_SHARE * count);
  for (int face = 0; face < 2 * problem->variable_count; face++)
    if ((cloud->block->variables & ~cloud->shape) >> face / 2 & 1)
      cloud_add_layer(cloud, (CloudFace){NULL, face / 2, face % 2}, pinn_key(key, face), count);
}

// Appends `offset` plus the index of each point before `end` that passes the block's filter.
static void cloud_find_kept(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                            const PinnBatch *all, int end, int offset, int **kept, int *count) {
  PinnTile *tile = engine->tiles;
  for (int begin = 0; begin < end; begin += tile->count) {
    pinn_tile_start(engine, tile, block, all, begin, end);
    for (int p = 0; p < block->probe_count; p++)
      if (!block->probes[p].known)
        pinn_tile_place(tile, &block->probes[p]);
      else if (!block->probes[p].late)
        pinn_tile_read_known(engine, tile, block, p);
    pinn_kernel_run(block->filter, pinn_padded(tile->count), (const void *const *)tile->columns,
                    (void *const *)tile->results);
    for (int k = 0; k < tile->count; k++)
      if (tile->results[0][k] != 0) PINN_PUSH(arena, *kept, *count, offset + begin + k);
  }
}

// A tile at a time, since a filter may keep only a few rows of a long table.
static PinnBatch cloud_rows(PinnArena *arena, PinnEngine *engine, const PinnBlock *block, int begin,
                            int end) {
  int *kept = NULL, count = block->filter ? 0 : end - begin;
  PinnBatch some = pinn_batch_new(arena, block, block->filter ? PINN_TILE : 0);
  for (int first = begin; block->filter && first < end; first += PINN_TILE) {
    int rows = end - first < PINN_TILE ? end - first : PINN_TILE;
    for (int k = 0; k < rows; k++) some.coordinates[k] = pinn_listed_row(block, first + k);
    cloud_find_kept(arena, engine, block, &some, rows, first, &kept, &count);
  }
  PinnBatch batch = pinn_batch_new(arena, block, count);
  for (int k = 0; k < count; k++)
    batch.coordinates[k] = pinn_listed_row(block, kept ? kept[k] : begin + k);
  return batch;
}

// The batch's points that pass the block's filter.
static PinnBatch cloud_filter(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                              PinnBatch all) {
  if (!block->filter) return all;
  int *kept = NULL, count = 0;
  cloud_find_kept(arena, engine, block, &all, all.count, 0, &kept, &count);
  PinnBatch batch = pinn_batch_new(arena, block, count);
  pinn_batch_copy(&batch, 0, &all, count, kept);
  return batch;
}

static PinnBatch cloud_batch(const Cloud *cloud) {
  PinnBatch batch = pinn_batch_new(cloud->arena, cloud->block, cloud->count);
  size_t own = __builtin_popcount(cloud->block->variables), count = cloud->count;
  for (size_t k = 0; k < count; k++) {
    batch.weights[k] = cloud->points[k].weight;
    for (size_t v = 0, c = 0; c < own; v++) {
      if (!(cloud->block->variables >> v & 1)) continue;
      batch.coordinates[c * count + k] = cloud->points[k].at[v];
      if (cloud->block->set == PINN_SET_BOUNDARY)
        batch.coordinates[(own + c) * count + k] = cloud->points[k].normal[v];
      c++;
    }
  }
  return cloud_filter(cloud->arena, cloud->engine, cloud->block, batch);
}

// A set of fewer dimensions gets points about twice as close as the whole domain's.
static int cloud_wanted(const PinnProblem *problem, const PinnBlock *block, const PinnRule *rule) {
  int dimensions = cloud_dimensions(block);
  if (dimensions == problem->variable_count) return rule->points;
  double count = 2.5 * pow(rule->points, (double)dimensions / problem->variable_count);
  if (block->set == PINN_SET_BOUNDARY && !block->filter) count *= 3;
  return (int)fmax(fmin(count, rule->points / 2.0), CLOUD_LEAST_POINTS);
}

PinnBatch pinn_cloud_batch(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                           const PinnRule *rule) {
  const PinnProblem *problem = engine->problem;
  unsigned shape = cloud_shape_variables(problem);
  Cloud cloud = {arena, engine, block, rule, (block->variables & shape) == shape ? shape : 0,
                 0,     NULL};
  uint64_t key = pinn_key(rule->key, block - problem->blocks);
  int wanted = cloud_wanted(problem, block, rule) * (rule->surplus + 1), drawn = wanted;
  for (;;) {
    PinnArena mark = *arena;
    cloud_draw(&cloud, key, drawn);
    int got = cloud_batch(&cloud).count;
    if (got >= 0.9 * wanted || drawn >= fmax(CLOUD_MOST_DRAWS, wanted) || !cloud_dimensions(block))
      break;
    drawn = (int)fmin((double)drawn * wanted / fmax(got, wanted / 16.0),
                      fmax(CLOUD_MOST_DRAWS, 4.0 * wanted));
    pinn_arena_rewind(arena, mark);
  }
  for (int i = 0; block->set == PINN_SET_DOMAIN && i < rule->spot_count; i++)
    cloud_add_spot(&cloud, rule->spots + (size_t)i * problem->variable_count, pinn_key(key, i),
                   drawn);
  if (rule->graded && pinn_covers_domain(problem, block))
    cloud_add_layers(&cloud, key, wanted / CLOUD_LAYER_SHARE);
  PinnBatch batch = cloud_batch(&cloud);
  double total = 0;
  for (int k = 0; k < batch.count; k++) total += batch.weights[k];
  for (int k = 0; k < batch.count; k++) batch.weights[k] /= total;
  return batch;
}

// ---- Rows

// Numbers the equal `parts` of each segment along the axis.
static size_t cloud_part(const PinnState *state, double place, bool before, int parts) {
  int segment = pinn_find_segment(state, place, before);
  const double *ends = state->breaks + segment;
  double part = parts * (place - ends[0]) / (ends[1] - ends[0]);
  return (size_t)segment * parts + (size_t)fmin(fmax(part, 0), parts - 1);
}

// A counting sort, by the part in which `probe` reads.
static void cloud_group_rows(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                             const PinnProbe *probe, int parts, PinnBatch *rows) {
  PinnArena mark = *arena;
  size_t part_count = (size_t)engine->state->segment_count * parts;
  size_t *keys = PINN_NEW(arena, size_t, rows->count);
  int *starts = PINN_NEW(arena, int, part_count + 1);
  PinnTile *tile = engine->tiles;
  for (int begin = 0; begin < rows->count; begin += tile->count) {
    pinn_tile_start(engine, tile, block, rows, begin, rows->count);
    pinn_tile_locate(engine, tile, block);
    for (int k = 0; k < tile->count; k++) {
      double place = tile->columns[probe->column][k];
      keys[begin + k] = cloud_part(engine->state, place, probe->before, parts);
      starts[keys[begin + k] + 1]++;
    }
  }
  for (size_t i = 0; i < part_count; i++) starts[i + 1] += starts[i];
  const double *indices = pinn_duplicate(arena, rows->coordinates, rows->count, sizeof *indices);
  for (int k = 0; k < rows->count; k++) rows->coordinates[starts[keys[k]]++] = indices[k];
  pinn_arena_rewind(arena, mark);
}

PinnBatch pinn_some_rows_batch(PinnArena *arena, PinnEngine *engine, const PinnBlock *block,
                               int begin, int count) {
  PinnBatch all = cloud_rows(arena, engine, block, begin, begin + count);
  if (engine->state->segment_count == 1) return all;
  const PinnProbe *first = NULL;
  int parts = 1;
  for (const PinnProbe *probe = block->probes; probe < block->probes + block->probe_count;
       probe++) {
    if (probe->known || pinn_axis_input(engine->problem, probe->network) < 0) continue;
    if (first) parts = CLOUD_SEGMENT_PARTS;
    if (!first) first = probe;
  }
  if (first) cloud_group_rows(arena, engine, block, first, parts, &all);
  return all;
}
