"""Random problems that have one solution, which is chosen first.

A problem is stated in `s`, which runs from 0 to 1, and in `v0`, `v1`, ..., which are near 1 in
size. A Wording then gives it names, units and offsets. The forcing uses derivatives and integrals
that are worked out here, so no answer rests on pinnc's own calculus.
"""

import cmath
import math
import random
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from random import Random

Jet = Callable[..., str]  # (output, order, place = "s") to the text of that derivative.


@dataclass
class Smooth:
    """The real part of a sum of waves c exp(z s) and poles c / (s - z)^n."""

    waves: list[tuple[complex, complex]]
    poles: list[tuple[complex, complex, int]] = field(default_factory=list)

    def __call__(self, s: float) -> float:
        waves = sum(c * cmath.exp(z * s) for c, z in self.waves)
        return (waves + sum(c / (s - z) ** n for c, z, n in self.poles)).real

    def diff(self, order: int) -> "Smooth":
        poles = [(c * math.prod(range(-n, -n - order, -1)), z, n + order) for c, z, n in self.poles]
        return Smooth([(c * z**order, z) for c, z in self.waves], poles)

    def text(self, s: str = "s") -> str:
        terms = [
            f"{abs(c)} * exp({z.real} * {s}) * cos({z.imag} * {s} + {cmath.phase(c)})"
            for c, z in self.waves
        ] + [
            f"{abs(c)} * cos({cmath.phase(c)} - {n} * atan2({-z.imag}, {s} - {z.real}))"
            f" / (({s} - {z.real})^2 + {z.imag**2})^{n / 2}"
            for c, z, n in self.poles
        ]
        return f"({' + '.join(terms)})"


def number(draws: Random, low: float, high: float) -> float:
    return round(draws.uniform(low, high), 3)


def size(draws: Random, low: float, high: float) -> float:
    """A number between two powers of ten."""
    return float(f"{10 ** draws.uniform(low, high):.3g}")


def smooth(draws: Random, fastest: float = 20, poles: bool = True) -> Smooth:
    def amplitude(most: float) -> complex:
        return cmath.rect(draws.uniform(0.3, 1) * most, draws.uniform(-3, 3))

    def rate() -> complex:
        return complex(number(draws, -1.5, 0.5), number(draws, 0.5, draws.uniform(2, fastest)))

    f = Smooth([(amplitude(0.6), rate()) for _ in range(draws.randint(1, 3))])
    if poles and draws.random() < 0.4:
        width = size(draws, -1.3, 0)
        f.poles.append((amplitude(width), complex(number(draws, 0, 1), width), 1))
    return f


def varying(draws: Random, most: float) -> str:
    """A coefficient between -most and most."""
    peak = number(draws, -most, most)
    return draws.choice([f"{peak}", f"{peak} * cos({number(draws, 1, 6)} * s)", f"{peak} * s"])


def positive(draws: Random) -> str:
    return f"(1 + {varying(draws, 0.6)})"


def rising(draws: Random) -> str:
    """An increasing function, as a format."""
    shapes = ["{0}", "{0}^3", "tanh(2 * {0})", "exp({0} / 2)", "({0} + sin({0}))", "atan({0})"]
    return f"{number(draws, 0.1, 2)} * {draws.choice(shapes)}"


def bounded(draws: Random) -> str:
    """A function whose slope is at most 1 in size, as a format."""
    return draws.choice(["{0}", "sin({0})", "tanh({0})", "sqrt(1 + {0}^2)", "1 / (1 + {0}^2)"])


@dataclass
class Problem:
    """In its text `D(v0, 2)` is a derivative along `s`, and `@(0.5)` calls at that `s`."""

    answers: list[Callable[..., float]]
    relations: list[str] = field(default_factory=list)
    tolerance: float = 1e-4  # A larger error in an output or `k` is a wrong answer.
    variables: str = "s"
    start: float = 0  # Of `s`.
    disk: bool = False  # The domain is the disk inside the unit square.
    param: float | None = None  # The answer for `k`.
    cost: str = ""
    least_cost: float = 0
    bounds: dict[int, float] = field(default_factory=dict)  # On the size of an output.


def unknown(output: int, order: int, place: str = "s") -> str:
    name = f"D(v{output}, {order})" if order else f"v{output}"
    return name if place == "s" else f"{name}@({place})"


