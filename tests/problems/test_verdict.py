"""Each kind of wrong answer that small residuals allow, in one variable.

Every problem states its closed form in `expect`. One that is refused has a twin, which differs in a
const and is solved.
"""

import functools

from harness import pinnc, result, write

UNIT = "domain t in [0, 1]\n"
ROWS = 'data o = "o.csv"\n'  # Its one column, `s`, runs from 0.05 to 1.
BUMP = "let bump(z, w) = exp(-((z - 0.6173) / w)^2)\n"
SOLVED = {
    "a slope that passes smoothly through a double root": UNIT
    + """outputs y
    equations y'^2 = 9 * (1 - y^2)
    constraints y(0) = 0
    guess y = sin(3 * t)
    expect y = sin(3 * t) within 1e-6""",
    "a march that keeps the root of its guess, past a knot and a switch": """domain t in [0, 1, 3]
    outputs y
    equations (y' - 1) * (y' - if(t > 2, 3.5, 3)) = 0
    constraints y(0) = 0
    guess y = 3 * t
    expect y(3) = 9.5 within 1e-6""",
    "a power that vanishes at a singular end, and is settled at the other": UNIT
    + """outputs y
    equations t * y' = y / 2 + t
    constraints y(1) = 2
    expect y = 2 * t within 1e-6""",
    # The frozen exponents of this form are not the true ones, 1 and -1.
    "Bessel's equation as a system": UNIT
    + """outputs y, v
    equations y' = v, t^2 * v' + t * v + (t^2 - 1) * y = 0
    constraints y(0) = 0, v(0) = 0.5
    expect y(1) = 0.4400505857 within 1e-6""",
    # An exponential is huge at the start, and a residual beside that scale says nothing.
    "an exponential in an algebraic equation": UNIT
    + """outputs v
    equations exp(20 * (3 + t - v)) = 1 + t
    expect v - 3 = t - log(1 + t) / 20 within 1e-6""",
    "an exponential in a march": UNIT
    + """outputs v
    equations v' = exp(50 * (2 + sin(3 * t) - v)) - 1 + 3 * cos(3 * t)
    constraints v(0) = 2
    expect v - 2 = sin(3 * t) within 1e-6""",
    "an exponential between two ends": UNIT
    + """outputs v
    equations v'' = 1 - exp(20 * (1 + sin(3 * t) - v)) - 9 * sin(3 * t)
    constraints v'(0) = 3, v'(1) = 3 * cos(3)
    expect v - 1 = sin(3 * t) within 1e-6""",
    # No solution meets the data, and a slight residual would buy a better fit.
    "a fit that outweighs its equation": UNIT
    + ROWS
    + """param k = 3
    outputs y
    equations y' = k
    constraints y(0) = 0
    goal fit y(o.s) = o.s^2 weight 1e12
    expect y = t * sum(o.s^3, o) / sum(o.s^2, o) within 1e-7""",
    "a fit beside an unstable mode": UNIT
    + ROWS
    + """outputs y
    equations y' = 25 * (y - sin(t)) + cos(t)
    goal fit y(o.s) = sin(o.s) + 0.1
    let last = 0.1 * sum(exp(25 * (o.s - 1)), o) / sum(exp(50 * (o.s - 1)), o)
    expect y - sin(t) = last * exp(25 * (t - 1)) within 1e-5""",
    "a fit to a millionth of a large store": UNIT
    + ROWS
    + """param share = 1
    outputs store, y
    equations store' = -3 * store, y' = share * store - 3 * y
    constraints store(0) = 1e6, y(0) = 0
    let shape(s) = s * exp(-3 * s), reading(s) = shape(s) + 0.02 * cos(11 * s)
    goal fit y(o.s) = reading(o.s)
    let best = sum(shape(o.s) * reading(o.s), o) / sum(shape(o.s)^2, o)
    expect 1e6 * share = best within 1e-6, y = best * shape(t) within 1e-6""",
    # From its start all is over before the first reading, so the fit is almost flat there.
    "a fit that starts on a plateau": ROWS
    + """param a = 1 in [0, inf], b = 1 in [0, inf]
    domain t in [0, 2000]
    outputs x, y
    equations x' = -(a + b) * x, y' = a * x
    constraints x(0) = 1, y(0) = 0
    goal fit x(2000 * o.s) = exp(-2 * o.s), fit y(2000 * o.s) = 0.3 * (1 - exp(-2 * o.s))
    expect a = 3e-4 within 1e-5, b = 7e-4 within 1e-5""",
    # A narrow feature lies where an output has some value.
    "a moving pulse in a march": UNIT
    + BUMP
    + """outputs x, y
    equations x' = 1 + x, y' = (1 + x) * bump(x, 1e-6) / 1e-6
    constraints x(0) = 0, y(0) = 0
    expect y(1) = sqrt(pi) within 1e-6""",
    "a moving pulse between two ends": UNIT
    + BUMP
    + """outputs x, y
    equations x'' = 2, y' = x' * bump(x, 1e-5) / 1e-5
    constraints x(0) = 0, x(1) = 1, y(0) = 0
    expect y(1) = sqrt(pi) within 1e-6""",
    "a moving pulse in an integral": UNIT
    + BUMP
    + """param p = 0
    outputs x
    equations x'' = 2
    constraints x(0) = 0, x(1) = 1, p = 1 + integral(x' * bump(x, 1e-5)) / 1e-5
    expect p = 1 + sqrt(pi) within 1e-6""",
    "a moving pulse in a goal": UNIT
    + BUMP
    + """param p = 0
    outputs x
    equations x' = 1 + x
    constraints x(0) = 0
    goal minimize p^2 - 2 * p * (1 + integral(x' * bump(x, 1e-5)) / 1e-5)
    expect p = 1 + sqrt(pi) within 1e-5""",
    "a moving pulse in an inequality that a param must clear": UNIT
    + BUMP
    + """param p = 0
    outputs x
    equations x' = 1 + x
    constraints x(0) = 0, p >= 1 + bump(x, 1e-4)
    goal minimize p
    expect p = 2 within 1e-5""",
    "a pulse that is a high power": UNIT
    + """outputs y
    equations y' = sin(t + 1)^1e8 * sqrt(5e7 / pi)
    constraints y(0) = 0
    expect y(1) = 1 within 1e-5""",
    "a pulse in an output that another reads later": UNIT
    + BUMP
    + """outputs x, y
    equations x' = bump(4 * t, 1e-5) / 1e-5 - 1e5 * x, y' = 1 + 2e5 * x(t / 2)
    constraints x(0) = 0, y(0) = 0
    expect y(1) = 1 + sqrt(pi) within 1e-6""",
    "a pulse that an integral moves": UNIT
    + BUMP
    + """outputs y
    equations y' = 1 + bump(integral(1 + s, s, 0, t), 1e-6) * (1 + t) / 1e-6
    constraints y(0) = 0
    expect y(1) = 1 + sqrt(pi) within 1e-6""",
    "a transient that is over before the first sample": UNIT
    + """outputs y
    equations y' = 1 + 1e14 * exp(-1e14 * t) + if(t > 0.3, 3e10 * exp(3e10 * (0.3 - t)), 0)
    constraints y(0) = 0
    expect y(1) = 3 within 1e-4""",
    # A value falls by many decades, and still matters.
    "a small value that grows again": """domain t in [0, 2]
    outputs y
    equations y' = 120 * (t - 1) * y
    constraints y(0) = 1
    expect y(1) = exp(-60) within 1e-5, y(2) = 1 within 1e-6""",
    "a small value whose logarithm is summed": UNIT
    + """outputs y, z
    equations y' = -90 * y, z' = log(y)
    constraints y(0) = 1, z(0) = 0
    expect z = -45 * t^2 within 1e-6""",
    "a small value that ties two ends": """domain t in [0, 2]
    outputs y
    equations y' = 60 * (t - 1) * y
    constraints y(0) + 3 * y(2) = 4
    expect y(0) = 1 within 1e-5, y(2) = 1 within 1e-5""",
    "a small value that divides, between two ends": UNIT
    + """outputs y, z
    equations y'' = 625 * y, z = y' / y
    constraints y(0) = 1, y'(1) = -25 * y(1)
    guess y = exp(-20 * t)
    expect z = -25 within 1e-4""",
    # The end of the domain is worth 1e-13 of its start.
    "a discounted tail": """domain t in [0, 30]
    outputs x, u in [-1, 1]
    equations x' = u - x
    constraints x(0) = 0
    goal minimize integral(exp(-t) * (u^2 / 2 - x))
    expect u = (1 - exp(2 * (t - 30))) / 2 within 1e-4""",
    "a discounted tail that keeps changing": """domain t in [0, 30]
    outputs x, u in [0.1, 10]
    equations x' = u - x
    constraints x(0) = 0
    goal maximize integral(exp(-t) * ((2 + sin(t)) * log(u) - u))
    expect u = 2 + sin(t) within 1e-4""",
    "a discounted tail that runs out": """domain t in [0, 30]
    outputs x, u in [0, inf]
    equations x' = -u
    constraints x(0) = 4, x(30) = 0
    goal maximize integral(exp(-0.3 * t) * sqrt(u))
    expect u = 2.4 * exp(-0.6 * t) / (1 - exp(-18)) within 1e-4""",
    # The start is stationary. With a = x(1) the least cost is a^2 + (a^2 - 1)^2.
    "a start on a saddle": UNIT
    + """outputs x, u
    equations x' = u
    constraints x(0) = 0
    goal minimize integral(u^2) + (x(1)^2 - 1)^2
    expect goal = 0.75 within 1e-6, x^2 = t^2 / 2 within 1e-4""",
    "a start on a summit that has no curvature": UNIT
    + """param k = 0
    outputs y
    equations y' = k
    constraints y(0) = 0
    goal minimize 1 - 3 * y(1)^4 + 2 * y(1)^6
    expect k^2 = 1 within 1e-5""",
    "a start on an inflection": UNIT
    + """param k = 0
    outputs y
    equations y' = k
    constraints y(0) = 0
    goal minimize 2 + 4 * y(1)^3 + 3 * y(1)^4
    expect k = -1 within 1e-5""",
}

