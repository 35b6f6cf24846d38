"""Fits: their statistics from each solver, the search, and what the data leaves open."""

import functools
import math
import operator
import random
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from building import build
from harness import assert_close, call, columns, pinnc, result, write
from test_report import report

DATA = 'data o = "o.csv"\n'
TIMES = [k / 4 for k in range(1, 13)]
QUANTILE = 2.228139  # Student's, for 10 degrees of freedom.
DECAY = "domain t in [0, 3]\noutputs y\nequations y' = -k * y\n"


def table(header: str, rows: Iterable[Sequence[object]]) -> None:
    write("o.csv", header + "\n" + "".join(",".join(map(str, row)) + "\n" for row in rows))


def readings(truth: Callable[[float], float], times: Sequence[float] = TIMES) -> list[float]:
    noise = random.Random(3)
    values = [noise.gauss(truth(t), 0.02) for t in times]
    table("t,y", zip(times, values, strict=True))
    return values


def decay(t: float) -> float:
    return 2 * math.exp(-t)


def fit(text: str, *options: object, status: int = 0) -> Any:
    summary = pinnc("run", write("a.pinn", DATA + text + "\n"), *options, status=status).stdout
    return result("a.out") | {"summary": summary}


def assert_alike(got: Iterable[float], want: Iterable[float], share: float) -> None:
    assert_close([a / b for a, b in zip(got, want, strict=True)], [1 for _ in want], share)


def check_line(text: str, share: float) -> None:
    """The model is a + b exp(-t), so all follows from the regression on exp(-t)."""
    y, g = readings(lambda t: 3 + decay(t)), [math.exp(-t) for t in TIMES]
    b, a = statistics.linear_regression(g, y)
    deviation = math.dist(y, [a + b * value for value in g]) / math.sqrt(len(g) - 2)
    size = math.hypot(*g) / math.sqrt(len(g))
    b_error = deviation / math.sqrt(len(g) * statistics.pvariance(g))
    found = fit("param a = 1, b = 1\n" + text, *["--profile"] * (share < 1e-2))
    assert_alike(found["params"].values(), [a, b], share / 10)
    assert_alike(found["param_errors"].values(), [b_error * size, b_error], share)
    assert_alike(found["param_correlations"][0], [1, -statistics.mean(g) / size], share)
    assert found["fit"]["freedom"] == 10
    for end, side in zip(found.get("param_intervals", {}).get("b", ()), (-1, 1), strict=False):
        assert_alike([end - b], [side * QUANTILE * b_error], 1e-3 + share)


ROD = """domain x in [0, 1], t in [0, 3]
outputs u
equations u' = diff(u, x, 2) / pi^2
constraints { u(x, 0) = a + b * sin(pi * x); u = a on boundary }
goal fit u(0.5, o.t) = o.y
"""
COOLING = "domain t in [0, 3]\noutputs y\nequations y' = a - y\nconstraints y(0) = a + b\n"
LINES = {
    "params alone": ("goal fit a + b * exp(-o.t) = o.y", 1e-9),
    "an integral": ("goal fit a + b * (1 - integral(exp(-s), s, 0, o.t)) = o.y", 1e-5),
    "one variable": (COOLING + "goal fit y(o.t) = o.y", 1e-5),
    "a field on cells": (ROD, 1e-3),
    "one network": (ROD + "network layers = [10, 10]\ntrain tolerance = 1e-3", 5e-2),
}


def check_far_start(text: str, truth: Callable[[float], float], end: float, want: float) -> None:
    """The first param must end near `want`."""
    readings(truth, [end * k / 40 for k in range(1, 41)])
    found = fit(f"domain t in [0, {end}]\n{text}\ngoal fit y(o.t) = o.y")
    assert_alike([abs(next(iter(found["params"].values())))], [want], 0.05)


FAR_STARTS = {
    "a frequency": (
        "param w = 0.3\noutputs y\nequations y'' = -w^2 * y\nconstraints y(0) = 1, y'(0) = 0",
        lambda t: math.cos(3 * t),
        15,
        3,
    ),
    "a rate on its plateau": (
        "param k = 1e3, m\noutputs y\nequations y' = k * exp(-k * t) - m * y\nconstraints y(0) = 0",
        lambda t: (math.exp(-t / 10) - math.exp(-t)) / 0.9,
        20,
        1,
    ),
}

CASES = {f"fit statistics: {k}": functools.partial(check_line, *v) for k, v in LINES.items()} | {
    f"fit search: {k}": functools.partial(check_far_start, *v) for k, v in FAR_STARTS.items()
}


