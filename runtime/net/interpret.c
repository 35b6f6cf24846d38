#include "net/interpret.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#if PINN_X86
#include <immintrin.h>
#endif

typedef struct {
  const void *const *in;
  void *const *out;
  char *registers;
  size_t first, count; // The elements at hand.
} InterpretStrip;

static void interpret_lanes(const PinnStep *step, LaneFunction f, const InterpretStrip *strip) {
  double limit;
  memcpy(&limit, &step->bits, sizeof limit);
  const double *a = (double *)(strip->registers + step->from[0]);
  const double *b = (double *)(strip->registers + step->from[1]);
  double *to = (double *)(strip->registers + step->to);
  for (size_t i = 0; i < strip->count; i++) {
    bool called = step->op == DO_CALL || fabs(a[i]) > limit;
    to[i] = !called ? b[i] : f.unary ? f.unary(a[i]) : f.binary(a[i], b[i]);
  }
}

// Ends a case by storing `value` for each vector i.
#define INTERPRET_EACH(value)                                                                      \
  _Pragma("GCC unroll 8") for (size_t i = 0; i < count; i++) to[i] = (value);                      \
  break
#define INTERPRET_PICK(test, yes, no)                                                              \
  (Reals)(((Bits)(test) & (Bits)(yes)) | (~(Bits)(test) & (Bits)(no)))

#define INTERPRET_STEPS interpret_portable
#define INTERPRET_LOOP interpret_loop_portable
#define INTERPRET_TARGET PINN_TARGET_PORTABLE
#define INTERPRET_LANES 2
#define INTERPRET_SQRT(a) ((Reals){sqrt((a)[0]), sqrt((a)[1])})
#if PINN_X86
#define INTERPRET_MUL_ADD(a, b, c)                                                                 \
  ((a) * (b) + (c)) // The Makefile keeps the compiler from fusing this.
#else
#define INTERPRET_MUL_ADD(a, b, c)                                                                 \
  ((Reals){fma((a)[0], (b)[0], (c)[0]), fma((a)[1], (b)[1], (c)[1])})
#endif
#include "net/steps_template.h"

#if PINN_X86
#define INTERPRET_STEPS interpret_avx2
#define INTERPRET_LOOP interpret_loop_avx2
#define INTERPRET_TARGET PINN_TARGET_AVX2
#define INTERPRET_LANES 4
#define INTERPRET_SQRT _mm256_sqrt_pd
#define INTERPRET_MUL_ADD _mm256_fmadd_pd
#include "net/steps_template.h"

#define INTERPRET_STEPS interpret_avx512
#define INTERPRET_LOOP interpret_loop_avx512
#define INTERPRET_TARGET PINN_TARGET_AVX512
#define INTERPRET_LANES 8
#define INTERPRET_SQRT _mm512_sqrt_pd
#define INTERPRET_MUL_ADD _mm512_fmadd_pd
#include "net/steps_template.h"
#endif

static void interpret_strips(const PinnInterpreted *code, size_t count, InterpretStrip strip) {
  static void (*const loops[PINN_ISA_COUNT])(const PinnInterpreted *, const InterpretStrip *) = {
    interpret_portable,
#if PINN_X86
    interpret_avx2,
    interpret_avx512,
#endif
  };
  for (PinnIsa isa = pinn_isa(); strip.first < count; strip.first += code->strip) {
    strip.count = count - strip.first < code->strip ? count - strip.first : code->strip;
    loops[isa](code, &strip);
  }
}

void pinn_interpret(PinnKernel *self, size_t count, const void *const *in, void *const *out) {
  const PinnInterpreted *code = (const PinnInterpreted *)self;
  size_t bytes = code->strip * code->register_count * sizeof(double);
  _Alignas(64) char room[bytes <= PINN_MAX_STACKED_BYTES ? bytes : 1];
  char *registers = bytes <= PINN_MAX_STACKED_BYTES ? room : aligned_alloc(64, bytes);
  if (!registers) abort();
  interpret_strips(code, count, (InterpretStrip){in, out, registers, 0, 0});
  if (registers != room) free(registers);
}
