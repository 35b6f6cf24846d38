// The vector instructions to use, picked at run time so that no compiler flag is needed.
#ifndef PINN_ISA_H
#define PINN_ISA_H

// Each set includes those before it. The portable one is SSE2 on x86-64 and NEON on AArch64.
typedef enum { PINN_ISA_PORTABLE, PINN_ISA_AVX2, PINN_ISA_AVX512, PINN_ISA_COUNT } PinnIsa;

// The best set that this machine runs, or a lower one if the environment variable PINN_ISA is
// `avx2` or `portable` at the first call. Later calls cost one load.
PinnIsa pinn_isa(void);

// Attributes that compile one function for a set. AVX2 includes fused multiply-add. Where PINN_X86
// is 0 they are empty, and pinn_isa returns PINN_ISA_PORTABLE.
#ifdef __x86_64__
#define PINN_X86 1
#define PINN_TARGET_AVX2 __attribute__((target("avx2,fma")))
#define PINN_TARGET_AVX512 __attribute__((target("avx2,fma,avx512f,avx512dq,avx512vl,avx512bw")))
#else
#define PINN_X86 0
#define PINN_TARGET_AVX2
#define PINN_TARGET_AVX512
#endif
#define PINN_TARGET_PORTABLE

#endif
