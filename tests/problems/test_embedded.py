"""Emitted solvers, in closed loop and on each kind of problem."""

import functools
import math
import re
from pathlib import Path

from building import compiled
from harness import BRIEF, ROOT, assert_close, call, columns, pinnc, result, solved_spring, write

EXAMPLE = ROOT / "examples/embed"
C99 = ("clang", "-O0", "-std=c99", "-pedantic", "-fno-pie", "-fno-stack-protector")
SOLVED, UNSOLVED, OUT_OF_STEPS, OUT_OF_ROOM, REFUSED = range(5)


def emit(file: object, stem: str = "mpc") -> Path:
    pinnc("emit", file, "--solver", "-o", f"{stem}.c")
    return compiled(Path(f"{stem}.c").read_text(), C99)


def run(source: str, solver: Path, *flags: str) -> str:
    call(*C99, "-no-pie", "-I.", *flags, write("main.c", source), solver, "-lm")
    return call("./a.out").stdout


def balance(*flags: str, steps: int = 60) -> dict[str, list[float]]:
    source = (EXAMPLE / "balance.c").read_text().replace("STEPS = 60", f"STEPS = {steps}")
    table = columns(run(source, emit(EXAMPLE / "balance.pinn"), *flags))
    assert max(map(abs, table["F"])) <= 20 and max(map(abs, table["a"][-20:])) < 0.02
    return table


def check_goals(table: dict[str, list[float]]) -> None:
    for step in (0, 5, 60, 63, 199):
        x0 = [table[name][step] for name in "pavw"]
        pinnc(
            "run", EXAMPLE / "balance.pinn", "--set", f"x0={x0}", "--tolerance", 1e-6, "-o", "out"
        )
        assert_close([table["goal"][step] / result("out")["goal"]], [1], 1e-2)


def test_embedded_solver_balances_a_pole() -> None:
    table = balance()
    assert set(table["verdict"]) == {SOLVED}
    check_goals(table)


def test_embedded_solver_out_of_steps_still_balances() -> None:
    assert set(balance(steps=1)["verdict"]) == {OUT_OF_STEPS}


def test_embedded_solver_in_little_room() -> None:
    assert balance("-DWORKSPACE=mpc_LEAST_WORKSPACE")["verdict"][0] == SOLVED
    # With less it keeps fewer meshes, and with less still a push is too much.
    runs = (balance(f"-DWORKSPACE=(mpc_LEAST_WORKSPACE / 3 * 2 / {k})") for k in (1, 2, 3))
    verdicts = next(table["verdict"] for table in runs if OUT_OF_ROOM in table["verdict"])
    assert set(verdicts) == {SOLVED, OUT_OF_ROOM} and verdicts[-1] == SOLVED


def test_embedded_solver_stands_alone() -> None:
    symbols = re.findall(r"(\w) (\S+)\n", call("nm", emit(EXAMPLE / "balance.pinn")).stdout)
    assert not [name for kind, name in symbols if kind in "bBdDC"]
    header = Path("mpc.h").read_text()
    assert {name for kind, name in symbols if kind == "T"} == set(
        re.findall(r"(mpc_\w+)\(", header)
    )
    libm = call("nm", "-D", call("cc", "-print-file-name=libm.so.6").stdout.strip()).stdout
    plain = r"mem\w+|str(cmp|len)|bsearch|_?(set|long)jmp|__popcount\w+|abs"
    used = [name for kind, name in symbols if kind == "U" and not re.fullmatch(plain, name)]
    assert used and not [name for name in used if f" {name}@" not in libm]
    call("clang", "-x", "c++", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "mpc.h")
    call("clang", "-std=c99", "-Wall", "-Wextra", "-Werror", "-fsyntax-only", "-mavx2", "mpc.c")
    before = Path("mpc.c").read_text()
    emit(EXAMPLE / "balance.pinn")
    assert Path("mpc.c").read_text() == before


