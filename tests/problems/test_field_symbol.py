"""Fields that are ill posed or unstable only in waves far shorter than their cells."""

from harness import pinnc, result, write

BAR = "domain x in [0, 1], t in [0, 1]\n"
HELD = "constraints u(x, 0) = sin(pi * x), u = 0 on boundary\n"
BACKWARD, OPEN, BOTH_ENDS = "ever shorter waves", "leave `u` open", "both ends"
QUICK = ("--no-report", "--tolerance", "1e-2")

# The reason, a problem, what stands for its `?` in the sound twin, and what does in the other.
TWINS = (
    (BACKWARD, BAR + "outputs u\nequations u' = ? * diff(u, x, 2)\n" + HELD, "1e-7", "-1e-7"),
    (
        BACKWARD,
        BAR + "outputs u\nequations u' = 1e-5 * (x + ?) * diff(u, x, 2)\n" + HELD,
        "1",
        "-0.1",
    ),
    (
        BACKWARD,
        BAR + "outputs u, q\nequations { u' + diff(q, x) = 0; q = ? * diff(u, x) }\n" + HELD,
        "-1e-5",
        "1e-5",
    ),
    (
        BACKWARD,
        BAR
        + """outputs u, v
        equations { u' = diff(v, x) / 100; v' = ? * diff(u, x) / 100 }
        constraints v(x, 0) = 0\n"""
        + HELD,
        "1",
        "-1",
    ),
    (
        BACKWARD,
        """domain (x, y) in [0, 1], t in [0, 1]
        outputs u
        equations u' = 1e-5 * (laplacian(u) + ? * diff(diff(u, x), y))
        constraints u(x, y, 0) = x + y, u = x + y on boundary""",
        "1",
        "3",
    ),
    (
        OPEN,
        BAR
        + """outputs u
        equations u' = ? * diff(u, x, 2)
        constraints u(x, 1) = sin(pi * x), u = 0 on boundary""",
        "-1e-5",
        "1e-5",
    ),
    (
        OPEN,
        """domain x in [0, 1], y in [0, 0.01]
        outputs u
        equations laplacian(u) = 0
        constraints u(x, 0) = x, diff(u, y)(x, ?) = 0, u(0, y) = 0, u(1, y) = 1""",
        "0.01",
        "0",
    ),
    (
        OPEN,
        """domain (x, y) in disk(0, 0, 1) - disk(0, 0, 0.95)
        outputs u
        equations laplacian(u) = 0
        constraints u = x on boundary of disk(0, 0, 1)
        constraints dn(u) = normal[1] on boundary of disk(0, 0, ?)""",
        "0.95",
        "1",
    ),
    (
        OPEN,
        BAR
        + """outputs u, v
        equations { u' = 1e-6 * diff(u, x, 2) - u * v; v' = 1e-6 * diff(v, x, 2) + u * v }
        constraints u(x, 0) = 1, v(x, 0) = 0.1, dn(v) = 0 on boundary, dn(?) = 0 on boundary""",
        "u",
        "v",
    ),
    (
        OPEN,
        """domain (x, y) in [0, 1]
        outputs u, v
        equations { u - 1e-6 * laplacian(u) = x; v - 1e-6 * laplacian(v) = x }
        constraints v = x on boundary, dn(?) = dn(x) on boundary""",
        "u",
        "v",
    ),
    (
        BOTH_ENDS,
        "domain x in [0, 1], t in [0, 0.37]\noutputs u\nequations u'' = diff(u, x, 2)\n"
        + HELD
        + "constraints ?",
        "u'(x, 0) = 0",
        "u(x, 0.37) = sin(pi * x) / 2",
    ),
)


def test_an_ill_posed_problem_is_refused_though_its_data_are_smooth() -> None:
    for reason, text, sound, wrong in TWINS:
        pinnc("run", write("a.pinn", text.replace("?", sound) + "\n"), *QUICK)
        pinnc("run", write("a.pinn", text.replace("?", wrong) + "\n"), *QUICK, status=1)
        assert reason in result("a.out")["reason"], text


# Each has fewer conditions on some side than half its order, or a sign that frozen coefficients
# would misjudge.
SOUND = (
    # Goursat's problem.
    """domain (x, y) in [0, 1]
    outputs u
    equations diff(diff(u, x), y) = u
    constraints u(x, 0) = exp(x), u(0, y) = exp(y)
    expect u = exp(x + y) within 1e-4""",
    # Conditions on the stream function settle the vorticity.
    """domain (x, y) in [0, 1]
    outputs s, w
    equations { laplacian(s) = w; laplacian(w) = 0 }
    constraints s = x^3 * y on boundary, dn(s) = dn(x^3 * y) on boundary
    expect w = 6 * x * y within 1e-4""",
    # With a varying mass, Schroedinger's equation has a term that would amplify if it were frozen.
    BAR
    + """outputs u complex
    let wave = exp(i * t) * x * (1 - x)
    equations i * (u - wave)' + diff((1 + x) * diff(u - wave, x), x) = 0
    constraints u(x, 0) = x * (1 - x), u = 0 on boundary
    expect re(u) = cos(t) * x * (1 - x) within 1e-4""",
    # The diffusivity is 0 throughout, within its error.
    BAR
    + """outputs u, d
    equations { u' = d * diff(u, x, 2); d' = u - sin(x) }
    constraints u(x, 0) = sin(x), d(x, 0) = 0, u = sin(x) on boundary
    expect u = sin(x) within 1e-4""",
)


def test_the_symbol_refuses_no_sound_problem() -> None:
    for text in SOUND:
        pinnc("run", write("a.pinn", text + "\n"), "--no-report")


def test_a_seed_that_is_finer_than_the_solution_grows() -> None:
    text = """outputs u
    const k = 40 * pi
    equations u' = -16 * (diff(u, x, 4) / k^4 + 2 * diff(u, x, 2) / k^2)
    constraints u(x, 0) = sin(pi * x) + 1e-7 * sin(k * x)
    constraints u = 0 on boundary, diff(u, x, 2) = 0 on boundary
    expect u = exp(t / 50) * sin(pi * x) + 1e-7 * exp(16 * t) * sin(k * x) within 1e-3
    """
    pinnc("run", write("a.pinn", BAR + text), "--no-report")


def test_a_robin_condition_of_the_wrong_sign_is_not_taken_for_dirichlet_s() -> None:
    text = """const h = 1000
    outputs u
    equations u' = diff(u, x, 2)
    constraints u(x, 0) = 0, u(0, t) = t^2, (diff(u, x) + h * u)(1, t) = 0
    """
    pinnc("run", write("a.pinn", BAR + text), *QUICK)
    pinnc("run", "a.pinn", "--set", "h=-1000", *QUICK, status=1)
    assert "stays finite" in result("a.out")["reason"]
