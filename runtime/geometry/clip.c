#include "geometry/clip.h"

#include "base/tuning.h"
#include "geometry/clip_facets.h"
#include "geometry/sample.h"

#include <string.h>

// A face that takes less than this share of a box is small in it.
static const double CLIP_SMALL_FACE = 0.2;

struct PinnClipper {
  RegionGeometry geometry;
  RegionOutline outline; // Of a flat region.
  RegionGauss *gauss;
  PinnClipKind kind;
  int dimensions;
  double lower[3], length[3], slack[3];
};

PinnClipper *pinn_clipper_new(PinnArena *arena, const PinnRegion *region, int solid,
                              const double *lower, const double *length, PinnClipKind kind) {
  PinnClipper *c = PINN_NEW(arena, PinnClipper, 1);
  c->geometry = pinn_geometry(arena, region, solid);
  c->dimensions = region_dimensions(region);
  c->kind = kind;
  c->gauss = PINN_NEW(arena, RegionGauss, 1);
  c->gauss->arena = arena;
  if (c->dimensions == 2) c->outline = pinn_outline(arena, &c->geometry, 2, 0, -1);
  for (int i = 0; i < c->dimensions; i++) {
    c->lower[i] = lower[i];
    c->length[i] = length[i];
    c->slack[i] = 4 * c->geometry.frame.slack[i];
  }
  return c;
}

// One rule in the making, in the user's units.
typedef struct {
  PinnArena *arena;
  const PinnClipper *clipper;
  RegionBox box;
  const int *nodes;
  int face_count, *faces; // Those that meet the box.
  bool round;             // One of them is.
  FacetLines lines;       // Of those that are facets, as seen along the innermost axis.
  bool boundary;
  int *sides; // Or NULL. [smooth face]: 2 more than its side, or 0 if that is not known yet.
  int axis_count, axes[3]; // From the outermost. Any along which the box has no width comes last.
  double point[3];
  bool outside; // Some part of the box is.
  PinnClip rule;
} Clip;

static RegionBox clip_box(const PinnClipper *c, const double *lower, const double *upper) {
  RegionBox box = {{0}, {0}};
  for (int i = 0; i < c->dimensions; i++) {
    box.lower[i] = c->lower[i] + lower[i] * c->length[i];
    box.upper[i] = c->lower[i] + upper[i] * c->length[i];
  }
  return box;
}

// Says whether a face comes within the slack of the box, or for a `margin` of -1 enters it by more.
static bool clip_meets(const PinnClipper *c, const RegionFace *face, const RegionBox *box,
                       double margin) {
  double least = 0, most = 0;
  for (int i = 0; i < c->dimensions; i++) {
    double room = box->lower[i] < box->upper[i] ? margin * c->slack[i] : c->slack[i];
    double lower = box->lower[i] - room, upper = box->upper[i] + room;
    if (face->radius > 0) {
      double near = region_max(region_max(lower - face->centre[i], face->centre[i] - upper), 0);
      double far = region_max(upper - face->centre[i], face->centre[i] - lower);
      least += near * near;
      most += far * far;
      continue;
    }
    if (region_max(face->from[i], face->to[i]) < lower ||
        region_min(face->from[i], face->to[i]) > upper)
      return false;
    double a = face->normal[i] * (lower - face->from[i]),
           b = face->normal[i] * (upper - face->from[i]);
    least += region_min(a, b);
    most += region_max(a, b);
  }
  double level = face->radius * face->radius;
  return least <= level && most >= level;
}