# As written each is solved. With `a` set so, the reason has those words.
TWINS = {
    "equations of a march that repeat each other": (
        UNIT
        + """const a = 0.4
        outputs x, y
        equations 0.1 * x' + a * y' = 0.1, x' + 3 * y' = 1
        constraints x(0) = 1, y(0) = 2
        expect x + y = 3 + t within 1e-6""",
        0.3,
        "` open",
    ),
    "a power that vanishes at a singular end, or is infinite there": (
        UNIT
        + """const a = -1
        outputs y
        equations t * y' = a * y + t
        constraints y(0) = 0
        expect y = t / 2 within 1e-6""",
        0.5,
        "are singular",
    ),
    "such a power in a nonlinear system": (
        UNIT
        + """const a = -1
        outputs z, y
        equations t * y' = a * y + t * z^2, z' = 0
        constraints z(0) = 1, y(0) = 0
        expect y = t / 2 within 1e-6""",
        0.5,
        "`y` open near t = 0",
    ),
    "a power that sets off from a singular point inside": (
        UNIT
        + """const a = -1
        outputs y
        equations (t - 0.37) * y' = a * (y - t) + t - 0.37
        constraints y(0) = 0
        expect y = t within 1e-6""",
        2.5,
        "are singular",
    ),
    "Euler's equation between two ends": (
        UNIT
        + """const a = -2
        outputs y
        equations t^2 * y'' - t * y' + a * y = a * t^2
        constraints y(0) = 0, y(1) = 1
        expect y = t^2 within 1e-6""",
        0.75,
        "are singular",
    ),
    "a fast mode that grows toward an infinite end, or decays": (
        """domain t in [0, inf]
        const a = -1000
        outputs y
        equations y'' + (1 + a) * y' + a * y = 0
        constraints y(0) = 1, y(inf) = 0
        expect y(1) = exp(-1) within 1e-6""",
        1000,
        "are singular",
    ),
    "a slope's limit that every bounded mode has": (
        """domain t in [0, inf]
        const a = 0
        outputs y
        equations y'' + a * y' = (1 - a) * y
        constraints y(0) = 1, y'(inf) = 0
        expect y(1) = exp(-1) within 1e-6""",
        1,
        "are singular",
    ),
    "two roots that meet, or only come near": (
        UNIT
        + """const a = 0
        outputs x, y
        equations x' = 1, y^2 = (x - 0.43)^2 + a
        constraints x(0) = 0
        guess y = 0.5
        expect y = 0.43 - t within 1e-6""",
        1e-12,
        "jumps from one",
    ),
    # From 0 it may rest for any time, and then rise.
    "a march that rests on a root's zero": (
        UNIT
        + """const a = 1
        outputs y
        equations y' = 2 * sqrt(abs(y))
        constraints y(0) = a
        expect y = (t + sqrt(a))^2 within 1e-6""",
        0,
        "not unique",
    ),
    "a march that rests on a root's zero at 1": (
        UNIT
        + """const a = 0
        outputs y
        equations y' = sqrt(abs(1 - y^2))
        constraints y(0) = a
        expect y = sin(t) within 1e-6""",
        1,
        "not unique",
    ),
    "a pulse under an integral beyond the domain": (
        UNIT
        + """const a = 0.3
        outputs y
        equations y = t + integral(exp(-((s - 3.2123) / a)^2) / a, s, 3, 4)
        expect y(0) = sqrt(pi) / 2 * (erf(0.2123 / a) + erf(0.7877 / a))""",
        1e-4,
        "its nodes miss",
    ),
    "a pulse under an integral with no domain": (
        """const a = 0.3
        param k = 1
        constraints k = integral(exp(-((s - 0.2123) / a)^2) / a, s, 0, 1)
        expect k = sqrt(pi) / 2 * (erf(0.2123 / a) + erf(0.7877 / a))""",
        1e-4,
        "its nodes miss",
    ),
    # Each is tried apart from the neighbour that it reads.
    "a chain of rests, of which one may fork": (
        UNIT
        + """const a = 1
        outputs y[4]
        equations y[1]' = 1 - y[1]^2, y[2]' = y[1] - y[2]^2, y[4]' = y[3] - y[4]^2
        equations y[3]' = 1e3 * (y[2] - 1) + abs(y[3] - 1)^(a + 1 / 2)
        constraints y(0) = 1
        expect y = 1""",
        0,
        "not unique",
    ),
    # A loose march steps over the rest at 1, and a tighter one stays there.
    "a march that arrives at a root's zero": (
        UNIT
        + """const a = 1
        outputs y
        equations y' = a * sqrt(abs(1 - y^2))
        constraints y(0) = 0
        expect y = sin(t) within 1e-6""",
        3,
        "not unique",
    ),
    "a level that rests where a root attracts, or repels": (
        UNIT
        + """const a = -1
        outputs y
        equations y' = a * sqrt(max(y - 1, 0))
        constraints y(0) = 1
        expect y = 1 within 1e-6""",
        1,
        "not unique",
    ),
    "a tank that drains and stays empty, or goes on through 0": (
        UNIT
        + """const a = 0
        outputs y
        equations y' = -3 * sqrt(max(y, -a * y))
        constraints y(0) = 1
        expect y = max(1 - 1.5 * t, 0)^2 within 1e-6""",
        1,
        "not unique",
    ),
    "a steady crossing of a root's zero, or a tangent one": (
        UNIT
        + """const a = 1
        outputs y
        equations y' = a + 4 * sqrt(abs(y))
        constraints y(0) = -1
        expect integral(y' / (1 + 4 * sqrt(abs(y)))) = 1 within 1e-6""",
        0,
        "not unique",
    ),
    "a start that is pushed off a root's zero": (
        UNIT
        + """const a = 1
        outputs y
        equations y' = a * t + sqrt(y)
        constraints y(0) = 0
        expect y = t^2 within 1e-6""",
        0,
        "not unique",
    ),
    "a rest on a root's zero that moves": (
        UNIT
        + """const a = -1
        outputs y
        equations y' = cos(t) + a * sqrt(max(y - sin(t), 0))
        constraints y(0) = 0
        expect y = sin(t) within 1e-6""",
        1,
        "not unique",
    ),
    "a root that acts through another output": (
        UNIT
        + """const a = -1
        outputs x, y
        equations x' = y, y' = a * cbrt(x - 1)
        constraints x(0) = 1, y(0) = 0
        expect x = 1 within 1e-6""",
        1,
        "not unique",
    ),
    "a root that drives another output, or itself too": (
        UNIT
        + """const a = 0
        outputs x, y, z
        equations x' = sqrt(abs(z)), z = y - 1, y' = a * x
        constraints x(0) = 0, y(0) = 1
        expect y = 1 within 1e-6""",
        1,
        "not unique",
    ),
    "a root that repels in a pulse, in the middle of a rest": (
        UNIT
        + """const a = 0.5
        outputs y
        equations y' = (a * exp(-((t - 0.6173) / 1e-3)^2) - 1) * sqrt(max(y - 1, 0))
        constraints y(0) = 1
        expect y = 1 within 1e-6""",
        100,
        "not unique",
    ),
    "a jump to a root's zero": (
        UNIT
        + """const a = 2
        outputs y
        equations y' = 2 * sqrt(abs(y - 1))
        constraints y(0) = 2, y(0.5+) = a
        expect y(1) = 3.25 within 1e-6""",
        1,
        "not unique",
    ),
    "dry friction at rest, or its opposite": (
        UNIT
        + """const a = -1
        outputs y
        equations y'' = a * sign(y')
        constraints y(0) = 1, y'(0) = 0
        expect y = 1 within 1e-6""",
        1,
        "not unique",
    ),
    "a root that acts after a delay, or at once": (
        UNIT
        + """const a = 0.25
        outputs y
        equations { y' = 0 where t <= a; y' = sqrt(abs(y(max(t - a, 0)) - 1)) where t > a }
        constraints y(0) = 1
        expect y = 1 within 1e-6""",
        0,
        "not unique",
    ),
    "a root under an integral": (
        UNIT
        + """const a = 0
        outputs y
        equations y = 1 + integral(sqrt(a * abs(y(s) - 1) + (1 - a)), s, 0, t)
        constraints y(0) = 1
        expect y = 1 + t within 1e-6""",
        1,
        "not unique",
    ),
    "a rest on a double root of the slope": (
        UNIT
        + """const a = 1
        outputs y
        equations y'^2 = 4 * y
        constraints y(0) = a
        guess y = a * (1 + t)
        expect y = (1 + t)^2 within 1e-6""",
        0,
        "not unique",
    ),
    # With no guess, training starts at random and meets each root on a part of the domain.
    "a slope with two roots": (
        UNIT
        + """const a = 1
        outputs y
        equations y'^2 = 1 + y^2
        constraints y(0) = 0
        guess y = a * t
        expect y = sinh(t) within 1e-6""",
        0,
        "jumps from one to another",
    ),
    "a slope with two roots, one on each side of a switch": (
        UNIT
        + """const a = 2
        outputs y
        equations abs(y') + a * y' = (1 + a) * (1 + y^2)
        constraints y(0) = 0
        expect y = tan(t) within 1e-6""",
        0,
        "jumps from one to another",
    ),
    "a moving pulse that breaks an inequality in a march": (
        UNIT
        + BUMP
        + """const a = 0.4
        outputs x
        equations x' = 1 + x
        constraints x(0) = 0, x / 2 + a * bump(x, 1e-6) <= 1
        expect x = exp(t) - 1 within 1e-6""",
        0.9,
        "<= 1` (line 6)",
    ),
    "a moving pulse that breaks an inequality between two ends": (
        UNIT
        + BUMP
        + """const a = 0.4
        outputs x
        equations x'' = 2
        constraints x(0) = 0, x(1) = 1, x / 2 + a * bump(x, 1e-5) <= 1
        expect x = t^2 within 1e-6""",
        0.9,
        "misses by",
    ),
    "an inflection with nothing beyond it": (
        UNIT
        + """const a = 3
        param k = 0.5
        outputs y
        equations y' = k
        constraints y(0) = 0
        goal minimize 2 + 4 * y(1)^3 + a * y(1)^4
        expect k = -1 within 1e-5""",
        0,
        "grows without limit",
    ),
    "a place that a param moves out of the domain": (
        UNIT
        + """const a = 0.5
        param lag = 0.3
        outputs y
        equations { y = 1 where t <= 0.5; y' = -y(t - lag) where t > 0.5 }
        constraints lag = a
        expect y = min(1, 1.5 - t) within 1e-6""",
        0.75,
        "is not a number",
    ),
    "a memory that fades within its nodes": (
        UNIT
        + """const a = 1
        outputs y
        equations y' = 1 + integral(a * exp(a * (s - t)), s, 0, t)
        constraints y(0) = 0
        expect y = 2 * t - 1 + exp(-t) within 1e-6""",
        1e7,
        "its nodes miss",
    ),
    "a weak pole of a tangent": (
        UNIT
        + """const a = 1
        outputs y
        equations y' = 1 + 1e-10 * tan(a * t)^2
        constraints y(0) = 0
        expect y = t within 1e-6""",
        4,
        "t = 0.392699",
    ),
    "a narrow gap between two equations": (
        UNIT
        + """const a = 0.43
        outputs y
        equations { y' = 1 where t < 0.43; y' = 1 where t > a }
        constraints y(0) = 0
        expect y = t within 1e-6""",
        0.4301,
        "leave `y` open",
    ),
    "a limit that every solution has": (
        """const a = -4
        domain t in [0, inf]
        outputs y
        equations y'' + 3 * y' + a * y = 0
        constraints y(0) = 1, y(inf) = 0
        expect y = exp(-4 * t) within 1e-6""",
        2,
        "leave `y` open",
    ),
    "a family of levels": (
        UNIT
        + """const a = 1
        outputs y
        equations a * y - y'' = cos(2 * pi * t)
        constraints y'(0) = 0, y'(1) = 0
        expect y = cos(2 * pi * t) / (a + 4 * pi^2) within 1e-6""",
        0,
        "leave `y` open",
    ),
    "a family of modes": (
        UNIT
        + """const a = 1.5
        outputs y
        equations y'' + (a * pi)^2 * (y - t) = 0
        constraints y(0) = 0, y(1) = 1
        expect y = t within 1e-6""",
        2,
        "leave `y` open",
    ),
    "a family from an equation that repeats another": (
        UNIT
        + """const a = 2
        outputs x, y
        equations x' + y = cos(t) + t, x' + a * y = cos(t) + a * t
        constraints x(0) = 0
        expect x = sin(t) within 1e-6, y = t within 1e-6""",
        1,
        "` open",
    ),
    "a family from a condition that repeats another": (
        UNIT
        + """const a = 1
        outputs y
        equations y'' = -y
        constraints y(0) = 1, y(0) + a * y'(0) = 1
        expect y = cos(t) within 1e-6""",
        0,
        "leave `y` open",
    ),
    "a family of phases on a closed orbit": (
        """const a = 1
        domain t in [0, 2 * pi]
        outputs x, y
        let pull = 1 - x^2 - y^2
        equations x' = pull * x - y + a * (cos(t) - x), y' = pull * y + x + a * (sin(t) - y)
        constraints x(0) = x(2 * pi), y(0) = y(2 * pi)
        guess x = 1.1 * cos(t), y = 0.9 * sin(t)
        expect x = cos(t) within 1e-6, y = sin(t) within 1e-6""",
        0,
        "` open",
    ),
}


