"""Running one piece of work in libivyc and in a peer."""

import importlib
import math
import subprocess
import time
import timeit
import warnings
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import CompareError
from .work import Form, Work

torch = importlib.import_module("torch")

Array = NDArray[Any]
OPERAND_NAMES = "xyzuvw"

# PyTorch remarks that SAME padding of an even kernel may copy its input.
warnings.filterwarnings("ignore", message="Using padding='same'")


class Server:
    def __init__(self, child: "subprocess.Popen[str]") -> None:
        assert child.stdin and child.stdout
        self._child, self._requests, self._answers = child, child.stdin, child.stdout

    def _ask(self, *fields: str) -> str:
        print(*fields, sep="\t", file=self._requests, flush=True)
        answer: str = self._answers.readline()
        if not answer.endswith("\n"):
            raise CompareError(f"function-server stopped with status {self._child.wait()}")
        return answer[:-1]

    def functions(self) -> dict[str, str]:
        fields = self._ask("list").split("\t")
        return dict(zip(fields[0:-1:2], fields[1::2], strict=True))

    def prepare(self, work: Work, folder: Path) -> tuple[dict[int, Array], list[Array]]:
        """Gives the operands, by their places, and the results."""
        self._ask("prepare", work.function, work.form, work.arguments, str(folder))
        operands = {int(path.stem[2:]): np.load(path) for path in folder.glob("in*.npy")}
        results = [np.load(path) for path in sorted(folder.glob("out*.npy"))]
        for path in folder.iterdir():
            path.unlink()
        return operands, results

    def time_calls(self, calls: int) -> float:
        return float(self._ask("time", str(calls)))

    def time_direct_calls(self, calls: int) -> float:
        return float(self._ask("direct", str(calls)))


class PeerCall:
    """The expression is timed as a statement, so that no call of ours is counted."""

    def __init__(self, peer: str, form: Form, work: Work, operands: dict[int, Array]) -> None:
        names: dict[str, Any] = dict.fromkeys(OPERAND_NAMES)
        names.update(np=np, torch=torch, F=torch.nn.functional, rng=np.random.default_rng(0))
        names.update(D=work.dim, R=math.isqrt(work.dim))
        for place, array in operands.items():
            names[OPERAND_NAMES[place]] = array.copy() if peer == "numpy" else torch.tensor(array)
        exec(form.setup, names)
        start = time.perf_counter()
        value = eval(f"({form.expression})", names)
        self.first_seconds = time.perf_counter() - start
        value = eval(form.result, {**names, "r": value})
        parts = value if isinstance(value, tuple) else (value,)
        self.results = [np.array(x.detach().numpy() if torch.is_tensor(x) else x) for x in parts]
        self._timer = timeit.Timer(f"({form.expression})", globals=names)

    def time_calls(self, calls: int) -> float:
        return self._timer.timeit(calls) / calls
