"""Named arrays: passing them to and from ivyc-bench, and judging whether two sets agree."""

from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

Arrays = dict[str, npt.NDArray[Any]]


def save_arrays(folder: Path, arrays: Arrays) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def load_arrays(folder: Path) -> Arrays:
    return {path.stem: np.load(path) for path in folder.glob("*.npy")}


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
