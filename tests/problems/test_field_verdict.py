"""The verdict on a field: each kind of wrong answer is refused, and its sound twin is solved."""

import functools
import math
import re
import subprocess
from dataclasses import dataclass, replace

from harness import PATIENCE, PINNC, columns, pinnc, result, write
from test_verdict import ROWS, check_solved

SQUARE = "domain x in [0, 1], y in [0, 1]\noutputs u\n"
BAR = "domain x in [0, 1], t in [0, 1]\noutputs u\n"
BUMP = "sin(pi * x) * sin(pi * y)"
# Falls by exp(-k / pi), and then grows back.
DOSE = "u' = diff(u, x, 2) / 10 - (k * cos(pi * t) + {}) * u\n"
DOSED = "constraints { u(x, 0) = 1; dn(u) = 0 on boundary }\n"
REGROWN = "expect u = exp(-k * sin(pi * t) / pi) within 1e-3\n"
CLOCKED = BAR + "outputs s\nequations s' = 1\nconstraints s(x, 0) = 0, u(x, 0) = x\n"
DEEP = "network activation = tanh\n"


@dataclass
class Twins:
    """One problem, which is sound or not as its const `k` has it. Both get the same training."""

    text: str
    sound: float
    wrong: float
    reason: str  # A pattern.


KERNEL = Twins(
    BAR
    + """equations u = x + t * integral(exp(-((s - 0.4123) / k)^2) / k / 10 * u(s, t), s, 0, 1)""",
    0.3,
    1e-4,
    "kernel has a peak",
)

TWINS = {
    "a pulse in an integral over a variable of its own": KERNEL,
    "a pulse in an inequality": Twins(
        BAR
        + """equations u' = 1
        constraints u(x, 0) = x, exp(-((u - k) / 1e-8)^2) <= 0.5""",
        3,
        0.7137,
        r"near x = 0\.7137.* too narrow",
    ),
    "a pulse in a goal": Twins(
        "param a = 0.5\n"
        + SQUARE
        + """equations u = a * x + y
        goal minimize (a - 1)^2 + integral(1 + exp(-((u - 0.7137) / k)^2) / k)""",
        1,
        1e-7,
        "too narrow",
    ),
    "a place beyond the domain": Twins(
        "param a = 0.5\n"
        + SQUARE
        + "equations laplacian(u) = 0\nconstraints { u = x on boundary; u(a, 0.5) = k }",
        0.98,
        1.02,
        "is not a number",
    ),
    "a place in a hole": Twins(
        """param a = 0.8
        domain (x, y) in rect(-1, -1, 1, 1) - disk(0, 0, 0.5)
        outputs u
        equations laplacian(u) = 0
        constraints { u = x on boundary; u(a, 0) = k }""",
        0.55,
        0.45,
        "is not a number",
    ),
    "an output beyond a table": Twins(
        BAR + "equations u' = k + interp([0, 1, 2], [0, 0.02, 0], u)\nconstraints u(x, 0) = x",
        0.9,
        1.2,
        "is not a number",
    ),
    "a contradiction under a level": Twins(
        BAR
        + """equations u' = 1
        constraints u(x, 0) = 1e5 + x, u(x, 1) = 1e5 + x + k
        expect u - 1e5 = x + t within 1e-3""",
        1,
        2,
        r"misses by \d\.\de-01",
    ),
    "a source that an insulated plate cannot lose": Twins(
        """domain (x, y) in disk(0, 0, 1)
        outputs u
        equations laplacian(u) = x + k
        constraints dn(u) = 0 on boundary
        expect u = x * (x^2 + y^2 - 3) / 8 within 1e-3""",
        0,
        1,
        "more terms do not help",
    ),
    "heat that runs backward": Twins(
        BAR
        + """equations u' = k * diff(u, x, 2)
        constraints { u(x, 0) = sin(pi * x); u = 0 on boundary }""",
        0.1,
        -0.1,
        "ill posed",
    ),
    "a saddle": Twins(
        SQUARE
        + """constraints u = 0 on boundary
        goal minimize 1 + integral(diff(u, x)^2 + diff(u, y)^2 - k * u^2)""",
        19,
        21,
        "no best value",
    ),
    "a family at resonance": Twins(
        SQUARE
        + """equations laplacian(u) + k * pi^2 * u = sin(pi * x) * sin(3 * pi * y)
        constraints u = 0 on boundary
        expect u = sin(pi * x) * sin(3 * pi * y) / ((k - 10) * pi^2) within 1e-3""",
        1.999,
        2,
        r"leave `u` open, most of all near x = 0\.[45]\d*, y = 0\.[45]",
    ),
    "a family in the second output": Twins(
        """domain x in [0, 1], t in [0, 0.5]
        outputs u, v
        equations u' = -u, v' + k * diff(v, x) = u
        constraints u(x, 0) = 1, v(x, 0) = x, v(0, t) = 1 - exp(-t) - k * t""",
        1,
        -1,
        r"leave `v` open, most of all near x = (1|0\.9)",
    ),
    "a side that is forgotten": Twins(
        SQUARE
        + """equations laplacian(u) = 0
        constraints u = exp(x) * sin(y) on boundary where y < k
        expect u = exp(x) * sin(y) within 1e-5""",
        2,
        1,
        r"leave `u` open, most of all near .*y = (1|0\.9)",
    ),
    "a wave with no initial speed": Twins(
        BAR
        + """equations u'' = diff(u, x, 2)
        constraints { u(x, 0) = sin(pi * x); k * u'(x, 0) + u(x, 0) = sin(pi * x) }
        constraints u = 0 on boundary
        expect u = sin(pi * x) * cos(pi * t) within 1e-5""",
        1,
        0,
        "leave `u` open",
    ),
    "a forcing at resonance": Twins(
        SQUARE
        + f"""equations laplacian(u) + k * pi^2 * u = {BUMP}
        constraints u = 0 on boundary
        expect u = {BUMP} / (-0.01 * pi^2) within 1e-4""",
        1.99,
        2,
        "resonance",
    ),
    # The characteristics cross at t = 1 / k.
    "a shock": Twins(
        """domain x in [-pi, pi], t in [0, 1]
        outputs u
        equations u' + u * diff(u, x) = 0
        constraints { u(x, 0) = -k * sin(x); u = 0 on boundary }
        train tolerance = 1e-2
        expect u(1 - k * sin(1), 1) = -k * sin(1) within 1e-3""",
        0.5,
        2,
        r"t = 0\.[45].* add viscosity",
    ),
    "a solution that blows up": Twins(
        BAR
        + """equations u' = diff(u, x, 2) + u^2
        constraints { u(x, 0) = k; dn(u) = 0 on boundary }
        expect u = k / (1 - k * t) within 1e-5""",
        0.9,
        2,
        r"t = 0\.(5|49).* stays finite",
    ),
}