// Adds the lines in which facets meet the sides of the region's boxes, within `box`.
static void clip_add_sections(Clip *clip, const PinnFacets *facets, const RegionBox *box) {
  const RegionGeometry *geometry = &clip->clipper->geometry;
  for (int k = 0; k < 3 * geometry->face_count; k++) {
    const RegionFace *side = &geometry->faces[k / 3];
    if (side->normal[k % 3] == 0 || !clip_meets(clip->clipper, side, &clip->box, 1)) continue;
    RegionBox part = *box;
    for (int i = 0; i < 3; i++) {
      part.lower[i] = region_max(part.lower[i], side->from[i]);
      part.upper[i] = region_min(part.upper[i], side->to[i] + clip->clipper->slack[i]);
    }
    FacetLines all = {0};
    pinn_facet_lines(clip->arena, facets, &part, k % 3, &all);
    for (int n = 0; n < all.count; n++)
      if (all.lines[n].kind == 2 * (k % 3))
        PINN_PUSH(clip->arena, clip->lines.lines, clip->lines.count, all.lines[n]);
  }
}

// Finds the faces that meet the box, once the axes are in order.
static void clip_find_faces(Clip *clip) {
  const PinnClipper *c = clip->clipper;
  double margin = clip->boundary ? 1 : -1;
  RegionBox box = clip->box;
  for (int i = 0; i < c->dimensions; i++) {
    double room = box.lower[i] < box.upper[i] ? margin * c->slack[i] : 2 * c->slack[i];
    box.lower[i] -= room, box.upper[i] += room;
  }
  clip->lines = (FacetLines){0};
  clip->face_count = 0;
  for (int f = 0; f < c->geometry.face_count; f++) {
    const RegionFace *face = &c->geometry.faces[f];
    clip->lines.any = false;
    if (face->facets)
      pinn_facet_lines(clip->arena, face->facets, &box, clip->axes[clip->axis_count - 1],
                       &clip->lines);
    if (face->facets ? !clip->lines.any : !clip_meets(c, face, &clip->box, margin)) continue;
    if (face->facets) clip_add_sections(clip, face->facets, &box);
    PINN_PUSH(clip->arena, clip->faces, clip->face_count, f);
    clip->round |= face->radius > 0 || clip->lines.curved;
  }
}

static Clip clip_begin(PinnArena *arena, const PinnClipper *c, const double *lower,
                       const double *upper, const int *nodes, bool boundary) {
  Clip clip = {arena, c, clip_box(c, lower, upper), nodes, .boundary = boundary};
  for (int i = 0; i < c->dimensions; i++) {
    clip.point[i] = (clip.box.lower[i] + clip.box.upper[i]) / 2;
    clip.axes[lower[i] < upper[i] ? clip.axis_count++ : c->dimensions - 1] = i;
  }
  clip_find_faces(&clip);
  return clip;
}

static int clip_hits(const Clip *clip, const RegionFace *face, int axis, FacetHit **hits) {
  const double range[] = {clip->box.lower[axis], clip->box.upper[axis]};
  return pinn_facet_hits(clip->arena, face->facets, axis, clip->point, range, clip->clipper->slack,
                         hits);
}

// Writes where the line along `axis` through `point` meets a face, and returns how often.
static int clip_cross(const PinnClipper *c, const RegionFace *face, int axis, const double *point,
                      double *places) {
  double rest = face->radius * face->radius;
  for (int i = 0; i < c->dimensions; i++) {
    if (i == axis) continue;
    if (face->radius > 0)
      rest -= (point[i] - face->centre[i]) * (point[i] - face->centre[i]);
    else if (point[i] < region_min(face->from[i], face->to[i]) - c->slack[i] ||
             point[i] > region_max(face->from[i], face->to[i]) + c->slack[i])
      return 0;
    else
      rest += face->normal[i] * (face->from[i] - point[i]);
  }
  if (face->radius > 0 ? rest <= 0 : face->normal[axis] == 0) return 0;
  places[0] = face->radius > 0 ? face->centre[axis] - sqrt(rest)
                               : face->from[axis] + rest / face->normal[axis];
  if (face->radius > 0) places[1] = face->centre[axis] + sqrt(rest);
  return 1 + (face->radius > 0);
}

