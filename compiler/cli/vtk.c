#include "cli/vtk.h"

#include "app/result.h"
#include "backend/c_trainer.h"
#include "cli/grid_mesh.h"
#include "cli/output.h"
#include "colloc/phases.h"
#include "report/markup.h"

#include <math.h>
#include <string.h>

enum { MAX_VTK_POINTS = 4000000 };

#define VTK_START(type)                                                                            \
  "<?xml version=\"1.0\"?><!-- " C_TRAINER_MARK " -->\n<VTKFile type=\"" type                      \
  "\" version=\"1.0\" "                                                                            \
  "byte_order=\"LittleEndian\" header_type=\"UInt64\">\n"

// Rows of the block that are written together, as a list's items are.
typedef struct {
  const char *name;
  int first, count;
} VtkArray;

typedef struct {
  const Loaded *loaded;
  const double *ends;
  Grid grid;
  int series; // The variable with a file for each value, or -1.
  int block, array_count;
  VtkArray *arrays;
} Vtk;

// A list of complex values keeps an array for each part.
static void find_arrays(PinnArena *arena, Vtk *vtk) {
  const Problem *source = vtk->loaded->source;
  const PinnProblem *problem = vtk->loaded->problem;
  bool queried = source->query_count;
  vtk->block = queried ? problem->query_block : problem->outputs_block;
  Span last = {0};
  for (int row = 0; row < problem->blocks[vtk->block].row_count; row++) {
    const char *name = queried ? source->queries[row].text : source->outputs[row].name;
    Span span = queried ? source->queries[row].span : source->outputs[row].span;
    if (row && span.source == last.source && span.begin == last.begin &&
        name[strlen(name) - 1] == ']') {
      VtkArray *array = &vtk->arrays[vtk->array_count - 1];
      array->name =
          queried ? span.source->text : pinn_format(arena, "%.*s", (int)strcspn(name, "["), name);
      array->count++;
    } else {
      PINN_PUSH(arena, vtk->arrays, vtk->array_count, (VtkArray){name, row, 1});
    }
    last = span;
  }
}

static void put_data(PinnBuffer *out, const char *type, const char *name, int width,
                     const void *bytes, uint64_t size) {
  markup_put(out, "<DataArray type=\"%s\" Name=\"%s\" format=\"binary\"", type, name);
  pinn_putf(out, width > 1 ? " NumberOfComponents=\"%d\">" : ">", width);
  markup_base64(out, &size, sizeof size);
  markup_base64(out, bytes, size);
  pinn_put(out, "</DataArray>\n");
}

// VTK's vectors have three items.
static void put_values(PinnArena *scratch, PinnBuffer *out, const Vtk *vtk, const GridMesh *mesh) {
  size_t count = mesh->point_count;
  const double *values = pinn_values(scratch, vtk->grid.problem, vtk->grid.state, vtk->block,
                                     vtk->ends, count, mesh->points);
  pinn_put(out, "<PointData>\n");
  for (const VtkArray *array = vtk->arrays; array < vtk->arrays + vtk->array_count; array++) {
    int width = array->count == 2 ? 3 : array->count;
    double *items = PINN_NEW(scratch, double, count *width);
    for (size_t p = 0; p < count; p++)
      for (int i = 0; i < array->count; i++)
        items[p * width + i] = values[(array->first + i) * count + p];
    put_data(out, "Float64", array->name, width, items, count * width * sizeof *items);
  }
  double *places = PINN_NEW(scratch, double, 3 * count);
  for (size_t p = 0; p < count; p++)
    for (int i = 0; i < vtk->grid.dimensions; i++)
      places[3 * p + i] = mesh->points[p * vtk->grid.problem->variable_count + vtk->grid.axes[i]];
  pinn_put(out, "</PointData>\n<Points>\n");
  put_data(out, "Float64", "Points", 3, places, 3 * count * sizeof *places);
  pinn_put(out, "</Points>\n");
}

static void put_piece(PinnBuffer *out, const Vtk *vtk) {
  // Lines, triangles and tetrahedra; lines, quadrilaterals and hexahedra.
  static const uint8_t kinds[2][3] = {{3, 5, 10}, {3, 9, 12}};
  PinnArena scratch = {.escape = out->arena->escape};
  GridMesh mesh = grid_mesh(&scratch, &vtk->grid);
  int d = vtk->grid.dimensions, each = mesh.boxes ? 1 << d : d + 1;
  int count = mesh.corner_count / each, *ends = PINN_NEW(&scratch, int, count);
  for (int k = 0; k < count; k++) ends[k] = (k + 1) * each;
  for (int k = 2; mesh.boxes && d > 1 && k < mesh.corner_count; k += 4) { // VTK goes round a face.
    int third = mesh.corners[k];
    mesh.corners[k] = mesh.corners[k + 1];
    mesh.corners[k + 1] = third;
  }
  pinn_putf(out, "<Piece NumberOfPoints=\"%d\" NumberOfCells=\"%d\">\n", mesh.point_count, count);
  put_values(&scratch, out, vtk, &mesh);
  pinn_put(out, "<Cells>\n");
  put_data(out, "Int32", "connectivity", 1, mesh.corners, mesh.corner_count * sizeof(int));
  put_data(out, "Int32", "offsets", 1, ends, count * sizeof(int));
  put_data(out, "UInt8", "types", 1,
           memset(PINN_NEW(&scratch, char, count), kinds[mesh.boxes][d - 1], count), count);
  pinn_put(out, "</Cells>\n</Piece>\n");
  pinn_arena_free(&scratch);
}

