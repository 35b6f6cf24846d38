"""Fields with closed forms, each of which needs one mechanism of the solver on cells."""

import functools
import math
import re
import statistics

from harness import columns, pinnc, result, write
from test_field_tools import cell_counts
from test_verdict import check_solved

SQUARE = "domain x in [0, 1], y in [0, 1]\n"
BAR = "domain x in [0, 1], t in [0, 1]\n"
BUMP = "let bump = sin(pi * x) * sin(pi * y)\n"

NEEDS = {
    "a pulse that is a high power": BAR
    + """outputs u
        equations u' = diff(u, x, 2) + 1000 * sin(pi * (t + 0.137))^2000000
        constraints u(x, 0) = cos(pi * x), dn(u) = 0 on boundary
        expect integral(u(x, 1), x) = 1 / sqrt(pi) within 1e-4""",
    "cells clipped by circles": """domain (x, y) in disk(0, 0, 2) - disk(0, 0, 1)
        outputs u
        equations laplacian(u) = 0
        constraints {
            dn(u) = 0 on boundary of disk(0, 0, 1)
            u = 1.25 * x on boundary of disk(0, 0, 2)
        }
        expect u = x + x / (x^2 + y^2) within 1e-4""",
    "a march from rest, with a sudden flux through a curve": """
        domain (x, y) in disk(0, 0, 1), t in [0, 1]
        outputs u
        equations u' = laplacian(u)
        constraints u(t = 0) = 0, dn(u) = 1 on boundary
        expect u(x, y, 1) = 7 / 4 + (x^2 + y^2) / 2 within 1e-4""",
    "a pressure whose weak mode is no growth": """domain (x, y) in [0, pi], t in [0, 1]
        outputs u[2], p
        let vortex = [sin(x) * cos(y), -cos(x) * sin(y)] * exp(-0.1 * t)
        equations u' + dot(grad(u), u) + grad(p) = 0.05 * laplacian(u), div(u) = 0
        constraints u(t = 0) = vortex(x, y, 0), u = vortex on boundary
        constraints p(0, 0, t) = exp(-0.2 * t) / 2
        expect p = (cos(2 * x) + cos(2 * y)) * exp(-0.2 * t) / 4 within 1e-3""",
    "cells clipped by a polygon": """domain (x, y) in polygon(0, 0, 1, 0, 1, 1)
        outputs u
        let mode = sin(2 * pi * x) * sin(pi * y) - sin(pi * x) * sin(2 * pi * y)
        equations -laplacian(u) = 5 * pi^2 * mode
        constraints u = 0 on boundary
        expect u = mode within 1e-5""",
    "a cell clipped by a sphere": """domain (x, y, z) in ball(0, 0, 0, 1)
        outputs u
        equations laplacian(u) = -6
        constraints dn(u) + u = 2 * z + 3 * x * y on boundary
        expect u = 3 - x^2 - y^2 - z^2 + z + x * y within 1e-6
        expect integral(u) = 16 * pi / 5 within 1e-6""",
    "cells graded toward a corner": """domain (x, y) in rect(-1, -1, 1, 1) - rect(0, -1, 1, 0)
        outputs u
        let mode = hypot(x, y)^(2 / 3) * cos(2 / 3 * atan2(-x - y, y - x))
        equations laplacian(u) = 0
        constraints {
            u = 0 on boundary of rect(0, -1, 1, 0)
            u = mode on boundary where max(abs(x), abs(y)) = 1
        }
        expect u = mode within 1e-4, u(-0.001, 0.001) = (2e-6)^(1 / 3) within 1e-2""",
    "a jump in a coefficient": SQUARE
    + """outputs u, q
        let k = if(x < 0.3, 10, 1)
        equations q = k * diff(u, x), diff(q, x) + k * diff(u, y, 2) = 0
        let beyond = sinh(0.3 * pi) * cosh(pi * (x - 0.3)) +
            10 * cosh(0.3 * pi) * sinh(pi * (x - 0.3))
        let exact = if(x < 0.3, sinh(pi * x), beyond) * sin(pi * y)
        constraints u(0, y) = 0, u(x, 0) = 0, u(x, 1) = 0, u(1, y) = exact(1, y)
        expect u = exact within 1e-5""",
    "a jump in the boundary's data": """domain x in [-1, 2], y in [0, 1]
        outputs u
        equations laplacian(u) = 0
        constraints {
            u(x, 0) = if(x < 0, pi, 0)
            u = atan2(y, x) on boundary where y > 0
        }
        expect u = atan2(y, x) within 1e-3, u(0, 0.01) = pi / 2 within 1e-3""",
    "a jump in the initial data": """domain x in [-1, 1.5], t in [0, 1]
        outputs u
        equations u' = diff(u, x, 2) / 100
        constraints u(x, 0) = sign(x), u(-1, t) = -1, u(1.5, t) = 1
        expect u(x, 1) = erf(5 * x) within 1e-4, u(0.02, 0.01) = erf(1) within 1e-3""",
    "a source that is switched off": BAR
    + """outputs u
        equations u' = diff(u, x, 2) / pi^2 + if(t < 0.37, sin(pi * x), 0)
        constraints { u(x, 0) = 0; u = 0 on boundary }
        expect u = (exp(min(t, 0.37)) - 1) * exp(-t) * sin(pi * x) within 1e-5""",
    # Outside it, the potential is that of a point.
    "a narrow source": SQUARE
    + """outputs u
        let r2 = (x - 0.3137)^2 + (y - 0.61)^2
        equations laplacian(u) = 4e6 * exp(-1e6 * r2)
        constraints u = log(r2) on boundary
        expect u(0.4, y) = log(r2)(0.4, y) within 1e-4
        expect u(0.3137, 0.61) = -0.5772156649 - log(1e6) within 1e-4""",
    # It falls to exp(-60 / pi), which is 5e-9.
    "a small value that grows again": BAR
    + """outputs u
        equations u' = diff(u, x, 2) / pi^2 + (1 - 60 * cos(pi * t)) * u
        constraints { u(x, 0) = sin(pi * x); u = 0 on boundary }
        expect u(x, 1) = sin(pi * x) within 1e-3""",
    "periodic conditions in an evolution": """domain x in [0, 2 * pi], t in [0, 2]
        outputs u
        equations u' + 10 * diff(u, x) = diff(u, x, 2) / 4
        constraints u(x, 0) = sin(x) + cos(2 * x)
        constraints u(0, t) = u(2 * pi, t), diff(u, x)(0, t) = diff(u, x)(2 * pi, t)
        expect u = exp(-t / 4) * sin(x - 10 * t) + exp(-t) * cos(2 * x - 20 * t) within 1e-5""",
    "a solution that is periodic in time": """domain x in [0, 3], t in [0, pi]
        outputs u
        equations u' = diff(u, x, 2)
        constraints u(x, 0) = u(x, pi), u(0, t) = cos(2 * t), u(3, t) = exp(-3) * cos(2 * t - 3)
        expect u = exp(-x) * cos(2 * t - x) within 1e-5""",
    # Kovasznay's flow, at a Reynolds number of 40.
    "a pressure that floats": """domain x in [0, 1], y in [0, 1]
        const a = 20 - sqrt(400 + 4 * pi^2)
        outputs w[2], p
        let flow = [1 - exp(a * x) * cos(2 * pi * y), a / (2 * pi) * exp(a * x) * sin(2 * pi * y)]
        equations grad(w) * w + grad(p) = laplacian(w) / 40, div(w) = 0
        constraints w = flow on boundary
        expect w = flow within 1e-4
        expect p = (exp(2 * a) - 1) / (4 * a) - exp(2 * a * x) / 2 within 1e-3""",
    # The square of the first zero of Bessel's J1.
    "an eigenvalue with an integral for its norm": """param k = 12
        domain (x, y) in disk(0, 0, 1) & rect(-2, 0, 2, 2)
        outputs u
        equations -laplacian(u) = k * u
        constraints { u = 0 on boundary; integral(u^2) = 1 }
        guess u = 4 * y * (1 - x^2 - y^2)
        expect k = 3.8317059702075^2 within 1e-6""",
    # The target makes the adjoint a multiple of `wish`, so the best control is that, cut off at 1.
    "a goal with a bound": SQUARE
    + """outputs u, f in [-1, 1]
        let wish = 2 * sin(pi * x)
        let state = sin(pi * x)
        equations -laplacian(u) = f + pi^2 * state - min(wish, 1)
        constraints u(0, y) = 0, u(1, y) = 0, diff(u, y)(x, 0) = 0, diff(u, y)(x, 1) = 0
        goal minimize integral((u - state - pi^2 * wish / 100)^2 + f^2 / 100)
        expect u = state within 1e-4, f = min(wish, 1) within 1e-3
        expect goal = 2 * pi^4 / 1e4 + (4 / 3 - sqrt(3) / pi) / 100 within 1e-4""",
    "an integral over space in an evolution": BAR
    + """outputs u
        equations u' = diff(u, x, 2) / pi^2 - u * integral(u, x)
        constraints { u(x, 0) = 1 + cos(pi * x); dn(u) = 0 on boundary }
        expect u = (1 + exp(-t) * cos(pi * x)) / (1 + t) within 1e-5""",
    "an integral over the past": BAR
    + """outputs u
        equations u' = 2 * diff(u, x, 2) / pi^2 - integral(u(x, s), s, 0, t)
        constraints { u(x, 0) = sin(pi * x); u = 0 on boundary }
        expect u = (1 - t) * exp(-t) * sin(pi * x) within 1e-5""",
    # The flow rate sets the pressure gradient. The transient carries no flow, since tan(m) = m.
    "an output that only an integral decides": """domain y in [-1, 1], t in [0, 0.5]
        const m = 4.493409457909064
        outputs u, G(t)
        let fading = exp(-m^2 * t / 10)
        let exact = 0.75 * (1 - y^2) + fading * (cos(m * y) - cos(m))
        equations u' = G + diff(u, y, 2) / 10, integral(u, y) = 1
        constraints { u(y, 0) = exact(y, 0); u = 0 on boundary }
        expect u = exact within 1e-5, G = 0.15 + m^2 / 10 * cos(m) * fading within 1e-3""",
    "an integral over the domain": SQUARE
    + BUMP
    + """outputs u
        equations -(1 + integral(u^2)) * laplacian(u) = 8 * pi^2 * bump
        constraints u = 0 on boundary
        expect u = 2 * bump within 1e-5""",
    "an output of fewer variables": BAR
    + """outputs u, tank(t)
        equations u' = diff(u, x, 2), tank' = diff(u, x)(1, t) / tan(1)
        constraints u(x, 0) = cos(x), diff(u, x)(0, t) = 0, u(1, t) = tank, tank(0) = cos(1)
        expect u = exp(-t) * cos(x) within 1e-5, tank = exp(-t) * cos(1) within 1e-5""",
    # A simply supported plate, by Navier's series.
    "an equation of fourth order": SQUARE
    + """outputs u
        equations laplacian(laplacian(u)) = 1
        constraints { u = 0 on boundary; laplacian(u) = 0 on boundary }
        expect u(0.5, 0.5) = 0.00406235266 within 1e-4""",
}