class Builder:
    """Adds relations that the chosen functions meet."""

    def __init__(self, functions: list[Smooth]) -> None:
        self.functions = functions
        self.problem = Problem(list(functions))

    def known(self, output: int, order: int, place: str = "s") -> str:
        f = self.functions[output].diff(order)
        return f.text(f"({place})") if "s" in place else f"({f(float(place))})"

    def holds(self, form: str, more: tuple[str, str] = ("", ""), clause: str = "") -> None:
        """`form` writes a derivative as <output, order> or <output, order, place>."""

        def side(jet: Jet) -> str:
            pattern = r"<(\d), (\d)(?:, ([^>]+))?>"
            return re.sub(pattern, lambda m: jet(int(m[1]), int(m[2]), m[3] or "s"), form)

        left, right = side(unknown) + more[0], side(self.known) + more[1]
        self.problem.relations.append(f"{left} = {right}{clause}")

    def pins(self, output: int, orders: range | list[int], place: float) -> None:
        for order in orders:
            self.holds(f"<{output}, {order}, {place}>")


# ---- One variable. Each docstring says why there is no second solution.


def initial_value(draws: Random) -> Problem:
    """Lipschitz equations, each solved for its highest derivative."""
    orders = draws.choice([[1], [2], [3], [4], [1, 1], [2, 1], [2, 2], [1, 1, 1], [3, 1, 2]])
    b = Builder([smooth(draws) for _ in orders])
    jets = [f"<{i}, {k}>" for i, order in enumerate(orders) for k in range(order)]
    end = draws.choice([0, 0, 0, 1])
    for i, order in enumerate(orders):
        terms = [f"{varying(draws, 2)} * {bounded(draws).format(draws.choice(jets))}" for _ in "ab"]
        b.holds(f"{positive(draws)} * <{i}, {order}> + {' + '.join(terms)}")
        b.pins(i, range(order), end)
    return b.problem


def stiff(draws: Random) -> Problem:
    """A Lipschitz equation, and one that increases with its algebraic output."""
    b = Builder([smooth(draws), smooth(draws)])
    b.holds(f"{size(draws, -6, -1)} * <0, 1> + <0, 0> + {rising(draws).format('<0, 0>')} + <1, 0>")
    b.holds(f"<1, 0> + {rising(draws).format('<1, 0>')} + {varying(draws, 0.5)} * <0, 0>")
    b.pins(0, [0], 0)
    return b.problem


def second_order(draws: Random) -> Problem:
    """The maximum principle."""
    b = Builder([smooth(draws)])
    b.holds(
        f"-{size(draws, -3, 0)} * {positive(draws)} * <0, 2> + {varying(draws, 1)} * <0, 1>"
        f" + {positive(draws)} * <0, 0> + {rising(draws).format('<0, 0>')}"
    )
    if draws.random() < 0.2:
        for order in (0, 1):
            b.holds(f"<0, {order}, 0> - <0, {order}, 1>")
        return b.problem
    for end, outward in ((0, "-"), (1, "+")):
        value, slope = f"<0, 0, {end}>", f"<0, 1, {end}>"
        b.holds(
            draws.choice([value, value, slope, f"{size(draws, -1, 1)} * {value} {outward} {slope}"])
        )
    return b.problem


def higher_order(draws: Random) -> Problem:
    """The operator is monotone under these conditions."""
    order = draws.choice([3, 4])
    b = Builder([smooth(draws)])
    tension = f" - {size(draws, -1, 2)} * <0, 2>"
    b.holds(f"<0, {order}>{tension} + {size(draws, 0, 2)} * {rising(draws).format('<0, 0>')}")
    b.pins(0, [0] if order == 3 else [0, draws.choice([1, 2])], 0)
    b.pins(0, [0, 1 if order == 3 else draws.choice([1, 2])], 1)
    return b.problem


def coupled_ends(draws: Random) -> Problem:
    """A monotone operator, plus a skew coupling."""
    b = Builder([smooth(draws), smooth(draws)])
    coupling = varying(draws, 20)
    for i, sign in enumerate("+-"):
        own = rising(draws).format(f"<{i}, 0>")
        b.holds(f"-{size(draws, -2, 0)} * <{i}, 2> + {own} {sign} {coupling} * <{1 - i}, 0>")
        b.pins(i, [0], 0)
        b.pins(i, [draws.choice([0, 1])], 1)
    return b.problem


def delay(draws: Random) -> Problem:
    """The method of steps."""
    b = Builder([smooth(draws)])
    lag = number(draws, 0.1, 0.7)
    late = bounded(draws).format(f"<0, 0, {draws.choice([f's - {lag}', f'{lag} * s'])}>")
    b.problem.start = -lag
    b.holds("<0, 0>", clause=" where T(s) <= T(0)")
    form = f"<0, 1> + {varying(draws, 2)} * <0, 0> + {varying(draws, 3)} * {late}"
    b.holds(form, clause=" where T(s) > T(0)")
    return b.problem


