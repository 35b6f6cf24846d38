"""Fits: beside SciPy's least_squares, at large sizes, and how often their intervals hold."""

import argparse
import math
import random
import statistics
from collections.abc import Iterable
from pathlib import Path

from contest import BenchError, install, judged, library_of, run_peer, train

MIN_MEAN = 2
MAX_SECONDS = 2
DATA_SETS = 400
QUANTILE = 2.0796138  # Student's, for the 24 rows and 3 params of CHAIN.
TRUTH = {"ka": 1.5, "ke": 0.1, "V": 0.5}

CHAIN = """data obs = "chain.csv"
param ka = 1, ke = 0.2, V = 1
domain t in [0, 24]
outputs gut, blood
equations gut' = -ka * gut, blood' = ka * gut - ke * blood
constraints gut(0) = 4, blood(0) = 0
goal fit blood(obs.t) / V = obs.c
"""
SUBJECTS = """data obs = "subjects.csv"
param ka[100] = 1, ke[100] = 0.2, V[100] = 1
domain t in [0, 24]
outputs gut[100], blood[100]
equations gut[i]' = -ka[i] * gut[i] for i in 1..100
equations blood[i]' = ka[i] * gut[i] - ke[i] * blood[i] for i in 1..100
constraints gut(0) = 4, blood(0) = 0
goal fit blood[obs.id](obs.t) / V[obs.id] = obs.c
"""
RUNS = 'data obs = "runs.csv"\nparam ka = 1, ke = 0.2, dose[300] = 4\n'
SERIES = "sum(c[k] * cos((k - 1) * pi * {} / 24), k, 1, {})"
LARGE = {
    "100 subjects with 3 params each": SUBJECTS,
    "300 runs of 300 rows": f"""{RUNS}domain t in [0, 24]
outputs c[300]
equations c' = ka * exp(-ka * t) * dose - ke * c
constraints c(0) = 0
goal fit c[obs.id](obs.t) = obs.c
""",
    "300 runs of 300 rows, with no domain": RUNS
    + "goal fit dose[obs.id] * ka / (ka - ke) * (exp(-ke * obs.t) - exp(-ka * obs.t)) = obs.c",
    "300 terms that force an equation": f"""data obs = "series.csv"
param c[300] = 0
domain t in [0, 24]
outputs y
equations y' + y = {SERIES.format("t", 300)}
constraints y(0) = 0
goal fit y(obs.t) = obs.c
""",
    "a million rows": CHAIN.replace("chain.csv", "million.csv"),
    "a million rows, with no domain": """data obs = "million.csv"
param ka = 1, ke = 0.2, V = 1
goal fit 4 / V * ka / (ka - ke) * (exp(-ke * obs.t) - exp(-ka * obs.t)) = obs.c
""",
    # Last, since reading their correlations swells this process, which a child's peak includes.
    **{
        f"{terms} terms, with no domain": f"""data obs = "series.csv"
param c[{terms}] = 0
goal fit exp({SERIES.format("obs.t", terms)}) = obs.c
"""
        for terms in (300, 1000)
    },
}


def write_readings(path: Path, times: Iterable[float], subjects: int = 1) -> None:
    """Simulates CHAIN, with a little variety among several subjects."""
    times = list(times)
    with path.open("w") as table:
        table.write("id,t,c\n")
        for subject in range(1, subjects + 1):
            spread = 0.2 * (subjects > 1)
            ka, ke, volume = (v * random.lognormvariate(0, spread) for v in TRUTH.values())
            for t in times:
                level = 4 / volume * ka / (ka - ke) * (math.exp(-ke * t) - math.exp(-ka * t))
                table.write(f"{subject},{t:.6g},{random.gauss(level, 0.2):.6g}\n")


def graded(count: int) -> list[float]:
    return [24 * (k / count) ** 2 for k in range(1, count + 1)]


def compare(options: argparse.Namespace, folder: Path) -> None:
    arguments = (library_of(options.pinnc), folder, options.rounds)
    found = run_peer(install(["scipy"]), "fits_peer.py", *arguments, OMP_NUM_THREADS="1").result
    print(f"\nFits: CPU ms on one thread, the least of {options.rounds} turns.")
    print("The last column is SciPy's sum of squares over pinnc's.\n")
    print(f"{'problem':14}   pinnc   SciPy  ratio      goal")
    ratios = []
    for name, it in found.items():
        ratios.append(it["scipy"] / it["pinnc"])
        print(f"{name:14}{1e3 * it['pinnc']:8.1f}{1e3 * it['scipy']:8.1f}", end="")
        print(f"{ratios[-1]:7.2f}{it['goals']:10.5f}")
    print(f"\nGeometric mean: {judged(statistics.geometric_mean(ratios), 'at least', MIN_MEAN)}\n")


def time_large(options: argparse.Namespace, folder: Path) -> None:
    write_readings(folder / "subjects.csv", graded(10), 100)
    write_readings(folder / "runs.csv", graded(300), 300)
    write_readings(folder / "series.csv", (24 * k / 2000 for k in range(2000)))
    write_readings(folder / "million.csv", graded(10**6))
    for name, text in LARGE.items():
        (folder / "large.pinn").write_text(text)
        runs = [
            train([options.pinnc, "run", folder / "large.pinn", "--seed", str(seed)], folder)
            for seed in range(options.rounds)
        ]
        if any(run.result["status"] != "solved" for run in runs):
            raise BenchError(f"the fit of {name} is not solved")
        seconds = statistics.median(min(run.seconds, run.cpu_seconds) for run in runs)
        print(f"{name}: {judged(seconds, 'at most', MAX_SECONDS)} s, {runs[0].resident_mb:.0f} MB")


def cover(options: argparse.Namespace, folder: Path) -> None:
    (folder / "chain.pinn").write_text(CHAIN)
    held = {name: [0, 0] for name in TRUTH}
    for _ in range(DATA_SETS):
        write_readings(folder / "chain.csv", graded(24))
        result = train([options.pinnc, "run", folder / "chain.pinn", "--profile"], folder).result
        for name, value in TRUTH.items():
            low, high = result["param_intervals"][name]
            held[name][0] += (
                abs(result["params"][name] - value) < QUANTILE * result["param_errors"][name]
            )
            held[name][1] += low < value < high
    print(f"\nOf {DATA_SETS} data sets, the share whose 95% interval holds the truth:")
    for name, (plain, profile) in held.items():
        print(
            f"{name:3}{plain / DATA_SETS:7.1%} by the standard error, {profile / DATA_SETS:.1%} by profile"
        )


def bench(options: argparse.Namespace, folder: Path) -> None:
    random.seed(1)
    compare(options, folder)
    time_large(options, folder)
    cover(options, folder)
