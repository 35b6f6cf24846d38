"""Each feature, small and large, through the command, libpinn, Python and an emitted trainer."""

import argparse
import functools
import math
import resource
from collections.abc import Callable
from pathlib import Path
from typing import Any

from contest import (
    HERE,
    BenchError,
    Training,
    chosen,
    fresh_result,
    install,
    judged,
    library_of,
    measure,
    output_of,
    run_peer,
    train,
)
from feature_problems import FEATURES
from in_process import least_in_turn

MAX_OVER_COMMAND = 1.15
AGREEMENT = 1e-5  # Of the goals. A trainer's kernels round in their own way.
WAYS = ["library", "Python", "trainer"]

Timed = tuple[dict[str, Any], float]  # A result, and the processor's seconds.


def build_host(pinnc: Path, folder: Path) -> Path:
    library = library_of(pinnc)
    (folder / "libpinn.so.0").symlink_to(library)
    headers, host = HERE.parents[1] / "compiler", folder / "library_call"
    source = HERE / "library_call.c"
    output_of(["cc", "-O2", "-I", headers, source, library, f"-Wl,-rpath,{folder}", "-o", host])
    return host


def build_trainer(pinnc: Path, source: Path) -> float:
    """Puts it beside the source, and returns the processor's seconds."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output_of([pinnc, "emit", source, "-o", source.with_suffix(".c")])
    output_of(["cc", "-O2", source.with_suffix(".c"), "-lm", "-o", source.with_suffix("")])
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def whole(run: Training) -> Timed:
    return run.result, run.cpu_seconds


def calls(run: Training) -> Timed:
    return run.result["result"], run.result["calls"]


def compare(name: str, size: int, host: Path, options: argparse.Namespace) -> list[float]:
    """Prints a row, and returns each other way's time over the command's."""
    feature, folder = FEATURES[name], host.with_name(f"{name}{size}")
    folder.mkdir()
    source = folder / "problem.pinn"
    source.write_text(feature.text(size, folder))
    words = feature.option.split()
    flags = ["--threads", "1", *(f"--{word}" for word in words)]
    python, package = install(["scipy"]), str(options.pinnc.parent / "python")
    building = build_trainer(options.pinnc, source)
    ways: dict[str, Callable[[], Timed]] = {
        "command": lambda: whole(train([options.pinnc, "run", source, *flags], folder)),
        "library": lambda: calls(measure([host, source, fresh_result(folder), *words])),
        "Python": lambda: calls(
            run_peer(
                python,
                "python_call.py",
                *(source, fresh_result(folder), *words),
                PYTHONPATH=package,
                OMP_NUM_THREADS="1",
            )
        ),
        "trainer": lambda: whole(train([source.with_suffix(""), *flags], folder)),
    }
    results: list[dict[str, Any]] = []

    def checked(way: str) -> float:
        result, seconds = ways[way]()
        results.append(result)
        if result["status"] != "solved":
            raise BenchError(f"the {way} does not solve {name} at {size}: {result['reason']}")
        goals = result["goal"] or 0, results[0]["goal"] or 0
        if result.keys() != results[0].keys() or not math.isclose(*goals, rel_tol=AGREEMENT):
            raise BenchError(f"the {way} and the command disagree on {name} at {size}")
        return seconds

    timers = {way: functools.partial(checked, way) for way in ways}
    command, *others = least_in_turn(dict(timers), options.rounds).values()
    ratios = [seconds / command for seconds in others]
    row = "".join(f"{ratio:9.2f}" for ratio in ratios)
    print(
        f"{name:14}{size:7} {feature.counted:14}{1e3 * command:9.1f}{row}{building:9.1f}",
        flush=True,
    )
    return ratios


def bench(options: argparse.Namespace, folder: Path) -> None:
    host = build_host(options.pinnc, folder)
    print(f"\nWhole solves, in CPU time on one thread; the least of up to {options.rounds} turns.")
    print(
        "The command's milliseconds, the others' times over that, and a trainer's seconds to build.\n"
    )
    print(f"{'command':>45}{''.join(f'{way:>9}' for way in WAYS)}    build")
    rows = [
        compare(name, size, host, options)
        for name in chosen(FEATURES, options)
        for size in FEATURES[name].sizes
    ]
    print()
    for way, ratios in zip(WAYS, zip(*rows, strict=True), strict=True):
        print(f"Greatest ratio of {way}: {judged(max(ratios), 'at most', MAX_OVER_COMMAND)}")