def memory(draws: Random) -> Problem:
    """A Volterra equation of the second kind, or a Lipschitz equation with such a term."""
    f = smooth(draws, poles=False)
    b = Builder([f])
    order, fading, gain = draws.randint(0, 2), number(draws, 0, 4), number(draws, -3, 3)
    past = Smooth([(c / (z + fading), z) for c, z in f.waves])
    integral = f"integral(exp(-{fading} * (s - S(r))) * v0(r), r, T(0), T(s)) / (T(1) - T(0))"
    worked = f"({past.text()} - {past(0)} * exp(-{fading} * s))"
    b.holds(
        f"{positive(draws)} * <0, {order}>", (f" + {gain} * {integral}", f" + {gain} * {worked}")
    )
    b.pins(0, range(order), 0)
    return b.problem


def nonlocal_ends(draws: Random) -> Problem:
    """The mean's factor is below pi^2, the least eigenvalue of the monotone rest."""
    f = smooth(draws, poles=False)
    b = Builder([f])
    gain, area = varying(draws, 6), f.diff(-1)
    means = (f" + {gain} * mean(v0)", f" + {gain} * {area(1) - area(0)}")
    b.holds(f"-<0, 2> + {rising(draws).format('<0, 0>')}", means)
    b.pins(0, [0], 0)
    b.pins(0, [0], 1)
    return b.problem


def unknown_param(draws: Random) -> Problem:
    """`k` multiplies something positive, so the value at the far end is monotone in it."""
    b = Builder([smooth(draws)])
    b.problem.param = k = number(draws, 0.3, 3)
    factor = draws.choice([positive(draws), "(3 + {0})"])
    terms = (f" + k * {factor.format('v0')}", f" + {k} * {factor.format(b.known(0, 0))}")
    b.holds(f"<0, 1> + {varying(draws, 1)} * {bounded(draws).format('<0, 0>')}", terms)
    b.pins(0, [0], 0)
    b.pins(0, [0], 1)
    return b.problem


def control(draws: Random) -> Problem:
    """Linear dynamics and a strictly convex cost, whose targets make the costate 2 p."""
    state, wish, p = (smooth(draws, 8, poles=False) for _ in range(3))
    order, gain, weight = draws.randint(1, 2), number(draws, -2, 2), size(draws, -1, 1)
    limit = draws.choice([math.inf, math.inf, 0.8 * max(abs(wish(i / 8)) for i in range(9))])
    pull = Smooth([(c * ((-z) ** order + gain) / weight, z) for c, z in p.waves])

    def best(s: float) -> float:
        return min(max(wish(s), -limit), limit)

    def cost(s: float) -> float:
        return weight * pull(s) ** 2 + (best(s) - wish(s) + p(s)) ** 2

    b = Builder([state])
    clipped = f"min(max({wish.text()}, -{limit}), {limit})" if limit < math.inf else wish.text()
    b.holds(f"<0, {order}> + {gain} * <0, 0>", (" - v1", f" - {clipped}"))
    b.pins(0, range(order), 0)
    b.pins(0, range(order), 1)
    problem = b.problem
    problem.answers.append(best)
    problem.bounds = {1: limit} if limit < math.inf else {}
    problem.cost = (
        f"mean({weight} * (v0 - {state.text()} - {pull.text()})^2"
        f" + (v1 - {wish.text()} + {p.text()})^2)"
    )
    problem.least_cost = sum(cost((i + 0.5) / 20000) for i in range(20000)) / 20000
    problem.tolerance = 2e-2  # The cost is flat at its least, so it fixes only half the digits.
    return problem


# ---- Two variables


def surface(draws: Random, evolves: bool) -> Problem:
    """The maximum principle, for an elliptic equation or a parabolic one."""
    f, g = (smooth(draws, 5, poles=False) for _ in "fg")
    f.waves.append((0.5, 0j))
    g.waves.append((0.5, 0j))
    u, reaction, drift = f"({f.text()} * {g.text('z')})", rising(draws), varying(draws, 2)
    spread = size(draws, -1, 0)

    def side(value: str, jet: Callable[[int, int], str]) -> str:
        along_z = jet(0, 1) if evolves else f"-{jet(0, 2)}"
        return (
            f"{along_z} - {spread} * {jet(2, 0)} + {drift} * {jet(1, 0)} + {reaction.format(value)}"
        )

    left = side("v0", lambda i, j: f"D(v0, {i})" if i else f"E(v0, {j})")
    right = side(u, lambda i, j: f"{f.diff(i).text()} * {g.diff(j).text('z')}")
    relations = [f"{left} = {right}", f"v0 = {u} on boundary"]
    relations += [f"v0 = {u} where Z(z) = Z(0)"] * evolves
    disk = not evolves and draws.random() < 0.5
    return Problem(
        [lambda s, z: f(s) * g(z)], relations, 1e-2, "st" if evolves else "sz", disk=disk
    )