static void clip_add_level(const Clip *clip, int axis, double value, RegionLevels *levels) {
  double slack = clip->clipper->slack[axis];
  if (value > clip->box.lower[axis] + slack && value < clip->box.upper[axis] - slack)
    PINN_PUSH(clip->arena, levels->values, levels->count, value);
}

// A slice changes where a face crosses one of its corners, or touches one of its sides. So each
// inner variable is put at either end, and at the centre of a sphere.
static void clip_add_crossings(const Clip *clip, const RegionFace *face, int depth, int inner,
                               double *point, RegionLevels *levels) {
  int axis = clip->axes[depth];
  if (inner == clip->axis_count) {
    double places[2] = {0};
    for (int k = clip_cross(clip->clipper, face, axis, point, places); k-- > 0;)
      clip_add_level(clip, axis, places[k], levels);
    return;
  }
  int i = clip->axes[inner];
  const double choices[] = {clip->box.lower[i], clip->box.upper[i], face->centre[i]};
  bool centred = face->radius > 0 && choices[2] > choices[0] && choices[2] < choices[1];
  for (int k = 0; k < 2 + centred; k++) {
    point[i] = choices[k];
    clip_add_crossings(clip, face, depth, inner + 1, point, levels);
  }
}

static void clip_add_line_levels(const Clip *clip, int depth, RegionLevels *levels) {
  const double *slack = clip->clipper->slack;
  int axis = clip->axes[depth], across = clip->axes[depth ? 0 : 2];
  RegionLevels own = {0};
  if (depth + 3 == clip->axis_count)
    pinn_line_events(clip->arena, &clip->lines, axis, slack, &own);
  else
    pinn_line_crossings(clip->arena, &clip->lines, across, clip->point[across], slack[across], axis,
                        &own);
  double near = 1e3 * slack[axis]; // The lines end a slack from the box's sides.
  pinn_levels_sort(&own, near);
  for (int k = 0; k < own.count; k += 1 + own.count / PINN_MAX_FACET_LEVELS)
    if (own.values[k] > clip->box.lower[axis] + near &&
        own.values[k] < clip->box.upper[axis] - near)
      clip_add_level(clip, axis, own.values[k], levels);
}

// The ends of the parts of one variable's range, given the outer variables.
static RegionLevels clip_levels(const Clip *clip, int depth) {
  const PinnClipper *c = clip->clipper;
  int axis = clip->axes[depth];
  bool outer = depth + 1 < clip->axis_count;
  RegionLevels levels = {0};
  PINN_PUSH(clip->arena, levels.values, levels.count, clip->box.lower[axis]);
  PINN_PUSH(clip->arena, levels.values, levels.count, clip->box.upper[axis]);
  for (int k = 0; k < clip->face_count; k++) {
    const RegionFace *face = &c->geometry.faces[clip->faces[k]];
    FacetHit *hits = NULL;
    for (int n = face->facets && !outer ? clip_hits(clip, face, axis, &hits) : 0; n-- > 0;)
      clip_add_level(clip, axis, hits[n].place, &levels);
    if (face->facets) continue;
    double point[3] = {clip->point[0], clip->point[1], clip->point[2]};
    clip_add_crossings(clip, face, depth, depth + 1, point, &levels);
    if (!outer || face->radius > 0 || c->dimensions == 2) continue;
    clip_add_level(clip, axis, face->from[axis], &levels);
    clip_add_level(clip, axis, face->to[axis], &levels);
  }
  for (int k = 0; outer && clip->face_count && k < 2 * c->outline.count; k++) {
    const double *end = c->outline.pieces[k / 2].ends[k % 2];
    if (end[!axis] >= clip->box.lower[!axis] - c->slack[!axis] &&
        end[!axis] <= clip->box.upper[!axis] + c->slack[!axis])
      clip_add_level(clip, axis, end[axis], &levels);
  }
  if (outer && clip->lines.count) clip_add_line_levels(clip, depth, &levels);
  pinn_levels_sort(&levels, c->slack[axis]);
  return levels;
}

