// The interpreter's loop for one instruction set. Before each inclusion, define:
//   INTERPRET_STEPS, INTERPRET_TARGET  the function's name and attribute
//   INTERPRET_LOOP                     the name of its body
//   INTERPRET_LANES                    of a vector
//   INTERPRET_SQRT(a), INTERPRET_MUL_ADD(a, b, c)

// `count` is that of the strip's vectors.
INTERPRET_TARGET static inline __attribute__((always_inline)) void
INTERPRET_LOOP(const PinnInterpreted *code, const InterpretStrip *strip, size_t count) {
  typedef double Reals __attribute__((vector_size(8 * INTERPRET_LANES), may_alias));
  typedef uint64_t Bits __attribute__((vector_size(8 * INTERPRET_LANES), may_alias));
  char *registers = strip->registers;
  for (const PinnStep *step = code->steps, *end = step + code->step_count; step < end; step++) {
    Reals *to = (Reals *)(registers + step->to);
    const Reals *a = (Reals *)(registers + step->from[0]);
    const Reals *b = (Reals *)(registers + step->from[1]);
    const Reals *c = (Reals *)(registers + step->from[2]);
    const Reals *d = (Reals *)(registers + step->from[3]);
    Bits bits = step->bits + (Bits){0};
    int index = step->index;
    switch (step->op) {
    case DO_CONST: INTERPRET_EACH((Reals)bits);
    case DO_LOAD:
      a = (const Reals *)((const double *)strip->in[index] + strip->first);
      INTERPRET_EACH(a[i]);
    case DO_STORE: to = (Reals *)((double *)strip->out[index] + strip->first); INTERPRET_EACH(a[i]);
    case DO_RESTORE:
    case DO_SAVE: INTERPRET_EACH(a[i]);
    case DO_NEG: INTERPRET_EACH(-a[i]);
    case DO_SQRT: INTERPRET_EACH(INTERPRET_SQRT(a[i]));
    case DO_SHIFT_LEFT: INTERPRET_EACH((Reals)((Bits)a[i] << index));
    case DO_SHIFT_RIGHT: INTERPRET_EACH((Reals)((Bits)a[i] >> index));
    case DO_ADD: INTERPRET_EACH(a[i] + b[i]);
    case DO_SUB: INTERPRET_EACH(a[i] - b[i]);
    case DO_MUL: INTERPRET_EACH(a[i] * b[i]);
    case DO_DIV: INTERPRET_EACH(a[i] / b[i]);
    case DO_MIN: INTERPRET_EACH(INTERPRET_PICK(a[i] < b[i], a[i], b[i]));
    case DO_MAX: INTERPRET_EACH(INTERPRET_PICK(a[i] > b[i], a[i], b[i]));
    case DO_AND: INTERPRET_EACH((Reals)((Bits)a[i] & (Bits)b[i]));
    case DO_OR: INTERPRET_EACH((Reals)((Bits)a[i] | (Bits)b[i]));
    case DO_XOR: INTERPRET_EACH((Reals)((Bits)a[i] ^ (Bits)b[i]));
    case DO_PATCH: {
      Bits beyond = {0};
      for (size_t i = 0; i < count; i++)
        beyond |= (Bits)(a[i] > (Reals)bits) | (Bits)(-a[i] > (Reals)bits);
      uint64_t any = 0;
      for (int k = 0; k < INTERPRET_LANES; k++) any |= beyond[k];
      if (!any) {
        INTERPRET_EACH(b[i]);
      }
    }
      __attribute__((fallthrough));
    case DO_CALL: interpret_lanes(step, code->functions[index], strip); break;
    case DO_MUL_ADD: INTERPRET_EACH(INTERPRET_MUL_ADD(a[i], b[i], c[i]));
    case DO_MUL_SUB: INTERPRET_EACH(INTERPRET_MUL_ADD(a[i], b[i], -c[i]));
    case DO_SUB_MUL: INTERPRET_EACH(INTERPRET_MUL_ADD(a[i], -b[i], c[i]));
    case DO_IF_LESS: INTERPRET_EACH(INTERPRET_PICK(a[i] < b[i], c[i], d[i]));
    case DO_IF_LESS_EQUAL: INTERPRET_EACH(INTERPRET_PICK(a[i] <= b[i], c[i], d[i]));
    case DO_IF_EQUAL: INTERPRET_EACH(INTERPRET_PICK(a[i] == b[i], c[i], d[i]));
    case DO_COUNT: break;
    }
  }
}

// The shortest strip is the commonest, and its steps need no loops.
INTERPRET_TARGET static void INTERPRET_STEPS(const PinnInterpreted *code,
                                             const InterpretStrip *strip) {
  if (strip->count == PINN_PAD)
    INTERPRET_LOOP(code, strip, PINN_PAD / INTERPRET_LANES);
  else
    INTERPRET_LOOP(code, strip, strip->count / INTERPRET_LANES);
}

#undef INTERPRET_LOOP
#undef INTERPRET_STEPS
#undef INTERPRET_TARGET
#undef INTERPRET_LANES
#undef INTERPRET_SQRT
#undef INTERPRET_MUL_ADD
