"""Compares two runs of a program by each function's total time, and by the library's."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from .advice import preparations
from .change import Change, Level
from .records import Section, Subject
from .run_figures import owner_of, sections_of
from .run_log import Process

# A run has no yardstick, so the same allowance is made for every machine.
_NOISE = 1.1
# One pause by the scheduler can add this much to any total.
_PAUSE_NS = 5_000_000
# A function's change must be this much of the library's time to be worth a failure.
_LEAST_SHARE = 0.05
_FEWEST_RECORDS = 20


class _Time(NamedTuple):
    measured_ns: float
    quiet_ns: float


def _sum(times: Iterable[_Time]) -> _Time:
    return _Time(*map(sum, zip(_Time(0, 0), *times)))


def _least(times: Iterable[_Time]) -> _Time:
    return _Time(*map(min, zip(*times)))


def _section_time(section: Section, compiles: int) -> _Time:
    """Leaves out the section's share of one compile, whose time depends on the kernel cache.

    Other processes lengthen many calls but seldom all, so the quick ones show the quiet time.
    """
    totals, probe_ns = section.totals, section.probe_ns
    measured_ns = totals.whole.net_ns(probe_ns)
    if "compile" in totals.parts:
        measured_ns -= totals.parts["compile"].net_ns(probe_ns) / max(1, compiles)
    if len(section.records) < _FEWEST_RECORDS or compiles > 1:
        return _Time(measured_ns, measured_ns)
    lengths = sorted(record.length_ns - record.intervals * probe_ns for record in section.records)
    quiet_ns = totals.whole.calls * max(0.0, lengths[len(lengths) // 10])
    return _Time(measured_ns, min(measured_ns, quiet_ns))


def _times(launch: Sequence[Process]) -> dict[Subject, _Time]:
    times: dict[Subject, list[_Time]] = defaultdict(list)
    for process in launch:
        prepared = preparations(process)
        for subject, section in sections_of(process):
            compiles = prepared[owner_of(process, subject, section)]["compile"].calls
            times[subject].append(_section_time(section, compiles))
    return {subject: _sum(each) for subject, each in times.items()}


def _level(time: _Time, library_ns: float) -> Level:
    return Level(
        *time, max(0.0, time.quiet_ns / _NOISE - max(_PAUSE_NS, _LEAST_SHARE * library_ns))
    )


def _levels(launches: Sequence[Sequence[Process]]) -> tuple[dict[Subject, Level], Level]:
    """The best over the repeats: of each function, and of all the time in the library."""
    repeats = [_times(launch) for launch in launches]
    library = _least(_sum(times.values()) for times in repeats)
    functions = {
        subject: _level(
            _least(each[subject] for each in repeats if subject in each), library.quiet_ns
        )
        for subject in {subject for times in repeats for subject in times}
    }
    return functions, _level(library, 0)


def run_changes(old: Sequence[Sequence[Process]], new: Sequence[Sequence[Process]]) -> list[Change]:
    """One change for each subject in both, and one for all the time in the library."""
    (olds, old_library), (news, new_library) = _levels(old), _levels(new)
    shared = sorted(olds.keys() & news.keys())
    changes = [Change("run", subject, olds[subject], news[subject]) for subject in shared]
    return [*changes, Change("run", None, old_library, new_library)]
