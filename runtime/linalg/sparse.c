// The multifrontal method, on the matrix equilibrated as S A S.
//
// A front is the sum of its blocks and its children's Schur complements. Its first rows are those
// that the children could not pivot on stably. Threads take whole subtrees, and then share the
// updates of the fronts above. A front's arithmetic is the same whoever does it.
#include "linalg/sparse.h"

#include "base/watchdog.h"
#include "linalg/assembly.h"
#include "linalg/ldl.h"
#include "linalg/panel.h"
#include "linalg/vector.h"

#include <math.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
  SPARSE_SCALING_PASSES = 5,    // The most. Each halves a row's distance from 1, in digits.
  SPARSE_SETTLED_STEP = 2,      // A pass is the last if no scale's exponent moves by more.
  SPARSE_SPARE_DELAYS = 4,      // Beyond twice the boundary, before they are decoupled from it.
  SPARSE_SHARED_WORK = 2000000, // Multiplications that repay waking the pool.
  SPARSE_SERIAL_ROWS = 400, // A front's pivoting, which one thread does, costs as much as so many.
  SPARSE_CHUNK_BYTES = 1 << 14,         // The least,
  SPARSE_LARGE_CHUNK = (1 << 22) - 256, // and the most that fits one of an arena's.
};

typedef struct {
  char *at;
  size_t capacity;
} SparseBuffer;

// Panels never move, so their memory is a list, which each factorisation fills from the start.
typedef struct SparseChunk {
  struct SparseChunk *next;
  size_t capacity;
  _Alignas(64) char bytes[];
} SparseChunk;

// The memory of one thread.
typedef struct {
  PinnArena *arena, own; // A thread's own is handed over after each job.
  bool failed;           // To allocate.
  SparseBuffer front, stack;
  size_t stack_used, chunk_used;
  SparseChunk *chunks, *chunk;
  double load, *vector;
  char gap[128]; // Keeps the next worker off these cache lines.
} SparseWorker;

// What became of a front.
typedef struct {
  SparseWorker *worker;
  PinnPanel *first, *last;
  PinnInertia inertia;
  double cost;
  int delayed;
  size_t at; // On the worker's stack: the delayed unknowns, then the packed triangle that is left.
} SparseOutcome;

struct PinnSparse {
  PinnArena *arena;
  const PinnLdlOps *ops;
  int size;
  PinnAssembly tree;
  SparseOutcome *outcomes;
  SparseWorker top, *workers; // The first is for the fronts above the threads' subtrees.
  int thread_count;           // That the subtrees are dealt to. 0 before they are.
  bool shared;                // Whether that gave them any.
  int worker_count;
  bool factored, definite, similar;
  atomic_bool abandoned; // The first thread has found the watchdog expired.
  double *scales, *maxima;
  const double *values, *diagonal;
};

PinnSparse *pinn_sparse_analyse(PinnArena *arena, int size, const int *groups, int block_count,
                                const PinnSparseBlock *blocks) {
  PinnSparse *m = PINN_NEW(arena, PinnSparse, 1);
  m->arena = m->top.arena = arena;
  m->ops = pinn_ldl_ops();
  m->size = size;
  m->tree = pinn_plan_assembly(arena, size, groups, block_count, blocks);
  m->outcomes = PINN_NEW(arena, SparseOutcome, m->tree.count);
  m->scales = PINN_NEW(arena, double, size);
  m->maxima = PINN_NEW(arena, double, size);
  return m;
}

double pinn_sparse_work(const PinnSparse *matrix) { return matrix->tree.work; }

double pinn_sparse_entries(const PinnSparse *matrix) {
  double entries = 0, largest = 0;
  for (const PinnFrontPlan *f = matrix->tree.fronts; f < matrix->tree.fronts + matrix->tree.count;
       f++) {
    entries += f->pivots * (f->size - f->pivots / 2.0);
    largest = fmax(largest, f->size);
  }
  return entries + 3 * largest * largest;
}

void pinn_sparse_expect_definite(PinnSparse *matrix) { matrix->definite = true; }

void pinn_sparse_expect_similar(PinnSparse *matrix) { matrix->similar = true; }

// ---- Equilibration

