#include "colloc/engine.h"

#include "base/tuning.h"
#include "base/watchdog.h"
#include "geometry/region.h"
#include "geometry/sample.h"
#include "mesh/axis.h"
#include "net/legendre.h"

#include <math.h>
#include <string.h>

// Less work than this, in points times weights, is done sooner on one thread.
static const double ENGINE_PARALLEL_WORK = 1e5;

enum { ENGINE_LEAST_TILE = 4, ENGINE_TILE_UNITS = 6000 };
enum { ENGINE_TABLE_OUTPUTS = 4 }; // Tabulating Legendre units costs as much as so many outputs.

static int engine_larger(int a, int b) { return a > b ? a : b; }

static double **engine_columns(PinnArena *arena, int count) {
  double **columns = PINN_NEW(arena, double *, count);
  double *numbers = PINN_NEW(arena, double, (size_t)count *PINN_TILE);
  for (int i = 0; i < count; i++) columns[i] = numbers + (size_t)i * PINN_TILE;
  return columns;
}

static void engine_add_pass(const PinnEngine *engine, PinnTile *tile, int probe, int network,
                            int jet_set) {
  const PinnProblem *problem = engine->problem;
  if (pinn_is_legendre(&engine->state->shapes[network])) return;
  PinnPass **pass = &tile->passes[probe * problem->jet_set_count + jet_set];
  const PinnJetSet *sets =
      pinn_is_fourier(problem, engine->state) ? problem->fourier_sets : problem->jet_sets;
  if (!*pass)
    *pass = pinn_pass_new(engine->arena, &engine->state->shapes[network], engine->precision,
                          &sets[jet_set]);
}

static void engine_add_probe(const PinnEngine *engine, PinnTile *tile, const PinnProbe *probe,
                             int p) {
  PinnKnownPass **pass = &tile->known_passes[probe->jet_set];
  if (!probe->known) {
    engine_add_pass(engine, tile, p, probe->network, probe->jet_set);
  } else if (!*pass) {
    *pass = pinn_known_pass_new(engine->arena, engine->problem, probe->network,
                                &engine->problem->jet_sets[probe->jet_set]);
    pinn_known_bind(engine->arena, *pass, engine->state);
  }
}

static PinnTile engine_tile(const PinnEngine *engine) {
  const PinnProblem *problem = engine->problem;
  int columns = 0, results = 2, probes = 1, streams = 0, outputs = problem->output_count;
  for (int k = 0; k < problem->known_count; k++)
    outputs = engine_larger(outputs, problem->knowns[k].outputs);
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    columns = engine_larger(columns, block->first_input + block->input_count + block->row_count);
    results = engine_larger(results, block->row_count + block->slope_count);
    results = engine_larger(results, block->curvature_count);
    probes = engine_larger(probes, block->probe_count);
  }
  for (int j = 0; j < problem->jet_set_count; j++)
    streams = engine_larger(streams, problem->jet_sets[j].stream_count);
  PinnArena *arena = engine->arena;
  pinn_allocate(arena, PINN_THREAD_GAP, 1); // After the last thread's.
  PinnTile tile = {.columns = engine_columns(arena, columns)};
  tile.results = engine_columns(arena, results);
  tile.segments = PINN_NEW(arena, int, engine_larger(probes, 16)); // A cache line of its own.
  tile.passes = PINN_NEW(arena, PinnPass *, (size_t)probes * problem->jet_set_count);
  tile.known_passes = PINN_NEW(arena, PinnKnownPass *, problem->jet_set_count);
  tile.factors = PINN_NEW(arena, double, engine_larger(columns, 8));
  tile.net_inputs = PINN_NEW(arena, double, (size_t)PINN_MAX_VARIABLES *PINN_TILE);
  tile.jets = PINN_NEW(arena, double, (size_t)outputs *streams *PINN_TILE);
  for (int n = 0; n < problem->network_count; n++)
    engine_add_pass(engine, &tile, 0, n, problem->networks[n].jet_set);
  for (int b = 0; b < problem->block_count; b++) {
    const PinnBlock *block = &problem->blocks[b];
    if (!block->trained && engine->precision != PINN_DOUBLE) continue;
    for (int p = 0; p < block->probe_count; p++)
      engine_add_probe(engine, &tile, &block->probes[p], p);
  }
  return tile;
}

