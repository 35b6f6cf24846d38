// The parts of the runtime that only some problems need, each named by the functions that enter it.
// What is reached only through those is left out with them.
#include "backend/c_runtime.h"

#include "solve/field_solver.h"
#include "solve/goal.h"
#include "solve/hierarchy.h"

typedef struct {
  PinnArena *arena;
  int count;
  CStub *stubs;
} Stubs;

// `entries` ends with NULL.
static void leave_out(Stubs *s, const char *const *entries) {
  for (; *entries; entries++) PINN_PUSH(s->arena, s->stubs, s->count, (CStub){*entries, NULL});
}

#define PART(needed, ...)                                                                          \
  if (!(needed)) leave_out(s, (const char *const[]){__VA_ARGS__, NULL})

static bool has_known_network(const PinnProblem *problem) {
  for (int k = 0; k < problem->known_count; k++)
    if (problem->knowns[k].kind == PINN_KNOWN_NETWORK) return true;
  return false;
}

static void add_routes(Stubs *s, const PinnProblem *problem) {
  bool field_cells = problem->field && pinn_suits_cells(s->arena, problem);
  bool fit = problem->param_count && pinn_has_fit(problem);
  PART(fit, "pinn_solve_fit");
  PART(fit && !problem->field && problem->cells, "pinn_shoot");
  PART(pinn_has_fit(problem) && !problem->field && problem->cells, "pinn_cell_tangents");
  PART(pinn_is_regression(problem), "pinn_solve_regression");
  PART(!problem->field && problem->cells && !pinn_is_regression(problem), "pinn_solve_on_cells");
  PART(!problem->field && !problem->cells, "pinn_solve_on_perceptron");
  PART(problem->field, "pinn_suits_cells");
  PART(field_cells, "pinn_solve_field", "pinn_field_values", "engine_index_cells",
       "engine_run_cells");
  PART(field_cells || has_known_network(problem), "pinn_piecewise", "pinn_piecewise_jets");
  PART(problem->known_count, "pinn_known_pass_new", "pinn_known_bind", "pinn_known_jets");
  PART(problem->field && !field_cells, "solve_on_one_network");
  PART(problem->field ? !field_cells : !problem->cells, "vec_single_ops");
}

static void add_shapes(Stubs *s, const PinnProblem *problem) {
  bool shapes = problem->region.dimensions;
  for (int k = 0; k < problem->known_count; k++) shapes |= problem->knowns[k].region.dimensions > 0;
  PART(shapes, "pinn_region_contains", "pinn_surface_new", "pinn_surface_point",
       "pinn_region_cubature", "nodes_surface");
}

// Those of the solver on cells in one variable.
static void add_line(Stubs *s, const PinnProblem *problem) {
  PinnTraits traits = pinn_traits(s->arena, problem);
  bool boundaries = false;
  for (int b = 0; b < problem->block_count; b++)
    boundaries |= problem->blocks[b].set == PINN_SET_BOUNDARY;
  PART(false, "pinn_checkpoint");
  PART(has_known_network(problem), "pinn_net_new", "pinn_net_load", "pinn_pass_new",
       "pinn_pass_forward");
  PART(boundaries, "pinn_cloud_batch");
  PART(traits.has_goal, "pinn_interior_point", "train_minimise", "train_approach",
       "certificate_minimum", "pinn_duals_add", "pinn_sensitivities", "pinn_find_arcs",
       "solver_prefer_costates");
  PART(!traits.has_goal || traits.has_fit, "certificate_branches", "certificate_family",
       "pinn_find_idle_limit");
  PART(problem->kernels_block >= 0, "certificate_kernels");
  PART(problem->param_count ? pinn_has_fit(problem) : traits.isolated, "pinn_solve_by_windows",
       "solver_march", "certificate_march");
}

CRuntimeCut c_parts_of_trainer(PinnArena *arena, const PinnProblem *problem) {
  Stubs s = {.arena = arena};
  add_routes(&s, problem);
  add_shapes(&s, problem);
  if (!problem->field && problem->cells) add_line(&s, problem);
  return (CRuntimeCut){s.count, s.stubs, false};
}

