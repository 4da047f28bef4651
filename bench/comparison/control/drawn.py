"""Judges mppi-drawn, in which no two sides draw the same noise."""

import math

import numpy as np

from ..arrays import Arrays, Reference
from . import models

MOST_STANDARD_ERRORS = 6


class OwnNoise:
    """A side's noise must have the right shape, mean and deviation, and its thrusts must be those
    that NumPy finds from that noise."""

    def __init__(self, inputs: Arrays) -> None:
        self._shape = inputs["like"].shape

    def worst_error(self, results: Arrays) -> tuple[float, str]:
        noise = results["noise"]
        allowed = MOST_STANDARD_ERRORS * models.DEVIATION / math.sqrt(math.prod(self._shape))
        if noise.shape != self._shape or not (
            abs(noise.mean()) < allowed and abs(noise.std() - models.DEVIATION) < allowed
        ):
            return math.inf, "noise"
        thrusts = models.HOVER + noise
        x, costs = np.tile(models.START, (len(noise), 1)), np.zeros(len(noise))
        for u in thrusts.swapaxes(0, 1):
            x = models.quadrotor_step(np, x, u)
            costs += np.square(x - models.GOAL).sum(1)
        weights = np.exp((costs.min() - costs) / models.TEMPERATURE)
        return Reference({"thrusts": np.average(thrusts, 0, weights)}).worst_error(results)