def test_fit_errors_leave_out_the_curvature_of_a_model_that_misses() -> None:
    y = readings(lambda t: 1 / (1 + t * t))
    for start in (0.01, 30):
        found = fit(f"param k = {start}\n{DECAY}constraints y(0) = 1\ngoal fit y(o.t) = o.y")
        k = found["params"]["k"]
        deviation = math.dist(y, [math.exp(-k * t) for t in TIMES]) / math.sqrt(11)
        slope = math.hypot(*(t * math.exp(-k * t) for t in TIMES))
        assert_alike([found["param_errors"]["k"]], [deviation / slope], 1e-5)


def test_fit_interval_of_a_mean_is_students() -> None:
    for rows, quantile in ((2, 12.706205), (3, 4.302653), (6, 2.570582), (2001, 1.961151)):
        readings(decay, [1] * rows)
        found = fit("param a\ngoal fit a = o.y", "--profile", "--no-report")
        low, high = found["param_intervals"]["a"]
        assert_alike([high - low], [2 * quantile * found["param_errors"]["a"]], 2e-4)


def test_fit_counts_a_free_start_as_a_param() -> None:
    readings(decay)
    want = fit("param k = 2, a = 1\ngoal fit a * exp(-k * o.t) = o.y")
    got = fit(f"param k = 2\n{DECAY}goal fit y(o.t) = o.y")
    assert_alike([got["param_errors"]["k"]], [want["param_errors"]["k"]], 1e-5)


def test_fit_names_a_param_on_its_bound() -> None:
    readings(decay)
    for model in (
        "goal fit a * exp(-k * o.t) = o.y",
        DECAY + "constraints y(0) = a\ngoal fit y(o.t) = o.y",
    ):
        found = fit("param a = 1, k = 2 in [1.1, inf]\n" + model, "--profile")
        assert found["fit"]["without_error"] == {"k": "lower_bound"}
        assert found["param_errors"]["k"] is None and found["param_errors"]["a"] > 0.01
        assert found["param_intervals"]["k"][0] == 1.1 and "on its lower bound" in found["summary"]


def test_fit_names_what_the_data_does_determine() -> None:
    readings(decay)
    plain = fit("param a = 1, k = 2\ngoal fit a * exp(-k * o.t) = o.y")
    text = "param F = 0.5 in [0, 1], V = 3, p = 1, q = 2\nlet k = p + q\n"
    found = fit(text + DECAY + "constraints y(0) = F\ngoal fit y(o.t) / V = o.y")
    assert set(found["fit"]["without_error"].values()) == {"undetermined"}
    named = found["fit"]["combinations"]
    ratio, rate = named.get("F / V") or named["V / F"], named.get("p + q") or named["q + p"]
    assert_alike(
        [max(ratio["value"], 1 / ratio["value"]), rate["value"]], plain["params"].values(), 1e-5
    )
    assert_alike([rate["error"], found["goal"]], [plain["param_errors"]["k"], plain["goal"]], 1e-4)


def test_fit_does_not_drift_along_a_ridge() -> None:
    readings(decay)
    for model in ("2 * exp(-a / b * o.t)", "2 * exp(-b / a * o.t)", "a / b * exp(-o.t)"):
        found = fit(f"param a = 1, b = 2\ngoal fit {model} = o.y")
        assert found["fit"]["without_error"] == {"a": "undetermined", "b": "undetermined"}
        assert all(0.5 < value < 4 for value in found["params"].values()), found["params"]


def test_fit_names_a_runaway_or_brings_it_back_with_the_other_sign() -> None:
    readings(lambda t: 3 * t / (1 - t / 50))
    text = "param v = 10, k = 3{}\ngoal fit v * o.t / (k + o.t) = o.y"
    found = fit(text.format(" in [0, inf]"), "--profile")
    assert found["fit"]["without_error"] == {"v": "runs_away", "k": "runs_away"}
    assert found["param_intervals"]["k"][0] > 50 and found["param_intervals"]["k"][1] is None
    assert_alike([fit(text.format(""))["params"]["k"]], [-50], 0.1)


def test_fit_that_explains_nothing_searches_on() -> None:
    """Every wrong frequency leaves the same goal, so starts that agree on it prove nothing."""
    readings(lambda t: 2 * math.sin(7 * t), [k / 4 for k in range(1, 81)])
    found = fit("param a = 1, w = 1\ngoal fit a * sin(w * o.t) = o.y")
    assert found["fit"]["deviation"] < 0.03


def test_fit_of_experiments_by_a_column_with_gaps() -> None:
    rows = [[run, t, run * math.exp(-t / run)] for t in TIMES for run in (1, 2, 3)]
    table("run,t,y", [*rows, [2, 1, "NA"], ["", 1, 5]])
    found = fit("""param k[3] = 2
        domain t in [0, 3]
        outputs y[3]
        equations y[i]' = -k[i] * y[i] for i in 1..3
        constraints y(0) = [1, 2, 3]
        goal fit y[o.run](o.t) = o.y""")
    assert_alike(found["params"].values(), [1, 1 / 2, 1 / 3], 1e-6)
    assert found["fit"]["rows"] == 36 and "2 rows are left out" in found["summary"]


