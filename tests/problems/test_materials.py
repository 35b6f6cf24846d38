"""Fields of several materials, and integrals over a boundary or a part, against closed forms."""

import functools
import math

from building import build
from harness import assert_close, call, columns, pinnc, result, write
from test_export import check_agreement, export
from test_verdict import check_solved

# A disk of radius 1 and conductivity 20 in a uniform gradient.
INCLUSION = """domain x in [-2, 3], y in [-2, 2]
outputs T
let core = disk(0, 0, 1)
let k = if(inside(core), 20, 1)
let exact = x * (1 - 19 / 21 / max(x^2 + y^2, 1))
equations div(k * grad(T)) = 0
constraints T = exact on boundary
expect T = exact within 1e-5
"""

FIELDS = {
    # Timoshenko's curvature, which holds away from the free end.
    "a heated bimetal strip": """domain (x, y) in rect(0, -0.5, 10, 0.5)
        outputs w[2]
        let E = if(y > 0, 2, 1), nu = 0.3
        let e = (grad(w) + transpose(grad(w))) / 2 - if(y > 0, 1e-3, 2e-3) * identity(2)
        let s = E / (1 - nu^2) * ((1 - nu) * e + nu * trace(e) * identity(2))
        equations div(s) = 0
        constraints s * normal = 0 on boundary where 0 < x < 10
        constraints w[1](0, y) = 0, s[1][2](0, y) = 0, w[2](0, 0) = 0
        constraints w[1](10, y) = 10 * (15 / 11 - 16 / 11 * y) / 1000, s[1][2](10, y) = 0
        expect w[2](5, 0) = 16 / 11 * 1e-3 * 25 / 2 within 1e-5""",
    # The source's heat must leave through the poor conductor, which sets the good one's level.
    "a heated conductor that an insulator surrounds": """domain x in [-2, 3], y in [-2, 2]
        outputs T
        let r2 = x^2 + y^2, k = if(r2 < 1, 1e6, 1)
        let exact = x * (1 - (1e6 - 1) / (1e6 + 1) / max(r2, 1)) - if(r2 < 1, (r2 - 1) / 1e6, log(max(r2, 1)))
        equations div(k * grad(T)) = if(r2 < 1, -4, 0)
        constraints T = exact on boundary
        expect T = exact within 1e-5""",
    "a circle that is written as a comparison": INCLUSION.replace(
        "inside(core)", "hypot(x, y) < 1"
    ),
    "an oblique joint": """domain (x, y) in [0, 1]
        outputs T
        let s = x + 2 * y - 1.3
        let exact = if(s < 0, sinh(s), sinh(s) / 50) * cos(2 * x - y) + cosh(s) * sin(2 * x - y)
        equations div(if(s < 0, 1, 50) * grad(T)) = 0
        constraints T = exact on boundary
        expect T = exact within 1e-5""",
    # The flux is continuous, and the heat capacity divides the whole equation.
    "two layers in time": """domain x in [-1, 1], t in [0, 1]
        outputs T
        let k = if(x < 0, 12, 5)
        let exact = exp(-4 * t) * if(x < 0, sin(x) * 5 / 6 + cos(x), sin(2 * x) + cos(2 * x))
        equations T' = diff(k * diff(T, x), x) / if(x < 0, 3, 5)
        constraints { T(t = 0) = exact(t = 0); T = exact on boundary }
        expect T = exact within 1e-5""",
    "many layers": """domain x in [0, 6], y in [0, 1]
        outputs T
        equations div(2^floor(x) * grad(T)) = 0
        constraints { T(0, y) = 0; dn(T) = 1 / 32 on boundary where x = 6
                      dn(T) = 0 on boundary where 0 < x < 6 }
        expect T(6, y) = 63 / 32 within 1e-7""",
    "a joint that meets the boundary, in time": """domain (x, y) in rect(0, 0, 2, 2), t in [0, 1]
        outputs T
        let r2 = x^2 + y^2, k = if(inside(disk(0, 0, 1)), 5, 1)
        let exact = t + if(r2 < 1, r2 / 20 + 0.2, r2 / 4)
        equations T' = div(k * grad(T))
        constraints { T(t = 0) = exact(t = 0); dn(T) = 0 on boundary where x = 0 or y = 0
                      T = exact on boundary where x > 0 and y > 0 }
        expect T = exact within 1e-6""",
    # A drop at rest in a sheared liquid: its pressure jumps.
    "a pressure beside the divergence": """domain (x, y) in [-1, 1]
        outputs u[2], p
        let mu = if(x + y < 0, 10, 1), s = x + y, q = x - y
        let flow = [-q, q] + [s, s] + [s, -s] / mu
        equations div(mu * (grad(u) + transpose(grad(u)))) = grad(p), div(u) = 0
        constraints { u = flow on boundary; p(0.5, 0.5) = 0 }
        expect u = flow within 1e-6, p(-0.5, -0.5) = 36 within 1e-6""",
    "a source in a shape": """domain (x, y) in disk(0, 0, 2)
        outputs u
        equations laplacian(u) = if(inside(disk(0, 0, 1)), 4, 0)
        constraints u = log(4) + 1 on boundary
        expect u = if(x^2 + y^2 < 1, x^2 + y^2, 1 + log(x^2 + y^2)) within 1e-5""",
    # Only the flux through the hole decides its potential.
    "a floating conductor": """param level = 3
        domain (x, y) in disk(0, 0, 2) - disk(0, 0, 1)
        outputs V
        equations laplacian(V) = 0
        constraints {
            V = 1.5 * x on boundary of disk(0, 0, 2)
            V = level on boundary of disk(0, 0, 1)
            integral(dn(V) on boundary of disk(0, 0, 1)) = 2 * pi
        }
        expect level = log(2) within 1e-6""",
    # The flux feels the level of the core, which the equations alone hardly do.
    "a weak mode that an integral reads": INCLUSION.replace("20", "2000")
    .replace("19 / 21", "1999 / 2001")
    .replace("let exact = x", "let exact = 7 + x")
    + """param flow
        constraints flow = integral(dn(T) on boundary where x = 3)
        expect flow = 4 + 1999 / 2001 * 4 / 13 within 1e-5, T(0, 0) = 7 within 1e-5""",
    "a flux at each time": """domain (x, y) in [0, 1], t in [0, 1]
        outputs u, q(t)
        equations u' = laplacian(u), q = integral(dn(u) on boundary where x < 1 and y < 0.3)
        constraints { u(t = 0) = exp(x); u = exp(x + t) on boundary }
        expect q = -0.3 * exp(t) within 1e-5""",
    "a goal over a part and a boundary": """param a
        domain (x, y) in disk(0, 0, 1)
        outputs u
        equations laplacian(u) = 0
        constraints u = a * x on boundary
        goal minimize integral((u - 1)^2 where x > 0) + mean(u^2 on boundary)
        expect a = (2 / 3) / (pi / 8 + 1 / 2) within 1e-5""",
}

