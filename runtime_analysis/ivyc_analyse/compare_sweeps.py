"""Compares two sweeps by each function's quickest record, allowing for a busy machine."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from statistics import geometric_mean

from .change import Change, Level
from .records import Section, Sections
from .sweep_figures import per_call

# What differs between two processes on a quiet machine, such as where their memory lies.
_PROCESS_NOISE = 1.05
_PROCESS_NOISE_NS = 2
# With no yardstick, nothing says how busy the machine was.
_UNKNOWN_LOAD = 1.3


def _quiet_yardstick_ns(*sweeps: Sections) -> float | None:
    times = sorted(
        section.yardstick_ns
        for sweep in sweeps
        for sections in sweep.values()
        for section in sections
        if section.yardstick_ns
    )
    return times[len(times) // 20] if times else None


def _level(rounds: Sequence[Section], quiet_ns: float | None) -> Level:
    # A round whose probe was measured too long would otherwise pass for the best.
    probe_ns = min(section.probe_ns for section in rounds)
    best = min(
        max(0.0, per_call(record, section).total)
        for section in (replace(each, probe_ns=probe_ns) for each in rounds)
        for record in section.records
    )
    yardsticks = [section.yardstick_ns for section in rounds if section.yardstick_ns]
    load = max(1.0, min(yardsticks) / quiet_ns) if quiet_ns and yardsticks else _UNKNOWN_LOAD
    return Level(best, best, max(0.0, best / load / _PROCESS_NOISE - _PROCESS_NOISE_NS))


def _typical(levels: Sequence[Level]) -> Level:
    return Level(*(geometric_mean(max(1.0, each) for each in column) for column in zip(*levels)))


def sweep_changes(old: Sections, new: Sections) -> list[Change]:
    """One change for each subject in both, and one for their geometric mean."""
    quiet_ns = _quiet_yardstick_ns(old, new)
    changes = [
        Change("sweep", subject, _level(old[subject], quiet_ns), _level(new[subject], quiet_ns))
        for subject in sorted(old.keys() & new.keys())
    ]
    if len(changes) > 1:
        olds, news = [change.old for change in changes], [change.new for change in changes]
        changes.append(Change("sweep", None, _typical(olds), _typical(news)))
    return changes
