"""Reads run.txt, which describes one process: its times, regions and compiled functions."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from pathlib import Path

from .log_lines import (
    END,
    LineError,
    Warn,
    check_other_line,
    count,
    excerpt,
    feed,
    nanoseconds,
    read_text,
    warn_cut_short,
    whole_lines,
)
from .records import Sections

RUN_FILE = "run.txt"

_HEADER = re.compile(r"<(\w+) '(.*)'>")
_PROCESS_TIMES = {"start": "start_ns", "end": "end_ns", "whole_until": "whole_until_ns"}

RegionPath = tuple[str, ...]


@dataclass
class RegionUse:
    """One thread's use of a region. `entries` holds the start and end of a sample of them."""

    name: str
    number: int | None = None
    parent: int | None = None
    thread: int = 0
    calls: int = 0
    length_ns: int = 0
    entries: list[tuple[int, int]] = field(default_factory=list)


@dataclass
class Process:
    folder: Path
    program: str = "?"
    pid: int | None = None
    rank: int | None = None
    start_ns: int = 0
    end_ns: int = 0
    whole_until_ns: int = 0
    finished: bool = False
    compiled_names: dict[int, str] = field(default_factory=dict)
    # Why the compiled function with this number replayed its calls, if the log says.
    replay_reasons: dict[int, str] = field(default_factory=dict)
    region_uses: list[RegionUse] = field(default_factory=list)
    # The names from the outermost region down to the one with this number.
    region_paths: dict[int, RegionPath] = field(default_factory=dict)
    sections: Sections = field(default_factory=dict)

    @property
    def length_ns(self) -> int:
        return max(0, self.end_ns - self.start_ns)

    def region_path(self, number: int | None) -> RegionPath:
        return () if number is None else self.region_paths.get(number, (f"region {number}",))

    def compiled_name(self, number: int) -> str:
        return self.compiled_names.get(number, f"compiled function {number}")


class _RunReader:
    def __init__(self, process: Process) -> None:
        self.ended = False
        self._process = process
        self._kind = self._name = ""
        self._entered_ns: int | None = None
        self._compiled: int | None = None

    def add(self, line: str) -> None:
        self.ended = line == END
        if header := _HEADER.fullmatch(line):
            self._open(header[1], header[2])
        elif not self._kind:
            raise LineError(f"expected a header such as <run 'fit'>, not {excerpt(line)}")
        elif not self.ended:
            check_other_line(line)
            key, _, value = line.partition(":")
            if self._kind == "run":
                self._add_to_process(key, value.strip())
            elif self._kind == "region":
                self._add_to_region(self._process.region_uses[-1], key, value.strip())
            elif self._kind == "compiled":
                self._add_to_compiled(key, value.strip())

    def _open(self, kind: str, name: str) -> None:
        self._kind, self._name, self._entered_ns = kind, name, None
        self._compiled = None
        if kind == "run":
            self._process.program = name
        elif kind == "region":
            self._process.region_uses.append(RegionUse(name))

    def _add_to_process(self, key: str, value: str) -> None:
        if key in _PROCESS_TIMES:
            setattr(self._process, _PROCESS_TIMES[key], nanoseconds(key, value))
        elif key in ("pid", "rank"):
            setattr(self._process, key, count(key, value))
        elif key == "finished":
            self._process.finished = bool(count(key, value))

    def _add_to_compiled(self, key: str, value: str) -> None:
        if key == "number":
            self._compiled = count(key, value)
            self._process.compiled_names[self._compiled] = self._name
        elif key == "replays_because" and self._compiled is not None:
            self._process.replay_reasons[self._compiled] = value

    def _add_to_region(self, use: RegionUse, key: str, value: str) -> None:
        if key in ("number", "parent", "thread", "calls"):
            setattr(use, key, count(key, value))
        elif key == "total":
            use.length_ns = nanoseconds(key, value)
        elif key == "tr0":
            self._entered_ns = nanoseconds(key, value)
        elif key == "tr1":
            left_ns = nanoseconds(key, value)
            if self._entered_ns is None or left_ns < self._entered_ns:
                raise LineError("tr1 has no tr0 before it")
            use.entries.append((self._entered_ns, left_ns))
            self._entered_ns = None


def _region_paths(uses: list[RegionUse]) -> dict[int, RegionPath]:
    by_number = {use.number: use for use in uses if use.number is not None}
    paths = {}
    for number in by_number:
        names: dict[int, str] = {}
        at: int | None = number
        while at is not None and at in by_number and at not in names:
            names[at] = by_number[at].name
            at = by_number[at].parent
        paths[number] = tuple(reversed(names.values()))
    return paths


def read_process(folder: Path, warn: Warn) -> Process:
    """Reads folder/run.txt, and leaves `sections` empty."""
    process, path = Process(folder), folder / RUN_FILE
    if not path.is_file():
        warn(f"{path} is missing, so the run's length and its names are unknown")
        return process
    reader = _RunReader(process)
    feed(whole_lines(read_text(path)), str(path), reader.add)
    if not reader.ended:
        warn_cut_short(str(path), warn)
    process.region_uses = [use for use in process.region_uses if use.number is not None]
    process.region_paths = _region_paths(process.region_uses)
    return process