// Finds the largest magnitude in each row of S A S. Returns false if an entry is not finite.
static bool sparse_find_maxima(PinnSparse *m) {
  const double *s = m->scales;
  double *maxima = m->maxima, zero = 0;
  for (int i = 0; i < m->size; i++) {
    maxima[i] = fabs(m->diagonal[i]) * s[i] * s[i];
    zero += 0 * m->diagonal[i];
  }
  for (int k = 0; k < m->tree.block_count; k++) {
    const PinnSparseBlock *block = &m->tree.blocks[k].block;
    pinn_poll(m->arena, (double)block->rows * block->columns);
    zero += m->ops->raise_maxima(block, m->values, s, maxima);
  }
  return zero == 0;
}

// Ruiz's iteration, s_i <- s_i / sqrt(row i's largest), in powers of 2 so that it does not round.
static bool sparse_equilibrate(PinnSparse *m, bool warm) {
  for (int i = 0; !warm && i < m->size; i++) m->scales[i] = 1;
  for (int pass = 0; !m->definite && pass < SPARSE_SCALING_PASSES; pass++) {
    if (!sparse_find_maxima(m)) return false;
    int steepest = 0;
    for (int i = 0; i < m->size; i++) {
      int64_t bits = 0;
      memcpy(&bits, &m->maxima[i], sizeof bits);
      int exponent = (int)(bits >> 52), step = bits ? (1023 - exponent) / 2 : 0;
      bits = (int64_t)(1023 + step) << 52;
      double factor = 0;
      memcpy(&factor, &bits, sizeof factor);
      if (m->scales[i] * factor < 0x1p512) m->scales[i] *= factor; // Its square stays finite.
      if (abs(step) > steepest) steepest = abs(step);
    }
    if (steepest <= SPARSE_SETTLED_STEP) break;
  }
  return true;
}

// ---- Memory

static size_t sparse_aligned(size_t bytes) { return (bytes + 63) / 64 * 64; }

// Returns the place after the first `kept` bytes, with room for `bytes` more.
static void *sparse_room(SparseWorker *w, SparseBuffer *buffer, size_t kept, size_t bytes) {
  if (kept + bytes > buffer->capacity) {
    // The heap's pages cost nothing until they are touched.
    size_t capacity = (kept + bytes) / 2 * (w->arena->workspace ? 3 : 6) + 64;
    char *larger = pinn_reserve(w->arena, capacity, 1);
    *buffer = (SparseBuffer){kept ? memcpy(larger, buffer->at, kept) : larger, capacity};
  }
  return buffer->at + kept;
}

// Makes room for a panel. Its rows come last, so that only those used are kept.
static PinnPanel *sparse_new_panel(SparseWorker *w, size_t depth, int size) {
  size_t width = pinn_round_up(size, PINN_FRONT_UNIT);
  size_t head = sparse_aligned(sizeof(PinnPanel) + depth * sizeof(PinnPivot) + width * sizeof(int));
  size_t bytes = head + depth * width * sizeof(double);
  while (!w->chunk || w->chunk_used + bytes > w->chunk->capacity) {
    SparseChunk **next = w->chunk ? &w->chunk->next : &w->chunks;
    if (!*next) {
      size_t capacity = w->chunk ? w->chunk->capacity / 4 * 5 : SPARSE_CHUNK_BYTES;
      capacity = capacity + bytes < SPARSE_LARGE_CHUNK ? capacity + bytes
                 : bytes < SPARSE_LARGE_CHUNK          ? SPARSE_LARGE_CHUNK
                                                       : bytes;
      *next = pinn_reserve(w->arena, sizeof(SparseChunk) + capacity, 1);
      **next = (SparseChunk){.capacity = capacity};
    }
    w->chunk = *next;
    w->chunk_used = 0;
  }
  PinnPanel *panel = (PinnPanel *)(w->chunk->bytes + w->chunk_used);
  PinnPivot *pivots = (PinnPivot *)(panel + 1);
  w->chunk_used += head;
  *panel = (PinnPanel){.pivots = pivots,
                       .unknowns = (int *)(pivots + depth),
                       .rows = (double *)(w->chunk->bytes + w->chunk_used)};
  return panel;
}

// Spreads a column over the cache.
static size_t sparse_stride(size_t width) { return width % 32 ? width : width + PINN_FRONT_UNIT; }

