"""Peak resident memory, as Linux counts it."""

import multiprocessing
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Peaks:
    """In bytes. Each side has a process of its own."""

    ours: int
    peer: int  # the fastest
    peer_imports: int  # what the peer held before it was given any work

    def __str__(self) -> str:
        ours, peer, work = (
            n / 2**20 for n in (self.ours, self.peer, self.peer - self.peer_imports)
        )
        return f"peak {ours:.0f} MiB, to {peer:.0f} MiB ({work:.0f} beyond its imports)"


def peak_bytes(pid: int) -> int:
    status = Path(f"/proc/{pid}/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def in_fresh_process(weigh: Callable[..., tuple[int, int]], *arguments: Any) -> tuple[int, int]:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        return process.submit(weigh, *arguments).result()
