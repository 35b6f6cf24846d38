"""Fits the approximations of elementary.c, and prints coefficients.h.

Needs mpmath. Run: python3 fit.py | clang-format --assume-filename=coefficients.h > coefficients.h
"""

from collections.abc import Callable
from typing import Any

from mpmath import mp

Function = Callable[[Any], Any]
POINTS, ROUNDS = 120, 25
mp.dps = 60


def fit(f: Function, unit: Function, ends: tuple[Any, Any], p: int, q: int) -> Any:
    """Returns the error, P and Q of degrees p and q that make max |P / Q - f| / unit small.

    Each round solves the linear problem P - f Q = 0 in least squares, divided by the last Q, and
    then moves weight to the points that erred most (Lawson's iteration).
    """
    lower, upper = ends
    angles = [mp.pi * (i + 0.5) / POINTS for i in range(POINTS)]
    xs = [lower + (upper - lower) * (1 - mp.cos(a)) / 2 for a in angles]
    ys, units = [f(x) for x in xs], [unit(x) for x in xs]
    rows = [
        [x**k for k in range(p + 1)] + [-y * x**k for k in range(1, q + 1)]
        for x, y in zip(xs, ys, strict=True)
    ]
    columns = list(zip(*rows, strict=True))
    weights, below, fits = [1] * POINTS, [1] * POINTS, []
    for turn in range(ROUNDS):
        scales = [w / (u * b) ** 2 for w, u, b in zip(weights, units, below, strict=True)]
        scaled = [[s * c for s, c in zip(scales, column, strict=True)] for column in columns]
        normal = [[mp.fdot(a, b) for b in columns] for a in scaled]
        with mp.workdps(120):
            solution = list(mp.lu_solve(normal, [mp.fdot(a, ys) for a in scaled]))
        top, bottom = solution[: p + 1], [mp.one, *solution[p + 1 :]]
        below = [mp.polyval(bottom[::-1], x) for x in xs]
        errors = [
            abs(mp.polyval(top[::-1], x) / b - y) / u
            for x, b, y, u in zip(xs, below, ys, units, strict=True)
        ]
        fits.append((max(errors), top, bottom))
        if turn >= 3:
            weights = [w * e / max(errors) for w, e in zip(weights, errors, strict=True)]
    return min(fits)


def write_array(name: str, values: list[Any]) -> None:
    print(f"static const double {name}[] = {{{', '.join(repr(float(v)) for v in values)}}};")


def write(name: str, text: str, f: Function, unit: Function, *shape: Any) -> None:
    error, top, bottom = fit(f, unit, *shape)
    print(f"\n// {text}, within {float(error):.1e}.")
    if len(bottom) == 1:
        write_array(name, top)
    else:
        write_array(f"{name}_top", top)
        write_array(f"{name}_bottom", bottom)


def write_odd(name: str, f: Function, limit: float, p: int, q: int) -> None:
    def ratio(s: Any) -> Any:
        return f(mp.sqrt(s)) / mp.sqrt(s)

    text = f"{name.split('_')[0]}(x) = x F(x^2) for |x| <= {limit}"
    write(name, text, ratio, ratio, (0, mp.mpf(limit) ** 2), p, q)


def write_pieces(name: str, value: Any, bits: int, count: int) -> None:
    pieces: list[Any] = []
    for i in range(count):
        rest = value - mp.fsum(pieces)
        with mp.workprec(bits if i < count - 1 else 53):
            pieces.append(+rest)
    print(f"\n// A sum whose terms, but for the last, have {bits} bits.")
    write_array(name, pieces)


def main() -> None:
    print(
        "// Written by fit.py. Coefficients rise in degree. Errors are relative, before rounding."
    )
    print("#ifndef KERNEL_COEFFICIENTS_H\n#define KERNEL_COEFFICIENTS_H")
    for precision, exp, sin, log in (("double", 9, 7, 6), ("single", 3, 3, 2)):
        write(
            f"exp_{precision}",
            "exp(x) = 1 + x + x^2 F(x) for |x| <= 0.347",
            lambda x: (mp.expm1(x) - x) / x**2,
            lambda x: abs(mp.expm1(x)) / x**2,
            *((mp.mpf(-0.347), 0.347), exp, 0),
        )
        write(
            f"sin_{precision}",
            "sin(x) = x + x^3 F(x^2) for x^2 <= 2.47",
            lambda s: (mp.sinc(mp.sqrt(s)) - 1) / s,
            lambda s: mp.sinc(mp.sqrt(s)) / s,
            *((0, mp.mpf(2.47)), sin, 0),
        )
        write(
            f"log_{precision}",
            "log((1 + x) / (1 - x)) = 2 x + x^3 F(x^2) for x^2 <= 0.0295",
            lambda s: 2 * (mp.atanh(mp.sqrt(s)) / mp.sqrt(s) - 1) / s,
            lambda s: 2 / s,
            *((0, mp.mpf(0.0295)), log, 0),
        )
    write_odd("tanh_single", mp.tanh, 8, 3, 4)
    write_odd("erf_single", mp.erf, 3.7, 4, 5)
    write_odd("erf_double", mp.erf, 1, 11, 0)
    write(
        "erf_tail",
        "erf(x) = 1 - exp(-x^2) F(x) for 1 <= x <= 6",
        lambda x: mp.erfc(x) * mp.exp(x**2),
        lambda x: mp.erf(x) * mp.exp(x**2),
        *((mp.one, 6), 5, 6),
    )
    write_pieces("pi_double", +mp.pi, 32, 4)
    write_pieces("pi_single", +mp.pi, 12, 2)
    write_pieces("ln2_double", +mp.ln2, 32, 2)
    write_pieces("ln2_single", +mp.ln2, 12, 2)
    print("\n#endif")


if __name__ == "__main__":
    main()