def check_need(text: str) -> None:
    check_solved(text)
    assert cell_counts("a.out")


def traced(text: str) -> str:
    """The trace of a run that is solved, and meets what it expects."""
    done = pinnc("run", write("a.pinn", text), "--no-report", "--trace")
    return done.stdout + done.stderr


def test_a_field_s_cells_follow_a_front_and_merge_behind_it() -> None:
    """The front moves 75 times its width, so its trail would take more cells than that."""
    text = """domain x in [0, 4], t in [0, 6]
    outputs u
    let exact = (1 - tanh(25 * (x - 0.5 - t / 2))) / 2
    equations u' + u * diff(u, x) = diff(u, x, 2) / 100
    constraints u(x, 0) = exact(x, 0), u(0, t) = 1, u(4, t) = 0
    expect u = exact within 1e-4, u(3.5, 6) = 0.5 within 1e-3
    """
    counts = [int(count) for count in re.findall(r"window: .* (\d+) cells", traced(text))]
    assert len(counts) > 5 and max(counts) < 30, counts


def test_a_field_is_continued_in_its_viscosity() -> None:
    """The shock lies where its two sides, x - 0.8 and x + 0.2, are opposite."""
    text = """outputs u
    equations laplacian(u) / 2000 + u * diff(u, x) = u
    constraints u(0, y) = -0.8, u(1, y) = 1.2, diff(u, y)(x, 0) = 0, diff(u, y)(x, 1) = 0
    expect u(0.28, y) = -0.52 within 1e-4, u(0.32, y) = 0.52 within 1e-4
    """
    assert "the viscosity is" in traced(SQUARE + text)


