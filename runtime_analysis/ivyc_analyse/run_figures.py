"""The arithmetic of a run: from exact totals, less their probes, to shares of its time."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .records import Section, Subject, Tally
from .run_log import Process, RegionPath


@dataclass
class Amount:
    calls: int = 0
    time_ns: float = 0.0

    def add(self, tally: Tally, probe_ns: float) -> None:
        self.calls += tally.calls
        self.time_ns += tally.net_ns(probe_ns)


@dataclass
class Cost:
    """The time of all calls of one kind."""

    calls: int = 0
    backend_ns: float = 0.0
    adaptation_ns: float = 0.0
    dispatch_ns: float = 0.0
    has_backend_work: bool = False
    fell_back: bool = False

    @property
    def total_ns(self) -> float:
        return self.backend_ns + self.adaptation_ns + self.dispatch_ns

    @property
    def overhead_percent(self) -> float:
        return 100 * (1 - self.backend_ns / self.total_ns) if self.total_ns else 0.0

    def add(self, section: Section) -> None:
        """Where the probe's error leaves too little for the three, the total is what stays true."""
        totals, probe_ns = section.totals, section.probe_ns
        whole = totals.whole.net_ns(probe_ns)
        backend = min(whole, totals.backend.net_ns(probe_ns))
        adaptation = min(whole - backend, totals.adaptation.net_ns(probe_ns))
        self.calls += totals.whole.calls
        self.has_backend_work |= totals.backend.length_ns > 0
        self.fell_back |= bool(totals.on_ref)
        self.backend_ns += backend
        self.adaptation_ns += adaptation
        self.dispatch_ns += whole - backend - adaptation


@dataclass
class RegionCost:
    """Both times include the regions inside."""

    entries: int = 0
    time_ns: float = 0.0
    library_ns: float = 0.0


class Part(NamedTuple):
    """`owner` is a compiled function's name or, failing that, the public function's."""

    owner: str
    name: str


class Fallback(NamedTuple):
    """A slot of `backend` that ran in a slower way for `owner`, which is as in a Part."""

    owner: str
    backend: str
    slot: str


@dataclass
class Profile:
    functions: dict[Subject, Cost] = field(default_factory=lambda: defaultdict(Cost))
    regions: dict[RegionPath, RegionCost] = field(default_factory=lambda: defaultdict(RegionCost))
    parts: dict[Part, Amount] = field(default_factory=lambda: defaultdict(Amount))
    fallbacks: dict[Fallback, Amount] = field(default_factory=lambda: defaultdict(Amount))
    refusals: dict[Fallback, Amount] = field(default_factory=lambda: defaultdict(Amount))
    outside_ns: float = 0.0
    library_ns: float = 0.0
    probes_ns: float = 0.0

    @property
    def total_ns(self) -> float:
        return self.library_ns + self.outside_ns

    def share(self, time_ns: float) -> float:
        """As a percentage of the run."""
        return 100 * time_ns / self.total_ns if self.total_ns else 0.0

    def longest(self, count: int) -> list[Subject]:
        """The functions that took most time, wherever they stand, in the order of `functions`."""
        by_time = sorted(self.functions, key=lambda subject: -self.functions[subject].total_ns)
        chosen = set(by_time[:count])
        return [subject for subject in self.functions if subject in chosen]


def sections_of(process: Process) -> Iterator[tuple[Subject, Section]]:
    for subject, sections in process.sections.items():
        for section in sections:
            yield subject, section


def owner_of(process: Process, subject: Subject, section: Section) -> str:
    number = section.totals.compiled
    return subject.function if number is None else process.compiled_name(number)


def count_threads(process: Process) -> int:
    return len({section.totals.thread for _, section in sections_of(process)})


def _probes_ns(section: Section) -> float:
    """A call has one more stamp than it has intervals, and that one's cost falls outside it."""
    whole = section.totals.whole
    return whole.length_ns - whole.net_ns(section.probe_ns) + whole.calls * section.probe_ns