static void clip_add_node(Clip *clip, double weight, int face, const double *normal) {
  const PinnClipper *c = clip->clipper;
  PinnClipNode node = {.weight = weight, .face = face};
  for (int i = 0; i < c->dimensions; i++) {
    node.at[i] = (clip->point[i] - c->lower[i]) / c->length[i];
    node.normal[i] = normal ? normal[i] : 0;
  }
  PINN_PUSH(clip->arena, clip->rule.nodes, clip->rule.count, node);
}

// Says whether the boundary at the point counts: in a side of the box, only if it faces out of
// that.
static bool clip_holds(const Clip *clip, int axis, double facing) {
  double below = (clip->point[axis] - clip->box.lower[axis]) / clip->clipper->slack[axis];
  double above = (clip->box.upper[axis] - clip->point[axis]) / clip->clipper->slack[axis];
  return below >= -1 && above >= -1 && facing != 0 && (facing > 0 ? below > 1 : above > 1);
}

// Where no other solid meets the box, all of a smooth face has the region on one side.
static int clip_facet_side(Clip *clip, int face, const FacetHit *hit) {
  const RegionGeometry *geometry = &clip->clipper->geometry;
  if (clip->face_count > 1 || !hit->alone)
    return pinn_facet_side(geometry, face, clip->point, hit->facet->normal);
  if (!clip->sides)
    clip->sides = PINN_NEW(clip->arena, int, geometry->faces[face].facets->face_count);
  int *side = &clip->sides[hit->facet->face];
  if (!*side) *side = 2 + pinn_facet_side(geometry, face, clip->point, hit->facet->normal);
  return *side - 2;
}

static void clip_add_facets(Clip *clip, int face, int axis, double weight) {
  const PinnClipper *c = clip->clipper;
  FacetHit *hits = NULL;
  for (int n = clip_hits(clip, &c->geometry.faces[face], axis, &hits); n-- > 0;) {
    const PinnFacet *facet = hits[n].facet;
    double normal[3], height = pinn_facet_smooth_point(facet, hits[n].shares, normal);
    if (fabs(normal[axis]) < PINN_EDGE_ON || normal[axis] * facet->normal[axis] <= 0) continue;
    clip->point[axis] = hits[n].place;
    int side = clip_facet_side(clip, face, &hits[n]);
    if (!clip_holds(clip, axis, side * normal[axis])) continue;
    for (int i = 0; i < 3; i++) normal[i] *= side;
    clip_add_node(clip, weight * fabs(normal[axis]), face, normal);
    PinnClipNode *node = &clip->rule.nodes[clip->rule.count - 1];
    node->part = facet->face;
    for (int i = 0; i < 3; i++) node->at[i] += side * height * normal[i] / c->length[i];
  }
}

// The squares of a normal's parts add up to 1, so the lines along each axis take that share of dS.
static void clip_add_boundary(Clip *clip, int axis, double weight) {
  const PinnClipper *c = clip->clipper;
  for (int k = 0; k < clip->face_count; k++) {
    const RegionFace *face = &c->geometry.faces[clip->faces[k]];
    double places[2] = {0}, normal[3];
    if (face->facets) clip_add_facets(clip, clip->faces[k], axis, weight);
    for (int n = face->facets ? 0 : clip_cross(c, face, axis, clip->point, places); n-- > 0;) {
      clip->point[axis] = places[n];
      if (!clip_holds(clip, axis, 1) && !clip_holds(clip, axis, -1)) continue;
      int side = pinn_geometry_side(&c->geometry, clip->faces[k], clip->point);
      for (int i = 0; i < 3; i++)
        normal[i] = side * (face->radius > 0 ? (clip->point[i] - face->centre[i]) / face->radius
                                             : face->normal[i]);
      if (clip_holds(clip, axis, normal[axis]))
        clip_add_node(clip, weight * fabs(normal[axis]), clip->faces[k], normal);
    }
  }
}

