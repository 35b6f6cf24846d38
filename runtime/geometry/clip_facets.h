// What an iterated rule in a box needs to know of facets.
//
// Seen along the innermost axis, the slices change their form only along feature lines: creases,
// the edges of faces, silhouettes, and where the surface leaves the box. The slight bends within a
// smooth face are left to the nodes, so its facets add none.
#ifndef PINN_CLIP_FACETS_H
#define PINN_CLIP_FACETS_H

#include "geometry/facets.h"
#include "geometry/geometry.h"

typedef struct {
  double ends[2][3];
  int kind; // Those of one kind may go on smoothly. Below 6 it is a side: 2 axis, + 1 if upper.
} FacetLine;

typedef struct {
  int count;
  FacetLine *lines;
  bool any, curved; // Some facet meets the box, and one of a curved face does.
} FacetLines;

// Adds the lines in a box, as seen along `axis`.
void pinn_facet_lines(PinnArena *arena, const PinnFacets *facets, const RegionBox *box, int axis,
                      FacetLines *lines);

// Adds the levels along `axis` at which lines end, meet or turn back.
void pinn_line_events(PinnArena *arena, const FacetLines *lines, int axis, const double *slack,
                      RegionLevels *levels);

// Adds the levels along `axis` at which lines meet the plane where `across` is within `slack` of
// `level`.
void pinn_line_crossings(PinnArena *arena, const FacetLines *lines, int across, double level,
                         double slack, int axis, RegionLevels *levels);

typedef struct {
  double place, shares[3]; // The second are barycentric.
  const PinnFacet *facet;
  bool alone; // No other facet is there, as one of a body that touches this one would be.
} FacetHit;

// Writes, in rising order, where the line along `axis` through `point` meets the facets between two
// places, and returns how often. An edge counts once.
int pinn_facet_hits(PinnArena *arena, const PinnFacets *facets, int axis, const double *point,
                    const double *range, const double *slack, FacetHit **hits);

#endif
