"""Phases, jumps, events, infinite ranges and layered materials, against closed forms."""

import functools
import math
from pathlib import Path

from building import build
from harness import assert_close, call, columns, pinnc, result, write
from test_costates import assert_differences, assert_follows, solve, values
from test_export import check_agreement, export
from test_trainers import check_table

# Each stage's shell is in proportion to its fuel, so the best stages have one ratio of masses.
STAGED = """const c = 3, payload = 1, shell = 0.1
param t1 = 10, T = 15
domain t in [0, t1, T]
outputs v, m in [0.5, 30]
equations m' = -1, v' = c / m
constraints {
    v(0) = 0, m(0) = 25
    m(t1+) = m(t1-) - shell * t1
    m(T) = payload + shell * (T - t1)
}
goal maximize v(T)
expect m(t1+) = 5, goal = 2 * c * log(1.1 / (0.1 + 0.2))
"""
BALL = """domain t in [0, 10]
outputs y
equations y'' = -2
constraints {
    y(0) = 1, y'(0) = 0
    y'(t+) = -y'(t-) when y <= 0
}
expect y = 1 - (t - 2 * floor((t + 1) / 2))^2
"""
DOSING = """const k = 0.3, ka = 1.2
data doses = "doses.csv"
domain t in [0, 24]
outputs gut, blood
equations gut' = -ka * gut, blood' = ka * gut - k * blood
constraints gut(0) = 0, blood(0) = 0, gut(doses.t+) = gut(doses.t-) + doses.amount
let left(age) = if(age > 0, ka / (ka - k) * (exp(-k * age) - exp(-ka * age)), 0)
expect blood = sum(doses.amount * left(t - doses.t), doses)
"""
DOSES = "t,amount\n1,100\n3,50\n3.5,20\n8,100\n"
WALL = """const k = [0.7, 0.04, 1.4]
domain x in [0, 0.3]
outputs T
let K = if(x < 0.1, k[1], if(x < 0.18, k[2], k[3]))
equations (K * T')' = 0
constraints (K * T')(0) = 8 * (T(0) - 20), T(0.3) = -5
expect (K * T')(0.2) = -25 / (1 / 8 + 0.1 / 0.7 + 2 + 0.12 / 1.4)
"""
BLASIUS = """domain x in [0, inf]
outputs f
equations f''' + f * f'' / 2 = 0
constraints f(0) = 0, f'(0) = 0, f'(inf) = 1
expect f''(0) = 0.332057336215196, integral(1 - f') = 1.7207876575205
"""
REGULATOR = """domain t in [0, inf]
outputs x, u
equations law: x'' = u
constraints x(0) = 1, x'(0) = 0, x(inf) = 0
goal minimize integral(x^2 + u^2)
expect goal = sqrt(2), x = exp(-t / sqrt(2)) * (cos(t / sqrt(2)) + sin(t / sqrt(2))) within 1e-5
"""
KINK = """param c = 0.1
domain x in [-inf, inf]
outputs u
equations u'' + c * u' + u * (1 - u) * (u - 0.25) = 0
constraints u(-inf) = 1, u(inf) = 0, u(0) = 0.5
expect c = sqrt(2) / 4, u = 1 / (1 + exp(x / sqrt(2)))
"""
VANISHING = """const c = 3
param t1 = 10, T = 15
domain t in [0, t1, T]
outputs v, m in [0.5, 30]
equations m' = -1, v' = if(t < t1, c, c / 2) / m
constraints {
    v(0) = 0, m(0) = 25
    m(t1+) = m(t1-) - 1
    m(T) = 4
}
goal maximize v(T)
expect goal = 3 * log(5)
"""