def steady(draws: Random) -> Problem:
    return surface(draws, False)


def evolving(draws: Random) -> Problem:
    return surface(draws, True)


LINES = [
    *(initial_value, stiff, second_order, higher_order, coupled_ends),
    *(delay, memory, nonlocal_ends, unknown_param, control),
]
FIELDS = [steady, evolving]


# ---- Names, order and units


@dataclass
class Unit:
    """The quantity `name` is offset + factor * v."""

    name: str
    factor: float = 1
    offset: float = 0

    def of(self, v: float) -> float:
        return self.offset + self.factor * v

    def plain(self, text: str) -> str:
        return f"(({text} - {self.offset}) / {self.factor})"


class Wording:
    """One way to write a problem. Each seed that is given changes one aspect of it."""

    def __init__(
        self, problem: Problem, names: object = None, order: object = None, units: object = None
    ) -> None:
        self.problem, self.order, self.units = problem, order, units
        words = ["x", "y", "k", "a", "b", "c"]
        if names is not None:
            words = random.Random(f"names {names}").sample(["φ", "ω₀", "e", "int", "_q", "Zz"], 6)
        draws = random.Random(f"units {units}")

        def unit(name: str, offsets: bool = True) -> Unit:
            if units is None:
                return Unit(name)
            factor = size(draws, *draws.choice([(-1, 1), (-4, 4), (-9, 9)]))
            offset = draws.choice([0, 0, 1, -1]) * size(draws, -1, 3) * offsets
            return Unit(name, factor, float(f"{factor * offset:.3g}"))

        self.axes = [unit(name) for name in words[: len(problem.variables)]]
        if problem.disk:
            self.axes[1].factor, self.axes[1].offset = self.axes[0].factor, self.axes[0].offset
        self.param = unit(words[2], offsets=False)
        self.outputs = [unit(name) for name in words[3 : 3 + len(problem.answers)]]
        self.cost = unit("", offsets=False).factor
        self.factors = [unit("", offsets=False).factor for _ in problem.relations]

    def expand(self, text: str) -> str:
        first, last = self.axes[0], self.axes[-1]

        def place(s: str) -> str:
            return (
                f"({first.offset} + {first.factor} * ({s}))"
                if "s" in s
                else f"{first.of(float(s))}"
            )

        def jet(m: re.Match[str]) -> str:
            axis = last if m[1] == "E" else first
            return f"({axis.factor ** int(m[3])} * diff({m[2]}, {axis.name}, {m[3]}){m[4] or ''})"

        text = text.replace("T(s)", first.name).replace("S(r)", first.plain("r"))
        text = text.replace("Z(z)", last.name).replace("Z(0)", f"{last.offset}")
        text = re.sub(r"T\((\d)\)", lambda m: place(m[1]), text)
        text = re.sub(r"([DE])\((v\d), (\d)\)(@\([^)]*\))?", jet, text)
        text = re.sub(r"@\(([^)]*)\)", lambda m: f"({place(m[1])})", text)
        return re.sub(r"\bk\b", self.param.plain(self.param.name), text)

    def domain(self) -> str:
        first, last = self.axes[0], self.axes[-1]
        if self.problem.disk:
            centre = first.of(0.5)
            return f"({first.name}, {last.name}) in disk({centre}, {centre}, {first.factor / 2})"
        return ", ".join(
            f"{'time ' * (role == 't')}{axis.name} in [{axis.of(self.problem.start)}, {axis.of(1)}]"
            for role, axis in zip(self.problem.variables, self.axes, strict=True)
        )

    def text(self) -> str:
        problem = self.problem
        lines = [f"domain {self.domain()}"]
        lines += [f"let {s} = {x.plain(x.name)}" for s, x in zip("sz", self.axes, strict=False)]
        for i, output in enumerate(self.outputs):
            limit = problem.bounds.get(i)
            bounds = f" in [{output.of(-limit)}, {output.of(limit)}]" if limit else ""
            lines += [f"outputs {output.name}{bounds}", f"let v{i} = {output.plain(output.name)}"]
        if problem.param is not None:
            lines.append(f"param {self.param.name} = {self.param.factor}")
        draws = random.Random(f"order {self.order}")
        for relation, factor in zip(problem.relations, self.factors, strict=True):
            body, *clause = re.split(r"(?= where | on )", relation)
            sides = [f"{factor} * ({side})" for side in body.split(" = ")]
            if self.order is not None:
                draws.shuffle(sides)
            lines.append("equations " + self.expand(" = ".join(sides) + "".join(clause)))
        if problem.cost:
            lines.append(f"goal minimize {self.cost} * {problem.cost}")
        if self.order is not None:
            draws.shuffle(lines)
        return "\n".join(lines) + "\n"
