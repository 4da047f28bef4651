"""Runs commands side by side until a deadline, and logs all that they print."""

import contextlib
import os
import shlex
import signal
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Optional

POLL_SECONDS = 0.02


@dataclass
class Ending:
    status: Optional[int]  # None if the deadline came first
    output: str

    @property
    def last_line(self) -> str:
        lines = self.output.strip().splitlines()
        return lines[-1] if lines else f"it ended with status {self.status} and no output"


class Process:
    """Leads a process group, so that it can be stopped together with its children."""

    def __init__(self, command: list[str], environment: dict[str, str]) -> None:
        self._command, self._start = command, time.monotonic()
        self._output = tempfile.TemporaryFile()  # noqa: SIM115 - `end` closes it
        self._child: Optional[subprocess.Popen[bytes]] = None
        try:
            self._child = subprocess.Popen(
                command,
                env=environment,
                stdin=subprocess.DEVNULL,
                stdout=self._output,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            self._output.write(f"{error}\n".encode())

    def status(self) -> Optional[int]:
        return self._child.poll() if self._child else 127

    def end(self, log: Path) -> Ending:
        status = self.status()
        if self._child and status is None:
            os.killpg(self._child.pid, signal.SIGKILL)
            # A process that is stuck in the driver may outlive even that.
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._child.wait(0.5)
        with self._output:
            self._output.seek(0)
            output = self._output.read().decode(errors="replace")
        how = "stopped" if status is None else f"status {status}"
        with log.open("a", encoding="utf-8") as file:
            file.write(f"$ {shlex.join(self._command)}\n{output}")
            file.write(f"[{how} after {time.monotonic() - self._start:.1f} s]\n\n")
        return Ending(status, output)


@dataclass
class Shell:
    """Where one stage runs its commands."""

    environment: dict[str, str]
    log: Path
    deadline: float  # on time.monotonic
    jobs: int = 1

    def is_out_of_time(self) -> bool:
        return time.monotonic() >= self.deadline

    def run(self, command: list[str]) -> Ending:
        return self.run_all([command])[0]

    def run_all(self, commands: list[list[str]]) -> list[Ending]:
        endings = [Ending(None, "") for _ in commands]
        waiting = list(enumerate(commands))
        running: dict[int, Process] = {}
        try:
            while (waiting or running) and not self.is_out_of_time():
                while waiting and len(running) < self.jobs:
                    place, command = waiting.pop(0)
                    running[place] = Process(command, self.environment)
                time.sleep(POLL_SECONDS)
                for place in [p for p, process in running.items() if process.status() is not None]:
                    endings[place] = running.pop(place).end(self.log)
        finally:
            for place, process in running.items():
                endings[place] = process.end(self.log)
        return endings
