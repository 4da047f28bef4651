"""Named arrays: passing them to and from ivyc-bench, and judging whether two sets agree."""

import json
import struct
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Arrays = dict[str, npt.NDArray[Any]]

FILE_TYPES = {"F64": "<f8", "I64": "<i8"}
HEADER_LENGTH = struct.Struct("<Q")


def save_safetensors(path: Path, arrays: Arrays) -> None:
    """Floats are saved as float64, and integers as int64."""
    types = {name: "F64" if array.dtype.kind == "f" else "I64" for name, array in arrays.items()}
    header, start = {}, 0
    for name, array in arrays.items():
        stop = start + 8 * array.size
        header[name] = {"dtype": types[name], "shape": array.shape, "data_offsets": [start, stop]}
        start = stop
    text = json.dumps(header).encode()
    with path.open("wb") as file:
        file.write(HEADER_LENGTH.pack(len(text)) + text)
        for name, array in arrays.items():
            file.write(np.ascontiguousarray(array, FILE_TYPES[types[name]]).data)


def load_safetensors(path: Path) -> Arrays:
    arrays = {}
    with path.open("rb") as file:
        (length,) = HEADER_LENGTH.unpack(file.read(HEADER_LENGTH.size))
        header = json.loads(file.read(length))
        header.pop("__metadata__", None)
        for name, entry in header.items():
            start, stop = entry["data_offsets"]
            file.seek(HEADER_LENGTH.size + length + start)
            values = np.frombuffer(file.read(stop - start), FILE_TYPES[entry["dtype"]])
            arrays[name] = values.reshape(entry["shape"])
    return arrays


class Reference:
    """One side's results. An error is relative to |want| plus the median non-zero |want|."""

    def __init__(self, results: Arrays) -> None:
        self.results = {name: array.copy() for name, array in results.items()}
        self.typical = {}
        for name, array in results.items():
            sizes = np.abs(array[(array != 0) & np.isfinite(array)])
            self.typical[name] = float(np.median(sizes)) if sizes.size else 0.0

    def worst_error(self, results: Arrays) -> tuple[float, str]:
        """The largest error, and the array that has it. NaN matches only NaN."""
        return max((self._error(name, results[name]), name) for name in self.results)

    def _error(self, name: str, got: npt.NDArray[Any]) -> float:
        want = self.results[name]
        if got.shape != want.shape:
            return np.inf
        differs = (got != want) & ~(np.isnan(got) & np.isnan(want))
        got, want = got[differs], want[differs]
        with np.errstate(all="ignore"):
            worst = np.max(np.abs(got - want) / (np.abs(want) + self.typical[name]), initial=0)
        return np.inf if np.isnan(worst) else float(worst)
