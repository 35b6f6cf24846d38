// Runs a group of tests once for each instruction set, each in a process of its own, since a
// process picks its set only once. A set that the machine lacks repeats the best that it has.
#ifndef TESTS_EACH_ISA_H
#define TESTS_EACH_ISA_H

#include "base/isa.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static inline int run_on_each_isa(int (*group)(void)) {
  static const char *const names[PINN_ISA_COUNT] = {"portable", "avx2", "avx512"};
  int failures = 0;
  for (PinnIsa isa = 0; isa < PINN_ISA_COUNT; isa++) {
    pid_t child = fork();
    if (child == 0) {
      setenv("PINN_ISA", names[isa], 1);
      printf("instruction set: %s\n", names[pinn_isa()]);
      exit(pinn_isa() > isa || group() != 0);
    }
    int status = 0;
    failures += child < 0 || waitpid(child, &status, 0) < 0 || status != 0;
  }
  return failures;
}

#endif
