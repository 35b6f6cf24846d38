#include "fit/pushes.h"

#include "base/fit_tuning.h"

#include <string.h>

typedef enum { PUSH_WAITING, PUSH_WAITING_ALONE, PUSH_SOLVED, PUSH_GIVEN } PushState;

struct PinnPushes {
  const PinnDiscrete *d;
  PinnKkt *kkt;
  // These two are by unknown and then by constraint. A part is what the Jacobian connects without
  // the params, and is named by one of its members.
  int *parts, *owners; // The second has the param of the present solve that reaches a part, or -1.
  int *last, *earlier; // Each param's blocks of the Jacobian, as lists that end with -1.
  PushState *states;   // [param]
  double *response;
  bool spreads; // The relations passed the push on to other params.
};

static int pushes_find(int *parts, int i) {
  while (parts[i] != i) i = parts[i] = parts[parts[i]];
  return i;
}

PinnPushes *pinn_pushes_new(PinnArena *arena, const PinnDiscrete *d, PinnKkt *kkt) {
  const PinnBlockMatrix *jacobian = &d->nlp.jacobian;
  int n = d->nlp.n, size = n + d->nlp.m, params = d->model->problem->param_count;
  PinnPushes p = {d,
                  kkt,
                  PINN_NEW(arena, int, size),
                  PINN_NEW(arena, int, size),
                  PINN_NEW(arena, int, params),
                  PINN_NEW(arena, int, jacobian->count),
                  PINN_NEW(arena, PushState, params),
                  PINN_NEW(arena, double, size),
                  false};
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
static bool pushes_claim(const PinnPushes *p, int j) {
  const PinnNlp *nlp = &p->d->nlp;
  for (int takes = 0; takes < 2; takes++)
    for (int k = p->last[j]; k >= 0; k = p->earlier[k])
      for (int i = 0; i < nlp->jacobian.blocks[k].rows; i++) {
        int *owner = &p->owners[p->parts[nlp->n + nlp->jacobian.blocks[k].row + i]];
        if (!takes && *owner >= 0) return false;
        if (takes) *owner = j;
      }
  p->owners[p->d->first_param + j] = j;
  return true;
}

// Pushes on `first`, and on the later params that can go with it. If that moves any other, their
// responses cannot be told apart, and each must go alone.
static void pushes_solve(PinnPushes *p, int first) {
  size_t size = (size_t)p->d->nlp.n + p->d->nlp.m;
  int params = p->d->model->problem->param_count, count = 0;
  double *moves = p->response + p->d->first_param;
  memset(p->owners, -1, size * sizeof *p->owners);
  memset(p->response, 0, size * sizeof *p->response);
  bool alone = p->states[first] == PUSH_WAITING_ALONE;
  for (int j = first; j < params; j++)
    if ((j == first || (!alone && p->states[j] == PUSH_WAITING)) && pushes_claim(p, j))
      p->states[j] = PUSH_SOLVED, moves[j] = 1, count++;
  pinn_kkt_solve(p->kkt, p->response, 1);
  p->spreads = false;
  for (int j = 0; j < params; j++)
    p->spreads |= p->states[j] != PUSH_SOLVED && !(fabs(moves[j]) < PINN_TANGENT_LEAK);
  for (int j = first; p->spreads && count > 1 && j < params; j++)
    if (p->states[j] == PUSH_SOLVED) p->states[j] = PUSH_WAITING_ALONE;
}

static int pushes_first(const PinnPushes *p, PushState least, PushState most) {
  for (int j = 0; j < p->d->model->problem->param_count; j++)
    if (p->states[j] >= least && p->states[j] <= most) return j;
  return -1;
}

int pinn_next_push(PinnPushes *p, double *step) {
  int j = 0;
  while ((j = pushes_first(p, PUSH_SOLVED, PUSH_SOLVED)) < 0)
    pushes_solve(p, pushes_first(p, PUSH_WAITING, PUSH_WAITING_ALONE));
  p->states[j] = PUSH_GIVEN;
  for (int i = 0; i < p->d->nlp.n; i++)
    step[i] = p->spreads || p->owners[p->parts[i]] == j ? p->response[i] : 0;
  return j;
}
