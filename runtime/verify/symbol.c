// The determinant is a polynomial in lambda and k. Each edge of its Newton polygon, of slope -p,
// gives roots lambda = c k^p, where c is a root of the polynomial of the terms on that edge.
#include "verify/symbol.h"

#include "base/field_tuning.h"

#include <math.h>

// A derivative of an output in an equation.
typedef struct {
  int row, column;
  double factor;
  uint8_t order[PINN_MAX_CELL_INPUTS];
} SymbolTerm;

// A square matrix of such terms, which are in the order of their rows.
typedef struct {
  int size, count;
  SymbolTerm *terms;
  int output; // One of its columns'.
} SymbolMatrix;

struct PinnSymbol {
  int inputs;
  SymbolMatrix whole;
  int *outputs; // [column]
  // The principal part of the determinant is the product of the factors'.
  int factor_count;
  SymbolMatrix *factors;
  int *owners; // [row], then [column]: its factor.
};

// How many roots lambda grow with k: toward the left, the right, and along the imaginary axis.
typedef struct {
  int sides[2], waves;
} SymbolModes;

static int symbol_order(const SymbolTerm *term) {
  int order = 0;
  for (int v = 0; v < PINN_MAX_CELL_INPUTS; v++) order += term->order[v];
  return order;
}

// ---- The matrix and its factors

static void symbol_add_stream(PinnArena *arena, PinnSymbol *symbol, const PinnStream *stream,
                              SymbolTerm plain) {
  for (int part = 0; part < (stream->summed ? symbol->inputs : 1); part++) {
    SymbolTerm term = plain;
    for (int v = 0; v < symbol->inputs; v++)
      term.order[v] = !stream->summed || v == part ? stream->order[v] : 0;
    if (stream->summed) term.factor *= stream->order[part] ? stream->weights[part] : 0;
    if (term.factor != 0) PINN_PUSH(arena, symbol->whole.terms, symbol->whole.count, term);
  }
}

// Says whether there is a symbol.
static bool symbol_read(PinnArena *arena, const PinnProblem *problem, const PinnBlock *block,
                        const double *entries, size_t stride, PinnSymbol *symbol) {
  int *numbers = PINN_NEW(arena, int, problem->output_count), rows = 0;
  for (int e = 0, last = -1; e < block->slope_count; e++) {
    const PinnInput *input = &block->inputs[block->slopes[e].second];
    int r = block->slopes[e].first;
    if (input->kind != PINN_INPUT_JET || block->rows[r].kind != PINN_ROW_ZERO) continue;
    const PinnProbe *probe = &block->probes[input->source];
    if (pinn_network_inputs(problem, probe->network) < symbol->inputs) continue;
    if (!isfinite(entries[e * stride]) || (probe->locate && pinn_jet_order(problem, block, input)))
      return false;
    if (probe->locate) continue;
    if (r != last) rows++, last = r;
    if (!numbers[input->item]) {
      PINN_PUSH(arena, symbol->outputs, symbol->whole.size, input->item);
      numbers[input->item] = symbol->whole.size;
    }
    symbol_add_stream(
        arena, symbol, &problem->jet_sets[probe->jet_set].streams[input->stream],
        (SymbolTerm){rows - 1, numbers[input->item] - 1, .factor = entries[e * stride]});
  }
  return rows == symbol->whole.size;
}

// Returns [row], then [column]: a label, below twice the size. Those that derivatives link share
// one, if they are as many rows as columns. All the rest share the label after those.
static int *symbol_label(PinnArena *arena, const SymbolMatrix *m) {
  int n = m->size, *labels = PINN_NEW(arena, int, 2 * n), *excess = PINN_NEW(arena, int, 2 * n);
  for (int k = 0; k < 2 * n; k++) labels[k] = k;
  for (int t = 0; t < m->count; t++) {
    int from = labels[n + m->terms[t].column], to = labels[m->terms[t].row];
    for (int k = 0; from != to && symbol_order(&m->terms[t]) && k < 2 * n; k++)
      if (labels[k] == from) labels[k] = to;
  }
  for (int k = 0; k < 2 * n; k++) excess[labels[k]] += k < n ? 1 : -1;
  for (int k = 0; k < 2 * n; k++)
    if (excess[labels[k]]) labels[k] = 2 * n;
  return labels;
}

