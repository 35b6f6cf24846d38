#include "colloc/parts.h"

#include "base/watchdog.h"
#include "geometry/materials.h"
#include "geometry/sample.h"

#include <math.h>
#include <string.h>

// ---- Clippers

typedef struct {
  PinnExtent extent;
  const PinnClipper *clipper;
} PartsEntry;

struct PinnClippers {
  PinnArena *arena;
  const PinnEngine *engine;
  int count;
  PartsEntry *entries;
};

PinnClippers *pinn_clippers_new(PinnArena *arena, const PinnEngine *engine) {
  return pinn_duplicate(arena, &(PinnClippers){arena, engine, 0, NULL}, 1, sizeof(PinnClippers));
}

static bool parts_are_alike(const PinnExtent *a, const PinnExtent *b) {
  return a->confined == b->confined && a->material == b->material && a->solid == b->solid &&
         a->integrates == b->integrates && a->closed == b->closed &&
         !memcmp(a->sides, b->sides, sizeof a->sides);
}

const PinnClipper *pinn_extent_clipper(PinnClippers *clippers, PinnExtent extent) {
  const PinnEngine *engine = clippers->engine;
  PinnRegion region = engine->problem->region;
  extent.confined &= region.joint_count > 0;
  extent.integrates |= region.dimensions == 2; // It then costs little more.
  if (!extent.boundary || extent.solid == PINN_JOINTS)
    extent.solid = -1;
  else if (extent.solid < 0 && (extent.confined || *extent.sides))
    extent.solid = region.root;
  for (int i = 0; i < clippers->count; i++)
    if (parts_are_alike(&clippers->entries[i].extent, &extent)) return clippers->entries[i].clipper;
  PinnArena *arena = clippers->arena;
  for (int j = 0; extent.confined && j < region.joint_count; j++)
    region = pinn_region_side(arena, region, region.joints[j], extent.material >> j & 1);
  for (const int *side = extent.sides; side < extent.sides + PINN_MAX_SIDES && *side; side++)
    region = pinn_region_side(arena, region, *side < 0 ? -*side : *side, *side > 0);
  PinnClipKind kind = extent.closed       ? PINN_CLIP_CLOSED
                      : extent.integrates ? PINN_CLIP_EXACT
                                          : PINN_CLIP_PLAIN;
  PartsEntry entry = {
      extent, pinn_clipper_new(arena, pinn_duplicate(arena, &region, 1, sizeof region),
                               extent.solid, engine->region_lower, engine->region_length, kind)};
  PINN_PUSH(arena, clippers->entries, clippers->count, entry);
  return entry.clipper;
}

// Says whether a node of an extent's boundary has more of the region beyond it.
static bool parts_is_inner(const PinnEngine *engine, const PinnExtent *extent,
                           const PinnClipNode *node) {
  const PinnRegion *region = &engine->problem->region;
  double at[2][3] = {{0}};
  for (int i = 0; i < region->dimensions; i++) {
    double lower = engine->region_lower[i], length = engine->region_length[i];
    double step = PINN_BESIDE * (fabs(lower) + length) * node->normal[i];
    at[0][i] = lower + node->at[i] * length - step;
    at[1][i] = at[0][i] + 2 * step;
  }
  bool changes = pinn_material_at(region, at[0]) != pinn_material_at(region, at[1]);
  for (const int *side = extent->sides; side < extent->sides + PINN_MAX_SIDES && *side; side++) {
    int solid = *side < 0 ? -*side : *side;
    changes |=
        pinn_solid_contains(region, solid, at[0]) != pinn_solid_contains(region, solid, at[1]);
  }
  return changes && pinn_region_contains(region, at[1]);
}

static PinnClip parts_clip(PinnArena *arena, PinnClippers *clippers, const PinnPart *part) {
  const PinnExtent *extent = &part->extent;
  PinnClip clip = (extent->boundary ? pinn_clip_boundary : pinn_clip_volume)(
      arena, pinn_extent_clipper(clippers, *extent), part->lower + part->shape,
      part->upper + part->shape, part->nodes + part->shape);
  if (!extent->boundary || extent->solid == -1) return clip;
  int count = 0;
  for (int k = 0; k < clip.count; k++)
    if (parts_is_inner(clippers->engine, extent, &clip.nodes[k]) == (extent->solid == PINN_JOINTS))
      clip.nodes[count++] = clip.nodes[k];
  clip.count = count;
  return clip;
}

// ---- Rules

// Repeats the rule's first `count` points for each node along one more coordinate.
static int parts_extrude(PinnEngine *engine, const PinnPart *part, int along, int count,
                         const PinnPartRule *rule) {
  size_t stride = pinn_padded(rule->count);
  double width = part->upper[along] - part->lower[along];
  int nodes = width > 0 ? part->nodes[along] : 1;
  const double *gauss = pinn_engine_gauss(engine, nodes);
  for (int i = nodes; i-- > 0;) {
    for (int k = 0; k < count; k++)
      rule->weights[i * count + k] = rule->weights[k] * gauss[nodes + i];
    for (size_t c = 0; c < (size_t)part->dimensions * (rule->normals ? 2 : 1); c++) {
      double *column = rule->coordinates + c * stride,
             place = part->lower[along] +
                     width * (part->extent.closed ? pinn_closed_node(gauss, i) : gauss[i]);
      for (int k = 0; k < count; k++)
        column[i * count + k] = c == (size_t)along ? place : column[k];
    }
  }
  return count * nodes;
}

PinnPartRule pinn_part_rule(PinnArena *arena, PinnEngine *engine, PinnClippers *clippers,
                            const PinnPart *part) {
  int shape = part->shape, end = shape + engine->problem->region.dimensions;
  bool boundary = part->extent.boundary;
  PinnClip clip = shape < 0 ? (PinnClip){.whole = true} : parts_clip(arena, clippers, part);
  if (clip.whole) shape = end = 0;
  int count = clip.whole ? 1 : clip.count;
  PinnPartRule rule = {.count = count, .whole = clip.whole};
  for (int c = 0; c < part->dimensions; c++)
    if (c < shape || c >= end)
      rule.count *= rule.nodes[c] = part->upper[c] > part->lower[c] ? part->nodes[c] : 1;
  if (!rule.count) return rule;
  size_t stride = pinn_padded(rule.count), size = stride * part->dimensions;
  pinn_poll(arena, (double)size * PINN_PAD);
  rule.coordinates = PINN_NEW(arena, double, size *(boundary ? 2 : 1));
  rule.normals = boundary ? rule.coordinates + size : NULL;
  rule.weights = PINN_NEW(arena, double, stride);
  for (int k = 0; k < count; k++) {
    rule.weights[k] = clip.whole                            ? 1
                      : boundary && part->extent.integrates ? clip.nodes[k].area
                                                            : clip.nodes[k].weight;
    for (int c = shape; c < end; c++) {
      rule.coordinates[c * stride + k] = clip.nodes[k].at[c - shape];
      if (boundary) rule.normals[c * stride + k] = clip.nodes[k].normal[c - shape];
    }
  }
  for (int c = 0; c < part->dimensions; c++)
    if (c < shape || c >= end) count = parts_extrude(engine, part, c, count, &rule);
  for (size_t i = 0; i < size; i += stride)
    for (size_t k = count; k < stride; k++) rule.coordinates[i + k] = rule.coordinates[i];
  return rule;
}
