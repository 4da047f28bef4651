"""libivyc's side: an ivyc-bench child that times a call on request."""

import contextlib
import subprocess
from collections.abc import Iterator
from pathlib import Path

from . import CompareError
from .memory import peak_bytes


class Runner:
    def __init__(self, child: "subprocess.Popen[bytes]") -> None:
        assert child.stdin and child.stdout
        self._child, self._requests, self._answers = child, child.stdin, child.stdout
        self.first_call_seconds = self._read_seconds()

    def peak_bytes(self) -> int:
        return peak_bytes(self._child.pid)

    def time_call(self, burst_seconds: float) -> float:
        # A child that has gone is reported by the read.
        with contextlib.suppress(BrokenPipeError):
            self._requests.write(b"%g\n" % burst_seconds)
        return self._read_seconds()

    def _read_seconds(self) -> float:
        line = self._answers.readline()
        if not line:
            raise CompareError(f"ivyc-bench stopped with status {self._child.wait()}")
        return float(line)


@contextlib.contextmanager
def serving(command: list[str], inputs: Path, outputs: Path) -> Iterator[Runner]:
    """By the time this yields, the first call's results are in `outputs`."""
    command = [*command, "--serve", f"--inputs={inputs}", f"--outputs={outputs}"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, bufsize=0) as child:
        yield Runner(child)