// Each label makes a factor. Only terms without derivatives lie between two, as reactions do.
static void symbol_factorise(PinnArena *arena, PinnSymbol *symbol) {
  int n = symbol->whole.size, *owners = symbol->owners = symbol_label(arena, &symbol->whole);
  int *factors = PINN_NEW(arena, int, 2 * n + 1), *numbers = PINN_NEW(arena, int, 2 * n),
      *columns = PINN_NEW(arena, int, n);
  symbol->factors = PINN_NEW(arena, SymbolMatrix, n);
  for (int k = 0; k < 2 * n; k++) {
    if (!factors[owners[k]]) factors[owners[k]] = ++symbol->factor_count;
    SymbolMatrix *own = &symbol->factors[owners[k] = factors[owners[k]] - 1];
    numbers[k] = k < n ? own->size++ : columns[owners[k]]++;
    if (k >= n && !numbers[k]) own->output = symbol->outputs[k - n];
  }
  for (int t = 0; t < symbol->whole.count; t++) {
    SymbolTerm term = symbol->whole.terms[t];
    SymbolMatrix *own = &symbol->factors[owners[term.row]];
    if (owners[term.row] != owners[n + term.column]) continue;
    term.row = numbers[term.row], term.column = numbers[n + term.column];
    PINN_PUSH(arena, own->terms, own->count, term);
  }
}

const PinnSymbol *pinn_symbol(PinnArena *arena, const PinnSystem *system, int patch,
                              const double *entries, size_t stride) {
  const PinnProblem *problem = system->field->problem;
  PinnSymbol *symbol = PINN_NEW(arena, PinnSymbol, 1);
  symbol->inputs = problem->variable_count;
  if (symbol_read(arena, problem, pinn_patch_block(system, patch), entries, stride, symbol))
    symbol_factorise(arena, symbol);
  return symbol;
}

int pinn_symbol_cell(const PinnSystem *system, int patch) {
  const PinnBlock *block = pinn_patch_block(system, patch);
  for (int p = 0; pinn_covers_domain(system->field->problem, block) && p < block->probe_count;
       p++) {
    int c = system->patches.patches[patch].cells[p];
    if (c >= 0 && !block->probes[p].locate &&
        system->field->cells[c].basis->inputs == block->coordinate_count)
      return c;
  }
  return -1;
}

// ---- A factor's modes

// A polynomial in lambda and k. A derivative along v is lambda, and any other is k times the
// gradient's entry.
static PinnBivariate symbol_determinant(PinnArena *arena, const SymbolMatrix *m, int v,
                                        const PinnComplex *gradient) {
  PinnMonomial *terms = PINN_NEW(arena, PinnMonomial, m->count);
  for (int n = 0; n < m->count; n++) {
    const SymbolTerm *t = &m->terms[n];
    terms[n] =
        (PinnMonomial){t->row, t->column, t->order[v], symbol_order(t) - t->order[v], t->factor};
    for (int w = 0; w < PINN_MAX_CELL_INPUTS; w++)
      for (int k = 0; w != v && k < t->order[w]; k++)
        terms[n].factor = pinn_times(terms[n].factor, gradient[w]);
  }
  return pinn_determinant(arena, m->size, m->count, terms);
}

// The highest power of k beside lambda^i, or -1.
static int symbol_top(const PinnBivariate *p, int i) {
  int j = p->width - 1;
  while (j >= 0 && p->sizes[i * p->width + j] == 0) j--;
  return j;
}

// Adds the roots of the edge from lambda^from to lambda^to. Those at 0 or infinity, which a
// cancellation leaves, belong to lower terms. Frozen coefficients do not give those correctly.
static void symbol_add_edge(PinnArena *arena, const PinnBivariate *p, int from, int to,
                            SymbolModes *modes) {
  int degree = to - from, top = symbol_top(p, from), fall = top - symbol_top(p, to);
  PinnComplex *a = PINN_NEW(arena, PinnComplex, degree + 1);
  double *errors = PINN_NEW(arena, double, degree + 1);
  for (int i = 0; i <= degree; i++) {
    if (i * fall % degree) continue;
    int at = (from + i) * p->width + top - i * fall / degree;
    a[i] = p->values[at];
    errors[i] = PINN_SYMBOL_ROUNDING * p->sizes[at];
  }
  const PinnRoot *roots = pinn_polynomial_roots(arena, &degree, a, errors);
  for (int i = 0; i < degree; i++) {
    double real = __real__ roots[i].centre;
    if (fabs(real) > roots[i].radius)
      modes->sides[real > 0]++;
    else
      modes->waves += fabs(__imag__ roots[i].centre) > roots[i].radius;
  }
}

