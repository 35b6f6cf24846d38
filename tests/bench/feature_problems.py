"""A problem for each feature of the language, at any size. Each writes its tables in a folder."""

import itertools
import math
import random
import struct
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Feature(NamedTuple):
    text: Callable[[int, Path], str]
    counted: str
    sizes: tuple[int, int]
    option: str = ""  # `profile` or `sensitivities`.


def phases(count: int, _folder: Path) -> str:
    """A cart passes gates at times that it may choose."""
    knots = ", ".join(f"at[{k}]" for k in range(1, count + 1))
    return f"""param at[{count}] = {list(range(1, count + 1))}
domain t in [0, {knots}]
outputs x, y, a[2]
equations x'' = a[1], y'' = a[2] - 0.3 * y' * abs(x')
constraints x(0) = 0, y(0) = 0, x'(0) = 1, y'(0) = 0
constraints [x(at[k]), y(at[k])] = [k, sin(2 * k) / 3] for k in 1..{count}
goal minimize at[{count}] + 0.1 * integral(dot(a, a))
"""


def events(hours: int, _folder: Path) -> str:
    """A thermostat, which switches about twice an hour."""
    return f"""domain t in [0, {hours}]
outputs room, heater
equations room' = 12 * heater - 0.4 * (room - 8 - 4 * sin(t / 4)), heater' = 0
constraints {{
    room(0) = 20, heater(0) = 1
    heater(t+) = 0 when room >= 21.5
    heater(t+) = 1 when room <= 18.5
}}
"""


def matrices(size: int, _folder: Path) -> str:
    """A shear building in an earthquake."""
    rows = range(size)
    stiffness = [[40 * (2 * (i == j) - (abs(i - j) == 1)) for j in rows] for i in rows]
    return f"""const K = {stiffness}, M = diagonal({[1 + i / size for i in rows]})
domain t in [0, 10]
outputs q[{size}]
equations M * q'' + 0.01 * K * q' + K * q = M * {[1] * size} * sin(3 * t) * exp(-t / 2)
constraints q(0) = 0, q'(0) = 0
"""


def complex_values(waves: int, _folder: Path) -> str:
    """A wave meets a lossy grating."""
    return f"""const k = 2 * pi
domain x in [0, {waves}]
outputs u complex
equations u'' + k^2 * (1 + 0.02 * cos(2 * k * x) + 0.001 * i) * u = 0
constraints u'(0) + i * k * u(0) = 2 * i * k, u'({waves}) = i * k * u({waves})
"""


def infinite_range(count: int, _folder: Path) -> str:
    """Species diffuse through the boundary layer on a wedge."""
    return f"""domain x in [0, inf]
outputs f, c[{count}]
equations f''' + f * f'' + 0.4 * (1 - f'^2) = 0
equations c[k]'' + 0.7 * k * f * c[k]' = 0 for k in 1..{count}
constraints f(0) = 0, f'(0) = 0, f'(inf) = 1, c(0) = 1, c(inf) = 0
"""


def materials(side: int, _folder: Path) -> str:
    """Heat crosses a square of fibres."""
    cores = " + ".join(f"disk({i}.5, {j}.45, 0.25)" for i in range(side) for j in range(side))
    return f"""let fibres = {cores}
domain (x, y) in rect(0, 0, {side}, {side})
outputs T
equations div(if(inside(fibres), 8, 1) * grad(T)) = 0
constraints T = x on boundary
"""


