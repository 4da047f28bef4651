"""Works out which processes ran together: a parent with its children, or the ranks of a job."""

from __future__ import annotations

import re
from collections.abc import Iterable
from datetime import datetime, timezone

from .run_log import Process

_TIME_IN_ID = re.compile(r"(\d{4})\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)\D?(\d\d)")
# An id has whole seconds, and the calendars of two hosts can differ a little.
_SLACK_SECONDS = 5


def _calendar_seconds(process: Process) -> float:
    """The time of the process's first flush, or 0 if its folder has been renamed."""
    digits = "".join(match.groups()) if (match := _TIME_IN_ID.match(process.folder.name)) else ""
    try:
        return datetime.strptime(digits, "%Y%m%d%H%M%S").replace(tzinfo=timezone.utc).timestamp()
    except ValueError:
        return 0


class _Launch:
    def __init__(self) -> None:
        self.processes: list[Process] = []
        self._calendar_end = 0.0
        # Ranks may be on different hosts, so each has a monotonic clock of its own.
        self._lifetimes: dict[int | None, tuple[int, int]] = {}

    def add(self, process: Process) -> None:
        self.processes.append(process)
        ended_by = _calendar_seconds(process) + process.length_ns / 1e9
        self._calendar_end = max(self._calendar_end, ended_by)
        start, end = self._lifetimes.get(process.rank, (process.start_ns, process.end_ns))
        self._lifetimes[process.rank] = (min(start, process.start_ns), max(end, process.end_ns))

    def _is_recent_for(self, process: Process) -> bool:
        """Monotonic stamps repeat after a reboot, so they cannot decide alone."""
        earliest_start = _calendar_seconds(process) - process.length_ns / 1e9
        return earliest_start <= self._calendar_end + _SLACK_SECONDS

    def overlaps(self, process: Process) -> bool:
        start, end = self._lifetimes.get(process.rank, (0, 0))
        return process.start_ns < end and start < process.end_ns and self._is_recent_for(process)

    def lacks_rank_of(self, process: Process) -> bool:
        both_ranked = process.rank is not None and None not in self._lifetimes
        return both_ranked and process.rank not in self._lifetimes and self._is_recent_for(process)


def group_launches(processes: Iterable[Process]) -> list[list[Process]]:
    """The processes of each launch, oldest first."""
    launches: list[_Launch] = []
    for process in sorted(processes, key=lambda each: (_calendar_seconds(each), each.end_ns)):
        if not (
            launches and (launches[-1].overlaps(process) or launches[-1].lacks_rank_of(process))
        ):
            launches.append(_Launch())
        launches[-1].add(process)
        # A parent is usually the last to write, and joins up the children that ran one by one.
        while len(launches) > 1 and launches[-2].overlaps(process):
            smaller, larger = sorted(launches[-2:], key=lambda launch: len(launch.processes))
            for member in smaller.processes:
                larger.add(member)
            launches[-2:] = [larger]
    return [
        sorted(launch.processes, key=lambda each: (each.rank or 0, each.start_ns))
        for launch in launches
    ]
