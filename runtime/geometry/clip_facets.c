#include "geometry/clip_facets.h"

#include "base/tuning.h"

#include <stdlib.h>
#include <string.h>

// An edge of a clipped facet is on one of the box's sides, or is part of one of the facet's own.
enum { LINE_SIDES = 6, LINE_CREASE = LINE_SIDES, LINE_SILHOUETTE, LINE_MAX_CORNERS = 12 };

typedef struct {
  double at[3];
  int edge; // From here on: a side of the box, or LINE_SIDES plus an edge of the facet.
} LineCorner;

// One step of Sutherland and Hodgman's. Returns how many corners are left.
static int lines_clip(LineCorner *corners, int count, int side, double level) {
  LineCorner kept[LINE_MAX_CORNERS + 2];
  int left = 0, axis = side / 2;
  for (int k = 0; k < count && left < LINE_MAX_CORNERS - 1; k++) {
    const LineCorner *a = &corners[k], *b = &corners[(k + 1) % count];
    bool in = side % 2 ? a->at[axis] <= level : a->at[axis] >= level;
    if (in) kept[left++] = *a;
    if (in == (side % 2 ? b->at[axis] <= level : b->at[axis] >= level)) continue;
    const double *from = (in ? a : b)->at, *to = (in ? b : a)->at; // As the neighbour has them.
    double share = (level - from[axis]) / (to[axis] - from[axis]);
    kept[left].edge = in ? side : a->edge;
    for (int i = 0; i < 3; i++) kept[left].at[i] = from[i] + share * (to[i] - from[i]);
    kept[left++].at[axis] = level;
  }
  memcpy(corners, kept, left * sizeof *kept);
  return left;
}

typedef struct {
  PinnArena *arena;
  const PinnFacets *facets;
  const RegionBox *box;
  int axis;
  FacetLines *lines;
} LineSearch;

static int lines_facing(const PinnFacet *facet, int axis) {
  return (facet->normal[axis] > PINN_EDGE_ON) - (facet->normal[axis] < -PINN_EDGE_ON);
}

// The kind of line that an edge is, or -1. Only the first of two twins counts.
static int lines_kind(const LineSearch *s, int edge) {
  const PinnFacet *facet = &s->facets->facets[edge / 3];
  int twin = facet->twins[edge % 3];
  if (twin < edge) return -1;
  const PinnFacet *other = &s->facets->facets[twin / 3];
  if (facet->creases[edge % 3] || other->face != facet->face) return LINE_CREASE;
  const double *flat = s->facets->faces[facet->face].normal;
  return region_dot(flat, flat) == 0 && lines_facing(facet, s->axis) != lines_facing(other, s->axis)
             ? LINE_SILHOUETTE
             : -1;
}

static void lines_visit(void *context, int f) {
  const LineSearch *s = context;
  const PinnFacet *facet = &s->facets->facets[f];
  const PinnBox *own = &s->facets->tree.boxes[f];
  LineCorner corners[LINE_MAX_CORNERS];
  int count = 3;
  for (int k = 0; k < 3; k++) {
    memcpy(corners[k].at, facet->corners[k], sizeof corners[k].at);
    corners[k].edge = LINE_SIDES + k;
  }
  for (int i = 0; i < 3; i++) {
    if (own->lower[i] < s->box->lower[i])
      count = lines_clip(corners, count, 2 * i, s->box->lower[i]);
    if (own->upper[i] > s->box->upper[i])
      count = lines_clip(corners, count, 2 * i + 1, s->box->upper[i]);
  }
  const double *flat = s->facets->faces[facet->face].normal;
  s->lines->any |= count > 0;
  s->lines->curved |= count > 0 && region_dot(flat, flat) == 0;
  for (int k = 0; k < count; k++) {
    int edge = corners[k].edge;
    FacetLine line = {.kind = edge < LINE_SIDES ? edge : lines_kind(s, 3 * f + edge - LINE_SIDES)};
    memcpy(line.ends[0], corners[k].at, sizeof line.ends[0]);
    memcpy(line.ends[1], corners[(k + 1) % count].at, sizeof line.ends[1]);
    if (line.kind >= 0) PINN_PUSH(s->arena, s->lines->lines, s->lines->count, line);
  }
}

void pinn_facet_lines(PinnArena *arena, const PinnFacets *facets, const RegionBox *box, int axis,
                      FacetLines *lines) {
  PinnBox query = {{box->lower[0], box->lower[1], box->lower[2]},
                   {box->upper[0], box->upper[1], box->upper[2]}};
  pinn_visit_boxes(&facets->tree, &query, lines_visit,
                   &(LineSearch){arena, facets, box, axis, lines});
}

// ---- Levels

typedef struct {
  double level;
  const double *at;
  int kind, heading; // The second is 1 if its line rises from it, -1 if it falls, and else 0.
} LineEnd;

static int lines_compare_ends(const void *left, const void *right) {
  const LineEnd *a = left, *b = right;
  return (a->level > b->level) - (a->level < b->level);
}

static bool lines_coincide(const double *a, const double *b, const double *slack) {
  return fabs(a[0] - b[0]) <= slack[0] && fabs(a[1] - b[1]) <= slack[1] &&
         fabs(a[2] - b[2]) <= slack[2];
}

