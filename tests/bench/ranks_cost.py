"""A step of one split problem on 1 and 2 local ranks, and the bytes that it sums over them."""

import argparse
import json
import os
import subprocess
from pathlib import Path

HEAT = """domain x in [0, 1], t in [0, 0.1]
outputs u
equations u' = laplacian(u)
constraints {{ u(x, 0) = sin(pi * x); u = 0 on boundary }}
network layers = [{width}, {width}, {width}]
train {{ method = penalty; points = {points}; {stage}(steps = {steps}) }}
"""
SIZES = [
    ("adam", 32, 1000, 400),
    ("adam", 32, 100000, 8),
    ("newton", 20, 3000, 6),
    ("newton", 20, 30000, 3),
]
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "--mca", "btl", "self,vader"]
MPIRUN += ["--mca", "oob_tcp_if_include", "lo"]


def step_ms(pinnc: Path, file: Path, stage: str, ranks: int) -> tuple[float, float]:
    """The wall time of a step, and the share of its time that the run had a processor."""
    command = [pinnc, "run", file, "-o", file.with_suffix(".out"), "--threads", 1, "--json"]
    words = [str(word) for word in [*MPIRUN, "-n", ranks] * (ranks > 1) + command]
    before = os.times()
    done = subprocess.run([*words, "--no-report"], capture_output=True, check=False)
    after = os.times()
    if done.returncode > 1:
        raise OSError(done.stderr.decode().strip())
    result = json.loads(done.stdout)
    busy = (sum(after[2:4]) - sum(before[2:4])) / (after.elapsed - before.elapsed) / ranks
    return 1e3 * result["seconds"][stage] / result["steps"][stage], busy


def bench(options: argparse.Namespace, folder: Path) -> None:
    print("\nstage   weights   points  summed kB  1 rank ms (busy)  2 ranks ms (busy)")
    for stage, width, points, steps in SIZES:
        file = folder / "ranks.pinn"
        file.write_text(HEAT.format(width=width, points=points, stage=stage, steps=steps))
        weights = 2 * width * width + 6 * width + 1
        numbers = weights + points + (weights * (weights + 256) // 2 if stage == "newton" else 0)
        line = f"{stage:7} {weights:7} {points:8} {8e-3 * numbers:10.0f}"
        for ranks in (1, 2):
            ms, busy = min(
                step_ms(options.pinnc, file, stage, ranks) for _ in range(options.rounds)
            )
            line += f" {ms:10.2f} ({busy:4.0%})"
        print(line, flush=True)
