"""Runs the cases, and prints a row for each."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any, Optional

from .case import Case, Outcome
from .turns import HOPELESS_RATIO, Side, fastest_of


def agrees(case: Case, outcome: Outcome) -> bool:
    return outcome.error <= case.workload.family.tolerance


def print_heading(peer_names: list[str]) -> None:
    sides = "".join(f"{name:>10} " for name in ("libivyc", *peer_names))
    print(
        f"\n{'workload':10} {'size':>8} {'mode':8}{sides}"
        f" ratio {'fastest':8}calls  compile    error"
    )


def time_cell(side: Optional[Side]) -> str:
    if side is None:
        return f"{'failed':>10} "
    decimals = 5 if side.median < 1e-4 else 3
    return f"{1e3 * side.median:10.{decimals}f}{'*' if side.retired else ' '}"


def columns_of(case: Case) -> list[str]:
    """The two modes of a stepwise workload share a heading."""
    family = case.workload.family
    return list(family.peers) if family.stepwise else case.peer_names


def rates(case: Case, ours: Side, peer: Side) -> str:
    millions = 1e-6 * case.workload.batches * case.size
    if not millions:
        return ""
    return f"  {millions / ours.median:.3g} M examples a second, to {millions / peer.median:.3g} M"


def peers_compile_seconds(outcome: Outcome) -> dict[str, float]:
    known = ((peer.name, peer.compile_seconds) for peer in outcome.peers)
    return {name: seconds for name, seconds in known if seconds is not None}


def print_row(case: Case, outcome: Outcome) -> None:
    ours, peers = outcome.ours, {peer.name: peer for peer in outcome.peers}
    fastest = fastest_of(outcome.peers)
    times = time_cell(ours) + "".join(
        time_cell(peers.get(name)) if name in case.peer_names else f"{'-':>10} "
        for name in columns_of(case)
    )
    peaks = f"  {outcome.peaks}" if outcome.peaks else ""
    compiles = "".join(
        f"  {name} compiles in {1e3 * seconds:.0f}"
        for name, seconds in peers_compile_seconds(outcome).items()
    )
    verdict = "" if agrees(case, outcome) else f"  DISAGREES in {outcome.worst_array}"
    print(
        f"{case.workload.name:10} {case.size:8} {case.mode:8}{times}"
        f"{fastest.median / ours.median:6.2f}"
        f" {fastest.name:8}{len(ours.seconds):5} {1e3 * outcome.compile_seconds:8.0f}"
        f" {outcome.error:8.1e}{rates(case, ours, fastest)}{compiles}{peaks}{verdict}",
        flush=True,
    )


def record_of(case: Case, outcome: Outcome) -> dict[str, Any]:
    return {
        "workload": case.workload.name,
        "size": case.size,
        "mode": case.mode,
        "median_s": outcome.ours.median,
        "compile_s": outcome.compile_seconds,
        "peer_compile_s": peers_compile_seconds(outcome),
        "ratios": {peer.name: peer.median / outcome.ours.median for peer in outcome.peers},
        "agrees": agrees(case, outcome),
        "peak_bytes": asdict(outcome.peaks) if outcome.peaks else None,
    }


def compare(cases: list[Case], runner_command: list[str], json_file: Optional[Path]) -> bool:
    """Whether every peer ran and every result agreed."""
    fine, records, heading = True, [], None
    for case in cases:
        if columns_of(case) != heading:
            heading = columns_of(case)
            print_heading(heading)
        outcome = case.measure(runner_command)
        print_row(case, outcome)
        fine &= agrees(case, outcome) and len(outcome.peers) == len(case.peer_names)
        records.append(record_of(case, outcome))
        del outcome  # which holds the peers' arrays
        if json_file:
            json_file.write_text(json.dumps(records, indent=2) + "\n")
    limits = {case.workload.name: case.workload.family.tolerance for case in cases}
    print(
        "\nTimes are medians in ms. The ratio is the fastest peer's time over libivyc's.\n"
        "Calls, compile time and error are libivyc's. The error, from the first peer, may reach\n"
        f"{', '.join(f'{limit:g} for {name}' for name, limit in limits.items())}.\n"
        f"* Timed for one turn, being over {HOPELESS_RATIO:g} times slower than the best peer."
    )
    if any(case.workload.family.burst_seconds for case in cases):
        print("In the control workloads, a burst of short calls counts as one, at their mean time.")
    if any(case.workload.draws for case in cases):
        print("Where each side draws its own noise, the error is from NumPy on that noise.")
    return fine
