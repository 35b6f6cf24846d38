"""Problems that each need one mechanism of the solver on cells, and fail without it.

test_verdict.py has those for the checks, and tests/unit/nlp_test.c those for the optimisers. The
lower degrees of controls are needed by examples/goddard.pinn and examples/pendulum.pinn.
"""

import functools

from harness import result
from test_verdict import ROWS, UNIT, check_solved

# Each has the most steps that it may take, which is a few times what it takes.
NEEDS = {
    # The shock lies where its two sides, t - 0.8 and t + 0.2, are opposite.
    "continuation in the viscosity": (
        UNIT
        + """outputs y
        equations 1e-4 * y'' + y * y' = y
        constraints y(0) = -0.8, y(1) = 1.2
        expect y(0.29) = -0.51 within 1e-6, y(0.31) = 0.51 within 1e-6""",
        400,
    ),
    "cells graded toward a layer at an end": (
        UNIT
        + """outputs y
        equations 1e-7 * y'' + exp(y) * y' = 0
        constraints y(0) = 0, y(1) = 1
        expect y(1e-7) = 1 - log(1 + (exp(1) - 1) * exp(-exp(1))) within 1e-6""",
        150,
    ),
    # A wide cell would damp the growing mode, and stay on the unstable branch.
    "a limit on the growth within a cell": (
        UNIT
        + """outputs y
        let gap = y - cos(t)
        equations y' = 3000 * gap * (1 - gap^2) - sin(t)
        constraints y(0) = 1 + 1e-9
        expect y(1) = 1 + cos(1) within 1e-6""",
        150,
    ),
    # Otherwise it ends in a local minimum, where `k` is thousands.
    "a fit that first follows its data": (
        ROWS
        + """param a = 1 in [0, inf], k = 0.1 in [0, inf], volume = 1 in [0, inf]
        domain t in [0, 20]
        outputs x, y
        equations x' = -a * x, y' = a * x - k * y
        constraints x(0) = 5, y(0) = 0
        goal fit y(20 * o.s) / volume = 15 * (exp(-4 * o.s) - exp(-24 * o.s))
        expect a = 1.2 within 1e-5, k = 0.2 within 1e-5, volume = 0.4 within 1e-5""",
        80,
    ),
    # The dose is best spread evenly, and the rate is then -2.2.
    "sizes that follow a goal far below its scale": (
        """domain t in [0, 10]
        outputs n, u in [0, 10]
        equations n' = (0.2 - 3 * u / (1 + u)) * n
        constraints n(0) = 1e9, integral(u) = 40
        goal minimize n(10)
        expect n(10) = 1e9 * exp(-22) within 1e-6""",
        20,
    ),
    # The first touch is far from any node, and the others pile up behind it.
    "cells that are cut at a contact": (
        """domain t in [0, 10]
        outputs x in [0, inf], u
        equations x''' = u
        constraints x(0) = 1, x'(0) = -2, x''(0) = 0, x(10) = 0, x'(10) = 0, x''(10) = 0
        goal minimize integral(3 * x + 0.5 * u^2)
        expect integral(3 * x + 0.5 * u^2) = 19.43178 within 1e-5""",
        85,
    ),
    "a goal that waits until the relations nearly hold": (
        """domain t in [0, 60]
        outputs x, u in [0.01, inf]
        equations x' = 0.2 * x - u
        constraints x(0) = 50, x(60) = 0
        goal maximize integral(exp(-0.2 * t) * log(u))
        expect u = 10 / (1 - exp(-12)) within 1e-4""",
        50,
    ),
    "a pulse under a running integral": (
        UNIT
        + """outputs y
        equations y = 1 + integral(1e3 * exp(-((s - 0.2123) / 1e-4)^2) * y(s), s, 0, t)
        expect y(1) = exp(0.1 * sqrt(pi)) within 1e-6""",
        50,
    ),
    "a pulse beside a kernel, in a march": (
        UNIT
        + """outputs y
        equations y' = integral(1e4 * exp(-((s - 0.2123) / 1e-4)^2) * (t - s), s, 0, t), y(0) = 1
        expect y(1) = 1 + sqrt(pi) * (1 - 0.2123)^2 / 2 within 1e-6""",
        100,
    ),
    # At the first start the Jacobian of the last condition is 0.
    "another start": (
        UNIT
        + """param p = 0
        outputs y
        equations y' = p
        constraints y(0) = 0, y(1)^2 = 4
        expect p^2 = 4 within 1e-6""",
        40,
    ),
}


def check_need(text: str, most: int) -> None:
    check_solved(text)
    assert sum(result("a.out")["steps"].values()) <= most, result("a.out")["steps"]


CASES = {f"mechanism: {name}": functools.partial(check_need, *need) for name, need in NEEDS.items()}
