"""The pendulum in JAX, tuned: Taylor streams by hand, and the whole loop under one `jit`.

Each case is compiled in several layouts, and the fastest one takes part.
"""
# mypy: disable-error-code="import-not-found,import-untyped,no-untyped-call"

import functools
import itertools
import math
import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from peer import DURATION, GRAVITY, HIDDEN_LAYERS, MAX_TORQUE, RATE, Trainer, serve, time_for

Array = Any
Layers = list[tuple[Array, Array]]
# Gives phi, phi', phi'' and the raw torque at each time.
Layout = Callable[[Layers, Array], tuple[Array, Array, Array, Array]]

SLOPE = 2 / DURATION  # Of the network's input, which spans [-1, 1].
TILE = 1000  # Points.


def tanh_jet(z: Array, dz: Array, ddz: Array) -> tuple[Array, Array, Array]:
    a = jnp.tanh(z)
    slope = 1 - a * a
    return a, slope * dz, slope * (ddz - 2 * a * dz * dz)


def separate(layers: Layers, t: Array) -> tuple[Array, Array, Array, Array]:
    """Each stream is [point, unit], and has its own matrix product."""
    w, b = layers[0]
    z, dz, ddz = (SLOPE * t[:, None] - 1) * w + b, SLOPE * w, jnp.zeros_like(w)
    for w, b in layers[1:]:
        a, da, dda = tanh_jet(z, dz, ddz)
        z, dz, ddz = a @ w + b, da @ w, dda @ w
    return z[:, 0], dz[:, 0], ddz[:, 0], z[:, 1]


def stacked(layers: Layers, t: Array) -> tuple[Array, Array, Array, Array]:
    """The streams are stacked into one matrix product a layer."""
    w, b = layers[0]
    z, dz, ddz = (SLOPE * t[:, None] - 1) * w + b, SLOPE * w, jnp.zeros_like(w)
    for w, b in layers[1:]:
        z, dz, ddz = jnp.split(jnp.concatenate(tanh_jet(z, dz, ddz)) @ w, 3)
        z += b
    return z[:, 0], dz[:, 0], ddz[:, 0], z[:, 1]


def transposed(layers: Layers, t: Array) -> tuple[Array, Array, Array, Array]:
    """Each stream is [unit, point], so that vectors run along the points."""
    w, b = layers[0]
    z, dz, ddz = w.T * (SLOPE * t - 1) + b[:, None], SLOPE * w.T, jnp.zeros_like(w.T)
    for w, b in layers[1:]:
        a, da, dda = tanh_jet(z, dz, ddz)
        z, dz, ddz = w.T @ a + b[:, None], w.T @ da, w.T @ dda
    return z[0], dz[0], ddz[0], z[1]


def by_autodiff(layers: Layers, t: Array) -> tuple[Array, Array, Array, Array]:
    """The reference that the other layouts are checked against."""

    def output(index: int, moment: Array) -> Array:
        a = (SLOPE * moment - 1)[None]
        for w, b in layers[:-1]:
            a = jnp.tanh(a @ w + b)
        return (a @ layers[-1][0] + layers[-1][1])[index]

    phi = functools.partial(output, 0)
    speed = jax.grad(phi)
    acceleration = jax.grad(speed)
    jets = jax.vmap(lambda s: (phi(s), speed(s), acceleration(s), output(1, s)))(t)
    return jets[0], jets[1], jets[2], jets[3]


LAYOUTS: list[Layout] = [separate, stacked, transposed]


def gradient(layout: Layout, tiles: int, layers: Layers, t: Array) -> Any:
    """Sums the loss's gradient over tiles of the times, each of which may then fit in cache.

    The ends of the domain are the first and last of the times, so one pass serves all terms.
    """

    def share(x: Layers, tile: Array) -> Array:
        phi, speed, acceleration, raw = layout(x, t.reshape(tiles, -1)[tile])
        tau = MAX_TORQUE * jnp.tanh(raw)
        equation = jnp.sum((acceleration - tau + GRAVITY * jnp.sin(phi)) ** 2) / t.size
        start = phi[0] ** 2 + speed[0] ** 2 + tau[0] ** 2
        goal = (jnp.cos(phi[-1]) + 1) ** 2
        return equation + (tile == 0) * start + (tile == tiles - 1) * goal

    def add(tile: Array, total: Any) -> Any:
        return jax.tree.map(jnp.add, total, jax.grad(share)(layers, tile))

    if tiles == 1:
        return jax.grad(share)(layers, 0)
    return jax.lax.fori_loop(0, tiles, add, jax.tree.map(jnp.zeros_like, layers))


def initial_layers(width: int) -> Layers:
    random = np.random.default_rng(0)

    def normal(deviation: float, *shape: int) -> Array:
        return jnp.asarray(random.normal(0, deviation, shape).astype(np.float32))

    sizes = itertools.pairwise([1] + [width] * HIDDEN_LAYERS + [2])
    return [(normal(math.sqrt(2 / (m + n)), m, n), normal(0.1, n)) for m, n in sizes]


def times(points: int) -> Array:
    return jnp.asarray(np.linspace(0, DURATION, points, dtype=np.float32))


def check_layouts() -> None:
    """Compares each layout's streams, and its loss's gradient, with those from `jax.grad` alone."""

    def results(layout: Layout, tiles: int) -> Any:
        def both(layers: Layers, t: Array) -> Any:
            return layout(layers, t), gradient(layout, tiles, layers, t)

        return jax.tree.leaves(jax.jit(both)(initial_layers(7), times(24)))

    reference = results(by_autodiff, 1)
    for tiles, layout in enumerate(LAYOUTS, 1):
        for actual, expected in zip(results(layout, tiles), reference, strict=True):
            np.testing.assert_allclose(actual, expected, atol=1e-5 * np.abs(expected).max())


def make_trainer(layout: Layout, tiles: int, width: int, points: int) -> Trainer:
    @jax.jit
    def adam(layers: Layers, t: Array, steps: int) -> Any:
        def step(index: Array, state: Any) -> Any:
            x, mean, square = state
            slopes = gradient(layout, tiles, x, t)
            mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, mean, slopes)
            square = jax.tree.map(lambda v, g: 0.999 * v + 0.001 * g * g, square, slopes)
            rate = RATE * jnp.sqrt(1 - 0.999 ** (index + 1.0)) / (1 - 0.9 ** (index + 1.0))
            x = jax.tree.map(lambda w, m, v: w - rate * m / (jnp.sqrt(v) + 1e-8), x, mean, square)
            return x, mean, square

        zeros = jax.tree.map(jnp.zeros_like, layers)
        return jax.lax.fori_loop(0, steps, step, (layers, zeros, zeros))[0]

    start, t = initial_layers(width), times(points)

    def train(steps: int) -> float:
        began = time.perf_counter()
        trained = jax.block_until_ready(adam(start, t, steps))
        seconds = time.perf_counter() - began
        if not all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(trained)):
            raise FloatingPointError(f"the {layout.__name__} layout diverged")
        return seconds / steps

    train(1)  # Compiles.
    return train


def prepare(width: int, points: int) -> Trainer:
    trainers = [make_trainer(layout, 1, width, points) for layout in LAYOUTS]
    if points > TILE and points % TILE == 0:
        trainers.append(make_trainer(transposed, points // TILE, width, points))
    # In turns, so that a busy moment cannot rule out the best one.
    samples = [(time_for(trainer, 0.04), trainer) for trainer in trainers * 3]
    return min(samples, key=lambda sample: sample[0])[1]


if __name__ == "__main__":
    check_layouts()
    serve(prepare)
