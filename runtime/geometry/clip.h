// The part of a region that lies in a box: quadrature on it and on its boundary, and the cuts that
// would simplify it. Coordinates run from 0 to 1 over the region's bounding box.
//
// A rule is iterated, as Saye's is (2015): each variable's range is cut wherever the slices through
// it change their form, and each part gets a Gauss rule.
#ifndef PINN_CLIP_H
#define PINN_CLIP_H

#include "pinn.h"

typedef struct PinnClipper PinnClipper;

typedef enum {
  PINN_CLIP_PLAIN,
  PINN_CLIP_EXACT,  // Its rules converge rapidly beside a sphere too, which takes more nodes.
  PINN_CLIP_CLOSED, // They have nodes at the ends of each part, and their weights are only shares.
} PinnClipKind;

// It goes on allocating from `arena`, which must therefore be no one's scratch.
// `lower` and `length` are the bounding box. Only the boundary of `solid` counts, unless it is -1.
PinnClipper *pinn_clipper_new(PinnArena *arena, const PinnRegion *region, int solid,
                              const double *lower, const double *length, PinnClipKind kind);

typedef struct {
  double at[3], normal[3]; // The normal points out, and has length 1 in the user's units.
  double weight;
  double area;    // On a boundary, the length or area that it stands for, in the user's units.
  int face, part; // The second is the smooth face, among facets.
} PinnClipNode;

typedef struct {
  int count;
  PinnClipNode *nodes;
  bool whole; // The box lies inside. There are then no nodes.
} PinnClip;

// Each takes `nodes` across the box along each variable. The weights are shares of the box's
// volume, which is that of a face where it has no width along a variable.
PinnClip pinn_clip_volume(PinnArena *arena, const PinnClipper *clipper, const double *lower,
                          const double *upper, const int *nodes);

// A node over curved facets lies on their smooth surface, and so may be just outside the box.
// The weights of a flat boundary that crosses the box add up to about 1. Where it lies in a side of
// the box, it counts if the region is on the box's side.
PinnClip pinn_clip_boundary(PinnArena *arena, const PinnClipper *clipper, const double *lower,
                            const double *upper, const int *nodes);

// Returns a variable along which to cut the box, or -1: at a flat face that is normal to it, at the
// end of a fillet of facets, or at a `place` of NaN to halve a box that is far larger than a face
// in it.
int pinn_clip_cut(PinnArena *scratch, const PinnClipper *clipper, const double *lower,
                  const double *upper, double *place);

// A face near a box: about how far from it the box reaches, and its normal there.
typedef struct {
  double reach, normal[3];
} PinnClipSheet;

// Writes one for each face of all the solids, whether or not it is boundary, and returns how many.
// Of facets it gives the nearest, and the two at the nearest crease.
int pinn_clip_sheets(PinnArena *arena, const PinnClipper *clipper, const double *lower,
                     const double *upper, PinnClipSheet **sheets);

#endif