def test_a_field_fit_has_the_standard_errors_of_a_regression() -> None:
    """The field is a + b g, with g known, so the fit is that of a straight line."""
    places = [(k / 13, k * 5 % 13 / 13) for k in range(1, 13)]
    g = [math.exp(-t) * math.sin(math.pi * x) for x, t in places]
    readings = [3 + 2 * value + 0.01 * math.sin(7 * k * k) for k, value in enumerate(g)]
    rows = [f"{x},{t},{u}\n" for (x, t), u in zip(places, readings, strict=True)]
    write("obs.csv", "x,t,u\n" + "".join(rows))
    text = """data obs = "obs.csv"
    param a = 1, b = 1
    outputs u
    equations u' = diff(u, x, 2) / pi^2
    constraints { u(x, 0) = a + b * sin(pi * x); u = a on boundary }
    goal fit u(obs.x, obs.t) = obs.u
    """
    pinnc("run", write("a.pinn", BAR + text), "--no-report")
    b, a = statistics.linear_regression(g, readings)
    noise = math.dist(readings, [a + b * value for value in g]) / math.sqrt(len(g) - 2)
    b_error = noise / math.sqrt(len(g) * statistics.pvariance(g))
    a_error = b_error * math.hypot(*g) / math.sqrt(len(g))
    report = result("a.out")
    for name, value, error in (("a", a, a_error), ("b", b, b_error)):
        assert math.isclose(report["params"][name], value, rel_tol=1e-5), report["params"]
        assert math.isclose(report["param_errors"][name], error, rel_tol=1e-2), (name, error)
    assert cell_counts("a.out")


QUICK = ("--no-report", "--threads", "1")


def cooled(x: float, t: float, rate: float, loss: float, jumps: bool) -> float:
    """From 1 if it `jumps`, and else from 4 x (1 - x)."""
    return sum(
        (4 / m if jumps else 32 / m**3) * math.sin(m * x) * math.exp(-(rate * m * m + loss) * t)
        for m in (n * math.pi for n in range(1, 60, 2))
    )