// One thread, with no clock, heap or text.
static const CStub BARE_MACHINE[] = {
    {"pinn_heap_take", NULL},
    {"pinn_heap_give", NULL},
    {"pinn_arena_fail", "longjmp(*arena->escape, 1);"},
    {"pinn_format", "return \"\";"},
    {"pinn_now", "return 0;"},
    {"pinn_isa", "\n#ifdef __AVX512VL__\n  return PINN_X86 * PINN_ISA_AVX512;\n#else\n"
                 "  return PINN_X86 * PINN_ISA_AVX2;\n#endif\n"},
    {"pinn_pool_start", "return NULL;"},
    {"pinn_pool_stop", ""},
    {"pinn_pool_join", ""},
    {"pinn_pool_sum", ""},
    {"pinn_pool_size", "return 1;"},
    {"pinn_pool_run", "job(context, 0, 1);"},
    {"solve_job", NULL},
    {"solve_gather", ""},
    {"sparse_factor_subtrees", NULL},
    {"front_is_packed", "return false;"},
    {"pinn_run_watchdog", "return NULL;"},
    {"pinn_watchdog_run", "return body(context), true;"},
    {"pinn_watchdog_swap", "return NULL;"},
    {"pinn_watchdog_renew", ""},
    {"pinn_watchdog_has_expired", "return false;"},
};

// What a result has beside its state, its goal, its errors and its status.
static const CStub UNREPORTED[] = {
    {"persistent_prepare", NULL}, // It always has an answer to start from.
    {"pinn_ensemble", NULL},
    {"pinn_trace", ""},
    {"run_record", ""},
    {"pinn_discrete_terms", "return 0;"},
    {"pinn_run_checkpoint_is_due", "return false;"},
    {"pinn_solver_checkpoint", NULL},
    {"pinn_bookmark_write", "return (PinnBookmark){0};"},
    {"solver_prefer_costates", NULL},
    {"pinn_rich_multipliers", "return NULL;"},
    {"pinn_duals_multipliers", "return NULL;"},
    {"outcome_add_duals", ""},
    {"pinn_find_arcs", ""},
    {"pinn_check_expects", "return NULL;"},
    {"outcome_reason", "return pinn_is_solved(out->solver, out->attempt) ? NULL : \"\";"},
};

static void add_stubs(Stubs *s, size_t count, const CStub *stubs) {
  for (size_t i = 0; i < count; i++) PINN_PUSH(s->arena, s->stubs, s->count, stubs[i]);
}

// These are too small to matter to a trainer.
static void add_details(Stubs *s, const PinnProblem *problem) {
  PinnTraits traits = pinn_traits(s->arena, problem);
  PART(pinn_is_infinite(problem), "pinn_choose_tail", "solver_truncate", "pinn_lengthen_tail");
  PART(!traits.has_goal || traits.has_fit, "pinn_satisfy", "pinn_flush_zeros",
       "certificate_satisfy");
  PART(!pinn_runs_stage(&problem->settings, PINN_NEWTON) || problem->settings.adam.named ||
           problem->settings.lbfgs.named,
       "pinn_augmented_lagrangian");
  PART(pinn_suits_hierarchy(s->arena, problem), "persistent_climb");
}

CRuntimeCut c_parts_of_solver(PinnArena *arena, const PinnProblem *problem) {
  CRuntimeCut trainer = c_parts_of_trainer(arena, problem);
  Stubs s = {.arena = arena};
  add_stubs(&s, trainer.stub_count, trainer.stubs);
  add_stubs(&s, sizeof BARE_MACHINE / sizeof *BARE_MACHINE, BARE_MACHINE);
  add_stubs(&s, sizeof UNREPORTED / sizeof *UNREPORTED, UNREPORTED);
  add_details(&s, problem);
  return (CRuntimeCut){s.count, s.stubs, true};
}
