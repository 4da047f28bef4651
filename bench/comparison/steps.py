"""The peers' side of minimise, regression and ordering, which are loops of small steps."""

import importlib
import time
from types import ModuleType

import numpy as np

from .arrays import Arrays
from .catalogue import BATCHES, Workload


def make_inputs(workload: Workload, size: int) -> Arrays:
    if workload.name == "minimise":
        return {"starts": np.full(size, 0.001, np.float32)}
    if workload.name == "ordering":
        return {"steps": np.array(size, np.int64)}
    random = np.random.default_rng(17)
    x = random.standard_normal((BATCHES, size, 3), np.float32)
    y = x @ np.array([[1], [-0.5], [2]]) + 1 + random.normal(0, 0.01, (BATCHES, size, 1))
    return {"x": x, "y": y.astype(np.float32)}


def load_peer(workload: Workload, peer: str) -> ModuleType:
    """The module with a function for each workload, which prepares it and gives its call. Raises
    ImportError where the peer's library is not installed."""
    return importlib.import_module(f".steps_{peer}", __package__)


class Peer:
    """A call ends with its few results on the host, and so has waited for the device."""

    def __init__(self, workload: Workload, name: str, inputs: Arrays, on_gpu: bool) -> None:
        prepare = getattr(load_peer(workload, name), workload.name)
        self._call = prepare(inputs, "cuda" if on_gpu else "cpu")
        self._outputs = workload.outputs.split()

    def warm_up(self) -> Arrays:
        return {name: np.array(result) for name, result in zip(self._outputs, self._call())}

    def time_call(self) -> float:
        start = time.perf_counter()
        self._call()
        return time.perf_counter() - start
