"""Picks out of a run what its author could change, with the time at stake."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from .run_figures import Amount, Profile, owner_of, sections_of
from .run_log import Process, RegionPath
from .tiny_calls import SHORTEST_STREAK, find_streaks
from .wording import counted, duration, listed

LEAST_PERCENT = 2
LEAST_NS = 1_000_000

_GRADIENTS = ("execute_with_gradients", "minimise")
_IN_A_GRADIENT = "it was called inside a gradient"
_MOST_PLACES = 3

_CAUSES = {
    "cast": (
        "Operands were cast to another type",
        "Give the operands one dtype: create them in it, or ivyc_cast them once, outside the loop.",
    ),
    "copy": (
        "Operands were copied to another layout, or out of shared storage",
        "Make a transposed or strided operand dense once with ivyc_contiguous and reuse it, or "
        "take the view inside a compiled function, whose kernels read it in place. "
        "Free the views of a variable before assigning to a slice of it.",
    ),
    "host": (
        "Work that the device lacks ran on the host, and its data was moved there or back",
        "Use a function or dtype that the device has, or keep this stage on a CPU backend with "
        "ivyc_to_backend. IVYC_STRICT=1 names each such call.",
    ),
}

# By words in the library's reason. Any other reason comes from building the kernels.
_REPLAY_REMEDIES = {
    _IN_A_GRADIENT: "Compile the function that takes the gradient, so that both ways are fused.",
    "generates no kernels": "Run it on a backend that does, such as openblas.",
    "more than one backend": "Move ivyc_to_backend out of the callback.",
    "no tensor but scalars": "Give it a tensor as an input, or do that arithmetic in C.",
    "would have more than": "Compile a smaller piece, such as one turn of its loop.",
    "wait for each other": "Split the callback into two compiled functions.",
}


class Advice(NamedTuple):
    kind: str
    time_ns: float
    finding: str
    remedy: str


def _in_region(path: RegionPath) -> str:
    return f" in region '{'/'.join(path)}'" if path else ""


def _about_places(
    kind: str, places: Mapping[str, Amount], finding: str, remedy: str, last: Container[str] = ()
) -> Advice:
    """Fills {times} and {places} in the finding. Of the longest places, those in `last` end it."""
    ranked = sorted(places, key=lambda place: -places[place].time_ns)
    ranked[:_MOST_PLACES] = sorted(ranked[:_MOST_PLACES], key=lambda place: place in last)
    finding = finding.format(
        times=counted(sum(amount.calls for amount in places.values()), "time"),
        places=listed(
            (f"{each} ({duration(places[each].time_ns)})" for each in ranked), _MOST_PLACES
        ),
    )
    return Advice(kind, sum(amount.time_ns for amount in places.values()), finding, remedy)


def _adaptation(processes: Sequence[Process]) -> Iterator[Advice]:
    places: dict[str, dict[str, Amount]] = defaultdict(lambda: defaultdict(Amount))
    working: set[str] = set()  # the places that have backend work
    for process in processes:
        for subject, section in sections_of(process):
            place = owner_of(process, subject, section)
            place += _in_region(process.region_path(section.totals.region))
            if section.totals.backend.length_ns:
                working.add(place)
            for cause, tally in section.totals.causes.items():
                places[cause][place].add(tally, section.probe_ns)
            if section.totals.on_host.calls:
                places["host"][place].time_ns += section.totals.on_host.net_ns(section.probe_ns)
    for cause, (finding, remedy) in _CAUSES.items():
        idle = places[cause].keys() - working
        yield _about_places(cause, places[cause], finding + ", {times}, by {places}.", remedy, idle)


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


def _replay_remedy(reason: str) -> str:
    if not reason:
        return "This log does not hold the reason; ivyc_compiled_fallback gives it."
    return next(
        (remedy for words, remedy in _REPLAY_REMEDIES.items() if words in reason),
        "Kernels need a working C compiler and a cache folder; see cache.md in the manual.",
    )


def _replay(processes: Sequence[Process]) -> Iterator[Advice]:
    replays: dict[tuple[str, str], Amount] = defaultdict(Amount)
    for process in processes:
        for subject, section in sections_of(process):
            parts, owner = section.totals.parts, owner_of(process, subject, section)
            if "replay" in parts:
                reason = process.replay_reasons.get(section.totals.compiled or 0, "")
                replays[owner, reason].add(parts["replay"], section.probe_ns)
            if "forward.call" in parts and subject.function in _GRADIENTS:
                inner = f"A compiled function under {owner}"
                replays[inner, _IN_A_GRADIENT].add(parts["forward.call"], section.probe_ns)
    for (owner, reason), amount in replays.items():
        yield Advice(
            "replay",
            amount.time_ns,
            f"{owner} replayed its calls one by one, {counted(amount.calls, 'time')}, "
            f"in place of running fused kernels{reason and ', because '}{reason.rstrip('.')}.",
            _replay_remedy(reason),
        )


def _fallbacks(processes: Sequence[Process]) -> Iterator[Advice]:
    """A device's fallbacks are trips through the host, which have advice of their own."""
    places: dict[str, Amount] = defaultdict(Amount)
    for process in processes:
        for subject, section in sections_of(process):
            owner, totals = owner_of(process, subject, section), section.totals
            if totals.on_host.calls:
                continue
            for slot, tally in totals.on_ref.items():
                places[f"{slot} in {owner} on {subject.backend}"].add(tally, section.probe_ns)
    yield _about_places(
        "fallback",
        places,
        "Work that the backend lacks fell back to ref, {times}: {places}.",
        "ref is plain C on one thread. Try another dtype or function that does the same job.",
    )


def _refusals(profile: Profile) -> Advice:
    return _about_places(
        "refusal",
        {f"{each.slot} in {each.owner}": amount for each, amount in profile.refusals.items()},
        "The vendor's library refused work, which a far slower kernel did, {times}: {places}.",
        "Try another dtype or shape, or a smaller batch. IVYC_STRICT=2 names each such call.",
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
        *_replay(processes),
        *_fallbacks(processes),
        _refusals(profile),
        *_tiny_calls(processes),
    ]
    least_ns = max(LEAST_NS, profile.total_ns * LEAST_PERCENT / 100)
    return sorted(
        (advice for advice in found if advice.time_ns >= least_ns), key=lambda each: -each.time_ns
    )