def test_fit_of_experiments_whose_params_are_tied() -> None:
    """Three slopes that add up to 0 each keep two thirds of their variance."""
    noise = random.Random(2)
    table(
        "run,t,y", ([run, t, noise.gauss((run - 2) * t, 0.02)] for t in TIMES for run in (1, 2, 3))
    )
    text = """param k[3] = 1, c[3] = 1
        domain t in [0, 3]
        outputs y[3]
        equations y' = k, y(0) = c
        goal fit y[o.run](o.t) = o.y
        """
    spread = math.sqrt(len(TIMES) * statistics.pvariance(TIMES))
    for tie, share in (("", 1), ("constraints k[1] + k[2] + k[3] = 0", 2 / 3)):
        found = fit(text + tie)
        error = found["fit"]["deviation"] * math.sqrt(share) / spread
        assert_alike(list(found["param_errors"].values())[:3], [error] * 3, 1e-5)


def test_fit_of_many_long_experiments() -> None:
    """Each level is a mean, and the shared slope is that of the pooled regression."""
    runs, times, noise = range(1, 41), [k / 600 for k in range(600)], random.Random(1)
    rows = [(run, t, noise.gauss(run + 2 * t, 0.1)) for t in times for run in runs]
    table("run,t,y", rows)
    slope, _ = statistics.linear_regression([row[1] for row in rows], [row[2] for row in rows])
    levels = [statistics.fmean(y - slope * t for _, t, y in rows[run - 1 :: 40]) for run in runs]
    squares = math.fsum((levels[run - 1] + slope * t - y) ** 2 for run, t, y in rows)
    error = math.sqrt(squares / (len(rows) - 41) / len(rows) / statistics.pvariance(times))
    for text in (
        "goal fit a[o.run] + b * o.t = o.y",
        "domain t in [0, 1]\noutputs y[40]\nequations y' = b, y(0) = a\ngoal fit y[o.run](o.t) = o.y",
    ):
        found = fit("param b = 1, a[40] = 1\n" + text)
        assert_alike([*found["params"].values(), found["goal"]], [slope, *levels, squares], 1e-6)
        assert_alike([found["param_errors"]["b"]], [error], 1e-5)


def test_fit_of_many_coupled_params_has_their_errors() -> None:
    """The cosines are orthogonal on these rows, and `c[1]` is in each term."""
    times = [(k + 0.5) / 200 for k in range(200)]
    y = readings(decay, times)
    found = fit("param c[50] = 0\ngoal fit sum((c[1] + c[k]) * cos(k * pi * o.t), k, 1, 50) = o.y")
    cosines = ([math.cos(k * math.pi * t) / 100 for t in times] for k in range(1, 51))
    first, *rest = (math.fsum(map(operator.mul, y, cosine)) for cosine in cosines)
    assert_close(list(found["params"].values()), [first / 2, *(c - first / 2 for c in rest)], 1e-9)
    unit = found["fit"]["deviation"] / 10
    assert_alike(found["param_errors"].values(), [unit / 2] + [unit * math.sqrt(1.25)] * 49, 1e-9)


def test_fit_does_not_read_beyond_a_table_or_the_domain() -> None:
    readings(lambda t: t + 0.2)
    for text in (
        "goal fit interp([0, END], [0, END], o.t + d) = o.y",
        "domain t in [0, END]\noutputs y\nequations y' = 1, y(0) = 0\ngoal fit y(o.t + d) = o.y",
    ):
        assert_alike([fit("param d = 0\n" + text.replace("END", "3.3"))["params"]["d"]], [0.2], 0.1)
        refused = fit("param d = 0\n" + text.replace("END", "3.1"), status=1)
        assert "not a number in row 12" in refused["reason"]


def test_fit_of_a_long_table_uses_every_row() -> None:
    y = readings(decay, [k / 10000 for k in range(30000)])
    want = fit("param k = 2, a = 1\ngoal fit a * exp(-k * o.t) = o.y")
    got = fit(f"param k = 2, a = 1\n{DECAY}constraints y(0) = a\ngoal fit y(o.t) = o.y")
    k, a = got["params"].values()
    misses = (a * math.exp(-k * row / 10000) - value for row, value in enumerate(y))
    assert_alike([got["goal"], want["goal"]], [math.fsum(miss**2 for miss in misses)] * 2, 1e-8)
    assert_alike(got["param_errors"].values(), want["param_errors"].values(), 1e-5)


