"""The workloads in JAX, each one jitted function. JAX_PLATFORMS chooses the device."""

import functools
import importlib
import math
import time
from typing import Any

import numpy as np

from ..arrays import Arrays
from ..catalogue import Workload
from . import models
from .models import INPUTS, STATES

jax = importlib.import_module("jax")
jnp = importlib.import_module("jax.numpy")
# Handing a small call to another thread takes longer than running it.
jax.config.update("jax_cpu_enable_async_dispatch", False)

step = functools.partial(models.quadrotor_step, jnp)


def linearise(x: Any, u: Any) -> Any:
    return jax.vmap(jax.jacfwd(step, (0, 1)))(x, u)


def riccati(a: Any, b: Any, lx: Any, lu: Any) -> Any:
    def step_back(carried: Any, knot: Any) -> Any:
        (v, hessian), (a, b, lx, lu) = carried, knot
        btv = b.T @ hessian
        quu, qux = 0.1 * jnp.eye(INPUTS) + btv @ b, btv @ a
        gains = -jnp.linalg.solve(quu, jnp.column_stack([qux, lu + v @ b]))
        feedback, feedforward = gains[:, :-1], gains[:, -1]
        hessian = jnp.eye(STATES) + a.T @ hessian @ a + qux.T @ feedback
        return (lx + v @ a + feedforward @ qux, (hessian + hessian.T) / 2), (feedback, feedforward)

    last = (lx[-1], 10 * jnp.eye(STATES))
    return jax.lax.scan(step_back, last, (a, b, lx[:-1], lu), reverse=True)[1]


def mppi(noise: Any) -> Any:
    def fly(carried: Any, u: Any) -> Any:
        x = step(carried[0], u)
        return (x, carried[1] + jnp.square(x - models.GOAL).sum()), None

    def rollout(thrusts: Any) -> Any:
        return jax.lax.scan(fly, (models.START, 0.0), thrusts)[0][1]

    thrusts = models.HOVER + noise
    weights = jax.nn.softmax(-jax.vmap(rollout)(thrusts) / models.TEMPERATURE)
    return (jnp.einsum("r,rtu->tu", weights, thrusts),)


def mppi_drawn(like: Any, key: Any) -> Any:
    noise = models.DEVIATION * jax.random.normal(key, like.shape)
    return (*mppi(noise), noise)


def arm(poses: Any) -> Any:
    def link(angle: Any, joint: Any) -> Any:
        return jnp.array(models.link_rows(jnp.cos(angle), jnp.sin(angle), joint))

    def pose_at(angles: Any) -> Any:
        return functools.reduce(jnp.matmul, jax.vmap(link)(angles, models.JOINTS))[:3].ravel()

    def residual(angles: Any) -> Any:
        r = pose_at(angles) - target
        return r, r

    def gauss_newton(angles: Any) -> Any:
        j, r = jax.jacfwd(residual, has_aux=True)(angles)
        return j, -jnp.linalg.solve(j.T @ j + models.DAMPING * jnp.eye(len(angles)), j.T @ r)

    target = pose_at(models.TARGET_ANGLES)
    return jax.vmap(gauss_newton)(poses)


def checkpointed_scan(body: Any, carried: Any, xs: Any) -> Any:
    """A scan whose gradient keeps the carried values of one step in about the root of them all."""
    span = math.isqrt(len(xs))
    whole = len(xs) // span * span
    stretch = jax.checkpoint(functools.partial(jax.lax.scan, body), prevent_cse=False)
    carried, ys = jax.lax.scan(stretch, carried, xs[:whole].reshape(-1, span))
    carried, rest = jax.lax.scan(body, carried, xs[whole:])
    return carried, jnp.concatenate([ys.ravel(), rest])


def wave(c: Any, source: Any, pulses: Any, scan: Any = jax.lax.scan) -> Any:
    def received_energy(c: Any) -> Any:
        def advance(carried: Any, pulse: Any) -> Any:
            u, before = carried
            p = jnp.pad(u, 1)
            laplacian = p[:-2, 1:-1] + p[2:, 1:-1] + p[1:-1, :-2] + p[1:-1, 2:] - 4 * u
            after = 2 * u - before + courant_squared * laplacian + source * pulse
            return (after, u), jnp.square(after[models.RECEIVER_ROW]).sum()

        courant_squared, rest = jnp.square(models.WAVE_TIME_STEP * c), jnp.zeros_like(c)
        return scan(advance, (rest, rest), pulses)[1].sum()

    return (jax.grad(received_energy)(c),)


FUNCTIONS: dict[tuple[str, str], Any] = {
    ("linearise", "jax"): linearise,
    ("riccati", "jax"): riccati,
    ("mppi", "jax"): mppi,
    ("mppi-drawn", "jax"): mppi_drawn,
    ("arm", "jax"): arm,
    ("wave", "jax"): wave,
    ("wave", "jax-ckpt"): functools.partial(wave, scan=checkpointed_scan),
}


class Program:
    def __init__(self, workload: Workload, peer: str, inputs: Arrays) -> None:
        self._arguments = [jnp.asarray(array) for array in inputs.values()]
        if workload.draws:
            self._arguments.append(jax.random.PRNGKey(17))
        self._function = jax.jit(FUNCTIONS[workload.name, peer])

    def results(self) -> list[Any]:
        return [np.asarray(result) for result in self._function(*self._arguments)]

    def time_burst(self, duration: float) -> float:
        total, calls = 0.0, 0
        while not calls or total < duration:
            start = time.perf_counter()
            results = self._function(*self._arguments)
            for result in results:
                result.block_until_ready()
            total, calls = total + time.perf_counter() - start, calls + 1
            del results, result  # off the clock, as libivyc's are
        return total / calls