static int engine_tile_points(const PinnProblem *problem, const PinnState *state) {
  int points = PINN_TILE;
  for (int n = 0; pinn_is_fourier(problem, state) && n < problem->network_count; n++)
    while (points > ENGINE_LEAST_TILE && points * state->shapes[n].widths[0] > ENGINE_TILE_UNITS)
      points /= 2;
  return points;
}

static void engine_index_cells(PinnEngine *engine) {
  const PinnState *state = engine->state;
  PinnBases bases = {.arena = engine->arena};
  PinnPiecewise *pieces = PINN_NEW(engine->arena, PinnPiecewise, engine->problem->network_count);
  engine->pieces = pieces;
  for (int n = 0; n < engine->problem->network_count; n++)
    pieces[n] = pinn_piecewise(engine->arena, &bases, &state->cells[n], state->shapes[n].inputs,
                               state->shapes[n].outputs);
}

PinnEngine *pinn_engine_new(PinnArena *arena, const PinnProblem *problem, PinnState *state,
                            PinnPrecision precision, PinnPool *pool) {
  PinnEngine *engine = PINN_NEW(arena, PinnEngine, 1);
  *engine = (PinnEngine){.arena = arena,
                         .problem = problem,
                         .state = state,
                         .precision = precision,
                         .pool = pool,
                         .tile_points = engine_tile_points(problem, state)};
  engine->gauss =
      pinn_reserve(arena, (size_t)PINN_MAX_NODES * (PINN_MAX_NODES + 1), sizeof(double));
  engine->tiles = PINN_NEW(arena, PinnTile, pinn_pool_size(pool));
  for (int t = 0; t < pinn_pool_size(pool); t++) engine->tiles[t] = engine_tile(engine);
  pinn_engine_load_all(engine);
  if (state->cells) engine_index_cells(engine);
  if (!problem->region.dimensions) return engine;
  // The ends of a shape's variables are constants, so their kernel reads nothing but params.
  const PinnBlock *ends = &problem->blocks[problem->ends_block];
  pinn_tile_start(engine, engine->tiles, ends, &(PinnBatch){0}, 0, 1);
  pinn_kernel_run(ends->evaluate, PINN_PAD, (const void *const *)engine->tiles->columns,
                  (void *const *)engine->tiles->results);
  for (size_t i = 0; i < (size_t)problem->region.dimensions; i++) {
    double *const *results = engine->tiles->results + 2 * (problem->region.first_variable + i);
    engine->region_lower[i] = *results[0];
    engine->region_length[i] = *results[1] - *results[0];
  }
  return engine;
}

const double *pinn_engine_gauss(PinnEngine *engine, int nodes) {
  double *rule = engine->gauss + (size_t)nodes * (nodes - 1);
  if (!(engine->has_gauss >> (nodes - 1) & 1)) pinn_gauss(nodes, rule, rule + nodes);
  engine->has_gauss |= UINT64_C(1) << (nodes - 1);
  return rule;
}

PinnNet *pinn_engine_net(const PinnEngine *engine, int segment, int network) {
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a state has at least one segment.
  return engine->nets[segment * engine->problem->network_count + network];
}

PinnPass *pinn_tile_pass(const PinnEngine *engine, const PinnTile *tile, int probe, int jet_set) {
  return tile->passes[probe * engine->problem->jet_set_count + jet_set];
}

void pinn_engine_load(PinnEngine *engine, int first_segment, int end_segment) {
  int networks = engine->problem->network_count;
  if (pinn_is_legendre(engine->state->shapes)) return; // Those are read where they lie.
  while (engine->net_count < end_segment * networks) {
    PinnNet *net = pinn_net_new(engine->arena, &engine->state->shapes[engine->net_count % networks],
                                engine->precision, pinn_pool_size(engine->pool));
    PINN_PUSH(engine->arena, engine->nets, engine->net_count, net);
  }
  for (int s = first_segment; s < end_segment; s++)
    for (int n = 0; n < networks; n++)
      pinn_net_load(pinn_engine_net(engine, s, n), engine->pool,
                    pinn_weights(engine->problem, engine->state, s, n));
}

