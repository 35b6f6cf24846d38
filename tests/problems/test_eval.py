"""`pinnc eval`, and the saved model that it reads."""

import json
import math
import struct
from pathlib import Path
from typing import Any

from harness import (
    BRIEF,
    SPRING,
    assert_close,
    columns,
    pinnc,
    read_model,
    result,
    solved_spring,
    write,
)


def test_eval_against_the_closed_form() -> None:
    folder = solved_spring()
    got = columns(pinnc("eval", folder, "--grid", 20001).stdout)
    assert list(got) == ["t", "y"]
    assert_close(got["t"], [3 * i / 20000 for i in range(20001)], 1e-15)
    assert_close(got["y"], [math.sin(2 * t) for t in got["t"]], 1e-4)
    forms = {
        "y'": lambda t: 2 * math.cos(2 * t),
        "(-y)": lambda t: -math.sin(2 * t),
        "hypot(y, y' / w)": lambda t: 1,
        "y(1)": lambda t: math.sin(2),
        "integral(y(s), s, 0, t)": lambda t: (1 - math.cos(2 * t)) / 2,
    }
    got = columns(pinnc("eval", folder, "--grid", 7, *forms).stdout)
    assert list(got) == ["t", *forms]
    for name, form in forms.items():
        assert_close(got[name], [form(t) for t in got["t"]], 1e-4)


def test_eval_integrates_what_the_cells_do_not_resolve() -> None:
    pinnc("run", write("a.pinn", "domain x in [0, 1]\noutputs u\nequations u' = 1, u(0) = 0\n"))
    known = {
        "exp(-((u - 0.3) / 1e-4)^2) * 1e4": math.sqrt(math.pi),
        "if(u > 0.777, 1, 0)": 0.223,
        "sin(2000 * u)^2": 0.5 - math.sin(4000) / 8000,
        "1 / sqrt(u)": 2,
        "abs(u - mean(abs(u - 0.3)))": (0.29**2 + 0.71**2) / 2,
    }
    asked = [f"integral({integrand})" for integrand in [*known, "1 / u"]]
    _, *got, divergent = columns(pinnc("eval", "a.out", "--grid", 2, *asked).stdout).values()
    assert_close([column[0] for column in got], list(known.values()), 1e-6)
    assert math.isnan(divergent[0])


def test_eval_finds_narrow_peaks_in_integrals_at_each_point() -> None:
    write("o.csv", "s\n0.21\n0.64\n")
    text = 'data o = "o.csv"\ndomain x in [0, 1]\noutputs u\nequations u\' = 1, u(0) = 0\n'
    peak = "let peak(z) = exp(-(z / 1e-7)^2) / (1e-7 * sqrt(pi))\n"
    expect = "expect integral(peak(s - x / 2) * u(s), s, 0, 1) = x / 2 within 1e-6\n"
    pinnc("run", write("a.pinn", text + peak + expect))
    spot = "exp(-1e8 * ((r - 0.3)^2 + (s - 0.7)^2)) * 1e8 / pi"
    known = {
        "integral(peak(u(s) - 0.3), s, 0, x)": [0, 1, 1],
        "integral(if(abs(s - x / 3 - 0.1) < 1e-5, 5e4, 0), s, 0, 1)": [1, 1, 1],
        "integral(cos(s - x / 2 - 0.2)^1e10, s, 0, 1) * sqrt(5e9 / pi)": [1, 1, 1],
        "integral(sum(peak(s - o.s), o), s, 0, x)": [0, 1, 2],
        "sum(integral(peak(s - o.s), s, 0, x), o)": [0, 1, 2],
        f"integral(integral({spot}, r, 0, 1), s, 0, x)": [0, 0, 1],
    }
    _, *got = columns(pinnc("eval", "a.out", "--grid", 3, *known).stdout).values()
    for column, want in zip(got, known.values(), strict=True):
        assert_close(column, want, 1e-5)


def test_eval_of_an_integral_without_end() -> None:
    text = "domain x in [0, inf]\noutputs y\nequations (1 + x) * y' = -y, y(0) = 1\n"
    pinnc("run", write("a.pinn", text))
    asked = ["integral(y^2)", "integral(y^1.5)", "integral(y)"]
    _, *got, divergent = columns(pinnc("eval", "a.out", "--grid", 2, *asked).stdout).values()
    assert_close([column[0] for column in got], [1, 2], 1e-3)
    assert math.isnan(divergent[0])


def test_eval_repeats_solution_csv() -> None:
    folder = solved_spring()
    want = columns(Path(folder, "solution.csv").read_text())
    got = columns(pinnc("eval", folder, "--at", f"{folder}/solution.csv").stdout)
    assert got["t"] == want["t"]
    assert_close(got["y"], want["y"], 1e-12)


def test_eval_reads_a_spreadsheets_table_from_standard_input() -> None:
    table = "\ufeffTrial 2;\r\nNote; T \r\nfirst;2,5\r\n;\r\nsecond;0,125\r\n"
    got = columns(pinnc("eval", solved_spring(), "--at", "-", input=table).stdout)
    assert got["t"] == [2.5, 0.125]
    assert_close(got["y"], [math.sin(5), math.sin(0.25)], 1e-4)


def test_eval_needs_no_other_file_and_keeps_overrides() -> None:
    write("mine.pinn", "let twice(x) = 2 * x\n")
    pinnc("run", write("a.pinn", 'use "mine.pinn"\n' + SPRING), "--set", "w=1")
    Path("a.pinn").unlink()
    write("mine.pinn", "let twice(x) = 3 * x\n")
    assert columns(pinnc("eval", "a.out", "--grid", 2, "twice(w)").stdout)["twice(w)"] == [2, 2]


