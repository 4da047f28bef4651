"""Picks out of a run what its author could change, with the time at stake."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .run_figures import Amount, Profile, owner_of, sections_of
from .run_log import Process, RegionPath
from .tiny_calls import SHORTEST_STREAK, find_streaks
from .wording import counted, duration, listed

LEAST_PERCENT = 2
LEAST_NS = 1_000_000

_CAUSES = {
    "cast": (
        "Operands were cast to another type",
        "Give the operands one dtype: create them in it, or ivyc_cast them once, outside the loop.",
    ),
    "copy": (
        "Operands were copied to another layout, or out of shared storage",
        "Make a transposed or strided operand dense once, as ivyc_mul by 1 does, and reuse it. "
        "Free the views of a variable before assigning to a slice of it.",
    ),
    "host": (
        "Work that the device lacks ran on the host, and its data was moved there or back",
        "Use a function or dtype that the device has, or keep this stage on a CPU backend with "
        "ivyc_to_backend. IVYC_STRICT=1 names each such call.",
    ),
}


class Advice(NamedTuple):
    kind: str
    time_ns: float
    finding: str
    remedy: str


def _in_region(path: RegionPath) -> str:
    return f" in region '{'/'.join(path)}'" if path else ""


def _adaptation(processes: Sequence[Process]) -> Iterator[Advice]:
    places: dict[str, dict[str, Amount]] = defaultdict(lambda: defaultdict(Amount))
    for process in processes:
        for subject, section in sections_of(process):
            place = owner_of(process, subject, section)
            place += _in_region(process.region_path(section.totals.region))
            for cause, tally in section.totals.causes.items():
                places[cause][place].add(tally, section.probe_ns)
            if section.totals.on_host.calls:
                places["host"][place].time_ns += section.totals.on_host.net_ns(section.probe_ns)
    for cause, (finding, remedy) in _CAUSES.items():
        ranked = sorted(places[cause].items(), key=lambda item: -item[1].time_ns)
        times = counted(sum(amount.calls for _, amount in ranked), "time")
        where = listed(f"{place} ({duration(amount.time_ns)})" for place, amount in ranked)
        time_ns = sum(amount.time_ns for _, amount in ranked)
        yield Advice(cause, time_ns, f"{finding}, {times}, by {where}.", remedy)


def preparations(process: Process) -> dict[str, dict[str, Amount]]:
    """The "trace" and "compile" parts of each compiled function."""
    found: dict[str, dict[str, Amount]] = defaultdict(lambda: defaultdict(Amount))
    for subject, section in sections_of(process):
        for name in section.totals.parts.keys() & {"trace", "compile"}:
            owner = owner_of(process, subject, section)
            found[owner][name].add(section.totals.parts[name], section.probe_ns)
    return found


def _retracing(processes: Sequence[Process]) -> Iterator[Advice]:
    """Each process has to trace a function once, so that trace is not at stake."""
    repeats: dict[str, Amount] = defaultdict(Amount)
    for process in processes:
        for owner, parts in preparations(process).items():
            if (traces := parts["trace"].calls) > 1:
                time_ns = parts["trace"].time_ns + parts["compile"].time_ns
                repeats[owner].calls += traces - 1
                repeats[owner].time_ns += time_ns * (traces - 1) / traces
    for owner, amount in repeats.items():
        yield Advice(
            "retrace",
            amount.time_ns,
            f"{owner} was traced again {counted(amount.calls, 'time')} after its first trace.",
            "Each new input shape, dtype or backend traces again: pad the inputs to a few shapes. "
            "Call ivyc_compile_fn once, outside the loop, and keep its variables alive.",
        )


def _replay(profile: Profile) -> Iterator[Advice]:
    for part, amount in profile.parts.items():
        if part.name == "replay":
            yield Advice(
                "replay",
                amount.time_ns,
                f"{part.owner} replayed its calls one by one, {counted(amount.calls, 'time')}, "
                "in place of running fused kernels.",
                "ivyc_compiled_fallback says why. Usually the backend has no generator, as ref "
                "has none, or there is no C compiler or cache folder.",
            )


def _tiny_calls(processes: Sequence[Process]) -> Iterator[Advice]:
    for region, streaks in find_streaks(processes).items():
        example = ", ".join(streaks.openings.most_common(1)[0][0])
        on_ref = " It fuses nothing on ref, so change backend too." * ("ref" in streaks.backends)
        yield Advice(
            "fuse",
            streaks.time_ns,
            f"About {counted(round(streaks.calls), 'tiny call')}{_in_region(region)} came "
            f"{SHORTEST_STREAK} or more in a row, such as: {example}.",
            "Move them into a callback for ivyc_compile_fn, which fuses them into one call."
            + on_ref,
        )


def advise(processes: Sequence[Process], profile: Profile) -> list[Advice]:
    """Most at stake first. The times can overlap: a tiny call's cast counts under both."""
    found = [
        *_adaptation(processes),
        *_retracing(processes),
        *_replay(profile),
        *_tiny_calls(processes),
    ]
    least_ns = max(LEAST_NS, profile.total_ns * LEAST_PERCENT / 100)
    return sorted(
        (advice for advice in found if advice.time_ns >= least_ns), key=lambda each: -each.time_ns
    )