def check_cooling_fit(start: float, jumps: bool, condition: str, *steps: tuple) -> str:
    """The answer must be least for the Fourier series along each step. Returns the trace."""
    places = [(k * 0.618 % 1, 0.05 + 0.95 * (k * 0.414 % 1)) for k in range(1, 31)]
    readings = [
        cooled(*place, 0.1, 0.5, jumps) + 0.02 * math.sin(7 * k * k)
        for k, place in enumerate(places)
    ]
    rows = [f"{x},{t},{u}\n" for (x, t), u in zip(places, readings, strict=True)]
    write("obs.csv", "x,t,u\n" + "".join(rows))
    text = f"""data obs = "obs.csv"
    param D = {start}, k = 1
    outputs u
    equations u' = D * diff(u, x, 2) - k * u
    constraints u(x, 0) = {1 if jumps else "4 * x * (1 - x)"}, u = 0 on boundary, {condition}
    goal fit u(obs.x, obs.t) = obs.u
    """
    trace = pinnc("run", write("a.pinn", BAR + text), "--trace", *QUICK).stderr
    found = result("a.out")["params"]
    for a, b in steps:
        near = [(found["D"] + s * a, found["k"] + s * b, jumps) for s in (-1, 0, 1)]
        low, middle, high = (
            math.dist(readings, [cooled(*place, *params) for place in places]) ** 2
            for params in near
        )
        assert abs(high - low) < 0.2 * (high - 2 * middle + low), (found, low, middle, high)
    return trace


def test_a_noisy_field_fit_descends_past_a_jump() -> None:
    trace = check_cooling_fit(0.2, True, "k >= 0", (1e-4, 0), (0, 1e-3), (1e-4, -1e-3))
    assert "the params decide the field" in trace and "move with the field" not in trace, trace


def test_a_field_fit_whose_descent_breaks_an_inequality_is_solved_at_once() -> None:
    assert "move with the field" in check_cooling_fit(0.2, False, "k >= 12 * D", (1e-5, 12e-5))
    found = result("a.out")["params"]
    assert math.isclose(found["k"], 12 * found["D"], rel_tol=1e-4), found


def test_a_fitted_function_is_not_held_where_the_field_is_smoothest() -> None:
    """Any D but the true one starts a fast transient. That leaves the noise, whose squares add up
    to 0.058896, and a descent on the weights of a polynomial D reaches 0.05863."""
    rows = [f"{k * 0.618 % 1},{k * 0.414 % 1},{0.05 * math.sin(7 * k * k)}\n" for k in range(1, 41)]
    write("obs.csv", "x,t,noise\n" + "".join(rows))
    text = """data obs = "obs.csv"
    outputs D(x), u
    let truth = exp(-t) * sin(pi * x)
    equations u' - diff(D * diff(u, x), x) = truth' - diff(2 * (1 + x) * diff(truth, x), x)
    constraints u(x, 0) = sin(pi * x), u = 0 on boundary, D(0) = 2, D(1) = 4
    guess D = 2
    goal fit u(obs.x, obs.t) = truth(obs.x, obs.t) + obs.noise
    goal minimize 2.5e-4 * integral(diff(D, x, 2)^2, x)
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK)
    assert abs(result("a.out")["goal"] - 0.05863) < 1e-5


def test_a_goal_may_choose_a_param_that_makes_a_corner_jump() -> None:
    """Only a = 0 is smooth. The best is 0.3 mean(v) / mean(v^2), for the series v that a = 1 gives."""
    text = """param a = 0.2
    outputs u
    equations u' = diff(u, x, 2)
    constraints u(x, 0) = 0, u(0, t) = 0, u(1, t) = a
    goal minimize integral((u - 0.3)^2)
    expect a = 0.4583322 within 1e-5
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK)


def test_a_goal_may_choose_a_side_that_jumps_at_two_corners() -> None:
    """The best is mean(v) / mean(v^2), for the series v that a level of 1 gives."""
    text = """outputs u
    equations laplacian(u) = 0
    constraints u = 0 on boundary where x < 1
    goal minimize integral((u - 1)^2)
    expect u(1, 0.5) = 1.8778267 within 1e-4
    """
    for side in (
        "param a = 0.5\nconstraints u = a",
        "param a = 0\nconstraints u = a",
        "constraints diff(u, y) = 0",
    ):
        pinnc("run", write("a.pinn", f"{SQUARE}{text}{side} on boundary where x = 1\n"), *QUICK)