// Says whether each of some ends meets just one other, whose line carries its own on.
static bool lines_pass_through(const LineEnd *ends, int count, const double *slack) {
  for (const LineEnd *a = ends; a < ends + count; a++) {
    int meeting = 0, carrying = 0;
    for (const LineEnd *b = ends; b < ends + count; b++) {
      if (b == a || !lines_coincide(a->at, b->at, slack)) continue;
      meeting++;
      carrying += a->kind == b->kind && a->heading * b->heading < 0;
    }
    if (meeting != 1 || !carrying) return false;
  }
  return true;
}

void pinn_line_events(PinnArena *arena, const FacetLines *lines, int axis, const double *slack,
                      RegionLevels *levels) {
  // The box's sides are a slack away from the vertices that lie in them, which leaves stubs.
  const double near[] = {1e3 * slack[0], 1e3 * slack[1], 1e3 * slack[2]};
  LineEnd *ends = PINN_NEW(arena, LineEnd, 2 * (size_t)lines->count);
  int count = 0;
  for (int i = 0; i < lines->count; i++) {
    const FacetLine *line = &lines->lines[i];
    double rise = line->ends[1][axis] - line->ends[0][axis];
    int heading = (rise > near[axis]) - (rise < -near[axis]);
    for (int k = 0; k < 2 && !lines_coincide(line->ends[0], line->ends[1], near); k++)
      ends[count++] =
          (LineEnd){line->ends[k][axis], line->ends[k], line->kind, k ? -heading : heading};
  }
  qsort(ends, count, sizeof *ends, lines_compare_ends);
  for (int begin = 0, end = 0; begin < count; begin = end) {
    while (end < count && ends[end].level - ends[begin].level <= near[axis]) end++;
    if (!lines_pass_through(ends + begin, end - begin, near))
      PINN_PUSH(arena, levels->values, levels->count, ends[begin].level);
  }
}

void pinn_line_crossings(PinnArena *arena, const FacetLines *lines, int across, double level,
                         double slack, int axis, RegionLevels *levels) {
  for (int i = 0; i < lines->count; i++) {
    const double *a = lines->lines[i].ends[0], *b = lines->lines[i].ends[1];
    double from = a[across] - level, to = b[across] - level;
    if (lines->lines[i].kind / 2 == across) continue;
    if (fabs(from) <= slack) PINN_PUSH(arena, levels->values, levels->count, a[axis]);
    if (fabs(to) <= slack) PINN_PUSH(arena, levels->values, levels->count, b[axis]);
    if (region_min(from, to) < -slack && region_max(from, to) > slack)
      PINN_PUSH(arena, levels->values, levels->count,
                a[axis] + from / (from - to) * (b[axis] - a[axis]));
  }
}

// ---- Hits

typedef struct {
  PinnArena *arena;
  const PinnFacets *facets;
  int axis;
  const double *point, *slack;
  int count;
  FacetHit *hits;
} HitSearch;

static void hits_visit(void *context, int f) {
  HitSearch *s = context;
  FacetHit hit = {.facet = &s->facets->facets[f]};
  const double *const *corners = hit.facet->corners, *p = s->point, *normal = hit.facet->normal;
  int u = (s->axis + 1) % 3, v = (s->axis + 2) % 3;
  double total = 0, margins[3];
  if (fabs(normal[s->axis]) < REGION_ROUNDING) return;
  for (int k = 0; k < 3; k++) {
    const double *a = corners[(k + 1) % 3], *b = corners[(k + 2) % 3];
    total += hit.shares[k] = (b[u] - a[u]) * (p[v] - a[v]) - (b[v] - a[v]) * (p[u] - a[u]);
    margins[k] = fabs(b[u] - a[u]) * s->slack[v] + fabs(b[v] - a[v]) * s->slack[u];
  }
  for (int k = 0; k < 3; k++) {
    if (total == 0 || (total > 0 ? hit.shares[k] : -hit.shares[k]) < -margins[k]) return;
    hit.shares[k] /= total;
  }
  hit.place =
      corners[0][s->axis] +
      (normal[u] * (corners[0][u] - p[u]) + normal[v] * (corners[0][v] - p[v])) / normal[s->axis];
  int at = PINN_PUSH(s->arena, s->hits, s->count, hit);
  for (; at && s->hits[at - 1].place > hit.place; at--) s->hits[at] = s->hits[at - 1];
  s->hits[at] = hit;
}

int pinn_facet_hits(PinnArena *arena, const PinnFacets *facets, int axis, const double *point,
                    const double *range, const double *slack, FacetHit **hits) {
  PinnBox line = {{0}, {0}};
  for (int i = 0; i < 3; i++) {
    line.lower[i] = (i == axis ? range[0] : point[i]) - slack[i];
    line.upper[i] = (i == axis ? range[1] : point[i]) + slack[i];
  }
  HitSearch s = {arena, facets, axis, point, slack, 0, NULL};
  pinn_visit_boxes(&facets->tree, &line, hits_visit, &s);
  int count = 0;
  for (int k = 0; k < s.count; k++) {
    bool apart = !count || s.hits[k].place - s.hits[count - 1].place > 1e3 * slack[axis];
    if (apart) s.hits[count++] = s.hits[k];
    s.hits[count - 1].alone = apart;
  }
  *hits = s.hits;
  return count;
}