static size_t sparse_front_bytes(int candidates, int size) {
  size_t width = pinn_round_up(size, PINN_FRONT_UNIT);
  size_t depth = pinn_least(candidates, PINN_FRONT_PANEL);
  return ((width + 1) * sparse_stride(width) + (depth + 2) * width) * sizeof(double);
}

static size_t sparse_triangle_bytes(size_t size) {
  return (size * (size + 1) / 2 + PINN_FRONT_UNIT) * sizeof(double);
}

// A front of zeros, with the unknowns still to be listed.
static PinnFront sparse_new_front(const PinnSparse *m, SparseWorker *w, int candidates, int size) {
  size_t width = pinn_round_up(size, PINN_FRONT_UNIT), stride = sparse_stride(width);
  size_t depth = pinn_least(candidates, PINN_FRONT_PANEL);
  double *at = sparse_room(w, &w->front, 0, sparse_front_bytes(candidates, size));
  PinnFront front = {.a = {at + (depth + 2) * width, stride},
                     .definite = m->definite,
                     .candidates = candidates,
                     .size = size,
                     .unknowns = (int *)at,
                     .mirrored = (bool *)(at + width / 2),
                     .live = (int64_t *)(at + width),
                     .work = at + 2 * width};
  m->ops->clear(&front);
  return front;
}

// ---- One front

static PinnFront sparse_assemble(const PinnSparse *m, SparseWorker *w, const PinnFrontPlan *plan) {
  int delayed = 0, place = 0;
  for (int c = plan->child; c >= 0; c = m->tree.fronts[c].sibling)
    delayed += m->outcomes[c].delayed;
  PinnFront front = sparse_new_front(m, w, delayed + plan->pivots, delayed + plan->size);
  memcpy(front.unknowns + delayed, plan->unknowns, plan->size * sizeof(int));
  PinnMatrix own = pinn_matrix_from(front.a, delayed, delayed);
  for (int i = 0; i < plan->pivots; i++) {
    int unknown = plan->unknowns[i];
    own.at[i * own.stride + i] = m->diagonal[unknown] * m->scales[unknown] * m->scales[unknown];
  }
  for (int k = 0; k < plan->block_count; k++)
    m->ops->add_block(&plan->blocks[k], m->values, m->scales, own);
  for (int c = plan->child; c >= 0; c = m->tree.fronts[c].sibling) {
    const SparseOutcome *child = &m->outcomes[c];
    const int *unknowns = (const int *)(child->worker->stack.at + child->at);
    memcpy(front.unknowns + place, unknowns, child->delayed * sizeof(int));
    m->ops->add_triangle((const double *)(unknowns + pinn_round_up(child->delayed, 2)),
                         (PinnRowRun){place - delayed, child->delayed}, &m->tree.fronts[c], own);
    place += child->delayed;
    if (child->worker == w && child->at < w->stack_used) w->stack_used = child->at;
  }
  return front;
}

// Pushes what is left of a front on the stack.
static void sparse_push(const PinnSparse *m, const PinnFront *front, SparseOutcome *outcome) {
  SparseWorker *w = outcome->worker;
  size_t rest = front->size - front->first;
  outcome->inertia = front->inertia;
  outcome->cost = front->cost;
  outcome->delayed = front->candidates - front->first;
  outcome->at = w->stack_used;
  size_t head = pinn_round_up(outcome->delayed, 2) * sizeof(int);
  size_t bytes = head + sparse_triangle_bytes(rest);
  char *to = sparse_room(w, &w->stack, w->stack_used, bytes);
  w->stack_used += bytes;
  memcpy(to, front->unknowns + front->first, outcome->delayed * sizeof(int));
  m->ops->pack_triangle(front, (double *)(to + head));
}

static void sparse_keep(SparseOutcome *outcome, PinnPanel *panel) {
  outcome->worker->chunk_used += (size_t)panel->count * panel->width * sizeof(double);
  panel->previous = outcome->last;
  *(outcome->last ? &outcome->last->next : &outcome->first) = panel;
  outcome->last = panel;
}

// No thread may jump out of a job, so each ends its own share, and the watchdog is polled after
// that.
static void sparse_poll(PinnSparse *m, SparseWorker *w, double work) {
  if (w == &m->top) {
    pinn_poll(m->arena, work);
    return;
  }
  if (w == m->workers && m->arena->watchdog && pinn_watchdog_has_expired(m->arena->watchdog, work))
    m->abandoned = true;
  if (m->abandoned) pinn_arena_fail(w->arena);
}