def test_a_goal_may_choose_a_solution_that_one_cell_cannot_hold() -> None:
    decay = """outputs u
    equations u' = -200 * u
    goal minimize integral((u - 1)^2)
    expect u = 2 * exp(-200 * t) within 1e-4
    """
    pinnc("run", write("a.pinn", BAR + decay), *QUICK)
    layer = """outputs u, f
    equations 1e-6 * laplacian(u) = u, laplacian(f) = 0
    constraints dn(f) = 0 on boundary, u = f on boundary where x = 1
    constraints dn(u) = 0 on boundary where x < 1
    goal minimize integral((f - 1)^2 + u^2)
    expect f(0.5, 0.5) = 1 / (1 + 5e-4) within 1e-6
    """
    pinnc("run", write("b.pinn", SQUARE + layer), *QUICK)


def test_a_forgotten_first_value_is_refused_though_a_corner_suggests_one() -> None:
    text = """outputs u, f(t)
    equations u' = diff(u, x, 2), f' = -f
    constraints u(x, 0) = 0, u(0, t) = f, u(1, t) = 0
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK, status=1)
    assert "leave `f` open" in result("a.out")["reason"]
    check_solved(BAR + text + "constraints f(0) = 1\nexpect f = exp(-t) within 1e-5")


# A problem that lacks a condition, and that condition. Its other solutions keep to a small part.
THIN_FAMILIES = (
    (BAR + "equations u' = -1e4 * (u - x)", "u(x, 0) = x"),
    (
        BAR
        + """equations 1e-4 * u'' + u' = diff(u, x, 2) + 1
        constraints u(x, 0) = x, u = x + t on boundary""",
        "u'(x, 0) = 1",
    ),
    (
        BAR
        + """equations u' + diff(u, x) = 1e-3 * diff(u, x, 2)
        constraints u(x, 0) = x, u(0, t) = -t""",
        "diff(u, x)(1, t) = 1",
    ),
    (
        """domain x in [0, 1000], y in [0, 1]
        equations laplacian(u) = 0
        constraints u = x * y on boundary where x < 1000""",
        "u(1000, y) = 1000 * y",
    ),
    (
        """domain (x, y) in disk(0, 0, 1)
        equations u - 1e-6 * laplacian(u) = x
        constraints u = x on boundary where x < 0""",
        "u = x on boundary where x >= 0",
    ),
    (
        """domain (x, y) in rect(0, 0, 1, 1) - disk(0.4, 0.5, 0.01)
        equations laplacian(u) = 0
        constraints u = x on boundary of rect(0, 0, 1, 1)""",
        "u = x on boundary of disk(0.4, 0.5, 0.01)",
    ),
    (
        SQUARE
        + """equations laplacian(u) = 0
        constraints u = x on boundary where y > 0 or abs(x - 0.4) > 0.01""",
        "u = x on boundary where y = 0 and abs(x - 0.4) <= 0.01",
    ),
)


def test_a_forgotten_condition_is_refused_however_thin_its_layer() -> None:
    for text, condition in THIN_FAMILIES:
        pinnc("run", write("a.pinn", f"outputs u\n{text}\n"), *QUICK, status=1)
        assert "leave `u` open" in result("a.out")["reason"], text
        pinnc("run", write("a.pinn", f"outputs u\n{text}, {condition}\n"), *QUICK)


def test_an_axis_needs_no_condition_however_slow_the_diffusion() -> None:
    text = """outputs u
    equations u' = 1e-4 * (diff(u, x, 2) + diff(u, x) / x)
    constraints u(x, 0) = x^2, u(1, t) = 1 + 4e-4 * t
    expect u = x^2 + 4e-4 * t within 1e-6
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK)


def test_both_conditions_may_stand_at_one_end() -> None:
    text = """outputs u
    equations diff(u, y, 2) = diff(u, x, 2)
    constraints u(x, 0) = sin(pi * x), diff(u, y)(x, 0) = 0, u(0, y) = 0, u(1, y) = 0
    expect u = sin(pi * x) * cos(pi * y) within 1e-5
    """
    pinnc("run", write("a.pinn", SQUARE + text), *QUICK)


def test_a_goal_may_choose_a_first_value_that_dies_at_once() -> None:
    text = """outputs u
    equations u' = -1e5 * u
    goal minimize integral((u(x, 0) - 1)^2, x)
    expect u(x, 1e-5) = exp(-1) within 1e-4
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK)


def test_a_linear_goal_goes_on_to_a_bound_that_is_tight_on_the_boundary() -> None:
    text = """param q = 0.1
    outputs u
    equations -laplacian(u) = q
    constraints u(0, y) = 0, diff(u, x)(1, y) = q, dn(u) = 0 on boundary where 0 < x < 1
    constraints u <= 1
    goal maximize q
    expect q = 2 / 3 within 1e-5
    """
    pinnc("run", write("a.pinn", SQUARE + text), *QUICK)


def test_an_inequality_is_judged_on_the_boundary_too() -> None:
    for domain in (SQUARE, "domain (x, y) in disk(0, 0, 1)\n"):
        text = "outputs u\nequations laplacian(u) = 0\nconstraints u = x on boundary, u <= "
        brief = "\ntrain newton(steps = 12)\n"
        pinnc("run", write("a.pinn", f"{domain}{text}0.995{brief}"), *QUICK, status=1)
        pinnc("run", write("a.pinn", f"{domain}{text}1.005{brief}"), *QUICK)


def test_a_linear_goal_may_be_curved_by_its_equations_alone() -> None:
    """The mean of b ends at 2 (exp(-k / 2) - exp(-k))."""
    text = """param k = 1
    outputs a, b
    equations a' = diff(a, x, 2) / 10 - k * a, b' = diff(b, x, 2) / 10 + k * a - k / 2 * b
    constraints a(x, 0) = 1 + cos(pi * x), b(x, 0) = 0, dn(a) = 0 on boundary, dn(b) = 0 on boundary
    goal maximize integral(b(x, 1), x)
    expect k = 2 * log(2) within 1e-5
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK)


