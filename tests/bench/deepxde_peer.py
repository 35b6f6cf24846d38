"""The pendulum in DeepXDE on PyTorch, written as its manual would."""
# mypy: disable-error-code="import-not-found,import-untyped,misc"

import math
import time
from typing import Any

import deepxde as dde
import torch

from peer import DURATION, GRAVITY, HIDDEN_LAYERS, MAX_TORQUE, RATE, Trainer, serve


class Clock(dde.callbacks.Callback):
    """Notes when each step starts, which leaves out the evaluations before and after a run."""

    def __init__(self) -> None:
        super().__init__()
        self.starts: list[float] = []

    def on_epoch_begin(self) -> None:
        self.starts.append(time.perf_counter())


def equation(t: Any, y: Any) -> Any:
    acceleration = dde.grad.hessian(y, t, component=0)
    return acceleration - MAX_TORQUE * torch.tanh(y[:, 1:]) + GRAVITY * torch.sin(y[:, :1])


def prepare(width: int, points: int) -> Trainer:
    domain = dde.geometry.TimeDomain(0, DURATION)

    def at(place: float, residual: Any) -> Any:
        return dde.icbc.OperatorBC(
            domain, residual, lambda t, boundary: boundary and math.isclose(t[0], place)
        )

    conditions = [
        at(0, lambda t, y, _: y[:, :1]),
        at(0, lambda t, y, _: dde.grad.jacobian(y, t, i=0)),
        at(0, lambda t, y, _: MAX_TORQUE * torch.tanh(y[:, 1:])),
        at(DURATION, lambda t, y, _: torch.cos(y[:, :1]) + 1),
    ]
    data = dde.data.PDE(domain, equation, conditions, num_domain=points, num_boundary=2)
    network = dde.nn.FNN([1] + [width] * HIDDEN_LAYERS + [2], "tanh", "Glorot normal")
    model = dde.Model(data, network)
    model.compile("adam", lr=RATE, verbose=0)

    def train(steps: int) -> float:
        clock = Clock()
        model.train(iterations=steps + 1, display_every=10**9, callbacks=[clock], verbose=0)
        return (clock.starts[-1] - clock.starts[0]) / steps

    return train


if __name__ == "__main__":
    dde.config.set_random_seed(0)
    serve(prepare)