def test_fit_report_has_the_band_of_a_straight_line() -> None:
    readings(lambda t: t / 20)
    page, plots = report(DATA + "param a = 1, b = 1\ngoal c: fit a + b * o.t = o.y\n", "--profile")
    found = result("a.out")
    (a, b), (error, slope_error) = found["params"].values(), found["param_errors"].values()
    tie = 2 * error * slope_error * found["param_correlations"][0][1]
    plot = plots["Fit of c"]
    times, edges = plot.points(next(iter(plot.root.iterfind(".//*[@fill-opacity='.2']"))))
    widths = [QUANTILE * math.sqrt(error**2 + tie * t + (slope_error * t) ** 2) for t in times]
    assert_close([abs(y - a - b * t) for t, y in zip(times, edges, strict=True)], widths, 1e-3)
    assert "Correlations" in page and "Profile of b" in plots


def solve(matrix: list[list[float]], right: list[float]) -> list[float]:
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for i, pivot in enumerate(rows):
        pivot[:] = [entry / pivot[i] for entry in pivot]
        for row in rows[:i] + rows[i + 1 :]:
            row[:] = [entry - row[i] * part for entry, part in zip(row, pivot, strict=True)]
    return [row[-1] for row in rows]


def check_function_band(problem: str) -> None:
    """The penalty makes f a Brownian motion from an open start, so the band is a Gaussian process's."""
    readings(math.sin)
    _, plots = report(DATA + problem + "goal minimize 0.02 * integral(diff(f, x)^2, x)\n")

    def cross(x: float, t: float) -> float:
        return 1e6 * t + (min(x, t) * t - min(x, t) ** 2 / 2) / 0.02

    def own(s: float, t: float) -> float:
        low, high = sorted((s, t))
        return 1e6 * s * t + low**2 * (3 * high - low) / 6 / 0.02

    noisy = [[own(s, t) + (s == t) for t in TIMES] for s in TIMES]
    freedom = sum(solve(noisy, [s == t for s in TIMES])[i] for i, t in enumerate(TIMES))
    found = result("a.out")["fit"]
    assert found["freedom"] == round(freedom) == 8, (found, freedom)
    plot = plots["Estimate of f"]
    places, edges = plot.points(next(iter(plot.root.iterfind(".//*[@fill-opacity='.2']"))))
    write("at.csv", "x,z\n" + "".join(f"{min(max(x, 0), 3)},0\n" for x in places))
    centres = columns(pinnc("eval", "a.out", "--at", "at.csv", "f").stdout)["f"]
    for x, edge, centre in zip(places, edges, centres, strict=True):
        ties = [cross(x, t) for t in TIMES]
        known = sum(a * b for a, b in zip(ties, solve(noisy, ties), strict=True))
        width = 2.306004 * found["deviation"] * math.sqrt(1e6 + x / 0.02 - known)
        assert 0.85 < abs(edge - centre) / width < 1.02, (x, edge, centre, width)


def test_fit_report_has_the_band_of_an_unknown_function() -> None:
    check_function_band("""domain x in [0, 3]
    outputs y, f
    equations diff(y, x) = f
    constraints y(0) = 0
    goal fit y(o.t) = o.y
    """)


def test_fit_report_has_the_band_of_a_coefficient_field() -> None:
    check_function_band("""domain x in [0, 3], z in [0, 1]
    outputs f(x), u
    equations diff(u, x) - 0.1 * diff(u, z, 2) = f
    constraints u(0, z) = 0, diff(u, z)(x, 0) = 0, diff(u, z)(x, 1) = 0
    goal fit u(o.t, 0.5) = o.y
    """)


def test_fit_trainer_gives_what_the_command_does() -> None:
    readings(decay)
    want = fit("param a = 1, k = 2\ngoal fit a * exp(-k * o.t) = o.y", "--profile")
    build("a.pinn")
    call("./trainer", "-o", "b.out", "--profile")
    assert_alike(result("b.out")["param_intervals"]["k"], want["param_intervals"]["k"], 1e-6)


def test_params_alone_serve_every_command() -> None:
    text = "const c = 2\nparam x = 1, y = 0\nconstraints x^2 + y^2 <= c\ngoal maximize x + y\n"
    pinnc("run", write("a.pinn", text), "--ensemble", 2)
    assert_close(columns(pinnc("eval", "a.out", "x * y").stdout)["x * y"], [1], 1e-6)
    assert list(columns(Path("a.out/solution.csv").read_text())) == ["x", "y"]
    pinnc("show", "a.pinn")
    pinnc("sweep", "a.pinn", "--set", "c=1,8")
    pinnc("eval", "a.out", "--grid", 3, status=2, says="only params")
    pinnc("emit", "a.out", "-o", "a.c", status=2, says="only params")
    pinnc(
        "check",
        write("b.pinn", 'model m = "a.out"\nparam p\ngoal minimize p^2 + m.x\n'),
        status=2,
        says="only params",
    )