// Walks the polygon's upper edges from the highest power of lambda, for as long as they rise. The
// digits of a `direction` in base 3 are those of xi, less 1.
static SymbolModes symbol_modes(PinnArena *arena, const PinnSymbol *symbol, int factor, int v,
                                int direction) {
  SymbolModes modes = {{0, 0}, 0};
  if (symbol->factors[factor].size > PINN_MAX_SYMBOL_SIZE) return modes;
  PinnComplex gradient[PINN_MAX_CELL_INPUTS] = {0};
  for (int w = 0; w < symbol->inputs; w++)
    if (w != v) gradient[w] = pinn_complex(0, direction % 3 - 1), direction /= 3;
  PinnArena mark = *arena;
  PinnBivariate p = symbol_determinant(arena, &symbol->factors[factor], v, gradient);
  int to = p.height - 1;
  while (to > 0 && symbol_top(&p, to) < 0) to--;
  for (int from = to; to > 0; to = from) {
    double steepest = 0;
    for (int i = to - 1; i >= 0; i--) {
      double slope = (double)(symbol_top(&p, i) - symbol_top(&p, to)) / (to - i);
      if (slope > 0 && slope >= steepest) steepest = slope, from = i;
    }
    if (from == to) break;
    symbol_add_edge(arena, &p, from, to, &modes);
  }
  pinn_arena_rewind(arena, mark);
  return modes;
}

// Opposite directions have conjugate roots, so half of those that are not 0 will do.
static int symbol_directions(const PinnSymbol *symbol) {
  return (int)pow(3, symbol->inputs - 1) / 2;
}

// ---- Conditions

// The modes of a factor show in its own outputs and in those that it drives, so conditions on any
// of them may settle those modes, and the driven factors' own. A `factor` of -1 stands for all.
static bool symbol_is_settled(PinnArena *arena, const PinnSymbol *symbol, int factor,
                              const int *modes, const PinnConditions *given) {
  const SymbolMatrix *m = &symbol->whole;
  bool *driven = PINN_NEW(arena, bool, symbol->factor_count);
  for (int f = 0; f < symbol->factor_count; f++) driven[f] = factor < 0 || f == factor;
  for (bool grew = true; grew;) {
    grew = false;
    for (int t = 0; t < m->count; t++)
      if (driven[symbol->owners[m->size + m->terms[t].column]] &&
          !driven[symbol->owners[m->terms[t].row]])
        grew = driven[symbol->owners[m->terms[t].row]] = true;
  }
  int count = 0, rank = 0;
  for (int f = 0; f < symbol->factor_count; f++) count += driven[f] * modes[f];
  for (int c = 0; given->orders && c < m->size; c++)
    if (driven[symbol->owners[m->size + c]])
      rank += __builtin_popcount(given->orders[symbol->outputs[c]]);
  return count <= rank && count <= given->rows;
}

// It names an output that no condition reads, if there is one.
int pinn_unsettled_output(PinnArena *arena, const PinnSymbol *symbol, int v, int side,
                          const PinnConditions *given) {
  int *modes = PINN_NEW(arena, int, symbol->factor_count);
  for (int d = 0; d < symbol_directions(symbol); d++) {
    int named = -1;
    for (int f = 0; f < symbol->factor_count; f++) {
      modes[f] = symbol_modes(arena, symbol, f, v, d).sides[side];
      int o = symbol->factors[f].output;
      if (modes[f] && (named < 0 || (given->orders && !given->orders[o]))) named = o;
    }
    for (int f = -1; named >= 0 && f < symbol->factor_count; f++)
      if (!symbol_is_settled(arena, symbol, f, modes, given)) return named;
  }
  return -1;
}

int pinn_waving_output(PinnArena *arena, const PinnSymbol *symbol, int v) {
  for (int f = 0; f < symbol->factor_count; f++) {
    bool waves = symbol->factors[f].size == 1;
    for (int d = 0; waves && d < symbol_directions(symbol); d++)
      waves = symbol_modes(arena, symbol, f, v, d).waves > 1;
    if (waves) return symbol->factors[f].output;
  }
  return -1;
}

// ---- Growth at a finite wave number

const PinnBivariate *pinn_dispersion(PinnArena *arena, const PinnSymbol *symbol, int time,
                                     const PinnComplex *gradient) {
  if (!symbol->factor_count || symbol->whole.size > PINN_MAX_SYMBOL_SIZE) return NULL;
  PinnBivariate p = symbol_determinant(arena, &symbol->whole, time, gradient);
  return pinn_duplicate(arena, &p, 1, sizeof p);
}

double pinn_dispersion_growth(PinnArena *scratch, const PinnBivariate *dispersion, double k,
                              double error) {
  const PinnBivariate *p = dispersion;
  PinnArena mark = *scratch;
  PinnComplex *a = PINN_NEW(scratch, PinnComplex, p->height);
  double *errors = PINN_NEW(scratch, double, p->height), most = -INFINITY;
  for (int i = 0; i < p->height; i++)
    for (int j = p->width; j-- > 0;) {
      a[i] = a[i] * k + p->values[i * p->width + j];
      errors[i] = errors[i] * k + error * p->sizes[i * p->width + j];
    }
  int degree = p->height - 1;
  const PinnRoot *roots = pinn_polynomial_roots(scratch, &degree, a, errors);
  for (int i = 0; i < degree; i++) most = fmax(most, __real__ roots[i].centre - roots[i].radius);
  pinn_arena_rewind(scratch, mark);
  return most;
}
