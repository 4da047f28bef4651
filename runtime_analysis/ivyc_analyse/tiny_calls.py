"""Finds streaks of tiny calls in a run's raw records, and sizes them by its exact totals."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from .records import Section, Span, Subject, Tally
from .run_figures import sections_of
from .run_log import Process, RegionPath

SHORTEST_STREAK = 4
_TINY_NS = 2_000
# On a device even a call on a few elements takes this long.
_SMALL_DIM, _TINY_AT_SMALL_DIM_NS = 100, 20_000
# After a longer pause the program has done work of its own, which a callback could not hold.
_LONGEST_PAUSE_NS = 10_000
_EXAMPLE_LENGTH = 6

# These read values on the host, or are compiled already.
_UNTRACEABLE = frozenset(
    {"allclose", "call", "compile_fn", "indices_where", "item", "print", "seed", "to_host"}
)
_UNTRACEABLE_MODULES = frozenset({"data", "files"})
# These do no work that could be fused, so they neither end a streak nor lengthen it.
_NEUTRAL = frozenset({"scalar", "scalar_int", "constant"})
_GRADIENT_PARTS = ("forward.", "backward.")


@dataclass
class _Source:
    """The calls behind one exact total, and how many of them were seen in a streak."""

    function: str
    backend: str
    region: RegionPath
    fusable: bool
    tiny_ns: int
    tally: Tally
    probe_ns: float
    seen: int = 0
    in_streaks: int = 0


class _Call(NamedTuple):
    span: Span
    source: _Source

    @property
    def is_tiny(self) -> bool:
        span, source = self
        net_ns = span.end_ns - span.start_ns - span.intervals * source.probe_ns
        return source.fusable and net_ns < source.tiny_ns


@dataclass
class Streaks:
    """The streaks of one region, scaled up to the whole run."""

    calls: float = 0.0
    time_ns: float = 0.0
    backends: set[str] = field(default_factory=set)
    openings: Counter[tuple[str, ...]] = field(default_factory=Counter)


def _calls(process: Process, subject: Subject, section: Section) -> Iterator[_Call]:
    """A gradient is opened up into the calls that it made."""
    tiny_ns = _TINY_AT_SMALL_DIM_NS if subject.dim <= _SMALL_DIM else _TINY_NS
    region = process.region_path(section.totals.region)

    def source(function: str, tally: Tally) -> _Source:
        fusable = function not in _UNTRACEABLE and subject.module not in _UNTRACEABLE_MODULES
        return _Source(function, subject.backend, region, fusable, tiny_ns, tally, section.probe_ns)

    whole = source(subject.function, section.totals.whole)
    parts = {
        name: source(name.removeprefix("forward."), tally)
        for name, tally in section.totals.parts.items()
        if name.startswith(_GRADIENT_PARTS)
    }
    for record in section.records:
        if parts:
            yield from (
                _Call(span, parts[span.name]) for span in record.parts if span.name in parts
            )
        elif record.end_ns <= process.whole_until_ns:
            yield _Call(Span("", record.start_ns, record.end_ns, record.intervals), whole)


def _streaks(calls: Sequence[_Call]) -> Iterator[list[_Call]]:
    streak: list[_Call] = []
    for call in calls:
        if streak and not (
            call.is_tiny
            and call.source.region == streak[-1].source.region
            and call.span.start_ns - streak[-1].span.end_ns <= _LONGEST_PAUSE_NS
        ):
            yield streak
            streak = []
        if call.is_tiny:
            streak.append(call)
    yield streak


def _add_thread(found: dict[RegionPath, Streaks], calls: list[_Call]) -> None:
    calls.sort(key=lambda call: call.span.start_ns)
    for call in calls:
        call.source.seen += 1
    for streak in _streaks(calls):
        names = [call.source.function for call in streak if call.source.function not in _NEUTRAL]
        if len(names) >= SHORTEST_STREAK:
            found[streak[0].source.region].openings[tuple(names[:_EXAMPLE_LENGTH])] += len(names)
            for call in streak:
                call.source.in_streaks += 1
    for source in {id(call.source): call.source for call in calls}.values():
        if source.in_streaks:
            fraction = source.in_streaks / source.seen
            longest_ns = source.tally.calls * source.tiny_ns
            streaks = found[source.region]
            streaks.calls += fraction * source.tally.calls
            streaks.time_ns += fraction * min(source.tally.net_ns(source.probe_ns), longest_ns)
            streaks.backends.add(source.backend)


def find_streaks(processes: Iterable[Process]) -> dict[RegionPath, Streaks]:
    """After `whole_until` records are not each other's neighbours, but the parts of one are."""
    found: dict[RegionPath, Streaks] = defaultdict(Streaks)
    for process in processes:
        threads: dict[int, list[_Call]] = defaultdict(list)
        for subject, section in sections_of(process):
            threads[section.totals.thread] += _calls(process, subject, section)
        for calls in threads.values():
            _add_thread(found, calls)
    return dict(found)