static void sparse_eliminate(PinnSparse *m, PinnPool *pool, PinnFront *front,
                             SparseOutcome *outcome) {
  while (!front->stuck) {
    sparse_poll(m, outcome->worker, (double)pinn_front_depth(front) * front->size * front->size);
    PinnPanel *panel = sparse_new_panel(outcome->worker, pinn_front_depth(front), front->size);
    pinn_front_eliminate(front, pool, panel);
    sparse_keep(outcome, panel);
  }
}

// Rows with a small diagonal that are coupled to a dense row would all be delayed to the root.
// Decoupling keeps their number within a multiple of the boundary's.
static void sparse_factor_front(PinnSparse *m, PinnPool *pool, int index) {
  SparseOutcome *outcome = &m->outcomes[index];
  PinnFront front = sparse_assemble(m, outcome->worker, &m->tree.fronts[index]);
  outcome->first = outcome->last = NULL;
  sparse_eliminate(m, pool, &front, outcome);
  int boundary = front.size - front.candidates;
  if (front.candidates - front.first > 2 * boundary + SPARSE_SPARE_DELAYS) {
    PinnPanel *panel = sparse_new_panel(outcome->worker, boundary, front.candidates);
    pinn_front_decouple(&front, panel);
    sparse_keep(outcome, panel);
    sparse_eliminate(m, pool, &front, outcome);
  }
  sparse_push(m, &front, outcome);
}

// ---- The tree

// Takes all the room that a worker needs if no pivot is delayed, since a buffer that has been
// outgrown is lost.
static void sparse_prepare(const PinnSparse *m, SparseWorker *w) {
  size_t front = 0, stack = 0, used = 0;
  for (int f = 0; f < m->tree.count; f++) {
    const PinnFrontPlan *fronts = m->tree.fronts;
    if (m->outcomes[f].worker != w) continue;
    for (int c = fronts[f].child; c >= 0; c = fronts[c].sibling)
      if (m->outcomes[c].worker == w)
        used -= sparse_triangle_bytes(fronts[c].size - fronts[c].pivots);
    used += sparse_triangle_bytes(fronts[f].size - fronts[f].pivots);
    stack = used > stack ? used : stack;
    front =
        (size_t)fmax((double)front, (double)sparse_front_bytes(fronts[f].pivots, fronts[f].size));
  }
  if (front > w->front.capacity) w->front = (SparseBuffer){pinn_reserve(w->arena, front, 1), front};
  if (stack > w->stack.capacity) w->stack = (SparseBuffer){pinn_reserve(w->arena, stack, 1), stack};
}

static void sparse_factor_share(PinnSparse *m, PinnPool *pool, SparseWorker *w) {
  if (m->definite) sparse_prepare(m, w);
  w->chunk = NULL;
  w->stack_used = 0;
  for (int f = 0; f < m->tree.count; f++)
    if (m->outcomes[f].worker == w) sparse_factor_front(m, pool, f);
}

static int sparse_heavier(const void *a, const void *b) {
  const PinnFrontPlan *x = *(const PinnFrontPlan *const *)a, *y = *(const PinnFrontPlan *const *)b;
  return x->work != y->work ? (x->work < y->work) - (x->work > y->work) : (x > y) - (x < y);
}

// The time, as work, of a front that no thread has to itself.
static double sparse_top_time(const PinnSparse *m, const PinnFrontPlan *front) {
  double own = front->work;
  for (int c = front->child; c >= 0; c = m->tree.fronts[c].sibling) own -= m->tree.fronts[c].work;
  double serial = fmin((double)SPARSE_SERIAL_ROWS / front->size, 1);
  return own * (serial + (1 - serial) / m->thread_count);
}