# The name `pinn` makes functions that the runtime has too.
SERIES = """#include "pinn.h"
#include <math.h>
#include <stdio.h>
static char room[pinn_WORKSPACE + 1];
int main(void) {
  pinn_solver *solver = pinn_init(room + 1, pinn_WORKSPACE);
  const double values[] = {1.5, NAN, -1, 0.5};
  double outputs[pinn_OUTPUTS];
  if (pinn_init(room, 100) || !pinn_set(solver, pinn_CONSTS, 1)) return 1;
  puts("k,verdict,y");
  for (int i = 0; i < 4; i++) {
    pinn_set(solver, pinn_CONST_k, values[i]);
    int verdict = pinn_solve(solver, 0.1, 0);
    pinn_eval(solver, 1, outputs);
    printf("%g,%d,%.17g\\n", values[i], verdict, pinn_PARAMS ? *pinn_params(solver) : *outputs);
  }
  return 0;
}
"""
UNIT = "const k = 1, twice = 2 * k\ndomain t in [0, twice]\n"
# Each has its param, or else its first output at 1, as a function of k.
KINDS = {
    "a march": (UNIT + "outputs y\nequations y' = -k * y, y(0) = 1", lambda k: math.exp(-k)),
    "two ends": (
        UNIT + "outputs y\nequations y'' = y, y(0) = 0, y(twice) = 1",
        lambda k: math.sinh(1) / math.sinh(2 * k),
    ),
    "a switching control": (
        """const k = 1, root = sqrt(k)
        param T = 2
        domain t in [0, T]
        outputs y, u in [-1, 1]
        equations y'' = u, y(0) = 0, y'(0) = 0, y(T) = root^2, y'(T) = 0
        goal minimize T""",
        lambda k: 2 * math.sqrt(k),
    ),
    "a fit": (
        UNIT + "param a = 0\noutputs y\nequations y' = a, y(0) = 0\ngoal fit y = t^2",
        lambda k: 1.5 * k,
    ),
}


def check_kind(name: str) -> None:
    text, exact = KINDS[name]
    table = columns(run(SERIES, emit(write("a.pinn", text), "pinn")))
    assert "CONST_twice" not in Path("pinn.h").read_text()
    assert table["verdict"] == [SOLVED, REFUSED, REFUSED, SOLVED]
    assert_close(table["y"], [exact(k) for k in (1.5, 1.5, 1.5, 0.5)], 1e-4)


CASES = {f"embedded solver of {name}": functools.partial(check_kind, name) for name in KINDS}

TWICE = """#include "mpc.h"
static char room[4 * mpc_WORKSPACE];
int main(void) {
  mpc_solver *solver = mpc_init(room, sizeof room);
  return mpc_solve(solver, 0, 0) + mpc_solve(solver, 1e-2, 0);
}
"""


def check_example(path: Path) -> None:
    """No part of the runtime that it needs has been left out."""
    run(TWICE, emit(path))


CASES |= {
    f"slow: embedded solver of {path.name}": functools.partial(check_example, path)
    for path in sorted(ROOT.glob("examples/*.pinn"))
    if re.search(r"(?m)^domain \w+ in \[[^]]*\] *(#.*)?$", path.read_text())
}


def test_embedded_solver_holds_only_the_columns_that_it_reads() -> None:
    write("o.csv", "patient,t,y\nfirst secret,0.5,1\nsecond secret,1,2\n")
    text = 'data o = "o.csv"\nparam a = 0\noutputs y\nequations y\' = a, y(0) = 0\n'
    pinnc("emit", write("a.pinn", UNIT + text + "goal fit y(o.t) = o.y"), "--solver", "-o", "a.c")
    assert "secret" not in Path("a.c").read_text()


def test_embedded_solver_is_refused() -> None:
    impossible = "domain t in [0, 1]\noutputs y\nequations y' = 1, y(0) = 0, y(1) = 0\n"
    for source, output, status, says in (
        (write("a.pinn", BRIEF), "a.c", 2, "emit a trainer instead"),
        (EXAMPLE / "balance.pinn", "a.txt", 2, "needs `-o NAME.c`"),
        (solved_spring(), "a.c", 2, "not for its result"),
        (write("b.pinn", impossible), "a.c", 1, "none was found"),
    ):
        pinnc("emit", source, "--solver", "-o", output, status=status, says=says)
    assert not list(Path().glob("a.[ch]"))