// A polynomial that is smooth across the box gains log(4 / share) digits a node on a part of it.
static int clip_part_nodes(int nodes, double share) {
  return (int)fmin(nodes, 2 + nodes * log(4) / log(4 / share));
}

static void clip_descend(Clip *clip, int depth, double weight);

// Where a slice touches a sphere its measure has a square root, which x = -cos(theta) removes.
static void clip_add_part(Clip *clip, int depth, double from, double to, double weight) {
  int axis = clip->axes[depth];
  bool mapped =
      clip->round && clip->clipper->kind == PINN_CLIP_EXACT && depth + 1 < clip->axis_count;
  double share = (to - from) / (clip->box.upper[axis] - clip->box.lower[axis]);
  int count = clip_part_nodes(clip->nodes[axis], share);
  if (mapped) count = (int)ceil(count * M_PI / 2);
  const double *gauss = pinn_gauss_cached(clip->clipper->gauss, count);
  for (int k = 0; k < count; k++) {
    double node = clip->clipper->kind == PINN_CLIP_CLOSED ? pinn_closed_node(gauss, k) : gauss[k],
           angle = M_PI * node;
    clip->point[axis] = from + (to - from) * (mapped ? (1 - cos(angle)) / 2 : node);
    clip_descend(clip, depth + 1,
                 weight * share * gauss[count + k] * (mapped ? M_PI / 2 * sin(angle) : 1));
  }
}

static void clip_descend(Clip *clip, int depth, double weight) {
  if (depth == clip->axis_count) {
    clip_add_node(clip, weight, -1, NULL);
    return;
  }
  int axis = clip->axes[depth];
  bool last = depth + 1 == clip->axis_count;
  if (last && clip->boundary) {
    clip_add_boundary(clip, axis, weight);
    return;
  }
  RegionLevels levels = clip_levels(clip, depth);
  for (int from = 0, to = 1; to < levels.count; from = to++) {
    for (; last && to < levels.count; to++) {
      clip->point[axis] = region_typical_level(levels.values[to - 1], levels.values[to]);
      if (!pinn_region_contains(clip->clipper->geometry.frame.region, clip->point)) break;
    }
    clip->outside |= last && to < levels.count;
    if (to - last > from)
      clip_add_part(clip, depth, levels.values[from], levels.values[to - last], weight);
  }
}

PinnClip pinn_clip_volume(PinnArena *arena, const PinnClipper *clipper, const double *lower,
                          const double *upper, const int *nodes) {
  Clip clip = clip_begin(arena, clipper, lower, upper, nodes, false);
  if (!clip.face_count)
    return (PinnClip){.whole = pinn_region_contains(clipper->geometry.frame.region, clip.point)};
  clip_descend(&clip, 0, 1);
  return clip.outside ? clip.rule : (PinnClip){.whole = true};
}

PinnClip pinn_clip_boundary(PinnArena *arena, const PinnClipper *clipper, const double *lower,
                            const double *upper, const int *nodes) {
  Clip clip = clip_begin(arena, clipper, lower, upper, nodes, true);
  for (int turn = 0; clip.face_count && turn < clip.axis_count; turn++) {
    for (int i = 0; i < clip.axis_count; i++) clip.axes[i] = (turn + i) % clip.axis_count;
    if (turn && clip.lines.count) clip_find_faces(&clip);
    int first = clip.rule.count;
    clip_descend(&clip, 0, 1);
    double section = 1;
    for (int i = 0; i + 1 < clip.axis_count; i++)
      section *= clip.box.upper[clip.axes[i]] - clip.box.lower[clip.axes[i]];
    for (int k = first; k < clip.rule.count; k++)
      clip.rule.nodes[k].area = section * clip.rule.nodes[k].weight;
  }
  return clip.rule;
}

// ---- Cuts and distances

