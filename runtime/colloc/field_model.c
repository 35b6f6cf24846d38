#include "colloc/field_model.h"

#include <math.h>
#include <string.h>

// Says whether a block's points stand for all the inputs of a network, as an equation's do.
static bool model_spans(const PinnProblem *problem, const PinnBlock *block, int network) {
  unsigned variables = problem->networks[network].variables;
  if (block->set == PINN_SET_DOMAIN) return (block->variables & variables) == variables;
  return block->set >= PINN_SET_REGION && block->set != PINN_SET_SURFACE &&
         block->coordinate_count >= __builtin_popcount(variables);
}

static void model_raise_orders(PinnFieldModel *model, const PinnBlock *block) {
  const PinnProblem *problem = model->problem;
  for (const PinnInput *input = block->inputs; input < block->inputs + block->input_count;
       input++) {
    if (input->kind != PINN_INPUT_JET) continue;
    const PinnProbe *probe = &block->probes[input->source];
    const uint8_t *order = problem->jet_sets[probe->jet_set].streams[input->stream].order;
    uint8_t *highest = model->orders[input->item].along;
    for (int v = 0; v < PINN_MAX_CELL_INPUTS && model_spans(problem, block, probe->network); v++)
      if (order[v] > highest[v]) highest[v] = order[v];
  }
}

int pinn_leading_order(const PinnFieldModel *model, const PinnInput *input) {
  int order = -1;
  for (int v = 0; input->kind == PINN_INPUT_JET && v < PINN_MAX_CELL_INPUTS; v++)
    if (model->orders[input->item].along[v] > order) order = model->orders[input->item].along[v];
  return order;
}

static void model_find_leaders(PinnFieldModel *model, const PinnBlock *block) {
  for (int begin = 0, end = 0; begin < block->slope_count; begin = end) {
    int highest = 0, r = block->slopes[begin].first;
    for (; end < block->slope_count && block->slopes[end].first == r; end++)
      highest =
          (int)fmax(highest, pinn_leading_order(model, &block->inputs[block->slopes[end].second]));
    for (int e = begin; block->rows[r].kind == PINN_ROW_ZERO && e < end; e++) {
      const PinnInput *input = &block->inputs[block->slopes[e].second];
      if (pinn_leading_order(model, input) == highest) model->follows[input->item] = false;
    }
  }
}

// Says whether every unknown has all the variables, and the equations read more than they decide.
static bool model_has_only_controls(PinnArena *arena, const PinnFieldModel *model) {
  const PinnProblem *problem = model->problem;
  bool *read = PINN_NEW(arena, bool, problem->output_count), whole = !problem->param_count;
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    for (int e = 0; b->trained && pinn_covers_domain(problem, b) && e < b->slope_count; e++) {
      const PinnInput *input = &b->inputs[b->slopes[e].second];
      if (input->kind == PINN_INPUT_JET && b->rows[b->slopes[e].first].kind == PINN_ROW_ZERO)
        read[input->item] = true;
    }
  int count = 0;
  for (int o = 0; o < problem->output_count; o++) {
    whole &= pinn_network_inputs(problem, problem->outputs[o].network) == problem->variable_count;
    count += read[o];
  }
  return whole && count > model->traits.equations;
}

PinnFieldModel *pinn_field_model(PinnArena *arena, PinnEngine *engine) {
  const PinnProblem *problem = engine->problem;
  PinnFieldModel *model = PINN_NEW(arena, PinnFieldModel, 1);
  model->problem = problem;
  model->traits = pinn_traits(arena, problem);
  model->engine = engine;
  model->viscosity = 1;
  model->bases.arena = arena;
  model->orders = PINN_NEW(arena, PinnTerms, problem->output_count);
  if (problem->region.dimensions) model->clippers = pinn_clippers_new(arena, engine);
  for (int b = 0; b < problem->block_count; b++)
    if (problem->blocks[b].trained) model_raise_orders(model, &problem->blocks[b]);
  model->follows =
      memset(PINN_NEW(arena, bool, problem->output_count), true, problem->output_count);
  for (const PinnBlock *block = problem->blocks; block < problem->blocks + problem->block_count;
       block++)
    if (pinn_covers_domain(problem, block)) model_find_leaders(model, block);
  for (const PinnBlock *b = problem->blocks; b < problem->blocks + problem->block_count; b++)
    for (int r = 0; b->trained && !pinn_is_sampled(b) && r < b->row_count; r++)
      if (b->rows[r].kind == PINN_ROW_ZERO) model->point_conditions += (int)fmax(b->table_rows, 1);
  bool governed = model->traits.has_goal && model->traits.equations;
  model->controlled = governed && !model->traits.has_fit && model_has_only_controls(arena, model);
  model->inverse = model->traits.has_fit || (governed && !model->controlled);
  return model;
}

void pinn_field_show(const PinnFieldModel *model, const PinnField *field) {
  PinnState *state = model->engine->state;
  state->weights = field->x;
  state->cells = field->lists;
  state->params = field->x + field->weight_count;
  model->engine->pieces = field->nets;
}

const PinnClipper *pinn_cell_clipper(const PinnFieldModel *model, const PinnFieldCell *cell) {
  return pinn_extent_clipper(model->clippers,
                             (PinnExtent){.confined = true, .material = cell->material});
}

bool pinn_clip_cell(PinnArena *scratch, const PinnFieldModel *model, int network,
                    PinnFieldCell *cell) {
  int shape = pinn_shape_rank(model->problem, model->problem->networks[network].variables);
  if (shape < 0) return true;
  PinnArena mark = *scratch;
  PinnClip clip = pinn_clip_volume(scratch, pinn_cell_clipper(model, cell), cell->box.lower + shape,
                                   cell->box.upper + shape, (int[]){2, 2, 2});
  pinn_arena_rewind(scratch, mark);
  cell->clipped = !clip.whole;
  return clip.whole || clip.count;
}
