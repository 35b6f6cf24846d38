"""Problems that a small residual alone would get wrong, or that hide what matters between points.

Each solvable one states its own closed form in `expect`.
"""

import functools
import subprocess

from harness import PATIENCE, PINNC, pinnc, result, write

UNIT = "domain t in [0, 1]\n"
SOLVABLE = {
    "a layer a millionth of the domain wide": UNIT
    + """outputs y
    equations 1e-6 * y'' = y'
    constraints y(0) = 0, y(1) = 1
    expect y(1 - 1e-6) = exp(-1) within 1e-6""",
    "an interior layer": """domain t in [-1, 1]
    outputs y
    equations 1e-6 * y'' + 2 * t * y' = 0
    constraints y(-1) = -1, y(1) = 1
    expect y(1e-3) = erf(1) within 1e-6""",
    "conditions a hundred waves apart": """domain t in [-30, 0]
    outputs y
    equations y'' = -400 * y
    constraints y(-30) = sin(-600), y'(0) = 20
    expect y = sin(20 * t) within 1e-6""",
    "a pulse a millionth wide": UNIT
    + """outputs y
    equations y' = exp(-((t - 0.3137) / 1e-6)^2) / (1e-6 * sqrt(pi))
    constraints y(0) = 0
    expect y(1) = 1 within 1e-6""",
    "coefficients over thirteen decades": UNIT
    + """outputs y
    equations (exp(30 * t) * y')' = 0
    constraints y(0) = 0, y(1) = 1
    expect y = (1 - exp(-30 * t)) / (1 - exp(-30)) within 1e-6""",
    "a bound a million times too wide": UNIT
    + """outputs x, u in [0, 1e6]
    equations x' = u - 3
    constraints x(0) = 1
    goal minimize integral(x^2 + (u - 3)^2)
    expect goal = tanh(1) within 1e-5""",
    "Robertson's reactions over eight decades": """domain t in [0, 4e6]
    outputs a, b, c
    equations a' = -0.04 * a + 1e4 * b * c, c' = 3e7 * b^2
    equations b' = 0.04 * a - 1e4 * b * c - 3e7 * b^2
    constraints a(0) = 1, b(0) = 0, c(0) = 0
    expect a(40) = 0.7158271 within 1e-5""",
    "an integral and a param that must vanish": UNIT
    + """param p = 1
    outputs y
    equations y' = 2 + p
    constraints integral(y) = 0, p = 0
    expect y = 2 * t - 1 within 1e-6""",
    "a tiny offset in a definition": UNIT
    + """outputs y, z
    equations z = 0.6 * t, y = 3 * z + 1e-7
    expect y = 1.8 * t + 1e-7 within 1e-8""",
    "a relay": """domain t in [0, 10]
    outputs x
    equations x'' = -sign(x)
    constraints x(0) = 0.5, x'(0) = 0
    expect x(10) = -0.5 within 1e-6""",
    "a jump in the cost that a free end moves": """param T = 1.2
    domain t in [0, T]
    outputs x, u
    equations x' = u
    constraints x(0) = 0, x(T) = 3
    goal minimize integral(u^2 + if(t < 1, 0, 1))
    expect goal = 5 within 1e-5, T = 3 within 1e-3""",
    "a switching time as a param": """param s = 0.3 in [0, 2]
    domain t in [0, 2]
    outputs x
    equations x' = if(t < s, 1, 0)
    constraints x(0) = 0
    goal maximize x(2) - s^2 / 2
    expect s = 1 within 1e-3""",
    "a free end a million times nearer than its start": """param T = 1
    domain t in [0, T]
    outputs x, u in [-1e12, 1e12]
    equations x'' = u
    constraints x(0) = 0, x'(0) = 0, x(T) = 1, x'(T) = 0
    goal minimize T
    expect T = 2e-6 within 1e-5""",
    "a goal far below its scale": UNIT
    + """outputs x, u
    equations x' = u
    constraints x(0) = 1
    goal minimize integral(x^2 + 1e-8 * u^2)
    expect goal = 1e-4 within 1e-5""",
    "bounds that are far apart": UNIT
    + """outputs x, u in [0, 1e12]
    equations x' = u - 3
    constraints x(0) = 1
    goal minimize integral(x^2 + (u - 3)^2)
    expect goal = tanh(1) within 1e-6""",
    "a shallow slope along a param": UNIT
    + """param k = 1
    outputs y
    equations y' = 1
    constraints y(0) = 1
    goal minimize y(1) + 1e-9 * (k - 1000)^2
    expect goal = 2 within 1e-6""",
    "a sphere in a shell ten thousand times as wide": """domain r in [1, 1e4]
    outputs y
    equations (r^2 * y')' = 0
    constraints y(1) = 1, y(1e4) = 1e-4
    expect y(2) = 0.5 within 1e-8""",
    "a strip ten thousand times as long as it is wide": """domain x in [0, 1e4], y in [0, 1]
    outputs u
    equations laplacian(u) = -2e-8
    constraints u(0, y) = 0, u(1e4, y) = 1, diff(u, y)(x, 0) = 0, diff(u, y)(x, 1) = 0
    expect u = 2e-4 * x - 1e-8 * x^2 within 1e-6""",
    "a forcing as faint as the distance from resonance": UNIT
    + """const w = pi - 1e-7, far = -1 + 3e-7
    outputs y
    equations y'' + w^2 * y = 0
    constraints y(0) = 1, y(1) = far
    expect y = cos(w * t) + (far - cos(w)) * sin(w * t) / sin(w) within 1e-3""",
    "a ripple on a level of a billion": UNIT
    + """outputs y
    equations y'' = 100 * (y - 1e9) - 100 * cos(30 * t)
    constraints y'(0) = 0, y'(1) = -3 * sin(30)
    expect y - 1e9 = cos(30 * t) / 10 within 1e-4""",
    "a cubic law in kelvins": UNIT
    + """outputs y
    equations y - 300 + (y - 300)^3 = sin(5 * t) + sin(5 * t)^3
    expect y - 300 = sin(5 * t) within 1e-7""",
    "a wall far from the origin": UNIT
    + """outputs x, u
    equations x'' = u
    constraints x(0) = 1e6, x(1) = 1e6, x'(0) = 1, x'(1) = -1, x <= 1e6 + 1 / 9
    goal minimize integral(u^2) / 2
    expect goal = 4 within 2e-6""",
    "an obstacle times a factor that spans six decades": UNIT
    + """outputs x
    constraints x(0) = 0, x(1) = 0, 1e6^t * x >= 1e6^t * (0.1 - 10 * (t - 0.2)^2)
    goal minimize integral(x'^2)
    expect x(0.2) = 0.1 within 1e-5""",
    "a diode": UNIT
    + """outputs v
    equations v / 1000 = 1e-12 * (exp((1 + t - v) / 0.025) - 1)
    expect v + 0.025 * log(1 + 1e9 * v) = 1 + t within 1e-8""",
    "Troesch's layer": UNIT
    + """outputs y
    equations y'' = 20 * sinh(20 * y)
    constraints y(0) = 0, y(1) = 1
    expect y(0.9) = atanh(tanh(5) * exp(-2)) / 5 within 1e-6""",
    "Blasius's layer with a distant edge": """domain x in [0, 20]
    outputs f
    equations f''' + f * f'' / 2 = 0
    constraints f(0) = 0, f'(0) = 0, f'(20) = 1
    expect f''(0) = 0.332057336 within 1e-7""",
    "a param that starts a hundred thousand times too large": UNIT
    + """param k = 1e6
    outputs y
    equations y'' = -k^2 * cos(9 * t)
    constraints y(0) = 1, y'(0) = 0, y(1) = cos(9)
    expect abs(k) = 9 within 1e-8""",
    "growth over twenty decades": """domain t in [0, 50]
    outputs x, y
    equations x' = y, y' = x
    constraints x(0) = 1, y(0) = 0
    expect x(1) = cosh(1) within 1e-8, x(50) = cosh(50) within 1e-8""",
    "a fall from a billionth off the top": """domain t in [0, 60]
    outputs y
    equations y' = -y * (1 - y)
    constraints y(0) = 1 - 1e-9
    expect y = 1 - 1 / (1 + (1e9 - 1) * exp(-t)) within 1e-5""",
    "eight metres up, from the centre of the Earth": """param T = 10
    domain t in [0, T]
    outputs r, u in [-2, 2]
    equations r'' = u
    constraints r(0) = 6.4e6, r'(0) = 0, r(T) = 6.4e6 + 8, r'(T) = 0
    goal minimize T
    expect T = 4 within 1e-5""",
    "a free end on a clock that began long ago": """param T = 2025
    domain t in [2020, T]
    outputs x, u in [-2, 2]
    equations x'' = u
    constraints x(2020) = 0, x'(2020) = 0, x(T) = 8, x'(T) = 0
    goal minimize T
    expect T - 2020 = 4 within 1e-5""",
    "a level that almost nothing holds, in two variables": """domain x in [0, 1], y in [0, 1]
    outputs u
    equations -laplacian(u) + 1e-4 * u = 1e-4 + cos(pi * x)
    constraints dn(u) = 0 on boundary
    expect u = 1 + cos(pi * x) / (pi^2 + 1e-4) within 1e-4""",
    "a ripple on a field of a hundred thousand": """domain x in [0, 1], y in [0, 1]
    outputs p
    equations laplacian(p) = 0
    constraints p = 1e5 + sin(x) * exp(y) / 100 on boundary
    expect p - 1e5 = sin(x) * exp(y) / 100 within 1e-4""",
    "a level that almost nothing holds": UNIT
    + """outputs y
    equations -y'' + 1e-10 * y = cos(pi * t) + 1e-10
    constraints y'(0) = 0, y'(1) = 0
    expect y = 1 + cos(pi * t) / (pi^2 + 1e-10) within 1e-4""",
    "two layers that hardly feel each other": """domain t in [-1, 1.5]
    outputs y
    equations 0.03 * y'' = t * y'
    constraints y(-1) = 1, y(1.5) = 3
    expect y(0) = 1 within 1e-5""",
}
FITS = {
    "a level that starts five decades away": """param k = 1, c = 1
    equations y' = -k * (y - c)
    goal fit y(o.t) = 1e5 + exp(-0.7 * o.t)
    expect k = 0.7 within 1e-6, c = 1e5 within 1e-10""",
    "relative errors of a decay over eight decades": """param k = 1
    equations y' = -k * y
    constraints y(0) = 1
    goal fit y(o.t) = exp(-4 * o.t) weight exp(8 * o.t)
    expect k = 4 within 1e-6""",
    "Arrhenius's factor, eight decades from its start": """param A = 1, E = 5000
    let T = 300 + 20 * t
    equations y' = -A * exp(-E / T) * y * (400 / T)^2
    constraints y(0) = 1
    goal fit y(o.t) = exp(-8e8 / 7 * (exp(-7000 / (300 + 20 * o.t)) - exp(-7000 / 300)))
    expect E = 7000 within 1e-6""",
    "a faint signal beside a noisy one": """param a = 1, b = 1
    outputs z
    equations y' = -a * y, z' = -b * z
    constraints y(0) = 1, z(0) = 1e-4
    goal fit y(o.t) = exp(-o.t) + 0.01 * cos(37 * o.t), fit z(o.t) = 1e-4 * exp(-2 * o.t)
    expect b = 2 within 1e-3""",
}
UNSOLVED = {
    "ends that disagree by a hundred-millionth of their level": (
        UNIT + "outputs x\nequations x' = 1\nconstraints x(0) = 1e6, x(1) = 1e6 + 1.01",
        "misses by",
    ),
    "a forcing too faint to pick a solution near resonance": (
        UNIT
        + """outputs y
        equations y'' + (pi - 1e-14)^2 * y = 0
        constraints y(0) = 1, y(1) = -1 + 3e-14""",
        "rounding cannot tell",
    ),
    "a logarithm at its pole": (
        UNIT + "outputs y\nequations t * y' = 1\nconstraints y(0) = 0",
        "t * y' = 1",
    ),
    "a level that only rounding holds": (
        UNIT
        + """outputs y
        equations -y'' + 1e-15 * y = cos(pi * t) + 1e-15
        constraints y'(0) = 0, y'(1) = 0""",
        "rounding cannot tell",
    ),
    "two layers that feel each other less than rounding": (
        """domain t in [-1, 1.1]
        outputs y
        equations 0.008 * y'' = t * y'
        constraints y(-1) = 1, y(1.1) = 3""",
        "rounding cannot tell",
    ),
    "a goal that falls slowly for ever": (
        UNIT
        + """param k = 1
        outputs y
        equations y' = 1
        constraints y(0) = 1
        goal minimize y(1) - 1e-7 * k""",
        "`k` grows without limit",
    ),
    "a network too narrow for the best control": (
        UNIT
        + """outputs x, u
        equations x'' = u
        constraints x(0) = 0, x'(0) = 0, x(1) = 1, x'(1) = 0
        goal minimize integral((u - 20 * sin(12 * t))^2)
        network layers = [3]
        train adam, lbfgs""",
        "the error of",
    ),
}


