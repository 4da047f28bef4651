"""minimise, regression and ordering in JAX, with one call of a jitted function for each step.
JAX_PLATFORMS chooses the device."""

import importlib
import math
from collections.abc import Callable
from typing import Any

from .arrays import Arrays
from .catalogue import ADAM_STEPS, BURN_IN_BATCHES, EPOCHS

jax = importlib.import_module("jax")
jnp = importlib.import_module("jax.numpy")
# Handing a step this small to another thread takes longer than running it.
jax.config.update("jax_cpu_enable_async_dispatch", False)


def minimise(inputs: Arrays, device: str) -> Callable[[], list[Any]]:
    def degrees(x: Any) -> Any:
        return 720 * jax.nn.sigmoid(x) - 360

    def loss(x: Any) -> Any:
        return 1e10 * jnp.square(0.7 - jnp.cos(degrees(x) * (math.pi / 180)))

    def adam_step(x: Any, mean: Any, square: Any, steps: Any) -> tuple[Any, ...]:
        grad = jax.grad(loss)(x)
        mean, square, steps = 0.9 * mean + 0.1 * grad, 0.999 * square + 0.001 * grad**2, steps + 1
        scale = jnp.sqrt(square / (1 - 0.999**steps)) + 1e-8
        return x - 0.05 * mean / (1 - 0.9**steps) / scale, mean, square, steps

    step, angle, zero = jax.jit(adam_step), jax.jit(degrees), jnp.float32(0)

    def solve(start: Any) -> float:
        state = (start, zero, zero, zero)
        for _ in range(ADAM_STEPS):
            state = step(*state)
        return float(angle(state[0]))

    starts = list(jnp.asarray(inputs["starts"]))
    return lambda: [[solve(start) for start in starts]]


def regression(inputs: Arrays, device: str) -> Callable[[], list[Any]]:
    def mean_squared_error(w: Any, b: Any, x: Any, y: Any) -> Any:
        return jnp.mean(jnp.square(x @ w.T + b - y))

    def descend(w: Any, b: Any, x: Any, y: Any) -> tuple[Any, ...]:
        loss, (by_w, by_b) = jax.value_and_grad(mean_squared_error, (0, 1))(w, b, x, y)
        return w - 0.1 * by_w, b - 0.1 * by_b, loss

    step = jax.jit(descend)
    batches = [(jnp.asarray(x), jnp.asarray(y)) for x, y in zip(inputs["x"], inputs["y"])]
    w, b = jnp.zeros((1, 3), jnp.float32), jnp.zeros(1, jnp.float32)

    def train(some: list[Any]) -> None:
        nonlocal w, b
        for x, y in some:
            w, b, _ = step(w, b, x, y)

    def call() -> list[Any]:
        for _ in range(EPOCHS):
            train(batches)
        return [w.tolist(), b.tolist()]

    train(batches[:BURN_IN_BATCHES])
    return call


def ordering(inputs: Arrays, device: str) -> Callable[[], list[Any]]:
    step, start = jax.jit(lambda x, y: (x + y, y / 2)), (jnp.float32(0), jnp.float32(1))

    def call() -> list[Any]:
        x, y = start
        for _ in range(int(inputs["steps"])):
            x, y = step(x, y)
        return [float(x)]

    return call
