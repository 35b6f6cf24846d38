// Rules on the parts of a region in a grid of boxes, against closed forms and the divergence
// theorem.
#include "geometry/clip.h"
#include "geometry/facets.h"
#include "shaped.h"

static const int NODES[] = {12, 12, 12};

typedef struct {
  Shape *shape;
  const PinnClipper *clipper;
  double lower[3], length[3];
} Clipped;

static Clipped clipped(Shape *s, int solid, const double *lower, const double *upper) {
  Clipped c = {.shape = s};
  for (int i = 0; i < s->region.dimensions; i++) {
    c.lower[i] = lower[i];
    c.length[i] = upper[i] - lower[i];
  }
  c.clipper = pinn_clipper_new(&s->arena, &s->region, solid, c.lower, c.length, PINN_CLIP_EXACT);
  return c;
}

#define AT(...) ((double[3]){__VA_ARGS__})

typedef struct {
  double volume, moment; // The integrals of 1 and of the first coordinate.
  double area, flux;     // Over the boundary, those of 1 and of position . normal.
} Totals;

static void node_point(const Clipped *c, const PinnClipNode *node, const double *lower,
                       const double *upper, double *point) {
  const PinnFacets *facets = c->shape->solids->facets;
  double slack = 1e-12 + (facets ? facets->deviation : 0);
  for (int i = 0; i < c->shape->region.dimensions; i++) {
    assert_true(node->at[i] >= lower[i] - slack && node->at[i] <= upper[i] + slack);
    point[i] = c->lower[i] + node->at[i] * c->length[i];
  }
  assert_true(node->weight > 0);
}

// The box must be a cube in the user's units, so that a boundary's weights are shares of a side.
static void add_box(const Clipped *c, const double *lower, const double *upper, Totals *totals) {
  int dimensions = c->shape->region.dimensions;
  double side = (upper[0] - lower[0]) * c->length[0], volume = pow(side, dimensions);
  double point[3] = {0};
  PinnClip rule = pinn_clip_volume(&c->shape->arena, c->clipper, lower, upper, NODES);
  if (rule.whole) {
    assert_int_equal(rule.count, 0);
    totals->volume += volume;
    totals->moment += volume * (c->lower[0] + lower[0] * c->length[0] + side / 2);
  }
  for (int k = 0; k < rule.count; k++) {
    node_point(c, &rule.nodes[k], lower, upper, point);
    assert_true(pinn_region_contains(&c->shape->region, point));
    totals->volume += volume * rule.nodes[k].weight;
    totals->moment += volume * rule.nodes[k].weight * point[0];
  }
  rule = pinn_clip_boundary(&c->shape->arena, c->clipper, lower, upper, NODES);
  for (int k = 0; k < rule.count; k++) {
    const PinnClipNode *node = &rule.nodes[k];
    double area = volume / side * node->weight, length = 0;
    node_point(c, node, lower, upper, point);
    totals->area += area;
    for (int i = 0; i < dimensions; i++) {
      totals->flux += area * point[i] * node->normal[i];
      length += node->normal[i] * node->normal[i];
    }
    assert_near(length, 1, 1e-12);
  }
}

static Totals add_grid(const Clipped *c, int across) {
  int dimensions = c->shape->region.dimensions;
  Totals totals = {0};
  for (int box = 0; box < (int)pow(across, dimensions); box++) {
    double lower[3] = {0}, upper[3] = {0};
    for (int i = 0, rest = box; i < dimensions; i++, rest /= across) {
      lower[i] = (double)(rest % across) / across;
      upper[i] = (double)(rest % across + 1) / across;
    }
    add_box(c, lower, upper, &totals);
  }
  return totals;
}

// The region fills the cube from -1 to 1. Odd grids cut through it, and even ones along its faces.
static void check_grids(Shape *s, int finest, double volume, double moment, double area,
                        double tolerance) {
  Clipped c = clipped(s, -1, AT(-1, -1, -1), AT(1, 1, 1));
  for (int across = 1; across <= finest; across++) {
    Totals totals = add_grid(&c, across);
    assert_near(totals.volume, volume, tolerance);
    assert_near(totals.moment, moment, tolerance);
    assert_near(totals.area, area, 10 * tolerance);
    assert_near(totals.flux, s->region.dimensions * volume, 10 * tolerance);
  }
}