def check_solvable(text: str) -> None:
    pinnc("run", write("a.pinn", text + "\n"))
    assert all(expectation["met"] for expectation in result("a.out")["expectations"])


def write_fit(text: str) -> str:
    write("o.csv", "t\n" + "".join(f"{k / 4}\n" for k in range(21)))
    return f'data o = "o.csv"\ndomain t in [0, 5]\noutputs y\n{text}\n'


def check_fit(text: str) -> None:
    check_solvable(write_fit(text))


def check_unsolved(text: str, words: str) -> None:
    pinnc("run", write("a.pinn", text + "\n"), status=1)
    assert words in result("a.out")["reason"], result("a.out")["reason"]


def test_a_valley_too_flat_for_rounding_is_no_minimum() -> None:
    text = "param k = 1, c = 1\nequations y' = -k * (y - c)\ngoal fit y(o.t) = 1e9 + exp(-o.t)"
    # Rounding decides whether the search leaves the valley.
    command = [PINNC, "run", write("a.pinn", write_fit(text))]
    subprocess.run(command, capture_output=True, timeout=PATIENCE, check=False)
    report = result("a.out")
    if report["status"] == "solved":
        assert abs(report["params"]["k"] - 1) < 1e-5
    else:
        assert "start the params nearer" in report["reason"], report["reason"]


