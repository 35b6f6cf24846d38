// What all the discrete problems of one field share.
#ifndef PINN_FIELD_MODEL_H
#define PINN_FIELD_MODEL_H

#include "colloc/loss.h"
#include "colloc/parts.h"
#include "plan/traits.h"
#include "space/field.h"

typedef struct {
  const PinnProblem *problem;
  PinnTraits traits;
  PinnEngine *engine;
  PinnBases bases;
  PinnTerms *orders; // [output]: its highest derivative along each input, over the domain.
  // [output]: each equation that reads it has another output of higher order, as with a pressure.
  bool *follows;
  // It has a fit, or a goal that anything but controls over the whole domain serves. That cannot
  // take up the cells' residuals as such a control does, so the residuals may choose it.
  bool inverse;
  bool controlled;         // Such controls alone serve its goal.
  int point_conditions;    // Equalities that are one number each, and so may settle a param.
  PinnClippers *clippers;  // NULL without a shape.
  double viscosity;        // As in PinnModel.
  bool needs_exact_factor; // An approximate one has failed.
  bool frozen;             // The params stay as they are.
  PinnRowTable scales;     // Of the rows at the start, for those that have none of their own.
} PinnFieldModel;

// It lasts as long as `arena`, and allocates more from that.
PinnFieldModel *pinn_field_model(PinnArena *arena, PinnEngine *engine);

// The highest order of an input's output along any variable, or -1 if it is no jet.
int pinn_leading_order(const PinnFieldModel *model, const PinnInput *input);

// Points the engine at a field, for pinn_block_values and the like.
void pinn_field_show(const PinnFieldModel *model, const PinnField *field);

// That of a cell's own material.
const PinnClipper *pinn_cell_clipper(const PinnFieldModel *model, const PinnFieldCell *cell);

// Sets `clipped`, and says whether any of the cell lies in the domain.
bool pinn_clip_cell(PinnArena *scratch, const PinnFieldModel *model, int network,
                    PinnFieldCell *cell);

#endif