CASES = {f"materials: {name}": functools.partial(check_solved, t) for name, t in FIELDS.items()}


def test_materials_are_evaluated_exported_and_models() -> None:
    pinnc("run", write("a.pinn", INCLUSION))
    queries = {
        "integral(x * T where inside(core))": math.pi / 42,
        "integral(1 where not inside(core) and x > 0)": 12 - math.pi / 2,
        "mean(T where x^2 + y^2 < 0.25 and x > 0)": 4 / (63 * math.pi),
        "integral(k * dn(T) on boundary where x = 3)": 4 + 19 / 21 * 4 / 13,
        "integral(x * normal[1] on boundary)": 20,
        "integral(y^2 where x = 0.5)": 16 / 3,
    }
    got = columns(pinnc("eval", "a.out", "--grid", 2, *queries).stdout)
    assert_close([got[query][0] for query in queries], list(queries.values()), 1e-5)
    places = "x,y\n0.999,0\n1.001,0\n"
    slopes = columns(pinnc("eval", "a.out", "--at", "-", "diff(T, x)", input=places).stdout)
    assert_close(slopes["diff(T, x)"], [2 / 21, 1 + 19 / 21 / 1.001**2], 1e-3)
    export("a.out")
    check_agreement("a.out")
    text = """model m = "a.out"
        domain s in [0, 2]
        outputs v
        equations v = m.T(x = s / 4 + 0.4, y = 0.1) + m.T(x = s / 4 + 1.01, y = 0)
        expect v = (s / 4 + 0.4) * 2 / 21 + s / 4 + 1.01 - 19 / 21 / (s / 4 + 1.01) within 1e-4
        train tolerance = 1e-4"""
    pinnc("run", write("b.pinn", text))
    pinnc("run", "a.pinn", "--from", "a.out", "-o", "c.out")


def test_materials_in_a_trainer() -> None:
    text = INCLUSION + "expect integral(k * dn(T) * x on boundary where x = 3) = 12 + 76 / 91\n"
    build(write("a.pinn", text))
    call("./trainer", "-o", "b.out")
    assert_close(
        columns(pinnc("eval", "b.out", "--at", "-", input="x,y\n0.5,0\n").stdout)["T"],
        [1 / 21],
        1e-5,
    )


def test_one_network_is_not_trusted_with_materials() -> None:
    brief = "network layers = [8]\ntrain { points = 100; adam(steps = 3) }\n"
    pinnc("run", write("a.pinn", INCLUSION + brief), status=1)
    assert "cannot follow a flux across materials" in result("a.out")["reason"]


def test_integrals_over_a_sphere_and_a_cylinder() -> None:
    text = """domain (x, y, z) in ball(0, 0, 0, 2)
        outputs u
        equations u = x^2 + z
        expect integral(dn(u) on boundary) = 64 * pi / 3 within 1e-7
        expect mean(u on boundary where z > 0) = 4 / 3 + 1 within 1e-6"""
    pinnc("run", write("a.pinn", text))
    pinnc(
        "run", write("b.pinn", text + "\nnetwork layers = [4]\ntrain newton(steps = 1)"), status=1
    )
    area = columns(
        pinnc("eval", "b.out", "--grid", 3, "integral(x * normal[1] on boundary)").stdout
    )
    assert_close([list(area.values())[-1][0]], [32 * math.pi / 3], 1e-7)
    text = """domain (x, y) in disk(0, 0, 1), z in [0, 2]
        outputs u
        equations u = z
        expect integral(u on boundary) = 6 * pi within 1e-6
        expect integral(u on boundary where z > 1 and x > 0) = 2.5 * pi within 1e-6"""
    pinnc("run", write("c.pinn", text))


def test_a_conductor_in_an_insulator_finds_its_level() -> None:
    """Only its small flux fixes that level."""
    text = """const contrast = 1e10
        domain x in [0, 3], y in [0, 1]
        outputs T
        equations div(if(1 < x < 2, contrast, 1) * grad(T)) + if(1 < x < 2, 1, 0.01) = 0
        constraints { T(0, y) = 0, T(3, y) = 0; dn(T) = 0 on boundary where 0 < x < 3 }
        expect T(1, y) = 0.505 within 1e-5"""
    pinnc("run", write("a.pinn", text))
    pinnc("run", "a.pinn", "--set", "contrast=1e15")
