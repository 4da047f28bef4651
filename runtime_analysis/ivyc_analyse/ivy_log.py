"""Reads the logs of Ivy, the Python library, whose lines are not in the order of time.

Ivy keeps a list of stamps for each key, and writes one stamp from each list in turn until the
shortest runs out. Where a call makes two stamps of one key, they drift away from their call's
lines, and the later calls lose theirs. So stamps are given to calls by their times.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence

from .log_lines import END, LineError, Warn, check_other_line, feed, nanoseconds, warn_cut_short
from .records import Record, Section, Span

HEADER = re.compile(r"<module '([^']+)'.*>")

_INNER_KEYS = ("tb1", "tb2", "tb3", "to0", "to1")
_KEYS = ("tb0", "tb4", "tt0", "tt1", *_INNER_KEYS)
_OPENERS = {"tb4": "tb0", "tt1": "tt0"}

_Stamps = dict[str, list[int]]


def _pairs(name: str, starts: Sequence[int], ends: Sequence[int]) -> list[Span]:
    return [Span(name, start, end) for start, end in zip(starts, ends) if start <= end]


def _spans(start: int, end: int, inner: _Stamps) -> list[Span]:
    """Follows Ivy's own analysis in what it counts as backend time."""
    pairs, returns = _pairs("backend", inner["tb1"], inner["tb2"]), inner["tb3"]
    # An empty pair after the return marks a function that Ivy wrote itself for this backend.
    reimplemented = pairs and returns and pairs[0].start_ns >= returns[-1]
    if reimplemented or not (pairs or returns):
        return [Span("backend", start, end)]
    backend = pairs or [Span("backend", returns[0], end)]
    return backend + [
        span
        for span in _pairs("adaptation", inner["to0"], inner["to1"])
        if all(span.end_ns <= other.start_ns or other.end_ns <= span.start_ns for other in backend)
    ]


def _record(start: int, end: int, plain: int | None, inner: _Stamps) -> Record:
    spans = _spans(start, end, inner)
    backend = [span.end_ns - span.start_ns for span in spans if span.name == "backend"]
    adaptation = [span.end_ns - span.start_ns for span in spans if span.name == "adaptation"]
    edges = {start, end}.union(*((span.start_ns, span.end_ns) for span in spans))
    return Record(
        backend_ns=sum(backend),
        backend_intervals=len(backend),
        adaptation_ns=sum(adaptation),
        adaptation_intervals=len(adaptation),
        gap_ns=max(0, end - start - sum(backend) - sum(adaptation)),
        gap_intervals=max(0, len(edges) - 1 - len(spans)),
        plain_ns=plain,
        start_ns=start,
        spans=spans,
    )


def _records(stamps: _Stamps) -> Iterator[Record]:
    """The calls that have as many stamps of each key as the first."""
    ordered = {key: sorted(stamps[key]) for key in _INNER_KEYS}
    plains = [end - start for start, end in zip(stamps["tt0"], stamps["tt1"])]
    first_counts = None
    for call, (start, end) in enumerate(zip(stamps["tb0"], stamps["tb4"])):
        inner = {
            key: times[bisect_left(times, start) : bisect_right(times, end)]
            for key, times in ordered.items()
        }
        counts = [len(times) for times in inner.values()]
        first_counts = first_counts or counts
        if counts == first_counts and (call < len(plains) or not stamps["tt0"]):
            yield _record(start, end, plains[call] if plains else None, inner)


def read_sections(lines: Sequence[str], name: str, warn: Warn) -> list[Section]:
    """`lines` must start with a header. Other functions' tests append stamps after the end."""
    found: list[tuple[str, _Stamps]] = []

    def add(line: str) -> None:
        key, _, value = line.partition(":")
        if header := HEADER.fullmatch(line):
            found.append((header[1], {key: [] for key in _KEYS}))
        elif key in _KEYS:
            stamps, stamp = found[-1][1], nanoseconds(key, value.strip())
            if key in _OPENERS:
                starts, call = stamps[_OPENERS[key]], len(stamps[key])
                if call >= len(starts) or stamp < starts[call]:
                    raise LineError(f"{key} has no {_OPENERS[key]} before it")
            stamps[key].append(stamp)
        else:
            check_other_line(line)

    feed(lines[: lines.index(END)] if END in lines else lines, name, add)
    if END not in lines:
        warn_cut_short(name, warn)
    return [Section(backend, records=list(_records(stamps))) for backend, stamps in found]