void pinn_engine_load_all(PinnEngine *engine) {
  pinn_engine_load(engine, 0, engine->state->segment_count);
}

// ---- One tile

static void engine_fill(double *column, size_t begin, size_t end, double value) {
  for (size_t i = begin; i < end; i++) column[i] = value;
}

void pinn_tile_start(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block,
                     const PinnBatch *points, int begin, int end) {
  int count = tile->count = end - begin < engine->tile_points ? end - begin : engine->tile_points;
  // A whole tile may be any amount of work. No thread may jump out of a pool's job.
  if (!engine->pool) pinn_poll(engine->arena, count * PINN_POLL_WORK / PINN_TILE);
  int known = block->coordinate_count;
  if (points->coordinate_count < known) known = points->coordinate_count;
  for (int c = 0; c < known; c++) {
    double *column = tile->columns[c];
    memcpy(column, points->coordinates + (size_t)c * points->count + begin, count * sizeof *column);
    engine_fill(column, count, pinn_padded(count), column[count - 1]);
  }
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    double value;
    if (input->kind == PINN_INPUT_PARAM)
      value = engine->state->params[input->source];
    else if (input->kind == PINN_INPUT_CONST)
      value = engine->problem->consts[input->source].value;
    else if (input->kind == PINN_INPUT_SIDE)
      value = 0;
    else if (input->kind == PINN_INPUT_TAIL)
      value = !input->source      ? engine->state->tail
              : engine->truncated ? PINN_TRUNCATED_REACH
                                  : 1 - PINN_FAR_GAP;
    else if (input->kind == PINN_INPUT_WIDTH)
      value = engine->width * (engine->width > 0 && engine->sizes && input->source >= 0
                                   ? engine->sizes[input->source]
                                   : 1);
    else
      continue;
    engine_fill(tile->columns[block->first_input + j], 0, pinn_padded(count), value);
  }
}

void pinn_tile_place(PinnTile *tile, const PinnProbe *probe) {
  if (probe->locate)
    pinn_kernel_run(probe->locate, pinn_padded(tile->count), (const void *const *)tile->columns,
                    (void *const *)tile->columns + probe->column);
}

void pinn_tile_read_known(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block, int p) {
  const PinnProbe *probe = &block->probes[p];
  pinn_tile_place(tile, probe);
  pinn_known_jets(tile->known_passes[probe->jet_set], tile->count,
                  (const double *const *)tile->columns + probe->column, engine->strict, tile->jets);
  size_t streams = engine->problem->jet_sets[probe->jet_set].stream_count;
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    if (input->kind != PINN_INPUT_KNOWN || input->source != p) continue;
    double *column = tile->columns[block->first_input + j];
    memcpy(column, tile->jets + (input->item * streams + input->stream) * PINN_TILE,
           tile->count * sizeof *column);
    engine_fill(column, tile->count, pinn_padded(tile->count), column[0]);
  }
}

// Finds the probe's segment for the tile's first point, and ends the tile where it leaves that.
static void engine_locate(const PinnEngine *engine, PinnTile *tile, const PinnProbe *probe,
                          int *segment) {
  pinn_tile_place(tile, probe);
  const PinnState *state = engine->state;
  int along = pinn_axis_input(engine->problem, probe->network);
  *segment = 0;
  if (along < 0 || state->segment_count == 1) return;
  const double *place = tile->columns[probe->column + along];
  *segment = pinn_find_segment(state, place[0], probe->before);
  double low = state->breaks[*segment], high = state->breaks[*segment + 1];
  int count = 1;
  while (count < tile->count && ((place[count] > low && place[count] < high) ||
                                 pinn_find_segment(state, place[count], probe->before) == *segment))
    count++;
  tile->count = count;
}

void pinn_tile_finish(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block) {
  for (int p = 0; p < block->probe_count; p++)
    if (block->probes[p].late) pinn_tile_read_known(engine, tile, block, p);
  pinn_kernel_run(block->evaluate, pinn_padded(tile->count), (const void *const *)tile->columns,
                  (void *const *)tile->results);
}

void pinn_tile_locate(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block) {
  for (int p = 0; p < block->probe_count; p++) {
    if (!block->probes[p].known)
      engine_locate(engine, tile, &block->probes[p], &tile->segments[p]);
    else if (!block->probes[p].late)
      pinn_tile_read_known(engine, tile, block, p);
  }
}