# What a few points would pass over, or small residuals would get wrong. Cells get each right.
SHARP = {
    "a layer along a face": SQUARE
    + """equations u = y + exp(-x / 1e-7)
    expect u(1e-7, y) = y + exp(-1) within 1e-4""",
    # The mean over y obeys an equation in x alone, with a point source of strength pi.
    "a spike": SQUARE
    + """equations laplacian(u) = 1e8 * exp(-1e8 * ((x - 0.3137)^2 + (y - 0.61)^2))
    constraints u = 0 on boundary where x * (1 - x) = 0
    constraints dn(u) = 0 on boundary where y * (1 - y) = 0
    expect integral(u(0.8, y), y) = -pi * 0.3137 * 0.2 within 1e-4""",
    "a pulse between two jumps": BAR
    + """equations u' = if(abs(t - 0.3) < 1e-7, 1e7, 0)
    constraints u(x, 0) = x
    expect u(x, 1) = x + 2 within 1e-4""",
    "a scale that the start inflates": SQUARE
    + f"""let exact = sin(x + 2 * y) / 3
    equations laplacian(u) - exp(u) = laplacian(exact) - exp(exact)
    constraints u = exact on boundary
    guess u = 40 * {BUMP}
    expect u = exact within 1e-5""",
    "a small value that grows again": f"const k = 100\n{BAR}"
    + f"equations {DOSE.format(0)}{DOSED}{REGROWN}",
}

