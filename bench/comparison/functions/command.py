"""Times the work in turns, and prints the ratios."""

import json
import os
import statistics
import subprocess
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Optional

from .. import CompareError
from .agreement import agree
from .drawn import drawn_dims, drawn_work
from .shapes import real_work, scaling_work
from .sides import PeerCall, Server
from .sweep import sweep_work
from .work import Work

TURN_SECONDS = 0.005
WORK_SECONDS = 0.3
REST_SECONDS = 0.008  # for the last side's threads to stop spinning
WAKING_MATTERS_SECONDS = 0.03  # before a shorter call is timed, another wakes its own threads
FEWEST_ROUNDS, MOST_ROUNDS = 3, 9
CLOSE_ROUNDS = 15  # where the sides run the same code, and a few percent matter
LONG_SECONDS = 0.3  # a call that takes this long is timed no more than it must be
HOPELESS_RATIO = 2.5


def _has_several_cores() -> bool:
    return len(os.sched_getaffinity(0)) > 1


@dataclass
class Side:
    name: str
    time_calls: Callable[[int], float]
    calls: int = 1
    seconds: list[float] = field(default_factory=list)

    def warm_up(self) -> None:
        self.calls = max(1, int(TURN_SECONDS / self.time_calls(1)))
        if self.calls > 1:
            self.calls = max(1, int(TURN_SECONDS / self.time_calls(self.calls)))

    def take_turn(self) -> float:
        if _has_several_cores():
            time.sleep(REST_SECONDS)
            if self.seconds and self.seconds[-1] < WAKING_MATTERS_SECONDS:
                self.time_calls(1)
        self.seconds.append(self.time_calls(self.calls))
        return self.seconds[-1] * self.calls


@dataclass
class Row:
    group: str
    title: str
    seconds: float
    peer: str
    peer_seconds: float
    ratio: float
    disagreeing: list[str]


def _take_turns(ours: Side, peers: list[Side], fewest_rounds: int) -> Side:
    """Gives the fastest peer. One that is far behind another after a turn gets no more."""
    for side in (ours, *peers):
        if not side.seconds:
            side.warm_up()
            side.take_turn()
    best = min(peer.seconds[0] for peer in peers)
    peers = [peer for peer in peers if peer.seconds[0] <= HOPELESS_RATIO * best]
    settled = best > LONG_SECONDS and best > HOPELESS_RATIO * ours.seconds[0]
    rounds, spent = 1, 0.0
    while not settled and (
        rounds < fewest_rounds or (rounds < MOST_ROUNDS and spent < WORK_SECONDS)
    ):
        spent += sum(side.take_turn() for side in (ours, *peers))
        rounds += 1
    return min(peers, key=lambda peer: statistics.median(peer.seconds))


def _measure(server: Server, alone: Server, work: Work, scratch: Path) -> Row:
    operands, results = server.prepare(work, scratch)
    peers, disagreeing = [], []
    for name, forms in (("numpy", work.peers.numpy), ("pytorch", work.peers.pytorch)):
        for form in forms:
            call = PeerCall(name, form, work, operands)
            if not agree(results, call.results, work.peers.agreement):
                disagreeing.append(name)
            call.results.clear()
            peers.append(Side(name, call.time_calls))
            if call.first_seconds > 3 * LONG_SECONDS:
                peers[-1].take_turn()
    if work.form == "direct":
        peers.append(Side("openblas", server.time_direct_calls))
    if work.form == "scaling":
        alone.prepare(work, scratch)
        peers.append(Side("1 thread", alone.time_calls))
    ours = Side("libivyc", server.time_calls)
    fastest = _take_turns(
        ours, peers, CLOSE_ROUNDS if work.form in ("direct", "scaling") else FEWEST_ROUNDS
    )
    seconds, peer_seconds = statistics.median(ours.seconds), statistics.median(fastest.seconds)
    return Row(
        work.group,
        work.title,
        seconds,
        fastest.name,
        peer_seconds,
        peer_seconds / seconds,
        disagreeing,
    )


def _print_group(group: str, rows: list[Row]) -> None:
    rows = sorted(rows, key=lambda row: row.ratio)
    print(f"\n{group:46} {'libivyc':>11} {'fastest':>11}{'':9}{'ratio':>7}")
    for row in rows:
        verdict = f"  DISAGREES with {', '.join(row.disagreeing)}" if row.disagreeing else ""
        times = f"{1e6 * row.seconds:11.2f} {1e6 * row.peer_seconds:11.2f}"
        print(f"  {row.title:44} {times} {row.peer:8}{row.ratio:7.2f}{verdict}")
    mean = statistics.geometric_mean(row.ratio for row in rows)
    print(
        f"{group}: geometric mean {mean:.2f}, worst {rows[0].ratio:.2f} ({rows[0].title})",
        flush=True,
    )


@dataclass(frozen=True)
class Choice:
    names: Optional[list[str]]
    dims: Optional[list[int]]
    seed: int


def _choose(server: Server, choice: Choice) -> list[Work]:
    names, dims = choice.names, choice.dims
    listed = sweep_work(server.functions(), dims or drawn_dims(choice.seed))
    if not dims:
        listed += drawn_work(choice.seed) + real_work()
    if _has_several_cores() and not dims:
        listed += scaling_work()
    for name in names or []:
        if all(work.function != name for work in listed):
            raise CompareError(f"there is no function '{name}' that computes")
    return [work for work in listed if not names or work.function in names]


def _start(program: Path, **settings: str) -> "subprocess.Popen[str]":
    pipe = subprocess.PIPE
    return subprocess.Popen(
        [program], stdin=pipe, stdout=pipe, text=True, env={**os.environ, **settings}
    )


def compare_functions(
    program: Path, choice: Choice, json_file: Optional[Path], scratch: Path
) -> bool:
    """Whether every result agreed."""
    folder = scratch / "arrays"
    folder.mkdir()
    rows: list[Row] = []
    with _start(program) as child, _start(program, IVYC_NUM_THREADS="1") as other:
        server, alone = Server(child), Server(other)
        listed = _choose(server, choice)
        for group in dict.fromkeys(work.group for work in listed):
            measured = [
                _measure(server, alone, work, folder) for work in listed if work.group == group
            ]
            _print_group(group, measured)
            rows += measured
    print("\nTimes are medians in us, freeing the result included.")
    print("The ratio is the faster peer's time over libivyc's.")
    if json_file:
        json_file.write_text(json.dumps([asdict(row) for row in rows], indent=2) + "\n")
    return not any(row.disagreeing for row in rows)
