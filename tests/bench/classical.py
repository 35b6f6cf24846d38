"""Fields beside finite elements and spectral codes. Each side has its loosest setting that will do."""

import argparse
import math
import re
import shutil
import statistics
import sys
from pathlib import Path
from typing import Any, NamedTuple

from contest import (
    EXAMPLES,
    chosen,
    evaluate,
    install,
    judged,
    library_of,
    output_of,
    run_peer,
    source_of,
    train,
)
from in_process import own_seconds

TOLERANCES = (1e-1, 3e-2, 1e-2, 1e-3, 1e-6, 1e-7)  # The quicker of the first two that will do.
TIME_LIMIT = 60


class Case(NamedTuple):
    limit: float  # Of the relative error.
    quantity: str
    variables: str = ""  # Of an evolution, which is compared at many points.


STEADY = {
    "cylinder": Case(1e-6, "coefficients[1]"),
    "cavity": Case(2.5e-4, "u(0.5, 0.1717)"),
    "l_membrane": Case(1e-7, "lambda"),
    "kirsch": Case(1e-4, "stress[1](0, a) / pull"),
    "bracket": Case(1e-4, "mean(T)"),
}
EVOLUTIONS = {
    "burgers": Case(1e-6, "u", "x,t"),
    "allen_cahn": Case(1e-6, "u", "x,t"),
    "kuramoto_sivashinsky": Case(1e-3, "u", "x,t"),
    "gray_scott": Case(1e-2, "u", "x,y,t"),
}


def source(name: str, folder: Path, tolerance: float) -> Path:
    """A copy with that tolerance. It has no `expect`, since a peer's value is taken off its clock."""
    copy = folder / name
    if name == "bracket" and not copy.exists():
        shutil.copytree(EXAMPLES / name, copy)
        output_of([sys.executable, copy / "make_stl.py"])
    copy.mkdir(exist_ok=True)
    original = EXAMPLES / name / "bracket.pinn" if name == "bracket" else source_of(name)
    text = re.sub(r"(?m)^expect .*", "", original.read_text())
    (copy / "timed.pinn").write_text(f"{text}\ntrain tolerance = {tolerance}\n")
    return copy / "timed.pinn"


def error_of(pinnc: Path, folder: Path, case: Case, peer: dict[str, Any]) -> float:
    truth = peer["values"]
    if not case.variables:
        *_, values = evaluate(pinnc, folder, "--grid", "3", case.quantity).values()
        return float(abs(values[0] / truth[0] - 1))
    rows = [case.variables, *(",".join(map(repr, point)) for point in peer["points"])]
    (folder / "at.csv").write_text("\n".join(rows))
    values = evaluate(pinnc, folder, "--at", folder / "at.csv", case.quantity)[case.quantity]
    return math.dist(values, truth) / statistics.pstdev(truth) / math.sqrt(len(truth))


def compare(name: str, case: Case, options: argparse.Namespace, folder: Path) -> float:
    """Prints a row, and returns the peer's time over pinnc's, or 0 if pinnc has no answer."""
    python = install(["ngsolve"])
    script = "spectral_peer.py" if case.variables else "elements_peer.py"
    peer = run_peer(python, script, name, case.limit, options.rounds, OMP_NUM_THREADS="1").result
    print(
        f"{name:21}{case.limit:6.0e}{peer.get('setting', 'fails'):>24}{peer['seconds']:8.3f}",
        end="",
    )
    library = library_of(options.pinnc)
    passes: list[tuple[float, float, float]] = []
    for tolerance in TOLERANCES:
        path = source(name, folder, tolerance)
        command = [options.pinnc, "run", path, "--no-report", f"--time-limit={TIME_LIMIT}"]
        if len(passes) == 2 or train(command, folder).result["status"] != "solved":
            break
        if (error := error_of(options.pinnc, folder, case, peer)) <= case.limit:
            own = min(own_seconds(library, path, 0) for _ in range(options.rounds))
            passes.append((own, tolerance, error))
    if not passes:
        print("  unsolved", flush=True)
        return 0
    own, tolerance, error = min(passes)
    print(f"{tolerance:10.0e}{own:8.3f}{error:7.0e}{peer['seconds'] / own:7.2f}", flush=True)
    return float(peer["seconds"] / own)


def bench(options: argparse.Namespace, folder: Path) -> None:
    names = chosen(STEADY | EVOLUTIONS, options)
    print(f"\nSeconds, the least of {options.rounds}. Both sides are in a running process.\n")
    print(f"{'problem':21} limit{'peer':>24} seconds tolerance seconds  error  ratio")
    for cases in (STEADY, EVOLUTIONS):
        ratios = [compare(name, cases[name], options, folder) for name in cases if name in names]
        if any(ratios):
            mean = statistics.geometric_mean(filter(None, ratios))
            print(f"Geometric mean of those solved: {judged(mean, 'at least', 1)}")
