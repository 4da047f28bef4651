"""What a function's log holds. Lengths are nanoseconds as logged, with their probes."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Subject(NamedTuple):
    """What was timed."""

    dim: int
    module: str
    function: str
    backend: str


class Span(NamedTuple):
    """A stretch of a call. `intervals` is the number of probes that it holds."""

    name: str
    start_ns: int
    end_ns: int
    intervals: int = 1


@dataclass
class Record:
    """One batch of calls.

    The stamps of the timed call cut it into intervals, each of which is backend time, adaptation
    or a gap between those. Every interval holds the cost of one stamp, hence the counts.
    """

    backend_ns: int = 0
    backend_intervals: int = 0
    adaptation_ns: int = 0
    adaptation_intervals: int = 0
    gap_ns: int = 0
    gap_intervals: int = 0
    plain_ns: int | None = None
    start_ns: int = field(default=0, compare=False)
    parts: list[Span] = field(default_factory=list, compare=False)
    # Named "backend" or "adaptation". Only a trace needs them, so they are kept on request.
    spans: list[Span] = field(default_factory=list, compare=False)

    @property
    def length_ns(self) -> int:
        return self.backend_ns + self.adaptation_ns + self.gap_ns

    @property
    def end_ns(self) -> int:
        return self.start_ns + self.length_ns

    @property
    def intervals(self) -> int:
        return self.backend_intervals + self.adaptation_intervals + self.gap_intervals


@dataclass
class Tally:
    """An exact total."""

    calls: int = 0
    length_ns: int = 0
    intervals: int = 0

    def net_ns(self, probe_ns: float) -> float:
        return max(0.0, self.length_ns - self.intervals * probe_ns)


@dataclass
class Totals:
    """The exact totals of a section of a run, and where its calls were made."""

    thread: int = 0
    region: int | None = None
    compiled: int | None = None
    whole: Tally = field(default_factory=Tally)
    backend: Tally = field(default_factory=Tally)
    adaptation: Tally = field(default_factory=Tally)
    # The part of `backend` that ran on the host in a device's place.
    on_host: Tally = field(default_factory=Tally)
    # The parts of `backend` that ref ran in another backend's place, by slot.
    on_ref: dict[str, Tally] = field(default_factory=dict)
    # Likewise for work that a vendor's library refused, and that the backend did more slowly.
    refused: dict[str, Tally] = field(default_factory=dict)
    causes: dict[str, Tally] = field(default_factory=dict)
    parts: dict[str, Tally] = field(default_factory=dict)


@dataclass
class Section:
    """The whole records under one header."""

    backend: str
    probe_ns: float = 0.0
    batch: int = 1
    records: list[Record] = field(default_factory=list)
    totals: Totals = field(default_factory=Totals, compare=False)
    # How long the sweep's fixed work took beside these records, where that is known.
    yardstick_ns: int | None = None


Sections = dict[Subject, list[Section]]
