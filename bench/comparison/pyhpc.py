"""The peers' side of the ocean kernels, loaded from the user's checkout of pyhpc-benchmarks."""

import importlib
import sys
import time
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

from .arrays import Arrays
from .catalogue import Workload


def use_checkout(folder: Path) -> None:
    sys.dont_write_bytecode = True
    sys.path.insert(0, str(folder))


def make_inputs(kernel: Workload, size: int) -> Arrays:
    package = importlib.import_module(f"benchmarks.{kernel.package}")
    return dict(zip(kernel.inputs.split(), package.generate_inputs(size)))


def load_peer(kernel: Workload, peer: str) -> ModuleType:
    """Raises ImportError where the peer's library is not installed."""
    return importlib.import_module(f"benchmarks.{kernel.package}.{kernel.name}_{peer}")


class Peer:
    """One peer's version of a kernel, on inputs that are the same at every call."""

    def __init__(self, kernel: Workload, name: str, inputs: Arrays, on_gpu: bool) -> None:
        self._module = load_peer(kernel, name)
        self._outputs = kernel.outputs.split()
        self._device = "gpu" if on_gpu else "cpu"
        self._is_pytorch = name == "pytorch"
        # All but JAX write their results over the inputs of the same names.
        overwritten = [] if name == "jax" else [key for key in self._outputs if key in inputs]
        arguments: Any = list(inputs.values())
        if hasattr(self._module, "prepare_inputs"):
            arguments = self._module.prepare_inputs(*arguments, device=self._device)
        originals = dict(zip(inputs, arguments))
        copies = {
            key: originals[key].clone() if self._is_pytorch else originals[key].copy()
            for key in overwritten
        }
        self._restorations = [(copies[key], originals[key]) for key in overwritten]
        self._arguments = list({**originals, **copies}.values())

    def warm_up(self) -> Arrays:
        # TorchScript profiles its first call, and optimises during the second.
        for _ in range(2 if self._is_pytorch else 1):
            _, results = self._call()
        if len(self._outputs) == 1:
            results = [results]
        on_host = (result.cpu() if self._is_pytorch else result for result in results)
        return {name: np.asarray(result) for name, result in zip(self._outputs, on_host)}

    def time_call(self) -> float:
        return self._call()[0]

    def _call(self) -> tuple[float, Any]:
        for copy, original in self._restorations:
            copy[...] = original
        if self._is_pytorch and self._device == "gpu":
            importlib.import_module("torch").cuda.synchronize()
        start = time.perf_counter()
        results = self._module.run(*self._arguments, device=self._device)  # waits for the device
        return time.perf_counter() - start, results