# Each states its own answer.
PROBLEMS = {
    "a switching time": """param t1 = 0.7, T = 3
domain t in [0, t1, T]
outputs x
equations x'' = if(t < t1, 1, -2)
constraints x(0) = 0, x'(0) = 0, x(T) = 3, x'(T) = 0
expect t1 = 2, T = 3, x = if(t < 2, t^2 / 2, 3 - (3 - t)^2)
""",
    "refraction": """param t1 = 1, T = 2
domain t in [0, t1, T]
outputs x, y, a
let c = if(t < t1, 3, 4)
equations x' = c * cos(a), y' = c * sin(a)
constraints x(0) = 0, y(0) = 0, x(t1) = 4, x(T) = 7, y(T) = 7
goal minimize T
expect T = 5 / 3 + 5 / 4, y(t1) = 3, sin(a(t1-)) = 0.6, sin(a(t1+)) = 0.8
""",
    "two stages": STAGED,
    "a transfer by two impulses": """const r2 = 2
param T = 5, a = 0.1, b = 0.1
domain t in [-1, 0, T, T + 1]
outputs r[2]
equations r'' = -r / length(r)^3
constraints {
    r(-1) = [cos(1), -sin(1)], r'(-1) = [sin(1), cos(1)]
    r'(0+) = (1 + a) * r'(0-)
    r'(T+) = (1 + b) * r'(T-)
    length(r)(T) = r2, dot(r, r')(T-) = 0, length(r')(T + 1) = 1 / sqrt(r2)
}
guess r = if(t < 0, [cos(t), sin(t)], (1 + t / 6) * [cos(pi * t / 5), sin(pi * t / 5)])
expect T = pi * 1.5^1.5, a = sqrt(4 / 3) - 1
""",
    "a last stage that is not worth having": VANISHING,
    "a first phase that shrinks away": """param t1 = 0.5, t2 = 1.5, T = 3
domain t in [0, t1, t2, T]
outputs x, v
equations x' = v, v' = if(t < t1, -1, if(t < t2, 1, -1))
constraints x(0) = 0, v(0) = 0, x(T) = 1, v(T) = 0
goal minimize T
expect T = 2
""",
    "a last phase that shrinks away": """param t1 = 0.5, t2 = 1.5, T = 3
domain t in [0, t1, t2, T]
outputs x
equations x'' = if(t < t1, 1, if(t < t2, -1, 1))
constraints x(0) = 0, x'(0) = 0, x(T) = 1, x'(T) = 0
goal minimize T
expect T = 2
""",
    "a phase with a control that shrinks away": """param t1 = 0.3, t2 = 0.6
domain t in [0, t1, t2, 1]
outputs x, u
equations x' = u - if(t1 < t < t2, 1, 0)
constraints x(0) = 0, x(1) = 1
goal minimize integral(u^2) + (t1 - 0.5)^2
expect goal = 1
""",
    "a very short burn": """param T = 5
domain t in [0, 1e-3, T]
outputs x, u
equations x'' = u
constraints {
    x(0) = 0, x'(0) = 0, x(T) = 1, x'(1e-3) = 1
    u = 0 where t > 1e-3
}
goal minimize 1e-3 * integral(u^2) + T
expect goal = 2.0005
""",
    "a dose in each period": """domain t in [0, 12]
outputs c
equations c' = -0.1 * c
constraints c(0) = c(12), c(4+) = c(4-) + 1
expect c(4+) = 1 / (1 - exp(-1.2))
""",
    "the least doses": """param d[3] = 1 in [0, 10]
domain t in [0, 4]
outputs c
equations c' = -c
constraints {
    c(0) = 1
    c(k+) = c(k-) + d[k] for k in 1..3
    c >= 0.2
}
goal minimize d[1] + d[2] + d[3]
expect goal = 0.2 * e - 1 / e + 0.4 * (e - 1) within 1e-5
""",
    "a table of doses": DOSING,
    "a point load on a beam": """domain x in [0, 2]
outputs w
equations w'''' = 0
constraints w(0) = 0, w''(0) = 0, w(2) = 0, w''(2) = 0, w'''(1+) = w'''(1-) + 6
expect w(1) = 1
""",
    "a jump before a delay": """domain t in [-1, 0, 3]
outputs y
equations y' = -y(t - 1) where t > 0
constraints {
    y = 0 where t < 0
    y(0+) = 1
}
expect y(2.5) = 1 - 1.5 + 0.125
""",
    "a wave at a thin barrier": """const k = 2
domain x in [-1, 1]
outputs u complex
equations u'' + k^2 * u = 0
constraints {
    u'(0+) - u'(0-) = 4 * u(0)
    u'(1) = i * k * u(1), u'(-1) + i * k * u(-1) = 2 * i * k * exp(-i * k)
}
expect abs(u(1))^2 = 0.5
""",
    "an elastic ball": BALL,
    "a neuron counts its spikes": """domain t in [0, 50]
outputs v, n
equations v' = 2 - v, n' = 0
constraints {
    v(0) = 0, n(0) = 0
    v(t+) = 0 when v >= 1
    n(t+) = n(t-) + 1 when v >= 1
}
expect n(50) = 72, v(50) = 2 - 2 * exp(72 * log(2) - 50)
""",
    "a thermostat": """domain t in [0, 5]
outputs T, on
equations T' = 30 * on - T, on' = 0
constraints {
    T(0) = 10, on(0) = 1
    on(t+) = 0 when T >= 20
    on(t+) = 1 when T <= 10
}
expect T(5) = 20 * exp(7 * log(2) - 5)
""",
    "a billiard in a circle": """domain t in [0, 20]
outputs r[2]
equations r'' = 0
constraints {
    r(0) = [0.5, 0], r'(0) = [0, 1]
    r'(t+) = r'(t-) - 2 * dot(r'(t-), r) * r when length(r) >= 1
}
expect r(11 * sqrt(3)) = [-1, -sqrt(3)] / 4
""",
    "two events at once": """domain t in [0, 6]
outputs q[2]
equations q'' = 0
constraints {
    q(0) = 0, q'(0) = [1, 1]
    q'[k](t+) = -q'[k](t-) when abs(q[k]) >= 1 for k in 1..2
}
expect q(5.5) = [0.5, 0.5]
""",
    "a jump sets off an event": """domain t in [0, 5]
outputs x
equations x' = 1
constraints {
    x(0) = 0, x(2.5+) = x(2.5-) + 0.9
    x(t+) = x(t-) - 1 when x >= 1
}
expect x(5) = 0.9
""",
    "a rimless wheel": """const a = pi / 8, slope = 0.08
domain t in [0, 60]
outputs q
equations q'' = sin(q)
constraints {
    q(0) = slope - a, q'(0) = 1
    q(t+) = slope - a when q >= slope + a
    q'(t+) = cos(2 * a) * q'(t-) when q >= slope + a
}
expect (q'^2 / 2 + cos(q))(60) = 2 * sin(a) * sin(slope) / tan(2 * a)^2 + cos(slope - a)
""",
    "a wall of three layers": WALL,
    "a heated core in a sheath": """domain r in [0, 2]
outputs T
equations (r * if(r < 1, 2, 10) * T')' / r = -if(r < 1, 8, 0)
constraints T'(0) = 0, T(2) = 0
expect T(0) = 1 + 0.4 * log(2)
""",
    "a laminate": """domain x in [0, 10]
outputs T
equations diff(if(sin(pi * x) > 0, 1, 4) * diff(T, x), x) = 0
constraints T(0) = 0, T(10) = 6.25
expect T(3) = 2.25
""",
    "a thin film that insulates": """domain x in [0, 1]
outputs T
equations (if(exp(-1e12 * (x - 0.3)^2) > 0.5, 1e-6, 1) * T')' = 0
constraints T(0) = 0, T(1) = 1
expect T(0.2) = 0.2 / (1 + 2 * sqrt(log(2))) within 1e-5
""",
    "a layer of unknown thickness": """param a = 0.5
domain x in [0, a, 1]
outputs T
equations (if(x < a, 1, 3) * T')' = 0
constraints T(0) = 0, T(1) = 1, T'(0) = 2
expect a = 0.25
""",
    "a coated sphere in an endless medium": """domain r in [1, inf]
outputs y
equations (r^2 * if(r < 2, 3, 1) * y')' = 0
constraints y(1) = 1, y(inf) = 0
expect y(2) = 0.75, y(4) = 0.375
""",
    "a boundary layer": BLASIUS,
    "a stretched sheet": """domain x in [0, inf]
outputs f
equations f''' + f * f'' - f'^2 = 0
constraints f(0) = 0, f'(0) = 1, f'(inf) = 0
expect f = 1 - exp(-x)
""",
    "free convection": """const Pr = 0.72
domain x in [0, inf]
outputs f, T
equations f''' + 3 * f * f'' - 2 * f'^2 + T = 0, T'' + 3 * Pr * f * T' = 0
constraints f(0) = 0, f'(0) = 0, T(0) = 1, f'(inf) = 0, T(inf) = 0
expect f''(0) = 0.6760 within 1e-4
""",
    "a very thin double layer": """domain x in [0, inf]
outputs p
equations p'' = 1e18 * sinh(p)
constraints p(0) = 8, p(inf) = 0
expect p = 4 * atanh(tanh(2) * exp(-1e9 * x))
""",
    "a spiral layer": """domain z in [0, inf]
outputs w complex
equations w'' = 2 * i * (w - 1)
constraints w(0) = 0, w(inf) = 1
expect w = 1 - exp(-(1 + i) * z)
""",
    "a travelling front": KINK,
    "a hydrogen atom": """param E = -0.4
domain r in [0, inf]
outputs u
equations -u'' / 2 - u / r = E * u
constraints u(0) = 0, u(inf) = 0, integral(u^2) = 1
guess u = r * exp(-r)
expect E = -0.5, u = 2 * r * exp(-r)
""",
    "a square well": """param E = -0.5
domain x in [-inf, -1, 1, inf]
outputs u
equations -u'' - if(-1 < x < 1, 1, 0) * u = E * u
constraints u(-inf) = 0, u(inf) = 0, u(0) = 1
expect sqrt(1 + E) * tan(sqrt(1 + E)) = sqrt(-E)
""",
    "a soliton keeps its guess": """domain r in [0, inf]
outputs u
equations u'' + u' / r - u + u^3 = 0
constraints u'(0) = 0, u(inf) = 0
guess u = 2 * exp(-r^2 / 2)
expect u(0) = 2.206200864650
""",
    "an epidemic burns out": """domain t in [0, inf]
outputs s, i
equations s' = -2 * s * i, i' = 2 * s * i - i
constraints s(0) = 0.99, i(0) = 0.01
expect log(s(inf) / 0.99) = 2 * (s(inf) - 1)
""",
    "a step response rings down": """domain t in [0, inf]
outputs y
equations y'' + 0.1 * y' + y = 1
constraints y(0) = 0, y'(0) = 0
expect y(inf) = 1, integral((y - 1)^2) = 5.05
""",
    "a regulator without end": REGULATOR,
}