def test_eval_mistakes() -> None:
    folder = solved_spring()
    for table, says in {
        "t\n1\n3.0001\n": "p.csv:3: t = 3.0001 is outside the solution's domain, [0, 3]",
        "t\n-1e-6\n": "outside",
        "x\n1\n": "no column is named `t`",
        "y,t\n1,\n": "row 2, column 2",
    }.items():
        assert not pinnc("eval", folder, "--at", write("p.csv", table), status=2, says=says).stdout
    pinnc("eval", folder, "--at", write("p.csv", "t\n-1e-16\n3.0000000000000004\n"))
    pinnc("eval", folder, "--at", "none.csv", status=2, says="cannot read `none.csv`")
    pinnc("eval", folder, status=2, says="one of")
    pinnc("eval", folder, "--grid", 3, "--at", "p.csv", status=2, says="one of")
    pinnc("eval", folder, "--grid", 1, status=2, says="whole number from 2")
    pinnc("eval", folder, "--grid", 3, "z", status=2, says="`z`")
    pinnc("eval", folder, "--grid", 3, "y(4)", status=2, says="outside")
    pinnc("eval", ".", "--grid", 3, status=2, says="model.safetensors")
    pinnc("eval", "a.pinn", "--grid", 3, status=2, says="not the file itself")


def test_eval_on_a_domain_that_ends_at_a_param() -> None:
    text = "param T = 1\ndomain t in [0, T]\noutputs y\nequations y' = y\n"
    pinnc("run", write("a.pinn", text + "constraints y(0) = 1, y(T) = 2\n"))
    end = result("a.out")["params"]["T"]
    assert_close([end], [math.log(2)], 1e-4)
    assert columns(pinnc("eval", "a.out", "--grid", 2).stdout)["t"] == [0, end]
    pinnc("eval", "a.out", "--at", write("p.csv", f"t\n{end:.15g}\n"))
    pinnc("eval", "a.out", "--at", write("p.csv", f"t\n{end + 1e-7}\n"), status=2, says="outside")


def evaluate_by_the_manual(header: Any, data: bytes, t: float) -> float:
    """The first output of a model in one variable, by the recipe of pinnc(1)."""
    state = json.loads(header["__metadata__"]["state"])
    layout = json.loads(header["__metadata__"]["layout"])
    (lower, upper), breaks = state["ends"], state["breaks"]
    r = (t - lower) / (upper - lower)
    segment = sum(r >= inner for inner in breaks[1:-1])
    values = [2 * (r - breaks[segment]) / (breaks[segment + 1] - breaks[segment]) - 1]
    if layout["activation"] == "legendre":
        _, terms, outputs = state["shapes"][0]
        first = header["network.0.weight"]["data_offsets"][0] + 8 * terms * outputs * segment
        x, p = values[0], [1, values[0]]
        for k in range(1, terms - 1):
            p.append(((2 * k + 1) * x * p[k] - k * p[k - 1]) / (k + 1))
        series = zip(struct.unpack_from(f"<{terms}d", data, first), p, strict=True)
        return float(state["around"][0] + state["scale"][0] * sum(c * unit for c, unit in series))
    for layer in range(len(state["shapes"][0]) - 1):
        stem = f"segment.{segment}.network.0.layer.{layer}"
        weight, bias = (
            [x for (x,) in struct.iter_unpack("<d", data[slice(*header[name]["data_offsets"])])]
            for name in (f"{stem}.weight", f"{stem}.bias")
        )
        inputs = [math.tanh(x) for x in values] if layer else values
        values = [
            b + sum(weight[i * len(inputs) + j] * x for j, x in enumerate(inputs))
            for i, b in enumerate(bias)
        ]
    return float(state["around"][0] + state["scale"][0] * values[0])


def test_model_is_as_documented() -> None:
    pinnc("run", write("a.pinn", BRIEF), status=1)
    for folder in ("a.out", solved_spring()):
        header, data = read_model(folder)
        got = columns(pinnc("eval", folder, "--grid", 14).stdout)
        assert_close(got["y"], [evaluate_by_the_manual(header, data, t) for t in got["t"]], 1e-9)


def test_damaged_models() -> None:
    folder = solved_spring()
    path = Path(folder, "model.safetensors")
    whole = path.read_bytes()
    write("caller.pinn", f'model m = "{folder}"\ndomain t in [0, 1]\noutputs z\nequations z = m(t)')
    commands = [
        ["eval", folder, "--grid", "2"],
        ["emit", folder, "-o", "solution.c"],
        ["run", write("a.pinn", SPRING), "--from", folder],
        ["check", "caller.pinn"],
    ]
    for damaged, says in (
        (b"", "is truncated"),
        (whole[:100], "is truncated"),
        (whole[:-1], "is truncated"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "checksum"),
        (whole.replace(b"w = 2", b"w = 3"), "checksum"),
        (whole.replace(b'"F64"', b'"F32"'), "is corrupt"),
        (whole.replace(b'"format_version": "2"', b'"format_version": "3"'), "a newer pinnc"),
        (whole.replace(b'"solved"', b'"solvex"'), "its status is damaged"),
        (b"<html>Not found</html>", "not a safetensors file"),
    ):
        path.write_bytes(damaged)
        for command in commands:
            pinnc(*command, status=2, says=says)
    path.write_bytes(whole.replace(b"pinnc-model", b"other-model"))
    pinnc(*commands[0], status=2, says="not written by pinnc")