PinnMaterialChoice pinn_engine_materials(const PinnEngine *engine, int network) {
  const PinnRegion *region = &engine->problem->region;
  unsigned before = (1U << region->first_variable) - 1;
  PinnMaterialChoice choice = {
      .region = region,
      .first = __builtin_popcount(engine->problem->networks[network].variables & before)};
  memcpy(choice.lower, engine->region_lower, sizeof choice.lower);
  memcpy(choice.length, engine->region_length, sizeof choice.length);
  return choice;
}

static bool engine_has_strayed(const PinnEngine *engine, const PinnTile *tile,
                               const PinnProbe *probe, int k) {
  double *const *places = tile->columns + probe->column;
  for (unsigned rest = probe->moves; rest; rest &= rest - 1)
    if (!pinn_is_within(places[__builtin_ctz(rest)][k])) return true;
  const PinnRegion *region = &engine->problem->region;
  unsigned shape = (1U << region->dimensions) - 1,
           own = engine->problem->networks[probe->network].variables;
  int first = __builtin_popcount(own & ((1U << region->first_variable) - 1));
  if ((own >> region->first_variable & shape) != shape || !(probe->moves >> first & shape))
    return false;
  double at[3];
  for (int i = 0; i < region->dimensions; i++)
    at[i] = engine->region_lower[i] + places[first + i][k] * engine->region_length[i];
  return !pinn_region_contains(region, at);
}

void pinn_tile_void_strays(const PinnEngine *engine, PinnTile *tile, const PinnProbe *probe) {
  for (int k = 0; !probe->known && probe->moves && k < tile->count; k++)
    if (engine_has_strayed(engine, tile, probe, k)) tile->columns[probe->column][k] = NAN;
}

static void engine_run_cells(const PinnEngine *engine, PinnTile *tile, const PinnProbe *probe,
                             double *stretch) {
  const PinnPiecewise *net = &engine->pieces[probe->network];
  const double *inputs[PINN_MAX_CELL_INPUTS];
  for (int i = 0; i < net->tree.dimensions; i++) {
    const double *place = tile->columns[probe->column + i];
    double *input = tile->net_inputs + (size_t)i * PINN_TILE;
    for (int k = 0; k < tile->count; k++)
      input[k] = !engine->strict || pinn_is_within(place[k]) ? place[k] : NAN;
    inputs[i] = input;
    stretch[i] = 1;
  }
  PinnMaterialChoice choice = pinn_engine_materials(engine, probe->network);
  pinn_piecewise_jets(net, &choice, pinn_weights(engine->problem, engine->state, 0, probe->network),
                      &engine->problem->jet_sets[probe->jet_set], tile->count, inputs, tile->jets);
}

// The outputs' layers are apart, so of many a probe takes only those that it reads.
static void engine_run_legendre(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block,
                                int p) {
  const PinnProblem *problem = engine->problem;
  const PinnProbe *probe = &block->probes[p];
  const PinnJetSet *set = &problem->jet_sets[probe->jet_set];
  const double *weights = pinn_weights(problem, engine->state, tile->segments[p], probe->network);
  PinnShape shape = engine->state->shapes[probe->network];
  if (shape.outputs <= ENGINE_TABLE_OUTPUTS * block->input_count) {
    pinn_legendre_jets(&shape, weights, set, tile->count, tile->net_inputs, tile->jets);
    return;
  }
  shape.outputs = 1;
  for (const PinnInput *in = block->inputs; in < block->inputs + block->input_count; in++) {
    if (in->kind != PINN_INPUT_JET || in->source != p || in->item >= problem->output_count)
      continue;
    size_t slot = problem->outputs[in->item].slot;
    pinn_legendre_jets(&shape, weights + slot * pinn_legendre_units(&shape), set, tile->count,
                       tile->net_inputs, tile->jets + slot * set->stream_count * PINN_TILE);
  }
}

