"""Whole problems: each way of typing one in same/, and the examples, which check themselves."""

import functools
import math
from pathlib import Path

from harness import ROOT, assert_close, columns, pinnc, result


def check_same(path: Path) -> None:
    pinnc("run", path, "-o", "out")
    got = columns(pinnc("eval", "out", "--grid", 31).stdout)
    assert_close(got["y"], [math.sin(2 * t) for t in got["t"]], 1e-3)


def check_example(path: Path) -> None:
    pinnc("run", path, "-o", "out")
    assert result("out")["expectations"], "an example states its answer with `expect`"


def check_compiles(path: Path) -> None:
    pinnc("show", path)


CASES = {
    str(path.relative_to(ROOT)): functools.partial(check, path)
    for pattern, check in (
        ("tests/problems/same/*.pinn", check_same),
        ("examples/*.pinn", check_example),
        ("examples/paper/*.pinn", check_compiles),
    )
    for path in sorted(ROOT.glob(pattern))
}
