"""One figure before and after, and how much of the difference is beyond the noise."""

from __future__ import annotations

from typing import NamedTuple

from .records import Subject


class Level(NamedTuple):
    """A measured time, and the most and the least that it might have been on a quiet machine."""

    time_ns: float
    most_ns: float
    least_ns: float


def _ratio(new_ns: float, old_ns: float) -> float:
    # A clock resolves nothing shorter than a nanosecond.
    return max(new_ns, 1) / max(old_ns, 1)


class Change(NamedTuple):
    """`source` is "sweep" or "run". With no subject, the change is of all functions together."""

    source: str
    subject: Subject | None
    old: Level
    new: Level

    @property
    def ratio(self) -> float:
        return _ratio(self.new.time_ns, self.old.time_ns)

    @property
    def least_ratio(self) -> float:
        """Never a slowdown that was not measured."""
        return min(self.ratio, _ratio(self.new.least_ns, self.old.most_ns))

    @property
    def greatest_ratio(self) -> float:
        return max(self.ratio, _ratio(self.new.most_ns, self.old.least_ns))

    @property
    def proven_ratio(self) -> float:
        """The ratio nearest to 1 that the noise allows."""
        return max(self.least_ratio, min(1.0, self.greatest_ratio))
