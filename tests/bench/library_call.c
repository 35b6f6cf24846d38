// Usage: library_call FILE DIR [profile | sensitivities]
// Does through libpinn what `pinnc run FILE -o DIR --threads 1 --json` does, as a host program
// would, and prints the result with the processor's seconds that the calls took.
#include "library/libpinn.h"

#include <stdio.h>
#include <string.h>
#include <time.h>

int main(int argc, char **argv) {
  clock_t start = clock();
  const char *option = argc > 3 ? argv[3] : "";
  PinnSolveOptions options = {.size = sizeof options,
                              .threads = 1,
                              .sensitivities = !strcmp(option, "sensitivities"),
                              .profile = !strcmp(option, "profile")};
  PinnProgram *program = NULL;
  PinnSolution *solution = NULL;
  if (argc < 3 || pinn_program_compile(argv[1], NULL, &program, NULL) ||
      pinn_program_solve(program, &options, &solution, NULL) ||
      pinn_solution_save(solution, argv[2], NULL))
    return 2;
  printf("{\"calls\": %g, \"result\": %s}\n", (double)(clock() - start) / CLOCKS_PER_SEC,
         pinn_solution_json(solution));
  pinn_solution_free(solution);
  pinn_program_free(program);
  return 0;
}
