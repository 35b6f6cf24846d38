// A PinnProblem as one constant initialiser, with its arrays as compound literals.
//
// There is a writer for each struct of pinn.h, and it names every field. The tests compare the two.
#include "backend/c_trainer.h"

#include <math.h>

// A new field that hides in a struct's padding gets past these, and is left to the tests.
#define WRITTEN(Type, size)                                                                        \
  _Static_assert(sizeof(void *) != 8 || sizeof(Type) == (size),                                    \
                 #Type " has changed: bring its writer below up to date, and then this size")
WRITTEN(PinnStream, 80);
WRITTEN(PinnJetSet, 48);
WRITTEN(PinnShape, 76);
WRITTEN(PinnBox, 64);
WRITTEN(PinnTerms, 4);
WRITTEN(PinnCellList, 48);
WRITTEN(PinnNetwork, 12);
WRITTEN(PinnSolid, 32);
WRITTEN(PinnRegion, 40);
WRITTEN(PinnKnown, 248);
WRITTEN(PinnOutput, 64);
WRITTEN(PinnParam, 32);
WRITTEN(PinnConst, 16);
WRITTEN(PinnTerm, 40);
WRITTEN(PinnRow, 8);
WRITTEN(PinnProbe, 32);
WRITTEN(PinnInput, 16);
WRITTEN(PinnPair, 8);
WRITTEN(PinnRowList, 16);
WRITTEN(PinnBlock, 184);
WRITTEN(PinnKnot, 24);
WRITTEN(PinnPlane, 16);
WRITTEN(PinnExpect, 32);
WRITTEN(PinnSurvey, 40);
WRITTEN(PinnSettings, 160);
WRITTEN(PinnText, 16);
WRITTEN(PinnTrainer, 40);
WRITTEN(PinnProblem, 552);

typedef struct {
  PinnBuffer *out;
  int depth;
  bool after_value; // On the same line.
} Writer;

typedef void ItemWriter(Writer *w, const void *item);

// ---- Values. Each is followed by a comma, and is a member `field` or, if that is NULL, an
// element.

static void begin(Writer *w, const char *field) {
  if (w->after_value) pinn_put(w->out, " ");
  if (field) pinn_putf(w->out, ".%s = ", field);
  w->after_value = true;
}

static void new_line(Writer *w) {
  pinn_putf(w->out, "\n%*s", 2 * w->depth, "");
  w->after_value = false;
}

static void write_integer(Writer *w, const char *field, long value) {
  begin(w, field);
  pinn_putf(w->out, "%ld,", value);
}

static void write_bits(Writer *w, const char *field, uint64_t bits) {
  begin(w, field);
  pinn_putf(w->out, "0x%llxU,", (unsigned long long)bits);
}

// Hexadecimal is exact, and keeps the sign of a zero.
static void write_real(Writer *w, const char *field, double value) {
  begin(w, field);
  if (isnan(value))
    pinn_put(w->out, "NAN,");
  else if (isinf(value))
    pinn_put(w->out, value < 0 ? "-INFINITY," : "INFINITY,");
  else if (value == 0 && !signbit(value))
    pinn_put(w->out, "0,");
  else
    pinn_putf(w->out, "%a /* %g */,", value, value);
}

// All ASCII, so no compiler's idea of the encoding matters. `?` could begin a trigraph.
static void write_string(Writer *w, const char *field, const char *text) {
  begin(w, field);
  if (!text) {
    pinn_put(w->out, "NULL,");
    return;
  }
  pinn_put(w->out, "\"");
  for (const unsigned char *s = (const unsigned char *)text; *s; s++) {
    if (*s == '\n')
      pinn_putf(w->out, s[1] ? "\\n\"\n%*s\"" : "\\n", 2 * w->depth + 2, "");
    else if (*s == '"' || *s == '\\' || *s == '?')
      pinn_putf(w->out, "\\%c", *s);
    else if (*s >= ' ' && *s <= '~')
      pinn_put_bytes(w->out, s, 1);
    else
      pinn_putf(w->out, "\\%03o", *s);
  }
  pinn_put(w->out, "\",");
}

// What a slot points at while its problem is written.
typedef struct {
  struct PinnKernel base;
  const char *name;
} Named;

static void write_kernel(Writer *w, const char *field, PinnKernel *const *slot) {
  begin(w, field);
  pinn_putf(w->out, "%s%s,", *slot ? "&" : "", *slot ? ((const Named *)*slot)->name : "NULL");
}

static void open_braces(Writer *w, const char *field) {
  begin(w, field);
  pinn_put(w->out, "{");
  w->after_value = false;
}

static void close_braces(Writer *w) {
  pinn_put(w->out, "},");
  w->after_value = true;
}

static void write_array(Writer *w, const char *field, const char *type, const void *items,
                        size_t count, size_t size, ItemWriter *write_item) {
  new_line(w);
  begin(w, field);
  if (!count) {
    pinn_put(w->out, "NULL,");
    return;
  }
  pinn_putf(w->out, "(%s const[]){", type);
  w->depth++;
  for (size_t i = 0; i < count; i++) {
    new_line(w);
    write_item(w, (const char *)items + i * size);
  }
  w->depth--;
  new_line(w);
  close_braces(w);
}

// These write a field of `*it`.
#define INTEGER(field) write_integer(w, #field, (long)it->field)
#define BITS(field) write_bits(w, #field, it->field)
#define REAL(field) write_real(w, #field, it->field)
#define STRING(field) write_string(w, #field, it->field)
#define KERNEL(field) write_kernel(w, #field, &it->field)
#define ARRAY(field, Type, count, writer)                                                          \
  write_array(w, #field, #Type, it->field, it->count, sizeof(Type), writer)

// ---- Structs

static void write_name(Writer *w, const void *item) {
  write_string(w, NULL, *(const char *const *)item);
}

static void write_stream(Writer *w, const void *item) {
  const PinnStream *it = item;
  open_braces(w, NULL);
  open_braces(w, "order");
  for (int i = 0; i < PINN_MAX_VARIABLES; i++) write_integer(w, NULL, it->order[i]);
  close_braces(w);
  INTEGER(summed);
  open_braces(w, "weights");
  for (int i = 0; i < PINN_MAX_VARIABLES; i++) write_real(w, NULL, it->weights[i]);
  close_braces(w);
  close_braces(w);
}

static void write_kernels(Writer *w, const char *field, PinnKernel *const *slots) {
  open_braces(w, field);
  for (int i = 0; i < PINN_PRECISION_COUNT; i++) write_kernel(w, NULL, &slots[i]);
  close_braces(w);
}

static void write_jet_set(Writer *w, const void *item) {
  const PinnJetSet *it = item;
  open_braces(w, NULL);
  INTEGER(stream_count), INTEGER(kept_count);
  write_kernels(w, "forward", it->forward);
  write_kernels(w, "reverse", it->reverse);
  ARRAY(streams, PinnStream, stream_count, write_stream);
  close_braces(w);
}

static void write_network(Writer *w, const void *item) {
  const PinnNetwork *it = item;
  open_braces(w, NULL);
  INTEGER(variables), INTEGER(output_count), INTEGER(jet_set);
  close_braces(w);
}

static void write_number(Writer *w, const void *item) {
  double value = *(const double *)item;
  if (isfinite(value)) // A table may have millions, so these go without a comment.
    pinn_putf(w->out, "%a,", value);
  else
    write_real(w, NULL, value);
}

static void write_solid(Writer *w, const void *item) {
  const PinnSolid *it = item;
  open_braces(w, NULL);
  INTEGER(kind), INTEGER(left), INTEGER(right), INTEGER(number_count);
  ARRAY(numbers, double, number_count, write_number);
  close_braces(w);
}

static void write_index(Writer *w, const void *item) { write_integer(w, NULL, *(const int *)item); }

static void write_region(Writer *w, const PinnRegion *it) {
  new_line(w);
  open_braces(w, "region");
  INTEGER(first_variable), INTEGER(dimensions), INTEGER(solid_count), INTEGER(root);
  ARRAY(solids, PinnSolid, solid_count, write_solid);
  INTEGER(joint_count);
  ARRAY(joints, int, joint_count, write_index);
  close_braces(w);
}

static void write_widths(Writer *w, const int *widths) {
  open_braces(w, "widths");
  for (int i = 0; i < PINN_MAX_LAYERS; i++) write_integer(w, NULL, widths[i]);
  close_braces(w);
}

static void write_shape(Writer *w, const PinnShape *it) {
  new_line(w);
  open_braces(w, "shape");
  INTEGER(inputs), INTEGER(outputs), INTEGER(depth);
  write_widths(w, it->widths);
  close_braces(w);
}

static void write_corner(Writer *w, const char *field, const double *corner) {
  open_braces(w, field);
  for (int i = 0; i < PINN_MAX_CELL_INPUTS; i++) write_number(w, &corner[i]);
  close_braces(w);
}

static void write_box(Writer *w, const void *item) {
  const PinnBox *it = item;
  open_braces(w, NULL);
  write_corner(w, "lower", it->lower);
  write_corner(w, "upper", it->upper);
  close_braces(w);
}

static void write_cell_terms(Writer *w, const void *item) {
  const PinnTerms *it = item;
  open_braces(w, NULL);
  open_braces(w, "along");
  for (int i = 0; i < PINN_MAX_CELL_INPUTS; i++) write_integer(w, NULL, it->along[i]);
  close_braces(w);
  close_braces(w);
}

// The trainer indexes them itself.
static void write_material(Writer *w, const void *item) {
  write_integer(w, NULL, *(const uint32_t *)item);
}

static void write_cells(Writer *w, const PinnCellList *it) {
  new_line(w);
  open_braces(w, "cells");
  INTEGER(count), INTEGER(weight_count);
  write_string(w, "index", NULL);
  ARRAY(boxes, PinnBox, count, write_box);
  ARRAY(terms, PinnTerms, count, write_cell_terms);
  if (it->materials) ARRAY(materials, uint32_t, count, write_material);
  close_braces(w);
}

static void write_known(Writer *w, const void *item) {
  const PinnKnown *it = item;
  open_braces(w, NULL);
  INTEGER(kind), STRING(name), INTEGER(inputs), INTEGER(outputs), INTEGER(activation);
  INTEGER(solid), INTEGER(axis), INTEGER(bounded), INTEGER(break_count), INTEGER(number_count);
  write_shape(w, &it->shape);
  write_cells(w, &it->cells);
  write_region(w, &it->region);
  ARRAY(box, double, region.dimensions * 2, write_number);
  ARRAY(breaks, double, break_count, write_number);
  ARRAY(numbers, double, number_count, write_number);
  close_braces(w);
}

static void write_output(Writer *w, const void *item) {
  const PinnOutput *it = item;
  open_braces(w, NULL);
  STRING(name), INTEGER(network), INTEGER(slot), INTEGER(order), INTEGER(squash);
  REAL(lower), REAL(upper), REAL(around), REAL(scale);
  INTEGER(growth[0]), INTEGER(growth[1]), INTEGER(slack);
  close_braces(w);
}

static void write_param(Writer *w, const void *item) {
  const PinnParam *it = item;
  open_braces(w, NULL);
  STRING(name), REAL(start), REAL(lower), REAL(upper);
  close_braces(w);
}

static void write_const(Writer *w, const void *item) {
  const PinnConst *it = item;
  open_braces(w, NULL);
  STRING(name), REAL(value);
  close_braces(w);
}

static void write_term(Writer *w, const void *item) {
  const PinnTerm *it = item;
  open_braces(w, NULL);
  INTEGER(kind), STRING(label), INTEGER(line), REAL(weight), INTEGER(missing), INTEGER(view);
  close_braces(w);
}

static void write_row(Writer *w, const void *item) {
  const PinnRow *it = item;
  open_braces(w, NULL);
  INTEGER(kind), INTEGER(term);
  close_braces(w);
}

static void write_probe(Writer *w, const void *item) {
  const PinnProbe *it = item;
  open_braces(w, NULL);
  INTEGER(network), INTEGER(jet_set), INTEGER(column), KERNEL(locate), INTEGER(before);
  INTEGER(known), INTEGER(late), INTEGER(moves);
  close_braces(w);
}

static void write_input(Writer *w, const void *item) {
  const PinnInput *it = item;
  open_braces(w, NULL);
  INTEGER(kind), INTEGER(source), INTEGER(item), INTEGER(stream);
  close_braces(w);
}

static void write_pair(Writer *w, const void *item) {
  const PinnPair *it = item;
  open_braces(w, NULL);
  INTEGER(first), INTEGER(second);
  close_braces(w);
}

static void write_row_list(Writer *w, const char *field, const PinnRowList *it) {
  open_braces(w, field);
  INTEGER(count);
  ARRAY(rows, int, count, write_index);
  close_braces(w);
}

static void write_block(Writer *w, const void *item) {
  const PinnBlock *it = item;
  open_braces(w, NULL);
  w->depth++;
  new_line(w);
  INTEGER(set), INTEGER(variables), INTEGER(parent), INTEGER(trained);
  INTEGER(solid), INTEGER(across), INTEGER(table_rows), INTEGER(coordinate_count),
      INTEGER(first_input);
  new_line(w);
  INTEGER(probe_count), INTEGER(input_count), INTEGER(row_count);
  INTEGER(slope_count), INTEGER(curvature_count);
  new_line(w);
  KERNEL(evaluate), KERNEL(curve), KERNEL(limits), KERNEL(filter);
  BITS(when), BITS(unless), INTEGER(tie), INTEGER(place_count);
  write_row_list(w, "listed", &it->listed);
  ARRAY(places, double, place_count, write_number);
  ARRAY(probes, PinnProbe, probe_count, write_probe);
  ARRAY(inputs, PinnInput, input_count, write_input);
  ARRAY(rows, PinnRow, row_count, write_row);
  ARRAY(slopes, PinnPair, slope_count, write_pair);
  ARRAY(curvatures, PinnPair, curvature_count, write_pair);
  w->depth--;
  new_line(w);
  close_braces(w);
}

static void write_expect(Writer *w, const void *item) {
  const PinnExpect *it = item;
  open_braces(w, NULL);
  STRING(text), INTEGER(line), INTEGER(block), REAL(tolerance), INTEGER(absolute);
  close_braces(w);
}

static void write_plane(Writer *w, const void *item) {
  const PinnPlane *it = item;
  open_braces(w, NULL);
  INTEGER(variable), INTEGER(joint), REAL(place);
  close_braces(w);
}

static void write_knot(Writer *w, const void *item) {
  const PinnKnot *it = item;
  open_braces(w, NULL);
  REAL(place), REAL(at), STRING(name);
  close_braces(w);
}

static void write_text(Writer *w, const void *item) {
  const PinnText *it = item;
  open_braces(w, NULL);
  STRING(name), STRING(text);
  close_braces(w);
}

static void write_flag(Writer *w, const void *item) { write_integer(w, NULL, *(const bool *)item); }

static void write_survey(Writer *w, const PinnSurvey *it) {
  new_line(w);
  open_braces(w, "survey");
  INTEGER(block), INTEGER(data_count), INTEGER(switch_count), INTEGER(centre_count);
  INTEGER(pole_count), INTEGER(fixed_count), INTEGER(limit_count), INTEGER(steep);
  write_array(w, "initial", "bool", it->initial,
              it->data_count + it->switch_count + it->centre_count + it->pole_count, sizeof(bool),
              write_flag);
  close_braces(w);
}

static void write_settings(Writer *w, const PinnSettings *it) {
  new_line(w);
  open_braces(w, "settings");
  w->depth++;
  new_line(w);
  INTEGER(depth);
  write_widths(w, it->widths);
  new_line(w);
  INTEGER(activation), INTEGER(method), INTEGER(precision), INTEGER(sampling);
  INTEGER(points), INTEGER(resample), REAL(tolerance);
  new_line(w);
  INTEGER(adam.named), INTEGER(adam.steps), INTEGER(adam.batch), INTEGER(adam.decay_every);
  REAL(adam.rate), REAL(adam.decay);
  new_line(w);
  INTEGER(lbfgs.named), INTEGER(lbfgs.steps), INTEGER(lbfgs.history);
  INTEGER(newton.named), INTEGER(newton.steps);
  w->depth--;
  new_line(w);
  close_braces(w);
}

static void write_problem(Writer *w, const PinnProblem *it) {
  pinn_put(w->out, "static const PinnProblem trainer_problem = {");
  new_line(w);
  INTEGER(variable_count), INTEGER(network_count), INTEGER(output_count), INTEGER(param_count);
  new_line(w);
  INTEGER(term_count), INTEGER(jet_set_count), INTEGER(block_count), INTEGER(expect_count);
  new_line(w);
  INTEGER(source_count), INTEGER(override_count), INTEGER(axis), INTEGER(ends_block);
  new_line(w);
  INTEGER(outputs_block), INTEGER(guess_block), INTEGER(query_block), INTEGER(goal_block);
  new_line(w);
  INTEGER(field), INTEGER(cells), INTEGER(named_activation), INTEGER(time), INTEGER(const_count),
      INTEGER(known_count);
  new_line(w);
  INTEGER(design), INTEGER(root_time);
  open_braces(w, "end_outputs");
  for (int i = 0; i < 2 * it->variable_count; i++) write_integer(w, NULL, it->end_outputs[i]);
  close_braces(w);
  INTEGER(knot_count), INTEGER(infinite[0]), INTEGER(infinite[1]);
  INTEGER(event_count), INTEGER(events_block), INTEGER(slack_count), INTEGER(slack_block);
  INTEGER(kernels_block);
  ARRAY(knots, PinnKnot, knot_count, write_knot);
  ARRAY(events, const char *, event_count, write_name);
  ARRAY(variables, const char *, variable_count, write_name);
  ARRAY(networks, PinnNetwork, network_count, write_network);
  ARRAY(outputs, PinnOutput, output_count + it->slack_count, write_output);
  ARRAY(params, PinnParam, param_count, write_param);
  ARRAY(consts, PinnConst, const_count, write_const);
  new_line(w);
  INTEGER(pinned_count);
  ARRAY(pinned, PinnText, pinned_count, write_text);
  ARRAY(terms, PinnTerm, term_count, write_term);
  ARRAY(jet_sets, PinnJetSet, jet_set_count, write_jet_set);
  if (it->fourier_sets) ARRAY(fourier_sets, PinnJetSet, jet_set_count, write_jet_set);
  ARRAY(blocks, PinnBlock, block_count, write_block);
  ARRAY(expects, PinnExpect, expect_count, write_expect);
  write_region(w, &it->region);
  INTEGER(plane_count);
  ARRAY(planes, PinnPlane, plane_count, write_plane);
  ARRAY(knowns, PinnKnown, known_count, write_known);
  write_survey(w, &it->survey);
  write_settings(w, &it->settings);
  ARRAY(overrides, PinnText, override_count, write_text);
  ARRAY(sources, PinnText, source_count, write_text);
  pinn_put(w->out, "\n};\n");
}

void c_trainer_write_problem(PinnBuffer *out, const KernelSet *kernels,
                             const PinnTrainer *trainer) {
  Named *names = PINN_NEW(out->arena, Named, kernels->count);
  for (int i = 0; i < kernels->count; i++) {
    names[i].name = kernel_name(kernels->kernels[i]);
    *kernels->slots[i] = &names[i].base;
  }
  Writer *w = &(Writer){out, 1, false};
  const PinnTrainer *it = trainer;
  write_problem(w, it->problem);
  pinn_put(out, "\nstatic const PinnTrainer trainer_whole = {\n  .problem = &trainer_problem,");
  new_line(w);
  INTEGER(fixed_count), INTEGER(guard_count), KERNEL(guards);
  ARRAY(fixed, PinnText, fixed_count, write_text);
  ARRAY(failures, const char *, guard_count, write_name);
  pinn_put(out, "\n};\n");
}