# Each is solved with the first `k`. With the second it may be refused, but never wrong.
MARGINAL = {
    "a pulse that an output places": (
        CLOCKED
        + """equations u' = 1 + exp(-((s - 0.4137) / k)^2) / k
        expect u(x, 1) = x + 1 + sqrt(pi) within 1e-3""",
        1e-5,
        1e-9,
    ),
    "a pulse with a pole of its own to hide behind": (
        CLOCKED
        + """equations u' = 1 + k / ((s - 0.4137)^2 + k^2)
        expect u(x, 1) = x + 1 + atan(0.4137 / k) + atan(0.5863 / k) within 1e-3""",
        1e-3,
        1e-11,
    ),
    "amplification under a control": (
        BAR.replace("outputs u", "outputs u, f(t)")
        + """equations u' = diff(u, x, 2) + k * u
        constraints { u(x, 0) = sin(2 * pi * x) + 1e-8 * sin(pi * x); u = 0 on boundary }
        goal minimize 1 + integral((f - t)^2, t)
        expect u(0.5, 1) = 1e-8 * exp(k - pi^2) within 1e-3 absolute""",
        12,
        38,
    ),
    "amplification under a param": (
        f"param a = 1\n{BAR}equations {DOSE.format('a')}{DOSED}constraints a = 0\n{REGROWN}",
        5,
        100,
    ),
    "amplification under a goal": (
        f"param a = 1\n{BAR}equations {DOSE.format(0)}{DOSED}{REGROWN}goal minimize 1 + (a - 2)^2",
        5,
        100,
    ),
    "amplification under a fit": (
        ROWS
        + "param a = 0.5\n"
        + BAR
        + """equations u' = diff(u, x, 2) + k * u
        constraints { u(x, 0) = a * sin(2 * pi * x) + 1e-8 * sin(pi * x); u = 0 on boundary }
        goal fit u(o.s, 0) = sin(2 * pi * o.s)
        expect a = 1 within 1e-3, u(0.5, 1) = 1e-8 * exp(k - pi^2) within 1e-3 absolute""",
        12,
        35,
    ),
    "a layer along a shape": (
        """domain (x, y) in disk(0, 0, 1)
        outputs u
        equations u = y + exp((x^2 + y^2 - 1) / k)
        train newton(steps = 8)
        expect u(0.6 - 0.3 * k, 0.8 - 0.4 * k) = 0.8 - 0.4 * k + exp(k / 4 - 1) within 1e-3""",
        2,
        1e-7,
    ),
}

# The deep perceptron has a verdict of its own.
DEEP_TWINS = {
    "a pulse in an integral over a variable of its own": KERNEL,
    "a layer along a face is no corner": Twins(
        SQUARE + "equations u = y + exp(-x / k)\ntrain newton(steps = 80)",
        0.5,
        1e-7,
        r"misses by .* at x = [\d.]+e-\d\d, y = 0\.",
    ),
    "a pulse that an output places": Twins(
        CLOCKED + "equations u' = 1 + exp(-((s - 0.4137) / k)^2) / k\ntrain newton(steps = 60)",
        0.5,
        1e-9,
        r"misses by .* t = 0\.4137",
    ),
    "a pulse in a goal": replace(TWINS["a pulse in a goal"], reason="an integrand has a peak at"),
    "a saddle": replace(TWINS["a saddle"], reason="saddle"),
    "a family in the second output": TWINS["a family in the second output"],
    "a small value that grows again": Twins(
        f"{BAR}equations {DOSE.format(0)}{DOSED}{REGROWN}", 5, 100, "leave `u` open, .* t = (1|0.9)"
    ),
    "amplification under a goal": Twins(
        *MARGINAL["amplification under a goal"], "amplify a small residual"
    ),
}

# Each has a closed form, which the stated error of u must describe.
KNOWN = {
    "cells": (
        SQUARE + "equations laplacian(u) = 0\nconstraints u = exp(3 * x) * sin(3 * y) on boundary",
        "exp(3 * x) * sin(3 * y)",
    ),
    "a perceptron": (
        BAR
        + """equations u' = diff(u, x, 2) / 4
        constraints { u(x, 0) = 300 + 50 * sin(pi * x); u = 300 on boundary }
        network activation = tanh""",
        "300 + 50 * sin(pi * x) * exp(-pi^2 * t / 4)",
    ),
    "an equation with a pole on its axis": (
        BAR
        + """equations u' = diff(u, x, 2) + 2 / x * diff(u, x) - (6 + x^2) * exp(-t)
        constraints u(x, 0) = x^2, diff(u, x)(0, t) = 0, u(1, t) = exp(-t)""",
        "x^2 * exp(-t)",
    ),
    "a run that is cut short": (
        BAR + DEEP + "equations u' = -u, u(x, 0) = sin(3 * x)\ntrain newton(steps = 3)",
        "sin(3 * x) * exp(-t)",
    ),
    "an eigenvalue": (
        "param k = 18\n"
        + SQUARE
        + """equations -laplacian(u) = k * u
        constraints { u = 0 on boundary; u(0.5, 0.5) = 1 }
        guess u = 16 * x * (1 - x) * y * (1 - y)""",
        BUMP,
    ),
    "a maximum that only its constraint curves": (
        SQUARE
        + """constraints { u = 0 on boundary; integral(diff(u, x)^2 + diff(u, y)^2) = pi^2 / 2 }
        goal maximize integral(u^2)
        guess u = 16 * x * (1 - x) * y * (1 - y)""",
        BUMP,
    ),
    "a control": (
        f"""domain x in [0, 1], y in [0, 1]
        outputs f, u
        equations -laplacian(f) = u
        constraints f = 0 on boundary
        goal minimize integral((f - {BUMP})^2 + u^2 / 100)""",
        f"2 * pi^2 * {BUMP} / (1 + pi^4 / 25)",
    ),
}