// Space comes first. Time makes a series, unless it is alone; without it, a fourth variable does.
static bool choose_axes(Vtk *vtk) {
  const PinnProblem *problem = vtk->grid.problem;
  int count = problem->variable_count, order[PINN_MAX_VARIABLES] = {0}, next = 0;
  for (int rank = 0; rank < 3; rank++)
    for (int v = 0; v < count; v++)
      if (rank == (v == problem->time ? 2 : (int)(problem->design >> v & 1))) order[next++] = v;
  vtk->series = count > 3 || (count > 1 && problem->time >= 0) ? order[--count] : -1;
  vtk->grid.dimensions = count;
  memcpy(vtk->grid.axes, order, sizeof vtk->grid.axes);
  return count <= 3;
}

static double grid_value(const Vtk *vtk, const PinnAxis *axis, int variable, int index) {
  double value = 0;
  if (pinn_axis_is_infinite(axis)) return pinn_grid_value(axis, vtk->grid.side, index);
  pinn_grid_point(1, vtk->ends + 2 * (size_t)variable, vtk->grid.side, index, &value);
  return value;
}

// Returns the files, with the collection last if there is one.
static PinnFile *make_files(PinnArena *arena, Vtk *vtk, const char *stem, int frames) {
  Grid *grid = &vtk->grid;
  PinnAxis axis = pinn_state_axis(arena, grid->problem, grid->state);
  size_t variables = grid->problem->variable_count,
         count = llround(pow(grid->side, grid->dimensions));
  double *points = PINN_NEW(arena, double, count *variables);
  for (size_t p = 0; p < count; p++)
    for (int i = 0, rest = (int)p; i < grid->dimensions; i++, rest /= grid->side)
      points[p * variables + grid->axes[i]] =
          grid_value(vtk, &axis, grid->axes[i], rest % grid->side);
  grid->points = points;
  PinnFile *files = PINN_NEW(arena, PinnFile, frames + 1);
  PinnBuffer list = {.arena = arena};
  pinn_put(&list, VTK_START("Collection") "<Collection>\n");
  for (int k = 0; k < frames; k++) {
    files[k] = (PinnFile){pinn_format(arena, vtk->series < 0 ? "%s.vtu" : "%s_%04d.vtu", stem, k),
                          {.arena = arena}};
    if (vtk->series >= 0) {
      double value = grid_value(vtk, &axis, vtk->series, k);
      for (size_t p = 0; p < count; p++) points[p * variables + vtk->series] = value;
      pinn_putf(&list, "<DataSet timestep=\"%.17g\"", value);
      markup_put(&list, " file=\"%s\"/>\n", pinn_file_name(files[k].name));
    }
    pinn_put(&files[k].content, VTK_START("UnstructuredGrid") "<UnstructuredGrid>\n");
    put_piece(&files[k].content, vtk);
    pinn_put(&files[k].content, "</UnstructuredGrid>\n</VTKFile>\n");
  }
  pinn_put(&list, "</Collection>\n</VTKFile>\n");
  files[frames] = (PinnFile){pinn_format(arena, "%s.pvd", stem), list};
  return files;
}

PinnExit vtk_write(const PinnCommand *call, const Loaded *loaded, const double *ends, uint64_t side,
                   const char *path) {
  Vtk vtk = {
      loaded, ends, {loaded->problem, &loaded->saved.state, .side = (int)side}, .series = -1};
  const char *dot = strrchr(path, '.');
  double count = pow((double)side, loaded->problem->variable_count);
  if (!dot || (strcmp(dot, ".vtu") != 0 && strcmp(dot, ".pvd") != 0))
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "`--vtk` needs a name that ends in .vtu, not `%s`", path);
  if (!choose_axes(&vtk))
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT, "`--vtk` can show at most 4 variables");
  if (count > MAX_VTK_POINTS)
    return pinn_fail(call, PINN_EXIT_WRONG_INPUT,
                     "the grid has %g points, and the limit with `--vtk` is %d", count,
                     MAX_VTK_POINTS);
  find_arrays(call->arena, &vtk);
  int frames = vtk.series < 0 ? 1 : (int)side, written = frames + (vtk.series >= 0);
  const PinnFile *files = make_files(
      call->arena, &vtk, pinn_format(call->arena, "%.*s", (int)(dot - path), path), frames);
  PinnExit status = output_write(call, written, files);
  if (!status) printf("wrote %s\n", files[written - 1].name);
  return status;
}