static void check_region(Shape *s, double volume, double moment, double area, double tolerance) {
  check_grids(s, 5, volume, moment, area, tolerance);
}

static void test_l_shape(void **state) {
  Shape *s = start(state, 2);
  int square = BOX(-1, -1, 1, 1);
  MINUS(square, BOX(0, -1, 1, 0));
  check_region(s, 3, -0.5, 8, 1e-12);
}

static void test_triangle(void **state) {
  Shape *s = start(state, 2);
  POLYGON(-1, -1, 1, -1, 0.5, 1);
  check_region(s, 2, 1.0 / 3, 2 + hypot(0.5, 2) + hypot(1.5, 2), 1e-12);
}

static void test_disk(void **state) {
  Shape *s = start(state, 2);
  BALL(0, 0, 1);
  check_region(s, M_PI, 0, 2 * M_PI, 1e-6);
}

static void test_plate_with_a_hole(void **state) {
  Shape *s = start(state, 2);
  int square = BOX(-1, -1, 1, 1);
  MINUS(square, BALL(0.3, -0.1, 0.4));
  check_region(s, 4 - 0.16 * M_PI, -0.3 * 0.16 * M_PI, 8 + 0.8 * M_PI, 1e-6);
}

static void test_notched_cube(void **state) {
  Shape *s = start(state, 3);
  int cube = BOX(-1, -1, -1, 1, 1, 1);
  MINUS(cube, BOX(0, 0, 0, 1, 1, 1));
  check_region(s, 7, -0.5, 24, 1e-11);
}

static void test_ball(void **state) {
  Shape *s = start(state, 3);
  BALL(0, 0, 0, 1);
  check_region(s, 4 * M_PI / 3, 0, 4 * M_PI, 1e-4);
}

static void test_cube_with_a_bubble(void **state) {
  Shape *s = start(state, 3);
  int cube = BOX(-1, -1, -1, 1, 1, 1);
  MINUS(cube, BALL(0.3, -0.1, 0.2, 0.5));
  check_region(s, 8 - M_PI / 6, -0.3 * M_PI / 6, 24 + M_PI, 1e-4);
}

// A spindle along the last axis, about a regular polygon.
static int spindle(Shape *s, int sides) {
  int vertices = sides + 2, count = 1 + 3 * vertices + 6 * sides;
  double *numbers = PINN_NEW(&s->arena, double, count), *next = numbers;
  *next++ = vertices;
  for (int k = 0; k < vertices; k++) {
    *next++ = k < sides ? cos(2 * M_PI * k / sides) : 0;
    *next++ = k < sides ? sin(2 * M_PI * k / sides) : 0;
    *next++ = k < sides ? 0 : 2 * (k - sides) - 1;
  }
  for (int k = 0; k < sides; k++)
    for (int tip = sides; tip < vertices; tip++)
      *next++ = k, *next++ = (k + 1) % sides, *next++ = tip;
  return add(s, (PinnSolid){.kind = PINN_SOLID_FACETS,
                            .number_count = count,
                            .numbers = numbers,
                            .facets = pinn_facets_new(&s->arena, count, numbers)});
}

static void test_octahedron(void **state) {
  Shape *s = start(state, 3);
  int whole = spindle(s, 4);
  check_region(s, 4.0 / 3, 0, 4 * sqrt(3), 1e-11);
  MINUS(whole, BOX(0.1, 0.1, 0.2, 1, 1, 1)); // It takes a corner of side 0.6.
  check_region(s, 4.0 / 3 - 0.036, -0.036 * 0.25, 3.82 * sqrt(3) + 0.54, 1e-11);
}

static int spindle_nodes(void **state, int sides) {
  Shape *s = start(state, 3);
  spindle(s, sides);
  Clipped c = clipped(s, -1, AT(-1, -1, -1), AT(1, 1, 1));
  return pinn_clip_boundary(&s->arena, c.clipper, AT(0, 0, 0), AT(1, 1, 1), NODES).count;
}