// Runs the probe's network, and returns d(network input) / d(reference coordinate) of each input.
static void engine_run_net(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block, int p,
                           double *stretch) {
  const PinnProbe *probe = &block->probes[p];
  const double *breaks = engine->state->breaks + tile->segments[p];
  int along = pinn_axis_input(engine->problem, probe->network), count = tile->count;
  for (int i = 0; i < engine->state->shapes[probe->network].inputs; i++) {
    double low = i == along ? breaks[0] : 0, factor = 2 / (i == along ? breaks[1] - low : 1);
    const double *restrict place = tile->columns[probe->column + i];
    double *restrict input = tile->net_inputs + (size_t)i * PINN_TILE;
    for (size_t k = 0; k < pinn_padded(count); k++) input[k] = (place[k] - low) * factor - 1;
    for (int k = 0; engine->strict && k < count; k++)
      if (!pinn_is_within(place[k])) input[k] = NAN;
    stretch[i] = factor;
  }
  if (pinn_is_legendre(&engine->state->shapes[probe->network])) {
    engine_run_legendre(engine, tile, block, p);
    return;
  }
  pinn_pass_forward(pinn_tile_pass(engine, tile, p, probe->jet_set),
                    pinn_engine_net(engine, tile->segments[p], probe->network), count,
                    tile->net_inputs, tile->jets);
}

// A stream's order, and the sum of its weights.
static int engine_stream_order(const PinnStream *stream, double *weight) {
  int order = 0;
  *weight = !stream->summed;
  for (int i = 0; i < PINN_MAX_VARIABLES; i++) {
    order = stream->summed ? engine_larger(order, stream->order[i]) : order + stream->order[i];
    *weight += stream->summed ? stream->weights[i] * (1 + i % 2) / 1.5
                              : 0; // Uneven, or a wave equation would not respond.
  }
  return order;
}

static void engine_nudge(const PinnEngine *engine, const PinnTile *tile, const PinnProbe *probe,
                         const PinnInput *input, double *column) {
  const PinnNudge *nudge = engine->nudge;
  double size;
  int order =
      engine_stream_order(&engine->problem->jet_sets[probe->jet_set].streams[input->stream], &size);
  // Each derivative multiplies by growth + i frequency.
  size *= nudge->amplitudes[input->item] * pow(hypot(nudge->growth, nudge->frequency), order);
  double phase = nudge->phase + order * atan2(nudge->frequency, nudge->growth);
  for (int k = 0; size != 0 && k < tile->count; k++) {
    double s = 0;
    for (int i = 0; i < engine->state->shapes[probe->network].inputs; i++)
      s += tile->columns[probe->column + i][k];
    column[k] += size * exp(nudge->growth * s) * cos(nudge->frequency * s + phase);
  }
}

static void engine_read_jets(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block,
                             int p) {
  const PinnProbe *probe = &block->probes[p];
  const PinnJetSet *jets = &engine->problem->jet_sets[probe->jet_set];
  double stretch[PINN_MAX_VARIABLES];
  if (engine->strict) pinn_tile_void_strays(engine, tile, probe);
  if (engine->pieces)
    engine_run_cells(engine, tile, probe, stretch);
  else
    engine_run_net(engine, tile, block, p, stretch);
  size_t padded = pinn_padded(tile->count);
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    if (input->kind != PINN_INPUT_JET || input->source != p) continue;
    if (input->item >= engine->problem->output_count) { // A slack.
      for (size_t k = 0; k < padded; k++) tile->columns[block->first_input + j][k] = NAN;
      continue;
    }
    const PinnStream *stream = &jets->streams[input->stream];
    double factor = engine->state->scale[input->item];
    for (int i = 0; i < engine->state->shapes[probe->network].inputs; i++)
      for (int k = 0; k < stream->order[i] && !stream->summed; k++) factor *= stretch[i];
    if (stream->summed) factor *= stretch[0] * stretch[0]; // Several variables have one segment.
    tile->factors[j] = factor;
    double offset = input->stream ? 0 : engine->state->around[input->item];
    size_t row = (size_t)engine->problem->outputs[input->item].slot * jets->stream_count;
    const double *restrict jet = tile->jets + (row + input->stream) * PINN_TILE;
    double *restrict column = tile->columns[block->first_input + j];
    for (size_t k = 0; k < padded; k++) column[k] = offset + factor * jet[k];
    if (engine->nudge) engine_nudge(engine, tile, probe, input, column);
    engine_fill(column, tile->count, padded, column[0]);
  }
}