# Each has the text that its reason holds, and a change that makes it sound.
REFUSED = {
    "bounces that pile up": (
        BALL.replace("= -y'(t-)", "= -0.5 * y'(t-)").split("expect")[0],
        "pile up at t = 3,",
        ("[0, 10]", "[0, 2.9]"),
    ),
    "a potential with no limit": (
        """domain r in [1, inf]
outputs y
equations y'' + 1 * y' / r = 0
constraints y(1) = 1, y(inf) = 0
""",
        "`y` has no limit at r = inf",
        ("1 * y'", "2 * y'"),
    ),
    "a swing that never dies": (
        """domain t in [0, inf]
outputs y
equations y'' + 0 * y' + y = 0
constraints y(0) = 0, y'(0) = 1
""",
        "",
        ("0 * y'", "y'"),
    ),
    "a goal that is discounted to nothing": (
        """domain t in [0, inf]
outputs x, u
equations x' = u
constraints x(0) = 1
goal minimize integral(exp(-t) * (x^2 + u^2))
""",
        "discounted to nothing toward t = inf",
        ("exp(-t) * ", ""),
    ),
}


def run(text: str, *options: object, status: int = 0) -> str:
    write("doses.csv", DOSES)
    return pinnc("run", write("a.pinn", text), *options, status=status).stdout


