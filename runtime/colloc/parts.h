// Quadrature on a box of a field's domain, as far as it lies in the shape or in one material.
#ifndef PINN_PARTS_H
#define PINN_PARTS_H

#include "colloc/engine.h"
#include "geometry/clip.h"

enum { PINN_MAX_SIDES = 4 };

// A part of the shape, or of its boundary.
typedef struct {
  bool confined; // To `material`,
  uint32_t material;
  int sides[PINN_MAX_SIDES]; // and within each of these solids, or outside its negative, up to a 0.
  bool boundary;
  int solid;       // As in PinnBlock, for a boundary.
  bool integrates; // Its rule is for an integral, and not for collocation.
  bool closed;     // Its nodes reach the boundary, where an inequality is most often tight.
} PinnExtent;

// Makes each extent's clipper once. It goes on allocating from `arena`.
typedef struct PinnClippers PinnClippers;
PinnClippers *pinn_clippers_new(PinnArena *arena, const PinnEngine *engine);
const PinnClipper *pinn_extent_clipper(PinnClippers *clippers, PinnExtent extent);

// A box of some coordinates, with the nodes to take along each. Where it has no width it has one.
typedef struct {
  int dimensions;
  int shape; // As from pinn_shape_rank.
  double lower[PINN_MAX_VARIABLES], upper[PINN_MAX_VARIABLES];
  int nodes[PINN_MAX_VARIABLES];
  PinnExtent extent;
} PinnPart;

typedef struct {
  int count;
  double *coordinates; // [coordinate][padded count]
  double *normals;     // Likewise, on a boundary. Else NULL.
  // As from clip.h, and 0 in the padding. An integral over a boundary has its areas.
  double *weights;
  bool whole;
  // The points are a grid along those coordinates that the shape does not clip, with the last
  // varying slowest. The others have 0.
  int nodes[PINN_MAX_VARIABLES];
} PinnPartRule;

// Gauss's rule on the part. `clippers` may be NULL if it has no shape.
PinnPartRule pinn_part_rule(PinnArena *arena, PinnEngine *engine, PinnClippers *clippers,
                            const PinnPart *part);

#endif