def check_twins(twins: Twins, network: str = "") -> None:
    write("a.pinn", f"const k = 0\n{network}{twins.text}\n")
    pinnc("run", "a.pinn", "--set", f"k={twins.sound}")
    pinnc("run", "a.pinn", "--set", f"k={twins.wrong}", status=1)
    report = result("a.out")
    assert report["status"] == "unsolved"
    assert re.search(twins.reason, report["reason"]), report["reason"]


def check_marginal(text: str, easy: float, hard: float) -> None:
    check_solved(f"const k = {easy}\n{text}")
    command = [PINNC, "run", "a.pinn", "--set", f"k={hard}", "--no-report"]
    done = subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)
    refused = done.returncode == 1 and result("a.out")["status"] == "unsolved"
    assert done.returncode == 0 or refused, done.stdout


def check_stated_error(text: str, exact: str) -> None:
    pinnc("run", write("a.pinn", text + "\n"), status=int("steps" in text))
    printed = pinnc("eval", "a.out", "--grid", 41, f"u - ({exact})").stdout
    errors = list(columns(printed).values())[-1]
    true, stated = math.hypot(*errors) / math.sqrt(len(errors)), result("a.out")["errors"]["u"]
    # Cells state the error of the field that they enriched, which is far more where both are tiny.
    assert true < 10 * stated and stated < max(10 * true, 0 if DEEP in text + "\n" else 1e-6), (
        true,
        stated,
    )


def test_a_perceptron_may_miss_at_its_own_corners() -> None:
    text = """equations laplacian(u) = -2
    constraints u = 0 on boundary
    train newton(steps = 200)
    """
    assert (
        "over the tolerance in a small part"
        in pinnc("run", write("a.pinn", SQUARE + DEEP + text)).stdout
    )


def test_an_output_of_one_material_is_not_open_in_the_other() -> None:
    text = """domain x in [0, 2], t in [0, 1]
    outputs a, b
    equations a' = diff(a, x, 2) where x < 1
    equations b' = diff(b, x, 2) where x > 1
    constraints {
        a(x, 0) = sin(x), b(x, 0) = sin(x), a(0, t) = 0, b(2, t) = sin(2) * exp(-t)
        a(1, t) = b(1, t), diff(a, x)(1, t) = diff(b, x)(1, t)
    }
    expect b(1.5, t) = sin(1.5) * exp(-t) within 1e-4
    """
    pinnc("run", write("a.pinn", text))


def test_a_free_constant_of_a_field_gets_mean_zero() -> None:
    text = """domain (x, y) in disk(0, 0, 1), t in [0, 1]
    outputs u, p
    equations u = t, diff(p, x) = 2 * x, diff(p, y) = 1, p' = u
    guess p = 7
    expect p = x^2 + y + t^2 / 2 - 5 / 12 within 1e-5
    """
    printed = pinnc("run", write("a.pinn", text)).stdout
    assert "the mean was made 0 for p" in printed and "0 for u" not in printed


CASES = {
    **{f"field verdict: {name}": functools.partial(check_twins, t) for name, t in TWINS.items()},
    **{f"field verdict: {name}": functools.partial(check_solved, s) for name, s in SHARP.items()},
    **{
        f"field verdict: {name}": functools.partial(check_marginal, *m)
        for name, m in MARGINAL.items()
    },
    **{
        f"deep verdict: {name}": functools.partial(check_twins, t, DEEP)
        for name, t in DEEP_TWINS.items()
    },
    **{
        f"field error: {name}": functools.partial(check_stated_error, *k)
        for name, k in KNOWN.items()
    },
}
