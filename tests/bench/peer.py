"""What the peers share: the pendulum's constants, and the way that they are driven.

A peer stays alive for the whole benchmark, so that it compiles each case once. For each line
`WIDTH POINTS SECONDS` on its input, it trains for about that long and prints the seconds a step.
"""

import contextlib
import functools
import sys
from collections.abc import Callable

GRAVITY = 9.8
DURATION = 10.0
MAX_TORQUE = 1.5
HIDDEN_LAYERS = 3
RATE = 0.001

# Takes that many Adam steps, and returns the seconds that each took.
Trainer = Callable[[int], float]


def time_for(trainer: Trainer, seconds: float) -> float:
    """Returns the seconds a step over a run of about that length, after a warm-up."""
    return trainer(max(3, round(seconds / trainer(2))))


def serve(prepare: Callable[[int, int], Trainer]) -> None:
    """Answers requests until the input ends. `prepare` takes a width and a count of points."""
    prepare = functools.cache(prepare)
    for line in sys.stdin:
        width, points, seconds = line.split()
        with contextlib.redirect_stdout(sys.stderr):
            step = time_for(prepare(int(width), int(points)), float(seconds))
        print(step, flush=True)
