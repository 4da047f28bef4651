"""The models' constants, and the quadrotor for `xp`, which is NumPy or jax.numpy."""

from collections.abc import Callable
from typing import Any

import numpy as np

STATES, INPUTS = 13, 4
MASS, GRAVITY, STEP_SECONDS = 0.5, 9.81, 0.02
HOVER = MASS * GRAVITY / INPUTS
INERTIA = np.array([0.0023, 0.0023, 0.004])
ARM, DRAG = 0.175, 0.0245
LEVERS = np.array([[0, ARM, 0, -ARM], [-ARM, 0, ARM, 0], [DRAG, -DRAG, DRAG, -DRAG]])
UP = np.array([0.0, 0, 1])

START = np.array([0.0, 0, 0, 1, *[0] * 9])
GOAL = np.array([1.0, 1, 1, 1, *[0] * 9])
MPPI_STEPS, DEVIATION, TEMPERATURE = 50, 0.1, 10

# The arm's modified Denavit-Hartenberg parameters: a, d, and the cosine and sine of the twist.
JOINTS = np.array(
    [
        [0, 0.333, 1, 0],
        [0, 0, 0, -1],
        [0, 0.316, 0, 1],
        [0.0825, 0, 0, 1],
        [-0.0825, 0.384, 0, -1],
        [0, 0, 0, 1],
        [0.088, 0.107, 0, 1],
    ]
)
TARGET_ANGLES, DAMPING = np.full(len(JOINTS), 0.3), 0.001

WAVE_SIDE, WAVE_TIME_STEP, RECEIVER_ROW = 128, 0.4, 8


def rk4(rate: Callable[[Any], Any], x: Any) -> Any:
    h = STEP_SECONDS
    k1 = rate(x)
    k2 = rate(x + h / 2 * k1)
    k3 = rate(x + h / 2 * k2)
    k4 = rate(x + h * k3)
    return x + h / 6 * (k1 + k4 + 2 * (k2 + k3))


def quadrotor_step(xp: Any, state: Any, u: Any) -> Any:
    """Any axes before the last are a batch."""
    lift, torque = UP / MASS * u.sum(-1, keepdims=True), u @ LEVERS.T

    def rate(x: Any) -> Any:
        w, q, velocity, omega = x[..., 3:4], x[..., 4:7], x[..., 7:10], x[..., 10:]
        dw = -0.5 * (q * omega).sum(-1, keepdims=True)
        dq = 0.5 * (w * omega + xp.cross(q, omega))
        dv = lift + 2 * xp.cross(q, xp.cross(q, lift) + w * lift) - GRAVITY * UP
        domega = (torque - xp.cross(omega, INERTIA * omega)) / INERTIA
        return xp.concatenate([velocity, dw, dq, dv, domega], -1)

    return rk4(rate, state)


def link_rows(c: Any, s: Any, joint: Any) -> list[list[Any]]:
    """A joint's frame in that of the joint before, from the cosine and sine of its angle."""
    a, d, ca, sa = joint
    return [
        [c, -s, 0, a],
        [s * ca, c * ca, -sa, -d * sa],
        [s * sa, c * sa, ca, d * ca],
        [0, 0, 0, 1],
    ]