def test_a_param_that_the_data_leaves_open_is_named() -> None:
    text = write_fit("param a = 1, b = 1\nequations y' = -(a + b) * y\ngoal fit y(o.t) = exp(-o.t)")
    assert pinnc("run", write("a.pinn", text)).stdout.count("the data does not determine") == 2


def test_a_fit_of_logarithms_over_many_decades_determines_its_params() -> None:
    rows = "".join(f"{k / 2},{(-1) ** k / 10}\n" for k in range(1, 29))
    write("o.csv", "t,miss\n" + rows)
    text = """data o = "o.csv"
        param k = 0.8, first = 2
        domain t in [0, 14]
        outputs y
        equations y' = -k * y, y(0) = first
        goal fit log(y(o.t)) = o.miss - o.t"""
    pinnc("run", write("a.pinn", text), "--no-report")
    # That of a straight line's slope, s / sqrt(sum of (t - mean)^2).
    assert abs(result("a.out")["param_errors"]["k"] / 4.85e-3 - 1) < 0.02


CASES = {
    **{f"solved: {name}": functools.partial(check_solvable, s) for name, s in SOLVABLE.items()},
    **{f"fitted: {name}": functools.partial(check_fit, s) for name, s in FITS.items()},
    **{f"unsolved: {name}": functools.partial(check_unsolved, *c) for name, c in UNSOLVED.items()},
}
