"""Reads the times of the fixed work that a sweep does just before and after each round."""

from __future__ import annotations

from bisect import bisect_left
from pathlib import Path

from .function_log import read_log
from .log_lines import Warn, read_text
from .records import Record, Sections

# A reading further from the round than this belongs to another sweep into the same folder.
_FURTHEST_NS = 100_000_000


def _readings(path: Path, warn: Warn) -> list[Record]:
    sections = read_log(read_text(path), str(path), warn) if path.is_file() else []
    return [record for section in sections for record in section.records]


def _time_ns(reading: Record) -> int:
    """The shorter of its two runs, since an interrupt or a cold cache can lengthen one."""
    return min(reading.length_ns, reading.plain_ns or reading.length_ns)


def add_yardsticks(root: Path, sweep: Sections, warn: Warn) -> None:
    """Gives each section the longer of the readings on its two sides."""
    dims = {subject.dim for subject in sweep}
    readings = {dim: _readings(root / str(dim) / "yardstick.log", warn) for dim in sorted(dims)}
    starts = {dim: [reading.start_ns for reading in readings[dim]] for dim in dims}
    for subject, sections in sweep.items():
        for section in sections:
            start_ns = section.records[0].start_ns
            after = bisect_left(starts[subject.dim], start_ns)
            sides = readings[subject.dim][max(0, after - 1) : after + 1]
            if len(sides) == 2 and 0 <= start_ns - sides[0].end_ns < _FURTHEST_NS:
                section.yardstick_ns = max(map(_time_ns, sides))
