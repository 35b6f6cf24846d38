// Solves one problem for several values of a const, through libpinn(3).
//
//   cc brake.c $(pkg-config --cflags --libs libpinn) -o brake && ./brake
#include <pinn.h>

#include <stdio.h>
#include <stdlib.h>

static const char PROBLEM[] = "# Stop a moving mass at a mark, with the least effort.\n"
                              "const speed = 1\n"
                              "domain t in [0, 2]\n"
                              "outputs x, force\n"
                              "equations x'' = force\n"
                              "constraints x(0) = 0, x'(0) = speed, x(2) = 1, x'(2) = 0\n"
                              "goal minimize integral(force^2)\n";

// Prints a call's error or warnings, and gives up after an error.
static void check(PinnCode code, char **message) {
  if (*message) fprintf(stderr, "%s\n", *message);
  pinn_message_free(*message);
  if (code != PINN_OK) exit(2);
}

static void remember_step(void *last, const char *stage, int64_t step, double loss) {
  (void)stage;
  (void)loss;
  *(int64_t *)last = step;
}

int main(void) {
  char *message;
  PinnProgram *program;
  check(pinn_program_compile("brake.pinn", PROBLEM, &program, &message), &message);

  puts("speed,effort,x'(1),force(1),steps");
  for (int i = 1; i <= 3; i++) {
    double speed = i;
    check(pinn_program_set(program, 1, (const char *[]){"speed"}, &speed, &message), &message);

    int64_t steps = 0;
    PinnSolveOptions options = {
        .size = sizeof options, .context = &steps, .progress = remember_step};
    PinnSolution *solution;
    check(pinn_program_solve(program, &options, &solution, &message), &message);
    if (pinn_solution_verdict(solution) != PINN_VERDICT_SOLVED) {
      fprintf(stderr, "not solved: %s\n", pinn_solution_reason(solution));
      return 1;
    }

    PinnQuery *query;
    const char *expressions[] = {"x'", "force"};
    double t = 1, values[2];
    check(pinn_query_compile(solution, 2, expressions, &query, &message), &message);
    check(pinn_query_evaluate(query, 1, &t, values, &message), &message);
    printf("%g,%.6f,%.6f,%.6f,%lld\n", speed, pinn_solution_goal(solution), values[0], values[1],
           (long long)steps);

    check(pinn_solution_save(solution, "brake.out", &message), &message);
    pinn_query_free(query);
    pinn_solution_free(solution);
  }
  pinn_program_free(program);
  return 0;
}
