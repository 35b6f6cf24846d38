"""Solver: its answers and its verdicts in a control loop."""

import functools
import itertools
import math
import pickle
import sys
from typing import Any

import numpy as np
import pinnc
from expecting import raises
from harness import ROOT, SPRING, assert_close, result

sys.path.append(str(ROOT / "tests/bench"))
from loop_peer import drive, problem_of
from loop_plants import INTERVALS, PLANTS

# Riccati's equation gives the goal x0^2 tanh(T), and x = x0 cosh(T - t) / cosh(T).
REGULATOR = """const x0 = 1, T = 2, most = 1e6
domain t in [0, T]
outputs x, u in [-most, most]
equations x' = u, x(0) = x0
goal minimize integral(x^2 + u^2)
"""


def steps_of(solution: pinnc.Solution) -> int:
    return int(solution.result["steps"]["newton"])


def relative_error(solution: pinnc.Solution, exact: pinnc.Solution) -> float:
    """As `solved` measures it, for the outputs that vary by more than a sliver of their size."""
    t, own = (np.linspace(*each.domain["t"], 400) for each in (exact, solution))
    pairs = [(solution.eval(name, t=own), exact.eval(name, t=t)) for name in exact.errors]
    return max(float(np.std(b - a) / max(np.std(b), 1e-2 * np.abs(b).max())) for a, b in pairs)


def test_follows_the_consts_in_few_steps() -> None:
    solver = pinnc.Problem(REGULATOR).solver(tolerance=1e-4)
    solver.solve()
    for x0, end in ((0.9, 2), (-3, 2), (1e-4, 2), (500, 1), (0, 1), (2, 3), (2.1, 3)):
        solution = solver.solve(set={"x0": x0, "T": end}, shift=0.1)
        got = [solution.goal, solution.eval("x", t=1), solution.eval("goal")]
        goal = x0**2 * math.tanh(end)
        want = [goal, x0 * math.cosh(end - 1) / math.cosh(end), goal]
        np.testing.assert_allclose(got, want, rtol=1e-4, atol=1e-9)
    later = [solver.solve(set={"x0": 2 + k / 10}, shift=0.1) for k in range(20)]
    assert sum(map(steps_of, later)) <= 3 * 20 and 0 < max(solution.errors.values()) < 1e-3


def test_a_solution_of_the_loop_is_whole() -> None:
    solver = pinnc.Problem(REGULATOR.replace("minimize integral(", "maximize -integral(")).solver()
    solver.solve(set={"T": 1})
    solution = solver.solve(set={"x0": 3})
    solver.solve(set={"x0": 4})
    solution.save("a.out")
    assert result("a.out")["overrides"] == {"x0": "3", "T": "1"}
    for same in (solution, pinnc.load("a.out"), pickle.loads(pickle.dumps(solution))):
        assert_close([same.goal, same.eval("x0 - x(0) + T")], [-9 * math.tanh(1), 1], 1e-6)
    assert "<svg" in solution.report() and "does not replay" in str(solution)
    solver = pinnc.Problem(REGULATOR).solver(sensitivities=True)
    solution = [solver.solve(set={"x0": x0}) for x0 in (1, 2)][-1]
    slopes = [solution.sensitivities["x0"], solution.eval("costate(x)", t=0)]
    assert_close(slopes, [4 * math.tanh(2)] * 2, 1e-5)