int pinn_tile_run(const PinnEngine *engine, PinnTile *tile, PinnBatch *batches, int b, int begin,
                  int end) {
  const PinnBlock *block = &engine->problem->blocks[b];
  PinnBatch *batch = &batches[b];
  pinn_tile_start(engine, tile, block, batch, begin, end);
  pinn_tile_locate(engine, tile, block);
  for (int p = 0; p < block->probe_count; p++)
    if (!block->probes[p].known) engine_read_jets(engine, tile, block, p);
  for (int j = 0; j < block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    for (int k = 0; input->kind == PINN_INPUT_SUM && k < tile->count; k++)
      tile->columns[block->first_input + j][k] =
          batches[input->source].sums[pinn_sum_owner(engine->problem, input, begin + k)];
  }
  for (int p = 0; p < block->probe_count; p++)
    if (block->probes[p].late) pinn_tile_read_known(engine, tile, block, p);
  pinn_kernel_run(block->evaluate, pinn_padded(tile->count), (const void *const *)tile->columns,
                  (void *const *)tile->results);

  for (int r = 0; r < block->row_count; r++)
    memcpy(batch->values + (size_t)r * batch->count + begin, tile->results[r],
           tile->count * sizeof(double));
  return tile->count;
}

void pinn_tile_seed(const PinnEngine *engine, PinnTile *tile, const PinnBlock *block, int p,
                    const double *coefficients) {
  const PinnProblem *problem = engine->problem;
  size_t streams = problem->jet_sets[block->probes[p].jet_set].stream_count;
  size_t padded = pinn_padded(tile->count);
  for (size_t i = 0; i < problem->networks[block->probes[p].network].output_count * streams; i++)
    memset(tile->jets + i * PINN_TILE, 0, padded * sizeof *tile->jets);
  for (size_t j = 0; j < (size_t)block->input_count; j++) {
    const PinnInput *input = &block->inputs[j];
    if (input->kind != PINN_INPUT_JET || input->source != p) continue;
    size_t row = problem->outputs[input->item].slot * streams + input->stream;
    double *restrict seed = tile->jets + row * PINN_TILE, factor = tile->factors[j];
    const double *restrict coefficient = coefficients + j * PINN_TILE;
    for (size_t k = 0; k < padded; k++) seed[k] = factor * coefficient[k];
  }
}

// ---- Whole blocks

void pinn_share(const PinnBatch *batch, int thread, int thread_count, int *begin, int *end) {
  enum { GRAIN = 4 };
  long groups = (batch->end - batch->begin + GRAIN - 1) / GRAIN;
  *begin = batch->begin + GRAIN * (int)(groups * thread / thread_count);
  *end = batch->begin + GRAIN * (int)(groups * (thread + 1) / thread_count);
  if (*end > batch->end) *end = batch->end;
}

void pinn_sum_block(PinnBatch *batch) {
  if (!batch->sums) return;
  memset(batch->sums, 0, batch->owner_count * sizeof *batch->sums);
  for (int k = batch->begin; k < batch->end; k++)
    batch->sums[batch->owners[k]] += batch->weights[k] * batch->values[k];
}

typedef struct {
  PinnEngine *engine;
  PinnBatch *batches;
  int block;
} EngineForward;

static void engine_forward_job(void *context, int thread, int thread_count) {
  const EngineForward *job = context;
  int begin, end;
  pinn_share(&job->batches[job->block], thread, thread_count, &begin, &end);
  while (begin < end)
    begin += pinn_tile_run(job->engine, &job->engine->tiles[thread], job->batches, job->block,
                           begin, end);
}

void pinn_forward_block(PinnEngine *engine, PinnBatch *batches, int block) {
  PinnBatch *batch = &batches[block];
  double work = (double)(batch->end - batch->begin) *
                (double)pinn_network_offset(engine->state, engine->problem->network_count);
  EngineForward job = {engine, batches, block};
  pinn_pool_run(work > ENGINE_PARALLEL_WORK ? engine->pool : NULL, engine_forward_job, &job);
  pinn_sum_block(batch);
}

void pinn_forward(PinnEngine *engine, PinnBatch *batches) {
  for (int b = 0; b < engine->problem->block_count; b++)
    if (batches[b].count || batches[b].sums) pinn_forward_block(engine, batches, b);
}
