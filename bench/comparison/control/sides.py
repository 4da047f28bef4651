"""What bench/compare asks of a workload's module, for any of the peers."""

import importlib
import os
import time
from types import ModuleType

from ..arrays import Arrays
from ..catalogue import Workload
from ..memory import in_fresh_process, peak_bytes
from .inputs import make_inputs

__all__ = ["Peer", "load_peer", "make_inputs", "peer_peaks"]

CALLS_FOR_PEAK = 3


def load_peer(workload: Workload, peer: str) -> ModuleType:
    """Raises ImportError where the peer's library is not installed."""
    return importlib.import_module(".in_casadi" if peer == "casadi" else ".in_jax", __package__)


class Peer:
    def __init__(self, workload: Workload, name: str, inputs: Arrays, on_gpu: bool) -> None:
        module = load_peer(workload, name)
        self._workload, self._start = workload, time.perf_counter()
        self._program = module.Program(workload, name, inputs)
        self.first_call_seconds = 0.0  # with all that was done to prepare for it

    def warm_up(self) -> Arrays:
        results = self._program.results()
        self.first_call_seconds = time.perf_counter() - self._start
        return dict(zip(self._workload.outputs.split(), results))

    def time_call(self) -> float:
        return float(self._program.time_burst(self._workload.family.burst_seconds))


def call_for_peak(workload: Workload, name: str, inputs: Arrays) -> tuple[int, int]:
    load_peer(workload, name)
    imports = peak_bytes(os.getpid())
    peer = Peer(workload, name, inputs, on_gpu=False)
    for _ in range(CALLS_FOR_PEAK):
        peer.time_call()
    return peak_bytes(os.getpid()), imports


def peer_peaks(workload: Workload, name: str, inputs: Arrays) -> tuple[int, int]:
    """A fresh process's peak after some calls on the CPU, and after its imports alone."""
    return in_fresh_process(call_for_peak, workload, name, inputs)