// The face that a node is on, as a box with a normal if it is flat.
static RegionFace clip_node_face(const PinnClipper *c, const PinnClipNode *node) {
  RegionFace face = c->geometry.faces[node->face];
  const PinnFacetFace *part = face.facets ? &face.facets->faces[node->part] : NULL;
  for (int i = 0; part && i < 3; i++) {
    face.from[i] = part->box.lower[i];
    face.to[i] = part->box.upper[i];
    face.normal[i] = part->normal[i];
  }
  return face;
}

// The longest side of the box in which the face is small, or -1. A curved one, such as the wall of
// a hole, may be long in one direction.
static int clip_small_along(const PinnClipper *c, const RegionFace *face, const RegionBox *box) {
  double sides[3], longest = 0;
  int axis = -1;
  for (int i = 0; i < 3; i++)
    sides[i] = region_max(2 * face->radius, fabs(face->to[i] - face->from[i]));
  double most = region_max(region_max(sides[0], sides[1]), sides[2]),
         least = region_min(region_min(sides[0], sides[1]), sides[2]);
  double extent = region_dot(face->normal, face->normal) > 0
                      ? most
                      : sides[0] + sides[1] + sides[2] - most - least;
  for (int i = 0; i < c->dimensions; i++) {
    double width = box->upper[i] - box->lower[i];
    if (CLIP_SMALL_FACE * width > region_max(extent, sides[i]) && width > longest)
      longest = width, axis = i;
  }
  return axis;
}

// The curvature jumps where a fillet ends, and so do a solution's second derivatives.
static void clip_offer_blends(const PinnClipper *c, const PinnClipNode *node, const RegionBox *box,
                              double *nearest, int *best, double *place) {
  const PinnFacets *facets = c->geometry.faces[node->face].facets;
  for (int side = 0; facets && side < 6; side++) {
    const PinnFacetFace *face = &facets->faces[node->part];
    int i = side / 2;
    double level = (side % 2 ? face->box.upper : face->box.lower)[i];
    double offset = fabs((level - box->lower[i]) / (box->upper[i] - box->lower[i]) - 0.5);
    if (!(face->blends >> side & 1) || offset >= *nearest) continue;
    *nearest = offset, *best = i;
    *place = (level - c->lower[i]) / c->length[i];
  }
}

int pinn_clip_cut(PinnArena *scratch, const PinnClipper *clipper, const double *lower,
                  const double *upper, double *place) {
  PinnArena mark = *scratch;
  RegionBox box = clip_box(clipper, lower, upper);
  PinnClip boundary = pinn_clip_boundary(scratch, clipper, lower, upper, (int[]){3, 3, 3});
  int best = -1;
  double nearest = 0.5 - 1e-9;
  for (const PinnClipNode *n = boundary.nodes; n && n < boundary.nodes + boundary.count; n++) {
    const RegionFace own = clip_node_face(clipper, n), *face = &own;
    int along = 0;
    while (along < clipper->dimensions && fabs(face->normal[along]) != 1) along++;
    double offset = along < clipper->dimensions
                        ? fabs((n->at[along] - lower[along]) / (upper[along] - lower[along]) - 0.5)
                        : 1;
    int small = clip_small_along(clipper, face, &box);
    if (small >= 0 && (region_dot(face->normal, face->normal) == 0 || offset < 0.5 - 1e-9)) {
      best = small;
      *place = NAN;
      break;
    }
    clip_offer_blends(clipper, n, &box, &nearest, &best, place);
    if (offset >= nearest) continue;
    nearest = offset;
    *place = n->at[best = along];
  }
  pinn_arena_rewind(scratch, mark);
  return best;
}