def test_a_param_that_nothing_settles_is_refused_though_corners_suggest_a_value() -> None:
    text = """param q = 1
    outputs u
    equations -laplacian(u) = q + x
    constraints u = 0 on boundary
    """
    pinnc("run", write("a.pinn", SQUARE + text), *QUICK, status=1)
    assert "open" in result("a.out")["reason"]
    check_solved(SQUARE + text + "constraints u(0.5, 0.5) = 0\nexpect q = -0.5 within 1e-5")


def test_a_saddle_that_only_the_equations_make_is_left() -> None:
    text = """param p = 0 in [-1, 1], q = 0 in [-1, 1]
    outputs u
    equations -laplacian(u) = (1 + p * q / 2) * bump
    constraints u = 0 on boundary
    goal maximize integral(u)
    expect p * q = 1 within 1e-6
    """
    for more in ("", "constraints u <= 1"):
        pinnc("run", write("a.pinn", SQUARE + BUMP + text + more), *QUICK)


def test_a_linear_goal_spends_a_quadratic_budget() -> None:
    text = """outputs u, f
    equations -laplacian(u) = f
    constraints u = 0 on boundary, integral(f^2) <= 1
    goal maximize integral(u * bump)
    expect f = 2 * bump within 1e-4
    """
    pinnc("run", write("a.pinn", SQUARE + BUMP + text), *QUICK)


def test_a_condition_at_a_point_does_not_bend_the_least_time() -> None:
    text = """param T = 0.1 in [0.01, 5]
    domain x in [0, 1], t in [0, T]
    outputs u
    equations u' = diff(u, x, 2)
    constraints u(x, 0) = sin(pi * x), u = 0 on boundary, u(0.5, T) <= 0.1
    goal minimize T
    expect T = log(10) / pi^2 within 1e-5
    """
    pinnc("run", write("a.pinn", text), *QUICK)


def test_a_slender_fin_gets_its_best_length() -> None:
    """In one variable, m L = 1.4192 at a fixed volume. This fin's Biot number is 2e-4."""
    text = """param L = 0.5 in [0.1, 10]
    outputs u
    let h = 0.05 / L
    equations diff(u, x, 2) / L^2 + diff(u, y, 2) / h^2 = 0
    constraints u(0, y) = 1, diff(u, x)(1, y) = 0
    constraints diff(u, y)(x, 0) = 0, diff(u, y)(x, 1) = -0.01 * h * u(x, 1)
    goal maximize L * integral(u(x, 1), x)
    expect L = (1.4192^2 * 5)^(1 / 3) within 3e-4
    """
    pinnc("run", write("a.pinn", SQUARE + text), *QUICK)


def test_params_find_a_flat_minimum_a_bound_and_a_goal_with_no_best() -> None:
    text = "outputs u\nequations -laplacian(u) = q^3 * bump\nconstraints u = 0 on boundary\n"
    for goal in (
        "param q = 0 in [-1, 2]\ngoal maximize integral(u)\nexpect q = 2 within 1e-9",
        """param p = 1, q = 1
        goal minimize (u(0.5, 0.5) - 1)^2 + 1e-12 * (p - 5)^2
        expect p = 5 within 1e-5, q^3 = 2 * pi^2 within 1e-5""",
    ):
        pinnc("run", write("a.pinn", SQUARE + BUMP + text + goal), *QUICK)
    endless = SQUARE + BUMP + text + "param q = 1\ngoal maximize integral(u)"
    pinnc("run", write("a.pinn", endless), *QUICK, status=1)
    assert "no best value" in result("a.out")["reason"]


def test_a_goal_may_lower_an_eigenvalue() -> None:
    text = """param a = 1.5, k = 30
    outputs u
    equations -a * diff(u, x, 2) - diff(u, y, 2) / a = k * u
    constraints u = 0 on boundary, u(0.5, 0.5) = 1
    guess u = bump
    goal minimize k
    expect a = 1 within 1e-4, k = 2 * pi^2 within 1e-6
    """
    pinnc("run", write("a.pinn", SQUARE + BUMP + text), *QUICK)


