"""libpinn in a running process, and taking turns with a peer in the same."""

import ctypes
import math
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

PATIENCE = 3  # Seconds. A contestant that has had so many in all takes no more turns.


class Options(ctypes.Structure):
    _fields_ = (
        ("size", ctypes.c_size_t),
        ("seed", ctypes.c_uint64),
        ("threads", ctypes.c_int),
        ("ensemble", ctypes.c_int),
        ("time_limit", ctypes.c_double),
        ("callbacks", ctypes.c_void_p * 3),
    )


class Solution:
    """Compiles, solves and judges, with no settings. That takes `seconds` of the processor.

    With other than one thread, they are those of the clock.
    """

    def __init__(self, library: str | Path, source: Path, threads: int = 1) -> None:
        self.library = pinn = ctypes.CDLL(str(library))
        pinn.pinn_solution_goal.restype = ctypes.c_double
        program, self.handle = ctypes.c_void_p(), ctypes.c_void_p()
        options, path = Options(ctypes.sizeof(Options), 0, threads), bytes(source)
        clock = time.process_time if threads == 1 else time.perf_counter
        began = clock()
        failed = pinn.pinn_program_compile(
            path, None, ctypes.byref(program), None
        ) or pinn.pinn_program_solve(
            program, ctypes.byref(options), ctypes.byref(self.handle), None
        )
        self.seconds = clock() - began
        if failed or pinn.pinn_solution_verdict(self.handle):
            raise RuntimeError(f"libpinn does not solve {source}")
        self.goal: float = pinn.pinn_solution_goal(self.handle)
        pinn.pinn_program_free(program)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.library.pinn_solution_free(self.handle)

    def at(self, places: Sequence[float], outputs: int) -> list[float]:
        """[place][output]"""
        values = (ctypes.c_double * (len(places) * outputs))()
        points = (ctypes.c_double * len(places))(*places)
        count = ctypes.c_size_t(len(places))
        if self.library.pinn_solution_evaluate(self.handle, count, points, values, None):
            raise RuntimeError("libpinn cannot evaluate its solution")
        return list(values)


def own_seconds(library: str | Path, source: Path, threads: int = 1) -> float:
    with Solution(library, source, threads) as solution:
        return solution.seconds


def cpu_seconds(work: Callable[[], object]) -> float:
    began = time.process_time()
    work()
    return time.process_time() - began


def least_in_turn(timers: dict[str, Callable[[], float]], rounds: int) -> dict[str, float]:
    samples: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            if sum(samples[name]) < PATIENCE:
                samples[name].append(timer())
    return {name: min(values, default=math.inf) for name, values in samples.items()}
