"""The peers' side of the ocean kernels, loaded from the user's checkout of pyhpc-benchmarks."""

import importlib
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .arrays import Arrays
from .catalogue import Kernel


def use_checkout(folder: Path) -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))


def make_inputs(kernel: Kernel, size: int) -> Arrays:
    package = importlib.import_module(f"benchmarks.{kernel.package}")
    return dict(zip(kernel.inputs.split(), package.generate_inputs(size)))


def load_peer(kernel: Kernel, peer: str) -> ModuleType:
    """Raises ImportError where the peer's library is not installed."""
    return importlib.import_module(f"benchmarks.{kernel.package}.{kernel.name}_{peer}")


class Peer:
    """One peer's version of a kernel, on inputs that are the same at every call."""

    def __init__(self, kernel: Kernel, name: str, inputs: Arrays) -> None:
        self._module = load_peer(kernel, name)
        self._outputs = kernel.outputs.split()
        # TorchScript profiles its first call, and optimises during the second.
        self._warming_calls = 2 if name == "pytorch" else 1
        # All but JAX write their results over the inputs of the same names.
        overwritten = [] if name == "jax" else [key for key in self._outputs if key in inputs]
        copies = {key: inputs[key].copy() for key in overwritten}
        self._restorations = [(copies[key], inputs[key]) for key in overwritten]
        self._arguments = list({**inputs, **copies}.values())
        if hasattr(self._module, "prepare_inputs"):
            self._arguments = self._module.prepare_inputs(*self._arguments, device="cpu")

    def warm_up(self) -> Arrays:
        """Compiles, and gives results that last until the next call."""
        for _ in range(self._warming_calls):
            _, results = self._call()
        if len(self._outputs) == 1:
            results = [results]
        return {name: np.asarray(result) for name, result in zip(self._outputs, results)}

    def time_call(self) -> float:
        return self._call()[0]

    def _call(self) -> tuple[float, Any]:
        for copy, original in self._restorations:
            np.copyto(copy, original)
        start = time.perf_counter()
        results = self._module.run(*self._arguments, device="cpu")  # waits for JAX to finish
        return time.perf_counter() - start, results
