"""What a run costs in CPU time with more threads than processors, and beside another run."""

import argparse
import os
import resource
import statistics
import subprocess
from pathlib import Path

HEAT = """domain x in [0, 1], t in [0, 0.1]
outputs u
equations u' = laplacian(u)
constraints { u(x, 0) = sin(pi * x); u = 0 on boundary }
train { method = penalty; points = 1000; adam(steps = 1000) }
"""


def spent() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cpu_seconds(pinnc: object, problem: Path, threads: int, copies: int) -> float:
    """The mean over the copies, which run at once."""
    words = [str(word) for word in (pinnc, "run", problem, "--threads", threads)]
    before = spent()
    runs = [
        subprocess.Popen([*words, "--quiet", "--no-report", "-o", f"{problem}.{copy}"])
        for copy in range(copies)
    ]
    for run in runs:
        if run.wait() > 1:  # So few steps need not solve it.
            raise subprocess.CalledProcessError(run.returncode, run.args)
    return (spent() - before) / copies


def bench(options: argparse.Namespace, folder: Path) -> None:
    problem = folder / "crowding.pinn"
    problem.write_text(HEAT)
    cores = len(os.sched_getaffinity(0))
    print(f"\n1,000 steps of Adam on {cores} processors\nthreads  runs at once  CPU s each")
    for threads, copies in ((1, 1), (cores, 1), (4 * cores, 1), (32 * cores, 1), (cores, 2)):
        seconds = statistics.median(
            cpu_seconds(options.pinnc, problem, threads, copies) for _ in range(options.rounds)
        )
        print(f"{threads:7} {copies:13} {seconds:11.2f}", flush=True)