def check_problem(text: str) -> None:
    run(text, "--no-report")
    found = result("a.out")
    assert found["expectations"] and found["replay"]["done"] and found["replay"]["agrees"]


def check_refused(text: str, reason: str, cure: tuple[str, str]) -> None:
    run(text, "--no-report", status=1)
    found = result("a.out")
    assert found["status"] == "unsolved" and reason in found["reason"], found["reason"]
    run(text.replace(*cure), "--no-report")


def check_tools(text: str) -> None:
    """A solution is evaluated, exported, read as a model and started from; a trainer finds it."""
    run(text)
    table = columns(Path("a.out/solution.csv").read_text())
    variable, output = list(table)[:2]
    size = max(map(abs, table[output]))
    check_table("a.out")
    export("a.out")
    check_agreement("a.out", double=1e-10)

    row = len(table[variable]) // 3
    reader = f"""model m = "a.out"
domain s in [0, 1]
outputs z
equations z = m.{output}({table[variable][row]!r}) + s
expect z(0) = {table[output][row]!r} within {1e-9 * size} absolute
"""
    pinnc("run", write("b.pinn", reader), "--no-report")

    pinnc("run", "a.pinn", "-o", "warm", "--from", "a.out", "--no-report")
    assert result("warm")["steps"]["newton"] == 0
    build("a.pinn")
    call("./trainer", "-o", "trained")
    again = columns(pinnc("eval", "trained", "--grid", 12).stdout)[output]
    assert_close(again, columns(pinnc("eval", "a.out", "--grid", 12).stdout)[output], 1e-6 * size)


TOOLS = {
    "phases": STAGED,
    "events": BALL,
    "a table of jumps": DOSING,
    "materials": WALL,
    "an output that grows": BLASIUS,
    "two infinite ends": KINK,
}
CASES = {
    **{f"phases: {name}": functools.partial(check_problem, t) for name, t in PROBLEMS.items()},
    **{f"phases refuse {n}": functools.partial(check_refused, *r) for n, r in REFUSED.items()},
    **{f"phases, tools on {name}": functools.partial(check_tools, t) for name, t in TOOLS.items()},
}