def test_a_resonance_is_refused_though_the_answer_shows_nothing_of_its_mode() -> None:
    """The L's least eigenvalue is from Betcke and Trefethen (2005)."""
    text = "outputs u\nequations laplacian(u) + k * u = k * x\nconstraints u = x on boundary\n"
    for domain, k in (
        (SQUARE, 450 * math.pi**2),
        ("domain (x, y) in rect(-1, -1, 1, 1) - rect(0, 0, 1, 1)\n", 9.6397238440219),
    ):
        pinnc("run", write("a.pinn", f"const k = {k}\n{domain}{text}"), *QUICK, status=1)
        assert "leave `u` open" in result("a.out")["reason"]
        pinnc("run", "a.pinn", "--set", f"k={k + 3}", *QUICK)


def test_a_root_that_could_leave_zero_at_any_time_is_refused() -> None:
    text = """const k = 1
    outputs u
    equations u' = diff(u, x, 2) / 10 + k * sqrt(u)
    constraints u(x, 0) = 0, dn(u) = 0 on boundary
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK, status=1)
    assert "leave `u` open" in result("a.out")["reason"]
    pinnc("run", "a.pinn", "--set", "k=-1", *QUICK)


def test_a_spare_condition_at_a_point_must_agree_with_the_rest() -> None:
    text = """const k = 0.5
    outputs u
    equations laplacian(u) = 0
    constraints u = x on boundary, u(0.5, 0.5) = k
    """
    pinnc("run", write("a.pinn", SQUARE + text), *QUICK)
    pinnc("run", "a.pinn", "--set", "k=0.51", "--tolerance", 3e-2, *QUICK, status=1)


def test_an_evaluated_integral_finds_what_the_cells_need_not_resolve() -> None:
    text = """outputs u
    equations laplacian(u) = 0
    constraints u = x on boundary
    expect integral(exp(-((x - 0.3)^2 + (y - 0.4)^2) / 0.003^2) * u) = 0.3 * pi * 0.003^2 within 1e-5
    expect integral(integral(exp(-((x - 0.3) / 0.01)^2) * u, x), y) = 0.003 * sqrt(pi) within 1e-5
    expect integral(if(u > 0.777, 1, 0)) = 0.223 within 2e-3
    """
    pinnc("run", write("a.pinn", SQUARE + text), *QUICK)


def test_one_network_states_how_far_it_holds_a_coefficient_from_the_optimum() -> None:
    text = """const ripple = 0.01
    outputs D(x), u
    let smooth = exp(-t) * sin(pi * x)
    equations u' - diff(D * diff(u, x), x) = smooth' - diff(2 * (1 + x) * diff(smooth, x), x)
    constraints u(x, 0) = sin(pi * x), u = 0 on boundary, D(0) = 2, D(1) = 4
    guess D = 2
    goal minimize 2.5e-4 * integral(diff(D, x, 2)^2, x)
    goal minimize 40 * integral((u - smooth - ripple * sin(9 * x + 5 * t))^2)
    """
    pinnc("run", write("cells.pinn", BAR + text), *QUICK)
    brief = "network layers = [12, 12]\ntrain newton(steps = 60)\n"
    pinnc("run", write("a.pinn", BAR + text + brief), *QUICK, status=1)
    best, held = (
        columns(pinnc("eval", f, "--grid", 21).stdout)["D"] for f in ("cells.out", "a.out")
    )
    assert 0.5 < math.dist(best, held) / 21 / result("a.out")["errors"]["D"] < 2
    pinnc("run", write("b.pinn", BAR + text + "train points = 600\n"), "--set", "ripple=0", *QUICK)


def test_a_highest_derivative_inside_an_integral_gets_one_network() -> None:
    check_solved(
        BAR
        + """outputs u
        equations u' = integral(diff(u, x, 2)(x, s), s, 0, t)
        constraints { u(x, 0) = sin(pi * x); u = 0 on boundary }
        expect u = sin(pi * x) * cos(pi * t) within 1e-5"""
    )


FRONT = """domain x in [-1, 6], t in [0, 0.6]
outputs u
let front = 1 / (1 + exp(sqrt(8 / 6) * x - 20 * t / 3))^2
equations u' = diff(u, x, 2) + r * u * (1 - u)
constraints u(x, 0) = front(x, 0), u = front on boundary
"""
FRONT_FIT = FRONT + 'data obs = "obs.csv"\nparam r = 7\ngoal fit u(obs.x, obs.t) = obs.u\n'


def write_front_readings(noise: float) -> list[float]:
    """Only r = 8 agrees with the front's conditions at the corners."""
    places = [(7 * (k * 0.618 % 1) - 1, 0.6 * (k * 0.414 % 1)) for k in range(1, 41)]
    readings = [
        (1 + math.exp(math.sqrt(8 / 6) * x - 20 * t / 3)) ** -2 + noise * math.sin(7 * k * k)
        for k, (x, t) in enumerate(places)
    ]
    rows = [f"{x},{t},{u}\n" for (x, t), u in zip(places, readings, strict=True)]
    write("obs.csv", "x,t,u\n" + "".join(rows))
    return readings


