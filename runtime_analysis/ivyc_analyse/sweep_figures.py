"""The arithmetic of a sweep: from records to one row for each function and backend."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import median
from typing import NamedTuple

from .records import Record, Section, Subject

# The standard error of a median of n normal samples is this many MADs, over the root of n.
_ERROR_PER_MAD = 1.4826 * math.sqrt(math.pi / 2)
# A sweep has hundreds of rows, so with two standard errors several would pass by chance.
_STANDARD_ERRORS = 3
# Fewer records than this say nothing about their own noise.
_FEWEST_RECORDS = 3
# With no probe and no plain call, dispatch equals its ceiling but for floating-point rounding.
_ROUNDING_NS = 0.001


class Call(NamedTuple):
    """One record's figures, in nanoseconds a call. Noise can make the last three negative."""

    backend: float
    adaptation: float
    # The least that the record can resolve: one probe, shared by the batch.
    resolution: float
    # The timed call outside backend and adaptation, probes and all. Dispatch cannot be longer.
    ceiling: float
    # The same less its probes: dispatch and the timing wrapper, free of the backend's noise.
    remainder: float
    total: float
    dispatch: float


class Estimate(NamedTuple):
    """A median, the median absolute deviation about it, and how far chance could have moved it."""

    value: float
    spread: float
    noise: float


@dataclass(frozen=True)
class Row:
    """Nanoseconds a call. The three parts are whole tenths, and never negative."""

    subject: Subject
    backend_ns: float
    adaptation_ns: float
    dispatch_ns: float
    total_spread_ns: float
    dispatch_spread_ns: float
    below_noise: bool
    # False for a view, say, whose overhead is 100% however quick it is.
    has_backend_work: bool = True

    @property
    def total_ns(self) -> float:
        """The sum of the parts, since medians taken one by one would not add up."""
        return round(self.backend_ns + self.adaptation_ns + self.dispatch_ns, 1)

    @property
    def overhead_percent(self) -> float:
        return self._percent(self.adaptation_ns + self.dispatch_ns)

    @property
    def proven_overhead_percent(self) -> float:
        """The overhead without a dispatch that is below the noise."""
        return self._percent(self.adaptation_ns) if self.below_noise else self.overhead_percent

    def _percent(self, part_ns: float) -> float:
        return min(100.0, 100 * part_ns / self.total_ns) if self.total_ns else 0.0


def per_call(record: Record, section: Section) -> Call:
    """Takes one probe from each of the record's intervals, and divides by the batch."""

    def net(length_ns: int, intervals: int) -> float:
        return (length_ns - intervals * section.probe_ns) / section.batch

    backend = net(record.backend_ns, record.backend_intervals)
    adaptation = net(record.adaptation_ns, record.adaptation_intervals)
    remainder = net(record.gap_ns, record.gap_intervals)
    total = backend + adaptation + remainder if record.plain_ns is None else net(record.plain_ns, 1)
    # A slot shorter than the probe's error must not make dispatch longer than the whole call.
    backend, adaptation = max(0.0, backend), max(0.0, adaptation)
    return Call(
        backend=backend,
        adaptation=adaptation,
        resolution=section.probe_ns / section.batch,
        ceiling=record.gap_ns / section.batch,
        remainder=remainder,
        total=total,
        dispatch=total - backend - adaptation,
    )


def estimate(samples: Sequence[float]) -> Estimate:
    """Needs at least one sample."""
    value = median(samples)
    spread = median(abs(sample - value) for sample in samples)
    noise = _STANDARD_ERRORS * _ERROR_PER_MAD * spread / math.sqrt(len(samples))
    return Estimate(value, spread, noise)


def _dispatch(calls: Sequence[Call]) -> tuple[float, float, bool]:
    """Returns the dispatch time, its spread, and whether it is below the noise.

    The plain call and the backend time come from two runs, so their difference carries all the
    noise of the backend. It is believed only if it stands clear of that noise and fits in the time
    that the timed call spent outside the backend. Otherwise the tighter of two upper bounds stands
    in for it, and one of those does not grow with the backend's time.
    """
    difference = estimate([call.dispatch for call in calls])
    if difference.noise < difference.value <= median(call.ceiling for call in calls) + _ROUNDING_NS:
        resolution = median(call.resolution for call in calls)
        unresolved = len(calls) < _FEWEST_RECORDS or difference.value < resolution
        return difference.value, difference.spread, unresolved
    remainder = median(call.remainder for call in calls)
    bound = min(remainder, difference.value + difference.noise)
    return max(0.0, bound), difference.spread, True


def summarise(subject: Subject, sections: Iterable[Section]) -> Row:
    """Pools the sections, which must hold at least one record between them."""
    records = [(record, section) for section in sections for record in section.records]
    calls = [per_call(*each) for each in records]
    dispatch, dispatch_spread, below_noise = _dispatch(calls)
    return Row(
        subject=subject,
        backend_ns=round(median(call.backend for call in calls), 1),
        adaptation_ns=round(median(call.adaptation for call in calls), 1),
        dispatch_ns=round(dispatch, 1),
        total_spread_ns=estimate([call.total for call in calls]).spread,
        dispatch_spread_ns=dispatch_spread,
        below_noise=below_noise,
        # As logged, since a slot that is shorter than the probe's error has still run.
        has_backend_work=median(record.backend_ns for record, _ in records) > 0,
    )


def rank(row: Row) -> tuple[bool, float]:
    """Sorts rows by falling overhead, and then those with no backend work by falling time.

    A dispatch that is below the noise does not raise its row's overhead.
    """
    if row.has_backend_work:
        return False, -row.proven_overhead_percent
    return True, -row.total_ns


def worst_first(logs: Mapping[Subject, Sequence[Section]]) -> list[Row]:
    """One row for each subject, in the order of `rank`."""
    rows = [summarise(subject, sections) for subject, sections in logs.items()]
    return sorted(rows, key=lambda row: (rank(row), row.subject))