// Deals the largest subtrees of under `limit` to the threads, the heaviest first and each to the
// least loaded, and the other fronts to the top. Returns the time that this should take, as work.
static double sparse_deal(PinnSparse *m, double limit, const PinnFrontPlan **roots) {
  const PinnFrontPlan *fronts = m->tree.fronts;
  double top = 0, longest = 0;
  int count = 0;
  for (int f = m->tree.count - 1; f >= 0; f--) {
    m->outcomes[f].worker = &m->top;
    if (roots && fronts[f].work < limit)
      roots[count++] = &fronts[f], f = fronts[f].first;
    else
      top += sparse_top_time(m, &fronts[f]);
  }
  if (count) qsort(roots, count, sizeof *roots, sparse_heavier);
  for (int t = 0; t < m->worker_count; t++) m->workers[t].load = 0;
  for (int i = 0; i < count; i++) {
    SparseWorker *w = m->workers;
    for (int t = 1; t < m->thread_count; t++)
      if (m->workers[t].load < w->load) w = &m->workers[t];
    longest = fmax(longest, w->load += roots[i]->work);
    for (int g = roots[i]->first; g <= roots[i] - fronts; g++) m->outcomes[g].worker = w;
  }
  return top + longest;
}

static void sparse_schedule(PinnSparse *m, int thread_count) {
  if (thread_count > 1 && thread_count > m->worker_count) {
    m->workers = PINN_NEW(m->arena, SparseWorker, thread_count);
    m->worker_count = thread_count;
    for (int t = 0; t < thread_count; t++)
      m->workers[t].vector = pinn_reserve(m->arena, m->size, sizeof(double));
  }
  m->thread_count = thread_count;
  const PinnFrontPlan **roots =
      thread_count > 1 ? pinn_reserve(m->arena, m->tree.count, sizeof *roots) : NULL;
  double best = 0, least = sparse_deal(m, 0, roots) - SPARSE_SHARED_WORK, limit = m->tree.work;
  while (thread_count > 1 && (limit *= 0.7) > m->tree.work / (16 * thread_count)) {
    double time = sparse_deal(m, limit, roots);
    if (time < least) least = time, best = limit;
  }
  if (roots) sparse_deal(m, best, roots);
  m->shared = best > 0;
}

// A failed allocation must not jump to another thread's stack.
static void sparse_job(void *context, int thread, int thread_count) {
  (void)thread_count;
  PinnSparse *m = context;
  SparseWorker *w = &m->workers[thread];
  jmp_buf escape;
  w->own.escape = &escape;
  w->arena = &w->own;
  w->failed = true;
  if (setjmp(escape)) return;
  sparse_factor_share(m, NULL, w);
  w->failed = false;
}

static void sparse_factor_subtrees(PinnSparse *m, PinnPool *pool) {
  m->abandoned = false;
  for (int t = 0; t < m->thread_count; t++)
    pinn_arena_lend(m->arena, &m->workers[t].own, m->thread_count - t);
  pinn_pool_run(pool, sparse_job, m);
  for (int t = 0; t < m->thread_count; t++) {
    pinn_arena_lend(&m->workers[t].own, m->arena, 1);
    pinn_arena_adopt(m->arena, &m->workers[t].own);
  }
  pinn_poll(m->arena, 0);
  for (int t = 0; t < m->thread_count; t++)
    if (m->workers[t].failed) pinn_arena_fail(m->arena);
}

PinnInertia pinn_sparse_factor(PinnSparse *matrix, PinnPool *pool, const double *values,
                               const double *diagonal) {
  PinnSparse *m = matrix;
  m->values = values;
  m->diagonal = diagonal;
  bool warm = m->similar && m->factored;
  m->factored = false;
  PinnInertia sum = {0};
  if (!sparse_equilibrate(m, warm)) return sum;
  int thread_count = m->tree.work > SPARSE_SHARED_WORK ? pinn_pool_size(pool) : 1;
  if (thread_count != m->thread_count) sparse_schedule(m, thread_count);
  if (m->shared) sparse_factor_subtrees(m, pool);
  sparse_factor_share(m, pool, &m->top);
  for (const SparseOutcome *o = m->outcomes; o < m->outcomes + m->tree.count; o++) {
    sum.positive += o->inertia.positive;
    sum.negative += o->inertia.negative;
    sum.zero += o->inertia.zero;
  }
  m->factored = sum.positive + sum.negative + sum.zero == m->size; // Unless something overflowed.
  return m->factored ? sum : (PinnInertia){0};
}

// ---- Solves

