"""Builds the C that CasADi generates for a function, with generated.c to time it."""

import ctypes
import importlib
import os
import shlex
import subprocess
import tempfile
from pathlib import Path
from typing import Any

ca = importlib.import_module("casadi")

FLAGS = ("-O3", "-march=native", "-shared", "-fPIC")


def build(function: Any) -> ctypes.CDLL:
    symbols = function.mx_in()
    entry = ca.Function("generated", symbols, function.call(symbols))
    with tempfile.TemporaryDirectory(prefix="ivyc-casadi-") as folder:
        source, library = Path(folder, "function.c"), Path(folder, "function.so")
        generator = ca.CodeGenerator(source.name)
        generator.add(entry)
        generator.generate(folder + os.sep)
        compiler = shlex.split(os.environ.get("CC", "cc"))
        sources = map(str, (source, Path(__file__).with_suffix(".c")))
        command = [*compiler, *FLAGS, *sources, "-lm", "-o", str(library)]
        try:
            subprocess.run(command, check=True)
        except (OSError, subprocess.CalledProcessError) as error:
            raise RuntimeError(f"cannot build its C: {error}") from error
        return ctypes.CDLL(str(library))


def addresses(arrays: list[Any]) -> Any:
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


class GeneratedCode:
    """Each call fills the outputs. Unless the deviation is 0, it first draws the first input."""

    def __init__(
        self, function: Any, inputs: list[Any], outputs: list[Any], deviation: float
    ) -> None:
        sizes = [array.size for array in inputs + outputs]
        assert sizes == [function.nnz_in(i) for i in range(function.n_in())] + [
            function.nnz_out(i) for i in range(function.n_out())
        ]
        self._arrays = inputs, outputs  # which must outlast their addresses
        self._time_burst = build(function).time_burst
        self._time_burst.restype = ctypes.c_double
        self._arguments = (
            addresses(inputs),
            len(inputs),
            addresses(outputs),
            len(outputs),
            ctypes.c_size_t(inputs[0].size if deviation else 0),
            ctypes.c_double(deviation),
        )

    def time_burst(self, duration: float) -> float:
        seconds: float = self._time_burst(*self._arguments, ctypes.c_double(duration))
        if seconds < 0:
            raise RuntimeError("its C failed")
        return seconds