def test_phases_one_that_vanishes_costs_nothing() -> None:
    said = run("""param t1 = 0.5
        domain t in [0, t1, 1]
        outputs y
        equations y' = if(t < t1, 1e7, 1), y(0) = 0
        goal minimize y(1)
        expect goal = 1 within 1e-4""")
    assert "shrinks to nothing" in said


def test_phases_are_reported() -> None:
    run(STAGED)
    t1 = 20 / 1.1
    ends = [end for phase in result("a.out")["phases"] for end in (phase["from"], phase["to"])]
    assert_close(ends, [0, t1, t1, 24 / 1.1], 1e-5)
    page = Path("a.out/report.html").read_text()
    assert "from the start to t1" in page and 'class="knots"' in page
    assert "the knot at t1 frees m\n" in pinnc("check", "a.pinn").stdout
    table = columns(Path("a.out/solution.csv").read_text())
    sides = [m for t, m in zip(table["t"], table["m"], strict=True) if t == ends[1]]
    assert_close(sides, [25 - t1, 5], 1e-5)
    assert_close(values("m(t1-)", 0) + values("m", ends[1]), sides, 1e-12)
    assert "phase 2 shrinks to nothing" in run(VANISHING)
    assert [phase["vanished"] for phase in result("a.out")["phases"]] == [False, True]


def test_phases_events_are_reported() -> None:
    assert "5, from t = 1 to 9: when y <= 0" in run(BALL)
    assert_close(result("a.out")["events"][0]["at"], [1, 3, 5, 7, 9], 1e-9)
    assert "<code>y &lt;= 0</code>" in Path("a.out/report.html").read_text()


def test_phases_start_from_a_neighbour() -> None:
    run(STAGED)
    run(STAGED.split("expect")[0], "-o", "b.out", "--from", "a.out", "--set", "c=4")
    assert_close([result("b.out")["goal"]], [8 * math.log(11 / 3)], 1e-7)
    run(BALL)
    lower = BALL.replace("y(0) = 1", "y(0) = 0.64").split("expect")[0]
    run(lower, "-o", "b.out", "--from", "a.out")
    assert_close(result("b.out")["events"][0]["at"], [0.8 + 1.6 * k for k in range(6)], 1e-9)


def test_phases_costates_jump() -> None:
    """Halving the state at t1 halves what it was worth before."""
    text = """const t1 = 0.5, kept = 0.5, T = 2
domain t in [0, t1, T]
outputs x, u
equations x' = u
constraints x(0) = 0, drop: x(t1+) = kept * x(t1-), x(T) = 1
goal minimize integral(u^2)
"""
    assert_differences(text, t1=0.5, kept=0.5, T=2)
    worth = -2 / (0.25 * 0.5 + 1.5)
    assert_follows("costate(x)", lambda t: worth * (0.5 if t < 0.5 else 1), 0, 0.4, 0.6, 2)
    assert_follows("costate(x)(t1-)", lambda _: worth / 2, 0)
    assert_follows("costate(x)(t1+)", lambda _: worth, 0)
    assert_follows("multiplier(drop)", lambda _: -worth, 0)


def test_phases_sensitivities_of_free_knots() -> None:
    assert_differences(STAGED.split("expect")[0], c=3, payload=1, shell=0.1)


def test_phases_costates_without_end() -> None:
    """The remaining goal is sqrt(2) (x^2 + x'^2) + 2 x x', where `price` is 1."""
    text = "const price = 1\n" + REGULATOR.replace("u^2", "price * u^2")
    assert_close([solve(text)["price"]], [math.sqrt(2) / 4], 1e-6)
    places = (0, 0.5, 2, 5)
    for dual, want in {
        "costate(x)": "2 * sqrt(2) * x + 2 * x'",
        "costate(x')": "2 * sqrt(2) * x' + 2 * x",
        "costate(x)'": "-2 * x",
        "multiplier(law)": "2 * u",
    }.items():
        assert_close(values(dual, *places), values(want, *places), 1e-5)
    assert "costate(x) against t" in Path("a.out/report.html").read_text()


def test_phases_members_agree_without_end() -> None:
    run(PROBLEMS["a spiral layer"], "--ensemble", 3)
    assert max(result("a.out")["ensemble"]["output_spread"].values()) < 1e-6