static PinnClipSheet clip_sheet(const PinnClipper *clipper, const RegionFace *own, RegionBox box) {
  PinnClipSheet sheet = {0};
  double *normal = sheet.normal;
  double arm[3] = {0}, height = 0, beside = 0, half = 0, whole = 0;
  for (int i = 0; i < clipper->dimensions; i++) {
    arm[i] = (box.lower[i] + box.upper[i]) / 2 - (own->radius > 0 ? own->centre : own->from)[i];
    if (own->radius == 0)
      beside = region_max(beside, region_max(region_min(own->from[i], own->to[i]) - box.upper[i],
                                             box.lower[i] - region_max(own->from[i], own->to[i])));
  }
  double length = sqrt(region_dot(arm, arm));
  for (int i = 0; i < clipper->dimensions; i++) {
    normal[i] = own->radius == 0 ? own->normal[i] : length > 0 ? arm[i] / length : i == 0;
    height += normal[i] * arm[i];
    half += fabs(normal[i]) * (box.upper[i] - box.lower[i]) / 2;
    whole += fabs(normal[i]) * clipper->length[i];
  }
  sheet.reach = region_max(fabs(height - own->radius) + half, beside) / whole;
  return sheet;
}

// Of the part of a facet's plane between two of its points.
static PinnClipSheet clip_facet_sheet(const PinnClipper *c, const PinnFacet *facet,
                                      const double *from, const double *to, RegionBox box) {
  RegionFace face = {0};
  for (int i = 0; i < 3; i++)
    face.from[i] = from[i], face.to[i] = to[i], face.normal[i] = facet->normal[i];
  return facet->area > 0 ? clip_sheet(c, &face, box) : (PinnClipSheet){.reach = 1};
}

typedef struct {
  const PinnClipper *clipper;
  const PinnFacets *facets;
  RegionBox box;
  PinnClipSheet nearest;
} ClipSearch;

static void clip_visit_facet(void *context, int f) {
  ClipSearch *s = context;
  const PinnFacet *facet = &s->facets->facets[f];
  for (int k = 0; k < 3; k++) {
    PinnClipSheet sheet =
        clip_facet_sheet(s->clipper, facet, facet->corners[k], facet->corners[(k + 1) % 3], s->box);
    if (sheet.reach < s->nearest.reach) s->nearest = sheet;
  }
}

// Writes three.
static void clip_facet_sheets(const PinnClipper *c, const PinnFacets *all, RegionBox box,
                              PinnClipSheet *sheets) {
  ClipSearch search = {c, all, box, {.reach = 1}};
  PinnBox around = {{0}, {0}};
  for (int i = 0; i < 3; i++) {
    around.lower[i] = 2 * box.lower[i] - box.upper[i];
    around.upper[i] = 2 * box.upper[i] - box.lower[i];
  }
  pinn_visit_boxes(&all->tree, &around, clip_visit_facet, &search);
  sheets[0] = search.nearest;
  sheets[1].reach = sheets[2].reach = 1;
  for (int i = 0; i < all->crease_count; i++) {
    int edge = all->creases[i];
    const PinnFacet *facet = &all->facets[edge / 3];
    const double *from = facet->corners[edge % 3], *to = facet->corners[(edge + 1) % 3];
    PinnClipSheet a = clip_facet_sheet(c, facet, from, to, box);
    if (a.reach >= sheets[1].reach) continue;
    PinnClipSheet b = clip_facet_sheet(c, &all->facets[facet->twins[edge % 3] / 3], from, to, box);
    a.reach = b.reach = region_max(a.reach, b.reach);
    if (a.reach < sheets[1].reach) sheets[1] = a, sheets[2] = b;
  }
}

int pinn_clip_sheets(PinnArena *arena, const PinnClipper *clipper, const double *lower,
                     const double *upper, PinnClipSheet **sheets) {
  const RegionGeometry *geometry = &clipper->geometry;
  RegionBox box = clip_box(clipper, lower, upper);
  PinnClipSheet *next = *sheets = PINN_NEW(arena, PinnClipSheet, 3 * (size_t)geometry->face_count);
  for (const RegionFace *face = geometry->faces; face < geometry->faces + geometry->face_count;
       face++) {
    if (face->facets)
      clip_facet_sheets(clipper, face->facets, box, next);
    else
      *next = clip_sheet(clipper, face, box);
    next += face->facets ? 3 : 1;
  }
  return (int)(next - *sheets);
}
