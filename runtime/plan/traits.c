#include "plan/traits.h"

#include <string.h>

int pinn_jet_order(const PinnProblem *problem, const PinnBlock *block, const PinnInput *input) {
  if (problem->variable_count == 1) return input->stream;
  const PinnJetSet *set = &problem->jet_sets[block->probes[input->source].jet_set];
  const PinnStream *stream = &set->streams[input->stream];
  int sum = 0, largest = 0;
  for (int v = 0; v < problem->variable_count; v++) {
    sum += stream->order[v];
    if (stream->order[v] > largest) largest = stream->order[v];
  }
  return stream->summed ? largest : sum;
}

bool pinn_row_reads_slack(const PinnProblem *problem, const PinnBlock *block, int row) {
  for (int s = 0; problem->slack_count && s < block->slope_count; s++) {
    const PinnInput *input = &block->inputs[block->slopes[s].second];
    if (block->slopes[s].first == row && input->kind == PINN_INPUT_JET &&
        problem->outputs[input->item].slack)
      return true;
  }
  return false;
}

int pinn_next_knot(const PinnProblem *problem, double place) {
  int low = 0, high = problem->knot_count;
  while (low < high) {
    int middle = (low + high) / 2;
    if (problem->knots[middle].place < place)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

double pinn_next_stop(const PinnProblem *problem, double place, int direction) {
  int k = pinn_next_knot(problem, place) + (direction > 0 ? pinn_is_knot(problem, place) : -1);
  return k >= 0 && k < problem->knot_count ? problem->knots[k].place : direction > 0;
}

// A maximum matching of one block's equations with the outputs whose highest derivatives they read.
typedef struct {
  const PinnProblem *problem;
  const PinnBlock *block;
  int *first;    // [row]: its first Jacobian entry. One more ends the last row.
  int *equation; // [output]: its row, or -1.
  int *visit;    // [output]: the last search that came by.
  int least;     // The lowest order that may be matched yet.
} TraitsMatching;

static int traits_candidate(const TraitsMatching *m, int entry) {
  const PinnInput *input = &m->block->inputs[m->block->slopes[entry].second];
  if (input->kind != PINN_INPUT_JET ||
      m->problem->networks[m->problem->outputs[input->item].network].variables !=
          m->block->variables)
    return -1;
  int order = pinn_jet_order(m->problem, m->block, input);
  return order >= m->least && order >= m->problem->outputs[input->item].order ? input->item : -1;
}

// Takes a free output if there is one, and otherwise looks for an augmenting path.
static bool traits_augment(TraitsMatching *m, int row, int search) {
  for (int displace = 0; displace < 2; displace++)
    for (int entry = m->first[row]; entry < m->first[row + 1]; entry++) {
      int o = traits_candidate(m, entry);
      if (o < 0 || m->visit[o] == search || (m->equation[o] >= 0) != displace) continue;
      m->visit[o] = search;
      if (displace && !traits_augment(m, m->equation[o], search)) continue;
      m->equation[o] = row;
      return true;
    }
  return false;
}

static void traits_match(PinnArena *arena, const PinnProblem *problem, const PinnBlock *block,
                         int *solves) {
  PinnArena mark = *arena;
  size_t outputs = problem->output_count;
  TraitsMatching m = {problem,
                      block,
                      PINN_NEW(arena, int, block->row_count + 1),
                      PINN_NEW(arena, int, outputs),
                      PINN_NEW(arena, int, outputs),
                      problem->variable_count > 1 ? 2 : 1};
  memset(m.equation, -1, outputs * sizeof(int));
  for (int s = 0; s < block->slope_count; s++) m.first[block->slopes[s].first + 1]++;
  for (int r = 0; r < block->row_count; r++) m.first[r + 1] += m.first[r];
  // States come first, so that a control is matched only where an equation is left for it.
  bool *matched = PINN_NEW(arena, bool, block->row_count);
  for (int search = 0; m.least >= 0; m.least--)
    for (int r = 0; r < block->row_count; r++)
      if (block->rows[r].kind == PINN_ROW_ZERO && !matched[r])
        matched[r] = traits_augment(&m, r, ++search);
  for (size_t o = 0; o < outputs; o++)
    if (m.equation[o] >= 0) solves[m.equation[o]] = (int)o;
  pinn_arena_rewind(arena, mark);
}

static bool traits_reads(const PinnBlock *block, PinnInputKind kind) {
  for (int j = 0; j < block->input_count; j++)
    if (block->inputs[j].kind == kind) return true;
  return false;
}

// An equation holds over all the variables of each output that it reads, as a condition does not;
// or of one that it differentiates, as where a tank is fed by the end of a pipe.
static bool traits_is_equation(const PinnProblem *problem, const PinnBlock *block, int row) {
  bool spans = true, differentiates = false;
  for (const PinnPair *slope = block->slopes; slope < block->slopes + block->slope_count; slope++) {
    const PinnInput *input = &block->inputs[slope->second];
    if (slope->first != row || input->kind != PINN_INPUT_JET) continue;
    bool own =
        !(problem->networks[block->probes[input->source].network].variables & ~block->variables);
    spans &= own;
    differentiates |= own && pinn_jet_order(problem, block, input) > 0;
  }
  return block->set == PINN_SET_DOMAIN && (spans || differentiates);
}

static void traits_add_block(PinnTraits *traits, const PinnProblem *problem, const PinnBlock *block,
                             const int *solves) {
  traits->has_ties |= block->tie;
  traits->timed_ties |= block->tie && !traits_reads(block, PINN_INPUT_JET);
  traits->smooths |= traits_reads(block, PINN_INPUT_WIDTH);
  for (int r = 0; r < block->row_count; r++) {
    bool equality = block->rows[r].kind == PINN_ROW_ZERO;
    traits->has_inequalities |=
        block->rows[r].kind == PINN_ROW_NEGATIVE && block->set != PINN_SET_ONE;
    bool equation = equality && traits_is_equation(problem, block, r);
    traits->equations += equation;
    if (equation && solves[r] >= 0) traits->functions[solves[r]] = false;
    if (block->set == PINN_SET_SEAMS)
      traits->spare += block->place_count;
    else if (equality)
      traits->spare -= block->set == PINN_SET_ONE ? 1 : block->place_count;
  }
  for (int j = 0;
       block->set == PINN_SET_SEAMS && !block->when && !block->tie && j < block->input_count; j++) {
    if (block->inputs[j].kind != PINN_INPUT_JET) continue;
    int *joins = &traits->joins[block->inputs[j].item];
    int order = pinn_jet_order(problem, block, &block->inputs[j]);
    if (order >= *joins) *joins = order + 1;
  }
}

// Clears `affine` for each output in which a row is curved, or that is in an equation with no
// derivative.
static void traits_find_affine(PinnTraits *traits, const PinnProblem *problem, int b) {
  const PinnBlock *block = &problem->blocks[b];
  for (int c = 0; traits->has_goal && c < block->curvature_count; c++) {
    const PinnInput *input = &block->inputs[block->curvatures[c].first];
    if (block->curvatures[c].first == block->curvatures[c].second && input->kind == PINN_INPUT_JET)
      traits->affine[input->item] = false;
  }
  for (int s = 0; pinn_covers_domain(problem, block) && s < block->slope_count; s++) {
    const PinnInput *input = &block->inputs[block->slopes[s].second];
    int r = block->slopes[s].first, output = traits->solves[b][r];
    if (input->kind == PINN_INPUT_JET && block->rows[r].kind == PINN_ROW_ZERO &&
        (output < 0 || !problem->outputs[output].order))
      traits->affine[input->item] = false;
  }
}

PinnTraits pinn_traits(PinnArena *arena, const PinnProblem *problem) {
  PinnTraits traits = {.has_goal = pinn_has_objective(problem),
                       .joins = PINN_NEW(arena, int, problem->output_count),
                       .affine = PINN_NEW(arena, bool, problem->output_count),
                       .solves = PINN_NEW(arena, int *, problem->block_count),
                       .functions = PINN_NEW(arena, bool, problem->output_count)};
  traits.moves_ends = traits_reads(&problem->blocks[problem->ends_block], PINN_INPUT_PARAM);
  bool reaches = false;
  for (int t = 0; t < problem->term_count; t++) {
    traits.has_fit |= problem->terms[t].kind == PINN_FIT;
    reaches |= problem->terms[t].kind == PINN_REACH;
  }
  for (int o = 0; o < problem->output_count; o++) {
    traits.spare += problem->outputs[o].order;
    traits.affine[o] = !problem->outputs[o].order;
    traits.functions[o] = !problem->outputs[o].slack;
  }
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    traits.solves[b] = PINN_NEW(arena, int, block->row_count);
    memset(traits.solves[b], -1, block->row_count * sizeof(int));
    if (!block->trained) continue;
    if (block->set == PINN_SET_DOMAIN) traits_match(arena, problem, block, traits.solves[b]);
    traits_add_block(&traits, problem, block, traits.solves[b]);
    traits_find_affine(&traits, problem, b);
  }
  // An algebraic equation of high index decides an output that it does not read.
  for (int o = 0; o < problem->output_count; o++)
    traits.function_count += traits.functions[o] &= traits.equations < problem->output_count;
  traits.isolated = !traits.has_goal && !reaches && traits.equations >= problem->output_count;
  return traits;
}

bool pinn_asks_for_perceptron(const PinnProblem *problem) {
  const PinnSettings *s = &problem->settings;
  bool asks = problem->named_activation || s->depth || s->method != PINN_CONSTRAINED ||
              s->precision != PINN_DOUBLE || s->sampling || s->points || s->adam.named ||
              s->lbfgs.named;
  for (int o = 0; o < problem->output_count; o++) asks |= problem->outputs[o].squash;
  return asks;
}

int pinn_highest_order(const PinnProblem *problem) {
  int order = 0;
  for (int o = 0; o < problem->output_count; o++)
    if (problem->outputs[o].order > order) order = problem->outputs[o].order;
  return order;
}

bool pinn_is_quasilinear(const PinnProblem *problem, const PinnBlock *block) {
  for (int c = 0; c < block->curvature_count; c++)
    if (pinn_is_highest(problem, &block->inputs[block->curvatures[c].first]) &&
        pinn_is_highest(problem, &block->inputs[block->curvatures[c].second]))
      return false;
  return true;
}
