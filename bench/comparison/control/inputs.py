"""The inputs that all sides share."""

from typing import Any

import numpy as np

from ..arrays import Arrays
from ..catalogue import Workload
from . import models
from .models import INPUTS, STATES


def knots(random: np.random.Generator, count: int) -> list[Any]:
    x = random.normal(models.START, 0.3, (count, STATES))
    x[:, 3:7] /= np.linalg.norm(x[:, 3:7], axis=1, keepdims=True)
    return [x, random.normal(models.HOVER, 0.1, (count, INPUTS))]


def linear_model(random: np.random.Generator, count: int) -> list[Any]:
    """The Jacobians come from complex steps, so that they need no peer."""
    tiny = 1e-30
    xu = np.hstack(knots(random, count))[:, None] + 1j * tiny * np.eye(STATES + INPUTS)
    ab = models.quadrotor_step(np, xu[..., :STATES], xu[..., STATES:]).imag.swapaxes(1, 2) / tiny
    lx, lu = random.normal(size=(count + 1, STATES)), random.normal(size=(count, INPUTS))
    return [ab[..., :STATES], ab[..., STATES:], lx, lu]


def noise(random: np.random.Generator, rollouts: int) -> list[Any]:
    return [random.normal(0, models.DEVIATION, (rollouts, models.MPPI_STEPS, INPUTS))]


def angles(random: np.random.Generator, poses: int) -> list[Any]:
    return [random.uniform(-1, 1, (poses, len(models.JOINTS)))]


def shot(random: np.random.Generator, steps: int) -> list[Any]:
    i, j = np.indices((models.WAVE_SIDE, models.WAVE_SIDE))
    c = 1 + 0.3 * np.exp(-((i - 80) ** 2 + (j - 50) ** 2) / 400)
    source = np.exp(-((i - 20) ** 2 + (j - 64) ** 2) / 4)
    s = (0.02 * np.pi * (np.arange(steps) - 60)) ** 2
    return [c, source, (1 - 2 * s) * np.exp(-s)]


MAKERS = {
    "linearise": knots,
    "riccati": linear_model,
    "mppi": noise,
    "mppi-drawn": noise,
    "arm": angles,
    "wave": shot,
}


def make_inputs(workload: Workload, size: int) -> Arrays:
    arrays = MAKERS[workload.name](np.random.default_rng(17), size)
    return dict(zip(workload.inputs.split(), map(np.ascontiguousarray, arrays)))
