#include "fit/pushes.h"

#include "base/fit_tuning.h"
#include "base/watchdog.h"

#include <string.h>

typedef enum { PUSH_WAITING, PUSH_WAITING_ALONE, PUSH_SOLVED, PUSH_GIVEN } PushState;

enum { PUSHES_AT_ONCE = 32 }; // Solves. So many fill the widest register tile.

// Params that are pushed in one solve.
typedef struct {
  int *owners; // [part]: the param that reaches it, or -1.
  int count;
  bool spreads; // The relations passed the push on to other params.
} PushGroup;

struct PinnPushes {
  PinnArena *arena;
  const PinnDiscrete *d;
  PinnKkt *kkt;
  // By unknown and then by constraint. A part is what the Jacobian connects without the params, and
  // is named by one of its members.
  int *parts;
  int *last, *earlier; // Each param's blocks of the Jacobian, as lists that end with -1.
  PushState *states;   // [param]
  int *places;         // [param]: its group, once it is solved.
  PushGroup groups[PUSHES_AT_ONCE];
  double *responses[PUSHES_AT_ONCE];
};

static int pushes_find(int *parts, int i) {
  while (parts[i] != i) i = parts[i] = parts[parts[i]];
  return i;
}

PinnPushes *pinn_pushes_new(PinnArena *arena, const PinnDiscrete *d, PinnKkt *kkt) {
  const PinnBlockMatrix *jacobian = &d->nlp.jacobian;
  int n = d->nlp.n, size = n + d->nlp.m, params = d->model->problem->param_count;
  PinnPushes p = {arena,
                  d,
                  kkt,
                  .parts = PINN_NEW(arena, int, size),
                  .last = PINN_NEW(arena, int, params),
                  .earlier = PINN_NEW(arena, int, jacobian->count),
                  .states = PINN_NEW(arena, PushState, params),
                  .places = PINN_NEW(arena, int, params)};
  for (int g = 0; g < params && g < PUSHES_AT_ONCE; g++) {
    p.groups[g].owners = pinn_reserve(arena, size, sizeof(int));
    p.responses[g] = pinn_reserve(arena, size, sizeof(double));
  }
  for (int i = 0; i < size; i++) p.parts[i] = i;
  for (int j = 0; j < params; j++) p.last[j] = -1;
  for (int k = 0; k < jacobian->count; k++) {
    PinnSparseBlock b = jacobian->blocks[k];
    if (b.column >= d->first_param && b.column < d->first_junction) {
      p.earlier[k] = p.last[b.column - d->first_param];
      p.last[b.column - d->first_param] = k;
      continue;
    }
    int part = pushes_find(p.parts, b.column);
    for (int i = 0; i < b.columns; i++) p.parts[pushes_find(p.parts, b.column + i)] = part;
    for (int i = 0; i < b.rows; i++) p.parts[pushes_find(p.parts, n + b.row + i)] = part;
  }
  for (int i = 0; i < size; i++) p.parts[i] = pushes_find(p.parts, i);
  return pinn_duplicate(arena, &p, 1, sizeof p);
}

// Gives param j the parts that it reaches, unless another has one of them.
static bool pushes_claim(const PinnPushes *p, int *owners, int j) {
  const PinnNlp *nlp = &p->d->nlp;
  for (int takes = 0; takes < 2; takes++)
    for (int k = p->last[j]; k >= 0; k = p->earlier[k])
      for (int i = 0; i < nlp->jacobian.blocks[k].rows; i++) {
        int *owner = &owners[p->parts[nlp->n + nlp->jacobian.blocks[k].row + i]];
        if (!takes && *owner >= 0) return false;
        if (takes) *owner = j;
      }
  owners[p->d->first_param + j] = j;
  return true;
}

static int pushes_first(const PinnPushes *p, PushState least, PushState most) {
  for (int j = 0; j < p->d->model->problem->param_count; j++)
    if (p->states[j] >= least && p->states[j] <= most) return j;
  return -1;
}

// Makes group g of `first`, and of the later params that can go with it.
static void pushes_gather(PinnPushes *p, int g, int first) {
  size_t size = (size_t)p->d->nlp.n + p->d->nlp.m;
  PushGroup *group = &p->groups[g];
  memset(group->owners, -1, size * sizeof *group->owners);
  memset(p->responses[g], 0, size * sizeof **p->responses);
  group->count = 0;
  bool alone = p->states[first] == PUSH_WAITING_ALONE;
  for (int j = first; j < p->d->model->problem->param_count; j++) {
    if (j != first && (alone || p->states[j] != PUSH_WAITING)) continue;
    if (!pushes_claim(p, group->owners, j)) continue;
    p->states[j] = PUSH_SOLVED;
    p->places[j] = g;
    p->responses[g][p->d->first_param + j] = 1;
    group->count++;
  }
}

static bool pushes_is_in(const PinnPushes *p, int j, int g) {
  return p->states[j] == PUSH_SOLVED && p->places[j] == g;
}

// If a group moves any other param, its responses cannot be told apart, and each must go alone.
static void pushes_judge(PinnPushes *p, int g) {
  PushGroup *group = &p->groups[g];
  int params = p->d->model->problem->param_count;
  const double *moves = p->responses[g] + p->d->first_param;
  group->spreads = false;
  for (int j = 0; j < params; j++)
    group->spreads |= !pushes_is_in(p, j, g) && !(fabs(moves[j]) < PINN_TANGENT_LEAK);
  for (int j = 0; group->spreads && group->count > 1 && j < params; j++)
    if (pushes_is_in(p, j, g)) p->states[j] = PUSH_WAITING_ALONE;
}

static void pushes_solve(PinnPushes *p) {
  int count = 0;
  for (; count < PUSHES_AT_ONCE; count++) {
    int first = pushes_first(p, PUSH_WAITING, PUSH_WAITING_ALONE);
    if (first < 0) break;
    pushes_gather(p, count, first);
  }
  pinn_poll(p->arena, (double)count * (double)p->d->nlp.jacobian.size);
  pinn_kkt_solve_many(p->kkt, p->arena, count, p->responses);
  for (int g = 0; g < count; g++) pushes_judge(p, g);
}

int pinn_next_push(PinnPushes *p, double *step) {
  int j = 0;
  while ((j = pushes_first(p, PUSH_SOLVED, PUSH_SOLVED)) < 0) pushes_solve(p);
  p->states[j] = PUSH_GIVEN;
  const PushGroup *group = &p->groups[p->places[j]];
  const double *response = p->responses[p->places[j]];
  for (int i = 0; i < p->d->nlp.n; i++)
    step[i] = group->spreads || group->owners[p->parts[i]] == j ? response[i] : 0;
  return j;
}