def check_closed_loop(name: str, tolerance: float, steps: int) -> None:
    """No step fails, and `solved` keeps its promise at every tenth, and where it worked hardest."""
    problem, period = problem_of(name), PLANTS[name].horizon / INTERVALS
    solver, kept = problem.solver(tolerance=tolerance), []

    def control(x: list[float]) -> Any:
        kept.append((x, solver.solve(set={"x0": x}, shift=period)))
        return kept[-1][1].eval("u", t=period / 2), True, lambda: 0

    drive(PLANTS[name], control, steps)
    hardest = sorted(kept, key=lambda pair: steps_of(pair[1]))[-3:]
    for x, solution in kept[:: steps // 10] + hardest:
        exact = problem.solve(set={"x0": x}, tolerance=tolerance / 100)
        assert relative_error(solution, exact) <= 10 * tolerance
        assert abs(solution.goal / exact.goal - 1) <= tolerance


CASES = {
    f"{prefix}closed loop of {name} at {tolerance}": functools.partial(
        check_closed_loop, name, tolerance, steps
    )
    for name, tolerance in (("cart_pole", 1e-3), ("car", 1e-2), ("quadrotor", 3e-2))
    for prefix, steps in (("", 100), ("slow: ", 10000))
}


def test_out_of_steps_leaves_a_usable_control() -> None:
    solver = problem_of("cart_pole").solver(tolerance=1e-2)
    with raises(pinnc.Unsolved, "out of steps") as caught:
        solver.solve(steps=3)
    assert steps_of(caught[0].solution) <= 3
    solver.solve()

    def control(x: list[float]) -> Any:
        solution = solver.solve(set={"x0": x}, shift=0.05, steps=1, check=False)
        u = solution.eval("u", t=0.025)
        assert "out of steps" in solution.reason and steps_of(solution) == 1 and abs(u[0]) <= 20
        return u, True, lambda: 0

    assert abs(drive(PLANTS["cart_pole"], control, 100)["states"][-1][1]) < 0.1
    assert solver.solve(steps=100).solved


def test_sees_what_lies_between_the_nodes() -> None:
    """Both start far away, and then come to lie where no node of a coarse mesh does."""
    pulse = """const at = 5
    domain t in [0, 1]
    outputs x, u
    equations x' = u + 1000 * exp(-((t - at) / 0.001)^2), x(0) = 1
    goal minimize integral(x^2 + u^2)"""
    post = """const at = 5
    domain t in [0, 1]
    outputs x, y
    equations x(0) = 0, y(0) = 0, x(1) = 1, y(1) = 0.01, (x - at)^2 + y^2 >= 0.03^2
    goal minimize integral(x'^2 + y'^2 + 1e-3 * (x''^2 + y''^2))"""
    for text, tolerance in itertools.product((pulse, post), (1e-2, 1e-3, 1e-5)):
        problem = pinnc.Problem(text)
        solver = problem.solver(tolerance=tolerance)
        free = [solver.solve().goal for _ in range(5)][-1]
        exact = problem.solve(set={"at": 0.5431}).goal
        got = solver.solve(set={"at": 0.5431}).goal
        assert exact > 1.002 * free
        cold = problem.solve(set={"at": 0.5431}, tolerance=tolerance).goal
        assert_close(
            [(goal - free) / (exact - free) for goal in (got, cold)], [1, 1], 30 * tolerance
        )


def test_keeps_the_promise_of_a_loose_tolerance() -> None:
    """Each has an error that both solves of the certificate share, in part or in whole."""
    switch_beside_a_break = """const c = 0
    param T = 2 in [0.1, 10]
    domain t in [0, T]
    outputs x, u in [-1, 1]
    equations x'' = u, x(0) = 1, x'(0) = c, x(T) = 0, x'(T) = 0
    goal minimize T"""
    contact = """const c = 0
    domain t in [0, 5]
    outputs x, y, h, v in [0, 1.6], a in [-1, 1], w in [-0.8, 0.8]
    equations x' = v * cos(h), y' = v * sin(h), h' = w, v' = a
    constraints x(0) = c, y(0) = 0, h(0) = 0, v(0) = 0.5, x(5) = 5, y(5) = 2, h(5) = 0
    constraints (x - 2.5)^2 + (y - 1.4)^2 >= 0.64
    goal minimize integral(a^2 + w^2)"""
    discount = """const c = 0
    domain t in [0, 120]
    outputs k, i
    equations k' = i - 0.1 * k, k(0) = 1 + c
    goal maximize integral(exp(-0.15 * t) * (0.2 * k - i - k * (i / k - 0.1)^2))"""
    for text, tolerance, values in (
        (switch_beside_a_break, 1e-2, (0.01, 0.03, -0.02)),
        (contact, 3e-3, (0.1, -0.2, 0.15)),
        (discount, 3e-3, (0,)),
        (discount, 1e-2, (0,)),
    ):
        problem = pinnc.Problem(text)
        solver = problem.solver(tolerance=tolerance)
        solver.solve()
        for consts in ({"c": c} for c in values):
            exact = problem.solve(set=consts)
            for loose in (solver.solve(set=consts), problem.solve(set=consts, tolerance=tolerance)):
                assert relative_error(loose, exact) <= 10 * tolerance, (text, consts)


def test_reads_nothing_beyond_a_table_or_the_domain() -> None:
    line = "const aim = 0.5\ndomain t in [0, 1]\noutputs x, u\nconstraints x(0) = 0.1\n"
    cost, bump = "goal minimize integral(u^2) + ", "interp([0, 0.5, 1], [0, 0.1, 0], x)"
    for text in (
        f"equations x' = u + {bump}\n{cost}100 * (x(1) - aim)^2",
        f"equations x' = u\n{cost}100 * (x(1) - aim)^2 + {bump}(1)",
        f"param a = 0.5\nequations x' = u\n{cost}(a - aim)^2 + 1 + (x(a) - 0.1)^2",
    ):
        solver = pinnc.Problem(line + text).solver()
        verdicts = [solver.solve(set={"aim": aim}, check=False) for aim in (0.5, 0.9, 1.1, 0.9)]
        assert [solution.solved for solution in verdicts] == [True, True, False, True], text


def test_recovers_from_a_problem_with_no_answer() -> None:
    text = REGULATOR.replace("1e6", "1") + "constraints x(T) = 0"
    solver = pinnc.Problem(text).solver(tolerance=1e-3)
    first = solver.solve().goal
    assert not solver.solve(set={"x0": 5}, shift=0.1, check=False).solved
    assert_close([solver.solve(set={"x0": 1}, shift=0.1).goal], [first], 1e-3)


def test_follows_a_switch_and_a_free_end() -> None:
    text = """const x0 = [-1, 0]
    param T = 2
    domain t in [0, T]
    outputs x, u in [-1, 1]
    equations x'' = u, [x(0), x'(0)] = x0, x(T) = 0, x'(T) = 0
    goal minimize T"""
    solver, sizes = pinnc.Problem(text).solver(tolerance=1e-4), []
    for t in np.arange(0, 0.9, 0.05):
        solution = solver.solve(set={"x0": np.array([t * t / 2 - 1, t])}, shift=0.05 * (t > 0))
        assert_close([solution.params["T"]], [2 - t], 1e-3)
        sizes.append(len(pickle.dumps(solution)))
    assert max(sizes) < 3 * sizes[0]


def test_solves_other_problems_again() -> None:
    solver = pinnc.Problem(SPRING).solver()
    values = [solver.solve(set={"w": w}, shift=0.1).eval("y", t=1) for w in (1, 2, 2, 9)]
    assert_close(values, [math.sin(w) for w in (1, 2, 2, 9)], 1e-5)
    field = "const c = 1\ndomain x in [0, 1], y in [0, 1]\noutputs u\n"
    solver = pinnc.Problem(
        field + "equations laplacian(u) = 0\nconstraints u = c * x * y on boundary"
    ).solver()
    assert_close([solver.solve(set={"c": c}).eval("u", x=0.5, y=0.5) for c in (4, 8)], [1, 2], 1e-4)
    with raises(pinnc.InputError, "in one variable"):
        solver.solve(shift=0.1)


def test_refuses_and_changes_nothing() -> None:
    solver = pinnc.Problem(REGULATOR).solver()
    for options, says in (
        ({"set": {"x0": 2, "most": 1}}, "it decides a bound"),
        ({"set": {"x0": 2, "T": 0}}, "is empty"),
        ({"set": {"x0": [1, 2]}}, "takes 1 number, not 2"),
        ({"set": {"x0": math.inf}}, "not finite"),
        ({"set": {"x1": 1}}, "no const `x1`"),
        ({"shift": -1}, "`shift`"),
        ({"steps": -1}, "`steps`"),
    ):
        with raises(pinnc.InputError, says):
            solver.solve(**options)
    assert_close([solver.solve().goal], [math.tanh(2)], 1e-6)