// These take the fronts of one worker, or all for NULL.
static void sparse_forward(const PinnSparse *m, const SparseWorker *w, double *x) {
  for (const SparseOutcome *o = m->outcomes; o < m->outcomes + m->tree.count; o++)
    for (const PinnPanel *p = o->first; p && (!w || o->worker == w); p = p->next)
      m->ops->forward(p, x);
}

static void sparse_backward(const PinnSparse *m, const SparseWorker *w, double *x) {
  for (const SparseOutcome *o = m->outcomes + m->tree.count; o-- > m->outcomes;)
    for (const PinnPanel *p = o->last; p && (!w || o->worker == w); p = p->previous)
      m->ops->backward(p, x);
}

static void sparse_scale(const PinnSparse *m, double *x) {
  for (int i = 0; i < m->size; i++) x[i] *= m->factored ? m->scales[i] : NAN;
}

void pinn_sparse_solve(const PinnSparse *matrix, double *x) {
  sparse_scale(matrix, x);
  if (!matrix->factored) return;
  sparse_forward(matrix, NULL, x);
  sparse_backward(matrix, NULL, x);
  sparse_scale(matrix, x);
}

void pinn_sparse_solve_many(const PinnSparse *matrix, PinnArena *scratch, int count,
                            double *const *x) {
  const PinnSparse *m = matrix;
  for (int k = 0; k < count; k++) sparse_scale(m, x[k]);
  if (!m->factored) return;
  PinnArena mark = *scratch;
  size_t width = pinn_round_up(count, PINN_FRONT_UNIT);
  PinnMatrix all = {PINN_NEW(scratch, double, m->size *width), width};
  for (int i = 0; i < m->size; i++)
    for (int k = 0; k < count; k++) all.at[i * width + k] = x[k][i];
  for (const SparseOutcome *o = m->outcomes; o < m->outcomes + m->tree.count; o++)
    for (const PinnPanel *p = o->first; p; p = p->next) pinn_panel_forward(scratch, p, all);
  for (const SparseOutcome *o = m->outcomes + m->tree.count; o-- > m->outcomes;)
    for (const PinnPanel *p = o->last; p; p = p->previous) pinn_panel_backward(scratch, p, all);
  for (int i = 0; i < m->size; i++)
    for (int k = 0; k < count; k++) x[k][i] = all.at[i * width + k] * m->scales[i];
  pinn_arena_rewind(scratch, mark);
}

typedef struct {
  const PinnSparse *m;
  double *x;
} SparseSolve;

// Subtrees add to the same rows above them, so each thread has a vector of its own. It takes its
// pivots' part of x, and leaves 0 there.
static void sparse_forward_job(void *context, int thread, int thread_count) {
  (void)thread_count;
  const SparseSolve *s = context;
  const SparseWorker *w = &s->m->workers[thread];
  memset(w->vector, 0, s->m->size * sizeof *w->vector);
  for (int f = 0; f < s->m->tree.count; f++)
    for (int i = 0; s->m->outcomes[f].worker == w && i < s->m->tree.fronts[f].pivots; i++) {
      int unknown = s->m->tree.fronts[f].unknowns[i];
      w->vector[unknown] = s->x[unknown];
      s->x[unknown] = 0;
    }
  sparse_forward(s->m, w, w->vector);
}

static void sparse_backward_job(void *context, int thread, int thread_count) {
  (void)thread_count;
  const SparseSolve *s = context;
  sparse_backward(s->m, &s->m->workers[thread], s->x);
}

void pinn_sparse_solve_shared(PinnSparse *matrix, PinnPool *pool, double *x) {
  PinnSparse *m = matrix;
  if (!m->factored || !m->shared) {
    pinn_sparse_solve(m, x);
    return;
  }
  sparse_scale(m, x);
  pinn_pool_run(pool, sparse_forward_job, &(SparseSolve){m, x});
  for (int t = 0; t < m->thread_count; t++) pinn_axpy(m->size, 1, m->workers[t].vector, x);
  sparse_forward(m, &m->top, x);
  sparse_backward(m, &m->top, x);
  pinn_pool_run(pool, sparse_backward_job, &(SparseSolve){m, x});
  sparse_scale(m, x);
}

double pinn_sparse_cost(const PinnSparse *matrix) {
  double cost = 0;
  for (int f = 0; matrix->factored && f < matrix->tree.count; f++) cost += matrix->outcomes[f].cost;
  return cost;
}