def _add_regions(profile: Profile, process: Process) -> None:
    regions: dict[RegionPath, RegionCost] = defaultdict(RegionCost)
    for use in process.region_uses:
        region = regions[process.region_path(use.number)]
        region.entries += use.calls
        region.time_ns += use.length_ns
    for _, section in sections_of(process):
        path = process.region_path(section.totals.region)
        for depth in range(len(path)):
            region = regions[path[: depth + 1]]
            region.time_ns -= _probes_ns(section)
            region.library_ns += section.totals.whole.net_ns(section.probe_ns)
    for path, region in regions.items():
        pooled = profile.regions[path]
        pooled.entries += region.entries
        # A region that was still open at the flush has calls, but no length for that entry.
        pooled.time_ns += max(region.time_ns, region.library_ns)
        pooled.library_ns += region.library_ns


def _outside_in_regions_ns(process: Process) -> dict[int, float]:
    """For each thread, the time in its outermost regions that was not in the library."""
    outside_ns: dict[int, float] = defaultdict(float)
    for use in process.region_uses:
        if use.parent is None:
            outside_ns[use.thread] += use.length_ns
    for _, section in sections_of(process):
        if section.totals.region is not None:
            net_ns = section.totals.whole.net_ns(section.probe_ns)
            outside_ns[section.totals.thread] -= net_ns + _probes_ns(section)
    return {thread: max(0.0, time_ns) for thread, time_ns in outside_ns.items()}


def _add_process(profile: Profile, process: Process) -> None:
    busy_ns: dict[int, float] = defaultdict(float)
    for subject, section in sections_of(process):
        net_ns = section.totals.whole.net_ns(section.probe_ns)
        profile.functions[subject].add(section)
        profile.library_ns += net_ns
        profile.probes_ns += _probes_ns(section)
        busy_ns[section.totals.thread] += net_ns + _probes_ns(section)
        owner = owner_of(process, subject, section)
        for name, tally in section.totals.parts.items():
            profile.parts[Part(owner, name)].add(tally, section.probe_ns)
        for slot, tally in section.totals.on_ref.items():
            profile.fallbacks[Fallback(owner, subject.backend, slot)].add(tally, section.probe_ns)
        for slot, tally in section.totals.refused.items():
            profile.refusals[Fallback(owner, subject.backend, slot)].add(tally, section.probe_ns)
    # The log does not say how long a thread lived. The busiest stands for the whole process, and
    # the others have time outside only where a region shows it.
    busiest = max(busy_ns, key=busy_ns.__getitem__, default=0)
    outside_ns = _outside_in_regions_ns(process)
    outside_ns[busiest] = max(0.0, process.length_ns - busy_ns[busiest])
    profile.outside_ns += sum(outside_ns.values())
    _add_regions(profile, process)


def profile_of(processes: Iterable[Process]) -> Profile:
    """Adds up the processes. Regions come as a tree, and the rest longest first.

    Functions with no backend work come after the others.
    """
    profile = Profile()
    for process in processes:
        _add_process(profile, process)
    regions = profile.regions

    def place_in_tree(path: RegionPath) -> list[tuple[float, str]]:
        ancestors = (path[: depth + 1] for depth in range(len(path)))
        return [(-regions.get(each, RegionCost()).time_ns, each[-1]) for each in ancestors]

    profile.functions = dict(
        sorted(
            profile.functions.items(), key=lambda kv: (not kv[1].has_backend_work, -kv[1].total_ns)
        )
    )
    profile.fallbacks = dict(sorted(profile.fallbacks.items(), key=lambda kv: -kv[1].time_ns))
    profile.refusals = dict(sorted(profile.refusals.items(), key=lambda kv: -kv[1].time_ns))
    profile.parts = dict(sorted(profile.parts.items(), key=lambda kv: -kv[1].time_ns))
    profile.regions = {path: regions[path] for path in sorted(regions, key=place_in_tree)}
    return profile