def solid(facets: int, folder: Path) -> str:
    """An egg cools. It is a cube of facets, blown up."""
    side = math.isqrt(facets // 12)

    def corner(face: int, i: int, j: int) -> list[float]:
        point = [2 * i - side, 2 * j - side, side * (-1) ** face]
        x, y, z = (point[(axis + face) % 3] / math.hypot(*point) for axis in range(3))
        return [1.4 * x, y * (1 - 0.15 * x), z * (1 - 0.15 * x)]

    corners = (
        (*corner(face, i, j), *corner(face, i + 1, j + k), *corner(face, i + 1 - k, j + 1))
        for face, i, j, k in itertools.product(range(6), range(side), range(side), range(2))
    )
    records = [struct.pack("<12x9f2x", *facet) for facet in corners]
    (folder / "egg.stl").write_bytes(struct.pack("<80xI", len(records)) + b"".join(records))
    return """domain (x, y, z) in solid("egg.stl")
outputs T
equations laplacian(T) = -1
constraints dn(T) + T = 0 on boundary
"""


def moving_end(days: int, _folder: Path) -> str:
    """Ground thaws under a temperature that swings daily."""
    return f"""domain x in [0, s], t in [0, {days}]
outputs T, s(t)
equations T' = laplacian(T), s' = -0.3 * diff(T, x)(s, t)
constraints T(0, t) = 1 + 0.6 * sin(2 * pi * t), T(s, t) = 0, s(0) = 0
"""


def write_readings(path: Path, rows: int, end: float, truth: Callable[[float], float]) -> None:
    noise = random.Random(rows)
    times = (end * (k + 1) / rows for k in range(rows))
    path.write_text(
        "t,y\n" + "".join(f"{t:.7g},{noise.gauss(truth(t), 0.02):.6g}\n" for t in times)
    )


def regression(rows: int, folder: Path) -> str:
    write_readings(folder / "obs.csv", rows, 10, lambda t: 0.2 + 1.5 / (1 + (t - 4.2) ** 2 / 0.64))
    return """data obs = "obs.csv"
param floor = 0.1, height = 1, centre = 5, width = 1
goal fit floor + height / (1 + ((obs.t - centre) / width)^2) = obs.y
"""


def growth_curve(rows: int, folder: Path) -> str:
    write_readings(folder / "obs.csv", rows, 12, lambda t: 2 * math.exp(-3 * math.exp(-0.4 * t)))
    return """data obs = "obs.csv"
param rate = 0.3, most = 3, first = 0.2
domain t in [0, 12]
outputs n
equations n' = rate * n * log(most / n)
constraints n(0) = first
goal fit n(obs.t) = obs.y
"""


def tanks(count: int, _folder: Path) -> str:
    """A pump fills a cascade, and each tank's leak is a const."""
    numbers = range(1, count + 1)
    leaks = ", ".join(f"leak{k} = {1 + k / count:.3f}" for k in numbers)
    return f"""const {leaks}
let leak = [{", ".join(f"leak{k}" for k in numbers)}]
domain t in [0, 8]
outputs h[{count}], pump in [0, 2]
equations h[1]' = pump - leak[1] * sqrt(h[1])
equations h[k]' = leak[k - 1] * sqrt(h[k - 1]) - leak[k] * sqrt(h[k]) for k in 2..{count}
constraints h(0) = 0.3
goal minimize integral(sum((h[k] - 1)^2, k, 1, {count}) + 0.1 * pump^2)
"""


def field(waves: int, _folder: Path) -> str:
    """A loudspeaker in a damped room."""
    return f"""domain (x, y) in rect(0, 0, 2, 1) - disk(1.3, 0.4, 0.15)
outputs p complex
equations laplacian(p) + (pi * {waves})^2 * (1 + 0.1 * i) * p = exp(-40 * ((x - 0.4)^2 + (y - 0.6)^2))
constraints dn(p) = 0 on boundary
"""


FEATURES = {
    "phases": Feature(phases, "phases", (3, 40)),
    "events": Feature(events, "hours", (5, 2000)),
    "matrices": Feature(matrices, "rows", (3, 100)),
    "complex": Feature(complex_values, "waves", (3, 1000)),
    "infinite": Feature(infinite_range, "species", (1, 40)),
    "materials": Feature(materials, "fibres a side", (1, 4)),
    "solid": Feature(solid, "facets", (1200, 120_000)),
    "moving": Feature(moving_end, "days", (1, 5)),
    "regression": Feature(regression, "rows", (30, 300_000)),
    "profile": Feature(growth_curve, "rows", (20, 10_000), "profile"),
    "sensitivities": Feature(tanks, "consts", (2, 40), "sensitivities"),
    "field": Feature(field, "waves", (1, 10)),
}
