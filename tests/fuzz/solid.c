#include "solid/solid.h"
#include "geometry/clip.h"
#include "geometry/region.h"
#include "solid/stl.h"
#include "targets.h"

#include <assert.h>
#include <math.h>

static void check_rule(PinnClip rule) {
  for (const PinnClipNode *node = rule.nodes; node < rule.nodes + rule.count; node++)
    assert(node->weight >= 0 && isfinite(node->weight + node->at[0] + node->at[1] + node->at[2]));
}

static void check_region(PinnArena *arena, const PinnRegion *region) {
  double lower[3], length[3], point[3], normal[3];
  if (!pinn_region_bounds(arena, region, lower, length)) return;
  for (int i = 0; i < 3; i++) length[i] -= lower[i];
  if (pinn_surface_point(pinn_surface_new(arena, region, -1), (double[]){0.3, 0.6}, point, normal))
    assert(fabs(hypot(hypot(normal[0], normal[1]), normal[2]) - 1) < 1e-6);
  const PinnClipper *clipper = pinn_clipper_new(arena, region, -1, lower, length, PINN_CLIP_PLAIN);
  const double from[] = {0, 0.25, 0.5}, to[] = {0.5, 0.75, 1};
  const int nodes[] = {2, 2, 2};
  check_rule(pinn_clip_volume(arena, clipper, from, to, nodes));
  check_rule(pinn_clip_boundary(arena, clipper, from, to, nodes));
}

bool fuzz_solid(Fuzzer *f, const Source *input) {
  StlText text = stl_text(&f->arena, input->text, input->length);
  if (text.error) return false;
  Solid read = solid_read(&f->arena, text.text);
  if (read.error) return false;
  assert(pinn_are_facets(read.solid.number_count, read.solid.numbers));
  check_region(&f->arena, &(PinnRegion){.dimensions = 3, .solid_count = 1, .solids = &read.solid});
  return true;
}
