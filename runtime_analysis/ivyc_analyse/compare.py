"""Decides which changes between two folders of logs count, and whether any is a failure."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from .analysis import what_was_pooled
from .change import Change
from .compare_runs import run_changes
from .compare_sweeps import sweep_changes
from .log_lines import LogError
from .records import Subject
from .tree import Logs
from .wording import counted, listed

DEFAULT_THRESHOLD_PERCENT = 50
_LEAST_LISTED_PERCENT = 20


@dataclass
class Comparison:
    threshold_percent: float
    changes: list[Change]
    notes: list[str]

    def is_failure(self, change: Change) -> bool:
        return change.least_ratio > 1 + self.threshold_percent / 100

    def verdict(self, change: Change) -> str:
        """A change is "unsure" if it is past the threshold as measured, yet within the noise."""
        least = 1 + min(_LEAST_LISTED_PERCENT, self.threshold_percent) / 100
        if self.is_failure(change):
            return "FAIL"
        if change.least_ratio > least:
            return "slower"
        if change.greatest_ratio < 1 / least:
            return "faster"
        return "unsure" if change.ratio > 1 + self.threshold_percent / 100 else "same"

    @property
    def failed(self) -> bool:
        return any(map(self.is_failure, self.changes))


def _subjects(logs: Logs, with_runs: bool) -> set[Subject]:
    of_runs = {subject for process in logs.processes for subject in process.sections}
    return set(logs.sweep) | (of_runs if with_runs else set())


def _only_in(side: str, subjects: Iterable[Subject]) -> list[str]:
    names = [f"{each.function} on {each.backend} at {each.dim}" for each in sorted(subjects)]
    return [f"Only in {side}, {counted(len(names), 'row')}: {listed(names)}."] if names else []


def compare(old: Logs, new: Logs, threshold_percent: float) -> Comparison:
    """The changes come worst first. Raises LogError if the two have nothing in common."""
    changes = sweep_changes(old.sweep, new.sweep)
    notes = []
    if with_runs := bool(old.launches and new.launches):
        changes += run_changes(old.launches, new.launches)
        sides = {"OLD": old, "NEW": new}
        notes += [f"{side}: {what_was_pooled(sides[side], as_repeats=True)}" for side in sides]
    if not changes:
        raise LogError(
            "OLD and NEW have nothing in common: give two runs, or two sweeps that share a "
            "function, a backend and a dim"
        )
    olds, news = (_subjects(logs, with_runs) for logs in (old, new))
    notes += _only_in("OLD", olds - news) + _only_in("NEW", news - olds)
    changes.sort(key=lambda change: -change.proven_ratio)
    return Comparison(threshold_percent, changes, notes)
