"""Controls with bounds: their junctions against closed forms, and how they are reported."""

import functools
import math

from harness import assert_close, pinnc, result, write

MASS = "param T = 3\ndomain t in [0, T]\noutputs x, v, u in [-1, 1]\nequations x' = v, v' = u\n"
TRIPLE = 32 ** (1 / 3)

# Each has its goal, the arcs of some relations, their tolerance, and the most cells that it may take.
ARCS = {
    "bang-bang": (
        MASS + "constraints x(0) = 0, v(0) = 0.5, x(T) = 2, v(T) = 0\ngoal minimize T",
        2 * math.sqrt(2.125) - 0.5,
        {"u <= 1": [0, math.sqrt(2.125) - 0.5]},
        1e-6,
        14,
    ),
    "two switches, in a third derivative": (
        """param T = 3
        domain t in [0, T]
        outputs x, u in [-1, 1]
        equations x''' = u
        constraints x(0) = 0, x'(0) = 0, x''(0) = 0, x(T) = 1, x'(T) = 0, x''(T) = 0
        goal minimize T""",
        TRIPLE,
        {"u >= -1": [TRIPLE / 4, 3 * TRIPLE / 4]},
        1e-6,
        14,
    ),
    "a pulse within one of the first cells": (
        """domain t in [0, 1]
        outputs x, u in [0, 1]
        equations x' = u * (cos(9 * (t - 0.5)) - cos(0.45))
        constraints x(0) = 0
        goal maximize x(1)""",
        2 * math.sin(0.45) / 9 - 0.1 * math.cos(0.45),
        {"u <= 1": [0.45, 0.55]},
        1e-6,
        7,
    ),
    # The time enters the equation, so moving a junction moves more than the jets.
    "a switch at the zero of a price": (
        """domain t in [0, 2]
        outputs x, u in [0, 1]
        equations x' = u * cos(t)
        constraints x(0) = 0
        goal maximize x(2)""",
        1,
        {"u <= 1": [0, math.pi / 2], "u >= 0": [math.pi / 2, 2]},
        1e-5,
        14,
    ),
    # It runs to 0 as fast as it can, and then stays there with no bound active.
    "a singular arc": (
        """domain t in [0, 2]
        outputs x, u in [-1, 1]
        equations x' = u
        constraints x(0) = 0.77
        goal minimize integral(x^2)""",
        0.77**3 / 3,
        {"u >= -1": [0, 0.77]},
        1e-4,
        20,
    ),
    "a speed limit": (
        MASS
        + "constraints x(0) = 0, v(0) = 0, x(T) = 7, v(T) = 0, limit: v <= 1.3\ngoal minimize T",
        7 / 1.3 + 1.3,
        {"u <= 1": [0, 1.3], "limit": [1.3, 7 / 1.3]},
        1e-4,
        30,
    ),
    # With x(1)'s price of 3, u = min(3 t, 1).
    "a control that saturates": (
        """domain t in [0, 1]
        outputs x, u in [-1, 1]
        equations x' = t * u
        constraints x(0) = 0
        goal minimize integral(u^2) / 2 - 3 * x(1)""",
        1 / 18 + 1 / 3 - 1 / 9 - 4 / 3,
        {"u <= 1": [1 / 3, 1]},
        1e-4,
        14,
    ),
    "a wall that is reached with no speed": (
        """domain t in [0, 1]
        outputs x, u
        equations x'' = u
        constraints x(0) = 0, x'(0) = 1, x(1) = 0, x'(1) = -1, wall: x <= 0.12
        goal minimize integral(u^2) / 2""",
        4 / (9 * 0.12),
        {"wall": [0.36, 0.64]},
        3e-3,
        40,
    ),
}


def cell_count(trace: str) -> int:
    return int(trace.rsplit(" cells, ", 1)[0].rsplit(" ", 1)[1])


def check_arcs(
    text: str, goal: float, arcs: dict[str, list[float]], tolerance: float, cells: int
) -> None:
    trace = pinnc("run", write("a.pinn", text), "--trace").stderr
    report = result("a.out")
    assert_close([report["goal"]], [goal], 2e-6)
    for label, want in arcs.items():
        found = [arc for arc in report["arcs"] if arc["label"] == label]
        assert_close([arc[end] for arc in found for end in ("from", "to")], want, tolerance)
    assert cell_count(trace) <= cells, trace


def test_the_summary_names_the_arcs() -> None:
    summary = pinnc("run", write("a.pinn", ARCS["a speed limit"][0])).stdout
    assert "`limit` is active from t = 1.3 to 5.3846\n" in summary
    assert "u is at its upper bound until t = 1.3\n" in summary
    assert "u is at its lower bound from t = 5.3846 on\n" in summary


def test_a_control_that_chatters() -> None:
    text = """domain t in [0, 4]
    outputs x, u in [-1, 1]
    equations x'' = u
    constraints x(0) = 1, x'(0) = 0, x(4) = 0, x'(4) = 0
    goal minimize integral(x^2)"""
    pinnc("run", write("a.pinn", text))
    # Fuller's curve is x = -c v |v|, which x = 1 - t^2 / 2 first meets at t^2 = 1 / (c + 1/2).
    c = math.sqrt((math.sqrt(33) - 1) / 24)
    arcs = [arc for arc in result("a.out")["arcs"] if arc["label"] == "u >= -1"]
    assert len(arcs) >= 2
    assert_close([arcs[0]["to"]], [math.sqrt(1 / (c + 0.5))], 1e-4)


# Between selling and buying, the store stays empty for less time than lies between two first nodes.
def test_a_short_arc_that_only_the_certificate_sees() -> None:
    text = """domain t in [0, 24]
    outputs E in [0, 10], p in [-2, 2]
    equations E' = p - 0.01 * E
    constraints E(0) = 5, E(24) = 5
    goal minimize integral(p * (2 + sin(pi * t / 12) + 0.6 * sin(pi * t / 4)))"""
    pinnc("run", write("a.pinn", text))
    empty = next(arc for arc in result("a.out")["arcs"] if arc["label"] == "E >= 0")
    assert 0.1 < empty["to"] - empty["from"] < 0.4


def test_first_cells_follow_a_fine_guess() -> None:
    text = """param k = 190
    domain x in [0, 1]
    outputs y
    equations y'' = -k^2 * y
    constraints y(0) = 0, y(1) = 0, y'(0) = k
    guess y = sin(61 * pi * x)"""
    pinnc("run", write("a.pinn", text))
    assert_close([result("a.out")["params"]["k"]], [61 * math.pi], 1e-8)


CASES = {f"arcs: {name}": functools.partial(check_arcs, *case) for name, case in ARCS.items()}
