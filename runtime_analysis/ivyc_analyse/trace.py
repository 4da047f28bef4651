"""Raw records in the Trace Event Format, which Perfetto and chrome://tracing open."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from .records import Section, Sections, Subject
from .run_figures import owner_of, sections_of
from .run_log import Process
from .tree import Logs
from .wording import part_title, printable

# Outermost first, which settles the order of slices that start and end together.
_CATEGORIES = ("region", "call", "part", "span")

_Event = dict[str, object]


class _Slice(NamedTuple):
    name: str
    category: str
    start_ns: int
    end_ns: int
    depth: int = 0
    args: dict[str, object] | None = None


_Threads = dict[str, list[_Slice]]


def _call_slices(name: str, subject: Subject, section: Section) -> Iterator[_Slice]:
    args: dict[str, object] = {"backend": subject.backend, "dim": subject.dim}
    if section.batch > 1:
        args["batch"] = section.batch
    for record in section.records:
        yield _Slice(name, "call", record.start_ns, record.end_ns, args=args)
        for category, spans in (("part", record.parts), ("span", record.spans)):
            for span in spans:
                yield _Slice(part_title(span.name), category, span.start_ns, span.end_ns)


def _threads_of_sweep(sweep: Sections) -> _Threads:
    threads: _Threads = defaultdict(list)
    for subject, sections in sweep.items():
        for section in sections:
            threads[subject.backend] += _call_slices(subject.function, subject, section)
    return threads


def _threads_of_process(process: Process) -> _Threads:
    threads: dict[int, list[_Slice]] = defaultdict(list)
    for use in process.region_uses:
        depth = len(process.region_path(use.number))
        threads[use.thread] += (_Slice(use.name, "region", *entry, depth) for entry in use.entries)
    for subject, section in sections_of(process):
        owner = owner_of(process, subject, section)
        name = owner if section.totals.compiled is None else f"{subject.function} {owner}"
        threads[section.totals.thread] += _call_slices(name, subject, section)
    return {f"thread {number}": threads[number] for number in sorted(threads)}


def _nested(slices: list[_Slice]) -> Iterator[_Slice]:
    """In order, and each within those that are open at its start: a viewer drops any other."""

    def outermost_first(each: _Slice) -> tuple[int, ...]:
        return each.start_ns, -each.end_ns, _CATEGORIES.index(each.category), each.depth

    open_ends: list[int] = []
    for each in sorted(slices, key=outermost_first):
        while open_ends and open_ends[-1] <= each.start_ns:
            open_ends.pop()
        open_ends.append(min([each.end_ns, *open_ends[-1:]]))
        yield each._replace(end_ns=open_ends[-1])


def _name_event(kind: str, name: str, pid: int, tid: int) -> _Event:
    return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": {"name": printable(name)}}


def _slice_event(each: _Slice, origin_ns: int, pid: int, tid: int) -> _Event:
    return {
        "ph": "X",
        "name": printable(each.name),
        "cat": each.category,
        "pid": pid,
        "tid": tid,
        "ts": (each.start_ns - origin_ns) / 1000,
        "dur": (each.end_ns - each.start_ns) / 1000,
        **({"args": each.args} if each.args else {}),
    }


class _Track(NamedTuple):
    """One process of the trace. `origin_ns` is the stamp that is shown as time 0."""

    name: str
    threads: _Threads
    origin_ns: int
    sampled_from_ns: int | None = None


def _origins(launch: list[Process]) -> dict[int | None, int]:
    """For each rank. One whose stamps lie outside the first's is on another host's clock."""
    leaders = {process.rank: process for process in reversed(launch)}
    first = launch[0]
    on_first_clock = {
        rank: leader.start_ns
        for rank, leader in leaders.items()
        if leader is first or (leader.start_ns <= first.end_ns and first.start_ns <= leader.end_ns)
    }
    earliest = min(on_first_clock.values())
    return {
        rank: earliest if rank in on_first_clock else leader.start_ns
        for rank, leader in leaders.items()
    }


def _tracks(logs: Logs) -> Iterator[_Track]:
    for launch in logs.launches:
        origins = _origins(launch)
        for process in launch:
            rank = "" if process.rank is None else f" rank {process.rank}"
            sampled = any(
                len(section.records) < section.totals.whole.calls
                for _, section in sections_of(process)
            )
            yield _Track(
                f"{process.program}{rank} (pid {process.pid})",
                _threads_of_process(process),
                origins[process.rank],
                process.whole_until_ns if sampled and process.whole_until_ns else None,
            )
    if threads := _threads_of_sweep(logs.sweep):
        origin = min(each.start_ns for slices in threads.values() for each in slices)
        yield _Track("sweep", threads, origin)


def _events(logs: Logs) -> Iterator[_Event]:
    # Real process numbers can repeat between hosts, so processes and threads share one count.
    pid = 1
    for track in _tracks(logs):
        yield _name_event("process_name", track.name, pid, pid)
        if track.sampled_from_ns is not None:
            at = (track.sampled_from_ns - track.origin_ns) / 1000
            name = "later calls are a sample"
            yield {"ph": "i", "s": "p", "name": name, "pid": pid, "tid": pid, "ts": at}
        for tid, (name, slices) in enumerate(track.threads.items(), pid):
            yield _name_event("thread_name", name, pid, tid)
            yield from (_slice_event(s, track.origin_ns, pid, tid) for s in _nested(slices))
        pid += max(1, len(track.threads))


def format_trace(logs: Logs) -> str:
    """Times are as logged, probes included."""
    events = ",\n".join(json.dumps(event, separators=(",", ":")) for event in _events(logs))
    return f'{{"displayTimeUnit":"ns","traceEvents":[\n{events}\n]}}\n'