static void test_smooth_facets_share_their_nodes(void **state) {
  int many = spindle_nodes(state, 2000);
  assert_true(many < 1.2 * spindle_nodes(state, 500));
  check_grids(*state, 3, 2 * M_PI / 3, 0, 2 * sqrt(2) * M_PI, 5e-3);
}

static void test_boundary_of_one_solid(void **state) {
  Shape *s = start(state, 2);
  int square = BOX(-1, -1, 1, 1), hole = BALL(1, 0, 0.5);
  MINUS(square, hole);
  Clipped c = clipped(s, hole, AT(-1, -1), AT(1, 1));
  assert_near(add_grid(&c, 3).area, M_PI / 2, 1e-6);
  c = clipped(s, square, AT(-1, -1), AT(1, 1));
  assert_near(add_grid(&c, 3).area, 7, 1e-12);
}

static double share(PinnClip rule) {
  double sum = rule.whole;
  for (int k = 0; k < rule.count; k++) sum += rule.nodes[k].weight;
  return sum;
}

// A seam between two cells is such a box.
static void test_box_without_width(void **state) {
  Shape *s = start(state, 2);
  BALL(0, 0, 1);
  Clipped c = clipped(s, -1, AT(-1, -1), AT(1, 1));
  assert_near(share(pinn_clip_volume(&s->arena, c.clipper, AT(0.8, 0), AT(0.8, 1), NODES)), 0.8,
              1e-12);
  s = start(state, 3);
  BALL(0, 0, 0, 1);
  c = clipped(s, -1, AT(-1, -1, -1), AT(1, 1, 1));
  assert_near(share(pinn_clip_volume(&s->arena, c.clipper, AT(0, 0.8, 0), AT(1, 0.8, 1), NODES)),
              0.64 * M_PI / 4, 1e-6);
}

static void test_cuts(void **state) {
  Shape *s = start(state, 2);
  int plate = BOX(0, 0, 4, 3);
  MINUS(plate, BOX(3, 1.5, 4, 3));
  Clipped c = clipped(s, -1, AT(0, 0), AT(4, 3));
  PinnArena scratch = {0};
  double place = NAN;
  assert_int_equal(pinn_clip_cut(&scratch, c.clipper, AT(0, 0.5), AT(1, 1), &place), 0);
  assert_near(place, 0.75, 1e-12);
  assert_int_equal(pinn_clip_cut(&scratch, c.clipper, AT(0.75, 0), AT(1, 1), &place), 1);
  assert_near(place, 0.5, 1e-12);
  assert_int_equal(pinn_clip_cut(&scratch, c.clipper, AT(0, 0), AT(0.75, 1), &place), -1);
  pinn_arena_free(&scratch);
}

static void test_box_far_larger_than_a_hole_is_halved(void **state) {
  Shape *s = start(state, 2);
  int square = BOX(0, 0, 1, 1);
  MINUS(square, BALL(0.3, 0.3, 0.01));
  Clipped c = clipped(s, -1, AT(0, 0), AT(1, 1));
  PinnArena scratch = {0};
  double place = 0;
  assert_true(pinn_clip_cut(&scratch, c.clipper, AT(0, 0), AT(1, 1), &place) >= 0);
  assert_true(isnan(place));
  assert_int_equal(pinn_clip_cut(&scratch, c.clipper, AT(0.28, 0.28), AT(0.32, 0.32), &place), -1);
  pinn_arena_free(&scratch);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(test_l_shape),
      cmocka_unit_test(test_triangle),
      cmocka_unit_test(test_disk),
      cmocka_unit_test(test_plate_with_a_hole),
      cmocka_unit_test(test_notched_cube),
      cmocka_unit_test(test_ball),
      cmocka_unit_test(test_cube_with_a_bubble),
      cmocka_unit_test(test_octahedron),
      cmocka_unit_test(test_smooth_facets_share_their_nodes),
      cmocka_unit_test(test_boundary_of_one_solid),
      cmocka_unit_test(test_box_without_width),
      cmocka_unit_test(test_cuts),
      cmocka_unit_test(test_box_far_larger_than_a_hole_is_halved),
  };
  return cmocka_run_group_tests(tests, make_shape, free_shape);
}
