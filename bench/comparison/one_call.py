"""The peers' side of the conversions of rotations, and of fft2. JAX has SciPy's and NumPy's
interfaces, so each workload is written once."""

import importlib
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .arrays import Arrays
from .catalogue import FOURIER, Workload

MODULES = {
    "numpy": "numpy",
    "scipy": "scipy.spatial.transform",
    "jax": "jax.scipy.spatial.transform",
}
WRITERS: dict[str, Callable[[Any], Any]] = {
    "quaternion": lambda rotation: rotation.as_quat(canonical=True),
    "matrix": lambda rotation: rotation.as_matrix(),
    "rotation_vector": lambda rotation: rotation.as_rotvec(),
    "euler": lambda rotation: rotation.as_euler("ZYX"),
}


def make_inputs(workload: Workload, size: int) -> Arrays:
    random = np.random.default_rng(17)
    if workload.name.startswith("matrix"):
        q = np.linalg.qr(random.standard_normal((size, 3, 3)))[0]
        return {"x": q * np.linalg.det(q)[:, None, None]}
    length = size if workload == FOURIER else 4 if workload.name.startswith("quaternion") else 3
    return {"x": random.standard_normal((size, length))}


def load_peer(workload: Workload, peer: str) -> Any:
    """Raises ImportError where the peer's library is not installed."""
    return importlib.import_module(
        "jax.numpy" if workload == FOURIER and peer == "jax" else MODULES[peer]
    )


def function_of(workload: Workload, peer: str) -> Callable[[Any], Any]:
    module = load_peer(workload, peer)
    if workload == FOURIER:
        return lambda x: module.fft.irfft2(module.fft.rfft2(x), x.shape)
    # SciPy would otherwise check each matrix and make it orthogonal, which nobody else does.
    trust = {"assume_valid": True} if peer == "scipy" else {}
    readers: dict[str, Callable[[Any], Any]] = {
        "quaternion": module.Rotation.from_quat,
        "matrix": lambda x: module.Rotation.from_matrix(x, **trust),
        "rotation_vector": module.Rotation.from_rotvec,
        "euler": lambda x: module.Rotation.from_euler("ZYX", x),
    }
    source, target = workload.name.split("_to_")
    return lambda x: WRITERS[target](readers[source](x))


class Peer:
    def __init__(self, workload: Workload, name: str, inputs: Arrays, on_gpu: bool) -> None:
        self._function, self._x = function_of(workload, name), inputs["x"]
        self._burst_seconds = workload.family.burst_seconds
        if name == "jax":
            jax = importlib.import_module("jax")
            jax.config.update("jax_cpu_enable_async_dispatch", False)
            jitted, self._x = jax.jit(self._function), jax.numpy.asarray(self._x)
            self._function = lambda x: jitted(x).block_until_ready()

    def warm_up(self) -> Arrays:
        return {"y": np.asarray(self._function(self._x))}

    def time_call(self) -> float:
        total, calls = 0.0, 0
        while not calls or total < self._burst_seconds:
            start = time.perf_counter()
            result = self._function(self._x)
            total, calls = total + time.perf_counter() - start, calls + 1
            del result  # off the clock, as libivyc's is
        return total / calls