def test_a_fit_is_not_drawn_to_the_smoothest_solution() -> None:
    """Marches at three rates give the best one."""
    readings = write_front_readings(0.02)
    pinnc("run", write("a.pinn", FRONT_FIT), "--no-report")
    found = result("a.out")["params"]["r"]
    misfits = []
    for r in (found - 0.02, found, found + 0.02):
        pinnc("run", write("b.pinn", f"const r = {r}\n{FRONT}"), "--no-report")
        values = columns(pinnc("eval", "b.out", "--at", "obs.csv", "u").stdout)["u"]
        misfits.append(math.dist(values, readings) ** 2)
    low, middle, high = misfits
    assert abs(found - 8) > 0.01 and abs(high - low) < 0.2 * (high - 2 * middle + low), misfits


def test_one_network_that_is_drawn_to_the_smoothest_solution_is_refused() -> None:
    """The best rate for the noisy readings is 8.0545, and Fourier features stay at 8."""
    write("a.pinn", FRONT_FIT + "train points = 2000\n")
    write_front_readings(0.02)
    assert "`r` may be off by 6." in pinnc("run", "a.pinn", "--no-report", status=1).stdout
    write_front_readings(0)
    pinnc("run", "a.pinn", "--no-report")
    assert abs(result("a.out")["params"]["r"] - 8) < 1e-4


def test_the_certificate_marks_the_clipped_cells_of_an_obstacle() -> None:
    """The membrane is a logarithm beyond r = 0.52039, where it leaves the obstacle."""
    text = """domain (x, y) in disk(0, 0, 2)
    outputs u
    constraints u = 0 on boundary, u >= 1 - x^2 - y^2
    goal minimize integral(diff(u, x)^2 + diff(u, y)^2)
    """
    pinnc("run", write("a.pinn", text), "--no-report", "--tolerance", 0.05)
    assert abs(result("a.out")["goal"] - 2.9423) < 3e-3


def test_a_small_cell_stays_stiffer_than_the_goal() -> None:
    """The force moves one mode of the beam, whose Gramian gives the goal."""
    text = """outputs w, F(t)
    equations w'' + 0.1 * diff(w, x, 4) = F * sin(pi * x)
    constraints w(x, 0) = sin(pi * x), w'(x, 0) = 0
    constraints w = 0 on boundary, diff(w, x, 2) = 0 on boundary
    goal minimize integral(w(x, 1)^2 + w'(x, 1)^2, x) + 0.01 * integral(F^2, t)
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK)
    k = math.sqrt(0.1) * math.pi**2
    place, rate, wave = math.cos(k), -k * math.sin(k), math.sin(2 * k) / (4 * k)
    a, b, c = (0.5 - wave) / k**2 + 0.02, (math.sin(k) / k) ** 2 / 2, 0.5 + wave + 0.02
    best = 0.01 * (c * place**2 - 2 * b * place * rate + a * rate**2) / (a * c - b * b)
    assert abs(result("a.out")["goal"] - best) < 1e-7, best


def check_flux_with_a_corner() -> None:
    """The flux starts with a jump. The goal is from the Gramian of 3,000 modes."""
    text = """outputs u, q(t)
    equations u' = diff(u, x, 2)
    constraints u(x, 0) = 0, diff(u, x)(0, t) = 0, diff(u, x)(1, t) = q
    goal minimize integral((u(x, 1) - 1)^2, x) + 0.05 * integral(q^2, t)
    """
    pinnc("run", write("a.pinn", BAR + text), "--no-report")
    assert abs(result("a.out")["goal"] - 0.05470602) < 1e-7


def check_quenched_plate() -> None:
    """Its mean is the square of a slab's."""
    slab = sum(8 / (k * math.pi) ** 2 * math.exp(-0.1 * (k * math.pi) ** 2) for k in (1, 3, 5))
    check_solved(f"""domain (x, y) in [0, 1], t in [0, 0.1]
    outputs u
    equations u' = laplacian(u)
    constraints u(x, y, 0) = 1, u = 0 on boundary
    expect integral(integral(u(x, y, 0.1), x), y) = {slab**2} within 1e-4
    """)


def check_bound_along_a_curve() -> None:
    """Projected gradients on 400 sines a side give the goal."""
    text = """outputs u, f in [0, 8]
    equations -laplacian(u) = f
    constraints u = 0 on boundary
    goal minimize integral((u - bump)^2) / 2 + 5e-4 * integral(f^2)
    """
    pinnc("run", write("a.pinn", SQUARE + BUMP + text), "--no-report")
    assert abs(result("a.out")["goal"] - 0.0393641) < 1e-7


CASES = {
    **{f"field mechanism: {name}": functools.partial(check_need, s) for name, s in NEEDS.items()},
    "slow: a flux that a goal chooses, with a corner": check_flux_with_a_corner,
    "slow: a quenched plate": check_quenched_plate,
    "slow: a control whose bound binds along a curve": check_bound_along_a_curve,
}