def check_solved(text: str) -> None:
    write("o.csv", "s\n" + "".join(f"{k / 20}\n" for k in range(1, 21)))
    pinnc("run", write("a.pinn", text + "\n"), "--no-report")
    expectations = result("a.out")["expectations"]
    assert expectations and all(expectation["met"] for expectation in expectations)


def check_twins(text: str, a: float, words: str) -> None:
    check_solved(text)
    pinnc("run", "a.pinn", "--set", f"a={a}", "--no-report", status=1)
    report = result("a.out")
    assert report["status"] == "unsolved" and words in report["reason"], report["reason"]


def test_a_param_that_nothing_settles_is_open() -> None:
    text = (
        UNIT + "param p = 3, q = 2\noutputs y\nequations y' = p * q\nconstraints y(0) = 0, y(1) = 1"
    )
    check_solved(text + ", q = 1\nexpect p = 1 within 1e-6")
    pinnc("run", write("a.pinn", text), "--no-report", status=1)
    assert "` open" in result("a.out")["reason"]


def test_a_limit_that_no_constant_changes_leaves_a_system_open() -> None:
    text = "domain t in [0, inf]\noutputs y, v\nequations y' = v, v' = -v\nconstraints y(0) = 1, "
    check_solved(text + "y(inf) = 0\nexpect y(1) = exp(-1) within 1e-6")
    pinnc("run", write("a.pinn", text + "v(inf) = 0"), "--no-report", status=1)
    assert "are singular" in result("a.out")["reason"]


def test_a_place_that_leaves_the_domain_is_the_reason() -> None:
    text = UNIT + "param p = 0.5\noutputs y\nequations y' = 1\nconstraints y(0) = 0, y(p) = "
    check_solved(text + "0.7\nexpect p = 0.7 within 1e-6")
    pinnc("run", write("a.pinn", text + "2"), "--no-report", status=1)
    assert "each place in the domain" in result("a.out")["reason"]


def test_a_start_at_a_stationary_zero_is_left_for_the_stated_params() -> None:
    write("a.pinn", "const c = -1\nparam p = 1\ngoal minimize p^4 - c * p^2\n")
    pinnc("run", "a.pinn", "-o", "zero.out", "--no-report")
    pinnc("run", "a.pinn", "--set", "c=2", "--from", "zero.out", "--no-report")
    assert abs(result("a.out")["params"]["p"] - 1) < 1e-6


CASES = {
    **{f"verdict: {name}": functools.partial(check_solved, text) for name, text in SOLVED.items()},
    **{f"verdict: {name}": functools.partial(check_twins, *twin) for name, twin in TWINS.items()},
}
