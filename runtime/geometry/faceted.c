// The bounds, the volume and the area of a whole region that has facets, from the rules of clip.h.
#include "geometry/clip.h"
#include "geometry/geometry.h"

// On a cube a little larger than the region, so that no rule is `whole`, and a boundary's weights
// are shares of one side.
typedef struct {
  const PinnClipper *clipper;
  double lower[3], side;
} FacetedCube;

static const double FACETED_LOWER[] = {0, 0, 0}, FACETED_UPPER[] = {1, 1, 1};

static FacetedCube faceted_cube(PinnArena *arena, const RegionFrame *frame, int solid) {
  FacetedCube cube = {0};
  for (int i = 0; i < 3; i++)
    cube.side = region_max(cube.side, 1.125 * (frame->box.upper[i] - frame->box.lower[i]));
  for (int i = 0; i < 3; i++) cube.lower[i] = frame->box.lower[i] - cube.side / 16;
  cube.clipper = pinn_clipper_new(arena, frame->region, solid, cube.lower,
                                  (double[]){cube.side, cube.side, cube.side}, PINN_CLIP_EXACT);
  return cube;
}

PinnCubature pinn_faceted_cubature(PinnArena *arena, const RegionFrame *frame, int nodes) {
  FacetedCube cube = faceted_cube(arena, frame, -1);
  nodes = (nodes + 1) / 2; // Each part of a range takes a good share of them.
  PinnClip rule = pinn_clip_volume(arena, cube.clipper, FACETED_LOWER, FACETED_UPPER,
                                   (int[]){nodes, nodes, nodes});
  size_t count = rule.count;
  PinnCubature cubature = {rule.count, PINN_NEW(arena, double, 3 * count),
                           PINN_NEW(arena, double, count)};
  for (size_t k = 0; k < count; k++) {
    for (int i = 0; i < 3; i++)
      cubature.points[i * count + k] = cube.lower[i] + cube.side * rule.nodes[k].at[i];
    cubature.weights[k] = pow(cube.side, 3) * rule.nodes[k].weight;
  }
  return cubature;
}

double pinn_faceted_area(PinnArena *scratch, const RegionGeometry *geometry) {
  PinnArena mark = *scratch, rules = {.escape = scratch->escape};
  FacetedCube cube = faceted_cube(&rules, &geometry->frame, geometry->solid);
  PinnClip rule =
      pinn_clip_boundary(scratch, cube.clipper, FACETED_LOWER, FACETED_UPPER, (int[]){4, 4, 4});
  double area = 0;
  for (int k = 0; k < rule.count; k++) area += cube.side * cube.side * rule.nodes[k].weight;
  pinn_arena_free(&rules);
  pinn_arena_rewind(scratch, mark);
  return area;
}

static bool faceted_is_empty(PinnArena *scratch, const FacetedCube *cube, const RegionBox *box) {
  RegionBox part = *box;
  for (int i = 0; i < 3; i++) {
    if (!(box->lower[i] < box->upper[i])) return true;
    part.lower[i] = (box->lower[i] - cube->lower[i]) / cube->side;
    part.upper[i] = (box->upper[i] - cube->lower[i]) / cube->side;
  }
  PinnArena mark = *scratch;
  PinnClip rule =
      pinn_clip_volume(scratch, cube->clipper, part.lower, part.upper, (int[]){4, 4, 4});
  pinn_arena_rewind(scratch, mark);
  return !rule.whole && !rule.count;
}

// The frame's box, less what lies beyond the side of a box with nothing of the region in it.
bool pinn_faceted_bounds(PinnArena *scratch, const RegionGeometry *geometry, double *lower,
                         double *upper) {
  PinnArena rules = {.escape = scratch->escape};
  FacetedCube cube = faceted_cube(&rules, &geometry->frame, -1);
  RegionBox box = geometry->frame.box;
  bool lone = geometry->frame.region->root == 0,
       found = lone || !faceted_is_empty(scratch, &cube, &box);
  for (int k = 0; found && k < 6 * geometry->face_count; k++) {
    const RegionFace *face = &geometry->faces[k / 6];
    int i = k / 2 % 3;
    if (face->normal[i] == 0 || face->from[i] <= box.lower[i] || face->from[i] >= box.upper[i])
      continue;
    RegionBox beyond = box;
    *(k % 2 ? &beyond.lower[i] : &beyond.upper[i]) = face->from[i];
    if (faceted_is_empty(scratch, &cube, &beyond))
      *(k % 2 ? &box.upper[i] : &box.lower[i]) = face->from[i];
  }
  for (int i = 0; i < 3; i++) lower[i] = box.lower[i], upper[i] = box.upper[i];
  pinn_arena_free(&rules);
  return found;
}
